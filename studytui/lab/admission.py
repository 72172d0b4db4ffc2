"""A study that is open to people: it admits newcomers, and takes back those who had begun."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from random import Random

from studytui.catalog import load_protocol, paradigm_of
from studytui.core.errors import StudyError
from studytui.core.events import UNFINISHED, Completed, Released, ScreenedOut
from studytui.core.interface import Interface
from studytui.core.population import Role
from studytui.core.settings_file import key_and_line, read_toml
from studytui.lab.assignment import (
    Condition,
    OpenPlace,
    conditions,
    is_complete,
    next_place,
    people_wanted,
    place_of_the_idlest,
    places_to_come,
)
from studytui.lab.seating import resume_among, start_among
from studytui.store import visits
from studytui.store.database import Store, seconds
from studytui.store.edits import stop_if_edited
from studytui.store.lobby import (
    Waiting,
    count_to_begin,
    give_seat,
    later_parts_to_begin,
    people_waiting,
    session_of_part,
    visits_under_way,
)
from studytui.store.owner_lock import OwnerLock
from studytui.store.people import find_person, pseudonym
from studytui.store.places import is_full, is_still_open, release_drop_outs
from studytui.store.preparing import check_preparation
from studytui.store.recorder import LiveSession, Recorder, SessionBusyError
from studytui.store.sessions import SessionRow, condition_of, read_session
from studytui.store.visits import Visit, VisitPart
from studytui.study.analysis_plan import plan_of
from studytui.study.file import Study, is_study, parse_study
from studytui.study.lab_settings import Lab
from studytui.study.parts import Part, drawn_order
from studytui.study.players import PEOPLE, Lineup, Mix, Player
from studytui.study.stored_rules import remember_study

JUST_NOW_S = 0.25
"""A sign from a screen this shortly before a roll call answers it."""
PLAIN_CONSENT = (
    "Your answers, and how long you take over them, are recorded. You can stop at any time."
)


@dataclass(frozen=True)
class RollCall:
    """A closed tab says nothing, so a group is seated only once each screen has spoken again."""

    visits: list[str]
    since: float


@dataclass(frozen=True)
class Shortfall:
    """Why someone in the lobby has no session yet."""

    missing: int
    """How many more people their game needs. 0 while they wait for their turn."""
    hopeless: bool = False
    """No place is left for them."""
    paused: bool = False
    """A model of their game is down."""
    roll_call: RollCall | None = None


@dataclass(frozen=True)
class OpenStudy:
    store: Store
    lab: Lab
    parts: Sequence[Part]
    conditions: list[Condition]
    role: Role = "ordinary"
    interface: str = "terminal"
    sent_by_site: bool = False
    """The newcomer comes from a recruitment site, which keeps its own count of places."""
    opened: float = field(default_factory=time.monotonic)

    @property
    def most_people(self) -> int:
        """In one session."""
        return max(each.people for each in self.conditions)

    def conditions_of(self, part: str) -> list[Condition]:
        label = self._label(part)
        return [each for each in self.conditions if each.part == label]

    def _label(self, part: str) -> str:
        """A visit of one part may have begun under another name, and is in the study's first."""
        is_known = any(each.part == part for each in self.conditions)
        return part if is_known else self.conditions[0].part

    def check_parts_of(self, visit: Visit) -> None:
        """Raises if the study file has lost a part that they have yet to begin."""
        labels = {part.label for part in self.parts}
        for part in visit.parts:
            if len(visit.parts) > 1 and not part.session and part.name not in labels:
                raise StudyError(
                    f"This visit still has the part '{part.name}' to come, and the study has none.",
                    f'Put it back, or give the part that replaced it name = "{part.name}".',
                )

    def has_lobby(self, part: str) -> bool:
        """Whether everyone passes through one. Without, only someone who awaits a chain does."""
        own = self.conditions_of(part)
        if self.lab.lobby is None:
            return any(each.people > 1 for each in own)
        games = {c.part for c in self.conditions if paradigm_of(c.protocol).seats(c.protocol) > 1}
        return not games or own[0].part in games

    @property
    def may_wait(self) -> bool:
        """Whether anyone can come to the lobby, for a game or for their turn in a chain."""
        return any(
            self.has_lobby(each.part) or paradigm_of(each.protocol).generations(each.protocol)
            for each in self.conditions
        )

    @property
    def first_words(self) -> Interface:
        """The words around the pages, until a person has a protocol of their own."""
        return self.conditions[0].protocol.interface

    @property
    def caption(self) -> str:
        """For the top of every page."""
        return self.lab.words.pilot.format() if self.role == "pilot" else ""

    @property
    def lineups(self) -> list[Lineup]:
        lobby = self.lab.lobby
        substitutes = [Lineup((lobby.substitute,))] if lobby and lobby.substitute else []
        return [*(condition.lineup for condition in self.conditions), *substitutes]

    def lineup_named(self, population: str) -> Lineup:
        lineups = (condition.lineup for condition in self.conditions)
        return next((each for each in lineups if each.population.name == population), PEOPLE)

    def visit_of(self, recruitment_id: str) -> Visit | None:
        return visits.find_visit(self.store, self.lab.name, recruitment_id, self.role)

    def played_before(self, recruitment_id: str) -> bool:
        """Whether a newcomer has played one of the protocols outside this study."""
        with self.store.snapshot():
            person = find_person(self.store, recruitment_id)
            return person is not None and any(
                visits.session_of(self.store, person, condition.protocol.name, self.role)
                for condition in self.conditions
            )

    def shows_room(self, store: Store) -> bool:
        """Whether a place is open as things stand. It needs no write, unlike `has_room`."""
        if len(self.parts) > 1:
            return self._wants_more_people(store)
        return any(each.has_open_place(store, self.role) for each in self.conditions)

    def has_room(self, recorder: Recorder) -> bool:
        with recorder.store.writing():
            self._release_drop_outs(recorder, self.conditions)
            if self.shows_room(recorder.store):
                return True
            if len(self.parts) > 1:
                return False
            found = self._next_place(recorder, self.parts[0].label)
            return found is not None or self._can_await_a_chain(recorder)

    def admit(self, recorder: Recorder, recruitment_id: str, consent: str) -> LiveSession | None:
        """Store the ID, the consent and the first session together, or nothing if there is no room.

        Someone who has to wait gets a visit with no session.
        """
        store = recorder.store
        with store.writing():
            if visits.find_visit(store, self.lab.name, recruitment_id, self.role):
                raise SessionBusyError
            # With one part, finding their place also tells that there is room.
            has_parts = len(self.parts) > 1
            found = None if has_parts else self._place_at_once(recorder, self.parts[0].label)
            if not (found or self.has_room(recorder)):
                return None
            person = pseudonym(store, recruitment_id)
            order = drawn_order(self.parts, f"{self.lab.seed}/{person}")
            visit = self._add_visit(store, person, consent, order)
            if has_parts:
                found = self._place_at_once(recorder, order[0])
            return self._start(recorder, found, [person], [(visit, 1)]) if found else None

    def begin(
        self, recorder: Recorder, visit: str, person: str, part: VisitPart
    ) -> LiveSession | None:
        """Gives them a place in the part that they have come to. None if they have to wait."""
        store = recorder.store
        with store.writing():
            if (begun := session_of_part(store, visit, part.position)) is None:
                return None
            if begun:
                raise SessionBusyError
            if (found := self._place_at_once(recorder, part.name)) is None:
                return None
            return self._start(recorder, found, [person], [(visit, part.position)])

    def waiting(self, store: Store, recorder: Recorder, part: str) -> list[Waiting]:
        present = people_waiting(store, recorder.owner_lock)
        names = {each.part for each in present}
        own = {name for name in names if self._label(name) == self._label(part)}
        return [
            each
            for each in present
            if (each.study, each.role) == (self.lab.name, self.role) and each.part in own
        ]

    def try_to_seat(
        self, recorder: Recorder, visit: Visit, call: RollCall | None
    ) -> LiveSession | Shortfall:
        """Starts the next session, if enough are there and this person is among the first."""
        store = recorder.store
        with store.writing():
            queue = self.waiting(store, recorder, visit.part.name)
            places = [each.visit for each in queue]
            if visit.id not in places:
                return Shortfall(missing=0)
            ahead = places.index(visit.id)
            if (found := self._next_place(recorder, visit.part.name)) is None:
                return Shortfall(0, ahead >= places_to_come(store, self.conditions, self.role))
            condition, _, place = found
            needed = condition.people
            group = queue[ahead - ahead % needed :][:needed]
            if len(group) < needed:
                return Shortfall(missing=needed - len(group))
            called = [each.visit for each in group]
            if call is None or call.visits != called:
                call = RollCall(called, time.time() - JUST_NOW_S)
            if ahead >= needed or any(seconds(each.last_seen) < call.since for each in group):
                return Shortfall(missing=min(1, needed - 1), roll_call=call)
            people = [each.participant for each in group]
            # Otherwise the quickest to arrive would always have the first role.
            Random(f"{self.lab.seed}/seats/{place.assignment.number}").shuffle(people)
            seats = [(each.visit, each.position) for each in group]
            return self._start(recorder, found, people, seats)

    def readmit(self, recorder: Recorder, visit: Visit) -> LiveSession | None:
        """None for a drop-out who has been replaced."""
        store = recorder.store
        with store.writing():
            session = read_session(store, visit.part.session)
            if session.status in (Completed.type, ScreenedOut.type):
                raise SessionBusyError
            if session.status != UNFINISHED and not self._can_take_back(store, session):
                return None
            lineup = self.lineup_named(session.population)
            return resume_among(recorder, session, lineup, self.interface)

    def _place_at_once(self, recorder: Recorder, part: str) -> OpenPlace | None:
        """None for someone who has to go through the lobby."""
        if self.has_lobby(part) or self.waiting(recorder.store, recorder, part):
            return None
        return self._next_place(recorder, part)

    def _start(
        self, recorder: Recorder, found: OpenPlace, people: list[str], parts: list[tuple[str, int]]
    ) -> LiveSession:
        """`parts` has each person's visit, and the position in it."""
        condition, pool, place = found
        session = start_among(recorder, pool, place, condition.lineup, people, self.interface)
        for visit, position in parts:
            give_seat(recorder.store, visit, position, session.id)
        return session

    def _can_take_back(self, store: Store, session: SessionRow) -> bool:
        for condition in self.conditions:
            pool = condition.pool(store, self.role)
            cell = condition_of(store, pool.stored.hash), pool.population
            own = cell == (session.protocol_hash, session.population)
            if own and is_full(store, pool):
                return False
            if own and not pool.shares_schedules:
                return session.status == Released.type
        return session.status == Released.type and is_still_open(store, session.id)

    def _add_visit(self, store: Store, person: str, consent: str, parts: Sequence[str]) -> str:
        lab = self.lab
        return visits.add_visit(store, lab.name, person, self.role, consent, lab.stored(), parts)

    def _wants_more_people(self, store: Store) -> bool:
        """Whether some part would lack people, even if all who are on their way came to it."""
        if self.role == "pilot":
            return True
        extra = self.sent_by_site and not is_complete(store, self.conditions)
        wanted = {}
        for part in (each.label for each in self.parts):
            wanted[part] = people_wanted(store, self.conditions_of(part), extra)
            # Until a study is nearly full, it need not find out who is still on their way.
            if wanted[part] > count_to_begin(store, part):
                return True
        under_way = visits_under_way(store, OwnerLock(store.path), self._hold)
        to_begin = later_parts_to_begin(store, self.lab.name, self.role)
        coming = Counter(part for visit, part in to_begin if visit in under_way)
        return any(count > coming[part] for part, count in wanted.items())

    def _can_await_a_chain(self, recorder: Recorder) -> bool:
        store, part = recorder.store, self.parts[0].label
        to_come = places_to_come(store, self.conditions, self.role)
        return to_come > 0 and to_come > len(self.waiting(store, recorder, part))

    @property
    def _hold(self) -> timedelta:
        return timedelta(minutes=self.lab.hold_minutes)

    def _release_drop_outs(self, recorder: Recorder, among: Sequence[Condition]) -> None:
        # Nobody could come back to their game while the server was down.
        back_soon = time.monotonic() - self.opened < self._hold.total_seconds()
        pools = (each.pool(recorder.store, self.role) for each in among)
        release_drop_outs(recorder, pools, self._hold, back_soon and self.interface == "browser")

    def _next_place(self, recorder: Recorder, part: str) -> OpenPlace | None:
        among = self.conditions_of(part)
        self._release_drop_outs(recorder, among)
        found = next_place(recorder.store, self.lab, among, self.role)
        if found is None and self.sent_by_site and not self.has_lobby(part):
            return place_of_the_idlest(recorder.store, among, self.role)
        return found


