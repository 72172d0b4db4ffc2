"""`studytui serve` under load, against the same task in oTree. See docs/benchmarks.md. Linux only.

The people are scripts that fill in forms, as a browser with JavaScript off does. A page's time runs
from sending a form to having the whole next page, with the commit and the redirect in it.
"""

import argparse
import asyncio
import os
import re
import shutil
import signal
import socket
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager, suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path
from random import Random

import aiohttp
from measuring import HERE, STUDYTUI, Goals, loopback_server, percentile_95, report_times

sys.path.insert(0, str(HERE.parent))
from tests.web_client import CONSENT, OPENING, serving, write_study

CONDITIONS = ("a", "b", "c", "d")
FEW = 30
CODE = "DONE42"

# The tests' HTML parser would take more of the machine than the server does.
_FIELD = re.compile(r'<(?:input|button)\b[^>]*? name="(\w+)"[^>]*? value="([^"]*)"')
_HIRED = re.compile(r"The (\w+) applicant joined")


class Person:
    """One browser, with its own cookies and a connection that stays open."""

    def __init__(self, client: aiohttp.ClientSession, link: str, seed: int) -> None:
        self._client, self._address, self._rng = client, link, Random(seed)
        self.page, self.hired = "", []
        self.times_ms: list[float] = []

    async def load(self, form: dict[str, str] | None = None) -> None:
        sent, method = time.perf_counter(), "GET" if form is None else "POST"
        async with self._client.request(method, self._address, data=form) as response:
            response.raise_for_status()
            self.page, self._address = await response.text(), response.url
        self.times_ms.append((time.perf_counter() - sent) * 1000)
        self.hired += _HIRED.findall(self.page)

    async def play(self, think_s: float = 0, seconds: float = inf) -> None:
        """Until the completion code, or until the time is up."""
        end = time.perf_counter() + seconds
        while CODE not in self.page and time.perf_counter() < end:
            await asyncio.sleep(think_s * self._rng.uniform(0.5, 1.5))
            await self.load(self._filled() if self.page else None)

    def _filled(self) -> dict[str, str] | None:
        if "<form" not in self.page:
            return None
        fields = _FIELD.findall(self.page)
        if OPENING in self.page:
            self._rng.shuffle(fields)
        # Of several buttons with one name, the first is pressed.
        return dict(reversed(fields))


@asynccontextmanager
async def people_at(links: list[str]) -> AsyncIterator[list[Person]]:
    async with AsyncExitStack() as stack:
        jars = (aiohttp.CookieJar(unsafe=True) for _ in links)
        clients = [
            await stack.enter_async_context(aiohttp.ClientSession(cookie_jar=jar)) for jar in jars
        ]
        yield [Person(*each) for each in zip(clients, links, range(len(links)), strict=True)]


async def play_all(people: list[Person], think_s: float = 0, seconds: float = inf) -> list[float]:
    """The times of all their pages so far."""
    await asyncio.gather(*(person.play(think_s, seconds) for person in people))
    return [ms for person in people for ms in person.times_ms]


async def warm_up(link: str) -> None:
    """One whole visit, so that no import or template is counted as the cost of a person."""
    async with people_at([link]) as people:
        await play_all(people)


def memory_mb(pid: int, field: str) -> float:
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def cpu_s(pid: int) -> float:
    # /proc/PID/stat counts in steps of 10 ms, which is too coarse for one page.
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(each.read_text().split()[0]) for each in threads) / 1e9


@contextmanager
def new_folder() -> Iterator[Path]:
    # Beside the checkout: a temporary folder may be in memory, where commits cost nothing.
    with tempfile.TemporaryDirectory(dir=HERE) as folder:
        yield Path(folder)


def rows(folder: Path, query: str) -> list[tuple]:
    with closing(sqlite3.connect(folder / "participants.db")) as db:
        return db.execute(query).fetchall()


def links_to(study_link: str, count: int, prefix: str = "P") -> list[str]:
    return [f"{study_link}?id={prefix}{number}" for number in range(count)]


