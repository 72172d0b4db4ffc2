"""The files of raw data that are the same in every task."""

import json
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from itertools import chain
from operator import itemgetter
from typing import Annotated, Self

from studytui.analysis.cells import SUBSTITUTED, Cell
from studytui.catalog import paradigm_of
from studytui.core.paradigm import points_earned
from studytui.core.records import to_json
from studytui.core.tables import Column
from studytui.core.text import as_number
from studytui.export.files import TableRows
from studytui.export.privacy import MODELS_WORDS, Privacy
from studytui.export.rows import About, File, PopulationName, ProtocolName, Row, Source
from studytui.export.stretches import LogRows, Stretch
from studytui.store.database import Store
from studytui.store.event_log import ID_KEY, EventRow, stored_events, with_texts
from studytui.store.exclusion_rules import seat_reason
from studytui.store.played import browser_counts_of, front_end_of
from studytui.store.sessions import (
    IMPORT_INTERFACE,
    SessionRow,
    lost_seats,
    read_log,
    read_seats,
)
from studytui.store.visits import demographics_by_person, lobby_check_answers
from studytui.study.lab_settings import LobbySettings


class Screen(Row):
    front_end: Annotated[
        str | None, "html or textual: where a person last played. Otherwise empty"
    ] = None
    pastes: Annotated[
        int | None, "How often a person pasted. Empty unless their browser counted"
    ] = None
    times_away: Annotated[int | None, "How often they left the study's tab or window"] = None
    away_s: Annotated[float | None, "For how many seconds in all"] = None

    @classmethod
    def of(cls, store: Store, session: str, seat: int) -> Self:
        counts = browser_counts_of(store, session, seat)
        front_end = front_end_of(store, session, seat)
        return cls(front_end=front_end, **(counts._asdict() if counts else {}))


class Seat(Row):
    """One row per seat of a game with several."""

    file = "seats.csv"
    session: Annotated[str, "The session's globally unique ID"]
    protocol: ProtocolName
    population: PopulationName
    seat: Annotated[int, "The seat's number, from 0"]
    kind: Annotated[str, "Who sat there: human, llm or bot"]
    participant: Annotated[str, "Their pseudonym, or the name of the model or bot"]
    substitute: Annotated[
        str | None, "The model or bot that took the seat over. Otherwise empty"
    ] = None
    lost_because: Annotated[
        str | None, "Why the seat was lost: timed out, or how a model failed"
    ] = None
    exclusion: Annotated[str | None, "Why this seat keeps its game out of statistics"] = None
    points: Annotated[float | None, "What a person's bonus is paid on"] = None
    screen: Screen

    @classmethod
    def rows(cls, source: Source) -> Iterator[Self]:
        for cell in source.cells:
            protocol = cell.stored.protocol
            if paradigm_of(protocol).seats(protocol) > 1:
                for game in cell.sessions:
                    yield from cls._of_game(source.store, cell, game)

    @classmethod
    def _of_game(cls, store: Store, cell: Cell, game: SessionRow) -> Iterator[Self]:
        # Of a seat that was lost twice, the first loss names the substitute.
        lost = {each.seat: each for each in reversed(lost_seats(store, game.id))}
        log = read_log(store, game.id) if game.kind == "human" else []
        for seat, who in enumerate(read_seats(store, game.id)):
            row = cls(
                session=game.id,
                protocol=game.protocol,
                population=game.population,
                seat=seat,
                kind=who.kind,
                participant=who.participant,
                screen=Screen(),
            )
            reason = None
            if who.kind == "human":
                row.points = float(points_earned(paradigm_of(cell.stored.protocol), log, seat))
                row.screen = Screen.of(store, game.id, seat)
                reason = seat_reason(store, game, seat, cell.rules.rules)
            if seat in lost:
                row.substitute, row.lost_because = lost[seat].substitute, lost[seat].reason
                row.points, reason = None, SUBSTITUTED
            if game.id in cell.exclusions:
                row.exclusion = reason
            yield row


