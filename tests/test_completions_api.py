"""Base models behind a server: they play from plain text, and score options by `echo`."""

import re

import pytest

import studytui
from tests.helpers import unwrapped, write_protocol
from tests.mock_server import echoing, error, text_completion, tokens_of
from tests.studies import SURVEY

COMPLETIONS = ("run", "short.toml", "--model", "m", "--api", "completions")
SCORE = (*COMPLETIONS, "--shadow", "first", "--probabilities")


@pytest.fixture
def survey(cli, tmp_path):
    (tmp_path / "short.toml").write_text(SURVEY, encoding="utf-8")
    cli("run", "short.toml", "--bot", "first")


@pytest.mark.parametrize("generated", [("x",), (">>",), ("\n",), ()])
def test_an_option_is_scored_whole_with_its_ending(cli, server, survey, generated):
    server.behaviour = lambda request: echoing(request, generated)
    assert cli(*SCORE).status == 0
    rows = studytui.read_table("likelihoods")
    raw = [0.5**2, 0.5**2 * 0.9, 0.5**2 * 0.81]
    assert [r["probability"] for r in rows] == pytest.approx(
        [*(p / sum(raw) for p in raw), 0.5, 0.5]
    )
    assert [rows[0]["outside"], rows[-1]["outside"]] == pytest.approx([1 - sum(raw), 0.5])
    assert re.search(
        r"\nQ1: <<1>> \nQ2: <<I am a scripted bot.*>> \nQ3: <<Right>>$",
        server.requests[-1]["prompt"],
    )
    assert [call["prompt_tokens"] for call in studytui.read_table("calls")] == [300, 200]


def test_a_stop_in_the_middle_of_a_form_keeps_its_calls_for_the_budget(cli, server, survey):
    server.behaviour = echoing
    for _ in range(2):
        assert "budget" in cli(*SCORE, "--token-budget", 200).err
        assert [call["prompt_tokens"] for call in studytui.read_table("calls")] == [300]
        assert len(server.requests) == 3
    assert cli(*SCORE).status == cli("verify").status == 0
    assert server.requests[3:6] == server.requests[:3]
    assert [call["prompt_tokens"] for call in studytui.read_table("calls")] == [300, 300, 200]
    assert len(studytui.read_table("likelihoods")) == 5


def generated_only(request):
    return text_completion(">>", [">>"], [-0.5])


def last_tokens_only(request):
    return echoing({"prompt": request["prompt"][-60:]})


def with_each(value):
    def reply(request):
        tokens = [*tokens_of(request["prompt"]), "x"]
        return text_completion("".join(tokens), tokens, [value] * len(tokens))

    return reply


@pytest.mark.parametrize(
    "behaviour",
    [
        generated_only,
        last_tokens_only,
        with_each(None),
        with_each(0),
        lambda request: text_completion(request["prompt"] + "x"),
        lambda _: error(500, "Only no echo is supported"),
        lambda _: error(400, "Unsupported param: echo"),
    ],
)
def test_a_server_without_a_true_echo_is_refused(cli, server, survey, sql, behaviour):
    server.behaviour = behaviour
    result = cli(*SCORE)
    assert result.status == 1
    assert "--api local" in unwrapped(result.err)
    assert sql("SELECT * FROM sessions WHERE role = 'shadow'") == []


def test_a_base_model_plays_from_plain_text(cli, server, tmp_path, sql):
    write_protocol(tmp_path)
    server.behaviour = lambda _: text_completion("Aima")
    assert cli(*COMPLETIONS, "--max-tokens", 9).status == 0
    last = server.requests[-1]
    assert set(server.paths) == {"/v1/completions"}
    assert last | {"prompt": ""} == {"model": "m", "max_tokens": 9, "stop": [">>"], "prompt": ""}
    assert last["prompt"].count("\nAnswer: <<Aima>>") == 2
    assert last["prompt"].endswith("\nAnswer: <<")
    assert sql('SELECT "group" FROM decisions') == [("Aima",)] * 3


def test_a_base_model_writes_a_whole_form_between_one_pair_of_marks(cli, server, survey):
    server.behaviour = lambda _: text_completion("Q1: 10\nQ2: Luck.\nQ3: Right")
    assert cli(*COMPLETIONS).status == 0
    assert server.requests[-1]["prompt"].endswith("\n\n <<")


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (("--shadow", "first", "--probabilities"), "--api local"),
        (("--options-only",), "--api local"),
        (("--api", "completions", "--prompting", "tool"), "--prompting tool"),
        (("--api", "local", "--param", "top_p=0.5"), "--param"),
        (("--api", "local", "--options-only", "--prompting", "cot"), "--prompting cot"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_refused(cli, server, flags, named):
    result = cli("run", "hiring", "--model", "m", *flags)
    assert (result.status, server.requests) == (1, [])
    assert named in result.err


def test_a_server_is_of_no_use_to_local_weights(cli, server):
    local = ("run", "hiring", "--model", "m", "--api", "local", "--dry-run")
    assert "no effect" not in cli(*local).err
    assert "--base-url (base_url) has no effect" in cli(*local, "--base-url", server.url).err


def test_the_plain_install_names_the_extra(cli, monkeypatch):
    monkeypatch.setattr("studytui.toolkit.weights.find_spec", lambda _: None)
    result = cli("run", "hiring", "--model", "m", "--api", "local")
    assert result.status == 1
    assert "studytui[local]" in result.err
