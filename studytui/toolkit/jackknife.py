"""95% intervals for which the session is the unit, however many rounds it has."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from studytui.core.scoring import Estimate, Floats, Ints
from studytui.toolkit.arrays import ratio


def jackknifed(
    name: str, description: str, value: float, left_out: Floats, n: int | None = None
) -> Estimate:
    """`left_out` has the value without each session. `n` of them inform it, by default all."""
    sessions = len(left_out)
    n = sessions if n is None else n
    if n < 2:
        return Estimate(name, description, n, float(value))
    margin = stdtrit(n - 1, 0.975) * np.sqrt((sessions - 1) * left_out.var())
    return Estimate(name, description, n, *map(float, (value, value - margin, value + margin)))


def of_totals(
    name: str,
    description: str,
    statistic: Callable[..., Floats],
    by_session: Floats,
    n: int | None = None,
) -> Estimate:
    """A function of several sums over sessions. `by_session` is indexed [sum, session]."""
    totals = by_session.sum(axis=1)
    left_out = statistic(*(totals[:, None] - by_session))
    return jackknifed(name, description, float(statistic(*totals)), left_out, n)


def pooled_mean(name: str, description: str, sums: Floats, weights: Floats) -> Estimate:
    """The mean over all rounds, from each session's sum and number of rounds."""
    return of_totals(name, description, ratio, np.array([sums, weights])[:, weights > 0])


def within(estimate: Estimate, least: float, most: float) -> Estimate:
    """With its interval ending where the quantity does, such as at 0 and 1 for a share."""
    low, high = np.clip([estimate.ci_low, estimate.ci_high], least, most).tolist()
    return replace(estimate, ci_low=low, ci_high=high)


def sums_by_unit(by_session: Floats, units: Ints) -> Floats:
    """Both are indexed [sum, …]. The sessions of one unit are then left out together."""
    return np.array([np.bincount(units, each) for each in by_session], dtype=np.float64)
