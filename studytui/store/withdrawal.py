"""Erases a person, and whatever repeats their answers."""

import hmac
import secrets
import time
from dataclasses import dataclass

from studytui.core.calls import Call
from studytui.core.errors import StudyError
from studytui.core.events import ORPHANED, PAGE, WITHDRAWN, Answered, Unplayed
from studytui.store.copies import CopyKind
from studytui.store.database import Store, utc_now
from studytui.store.event_log import ID_KEY, renew_checksum
from studytui.store.owner_lock import OwnerLock
from studytui.store.people import lookup_key, masked_path, mention_of, recruitment_id_of
from studytui.store.preparing import delete_withdrawn_files
from studytui.store.sessions import read_session, sessions_where, shared_games_of

CLOSING_WAIT_S = 10

_EMPTIED_TABLES = ("people", "sessions", "texts")
"""Their rows stay, emptied, because other rows refer to them."""
_TABLES_WITH_COLUMN = (
    "SELECT own.name FROM sqlite_master AS own, pragma_table_info(own.name) AS info"
    " WHERE own.type = 'table' AND info.name = ?"
)
ERASED_TEXT = "[erased]"
"""Stands in for their words, so that the game still replays."""

_TEXTS_BY_SEAT = f"""
    SELECT json_extract(shown.data, '$.seat'), json_extract(answer.data, '$.kind'), part.value,
    json_type(shown.data, '$.talk') NOT NULL
    FROM events AS answer CROSS JOIN events AS shown, json_tree(answer.data) AS part
    WHERE answer.session = ? AND answer.type IN ('{Answered.type}', '{Unplayed.type}')
    AND part.key = '{ID_KEY}'
    AND shown.session = answer.session AND shown.type = '{PAGE}' AND shown.page = answer.page
"""


@dataclass(frozen=True)
class AffectedSessions:
    """The sessions that a withdrawal touches."""

    own: list[str]
    shadows: list[str]
    later_agents: list[str]
    """Later generations played by models or bots, which may quote the person anywhere."""
    later_people: list[str]
    """Later generations played by other people, whose own answers are kept."""
    shared_games: list[str]
    """Played with other people, who keep them."""
    persona_twins: list[str]
    """Played by models whose persona was filled from their answers, which a reply may repeat."""


def affected_sessions(store: Store, participant: str) -> AffectedSessions:
    twins = "SELECT session FROM personas JOIN sessions ON id = source WHERE participant = ?1"
    rows = store.db.execute(
        "WITH RECURSIVE line (id) AS (SELECT id FROM sessions WHERE participant = ?1"
        f" UNION {twins}"
        " UNION SELECT sessions.id FROM sessions JOIN line ON parent = line.id)"
        f" SELECT id, participant, role, kind, id IN ({twins}) FROM sessions JOIN line USING (id)",
        [participant],
    )
    affected = AffectedSessions([], [], [], [], list(shared_games_of(store, participant)), [])
    for session, player, role, kind, is_twin in rows:
        if player == participant:
            affected.own.append(session)
        elif role == "shadow":
            affected.shadows.append(session)
        elif is_twin:
            affected.persona_twins.append(session)
        else:
            (affected.later_people if kind == "human" else affected.later_agents).append(session)
    # A shadow of a shared game repeats their words too, and can be run again without them.
    for game in affected.shared_games:
        shadows = sessions_where(store, "parent = ? AND role = 'shadow'", game)
        affected.shadows.extend(each.id for each in shadows)
    return affected


def close_browser_visit(store: Store, participant: str) -> None:
    """Makes a running server stop the person's visit, by replacing their links for a moment."""
    own = affected_sessions(store, participant).own
    query = "SELECT token FROM personal_links WHERE participant = ?"
    tokens = {old: secrets.token_hex(16) for (old,) in store.db.execute(query, [participant])}
    if not (tokens and _being_played(store, own)):
        return
    update = "UPDATE personal_links SET token = ? WHERE token = ?"
    with store.writing():
        store.db.conn.executemany(update, [(new, old) for old, new in tokens.items()])
    try:
        give_up = time.monotonic() + CLOSING_WAIT_S
        while _being_played(store, own) and time.monotonic() < give_up:
            time.sleep(0.1)
    finally:
        # The withdrawal may yet be refused, and must then have changed nothing.
        with store.writing():
            store.db.conn.executemany(update, tokens.items())


