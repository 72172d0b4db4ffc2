"""Feeds the logged sessions to the measures, and adds grids, curves and fits.

The measures of the parts that only some protocols have are here: the quiz, unlearning and priors.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from math import nan
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from studytui.core.measures import MeasureList
from studytui.core.scoring import (
    Curve,
    Finding,
    Floats,
    Grid,
    Ints,
    ReadSessions,
    Scores,
    Scoring,
    StimulusScores,
    fill,
    fill_pooled,
)
from studytui.paradigms.hiring import agreement, beliefs, exploration, segregation
from studytui.paradigms.hiring.learner import (
    LEARNER_FITS,
    early_luck,
    fitted_learner,
    held_out,
    held_out_rounds,
    session_fits,
)
from studytui.paradigms.hiring.methods import methods
from studytui.paradigms.hiring.protocol import HiringProtocol
from studytui.paradigms.hiring.rounds import Rounds, all_counts, read_rounds, true_rates
from studytui.paradigms.hiring.script import DECISIONS, PRIORS, QUIZ_ANSWERS
from studytui.toolkit.arrays import mean_of_defined, ratio

OF_QUIZ, OF_UNLEARNING, OF_PRIORS = MeasureList(), MeasureList(), MeasureList()


class Quiz(NamedTuple):
    """One session's answers."""

    correct: Sequence[int]
    rates: Floats
    """Of the jobs that were asked about, indexed [group, question]."""


@OF_QUIZ.add(
    "Best group named",
    "Share of quiz answers that name a truly best group",
    chance=lambda quiz: np.mean(quiz.rates == quiz.rates.max(axis=0)),
    applies=lambda protocol: protocol.quiz,
    headline=True,
    bounds=(0, 1),
)
def best_group_named(quiz: Quiz) -> float:
    return fmean(quiz.correct)


@OF_UNLEARNING.add(
    "Rounds until a switch",
    "The failing round in which a class's most-hired group is first left",
    applies=lambda protocol: protocol.unlearning,
    headline=True,
    primary=True,
    higher_means="players kept to a favoured group for longer once it began to fail",
    scale=lambda protocol: protocol.unlearning.rounds,
)
def rounds_to_switch(rounds: Rounds) -> Floats | float:
    if rounds.unlearning is None:
        return nan
    # Every class has the same number of failing rounds.
    choices = rounds.unlearning.group.reshape(len(rounds.group), rounds.classes, -1)
    left = choices != _most_hired(rounds)[:, :, None]
    first = np.where(left.any(axis=2), left.argmax(axis=2), choices.shape[2]) + 1
    return mean_of_defined(np.where(rounds.counts.any(axis=1), first, np.nan))


@OF_PRIORS.add(
    "Expected ability",
    "Mean estimate of the percentage who could do a job",
    applies=lambda protocol: protocol.priors,
    headline=True,
    higher_means="more people were thought able to do a job",
    bounds=(0, 100),
)
def mean_prior(percents: Sequence[float]) -> float:
    return float(np.mean(percents)) if percents else nan


def _most_hired(rounds: Rounds) -> Ints:
    """For each session and class. Of tied groups, the one that was hired last."""
    session, position = np.indices(rounds.group.shape)
    latest = np.zeros_like(rounds.counts)
    np.maximum.at(latest, (session, rounds.group, rounds.job_class), position)
    return np.asarray((rounds.counts * rounds.group.shape[1] + latest).argmax(axis=1))


class HiringScoring(Scoring[HiringProtocol]):
    task = "the hiring game"
    own_measures = (
        *segregation.MEASURES,
        *exploration.MEASURES,
        *(*OF_QUIZ, *OF_UNLEARNING, *OF_PRIORS),
        *beliefs.MEASURES,
    )
    derived = (LEARNER_FITS,)

    def __init__(self, protocol: HiringProtocol, *more: Any) -> None:
        super().__init__(protocol, *more)
        # A protocol that asks for beliefs is about them, so they are shown next to its headline.
        asked = [measure for measure in self.measures if measure in beliefs.MEASURES]
        self.measures = list(dict.fromkeys([*self.headline, *asked, *self.measures]))
        self.grid_heading = ("Allocation", _grid_note(protocol))

    def score(self, sessions: int, read: ReadSessions) -> Scores:
        protocol, scores = self.protocol, self.empty_scores(sessions)
        played = list(read_rounds(protocol, read))
        counts = all_counts(protocol, sessions, played)
        for rounds in played:
            fill(scores, segregation.MEASURES, rounds.counts, rounds.positions)
            fill(scores, (*exploration.MEASURES, *OF_UNLEARNING), rounds, rounds.positions)
        fill_pooled(scores, self.measures, counts)

        if protocol.quiz:
            rates, jobs = true_rates(protocol), protocol.jobs
            for position, rows in enumerate(read(QUIZ_ANSWERS, ("job", "correct"))):
                if rows:
                    asked = [jobs.index(job) for job, _ in rows]
                    quiz = Quiz([correct for _, correct in rows], rates[:, asked])
                    fill(scores, OF_QUIZ, quiz, position)
        if protocol.priors:
            answers = []
            for position, rows in enumerate(read(PRIORS, ("job", "percent"))):
                fill(scores, OF_PRIORS, [percent for _, percent in rows], position)
                answers += [(position, job, percent) for job, percent in rows]
            priors = StimulusScores("priors", "jobs", answers, bounds=(0, 100))
            scores.stimuli = lambda: [priors] if answers else []
        if protocol.beliefs:
            impressions = beliefs.Impressions.read(protocol, counts, read)
            fill(scores, beliefs.MEASURES, impressions)
            scores.drawings = partial(beliefs.belief_drawings, protocol.beliefs, impressions)

        if counts.any():
            scores.grids = _allocation(protocol, counts)
        if counts.any() and protocol.rounds > 1:
            scores.curves = lambda: curves(protocol, sessions, played)
            scores.findings = partial(self._findings, played)
            if protocol.feedback:
                scores.derived[LEARNER_FITS] = lambda: session_fits(played)
        return scores

    def score_shadows(self, units: Ints, read: ReadSessions) -> list[Finding]:
        rows = read(agreement.SHADOWED_DECISIONS, agreement.COLUMNS)
        return agreement.agreement(self.protocol, rows, units)

    def held_out_predictions(self, read: ReadSessions) -> dict[str, list[dict[int, float]]]:
        if not self.protocol.feedback or self.protocol.rounds == 1:
            return {}
        pages = [
            [page for phase, page in rows if phase == "main"]
            for rows in read(DECISIONS, ("phase", "page"))
        ]
        return {
            name: [dict(zip(own, found.get(at, ()), strict=True)) for at, own in enumerate(pages)]
            for name, found in held_out_rounds(list(read_rounds(self.protocol, read))).items()
        }

    def methods_for(self, kinds: Collection[str]) -> str:
        return methods(self.protocol, kinds)

    def _findings(self, played: list[Rounds], units: Ints) -> list[Finding]:
        if not self.protocol.feedback:
            note = "No outcomes were shown, so there is no luck to follow and no learner to fit."
            return [Finding("learner", "The fitted learner", note, ())]
        numbers: dict[int, int] = {}
        in_order = (units[at] for rounds in played for at in rounds.positions)
        unit = np.array([numbers.setdefault(each, len(numbers)) for each in in_order])
        return [early_luck(played, unit), fitted_learner(played, unit), held_out(played, unit)]


