"""Gives each newcomer a condition, in seeded blocks that keep the conditions level."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, takewhile
from pathlib import Path

from studytui.catalog import paradigm_of
from studytui.core.errors import StudyError
from studytui.core.events import UNFINISHED, Completed
from studytui.core.population import Role
from studytui.core.protocol import Protocol
from studytui.store.database import Store
from studytui.store.event_log import last_event
from studytui.store.places import (
    PopulationPlaces,
    has_open_place,
    open_place,
    places_taken,
    schedules_taken,
    sessions_with_places,
)
from studytui.store.recorder import with_earlier_results
from studytui.store.sessions import Place, SessionRow, StoredProtocol
from studytui.study.crossing import study_protocols
from studytui.study.file import Study
from studytui.study.lab_settings import Lab
from studytui.study.parts import MAX_SESSIONS, turn_of
from studytui.study.players import PEOPLE, Lineup

MOST_EXTRA = 5
"""A site can overfill a condition by its own size, or by this many if that is more."""


@dataclass(frozen=True)
class Condition:
    """A protocol, and whom a person plays it with."""

    protocol: Protocol
    lineup: Lineup
    target: int
    """How many sessions, or chains, it needs."""
    first_schedule: int
    part: str
    may_overfill: bool
    """The study has other parts, which may need more people, and everyone does every part."""

    @cached_property
    def people(self) -> int:
        """In one session."""
        return self.lineup.people_in(self.protocol)

    @cached_property
    def sessions(self) -> int:
        """How many sessions with people fill it."""
        generations = paradigm_of(self.protocol).generations(self.protocol) or 1
        return self.target * sum(map(self.lineup.needs_person, range(1, generations + 1)))

    def pool(self, store: Store, role: Role) -> PopulationPlaces:
        """The places of the protocol as it now reads. Pilots never run out of them."""
        protocol = with_earlier_results(store, self.protocol, self.lineup.population)
        stored = StoredProtocol(protocol.fingerprint(), protocol.name, protocol)
        size = None if role == "pilot" or self.may_overfill else self.target
        return PopulationPlaces(
            stored, self.lineup.population.name, role, self.first_schedule, size
        )

    def has_open_place(self, store: Store, role: Role) -> bool:
        return has_open_place(store, self.pool(store, role), self.lineup.needs_person)


def conditions(study: Study, folder: Path, file: Path | None = None) -> list[Condition]:
    """Each protocol, once for each of the study's mixes that has a person's place in it.

    Without any `n`, there is room for any number of people.
    """
    mixes = [lineup for mix in study.mixes if (lineup := mix.lineup()).has_person]
    alone = replace(PEOPLE, name=study.lab.population if study.lab else None)
    lobby = study.lab.lobby if study.lab else None
    found: dict[tuple[str, str], Condition] = {}
    for entry in study_protocols(study, folder, file):
        protocol = entry.protocol
        paradigm = paradigm_of(protocol)
        shared = {"seats": paradigm.seats(protocol) > 1}
        shared["generations"] = bool(paradigm.generations(protocol))
        lineups = [lineup for lineup in mixes if shared[lineup.across]]
        if entry.part.partner and not lineups:
            lineups = [alone.with_partner(entry.part.partner)]
        if shared["seats"] and not lineups:
            raise StudyError(
                f"{protocol.name} has several seats, and the study names no other players.",
                'Add a [[mixes]] table with seats = ["human", '
                f'"{next(iter(paradigm.bots_for(protocol)))}"], '
                'or seats = ["human"] for people in every seat.',
            )
        for lineup in lineups or [alone]:
            lineup.check(protocol)
            if shared["seats"] and lobby and lobby.substitute:
                Lineup((lobby.substitute.model_copy(update={"count": 1}),)).check(protocol)
            key = (protocol.name, lineup.population.name)
            if key in found:
                raise StudyError(
                    f"The study has '{key[1]}' play {key[0]} twice over.",
                    "Remove the repeat. For more people in one protocol, give it an n of its own.",
                )
            found[key] = Condition(
                protocol,
                lineup,
                entry.n if has_target(study) else MAX_SESSIONS,
                study.first_schedule,
                entry.part.label,
                len(study.parts) > 1,
            )
    return list(found.values())


def has_target(study: Study) -> bool:
    """Whether its file says how many people are wanted."""
    entries = (entry for part in study.all_parts for entry in part.protocols)
    return "n" in study.model_fields_set or any(entry.n for entry in entries)


OpenPlace = tuple[Condition, PopulationPlaces, Place]


def next_place(store: Store, lab: Lab, among: Sequence[Condition], role: Role) -> OpenPlace | None:
    """The earliest place that is open. To take it, call inside the same `store.writing()`."""
    blocks = min(condition.sessions for condition in among)
    queue = []
    for condition in among:
        pool = condition.pool(store, role)
        filled = places_taken(store, pool, only_people=True)
        seed = f"{lab.seed}/{condition.first_schedule}/{condition.protocol.name}/{pool.population}"
        turn = turn_of(seed, condition.sessions, filled, blocks)
        queue.append((turn, filled, condition, pool))
    for _, filled, condition, pool in sorted(queue, key=lambda entry: entry[0]):
        is_chain = paradigm_of(condition.protocol).generations(condition.protocol)
        lacks_people = filled < condition.target and not is_chain
        if lacks_people or has_open_place(store, pool, condition.lineup.needs_person):
            return _offer(store, among, condition, pool)
    return None


def place_of_the_idlest(store: Store, among: Sequence[Condition], role: Role) -> OpenPlace | None:
    """For someone whom a site sends although every place is taken. It has refilled one.

    The site does not say whose. So whoever has been idle longest keeps theirs, and shares it.
    """
    idlest = []
    for condition in among:
        if paradigm_of(condition.protocol).generations(condition.protocol):
            continue
        pool = condition.pool(store, role)
        holders = _with_people(store, pool)
        extra = len(holders) - condition.target
        unfinished = [each for each in holders if each.status == UNFINISHED]
        by_idleness = sorted((last_event(store, each.id)[1], each.schedule) for each in unfinished)
        # Each extra person already stands in for one of them.
        if 0 <= extra < min(len(by_idleness), max(condition.target, MOST_EXTRA)):
            idlest.append((*by_idleness[extra], condition, pool))
    if not idlest:
        return None
    _, number, condition, pool = min(idlest, key=lambda entry: entry[0])
    return _offer(store, among, condition, pool, number)


def _offer(
    store: Store,
    among: Sequence[Condition],
    condition: Condition,
    pool: PopulationPlaces,
    number: int | None = None,
) -> OpenPlace:
    """`number` is that of a schedule to share with its holder."""
    if not pool.shares_schedules:
        alike = [each for each in among if each.lineup == condition.lineup]
        place = pool.place_on(_unused_schedule(store, alike, condition, pool.role))
    elif number is None:
        place = open_place(store, pool, condition.lineup.needs_person)
    else:
        place = pool.place_on(number)
    return condition, pool, _in_rotating_seat(place, condition)


def _unused_schedule(store: Store, among: Sequence[Condition], own: Condition, role: Role) -> int:
    """The lowest that nobody holds in a condition's own stretch of numbers, or in its next one.

    Neighbouring schedules get different stimuli. So samples are in balance within each condition,
    and a drop-out's goes to a newcomer.
    """
    held = {number for each in among for number in schedules_taken(store, each.pool(store, role))}
    before = sum(each.target for each in takewhile(lambda each: each is not own, among))
    starts = count(own.first_schedule + before, sum(each.target for each in among))
    return next(n for start in starts for n in range(start, start + own.target) if n not in held)


def people_wanted(store: Store, among: Sequence[Condition], extra: bool = False) -> int:
    """For one part's places that nobody has taken. `extra` adds those that a site may overfill."""
    total = 0
    for each in among:
        places = each.target + (max(each.target, MOST_EXTRA) if extra else 0)
        taken = places_taken(store, each.pool(store, "ordinary"))
        total += max(0, places - taken) * each.people
    return total


