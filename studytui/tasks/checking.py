"""Tries a task out whenever it is loaded, to find its mistakes and to learn what it records."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any

from studytui.core.answers import Answer, Choice, Form, Number, Scale, Text
from studytui.core.errors import StudyError
from studytui.core.free_text import unmarked
from studytui.core.pages import Page
from studytui.core.playthrough import About
from studytui.core.records import Json, to_json
from studytui.tasks.definition import MistakeError, Task
from studytui.tasks.playing import Play
from studytui.tasks.protocol import IDENTIFIER, Recorded, TaskProtocol, Value
from studytui.tasks.source import shows_hidden
from studytui.toolkit.bots import number_at

MOST_STEPS = 50_000
EXTREME_ANSWERS = 200
"""After these a trial answers at random, since a page may come again until it is got right."""
TYPED = re.compile(r"qzx(\d*)", re.IGNORECASE)
"""What a trial types, with its seat. It shows where a participant's words end up."""
TAKEN_COLUMNS = {
    *("session", "protocol", "population", "kind", "participant", "schedule", "status", "role"),
    *("exclusion", "seat_name", "page", "rt_ms", "browser_rt_ms", "substitute"),
}


@dataclass(frozen=True)
class Row:
    """A record, with the question that its seat had last answered."""

    seat: int
    values: Json
    options: Sequence[Any] = ()
    ends: tuple[float, float] | None = None
    answer: Any = None


class Trial:
    """A session that is not stored. `share` puts its answers at one end of their range."""

    def __init__(self, task: Task, protocol: TaskProtocol, luck: str, share: float | None = None):
        self.steps: list[tuple[int | None, object]] = []
        """What it yielded, and on which line."""
        self.rows: list[Row] = []
        self._task, self._rng, self._share = task, Random(luck), share
        self._play = Play(task, protocol, luck)
        self._last: dict[int, Row] = {}
        self.draws = self._play.chance.draws
        script, answer = self._play.script(), None
        while len(self.steps) < MOST_STEPS:
            try:
                step = script.send(answer)
            except StopIteration as end:
                self._take(end.value or ())
                return
            answer = self._take(step)
        raise self._mistake(
            f"With random answers, the task has not ended after {MOST_STEPS:,} steps.",
            "Give this loop a largest number of rounds.",
        )

    def _take(self, step: Any) -> Any:
        self.steps.append((self._play.line(), step.event if isinstance(step, About) else step))
        if isinstance(step, About) and isinstance(step.event, Recorded):
            self._note(step.event)
        if isinstance(step, tuple):
            return tuple(map(self._answer, step))
        return self._answer(step) if isinstance(step, Page) else None

    def _note(self, recorded: Recorded) -> None:
        values = unmarked(recorded.values)
        for name, value in values.items():
            if name.casefold() in TAKEN_COLUMNS or not re.match(IDENTIFIER, name):
                raise self._mistake(f"A value cannot be called '{name}'.", "Give it another name.")
            if set(TYPED.findall(str(value))) - {str(recorded.seat), ""}:
                raise self._mistake(
                    f"'{name}' holds another seat's words, which would be exported as this one's.",
                    "Record them with the seat that wrote them.",
                )
        self.rows.append(
            replace(self._last.get(recorded.seat, Row(recorded.seat, {})), values=values)
        )

    def _answer(self, page: Page) -> Answer:
        facts = page.facts or {}
        for name in facts.keys() & self._task.hidden:
            raise shows_hidden(self._task.code.co_filename, self._play.line(), name)
        ours = page.model_copy(update={"quote": None})
        if TYPED.search(to_json([ours.text(), ours.private, facts])):
            raise self._mistake(
                "What a participant typed is in the page's own words, where it could pose as "
                "instructions and could not be erased.",
                'Show it with quote=…, as in show("They wrote:", quote=message).',
            )
        if not page.asks:
            return None
        if isinstance(page.answer, Form):
            return {name: self._pick(each, page) for name, each in page.answer.fields.items()}
        answer = meant = self._pick(page.answer, page)
        options, ends = [], None
        if isinstance(page.answer, Number | Scale):
            ends = page.answer.minimum, page.answer.maximum
        if isinstance(page.answer, Choice):
            options = facts["options"]
            meant = options[page.answer.names.index(answer)]
        self._last[page.seat] = Row(page.seat, {}, options, ends, meant)
        return page.answer.accept(answer)

    def _pick(self, question: Any, page: Page) -> Any:
        share = self._rng.random()
        if self._share is not None and len(self.steps) < EXTREME_ANSWERS:
            share = self._share
        if isinstance(question, Text):
            return f"qzx{page.seat}"[: question.max_length]
        if isinstance(question, Number | Scale):
            return number_at(question, share)
        return question.names[min(int(share * len(question.names)), len(question.names) - 1)]

    def _mistake(self, problem: str, remedy: str) -> StudyError:
        return MistakeError(self._task.code.co_filename, self._play.line(), problem, remedy)


