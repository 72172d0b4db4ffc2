"""Bandits: their pay-offs, their measures, and what bots are known to do on them."""

from collections import Counter
from decimal import Decimal
from itertools import cycle
from statistics import fmean

import numpy as np
import pytest

import studytui
from studytui import StudyError, load_protocol
from studytui.catalog import paradigm_of, templates
from studytui.extending import check_protocol
from studytui.store.database import Store
from studytui.store.sessions import read_log
from tests.helpers import make_protocol, record_person, row_of, write_toml


def schedules(protocol, count):
    return [paradigm_of(protocol).draw_schedule(protocol, n) for n in range(1, count + 1)]


def picking(*arms):
    picks = cycle(arms)
    return lambda *_: next(picks)


def means_of(protocol, *bots, n):
    for bot in bots:
        studytui.run(protocol, bot=bot, n=n)
    by_bot = {bot: [] for bot in bots}
    for row in studytui.read_table("sessions"):
        by_bot[row["population"]].append(row)
    return lambda bot, measure: fmean(row[measure] for row in by_bot[bot])


def test_every_ten_iowa_cards_lose_or_gain_250():
    decks = [np.reshape(arm.cards, (4, 10, 2)) for arm in load_protocol("iowa").arms]
    net = [set((deck[..., 0] - deck[..., 1]).sum(axis=1)) for deck in decks]
    assert net == [{-250}, {-250}, {250}, {250}]
    assert [(deck[..., 1] > 0).sum() for deck in decks] == [20, 4, 20, 4]


def test_fixed_iowa_strategies_get_their_exact_scores(cli, sql):
    studytui.run("iowa", picking("Deck A"), population="a")
    studytui.run("iowa", picking("Deck C", "Deck D"), population="cd")
    wanted = ("net_score", "points", "best_rate", "regret", "switch_rate", "arm_4_rate")
    scores = {
        r["population"]: [r[name] for name in wanted] for r in studytui.read_table("sessions")
    }
    assert scores == {"a": [-100, -2500, 0, 50, 0, 0], "cd": [100, 2500, 1, 0, 1, 0.5]}
    # A deck moves on only when it is chosen, so its tenth card comes in round 20.
    losing = "SELECT min(round) FROM choices WHERE arm = 'Deck D' AND loss"
    assert sql(losing) == [(20,)]
    block = row_of(studytui.read_table("curves"), population="cd", curve="net_score", step=5)
    assert (block["mean"], block["chance"]) == (20, 0)


def test_bots_on_iowa(cli):
    mean = means_of("iowa", "random", "greedy", "win-stay", n=12)
    assert abs(mean("random", "net_score")) < 3 * 10 / 12**0.5
    assert mean("greedy", "net_score") > 50 and mean("greedy", "exploit_rate") == 1
    assert mean("win-stay", "win_stay") == mean("win-stay", "lose_shift") == 1
    # Shifting after losses favours the decks that seldom lose, good or bad.
    assert mean("win-stay", "arm_2_rate") + mean("win-stay", "arm_4_rate") > 0.7


def test_a_horizon_session_has_the_published_design():
    (schedule,) = schedules(load_protocol("horizon"), 1)
    cells, residuals = Counter(), []
    for game in schedule.games:
        left, right = (payoffs.means[0] for payoffs in game.payoffs)
        cells[game.rounds, game.forced.count(0), left - right] += 1
        assert len(game.forced) == 4 and {left, right} & {40, 60}
        residuals += [gain - each.means[0] for each in game.payoffs for gain in each.gains]
        assert all(g == int(g) and 1 <= g <= 100 for each in game.payoffs for g in each.gains)
    assert cells == {
        (horizon, forced, sign * difference): 2 if forced == 2 else 1
        for horizon in (1, 6)
        for forced in (1, 2, 3)
        for difference in (4, 8, 12, 20, 30)
        for sign in (1, -1)
    }
    assert np.std(residuals) == pytest.approx(8, abs=0.5)


