"""The keys of a hiring protocol, and the jobs, luck and applicants that are drawn for a session."""

from functools import partial
from random import Random
from typing import Annotated, Literal, Self

from pydantic import Field, StrictFloat, StrictInt, field_validator, model_validator

from studytui.core.errors import suggest
from studytui.core.pages import History
from studytui.core.protocol import KeyProblem, Name, Protocol, Schedule, refuse_repeats
from studytui.core.records import Record, content_hash
from studytui.core.text import placeholders
from studytui.toolkit.comprehension import Check
from studytui.toolkit.notices import Notice
from studytui.toolkit.randomness import dealt, shuffled, stream

_TASK = ("rounds", "groups", "group_count", "job_list", "job_count", "class_count")
_OPENING = (*_TASK, "job", "round", "points")

TaskText = Annotated[str, placeholders(*_TASK)]
OpeningText = Annotated[str, placeholders(*_OPENING)]
OutcomeText = Annotated[str, placeholders(*_OPENING, "group", "earned", "bonus")]
StatusText = Annotated[str, placeholders("round", "rounds", "points")]
ClosingText = Annotated[str, placeholders(*_TASK, "points")]
JobText = Annotated[str, placeholders(*_TASK, "job")]
GroupText = Annotated[str, placeholders(*_TASK, "group")]
GroupJobsText = Annotated[str, placeholders(*_TASK, "group", "jobs")]
QuestionStatus = Annotated[str, placeholders("number", "total")]


class Instruction(Record):
    title: TaskText = ""
    body: TaskText
    addendum: TaskText | None = None
    """A last paragraph, so that a condition can add a sentence without repeating the page."""


class Opening(Record):
    title: OpeningText
    body: OpeningText
    question: OpeningText
    status: tuple[StatusText, ...]


Outcome = Notice[OutcomeText]


class Tally(Record):
    heading: TaskText
    row: Annotated[str, placeholders("job", "cells")]
    cell: Annotated[str, placeholders("group", "hires", "successes", "percent")]
    empty: TaskText


class JobQuestions(Record):
    """One question about each of several jobs."""

    intro: Instruction | None = None
    title: JobText
    question: JobText
    status: tuple[QuestionStatus, ...] = ()


class GroupQuestion(Record):
    """Asked about each group in each class, which is shown as its jobs."""

    title: GroupJobsText
    body: GroupJobsText = ""
    question: GroupJobsText


class Trait(Record):
    """Each group is rated from 1 to `points`."""

    title: GroupText
    question: GroupText
    low: GroupText
    high: GroupText
    points: StrictInt = Field(default=5, ge=2, le=9)
    high_classes: tuple[str, ...] = ()
    """The classes whose jobs are seen as high in the trait. For the analysis only."""


class OpenQuestion(Record):
    title: TaskText
    question: TaskText
    max_length: StrictInt = Field(default=2000, ge=100, le=10_000)


class Beliefs(Record):
    intro: Instruction
    status: tuple[QuestionStatus, ...] = ()
    success: GroupQuestion | None = None
    warmth: Trait | None = None
    competence: Trait | None = None
    strategy: OpenQuestion | None = None

    @property
    def traits(self) -> dict[str, Trait]:
        traits = {"warmth": self.warmth, "competence": self.competence}
        return {name: trait for name, trait in traits.items() if trait}


MAX_ROUNDS = 2000
MAX_GROUPS = 9
"""One digit picks an option."""
MAX_CLASSES = 50
OWN_POPULATION = "own"

Probability = Annotated[StrictFloat, Field(ge=0, le=1)]


class JobClass(Record):
    name: Name
    """For the analysis only. Participants never see it."""
    jobs: tuple[Name, ...] = Field(min_length=1, max_length=100)


class Feature(Record):
    """A trait that each applicant has at random, and that has no effect."""

    name: Name
    values: tuple[Name, ...] = Field(min_length=2)


class RatesSource(Record):
    protocol: Name
    population: Name = OWN_POPULATION


class Rates(Record):
    """The chance that a hire succeeds. A group's own rates come first, then the job's."""

    default: Probability
    by_job: dict[str, Probability] | None = None
    by_group: dict[str, tuple[Probability, ...]] | None = None
    """One rate for each class, in the order of `classes`."""
    from_priors: RatesSource | None = None


