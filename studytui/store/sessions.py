"""Reads sessions back, with the protocol and schedule that they were played on."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, NamedTuple

from studytui.catalog import paradigm_of, protocol_type_of
from studytui.core.errors import StudyError
from studytui.core.events import VACATED, WITHDRAWN, Entry, Imported, SeatLost
from studytui.core.free_text import marked
from studytui.core.population import Kind, Occupant, Role
from studytui.core.protocol import Protocol, Schedule
from studytui.core.records import Json, content_hash, to_json
from studytui.core.tables import EventTable
from studytui.store.database import Store
from studytui.store.event_log import with_texts
from studytui.store.views import table_query

IMPORT_INTERFACE = "import"
LONG_LIST = 100
"""A list of so many items, such as a file of stimuli, is stored once for all protocols."""
COUNTS = "status = 'completed' AND role = 'ordinary'"
"""SQL for a session that statistics may use."""
HOLDS_PLACE = f"status NOT IN {VACATED}"
"""SQL for a session whose schedule cannot be given to someone else."""


class SessionRow(NamedTuple):
    id: str
    protocol_hash: str
    protocol: str
    """The hash and the label of its condition: of the first version, if several are pooled."""
    population: str
    kind: Kind
    participant: str
    schedule: int
    seat: int
    attempt: int
    chain: str | None
    generation: int | None
    parent: str | None
    role: Role
    interface: str
    status: str
    owner: str | None
    """The token of the process that last played it, until it ends."""
    twin_key: str
    created: str
    version: str
    day: str
    """When it began, in UTC. A chain's sessions all have the day of its founder."""
    twin_of: str | None
    """The session that it matches. Of several, a person's, and then one of its own protocol."""
    persona: str | None
    """Equal for sessions that got the same persona from a table. A person's is in `twin_of`."""
    protocol_version: str
    """The hash of the version that it was played with."""


@dataclass(frozen=True)
class StoredProtocol:
    hash: str
    label: str
    """Its name, with the start of its hash added if another version had the name first."""
    protocol: Protocol
    pooled: tuple[str, ...] = ()
    """Where it stands for a condition with several versions, the hash of each."""

    def has_version(self, hash_: str) -> bool:
        return hash_ == self.hash or hash_ in self.pooled


@dataclass(frozen=True)
class Assignment:
    """A schedule with its number."""

    number: int
    schedule: Schedule
    seat: int = 0
    """The seat that the session is about: a person's, or the same one in their twin."""
    matched: str | None = field(default=None, compare=False)
    """The session that the schedule was taken from, for a twin or a shadow."""


@dataclass(frozen=True)
class Place:
    """What a session plays: a schedule, and in a chain the generation that it continues."""

    assignment: Assignment
    parent: str | None = None
    """The generation before, or the session that a shadow follows."""
    role: Role = "ordinary"
    attempt: int = 1


def of_condition(parameter: str = "?") -> str:
    """SQL for a session of the protocol with that hash, or of a version pooled with it."""
    return f"protocol IN (SELECT version FROM same_condition WHERE hash = {parameter})"


def condition_of(store: Store, protocol_hash: str) -> str:
    """The `protocol_hash` of that version's sessions."""
    query = "SELECT coalesce((SELECT first FROM pooled_versions WHERE pooled = ?1), ?1)"
    return str(store.db.execute(query, [protocol_hash]).fetchone()[0])


def sessions_where(store: Store, where: str, *values: object) -> Iterator[SessionRow]:
    """Only for the store's own modules, since `where` is SQL."""
    rows = store.db.execute(
        "SELECT id, coalesce(first, hash), coalesce(first_label, label), population, kind,"
        " participant, schedule, seat, attempt, chain,"
        " generation, parent, role, interface, status, owner, twin_key, created, version,"
        " substr(coalesce((SELECT created FROM sessions AS founder WHERE id = sessions.chain),"
        " created), 1, 10),"
        " (SELECT matched FROM twins CROSS JOIN sessions AS own ON own.id = session"
        " CROSS JOIN sessions AS other ON other.id = matched WHERE session = sessions.id"
        " ORDER BY other.kind != 'human', other.protocol != own.protocol, matched),"
        " (SELECT (SELECT min(session) FROM personas WHERE text = own.text)"
        " FROM personas AS own WHERE session = sessions.id AND source IS NULL), hash"
        " FROM sessions CROSS JOIN protocols ON hash = protocol"
        f" LEFT JOIN pooled_versions ON pooled = hash WHERE {where}",
        values,
    )
    # Quicker than SessionRow(*row), which matters since the monitor reads all every second.
    return map(partial(tuple.__new__, SessionRow), rows)


