"""A contrast, a test against chance, an effect and a hypothesis are all weights over cells."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, reduce
from math import isnan, nan
from typing import Literal

import numpy as np

from studytui.analysis.cells import LEFT_ASIDE, Cell
from studytui.analysis.differences import Difference, Test
from studytui.analysis.resampling import bootstrap_intervals, permutation_ps
from studytui.analysis.selection import EVERYTHING, Selection, grouped
from studytui.analysis.statistics import ALPHA, Summary, Term
from studytui.analysis.units import number_units
from studytui.core.scoring import Ints, Measure
from studytui.study.hypotheses import CHANCE, Expectation

POPULATION = "population"
"""It is compared and held fixed just as a factor is. No factor can have this name."""

Levels = Mapping[str, str]
"""By factor."""
Between = Mapping[str, tuple[str, str]]
"""By factor, the level that is added and the one that is subtracted."""


@dataclass(eq=False)
class Comparison:
    """The weighted sum of some cells' means, less a number or their chance levels."""

    measure: Measure
    weights: Mapping[Cell, float]
    minus: float | Literal["chance"] = 0
    expect: Expectation = "different"
    margin: float | None = None
    """The smallest difference that matters, for a test of equivalence."""
    selection: Selection = EVERYTHING
    between: Between = field(default_factory=dict)
    """With nothing, it is a mean. With one factor, a difference; with two, one of differences."""
    within: Levels = field(default_factory=dict)
    p_adjusted: float = nan
    family: int = 0
    """The number of tests that `p_adjusted` allows for."""

    @property
    def cell(self) -> Cell:
        """The first of its cells."""
        return next(iter(self.weights))

    @cached_property
    def result(self) -> Difference:
        measure, terms = self.measure, []
        less = measure.chance_name if self.minus == CHANCE else None
        minus = 0.0 if less else float(self.minus)
        for (cell, weight), units in zip(self.weights.items(), self._units, strict=True):
            if less and measure.binary:
                # Its values stay 0s and 1s, which have tests of their own.
                minus += weight * cell.sample_as(units, less).estimate
            sample = cell.sample_as(units, measure.name, None if measure.binary else less)
            terms.append(Term(weight, sample))
        return Difference(terms, minus, ranks=all(c.scoring.prefers_ranks for c in self.weights))

    @cached_property
    def test(self) -> Test:
        """Of what is expected."""
        return self.result.test(self.expect, self.margin)

    @property
    def is_tested(self) -> bool:
        return not isnan(self.test.p)

    @property
    def equivalence(self) -> Test | None:
        return self.result.test("equivalent", self.margin) if self.margin else None

    @property
    def direction(self) -> int:
        """1 or -1 if the difference is clear, and otherwise 0.

        A rank test can pass while the interval of the mean holds zero, so both must agree.
        """
        low, high = self.result.interval
        return int(low > 0) - int(high < 0) if self.p_adjusted < ALPHA else 0

    @cached_property
    def other_tests(self) -> tuple[float, float, float]:
        """The permutation test's p, and the ends of the bootstrap's interval."""
        return _resampled([self])[0]

    def as_mean(self) -> Summary:
        """Of a comparison with nothing `between`."""
        if len(self.weights) == 1:
            return self.cell.summary(self.measure.name)
        return Summary(self.result.count_units(), self.result.value, *self.result.interval, nan)

    def sum_over(self, cells: Iterable[Cell]) -> float:
        """What these of its cells add to it."""
        terms = dict(zip(self.weights, self.result.terms, strict=True))
        return sum(terms[cell].weight * terms[cell].sample.estimate for cell in cells)

    def count_units(self, cells: Iterable[Cell]) -> int:
        terms = dict(zip(self.weights, self.result.terms, strict=True))
        return Difference([terms[cell] for cell in cells]).count_units()

    @property
    def _units(self) -> Sequence[Ints]:
        cells = tuple(self.weights)
        if len(cells) == 1:
            return [cells[0].units]
        return _units_of(cells, self.selection.twins_only)


def exploratory(
    measure: Measure,
    weights: Mapping[Cell, float],
    selection: Selection,
    between: Between,
    within: Levels,
    minus: float | Literal["chance"] = 0,
) -> Comparison:
    """Two-sided, with any margin that was asked for."""
    margin = selection.margins.get(measure.name)
    return Comparison(measure, weights, minus, "different", margin, selection, between, within)


def are_comparable(measure: Measure, cells: Iterable[Cell]) -> bool:
    """Whether they all have the measure, and on one scale."""
    scales = []
    for cell in cells:
        if measure not in cell.scoring.measures:
            return False
        scales.append(measure.scale(cell.stored.protocol))
    return all(scale == scales[0] for scale in scales)


def has_chance(cell: Cell, measure: Measure) -> bool:
    return measure.has_chance and bool(measure.chance_applies(cell.stored.protocol))


def resample(comparisons: Sequence[Comparison]) -> None:
    """Works out `other_tests` for all at once, which is quicker."""
    for comparison, found in zip(comparisons, _resampled(comparisons), strict=True):
        comparison.other_tests = found


def _resampled(comparisons: Sequence[Comparison]) -> list[tuple[float, float, float]]:
    tests = []
    for each in comparisons:
        terms = each.result.independent_terms
        # Units cannot be dealt anew between cells of unequal weight, and a lone share is exact.
        is_even = len(terms) == 1 or all(abs(weight) == 1 for weight in each.weights.values())
        tests.append(terms if is_even and not each.result.minus else [])
    seed = comparisons[0].selection.seed if comparisons else 0
    found = zip(
        comparisons, permutation_ps(tests, seed), bootstrap_intervals(tests, seed), strict=True
    )
    return [(p, *each.result.possible(*interval)) for each, p, interval in found]


@lru_cache(maxsize=2)
def _units_of(cells: tuple[Cell, ...], twins_only: bool) -> list[Ints]:
    """One set of cells is asked about for each measure in turn."""
    numbers = number_units([cell.origins for cell in cells], by_any_luck=twins_only)
    units = dict(zip(cells, numbers, strict=True))
    if not twins_only:
        return numbers
    together = [list(cells)]
    is_between_people = any("human" in cell.kinds for cell in cells)
    if not len(reduce(np.intersect1d, numbers)) and (len(cells) > 2 or is_between_people):
        # Conditions with different participants each have their own twins.
        together = list(grouped(cells, lambda cell: cell.protocol).values())
    for own in together:
        shared = reduce(np.intersect1d, (units[cell] for cell in own))
        units |= {c: np.where(np.isin(units[c], shared), units[c], LEFT_ASIDE) for c in own}
    return list(units.values())
