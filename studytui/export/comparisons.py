"""The files of tests: contrasts, effects, tests against chance and hypotheses."""

from collections.abc import Iterator
from math import isfinite, nan
from typing import Annotated, Self

from studytui.analysis.comparison import POPULATION, Comparison, resample
from studytui.analysis.layouts import Layout, spread_of
from studytui.analysis.planned import PlannedResults, PlannedTest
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
from studytui.study.hypotheses import Side

Base = Annotated[str | None, "The protocol that was crossed with the factors"]
UnitsOfA = Annotated[int | None, "The units of side a for which the measure is defined"]
UnitsOfB = Annotated[int | None, "The units of side b for which the measure is defined"]
Design = Annotated[
    str, "paired if all its cells have the same units, partly paired, or independent"
]


class Tested(Row):
    difference: Annotated[
        float, "The first side minus the second, the number or the chance level"
    ] = nan
    ci_low: CiLow = None
    ci_high: CiHigh = None
    effect_size: Annotated[float, "d: the difference over the SD within a cell"] = nan
    p: Annotated[
        float, "From the test that is named. Two-sided, unless a hypothesis expects more"
    ] = nan
    p_adjusted: Annotated[float, "Holm's for a hypothesis, and otherwise Benjamini-Hochberg's"] = (
        nan
    )
    family: Annotated[int | None, "The number of tests that p_adjusted allows for"] = None
    test: Annotated[
        str | None,
        "paired t, Welch, one-sample t, clustered t, Wilcoxon, adjusted z, adjusted t or binomial",
    ] = None
    t: Annotated[float, "The t or z statistic of the difference against 0"] = nan
    df: Annotated[float, "Its degrees of freedom. Empty for z"] = nan
    margin: Annotated[float | None, "For equivalence, the smallest difference that matters"] = None
    ci90_low: Annotated[float, "With a margin, the lower end of the 90% interval"] = nan
    ci90_high: Annotated[float, "With a margin, the upper end of the 90% interval"] = nan
    p_equivalence: Annotated[float, "The larger p of two one-sided tests. Not adjusted"] = nan

    @classmethod
    def of(cls, comparison: Comparison) -> Self:
        result = comparison.result
        if not comparison.between and not comparison.family and not comparison.minus:
            mean = comparison.as_mean()
            return cls(difference=result.value, ci_low=mean.ci_low, ci_high=mean.ci_high)
        row = cls(difference=result.value, effect_size=result.effect_size, margin=comparison.margin)
        row.ci_low, row.ci_high = result.interval
        if comparison.family:
            (row.test, row.p), row.family = comparison.test, comparison.family
            row.p_adjusted, row.t = comparison.p_adjusted, result.t
            row.df = result.df if isfinite(result.df) else nan
        if equivalence := comparison.equivalence:
            (row.ci90_low, row.ci90_high), row.p_equivalence = result.interval_90, equivalence.p
        return row


class OtherTests(Row):
    p_t: Annotated[float, "From the t or z test"] = nan
    p_wilcoxon: Annotated[float, "From the signed-rank test, where units are paired"] = nan
    p_permutation: Annotated[float, "From the permutation test"] = nan
    boot_low: Annotated[float, "The lower end of the 95% bootstrap-t interval"] = nan
    boot_high: Annotated[float, "The upper end of the 95% bootstrap-t interval"] = nan
    seed: Annotated[int | None, "The seed of the resampling"] = None

    @classmethod
    def of(cls, comparison: Comparison) -> Self:
        if not comparison.family:
            return cls()
        result = comparison.result
        row = cls(p_t=result.t_p(), p_wilcoxon=result.rank_p(), seed=comparison.selection.seed)
        row.p_permutation, row.boot_low, row.boot_high = comparison.other_tests
        return row


