"""Which schedule, or which generation of a chain, is open to the next person.

Call these inside `store.writing()`, which keeps two stations from getting the same one.
"""

import json
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from itertools import count, filterfalse
from math import inf

from studytui.catalog import paradigm_of
from studytui.core.errors import StudyError
from studytui.core.events import UNFINISHED, Completed, Released
from studytui.core.population import Role
from studytui.store.database import Store, stored_time
from studytui.store.event_log import append_events, last_event
from studytui.store.exclusion_rules import people_left_out
from studytui.store.marks import excluded_sessions
from studytui.store.owner_lock import OwnerLock
from studytui.store.played import games_with_lost_seats
from studytui.store.recorder import Recorder
from studytui.store.sessions import (
    HOLDS_PLACE,
    Assignment,
    Place,
    SessionRow,
    StoredProtocol,
    condition_of,
    of_condition,
    read_session,
    session_protocol,
    sessions_where,
    stored_schedule,
)


@dataclass(frozen=True)
class PopulationPlaces:
    """The schedules that one population may play in one protocol. Pilots count apart."""

    stored: StoredProtocol
    population: str
    role: Role = "ordinary"
    first_schedule: int = 1
    size: int | None = None
    """How many places there are. None for no limit."""

    @cached_property
    def shares_schedules(self) -> bool:
        """Whether its places are the same few schedules in every condition, to pair the luck."""
        return paradigm_of(self.stored.protocol).schedules_hold_luck

    @property
    def last_schedule(self) -> float:
        return self.first_schedule + self.size - 1 if self.size and self.shares_schedules else inf

    def place_on(self, number: int, seat: int = 0) -> Place:
        protocol = self.stored.protocol
        schedule = paradigm_of(protocol).draw_schedule(protocol, number)
        return Place(Assignment(number, schedule, seat), None, self.role)


_IN_POOL = f"{of_condition('?1')} AND population = ?2 AND role = ?3 AND {HOLDS_PLACE}"
_NOT_LEFT_OUT = (
    "coalesce(chain, id) NOT IN (SELECT coalesce(chain, id) FROM sessions"
    f" WHERE id IN (SELECT value FROM json_each(?6)) AND {_IN_POOL})"
)
"""A session that results leave out frees its place, or the places of its whole chain."""


def _has_place(store: Store, pool: PopulationPlaces) -> tuple[str, list[object]]:
    """SQL for a session that has one of the places, and its values."""
    protocol, left_out = pool.stored.protocol, [*excluded_sessions(store)]
    left_out += people_left_out(store, protocol.name, pool.stored.hash)
    if paradigm_of(protocol).seats(protocol) > 1:
        left_out += games_with_lost_seats(store)
    where = f"{_IN_POOL} AND schedule BETWEEN ?4 AND ?5"
    values = [pool.stored.hash, pool.population, pool.role, pool.first_schedule, pool.last_schedule]
    if not left_out:
        # A count then reads only an index.
        return where, values
    return f"{where} AND {_NOT_LEFT_OUT}", [*values, json.dumps(left_out)]


def sessions_with_places(store: Store, pool: PopulationPlaces) -> list[SessionRow]:
    where, values = _has_place(store, pool)
    return list(sessions_where(store, where, *values))


def places_taken(store: Store, pool: PopulationPlaces, only_people: bool = False) -> int:
    where, values = _has_place(store, pool)
    if only_people:
        where += " AND kind = 'human'"
    query = f"SELECT count(*) FROM sessions WHERE {where}"
    return int(store.db.execute(query, values).fetchone()[0])


def schedules_taken(store: Store, pool: PopulationPlaces) -> set[int]:
    # One row is read several times as fast as many.
    where, values = _has_place(store, pool)
    query = f"SELECT json_group_array(schedule) FROM sessions WHERE {where}"
    return set(json.loads(store.db.execute(query, values).fetchone()[0]))


def is_full(store: Store, pool: PopulationPlaces) -> bool:
    """Never for chains, whose places are their generations."""
    protocol = pool.stored.protocol
    if pool.size is None or paradigm_of(protocol).generations(protocol):
        return False
    return places_taken(store, pool) >= pool.size


