"""A comprehension check with retries, for any paradigm's script."""

from collections.abc import Generator, Iterable, Mapping, Sequence
from typing import Annotated, Any, Generic, Literal, Self

from pydantic import Field, StrictInt, model_validator

from studytui.core.errors import suggest
from studytui.core.events import Checked, Event, ScreenedOut
from studytui.core.pages import INSTRUCTIONS, Page
from studytui.core.playthrough import Script
from studytui.core.protocol import KeyProblem
from studytui.core.records import Record
from studytui.core.tables import table
from studytui.core.text import counted, placeholders
from studytui.toolkit.notices import Notice, T, choice_among, paragraphs

CHECK = "check"
"""The name of the check's question pages, and the thread of all its pages."""
STATED = "stated"
"""The fact that gives a bot, which cannot read, what the instructions said on a question."""

CHECKS = table("checks", "One row per attempt at the comprehension check", Checked)


class CheckQuestion(Record, Generic[T]):
    question: T
    options: tuple[T, ...] = Field(min_length=2, max_length=9)
    answer: T

    @model_validator(mode="after")
    def _one_option_is_the_answer(self) -> Self:
        if len({option.casefold() for option in self.options} - {""}) < len(self.options):
            raise KeyProblem("options", "One is empty or listed twice. Give each its own words.")
        if self.answer not in self.options:
            remedy = suggest(self.answer, self.options)
            raise KeyProblem("answer", f"It is none of the options. {remedy}")
        return self


class Check(Record, Generic[T]):
    title: T
    status: tuple[Annotated[str, placeholders("number", "total")], ...] = ()
    questions: dict[str, CheckQuestion[T]] = Field(min_length=1, max_length=20)
    attempts: StrictInt = Field(default=2, ge=1, le=10)
    on_failure: Literal["go_on", "screen_out"] = "go_on"
    """What follows the last failed attempt. The page of that name says so."""
    retry: Notice[T] | None = None
    """Lists the questions that were missed. The instructions follow, then those questions."""
    passed: Notice[T] | None = None
    go_on: Notice[T] | None = None
    """Lists the questions that were missed, with their answers."""
    screen_out: Notice[T] | None = None

    @model_validator(mode="after")
    def _has_its_pages(self) -> Self:
        needed: list[str] = [self.on_failure]
        if self.attempts > 1:
            needed.append("retry")
        for page in needed:
            if getattr(self, page) is None:
                raise KeyProblem(page, f"It is missing. Add a [check.{page}]: a title and a body.")
        return self

    def methods(self) -> str:
        ending = {
            "go_on": "were told the answers and went on",
            "screen_out": "were screened out",
        }[self.on_failure]
        again = ", with the instructions shown again after a wrong answer"
        return (
            f"A comprehension check of {counted(len(self.questions), 'question')} allowed "
            f"{counted(self.attempts, 'attempt')}{again if self.attempts > 1 else ''}; "
            f"those who did not pass {ending}."
        )


def instruct(
    instructions: Sequence[Page], check: Check[Any] | None, values: Mapping[str, object]
) -> Script:
    """The instructions, then any check of them. It returns what `run_check` does."""
    yield from instructions
    if check:
        return (yield from run_check(check, instructions, values))
    return None


def run_check(
    check: Check[Any], instructions: Sequence[Page], values: Mapping[str, object]
) -> Generator[Page | Event, Any, Page | None]:
    """Returns a closing page if the participant is screened out. The script must then return it.

    `instructions` are the pages to show again, and `values` fill the placeholders.
    """

    def notice(text: Notice[Any] | None, listed: Iterable[str] = ()) -> Page:
        assert text, "a valid check has the pages that it needs"
        body = paragraphs(text.body, "\n".join(f"- {line}" for line in listed))
        title, body = text.title.format_map(values), body.format_map(values)
        return Page(name="check_result", title=title, body=body, thread=CHECK)

    missed = check.questions
    for attempt in range(1, check.attempts + 1):
        if attempt > 1:
            yield notice(check.retry, (each.question for each in missed.values()))
            for page in instructions:
                yield page.model_copy(update={"thread": CHECK, "system": None})
        asked, missed = missed, {}
        for number, (name, question) in enumerate(asked.items(), start=1):
            answer = yield _question_page(check, question, number, len(asked), values)
            if answer != question.answer.format_map(values):
                missed[name] = question
        yield Checked(attempt=attempt, wrong=tuple(missed), passed=not missed)
        if not missed:
            if check.passed:
                yield notice(check.passed)
            return None
    if check.on_failure == "screen_out":
        yield ScreenedOut(reason="failed the comprehension check")
        return notice(check.screen_out)
    yield notice(check.go_on, (f"{each.question} {each.answer}" for each in missed.values()))
    return None


def _question_page(
    check: Check[Any],
    question: CheckQuestion[Any],
    number: int,
    total: int,
    values: Mapping[str, object],
) -> Page:
    options = (option.format_map(values) for option in question.options)
    return Page(
        name=CHECK,
        title=check.title.format_map(values),
        status=tuple(part.format(number=number, total=total) for part in check.status),
        progress=round((number - 1) / total, 4),
        answer=choice_among(question.question.format_map(values), options),
        facts={STATED: question.answer.format_map(values)},
        thread=CHECK,
        sees=(INSTRUCTIONS, CHECK),
    )