class Contrast(Result):
    """One row per measure and pair: two populations in a protocol, or two protocols in one."""

    file = "contrasts.csv"
    protocol_a: Annotated[str, "The protocol of side a"]
    population_a: Annotated[str, "The population of side a"]
    protocol_b: Annotated[str, "The protocol of side b"]
    population_b: Annotated[str, "The population of side b"]
    kind_a: Annotated[str, "The kind of population a"]
    kind_b: Annotated[str, "The kind of population b"]
    measure: MeasureName
    design: Design
    n_a: UnitsOfA
    n_b: UnitsOfB
    tested: Tested
    others: OtherTests

    @classmethod
    def rows(cls, source: Source) -> Iterator[Self]:
        resample(source.results.contrasts)
        for each in source.results.contrasts:
            a, b = each.weights
            yield cls(
                protocol_a=a.protocol,
                population_a=a.population,
                protocol_b=b.protocol,
                population_b=b.population,
                kind_a=a.kind,
                kind_b=b.kind,
                measure=each.measure.name,
                design=each.result.design,
                n_a=each.result.count_units(1),
                n_b=each.result.count_units(-1),
                tested=Tested.of(each),
                others=OtherTests.of(each),
            )


class ChanceTest(Result):
    """One row per protocol, population and measure that has a chance level."""

    file = "chance_tests.csv"
    protocol: ProtocolName
    population: PopulationName
    kind: PopulationKind
    measure: MeasureName
    n: Annotated[int, "The units for which the measure is defined"]
    tested: Tested
    others: OtherTests

    @classmethod
    def rows(cls, source: Source) -> Iterator[Self]:
        resample(source.results.against_chance)
        for each in source.results.against_chance:
            yield cls.taken_from(
                each.cell,
                measure=each.measure.name,
                n=each.result.count_units(),
                tested=Tested.of(each),
                others=OtherTests.of(each),
            )


class Effect(Result):
    """One row per measure and effect, in a population or between two, and one in each variant.

    The difference is level_a minus level_b. With two factors, it is the first one's difference at
    the second's level_a, minus the same at its level_b. With population_b, it is the same in
    population minus that in population_b. A variant's row with neither holds a mean.
    """

    file = "effects.csv"
    population: PopulationName
    population_b: Annotated[str | None, "The population that is subtracted from the first"]
    factor: Annotated[str | None, "protocol, a factor, or two of them, as in frame:wording"]
    level_a: Annotated[str | None, "The level that is added, or the two, as in gain:plain"]
    level_b: Annotated[str | None, "The level that is subtracted, or the two, as in loss:vivid"]
    measure: MeasureName
    variant: Annotated[str | None, "The nuisance factors' levels. Empty for the average over them"]
    tested: Tested
    design: Design
    units: Annotated[int, "The independent observations that it rests on"]
    cells: Annotated[int, "The cells that it is taken over"]
    base: Base
    nuisance: Annotated[bool, "1 if it is an effect of a nuisance factor, else 0"]
    average: Annotated[float, "For a variant, the estimate over all variants"] = nan
    sd: Annotated[float, "For a variant, the standard deviation of the variants' estimates"] = nan
    sd_from_sampling: Annotated[float, "About what sd would be if the variants were alike"] = nan
    others: OtherTests

    @classmethod
    def rows(cls, source: Source) -> Iterator[Self]:
        for layout, effects in source.results.effects.items():
            resample(effects)
            yield from (cls._of(layout, each) for each in effects)
            for whole in (*source.results.means_over_variants(layout), *effects):
                variants = layout.in_variants(whole)
                spread = spread_of(list(variants.values()))
                for levels, each in variants.items():
                    row = cls._of(layout, each, ":".join(levels))
                    row.average, (row.sd, row.sd_from_sampling) = whole.result.value, spread
                    yield row

    @classmethod
    def _of(cls, layout: Layout, effect: Comparison, variant: str | None = None) -> Self:
        factors = dict(effect.between)
        a, b = factors.pop(POPULATION, None) or (effect.within[POPULATION], None)
        return cls(
            population=a,
            population_b=b,
            factor=":".join(factors) or None,
            level_a=":".join(level for level, _ in factors.values()) or None,
            level_b=":".join(level for _, level in factors.values()) or None,
            measure=effect.measure.name,
            variant=variant,
            tested=Tested.of(effect),
            design=effect.result.design,
            units=effect.result.count_units(),
            cells=len(effect.weights),
            base=layout.base,
            nuisance=layout.is_of_nuisance(effect),
            others=OtherTests.of(effect),
        )


