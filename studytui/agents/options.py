"""Asks a model how likely it is to write each option, as a whole string with its ending."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, exp, floor, fsum
from random import Random

from studytui.core.answers import Choice, FieldAnswer, Number, Question, Scale, takes_whole_numbers
from studytui.core.records import Json
from studytui.toolkit.bots import NARROWEST_ROUNDED_RANGE

WIDEST_RANGE = 100
"""Of a number whose values count as options. Each costs a step of the model."""


@dataclass(frozen=True)
class OptionRequest:
    messages: list[Json]
    lead: str
    """The reply so far, as in `Answer:`. The option comes next."""
    options: Sequence[str]
    ends_reply: bool
    """If not, a chat's option ends with its line. Either way, 1 is not credited with 10."""


def options_of(question: Question) -> list[FieldAnswer]:
    """Every answer that it takes, with numbers in whole steps. Empty if there are too many."""
    if isinstance(question, Choice):
        return [*question.names]
    if not isinstance(question, Number | Scale):
        return []
    width = question.maximum - question.minimum
    is_coarse = takes_whole_numbers(question) or width >= NARROWEST_ROUNDED_RANGE
    if not is_coarse or width > WIDEST_RANGE:
        return []
    numbers = range(ceil(question.minimum), floor(question.maximum) + 1)
    return [*numbers, question.skip] if question.skip else [*numbers]


def normalised(log_probabilities: Sequence[float], temperature: float = 1) -> list[float]:
    best = max(log_probabilities)
    odds = [
        exp((each - best) / temperature) if temperature else float(each == best)
        for each in log_probabilities
    ]
    return [each / fsum(odds) for each in odds]


def mass_outside(log_probabilities: Sequence[float]) -> float:
    return max(1 - fsum(map(exp, log_probabilities)), 0)


def sample_option(
    options: Sequence[FieldAnswer], scores: Sequence[float], temperature: float | None, rng: Random
) -> FieldAnswer:
    return rng.choices(options, normalised(scores, 1 if temperature is None else temperature))[0]


def shared_length(sequences: Sequence[Sequence[object]]) -> int:
    """Of the beginning that all have in common."""
    columns = enumerate(zip(*sequences, strict=False))
    differing = (at for at, column in columns if column.count(column[0]) < len(column))
    return next(differing, min(map(len, sequences)))