def erase(store: Store, participant: str) -> AffectedSessions:
    """Call inside `store.writing()`, and `wipe_old_bytes` after it. Harmless to repeat."""
    db, affected = store.db, affected_sessions(store, participant)
    emptied = dict.fromkeys(affected.own + affected.shadows, WITHDRAWN)
    emptied |= dict.fromkeys(affected.later_agents + affected.persona_twins, ORPHANED)
    _refuse_open_sessions(store, [*emptied, *affected.later_people])

    db.execute("INSERT OR IGNORE INTO tombstones VALUES (?, ?)", [participant, utc_now()])
    erase_mentions(store, participant, known_to=store)
    _forget_id(store, participant)
    _erase_seats(store, participant)
    for session in affected.later_people:
        db.execute(
            "UPDATE sessions SET status = ?, owner = NULL WHERE id = ? AND status != ?",
            [ORPHANED, session, WITHDRAWN],
        )
    # Foreign keys are checked at the commit, so the order of the tables does not matter.
    db.execute("PRAGMA defer_foreign_keys = ON")
    for column, values in (("session", emptied), ("participant", [participant])):
        for (table,) in db.execute(_TABLES_WITH_COLUMN, [column]).fetchall():
            if table not in _EMPTIED_TABLES:
                delete = f'DELETE FROM "{table}" WHERE {column} = ?'
                db.conn.executemany(delete, [(value,) for value in values])
    for session, status in emptied.items():
        db.execute("UPDATE texts SET text = NULL WHERE session = ?", [session])
        # An imported session's schedule was made from the person's own outcomes.
        db.execute(
            "UPDATE sessions SET status = ?, owner = NULL, schedule_content = NULL WHERE id = ?",
            [status, session],
        )
    for session in affected.later_people:
        if db.table("events").count_where("session = ?", [session]):
            renew_checksum(store, session)
    return affected


def _erase_seats(store: Store, participant: str) -> None:
    """Takes them out of the games that they shared. The moves stay, as nobody's."""
    for session, seat in shared_games_of(store, participant).items():
        _erase_words(store, session, seat)
        store.db.execute(
            "UPDATE seats SET participant = ? WHERE session = ? AND seat = ?",
            [WITHDRAWN, session, seat],
        )
        renew_checksum(store, session)


def _erase_words(store: Store, session: str, seat: int) -> None:
    db = store.db
    query = "SELECT seat FROM seats WHERE session = ? AND kind = 'human' AND participant != ?"
    people = {each for (each,) in db.execute(query, [session, WITHDRAWN])}
    own, of_other_people, models_messages = set[str](), set[str](), set[str]()
    for author, substitute, text_id, is_message in db.execute(_TEXTS_BY_SEAT, [session]).fetchall():
        if author in people and substitute is None:
            (own if author == seat else of_other_people).add(text_id)
        elif is_message:
            models_messages.add(text_id)
    # Equal texts are stored once, and what another person also typed stays theirs.
    for text_id in own - of_other_people:
        (words,) = db.execute("SELECT text FROM texts WHERE id = ?", [text_id]).fetchone()
        quoting = db.execute(
            "SELECT id FROM texts WHERE session = ? AND instr(text, ?)", [session, words]
        ).fetchall()
        db.conn.executemany(
            "UPDATE texts SET text = ? WHERE id = ?",
            [(ERASED_TEXT, each) for (each,) in quoting if each not in of_other_people],
        )
    if own:
        # A model may have repeated their words in any form. Its moves are logged apart, and stay.
        db.conn.executemany(
            "UPDATE texts SET text = ? WHERE id = ?",
            [(ERASED_TEXT, each) for each in models_messages - of_other_people],
        )
        db.execute(
            "REPLACE INTO events SELECT session, seq, time, type, page, json_set("
            " json_remove(data, '$.reasoning', '$.tool_call', '$.echo'), '$.reply', ?)"
            " FROM events WHERE session = ? AND type = ?",
            [ERASED_TEXT, session, Call.type],
        )


