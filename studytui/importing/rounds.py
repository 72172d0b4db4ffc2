"""Reads the records' text as numbers, names and times."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from statistics import median
from typing import NamedTuple

from studytui.core.errors import StudyError
from studytui.core.importing import GAME, ROUND, RT_MS, RT_S, Round, Value
from studytui.importing.notes import Notes
from studytui.importing.options import as_typed
from studytui.importing.records import Record, Row, Source
from studytui.importing.values import (
    LONGEST_SHOWN,
    decimal_mark,
    is_empty,
    quoted,
    read_number,
    unwrapped,
    whole_number,
)
from studytui.sheets.formats import Position, code_of

FASTEST_MEDIAN_MS = 50


class FoundRound(NamedTuple):
    row: Row
    source: Source | None
    round: Round | None
    """Numbered as in the file. None for a record that is no round, played or missed."""


class UnreadableRecordError(StudyError):
    """In a row that may be no round at all."""

    def __init__(self, error: StudyError, record: Record, mark: str | None) -> None:
        super().__init__(f"{record.row.place}: {error.problem}", error.remedy)
        self.record, self.mark = record, mark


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
            if any(_holds_positions(each, source) for each in own):
                notes.add("The file counts a rating's points from 0, so 0 is read as the first.")


def _holds_positions(record: Record, source: Source) -> bool:
    if Position not in map(type, record.cells.values()):
        return False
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
            raise UnreadableRecordError(error, record, mark) from error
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