def learn(task: Task, protocol: TaskProtocol) -> Json:
    """The fields of its `TaskFile` that only its trials and its code can tell."""
    # Random answers would fail a comprehension check.
    trials = _try_out(task, protocol.model_copy(update={"check": None}))
    lengths = set(map(len, _rows_by_seat(trials)))
    return {
        "values": tuple(_values_of(task, protocol, trials)),
        "rows": lengths.pop() if len(lengths) == 1 else None,
        "measures": None if task.measures is None else tuple(task.measures),
        "functions": tuple(each.function.__name__ for each in task.formulas),
        "has_chance": "chance" in task.parameters,
    }


def _try_out(task: Task, protocol: TaskProtocol) -> list[Trial]:
    file = task.code.co_filename
    first, again = Trial(task, protocol, "one"), Trial(task, protocol, "one")
    for one, other in zip([*first.steps, (None, None)], [*again.steps, (None, None)], strict=False):
        if one != other:
            raise MistakeError(
                file,
                one[0] or other[0],
                "With the same answers, a second session differed from the first here.",
                "Use no clock, no chance but the task's own, and no variable outside the function "
                "that a session changes.",
            )
    trials = [first, Trial(task, protocol, "one", share=0), Trial(task, protocol, "one", share=1)]
    for stream in dict.fromkeys(stream for trial in trials for stream in trial.draws):
        if len({trial.draws[stream] for trial in trials} - {0}) > 1:
            raise MistakeError(
                file,
                _line_of_stream(task.source, stream),
                f"How often chance({stream[1:-1]}) is drawn depends on the answers, so twins "
                "would not meet the same luck.",
                f"Say which draw it is, as in chance({stream[1:-1]}, trial).",
            )
    if not any(isinstance(step, tuple | Page) and step for _, step in first.steps[:-1]):
        raise MistakeError(file, task.code.co_firstlineno, "It shows no page.", "Yield one.")
    return [*trials, Trial(task, protocol, "another")]


def _line_of_stream(source: str, stream: str) -> int | None:
    purpose = re.escape(stream.split('"')[1]) if '"' in stream else ""
    found = re.search(rf"chance\(\s*[\"']{purpose}[\"']", source)
    return source.count("\n", 0, found.start()) + 1 if found else None


def _rows_by_seat(trials: Sequence[Trial]) -> list[list[Row]]:
    found = defaultdict(list)
    for number, trial in enumerate(trials):
        for row in trial.rows:
            found[number, row.seat].append(row)
    return list(found.values())


def _values_of(task: Task, protocol: TaskProtocol, trials: Sequence[Trial]) -> Iterator[Value]:
    """With those on lines that no trial reached."""
    rows, by_seat = [row for trial in trials for row in trial.rows], _rows_by_seat(trials)
    for name in dict.fromkeys([*(name for row in rows for name in row.values), *task.recorded]):
        having = [row for row in rows if name in row.values]
        found = [row.values[name] for row in having]
        is_answer = bool(having) and all(row.values[name] == row.answer for row in having)
        ends = {row.ends for row in having}
        options = {tuple(sorted(map(str, row.options))) for row in having}
        yield Value(
            name=name,
            meaning=task.columns.get(name, ""),
            holds=_kind_of(found),
            roles=tuple(r for n, r in enumerate(protocol.roles) if n in {e.seat for e in having}),
            counts_from=None if is_answer else _first_count(name, by_seat),
            is_answer=is_answer and len(having) == len(rows),
            ends=ends.pop() if is_answer and len(ends) == 1 else None,
            options=options.pop() if is_answer and len(options) == 1 else (),
        )


def _first_count(name: str, by_seat: Sequence[Sequence[Row]]) -> int | None:
    offsets = set()
    for rows in by_seat:
        for number, row in enumerate(rows):
            value = row.values.get(name)
            offsets.add(value - number if type(value) is int else None)
    counts = offsets in ({0}, {1}) and any(len(rows) > 1 for rows in by_seat)
    return offsets.pop() if counts else None


def _kind_of(values: Sequence[object]) -> str:
    if any(isinstance(each, str) for each in values):
        return "typed" if TYPED.search(to_json(values)) else "text"
    if not values:
        return "unknown"
    return "bool" if all(isinstance(each, bool) for each in values) else "number"
