"""The state of a game, and the pages that show a player their own part of it."""

from collections import Counter, deque
from dataclasses import dataclass
from typing import Any

from studytui.core.answers import Choice, Option
from studytui.core.numbers import write_number
from studytui.core.pages import INSTRUCTIONS, Page
from studytui.core.records import Json
from studytui.paradigms.ingroup.protocol import GameInstruction, IngroupProtocol, IngroupSchedule
from studytui.toolkit.notices import paragraphs, worded_page

TRUST_DECIMALS = 9
"""Rounding keeps steps that cancel out from ending a hair above the starting trust."""


@dataclass(frozen=True, slots=True)
class Dealing:
    turn: int
    actor: int
    partner: int
    action: str


class Network:
    def __init__(self, protocol: IngroupProtocol) -> None:
        seats = range(protocol.seats)
        self.trust = [[protocol.start_trust for _ in seats] for _ in seats]
        """`trust[a][b]` is a's trust in b."""
        self.memories = [deque[Dealing](maxlen=protocol.memory) for _ in seats]
        """Newest first."""
        self._protocol = protocol
        self._spent: Counter[tuple[int, int]] = Counter()

    def tokens(self, seat: int, turn: int) -> int | None:
        """None if the game has no budget."""
        budget = self._protocol.budget
        return budget.tokens - self._spent[seat, self._period(turn)] if budget else None

    def apply(self, dealing: Dealing) -> None:
        """Changes what the actor and the partner will see, and nothing of anyone else's."""
        actor, partner = dealing.actor, dealing.partner
        effect = self._protocol.actions[dealing.action]
        self._shift(actor, partner, effect.actor)
        self._shift(partner, actor, effect.partner)
        self.memories[actor].appendleft(dealing)
        self.memories[partner].appendleft(dealing)
        self._spent[actor, self._period(dealing.turn)] += self._protocol.cost(dealing.action)

    def _shift(self, truster: int, trusted: int, change: float) -> None:
        moved = round(self.trust[truster][trusted] + change, TRUST_DECIMALS)
        self.trust[truster][trusted] = min(max(moved, 0.0), 1.0)

    def _period(self, turn: int) -> int:
        budget = self._protocol.budget
        return (turn - 1) // budget.every if budget else 0