class Condition(Row):
    """One row per crossed protocol and factor. Join it to any other file by protocol."""

    file = "conditions.csv"
    protocol: ProtocolName
    factor: Annotated[str, "The factor's name in the study file"]
    level: Annotated[str, "The protocol's level of it"]
    base: Base
    nuisance: Annotated[bool, "1 for a nuisance factor, else 0"]

    @classmethod
    def rows(cls, source: Source) -> Iterator[Self]:
        layouts = (layout for layout in source.results.layouts if layout.base)
        crossed = {c.protocol: (each, own) for each in layouts for c, own in each.levels.items()}
        for protocol, (layout, levels) in crossed.items():
            for factor in layout.factors:
                yield cls(
                    protocol=protocol,
                    factor=factor,
                    level=levels[factor],
                    base=layout.base,
                    nuisance=factor in layout.nuisance,
                )


class Hypothesis(Result):
    """One row per planned test of the study that --study names. Every other test is exploratory."""

    file = "hypotheses.csv"
    name: Annotated[str, "The hypothesis's name in the study file"]
    measure: MeasureName
    verdict: Annotated[str, "supported if p_adjusted is under .05, not supported, not tested"]
    tested: Tested
    expect: Annotated[str, "different, greater, less or equivalent"]
    effect: Annotated[str | None, "What each side stands for, as in frame = loss - gain"]
    protocol_a: Annotated[str | None, "The protocol of side a"]
    population_a: Annotated[str, "The population of side a"]
    protocol_b: Annotated[str | None, "The protocol of side b"]
    population_b: Annotated[str | None, "The population of side b"]
    levels_a: Annotated[str | None, "The levels that side a names, as in frame = loss"]
    levels_b: Annotated[str | None, "The levels that side b names"]
    against: Annotated[str | float | None, "In place of a side b, a number or chance"]
    n_a: UnitsOfA
    n_b: UnitsOfB
    plan: Annotated[str, "The plan's fingerprint, as in its preregistration"]
    plan_first_seen: Annotated[str | None, "When the database first recorded this plan, in UTC"]
    timing: Annotated[
        str | None, "The plan came before data, or after data. unknown for later imports"
    ]
    note: Annotated[str | None, "Why there is no test, or how the data depart from the plan"]

    @classmethod
    def rows(cls, source: Source) -> Iterator[Self]:
        if planned := source.results.planned:
            own = (test for test in planned.tests if test.paradigm == source.results.paradigm)
            yield from (cls._of(planned, test) for test in own)

    @classmethod
    def _of(cls, planned: PlannedResults, test: PlannedTest) -> Self:
        hypothesis, comparison = test.hypothesis, test.comparison
        a, b = hypothesis.a, hypothesis.sides.get("b")
        sizes = {key: comparison.count_units(own) for key, own in test.sides.items() if comparison}
        effects = (f"{name} = {x} - {y}" for name, (x, y) in (hypothesis.effect or {}).items())
        untested = Tested(margin=hypothesis.margin, family=len(planned.tests))
        return cls(
            name=hypothesis.name,
            measure=hypothesis.measure,
            verdict=test.verdict,
            tested=Tested.of(comparison) if comparison else untested,
            expect=hypothesis.expect,
            effect=", ".join(effects) or None,
            protocol_a=a.protocol,
            population_a=a.population,
            protocol_b=b.protocol if b else None,
            population_b=b.population if b else None,
            levels_a=a.condition or None,
            levels_b=(b and b.condition) or None,
            against=None if isinstance(hypothesis.b, Side) else hypothesis.b,
            n_a=sizes.get("a"),
            n_b=sizes.get("b"),
            plan=planned.plan.fingerprint(),
            plan_first_seen=planned.first_seen,
            timing=test.timing,
            note=" ".join(test.notes) or None,
        )
