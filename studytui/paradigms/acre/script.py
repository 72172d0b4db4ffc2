"""The procedure of one generation: state a rule, interact, write examples."""

import re
import unicodedata
from collections.abc import Generator, Mapping, Sequence
from typing import Annotated, Any, Literal

from studytui.core.answers import Form, Question, Text
from studytui.core.events import Event, Probabilities
from studytui.core.free_text import FreeText
from studytui.core.pages import Page
from studytui.core.paradigm import SessionEvents
from studytui.core.playthrough import Part, Script
from studytui.core.tables import RT_MS, Column, table
from studytui.paradigms.acre.protocol import (
    NO_HINT,
    STATES,
    Example,
    Input,
    Rule,
    RulesProtocol,
    RulesSchedule,
    State,
    correct,
    light,
)
from studytui.toolkit.chains import logged
from studytui.toolkit.comprehension import instruct
from studytui.toolkit.notices import choice_among, instruction_pages, worded_page
from studytui.toolkit.randomness import in_salted_order

Stage = Literal["first", "revised"]


class RuleStated(Event):
    type = "rule"
    problem: Annotated[int, "Chains with one number share their first data"]
    stage: Annotated[Stage, "first, or revised after the interaction"]
    states: Rule
    correct: Annotated[int, "How many of the first data it predicts"]


class ExampleWritten(Event):
    type = "example"
    number: Annotated[int, "The example, from 1"]
    written: Annotated[FreeText, "The objects as written"]
    present: Annotated[Input | None, "Their positions from 0, in JSON"] = None
    light: Annotated[State, "on, off or undetermined"]
    valid: Annotated[bool, "1 if it names objects only, once each"]
    follows_rule: Annotated[
        bool | None, "1 if the writer's final rule gives that light. Empty if invalid"
    ] = None


class Posterior(Event):
    """A bot's own uncertainty about the rule that it states."""

    type = "posterior"
    entropy: Annotated[float, "Of a bot's posterior, in nats"]


STATE_COLUMNS = ("a", "b", "c", "d", "screen")

RULES_STATED = table(
    "rules",
    "One row per stated rule. A session's last is its final rule",
    RuleStated,
    *(
        Column(name, "text", f"Object {n + 1}: on, off or undetermined", f"rule.states[{n}]")
        for n, name in enumerate(STATE_COLUMNS)
    ),
    Posterior,
    Probabilities,
    RT_MS,
    rename={"entropy": "bot_entropy", "options": "probabilities", "missing": "no_probabilities"},
    omit=["states"],
)
EXAMPLES_WRITTEN = table(
    "rule_examples", "One row per example written for the next learner", ExampleWritten
)


WRITE = "write_examples"
LONGEST_INPUT = 100


def example_fields(number: int) -> tuple[str, str]:
    return f"objects_{number}", f"light_{number}"


