"""Who fills each seat of a session, or each generation of a chain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictInt, model_validator

from studytui.catalog import find_bots, paradigm_of
from studytui.core.errors import StudyError, suggest
from studytui.core.population import Kind, Occupant, Population
from studytui.core.protocol import Name, Protocol
from studytui.core.records import Json, Record
from studytui.store.database import Store
from studytui.store.earlier_runs import generation_after
from studytui.store.sessions import Place
from studytui.study.models import Model, Settings

HUMAN = "human"
AMONG = " among "
Across = Literal["seats", "generations"]


class Player(Record):
    """A model, a bot or, with neither, a person. It fills `count` places in a row."""

    llm: Model | None = None
    bot: Name | None = None
    count: Annotated[StrictInt, Field(ge=1, le=1000)] = 1

    @model_validator(mode="before")
    @classmethod
    def _as_written(cls, entry: Any) -> Any:
        if isinstance(entry, str):
            return {} if entry.casefold() == HUMAN else {"bot": entry.casefold()}
        if isinstance(entry, dict) and "model" in entry:
            model = {key: value for key, value in entry.items() if key != "count"}
            return {"llm": model, "count": entry.get("count", 1)}
        return entry

    @property
    def kind(self) -> Kind:
        if self.llm:
            return "llm"
        return "bot" if self.bot else "human"

    @property
    def name(self) -> str:
        return self.llm.model if self.llm else self.bot or HUMAN

    def as_population(self) -> Population:
        if self.llm:
            return self.llm.as_population()
        return Population(self.name, self.kind, {"bot": self.bot} if self.bot else {})


class Mix(Record):
    """A study's `[[mixes]]` entry. The last player fills every place that is left."""

    population: Name | None = None
    seats: tuple[Player, ...] = ()
    generations: tuple[Player, ...] = ()

    @model_validator(mode="after")
    def _mixes_one_way(self) -> Self:
        if bool(self.seats) == bool(self.generations):
            raise ValueError('Give either seats or generations, as in seats = ["human", "random"].')
        return self

    def lineup(self) -> "Lineup":
        across: Across = "seats" if self.seats else "generations"
        return Lineup(self.seats or self.generations, across, self.population)


@dataclass(frozen=True)
class Lineup:
    """Who plays. In a game, the lead takes the assigned seat, and the rest sit in order."""

    players: tuple[Player, ...]
    across: Across = "seats"
    name: str | None = None
    twin_lead: int | None = None
    """For twins, the `lead` of the lineup that they match."""

    @property
    def lead(self) -> int:
        """The place in the list of whom a session is about: its first person, if it has any."""
        if self.twin_lead is not None:
            return self.twin_lead
        kinds = [player.kind for player in self.players for _ in range(player.count)]
        return kinds.index(HUMAN) if HUMAN in kinds and self.across == "seats" else 0

    @cached_property
    def population(self) -> Population:
        parts = [player.as_population() for player in self.players]
        if all(part.settings == parts[0].settings for part in parts):
            return replace(parts[0], name=self.name or parts[0].name)
        counted = list(zip(parts, (player.count for player in self.players), strict=True))
        names = [part.name if n == 1 else f"{n} x {part.name}" for part, n in counted[:-1]]
        joiner = AMONG if self.across == "seats" else " then "
        name = ", ".join(names) + joiner + parts[-1].name
        settings = [part.settings | {"count": n} for part, n in counted[:-1]]
        return Population(
            self.name or name, "mixed", {self.across: [*settings, parts[-1].settings]}
        )

    def with_partner(self, bot: str | None) -> "Lineup":
        """A lone player among bots. A mix has its partners already."""
        if bot is None or len(self.players) > 1:
            return self
        partner = Player(bot=bot.casefold())
        name = self.name and f"{self.name}{AMONG}{partner.name}"
        return Lineup((self.players[0], partner), name=name)

    @property
    def models(self) -> list[Model]:
        return [player.llm for player in self.players if player.llm]

    @property
    def has_person(self) -> bool:
        return any(player.kind == HUMAN for player in self.players)

    def needs_person(self, generation: int) -> bool:
        if self.across == "seats":
            return self.has_person
        return self._in_order(generation)[-1].kind == HUMAN

    def people_in(self, protocol: Protocol) -> int:
        """How many people one session needs, where it needs any."""
        if self.across == "generations":
            return 1
        seats = self._in_order(paradigm_of(protocol).seats(protocol))
        return sum(each.kind == HUMAN for each in seats)

    def seated(self, seats: int, first_seat: int, generation: int) -> list[Player]:
        """The player in each seat of one session."""
        if self.across == "generations":
            return [self._in_order(generation)[-1]] * seats
        players = self._in_order(seats)
        players.insert(first_seat, players.pop(self.lead))
        return players

    def occupants(
        self, store: Store, protocol: Protocol, place: Place, *people: str
    ) -> list[Occupant]:
        """`people` are the pseudonyms for the people's seats, in order."""
        generation, pseudonyms = generation_after(store, place.parent), iter(people)
        seats = paradigm_of(protocol).seats(protocol)
        return [
            Occupant(player.kind, next(pseudonyms, "") if player.kind == HUMAN else player.name)
            for player in self.seated(seats, place.assignment.seat, generation)
        ]

    def check(self, protocol: Protocol, first_seat: int = 0) -> None:
        paradigm = paradigm_of(protocol)
        bots, seats = find_bots(protocol), paradigm.seats(protocol)
        for bot in {player.bot for player in self.players if player.bot} - bots.keys():
            raise StudyError(f"There is no bot '{bot}' for {protocol.name}.", suggest(bot, bots))
        places = seats if self.across == "seats" else paradigm.generations(protocol) or 1
        if (needed := sum(player.count for player in self.players)) > places:
            raise StudyError(
                f"'{self.population.name}' needs {needed} {self.across}, "
                f"and {protocol.name} has {places}.",
                "Name fewer players, or another protocol.",
            )
        is_alone = seats == 1 and not paradigm.generations(protocol)
        if not is_alone and any(model.persona_varies for model in self.models):
            raise StudyError(
                f"{protocol.name} is a game or a chain, so a persona in it cannot have "
                "placeholders such as {age}.",
                "Write it out in full. In a mix, each model can have its own.",
            )
        if not 0 <= first_seat < seats:
            raise StudyError(f"There is no seat {first_seat + 1}.", f"Choose from 1 to {seats}.")

    def _in_order(self, places: int) -> list[Player]:
        listed = [player for player in self.players for _ in range(player.count)]
        return (listed + listed[-1:] * places)[:places]


