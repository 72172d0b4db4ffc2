"""Reads a database without changing it, even one of an older format."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from studytui.store.database import IN_USE, DamagedFileError, Store, file_number, size_of, wal_of

_NO_ROOM = (sqlite3.SQLITE_IOERR_SHMOPEN, sqlite3.SQLITE_IOERR_SHMSIZE)


class ReadOnlyStore(Store):
    """A file of an older format is read through a migrated, temporary copy."""

    def __init__(self, path: Path) -> None:
        # SQLite would take an empty file for a new database, and delete the -wal beside it.
        if not size_of(path):
            raise DamagedFileError(path, "it is empty")
        self._had_wal = size_of(wal_of(path)) > 0
        self._is_alone = False
        """The disk has no room for the file through which connections share a database."""
        self.lacks_its_wal = False
        """It is a copy of a file that was being written to, and came without the -wal."""
        super().__init__(path, purpose=None)

    @property
    def is_writable(self) -> bool:
        return _may_write(self.path) and not self._is_alone

    @property
    def is_shared(self) -> bool:
        return self.db.conn is self._file and not self._is_alone

    def close(self) -> None:
        super().close()
        self._file.close()

    def copy_to(self, target: Path, without_note: str | None) -> None:
        """One moment of the file, in its own format, less the note that this copy is under way."""
        with closing(sqlite3.connect(target)) as copy:
            self._file.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
            with copy:
                copy.execute("DELETE FROM meta WHERE key = ?", [IN_USE])
                copy.execute("DELETE FROM copies WHERE id = ?", [without_note])

    def _connect(self, purpose: object) -> sqlite3.Connection:
        if wal_of(self.path).exists():
            # Any other connection that closes last moves the -wal into the file.
            self._open("mode=ro")
        elif _may_write(self.path):
            # Only such a connection removes the side files that reading makes.
            self._open("mode=rw")
        else:
            self._open("immutable=1")
        try:
            self._file.execute("PRAGMA application_id")
        except sqlite3.Error as error:
            self._file.close()
            if error.sqlite_errorcode not in _NO_ROOM:
                raise
            self._is_alone = True
            self._open("mode=rw")
            self._file.execute("PRAGMA locking_mode = EXCLUSIVE")
            self._file.execute("PRAGMA temp_store = MEMORY")
        return self._file

    def _open(self, options: str) -> None:
        self._file = sqlite3.connect(
            f"file:{quote(os.fsencode(self.path.resolve()))}?{options}",
            uri=True,
            timeout=self._lock_wait_s,
            isolation_level=None,
        )

    def _prepare(self, purpose: object) -> None:
        try:
            with self.snapshot():
                outdated = self._is_outdated()
                self._refuse_cut_file()
                note = self.db.execute("SELECT value FROM meta WHERE key = ?", [IN_USE]).fetchone()
            if note and note[0] != file_number(self.path):
                self.lacks_its_wal = not self._had_wal
            if outdated:
                # With no name, SQLite keeps it in memory or in a file that it deletes itself.
                name = ":memory:" if self._is_alone else ""
                self.db.conn = sqlite3.connect(name, isolation_level=None)
                self._file.backup(self.db.conn)
                self._migrate("study")
            self.db.execute("PRAGMA query_only = ON")
        except (sqlite3.Error, ValueError, LookupError) as error:
            raise self.as_fault(error) from error

    def _refuse_cut_file(self) -> None:
        if not self.db.table_names():
            raise DamagedFileError(self.path, "it holds nothing, as if copied without its -wal")
        # SQLite reads the missing end of a page as zeros.
        if size_of(self.path) % self.db.execute("PRAGMA page_size").fetchone()[0]:
            raise DamagedFileError(self.path, "its end is cut off")


def _may_write(path: Path) -> bool:
    return os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK)
