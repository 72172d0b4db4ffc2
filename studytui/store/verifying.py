"""Checks that a file is whole, and that each session in it is as it was played."""

import json
import sqlite3
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Literal, get_args

from sqlite_utils import Database

from studytui.catalog import find_paradigm, paradigm_names
from studytui.core.errors import StudyError
from studytui.core.events import ENDINGS, ORPHANED, UNFINISHED, WITHDRAWN, Entry, Imported, Resumed
from studytui.core.playthrough import LogMismatchError
from studytui.core.protocol import fingerprint_of, paradigm_named_in
from studytui.store.cores import on_all_cores
from studytui.store.database import DamagedFileError, Purpose, Store, describe_damage
from studytui.store.edits import pooled_rows
from studytui.store.event_log import (
    EventRow,
    matches_checksum,
    stored_events,
    with_texts,
)
from studytui.store.migrating import own_definitions, own_tables
from studytui.store.people import lookup_key
from studytui.store.replaying import replay_session
from studytui.store.sessions import (
    SessionRow,
    find_session,
    has_withdrawn_seat,
    stored_schedule,
    with_long_lists,
)
from studytui.tasks.definition import MistakeError
from studytui.tasks.paradigm import MissingFileError

Verdict = Literal["replayed", "imported", "redacted", "needs_file", "differs"]

BATCH_WORK = 40_000
"""In events that are only read. So many take about a fifth of a second."""
REPLAY_WORK = 5
"""For an event that is also replayed."""

_JSON_COLUMNS = (
    ("populations", "settings"),
    ("visits", "terms"),
    ("history", "content"),
)


@dataclass(frozen=True)
class SessionCheck:
    session: str
    verdict: Verdict
    detail: str = ""


def require_sound(store: Store) -> None:
    """The check before a backup or a merge. It replays only sessions that have no checksum."""
    with store.snapshot():
        if faults := file_faults(store):
            raise DamagedFileError(store.path, faults[0])
        installed = {hash_ for hash_, name in _paradigms(store).items() if name in paradigm_names()}
        rows = store.db.execute(
            "SELECT id, protocol FROM sessions WHERE id NOT IN (SELECT session FROM checksums)"
        )
        replayed = {session for session, protocol in rows if protocol in installed}
        with closing(_check_all(store, replayed)) as checks:
            for checked in checks:
                if checked.verdict == "differs":
                    detail = f"in session {checked.session}, {checked.detail}"
                    raise DamagedFileError(store.path, detail)


def file_faults(store: Store) -> list[str]:
    """What is wrong beyond single sessions. Raises if the file cannot even be read through."""
    try:
        # The later checks rely on the earlier ones.
        return _structure_faults(store.db) or [*_schema_faults(store.db)] or [*_row_faults(store)]
    except (sqlite3.Error, ValueError, LookupError, TypeError, AttributeError) as error:
        raise store.as_fault(error) from error


def count_sessions(store: Store) -> int:
    return store.db.table("sessions").count


def check_sessions(store: Store) -> Iterator[SessionCheck]:
    """Call inside `store.snapshot()`."""
    # A paradigm that is not installed is no fault of the file.
    for paradigm in _paradigms(store).values():
        find_paradigm(paradigm)
    sessions = store.db.execute("SELECT id FROM sessions")
    return _check_all(store, {session for (session,) in sessions})


def _structure_faults(db: Database) -> list[str]:
    # It looks each row up in its indexes, which the default cache of 2 MB makes much slower.
    db.execute("PRAGMA cache_size = -64000")
    reports = [report for (report,) in db.execute("PRAGMA integrity_check(5)") if report != "ok"]
    return [line for report in reports for line in report.splitlines() if line[:3] != "***"]


def _schema_faults(db: Database) -> Iterator[str]:
    found = dict(db.execute("SELECT name, sql FROM sqlite_master WHERE type IN ('table', 'view')"))
    for name, sql in own_definitions().items():
        if found.get(name) != sql:
            yield f"the definition of {name} is missing or changed"


