"""A real Ctrl+C for one process, which must have been started with `TAKES_CTRL_C`."""

import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import suppress

if sys.platform == "win32":
    # The press reaches every process of a console, so the command gets a hidden one of its own.
    TAKES_CTRL_C = {"creationflags": subprocess.CREATE_NO_WINDOW}
    _PRESS = """
import ctypes, sys
windows = ctypes.windll.kernel32
windows.FreeConsole()
if windows.AttachConsole(int(sys.argv[1])):
    windows.SetConsoleCtrlHandler(None, True)
    windows.GenerateConsoleCtrlEvent(0, 0)
"""

    def press_ctrl_c(process):
        command = [sys.executable, "-S", "-c", _PRESS, str(process.pid)]
        subprocess.run(command, check=False)

else:
    # A test run in the background hands down an ignored SIGINT.
    TAKES_CTRL_C = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}

    def press_ctrl_c(process):
        process.send_signal(signal.SIGINT)


def run_until(process, sql, events):
    """Wait until the log is this long, so that kills land in the work on any machine."""
    counts = set()
    while process.poll() is None:
        with suppress(sqlite3.OperationalError):
            counts.add(sql("SELECT count(*) FROM events")[0][0])
            if max(counts) >= events:
                return
        # Until the log grows, close watching would only slow the start.
        time.sleep(0.002 if len(counts) > 1 else 0.015)
