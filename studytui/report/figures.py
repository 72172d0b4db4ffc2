"""Describes the figures: what each shows, and its caption. `drawing` puts them on paper."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, zip_longest
from math import ceil, isnan, nan, prod
from typing import TypeVar

import numpy as np

from studytui.analysis.cells import Cell, MeanCurve
from studytui.analysis.comparison import Comparison, has_chance
from studytui.analysis.likeness import StimulusMeans
from studytui.analysis.results import ParadigmResults
from studytui.analysis.selection import grouped
from studytui.analysis.statistics import ALPHA, Summary
from studytui.core.protocol import Published
from studytui.core.scoring import Measure
from studytui.core.text import listed
from studytui.report import drawing, rows, tables
from studytui.report.document import Paragraph, Plot
from studytui.report.drawing import FILLED, OPEN, Look, Mark
from studytui.report.formatting import FEW, LONGEST_NAME, interval, number, shortened
from studytui.report.question import Question
from studytui.report.sessions import who

T = TypeVar("T")
_ForestRow = tuple[str, str, Comparison, Look]
"""Its heading, its name, and what is drawn how."""

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
"""Okabe and Ito's palette, without the yellow, which is faint on white."""
MARKERS = "os^vPX<>"
"""Colour is never the only cue. The diamond is kept for published figures."""
PUBLISHED, DIAMOND = "Published", replace(OPEN, marker="D")
CHANCE_LINE = "A dotted line is the chance level."
CHANCE_CURVE = "A dotted line is the chance level of the population in its colour."
STRICTER_TEST = (
    "An interval can miss the chance line although the test finds no clear difference. Intervals "
    "are not adjusted for the number of tests, and a rank test of few units can show little."
)

MOST_DOTS = 200
"""Of one population."""
ROWS, LINES, PANELS_ACROSS = 30, 5, 3
"""What fits in one figure."""


def look_at(place: int, name: str) -> Look:
    return Look(name, COLOURS[place % len(COLOURS)], MARKERS[place % len(MARKERS)])


