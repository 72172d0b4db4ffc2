"""Two ways to start studytui on a terminal: afresh, or from a process that has done the imports."""

import gc
import multiprocessing
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from faults_plants import BUGS
from measuring import STUDYTUI

from studytui.__main__ import start

TRAINING_MODULE = "studytui.paradigms.preferences.writer"

_FORKS = multiprocessing.get_context("forkserver")


def import_ahead(more: Sequence[str]) -> None:
    """Only a call before the process's first `Forked` has an effect."""
    _FORKS.set_forkserver_preload(["faults", "faults_ahead", *more])


class Forked:
    """As much of `subprocess.Popen` as the campaign uses."""

    def __init__(self, *what: object) -> None:
        self._process = _FORKS.Process(target=_become_studytui, args=what)
        self._process.start()
        self.pid = self._process.pid
        self.kill, self.terminate = self._process.kill, self._process.terminate
        self.wait = self._process.join

    def poll(self) -> int | None:
        return self._process.exitcode


@dataclass(frozen=True)
class Launcher:
    forks: bool
    bug: str | None = None

    def launch(self, arguments: list[str], folder: Path, tty: str) -> Forked | subprocess.Popen:
        if self.forks:
            return Forked(arguments, folder, tty, self.bug)
        return subprocess.Popen(
            [*STUDYTUI, *arguments], cwd=folder, preexec_fn=lambda: _take_terminal(tty)
        )


def _become_studytui(arguments: list[str], folder: Path, tty: str, bug: str | None) -> None:
    gc.freeze()
    _take_terminal(tty)
    os.chdir(folder)
    # multiprocessing has closed the first, and the others may still take themselves for files.
    sys.stdin = sys.__stdin__ = open(0, closefd=False)  # noqa: SIM115
    sys.stdout = sys.__stdout__ = open(1, "w", closefd=False)  # noqa: SIM115
    sys.stderr = sys.__stderr__ = open(2, "w", closefd=False)  # noqa: SIM115
    sys.argv = ["studytui", *arguments]
    if bug:
        BUGS[bug]()
    start()


def _take_terminal(tty: str) -> None:
    os.login_tty(os.open(tty, os.O_RDWR))
    # A campaign that runs in the background hands down an ignored SIGINT.
    signal.signal(signal.SIGINT, signal.default_int_handler)