def find_session(store: Store, session: str) -> SessionRow | None:
    return next(sessions_where(store, "id = ?", session), None)


def read_session(store: Store, session: str) -> SessionRow:
    if row := find_session(store, session):
        return row
    raise LookupError(f"session {session} is missing")


def all_sessions(store: Store) -> Iterator[SessionRow]:
    """The newest first."""
    return sessions_where(store, "true ORDER BY sessions.rowid DESC")


def sessions_starting_with(store: Store, prefix: str, limit: int) -> list[SessionRow]:
    where = "id BETWEEN ?1 AND ?1 || char(1114111) ORDER BY id LIMIT ?2"
    return list(sessions_where(store, where, prefix, limit))


def next_generation(store: Store, session: str) -> str | None:
    """The session that continues this one in its chain. Of several, a completed one wins."""
    where = "parent = ? AND chain NOT NULL ORDER BY status = 'completed' DESC, created DESC LIMIT 1"
    return next((row.id for row in sessions_where(store, where, session)), None)


def read_seats(store: Store, session: str) -> list[Occupant]:
    """In the order of the seats. Empty for a session with only one."""
    query = "SELECT kind, participant FROM seats WHERE session = ? ORDER BY seat"
    return [Occupant(*row) for row in store.db.execute(query, [session])]


def shared_games_of(store: Store, participant: str) -> dict[str, int]:
    """Their seat in each game that other people played too."""
    rows = store.db.execute(
        "SELECT session, seats.seat FROM seats JOIN sessions ON id = session"
        " WHERE seats.participant = ?1 AND sessions.participant != ?1",
        [participant],
    )
    return dict(rows)


def has_withdrawn_seat(store: Store, session: str) -> bool:
    where = "session = ? AND kind = 'human' AND participant = ?"
    return store.db.table("seats").count_where(where, [session, WITHDRAWN]) > 0


def lost_seats(store: Store, session: str) -> list[SeatLost]:
    query = "SELECT data FROM events WHERE session = ? AND type = ? ORDER BY seq"
    rows = store.db.execute(query, [session, SeatLost.type])
    return [SeatLost.model_validate_json(data) for (data,) in rows]


def stored_protocols(
    store: Store, where: str = "1", values: Sequence[Any] = ()
) -> list[StoredProtocol]:
    query = f"SELECT hash, label, content FROM protocols WHERE {where} ORDER BY rowid"
    return [
        StoredProtocol(hash_, label, _protocol_in(store, content))
        for hash_, label, content in store.db.execute(query, values).fetchall()
    ]


def session_protocol(store: Store, session: str) -> Protocol:
    query = "SELECT content FROM sessions JOIN protocols ON hash = protocol WHERE id = ?"
    return _protocol_in(store, store.db.execute(query, [session]).fetchall()[0][0])


def _protocol_in(store: Store, content: str) -> Protocol:
    if content not in store.protocols:
        store.protocols[content] = read_protocol(with_long_lists(store, content))
    return store.protocols[content]


def read_protocol(text: str) -> Protocol:
    return protocol_type_of(json.loads(text)).model_validate_json(text)


@lru_cache(maxsize=64)
def without_long_lists(content: str) -> tuple[str, dict[str, str]]:
    """A protocol's JSON as it is stored, and by their hashes the lists that it refers to."""
    lists = {}

    def set_aside(table: Json) -> Json:
        for key, value in table.items():
            if isinstance(value, list) and len(value) >= LONG_LIST:
                hash_ = content_hash(value)
                lists[hash_], table[key] = to_json(value), {"$list": hash_}
        return table

    return to_json(json.loads(content, object_hook=set_aside)), lists


