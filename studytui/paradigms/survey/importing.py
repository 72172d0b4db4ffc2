"""Turns a participant's row of answers into the events that the script would log."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile
from typing import Any

from studytui.core.answers import Choice, FieldAnswer, Question
from studytui.core.errors import StudyError
from studytui.core.events import Answered, Entry, Event
from studytui.core.free_text import as_logged
from studytui.core.importing import (
    PARTICIPANT,
    POPULATION,
    PROTOCOL,
    YES_OR_NO,
    ImportColumn,
    Importer,
    Round,
)
from studytui.core.protocol import Schedule
from studytui.paradigms.survey.protocol import SurveyProtocol
from studytui.paradigms.survey.questionnaire import Given, Trial
from studytui.paradigms.survey.schedule import Levels, SurveySchedule, draw_schedule
from studytui.paradigms.survey.script import (
    ItemAnswered,
    LevelShown,
    attention_checked,
    events_of,
    remember,
)
from studytui.toolkit.items import Item, filled

FINISHED = "finished"
"""Qualtrics' column that tells someone who skipped a question from someone who left."""

Cells = Mapping[str, Any]
"""A participant's, by the names of the columns."""


@dataclass(frozen=True)
class _Field:
    item: Item
    question: Question
    column: ImportColumn
    key: tuple[str, str | None, str | None]
    """The item, the stimulus and the condition, as the log names them."""


@dataclass(frozen=True)
class _Page:
    trial: Trial
    fields: Sequence[_Field]
    level_columns: Sequence[Sequence[ImportColumn]]
    """For each profile, one for each attribute."""

    def answers(self, cells: Cells) -> list[tuple[_Field, FieldAnswer | None]]:
        return [(field, cells.get(field.column.name)) for field in self.fields]

    def is_answered(self, cells: Cells) -> bool:
        return any(cells.get(field.column.name) is not None for field in self.fields)

    def lacks_an_answer(self, cells: Cells) -> bool:
        return any(cells.get(f.column.name) is None and not f.item.optional for f in self.fields)

    def levels(self, cells: Cells) -> Levels | None:
        """None unless the cells tell them all."""
        if not self.level_columns:
            return ()
        rows = [[cells.get(column.name) for column in own] for own in self.level_columns]
        if any(None in row for row in rows):
            return None
        attributes = (self.trial.page.attributes or {}).values()
        return tuple(
            tuple(each.levels.index(level) for each, level in zip(attributes, row, strict=True))
            for row in rows
        )


