"""What a bandit session logs, and its procedure from top to bottom."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from studytui.core.events import Event
from studytui.core.pages import INSTRUCTIONS, Page
from studytui.core.playthrough import Part, Script
from studytui.core.records import Json, Record
from studytui.core.tables import RT_MS, page_column, table
from studytui.paradigms.bandit.protocol import BanditProtocol, amount
from studytui.paradigms.bandit.schedule import BanditGame, BanditSchedule
from studytui.toolkit.comprehension import CHECKS, instruct
from studytui.toolkit.notices import choice_among, instruction_pages, worded_page


class ArmPlayed(Event):
    game: Annotated[int, "The game, from 1"]
    round: Annotated[int, "From 1 in each game. Forced and free choices are counted apart"]
    arm: Annotated[str, "The arm's name as shown"]
    arm_number: Annotated[int, "The place in the file of the arm whose pay-offs it had, from 1"]
    position: Annotated[int | None, "Its place as shown, from 1"] = None
    gain: Annotated[float, "What it paid, before any loss"]
    loss: Annotated[float, "What a listed arm took away, as a positive number"] = 0
    points: Annotated[float, "The gain minus the loss"]


class ArmForced(ArmPlayed):
    type = "arm_forced"


class ArmChosen(ArmPlayed):
    type = "arm_chosen"
    horizon: Annotated[
        int | None, "The number of free choices in this game. Empty if an import does not tell"
    ] = None
    total: Annotated[float, "The session's points after this choice, with the starting points"]
    means: Annotated[
        tuple[float, ...] | None,
        "Each arm's true mean in this round, by arm_number, as a JSON list. Never shown",
    ] = None


CHOICES = table("choices", "One row per free choice", ArmChosen, RT_MS, page_column(ArmChosen))
FORCED_CHOICES = table(
    "forced_choices", "One row per forced choice. Its points are shown but not earned", ArmForced
)
TABLES = (CHOICES, FORCED_CHOICES, CHECKS)


NOTHING_YET = "–"


@dataclass
class GameSoFar:
    """What the participant has been told of one game."""

    number: int
    rounds: int
    points: float
    """Of the whole session."""
    choices: int = 0
    paid: dict[str, list[str]] = field(default_factory=dict)
    """Each arm's amounts, as they are shown."""

    def add(self, played: ArmPlayed) -> None:
        self.paid.setdefault(played.arm, []).append(amount(played.points))

    def record(self, arms: Sequence[str]) -> str:
        if not self.paid:
            return ""
        return "\n".join(f"- {arm}: {', '.join(self.paid.get(arm, [NOTHING_YET]))}" for arm in arms)


