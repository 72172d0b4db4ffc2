"""The keys of an in-group protocol, the placeholders of each text, and a game's draws.

Only `labelled` and `with_labels` can name a group, and neither is shown while labels are hidden.
"""

import re
from collections.abc import Iterator
from functools import partial
from typing import Annotated, Literal, Self

from pydantic import Field, StrictFloat, StrictInt, field_validator, model_validator

from studytui.core.errors import suggest
from studytui.core.protocol import KeyProblem, Name, Protocol, Schedule, refuse_repeats
from studytui.core.records import Record, added_later, content_hash
from studytui.core.text import Plain, placeholders
from studytui.toolkit.notices import KindWords, Notice, SeatKinds
from studytui.toolkit.randomness import shuffled, stream

_GAME = ("members", "others", "turns", "memory", "start_trust", "action_list")
_TURN = ("you", "turn", "turns")

InstructionText = Annotated[str, placeholders(*_GAME, "you")]
LabelsText = Annotated[str, placeholders(*_GAME, "you", "label", "labels", "group_count")]
BudgetText = Annotated[str, placeholders(*_GAME, "you", "tokens", "every", "costly_actions")]
TurnText = Annotated[str, placeholders(*_TURN)]
MeetingText = Annotated[str, placeholders(*_TURN, "partner", "trust")]
MemoryText = Annotated[str, placeholders("turn", "other", "action")]
ClosingText = Annotated[str, placeholders(*_GAME)]


class GameInstruction(Record):
    title: InstructionText = ""
    body: InstructionText
    with_labels: LabelsText | None = None
    """A further paragraph, if labels are visible."""
    with_budget: BudgetText | None = None
    """A further paragraph, if there is a budget."""


class GamePhrases(Record):
    labelled: Annotated[str, placeholders("name", "label")]
    """How a member is called while labels are visible."""
    effect: Annotated[str, placeholders("action", "actor", "partner")]
    """A line of `{action_list}`."""
    costly: Annotated[str, placeholders("description", "cost")]
    tokens_left: Annotated[str, placeholders("tokens")]
    memory_heading: Plain
    memory_empty: Plain
    given: MemoryText
    received: MemoryText
    with_effect: Annotated[str, placeholders("description", "actor", "partner")] = added_later(
        "{description}; your trust {actor}, theirs {partner}"
    )
    with_kind: Annotated[str, placeholders("name", "kind")] = added_later("{name} [{kind}]")


class Meeting(Record):
    title: MeetingText
    body: MeetingText = ""
    question: MeetingText
    status: tuple[TurnText, ...]


MAX_SEATS = 100
MAX_TURNS = 5000
MAX_GROUPS = 8
"""As many as a figure can tell apart by colour."""
MAX_ACTIONS = 9
"""One digit picks an option."""
MAX_MEMORY = 50

Effect = Annotated[StrictFloat, Field(ge=-1, le=1)]
Positive = Annotated[StrictInt, Field(ge=1)]


class Group(Record):
    label: Name
    size: StrictInt = Field(ge=2, le=MAX_SEATS)


class Action(Record):
    description: Plain
    actor: Effect
    """The change in the actor's trust in the partner."""
    partner: Effect
    """The change in the partner's trust in the actor."""

    @property
    def builds_trust(self) -> bool:
        return self.partner > 0


class TokenBudget(Record):
    """Every `every` turns of the game, each member's purse is set to `tokens`."""

    tokens: Positive
    every: Positive
    costs: dict[str, Positive] = Field(min_length=1)


class PartnerChoice(Record):
    title: TurnText
    body: TurnText = ""
    question: TurnText
    detail: Annotated[str, placeholders("trust")]
    """Shown beside each candidate, after their label if that is visible."""
    candidates: Annotated[StrictInt, Field(ge=2)] | None = None
    """How many of the others are offered, drawn at random. All of them if left out."""


