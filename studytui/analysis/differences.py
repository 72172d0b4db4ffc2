"""A weighted sum of means, less a number: its interval, its size, and its test.

Each unit counts once. Where all samples have the same units, this gives the paired t test of each
unit's weighted sum. Where they share none, it gives Welch's test.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from math import expm1, inf, isnan, log1p, nan, sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, bdtrc, betaincinv, gammaln, stdtr, stdtrit, xlog1py, xlogy

from studytui.analysis.resampling import wilcoxon_p
from studytui.analysis.statistics import (
    ALPHA,
    ROUNDING_ERROR,
    Interval,
    Sample,
    Term,
    possible,
    t_interval,
)
from studytui.core.scoring import Floats, Ints
from studytui.study.hypotheses import Expectation

SKEWED = 0.5
"""With less skewness than this, a one-sided test is the plain t test."""
DIRECTIONS = {"different": 0, "greater": 1, "less": -1}

MOST_FOR_SATTERTHWAITE = 4
"""Of independent groups. Over more, his formula gives small groups too few degrees of freedom."""


class Test(NamedTuple):
    name: str
    p: float


class _Uncertainty(NamedTuple):
    error: float = nan
    df: float = nan
    skew: float = 0
    """Of the units' contributions, as a sum: about a sample's skewness over the root of n."""
    shift: float = 0
    """How far made-up units move the sum of binary values."""


class Difference:
    """What cannot be computed is NaN. `ranks` asks for Wilcoxon's test wherever it applies."""

    def __init__(self, terms: Sequence[Term], minus: float = 0, *, ranks: bool = False) -> None:
        self.terms, self.minus, self._ranks = terms, minus, ranks
        self._units = _numbered_units(terms)
        self._groups = _sharing_units(self._units)
        self._first = terms[0].sample
        self.value = sum(weight * sample.estimate for weight, sample in terms) - minus

    @cached_property
    def _uncertainty(self) -> _Uncertainty:
        if not all(sample.n for _, sample in self.terms):
            return _Uncertainty()
        if self._is_of_two_shares:
            return _of_two_shares(self.independent_terms)
        return _of_weighted_sum(self.terms, self._units, self._groups)

    @property
    def error(self) -> float:
        return self._uncertainty.error

    @property
    def df(self) -> float:
        """Infinite for a z test."""
        return nan if self.ones is not None else self._uncertainty.df

    @property
    def t(self) -> float:
        return nan if self.ones is not None else self._centre / self.error

    @cached_property
    def interval(self) -> Interval:
        """The 95% one. Values that do not vary give none."""
        if self.ones is not None:
            return self._exact_interval(ALPHA / 2)
        return self.possible(*t_interval(self._centre, self.error, self.df))

    @property
    def interval_90(self) -> Interval:
        """What two one-sided tests leave open."""
        if self.ones is not None:
            return self._exact_interval(ALPHA)
        critical = float(stdtrit(self.df, 1 - ALPHA))
        below, above = (_skewed(critical, self._lean(way)) * self.error for way in (1, -1))
        return self.possible(self._centre - below, self._centre + above)

    @property
    def sd_within(self) -> float:
        """The root mean square of the cells' SDs."""
        variances = [sample.sd**2 for _, sample in self.terms if sample.n > 1]
        return sqrt(sum(variances) / len(variances)) if variances else 0.0

    @property
    def effect_size(self) -> float:
        """Over the SD within a cell, so that it does not depend on the design."""
        if isnan(self.error) or self._first.pooled or not self.sd_within:
            return nan
        return self.value / self.sd_within

    def count_units(self, sign: int = 0) -> int:
        """Of the terms that are added (1), that are subtracted (-1), or of all."""
        own = [u for (w, _), u in zip(self.terms, self._units, strict=True) if w * sign >= 0]
        return len(np.unique(np.concatenate(own))) if own else 0

    @property
    def design(self) -> str:
        if len(self._groups) == len(self.terms):
            return "independent"
        return "paired" if self._is_one_sample else "partly paired"

    @cached_property
    def _overlaps_in_part(self) -> bool:
        """Whether two samples share some of their units, and not all."""
        units = self._units
        return not all(np.array_equal(units[g[0]], units[at]) for g in self._groups for at in g[1:])

    @property
    def _is_one_sample(self) -> bool:
        return len(self._groups) == 1 and not self._overlaps_in_part

    @cached_property
    def independent_terms(self) -> list[Term]:
        """One for each group of samples with the same units. None if two overlap only in part."""
        if self._overlaps_in_part:
            return []
        joined = []
        for first, *others in self._groups:
            sign = 1 if self.terms[first].weight > 0 else -1
            own = [self.terms[at] for at in (first, *others)]
            estimate = sum(sign * weight * sample.estimate for weight, sample in own)
            values = np.sum([sign * weight * sample.values for weight, sample in own], axis=0)
            sample = replace(self._first, estimate=estimate, values=values, units=None)
            joined.append(Term(sign, sample))
        return joined

    @cached_property
    def ones(self) -> int | None:
        """How many there are, if this is one sample of 0s and 1s set against a share."""
        first = self._first
        if len(self.terms) == 1 and first.binary and first.n > 1 and not (first.values % 1).any():
            return int(first.values.sum())
        return None

    @property
    def has_ranks(self) -> bool:
        """One sample of 0s and 1s is not symmetric around its chance level, as ranks assume."""
        is_symmetric = not self._first.binary or self._is_of_two_shares
        is_paired = self._is_one_sample and self._first.n > 1
        return is_paired and is_symmetric and not self._first.pooled

    def rank_p(self, direction: int = 0) -> float:
        if not self.has_ranks:
            return nan
        ((sign, sample),) = self.independent_terms
        return wilcoxon_p(sign * sample.values - self.minus, direction)

    def t_p(self) -> float:
        return float(2 * stdtr(self.df, -abs(self.t)))

    def test(self, expect: Expectation = "different", margin: float | None = None) -> Test:
        """Equivalence gets two one-sided tests, and is always about means."""
        if expect == "equivalent":
            assert margin
            sides = [self._one_sided(1, -margin), self._one_sided(-1, margin)]
            return max(sides, key=lambda each: each.p)
        direction = DIRECTIONS[expect]
        if self._ranks and self.has_ranks and not self._first.binary:
            return Test("Wilcoxon", self.rank_p(direction))
        if direction:
            return self._one_sided(direction, 0)
        if self.ones is not None:
            return Test("binomial", _binomial_p(self.ones, self._first.n, self.minus))
        return Test(self._name, self.t_p())

    def _one_sided(self, direction: int, null: float) -> Test:
        if self.ones is not None:
            level = self.minus + null
            p = _binomial_p(self.ones, self._first.n, level, direction) if 0 <= level <= 1 else 0.0
            return Test("binomial", p)
        t = direction * (self._centre - null) / self.error
        if (corrected := _unskewed(t, self._lean(direction))) < t:
            return Test(f"{self._name}, corrected for skew", float(stdtr(self.df, -corrected)))
        return Test(self._name, float(stdtr(self.df, -t)))

    def _lean(self, direction: int) -> float:
        """The skew that flatters a test in this direction, as a long tail behind it does.

        A small sample shows too little of its tail, and so of its skew. The two numbers that
        make up for it were chosen on simulations like those of benchmarks/calibrating.py.
        """
        skew, n = -direction * self._uncertainty.skew, self.df + 1
        return skew * (1.25 + 25 / n) if skew * sqrt(n) > SKEWED and not self._first.binary else 0

    @property
    def _centre(self) -> float:
        return self.value + self._uncertainty.shift

    @property
    def _is_of_two_shares(self) -> bool:
        is_difference = sorted(weight for weight, _ in self.terms) == [-1, 1]
        enough = all(sample.n > 1 for _, sample in self.terms)
        return self._first.binary and is_difference and enough and not self._overlaps_in_part

    @property
    def _name(self) -> str:
        if self._first.binary:
            return "adjusted z" if self._is_of_two_shares else "adjusted t"
        if self._is_one_sample:
            return "paired t" if any(weight < 0 for weight, _ in self.terms) else "one-sample t"
        return "clustered t" if self._overlaps_in_part else "Welch"

    def possible(self, low: float, high: float) -> Interval:
        """The part of an interval that the means, each within its bounds, can add up to."""
        ends = [sorted(w * end for end in sample.bounds) for w, sample in self.terms if w]
        least, most = (sum(each) - self.minus for each in zip(*ends, strict=True))
        return possible((low, high), (least, most), self.value)

    def _exact_interval(self, tail: float) -> Interval:
        """Clopper and Pearson's."""
        ones, zeros = self.ones or 0, self._first.n - (self.ones or 0)
        low = float(betaincinv(ones, zeros + 1, tail)) if ones else 0
        high = float(betaincinv(ones + 1, zeros, 1 - tail)) if zeros else 1
        return low - self.minus, high - self.minus


