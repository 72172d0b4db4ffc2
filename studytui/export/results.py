"""The files that describe each population: means, curves, findings, and likeness to people."""

from collections.abc import Iterator
from itertools import chain
from math import nan
from typing import Annotated, Self

from studytui.analysis.cells import LEFT_OUT
from studytui.analysis.correlations import correlations_in
from studytui.analysis.resampling import bootstrap_intervals
from studytui.analysis.statistics import Term, possible
from studytui.export.rows import (
    CiHigh,
    CiLow,
    MeasureName,
    PopulationKind,
    PopulationName,
    ProtocolName,
    Result,
    Row,
    Source,
)

People = Annotated[str, "The population of people that it is set against"]
StimulusSet = Annotated[
    str, "The item that has the stimuli, or the scale or group that has the items"
]


class Whose(Row):
    protocol: ProtocolName
    population: PopulationName


class Mean(Row):
    n: Annotated[int, "The units for which it is defined"]
    mean: Annotated[float, "Their mean, or the value of a measure that pools them"]
    ci_low: CiLow
    ci_high: CiHigh


class LeftOut(Row):
    unfinished: Annotated[int, "Sessions left out as unfinished"]
    failed: Annotated[int, "Sessions left out as failed"]
    excluded: Annotated[int, "Sessions left out as excluded"]
    pilot: Annotated[int, "Sessions left out as pilots"]
    screened_out: Annotated[int, "Sessions left out as screened_out"]
    released: Annotated[int, "Sessions left out as released"]
    withdrawn: Annotated[int, "Sessions left out as withdrawn"]
    orphaned: Annotated[int, "Sessions left out as orphaned"]


class MeasureSummary(Result):
    """One row per protocol, population and measure. A name ending in _chance is a chance level."""

    file = "summary.csv"
    whose: Whose
    measure: MeasureName
    mean: Mean
    sd: Annotated[float, "The units' standard deviation. Empty for a measure that pools them"]
    boot_low: Annotated[float, "The lower end of the 95% bootstrap-t interval"]
    boot_high: Annotated[float, "The upper end of the 95% bootstrap-t interval"]
    kind: PopulationKind
    unit: Annotated[str, "What is scored, such as session or chain"]
    left_out: LeftOut
    imported: Annotated[int, "Sessions that were played elsewhere"]

    @classmethod
    def rows(cls, source: Source) -> Iterator[Self]:
        for cell in source.cells:
            measures = cell.scoring.measures
            names = [each.name for each in measures]
            names += [each.chance_name for each in measures if each.has_chance]
            samples = [[Term(1, cell.sample(name))] for name in names]
            intervals = bootstrap_intervals(samples, source.results.selection.seed)
            for name, interval in zip(names, intervals, strict=True):
                summary = cell.summary(name)
                low, high = possible(interval, cell.sample(name).bounds, summary.mean)
                yield cls(
                    whose=Whose.taken_from(cell),
                    measure=name,
                    mean=Mean.taken_from(summary),
                    sd=summary.sd,
                    boot_low=low,
                    boot_high=high,
                    kind=cell.kind,
                    unit=cell.scoring.unit,
                    left_out=LeftOut(**{status: cell.statuses[status] for status in LEFT_OUT}),
                    imported=cell.imported,
                )


class CurvePoint(Result):
    """One row per protocol, population, curve and step."""

    file = "curves.csv"
    whose: Whose
    curve: Annotated[str, "The curve's name"]
    step_name: Annotated[str, "What it runs over, such as round or generation"]
    step: Annotated[int, "The step's number"]
    mean: Mean
    chance: Annotated[float, "The units' mean chance level, if there is one"]
    kind: PopulationKind

    @classmethod
    def rows(cls, source: Source) -> Iterator[Self]:
        for cell in source.cells:
            for each in cell.curves:
                for index, step in enumerate(each.curve.steps):
                    yield cls(
                        whose=Whose.taken_from(cell),
                        curve=each.curve.name,
                        step_name=each.curve.step,
                        step=int(step),
                        mean=Mean.taken_from(each.points[index]),
                        chance=each.chance[index] if each.chance else nan,
                        kind=cell.kind,
                    )


class FindingEstimate(Result):
    """One row per estimate that is no plain mean, such as a fitted model's or a shadow's."""

    file = "findings.csv"
    whose: Whose
    followed: Annotated[str | None, "For shadows, the population whose sessions they followed"]
    finding: Annotated[str, "The analysis that gave the estimate"]
    estimate: Annotated[str, "The estimate's name"]
    n: Annotated[int, "The units that it rests on"]
    value: Annotated[float, "The estimate"]
    ci_low: CiLow
    ci_high: CiHigh
    description: Annotated[str, "What it means"]

    @classmethod
    def rows(cls, source: Source) -> Iterator[Self]:
        for cell in source.cells:
            for shadow, findings in [(None, cell.findings), *cell.shadow_findings.items()]:
                whose = Whose(protocol=cell.protocol, population=shadow or cell.population)
                followed = shadow and cell.population
                yield from (
                    cls.taken_from(
                        each,
                        whose=whose,
                        followed=followed,
                        finding=finding.name,
                        estimate=each.name,
                    )
                    for finding in findings
                    for each in finding.estimates
                )


