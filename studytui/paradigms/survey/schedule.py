"""What is drawn for a participant: orders, a sample of stimuli, and the levels of attributes."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, groupby
from math import lcm
from random import Random

from studytui.core.protocol import Schedule
from studytui.core.records import Same
from studytui.paradigms.survey.questionnaire import Questionnaire, SurveyPage, Trial
from studytui.toolkit.items import Item, OptionOrder, placeholders_in
from studytui.toolkit.randomness import in_salted_order, shuffled, stream

Levels = tuple[tuple[int, ...], ...]
"""For each profile of a page, the place of each attribute's level, from 0."""
Together = list[Trial]
"""A page and the follow-ups to it that come straight after, which a shuffle does not part."""


def blocks(trials: Iterable[Trial]) -> list[list[Together]]:
    """The blocks keep their order, and each is shuffled within."""
    parts: list[Together] = []
    for trial in trials:
        if parts and _follows_up(trial, parts[-1]):
            parts[-1].append(trial)
        else:
            parts.append([trial])
    found: list[list[Together]] = []
    for is_shuffled, run in groupby(parts, lambda part: part[0].page.shuffle):
        neighbours = list(run)
        found += [neighbours] if is_shuffled else [[part] for part in neighbours]
    return found


def _follows_up(trial: Trial, earlier: Together) -> bool:
    needs = trial.needs[:1] if trial.page.show_if else trial.needs
    if trial.page.shuffle or not needs:
        return False
    return all(
        any(item.name.casefold() == name for each in earlier for item in each.items)
        for name in needs
    )


class SurveySchedule(Schedule):
    salt: int
    as_listed: bool | None = None
    """Pages and items are not shuffled. This is how the answers of an import are logged."""
    samples: dict[int, tuple[int, ...]] | None = None
    levels: dict[str, Levels] | None = None
    """By a trial's place."""

    def pages(self, survey: Questionnaire) -> list[Trial]:
        trials = survey.trials(self.samples)
        if self.as_listed:
            return list(trials)
        ordered = (
            in_salted_order(block, f"{self.salt}/pages/{number}") if len(block) > 1 else block
            for number, block in enumerate(blocks(trials))
        )
        return [trial for part in chain(*ordered) for trial in part]

    def items(self, trial: Trial) -> Sequence[Item]:
        if self.as_listed or not trial.page.shuffle_items:
            return trial.items
        return in_salted_order(trial.items, f"{self.salt}/items/{trial.place}")

    def options(self, trial: Trial, item: Item, names: list[str], order: OptionOrder) -> list[str]:
        """Those without a score, such as "Don't know", stay at the end."""
        count = len(item.scores or item.options or ())
        moving, order = names[:count], item.option_order or order
        if order == "shuffled":
            place = f"{trial.place}/{trial.items.index(item)}"
            moving = in_salted_order(moving, f"{self.salt}/options/{place}")
        return (moving[::-1] if order == "reversed" else moving) + names[count:]

    def attributes(self, trial: Trial) -> list[str]:
        """Their order is the same on all of a page's showings, so that nobody has to search."""
        names = list(trial.page.attributes or ())
        if not trial.page.shuffle_attributes:
            return names
        return in_salted_order(names, f"{self.salt}/attributes/{trial.index}")


def draw_schedule(protocol: Questionnaire, number: int) -> SurveySchedule:
    samples, levels = {}, {}
    for index, page in enumerate(protocol.pages):
        if page.sample:
            samples[index] = _sample(protocol, protocol.sampled_with(index), number)
        if page.attributes:
            rng, sizes = stream(protocol, number, f"levels/{index}"), page.attributes.values()
            for trial in protocol.trials_of(index, samples.get(index)):
                levels[trial.place] = tuple(
                    tuple(rng.randrange(len(each.levels)) for each in sizes)
                    for _ in page.profiles or [""]
                )
    salt = stream(protocol, number, "order").getrandbits(52)
    return SurveySchedule(salt=salt, samples=samples or None, levels=levels or None)


def _sample(survey: Questionnaire, index: int, number: int) -> tuple[int, ...]:
    """Schedules take their hands in turn from a ring of the rows, so all rows are used alike.

    The ring is shuffled anew whenever a hand ends where the first one began.
    """
    page = survey.pages[index]
    assert page.sample and page.stimuli
    size = len(page.stimuli)
    deal, start = divmod((number - 1) * page.sample, lcm(size, page.sample))
    sharing = (each for each in survey.pages if each.shares_sample(page))
    conditions = [each.completed_item(item).condition for each in sharing for item in each.items]
    columns, seed = tuple(placeholders_in(*conditions)), f"{survey.seed}/{deal}/sample/{index}"
    ring = _ring(Same(page), columns, seed)
    return tuple(sorted(ring[(start + step) % size] for step in range(page.sample)))


@lru_cache(maxsize=16)
def _ring(page: Same[SurveyPage], columns: tuple[str, ...], seed: str) -> list[int]:
    """The rows in random order, with each condition's spread evenly, so each hand has its share."""
    rng, groups = Random(seed), list(page.record.rows_by(columns).values())
    places = [
        ((rank + 0.5) / len(rows), which, row)
        for which, rows in enumerate(shuffled(groups, rng))
        for rank, row in enumerate(shuffled(rows, rng))
    ]
    return [row for _, _, row in sorted(places)]