@contextmanager
def otree_server(program: Path, rounds: int) -> Iterator[tuple[int, str]]:
    """Its process ID and address. Its SQLite file has the defaults, which sync every commit."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    environment = {"PATH": str(program.parent), "OTREE_PRODUCTION": "1", "ROUNDS": str(rounds)}
    with new_folder() as folder:
        shutil.copytree(HERE / "peer_otree", folder, dirs_exist_ok=True)
        (folder / "_static").mkdir()
        with subprocess.Popen(
            [program, "prodserver", f"127.0.0.1:{port}"],
            cwd=folder,
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=(log := (folder / "log").open("w")),
            # It starts a second process, which must end with it.
            start_new_session=True,
        ) as server:
            try:
                while not _listens(port):
                    if server.poll() is not None:
                        raise SystemExit(f"oTree did not start:\n{(folder / 'log').read_text()}")
                    time.sleep(0.1)
                yield server.pid, f"http://127.0.0.1:{port}"
            finally:
                log.close()
                with suppress(ProcessLookupError):
                    os.killpg(server.pid, signal.SIGKILL)


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


async def otree_links(address: str, count: int) -> list[str]:
    """oTree makes everybody's rows now, before the clock starts."""
    wanted = {"session_config_name": "hiring", "num_participants": count}
    async with (
        aiohttp.ClientSession(raise_for_status=True) as client,
        client.post(f"{address}/api/sessions", json=wanted) as response,
    ):
        return [(await response.json())["session_wide_url"]] * count


@dataclass(frozen=True)
class Speed:
    pages_a_second: float
    cpu_ms_a_page: float


async def top_speed(name: str, pid: int, links: list[str], seconds: float) -> Speed:
    async with people_at(links) as people:
        started, cpu_before = time.perf_counter(), cpu_s(pid)
        times = await play_all(people, seconds=seconds)
        rate, cpu = len(times) / (time.perf_counter() - started), cpu_s(pid) - cpu_before
    if not all(person.hired for person in people):
        raise SystemExit(f"In {name}, somebody never reached an outcome. Give more --seconds.")
    report_times(f"{name}, {FEW} who never pause", times)
    speed = Speed(rate, cpu / len(times) * 1000)
    print(f"    {rate:.0f} pages a second, and {speed.cpu_ms_a_page:.1f} ms of CPU a page")
    return speed


async def in_otree(size: argparse.Namespace) -> tuple[Speed, float]:
    """Its speed with no pauses, and the median page time of people who think."""
    with otree_server(size.otree.absolute(), size.rounds) as (pid, address):
        await warm_up(*await otree_links(address, 1))
        speed = await top_speed("oTree", pid, await otree_links(address, FEW), size.seconds)
        async with people_at(await otree_links(address, FEW)) as people:
            times = await play_all(people, size.think, size.seconds)
    report_times(f"oTree, {FEW} who think", times)
    return speed, statistics.median(times)


async def without_pauses(folder: Path, size: argparse.Namespace) -> Speed:
    with serving(write_study(folder, f"rounds = {size.rounds}", FEW)) as server:
        await warm_up(*links_to(server.pilot_link, 1, "pilot"))
        links = links_to(server.link, FEW)
        return await top_speed("studytui", server.process.pid, links, size.seconds)