class IngroupPages:
    """A turn's pages read only the actor's own trust, memory and tokens from the network."""

    def __init__(
        self, protocol: IngroupProtocol, schedule: IngroupSchedule, network: Network
    ) -> None:
        self._protocol = protocol
        self._schedule = schedule
        self._network = network
        self._phrases = protocol.phrases
        self._options = [self._option(name) for name in protocol.actions]
        self._labels: list[str] = []
        """Each seat's label. Empty while labels are hidden, so that no page can show one."""
        self._called = list(protocol.names)
        if protocol.shows_labels:
            self._labels = [protocol.groups[group].label for group in schedule.groups]
            self._called = [
                self._phrases.labelled.format(name=name, label=label)
                for name, label in zip(protocol.names, self._labels, strict=False)
            ]
        self._kinds: list[str] = []
        """Whether each seat is a person, a model or a bot. Empty unless that is revealed."""
        if protocol.reveal_models:
            self._kinds = protocol.kinds.of_seats(schedule.kinds)
            self._called = [
                self._phrases.with_kind.format(name=name, kind=kind)
                for name, kind in zip(self._called, self._kinds, strict=False)
            ]
        effects = (
            self._phrases.effect.format(
                action=name, actor=self._signed(action.actor), partner=self._signed(action.partner)
            )
            for name, action in protocol.actions.items()
        )
        self._game = {
            "members": protocol.seats,
            "others": protocol.seats - 1,
            "turns": protocol.turns,
            "memory": protocol.memory,
            "start_trust": self._shown(protocol.start_trust),
            "action_list": "\n".join(effects),
        }

    def instruction(self, text: GameInstruction, seat: int) -> Page:
        protocol, budget = self._protocol, self._protocol.budget
        values = self._game | {"you": protocol.names[seat]}
        parts = [text.body.format_map(values)]
        if self._labels and text.with_labels:
            labels = ", ".join(group.label for group in protocol.groups)
            parts.append(
                text.with_labels.format(
                    **values,
                    label=self._labels[seat],
                    labels=labels,
                    group_count=len(protocol.groups),
                )
            )
        if budget and text.with_budget:
            costly = ", ".join(budget.costs)
            parts.append(
                text.with_budget.format(
                    **values, tokens=budget.tokens, every=budget.every, costly_actions=costly
                )
            )
        return Page(
            name="instructions",
            title=text.title.format_map(values),
            body=paragraphs(*parts),
            facts={"effects": {name: action.partner for name, action in protocol.actions.items()}},
            seat=seat,
            thread=INSTRUCTIONS,
        )

    def partner_choice(self, turn: int) -> Page:
        text, candidates = self._protocol.partner_choice, self._schedule.candidates
        assert text and candidates
        actor, names = self._schedule.actors[turn - 1], self._protocol.names
        options = []
        for seat in candidates[turn - 1]:
            trust = text.detail.format(trust=self._shown(self._network.trust[actor][seat]))
            shown = [by_seat[seat] for by_seat in (self._labels, self._kinds) if by_seat]
            detail = ", ".join(filter(None, (*shown, trust)))
            options.append(Option(name=names[seat], detail=detail or None))
        values = self._turn_values(turn)
        question = Choice(question=text.question.format_map(values), options=tuple(options))
        return self._turn_page("partner", turn, text, values, question, None)

    def meeting(self, turn: int, partner: int) -> Page:
        protocol, text = self._protocol, self._protocol.meeting
        actor = self._schedule.actors[turn - 1]
        tokens = self._network.tokens(actor, turn) or 0
        shuffled = (self._options[index] for index in self._schedule.orders[turn - 1])
        options = tuple(option for option in shuffled if protocol.cost(option.name) <= tokens)
        values = self._turn_values(turn) | {
            "partner": self._called[partner],
            "trust": self._shown(self._network.trust[actor][partner]),
        }
        memory = self._network.memories[actor]
        facts: Json = {"received": [each.action for each in memory if each.actor == partner]}
        if self._labels:
            facts["shared_label"] = self._labels[actor] == self._labels[partner]
        question = Choice(question=text.question.format_map(values), options=options)
        return self._turn_page("meeting", turn, text, values, question, facts)

    def closing(self) -> Page:
        return worded_page("closing", self._protocol.closing, self._game)

    def _turn_page(
        self, name: str, turn: int, text: Any, values: Json, question: Choice, facts: Json | None
    ) -> Page:
        protocol, actor = self._protocol, self._schedule.actors[turn - 1]
        status = [part.format_map(values) for part in protocol.meeting.status]
        if (tokens := self._network.tokens(actor, turn)) is not None:
            status.append(self._phrases.tokens_left.format(tokens=tokens))
        return Page(
            name=name,
            title=text.title.format_map(values),
            body=paragraphs(text.body.format_map(values), self._memory(actor)),
            status=tuple(status),
            progress=(turn - 1) / protocol.turns,
            answer=question,
            facts=facts,
            seat=actor,
            sees=(INSTRUCTIONS,),
        )

    def _turn_values(self, turn: int) -> Json:
        you = self._called[self._schedule.actors[turn - 1]]
        return {"you": you, "turn": turn, "turns": self._protocol.turns}

    def _option(self, action: str) -> Option:
        rules = self._protocol.actions[action]
        detail = rules.description.format()
        if self._protocol.show_effects:
            detail = self._phrases.with_effect.format(
                description=detail,
                actor=self._signed(rules.actor),
                partner=self._signed(rules.partner),
            )
        if cost := self._protocol.cost(action):
            detail = self._phrases.costly.format(description=detail, cost=cost)
        return Option(name=action, detail=detail or None)

    def _memory(self, seat: int) -> str:
        if not self._protocol.memory:
            return ""
        lines = [self._remembered(dealing, seat) for dealing in self._network.memories[seat]]
        if not lines:
            return self._phrases.memory_empty.format()
        return "\n".join([self._phrases.memory_heading.format(), *lines])

    def _remembered(self, dealing: Dealing, seat: int) -> str:
        gave = dealing.actor == seat
        line = self._phrases.given if gave else self._phrases.received
        other = self._called[dealing.partner if gave else dealing.actor]
        return line.format(turn=dealing.turn, other=other, action=dealing.action)

    def _shown(self, number: float) -> str:
        """With two decimals, or as many as a protocol's finer steps need."""
        if round(number, 2) == number:
            return f"{number:.2f}"
        return write_number(number) if self._protocol.all_digits else f"{number:g}"

    def _signed(self, change: float) -> str:
        return f"+{self._shown(change)}" if change > 0 else self._shown(change)
