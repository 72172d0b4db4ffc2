"""What a survey measures: averages of scores, contrasts of conditions, effects of attributes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from math import nan
from statistics import fmean
from typing import Any

from studytui.core.measures import MeasureList, mean
from studytui.core.text import listed
from studytui.paradigms.survey.questionnaire import Asked, Questionnaire, in_words
from studytui.toolkit.items import Item

ATTENTION = "attention"
"""The measure of the attention checks."""


@dataclass(frozen=True)
class Average:
    """The mean score of some items, in all conditions or in one."""

    name: str
    label: str
    asked: tuple[Asked, ...]
    is_scale: bool = False
    condition: str | None = None

    @property
    def item_names(self) -> list[str]:
        return list(dict.fromkeys(each.item.name for each in self.asked))

    @property
    def is_one_answer(self) -> bool:
        return sum(each.times for each in self.asked) == 1

    @property
    def conditions(self) -> list[str]:
        """In alphabetical order, so that no order of pages or rows renames a measure."""
        found = sorted({each.condition for each in self.asked if each.condition})
        return found if len(found) > 1 else []

    @property
    def bounds(self) -> tuple[float, float]:
        ends = [end for each in self.asked for end in each.item.score_range]
        return min(ends), max(ends)

    def within(self, condition: str) -> "Average":
        return replace(
            self,
            name=f"{self.name}_{condition}",
            label=f"{self.label}, {condition}",
            asked=tuple(each for each in self.asked if each.condition == condition),
            condition=condition,
        )

    def contrasts(self) -> Iterator[tuple[str, "Average", "Average"]]:
        """For each pair of conditions, the name of the first minus the second, and the two."""
        for first, second in combinations(self.conditions, 2):
            yield f"{self.name}_{first}_vs_{second}", self.within(first), self.within(second)

    def measure_names(self) -> list[str]:
        by_condition = [self.within(condition).name for condition in self.conditions]
        return [self.name, *by_condition, *(name for name, _, _ in self.contrasts())]


def averages(survey: Questionnaire) -> list[Average]:
    """One for each scored item, in the order of the file. A scale comes before its first item."""
    asked: dict[str, list[Asked]] = defaultdict(list)
    for each in survey.asked():
        if each.item.is_scored:
            asked[each.item.name].append(each)
    scales = [
        Average(
            name,
            scale.label or in_words(name),
            tuple(each for item in scale.items for each in asked[item]),
            is_scale=True,
        )
        for name, scale in survey.scales.items()
    ]
    items = [Average(name, _label(own[0].item), tuple(own)) for name, own in asked.items()]
    places = {name: place for place, name in enumerate(asked)}
    return sorted([*scales, *items], key=lambda each: min(map(places.__getitem__, each.item_names)))


def _label(item: Item) -> str:
    return item.label or in_words(item.name) + ("" if item.correct is None else " (accuracy)")


@dataclass(frozen=True)
class Effect:
    """What one level of an attribute does to an item, against the attribute's first level."""

    item: Item
    attribute: str
    level: int
    """From 1."""
    levels: int
    label: str
    choice_among: int | None
    """The number of profiles, if the item is a choice of one."""

    @property
    def name(self) -> str:
        return f"{self.item.name}_{self.attribute}_{self.level}"


def effects(survey: Questionnaire) -> Iterator[Effect]:
    for page in survey.pages:
        for item in filter(page.profiles_judged, map(page.completed_item, page.items)):
            among = len(page.profiles or ()) if page.offers_profiles(item) else None
            for name, attribute in (page.attributes or {}).items():
                first, *others = attribute.levels
                subject = f"{_label(item)}, {attribute.label or in_words(name)}"
                for number, level in enumerate(others, start=2):
                    label = f"{subject}: {level} against {first}"
                    yield Effect(item, name, number, len(attribute.levels), label, among)


