"""However often Ctrl+C is pressed, a command ends with one line and no traceback."""

import subprocess
import sys
import time
from contextlib import contextmanager

from tests.ctrl_c import TAKES_CTRL_C, press_ctrl_c, run_until
from tests.helpers import STUDYTUI
from tests.mock_server import counting

STUCK = """
import time, studytui.__main__, studytui.cli.main

def stuck():
    try:
        print(flush=True)
        time.sleep(600)
    finally:
        time.sleep(600)

studytui.__main__.TIDYING_UP_S = 0.1
studytui.cli.main.main = stuck
studytui.__main__.start()
"""


@contextmanager
def started(command, folder):
    with subprocess.Popen(
        command,
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **TAKES_CTRL_C,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def hold_ctrl_c(process):
    """Returns what the command said."""
    for _ in range(10_000):
        press_ctrl_c(process)
        time.sleep(0.003)
        if process.poll() is not None:
            return process.stderr.read()
    raise AssertionError("the command did not end")


def test_a_run_ends_with_one_line(server, sql, tmp_path):
    server.behaviour, server.latency_s = counting, 0.05
    with started([*STUDYTUI, "run", "hiring", "--model", "m", "-n", "4"], tmp_path) as process:
        run_until(process, sql, 30)
        assert hold_ctrl_c(process) == "Stopped. Nothing is lost: run the same command to go on.\n"
    assert sql("SELECT count(*) FROM events WHERE type = 'interrupted'") == [(4,)]


def test_a_command_that_hangs_on_its_way_out_can_still_be_ended(tmp_path):
    with started([sys.executable, "-c", STUCK], tmp_path) as process:
        process.stdout.readline()
        assert hold_ctrl_c(process).startswith("Stopped.")
        assert process.returncode == 130
