"""An item of a survey or of the demographic questions: its keys, its question and its score."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from statistics import fmean
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, Strict, StrictBool, StrictInt

from studytui.core.answers import Choice, FieldAnswer, Number, Option, Question, Scale, Text
from studytui.core.errors import suggest
from studytui.core.numbers import parse_number
from studytui.core.protocol import KeyProblem, refuse_repeats
from studytui.core.records import Record
from studytui.core.text import one_line, printable, template_parts

MAX_SCALE_POINTS = 101
MAX_TEXT_LENGTH = 10_000
LONGEST_TEXT = 50_000
LONGEST_CONDITION = 20

_FOR_ANY_KIND = ("name", "question", "label", "kind", "condition", "optional", "correct", "profile")
_KEYS_OF_KIND = {
    "choice": ("options", "scores", "unscored", "option_order", "reverse", "attention_check"),
    "scale": ("minimum", "maximum", "low", "high", "reverse", "attention_check"),
    "number": ("minimum", "maximum", "whole", "reverse", "attention_check"),
    "text": ("max_length",),
}
_NEEDED_BY_KIND = {
    "choice": ("options",),
    "scale": ("minimum", "maximum", "low", "high"),
    "number": ("minimum", "maximum"),
    "text": (),
}
_DECLINES = re.compile(
    r"(i )?((would )?(prefer|rather) not|(do not|don.t) know$|(cannot|can.t) say$|no opinion$"
    r"|not applicable$|n/a$|does(n.t| not) apply|(have )?never (tried|had|used|heard|seen))"
)
"""An option that is plainly no point on a scale. "Never" and "Not sure" can be one."""


def _text_or_number(value: object) -> object:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError("Write text in quotes, or a number.")
    return value


Amount = Annotated[float, Strict(), Field(ge=-1e12, le=1e12)]
TextOrNumber = Annotated[str | int | float, BeforeValidator(_text_or_number)]
OptionOrder = Literal["listed", "reversed", "shuffled"]
Values = Mapping[str, object] | None
"""What fills placeholders, by their names in lower case. With None, braces are plain text."""


@contextmanager
def under_key(key: str) -> Iterator[None]:
    """Reports any mistake in the block as one in this key, so that its line can be named."""
    try:
        yield
    except ValueError as error:
        inner = f".{error.key}" if isinstance(error, KeyProblem) else ""
        raise KeyProblem(key + inner, str(error)) from None


def placeholders_in(*templates: object) -> list[str]:
    """In lower case."""
    texts = (each for each in templates if isinstance(each, str))
    return [name.casefold() for text in texts for _, name, _, _ in template_parts(text) if name]


def filled(template: str, values: Values) -> str:
    """Raises ValueError, with a remedy, for a placeholder that has no value."""
    if values is None:
        return printable(template).strip()
    words = []
    for literal, name, format_spec, conversion in template_parts(template):
        words.append(literal)
        if name is None:
            continue
        if format_spec or conversion or name.casefold() not in values:
            remedy = "Give it a value under [values], or write {{ and }} for plain braces."
            if values:
                remedy = suggest(f"{{{name}}}", (f"{{{known}}}" for known in values))
            raise ValueError(f"The placeholder {{{name}}} cannot be filled here. {remedy}")
        words.append(str(values[name.casefold()]))
    if sum(map(len, words)) > LONGEST_TEXT:
        raise ValueError(f"It has over {LONGEST_TEXT:,} characters. Spread it over several pages.")
    return printable("".join(words)).strip()


class ItemDefaults(Record):
    """The keys that the items of a page can share."""

    kind: Literal["choice", "scale", "number", "text"] | None = None
    options: tuple[str, ...] | None = None
    scores: tuple[Amount, ...] | None = None
    """Of the first options. Any others have no score."""
    unscored: tuple[str, ...] | None = None
    """Those others, to show that no score was forgotten."""
    option_order: OptionOrder | None = None
    minimum: Amount | None = None
    maximum: Amount | None = None
    low: str | None = None
    high: str | None = None
    whole: StrictBool | None = None
    max_length: StrictInt | None = Field(default=None, ge=1, le=MAX_TEXT_LENGTH)
    condition: str | None = None
    optional: StrictBool | None = None


class Item(ItemDefaults):
    name: str
    question: str
    label: str | None = Field(default=None, max_length=100)
    reverse: StrictBool | None = None
    attention_check: TextOrNumber | None = None
    """The answer that passes."""
    correct: TextOrNumber | None = None
    """The answer that scores 1. Any other scores 0."""
    profile: str | None = None
    """Which of its page's profiles it rates."""

    def completed(self, defaults: ItemDefaults | None) -> Self:
        """With its kind, and with each of the page's defaults that such a kind takes."""
        shared = defaults.model_dump(exclude_none=True) if defaults else {}
        kind = self.kind or ("choice" if self.options else shared.get("kind"))
        if not kind and "options" not in shared:
            raise KeyProblem("kind", 'List its options, or add kind = "scale", "number" or "text".')
        kind = kind or "choice"
        if self.options:
            shared.pop("scores", None)
        if self.options or self.scores:
            shared.pop("unscored", None)
        takes = (*_FOR_ANY_KIND, *_KEYS_OF_KIND[kind])
        taken = {k: v for k, v in shared.items() if k in takes and getattr(self, k) is None}
        return self.model_copy(update=taken | {"kind": kind})

    def check_keys(self) -> None:
        """Raises KeyProblem unless this completed item has the keys that its kind needs."""
        assert self.kind
        for key in self.stored():
            if key not in (*_FOR_ANY_KIND, *_KEYS_OF_KIND[self.kind]):
                raise KeyProblem(key, f"A {self.kind} item takes no such key. Remove it.")
        for key in _NEEDED_BY_KIND[self.kind]:
            if getattr(self, key) in (None, ()):
                raise KeyProblem(key, f"It is missing, and a {self.kind} item needs it. Add it.")
        if self.options:
            self._check_scores(len(self.options))
        elif self.kind != "text":
            self._check_range()
        for key in ("scores", "reverse", "attention_check"):
            if self.correct is not None and getattr(self, key) is not None:
                raise KeyProblem(key, "With `correct`, an item scores 1 or 0. Remove one of them.")

    def check_words(self, values: Values, later: Values = None) -> None:
        """`later` adds what is known only during a session, which only the question may hold."""
        for key, known in (("question", later or values), ("low", values), ("high", values)):
            if (text := getattr(self, key)) is not None:
                with under_key(key):
                    if not filled(text, known):
                        raise ValueError("It is empty. Give it some words.")
        with under_key("condition"):
            self.condition_in(values)
        if self.options:
            with under_key("options"):
                names = self.option_names(values)
                if not all(names) or any("\n" in name for name in names):
                    raise ValueError("Give each option some words, on one line.")
                refuse_repeats(names)
        if self.attention_check is not None:
            with under_key("attention_check"):
                self.as_answer(self.attention_check, values)
        if self.correct is not None:
            with under_key("correct"):
                self.correct_answer(values)

    def _check_scores(self, options: int) -> None:
        if self.scores is not None and not 2 <= len(self.scores) <= options:
            raise KeyProblem(
                "scores",
                f"Give one number for each of the {options} options. "
                "Only options that come after two scored ones can go without.",
            )
        if self.unscored is not None and self.unscored != self.unscored_options:
            raise KeyProblem(
                "unscored", "List the last options, as they stand, and give the others `scores`."
            )
        for option in self.unscored_options:
            if self.unscored is None and not _DECLINES.match(_plain(option)):
                raise KeyProblem(
                    "scores",
                    f"'{option}' has no score. Give one number for each of the {options} options. "
                    f"If it is meant to have none, add unscored = {list(self.unscored_options)}.",
                )
        if self.reverse and not self.scores:
            raise KeyProblem("reverse", "There are no scores to reverse. Add `scores`.")

    def _check_range(self) -> None:
        lowest, highest = self.bounds
        if lowest >= highest:
            raise KeyProblem("maximum", f"Make it greater than the minimum, {lowest:g}.")
        for key, end in (("minimum", lowest), ("maximum", highest)):
            if (self.kind == "scale" or self.whole) and end != int(end):
                raise KeyProblem(key, "The answers are whole numbers. Make this one too.")
        if self.kind == "scale" and highest - lowest >= MAX_SCALE_POINTS:
            raise KeyProblem(
                "maximum", f'A scale has at most {MAX_SCALE_POINTS} points. Use kind = "number".'
            )

    def option_names(self, values: Values) -> list[str]:
        return [filled(option, values) for option in self.options or ()]

    def condition_in(self, values: Values) -> str | None:
        """As it stands in the names of measures."""
        if not self.condition:
            return None
        written = filled(self.condition, values)
        label = re.sub(r"[ -]+", "_", written.lower())
        if not re.fullmatch(rf"[a-z0-9_]{{0,{LONGEST_CONDITION}}}(?<!_)", label):
            raise ValueError(
                f"'{written[:60]}' becomes part of a measure's name. "
                f"Use up to {LONGEST_CONDITION} of a-z, 0-9 and _."
            )
        return label or None

    def asked(self, values: Values, skip: str, words: str | None = None) -> Question:
        """With any options as listed. `skip` is the answer of someone who leaves it out."""
        words = filled(self.question, values) if words is None else words
        way_out = skip if self.optional else None
        if self.kind == "choice":
            names = self.option_names(values)
            if way_out:
                way_out = next((each for each in names if _plain(each) == _plain(skip)), skip)
                names = list(dict.fromkeys([*names, way_out]))
            options = tuple(Option(name=name) for name in names)
            return Choice(question=words, options=options, skip=way_out)
        if self.kind == "text":
            return Text(question=words, max_length=self.max_length or 2000, skip=way_out)
        least, most = self.bounds
        if self.kind == "number":
            return Number(
                question=words, minimum=least, maximum=most, whole=self.whole, skip=way_out
            )
        low, high = filled(self.low or "", values), filled(self.high or "", values)
        return Scale(
            question=words, minimum=int(least), maximum=int(most), low=low, high=high, skip=way_out
        )

    def as_answer(self, written: str | float, values: Values) -> FieldAnswer:
        """An answer that the protocol names. Raises ValueError if nobody could give it."""
        text = filled(str(written), values)
        if self.kind == "text":
            return text
        if self.kind == "choice":
            names = self.option_names(values)
            for name in names:
                if name.casefold() == text.casefold():
                    return name
            raise ValueError(f"It is no option of {self.name}. {suggest(text, names)}")
        number = parse_number(text) if isinstance(written, str) else written
        try:
            whole = int(number) if number is not None and number % 1 == 0 else number
            return self.asked(values, "", "").accept(whole)
        except ValueError as error:
            raise ValueError(f"Nobody can give that answer to {self.name}: {error}.") from None

    def correct_answer(self, values: Values) -> FieldAnswer | None:
        """A stimulus with an empty cell, such as a filler, has none."""
        if self.correct is None or not filled(str(self.correct), values):
            return None
        return self.as_answer(self.correct, values)

    @property
    def is_scored(self) -> bool:
        has_numbers = self.kind in ("scale", "number") or bool(self.scores)
        return self.correct is not None or (has_numbers and self.attention_check is None)

    @property
    def unscored_options(self) -> tuple[str, ...]:
        return self.options[len(self.scores) :] if self.options and self.scores else ()

    @property
    def is_binary(self) -> bool:
        return self.correct is not None or set(self.scores or ()) == {0, 1}

    @property
    def bounds(self) -> tuple[float, float]:
        return self.minimum or 0, self.maximum or 0

    @property
    def score_range(self) -> tuple[float, float]:
        if self.correct is not None:
            return 0, 1
        return (min(self.scores), max(self.scores)) if self.scores else self.bounds

    @property
    def chance(self) -> float | None:
        """A choice's mean score, if every option with a score is as likely as any other."""
        if self.scores:
            return self._after_reversal(fmean(self.scores))
        return 1 / len(self.options) if self.options and self.correct is not None else None

    def score(self, answer: FieldAnswer | None, values: Values) -> float | None:
        """The answer is None if the item was skipped."""
        if (correct := self.correct_answer(values)) is not None:
            if self.kind == "text" and answer is not None:
                return float(_plain(str(answer)) == _plain(str(correct)))
            return float(answer == correct)
        if answer is None or self.correct is not None or not self.is_scored:
            return None
        if not self.scores:
            return self._after_reversal(float(answer))
        place = self.option_names(values).index(str(answer))
        return self._after_reversal(self.scores[place]) if place < len(self.scores) else None

    def _after_reversal(self, score: float) -> float:
        return sum(self.score_range) - score if self.reverse else score


def _plain(text: str) -> str:
    return one_line(text).casefold().rstrip(".")
