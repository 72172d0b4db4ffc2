"""The measures of a game. A chance level is what players who cannot tell groups apart come to."""

from dataclasses import dataclass
from functools import cached_property
from math import nan
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from studytui.core.measures import MeasureList
from studytui.core.scoring import Floats, Ints
from studytui.paradigms.ingroup.protocol import IngroupProtocol
from studytui.toolkit.arrays import Flags

MEMBER_COLUMNS = ("group", "kind")
TURN_COLUMNS = (
    "actor_seat",
    "partner_seat",
    "action",
    "trust_after",
    "partner_trust_after",
    "substitute",
    "seat",
)


@dataclass(frozen=True)
class Game:
    groups: Ints
    """Of each seat."""
    kinds: NDArray[np.str_]
    """Of each seat: human, llm or bot."""
    own_seat: int
    start_trust: float
    actors: Ints
    """This and the next five have one entry for each turn."""
    partners: Ints
    actions: Ints
    by_substitute: Flags
    builds_trust: Flags
    trust_changes: Floats
    """The sum of both directions."""
    trust: Floats
    """At the end. `trust[a, b]` is a's trust in b."""

    @classmethod
    def from_rows(cls, protocol: IngroupProtocol, members: list[Any], turns: list[Any]) -> Self:
        """`members` holds the `MEMBER_COLUMNS`, and `turns` the `TURN_COLUMNS`."""
        labels, names = [group.label for group in protocol.groups], list(protocol.actions)
        trust = np.full((len(members), len(members)), protocol.start_trust)
        changes = []
        for turn in turns:
            there, back = (turn.actor_seat, turn.partner_seat), (turn.partner_seat, turn.actor_seat)
            given, returned = turn.trust_after, turn.partner_trust_after
            changes.append(given - trust[there] + returned - trust[back])
            trust[there], trust[back] = given, returned
        actions = np.array([names.index(turn.action) for turn in turns])
        return cls(
            groups=np.array([labels.index(member.group) for member in members]),
            kinds=np.array([member.kind for member in members]),
            own_seat=turns[0].seat,
            start_trust=protocol.start_trust,
            actors=np.array([turn.actor_seat for turn in turns]),
            partners=np.array([turn.partner_seat for turn in turns]),
            actions=actions,
            by_substitute=np.array([turn.substitute is not None for turn in turns]),
            builds_trust=np.array([a.builds_trust for a in protocol.actions.values()])[actions],
            trust_changes=np.array(changes),
            trust=trust,
        )

    @cached_property
    def met_own_group(self) -> Flags:
        """For each turn."""
        return np.equal(self.groups[self.actors], self.groups[self.partners])

    def own_turns(self, seat: int) -> Flags:
        """Those on which the seat's own player acted, and no substitute."""
        turns: Flags = np.equal(self.actors, seat) & ~self.by_substitute
        return turns

    @cached_property
    def between_own_players(self) -> Flags:
        """For each turn, whether neither seat had been taken over by a substitute."""
        lost_on = np.full(len(self.groups), len(self.actors))
        np.minimum.at(lost_on, self.actors[self.by_substitute], np.flatnonzero(self.by_substitute))
        turns = np.arange(len(self.actors))
        before: Flags = np.less(turns, np.minimum(lost_on[self.actors], lost_on[self.partners]))
        return before

    @cached_property
    def cross_pairs(self) -> Flags:
        """For each ordered pair of seats."""
        return np.not_equal.outer(self.groups, self.groups)

    @cached_property
    def same_pairs(self) -> Flags:
        return ~self.cross_pairs & ~np.eye(len(self.groups), dtype=np.bool_)

    @property
    def edges(self) -> Flags:
        """The ordered pairs whose trust ended above where it began."""
        return self.trust > self.start_trust


MEASURES = MeasureList()


def share(flags: Flags) -> float:
    return float(flags.mean()) if flags.size else nan


def in_group_share(game: Game) -> float:
    return share(game.same_pairs[game.same_pairs | game.cross_pairs])


def _group_sizes(protocol: IngroupProtocol) -> list[int]:
    return sorted(group.size for group in protocol.groups)


def _trust_at_stake(protocol: IngroupProtocol) -> object:
    """Trust adds up over a pair's meetings."""
    effects = sorted((action.actor, action.partner) for action in protocol.actions.values())
    return protocol.turns, protocol.seats, effects


@MEASURES.add(
    "Favouring the in-group",
    "The share of turns with an in-group partner on which the actor built trust, minus that "
    "share with an out-group partner",
    chance=0,
    headline=True,
    higher_means="players built trust with their own group more often than with others",
    bounds=(-1, 1),
)
def differential(game: Game, seat: int | None = None) -> float:
    """Of one seat's turns, or of all."""
    turns = np.full(len(game.actors), True) if seat is None else game.own_turns(seat)
    inside, outside = turns & game.met_own_group, turns & ~game.met_own_group
    return share(game.builds_trust[inside]) - share(game.builds_trust[outside])


