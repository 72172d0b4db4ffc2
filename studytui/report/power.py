"""Words the answer of `studytui power`: how many units each of a plan's tests needs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from studytui.analysis.cells import Cell
from studytui.analysis.planned import cell_of
from studytui.analysis.power import CAUTION, STUDIES, Goal, Source, pilots_of, units_needed
from studytui.analysis.progress import Progress
from studytui.analysis.selection import select_measures
from studytui.core.errors import MOST_NAMES_LISTED, StudyError, suggest
from studytui.core.population import HUMANS
from studytui.core.scoring import Measure
from studytui.core.text import counted
from studytui.report.document import Document, Paragraph, Row, TableRow, TextTable, Topic
from studytui.report.hypotheses import SIDEDNESS
from studytui.report.sessions import left_out, who
from studytui.study.analysis_plan import AnalysisPlan
from studytui.study.hypotheses import Hypothesis, Side

NO_PILOT = "Add --pilots for sessions played as pilots, or use bots: --protocol NAME --bot NAME."


class Sized(NamedTuple):
    hypothesis: Hypothesis
    measure: Measure
    sources: Sequence[Source]
    planned_n: int | None = None


def plan_of_cells(cells: Sequence[Cell], name: str | None) -> list[Sized]:
    """Without a study, the plan is one hypothesis: that the chosen cells differ."""
    sides = [cell for cell in cells if cell.completed]
    if not sides:
        raise StudyError("There is no completed session to take the spread from.", NO_PILOT)
    if len(sides) > 2:
        names = [f"{cell.population} in {cell.protocol}" for cell in sides[:MOST_NAMES_LISTED]]
        raise StudyError(
            f"There are {len(sides)} sets of sessions, such as {', '.join(names)}.",
            "Choose one or two with --population and --protocol, or give --study.",
        )
    a, b = sides[0], sides[-1]
    measures = select_measures([a.scoring], [name]) if name else a.headline
    if not measures:
        raise StudyError(
            f"{a.protocol} has no measure, so there is nothing to plan for.",
            "Choose another protocol. In a survey, give an item scores.",
        )
    first, second = Side(population=a.population), Side(population=b.population)
    hypothesis = Hypothesis(name="a difference", measure=measures[0].name, a=first, b=second)
    return [Sized(hypothesis, measures[0], [Source(1, a), Source(-1, b)])]


def plan_of_study(plan: AnalysisPlan, cells: Sequence[Cell], name: str | None) -> list[Sized]:
    """`name` is a measure, whose tests alone are sized."""
    tests = [h for h in plan.hypotheses if not name or h.measure.casefold() == name.casefold()]
    if not tests:
        planned = (each.measure for each in plan.hypotheses)
        raise StudyError(f"No planned test is of '{name}'.", suggest(name or "", planned))
    return [_sized(plan, each, cells) for each in tests]


def _sized(plan: AnalysisPlan, hypothesis: Hypothesis, cells: Sequence[Cell]) -> Sized:
    """A side that has not played borrows the spread of whoever played its protocol first."""
    terms, played = hypothesis.terms(), [cell for cell in cells if cell.completed]
    names = [each.name for term in terms for each in plan.protocols_of(term.side)]
    people = {HUMANS.name, *(each.name for each in plan.populations if each.kind == "human")}
    sources = []
    for _, sign, side in terms:
        protocols = plan.protocols_of(side)
        own = cell_of(protocols[0], side, cells)[0]
        stand_ins = (
            c for n in (protocols[0].name, *names) for c in played if c.stored.protocol.name == n
        )
        if cell := own or next(stand_ins, None):
            # Each condition has people of its own, while a model may repeat itself in them.
            is_people = own.kind == "human" if own else side.population in people
            sources.append(Source(sign, cell, len(protocols) if is_people else 1))
    return Sized(
        hypothesis, plan.measure_of(hypothesis), sources, min(map(plan.sizes.__getitem__, names))
    )


def sizes_needed(tests: Sequence[Sized], family: int, goal: Goal, progress: Progress) -> Document:
    """`family` is the number of tests that Holm's correction is over."""
    goal = replace(goal, alpha=goal.alpha / family)
    rows: list[Row] = []
    together = False
    for hypothesis, measure, sources, planned_n in tests:
        size = f"within ±{hypothesis.margin:g}" if hypothesis.margin else f"by {goal.difference:g}"
        heading = f"{hypothesis.name}: {measure.name}, {size}, {SIDEDNESS[hypothesis.expect]}"
        rows.append(Paragraph(heading, "strong"))
        own = replace(
            goal, difference=hypothesis.margin or goal.difference, expect=hypothesis.expect
        )
        try:
            if not sources:
                raise StudyError("There is no completed session to take the spread from.", NO_PILOT)
            against = 0 if isinstance(hypothesis.b, Side) else hypothesis.b
            for design, pilot in pilots_of(sources, measure, against, own).items():
                need, together = units_needed(pilot, own, progress), together or pilot.together
                entries = [f"{need.n:,}", f"{need.power:.0%}", f"{need.cautious_n:,}"]
                rows.append(TableRow(design, [*entries, f"{planned_n or ''}"], indent=1))
        except StudyError as error:
            if planned_n is None:
                raise
            rows.append(Paragraph(f"{error.problem} {error.remedy}", "warning", indent=1))
            continue
        for cell in dict.fromkeys(each.cell for each in sources):
            summary = cell.summary(measure.name)
            spread = f"{counted(summary.n, cell.scoring.unit)}, SD {summary.sd:.3g}"
            rows.append(
                Paragraph(f"From {who(cell)} in {cell.protocol}: {spread}.", "aside", indent=1)
            )

    cells = list(dict.fromkeys(source.cell for each in tests for source in each.sources))
    aim = f"For {goal.power:.0%} power at a p under {goal.alpha:.2g}"
    if family > 1:
        aim += f", the strictest that Holm's correction asks of {family} planned tests"
    header = TableRow("", ["n", "power", "cautious", "planned" if tests[0].planned_n else ""])
    reading = Paragraph(" ".join(_reading(tests, cells, together)))
    return Document(
        [
            Paragraph(f"{aim}:", "strong"),
            TextTable(header, rows),
            Topic("Reading this", parts=[*left_out(cells), reading]),
        ]
    )


def _reading(tests: Sequence[Sized], cells: Sequence[Cell], had_pairs: bool) -> Iterator[str]:
    yield (
        f"n is for each population in each condition. Power is the share of {STUDIES:,} simulated "
        "studies that support the hypothesis. "
        f"The cautious n takes the SD at its {CAUTION:.0%} upper confidence limit."
    )
    if any(len(each.sources) > 1 for each in tests):
        yield "Paired means that all means of a test come from the same people or their twins."
    if had_pairs:
        yield "Pairing gains what it gained in these data."
    else:
        yield "Without ten pairs to go by, a pair's scores are taken to be unrelated."
    if any(each.hypothesis.margin for each in tests):
        yield "A test of equivalence takes the true difference to be 0."
    if len({each.measure.name for each in tests}) > 1:
        yield "--difference is in each measure's own units, so size one at a time with --measure."
    if any(cell.kind == "bot" for cell in cells):
        yield "People and models may vary more than bots."
    yield "Add to the numbers for drop-outs and exclusions."