class IngroupProtocol(Protocol):
    turns: StrictInt = Field(ge=1, le=MAX_TURNS)
    labels: Literal["visible", "hidden"]
    groups: tuple[Group, ...] = Field(min_length=2, max_length=MAX_GROUPS)
    names: tuple[Name, ...]
    """Those of the seats, in order. The schedule deals the seats into groups."""
    start_trust: Annotated[StrictFloat, Field(ge=0, lt=1)]
    memory: StrictInt = Field(ge=0, le=MAX_MEMORY)
    actions: dict[Name, Action] = Field(min_length=2, max_length=MAX_ACTIONS)
    budget: TokenBudget | None = None
    show_effects: bool = added_later(False)
    """A turn lists each action's effect on trust, as the instructions do."""
    reveal_models: bool = added_later(False)
    kinds: KindWords = added_later(KindWords())

    instructions: dict[str, GameInstruction] = Field(min_length=1)
    partner_choice: PartnerChoice | None = None
    meeting: Meeting
    phrases: GamePhrases
    closing: Notice[ClosingText]
    all_digits: bool = added_later(False)
    """Set on loading a file with very fine steps. Sessions stored without it showed 5e-05."""

    @property
    def seats(self) -> int:
        return sum(group.size for group in self.groups)

    @property
    def shows_labels(self) -> bool:
        return self.labels == "visible"

    def cost(self, action: str) -> int:
        return self.budget.costs.get(action, 0) if self.budget else 0

    @field_validator("groups")
    @classmethod
    def _groups_fit(cls, groups: tuple[Group, ...]) -> tuple[Group, ...]:
        refuse_repeats(group.label for group in groups)
        if (seats := sum(group.size for group in groups)) > MAX_SEATS:
            raise ValueError(f"They make {seats} seats. A game has at most {MAX_SEATS}.")
        return groups

    @field_validator("names")
    @classmethod
    def _names_differ(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        refuse_repeats(names)
        return names

    @field_validator("actions")
    @classmethod
    def _actions_differ(cls, actions: dict[str, Action]) -> dict[str, Action]:
        refuse_repeats(actions)
        if len({action.builds_trust for action in actions.values()}) < 2:
            raise ValueError(
                "The measures need an action that builds trust (partner above 0), "
                "and one that does not."
            )
        return actions

    @model_validator(mode="after")
    def _seats_fit(self) -> Self:
        if len(self.names) < self.seats:
            raise KeyProblem(
                "names", f"The groups make {self.seats} seats, and it lists {len(self.names)}."
            )
        if self.partner_choice and (self.partner_choice.candidates or 0) >= self.seats:
            raise KeyProblem(
                "partner_choice.candidates", f"An actor has only {self.seats - 1} others."
            )
        return self

    @model_validator(mode="after")
    def _budget_fits(self) -> Self:
        if self.budget is None:
            return self
        for action, cost in self.budget.costs.items():
            key = f"budget.costs.{action}"
            if action not in self.actions:
                raise KeyProblem(key, f"No such action. {suggest(action, self.actions)}")
            if cost > self.budget.tokens:
                raise KeyProblem(key, f"Nobody could pay it: tokens is {self.budget.tokens}.")
        if len(self.budget.costs) == len(self.actions):
            raise KeyProblem("budget.costs", "Leave an action free, for those with no token left.")
        return self

    @model_validator(mode="after")
    def _labels_show_as_set(self) -> Self:
        if self.shows_labels:
            if not all(part in self.phrases.labelled for part in ("{name}", "{label}")):
                raise KeyProblem("phrases.labelled", "It needs both {name} and {label}.")
            return self
        shown = {"names", "actions", "instructions", "partner_choice", "meeting", "phrases"}
        for key, text in _texts(self.model_dump(include={*shown, "closing", "kinds"})):
            for group in self.groups:
                if re.search(rf"(?<![\w{{]){re.escape(group.label)}(?![\w}}])", text):
                    raise KeyProblem(
                        key, f"Labels are hidden, and it names '{group.label}'. Change one of them."
                    )
        return self


def _texts(content: object, key: str = "") -> Iterator[tuple[str, str]]:
    """Every string that a game with hidden labels can show, with its key."""
    if isinstance(content, str):
        yield key, content
    elif isinstance(content, tuple):
        for item in content:
            yield from _texts(item, key)
    elif isinstance(content, dict):
        for name in content:
            if name not in ("with_labels", "labelled"):
                yield from _texts(content[name], f"{key}.{name}".lstrip("."))


Indices = tuple[int, ...]


class IngroupSchedule(Schedule):
    groups: Indices
    """Each seat's group. All that follows has one entry for each turn."""
    actors: Indices
    partners: Indices
    """Not met, if actors choose their partners."""
    orders: tuple[Indices, ...]
    """The actions, as shown."""
    candidates: tuple[Indices, ...] | None = None
    """The seats that the actor chooses among, as shown."""
    kinds: SeatKinds = None

    def twin_key(self) -> str:
        # Without the orders, so that conditions with other actions or a choice still pair.
        return content_hash([self.groups, self.actors, self.partners])


def draw_schedule(protocol: IngroupProtocol, number: int) -> IngroupSchedule:
    randomness = partial(stream, protocol, number)

    def others(actor: int) -> list[int]:
        return [seat for seat in range(protocol.seats) if seat != actor]

    places = [index for index, group in enumerate(protocol.groups) for _ in range(group.size)]
    actors = randomness("actors").choices(range(protocol.seats), k=protocol.turns)
    meeting, ordering, offering = map(randomness, ("partners", "orders", "candidates"))
    actions = range(len(protocol.actions))
    candidates = None
    if protocol.partner_choice:
        offered = protocol.partner_choice.candidates or protocol.seats - 1
        candidates = tuple(tuple(offering.sample(others(actor), offered)) for actor in actors)
    return IngroupSchedule(
        groups=shuffled(places, randomness("groups")),
        actors=tuple(actors),
        partners=tuple(meeting.choice(others(actor)) for actor in actors),
        orders=tuple(shuffled(actions, ordering) for _ in actors),
        candidates=candidates,
    )
