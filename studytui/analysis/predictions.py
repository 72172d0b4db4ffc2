"""How well shadows' probabilities predict a population's choices, beside chance and learners."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf, nan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from studytui.analysis.cells import Cell
from studytui.core.events import Predicted
from studytui.core.scoring import Estimate, Floats, Ints, ReadSessions
from studytui.core.tables import Column, page_column, table
from studytui.store.sessions import SessionRow, read_seats
from studytui.toolkit.arrays import ratio
from studytui.toolkit.jackknife import of_totals, pooled_mean, within

CHANCE, FITTED = "chance", "fitted"
"""The kinds of predictor that are no shadow."""

_PREDICTED = table(
    "predicted",
    "One row per scored choice",
    Predicted,
    page_column(Predicted),
    Column("seat", "integer", "Whose choice it was", "page.seat"),
)
FOLDS = 5


class ScoredChoice(NamedTuple):
    page: int
    seat: int
    question: str | None
    chosen: str
    outside: float | None
    options: dict[str, float]
    round: int
    """Its place among the seat's scored choices, from 1."""


class Chooser(NamedTuple):
    session: str
    seat: int
    kind: str
    participant: str


@dataclass(frozen=True)
class Prediction:
    """One predictor's, of every choice in a `ChoiceSet`."""

    predictor: str
    kind: str
    losses: Floats
    """Negative log likelihoods, in nats."""
    lapse_rate: float = nan
    outside: float = nan


class Fit(NamedTuple):
    choices: int
    nll: Estimate
    pseudo_r2: Estimate


@dataclass(frozen=True)
class ChoiceSet:
    """Choices that several predictors have all scored. Each array has an entry for each."""

    cell: Cell
    choosers: list[Chooser]
    chooser: Ints
    unit: Ints
    """The independent observation that it is part of, such as a person or a chain."""
    round: Ints
    predictions: list[Prediction]
    """The last is chance."""
    left_out: int
    """Choices that the shadows scored and the fitted learners do not make, as in a quiz."""

    def fit(self, prediction: Prediction, round_: int | None = None) -> Fit:
        wanted = self.round == round_ if round_ else self.round > 0
        counts, losses, by_chance = self._sums(prediction, self.unit, wanted)
        totals = np.array([losses, by_chance])[:, counts > 0]
        return Fit(
            int(counts.sum()),
            within(pooled_mean("nll", "", losses, counts), 0, inf),
            within(of_totals("pseudo_r2", "", _pseudo_r2, totals), -inf, 1),
        )

    def by_round(self, prediction: Prediction) -> dict[int, Fit]:
        return {each: self.fit(prediction, each) for each in np.unique(self.round).tolist()}

    def by_chooser(self, prediction: Prediction) -> tuple[Floats, Floats, Floats]:
        """Each one's number of choices, mean loss and pseudo-R²."""
        counts, losses, by_chance = self._sums(prediction, self.chooser, self.round > 0)
        return counts, ratio(losses, counts), _pseudo_r2(losses, by_chance)

    def _sums(self, prediction: Prediction, by: Ints, wanted: NDArray[np.bool]) -> Floats:
        terms = (1, prediction.losses, self.predictions[-1].losses)
        return np.array([np.bincount(by, wanted * each) for each in terms], dtype=np.float64)


def _pseudo_r2(losses: Floats, by_chance: Floats) -> Floats:
    """McFadden's."""
    return 1 - ratio(losses, by_chance)


def read_choices(read: ReadSessions) -> Iterator[list[ScoredChoice]]:
    """Of each shadow session in turn."""
    for rows in read(_PREDICTED, ScoredChoice._fields[:-1]):
        rounds: dict[int, int] = {}
        choices = []
        for page, seat, question, chosen, outside, options in rows:
            rounds[seat] = number = rounds.get(seat, 0) + 1
            choices.append(
                ScoredChoice(page, seat, question, chosen, outside, json.loads(options), number)
            )
        yield choices


class _Shadowing(NamedTuple):
    """One population's shadows, in the order of the sessions that they followed."""

    sessions: list[SessionRow]
    choices: list[list[ScoredChoice]]


