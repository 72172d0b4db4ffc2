"""Runs a task's function as a script with its luck, and its rules as bots."""

from collections import Counter, defaultdict
from collections.abc import Generator, Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from math import isfinite
from random import Random
from statistics import NormalDist
from types import SimpleNamespace
from typing import Any, TypeVar

from studytui.core.answers import Answer, Choice, Form, Number, Scale, Text
from studytui.core.conversation import conversation
from studytui.core.errors import StudyError, suggest
from studytui.core.free_text import marked
from studytui.core.pages import INSTRUCTIONS, Page
from studytui.core.paradigm import Bot
from studytui.core.playthrough import About, Script
from studytui.core.records import content_hash, to_json
from studytui.tasks.definition import Task, blaming
from studytui.tasks.protocol import Recorded, TaskProtocol
from studytui.tasks.steps import Conversation, Private, Seat, Shown, Values, plain
from studytui.toolkit.bots import RandomBot
from studytui.toolkit.comprehension import CHECK, run_check

T = TypeVar("T")


class Chance:
    """A task's luck. Each draw is a hash of the session's stored key and of what the draw is for.

    So a replay needs no random generator, and no choice can shift the draws that come after it.
    """

    def __init__(self, key: str) -> None:
        self._key = key
        self.draws: Counter[str] = Counter()
        """How many each stream has given."""

    def __call__(self, purpose: str, *labels: object) -> "Stream":
        return Stream(self, to_json([purpose, *map(plain, labels)]))

    def draw(self, stream: str) -> float:
        self.draws[stream] += 1
        digits = content_hash([self._key, stream, self.draws[stream]])[:13]
        return (int(digits, 16) + 0.5) / 16**13


@dataclass(frozen=True)
class Stream:
    chance: Chance
    name: str

    def random(self) -> float:
        """Between 0 and 1."""
        return self.chance.draw(self.name)

    def uniform(self, low: float, high: float) -> float:
        return low + (high - low) * self.random()

    def randint(self, low: int, high: int) -> int:
        return self.choice(range(low, high + 1))

    def gauss(self, mean: float, sd: float) -> float:
        # Rounded, since the last digits of a logarithm differ between computers.
        return mean + sd * round(NormalDist().inv_cdf(self.random()), 9)

    def choice(self, items: Iterable[T]) -> T:
        listed = items if isinstance(items, range) else list(items)
        return listed[int(self.random() * len(listed))]  # type: ignore[return-value]

    def shuffled(self, items: Iterable[T]) -> list[T]:
        return sorted(items, key=lambda _: self.random())


Asking = Generator[Any, Any, Any]


class Play:
    """One session of a task."""

    def __init__(self, task: Task, protocol: TaskProtocol, key: str) -> None:
        self.chance = Chance(key)
        self._task, self._protocol, self._seats = task, protocol, protocol.seat_names
        arguments = deepcopy(task.defaults | dict(protocol.keys))
        arguments |= {"chance": self.chance, "seats": self._seats[:]}
        self._steps = task.function(**{name: arguments[name] for name in task.parameters})
        self._keys_by_words = {v: k for k, v in protocol.keys.items() if isinstance(v, str)}
        self._typed_values = {v.name for v in protocol.task_file.values if v.holds == "typed"}
        self._typed: dict[int, str] = {}
        """By their identity."""
        self._instructions: list[Page] = []
        self._private: defaultdict[int, list[str]] = defaultdict(list)
        self._last_asked: dict[int, Page] = {}

    def line(self) -> int | None:
        """Where in its file the task is waiting."""
        steps = self._steps
        while getattr(steps.gi_yieldfrom, "gi_frame", None):
            steps = steps.gi_yieldfrom
        return int(steps.gi_frame.f_lineno) if steps.gi_frame else None

    def script(self) -> Script:
        answer, check = None, self._protocol.check
        with blaming(self._task.code.co_filename, self.line):
            while True:
                try:
                    step = self._steps.send(answer)
                except StopIteration as end:
                    return self._closing(end.value)
                if check and _ends_instructions(step):
                    keys = self._protocol.keys
                    if turned_away := (yield from run_check(check, self._instructions, keys)):
                        return turned_away
                    check = None
                answer = yield from self._take(step)

    def _take(self, step: object) -> Asking:
        match step:
            case Values():
                yield self._recorded(step)
            case Private():
                for seat in self._numbers(step.seat):
                    self._private[seat].append(step.words)
            case Conversation():
                return (yield from self._converse(step))
            case Shown():
                return (yield from self._ask([step]))[0]
            case list() | tuple() if all(isinstance(each, Shown) for each in step):
                return (yield from self._ask(list(step))) if step else []
            case _:
                raise StudyError(
                    f"It yields {step!r:.60}.",
                    "Yield a page such as show(…) or choice(…), a list of pages, or record(…).",
                )
        return None

    def _ask(self, together: list[Shown]) -> Asking:
        """A page for every seat of a game gives a list of answers."""
        pages = [[self._page(each, n) for n in self._numbers(each.seat)] for each in together]
        put_out = tuple(page for own in pages for page in own)
        self._instructions += (page for page in put_out if page.thread == INSTRUCTIONS)
        given = iter((yield put_out) if len(put_out) > 1 else [(yield put_out[0])])
        answers = []
        for own in pages:
            meant = [self._meant(page, next(given)) for page in own]
            answers.append(meant if len(own) > 1 else meant[0])
        return answers

    def _converse(self, step: Conversation) -> Asking:
        sides = [self._page(each, n) for each in step.sides for n in self._numbers(each.seat)]
        if len(sides) != 2:
            raise StudyError(
                f"A conversation is between two seats, and this one has {len(sides)}.",
                "Give the task two seats, or name two, as in {seat: words, other: words}.",
            )
        steps = conversation(sides[0], sides[1], step.turns, step.seconds, step.minutes)
        answer = None
        try:
            while True:
                if isinstance(put_out := steps.send(answer), Page):
                    self._last_asked[put_out.seat] = put_out
                answer = yield put_out
        except StopIteration as end:
            messages = end.value
        self._typed |= {id(each.text): each.text for each in messages}
        return [(self._seats[each.seat], each.text) for each in messages]

    def _numbers(self, seat: Seat) -> list[int]:
        if seat is None:
            return list(range(len(self._seats)))
        if seat not in self._seats:
            raise StudyError(
                f"There is no seat {seat!r}.", suggest(str(seat), map(str, self._seats))
            )
        return [self._seats.index(seat)]

    def _page(self, shown: Shown, seat: int) -> Page:
        name = self._keys_by_words.get(shown.words, shown.answer.kind)
        fields = {"name": name} | shown.fields | {"facts": shown.fields["facts"] or None}
        if seat in self._private:
            fields["private"] = "\n\n".join(self._private.pop(seat))
        return Page(**fields, answer=shown.answer, seat=seat)

    def _meant(self, page: Page, answer: Answer) -> Any:
        if page.asks:
            self._last_asked[page.seat] = page
        typed = [answer] if isinstance(page.answer, Text) else []
        if isinstance(page.answer, Form) and isinstance(answer, dict):
            typed = [answer[name] for name, q in page.answer.fields.items() if isinstance(q, Text)]
        self._typed |= {id(words): str(words) for words in typed}
        return _as_meant(page.answer, (page.facts or {}).get("options"), answer)

    def _recorded(self, step: Values) -> About:
        seat, *others = self._numbers(step.seat)
        if others:
            raise StudyError(
                "The record has no seat, so its values would be nobody's.",
                f"Say whose they are, as in record(seat={self._seats[0]!r}, …).",
            )
        role = self._protocol.roles[seat] if self._protocol.roles else None
        recorded = Recorded(seat=seat, seat_name=role, values=dict(self._logged(step)))
        # On the seat's own question, so that its time and any substitute are the row's.
        return About(self._last_asked.get(seat), recorded)

    def _logged(self, step: Values) -> Iterator[tuple[str, Any]]:
        for name, value in step.values.items():
            if value is None or (isinstance(value, float) and not isfinite(value)):
                continue
            if not isinstance(value, int | float if name == "points" else str | int | float):
                raise StudyError(
                    f"It records {name} = {value!r:.60}.",
                    "Record one number, text, True or False. Points are a number.",
                )
            # Python shares one-letter strings, so only longer ones are known by their identity.
            is_typed = len(self._typed.get(id(value), "")) > 1
            yield name, marked(str(value)) if is_typed or name in self._typed_values else value

    def _closing(self, returned: object) -> Page | None:
        if returned is None:
            return None
        if not isinstance(returned, Shown) or returned.seat is not None or returned.answer.lines():
            raise StudyError(
                f"The task returns {returned!r:.60}.",
                "Return nothing, or a last page for everyone: return show(…).",
            )
        return Page(**{"name": "closing"} | returned.fields | {"facts": None})


