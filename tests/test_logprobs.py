"""A model's probabilities of a form's options, from the tokens of its reply."""

from math import exp, log

import pandas as pd
import pytest

from studytui.agents.logprobs import read_probabilities
from studytui.extending import Choice, Form, Option
from tests.helpers import unwrapped, write_protocol
from tests.mock_server import error, form_filler, token

STATES = tuple(Option(name=name) for name in ("on", "off", "undetermined"))
FORM = Form(fields={"A": Choice(question="A", options=STATES)})


def read(*tokens, answer="off"):
    return read_probabilities({"content": list(tokens)}, FORM, {"A": answer}, asked=True)


def test_spellings_of_one_option_add_up_and_other_tokens_are_left_out():
    others = {" Off": -2.0, " on": -3.0, " und": -4.0, " unknown": -1.5, " o": -1.5, "\n": -2.0}
    found = read(token("A"), token(":"), token(" off", -1.0, **others)).options["A"]
    expected = {"on": exp(-3), "off": exp(-1) + exp(-2), "undetermined": exp(-4)}
    assert found == pytest.approx(expected, rel=1e-4)


def test_the_last_statement_counts_and_not_the_reasoning_before_it():
    reasoning = [token("Maybe A:"), token(" off", -0.1, **{" on": -9.0}), token(". DATA: off\n")]
    final = [token('{"A"'), token(':"off', -0.5, **{':"on': -1.0}), token('"}')]
    assert read(*reasoning, *final).options["A"]["on"] == pytest.approx(exp(-1), rel=1e-4)


@pytest.mark.parametrize(
    ("tokens", "reason"),
    [
        ([], "gave no log-probabilities"),
        ([{"token": None}], "gave no log-probabilities"),
        ([token("Nothing of the kind")], "not found among"),
        ([token("A:"), {"token": " off", "logprob": -1, "top_logprobs": []}], "no alternatives"),
        ([token("A:"), token(" o"), token("ff")], "does not tell the options apart"),
    ],
)
def test_unusable_tokens_give_a_reason_and_no_numbers(tokens, reason):
    found = read(*tokens)
    assert found.options is None and reason in found.missing


@pytest.fixture
def short(tmp_path):
    return write_protocol(tmp_path, "generations = 2", extends="acre")


def entropies(cli):
    cli("export")
    return pd.read_csv("exports/acre/sessions.csv").posterior_entropy


def test_entropy_comes_from_the_five_state_tokens_and_only_they_are_stored(cli, server, sql, short):
    server.behaviour = form_filler
    assert cli("run", short, "--model", "m").status == 0
    assert [request.get("top_logprobs") for request in server.requests] == [20, None, 20, None]
    assert list(entropies(cli)) == pytest.approx([5 * log(2)] * 2)
    assert sql("SELECT count(*) FROM events WHERE data LIKE '%\"logprob\"%'") == [(0,)]


def test_a_server_without_log_probabilities_leaves_entropy_empty_and_says_why(cli, server, short):
    server.behaviour = lambda request: form_filler(request | {"logprobs": False})
    assert cli("run", short, "--model", "m").status == 0
    assert entropies(cli).isna().all()
    assert "the server gave no log-probabilities" in unwrapped(cli("compare").out)


def test_a_server_that_rejects_them_gets_a_way_on_in_the_same_population(cli, server, sql, short):
    refusal = "Unsupported parameter: 'logprobs' is not supported with this model."
    server.behaviour = lambda r: error(403, refusal) if "logprobs" in r else form_filler(r)
    stopped = cli("run", short, "--model", "m")
    assert stopped.status == 1 and "--top-logprobs 0" in stopped.err
    assert cli("run", short, "--model", "m", "--top-logprobs", 0).status == 0
    assert sql("SELECT DISTINCT population, status FROM sessions") == [("m (direct)", "completed")]
    assert "were not asked for" in unwrapped(cli("compare").out)