def study_for_people(path: Path, partner: Player | None = None) -> Study:
    """A protocol by itself has a plain consent page, and people in all seats but a partner's."""
    content = read_toml(path)
    if is_study(content):
        if partner:
            raise StudyError(
                "A study's file says who plays with whom, so --bot and --model do not apply.",
                "Use its [[mixes]].",
            )
        study = parse_study(path, content)
    else:
        protocol = load_protocol(str(path))
        lab = {"name": protocol.name, "consent": {"body": PLAIN_CONSENT}}
        study = parse_study(path, {"protocols": [path.name], "lab": lab})
        seats = (Player(), partner) if partner else (Player(),)
        if partner or paradigm_of(protocol).seats(protocol) > 1:
            Lineup(seats).check(protocol)
            study = study.model_copy(update={"mixes": (Mix(seats=seats),)})
    return study


def lab_of(study: Study) -> Lab:
    if study.lab is None:
        raise StudyError(
            "This study has no [lab] table, so it has no consent text to show to people.",
            "See an example with: studytui protocols new my-study --from lab",
        )
    return study.lab


@contextmanager
def open_study(
    db: Path,
    study_path: Path,
    *,
    interface: str = "terminal",
    pilot: bool = False,
    partner: Player | None = None,
    notify: Callable[[str], None] = lambda _: None,
) -> Iterator[OpenStudy]:
    study = study_for_people(study_path, partner)
    lab, among = lab_of(study), conditions(study, study_path.parent, study_path)
    for condition in among:
        check_preparation(condition.protocol)
    points = (paradigm_of(each.protocol).gives_points(each.protocol) for each in among)
    if lab.pay and lab.pay.per_point and not any(points):
        raise StudyError(
            f"There is a mistake in {key_and_line(study_path, ['lab', 'pay', 'per_point'])}.",
            "No task of this study gives points, so nobody could earn a bonus. "
            "Remove per_point and max_bonus, and any bonus that the consent text promises.",
        )
    with Store(db) as store:
        # The experimenter should meet this fault before anyone sits down.
        visits.check_writable(store, notify)
        if not pilot:
            stop_if_edited(store, [(each.protocol, each.lineup.population) for each in among])
        remember_study(db, plan_of(study_path, study))
        role: Role = "pilot" if pilot else "ordinary"
        yield OpenStudy(store, lab, study.all_parts, among, role, interface)
