"""Reshapes any table to long records: one for each round of each participant, still as text."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from studytui.core.errors import StudyError
from studytui.core.importing import PARTICIPANT, POPULATION, PROTOCOL
from studytui.core.text import first_few
from studytui.importing.headers import HeaderMatch, position_of
from studytui.importing.notes import Notes
from studytui.importing.options import ImportOptions
from studytui.importing.tasks import Task, Tasks
from studytui.importing.values import CodeNames, ValueReader, codes_remedy, comparable, quoted
from studytui.sheets.formats import NumberedRow, code_of
from studytui.sheets.tables import Table, data_rows, plain
from studytui.sheets.tools import TOTAL_WORD
from studytui.store.people import checked_id

MAX_ROUNDS = 500_000
MAX_PAIRS = 200
"""Of a population and a protocol."""


class Source:
    """The columns of one table that hold one task."""

    def __init__(self, table: Table, task: Task, options: ImportOptions) -> None:
        self.table, self.task = table, task
        match, importer = HeaderMatch(table, task.names), task.importer
        self.layout = match.layout()
        first = next(iter(self.layout.rounds.values()))
        self.readers = []
        for column in task.names.columns:
            headers = match.spellings(first[column.name]) if column.name in first else []
            codes = CodeNames(options.codes_of(column.name, *headers))
            self.readers.append(ValueReader(column, codes))
        self._needed = {each.column.name: each for each in self.readers if not each.column.optional}
        self._choice = self._needed.get(importer.choice or "")
        self._least_given = min(2, len(self._needed)) if importer.has_rounds else 1
        if not self._needed:
            self._needed, self._least_given = {r.column.name: r for r in self.readers}, 1

    def holds_round(self, cells: dict[str, str]) -> bool:
        """Instructions, and screens that show a round or its outcome, fill one column at most.

        oTree fills in all but the choice for rounds that were never reached.
        """
        if self.lacks_choice(cells):
            return False
        wanted = self._least_given
        for name, reader in self._needed.items():
            if reader.is_given(cells.get(name, "")) and not (wanted := wanted - 1):
                return True
        return False

    def lacks_choice(self, cells: dict[str, str]) -> bool:
        return self._choice is not None and not self._choice.is_given(
            cells[self._choice.column.name]
        )


class Row(NamedTuple):
    """What the records of one row share."""

    table: Table
    line: int
    participant: str
    population: str
    kept: tuple[str, ...]
    """The cells of `--keep`."""

    @property
    def place(self) -> str:
        return self.table.sheet.at(self.line)


class Record(NamedTuple):
    row: Row
    source: Source | None
    """None if the row names no protocol."""
    number: int | None
    """The round's number in its headers, if a row holds several rounds."""
    cells: dict[str, str]
    """By our names for the columns."""
    is_round: bool


def long_records(path: Path, table: Table, tasks: Tasks, notes: Notes) -> Iterator[Record]:
    options = tasks.options
    sources = {task: Source(table, task, options) for task in tasks.given}
    layout = HeaderMatch(table, tasks.names).layout()
    session = layout.session
    coded = {
        name: CodeNames(options.codes_of(name, options.mapped.get(name, ""))) for name in session
    }
    kept = [position_of(table, name, "--keep") for name in options.kept]
    if (id_at := session.get(PARTICIPANT)) in kept:
        raise table.refusal(
            "--keep names the participants' IDs, which are never exported.", "Leave it out."
        )
    id_in_name = options.id_in(path) if options.ids_are_in_names else ""

    def named(name: str, cells: list[str]) -> str:
        word = coded[name].name_of(cell := cells[session[name]])
        return str(cell) if word is None else word

    def source_of(name: str, line: int) -> Source:
        try:
            task = tasks.named(name)
        except StudyError as error:
            found = {cells[session[PROTOCOL]] for _, cells in data_rows(table)} - {""}
            remedy = f"{error.remedy} {codes_remedy(PROTOCOL, found, 'PROTOCOL')}"
            raise table.refusal(error.problem, remedy, line) from error
        if task not in sources:
            sources[task] = Source(table, task, options)
        return sources[task]

    has_rounds, without_protocol = False, []
    rows = without_repeated_headers(data_rows(table, notes.rows), table, id_at)
    if layout.labels_rows:
        rows = _with_labels_told_apart(rows)
    for count, (line, cells) in _where(enumerate(rows, start=1), table, options, notes):
        participant = id_in_name or str(count) if id_at is None else code_of(cells[id_at])
        population = options.population.strip()
        if POPULATION in session:
            population = named(POPULATION, cells)
        row = Row(table, line, participant, population, tuple(map(cells.__getitem__, kept)))
        own: Iterable[Source] = sources.values()
        if PROTOCOL in session:
            own = [source_of(name, line)] if (name := named(PROTOCOL, cells)) else []
        if not own:
            without_protocol.append((row, cells))
        records = [record for source in own for record in _records_in(row, cells, source)]
        if any(record.is_round for record in records):
            has_rounds = True
        else:
            notes.rows.add("with no round", table, line)
        yield from records or [Record(row, None, None, {}, is_round=False)]

    for row, cells in without_protocol:
        if any(r.is_round for each in sources.values() for r in _records_in(row, cells, each)):
            raise StudyError(
                f"{row.place}: the protocol is empty.",
                "Fill it in on every row, or leave such rows out with --where.",
            )
    if not has_rounds:
        notes.add_empty_file(path.name, _no_rounds(table, options, notes))


