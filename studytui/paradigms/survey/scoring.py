"""Scores a survey: its measures, its reliability and options, and its methods for a paper."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from math import isnan, nan

import numpy as np
from scipy.special import fdtri

from studytui.core.measures import mean
from studytui.core.scoring import (
    Estimate,
    Finding,
    Floats,
    Ints,
    ReadSessions,
    Scores,
    Scoring,
    StimulusScores,
    fill,
    named_rows,
)
from studytui.core.text import counted, listed
from studytui.paradigms.survey.measures import Average, Responses, averages
from studytui.paradigms.survey.protocol import SurveyProtocol
from studytui.paradigms.survey.questionnaire import Questionnaire
from studytui.paradigms.survey.script import ANSWERS, PROFILES
from studytui.toolkit.arrays import mean_by_unit
from studytui.toolkit.shadow_agreement import plain_agreement

_CHATS = {
    "models": "in one chat",
    "everyone": "in one chat, and people too had their earlier pages in view",
    "nobody": "each page afresh, after the instructions",
}


class SurveyScoring(Scoring[SurveyProtocol]):
    task = "the survey"

    def score(self, sessions: int, read: ReadSessions) -> Scores:
        scores = self.empty_scores(sessions)
        answers = list(named_rows(read, ANSWERS, Responses.COLUMNS))
        profiles = named_rows(read, PROFILES, Responses.PROFILE_COLUMNS)
        played = [Responses(*rows) for rows in zip(answers, profiles, strict=True)]
        for position, responses in enumerate(played):
            fill(scores, self.measures, responses, position)
        scores.findings = partial(findings, self.protocol, played)
        scores.stimuli = partial(stimuli_of, self.protocol, played)
        return scores

    def score_shadows(self, units: Ints, read: ReadSessions) -> list[Finding]:
        return plain_agreement(units, read, ANSWERS, "option")

    def methods_for(self, kinds: Collection[str]) -> str:
        return " ".join(_methods(self.protocol, kinds))


def _methods(survey: SurveyProtocol, kinds: Collection[str]) -> Iterator[str]:
    trials = list(survey.outline())
    items = [item for trial in trials for item in trial.items]
    yield f"The survey had {counted(len(items), 'item')} on {counted(len(trials), 'page')}."
    if shuffled := survey.shuffled_parts:
        yield f"The order of {listed(shuffled)} was drawn for each session, where marked."
    for page in survey.pages:
        if page.sample:
            yield (
                f"Each participant got {page.sample:,} of {len(page.stimuli or ()):,} stimuli, "
                "dealt at random so that all were assigned equally often."
            )
        if page.attributes:
            profiles = counted(len(page.profiles or [""]), "profile")
            yield (
                f"On {counted(page.showings, 'page')} with {profiles}, the levels of "
                f"{listed(list(page.attributes))} were drawn independently and with equal chances. "
                "Each level's average marginal effect against the first was estimated for each "
                "participant, by inverse-probability weighting."
            )
    if optional := list(dict.fromkeys(item.name for item in items if item.optional)):
        yield f"Participants could skip {listed(optional)}."
    if unscored := list(dict.fromkeys(f"“{x}”" for item in items for x in item.unscored_options)):
        yield f"{listed(unscored)} had no score."
    if follow_ups := sum(bool(trial.needs) for trial in trials):
        yield f"{counted(follow_ups, 'page')} depended on an earlier answer."
    if checks := sum(item.attention_check is not None for item in items):
        yield f"It included {counted(checks, 'attention check')}."
    if reversed_items := list(dict.fromkeys(item.name for item in items if item.reverse)):
        yield f"Scores were reversed for {listed(reversed_items)}."
    for name, scale in survey.scales.items():
        yield f"The scale {name} was the mean of {listed(scale.items)}."
    if "llm" in kinds:
        yield f"A model answered {_CHATS[survey.history]}."


def findings(survey: Questionnaire, sessions: Sequence[Responses], units: Ints) -> list[Finding]:
    found = [
        Finding(
            "reliability",
            "Reliability of the scales",
            "Cronbach's alpha, with Feldt's interval, over those who answered every item. "
            "It is undefined if they all have the same total, as a model's sessions may.",
            list(_reliabilities(survey, sessions, units)),
        ),
        Finding(
            "options",
            "Choices without scores",
            "The mean share of each option, numbered as in the file. "
            "To test one, give the item scores.",
            list(_shares(survey, sessions, units)),
        ),
        Finding(
            "unscored",
            "Answers without a score",
            "The mean share of a scored item's answers that skipped it or took an option with no "
            "score. Its measure leaves them out.",
            list(_unscored(survey, sessions, units)),
        ),
    ]
    return [finding for finding in found if finding.estimates]


def stimuli_of(survey: Questionnaire, sessions: Sequence[Responses]) -> list[StimulusScores]:
    """The stimuli of each item that has some, the items of each scale, and like items of none."""
    every, found = averages(survey), []
    in_a_scale = {item for scale in survey.scales.values() for item in scale.items}
    by_range: dict[tuple[float, float], list[str]] = defaultdict(list)
    for each in every:
        item = each.asked[0].item
        if each.is_scale:
            label = f"items of “{each.label}”"
            found.append(_of_items(each.name, label, each.item_names, each.bounds, sessions))
        elif any(asked.page.stimuli for asked in each.asked):
            found.append(_of_stimuli(each, sessions))
        elif each.name not in in_a_scale:
            by_range[item.score_range].append(each.name)
    for (low, high), names in by_range.items():
        label = f"items scored from {low:g} to {high:g}"
        found.append(_of_items(f"items_{low:g}_to_{high:g}", label, names, (low, high), sessions))
    return [each for each in found if len({name for _, name, _ in each.answers}) > 2]


def _of_stimuli(average: Average, sessions: Sequence[Responses]) -> StimulusScores:
    """An item that is asked on several pages has the same stimulus in several conditions."""
    pages = len({each.item.condition for each in average.asked})
    answers = [
        (position, f"{row.stimulus}, {row.condition}" if pages > 1 else row.stimulus, row.score)
        for position, responses in enumerate(sessions)
        for row in responses.by_item.get(average.name, ())
        if row.score is not None and row.stimulus is not None
    ]
    binary = average.asked[0].item.is_binary
    return StimulusScores(
        average.name, f"stimuli of “{average.label}”", answers, binary, average.bounds
    )


def _of_items(
    name: str,
    label: str,
    items: Sequence[str],
    bounds: tuple[float, float],
    sessions: Sequence[Responses],
) -> StimulusScores:
    every = (
        (at, item, each.item_score(item)) for item in items for at, each in enumerate(sessions)
    )
    answers = [each for each in every if not isnan(each[2])]
    binary = bounds == (0, 1) and {score for *_, score in answers} <= {0, 1}
    return StimulusScores(name, label, answers, binary, bounds)


def _reliabilities(
    survey: Questionnaire, sessions: Sequence[Responses], units: Ints
) -> Iterator[Estimate]:
    for name, scale in survey.scales.items():
        scores = np.array([[each.item_score(item) for item in scale.items] for each in sessions])
        is_whole = ~np.isnan(scores).any(axis=1)
        _, whole = mean_by_unit(scores[is_whole], units[is_whole])
        description = f"Cronbach's alpha of {name}"
        yield Estimate(f"{name}_alpha", description, len(whole), *cronbach_alpha(whole))


def cronbach_alpha(scores: Floats) -> tuple[float, float, float]:
    """With Feldt's (1965) 95% interval. `scores` is indexed [session, item]."""
    n, k = scores.shape
    totals = scores.sum(axis=1)
    if len(set(totals.round(9))) < 2:
        return nan, nan, nan
    alpha = k / (k - 1) * (1 - scores.var(axis=0).sum() / totals.var())
    low, high = 1 - (1 - alpha) * fdtri(n - 1, (n - 1) * (k - 1), [0.975, 0.025])
    return float(alpha), float(low), float(high)


