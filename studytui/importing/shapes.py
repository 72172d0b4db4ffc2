"""The first stages of an import: one table for each file, with a header for each column."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from studytui.core.errors import StudyError
from studytui.core.importing import PARTICIPANT
from studytui.core.text import counted, first_few, listed
from studytui.importing.headers import ROW_LABELS, ColumnNames, HeaderMatch, matrix_stem
from studytui.importing.tasks import Tasks
from studytui.importing.values import folded, natural_order
from studytui.sheets.formats import READ_IN_A_FOLDER, NumberedRow, open_sheets
from studytui.sheets.tables import (
    HEADER_WITHIN,
    Table,
    data_rows,
    find_table,
    plain,
)


class Notes:
    """What the stages have to tell the user, such as what they left out."""

    def __init__(self) -> None:
        self._rows: Counter[str] = Counter()
        self._first_row: dict[str, str] = {}
        self._empty_files: dict[str, StudyError] = {}
        self._said: list[str] = []

    def add(self, note: str) -> None:
        self._said.append(note)

    def add_row(self, table: Table, why: str, line: int) -> None:
        self._rows[why] += 1
        if why not in self._first_row:
            self._first_row[why] = table.sheet.at(line)

    def add_empty_file(self, path: Path, why: StudyError) -> None:
        self._empty_files[path.name] = why

    def nothing_found(self) -> StudyError:
        nobody = StudyError(" ".join(self.in_words()), "Nobody is left. Check --map and --where.")
        return next(reversed(self._empty_files.values()), nobody)

    def about_rows(self) -> list[str]:
        return [
            f"Left out {counted(count, 'row')} {why}, first at {self._first_row[why]}."
            for why, count in self._rows.items()
        ]

    def in_words(self) -> list[str]:
        notes = [*self.about_rows(), *dict.fromkeys(self._said)]
        if names := list(self._empty_files):
            notes.append(
                f"Left out {counted(len(names), 'file')} with no round: {first_few(names)}."
            )
        return notes


def files_in(paths: Sequence[Path]) -> list[Path]:
    """Each file once, with a folder's data files in place of the folder."""
    files: dict[Path, Path] = {}
    for path in paths:
        found = [path]
        if path.is_dir():
            # Systems and Excel leave hidden files beside those that are open or were copied.
            found = [
                each
                for each in sorted(path.glob("[!.~]*"), key=lambda p: natural_order(p.name))
                if each.suffix.casefold() in READ_IN_A_FOLDER
            ]
        if not found:
            raise StudyError(f"The folder {path} holds no data file.", "Name the files themselves.")
        files |= {each.absolute(): each for each in found}
    return list(files.values())


def tables_in(files: Sequence[Path], tasks: Tasks, notes: Notes) -> Iterator[Table]:
    names, options = tasks.names, tasks.options
    for path in files:
        sheets = open_sheets(path, options.encoding, options.sheet)
        if table := find_table(sheets, lambda each: HeaderMatch(each, names).fit()):
            yield _with_row_names(table, names)
        else:
            needed = ", ".join([*names.of_session, *names.needed][:20])
            why = StudyError(f"{sheets[0].name} holds no table.", f"It needs the columns {needed}.")
            notes.add_empty_file(path, why)


def _with_row_names(table: Table, names: ColumnNames) -> Table:
    """R's write.table gives its row names no header, so each row has one cell too many."""
    headers = table.headers
    # A spreadsheet that saves a matrix again fills its header up at the wrong end.
    named = headers[:-1] if matrix_stem(headers) and not headers[-1] else headers
    rows = [cells for _, cells in islice(table.rows(), HEADER_WITHIN)]
    is_shifted = (
        all(named)
        and all(len(cells) > len(named) and cells[0] for cells in rows)
        and any(cells[len(named)] for cells in rows)
        and len({cells[0] for cells in rows}) == len(rows)
    )
    if not (is_shifted and table.sheet.delimiter):
        return table
    # A stray delimiter in every row looks the same, so a file that reads as it is must show more.
    found = HeaderMatch(table, names).found
    has_ids = PARTICIPANT in found or PARTICIPANT not in names.of_session
    if has_ids and not (table.sheet.is_quoted and named == headers):
        return table
    return replace(table, headers=["", *named])


def with_matrices_joined(
    tables: Iterable[Table], names: ColumnNames, notes: Notes
) -> Iterator[Table]:
    """A matrix holds one column of the task: a row for each person, a cell for each round."""
    matrices: list[Table] = []
    strangers: list[Table] = []
    for table in tables:
        if names.has_rounds and matrix_stem(table.headers):
            matrices.append(table)
        elif names.has_rounds and not HeaderMatch(table, names).own:
            strangers.append(table)
        else:
            yield table
    if len({matrix_stem(table.headers) for table in matrices}) < 2:
        # A file with none of the task's columns is refused by the next stage.
        yield from strangers + matrices
        return
    for path in (table.sheet.path for table in strangers):
        notes.add_empty_file(path, StudyError(f"{path} holds no rounds.", "Leave it out."))
    yield _joined(matrices, names)


def _joined(matrices: Sequence[Table], names: ColumnNames) -> Table:
    first, *others = matrices
    stems = [matrix_stem(each.headers) for each in matrices]
    if twice := [m.sheet.name for m, s in zip(matrices, stems, strict=True) if stems.count(s) > 1]:
        raise StudyError(
            f"{twice[0]} and {twice[1]} hold the same column.",
            "Import one set of matrices at a time.",
        )
    headers, rows = _by_id(first, names)
    for other in others:
        more, own = _by_id(other, names)
        if odd := sorted(rows.keys() ^ own.keys(), key=natural_order):
            raise StudyError(
                f"{first.sheet.name} and {other.sheet.name} do not hold the same participants: "
                f"only one has {first_few([(rows.get(id_) or own[id_])[1][0] for id_ in odd])}.",
                "Give every matrix a row for each participant.",
            )
        headers += more[1:]
        rows = {id_: (line, cells + own[id_][1][1:]) for id_, (line, cells) in rows.items()}
    name = f"{first.sheet.name} (joined with {listed([each.sheet.name for each in others])})"
    return Table(replace(first.sheet, name=name), first.line, headers, lambda: iter(rows.values()))


def _by_id(matrix: Table, names: ColumnNames) -> tuple[list[str], dict[str, NumberedRow]]:
    """Its headers and its rows, each with the ID first. Without IDs, rows go by their order."""
    at = min(HeaderMatch(matrix, names).found.get(PARTICIPANT, ()), default=None)
    if at is None and plain(matrix.headers[0]) in ROW_LABELS:
        at = 0

    def id_first(cells: list[str], otherwise: str) -> list[str]:
        return [otherwise, *cells] if at is None else [cells[at], *cells[:at], *cells[at + 1 :]]

    rows: dict[str, NumberedRow] = {}
    for number, (line, given) in enumerate(data_rows(matrix), start=1):
        cells = id_first(given, str(number))
        if rows.setdefault(folded(cells[0]), (line, cells))[0] != line:
            raise matrix.refusal(f"'{cells[0]}' has a second row.", "Remove one of them.", line)
    return id_first(matrix.headers, ""), rows
