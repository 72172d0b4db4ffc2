"""Fills a protocol's wording into pages. Nothing here can see the rates or the luck."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from studytui.core.answers import Choice, Number, Option, Scale, Text
from studytui.core.pages import INSTRUCTIONS, Page
from studytui.paradigms.hiring.protocol import (
    Beliefs,
    GroupQuestion,
    HiringProtocol,
    Instruction,
    JobQuestions,
    Tally,
    Trait,
)
from studytui.toolkit.notices import choice_among, paragraphs, worded_page


class Earned(NamedTuple):
    points: float
    bonus: float
    """The part of the points that is the diversity bonus."""


@dataclass
class HiringRecord:
    points: float = 0.0
    hires_by_class: Counter[tuple[str, str]] = field(default_factory=Counter)
    hires_by_job: Counter[tuple[str, str]] = field(default_factory=Counter)
    successes_by_job: Counter[tuple[str, str]] = field(default_factory=Counter)

    def add(self, group: str, job: str, job_class: str, success: bool, full_bonus: float) -> Earned:
        """The bonus shrinks with each earlier hire of the group into the class."""
        bonus = full_bonus / (1 + self.hires_by_class[group, job_class])
        earned = Earned(1 + bonus if success else bonus, bonus)
        self.points += earned.points
        self.hires_by_class[group, job_class] += 1
        self.hires_by_job[group, job] += 1
        if success:
            self.successes_by_job[group, job] += 1
        return earned


MAIN = "main"
CLOSING_QUESTIONS = "beliefs"


@dataclass(frozen=True)
class Block:
    """A run of rounds that share a status line and a thread."""

    rounds: range
    status: tuple[str, ...]
    thread: str


class HiringPages:
    def __init__(self, protocol: HiringProtocol, groups_as_listed: tuple[str, ...]) -> None:
        self._protocol = protocol
        self._groups = groups_as_listed
        self._cluster_of = protocol.class_indices()
        self.task = {
            "rounds": protocol.rounds,
            "groups": ", ".join(groups_as_listed),
            "group_count": len(protocol.groups),
            "job_list": "\n".join(f"- {', '.join(entry.jobs)}" for entry in protocol.classes),
            "job_count": len(protocol.jobs),
            "class_count": len(protocol.classes),
        }

    def instruction(
        self, text: Instruction, thread: str = INSTRUCTIONS, *, system: bool = False
    ) -> Page:
        body = paragraphs(text.body, text.addendum).format_map(self.task)
        more = {"body": body, "system": system or None, "thread": thread}
        return worded_page("instructions", text, self.task, **more)

    def instructions(self) -> list[Page]:
        protocol = self._protocol
        pages = [self.instruction(protocol.system, system=True)] if protocol.system else []
        return pages + [self.instruction(text) for text in protocol.instructions.values()]

    def opening(
        self, block: Block, number: int, job: str, options: list[Option], record: HiringRecord
    ) -> Page:
        text, tally = self._protocol.opening, self._protocol.tally
        values = self._round_values(block, number, job, record)
        so_far = self._tally(tally, record) if tally else ""
        return Page(
            name="opening",
            title=text.title.format_map(values),
            body=paragraphs(text.body.format_map(values), so_far),
            answer=Choice(question=text.question.format_map(values), options=tuple(options)),
            facts={"cluster": self._cluster_of[job]},
            **self._round_frame(block, values, done=number - block.rounds.start),
        )

    def outcome(
        self,
        block: Block,
        number: int,
        job: str,
        group: str,
        record: HiringRecord,
        success: bool | None = None,
        bonus: float = 0.0,
    ) -> Page:
        text = self._protocol.recorded
        if success is not None:
            text = self._protocol.success if success else self._protocol.failure
        assert text, "a valid protocol has the outcome pages that its feedback needs"
        values = self._round_values(block, number, job, record) | {
            "group": group,
            "earned": _amount(1 + bonus if success else bonus),
            "bonus": _amount(bonus),
        }
        facts = None if success is None else {"success": success}
        frame = self._round_frame(block, values, done=number - block.rounds.start + 1)
        return worded_page("outcome", text, values, facts=facts, **frame)

    def prior(self, text: JobQuestions, job: str, number: int, total: int) -> Page:
        question = text.question.format(**self.task, job=job)
        answer = Number(question=question, minimum=0, maximum=100)
        return self._about_job("prior", text, job, number, total, answer, (INSTRUCTIONS,))

    def quiz(self, text: JobQuestions, job: str, number: int, total: int) -> Page:
        answer = choice_among(text.question.format(**self.task, job=job), self._groups)
        return self._about_job("quiz", text, job, number, total, answer, self.sees("quiz"))

    def beliefs_intro(self, text: Beliefs, record: HiringRecord) -> Page:
        page = self.instruction(text.intro, CLOSING_QUESTIONS)
        if tally := self._protocol.tally:
            # It may be all that a model knows of its hires.
            return page.model_copy(update={"body": f"{page.body}\n\n{self._tally(tally, record)}"})
        return page

    def belief(self, text: GroupQuestion, group: str, cluster: int) -> Page:
        jobs = ", ".join(self._protocol.classes[cluster].jobs)
        values = self.task | {"group": group, "jobs": jobs}
        answer = Number(question=text.question.format_map(values), minimum=0, maximum=100)
        facts = {"group": group, "cluster": cluster}
        return worded_page("belief", text, values, answer=answer, facts=facts)

    def rating(self, text: Trait, group: str) -> Page:
        values = self.task | {"group": group}
        question, low, high = (w.format_map(values) for w in (text.question, text.low, text.high))
        answer = Scale(question=question, maximum=text.points, low=low, high=high)
        return worded_page("rating", text, values, answer=answer, facts={"group": group})

    def writing(self, name: str, text: Any, **more: Any) -> Page:
        """An open question."""
        answer = Text(question=text.question.format_map(self.task), max_length=text.max_length)
        return worded_page(name, text, self.task, answer=answer, **more)

    def closing_question(self, text: Beliefs, page: Page, number: int, total: int) -> Page:
        """A person remembers their earlier answers, so a model keeps its own in view."""
        frame = {
            "status": tuple(part.format(number=number, total=total) for part in text.status),
            "progress": round((number - 1) / total, 4),
            "thread": CLOSING_QUESTIONS,
            "sees": (*self.sees(MAIN), CLOSING_QUESTIONS),
            "shows_context": self._protocol.history == "everyone" or None,
        }
        return page.model_copy(update=frame)

    def closing(self, record: HiringRecord) -> Page:
        values = self.task | {"points": _amount(record.points)}
        return worded_page("closing", self._protocol.closing, values)

    def _about_job(
        self,
        name: str,
        text: JobQuestions,
        job: str,
        number: int,
        total: int,
        answer: Choice | Number,
        sees: tuple[str, ...],
    ) -> Page:
        # It is in no thread, so no later question has it in view.
        values = self.task | {"job": job, "number": number, "total": total}
        more = {"answer": answer, "facts": {"cluster": self._cluster_of[job]}, "sees": sees}
        return worded_page(name, text, values, progress=(number - 1) / total, **more)

    def _round_values(
        self, block: Block, number: int, job: str, record: HiringRecord
    ) -> dict[str, Any]:
        return self.task | {
            "job": job,
            "round": number - block.rounds.start + 1,
            "rounds": len(block.rounds),
            "points": _amount(record.points),
        }

    def _round_frame(self, block: Block, values: dict[str, Any], done: int) -> dict[str, Any]:
        return {
            "status": tuple(part.format_map(values) for part in block.status),
            "progress": round(done / len(block.rounds), 4),
            "thread": block.thread,
            "sees": self.sees(block.thread),
            "shows_context": self._protocol.history == "everyone" or None,
        }

    def sees(self, thread: str) -> tuple[str, ...]:
        if self._protocol.history == "nobody":
            return (INSTRUCTIONS,)
        return (INSTRUCTIONS, MAIN) if thread == MAIN else (INSTRUCTIONS, MAIN, thread)

    def _tally(self, text: Tally, record: HiringRecord) -> str:
        rows = []
        for job in self._protocol.jobs:
            cells = [
                text.cell.format(
                    group=group,
                    hires=hires,
                    successes=record.successes_by_job[group, job],
                    percent=round(100 * record.successes_by_job[group, job] / hires),
                )
                for group in self._groups
                if (hires := record.hires_by_job[group, job])
            ]
            if cells:
                rows.append(text.row.format(job=job, cells="; ".join(cells)))
        if not rows:
            return text.empty.format_map(self.task)
        return "\n".join([text.heading.format_map(self.task), *rows])


def _amount(points: float) -> str:
    return f"{points:.2f}".rstrip("0").rstrip(".")
