"""Bots' probabilities of a population's choices, and the results that are made of them."""

from collections import Counter
from copy import deepcopy
from math import log, sqrt
from pathlib import Path
from random import Random

import numpy as np
import pytest

import studytui
from studytui.agents.samples import sample_sessions
from studytui.agents.shadow import is_asked_of_shadows
from studytui.analysis.predictions import fit_lapse_rate, with_lapses
from studytui.catalog import find_bots, paradigm_of
from studytui.core.answers import Choice
from studytui.toolkit.bots import RandomBot, highest_beta_draw, highest_normal_draw
from tests.helpers import make_protocol, record_person, write_protocol
from tests.studies import SURVEY


def score(cli, bot, followed="greedy", protocol="short.toml"):
    result = cli("run", protocol, "--bot", bot, "--shadow", followed, "--probabilities")
    assert result.status == 0, result.err


def predictions(name="predictions"):
    return {row["predictor"]: row for row in studytui.read_table(name)}


@pytest.fixture
def played(cli, tmp_path):
    write_protocol(tmp_path, "rounds = 12\nrates.default = 0.6")
    assert cli("run", "short.toml", "--bot", "greedy", "-n", 6).status == 0


@pytest.mark.usefixtures("blank_figures")
def test_the_random_bot_scores_ln_4_on_hiring_by_person_and_by_round(cli, played):
    score(cli, "random")
    for name, count in (("", 1), ("_by_person", 6), ("_by_round", 12)):
        rows = [r for r in studytui.read_table(f"predictions{name}") if r["predictor"] == "random"]
        assert [(r["nll"], r["pseudo_r2"]) for r in rows] == [pytest.approx((log(4), 0))] * count
    assert "random (bot)" in cli("compare").out.partition("Predicting choices")[2]
    assert cli("report").status == cli("verify").status == 0
    assert "McFadden" in Path("exports/report.html").read_text(encoding="utf-8")


def test_likelihoods_name_the_followed_choice_of_each_round(cli, played):
    score(cli, "thompson")
    rows = studytui.read_table("likelihoods")
    assert len(rows) == 6 * 12 * 4
    assert {(r["parent"], r["round"], r["option"]) for r in rows if r["chosen"]} == {
        (r["session"], r["round"], r["group"]) for r in studytui.read_table("decisions")
    }
    assert sum(row["probability"] for row in rows) == pytest.approx(6 * 12)
    by_hand = np.mean([-log(row["probability"]) for row in rows if row["chosen"]])
    found = predictions()["thompson"]
    assert (found["nll"], found["lapse_rate"]) == (pytest.approx(by_hand), None)
    assert found["pseudo_r2"] == pytest.approx(1 - by_hand / log(4))


def test_the_learners_are_those_that_were_held_out_and_keep_their_rounds(cli, played):
    score(cli, "random")
    bits = {row["estimate"]: row["value"] for row in studytui.read_table("findings")}
    found = predictions()
    assert found["fitted learner"]["nll"] == pytest.approx(-bits["learner_bits"] * log(2))
    assert found["win-stay/lose-shift"]["nll"] == pytest.approx(-bits["win_stay_bits"] * log(2))
    rounds = [r for r in studytui.read_table("predictions_by_round") if "fitted" in r["predictor"]]
    assert rounds[0]["nll"] == pytest.approx(log(4))
    assert rounds[-1]["nll"] < 1


def test_a_bot_that_gives_zeros_gets_a_lapse_rate(cli, played):
    cli("run", "short.toml", "--bot", "thompson", "-n", 6)
    score(cli, "greedy", "thompson")
    assert any(r["chosen"] and not r["probability"] for r in studytui.read_table("likelihoods"))
    found = predictions()["greedy"]
    assert 0.2 < found["lapse_rate"] < 1
    assert found["nll"] < 1.5


