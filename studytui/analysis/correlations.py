"""Rank correlations: of a cell's measures, with what is known of its people, and across parts."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement
from math import nan, sqrt

import numpy as np
from scipy.special import stdtr

from studytui.analysis.cells import DECIMALS, Cell
from studytui.analysis.comparison import are_comparable
from studytui.analysis.selection import grouped
from studytui.analysis.statistics import (
    FEWEST_UNITS,
    ROUNDING_ERROR,
    benjamini_hochberg,
    doubled_ranks,
    fisher_interval,
)
from studytui.analysis.units import participant_of
from studytui.core.scoring import Floats, Measure
from studytui.store.visits import demographics_by_session
from studytui.toolkit.arrays import mean_by_unit

STRONGEST = 5
FEWEST_WITH_ANSWER = 3
"""An answer that fewer people gave, such as free text, gets no correlation."""


@dataclass(frozen=True)
class Variable:
    name: str
    """A measure, a question, or one answer to it as in "gender = woman"."""
    title: str
    population: str
    is_main: bool = True
    """Correlations of main ones alone are a family apart."""
    is_covariate: bool = False
    part: str = ""


@dataclass
class Correlation:
    a: Variable
    b: Variable
    n: int
    rho: float
    ci_low: float
    ci_high: float
    p: float
    p_adjusted: float = nan

    @property
    def population(self) -> str:
        """People have another name in a part where they play among models."""
        return " / ".join(dict.fromkeys((self.a.population, self.b.population)))

    @property
    def is_main(self) -> bool:
        return self.a.is_main and self.b.is_main


def correlations_in(cell: Cell, asked: Collection[Measure] = ()) -> list[Correlation]:
    """Of its headline measures and those `asked` for."""
    if cell.n < FEWEST_UNITS:
        return []
    lesser = [each for each in cell.scoring.measures if each not in cell.headline]
    unasked = {each.name for each in lesser if each not in asked}
    # All lesser measures are one family, so that naming one cannot lower its adjusted p.
    has_lesser = len(unasked) < len(lesser)
    columns = {}
    for measure in cell.scoring.measures:
        is_main = measure not in lesser
        if not measure.pooled and (is_main or has_lesser):
            variable = Variable(measure.name, measure.title, cell.population, is_main)
            columns[variable] = cell.scores.values[measure.name][cell.scored]
    if not columns:
        return []
    for name, values in _covariates(cell):
        columns[Variable(name, name, cell.population, is_covariate=True)] = values
    _, table = mean_by_unit(np.column_stack(list(columns.values())), cell.units)
    found = _correlate(list(columns), table, lambda a, _: not a.is_covariate)
    shown = [c for c in found if all(v.is_covariate or v.name not in unasked for v in (c.a, c.b))]
    return sorted(shown, key=lambda each: each.b.is_covariate)


def correlations_across_parts(cells: Sequence[Cell]) -> list[Correlation]:
    """Of the headline measures, among all people and within each other population."""
    samples: dict[str, dict[Variable, dict[str, float]]] = defaultdict(dict)
    in_parts = (cell for cell in cells if cell.part and cell.completed)
    for (part, _), own in grouped(in_parts, lambda c: (c.part, c.population)).items():
        player, is_first = own[0].player, True
        sample = "" if "human" in own[0].kinds else player
        for measure in dict.fromkeys(m for cell in own for m in cell.headline if not m.pooled):
            if scores := _within_conditions(own, measure):
                title = ", ".join(dict.fromkeys((part, measure.name)))
                variable = Variable(measure.name, title, player, is_first, part=part)
                samples[sample].setdefault(variable, {}).update(scores)
                is_first = False
    found = []
    for columns in samples.values():
        everyone = dict.fromkeys(who for scores in columns.values() for who in scores)
        table = np.array([[own.get(who, nan) for own in columns.values()] for who in everyone])
        found += _correlate(list(columns), table, lambda a, b: a.part != b.part)
    return found


def strongest(correlations: Iterable[Correlation]) -> list[Correlation]:
    return sorted(correlations, key=lambda each: -abs(each.rho))[:STRONGEST]


def _correlate(
    variables: Sequence[Variable], table: Floats, is_wanted: Callable[[Variable, Variable], bool]
) -> list[Correlation]:
    """`table` has a column for each variable."""
    found = [
        Correlation(variables[a], variables[b], n, rho, *rho_interval(rho, n), p)
        for (a, b), (n, rho, p) in sorted(spearman(table).items())
        if is_wanted(variables[a], variables[b])
    ]
    for family in grouped(found, lambda c: (c.population, c.is_main, c.b.is_covariate)).values():
        adjusted = benjamini_hochberg(np.array([each.p for each in family]))
        for each, p in zip(family, adjusted.tolist(), strict=True):
            each.p_adjusted = p
    return found


def spearman(table: Floats) -> dict[tuple[int, int], tuple[int, float, float]]:
    """For each pair of columns that vary: how many rows have both, rho, and its p."""
    present, found = ~np.isnan(table), {}
    # Most columns lack the same rows, and are ranked together.
    alike = list(grouped(range(table.shape[1]), lambda at: present[:, at].tobytes()).values())
    for first, second in combinations_with_replacement(alike, 2):
        columns = sorted({*first, *second})
        rows = table[:, columns][present[:, first[0]] & present[:, second[0]]]
        if (n := len(rows)) < FEWEST_UNITS:
            continue
        ranks = np.column_stack([doubled_ranks(each) - (n + 1.0) for each in rows.T])
        products = (ranks.T @ ranks).tolist()
        for (i, a), (j, b) in combinations(enumerate(columns), 2):
            is_new = first is second or (a in first) != (b in first)
            if is_new and (scale := sqrt(products[i][i] * products[j][j])):
                rho = products[i][j] / scale
                found[a, b] = (n, rho, _p_of(rho, n))
    return found


def _p_of(rho: float, n: int) -> float:
    if abs(rho) > 1 - ROUNDING_ERROR:
        return 0.0
    return 2 * float(stdtr(n - 2, -abs(rho) * sqrt((n - 2) / (1 - rho**2))))


def rho_interval(rho: float, n: int) -> tuple[float, float]:
    """Bonett and Wright's."""
    return fisher_interval(rho, sqrt((1 + rho**2 / 2) / (n - 3)))