def _of_two_shares(terms: Sequence[Term]) -> _Uncertainty:
    """Agresti and Caffo's remedy: one made-up unit at each extreme, of a pair or of each side."""
    extremes = (-1, 1) if len(terms) == 1 else (0, 1)
    variance = shift = 0.0
    for sign, sample in terms:
        padded = np.append(sample.values, extremes)
        variance += float(padded.var()) / len(padded)
        shift += sign * (float(padded.mean()) - sample.estimate)
    return _Uncertainty(sqrt(variance), inf, 0, shift)


def _unskewed(t: float, skew: float) -> float:
    """Johnson's (1978) correction of t, as a logarithm so that a larger t is always stronger."""
    if not (skew and t > 0):
        return t
    return min(t, max(0, log1p(2 * skew / 3 * t) * 1.5 / skew - skew / 6))


def _skewed(corrected: float, skew: float) -> float:
    """The t that `_unskewed` turns into this."""
    return expm1(2 * skew / 3 * (corrected + skew / 6)) * 1.5 / skew if skew else corrected


def _binomial_p(ones: int, n: int, level: float, direction: int = 0) -> float:
    """As `binomtest` of scipy.stats, which is slow to load."""
    if direction:
        return float(bdtrc(ones - 1, n, level) if direction > 0 else bdtr(ones, n, level))
    counts = np.arange(n + 1)
    ways = gammaln(n + 1) - gammaln(counts + 1) - gammaln(n - counts + 1)
    chances = np.exp(ways + xlogy(counts, level) + xlog1py(n - counts, -level))
    return min(1.0, float(chances[chances <= chances[ones] * (1 + 1e-7)].sum()))


