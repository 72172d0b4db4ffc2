"""Plays a visit's script at a front end. Each step is committed before the next page is shown."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from studytui.core.errors import StudyError
from studytui.core.events import ORPHANED
from studytui.core.pages import Page
from studytui.core.records import to_json
from studytui.lab import pages
from studytui.lab.admission import OpenStudy, RollCall, Shortfall
from studytui.lab.assignment import is_complete
from studytui.lab.front_end import FrontEnd, InPart, Instructions, View
from studytui.lab.lobby import Lobby, present
from studytui.lab.pay import Payment, payment, terms_of
from studytui.lab.saving import save_with_notices
from studytui.lab.seat import Seat
from studytui.lab.station import Station, open_station
from studytui.lab.task import play_alone, prepare
from studytui.lab.typed_answers import answer_text
from studytui.lab.visit import Ask, Enter, Note, Played, Task, visit_script
from studytui.store.people import checked_id
from studytui.store.recorder import LiveSession, SessionBusyError
from studytui.store.sessions import lost_seats, read_seats, read_session, session_protocol
from studytui.store.visits import (
    Ending,
    StepName,
    Visit,
    VisitPart,
    add_decline,
    add_step,
    closing_page,
)
from studytui.study.players import PEOPLE, Lineup

T = TypeVar("T")


class VisitWithdrawnError(StudyError):
    pass


async def run_visit(study: OpenStudy, front_end: FrontEnd, recruitment_id: str | None) -> Ending:
    """With no ID, it asks for one. Raises SessionBusyError if the ID is in use elsewhere."""
    if recruitment_id is not None:
        recruitment_id = checked_id(recruitment_id)
        if study.interface == "terminal" and not study.lab.accepts(recruitment_id):
            raise StudyError(
                f"{recruitment_id} is not an ID of this study.",
                f"Check it against the study's id_pattern: {study.lab.id_pattern}",
            )
    async with open_station(study.store, study.lineups) as station:
        flow = VisitFlow(study, station, front_end)
        await front_end.run(partial(flow.run, recruitment_id))
    return flow.ending


async def run_kiosk(study: OpenStudy, front_end: FrontEnd) -> None:
    """One visit after another, until someone stops at the page that asks for an ID."""

    async def visit(recruitment_id: str) -> None:
        # The person has been told, and the next one should still find the kiosk open.
        with suppress(SessionBusyError, VisitWithdrawnError):
            await VisitFlow(study, station, front_end).run(recruitment_id)

    async def one_after_another() -> None:
        while True:
            # A held Ctrl+Q that ended one visit must not also close the kiosk.
            recruitment_id = await _ask_for_id(study, front_end, confirm_quit=True)
            await front_end.run(partial(visit, recruitment_id))

    async with open_station(study.store, study.lineups) as station:
        await front_end.run(one_after_another)


async def play_protocol(
    front_end: FrontEnd,
    session: LiveSession,
    station: Station | None = None,
    lineup: Lineup = PEOPLE,
) -> bool:
    """A session outside a study, with no consent or pay. Returns whether it came to its end.

    A game needs a station, and the lineup that it began with.
    """
    words, has_ended = session.protocol.interface, False

    async def play() -> None:
        nonlocal has_ended
        await prepare(front_end, session)
        if station and (seats := read_seats(station.store, session.id)):
            with station.game(session.id, lineup) as game:
                try:
                    await Seat(game, session.seat, front_end).play("terminal")
                finally:
                    has_ended = game.has_ended
            page, closing = pages.others_page(words, [each.kind for each in seats]), game.closing
            await front_end.ask(View(page, words))
        else:
            await play_alone(front_end, session)
            closing = session.game.closing
        if closing:
            await front_end.finish(View(closing, words))

    await front_end.run(play)
    return has_ended or session.has_ended


async def _ask_for_id(study: OpenStudy, front_end: FrontEnd, *, confirm_quit: bool) -> str:
    """A slip of the finger must not open someone else's visit, or show how it ended."""
    words, notice = study.lab.words, ""
    view = partial(View, words=study.first_words, confirm_quit=confirm_quit)
    while True:
        typed = str((await front_end.ask(view(pages.id_page(words), notice=notice))).value)
        if not (typed.isprintable() and study.lab.accepts(typed)):
            notice = words.id_unfit.format()
            continue
        visit = study.visit_of(typed)
        if visit and visit.step("left"):
            notice = words.id_finished.format()
            continue
        check = pages.id_check_page(words, typed, visit.consented if visit else None)
        if (await front_end.ask(view(check))).value != words.id_wrong.format():
            return typed
        notice = ""