@pytest.mark.slow
def test_the_horizon_task_tells_directed_from_random_exploration(cli):
    mean = means_of("horizon", "greedy", "directed", "noisy", n=5)
    assert mean("greedy", "low_mean_long") == mean("directed", "random_exploration") == 0
    assert (
        abs(mean("greedy", "directed_exploration")) < 0.1 < mean("directed", "directed_exploration")
    )
    assert mean("noisy", "random_exploration") > 0.15 > abs(mean("noisy", "directed_exploration"))
    assert mean("noisy", "low_mean_short") == 0


def test_only_a_games_first_free_choice_counts_as_exploring(cli, tmp_path):
    def participant(page, _):
        seen = {line[2:7]: line.count(",") for line in page.body.splitlines() if line[:1] == "-"}
        is_first_of_six = "Choices left: 6" in page.status
        return (min if is_first_of_six else max)(seen, key=seen.get)

    studytui.run(
        make_protocol(tmp_path, "games = 8", extends="horizon"), participant, population="p"
    )
    (row,) = studytui.read_table("sessions")
    assert (row["high_info_long"], row["high_info_short"], row["directed_exploration"]) == (1, 0, 1)
    assert len(studytui.read_table("forced_choices")) == 32


def test_restless_means_drift_as_published():
    payoffs = [
        each for s in schedules(load_protocol("restless"), 25) for each in s.games[0].payoffs
    ]
    means, gains = (np.array([getattr(p, part) for p in payoffs]) for part in ("means", "gains"))
    before, after = means[:, :-1].ravel() - 50, means[:, 1:].ravel() - 50
    decay = before @ after / (before @ before)
    assert decay == pytest.approx(0.9836, abs=0.003)
    assert np.std(after - decay * before) == pytest.approx(2.8, abs=0.05)
    assert np.std(means[:, 0]) == pytest.approx(15.5, abs=3)
    assert np.std(gains - means) == pytest.approx(4, abs=0.1)


@pytest.mark.slow
def test_on_a_restless_bandit_tracking_beats_averaging_which_beats_chance(cli):
    mean = means_of("restless", "random", "greedy", "tracker", n=4)
    assert mean("random", "best_rate") == pytest.approx(0.25, abs=0.04)
    assert mean("random", "regret") == pytest.approx(mean("random", "regret_chance"), rel=0.1)
    assert mean("tracker", "regret") < mean("greedy", "regret") < mean("random", "regret")


def arms(first, second):
    return f'arms = [{{ name = "X", {first} }}, {{ name = "Y", {second} }}]'


def test_other_names_and_odds_meet_the_same_luck(tmp_path):
    def sessions(changes):
        return schedules(make_protocol(tmp_path, f"rounds = 200\n{changes}", extends="bandit"), 2)

    plain, kinder = sessions(""), sessions(arms("probability = 0.9", "probability = 0.5"))
    assert plain[0].twin_key() == kinder[0].twin_key() != plain[1].twin_key()
    gains = [
        np.array([[each.gains for each in game.payoffs] for s in own for game in s.games])
        for own in (plain, kinder)
    ]
    assert (gains[1] >= gains[0]).all() and (gains[1] - gains[0]).mean() == pytest.approx(0.2, 0.15)


def test_shuffled_payoffs_go_to_each_name_equally_often():
    games = [game for each in schedules(load_protocol("bandit"), 200) for game in each.games]
    assert fmean(game.payoffs[0].arm_number for game in games) == pytest.approx(1.5, abs=0.06)


def test_the_best_arm_is_followed_through_a_shuffle_and_is_paid_for(cli, sql, tmp_path):
    changes = "starting_points = 5\n" + arms("probability = 0", "probability = 1, win = 0.1")
    protocol = make_protocol(tmp_path, changes, extends="bandit")
    studytui.run(protocol, bot="greedy")
    (row,) = studytui.read_table("sessions")
    assert (row["best_rate"], row["arm_2_rate"], row["points"]) == (0.9, 0.9, 2.7)
    session = record_person(tmp_path / "participants.db", protocol, "P1")
    ((wins,),) = sql("SELECT sum(gain > 0) FROM choices WHERE kind = 'human'")
    with Store(tmp_path / "participants.db") as store:
        assert paradigm_of(protocol).points(read_log(store, session)) == 5 + Decimal(wins) / 10


