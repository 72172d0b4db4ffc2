import pytest

from studytui.cli import demo
from tests.helpers import read_csv, unwrapped


@pytest.fixture(autouse=True)
def few_sessions(monkeypatch):
    monkeypatch.setattr(demo, "BOT_SESSIONS", 3)


def test_without_a_terminal_the_demo_says_so_and_runs_the_rest(cli, server, tmp_path, monkeypatch):
    monkeypatch.setenv("STUDYTUI_DB", "real.db")
    for _ in range(2):
        result = cli("demo", "--model", "m")
        assert result.status == 0
    assert "no terminal" in result.err
    assert "si_excess" in result.out
    lines = result.out.splitlines()
    assert len(lines) + len(result.err.splitlines()) <= 60
    assert [line.split("studytui ")[1].split()[0] for line in lines[-3:]] == [
        "play",
        "serve",
        "run",
    ]
    assert "not people or language models" in unwrapped(result.out)
    assert all(f"{bot} (bot)" in result.out for bot in ("random", "greedy", "thompson", "ucb"))
    kinds = [row["kind"] for row in read_csv(tmp_path / "exports/demo/hiring/sessions.csv")]
    assert (kinds.count("bot"), kinds.count("llm"), len(kinds)) == (12, 3, 15)
    assert not list(tmp_path.glob("*.db"))


def test_a_model_that_cannot_be_reached_still_leaves_the_comparison(cli):
    result = cli("demo", "--model", "m")
    assert result.status == 1
    assert "Cannot reach" in result.err
    assert "thompson" in result.out


def test_demo_data_and_a_studys_data_never_share_a_file(cli):
    cli("run", "hiring", "--bot", "random")
    assert "never mixes" in cli("demo", "--db", "participants.db").err
    cli("demo")
    assert "never mixes" in cli("run", "hiring", "--bot", "ucb", "--db", "exports/demo/demo.db").err
