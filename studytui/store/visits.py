"""Each person's visit to a study: their consent, their sessions, and what followed.

Call those that add something inside `store.writing()`.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TYPE_CHECKING, Literal

from studytui.core.events import (
    ORPHANED,
    PAGE,
    UNFINISHED,
    Completed,
    Interrupted,
    Released,
    ScreenedOut,
)
from studytui.core.pages import Page
from studytui.core.population import Role
from studytui.core.records import Json, to_json
from studytui.store.database import DatabaseLockedError, Store, new_id, utc_now
from studytui.store.people import find_person
from studytui.store.replaying import replay_session
from studytui.store.sessions import SessionRow, lost_seats, read_session

if TYPE_CHECKING:
    from studytui.store.recorder import Recorder

StepName = Literal[
    "check",
    "failed_check",
    "reread",
    "screened_out",
    "lobby",
    "unmatched",
    "task",
    "closing",
    "demographic",
    "debrief",
    "ending",
    "left",
    "listed",
    "paid",
]


class Ending(StrEnum):
    COMPLETED = "completed"
    DECLINED = "declined"
    SCREENED_OUT = "screened_out"
    UNMATCHED = "unmatched"
    """They waited in the lobby, and got no game."""
    FULL = "full"
    """No place was open, and nothing was stored."""
    DROPPED_OUT = "dropped_out"
    """They stayed away so long that their place went to someone else."""
    STOPPED = "stopped"
    """The person stopped early. The visit can go on."""


@dataclass(frozen=True)
class VisitStep:
    time: str
    value: str | None


@dataclass(frozen=True)
class VisitPart:
    position: int
    name: str
    session: str
    """Empty until they have come to the part, and got a place in it."""
    status: str = UNFINISHED
    """Its session's."""
    outcome: Ending = Ending.DROPPED_OUT
    """How it ends if they never come back: in the lobby unmatched, in the task dropped out."""
    seat: int = 0
    lost_seat: bool = False
    """They kept the others of their game waiting too long, so they cannot come back."""
    lost_chain: bool = False
    """Someone earlier in their chain withdrew before they had finished."""

    @property
    def key(self) -> str:
        """The name of its steps."""
        return "" if self.position == 1 else str(self.position)


@dataclass(frozen=True)
class Visit:
    id: str
    participant: str
    consented: str
    terms: str
    """The study's `[lab]` table as it was when they agreed, in JSON."""
    steps: dict[tuple[str, str], VisitStep]
    parts: Sequence[VisitPart]

    @property
    def part(self) -> VisitPart:
        """The one that they have come to. A part that they did not complete is their last."""
        return next((p for p in self.parts if p.outcome != Ending.COMPLETED), self.parts[-1])

    @property
    def outcome(self) -> Ending:
        return self.part.outcome

    @property
    def was_paid_off(self) -> bool:
        """They were paid for leaving, so they cannot go on."""
        left = self.outcome in (Ending.DROPPED_OUT, Ending.UNMATCHED)
        return left and bool(self.step("paid", self.outcome))

    def step(self, step: StepName, name: str = "") -> VisitStep | None:
        return self.steps.get((step, name))


def find_visit(store: Store, study: str, recruitment_id: str, role: Role) -> Visit | None:
    with store.explained():
        where = "visits.participant = ? AND study = ? AND visits.role = ?"
        found = _read_visits(store, where, find_person(store, recruitment_id), study, role)
    return found[0] if found else None


def all_visits(store: Store, role: Role) -> list[Visit]:
    return _read_visits(store, "visits.role = ?", role)


def _read_visits(store: Store, where: str, *values: str | None) -> list[Visit]:
    rows = store.db.execute(
        f"SELECT id, participant, consented, terms FROM visits WHERE {where}"
        " ORDER BY consented, rowid",
        values,
    )
    visits = []
    for visit, person, consented, terms in rows.fetchall():
        steps = _steps(store, visit)
        parts = store.db.execute(
            "SELECT position, name, own.session, coalesce(status, ?), seats.seat"
            " FROM visit_parts AS own LEFT JOIN sessions ON id = own.session"
            " LEFT JOIN seats ON seats.session = own.session"
            " AND seats.participant = own.participant WHERE visit = ? ORDER BY position",
            [UNFINISHED, visit],
        ).fetchall()
        own = [_with_outcome(store, VisitPart(*row), seat, steps) for *row, seat in parts]
        visits.append(Visit(visit, person, consented, terms, steps, own))
    return visits