class SurveyImporter(Importer):
    """A column for each time that an item can be asked. Pages count as in the file's order."""

    rounds = 1
    has_rounds, has_items = False, True

    def __init__(self, protocol: SurveyProtocol) -> None:
        self.protocol = protocol
        trials = [trial for trial in protocol.trials() if trial.items]
        names = Counter((item.name, trial.stimulus) for trial in trials for item in trial.items)
        skip = protocol.interface.skip_option.format()
        self._pages: list[_Page] = []
        for trial in trials:
            fields = [
                _field(trial, item, skip, is_repeated=names[item.name, trial.stimulus] > 1)
                for item in trial.items
            ]
            self._pages.append(_Page(trial, fields, _level_columns(trial, fields[0].column.name)))
        self._is_shuffled = not {"pages", "items"}.isdisjoint(protocol.shuffled_parts)
        self._shows_all = not any(trial.needs or trial.page.sample for trial in trials)
        self.columns = (
            *(field.column for page in self._pages for field in page.fields),
            *(column for page in self._pages for own in page.level_columns for column in own),
            ImportColumn(FINISHED, values=YES_OR_NO, optional=True),
        )

    def check(self, rounds: Sequence[Round]) -> None:
        cells = self.named(rounds[0])
        shown = {page.trial.place for page in self._shown(cells)}
        counts = Counter[int]()
        for page in (each for each in self._pages if each.is_answered(cells)):
            trial, name = page.trial, page.fields[0].item.name
            if trial.place not in shown:
                raise StudyError(
                    f"{name} is answered, but the survey would not have asked it "
                    f"after their answer to {trial.needs[0]}.",
                    "Check the codes and the page's show_if, or empty the cell.",
                )
            if page.levels(cells) is None:
                columns = (column.name for own in page.level_columns for column in own)
                empty = next(each for each in columns if cells[each] is None)
                raise StudyError(
                    f"{name} is answered, but {empty} does not say which level was shown.",
                    "Give each attribute of each profile a column, with the level in its words.",
                )
            counts[trial.index] += 1
            if counts[trial.index] > trial.page.showings:
                raise StudyError(
                    f"{name} is answered for more than {trial.page.showings} stimuli.",
                    "Set the page's `sample` to the number that each participant got.",
                )

    def own_columns(self, other: Importer) -> set[str]:
        """On each page, the items that are worded otherwise, or all if only the page's text is."""
        if not isinstance(other, SurveyImporter):
            return set()
        theirs = {name: shown for page in other._wording() for name, shown in page.items()}
        own: set[str] = set()
        for page in self._wording():
            reworded = {n for n in page if n not in theirs or theirs[n][0] != page[n][0]}
            own |= reworded or {name for name in page if theirs[name] != page[name]}
        return own

    def _wording(self) -> Iterator[dict[str, tuple[Question, object]]]:
        """For each page, each column's question and what stands above it."""
        for page in self._pages:
            own = page.trial.page
            texts = (own.title, own.body, *(cell for row in own.table or () for cell in row))
            above = [_as_worded(text, page.trial) for text in texts], own.attributes
            yield {field.column.name: (field.question, above) for field in page.fields}

    def is_complete(self, rounds: Sequence[Round]) -> bool:
        """Whether they stayed to the end. They may have skipped items on the way."""
        cells = self.named(rounds[0])
        pages = list(self._shown(cells))
        if not any(page.lacks_an_answer(cells) for page in pages):
            return True
        if cells[FINISHED] is not None:
            return bool(cells[FINISHED])

        def tells(field: _Field) -> bool:
            # A box for comments is often left empty, so it cannot show that someone has gone.
            may_be_empty = field.item.kind == "text" or field.item.optional
            is_in_file = field.column.name not in rounds[0].not_asked or field.item.name in sampled
            return is_in_file and not may_be_empty

        sampled = {item.name for page in self.protocol.pages if page.sample for item in page.items}
        reached = [
            (page.trial.page.shuffle, page.is_answered(cells))
            for page in pages
            if any(map(tells, page.fields))
        ]
        # Any of the shuffled pages at the end may have come last.
        last = list(takewhile(lambda page: page[0], reversed(reached))) or reached[-1:]
        return not last or sum(is_answered for _, is_answered in last) > len(last) / 2

    def events(self, rounds: Sequence[Round]) -> Iterator[list[Event]]:
        """For each page."""
        cells, stayed = self.named(rounds[0]), self.is_complete(rounds)
        for page in self._shown(cells):
            is_known = self._is_known(page, cells)
            yield list(self._events_of(page, cells, rounds[0], stayed)) if is_known else []

    def _events_of(self, page: _Page, cells: Cells, row: Round, stayed: bool) -> Iterator[Event]:
        logged: dict[str, object] = {}
        events: list[Event] = []
        levels = page.levels(cells) or ()
        for number, (field, given) in enumerate(page.answers(cells), start=1):
            # An empty cell is a skip, unless they may have left before it.
            answer = field.question.skip if given is None and stayed else given
            if answer is not None:
                name = self.protocol.interface.question_number.format(number=number)
                logged[name] = as_logged(field.question, answer)
            if field.column.name in row.not_asked and given is None:
                continue
            if answer is not None:
                events += events_of(page.trial, field.item, field.question, answer, levels)
            elif stayed and field.item.attention_check is not None:
                events.append(attention_checked(field.item, passed=False))
        if logged:
            yield Answered(value=logged if len(page.fields) > 1 else next(iter(logged.values())))
        yield from events

    def entries(self, rounds: Sequence[Round]) -> Iterator[Entry]:
        for page, events in enumerate(self.events(rounds), start=1):
            yield from (event.entry(page) for event in events)

    def schedule(self, rounds: Sequence[Round], number: int) -> SurveySchedule | str:
        if self._is_shuffled:
            return "the survey is shuffled, and the file does not tell in which order it was shown"
        schedule = self._schedule_of(self.named(rounds[0]), number)
        return schedule or "the file does not tell all the stimuli or levels that were shown"

    def shadow_schedule(
        self, log: Sequence[Entry], number: int, for_twins: Schedule | None
    ) -> SurveySchedule | None:
        """None if they left out a question that needs an answer, since a shadow could not go on."""
        cells = self._cells_in(log)
        if any(page.lacks_an_answer(cells) for page in self._shown(cells)):
            return None
        schedule = self._schedule_of(cells, number)
        return schedule and schedule.model_copy(update={"as_listed": True})

    def _cells_in(self, log: Sequence[Entry]) -> Cells:
        given, levels = {}, defaultdict[int | None, dict[tuple[int, str], str]](dict)
        for entry in log:
            data = entry.data
            if entry.type == ItemAnswered.type:
                answer = data.get("option") or data.get("number", "their own words")
                if data.get("skipped") and "option" not in data:
                    answer = self.protocol.interface.skip_option.format()
                key = data["item"], data.get("stimulus"), data.get("condition")
                given[key] = answer, entry.page
            elif entry.type == LevelShown.type:
                levels[entry.page][data["profile"], data["attribute"]] = data["level"]
        cells: dict[str, object] = {}
        for page in self._pages:
            trial, shown = page.trial, dict[tuple[int, str], str]()
            for field in page.fields:
                if field.key in given:
                    cells[field.column.name], number = given[field.key]
                    shown = levels[number]
            for profile, columns in enumerate(page.level_columns, start=1):
                for name, column in zip(trial.page.attributes or (), columns, strict=True):
                    cells[column.name] = shown.get((profile, name))
        return cells

    def _schedule_of(self, cells: Cells, number: int) -> SurveySchedule | None:
        """With the stimuli and levels that they met, if those are known."""
        drawn, samples, levels = draw_schedule(self.protocol, number), defaultdict(list), {}
        for page in self._shown(cells):
            if not self._is_known(page, cells):
                return None
            if page.trial.page.sample:
                samples[page.trial.index].append(page.trial.row)
            if page.level_columns:
                levels[page.trial.place] = page.levels(cells)
        for index, own in enumerate(self.protocol.pages):
            if own.sample and not own.items:
                first = self.protocol.sampled_with(index)
                asking = [at for at in samples if self.protocol.sampled_with(at) == first]
                if not asking:
                    return None
                samples[index] = samples[asking[0]]
        return SurveySchedule(
            salt=drawn.salt,
            samples=(drawn.samples or {}) | samples or None,
            levels=(drawn.levels or {}) | levels or None,
        )

    def _is_known(self, page: _Page, cells: Cells) -> bool:
        """Whether the cells tell what the page showed."""
        has_stimulus = not page.trial.page.sample or page.is_answered(cells)
        return has_stimulus and page.levels(cells) is not None

    def _shown(self, cells: Cells) -> Iterator[_Page]:
        """A sample is the stimuli that they answered. Others stand in for any that are missing."""
        if self._shows_all:
            yield from self._pages
            return
        given: dict[str, Given] = {}
        for _, group in groupby(self._pages, lambda page: page.trial.index):
            pages = list(group)
            if sample := pages[0].trial.page.sample:
                answered = [page for page in pages if page.is_answered(cells)]
                others = [page for page in pages[:sample] if not page.is_answered(cells)]
                pages = answered + others[: max(sample - len(answered), 0)]
            for page in pages:
                if page.trial.is_shown(given):
                    yield page
                    for field, answer in page.answers(cells):
                        if answer is not None:
                            remember(given, page.trial, field.item, field.question, answer)


