"""A hiring chain's keys, and the procedure of one generation: read advice, hire, write advice."""

from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import Field, StrictInt, model_validator

from studytui.core.events import Event
from studytui.core.free_text import FreeText
from studytui.core.paradigm import SessionEvents
from studytui.core.playthrough import Script
from studytui.core.protocol import KeyProblem, Schedule
from studytui.core.records import Record, content_hash
from studytui.core.tables import RT_MS, table
from studytui.paradigms.hiring.pages import MAIN, HiringRecord
from studytui.paradigms.hiring.protocol import (
    HiringProtocol,
    HiringSchedule,
    Instruction,
    TaskText,
    draw_schedule,
)
from studytui.paradigms.hiring.script import HiringScript
from studytui.toolkit.chains import ChainTaskProtocol, logged
from studytui.toolkit.randomness import stream


class AdviceQuestion(Record):
    title: TaskText
    body: TaskText
    question: TaskText
    max_length: StrictInt = Field(ge=20, le=2000)


class AdviceProtocol(ChainTaskProtocol, HiringProtocol):
    advice: AdviceQuestion
    received: Instruction | None = None
    """The page that shows the parent's advice. Without it, nothing is passed on."""
    received_earlier: Instruction | None = None
    """The page for each piece of older advice."""

    @model_validator(mode="after")
    def _chain_fits(self) -> Self:
        if self.rounds < 2:
            raise KeyProblem("rounds", "Advice needs something to go on. Set at least 2.")
        if self.earlier_exchanges and not (self.received and self.received_earlier):
            raise KeyProblem(
                "earlier_exchanges", "It needs [received] and [received_earlier]. Or set it to 0."
            )
        return self


class AdviceSchedule(Schedule):
    generations: tuple[HiringSchedule, ...]

    def twin_key(self) -> str:
        return content_hash([generation.twin_key() for generation in self.generations])


def draw_chain(protocol: AdviceProtocol, number: int) -> AdviceSchedule:
    # Jobs, luck or a list order that a chain shared would pass for inheritance. Some orders
    # follow from the schedule's number, so each generation's number is itself drawn.
    numbers = stream(protocol, number, "generations")
    drawn = (
        draw_schedule(protocol, numbers.randrange(10**12)) for _ in range(protocol.generations)
    )
    return AdviceSchedule(generations=tuple(drawn))


class Advice(Event):
    type = "advice"
    text: Annotated[FreeText, "What it wrote for the next"]
    received: Annotated[FreeText | None, "The parent's advice, if this generation was shown it"] = (
        None
    )


ADVICE = table(
    "advice",
    "One row per generation of a hiring chain",
    Advice,
    RT_MS,
    rename={"text": "advice"},
)


RECEIVED = "received_advice"
WRITE = "write_advice"


def generation(
    protocol: AdviceProtocol, schedule: AdviceSchedule, ancestors: Sequence[SessionEvents]
) -> Script:
    hiring = HiringScript(protocol, schedule.generations[len(ancestors)])
    record = HiringRecord()
    if turned_away := (yield from hiring.instruct()):
        return turned_away

    advice = None
    in_view = ancestors[-1 - protocol.earlier_exchanges :]
    for log in in_view:
        text = protocol.received if log is in_view[-1] else protocol.received_earlier
        if text:
            advice = logged(log, Advice)[-1].text
            page = hiring.pages.instruction(text)
            yield page.model_copy(update={"name": RECEIVED, "quote": advice})

    yield from hiring.play(record)

    written = yield hiring.pages.writing(WRITE, protocol.advice, sees=hiring.pages.sees(MAIN))
    yield Advice(text=written, received=advice)
    return hiring.pages.closing(record)
