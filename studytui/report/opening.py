"""The opening of a paradigm's results: a few sentences, a figure, the means and their tests."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from studytui.analysis.comparison import Comparison
from studytui.analysis.results import what_is_tested
from studytui.analysis.statistics import Summary
from studytui.core.protocol import Published
from studytui.core.scoring import Measure
from studytui.core.text import counted, listed
from studytui.report import rows, sessions, tables
from studytui.report.document import (
    From,
    Level,
    Paragraph,
    Part,
    Row,
    TableRow,
    TextTable,
)
from studytui.report.figures import Figures
from studytui.report.formatting import FEW, SEVERAL, UNDEFINED, named, with_ends
from studytui.report.question import Question
from studytui.report.sentences import opening_sentences
from studytui.report.terminal import count_lines


class _Size(NamedTuple):
    populations: int
    extra_measures: int = 0
    brief: bool = False


def opening(
    question: Question, wanted: Sequence[Measure], figures: Figures, room: int
) -> list[Part]:
    """The largest that fits so many lines of a terminal. Conditions get twice the room."""
    needed, extra = _measures(question, wanted)
    for populations, count, brief in _ever_smaller(question, extra):
        names = list(question.by_population)[:populations]
        fewer = replace(question, cells=[c for c in question.cells if c.population in names])
        shown = _Tables(fewer, [*needed, *extra[:count]], brief=brief)
        parts = [
            *opening_sentences(fewer, brief=brief),
            From(Level.DETAILS, figures.first(fewer)),
            *shown.parts,
            *_left_out(question, shown, extra[count:]),
        ]
        if count_lines(parts) <= (2 * room if question.has_conditions else room):
            break
    return parts


def _ever_smaller(question: Question, extra: Sequence[Measure]) -> Iterator[_Size]:
    """It gives up measures, then words, then populations."""
    most = FEW if question.has_conditions else SEVERAL
    for count in range(min(len(extra), SEVERAL), -1, -1):
        companions = {each.shown_with for each in extra[:count]}
        if companions.isdisjoint(each.name for each in extra[count:]):
            yield _Size(most, count)
    if not question.has_conditions:
        for populations in range(min(len(question.by_population), most), 1, -1):
            yield _Size(populations, brief=True)


class _Tables:
    """With one condition, the means stand above their differences. With more, in a grid."""

    def __init__(self, question: Question, measures: Sequence[Measure], *, brief: bool) -> None:
        """`brief` leaves out the means of the main measure's companion."""
        self.question, self.measures, self._brief = question, measures, brief
        self.tests: list[Comparison] = []
        self.parts: list[Part] = [self._grid()] if question.has_conditions else []
        found = [each for measure in measures for each in self._rows(measure)]
        sentences = [rows.reading(self.tests)]
        if any(not each.between and each.family for each in self.tests):
            sentences.insert(0, "Beside a mean, d and p test it against chance.")
        if sources := dict.fromkeys(each.source for each in map(self._cited, measures) if each):
            sentences.append(f"Published, not from this study: {'; '.join(sources)}.")
        if found:
            title = "Differences" if question.has_conditions else "Means and their differences"
            self.parts.append(rows.table(found, ("test", "SD"), title, " ".join(sentences).strip()))

    def _rows(self, measure: Measure) -> Iterator[Row]:
        question, findings = self.question, self.question.findings(measure)
        self.tests += findings
        if question.has_conditions:
            for heading, names in rows.by_heading(findings, has_conditions=True).items():
                yield Paragraph(heading, "strong")
                for each, name in names.items():
                    yield from rows.comparison_rows(name, each)
            return
        yield Paragraph(named(measure), "strong")
        has_means = not (self._brief and findings and measure == question.companion)
        if has_means:
            decimals = rows.decimals_of(measure, question.cells)
            for cell in question.cells:
                if test := question.results.chance_test(cell, measure):
                    self.tests.append(test)
                yield from rows.mean_rows(sessions.who(cell), cell, measure, test, decimals)
        for each in findings:
            yield from rows.comparison_rows(rows.whose(each), each, "M")
        if has_means and (entry := self._cited(measure)):
            yield tables.published_row(f"Published: {entry.who}", entry, measure)

    def _cited(self, measure: Measure) -> Published | None:
        """The first figure alone, which by custom is the one for people."""
        question = self.question
        published = () if question.has_conditions else question.cells[0].stored.protocol.published
        return next((entry for entry in published if measure.name in entry.figures), None)

    def _grid(self) -> TextTable:
        question, found = self.question, []
        every = [each for own in question.means.values() for each in own if each]
        decimals = min(map(rows.decimals_in, every), default=2)
        names = [sessions.who(own[0]) for own in question.by_population.values()]
        for condition, means in question.means.items():
            summaries = {
                name: each.as_mean() for name, each in zip(names, means, strict=True) if each
            }
            entries = [_in_a_grid(summaries.get(name), decimals) for name in names]
            apa = "; ".join(
                f"{name}, {rows.mean_in_apa(s, decimals)}" for name, s in summaries.items()
            )
            found.append(TableRow(condition, entries, apa=apa))
        note = f"Means of {named(question.measure)} with 95% intervals"
        if any(len(each.weights) > 1 for each in every):
            note += ", each averaged over the other factors"
        return TextTable(TableRow("", names), found, may_split=True, title="Means", note=f"{note}.")


def _in_a_grid(mean: Summary | None, decimals: int) -> str:
    return with_ends(mean.mean, *mean.interval, decimals) if mean else UNDEFINED


def _measures(question: Question, wanted: Sequence[Measure]) -> tuple[list[Measure], list[Measure]]:
    """Those that must be shown, and those that are shown if there is room."""
    shared = [m for m in question.cells[0].scoring.measures if tables.is_defined(m, question.cells)]
    asked = [
        each for each in shared if each in wanted or each.name in question.results.selection.margins
    ]
    needed = list(dict.fromkeys(filter(None, [question.measure, question.companion, *asked])))
    headline = [] if wanted else question.cells[0].headline
    return needed, [each for each in headline if each in shared and each not in needed]


def _left_out(
    question: Question, shown: _Tables, measures: Sequence[Measure]
) -> Iterator[Paragraph]:
    results, cells = question.results, set(question.cells)
    every = (*results.against_chance, *results.contrasts, *results.effects[question.layout])
    tests = {
        what_is_tested(each)
        for each in every
        if each.measure in shown.measures and cells >= each.weights.keys()
    }
    missing = []
    if count := len(question.by_population) - len(shown.question.by_population):
        missing.append(counted(count, "more population"))
    if question.layout.base:
        told = {factor for each in shown.tests for factor in each.between}
        tested = {f for each in question.comparisons(question.measure) for f in each.between}
        untold = [name for name in question.layout.factors if name in tested - told]
        if untold:
            missing.append(f"the effect{'s' if untold[1:] else ''} of {listed(untold)}")
    if count := len(tests - set(map(what_is_tested, shown.tests))):
        missing.append(counted(count, "more test"))
    names = [each.name for each in measures]
    if len(names) > FEW:
        missing.append(counted(len(names), "more headline measure"))
    elif names:
        missing.append(f"the measure{'s' if names[1:] else ''} {', '.join(names)}")
    if missing:
        yield Paragraph(f"Not shown here: {'; '.join(missing)}.", "aside")
