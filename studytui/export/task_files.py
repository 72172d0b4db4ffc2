"""The files whose columns depend on the task: its own tables, and sessions.csv."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import isnan
from typing import Any, cast

from studytui.analysis.progress import tracked
from studytui.catalog import paradigm_of
from studytui.core.calls import CALLS
from studytui.core.events import Shadowed
from studytui.core.protocol import Protocol
from studytui.core.scoring import DerivedTable, Floats, Measure
from studytui.core.tables import Column, EventTable, Stimuli, page_column, table
from studytui.core.text import as_number
from studytui.export.files import TableRows
from studytui.export.log_files import Screen
from studytui.export.privacy import MODELS_WORDS, Privacy
from studytui.export.rows import PURPOSE, About, File, Source
from studytui.export.stretches import LogRows, Stretch
from studytui.store.calls import BAD_OUTCOMES, TOKENS, read_replies
from studytui.store.database import Store
from studytui.store.edits import version_played
from studytui.store.imports import missed_trials
from studytui.store.played import read_rows
from studytui.store.sessions import IMPORT_INTERFACE, SessionRow, read_seats
from studytui.store.views import OCCUPANT
from studytui.tasks.protocol import TaskProtocol

_SHADOWS = table(
    "shadows",
    "One row per choice that a shadow would have made. Its exclusion is the followed session's",
    Shadowed,
    Column("parent", "text", "The session that it followed"),
    page_column(Shadowed, "The number of the page that was asked"),
    Column("followed_pick", "text", "What the followed session picked", "answer.value"),
    rename={"value": "picked"},
)
_CHAIN_COLUMNS = (
    Column("chain", "text", "The ID of the session that founded the chain"),
    Column("generation", "integer", "The session's place in its chain, from 1"),
    Column("parent", "text", "The session of the generation before"),
)
_OF_IMPORTS = (
    Column(
        "missed_trials",
        "integer",
        "Rounds that an imported participant left blank before playing on. Otherwise empty",
    ),
)
_OF_MODELS = (
    Column("replies", "integer", "Replies from a model. Empty where there were none"),
    *(Column(name, "integer", f"Replies with the outcome {name}") for name in BAD_OUTCOMES),
    *(Column(name, "integer", f"The sum of {name} in calls.csv") for name in TOKENS),
    Column("models", "text", "The models that answered, with a comma between them"),
)
_OF_PEOPLE = tuple(Screen.columns().values())
_SESSION_DETAILS = (
    Column("seat", "integer", "The seat that kind and participant are about, from 0"),
    Column("interface", "text", "How it was played. import marks a session from elsewhere"),
    Column("attempt", "integer", "1, or higher if a failed session was tried again"),
    Column("twin_key", "text", "The same for sessions that met the same randomness"),
    Column("created", "text", "When the session began, in UTC. In Psych-DS, empty for people"),
    Column("version", "text", "The version of studytui that began it"),
    Column("protocol_version", "text", "The same for sessions that met the very same wording"),
    Column("failure", "text", "Why a failed session failed"),
    *_OF_IMPORTS,
    *_OF_MODELS,
    *_OF_PEOPLE,
    PURPOSE,
)

_RESERVED = re.compile(
    "all|and|by|eq|ge|gt|le|lt|ne|not|or|to|with|byte|double|float|if|in|int|long|using|"
    r"str\d+|else|repeat|while|function|for|next|break"
)
"""By SPSS, Stata or R."""
LONGEST_HEADER = 32


class TaskFiles:
    """Those that hold what any of one paradigm's protocols needs."""

    def __init__(self, protocols: Sequence[Protocol]) -> None:
        self._protocols, paradigm = protocols, paradigm_of(protocols[0])
        self.paradigm = protocols[0].paradigm
        self._scorings = [paradigm_of(each).scoring(each) for each in protocols]
        self._chained = any(map(paradigm.generations, protocols))
        self._seated = any(paradigm.seats(protocol) > 1 for protocol in protocols)
        self._leading = (*About.columns().values(), *(_CHAIN_COLUMNS if self._chained else ()))

    def own(self) -> list[File]:
        """The task's tables, under the names that it gave them."""
        logged = _joined(table for each in self._protocols for table in paradigm_of(each).tables)
        derived = dict.fromkeys(each for scoring in self._scorings for each in scoring.derived)
        return [*map(self._logged, logged), *map(self._derived, derived)]

    def shared(self) -> list[File]:
        is_one_file = any(isinstance(each, TaskProtocol) for each in self._protocols)
        has_picks = is_one_file or not (self._chained or self._seated)
        tables = [CALLS, _SHADOWS] if has_picks else [CALLS]
        return [*map(self._logged, tables), self._sessions()]

    def _logged(self, table: EventTable) -> File:
        leading = self._leading_for(table)
        read = partial(_logged_rows, replace(table, stimuli=None), leading, seated=self._seated)

        def rows(source: Source) -> LogRows:
            # A shadow's rounds only repeat those that it follows. Its calls are its own.
            sessions = source.shadows if table is _SHADOWS else source.sessions
            return LogRows(source, sessions + source.shadows if table is CALLS else sessions, read)

        file = File(f"{table.name}.csv", table.description, (*leading, *table.columns), rows)
        return _with_stimuli(file, table.stimuli, self._protocols) if table.stimuli else file

    def _derived(self, table: DerivedTable) -> File:
        leading = self._leading_for(table)
        rows = partial(_derived_rows, table, leading)
        return File(f"{table.name}.csv", table.description, (*leading, *table.columns), rows)

    def _leading_for(self, table: EventTable | DerivedTable) -> list[Column]:
        own = {column.name for column in table.columns}
        return [column for column in self._leading if column.name not in own]

    def _sessions(self) -> File:
        measures = [measure for scoring in self._scorings for measure in scoring.measures]
        scores = {each.name: each for each in _score_columns(measures)}
        # A user may call a measure `status` or `role`, which must not replace the session's own.
        taken = {column.name for column in (*self._leading, *_SESSION_DETAILS)}
        headed = [
            replace(each, name=f"{name}.score") if name.lower() in taken else each
            for name, each in scores.items()
        ]
        of_mixes = tuple(dict.fromkeys(_score_columns(m for m in measures if m.needs_a_mix)))
        return File(
            "sessions.csv",
            "One row per session. A measure is empty where undefined or the session does not count",
            (*self._leading, *headed, *_SESSION_DETAILS),
            partial(_session_rows, self._leading, list(scores)),
            only_if_filled=(of_mixes, _OF_IMPORTS, _OF_MODELS, _OF_PEOPLE),
        )


