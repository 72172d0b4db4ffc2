"""Do the tests reject 5% of true nulls, and do the intervals cover 95%? And is `power` right?

    python benchmarks/calibrating.py bots.db [--studies 2000]

It prints the tables of docs/analysis.md. tests/test_calibration.py runs small versions.
"""

import argparse
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from math import isnan
from pathlib import Path

import numpy as np

import studytui
from studytui.analysis.cells import Cell
from studytui.analysis.correlations import rho_interval, spearman
from studytui.analysis.differences import Difference
from studytui.analysis.likeness import distance_and_floor, draw_splits, variance_ratio
from studytui.analysis.power import Goal, Pilot, units_needed
from studytui.analysis.resampling import bootstrap_intervals, permutation_ps
from studytui.analysis.results import choose_cells
from studytui.analysis.selection import EVERYTHING
from studytui.analysis.statistics import ALPHA, Sample, Term, holm
from studytui.analysis.units import Origin, Origins, number_units
from studytui.store.database import Store
from studytui.toolkit.arrays import mean_by_unit

Rng = np.random.Generator
Study = Callable[[Rng, int], Difference]
"""Draws a study with n units a cell, in which the true difference is 0."""
Draw = Callable[[Rng, int], Sample]


def normal(mean: float = 0, sd: float = 1) -> Draw:
    return lambda rng, n: Sample.of_values(rng.normal(mean, sd, n))


def coin(share: float) -> Draw:
    return lambda rng, n: Sample.of_values((rng.random(n) < share) * 1.0, binary=True)


def drawn_from(values: np.ndarray, shift: float = 0) -> Draw:
    centred = values - values.mean() + shift
    return lambda rng, n: Sample.of_values(rng.choice(centred, n))


def lognormal(rng: Rng, n: int) -> Sample:
    return Sample.of_values(rng.lognormal(size=n) - np.exp(0.5))


CEILING = drawn_from(np.repeat(np.arange(1.0, 8), [2, 2, 3, 5, 8, 20, 60]))
"""Seven points, with 60% at the top."""


def against(draw: Draw, number: float = 0) -> Study:
    return lambda rng, n: Difference([Term(1, draw(rng, n))], number)


def two_sides(a: Draw, b: Draw, ratio: int = 1) -> Study:
    return lambda rng, n: Difference([Term(1, a(rng, n)), Term(-1, b(rng, ratio * n))])


@dataclass(frozen=True)
class Design:
    """A study whose sessions are counted as `compare` counts them. Scores have an SD of 1."""

    weights: tuple[tuple[str, float], ...]
    """Each cell's population and weight. Cells of the population "model" have no people."""
    person: Callable[[int, int], object] = lambda cell, at: (cell, at)
    """Who is at a place in a cell, or whose twin the model is there. None for nobody's."""
    draws: Callable[[int, int], object] = lambda cell, at: at
    own_noise: float = 0.5
    """The share of a score's variance that neither the person nor the draws explain."""
    missing: float = 0
    binary: bool = False

    def __call__(self, rng: Rng, n: int) -> Difference:
        cells, shared, values = [], {}, []
        for cell, (population, _) in enumerate(self.weights):
            places = np.flatnonzero((rng.random(n) >= self.missing) | (np.arange(n) < 2)).tolist()
            people = [self.person(cell, at) for at in places]
            sessions = [
                Origin(person and str(person), self.draws(cell, at), population == "model")
                for person, at in zip(people, places, strict=True)
            ]
            cells.append(Origins(population, sessions, luck_matters=True))
            causes = [
                shared.setdefault(each.person or each.draws, len(shared)) for each in sessions
            ]
            values.append(causes)
        common = rng.normal(0, (1 - self.own_noise) ** 0.5, len(shared))
        # One persona's or schedule's noise is the same in every cell of one weight.
        repeated = {w: rng.normal(0, self.own_noise**0.5, len(shared)) for _, w in self.weights}
        terms = []
        for (population, weight), causes, units in zip(
            self.weights, values, number_units(cells), strict=True
        ):
            fresh = rng.normal(0, self.own_noise**0.5, len(causes))
            is_repeated = population == "model" and self.person(0, 0) is None
            scores = common[causes] + (repeated[weight][causes] if is_repeated else fresh)
            numbers, means = mean_by_unit((scores > 0.3) * 1.0 if self.binary else scores, units)
            terms.append(Term(weight, Sample.of_values(means, numbers, binary=self.binary)))
        return Difference(terms)


def levels(population: str, variants: int, sign: int = 1) -> tuple[tuple[str, float], ...]:
    return tuple((population, sign * w / variants) for w in (1, -1) for _ in range(variants))


def same(cell: int, at: int) -> object:
    return (at,)


def nobody(cell: int, at: int) -> None:
    return None


