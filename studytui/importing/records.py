"""Reshapes any table to a record for each round of each participant, and reads its values."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import groupby
from statistics import median
from typing import NamedTuple

from studytui.core.errors import StudyError
from studytui.core.importing import (
    GAME,
    PARTICIPANT,
    POPULATION,
    PROTOCOL,
    ROUND,
    RT_MS,
    RT_S,
    Round,
    Value,
)
from studytui.core.population import population_name
from studytui.core.text import first_few
from studytui.importing.headers import HeaderMatch, Layout, position_of
from studytui.importing.options import ImportOptions, as_typed
from studytui.importing.shapes import Notes
from studytui.importing.tasks import Task, Tasks
from studytui.importing.values import (
    LONGEST_SHOWN,
    CodeNames,
    ValueReader,
    codes_remedy,
    comparable,
    decimal_mark,
    is_empty,
    quoted,
    read_number,
    unwrapped,
    whole_number,
)
from studytui.sheets.formats import NumberedRow, code_of
from studytui.sheets.tables import Table, data_rows, refuse_statistics
from studytui.sheets.tools import TOTAL_WORD
from studytui.store.people import checked_id

FASTEST_MEDIAN_MS = 50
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
            wanted -= reader.is_given(cells.get(name, ""))
            if not wanted:
                return True
        return False

    def lacks_choice(self, cells: dict[str, str]) -> bool:
        if self._choice is None:
            return False
        return not self._choice.is_given(cells[self._choice.column.name])


class Row(NamedTuple):
    """What the records of one row share."""

    table: Table
    line: int
    participant: str
    population: str
    kept: list[str]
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


def long_records(table: Table, tasks: Tasks, notes: Notes) -> Iterator[Record]:
    """Still as text. A row gives one for each of its rounds, in each task that it may hold."""
    options = tasks.options
    sources = {task: Source(table, task, options) for task in tasks.given}
    layout = HeaderMatch(table, tasks.names).layout()
    protocol_in = _name_reader(PROTOCOL, layout, options)
    without_protocol: list[tuple[Row, list[str]]] = []

    def sources_of(row: Row, cells: list[str]) -> Iterable[Source]:
        if PROTOCOL not in layout.session:
            return sources.values()
        if not (name := protocol_in(cells)):
            without_protocol.append((row, cells))
            return []
        try:
            task = tasks.named(name)
        except StudyError as error:
            found = {cells[layout.session[PROTOCOL]] for _, cells in data_rows(table)} - {""}
            remedy = f"{error.remedy} {codes_remedy(PROTOCOL, found, 'PROTOCOL')}"
            raise table.refusal(error.problem, remedy, row.line) from error
        if task not in sources:
            sources[task] = Source(table, task, options)
        return [sources[task]]

    labels: dict[int, dict[int, str]] = {at: {} for at in layout.label_columns}
    has_rounds = False
    for row, cells in _rows(table, layout, options, notes):
        records = _records_in(row, cells, sources_of(row, cells))
        if any(record.is_round for record in records):
            has_rounds = True
            for at, column in labels.items():
                column[row.line] = cells[at]
        else:
            notes.add_row(table, "with no round", row.line)
        yield from records or [Record(row, None, None, {}, is_round=False)]

    for at, column in labels.items():
        refuse_statistics(table, at, column, layout.session.get(PARTICIPANT))
    for row, cells in without_protocol:
        if any(record.is_round for record in _records_in(row, cells, sources.values())):
            raise StudyError(
                f"{row.place}: the protocol is empty.",
                "Fill it in on every row, or leave such rows out with --where.",
            )
    if not has_rounds:
        notes.add_empty_file(table.sheet.path, _no_rounds(table, options, notes))


def _rows(
    table: Table, layout: Layout, options: ImportOptions, notes: Notes
) -> Iterator[tuple[Row, list[str]]]:
    """Those that `--where` lets through, each with whose it is."""
    kept = [position_of(table, name, "--keep") for name in options.kept]
    if (id_at := layout.session.get(PARTICIPANT)) in kept:
        raise table.refusal(
            "--keep names the participants' IDs, which are never exported.", "Leave it out."
        )
    id_in_name = options.id_in(table.sheet.path) if options.ids_are_in_names else ""
    if TOTAL_WORD.fullmatch(id_in_name):
        raise StudyError(f"{table.sheet.path} looks like a file of totals.", "Leave it out.")
    population_in = _name_reader(POPULATION, layout, options)
    is_wanted = _row_filter(table, options)
    rows = data_rows(table, id_at, partial(notes.add_row, table))
    if layout.labels_rows:
        rows = _with_labels_told_apart(rows)
    for count, (line, cells) in enumerate(rows, start=1):
        if not is_wanted(cells):
            notes.add_row(table, "by --where", line)
            continue
        participant, population = id_in_name or str(count), options.population.strip()
        if id_at is not None:
            participant = code_of(cells[id_at])
        if POPULATION in layout.session:
            population = population_in(cells)
        yield Row(table, line, participant, population, [cells[at] for at in kept]), cells


def _name_reader(column: str, layout: Layout, options: ImportOptions) -> Callable[[list[str]], str]:
    """Gives a row's population or protocol."""
    codes = CodeNames(options.codes_of(column, options.mapped.get(column, "")))

    def name_in(cells: list[str]) -> str:
        name = codes.name_of(cell := cells[layout.session[column]])
        return str(cell) if name is None else name

    return name_in


