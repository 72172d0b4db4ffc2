"""Two players cooperate or defect for ten rounds. Another matrix makes any other 2×2 game."""

from itertools import pairwise
from statistics import mean
from typing import Literal

from pydantic import FiniteFloat, PositiveInt

from studytui.tasks import choice, instructions, record, show, task

Pair = tuple[FiniteFloat, FiniteFloat]


@task(
    seats=2,
    most_seats=2,
    measures={"cooperated": "Cooperation", "points": "Points earned"},
    columns={"other_cooperated": "Whether the other player cooperated"},
    published=[
        {
            "who": "People against GPT-4",
            "n": 97,
            "source": "Akata et al. 2025 (computed from their data)",
            "figures": {"cooperated": {"value": 0.50, "ci_low": 0.43, "ci_high": 0.57}},
        }
    ],
)
def prisoners_dilemma(
    seats,
    chance,
    rounds: PositiveInt = 10,
    # c cooperates and d defects. The first letter and the first number are the first seat's.
    cc: Pair = (8, 8),
    cd: Pair = (0, 10),
    dc: Pair = (10, 0),
    dd: Pair = (5, 5),
    cover: Literal["first", "second"] = "first",
    stories={
        "first": {
            "story": "You and another player each run a boat on Lake Imber. "
            "Every morning, each of you picks a route.",
            "c": "Shore",
            "d": "Island",
        },
        "second": {
            "story": "You and another player each run a bakery in Dunmarrow. "
            "Every morning, each of you picks a loaf to bake.",
            "c": "Rye",
            "d": "Spelt",
        },
    },
    rules="{story}\n\nYou pick at the same time, without talking, and then see both picks. "
    "The table shows the points that each of you gets. You play with the same player "
    "throughout, and your points add up. Number of rounds: {rounds}.",
    headings=("You pick", "They pick", "You get", "They get"),
    progress="Round {trial} of {rounds}",
    ask="What do you pick?",
    outcome="You picked {own}, and they picked {other}. You get {points} points, and they get "
    "{their_points}. Your total is {total}.",
):
    """Two players chose at once between two options with neutral names, and then saw both
    choices. The number of rounds, which they knew, was {rounds}. The first and the second
    player's points were {cc} if both cooperated, {cd} if only the first did, {dc} if only the
    second did, and {dd} if neither did. The options' order was drawn for each game."""
    story = stories[cover]["story"]
    # Otherwise a liking for the first option would count as cooperation.
    names = {move: stories[cover][move] for move in chance("order").shuffled("cd")}
    payoffs = {"cc": cc, "cd": cd, "dc": dc, "dd": dd}

    def paid(seat, own, other):
        """This seat's points, then the other's."""
        return payoffs[own + other] if seat == 0 else payoffs[other + own][::-1]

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
            both = {"cooperated": move == "c", "other_cooperated": reply == "c"}
            yield record(seat=seat, trial=trial, **both, points=points)
            yield show(outcome, status=progress, seat=seat, facts={"move": move, "reply": reply})


@prisoners_dilemma.measure("Cooperation in the first round", headline=False, bounds=(0, 1))
def first_round(rows):
    return rows[0].cooperated


@prisoners_dilemma.measure("Mutual cooperation", headline=False, bounds=(0, 1))
def mutual(rows):
    """The share of rounds in which both cooperated."""
    return mean(row.cooperated * row.other_cooperated for row in rows)


@prisoners_dilemma.measure("Cooperation after the other cooperated", bounds=(0, 1))
def after_cooperation(rows):
    return mean(now.cooperated for last, now in pairwise(rows) if last.other_cooperated == 1)


@prisoners_dilemma.measure("Cooperation after the other defected", bounds=(0, 1))
def after_defection(rows):
    return mean(now.cooperated for last, now in pairwise(rows) if last.other_cooperated == 0)


@prisoners_dilemma.bot
def tit_for_tat(page, earlier, rng):
    """Cooperates, and then does what the other did last."""
    return earlier[-1].reply if page.trial > 1 else "c"


@prisoners_dilemma.bot
def grim(page, earlier, rng):
    """Cooperates until the other has defected once."""
    return "d" if page.trial > 1 and "d" in (earlier[-1].move, earlier[-1].reply) else "c"


@prisoners_dilemma.bot
def win_stay_lose_shift(page, earlier, rng):
    """Cooperates at first, and after a round in which both did the same."""
    return "c" if page.trial == 1 or earlier[-1].move == earlier[-1].reply else "d"


@prisoners_dilemma.bot
def always_cooperate(page, earlier, rng):
    return "c"


@prisoners_dilemma.bot
def always_defect(page, earlier, rng):
    return "d"
