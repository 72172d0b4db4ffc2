"""What outcomes do to later choices: the effect of early luck, and a learner fitted to them."""

from collections.abc import Callable, Iterable, Sequence
from math import log, log2

import numpy as np

from studytui.core.scoring import DerivedRows, DerivedTable, Estimate, Finding, Floats, Ints
from studytui.core.tables import Column
from studytui.paradigms.hiring import exploration
from studytui.paradigms.hiring.rounds import Rounds, true_rates
from studytui.paradigms.hiring.softmax import Choices, fit, without_each_session
from studytui.toolkit.arrays import ratio
from studytui.toolkit.jackknife import jackknifed, of_totals, pooled_mean, sums_by_unit, within

# Whom to hire is the participant's choice, so hired groups cannot be set against the others.
# Whether the hire succeeds is drawn at a known rate, which makes it a randomised experiment.
_EARLY_LUCK = (
    "The share of a class's later rounds that go to the group hired first in it, by whether that "
    "first hire succeeded. Luck decides that, so the difference is causal; unequal success rates "
    "are balanced by weights. Intervals are jackknifes over participants."
)


def early_luck(batches: Iterable[Rounds], unit: Ints) -> Finding:
    """`unit` has a number for each session of the batches in turn, counted from 0."""
    by_session = np.concatenate([_sums(rounds) for rounds in batches], axis=1)
    sums = sums_by_unit(by_session, unit)
    won = pooled_mean("share_after_success", "Later share after a first success", *sums[:2])
    lost = pooled_mean("share_after_failure", "Later share after a first failure", *sums[2:])
    # The rarer outcome carries nearly all of the error, so it sets the degrees of freedom.
    rarer = min(won.n, lost.n)
    effect = of_totals(
        "early_effect", "Success minus failure", _difference, sums[:, sums.any(axis=0)], rarer
    )
    note = _EARLY_LUCK + " The difference's n counts the participants with the rarer outcome."
    if rarer < 2:
        note = (
            f"Too few sessions had both outcomes among their first hires to compare. {_EARLY_LUCK}"
        )
    estimates = [within(won, 0, 1), within(lost, 0, 1), within(effect, -1, 1)]
    return Finding("early_luck", "The effect of early luck", note, estimates)


def _sums(rounds: Rounds) -> Floats:
    """Each session's weighted shares and weights, after a success and then after a failure."""
    first = ~rounds.has_before
    kept = rounds.of_chosen(rounds.count_before(rounds.chosen & first) > 0)
    starts = np.flatnonzero(first)
    later = np.add.reduceat(rounds.has_before.ravel(), starts, dtype=np.int64)
    share = np.add.reduceat(kept.ravel(), starts, dtype=np.int64) / np.maximum(later, 1)
    # Weighted by the chance of the other outcome, both sides have the same mix of true rates.
    rate = true_rates(rounds.protocol)[rounds.group[first], rounds.job[first]]
    success = rounds.success[first]
    won, lost = (success == 1) * (1 - rate) * (later > 0), (success == 0) * rate * (later > 0)
    session = np.nonzero(first)[0]
    return np.array([np.bincount(session, each) for each in (won * share, won, lost * share, lost)])


def _difference(won_shares: Floats, won: Floats, lost_shares: Floats, lost: Floats) -> Floats:
    return ratio(won_shares, won) - ratio(lost_shares, lost)


FOLDS = 5
PRIOR_SD = 30.0
"""So weak that it only keeps the predictions for a chooser without noise finite."""

WEIGHTS = {
    "value_weight": "Weight of a group's posterior mean in the class",
    "uncertainty_bonus": "Weight of its posterior SD; below 0 avoids the unknown",
    "stickiness": "Weight of being the class's previous hire",
}
_LEARNER = (
    "Choices as a softmax over each group's Beta(1,1) posterior for the class, by maximum "
    "likelihood. One set of weights describes the population, and is not the mean of its "
    "members' own. Weights are in log odds, and all are 0 for random choice. Intervals are "
    "jackknifes over participants."
)
_NO_FIT = (
    "No weights fit best: these choices never break some fixed rule, or are too few to tell the "
    "weights apart."
)
_HELD_OUT = (
    f"Log likelihood in bits a choice, of sessions left out of the fit ({FOLDS} folds); nearer 0 "
    "is better. Win-stay/lose-shift has one fitted chance of staying after a success in the class "
    "and one after a failure."
)


def learner_features(rounds: Rounds) -> Floats:
    """Indexed [feature, group, session, round]."""
    successes, hires = exploration.record_before(rounds)
    mean = (1 + successes) / (2 + hires)
    return np.array([mean, np.sqrt(mean * (1 - mean) / (3 + hires)), _hired_before(rounds)])


def win_stay_features(rounds: Rounds) -> Floats:
    outcome = exploration.outcome_before(rounds)
    return np.array([_hired_before(rounds) * (outcome == each) for each in (1, 0)])


LEARNERS = {"fitted learner": learner_features, "win-stay/lose-shift": win_stay_features}


