from dataclasses import replace

import numpy as np
import pytest

from studytui.analysis import power
from studytui.analysis.power import Goal, Pilot, simulated_power, units_needed
from studytui.analysis.statistics import Sample, Term
from tests.helpers import write_protocol

VALUES = np.random.default_rng(0).normal(size=2000)
STANDARD = Sample.of_values(VALUES / VALUES.std(ddof=1))


def two(a, b, twins=False):
    a, b = (replace(each, units=np.arange(each.n)) if twins else each for each in (a, b))
    return Pilot([Term(1, a), Term(-1, b)], twins, twins)


@pytest.fixture(autouse=True)
def fewer_studies(monkeypatch):
    monkeypatch.setattr(power, "STUDIES", 500)


def test_half_an_sd_needs_the_textbook_64_a_side():
    assert units_needed(two(STANDARD, STANDARD), Goal(0.5)).n == pytest.approx(64, abs=6)


def test_twins_that_correlate_need_fewer_and_a_small_pilot_more_caution():
    a = Sample.of_values(VALUES[:12])
    b = Sample.of_values(VALUES[:12] + VALUES[12:24] / 2)
    apart, twins = (units_needed(two(a, b, each), Goal(0.5)) for each in (False, True))
    assert twins.n < apart.n / 2
    assert apart.cautious_n > 1.4 * apart.n


def test_a_binary_measure_is_simulated_as_coin_flips():
    pilot = Sample.of_values(np.array([1.0, 0, 0, 0, 0]), binary=True)
    # The usual formula gives 39 a side for 20% against 50%.
    assert simulated_power(two(pilot, pilot), Goal(0.3), 39) == pytest.approx(0.8, abs=0.06)


def test_bots_give_a_plan_and_leave_no_database(cli, tmp_path):
    protocol = write_protocol(tmp_path, "rounds = 12")
    result = cli("power", "--protocol", protocol, "--bot", "greedy", "-n", 10, "--difference", 0.4)
    assert result.status == 0, result.err
    assert result.out.startswith("For 80% power at a p under 0.05") and "si, by 0.4" in result.out
    assert "independent" in result.out and "paired" in result.out
    assert not list(tmp_path.glob("*.db"))


def test_pilots_are_used_on_request_and_mistakes_get_a_remedy(cli, sql, tmp_path):
    cli("run", write_protocol(tmp_path, "rounds = 12"), "--bot", "greedy", "-n", 6)
    sql("UPDATE sessions SET role = 'pilot'")
    assert "Add --pilots" in cli("power", "--difference", 0.5).err
    assert "6 sessions" in cli("power", "--difference", 0.5, "--pilots").out
    for flags, message in (
        (["--difference", 1e-300], "more than 5,000 in each condition"),
        (["--difference", "nan"], "--difference cannot be"),
        (["--difference", 1, "--power", 80], "such as 0.8"),
        (["--difference", 1, "--measure", "gasi"], "no value for a single session"),
        (["--difference", 1, "--measure", "regret"], "no spread"),
        (["--difference", 1, "--bot", "ucb"], "takes one --protocol"),
    ):
        result = cli("power", "--pilots", *flags)
        assert result.status == 1 and message in result.err


def test_a_survey_with_no_scored_item_has_nothing_to_plan_for(cli, tmp_path):
    item = '[[pages.items]]\nname = "why"\nquestion = "Why?"\nkind = "text"'
    survey = f'paradigm = "survey"\nseed = 1\n[[pages]]\ntext = "Tell us."\n{item}'
    (tmp_path / "open.toml").write_text(survey, encoding="utf-8")
    refused = cli("power", "--difference", "1", "--protocol", "open.toml", "--bot", "random")
    assert "nothing to plan for" in refused.err
