"""`studytui play` as a real process on a pseudo-terminal."""

import os
import re
import select
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from tests.helpers import STUDYTUI, studytui, write_protocol

SHORT = "rounds = 2\ninstructions.role = false\ninstructions.jobs = false"
NAME = "secret-condition"


class Terminal:
    def __init__(self, *arguments):
        termios = pytest.importorskip("termios", reason="Windows has no pseudo-terminals")
        self.end, other_end = os.openpty()
        termios.tcsetwinsize(self.end, (24, 80))
        self.process = subprocess.Popen(
            [*STUDYTUI, "play", *map(str, arguments)],
            stdin=other_end,
            stdout=other_end,
            stderr=other_end,
            env=os.environ | {"TERM": "xterm-256color", "COLUMNS": "80", "LINES": "24"},
        )
        os.close(other_end)
        self.raw = b""

    @property
    def text(self):
        return re.sub(r"\x1b\[[^a-zA-Z]*[a-zA-Z]", "", self.raw.decode(errors="replace"))

    def until(self, text, key=b""):
        """Press the key now and then until the text is drawn. It must do nothing on that page."""
        deadline = time.monotonic() + 60
        while text not in self.text:
            assert time.monotonic() < deadline, self.text
            if select.select([self.end], [], [], 0.15)[0]:
                assert self._read(), self.text
            else:
                os.write(self.end, key)

    def exit_status(self):
        while self._read():
            pass
        return self.process.wait()

    def _read(self):
        try:
            chunk = os.read(self.end, 65536)
        except OSError:  # Linux's way to say that the other end has closed.
            return False
        self.raw += chunk
        return bool(chunk)


@pytest.fixture
def play(tmp_path):
    terminals = []

    def start(recruitment_id):
        who = ("--id", recruitment_id) if recruitment_id else ()
        arguments = (tmp_path / f"{NAME}.toml", *who, "--db", tmp_path / "s.db")
        terminals.append(Terminal(*arguments))
        return terminals[-1]

    write_protocol(tmp_path, SHORT, NAME)
    yield start
    for terminal in terminals:
        terminal.process.kill()
        terminal.process.wait()
        os.close(terminal.end)


def test_one_id_is_one_session_through_a_kill_and_an_edit(play, tmp_path):
    first = play("P01")
    first.until("Your task")
    first.until("Round 1 of 2", b"\r")
    first.until("The Reku applicant", b"3")
    first.until("Round 2 of 2", b"\r")

    copy = play("P01")
    assert copy.exit_status() == 1
    assert "another window" in copy.text

    first.process.kill()
    first.process.wait()
    write_protocol(tmp_path, SHORT.replace("2", "5"), NAME)
    resumed = play("p01")
    resumed.until("same or new")
    resumed.until("Round 2 of 2", b"new\r")
    assert "goes on where you stopped" in resumed.text
    resumed.until("The Aima applicant", b"2")
    resumed.until("Thank you", b"\r")
    resumed.until("complete and saved", b"\r")
    assert resumed.exit_status() == 0
    assert NAME not in first.text
    assert NAME.encode() not in resumed.raw.partition(b"\x1b[2J")[2]
    assert b"\x1b]0;Study\x07" in resumed.raw

    again, newcomer = play("P01"), play("P02")
    assert again.exit_status() == 1
    assert "already finished" in again.text
    newcomer.until("Your task")
    newcomer.until("Stop before the end?", b"\x03")
    newcomer.until("Run the same command", b"y")
    assert newcomer.exit_status() == 1
    assert NAME not in newcomer.text

    with closing(sqlite3.connect(tmp_path / "s.db")) as db:
        assert db.execute('SELECT round, "group" FROM decisions ORDER BY round').fetchall() == [
            (1, "Reku"),
            (2, "Aima"),
        ]
        assert db.execute("SELECT 1 FROM events WHERE type = 'interrupted'").fetchall() == [(1,)]


@pytest.mark.slow
def test_without_an_id_nobody_goes_on_with_a_strangers_session_unasked(play, sql):
    for answer, sessions in ((None, 1), (b"n\r", 2), (b"y\r", 2)):
        person = play(None)
        if answer:
            person.until("same person?")
            os.write(person.end, answer)
        person.until("Your task")
        person.process.kill()
        person.process.wait()
        assert sql("SELECT count(*) FROM sessions", db="s.db") == [(sessions,)]


def test_without_a_terminal_no_session_is_made(tmp_path):
    result = studytui("play", "hiring", "--id", "P01", "--db", tmp_path / "s.db")
    assert result.returncode == 1
    assert "needs a terminal" in result.stderr
    assert not list(tmp_path.iterdir())
