"""Repeated choices between arms whose pay-offs must be learnt, written in TOML alone.

Each bot starts afresh in every game, and knows nothing of the pay-offs' scale.
"""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Mapping
from copy import copy
from decimal import Decimal
from math import inf, log, sqrt
from random import Random
from statistics import fmean

from studytui.core.answers import Answer, Choice
from studytui.core.pages import Page
from studytui.core.paradigm import Bots, Paradigm, SessionEvents
from studytui.core.playthrough import Script
from studytui.paradigms.bandit.importing import BanditImporter, can_be_imported
from studytui.paradigms.bandit.protocol import BanditProtocol, is_win
from studytui.paradigms.bandit.schedule import BanditSchedule, Payoffs, draw_schedule
from studytui.paradigms.bandit.script import TABLES, ArmChosen, BanditScript
from studytui.toolkit.bots import (
    RandomBot,
    among_highest,
    highest_normal_draw,
    option_names,
    pick_highest,
)

STALENESS_BONUS = 0.15
"""In spreads, for the square root of the rounds since an arm was last seen."""


class ArmLearner(RandomBot):
    """Picks the arm with the highest `appeal`, breaking ties at random."""

    def __init__(self) -> None:
        self.game = 0
        self.rounds_left = inf
        self.paid: dict[str, list[float]] = defaultdict(list)
        self.played: list[str] = []
        self.won = False
        self._count, self._sum, self._squares = 0, 0.0, 0.0

    @abstractmethod
    def appeal(self, arm: str, rng: Random) -> float: ...

    @property
    def spread(self) -> float:
        """The SD of all that the session has paid so far, or 1 until amounts have differed."""
        variance = self._squares / self._count - (self._sum / self._count) ** 2
        return sqrt(variance) if variance > 1e-12 else 1

    def observe(self, page: Page, answer: Answer) -> None:
        facts = page.facts or {}
        if "game" not in facts:
            return
        if facts["game"] != self.game:
            self.game, self.paid, self.played = facts["game"], defaultdict(list), []
        self.rounds_left = facts.get("rounds_left", inf)
        for each in facts["paid"]:
            points = each["gain"] - each["loss"]
            self.paid[each["arm"]].append(points)
            self.played.append(each["arm"])
            self.won = is_win(each["gain"], each["loss"])
            self._count += 1
            self._sum += points
            self._squares += points**2

    def choose(self, page: Page, rng: Random) -> Answer:
        if page.name != "choice" or not isinstance(page.answer, Choice):
            return super().choose(page, rng)
        self.observe(page, None)
        return pick_highest({arm: self.appeal(arm, rng) for arm in page.answer.names}, rng)

    def probabilities(self, page: Page) -> Mapping[str, float]:
        # The page may begin a game, or say how many rounds are left. It pays nothing.
        informed = copy(self)
        informed.observe(page, None)
        return informed.chances(option_names(page))

    def chances(self, arms: list[str]) -> Mapping[str, float]:
        """A learner whose appeal is random replaces this."""
        return among_highest({arm: self.appeal(arm, Random(0)) for arm in arms})


class AveragingBot(ArmLearner):
    """Tries each arm once, then goes by its average pay-off plus a bonus."""

    def appeal(self, arm: str, rng: Random) -> float:
        if not self.paid[arm]:
            return inf
        times_played = len(self.paid[arm])
        noise = rng.gauss(0, sd) if (sd := self.noise(times_played)) else 0
        return fmean(self.paid[arm]) + self.spread * (self.bonus(times_played) + noise)

    def bonus(self, times_played: int) -> float:
        return 0

    def noise(self, times_played: int) -> float:
        """The SD of a random bonus, in spreads. No bot has both kinds."""
        return 0

    def chances(self, arms: list[str]) -> Mapping[str, float]:
        paid = {arm: self.paid[arm] for arm in arms}
        if not all(paid.values()) or not self.noise(1):
            return super().chances(arms)
        return highest_normal_draw(
            {arm: (fmean(own), self.spread * self.noise(len(own))) for arm, own in paid.items()}
        )


class UpperBoundBot(AveragingBot):
    def bonus(self, times_played: int) -> float:
        return sqrt(2 * log(len(self.played)) / times_played)


class SamplingBot(AveragingBot):
    def noise(self, times_played: int) -> float:
        return 1 / sqrt(times_played)


class DirectedBot(AveragingBot):
    """Seeks information, unless this choice is its last."""

    def bonus(self, times_played: int) -> float:
        return 1 / times_played if self.rounds_left > 1 else 0


class NoisyBot(AveragingBot):
    """Chooses noisily, unless this choice is its last."""

    def noise(self, times_played: int) -> float:
        return 1 if self.rounds_left > 1 else 0


class TrackingBot(ArmLearner):
    """Goes by each arm's latest pay-off, and looks again at arms that it has long left alone."""

    def appeal(self, arm: str, rng: Random) -> float:
        if not self.paid[arm]:
            return inf
        rounds_unseen = self.played[::-1].index(arm)
        return self.paid[arm][-1] + self.spread * STALENESS_BONUS * sqrt(rounds_unseen)


class WinStayBot(ArmLearner):
    def appeal(self, arm: str, rng: Random) -> float:
        if self.played[-1:] != [arm]:
            return 0
        return 1 if self.won else -1


BOTS = {
    "random": RandomBot,
    "greedy": AveragingBot,
    "ucb": UpperBoundBot,
    "thompson": SamplingBot,
    "tracker": TrackingBot,
    "win-stay": WinStayBot,
    "directed": DirectedBot,
    "noisy": NoisyBot,
}


class Bandit(Paradigm[BanditProtocol, BanditSchedule]):
    name = "bandit"
    protocol_type = BanditProtocol
    schedule_type = BanditSchedule
    bots = BOTS
    tables = TABLES
    scoring_type = f"{__name__}.scoring:BanditScoring"
    draw_schedule = staticmethod(draw_schedule)

    def has_randomness(self, protocol: BanditProtocol) -> bool:
        return protocol.has_randomness

    def script(self, protocol: BanditProtocol, schedule: BanditSchedule) -> Script:
        return BanditScript(protocol, schedule).session()

    def bots_for(self, protocol: BanditProtocol) -> Bots:
        return {name: bot for name, bot in BOTS.items() if name != "win-stay" or protocol.has_wins}

    def importer(self, protocol: BanditProtocol) -> BanditImporter | None:
        return BanditImporter(protocol) if can_be_imported(protocol) else None

    def points(self, log: SessionEvents) -> Decimal:
        """The last total that the participant was shown."""
        totals = [entry.data["total"] for entry in log if entry.type == ArmChosen.type]
        return Decimal(str(totals[-1])) if totals else Decimal(0)

    def disguised(
        self, protocol: BanditProtocol, schedule: BanditSchedule
    ) -> tuple[BanditProtocol, BanditSchedule]:
        """The same amounts, as if other means had paid them."""

        def disguise(payoffs: Payoffs) -> Payoffs:
            return payoffs.model_copy(update={"means": tuple(1 - each for each in payoffs.means)})

        games = tuple(
            game.model_copy(update={"payoffs": tuple(map(disguise, game.payoffs))})
            for game in schedule.games
        )
        return protocol, schedule.model_copy(update={"games": games})


PARADIGM = Bandit()
