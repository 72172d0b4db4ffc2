"""From the user's files to each participant's rounds, a stage at a time. Touches no database."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from studytui.core.errors import StudyError, suggest
from studytui.core.importing import GAME, PARTICIPANT, POPULATION, PROTOCOL, ROUND, RT_MS, Value
from studytui.core.text import one_line
from studytui.importing.headers import told_apart
from studytui.importing.options import ImportOptions
from studytui.importing.participants import (
    ImportedCell,
    by_participant,
    in_order,
    in_their_conditions,
)
from studytui.importing.records import Source, long_records, with_values, within_limits
from studytui.importing.shapes import Notes, files_in, tables_in, with_matrices_joined
from studytui.importing.tasks import Tasks
from studytui.study.analysis_plan import AnalysisPlan

ROUNDS_SHOWN = 5
WIDEST_CELL = 44


@dataclass(frozen=True)
class FileRounds:
    cells: list[ImportedCell]
    notes: list[str]
    """What the user should know about how the files were read."""
    plan: AnalysisPlan | None
    """Of `--study`."""


def read_rounds(paths: Sequence[Path], options: ImportOptions) -> FileRounds:
    tasks, notes = Tasks(options), Notes()
    if tasks.given:
        _refuse_unknown_columns(tasks)
    files = files_in(paths)

    tables = tables_in(files, tasks, notes)
    tables = with_matrices_joined(tables, tasks.names, notes)
    records = chain.from_iterable(long_records(each, tasks, notes) for each in tables)
    rounds = with_values(within_limits(records, len(files)), notes)
    people = by_participant(rounds, options, notes)
    sources = {each.source for cell in people.values() for each in cell.values()}
    people = in_their_conditions(people, tasks, notes)
    cells = in_order(people, options, notes)

    if not cells:
        raise notes.nothing_found()
    _refuse_unknown_columns(tasks)
    _refuse_unused_codes(tasks, sources)
    for name, given in ((PROTOCOL, options.protocol), (POPULATION, options.population)):
        if given and options.mapped.get(name):
            notes.add(f"--{name} is not used, since a column holds the {name}.")
    return FileRounds(cells, notes.in_words(), tasks.plan)


def _refuse_unknown_columns(tasks: Tasks) -> None:
    for condition, mapped in tasks.options.maps.items():
        own = [tasks.named(condition)] if condition else tasks.found
        known = {name.casefold(): name for task in own for name in task.names.all}
        for name in (name for name in mapped if name not in known):
            raise StudyError(
                f"--map {name}=… names no column that this import takes.",
                f"Put your file's header last, as in --map {PARTICIPANT}=Code. "
                + suggest(name, known.values()),
            )


def _refuse_unused_codes(tasks: Tasks, sources: set[Source]) -> None:
    options = tasks.options
    used = {key for each in sources for reader in each.readers for key in reader.codes.keys}
    used.update(key for name in options.keep for key in options.codes_of(name))
    for name in (POPULATION, PROTOCOL):
        if header := options.mapped.get(name):
            used.update(options.codes_of(name, header))
    for column in options.code_names.keys() - used:
        valid = (column.name for task in tasks.found for column in task.importer.columns)
        raise StudyError(
            f"--codes {column}=… names no column that is read.", suggest(column, valid)
        )


def preview(read: FileRounds) -> Iterator[str]:
    """For `--dry-run`: the columns that were found, and the first rounds as they were read."""
    shown = set()
    for cell in read.cells:
        if (source := cell.participants[0].source).task not in shown:
            shown.add(source.task)
            yield f"Columns of {source.table.sheet.name}, for {cell.protocol.name}:"
            yield from _aligned(list(_columns(source)))
        yield f"First {'rounds' if cell.importer.has_rounds else 'answers'} of '{cell.population}':"
        yield from _aligned(_first_rounds(cell))
        if covariates := cell.participants[0].covariates:
            yield f"Kept for '{cell.participants[0].label}':"
            yield from _aligned([[name, value] for name, value in covariates.items()])


def _columns(source: Source) -> Iterator[list[Value]]:
    layout, headers = source.layout, told_apart(source.table.headers)
    if PARTICIPANT not in layout.session:
        yield [PARTICIPANT, "the file's name, or else the row's number", ""]
    first, *others = layout.rounds.values()
    for name, position in (layout.session | first).items():
        more = f"and {len(others):,} more" if others and name in first else ""
        yield [name, headers[position] or "the row names", more]


def _first_rounds(cell: ImportedCell) -> list[list[Value]]:
    importer, people = cell.importer, cell.participants[:ROUNDS_SHOWN]
    names = [column.name for column in importer.columns]
    if not importer.has_rounds:
        # A survey has too many columns to stand side by side.
        columns = ([each.label, *each.rounds[0].values] for each in people[:3])
        return [list(row) for row in zip([PARTICIPANT, *names], *columns, strict=True)]
    table: list[list[Value]] = [[PARTICIPANT, GAME, ROUND, *names, RT_MS]]
    table += [[p.label, r.game, r.number, *r.values, r.rt_ms] for p in people for r in p.rounds]
    return [row if importer.games > 1 else [row[0], *row[2:]] for row in table[: ROUNDS_SHOWN + 1]]


def _aligned(rows: list[list[Value]]) -> Iterator[str]:
    texts = [list(map(_shown, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    for row in texts:
        yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()


def _shown(value: Value) -> str:
    if isinstance(value, bool | float):
        return f"{value:.10g}"
    return "" if value is None else one_line(str(value))[:WIDEST_CELL]