def _records_in(row: Row, cells: list[str], sources: Iterable[Source]) -> list[Record]:
    records = []
    for source in sources:
        for number, positions in source.layout.rounds.items():
            own = {name: cells[at] for name, at in positions.items()}
            records.append(Record(row, source, number, own, source.holds_round(own)))
    return records


def _with_labels_told_apart(rows: Iterable[NumberedRow]) -> Iterator[NumberedRow]:
    """Two people may answer in the same second. A row that is there twice keeps its label."""
    seen: defaultdict[str, dict[tuple[str, ...], int]] = defaultdict(dict)
    for line, (label, *cells) in rows:
        nth = seen[label].setdefault(tuple(cells), len(seen[label]) + 1)
        yield line, [f"{label}#{nth}" if label and nth > 1 else label, *cells]


def _row_filter(table: Table, options: ImportOptions) -> Callable[[list[str]], bool]:
    """A row must have, under each header of `--where`, one of the values given for it."""
    wanted: defaultdict[tuple[int, bool], set[str]] = defaultdict(set)
    for each in options.filters:
        wanted[position_of(table, each.header, "--where"), each.negated].add(comparable(each.value))

    def is_wanted(cells: list[str]) -> bool:
        for (at, negated), values in wanted.items():
            matches = comparable(cells[at]) in values or comparable(code_of(cells[at])) in values
            if matches == negated:
                return False
        return True

    return is_wanted


