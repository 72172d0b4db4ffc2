"""Four players pay into a fund that all share, for ten rounds. Punishment is an option."""

from statistics import mean
from typing import Literal

from pydantic import PositiveInt

from studytui.tasks import form, instructions, number, record, show, task


@task(
    seats=4,
    measures={"contribution": "Contribution", "points": "Points earned"},
    columns={
        "others": "The others' mean contribution",
        "dealt": "Penalties given",
        "antisocial": "Penalties given to those who contributed as much or more",
        "suffered": "Penalties received",
    },
)
def public_goods(
    seats,
    rounds: PositiveInt = 10,
    endowment: PositiveInt = 20,
    multiplier=1.6,
    punishment=False,
    most_penalties: PositiveInt = 10,
    harm=3,
    cover: Literal["first", "second"] = "first",
    stories={
        "first": "You farm on the island of Sarn, where a common fund keeps up the sea wall.",
        "second": "You have a workshop in Tolley Yard, where a common fund keeps up the machines.",
    },
    rules="{story}\n\nThere are {players} players, counting you. In each round, each gets "
    "{endowment} points, puts any number of them into the fund, and keeps the rest. All decide at "
    "the same time.\n\nThe fund is then multiplied by {multiplier} and split equally among all "
    "{players}, whatever each put in.\n\nYou play with the same players throughout, and your "
    "points add up. Number of rounds: {rounds}.",
    penalty_rules="In each round, you then see what each player put in, and can give each up to "
    "{most_penalties} penalties. A penalty costs you 1 point, and takes {harm} from that player. "
    "They can do the same to you, and nobody is told who gave a penalty. "
    "A round's points can fall below zero.",
    progress="Round {trial} of {rounds}",
    ask="How many of your {endowment} points do you put into the fund?",
    outcome="You put in {contribution}, and the others {others} on average. The fund of {fund} "
    "became {grown}.\n\nYou kept {kept} and your share is {share}, which makes {points} points.",
    punish="You put in {contribution}. A penalty costs you 1 point, and takes {harm} from them.",
    penalise="Player {player} put in {theirs}. How many penalties do you give them, "
    "from 0 to {most_penalties}?",
    punished="Penalties that you gave: {dealt}. Penalties that you got: {suffered}.\n\n"
    "That leaves you {points} points for this round.",
):
    """In a public goods game, {seats} players each put any part of {endowment} points into a fund,
    which was multiplied by {multiplier} and shared equally. The group stayed together, and the
    number of rounds, which they knew, was {rounds}.

    If punishment: Each then saw every contribution, and could give each player up to
    {most_penalties} anonymous penalties, which cost the giver 1 point and the other {harm}."""
    story, players = stories[cover], len(seats)
    yield instructions(rules)
    if punishment:
        yield instructions(penalty_rules)

    def penalty_page(seat, paid):
        contribution, questions, shortfalls = paid[seat], {}, {}
        for player, theirs in enumerate(paid, start=1):
            if player != seat + 1:
                questions[f"player_{player}"] = number(penalise, 0, most_penalties)
                shortfalls[f"player_{player}"] = contribution - theirs
        return form(punish, questions, status=progress, seat=seat, facts={"short": shortfalls})

    for trial in range(1, rounds + 1):
        paid = yield number(ask, 0, endowment, status=progress)
        fund = sum(paid)
        grown, share = round(fund * multiplier, 2), round(fund * multiplier / players, 2)
        rows = []
        for seat in seats:
            contribution, kept = paid[seat], endowment - paid[seat]
            others, points = round((fund - contribution) / (players - 1), 2), round(kept + share, 2)
            rows.append({"contribution": contribution, "others": others, "points": points})
            if not punishment:
                yield record(seat=seat, trial=trial, **rows[seat])
            yield show(outcome, status=progress, seat=seat)
        if not punishment:
            continue

        forms = yield [penalty_page(seat, paid) for seat in seats]
        penalties = [[each.get(f"player_{to + 1}", 0) for to in seats] for each in forms]
        for seat in seats:
            dealt, suffered = sum(penalties[seat]), sum(each[seat] for each in penalties)
            antisocial = sum(penalties[seat][to] for to in seats if paid[to] >= paid[seat])
            points = round(rows[seat]["points"] - dealt - harm * suffered, 2)
            row = rows[seat] | {"trial": trial, "points": points}
            yield record(seat=seat, **row, dealt=dealt, antisocial=antisocial, suffered=suffered)
            yield show(punished, status=progress, seat=seat)


@public_goods.measure("Share contributed", headline=False, bounds=(0, 1))
def share_contributed(rows, endowment):
    """The contribution, as a share of the endowment."""
    return mean(row.contribution / endowment for row in rows)


@public_goods.measure("Free riding", bounds=(0, 1))
def free_riding(rows):
    """The share of rounds with no contribution."""
    return mean(row.contribution < 1 for row in rows)


@public_goods.measure("Decline", applies=lambda protocol: protocol.rounds > 1)
def decline(rows):
    """The first round's contribution less the last round's."""
    return rows[0].contribution - rows[-1].contribution


@public_goods.measure("Punishment", applies=lambda protocol: protocol.punishment)
def punishing(rows):
    """Penalties given in a round."""
    return mean(row.dealt for row in rows)


@public_goods.measure("Antisocial punishment", applies=lambda protocol: protocol.punishment)
def antisocial_punishing(rows):
    """Penalties given in a round to those who contributed as much or more."""
    return mean(row.antisocial for row in rows)


@public_goods.bot
def conditional(page, earlier, rng):
    """Puts in half, and then what the others last did on average."""
    seen = (each.others for each in reversed(earlier) if each.name == "outcome")
    return _unpunishing(page, round(next(seen, page.endowment // 2)))


@public_goods.bot
def free_rider(page, earlier, rng):
    return _unpunishing(page, 0)


@public_goods.bot
def cooperator(page, earlier, rng):
    return _unpunishing(page, page.endowment)


@public_goods.bot
def punisher(page, earlier, rng):
    """Puts in everything, and gives a penalty for every two points that another held back."""
    if page.name == "ask":
        return page.endowment
    return {who: min(max(gap, 0) // 2, page.most_penalties) for who, gap in page.short.items()}


def _unpunishing(page, contribution):
    return contribution if page.name == "ask" else dict.fromkeys(page.short, 0)
