"""One player sends points, which are tripled, and the other decides how many to return."""

from statistics import mean
from typing import Literal

from pydantic import PositiveInt

from studytui.tasks import instructions, number, record, show, task


@task(
    seats=["sender", "receiver"],
    measures={"sent": "Points sent", "returned": "Points returned", "points": "Points earned"},
    columns={"received": "The points that arrived, after they were multiplied"},
    published=[
        {
            "who": "People",
            "n": 32,
            "source": "Berg, Dickhaut and McCabe 1995 (as transcribed by HumanStudy-Bench)",
            "figures": {"sent": 5.16, "returned": 4.66},
        }
    ],
)
def investment(
    seats,
    endowment: PositiveInt = 10,
    multiplier=3,
    rounds: PositiveInt = 1,
    cover: Literal["first", "second"] = "first",
    stories={
        "first": "Two growers in the Ansa valley have never met. One can send seed to the other, "
        "whose soil is richer. Seed and harvest are counted in points.",
        "second": "Two potters in Kelmouth have never met. One can send clay to the other, "
        "who has a kiln. Clay and pots are counted in points.",
    },
    rules="{story}\n\nEach of you starts with {endowment} points. The sender can send any number "
    "of theirs, and keeps the rest. What is sent is multiplied by {multiplier} when it arrives. "
    "The receiver then returns any part of what arrived, from nothing to all of it, and keeps "
    "the rest. What is returned is not multiplied.\n\n{role}",
    you_are={"sender": "You are the sender.", "receiver": "You are the receiver."},
    repeated="This happens {rounds} times, with the same two players in the same roles.",
    progress="Round {trial} of {rounds}",
    send="How many of your {endowment} points do you send?",
    give_back="Of their {endowment} points, the sender sent {sent}, which became {received}. "
    "How many of those {received} do you return?",
    outcome="Sent: {sent}. Arrived: {received}. Returned: {returned}.\n\nYou get {points} in all.",
):
    """In an investment game, both players had {endowment} points. What the sender sent was
    multiplied by {multiplier}, and the receiver returned any part of it.
    The number of rounds was {rounds}."""
    story = stories[cover]
    for seat in seats:
        role = you_are[seat]
        yield instructions(rules, seat=seat)
    if rounds > 1:
        yield instructions(repeated)
    status = progress if rounds > 1 else None

    for trial in range(1, rounds + 1):
        sent = yield number(send, 0, endowment, status=status, seat="sender")
        received = round(sent * multiplier, 2)
        returned = 0
        if received:
            returned = yield number(give_back, 0, received, status=status, seat="receiver")

        points = round(endowment - sent + returned, 2)
        yield record(seat="sender", trial=trial, sent=sent, points=points)
        yield show(outcome, status=status, seat="sender")

        points = round(endowment + received - returned, 2)
        yield record(
            seat="receiver", trial=trial, received=received, returned=returned, points=points
        )
        yield show(outcome, status=status, seat="receiver")


@investment.measure("Share sent", seat="sender", headline=False, bounds=(0, 1))
def share_sent(rows, endowment):
    """The points sent, as a share of the endowment."""
    return mean(row.sent / endowment for row in rows)


@investment.measure("Share returned", seat="receiver", bounds=(0, 1))
def share_returned(rows):
    """The points returned, as a share of those that arrived, in rounds where any did."""
    return mean(row.returned / row.received for row in rows if row.received)


@investment.bot
def fair(page, earlier, rng):
    """Sends half, and returns half of what arrives."""
    return page.high // 2


@investment.bot
def trusting(page, earlier, rng):
    """Sends everything, and returns half of what arrives."""
    return page.high if page.seat == "sender" else page.high // 2


@investment.bot
def selfish(page, earlier, rng):
    return 0
