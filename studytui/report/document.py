"""The results document, as plain data. It is all that a renderer knows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import TYPE_CHECKING, Literal, TypeAlias

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Tone = Literal["", "strong", "aside", "warning"]


class Level(IntEnum):
    """How much is shown. Each level has all of the one before."""

    OPENING = 0
    """What `compare` prints."""
    TESTS = 1
    """Every test of the measures that are named with --measure."""
    DETAILS = 2
    """What `report` writes."""
    EVERYTHING = 3
    """With --all."""


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Tone = ""
    indent: int = 0


@dataclass(frozen=True)
class Claim(Paragraph):
    """One of the opening's findings. `text` says it in words, without the last full stop."""

    evidence: str = ""
    """Its numbers, which follow in brackets."""
    verdict: str = ""
    """Stands out, ahead of the text."""
    is_supported: bool = False

    @property
    def brackets(self) -> str:
        return f" ({self.evidence})" if self.evidence else ""


@dataclass(frozen=True)
class TableRow:
    name: str
    entries: Sequence[str]
    tone: Tone = ""
    indent: int = 0
    apa: str = ""
    """Its statistics as a paper's running text would give them."""


Row: TypeAlias = TableRow | Paragraph
"""A paragraph spans the table, as a heading or a remark."""


@dataclass(frozen=True)
class TextTable:
    header: TableRow
    rows: Sequence[Row]
    may_split: bool = False
    """Its columns are alike, such as one for each population, so they can be shown in parts."""
    title: str = ""
    """Only a table that stands under no topic has one."""
    note: str = ""


@dataclass(frozen=True)
class SideBySide:
    tables: Sequence[TextTable]


@dataclass(frozen=True, eq=False)
class Plot:
    name: str
    """Its files are named after this."""
    title: str
    caption: str
    alternative: str
    """For a reader who cannot see it."""
    draw: Callable[["Figure"], None]
    """Fills an empty figure."""


@dataclass(frozen=True)
class Topic:
    """A small heading, and what stands under it."""

    title: str
    meaning: str = ""
    parts: Sequence["Part"] = ()
    folded: bool = False


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence["Part"]
    folded: bool = False


@dataclass(frozen=True)
class From:
    """Parts that are shown from a level on. Below it, a generator of them is never started."""

    level: Level
    parts: Iterable["Part"]


Part: TypeAlias = Paragraph | TextTable | SideBySide | Plot | Topic | Section | From


@dataclass(frozen=True)
class Document:
    parts: Sequence[Part]
    warnings: Sequence[str] = ()
    """To be read before anything else."""
    title: str = ""
    subtitle: str = ""


def shown_at(level: Level, parts: Iterable[Part]) -> Iterator[Part]:
    """Without what belongs to higher levels, and without the headings that this leaves bare."""
    for part in parts:
        if isinstance(part, From):
            if part.level <= level:
                yield from shown_at(level, part.parts)
        elif isinstance(part, Section | Topic):
            kept = list(shown_at(level, part.parts))
            if kept or (isinstance(part, Topic) and not part.parts):
                yield replace(part, parts=kept, folded=part.folded and level < Level.EVERYTHING)
        else:
            yield part


def walk(parts: Sequence[Part]) -> Iterator[Part]:
    """These parts and all those within them, in reading order."""
    for part in parts:
        yield part
        if isinstance(part, Section | Topic):
            yield from walk(part.parts)
