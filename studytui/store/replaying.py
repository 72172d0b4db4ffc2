"""Runs a stored session's script again, up to where its log ends."""

from studytui.catalog import paradigm_of
from studytui.core.errors import StudyError
from studytui.core.events import PAGE, Entry
from studytui.core.playthrough import LogMismatchError, Playthrough, Script
from studytui.core.population import Role
from studytui.core.preparation import Prepared, prepared_in
from studytui.core.protocol import Protocol, Schedule
from studytui.core.records import to_json
from studytui.store.database import Store
from studytui.store.sessions import (
    IMPORT_INTERFACE,
    read_log,
    read_schedule,
    read_session,
    session_protocol,
    stored_protocols,
)
from studytui.tasks.protocol import TaskProtocol

CHAINS_REMEMBERED = 200
"""More than are usually played at once. It bounds the memory of those that are left half way."""


def ancestors_of(store: Store, protocol: Protocol, parent: str | None) -> list[str]:
    """A chain's sessions from its founder to `parent`. A shadow's parent is no ancestor."""
    ancestors = []
    while parent and paradigm_of(protocol).generations(protocol):
        ancestors.append(parent)
        parent = read_session(store, parent).parent
    return ancestors[::-1]


def ancestor_logs(store: Store, protocol: Protocol, parent: str | None) -> list[list[Entry]]:
    """From the founder to `parent`. Going down a chain, each log is read only once."""
    generations = paradigm_of(protocol).generations(protocol)
    if not (parent and generations):
        return []
    # Only a withdrawal changes a finished log. After one, all are read again.
    (withdrawals,) = store.db.execute("SELECT count(*) FROM tombstones").fetchone()
    grandparent, known = read_session(store, parent).parent, store.chain_logs
    earlier = known.pop((grandparent, withdrawals), None)
    if earlier is None:
        earlier = [read_log(store, each) for each in ancestors_of(store, protocol, grandparent)]
    logs = [*earlier, read_log(store, parent)]
    if len(logs) + 1 < generations:
        known[parent, withdrawals] = logs
    if len(known) > CHAINS_REMEMBERED:
        del known[next(iter(known))]
    return logs


def script_for(
    store: Store, protocol: Protocol, schedule: Schedule, parent: str | None, role: Role
) -> Script:
    if isinstance(protocol, TaskProtocol):
        protocol = _mended(store, protocol)
    paradigm = paradigm_of(protocol)
    if parent and role == "shadow":
        parent = read_session(store, parent).parent
    if logs := ancestor_logs(store, protocol, parent):
        return paradigm.script_after(protocol, schedule, logs)
    return paradigm.script(protocol, schedule)


def _mended(store: Store, protocol: TaskProtocol) -> TaskProtocol:
    """With the latest code that it is pooled with, which was shown to replay all its sessions."""
    pooled = "hash IN (SELECT version FROM same_condition WHERE hash = ?)"
    versions = [each.protocol for each in stored_protocols(store, pooled, [protocol.fingerprint()])]
    procedures = [each.procedure for each in versions if isinstance(each, TaskProtocol)]
    if not procedures or procedures[-1].code == protocol.procedure.code:
        return protocol
    mended = next(each for each in procedures if each.code == procedures[-1].code)
    return protocol.model_copy(update={"procedure": mended})


def is_unprepared(store: Store, protocol: Protocol, session: str) -> bool:
    """Whether the slow work that comes before its first page is still to do."""
    if not paradigm_of(protocol).preparer(protocol):
        return False
    return not any(entry.type in (Prepared.type, PAGE) for entry in read_log(store, session))


def replay_session(
    store: Store, session: str, log: list[Entry] | None = None
) -> tuple[Protocol, Playthrough]:
    """The session as its log leaves it. Needs no protocol file and draws nothing.

    `log` spares reading it again.
    """
    interface, schedule_content, parent, role, version = store.db.execute(
        "SELECT interface, schedule_content, parent, role, version FROM sessions WHERE id = ?",
        [session],
    ).fetchone()
    if interface == IMPORT_INTERFACE or schedule_content is None:
        raise StudyError(
            f"Session {session} was imported or erased, so it cannot be played here.",
            "For a new session, use another ID.",
        )
    protocol = session_protocol(store, session)
    log = log or read_log(store, session)
    prepared = prepared_in(log)
    schedule = read_schedule(protocol, to_json(prepared) if prepared else schedule_content)
    game = Playthrough(script_for(store, protocol, schedule, parent, role))
    try:
        if not is_unprepared(store, protocol, session):
            game.replay(log)
    except LogMismatchError as mismatch:
        raise StudyError(
            f"Session {session} does not replay from its log: {mismatch}.",
            f"If {store.path} was edited by hand, go back to a backup. "
            f"Otherwise use studytui {version}, which began the session.",
        ) from mismatch
    return protocol, game
