"""Opens a CSV, xlsx, SPSS or JSON file as sheets of text. The header decides which one is read."""

import csv
import hashlib
import io
import json
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

from studytui.core.errors import StudyError, how_to_install, suggest
from studytui.core.settings_file import decoded, read_bytes

MAX_FILE_BYTES = 200_000_000
MAX_UNPACKED_BYTES = 1_000_000_000
MOST_COMPRESSED = 30
MAX_SPSS_CELLS = 20_000_000
MAX_JSON_CELLS = 200_000_000
ONE_COLUMN = "\x1f"
"""As a delimiter, it keeps the commas in a file of one column as text."""
DELIMITERS = ",;\t|" + ONE_COLUMN
WORKBOOKS, SPSS, JSON_LINES = (".xlsx", ".xlsm"), (".sav", ".zsav"), (".jsonl", ".ndjson")
READ_IN_A_FOLDER = (".csv", ".tsv", ".json", *JSON_LINES, *WORKBOOKS, *SPSS)

_MAKE_IT_SMALLER = "Drop the columns that are not needed, or split its rows over several files."
_SAVE_AS_UTF_8 = (
    "Save it as CSV UTF-8. In an import, you can name its encoding instead: Excel's plain "
    "CSV in western Europe and the Americas needs --encoding cp1252."
)
_HOLDS_RECORDS = ("trials", "rounds", "data")
# Numbers stay as they were written, so that a long ID keeps its digits.
_parse_json = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).decode

NumberedRow = tuple[int, list[str]]
"""A row's cells, after the number that an editor or a spreadsheet shows for it."""
Lines = Callable[[], Iterator[NumberedRow]]
Cells = dict[str, str]


class LabelledCell(str):
    """A value label of an SPSS file, with the code that it stands for."""

    code: str


def code_of(cell: str) -> str:
    return cell.code if isinstance(cell, LabelledCell) else cell


class Position(str):
    """An answer that a tool stored as a place among the options, from 0."""

    is_rating: bool
    """Otherwise it is a button, and the buttons may have been shuffled."""

    def __new__(cls, text: str, is_rating: bool) -> Self:
        cell = super().__new__(cls, text)
        cell.is_rating = is_rating
        return cell


@dataclass(frozen=True)
class Sheet:
    """One way to read a file: a sheet of a workbook, or text split at one delimiter."""

    path: Path
    name: str
    file_hash: str
    lines: Lines
    delimiter: str | None = None
    row_word: str = "row"
    is_quoted: bool = False
    """Its writer quoted text that needs no quotes, and so has split no cell by mistake."""

    def at(self, line: int) -> str:
        """Line 0 is the header of a file whose columns are named apart from its rows."""
        return f"{self.name}, {self.row_word} {line}" if line else self.name


def open_sheets(
    path: Path,
    encoding: str | None = None,
    sheet: str | None = None,
    most_bytes: int = MAX_FILE_BYTES,
) -> list[Sheet]:
    data = read_bytes(path, most_bytes, _MAKE_IT_SMALLER)
    suffix = path.suffix.casefold()
    if suffix in (".xls", ".ods", ".dta", ".rds", ".zip", ".psydat"):
        raise StudyError(
            f"{path} is not CSV, TSV, xlsx, JSON or SPSS.", "Save its table as one of those."
        )
    if suffix in WORKBOOKS:
        return _worksheets(path, data, sheet, min(MOST_COMPRESSED * most_bytes, MAX_UNPACKED_BYTES))
    opened = partial(Sheet, path, str(path), hashlib.sha256(data).hexdigest())
    if suffix in SPSS:
        return [opened(_spss_lines(path, data, encoding), row_word="case")]
    # Files that were joined have a byte order mark at each joint.
    text = decoded(path, data, _SAVE_AS_UTF_8, encoding).replace("\ufeff", "")
    if suffix in (".json", *JSON_LINES):
        lines = _json_lines(path, text, one_per_line=suffix in JSON_LINES)
        return [opened(lines, row_word="record")]
    # R puts spaces between its quoted headers, unless it is told otherwise.
    delimiters = DELIMITERS + (" " if re.match(r'"[^"]*" "', text) else "")
    data, is_quoted = text.encode(errors="replace"), text.startswith('"')
    return [
        opened(partial(_text_lines, path, data, mark), mark, "line", is_quoted)
        for mark in delimiters
    ]