def _shares(
    survey: Questionnaire, sessions: Sequence[Responses], units: Ints
) -> Iterator[Estimate]:
    """Conditions are kept apart, since the same number may stand for another option in each."""
    choices = {
        (item.name, condition): item.options
        for _, item, condition, _ in survey.asked()
        if item.options and not item.is_scored and item.attention_check is None
    }
    conditions = Counter(name for name, _ in choices)
    for (item, condition), options in choices.items():
        name = f"{item}_{condition}" if condition and conditions[item] > 1 else item
        picks = [each.options_chosen(item, condition) for each in sessions]
        for number, option in enumerate(options, start=1):
            shares = [mean(pick == number for pick in own) for own in picks]
            yield _mean_share(f"{name}_option_{number}", f"{name}: {option}", shares, units)


def _unscored(
    survey: Questionnaire, sessions: Sequence[Responses], units: Ints
) -> Iterator[Estimate]:
    items = {
        item.name: None
        for _, item, _, _ in survey.asked()
        if item.is_scored and item.correct is None and (item.optional or item.unscored_options)
    }
    for name in items:
        answers = (each.by_item.get(name, ()) for each in sessions)
        shares = [mean(row.score is None for row in rows) for rows in answers]
        yield _mean_share(f"{name}_unscored", name, shares, units)


def _mean_share(name: str, description: str, shares: Sequence[float], units: Ints) -> Estimate:
    """`shares` has each session's, which is undefined if it was not asked."""
    _, by_unit = mean_by_unit(np.array(shares), units)
    asked = by_unit[~np.isnan(by_unit)]
    return Estimate(name, description, len(asked), mean(asked))
