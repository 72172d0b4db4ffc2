"""One short function for each measure of a bandit session. Only free choices count."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from math import nan
from statistics import fmean
from typing import Any

import numpy as np

from studytui.core.measures import MeasureList, mean
from studytui.core.scoring import ReadSessions, named_rows
from studytui.paradigms.bandit.protocol import MAX_ARMS, BanditProtocol, is_win
from studytui.paradigms.bandit.script import CHOICES, FORCED_CHOICES

_FORCED_COLUMNS = ("game", "arm_number", "points")
_COLUMNS = (*_FORCED_COLUMNS, "round", "horizon", "gain", "loss", "means")


@dataclass(frozen=True, slots=True)
class FreeChoice:
    """Arms go by their place in the file, from 0."""

    round: int
    horizon: int
    arm: int
    points: float
    means: Sequence[float] | None
    """The truth, if it is known."""
    times_seen: Sequence[int]
    averages: Sequence[float] | None
    """Of what each arm had paid in this game. None until all had been seen."""
    stayed: bool | None
    """None for a game's first free choice, as is the next."""
    after_win: bool | None


@dataclass(frozen=True)
class BanditSession:
    protocol: BanditProtocol
    choices: Sequence[FreeChoice]


def read_sessions(protocol: BanditProtocol, read: ReadSessions) -> Iterator[BanditSession]:
    forced_rows = named_rows(read, FORCED_CHOICES, _FORCED_COLUMNS)
    for rows in named_rows(read, CHOICES, _COLUMNS):
        forced = defaultdict(list)
        for row in next(forced_rows):
            forced[row.game].append(row)
        choices = [
            choice
            for game, own in groupby(rows, lambda row: row.game)
            for choice in _game(len(protocol.arms), forced[game], list(own))
        ]
        yield BanditSession(protocol, choices)


def _game(arms: int, forced: list[Any], free: list[Any]) -> Iterator[FreeChoice]:
    seen, sums = [0] * arms, [0.0] * arms
    previous: Any = None
    for turn, row in enumerate([*forced, *free]):
        arm = row.arm_number - 1
        if turn >= len(forced):
            averages = [round(total / n, 9) for total, n in zip(sums, seen, strict=True) if n]
            yield FreeChoice(
                round=row.round,
                horizon=row.horizon,
                arm=arm,
                points=row.points,
                means=json.loads(row.means) if row.means else None,
                times_seen=tuple(seen),
                averages=averages if len(averages) == arms else None,
                stayed=row.arm_number == previous.arm_number if previous else None,
                after_win=is_win(previous.gain, previous.loss) if previous else None,
            )
            previous = row
        seen[arm] += 1
        sums[arm] += row.points


MEASURES = MeasureList()


def _kind_of_task(protocol: BanditProtocol) -> object:
    return tuple(sorted(arm.kind for arm in protocol.arms))


measure = partial(MEASURES.add, scale=_kind_of_task)
share = partial(measure, bounds=(0, 1))


def _share_at_top(values: Sequence[float]) -> float:
    return values.count(max(values)) / len(values)


# The horizon task (Wilson et al., 2014). Only the first free choice of each game counts.


def _has_horizons(protocol: BanditProtocol) -> bool:
    return len(protocol.arms) == 2 and len(set(protocol.lengths)) > 1


def _has_unequal_games(protocol: BanditProtocol) -> bool:
    return _has_horizons(protocol) and any(a != b for a, b in protocol.forced)


def _has_equal_games(protocol: BanditProtocol) -> bool:
    return _has_horizons(protocol) and any(a == b > 0 for a, b in protocol.forced)


def _first_choices(session: BanditSession, horizon: int) -> list[FreeChoice]:
    return [each for each in session.choices if each.round == 1 and each.horizon == horizon]


def _high_info(session: BanditSession, horizon: int) -> float:
    return mean(
        each.times_seen[each.arm] == min(each.times_seen)
        for each in _first_choices(session, horizon)
        if len(set(each.times_seen)) > 1
    )


def _low_mean(session: BanditSession, horizon: int) -> float:
    return mean(
        each.averages[each.arm] == min(each.averages)
        for each in _first_choices(session, horizon)
        if len(set(each.times_seen)) == 1 and each.averages and len(set(each.averages)) > 1
    )


@measure(
    "Directed exploration",
    "How much more often the less known arm is chosen first in the longest games than the shortest",
    chance=0,
    applies=_has_unequal_games,
    headline=True,
    primary=True,
    higher_means="information was sought more when there was time to use it",
    bounds=(-1, 1),
)
def directed_exploration(session: BanditSession) -> float:
    return high_info_long(session) - high_info_short(session)


@measure(
    "Random exploration",
    "How much more often the arm that paid less is chosen first in the longest games than the "
    "shortest, when both are equally known",
    chance=0,
    applies=_has_equal_games,
    headline=True,
    higher_means="choices were noisier when there was time to learn from them",
    bounds=(-1, 1),
)
def random_exploration(session: BanditSession) -> float:
    return low_mean_long(session) - low_mean_short(session)


_HIGH_INFO = "The share of first choices that go to the less known arm"
_LOW_MEAN = "The share of first choices that go to the arm that paid less, if equally known"
of_unequal_games = partial(share, chance=0.5, applies=_has_unequal_games)
of_equal_games = partial(share, chance=0.5, applies=_has_equal_games)


