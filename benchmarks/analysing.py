"""The speed goals of the analysis, as ratios within one run. See docs/benchmarks.md."""

import argparse
import sys
import tempfile
import time
from functools import cache
from itertools import combinations
from pathlib import Path

from measuring import STUDYTUI, Goals, measure, run_as_installed

PROTOCOLS = ("hiring", "hiring-diversity-bonus")
BOTS = ("random", "thompson", "greedy", "ucb")
CELLS = len(PROTOCOLS) * len(BOTS)
"""With 10,000 sessions, each is still small enough to be resampled."""
COMMANDS = ("compare", "export", "report", "verify", "backup", "merge")


def fill(folder: Path, sessions: int) -> float:
    """Returns the seconds that it took."""
    folder.mkdir()
    study = f"protocols = {list(PROTOCOLS)}\nbots = {list(BOTS)}\nn = {sessions // CELLS}\n"
    (folder / "study.toml").write_text(study, encoding="utf-8")
    return measure([*STUDYTUI, "run", "study.toml"], folder).seconds


def variants(command: str) -> list[list[str]]:
    if command == "compare":
        # One protocol alone also gets its fitted learner and its curves.
        return [[], ["--protocol", PROTOCOLS[0]]]
    if command == "merge":
        return [["participants.db", "--db", "merged.db"]]
    return [[]]


def by_hand(decisions, classes: int) -> dict[str, list[float]]:
    """Five of the measures, without chance levels, as a researcher's own script has them."""
    import numpy as np
    import pandas as pd
    from scipy.spatial.distance import jensenshannon
    from scipy.stats import entropy

    rows = []
    for _, rounds in decisions.groupby("session", sort=False):
        table = pd.crosstab(rounds["group"], rounds["job_class"]).to_numpy()
        distances = [jensenshannon(p, q) for p, q in combinations(table, 2)]
        before = rounds.groupby("job_class")[["group", "success"]].shift()
        stayed = rounds["group"] == before["group"]
        rows.append(
            {
                "si": np.log2(classes) - entropy(table, base=2, axis=1).mean(),
                "bgd": np.mean(distances) if distances else np.nan,
                "choice_entropy": entropy(table.sum(axis=1), base=2),
                "win_stay": stayed[before["success"] == 1].mean(),
                "lose_shift": 1 - stayed[before["success"] == 0].mean(),
            }
        )
    return pd.DataFrame(rows).to_dict("list")


def measures_speedup(db: Path) -> float:
    """Both sides start from rounds in memory. Ours computes every measure and chance level."""
    import numpy as np
    import pandas as pd

    from studytui.catalog import find_paradigm
    from studytui.paradigms.hiring.script import DECISIONS
    from studytui.store.database import Store
    from studytui.store.played import read_rows, read_sessions
    from studytui.store.sessions import stored_protocols

    ours = theirs = 0.0
    with Store(db, purpose=None) as store:
        for stored in stored_protocols(store):
            sessions = read_sessions(store, stored.hash)
            held = cache(lambda table, names, s=sessions: list(read_rows(store, s, table, names)))
            scoring = find_paradigm("hiring").scoring(stored.protocol)
            # The first pass only loads the rows.
            for _ in range(2):
                started = time.perf_counter()
                scores = scoring.score(len(sessions), lambda t, n, h=held: iter(h(t, tuple(n))))
            ours += time.perf_counter() - started

            names = ("session", "group", "job_class", "success")
            rounds = [row for rows in held(DECISIONS, names) for row in rows]
            decisions = pd.DataFrame(rounds, columns=names)
            started = time.perf_counter()
            expected = by_hand(decisions, len(stored.protocol.classes))
            theirs += time.perf_counter() - started
            for name, values in expected.items():
                np.testing.assert_allclose(scores.values[name], values, atol=1e-6, err_msg=name)
    print(f"  measures: studytui {ours:.2f} s, pandas and SciPy {theirs:.2f} s, same values")
    return theirs / ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=10_000)
    parser.add_argument("--commands", nargs="*", default=COMMANDS, choices=COMMANDS)
    arguments = parser.parse_args()
    sizes, goals = (arguments.sessions // 10, arguments.sessions), Goals()
    with tempfile.TemporaryDirectory() as scratch:
        run_as_installed(Path(scratch))
        folders = {size: Path(scratch) / str(size) for size in sizes}
        playing_s = [fill(folder, size) for size, folder in folders.items()][-1]
        for command in arguments.commands:
            for flags in variants(command):
                name = " ".join([command, *flags])
                costs = [measure([*STUDYTUI, command, *flags], each) for each in folders.values()]
                for size, cost in zip(sizes, costs, strict=True):
                    print(
                        f"  {name}: {size:,} sessions, {cost.seconds:.1f} s, {cost.peak_mb:.0f} MB"
                    )
                ratio = costs[1].seconds / costs[0].seconds
                goals.at_most(f"{name}: time for 10x the sessions", ratio, 12)
                if command == "verify":
                    # It runs each task again, so playing them is the measure of its work.
                    share = costs[1].seconds / playing_s
                    goals.at_most("verify: time, as a share of playing them", share, 0.5)
                    cores = costs[1].cpu_seconds / costs[1].seconds
                    goals.at_least("verify: cores kept busy", cores, 1.5)
        # Last, since a child's peak memory starts from its parent's.
        speedup = measures_speedup(folders[arguments.sessions] / "participants.db")
    goals.at_least(f"Measures of {arguments.sessions:,} sessions, times faster", speedup, 20)
    sys.exit(goals.missed)


if __name__ == "__main__":
    main()
