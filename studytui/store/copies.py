"""Makes backups, and notes where data was copied to, so that a withdrawal can list those files."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal

from studytui.core.errors import StudyError
from studytui.core.text import printable
from studytui.store.database import Store, StoreError, new_id, utc_now
from studytui.store.read_only import ReadOnlyStore
from studytui.store.verifying import require_sound

CopyKind = Literal[
    "export",
    "report",
    "payment sheet",
    "list of links",
    "backup",
    "merged database",
    "imported file",
    "unfinished export",
    "unfinished report",
    "unfinished backup",
]


def add_copy(store: Store, kind: CopyKind, path: Path) -> str:
    """Call inside `store.writing()`. Returns the note's ID."""
    note = new_id("c")
    store.db.execute(
        "INSERT INTO copies (id, time, kind, path) VALUES (?, ?, ?, ?)",
        [note, utc_now(), kind, printable(str(path.resolve()))],
    )
    # A backup leaves an older file in its format.
    if "people" in store.db.table("copies").columns_dict:
        count = "UPDATE copies SET people = (SELECT count(*) FROM people) WHERE id = ?"
        store.db.execute(count, [note])
    return note


def note_copy(store: Store, kind: CopyKind, path: Path) -> str | None:
    """Call outside any transaction, once the data has been read. None if nothing was noted."""
    # An archived, read-only database can still be exported.
    with suppress(StoreError), store.writing():
        return add_copy(store, kind, path)
    return None


@contextmanager
def copy_under_way(store: Store, kind: CopyKind, path: Path) -> Iterator[str | None]:
    """A note for a withdrawal that comes meanwhile, or after a kill. Call `note_copy` inside."""
    note = note_copy(store, kind, path)
    try:
        yield note
    finally:
        if note:
            with suppress(StoreError), store.writing():
                store.db.execute("DELETE FROM copies WHERE id = ?", [note])


class _UnconvertedStore(Store):
    """Only for notes of copies, which every format has."""

    def _migrate(self, purpose: object) -> None:
        pass


def write_backup(source: ReadOnlyStore, target: Path) -> bool:
    """A single file with the data of one moment. It gets its name only once it is complete.

    False if the source has no note of it, being read-only or on a full disk.
    """
    if target.exists():
        raise StudyError(f"{target} exists.", "A backup replaces nothing. Give another name.")
    require_sound(source)
    partial = target.with_name(f"{target.name}.partial")
    with ExitStack() as stack:
        # A read-only store takes no notes.
        notes: Store = source
        if source.is_writable:
            notes = stack.enter_context(_UnconvertedStore(source.path, None))
        under_way = stack.enter_context(copy_under_way(notes, "unfinished backup", partial))
        try:
            partial.unlink(missing_ok=True)
            source.copy_to(partial, without_note=under_way)
            noted = note_copy(notes, "backup", target)
            partial.rename(target)
        except (OSError, sqlite3.Error) as error:
            with suppress(OSError):
                partial.unlink()
            raise StudyError(
                f"The backup cannot be written to {target}: {error}.",
                "Check that its folder exists, can be written to and has room.",
            ) from error
    return noted is not None