@of_unequal_games("Less known arm, short games", f"{_HIGH_INFO}, in the shortest games")
def high_info_short(session: BanditSession) -> float:
    return _high_info(session, min(session.protocol.lengths))


@of_unequal_games("Less known arm, long games", f"{_HIGH_INFO}, in the longest games")
def high_info_long(session: BanditSession) -> float:
    return _high_info(session, max(session.protocol.lengths))


@of_equal_games("Lower-paying arm, short games", f"{_LOW_MEAN}, in the shortest games")
def low_mean_short(session: BanditSession) -> float:
    return _low_mean(session, min(session.protocol.lengths))


@of_equal_games("Lower-paying arm, long games", f"{_LOW_MEAN}, in the longest games")
def low_mean_long(session: BanditSession) -> float:
    return _low_mean(session, max(session.protocol.lengths))


# The Iowa gambling task (Bechara et al., 1994).


def _signs(protocol: BanditProtocol) -> list[int]:
    """1 for an arm that gains in the long run, and -1 for one that loses."""
    means = [round(arm.fixed_mean or 0, 9) for arm in protocol.arms]
    return [int(np.sign(mean)) for mean in means]


def has_good_and_bad_arms(protocol: BanditProtocol) -> bool:
    return {1, -1} <= set(_signs(protocol))


@MEASURES.add(
    "Net score",
    "Choices of the arms that gain in the long run, minus choices of those that lose",
    chance=lambda session: len(session.choices) * fmean(_signs(session.protocol)),
    applies=has_good_and_bad_arms,
    headline=True,
    primary=True,
    higher_means="the options that gain in the long run were chosen more",
    scale=lambda protocol: (protocol.games, protocol.lengths),
)
def net_score(session: BanditSession) -> float:
    signs = _signs(session.protocol)
    return sum(signs[each.arm] for each in session.choices) if session.choices else nan


# Any bandit.


def best_rate_by_chance(session: BanditSession) -> float:
    return mean(_share_at_top(each.means) for each in session.choices if each.means)


@share(
    "Best choices",
    "The share of choices that go to an arm with the highest true mean",
    chance=best_rate_by_chance,
    headline=True,
    primary=True,
    higher_means="the best option was chosen more often",
)
def best_rate(session: BanditSession) -> float:
    return mean(each.means[each.arm] == max(each.means) for each in session.choices if each.means)


def _regret_by_chance(session: BanditSession) -> float:
    return mean(max(each.means) - fmean(each.means) for each in session.choices if each.means)


@measure(
    "Regret",
    "The points a choice by which the chosen arm's true mean falls short of the best one's",
    chance=_regret_by_chance,
    headline=lambda protocol: not (_has_horizons(protocol) or has_good_and_bad_arms(protocol)),
    higher_means="more points were given up",
)
def regret(session: BanditSession) -> float:
    return mean(max(each.means) - each.means[each.arm] for each in session.choices if each.means)


@MEASURES.add(
    "Points won",
    "The points from all free choices, without the starting points",
    scale=lambda protocol: (_kind_of_task(protocol), protocol.games, protocol.lengths),
)
def points(session: BanditSession) -> float:
    return sum(each.points for each in session.choices) if session.choices else nan


def _with_a_leader(session: BanditSession) -> list[tuple[int, Sequence[float]]]:
    seen = ((each.arm, each.averages) for each in session.choices if each.averages)
    return [(arm, averages) for arm, averages in seen if len(set(averages)) > 1]


@share(
    "Exploiting choices",
    "Once all arms were seen, the share of choices of one that had paid most on average",
    chance=lambda session: mean(_share_at_top(seen) for _, seen in _with_a_leader(session)),
)
def exploit_rate(session: BanditSession) -> float:
    return mean(averages[arm] == max(averages) for arm, averages in _with_a_leader(session))


def _one_arm(session: BanditSession) -> float:
    return 1 / len(session.protocol.arms)


def _any_other_arm(session: BanditSession) -> float:
    return 1 - _one_arm(session)


@share(
    "Switches",
    "The share of choices that differ from the one before in the same game",
    chance=_any_other_arm,
    applies=lambda protocol: max(protocol.lengths) > 1,
)
def switch_rate(session: BanditSession) -> float:
    return mean(not each.stayed for each in session.choices if each.stayed is not None)


@share(
    "Win-stay",
    "After a gain with no loss, the share of choices of the same arm",
    chance=_one_arm,
    applies=lambda protocol: protocol.has_wins,
)
def win_stay(session: BanditSession) -> float:
    return mean(bool(each.stayed) for each in session.choices if each.after_win)


@share(
    "Lose-shift",
    "After a loss or no gain, the share of choices of another arm",
    chance=_any_other_arm,
    applies=lambda protocol: protocol.has_wins,
)
def lose_shift(session: BanditSession) -> float:
    return mean(not each.stayed for each in session.choices if each.after_win is False)


def _arm_share(arm: int, session: BanditSession) -> float:
    return mean(each.arm == arm for each in session.choices)


def _has_a_fixed_arm(arm: int, protocol: BanditProtocol) -> bool:
    return arm < len(protocol.arms) and protocol.arms[arm].fixed_mean is not None


for _arm in range(MAX_ARMS):
    share(
        f"Choices of arm {_arm + 1}",
        f"The share of choices with the pay-offs of arm {_arm + 1} in the file",
        name=f"arm_{_arm + 1}_rate",
        chance=_one_arm,
        applies=partial(_has_a_fixed_arm, _arm),
    )(partial(_arm_share, _arm))
