"""How an import's time grows with its rows, and how long it keeps other writers waiting.

Times are CPU seconds, so that other work on the machine bears little on them. The lock's time is
also given by the clock, which is what another writer waits.
"""

import csv
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random

from measuring import Goals

from studytui.catalog import load_protocol
from studytui.cli.shared import importing
from studytui.importing.options import ImportOptions
from studytui.importing.reading import read_rounds
from studytui.importing.records import MAX_ROUNDS
from studytui.importing.storing import store_import
from studytui.store.database import LOCK_WAIT_S, Store


class TimedStore(Store):
    lock_cpu_s = lock_clock_s = 0.0

    @contextmanager
    def writing(self, wait_s: float | None = None) -> Iterator[object]:
        cpu, clock = time.process_time(), time.perf_counter()
        with super().writing(wait_s) as db:
            yield db
        self.lock_cpu_s = max(self.lock_cpu_s, time.process_time() - cpu)
        self.lock_clock_s = max(self.lock_clock_s, time.perf_counter() - clock)


def import_made_up(rows: int, rounds: int) -> tuple[float, TimedStore]:
    hiring, rng = load_protocol("hiring"), Random(1)
    with tempfile.TemporaryDirectory() as name:
        data, protocol = Path(name, "rounds.csv"), Path(name, "task.toml")
        protocol.write_text(f'extends = "hiring"\nrounds = {rounds}\n')
        with data.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(["participant", "round", "job", "group", "success", "rt_ms"])
            for row in range(rows):
                hire = rng.choice(hiring.jobs), rng.choice(hiring.groups), rng.randrange(2)
                writer.writerow([row // rounds, row % rounds + 1, *hire, rng.randrange(300, 3000)])
        started = time.process_time()
        with importing(), TimedStore(Path(name, "study.db")) as store:  # as the command does
            read = read_rounds([data], ImportOptions(str(protocol), "made-up"))
            store_import(store, read.cells, "human", "", same_people=None)
        seconds = time.process_time() - started
    print(
        f"{rows:7,} rows, {rounds:2} a person: {seconds:5.1f} s, of which the lock "
        f"{store.lock_cpu_s:4.1f} s ({store.lock_clock_s:.1f} s by the clock)",
        flush=True,
    )
    return seconds, store


def main() -> None:
    goals = Goals()
    import_made_up(400, 40)  # loads what is loaded on first use
    tenth, _ = import_made_up(MAX_ROUNDS // 10, 40)
    whole, long_sessions = import_made_up(MAX_ROUNDS, 40)
    _, short_sessions = import_made_up(MAX_ROUNDS, 4)
    goals.at_most("Time for ten times the rows", whole / tenth, 12)
    lock = max(long_sessions.lock_cpu_s, short_sessions.lock_cpu_s)
    goals.at_most("The lock at the row limit, to another writer's wait", lock / LOCK_WAIT_S, 1)
    raise SystemExit(goals.missed)


if __name__ == "__main__":
    main()