def _joined(tables: Iterable[EventTable]) -> Iterable[EventTable]:
    """Versions of a task may differ in a table's columns. Its one file has them all."""
    joined: dict[str, EventTable] = {}
    for each in tables:
        earlier = joined.get(each.name, each)
        columns = {column.name: column for column in (*earlier.columns, *each.columns)}
        columns |= {column.name: column for column in earlier.columns if column.free_text}
        seat = each.seat or earlier.seat
        joined[each.name] = replace(each, columns=tuple(columns.values()), seat=seat)
    return joined.values()


def _about(
    session: SessionRow, exclusion: str | None, columns: Iterable[Column]
) -> tuple[object, ...]:
    known = session._asdict() | {"session": session.id, "exclusion": exclusion}
    return tuple(known[column.name] for column in columns)


def _logged_rows(
    table: EventTable, leading: Sequence[Column], store: Store, stretch: Stretch, *, seated: bool
) -> TableRows:
    by_seat = list(OCCUPANT) if table.seat and seated else []
    names = [column.name for column in table.columns] + by_seat
    read = read_rows(store, stretch.sessions, table, names)
    for session, rows in zip(stretch.sessions, read, strict=True):
        exclusion = stretch.exclusions.get(session.id)
        if stretch.privacy.concerns(session.id):
            rows = [_as_shown(stretch.privacy, session.id, table, row) for row in rows]
        if by_seat:
            for *row, kind, participant in rows:
                occupied = session._replace(kind=kind, participant=participant)
                yield (*_about(occupied, exclusion, leading), *row)
        elif rows:
            if seated and len(set(read_seats(store, session.id))) > 1:
                # A row that names no seat may hold anyone's answers.
                session = session._replace(kind="mixed", participant="")
            yield from map(_about(session, exclusion, leading).__add__, rows)


def _as_shown(
    privacy: Privacy, session: str, table: EventTable, row: Sequence[Any]
) -> tuple[Any, ...]:
    shown = list(row)
    for at, column in enumerate(table.columns):
        event, _, field = column.source.partition(".")
        if column.free_text:
            shown[at] = privacy.text(session, row[at])
        elif field in MODELS_WORDS.get(event, ()):
            shown[at] = privacy.models_words(session, row[at])
    return tuple(shown)


def _score_columns(measures: Iterable[Measure]) -> Iterator[Column]:
    for measure in measures:
        if not measure.pooled:
            yield Column(measure.name, "number", measure.description)
        if measure.has_chance:
            yield Column(measure.chance_name, "number", f"The chance level of {measure.name}")


