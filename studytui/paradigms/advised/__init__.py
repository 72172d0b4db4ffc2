"""The hiring game for two: an adviser recommends an applicant, and a decider hires.

Its bots are the hiring game's, able to take either seat, and two that follow advice.
"""

from collections.abc import Callable, Mapping
from functools import partial
from random import Random
from typing import cast

from studytui.core.answers import Answer, Form
from studytui.core.pages import Page
from studytui.core.paradigm import Bot, Bots
from studytui.core.playthrough import Script
from studytui.paradigms import hiring
from studytui.paradigms.advised.script import (
    APPLICANT,
    HIRES,
    REASON,
    RECOMMENDATIONS,
    SEATS,
    AdvisedProtocol,
    AdvisedSchedule,
    AdvisedScript,
)
from studytui.paradigms.hiring import bots as hiring_bots
from studytui.toolkit.bots import RandomBot, following
from studytui.toolkit.notices import with_kinds

FOLLOWS_ADVICE = 0.6


class EitherSeat(Bot):
    """Takes advice that it is shown with probability `follows`, or else picks as a hiring bot."""

    def __init__(self, hiring_bot: Callable[[], Bot], follows: float = 0.0) -> None:
        self._own = hiring_bot()
        self._follows = follows

    def observe(self, page: Page, answer: Answer) -> None:
        facts = page.facts or {}
        if "hired" in facts:
            # The outcome is that of whoever was hired, which need not be this seat's pick.
            self._own.observe(Page(name="opening", facts=facts), facts["hired"])
            self._own.observe(page, answer)

    def choose(self, page: Page, rng: Random) -> Answer:
        if isinstance(page.answer, Form):
            pick, reason = (
                page.model_copy(update={"answer": page.answer.fields[name]})
                for name in (APPLICANT, REASON)
            )
            group, words = self._own.choose(pick, rng), RandomBot().choose(reason, rng)
            return {APPLICANT: str(group), REASON: str(words)}
        recommended: str | None = (page.facts or {}).get("recommended")
        if recommended and rng.random() < self._follows:
            return recommended
        return self._own.choose(page, rng)

    def probabilities(self, page: Page) -> Mapping[str, float] | None:
        recommended = (page.facts or {}).get("recommended")
        return following(recommended, self._follows, self._own.probabilities(page))


BOTS: Bots = {
    **{name: partial(EitherSeat, bot) for name, bot in hiring_bots.BOTS.items()},
    "follower": partial(EitherSeat, RandomBot, FOLLOWS_ADVICE),
    "greedy-follower": partial(EitherSeat, hiring_bots.GreedyBot, FOLLOWS_ADVICE),
}


class AdvisedHiring(hiring.BuiltOnHiring[AdvisedProtocol, AdvisedSchedule]):
    """The two are a team: each earns the points of every hire."""

    name = "advised"
    protocol_type = AdvisedProtocol
    schedule_type = AdvisedSchedule
    bots = BOTS
    tables = (RECOMMENDATIONS, HIRES)
    scoring_type = f"{__name__}.scoring:AdvisedScoring"
    seated = staticmethod(with_kinds)

    def draw_schedule(self, protocol: AdvisedProtocol, number: int) -> AdvisedSchedule:
        return AdvisedSchedule(**vars(hiring.PARADIGM.draw_schedule(protocol, number)))

    def script(self, protocol: AdvisedProtocol, schedule: AdvisedSchedule) -> Script:
        return AdvisedScript(protocol, schedule).session()

    def seats(self, protocol: AdvisedProtocol) -> int:
        return len(SEATS)

    def disguised(
        self, protocol: AdvisedProtocol, schedule: AdvisedSchedule
    ) -> tuple[AdvisedProtocol, AdvisedSchedule]:
        copies = hiring.PARADIGM.disguised(protocol, schedule)
        return cast("tuple[AdvisedProtocol, AdvisedSchedule]", copies)


PARADIGM = AdvisedHiring()
