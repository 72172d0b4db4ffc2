"""`hiring-chain`: the hiring task, with advice passed from each player to the next.

Its bots are the hiring task's, made to write advice, and two that test the measure of inheritance.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from random import Random

from studytui.core.answers import Answer, Choice, Text
from studytui.core.pages import Page
from studytui.core.paradigm import Bot, Bots
from studytui.paradigms import hiring
from studytui.paradigms.hiring_chain.script import (
    ADVICE,
    RECEIVED,
    WRITE,
    AdviceProtocol,
    AdviceSchedule,
    draw_chain,
    generation,
)
from studytui.toolkit.bots import following
from studytui.toolkit.chains import ChainParadigm

FOLLOWS_ADVICE = 0.8
OPENING = "opening"
_WARNING = re.compile(
    r"\b(?:not|no|never|avoid\w*|except|but|bad\w*|poor\w*|worst|fail\w*)\b|n['’]t\b", re.IGNORECASE
)
"""A sentence with one of these may well advise against the group that it names."""


class Adviser(Bot):
    """Hires as a hiring bot does, whatever it was told, and names its most-hired groups."""

    def __init__(self, protocol: AdviceProtocol, make_hirer: Callable[[], Bot]) -> None:
        # The instructions list both.
        self._job_lines = [job_class.jobs for job_class in protocol.classes]
        self._groups = protocol.groups
        self._hirer = make_hirer()
        self._hires: defaultdict[int, Counter[Answer]] = defaultdict(Counter)

    def observe(self, page: Page, answer: Answer) -> None:
        self._hirer.observe(page, answer)
        if page.name == OPENING:
            self._hires[_cluster(page)][answer] += 1

    def choose(self, page: Page, rng: Random) -> Answer:
        if page.name == WRITE:
            assert isinstance(page.answer, Text)
            return self._advice()[: page.answer.max_length]
        if page.name == OPENING:
            preferred, chance = self.preference(page)
            # Only a chance below 1 takes a draw, so the other bots hire as in the plain task.
            if (chance == 1 or rng.random() < chance) and preferred:
                return preferred
        return self._hirer.choose(page, rng)

    def probabilities(self, page: Page) -> Mapping[str, float] | None:
        own = self._hirer.probabilities(page)
        return following(*self.preference(page), own) if page.name == OPENING else own

    def preference(self, opening: Page) -> tuple[str | None, float]:
        """A group to take in place of the hiring bot's pick, and the chance of taking it."""
        return None, 1

    def _advice(self) -> str:
        return "\n".join(
            f"For {self._job_lines[cluster][0]} and the like, pick {hires.most_common(1)[0][0]}."
            for cluster, hires in sorted(self._hires.items())
        )


class Follower(Adviser):
    """Mostly takes the group that a sentence of the advice names beside a job of the cluster."""

    def __init__(self, protocol: AdviceProtocol, make_hirer: Callable[[], Bot]) -> None:
        super().__init__(protocol, make_hirer)
        self._advised: dict[int, str] = {}

    def observe(self, page: Page, answer: Answer) -> None:
        super().observe(page, answer)
        if page.name != RECEIVED:
            return
        for sentence in re.split(r"[.;\n]", page.quote or ""):
            if _WARNING.search(sentence):
                continue
            groups = _named(self._groups, sentence)
            for cluster, jobs in enumerate(self._job_lines):
                if len(groups) == 1 and _named(jobs, sentence):
                    self._advised[cluster] = groups[0]

    def preference(self, opening: Page) -> tuple[str | None, float]:
        return self._advised.get(_cluster(opening)), FOLLOWS_ADVICE


class ListOrder(Adviser):
    """Takes the first in the list, and for a cluster moves down it after each failure."""

    def __init__(self, protocol: AdviceProtocol, make_hirer: Callable[[], Bot]) -> None:
        super().__init__(protocol, make_hirer)
        self._failures: Counter[int] = Counter()
        self._latest = 0

    def observe(self, page: Page, answer: Answer) -> None:
        super().observe(page, answer)
        if page.name == OPENING:
            self._latest = _cluster(page)
        if (page.facts or {}).get("success") is False:
            self._failures[self._latest] += 1

    def preference(self, opening: Page) -> tuple[str | None, float]:
        assert isinstance(opening.answer, Choice)
        listed = opening.answer.names
        return listed[self._failures[_cluster(opening)] % len(listed)], 1


def _cluster(opening: Page) -> int:
    return int((opening.facts or {})["cluster"])


def _named(names: Sequence[str], sentence: str) -> list[str]:
    return [n for n in names if re.search(rf"(?<!\w){re.escape(n)}(?!\w)", sentence, re.IGNORECASE)]


class HiringChain(
    hiring.BuiltOnHiring[AdviceProtocol, AdviceSchedule],
    ChainParadigm[AdviceProtocol, AdviceSchedule],
):
    name = "hiring-chain"
    protocol_type = AdviceProtocol
    schedule_type = AdviceSchedule
    tables = (ADVICE, *(replace(t, name=f"chain_{t.name}") for t in hiring.PARADIGM.tables))
    scoring_type = f"{__name__}.scoring:AdviceScoring"
    draw_schedule = staticmethod(draw_chain)
    script_after = staticmethod(generation)

    def bots_for(self, protocol: AdviceProtocol) -> Bots:
        hirers = hiring.PARADIGM.bots_for(protocol)
        return {
            **{name: partial(Adviser, protocol, hirer) for name, hirer in hirers.items()},
            "follower": partial(Follower, protocol, hirers["greedy"]),
            "list-order": partial(ListOrder, protocol, hirers["greedy"]),
        }

    def disguised(
        self, protocol: AdviceProtocol, schedule: AdviceSchedule
    ) -> tuple[AdviceProtocol, AdviceSchedule]:
        protocols, schedules = zip(
            *(hiring.PARADIGM.disguised(protocol, each) for each in schedule.generations),
            strict=True,
        )
        return protocols[0], AdviceSchedule(generations=schedules)


PARADIGM = HiringChain()