class VisitFlow:
    """One person's visit. Many can run at once, as tasks that share a station.

    `silent_s` tells how long ago their screen last showed that it is there.
    """

    def __init__(
        self,
        study: OpenStudy,
        station: Station,
        front_end: FrontEnd,
        silent_s: Callable[[], float] = lambda: 0,
    ) -> None:
        self.ending = Ending.STOPPED
        """Set before the last page is shown, since stopping there cancels `run`."""
        self._study, self._station, self._recorder = study, station, station.recorder
        self._screen, self._silent_s = front_end, silent_s
        self._front_end = front_end
        """The screen, with the progress of the part that they are in."""
        self._position = 1
        self._words = study.first_words
        self._consent = pages.consent_page(study.lab)
        self._visit: Visit | None = None
        """As it was last read. None until they have agreed."""
        self._session: LiveSession | None = None
        """One that this visit has started or resumed."""
        self._may_own = False

    async def run(self, recruitment_id: str | None) -> None:
        """Begin the visit, or go on where it stopped."""
        study, words = self._study, self._study.lab.words
        self._id = recruitment_id or await _ask_for_id(study, self._front_end, confirm_quit=False)
        try:
            # After a full disk, their last answer may still be waiting to be stored.
            await self._recorder.commit_queue.catch_up()
            visit = self._visit = study.visit_of(self._id)
            if visit and visit.step("ending"):
                await self._end(visit.outcome)
            else:
                await self._end(await self._play_script())
        except VisitWithdrawnError:
            await self._finish(pages.sorry_page(words, words.withdrawn))
            raise
        except SessionBusyError:
            await self._finish(pages.sorry_page(words, words.open_elsewhere))
            raise
        finally:
            if self._may_own:
                self._recorder.commit_queue.write_soon(self._let_go)

    async def _play_script(self) -> Ending:
        script, result = visit_script(self._study.has_lobby), None
        while True:
            try:
                step = script.send(result)
            except StopIteration as end:
                return Ending(end.value)
            result = await self._take(step)

    async def _take(self, step: Ask | Note | Enter | Task) -> object:
        match step:
            case Ask():
                return await self._ask(step)
            case Note():
                await self._store_step(step.step, step.name)
                return None
            case Enter():
                self._enter(step.part)
                return None
            case Task.LOOK_FOR_ROOM:
                return bool(self._visit) or await self._has_room()
            case Task.ASK_FOR_CONSENT:
                return bool(self._visit) or await self._ask_for_consent()
            case Task.ADMIT:
                return self._visit or await self._admit()
            case Task.WAIT_FOR_PLACE:
                return await self._wait_for_place()
            case Task.PLAY:
                return await self._play()

    def _enter(self, part: VisitPart | None) -> None:
        visit, self._front_end = self._visit, self._screen
        assert visit
        if part is None:
            return
        self._study.check_parts_of(visit)
        self._position, count = part.position, len(visit.parts)
        if count > 1:
            status = terms_of(visit).words.part_count.format(number=part.position, count=count)
            self._front_end = InPart(self._screen, status, part.position, count)

    @property
    def _part(self) -> VisitPart:
        assert self._visit
        return self._visit.parts[self._position - 1]

    async def _ask(self, ask: Ask) -> str | None:
        assert self._visit
        if stored := self._visit.step(ask.step, ask.name):
            return stored.value
        # The number tells a check's second try from its first.
        number = int(ask.name) if ask.step == "check" else 0
        view = View(ask.page, self._words, notice=ask.notice, number=number)
        if ask.instructions:
            note_reread = partial(self._store_step, "reread", ask.name)
            view = replace(view, instructions=Instructions(ask.instructions, note_reread))
        answer = (await self._front_end.ask(view)).value
        skip = getattr(ask.page.answer, "skip", None)
        text = None if answer in (None, skip) else answer_text(answer)
        await self._store_step(ask.step, ask.name, text)
        return text

    @property
    def _admission_is_paused(self) -> bool:
        return self._station.models.any_down and self._study.role != "pilot"

    async def _has_room(self) -> bool:
        study = self._study
        if self._admission_is_paused or study.played_before(self._id):
            return False
        with study.store.snapshot():
            shows_room = study.shows_room(study.store)
        return shows_room or await self._write(partial(study.has_room, self._recorder))

    async def _ask_for_consent(self) -> bool:
        study, lab = self._study, self._study.lab
        answer = await self._front_end.ask(View(self._consent, self._words))
        if answer.value != lab.consent.agree:
            store, text = self._recorder.store, self._consent.text()
            await self._write(partial(add_decline, store, lab.name, study.role, text))
        return answer.value == lab.consent.agree

    async def _admit(self) -> Visit | None:
        study = self._study
        if not self._admission_is_paused:
            await self._own(partial(study.admit, self._recorder, self._id, self._consent.text()))
            self._visit = study.visit_of(self._id)
        return self._visit

    async def _wait_for_place(self) -> bool:
        study, visit, part = self._study, self._visit, self._part
        assert visit
        if part.session or visit.step("unmatched", part.key):
            return bool(part.session)

        async def try_to_seat(call: RollCall | None) -> LiveSession | Shortfall:
            if self._admission_is_paused:
                return Shortfall(0, paused=True)
            return await self._own(partial(self._study.try_to_seat, self._recorder, visit, call))

        # The first part was begun with the admission, unless they have to wait for it.
        begin = partial(study.begin, self._recorder, visit.id, visit.participant, part)
        if part.position == 1 or study.has_lobby(part.name) or not await self._own(begin):
            lobby = Lobby(study, self._station, self._front_end, visit, self._silent_s)
            await lobby.wait(try_to_seat)
        self._read_visit()
        return bool(self._part.session)

    async def _play(self) -> Played:
        study, store, visit, part = self._study, self._study.store, self._visit, self._part
        assert visit
        row, seats = read_session(store, part.session), read_seats(store, part.session)
        is_past = visit.step("task", part.key) or visit.step("closing", part.key)
        can_go_on = not (is_past or part.lost_seat or visit.was_paid_off)
        session = self._session if self._session and self._session.id == row.id else None
        if can_go_on and row.participant and part.outcome == Ending.DROPPED_OUT:
            # The session is theirs alone, so they have to own it.
            session = session or await self._own(partial(study.readmit, self._recorder, visit))
            can_go_on = bool(session)

        closing = None
        protocol = session.protocol if session else session_protocol(store, row.id)
        self._words, terms = protocol.interface, terms_of(visit)
        read_before = pages.lobby_instructions(terms) if study.has_lobby(part.name) else []
        if session:
            await prepare(self._front_end, session)
        if can_go_on and seats and row.status != ORPHANED:
            lineup = study.lineup_named(row.population)
            async with present(self._recorder, visit, part):
                with self._station.game(row.id, lineup, study.lab.lobby) as game:
                    seat = Seat(game, part.seat, self._front_end, read_before, terms.words)
                    await seat.play(study.interface)
            closing = game.closing
        elif session:
            await play_alone(self._front_end, session, read_before)
            closing = session.game.closing
        elif part.outcome != Ending.DROPPED_OUT and row.status != ORPHANED:
            closing = closing_page(store, row.id)
        kinds = [each.kind for each in seats]
        self._read_visit()
        return Played(self._part, protocol, kinds, lost_seats(store, row.id), closing)

    async def _end(self, ending: Ending) -> None:
        # The code comes from the study file as it is now, so that a mistyped one can be put right.
        lab = self._study.lab
        visit = self._read_visit() if self._visit else None
        pay = self._pay(visit) if visit else None
        way_back = lab.exit_for(ending)
        # In a browser the code has a place of its own, and the link is a button.
        code, link = None, None
        if self._study.interface == "terminal":
            code, link = way_back.code, way_back.link_for(self._id)

        reason = None
        if ending == Ending.FULL:
            reason = self._why_not_admitted()
        elif visit and ending == Ending.DROPPED_OUT and not visit.part.lost_seat:
            # Their place may open again, so this is not stored as the visit's end.
            reason = terms_of(visit).words.place_gone
        elif visit:
            await self._store_step("ending", value=to_json(pay.stored()) if pay else None)
        self.ending = ending
        try:
            await self._finish(pages.last_page(lab, ending, pay, code, link, reason))
        finally:
            if visit and not reason:
                # Not awaited, since the person may have stopped on the last page.
                leave = partial(add_step, self._recorder.store, visit, "left")
                self._recorder.commit_queue.write_soon(leave)

    def _why_not_admitted(self) -> str:
        study, words = self._study, self._study.lab.words
        if study.played_before(self._id):
            return words.played_before
        with study.store.snapshot():
            return words.full if is_complete(study.store, study.conditions) else words.no_place_yet

    async def _finish(self, page: Page) -> None:
        await self._screen.finish(View(page, self._words))

    async def _own(self, take: Callable[[], T]) -> T:
        """Runs a write that may start or resume a session, which is let go when the visit ends.

        The session is noted inside the write, since the person may stop while it is under way.
        """
        self._may_own = True

        def take_and_note() -> T:
            if isinstance(taken := take(), LiveSession):
                self._session = taken
            return taken

        return await self._write(take_and_note)

    def _let_go(self) -> None:
        # A game that still runs here lets go of itself.
        if self._session and self._session.id not in self._station.games:
            self._recorder.disown(self._session.id)

    def _read_visit(self) -> Visit:
        self._visit = self._study.visit_of(self._id)
        if self._visit:
            return self._visit
        raise VisitWithdrawnError("This visit has been withdrawn.", "Nothing more of it is stored.")

    def _pay(self, visit: Visit) -> Payment | None:
        with self._study.store.snapshot():
            return payment(self._study.store, visit)

    async def _store_step(self, step: StepName, name: str = "", value: str | None = None) -> None:
        store, visit = self._recorder.store, self._read_visit()
        if not visit.step(step, name):
            await self._write(partial(add_step, store, visit, step, name, value))

    async def _write(self, job: Callable[[], T]) -> T:
        write = partial(self._recorder.write, job)
        return await save_with_notices(write, self._front_end, self._words)
