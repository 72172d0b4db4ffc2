"""What all the people in one process share: a kiosk's one after another, or a server's at once."""

from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field

from studytui.agents.budget import Spending
from studytui.agents.model_clients import ModelClients, check_new_population
from studytui.core.population import Role
from studytui.lab.model_watch import ModelWatch
from studytui.lab.shared_game import SharedGame
from studytui.store.database import Store
from studytui.store.recorder import Recorder, recording
from studytui.study.lab_settings import LobbySettings
from studytui.study.models import Budget
from studytui.study.players import Lineup


@dataclass(frozen=True)
class Station:
    store: Store
    """For reading. The recorder has a connection of its own, so that no page waits for a write."""
    recorder: Recorder
    clients: ModelClients
    models: ModelWatch
    games: dict[str, SharedGame] = field(default_factory=dict)
    """By session, the games in which someone here has a seat."""
    queues: dict[tuple[Role, str], tuple[float, list[str]]] = field(default_factory=dict)
    """By role and part, when its lobby was last looked at, and the visits that waited there."""

    @contextmanager
    def game(
        self, session: str, lineup: Lineup, lobby: LobbySettings | None = None
    ) -> Iterator[SharedGame]:
        """It runs here for as long as one of its people is here."""
        if session not in self.games:
            self.games[session] = SharedGame(
                self.store, self.recorder, self.clients, self.models, session, lineup, lobby
            )
        game = self.games[session]
        game.people_here += 1
        try:
            yield game
        finally:
            game.people_here -= 1
            if not game.people_here:
                self.games.pop(session).close()


def checked_clients(lineups: Iterable[Lineup]) -> ModelClients:
    """For the models that people play with. They have no budget, which would cut a game short."""
    clients = ModelClients(Spending(Budget()), notify=lambda *_: None)
    for lineup in lineups:
        clients.check(lineup)
    return clients


@asynccontextmanager
async def open_station(
    store: Store, lineups: Iterable[Lineup], notify: Callable[[str], None] = lambda _: None
) -> AsyncIterator[Station]:
    """`notify` tells the experimenter, where that is out of the participants' sight."""
    lineups = list(lineups)
    for lineup in lineups:
        check_new_population(store, lineup)
    clients = checked_clients(lineups)
    models = ModelWatch(clients, notify)
    try:
        async with recording(store) as recorder:
            yield Station(store, recorder, clients, models)
    finally:
        await models.close()
        await clients.close()
