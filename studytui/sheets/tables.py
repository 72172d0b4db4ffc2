"""Finds a file's header, and gives the rows of data under it, whichever tool wrote them."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import islice, pairwise, takewhile, zip_longest

from studytui.core.errors import StudyError
from studytui.sheets.formats import NumberedRow, Position, Sheet, answers_in, code_of
from studytui.sheets.tools import STATISTIC, TOOLS, TOTAL_WORD, NoParticipant, Tool, any_of

HEADER_WITHIN = 50
LONGEST_LABEL = 100
MAX_JSON_COLUMNS = 10_000

_UNNAMED_HEADER = any_of(*(tool.unnamed_header for tool in TOOLS))
_LAST_HEADER_ROW = any_of(*(tool.last_header_row for tool in TOOLS))


@lru_cache(maxsize=16384)
def plain(header: str) -> str:
    """So that `Run ID`, `run_id` and `runId` are one name, but `Q1_1` and `Q11` are two."""
    return re.sub(
        r"(?<=\d)[\W_]+(\d)|[\W_]", lambda m: f"_{m[1]}" if m[1] else "", header.casefold()
    )


_RECORD_IDS = {plain(t.record_id[0]): t.record_id[1].casefold() for t in TOOLS if t.record_id}


@dataclass(frozen=True, eq=False)
class Table:
    sheet: Sheet
    line: int
    """Of the header."""
    headers: list[str]
    rows: Callable[[], Iterator[NumberedRow]]
    """Without empty rows and further header rows. A row may be shorter or longer than `headers`."""
    has_screens: bool = False
    """A column gives each row's kind of screen, so one person has many rows."""

    def refusal(self, problem: str, remedy: str, line: int | None = None) -> StudyError:
        return StudyError(f"{self.sheet.at(line or self.line)}: {problem}", remedy)


Fit = tuple[bool, *tuple[int, ...]]
"""How like the wanted header a row is. It begins with whether nothing is missing from it."""


def find_table(sheets: Sequence[Sheet], fit: Callable[[Table], Fit]) -> Table | None:
    """Under the first of the rows that fit best. None if the file is empty."""
    best: list[tuple[Fit, Table]] = []
    for sheet in sheets:
        for table in _candidates(sheet):
            best.append((found := fit(table), table))
            if found[0] and sheet.delimiter and len(table.headers) > 1:
                return table
            if found[0]:
                break
    whole = [table.sheet for found, table in best if found[0] and not table.sheet.delimiter]
    if len(whole) > 1:
        raise StudyError(
            f"Both {whole[0].name} and {whole[1].name} hold such a table.",
            "Import one at a time with --sheet NAME, or save the one that you mean as CSV.",
        )
    return max(best, key=lambda each: each[0])[1] if best else None


def _candidates(sheet: Sheet) -> Iterator[Table]:
    first: list[NumberedRow] = []
    # At the wrong delimiter, quotes look misplaced.
    with suppress(StudyError):
        for row in islice((each for each in sheet.lines() if any(each[1])), HEADER_WITHIN):
            first.append(row)
    for (line, cells), (_, below) in zip(first, [*first[1:], (0, [])], strict=False):
        headers = cells
        if any(map(_UNNAMED_HEADER.fullmatch, cells)) and _record_id_at(below) is not None:
            pairs = zip_longest(cells, below[: len(cells)], fillvalue="")
            headers = [name if _UNNAMED_HEADER.fullmatch(cell) else cell for cell, name in pairs]
        table = Table(sheet, line, headers, partial(_rows_under, sheet, line, cells, headers))
        yield _with_screens_unpacked(table)
        if line == 0:
            return


def _record_id_at(headers: Sequence[str]) -> int | None:
    return next((at for at, cell in enumerate(headers) if plain(cell[:50]) in _RECORD_IDS), None)


def _rows_under(
    sheet: Sheet, header_line: int, as_written: list[str], headers: list[str]
) -> Iterator[NumberedRow]:
    """Files that were joined repeat all their header rows."""
    id_at = _record_id_at(headers)
    id_start = "" if id_at is None else _RECORD_IDS[plain(headers[id_at])]
    first_header, header = as_written[0].casefold(), [cell.casefold() for cell in as_written]

    def id_in(cells: list[str]) -> str:
        return cells[id_at].casefold() if id_at is not None and id_at < len(cells) else ""

    # The row after a header waits for the next, which may show that it held the questions.
    follows_header, held = True, None
    for line, cells in sheet.lines():
        if line <= header_line or not any(cells):
            continue
        ends_header = _LAST_HEADER_ROW.match(next(filter(None, cells)))
        if held:
            own = id_in(held[1])
            is_first_id = own and not re.search(r"\d", own) and id_in(cells).startswith(id_start)
            if (own and own.startswith(id_start)) or not (ends_header or is_first_id):
                yield held
            held = None
        if cells[0].casefold() == first_header and [c.casefold() for c in cells] == header:
            follows_header = True
        elif ends_header or (id_at is not None and plain(id_in(cells)) in _RECORD_IDS):
            follows_header = False
        elif follows_header:
            follows_header, held = False, (line, cells)
        else:
            yield line, cells
    if held:
        yield held


