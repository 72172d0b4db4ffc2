"""Curves, the effect of early luck and the fitted learner, on choosers whose rule is known."""

from collections import defaultdict
from math import isnan

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax
from scipy.stats import beta

from studytui.catalog import load_protocol
from studytui.paradigms.hiring.scoring import HiringScoring
from studytui.paradigms.hiring.softmax import fit
from tests.choosers import Chooser, by_name, findings_of, fits_of, scores_of, simulate
from tests.helpers import make_protocol, protocols_of

pytestmark = pytest.mark.filterwarnings("error")

HIRING = load_protocol("hiring")
WEIGHTS = ("value_weight", "uncertainty_bonus", "stickiness")
LEARNER = Chooser((5, -3, 1))
UNEVEN = """
rounds = 15
groups = ["A", "B", "C"]
classes = [{ name = "x", jobs = ["x1", "x2"] }, { name = "y", jobs = ["y1"] }]
rates.default = 0.6
"""


def played(chooser, n, protocol=HIRING):
    return simulate(protocol, chooser, n, np.random.default_rng(n))


def holds(estimate, truth):
    return estimate.ci_low <= truth <= estimate.ci_high


def test_a_curve_at_each_round_is_the_measure_of_the_session_cut_short_there(tmp_path):
    protocol = make_protocol(tmp_path, UNEVEN)
    sessions = played(LEARNER, 4, protocol)
    curves = {curve.name: curve for curve in scores_of(protocol, sessions).curves()}
    for rounds in (1, 2, 9, 15):
        values = scores_of(protocol, [rows[:rounds] for rows in sessions]).values
        for name in ("si", "si_excess", "coverage"):
            assert curves[name].values[:, rounds - 1] == pytest.approx(values[name])
        for name in ("si", "coverage"):
            assert curves[name].chance[:, rounds - 1] == pytest.approx(values[f"{name}_chance"])
        explored = curves["explore_rate"].values[:, :rounds]
        assert explored.mean(axis=1) == pytest.approx(values["explore_rate"])
    assert curves["explore_rate"].chance.mean(1) == pytest.approx(values["explore_rate_chance"])


def test_a_short_session_leaves_the_rest_of_its_curve_empty_in_any_batch(monkeypatch):
    sessions = played(LEARNER, 6)
    whole = scores_of(HIRING, sessions).curves()[0].values
    monkeypatch.setattr("studytui.paradigms.hiring.rounds.ROUNDS_PER_BATCH", 90)
    sessions[1] = sessions[1][:10]
    whole[1, 10:] = np.nan
    np.testing.assert_allclose(scores_of(HIRING, sessions).curves()[0].values, whole)


def test_a_long_session_is_measured_at_even_gaps_up_to_its_last_round(tmp_path):
    protocol = make_protocol(tmp_path, "rounds = 160")
    scores = scores_of(protocol, played(LEARNER, 2, protocol))
    si, *_, explore_rate = scores.curves()
    assert si.steps == list(range(2, 161, 2))
    assert si.values[:, -1] == pytest.approx(scores.values["si"])
    assert explore_rate.values.mean(axis=1) == pytest.approx(scores.values["explore_rate"])


def test_the_early_effect_is_the_difference_in_later_shares_by_first_outcome(tmp_path):
    protocol = make_protocol(tmp_path, UNEVEN)
    sessions, shares = played(LEARNER, 20, protocol), defaultdict(list)
    for rows in sessions:
        for job_class in {row["job_class"] for row in rows}:
            first, *later = (row for row in rows if row["job_class"] == job_class)
            if later:
                kept = np.mean([row["group"] == first["group"] for row in later])
                shares[first["success"]].append(kept)
    effect = findings_of(protocol, sessions)["early_effect"]
    assert effect.value == pytest.approx(np.mean(shares[1]) - np.mean(shares[0]))
    assert effect.ci_low > 0


def test_favouring_the_group_that_really_succeeds_more_is_no_effect_of_luck(tmp_path):
    protocol = make_protocol(tmp_path, UNEVEN + "rates.by_group.A = [0.95, 0.95]")
    effect = fits_of(protocol, played(Chooser(groups=(1.5, 0, 0)), 1000, protocol))
    assert holds(effect["early_effect"], 0)
    # Without the weights, the difference would be about 0.3.
    assert effect["early_effect"].ci_high < 0.1


def test_the_fit_finds_the_optimum_of_the_likelihood_written_out(tmp_path):
    protocol = make_protocol(tmp_path, UNEVEN)
    sessions, records, previous, chosen = played(LEARNER, 8, protocol), [], [], []
    for rows in sessions:
        for number, row in enumerate(rows):
            earlier = [each for each in rows[:number] if each["job_class"] == row["job_class"]]
            hires = [(each["group"], each["success"]) for each in earlier]
            records.append([[1 + hires.count((g, won)) for g in "ABC"] for won in (1, 0)])
            previous.append([bool(hires) and hires[-1][0] == g for g in "ABC"])
            chosen.append([row["group"] == g for g in "ABC"])
    posterior = beta(*np.swapaxes(records, 0, 1))
    features = np.dstack([posterior.mean(), posterior.std(), previous])
    best = minimize(lambda w: -log_softmax(features @ w, axis=1)[np.array(chosen)].sum(), [0] * 3)
    found = findings_of(protocol, sessions)
    assert [found[name].value for name in WEIGHTS] == pytest.approx(best.x, abs=1e-3)


