"""The measures of rule learning, from each generation's final rule and its examples."""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from math import nan
from typing import Any, NamedTuple

import numpy as np
from scipy.special import entr, xlogy

from studytui.core.measures import MeasureList
from studytui.core.scoring import Floats, Ints, Jackknife, ReadSessions, Scores, Scoring, named_rows
from studytui.core.text import counted
from studytui.paradigms.acre.protocol import NO_HINT, RULES, RulesProtocol
from studytui.paradigms.acre.script import EXAMPLES_WRITTEN, RULES_STATED, STATE_COLUMNS
from studytui.toolkit.arrays import ratio

MEASURES = MeasureList()
_NUMBERS = {rule: number for number, rule in enumerate(RULES)}


class Learned(NamedTuple):
    """What one generation handed in."""

    rule: Any
    """Its last row of `RULES_STATED`, which ends with the states."""
    examples: Sequence[Any]
    """Its rows of `EXAMPLES_WRITTEN`."""
    first_examples: int


def _written(protocol: RulesProtocol) -> int:
    return protocol.written_examples


@MEASURES.add(
    "Rules with the screen off",
    "1 if the final rule has the screen off",
    headline=True,
    binary=True,
    higher_means="more learners wrongly took one of five objects, the screen, to be off",
)
def screen_off(learned: Learned) -> bool:
    return bool(learned.rule.screen == "off")


@MEASURES.add(
    "Screen off and all correct",
    "1 if it has the screen off and fits all the first data",
    headline=True,
    binary=True,
)
def both(learned: Learned) -> bool:
    return screen_off(learned) and correct(learned) == learned.first_examples


@MEASURES.add(
    "Correct predictions",
    "How many of the first data the final rule predicts",
    headline=True,
    scale=lambda protocol: protocol.first_examples,
)
def correct(learned: Learned) -> int:
    return int(learned.rule.correct)


@MEASURES.add("Uncertainty about the rule", "A learner's uncertainty over the 243 rules, in nats")
def posterior_entropy(learned: Learned) -> float:
    rule = learned.rule
    if not rule.probabilities:
        return nan if rule.bot_entropy is None else float(rule.bot_entropy)
    # Each object's states are scaled to sum to 1. By the chain rule, their entropies add up.
    objects = (np.array(list(each.values())) for each in json.loads(rule.probabilities).values())
    return float(sum(entr(p / p.sum()).sum() for p in objects))


@MEASURES.add(
    "Variety of rules",
    "Entropy of the rules of chains with the same first data, in nats",
    pooled=True,
    name="rule_entropy",
)
def _variety_of_rules(sessions: Sequence[Learned]) -> Jackknife:
    stated = [(each.rule.problem, _NUMBERS[each.rule[-len(STATE_COLUMNS) :]]) for each in sessions]
    return rule_entropy(np.array(stated))


def rule_entropy(stated: Ints) -> Jackknife:
    """`stated` has each chain's problem and rule. Chains alone with their problem do not count."""
    if not len(stated):
        return Jackknife(np.nan, np.empty(0))
    peers, alike = _equal_rows(stated[:, :1]), _equal_rows(stated)
    total, chains = np.log(peers / alike).sum(), (peers > 1).sum()
    # Leaving a chain out of a pair leaves the other one alone.
    chains_lost = np.select([peers == 1, peers == 2], [0, 2], 1)
    left_out = ratio(total - _last_term(peers) + _last_term(alike), chains - chains_lost)
    return Jackknife(float(ratio(total, chains)), left_out)


@MEASURES.add("Invalid examples", "Written examples that name no set of objects", scale=_written)
def invalid_examples(learned: Learned) -> int:
    return [each.follows_rule for each in learned.examples].count(None)


@MEASURES.add(
    "Mislabelled examples", "Written examples that go against the writer's own rule", scale=_written
)
def mislabelled_examples(learned: Learned) -> int:
    return [each.follows_rule for each in learned.examples].count(0)


def _equal_rows(keys: Ints) -> Ints:
    """For each row, how many are equal to it."""
    _, which, counts = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
    return counts[which.ravel()]


def _last_term(count: Ints) -> Floats:
    return np.asarray(xlogy(count, count) - xlogy(count - 1, count - 1))


_COLUMNS = ("problem", "correct", "bot_entropy", "probabilities")
_OF_PEOPLE = "people give no probabilities. See rule_entropy"
_INTERACTIONS = {
    "none": "",
    "self-refine": ", rechecked it against the first data unaided and stated it again,",
    "hypothesis-search": ", saw which of the first data it got wrong and stated it again,",
}


class RulesScoring(Scoring[RulesProtocol]):
    task = "the rule-learning chain"
    own_measures = MEASURES

    def played(self, read: ReadSessions) -> Iterator[Learned]:
        rules = named_rows(read, RULES_STATED, (*_COLUMNS, *STATE_COLUMNS))
        written = named_rows(read, EXAMPLES_WRITTEN, ("follows_rule",))
        for (*_, rule), examples in zip(rules, written, strict=True):
            yield Learned(rule, examples, self.protocol.first_examples)

    def score(self, sessions: int, read: ReadSessions) -> Scores:
        scores = super().score(sessions, read)
        stated = named_rows(read, RULES_STATED, ("problem", "no_probabilities"))
        rules = [rows[-1] for rows in stated]
        unknown = np.flatnonzero(np.isnan(scores.values["posterior_entropy"]))
        gaps = Counter(rules[at].no_probabilities or _OF_PEOPLE for at in unknown)
        scores.notes += [
            f"posterior_entropy is empty in {counted(count, 'session')}: {reason}."
            for reason, count in gaps.items()
        ]
        if len(scores.units):
            sharing = Counter(rules[at].problem for at in scores.units)
            scores.notes.append(_ceiling_note(max(sharing.values())))
        return scores

    def methods_for(self, kinds: Collection[str]) -> str:
        protocol = self.protocol
        hint = (
            "No remark was made about the screen."
            if protocol.hint == NO_HINT
            else f"A remark about switching the screen off (strength: {protocol.hint}) planted a "
            "bias that the first data never contradicted."
        )
        return (
            "The task followed the rule learning of Ren et al. (2024), in new wording. Five "
            "objects were each on, off or undetermined, and set the state of a light. A founder "
            f"saw {counted(protocol.first_examples, 'true example')} (the first data), which up "
            f"to {counted(protocol.chains_per_problem, 'chain')} shared. {hint} Each learner "
            f"stated a rule{_INTERACTIONS[protocol.interaction]} and wrote "
            f"{counted(protocol.written_examples, 'example')}, of which the valid ones went "
            f"uncorrected to the next learner. {protocol.chain_methods()}"
        )


def _ceiling_note(sharing: int) -> str:
    if sharing == 1:
        return "rule_entropy is empty: it needs two complete chains that share their first data."
    return (
        f"At most {sharing} chains share their first data, so rule_entropy cannot pass "
        f"{np.log(sharing):.2f}."
    )