TWINS = (("human", 1), ("model", -1))
EFFECTS = levels("human", 1) + levels("model", 1, -1)
DESIGNS = {
    "Other people in each of two conditions": Design(levels("human", 1)),
    "Other people in each of 2 × 2 × 2": Design(levels("human", 4)),
    "The same, yes or no": Design(levels("human", 4), binary=True),
    "The same people in two conditions": Design(levels("human", 1), same),
    "The same, and a fifth of the sessions missing": Design(levels("human", 1), same, missing=0.2),
    "The same people, yes or no": Design(levels("human", 1), same, binary=True),
    "People and their twins, a fifth missing": Design(TWINS, same, missing=0.2),
    "A model that repeats itself in four wordings": Design(levels("model", 4), nobody),
    "The same model, yes or no": Design(levels("model", 4), nobody, binary=True),
    "Copies of four personas": Design(levels("model", 1), nobody, lambda cell, at: at % 4),
    "An effect in people minus that in their twins": Design(
        EFFECTS, lambda cell, at: (cell % 2, at), lambda cell, at: (cell % 2, at)
    ),
    "The same, with schedules shared between conditions": Design(
        EFFECTS, lambda cell, at: (cell % 2, at)
    ),
}
SEVEN_FACTORS = Design(levels("human", 64))


def rates(study: Study, n: int, studies: int, *, resampled: bool = False) -> dict[str, float]:
    """How often each expectation is supported, alone and as any of five under Holm's correction."""
    rng, expectations = np.random.default_rng(n), ("different", "greater", "less")
    results = [study(rng, n) for _ in range(studies)]
    p = np.array([[each.test(expect).p for expect in expectations] for each in results])
    found = dict(zip(expectations, (p < ALPHA).mean(axis=0).tolist(), strict=True))
    worse = 1 if found["greater"] > found["less"] else 2
    families = (p[rng.choice(studies, 5, replace=False), worse] for _ in range(studies))
    found["Holm"] = float(np.mean([(holm(family) < ALPHA).any() for family in families]))
    found["covers"] = _covered([each.interval for each in results])
    if resampled:
        tests = [each.independent_terms for each in results]
        found["permutation"] = float(np.mean(np.array(permutation_ps(tests, 0)) < ALPHA))
        found["bootstrap covers"] = _covered(bootstrap_intervals(tests, 0))
        if results[0].has_ranks:
            found["Wilcoxon"] = float(np.mean([each.rank_p() < ALPHA for each in results]))
    return found


def _covered(intervals: list[tuple[float, float]], truth: float = 0) -> float:
    """Of those that are given."""
    given = [low <= truth <= high for low, high in intervals if not isnan(low)]
    return float(np.mean(given)) if given else np.nan


def false_equivalence(draw: Draw, margin: float, n: int, studies: int) -> float:
    """How often equivalence is claimed when the truth lies just on the margin, at the worse end."""
    rng = np.random.default_rng(n)
    samples = [[Term(1, draw(rng, n))] for _ in range(studies)]
    tests = (
        [Difference(own, end).test("equivalent", margin) for own in samples]
        for end in (-margin, margin)
    )
    return max(float(np.mean([each.p < ALPHA for each in own])) for own in tests)


def planted(values: np.ndarray, size: float, studies: int) -> tuple[int, float]:
    """The n that half the values ask for, and how often it finds that effect in the other half."""
    pilot = Sample.of_values(values[::2])
    n = units_needed(Pilot([Term(1, pilot), Term(-1, pilot)]), Goal(size)).n
    study = two_sides(drawn_from(values[1::2], size), drawn_from(values[1::2]))
    return n, rates(study, n, studies)["different"]


