"""The typed events of a session's log. Paradigms and participants add their own."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from studytui.core.population import Kind, Occupant
from studytui.core.records import Json, Record

PAGE = "page"
"""The type of the event whose data is a `Page`."""


# Not frozen, which would make each take three times as long to build.
@dataclass(slots=True)
class Entry:
    """An event as the log holds it. The store adds the sequence number and the time."""

    type: str
    page: int | None
    """The number, within the session, of the page that the event is about."""
    data: Json


class Event(Record):
    type: ClassVar[str]

    def entry(self, page: int | None = None) -> Entry:
        return Entry(self.type, page, self.stored())


class Started(Event):
    type = "started"
    version: str
    interface: str


class Resumed(Event):
    type = "resumed"
    version: str
    interface: str
    gap_s: float
    """Seconds since the session's previous event."""


class Answered(Event):
    type = "answer"
    value: Any = None
    """An `Answer`, with any free text marked."""
    rt_ms: float | None = None
    browser_rt_ms: float | None = None
    kind: str | None = None
    participant: str | None = None
    """With `kind`, the substitute who answered. Otherwise it was whoever has the page's seat."""


class Unplayed(Answered):
    """An answer on which the task's own code failed. Its page is asked again on resuming."""

    type = "unplayed"


class BrowserActivity(Event):
    """What a person's browser counted on one page, in a study that asks for it."""

    type = "activity"
    pastes: int
    times_away: int
    away_s: float


class Reread(Event):
    """A person opened the instructions again, while on this page."""

    type = "reread"


class Joined(Event):
    """A person took their seat in a shared game, for the first time or again."""

    type = "joined"
    seat: int
    version: str
    interface: str


class PageRead(Event):
    """In a shared game, a person finished a page that asks nothing. The game did not wait."""

    type = "read"
    rt_ms: float | None = None
    browser_rt_ms: float | None = None


class SeatLost(Event):
    """A seat's player stopped answering. A substitute plays on, or else the game ends."""

    type = "seat_lost"
    seat: int
    reason: str
    kind: Kind | None = None
    substitute: str | None = None

    @property
    def successor(self) -> Occupant | None:
        return Occupant(self.kind, self.substitute) if self.kind and self.substitute else None


class Probabilities(Event):
    """How likely a model was to name each option, on a page that wants to know."""

    type = "probabilities"
    options: Annotated[
        dict[str, dict[str, float]] | None,
        "A model's probability of each state of each object, in JSON",
    ] = None
    """By field and option, as the server gave them: they need not sum to 1."""
    missing: Annotated[str | None, "Why a model has none"] = None


class Interrupted(Event):
    type = "interrupted"
    reason: str


class StartedOver(Event):
    """A model is asked a page afresh: it gave up in a person's game, or was stopped halfway."""

    type = "started_over"
    reason: str


class Failed(Event):
    type = "failed"
    reason: str
    detail: str


class Completed(Event):
    type = "completed"


class Checked(Event):
    """One try at a comprehension check."""

    type = "check"
    attempt: Annotated[int, "The attempt at the check, from 1"]
    wrong: Annotated[tuple[str, ...], "The missed questions' names, as a JSON list"]
    passed: Annotated[bool, "1 if no answer was wrong"]


class ScreenedOut(Event):
    """A script yields this just before it returns early. It takes the place of `Completed`."""

    type = "screened_out"
    reason: str


class Released(Event):
    """An unfinished session gave up its place, so that someone else can take it."""

    type = "released"
    reason: str


class Imported(Event):
    """Opens the log of a session that was played elsewhere, in place of `Started`."""

    type = "imported"
    version: str
    source: str
    """A hash of the session's rounds."""
    no_schedule: str | None = None
    """Why the rounds do not tell what a twin should meet."""
    missed_trials: int | None = None
    """Rounds with a blank choice, after which the participant played on."""


class Shadowed(Event):
    """What a shadow would have picked. The page's answer is that of the session it follows."""

    type = "shadow"
    value: Annotated[str, "What the shadow would have picked"]


class TypedTextLeftOut(Event):
    """From this page on, a shadow is given a placeholder for what a person typed."""

    type = "typed_text_left_out"


class Predicted(Event):
    """How likely a shadow was to pick each option of one choice."""

    type = "predicted"
    question: str | None = None
    """Its name, on a page with several."""
    options: dict[str, float]
    """They add up to 1."""
    chosen: str
    """By the session that it follows."""
    outside: float | None = None
    """A model's probability of writing anything else, before the options' were scaled up."""


UNFINISHED = "unfinished"
WITHDRAWN = "withdrawn"
ORPHANED = "orphaned"
"""A later generation of a chain that someone withdrew from."""
ENDINGS = (Completed.type, Failed.type, ScreenedOut.type, Released.type)
"""These events give the session their type as its status."""
VACATED = (ScreenedOut.type, Released.type, WITHDRAWN, ORPHANED)
"""A session with one of these statuses holds no place."""
