"""What was played, as the analysis asks for it. Read inside one `store.snapshot()`."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from studytui.core.calls import Call
from studytui.core.context_loss import ContextLoss
from studytui.core.events import (
    PAGE,
    Answered,
    BrowserActivity,
    Checked,
    Joined,
    Resumed,
    SeatLost,
    Started,
)
from studytui.core.population import Kind
from studytui.core.records import Json
from studytui.core.tables import Column, EventTable
from studytui.store.database import Store
from studytui.store.runs import is_run
from studytui.store.sessions import (
    IMPORT_INTERFACE,
    SessionRow,
    StoredProtocol,
    of_condition,
    read_seats,
    read_session,
    sessions_where,
    stored_protocols,
)
from studytui.store.views import table_query

if TYPE_CHECKING:
    from studytui.core.scoring import Rows


def played_protocols(store: Store) -> list[StoredProtocol]:
    """The conditions with a session, in the order first run. Each has its latest wording."""
    query = "SELECT pooled, first_label FROM pooled_versions"
    labels = dict(store.db.execute(query))
    conditions = {}
    for version in stored_protocols(store, "hash IN (SELECT protocol FROM sessions)"):
        label = labels.get(version.hash, version.label)
        pooled = tuple(each for each in labels if labels[each] == label)
        conditions[label] = replace(version, label=label, pooled=pooled)
    return list(conditions.values())


def played_populations(store: Store) -> dict[str, Kind]:
    """Those with a session."""
    query = "SELECT name, kind FROM populations WHERE name IN (SELECT population FROM sessions)"
    return dict(store.db.execute(query))


def settings_of_population(store: Store, name: str) -> Json:
    settings: Json = json.loads(store.db.table("populations").get(name)["settings"])
    return settings


def read_sessions(store: Store, protocol_hash: str) -> list[SessionRow]:
    """Of every population, role and status. A chain's generations come in order."""
    where = f"{of_condition()} ORDER BY schedule, generation, attempt, created, id"
    return list(sessions_where(store, where, protocol_hash))


def read_rows(
    store: Store, sessions: Iterable[SessionRow], table: EventTable, names: Sequence[str]
) -> "Iterator[Rows]":
    """Each session's rows in turn. A name that the table lacks is a column of `session_list`."""
    own = {column.name: column for column in table.columns}
    columns = tuple(own.get(name) or Column(name, "text", "") for name in names)
    query = table_query(table, "session_list.session = ?", columns)
    return (store.db.execute(query, [session.id]).fetchall() for session in sessions)


def context_loss(store: Store, session: str) -> ContextLoss | None:
    """Of a completed session."""
    allowed, unnoticed = store.db.execute(
        "SELECT EXISTS (SELECT 1 FROM events WHERE session = ?1 AND type = ?2"
        """ AND instr(data, '"context_lost":true') AND json_extract(data, '$.context_lost')"""
        " AND json_extract(data, '$.outcome') != 'context_overflow'),"
        " EXISTS (SELECT 1 FROM lost_context WHERE session = ?1)",
        [session, Call.type],
    ).fetchone()
    if allowed:
        return "allowed"
    return "unnoticed" if unnoticed else None


def failed_checks(store: Store, session: SessionRow) -> int:
    where = "session = ? AND type = ? AND NOT json_extract(data, '$.passed')"
    return int(store.db.table("events").count_where(where, [session.id, Checked.type]))


def seats_in_visit(store: Store, session: SessionRow, seat: int) -> list[tuple[SessionRow, int]]:
    """Each session of the visit in which a participant had this seat, with their seat in it."""
    rows = store.db.execute(
        "SELECT other.session, coalesce(seat, 0) FROM visit_parts AS own"
        " JOIN visit_parts AS other ON other.visit = own.visit AND other.session != ''"
        " LEFT JOIN seats ON seats.session = other.session AND seats.participant = own.participant"
        " WHERE own.session = ? AND own.participant = ?",
        [session.id, person_in(store, session, seat)],
    ).fetchall()
    if rows:
        return [(read_session(store, each), own) for each, own in rows]
    return [(session, seat), *((each, each.seat) for each in _in_other_parts(store, session))]


def with_other_parts(store: Store, session: SessionRow) -> list[SessionRow]:
    """All sessions of its participant's visit. A game of several people is no one's alone."""
    if not session.participant:
        return [session]
    return [each for each, _ in seats_in_visit(store, session, session.seat)]


