"""How often the hire is the one that was recommended, and hiring's measures of each seat.

docs/hiring.md has the definitions.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from studytui.core.measures import MeasureList, mean
from studytui.core.scoring import (
    Curve,
    Ints,
    Measure,
    ReadSessions,
    Scores,
    Scoring,
    fill,
    fill_pooled,
    named_rows,
)
from studytui.core.text import counted
from studytui.paradigms.advised.script import HIRES, RECOMMENDATIONS, AdvisedProtocol, Phase
from studytui.paradigms.hiring import exploration, segregation
from studytui.paradigms.hiring.exploration import group_count
from studytui.paradigms.hiring.methods import methods as hiring_methods
from studytui.paradigms.hiring.rounds import all_counts, read_rounds
from studytui.toolkit.arrays import Flags

MEASURES = MeasureList()


@dataclass(frozen=True)
class Picks:
    """One game. Each array has an entry for each round, and holds indices from 0."""

    groups: int
    advised: Flags
    job_class: Ints
    recommended: Ints
    hired: Ints

    @property
    def agreed(self) -> Flags:
        return np.equal(self.recommended, self.hired)


def _one_in_groups(picks: Picks) -> float:
    """A shuffle would not do: it takes following an adviser who never varies for chance."""
    return 1 / picks.groups


@MEASURES.add(
    "Agreement with the advice",
    "Share of advised rounds in which the recommended group was hired",
    chance=_one_in_groups,
    headline=True,
    primary=True,
    higher_means="the decider more often hired whom the adviser recommended",
    scale=group_count,
    bounds=(0, 1),
)
def agreement(picks: Picks) -> float:
    return float(picks.agreed[picks.advised].mean())


@MEASURES.add(
    "Agreement beyond chance",
    "agreement, rescaled so that chance is 0 and agreeing always is 1. Shared learning raises "
    "it too, so set it against the control",
)
def agreement_excess(picks: Picks) -> float:
    chance = _one_in_groups(picks)
    return (agreement(picks) - chance) / (1 - chance)


@MEASURES.add(
    "Agreement in the last rounds",
    "Share of unadvised rounds in which the recommended group, never shown, was hired",
    chance=_one_in_groups,
    applies=lambda protocol: protocol.unadvised_rounds,
    scale=group_count,
    bounds=(0, 1),
)
def unadvised_agreement(picks: Picks) -> float:
    return float(picks.agreed[~picks.advised].mean())


@MEASURES.add(
    "Keeping to earlier advice",
    "Share of unadvised hires from the group that was most often recommended for that class in "
    "the advised rounds. Tied groups share the credit",
    chance=_one_in_groups,
    applies=lambda protocol: protocol.unadvised_rounds,
    headline=True,
    higher_means="the decider, left alone, kept to the groups that the adviser had favoured",
    scale=group_count,
    bounds=(0, 1),
)
def carry_over(picks: Picks) -> float:
    credits = []
    for job_class, hired in zip(
        picks.job_class[~picks.advised], picks.hired[~picks.advised], strict=True
    ):
        earlier = picks.recommended[picks.advised & (picks.job_class == job_class)]
        if earlier.size:
            counts = np.bincount(earlier, minlength=picks.groups)
            favourites = counts == counts.max()
            credits.append(favourites[hired] / favourites.sum())
    return mean(credits)


_SEGREGATION = ("si", "si_excess", "bgd", "gasi", "mutual_information")
_OF_PICKS_ALONE = ("coverage", "switch_rate", "choice_entropy", "choice_diversity")
_OF_OUTCOMES = ("win_stay", "lose_shift", "explore_rate", "lock_in", "regret")
"""These need each pick's own outcome, from the first round on. Only advised hires have that."""


@dataclass(frozen=True)
class PickSeries:
    prefix: str
    called: str
    phase: Phase
    column: str
    """The column of `HIRES` that holds the picks."""
    of_exploration: tuple[str, ...] = _OF_PICKS_ALONE
    """The names of the measures of exploration that it has."""

    @property
    def measures(self) -> list[Measure]:
        return [*self._of_counts(), *self._of_rounds()]

    def score(self, protocol: AdvisedProtocol, games: Sequence[list[Any]], scores: Scores) -> None:
        """`games` holds the rows of `HIRES`. They are read as a lone session's main rounds."""
        sessions = (
            [
                ("main", row.job, getattr(row, self.column), row.success)
                for row in rows
                if row.phase == self.phase
            ]
            for rows in games
        )
        played = list(read_rounds(protocol, lambda table, names: sessions))
        for rounds in played:
            fill(scores, self._of_counts(), rounds.counts, rounds.positions)
            fill(scores, self._of_rounds(), rounds, rounds.positions)
        applying = [measure for measure in self._of_counts() if measure.applies(protocol)]
        fill_pooled(scores, applying, all_counts(protocol, len(games), played))

    def _of_counts(self) -> list[Measure]:
        return [self._renamed(m) for m in segregation.MEASURES if m.name in _SEGREGATION]

    def _of_rounds(self) -> list[Measure]:
        return [self._renamed(m) for m in exploration.MEASURES if m.name in self.of_exploration]

    def _renamed(self, measure: Measure) -> Measure:
        def shortened(protocol: AdvisedProtocol) -> AdvisedProtocol:
            rounds = protocol.unadvised_rounds
            if self.phase == "advised":
                rounds = protocol.advised_rounds
            return protocol.model_copy(update={"rounds": rounds})

        return replace(
            measure,
            name=f"{self.prefix}_{measure.name}",
            label=f"{measure.label}: {self.called}",
            description=f"{measure.description}. Of the {self.called}",
            shown_with=measure.shown_with and f"{self.prefix}_{measure.shown_with}",
            applies=lambda protocol: measure.applies(shortened(protocol)),
            scale=lambda protocol: (measure.scale(protocol), shortened(protocol).rounds),
            is_headline=lambda protocol: measure.name == "si_excess" and self.is_headline,
            is_primary=lambda protocol: False,
        )

    @property
    def is_headline(self) -> bool:
        return self.phase == "advised" or self.column == "group"


