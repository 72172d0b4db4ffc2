"""Checks that a file is whole, and that each session in it is as it was played."""

import json
import sqlite3
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

from sqlite_utils import Database

from studytui.catalog import find_paradigm, paradigm_names
from studytui.core.errors import StudyError
from studytui.core.events import ENDINGS, ORPHANED, UNFINISHED, WITHDRAWN, Entry, Imported, Resumed
from studytui.core.playthrough import LogMismatchError
from studytui.core.protocol import fingerprint_of, paradigm_named_in
from studytui.core.records import Json
from studytui.store.database import DamagedFileError, Purpose, Store, describe_damage
from studytui.store.edits import pooled_rows
from studytui.store.event_log import (
    EventRow,
    matches_checksum,
    stored_checksum,
    stored_events,
    with_texts,
)
from studytui.store.migrating import own_definitions
from studytui.store.people import lookup_key
from studytui.store.replaying import replay_session
from studytui.store.sessions import has_withdrawn_seat, stored_schedule, with_long_lists
from studytui.tasks.definition import MistakeError
from studytui.tasks.paradigm import MissingFileError

Verdict = Literal["replayed", "imported", "redacted", "needs_file", "differs"]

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
        installed = paradigm_names()
        for row in _session_rows(store):
            replay = row["paradigm"] in installed and not stored_checksum(store, row["id"])
            if (checked := _check_session(store, row, replay)).verdict == "differs":
                raise DamagedFileError(store.path, f"in session {row['id']}, {checked.detail}")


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
    rows = _session_rows(store)
    # A paradigm that is not installed is no fault of the file.
    for paradigm in {row["paradigm"] for row in rows if not row["is_one_file"]}:
        find_paradigm(paradigm)
    for row in rows:
        yield _check_session(store, row, replay=True)


def _structure_faults(db: Database) -> list[str]:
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
    for table in set(db.table_names()) - {"events", "texts"}:
        deque(db.table(table).rows, maxlen=0)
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


def _session_rows(store: Store) -> list[Json]:
    """Oldest first, but each chain in one piece, so that only its logs need to be remembered."""
    query = (
        "SELECT id, status, twin_key, paradigm,"
        " CASE WHEN json_valid(content) THEN json_extract(content, '$.task') END AS task,"
        " CASE WHEN json_valid(content) THEN json_type(content, '$.task_file') END AS is_one_file"
        " FROM sessions JOIN protocols ON hash = protocol"
        " ORDER BY coalesce((SELECT rowid FROM sessions AS founder WHERE id = sessions.chain),"
        " sessions.rowid), sessions.rowid"
    )
    return [row | {"paradigm": paradigm_named_in(row)} for row in store.db.query(query)]


def _check_session(store: Store, row: Json, replay: bool) -> SessionCheck:
    try:
        return SessionCheck(row["id"], _verdict(store, row, replay))
    except (MissingFileError, MistakeError) as error:
        return SessionCheck(row["id"], "needs_file", str(error))
    except StudyError as error:
        return SessionCheck(row["id"], "differs", str(error.__cause__ or error.problem))
    except Exception as error:
        # Altered data can make a script raise anything. Go on to the other sessions.
        return SessionCheck(row["id"], "differs", describe_damage(error))


def _verdict(store: Store, row: Json, replay: bool) -> Verdict:
    session, status = row["id"], row["status"]
    events = stored_events(store, session)
    logged = _status_in(events)
    if not matches_checksum(store, session, events):
        raise LogMismatchError("what is stored does not match its checksum")
    if store.db.table("events").count_where("session = ? AND NOT json_valid(data)", [session]):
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
        if stored_schedule(store, protocol, session).twin_key() != row["twin_key"]:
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
