"""The keys of a bandit's file: what each arm pays, the games, and the wording."""

from statistics import fmean
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    Strict,
    StrictBool,
    StrictInt,
    field_validator,
    model_validator,
)

from studytui.core.pages import History
from studytui.core.protocol import KeyProblem, Name, Protocol, refuse_repeats
from studytui.core.records import Record
from studytui.core.text import placeholders
from studytui.toolkit.comprehension import Check

MOST_POINTS = 1e9
LONGEST_LIST = 5000

Points = Annotated[float, Strict(), Field(ge=-MOST_POINTS, le=MOST_POINTS)]
Size = Annotated[float, Strict(), Field(ge=0, le=MOST_POINTS)]
Share = Annotated[float, Strict(), Field(ge=0, le=1)]
ArmKind = Literal["bernoulli", "gaussian", "drifting", "listed"]

_KEYS_OF_KIND = {
    "probability": ("win",),
    "sd": ("mean", "drift"),
    "gains": ("losses", "shuffle"),
}
"""The key that gives an arm its kind, and the others that go with it."""


def _on_one_line(name: str) -> str:
    if not name.isprintable():
        raise ValueError("Write it on one line, with plain spaces.")
    return name


class Drift(Record):
    """Each round, the mean keeps `decay` of its distance from `centre`, then takes a step."""

    sd: Size
    decay: Share = 1
    centre: Points | None = None

    @model_validator(mode="after")
    def _has_somewhere_to_return(self) -> Self:
        if self.decay < 1 and self.centre is None:
            raise KeyProblem(
                "centre", "It is missing. Add the value that `decay` pulls the mean towards."
            )
        return self


class Arm(Record):
    name: Annotated[Name, AfterValidator(_on_one_line)]

    probability: Share | None = None
    win: Points | None = None

    mean: Points | None = None
    sd: Size | None = None
    drift: Drift | None = None

    gains: tuple[Points, ...] | None = Field(default=None, min_length=1, max_length=LONGEST_LIST)
    losses: tuple[Size, ...] | None = Field(default=None, min_length=1, max_length=LONGEST_LIST)
    shuffle: StrictBool | None = None

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        given = [key for key in self.stored() if key != "name"]
        main = next((key for key in _KEYS_OF_KIND if key in given), None)
        if main is None:
            raise ValueError("Say what it pays, with `probability`, `mean` and `sd`, or `gains`.")
        for key in given:
            if key not in (main, *_KEYS_OF_KIND[main]):
                raise KeyProblem(key, f"It does not go with `{main}`. Remove one of them.")
        if self.gains and self.losses and len(self.gains) not in (1, len(self.losses)):
            raise KeyProblem(
                "gains",
                f"List one gain that every card pays, or a gain for all {len(self.losses)} losses.",
            )
        return self

    @property
    def kind(self) -> ArmKind:
        if self.probability is not None:
            return "bernoulli"
        if self.gains:
            return "listed"
        return "drifting" if self.drift else "gaussian"

    @property
    def prize(self) -> float:
        return 1 if self.win is None else self.win

    @property
    def cards(self) -> list[tuple[float, float]]:
        """A listed arm's gains and losses, in their order."""
        gains = self.gains or ()
        losses = self.losses or (0,) * len(gains)
        return [(gains[at % len(gains)], loss) for at, loss in enumerate(losses)]

    @property
    def fixed_mean(self) -> float | None:
        """None if it is drawn or drifts."""
        if self.probability is not None:
            return self.probability * self.prize
        if self.gains:
            return fmean(gain - loss for gain, loss in self.cards)
        return None if self.drift else self.mean


def is_win(gain: float, loss: float) -> bool:
    return gain > 0 and not loss


_TASK = ("arms", "arm_count", "games", "rounds", "starting_points")
_STATUS = (*_TASK, "game", "round", "rounds_left", "points")

TaskText = Annotated[str, placeholders(*_TASK)]
StatusText = Annotated[str, placeholders(*_STATUS)]
GameText = Annotated[str, placeholders(*_STATUS, "record")]
OutcomeText = Annotated[str, placeholders(*_STATUS, "record", "arm", "gain", "loss", "earned")]
ClosingText = Annotated[str, placeholders(*_TASK, "points")]


class Explanation(Record):
    title: TaskText = ""
    body: TaskText


class GameStart(Record):
    title: GameText = "Game {game} of {games}"
    body: GameText = "Choices in this game: {rounds}\n\n{record}"


class ChoiceWording(Record):
    title: GameText = ""
    body: GameText = ""
    question: GameText = "Which do you choose?"


class OutcomeWording(Record):
    title: OutcomeText = ""
    body: OutcomeText = "You chose {arm}. Points from this choice: {earned}"


class ClosingWording(Record):
    title: ClosingText = "Thank you"
    body: ClosingText = "That was the last choice. Your points: {points}"


def amount(points: float) -> str:
    # Adding 0 turns -0.0 into 0.0.
    return f"{round(points, 6) + 0:f}".rstrip("0").rstrip(".")


MAX_ARMS = 9
MAX_ROUNDS = 2000
MAX_DRAWS = 5000
"""In a session, if every game were as long as the longest."""
MAX_LISTED = 50

Rounds = Annotated[StrictInt, Field(ge=1, le=MAX_ROUNDS)]
Count = Annotated[StrictInt, Field(ge=0, le=MAX_ROUNDS)]


