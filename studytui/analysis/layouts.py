"""Arranges cells by their factors, and says which comparisons an arrangement has."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product
from math import nan, prod, sqrt
from statistics import stdev
from typing import get_args

from studytui.analysis.cells import Cell
from studytui.analysis.comparison import (
    POPULATION,
    Between,
    Comparison,
    Levels,
    are_comparable,
    exploratory,
)
from studytui.analysis.differences import Difference
from studytui.analysis.selection import Selection, grouped
from studytui.analysis.statistics import Term
from studytui.core.population import Kind
from studytui.core.records import content_hash
from studytui.core.scoring import Measure
from studytui.study.crossing import Design
from studytui.study.hypotheses import PROTOCOL


@dataclass(frozen=True, eq=False)
class Layout:
    """One protocol crossed with its factors, or a part's uncrossed protocols as one factor."""

    base: str | None
    """The protocol that was crossed."""
    factors: Mapping[str, Sequence[str]]
    """The levels of each. The population is not among them."""
    nuisance: Sequence[str]
    levels: Mapping[Cell, Levels]
    """Of the cells that have sessions. They include the population."""
    selection: Selection

    @cached_property
    def cells(self) -> list[Cell]:
        """Those with a session that counts."""
        return [cell for cell in self.levels if cell.completed]

    @cached_property
    def populations(self) -> list[str]:
        return list(dict.fromkeys(cell.population for cell in self.cells))

    @cached_property
    def by_task(self) -> dict[str, list[Cell]]:
        """By protocol, with the conditions of a crossed one taken together."""
        return grouped(self.cells, lambda cell: self.base or cell.protocol)

    def compare(self, measure: Measure, between: Between, within: Levels) -> Comparison | None:
        """Averaged, with equal weights, over the other levels at which every side has a value."""
        levels = self.levels
        cells = [
            cell
            for cell in self.cells
            if levels[cell].items() >= within.items()
            and all(levels[cell][factor] in pair for factor, pair in between.items())
        ]
        if not are_comparable(measure, cells):
            return None
        others = grouped(
            (cell for cell in cells if cell.sample(measure.name).n),
            lambda cell: tuple(v for k, v in levels[cell].items() if k not in between),
        )
        whole = [own for own in others.values() if len(own) == 2 ** len(between)]
        signs = {
            cell: prod(1 if levels[cell][factor] == a else -1 for factor, (a, _) in between.items())
            for own in whole
            for cell in own
        }
        weights = {c: signs[c] / len(whole) for c in sorted(signs, key=lambda c: -signs[c])}
        return exploratory(measure, weights, self.selection, between, within) if weights else None

    def effects(self, measures: Sequence[Measure]) -> Iterator[Comparison]:
        """Of one factor and of two in each population; the gaps, and how a factor changes them."""
        sets = [*combinations(self.factors, 1), *combinations(self.factors, 2)]
        compared = [(own, {POPULATION: name}) for name in self.populations for own in sets]
        # Protocols are not designed to be averaged over, so each has its own gap as a contrast.
        if self.base:
            compared.append(((POPULATION,), {}))
        compared += [((POPULATION, factor), {}) for factor in self.factors]
        for names, within in compared:
            covered = set()
            for pairs in product(*(combinations(self.levels_of(name), 2) for name in names)):
                for measure in measures:
                    # Of many protocols, each is set only against the first that it can be.
                    later = (measure, pairs[0], pairs[-1][1])
                    if names == (POPULATION, PROTOCOL) and later in covered:
                        continue
                    if found := self.compare(measure, dict(zip(names, pairs, strict=True)), within):
                        covered.add(later)
                        yield found

    def is_of_nuisance(self, effect: Comparison) -> bool:
        return not effect.between.keys().isdisjoint(self.nuisance)

    def is_partial(self, effect: Comparison) -> bool:
        """Whether it lacks some of the cells that it should be averaged over."""
        free = self.factors.keys() - {*effect.between, *effect.within}
        others = prod(len(self.factors[name]) for name in free)
        return len(effect.weights) < others * prod(map(len, effect.between.values()))

    def in_variants(self, effect: Comparison) -> dict[tuple[str, ...], Comparison]:
        """The same estimate at each combination of the nuisance factors' levels that was played."""
        if not self.nuisance or self.is_of_nuisance(effect):
            return {}
        found = {}
        for variant in product(*(self.factors[name] for name in self.nuisance)):
            within = {**effect.within, **dict(zip(self.nuisance, variant, strict=True))}
            if estimate := self.compare(effect.measure, effect.between, within):
                found[variant] = estimate
        return found

    def levels_of(self, factor: str) -> Sequence[str]:
        return self.populations if factor == POPULATION else self.factors[factor]


