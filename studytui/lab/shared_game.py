"""Keeps a game with people in it going: it plays the models and bots, and copes with the absent.

Every process in which a person has a seat runs one of these. Only the session's owner plays the
models and bots, and another process takes that over when the owner goes.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from math import inf

from studytui.agents.model_clients import ModelClients, Seats
from studytui.catalog import paradigm_of
from studytui.core.calls import Retry
from studytui.core.engine import Response, SessionFailedError, Turn, unplayed
from studytui.core.errors import StudyError
from studytui.core.events import Completed, Entry, Interrupted, SeatLost, StartedOver
from studytui.core.pages import Page
from studytui.core.playthrough import Step
from studytui.core.population import Occupant
from studytui.lab.model_watch import ModelWatch, failed_requests
from studytui.lab.seating import require_same_players
from studytui.store.database import Store, StoreError
from studytui.store.event_log import conversation_began, last_event
from studytui.store.recorder import LiveSession, Recorder
from studytui.store.sessions import read_seats, read_session, session_protocol, stored_schedule
from studytui.store.shared_log import GameState, SharedLog
from studytui.study.lab_settings import LobbySettings
from studytui.study.players import Lineup
from studytui.tasks.definition import MistakeError

TICK_S = 0.1
LONGEST_TICK_S = 1.0
"""A longer gap means that this process stood still, which counts against nobody."""
CLAIM_EVERY_S = 0.5
ALLOWANCE_S = 1.0
"""The waiting page may stay this long before a person gets their question."""
RETRY_FOR_S = 30
"""How long a person waits for a model whose requests fail, before their game pauses."""


class SharedGame:
    """By a lobby's rules, a player who fails or is too slow loses their seat.

    A game of one person need have no such rules. It then pauses, since a person cannot be rerun.
    """

    def __init__(
        self,
        store: Store,
        recorder: Recorder,
        clients: ModelClients,
        models: ModelWatch,
        session: str,
        lineup: Lineup,
        rules: LobbySettings | None,
    ) -> None:
        self.protocol = session_protocol(store, session)
        self.occupants = read_seats(store, session)
        self.people_here = 0
        self.paused_by: list[Step] = []
        """The pages on which a model has failed."""
        self._store, self._recorder, self._clients, self._models = store, recorder, clients, models
        self._lineup = lineup
        self._row = read_session(store, session)
        several = sum(each.kind == "human" for each in self.occupants) > 1
        self._rules = rules or (LobbySettings() if several else None)
        self.turn_s = self._rules.turn_s if self._rules and several else None
        """How long a person may take for a page, where others wait for them."""
        self._log = SharedLog(recorder.store, session)
        self._state: GameState | None = None
        self._changed = asyncio.Event()
        self._players: tuple[Seats, Seats] | None = None
        """The seats' own models and bots, and their substitutes. Only an owner has them."""
        self._moves: dict[tuple[int, bool], asyncio.Task[None]] = {}
        """By page, and by whether a substitute makes the move."""
        self._idle_s: dict[tuple[int, int], float] = {}
        """By seat and its signs of life, for the seats that keep others waiting."""
        self._fault: BaseException | None = None
        self._running = asyncio.create_task(self._run())
        self._running.add_done_callback(self._note_fault)

    @property
    def state(self) -> GameState:
        if self._fault:
            raise self._fault
        assert self._state, "a person adds an event before they look at the game"
        return self._state

    @property
    def is_loaded(self) -> bool:
        return self._state is not None

    @property
    def has_ended(self) -> bool:
        return self._state is not None and not self._state.is_open

    @property
    def closing(self) -> Page | None:
        return self._log.game.closing

    def names_its_people(self) -> bool:
        """Whether the pages say who is a person. Only then does the schedule depend on it."""
        schedule = stored_schedule(self._store, self.protocol, self._row.id)
        paradigm, seats = paradigm_of(self.protocol), len(self.occupants)
        return bool(paradigm.seated(self.protocol, schedule, ["bot"] * seats) != schedule)

    def history(self, seat: int) -> Sequence[Step]:
        return list(self._log.game.history[seat])

    def seconds_to_write(self, page: Page) -> float | None:
        """For a message, within what is left of its whole conversation."""
        if not (page.talk and page.asks):
            return None
        has_begun = page.quote is not None
        if page.talk.minutes is None or not has_begun:
            return page.talk.seconds
        left_s = (
            conversation_began(self._store, self._row.id) + page.talk.minutes * 60 - time.time()
        )
        return max(0, min(left_s, page.talk.seconds or inf))

    def seconds_left(self, seat: int) -> float | None:
        """None while nobody is waiting for that seat."""
        idle_s = self._idle_s.get((seat, self.state.signs_of_life[seat]))
        if idle_s is None or self._rules is None:
            return None
        # A person who is there and runs out of time for a message only ends the conversation.
        talks = (step.page.talk for step in self.state.asked if step.page.seat == seat)
        writing_s = sum(talk.seconds or 0 for talk in talks if talk)
        if self.occupants[seat].kind != "human" or seat in self.state.lost:
            writing_s = 0
        return self._rules.turn_s + writing_s + ALLOWANCE_S - idle_s

    async def changed(self) -> None:
        await self._changed.wait()

    async def add(self, entries: Sequence[Entry]) -> None:
        await self._write(partial(self._log.add, entries))

    async def answer(self, step: Step, response: Response, by: Occupant) -> None:
        try:
            await self._write(partial(self._log.answer, step.number, response, by))
        except MistakeError as mistake:
            substitute = by if step.page.seat in self.state.lost else None
            stop = Interrupted(reason=mistake.problem).entry()
            await self.add([*unplayed(step, response, substitute), stop])
            raise

    def go_on(self) -> None:
        """After a pause, the models that failed are asked afresh."""
        for step in self.paused_by:
            del self._moves[step.number, False]
        self.paused_by = []
        self._seat_players()

    async def give_up(self) -> None:
        """After a pause, the game ends as if a player had left it."""
        await self._take_seat_from(self.paused_by[0].page.seat, "failed")

    def close(self) -> None:
        for task in (self._running, *self._moves.values()):
            task.cancel()
        self._recorder.commit_queue.write_soon(partial(self._recorder.disown, self._row.id))

    async def _write(self, change: Callable[[], GameState]) -> None:
        state = await self._recorder.write(change)
        if self._state is None or state.events >= self._state.events:
            self._state = state
            if state.status == Completed.type and not state.lost:
                self._models.note_whole_game()
            self._start_moves()
            self._wake()

    def _wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    def _note_fault(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (fault := task.exception()):
            self._fault = fault
            self._wake()

    async def _run(self) -> None:
        await self._write(self._log.refresh)
        await self._try_to_own()
        last_tick = last_claim = time.monotonic()
        # Without rules there is no clock, and no other process that could play on.
        while self._rules and self.state.is_open:
            await asyncio.sleep(TICK_S)
            if self._players is None and time.monotonic() >= last_claim + CLAIM_EVERY_S:
                last_claim = time.monotonic()
                await self._try_to_own()
            with self._store.snapshot():
                events, _ = last_event(self._store, self._row.id)
            if events != self.state.events:
                await self._write(self._log.refresh)
            now = time.monotonic()
            await self._keep_time(min(now - last_tick, LONGEST_TICK_S))
            last_tick = now

    async def _try_to_own(self) -> None:
        if await self._recorder.write(partial(self._recorder.claim, self._row.id)):
            require_same_players(self._store, self._row, self._lineup)
            self._seat_players()

    def _seat_players(self) -> None:
        row, clients = self._row, self._clients
        session = LiveSession(
            *(row.id, self.protocol, self._log.game, GameLog(self), True),
            *(row.population, row.schedule, row.seat, row.generation or 1),
        )
        clients.lift_stops()
        substitute = self._rules and self._rules.substitute
        spare = clients.seats(Lineup((substitute,)), session) if substitute else []
        self._players = clients.seats(self._lineup, session), spare
        self._start_moves()

    def _start_moves(self) -> None:
        state, wanted = self.state, set()
        for step in state.asked if self._players and state.is_open else ():
            seat = step.page.seat
            by = state.lost[seat].successor if seat in state.lost else self.occupants[seat]
            if by and by.kind != "human":
                wanted.add(key := (step.number, seat in state.lost))
                if key not in self._moves:
                    self._moves[key] = asyncio.create_task(self._move(step, by))
                    self._moves[key].add_done_callback(self._note_fault)
        for key in self._moves.keys() - wanted:
            self._moves.pop(key).cancel()

    async def _move(self, step: Step, by: Occupant) -> None:
        assert self._players
        seat, (own, spare) = step.page.seat, self._players
        log = GameLog(self, retry_for_s=inf if self._rules else RETRY_FOR_S)
        turn = Turn(step, self._log.game.history[seat], log)
        try:
            players = spare if seat in self.state.lost else own
            if not players or (player := players[seat]) is None:
                raise SessionFailedError("gone", "The study no longer names a substitute.")
            response = await player.respond(turn)
        except StoreError:
            raise
        except (SessionFailedError, StudyError) as failure:
            # An error's remedy speaks of `run`, and so is left out.
            cause = failure.problem if isinstance(failure, StudyError) else failure.detail
            self._report(seat, cause)
            if self._rules:
                await self._take_seat_from(seat, f"failed: {cause}")
                return
            if isinstance(failure, SessionFailedError):
                await turn.note(StartedOver(reason=failure.reason))
            await self.add([Interrupted(reason=f"Seat {seat + 1} failed. {cause}").entry()])
            self.paused_by.append(step)
            self._wake()
        else:
            await self.answer(step, response, by)

    async def _keep_time(self, passed_s: float) -> None:
        state, idle_s = self.state, defaultdict(float, self._idle_s)
        seats = enumerate(self.occupants)
        people = {seat for seat, who in seats if who.kind == "human"} - state.lost.keys()
        # The last person in a game keeps nobody waiting.
        due = {step.page.seat for step in state.asked if people != {step.page.seat}}
        keys = [(seat, state.signs_of_life[seat]) for seat in sorted(due)]
        self._idle_s = {key: idle_s[key] + passed_s for key in keys}
        for seat, _ in keys:
            left_s = self.seconds_left(seat)
            if left_s is not None and left_s <= 0:
                self._report(seat, "It gave no answer within turn_s.")
                await self._lose_seat(seat, "timed out")
                # One at a time, since the next may now be the last person.
                return

    def _report(self, seat: int, cause: str) -> None:
        """A game can do without its substitute, but not without its own models."""
        row = self._row
        player = self._lineup.seated(len(self.occupants), row.seat, row.generation or 1)[seat]
        if seat in self.state.lost:
            self._models.notify(f"The substitute failed in game {row.id}. {cause}")
        elif player.llm:
            self._models.note_failure(player, self.protocol, cause)

    async def _take_seat_from(self, seat: int, reason: str) -> None:
        # Another of the seat's pages may be answered meanwhile, which is a sign of life.
        while self.state.is_open:
            await self._lose_seat(seat, reason)
            await asyncio.sleep(0)

    async def _lose_seat(self, seat: int, reason: str) -> None:
        state, lost = self.state, SeatLost(seat=seat, reason=reason)
        # A substitute has no substitute of its own.
        if self._rules and (substitute := self._rules.substitute) and seat not in state.lost:
            lost = SeatLost(
                seat=seat, reason=reason, kind=substitute.kind, substitute=substitute.name
            )
        await self._write(partial(self._log.lose_seat, lost, state.signs_of_life[seat]))


class GameLog:
    """For what a player notes on the way to an answer."""

    def __init__(self, game: SharedGame, retry_for_s: float = inf) -> None:
        self._game = game
        self._entries: list[Entry] = []
        self._retries, self._give_up = 0, time.monotonic() + retry_for_s

    def add(self, entries: Iterable[Entry]) -> None:
        self._entries += entries

    async def commit(self) -> None:
        entries, self._entries = self._entries, []
        await self._game.add(entries)
        for retry in (each for each in entries if each.type == Retry.type):
            self._retries += 1
            # One passing fault before a slow reply is no reason to stop the game.
            if self._retries > 1 and time.monotonic() + retry.data["wait_s"] > self._give_up:
                raise failed_requests(retry)
