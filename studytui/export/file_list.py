"""Which files a paradigm's export has, and their codebook."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from studytui.core.protocol import Protocol
from studytui.core.tables import Column
from studytui.export import comparisons, likelihoods, log_files, participants, results
from studytui.export.files import TableRows, unless_empty
from studytui.export.rows import File, Source, files_in
from studytui.export.stretches import LogRows
from studytui.export.task_files import TaskFiles

EVERYWHERE = [*files_in(results, comparisons, likelihoods, log_files), log_files.EVENTS]
ACROSS_TASKS = files_in(participants)
CODEBOOK = "codebook.csv"


def declared_files(protocols: Iterable[Protocol]) -> list[File]:
    """All that one paradigm's protocols can fill."""
    task = TaskFiles(list(protocols))
    shared = [*task.shared(), *EVERYWHERE]
    taken = {"shadows.csv", CODEBOOK, *(file.name for file in shared)}
    own = [
        replace(file, name=f"{task.paradigm}_{file.name}") if file.name.lower() in taken else file
        for file in task.own()
    ]
    return [*own, *shared]


def exported_tables(source: Source) -> dict[File, TableRows]:
    """A paradigm's files that have rows, and last their codebook."""
    return _with_codebook(filled_files(source), CODEBOOK, source)


def tables_across_tasks(source: Source) -> dict[File, TableRows]:
    tables = filled_files(source, [participants.participants_file(source), *ACROSS_TASKS])
    return _with_codebook(tables, f"participants_{CODEBOOK}", source)


def _with_codebook(
    tables: dict[File, TableRows], name: str, source: Source
) -> dict[File, TableRows]:
    codebook = codebook_of(tables, name)
    return tables | {codebook: codebook.rows(source)}


def filled_files(source: Source, files: Sequence[File] = ()) -> dict[File, TableRows]:
    """Those that have rows, by default of its paradigm. Large ones are read as they are written."""
    filled: dict[File, TableRows] = {}
    for file in files or declared_files(source.protocols.values()):
        rows = file.rows(source)
        if not (begun := unless_empty(rows)):
            continue
        if file.only_if_filled:
            file, rows = _without_blank_groups(file, list(begun))
        elif not isinstance(rows, LogRows):
            rows = begun
        filled[file] = rows
    return filled


def _without_blank_groups(file: File, rows: list[Sequence[object]]) -> tuple[File, TableRows]:
    columns = dict(zip(file.columns, zip(*rows, strict=True), strict=True))
    for group in file.only_if_filled:
        if all(value is None for column in group for value in columns[column]):
            for column in group:
                del columns[column]
    return replace(file, columns=tuple(columns)), zip(*columns.values(), strict=True)


def codebook_of(files: Iterable[File], name: str = CODEBOOK) -> File:
    listed = list(files)
    codebook = File(
        name,
        "One row per exported column",
        (
            Column("file", "text", "The file that has the column"),
            Column("column", "text", "The column's name"),
            Column("type", "text", "text, integer or number"),
            Column("description", "text", "What it holds"),
        ),
        lambda _: [(f.name, c.name, c.type, c.description) for f in listed for c in f.columns],
    )
    listed.append(codebook)
    return codebook
