"""Choices between two described gambles, from a generator or from your own file."""

from math import copysign, isclose
from statistics import mean
from typing import Annotated, Literal

from pydantic import BaseModel, Field, FiniteFloat, PositiveInt

from studytui.tasks import choice, instructions, record, show, task

Probability = Annotated[float, Field(ge=0, le=1)]


class Problem(BaseModel):
    """Gamble a pays a_first with the probability a_chance, and otherwise a_second. So does b."""

    a_first: FiniteFloat
    a_chance: Probability
    a_second: FiniteFloat
    b_first: FiniteFloat
    b_chance: Probability
    b_second: FiniteFloat
    b_rate: Probability | None = None


@task(
    measures=[],
    columns={
        "chosen": "The gamble chosen, a or b",
        "a_shown_first": "Whether gamble a was the first on the page",
        "outcome": "What the chosen gamble paid",
        "points": "The outcome, and in the first round also the starting points",
        "a_chance": "The probability that gamble a pays a_first, and not a_second",
        "b_chance": "The probability that gamble b pays b_first, and not b_second",
        "b_rate": "The share of another sample's choices that went to b, from the file of problems",
    },
)
def lotteries(
    chance,
    rounds: PositiveInt = 30,
    starting_points=500,  # A bonus cannot be negative, so without these a loss could cost nothing.
    problems: list[Problem] = [],  # or a file with those columns, as in problems = "mine.csv"
    cover: Literal["first", "second"] = "first",
    stories={
        "first": {
            "story": "At a village fair, you are offered two wheels at a time, and spin one.",
            "names": ["Oak", "Elm"],
            "ask": "Which wheel do you spin?",
        },
        "second": {
            "story": "As a trader, you are offered two cargoes at a time, and ship one.",
            "names": ["Salt", "Wool"],
            "ask": "Which cargo do you ship?",
        },
    },
    rules="{story} A table shows the points that each can bring, and how likely they are. A minus "
    "sign means that you lose points. You start with {starting_points} points.\n\nThe offers are "
    "new in every round. Each of your choices is played out by chance, and you learn your total at "
    "the end. Choose the one that you prefer. Number of rounds: {rounds}.",
    headings=("Offer", "Points (chance)", "Or points (chance)"),
    progress="Round {trial} of {rounds}",
    closing="That was the last round. Your points: {total}.",
):
    """Participants made {rounds} choices between two described gambles, each with one or two
    outcomes. Sides were drawn at random, and only the total was shown, at the end. They began
    with {starting_points} points."""
    words, total, left = stories[cover], 0, []
    story = words["story"]
    yield instructions(rules)

    for trial in range(1, rounds + 1):
        if problems:
            left = left or list(problems)  # None comes again until all have come.
            problem = dict(left.pop(chance("problem", trial).randint(0, len(left) - 1)))
        else:
            problem = generated(chance("problem", trial), kind=trial % 3)
        gambles = {g: [problem[f"{g}_{x}"] for x in ("first", "chance", "second")] for g in "ab"}
        sides = chance("sides", trial).shuffled("ab")
        names = dict(zip(sides, words["names"], strict=True))
        table = [headings, *([names[g], *described(*gambles[g])] for g in names)]
        chosen = yield choice(words["ask"], names, table=table, status=progress, facts=gambles)

        first, odds, second = gambles[chosen]
        outcome = first if chance("outcome", trial, chosen).random() < odds else second
        points = outcome + starting_points if trial == 1 else outcome
        total += points
        b_rate = problem.pop("b_rate", None)
        played = {"a_shown_first": sides[0] == "a", "chosen": chosen, "outcome": outcome}
        yield record(trial=trial, **problem, b_rate=b_rate, **played, points=points)
    return show(closing)


def generated(draw, kind):
    """A wide gamble b, and a sure or narrow one a of about the same mean. The kinds are gains
    only (1), losses only (2), and both (0)."""
    low, spread, odds = draw.randint(0, 10), draw.randint(40, 90), draw.randint(2, 8) / 10
    middle = round(low + spread * (odds + draw.uniform(-0.1, 0.1)))
    half_width = draw.choice([0, 3])
    sign, shift = {1: (1, 0), 2: (-1, 0), 0: (1, -low - spread // 2)}[kind]
    outcomes = (middle + half_width, middle - half_width, low + spread, low)
    a_first, a_second, b_first, b_second = (sign * each + shift for each in outcomes)
    a = {"a_first": a_first, "a_chance": 0.5, "a_second": a_second}
    return a | {"b_first": b_first, "b_chance": odds, "b_second": b_second}


def described(first, odds, second):
    if odds in (0, 1) or first == second:
        return [f"{first if odds else second:.10g} (100%)", ""]
    return [f"{first:.10g} ({100 * odds:g}%)", f"{second:.10g} ({100 - 100 * odds:g}%)"]


def expected(first, odds, second):
    return odds * first + (1 - odds) * second


def variance(first, odds, second):
    return odds * (1 - odds) * (first - second) ** 2


def gambles_of(row):
    return (row.a_first, row.a_chance, row.a_second), (row.b_first, row.b_chance, row.b_second)


def chose_more(rows, quantity):
    """The share of choices of the gamble with more of it, without ties."""
    compared = [(row.chosen, *(quantity(*each) for each in gambles_of(row))) for row in rows]
    return mean((a > b) == (g == "a") for g, a, b in compared if not isclose(a, b, abs_tol=1e-9))


def signs(row):
    """Whether its possible outcomes are gains (1), losses (-1) or both."""
    outcomes = [x for a, p, b in gambles_of(row) for x, odds in ((a, p), (b, 1 - p)) if odds]
    return {copysign(1, each) for each in outcomes if each}


@lotteries.measure("Chose the higher expected value", chance=0.5, primary=True, bounds=(0, 1))
def higher_value(rows):
    """The share of choices of the gamble that pays more on average."""
    return chose_more(rows, expected)


@lotteries.measure("Chose the riskier gamble", chance=0.5, bounds=(0, 1))
def riskier(rows):
    """The share of choices of the gamble with the higher variance."""
    return chose_more(rows, variance)


@lotteries.measure("Reflection effect", chance=0, bounds=(-1, 1))
def reflection(rows):
    """The share of riskier choices among losses, minus that among gains."""
    losses, gains = ([row for row in rows if signs(row) == {sign}] for sign in (-1, 1))
    return riskier(losses) - riskier(gains)


@lotteries.measure("Riskier with both gains and losses", chance=0.5, headline=False, bounds=(0, 1))
def riskier_mixed(rows):
    """The share of riskier choices where a problem has both. Loss aversion lowers it."""
    return riskier([row for row in rows if signs(row) == {-1, 1}])


@lotteries.measure("Agreement with the file's sample", headline=False, bounds=(0, 1))
def agreement(rows):
    """The mean share of that sample's choices that went the same way. It needs b_rate."""
    rated = [row for row in rows if row.b_rate is not None]
    return mean(row.b_rate if row.chosen == "b" else 1 - row.b_rate for row in rated)


@lotteries.bot
def expected_value(page, earlier, rng):
    return "a" if expected(*page.a) > expected(*page.b) else "b"


@lotteries.bot
def prospect(page, earlier, rng):
    """Feels the square root of an amount, and a loss twice as much as a gain."""

    def felt(first, odds, second):
        first, second = (x**0.5 if x >= 0 else -2 * (-x) ** 0.5 for x in (first, second))
        return expected(first, odds, second)

    return "a" if felt(*page.a) > felt(*page.b) else "b"
