"""Reads a researcher's lists: IDs, and the stimuli, prompts or personas that fill placeholders."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path

from studytui.core.errors import StudyError
from studytui.core.settings_file import MAX_FILE_BYTES
from studytui.core.text import counted, listed, printable
from studytui.sheets.formats import ONE_COLUMN, open_sheets
from studytui.sheets.tables import Fit, Table, data_rows, find_table, refuse_statistics
from studytui.sheets.tools import EMPTY_WORDS, MISSING_WORDS, TOTAL_WORD

LEAST_SHARE_OF_NUMBERS = 0.8
MOST_LINES_NAMED = 5
MOST_IDS = 100_000
MAX_ID_BYTES = 20_000_000

_NUMBER = re.compile(r"[-+−$€£]*\s*[.,]?\d[\d.,'’\s]*(e[-+]?\d+)?[%€]?", re.IGNORECASE)
_ID_HEADER = re.compile(
    r"((participant|prolific|recruitment|sona|subject)[ _-]?)?p?ids?|participants?", re.I
)

Rows = dict[int, dict[str, str]]
"""By their lines."""


def read_rows(
    path: Path,
    wanted: Collection[str],
    *,
    most_rows: int | None = None,
    most_bytes: int = MAX_FILE_BYTES,
    may_lack_values: bool = False,
) -> list[dict[str, str]]:
    """Each row by its headers, in lower case and in alphabetical order.

    The header is the first row that has the most of the `wanted` names.
    """

    def fit(table: Table) -> Fit:
        known = len({_as_text(each).casefold() for each in table.headers} & set(wanted))
        is_whole = bool(wanted) and known == len(set(wanted))
        one_column = table.sheet.delimiter == ONE_COLUMN
        return is_whole, known, -table.line, len(table.headers), one_column

    if not (table := find_table(open_sheets(path, most_bytes=most_bytes), fit)):
        raise StudyError(f"{path} has no header.", "Name the columns in its first row.")
    if most_rows and any(islice(table.rows(), most_rows, None)):
        raise StudyError(f"{path} has too many rows.", f"List at most {most_rows:,}.")
    headers = [_as_text(each).casefold() for each in table.headers]
    used = [name for name in headers if name in wanted]
    rows = dict(_named_rows(table, headers, used))
    if not rows:
        raise StudyError(f"{path} has no rows under its header.", "Add some.")
    if len(rows) == 1 and path.suffix.casefold() == ".json":
        # Programs keep their keys in such files, and a study may have come from anyone.
        raise StudyError(
            f"{path} holds one record and no table, so it is not read.",
            "If its values are meant to reach a model, save them as CSV.",
        )
    for name in used:
        if _holds_numbers([row[name] for row in rows.values()]):
            for row in rows.values():
                if may_lack_values and row[name].casefold() in EMPTY_WORDS:
                    row[name] = ""
            _refuse_words(table, name, rows)
    _refuse_statistics(table, headers, rows)
    if empty := [name for name in used if not any(row[name] for row in rows.values())]:
        raise StudyError(f"{path} has nothing under {listed(empty)}.", "Fill in that column.")
    return list(rows.values())


def _named_rows(
    table: Table, headers: list[str], used: list[str]
) -> Iterator[tuple[int, dict[str, str]]]:
    names = Counter(filter(None, headers))
    if twice := next((name for name, count in names.items() if count > 1), None):
        raise table.refusal(f"two columns are called '{twice}'.", "Rename one of them.")
    # R and pandas number the rows in a first column with no header.
    unnamed = [at for at, name in enumerate(headers) if at and not name]
    last_named = max(at for at, name in enumerate(headers) if name or not at)
    for line, cells in table.rows():
        is_short = len(cells) <= last_named and table.sheet.delimiter
        if is_short or any(cells[len(headers) :]) or any(any(cells[at : at + 1]) for at in unnamed):
            raise table.refusal(
                f"its cells do not fit the {counted(len(names), 'column')} "
                f"named on line {table.line}.",
                "Give each column a header, and each row a cell for each column. "
                'Text that holds the separator goes in quotes ("…").',
                line,
            )
    for line, cells in data_rows(table):
        row = {name: _as_text(cell) for name, cell in sorted(zip(headers, cells, strict=True))}
        if used and not any(row[name] for name in used):
            raise table.refusal(
                f"it has nothing under {listed(used)}.",
                "Fill that in, or delete the row if it is a note or a total.",
                line,
            )
        row = {n: "" if cell.casefold() in MISSING_WORDS else cell for n, cell in row.items() if n}
        if not used or any(row[name] for name in used):
            yield line, row


def _as_text(cell: str) -> str:
    """The same for any line ends and way of composing accents."""
    return unicodedata.normalize("NFC", printable(re.sub("\r\n?", "\n", cell))).strip()


def _holds_numbers(column: list[str]) -> bool:
    """Judged without its first and last rows, where units and totals stand."""
    cells = [cell for cell in column if cell.casefold() not in EMPTY_WORDS]
    numbers = [bool(_NUMBER.fullmatch(cell)) for cell in cells]
    inner = numbers[1:-1]
    return sum(numbers) > 1 and sum(inner) >= LEAST_SHARE_OF_NUMBERS * len(inner)


def _refuse_words(table: Table, name: str, rows: Rows) -> None:
    words = [
        f"{table.sheet.row_word} {line} has '{row[name][:60]}'"
        for line, row in rows.items()
        if TOTAL_WORD.match(row[name]) or re.fullmatch(r"\D+", row[name])
    ]
    if words:
        raise StudyError(
            f"{table.sheet.name}: the column '{name}' holds numbers, "
            f"but {listed(words[:MOST_LINES_NAMED])}.",
            "Delete any row of units or totals, and leave a missing value empty. "
            "If the words are meant, list the rows in the TOML file itself.",
        )


def _refuse_statistics(table: Table, headers: list[str], rows: Rows) -> None:
    """Their names may stand in a column of text, or in one that fills nothing."""
    # Notes, each in one cell, may stand below them.
    fuller = {line: row for line, row in rows.items() if sum(map(bool, row.values())) > 1}
    for own in filter(None, (fuller, rows)):
        last = own[max(own)]
        for name in last:
            beside = [cell for other, cell in last.items() if other != name]
            if beside and (not any(beside) or any(map(_NUMBER.fullmatch, beside))):
                column = {line: row[name] for line, row in own.items()}
                refuse_statistics(table, headers.index(name), column)


def read_ids(path: Path) -> list[str]:
    """The column under a heading such as `id`, or else one ID on each line."""

    def id_columns(table: Table) -> list[int]:
        return [at for at, cell in enumerate(table.headers) if _ID_HEADER.fullmatch(cell)]

    def fit(table: Table) -> Fit:
        # A spreadsheet may add empty columns, which show the delimiter.
        return len(id_columns(table)) == 1, -table.line, table.headers.count("")

    found: Iterable[tuple[int, str]] = ()
    table = find_table(open_sheets(path, most_bytes=MAX_ID_BYTES), fit)
    if table and len(places := id_columns(table)) == 1:
        found = ((line, cells[places[0]]) for line, cells in data_rows(table))
    elif table:
        found = ((line, ",".join(cells)) for line, cells in table.sheet.lines())
    ids = []
    for line, cell in found:
        if (id_ := unicodedata.normalize("NFC", cell).strip(",;")) in ("", "sep="):
            continue
        if re.search(r"[,;`\s]", id_) or not id_.isprintable():
            raise StudyError(
                f"Line {line} of {path} is not a single ID.",
                "Keep one ID on each line, or give their column the heading id. "
                "Give an ID that has a space with --id.",
            )
        ids.append(id_)
    if not 0 < len(ids) <= MOST_IDS:
        raise StudyError(f"{path} holds {len(ids):,} IDs.", f"List 1 to {MOST_IDS:,}, one a line.")
    return ids
