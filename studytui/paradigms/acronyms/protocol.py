"""What makes an acronym valid and easy, the keys of a protocol, and a chain's draws.

An example is an acronym, then words that have its letters as their initials.
"""

import re
import unicodedata
from functools import lru_cache
from typing import Annotated, Literal, Self

from pydantic import Field, StrictInt, field_validator, model_validator

from studytui.core.errors import StudyError, how_to_install, suggest
from studytui.core.protocol import KeyProblem, Name, Schedule
from studytui.core.records import Record, added_later
from studytui.core.text import placeholders
from studytui.toolkit.chains import ChainTaskProtocol
from studytui.toolkit.notices import Notice
from studytui.toolkit.randomness import stream

_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)*")
_LIST_NUMBER = re.compile(r"\A\W*\d+[.)]")
_DOTTED = re.compile(r"\A\W*(?:[^\W\d_]\.)+(?:[^\W\d_](?=\s*:))?")


# Every generation reads all that its chain has written.
@lru_cache(maxsize=2**16)
def acronym_of(written: str) -> str | None:
    """In lower case. None unless it is one line with a word for each of two or more letters."""
    text = _LIST_NUMBER.sub("", unicodedata.normalize("NFKC", written).lower())
    text = _DOTTED.sub(lambda letters: letters[0].replace(".", "") + " ", text)
    acronym, *words = _WORD.findall(text) or [""]
    # A hyphenated word may stand for one letter, or for one in each part.
    _, *compounds = _WORD.findall(re.sub(r"(?<=\w)-(?=\w)", "", text)) or [""]
    spelt = {"".join(word[0] for word in reading) for reading in (words, compounds)}
    is_sound = acronym.isalpha() and len(acronym) > 1 and len(written.splitlines()) == 1
    return acronym if is_sound and acronym in spelt else None


def first_line(written: str) -> str:
    """A field is one line. A model's remarks after the form end up in the last one."""
    return written.strip().splitlines()[0]


def is_misread(written: str) -> bool:
    """Whether the first line is a valid example, but not the one that was written."""
    line, *later = written.strip().splitlines()
    before, colon, _ = _LIST_NUMBER.sub("", line).partition(":")
    # "AS A: Sample" would be taken for AS, and "AB: Any Bus" for all of "AB: Any Bus\\nStop".
    is_split = bool(colon) and len(_WORD.findall(before.replace(".", ""))) > 1
    runs_on = bool(later and later[0].strip("` "))
    return acronym_of(line) is not None and (is_split or runs_on)


class WordList(Record):
    language: Name
    size: StrictInt = Field(ge=1, le=100_000)
    words: str | None = Field(default=None, min_length=1)
    """The commonest first, with white space between them."""
    source: Name | None = None
    """What a paper's methods should call the list."""

    def filled(self) -> Self:
        """With wordfreq's words, unless it has some.

        They are stored with the protocol, so a session replays with any version or with none.
        """
        if self.words:
            return self
        words = _from_wordfreq(self.language, self.size)
        return self.model_copy(update={"words": words, "source": f"wordfreq, {self.language}"})

    def ranks(self) -> dict[str, int]:
        """From 1. Keep the result, since finding it in the cache compares the whole list."""
        return _ranks(self.filled().words, self.size)


@lru_cache(maxsize=4)
def _ranks(words: str, size: int) -> dict[str, int]:
    distinct = list(dict.fromkeys(words.lower().split()))
    return {word: rank for rank, word in enumerate(distinct[:size], start=1)}


@lru_cache(maxsize=4)
def _from_wordfreq(language: str, size: int) -> str:
    try:
        import wordfreq
    except ImportError as missing:
        raise StudyError(
            "The acronym task needs a list of common words, and wordfreq is not installed.",
            "Put a list of your own in the protocol, as word_list.words, or use that of wordfreq. "
            + how_to_install("acronyms"),
        ) from missing
    if language not in (languages := wordfreq.available_languages()):
        raise StudyError(
            f"wordfreq has no list for word_list.language = '{language}'.",
            suggest(language, sorted(languages)),
        )
    return " ".join(wordfreq.top_n_list(language, size))


Filter = Literal["latest", "random", "easy", "hard", "easy-long", "easy-short"]
Count = Annotated[StrictInt, Field(ge=1, le=100)]

TaskText = Annotated[str, placeholders("shown", "written")]
PartText = Annotated[str, placeholders("shown", "written", "first", "last", "total")]


class Seeds(Record):
    """What a chain's first data are drawn from."""

    easy: tuple[str, ...]
    hard: tuple[str, ...]

    @field_validator("easy", "hard")
    @classmethod
    def _are_valid(cls, examples: tuple[str, ...]) -> tuple[str, ...]:
        if invalid := [example for example in examples if not acronym_of(example)]:
            raise ValueError(f"The initials in {invalid[0]!r} do not spell its acronym. Fix it.")
        if len(set(map(acronym_of, examples))) < len(examples):
            raise ValueError("An acronym is listed twice. Remove one.")
        return examples


class AcronymsForm(Record):
    status: tuple[PartText, ...]
    body: PartText
    question: Annotated[str, placeholders("number")]
    per_page: Count
    max_length: StrictInt = Field(ge=20, le=500)
    unreadable: Annotated[str, placeholders("numbers")] = added_later(
        "The words do not spell the acronym in example {numbers}. Please write one line, with "
        'one letter for every word, even for a small word such as "of".'
    )


class AcronymsProtocol(ChainTaskProtocol):
    filter: Filter
    shown_examples: Count
    written_examples: Count
    easy_seeds: StrictInt = Field(ge=0)
    """How many of the first data are easy."""
    seeds: Seeds
    word_list: WordList

    instructions: dict[str, Notice[TaskText]]
    earlier: Notice[PartText]
    examples: Notice[PartText]
    write: AcronymsForm
    closing: Notice[TaskText]

    @model_validator(mode="after")
    def _has_enough_seeds(self) -> Self:
        if self.easy_seeds > self.shown_examples:
            raise KeyProblem("easy_seeds", f"Set at most shown_examples, {self.shown_examples}.")
        needed = {"easy": self.easy_seeds, "hard": self.shown_examples - self.easy_seeds}
        for kind, count in needed.items():
            if (listed := len(getattr(self.seeds, kind))) < count:
                raise KeyProblem(
                    f"seeds.{kind}",
                    f"The first data need {count} of these, and it lists {listed}. "
                    "Add some, or change easy_seeds.",
                )
        return self


class AcronymsSchedule(Schedule):
    first_data: tuple[str, ...]
    salts: tuple[int, ...]
    """One for each generation."""


def draw_schedule(protocol: AcronymsProtocol, number: int) -> AcronymsSchedule:
    rng, salts = stream(protocol, number, "seeds"), stream(protocol, number, "generations")
    easy = rng.sample(protocol.seeds.easy, protocol.easy_seeds)
    hard = rng.sample(protocol.seeds.hard, protocol.shown_examples - protocol.easy_seeds)
    return AcronymsSchedule(
        first_data=tuple(rng.sample(easy + hard, protocol.shown_examples)),
        salts=tuple(salts.getrandbits(32) for _ in range(protocol.generations)),
    )
