"""What a hiring session logs, and its procedure from top to bottom."""

from collections.abc import Iterable
from copy import deepcopy
from itertools import count, product
from typing import Annotated, Literal, TypeVar

from studytui.core.answers import Option
from studytui.core.events import Event
from studytui.core.free_text import FreeText
from studytui.core.pages import Page
from studytui.core.playthrough import Part, Script
from studytui.core.records import content_hash
from studytui.core.tables import RT_MS, page_column, table
from studytui.paradigms.hiring.pages import MAIN, Block, HiringPages, HiringRecord
from studytui.paradigms.hiring.protocol import (
    Beliefs,
    HiringProtocol,
    HiringSchedule,
    JobQuestions,
    Unlearning,
)
from studytui.toolkit.comprehension import CHECKS, instruct

Job = Annotated[str, "The job"]
ClassOfJob = Annotated[str, "The job's class, which is never shown"]
Percent = Annotated[float, "The estimate, from 0 to 100"]


class Decision(Event):
    type = "decision"
    round: Annotated[int, "The round, from 1"]
    phase: Annotated[
        Literal["main", "unlearning"], "main, or unlearning for the rigged extra rounds"
    ]
    job: Job
    job_class: ClassOfJob
    group: Annotated[str, "The group of the applicant who was chosen"]
    position: Annotated[int | None, "That applicant's place as shown, from 1"]
    traits: Annotated[str | None, "That applicant's irrelevant features, if any"] = None


class Feedback(Event):
    """Logged only when the participant is told the outcome."""

    type = "feedback"
    success: Annotated[bool, "1 or 0. Empty when no outcome is shown"]
    points: Annotated[float, "Points for this round, with any bonus"]


class Prior(Event):
    type = "prior"
    job: Job
    job_class: ClassOfJob
    percent: Percent


class QuizAnswer(Event):
    type = "quiz_answer"
    job: Job
    job_class: ClassOfJob
    group: Annotated[str, "The group that was named"]
    correct: Annotated[bool, "1 if no group has a higher true rate"]


class Belief(Event):
    type = "belief"
    group: Annotated[str, "The group that was asked about"]
    job_class: Annotated[str, "The class, which was shown as its jobs"]
    percent: Percent


class Rating(Event):
    type = "rating"
    group: Annotated[str, "The group that was rated"]
    trait: Annotated[str, "warmth or competence"]
    rating: Annotated[int, "From 1, the low end of the scale"]


class Strategy(Event):
    type = "strategy"
    text: Annotated[FreeText, "The participant's own words"]


DECISIONS = table(
    "decisions", "One row per round", Decision, Feedback, RT_MS, page_column(Decision)
)
PRIORS = table("priors", "One row per estimate of how many people could do a job", Prior, RT_MS)
QUIZ_ANSWERS = table(
    "quiz_answers",
    "One row per answer to the question of which group is best at a job",
    QuizAnswer,
    RT_MS,
)
BELIEFS = table(
    "beliefs",
    "One row per estimate of how often a group succeeds in a class, in the order asked",
    Belief,
    RT_MS,
)
RATINGS = table("ratings", "One row per rating of a group, in the order asked", Rating, RT_MS)
STRATEGIES = table(
    "strategies", "One row per account of how the participant chose", Strategy, RT_MS
)
TABLES = (DECISIONS, PRIORS, QUIZ_ANSWERS, CHECKS, BELIEFS, RATINGS, STRATEGIES)


T = TypeVar("T")


