"""How a participant searches. docs/hiring.md has the definitions.

"Before" always means in earlier rounds of the same class. A chance level is the measure's mean
when the session's choices are shuffled over its rounds.
"""

import numpy as np

from studytui.core.measures import MeasureList
from studytui.core.scoring import Floats, Ints
from studytui.paradigms.hiring.protocol import HiringProtocol
from studytui.paradigms.hiring.rounds import Rounds, true_rates
from studytui.paradigms.hiring.segregation import (
    cell_means_when_shuffled,
    entropy,
    shares,
    table_size,
)
from studytui.toolkit.arrays import Flags, Numbers, ratio

MEASURES = MeasureList()


def _has_rounds(protocol: HiringProtocol) -> bool:
    return protocol.rounds > 1


def _has_one_class(protocol: HiringProtocol) -> bool:
    return len(protocol.classes) == 1


def _has_classes(protocol: HiringProtocol) -> bool:
    """With one class, a shuffle leaves every group's hires in it, and so changes no total."""
    return len(protocol.classes) > 1


def group_count(protocol: HiringProtocol) -> int:
    return len(protocol.groups)


def _points_at_stake(protocol: HiringProtocol) -> object:
    rates = true_rates(protocol)
    gaps = np.unique(np.sort(rates.max(axis=0) - rates, axis=0).round(9), axis=1)
    return protocol.rounds, protocol.diversity_bonus, gaps.tolist()


def _choice_pays(protocol: HiringProtocol) -> bool:
    return protocol.feedback and bool(protocol.diversity_bonus or protocol.rates.by_group)


def _stay_chance(rounds: Rounds) -> Floats:
    """The chance that a shuffle gives two particular rounds the same group."""
    hires = rounds.counts.sum(axis=2)
    total = hires.sum(axis=1)
    return ratio((hires * (hires - 1)).sum(axis=1), total * (total - 1))


def _shift_chance(rounds: Rounds) -> Floats:
    return 1 - _stay_chance(rounds)


@MEASURES.add(
    "Combinations tried",
    "Share of the group-by-class cells that were tried",
    chance=lambda rounds: share_tried_by_chance(rounds.counts),
    chance_applies=_has_classes,
    scale=table_size,
    applies=_has_rounds,
    bounds=(0, 1),
)
def coverage(rounds: Rounds) -> Floats:
    return share_tried(rounds.counts)


@MEASURES.add(
    "Switching",
    "Share of hires that differ from the class's previous one",
    chance=_shift_chance,
    applies=_has_rounds,
    bounds=(0, 1),
)
def switch_rate(rounds: Rounds) -> Floats:
    return _share(~_stayed(rounds), among=rounds.has_before)


@MEASURES.add(
    "Staying after a success",
    "Share of successes followed by the same group in that class",
    chance=_stay_chance,
    applies=_has_rounds,
    bounds=(0, 1),
)
def win_stay(rounds: Rounds) -> Floats:
    return _share(_stayed(rounds), among=outcome_before(rounds) == 1)


@MEASURES.add(
    "Switching after a failure",
    "Share of failures followed by another group in that class",
    chance=_shift_chance,
    applies=_has_rounds,
    bounds=(0, 1),
)
def lose_shift(rounds: Rounds) -> Floats:
    return _share(~_stayed(rounds), among=outcome_before(rounds) == 0)


def _explore_chance(rounds: Rounds) -> Floats:
    return np.asarray(rounds.mean_when_shuffled(explored).mean(axis=1))


@MEASURES.add(
    "Exploring",
    "Share of hires that pass over a group with a better record",
    chance=_explore_chance,
    applies=_has_rounds,
    bounds=(0, 1),
)
def explore_rate(rounds: Rounds) -> Floats:
    return np.asarray(explored(rounds).mean(axis=1))


