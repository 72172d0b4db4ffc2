"""`analyse` gives every result that the terminal, the export and the report show."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, combinations
from math import isnan

import numpy as np

from studytui.analysis.cells import Cell, read_cells
from studytui.analysis.comparison import (
    POPULATION,
    Comparison,
    are_comparable,
    exploratory,
    has_chance,
)
from studytui.analysis.layouts import Layout, layouts_of
from studytui.analysis.likeness import (
    Likeness,
    StimulusMeans,
    likeness_to_people,
    stimulus_means_in,
)
from studytui.analysis.planned import PlannedResults, run_planned_tests
from studytui.analysis.progress import Progress, silent, tracked
from studytui.analysis.selection import EVERYTHING, Selection, grouped, select_measures
from studytui.analysis.statistics import benjamini_hochberg
from studytui.core.errors import StudyError
from studytui.core.scoring import Measure
from studytui.store.database import Store
from studytui.store.played import played_populations
from studytui.study.crossing import Design, remembered_designs
from studytui.study.hypotheses import CHANCE, PROTOCOL


class ParadigmResults:
    """The results of one paradigm. Files and screens take the same comparisons from here."""

    def __init__(
        self,
        paradigm: str,
        cells: list[Cell],
        selection: Selection,
        progress: Progress = silent,
        planned: PlannedResults | None = None,
        designs: Sequence[Design] = (),
    ) -> None:
        self.paradigm, self.cells, self.selection = paradigm, cells, selection
        self.planned = planned
        """The whole study's, as they are one family. With them, all else is exploratory."""
        self.by_protocol = grouped(cells, lambda cell: cell.protocol)
        self.by_population = grouped(cells, lambda cell: cell.population)
        self.layouts = layouts_of(cells, designs, selection)
        self._layout_of = {cell: layout for layout in self.layouts for cell in layout.levels}

        scorings = [cell.scoring for cell in cells]
        every = list(dict.fromkeys(each for scoring in scorings for each in scoring.measures))
        named = {name.strip().casefold() for name in (*selection.measures, *selection.margins)}
        own = [each.name for each in every if each.name.casefold() in named]
        self.asked = every if selection.all_measures else select_measures(scorings, own)
        """The measures that are tested whether or not they are headline ones."""
        is_enough = all(
            m in c.headline for c in cells for m in self.asked if m in c.scoring.measures
        )
        # All lesser measures are one family, so that naming one cannot lower its adjusted p.
        measures = [m for m in every if not is_enough or any(m in c.headline for c in cells)]

        against_chance = list(self._against_chance(measures))
        contrasts = list(self._contrasts(measures))
        effects = {layout: list(layout.effects(measures)) for layout in self.layouts}
        tested = [*against_chance, *contrasts, *chain(*effects.values())]
        self._correct([each for each in tested if not is_enough or is_headline(each)], progress)
        self.against_chance = self._chosen(against_chance)
        self.contrasts = self._chosen(contrasts)
        """The first cell minus the second. They differ in population or protocol, not in both."""
        self.effects = {layout: self._chosen(own) for layout, own in effects.items()}

    @cached_property
    def likeness(self) -> list[Likeness]:
        """Of each population to the people, in each protocol that people played."""
        seed = self.selection.seed
        return [each for own in self.by_protocol.values() for each in likeness_to_people(own, seed)]

    @cached_property
    def stimulus_means(self) -> list[list[StimulusMeans]]:
        """For each set of a task's stimuli, each population's means."""
        return [each for layout in self.layouts for each in stimulus_means_in(layout)]

    def least_like_over_stimuli(self, cell: Cell) -> StimulusMeans | None:
        """Of the sets of stimuli that it answered, the one that correlates least with people."""
        own = (
            each
            for each in chain(*self.stimulus_means)
            if cell in each.cells and not isnan(each.r.value)
        )
        return min(own, key=lambda each: each.r.value, default=None)

    def means_over_variants(self, layout: Layout) -> list[Comparison]:
        measures = dict.fromkeys(each.measure for each in self.effects[layout] if layout.nuisance)
        means = (
            layout.compare(m, {}, {POPULATION: p}) for p in layout.populations for m in measures
        )
        return list(filter(None, means))

    def chance_test(self, cell: Cell, measure: Measure) -> Comparison | None:
        return self._chance_tests.get((cell, measure))

    @cached_property
    def _chance_tests(self) -> dict[tuple[Cell, Measure], Comparison]:
        return {(cell, each.measure): each for each in self.against_chance for cell in each.weights}

    def _chosen(self, comparisons: Sequence[Comparison]) -> list[Comparison]:
        return [
            each
            for each in comparisons
            if (is_headline(each) or each.measure in self.asked) and not isnan(each.result.value)
        ]

    def _against_chance(self, measures: Sequence[Measure]) -> Iterator[Comparison]:
        for cell in self.cells:
            within = {POPULATION: cell.population, PROTOCOL: cell.protocol}
            for measure in measures:
                if measure in cell.scoring.measures and has_chance(cell, measure):
                    yield exploratory(measure, {cell: 1}, self.selection, {}, within, CHANCE)

    def _contrasts(self, measures: Sequence[Measure]) -> Iterator[Comparison]:
        for cells in (*self.by_protocol.values(), *self.by_population.values()):
            for a, b in combinations([cell for cell in cells if cell.completed], 2):
                if a.protocol == b.protocol:
                    between = {POPULATION: (a.population, b.population)}
                    within = {PROTOCOL: a.protocol}
                elif self._are_neighbours(a, b):
                    between = {PROTOCOL: (a.protocol, b.protocol)}
                    within = {POPULATION: a.population}
                else:
                    continue
                for measure in measures:
                    if are_comparable(measure, (a, b)):
                        yield exploratory(measure, {a: 1, b: -1}, self.selection, between, within)

    def _are_neighbours(self, a: Cell, b: Cell) -> bool:
        """Whether one thing sets two protocols apart: a factor, or the protocol itself."""
        first, second = self._layout_of[a], self._layout_of[b]
        if a.part != b.part and (first.base or second.base):
            return False
        own, others = first.levels[a], second.levels[b]
        factors = sum(own[name] != others[name] for name in own if name in others)
        return factors <= (1 if first is second else 0)

    def _correct(self, comparisons: Sequence[Comparison], progress: Progress) -> None:
        """An effect that rests on two cells is their contrast again, and has its adjusted p."""
        tests = grouped(comparisons, what_is_tested)
        families: dict[object, list[list[Comparison]]] = {}
        for same in tracked(tests.values(), len(tests), "Testing", progress):
            if (first := same[0]).is_tested:
                of_nuisance = self._layout_of[first.cell].is_of_nuisance(first)
                family = (min(len(first.weights), 3), of_nuisance, is_headline(first))
                families.setdefault(family, []).append(same)
        for members in families.values():
            adjusted = benjamini_hochberg(np.array([same[0].test.p for same in members]))
            for same, p in zip(members, adjusted.tolist(), strict=True):
                for each in same:
                    each.p_adjusted, each.family = p, len(members)


