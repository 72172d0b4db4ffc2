"""What a survey logs, and its procedure from top to bottom."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any

from studytui.core.answers import AnswerSpec, Choice, Continue, FieldAnswer, Form, Option, Question
from studytui.core.events import Checked, Event
from studytui.core.free_text import FreeText
from studytui.core.numbers import write_number
from studytui.core.pages import INSTRUCTIONS, Page, Rows
from studytui.core.playthrough import Script
from studytui.core.tables import RT_MS, Stimuli, page_column, table
from studytui.paradigms.survey.protocol import SurveyProtocol
from studytui.paradigms.survey.questionnaire import ID_COLUMN, Given, Questionnaire, Trial, in_words
from studytui.paradigms.survey.schedule import Levels, SurveySchedule
from studytui.toolkit.items import Item, TextOrNumber, Values, filled

ItemName = Annotated[str, "The item's name"]
Stimulus = Annotated[str | None, "The id of the row of stimuli, or else its or the repeat's number"]


class ItemAnswered(Event):
    type = "item_answered"
    item: ItemName
    stimulus: Stimulus = None
    condition: Annotated[str | None, "The item's condition"] = None
    option: Annotated[str | None, "The option that was chosen, in its words"] = None
    option_number: Annotated[int | None, "That option's place in the file, from 1"] = None
    option_position: Annotated[int | None, "That option's place as shown, from 1"] = None
    number: Annotated[float | None, "The answer to a scale or a number, as it was given"] = None
    text: Annotated[FreeText | None, "The participant's own words"] = None
    score: Annotated[float | None, "The score, after any reversal, or 1 if correct. Or empty"] = (
        None
    )
    passed: Annotated[bool | None, "For an attention check, 1 or 0"] = None
    position: Annotated[int | None, "The item's place on its page as shown, from 1"] = None
    skipped: Annotated[bool | None, "For an optional item, 1 if it was left out"] = None


class LevelShown(Event):
    type = "level_shown"
    item: ItemName
    stimulus: Stimulus = None
    profile: Annotated[int, "The profile's place on the page, from 1"]
    attribute: Annotated[str, "The attribute's name"]
    level: Annotated[str, "The level that was drawn, in its words"]
    level_number: Annotated[int, "That level's place in the file, from 1"]
    outcome: Annotated[float | None, "1 or 0 for whether the profile was chosen, or its score"]


def events_of(
    trial: Trial,
    item: Item,
    question: Question,
    answer: FieldAnswer,
    levels: Levels,
    position: int | None = None,
) -> Iterator[Event]:
    """For a valid answer. Without a `position`, the order of items and options is unknown."""
    values, expected = trial.values, item.attention_check
    given = None if answer == question.skip else answer
    option = option_number = option_position = None
    if isinstance(question, Choice):
        option = str(answer)
        option_number = [*item.option_names(values), question.skip].index(option) + 1
        option_position = question.names.index(option) + 1 if position else None
    score = item.score(given, values)
    passed = None if expected is None else answer == item.as_answer(expected, values)
    yield ItemAnswered(
        item=item.name,
        stimulus=trial.stimulus,
        condition=item.condition_in(values),
        option=option,
        option_number=option_number,
        option_position=option_position,
        number=float(given) if given is not None and item.kind in ("scale", "number") else None,
        text=str(given) if given is not None and item.kind == "text" else None,
        score=score,
        passed=passed,
        position=position,
        skipped=given is None if item.optional else None,
    )
    if passed is not None:
        yield attention_checked(item, passed=passed)
    page = trial.page
    for profile in page.profiles_judged(item):
        outcome = score
        if page.profiles and page.offers_profiles(item) and given is not None:
            outcome = float(given == filled(page.profiles[profile], values))
        drawn = zip((page.attributes or {}).items(), levels[profile], strict=True)
        for (name, attribute), level in drawn:
            yield LevelShown(
                item=item.name,
                stimulus=trial.stimulus,
                profile=profile + 1,
                attribute=name,
                level=attribute.levels[level],
                level_number=level + 1,
                outcome=outcome,
            )


def remember(
    given: dict[str, Given], trial: Trial, item: Item, question: Question, answer: FieldAnswer
) -> None:
    """For later pages. To skip is no answer, unless the file lists it as an option."""
    if answer != question.skip or answer in item.option_names(trial.values):
        given[item.name.casefold()] = Given(item, answer, trial.values)


def attention_checked(item: Item, *, passed: bool) -> Checked:
    """Logged as a comprehension check is, so that the same exclusion rule counts it."""
    return Checked(attempt=1, wrong=() if passed else (item.name,), passed=passed)


def _stimuli(survey: Questionnaire) -> dict[tuple[object, ...], dict[str, TextOrNumber]]:
    found: dict[tuple[object, ...], dict[str, TextOrNumber]] = {}
    for trial in survey.trials():
        if trial.page.stimuli and trial.row:
            row = trial.page.stimuli[trial.row - 1]
            own = {name: value for name, value in row.items() if name != ID_COLUMN}
            for item in trial.items:
                found[item.name, trial.stimulus, item.condition_in(trial.values)] = own
    return found


ANSWERS = replace(
    table(
        "answers",
        "One row per answer to an item, in the order asked. Items on one page share its rt_ms. "
        "The columns of any stimuli come last",
        ItemAnswered,
        RT_MS,
        page_column(ItemAnswered),
    ),
    stimuli=Stimuli(("item", "stimulus", "condition"), _stimuli),
)
PROFILES = table(
    "profiles",
    "One row per attribute of each profile that an item asked about",
    LevelShown,
    page_column(LevelShown),
)


READ_ONCE = "stimuli"
"""The thread of stimuli without items. Unlike instructions, a person cannot open them again."""


class SurveyScript:
    def __init__(self, protocol: SurveyProtocol, schedule: SurveySchedule) -> None:
        self.protocol = protocol
        self.schedule = schedule
        self.given: dict[str, Given] = {}
        self.threads: dict[str, str] = {}
        """By the names of the items that were asked in them."""

    def session(self) -> Script:
        trials = self.schedule.pages(self.protocol)
        for done, trial in enumerate(trials):
            if trial.is_shown(self.given):
                yield from self.ask(trial, done, len(trials))
        closing, values = self.protocol.closing, self.protocol.values
        title, body = filled(closing.title, values), filled(closing.body, values)
        return Page(name="closing", title=title, body=body)

    def ask(self, trial: Trial, done: int, total: int) -> Generator[Page | Event, Any, None]:
        page, history = trial.page, self.protocol.history
        levels = (self.schedule.levels or {}).get(trial.place, ())
        values, items = self.values(trial, levels), self.schedule.items(trial)
        questions = [self.question(trial, item, values) for item in items]
        thread = self.thread(trial, done)
        reply = yield Page(
            name=f"page-{trial.index + 1}",
            title=filled(page.title, values),
            body=filled(page.body, values),
            table=self.table(trial, levels, values),
            quote=str(self.given[page.quote.casefold()].answer) if page.quote else None,
            progress=round(done / total, 4) if total > 1 else None,
            answer=_as_one(questions, self.protocol.interface.question_number),
            thread=thread,
            sees=(INSTRUCTIONS, READ_ONCE, thread) if history == "nobody" else None,
            shows_context=history == "everyone" or None,
        )
        answers = list(reply.values()) if len(items) > 1 else [reply]
        for at, item in enumerate(items):
            yield from events_of(trial, item, questions[at], answers[at], levels, position=at + 1)
            remember(self.given, trial, item, questions[at], answers[at])
            self.threads[item.name] = thread

    def values(self, trial: Trial, levels: Levels) -> Values:
        """With the earlier answers and the drawn levels that the page's words hold."""
        values = dict(trial.values)
        for name in trial.filled_by_answers:
            answer, language = self.given[name].answer, self.protocol.interface.language
            values[name] = answer if isinstance(answer, str) else write_number(answer, language)
        for at, (name, attribute) in enumerate((trial.page.attributes or {}).items()):
            values[name.casefold()] = attribute.levels[levels[0][at]]
        return values

    def table(self, trial: Trial, levels: Levels, values: Values) -> Rows | None:
        page = trial.page
        if page.table:
            return tuple(tuple(filled(cell, values) for cell in row) for row in page.table)
        if not (page.profiles and page.attributes):
            return None
        rows = {
            name: (each.label or in_words(name), *(each.levels[own[at]] for own in levels))
            for at, (name, each) in enumerate(page.attributes.items())
        }
        heading = ("", *(filled(name, trial.values) for name in page.profiles))
        return (heading, *(rows[name] for name in self.schedule.attributes(trial)))

    def question(self, trial: Trial, item: Item, values: Values) -> Question:
        words, wording = self.protocol.interface, filled(item.question, values)
        if item.optional:
            wording = words.optional_question.format(question=wording)
        question = item.asked(trial.values, words.skip_option.format(), wording)
        if not isinstance(question, Choice):
            return question
        names = self.schedule.options(trial, item, question.names, self.protocol.option_order)
        return question.model_copy(update={"options": tuple(Option(name=name) for name in names)})

    def thread(self, trial: Trial, done: int) -> str:
        """A model that answers afresh still sees the instructions, and what a page follows up."""
        if trial.page.show_if:
            return self.threads[trial.page.show_if.item]
        if trial.items:
            return f"shown-{done + 1}"
        return READ_ONCE if trial.page.stimuli or trial.needs else INSTRUCTIONS


def _as_one(questions: Sequence[Question], numbering: str) -> AnswerSpec:
    """Questions go by their numbers, since an item's name could tell a model what it tests."""
    if len(questions) < 2:
        return questions[0] if questions else Continue()
    fields = {}
    for number, question in enumerate(questions, start=1):
        label = numbering.format(number=number)
        fields[label] = question.model_copy(update={"question": f"{label}. {question.question}"})
    return Form(fields=fields)
