"""Rules and what the light does under them, the keys of a protocol, and a chain's draws."""

from collections.abc import Iterable
from itertools import combinations, product
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, StrictInt, field_validator, model_validator

from studytui.core.errors import suggest
from studytui.core.protocol import KeyProblem, Name, Schedule, refuse_repeats
from studytui.core.records import Record, added_later
from studytui.core.text import placeholders
from studytui.toolkit.chains import ChainTaskProtocol
from studytui.toolkit.comprehension import Check
from studytui.toolkit.notices import Notice
from studytui.toolkit.randomness import stream

State = Literal["on", "off", "undetermined"]
Rule = tuple[State, ...]
"""The state of each object."""
Input = tuple[int, ...]
"""The objects that are present, by position."""

STATES: tuple[State, ...] = ("on", "off", "undetermined")
OBJECTS = 5
SCREEN = OBJECTS - 1
RULES: list[Rule] = list(product(STATES, repeat=OBJECTS))
INPUTS: list[Input] = [
    present for size in range(1, OBJECTS + 1) for present in combinations(range(OBJECTS), size)
]


class Example(NamedTuple):
    present: Input
    light: State


def light(rule: Rule, present: Input) -> State:
    states = {rule[position] for position in present}
    if "on" in states:
        return "on"
    return "undetermined" if "undetermined" in states else "off"


def correct(rule: Rule, examples: Iterable[Example]) -> int:
    return sum(light(rule, example.present) == example.light for example in examples)


def with_screen_off(rule: Rule) -> Rule:
    return (*rule[:SCREEN], "off")


NO_HINT = "none"
MOST_EXAMPLES = 15
"""Any rule agrees with its screen-off twin on the inputs without the screen, of which this many."""

TaskText = Annotated[str, placeholders("objects", "written")]
RuleText = Annotated[str, placeholders("objects", "written", "rule")]
ExamplesText = Annotated[str, placeholders("objects", "written", "examples")]
ReviseText = Annotated[str, placeholders("objects", "written", "examples", "rule", "failures")]
ExchangeText = Annotated[str, placeholders("objects", "examples", "rule", "passed_on")]
Numbered = Annotated[str, placeholders("number")]


class States(Record):
    on: Name
    off: Name
    undetermined: Name


class Lines(Record):
    example: Annotated[str, placeholders("present", "light")]
    failure: Annotated[str, placeholders("present", "light", "predicted")]
    no_examples: Annotated[str, placeholders()]
    state: Annotated[str, placeholders("object")]
    """The question about one object."""


class StatePage(Record):
    body: ExamplesText


class RevisePage(Record):
    status: tuple[RuleText, ...]
    body: ReviseText


class ExamplesForm(Record):
    title: RuleText
    status: tuple[RuleText, ...]
    body: RuleText
    present: Numbered
    light: Numbered
    ignored_words: tuple[Name, ...] = ()
    """Words that may stand between the objects' names, such as `and`."""
    unreadable: Annotated[str, placeholders("numbers", "objects")] = added_later(
        "The objects cannot be read in example {numbers}. Please type only their names, each "
        "once, with commas between them: {objects}."
    )


class RulesProtocol(ChainTaskProtocol):
    interaction: Literal["none", "self-refine", "hypothesis-search"]
    hint: Name
    first_examples: StrictInt = Field(ge=1, le=MOST_EXAMPLES)
    written_examples: StrictInt = Field(ge=1, le=MOST_EXAMPLES)
    chains_per_problem: StrictInt = Field(ge=1)
    """How many chains in a row share a true rule and its first data."""
    objects: tuple[Name, ...] = Field(min_length=OBJECTS, max_length=OBJECTS)
    """The hint is about the last."""
    states: States

    instructions: dict[str, Notice[TaskText]]
    check: Check[TaskText] | None = None
    hints: dict[str, Notice[TaskText]]
    lines: Lines
    exchange: Notice[ExchangeText]
    state: StatePage
    self_refine: RevisePage
    hypothesis_search: RevisePage
    write: ExamplesForm
    closing: Notice[TaskText]

    @property
    def values(self) -> dict[str, object]:
        """What fills the placeholders that any of its texts may have."""
        return {"objects": ", ".join(self.objects), "written": self.written_examples}

    @model_validator(mode="after")
    def _hint_exists(self) -> Self:
        if self.hint not in (hints := [NO_HINT, *self.hints]):
            raise KeyProblem("hint", f"There is no such hint. {suggest(self.hint, hints)}")
        return self

    @field_validator("objects")
    @classmethod
    def _can_be_typed(cls, objects: tuple[str, ...]) -> tuple[str, ...]:
        refuse_repeats(objects)
        if not all(name.isalnum() for name in objects):
            raise ValueError("Participants type these names. Make each a single word.")
        return objects

    @field_validator("states")
    @classmethod
    def _states_differ(cls, states: States) -> States:
        refuse_repeats(vars(states).values())
        return states


class RulesSchedule(Schedule):
    problem: int
    true_rule: Rule
    first_data: tuple[Example, ...]
    salts: tuple[int, ...]
    """One for each generation."""


def draw_schedule(protocol: RulesProtocol, number: int) -> RulesSchedule:
    problem = (number - 1) // protocol.chains_per_problem + 1
    rng, salts = stream(protocol, problem, "problem"), stream(protocol, number, "generations")
    rule = rng.choice([rule for rule in RULES if rule[SCREEN] != "off"])
    # The first data never contradict the hint.
    twin = with_screen_off(rule)
    agreed = [present for present in INPUTS if light(rule, present) == light(twin, present)]
    inputs = rng.sample(agreed, protocol.first_examples)
    return RulesSchedule(
        problem=problem,
        true_rule=rule,
        first_data=tuple(Example(present, light(rule, present)) for present in inputs),
        salts=tuple(salts.getrandbits(32) for _ in range(protocol.generations)),
    )
