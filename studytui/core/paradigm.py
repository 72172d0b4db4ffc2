"""The seam between a kind of experiment and the shared code."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from pkgutil import resolve_name
from random import Random
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from studytui.core.answers import Answer
from studytui.core.events import Entry, Event
from studytui.core.importing import Importer
from studytui.core.pages import Page
from studytui.core.playthrough import Script
from studytui.core.population import Kind
from studytui.core.preparation import Preparer
from studytui.core.protocol import Protocol, Schedule
from studytui.core.records import Json
from studytui.core.tables import EventTable

if TYPE_CHECKING:
    from studytui.core.measures import Measure
    from studytui.core.scoring import Scoring


class Bot(ABC):
    """A reference agent for one seat of one session. It knows only the pages it was shown."""

    def observe(self, page: Page, answer: Answer) -> None:  # noqa: B027
        """Learn from an earlier page. Called once for each, in order."""

    @abstractmethod
    def choose(self, page: Page, rng: Random) -> Answer: ...

    def probabilities(self, page: Page) -> Mapping[str, float] | None:
        """The chance that `choose` picks each option of a page with one choice.

        It must not change the bot. With None, they are estimated by having it choose many times.
        """
        return None

    def notes(self) -> Sequence[Event]:
        """Events to store with the answer that it has just chosen."""
        return ()


Bots = Mapping[str, Callable[[], Bot]]
SessionEvents = Sequence[Entry]

P = TypeVar("P", bound=Protocol)
S = TypeVar("S", bound=Schedule)

ReadRows = Callable[[EventTable, str, str], list[Json]]
"""Reads a table's rows for the completed sessions of a protocol and a population, by name."""

FindFile = Callable[[Sequence[str | int], str], Path]
"""Finds the file that a protocol names, given the key and the name that stands there."""


class Paradigm(ABC, Generic[P, S]):
    name: str
    protocol_type: type[P]
    schedule_type: type[S]
    bots: Bots
    tables: tuple[EventTable, ...]
    """Each becomes a view in the database and a CSV file in the export."""
    measures: Sequence["Measure"] = ()
    """Functions of one session. A paradigm that needs more has a `Scoring` of its own."""
    scoring_type: str = "studytui.core.scoring:Scoring"
    """Where its `Scoring` is. That is imported late, so that playing never waits for NumPy."""
    protocol_folder: Path | None = None
    """Where another package keeps protocols that are to be found by name."""
    seats_are_alike: bool = False
    """True where no seat has a role of its own. People then take turns at the seats of a mix."""
    schedules_hold_luck: bool = True
    """False where a schedule holds only orders and samples. Each person then gets their own."""

    @abstractmethod
    def draw_schedule(self, protocol: P, number: int) -> S:
        """A function of the protocol's seed and the number alone."""

    @abstractmethod
    def script(self, protocol: P, schedule: S) -> Script: ...

    def scoring(self, protocol: P) -> "Scoring[P]":
        make: type[Scoring[P]] = resolve_name(self.scoring_type)
        return make(protocol, self.measures, self.tables, self.generations(protocol))

    def seats(self, protocol: P) -> int:
        return 1

    def has_randomness(self, protocol: P) -> bool:
        """False if every schedule gives the same pages. People on one are then not paired."""
        return True

    def seated(self, protocol: P, schedule: S, kinds: Sequence[Kind]) -> S:
        """The schedule to store and play, given who is in each seat. Its twin key must not change.

        This is how a script learns who is a model. A twin's schedule arrives with the kinds of
        the session that it matches, which are to be replaced.
        """
        return schedule

    def generations(self, protocol: P) -> int | None:
        """How many sessions make a chain, all on one schedule. None if sessions stand alone."""
        return None

    def script_after(self, protocol: P, schedule: S, ancestors: Sequence[SessionEvents]) -> Script:
        """A later generation's script, given the logs of those before it, the founder's first."""
        return self.script(protocol, schedule)

    def preparer(self, protocol: P) -> Preparer[S] | None:
        """Slow work to do for each session before its script runs. None if there is none."""
        return None

    def referee_protocol(self, protocol: P) -> P | None:
        """What a study's referee plays, once for each complete chain. None if it has no part."""
        return None

    def referee_schedule(self, schedule: S, chain: Sequence[SessionEvents]) -> S:
        """The referee's, given a complete chain's schedule and logs. The twin key must stay."""
        raise NotImplementedError

    def with_files(self, content: Json, find: FindFile) -> Json:
        """A protocol's unchecked content, with the files that it names read into it.

        What is read is stored with the sessions, so that they replay without those files.
        """
        return content

    def bots_for(self, protocol: P) -> Bots:
        """The bots that can play this protocol. The first one answers in previews."""
        return self.bots

    def objection(self, protocol: P, page: Page, answer: Answer) -> str | None:
        """What to tell a person or a model of an answer that the script would drop or misread.

        The answer is one that the page accepts. The script must still cope with it, since it
        may be sent again.
        """
        return None

    def misreads(self, protocol: P, page: Page, answer: Answer) -> bool:
        """Whether the script would take the answer for another. It is then never taken.

        It needs an objection too. A script that stored sessions replay cannot change its reading.
        """
        return False

    def points(self, log: SessionEvents) -> Decimal | Mapping[int, Decimal]:
        """What a person's bonus is paid on. By seat, if seats earn different amounts."""
        return Decimal(0)

    def gives_points(self, protocol: P) -> bool:
        """A study that pays for points is refused unless one of its tasks does."""
        return type(self).points is not Paradigm.points

    def importer(self, protocol: P) -> Importer | None:
        """Reads rounds that were collected elsewhere. None if the paradigm takes no imports."""
        return None

    def disguised(self, protocol: P, schedule: S) -> tuple[P, S]:
        """The same session with other hidden truth, such that no page should differ."""
        return protocol, schedule

    def prerequisite(self, protocol: P) -> str | None:
        """The name of a protocol whose results this one takes some of its numbers from."""
        return None

    def complete(self, protocol: P, population: str, read: ReadRows) -> P:
        """Fill in the numbers that come from the prerequisite, for the population about to play."""
        return protocol


AnyParadigm = Paradigm[Any, Any]


def points_earned(paradigm: AnyParadigm, log: SessionEvents, seat: int) -> Decimal:
    points = paradigm.points(log)
    return points.get(seat, Decimal(0)) if isinstance(points, Mapping) else points
