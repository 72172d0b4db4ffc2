"""Opens the SQLite file safely beside other processes, and explains its faults."""

import secrets
import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, Self

from sqlite_utils import Database

from studytui.core.errors import StudyError
from studytui.core.events import Entry
from studytui.core.protocol import Protocol
from studytui.store.migrating import APPLICATION_ID, migrations

Purpose = Literal["study", "demo"]

LOCK_WAIT_S = 30
OLDEST_SQLITE = (3, 37)
"""The first with STRICT tables."""
IN_USE = "in_use"
"""The key in `meta` that holds the file's `file_number` while a process is writing to it."""
WAL_BYTES = 4_000_000
"""A longer -wal file is moved into the database, and is then cut back to this length."""

_NOT_OURS = ("is not a studytui database", "Name another file with --db. This one is unchanged.")
_FAULTS = {
    sqlite3.SQLITE_NOTADB: _NOT_OURS,
    sqlite3.SQLITE_FULL: (
        "cannot grow: the disk is full",
        "Free some space and run the same command again. Everything shown so far is saved.",
    ),
    sqlite3.SQLITE_BUSY: (
        "is locked by another program",
        "Close any database editor that has it open, keep it off network shares, "
        "and run the same command again.",
    ),
    sqlite3.SQLITE_READONLY: (
        "is read-only",
        "Allow writing to the file and its folder, or work on a copy.",
    ),
    sqlite3.SQLITE_CANTOPEN: (
        "cannot be opened",
        "Check that its folder exists and can be written to, or name another file with --db.",
    ),
    sqlite3.SQLITE_IOERR: (
        "could not be read or written",
        "Check the disk and its free space, and run the same command again.",
    ),
}
# What SQLite and Python say of stored text that is damaged. They have no code for it.
_BAD_TEXT = ("malformed JSON", "Could not decode to UTF-8")


class StoreError(StudyError):
    """The file cannot be used, so no session can go on."""


class DatabaseLockedError(StoreError):
    """Another connection held its lock for longer than this one would wait."""


class DamagedFileError(StoreError):
    def __init__(self, path: Path, detail: str) -> None:
        super().__init__(
            f"{path} is damaged: {detail}.",
            "If it is a copy, make it again with studytui backup. "
            "Otherwise keep it, with any -wal file, and go on from a backup.",
        )


def file_number(path: Path) -> str:
    """The system's number for a file. A renamed file keeps it, and a copy has another."""
    return str(path.stat().st_ino)


def wal_of(path: Path) -> Path:
    return Path(f"{path.resolve()}-wal")


def size_of(path: Path) -> int:
    with suppress(FileNotFoundError):
        return path.stat().st_size
    return 0


def describe_damage(error: Exception) -> str:
    """In one line, and without the stored text, which may be someone's ID."""
    if isinstance(error, UnicodeError) or str(error).startswith(_BAD_TEXT[1]):
        return "some of its text is not valid UTF-8"
    return str(error).partition("\n")[0]


def utc_now() -> str:
    return stored_time(time.time())


def stored_time(seconds: float) -> str:
    moment = datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def seconds(time: str) -> float:
    """A stored time, on the scale of `time.time()`."""
    return datetime.fromisoformat(time).timestamp()


def new_id(prefix: str) -> str:
    # The letter keeps spreadsheets from reading an ID such as 12e345 as a number.
    return f"{prefix}{secrets.token_hex(8)}"


