"""Permutation tests, rank tests and bootstrap intervals, over whole, independent units.

The draws depend only on the seed and the sample sizes, so a result never depends on what else was
analysed with it.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations, product
from math import comb, isfinite, nan, sqrt

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from studytui.analysis.statistics import ALPHA, ROUNDING_ERROR, Term, doubled_ranks
from studytui.core.scoring import Floats

RESAMPLES = 4999
MOST_UNITS = 2000
"""A side. Beyond this, resampling only repeats what the t procedures say."""
DRAWS_AT_ONCE = 100_000
MOST_FOR_EXACT_RANKS = 50
RANK_DECIMALS = 10
"""Differences that agree to this many decimals are ties."""

Draws = NDArray[np.uint8]
"""One row for each resample, and one column for each unit."""


def wilcoxon_p(differences: Floats, direction: int = 0) -> float:
    """The signed-rank test. Zeros are dropped, and ties share their mean rank.

    It is two-sided, unless the differences are expected above 0 (1) or below it (-1).
    """
    differences = differences.round(RANK_DECIMALS)
    differences = differences[differences != 0]
    if not len(differences):
        return nan
    ranks = doubled_ranks(abs(differences))
    above, below = ranks[differences > 0].sum(), ranks[differences < 0].sum()
    against, tails = {0: (min(above, below), 2), 1: (below, 1), -1: (above, 1)}[direction]
    if len(ranks) <= MOST_FOR_EXACT_RANKS:
        return min(1.0, tails * float(_cumulative(tuple(sorted(ranks.tolist())))[against]))
    z = (2 * against - ranks.sum()) / sqrt(np.square(ranks, dtype=float).sum())
    return float(tails * ndtr(z))


def permutation_ps(tests: Sequence[Sequence[Term]], seed: int) -> list[float]:
    """Two-sided. Twins swap sides, and independent units are dealt anew among the terms.

    The statistic is Welch's t, since a plain difference fails where the spreads differ.
    """
    ps = np.full(len(tests), nan)
    for shape, alike in _by_shape(tests).items():
        values = np.array([np.concatenate([s.values for _, s in tests[at]]) for at in alike]).T
        if len(shape) == 1:
            sums = abs(2 * _weighted_sums(_flips(len(values), seed), values) - values.sum(axis=0))
            extreme = sums >= sums[0] - ROUNDING_ERROR
            varies = abs(values).max(axis=0) > ROUNDING_ERROR
        else:
            sides, centred = _deals(tuple(n for _, n in shape), seed), values - values.mean(axis=0)
            t = _studentised(
                [(sign, (sides == k).view(np.uint8), centred) for k, (sign, _) in enumerate(shape)]
            )
            extreme = t >= t[0] * (1 - 1e-9) - ROUNDING_ERROR
            varies = np.ptp(values, axis=0) >= ROUNDING_ERROR
        ps[alike] = np.where(varies, extreme.mean(axis=0), nan)
    return list(map(float, ps))


def bootstrap_intervals(tests: Sequence[Sequence[Term]], seed: int) -> list[tuple[float, float]]:
    """The symmetric bootstrap-t. Percentile intervals cover too rarely in small samples."""
    intervals = [(nan, nan)] * len(tests)
    place = round((1 - ALPHA) * (RESAMPLES + 1)) - 1
    for shape, alike in _by_shape(tests).items():
        sides = []
        for side, (sign, n) in enumerate(shape):
            samples = [tests[at][side][1] for at in alike]
            centred = np.array([each.values - each.estimate for each in samples]).T
            sides.append((sign, _counts(n, side, seed), centred))
        critical = np.partition(_studentised(sides), place, axis=0)[place]
        for at, t in zip(alike, critical.tolist(), strict=True):
            margin = t * sum(sample.standard_error**2 for _, sample in tests[at]) ** 0.5
            estimate = sum(sign * sample.estimate for sign, sample in tests[at])
            if isfinite(margin) and not tests[at][0].sample.binary:
                intervals[at] = (estimate - margin, estimate + margin)
    return intervals


def _by_shape(tests: Sequence[Sequence[Term]]) -> dict[tuple[tuple[float, int], ...], list[int]]:
    """Tests whose terms have the same signs and sizes share their draws, and one pass over them."""
    alike = defaultdict(list)
    for at, terms in enumerate(tests):
        if _can_resample(terms):
            alike[tuple((sign, sample.n) for sign, sample in terms)].append(at)
    return alike


def _can_resample(terms: Sequence[Term]) -> bool:
    # The pseudo-values of a pooled measure are not exchangeable, so it keeps to its jackknife.
    return bool(terms) and all(2 <= s.n <= MOST_UNITS and not s.pooled for _, s in terms)


def _studentised(terms: Sequence[tuple[float, Draws, Floats]]) -> Floats:
    """|t|, indexed [resample, test], given how often each value is drawn into each term."""
    estimate = variance = np.zeros(1)
    for sign, weights, values in terms:
        n = int(weights[0].sum())
        mean, square = np.hsplit(_weighted_sums(weights, np.hstack([values, values**2])) / n, 2)
        spread = square - mean**2
        estimate = estimate + sign * mean
        variance = variance + np.where(spread > square * ROUNDING_ERROR, spread, 0) / (n - 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(abs(estimate) < ROUNDING_ERROR, 0, abs(estimate) / np.sqrt(variance))


def _weighted_sums(weights: Draws, values: Floats) -> Floats:
    return np.concatenate([block.astype(np.float64) @ values for block in _blocks(weights)])


def _blocks(draws: Draws) -> list[Draws]:
    return np.array_split(draws, 1 + draws.size // DRAWS_AT_ONCE)


@lru_cache(maxsize=4)
def _flips(n: int, seed: int) -> Draws:
    """1 where a pair stays as it is. All ways if they are few. The first row is the data."""
    if 2**n <= RESAMPLES + 1:
        return np.array(list(product((1, 0), repeat=n)), np.uint8)
    flips = np.random.default_rng([seed, n]).integers(0, 2, (RESAMPLES + 1, n), np.uint8)
    flips[0] = 1
    return flips


@lru_cache(maxsize=4)
def _deals(sizes: tuple[int, ...], seed: int) -> Draws:
    """The term that each unit goes to. All ways if they are few. The first row is the data."""
    units = sum(sizes)
    if len(sizes) == 2 and comb(units, sizes[0]) <= RESAMPLES + 1:
        firsts = np.array(list(combinations(range(units), sizes[0])))
        deals = np.ones((len(firsts), units), np.uint8)
        np.put_along_axis(deals, firsts, 0, axis=1)
        return deals
    deals = np.tile(np.repeat(np.arange(len(sizes), dtype=np.uint8), sizes), (RESAMPLES + 1, 1))
    np.random.default_rng([seed, *sizes]).permuted(deals[1:], axis=1, out=deals[1:])
    return deals


@lru_cache(maxsize=8)
def _counts(n: int, side: int, seed: int) -> Draws:
    """How often each unit is drawn, with replacement."""
    rng = np.random.default_rng([seed, n, side, 1])
    counts = np.empty((RESAMPLES, n), np.uint8)
    for block in _blocks(counts):
        drawn = rng.integers(0, n, block.shape) + n * np.arange(len(block))[:, None]
        block[:] = np.bincount(drawn.ravel(), minlength=block.size).reshape(block.shape)
    return counts


@lru_cache(maxsize=64)
def _cumulative(ranks: tuple[int, ...]) -> Floats:
    """The chance that the positive ranks add up to at most each sum, when signs are random."""
    ways = np.zeros(sum(ranks) + 1)
    ways[0] = 1
    for rank in ranks:
        ways[rank:] = ways[rank:] + ways[:-rank]
    return np.asarray(np.cumsum(ways) / 2.0 ** len(ranks))
