"""`acre`: learning which objects turn a light on, from the last learner's examples.

Its bots are Bayesian learners whose long-run behaviour is known, and one that guesses.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from math import isclose, log
from random import Random

from studytui.core.answers import Answer, FieldAnswer
from studytui.core.events import Event
from studytui.core.pages import Page
from studytui.core.paradigm import Bots, SessionEvents
from studytui.core.playthrough import Script
from studytui.paradigms.acre.protocol import (
    INPUTS,
    RULES,
    SCREEN,
    STATES,
    Example,
    Rule,
    RulesProtocol,
    RulesSchedule,
    draw_schedule,
    light,
    with_screen_off,
)
from studytui.paradigms.acre.script import (
    EXAMPLES_WRITTEN,
    RULES_STATED,
    WRITE,
    Posterior,
    RulesScript,
    example_fields,
    is_misread,
    read_input,
)
from studytui.toolkit.bots import RandomBot
from studytui.toolkit.chains import ChainParadigm
from studytui.toolkit.comprehension import CHECK, CHECKS

SCREEN_PRIOR = {"on": 0.2, "off": 0.6, "undetermined": 0.2}
RIGHT_LABEL = 0.95
EACH_WRONG_LABEL = (1 - RIGHT_LABEL) / 2


class Sampler(RandomBot):
    """Draws its rule from its posterior. It ignores the hint and any earlier exchanges."""

    def __init__(self, protocol: RulesProtocol) -> None:
        self._protocol = protocol
        self._word = vars(protocol.states)
        self._received: list[Example] = []
        self._stated: Answer = None
        self._notes: list[Event] = []

    def observe(self, page: Page, answer: Answer) -> None:
        if "examples" in (page.facts or {}):
            self._received, self._stated = _examples(page), answer

    def choose(self, page: Page, rng: Random) -> Answer:
        self._notes = []
        if page.name == CHECK:
            return super().choose(page, rng)
        if page.name == WRITE:
            return self._teach(rng)
        weights = self.weights(page)
        total = sum(weights)
        entropy = sum(weight / total * log(total / weight) for weight in weights if weight)
        self._notes = [Posterior(entropy=entropy)]
        rule = zip(self._protocol.objects, self.pick(weights, rng), strict=True)
        return {name: self._word[state] for name, state in rule}

    def notes(self) -> Sequence[Event]:
        return self._notes

    def weights(self, page: Page) -> list[float]:
        """The posterior over `RULES`, up to a factor."""
        shown = _examples(page)
        # A founder is shown the first data twice, which makes them no more evidence.
        evidence = shown if sorted(shown) == sorted(self._received) else self._received + shown
        weights = [SCREEN_PRIOR[rule[SCREEN]] for rule in RULES]
        checked = shown if (page.facts or {}).get("checked") else ()
        for example in evidence:
            wrong = 0.0 if example in checked else EACH_WRONG_LABEL
            fits = zip(weights, _fitting(example), strict=True)
            weights = [weight * (RIGHT_LABEL if fit else wrong) for weight, fit in fits]
        return weights

    def pick(self, weights: list[float], rng: Random) -> Rule:
        return rng.choices(RULES, weights)[0]

    def _teach(self, rng: Random) -> Answer:
        assert isinstance(self._stated, dict)
        objects, state_of = self._protocol.objects, {self._word[s]: s for s in STATES}
        rule = tuple(state_of[self._stated[name]] for name in objects)
        form: dict[str, FieldAnswer] = {}
        for number, present in enumerate(rng.sample(INPUTS, self._protocol.written_examples), 1):
            odds = [RIGHT_LABEL if s == light(rule, present) else EACH_WRONG_LABEL for s in STATES]
            named, outcome = example_fields(number)
            form[named] = ", ".join(objects[position] for position in present)
            form[outcome] = self._word[rng.choices(STATES, odds)[0]]
        return form


class Maximiser(Sampler):
    """States the most probable rule, breaking ties at random."""

    def pick(self, weights: list[float], rng: Random) -> Rule:
        highest = max(weights)
        return rng.choice([r for r, w in zip(RULES, weights, strict=True) if isclose(w, highest)])


class RuleGuesser(Sampler):
    def weights(self, page: Page) -> list[float]:
        return [1.0] * len(RULES)


def _examples(page: Page) -> list[Example]:
    return [Example(tuple(present), outcome) for present, outcome in (page.facts or {})["examples"]]


@cache
def _fitting(example: Example) -> list[bool]:
    return [light(rule, example.present) == example.light for rule in RULES]


class RuleLearning(ChainParadigm[RulesProtocol, RulesSchedule]):
    name = "acre"
    protocol_type = RulesProtocol
    schedule_type = RulesSchedule
    tables = (RULES_STATED, EXAMPLES_WRITTEN, replace(CHECKS, name="chain_checks"))
    scoring_type = f"{__name__}.scoring:RulesScoring"
    draw_schedule = staticmethod(draw_schedule)

    def script_after(
        self, protocol: RulesProtocol, schedule: RulesSchedule, ancestors: Sequence[SessionEvents]
    ) -> Script:
        return RulesScript(protocol, schedule, ancestors).session()

    def objection(self, protocol: RulesProtocol, page: Page, answer: Answer) -> str | None:
        """Names the written examples that would be dropped or misread."""
        unclear = [
            str(number)
            for number, written in enumerate(_inputs_written(page, answer), start=1)
            if read_input(protocol, written) is None or is_misread(protocol, written)
        ]
        if not unclear:
            return None
        return protocol.write.unreadable.format(**protocol.values, numbers=", ".join(unclear))

    def misreads(self, protocol: RulesProtocol, page: Page, answer: Answer) -> bool:
        return any(is_misread(protocol, written) for written in _inputs_written(page, answer))

    def bots_for(self, protocol: RulesProtocol) -> Bots:
        kinds = {"bayes-sample": Sampler, "bayes-map": Maximiser, "random": RuleGuesser}
        return {name: partial(kind, protocol) for name, kind in kinds.items()}

    def disguised(
        self, protocol: RulesProtocol, schedule: RulesSchedule
    ) -> tuple[RulesProtocol, RulesSchedule]:
        twin = with_screen_off(schedule.true_rule)
        return protocol, schedule.model_copy(update={"true_rule": twin})


def _inputs_written(page: Page, answer: Answer) -> list[str]:
    if page.name != WRITE or not isinstance(answer, dict):
        return []
    return [str(answer[example_fields(number)[0]]) for number in range(1, len(answer) // 2 + 1)]


PARADIGM = RuleLearning()
