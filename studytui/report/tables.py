"""The tables of what was measured: means, curves, findings and grids."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import ceil, nan

from studytui.analysis.cells import Cell, MeanCurve
from studytui.analysis.selection import grouped
from studytui.core.protocol import Published
from studytui.core.scoring import Curve, Finding, Grid, Measure
from studytui.report import rows
from studytui.report.document import (
    Paragraph,
    Part,
    Row,
    SideBySide,
    TableRow,
    TextTable,
    Topic,
)
from studytui.report.formatting import (
    STEPS,
    capitalised,
    decimals_for,
    grid_numbers,
    in_words,
    interval,
    named,
    number,
)
from studytui.report.sessions import attributed, who


def measure_tables(cells: Sequence[Cell], measures: Sequence[Measure]) -> Iterator[Topic]:
    """One protocol's means with their intervals, beside chance and the published figures."""
    published = cells[0].stored.protocol.published
    all_cited, undefined = [], []
    for measure in measures:
        cited = [entry for entry in published if measure.name in entry.figures]
        if not cited and not is_defined(measure, cells):
            undefined.append(measure.name)
            continue
        decimals = rows.decimals_of(measure, cells)
        found = [
            r for cell in cells for r in rows.mean_rows(who(cell), cell, measure, None, decimals)
        ]
        if cited:
            found.append(Paragraph("Published figures, not from this database:", "aside"))
        for entry in cited:
            found.append(
                published_row(f"{entry.who} {reference(entry, published)}", entry, measure)
            )
        all_cited += cited
        yield Topic(named(measure), measure.description, [rows.table(found)])
    if undefined:
        yield Topic("Undefined for these sessions", ", ".join(undefined))
    if sources := [Paragraph(source, "aside") for source in sources_of(all_cited, published)]:
        yield Topic("Sources of the published figures", parts=sources)


def published_row(name: str, entry: Published, measure: Measure) -> TableRow:
    entries = {
        "n": f"{entry.n:,}" if entry.n else "",
        "M": number(entry.figures[measure.name].value),
    }
    entries["95% CI"] = interval(*published_interval(entry, measure))
    return replace(rows.row(name, entries), tone="aside")


def curve_table(means: Mapping[Cell, MeanCurve]) -> Topic:
    """At a few evenly spaced steps."""
    curve = next(iter(means.values())).curve
    shown = {ceil(i * len(curve.steps) / (STEPS - 1)) - 1 for i in range(1, STEPS)}
    shown.add(min(at for mean in means.values() for at, p in enumerate(mean.points) if p.n))
    steps = sorted(shown)
    decimals = decimals_for(p.interval for mean in means.values() for p in mean.points)
    lines = []
    for cell, mean in means.items():
        points = [mean.points[step] for step in steps]
        lines.append(TableRow(cell.name, [number(point.mean, decimals) for point in points]))
        ends = [interval(*point.interval, decimals) for point in points]
        lines.append(TableRow("95% CI", ends, "aside", indent=1))
        if mean.chance:
            levels = [number(mean.chance[step], decimals) for step in steps]
            lines.append(TableRow("chance", levels, "aside", indent=1))
    table = TextTable(
        TableRow(curve.step, [str(curve.steps[step]) for step in steps]), lines, may_split=True
    )
    title = f"{curve_label(next(iter(means)), curve)} by {curve.step}"
    return Topic(title, curve.description, [table])


def finding_tables(findings: Mapping[str, Sequence[Finding]]) -> Iterator[Topic]:
    """`findings` is by the words that say whose they are."""
    owned = [(owner, finding) for owner, own in findings.items() for finding in own]
    for title, alike in grouped(owned, lambda each: each[1].title).items():
        lines: list[Row] = []
        for owner, finding in alike:
            lines.append(Paragraph(owner, "strong"))
            for each in finding.estimates:
                decimals = decimals_for([(each.ci_low, each.ci_high)])
                ends = interval(each.ci_low, each.ci_high, decimals)
                entries = [f"{each.n:,}", number(each.value, decimals), ends]
                lines.append(TableRow(each.description, entries, indent=1))
        table = TextTable(TableRow("", ["n", "value", "95% CI"]), lines)
        notes = attributed([(owner, each.note) for owner, each in alike], len(alike), "aside")
        yield Topic(title, parts=[table, *notes])


def grid_tables(cells: Sequence[Cell]) -> Iterator[Topic]:
    parts: list[Part] = []
    for cell in cells:
        if tables := [_grid_table(grid) for grid in cell.scores.grids if grid.values.size]:
            parts += [Paragraph(who(cell), "strong"), SideBySide(tables)]
    if parts:
        title, meaning = cells[0].scoring.grid_heading
        yield Topic(title or "Tables", meaning, parts, folded=True)


def is_defined(measure: Measure, cells: Sequence[Cell]) -> bool:
    return any(cell.sample(measure.name).n for cell in cells)


def curves_by_name(cells: Sequence[Cell]) -> dict[str, dict[Cell, MeanCurve]]:
    """Those that have a value at some step."""
    curves: dict[str, dict[Cell, MeanCurve]] = {}
    for cell in cells:
        for mean in cell.curves:
            if any(point.n for point in mean.points):
                curves.setdefault(mean.curve.name, {})[cell] = _with_shown_chance(cell, mean)
    return curves


def curve_label(cell: Cell, curve: Curve) -> str:
    measure = _measure_of(cell, curve)
    return curve.label or (measure.title if measure else capitalised(in_words(curve.name)))


def _measure_of(cell: Cell, curve: Curve) -> Measure | None:
    return next((each for each in cell.scoring.measures if each.name == curve.name), None)


def _with_shown_chance(cell: Cell, mean: MeanCurve) -> MeanCurve:
    measure = _measure_of(cell, mean.curve)
    if measure and not measure.chance_applies(cell.stored.protocol):
        return replace(mean, chance=None)
    if measure and measure.chance_line is not None:
        return replace(mean, chance=[measure.chance_line] * len(mean.points))
    return mean


def reference(entry: Published, published: Sequence[Published]) -> str:
    """Such as [2]. Sources are numbered in the order of the protocol's file."""
    sources = list(dict.fromkeys(each.source for each in published))
    return f"[{sources.index(entry.source) + 1}]"


def sources_of(cited: Sequence[Published], published: Sequence[Published]) -> list[str]:
    listed = (f"{reference(each, published)} {each.source}" for each in published if each in cited)
    return list(dict.fromkeys(listed))


def published_interval(entry: Published, measure: Measure) -> tuple[float, float]:
    low, high = entry.figures[measure.name].ci_low, entry.figures[measure.name].ci_high
    return (nan, nan) if low is None or high is None else (low, high)


def _grid_table(grid: Grid) -> TextTable:
    lines = list(map(TableRow, grid.rows, grid_numbers(grid)))
    return TextTable(TableRow(grid.title, grid.columns), lines, may_split=True)