def likeness_rates(people: Draw, others: Draw, n: int, studies: int) -> dict[str, float]:
    """The true distance is the mean one between fresh samples of half the size."""
    rng, hits, ratios = np.random.default_rng(n), Counter(), []
    true_ratio = (others(rng, 200_000).sd / people(rng, 200_000).sd) ** 2
    fresh = (
        np.sort(d(rng, 20_000 * (n // 2)).values.reshape(20_000, -1)) for d in (people, others)
    )
    true_distance = abs(np.subtract(*fresh)).mean()
    splits = draw_splits(np.arange(n), np.arange(n, 2 * n), 0)
    for _ in range(studies):
        a, b = people(rng, n), others(rng, n)
        ratios.append(variance_ratio(b, a)[1:])
        distance, floor = distance_and_floor(a.values, b.values, splits)
        hits["distance covers"] += distance.ci_low <= true_distance <= distance.ci_high
        hits["above floor"] += distance.ci_low > floor
        hits["ratio given"] += not isnan(ratios[-1][0])
    return {name: count / studies for name, count in hits.items()} | {
        "ratio covers": _covered(ratios, true_ratio)
    }


def correlation_rates(a: Draw, b: Draw, shared: float, n: int, studies: int) -> dict[str, float]:
    """The second variable is b plus `shared` times the first."""
    rng = np.random.default_rng(n)

    def correlate(units: int) -> tuple[int, float, float] | None:
        x = a(rng, units).values
        return spearman(np.column_stack([x, shared * x + b(rng, units).values])).get((0, 1))

    truth = correlate(200_000)[1] if shared else 0
    found = [each for _ in range(studies) if (each := correlate(n))]
    return {
        "rejects": float(np.mean([p < ALPHA for _, _, p in found])),
        "covers": _covered([rho_interval(rho, n) for _, rho, _ in found], truth),
    }


def _bots(db: Path) -> dict[str, Cell]:
    for bot in ("random", "thompson", "greedy"):
        studytui.run("hiring", bot=bot, n=600, db=db)
    with Store(db, purpose=None) as store, store.snapshot():
        return {cell.population: cell for cell in choose_cells(store, EVERYTHING)}


def _gasi(cell: Cell) -> Draw:
    pool = cell.scores.pooled["gasi"]
    return lambda rng, n: Sample.of_jackknife(pool(rng.choice(cell.scored, n, replace=False)))


def _table(
    columns: str, rows: dict[str, Callable[[int], dict[str, float]]], sizes=(10, 30)
) -> None:
    print(f"\n| n = {sizes} | {columns.replace(', ', ' | ')} |")
    for name, rates_at in rows.items():
        found = [rates_at(n) for n in sizes]
        entries = (
            "; ".join(
                "–" if isnan(each[c]) else f"{100 * each[c]:.1f}" for each in found if c in each
            )
            for c in columns.split(", ")
        )
        print(f"| {name} | {' | '.join(entries)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("db", type=Path, help="keeps the bots' sessions for the next run")
    parser.add_argument("--studies", type=int, default=2000)
    arguments = parser.parse_args()
    bots, studies = _bots(arguments.db), arguments.studies
    random, thompson, greedy = (
        drawn_from(bots[b].sample("si").values) for b in ("random", "thompson", "greedy")
    )
    lock_in = drawn_from(bots["greedy"].sample("lock_in").values)

    def each_of(function: Callable[..., dict[str, float]], cases: dict, **options: bool) -> dict:
        """`cases` has the arguments that come before n."""
        given = {name: own if isinstance(own, tuple) else (own,) for name, own in cases.items()}
        return {
            name: lambda n, own=own: function(*own, n, studies, **options)
            for name, own in given.items()
        }

    tests = "different, greater, less, Holm, covers"
    _table(tests, each_of(rates, DESIGNS))
    _table(tests, each_of(rates, {"Other people in each of 128 conditions": SEVEN_FACTORS}), (1, 2))
    shapes = {"Normal": normal(), "Seven points, 60% at the top": CEILING, "Lognormal": lognormal}
    shapes |= {"`si` of `thompson`": thompson, "`lock_in` of `greedy`": lock_in}
    alone = {name: against(draw) for name, draw in shapes.items()}
    _table(
        tests, each_of(rates, alone | {"Yes or no, 30%": against(coin(0.3), 0.3)}), (10, 30, 100)
    )
    worst = max((rates(against(CEILING), n, studies)["greater"], n) for n in range(3, 41))
    print("Most one-sided rejections at the ceiling, and at which n from 3 to 40:", worst)
    for (name, draw), n in product(list(shapes.items())[:2], (10, 30)):
        print("False equivalence:", name, n, false_equivalence(draw, 1.5, n, studies))
    pairs = {
        "`si` of `greedy` and three times as many of `random`": two_sides(greedy, random, 3),
        "`si` beyond chance of `random`": against(
            drawn_from(bots["random"].sample("si_excess").values)
        ),
    }
    _table(
        f"{tests}, permutation, Wilcoxon, bootstrap covers", each_of(rates, pairs, resampled=True)
    )
    pooled = {
        f"`gasi` of `{b}`, twice": two_sides(_gasi(bots[b]), _gasi(bots[b]))
        for b in ("thompson", "greedy")
    }
    _table(tests, each_of(rates, pooled))
    alike = {
        f"Alike: {name}": (draw, draw) for name, draw in (shapes | {"yes or no": coin(0.3)}).items()
    }
    apart = {
        "Normal, one SD apart": (normal(), normal(1)),
        "Normal, a quarter of the SD": (normal(), normal(sd=0.25)),
    }
    _table(
        "ratio given, ratio covers, distance covers, above floor",
        each_of(likeness_rates, alike | apart),
    )
    related = {
        "Unrelated, `si` and `lock_in`": (thompson, lock_in, 0),
        "Normal, rho near 0.7": (normal(), normal(), 1),
    }
    _table("rejects, covers", each_of(correlation_rates, related))
    for bot, size in (("thompson", 0.1), ("thompson", 0.25), ("greedy", 0.2)):
        n, found = planted(bots[bot].sample("si").values, size, studies)
        print(f"Power .8 for {size} in si of {bot}: n {n}, found {found:.1%}")


if __name__ == "__main__":
    main()
