"""Times every command on each family of tasks, at a usual size and at ten times that."""

import argparse
import asyncio
import csv
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from measuring import HERE, STUDYTUI, Goals, add_parts, loopback_server, measure, run_as_installed
from serving import links_to, people_at, play_all

from tests.web_client import serving, write_study

USUAL = 30
"""Sessions, games or chains for each of two bots, or people. A model plays a third as many."""
FAMILIES = {
    "hiring": ("hiring", "thompson"),
    "advice": ("hiring-advised", "follower"),
    "in-group": ("ingroup-small", "favouring"),
    "chain": ("acre", "bayes-sample"),
    "bandit": ("iowa", "greedy"),
    "survey": ("gain-loss", "first"),
    "game": ("prisoners-dilemma", "tit-for-tat"),
    "learning": ("two-step", "planner"),
    "conversation": ("persuasion", "yielding"),
    "parts": ("classics", None),
    "people": ("", None),
}
"""What is played, and by which bot beside `random`."""
DIFFERENCES = {"iowa": 5, "persuasion": 20}
"""For `power`, where a measure's scale is wide."""

Commands = dict[str, list[object]]


def playing(folder: Path, task: str, bot: str | None, n: int, server: str) -> Commands:
    model = ["--model", "stand-in", "--base-url", f"{server}/v1", "--prompting", "json"]
    if not bot:
        # Each of its runs does all 17 parts, and there are four runs for each of n.
        bots = ["run", task, "--bot", "random", "-n", n // 10]
        return {"run bots": bots, "run again": bots, "dry run": ["run", task, *model, "--dry-run"]}
    study = f"protocols = {[task]}\nbots = {['random', bot]}\nn = {n}\n"
    (folder / "study.toml").write_text(study, encoding="utf-8")
    bots = ["run", "study.toml"]
    by_model = ["run", task, *model, "-n", n // 3, "--concurrency", 50]
    return {
        "preview": ["protocols", "preview", task],
        "run bots": bots,
        "run again": bots,
        "dry run": [*by_model, "--dry-run"],
        "run model": by_model,
        "power": ["power", "--difference", DIFFERENCES.get(task, 0.5), "--population", "random"],
    }


def with_people(folder: Path, n: int) -> Commands:
    """Scripts fill in the pages of hiring. Their hires are then imported as others' data."""

    async def take_part(link: str) -> None:
        async with people_at(links_to(link, n)) as people:
            await play_all(people)

    with serving(study := write_study(folder, "rounds = 40", n)) as server:
        asyncio.run(take_part(server.link))
    hires = 'SELECT session, round, job, "group", success FROM decisions'
    with (folder / "hires.csv").open("w", newline="", encoding="utf-8") as file:
        header = ("participant", "round", "job", "group", "success")
        csv.writer(file).writerows([header, *rows(folder, hires)])
    return {
        "links": ["links", study, "-n", n, "--public-url", "https://lab.example.edu"],
        "preregister": ["preregister", study],
        "pay": ["pay"],
        "import": ["import", "hires.csv", "--protocol", "hiring", "--population", "others"],
        "withdraw": ["withdraw", "P1", "--yes"],
    }


def reading(folder: Path) -> Commands:
    return {
        "compare": ["compare"],
        "report": ["report"],
        "export": ["export"],
        "verify": ["verify"],
        "replay": ["replay", rows(folder, "SELECT max(id) FROM sessions")[0][0]],
        "amend": ["amend"],
        "backup": ["backup", "copy.db"],
        "merge": ["merge", "copy.db", "--db", "merged.db"],
    }


def rows(folder: Path, query: str) -> list[tuple]:
    with closing(sqlite3.connect(folder / "participants.db")) as db:
        return db.execute(query).fetchall()


def seconds_by_command(family: str, n: int, server: str, cpu: bool) -> dict[str, float]:
    def timed(commands: Commands) -> dict[str, float]:
        costs = {name: measure([*STUDYTUI, *each], folder) for name, each in commands.items()}
        return {name: cost.cpu_seconds if cpu else cost.seconds for name, cost in costs.items()}

    # Beside the checkout: a temporary folder may be in memory, where commits cost nothing.
    with tempfile.TemporaryDirectory(dir=HERE) as scratch:
        folder, (task, bot) = Path(scratch), FAMILIES[family]
        filling = playing(folder, task, bot, n, server) if task else with_people(folder, n)
        return timed(filling) | timed(reading(folder))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_parts(parser, list(FAMILIES))
    parser.add_argument("--cpu", action="store_true", help="processor time, for a busy machine")
    arguments, goals = parser.parse_args(), Goals()
    with tempfile.TemporaryDirectory() as scratch, loopback_server(0) as server:
        run_as_installed(Path(scratch))
        seconds_by_command("survey", USUAL, server, False)  # Leaves bytecode, as an install would.
        for family in arguments.only:
            usual, large = (
                seconds_by_command(family, n, server, arguments.cpu) for n in (USUAL, 10 * USUAL)
            )
            print(f"  {family}:", ", ".join(f"{c} {usual[c]:.1f}/{large[c]:.1f}" for c in usual))
            worst = max(usual, key=lambda command: large[command] / usual[command])
            growth = large[worst] / usual[worst]
            goals.at_most(f"{family}: time for 10x the size, at worst ({worst})", growth, 12)
    sys.exit(goals.missed)


if __name__ == "__main__":
    main()