def _in_other_parts(store: Store, session: SessionRow) -> list[SessionRow]:
    """For a run or an imported person, who has no stored visit: the latest try at each part."""
    if session.interface != IMPORT_INTERFACE and not is_run(session.participant):
        return []
    rows = store.db.execute(
        "WITH parts AS (SELECT subject, study, json_extract(content, '$.part') AS part, max(time)"
        " FROM history WHERE kind = 'part' GROUP BY subject)"
        " SELECT id, max(sessions.created) FROM parts AS own"
        " CROSS JOIN sessions ON participant = ?2 CROSS JOIN protocols ON hash = protocol"
        " CROSS JOIN parts AS other ON other.subject = protocols.name"
        " WHERE own.subject = ?1 AND other.study = own.study AND other.part != own.part"
        " AND role = ?3 AND (population = ?4 OR interface != ?5) GROUP BY other.part",
        [session.protocol, session.participant, session.role, session.population, IMPORT_INTERFACE],
    ).fetchall()
    return [read_session(store, each) for each, _ in rows]


def person_in(store: Store, session: SessionRow, seat: int) -> str:
    return session.participant or read_seats(store, session.id)[seat].participant


def failed_checks_of_person(store: Store, session: SessionRow, seat: int) -> int:
    """Those before the lobby, and those in the visit's sessions that no other person shared."""
    (in_lobby,) = store.db.execute(
        "SELECT count(*) FROM visit_parts AS part JOIN visit_steps USING (visit)"
        " WHERE part.participant = ? AND session = ? AND step = 'failed_check'",
        [person_in(store, session, seat), session.id],
    ).fetchone()
    own = (each for each, _ in seats_in_visit(store, session, seat) if each.participant)
    return int(in_lobby) + sum(failed_checks(store, each) for each in own)


def games_with_lost_seats(store: Store) -> list[str]:
    rows = store.db.execute(
        "SELECT DISTINCT session FROM seats WHERE kind = 'human' AND EXISTS"
        " (SELECT 1 FROM events WHERE events.session = seats.session AND type = ?)",
        [SeatLost.type],
    )
    return [session for (session,) in rows]


def seats_of_people(store: Store, session: SessionRow) -> list[int]:
    if session.kind != "human":
        return []
    if session.participant:
        return [session.seat]
    return [n for n, who in enumerate(read_seats(store, session.id)) if who.kind == "human"]


def answer_times(store: Store, session: SessionRow, seat: int) -> list[float]:
    """Of the questions that a seat's own player answered. Pages that are only read do not count."""
    rows = store.db.execute(
        "SELECT json_extract(answer.data, '$.rt_ms') FROM events AS answer"
        " LEFT JOIN events AS shown ON shown.session = answer.session"
        " AND shown.type = :page AND shown.page = answer.page"
        " WHERE answer.session = :session AND answer.type = :answer"
        " AND json_extract(answer.data, '$.value') IS NOT NULL"
        " AND json_extract(answer.data, '$.kind') IS NULL"
        " AND coalesce(json_extract(shown.data, '$.seat'), 0) = :seat",
        {"session": session.id, "seat": seat, "page": PAGE, "answer": Answered.type},
    )
    return [time for (time,) in rows if time is not None]


class BrowserCounts(NamedTuple):
    pastes: int
    times_away: int
    away_s: float


def front_end_of(store: Store, session: str, seat: int) -> str | None:
    """The one in which a person last played. None if nobody played it here."""
    row = store.db.execute(
        "SELECT json_extract(data, '$.interface'), json_extract(data, '$.version') FROM events"
        " WHERE session = ?1 AND type IN (?2, ?3, ?4)"
        " AND coalesce(json_extract(data, '$.seat'), ?5) = ?5 ORDER BY seq DESC LIMIT 1",
        [session, Started.type, Resumed.type, Joined.type, seat],
    ).fetchone()
    if not row or row[0] not in ("terminal", "browser"):
        return None
    # Sessions of version 0.1.0 had the terminal app in the browser too.
    return "html" if row[0] == "browser" and row[1] != "0.1.0" else "textual"


def browser_counts_of(store: Store, session: str, seat: int) -> BrowserCounts | None:
    """None if nothing was counted: the study did not ask, or JavaScript was off."""
    sums = ", ".join(f"sum(json_extract(own.data, '$.{name}'))" for name in BrowserCounts._fields)
    pastes, times_away, away_s = store.db.execute(
        f"SELECT {sums} FROM events AS own CROSS JOIN events AS shown"
        " ON shown.session = own.session AND shown.type = ? AND shown.page = own.page"
        " WHERE own.session = ? AND own.type = ? AND json_extract(shown.data, '$.seat') = ?",
        [PAGE, session, BrowserActivity.type, seat],
    ).fetchone()
    return None if pastes is None else BrowserCounts(pastes, times_away, round(away_s, 1))
