"""Appends events to the log, with their free text kept apart so that it can be erased.

Each session has a checksum: of who played what, of its events and of their free text. A commit
continues it over the new events alone, so it never comes to vouch for older damage. What it
covers, and in which form, is part of the database's format.
"""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast
from zlib import crc32

import pydantic_core

from studytui.core.conversation import Message
from studytui.core.events import ENDINGS, Entry
from studytui.core.free_text import TEXT_KEY, marked
from studytui.core.records import Json, to_json
from studytui.store.database import Store, new_id, seconds, utc_now

ID_KEY = "$text_id"
ANCESTORS_SEARCHED = 6
"""For a text that a session repeats. To search them all would take quadratic time."""
EventRow = tuple[str, int, str, str, int | None, str]
"""Session, number, time, type, page and data, as in the table `events`."""
Checksum = tuple[int, int]
"""How many events it covers, and their CRC-32."""

# Not the status and the owner, which change. The status is checked against the log.
_SESSION = (
    "SELECT id, protocol, population, sessions.kind, participant, seat, role, interface, schedule,"
    " twin_key, attempt, parent, chain, generation, created, version, schedule_content,"
    " populations.kind, settings"
    " FROM sessions LEFT JOIN populations ON name = population WHERE id = ?"
)
_SEATS = "SELECT seat, kind, participant FROM seats WHERE session = ? ORDER BY seat"
_TEXT_ID = re.compile(r'\{"\$text_id":"(\w+)"\}')


def event_rows(session: str, stored: int, entries: Iterable[Entry]) -> list[EventRow]:
    """`stored` is how many events the session has so far."""
    now = utc_now()
    # Pydantic's `to_json` is faster than ours. Like ours it adds no spaces, which
    # `set_texts_aside` relies on.
    return [
        (session, seq, now, entry.type, entry.page, pydantic_core.to_json(entry.data).decode())
        for seq, entry in enumerate(entries, start=stored + 1)
    ]


def insert_events(store: Store, rows: list[EventRow]) -> None:
    """Call inside `store.writing()`. Keeps each session's status and checksum in step."""
    db = store.db.conn
    rows = [(*row[:-1], set_texts_aside(store, row[0], row[-1])) for row in rows]
    db.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)", rows)
    if endings := [(row[3], row[0]) for row in rows if row[3] in ENDINGS]:
        db.executemany("UPDATE sessions SET status = ?, owner = NULL WHERE id = ?", endings)
    by_session: dict[str, list[EventRow]] = {}
    for row in rows:
        by_session.setdefault(row[0], []).append(row)
    for session, own in by_session.items():
        if earlier := stored_checksum(store, session):
            _save_checksum(store, session, _continued(store, earlier, own))
        elif own[0][1] == 1:
            _save_checksum(store, session, _checksum_of(store, session, own))
        else:
            renew_checksum(store, session)


def append_events(store: Store, session: str, entries: Iterable[Entry]) -> int:
    """Stores them at once, inside `store.writing()`. Returns the log's new length."""
    stored, _ = last_event(store, session)
    insert_events(store, rows := event_rows(session, stored, entries))
    return stored + len(rows)


def stored_events(store: Store, session: str) -> list[EventRow]:
    query = "SELECT session, seq, time, type, page, data FROM events WHERE session = ? ORDER BY seq"
    return store.db.conn.execute(query, [session]).fetchall()


def last_event(store: Store, session: str) -> tuple[int, float]:
    """Its number and its time in seconds. Both are 0 for an empty log."""
    row = store.db.execute(
        "SELECT seq, time FROM events WHERE session = ? ORDER BY seq DESC LIMIT 1", [session]
    ).fetchone()
    return (row[0], seconds(row[1])) if row else (0, 0)


def conversation_began(store: Store, session: str) -> float:
    """When the first message of its latest conversation was sent, in seconds."""
    (time,) = store.db.execute(
        "SELECT time FROM events WHERE session = ? AND type = ?"
        " AND json_extract(data, '$.number') = 1 ORDER BY seq DESC LIMIT 1",
        [session, Message.type],
    ).fetchone()
    return seconds(time)