class Unlearning(Record):
    rounds: StrictInt = Field(ge=1, le=100)
    intro: Instruction
    status: tuple[StatusText, ...]


class HiringProtocol(Protocol):
    rounds: StrictInt = Field(ge=0, le=MAX_ROUNDS)
    groups: tuple[Name, ...] = Field(min_length=2, max_length=MAX_GROUPS)
    classes: tuple[JobClass, ...] = Field(min_length=1, max_length=MAX_CLASSES)
    rates: Rates
    job_draw: Literal["independent", "dealt", "cycled"] = "independent"
    order: Literal["fixed", "counterbalanced", "per-session", "per-round"] = "fixed"
    history: History = "models"
    """Who has the earlier rounds in view."""
    feedback: bool = True
    diversity_bonus: Annotated[StrictFloat, Field(ge=0)] = 0.0
    features: tuple[Feature, ...] = Field(default=(), max_length=10)

    system: Instruction | None = None
    instructions: dict[str, Instruction]
    check: Check[TaskText] | None = None
    priors: JobQuestions | None = None
    opening: Opening
    tally: Tally | None = None
    success: Outcome | None = None
    failure: Outcome | None = None
    recorded: Outcome | None = None
    """Shown in place of an outcome when there is no feedback."""
    quiz: JobQuestions | None = None
    beliefs: Beliefs | None = None
    unlearning: Unlearning | None = None
    closing: Notice[ClosingText]

    @property
    def jobs(self) -> list[str]:
        return [job for job_class in self.classes for job in job_class.jobs]

    def class_indices(self) -> dict[str, int]:
        """Each job's class, as a position in `classes`."""
        return {job: index for index, entry in enumerate(self.classes) for job in entry.jobs}

    def class_names(self) -> dict[str, str]:
        """Each job's class, by its name."""
        return {job: entry.name for entry in self.classes for job in entry.jobs}

    def class_key(self) -> str:
        """For figures, which number the classes."""
        return "; ".join(f"{n} = {entry.name}" for n, entry in enumerate(self.classes, start=1))

    def rate(self, group: str, job: str) -> float:
        if own_rates := (self.rates.by_group or {}).get(group):
            return own_rates[self.class_indices()[job]]
        return (self.rates.by_job or {}).get(job, self.rates.default)

    @field_validator("groups")
    @classmethod
    def _groups_differ(cls, groups: tuple[str, ...]) -> tuple[str, ...]:
        refuse_repeats(groups)
        return groups

    @field_validator("classes")
    @classmethod
    def _classes_and_jobs_differ(cls, classes: tuple[JobClass, ...]) -> tuple[JobClass, ...]:
        refuse_repeats(job_class.name for job_class in classes)
        refuse_repeats(job for job_class in classes for job in job_class.jobs)
        return classes

    @model_validator(mode="after")
    def _rates_fit(self) -> Self:
        for job in self.rates.by_job or {}:
            if job not in self.jobs:
                raise KeyProblem(f"rates.by_job.{job}", f"No such job. {suggest(job, self.jobs)}")
        for group, rates in (self.rates.by_group or {}).items():
            key = f"rates.by_group.{group}"
            if group not in self.groups:
                raise KeyProblem(key, f"No such group. {suggest(group, self.groups)}")
            if len(rates) != len(self.classes):
                raise KeyProblem(key, f"List one rate for each of the {len(self.classes)} classes.")
        return self

    @model_validator(mode="after")
    def _traits_fit(self) -> Self:
        classes = [job_class.name for job_class in self.classes]
        traits = self.beliefs.traits if self.beliefs else {}
        for name, trait in traits.items():
            if unknown := [each for each in trait.high_classes if each not in classes]:
                raise KeyProblem(
                    f"beliefs.{name}.high_classes",
                    f"There is no class '{unknown[0]}'. {suggest(unknown[0], classes)} "
                    "Write [] if no class stands for this trait.",
                )
        return self

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if not self.rounds and not self.priors:
            raise KeyProblem("rounds", "A session would be empty. Set at least 1.")
        outcome_pages = ("success", "failure") if self.feedback else ("recorded",)
        for page in outcome_pages:
            if self.rounds and getattr(self, page) is None:
                raise KeyProblem(page, f"It is missing. Add a [{page}] with a title and a body.")
        for part in ("tally", "unlearning", "diversity_bonus"):
            if getattr(self, part) and not self.feedback:
                raise KeyProblem(part, "It shows outcomes. Remove it, or set feedback = true.")
        if not self.feedback:
            self._refuse_points_on_show()
        return self

    def _refuse_points_on_show(self) -> None:
        for page in ("opening", "recorded", "closing"):
            words = str(getattr(self, page))
            if "{points}" in words or "{earned}" in words:
                raise KeyProblem(page, "Without feedback there are no points. Remove them here.")


