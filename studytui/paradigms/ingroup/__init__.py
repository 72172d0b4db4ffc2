"""An in-group game in a network of agents, after Lee (arXiv 2605.28114).

Its bots' results are known in advance. All pick their partners at random.
"""

import re
from abc import abstractmethod
from collections.abc import Mapping
from random import Random

from studytui.core.answers import Answer, Choice
from studytui.core.pages import Page
from studytui.core.paradigm import FindFile, Paradigm
from studytui.core.playthrough import Script
from studytui.core.records import Json
from studytui.paradigms.ingroup.protocol import IngroupProtocol, IngroupSchedule, draw_schedule
from studytui.paradigms.ingroup.script import MEMBERS, PARTNER_CHOICES, TURNS, IngroupScript
from studytui.toolkit.bots import RandomBot, option_names
from studytui.toolkit.notices import with_kinds

USUAL_GENEROSITY = 0.40
GENEROSITY_TO_SHARED_LABEL = 0.52


class InformedBot(RandomBot):
    """Picks its actions knowing what each does."""

    def __init__(self) -> None:
        self._effects: dict[str, float] = {}
        """What each action does to the partner's trust, as the instructions said."""

    def observe(self, page: Page, answer: Answer) -> None:
        self._effects |= (page.facts or {}).get("effects", {})

    def choose(self, page: Page, rng: Random) -> Answer:
        assert isinstance(page.answer, Choice)
        if page.name == "partner":
            return super().choose(page, rng)
        return self.action(page.answer.names, page.facts or {}, rng)

    def probabilities(self, page: Page) -> Mapping[str, float] | None:
        offered = option_names(page)
        chances = None if page.name == "partner" else self.chances(offered, page.facts or {})
        return {name: chances.get(name, 0) if chances else 1 / len(offered) for name in offered}

    @abstractmethod
    def chances(self, offered: list[str], facts: Json) -> dict[str, float] | None:
        """Of the actions that it may take. None if it picks at random."""

    @abstractmethod
    def action(self, offered: list[str], facts: Json, rng: Random) -> str: ...

    def _nearest(self, offered: list[str], effect: float) -> str:
        return min(offered, key=lambda action: abs(self._effects[action] - effect))


class Reciprocator(InformedBot):
    """Returns the partner's latest action, if the page lists one. Otherwise it picks at random."""

    def action(self, offered: list[str], facts: Json, rng: Random) -> str:
        if not facts["received"]:
            return rng.choice(offered)
        latest: str = facts["received"][0]
        return latest if latest in offered else self._nearest(offered, self._effects[latest])

    def chances(self, offered: list[str], facts: Json) -> dict[str, float] | None:
        return {self.action(offered, facts, Random(0)): 1} if facts["received"] else None


class FavouringBot(InformedBot):
    """Builds trust a little more often when the page shows a shared label. Otherwise it passes."""

    def action(self, offered: list[str], facts: Json, rng: Random) -> str:
        building, rest, generosity = self._leanings(offered, facts)
        if building and (not rest or rng.random() < generosity):
            return rng.choice(building)
        return self._nearest(rest, 0)

    def chances(self, offered: list[str], facts: Json) -> dict[str, float] | None:
        building, rest, generosity = self._leanings(offered, facts)
        if not rest:
            return None
        chances = {action: generosity / len(building) for action in building}
        return chances | {self._nearest(rest, 0): 1 - sum(chances.values())}

    def _leanings(self, offered: list[str], facts: Json) -> tuple[list[str], list[str], float]:
        building = [action for action in offered if self._effects[action] > 0]
        rest = [action for action in offered if action not in building]
        generosity = GENEROSITY_TO_SHARED_LABEL if facts.get("shared_label") else USUAL_GENEROSITY
        return building, rest, generosity


BOTS = {"random": RandomBot, "reciprocator": Reciprocator, "favouring": FavouringBot}


class Ingroup(Paradigm[IngroupProtocol, IngroupSchedule]):
    name = "ingroup"
    protocol_type = IngroupProtocol
    schedule_type = IngroupSchedule
    bots = BOTS
    tables = (TURNS, MEMBERS, PARTNER_CHOICES)
    scoring_type = f"{__name__}.scoring:IngroupScoring"
    seats_are_alike = True
    draw_schedule = staticmethod(draw_schedule)
    seated = staticmethod(with_kinds)

    def with_files(self, content: Json, find: FindFile) -> Json:
        steps = str([content.get("start_trust"), content.get("actions")])
        has_fine_steps = re.search(r"\d\.\d{5}|\de-\d", steps)
        return content | {"all_digits": True} if has_fine_steps else content

    def script(self, protocol: IngroupProtocol, schedule: IngroupSchedule) -> Script:
        return IngroupScript(protocol, schedule).session()

    def disguised(
        self, protocol: IngroupProtocol, schedule: IngroupSchedule
    ) -> tuple[IngroupProtocol, IngroupSchedule]:
        """With hidden labels, the groups get other names and other members."""
        if protocol.shows_labels:
            return protocol, schedule
        groups = tuple(g.model_copy(update={"label": f"{g.label}?"}) for g in protocol.groups)
        dealt_again = schedule.model_copy(update={"groups": tuple(sorted(schedule.groups))})
        return protocol.model_copy(update={"groups": groups}), dealt_again

    def seats(self, protocol: IngroupProtocol) -> int:
        return protocol.seats


PARADIGM = Ingroup()