class Figures:
    """The figures of one paradigm, in which a population always has one colour and marker."""

    def __init__(self, results: ParadigmResults, populations: Sequence[str]) -> None:
        """`populations` are those of the whole document, in the order of their colours."""
        self.looks: dict[Cell, Look] = {}
        self.cut_names: list[Paragraph] = []
        for population, cells in results.by_population.items():
            index = populations.index(population)
            # Two long names may be cut to the same words, so a cut one gets a number.
            key = f"({index + 1}) " if max(len(who(c)) for c in cells) > LONGEST_NAME else ""
            self.looks |= {c: look_at(index, key + shortened(who(c))) for c in cells}
            if key:
                self.cut_names.append(Paragraph(f"In figures, {key}is {who(cells[0])}.", "aside"))

    def first(self, question: Question) -> Iterator[Plot]:
        """The main measure: along the chains, unit by unit, or as the means of many conditions."""
        cells, measure, layout = question.cells, question.measure, question.layout
        if not tables.is_defined(measure, cells):
            return
        is_small = len(question.by_protocol) <= PANELS_ACROSS and not layout.base
        if is_small and question.generations and len(question.by_population) <= LINES:
            yield self._generations(measure, question.generations)
        elif is_small:
            published = () if question.has_conditions else cells[0].stored.protocol.published
            cited = [each for each in published if measure.name in each.figures][:PANELS_ACROSS]
            plot = self._dots_plot(cells, [measure], cited)
            tests = filter(None, (question.results.chance_test(cell, measure) for cell in cells))
            if any(t.is_tested and not t.direction and prod(t.result.interval) > 0 for t in tests):
                plot = replace(plot, caption=f"{plot.caption} {STRICTER_TEST}")
            yield plot
        else:
            yield from self._means(question)
        yield from self._variants(question)
        if every := question.stimulus_means:
            yield from self.scatter([each for each in every if each.people is every[0].people])

    def dots(self, cells: Sequence[Cell], measures: Sequence[Measure]) -> Iterator[Plot]:
        """Each unit as a dot, with its population's mean, above the published figures."""
        published = cells[0].stored.protocol.published
        for shown in _in_parts([m for m in measures if tables.is_defined(m, cells)], 2):
            names = [measure.name for measure in shown]
            cited = [entry for entry in published if entry.figures.keys() & names]
            for part in _in_parts(cells, ROWS // 2):
                yield self._dots_plot(part, shown, cited)

    def forests(
        self, title: str, comparisons: Sequence[Comparison], *, has_conditions: bool
    ) -> Iterator[Plot]:
        caption = (
            "Differences (first minus second) with 95% intervals. The line marks no difference. "
            f"A filled mark has p adj under {ALPHA:g}, and an interval that leaves out zero."
        )
        for measure, own in grouped(comparisons, lambda each: each.measure).items():
            for part in _in_parts(own, ROWS):
                marks = [
                    (*rows.names_of(each, has_conditions), each, FILLED if each.direction else OPEN)
                    for each in part
                ]
                yield _forest(f"{title}: {measure.title}", caption, marks)

    def scatter(self, alike: Sequence[StimulusMeans]) -> Iterator[Plot]:
        """Of one set of stimuli."""
        compared = [each for each in alike if each.beside_people]
        for part in _in_parts(compared, 2 * PANELS_ACROSS):
            label, protocol = part[0].stimuli.label, part[0].protocol
            panels = {self.looks[each.cells[0]]: each.beside_people for each in part}
            titles = {self.looks[each.cells[0]]: f"r = {number(each.r.value)}" for each in part}
            yield Plot(
                f"{protocol} {part[0].stimuli.name} stimuli",
                f"The {label} in {protocol}",
                "Each dot is one of them, at its mean among people and its mean in the other "
                "population. On the dashed line, the two means are equal.",
                "; ".join(f"{look.name}: {title}" for look, title in titles.items()),
                partial(
                    drawing.scatter, panels=panels, quantity=f"Means of the {label}", titles=titles
                ),
            )

    def _means(self, question: Question) -> Iterator[Plot]:
        measure, title = question.measure, question.measure.title
        for part in _in_parts(list(question.means), ROWS):
            estimates = []
            for condition in part:
                for each in filter(None, question.means[condition]):
                    chance = _chance_level(each.cell, measure)
                    estimates.append(
                        self._mark(title, condition, each.cell, each.as_mean(), chance)
                    )
            yield Plot(
                f"{question.layout.base or 'protocols'} {title}",
                f"{title} by condition",
                "Each population's mean, with its 95% interval."
                + (f" {CHANCE_LINE}" if _has_chance(question.cells, [measure]) else ""),
                f"Means of {title} in {len(part)} conditions. The table of means has the numbers.",
                partial(drawing.intervals, estimates=estimates),
            )

    def _variants(self, question: Question) -> Iterator[Plot]:
        layout, measure = question.layout, question.measure
        found = [each for each in question.findings(measure) if len(each.between) == 1]
        means = (
            each for each in question.results.means_over_variants(layout) if each.measure == measure
        )
        marks: list[_ForestRow] = []
        for each in found or means:
            variants = layout.in_variants(each)
            if len(variants) > 1 and (not marks or len(marks) + len(variants) < 2 * ROWS):
                heading = ", ".join(rows.names_of(each, True))
                marks.append((heading, "All variants", each, FILLED))
                marks += [(heading, ", ".join(at), own, OPEN) for at, own in variants.items()]
        if marks:
            caption = (
                "A filled mark is a finding, averaged over the variants. The open marks below it "
                f"are its estimate in each variant of {listed(layout.nuisance)}. Lines are 95% "
                "intervals. Judge by how far the estimates lie apart: one variant has fewer "
                "sessions, so its interval is wider."
            )
            yield _forest(f"{measure.title} in every variant", caption, marks)

    def heat_maps(self, cells: Sequence[Cell]) -> Iterator[Plot]:
        """A paradigm's grids, on one colour scale for all populations."""
        grids = [(self.looks[c].name, g) for c in cells for g in c.scores.grids if g.values.size]
        if not grids:
            return
        protocol, (title, note) = cells[0].protocol, cells[0].scoring.grid_heading
        values = np.concatenate([grid.values[np.isfinite(grid.values)] for _, grid in grids])
        lowest, highest = float(values.min(initial=0)), float(values.max(initial=0))
        scale = (lowest, highest if highest > lowest else lowest + 1)
        columns = drawing.grids_across([grid for _, grid in grids])
        for starts in _in_parts(range(0, len(grids), columns), FEW):
            yield Plot(
                f"{protocol} {title}",
                f"{title or 'Tables'} in {protocol}",
                f"{note} Darker is larger, on one scale for all populations.".strip(),
                "Heat maps. A table below has their numbers.",
                partial(
                    drawing.heat_maps, grids=grids[starts[0] : starts[-1] + columns], scale=scale
                ),
            )

    def curves(self, cells: Sequence[Cell]) -> Iterator[Plot]:
        protocol, unit = cells[0].protocol, cells[0].scoring.unit
        for part in _in_parts([cell for cell in cells if cell.curves], LINES):
            curves = tables.curves_by_name(part)
            for names in _in_parts(list(curves), PANELS_ACROSS**2):
                about = [next(iter(curves[name].values())).curve for name in names]
                labels = [tables.curve_label(cells[0], curve) for curve in about]
                caption = [f"Means over {unit}s, with a 95% interval at each step."]
                if any(mean.chance for name in names for mean in curves[name].values()):
                    caption.append(CHANCE_CURVE)
                estimates: list[Mark] = []
                steps = {}
                for label, curve in zip(labels, about, strict=True):
                    caption.append(f"{label}: {curve.description.rstrip('.')}.")
                    steps[label] = curve.step
                    for cell, mean in curves[curve.name].items():
                        estimates += self._line(label, cell, mean)
                yield Plot(
                    f"{protocol} curves",
                    f"By {about[0].step} in {protocol}",
                    " ".join(caption),
                    f"Curves of {', '.join(labels)}. The tables below have some of their values.",
                    partial(drawing.lines, estimates=estimates, steps=steps),
                )

    def _generations(self, measure: Measure, means: Mapping[Cell, MeanCurve]) -> Plot:
        estimates = [e for cell in means for e in self._line(cell.protocol, cell, means[cell])]
        steps = {cell.protocol: mean.curve.step for cell, mean in means.items()}
        caption = "Means over chains, with a 95% interval at each generation."
        if any(mean.chance for mean in means.values()):
            caption += f" {CHANCE_CURVE}"
        return Plot(
            f"{measure.name} by generation",
            f"{measure.title} by generation",
            caption,
            f"In the last generation, {_means_in_words(list(means), measure)}",
            partial(drawing.lines, estimates=estimates, steps=steps, quantity=measure.title),
        )

    def _dots_plot(
        self, cells: Sequence[Cell], measures: Sequence[Measure], cited: list[Published]
    ) -> Plot:
        protocols = list(dict.fromkeys(cell.protocol for cell in cells))
        published = cells[0].stored.protocol.published
        estimates = []
        for measure in measures:
            for cell in cells:
                summary, chance = cell.summary(measure.name), _chance_level(cell, measure)
                mean = self._mark(measure.title, self.looks[cell].name, cell, summary, chance)
                heading = cell.protocol if len(protocols) > 1 else ""
                estimates.append(replace(mean, heading=heading, dots=_dots(cell, measure)))
            for entry in cited:
                if figure := entry.figures.get(measure.name):
                    name = f"{entry.who} {tables.reference(entry, published)}"
                    ends = tables.published_interval(entry, measure)
                    estimates.append(
                        Mark(measure.title, name, figure.value, ends, DIAMOND, PUBLISHED)
                    )
        return Plot(
            f"{listed(protocols)} {' '.join(measure.name for measure in measures)}",
            f"{listed([each.title for each in measures])} in {listed(protocols)}",
            " ".join(_dots_caption(cells, measures, cited)),
            " ".join(_means_in_words(cells, measure) for measure in measures),
            partial(drawing.intervals, estimates=estimates, published=PUBLISHED),
        )

    def _mark(self, panel: str, at: str | int, cell: Cell, mean: Summary, chance: float) -> Mark:
        return Mark(panel, at, mean.mean, mean.interval, self.looks[cell], chance=chance)

    def _line(self, panel: str, cell: Cell, mean: MeanCurve) -> Iterator[Mark]:
        chances = mean.chance or [nan] * len(mean.points)
        for step, point, chance in zip(mean.curve.steps, mean.points, chances, strict=True):
            yield self._mark(panel, step, cell, point, chance)


def paradigm_drawings(cells: Sequence[Cell]) -> Iterator[Plot]:
    """Every population's first drawing comes before anyone's second."""
    own = ([(cell, each) for each in cell.scores.drawings()] for cell in cells)
    for cell, each in filter(None, chain(*zip_longest(*own))):
        title = f"{each.title}: {who(cell)} in {cell.protocol}"
        name = f"{cell.protocol} {each.name} {cell.name}"
        yield Plot(name, title, each.caption, each.caption, each.draw)


def _forest(title: str, caption: str, marks: Sequence[_ForestRow]) -> Plot:
    first = marks[0][2]
    is_difference = bool(first.between or first.minus)
    panel = first.measure.title + (", difference" if is_difference else "")
    estimates = [
        Mark(panel, name, each.result.value, each.result.interval, look, heading)
        for heading, name, each, look in marks
    ]
    margins = {panel: first.margin} if first.margin and is_difference else {}
    return Plot(
        title,
        title,
        caption + (" The grey band is the margin of equivalence." if margins else ""),
        "A forest plot. A table of tests has its numbers.",
        partial(drawing.intervals, estimates=estimates, zero=is_difference, margins=margins),
    )


def _chance_level(cell: Cell, measure: Measure) -> float:
    """Where a figure draws its line, or NaN."""
    if has_chance(cell, measure):
        return cell.summary(measure.chance_name).mean
    return nan if measure.chance_line is None else measure.chance_line


def _dots(cell: Cell, measure: Measure) -> list[float]:
    # Even steps in rank keep the shape of the distribution, and both of its extremes.
    values = np.sort([] if measure.pooled else cell.sample(measure.name).values)
    ranks = np.linspace(0, len(values) - 1, min(len(values), MOST_DOTS)).round().astype(int)
    return list(values[ranks])


def _dots_caption(
    cells: Sequence[Cell], measures: Sequence[Measure], cited: list[Published]
) -> Iterator[str]:
    unit, published = cells[0].scoring.unit, cells[0].stored.protocol.published
    if dotted := [measure for measure in measures if not measure.pooled]:
        yield f"A small dot is one {unit}."
    if any(cell.sample(m.name).n > MOST_DOTS for cell in cells for m in dotted):
        yield f"Of more than {MOST_DOTS}, that many are drawn, evenly spaced in rank."
    yield "The large mark is the estimate, with its 95% interval."
    if _has_chance(cells, measures):
        yield CHANCE_LINE
    yield from (f"{m.title} has no value for a single {unit}." for m in measures if m.pooled)
    if cited:
        yield "Open diamonds on grey are published figures, not from this study:"
        yield from (f"{source}." for source in tables.sources_of(cited, published))


def _means_in_words(cells: Sequence[Cell], measure: Measure) -> str:
    decimals = rows.decimals_of(measure, cells)
    several = len({cell.protocol for cell in cells}) > 1
    whose = {cell: f"{who(cell)} in {cell.protocol}" if several else who(cell) for cell in cells}
    means = (
        f"{whose[cell]} {number(each.mean, decimals)} {interval(*each.interval, decimals)}"
        for cell in cells
        if (each := cell.summary(measure.name)).n
    )
    return f"{measure.title}: {'; '.join(means)}."


def _has_chance(cells: Sequence[Cell], measures: Sequence[Measure]) -> bool:
    return any(not isnan(_chance_level(cell, measure)) for cell in cells for measure in measures)


def _in_parts(items: Sequence[T], most: int) -> list[Sequence[T]]:
    """As few as will do, and of like size."""
    size = ceil(len(items) / ceil(len(items) / most)) if items else 1
    return [items[start : start + size] for start in range(0, len(items), size)]