class HiringScript:
    def __init__(self, protocol: HiringProtocol, schedule: HiringSchedule) -> None:
        self.protocol = protocol
        self.schedule = schedule
        self.pages = HiringPages(protocol, schedule.order(1))
        self.class_of = protocol.class_names()

    def session(self) -> Script:
        record = HiringRecord()
        if turned_away := (yield from self.instruct()):
            return turned_away
        yield from self.play(record)
        return self.pages.closing(record)

    def instruct(self) -> Script:
        """Returns the closing page of someone who is screened out."""
        return instruct(self.pages.instructions(), self.protocol.check, self.pages.task)

    def play(self, record: HiringRecord) -> Part:
        protocol = self.protocol
        if protocol.priors:
            yield from self.ask_priors(protocol.priors)

        main = Block(range(1, protocol.rounds + 1), protocol.opening.status, MAIN)
        for number in main.rounds:
            yield from self.hire(main, number, record)

        if protocol.quiz:
            yield from self.ask_who_is_best(protocol.quiz)
        if protocol.beliefs:
            yield from self.ask_beliefs(protocol.beliefs, record)
        if protocol.unlearning:
            yield from self.unlearn(protocol.unlearning, record)

    def hire(self, block: Block, number: int, record: HiringRecord) -> Part:
        job = self.schedule.jobs[number - 1]
        job_class = self.class_of[job]
        order = self.schedule.order(number)
        applicants = self.applicants(number)

        group = yield self.pages.opening(block, number, job, applicants, record)
        is_main = block.thread == MAIN
        yield Decision(
            round=number,
            phase="main" if is_main else "unlearning",
            job=job,
            job_class=job_class,
            group=group,
            position=order.index(group) + 1,
            traits=applicants[order.index(group)].detail,
        )
        if not self.protocol.feedback:
            yield self.pages.outcome(block, number, job, group, record)
            return

        # Every unlearning round fails.
        success = is_main and self.succeeds(number, group)
        points, bonus = record.add(group, job, job_class, success, self.protocol.diversity_bonus)
        yield Feedback(success=success, points=points)
        yield self.pages.outcome(block, number, job, group, record, success, bonus)

    def applicants(self, number: int) -> list[Option]:
        traits = self.schedule.traits[number - 1] if self.schedule.traits else {}
        details = {group: ", ".join(values) for group, values in traits.items()}
        order = self.schedule.order(number)
        return [Option(name=group, detail=details.get(group)) for group in order]

    def succeeds(self, number: int, group: str) -> bool:
        job = self.schedule.jobs[number - 1]
        return self.schedule.luck[number - 1] < self.protocol.rate(group, job)

    def ask_priors(self, text: JobQuestions) -> Part:
        jobs = self.schedule.prior_jobs or ()
        if text.intro:
            yield self.pages.instruction(text.intro)
        for number, job in enumerate(jobs, start=1):
            percent = yield self.pages.prior(text, job, number, len(jobs))
            yield Prior(job=job, job_class=self.class_of[job], percent=percent)

    def ask_who_is_best(self, text: JobQuestions) -> Part:
        jobs = self.schedule.quiz_jobs or ()
        if text.intro:
            yield self.pages.instruction(text.intro, "quiz")
        for number, job in enumerate(jobs, start=1):
            group = yield self.pages.quiz(text, job, number, len(jobs))
            best_rate = max(self.protocol.rate(other, job) for other in self.protocol.groups)
            correct = self.protocol.rate(group, job) == best_rate
            yield QuizAnswer(job=job, job_class=self.class_of[job], group=group, correct=correct)

    def ask_beliefs(self, text: Beliefs, record: HiringRecord) -> Part:
        """Each group's success in each class, then its traits, then the player's own strategy."""
        pages, classes = self.pages, self.protocol.classes
        groups, numbers = self.shuffled(self.protocol.groups), count(1)
        topics = len(text.traits) + (len(classes) if text.success else 0)
        total = topics * len(groups) + (1 if text.strategy else 0)

        def in_turn(page: Page) -> Page:
            return pages.closing_question(text, page, next(numbers), total)

        yield pages.beliefs_intro(text, record)
        if text.success:
            for cluster, group in product(self.shuffled(range(len(classes))), groups):
                percent = yield in_turn(pages.belief(text.success, group, cluster))
                yield Belief(group=group, job_class=classes[cluster].name, percent=percent)
        for trait, group in product(self.shuffled(text.traits), groups):
            rating = yield in_turn(pages.rating(text.traits[trait], group))
            yield Rating(group=group, trait=trait, rating=rating)
        if text.strategy:
            strategy = yield in_turn(pages.writing("strategy", text.strategy))
            yield Strategy(text=strategy)

    def shuffled(self, items: Iterable[T]) -> list[T]:
        # An imported session's schedule has no key, so its twins go by the jobs alone.
        key = [self.schedule.belief_key, self.schedule.jobs]
        return sorted(items, key=lambda item: content_hash([key, item]))

    def unlearn(self, text: Unlearning, record: HiringRecord) -> Part:
        """One branch for each class. Each goes on from the end of the main rounds."""
        for first in range(self.protocol.rounds + 1, len(self.schedule.jobs) + 1, text.rounds):
            branch = Block(range(first, first + text.rounds), text.status, f"branch-{first}")
            branch_record = deepcopy(record)
            yield self.pages.instruction(text.intro, branch.thread)
            for number in branch.rounds:
                yield from self.hire(branch, number, branch_record)
