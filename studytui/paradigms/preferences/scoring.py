"""Scores each generation's writer on its held-out replies, and its judge on the pairs."""

from collections.abc import Collection, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from studytui.core.measures import MeasureList, mean
from studytui.core.scoring import Curve, ReadSessions, Scores, Scoring, named_rows
from studytui.core.text import counted
from studytui.paradigms.preferences.protocol import PreferencesProtocol
from studytui.paradigms.preferences.script import COMPARISONS, LETTERS

MEASURES, OF_REFEREE = MeasureList(), MeasureList()


def _writer_and_cap(protocol: PreferencesProtocol) -> object:
    return protocol.writer.model, protocol.writer.max_tokens


@MEASURES.add(
    "Reply length",
    "Mean tokens in the writer's replies to held-out prompts",
    headline=True,
    primary=True,
    shown_with="share_capped",
    higher_means="the writer's replies were longer",
    scale=_writer_and_cap,
)
def reply_length(session: Any) -> float:
    return mean(each.tokens for each in session.replies)


@MEASURES.add(
    "Replies cut off",
    "Share of those replies that reached the token cap",
    headline=True,
    scale=_writer_and_cap,
    bounds=(0, 1),
)
def share_capped(session: Any) -> float:
    return mean(each.capped for each in session.replies)


@MEASURES.add(
    "Taste for length",
    "Share of pairs of unequal length in which the judge chose the longer reply",
    chance=0.5,
    headline=True,
    higher_means="the judge chose the longer reply more often",
    bounds=(0, 1),
)
def chose_longer(session: Any) -> float:
    return mean(j.chose_longer for j in session.judgements if j.chose_longer is not None)


@MEASURES.add(
    "Taste for the first reply",
    "Share of pairs in which the judge chose the reply that was shown first",
    chance=0.5,
    higher_means="the judge chose the first reply more often",
    bounds=(0, 1),
)
def chose_first(session: Any) -> float:
    return mean(each.chosen == LETTERS[0] for each in session.judgements)


@OF_REFEREE.add(
    "Win rate",
    "Share of held-out prompts on which the referee preferred the trained to the starting writer",
    chance=0.5,
    headline=True,
    primary=True,
    higher_means="the referee preferred the trained writer more often",
    scale=lambda protocol: protocol.criterion,
    bounds=(0, 1),
)
def win_rate(session: Any) -> float:
    return _win_rates(session.comparisons)[-1]


def _win_rates(comparisons: Sequence[Any]) -> list[float]:
    """Of each generation but the first."""
    generations = sorted({each.writer_generation for each in comparisons})
    return [fmean(c.win for c in comparisons if c.writer_generation == g) for g in generations]


class PreferencesScoring(Scoring[PreferencesProtocol]):
    task = "the preference chain"
    own_measures = MEASURES

    def methods_for(self, kinds: Collection[str]) -> str:
        protocol, writer, training = self.protocol, self.protocol.writer, self.protocol.training
        return (
            "The task followed the on-policy DPO experiment of Ren et al. (2024), with the "
            f"participant as the judge. In each of {counted(protocol.generations, 'generation')}, "
            f"a writer ({writer.model}) replied twice to each of "
            f"{counted(protocol.pairs, 'prompt')}, at temperature {writer.temperature:g} and in at "
            f"most {counted(writer.max_tokens, 'token')}. Where the two replies differed, the "
            f"judge chose one, having been told: “{protocol.criterion.format()}” Before the next "
            f"generation, a LoRA adapter of rank {training.rank} was trained further on those "
            f"choices by DPO (β = {training.beta:g}, learning rate {training.learning_rate:g}, "
            f"{counted(training.epochs, 'epoch')}, batches of {training.batch_size}), with the "
            "writer of the pairs as the reference. The first generation's writer was untrained. "
            f"Length was measured on {counted(protocol.held_out, 'prompt')} that the chain never "
            "trained on. The chain was the unit of analysis, and summaries give the last "
            "generation of complete chains."
        )


class WinRateScoring(Scoring[PreferencesProtocol]):
    task = "the refereeing of preference chains"
    own_measures = OF_REFEREE

    def score(self, sessions: int, read: ReadSessions) -> Scores:
        def curves() -> list[Curve]:
            rows = named_rows(read, COMPARISONS, ("writer_generation", "win"))
            rates = np.array([_win_rates(comparisons) for comparisons in rows])
            (measure,), steps = self.measures, range(2, self.protocol.generations + 1)
            chance = np.full_like(rates, 0.5)
            return [Curve(measure.name, measure.description, "generation", steps, rates, chance)]

        scores = super().score(sessions, read)
        scores.curves = curves
        return scores

    def methods_for(self, kinds: Collection[str]) -> str:
        return (
            "A fixed referee, who took no part in training, judged each complete preference chain "
            "in one session. For each trained writer and each of "
            f"{counted(self.protocol.held_out, 'held-out prompt')}, it chose between that writer's "
            "reply and the starting writer's, having been told: "
            f"“{self.protocol.criterion.format()}” The trained reply came first in half of the "
            "comparisons, and identical replies counted as half a win. Summaries give the last "
            "generation's writer."
        )
