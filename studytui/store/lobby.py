"""Who is waiting for a game. A part of a visit has no session until it is seated.

Call those that write inside `store.writing()`.
"""

import time
from datetime import timedelta
from typing import NamedTuple

from studytui.core.events import UNFINISHED, Completed
from studytui.core.population import Role
from studytui.store.database import Store, stored_time, utc_now
from studytui.store.owner_lock import OwnerLock
from studytui.store.recorder import Recorder, SessionBusyError


class Waiting(NamedTuple):
    visit: str
    participant: str
    study: str
    role: Role
    arrived: str
    last_seen: str
    """When their screen last showed that it is there."""
    part: str
    position: int


def arrive(recorder: Recorder, visit: str, position: int) -> float:
    """Marks a person as there, in the lobby or in their game. Returns how long they have waited."""
    db, lock = recorder.store.db, recorder.owner_lock
    known = db.execute("SELECT owner FROM presence WHERE visit = ?", [visit]).fetchone()
    if known and lock.is_alive(known[0]):
        raise SessionBusyError
    db.execute("DELETE FROM presence WHERE visit = ? AND position != ?", [visit, position])
    db.execute(
        "INSERT INTO presence SELECT id, participant, ?2, ?3, ?3, 0, ?4 FROM visits WHERE id = ?1"
        " ON CONFLICT (visit) DO UPDATE SET owner = ?2, last_seen = ?3",
        [visit, lock.token, utc_now(), position],
    )
    query = "SELECT total(waited_s) FROM presence WHERE visit = ?"
    return float(db.execute(query, [visit]).fetchone()[0])


def note_waiting(recorder: Recorder, visit: str, waited_s: float, heard: float) -> None:
    """`heard` is the time, in seconds, of the latest sign from their screen."""
    recorder.store.db.execute(
        "UPDATE presence SET waited_s = ?, last_seen = max(last_seen, ?) WHERE visit = ?",
        [waited_s, stored_time(heard), visit],
    )


def depart(recorder: Recorder, visit: str) -> None:
    recorder.store.db.execute(
        "UPDATE presence SET owner = NULL WHERE visit = ? AND owner = ?",
        [visit, recorder.owner_lock.token],
    )


def people_waiting(store: Store, lock: OwnerLock) -> list[Waiting]:
    """Those who are there now, in every study. The one who came first is first."""
    rows = store.db.execute(
        "SELECT owner, id, visits.participant, study, role, arrived, last_seen, name, position"
        " FROM presence CROSS JOIN visit_parts AS part USING (visit, position)"
        " CROSS JOIN visits ON id = visit WHERE part.session = '' AND owner NOT NULL"
        " AND NOT EXISTS (SELECT 1 FROM visit_steps WHERE visit = id AND step = 'unmatched')"
        " ORDER BY arrived, presence.rowid"
    ).fetchall()
    alive = {
        owner for owner in {row[0] for row in rows} if owner == lock.token or lock.is_alive(owner)
    }
    return [Waiting(*rest) for owner, *rest in rows if owner in alive]


def give_seat(store: Store, visit: str, position: int, session: str) -> None:
    store.db.execute(
        "UPDATE visit_parts SET session = ? WHERE visit = ? AND position = ? AND session = ''",
        [session, visit, position],
    )
    if position == 1:
        update = "UPDATE visits SET session = ? WHERE id = ? AND session = ''"
        store.db.execute(update, [session, visit])


def session_of_part(store: Store, visit: str, position: int) -> str | None:
    """Empty until they have a place, and None once the visit has been withdrawn."""
    query = "SELECT session FROM visit_parts WHERE visit = ? AND position = ?"
    row = store.db.execute(query, [visit, position]).fetchone()
    return str(row[0]) if row else None


def visits_under_way(store: Store, lock: OwnerLock, hold: timedelta) -> set[str]:
    """Of those with a part still to begin: their person is there, or was within the time `hold`."""
    since = stored_time(time.time() - hold.total_seconds())
    rows = store.db.execute(
        "WITH open (id) AS (SELECT DISTINCT visit FROM visit_parts AS part WHERE session = ''"
        " AND NOT EXISTS (SELECT 1 FROM visit_steps WHERE visit = part.visit"
        " AND step IN ('screened_out', 'unmatched', 'ending', 'paid')))"
        " SELECT id, NULL, consented FROM visits JOIN open USING (id)"
        " UNION ALL SELECT id, owner, last_seen FROM open JOIN presence ON visit = id"
        " UNION ALL SELECT id, NULL, time FROM open JOIN visit_steps ON visit = id"
        " WHERE step IN ('check', 'task', 'closing')"
        " UNION ALL SELECT open.id, owner, (SELECT time FROM events"
        " WHERE session = part.session ORDER BY seq DESC LIMIT 1)"
        " FROM open JOIN visit_parts AS part ON visit = open.id"
        " JOIN sessions ON sessions.id = session WHERE status IN (?, ?)",
        [UNFINISHED, Completed.type],
    ).fetchall()
    alive = {each for each in {row[1] for row in rows} if each and lock.is_alive(each)}
    return {visit for visit, owner, seen in rows if owner in alive or seen > since}


def count_to_begin(store: Store, part: str) -> int:
    """How many visits have yet to come to a later part of that name, in any study and role."""
    query = "SELECT count(*) FROM visit_parts WHERE session = '' AND name = ? AND position > 1"
    return int(store.db.execute(query, [part]).fetchone()[0])


def later_parts_to_begin(store: Store, study: str, role: Role) -> list[tuple[str, str]]:
    """Each with its visit. A first part is left out, since it takes its place at once."""
    return store.db.execute(
        "SELECT visit, name FROM visit_parts AS part CROSS JOIN visits ON id = visit"
        " WHERE part.session = '' AND position > 1 AND study = ? AND role = ?",
        [study, role],
    ).fetchall()
