import json
import os
import re
import sqlite3
import sys
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
import typer.main

from studytui.cli.main import main
from tests.helpers import STATE_FOLDER, write_protocol
from tests.lab_helpers import without_idle_bonus
from tests.mock_server import MockServer, completion
from tests.scripted_front_end import ScriptedFrontEnd

pytest_plugins = ["tests.browser_tab"]

# A process builds its commands once, and so can the tests.
typer.main.get_command = cache(typer.main.get_command)


@pytest.fixture(autouse=True, scope="session")
def own_record_of_chosen_tasks(tmp_path_factory):
    os.environ.update(dict.fromkeys(STATE_FOLDER, str(tmp_path_factory.mktemp("state"))))


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch):
    for name in [*os.environ]:
        if re.match("OPENAI_|ANTHROPIC_|.*_API_KEY|STUDYTUI_DB|FORCE_COLOR", name):
            monkeypatch.delenv(name)
    # With no base URL the clients would call the real services.
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:9")
    monkeypatch.setenv("COLUMNS", "80")
    # No test's server has a certificate, and each model client would read all of the system's.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(Path(__file__).parent))


@pytest.fixture(autouse=True)
def no_lingering(monkeypatch):
    """Shared games notice at once what they otherwise look for a few times a second."""
    monkeypatch.setattr("studytui.lab.task.SHORTEST_WAIT_S", 0)
    monkeypatch.setattr("studytui.lab.shared_game.TICK_S", 0.02)
    monkeypatch.setattr("studytui.lab.shared_game.ALLOWANCE_S", 0)
    monkeypatch.setattr("studytui.lab.seat.LOOK_EVERY_S", 0.02)
    monkeypatch.setattr("studytui.lab.lobby.LOOK_EVERY_S", 0.02)
    # A busy machine's delays then count against no player, so turns can be short.
    monkeypatch.setattr("studytui.lab.shared_game.LONGEST_TICK_S", 0.025)


@pytest.fixture(autouse=True)
def no_syncing(monkeypatch, request):
    """Only a power cut could tell, and each wait for the disk takes milliseconds."""
    if not request.node.get_closest_marker("synced"):
        monkeypatch.setattr(os, "fsync", lambda _: None)
        monkeypatch.setattr(
            "studytui.store.database._sync_fully", lambda db: db.execute("PRAGMA synchronous = OFF")
        )


@pytest.fixture
def blank_figures(monkeypatch):
    """For tests of a report's words. Its figures are built, but neither laid out nor rendered."""

    def save_nothing(_, file, **options):
        if isinstance(file, str | Path):
            Path(file).touch()

    monkeypatch.setattr("studytui.store.cores._cores", lambda: 1)
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", save_nothing)
    monkeypatch.setattr("matplotlib.layout_engine.ConstrainedLayoutEngine.execute", lambda *_: None)


@pytest.fixture
def server(monkeypatch, isolated_environment):
    with MockServer() as mock:
        monkeypatch.setenv("OPENAI_BASE_URL", mock.url)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", mock.url)
        yield mock


@pytest.fixture
def stand_in_writer(monkeypatch):
    """Preference chains get placeholders for replies, so that they need no weights."""
    preparer = "studytui.paradigms.preferences.preparer.WriterPreparer"
    monkeypatch.setattr(f"{preparer}.check", lambda _: None)
    monkeypatch.setattr(
        f"{preparer}.prepare", lambda self, schedule, logs, _: self.stand_in(schedule, logs)
    )


@dataclass
class Result:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Runs the real command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["studytui", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            main()
        return Result(end.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def sql(tmp_path):
    """Queries the test's database as a user would, with plain SQLite."""

    def query(statement, *values, db="participants.db"):
        with closing(sqlite3.connect(tmp_path / db, timeout=30)) as connection, connection:
            return connection.execute(statement, values).fetchall()

    return query


def pytest_addoption(parser):
    parser.addoption("--full-length", action="store_true", help="Shorten no shipped protocol.")


@pytest.fixture
def calls(sql):
    query = "SELECT data FROM events WHERE type = 'call' ORDER BY rowid"
    return lambda: [json.loads(data) for (data,) in sql(query)]


@pytest.fixture
def run(cli, server, tmp_path):
    write_protocol(tmp_path)
    return lambda *flags: cli("run", "short.toml", "--model", "m", *flags)


@pytest.fixture
def take_part(cli, monkeypatch):
    """A scripted stand-in goes through a whole visit, and `answer` takes the survey's page."""
    monkeypatch.setattr("studytui.cli.play._need_terminal", lambda: None)

    class Answering(ScriptedFrontEnd):
        async def ask(self, view):
            if "captain" in view.page.text():
                self._script[view.page.name] = self.answer(view.page.text())
            return await super().ask(view)

    def take_part(recruitment_id, answer=lambda text: "Stay", **script):
        without_idle_bonus(Path("study.toml"))
        front_end = Answering(**script)
        front_end.answer = answer
        monkeypatch.setattr("studytui.tui.session.terminal_front_end", lambda *_: front_end)
        result = cli("play", "study.toml", "--id", recruitment_id)
        assert result.status == 0, result.err
        return front_end

    return take_part


@pytest.fixture
def sent(server):
    """The system message of each request. The mock repeats it in its reply, as models do."""
    seen = []

    def behaviour(request):
        first = request["messages"][0]
        seen.append(first["content"] if first["role"] == "system" else None)
        return completion(f"{seen[-1]}\nAnswer: Stay")

    server.behaviour = behaviour
    return seen
