"""How a study of several parts opens: beside published people, part by part, and across parts."""

from collections.abc import Iterator, Sequence, Set
from functools import partial
from math import nan

from studytui.analysis.cells import Cell
from studytui.analysis.comparison import POPULATION, Comparison
from studytui.analysis.correlations import Correlation, correlations_across_parts, strongest
from studytui.analysis.published import Standing, TaskProfile
from studytui.analysis.results import ParadigmResults
from studytui.analysis.selection import grouped
from studytui.analysis.statistics import ALPHA, FEWEST_UNITS
from studytui.core.protocol import Effect
from studytui.core.scoring import Measure
from studytui.core.text import counted
from studytui.report import drawing, rows
from studytui.report.document import (
    From,
    Level,
    Paragraph,
    Part,
    Plot,
    Row,
    Section,
    TableRow,
    TextTable,
    Topic,
)
from studytui.report.drawing import Look, Mark
from studytui.report.figures import DIAMOND, PUBLISHED, look_at
from studytui.report.formatting import (
    FEW,
    SEVERAL,
    UNDEFINED,
    decimals_for,
    interval,
    number,
    shortened,
)
from studytui.report.question import Question, questions_of
from studytui.report.sessions import cautions, notes_topic, only_bots, who
from studytui.report.terminal import count_lines

ACROSS = 3
"""So many populations fit side by side in a terminal, or one fewer with their intervals."""
LONGEST_HEADER = 18

ONE_PART = Paragraph("For one part in full, add --protocol and the part's name.", "aside")
NOT_MATCHED = "Published people met other words, stakes and times, and are no matched sample."
RULE = (
    "An effect is reproduced or reversed if its 95% interval leaves out 0, and absent if the "
    "interval holds 0 and leaves out half of the published effect."
)


def has_parts(analysed: Sequence[ParadigmResults]) -> bool:
    return len({c.part for each in analysed for c in each.cells if c.part and c.completed}) > 1


def overview(
    analysed: Sequence[ParadigmResults],
    wanted: Sequence[Measure],
    profile: Sequence[TaskProfile],
    told: Sequence[ParadigmResults],
    level: Level,
    room: float,
) -> Iterator[Section]:
    """It has the notes of the tasks in `told`.

    To fit so many lines, it leaves the correlations to the report, and then the last notes.
    """
    beside_published = Section("", list(_profile(profile, level)))
    if profile:
        yield beside_published
    if not has_parts(analysed):
        return
    order = list(analysed[0].selection.parts(analysed[0].cells[0].store).values())
    cells = [cell for each in analysed for cell in each.cells]
    cells.sort(key=lambda cell: order.index(cell.part) if cell.part else 0)
    by_part = list(_by_part(analysed, wanted, order, {c for row in profile for c in row.cells}))
    across: Part = Topic("Across parts", parts=list(_correlations(cells)))
    notes = list(cautions([cell for results in told for cell in results.cells]))

    def section(shown: Sequence[Paragraph]) -> Section:
        return Section("", [*by_part, across, ONE_PART, *notes_topic(shown)])

    def fits(shown: Sequence[Paragraph]) -> bool:
        return count_lines([beside_published, section(shown)]) <= room

    if not fits(notes):
        across = Paragraph("The report has the correlations across parts.", "aside")
    shown = notes
    if not fits(notes) and len(notes) > FEW:
        notes.sort(key=lambda note: note.tone != "warning")
        # Each takes a line at least.
        for count in range(max(FEW, min(len(notes) - 1, int(room))), FEW - 1, -1):
            rest = f"The report has {counted(len(notes) - count, 'more note')}: read them too."
            shown = [*notes[:count], Paragraph(rest, "warning")]
            if fits(shown):
                break
    yield section(shown)