def spread_of(variants: Sequence[Comparison]) -> tuple[float, float]:
    """The SD of the variants' estimates, and what sampling error alone would make it."""
    if (count := len(variants)) < 2:
        return nan, nan
    average = {cell: w / count for each in variants for cell, w in each.weights.items()}
    noise = 0.0
    for each in variants:
        apart = {cell: each.weights.get(cell, 0) - w for cell, w in average.items()}
        # Made-up units would add a spread that a model which never wavers does not have.
        terms = Comparison(each.measure, apart).result.terms
        plain = Difference([Term(weight, replace(own, binary=False)) for weight, own in terms])
        noise += plain.error**2
    return stdev(each.result.value for each in variants), sqrt(noise / (count - 1))


def layouts_of(
    cells: Sequence[Cell], designs: Sequence[Design], selection: Selection
) -> list[Layout]:
    """After a study is edited, a population's cells go to the design that it played most of."""
    members: dict[int, dict[Cell, Levels]] = {}
    for own in grouped(cells, lambda cell: cell.population).values():
        fits = [(index, _cells_in(design, own)) for index, design in enumerate(designs)]
        taken: set[Cell] = set()
        for index, found in sorted(fits, key=lambda fit: -sum(bool(c.completed) for c in fit[1])):
            if found and taken.isdisjoint(found):
                taken |= found.keys()
                members.setdefault(index, {}).update(found)
    layouts: list[Layout] = []
    for index in sorted(members, reverse=True):
        design, base = designs[index], designs[index].base
        if any(each.base == base for each in layouts):
            base += f"@{content_hash(design.stored())[:6]}"
        levels = _in_order(members[index], selection)
        layouts.append(Layout(base, design.factors, design.nuisance, levels, selection))
    uncrossed = [cell for cell in cells if not any(cell in each.levels for each in layouts)]
    for rest in grouped(uncrossed, lambda cell: cell.part).values():
        protocols = list(dict.fromkeys(cell.protocol for cell in rest))
        levels = {cell: {POPULATION: cell.population, PROTOCOL: cell.protocol} for cell in rest}
        layouts.append(
            Layout(None, {PROTOCOL: protocols}, (), _in_order(levels, selection), selection)
        )
    return layouts


def _in_order(levels: Mapping[Cell, Levels], selection: Selection) -> dict[Cell, Levels]:
    """By population: as they were named, or else people, models and bots."""
    named = [name.strip().casefold() for name in selection.populations]

    def place(cell: Cell) -> tuple[int, str]:
        if (name := cell.population.casefold()) in named:
            return named.index(name), ""
        return get_args(Kind).index(cell.kind), cell.population

    return {cell: levels[cell] for cell in sorted(levels, key=place)}


def _cells_in(design: Design, cells: Sequence[Cell]) -> dict[Cell, Levels]:
    """`cells` are one population's."""
    by_name = grouped(cells, lambda cell: cell.stored.protocol.name)
    found: dict[Cell, Levels] = {}
    for planned in design.cells:
        versions = by_name.get(planned.protocol, [])
        for cell in versions:
            is_stand_in = cell.is_filled_in and len(versions) == 1
            if is_stand_in or cell.stored.has_version(planned.fingerprint):
                found[cell] = {POPULATION: cell.population, **planned.levels}
    return found
