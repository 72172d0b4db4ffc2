"""How many units a study needs, from simulated studies that are tested as `compare` would."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from math import ceil, sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, ndtri

from studytui.analysis.cells import Cell
from studytui.analysis.comparison import Comparison
from studytui.analysis.differences import DIRECTIONS, Difference
from studytui.analysis.progress import Progress, silent
from studytui.analysis.statistics import Sample, Term
from studytui.analysis.units import number_units
from studytui.core.errors import StudyError
from studytui.core.scoring import Floats, Measure
from studytui.core.text import counted
from studytui.study.hypotheses import CHANCE, Expectation

STUDIES = 2000
SMALLEST_STUDY, LARGEST_STUDY = 3, 5000
FEWEST_PILOTS = 5
FEWEST_TWINS = 10
"""With fewer, their correlation is mostly noise."""
CAUTION = 0.8
"""The confidence with which the cautious number allows for a pilot's SD being too low."""


@dataclass(frozen=True)
class Goal:
    difference: float
    """The true one. For equivalence it is the margin, and the true difference is 0."""
    power: float = 0.8
    alpha: float = 0.05
    seed: int = 0
    expect: Expectation = "different"


class Source(NamedTuple):
    """Where one term of a hypothesis gets its spread."""

    sign: int
    cell: Cell
    conditions: int = 1
    """The term averages so many, each with n units of its own."""


@dataclass(frozen=True)
class Pilot:
    """The units that simulated studies are drawn from."""

    terms: Sequence[Term]
    paired: bool = False
    """Whether the simulated study is."""
    together: bool = False
    """The terms' values line up as twins, and are drawn together."""
    prefers_ranks: bool = False
    level: float = 0
    """The share that one sample of a binary measure is tested against."""
    conditions: Sequence[int] = (1, 1, 1, 1)


@dataclass(frozen=True)
class Need:
    n: int
    """Units in each condition."""
    power: float
    """The share of simulated studies of that size that found the difference."""
    cautious_n: int


def pilots_of(
    sources: Sequence[Source], measure: Measure, against: float | str, goal: Goal
) -> dict[str, Pilot]:
    """By the name of each design that can test it. `against` is a number, or chance."""
    _check(sources, measure, goal)
    cells, conditions = [each.cell for each in sources], [each.conditions for each in sources]
    ranks = all(cell.scoring.prefers_ranks for cell in cells)
    if len(sources) == 1:
        alone = Comparison(measure, {cells[0]: 1}, CHANCE if against == CHANCE else float(against))
        pilot = Pilot(alone.result.terms, True, False, ranks, alone.result.minus, conditions)
        return {"one sample": pilot}
    terms = [Term(each.sign, each.cell.sample(measure.name)) for each in sources]
    apart = Pilot(terms, conditions=conditions)
    paired = Pilot(terms, True, False, ranks, 0, [min(conditions)] * len(terms))
    numbers = number_units([cell.origins for cell in cells], by_any_luck=True)
    samples = [cell.sample_as(own, measure.name) for cell, own in zip(cells, numbers, strict=True)]
    shared = reduce(np.intersect1d, (np.asarray(each.units) for each in samples))
    if len(shared) >= FEWEST_TWINS and len(set(cells)) == len(cells) and not measure.binary:
        twins = [
            Term(
                source.sign,
                Sample.of_values(own.values[np.isin(np.asarray(own.units), shared)], shared),
            )
            for source, own in zip(sources, samples, strict=True)
        ]
        if Difference(twins).error > 0:
            paired = replace(paired, terms=twins, together=True)
    return {"independent": apart, "paired": paired}


def units_needed(pilot: Pilot, goal: Goal, progress: Progress = silent) -> Need:
    tails = 2 if goal.expect == "different" else 1
    power = (1 + goal.power) / 2 if goal.expect == "equivalent" else goal.power
    by_formula = float(ndtri(1 - goal.alpha / tails) + ndtri(power)) * _spread(pilot)
    # The normal formula is near, so the search starts a little below it.
    n = max(SMALLEST_STUDY, int(0.9 * min(by_formula / goal.difference, LARGEST_STUDY) ** 2))
    while n <= LARGEST_STUDY:
        progress(f"Simulating studies of {n:,} in each condition")
        if (power := simulated_power(pilot, goal, n)) >= goal.power:
            df = min(sample.n for _, sample in pilot.terms) - 1
            return Need(n, power, ceil(n * df / chdtri(df, CAUTION)))
        n += max(1, round(n * min(0.25, max(0.01, goal.power - power))))
    raise StudyError(
        f"A difference of {goal.difference:g} needs more than {LARGEST_STUDY:,} in each condition.",
        f"The SD is {pilot.terms[0].sample.sd:.2g}. "
        "Check that the difference is in the measure's own units.",
    )