def places_to_come(store: Store, among: Sequence[Condition], role: Role) -> int:
    """The generations that will open to people in the chains that someone is playing now.

    Those after a model's or a bot's do not count, since they open only after a `run`.
    """
    total = 0
    for condition in among:
        if not (last := paradigm_of(condition.protocol).generations(condition.protocol)):
            continue
        for holder in sessions_with_places(store, condition.pool(store, role)):
            if holder.status == UNFINISHED:
                later = range((holder.generation or 1) + 1, last + 1)
                total += len(list(takewhile(condition.lineup.needs_person, later)))
    return total


def is_complete(store: Store, among: Sequence[Condition]) -> bool:
    """Whether every target is met by people who have finished, so that no place will open."""
    return all(
        sum(
            each.status == Completed.type
            for each in _with_people(store, one.pool(store, "ordinary"))
        )
        >= one.sessions
        for one in among
    )


def _with_people(store: Store, pool: PopulationPlaces) -> list[SessionRow]:
    return [each for each in sessions_with_places(store, pool) if each.kind == "human"]


def _in_rotating_seat(place: Place, condition: Condition) -> Place:
    """The seat goes with the schedule, so a replacement sits where the drop-out sat."""
    protocol, lineup = condition.protocol, condition.lineup
    paradigm, seat = paradigm_of(protocol), lineup.lead
    seats = paradigm.seats(protocol)
    if paradigm.seats_are_alike and lineup.people_in(protocol) < seats:
        seat = (place.assignment.number - 1) % seats
    return replace(place, assignment=replace(place.assignment, seat=seat))
