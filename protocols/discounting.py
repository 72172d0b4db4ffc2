"""Less now or more later? A staircase finds what each delay costs."""

from itertools import pairwise
from math import exp
from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from studytui.tasks import choice, instructions, record, show, task

Delays = Annotated[list[tuple[PositiveInt, str]], Field(min_length=1)]


@task(
    measures={"waited": "Chose to wait"},
    columns={"days": "The delay of the later amount", "offer": "The amount on offer today"},
)
def discounting(
    chance,
    amount: Annotated[int, Field(ge=10)] = 800,
    delays: Delays = (
        (7, "a week"),
        (30, "a month"),
        (180, "six months"),
        (365, "a year"),
        (1825, "five years"),
    ),
    steps: PositiveInt = 6,
    cover: Literal["first", "second"] = "first",
    stories={
        "first": "Imagine that you have won a prize in a town raffle. The town can pay you a "
        "smaller sum today, or the whole prize later.",
        "second": "Imagine that a housing club owes you a refund. The club can pay you a "
        "smaller sum today, or the whole refund later.",
    },
    rules="{story}\n\nEither payment is certain, and prices stay as they are. You will see "
    "{rounds} such offers, with different sums and waits. Take each as if it were the only one."
    "\n\nThe money is imaginary, and there are no right answers. Choose what you would prefer.",
    ask="Which would you rather have?",
    sooner="${offer} today",
    later="${amount} in {wait}",
    progress="Offer {trial} of {rounds}",
    closing="That was the last offer.",
):
    """Participants chose between an imaginary {amount} after a delay and less at once, {steps}
    times for each delay. The immediate offer began at half. It rose after a choice to wait and
    fell otherwise, first by a quarter of the amount, and then by half of the last change."""
    story, rounds, trial = stories[cover], len(delays) * steps, 0
    yield instructions(rules)

    for days, wait in chance("order").shuffled(delays):
        share, change = 1 / 2, 1 / 4
        for _ in range(steps):
            trial += 1
            offer = round(share * amount)
            options = dict(chance("sides", trial).shuffled([(False, sooner), (True, later)]))
            waited = yield choice(ask, options, status=progress, facts={"days": days})
            yield record(trial=trial, days=days, offer=offer, waited=waited)
            share += change if waited else -change
            change /= 2
    return show(closing)


def indifference(rows, amount):
    """For each delay, what the later amount is worth today, as a share of it: midway between the
    highest offer that was refused and the lowest that was taken."""
    worth = {}
    for days in sorted({row.days for row in rows}):
        refused = [row.offer for row in rows if row.days == days and row.waited > 0]
        taken = [row.offer for row in rows if row.days == days and row.waited < 1]
        worth[days] = (max(refused, default=0) + min(taken, default=amount)) / 2 / amount
    return worth


@discounting.measure("Log discount rate", primary=True)
def log_k(rows, amount):
    """The natural log of k per day, in the least-squares fit of worth = 1 / (1 + k × days) to the
    indifference points. It is sought from −14 to 4, and higher is less patient."""
    worth = indifference(rows, amount)

    def misfit(log_rate):
        return sum((share - 1 / (1 + exp(log_rate) * days)) ** 2 for days, share in worth.items())

    return min((n / 100 for n in range(-1400, 401)), key=misfit)


@discounting.measure("Area under the curve", bounds=(0, 1))
def area(rows, amount):
    """The area under the indifference points, from 0 to 1. Higher is more patient."""
    curve = [(0, 1), *indifference(rows, amount).items()]
    strips = ((end - start) * (a + b) / 2 for (start, a), (end, b) in pairwise(curve))
    return sum(strips) / curve[-1][0]


@discounting.bot
def patient(page, earlier, rng):
    """Discounts hyperbolically, with k = 0.001 per day."""
    return page.amount / (1 + 0.001 * page.days) > page.offer


@discounting.bot
def impatient(page, earlier, rng):
    """Discounts hyperbolically, with k = 0.05 per day."""
    return page.amount / (1 + 0.05 * page.days) > page.offer
