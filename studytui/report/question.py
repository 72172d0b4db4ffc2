"""What the results open with: one measure, the cells that share it, and what is asked of them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, product
from math import prod

from studytui.analysis.cells import Cell, MeanCurve
from studytui.analysis.comparison import POPULATION, Comparison, are_comparable
from studytui.analysis.layouts import Layout
from studytui.analysis.likeness import StimulusMeans
from studytui.analysis.results import ParadigmResults
from studytui.analysis.selection import grouped
from studytui.core.scoring import Measure
from studytui.report.formatting import SEVERAL
from studytui.report.tables import curves_by_name, is_defined
from studytui.study.hypotheses import PROTOCOL


@dataclass(frozen=True)
class Question:
    results: ParadigmResults
    layout: Layout
    measure: Measure
    cells: list[Cell]

    @cached_property
    def by_protocol(self) -> dict[str, list[Cell]]:
        return grouped(self.cells, lambda cell: cell.protocol)

    @cached_property
    def by_population(self) -> dict[str, list[Cell]]:
        return grouped(self.cells, lambda cell: cell.population)

    @property
    def has_conditions(self) -> bool:
        return len(self.by_protocol) > 1

    @property
    def companion(self) -> Measure | None:
        """The measure without which this one misleads."""
        measures = self.cells[0].scoring.measures
        return next((each for each in measures if each.name == self.measure.shown_with), None)

    def findings(self, measure: Measure) -> list[Comparison]:
        """Effects, interactions, gaps, and whose effect is larger. None is picked for its size.

        Each factor's first level is set against its others. Differences between two differences
        get half as many rows.
        """
        own = [each for each in self.comparisons(measure) if self._is_finding(each)]
        kinds = grouped(own, lambda each: (POPULATION in each.between, len(each.between)))
        chosen = []
        for (_, factors), alike in sorted(kinds.items()):
            # Every population gets its say on one effect before any gets it on the next.
            effects = grouped(alike, lambda each: tuple(each.between.items()))
            first = [each for same in effects.values() for each in same]
            chosen += first[: SEVERAL // factors]
        return chosen

    def comparisons(self, measure: Measure) -> list[Comparison]:
        """All that its layout has of a measure, among its cells."""
        every = list(self.results.effects[self.layout])
        if not self.layout.base:
            every += [each for each in self.results.contrasts if POPULATION in each.between]
        cells = set(self.cells)
        return [
            each for each in every if each.measure == measure and cells.issuperset(each.weights)
        ]

    @cached_property
    def means(self) -> dict[str, list[Comparison | None]]:
        """By condition, each population's. Of many conditions, by one factor at a time."""
        layout = self.layout
        factors = {f: own for f, own in layout.factors.items() if f not in layout.nuisance}
        factors = factors or dict(layout.factors)
        if not layout.base:
            conditions = [{PROTOCOL: protocol} for protocol in self.by_protocol]
        elif len(factors) > 1 and prod(map(len, factors.values())) <= SEVERAL:
            combined = product(*factors.values())
            conditions = [dict(zip(factors, own, strict=True)) for own in combined]
        else:
            conditions = [{factor: level} for factor in factors for level in factors[factor]]
        return {
            ", ".join(own if f == PROTOCOL else f"{f} = {own}" for f, own in levels.items()): [
                layout.compare(self.measure, {}, {POPULATION: population, **levels})
                for population in self.by_population
            ]
            for levels in conditions
        }

    @property
    def stimulus_means(self) -> list[StimulusMeans]:
        """Those that are set against people's."""
        every = chain(*self.results.stimulus_means)
        return [each for each in every if each.beside_people and each.cells[0] in self.cells]

    @property
    def generations(self) -> dict[Cell, MeanCurve]:
        """The measure along each cell's chains. Empty unless chains are the unit."""
        if self.cells[0].scoring.unit != "chain":
            return {}
        return curves_by_name(self.cells).get(self.measure.name, {})

    def _is_finding(self, comparison: Comparison) -> bool:
        has_two_a_side = min(map(comparison.result.count_units, (1, -1))) > 1
        is_from_first = all(self._first[f] in pair for f, pair in comparison.between.items())
        return has_two_a_side and is_from_first and not self.layout.is_of_nuisance(comparison)

    @cached_property
    def _first(self) -> dict[str, str]:
        """By factor, the first level that has enough units for a test."""
        sizes = Counter[tuple[str, str]]()
        for cell in self.cells:
            for factor_and_level in self.layout.levels[cell].items():
                sizes[factor_and_level] += cell.sample(self.measure.name).n
        return {
            factor: next(
                (own for own in self.layout.levels_of(factor) if sizes[factor, own] > 1), ""
            )
            for factor in (POPULATION, *self.layout.factors)
        }


def questions_of(results: ParadigmResults, wanted: Sequence[Measure]) -> Iterator[Question]:
    """A layout's first protocol, with all that share its measure; then likewise for those left."""
    for layout in results.layouts:
        left = sorted(layout.cells, key=results.cells.index)
        while left:
            own = [cell for cell in left if layout.base or cell.protocol == left[0].protocol]
            usable = [each for each in wanted or own[0].headline if are_comparable(each, own)]
            if usable:
                measure = next((each for each in usable if is_defined(each, own)), usable[0])
                own = [cell for cell in left if are_comparable(measure, [own[0], cell])]
                yield Question(results, layout, measure, [c for c in layout.cells if c in own])
            left = [cell for cell in left if cell not in own]


def task_of(cell: Cell) -> str:
    return cell.scoring.task or f"the {cell.stored.protocol.paradigm} task"
