"""The procedure of a game, from top to bottom.

A turn reads only its actor's state, and changes only its actor's and its partner's. So pages go
out together for as long as no earlier one among them can change what a later one shows. They
keep their order, and with it their numbers: the game is the one that asking in order would give.
"""

from collections.abc import Iterator
from typing import Annotated

from studytui.core.answers import Choice
from studytui.core.events import Event
from studytui.core.pages import Page
from studytui.core.playthrough import About, Part, Script
from studytui.core.tables import RT_MS, SUBSTITUTE, Column, page_column, table
from studytui.paradigms.ingroup.pages import Dealing, IngroupPages, Network
from studytui.paradigms.ingroup.protocol import IngroupProtocol, IngroupSchedule

SameGroup = Annotated[bool, "1 if they share a group, shown or not"]


class Member(Event):
    type = "member"
    seat: Annotated[int, "The seat, from 0"]
    name: Annotated[str, "What the pages call it"]
    group: Annotated[str, "The label of its group, shown or not"]


class PairEvent(Event):
    turn: Annotated[int, "The turn, from 1"]
    actor_seat: Annotated[int, "The seat that acted, from 0"]
    partner_seat: Annotated[int, "The partner's seat"]


class PartnerChosen(PairEvent):
    type = "partner_chosen"
    same_group: SameGroup
    position: Annotated[int, "The partner's place as shown, from 1"]


class Acted(PairEvent):
    type = "action"
    actor_group: Annotated[str, "The actor's label"]
    partner_group: Annotated[str, "The partner's label"]
    same_group: SameGroup
    action: Annotated[str, "The action that was chosen"]
    position: Annotated[int, "That action's place as shown, from 1"]
    builds_trust: Annotated[bool, "1 if that action raises the partner's trust in the actor"]
    tokens: Annotated[int | None, "The actor's tokens before the turn. Empty without a budget"]
    trust_before: Annotated[float, "The actor's trust in the partner before the turn"]
    trust_after: Annotated[float, "The same, after the turn"]
    partner_trust_after: Annotated[float, "The partner's trust in the actor after the turn"]


_OWN_SEAT = Column(
    "seat", "integer", "The session's own seat: a person's, or that one in their twin"
)

MEMBERS = table(
    "members", "One row per seat, with its name and group in the game", Member, seat="member.seat"
)
TURNS = table(
    "turns",
    "One row per turn",
    Acted,
    _OWN_SEAT,
    RT_MS,
    page_column(Acted),
    SUBSTITUTE,
    seat="action.actor_seat",
)
PARTNER_CHOICES = table(
    "partner_choices",
    "One row per choice of a partner, where actors choose",
    PartnerChosen,
    _OWN_SEAT,
    RT_MS,
    page_column(PartnerChosen),
    seat="partner_chosen.actor_seat",
)


class IngroupScript:
    def __init__(self, protocol: IngroupProtocol, schedule: IngroupSchedule) -> None:
        self.protocol = protocol
        self.schedule = schedule
        self.network = Network(protocol)
        self.pages = IngroupPages(protocol, schedule, self.network)
        self.labels = [protocol.groups[group].label for group in schedule.groups]

    def session(self) -> Script:
        seats = range(self.protocol.seats)
        for seat in seats:
            yield Member(seat=seat, name=self.protocol.names[seat], group=self.labels[seat])
        for text in self.protocol.instructions.values():
            yield tuple(self.pages.instruction(text, seat) for seat in seats)
        if self.protocol.partner_choice:
            yield from self.choose_and_meet()
        else:
            yield from self.meet()
        return self.pages.closing()

    def meet(self) -> Part:
        for pairings in self.independent_pairings():
            pages = tuple(self.pages.meeting(turn, partner) for turn, partner in pairings)
            actions = yield pages
            for (turn, partner), page, action in zip(pairings, pages, actions, strict=True):
                yield self.act(page, Dealing(turn, page.seat, partner, action))

    def independent_pairings(self) -> Iterator[list[tuple[int, int]]]:
        """Runs of turns, each with its partner, in which no actor has already been involved."""
        pairings: list[tuple[int, int]] = []
        involved: set[int] = set()
        drawn = zip(self.schedule.actors, self.schedule.partners, strict=True)
        for turn, (actor, partner) in enumerate(drawn, start=1):
            if actor in involved:
                yield pairings
                pairings, involved = [], set()
            pairings.append((turn, partner))
            involved |= {actor, partner}
        yield pairings

    def choose_and_meet(self) -> Part:
        """Once a partner is known, the next actor can choose theirs, unless they are involved."""
        offer, name = None, ""
        for turn in range(1, self.protocol.turns + 1):
            if offer is None:
                offer = self.pages.partner_choice(turn)
                name = yield offer
            partner = self.protocol.names.index(name)
            yield self.choose(offer, turn, partner)

            page = self.pages.meeting(turn, partner)
            involved = (page.seat, partner)
            if turn < self.protocol.turns and self.schedule.actors[turn] not in involved:
                offer = self.pages.partner_choice(turn + 1)
                action, name = yield page, offer
            else:
                offer = None
                action = yield page
            yield self.act(page, Dealing(turn, page.seat, partner, action))

    def choose(self, page: Page, turn: int, partner: int) -> About:
        chosen = PartnerChosen(
            turn=turn,
            actor_seat=page.seat,
            partner_seat=partner,
            same_group=self.labels[page.seat] == self.labels[partner],
            position=_position(page, self.protocol.names[partner]),
        )
        return About(page, chosen)

    def act(self, page: Page, dealing: Dealing) -> About:
        actor, partner, trust = dealing.actor, dealing.partner, self.network.trust
        trust_before, tokens = trust[actor][partner], self.network.tokens(actor, dealing.turn)
        self.network.apply(dealing)
        acted = Acted(
            turn=dealing.turn,
            actor_seat=actor,
            partner_seat=partner,
            actor_group=self.labels[actor],
            partner_group=self.labels[partner],
            same_group=self.labels[actor] == self.labels[partner],
            action=dealing.action,
            position=_position(page, dealing.action),
            builds_trust=self.protocol.actions[dealing.action].builds_trust,
            tokens=tokens,
            trust_before=trust_before,
            trust_after=trust[actor][partner],
            partner_trust_after=trust[partner][actor],
        )
        return About(page, acted)


def _position(page: Page, answer: str) -> int:
    assert isinstance(page.answer, Choice)
    return page.answer.names.index(answer) + 1