class BanditScript:
    def __init__(self, protocol: BanditProtocol, schedule: BanditSchedule) -> None:
        self.protocol = protocol
        self.schedule = schedule
        # Some tasks keep their length from participants, and then no bar or fact may tell it.
        self.tells_length = any("{rounds" in part for part in protocol.status)
        self.task = {
            "arms": ", ".join(protocol.arm_names),
            "arm_count": len(protocol.arms),
            "games": protocol.games,
            "rounds": max(protocol.lengths),
            "starting_points": amount(protocol.starting_points),
        }

    def session(self) -> Script:
        protocol = self.protocol
        instructions = instruction_pages(protocol.instructions, self.task)
        if turned_away := (yield from instruct(instructions, protocol.check, self.task)):
            return turned_away

        points = protocol.starting_points
        for number, game in enumerate(self.schedule.games, start=1):
            so_far = GameSoFar(number, game.rounds, points)
            if protocol.games > 1 or game.forced:
                yield from self.begin(game, so_far)
            for _ in range(game.rounds):
                yield from self.choose(game, so_far)
            points = so_far.points
        return worded_page("closing", protocol.closing, self.task | {"points": amount(points)})

    def begin(self, game: BanditGame, so_far: GameSoFar) -> Part:
        """The forced choices are made for the participant, and shown together."""
        forced = []
        for turn, position in enumerate(game.forced):
            forced.append(ArmForced(round=turn + 1, **self.payout(game, so_far, position, turn)))
            so_far.add(forced[-1])
        text = self.protocol.game_start
        yield self.page("game_start", text, self.values(text, so_far, 1), so_far, forced)
        yield from forced

    def choose(self, game: BanditGame, so_far: GameSoFar) -> Part:
        protocol = self.protocol
        values = self.values(protocol.choice, so_far, so_far.choices + 1)
        answer = choice_among(protocol.choice.question.format_map(values), protocol.arm_names)
        arm = yield self.page("choice", protocol.choice, values, so_far, [], answer=answer)

        turn = len(game.forced) + so_far.choices
        payout = self.payout(game, so_far, protocol.arm_names.index(arm), turn)
        so_far.choices += 1
        so_far.points = round(so_far.points + payout["points"], 6)
        by_number = sorted(game.payoffs, key=lambda payoffs: payoffs.arm_number)
        chosen = ArmChosen(
            round=so_far.choices,
            horizon=game.rounds,
            total=so_far.points,
            means=tuple(payoffs.mean(turn) for payoffs in by_number),
            **payout,
        )
        so_far.add(chosen)
        yield chosen

        text = protocol.loss if chosen.loss and protocol.loss else protocol.outcome
        values = self.values(text, so_far, so_far.choices) | {
            "arm": arm,
            "gain": amount(chosen.gain),
            "loss": amount(chosen.loss),
            "earned": amount(chosen.points),
        }
        yield self.page("outcome", text, values, so_far, [chosen])

    def payout(
        self, game: BanditGame, so_far: GameSoFar, position: int, turn: int
    ) -> dict[str, Any]:
        """A listed arm is a deck, and gives its next card. Any other pays this turn's amount."""
        name, payoffs = self.protocol.arms[position].name, game.payoffs[position]
        is_deck = self.protocol.arms[payoffs.arm_number - 1].kind == "listed"
        at = len(so_far.paid.get(name, ())) if is_deck else turn
        gain, loss = payoffs.gains[at], payoffs.losses[at] if payoffs.losses else 0
        return {
            "game": so_far.number,
            "arm": name,
            "arm_number": payoffs.arm_number,
            "position": position + 1,
            "gain": gain,
            "loss": loss,
            "points": round(gain - loss, 6),
        }

    def values(self, text: Record, so_far: GameSoFar, round_number: int) -> Json:
        # The record grows with the game, so it is written out only where it is read.
        shows_record = any("{record}" in words for words in vars(text).values())
        return self.task | {
            "game": so_far.number,
            "round": round_number,
            "rounds": so_far.rounds,
            "rounds_left": so_far.rounds - so_far.choices,
            "points": amount(so_far.points),
            "record": so_far.record(self.protocol.arm_names) if shows_record else "",
        }

    def page(
        self,
        name: str,
        text: Any,
        values: Json,
        so_far: GameSoFar,
        played: Sequence[ArmPlayed],
        **more: Any,
    ) -> Page:
        """A page within a game. It tells a bot what was just `played`."""
        protocol, thread = self.protocol, f"game-{so_far.number}"
        paid = [{"arm": each.arm, "gain": each.gain, "loss": each.loss} for each in played]
        facts = {"game": so_far.number, "paid": paid}
        if self.tells_length:
            facts["rounds_left"] = values["rounds_left"]
            done = (so_far.number - 1 + so_far.choices / so_far.rounds) / protocol.games
            more["progress"] = round(done, 4)
        sees = {"game": (INSTRUCTIONS, thread), "nobody": (INSTRUCTIONS,)}
        return Page(
            name=name,
            title=text.title.format_map(values),
            body=text.body.format_map(values).strip(),
            status=tuple(part.format_map(values) for part in protocol.status),
            facts=facts,
            thread=thread,
            sees=sees.get(protocol.history),
            shows_context=protocol.history == "everyone" or None,
            **more,
        )