class LobbyCheck(Row):
    """One row per answer to the comprehension check before the lobby, of those who got a
    session.
    """

    file = "lobby_checks.csv"
    about: About
    attempt: Annotated[int, "The attempt at the check, from 1"]
    question: Annotated[str, "The question's name in the study file"]
    answer: Annotated[str, "The option that they chose"]
    correct: Annotated[bool, "1 if it was the right one"]

    @classmethod
    def rows(cls, source: Source) -> Iterator[Self]:
        sessions = {each.id: each for each in source.sessions}
        for (session, person, terms), answers in sorted(lobby_check_answers(source.store).items()):
            if session not in sessions:
                continue
            about = About.of(sessions[session], source.exclusion_of(sessions[session]), person)
            check = LobbySettings.model_validate(json.loads(terms)["lobby"]).check
            assert check
            # As in `run_check`, each further attempt asks the questions that were missed.
            to_ask = [(1, name) for name in check.questions]
            for answer in answers:
                attempt, name = to_ask.pop(0)
                right = answer == check.questions[name].answer.format_map({})
                if not right:
                    to_ask.append((attempt + 1, name))
                yield cls(about=about, attempt=attempt, question=name, answer=answer, correct=right)


class Demographic(Row):
    """One row per person and demographic question that they were asked, or imported covariate."""

    file = "demographics.csv"
    about: About
    question: Annotated[str, "The question's name in the study file, or the header of --keep"]
    answer: Annotated[
        str | float | None, "The option, number or free text. Empty if they skipped it"
    ]

    @classmethod
    def rows(cls, source: Source) -> Iterator[Self]:
        answers, written = demographics_by_person(source.store), set[object]()
        for session in source.sessions:
            for person, own in answers.get(session.id, {}).items():
                # Every part of a visit leads to the same answers.
                if (person, *own) in written and session.interface != IMPORT_INTERFACE:
                    continue
                written.add((person, *own))
                about = About.of(session, source.exclusion_of(session), person)
                for question, answer in own:
                    shown = source.privacy.answer(session.id, question, answer)
                    yield cls(about=about, question=question, answer=shown and as_number(shown))


def _event_rows(store: Store, stretch: Stretch) -> TableRows:
    return chain.from_iterable(_events_of(store, stretch, each) for each in stretch.sessions)


def _events_of(store: Store, stretch: Stretch, session: SessionRow) -> TableRows:
    rows, privacy = stored_events(store, session.id), stretch.privacy
    if privacy.concerns(session.id):
        rows = [_as_shown(store, privacy, row) for row in rows]
    # Looking for one letter is far quicker than looking for the key.
    elif "$" in "".join(map(itemgetter(-1), rows)):
        rows = [_as_shown(store, privacy, row) if ID_KEY in row[-1] else row for row in rows]
    return _undated(rows) if stretch.undated and session.kind == "human" else rows


def _as_shown(store: Store, privacy: Privacy, row: EventRow) -> EventRow:
    """With free text as plain strings in the JSON, and erased text as null."""
    session, _, _, type_, _, logged = row
    data = with_texts(store, logged, partial(privacy.text, session))
    for field in data.keys() & MODELS_WORDS.get(type_, ()):
        data[field] = privacy.models_words(session, data[field])
    return (*row[:-1], to_json(data))


def _undated(rows: list[EventRow]) -> TableRows:
    """The session is moved back in time, so that the gaps between its events stay."""
    for session, seq, time, *rest in rows:
        moved = datetime(1970, 1, 1) + (
            datetime.fromisoformat(time) - datetime.fromisoformat(rows[0][2])
        )
        yield (session, seq, f"{moved.isoformat(timespec='milliseconds')}Z", *rest)


# It is by far the largest file, so its rows go from the database to the writer as they are.
EVENTS = File(
    "events.csv",
    "One row per event: the whole log, from which every other file is derived",
    (
        About.columns()["session"],
        Column("seq", "integer", "The event's place in its session, from 1"),
        Column("time", "text", "When it was logged, in UTC. In Psych-DS, people all begin in 1970"),
        Column("type", "text", "What happened, such as page, answer or completed"),
        Column("page", "integer", "The number of the page that it is about"),
        Column("data", "text", "Its fields, in JSON"),
    ),
    lambda source: LogRows(source, source.sessions + source.shadows, _event_rows, are_events=True),
)
