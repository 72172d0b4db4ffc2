"""What is kept of a model's or a bot's run: its place, whom it matches, its persona and name."""

from collections.abc import Container
from dataclasses import dataclass
from typing import NamedTuple

from studytui.core.events import ORPHANED, WITHDRAWN, Failed, Released
from studytui.store.database import Store
from studytui.store.event_log import matches_checksum, renew_checksum, stored_events
from studytui.store.sessions import COUNTS, Place, of_condition, read_session, sessions_where

_MARK = " #"
_IN_PLACE = (
    f"{of_condition(':protocol')} AND population = :population AND schedule = :schedule"
    " AND twin_key = :twin_key AND seat = :seat AND role = :role AND parent IS :parent"
    f" AND status NOT IN {Released.type, WITHDRAWN, ORPHANED}"
)
_TAKEN_BY = (
    "coalesce((SELECT source FROM personas WHERE session = own.id),"
    " (SELECT min(other.id) FROM twins CROSS JOIN sessions AS other ON other.id = matched"
    " CROSS JOIN sessions AS wanted ON wanted.id = :matched"
    f" WHERE session = own.id AND other.{of_condition('wanted.protocol')} AND"
    " (other.population = wanted.population OR other.kind = 'human' AND wanted.kind = 'human')))"
)
"""Whose twin a session is, among the wanted session and those who could not share it."""


@dataclass(frozen=True)
class Attempt:
    """One session in a place. After a failure, the next has a higher number."""

    session: str
    number: int
    status: str


def latest_attempt(
    store: Store, protocol_hash: str, population: str, place: Place, claimed: Container[str] = ()
) -> Attempt | None:
    """For a twin's place: its own, or else one on the same schedule that is nobody else's yet.

    `claimed` is for a dry run, which does not store whose twins it has found.
    """
    assignment = place.assignment
    is_twin = assignment.matched and not place.parent
    rows = store.db.execute(
        f"SELECT id, attempt, status, {_TAKEN_BY if is_twin else 'NULL'} FROM sessions AS own"
        # A person who takes the place of one screened out has the same attempt number.
        f" WHERE {_IN_PLACE} ORDER BY attempt DESC, created DESC",
        {
            "protocol": protocol_hash,
            "population": population,
            "schedule": assignment.number,
            "twin_key": assignment.schedule.twin_key(),
            "seat": assignment.seat,
            "role": place.role,
            "parent": place.parent,
            "matched": assignment.matched,
        },
    ).fetchall()
    own = [row for row in rows if row[-1] and row[-1] == assignment.matched]
    # A failure that was tried again belongs with that later attempt.
    free = [row for row in rows if not row[-1] and (row[1] == rows[0][1] or row[2] != Failed.type)]
    return next((Attempt(*row[:-1]) for row in own + free if row[0] not in claimed), None)


def add_twin(store: Store, session: str, place: Place) -> None:
    """If the place is a twin's. Call inside `store.writing()`. Harmless to repeat."""
    if not place.assignment.matched or place.role == "shadow":
        return
    store.db.execute(
        "INSERT OR IGNORE INTO twins SELECT ?1, id FROM sessions WHERE (id = ?2 OR chain = ?2)"
        f" AND id != ?1 AND {COUNTS}"
        " AND generation IS (SELECT generation FROM sessions WHERE id = ?1)",
        [session, place.assignment.matched],
    )


def follows_withdrawn(store: Store, place: Place) -> bool:
    """Whether a withdrawal has reached the session that the place matches or continues."""
    where = f"id IN (?, ?) AND status IN {WITHDRAWN, ORPHANED}"
    return any(sessions_where(store, where, place.assignment.matched, place.parent))


class FilledPersona(NamedTuple):
    text: str
    source: str | None = None
    """The person's session whose answers filled it."""


def add_persona(store: Store, session: str, persona: FilledPersona) -> None:
    """Call in the transaction that starts the session."""
    store.db.execute("INSERT INTO personas VALUES (?, ?, ?)", [session, *persona])


def read_persona(store: Store, session: str) -> str:
    query = "SELECT text FROM personas WHERE session = ?"
    return str(store.db.execute(query, [session]).fetchone()[0])


def run_name(population: str, whose: int | str) -> str:
    """A run's sessions in the parts of a study share it.

    `whose` is its number or, for a twin, the participant whom it matches.
    """
    return f"{population}{_MARK}{whose}"


def is_run(participant: str) -> bool:
    return _MARK in participant


def add_to_run(store: Store, session: str, run: str) -> None:
    """Also for one that was played before the study had parts. Call inside `store.writing()`."""
    row = read_session(store, session)
    if row.kind == "human" or is_run(row.participant):
        return
    # A new checksum must not vouch for damage.
    if matches_checksum(store, session, stored_events(store, session)):
        store.db.execute("UPDATE sessions SET participant = ? WHERE id = ?", [run, session])
        # In a game, its own seats are told from its partners' by this name.
        store.db.execute(
            "UPDATE seats SET participant = ? WHERE session = ? AND kind = ? AND participant = ?",
            [run, session, row.kind, row.participant],
        )
        renew_checksum(store, session)


def sessions_in_visit(store: Store, participant: str) -> list[str]:
    """In the order in which they were begun."""
    rows = store.db.execute(
        "SELECT id FROM sessions WHERE role = 'ordinary' AND (participant = ?1"
        " OR id IN (SELECT session FROM seats WHERE participant = ?1)) ORDER BY created, rowid",
        [participant],
    )
    return [session for (session,) in rows]
