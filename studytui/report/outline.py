"""Builds the results document: which parts it has, in which order, and from which level on.

Each paradigm opens with its answer. The details follow, and a page folds them away.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from math import inf

from studytui.analysis.cells import Cell
from studytui.analysis.comparison import POPULATION, Comparison, are_comparable, resample
from studytui.analysis.progress import Progress, silent
from studytui.analysis.published import profile_of
from studytui.analysis.results import ParadigmResults, is_headline
from studytui.analysis.selection import select_measures, select_populations
from studytui.core.scoring import Measure
from studytui.core.text import counted, listed
from studytui.core.version import __version__
from studytui.report import likeness, rows, sessions, tables
from studytui.report.document import (
    Document,
    From,
    Level,
    Paragraph,
    Part,
    Row,
    Section,
    Topic,
    shown_at,
)
from studytui.report.figures import COLOURS, Figures, paradigm_drawings
from studytui.report.formatting import LONG_TABLE, capitalised, named
from studytui.report.hypotheses import planned_sections
from studytui.report.methods import methods
from studytui.report.opening import opening
from studytui.report.overview import has_parts, overview
from studytui.report.predictions import prediction_topics
from studytui.report.question import questions_of, task_of
from studytui.report.sentences import players
from studytui.report.sessions import cautions, notes_topic, only_bots, who
from studytui.report.terminal import count_lines
from studytui.store.database import Store, utc_now
from studytui.study.hypotheses import PROTOCOL

MOST_LINES = 50
"""Of the default `compare` for one protocol, in a terminal of 80 columns."""
MORE_FOR_A_PROFILE = 20
LONGEST_TITLE = 110
MOST_DRAWINGS = 2

FOR_MORE = Section(
    "",
    [
        Paragraph(
            "For more: --measure NAME, --all, or studytui report for figures and methods.", "aside"
        )
    ],
)
FOR_EVERYTHING = Section(
    "",
    [
        Paragraph(
            "--all also tests the measures that are no headline ones, and adds fitted models, "
            f"every figure and any table of over {LONG_TABLE} tests.",
            "aside",
        )
    ],
)
ONLY_BOTS = "Every population here is a scripted bot. None is a person or a language model."


def results_document(
    store: Store,
    analysed: Sequence[ParadigmResults],
    progress: Progress = silent,
    level: Level = Level.OPENING,
    most_lines: int = MOST_LINES,
) -> Document:
    """Call inside the `store.snapshot()` of the analysis. Its selection may raise the level."""
    if not analysed:
        return Document([Paragraph(no_sessions(store))])
    selection = analysed[0].selection
    if selection.all_measures or selection.measures:
        level = max(level, Level.EVERYTHING if selection.all_measures else Level.TESTS)
    cells = [cell for results in analysed for cell in results.cells]
    wanted = select_measures((cell.scoring for cell in cells), selection.measures)
    warnings = list(selection.caveats())
    if store.purpose != "study":
        warnings.insert(0, f"This is {store.purpose} data, not a study's results.")
    if level >= Level.DETAILS and only_bots(cells):
        warnings.append(ONLY_BOTS)
    title = _title(analysed, wanted)
    parts = planned_sections(analysed[0].planned) if analysed[0].planned else []
    room = most_lines - count_lines(
        [Section("", list(map(Paragraph, (*warnings, title)))), FOR_MORE]
    )
    # A population's colour follows its place in the whole database, while the colours last.
    populations = list(select_populations(store, ()))
    if len(populations) > len(COLOURS):
        populations = list(dict.fromkeys(cell.population for cell in cells))
    # Where a line for each part says it all, those tasks have only their cautions to add.
    is_brief = has_parts(analysed) and level < Level.TESTS
    told = [each for each in analysed if is_brief and all(cell.part for cell in each.cells)]
    profile = [] if wanted else profile_of(analysed)
    left = room + MORE_FOR_A_PROFILE - count_lines(parts) if profile and is_brief else inf
    parts += overview(analysed, wanted, profile, told, level, left)
    if level >= Level.DETAILS:
        # A page has more room than a screen.
        room *= 2
    for results in (each for each in analysed if each not in told):
        heading = capitalised(_tasks(results.cells)) if len(analysed) > 1 else ""
        figures = Figures(results, populations)
        details = Section(
            "Details", [From(Level.TESTS, _details(results, wanted, figures, progress))]
        )
        own = [*_opening(results, wanted, figures, room), details]
        parts.append(Section(heading, own, folded=bool(heading and profile)))
    if level < Level.EVERYTHING:
        parts.append(FOR_EVERYTHING if level else FOR_MORE)
    scope = (
        counted(sum(len(cell.completed) for cell in cells), "scored session"),
        counted(len({cell.population for cell in cells}), "population"),
        counted(len({cell.protocol for cell in cells}), "protocol"),
    )
    made = f"Written from {store.path.name} on {utc_now()[:10]} by studytui {__version__}."
    return Document(list(shown_at(level, parts)), warnings, title, f"{', '.join(scope)}. {made}")


def no_sessions(store: Store) -> str:
    state = "holds no sessions yet" if store.path.exists() else "does not exist, so no sessions"
    return f"{store.path} {state}. Collect some with play or run, or name another file with --db."


def _opening(
    results: ParadigmResults, wanted: Sequence[Measure], figures: Figures, room: int
) -> list[Part]:
    notes: list[Part] = [*notes_topic(list(cautions(results.cells)))]
    if not wanted:
        notes += [*likeness.how_human_like(results), *prediction_topics(results.cells)]
    questions, parts = list(questions_of(results, wanted)), list[Part]()
    for question in questions:
        own = opening(question, wanted, figures, room - count_lines(notes))
        parts += [Section("", own)] if parts else own
    asked = {cell for question in questions for cell in question.cells}
    unasked = {c.protocol: None for c in results.cells if c.completed and c not in asked}
    if not any(cell.completed for cell in results.cells):
        parts.append(
            Paragraph("No session is complete and counts, so nothing is scored.", "warning")
        )
    elif unasked and not wanted:
        what = next(iter(unasked)) if len(unasked) == 1 else counted(len(unasked), "protocol")
        parts.append(
            Paragraph(f"Not compared, for want of a measure on one scale: {what}.", "aside")
        )
    return parts + notes


def _details(
    results: ParadigmResults, wanted: Sequence[Measure], figures: Figures, progress: Progress
) -> Iterator[Part]:
    yield From(Level.DETAILS, figures.cut_names)
    sections: dict[str, Iterable[Part]] = {
        "Between conditions": _between_conditions(results, wanted, figures)
    }
    first = next((cell.protocol for cell in results.cells if cell.completed), None)
    for name, cells in results.by_protocol.items():
        progress(f"Summing up {name}")
        sections[name] = list(_protocol(results, cells, wanted, figures, is_first=name == first))
    sections["Beyond means"] = likeness.beyond_means(results, wanted, figures)
    if len(results.by_protocol) > 1:
        everyone = [sessions.session_counts(results.cells), *sessions.model_replies(results.cells)]
        sections["Who played"] = [From(Level.DETAILS, everyone)]
    sections["Methods"] = [From(Level.DETAILS, methods(results))]
    yield from (Section(name, list(parts), folded=True) for name, parts in sections.items())


def _protocol(
    results: ParadigmResults,
    cells: list[Cell],
    wanted: Sequence[Measure],
    figures: Figures,
    *,
    is_first: bool,
) -> Iterator[Part]:
    """Only the first protocol has its curves and drawings in every report."""
    protocol, measures = cells[0].stored.protocol, cells[0].scoring.measures
    about = [Paragraph(protocol.description)] if protocol.description else []
    yield From(
        Level.DETAILS, [*about, sessions.session_counts(cells), *sessions.model_replies(cells)]
    )
    if not (cells := [cell for cell in cells if cell.completed]):
        return
    cited = {name for entry in protocol.published for name in entry.figures}
    main = [each for each in measures if each in wanted]
    if not wanted:
        main = [each for each in measures if each in cells[0].headline or each.name in cited]
    yield From(Level.EVERYTHING, figures.dots(cells, main))
    yield from tables.measure_tables(cells, main)
    others = tables.measure_tables(cells, [each for each in measures if each not in main])
    yield Topic("Other measures", parts=[From(Level.DETAILS, others)], folded=True)
    for title, every in (
        ("Contrasts", results.contrasts),
        ("Against chance", results.against_chance),
    ):
        own = [each for each in every if each.within.get(PROTOCOL) == cells[0].protocol]
        yield from _tests(title, own, wanted, figures)

    usual = Level.DETAILS if is_first else Level.EVERYTHING
    yield From(usual, figures.curves(cells))
    curves = Topic(
        "The curves in numbers",
        parts=[From(Level.TESTS if wanted else usual, _curves(cells, wanted))],
        folded=True,
    )
    yield from (
        curves,
        From(usual, figures.heat_maps(cells)),
        From(Level.DETAILS, tables.grid_tables(cells)),
    )
    yield From(usual, islice(paradigm_drawings(cells), MOST_DRAWINGS))
    yield From(Level.EVERYTHING, islice(paradigm_drawings(cells), MOST_DRAWINGS, None))
    yield From(Level.DETAILS, _shadows(cells))
    yield From(Level.EVERYTHING, _findings(cells))


def _curves(cells: Sequence[Cell], wanted: Sequence[Measure]) -> Iterator[Part]:
    for name, means in tables.curves_by_name(cells).items():
        if not wanted or any(each.name == name for each in wanted):
            yield tables.curve_table(means)


def _shadows(cells: Sequence[Cell]) -> Iterator[Part]:
    yield from tables.finding_tables(
        {
            f"{cell.for_reading(population)} shadowing {who(cell)}": findings
            for cell in cells
            for population, findings in cell.shadow_findings.items()
        }
    )


def _findings(cells: Sequence[Cell]) -> Iterator[Part]:
    yield from tables.finding_tables({who(cell): cell.findings for cell in cells})


def _between_conditions(
    results: ParadigmResults, wanted: Sequence[Measure], figures: Figures
) -> Iterator[Part]:
    for layout, effects in results.effects.items():
        # An uncrossed layout's own effects are the contrasts below.
        own = [each for each in effects if layout.base or POPULATION in each.between]
        variants = {each: layout.in_variants(each) for each in own}
        yield from _tests(
            f"Effects in {layout.base}" if layout.base else "Whose effect is larger",
            own,
            wanted,
            figures,
            variants,
        )
    contrasts = [each for each in results.contrasts if PROTOCOL in each.between]
    yield from _tests("Contrasts between conditions", contrasts, wanted, figures)
    apart = {
        named(measure): None
        for cells in results.by_population.values()
        for measure in wanted or results.asked or cells[0].headline
        if not are_comparable(measure, [c for c in cells if measure in c.scoring.measures])
    }
    if apart:
        yield Topic("Not compared between all conditions, as their scales differ", ", ".join(apart))


def _tests(
    title: str,
    comparisons: Sequence[Comparison],
    wanted: Sequence[Measure],
    figures: Figures,
    variants: Mapping[Comparison, Mapping[tuple[str, ...], Comparison]] | None = None,
) -> Iterator[Part]:
    """The same rows as the export's, of the measures wanted."""
    comparisons = [each for each in comparisons if not wanted or each.measure in wanted]
    has_conditions = any(PROTOCOL not in each.within for each in comparisons)

    def parts() -> Iterator[Part]:
        resample(comparisons)
        found: list[Row] = []
        for heading, names in rows.by_heading(comparisons, has_conditions=has_conditions).items():
            found.append(Paragraph(heading, "strong"))
            for each, name in names.items():
                found += [*rows.comparison_rows(name, each), *rows.other_tests(each)]
                for levels, variant in (variants or {}).get(each, {}).items():
                    found.append(
                        replace(next(rows.comparison_rows(", ".join(levels), variant)), indent=2)
                    )
        drawn = [each for each in comparisons if wanted or is_headline(each)]
        yield From(Level.EVERYTHING, figures.forests(title, drawn, has_conditions=has_conditions))
        yield Topic(
            title, "first minus second", [rows.table(found, note=rows.reading(comparisons))]
        )

    if comparisons:
        yield From(Level.EVERYTHING if len(comparisons) > LONG_TABLE else Level.TESTS, parts())


def _tasks(cells: Sequence[Cell]) -> str:
    return listed(list(dict.fromkeys(map(task_of, cells))))


def _title(analysed: Sequence[ParadigmResults], wanted: Sequence[Measure]) -> str:
    cells = [cell for results in analysed for cell in results.cells]
    topic = _tasks(cells)
    if len(topic) > LONGEST_TITLE:
        topic = counted(len({cell.part or task_of(cell) for cell in cells}), "task")
    question = next(questions_of(analysed[0], wanted), None)
    if question and len(set(map(task_of, cells))) == 1:
        topic = f"{question.measure.title} in {topic}"
    # A player who had a partner in some parts is named once.
    alone = {cell.population for cell in cells if cell.player == cell.population}
    cells = [c for c in cells if not c.part or c.population in alone or c.player not in alone]
    whole = f"{topic}: {players([cell for cell in cells if cell.completed] or cells, most=2)}"
    return capitalised(whole if len(whole) <= LONGEST_TITLE else topic)