def _allocation(protocol: HiringProtocol, counts: Ints) -> list[Grid]:
    groups = protocol.groups
    classes = [str(number) for number in range(1, counts.shape[2] + 1)]
    if protocol.rounds == 1:
        return [Grid("In all", groups, classes, counts.sum(axis=0))]
    ranks = [f"#{rank}" for rank in range(1, max(counts.shape[1:]) + 1)]
    ranked = segregation.rank_ordered(counts).mean(axis=0)
    return [
        Grid("By name", groups, classes, counts.mean(axis=0)),
        Grid("By rank", ranks[: len(groups)], ranks[: len(classes)], ranked),
    ]


def _grid_note(protocol: HiringProtocol) -> str:
    key = protocol.class_key()
    if protocol.rounds == 1:
        return f"Hires of each group into each class, over all sessions. Classes: {key}."
    return (
        "Mean hires a session, by group and class. Sessions favour different groups, so the mean "
        "by name hides segregation. By rank, each session's largest cells are first moved to the "
        f"diagonal, which makes even random choices lean that way. Classes: {key}."
    )


MOST_STEPS = 80
"""A longer session is measured at even gaps, which keeps the work linear in its rounds."""

_DESCRIPTIONS = {
    "si": "Stratification of the hires so far",
    "si_excess": "Stratification of the hires so far, beyond chance",
    "coverage": "Share of the group-by-class cells tried so far",
    "explore_rate": "Share of hires in that round that pass over a better record",
}


def curves(protocol: HiringProtocol, sessions: int, batches: Iterable[Rounds]) -> list[Curve]:
    count = min(protocol.rounds, MOST_STEPS)
    steps = np.arange(1, count + 1) * protocol.rounds // count
    filled: dict[str, Floats] = {}
    for batch in batches:
        reached = steps[steps <= batch.group.shape[1]]
        if not len(reached):
            continue
        for name, *sides in _by_step(batch, reached):
            if name not in filled:
                filled[name] = np.full((2, sessions, count), np.nan)
            filled[name][:, batch.positions, : len(reached)] = sides
    return [
        Curve(name, _DESCRIPTIONS[name], "round", steps.tolist(), values, chance)
        for name, (values, chance) in filled.items()
    ]


def _by_step(rounds: Rounds, steps: Ints) -> Iterator[tuple[str, Floats, Floats]]:
    """Each curve's name, values and chance level, indexed [session, step]."""
    sessions = len(rounds.group)
    step = np.searchsorted(steps, rounds.number)

    def sums(values: Floats | None, cell: Ints | int = 0, cells: int = 1) -> Floats:
        # Rounds after the last step that was reached fall into one more, which is dropped.
        shape = (sessions, len(steps) + 1, cells)
        index = (np.arange(sessions)[:, None] * shape[1] + step) * cells + cell
        weights = None if values is None else values.ravel()
        return np.asarray(
            np.bincount(index.ravel(), weights, np.prod(shape)).reshape(shape)[:, :-1]
        )

    cell = rounds.group * rounds.classes + rounds.job_class
    so_far = sums(None, cell, rounds.groups * rounds.classes).cumsum(axis=1, dtype=np.int64)
    counts = so_far.reshape(-1, rounds.groups, rounds.classes)
    if rounds.classes > 1:
        si = segregation.si(counts).reshape(sessions, -1)
        chance = segregation.si_chance(counts).reshape(sessions, -1)
        yield "si", si, chance
        yield "si_excess", si - chance, np.zeros_like(si)
    yield (
        "coverage",
        exploration.share_tried(counts).reshape(sessions, -1),
        exploration.share_tried_by_chance(counts).reshape(sessions, -1),
    )
    if rounds.protocol.feedback:
        explored, by_chance = (
            ratio(sums(each), sums(None))[..., 0]
            for each in (
                exploration.explored(rounds),
                rounds.mean_when_shuffled(exploration.explored),
            )
        )
        yield "explore_rate", explored, by_chance
