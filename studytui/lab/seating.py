"""Starts or resumes a person's session, with the other players that it needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from studytui.catalog import find_bots, paradigm_of
from studytui.core.errors import StudyError
from studytui.core.events import UNFINISHED, Released
from studytui.core.population import Role
from studytui.core.protocol import Protocol
from studytui.store import visits
from studytui.store.database import Store
from studytui.store.people import add_person, pseudonym
from studytui.store.places import (
    PopulationPlaces,
    has_open_place,
    is_still_open,
    open_place,
    release_drop_outs,
)
from studytui.store.played import settings_of_population
from studytui.store.recorder import (
    LiveSession,
    Recorder,
    register_population,
    register_protocol,
    with_earlier_results,
    with_label,
)
from studytui.store.sessions import Place, SessionRow
from studytui.study.players import AMONG, PEOPLE, Lineup, with_occupants

HOLD = timedelta(minutes=30)
"""How long a drop-out's place is kept for them."""


class AlreadyFinishedError(StudyError):
    pass


@dataclass(frozen=True)
class SeatingOptions:
    """How a person is to take part."""

    lineup: Lineup = PEOPLE
    seat: int = 0
    role: Role = "ordinary"
    interface: str = "terminal"
    hold: timedelta = HOLD
    is_new: bool = False
    """Someone without an ID is not the last such person who stopped."""


USUAL = SeatingOptions()


def seat_person(
    recorder: Recorder,
    protocol: Protocol,
    recruitment_id: str | None,
    options: SeatingOptions = USUAL,
) -> LiveSession:
    """Resume the person's session of this protocol, or start one in the next open place.

    A resumed session keeps the version of the protocol that it began with.
    """
    store = recorder.store
    options.lineup.check(protocol, options.seat)
    if (seats := options.lineup.people_in(protocol)) > 1:
        raise StudyError(
            f"{protocol.name} has {seats} seats, and a person takes one.",
            f"Say who takes the others: add --bot {next(iter(find_bots(protocol)))}, "
            "or --model NAME. For several people, play a study with [[mixes]].",
        )
    if options.seat and not (options.lineup.name or paradigm_of(protocol).seats_are_alike):
        # People in different roles are never one population.
        name = options.lineup.population.name
        name = name.replace(AMONG, f" in seat {options.seat + 1}{AMONG}", 1)
        options = replace(options, lineup=replace(options.lineup, name=name))
    with store.writing():
        if recruitment_id is None:
            stopped = visits.last_to_stop_without_id(recorder, protocol.name)
            participant = stopped if stopped and not options.is_new else add_person(store, None)
        else:
            participant = pseudonym(store, recruitment_id)
        session = visits.session_of(store, participant, protocol.name, options.role)
        if session is None:
            pool, place = _open_place(recorder, protocol, options)
            return start_among(
                recorder, pool, place, options.lineup, [participant], options.interface
            )
        if session.status == Released.type and not is_still_open(store, session.id):
            raise StudyError(
                f"The place of {recruitment_id} has gone to someone else. What they did is saved.",
                "Ask the experimenter.",
            )
        if session.status not in (UNFINISHED, Released.type):
            raise AlreadyFinishedError(
                f"{recruitment_id} has already finished {protocol.name}. The session is saved.",
                "For a new participant, use another ID.",
            )
        return resume_among(recorder, session, options.lineup, options.interface)


def start_among(
    recorder: Recorder,
    pool: PopulationPlaces,
    place: Place,
    lineup: Lineup,
    people: Sequence[str],
    interface: str,
) -> LiveSession:
    store, protocol = recorder.store, pool.stored.protocol
    stored = register_protocol(store, protocol)
    register_population(store, lineup.population)
    occupants = lineup.occupants(store, protocol, place, *people)
    place = with_occupants(protocol, place, occupants)
    return recorder.start(stored, lineup.population, occupants, place, interface)


def resume_among(
    recorder: Recorder, session: SessionRow, lineup: Lineup, interface: str
) -> LiveSession:
    require_same_players(recorder.store, session, lineup)
    return recorder.resume(session.id, interface)


def require_same_players(store: Store, session: SessionRow, lineup: Lineup) -> None:
    if settings_of_population(store, session.population) != lineup.population.settings:
        raise StudyError(
            f"This session began as '{session.population}', with other players than are named now.",
            "Resume it with the same other players: the same --bot or --model, "
            "or the same [[mixes]] table in the study.",
        )


def _open_place(
    recorder: Recorder, protocol: Protocol, options: SeatingOptions
) -> tuple[PopulationPlaces, Place]:
    store, lineup = recorder.store, options.lineup
    stored = with_label(store, with_earlier_results(store, protocol, lineup.population))
    pool = PopulationPlaces(stored, lineup.population.name, options.role)
    if paradigm_of(protocol).generations(protocol):
        # A drop-out holds up the rest of a chain. Outside a chain, their place can be kept.
        release_drop_outs(recorder, [pool], options.hold)
    if not has_open_place(store, pool, lineup.needs_person):
        raise StudyError(
            "No chain is waiting for a person.",
            "Have the earlier generations played first, with studytui run.",
        )
    return pool, open_place(store, pool, lineup.needs_person, options.seat)
