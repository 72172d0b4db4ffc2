"""The planned tests in words, and whether their plan came before the data."""

from collections.abc import Iterator
from math import isnan

from studytui.analysis.planned import PlannedResults, PlannedTest
from studytui.analysis.selection import grouped
from studytui.analysis.statistics import ALPHA
from studytui.core.text import counted, listed
from studytui.report import rows
from studytui.report.document import Claim, From, Level, Paragraph, Part, Row, Section, TextTable
from studytui.report.formatting import number
from studytui.study.analysis_plan import AnalysisPlan
from studytui.study.hypotheses import CHANCE, PROTOCOL, Hypothesis, Side

EXPLORATORY = Paragraph("All that follows is exploratory, with a correction of its own.", "aside")
SIDEDNESS = {
    "different": "two-sided",
    "greater": "one-sided",
    "less": "one-sided",
    "equivalent": "two one-sided",
}


def planned_sections(planned: PlannedResults) -> list[Part]:
    """The tests, and then the heading of all that follows them."""
    parts: list[Part] = [part for test in planned.tests for part in _test(planned.plan, test)]
    reading = f"Adjusted p is Holm's over {counted(len(planned.tests), 'planned test')}."
    if any(test.verdict == "not supported" for test in planned.tests):
        reading += " “Not supported” is no evidence for the opposite."
    parts += [
        *_timing(planned),
        Paragraph(reading, "aside"),
        From(Level.DETAILS, [_table(planned)]),
    ]
    return [Section("Planned tests", parts), Section("Exploratory results", [EXPLORATORY])]


def planned_methods(planned: PlannedResults) -> str:
    tests = counted(len(planned.tests), "test")
    timing = " ".join(each.text for each in _timing(planned))
    return (
        f"The study planned {tests}, judged at {ALPHA:g} after Holm's correction over all of them. "
        f"{timing} All other tests are exploratory."
    )


def prediction(plan: AnalysisPlan, hypothesis: Hypothesis) -> str:
    """As in "Stratification is higher for human than for llama3.2"."""
    measure, a = plan.measure_of(hypothesis).title, _side(plan, hypothesis.a)
    if effect := hypothesis.effect:
        factors = [
            f"{'the protocol' if name == PROTOCOL else name} ({first} − {second})"
            for name, (first, second) in effect.items()
        ]
        measure = (
            f"The {'interaction' if factors[1:] else 'effect'} of {listed(factors)} on {measure}"
        )
    if isinstance(hypothesis.b, Side):
        b = _side(plan, hypothesis.b)
        return {
            "different": f"{measure} differs between {a} and {b}",
            "greater": f"{measure} is higher for {a} than for {b}",
            "less": f"{measure} is lower for {a} than for {b}",
            "equivalent": f"{measure} differs by under {hypothesis.margin or 0:g} for {a} and {b}",
        }[hypothesis.expect]
    relation = {
        "different": "differs from",
        "greater": "is above",
        "less": "is below",
        "equivalent": f"is within ±{hypothesis.margin or 0:g} of",
    }[hypothesis.expect]
    b = CHANCE if hypothesis.b == CHANCE else f"{hypothesis.b:g}"
    return f"{measure} for {a} {relation} {b}"


def _side(plan: AnalysisPlan, side: Side) -> str:
    name = side.population + (
        f" in {side.protocol}" if side.protocol and len(plan.listed) > 1 else ""
    )
    return f"{name} with {side.condition}" if side.levels else name


def _test(plan: AnalysisPlan, test: PlannedTest) -> Iterator[Paragraph]:
    comparison, evidence = test.comparison, ""
    if comparison and not isnan(comparison.result.value):
        decimals = rows.decimals_in(comparison)
        sides = []
        for sign, cells in zip((1, -1), test.sides.values(), strict=False):
            value = number(sign * comparison.sum_over(cells), decimals)
            sides.append(f"{value}, n = {comparison.count_units(cells):,}")
        if comparison.minus == CHANCE and not comparison.measure.binary:
            sides[0] = f"n = {comparison.result.count_units():,}"
        evidence = f"{', against '.join(sides)}; {rows.in_apa(comparison)}"
    yield Claim(
        f"Expected: {prediction(plan, test.hypothesis)}",
        evidence=evidence,
        verdict=f"{test.hypothesis.name}: {test.verdict}.",
        is_supported=test.verdict == "supported",
    )
    if test.notes:
        yield Paragraph(" ".join(test.notes), "warning", indent=1)


def _table(planned: PlannedResults) -> TextTable:
    found: list[Row] = []
    for test in planned.tests:
        name = test.hypothesis.name
        if test.comparison:
            found += rows.comparison_rows(name, test.comparison, verdict=test.verdict)
        else:
            found.append(rows.row(name, {"verdict": test.verdict}))
    names = [
        f"{test.hypothesis.name}: {each.test.name}, {SIDEDNESS[each.expect]}"
        for test in planned.tests
        if (each := test.comparison) and each.is_tested
    ]
    note = " ".join([*(f"{each}." for each in names), "p adj is Holm's."])
    return rows.table(found, ("test",), "Planned tests", note)


def _timing(planned: PlannedResults) -> Iterator[Paragraph]:
    plan, seen = planned.plan, planned.first_seen
    name = f"{plan.path.name} ({plan.fingerprint()})"
    if seen is None:
        opening = f"The database has not recorded {name} until now"
    else:
        opening = f"The database first saw {name} on {when(seen)}"
    by_timing = grouped((test for test in planned.tests if test.timing), lambda test: test.timing)
    if by_timing.keys() == {"before data"}:
        yield Paragraph(f"{opening}, before any tested session began.")
    else:
        sentences = [f"{opening}."]
        for timing, tests in by_timing.items():
            names = listed([f"“{test.hypothesis.name}”" for test in tests])
            which = f" for {names}" if len(by_timing) > 1 else ""
            sentences.append(
                {
                    "before data": f"That was before any session began{which}.",
                    "after data": f"That was after data collection had begun{which}.",
                    "unknown": f"Whether that was before the data is unknown{which}, as sessions "
                    "were imported.",
                }[timing or "unknown"]
            )
        yield Paragraph(" ".join(sentences), "warning" if by_timing else "")
    if planned.other_versions:
        first, content = planned.other_versions[0], plan.content()
        changed = [key for key in content if content[key] != first.content.get(key)]
        yield Paragraph(
            f"It has seen {counted(len(planned.other_versions), 'other plan')} for these "
            f"protocols. The earliest, of {when(first.first_seen)}, differs in its "
            f"{listed(changed) or 'order'}.",
            "warning",
        )


def when(time: str) -> str:
    return f"{time[:10]} at {time[11:16]} UTC"
