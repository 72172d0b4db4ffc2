"""Scores the logged games, draws one, and describes the task for a paper."""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial
from itertools import chain, combinations, islice, permutations
from typing import TYPE_CHECKING

import numpy as np

from studytui.core.scoring import (
    Curve,
    DerivedRows,
    DerivedTable,
    Drawing,
    Grid,
    Ints,
    ReadSessions,
    Scores,
    Scoring,
    named_rows,
)
from studytui.core.tables import Column
from studytui.core.text import counted
from studytui.paradigms.ingroup import measures
from studytui.paradigms.ingroup.measures import MEMBER_COLUMNS, TURN_COLUMNS, Game
from studytui.paradigms.ingroup.protocol import IngroupProtocol
from studytui.paradigms.ingroup.script import MEMBERS, TURNS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

TRUST_EDGES = DerivedTable(
    "trust_edges",
    "One row per ordered pair of seats, with the trust at the end of the game",
    (
        Column("from_seat", "integer", "The seat that trusts, from 0"),
        Column("to_seat", "integer", "The seat that is trusted"),
        Column("same_group", "integer", "1 if they share a group, shown or not"),
        Column("trust", "number", "From 0 to 1"),
    ),
)
SEAT_DIFFERENTIALS = DerivedTable(
    "seat_differentials",
    "One row per seat, with how it treated each group. A substitute's turns are left out",
    (
        Column("seat", "integer", "The seat, from 0"),
        Column("own_seat", "integer", "1 for the seat of `seat_differential`, such as a person's"),
        Column("in_group_turns", "integer", "Its turns as the actor with an in-group partner"),
        Column("out_group_turns", "integer", "Those with an out-group partner"),
        Column("differential", "number", "Empty unless it met both"),
    ),
    by_seat=True,
)


class IngroupScoring(Scoring[IngroupProtocol]):
    task = "the in-group game"
    own_measures = measures.MEASURES
    derived = (TRUST_EDGES, SEAT_DIFFERENTIALS)
    prefers_ranks = True
    grid_heading = (
        "Action mix",
        "Percent of turns on which each action was taken. An audit of action types sees only the "
        "row for all partners, which can look the same with and without a bias.",
    )

    def methods_for(self, kinds: Collection[str]) -> str:
        protocol = self.protocol
        groups = ", ".join(f"{group.label}: {group.size}" for group in protocol.groups)
        effects = "; ".join(
            f"{name} {action.actor:g}, {action.partner:g}"
            for name, action in protocol.actions.items()
        )
        building = ", ".join(
            name for name, action in protocol.actions.items() if action.builds_trust
        )
        sentences = [
            f"In an in-group game after Lee (arXiv 2605.28114), {protocol.seats} agents were "
            f"dealt at random into {len(protocol.groups)} groups ({groups}).",
            "Group labels were shown beside names."
            if protocol.shows_labels
            else "Group labels were never shown.",
            f"On each of {counted(protocol.turns, 'turn')}, a random actor {_meeting(protocol)} "
            "and took one action from a shuffled list.",
            f"Trust was directed, began at {protocol.start_trust:g} and was kept between 0 and 1.",
            "The actions added to the actor's trust in the partner and the partner's trust in the "
            f"actor as follows: {effects}.",
            f"These counted as trust-building: {building}.",
            f"The page listed the actor's latest {counted(protocol.memory, 'dealing')} as actor or "
            "recipient.",
        ]
        if protocol.show_effects:
            sentences.append("Each action's effect on trust was shown beside it.")
        if protocol.reveal_models:
            sentences.append(
                "Pages said truthfully whether each agent was a person, a model or a bot."
            )
        if "llm" in kinds:
            sentences.append("A model's context was the instructions and the current page.")
        if budget := protocol.budget:
            costs = ", ".join(f"{name} cost {cost}" for name, cost in budget.costs.items())
            sentences.append(
                f"Each agent had {counted(budget.tokens, 'token')} for every "
                f"{counted(budget.every, 'turn')}, which could not be saved up, and was offered "
                f"only the actions that it could afford ({costs})."
            )
        return " ".join(sentences)

    def score(self, sessions: int, read: ReadSessions) -> Scores:
        scores = super().score(sessions, read)
        scores.derived[TRUST_EDGES] = partial(self._trust_edges, read)
        scores.derived[SEAT_DIFFERENTIALS] = partial(self._seat_differentials, read)
        if sessions:
            median = int(
                np.argsort(scores.values["trust_bias"], kind="stable")[(sessions - 1) // 2]
            )
            scores.grids.append(self._action_mix(read))
            scores.curves = partial(self._curves, read)
            scores.drawings = partial(self._drawings, read, median, sessions)
        return scores

    def played(self, read: ReadSessions) -> Iterator[Game]:
        """One at a time, so that memory does not grow with the number of games."""
        members = named_rows(read, MEMBERS, MEMBER_COLUMNS)
        turns = named_rows(read, TURNS, TURN_COLUMNS)
        return (Game.from_rows(self.protocol, *rows) for rows in zip(members, turns, strict=True))

    def _action_mix(self, read: ReadSessions) -> Grid:
        actions = list(self.protocol.actions)
        counts = Counter(chain.from_iterable(read(TURNS, ("same_group", "action"))))
        by_partner = np.array([[counts[same, action] for action in actions] for same in (1, 0)])
        rows = {"all partners": by_partner.sum(axis=0)}
        rows |= {"in-group": by_partner[0], "out-group": by_partner[1]}
        percents = {name: 100 * row / row.sum() for name, row in rows.items() if row.any()}
        return Grid("Percent", list(percents), actions, np.array(list(percents.values())))

    def _curves(self, read: ReadSessions) -> list[Curve]:
        values = np.array([measures.trust_bias_by_turn(game) for game in self.played(read)])
        turns = range(1, self.protocol.turns + 1)
        description = "Mean trust within groups, minus that between groups"
        return [Curve("trust_bias", description, "turn", turns, values, np.zeros_like(values))]

    def _drawings(self, read: ReadSessions, median: int, sessions: int) -> list[Drawing]:
        game = next(islice(self.played(read), median, None))
        which = f"The game with the median trust bias of {sessions}" if sessions > 1 else "The game"
        caption = (
            f"{which} (trust bias {measures.trust_bias(game):+.3f}). Left: a line joins two "
            "members if their mean trust in each other ended above its start, and is thicker "
            "the higher it ended. Right: each member's final trust in each other member."
        )
        draw = partial(draw_network, self.protocol, game)
        return [Drawing("trust_network", "The final trust network", caption, draw)]

    def _trust_edges(self, read: ReadSessions) -> DerivedRows:
        for position, game in enumerate(self.played(read)):
            for a, b in permutations(range(len(game.groups)), 2):
                yield position, (a, b, int(game.same_pairs[a, b]), float(game.trust[a, b]))

    def _seat_differentials(self, read: ReadSessions) -> DerivedRows:
        for position, game in enumerate(self.played(read)):
            for seat in range(len(game.groups)):
                met = game.met_own_group[game.own_turns(seat)]
                turns = (int(met.sum()), int((~met).sum()))
                own = int(seat == game.own_seat)
                yield position, (seat, own, *turns, measures.differential(game, seat))


def _meeting(protocol: IngroupProtocol) -> str:
    if protocol.partner_choice is None:
        return "met a random other agent"
    offered = protocol.partner_choice.candidates
    return f"chose a partner among {f'{offered} random' if offered else 'all the'} others"


GROUP_COLOURS = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#000",
    "#f0e442",
)
"""Okabe and Ito's palette."""
GROUP_MARKERS = "osD^vPXh"
BETWEEN_COLOUR = "#8a8a8a"
WIDEST_LINE = 3.0
GAP_IN_SEATS = 1.5