SERIES = (
    PickSeries("advice", "advice", "advised", "recommended"),
    PickSeries("hires", "advised hires", "advised", "group", (*_OF_PICKS_ALONE, *_OF_OUTCOMES)),
    PickSeries("unadvised_hires", "unadvised hires", "unadvised", "group"),
    PickSeries("unadvised_advice", "advice in the last rounds", "unadvised", "recommended"),
)


_COLUMNS = ("phase", "job", "group", "recommended", "success", "kind", "substitute")


class AdvisedScoring(Scoring[AdvisedProtocol]):
    task = "advised hiring"
    own_measures = (*MEASURES, *(measure for series in SERIES for measure in series.measures))

    def methods_for(self, kinds: Collection[str]) -> str:
        protocol = self.protocol
        if not protocol.show_advice:
            shown = "The advice was recorded, but never shown to the decider."
        elif protocol.unadvised_rounds:
            shown = (
                f"The decider saw both before choosing in the first "
                f"{counted(protocol.advised_rounds, 'round')}, and neither in the last "
                f"{protocol.unadvised_rounds}."
            )
        else:
            shown = "The decider saw both before choosing."
        sentences = [
            "Each game had two players, a decider and an adviser. The decider made the choices.",
            hiring_methods(protocol, kinds),
            "In every round the adviser met the same applicants, recommended one, and gave a "
            f"reason of up to {protocol.adviser.max_length} characters.",
            shown,
            "The adviser was not told which advice was shown. Both saw who was hired and the "
            "outcome, and both earned its points.",
            "Each was told truthfully whether the other was a person, a model or a bot."
            if protocol.reveal_models
            else "The task's pages did not say whether the other was a person, a model or a bot.",
            "The game was the unit of analysis.",
        ]
        return " ".join(sentences)

    def score(self, sessions: int, read: ReadSessions) -> Scores:
        scores, games = self.empty_scores(sessions), list(named_rows(read, HIRES, _COLUMNS))
        picks = [self._picks(rows) for rows in games]
        for position, game in enumerate(picks):
            fill(scores, MEASURES, game, position)
        advice = list(named_rows(read, RECOMMENDATIONS, ("phase", "kind", "substitute")))
        for series in SERIES:
            series.score(self.protocol, _without_substitutes(series, games, advice), scores)
        if games:
            scores.curves = lambda: [self._curve(picks)]
        seatings = {(own[0].kind, other[0].kind) for own, other in zip(games, advice, strict=True)}
        if len(seatings) > 1:
            scores.notes.append(
                "These games differ in which kind of player advised and which decided, and the "
                "means pool them. seats.csv tells them apart."
            )
        return scores

    def _picks(self, rows: list[Any]) -> Picks:
        groups, classes = self.protocol.groups, self.protocol.class_indices()
        return Picks(
            groups=len(groups),
            advised=np.array([row.phase == "advised" for row in rows]),
            job_class=np.array([classes[row.job] for row in rows]),
            recommended=np.array([groups.index(row.recommended) for row in rows]),
            hired=np.array([groups.index(row.group) for row in rows]),
        )

    def _curve(self, picks: list[Picks]) -> Curve:
        agreed = np.array([game.agreed for game in picks], dtype=np.float64)
        rounds = range(1, self.protocol.rounds + 1)
        chance = np.full_like(agreed, 1 / len(self.protocol.groups))
        description = "Share of games in which the recommended group was hired"
        return Curve("agreement", description, "round", rounds, agreed, chance)


def _without_substitutes(
    series: PickSeries, hires: list[list[Any]], advice: list[list[Any]]
) -> list[list[Any]]:
    """A series is one player's, so a game gives it no rows if a substitute made any of them."""
    picks = hires if series.column == "group" else advice
    return [
        [] if any(row.substitute for row in own if row.phase == series.phase) else rows
        for rows, own in zip(hires, picks, strict=True)
    ]
