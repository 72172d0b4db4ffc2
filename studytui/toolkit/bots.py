"""A bot that can answer any page, and the rules that other bots choose by."""

from collections.abc import Mapping
from math import ceil, floor
from random import Random
from typing import Any

from studytui.core.answers import (
    Answer,
    Choice,
    Continue,
    FieldAnswer,
    Form,
    Number,
    Scale,
    Text,
    takes_whole_numbers,
)
from studytui.core.pages import Page
from studytui.core.paradigm import Bot
from studytui.toolkit.comprehension import CHECK, STATED

BOT_TEXT = "I am a scripted bot, and follow a fixed rule."
NARROWEST_ROUNDED_RANGE = 10


class RandomBot(Bot):
    """Answers at random, but passes a comprehension check."""

    def choose(self, page: Page, rng: Random) -> Answer:
        spec = page.answer
        if page.name == CHECK and STATED in (facts := page.facts or {}):
            return str(facts[STATED])
        if isinstance(spec, Form):
            return {name: _random_answer(field, rng) for name, field in spec.fields.items()}
        return None if isinstance(spec, Continue) else _random_answer(spec, rng)

    def probabilities(self, page: Page) -> Mapping[str, float] | None:
        # A subclass that chooses in its own way must not pass for random.
        if type(self).choose is not RandomBot.choose:
            return None
        return dict.fromkeys(option_names(page), 1 / len(option_names(page)))


def option_names(page: Page) -> list[str]:
    assert isinstance(page.answer, Choice)
    return page.answer.names


def _random_answer(question: Choice | Number | Scale | Text, rng: Random) -> FieldAnswer:
    if isinstance(question, Choice):
        return rng.choice(question.names)
    if isinstance(question, Text):
        return BOT_TEXT[: question.max_length]
    return number_at(question, rng.random())


def number_at(question: Number | Scale, share: float) -> float:
    """The answer at that share of the range. It is a whole number, unless the range is narrow."""
    lowest, highest = question.minimum, question.maximum
    if whole := takes_whole_numbers(question):
        lowest, highest = ceil(lowest), floor(highest)
    number = lowest + share * (highest - lowest)
    if whole or highest - lowest >= NARROWEST_ROUNDED_RANGE:
        number = round(number)
    return min(max(number, lowest), highest)


GRID_POINTS = 2001
WIDTH_IN_SDS = 8


def pick_highest(appeals: Mapping[str, float], rng: Random) -> str:
    """The highest wins, and ties are broken at random."""
    highest = max(appeals.values())
    return rng.choice([option for option, appeal in appeals.items() if appeal == highest])


def among_highest(appeals: Mapping[str, float]) -> dict[str, float]:
    """The chances of `pick_highest`."""
    highest = max(appeals.values())
    tied = sum(appeal == highest for appeal in appeals.values())
    return {option: (appeal == highest) / tied for option, appeal in appeals.items()}


def following(
    advised: str | None, chance: float, own: Mapping[str, float] | None
) -> Mapping[str, float] | None:
    """The advised option is taken with that chance. Otherwise the bot's `own` chances hold."""
    if own is None or advised is None:
        return own
    return {option: (1 - chance) * p + chance * (option == advised) for option, p in own.items()}


def highest_beta_draw(shapes: Mapping[str, tuple[float, float]]) -> dict[str, float]:
    """Each option draws from a beta distribution, and the highest draw wins."""
    # Bots that only play should not wait for these imports.
    import numpy as np
    from scipy.special import betainc

    grid = np.linspace(0, 1, GRID_POINTS)
    return _highest_draw({option: betainc(a, b, grid) for option, (a, b) in shapes.items()})


def highest_normal_draw(means_and_sds: Mapping[str, tuple[float, float]]) -> dict[str, float]:
    import numpy as np
    from scipy.special import ndtr

    steps = np.linspace(-WIDTH_IN_SDS, WIDTH_IN_SDS, GRID_POINTS)
    grid = np.unique([mean + sd * steps for mean, sd in means_and_sds.values()])
    return _highest_draw({o: ndtr((grid - mean) / sd) for o, (mean, sd) in means_and_sds.items()})


def _highest_draw(cumulative: Mapping[str, Any]) -> dict[str, float]:
    """Adds up, along a grid, the chance that a draw falls in a step and all others below it."""
    import numpy as np

    curves = np.array(list(cumulative.values()))
    below = (curves[:, 1:] + curves[:, :-1]) / 2
    wins = [
        np.diff(curve) @ np.delete(below, own, axis=0).prod(axis=0)
        for own, curve in enumerate(curves)
    ]
    return {option: float(win / sum(wins)) for option, win in zip(cumulative, wins, strict=True)}