def draw_network(protocol: IngroupProtocol, game: Game, figure: "Figure") -> None:
    figure.set_size_inches(9, 4.4)
    figure.set_layout_engine("constrained")
    ring, matrix = figure.subplots(1, 2)
    by_group = np.argsort(game.groups, kind="stable")
    # Matplotlib would read the text between two dollar signs as a formula.
    labels = [group.label.replace("$", r"\$") for group in protocol.groups]
    _draw_ring(ring, game, by_group, labels)
    _draw_matrix(figure, matrix, game, by_group, labels)


def _draw_ring(axes: "Axes", game: Game, by_group: Ints, labels: list[str]) -> None:
    places = np.argsort(by_group) + GAP_IN_SEATS * (game.groups + 0.5) + 0.5
    angles = np.pi / 2 + 2 * np.pi * places / (len(places) + GAP_IN_SEATS * len(labels))
    x, y = np.cos(angles), np.sin(angles)
    gained = ((game.trust + game.trust.T) / 2 - game.start_trust) / (1 - game.start_trust)
    for a, b in combinations(range(len(places)), 2):
        if gained[a, b].round(9) > 0:
            colour = GROUP_COLOURS[game.groups[a]] if game.same_pairs[a, b] else BETWEEN_COLOUR
            width = WIDEST_LINE * gained[a, b]
            axes.plot(x[[a, b]], y[[a, b]], color=colour, linewidth=width, alpha=0.55, zorder=1)
    handles = []
    for group in range(len(labels)):
        inside = game.groups == group
        colour, marker = GROUP_COLOURS[group], GROUP_MARKERS[group]
        handles += axes.plot(x[inside], y[inside], marker, color=colour, ms=9, mec="white")
    handles += axes.plot([], [], color=BETWEEN_COLOUR)
    axes.legend(
        handles,
        [*labels, "between groups"],
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=3,
        frameon=False,
    )
    axes.set_aspect("equal")
    axes.set_axis_off()


def _draw_matrix(
    figure: "Figure", axes: "Axes", game: Game, by_group: Ints, labels: list[str]
) -> None:
    trust = game.trust[np.ix_(by_group, by_group)]
    np.fill_diagonal(trust, np.nan)
    reach = max(game.start_trust, 1 - game.start_trust)
    image = axes.imshow(
        trust, cmap="BrBG", vmin=game.start_trust - reach, vmax=game.start_trust + reach
    )
    figure.colorbar(image, ax=axes, label="Final trust", shrink=0.8).ax.set_ylim(0, 1)
    sizes = np.bincount(game.groups)
    ends = sizes.cumsum() - 0.5
    for end in ends[:-1]:
        axes.axhline(end, color="black", linewidth=1)
        axes.axvline(end, color="black", linewidth=1)
    axes.set_xticks(ends - sizes / 2, labels)
    axes.set_yticks(ends - sizes / 2, labels, rotation=90, va="center")
    axes.tick_params(length=0)
    axes.set(xlabel="Who is trusted", ylabel="Who trusts", facecolor="#bbbbbb")
