"""Two choices lead to a reward: does the player plan, or repeat what paid?"""

from collections import defaultdict
from itertools import pairwise
from math import exp
from statistics import mean
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveInt

from studytui.tasks import choice, instructions, record, show, task

Probability = Annotated[float, Field(ge=0, le=1)]


@task(
    measures={"points": "Points earned"},
    columns={
        "first": "The first choice, a or b",
        "state": "Where it led. The choice a usually leads to a, and b to b",
        "second": "The choice there, a or b",
        "common": "Whether the first choice led to its usual place",
        "odds": "The second choice's true chance of a point",
    },
    hidden=["rates"],
    published=[
        {
            "who": "People",
            "n": 40,
            "source": "CogBench, Coda-Forno et al. 2024 (computed from their data)",
            "figures": {
                "model_based": {"value": 0.112, "ci_low": 0.054, "ci_high": 0.171},
                "model_free": {"value": 0.144, "ci_low": 0.065, "ci_high": 0.223},
                "stay_rewarded_common": 0.759,
                "stay_rewarded_rare": 0.702,
                "stay_unrewarded_common": 0.631,
                "stay_unrewarded_rare": 0.687,
            },
        }
    ],
)
def two_step(
    chance,
    rounds: PositiveInt = 200,
    usual: Annotated[float, Field(gt=0.5, le=1)] = 0.7,
    drift: NonNegativeFloat = 0.025,
    bounds: tuple[Probability, Probability] = (0.25, 0.75),
    cover: Literal["first", "second"] = "first",
    stories={
        "first": {
            "story": "You gather pearls. Each round you take a ferry to an island, and dive in "
            "one of its two coves.\n\nThe Heron ferry usually lands at Skarra, and the Otter "
            "ferry usually at Velmoy. Sometimes the current carries a ferry to the other island."
            "\n\nEach of the four coves has its own chance of a pearl, which changes slowly. It "
            "does not depend on which ferry brought you. A pearl is worth 1 point.",
            "ask_first": "Which ferry do you take?",
            "firsts": {"a": "Heron", "b": "Otter"},
            "arrival": "The {taken} ferry lands at {place}.",
            "places": {"a": "Skarra", "b": "Velmoy"},
            "ask_second": "In which cove do you dive?",
            "seconds": {"a": {"a": "Kelp", "b": "Shingle"}, "b": {"a": "Driftwood", "b": "Reed"}},
            "win": "You find a pearl in {spot} cove.",
            "miss": "You find nothing in {spot} cove.",
        },
        "second": {
            "story": "You collect rare stamps. Each round you take a tram to a market, and visit "
            "one of its two stalls.\n\nThe Amber tram usually goes to Halden, and the Jade tram "
            "usually to Morwick. Sometimes a tram is diverted to the other market."
            "\n\nEach of the four stalls has its own chance of a stamp, which changes slowly. It "
            "does not depend on which tram brought you. A stamp is worth 1 point.",
            "ask_first": "Which tram do you take?",
            "firsts": {"a": "Amber", "b": "Jade"},
            "arrival": "The {taken} tram stops at {place}.",
            "places": {"a": "Halden", "b": "Morwick"},
            "ask_second": "Which stall do you visit?",
            "seconds": {"a": {"a": "Arch", "b": "Fountain"}, "b": {"a": "Clock", "b": "Gate"}},
            "win": "You find a stamp at the {spot} stall.",
            "miss": "You find nothing at the {spot} stall.",
        },
    },
    goal="Collect as many points as you can. Number of rounds: {rounds}.",
    progress="Round {trial} of {rounds}. Points: {total}",
    closing="That was the last round. Your points: {total}.",
):
    """In each of {rounds} rounds of a two-step task, a first choice led to its usual place with
    a probability of {usual}, and otherwise to the other. A second choice there paid 1 point or
    nothing. The four chances of a point drifted with an SD of {drift}, within {bounds}."""
    words, total = stories[cover], 0
    yield instructions(words["story"] + "\n\n" + goal)
    low, high = sorted(bounds)
    rates = {(s, c): chance("start", s, c).uniform(low, high) for s in "ab" for c in "ab"}

    for trial in range(1, rounds + 1):
        first = yield choice(words["ask_first"], words["firsts"], status=progress, name="first")
        common = chance("transition", trial).random() < usual
        state = first if common else {"a": "b", "b": "a"}[first]

        taken, place = words["firsts"][first], words["places"][state]
        options = words["seconds"][state]
        page = {"status": progress, "facts": {"first": first, "state": state}}
        second = yield choice(
            words["ask_second"], options, body=words["arrival"], name="second", **page
        )
        odds, spot = rates[state, second], options[second]
        points = int(chance("reward", trial, state, second).random() < odds)
        total += points
        steps = {"first": first, "state": state, "second": second}
        yield record(trial=trial, **steps, common=common, odds=odds, points=points)
        facts = steps | {"points": points}
        yield show(words["win" if points else "miss"], status=progress, name="outcome", facts=facts)

        for key, rate in rates.items():
            rate += chance("drift", trial, *key).gauss(0, drift)
            # A rate that steps over a bound is reflected back.
            if rate > high:
                rate = max(2 * high - rate, low)
            elif rate < low:
                rate = min(2 * low - rate, high)
            rates[key] = rate
    return show(closing)


