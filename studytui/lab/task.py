"""Puts a task's pages before a person, who plays alone or has a seat in a game."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from math import ceil
from typing import Self

from studytui.catalog import paradigm_of
from studytui.core.conversation import TIMED_OUT, earlier_turns
from studytui.core.engine import Log, Response, Turn, play_session
from studytui.core.events import Reread
from studytui.core.interface import Interface
from studytui.core.pages import INSTRUCTIONS, Page
from studytui.core.protocol import Protocol
from studytui.lab import pages
from studytui.lab.front_end import FrontEnd, Instructions, View
from studytui.lab.saving import LogWithNotice
from studytui.store.recorder import LiveSession

GRACE_S = 0.3
"""A shorter gap between two of a person's pages gets no waiting page."""
SHORTEST_WAIT_S = 1.0
LONG_WAIT_S = 45
"""After this, the waiting page says that the game is still running."""
LONGEST_WARNING_S = 30


async def prepare(front_end: FrontEnd, session: LiveSession) -> None:
    """Any slow work that comes before the session's first page."""
    if session.preparation:
        await front_end.show(View(session.preparation.waiting_page, session.protocol.interface))
        await session.preparation.run(session.log)


async def play_alone(
    front_end: FrontEnd, session: LiveSession, read_before: Sequence[Page] = ()
) -> None:
    """Play what is left of a session of one seat, up to its closing page.

    `read_before` has the instructions that came before the session, which can be reread too.
    """
    words = session.protocol.interface
    person = Person(front_end, session.protocol, session.log, read_before)
    if session.resumed:
        person.notice = words.resumed.format()
    await play_session(session.game, [person], LogWithNotice(session.log, front_end, words))


def view_of(turn: Turn, words: Interface, notice: str = "") -> View:
    page = turn.step.page
    earlier = turn.context() if page.shows_context else earlier_turns(page, turn.history)
    return View(page, words, tuple(earlier), notice, number=turn.step.number)


class Person:
    """Takes a seat for whoever is at the front end."""

    turns_pages = True

    def __init__(
        self, front_end: FrontEnd, protocol: Protocol, log: Log, read_before: Sequence[Page]
    ) -> None:
        self.notice = ""
        """For the top of their next page."""
        self._front_end, self._protocol, self._log = front_end, protocol, log
        self._instructions = {page.text(): page for page in read_before}
        """By their words, since a failed check shows them a second time."""
        self._pages_searched = 0
        self._one_page_at_a_time = asyncio.Lock()

    async def respond(
        self, turn: Turn, turn_s: float | None = None, message_s: float | None = None
    ) -> Response:
        async with self._one_page_at_a_time:
            notice, self.notice = self.notice, ""
            view = view_of(turn, self._protocol.interface, notice)
            view = replace(view, instructions=self._instructions_at(turn), turn_s=turn_s)
            if message_s is not None:
                return await _ask_in_time(self._front_end, view, message_s)
            return await self._ask_until_meant(view)

    def _instructions_at(self, turn: Turn) -> Instructions | None:
        async def note_reread() -> None:
            self._log.add([Reread().entry(turn.step.number)])
            await self._log.commit()

        for step in turn.history[self._pages_searched :]:
            if step.page.thread == INSTRUCTIONS and not step.page.asks:
                self._instructions[step.page.text()] = step.page
        self._pages_searched = len(turn.history)
        if not self._instructions:
            return None
        return Instructions([*self._instructions.values()], note_reread)

    async def _ask_until_meant(self, view: View) -> Response:
        """An answer that the task objects to is taken only if it is sent again unchanged."""
        protocol, paradigm = self._protocol, paradigm_of(self._protocol)
        response = await self._front_end.ask(view)
        while objection := paradigm.objection(protocol, view.page, response.value):
            first = response
            response = await self._front_end.ask(replace(view, notice=objection, draft=first.value))
            response = replace(
                response,
                rt_ms=_sum(first.rt_ms, response.rt_ms),
                browser_rt_ms=_sum(first.browser_rt_ms, response.browser_rt_ms),
                notes=[*first.notes, *response.notes],
            )
            is_unchanged = response.value == first.value
            if is_unchanged and not paradigm.misreads(protocol, view.page, first.value):
                break
        return response


async def _ask_in_time(front_end: FrontEnd, view: View, seconds: float) -> Response:
    left_s = min(seconds / 2, LONGEST_WARNING_S)
    warning = view.words.talk_ending.format(seconds=ceil(left_s))
    timer = asyncio.get_running_loop().call_later(seconds - left_s, front_end.warn, warning)
    try:
        return await asyncio.wait_for(front_end.ask(replace(view, turn_s=seconds)), seconds)
    except TimeoutError:
        return Response(TIMED_OUT)
    finally:
        timer.cancel()


def _sum(first: float | None, second: float | None) -> float | None:
    return None if first is None or second is None else round(first + second, 1)


class WaitingPage:
    """One still page, whoever is playing and however far they are. It never just flashes by."""

    def __init__(
        self, front_end: FrontEnd, words: Interface, in_its_place: Callable[[], View | None]
    ) -> None:
        self._front_end = front_end
        self._words = words
        self._in_its_place = in_its_place

    async def __aenter__(self) -> Self:
        self.begin()
        return self

    async def __aexit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is asyncio.CancelledError:
            self._showing.cancel()
        else:
            await self.end(always_seen=False)

    def begin(self) -> None:
        self._ended, self._wanted = asyncio.Event(), True
        self._is_plain = False
        self._showing = asyncio.create_task(self._show())

    @property
    def is_outdated(self) -> bool:
        return self._is_plain and self._in_its_place() is not None

    async def end(self, always_seen: bool) -> None:
        """`always_seen` shows it even after no wait, so that instant players don't stand out."""
        self._wanted = always_seen
        self._ended.set()
        await self._showing

    async def _show(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._ended.wait(), GRACE_S)
        if self._wanted:
            own = self._in_its_place()
            self._is_plain = own is None
            await self._front_end.show(own or View(pages.waiting_page(self._words), self._words))
            await asyncio.sleep(SHORTEST_WAIT_S)
            if own:
                return
            try:
                await asyncio.wait_for(self._ended.wait(), LONG_WAIT_S)
            except TimeoutError:
                await self._front_end.show(View(pages.long_wait_page(self._words), self._words))
