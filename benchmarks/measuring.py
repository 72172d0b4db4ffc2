"""Times whole processes, and sets ratios against goals. Linux and macOS only."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
STUDYTUI = (sys.executable, "-m", "studytui")


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mb: float
    cpu_seconds: float


def measure(command: Sequence[object], folder: Path, **environment: str) -> Cost:
    with tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            [str(part) for part in command],
            cwd=folder,
            env=os.environ | environment,
            stdout=subprocess.DEVNULL,
            stderr=errors,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            errors.seek(0)
            raise SystemExit(f"Failed: {command}\n{errors.read().decode()}")
    peak_mb = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(seconds, peak_mb, usage.ru_utime + usage.ru_stime)


def run_as_installed(folder: Path) -> None:
    """Later processes use this checkout's studytui, and keep their bytecode in the folder."""
    os.environ["PYTHONPATH"] = str(HERE.parent)
    os.environ.setdefault("PYTHONPYCACHEPREFIX", str(folder / "bytecode"))
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def add_parts(parser: argparse.ArgumentParser, parts: Collection[str]) -> None:
    parser.add_argument("--only", nargs="+", choices=parts, default=parts, help="default: all")


@contextmanager
def loopback_server(latency_s: float, answer: str = "Tufa") -> Iterator[str]:
    """Gives the address of a stand-in model server in a process of its own."""
    command = [sys.executable, HERE / "loopback_server.py", str(latency_s), answer]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stdout.readline())}"
        finally:
            server.terminate()


def percentile_95(values: Sequence[float]) -> float:
    return statistics.quantiles(values, n=20, method="inclusive")[-1]


def report_times(name: str, times_ms: Sequence[float]) -> None:
    print(
        f"  {name:38}{len(times_ms):6} times  median{statistics.median(times_ms):7.1f} ms"
        f"  95%{percentile_95(times_ms):7.1f} ms  slowest{max(times_ms):7.1f} ms",
        flush=True,
    )


class Goals:
    def __init__(self) -> None:
        self.missed = False

    def at_least(self, name: str, ratio: float, goal: float) -> None:
        self._report(name, ratio, f">= {goal}", ratio >= goal)

    def at_most(self, name: str, ratio: float, goal: float) -> None:
        self._report(name, ratio, f"<= {goal}", ratio <= goal)

    def _report(self, name: str, ratio: float, goal: str, met: bool) -> None:
        self.missed |= not met
        print(f"{name:58}{ratio:7.2f}  {goal:8}{'met' if met else 'MISSED'}", flush=True)