def _row_faults(store: Store) -> Iterator[str]:
    db = store.db
    dangling = {(table, parent) for table, _, parent, _ in db.execute("PRAGMA foreign_key_check")}
    yield from (f"{table} refers to missing {parent}" for table, parent in sorted(dangling))
    if store.purpose not in get_args(Purpose):
        yield "it does not say whether it holds a study or the demo"
    # Reading fails on text that is not UTF-8. Events and texts are read with their sessions.
    for table in set(own_tables()) - {"events", "texts"}:
        deque(db.execute(f'SELECT * FROM "{table}"'), maxlen=0)
    for table, column in _JSON_COLUMNS:
        if db.table(table).count_where(f"NOT json_valid({column})"):
            yield f"{table}.{column} holds broken JSON"
    for row in db.table("protocols").rows:
        content = json.loads(with_long_lists(store, row["content"]))
        if fingerprint_of(content) != row["hash"]:
            yield f"the stored protocol {row['label']} does not match its hash"
        elif (content["name"], content["paradigm"]) != (row["name"], row["paradigm"]):
            yield f"the stored protocol {row['label']} is filed under another name or paradigm"
    if db.execute("SELECT * FROM pooled_versions ORDER BY 1").fetchall() != pooled_rows(store):
        yield "the versions that it pools are not those of its log of edits"
    for participant, id_, lookup in db.execute(
        "SELECT participant, recruitment_id, lookup FROM people"
    ):
        if lookup != (id_ and lookup_key(id_)):
            yield f"the recruitment ID of {participant} is changed"


def _paradigms(store: Store) -> dict[str, str]:
    """By the hash of each protocol that was played, but for tasks in one file."""
    query = "SELECT hash, content FROM protocols WHERE hash IN (SELECT protocol FROM sessions)"
    contents = {hash_: json.loads(content) for hash_, content in store.db.execute(query)}
    return {
        hash_: paradigm_named_in(content)
        for hash_, content in contents.items()
        if "task_file" not in content
    }


def _check_all(store: Store, replayed: set[str]) -> Generator[SessionCheck, None, None]:
    """Oldest first, but each chain in one piece, so that only its logs need to be remembered."""
    rows = store.db.execute(
        "SELECT id, coalesce(generation, 1), (SELECT count(*) FROM events WHERE session = id)"
        " FROM sessions"
        " ORDER BY coalesce((SELECT rowid FROM sessions AS founder WHERE id = sessions.chain),"
        " sessions.rowid), sessions.rowid"
    )
    batches: list[dict[str, bool]] = [{}]
    work = 0
    for session, generation, events in rows:
        if work > BATCH_WORK and generation == 1:
            batches.append({})
            work = 0
        batches[-1][session] = replay = session in replayed
        work += events * REPLAY_WORK if replay else events
    with on_all_cores(store, _check_batch, batches) as results:
        for checks in results:
            yield from checks


def _check_batch(store: Store, replays: dict[str, bool]) -> list[SessionCheck]:
    # A run that is under way may have discarded an empty session since they were listed.
    return [
        _check_session(store, row, replay)
        for session, replay in replays.items()
        if (row := find_session(store, session))
    ]


def _check_session(store: Store, row: SessionRow, replay: bool) -> SessionCheck:
    try:
        return SessionCheck(row.id, _verdict(store, row, replay))
    except (MissingFileError, MistakeError) as error:
        return SessionCheck(row.id, "needs_file", str(error))
    except StudyError as error:
        return SessionCheck(row.id, "differs", str(error.__cause__ or error.problem))
    except Exception as error:
        # Altered data can make a script raise anything. Go on to the other sessions.
        return SessionCheck(row.id, "differs", describe_damage(error))


def _verdict(store: Store, row: SessionRow, replay: bool) -> Verdict:
    session, status = row.id, row.status
    events = stored_events(store, session)
    logged = _status_in(events)
    if not matches_checksum(store, session, events):
        raise LogMismatchError("what is stored does not match its checksum")
    broken = "SELECT 1 FROM events WHERE session = ? AND NOT json_valid(data)"
    if store.db.execute(broken, [session]).fetchall():
        raise LogMismatchError("an event holds broken JSON")
    if status in (WITHDRAWN, ORPHANED) and store.db.table("tombstones").count:
        return "redacted"
    if status != logged:
        raise LogMismatchError(f"it is filed as {status}, but its log says {logged}")
    if events and events[0][3] == Imported.type:
        return "imported"
    if replay:
        try:
            log = [Entry(type_, page, with_texts(store, data)) for *_, type_, page, data in events]
            protocol, _ = replay_session(store, session, log)
        except StudyError:
            # A script may have worked with words that have since been erased.
            if has_withdrawn_seat(store, session):
                return "redacted"
            raise
        if stored_schedule(store, protocol, session).twin_key() != row.twin_key:
            raise LogMismatchError("its schedule does not match its twin key")
    return "replayed"


def _status_in(events: list[EventRow]) -> str:
    status = UNFINISHED
    for expected, (_, seq, _, type_, _, _) in enumerate(events, start=1):
        if seq != expected:
            raise LogMismatchError(f"event {expected} is missing")
        if type_ in ENDINGS:
            status = type_
        elif type_ == Resumed.type:
            status = UNFINISHED
    return status