def _with_screens_unpacked(table: Table) -> Table:
    """Gives each answer in a cell of JSON a column, and marks the answers that are positions."""
    names = [header.casefold() for header in table.headers]
    tool = next((t for t in TOOLS if t.screen_header and t.screen_header in names), None)
    if tool is None:
        return table
    packed = [at for at, name in enumerate(names) if name in tool.json_headers]

    def unpacked(cells: list[str]) -> dict[str, str]:
        found = (answers_in(cells[at], names[at]) for at in packed if at < len(cells))
        return {key: answer for answers in found for key, answer in answers.items()}

    added = list(dict.fromkeys(key for _, cells in table.rows() for key in unpacked(cells)))
    added = [key for key in added if key.casefold() not in names][:MAX_JSON_COLUMNS]
    headers, width = [*table.headers, *added], len(names)
    answers = [
        at for at, h in enumerate(headers) if h.casefold().split(".")[0] in tool.json_headers
    ]
    screen_at = names.index(tool.screen_header)

    def rows() -> Iterator[NumberedRow]:
        for line, given in table.rows():
            own = unpacked(given)
            cells = given[:width] + [""] * (width - len(given))
            cells += [own.get(key, "") for key in added] + given[width:]
            is_rating = (screen := cells[screen_at].casefold()) in tool.rating_screens
            if is_rating or screen in tool.button_screens:
                for at in answers:
                    if cells[at]:
                        cells[at] = Position(cells[at], is_rating)
            yield line, cells

    return replace(table, headers=headers, rows=rows, has_screens=True)


def data_rows(
    table: Table, id_at: int | None = None, leave_out: Callable[[str, int], None] | None = None
) -> Iterator[NumberedRow]:
    """Each as long as the header, and none that a tool marks as nobody's.

    `leave_out` is told why, and the line. The IDs at `id_at` show any header that comes again.
    """
    width, names = len(table.headers), list(map(plain, table.headers))
    marks = [each for tool in TOOLS for each in _marks_in(names, tool)]
    for line, cells in table.rows():
        if len(cells) != width:
            if any(cells[width:]) and table.sheet.delimiter:
                raise table.refusal(
                    "the row has more cells than the header.",
                    "Give each column a header, and put quotes round a cell that holds the "
                    "delimiter.",
                    line,
                )
            cells = cells[:width] + [""] * (width - len(cells))
        for why, is_marked in marks:
            if is_marked(cells):
                if leave_out:
                    leave_out(why, line)
                break
        else:
            if id_at is None or not names[id_at] or plain(cells[id_at]) != names[id_at]:
                yield line, cells
            elif (again := list(map(plain, cells))) != names and sorted(again) == sorted(names):
                raise table.refusal(
                    "the header comes again, with its columns in another order.",
                    "Import the files as they were before they were joined.",
                    line,
                )


def _marks_in(names: list[str], tool: Tool) -> Iterator[tuple[str, Callable[[list[str]], bool]]]:
    is_its_file = len(set(names) & set(map(plain, tool.signs))) > 1

    def is_marked(mark: NoParticipant) -> Callable[[list[str]], bool] | None:
        words = {word.casefold() for word in mark.words}
        if not mark.headers:
            return lambda cells: not words.isdisjoint(map(str.casefold, cells))
        if is_its_file:
            words.update(code + end for code in mark.codes for end in ("", ".0", ",0"))
        at = next((names.index(name) for name in map(plain, mark.headers) if name in names), None)
        if at is None:
            return None
        return lambda cells: cells[at].casefold() in words or code_of(cells[at]) in words

    return ((mark.why, test) for mark in tool.no_participants if (test := is_marked(mark)))


def refuse_statistics(
    table: Table, at: int, column: Mapping[int, str], id_at: int | None = None
) -> None:
    """Stops at a row of totals, means or the like. `column` has the cells `at` a place, by line."""
    are_ids = at == id_at
    if lines := _lines_of_statistics(column, are_ids=are_ids, is_first=at == 0):
        remedy = "If it is meant, give it another name or move it up from the last rows."
        if are_ids:
            remedy = "You can also leave it out with --where. If it is an ID, give them another."
        raise table.refusal(
            f"'{column[min(lines)]}' looks like a row of totals or statistics.",
            f"Delete it, and any others like it. {remedy}",
            min(lines),
        )


def _lines_of_statistics(column: Mapping[int, str], *, are_ids: bool, is_first: bool) -> list[int]:
    """M, SD or Max may also be a name or an answer, so their place and the other cells decide."""
    cells = set(column.values()) - {""}
    named = {cell for cell in cells if len(cell) < LONGEST_LABEL and STATISTIC.fullmatch(cell)}
    if not named:
        return []
    totals, others = set(filter(TOTAL_WORD.fullmatch, named)), cells - named
    if are_ids and totals:
        return [line for line, cell in column.items() if cell in totals]
    # No statistic fills two rows running, and after L come the letters M and N.
    named -= {cell for cell, below in pairwise(column.values()) if cell == below} - totals
    if not others.isdisjoint("Ll"):
        named -= set("MNmn")
    is_numbered = sum(bool(re.search(r"\d", cell)) for cell in others) > len(others) / 2
    if is_numbered and (are_ids or is_first):
        return [line for line, cell in column.items() if cell in named]
    foot = list(takewhile(lambda line: column[line] in named, reversed(list(column))))
    if are_ids and {column[line] for line in foot} in ({"Max"}, {"Min"}):
        # As statistics these come together. One alone, among names, is a first name.
        return []
    # Statistics are of the rows above them, so a whole column of min and max is data.
    are_several = 1 < len(foot) < len(column)
    is_telling = are_several or (are_ids and others) or any(column[n] in totals for n in foot)
    return foot if is_telling else []