PEOPLE = Lineup((Player(),))


def refereed_name(population: str, referee: Lineup) -> str:
    """The population of a referee's sessions about another population's chains."""
    return f"{population}, refereed by {referee.population.name}"


def with_occupants(protocol: Protocol, place: Place, occupants: Sequence[Occupant]) -> Place:
    """The place to start a session in, so that its pages can say who is a model."""
    kinds = [occupant.kind for occupant in occupants]
    schedule = paradigm_of(protocol).seated(protocol, place.assignment.schedule, kinds)
    return replace(place, assignment=replace(place.assignment, schedule=schedule))


def twin_lineup(matched: Json, stand_in: Lineup) -> Lineup:
    """The mix that a population's settings describe, with `stand_in` in place of its people."""
    across: Across = "seats" if "seats" in matched else "generations"
    entries: Sequence[Json] = matched.get(across, ())
    first = next((n for n, entry in enumerate(entries) if entry.keys() <= {"count"}), None)
    if first is None:
        return stand_in
    lead = sum(entry["count"] for entry in entries[:first]) if across == "seats" else 0
    if len(stand_in.players) > 1:
        return replace(stand_in, twin_lead=lead)
    players = []
    for entry in entries:
        settings = {key: value for key, value in entry.items() if key != "count"}
        if "model" in settings:
            player = Player(llm=_on_same_server(settings, stand_in.players[0].llm))
        else:
            player = Player(**settings) if settings else stand_in.players[0]
        players.append(player.model_copy(update={"count": entry.get("count", 1)}))
    twin = Lineup(tuple(players), across, stand_in.name, lead)
    if across == "seats" and not twin.name and twin.population.kind != "mixed":
        # As plain "gpt", these twins would be pooled with gpt's other games of the same schedules.
        return replace(twin, name=f"{twin.population.name} among {twin.population.name}")
    return twin


def _on_same_server(settings: Json, stand_in: Model | None) -> Model:
    """Stored settings do not say where a model is served, so it is sought where the stand-in is."""
    own = {*Settings.model_fields, "population"}
    if stand_in and stand_in.model != settings["model"]:
        own.add("prices")
    return Model.model_validate((stand_in.model_dump(exclude=own) if stand_in else {}) | settings)
