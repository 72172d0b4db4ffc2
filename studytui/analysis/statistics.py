"""One sample's mean and interval, and corrections for many tests. What is undefined is NaN."""

from dataclasses import dataclass
from functools import cached_property
from math import atanh, inf, isnan, nan, sqrt, tanh
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri, stdtrit

from studytui.core.scoring import Floats, Ints, Jackknife

ALPHA = 0.05
ROUNDING_ERROR = 1e-10
"""A spread below this comes from rounding, and is no evidence of anything."""
FEWEST_UNITS = 6
"""For a correlation, and on each side of a comparison of distributions."""

Interval = tuple[float, float]
ANY = (-inf, inf)


@dataclass(frozen=True)
class Sample:
    """A measure's estimate, with one value per unit whose spread gives its standard error."""

    estimate: float
    values: Floats
    units: Ints | None = None
    """In rising order, a number for each value. Samples that share one share that unit."""
    pooled: bool = False
    binary: bool = False
    """Each session gave a 0 or a 1."""
    bounds: Interval = ANY
    """The least and the most that its true mean can be."""

    @classmethod
    def of_values(
        cls,
        values: Floats,
        units: Ints | None = None,
        *,
        binary: bool = False,
        bounds: Interval = ANY,
    ) -> Self:
        mean = float(values.sum()) / len(values) if len(values) else nan
        return cls(mean, values, units, False, binary, (0, 1) if binary else bounds)

    @classmethod
    def of_jackknife(cls, jackknife: Jackknife) -> Self:
        """The standard error of the mean of these pseudo-values is the jackknife's."""
        if isnan(jackknife.estimate):
            return cls(nan, np.empty(0), pooled=True)
        return cls(jackknife.estimate, jackknife.pseudo_values(), pooled=True)

    @property
    def n(self) -> int:
        return len(self.values)

    @cached_property
    def sd(self) -> float:
        deviations = self.values - self.estimate
        sd = sqrt(deviations @ deviations / (self.n - 1)) if self.n > 1 else nan
        return 0.0 if sd < ROUNDING_ERROR else sd

    @property
    def standard_error(self) -> float:
        return self.sd / sqrt(self.n) if self.n else nan


class Term(NamedTuple):
    weight: float
    sample: Sample


class Estimated(NamedTuple):
    value: float
    ci_low: float = nan
    ci_high: float = nan


@dataclass(frozen=True, slots=True)
class Summary:
    n: int
    mean: float
    ci_low: float
    ci_high: float
    sd: float

    @property
    def interval(self) -> Interval:
        return self.ci_low, self.ci_high


def summarise(sample: Sample) -> Summary:
    if sample.binary and sample.n:
        low, high = _wilson(sample.estimate, sample.n)
    else:
        low, high = t_interval(sample.estimate, sample.standard_error, sample.n - 1)
    low, high = possible((low, high), sample.bounds, sample.estimate)
    return Summary(sample.n, sample.estimate, low, high, nan if sample.pooled else sample.sd)


def possible(interval: Interval, bounds: Interval, value: float) -> Interval:
    """The part of an interval that lies within bounds. It always holds the value that was found."""
    low, high = interval
    if isnan(low):
        return interval
    return max(low, min(bounds[0], value)), min(high, max(bounds[1], value))


def t_interval(centre: float, error: float, df: float) -> Interval:
    margin = float(stdtrit(df, 1 - ALPHA / 2)) * error if error else 0.0
    return centre - margin, centre + margin


def fisher_interval(r: float, error: float) -> Interval:
    """Of a correlation, whose Fisher's z has this standard error."""
    if abs(r) > 1 - ROUNDING_ERROR:
        return nan, nan
    margin = float(ndtri(1 - ALPHA / 2)) * error
    return tanh(atanh(r) - margin), tanh(atanh(r) + margin)


def doubled_ranks(values: Floats) -> Ints:
    """Ties share their mean rank, which doubling makes a whole number too.

    scipy.stats has `rankdata`, but takes longer to load than a small study takes to analyse.
    """
    ordered = np.sort(values)
    return ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right") + 1


def benjamini_hochberg(p: Floats) -> Floats:
    """Adjusted p values. Comparisons without a test are no part of the family."""
    tested = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    scaled = p[tested] * len(tested) / np.arange(1, len(tested) + 1)
    adjusted = np.full(len(p), nan)
    adjusted[tested] = np.minimum.accumulate(scaled[::-1])[::-1]
    return adjusted


def holm(p: Floats) -> Floats:
    """Adjusted p values. A test without a p stays in the family, as if its p were 1."""
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def _wilson(share: float, n: int) -> Interval:
    weight = float(ndtri(1 - ALPHA / 2)) ** 2 / n
    centre = (share + weight / 2) / (1 + weight)
    margin = sqrt(weight * (share * (1 - share) + weight / 4)) / (1 + weight)
    return round(centre - margin, 12), round(centre + margin, 12)
