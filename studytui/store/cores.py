"""Shares out the reading of a large database among the computer's cores."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from multiprocessing import get_context, parent_process
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, TypeVar

# A worker loads this module before it ignores Ctrl-C, so the module must load quickly.
if TYPE_CHECKING:
    from studytui.store.database import Store

Batch = TypeVar("Batch")
Result = TypeVar("Result")

BATCHES_FOR_A_WORKER = 5
"""With batches of about a fifth of a second, fewer would not repay its start."""
MOST_WORKERS = 16


@contextmanager
def on_all_cores(
    store: "Store", job: "Callable[[Store, Batch], Result]", batches: Sequence[Batch]
) -> Iterator[Iterator[Result]]:
    """Gives `job(store, batch)` for each batch, in order. Workers begin at once.

    A worker reads each batch at one moment, which may be later than the caller's snapshot.
    """
    workers = min(_cores(), len(batches) // BATCHES_FOR_A_WORKER, MOST_WORKERS)
    begun: dict[int, Future[Result]] = {}

    def result_of(number: int) -> Result:
        if number in begun:
            with suppress(BrokenExecutor):
                return begun.pop(number).result()
        return job(store, batches[number])

    with ExitStack() as stack:
        if workers > 1 and store.is_shared:
            # Where no process can be started, or one is killed, this one does the work.
            with suppress(OSError, BrokenExecutor), _no_code_of_the_user():
                spawn = get_context("spawn")
                pool = ProcessPoolExecutor(workers, spawn, _become_worker, gc.get_threshold()[:1])
                stack.callback(pool.shutdown, cancel_futures=True)
                with _ctrl_c_held_back():
                    for number, batch in enumerate(batches):
                        begun[number] = pool.submit(_work, store.path, job, batch)
        yield map(result_of, range(len(batches)))


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def _no_code_of_the_user() -> Iterator[None]:
    """A worker would run the main script again, and a random.py in the folder for Python's own."""
    main, safe_path = sys.modules["__main__"], os.environ.get("PYTHONSAFEPATH", "")
    sys.modules["__main__"], os.environ["PYTHONSAFEPATH"] = ModuleType("__main__"), "1"
    try:
        yield
    finally:
        sys.modules["__main__"], os.environ["PYTHONSAFEPATH"] = main, safe_path


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """Workers inherit this, so they are safe from their first instant. Not on Windows."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _become_worker(gc_threshold: int) -> None:
    def end_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(gc_threshold)
    threading.Thread(target=end_with_parent, daemon=True).start()


def _work(path: Path, job: "Callable[[Store, Batch], Result]", batch: Batch) -> Result:
    with _opened(path).snapshot():
        return job(_opened(path), batch)


@cache
def _opened(path: Path) -> "Store":
    from studytui.store.read_only import ReadOnlyStore

    return ReadOnlyStore(path)