def fitted_learner(batches: Sequence[Rounds], unit: Ints) -> Finding:
    """`unit` has a number for each session of the batches in turn, counted from 0."""
    choices = _choices(batches, learner_features, unit)
    (weights,) = fit(choices.features[None]).weights
    if np.isnan(weights).any():
        note = f"{_NO_FIT} {_LEARNER}"
        estimates = [Estimate(*named, len(set(unit)), np.nan) for named in WEIGHTS.items()]
    else:
        note, left_out = _LEARNER, without_each_session(choices, weights)
        estimates = [
            jackknifed(*named, weights[index], left_out[:, index])
            for index, named in enumerate(WEIGHTS.items())
        ]
    return Finding("learner", "The fitted learner", note, estimates)


def held_out(batches: Sequence[Rounds], unit: Ints) -> Finding:
    title = "Predicting other sessions"
    lengths = np.concatenate([np.ones(each.group.shape).sum(axis=1) for each in batches])
    rounds = np.bincount(unit, lengths).astype(np.float64)
    if len(rounds) < 2:
        return Finding("held_out", title, "It takes two participants to hold one out.", ())
    learner, win_stay = (
        _held_out_bits(_choices(batches, each, unit)) for each in LEARNERS.values()
    )
    random = -log2(batches[0].groups) * rounds
    bits = {
        ("learner_bits", "The fitted learner"): learner,
        ("win_stay_bits", "Win-stay/lose-shift"): win_stay,
        ("random_bits", "Random choice"): random,
        ("learner_minus_win_stay", "Learner minus win-stay/lose-shift"): learner - win_stay,
        ("learner_minus_random", "Learner minus random choice"): learner - random,
    }
    estimates = [pooled_mean(*named, sums, rounds) for named, sums in bits.items()]
    return Finding("held_out", title, _HELD_OUT, estimates)


def held_out_rounds(batches: Sequence[Rounds]) -> dict[str, dict[int, Floats]]:
    """By learner and a session's position, the log likelihood of each round, as played."""
    sessions = [
        each for rounds in batches for each in zip(rounds.positions, rounds.number, strict=True)
    ]
    if len(sessions) < 2:
        return {}
    ends, found = np.cumsum([len(numbers) for _, numbers in sessions]), {}
    for name, features in LEARNERS.items():
        choices = _choices(batches, features, np.arange(len(sessions)))
        by_session = np.split(_held_out(choices), ends[:-1])
        found[name] = {
            position: own[numbers.argsort()]
            for (position, numbers), own in zip(sessions, by_session, strict=True)
        }
    return found


def _held_out_bits(choices: Choices) -> Floats:
    return choices.by_session(_held_out(choices)) / log(2)


def _held_out(choices: Choices) -> Floats:
    """Each choice's log likelihood under weights that were fitted without its session."""
    fold, log_likelihoods = choices.session % FOLDS, np.empty(len(choices.session))
    weights: Floats = np.zeros(len(choices.features))
    for held in (fold == each for each in np.unique(fold)):
        # A fit has one optimum, so where it starts tells it nothing about the held sessions.
        (weights,) = fit(choices.where(~held).features[None], PRIOR_SD**-2, start=weights).weights
        log_likelihoods[held] = choices.where(held).log_likelihoods(weights)
    return log_likelihoods


def _choices(
    batches: Sequence[Rounds], features_of: Callable[[Rounds], Floats], unit: Ints
) -> Choices:
    """The sessions of one unit are left out together, as if they were one."""
    features, lengths = [], []
    for rounds in batches:
        sessions, length = rounds.group.shape
        relative = [each - rounds.of_chosen(each) for each in features_of(rounds)]
        features.append(np.reshape(relative, (len(relative), rounds.groups, -1)))
        lengths += [length] * sessions
    return Choices(np.concatenate(features, axis=2), np.repeat(unit, lengths))


def _hired_before(rounds: Rounds) -> Floats:
    return np.asarray(np.roll(rounds.chosen, 1, axis=2) & rounds.has_before, dtype=np.float64)


SESSION_PRIOR_SD = 10.0
"""A few dozen choices often never break some rule, and would then have no best weights."""

LEARNER_FITS = DerivedTable(
    "learner_fits",
    "One row per scored session with outcomes: the learner fitted to its choices alone",
    (
        Column("choices", "integer", "The choices that were fitted"),
        *(Column(name, "number", meaning) for name, meaning in WEIGHTS.items()),
        *(Column(f"{name}_se", "number", f"The posterior SD of {name}") for name in WEIGHTS),
        Column("bits", "number", "The log likelihood of the fitted choices, in bits a choice"),
    ),
)


def session_fits(batches: Iterable[Rounds]) -> DerivedRows:
    rows = {}
    for rounds in batches:
        relative = np.array([each - rounds.of_chosen(each) for each in learner_features(rounds)])
        features = np.ascontiguousarray(relative.transpose(2, 0, 1, 3))
        weights, information, log_likelihoods = fit(features, SESSION_PRIOR_SD**-2)
        errors = np.sqrt(np.linalg.inv(information).diagonal(axis1=1, axis2=2))
        choices = rounds.group.shape[1]
        table = np.column_stack([weights, errors, log_likelihoods / choices / log(2)])
        for position, row in zip(rounds.positions, table.tolist(), strict=True):
            rows[position] = (choices, *row)
    return sorted(rows.items())
