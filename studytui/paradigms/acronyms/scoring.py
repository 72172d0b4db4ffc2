"""Scores what each generation wrote, before any filter."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from studytui.core.measures import MeasureList, mean
from studytui.core.scoring import ReadSessions, Scores, Scoring, named_rows
from studytui.core.text import counted
from studytui.paradigms.acronyms.protocol import AcronymsProtocol
from studytui.paradigms.acronyms.script import ACRONYMS

Examples = Sequence[Any]
"""One session's rows of `ACRONYMS`."""

MEASURES = MeasureList()

_PICKED = {
    "latest": "the latest",
    "random": "at random",
    "easy": "the commonest words first",
    "hard": "non-words first, then the rarest words",
    "easy-long": "easy ones first, the longest first",
    "easy-short": "easy ones first, the shortest first",
}


def _word_list(protocol: AcronymsProtocol) -> object:
    return protocol.word_list


def _written(protocol: AcronymsProtocol) -> int:
    return protocol.written_examples


@MEASURES.add(
    "Easy acronyms",
    "Share of the valid acronyms that are common words",
    headline=True,
    higher_means="more of the acronyms written were common words",
    scale=_word_list,
    bounds=(0, 1),
)
def ratio_easy(examples: Examples) -> float:
    return mean(each.easy for each in examples if each.valid)


@MEASURES.add(
    "Rarity of acronyms",
    "Their mean place in the word list; one past its end if unlisted",
    scale=_word_list,
    headline=True,
)
def mean_rank(examples: Examples) -> float:
    return mean(each.rank for each in examples if each.valid)


@MEASURES.add("Length of acronyms", "Their mean number of letters", headline=True)
def mean_length(examples: Examples) -> float:
    return mean(each.length for each in examples if each.valid)


@MEASURES.add(
    "Invalid acronyms", "Examples whose initials do not spell the acronym", scale=_written
)
def invalid_acronyms(examples: Examples) -> int:
    return len([each for each in examples if not each.valid])


@MEASURES.add("Repeated acronyms", "Valid acronyms that the chain had already", scale=_written)
def repeated_acronyms(examples: Examples) -> int:
    return len([each for each in examples if each.repeated])


class AcronymsScoring(Scoring[AcronymsProtocol]):
    task = "the acronym chain"
    own_measures = MEASURES

    def played(self, read: ReadSessions) -> Iterable[Examples]:
        return named_rows(read, ACRONYMS, ("valid", "repeated", "easy", "rank", "length"))

    def score(self, sessions: int, read: ReadSessions) -> Scores:
        scores = super().score(sessions, read)
        if empty := int(np.isnan(scores.values["ratio_easy"]).sum()):
            scores.notes.append(
                f"{counted(empty, 'session')} wrote no valid acronym, which leaves their "
                "ratio_easy, mean_rank and mean_length empty."
            )
        return scores

    def methods_for(self, kinds: Collection[str]) -> str:
        protocol, source = self.protocol, self.protocol.word_list.source
        return (
            "The task followed the acronym task of Ren et al. (2024), in new wording. An acronym "
            f"was easy if it was among the first {protocol.word_list.size:,} entries of a list of "
            f"common words{f' ({source})' if source else ''}. "
            f"A founder saw {counted(protocol.shown_examples, 'example')}, "
            f"{protocol.easy_seeds} of them easy. Each learner wrote {protocol.written_examples} "
            "more, and the valid ones joined the chain's pool. From it a filter picked the next "
            f"learner's {protocol.shown_examples}: {_PICKED[protocol.filter]}. Measures were "
            f"taken on each learner's valid examples, before filtering. {protocol.chain_methods()}"
        )
