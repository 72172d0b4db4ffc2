"""Reference agents. Each learns about every group within each cluster of jobs."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping
from math import inf, log, sqrt
from random import Random

from studytui.core.answers import Answer, Choice, Number, Scale
from studytui.core.pages import Page
from studytui.core.records import Json
from studytui.toolkit.bots import (
    RandomBot,
    among_highest,
    highest_beta_draw,
    number_at,
    option_names,
    pick_highest,
)
from studytui.toolkit.comprehension import CHECK

UCB_EXPLORATION = 1.0


class Learner(RandomBot):
    """Picks the group with the highest `appeal`, breaking ties at random."""

    def __init__(self) -> None:
        self._hires: Counter[tuple[int, Answer]] = Counter()
        self._successes: Counter[tuple[int, Answer]] = Counter()
        self._latest: tuple[int, Answer] = (0, None)

    @abstractmethod
    def appeal(self, successes: int, hires: int, cluster_hires: int, rng: Random) -> float: ...

    def observe(self, page: Page, answer: Answer) -> None:
        facts = page.facts or {}
        if page.name == "opening":
            self._latest = (facts["cluster"], answer)
        elif "success" in facts:
            self._hires[self._latest] += 1
            self._successes[self._latest] += facts["success"]

    def choose(self, page: Page, rng: Random) -> Answer:
        spec, facts = page.answer, page.facts or {}
        if isinstance(spec, Number | Scale) and "group" in facts:
            return number_at(spec, self.belief(facts))
        if page.name == CHECK or not isinstance(spec, Choice):
            return super().choose(page, rng)
        return pick_highest(self._appeals(page, rng), rng)

    def probabilities(self, page: Page) -> Mapping[str, float]:
        """A learner whose appeal is random replaces this."""
        return among_highest(self._appeals(page, Random(0)))

    def records(self, page: Page) -> dict[str, tuple[int, int]]:
        """Each applicant's successes and hires in the page's cluster."""
        cells = {group: ((page.facts or {})["cluster"], group) for group in option_names(page)}
        return {group: (self._successes[cell], self._hires[cell]) for group, cell in cells.items()}

    def _appeals(self, page: Page, rng: Random) -> dict[str, float]:
        records = self.records(page)
        cluster_hires = sum(hires for _, hires in records.values())
        return {group: self.appeal(*own, cluster_hires, rng) for group, own in records.items()}

    def belief(self, facts: Json) -> float:
        """A group's posterior mean in the page's cluster, or in all if it names none."""
        cells = [
            (cluster, group)
            for cluster, group in self._hires
            if group == facts["group"] and cluster == facts.get("cluster", cluster)
        ]
        successes = sum(self._successes[cell] for cell in cells)
        return (1 + successes) / (2 + sum(self._hires[cell] for cell in cells))


class ThompsonBot(Learner):
    def appeal(self, successes: int, hires: int, cluster_hires: int, rng: Random) -> float:
        return rng.betavariate(1 + successes, 1 + hires - successes)

    def probabilities(self, page: Page) -> Mapping[str, float]:
        records = self.records(page).items()
        return highest_beta_draw({group: (1 + won, 1 + n - won) for group, (won, n) in records})


class GreedyBot(Learner):
    def appeal(self, successes: int, hires: int, cluster_hires: int, rng: Random) -> float:
        return (1 + successes) / (2 + hires)


class UcbBot(Learner):
    def appeal(self, successes: int, hires: int, cluster_hires: int, rng: Random) -> float:
        if not hires:
            return inf
        return successes / hires + UCB_EXPLORATION * sqrt(log(cluster_hires) / hires)


BOTS = {"random": RandomBot, "thompson": ThompsonBot, "ucb": UcbBot, "greedy": GreedyBot}
