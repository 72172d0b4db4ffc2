"""All that a process writes while it plays. Whatever is ready at one moment shares a commit."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from studytui.core.events import Entry
from studytui.store.database import DatabaseLockedError, Store
from studytui.store.event_log import EventRow, event_rows, insert_events

T = TypeVar("T")

LEAVING_WAIT_S = 1.0
"""For the write lock, when the person who waited for a commit has quit."""
LONGEST_LOCK_PAUSE_S = 0.02
GATHERING_TURNS = 16
"""Of the event loop, in which more sessions can join a commit."""
BUSY_SHARE = 0.7
"""Of the time. A process that computes for less is waiting for a model, and gathering delays it."""


@dataclass(slots=True)
class _Write:
    job: Callable[[], Any] | None
    waiter: asyncio.Future[Any] | None
    result: Any = None
    error: Exception | None = None

    def settle(self, fault: Exception | None) -> None:
        if self.waiter is None or self.waiter.cancelled():
            return
        if error := fault or self.error:
            self.waiter.set_exception(error)
        else:
            self.waiter.set_result(self.result)


class CommitQueue:
    """After a fault, events stay queued, so that no later write leaves a gap in a log.

    It blocks the event loop, which is quickest when nobody is looking at a page. With a thread,
    sessions fall into step, and then queue behind one another at every reply.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._rows: list[EventRow] = []
        self._writes: list[_Write] = []
        self._thread: ThreadPoolExecutor | None = None
        self._writing: asyncio.Task[None] | None = None
        self._is_behind = False
        self._began, self._cpu_before = time.monotonic(), time.process_time()

    def start_thread(self) -> None:
        """From now on, a slow disk or another writer stops nobody's screen."""
        self._thread = ThreadPoolExecutor(1, "writer")

    async def stop_thread(self) -> None:
        assert self._thread
        try:
            if self._writing:
                await self._writing
        finally:
            # Even when cancelled: closing a connection that a thread is using crashes Python.
            self._thread.shutdown()

    def add(self, rows: list[EventRow]) -> None:
        self._rows += rows

    async def commit(self) -> None:
        await self._wait_for(None)

    async def catch_up(self) -> None:
        """Commit what a fault has left queued, if anything."""
        if self._is_behind:
            await self.commit()

    async def write(self, job: Callable[[], T]) -> T:
        """Run `job` in a transaction, after the queued events. If it fails, it alone is undone."""
        result: T = await self._wait_for(job)
        return result

    def write_soon(self, job: Callable[[], None]) -> None:
        """For a job that nobody waits for. Like events, it stays queued after a fault."""
        self._queue(_Write(job, None))

    def flush(self) -> None:
        """Commit at once. Not while the thread runs."""
        with self._taken() as (rows, writes):
            if rows or any(write.job for write in writes):
                with self._store.writing(LEAVING_WAIT_S if self._thread else None):
                    self._write(rows, writes)

    def _wait_for(self, job: Callable[[], Any] | None) -> asyncio.Future[Any]:
        waiter = asyncio.get_running_loop().create_future()
        self._queue(_Write(job, waiter))
        return waiter

    def _queue(self, write: _Write) -> None:
        self._writes.append(write)
        if self._writing is None or self._writing.done():
            self._writing = asyncio.create_task(self._write_all())

    async def _write_all(self) -> None:
        while self._writes:
            if not self._thread and self._is_busy():
                for _ in range(GATHERING_TURNS):
                    await asyncio.sleep(0)
            try:
                if self._thread and (self._rows or any(write.job for write in self._writes)):
                    await self._commit_in_thread()
                else:
                    self.flush()
            except Exception as fault:
                for write in self._writes:
                    write.settle(fault)
                self._writes = [write for write in self._writes if write.waiter is None]
                self._is_behind = True
                return
            self._is_behind = False

    @contextmanager
    def _taken(self) -> Iterator[tuple[list[EventRow], list[_Write]]]:
        """All that is queued now. If it cannot be stored, it goes back to the front."""
        rows, writes = self._rows, self._writes
        self._rows, self._writes = [], []
        try:
            yield rows, writes
        # Not when cancelled, since the commit then goes on in its thread.
        except (Exception, KeyboardInterrupt):
            self._rows, self._writes = rows + self._rows, writes + self._writes
            raise
        for write in writes:
            write.settle(None)

    async def _commit_in_thread(self) -> None:
        """The thread only waits for the disk. After each statement it would wait for the GIL."""
        transaction = await self._begin()
        with self._taken() as (rows, writes):
            with transaction:
                self._write(rows, writes)
                commit = transaction.pop_all().close
            # Shielded, so that no transaction is left open.
            await asyncio.shield(asyncio.get_running_loop().run_in_executor(self._thread, commit))

    async def _begin(self) -> ExitStack:
        """Waits for the write lock without stopping the event loop. Closing the stack commits."""
        transaction, began = ExitStack(), time.monotonic()
        while True:
            try:
                transaction.enter_context(self._store.writing(wait_s=0))
                return transaction
            except DatabaseLockedError:
                waited_s = time.monotonic() - began
                is_awaited = any(each.waiter and not each.waiter.done() for each in self._writes)
                if waited_s > LEAVING_WAIT_S and not is_awaited:
                    raise
            await asyncio.sleep(min(waited_s / 4, LONGEST_LOCK_PAUSE_S))

    def _is_busy(self) -> bool:
        computing = time.process_time() - self._cpu_before
        return computing > BUSY_SHARE * (time.monotonic() - self._began)

    def _write(self, rows: list[EventRow], writes: list[_Write]) -> None:
        if rows:
            insert_events(self._store, rows)
        for write in writes:
            if write.job:
                self._run(write, write.job)

    def _run(self, write: _Write, job: Callable[[], Any]) -> None:
        connection = self._store.db.conn
        # A nested `writing()` gives each savepoint a new name, which SQLite has to compile.
        connection.execute("SAVEPOINT job")
        try:
            with self._store.explained():
                write.result, write.error = job(), None
        except Exception as error:
            # A full disk can end the whole transaction.
            if not connection.in_transaction:
                raise
            connection.execute("ROLLBACK TO job")
            write.error = error
        connection.execute("RELEASE job")


class SessionLog:
    """Numbers one session's events, and queues them for the shared commit."""

    def __init__(self, commit_queue: CommitQueue, session: str, stored: int) -> None:
        self._commit_queue = commit_queue
        self._session = session
        self._count = stored

    def add(self, entries: Iterable[Entry]) -> None:
        rows = event_rows(self._session, self._count, entries)
        self._count += len(rows)
        self._commit_queue.add(rows)

    async def commit(self) -> None:
        await self._commit_queue.commit()