def choice_sets(cell: Cell) -> list[ChoiceSet]:
    """Shadows that followed different sessions are set apart, each with baselines of its own."""
    place = {each.id: at for at, each in enumerate(cell.completed)} if cell.shadows else {}
    alike: dict[tuple[int, ...], list[_Shadowing]] = {}
    for shadows in cell.shadows:
        scored = zip(shadows.completed, read_choices(cell.reader(shadows.completed)), strict=True)
        # Merged files can hold two shadows of one session, which must not count twice.
        found = {place[each.parent or ""]: (each, own) for each, own in scored if own}
        if followed := tuple(sorted(found)):
            shadowing = _Shadowing(*map(list, zip(*map(found.get, followed), strict=True)))
            alike.setdefault(followed, []).append(shadowing)
    return [
        _choice_set(cell, [cell.completed[at] for at in followed], shadowings)
        for followed, shadowings in alike.items()
    ]


def _choice_set(
    cell: Cell, followed: Sequence[SessionRow], shadowings: Sequence[_Shadowing]
) -> ChoiceSet:
    # A shadow's log repeats the rounds that it followed, under the page numbers of its scores.
    learners = cell.scoring.held_out_predictions(cell.reader(shadowings[0].sessions))

    def shared(shadowing: _Shadowing) -> list[tuple[int, ScoredChoice]]:
        return [
            (at, choice)
            for at, own in enumerate(shadowing.choices)
            for choice in own
            if all(choice.page in pages[at] for pages in learners.values())
        ]

    choices = shared(shadowings[0])
    seats, chooser = np.unique([(at, c.seat) for at, c in choices], axis=0, return_inverse=True)
    unit = cell.units_of(each.id for each in followed)[[at for at, _ in choices]]
    chance = np.array([1 / len(choice.options) for _, choice in choices])

    predictions = [
        _of_shadows(each.sessions[0], [choice for _, choice in shared(each)], chance, unit)
        for each in shadowings
    ]
    for name, pages in learners.items():
        predictions.append(
            Prediction(name, FITTED, -np.array([pages[at][c.page] for at, c in choices]))
        )
    return ChoiceSet(
        cell,
        [_chooser(cell, followed[at], seat) for at, seat in seats.tolist()],
        chooser.ravel(),
        unit,
        np.array([choice.round for _, choice in choices]),
        [*predictions, Prediction(CHANCE, CHANCE, -np.log(chance))],
        sum(map(len, shadowings[0].choices)) - len(choices),
    )


def _of_shadows(
    shadow: SessionRow, choices: Sequence[ScoredChoice], chance: Floats, unit: Ints
) -> Prediction:
    given, lapse_rate = np.array([choice.options[choice.chosen] for choice in choices]), nan
    if not all(all(choice.options.values()) for choice in choices):
        given, lapse_rate = with_lapses(given, chance, unit)
    outside = np.array([choice.outside for choice in choices], dtype=np.float64).mean()
    return Prediction(shadow.population, shadow.kind, -np.log(given), lapse_rate, float(outside))


def _chooser(cell: Cell, session: SessionRow, seat: int) -> Chooser:
    who = seats[seat] if (seats := read_seats(cell.store, session.id)) else session
    return Chooser(session.id, seat, who.kind, who.participant)


def with_lapses(given: Floats, chance: Floats, unit: Ints) -> tuple[Floats, float]:
    """Each choice's probability under a rate fitted to other units, and the rate fitted to all.

    A lapse is a choice made at random. Without lapses, one choice given no chance ruins a score.
    A lone unit is fitted to itself.
    """
    overall = fit_lapse_rate(given, chance)
    rates, fold = np.full(len(given), overall), unit % FOLDS
    for held in (fold == each for each in np.unique(fold)):
        if not held.all():
            rates[held] = fit_lapse_rate(given[~held], chance[~held])
    return (1 - rates) * given + rates * chance, overall


def fit_lapse_rate(given: Floats, chance: Floats) -> float:
    """By maximum likelihood, with half a lapse added so that the rate is never 0."""
    # It is slow to load, and most studies have no predictions to score.
    from scipy.optimize import brentq

    def slope(rate: float) -> float:
        return float(((chance - given) / ((1 - rate) * given + rate * chance)).sum() + 0.5 / rate)

    return 1.0 if slope(1) >= 0 else float(brentq(slope, 1e-12, 1))