def _text_lines(path: Path, data: bytes, delimiter: str) -> Iterator[NumberedRow]:
    # jsPsych puts whole pages, and sometimes images, into cells.
    csv.field_size_limit(MAX_FILE_BYTES)
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    # Without strict, one open quote would silently swallow the rows after it.
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, list(map(str.strip, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise StudyError(
            f"{path}, line {line}: a quotation mark is out of place.",
            'A quoted cell ends with " just before the delimiter. Write "" for a quote inside it.',
        ) from error


def _worksheets(path: Path, data: bytes, wanted: str | None, most_bytes: int) -> list[Sheet]:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(part.file_size for part in archive.infolist()) > most_bytes:
                problem = f"{path} is larger than {most_bytes / 10**6:,g} MB once unpacked."
                raise StudyError(problem, _MAKE_IT_SMALLER)
        # Its warnings are about styles and extensions, which do not bear on the cells.
        warnings.filterwarnings("ignore", module="openpyxl")
        book = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    except StudyError:
        raise
    except Exception as error:
        raise _damaged(path) from error
    chosen = [s for s in book.worksheets if not wanted or s.title.casefold() == wanted.casefold()]
    if not chosen:
        raise StudyError(f"{path} has no sheet '{wanted}'.", suggest(wanted or "", book.sheetnames))
    whole = hashlib.sha256(data).hexdigest()
    return [
        Sheet(path, f"{path}, sheet '{s.title}'", f"{whole}/{at}", partial(_sheet_lines, path, s))
        for at, s in enumerate(book.worksheets)
        if s in chosen
    ]


def _sheet_lines(path: Path, worksheet: Any) -> Iterator[NumberedRow]:
    # Some programs state a sheet's size wrongly, which would cut its rows short.
    worksheet.reset_dimensions()
    try:
        for number, cells in enumerate(worksheet.iter_rows(values_only=True), start=1):
            yield number, [_as_text(cell) for cell in cells]
    except Exception as error:
        raise _damaged(path) from error


def _spss_lines(path: Path, data: bytes, encoding: str | None) -> Lines:
    try:
        import pyreadstat
    except ImportError as error:
        raise StudyError(
            f"{path} is an SPSS file, and reading one needs the package pyreadstat.",
            "Save the file as CSV, or add that package. " + how_to_install("spss"),
        ) from error
    read = partial(pyreadstat.read_sav, output_format="dict", encoding=encoding)
    try:
        _, about = read(io.BytesIO(data), metadataonly=True)
        # A small compressed file can hold a great many cases, and need not say how many.
        most = MAX_SPSS_CELLS // max(len(about.column_names), 1)
        table: Any = read(io.BytesIO(data), row_limit=most + 1)[0]
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError) as error:
        raise StudyError(
            f"{path} is damaged, has a password, or is not an SPSS data file.",
            "Open it in SPSS and save it again as .sav or CSV.",
        ) from error
    if any(len(values) > most for values in table.values()):
        raise StudyError(
            f"{path} has more than {MAX_SPSS_CELLS:,} cells.", "Drop the variables not needed."
        )
    labels = [
        {code: _labelled(label, code) for code, label in given.items() if label.strip()}
        for given in (about.variable_value_labels.get(name, {}) for name in table)
    ]

    def lines() -> Iterator[NumberedRow]:
        yield 0, list(table)
        for number, case in enumerate(zip(*table.values(), strict=True), start=1):
            yield number, [own.get(v) or _as_text(v) for own, v in zip(labels, case, strict=True)]

    return lines


def _labelled(label: str, code: object) -> str:
    cell = LabelledCell(label.strip())
    cell.code = _as_text(code)
    return cell


def _as_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return "" if cell is None else str(cell).strip()


def _damaged(path: Path) -> StudyError:
    return StudyError(
        f"{path} is damaged, has a password, or is not an xlsx workbook.",
        "Open it in a spreadsheet program and save it again as xlsx or CSV.",
    )


def _json_lines(path: Path, text: str, *, one_per_line: bool) -> Lines:
    """The header, as row 0, has every key that any record has."""
    records: list[Cells] = []
    documents = text.split("\n") if one_per_line else [text]
    for lines_before, document in enumerate(documents):
        try:
            if document.strip():
                records += _records(_parse_json(document), {})
        except json.JSONDecodeError as error:
            raise StudyError(
                f"{path}, line {lines_before + error.lineno}: this is not valid JSON "
                f"({error.msg.removesuffix(' at')}, column {error.colno}).",
                "A .json file holds one list of records, and a .jsonl file one record or list on "
                "each line. Give it the ending that fits, or export it again.",
            ) from error
        except (RecursionError, TypeError) as error:
            raise StudyError(
                f"{path} does not hold a list of records.",
                'It should look like [{"participant": "P1", "round": 1, …}, …].',
            ) from error
    header = list(dict.fromkeys(key for record in records for key in record))
    if len(header) * len(records) > MAX_JSON_CELLS:
        raise StudyError(
            f"{path} would make a table of more than {MAX_JSON_CELLS:,} cells.",
            "Drop the keys that are not needed, or split it by participant.",
        )

    def lines() -> Iterator[NumberedRow]:
        yield 0, header
        for number, record in enumerate(records, start=1):
            yield number, [record.get(key, "") for key in header]

    return lines


def answers_in(cell: str, header: str) -> Cells:
    """Those of a cell that holds a JSON object, under the headers that a JSON file would give."""
    try:
        return _flattened(_parse_json(cell), f"{header}.") if cell.startswith("{") else {}
    except (ValueError, RecursionError):
        return {}


def _records(value: object, shared: Cells) -> Iterator[Cells]:
    """An object with a list under a key such as `trials` shares its other keys with that list."""
    if isinstance(value, list):
        for each in value:
            yield from _records(each, shared)
    elif not isinstance(value, dict):
        raise TypeError
    elif key := next((key for key in _HOLDS_RECORDS if _is_records(value.get(key))), None):
        inner = value.pop(key)
        yield from _records(inner, shared | _flattened(value))
    else:
        yield shared | _flattened(value)


def _is_records(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _flattened(record: dict[str, object], prefix: str = "") -> Cells:
    """The key `age` within `response` becomes the column `response.age`."""
    cells: Cells = {}
    for key, value in record.items():
        if isinstance(value, list) and len(value) == 1:
            value = value[0]
        if isinstance(value, dict):
            cells |= _flattened(value, f"{prefix}{key}.")
        elif value is not None:
            cells[prefix + key] = value.strip() if isinstance(value, str) else json.dumps(value)
    return cells