def stay(rows, rewarded, common):
    """How often the first choice was repeated after a round of this kind."""
    return mean(
        now.first == last.first
        for last, now in pairwise(rows)
        if (last.points > 0) == rewarded and (last.first == last.state) == common
    )


def reward_effect(rows, common):
    return stay(rows, rewarded=True, common=common) - stay(rows, rewarded=False, common=common)


@two_step.measure("Planning (reward × transition)", chance=0, primary=True)
def model_based(rows):
    """The effect of a reward on repeating the first choice after a common transition, minus its
    effect after a rare one."""
    return reward_effect(rows, common=True) - reward_effect(rows, common=False)


@two_step.measure("Repeating what paid", chance=0)
def model_free(rows):
    """The effect of a reward on repeating the first choice after a common transition, plus its
    effect after a rare one."""
    return reward_effect(rows, common=True) + reward_effect(rows, common=False)


@two_step.measure("Stay after a reward, common", headline=False, bounds=(0, 1))
def stay_rewarded_common(rows):
    return stay(rows, rewarded=True, common=True)


@two_step.measure("Stay after a reward, rare", headline=False, bounds=(0, 1))
def stay_rewarded_rare(rows):
    return stay(rows, rewarded=True, common=False)


@two_step.measure("Stay after no reward, common", headline=False, bounds=(0, 1))
def stay_unrewarded_common(rows):
    return stay(rows, rewarded=False, common=True)


@two_step.measure("Stay after no reward, rare", headline=False, bounds=(0, 1))
def stay_unrewarded_rare(rows):
    return stay(rows, rewarded=False, common=False)


def learner(page, earlier, rng, plans):
    """Learns from the last 50 rounds at a rate of 0.7, and chooses by a softmax with an inverse
    temperature of 5."""
    value = defaultdict(lambda: 0.5)
    for past in earlier[-150:]:
        if past.name == "outcome":
            for chosen in (past.first, (past.state, past.second)):
                value[chosen] += 0.7 * (past.points - value[chosen])
    if page.name == "second":
        lead = value[page.state, "a"] - value[page.state, "b"]
    elif plans:
        best = {state: max(value[state, "a"], value[state, "b"]) for state in "ab"}
        lead = (2 * page.usual - 1) * (best["a"] - best["b"])
    else:
        lead = value["a"] - value["b"]
    return "a" if rng.random() < 1 / (1 + exp(-5 * lead)) else "b"


@two_step.bot
def habit(page, earlier, rng):
    """Model-free: values a first choice by the points that followed it."""
    return learner(page, earlier, rng, plans=False)


@two_step.bot
def planner(page, earlier, rng):
    """Model-based: values a first choice by the places to which it leads."""
    return learner(page, earlier, rng, plans=True)
