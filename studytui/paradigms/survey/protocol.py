"""The checks that span several of a survey's keys, so that loading its file finds any mistake."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Self

from pydantic import ValidationInfo, model_validator

from studytui.core.errors import suggest
from studytui.core.protocol import KeyProblem, refuse_repeats
from studytui.paradigms.survey.measures import ATTENTION, averages, effects
from studytui.paradigms.survey.questionnaire import (
    ID_COLUMN,
    MAX_PAGES,
    Questionnaire,
    ShowIf,
    SurveyPage,
    Trial,
    fit_for_a_header,
)
from studytui.paradigms.survey.schedule import blocks
from studytui.toolkit.items import Item, Values, filled, placeholders_in, under_key

MAX_OPTIONS = 50
MAX_ANSWERS = 5000
MAX_CONDITIONS = 8
MAX_MEASURES = 1000
LONGEST_MEASURE_NAME = 57
"""With _chance added, it is the 64 characters that SPSS takes."""

_NEEDS = {
    "sample": "stimuli",
    "repeat": "attributes",
    "profiles": "attributes",
    "shuffle_attributes": "profiles",
}
_EXCLUDES = {"repeat": "stimuli", "table": "profiles"}


class SurveyProtocol(Questionnaire):
    @model_validator(mode="after")
    def _plays_and_scores(self, info: ValidationInfo) -> Self:
        # A stored protocol, which is JSON, has been checked, and must always open.
        if info.mode == "json":
            return self
        _check_size(self.pages)
        for index, page in enumerate(self.pages):
            with under_key(f"pages.{index}"):
                _check_keys(page)
                _check_stimuli(page, self.values)
                _check_words(self, index)
                _check_attributes(page, self.values)
        for key in ("title", "body"):
            with under_key(f"closing.{key}"):
                filled(getattr(self.closing, key), self.values)
        trials = list(self.outline())
        _check_item_names(trials)
        _check_follow_ups(trials)
        _check_scales(self, trials)
        _check_measure_names(self, trials)
        return self


def _check_size(pages: Sequence[SurveyPage]) -> None:
    answers = sum(len(page.items) * page.showings for page in pages)
    if sum(page.showings for page in pages) > MAX_PAGES or answers > MAX_ANSWERS:
        raise KeyProblem(
            "pages",
            f"One participant can get at most {MAX_PAGES:,} pages and {MAX_ANSWERS:,} answers. "
            "Cut some, or give each a part of the stimuli, as with sample = 20.",
        )
    if not answers:
        raise KeyProblem("pages", "No page asks anything. Add a [[pages.items]].")


def _check_keys(page: SurveyPage) -> None:
    if not (page.title or page.body or page.items or page.table or page.quote):
        raise ValueError("The page is empty. Give it a `body` or some [[pages.items]].")
    for key, other in _NEEDS.items():
        if getattr(page, key) and not getattr(page, other):
            raise KeyProblem(key, f"It does nothing without `{other}`. Add that, or remove this.")
    for key, other in _EXCLUDES.items():
        if getattr(page, key) and getattr(page, other):
            raise KeyProblem(key, f"A page cannot have both this and `{other}`. Remove one.")
    for index, written in enumerate(page.items):
        try:
            item = page.completed_item(written)
            with under_key("name"):
                fit_for_a_header(item.name)
            if item.options is not None and not 2 <= len(item.options) <= MAX_OPTIONS:
                raise KeyProblem("options", f"List at least 2, and at most {MAX_OPTIONS}.")
            item.check_keys()
            if item.profile is not None and item.profile not in (profiles := page.profiles or ()):
                remedy = suggest(item.profile, profiles) if profiles else "Remove it."
                raise KeyProblem("profile", f"The page has no such profile. {remedy}")
        except KeyProblem as problem:
            raise _in_item(page, index, problem) from None


def _in_item(page: SurveyPage, index: int, problem: KeyProblem) -> KeyProblem:
    key = problem.key
    own, shared = getattr(page.items[index], key), getattr(page.defaults, key, None)
    place = "defaults" if own is None and shared is not None else f"items.{index}"
    return KeyProblem(f"{place}.{key}", str(problem))


def _check_stimuli(page: SurveyPage, values: Collection[str]) -> None:
    rows = page.stimuli or ()
    if page.sample and page.sample > len(rows):
        raise KeyProblem("sample", f"There are only {len(rows):,} stimuli. Make it smaller.")
    with under_key("stimuli"):
        ids = [str(row[ID_COLUMN]) for row in rows if ID_COLUMN in row]
        if ids and (len(ids) < len(rows) or "" in ids):
            raise ValueError(f"Some rows have no {ID_COLUMN}. Give every row one, or none of them.")
        refuse_repeats(ids)
        if both := [name for row in rows for name in row if name in values]:
            raise ValueError(f"'{both[0]}' is both a column and one of the values. Rename one.")


def _check_words(survey: Questionnaire, index: int) -> None:
    page = survey.pages[index]
    texts = [("title", page.title), ("body", page.body)]
    texts += [("table", cell) for row in page.table or () for cell in row]
    texts += [("profiles", name) for name in page.profiles or ()]
    questions = [(f"items.{at}.question", item.question) for at, item in enumerate(page.items)]
    held = set()
    for key, text in texts + questions:
        with under_key(key):
            held.update(placeholders_in(text))
    items = {item.name.casefold() for each in survey.pages for item in each.items}
    later = dict.fromkeys([*(held & items), *map(str.casefold, page.attributes or ())], "…")
    for trial in survey.trials_of(index, _unlike_rows(page)):
        try:
            _check_trial(trial, texts, {**later, **trial.values})
        except KeyProblem as problem:
            which = f" (This is with stimulus {trial.stimulus}.)" if (trial.row or 1) > 1 else ""
            raise KeyProblem(problem.key, f"{problem}{which}") from None


def _unlike_rows(page: SurveyPage) -> list[int]:
    """One of each sort of stimulus. Of a cell that is only read, just its length can be wrong."""
    exact = set()
    for item in map(page.completed_item, page.items):
        with suppress(ValueError):  # A brace is unmatched, which the first row will show.
            keys = (item.condition, item.correct, item.attention_check, *(item.options or ()))
            exact.update(placeholders_in(*keys))
    first: dict[object, int] = {}
    for number, row in enumerate(page.stimuli or [{}], start=1):
        sort = tuple((key, cell if key in exact else len(str(cell))) for key, cell in row.items())
        first.setdefault(sort, number)
    return list(first.values())


def _check_trial(trial: Trial, texts: Sequence[tuple[str, str]], values: Values) -> None:
    for key, text in texts:
        if text:
            with under_key(key):
                filled(text, trial.values if key == "profiles" else values)
    for index, item in enumerate(trial.items):
        try:
            item.check_words(trial.values, values)
        except KeyProblem as problem:
            raise _in_item(trial.page, index, problem) from None


def _check_attributes(page: SurveyPage, values: Collection[str]) -> None:
    if not page.attributes:
        return
    with under_key("profiles"):
        refuse_repeats(page.profiles or ())
    with under_key("attributes"):
        refuse_repeats(page.attributes)
    for name, attribute in page.attributes.items():
        with under_key(f"attributes.{name}"):
            refuse_repeats(attribute.levels)
            if name.casefold() in (*values, *(page.stimuli or [{}])[0]):
                raise ValueError("A value or a column of the stimuli has that name. Rename one.")
            is_in_words = name.casefold() in page.placeholders
            if not (is_in_words or page.profiles):
                raise ValueError(f"Nobody would see it. Write {{{name}}}, or list `profiles`.")
            if is_in_words and len(page.profiles or ()) > 1:
                raise ValueError(f"Each profile has a level of its own. Remove {{{name}}}.")
    if not any(map(page.profiles_judged, map(page.completed_item, page.items))):
        raise KeyProblem(
            "attributes",
            "No item could show their effects. Add a choice among the profiles, or an item with "
            "a score. If there are several profiles, say which `profile` that one rates.",
        )


def _check_item_names(trials: Sequence[Trial]) -> None:
    """A name comes again only for the same question in another condition."""
    earlier: dict[str, list[Item]] = {}
    for trial in (each for each in trials if each.row in (None, 1)):
        for index, item in enumerate(trial.items):
            key, namesakes = f"pages.{trial.index}.items.{index}.name", earlier.get(item.name, [])
            for other in namesakes:
                if not (item.condition and other.condition) or item.condition == other.condition:
                    remedy = "Give each its own name, or its own `condition`."
                    raise KeyProblem(key, f"'{item.name}' is the name of two items. {remedy}")
                if _scored_as(item) != _scored_as(other):
                    remedy = "Give them the same kind and range, or each its own name."
                    raise KeyProblem(key, f"Two items '{item.name}' differ in scoring. {remedy}")
            earlier[item.name] = [*namesakes, item]


def _scored_as(item: Item) -> object:
    return item.kind, item.is_scored, item.score_range


def _check_follow_ups(trials: Sequence[Trial]) -> None:
    asked: dict[str, list[tuple[Trial, Item]]] = {}
    for trial in trials:
        for item in trial.items:
            asked.setdefault(item.name, []).append((trial, item))
    answered: set[str] = set()
    for block in blocks(trials):
        for together in block:
            just_before: set[str] = set()
            for trial in together:
                if trial.needs:
                    with under_key(f"pages.{trial.index}"):
                        _check_needs(trial, asked, answered | just_before)
                just_before |= {item.name for item in trial.items}
        answered |= {item.name for each in block for trial in each for item in trial.items}


def _check_needs(
    trial: Trial, asked: dict[str, list[tuple[Trial, Item]]], answered: set[str]
) -> None:
    def earlier(name: str) -> tuple[Trial, Item]:
        if name not in asked:
            raise ValueError(f"There is no item '{name}'. {suggest(name, asked)}")
        if len(asked[name]) > 1:
            raise ValueError(f"'{name}' has several answers. Name an item that is asked only once.")
        if name not in answered:
            raise ValueError(
                f"This page could come before '{name}' is answered. Put it straight after the page "
                "of that item, and without a `shuffle` of its own."
            )
        return asked[name][0]

    if show_if := trial.page.show_if:
        with under_key("show_if.item"):
            source = earlier(show_if.item)
        with under_key("show_if"):
            _check_show_if(show_if, *source)
    if quote := trial.page.quote:
        with under_key("quote"):
            if earlier(quote)[1].kind != "text":
                raise ValueError(f"It takes a text item. Write {{{quote}}} in the body instead.")
    placeholders = trial.filled_by_answers
    for name in asked:
        if name.casefold() in placeholders and earlier(name)[1].kind == "text":
            raise ValueError(
                f"Typed words are kept apart from the page's own. Remove {{{name}}}, and write "
                f'quote = "{name}" to show them under the body.'
            )


def _check_show_if(show_if: ShowIf, trial: Trial, item: Item) -> None:
    name = item.name
    if item.kind == "text" or (trial.page.sample and placeholders_in(*item.options or ())):
        raise KeyProblem(
            "item",
            f"A page cannot depend on '{name}'. "
            "Name a scale, a number, or a choice whose options are the same for everyone.",
        )
    bounds = [key for key in ("at_least", "at_most") if getattr(show_if, key) is not None]
    if bounds and item.kind == "choice":
        raise KeyProblem(bounds[0], f"'{name}' is a choice. List its options under `answer`.")
    if not bounds and not show_if.answer:
        raise ValueError("Say when the page is shown, with `answer`, `at_least` or `at_most`.")
    with under_key("answer"):
        for answer in show_if.answer or ():
            item.as_answer(answer, trial.values)
    if bounds:
        lowest, highest = item.bounds
        lowest = lowest if show_if.at_least is None else max(lowest, show_if.at_least)
        highest = highest if show_if.at_most is None else min(highest, show_if.at_most)
        if lowest > highest:
            raise KeyProblem(bounds[0], f"No answer to '{name}' meets this. Widen it.")


def _check_scales(survey: Questionnaire, trials: Sequence[Trial]) -> None:
    scored = {item.name: item for trial in trials for item in trial.items if item.is_scored}
    for name, scale in survey.scales.items():
        with under_key(f"scales.{name}.items"):
            refuse_repeats(scale.items)
            for item in scale.items:
                if item not in scored:
                    remedy = suggest(item, scored) if scored else "Give its items `scores`."
                    raise ValueError(f"There is no scored item '{item}'. {remedy}")


def _check_measure_names(survey: Questionnaire, trials: Sequence[Trial]) -> None:
    keys = {
        item.name: f"pages.{trial.index}.items.{index}.name"
        for trial in trials
        for index, item in enumerate(trial.items)
    }
    has_checks = any(item.attention_check is not None for each in trials for item in each.items)
    taken = {ATTENTION} if has_checks else set()
    named = [(keys[effect.item.name], effect.name) for effect in effects(survey)]
    for average in averages(survey):
        key = f"scales.{average.name}" if average.is_scale else keys[average.name]
        if len(average.conditions) > MAX_CONDITIONS:
            raise KeyProblem(key, f"It is asked in over {MAX_CONDITIONS} conditions. Use fewer.")
        named += [(key, name) for name in average.measure_names()]
    for key, name in named:
        if name.lower() in taken or name.lower().endswith("_chance"):
            raise KeyProblem(key, f"The name '{name}' is taken. Rename the item or condition.")
        if len(name) > LONGEST_MEASURE_NAME:
            raise KeyProblem(
                key,
                f"The measure's name, '{name}', has over {LONGEST_MEASURE_NAME} characters. "
                "Shorten the name of the item, the scale, a condition or an attribute.",
            )
        taken.add(name.lower())
    if len(taken) > MAX_MEASURES:
        raise KeyProblem(
            "pages",
            f"Their items make over {MAX_MEASURES:,} measures. Where a question repeats, "
            "write it once and give its page `stimuli`.",
        )
