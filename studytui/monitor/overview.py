"""One look at a database that others are writing, and that may not exist yet."""

import time
from collections import defaultdict
from dataclasses import dataclass, field, replace
from math import inf
from pathlib import Path

from studytui.core.errors import StudyError
from studytui.monitor.sessions import (
    STALL_S,
    CellCounts,
    SessionReader,
    WatchedSession,
    WatchedVisit,
    count_cells,
    open_to_watch,
)
from studytui.monitor.targets import Targets
from studytui.store.database import Store, seconds
from studytui.store.lobby import people_waiting
from studytui.store.owner_lock import OwnerLock

READ_TARGETS_EVERY_S = 10


@dataclass(frozen=True)
class LobbyCount:
    study: str
    role: str
    people: int
    first_arrival: float


def count_lobbies(store: Store) -> list[LobbyCount]:
    """Those that anyone is in. Pilots wait apart."""
    arrivals = defaultdict(list)
    for each in people_waiting(store, OwnerLock(store.path)):
        arrivals[each.study, each.role].append(seconds(each.arrived))
    return [LobbyCount(*lobby, len(times), min(times)) for lobby, times in sorted(arrivals.items())]


@dataclass(frozen=True)
class Overview:
    time: float = 0
    sessions: list[WatchedSession] = field(default_factory=list)
    cells: list[CellCounts] = field(default_factory=list)
    purpose: str = "study"
    exists: bool = False
    unread: int = 0
    """Logs whose tokens and errors are not counted yet."""
    lobbies: list[LobbyCount] = field(default_factory=list)
    visits: list[WatchedVisit] = field(default_factory=list)
    fault: StudyError | None = None
    """Why this look failed. The other fields are then those of the last that worked."""

    @property
    def troubled(self) -> list[WatchedSession]:
        """The sessions that have met an error or a retry, the latest first."""
        timed = [(t.time, each) for each in self.sessions if (t := each.activity.last_trouble)]
        return [each for _, each in sorted(timed, key=lambda pair: -pair[0])]


class OverviewReader:
    """Reads an overview at each `look`, with no transaction open in between. For one thread."""

    def __init__(self, path: Path, targets: Targets | None = None, stall_s: float = STALL_S):
        self.path = path
        self._targets = targets
        self._stall_s = stall_s
        self._reader: SessionReader | None = None
        self._file: int | None = None
        self._planned: list[CellCounts] = []
        self._planned_at = -inf
        self._last = Overview()

    def look(self) -> Overview:
        try:
            self._last = self._read(time.time())
        except StudyError as fault:
            return replace(self._last, fault=fault, unread=0)
        return self._last

    def whole(self) -> Overview:
        """A look with every log counted. A fault is raised."""
        while (overview := self.look()).unread:
            pass
        if overview.fault:
            raise overview.fault
        return overview

    def close(self) -> None:
        if self._reader:
            self._reader.store.close()
        self._reader = None

    def _read(self, now: float) -> Overview:
        reader = self._connected()
        store, sessions = reader.store, reader.read(now)
        with store.snapshot():
            purpose, lobbies = store.purpose, count_lobbies(store)
            if self._targets and now - self._planned_at >= READ_TARGETS_EVERY_S:
                self._planned, self._planned_at = self._targets.cells(store), now
        cells = count_cells(sessions, self._planned)
        exists = self._file is not None
        return Overview(
            now, sessions, cells, purpose, exists, reader.unread, lobbies, reader.visits
        )

    def _connected(self) -> SessionReader:
        file = _identity(self.path)
        if self._reader is None or file != self._file:
            self.close()
            self._reader = SessionReader(open_to_watch(self.path), self._stall_s)
            self._file, self._planned_at = file, -inf
        return self._reader


def _identity(path: Path) -> int | None:
    """Changes when the file is made, removed or replaced."""
    try:
        return path.stat().st_ino
    except OSError:
        return None
