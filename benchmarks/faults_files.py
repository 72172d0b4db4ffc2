"""`import`, `merge` and `export`, each set against a run that nothing disturbed."""

import asyncio
import shutil
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from faults_scenario import Scenario, copy_of_database
from faults_terminal import DB, POLL_S, has_database_open, until
from measuring import STUDYTUI

from studytui.catalog import load_protocol
from studytui.store.database import Store
from tests.helpers import make_protocol, record_bots

PEOPLE = 200
_IMPORT = ("import", "rounds.csv", "--protocol", "hiring", "--population", "elsewhere")


class Timed(Scenario):
    """Faults are spread evenly over the time that the undisturbed run took."""

    share_of_work = 1.0
    """Less for a command that resumes, and so has less to do after each fault."""

    async def rehearse(self, inputs: Path) -> Path:
        folder = shutil.copytree(inputs, inputs.with_name("undisturbed"))
        launcher, self.launcher = self.launcher, replace(self.launcher, bug=None)
        await self.begin(folder)
        self.launch()
        await until(lambda: self.has_begun() or not self.terminal.running)
        started, self.launcher, self.work_s = time.monotonic(), launcher, 0.0
        # To the last time that the database is open: a command may close it and open it again.
        while self.terminal.running:
            if has_database_open(self.terminal.process.pid):
                self.work_s = time.monotonic() - started
            await asyncio.sleep(POLL_S)
        await self.terminal.ended()
        if self.terminal.status:
            raise SystemExit(f"Failed: {self.arguments}\n{self.terminal.last_words}")
        return folder

    def has_begun(self) -> bool:
        return has_database_open(self.terminal.process.pid)

    async def moment(self) -> None:
        await until(self.has_begun)
        await asyncio.sleep(self.rng.uniform(0, self.work_s * self.share_of_work))


class Import(Timed):
    arguments = _IMPORT

    async def set_up(self, inputs: Path) -> None:
        await self.write_inputs(inputs)
        await _add_bots(inputs / DB, "random", 2)
        with copy_of_database(inputs) as store:
            self.before = _sizes(store)
        with copy_of_database(await self.rehearse(inputs)) as store:
            self.after = _sizes(store)

    async def freeze(self, pid: int) -> None:
        """The write is a small part of the work, so half of the kills wait for it."""
        if self.rng.random() < 0.5:
            await self.freeze_in_a_write(pid, self.rng.uniform(0, 0.03))
        await super().freeze(pid)

    async def write_inputs(self, inputs: Path) -> None:
        task, pick = load_protocol("hiring"), self.rng.choice
        jobs = [job for each in task.classes for job in each.jobs]
        rows = [
            f"P{person},{round_},{pick(jobs)},{pick(task.groups)},{pick((0, 1))}\n"
            for person in range(PEOPLE)
            for round_ in range(1, task.rounds + 1)
        ]
        (inputs / "rounds.csv").write_text("participant,round,job,group,success\n" + "".join(rows))

    def inspect(self, store: Store, finished: bool) -> dict[str, int]:
        sizes = _sizes(store)
        return {
            "partial": sizes not in (self.before, self.after),
            "stuck": finished and sizes != self.after,
        }


class Merge(Import):
    arguments = ("merge", "station.sqlite")

    async def write_inputs(self, inputs: Path) -> None:
        await super().write_inputs(inputs)
        await _studytui(inputs, *_IMPORT, "--db", "station.sqlite")
        await _add_bots(inputs / "station.sqlite", "ucb", 5)


class Export(Timed):
    """Replaces the files of an earlier export, of two paradigms."""

    arguments = ("export",)

    async def set_up(self, inputs: Path) -> None:
        game = make_protocol(inputs, "turns = 40", extends="ingroup-visible")
        for sessions in (2, 5):
            await _studytui(inputs, "run", f"{game.name}.toml", "--bot", "random", "-n", sessions)
            await _studytui(inputs, "run", "hiring", "--bot", "random", "-n", sessions)
            if sessions == 2:
                await _studytui(inputs, "export")
        self.old, self.new = _files(inputs), _files(await self.rehearse(inputs))

    def launch(self) -> None:
        super().launch()
        self.launched = time.time()

    def has_begun(self) -> bool:
        """What an earlier, killed export left does not count."""
        try:
            drafts = self.folder.glob("exports/.export-in-progress/new/*/*")
            return any(draft.stat().st_mtime > self.launched for draft in drafts)
        except FileNotFoundError:
            return False

    def is_writing(self, pid: int) -> bool:
        return self.has_begun()

    def inspect(self, store: Store, finished: bool) -> dict[str, int]:
        files = _files(self.folder)
        whole = files.items() <= self.old.items() or files.items() <= self.new.items()
        return {"partial": not whole, "stuck": finished and files != self.new}


class Compare(Timed):
    """It stores nothing, so it meets only Ctrl-C."""

    arguments = ("compare",)

    async def set_up(self, inputs: Path) -> None:
        for bot in ("random", "ucb"):
            await _add_bots(inputs / DB, bot, 10)
        await self.rehearse(inputs)


class Report(Compare):
    arguments = ("report",)


class Power(Compare):
    arguments = ("power", "--difference", 0.3, "--protocol", "hiring", "--bot", "ucb", "-n", 30)


class Verify(Compare):
    """With enough sessions to be shared among several processes."""

    arguments = ("verify",)

    async def set_up(self, inputs: Path) -> None:
        await _add_bots(inputs / DB, "random", 400)
        await self.rehearse(inputs)

    def audit(self, finished: bool) -> Counter[str]:
        """It only reads, and the usual check would take as long as the command."""
        return Counter(stuck=finished and self.terminal.status != 0)


class Monitor(Scenario):
    arguments = ("monitor",)
    goes_on = False

    async def set_up(self, inputs: Path) -> None:
        await _add_bots(inputs / DB, "random", 2)

    async def moment(self) -> None:
        await until(lambda: b"\x1b[?1049h" in self.terminal.output)
        await asyncio.sleep(self.rng.uniform(0, 3))


class Demo(Monitor):
    arguments = ("demo",)


async def _studytui(folder: Path, *arguments: object) -> None:
    process = await asyncio.create_subprocess_exec(
        *STUDYTUI, *map(str, arguments), cwd=folder, stdout=asyncio.subprocess.DEVNULL
    )
    if await process.wait():
        raise SystemExit(f"Failed: {arguments}")


async def _add_bots(db: Path, bot: str, sessions: int) -> None:
    await asyncio.to_thread(record_bots, db, load_protocol("hiring"), bot, range(1, sessions + 1))


def _sizes(store: Store) -> dict[str, int]:
    notes = ("copies", "meta")
    return {table.name: table.count for table in store.db.tables if table.name not in notes}


def _files(folder: Path) -> dict[Path, bytes]:
    return {file.relative_to(folder): file.read_bytes() for file in folder.glob("exports/*/*.csv")}
