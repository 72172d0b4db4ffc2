"""Completes a planned cell from the database: with the sessions to match, or chains to referee."""

from collections import defaultdict
from dataclasses import replace

from studytui.agents.endpoint import Notify
from studytui.agents.model_clients import check_new_population
from studytui.catalog import paradigm_of
from studytui.core.errors import StudyError, suggest
from studytui.core.population import HUMANS, Population
from studytui.core.protocol import Protocol
from studytui.runner.personas import personas_of_people
from studytui.runner.plan import InRun, PlannedCell
from studytui.store.database import Store
from studytui.store.earlier_runs import (
    chain_ends,
    places_held,
    population_names,
    populations_with_people,
    shadows_give_probabilities,
)
from studytui.store.played import person_in, settings_of_population
from studytui.store.recorder import check_population, with_earlier_results
from studytui.store.replaying import ancestors_of
from studytui.store.runs import is_run, run_name, sessions_in_visit
from studytui.store.sessions import (
    Assignment,
    completed_assignments,
    read_log,
    read_session,
    stored_protocols,
    stored_schedule,
)
from studytui.study.players import refereed_name, twin_lineup


def numbers_of(cell: PlannedCell) -> Population:
    """Whose earlier results fill in its protocol. For a shadow, those whom it follows."""
    population = cell.lineup.population
    return replace(population, name=cell.match) if cell.shadow and cell.match else population


def resolve(store: Store, cell: PlannedCell) -> PlannedCell:
    """Fills in what depends on earlier sessions: a prerequisite's numbers, and those to match."""
    cell = replace(cell, protocol=with_earlier_results(store, cell.protocol, numbers_of(cell)))
    if cell.match:
        name = _population_to_match(store, cell.protocol, cell.match)
        matched = completed_assignments(store, cell.protocol, name, for_shadows=cell.shadow)
        own, matched = matched, matched or _matched_in_relatives(store, cell, name)
        # Of the many conditions of several parts, some may have had nobody yet.
        if not matched and (cell.runs is None or name not in population_names(store)):
            raise _nothing_to_match(store, cell.protocol, name)
        cell = replace(cell, matched=matched)
        if (model := cell.persona_model) and model.persona and not model.personas:
            # A persona from another cell's person would keep this cell's own from getting a twin.
            uncrossed = replace(cell, relatives=cell.relatives[:1])
            matched = own or _matched_in_relatives(store, uncrossed, name)
            personas = personas_of_people(store, model, matched)
            cell = replace(
                cell,
                matched={session: matched[session] for session in personas},
                personas=personas,
                without_answers=len(matched) - len(personas),
            )
        if cell.shadow:
            cell = _like_earlier_shadows(store, cell)
        else:
            lineup = twin_lineup(settings_of_population(store, name), cell.lineup)
            cell = replace(cell, lineup=lineup)
        if cell.runs is not None:
            runs = {key: _in_run_of_twin(store, cell.whose, str(key)) for key in cell.keys}
            cell = replace(cell, runs=runs)
    check_population(store, cell.lineup.population)
    check_new_population(store, cell.lineup)
    if not cell.shadow:
        _refuse_second_games(store, cell)
    return cell


def _in_run_of_twin(store: Store, population: str, matched: str) -> InRun:
    """A twin goes through its participant's conditions, in their order."""
    row = read_session(store, matched)
    whose = person_in(store, row, row.seat)
    if row.kind != "human" and not is_run(whose):
        return InRun(run_name(population, matched), 0, row.schedule)
    sessions = sessions_in_visit(store, whose)
    first = read_session(store, sessions[0])
    return InRun(run_name(population, whose), sessions.index(matched), first.schedule)


def _like_earlier_shadows(store: Store, cell: PlannedCell) -> PlannedCell:
    """Either all of a population's shadows in a protocol give probabilities, or none does."""
    earlier = shadows_give_probabilities(store, cell.protocol.fingerprint(), cell.population)
    if earlier is False and cell.probabilities:
        return replace(cell, lineup=replace(cell.lineup, name=f"{cell.population} (probabilities)"))
    return replace(cell, probabilities=cell.probabilities or bool(earlier))


