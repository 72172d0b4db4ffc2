"""What the campaign needs of a command, and the checks of the database that it leaves."""

import asyncio
import os
import shutil
import signal
import sqlite3
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path
from random import Random

from faults_launching import Launcher
from faults_terminal import DB, Terminal, has_database_open, holds_write_lock, state_of, until

from studytui import StudyError
from studytui.store.database import Store
from studytui.store.verifying import check_sessions, file_faults

LONGEST_AIM_S = 2
_DOUBLES = (
    """SELECT count(*) - 1 FROM events WHERE type IN ('started', 'imported', 'completed', 'page',
        'answer', 'read', 'decision', 'feedback', 'action', 'advice', 'recommendation', 'hire',
        'prepared', 'judgement', 'record', 'message') GROUP BY session, type, page""",
    """SELECT count(*) - 1 FROM events WHERE type IN ('decision', 'action', 'hire')
        GROUP BY session, data ->> 'round', data ->> 'turn'""",
    """SELECT count(*) - 1 FROM events WHERE type IN ('record', 'message')
        GROUP BY session, type, data ->> '$.values.trial', data ->> 'number'""",
    # A game of several people has no participant of its own.
    """SELECT count(*) - 1 FROM sessions GROUP BY protocol, population, participant, role,
        iif(kind = 'human' AND participant != '', 0, schedule), generation""",
    "SELECT count(*) - 1 FROM seats WHERE kind = 'human' GROUP BY participant",
    "SELECT count(*) - 1 FROM visits GROUP BY study, participant, role",
)


class Scenario:
    """One command, run again and again in a folder until its work is done."""

    arguments: Sequence[object]
    goes_on = True
    """Whether a trial ends with an undisturbed run."""
    most_in_a_row = 4
    imports: Sequence[str] = ()
    """Slow modules that the command needs, beyond studytui's own."""

    def __init__(self, launcher: Launcher, rng: Random) -> None:
        self.launcher, self.rng = launcher, rng
        self.terminal: Terminal | None = None
        self.resources = ExitStack()

    async def set_up(self, inputs: Path) -> None:
        """Write the files that each trial starts from."""

    async def begin(self, folder: Path) -> None:
        self.folder = folder

    def launch(self) -> None:
        self.close_terminal()
        self.terminal = Terminal(self.launcher, self.arguments, self.folder)

    async def work(self) -> None:
        """Return when the launched command has ended, in whatever way."""
        await self.terminal.ended()

    async def moment(self) -> None:
        """Return at a random instant of the work."""
        raise NotImplementedError

    async def opening(self, longest_s: float) -> None:
        await until(lambda: has_database_open(self.terminal.process.pid))
        await asyncio.sleep(self.rng.uniform(0, longest_s))

    def victim(self) -> int | None:
        return self.terminal.process.pid if self.terminal.running else None

    async def freeze(self, pid: int) -> None:
        """Before a kill, so that what is seen of the process is how it died."""
        await _freeze(pid)

    async def freeze_in_a_write(self, pid: int, delay_s: float = 0) -> None:
        """`delay_s` after the write lock was first seen. If no write comes, it freezes anyway."""
        give_up = time.monotonic() + LONGEST_AIM_S
        while self.terminal.running and time.monotonic() < give_up:
            if holds_write_lock(pid, self.folder):
                # The loop's own timer is too coarse for one commit.
                time.sleep(delay_s)  # noqa: ASYNC251
                await _freeze(pid)
                if delay_s or holds_write_lock(pid, self.folder):
                    return
                os.kill(pid, signal.SIGCONT)
            time.sleep(0.0002)  # noqa: ASYNC251
            await asyncio.sleep(0)
        await _freeze(pid)

    def is_writing(self, pid: int) -> bool:
        return holds_write_lock(pid, self.folder)

    def audit(self, finished: bool) -> Counter[str]:
        with ExitStack() as stack:
            try:
                store = stack.enter_context(copy_of_database(self.folder))
            except (StudyError, sqlite3.Error):
                return Counter(unverified=1)
            # A task's file is looked for in the working folder.
            stack.enter_context(chdir(self.folder))
            failed = [c for c in check_sessions(store) if c.verdict in ("differs", "needs_file")]
            found = Counter(
                doubled=sum(n for query in _DOUBLES for (n,) in store.db.execute(query)),
                unverified=len(failed) + len(file_faults(store)),
            )
            found.update(self.inspect(store, finished))
        return found

    def inspect(self, store: Store, finished: bool) -> dict[str, int]:
        return {}

    async def end(self) -> None:
        self.close_terminal()

    def close_terminal(self) -> None:
        if self.terminal:
            self.terminal.close()
            self.terminal = None


async def _freeze(pid: int) -> None:
    os.kill(pid, signal.SIGSTOP)
    await until(lambda: state_of(pid) in "TZ")


@contextmanager
def copy_of_files(folder: Path) -> Iterator[Path]:
    """Opening the database itself would recover it, and that is the next command's job."""
    with tempfile.TemporaryDirectory() as copy:
        for name in (DB, f"{DB}-wal", f"{DB}-journal"):
            if (folder / name).exists():
                shutil.copy(folder / name, copy)
        yield Path(copy, DB)


@contextmanager
def copy_of_database(folder: Path) -> Iterator[Store]:
    with copy_of_files(folder) as path, Store(path, purpose=None) as store, store.snapshot():
        yield store
