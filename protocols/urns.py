"""Which urn did a ball come from? The weights given to the prior and to the evidence."""

from itertools import cycle, islice, product
from math import log
from statistics import mean
from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from studytui.tasks import instructions, number, record, show, task

Tenths = Annotated[list[Annotated[int, Field(ge=1, le=9)]], Field(min_length=1)]


@task(
    measures=[],
    columns={
        "prior": "The first urn's probability before the draw",
        "likelihood": "The drawn colour's share in the first urn. In the second it is 1 minus this",
        "judged": "The first urn's judged probability, from 0 to 1",
    },
)
def urns(
    chance,
    rounds: PositiveInt = 36,
    strong: Tenths = (1, 2, 3, 7, 8, 9),
    weak: Tenths = (4, 5, 6),
    cover: Literal["first", "second"] = "first",
    stories={
        "first": {
            "story": "A potter has two jars, a Tall one and a Round one. Each holds ten beads, "
            "some green and some white.\n\nOut of your sight, the potter spins a wheel to pick "
            "a jar. The wheel may favour one of them. The potter then takes one bead from that jar "
            "without looking. You see the bead, and judge how likely it is that it came from the "
            "Tall jar.",
            "headings": ["Jar", "Chance of being picked", "Green beads", "White beads"],
            "urns": ["Tall", "Round"],
            "draws": ["The bead is green.", "The bead is white."],
            "ask": "How likely is it that the bead came from the Tall jar, in percent?",
        },
        "second": {
            "story": "A baker has two tins, a Copper one and a Steel one. Each holds ten biscuits, "
            "some ginger and some lemon.\n\nOut of your sight, the baker draws a card to pick "
            "a tin. The cards may favour one of them. The baker then takes one biscuit from that "
            "tin without looking. You taste the biscuit, and judge how likely it is that it came "
            "from the Copper tin.",
            "headings": ["Tin", "Chance of being picked", "Ginger biscuits", "Lemon biscuits"],
            "urns": ["Copper", "Steel"],
            "draws": ["The biscuit is ginger.", "The biscuit is lemon."],
            "ask": "How likely is it that the biscuit came from the Copper tin, in percent?",
        },
    },
    goal="Answer from 0 (impossible) to 100 (certain). Every round is a fresh start, with new "
    "chances and contents, which a table shows. Number of rounds: {rounds}.",
    progress="Round {trial} of {rounds}",
    closing="That was the last round.",
):
    """In each of {rounds} rounds, participants saw the prior probabilities and the contents of
    two urns, and one draw. They judged the probability that it came from the first urn, without
    feedback. Of the prior and the first urn's contents, one was from {strong} tenths and the
    other from {weak} tenths. The second urn held the reverse."""
    words = stories[cover]
    yield instructions(words["story"] + "\n\n" + goal)
    problems = chance("order").shuffled([*product(strong, weak), *product(weak, strong)])

    for trial, (tenths, green) in enumerate(islice(cycle(problems), rounds), start=1):
        prior, white = tenths / 10, 10 - green
        is_first = chance("urn", trial).random() < prior
        is_green = chance("ball", trial).randint(1, 10) <= (green if is_first else white)
        likelihood = (green if is_green else white) / 10
        table = [
            words["headings"],
            [words["urns"][0], f"{prior:.0%}", green, white],
            [words["urns"][1], f"{1 - prior:.0%}", white, green],
        ]
        draw, facts = words["draws"][0 if is_green else 1], {"prior": prior, "share": likelihood}
        percent = yield number(
            draw + " " + words["ask"], 0, 100, table=table, status=progress, facts=facts
        )
        yield record(trial=trial, prior=prior, likelihood=likelihood, judged=percent / 100)
    return show(closing)


def posterior(prior, likelihood):
    return prior * likelihood / (prior * likelihood + (1 - prior) * (1 - likelihood))


def log_odds(probability):
    """Answers of 0 and 100 count as 1 and 99."""
    probability = min(max(probability, 0.01), 0.99)
    return log(probability / (1 - probability))


def weights(rows):
    """Least squares with no intercept: judged = a × prior + b × likelihood, all in log odds."""
    import numpy as np

    given = [[log_odds(row.prior), log_odds(row.likelihood)] for row in rows]
    fitted, _, rank, _ = np.linalg.lstsq(given, [log_odds(row.judged) for row in rows], rcond=1e-9)
    return fitted if rank == 2 else (None, None)


@urns.measure("Weight on the prior")
def prior_weight(rows):
    """The slope of judged on prior log odds. Bayes' rule gives 1, and less is base-rate neglect."""
    return weights(rows)[0]


@urns.measure("Weight on the evidence", primary=True)
def evidence_weight(rows):
    """The slope of judged log odds on the log likelihood ratio. Bayes' rule gives 1, and less is
    conservatism."""
    return weights(rows)[1]


@urns.measure("Distance from Bayes' rule", bounds=(0, 1))
def error(rows):
    """The mean absolute difference between the judged and the true probability."""
    return mean(abs(row.judged - posterior(row.prior, row.likelihood)) for row in rows)


@urns.bot
def bayesian(page, earlier, rng):
    return round(100 * posterior(page.prior, page.share))


@urns.bot
def base_rate_neglect(page, earlier, rng):
    return round(100 * page.share)
