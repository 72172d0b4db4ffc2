"""Arithmetic in which an undefined value is NaN."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from studytui.core.scoring import Floats, Ints

Flags = NDArray[np.bool_]
Numbers = NDArray[Any]


def ratio(top: Numbers, bottom: Numbers) -> Floats:
    """A quotient that is undefined where there is nothing to divide by."""
    quotient: Floats = top / np.where(bottom == 0, np.nan, bottom)
    return quotient


def mean_of_defined(values: Floats) -> Floats:
    """The mean along the last axis, leaving out what is undefined."""
    return ratio(np.nansum(values, axis=-1), (~np.isnan(values)).sum(axis=-1))


def mean_by_unit(values: Floats, units: Ints) -> tuple[Ints, Floats]:
    """The units in rising order, and the mean of each one's rows, where they are defined."""
    if (units[:-1] < units[1:]).all():
        return units, values
    numbers, first, which = np.unique(units, return_index=True, return_inverse=True)
    if len(numbers) == len(units):
        return numbers, values[first]
    sums, counts = np.zeros((2, len(numbers), *values.shape[1:]))
    np.add.at(sums, which, np.nan_to_num(values))
    np.add.at(counts, which, ~np.isnan(values))
    return numbers, ratio(sums, counts)