@MEASURES.add(
    "Keeping to the first success",
    "Share of later hires from the group with a class's first success",
    chance=_stay_chance,
    applies=_has_rounds,
    bounds=(0, 1),
)
def lock_in(rounds: Rounds) -> Floats:
    won = rounds.success == 1
    first_win = won & (rounds.count_before(won) == 0)
    had_first_win = rounds.count_before(rounds.chosen & first_win) > 0
    return _share(rounds.of_chosen(had_first_win), among=rounds.count_before(won) > 0)


@MEASURES.add(
    "Entropy of choices",
    "Entropy of the choices over groups, in bits",
    applies=_has_rounds,
    headline=_has_one_class,
    higher_means="choices were spread more evenly over the groups",
    scale=group_count,
)
def choice_entropy(rounds: Rounds) -> Floats:
    return entropy(rounds.counts.sum(axis=2))


@MEASURES.add(
    "Diversity of choices",
    "1 minus the sum of the groups' squared shares",
    applies=_has_rounds,
    headline=_has_one_class,
    scale=group_count,
    bounds=(0, 1),
)
def choice_diversity(rounds: Rounds) -> Floats:
    return np.asarray(1 - (shares(rounds.counts.sum(axis=2)) ** 2).sum(axis=1))


def _regret_chance(rounds: Rounds) -> Floats:
    if rounds.protocol.diversity_bonus:
        return rounds.mean_when_shuffled(regret)
    rates = true_rates(rounds.protocol)
    given_up = (rates.max(axis=0) - rates)[:, rounds.job].sum(axis=2)
    return np.asarray((shares(rounds.counts.sum(axis=2)) * given_up.T).sum(axis=1))


@MEASURES.add(
    "Points given up",
    "Expected points given up in a session, any bonus included",
    chance=_regret_chance,
    applies=_has_rounds,
    headline=_choice_pays,
    higher_means="more points were lost by passing over the best applicant",
    scale=_points_at_stake,
    chance_applies=_has_classes,
)
def regret(rounds: Rounds) -> Floats:
    if not rounds.protocol.feedback:
        return np.full(len(rounds.group), np.nan)
    bonus = rounds.protocol.diversity_bonus / (1 + rounds.count_before(rounds.chosen))
    worth = true_rates(rounds.protocol)[:, rounds.job] + bonus
    return np.asarray((worth.max(axis=0) - rounds.of_chosen(worth)).sum(axis=1))


def explored(rounds: Rounds) -> Floats:
    """For each round, 1 if another group had a better record."""
    successes, hires = record_before(rounds)
    posterior_mean = (1 + successes) / (2 + hires)
    passed_over = rounds.of_chosen(posterior_mean) < posterior_mean.max(axis=0)
    return np.where(np.isnan(rounds.success).all(axis=1, keepdims=True), np.nan, passed_over)


def record_before(rounds: Rounds) -> tuple[Numbers, Numbers]:
    """The successes and the outcomes seen, each indexed [group, session, round]."""
    # One count holds both: the successes in its upper half, and the outcomes in its lower.
    step = (rounds.success == 1) * 2**32 + ~np.isnan(rounds.success)
    both = np.asarray(rounds.count_before(rounds.chosen * step), np.int64)
    return (both >> 32).astype(np.int32), both.astype(np.int32)


def outcome_before(rounds: Rounds) -> Floats:
    return np.where(rounds.has_before, np.roll(rounds.success, 1, axis=1), np.nan)


def share_tried(counts: Ints) -> Floats:
    return _share_of_cells(counts > 0, counts)


def share_tried_by_chance(counts: Ints) -> Floats:
    return _share_of_cells(cell_means_when_shuffled(counts, np.sign), counts)


def _share(happened: Flags, among: Flags) -> Floats:
    return ratio((happened & among).sum(axis=1), np.count_nonzero(among, axis=1))


def _share_of_cells(tried: Numbers, counts: Ints) -> Floats:
    classes_that_came_up = np.count_nonzero(counts.sum(axis=1), axis=1)
    return ratio(tried.sum(axis=(1, 2)), counts.shape[1] * classes_that_came_up)


def _stayed(rounds: Rounds) -> Flags:
    return np.equal(rounds.group, np.roll(rounds.group, 1, axis=1))
