"""What a paradigm says about rounds that were collected elsewhere."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from studytui.core.answers import Number, Scale, Text
from studytui.core.events import Entry, Event
from studytui.core.protocol import Protocol, Schedule

Value = str | bool | int | float | None

YES_OR_NO: Mapping[str, Value] = {
    **dict.fromkeys(("1", "true", "yes", "t", "y", "success"), True),
    **dict.fromkeys(("0", "false", "no", "f", "n", "failure"), False),
}

PARTICIPANT, POPULATION, PROTOCOL = "participant", "population", "protocol"
GAME, ROUND, RT_MS, RT_S = "game", "round", "rt_ms", "rt_s"


@dataclass(frozen=True)
class ImportColumn:
    name: str
    aliases: tuple[str, ...] = ()
    """Other headers that it is found under."""
    values: Mapping[str, Value] = field(default_factory=dict)
    """What a cell may say, in any letter case, and what that stands for."""
    accepts: Number | Scale | Text | None = None
    """In place of `values`, for a column of numbers or of free text."""
    optional: bool = False
    """A file may lack it, and a cell may be empty. Its value is then None."""


@dataclass(slots=True)
class Round:
    number: int
    """From 1 in each game."""
    values: tuple[Value, ...]
    """One for each of the importer's columns."""
    rt_ms: float | None = None
    game: int = 1
    horizon: int | None = None
    """What the importer's `horizon` column says."""
    is_missed: bool = False
    """The participant made no choice, and played on. Its values are all None."""
    not_asked: frozenset[str] = frozenset()
    """The columns that the file has no answers to at all, in a task without rounds."""


class Importer(ABC):
    rounds: int
    """How many rounds make a complete session, or its longest game."""
    columns: tuple[ImportColumn, ...]
    """Those besides the participant, the game, the round and the response time."""
    choice: str | None = None
    """The column that holds the participant's choice. Left empty, it can make a missed round."""
    games: int = 1
    """With more than one, a file needs the column `game`."""
    has_rounds: bool = True
    """If False, all of a participant's cells make one `Round`, in which any may be None."""
    has_items: bool = False
    """Those who skipped one get no `shadow_schedule`, and are named."""
    horizon: ImportColumn | None = None
    """An optional column for the length of a round's game, if games differ in that."""

    @abstractmethod
    def events(self, rounds: Sequence[Round]) -> Iterator[list[Event]]:
        """For each round, its answer and what followed. Nothing that the rounds do not tell."""

    @abstractmethod
    def schedule(self, rounds: Sequence[Round], number: int) -> Schedule | str:
        """What a twin of a complete session should meet, or else why that is unknown."""

    def shadow_schedule(
        self, log: Sequence[Entry], number: int, for_twins: Schedule | None
    ) -> Schedule | None:
        """One on which a complete session's answers meet the outcomes that happened, or None.

        No page may show what it holds for other choices.
        """
        return for_twins

    def without_other_questions(self, protocol: Protocol) -> Protocol:
        """The protocol less any questions before its rounds, to which a file has no answers."""
        return protocol

    def check(self, rounds: Sequence[Round]) -> None:  # noqa: B027
        """Raises StudyError if nobody could have played these rounds under the protocol."""

    def own_columns(self, other: "Importer") -> set[str]:
        """Those of questions that another condition of the same study asks otherwise, or not."""
        return set()

    def is_complete(self, rounds: Sequence[Round]) -> bool:
        """Only this and `entries` are given the missed rounds too."""
        return len(rounds) == self.games * self.rounds

    def entries(self, rounds: Sequence[Round]) -> Iterator[Entry]:
        """The events, each under the number of a page that stands for its round."""
        played = [each for each in rounds if not each.is_missed]
        for each, events in zip(played, self.events(played), strict=True):
            page = (each.game - 1) * self.rounds + each.number
            for event in events:
                yield event.entry(page)

    def named(self, played: Round) -> dict[str, Value]:
        """A round's values by the names of their columns."""
        return {c.name: value for c, value in zip(self.columns, played.values, strict=True)}
