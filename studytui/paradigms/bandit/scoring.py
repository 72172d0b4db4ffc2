"""Scores the logged choices, and describes the task for a paper."""

from collections.abc import Collection, Iterable
from math import ceil

import numpy as np

from studytui.core.scoring import Curve, Finding, Ints, ReadSessions, Scores, Scoring, fill
from studytui.core.text import counted, listed
from studytui.paradigms.bandit.measures import MEASURES, BanditSession, read_sessions
from studytui.paradigms.bandit.protocol import Arm, BanditProtocol, amount
from studytui.paradigms.bandit.script import CHOICES
from studytui.toolkit.shadow_agreement import plain_agreement

WITH_CURVES = ("net_score", "best_rate", "switch_rate")
MOST_SINGLE_ROUNDS = 10
BLOCKS = 5


class BanditScoring(Scoring[BanditProtocol]):
    task = "the bandit task"
    own_measures = MEASURES

    def played(self, read: ReadSessions) -> Iterable[BanditSession]:
        return read_sessions(self.protocol, read)

    def score(self, sessions: int, read: ReadSessions) -> Scores:
        scores = super().score(sessions, read)
        if max(self.protocol.lengths) > 1:
            scores.curves = lambda: self._curves(sessions, read)
        return scores

    def score_shadows(self, units: Ints, read: ReadSessions) -> list[Finding]:
        return plain_agreement(units, read, CHOICES, "arm")

    def methods_for(self, kinds: Collection[str]) -> str:
        protocol = self.protocol
        alike: dict[str, list[str]] = {}
        for arm in protocol.arms:
            alike.setdefault(_payoffs(arm), []).append(arm.name)
        sentences = [
            f"A session had {counted(protocol.games, 'game')} of {_either(protocol.lengths)} free "
            f"choices between {len(protocol.arms)} arms.",
            *(f"{listed(names)} paid {payoffs}." for payoffs, names in alike.items()),
        ]
        if means := protocol.means:
            sentences.append(
                f"In each game one arm's mean was {_either(means.base)}, and the other's was "
                f"higher or lower by {_either(means.differences)}."
            )
        elif protocol.shuffle_arms:
            sentences.append("These pay-offs were dealt to the names at random for each game.")
        if any(arm.sd is not None for arm in protocol.arms):
            bounds = listed([amount(each) for each in protocol.payoff_range or ()])
            precision = (
                counted(protocol.decimals, "decimal") if protocol.decimals else "whole points"
            )
            rounded = f"Gaussian amounts were rounded to {precision}"
            sentences.append(f"{rounded} and kept between {bounds}." if bounds else f"{rounded}.")
        if protocol.forced:
            splits = dict.fromkeys(":".join(map(str, counts)) for counts in protocol.forced)
            sentences.append(
                f"Each game began with forced choices, split {' or '.join(splits)} between the "
                "arms, whose pay-offs were shown together and not earned."
            )
        if protocol.starting_points:
            sentences.append(f"Participants began with {amount(protocol.starting_points)} points.")
        if protocol.check:
            sentences.append(protocol.check.methods())
        if "human" in kinds:
            seen = (
                "the earlier rounds too"
                if protocol.history == "everyone"
                else "only the current page"
            )
            sentences.append(f"People saw {seen}.")
        if "llm" in kinds:
            sentences.append(f"A model had {_IN_VIEW[protocol.history]} in view.")
        return " ".join(sentences)

    def _curves(self, sessions: int, read: ReadSessions) -> list[Curve]:
        """Over the longest games: by round, or by block if there are many rounds."""
        longest = max(self.protocol.lengths)
        size = 1 if longest <= MOST_SINGLE_ROUNDS else ceil(longest / BLOCKS)
        steps = range(1, ceil(longest / size) + 1)
        measures = [each for each in self.measures if each.name in WITH_CURVES]
        by_step = [self.empty_scores(sessions) for _ in steps]
        for position, session in enumerate(self.played(read)):
            choices = [each for each in session.choices if each.horizon == longest]
            for step, scores in zip(steps, by_step, strict=True):
                own = [each for each in choices if ceil(each.round / size) == step]
                fill(scores, measures, BanditSession(self.protocol, own), position)
        return [
            Curve(
                measure.name,
                measure.description + (f", in blocks of {size} rounds" if size > 1 else ""),
                "block" if size > 1 else "round",
                steps,
                np.column_stack([scores.values[measure.name] for scores in by_step]),
                np.column_stack([scores.values[measure.chance_name] for scores in by_step]),
            )
            for measure in measures
        ]


_IN_VIEW = {
    "models": "every earlier round",
    "everyone": "every earlier round",
    "game": "the instructions and the earlier rounds of the same game",
    "nobody": "only the instructions and the current page",
}


def _payoffs(arm: Arm) -> str:
    if arm.probability is not None:
        return f"{amount(arm.prize)} with probability {arm.probability:g}, and otherwise 0"
    if arm.sd is None:
        order = "shuffled" if arm.shuffle else "fixed"
        average = amount(round(arm.fixed_mean or 0, 2))
        return f"from a repeating, {order} list of {len(arm.cards)} amounts with mean {average}"
    gaussian = f"Gaussian amounts with SD {amount(arm.sd)}"
    if not (drift := arm.drift):
        return gaussian if arm.mean is None else f"{gaussian} and mean {amount(arm.mean)}"
    start = "its long-run distribution" if arm.mean is None else amount(arm.mean)
    pull = f", decay {drift.decay:g} towards {amount(drift.centre or 0)}" if drift.decay < 1 else ""
    return f"{gaussian} around a mean that drifted from {start} (step SD {amount(drift.sd)}{pull})"


def _either(numbers: Iterable[float]) -> str:
    *others, last = map(amount, sorted(set(numbers)))
    return f"{', '.join(others)} or {last}" if others else last