def _with_outcome(
    store: Store, part: VisitPart, seat: int | None, steps: Collection[tuple[str, str]]
) -> VisitPart:
    """`seat` is None unless it is a game."""
    if not part.session:
        if ("screened_out", part.key) in steps:
            return replace(part, outcome=Ending.SCREENED_OUT)
        has_waited = ("lobby", part.key) in steps or ("unmatched", part.key) in steps
        return replace(part, outcome=Ending.UNMATCHED) if has_waited else part
    lost = [] if seat is None else lost_seats(store, part.session)
    part = replace(part, seat=seat or 0)
    if any(each.seat == seat for each in lost):
        return replace(part, lost_seat=True)
    if any(each.substitute is None for each in lost):
        # Their game was cut short by someone else.
        return replace(part, outcome=Ending.COMPLETED)
    outcome = _logged_outcome(store, part.session, part.seat)
    was_cut_short = part.status == ORPHANED and outcome == Ending.DROPPED_OUT
    if was_cut_short and ("paid", outcome) not in steps and not _was_released(store, part.session):
        return replace(part, outcome=Ending.COMPLETED, lost_chain=True)
    return replace(part, outcome=outcome)


def _was_released(store: Store, session: str) -> bool:
    query = "SELECT type FROM events WHERE session = ? ORDER BY seq DESC LIMIT 1"
    return bool(store.db.execute(query, [session]).fetchone() == (Released.type,))


def met_a_fault(store: Store, session: str) -> bool:
    """Whether it was ever interrupted by something other than its person."""
    where = "session = ? AND type = ? AND json_extract(data, '$.reason') != 'stopped'"
    return store.db.table("events").count_where(where, [session, Interrupted.type]) > 0


def _logged_outcome(store: Store, session: str, seat: int) -> Ending:
    """The status will not do: it still changes when someone earlier in a chain withdraws."""
    row = store.db.execute(
        "SELECT ending.type, json_extract(shown.data, '$.seat') FROM events AS ending"
        " LEFT JOIN events AS shown ON shown.session = ending.session"
        " AND shown.type = ? AND shown.page = ending.page"
        " WHERE ending.session = ? AND ending.type IN (?, ?)",
        [PAGE, session, Completed.type, ScreenedOut.type],
    ).fetchone()
    if row is None:
        return Ending.DROPPED_OUT
    # Of several people, only the one who had the last page failed the check.
    by_another = row[1] not in (None, seat) and not read_session(store, session).participant
    return Ending.COMPLETED if by_another else Ending(row[0])


def _steps(store: Store, visit: str) -> dict[tuple[str, str], VisitStep]:
    rows = store.db.execute(
        "SELECT step, name, time, value FROM visit_steps WHERE visit = ?", [visit]
    )
    return {(step, name): VisitStep(time, value) for step, name, time, value in rows}


def add_visit(
    store: Store,
    study: str,
    participant: str,
    role: Role,
    consent: str,
    terms: Json,
    parts: Sequence[str],
) -> str:
    """`parts` are their names, in order. Returns the visit's ID."""
    row = [visit := new_id("v"), study, participant, role, utc_now(), consent, to_json(terms)]
    store.db.execute("INSERT INTO visits VALUES (?, ?, ?, '', ?, ?, ?, ?)", row)
    store.db.conn.executemany(
        "INSERT INTO visit_parts VALUES (?, ?, ?, ?, '')",
        [(visit, position, name, participant) for position, name in enumerate(parts, start=1)],
    )
    return visit


def add_decline(store: Store, study: str, role: Role, consent: str) -> None:
    row = [new_id("d"), study, role, utc_now(), consent]
    store.db.execute("INSERT INTO declines VALUES (?, ?, ?, ?, ?)", row)


def add_step(
    store: Store, visit: Visit, step: StepName, name: str = "", value: str | None = None
) -> None:
    """A step that is already stored stays as it is. Nothing is added to a withdrawn visit."""
    store.db.execute(
        "INSERT OR IGNORE INTO visit_steps SELECT id, ?, ?, participant, ?, ? FROM visits"
        " WHERE id = ?",
        [step, name, utc_now(), value, visit.id],
    )


def check_writable(store: Store, notify: Callable[[str], None]) -> None:
    """A read-only file objects only to a write, so this makes one that changes nothing."""

    def write(wait_s: float | None) -> None:
        with store.writing(wait_s):
            store.db.execute("DELETE FROM declines WHERE 0")

    try:
        write(wait_s=1)
    except DatabaseLockedError:
        notify(f"Waiting for {store.path}, which another program has locked.")
        write(wait_s=None)


