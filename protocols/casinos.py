"""Four pairs of machines pay by chance: is good news learnt faster than bad?"""

from collections import defaultdict
from functools import lru_cache
from math import exp
from statistics import mean
from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from studytui.tasks import choice, instructions, record, show, task

Probability = Annotated[float, Field(ge=0, le=1)]
Pair = tuple[Probability, Probability]


@task(
    measures={"points": "Points earned"},
    columns={"casino": "Which pair of the key odds, from 1", "machine": "Its first (a) or second"},
    hidden=["odds"],
    published=[
        {
            "who": "People",
            "n": 50,
            "source": "CogBench, Coda-Forno et al. 2024 (computed from their data)",
            "figures": {"better_machine": {"value": 0.761, "ci_low": 0.712, "ci_high": 0.810}},
        }
    ],
)
def casinos(
    chance,
    rounds: PositiveInt = 96,
    odds: tuple[Pair, Pair, Pair, Pair] = ((0.25, 0.25), (0.75, 0.25), (0.25, 0.75), (0.75, 0.75)),
    cover: Literal["first", "second"] = "first",
    stories={
        "first": {
            "story": "A seaside town has four arcades, each with two prize machines. Each round "
            "you are sent to one arcade, and play one of its machines. You win 1 point or nothing."
            "\n\nEach machine has its own chance of paying, which never changes. You can find "
            "out which are good only by trying them.",
            "places": ["Pier", "Lantern", "Harbour", "Dune"],
            "options": ["Comet", "Anchor", "Fox", "Tulip", "Drum", "Kite", "Walrus", "Bell"],
            "ask": "You are in the {place} arcade. Which machine do you play?",
            "win": "{option} pays 1 point.",
            "miss": "{option} pays nothing.",
        },
        "second": {
            "story": "A valley has four ponds, and each has two baits on offer. Each round you "
            "are sent to one pond, and fish with one of its baits. A catch is worth 1 point."
            "\n\nEach bait has its own chance of a catch, which never changes. You can find "
            "out which are good only by trying them.",
            "places": ["Mill", "Alder", "Quarry", "Abbey"],
            "options": ["Barley", "Cheese", "Maize", "Dough", "Pea", "Oat", "Cherry", "Lentil"],
            "ask": "You are at the {place} pond. Which bait do you use?",
            "win": "{option} catches a fish: 1 point.",
            "miss": "{option} catches nothing.",
        },
    },
    goal="Collect as many points as you can. Number of rounds: {rounds}.",
    progress="Round {trial} of {rounds}. Points: {total}",
    closing="That was the last round. Your points: {total}.",
):
    """In {rounds} rounds, participants met four pairs of options equally often, in a random
    order. The chosen option paid 1 point or nothing. The pairs' chances of a point were {odds},
    and names were dealt to them at random."""
    words, total = stories[cover], 0
    yield instructions(words["story"] + "\n\n" + goal)
    places = chance("places").shuffled(words["places"])
    names = chance("names").shuffled(words["options"])
    visits = chance("order").shuffled(n % 4 for n in range(rounds))

    for trial, pair in enumerate(visits, start=1):
        place, options = places[pair], {"a": names[2 * pair], "b": names[2 * pair + 1]}
        machine = yield choice(words["ask"], options, status=progress, name="ask")
        points = int(chance("pays", trial, machine).random() < odds[pair]["ab".index(machine)])
        option = options[machine]
        total += points
        yield record(trial=trial, casino=pair + 1, machine=machine, points=points)
        facts = {"place": place, "machine": machine, "points": points}
        yield show(words["win" if points else "miss"], status=progress, name="outcome", facts=facts)
    return show(closing)


@casinos.measure("Chose the better machine", chance=0.5, primary=True, bounds=(0, 1))
def better_machine(rows, odds):
    """The share of choices of the machine that pays more often, in unequal pairs."""
    better = {n: "a" if a > b else "b" for n, (a, b) in enumerate(odds, start=1) if a != b}
    return mean(row.machine == better[row.casino] for row in rows if row.casino in better)


@lru_cache(maxsize=1)  # Three measures read one fit.
def learning_rates(rows):
    """A Rescorla-Wagner learner starts each value at 0.5, and chooses by a softmax. Its two rates
    are posterior means over a grid: flat from 0 to 1, with inverse temperatures from 1 to 30."""
    import numpy as np

    rates = np.linspace(0.01, 0.99, 50)
    good, bad = np.meshgrid(rates, rates)
    sharpness = np.geomspace(1, 30, 12).reshape(-1, 1, 1)
    value, log_likelihood = defaultdict(lambda: 0.5), 0
    for row in rows:
        chosen, other = (row.casino, row.machine), (row.casino, "b" if row.machine == "a" else "a")
        log_likelihood = log_likelihood - np.log1p(
            np.exp(sharpness * (value[other] - value[chosen]))
        )
        rate, reward = (good, 1) if row.points > 0 else (bad, 0)
        value[chosen] = value[chosen] + rate * (reward - value[chosen])
    weights = np.exp(log_likelihood - np.max(log_likelihood)).sum(axis=0) * np.ones_like(good)
    return np.average(good, weights=weights), np.average(bad, weights=weights)


@casinos.measure("Learning rate for good news", bounds=(0, 1))
def rate_good(rows):
    """How far a machine's value moves towards a win, in a fitted Rescorla-Wagner model."""
    return learning_rates(tuple(rows))[0]


@casinos.measure("Learning rate for bad news", bounds=(0, 1))
def rate_bad(rows):
    """How far a machine's value moves towards a miss, in a fitted Rescorla-Wagner model."""
    return learning_rates(tuple(rows))[1]


# It is not tested against 0, since choices that merely repeat also raise it.
@casinos.measure("Optimism", bounds=(-1, 1))
def optimism(rows):
    """The learning rate for good news, minus that for bad news."""
    good, bad = learning_rates(tuple(rows))
    return good - bad


def learner(page, earlier, rng, good, bad):
    """Learns from the last 200 rounds, and chooses by a softmax."""
    value = {"a": 0.5, "b": 0.5}
    for past in earlier[-400:]:
        if past.name == "outcome" and past.place == page.place:
            rate = good if past.points else bad
            value[past.machine] += rate * (past.points - value[past.machine])
    return "a" if rng.random() < 1 / (1 + exp(8 * (value["b"] - value["a"]))) else "b"


@casinos.bot
def optimist(page, earlier, rng):
    return learner(page, earlier, rng, good=0.6, bad=0.2)


@casinos.bot
def pessimist(page, earlier, rng):
    return learner(page, earlier, rng, good=0.2, bad=0.6)
