"""The log of a game with people in it, who may be at several screens and processes.

No process owns such a game. Each keeps a copy, and brings it up to date inside the transaction
that adds to the log, so every copy meets the same events in the same order.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from studytui.core.engine import Response, take_answer
from studytui.core.events import (
    ENDINGS,
    PAGE,
    UNFINISHED,
    Answered,
    Entry,
    Joined,
    PageRead,
    Released,
    SeatLost,
    StartedOver,
)
from studytui.core.playthrough import Playthrough, Step
from studytui.core.population import Occupant
from studytui.store.database import Store
from studytui.store.event_log import event_rows, insert_events
from studytui.store.replaying import replay_session
from studytui.store.sessions import read_log, read_seats


@dataclass(frozen=True)
class GameState:
    """The game as a commit left it."""

    events: int
    status: str
    asked: Sequence[Step]
    """The questions that the game is waiting for."""
    unread: Sequence[Step]
    """Pages that ask nothing, which their person has yet to read."""
    lost: Mapping[int, SeatLost]
    signs_of_life: Mapping[int, int]
    """By seat. It rises with everything that the seat's player does."""

    @property
    def is_open(self) -> bool:
        return self.status == UNFINISHED


class SharedLog:
    """Call its methods inside `store.writing()`, from one thread."""

    def __init__(self, store: Store, session: str) -> None:
        self.game: Playthrough
        self._store, self._session = store, session
        self._seats: list[Occupant] = []
        self._players = ""
        self._events = 0
        """0 when the copy has to be made from the start."""

    def refresh(self) -> GameState:
        return self._change(list)

    def add(self, entries: Sequence[Entry]) -> GameState:
        return self._change(lambda: list(entries))

    def answer(self, number: int, response: Response, by: Occupant) -> GameState:
        """An answer that comes too late, or from someone who has lost the seat, is dropped."""

        def entries() -> list[Entry]:
            seat = self._seat_of[number]
            if by != self._player_in(seat):
                return []
            if step := self.game.waiting.get(number):
                return take_answer(self.game, step, response, by if seat in self._lost else None)
            if number in self._read or number not in self._notices:
                return []
            read = PageRead(rt_ms=response.rt_ms, browser_rt_ms=response.browser_rt_ms)
            return [event.entry(number) for event in (*response.notes, read)]

        return self._change(entries)

    def lose_seat(self, lost: SeatLost, signs_of_life: int) -> GameState:
        """Does nothing if the seat has shown more signs of life than the caller knew of."""

        def entries() -> list[Entry]:
            if self._life[lost.seat] != signs_of_life:
                return []
            if lost.substitute is None:
                return [lost.entry(), Released(reason="a player stopped answering").entry()]
            # The substitute must not inherit the failed replies of the one before.
            fresh = []
            for step in self.game.waiting.values():
                if step.page.seat == lost.seat and step.notes:
                    step.note(entry := StartedOver(reason=lost.reason).entry(step.number))
                    fresh.append(entry)
            return [lost.entry(), *fresh]

        return self._change(entries)

    def _change(self, make_entries: Callable[[], list[Entry]]) -> GameState:
        store, session = self._store, self._session
        status = self._catch_up()
        if status == UNFINISHED:
            # Should this fail, the copy would be ahead of the log.
            events, self._events = self._events, 0
            if entries := make_entries() + self._pass_notices():
                insert_events(store, event_rows(session, events, entries))
                self._observe(entries)
            self._events = events + len(entries)
            status = next((each.type for each in entries if each.type in ENDINGS), status)
        people = [seat for seat, who in enumerate(self._seats) if who.kind == "human"]
        shown = (step for seat in people for step in self.game.pages_of(seat))
        return GameState(
            self._events,
            status,
            list(self.game.waiting.values()),
            [step for step in shown if not step.page.asks and step.number not in self._read],
            dict(self._lost),
            Counter(self._life),
        )

    def _catch_up(self) -> str:
        """Returns the game's status."""
        store, session = self._store, self._session
        # One query, since it comes before every move.
        status, stored, players = store.db.conn.execute(
            "SELECT status, (SELECT coalesce(max(seq), 0) FROM events WHERE session = id),"
            " (SELECT group_concat(participant) FROM seats WHERE session = id)"
            " FROM sessions WHERE id = ?",
            [session],
        ).fetchone()
        if players != self._players:
            # After a withdrawal, the copy still holds the words that were erased.
            self._players, self._seats, self._events = players, read_seats(store, session), 0
        if not 0 < self._events <= stored:
            self._lost: dict[int, SeatLost] = {}
            self._life = Counter[int]()
            self._seat_of: dict[int, int] = {}
            self._notices: set[int] = set()
            self._read: set[int] = set()
            log = read_log(store, session)
            _, self.game = replay_session(store, session, log)
            self._observe(log)
        elif self._events < stored:
            known, self._events = self._events, 0
            self.game.follow(entries := read_log(store, session, after=known), known)
            self._observe(entries)
        self._events = stored
        return str(status)

    def _pass_notices(self) -> list[Entry]:
        """Nobody waits while another person reads."""
        entries: list[Entry] = []
        while notices := [step for step in self.game.waiting.values() if not step.page.asks]:
            entries += take_answer(self.game, notices[0], Response())
        return entries

    def _observe(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            number = entry.page or 0
            if entry.type == PAGE:
                self._seat_of[number] = entry.data["seat"]
                if entry.data["answer"]["kind"] == "continue":
                    self._notices.add(number)
            elif entry.type == Answered.type and number in self._notices and not entry.data:
                # The game passed it. Formats 1 and 2 also hold games that waited for their reader.
                continue
            elif entry.type in (PageRead.type, Answered.type):
                self._read.add(number)
                self._life[self._seat_of[number]] += 1
            elif entry.type in (Joined.type, SeatLost.type):
                self._life[entry.data["seat"]] += 1
                if entry.type == SeatLost.type:
                    self._lost[entry.data["seat"]] = SeatLost(**entry.data)

    def _player_in(self, seat: int) -> Occupant | None:
        return self._lost[seat].successor if seat in self._lost else self._seats[seat]
