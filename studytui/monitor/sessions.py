"""The state of every session, read only as it changes, and their counts by cell."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import NamedTuple

from studytui.core.events import UNFINISHED, Completed, Failed
from studytui.core.population import Occupant
from studytui.store.activity import Activity, awaited_players, updated_activity
from studytui.store.database import Store
from studytui.store.exclusion_rules import all_people_left_out
from studytui.store.marks import exclusion_reason, read_marks
from studytui.store.owner_lock import OwnerLock
from studytui.store.sessions import SessionRow, all_sessions
from studytui.store.visits import parts_of_long_visits

LOCK_WAIT_S = 1
STALL_S = 120
LOGS_PER_READ = 400
"""A long read would delay the first screen, and let SQLite's write-ahead log grow."""

PLAYING, STALLED, STOPPED = "playing", "stalled", "stopped"
NOT_BEGUN = "not begun"
OPEN_STATES = (STALLED, PLAYING, STOPPED)
_key = attrgetter("protocol_hash", "population", "role")


class WatchedPart(NamedTuple):
    name: str
    session: str
    status: str


class WatchedVisit(NamedTuple):
    study: str
    role: str
    parts: tuple[WatchedPart, ...]
    """In the order that its person meets them."""

    @property
    def standing(self) -> tuple[int, str]:
        """In words, after a number by which the furthest come last."""
        for position, part in enumerate(self.parts, start=1):
            if part.status != Completed.type:
                where = {NOT_BEGUN: "before", UNFINISHED: "in"}.get(part.status, "ended in")
                return position, f"{where} part {position}"
        return len(self.parts) + 1, "did every part"

    def position_of(self, session: str) -> int:
        return [part.session for part in self.parts].index(session) + 1


def read_visits(store: Store) -> list[WatchedVisit]:
    """Those of several parts."""
    visits = []
    for (_, study, role), rows in groupby(parts_of_long_visits(store), itemgetter(0, 1, 2)):
        parts = (WatchedPart(name, id_, status or NOT_BEGUN) for *_, name, id_, status in rows)
        visits.append(WatchedVisit(study, role, tuple(parts)))
    return visits


@dataclass(frozen=True, slots=True)
class WatchedSession:
    row: SessionRow
    state: str
    """Playing, stalled or stopped while it is unfinished, and after that its status."""
    activity: Activity
    excluded: str | None = None
    """Why it was excluded by hand, if it was."""
    left_out_by_rule: bool = False
    notes: tuple[str, ...] = ()
    awaited: Mapping[int, Occupant] | None = None
    """By seat, whom an unfinished game with a person in it is waiting for."""
    visit: WatchedVisit | None = None
    """Of which it is one of several parts. None for a game that several people share."""

    @property
    def is_left_out(self) -> bool:
        return self.excluded is not None or self.left_out_by_rule