def _numbered_units(terms: Sequence[Term]) -> list[Ints]:
    """Each term's. A sample that does not number its units shares none."""
    known = [s.units[-1] for _, s in terms if s.units is not None and s.n]
    start, numbered = 1 + max(known, default=-1), []
    for _, sample in terms:
        if sample.units is None:
            numbered.append(np.arange(start, start + sample.n))
            start += sample.n
        else:
            numbered.append(sample.units)
    return numbered


def _sharing_units(units: Sequence[Ints]) -> list[list[int]]:
    """The terms' positions, in groups between which no unit is shared."""
    last_term = np.full(1 + max((own[-1] for own in units if len(own)), default=0), -1)
    groups: list[list[int]] = []
    for index, own in enumerate(units):
        met = set(last_term[own].tolist())
        joined = [each for group in groups if not met.isdisjoint(group) for each in group]
        groups = [*(group for group in groups if met.isdisjoint(group)), [*sorted(joined), index]]
        last_term[own] = index
    return sorted(groups)


def _of_weighted_sum(
    terms: Sequence[Term], units: Sequence[Ints], groups: Sequence[Sequence[int]]
) -> _Uncertainty:
    """Undefined unless the samples of each weight have two units between them."""
    size, shift = 1 + max(own[-1] for own in units), 0.0
    influence, variances, dfs = np.zeros(size), [], []
    for group in groups:
        own_influence, shares = np.zeros(size), np.zeros(size)
        separate = made_up = 0.0
        for index in group:
            weight, sample = terms[index]
            if sample.n > 1:
                deviations, unseen, moved = _deviations(sample, len(terms))
            else:
                alike = [at for at, each in enumerate(terms) if each.weight == weight]
                if len({unit for at in alike for unit in units[at].tolist()}) < 2:
                    return _Uncertainty()
                deviations = _lone_deviation(sample, [terms[at] for at in alike])
                unseen = moved = 0
            own_influence[units[index]] += weight * deviations
            variance = weight**2 * (float(deviations @ deviations) + unseen)
            shares[units[index]] += variance / sqrt(max(sample.n * (sample.n - 1), 1))
            separate, made_up = separate + variance, made_up + weight**2 * unseen
            shift += weight * moved
        if separate > ROUNDING_ERROR**2:
            influence += own_influence
            variances.append(float(own_influence @ own_influence) + made_up)
            # This is n - 1 where the group's samples have the same units, and more where few do.
            dfs.append(separate**2 / float(shares @ shares))
    if (error := sqrt(sum(variances))) < ROUNDING_ERROR:
        return _Uncertainty()
    skew = float((influence**3).sum()) / error**3
    return _Uncertainty(error, _degrees_of_freedom(variances, dfs), skew, shift)


def _deviations(sample: Sample, cells: int) -> tuple[Floats, float, float]:
    """Each unit's part of the standard error; the variance and the shift of made-up units.

    Price and Bonett (2004) spread two 0s and two 1s over the cells of a binary measure. Without
    them, a model that never wavers could not be tested.
    """
    made_up = 2 / cells if sample.binary else 0
    n = sample.n + 2 * made_up
    mean = (sample.estimate * sample.n + made_up) / n
    scale = 1 / (n * (n - 1))
    unseen = made_up * (mean**2 + (1 - mean) ** 2) * scale
    return (sample.values - mean) * sqrt(scale), unseen, mean - sample.estimate if made_up else 0


def _lone_deviation(sample: Sample, alike: Sequence[Term]) -> Floats:
    """One unit has no spread, so it is set against the other cells that are averaged with it."""
    values = np.concatenate([each.values for _, each in alike])
    return (sample.values - float(values.mean())) * sqrt(len(values) / (len(values) - 1))


def _degrees_of_freedom(variances: Sequence[float], dfs: Sequence[float]) -> float:
    """Satterthwaite's, or for many groups Welch's (1947)."""
    offset = 2 if len(dfs) > MOST_FOR_SATTERTHWAITE else 0
    squares = sum(each**2 / (df + offset) for each, df in zip(variances, dfs, strict=True))
    return min(sum(variances) ** 2 / squares - offset, sum(dfs))
