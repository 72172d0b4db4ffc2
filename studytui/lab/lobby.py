"""The wait for a game's other people, or for one's turn in a chain."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from math import inf

from studytui.core.pages import Page
from studytui.lab import pages
from studytui.lab.admission import OpenStudy, RollCall, Shortfall
from studytui.lab.front_end import FrontEnd, View
from studytui.lab.pay import terms_of
from studytui.lab.station import Station
from studytui.store.lobby import arrive, depart, note_waiting, session_of_part
from studytui.store.recorder import LiveSession, Recorder
from studytui.store.visits import Visit, VisitPart, add_step
from studytui.study.lab_settings import LobbySettings

LOOK_EVERY_S = 0.2
TRY_EVERY_S = 1.0
"""A place also opens while the lobby stays as it is, as when a chain moves on."""
TRY_FROM_BEHIND_EVERY_S = 10.0
"""For someone in the middle of a long queue, whose page stays the same until they move up."""

TryToSeat = Callable[[RollCall | None], Awaitable[LiveSession | Shortfall]]


@asynccontextmanager
async def present(recorder: Recorder, visit: Visit, part: VisitPart) -> AsyncIterator[float]:
    """Marks a person as there, in the lobby or in their game. Gives how long they have waited."""
    has_arrived = False

    def come() -> float:
        nonlocal has_arrived
        waited_s, has_arrived = arrive(recorder, visit.id, part.position), True
        if not part.session:
            add_step(recorder.store, visit, "lobby", part.key)
        return waited_s

    def go() -> None:
        if has_arrived:
            depart(recorder, visit.id)

    try:
        yield await recorder.write(come)
    finally:
        recorder.commit_queue.write_soon(go)


class Lobby:
    """One person's time in it."""

    def __init__(
        self,
        study: OpenStudy,
        station: Station,
        front_end: FrontEnd,
        visit: Visit,
        silent_s: Callable[[], float],
    ) -> None:
        self._study, self._front_end = study, front_end
        self._recorder, self._queues = station.recorder, station.queues
        self._visit, self._silent_s = visit, silent_s
        self._terms = terms_of(visit)
        self._settings = self._terms.lobby or LobbySettings()
        self._page: Page | None = None
        self._leaving: asyncio.Task[None] | None = None
        """Shows the page, and is done once they choose to leave."""

    async def wait(self, try_to_seat: TryToSeat) -> None:
        """Returns when the visit has a session, has ended as unmatched, or has been withdrawn."""
        async with present(self._recorder, self._visit, self._visit.part) as waited_s:
            try:
                await self._queue(try_to_seat, began=time.monotonic() - waited_s)
                await self._recorder.write(self._give_up_unless_seated)
            finally:
                await self._stop_showing()

    async def _queue(self, try_to_seat: TryToSeat, began: float) -> None:
        study, visit, recorder = self._study, self._visit, self._recorder
        call, noted, tried = None, -inf, -inf
        front: list[str] = []
        while session_of_part(study.store, visit.id, visit.part.position) == "":
            now, front_before, queue = time.monotonic(), front, self._look()
            front, back = queue[: study.most_people], queue[-study.most_people :]
            may_be_called = visit.id in front and (call or front != front_before)
            if may_be_called or now >= noted + TRY_EVERY_S:
                # Stored so that a crash does not set the clock back.
                heard, noted = time.time() - self._silent_s(), now
                note = partial(note_waiting, recorder, visit.id, now - began, heard)
                recorder.commit_queue.write_soon(note)
            pause_s = TRY_EVERY_S if visit.id in front + back else TRY_FROM_BEHIND_EVERY_S
            if may_be_called or now >= tried + pause_s:
                shortfall = await try_to_seat(call)
                if isinstance(shortfall, LiveSession) or shortfall.hopeless:
                    return
                call, tried = shortfall.roll_call, now
                await self._show(shortfall)
            assert self._leaving
            await asyncio.wait([self._leaving], timeout=LOOK_EVERY_S)
            if self._leaving.done() or time.monotonic() - began >= self._settings.wait_s:
                return

    def _look(self) -> list[str]:
        """The visits that wait, in order. All who are at this station share one look."""
        study, part, now = self._study, self._visit.part.name, time.monotonic()
        looked, queue = self._queues.get((study.role, part), (-inf, []))
        if now >= looked + LOOK_EVERY_S / 2:
            queue = [each.visit for each in study.waiting(study.store, self._recorder, part)]
            self._queues[study.role, part] = now, queue
        return queue

    async def _show(self, shortfall: Shortfall) -> None:
        terms = self._terms
        page = pages.lobby_page(terms, self._settings, shortfall.missing, shortfall.paused)
        if page != self._page and not (self._leaving and self._leaving.done()):
            await self._stop_showing()
            view, label = View(page, self._study.first_words), terms.words.lobby_leave.format()
            self._page, self._leaving = page, asyncio.create_task(self._front_end.wait(view, label))

    async def _stop_showing(self) -> None:
        if task := self._leaving:
            task.cancel()
            await asyncio.wait([task])
            if not task.cancelled():
                task.result()

    def _give_up_unless_seated(self) -> None:
        # Someone who was seated at the last moment plays, since the others now count on them.
        store, visit = self._recorder.store, self._visit
        if session_of_part(store, visit.id, visit.part.position) == "":
            add_step(store, visit, "unmatched", visit.part.key)
