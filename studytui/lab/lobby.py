"""The wait for a game's other people, or for one's turn in a chain."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

from studytui.core.pages import Page
from studytui.lab import pages
from studytui.lab.admission import OpenStudy, RollCall, Shortfall
from studytui.lab.front_end import FrontEnd, View
from studytui.lab.pay import terms_of
from studytui.store.lobby import arrive, depart, note_waiting, session_of_part
from studytui.store.recorder import LiveSession, Recorder
from studytui.store.visits import Visit, VisitPart, add_step
from studytui.study.lab_settings import LobbySettings

LOOK_EVERY_S = 0.2
TRY_EVERY_S = 1.0
"""A place also opens while the lobby stays as it is, as when a chain moves on."""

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
        recorder: Recorder,
        front_end: FrontEnd,
        visit: Visit,
        silent_s: Callable[[], float],
    ) -> None:
        self._study, self._recorder, self._front_end = study, recorder, front_end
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
        call, next_try = None, 0.0
        front: list[str] = []
        while session_of_part(study.store, visit.id, visit.part.position) == "":
            now, front_before = time.monotonic(), front
            queue = study.waiting(study.store, recorder, visit.part.name)
            front = [each.visit for each in queue[: study.most_people]]
            if now >= next_try or (visit.id in front and (call or front != front_before)):
                # Stored at every try, so that a crash does not set the clock back.
                heard = time.time() - self._silent_s()
                note = partial(note_waiting, recorder, visit.id, now - began, heard)
                recorder.commit_queue.write_soon(note)
                shortfall = await try_to_seat(call)
                if isinstance(shortfall, LiveSession) or shortfall.hopeless:
                    return
                call, next_try = shortfall.roll_call, now + TRY_EVERY_S
                await self._show(shortfall)
            assert self._leaving
            await asyncio.wait([self._leaving], timeout=LOOK_EVERY_S)
            if self._leaving.done() or time.monotonic() - began >= self._settings.wait_s:
                return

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