def is_headline(comparison: Comparison) -> bool:
    return any(comparison.measure in cell.headline for cell in comparison.weights)


def what_is_tested(comparison: Comparison) -> object:
    if sorted(comparison.weights.values()) == [-1, 1]:
        return comparison.measure, frozenset(comparison.weights)
    return comparison


def analyse(
    store: Store, selection: Selection = EVERYTHING, progress: Progress = silent
) -> list[ParadigmResults]:
    """One for each paradigm that has sessions. Call inside `store.snapshot()`."""
    cells = choose_cells(store, selection, progress)
    if cells:
        select_measures((cell.scoring for cell in cells), [*selection.measures, *selection.margins])
    planned = None
    if selection.plan and selection.plan.hypotheses:
        planned = run_planned_tests(store, selection.plan, cells, selection, progress)
    designs = [*(selection.plan.designs if selection.plan else ()), *remembered_designs(store)]
    return [
        ParadigmResults(paradigm, own, selection, progress, planned, designs)
        for paradigm, own in grouped(cells, lambda cell: cell.stored.protocol.paradigm).items()
    ]


def choose_cells(store: Store, selection: Selection, progress: Progress = silent) -> list[Cell]:
    """Empty only if the database is."""
    if not played_populations(store):
        return []
    if cells := list(read_cells(store, selection, progress)):
        return cells
    given = {
        "--study": selection.rules,
        "--protocol": selection.protocols,
        "--population": selection.populations,
        "--since": selection.since,
        "--until": selection.until,
        "--pilots": selection.pilots,
    }
    flags = ", ".join(flag for flag, value in given.items() if value)
    raise StudyError(f"No session fits {flags}.", "Leave that out to see who played what.")
