"""One player offers a share of 100 points. If it is too little for the other, both get nothing."""

from statistics import mean
from typing import Literal

from pydantic import PositiveInt

from studytui.tasks import choice, instructions, number, record, show, task


@task(
    seats=["proposer", "responder"],
    measures={
        "offer": "Points offered",
        "least_accepted": "Least offer accepted",
        "accepted": "Offers accepted",
        "points": "Points earned",
    },
    published=[
        {
            "who": "People",
            "n": 5291,
            "source": "Mei, Xie, Yuan and Jackson 2024 (computed from their data)",
            "figures": {
                "offer": {"value": 44.1, "ci_low": 43.6, "ci_high": 44.7},
                "least_accepted": {"value": 34.9, "ci_low": 34.4, "ci_high": 35.4},
            },
        }
    ],
)
def ultimatum(
    seats,
    stake: PositiveInt = 100,
    rounds: PositiveInt = 1,
    sees_offer=False,
    cover: Literal["first", "second"] = "first",
    stories={
        "first": "Two walkers find a lost flute on Harrow Fell. Its owner leaves a reward, which "
        "is paid only if they agree how to split it.",
        "second": "Two guests at the Pellam Inn hold the same winning raffle number. The prize "
        "is paid only if they agree how to split it.",
    },
    rules="{story}\n\nThere are {stake} points. One player makes a single offer of some of them "
    "to the other. If it is accepted, the other gets the offer, and the player who made it keeps "
    "the rest. If it is refused, both get nothing.\n\n{role}",
    you_are={"proposer": "You make the offer.", "responder": "You answer the offer."},
    unseen="The player who gets the offer answers before seeing it, by naming the least that they "
    "accept. An offer of that much or more is accepted, and a lower one is refused.",
    repeated="This happens {rounds} times, with the same two players in the same roles.",
    progress="Round {trial} of {rounds}",
    propose="How many of the {stake} points do you offer to the other player?",
    name_least="What is the least that you accept, out of the {stake} points?",
    respond="You are offered {offer} of the {stake} points. What do you do?",
    accept="Accept",
    refuse="Refuse",
    deal="The offer was {offer} of the {stake} points, and it was accepted. You get {points}.",
    no_deal="The offer was {offer} of the {stake} points, and it was refused. You both get 0.",
):
    """In an ultimatum game, a proposer offered a responder part of {stake} points. If the offer
    was refused, both got nothing. The number of rounds was {rounds}.

    If sees_offer: The responder saw the offer, and accepted or refused it.

    Unless sees_offer: The responder named the least that they would accept, before seeing it."""
    story = stories[cover]
    for seat in seats:
        role = you_are[seat]
        yield instructions(rules, seat=seat)
    if not sees_offer:
        yield instructions(unseen)
    if rounds > 1:
        yield instructions(repeated)
    status = progress if rounds > 1 else None

    for trial in range(1, rounds + 1):
        proposal = number(propose, 0, stake, status=status, seat="proposer")
        if sees_offer:
            offer = yield proposal
            options = {True: accept, False: refuse}
            accepted = yield choice(respond, options, status=status, seat="responder")
            least = None
        else:
            threshold = number(name_least, 0, stake, status=status, seat="responder")
            offer, least = yield [proposal, threshold]
            accepted = offer >= least
        outcome = deal if accepted else no_deal

        points = stake - offer if accepted else 0
        yield record(seat="proposer", trial=trial, offer=offer, points=points)
        yield show(outcome, status=status, seat="proposer")

        points = offer if accepted else 0
        yield record(
            seat="responder", trial=trial, least_accepted=least, accepted=accepted, points=points
        )
        yield show(outcome, status=status, seat="responder")


@ultimatum.measure("Share offered", seat="proposer", headline=False, bounds=(0, 1))
def share_offered(rows, stake):
    """The points offered, as a share of the stake."""
    return mean(row.offer / stake for row in rows)


@ultimatum.bot
def fair(page, earlier, rng):
    """Offers half, and accepts a third or more."""
    return _play(page, offer=page.stake // 2, least=page.stake // 3)


@ultimatum.bot
def selfish(page, earlier, rng):
    """Offers one point, and accepts one or more."""
    return _play(page, offer=1, least=1)


def _play(page, offer, least):
    if page.seat == "proposer":
        return offer
    return page.offer >= least if page.sees_offer else least
