"""Which files a paradigm's export has, and their codebook."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from studytui.core.protocol import Protocol
from studytui.core.tables import Column
from studytui.export import comparisons, likelihoods, log_files, results
from studytui.export.files import TableRows, unless_empty
from studytui.export.rows import File, Source, files_in
from studytui.export.stretches import LogRows
from studytui.export.task_files import TaskFiles

EVERYWHERE = [*files_in(results, comparisons, likelihoods, log_files), log_files.EVENTS]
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


def filled_files(source: Source) -> dict[File, TableRows]:
    """Those that have rows. Large ones are read only as they are written."""
    filled: dict[File, TableRows] = {}
    for file in declared_files(source.protocols.values()):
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
