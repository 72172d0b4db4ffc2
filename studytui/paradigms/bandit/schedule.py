"""Draws every game, and what each arm would pay in each round, ahead of time."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import cycle, islice, product
from math import sqrt
from random import Random
from statistics import NormalDist

from studytui.core.protocol import Schedule
from studytui.core.records import Record, content_hash
from studytui.paradigms.bandit.protocol import Arm, BanditProtocol
from studytui.toolkit.randomness import dealt, shuffled, stream


class Payoffs(Record):
    """Of one arm in one game."""

    arm_number: int
    """The place in the file of the arm that they were drawn for, from 1."""
    means: tuple[float, ...]
    """One for each round, forced ones included, or one for all."""
    gains: tuple[float, ...]
    """One for each round. A listed arm moves on only when it is chosen."""
    losses: tuple[float, ...] | None = None

    def mean(self, turn: int) -> float:
        return self.means[turn % len(self.means)]


class BanditGame(Record):
    rounds: int
    """Of free choice."""
    forced: tuple[int, ...]
    """The positions of the forced choices, from 0."""
    payoffs: tuple[Payoffs, ...]
    """In the order in which the arms are shown."""


class BanditSchedule(Schedule):
    games: tuple[BanditGame, ...]
    luck_key: float
    """The same wherever the pay-offs came from the same random numbers."""

    def twin_key(self) -> str:
        # Not the amounts, so that conditions with other stakes or odds still pair.
        shapes = [(game.rounds, game.forced, len(game.payoffs)) for game in self.games]
        return content_hash([self.luck_key, shapes])


def draw_schedule(protocol: BanditProtocol, number: int) -> BanditSchedule:
    randomness = cache(partial(stream, protocol, number))
    kinds = list(product(protocol.lengths, protocol.forced or [()]))
    order = dealt(range(len(kinds)), protocol.games, randomness("games"))
    means_by_kind = [
        iter(_draw_means(protocol, order.count(kind), randomness("means")))
        for kind in range(len(kinds))
    ]
    games = []
    for kind in order:
        (rounds, counts), means = kinds[kind], next(means_by_kind[kind])
        forced = [position for position, count in enumerate(counts) for _ in range(count)]
        payoffs = tuple(
            _draw_payoffs(protocol, at, means[at], len(forced) + rounds, randomness(f"luck/{at}"))
            for at in range(len(protocol.arms))
        )
        # Drawn means have no side to shuffle, and it would unbalance them against the forced arm.
        if protocol.shuffle_arms and not protocol.means:
            payoffs = shuffled(payoffs, randomness("arms"))
        in_turn = shuffled(forced, randomness("forced"))
        games.append(BanditGame(rounds=rounds, forced=in_turn, payoffs=payoffs))
    return BanditSchedule(games=tuple(games), luck_key=randomness("key").random())


def _draw_means(protocol: BanditProtocol, games: int, rng: Random) -> list[list[float | None]]:
    """For games of one kind, among which the differences are balanced."""
    if not (drawn := protocol.means):
        return [[arm.mean for arm in protocol.arms]] * games
    signed = [sign * size for size in drawn.differences for sign in (1, -1)]
    means: list[list[float | None]] = []
    for difference in dealt(signed, games, rng):
        base = rng.choice(drawn.base)
        means.append([base, base - difference] if rng.random() < 0.5 else [base + difference, base])
    return means


def _draw_payoffs(
    protocol: BanditProtocol, index: int, mean: float | None, turns: int, rng: Random
) -> Payoffs:
    arm = protocol.arms[index]
    payoffs = partial(Payoffs, arm_number=index + 1)
    # Every kind of arm takes the same numbers, so that changing one leaves later games alone.
    luck, steps = ([rng.random() for _ in range(turns)] for _ in range(2))
    if arm.sd is not None:
        means = _drifted(arm, steps) if arm.drift else [mean or 0]
        amounts = [means[at % len(means)] + arm.sd * _normal(u) for at, u in enumerate(luck)]
        if bounds := protocol.payoff_range:
            amounts = [min(max(each, bounds[0]), bounds[1]) for each in amounts]
        gains = tuple(round(each, protocol.decimals) for each in amounts)
        return payoffs(means=tuple(round(each, 6) for each in means), gains=gains)
    fixed = (round(arm.fixed_mean or 0, 9),)
    if arm.probability is not None:
        gains = tuple(arm.prize if draw < arm.probability else 0 for draw in luck)
        return payoffs(means=fixed, gains=gains)
    deck = shuffled(arm.cards, Random(luck[0])) if arm.shuffle else arm.cards
    gains, losses = zip(*islice(cycle(deck), turns), strict=True)
    return payoffs(means=fixed, gains=gains, losses=losses if arm.losses else None)


def _drifted(arm: Arm, steps: Sequence[float]) -> list[float]:
    """With no mean to start from, a walk starts as if it had long been under way."""
    assert arm.drift
    sd, decay, centre = arm.drift.sd, arm.drift.decay, arm.drift.centre or 0
    if arm.mean is None:
        means = [centre + sd / sqrt(1 - decay**2) * _normal(steps[0])]
    else:
        means = [arm.mean]
    for step in steps[1:]:
        means.append(decay * means[-1] + (1 - decay) * centre + sd * _normal(step))
    return means


def _normal(uniform: float) -> float:
    return NormalDist().inv_cdf(uniform or 0.5)
