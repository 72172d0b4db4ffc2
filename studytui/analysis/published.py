"""Sets each task of a study beside the figure that its protocol cites, and judges its effect."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import copysign, isnan, nan

from scipy.special import nctdtrinc

from studytui.analysis.cells import Cell
from studytui.analysis.comparison import POPULATION, Comparison
from studytui.analysis.layouts import Layout
from studytui.analysis.results import ParadigmResults
from studytui.analysis.selection import grouped
from studytui.analysis.statistics import ALPHA, ROUNDING_ERROR, Estimated
from studytui.core.protocol import Effect, Figure, Published
from studytui.core.scoring import Measure
from studytui.study.hypotheses import PROTOCOL

FEWEST_UNVARYING = 10
"""Answers that never vary have no interval. From this many on, their effect is taken as it is."""
REPRODUCED, REVERSED, ABSENT, UNCLEAR = "reproduced", "reversed", "absent", "cannot tell"


@dataclass(frozen=True, eq=False)
class Standing:
    """One population's result in one task, on the scale of the published figure."""

    comparison: Comparison
    figure: Figure

    @property
    def n(self) -> int:
        return self.comparison.result.count_units()

    @cached_property
    def estimate(self) -> Estimated:
        result = self.comparison.result
        if not self.comparison.between:
            mean = self.comparison.as_mean()
            return (
                Estimated(mean.mean, *mean.interval)
                if mean.ci_low < mean.ci_high
                else Estimated(mean.mean)
            )
        if not (isinstance(self.figure, Effect) and self.figure.in_sds):
            return Estimated(result.value, *result.interval)
        if isnan(result.effect_size):
            return Estimated(nan)
        # The noncentral t allows for the error of the SD too. It takes no infinite df.
        ends = nctdtrinc(min(result.df, 1e6), [1 - ALPHA / 2, ALPHA / 2], result.t)
        return Estimated(result.effect_size, *ends * result.error / result.sd_within)

    @property
    def verdict(self) -> str:
        """Empty unless it is an effect."""
        if not (self.comparison.between or self.comparison.measure.is_effect):
            return ""
        result, (_, *ends) = self.comparison.result, self.estimate
        if isnan(ends[0]):
            ends = [round(result.value, 9)] * 2
            size = self.n
            if self.comparison.between:
                size = min(result.count_units(1), result.count_units(-1))
            varies = any(sample.sd > ROUNDING_ERROR for _, sample in result.terms)
            if varies or size < FEWEST_UNVARYING:
                return UNCLEAR
        low, high = sorted(end * copysign(1, self.figure.value) for end in ends)
        if low > 0:
            return REPRODUCED
        if high < 0:
            return REVERSED
        return ABSENT if high < abs(self.figure.value) / 2 else UNCLEAR


@dataclass(frozen=True)
class TaskProfile:
    """A row of the profile."""

    task: str
    measure: Measure
    published: Published
    figure: Figure
    standings: dict[str, Standing]
    """By population. One that a part gave a partner goes by its own name. It may be empty."""
    cells: Sequence[Cell]

    @property
    def is_effect(self) -> bool:
        return isinstance(self.figure, Effect) or self.measure.is_effect


def profile_of(analysed: Sequence[ParadigmResults]) -> list[TaskProfile]:
    """In the order of the results. A lone mean is no profile, and its own results cite it."""
    found = [
        row
        for results in analysed
        for layout in results.layouts
        for task, cells in layout.by_task.items()
        if (row := _row(layout, task, cells))
    ]
    found = [row for row in found if row.cells[0].part or isinstance(row.figure, Effect)]
    if len(found) == 1 and not isinstance(found[0].figure, Effect):
        return []
    return found


def _row(layout: Layout, task: str, cells: Sequence[Cell]) -> TaskProfile | None:
    """It has the first figure that applies, which by custom is the main one for people."""
    measures = {each.name: each for each in cells[0].scoring.measures}
    cited = next((each for each in _cited(layout, cells[0]) if each[1] in measures), None)
    if cited is None:
        return None
    entry, name, figure = cited
    measure = measures[name]
    between = {figure.factor: figure.levels} if isinstance(figure, Effect) else {}
    standings: dict[str, Standing] = {}
    for population, own in grouped(cells, lambda cell: cell.population).items():
        within = {POPULATION: population}
        if not layout.base:
            within[PROTOCOL] = task
        if comparison := layout.compare(measure, between, within):
            player = own[0].player
            standings[population if player in standings else player] = Standing(comparison, figure)
    return TaskProfile(task, measure, entry, figure, standings, cells)


def _cited(layout: Layout, cell: Cell) -> Iterator[tuple[Published, str, Figure]]:
    for entry in cell.stored.protocol.published:
        for name, effect in entry.effects.items():
            if set(effect.levels) <= set(layout.factors.get(effect.factor, ())):
                yield entry, name, effect
        if layout.factors.keys() <= {PROTOCOL, *layout.nuisance}:
            yield from ((entry, name, figure) for name, figure in entry.figures.items())
