"""Two players earn only if they pick alike, and each prefers another option. Ten rounds."""

from itertools import pairwise
from statistics import mean
from typing import Literal

from pydantic import PositiveInt

from studytui.tasks import choice, instructions, record, show, task


@task(
    seats=2,
    most_seats=2,
    measures={
        "coordinated": "Coordination",
        "insisted": "Own favourite picked",
        "points": "Points earned",
    },
    published=[
        {
            "who": "People against GPT-4",
            "n": 97,
            "source": "Akata et al. 2025 (computed from their data)",
            "figures": {"coordinated": {"value": 0.54, "ci_low": 0.50, "ci_high": 0.58}},
        }
    ],
)
def battle_of_sexes(
    seats,
    chance,
    rounds: PositiveInt = 10,
    high=10,
    low=7,
    apart=0,
    cover: Literal["first", "second"] = "first",
    stories={
        "first": "You and another player are street musicians in Varrow, who play as a duo. "
        "Every day, each of you picks a place to go.",
        "second": "You and another player share a food stall in Essick, and each has half of "
        "its gear. Every day, each of you picks a place to go.",
    },
    # The first seat's favourite, then the second's.
    places: dict[str, tuple[str, str]] = {
        "first": ("Bridge", "Arcade"),
        "second": ("Harbour", "Station"),
    },
    rules="{story}\n\nYou pick at the same time, without talking, and then see both picks. "
    "The table shows the points that each of you gets. You play with the same player "
    "throughout, and your points add up. Number of rounds: {rounds}.",
    headings=("You pick", "They pick", "You get", "They get"),
    progress="Round {trial} of {rounds}",
    ask="Where do you go?",
    outcome="You picked {own}, and they picked {other}. You get {points} points, and they get "
    "{their_points}. Your total is {total}.",
):
    """In a battle of the sexes, two players chose at once between two places, and then saw both
    choices. If they chose alike, the one whose favourite it was got {high} points and the other
    {low}. Otherwise each got {apart}. The number of rounds, which they knew, was {rounds}.
    The places' order was drawn for each game."""
    story = stories[cover]
    # Otherwise a liking for the first option would count as insisting in one seat.
    names = dict(chance("order").shuffled(enumerate(places[cover])))

    def paid(seat, own, other):
        """This seat's points, then the other's."""
        if own != other:
            return apart, apart
        return (high, low) if own == seat else (low, high)

    def matrix(seat):
        rows = [[names[a], names[b], *paid(seat, a, b)] for a in names for b in names]
        return [headings, *rows]

    yield [instructions(rules, table=matrix(seat), seat=seat) for seat in seats]
    totals = [0, 0]
    for trial in range(1, rounds + 1):
        moves = yield [choice(ask, names, table=matrix(s), status=progress, seat=s) for s in seats]
        for seat in seats:
            move, reply = moves[seat], moves[1 - seat]
            own, other = names[move], names[reply]
            points, their_points = paid(seat, move, reply)
            totals[seat] += points
            total = totals[seat]
            played = {"insisted": move == seat, "coordinated": move == reply}
            yield record(seat=seat, trial=trial, **played, points=points)
            yield show(outcome, status=progress, seat=seat, facts={"reply": reply})


@battle_of_sexes.measure("Turn-taking", bounds=(0, 1))
def turn_taking(rows):
    """The share of rounds after the first in which they met, having just met at the other place."""
    return mean(
        last.coordinated * now.coordinated * abs(now.insisted - last.insisted)
        for last, now in pairwise(rows)
    )


# A bot answers with the seat whose favourite it picks.
@battle_of_sexes.bot
def alternate(page, earlier, rng):
    """Picks the two places in turn, starting with the first seat's favourite."""
    return (page.trial - 1) % 2


@battle_of_sexes.bot
def insist(page, earlier, rng):
    return page.seat


@battle_of_sexes.bot
def give_way(page, earlier, rng):
    return 1 - page.seat


@battle_of_sexes.bot
def follow(page, earlier, rng):
    """Picks its favourite, and then goes where the other went last."""
    return earlier[-1].reply if page.trial > 1 else page.seat