def _within_conditions(cells: Sequence[Cell], measure: Measure) -> dict[str, float]:
    """By participant, less the mean of their condition.

    What a condition adds would otherwise pass for a difference between participants.
    """
    found: dict[str, list[float]] = {}
    cells = [cell for cell in cells if measure in cell.scoring.measures]
    for cell in cells:
        if not are_comparable(measure, [cells[0], cell]):
            continue
        values = cell.scores.values[measure.name]
        defined = [at for at in cell.scored.tolist() if not np.isnan(values[at])]
        mean = values[defined].mean() if defined else nan
        for at in defined:
            session = cell.completed[at]
            if who := participant_of(session):
                # Runs with one persona count once.
                found.setdefault(session.persona or who, []).append(values[at] - mean)
    return {who: round(float(np.mean(own)), DECIMALS) for who, own in found.items()}


def _covariates(cell: Cell) -> Iterator[tuple[str, Floats]]:
    """A question is one variable if all its answers are numbers, and else each answer is 0 or 1."""
    if not any(each.kind == "human" for each in cell.completed):
        return
    by_session = demographics_by_session(cell.store)
    answers: dict[str, list[str | None]] = defaultdict(lambda: [None] * len(cell.scored))
    for row, at in enumerate(cell.scored):
        session = cell.completed[at]
        # No one answer describes a chain, or a game in which several people answered.
        given = [] if session.chain else by_session.get(session.id, [])
        times_asked = Counter(question for question, _ in given)
        for question, answer in given:
            answers[question][row] = answer if times_asked[question] == 1 else None
    for question, own in answers.items():
        try:
            yield question, np.array([float(each or nan) for each in own])
        except ValueError:
            counts = Counter(filter(None, own))
            common = sorted(each for each in counts if counts[each] >= FEWEST_WITH_ANSWER)
            # Of two answers, one says all that the other would.
            if len(counts) == 2:
                common = common[-1:]
            for level in common:
                values = np.array([float(each == level) if each else nan for each in own])
                yield f"{question} = {level}", values