def _records_in(row: Row, cells: list[str], source: Source) -> Iterator[Record]:
    for number, positions in source.layout.rounds.items():
        own = {name: cells[at] for name, at in positions.items()}
        yield Record(row, source, number, own, source.holds_round(own))


def without_repeated_headers(
    rows: Iterable[NumberedRow], table: Table, id_at: int | None
) -> Iterator[NumberedRow]:
    names = list(map(plain, table.headers))
    for line, cells in rows:
        if id_at is None or not names[id_at] or plain(cells[id_at]) != names[id_at]:
            yield line, cells
        elif (again := list(map(plain, cells))) != names and sorted(again) == sorted(names):
            raise table.refusal(
                "the header comes again, with its columns in another order.",
                "Import the files as they were before they were joined.",
                line,
            )


def _with_labels_told_apart(rows: Iterable[NumberedRow]) -> Iterator[NumberedRow]:
    """Two people may answer in the same second. A row that is there twice keeps its label."""
    seen: defaultdict[str, dict[tuple[str, ...], int]] = defaultdict(dict)
    for line, (label, *cells) in rows:
        nth = seen[label].setdefault(tuple(cells), len(seen[label]) + 1)
        yield line, [f"{label}#{nth}" if label and nth > 1 else label, *cells]


def _where(
    rows: Iterable[tuple[int, NumberedRow]], table: Table, options: ImportOptions, notes: Notes
) -> Iterator[tuple[int, NumberedRow]]:
    """A row must have, under each header of `--where`, one of the values given for it."""
    wanted: defaultdict[tuple[int, bool], set[str]] = defaultdict(set)
    for each in options.filters:
        wanted[position_of(table, each.header, "--where"), each.negated].add(comparable(each.value))
    for count, (line, cells) in rows:
        for (at, negated), values in wanted.items():
            matches = comparable(cells[at]) in values or comparable(code_of(cells[at])) in values
            if matches == negated:
                notes.rows.add("by --where", table, line)
                break
        else:
            yield count, (line, cells)


def _no_rounds(table: Table, options: ImportOptions, notes: Notes) -> StudyError:
    rows = list(data_rows(table))
    if not rows or any(_where(enumerate(rows), table, options, Notes())):
        remedy = ["Check that the file has rows with a choice in them.", *notes.rows.notes()]
        return table.refusal("no rounds follow this header.", " ".join(remedy))
    found = (
        f"'{table.headers[at]}' has " + first_few(sorted({cells[at][:60] for _, cells in rows}), 12)
        for at in dict.fromkeys(position_of(table, f.header, "--where") for f in options.filters)
    )
    return table.refusal("no row meets --where.", f"{'. '.join(found)}.")


def within_limits(records: Iterable[Record], files: int) -> Iterator[Record]:
    count, pairs = 0, set[tuple[Task, str]]()
    for record in records:
        if record.source and record.is_round:
            row, task = record.row, record.source.task
            count += 1 if task.importer.has_rounds else sum(map(bool, record.cells.values()))
            pairs.add((task, row.population))
            try:
                _check_names(row.participant, row.population)
                if count > MAX_ROUNDS:
                    raise StudyError(
                        f"the {'file has' if files == 1 else 'files have'} more than "
                        f"{MAX_ROUNDS:,} {'rounds' if task.importer.has_rounds else 'answers'}.",
                        "Import some participants at a time.",
                    )
                if len(pairs) > MAX_PAIRS:
                    raise StudyError(
                        f"there are more than {MAX_PAIRS} pairs of a population and a protocol.",
                        "Check the columns that --map names, or import a part with --where.",
                    )
            except StudyError as error:
                raise StudyError(f"{row.place}: {error.problem}", error.remedy) from error
        yield record


@lru_cache(maxsize=4096)
def _check_names(participant: str, population: str) -> None:
    if not participant:
        raise StudyError("the participant is empty.", "Fill in the ID on every row.")
    if TOTAL_WORD.fullmatch(checked_id(participant)):
        raise StudyError(
            f"'{participant}' looks like a row of totals, not a participant.",
            "Delete it, or leave it out with --where. If it is someone's ID, give them another.",
        )
    if not 0 < len(population) <= 100 or not population.isprintable():
        raise StudyError(
            f"That is not a usable population name: it is {quoted(population)}.",
            "Use 1 to 100 characters.",
        )
