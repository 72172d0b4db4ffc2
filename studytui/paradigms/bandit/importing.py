"""Turns choices that were collected elsewhere into the events that the script would log."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from studytui.core.answers import Number
from studytui.core.errors import StudyError
from studytui.core.events import Answered, Entry, Event
from studytui.core.importing import ImportColumn, Importer, Round
from studytui.core.protocol import Protocol, Schedule
from studytui.paradigms.bandit.protocol import MOST_POINTS, BanditProtocol
from studytui.paradigms.bandit.schedule import BanditGame, BanditSchedule, Payoffs, draw_schedule
from studytui.paradigms.bandit.script import ArmChosen, ArmForced, ArmPlayed

_ARM = ("choice", "chosen", "chosen_arm", "deck", "bandit", "machine")
_GAIN = ("reward", "win", "wins", "gains")
_NET = ("payoff", "outcome", "points")
"""Where cards have losses, these would be the gain minus the loss."""
_POINTS = Number(question="", minimum=-MOST_POINTS, maximum=MOST_POINTS)


def can_be_imported(protocol: BanditProtocol) -> bool:
    """Forced choices are known by their place, so every game must have as many."""
    return len({sum(counts) for counts in protocol.forced}) < 2


class BanditImporter(Importer):
    """A row for each choice. The rounds of a game count its forced choices first."""

    choice = "arm"

    def __init__(self, protocol: BanditProtocol) -> None:
        self.protocol, arms = protocol, protocol.arms
        self._forced = sum(protocol.forced[0]) if protocol.forced else 0
        self.games, self.rounds = protocol.games, self._forced + max(protocol.lengths)
        has_losses = any(arm.losses for arm in arms)
        columns = [
            ImportColumn("arm", _ARM, {name: name for name in protocol.arm_names}),
            ImportColumn("gain", _GAIN if has_losses else _GAIN + _NET, accepts=_POINTS),
        ]
        if has_losses:
            columns.append(ImportColumn("loss", ("losses", "penalty"), accepts=_POINTS))
        if protocol.shuffle_arms and not protocol.means:
            which = Number(question="", minimum=1, maximum=len(arms), whole=True)
            columns.append(ImportColumn("arm_number", accepts=which))
        means = [arm.fixed_mean for arm in arms]
        self._means = None if None in means else tuple(round(each or 0, 9) for each in means)
        self._numbers = {name: number for number, name in enumerate(protocol.arm_names, start=1)}
        if self._means is None:
            names = (f"mean_{number}" for number in self._numbers.values())
            columns += [ImportColumn(name, accepts=_POINTS, optional=True) for name in names]
        self.columns = tuple(columns)
        self._at = {column.name: at for at, column in enumerate(columns)}
        if len(lengths := sorted(set(protocol.lengths))) > 1:
            # Some files count a game's forced choices in its length.
            written = {"short": lengths[0], "long": lengths[-1]}
            written |= {str(n + more): n for more in (self._forced, 0) for n in lengths}
            self.horizon = ImportColumn("horizon", ("game_length",), written, optional=True)

    def check(self, rounds: Sequence[Round]) -> None:
        for game in _games(rounds):
            payouts = list(map(self._payout, game))
            for each, payout in zip(game, payouts, strict=True):
                arm = self.protocol.arms[payout["arm_number"] - 1]
                if arm.kind == "bernoulli" and payout["gain"] not in (0, arm.prize):
                    raise StudyError(
                        f"{arm.name} pays {payout['gain']:g} in round {each.number}, and in the "
                        f"protocol it pays 0 or {arm.prize:g}.",
                        "Set its `win`, or add "
                        f'--codes "gain=0:0,{payout["gain"]:g}:{arm.prize:g}".',
                    )
            pairs = {(payout["arm"], payout["arm_number"]) for payout in payouts}
            if any(len(set(side)) < len(pairs) for side in zip(*pairs, strict=True)):
                raise StudyError(
                    f"arm and arm_number do not go together throughout game {game[0].game}.",
                    "Give each arm one arm_number for a whole game: 1 if it paid as the protocol's "
                    "first arm does, 2 for the second, and so on.",
                )
            if len(self._stated(game)) > 1 or not self._horizons(game):
                raise StudyError(
                    f"the horizon of game {game[0].game} does not fit its rounds.",
                    "Give all rows of a game one horizon: its number of free choices.",
                )
            if self._forced and self._is_whole(game):
                forced = Counter(payout["arm"] for payout in payouts[: self._forced])
                if (
                    tuple(forced[name] for name in self.protocol.arm_names)
                    not in self.protocol.forced
                ):
                    raise StudyError(
                        f"game {game[0].game} does not begin with the protocol's forced choices.",
                        f"A game's first {self._forced} rounds must be its forced choices.",
                    )

    def is_complete(self, rounds: Sequence[Round]) -> bool:
        games = _games(rounds)
        if len(games) < self.games or not all(map(self._is_whole, games)):
            return False
        if len(self._horizons(games[-1])) == 1:
            return True
        # The last game may be a longer one cut short. It is, if it makes one too many of its kind.
        lengths, kinds = self.protocol.lengths, len(self.protocol.forced) or 1
        decks, rest = divmod(self.games, len(lengths) * kinds)
        of_its_length = kinds * lengths.count(len(games[-1]) - self._forced)
        dealt = decks * of_its_length + min(rest, of_its_length)
        return sum(len(game) == len(games[-1]) for game in games) <= dealt

    def _is_whole(self, game: Sequence[Round]) -> bool:
        return game[-1].number == len(game) and len(game) - self._forced in self._horizons(game)

    def _stated(self, game: Sequence[Round]) -> set[int]:
        return {each.horizon for each in game if each.horizon}

    def _horizons(self, game: Sequence[Round]) -> set[int]:
        """Those that the game can have had."""
        possible = self._stated(game) or self.protocol.lengths
        return {n for n in possible if n >= game[-1].number - self._forced}

    def entries(self, rounds: Sequence[Round]) -> Iterator[Entry]:
        """Gives each round its game's horizon, which is unknown if they left during that game."""
        if not self.horizon:
            return super().entries(rounds)
        games, known = _games(rounds), []
        has_left = not self.is_complete(rounds)
        for game in games:
            horizons = self._horizons(game)
            is_cut = len(horizons) > 1 and has_left and game is games[-1]
            horizon = None if is_cut else min(horizons, default=max(self.protocol.lengths))
            known += [replace(each, horizon=horizon) for each in game]
        return super().entries(known)

    def events(self, rounds: Sequence[Round]) -> Iterator[list[Event]]:
        total = self.protocol.starting_points
        for game in _games(rounds):
            horizon = game[0].horizon if self.horizon else self.protocol.lengths[0]
            for each in game:
                payout = self._payout(each)
                if each.number <= self._forced:
                    yield [ArmForced(round=each.number, **payout)]
                    continue
                total = round(total + payout["points"], 6)
                chosen = ArmChosen(
                    round=each.number - self._forced,
                    horizon=horizon,
                    total=total,
                    means=self._means or self._means_given(each),
                    **payout,
                )
                yield [Answered(value=chosen.arm, rt_ms=each.rt_ms), chosen]

    def _payout(self, played: Round) -> dict[str, Any]:
        values: tuple[Any, ...] = played.values
        arm, gain, at = values[0], values[1], self._at
        # Files write a loss with either sign.
        loss = abs(values[at["loss"]]) if "loss" in at else 0
        return {
            "game": played.game,
            "arm": arm,
            "arm_number": values[at["arm_number"]] if "arm_number" in at else self._numbers[arm],
            "gain": gain,
            "loss": loss,
            "points": round(gain - loss, 6),
        }

    def _means_given(self, played: Round) -> tuple[Any, ...] | None:
        means = played.values[-len(self.protocol.arms) :]
        return None if None in means else means

    def schedule(self, rounds: Sequence[Round], number: int) -> BanditSchedule | str:
        """Only decks in a fixed order tell what another choice would have paid."""
        protocol = self.protocol
        if protocol.has_randomness:
            return "the file does not tell what the arms that were not chosen would have paid"
        decks = [arm.cards for arm in protocol.arms]
        for game in _games(rounds):
            taken: Counter[int] = Counter()
            for payout in map(self._payout, game):
                deck = decks[at := payout["arm_number"] - 1]
                if deck[taken[at] % len(deck)] != (payout["gain"], payout["loss"]):
                    return "their cards are not those that the protocol lists, in its order"
                taken[at] += 1
        return draw_schedule(protocol, number)

    def shadow_schedule(
        self, log: Sequence[Entry], number: int, for_twins: Schedule | None
    ) -> BanditSchedule:
        kinds: dict[str, type[ArmPlayed]] = {ArmForced.type: ArmForced, ArmChosen.type: ArmChosen}
        played = [kinds[entry.type](**entry.data) for entry in log if entry.type in kinds]
        games = (self._as_played(list(own)) for _, own in groupby(played, lambda each: each.game))
        return BanditSchedule(games=tuple(games), luck_key=number)

    def _as_played(self, played: list[ArmPlayed]) -> BanditGame:
        """What nobody saw, and means that the file lacks, are 0. No page shows either."""
        protocol = self.protocol
        numbers = {each.arm: each.arm_number for each in played}
        unused = (n for n in range(1, len(protocol.arms) + 1) if n not in numbers.values())
        known = [each.means for each in played if isinstance(each, ArmChosen)]
        # Forced rounds have means that nothing reads.
        by_turn = [None] * self._forced + known
        payoffs = []
        for name in protocol.arm_names:
            at = (numbers.get(name) or next(unused)) - 1
            is_deck = protocol.arms[at].kind == "listed"
            draws = [each for each in played if each.arm == name or not is_deck]
            payoffs.append(
                Payoffs(
                    arm_number=at + 1,
                    means=tuple(means[at] if means else 0 for means in by_turn),
                    gains=tuple(each.gain if each.arm == name else 0 for each in draws),
                    losses=tuple(each.loss if each.arm == name else 0 for each in draws),
                )
            )
        forced = tuple(protocol.arm_names.index(each.arm) for each in played[: self._forced])
        return BanditGame(rounds=len(played) - self._forced, forced=forced, payoffs=tuple(payoffs))

    def without_other_questions(self, protocol: Protocol) -> Protocol:
        return protocol.model_copy(update={"check": None})


def _games(rounds: Sequence[Round]) -> list[list[Round]]:
    return [list(own) for _, own in groupby(rounds, lambda each: each.game)]
