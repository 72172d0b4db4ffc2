"""How much each population is like the people: in spread and shape, and stimulus by stimulus."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from math import exp, isnan, log, nan, sqrt
from statistics import median

import numpy as np
from scipy.special import stdtrit

from studytui.analysis.cells import Cell
from studytui.analysis.differences import Difference
from studytui.analysis.layouts import Layout
from studytui.analysis.selection import grouped
from studytui.analysis.statistics import (
    ALPHA,
    FEWEST_UNITS,
    ROUNDING_ERROR,
    Estimated,
    Sample,
    Summary,
    Term,
    fisher_interval,
    summarise,
)
from studytui.analysis.units import number_units
from studytui.core.scoring import Floats, Ints, Jackknife, Measure, StimulusScores
from studytui.toolkit.arrays import mean_of_defined, ratio

SPLITS = (20, 200)
DRAWS = 200_000
"""Large samples get the fewest splits, as each of theirs varies less."""

FEWEST_FOR_R = 4
"""Of stimuli, and of people for a ceiling."""
CEILING_SPLITS = 100


@dataclass(frozen=True)
class Splits:
    """Positions of units, with one row for each split. All three parts have one size."""

    half: Ints
    other_half: Ints
    others: Ints
    """Of the population that is set against the people."""

    @property
    def size(self) -> int:
        return int(self.half.shape[1])


@dataclass(frozen=True)
class MeasureLikeness:
    measure: Measure
    n: int
    n_people: int
    variance_ratio: Estimated
    distance: Estimated
    floor: float
    sample_size: int
    """At which the distance and the floor were both taken."""

    @property
    def times_floor(self) -> float:
        return self.distance.value / self.floor if self.floor > ROUNDING_ERROR else nan

    @property
    def above_floor(self) -> bool:
        return self.distance.ci_low > self.floor + ROUNDING_ERROR


@dataclass(frozen=True)
class Likeness:
    """Of one population to the people, in one protocol."""

    cell: Cell
    people: Cell
    measures: list[MeasureLikeness]
    """Those in which either side varies or the two differ."""

    @property
    def times_floor(self) -> float:
        return _median([each.times_floor for each in self.measures])

    @property
    def variance_ratio(self) -> float:
        return _median([each.variance_ratio.value for each in self.measures])

    @property
    def above_floor(self) -> int:
        return sum(each.above_floor for each in self.measures)

    @property
    def furthest(self) -> Measure | None:
        """Among those that are clearly above the floor."""
        apart = [each for each in self.measures if each.above_floor]
        apart.sort(key=lambda each: -each.distance.value / (each.floor + ROUNDING_ERROR))
        return apart[0].measure if apart else None


def likeness_to_people(cells: Sequence[Cell], seed: int) -> Iterator[Likeness]:
    """Of one protocol's cells. The people are the first population in which only people count."""
    enough = [cell for cell in cells if cell.n >= FEWEST_UNITS]
    people = next((c for c in enough if c.is_of_people), None)
    for cell in enough:
        if people and cell is not people and (measures := list(_by_measure(cell, people, seed))):
            yield Likeness(cell, people, measures)


def _by_measure(cell: Cell, people: Cell, seed: int) -> Iterator[MeasureLikeness]:
    @cache
    def splits_for(*units: tuple[int, ...]) -> Splits:
        return draw_splits(np.array(units[0]), np.array(units[1]), seed)

    their_units, own_units = number_units([people.origins, cell.origins], by_any_luck=True)
    for measure in cell.scoring.measures:
        if measure.pooled:
            continue
        own = cell.sample_as(own_units, measure.name)
        theirs = people.sample_as(their_units, measure.name)
        if min(own.n, theirs.n) < FEWEST_UNITS:
            continue
        splits = splits_for(*(tuple(np.asarray(each.units).tolist()) for each in (theirs, own)))
        distance, floor = distance_and_floor(theirs.values, own.values, splits)
        if max(distance.value, floor) > ROUNDING_ERROR:
            ratio = variance_ratio(own, theirs)
            yield MeasureLikeness(measure, own.n, theirs.n, ratio, distance, floor, splits.size)