def set_texts_aside(store: Store, session: str, data: str) -> str:
    """Moves an event's free text to the table `texts`, where a withdrawal can erase it.

    Returns the event's JSON with each text's ID in its place.
    """
    # Inside a JSON string the quotes would be escaped, so a reply cannot imitate this key.
    if f'{{"{TEXT_KEY}":' not in data:
        return data

    def refer(value: Json) -> Json:
        if value.keys() != {TEXT_KEY} or not isinstance(value[TEXT_KEY], str):
            return value
        return {ID_KEY: _text_id(store, session, value[TEXT_KEY])}

    return to_json(json.loads(data, object_hook=refer))


def with_texts(store: Store, data: str, shown: Callable[[Any], object] = marked) -> Json:
    """An event's data with each free text put back, as `shown` gives it. Erased text is None."""

    def look_up(value: Json) -> object:
        if value.keys() != {ID_KEY}:
            return value
        row = store.db.execute("SELECT text FROM texts WHERE id = ?", [str(value[ID_KEY])])
        return shown((row.fetchone() or [None])[0])

    # Pydantic's parser is much the faster, but has no hook.
    if ID_KEY in data:
        return cast("Json", json.loads(data, object_hook=look_up))
    return cast("Json", pydantic_core.from_json(data))


def _text_id(store: Store, session: str, text: str) -> str:
    """A text that was passed down a chain stays under its author.

    One from further back is stored again, and a withdrawal finds that copy by its words.
    """
    known = store.db.execute(
        "WITH RECURSIVE line (id) AS"
        " (SELECT ? UNION ALL SELECT parent FROM sessions JOIN line USING (id) LIMIT ?)"
        " SELECT texts.id FROM line CROSS JOIN texts ON session = line.id WHERE text = ?",
        [session, 1 + ANCESTORS_SEARCHED, text],
    ).fetchone()
    if known:
        return str(known[0])
    text_id = new_id("t")
    store.db.execute("INSERT INTO texts VALUES (?, ?, ?)", [text_id, session, text])
    return text_id


def stored_checksum(store: Store, session: str) -> Checksum | None:
    """None for a session that was last played in a file of format 1."""
    query = "SELECT events, crc FROM checksums WHERE session = ?"
    found: Checksum | None = store.db.conn.execute(query, [session]).fetchone()
    return found


def matches_checksum(store: Store, session: str, events: Sequence[EventRow]) -> bool:
    """True also if none is stored. It reads all of the session's text even then."""
    return stored_checksum(store, session) in (None, _checksum_of(store, session, events))


def renew_checksum(store: Store, session: str) -> None:
    """Call in a transaction that changes what is stored already, as a withdrawal does."""
    _save_checksum(store, session, _checksum_of(store, session, stored_events(store, session)))


def _checksum_of(store: Store, session: str, events: Sequence[EventRow]) -> Checksum:
    read = store.db.conn.execute
    rows = [*read(_SESSION, [session]), *read(_SEATS, [session])]
    lines = "".join("\t".join(map(str, row)) + "\n" for row in rows)
    return _continued(store, (0, crc32(lines.encode())), events)


def _continued(store: Store, earlier: Checksum, events: Sequence[EventRow]) -> Checksum:
    lines = []
    for _, seq, time, type_, page, data in events:
        lines.append(f"{seq}\t{time}\t{type_}\t{page}\t{data}\n")
        if ID_KEY in data:
            for text_id in _TEXT_ID.findall(data):
                texts = store.db.conn.execute("SELECT text FROM texts WHERE id = ?", [text_id])
                lines += [f"{text}\n" for (text,) in texts]
    count, crc = earlier
    return events[-1][1] if events else count, crc32("".join(lines).encode(), crc)


def _save_checksum(store: Store, session: str, checksum: Checksum) -> None:
    store.db.conn.execute(
        "INSERT INTO checksums VALUES (?1, ?2, ?3)"
        " ON CONFLICT (session) DO UPDATE SET events = ?2, crc = ?3",
        [session, *checksum],
    )