def has_open_place(store: Store, pool: PopulationPlaces, for_person: Callable[[int], bool]) -> bool:
    """`for_person` says whether a generation is a person's. A lone session is generation 1."""
    protocol = pool.stored.protocol
    if not paradigm_of(protocol).generations(protocol):
        return for_person(1) and not is_full(store, pool)
    if for_person(1) and len(schedules_taken(store, pool)) < (pool.size or inf):
        return True
    return _longest_waiting_chain(store, pool, for_person) is not None


def open_place(
    store: Store, pool: PopulationPlaces, for_person: Callable[[int], bool], seat: int = 0
) -> Place:
    """Where `has_open_place`: in the longest waiting chain, or else on the lowest free schedule."""
    if last := _longest_waiting_chain(store, pool, for_person):
        schedule = stored_schedule(store, pool.stored.protocol, last.id)
        return Place(Assignment(last.schedule, schedule), last.id, pool.role)
    taken = schedules_taken(store, pool)
    return pool.place_on(next(filterfalse(taken.__contains__, count(pool.first_schedule))), seat)


def _longest_waiting_chain(
    store: Store, pool: PopulationPlaces, for_person: Callable[[int], bool]
) -> SessionRow | None:
    """Its last session, if a person is to continue it."""
    protocol = pool.stored.protocol
    if not (generations := paradigm_of(protocol).generations(protocol)):
        return None
    held = sessions_with_places(store, pool)
    continued = {holder.parent for holder in held}
    for last in sorted(held, key=lambda holder: (-(holder.generation or 1), holder.schedule)):
        waits = last.status == Completed.type and last.id not in continued
        following = (last.generation or 1) + 1
        if waits and following <= generations and for_person(following):
            return last
    return None


def is_still_open(store: Store, session: str) -> bool:
    """Whether nobody has taken the place that a released session gave up."""
    own = read_session(store, session)
    stored = StoredProtocol(own.protocol_hash, own.protocol, session_protocol(store, session))
    pool = PopulationPlaces(stored, own.population, own.role, own.schedule, size=1)
    holders = sessions_with_places(store, pool)
    return all((each.schedule, each.parent) != (own.schedule, own.parent) for each in holders)


class SessionEndedError(StudyError):
    def __init__(self) -> None:
        super().__init__(
            "This session has ended, so it cannot be released.",
            "To give its place to someone else, exclude it.",
        )


class SessionInUseError(StudyError):
    def __init__(self) -> None:
        super().__init__(
            "This session is still being played, so it cannot be released.",
            "First close its window, or stop the command that plays it.",
        )


def release(recorder: Recorder, session: str, reason: str) -> None:
    """Ends an unfinished session, so that its place goes to the next person."""
    row = read_session(recorder.store, session)
    if row.status != UNFINISHED:
        raise SessionEndedError
    if recorder.owner_lock.is_alive(row.owner):
        raise SessionInUseError
    append_events(recorder.store, session, [Released(reason=reason).entry()])


def has_dropped_out(store: Store, owner_lock: OwnerLock, session: str, hold: timedelta) -> bool:
    """Whether no process is playing an unfinished session, and it has been idle for `hold`."""
    _, last_time = last_event(store, session)
    is_idle = time.time() - last_time >= hold.total_seconds()
    return is_idle and not owner_lock.is_alive(read_session(store, session).owner)


def release_drop_outs(
    recorder: Recorder,
    pools: Iterable[PopulationPlaces],
    hold: timedelta,
    keep_shared: bool = False,
) -> None:
    """`keep_shared` spares the games of several people."""
    store, lock = recorder.store, recorder.owner_lock
    # The query skips the sessions that this process is playing, since a server has hundreds.
    where = (
        f"kind = 'human' AND status = '{UNFINISHED}' AND owner IS NOT ? AND ? >="
        " (SELECT time FROM events WHERE session = sessions.id ORDER BY seq DESC LIMIT 1)"
    )
    idle = list(
        sessions_where(store, where, lock.token, stored_time(time.time() - hold.total_seconds()))
    )
    if not idle:
        return
    cells = {(condition_of(store, each.stored.hash), each.population, each.role) for each in pools}
    for row in idle:
        is_own = (row.protocol_hash, row.population, row.role) in cells
        if is_own and (row.participant or not keep_shared) and not lock.is_alive(row.owner):
            release(recorder, row.id, "dropped out")
