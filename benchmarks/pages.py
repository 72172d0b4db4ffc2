"""A page's processor time in each front end, on each family of tasks. See docs/benchmarks.md.

One scripted person gives the first answer to each page, stops shortly before the end, and comes
back. The browser's figure is that of `serve`. The terminal's app runs here, with no display.
Linux only.
"""

import argparse
import asyncio
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median
from unittest.mock import patch

from measuring import Goals, add_parts
from serving import cpu_s, new_folder

from studytui.__main__ import start
from studytui.lab import task
from studytui.paradigms.preferences.preparer import WriterPreparer
from tests.app_driver import keys_for, visiting
from tests.scripted_front_end import first_answer
from tests.web_client import browser, serving, tab

FIRST_PAGES = 5
"""Consent and instructions, which are left out."""
SURVEY = """paradigm = "survey"
seed = 1
[[pages]]
body = "Think of thing {{number}}."
stimuli = [{stimuli}]
defaults = {{ kind = "scale", minimum = 1, maximum = 7, low = "Not at all", high = "Very" }}
items = [{{ name = "good", question = "How good?" }}, {{ name = "new", question = "How new?" }}]
"""


@dataclass(frozen=True)
class Family:
    protocol: str
    key: str
    """The protocol's key that sets its size."""
    usual: int
    pages: float
    """At least so many for each unit of size."""
    partner: str | None = None


FAMILIES = {
    "hiring": Family("hiring", "rounds", 40, 2),
    "history": Family("hiring-history", "rounds", 10, 2),
    "advice": Family("hiring-advised", "rounds", 40, 2, "greedy"),
    "in-group": Family("ingroup-small", "turns", 96, 1 / 8, "random"),
    "chain": Family("hiring-chain", "rounds", 40, 2),
    "preferences": Family("preferences", "pairs", 16, 1),
    "bandit": Family("iowa", "rounds", 100, 1),
    "survey": Family("", "stimuli", 30, 1),
    "one-file": Family("two-step", "rounds", 50, 2),
    "conversation": Family("persuasion", "turns", 10, 1, "yielding"),
    "parts": Family("hiring", "parts", 5, 8),
}


def write_study(folder: Path, family: Family, size: int) -> Path:
    protocol, parts = f'extends = "{family.protocol}"\n{family.key} = {size}\n', 1
    if family.key == "stimuli":
        rows = (f'{{ id = "s{n}", number = "{n}" }}' for n in range(size))
        protocol = SURVEY.format(stimuli=", ".join(rows))
    elif family.key == "pairs":
        protocol += f"writer.prompts = {[f'Describe thing {n}.' for n in range(size + 100)]}"
    elif family.key == "parts":
        protocol, parts = f'extends = "{family.protocol}"\nrounds = 2\n', size
    study = 'n = 50\n[lab]\nconsent.body = "This is a test."\n'
    for part in range(parts):
        (folder / f"task{part}.toml").write_text(protocol, encoding="utf-8")
        study += f'[[parts]]\nprotocols = ["task{part}.toml"]\n'
        study += f'partner = "{family.partner}"\n' if family.partner else ""
    (path := folder / "study.toml").write_text(study, encoding="utf-8")
    return path


def take_shortcuts() -> None:
    """A game's waiting page does not linger, and a preference chain needs no model's weights."""
    task.SHORTEST_WAIT_S = 0
    WriterPreparer.check = lambda _: None
    WriterPreparer.prepare = lambda self, schedule, logs, _: self.stand_in(schedule, logs)


async def in_browser(study: Path, pages: int) -> tuple[list[float], float]:
    """The seconds for each page, and for coming back after a restart of the server."""

    async def past_waiting() -> None:
        while person.page.waits:
            await asyncio.sleep(0.05)
            await person.open()
        if not person.page.asks:
            raise SystemExit(f"The visit ended too soon: {person.page.text}")

    times = []
    async with browser() as client:
        with patch("tests.web_client.STUDYTUI", [sys.executable, __file__]):
            with serving(study) as server:
                person = await tab(client, f"{server.link}?id=P1")
                for _ in range(pages):
                    before = cpu_s(server.process.pid)
                    await person.answer()
                    await past_waiting()
                    times.append(cpu_s(server.process.pid) - before)
            with serving(study, port=server.port) as server:
                before = cpu_s(server.process.pid)
                await person.open()
                await past_waiting()
                return times, cpu_s(server.process.pid) - before


async def in_terminal(study: Path, pages: int) -> tuple[list[float], float]:
    """The seconds for each page, with its keys, and for coming back."""
    times = []
    async with visiting(study, "P1") as person:
        for _ in range(pages):
            page, before = await person.page(), time.process_time()
            await person.press(*keys_for(page.answer, first_answer(page.answer)))
            await person.page()
            times.append(time.process_time() - before)
    before = time.process_time()
    async with visiting(study, "P1"):
        return times, time.process_time() - before


FRONT_ENDS = {"browser": in_browser, "terminal": in_terminal}


async def compare(name: str, front_end: str, goals: Goals) -> None:
    family, runs = FAMILIES[name], []
    for size in (family.usual, 10 * family.usual):
        with new_folder() as folder:
            study = write_study(folder, family, size)
            runs.append(await FRONT_ENDS[front_end](study, int(size * family.pages)))
    (usual, usual_back), (large, large_back) = runs
    usual, large = usual[FIRST_PAGES:], large[FIRST_PAGES:]
    early, late = median(large[: len(large) // 5]), median(large[-(len(large) // 5) :])
    print(
        f"  {name}, {front_end}: a page {fmean(usual) * 1000:.1f}/{fmean(large) * 1000:.1f} ms, "
        f"coming back {usual_back * 1000:.0f}/{large_back * 1000:.0f} ms"
    )
    goals.at_most("    A page at 10x the size / at the usual", fmean(large) / fmean(usual), 1.5)
    goals.at_most("    A late page / an early one", late / early, 1.5)
    goals.at_most("    Coming back at 10x the size / at the usual", large_back / usual_back, 12)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_parts(parser, list(FAMILIES))
    parser.add_argument("--front-end", nargs="+", choices=FRONT_ENDS, default=FRONT_ENDS)
    arguments, goals = parser.parse_args(), Goals()
    for name in arguments.only:
        for front_end in arguments.front_end:
            asyncio.run(compare(name, front_end, goals))
    sys.exit(goals.missed)


if __name__ == "__main__":
    take_shortcuts()
    if sys.argv[1:2] == ["serve"]:
        start()
    else:
        main()
