"""The package of docs/python.md, found through its entry points by real processes."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import install, read_csv, studytui
from tests.mock_server import completion

GUIDES = {
    "today": Path(__file__).parents[1] / "docs/python.md",
    "release-2": Path(__file__).with_name("data") / "release-2/extending.md",
}


@pytest.mark.parametrize("written", GUIDES)
@pytest.mark.slow
def test_another_package_adds_a_paradigm_and_a_bot(written, tmp_path, sql):
    guide = GUIDES[written].read_text(encoding="utf-8")
    options = {"cwd": tmp_path, "env": install(tmp_path / "site", guide)}
    commands = re.findall(r"^studytui (.*)$", guide, re.M)
    checking = re.findall(r"```python\n(.*?)```", guide, re.S)[-1]
    script = "\n".join(
        [
            checking,
            "from studytui.cli.main import app",
            f"for command in {commands}:",
            "    assert not app(command.split(), standalone_mode=False), command",
        ]
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, encoding="utf-8", **options
    )
    assert done.returncode == 0, done.stderr
    risk = dict(sql("SELECT population, avg(risky) FROM bets GROUP BY 1"))
    assert risk["cautious"] == 0 < risk["random"] < 1
    assert sql('SELECT DISTINCT population, "group" FROM decisions') == [("first", "Tufa")]
    assert "risk" in (tmp_path / "exports/gambles/contrasts.csv").read_text(encoding="utf-8")

    without = studytui("verify", cwd=tmp_path)
    assert (without.returncode, "If another package adds it" in without.stderr) == (1, True)


CHAT = """
from pathlib import Path
from studytui import extending as st

class Said(st.Event):
    type = "said"
    words: st.FreeText

class Chat(st.Paradigm):
    name = "chat"
    protocol_type, schedule_type = st.Protocol, st.Schedule
    bots = {"random": st.RandomBot}
    tables = (st.table("messages", "One row per message", Said),)

    def seats(self, protocol):
        return 2

    def draw_schedule(self, protocol, number):
        return st.Schedule()

    def script(self, protocol, schedule):
        yield st.Page(name="role", body="Always praise tea.", seat=1, system=True)
        for seat in (0, 1):
            words = yield st.Page(name="say", answer=st.Text(question="Well?"), seat=seat)
            yield Said(words=words)

PARADIGM = Chat()
"""
VISITS = """
import asyncio, pathlib
from studytui.lab import task
from tests.lab_helpers import take_visit
task.SHORTEST_WAIT_S = 0
for name in "AB":
    person = asyncio.run(take_visit(pathlib.Path("study.toml"), name, say="Mine"))
    print([page.text() for page in person.pages])
"""


def test_a_packages_chat_keeps_people_and_models_apart(tmp_path, server):
    server.behaviour = lambda _: completion("Answer: The model's")
    points = '[project.entry-points."studytui.paradigms"]\nchat = "chat:PARADIGM"\n'
    guide = f"`pyproject.toml`\n\n```toml\n{points}```\n`chat.py`\n\n```python\n{CHAT}```"
    options = {"cwd": tmp_path, "env": install(tmp_path / "site", guide)}
    (tmp_path / "talk.toml").write_text('paradigm = "chat"\nseed = 1')
    (tmp_path / "study.toml").write_text(
        'protocols = ["talk.toml"]\nn = 2\n[[mixes]]\nseats = ["human", { model = "m" }]\n'
        '[lab.consent]\ntext = "OK?"'
    )
    shown = subprocess.check_output([sys.executable, "-c", VISITS], text=True, **options)
    assert studytui("export", **options).returncode == 0
    kinds = [
        row["kind"]
        for row in read_csv(tmp_path / "exports/chat/messages.csv")
        if row["words"] == "The model's"
    ]
    assert (shown.count("Well?"), "praise" in shown, kinds) == (2, False, ["mixed", "mixed"])
