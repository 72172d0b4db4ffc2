"""The files that span a study's tasks: its participants, correlations and profile."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

from studytui.analysis.cells import Cell
from studytui.analysis.comparison import POPULATION
from studytui.analysis.correlations import correlations_across_parts
from studytui.analysis.published import profile_of
from studytui.analysis.results import ParadigmResults
from studytui.analysis.selection import grouped
from studytui.analysis.units import participant_of
from studytui.core.events import WITHDRAWN
from studytui.core.protocol import Effect
from studytui.core.tables import Column
from studytui.core.text import as_number
from studytui.export.rows import (
    PURPOSE,
    CiHigh,
    CiLow,
    File,
    MeasureName,
    PopulationName,
    Result,
    Source,
)
from studytui.store.runs import run_name
from studytui.store.sessions import SessionRow, read_seats, read_session
from studytui.store.visits import demographics_by_person, part_positions
from studytui.study.hypotheses import PROTOCOL

_LEADING = (
    Column(
        "participant",
        "text",
        "As in every task's sessions.csv, or seats.csv for a shared game. In a study of one part, "
        "a model's or bot's name is followed by # and its session",
    ),
    Column("population", "text", "The participants that are analysed together"),
    Column("kind", "text", "human, llm or bot"),
    Column("twin_of", "text", "The participant whom a twin matches. Otherwise empty"),
)
_OF_EACH_PART = (
    Column("session", "text", "Their session of it"),
    Column("position", "integer", "Its place in a person's visit, from 1"),
    Column("protocol", "text", "Their condition in it"),
    Column("status", "text", "Their session's status, as in sessions.csv"),
    Column("exclusion", "text", "Why statistics leave that session out. Otherwise empty"),
)
PARTICIPANTS = File(
    "participants.csv",
    "One row per participant: a person, or one run of a model or bot. A part's columns begin with "
    "its name or its task's, and go on with its factors and headline measures. Answers to "
    "demographic questions begin with `about.`",
    (*_LEADING, *(Column(f"PART.{c.name}", c.type, c.description) for c in _OF_EACH_PART), PURPOSE),
    lambda _: (),
)


class AcrossParts(Result):
    """One row per population and pair of headline measures from two parts of a study."""

    file = "part_correlations.csv"
    population: PopulationName
    part_a: Annotated[str, "The first part's name"]
    measure_a: Annotated[str, "Its measure"]
    part_b: Annotated[str, "The second part's name"]
    measure_b: Annotated[str, "Its measure"]
    n: Annotated[int, "Participants with both"]
    rho: Annotated[float, "Spearman's rho, of each score less the mean of its condition"]
    ci_low: CiLow
    ci_high: CiHigh
    p: Annotated[float, "Two-sided"]
    p_adjusted: Annotated[float, "Benjamini-Hochberg, over a population's main pairs or its others"]
    main: Annotated[bool, "1 if each is the main measure of its part"]

    @classmethod
    def rows(cls, source: Source) -> Iterator[Self]:
        for each in correlations_across_parts([c for own in source.study for c in own.cells]):
            a, b = each.a, each.b
            yield cls.taken_from(
                each,
                part_a=a.part,
                measure_a=a.name,
                part_b=b.part,
                measure_b=b.name,
                main=each.is_main,
            )


class BesidePublished(Result):
    """One row per population and task of the profile. Published people are no matched sample."""

    file = "profile.csv"
    task: Annotated[str, "The protocol, before it was crossed with any factor"]
    population: PopulationName
    measure: MeasureName
    effect: Annotated[str | None, "The factor, and the level that is added and the one subtracted"]
    in_sds: Annotated[bool, "1 if both values are Cohen's d"]
    n: Annotated[int, "Observations"]
    value: Annotated[float | None, "The effect or else the mean, averaged over the cover stories"]
    ci_low: CiLow
    ci_high: CiHigh
    verdict: Annotated[str | None, "Of an effect: reproduced, reversed, absent or cannot tell"]
    published: Annotated[float, "The published figure, from other words, stakes and times"]
    published_who: Annotated[str, "Whom it is about"]
    published_n: Annotated[int | None, "How many they were"]
    published_source: Annotated[str, "Where it comes from"]

    @classmethod
    def rows(cls, source: Source) -> Iterator[Self]:
        for row in profile_of(source.study):
            effect = row.figure if isinstance(row.figure, Effect) else None
            for each in row.standings.values():
                yield cls.taken_from(
                    each.estimate,
                    task=row.task,
                    population=each.comparison.cell.population,
                    measure=row.measure.name,
                    effect=f"{effect.factor}: {' - '.join(effect.levels)}" if effect else None,
                    in_sds=bool(effect and effect.in_sds),
                    n=each.n,
                    verdict=each.verdict or None,
                    published=row.figure.value,
                    published_who=row.published.who,
                    published_n=row.published.n,
                    published_source=row.published.source,
                )


@dataclass(frozen=True)
class _Played:
    results: ParadigmResults
    cell: Cell
    session: SessionRow
    participant: str
    scored_at: int | None
    """Its position among the cell's scores, if it counts."""