def _profile(profile: Sequence[TaskProfile], level: Level) -> Iterator[Part]:
    standings = [(player, each) for row in profile for player, each in row.standings.items()]
    standings.sort(key=lambda pair: "human" not in pair[1].comparison.cell.kinds)
    names = {
        player: _player(player, [each for _, each in own])
        for player, own in grouped(standings, lambda pair: pair[0]).items()
    }
    if not names:
        return
    yield From(Level.DETAILS, [_figure(profile, names)])
    shown = names if level else dict(list(names.items())[:ACROSS])
    yield from _tables(profile, shown, level)
    if rest := len(names) - len(shown):
        yield Paragraph(f"Not shown here: {counted(rest, 'more population')}.", "aside")
    sources = [Paragraph(_source(row), "aside") for row in profile]
    yield From(Level.DETAILS, [Topic("Sources of the published figures", parts=sources)])


def _player(player: str, standings: Sequence[Standing]) -> str:
    cells = [each.comparison.cell for each in standings]
    name = cells[0].for_reading(player)
    return f"{name} (bot)" if only_bots(cells) else name


def _tables(profile: Sequence[TaskProfile], names: dict[str, str], level: Level) -> Iterator[Part]:
    has_intervals = level > Level.OPENING or len(names) < ACROSS
    keys = [
        f"({index})" if len(name) > LONGEST_HEADER else name
        for index, name in enumerate(names.values(), start=1)
    ]
    for is_effect, own in sorted(grouped(profile, lambda row: row.is_effect).items(), reverse=True):
        header = TableRow("Effects" if is_effect else "Means", [*keys, "published"])
        rows = [TableRow(_name(row), _entries(row, names, has_intervals)) for row in own]
        yield TextTable(
            header,
            rows,
            len(names) > ACROSS,
            title=f"{header.name}, beside published people",
        )
    for key, (player, name) in zip(keys, names.items(), strict=True):
        sizes = [row.standings[player].n for row in profile if player in row.standings]
        n = " to ".join(f"{each:,}" for each in sorted({min(sizes), max(sizes)}))
        yield Paragraph(f"{'' if key == name else f'{key} '}{name}: n = {n}.", "aside")
    notes = [NOT_MATCHED]
    if any(row.is_effect for row in profile):
        notes.append(RULE)
    if any(cell.kind == "mixed" and "bot" in cell.kinds for row in profile for cell in row.cells):
        notes.append("Games here were played with bots.")
    if level < Level.DETAILS:
        notes.append("The report has the sources.")
    yield Paragraph(" ".join(notes), "aside")


def _entries(row: TaskProfile, names: dict[str, str], has_intervals: bool) -> list[str]:
    decimals = min(2, decimals_for(each.estimate[1:] for each in row.standings.values()))
    entries = []
    for player in names:
        if standing := row.standings.get(player):
            value, low, high = standing.estimate
            ends = interval(low, high, decimals) if has_intervals and low < high else ""
            entries.append(
                " ".join(filter(None, (number(value, decimals), ends, standing.verdict)))
            )
        else:
            entries.append(UNDEFINED)
    return [*entries, f"{row.figure.value:g}"]


def _name(row: TaskProfile) -> str:
    return f"{_task(row)}, {row.measure.name}"


def _task(row: TaskProfile) -> str:
    if not isinstance(row.figure, Effect):
        return row.task
    return f"{row.task}: {' − '.join(row.figure.levels)}{' as d' if row.figure.in_sds else ''}"


def _source(row: TaskProfile) -> str:
    entry = row.published
    return f"{row.task}: {entry.who}{f', n = {entry.n:,}' if entry.n else ''}. {entry.source}."


def _figure(profile: Sequence[TaskProfile], names: dict[str, str]) -> Plot:
    looks = {player: look_at(at, shortened(names[player])) for at, player in enumerate(names)}
    published = Look(f"{PUBLISHED} people (not matched)", DIAMOND.colour, DIAMOND.marker)
    estimates = []
    for row in sorted(profile, key=lambda row: not row.is_effect):
        panel, zero = f"{_task(row)}\n{row.measure.title}", 0 if row.is_effect else nan
        for player, look in looks.items():
            if standing := row.standings.get(player):
                value, low, high = standing.estimate
                estimates.append(Mark(panel, standing.verdict, value, (low, high), look))
        low, high = (nan if e is None else e for e in (row.figure.ci_low, row.figure.ci_high))
        estimates.append(Mark(panel, "", row.figure.value, (low, high), published, chance=zero))
    return Plot(
        "profile",
        "The profile beside published people",
        "Each task has its own scale, so the rows do not add up to a score. Lines are 95% "
        f"intervals, and a dotted line marks no effect. {RULE} {NOT_MATCHED}",
        f"Results in {counted(len(profile), 'task')}. The tables below have the numbers.",
        partial(drawing.strips, estimates=estimates),
    )