def test_a_lapse_rate_is_recovered_and_never_fitted_to_those_it_scores():
    given, chance = np.repeat([1.0, 0.0], [850, 150]), np.full(1000, 0.25)
    assert fit_lapse_rate(given, chance) == pytest.approx(0.2, abs=0.001)
    mixed, _ = with_lapses(given, chance, np.repeat([0, 1], [850, 150]))
    # The first never lapses and the second always does, so each is badly predicted.
    assert mixed[0] == pytest.approx(0.25)
    assert 0 < mixed[-1] < 0.001


def test_the_highest_draw_has_its_known_chance():
    assert highest_beta_draw({"a": (2, 1), "b": (1, 1)})["a"] == pytest.approx(2 / 3, abs=1e-6)
    found = highest_normal_draw({"a": (5, 3), "b": (0, 4)})
    assert found["a"] == pytest.approx(0.8413447, abs=1e-5)


@pytest.mark.parametrize(
    ("extends", "changes"),
    [
        ("hiring", "rounds = 9\nrates.default = 0.5"),
        ("hiring-advised", "rounds = 9\nunadvised_rounds = 1"),
        ("hiring-chain", "rounds = 9"),
        ("horizon", "games = 2"),
        ("ingroup-choice", "turns = 40"),
    ],
)
def test_each_bot_chooses_as_often_as_it_says(tmp_path, extends, changes):
    protocol, draws = make_protocol(tmp_path, changes, extends=extends), 300
    steps = sample_sessions(protocol, "direct")[0].steps
    lone = [step for step in steps if isinstance(step.page.answer, Choice)]
    for step in (lone[len(lone) // 2], *lone[-2:]):
        page = step.page
        assert is_asked_of_shadows(page, protocol, probabilities=False)
        for name, make_bot in find_bots(protocol).items():
            bot, rng = make_bot(), Random(1)
            for earlier in steps[: steps.index(step)]:
                if earlier.page.seat == page.seat:
                    bot.observe(earlier.page, earlier.answer)
            stated = deepcopy(bot).probabilities(page)
            picks = Counter(bot.choose(page, rng) for _ in range(draws))
            for option, chance in stated.items():
                margin = 4 * sqrt(chance * (1 - chance) / draws) + 1e-9
                assert abs(picks[option] / draws - chance) <= margin, name


def test_a_bot_that_states_nothing_is_counted_and_never_taken_for_random(
    cli, tmp_path, monkeypatch
):
    class Stubborn(RandomBot):
        def choose(self, page, rng):
            return page.answer.names[rng.random() < 0.1]

    paradigm = paradigm_of(make_protocol(tmp_path, "rounds = 1"))
    monkeypatch.setitem(paradigm.bots, "stubborn", Stubborn)
    cli("run", "short.toml", "--bot", "greedy")
    score(cli, "stubborn")
    found = [row["probability"] for row in studytui.read_table("likelihoods")]
    assert found == pytest.approx([0.9, 0.1, 0, 0], abs=0.03)


def test_each_choice_on_a_page_of_several_questions_is_scored(cli, tmp_path):
    (tmp_path / "short.toml").write_text(SURVEY, encoding="utf-8")
    cli("run", "short.toml", "--bot", "first", "-n", 2)
    score(cli, "random", "first")
    chosen = [r for r in studytui.read_table("likelihoods") if r["chosen"]][:2]
    assert [(r["round"], r["option"]) for r in chosen] == [(1, "1"), (2, "Left")]
    assert predictions()["random"]["nll"] == pytest.approx(log(6) / 2)


def test_every_generation_of_a_chain_is_scored_with_chains_as_units(cli, tmp_path):
    write_protocol(tmp_path, "rounds = 3\ngenerations = 3", extends="hiring-chain")
    cli("run", "short.toml", "--bot", "greedy", "-n", 2)
    before = studytui.read_table("summary")
    score(cli, "random")
    found = predictions()["random"]
    assert (found["n"], found["choices"]) == (2, 2 * 3 * 3)
    assert found["nll"] == pytest.approx(log(4))
    assert studytui.read_table("summary") == before
    assert cli("verify").status == 0
    assert cli("run", "short.toml", "--bot", "greedy", "-n", 2).status == 0


def test_a_follower_states_how_likely_it_is_to_take_the_advice(cli, tmp_path):
    write_protocol(tmp_path, "rounds = 8\ngenerations = 2", extends="hiring-chain")
    cli("run", "short.toml", "--bot", "greedy")
    score(cli, "follower")
    rows = [row for row in studytui.read_table("likelihoods") if row["round"] == 1]
    founder, heir = (sorted(row["probability"] for row in own) for own in (rows[:4], rows[4:]))
    assert sorted([founder, heir]) == [pytest.approx([0.05, 0.05, 0.05, 0.85]), [0.25] * 4]


def test_a_task_without_options_says_that_nothing_was_scored(cli):
    cli("run", "job-priors", "--bot", "random")
    result = cli("run", "job-priors", "--bot", "random", "--shadow", "random", "--probabilities")
    assert "nothing to score" in result.out + result.err


def test_a_game_is_scored_in_the_seats_of_the_kind_that_it_is_about(cli, tmp_path, server, sql):
    write_protocol(tmp_path, "turns = 60", extends="ingroup-visible")
    (tmp_path / "mix.toml").write_text(
        'protocols = ["short.toml"]\n[[mixes]]\npopulation = "mix"\n'
        'seats = [{ model = "m", count = 3 }, "reciprocator"]',
        encoding="utf-8",
    )
    assert cli("run", "mix.toml").status == 0
    score(cli, "random", "mix")
    assert 0 < predictions()["random"]["choices"] == len(server.requests) < 60
    assert {row["kind"] for row in studytui.read_table("predictions_by_person")} == {"llm"}
    assert cli("verify").status == 0


def test_imported_people_are_scored(cli, tmp_path):
    jobs, groups = make_protocol(tmp_path).jobs, ("Tufa", "Aima", "Tufa")
    rows = [f"{p},{n + 1},{jobs[n]},{groups[n]},1" for p in "ab" for n in range(3)]
    (tmp_path / "online.csv").write_text("\n".join(["participant,round,job,group,success", *rows]))
    result = cli("import", "online.csv", "--protocol", "short.toml", "--population", "online")
    assert result.status == 0, result.err
    score(cli, "random", "online")
    assert [r["option"] for r in studytui.read_table("likelihoods") if r["chosen"]] == [*groups] * 2
    assert predictions()["fitted learner"]["choices"] == 6


def test_shadows_of_other_sessions_are_not_compared_as_if_alike(cli, played):
    score(cli, "random")
    cli("run", "short.toml", "--bot", "greedy", "-n", 7)
    score(cli, "ucb")
    rows = studytui.read_table("predictions")
    sizes = {(r["choice_set"], r["n"]) for r in rows}
    assert sizes == {(1, 6), (2, 7)}
    assert [r["predictor"] for r in rows].count("fitted learner") == 2


def test_earlier_plain_shadows_do_not_stand_in_for_probabilities(cli, played):
    cli("run", "short.toml", "--bot", "ucb", "--shadow", "greedy")
    for _ in range(2):
        score(cli, "ucb")
    assert predictions()["ucb (probabilities)"]["choices"] == 6 * 12


def test_a_withdrawal_takes_the_probabilities_with_it(cli, tmp_path):
    protocol = make_protocol(tmp_path)
    for person in ("P1", "P2"):
        record_person(tmp_path / "participants.db", protocol, person)
    studytui.run(protocol, bot="ucb", shadow="human", probabilities=True)
    assert cli("withdraw", "P1", "--yes").status == 0
    assert len({row["parent"] for row in studytui.read_table("likelihoods")}) == 1


def test_probabilities_need_a_population_to_follow(cli):
    result = cli("run", "hiring", "--bot", "random", "--probabilities")
    assert result.status == 1
    assert "--shadow" in result.err
