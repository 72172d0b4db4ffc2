"""Bugs to plant in a launched studytui.

A counter that stays at 0 with these could not be trusted anywhere else.
"""

import json
import os
import shutil
from collections.abc import Callable
from contextlib import contextmanager
from pathlib import Path

from studytui.export import writing
from studytui.store import (
    commit_queue,
    database,
    event_log,
    imports,
    migrating,
    recorder,
)


def late_commit() -> None:
    """Outcomes are shown at once, and stored only at the end."""

    async def commit(_: commit_queue.CommitQueue) -> None:
        pass

    commit_queue.CommitQueue.commit = commit


def repeat_on_resume() -> None:
    """A resumed session logs its latest choice once more."""
    resume = recorder.Recorder.resume

    def repeating(self: recorder.Recorder, session: str, interface: str) -> recorder.LiveSession:
        live = resume(self, session, interface)
        live.log.add(_latest_choice(self.store, session))
        return live

    recorder.Recorder.resume = repeating


def repeat_in_game() -> None:
    """A game that is taken up again logs its latest hire or message once more."""
    _change_unfinished(
        lambda store, id_: event_log.append_events(store, id_, _latest_choice(store, id_))
    )


def rewind_game() -> None:
    """A game that is taken up again forgets its latest advice or message, and all after it."""

    def rewind(store: database.Store, session: str) -> None:
        said = "type IN ('recommendation', 'message')"
        advice = f"SELECT max(seq) - 1 FROM events WHERE session = ?1 AND {said}"
        store.db.execute(f"DELETE FROM events WHERE session = ?1 AND seq >= ({advice})", [session])
        event_log.renew_checksum(store, session)

    _change_unfinished(rewind)


def forget_parts() -> None:
    """A server that starts again forgets which sessions the unfinished parts of visits had."""
    forget = "UPDATE visit_parts SET session = '' WHERE session = ?"
    _change_unfinished(lambda store, session: store.db.execute(forget, [session]))


def migrate_in_steps() -> None:
    """The migration sets the events aside while it works, and commits each step by itself."""

    def migrate(store: database.Store, _: str) -> None:
        run = store.db.conn.executescript
        run("CREATE TEMP TABLE aside AS SELECT * FROM events; DELETE FROM events")
        for step in migrating.migrations.pending(store.db):
            step.fn(store.db)
        run("INSERT INTO events SELECT * FROM aside")

    database.Store._migrate = migrate


def unseeded_training() -> None:
    """Each process starts the adapter from other random numbers."""
    from studytui.paradigms.preferences.writer import Writer

    add_adapter = Writer.add_adapter
    Writer.add_adapter = lambda writer, _: add_adapter(writer, os.getpid())


def piecemeal() -> None:
    """An import commits its sessions first, and then their events a few at a time."""

    def committing(store: event_log.Store) -> None:
        for table in ("people", "sessions", "checksums", "import_marks"):
            store.db.execute(f"INSERT INTO {table} SELECT * FROM staged_{table}")
        for (session,) in store.db.execute("SELECT id FROM staged_sessions").fetchall():
            own = "SELECT * FROM staged_events WHERE session = ?"
            store.db.execute(f"INSERT INTO events {own}", [session])
            store.db.conn.execute("COMMIT")
            store.db.conn.execute("BEGIN IMMEDIATE")

    imports.copy_staged = committing


def in_place() -> None:
    """An export writes straight over the old files."""
    replacing = writing.replacing

    @contextmanager
    def overwriting(place, names, **options):
        with replacing(place, names, **options) as workspace:
            for name in names:
                (workspace / name).symlink_to((place / name).resolve())
            yield workspace
            for name in names:
                (workspace / name).unlink()
                shutil.copy(place / name, workspace / name)

    writing.replacing = overwriting


def _latest_choice(store: database.Store, session: str) -> list[event_log.Entry]:
    choices = "decision", "hire", "judgement", "record", "message"
    latest = f"session = ? AND type IN {choices} ORDER BY seq DESC LIMIT 1"
    rows = store.db.table("events").rows_where(latest, [session])
    return [event_log.Entry(row["type"], row["page"], json.loads(row["data"])) for row in rows]


def _change_unfinished(change: Callable[[database.Store, str], object]) -> None:
    """Each such session, before the command starts."""
    if (path := Path("participants.db")).exists():
        with database.Store(path) as store, store.writing() as db:
            unfinished = db.execute("SELECT id FROM sessions WHERE status = 'unfinished'")
            for (session,) in unfinished.fetchall():
                change(store, session)


BUGS = {
    bug.__name__: bug
    for bug in (
        *(late_commit, repeat_on_resume, repeat_in_game, rewind_game, forget_parts),
        *(migrate_in_steps, unseeded_training, piecemeal, in_place),
    )
}