def demographics_by_session(store: Store) -> dict[str, list[tuple[str, str | None]]]:
    """Each question's name and its answer, for the sessions that are one person's."""
    return {
        session: next(iter(people.values()))
        for session, people in demographics_by_person(store).items()
        if read_session(store, session).participant
    }


def demographics_by_person(store: Store) -> dict[str, dict[str, list[tuple[str, str | None]]]]:
    """By session and pseudonym, each question and its answer, in order. Imported covariates too."""
    answers: dict[str, dict[str, list[tuple[str, str | None]]]] = defaultdict(dict)
    for session, person, name, value in store.db.execute(
        "SELECT session, own.participant, own.name, value FROM visit_steps AS own"
        " JOIN visit_parts USING (visit) WHERE step = 'demographic' ORDER BY time, own.rowid"
    ):
        answers[session].setdefault(person, []).append((name, value))
    for session, person, name, value in store.db.execute(
        "SELECT session, sessions.participant, name, value FROM covariates"
        " JOIN sessions ON id = session ORDER BY covariates.rowid"
    ):
        answers[session].setdefault(person, []).append((name, value))
    return answers


def lobby_check_answers(store: Store) -> dict[tuple[str, str, str], list[str]]:
    """By the session after the lobby, pseudonym and terms, the chosen options in order."""
    answers = defaultdict(list)
    for session, person, terms, value in store.db.execute(
        "SELECT part.session, visits.participant, terms, value FROM visit_steps AS own"
        " JOIN visits ON id = own.visit JOIN visit_parts AS part ON part.visit = id"
        " AND position = (SELECT coalesce(min(max(1, CAST(name AS INTEGER))), 1)"
        " FROM visit_steps WHERE visit = id AND step = 'lobby')"
        " WHERE step = 'check' AND value NOT NULL AND part.session != ''"
        " ORDER BY visits.participant, CAST(own.name AS INTEGER)"
    ):
        answers[session, person, terms].append(value)
    return answers


def part_positions(store: Store) -> dict[tuple[str, str], int]:
    """By session and pseudonym, its place in that person's visit."""
    rows = store.db.execute("SELECT session, participant, position FROM visit_parts")
    return {(session, person): position for session, person, position in rows}


def parts_of_long_visits(store: Store) -> list[tuple[str, str, Role, str, str, str | None]]:
    """Of visits with several parts, in order: visit, study, role, name, session and its status."""
    return store.db.execute(
        "SELECT visit, study, visits.role, name, part.session, status"
        " FROM visit_parts AS part JOIN visits ON visits.id = visit"
        " LEFT JOIN sessions ON sessions.id = part.session"
        " WHERE visit IN (SELECT visit FROM visit_parts WHERE position = 2)"
        " ORDER BY visit, position"
    ).fetchall()


def recruitment_ids(store: Store) -> dict[str, str]:
    """By pseudonym."""
    return dict(store.db.execute("SELECT participant, recruitment_id FROM people"))


def session_of(store: Store, participant: str, protocol_name: str, role: Role) -> SessionRow | None:
    """A person's session of any version of a protocol, in a study or outside one."""
    row = store.db.execute(
        "SELECT id FROM sessions JOIN protocols ON hash = protocol"
        " WHERE (participant = ?1 OR id IN (SELECT session FROM seats WHERE participant = ?1))"
        " AND name = ?2 AND role = ?3",
        [participant, protocol_name, role],
    ).fetchone()
    return read_session(store, row[0]) if row else None


def last_to_stop_without_id(recorder: "Recorder", protocol_name: str) -> str | None:
    """The pseudonym of the latest person with no ID whose unfinished session is open nowhere."""
    rows = recorder.store.db.execute(
        "SELECT participant, owner FROM sessions JOIN people USING (participant)"
        " JOIN protocols ON hash = protocol"
        " WHERE recruitment_id IS NULL AND name = ? AND status = ? ORDER BY created DESC",
        [protocol_name, UNFINISHED],
    ).fetchall()
    return next((person for person, owner in rows if not recorder.owner_lock.is_alive(owner)), None)


def closing_page(store: Store, session: str) -> Page | None:
    """Of a session that has ended."""
    with store.snapshot():
        _, game = replay_session(store, session)
    return game.closing