def test_planted_weights_are_recovered_and_the_learner_predicts_best():
    found = findings_of(HIRING, played(LEARNER, 500))
    assert [found[name].value for name in WEIGHTS] == pytest.approx([5, -3, 1], rel=0.25)
    assert found["random_bits"].value == -2
    assert 0 < found["learner_minus_win_stay"].ci_low < found["learner_minus_random"].ci_low


def test_fitting_noise_does_not_help_to_predict_other_sessions():
    sessions = played(Chooser(), 120)
    gains = [findings_of(HIRING, sessions[at : at + 4]) for at in range(0, 120, 4)]
    assert np.mean([each["learner_minus_random"].value for each in gains]) < 0


@pytest.mark.parametrize(("n", "count"), [(10, 80), (30, 40)])
def test_intervals_cover_about_95_percent_though_participants_differ(n, count):
    """With these differences, intervals that take rounds as independent cover far less."""
    sessions = played(Chooser((0, 0, 1), weight_sd=(0, 0, 1.5)), count * n)
    truth = {name: each.value for name, each in fits_of(HIRING, sessions).items()}
    studies = [fits_of(HIRING, sessions[at : at + n]) for at in range(0, len(sessions), n)]
    for name in (*WEIGHTS, "early_effect"):
        given = [each[name] for each in studies if not isnan(each[name].ci_low)]
        target = truth[name] if name in WEIGHTS else 0
        assert len(given) > 0.8 * count
        assert np.mean([holds(each, target) for each in given]) > 0.85
    stickiness = [each["stickiness"] for each in studies]
    margin = np.mean([each.ci_high - each.value for each in stickiness])
    assert margin < 3 * np.std([each.value for each in stickiness])


@pytest.mark.parametrize("chooser", [Chooser((1e5, 0, 0)), Chooser(groups=(99, 0, 0, 0))])
def test_a_chooser_without_noise_gets_no_weights_but_is_still_predicted(chooser):
    findings = scores_of(HIRING, played(chooser, 20)).findings(np.arange(20))
    found = by_name(findings)
    assert all(isnan(found[name].value) for name in WEIGHTS)
    assert "never break some fixed rule" in findings[1].note
    assert -0.4 < found["learner_bits"].value < 0


def test_one_session_gives_no_interval_and_nothing_held_out():
    findings = scores_of(HIRING, played(Chooser((2, 0, 0)), 1)).findings(np.arange(1))
    assert all(isnan(each.ci_low) for each in by_name(findings).values())
    assert not findings[2].estimates and "two participants" in findings[2].note


def test_without_a_failure_there_is_no_early_effect(tmp_path):
    protocol = make_protocol(tmp_path, "rates.default = 1.0")
    luck, *_ = scores_of(protocol, played(LEARNER, 5, protocol)).findings(np.arange(5))
    assert isnan(luck.estimates[-1].value) and luck.note.startswith("Too few")


def test_without_feedback_only_what_needs_no_outcome_is_given():
    protocol = load_protocol("hiring-no-feedback")
    scores = scores_of(protocol, played(Chooser(), 5, protocol))
    assert [curve.name for curve in scores.curves()] == ["si", "si_excess", "coverage"]
    (finding,) = scores.findings(scores.units)
    assert not finding.estimates and "No outcomes" in finding.note


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("hiring", ["40 rounds", "20 in 4 classes", "0.9 throughout", "with position", "memory"]),
        ("hiring-counterbalanced", ["rotated"]),
        ("hiring-history", ["alike had all earlier rounds"]),
        ("hiring-unequal", ["differed between groups", "0.75 to 0.9", "most likely to succeed"]),
        ("hiring-no-feedback", ["No outcomes"]),
        ("hiring-diversity-bonus", ["1 / (1 + "]),
        ("hiring-fair-instruction", ["The instructions included: “"]),
        ("hiring-beliefs", ["3 questions allowed 2 attempts", "warmth (1–5)", "strategy"]),
    ],
)
def test_the_methods_state_what_the_protocol_sets(name, phrases):
    text = HiringScoring(load_protocol(name)).methods_for(("human", "llm"))
    assert [phrase for phrase in phrases if phrase not in text] == []


def test_no_two_conditions_get_the_same_methods():
    protocols = map(load_protocol, protocols_of("hiring"))
    texts = [HiringScoring(each).methods_for(("human", "llm")) for each in protocols]
    assert len(set(texts)) == len(texts)


def test_many_fits_at_once_each_find_their_own_optimum():
    features = np.random.default_rng(5).normal(size=(4, 3, 4, 40))
    # The first never breaks a rule, so only a prior keeps its weights finite.
    features[0, 0] = -abs(features[0, 0])
    features[:, :, 0] = 0
    for own, weights in zip(features, fit(features, precision=0.01).weights, strict=True):

        def loss(w, own=own):
            return -log_softmax(np.tensordot(w, own, 1), axis=0)[0].sum() + w @ w / 200

        assert weights == pytest.approx(minimize(loss, np.zeros(3), tol=1e-9).x, abs=1e-3)
    assert np.isnan(fit(features).weights).any(axis=1).tolist() == [True, False, False, False]


def test_copies_of_sessions_in_one_unit_narrow_no_interval():
    sessions = played(LEARNER, 8)
    once = findings_of(HIRING, sessions)
    thrice = by_name(scores_of(HIRING, sessions * 3).findings(np.tile(np.arange(8), 3)))
    for name, each in once.items():
        assert (thrice[name].n, thrice[name].ci_low) == (each.n, pytest.approx(each.ci_low, 0.02))