class SessionReader:
    """Remembers how far it has read each session's log.

    One position in the whole table would not do: after a withdrawal, SQLite reuses row numbers.
    """

    def __init__(self, store: Store, stall_s: float = STALL_S) -> None:
        self.store = store
        self._stall_s = stall_s
        self._owner_lock = OwnerLock(store.path)
        self._sessions: dict[str, WatchedSession] = {}
        self._unread: dict[str, None] = {}  # A set that keeps its order.
        self._marked: set[str] = set()
        self._version: int | None = None
        self.visits: list[WatchedVisit] = []

    @property
    def unread(self) -> int:
        """How many logs are left for later reads."""
        return len(self._unread)

    def read(self, now: float) -> list[WatchedSession]:
        """The unfinished first, people before others, and otherwise the newest first."""
        with self.store.snapshot():
            version = self.store.change_count()
            if version != self._version:
                self._read_rows()
                self._read_marks()
                self._apply_rules()
                self._read_visits()
            unfinished = [
                id_ for id_, each in self._sessions.items() if each.row.status == UNFINISHED
            ]
            growing = unfinished if version != self._version else []
            for id_ in (*growing, *islice(self._unread, LOGS_PER_READ)):
                session = self._sessions[id_]
                activity = updated_activity(self.store, id_, session.activity)
                if activity is not session.activity:
                    is_followed = session.row.status == UNFINISHED and session.row.kind == "human"
                    awaited = awaited_players(self.store, id_) if is_followed else None
                    self._sessions[id_] = replace(session, activity=activity, awaited=awaited)
                self._unread.pop(id_, None)
            self._version = version
        self._update_states(unfinished, now)
        return sorted(self._sessions.values(), key=_urgency)

    def _read_rows(self) -> None:
        sessions = {}
        unread: dict[str, None] = {}
        for row in all_sessions(self.store):
            known = self._sessions.get(row.id)
            if known is None or known.row != row:
                # Starting afresh also forgets what a withdrawal has erased.
                known = WatchedSession(row, row.status, Activity())
                unread[row.id] = None
            sessions[row.id] = known
        self._sessions = sessions
        self._unread = unread | {id_: None for id_ in self._unread if id_ in sessions}

    def _read_marks(self) -> None:
        marks = read_marks(self.store)
        for id_ in (marks.keys() | self._marked) & self._sessions.keys():
            session, own = self._sessions[id_], marks.get(id_, [])
            reason = exclusion_reason(own)
            notes = tuple(mark.text for mark in own if mark.type == "note")
            if (reason, notes) != (session.excluded, session.notes):
                self._sessions[id_] = replace(session, excluded=reason, notes=notes)
        self._marked = set(marks)

    def _apply_rules(self) -> None:
        left_out = all_people_left_out(self.store)
        for id_, session in self._sessions.items():
            if session.left_out_by_rule != (id_ in left_out):
                self._sessions[id_] = replace(session, left_out_by_rule=id_ in left_out)

    def _read_visits(self) -> None:
        self.visits = read_visits(self.store)
        for visit in self.visits:
            for part in visit.parts:
                session = self._sessions.get(part.session)
                if session and session.row.participant and session.visit != visit:
                    self._sessions[part.session] = replace(session, visit=visit)

    def _update_states(self, unfinished: list[str], now: float) -> None:
        sessions = [self._sessions[id_] for id_ in unfinished]
        # A dead owner never comes back: whoever resumes the session has another token.
        owners = {each.row.owner for each in sessions if each.state != STOPPED}
        alive = {owner for owner in owners if self._owner_lock.is_alive(owner)}
        for session in sessions:
            idle = now - (session.activity.time or now)
            state = STALLED if idle >= self._stall_s else PLAYING
            state = state if session.row.owner in alive else STOPPED
            if state != session.state:
                self._sessions[session.row.id] = replace(session, state=state)


def _urgency(session: WatchedSession) -> tuple[bool, bool, int]:
    if session.row.status != UNFINISHED:
        return True, False, 0
    return False, session.row.kind != "human", OPEN_STATES.index(session.state)


def open_to_watch(path: Path) -> Store:
    """Makes no file, and reports a lock soon, since no participant's answer is at stake."""
    return Store(path, purpose=None, lock_wait_s=LOCK_WAIT_S)


@dataclass(slots=True)
class CellCounts:
    """The counts of one population in one protocol. Pilots and shadows are counted apart."""

    protocol_hash: str
    protocol: str
    population: str
    role: str = "ordinary"
    target: int | None = None
    done: int = 0
    """Completed and not excluded."""
    open: int = 0
    failed: int = 0
    excluded: int = 0
    errors: int = 0
    retries: int = 0
    tokens: int = 0

    @property
    def key(self) -> tuple[str, str, str]:
        return self.protocol_hash, self.population, self.role

    def holds(self, session: WatchedSession) -> bool:
        return self.key == _key(session.row)


def count_cells(
    sessions: Sequence[WatchedSession], planned: Iterable[CellCounts]
) -> list[CellCounts]:
    """The planned cells in the study's order, then any others that have sessions."""
    cells = {each.key: replace(each) for each in planned}
    # A chain is one observation, so excluding any part of it leaves out the whole.
    excluded_chains = {each.row.chain for each in sessions if each.is_left_out} - {None}
    for session in sessions:
        row, activity = session.row, session.activity
        key = _key(row)
        if (cell := cells.get(key)) is None:
            cell = cells[key] = CellCounts(key[0], "", *key[1:])
        cell.protocol = row.protocol
        substituted = activity.has_lost_seat and row.status == Completed.type
        if session.is_left_out or row.chain in excluded_chains or substituted:
            cell.excluded += 1
        elif row.status == Completed.type:
            cell.done += 1
        elif row.status == UNFINISHED:
            cell.open += 1
        elif row.status == Failed.type:
            cell.failed += 1
        cell.errors += activity.errors
        cell.retries += activity.retries
        cell.tokens += activity.tokens
    return sorted(cells.values(), key=_planned_first)


def _planned_first(cell: CellCounts) -> tuple[str, ...]:
    return () if cell.target is not None else (cell.protocol, cell.population, cell.role)