def participants_file(source: Source) -> File:
    """Its columns depend on its rows, so those are made at once."""
    store = source.store
    answers, positions = demographics_by_person(store), part_positions(store)
    everyone = grouped(_all_played(source), _identity).values()
    names = _part_names(everyone)
    columns = {name: dict[str, Column]() for name in ("", *names.values(), "about")}
    rows: list[dict[str, object]] = []

    def add(group: str, column: Column, value: object) -> None:
        name = f"{group}.{column.name}" if group else column.name
        columns[group].setdefault(name, replace(column, name=name))
        rows[-1][name] = value

    for own in everyone:
        rows.append({})
        # A part with a partner has a population of its own.
        first = min(own, key=lambda each: each.cell.kind == "mixed").session
        matched = first.twin_of and read_session(store, first.twin_of).participant
        who = own[0].participant
        if who == first.participant and not participant_of(first):
            who = run_name(who, first.id)
        leading = who, first.population, first.kind, matched
        for column, text in zip(_LEADING, leading, strict=True):
            add("", column, text)
        # Of several attempts at a part, the one that counts is written last.
        for each in sorted(
            own, key=lambda each: (each.scored_at is not None, each.session.created)
        ):
            session = each.session
            for column, value in _of_part(each, positions.get((session.id, each.participant))):
                add(names[each.cell], column, value)
            for question, answer in answers.get(session.id, {}).get(each.participant, ()):
                shown = source.privacy.answer(session.id, question, answer)
                column = Column(question, "text", "Their answer, as in demographics.csv")
                add("about", column, shown and as_number(shown))
    header = [column for group in columns.values() for column in group.values()]
    table = [[*(row.get(column.name) for column in header), source.purpose] for row in rows]
    return replace(PARTICIPANTS, columns=(*header, PURPOSE), rows=lambda _: table)


def _all_played(source: Source) -> Iterator[_Played]:
    for results in source.study:
        for cell in results.cells:
            scored = {cell.completed[at].id: at for at in cell.scored.tolist()}
            for session in cell.sessions:
                people = [session.participant]
                if not session.participant:
                    seats = read_seats(source.store, session.id)
                    people = [each.participant for each in seats if each.kind == "human"]
                for who in people:
                    if WITHDRAWN not in (who, session.status):
                        yield _Played(results, cell, session, who, scored.get(session.id))


def _identity(played: _Played) -> object:
    """Outside a study of several parts, each session of a model or bot is a run of its own."""
    session = played.session
    who = participant_of(session._replace(participant=played.participant))
    return (who, session.role) if who else session.id


def _part_names(everyone: Iterable[Sequence[_Played]]) -> dict[Cell, str]:
    """Outside a part it is the task's, or the protocol's if anyone met two of that task."""
    cells, repeated = dict[Cell, str](), set[str]()
    for own in everyone:
        for each in own:
            cells[each.cell] = each.cell.part or each.results.paradigm
        for name, alike in grouped(own, lambda each: cells[each.cell]).items():
            if len({each.cell.protocol for each in alike}) > 1:
                repeated.add(name)
    return {cell: cell.protocol if name in repeated else name for cell, name in cells.items()}


def _of_part(played: _Played, position: int | None) -> Iterator[tuple[Column, object]]:
    cell, session = played.cell, played.session
    about = session.id, position, cell.protocol, session.status, cell.exclusions.get(session.id)
    yield from zip(_OF_EACH_PART, about, strict=True)
    taken = {column.name for column in _OF_EACH_PART}
    for layout in played.results.layouts:
        for factor, level in layout.levels.get(cell, {}).items():
            if factor not in (POPULATION, PROTOCOL):
                name = f"{factor}.level" if factor in taken else factor
                taken.add(name)
                yield Column(name, "text", "Their level of this factor"), level
    for measure in cell.headline:
        if not measure.pooled:
            name = f"{measure.name}.score" if measure.name in taken else measure.name
            at = played.scored_at
            value = None if at is None else float(cell.scores.values[measure.name][at])
            yield Column(name, "number", measure.description), value
