"""The keys that advised hiring adds to hiring's, and the procedure of a game from top to bottom.

The hiring protocol's own wording is the decider's. The adviser recommends in every round, and is
never told whether the decider saw it. Only advice that is shown has to come before the hire: all
other pages go out to both seats at once.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictInt, model_validator

from studytui.core.answers import Choice, Form, Text
from studytui.core.errors import suggest
from studytui.core.events import Event
from studytui.core.free_text import FreeText
from studytui.core.pages import Page
from studytui.core.playthrough import About, Part, Script
from studytui.core.protocol import KeyProblem
from studytui.core.records import Json, Record
from studytui.core.tables import RT_MS, SUBSTITUTE, page_column, table
from studytui.core.text import Plain, placeholders
from studytui.paradigms.hiring.pages import MAIN, Block, HiringRecord
from studytui.paradigms.hiring.protocol import HiringProtocol, HiringSchedule, Instruction, TaskText
from studytui.paradigms.hiring.script import ClassOfJob, Feedback, HiringScript, Job
from studytui.toolkit.notices import KindWords, SeatKinds, paragraphs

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


Phase = Literal["advised", "unadvised"]


class Picked(Event):
    round: Annotated[int, "The round, from 1"]
    phase: Annotated[Phase, "advised, also in the control, or unadvised for the last rounds"]
    player_seat: Annotated[int, "0 for the decider, and 1 for the adviser"]
    job: Job
    job_class: ClassOfJob
    group: Annotated[str, "The group of the applicant whom this player picked"]
    position: Annotated[int, "That applicant's place as shown, from 1"]
    traits: Annotated[str | None, "That applicant's irrelevant features, if any"] = None
    advice_shown: Annotated[bool, "1 if the decider was shown this round's advice"]


class Recommended(Picked):
    type = "recommendation"
    reason: Annotated[FreeText, "The adviser's own words"]


class Hired(Picked):
    type = "hire"
    recommended: Annotated[str, "The group that the adviser recommended, shown or not"]


RECOMMENDATIONS = table(
    "recommendations",
    "One row per round, with the adviser's pick. kind and participant are the adviser's",
    Recommended,
    RT_MS,
    page_column(Recommended),
    SUBSTITUTE,
    seat="recommendation.player_seat",
)
HIRES = table(
    "hires",
    "One row per round, with the decider's pick. kind and participant are the decider's",
    Hired,
    Feedback,
    RT_MS,
    page_column(Hired),
    SUBSTITUTE,
    seat="hire.player_seat",
)


APPLICANT, REASON = "applicant", "reason"
"""The fields of the adviser's form."""


class AdvisedScript(HiringScript):
    protocol: AdvisedProtocol

    def __init__(self, protocol: AdvisedProtocol, schedule: AdvisedSchedule) -> None:
        super().__init__(protocol, schedule)
        self.other_player: dict[int, tuple[str, ...]] = dict.fromkeys(SEATS, ())
        """What each seat's status says about the other."""
        if protocol.reveal_models:
            kinds = protocol.kinds.of_seats(schedule.kinds)
            self.other_player = {
                DECIDER: (protocol.decider.other_player.format(kind=kinds[ADVISER]),),
                ADVISER: (protocol.adviser.other_player.format(kind=kinds[DECIDER]),),
            }

    def session(self) -> Script:
        protocol, page, record = self.protocol, self.pages.instruction, HiringRecord()
        if protocol.system:
            yield self.for_both(page(protocol.system, system=True))
        for name, text in protocol.instructions.items():
            advisers = protocol.adviser.instructions.get(name, text)
            yield self.for_seat(DECIDER, page(text)), self.for_seat(ADVISER, page(advisers))

        main = Block(range(1, protocol.rounds + 1), protocol.opening.status, MAIN)
        for number in main.rounds:
            yield from self.hire(main, number, record)
        return self.pages.closing(record)

    def hire(self, block: Block, number: int, record: HiringRecord) -> Part:
        job = self.schedule.jobs[number - 1]
        opening = self.pages.opening(block, number, job, self.applicants(number), record)

        recommend = self.recommend(opening)
        if self.shows_advice(number):
            advice = yield recommend
            yield self.recommended(recommend, number, advice)
            hire = self.hire_advised(opening, advice[APPLICANT], advice[REASON])
            group = yield hire
        else:
            body = paragraphs(opening.body, self.protocol.decider.no_advice.format())
            hire = self.for_seat(DECIDER, opening, body=body)
            advice, group = yield recommend, hire
            yield self.recommended(recommend, number, advice)
        yield About(hire, Hired(**self.pick(hire, number, group), recommended=advice[APPLICANT]))

        success, full_bonus = self.succeeds(number, group), self.protocol.diversity_bonus
        points, bonus = record.add(group, job, self.class_of[job], success, full_bonus)
        yield About(hire, Feedback(success=success, points=points))
        outcome = self.pages.outcome(block, number, job, group, record, success, bonus)
        facts = {**(outcome.facts or {}), **(opening.facts or {}), "hired": group}
        yield self.for_both(outcome, facts=facts)

    def recommend(self, opening: Page) -> Page:
        text, task = self.protocol.adviser, self.pages.task
        assert isinstance(opening.answer, Choice)
        pick = Choice(question=text.question.format_map(task), options=opening.answer.options)
        reason = Text(question=text.reason.format_map(task), max_length=text.max_length)
        form = Form(fields={APPLICANT: pick, REASON: reason})
        return self.for_seat(ADVISER, opening, name="recommend", answer=form)

    def hire_advised(self, opening: Page, group: str, reason: str) -> Page:
        body = paragraphs(opening.body, self.protocol.decider.advice.format(group=group))
        facts = {**(opening.facts or {}), "recommended": group}
        return self.for_seat(DECIDER, opening, body=body, quote=reason, facts=facts)

    def for_both(self, page: Page, **changes: Any) -> tuple[Page, ...]:
        return tuple(self.for_seat(seat, page, **changes) for seat in SEATS)

    def for_seat(self, seat: int, page: Page, **changes: Any) -> Page:
        status = (*page.status, *self.other_player[seat])
        return page.model_copy(update={"seat": seat, "status": status, **changes})

    def shows_advice(self, number: int) -> bool:
        return self.protocol.show_advice and number <= self.protocol.advised_rounds

    def recommended(self, page: Page, number: int, advice: dict[str, str]) -> About:
        pick = self.pick(page, number, advice[APPLICANT])
        return About(page, Recommended(**pick, reason=advice[REASON]))

    def pick(self, page: Page, number: int, group: str) -> Json:
        """The fields that a recommendation and a hire share."""
        job, index = self.schedule.jobs[number - 1], self.schedule.order(number).index(group)
        return {
            "round": number,
            "phase": "advised" if number <= self.protocol.advised_rounds else "unadvised",
            "player_seat": page.seat,
            "job": job,
            "job_class": self.class_of[job],
            "group": group,
            "position": index + 1,
            "traits": self.applicants(number)[index].detail,
            "advice_shown": self.shows_advice(number),
        }