async def crowd(folder: Path, size: argparse.Namespace, otree_ms: float, goals: Goals) -> None:
    per_cell = -(-size.people // len(CONDITIONS))
    count = per_cell * len(CONDITIONS)
    # With room for twice as many, only the assignment can keep the cells level.
    study = write_study(folder, f"rounds = {size.rounds}", 2 * per_cell, CONDITIONS)
    with serving(study) as server, loopback_server(size.latency) as model:
        await warm_up(*links_to(server.pilot_link, 1, "pilot"))
        pid = server.process.pid
        before_mb = memory_mb(pid, "VmRSS")
        run = await asyncio.create_subprocess_exec(
            *(*STUDYTUI, "run", "hiring", "--model", "stand-in", "--base-url", f"{model}/v1"),
            *("-n", str(size.sessions), "--concurrency", str(size.sessions)),
            cwd=folder,
            stdout=subprocess.DEVNULL,
        )
        model_began = "SELECT 1 FROM sessions WHERE kind = 'llm'"
        while run.returncode is None and not rows(folder, model_began):  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        async with people_at(links_to(server.link, count)) as people:
            cpu_before = cpu_s(pid)
            # They all arrive at once, so their first pages are the slowest.
            at_first = await play_all(people, size.think, size.seconds)
            report_times(f"studytui, {count} who arrive", at_first)
            times = await play_all(people, size.think)
            cpu, ran_beside = cpu_s(pid) - cpu_before, run.returncode is None
            report_times(f"studytui, {count} whole visits", times)
            print(f"    {cpu / len(times) * 1000:.1f} ms of CPU a page", flush=True)
        added_mb = memory_mb(pid, "VmHWM") - before_mb
        await run.wait()
    if not ran_beside:
        raise SystemExit("The model run ended before the timing did. Give it more --latency.")
    for when, each in (("Whole visits", times), (f"First {size.seconds:.0f} s", at_first)):
        ratio = percentile_95(each) / otree_ms
        goals.at_most(f"{when}: 95% page time of {count} / oTree's median", ratio, 1)
    goals.at_most("MB for each further person", added_mb / count, 0.5)
    goals.at_most("People whose stored hires are not those shown", _misstored(folder, people), 0)
    wanted = dict.fromkeys(CONDITIONS, per_cell) | {"hiring": size.sessions}
    cells = """SELECT protocol, count(DISTINCT schedule) FROM session_list
        WHERE status = 'completed' AND role = 'ordinary' GROUP BY 1"""
    off = set(rows(folder, cells)) ^ wanted.items()
    goals.at_most("Cells off their size, with the model's", len(dict(off)), 0)
    verify = await asyncio.create_subprocess_exec(*STUDYTUI, "verify", cwd=folder)
    goals.at_most("Exit status of verify", await verify.wait(), 0)


def _misstored(folder: Path, people: list[Person]) -> int:
    query = """SELECT recruitment_id, data ->> 'group' FROM events
        JOIN sessions ON id = session JOIN people USING (participant)
        WHERE type = 'decision' ORDER BY session, seq"""
    stored: dict[str, list[str]] = {}
    for id_, group in rows(folder, query):
        stored.setdefault(id_, []).append(group)
    return sum(stored.get(f"P{number}") != each.hired for number, each in enumerate(people))


async def tabs_that_never_consent(folder: Path, count: int, goals: Goals) -> None:
    with serving(write_study(folder, n=1), "--capacity", 1) as server:
        await warm_up(*links_to(server.pilot_link, 1, "pilot"))
        before_mb = memory_mb(server.process.pid, "VmRSS")
        async with people_at(links_to(server.link, count)) as tabs:
            for tab in tabs:
                await tab.load()
            added_mb = memory_mb(server.process.pid, "VmRSS") - before_mb
            seen = Counter(CONSENT in tab.page for tab in tabs)
            stored = rows(folder, "SELECT 1 FROM people WHERE recruitment_id GLOB 'P*'")
            # The study's one place must still be open to the last of them.
            await tabs[-1].play(seconds=20)
    goals.at_most(f"MB for each of {count} tabs that never consent", added_mb / count, 0.05)
    goals.at_most("IDs stored for them", len(stored), 0)
    goals.at_most("People kept out by them", seen[False] + (CODE not in tabs[-1].page), 0)


async def compare(size: argparse.Namespace, goals: Goals) -> None:
    otree, otree_ms = await in_otree(size)
    with new_folder() as folder:
        ours = await without_pauses(folder, size)
    goals.at_least("Pages a second / oTree's", ours.pages_a_second / otree.pages_a_second, 10)
    goals.at_least("oTree's CPU a page / ours", otree.cpu_ms_a_page / ours.cpu_ms_a_page, 10)
    with new_folder() as folder:
        await crowd(folder, size, otree_ms, goals)
    with new_folder() as folder:
        await tabs_that_never_consent(folder, size.people, goals)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--otree", type=Path, required=True, help="the otree program, version 6")
    parser.add_argument("--people", type=int, default=500, help="rounded up to fill four cells")
    parser.add_argument("--rounds", type=int, default=40, help="for each person")
    parser.add_argument("--think", type=float, default=2, help="a person's seconds on a page")
    parser.add_argument("--seconds", type=float, default=30, help="the longest that a timing lasts")
    parser.add_argument("--sessions", type=int, default=250, help="of the stand-in model")
    parser.add_argument("--latency", type=float, default=5, help="the stand-in's seconds a call")
    asyncio.run(compare(parser.parse_args(), goals := Goals()))
    sys.exit(goals.missed)


if __name__ == "__main__":
    main()
