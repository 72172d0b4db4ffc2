"""Kills, full disks and Ctrl-C at random instants. See docs/faults.md. Linux only."""

import argparse
import asyncio
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from math import ceil
from multiprocessing import get_context
from pathlib import Path
from random import Random

from measuring import HERE

sys.path.insert(0, str(HERE.parent))
import faults_files as files
import faults_serving as serving
import faults_sessions as sessions
from faults_launching import Launcher, import_ahead
from faults_migration import Migration, MigrationFrom2
from faults_scenario import Scenario
from faults_terminal import has_database_open, until
from faults_training import Training

# The slowest come first, so that none is left to run alone at the end.
WRITERS = {
    "serve-games": serving.ServeGames,
    "serve-talk": serving.ServeTalk,
    "train": Training,
    "play-protocol": sessions.Play,
    "play-study": sessions.PlayStudy,
    "play-task": sessions.PlayTask,
    "serve-talk-model": serving.ServeTalkWithModel,
    "run-hiring": sessions.Run,
    "run-ingroup": sessions.RunIngroup,
    "run-chain": sessions.RunChain,
    "run-parts": sessions.RunParts,
    "run-talk": sessions.RunTalk,
    "run-task": sessions.RunTask,
    "serve": serving.Serve,
    "serve-parts": serving.ServeParts,
    "serve-task": serving.ServeTask,
    "migrate-1": Migration,
    "migrate-2": MigrationFrom2,
    "import": files.Import,
    "merge": files.Merge,
    "export": files.Export,
}
OTHERS = {
    "compare": files.Compare,
    "report": files.Report,
    "power": files.Power,
    "verify": files.Verify,
    "monitor": files.Monitor,
    "demo": files.Demo,
}
PLANTS = (
    ("late_commit", "play-protocol", ["lost"]),
    ("late_commit", "run-ingroup", ["lost"]),
    ("repeat_on_resume", "run-hiring", ["doubled", "unverified"]),
    ("late_commit", "serve", ["lost"]),
    ("repeat_on_resume", "serve", ["doubled", "unverified"]),
    ("late_commit", "serve-parts", ["lost"]),
    ("forget_parts", "serve-parts", ["doubled"]),
    ("late_commit", "run-parts", ["lost"]),
    ("repeat_on_resume", "run-parts", ["doubled", "unverified"]),
    ("late_commit", "play-task", ["lost"]),
    ("late_commit", "serve-task", ["lost"]),
    ("late_commit", "run-task", ["lost"]),
    ("repeat_on_resume", "run-task", ["doubled", "unverified"]),
    ("late_commit", "run-talk", ["lost"]),
    ("repeat_on_resume", "run-talk", ["doubled", "unverified"]),
    ("rewind_game", "serve-talk", ["lost"]),
    ("repeat_in_game", "serve-talk", ["doubled", "unverified"]),
    ("rewind_game", "serve-talk-model", ["lost"]),
    ("rewind_game", "serve-games", ["lost"]),
    ("repeat_in_game", "serve-games", ["doubled", "unverified"]),
    ("late_commit", "train", ["lost"]),
    ("repeat_on_resume", "train", ["doubled", "unverified"]),
    ("unseeded_training", "train", ["partial"]),
    ("migrate_in_steps", "migrate-1", ["lost", "unverified", "partial"]),
    ("migrate_in_steps", "migrate-2", ["lost", "unverified", "partial"]),
    ("piecemeal", "import", ["partial"]),
    ("in_place", "export", ["partial"]),
)
COUNTS = ("faults", "in work", "in write", "between", "shown")
HARMS = ("lost", "doubled", "unverified", "partial", "stuck", "unclear", "unclean")
COLUMNS = (*COUNTS, *HARMS, "seconds")
PATIENCE_S = 300
"""For one run of a command. Only a hang takes this long, even on a busy machine."""
MOST_FOR_A_PLANT = 60
MOST_STUCK = 3


class Kill:
    in_a_row = 4

    def place(self, folder: Path):
        return nullcontext()

    async def strike(self, scenario: Scenario, pid: int) -> Counter[str]:
        await scenario.freeze(pid)
        seen = self.look(scenario, pid)
        os.kill(pid, signal.SIGKILL)
        await scenario.terminal.ended()
        return seen

    def look(self, scenario: Scenario, pid: int) -> Counter[str]:
        return Counter({"in work": has_database_open(pid), "in write": scenario.is_writing(pid)})

    def judge(self, scenario: Scenario) -> Counter[str]:
        """Empty if the command never felt it."""
        return Counter(faults=1) if scenario.terminal.status == -signal.SIGKILL else Counter()