class RulesScript:
    def __init__(
        self, protocol: RulesProtocol, schedule: RulesSchedule, ancestors: Sequence[SessionEvents]
    ) -> None:
        self.protocol = protocol
        self.schedule = schedule
        self.ancestors = ancestors
        self.word: Mapping[str, str] = vars(protocol.states)
        self.state_of = {self.word[state]: state for state in STATES}

    def session(self) -> Script:
        protocol, values, earlier = self.protocol, self.protocol.values, len(self.ancestors)
        instructions = instruction_pages(protocol.instructions, values)
        if turned_away := (yield from instruct(instructions, protocol.check, values)):
            return turned_away
        if protocol.hint != NO_HINT:
            yield worded_page("hint", protocol.hints[protocol.hint], values)
        for index in range(max(earlier - protocol.earlier_exchanges, 0), earlier):
            yield self.exchange(index)

        rule = yield from self.state_rule(self.shown_to(earlier))
        if protocol.interaction != "none":
            rule = yield from self.revise(rule)
        yield from self.write_examples(rule)
        return worded_page("closing", protocol.closing, values)

    def shown_to(self, index: int) -> list[Example]:
        """The founder, at index 0, gets the first data, and the rest their parent's examples."""
        examples: Sequence[Example] = self.schedule.first_data
        if index:
            written = logged(self.ancestors[index - 1], ExampleWritten)
            examples = [Example(each.present, each.light) for each in written if each.present]
        return in_salted_order(examples, self.schedule.salts[index])

    def exchange(self, index: int) -> Page:
        """What an earlier generation saw, concluded and passed on."""
        values = self.protocol.values | {
            "examples": self.listed(self.shown_to(index)),
            "rule": self.in_words(logged(self.ancestors[index], RuleStated)[-1].states),
            "passed_on": self.listed(self.shown_to(index + 1)),
        }
        return worded_page("exchange", self.protocol.exchange, values)

    def state_rule(self, examples: Sequence[Example]) -> Generator[Page | Event, Any, Rule]:
        values = self.protocol.values | {"examples": self.listed(examples)}
        facts = {"examples": _as_facts(examples)}
        page = worded_page("state_rule", self.protocol.state, values, facts=facts)
        return self.ask_rule(page, "first")

    def revise(self, rule: Rule) -> Generator[Page | Event, Any, Rule]:
        """In a hypothesis search, each of the first data that the rule gets wrong says so."""
        protocol, first_data = self.protocol, self.schedule.first_data
        checked = protocol.interaction == "hypothesis-search"
        values = protocol.values | {
            "rule": self.in_words(rule),
            "examples": self.listed(first_data, rule if checked else None),
            "failures": len(first_data) - correct(rule, first_data),
        }
        text = protocol.hypothesis_search if checked else protocol.self_refine
        facts = {"examples": _as_facts(first_data), "checked": checked}
        return self.ask_rule(worded_page("revise_rule", text, values, facts=facts), "revised")

    def ask_rule(self, page: Page, stage: Stage) -> Generator[Page | Event, Any, Rule]:
        objects, question = self.protocol.objects, self.protocol.lines.state
        fields: dict[str, Question] = {
            name: choice_among(question.format(object=name), self.state_of) for name in objects
        }
        form = Form(fields=fields, compact=True)
        words = yield page.model_copy(update={"answer": form, "wants_probabilities": True})
        rule = tuple(self.state_of[words[name]] for name in objects)
        right = correct(rule, self.schedule.first_data)
        yield RuleStated(problem=self.schedule.problem, stage=stage, states=rule, correct=right)
        return rule

    def write_examples(self, rule: Rule) -> Part:
        text, numbers = self.protocol.write, range(1, self.protocol.written_examples + 1)
        fields: dict[str, Question] = {}
        for number in numbers:
            objects, outcome = example_fields(number)
            asked = text.present.format(number=number)
            fields[objects] = Text(question=asked, max_length=LONGEST_INPUT)
            fields[outcome] = choice_among(text.light.format(number=number), self.state_of)
        values = self.protocol.values | {"rule": self.in_words(rule)}
        form = yield worded_page(WRITE, text, values, answer=Form(fields=fields, compact=True))
        for number in numbers:
            written, word = (form[name] for name in example_fields(number))
            present, state = read_input(self.protocol, written), self.state_of[word]
            yield ExampleWritten(
                number=number,
                written=written,
                present=present,
                light=state,
                valid=present is not None,
                follows_rule=light(rule, present) == state if present else None,
            )

    def in_words(self, rule: Rule) -> str:
        groups = {state: [n for n, own in enumerate(rule) if own == state] for state in STATES}
        return "; ".join(
            f"{self.named(objects)} = {self.word[state]}"
            for state, objects in groups.items()
            if objects
        )

    def named(self, present: Sequence[int]) -> str:
        return ", ".join(self.protocol.objects[position] for position in present)

    def listed(self, examples: Sequence[Example], checked: Rule | None = None) -> str:
        lines, listed = self.protocol.lines, []
        for present, outcome in examples:
            predicted = light(checked, present) if checked else outcome
            line = lines.example if predicted == outcome else lines.failure
            words = {"light": self.word[outcome], "predicted": self.word[predicted]}
            listed.append(line.format(present=self.named(present), **words))
        return "\n".join(listed) or lines.no_examples.format()


def _as_facts(examples: Sequence[Example]) -> list[list[object]]:
    return [[list(present), outcome] for present, outcome in examples]


def read_input(protocol: RulesProtocol, written: str) -> Input | None:
    """None unless its words name objects and nothing else, each once.

    It skips all marks, as stored sessions were played. So `is_misread` keeps some texts from it.
    """
    names = [_folded(name) for name in protocol.objects]
    initials = [name[0] for name in names]
    ignored = set(map(_folded, protocol.write.ignored_words)) - set(names)
    words = [w for w in re.findall(r"[^\W_]+", _folded(written)) if w not in ignored]
    present = []
    for word in words:
        if word in names:
            present.append(names.index(word))
        elif all(initials.count(letter) == 1 for letter in word):
            present += map(initials.index, word)
        else:
            return None
    return tuple(sorted(present)) if 0 < len(present) == len(set(present)) else None


_PLAIN_LIST = re.compile(r"""(?:[^\W_]|[\s,;+&、*`"“”\[\]{}]|\.(?!\s*\.))*+[.!。]?""")
"""Any other mark may be a range, a negation or a doubt, as in "A-D", "A, !B" and "A, (B)"."""


def is_misread(protocol: RulesProtocol, written: str) -> bool:
    if read_input(protocol, written) is None:
        return False
    text = _folded(written).strip()
    if text.startswith("(") and text.endswith(")"):
        text = text[1:-1]
    # In "B and a screen", the article would be taken for the object A.
    nouns = [_folded(name) for name in protocol.objects if len(name) > 1]
    has_article = any(re.search(rf"(?:^|,\s*|and )a {noun}", text) for noun in nouns)
    return has_article or not _PLAIN_LIST.fullmatch(text)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