class DrawnMeans(Record):
    """In each game one of two arms has a base as its mean, and the other differs up or down."""

    base: tuple[Points, ...] = Field(min_length=1, max_length=MAX_LISTED)
    differences: tuple[Size, ...] = Field(min_length=1, max_length=MAX_LISTED)


class BanditProtocol(Protocol):
    games: StrictInt = Field(default=1, ge=1, le=MAX_DRAWS)
    rounds: Rounds | None = None
    horizons: tuple[Rounds, ...] | None = Field(default=None, min_length=1, max_length=MAX_LISTED)
    forced: tuple[tuple[Count, ...], ...] = Field(default=(), max_length=MAX_LISTED)
    """Ways for a game to begin, each with the number of forced choices of every arm."""
    arms: tuple[Arm, ...] = Field(min_length=2, max_length=MAX_ARMS)
    shuffle_arms: StrictBool = False
    means: DrawnMeans | None = None
    payoff_range: tuple[Points, ...] | None = Field(default=None, min_length=2, max_length=2)
    decimals: StrictInt = Field(default=0, ge=0, le=6)
    starting_points: Points = 0
    history: Literal[History, "game"] = "models"

    status: tuple[StatusText, ...] = ("Round {round} of {rounds}", "Points: {points}")
    instructions: dict[str, Explanation] = Field(min_length=1)
    check: Check[TaskText] | None = None
    game_start: GameStart = Field(default_factory=GameStart)
    choice: ChoiceWording = Field(default_factory=ChoiceWording)
    outcome: OutcomeWording = Field(default_factory=OutcomeWording)
    loss: OutcomeWording | None = None
    """Takes the place of `outcome` when a card has a loss."""
    closing: ClosingWording = Field(default_factory=ClosingWording)

    @field_validator("rounds", "horizons", "payoff_range", mode="before")
    @classmethod
    def _false_removes_what_is_inherited(cls, value: object) -> object:
        return None if value is False else value

    @field_validator("arms")
    @classmethod
    def _have_their_own_names(cls, arms: tuple[Arm, ...]) -> tuple[Arm, ...]:
        refuse_repeats(arm.name for arm in arms)
        return arms

    @model_validator(mode="after")
    def _games_can_be_played(self) -> Self:
        if (self.rounds is None) == (self.horizons is None):
            raise KeyProblem(
                "rounds",
                "Give either `rounds` or a list of `horizons`. "
                "To drop one that is inherited, set it to false.",
            )
        if any(len(counts) != len(self.arms) for counts in self.forced):
            raise KeyProblem("forced", f"Give each list a count for all {len(self.arms)} arms.")
        showing = [self.choice] if self.history == "nobody" else [self.choice, self.game_start]
        if self.forced and "{record}" not in str(showing):
            raise KeyProblem(
                "forced",
                "No page shows what the forced choices paid. Put {record} in the body of [choice].",
            )
        if self.games * (max(self.lengths) + max(map(sum, self.forced), default=0)) > MAX_DRAWS:
            raise KeyProblem(
                "games",
                f"A session could have over {MAX_DRAWS:,} choices. Use fewer games or rounds.",
            )
        if self.choice.question == "":
            raise KeyProblem("choice.question", "It is empty. Give it some words.")
        return self

    @model_validator(mode="after")
    def _payoffs_can_be_drawn(self) -> Self:
        if self.means and [arm.kind for arm in self.arms] != ["gaussian"] * 2:
            raise KeyProblem("means", "It needs exactly two arms, each with an `sd` and no drift.")
        if self.payoff_range and self.payoff_range[0] >= self.payoff_range[1]:
            raise KeyProblem("payoff_range", "Give the lowest pay-off, then the highest.")
        for index, arm in enumerate(self.arms):
            if arm.sd is None:
                continue
            if self.means and arm.mean is not None:
                raise KeyProblem(f"arms.{index}.mean", "[means] draws it. Remove one of them.")
            if arm.mean is None and not (self.means or (arm.drift and arm.drift.decay < 1)):
                raise KeyProblem(f"arms.{index}.mean", "It is missing. Add it.")
            remedy = "Raise `decimals` at the top of the file."
            if 0 < arm.sd < 10**-self.decimals / 2:
                raise KeyProblem(f"arms.{index}.sd", f"Rounding pay-offs would hide it. {remedy}")
            if not arm.sd and (mean := arm.fixed_mean) and round(mean, self.decimals) != mean:
                paid = f"It would be rounded, and always pay {round(mean, self.decimals):g}."
                raise KeyProblem(f"arms.{index}.mean", f"{paid} {remedy}")
        return self

    @property
    def lengths(self) -> tuple[int, ...]:
        """The numbers of free choices that a game can have."""
        return self.horizons or (self.rounds or 0,)

    @property
    def arm_names(self) -> list[str]:
        return [arm.name for arm in self.arms]

    @property
    def has_randomness(self) -> bool:
        """False if every session meets the same pay-offs in the same order, as in `iowa`."""
        games_vary = len(set(self.lengths)) > 1 or self.forced or self.shuffle_arms
        return bool(games_vary) or any(arm.kind != "listed" or arm.shuffle for arm in self.arms)

    @property
    def has_wins(self) -> bool:
        """Whether a choice plainly wins or loses, as opposed to paying more or less."""
        return all(arm.prize > 0 and (arm.kind == "bernoulli" or arm.losses) for arm in self.arms)
