"""Starts the command line, before any library is imported, and ends it quietly at Ctrl+C."""

import gc
import os
import signal
import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from asyncio import Task

INTERRUPTED = 130
TIDYING_UP_S = 2
"""For this long after a Ctrl+C, another is taken for a double press."""

_RESUMING = ("play", "run", "demo", "serve", "merge")
_SHOW_CURSOR = "\x1b[?25h"


def start() -> None:
    if sys.getfilesystemencoding() == "ascii":
        # Under such a locale, no path or argument could hold an accent. Visits inherit the setting.
        os.environ["PYTHONUTF8"] = "1"
        os.execv(
            sys.executable, [sys.executable, "-X", "utf8", "-P", "-m", "studytui", *sys.argv[1:]]
        )
    ctrl_c = CtrlC()
    try:
        ctrl_c.listen()
        from studytui.cli.main import main

        main()
    except KeyboardInterrupt:
        ctrl_c.say_stopped()
        sys.exit(INTERRUPTED)
    except SystemExit as end:
        if end.code == INTERRUPTED:
            ctrl_c.say_stopped()
        raise
    finally:
        ctrl_c.command_ended()
        # Collecting the libraries' objects on the way out would only delay the prompt.
        gc.freeze()


class CtrlC:
    """The first press stops the command in good order. If that hangs, a later one ends it at once.

    Python's own handlers raise an exception at every press, in the middle of the tidying up.
    """

    def __init__(self) -> None:
        self._stopping_since: float | None = None
        self._farewell_due = True

    def listen(self) -> None:
        # A command that was started in the background goes on ignoring the signal.
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, self._pressed)

    def command_ended(self) -> None:
        self._stopping_since, self._farewell_due = time.monotonic(), False
        # An event loop that handled the signal itself, as a server's does, put Python's back.
        self.listen()

    def say_stopped(self) -> None:
        if self._farewell_due:
            self._farewell_due = False
            how = "go on" if set(sys.argv[1:2]) & set(_RESUMING) else "start again"
            # A press can come just after a progress bar hid the cursor, before it can tidy up.
            cursor = _SHOW_CURSOR if os.isatty(2) else ""
            _say(f"{cursor}Stopped. Nothing is lost: run the same command to {how}.\n")

    def _pressed(self, *_: object) -> None:
        if self._stopping_since is None:
            self._stopping_since = time.monotonic()
            if not (task := _main_task()):
                raise KeyboardInterrupt
            # As asyncio.run does, when it has the signal to itself.
            task.add_done_callback(_interrupt_if_cancelled)
            task.get_loop().call_soon_threadsafe(task.cancel)
        elif time.monotonic() - self._stopping_since > TIDYING_UP_S:
            # Every step is committed as it happens, so this is as safe as a power cut.
            if os.isatty(2):
                _say(f"{_SHOW_CURSOR}\n")
            self.say_stopped()
            os._exit(INTERRUPTED)


def _say(text: str) -> None:
    # A signal can arrive in the middle of a print, which cannot be entered twice.
    os.write(2, text.encode())


def _main_task() -> "Task[object] | None":
    """The one that asyncio.run was given, which is the oldest. Tasks are numbered in order."""
    try:
        tasks = sys.modules["asyncio"].all_tasks()
    except (KeyError, AttributeError, RuntimeError):
        return None
    numbers = {task.get_name().removeprefix("Task-"): task for task in tasks}
    return numbers.get(min(filter(str.isdigit, numbers), key=int, default=""))


def _interrupt_if_cancelled(task: "Task[object]") -> None:
    if task.cancelled():
        raise KeyboardInterrupt


if __name__ == "__main__":
    start()
