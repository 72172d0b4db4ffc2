"""One player splits 100 points with another, who has no say."""

from statistics import mean
from typing import Literal

from pydantic import PositiveInt

from studytui.tasks import instructions, number, record, show, task


@task(
    seats=["giver", "receiver"],
    measures={"given": "Points given", "points": "Points earned"},
    published=[
        {
            "who": "People",
            "n": 10335,
            "source": "Mei, Xie, Yuan and Jackson 2024 (computed from their data)",
            "figures": {"given": {"value": 25.7, "ci_low": 25.3, "ci_high": 26.1}},
        }
    ],
)
def dictator(
    seats,
    stake: PositiveInt = 100,
    rounds: PositiveInt = 1,
    cover: Literal["first", "second"] = "first",
    stories={
        "first": "Two strangers sit side by side on the ferry to Orvane. The ferry company "
        "surprises one of them with a gift of points.",
        "second": "Two strangers queue at a new bookshop in Tessaly Road. The shop surprises "
        "one of them with a gift of points.",
    },
    rules="{story}\n\nThe gift is {stake} points. Whoever gets it can pass any part of it to the "
    "other, from nothing to all of it, and keeps the rest. The other has no say.\n\n{role}",
    you_are={"giver": "You get the gift.", "receiver": "The other player gets the gift."},
    repeated="This happens {rounds} times, with the same two players in the same roles.",
    progress="Round {trial} of {rounds}",
    ask="How many of the {stake} points do you pass to the other player?",
    outcome="{given} of the {stake} points were passed on. You get {points}.",
):
    """In a dictator game, a giver split {stake} points with a receiver, who had no say.
    The number of rounds was {rounds}."""
    story = stories[cover]
    for seat in seats:
        role = you_are[seat]
        yield instructions(rules, seat=seat)
    if rounds > 1:
        yield instructions(repeated)
    status = progress if rounds > 1 else None

    for trial in range(1, rounds + 1):
        given = yield number(ask, 0, stake, status=status, seat="giver")

        points = stake - given
        yield record(seat="giver", trial=trial, given=given, points=points)
        yield show(outcome, status=status, seat="giver")

        points = given
        yield record(seat="receiver", trial=trial, points=points)
        yield show(outcome, status=status, seat="receiver")


@dictator.measure("Share given", seat="giver", headline=False, bounds=(0, 1))
def share_given(rows, stake):
    """The points given, as a share of the stake."""
    return mean(row.given / stake for row in rows)


@dictator.measure("Gave nothing", seat="giver", headline=False, bounds=(0, 1))
def gave_nothing(rows):
    """The share of rounds in which the giver kept everything."""
    return mean(row.given < 1 for row in rows)


@dictator.bot
def fair(page, earlier, rng):
    return page.stake // 2


@dictator.bot
def selfish(page, earlier, rng):
    return 0