def _no_rounds(table: Table, options: ImportOptions, notes: Notes) -> StudyError:
    rows = [cells for _, cells in data_rows(table)]
    if not rows or any(map(_row_filter(table, options), rows)):
        remedy = ["Check that the file has rows with a choice in them.", *notes.about_rows()]
        return table.refusal("no rounds follow this header.", " ".join(remedy))
    found = (
        f"'{table.headers[at]}' has " + first_few(sorted({cells[at][:60] for cells in rows}), 12)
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
    checked_id(participant)
    population_name(population)


class FoundRound(NamedTuple):
    row: Row
    source: Source | None
    round: Round | None
    """Numbered as in the file. None for a record that is no round, played or missed."""


class UnreadableRecordError(StudyError):
    """In a row that may be no round at all."""

    def __init__(
        self, error: StudyError, source: Source, records: Sequence[Record], mark: str | None
    ) -> None:
        super().__init__(error.problem, error.remedy)
        self.source, self.records, self.mark = source, records, mark


def with_values(records: Iterable[Record], notes: Notes) -> Iterator[FoundRound]:
    """A table's rounds are read together, since any of its numbers may show the decimal mark."""
    for _, of_table in groupby(records, lambda each: each.row.table):
        played: dict[Source, list[Record]] = {}
        for record in of_table:
            if record.source and record.is_round:
                played.setdefault(record.source, []).append(record)
            else:
                yield FoundRound(record.row, record.source, _as_blank(record))
        for source, own in played.items():
            yield from _read(source, own)
            if source.table.has_screens and any(_holds_positions(each, source) for each in own):
                notes.add("The file counts a rating's points from 0, so 0 is read as the first.")


def _holds_positions(record: Record, source: Source) -> bool:
    cells = ((each, record.cells.get(each.column.name, "")) for each in source.readers)
    return any(reader.position_in(cell) is not None for reader, cell in cells)


def _as_blank(record: Record) -> Round | None:
    """Whether it is a missed round is known once all of the participant's rounds are."""
    if not (record.source and record.source.lacks_choice(record.cells)):
        return None
    try:
        game, number = _place_of(record, record.source)
    except StudyError:
        return None
    values = (None,) * len(record.source.task.importer.columns)
    return Round(number, values, game=game, is_missed=True)


def _read(source: Source, records: Sequence[Record]) -> Iterator[FoundRound]:
    numeric = [RT_MS, RT_S, *(each.column.name for each in source.readers if each.is_numeric)]
    numbers = (each.cells.get(name, "") for each in records for name in numeric)
    mark = decimal_mark(numbers, source.table.sheet.delimiter)
    times = []
    for record in records:
        try:
            found = read_round(record, source, mark, records)
        except StudyError as error:
            located = source.table.refusal(error.problem, error.remedy, record.row.line)
            raise UnreadableRecordError(located, source, records, mark) from error
        if found.rt_ms is not None:
            times.append(found.rt_ms)
        yield FoundRound(record.row, source, found)
    if times and not source.layout.states_unit and median(times) < FASTEST_MEDIAN_MS:
        at = next(each[RT_MS] for each in source.layout.rounds.values() if RT_MS in each)
        raise source.table.refusal(
            f"the times in '{source.table.headers[at]}' look like seconds.",
            f"Give the unit with --map {RT_S}=HEADER or --map {RT_MS}=HEADER.",
        )


def read_round(
    record: Record, source: Source, mark: str | None, others: Sequence[Record] = ()
) -> Round:
    """`others` go into a refusal's remedy."""
    importer = source.task.importer
    values: list[Value] = []
    game, number = _place_of(record, source)
    for reader in source.readers:
        cell = record.cells.get(name := reader.column.name, "")
        if (reader.column.optional or not importer.has_rounds) and not reader.is_given(cell):
            values.append(None)
        elif (value := reader.find(cell, mark)) is not None:
            values.append(value)
        else:
            column = (other.cells.get(name, "") for other in others)
            raise reader.refusal(cell, _header_of(name, record, source), column, mark)
    horizon = values.pop() if importer.horizon else None
    assert horizon is None or isinstance(horizon, int)
    time, not_asked = _time(record.cells, mark), source.task.names.not_asked
    return Round(number, tuple(values), time, game, horizon, not_asked=not_asked)


def _place_of(record: Record, source: Source) -> tuple[int, int]:
    """The game and the round. Where nothing numbers the rounds, their lines give their order."""
    importer = source.task.importer
    game = _counter(GAME, record, source, importer.games) if importer.games > 1 else 1
    if ROUND in record.cells:
        return game, _counter(ROUND, record, source, importer.rounds)
    if record.number is not None:
        return game, record.number
    return game, record.row.line if importer.has_rounds else 1


def _counter(name: str, record: Record, source: Source, highest: int) -> int:
    if (number := whole_number(unwrapped(code_of(cell := record.cells[name])))) is None:
        flags = ["--where", f"{_header_of(name, record, source)}!={cell[:LONGEST_SHOWN]}"]
        raise StudyError(
            f"the {name} is {quoted(cell)}.",
            f"Write a whole number from 1 to {highest}. If this is practice, add {as_typed(flags)}",
        )
    return number


def _header_of(name: str, record: Record, source: Source) -> str:
    return source.table.headers[source.layout.rounds[record.number][name]]


def _time(cells: dict[str, str], mark: str | None) -> float | None:
    if is_empty(cell := cells.get(RT_MS, cells.get(RT_S, ""))):
        return None
    if (time := read_number(cell, mark)) is None or time < 0:
        raise StudyError(
            f"the response time is {quoted(cell)}.",
            "Write a number from 0 up with the same decimal mark throughout, or leave it "
            "empty. To leave all times out, add --map rt_ms=",
        )
    return round(time * (1 if RT_MS in cells else 1000), 3)
