"""What is stored of a task in one file: enough to export and count its sessions without it."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import ConfigDict, StringConstraints

from studytui.core.events import Event
from studytui.core.protocol import Protocol, Schedule
from studytui.core.records import Json, Record
from studytui.toolkit.comprehension import Check

FILE_NAME = r"^\w[\w +-]*$"
IDENTIFIER = r"^[^\W\d_]\w*$"
Identifier = Annotated[str, StringConstraints(pattern=IDENTIFIER)]


class Procedure(Record):
    """The code that makes the pages, less comments, layout, defaults, measures and bots."""

    code: int
    """A hash of all but its words. Like any number, it must be equal in pooled versions."""
    words: tuple[str, ...]


class Value(Record):
    """Something that a task records, as its trial sessions showed it."""

    name: Identifier
    meaning: str = ""
    holds: str = "number"
    """bool, number, text, typed for a participant's own words, or unknown if no trial had it."""
    roles: tuple[str, ...] = ()
    """Those that record it."""
    counts_from: int | None = None
    """If it only numbers a seat's rows."""
    is_answer: bool = False
    """Every row has it, and it is the answer that the seat has just given."""
    options: tuple[str, ...] = ()
    ends: tuple[float, float] | None = None
    """If it is the answer to a question whose range is always the same."""

    @property
    def is_numeric(self) -> bool:
        return self.holds not in ("text", "typed")


class TaskFile(Record):
    """For the record. None of it is in the fingerprint, and none of it is ever run."""

    path: str
    source: str
    values: tuple[Value, ...] = ()
    rows: int | None = None
    """How many a seat records, if that is always the same."""
    measures: tuple[str, ...] | None = None
    """The values that are measures. None for all numbers."""
    functions: tuple[str, ...] = ()
    """The measures that need the file."""
    has_chance: bool = False


class TaskProtocol(Protocol):
    """The function's keyword defaults are its further keys."""

    model_config = ConfigDict(extra="allow")

    paradigm: Annotated[str, StringConstraints(pattern=FILE_NAME)]
    seats: int | tuple[Identifier, ...]
    procedure: Procedure
    task_file: TaskFile
    check: Check[str] | None = None

    @property
    def keys(self) -> Mapping[str, Any]:
        return self.model_extra or {}

    @property
    def roles(self) -> tuple[str, ...]:
        return () if isinstance(self.seats, int) else self.seats

    @property
    def seat_names(self) -> list[Any]:
        return list(range(self.seats) if isinstance(self.seats, int) else self.seats)

    def as_file(self) -> Json:
        own = {"paradigm", "procedure", "task_file", *(["seats"] if self.roles else [])}
        content = {key: value for key, value in self.stored().items() if key not in own}
        return {"extends": self.task_file.path} | content


class Luck(Schedule):
    key: str


class Recorded(Event):
    type = "record"
    seat: int
    seat_name: str | None = None
    values: dict[str, Any]