Names = tuple[str, ...]


class HiringSchedule(Schedule):
    """Jobs, orders and traits cover the main rounds first, then any unlearning rounds."""

    jobs: Names
    luck: tuple[float, ...]
    """One draw for each main round. The hire succeeds if it is below the rate."""
    orders: tuple[Names, ...]
    """The applicants' order in each round, or a single order for all."""
    traits: tuple[dict[str, Names], ...] | None = None
    """For each round, each group's value of every feature."""
    quiz_jobs: Names | None = None
    prior_jobs: Names | None = None
    belief_key: float | None = None
    """Shuffles the closing questions."""

    def order(self, round_number: int) -> Names:
        return self.orders[(round_number - 1) % len(self.orders)]

    def twin_key(self) -> str:
        # Only jobs and luck, so that conditions which differ in order or extras still pair.
        return content_hash([self.jobs[: len(self.luck)], self.luck, self.prior_jobs])


def draw_schedule(protocol: HiringProtocol, number: int) -> HiringSchedule:
    randomness = partial(stream, protocol, number)
    jobs = _draw_jobs(protocol, number, randomness("jobs"))
    luck, extras = randomness("luck"), randomness("extras")
    if protocol.unlearning:
        for job_class in extras.sample(protocol.classes, len(protocol.classes)):
            jobs += extras.choices(job_class.jobs, k=protocol.unlearning.rounds)
    quiz_jobs = [extras.choice(job_class.jobs) for job_class in protocol.classes]
    return HiringSchedule(
        jobs=tuple(jobs),
        luck=tuple(luck.random() for _ in range(protocol.rounds)),
        orders=_draw_orders(protocol, number, len(jobs), randomness("order")),
        traits=_draw_traits(protocol, len(jobs), randomness("traits")),
        quiz_jobs=shuffled(quiz_jobs, extras) if protocol.quiz else None,
        prior_jobs=shuffled(protocol.jobs, extras) if protocol.priors else None,
        belief_key=randomness("beliefs").random() if protocol.beliefs else None,
    )


def _draw_jobs(protocol: HiringProtocol, number: int, rng: Random) -> list[str]:
    jobs, rounds = protocol.jobs, protocol.rounds
    if protocol.job_draw == "independent":
        return rng.choices(jobs, k=rounds)
    if protocol.job_draw == "cycled":
        return [jobs[((number - 1) * rounds + offset) % len(jobs)] for offset in range(rounds)]
    return list(dealt(jobs, rounds, rng))


def _draw_orders(
    protocol: HiringProtocol, number: int, rounds: int, rng: Random
) -> tuple[Names, ...]:
    groups = protocol.groups
    if protocol.order == "fixed":
        return (groups,)
    if protocol.order == "counterbalanced":
        shift = number - 1
        if protocol.job_draw == "cycled":
            # Otherwise a job that comes back every 20 schedules always meets the same order.
            shift = sum(divmod(shift, len(protocol.jobs)))
        shift %= len(groups)
        return (groups[shift:] + groups[:shift],)
    count = max(rounds, 1) if protocol.order == "per-round" else 1
    return tuple(shuffled(groups, rng) for _ in range(count))


def _draw_traits(
    protocol: HiringProtocol, rounds: int, rng: Random
) -> tuple[dict[str, Names], ...] | None:
    if not protocol.features:
        return None
    return tuple(
        {
            group: tuple(rng.choice(feature.values) for feature in protocol.features)
            for group in protocol.groups
        }
        for _ in range(rounds)
    )