def variance_ratio(a: Sample, b: Sample) -> Estimated:
    """a's variance over b's. Miller's jackknife of the logs, as F needs normal values."""
    if not b.sd > 0:
        return Estimated(nan)
    if not (_is_spread_out(a) and _is_spread_out(b)):
        return Estimated((a.sd / b.sd) ** 2)
    logs = Difference([Term(1, _log_variance(a)), Term(-1, _log_variance(b))])
    return Estimated((a.sd / b.sd) ** 2, *map(exp, logs.interval))


def draw_splits(people: Ints, others: Ints, seed: int) -> Splits:
    """Units are numbered from 0, and twins share a number.

    Twins are dealt to the same half. A person's own twin would be nearer to them than another
    person is, and make the population seem closer than the floor.
    """
    size, units = min(len(people) // 2, len(others)), 1 + max(people.max(), others.max())
    splits = np.clip(DRAWS // units, *SPLITS)
    lots = np.random.default_rng([seed, len(people), len(others)]).random((splits, units))
    own, theirs = np.argsort(lots[:, people]), np.argsort(lots[:, others])
    return Splits(own[:, :size], own[:, -size:], theirs[:, -size:])


def distance_and_floor(people: Floats, others: Floats, splits: Splits) -> tuple[Estimated, float]:
    """Mean Wasserstein distances from half of the people: to the others, and to the rest."""
    half = np.sort(people[splits.half])
    distances = abs(half - np.sort(others[splits.others])).mean(axis=1)
    floor = float(abs(half - np.sort(people[splits.other_half])).mean())
    variance = _sampling_variance(people, others) + distances.var(ddof=1) / len(distances)
    margin = float(stdtrit(min(len(people), len(others)) - 1, 1 - ALPHA / 2)) * sqrt(variance)
    distance = float(distances.mean())
    return Estimated(distance, max(0.0, distance - margin), distance + margin), floor


def _is_spread_out(sample: Sample) -> bool:
    """Where half of the units have one value, a variance rests on too few for an interval."""
    return bool(np.unique(sample.values, return_counts=True)[1].max() < sample.n / 2)


def _log_variance(sample: Sample) -> Sample:
    n, squares = sample.n, (sample.values - sample.estimate) ** 2
    left_out = (squares.sum() - squares * n / (n - 1)) / (n - 2)
    # Where one unit makes all of the spread, there is no interval.
    logs = np.log(np.where(left_out > sample.sd**2 * ROUNDING_ERROR, left_out, nan))
    return Sample.of_jackknife(Jackknife(2 * log(sample.sd), logs))


def _sampling_variance(a: Floats, b: Floats) -> float:
    """By the delta method. The distance is the area between the two cumulative distributions."""
    a, b, steps = np.sort(a), np.sort(b), np.union1d(a, b)
    below_a, below_b = (np.searchsorted(x, steps[:-1], "right") / len(x) for x in (a, b))
    influence = np.append(0, np.cumsum(np.where(below_a >= below_b, 1, -1) * np.diff(steps)))
    return float(sum(influence[np.searchsorted(steps, x)].var(ddof=1) / len(x) for x in (a, b)))


def _median(values: Sequence[float]) -> float:
    return median([value for value in values if not isnan(value)] or [nan])


@dataclass(frozen=True, eq=False)
class StimulusMeans:
    """One population's answers to one set of stimuli. The arrays have each unit's to each."""

    protocol: str
    """With factors, the one that was crossed: its conditions are taken together."""
    cells: Sequence[Cell]
    stimuli: StimulusScores
    names: Sequence[str]
    which: Ints
    """Positions in `names`."""
    units: Ints
    values: Floats
    seed: int
    people: "StimulusMeans | None" = None

    @cached_property
    def means(self) -> dict[str, float]:
        return dict(zip(self.names, self._means(slice(None)).tolist(), strict=True))

    def summaries(self) -> Iterator[tuple[str, Summary]]:
        by_stimulus = np.split(self.values, np.cumsum(np.bincount(self.which))[:-1])
        for name, values in zip(self.names, by_stimulus, strict=True):
            sample = Sample.of_values(
                values, binary=self.stimuli.binary, bounds=self.stimuli.bounds
            )
            yield name, summarise(sample)

    @cached_property
    def beside_people(self) -> dict[str, tuple[float, float]]:
        """For each stimulus that both answered, the people's mean and its own."""
        theirs = self.people.means if self.people else {}
        return {name: (theirs[name], own) for name, own in self.means.items() if name in theirs}

    @cached_property
    def r(self) -> Estimated:
        """Pearson's correlation with the people over the stimuli, with Fisher's interval."""
        pairs = np.array(list(self.beside_people.values())).reshape(-1, 2)
        if isnan(r := _correlation(pairs[:, 0], pairs[:, 1])):
            return Estimated(r)
        return Estimated(r, *fisher_interval(r, 1 / sqrt(len(pairs) - 3)))

    @cached_property
    def split_half(self) -> float:
        """The mean correlation between two random halves of its units."""
        size, rng = self.units.max() + 1, np.random.default_rng(self.seed)
        if size < FEWEST_FOR_R:
            return nan
        halves = ((rng.permutation(size) < size // 2)[self.units] for _ in range(CEILING_SPLITS))
        found = np.array([_correlation(self._means(half), self._means(~half)) for half in halves])
        return float(mean_of_defined(found))

    @property
    def ceiling(self) -> float:
        """What another sample of as many would reach, by Spearman and Brown's formula."""
        half = float(np.maximum(self.split_half, 0))
        return 2 * half / (1 + half)

    @property
    def is_unlike_people(self) -> bool:
        """Whether r is negative, or lower than the noise in both populations' means can explain."""
        reachable = sqrt(self.ceiling * self.people.ceiling) if self.people else nan
        return self.r.value < 0 or self.r.ci_high < reachable

    def _means(self, rows: slice | np.ndarray) -> Floats:
        which, size = self.which[rows], len(self.names)
        return ratio(np.bincount(which, self.values[rows], size), np.bincount(which, None, size))


def stimulus_means_in(layout: Layout) -> Iterator[list[StimulusMeans]]:
    """For each set of stimuli, every population's. The people are the first with only people."""
    for protocol, cells in layout.by_task.items():
        sets = {cell: {each.name: each for each in cell.scores.stimuli()} for cell in cells}
        for name in dict.fromkeys(name for own in sets.values() for name in own):
            having = grouped((c for c in cells if name in sets[c]), lambda cell: cell.population)
            found: list[StimulusMeans] = []
            for own in sorted(having.values(), key=lambda own: not own[0].is_of_people):
                people = found[0] if found and found[0].cells[0].is_of_people else None
                answers = [sets[cell][name] for cell in own]
                found.append(_stimulus_means(protocol, own, answers, layout.selection.seed, people))
            yield found


def _stimulus_means(
    protocol: str,
    cells: list[Cell],
    answers: list[StimulusScores],
    seed: int,
    people: StimulusMeans | None,
) -> StimulusMeans:
    places: dict[str, int] = {}
    which, units, scores = [], [], list[float]()
    for cell, own, numbers in zip(
        cells, answers, number_units([c.origins for c in cells]), strict=True
    ):
        sessions, stimuli, own_scores = zip(*own.answers, strict=True)
        unit_of = np.zeros(len(cell.completed), dtype=np.int64)
        unit_of[cell.scored] = numbers
        units.append(unit_of[list(sessions)])
        which.append([places.setdefault(each, len(places)) for each in stimuli])
        scores += own_scores
    size = 1 + max(own.max() for own in units)
    keys, row = np.unique(np.concatenate(which) * size + np.concatenate(units), return_inverse=True)
    values = np.bincount(row, scores) / np.bincount(row)
    names = list(places)
    return StimulusMeans(
        protocol, cells, answers[0], names, *np.divmod(keys, size), values, seed, people
    )


def _correlation(a: Floats, b: Floats) -> float:
    both = ~np.isnan(a + b)
    if both.sum() < FEWEST_FOR_R or min(a[both].std(), b[both].std()) < ROUNDING_ERROR:
        return nan
    return float(np.corrcoef(a[both], b[both])[0, 1])