def erase_mentions(store: Store, participant: str, known_to: Store) -> None:
    """Erases their ID from notes and paths, and their words where a later person copied them.

    That ID and those words are looked up in `known_to`: in a merge, the other file.
    """
    db = store.db
    if recruitment_id := recruitment_id_of(known_to, participant):
        mention = mention_of(recruitment_id)
        for mark, text in db.execute("SELECT id, text FROM marks").fetchall():
            if (masked := mention.sub("[ID]", text)) != text:
                db.execute("UPDATE marks SET text = ? WHERE id = ?", [masked, mark])
        for copy, path in db.execute("SELECT id, path FROM copies").fetchall():
            if (masked := masked_path(path, recruitment_id)) != path:
                db.execute("UPDATE copies SET path = ? WHERE id = ?", [masked, copy])
    words = known_to.db.execute(
        "SELECT text FROM texts JOIN sessions ON sessions.id = session WHERE participant = ?",
        [participant],
    ).fetchall()
    later = affected_sessions(known_to, participant).later_people
    db.conn.executemany(
        "UPDATE texts SET text = NULL WHERE session = ? AND instr(text, ?)",
        [(session, text) for session in later for (text,) in words],
    )


def wipe_old_bytes(store: Store) -> None:
    """Rebuild the file and empty its journal, which both hold old copies of erased rows."""
    delete_withdrawn_files(store)
    with store.explained():
        store.db.conn.execute("VACUUM")
    if not store.empty_wal():
        raise StudyError(
            f"The data is erased, but another program is reading {store.path}, "
            "so traces of it remain in the -wal file beside the database.",
            "Close that program and run the same command again.",
        )


def copies_to_check(store: Store, participant: str | None) -> list[tuple[str, CopyKind, str]]:
    """The latest time, kind and path of each copy that may hold the person.

    With no pseudonym, those that may hold anyone who was erased. Call it before `erase`, which
    takes their ID out of the paths.
    """
    # Rows of `people` keep their order, so a person's place in it says when they came.
    (place,) = store.db.execute(
        "SELECT count(*) FROM people WHERE rowid <= (SELECT min(rowid) FROM people"
        " WHERE participant = ?1"
        " OR ?1 IS NULL AND participant IN (SELECT pseudonym FROM tombstones))",
        [participant],
    ).fetchone()
    # An unfinished copy was noted before it read the data, so it may hold someone who came later.
    return store.db.execute(
        "SELECT max(time), kind, path FROM copies"
        " WHERE people IS NULL OR people >= ? OR kind LIKE 'unfinished %'"
        " GROUP BY kind, path ORDER BY 1",
        [place],
    ).fetchall()


def count_withdrawals(store: Store) -> int:
    with store.snapshot():
        return store.db.table("tombstones").count


def was_withdrawn(store: Store, recruitment_id: str) -> bool:
    salts = store.db.execute("SELECT DISTINCT salt FROM withdrawn_ids").fetchall()
    query = "SELECT 1 FROM withdrawn_ids WHERE digest = ?"
    return any(store.db.execute(query, [_digest(recruitment_id, s)]).fetchall() for (s,) in salts)


def _digest(recruitment_id: str, salt: str) -> str:
    return hmac.digest(salt.encode(), lookup_key(recruitment_id).encode(), "sha256").hex()


def _forget_id(store: Store, participant: str) -> None:
    db = store.db
    if not (recruitment_id := recruitment_id_of(store, participant)):
        return
    if not was_withdrawn(store, recruitment_id):
        # One salt serves the file, since a merge or an import tries each on every ID.
        salt = db.execute("SELECT min(salt) FROM withdrawn_ids").fetchone()[0]
        salt = salt or secrets.token_hex(16)
        db.execute("INSERT INTO withdrawn_ids VALUES (?, ?)", [_digest(recruitment_id, salt), salt])
    db.execute(
        "UPDATE people SET recruitment_id = NULL, lookup = NULL WHERE participant = ?",
        [participant],
    )


def _being_played(store: Store, sessions: list[str]) -> list[str]:
    owner_lock = OwnerLock(store.path)
    return [each for each in sessions if owner_lock.is_alive(read_session(store, each).owner)]


def _refuse_open_sessions(store: Store, sessions: list[str]) -> None:
    if played := _being_played(store, sessions):
        raise StudyError(
            f"This withdrawal would change session {played[0]}, which is being played right now.",
            "Let it end, or stop the play, run or serve command that has it, which loses nothing. "
            "Then run the same command again. Nothing has changed.",
        )