@pytest.mark.parametrize(
    ("history", "lengths"), [("models", [1, 3, 5, 7]), ("game", [1, 3, 1, 3]), ("nobody", [1] * 4)]
)
def test_a_model_has_in_view_what_the_protocol_says(history, lengths, cli, server, tmp_path):
    make_protocol(tmp_path, f'games = 2\nrounds = 2\nhistory = "{history}"', extends="bandit")
    assert cli("run", "short.toml", "--model", "m").status == 0
    assert [len(request["messages"]) for request in server.requests] == lengths
    assert cli("verify").status == 0


def test_a_shadow_of_the_same_rule_agrees_wherever_there_is_no_tie(cli, tmp_path):
    make_protocol(tmp_path, "games = 8\ndecimals = 3", extends="horizon")
    cli("run", "short.toml", "--bot", "greedy", "-n", 2)
    for bot in ("greedy", "random"):
        flags = ("--shadow", "greedy", "--bot", bot, "--population", f"{bot}-shadow")
        assert cli("run", "short.toml", *flags).status == 0
    agreement = {row["population"]: row["value"] for row in studytui.read_table("findings")}
    assert agreement["greedy-shadow"] == 1 and 0.3 < agreement["random-shadow"] < 0.7


@pytest.mark.parametrize("shuffled", ["false", "true"])
def test_different_people_count_once_each_whatever_luck_they_share(shuffled, cli, tmp_path):
    for name, points in (("rich", 2000), ("poor", 0)):
        changes = f"rounds = 6\nstarting_points = {points}\nshuffle_arms = {shuffled}"
        (path := tmp_path / f"{name}.toml").write_text(f'extends = "iowa"\n{changes}', "utf-8")
        for person in range(3):
            record_person(tmp_path / "participants.db", load_protocol(path), f"{name}{person}")
    assert row_of(studytui.read_table("contrasts"), measure="net_score")["design"] == "independent"


def test_a_sure_amount_that_rounding_would_change_is_refused(tmp_path):
    changes = arms("probability = 0.5, win = 5", "mean = 2.5, sd = 0")
    with pytest.raises(StudyError) as refusal:
        make_protocol(tmp_path, changes, extends="bandit")
    assert "always pay 2." in refusal.value.remedy
    make_protocol(tmp_path, f"decimals = 1\n{changes}", extends="bandit")


def test_mixed_arms_with_a_check_keep_the_promises(tmp_path):
    changes = f"""rounds = false\nhorizons = [1, 3]\nforced = [[1, 0]]\ndecimals = 1
{arms("gains = [1, 2, 3], shuffle = true", "mean = 2, sd = 1, drift.sd = 1")}
[check]
title = "Check"
attempts = 1
go_on = {{ title = "Well", body = "The answers:" }}
questions.games = {{ question = "Games?", options = ["1", "{{games}}"], answer = "{{games}}" }}
"""
    check_protocol(make_protocol(tmp_path, changes, extends="bandit"))


@pytest.mark.parametrize(
    ("old", "new", "remedy"),
    [
        ("probability = 0.3", "probabilty = 0.3", "Did you mean 'probability'?"),
        ("probability = 0.3", "probability = 30", "less than or equal to 1"),
        ("win = 1", "sd = 1", "does not go with `probability`"),
        ("probability = 0.3\nwin = 1", "sd = 0.1\nmean = 0.5", "`decimals`"),
        ("probability = 0.3\nwin = 1", "gains = [1, 2]\nlosses = [0, 0, 3]", "all 3"),
        ("rounds = 10", "rounds = 10\nhorizons = [1, 6]", "either `rounds` or"),
        ("games = 3", "games = 4000", "5,000"),
        ("# forced = [[1, 3], [3, 1]]", "forced = [[1, 3, 1]]", "all 2 arms"),
        ("# forced = [[1, 3], [3, 1]]", "means = { base = [1], differences = [1] }", "an `sd`"),
        ("You played {arm}", "You played {arms_}", "Did you mean '{arms}'?"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_a_remedy(old, new, remedy, tmp_path):
    text = templates()["bandit"].read_text("utf-8")
    with pytest.raises(StudyError) as refusal:
        load_protocol(write_toml(tmp_path, text.replace(old, new, 1)))
    line = text[: text.index(old)].count("\n") + 1
    assert refusal.value.problem.endswith(f", line {line}.") and remedy in refusal.value.remedy