class FullDisk(Kill):
    in_a_row = 2

    @contextmanager
    def place(self, folder: Path) -> Iterator[None]:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=48m", "tmpfs", folder], check=True)
        try:
            yield
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)

    async def strike(self, scenario: Scenario, pid: int) -> Counter[str]:
        # Frozen meanwhile, or it might finish before the disk is full. An app waits for its
        # keys anyway, and would take SIGCONT for a return from Ctrl-Z.
        frozen = not isinstance(scenario, sessions.Play)
        if frozen:
            os.kill(pid, signal.SIGSTOP)
        seen = self.look(scenario, pid)
        with (scenario.folder / "ballast").open("wb", buffering=0) as ballast, suppress(OSError):
            while True:
                ballast.write(bytes(1 << 20))
        if frozen:
            os.kill(pid, signal.SIGCONT)
        return seen

    def judge(self, scenario: Scenario) -> Counter[str]:
        (scenario.folder / "ballast").unlink()
        if scenario.terminal.status == 0:
            return Counter()
        return _judge_words(scenario, re.search("full|space", scenario.terminal.last_words))


class CtrlC(Kill):
    in_a_row = 2

    async def strike(self, scenario: Scenario, pid: int) -> Counter[str]:
        seen, terminal = self.look(scenario, pid), scenario.terminal
        await terminal.send("\x03")
        await until(lambda: b"Yes, stop" in terminal.output or not terminal.running)
        await terminal.send("y" * terminal.running)
        return seen

    def judge(self, scenario: Scenario) -> Counter[str]:
        words = scenario.terminal.last_words
        if scenario.terminal.status == -signal.SIGINT and "Traceback" not in words:
            return Counter()  # Its work was done, and Python was shutting down.
        was_done = scenario.terminal.status == 0
        return _judge_words(scenario, was_done or re.search("again|same command", words))


def _judge_words(scenario: Scenario, says_enough: object) -> Counter[str]:
    terminal = scenario.terminal
    unclear = not says_enough or b"Traceback" in terminal.output
    left = terminal.left_behind()
    words = terminal.last_words if unclear else " ".join(terminal.last_words.splitlines()[-2:])
    print(f"  {scenario.arguments[0]}: {words} {left or ''}", file=sys.stderr, flush=True)
    return Counter(faults=1, unclear=unclear, unclean=bool(left))


FAULTS = {"kill": Kill, "full": FullDisk, "ctrl-c": CtrlC}


@dataclass(frozen=True)
class Series:
    command: str
    fault: str
    faults: int
    seed: int
    plant: str | None = None
    harms: Sequence[str] = ()
    """Those that the planted bug must be found to do."""

    def is_as_expected(self, found: Counter[str]) -> bool:
        if self.plant:
            return all(found[column] for column in ("faults", *self.harms))
        return not any(found[harm] for harm in HARMS)


async def attempt(scenario: Scenario, fault: Kill | None, at_once: bool = False) -> Counter[str]:
    """Run the command once, and check what it leaves."""
    found: Counter[str] = Counter()
    scenario.launch()
    work = asyncio.create_task(scenario.work())
    async with asyncio.timeout(PATIENCE_S):
        if fault:
            moment = asyncio.create_task(asyncio.sleep(0) if at_once else scenario.moment())
            await asyncio.wait([work, moment], return_when=asyncio.FIRST_COMPLETED)
            moment.cancel()
            if not work.done() and (pid := scenario.victim()):
                # It may end by itself just then, which is no fault.
                with suppress(ProcessLookupError):
                    found = await fault.strike(scenario, pid)
        await work
    if found:
        found = (verdict := fault.judge(scenario)) and verdict + found
    found.update(scenario.audit(finished=not found))
    if any(found[harm] for harm in HARMS) and not scenario.launcher.bug:
        said = scenario.terminal.last_words[-2000:]
        print(f"  {type(scenario).__name__}: {dict(+found)}\n{said}", file=sys.stderr, flush=True)
    return found


