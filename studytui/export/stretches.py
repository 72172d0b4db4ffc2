"""The largest files come straight from the log, so all cores write them, a stretch at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from studytui.analysis.progress import tracked
from studytui.export.files import Dialect, TableRows
from studytui.export.privacy import Privacy
from studytui.export.rows import File, Source
from studytui.store.cores import on_all_cores
from studytui.store.database import Store
from studytui.store.event_log import last_event
from studytui.store.sessions import SessionRow

EVENTS_A_STRETCH = 80_000
"""Enough that an export which starts other processes gains by them."""


class Stretch(NamedTuple):
    """Some sessions, with all that another process needs to show their logs."""

    sessions: Sequence[SessionRow]
    exclusions: Mapping[str, str]
    privacy: Privacy
    undated: bool


ReadRows = Callable[[Store, Stretch], TableRows]


@dataclass(frozen=True)
class LogRows:
    """One file's rows. `read` must be such that it can be pickled."""

    source: Source
    sessions: Sequence[SessionRow]
    read: ReadRows
    are_events: bool = False

    def __iter__(self) -> Iterator[Sequence[object]]:
        source, stretches = self.source, list(self.stretches())
        for each in tracked(stretches, len(stretches), "Reading the log", source.progress, 1):
            yield from self.read(source.store, each)

    def stretches(self) -> Iterator[Stretch]:
        source, start, events = self.source, 0, 0
        for end, session in enumerate(self.sessions, start=1):
            events += source.log_ends[session.id][0]
            if events >= EVENTS_A_STRETCH or end == len(self.sessions):
                own = self.sessions[start:end]
                reasons = {each.id: why for each in own if (why := source.exclusion_of(each))}
                yield Stretch(own, reasons, source.privacy, source.undated)
                start, events = end, 0


class _Part(NamedTuple):
    path: Path
    dialect: Dialect
    read: ReadRows
    are_events: bool
    stretch: Stretch
    log_ends: list[tuple[int, float]]

    @property
    def is_large(self) -> bool:
        """A study of many tasks has many small files, which are no reason to start processes."""
        return sum(events for events, _ in self.log_ends) >= EVENTS_A_STRETCH


def write_tables(
    source: Source, tables: Mapping[Path, tuple[File, TableRows]], dialect: Dialect
) -> None:
    """While the other cores read the log, this one works out the results."""
    parts: dict[Path, list[_Part]] = {}
    for path, (_, rows) in tables.items():
        if isinstance(rows, LogRows):
            for number, stretch in enumerate(rows.stretches()):
                ends = [rows.source.log_ends[each.id] for each in stretch.sessions]
                place = path.with_suffix(f".part{number}")
                part = _Part(place, dialect, rows.read, rows.are_events, stretch, ends)
                parts.setdefault(path, []).append(part)

    large = [part for own in parts.values() for part in own if part.is_large]
    with on_all_cores(source.store, _write_part, large) as outcomes:

        def written(path: Path) -> Iterator[Path]:
            own = parts[path]
            for part in tracked(own, len(own), f"Writing {path.name}, part", source.progress, 1):
                if not (part.is_large and next(outcomes)):
                    _write_part(source.store, part)
                yield part.path

        for path, (file, rows) in tables.items():
            if path not in parts:
                dialect.write(path, chain([file.header], rows))
        for path in parts:
            dialect.write(path, [tables[path][0].header], written(path))


def _write_part(store: Store, part: _Part) -> bool:
    """False if a session has gone on since the export's moment, which only its own store sees."""
    if [last_event(store, each.id) for each in part.stretch.sessions] != part.log_ends:
        return False
    part.dialect.write_part(part.path, part.read(store, part.stretch), are_events=part.are_events)
    return True