def _matched_in_relatives(store: Store, cell: PlannedCell, name: str) -> dict[str, Assignment]:
    """The schedules that the population completed in related protocols with the same randomness."""
    draw = paradigm_of(cell.protocol).draw_schedule
    found: dict[str, Assignment] = {}
    for other in stored_protocols(store):
        if other.protocol.name not in set(cell.relatives) - {cell.protocol.name}:
            continue
        # Each schedule is taken from one protocol, with everyone who played it there.
        taken = {each.number for each in found.values()}
        for session, theirs in completed_assignments(store, other.protocol, name).items():
            if theirs.number not in taken:
                schedule = draw(cell.protocol, theirs.number)
                if schedule.twin_key() == theirs.schedule.twin_key():
                    found[session] = replace(theirs, schedule=schedule)
    return dict(sorted(found.items(), key=lambda item: item[1].number))


def _refuse_second_games(store: Store, cell: PlannedCell) -> None:
    """Two games of one schedule would count as independent, and bots would play them alike."""
    wanted = {(each.number, each.seat) for each in (cell.matched or {}).values()}
    numbers = {number for number, _ in wanted} or cell.schedules
    for held in places_held(store, cell.protocol.fingerprint(), cell.population):
        fits = held.seat == 0
        if wanted:
            # Two people may have had one schedule in different seats, and each has a twin.
            fits = bool(held.twin_of) or (held.schedule, held.seat) in wanted
        if held.schedule in numbers and not fits:
            raise StudyError(
                f"'{cell.population}' has already played schedule {held.schedule} of "
                f"{cell.protocol.name}, with its main player in another seat. Two games on one "
                "schedule would not be independent.",
                "Give the new games a name of their own with --population, or with the key "
                "population in the study's [[mixes]].",
            )


def _population_to_match(store: Store, protocol: Protocol, name: str) -> str:
    """`human` also finds people who played in a mix, if there is only one."""
    with_people = populations_with_people(store, protocol.fingerprint(), name)
    if name != HUMANS.name or name in with_people or not with_people:
        return name
    if len(with_people) > 1:
        raise StudyError(
            f"People have played {protocol.name} in several mixes of players.",
            f"In place of 'human', name one of them: {'; '.join(with_people)}.",
        )
    return with_people[0]


def _nothing_to_match(store: Store, protocol: Protocol, name: str) -> StudyError:
    names = population_names(store)
    unit = "chain" if paradigm_of(protocol).generations(protocol) else "session"
    return StudyError(
        f"'{name}' has completed no {unit} of this version of {protocol.name} in {store.path}.",
        suggest(name, names)
        if names and name not in names
        else "Have them play it first. If its file was edited since, see studytui amend.",
    )


def cells_to_referee(store: Store, planned: PlannedCell, notify: Notify) -> list[PlannedCell]:
    """A cell for each population that has completed a chain."""
    protocol, (referee,) = planned.chains_of, planned.lineup.players
    assert protocol
    paradigm = paradigm_of(protocol)
    found: dict[str, dict[str, Assignment]] = defaultdict(dict)
    for last in chain_ends(store, protocol.fingerprint(), paradigm.generations(protocol) or 1):
        chain = ancestors_of(store, protocol, last.id)
        if any(read_session(store, each).participant == referee.name for each in chain):
            words = (
                f"Not refereed: the chains of '{last.population}' in which {referee.name} was a "
                "judge, since it would favour what its own choices trained."
            )
            notify(words, words)
            continue
        logs = [read_log(store, each) for each in chain]
        schedule = paradigm.referee_schedule(stored_schedule(store, protocol, last.id), logs)
        found[last.population][last.id] = Assignment(last.schedule, schedule)
    return [
        replace(
            planned,
            lineup=replace(planned.lineup, name=refereed_name(population, planned.lineup)),
            matched=chains,
        )
        for population, chains in found.items()
    ]


def cells_to_expect(store: Store, planned: PlannedCell) -> list[PlannedCell]:
    """Before a run, a referee also has the chains that are yet to be completed."""
    if not planned.chains_of:
        return [planned]
    cells = cells_to_referee(store, planned, notify=lambda *_: None)
    to_come = planned.schedules[sum(cell.sessions for cell in cells) :]
    return [*cells, replace(planned, schedules=to_come)] if to_come else cells