def _as_worded(text: str, trial: Trial) -> str:
    """With the placeholders left in that only a session fills."""
    later = {name: f"{{{name}}}" for name in trial.page.placeholders}
    return filled(text, {**later, **trial.values})


def _field(trial: Trial, item: Item, skip: str, *, is_repeated: bool) -> _Field:
    name, condition = item.name, item.condition_in(trial.values)
    aliases: tuple[str, ...] = ()
    if is_repeated:
        name = f"{name}_{condition}"
    elif name.casefold() in (PARTICIPANT, POPULATION, PROTOCOL, FINISHED):
        name = f"item_{name}"
    if trial.stimulus:
        # A Qualtrics loop puts its row's number first.
        name, aliases = f"{name}_{trial.stimulus}", (f"{trial.row}_{name}",)
    question = item.asked(trial.values, skip, _as_worded(item.question, trial))
    if isinstance(question, Choice):
        column = ImportColumn(name, aliases, {option: option for option in question.names})
    else:
        column = ImportColumn(name, aliases, accepts=question)
    return _Field(item, question, column, (item.name, trial.stimulus, condition))


def _level_columns(trial: Trial, stem: str) -> list[list[ImportColumn]]:
    if not (attributes := trial.page.attributes):
        return []
    count = len(trial.page.profiles or [""])
    endings = [f"_{number}" for number in range(1, count + 1)] if count > 1 else [""]
    return [
        [
            ImportColumn(f"{stem}_{name}{ending}", values={each: each for each in attribute.levels})
            for name, attribute in attributes.items()
        ]
        for ending in endings
    ]