def _by_part(
    analysed: Sequence[ParadigmResults],
    wanted: Sequence[Measure],
    order: Sequence[str],
    told: Set[Cell],
) -> Iterator[Topic]:
    """`order` has the parts' names, and the cells of `told` have their line in the profile."""
    questions = [q for each in analysed for q in questions_of(each, wanted) if q.cells[0].part]
    questions = [question for question in questions if not told >= set(question.cells)]
    questions.sort(key=lambda question: order.index(question.cells[0].part))
    lines = [line for question in questions for line in _lines(question)]
    found: list[Row] = []
    for heading, own in grouped(lines, lambda line: line[0]).items():
        found += rows.under(heading, (row for _, row in own))
    note = (
        "A line gives a part's main measure: its mean, or one condition minus another. Beside a "
        "mean, d and p test it against chance. p adj allows for the other tests of that task."
    )
    if found:
        yield Topic("The parts", parts=[rows.table(found, ("test", "SD", "p"), note=note)])


def _lines(question: Question) -> Iterator[tuple[str, Row]]:
    """Each row after the population, or the pair of them, that it is about."""
    measure, name = question.measure, _named(question.cells[0].part, question.measure)
    findings, whose = question.findings(measure), dict[str, str]()
    for population, cells in question.by_population.items():
        whose[population] = who(cells[0])
        effects = [
            e for e in findings if len(e.between) == 1 and e.within.get(POPULATION) == population
        ]
        for each in effects:
            yield whose[population], _row(name, each)
        if effects:
            continue
        decimals = rows.decimals_of(measure, cells)
        for cell in cells:
            label = _named(cell.protocol, measure) if question.has_conditions else name
            test = question.results.chance_test(cell, measure)
            yield whose[population], next(rows.mean_rows(label, cell, measure, test, decimals))
    # Where there are conditions, populations are compared in the effect, and not in the mean.
    for each in findings:
        if POPULATION in each.between and len(each.between) == 1 + question.has_conditions:
            yield rows.whose(each), _row(name, each)


def _named(part: str, measure: Measure) -> str:
    return ", ".join(dict.fromkeys((part, measure.name)))


def _row(name: str, comparison: Comparison) -> Row:
    pairs = [
        " − ".join(pair) for factor, pair in comparison.between.items() if factor != POPULATION
    ]
    return next(rows.comparison_rows(": ".join([name, *pairs]), comparison, "M"))


def _correlations(cells: Sequence[Cell]) -> Iterator[Part]:
    if not (found := correlations_across_parts(cells)):
        yield Paragraph(
            f"No correlation across parts: it needs {FEWEST_UNITS} participants who finished two "
            "parts, and whose scores vary.",
            "aside",
        )
        return
    shown: list[Correlation] = []
    lines: list[Row] = []
    for whose, own in grouped((c for c in found if c.is_main), lambda c: c.population).items():
        if len(own) > SEVERAL:
            own = strongest(each for each in own if each.p_adjusted < ALPHA)
        shown += own
        lines += rows.under(cells[0].for_reading(whose), map(rows.correlation_row, own))
    if shown:
        note = (
            "Spearman's rho between one participant's scores, each less the mean of its condition. "
            "p adj allows for all pairs of main measures in that population (Benjamini–Hochberg)."
        )
        yield rows.table(lines, note=note)
    if rest := len(found) - len(shown):
        clear = sum(e.p_adjusted < ALPHA for e in found) - sum(e.p_adjusted < ALPHA for e in shown)
        yield Paragraph(
            f"Not shown here: {counted(rest, 'correlation')} across parts, of which "
            f"{clear or 'none'} had p adj under {ALPHA:g}. "
            "The export's part_correlations.csv has them all.",
            "aside",
        )