class Store:
    """One connection to a study's database."""

    def __init__(
        self, path: Path, purpose: Purpose | None = "study", lock_wait_s: float | None = None
    ) -> None:
        """With no purpose, it opens a study's data or a demo's alike, and makes no file."""
        _require_recent_sqlite()
        self.path = path
        self._lock_wait_s = lock_wait_s or LOCK_WAIT_S
        self.chain_logs: dict[tuple[str | None, int], list[list[Entry]]] = {}
        """For `ancestor_logs`: by session and count of withdrawals, its chain's logs so far."""
        self.protocols: dict[str, Protocol] = {}
        """Those that have been read, by their stored content."""
        self._has_written = False
        self._file_number: str | None = None
        self._wal = wal_of(path)
        self._mover: sqlite3.Connection | None = None
        with self.explained():
            self.db = Database(self._connect(purpose), execute_plugins=False)
            try:
                self._prepare(purpose)
            except BaseException:
                self.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """SQLite moves the -wal only on closing the last connection, and locks others out first."""
        if self._mover:
            self._mover.close()
        if self._has_written:
            # Whoever holds the lock is writing too, and clears the note in their turn.
            with suppress(sqlite3.Error), self._waiting(0):
                self.db.conn.execute("DELETE FROM meta WHERE key = ?", [IN_USE])
        self.db.close()

    @property
    def is_shared(self) -> bool:
        """Whether another process can open what this one reads."""
        return self.path.exists()

    @property
    def purpose(self) -> str:
        return str(self.db.execute("SELECT value FROM meta WHERE key = 'purpose'").fetchone()[0])

    def change_count(self) -> int:
        """Differs from the last answer if another connection has committed since."""
        return int(self.db.execute("PRAGMA data_version").fetchone()[0])

    @contextmanager
    def writing(self, wait_s: float | None = None) -> Iterator[Database]:
        """All that is written inside is stored together, or not at all.

        `wait_s` replaces the usual wait for the write lock. Then comes a `DatabaseLockedError`.
        Inside another `writing()`, a failure undoes only this part.
        """
        if self.db.conn.in_transaction:
            with self.db.atomic():
                yield self.db
            return
        # A deferred transaction that reads first fails at once if another writer gets in.
        with self._transaction("BEGIN IMMEDIATE", wait_s):
            changes = self.db.conn.total_changes
            yield self.db
            noted = self.db.conn.total_changes > changes and self._note_in_use()
        # The note is of use only in the file itself.
        if noted or size_of(self._wal) > WAL_BYTES:
            # The commit stands even if this fails, and whoever has the lock tries after theirs.
            with suppress(StoreError), self._transaction("BEGIN IMMEDIATE", 0):
                self._checkpoint()

    def empty_wal(self) -> bool:
        """False if another program still reads from it at the end of the usual wait."""
        deadline = time.monotonic() + self._lock_wait_s
        while time.monotonic() < deadline:
            with closing(self._connect(None)) as reader:
                with self._transaction("BEGIN IMMEDIATE"):
                    is_moved = self._checkpoint()
                    # If TRUNCATE misses the write lock, it checkpoints without it. A read that
                    # begins now uses only the file itself, so nothing can be moved there.
                    reader.execute("BEGIN")
                    reader.execute("SELECT count(*) FROM meta").fetchall()
                if is_moved:
                    with self.explained(), self._waiting(0):
                        busy, *_ = self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
                    if not busy:
                        return True
            time.sleep(0.01)
        return False

    def snapshot(self) -> AbstractContextManager[Database]:
        """Every read inside sees the same moment, while other processes go on writing."""
        return self._transaction("BEGIN")

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turns a fault of the file, such as a full disk, into an error with a remedy."""
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = _primary_code(error)
            if code in (*_FAULTS, sqlite3.SQLITE_CORRUPT) or str(error).startswith(_BAD_TEXT):
                raise self.as_fault(error) from error
            raise

    def as_fault(self, error: Exception) -> StoreError:
        """For an error in reading this file. One with no other known cause means damage."""
        code = _primary_code(error)
        if code not in _FAULTS:
            return DamagedFileError(self.path, describe_damage(error))
        error_type = DatabaseLockedError if code == sqlite3.SQLITE_BUSY else StoreError
        return error_type(f"{self.path} {_FAULTS[code][0]}.", _FAULTS[code][1])

    def _connect(self, purpose: Purpose | None) -> sqlite3.Connection:
        missing = purpose is None and not self.path.exists()
        return sqlite3.connect(
            ":memory:" if missing else self.path,
            timeout=self._lock_wait_s,
            isolation_level=None,
            check_same_thread=False,
        )

    def _checkpoint(self) -> bool:
        """Moves the -wal into the file, and says whether all of it. Call with the write lock held.

        Up to 3.51.2, SQLite can lose a commit that another connection makes as a checkpoint begins
        (sqlite.org/wal.html#walresetbug). None of its own checkpoints insists on the write lock,
        and a connection that holds it cannot make one, so a second connection does.
        """
        if self._mover is None:
            self._mover = self._connect(None)
            _sync_fully(self._mover)
        busy, frames, moved = self._mover.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        return not busy and bool(frames == moved)

    def _note_in_use(self) -> bool:
        """Lets `verify` recognise a copy that lacks the -wal. False if the note was there."""
        if self._file_number is None:
            return False
        self._has_written = True
        note = self.db.conn.execute(
            "INSERT INTO meta VALUES (?1, ?2)"
            " ON CONFLICT (key) DO UPDATE SET value = ?2 WHERE value != ?2",
            [IN_USE, self._file_number],
        )
        return note.rowcount > 0

    @contextmanager
    def _transaction(self, begin: str, wait_s: float | None = None) -> Iterator[Database]:
        with self.explained():
            with nullcontext() if wait_s is None else self._waiting(wait_s):
                self.db.conn.execute(begin)
            try:
                yield self.db
                self.db.commit()
            finally:
                self.db.rollback()

    @contextmanager
    def _waiting(self, wait_s: float) -> Iterator[None]:
        self.db.conn.execute(f"PRAGMA busy_timeout = {round(wait_s * 1000)}")
        try:
            yield
        finally:
            self.db.conn.execute(f"PRAGMA busy_timeout = {round(self._lock_wait_s * 1000)}")

    def _prepare(self, purpose: Purpose | None) -> None:
        with self.snapshot():
            outdated = self._is_outdated()
        self.db.execute("PRAGMA foreign_keys = ON")
        # A withdrawal must also reach the copies that earlier writes would leave in free space.
        self.db.execute("PRAGMA secure_delete = ON")
        _sync_fully(self.db.conn)
        # See `_checkpoint`.
        self.db.execute("PRAGMA wal_autocheckpoint = 0")
        self.db.execute(f"PRAGMA journal_size_limit = {WAL_BYTES}")
        if purpose:
            self._use_write_ahead_log()
        if self.db.execute("PRAGMA journal_mode").fetchone()[0] == "wal":
            self._file_number = file_number(self.path)
        if outdated:
            self._migrate(purpose or "study")
        if purpose and purpose != self.purpose:
            raise StudyError(
                f"{self.path} holds {self.purpose} data, and {purpose} data never mixes with it.",
                "Name another file with --db.",
            )

    def _migrate(self, purpose: Purpose) -> None:
        """In one transaction, so that a kill leaves the old format or the new one."""
        with self.writing():
            migrations.apply(self.db)
            self.db.execute("INSERT OR IGNORE INTO meta VALUES ('purpose', ?)", [purpose])

    def _is_outdated(self) -> bool:
        """Refuses a file that is not ours, or is of a newer format."""
        ours = self.db.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID
        if not ours and self.db.table_names():
            raise StudyError(f"{self.path} {_NOT_OURS[0]}.", _NOT_OURS[1])
        known = {
            step.name for step in migrations.pending(Database(memory=True, execute_plugins=False))
        }
        if any(step.name not in known for step in migrations.applied(self.db)):
            raise StudyError(
                f"{self.path} was written by a newer studytui.",
                "Upgrade studytui to open it. The file is unchanged.",
            )
        return bool(migrations.pending(self.db))

    def _use_write_ahead_log(self) -> None:
        # This pragma ignores the busy timeout when several processes meet on a new file.
        deadline = time.monotonic() + LOCK_WAIT_S
        while True:
            try:
                self.db.conn.execute("PRAGMA journal_mode = WAL").fetchone()
                return
            except sqlite3.OperationalError as error:
                if _primary_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)


def _sync_fully(connection: sqlite3.Connection) -> None:
    connection.execute("PRAGMA synchronous = FULL")
    # On macOS a plain fsync leaves the data in the drive's cache.
    connection.execute("PRAGMA fullfsync = ON")


def _require_recent_sqlite() -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise StoreError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and studytui needs "
            f"{'.'.join(map(str, OLDEST_SQLITE))} or later.",
            "Install studytui with a newer Python, such as one from python.org, uv or conda.",
        )


def _primary_code(error: Exception) -> int:
    code: int = getattr(error, "sqlite_errorcode", 0)
    return code & 0xFF
