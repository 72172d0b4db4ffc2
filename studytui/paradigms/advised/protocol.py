"""The keys that advised hiring adds to a hiring protocol, whose own wording is the decider's."""

from typing import Annotated, Self

from pydantic import Field, StrictInt, model_validator

from studytui.core.errors import suggest
from studytui.core.protocol import KeyProblem
from studytui.core.records import Record
from studytui.core.text import Plain, placeholders
from studytui.paradigms.hiring.protocol import HiringProtocol, HiringSchedule, Instruction, TaskText
from studytui.toolkit.notices import KindWords, SeatKinds

DECIDER, ADVISER = SEATS = (0, 1)
_FOR_ONE_PLAYER = ("check", "priors", "quiz", "beliefs", "unlearning")

KindText = Annotated[str, placeholders("kind")]


class AdviserWording(Record):
    instructions: dict[str, Instruction]
    """Each takes the place of the decider's page of that name."""
    question: TaskText
    reason: TaskText
    max_length: StrictInt = Field(ge=20, le=2000)
    other_player: KindText


class DeciderWording(Record):
    advice: Annotated[str, placeholders("group")]
    """The reason is quoted under it."""
    no_advice: Plain
    other_player: KindText


class AdvisedProtocol(HiringProtocol):
    unadvised_rounds: StrictInt = Field(ge=0)
    """How many of the rounds, at the end, never show the advice."""
    show_advice: bool
    reveal_models: bool = False
    kinds: KindWords = Field(default_factory=KindWords)
    adviser: AdviserWording
    decider: DeciderWording

    @property
    def advised_rounds(self) -> int:
        return self.rounds - self.unadvised_rounds

    @model_validator(mode="after")
    def _fits_two_players(self) -> Self:
        if self.advised_rounds < 1:
            raise KeyProblem(
                "unadvised_rounds",
                f"No round would have advice. Make it less than `rounds`, which is {self.rounds}.",
            )
        if not self.feedback:
            raise KeyProblem("feedback", "Both players learn from the outcomes. Set it to true.")
        for part in _FOR_ONE_PLAYER:
            if getattr(self, part):
                raise KeyProblem(part, "Advised hiring does not have this part. Remove it.")
        for name in self.adviser.instructions.keys() - self.instructions.keys():
            raise KeyProblem(
                f"adviser.instructions.{name}",
                f"The decider has no page of this name. {suggest(name, self.instructions)}",
            )
        if "{group}" not in self.decider.advice:
            raise KeyProblem("decider.advice", "It must name the recommended {group}.")
        return self


class AdvisedSchedule(HiringSchedule):
    """The hiring game's, so that a game is the twin of a lone session with its number."""

    kinds: SeatKinds = None