def with_long_lists(store: Store, content: str) -> str:
    def look_up(reference: re.Match[str]) -> str:
        query = "SELECT content FROM long_lists WHERE hash = ?"
        found = store.db.execute(query, [reference[1]]).fetchone()
        return with_long_lists(store, found[0]) if found else reference[0]

    return re.sub(r'\{"\$list":"(\w+)"\}', look_up, content)


def read_schedule(protocol: Protocol, text: str) -> Schedule:
    schedule: Schedule = paradigm_of(protocol).schedule_type.model_validate_json(text)
    return schedule


def stored_schedule(store: Store, protocol: Protocol, session: str) -> Schedule:
    return read_schedule(protocol, _schedule_content(store, session))


def _schedule_content(store: Store, session: str) -> str:
    """Empty if it was erased, or if imported rounds do not tell it."""
    query = "SELECT schedule_content FROM sessions WHERE id = ?"
    return store.db.execute(query, [session]).fetchone()[0] or ""


def read_log(
    store: Store, session: str, shown: Callable[[Any], object] = marked, after: int = 0
) -> list[Entry]:
    """`shown` gives the form in which free text comes back. Erased text reaches it as None."""
    rows = store.db.execute(
        "SELECT type, page, data FROM events WHERE session = ? AND seq > ? ORDER BY seq",
        [session, after],
    ).fetchall()
    return [Entry(type_, page, with_texts(store, data, shown)) for type_, page, data in rows]


def completed_assignments(
    store: Store, protocol: Protocol, population: str, *, for_shadows: bool = False
) -> dict[str, Assignment]:
    """The schedules that a population completed in this condition, by session.

    A chain is completed when its last generation is, and is listed under its first.
    Shadows get every completed generation, and only those imported sessions that they can follow.
    """
    generations = paradigm_of(protocol).generations(protocol)
    rows = store.db.execute(
        "SELECT id, schedule, schedule_content, seat, interface FROM sessions"
        f" WHERE {of_condition()}"
        f" AND population = ? AND {COUNTS} AND (? OR parent IS NULL AND (chain IS NULL OR EXISTS"
        " (SELECT 1 FROM sessions AS last WHERE last.chain = sessions.id"
        f" AND last.generation = ? AND {COUNTS}))) ORDER BY schedule, created",
        [protocol.fingerprint(), population, for_shadows, generations],
    )
    completed, found = {}, rows.fetchall()
    for session, number, content, seat, interface in found:
        if for_shadows and interface == IMPORT_INTERFACE:
            if schedule := imported_schedule(store, protocol, session):
                completed[session] = Assignment(number, schedule, seat, session)
        elif content is not None:
            completed[session] = Assignment(number, read_schedule(protocol, content), seat, session)
        elif not (opening := Imported(**read_log(store, session)[0].data)).missed_trials:
            raise StudyError(
                f"The imported sessions of '{population}' can have no twins: "
                f"{opening.no_schedule}.",
                "Play fresh schedules with -n, which are compared as independent, or use --shadow.",
            )
    if found and not completed:
        raise StudyError(
            f"The imported sessions of '{population}' tell too little for a twin or a shadow.",
            "Play fresh schedules with -n, which are compared as independent.",
        )
    return completed


def imported_schedule(store: Store, protocol: Protocol, session: str) -> Schedule | None:
    """One on which a completed import's answers lead to its outcomes, if its rounds tell one."""
    content = _schedule_content(store, session)
    stored = read_schedule(protocol, content) if content else None
    log = read_log(store, session)
    if Imported(**log[0].data).missed_trials:
        return None
    if importer := paradigm_of(protocol).importer(protocol):
        return importer.shadow_schedule(log, read_session(store, session).schedule, stored)
    return stored


def completed_rows(store: Store, table: EventTable, protocol: str, population: str) -> list[Json]:
    query = table_query(table, f"protocol = ? AND population = ? AND {COUNTS}")
    return list(store.db.query(query, [protocol, population]))