class StimulusMean(Result):
    """One row per protocol, population and stimulus or item. A study's conditions are joined."""

    file = "stimuli.csv"
    whose: Whose
    kind: PopulationKind
    set: StimulusSet
    stimulus: Annotated[str, "The stimulus's id, or the item's name"]
    mean: Mean

    @classmethod
    def rows(cls, source: Source) -> Iterator[Self]:
        for each in chain(*source.results.stimulus_means):
            cell, name = each.cells[0], each.stimuli.name
            whose = Whose(protocol=each.protocol, population=cell.population)
            for stimulus, own in each.summaries():
                yield cls(
                    whose=whose,
                    kind=cell.kind,
                    set=name,
                    stimulus=stimulus,
                    mean=Mean.taken_from(own),
                )


class StimulusCorrelation(Result):
    """One row per protocol, population and set of stimuli: do its means follow the people's?"""

    file = "stimulus_correlations.csv"
    whose: Whose
    kind: PopulationKind
    people: People
    set: StimulusSet
    stimuli: Annotated[int, "The stimuli that both answered"]
    r: Annotated[float, "Pearson's correlation of the two populations' means, over the stimuli"]
    ci_low: CiLow
    ci_high: CiHigh
    split_half: Annotated[float, "The mean r between two random halves of the people"]
    ceiling: Annotated[float, "split_half after Spearman-Brown: the r of as many other people"]

    @classmethod
    def rows(cls, source: Source) -> Iterator[Self]:
        for each in chain(*source.results.stimulus_means):
            if each.people:
                yield cls.taken_from(
                    each.r,
                    whose=Whose(protocol=each.protocol, population=each.cells[0].population),
                    kind=each.cells[0].kind,
                    people=each.people.cells[0].population,
                    set=each.stimuli.name,
                    stimuli=len(each.beside_people),
                    r=each.r.value,
                    split_half=each.people.split_half,
                    ceiling=each.people.ceiling,
                )


class Distribution(Result):
    """One row per protocol, population and measure: how its values differ from the people's."""

    file = "distributions.csv"
    whose: Whose
    kind: PopulationKind
    people: People
    measure: MeasureName
    n: Annotated[int, "The population's units for which the measure is defined"]
    n_people: Annotated[int, "The people's units for which it is defined"]
    variance_ratio: Annotated[float, "The population's variance over the people's"]
    variance_ratio_low: Annotated[
        float, "The lower end of its 95% interval, if values are spread out"
    ]
    variance_ratio_high: Annotated[float, "The upper end of its 95% interval"]
    distance: Annotated[float, "Wasserstein distance to the people, in the measure's units"]
    distance_low: Annotated[float, "The lower end of its 95% interval"]
    distance_high: Annotated[float, "The upper end of its 95% interval"]
    floor: Annotated[float, "The same distance between two halves of the people"]
    times_floor: Annotated[float, "distance over floor. 1 is as near as people are"]
    sample_size: Annotated[int, "The units a side at which both distances were taken"]
    seed: Annotated[int, "The seed of the splits"]

    @classmethod
    def rows(cls, source: Source) -> Iterator[Self]:
        for likeness in source.results.likeness:
            for each in likeness.measures:
                yield cls.taken_from(
                    each,
                    whose=Whose.taken_from(likeness.cell),
                    kind=likeness.cell.kind,
                    people=likeness.people.population,
                    measure=each.measure.name,
                    variance_ratio=each.variance_ratio.value,
                    variance_ratio_low=each.variance_ratio.ci_low,
                    variance_ratio_high=each.variance_ratio.ci_high,
                    distance=each.distance.value,
                    distance_low=each.distance.ci_low,
                    distance_high=each.distance.ci_high,
                    seed=source.results.selection.seed,
                )


class LikenessSummary(Result):
    """One row per protocol and population: how human-like it is, over all measures."""

    file = "likeness.csv"
    whose: Whose
    kind: PopulationKind
    people: People
    measures: Annotated[int, "The measures that were compared"]
    above_floor: Annotated[int, "Those whose distance_low in distributions.csv is above the floor"]
    times_floor: Annotated[float, "The median of distance over floor"]
    variance_ratio: Annotated[float, "The median variance ratio"]
    furthest: Annotated[str | None, "Of the measures above the floor, the furthest above it"]
    r: Annotated[float, "Its lowest correlation with the people over a set of stimuli or items"]

    @classmethod
    def rows(cls, source: Source) -> Iterator[Self]:
        for each in source.results.likeness:
            stimuli = source.results.least_like_over_stimuli(each.cell)
            yield cls.taken_from(
                each,
                whose=Whose.taken_from(each.cell),
                kind=each.cell.kind,
                people=each.people.population,
                measures=len(each.measures),
                furthest=each.furthest.name if each.furthest else None,
                r=stimuli.r.value if stimuli else nan,
            )


class RankCorrelation(Result):
    """One row per protocol, population and pair of measures, or measure and question."""

    file = "correlations.csv"
    whose: Whose
    kind: PopulationKind
    measure: MeasureName
    other: Annotated[str, "A measure, a question, or one answer as in gender = woman"]
    is_covariate: Annotated[bool, "1 if the other is a question or an answer, else 0"]
    n: Annotated[int, "The units that have both"]
    rho: Annotated[float, "Spearman's rank correlation"]
    ci_low: CiLow
    ci_high: CiHigh
    p: Annotated[float, "Two-sided"]
    p_adjusted: Annotated[
        float, "Benjamini-Hochberg's, within protocol, population and kind of pair"
    ]

    @classmethod
    def rows(cls, source: Source) -> Iterator[Self]:
        for cell in source.cells:
            for each in correlations_in(cell, source.results.asked):
                if each.b.name not in source.privacy.withheld_variables:
                    yield cls.taken_from(
                        each,
                        whose=Whose.taken_from(cell),
                        kind=cell.kind,
                        measure=each.a.name,
                        other=each.b.name,
                        is_covariate=each.b.is_covariate,
                    )