def _ends_instructions(step: object) -> bool:
    steps = step if isinstance(step, list | tuple) else [step]
    return any(isinstance(each, Shown) and "thread" not in each.fields for each in steps)


class RuleBot(Bot):
    """A rule that returns None leaves the page to chance."""

    def __init__(self, name: str, task: Task, protocol: TaskProtocol) -> None:
        self._rule, self._seats = task.bots[name], protocol.seat_names
        self._keys = {
            key: protocol.keys.get(key) for key in task.defaults if key not in task.hidden
        }
        self._earlier: list[SimpleNamespace] = []

    def __deepcopy__(self, memo: object) -> "RuleBot":
        return self  # Choosing does not change it.

    def observe(self, page: Page, answer: Answer) -> None:
        if page.thread != CHECK:
            options = (page.facts or {}).get("options")
            self._earlier.append(self._seen(page, _as_meant(page.answer, options, answer)))

    def choose(self, page: Page, rng: Random) -> Answer:
        if page.thread == CHECK:
            return RandomBot().choose(page, rng)
        code = self._rule.__code__
        with blaming(code.co_filename, lambda: code.co_firstlineno):
            meant = plain(self._rule(self._seen(page, None), self._earlier, rng))
            if meant is None:
                return RandomBot().choose(page, rng)
            try:
                options = (page.facts or {}).get("options")
                return page.answer.accept(_as_given(page.answer, options, meant))
            except (ValueError, LookupError, TypeError) as error:
                raise StudyError(
                    f"The bot answers {meant!r:.60} to the page '{page.name}': {error}.",
                    "Return an answer that the page takes, or None to leave it to chance.",
                ) from error

    def _seen(self, page: Page, answer: object) -> SimpleNamespace:
        known = self._keys | (page.facts or {})
        if isinstance(page.answer, Number | Scale):
            known |= {"low": page.answer.minimum, "high": page.answer.maximum}
        own = {"name": page.name, "seat": self._seats[page.seat], "answer": answer}
        return SimpleNamespace(**known | own)


def _as_meant(question: object, options: Any, given: Any) -> Any:
    if isinstance(question, Form):
        fields = question.fields.items()
        return {name: _as_meant(q, options.get(name), given[name]) for name, q in fields}
    return options[question.names.index(given)] if isinstance(question, Choice) else given


def _as_given(question: object, options: Any, meant: Mapping[str, Any] | Any) -> Any:
    if isinstance(question, Form):
        fields = question.fields.items()
        return {name: _as_given(q, options.get(name), meant[name]) for name, q in fields}
    return question.names[options.index(meant)] if isinstance(question, Choice) else meant