def _derived_rows(table: DerivedTable, leading: Sequence[Column], source: Source) -> TableRows:
    for cell in source.cells:
        if not cell.completed or table not in cell.scores.derived:
            continue
        rows = cell.scores.derived[table]()
        if table.by_seat:
            seats = [read_seats(source.store, each.id) for each in cell.completed]
            for at, row in rows:
                session, who = cell.completed[at], seats[at][cast("int", row[0])]
                occupied = session._replace(kind=who.kind, participant=who.participant)
                yield (*_about(occupied, None, leading), *row)
        else:
            about = [_about(session, None, leading) for session in cell.completed]
            yield from ((*about[at], *row) for at, row in rows)


def _session_rows(leading: Sequence[Column], scores: Sequence[str], source: Source) -> TableRows:
    scored: dict[str, list[float | None]] = {}
    for cell in source.cells:
        values, undefined = cell.scores.values, [None] * len(cell.completed)
        columns = [_or_none(values[name]) if name in values else undefined for name in scores]
        scored |= {each.id: row for each, *row in zip(cell.completed, *columns, strict=True)}
    for session in tracked(
        source.sessions, len(source.sessions), "Writing sessions.csv", source.progress
    ):
        details = _details(source, session)
        yield (
            *_about(session, source.exclusion_of(session), leading),
            *scored.get(session.id, [None] * len(scores)),
            *(details.get(column.name) for column in _SESSION_DETAILS),
        )


def _or_none(values: Floats) -> list[float | None]:
    return [None if isnan(value) else value for value in values.tolist()]


def _details(source: Source, session: SessionRow) -> Mapping[str, object]:
    usage = read_replies(source.store, [session])
    row = session._asdict() | {"purpose": source.purpose}
    # The letter keeps spreadsheets from reading a key such as 12e345 as a number.
    row["twin_key"] = f"t{session.twin_key}"
    row["protocol_version"] = f"v{session.protocol_version}"
    row["failure"] = next(iter(usage.failures), None)
    if source.undated and session.kind == "human":
        row["created"] = None
    if session.interface == IMPORT_INTERFACE:
        row["missed_trials"] = missed_trials(source.store, session.id)
    if usage.outcomes:
        row |= {"replies": usage.outcomes.total(), "models": ", ".join(usage.models)}
        row |= {outcome: usage.outcomes[outcome] for outcome in BAD_OUTCOMES}
        row |= usage.tokens
    if session.kind == "human" and session.participant:
        row |= vars(Screen.of(source.store, session.id, session.seat))
    return row


def _with_stimuli(file: File, stimuli: Stimuli, protocols: Sequence[Protocol]) -> File:
    """With a column for each thing that the protocols say about their stimuli."""
    is_number: dict[str, bool] = {}
    for protocol in protocols:
        for stimulus in stimuli.of(protocol).values():
            for name, value in stimulus.items():
                fits = value == "" or not isinstance(as_number(str(value)), str)
                is_number[name] = is_number.get(name, True) and fits
    if not is_number:
        return file

    columns = list(file.columns)
    for name, numeric in is_number.items():
        header = _header_for(name, {each.name for each in columns})
        description = f"What the stimulus has in the column '{name}'"
        columns.append(Column(header, "number" if numeric else "text", description))

    def cell(name: str, value: object) -> object:
        if value in (None, ""):
            return None
        return as_number(str(value)) if is_number[name] else str(value)

    def rows(source: Source) -> TableRows:
        # Each session shows the words that it was played with, also after a typo was fixed.
        versions = {each.id: each.protocol_version for each in source.sessions}
        added = {}
        for version, one in {each.protocol_version: each.id for each in source.sessions}.items():
            for about, stimulus in stimuli.of(version_played(source.store, one).protocol).items():
                added[(version, *about)] = [cell(name, stimulus.get(name)) for name in is_number]
        places = [file.header.index(name) for name in ("session", *stimuli.key)]
        no_stimulus = [None] * len(is_number)
        for row in file.rows(source):
            session, *key = (row[at] for at in places)
            yield (*row, *added.get((versions[str(session)], *key), no_stimulus))

    return replace(file, columns=tuple(columns), rows=rows)


def _header_for(name: str, taken: Collection[str]) -> str:
    """One that every statistics package takes."""
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    header = "_".join(re.findall("[a-z0-9]+", letters))
    if not header[:1].isalpha() or header in taken or _RESERVED.fullmatch(header):
        header = f"stimulus_{header}"
    stem = header = header[:LONGEST_HEADER].rstrip("_")
    number = 1
    while header in taken:
        number += 1
        header = f"{stem[: LONGEST_HEADER - len(str(number)) - 1]}_{number}"
    return header
