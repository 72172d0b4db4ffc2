"""`acronyms`: a growing pool of acronyms, from which a filter picks what is learned next."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache, partial
from random import Random

from studytui.core.answers import Answer, Form
from studytui.core.errors import StudyError
from studytui.core.pages import Page
from studytui.core.paradigm import Bot, Bots, ReadRows, SessionEvents
from studytui.core.playthrough import Script
from studytui.paradigms.acronyms.protocol import (
    AcronymsProtocol,
    AcronymsSchedule,
    WordList,
    acronym_of,
    draw_schedule,
    first_line,
    is_misread,
)
from studytui.paradigms.acronyms.script import (
    ACRONYMS,
    EXAMPLES,
    FIELD_PREFIX,
    WRITE,
    AcronymsScript,
)
from studytui.toolkit.chains import ChainParadigm

LENGTHS = range(2, 11)
LENGTH_STEPS = (-1, 0, 0, 1)
WORDS_PER_INITIAL = 100
FLUENT_PRIOR = 10
"""As if it had seen this many more easy examples."""


class Vocabulary:
    """What the bots write with: the word list."""

    def __init__(self, word_list: WordList) -> None:
        self.listed = word_list.ranks()
        self.by_initial: defaultdict[str, list[str]] = defaultdict(list)
        self.by_length: defaultdict[int, list[str]] = defaultdict(list)
        words = [word for word in self.listed if word.isalpha() and len(word) in LENGTHS]
        for word in words:
            if len(self.by_initial[word[0]]) < WORDS_PER_INITIAL:
                self.by_initial[word[0]].append(word)
        for word in words:
            if self.by_initial.keys() >= set(word):
                self.by_length[len(word)].append(word)
        common = [
            letter for letter, own in self.by_initial.items() if len(own) == WORDS_PER_INITIAL
        ]
        self.letters = common or list(self.by_initial) or ["a"]

    def word(self, length: int, rng: Random) -> str:
        return rng.choice(self.by_length.get(length) or [self.non_word(length, rng)])

    def non_word(self, length: int, rng: Random) -> str:
        # Nearly every pair of letters is listed, so it grows until it is not.
        letters = "".join(rng.choices(self.letters, k=length))
        while letters in self.listed:
            letters += rng.choice(self.letters)
        return letters

    def spell_out(self, acronym: str, rng: Random) -> str:
        words = (rng.choice(self.by_initial.get(letter) or [letter]) for letter in acronym)
        return f"{acronym.upper()}: {' '.join(words).title()}"


class Imitator(Bot):
    """Writes easy acronyms as often as it has seen them, and of about the lengths it has seen."""

    def __init__(self, protocol: AcronymsProtocol, prior_easy: int = 0) -> None:
        self._vocabulary = _vocabulary(protocol.word_list)
        self._longest_text = protocol.write.max_length
        self._prior_easy = prior_easy
        self._seen: list[str] = []

    def observe(self, page: Page, answer: Answer) -> None:
        if page.name == EXAMPLES:
            self._seen += filter(None, map(acronym_of, (page.quote or "").splitlines()))

    def choose(self, page: Page, rng: Random) -> Answer:
        assert isinstance(page.answer, Form)
        return {name: self._example(rng)[: self._longest_text] for name in page.answer.fields}

    def aim(self, rng: Random) -> tuple[float, int]:
        """The chance that its next acronym is easy, and that acronym's length."""
        easy = sum(acronym in self._vocabulary.listed for acronym in self._seen)
        length = len(rng.choice(self._seen)) + rng.choice(LENGTH_STEPS)
        share = (easy + self._prior_easy) / (len(self._seen) + self._prior_easy)
        return share, min(max(length, LENGTHS[0]), LENGTHS[-1])

    def _example(self, rng: Random) -> str:
        share, length = self.aim(rng)
        make = self._vocabulary.word if rng.random() < share else self._vocabulary.non_word
        return self._vocabulary.spell_out(make(length, rng), rng)


class RandomWriter(Imitator):
    def aim(self, rng: Random) -> tuple[float, int]:
        return 0.5, rng.choice(LENGTHS)


_vocabulary = lru_cache(maxsize=4)(Vocabulary)


class Acronyms(ChainParadigm[AcronymsProtocol, AcronymsSchedule]):
    name = "acronyms"
    protocol_type = AcronymsProtocol
    schedule_type = AcronymsSchedule
    tables = (ACRONYMS,)
    scoring_type = f"{__name__}.scoring:AcronymsScoring"
    draw_schedule = staticmethod(draw_schedule)

    def script_after(
        self,
        protocol: AcronymsProtocol,
        schedule: AcronymsSchedule,
        ancestors: Sequence[SessionEvents],
    ) -> Script:
        return AcronymsScript(protocol, schedule, ancestors).session()

    def objection(self, protocol: AcronymsProtocol, page: Page, answer: Answer) -> str | None:
        invalid = [
            number
            for number, written in _examples_written(page, answer).items()
            if acronym_of(first_line(written)) is None or is_misread(written)
        ]
        return protocol.write.unreadable.format(numbers=", ".join(invalid)) if invalid else None

    def misreads(self, protocol: AcronymsProtocol, page: Page, answer: Answer) -> bool:
        return any(map(is_misread, _examples_written(page, answer).values()))

    def bots_for(self, protocol: AcronymsProtocol) -> Bots:
        return {
            "imitator": partial(Imitator, protocol),
            "fluent": partial(Imitator, protocol, FLUENT_PRIOR),
            "random": partial(RandomWriter, protocol),
        }

    def complete(
        self, protocol: AcronymsProtocol, population: str, read: ReadRows
    ) -> AcronymsProtocol:
        word_list = protocol.word_list.filled()
        for kind, examples in vars(protocol.seeds).items():
            for example in examples:
                if (acronym_of(example) in word_list.ranks()) != (kind == "easy"):
                    raise StudyError(
                        f"In {protocol.name}, {example!r} is among seeds.{kind}, "
                        f"but by the word list it is not {kind}.",
                        "Replace that seed, so that easy_seeds says what a founder sees.",
                    )
        return protocol.model_copy(update={"word_list": word_list})


def _examples_written(page: Page, answer: Answer) -> dict[str, str]:
    """By their numbers."""
    if page.name != WRITE or not isinstance(answer, dict):
        return {}
    return {field.removeprefix(FIELD_PREFIX): str(text) for field, text in answer.items()}


PARADIGM = Acronyms()
