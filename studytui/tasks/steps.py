"""What a task yields. Each `{name}` in a page's words is filled from the task's variables."""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from string import Formatter
from textwrap import dedent
from typing import Any

from studytui.core.answers import AnswerSpec, Choice, Continue, Form, Number, Option, Scale, Text
from studytui.core.errors import StudyError, suggest
from studytui.core.numbers import write_number
from studytui.core.pages import INSTRUCTIONS
from studytui.core.records import Json
from studytui.core.text import template_parts

Seat = str | int | None
"""A role's name, or the number of one of several alike seats. None is every seat."""

_PAGE_KEYS = ("seat", "body", "title", "status", "table", "quote", "name", "facts")
SHORTEST_MESSAGE_LIMIT = 10
"""What a withdrawal puts in a message's place has to fit."""


@dataclass
class Shown:
    """A page, before it has a seat's number."""

    words: str
    """As they were written, by which the page is named."""
    answer: AnswerSpec
    seat: Seat
    fields: Json
    """The fact `options` has what the task is given for each of a choice's options."""


@dataclass
class Conversation:
    sides: list[Shown]
    turns: int
    seconds: float
    minutes: float | None


@dataclass
class Private:
    words: str
    seat: Seat


@dataclass
class Values:
    values: Json
    seat: Seat


class Filler:
    """Fills words from the variables of the function that made the page, and of its callers."""

    def __init__(self) -> None:
        self.facts: Json = {}
        """All that was filled in, so that a bot knows just what the page says."""
        frame = inspect.currentframe()
        while frame and frame.f_globals.get("__package__") == __package__:
            frame = frame.f_back
        assert frame
        own = frame.f_globals
        self._variables: Json = {}
        while frame and frame.f_globals is own:
            self._variables = {**frame.f_locals, **self._variables}
            frame = frame.f_back

    def __call__(self, words: object) -> str:
        if not isinstance(words, str):
            return _written(words)
        return self._filled(dedent(words).strip() if "\n" in words else words.strip())

    def _filled(self, words: str) -> str:
        filled = ""
        for literal, name, format_spec, conversion in template_parts(words):
            filled += literal
            if name is not None:
                value = Formatter().convert_field(self._value_of(name), conversion)
                filled += _written(value, self._filled(format_spec) if format_spec else "")
        return filled

    def _value_of(self, name: str) -> object:
        # Only bare names, since the words may come from someone else's TOML file.
        if name not in self._variables:
            raise StudyError(
                f"The words hold {{{name}}}, and the task has no such variable yet.",
                f"{suggest(name, self._variables)} For a plain brace, write {{{{ or }}}}.",
            )
        value = plain(self._variables[name])
        if not isinstance(value, str | int | float):
            raise StudyError(
                f"{{{name}}} is {value!r:.60}, which a page cannot show.",
                "Give it a number or text.",
            )
        self.facts[name] = value
        return value


def _written(value: object, format_spec: str = "") -> str:
    if isinstance(value, float) and not format_spec:
        return write_number(value)
    return format(value, format_spec)


def plain(value: Any) -> Any:
    """NumPy's numbers as Python's."""
    return value.item() if hasattr(value, "item") else value


def _page(words: str, answer: AnswerSpec, fill: Filler, page: Json) -> Shown:
    for key in page.keys() - _PAGE_KEYS:
        raise StudyError(f"A page takes no '{key}'.", suggest(key, _PAGE_KEYS))
    fields: Json = {key: fill(page[key]) for key in ("title", "body") if key in page}
    fields |= {key: page[key] for key in ("name", "quote") if key in page}
    if page.get("status"):
        fields["status"] = [fill(page["status"])]
    if page.get("table"):
        fields["table"] = [[fill(cell) for cell in row] for row in page["table"]]
    fields["facts"] = fill.facts | page.get("facts", {})
    return Shown(words, answer, page.get("seat"), fields)


def show(words: str, **page: Any) -> Shown:
    """A page that asks nothing."""
    return _page(words, Continue(), Filler(), page | {"body": words})