def simulated_power(pilot: Pilot, goal: Goal, n: int) -> float:
    # Studies of every size start with the same draws, so that power rises smoothly with n.
    draws = [
        np.random.default_rng([goal.seed, 0 if pilot.together else at])
        .random((n * times, STUDIES))
        .T
        for at, times in enumerate(pilot.conditions[: len(pilot.terms)])
    ]
    binary, minus = pilot.terms[0].sample.binary, 0.0
    direction = DIRECTIONS.get(goal.expect, 0)
    if binary:
        shares = _shares(pilot, goal)
        values = [(own < share).astype(float) for own, share in zip(draws, shares, strict=True)]
        minus = pilot.level
    else:
        values = [_residuals(t.sample, own) for t, own in zip(pilot.terms, draws, strict=True)]
        # A skewed measure is found more easily in one direction, so half the studies go each way.
        signs = np.resize([1, -1] if goal.expect == "different" else direction, STUDIES)
        values[0] += goal.difference * signs[:, None]
    units, found = np.arange(len(values[0][0])) if pilot.paired else None, 0
    for study in zip(*values, strict=True):
        terms = [
            Term(weight, Sample.of_values(own, units, binary=binary))
            for (weight, _), own in zip(pilot.terms, study, strict=True)
        ]
        result = Difference(terms, minus, ranks=pilot.prefers_ranks)
        found += result.test(goal.expect, goal.difference).p < goal.alpha
    return found / STUDIES


def _shares(pilot: Pilot, goal: Goal) -> list[float]:
    """Of each term of a binary measure. The first is moved by the difference."""
    share = _usual_share(pilot)
    # Of two directions, the worse is towards a half, where 0s and 1s vary most.
    either = 1 if share < 0.5 else -1
    direction = either if goal.expect == "different" else DIRECTIONS.get(goal.expect, 0)
    moved = share + goal.difference * direction
    # Where the pilot is too near an end for that, all terms move away from it.
    beyond = moved - min(1, max(0, moved)) if len(pilot.terms) > 1 else 0
    return [moved - beyond, *[share - beyond] * (len(pilot.terms) - 1)]


def _usual_share(pilot: Pilot) -> float:
    if len(pilot.terms) == 1:
        return pilot.level
    return sum(sample.estimate for _, sample in pilot.terms) / len(pilot.terms)


def _spread(pilot: Pilot) -> float:
    """About the standard error of a study with one unit in each condition."""
    first = pilot.terms[0].sample
    if first.binary and len(pilot.terms) == 1:
        # The spread of these 0s and 1s follows from the level, and not from the pilot.
        return 0
    if pilot.together:
        return Difference(pilot.terms).error * sqrt(first.n / pilot.conditions[0])
    sizes = zip(pilot.terms, pilot.conditions, strict=False)
    return sqrt(sum(term.sample.sd**2 / times for term, times in sizes))


def _residuals(sample: Sample, uniform: Floats) -> Floats:
    """Drawn with replacement, and stretched so that their SD is the sample's."""
    residuals = (sample.values - sample.estimate) * sqrt(sample.n / (sample.n - 1))
    return residuals[(uniform * sample.n).astype(np.intp)]


def _check(sources: Sequence[Source], measure: Measure, goal: Goal) -> None:
    cells, unit = [each.cell for each in sources], sources[0].cell.scoring.unit
    if measure.pooled:
        raise StudyError(
            f"{measure.name} has no value for a single {unit}, which power needs.",
            "Plan by another measure, with --measure.",
        )
    for cell in cells:
        n = cell.sample(measure.name).n if measure in cell.scoring.measures else 0
        if n < FEWEST_PILOTS:
            raise StudyError(
                f"{cell.population} in {cell.protocol} has {counted(n, unit)} "
                f"with a value of {measure.name}.",
                f"It takes at least {FEWEST_PILOTS} to see how much the scores vary. "
                "Collect more, or use --bot NAME.",
            )
    share = cells[0].sample(measure.name).estimate
    if measure.binary and goal.difference > max(share, 1 - share):
        raise StudyError(
            f"{measure.name} is a share, here {share:.2f}, and cannot move by {goal.difference:g}.",
            "Give the difference as a share, such as 0.2.",
        )
    if not measure.binary and not any(cell.sample(measure.name).sd for cell in cells):
        raise StudyError(
            f"{measure.name} is the same in every {unit}, so it has no spread to plan by.",
            "Choose another measure or population.",
        )
