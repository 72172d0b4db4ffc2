"""A mean, a comparison or a correlation as a row and as APA text, and the table of such rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from math import isinf, isnan

from studytui.analysis.cells import Cell
from studytui.analysis.comparison import POPULATION, Comparison, has_chance
from studytui.analysis.correlations import Correlation
from studytui.analysis.differences import Test
from studytui.analysis.selection import grouped
from studytui.analysis.statistics import ALPHA, Summary
from studytui.core.scoring import Measure
from studytui.core.text import listed
from studytui.report.document import Paragraph, Row, TableRow, TextTable
from studytui.report.formatting import decimals_for, interval, named, number, p_phrase, p_value
from studytui.study.hypotheses import CHANCE, PROTOCOL

COLUMNS = ("test", "n", "M", "diff", "rho", "95% CI", "SD", "chance", "d", "p", "p adj", "verdict")


def row(name: str, entries: Mapping[str, str], apa: str = "") -> TableRow:
    return TableRow(name, [entries.get(column, "") for column in COLUMNS], indent=1, apa=apa)


def table(
    rows: Sequence[Row], without: Sequence[str] = (), title: str = "", note: str = ""
) -> TextTable:
    """It has only the columns in which some row has an entry."""
    filled = [each.entries for each in rows if isinstance(each, TableRow)]
    kept = [
        at for at, name in enumerate(COLUMNS) if name not in without and any(e[at] for e in filled)
    ]

    def narrowed(each: TableRow) -> TableRow:
        return replace(each, entries=[each.entries[at] for at in kept])

    body = [narrowed(each) if isinstance(each, TableRow) else each for each in rows]
    return TextTable(narrowed(TableRow("", COLUMNS)), body, title=title, note=note)


def mean_rows(
    name: str, cell: Cell, measure: Measure, test: Comparison | None, decimals: int
) -> Iterator[Row]:
    """`test` is against chance."""
    summary = cell.summary(measure.name)
    entries = {"n": f"{summary.n:,}", "M": number(summary.mean, decimals)}
    entries |= {"95% CI": interval(*summary.interval, decimals)}
    entries["SD"], apa = number(summary.sd, decimals), mean_in_apa(summary, decimals)
    if has_chance(cell, measure):
        entries["chance"] = number(cell.summary(measure.chance_name).mean, decimals)
    if test and test.is_tested:
        entries |= _tested(test)
        apa += f"; against a chance level of {entries['chance']}, {test_in_apa(test)}"
        apa += _equivalence_in_apa(test, decimals)
    yield row(name, entries, apa)
    if test:
        yield from _equivalence(test, decimals)


def comparison_rows(
    name: str, comparison: Comparison, column: str = "diff", verdict: str = ""
) -> Iterator[Row]:
    result, decimals = comparison.result, decimals_in(comparison)
    sizes = [result.count_units(1), result.count_units(-1)]
    if not (result.design == "independent" and len(comparison.weights) == 2 and all(sizes)):
        sizes = [result.count_units()]
    entries = {"n": "/".join(f"{n:,}" for n in sizes), column: number(result.value, decimals)}
    entries |= {"95% CI": interval(*result.interval, decimals), "verdict": verdict}
    if comparison.family:
        entries |= _tested(comparison)
    yield row(name, entries, in_apa(comparison) + _equivalence_in_apa(comparison, decimals))
    yield from _equivalence(comparison, decimals)


def correlation_row(found: Correlation) -> TableRow:
    rho, ends = number(found.rho), interval(found.ci_low, found.ci_high)
    entries = {"n": f"{found.n:,}", "rho": rho, "95% CI": ends}
    entries |= {"p": p_value(found.p), "p adj": p_value(found.p_adjusted)}
    apa = [f"Spearman's rho({found.n - 2}) = {rho}"]
    if not isnan(found.ci_low):
        apa.append(f"95% CI {ends}")
    apa += [p_phrase(found.p), f"adjusted {p_phrase(found.p_adjusted)}"]
    return row(f"{found.a.title} with {found.b.title}", entries, ", ".join(apa))


def under(heading: str, rows: Iterable[Row]) -> list[Row]:
    """The rows below their heading, or nothing if there are none."""
    found = list(rows)
    return [Paragraph(heading, "strong"), *found] if found else []


def other_tests(comparison: Comparison) -> Iterator[Paragraph]:
    result, (p_permutation, low, high) = comparison.result, comparison.other_tests
    tests = {"z" if isinf(result.df) else "t": result.t_p(), "permutation": p_permutation}
    tests["Wilcoxon"] = result.rank_p()
    if len(found := [f"{name} {p_value(p)}" for name, p in tests.items() if not isnan(p)]) > 1:
        ends = interval(low, high, decimals_in(comparison))
        bootstrap = "" if isnan(low) else f"; bootstrap {ends}"
        yield Paragraph(f"p: {', '.join(found)}{bootstrap}", "aside", indent=2)


def by_heading(
    comparisons: Iterable[Comparison], *, has_conditions: bool
) -> dict[str, dict[Comparison, str]]:
    """Each with the name of its row, under a heading that says what the rows have in common."""
    headed: dict[str, dict[Comparison, str]] = {}
    for measure, own in grouped(comparisons, lambda each: each.measure).items():
        for each in own:
            about, name = names_of(each, has_conditions)
            headed.setdefault(named(measure) + (about and f": {about}"), {})[each] = name
    return headed


def names_of(comparison: Comparison, has_conditions: bool) -> tuple[str, str]:
    """What its row may share with its neighbours, and its own name."""
    return (whose(comparison), what(comparison)) if has_conditions else ("", whose(comparison))


def whose(comparison: Comparison) -> str:
    populations = comparison.between.get(POPULATION) or [comparison.within[POPULATION]]
    names = list(map(comparison.cell.for_reading, populations))
    return " − ".join([*names, CHANCE] if comparison.minus == CHANCE else names)


def what(comparison: Comparison) -> str:
    """Such as "frame: gain − loss"."""
    differences = [
        f"{a} − {b}" if factor == PROTOCOL else f"{factor}: {a} − {b}"
        for factor, (a, b) in comparison.between.items()
        if factor != POPULATION
    ]
    if len(differences) > 1:
        return " × ".join(f"({each})" for each in differences)
    protocol = comparison.within.get(PROTOCOL)
    return next(iter(differences), f"in {protocol}" if protocol else "over all conditions")


def in_apa(comparison: Comparison) -> str:
    result, decimals = comparison.result, decimals_in(comparison)
    parts = [f"difference = {number(result.value, decimals)}"]
    if comparison.expect == "equivalent" and comparison.is_tested:
        parts.append(f"90% CI {interval(*result.interval_90, decimals)}")
        parts.append(f"margin ±{comparison.margin:g}")
    elif not isnan(result.interval[0]):
        parts.append(f"95% CI {interval(*result.interval, decimals)}")
    if comparison.family and comparison.is_tested:
        parts.append(test_in_apa(comparison))
    return ", ".join(parts)


def test_in_apa(comparison: Comparison) -> str:
    result = comparison.result
    sides = {"different": "", "equivalent": "two one-sided tests, "}
    margin = comparison.margin if comparison.expect == "equivalent" else None
    parts = [statistic(comparison, margin), sides.get(comparison.expect, "one-sided ")]
    parts[-1] += _p_of(comparison.test)
    parts.append(f"adjusted {p_phrase(comparison.p_adjusted)}")
    if not isnan(result.effect_size):
        parts.append(f"d = {number(result.effect_size)}")
    return ", ".join(parts)


def statistic(comparison: Comparison, margin: float | None) -> str:
    """Such as "t(19) = 2.31". With a margin, it is that of the test against the nearer end."""
    result = comparison.result
    if result.ones is not None:
        return f"{result.ones} of {result.count_units()} in an exact binomial test"
    t = result.t
    if margin:
        t -= margin / result.error * (1 if t > 0 else -1)
    found = f"z = {number(t)}" if isinf(result.df) else f"t({round(result.df, 1):g}) = {number(t)}"
    if comparison.test.name == "Wilcoxon" and not margin:
        return "Wilcoxon signed-rank test" if isnan(t) else f"{found}, by Wilcoxon's signed ranks"
    return found


def mean_in_apa(summary: Summary, decimals: int) -> str:
    parts = [] if isnan(summary.mean) else [f"M = {number(summary.mean, decimals)}"]
    if not isnan(summary.sd):
        parts.append(f"SD = {number(summary.sd, decimals)}")
    if not isnan(summary.ci_low):
        parts.append(f"95% CI {interval(*summary.interval, decimals)}")
    return ", ".join([*parts, f"n = {summary.n:,}"])


def reading(comparisons: Iterable[Comparison]) -> str:
    """Which tests these are, and how they were adjusted."""
    tested = [each for each in comparisons if each.family]
    if not tested:
        return ""
    names = ", ".join(dict.fromkeys(each.test.name for each in tested))
    sizes = list(dict.fromkeys(f"{each.family:,}" for each in tested))
    families = "a family" if len(sizes) == 1 else "families"
    return f"Tests: {names}. p adj allows for {families} of {listed(sizes)} (Benjamini–Hochberg)."


def decimals_of(measure: Measure, cells: Iterable[Cell]) -> int:
    return decimals_for(cell.summary(measure.name).interval for cell in cells)


def decimals_in(comparison: Comparison) -> int:
    """An average over many small cells is known more closely than any of them."""
    if len(comparison.weights) > 2 and comparison.result.error > 0:
        return decimals_for([comparison.result.interval])
    return decimals_of(comparison.measure, comparison.weights)


def _tested(comparison: Comparison) -> dict[str, str]:
    name, p = comparison.test
    return {
        "test": name.partition(",")[0] if comparison.is_tested else "",
        "d": number(comparison.result.effect_size),
        "p": p_value(p),
        "p adj": p_value(comparison.p_adjusted),
    }


def _equivalence(comparison: Comparison, decimals: int) -> Iterator[Paragraph]:
    if not (test := comparison.equivalence) or isnan(test.p):
        return
    ends = interval(*comparison.result.interval_90, decimals)
    words = f"margin ±{comparison.margin:g}, 90% CI {ends}"
    if comparison.expect != "equivalent":
        verdict = "equivalent" if test.p < ALPHA else "not shown to be equivalent"
        to = " to chance" if comparison.minus == CHANCE else ""
        words = f"{verdict}{to}: {words}, {p_phrase(test.p)}"
    yield Paragraph(words, indent=2)


def _equivalence_in_apa(comparison: Comparison, decimals: int) -> str:
    """Of the test that --margin adds to the usual one."""
    test = comparison.equivalence
    if not test or isnan(test.p) or comparison.expect == "equivalent":
        return ""
    return (
        f"; two one-sided tests of equivalence within ±{comparison.margin:g}, "
        f"90% CI {interval(*comparison.result.interval_90, decimals)}, "
        f"{statistic(comparison, comparison.margin)}, {_p_of(test)}"
    )


def _p_of(test: Test) -> str:
    return p_phrase(test.p) + (" corrected for skew" if test.name.endswith("skew") else "")