class Responses:
    """One session's rows of the tables of answers and of profiles."""

    COLUMNS = ("item", "condition", "score", "passed", "option_number", "stimulus")
    PROFILE_COLUMNS = ("item", "stimulus", "attribute", "level_number", "outcome")

    def __init__(self, answers: Iterable[Any], profiles: Iterable[Any]) -> None:
        self.by_item: dict[str, list[Any]] = defaultdict(list)
        for row in answers:
            self.by_item[row.item].append(row)
        self._judged: dict[tuple[str, str], dict[str, list[Any]]] = defaultdict(dict)
        for row in profiles:
            if row.outcome is not None:
                self._judged[row.item, row.attribute].setdefault(row.stimulus, []).append(row)

    def item_score(self, item: str, condition: str | None = None) -> float:
        """The mean over the times that it was answered, if it was."""
        scored = (row for row in self.by_item.get(item, ()) if row.score is not None)
        return mean(row.score for row in scored if condition in (None, row.condition))

    def average(self, of: Average) -> float:
        """Undefined unless each of the items was answered."""
        return fmean(self.item_score(item, of.condition) for item in of.item_names)

    def effect(self, of: Effect) -> float:
        """The mean outcome with the level, less that with the first level.

        Each sum is divided by how often a level is expected, and not by how often it came. So it
        is unbiased with any number of pages, and defined for someone who never met the level.
        Outcomes are centred on the other pages' mean, which this page's draw cannot have moved.
        """
        pages = list(self._judged[of.item.name, of.attribute].values())
        if not pages:
            return nan
        means = [fmean(row.outcome for row in rows) for rows in pages]
        middle = 1 / of.choice_among if of.choice_among else fmean(of.item.score_range)
        total, signs, terms = sum(means), {of.level: 1, 1: -1}, []
        for rows, own in zip(pages, means, strict=True):
            centre = (total - own) / (len(pages) - 1) if len(pages) > 1 else middle
            terms += [signs.get(row.level_number, 0) * (row.outcome - centre) for row in rows]
        return of.levels * fmean(terms)

    def options_chosen(self, item: str, condition: str | None) -> list[int]:
        """By their places in the file, from 1."""
        rows = self.by_item.get(item, ())
        return [row.option_number for row in rows if row.condition == condition]

    def attention(self) -> float:
        passed = (row.passed for rows in self.by_item.values() for row in rows)
        return mean(each for each in passed if each is not None)


def measures_of(survey: Questionnaire) -> MeasureList:
    measures = MeasureList()
    items, waiting = [item.name for page in survey.pages for item in page.items], [*effects(survey)]
    in_a_scale = {item for scale in survey.scales.values() for item in scale.items}
    for average in averages(survey):
        # Results open with the file's first measure, and an item's effects come before its mean.
        place = min(map(items.index, average.item_names))
        while waiting and items.index(waiting[0].item.name) <= place:
            _add_effect(measures, waiting.pop(0))
        headline = average.name not in in_a_scale
        for name, first, second in average.contrasts():
            _add_contrast(measures, name, first, second, headline)
        for each in (average, *map(average.within, average.conditions)):
            _add_average(measures, each, headline)
    for effect in waiting:
        _add_effect(measures, effect)
    if any(item.attention_check is not None for page in survey.pages for item in page.items):
        description = "The share of the attention checks that were passed"
        declare = measures.add(
            "Attention checks passed", description, name=ATTENTION, bounds=(0, 1)
        )
        declare(Responses.attention)
    return measures


def _add_effect(measures: MeasureList, effect: Effect) -> None:
    outcome = "a profile's chance to be chosen in" if effect.choice_among else "the score of"
    measures.add(
        effect.label,
        f"Within a participant, what level {effect.level} of {effect.attribute} adds to {outcome} "
        f"the item {effect.item.name}, against level 1",
        name=effect.name,
        chance=0,
        headline=True,
    )(lambda responses: responses.effect(effect))


def _add_average(measures: MeasureList, average: Average, headline: bool) -> None:
    chance = None
    if all(each.item.chance is not None for each in average.asked):
        chance = fmean(_chance_of(average, name) for name in average.item_names)
    measures.add(
        average.label,
        _description(average),
        name=average.name,
        chance=chance,
        headline=headline,
        binary=average.is_one_answer and average.asked[0].item.is_binary,
        bounds=average.bounds,
    )(lambda responses: responses.average(average))


def _chance_of(average: Average, name: str) -> float:
    own = [each for each in average.asked if each.item.name == name]
    return fmean(each.item.chance or 0 for each in own for _ in range(each.times))


def _add_contrast(
    measures: MeasureList, name: str, first: Average, second: Average, headline: bool
) -> None:
    measures.add(
        f"{first.label} minus {second.condition}",
        f"Within a participant, {first.name} minus {second.name} ({_range(first)} each)",
        name=name,
        chance=0,
        headline=headline,
        bounds=(first.bounds[0] - second.bounds[1], first.bounds[1] - second.bounds[0]),
    )(lambda responses: responses.average(first) - responses.average(second))


def _description(average: Average) -> str:
    """It leaves the wording out, so that variants of a survey have the same measures."""
    names = listed(sorted(average.item_names))
    what = f"The score of the item {names}"
    if average.is_scale:
        what = f"The mean score of the items {names}"
    elif average.asked[0].item.correct is not None:
        what = f"The share of correct answers to the item {names}"
    elif not average.is_one_answer:
        what = f"The mean score of the item {names}"
    where = f" in the condition {average.condition}" if average.condition else ""
    return f"{what}{where}, {_range(average)}"


def _range(average: Average) -> str:
    low, high = average.bounds
    return f"from {low:g} to {high:g}"
