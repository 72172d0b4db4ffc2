"""Makes a process's models and bots ready to play."""

from studytui.agents.apis import check_settings
from studytui.agents.bot import BotParticipant
from studytui.agents.budget import Spending
from studytui.agents.endpoint import Endpoint, ModelServer, Notify
from studytui.agents.llm import LlmParticipant
from studytui.agents.providers import refuse_ignored_settings
from studytui.agents.python_function import FunctionParticipant, FunctionPlayer
from studytui.catalog import find_bots, paradigm_of
from studytui.core.engine import Participant
from studytui.core.protocol import Protocol
from studytui.store.database import Store
from studytui.store.earlier_runs import population_names
from studytui.store.recorder import LiveSession
from studytui.study.models import Model, Settings
from studytui.study.personas import filled
from studytui.study.players import Lineup, Player

Seats = list[Participant | None]
"""A session's players, with None in a person's seat."""


def check_new_population(store: Store, lineup: Lineup) -> None:
    """One that is stored with a setting which its provider ignores can still be finished."""
    if lineup.models and lineup.population.name not in population_names(store):
        for model in lineup.models:
            refuse_ignored_settings(model)


class ModelClients:
    """A model's limits hold across all of its settings and seats. Each cell can stop alone."""

    def __init__(self, spending: Spending, notify: Notify) -> None:
        self._spending = spending
        self._notify = notify
        self._servers: dict[tuple[bool, str], ModelServer] = {}
        self._endpoints: dict[tuple[str, str, str], Endpoint] = {}

    def check(self, lineup: Lineup) -> None:
        """Raises the reason if one of its models lacks a key, say."""
        for model in lineup.models:
            check_settings(model)
            self._server(model)

    def raise_if_stopped(self, lineup: Lineup, protocol: Protocol) -> None:
        for model in lineup.models:
            self._endpoint(model, protocol, lineup.population.name).stop_signal.raise_if_stopped()

    def seats(
        self, lineup: Lineup, session: LiveSession, *, shadow: bool = False, persona: str = ""
    ) -> Seats:
        """`persona` is the session's own, for a model whose persona has placeholders."""
        count = paradigm_of(session.protocol).seats(session.protocol)
        players = lineup.seated(count, session.seat, session.generation)
        return [self._participant(player, session, shadow, persona) for player in players]

    def lift_stops(self) -> None:
        """A station stays open for hours, so a model that failed gets another try in a new game."""
        for server in self._servers.values():
            server.stop_signal, server.given_up = self._spending.stop_signal.child(), False
        self._endpoints.clear()

    async def close(self) -> None:
        for server in self._servers.values():
            await server.close()

    def _server(self, model: Model) -> ModelServer:
        of_a_cell = ("population", "asks", "top_logprobs", "allow_context_loss")
        key = model.is_local, model.model_dump_json(exclude={*Settings.model_fields, *of_a_cell})
        if key not in self._servers:
            self._servers[key] = ModelServer(model, self._spending)
        return self._servers[key]

    def _endpoint(self, model: Model, protocol: Protocol, population: str) -> Endpoint:
        key = protocol.name, population, model.model_dump_json()
        if key not in self._endpoints:
            self._endpoints[key] = Endpoint(model, self._server(model), self._notify)
        return self._endpoints[key]

    def _participant(
        self, player: Player, session: LiveSession, shadow: bool, persona: str
    ) -> Participant | None:
        protocol, model = session.protocol, player.llm
        seed = f"{session.population}/{protocol.name}/{session.schedule}"
        if session.generation > 1:
            seed += f"/generation {session.generation}"
        if model:
            endpoint = self._endpoint(model, protocol, session.population)
            own = persona if model.persona_varies else filled(model.persona or "", {})
            return LlmParticipant(
                model, protocol, endpoint, self._spending, shadow, seed, own or None
            )
        if isinstance(player, FunctionPlayer):
            return FunctionParticipant(player.function, protocol)
        if player.bot is None:
            return None
        return BotParticipant(find_bots(protocol)[player.bot](), seed)