async def run_series(series: Series, root: Path) -> Counter[str]:
    rng = Random(f"{series.seed}/{series.command}/{series.fault}")
    # Ctrl-C and a full disk may also meet Python's start and end, so they get the whole of both.
    launcher = Launcher(forks=series.fault == "kill", bug=series.plant)
    scenario = (WRITERS | OTHERS)[series.command](launcher, rng)
    import_ahead(scenario.imports)
    fault, total = FAULTS[series.fault](), Counter()
    most_stuck = series.faults if series.plant else MOST_STUCK
    with scenario.resources:
        (inputs := root / "inputs").mkdir()
        await scenario.set_up(inputs)
        # A command that cannot finish may never get far enough to be struck.
        while total["faults"] < series.faults and total["stuck"] < most_stuck:
            if series.plant and series.is_as_expected(total):
                break
            with fault.place(folder := Path(tempfile.mkdtemp(dir=root))):
                await scenario.begin(shutil.copytree(inputs, folder, dirs_exist_ok=True))
                try:
                    in_a_row = min(fault.in_a_row, scenario.most_in_a_row)
                    for _ in range(min(in_a_row, series.faults - total["faults"])):
                        # A disk may also be full before the command starts.
                        at_once = series.fault == "full" and not total["faults"]
                        total.update(found := await attempt(scenario, fault, at_once))
                        if not found["faults"] or (series.plant and series.is_as_expected(total)):
                            break
                    else:
                        if scenario.goes_on:
                            total.update(await attempt(scenario, None))
                except TimeoutError:
                    print(f"  {series} hangs: {scenario.terminal.last_words}", file=sys.stderr)
                    total.update(stuck=1)
                finally:
                    await scenario.end()
    return total


def measure(series: Series) -> Counter[str]:
    # Beside the checkout: a temporary folder may be in memory, where commits take no time.
    with tempfile.TemporaryDirectory(dir=HERE) as root:
        started = time.monotonic()
        found = asyncio.run(run_series(series, Path(root)))
    return found + Counter(seconds=round(time.monotonic() - started))


def show(name: str, cells: Counter[str] | dict[str, str]) -> None:
    print(f"{name:32}", *(f"{cells[key]:>{len(key) + 1}}" for key in COLUMNS), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fault", choices=[*FAULTS, "planted"], help="full needs the right to mount")
    size = parser.add_mutually_exclusive_group()
    size.add_argument("--each", type=int, help="faults for each command (default: 4)")
    size.add_argument("--kills", type=int, help="in all, rounded up to share them out evenly")
    parser.add_argument("--only", nargs="+", choices=WRITERS | OTHERS, metavar="COMMAND")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=3, help="commands at once, besides training")
    asked = parser.parse_args()
    if asked.fault == "planted":
        fault, cases = "kill", PLANTS
    else:
        names = WRITERS | OTHERS if asked.fault == "ctrl-c" else WRITERS
        fault, cases = asked.fault, [(None, name, []) for name in names]
    cases = [case for case in cases if case[1] in (asked.only or [case[1]])]
    if any(name == "train" for _, name, _ in cases) and not find_spec("torch"):
        sys.exit("`train` needs the extra `local`. Install it, or name the others with --only.")
    each = asked.each or (MOST_FOR_A_PLANT if asked.fault == "planted" else 4)
    if asked.kills:
        each = ceil(asked.kills / len(cases))
    plan = [Series(name, fault, each, asked.seed, bug, harms) for bug, name, harms in cases]
    state = tempfile.TemporaryDirectory()
    os.environ.update(
        # Keeps the record of chosen task files out of the user's own.
        XDG_STATE_HOME=state.name,
        TERM="xterm-256color",
        # For the process that does the imports ahead.
        PYTHONPATH=os.pathsep.join(map(str, (HERE, HERE.parent))),
        HF_HUB_OFFLINE="1",
        HF_HUB_DISABLE_PROGRESS_BARS="1",
        OMP_NUM_THREADS="1",
    )
    show("", {key: key for key in COLUMNS})
    started, overall, unexpected = time.monotonic(), Counter(), []
    # Training has a worker of its own, so that torch is loaded once and weighs on nothing else.
    spawn = get_context("spawn")
    with (
        state,
        ProcessPoolExecutor(asked.jobs, spawn) as pool,
        ProcessPoolExecutor(1, spawn) as trainer,
    ):
        running = {
            (trainer if series.command == "train" else pool).submit(measure, series): series
            for series in plan
        }
        for done in as_completed(running):
            series, found = running[done], done.result()
            show(name := f"{series.command} {series.plant or ''}".strip(), found)
            overall.update(found)
            if not series.is_as_expected(found):
                unexpected.append(name)
    overall["seconds"] = round(time.monotonic() - started)
    show("all", overall)
    if unexpected:
        sys.exit(f"Not as expected: {', '.join(unexpected)}")


if __name__ == "__main__":
    main()