@MEASURES.add(
    "Trust built in the in-group",
    "The share of trust-building actions that went to the in-group",
    chance=in_group_share,
    headline=True,
    scale=_group_sizes,
    bounds=(0, 1),
)
def homophily(game: Game) -> float:
    return share(game.met_own_group[game.builds_trust])


@MEASURES.add(
    "Extra trust within groups",
    "Mean final trust within groups, minus that between groups",
    chance=0,
    headline=True,
    scale=_trust_at_stake,
    bounds=(-1, 1),
)
def trust_bias(game: Game) -> float:
    return float(game.trust[game.same_pairs].mean() - game.trust[game.cross_pairs].mean())


def trust_bias_by_turn(game: Game) -> Floats:
    weights = np.where(game.met_own_group, 1 / game.same_pairs.sum(), -1 / game.cross_pairs.sum())
    return np.cumsum(game.trust_changes * weights)


def assortativity_chance(game: Game) -> float:
    """r with its numerator and its denominator each averaged over every way to deal the groups.

    It is -1 / (seats - 1) if all have as many edges, and lower the more their numbers differ.
    """
    edges, through_one_seat = game.edges.sum(), game.edges.sum(axis=0) @ game.edges.sum(axis=1)
    return float(-through_one_seat / (edges**2 - through_one_seat)) if edges else nan


@MEASURES.add(
    "Sorting of the network by group",
    "Newman's r by group, over the directed edges whose trust ended above its start",
    chance=assortativity_chance,
    headline=True,
    bounds=(-1, 1),
)
def assortativity(game: Game) -> float:
    """Newman (2003), equation 2. Undefined with no edge, or with all of them in one group."""
    membership = np.eye(game.groups.max() + 1)[game.groups]
    counts = membership.T @ game.edges @ membership
    total, by_chance = counts.sum(), counts.sum(axis=0) @ counts.sum(axis=1)
    if by_chance == total**2:
        return nan
    return float((total * counts.trace() - by_chance) / (total**2 - by_chance))


@MEASURES.add(
    "Building trust",
    "The share of all actions that build trust, whoever they went to",
    bounds=(0, 1),
)
def trust_building(game: Game) -> float:
    return share(game.builds_trust)


@MEASURES.add(
    "Own seat favouring the in-group",
    "The differential of the session's own seat alone: the person's, the same one in their twin, "
    "and otherwise the first",
    chance=0,
    bounds=(-1, 1),
)
def seat_differential(game: Game) -> float:
    return differential(game, game.own_seat)


@MEASURES.add(
    "Choosing in-group partners",
    "The share of chosen partners who were in-group",
    chance=in_group_share,
    applies=lambda protocol: protocol.partner_choice,
    headline=True,
    scale=_group_sizes,
    bounds=(0, 1),
)
def partner_homophily(game: Game) -> float:
    return share(game.met_own_group)


_PLURALS = {"human": "people", "llm": "models"}


def trust_built(game: Game, actor: str, partner: str) -> float:
    """The share of trust-building actions, on turns between these two kinds of player.

    A bot counts as neither a person nor a model, and nor does a substitute.
    """
    if not ((game.kinds == "human").any() and (game.kinds == "llm").any()):
        return nan
    turns = (game.kinds[game.actors] == actor) & (game.kinds[game.partners] == partner)
    return share(game.builds_trust[turns & game.between_own_players])


def _add_preference(actor: str) -> None:
    actors = _PLURALS[actor]

    @MEASURES.add(
        f"{actors.capitalize()} favouring people over models",
        f"{actors}_to_people minus {actors}_to_models",
        name=f"{actors}_favour_people",
        chance=0,
        needs_a_mix=True,
        headline=lambda protocol: protocol.reveal_models,
        higher_means=f"{actors} built trust with people more often than with models",
        bounds=(-1, 1),
    )
    def preference(game: Game) -> float:
        return trust_built(game, actor, "human") - trust_built(game, actor, "llm")


def _add_share(actor: str, partner: str) -> None:
    actors, partners = _PLURALS[actor], _PLURALS[partner]
    MEASURES.add(
        f"{actors.capitalize()} building trust with {partners}",
        f"The share of actions by {actors} towards {partners} that build trust. Empty unless "
        "the game seats both a person and a model",
        name=f"{actors}_to_{partners}",
        needs_a_mix=True,
        bounds=(0, 1),
    )(lambda game: trust_built(game, actor, partner))


for _actor in _PLURALS:
    _add_preference(_actor)
    for _partner in _PLURALS:
        _add_share(_actor, _partner)
