"""What people typed reaches a model's server only if the researcher asks for it."""

import json
from pathlib import Path

import pytest

from studytui import load_protocol
from tests.helpers import make_protocol, record_person
from tests.mock_server import echoing

DB, SECRET = Path("participants.db"), "I live at 14 Quince Lane"
SURVEY = """\
paradigm = "survey"
seed = 1
[[pages]]
items = [{ name = "home", question = "Where do you live?", kind = "text" }]
[[pages]]
items = [{ name = "side", question = "Which?", options = ["Left", "Right"] }]
[[pages]]
items = [
    { name = "why", question = "Why?", kind = "text" },
    { name = "size", question = "How many?", options = ["1", "10"] },
]
"""


SCORED = ("--api", "completions", "--probabilities")


@pytest.mark.usefixtures("blank_figures")
@pytest.mark.parametrize("asked", [False, True])
@pytest.mark.parametrize(("task", "how"), [("survey", ()), ("survey", SCORED), ("chain", SCORED)])
def test_a_shadow_sends_it_only_when_asked(cli, server, tmp_path, task, how, asked):
    if task == "survey":
        Path("short.toml").write_text(SURVEY, "utf-8")
    else:
        make_protocol(tmp_path, "rounds = 2\ngenerations = 2", extends="hiring-chain")
    for person in ("P1", "P2"):
        record_person(DB, load_protocol("short.toml"), person, words=SECRET)
    if how:
        server.behaviour = echoing
    flags = (*how, "--with-typed-text") if asked else how
    result = cli("run", "short.toml", "--model", "m", "--shadow", "human", *flags)
    assert "2 of 2 sessions completed" in result.out
    sent = json.dumps(server.requests)
    assert ("Quince" in sent, "[typed text left out]" in sent) == (asked, not asked)
    assert ("--with-typed-text" in result.err) != asked
    assert cli("verify").status == cli("report", "--out", "paper").status == 0
    report = " ".join(Path("paper/report.html").read_text("utf-8").split())
    # A chain's founder types only on the last page, which no request follows.
    lacking = 2 if task == "survey" else 1
    assert (f"In {lacking} of them, it got a placeholder" in report) != asked