def instructions(words: str, **page: Any) -> Shown:
    """A page that a person can open again at any time."""
    shown = show(words, **page)
    shown.fields["thread"] = INSTRUCTIONS
    return shown


def choice(question: str, options: Iterable[Any] | Mapping[Any, Any], **page: Any) -> Shown:
    """Gives the chosen option or, where options map to their words, its key."""
    fill = Filler()
    pairs = list(options.items()) if isinstance(options, Mapping) else [(o, o) for o in options]
    meanings = {fill(words): plain(key) for key, words in pairs}
    if isinstance(options, str) or len({each.casefold() for each in meanings} - {""}) < len(pairs):
        raise StudyError(
            f"The options are {options!r:.80}.", "List them, each with words of its own."
        )
    asked = Choice(question=fill(question), options=tuple(Option(name=n) for n in meanings))
    shown = _page(question, asked, fill, page)
    shown.fields["facts"]["options"] = list(meanings.values())
    return shown


def number(question: str, low: float, high: float, whole: bool | None = None, **page: Any) -> Shown:
    """Only whole numbers count, unless an end of the range is written with a decimal point."""
    low, high, fill = plain(low), plain(high), Filler()
    if low > high:
        raise StudyError(f"No number lies from {low} to {high}.", "Put the lowest first.")
    if whole is None:
        whole = isinstance(low, int) and isinstance(high, int)
    asked = Number(question=fill(question), minimum=low, maximum=high, whole=whole or None)
    return _page(question, asked, fill, page)


def scale(question: str, low: int, high: int, ends: Sequence[str], **page: Any) -> Shown:
    fill = Filler()
    first, last = map(fill, ends)
    asked = Scale(question=fill(question), minimum=low, maximum=high, low=first, high=last)
    return _page(question, asked, fill, page)


def text(question: str, longest: int = 2000, **page: Any) -> Shown:
    fill = Filler()
    return _page(question, Text(question=fill(question), max_length=longest), fill, page)


def form(words: str, questions: Mapping[str, Shown], **page: Any) -> Shown:
    """Several questions on one page. Gives their answers under the same names."""
    fill = Filler()
    asked = Form.model_validate({"fields": {name: q.answer for name, q in questions.items()}})
    for question in questions.values():
        fill.facts |= {k: v for k, v in question.fields["facts"].items() if k != "options"}
    shown = _page(words, asked, fill, page | {"body": words})
    choices = {name: q for name, q in questions.items() if isinstance(q.answer, Choice)}
    shown.fields["facts"]["options"] = {n: q.fields["facts"]["options"] for n, q in choices.items()}
    return shown


def conversation(
    words: str | Mapping[Seat, str],
    turns: int = 3,
    longest: int = 1000,
    seconds: float = 300,
    minutes: float | None = None,
    question: str = "Your message",
    **page: Any,
) -> Conversation:
    """Two seats write in turn, each under its own words if given. Gives each (seat, text)."""
    if turns < 1 or longest < SHORTEST_MESSAGE_LIMIT or seconds <= 0 or (minutes or 0) < 0:
        raise StudyError(
            f"The conversation has {turns=}, {longest=}, {seconds=} and {minutes=}.",
            f"Allow at least one turn, {SHORTEST_MESSAGE_LIMIT} characters and some time.",
        )
    if "quote" in page:
        raise StudyError(
            "A conversation takes no quote, since its pages quote the other's messages.",
            "Show it on a page before the conversation.",
        )
    sides = {None: words} if isinstance(words, str) else words
    page = {"name": "conversation"} | page
    boxes = [text(question, longest, **page | {"body": w, "seat": s}) for s, w in sides.items()]
    return Conversation(boxes, turns, seconds, minutes or None)


def private(words: str, seat: Seat = None) -> Private:
    """A system message, if a model has that seat. No person is ever shown it."""
    return Private(Filler()(words), seat)


def record(*, seat: Seat = None, **values: Any) -> Values:
    """One row of records.csv. The value `points` is also what a person's bonus is paid on."""
    return Values({name: plain(value) for name, value in values.items()}, seat)
