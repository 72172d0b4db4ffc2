"""One person's seat in a game: their pages, the wait for the others, a warning and a pause."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

from studytui.core.answers import Continue
from studytui.core.conversation import earlier_turns
from studytui.core.engine import Response, Turn
from studytui.core.events import Joined, Released
from studytui.core.pages import Page
from studytui.core.playthrough import Step
from studytui.core.version import __version__
from studytui.lab import pages
from studytui.lab.front_end import FrontEnd, View
from studytui.lab.shared_game import GameLog, SharedGame
from studytui.lab.task import LONGEST_WARNING_S, Person, WaitingPage
from studytui.study.words import LabWords

LOOK_EVERY_S = 0.25


@dataclass
class Seat:
    game: SharedGame
    number: int
    front_end: FrontEnd
    read_before: Sequence[Page] = ()
    visit_words: LabWords | None = None
    """In a visit, a person whose game stays paused may end it, and get their pay and code."""

    def __post_init__(self) -> None:
        self._words = self.game.protocol.interface
        self._who = self.game.occupants[self.number]
        self._log = GameLog(self.game)
        self._person = Person(self.front_end, self.game.protocol, self._log, self.read_before)
        self._seen: set[int] = set()
        self._changes_told = 0
        self._has_paused = False

    async def play(self, interface: str) -> None:
        """Returns when the game has ended for this person, in whatever way."""
        game, seat, seen = self.game, self.number, self._seen
        joined = Joined(seat=seat, version=__version__, interface=interface)
        waiting = WaitingPage(self.front_end, self._words, self._while_the_other_writes)
        async with waiting:
            await game.add([joined.entry()])
            notice = self._words.resumed.format() if game.state.signs_of_life[seat] > 1 else ""
            while not self._is_out():
                state = game.state
                own = [s for s in (*state.unread, *state.asked) if s.page.seat == seat]
                # Nothing is logged once the game has ended, so its last pages stay unread there.
                unseen = (each for each in own if each.number not in seen)
                if step := min(unseen, key=lambda each: each.number, default=None):
                    others_played = step.number > max(seen, default=0) + 1
                    follows_a_move = step.page.asks or bool(step.page.talk and step.page.quote)
                    await waiting.end(always_seen=follows_a_move and others_played)
                    response = await self._ask(step, f"{notice} {self._news()}".strip())
                    if response is None:
                        return
                    notice, self._has_paused = "", False
                    seen.add(step.number)
                    waiting.begin()
                    await game.answer(step, response, self._who)
                elif not state.is_open:
                    return
                elif game.paused_by:
                    await waiting.end(always_seen=self._has_paused)
                    await self._pause()
                    waiting.begin()
                elif waiting.is_outdated:
                    await waiting.end(always_seen=False)
                    waiting.begin()
                else:
                    await game.changed()

    def _while_the_other_writes(self) -> View | None:
        """The transcript so far, while they wait for a message. A quick partner's is held back."""
        if not self.game.is_loaded:
            return None
        state = self.game.state
        to_come = {step.number for step in state.unread} - self._seen
        history = [step for step in self.game.history(self.number) if step.number not in to_come]
        if history and (last := history[-1]).page.talk and last.page.asks:
            earlier = (*earlier_turns(last.page, history[:-1]), last)
            page = last.page.model_copy(update={"answer": Continue(), "quote": None})
            return View(page, self._words, earlier, number=last.number)
        for page in (step.page for step in state.asked):
            if page.talk and self.number in (page.seat, page.talk.other):
                # The other opens. Their page's words are theirs, and not for this seat.
                return View(Page(name="waiting", talk=page.talk), self._words)
        return None

    def _is_out(self) -> bool:
        state = self.game.state
        return self.number in state.lost or state.status == Released.type

    async def _ask(self, step: Step, notice: str) -> Response | None:
        """None if the game ends for them first."""
        game, self._person.notice = self.game, notice
        history = [each for each in game.history(self.number) if each.number < step.number]
        message_s = game.seconds_to_write(step.page)
        ask = self._person.respond(Turn(step, history, self._log), game.turn_s, message_s)
        if game.turn_s is None:
            return await ask
        asking = asyncio.create_task(ask)
        warn_at_s, warned = min(game.turn_s / 2, LONGEST_WARNING_S), False
        try:
            while not self._is_out():
                left_s = game.seconds_left(self.number)
                urgent = left_s is not None and left_s <= warn_at_s + 1
                await asyncio.wait([asking], timeout=LOOK_EVERY_S)
                if asking.done():
                    return asking.result()
                if urgent != warned:
                    warning = self._words.others_wait.format(seconds=ceil(warn_at_s))
                    self.front_end.warn(warning if (warned := urgent) else "")
            return None
        finally:
            asking.cancel()
            await asyncio.wait([asking])

    async def _pause(self) -> None:
        """The page gives no cause, which would tell who the others are. The log holds it."""
        way_out = self.visit_words if self._has_paused else None
        self._has_paused = True
        page = pages.paused_page(self._words, way_out)
        answer = (await self.front_end.ask(View(page, self._words))).value
        if way_out and answer == way_out.paused_end.format():
            await self.game.give_up()
        else:
            self.game.go_on()

    def _news(self) -> str:
        """Tells of a new substitute, if the protocol's pages say who is a person."""
        lost = len(self.game.state.lost)
        if lost == self._changes_told:
            return ""
        self._changes_told = lost
        return self._words.others_changed.format() if self.game.names_its_people() else ""
