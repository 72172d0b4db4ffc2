"""The results beyond means: likeness to people, stimulus by stimulus too, and correlations."""

from collections.abc import Iterator, Sequence
from math import inf, isnan, nan

from studytui.analysis.correlations import correlations_in, strongest
from studytui.analysis.likeness import Likeness, StimulusMeans
from studytui.analysis.results import ParadigmResults
from studytui.analysis.selection import grouped
from studytui.analysis.statistics import FEWEST_UNITS
from studytui.core.scoring import Measure
from studytui.core.text import counted
from studytui.report.document import From, Level, Paragraph, Part, Row, TableRow, TextTable, Topic
from studytui.report.figures import Figures
from studytui.report.formatting import (
    FEW,
    LONG_TABLE,
    UNDEFINED,
    decimals_for,
    number,
    with_ends,
)
from studytui.report.rows import correlation_row, table, under
from studytui.report.sessions import who


def beyond_means(
    results: ParadigmResults, wanted: Sequence[Measure], figures: Figures
) -> Iterator[Part]:
    """Of the measures wanted, or else of all."""
    if not wanted and len(results.likeness) > FEW:
        yield from _likeness_table(results)
    for alike in results.stimulus_means:
        level = Level.EVERYTHING if len(alike[0].names) > LONG_TABLE else Level.DETAILS
        yield From(level, _stimulus_table(alike))
        yield From(Level.EVERYTHING, figures.scatter(alike))
    yield from _distribution_table(results.likeness, wanted)
    yield from _correlation_table(results, wanted)


def how_human_like(results: ParadigmResults) -> Iterator[Part]:
    if len(results.likeness) > FEW:
        yield Paragraph("How human-like each population is: see --all, or the report.", "aside")
    else:
        yield from _likeness_table(results)


def _likeness_table(results: ParadigmResults) -> Iterator[Topic]:
    """The most like people first. Equal means do not make up for the wrong stimuli."""

    def unlikeness(each: Likeness) -> tuple[float, float]:
        means = results.least_like_over_stimuli(each.cell)
        r = means.r.value if means else 1
        return -r, inf if isnan(each.times_floor) else each.times_floor

    rows: list[Row] = []
    by_people = grouped(results.likeness, lambda each: each.people)
    for people, own in by_people.items():
        if len(by_people) > 1:
            rows.append(Paragraph(f"{people.protocol}, against {who(people)}", "strong"))
        for each in sorted(own, key=unlikeness):
            entries = [number(each.times_floor, 1), number(each.variance_ratio)]
            entries.append(f"{each.above_floor} of {len(each.measures)}")
            entries.append(each.furthest.title if each.furthest else UNDEFINED)
            rows.append(TableRow(who(each.cell), entries))
            if means := results.least_like_over_stimuli(each.cell):
                rows.append(_over_stimuli(means))
    if rows:
        header = TableRow("", ["distance", "variance", "clearly apart", "most of all in"])
        reading = (
            "Medians over the measures, where 1 is like people: the distance from people over that "
            "between two halves of them, and the variance over theirs."
        )
        played = [
            own for own in results.by_protocol.values() if any(c.n and c.is_of_people for c in own)
        ]
        others = sum(sum(bool(cell.n) for cell in own) - 1 for own in played)
        if (lacking := others - len(results.likeness)) > 0:
            reading += (
                f" It lacks {counted(lacking, 'row')}, as a row needs scores that vary, "
                f"and {FEWEST_UNITS} a side."
            )
        meaning = ""
        if len(by_people) == 1:
            where = f", in {people.protocol}" if len(results.by_protocol) > 1 else ""
            meaning = f"against {who(people)}{where}"
        parts = (TextTable(header, rows), Paragraph(reading, "aside"))
        yield Topic("How human-like", meaning, parts)


def _over_stimuli(means: StimulusMeans) -> Paragraph:
    words = f"the {means.stimuli.label}: r = {with_ends(*means.r)}"
    if means.people and not isnan(means.people.ceiling):
        words += f", ceiling {number(means.people.ceiling)}"
    if means.is_unlike_people:
        return Paragraph(f"Unlike people over {words}", "warning", indent=1)
    return Paragraph(f"Over {words}", indent=1)


def _stimulus_table(alike: Sequence[StimulusMeans]) -> Iterator[Topic]:
    names = dict.fromkeys(name for each in alike for name in each.names)
    rows = [TableRow(name, [number(each.means.get(name, nan)) for each in alike]) for name in names]
    if any(each.people for each in alike):
        correlations = [with_ends(*each.r) if each.people else "" for each in alike]
        rows.append(TableRow("r with people", correlations, "strong"))
    shown = TextTable(TableRow("", [who(each.cells[0]) for each in alike]), rows, may_split=True)
    yield Topic(
        f"Means of the {alike[0].stimuli.label}",
        f"in {alike[0].protocol}",
        [shown],
        folded=True,
    )


def _distribution_table(found: Sequence[Likeness], wanted: Sequence[Measure]) -> Iterator[Topic]:
    rows: list[Row] = []
    for likeness in found:
        shown = [each for each in likeness.measures if not wanted or each.measure in wanted]
        if shown:
            sides = f"{who(likeness.cell)} against {who(likeness.people)}"
            rows.append(Paragraph(f"{sides}, in {likeness.cell.protocol}", "strong"))
        for each in shown:
            decimals = decimals_for([each.distance[1:]])
            entries = [
                with_ends(*each.variance_ratio),
                with_ends(*each.distance, decimals),
                number(each.floor, decimals),
                f"{each.sample_size:,}",
            ]
            rows.append(TableRow(each.measure.title, entries, indent=1))
    if rows:
        header = TableRow("", ["variance ratio", "distance", "floor", "at n"])
        reading = Paragraph(
            "The distance is Wasserstein's, in the measure's own units, and the floor is the same "
            "distance between two halves of the people. Both are means over random splits, at one "
            "sample size. Intervals are 95%, and not adjusted.",
            "aside",
        )
        parts = (TextTable(header, rows), reading)
        yield Topic("Distributions", "spread and shape against people's", parts, folded=True)


def _correlation_table(results: ParadigmResults, wanted: Sequence[Measure]) -> Iterator[Topic]:
    """The strongest of people and models, between measures and with demographics."""
    found: list[Row] = []
    names = {each.name for each in wanted}
    for cell in (cell for cell in results.cells if cell.kind != "bot"):
        every = correlations_in(cell, results.asked)
        every = [each for each in every if not names or names & {each.a.name, each.b.name}]
        kinds = grouped(every, lambda each: each.b.is_covariate).values()
        shown = (each for own in kinds for each in strongest(own))
        found += under(f"{who(cell)}, in {cell.protocol}", map(correlation_row, shown))
    if found:
        reading = Paragraph(
            "Picked as the strongest, these overstate their size. Measures of the same choices "
            "often correlate by their definition. The export's correlations.csv has them all.",
            "aside",
        )
        yield Topic(
            "Correlations", "Spearman's, the strongest", [table(found), reading], folded=True
        )
