"""Pump for more points or bank them, before the balloon bursts."""

from itertools import pairwise
from statistics import mean
from typing import Literal

from pydantic import PositiveInt

from studytui.tasks import choice, instructions, record, show, task


@task(
    measures={"burst": "Share that burst", "points": "Points earned"},
    columns={"pumps": "Pumps, with any that burst it", "limit": "The pump that would burst it"},
    hidden=["most_pumps", "limit"],
)
def balloon(
    chance,
    rounds: PositiveInt = 30,
    most_pumps: PositiveInt = 32,
    per_pump: PositiveInt = 5,
    cover: Literal["first", "second"] = "first",
    stories={
        "first": {
            "story": "You blow glass globes, one in each round. Each puff makes it larger, and "
            "adds {per_pump} points to its worth. You can sell it whenever you like, and keep "
            "those points.\n\nAny puff may shatter the globe, and it is then worth nothing. Some "
            "shatter at the first puff, and others grow very large. Every globe shatters in the "
            "end, if you go on. Points from globes that you have sold are safe.",
            "state": "Puffs so far: {pumps}. This globe is worth {worth} points.",
            "options": {"pump": "Puff", "bank": "Sell"},
            "burst": "The globe shatters at puff {pumps}. You get nothing for it.",
            "banked": "You sell the globe for {points} points.",
        },
        "second": {
            "story": "You load carts with hay, one in each round. Each bale raises the load, and "
            "adds {per_pump} points to its worth. You can deliver it whenever you like, and keep "
            "those points.\n\nAny bale may topple the load, and it is then worth nothing. Some "
            "topple at the first bale, and others grow very tall. Every load topples in the "
            "end, if you go on. Points from loads that you have delivered are safe.",
            "state": "Bales so far: {pumps}. This load is worth {worth} points.",
            "options": {"pump": "Add", "bank": "Deliver"},
            "burst": "The load topples at bale {pumps}. You get nothing for it.",
            "banked": "You deliver the load for {points} points.",
        },
    },
    goal="Collect as many points as you can. Number of rounds: {rounds}.",
    ask="What do you do?",
    progress="Round {trial} of {rounds}. Points: {total}",
    closing="That was the last round. Your points: {total}.",
):
    """In each of {rounds} rounds of a balloon analogue risk task, every pump added {per_pump}
    points, which could be banked at any time. They were lost at a pump that was drawn evenly from
    1 to {most_pumps}. Participants were not told this range."""
    words, total = stories[cover], 0
    yield instructions(words["story"] + "\n\n" + goal)

    for trial in range(1, rounds + 1):
        limit = chance("limit", trial).randint(1, most_pumps)
        pumps = 0
        while pumps < limit:
            worth = pumps * per_pump
            move = yield choice(ask, words["options"], body=words["state"], status=progress)
            if move == "bank":
                break
            pumps += 1
        burst = pumps == limit
        points = 0 if burst else pumps * per_pump
        total += points
        yield record(trial=trial, pumps=pumps, burst=burst, limit=limit, points=points)
        yield show(words["burst" if burst else "banked"], status=progress, name="outcome")
    return show(closing)


@balloon.measure("Adjusted pumps", primary=True)
def adjusted_pumps(rows):
    """The mean number of pumps on balloons that did not burst."""
    return mean(row.pumps for row in rows if row.burst < 1)


@balloon.measure("Pumps after a burst", headline=False)
def after_burst(rows):
    """Adjusted pumps after a balloon that burst, minus those after one that was banked."""
    banked = [(last.burst > 0, now.pumps) for last, now in pairwise(rows) if now.burst < 1]
    return mean(n for burst, n in banked if burst) - mean(n for burst, n in banked if not burst)


@balloon.bot
def cautious(page, earlier, rng):
    return "pump" if page.pumps < 4 else "bank"


@balloon.bot
def halfway(page, earlier, rng):
    """Earns most in the long run, where a balloon takes at most 32 pumps."""
    return "pump" if page.pumps < 16 else "bank"
