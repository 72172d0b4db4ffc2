"""Knows whether a model that people play with is down, so that nobody is admitted in vain."""

import asyncio
from collections.abc import Callable, Iterable

from studytui.agents.model_clients import ModelClients
from studytui.core.calls import Retry
from studytui.core.engine import SessionFailedError, play_session
from studytui.core.errors import StudyError
from studytui.core.events import Entry
from studytui.core.pages import Page
from studytui.core.playthrough import Playthrough, Script
from studytui.core.protocol import Protocol
from studytui.lab.assignment import Condition
from studytui.store.recorder import LiveSession
from studytui.study.players import Lineup, Player
from studytui.toolkit.notices import choice_among

ASK_EVERY_S = 5
PATIENCE_S = 60
MOST_OUTAGES = 3
"""In a row. A model may answer a short question and still fail in every game."""


class ModelWatch:
    def __init__(self, clients: ModelClients, notify: Callable[[str], None]) -> None:
        self._clients, self.notify = clients, notify
        self._down: dict[str, asyncio.Task[None]] = {}
        """By model, the task that waits for it to answer again."""
        self._outages = 0

    @property
    def any_down(self) -> bool:
        return bool(self._down)

    async def check(self, conditions: Iterable[Condition]) -> None:
        """Finds a wrong key or address before a person does."""
        games = (each for each in conditions if each.lineup.across == "seats")
        models = {
            player.name: (player, game.protocol)
            for game in games
            for player in game.lineup.players
            if player.llm
        }
        for player, protocol in models.values():
            if cause := await self._trouble_with(player, protocol):
                self.note_failure(player, protocol, cause)

    def note_failure(self, player: Player, protocol: Protocol, cause: str) -> None:
        if player.name in self._down:
            return
        self._outages += 1
        until = "it answers again"
        if self._outages >= MOST_OUTAGES:
            until = "a game with it is completed, such as a pilot, or you restart"
        self.notify(f"{player.name} is down, so admission is paused until {until}. {cause}")
        self._down[player.name] = asyncio.create_task(self._wait_for(player, protocol))

    def note_whole_game(self) -> None:
        self._outages = 0

    async def close(self) -> None:
        waiting = list(self._down.values())
        for task in waiting:
            task.cancel()
        await asyncio.gather(*waiting, return_exceptions=True)

    async def _wait_for(self, player: Player, protocol: Protocol) -> None:
        while True:
            await asyncio.sleep(ASK_EVERY_S)
            if self._outages < MOST_OUTAGES and not await self._trouble_with(player, protocol):
                break
        del self._down[player.name]
        self.notify(f"{player.name} answers again, and no longer holds up admission.")

    async def _trouble_with(self, player: Player, protocol: Protocol) -> str | None:
        """Asks it one short question, which is not stored."""
        game, log = Playthrough(_one_question()), _NoRetries()
        game.start()
        session = LiveSession("", protocol, game, log, False, player.name, 0, 0, 1)
        self._clients.lift_stops()
        try:
            model = self._clients.seats(Lineup((player,)), session)[0]
            assert model
            async with asyncio.timeout(PATIENCE_S):
                await play_session(game, [model], log)
        except SessionFailedError:
            # It replied, whatever it said.
            return None
        except TimeoutError:
            return f"It gave no reply in {PATIENCE_S} seconds."
        except StudyError as error:
            return error.problem
        return None


def _one_question() -> Script:
    yield Page(name="ready", answer=choice_among("Are you ready?", ("Yes", "No")))
    return None


class _NoRetries:
    def add(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            if entry.type == Retry.type:
                raise failed_requests(entry)

    async def commit(self) -> None:
        pass


def failed_requests(retry: Entry) -> StudyError:
    cause = retry.data["cause"].replace("_", " ")
    return StudyError(f"Its requests kept failing ({cause}).", "Check the model's server.")
