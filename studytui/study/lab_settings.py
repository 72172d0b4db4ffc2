"""A study's `[lab]` table: everything about a person's visit but the task."""

import re
import warnings
from collections import Counter, defaultdict
from decimal import ROUND_HALF_UP, Decimal
from functools import cache
from typing import Annotated, Any, Self
from urllib.parse import quote

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    Strict,
    StrictFloat,
    StrictInt,
    ValidationInfo,
    model_validator,
)

from studytui.core.protocol import KeyProblem, Name
from studytui.core.records import Record
from studytui.core.text import Plain, as_number, placeholders
from studytui.store.database import Store
from studytui.store.typed_text import terms_by_visit
from studytui.store.visits import Ending
from studytui.study.players import HUMAN, Player
from studytui.study.words import BrowserWords, LabWords
from studytui.toolkit.comprehension import Check
from studytui.toolkit.items import Item
from studytui.toolkit.notices import BodyStoredAsText, Notice, body_key

LONGEST_NAME = 100
FEWEST_IN_CATEGORY = 3
"""An imported column does not say how it was asked. Words that fewer people gave count as typed."""
_ONLY_IN_A_SURVEY = (
    *("scores", "unscored", "option_order", "condition", "label", "reverse"),
    *("attention_check", "correct", "profile"),
)


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("It is empty. Write the text that participants should read.")
    return text.strip()


def _web_address(link: str) -> str:
    if not re.fullmatch(r"https?://[^\s/{}]+\S*", link):
        raise ValueError("Write a whole address with no spaces, beginning with https://.")
    return link


def _regular_expression(pattern: str, info: ValidationInfo) -> str:
    try:
        with warnings.catch_warnings():
            # Python only warns of [[:digit:]], and then matches no digit. A stored visit's terms,
            # which are JSON, must still open.
            warnings.simplefilter("ignore" if info.mode == "json" else "error")
            re.compile(pattern, re.IGNORECASE)
    except (re.error, ValueError, OverflowError, RecursionError, Warning) as error:
        raise ValueError(f"It is no regular expression: {error}. An example: 'P\\d\\d'.") from None
    return pattern


Prose = Annotated[str, AfterValidator(_not_blank)]
Amount = Annotated[Decimal, Field(ge=0, le=10**9)]
Seconds = Annotated[float, Strict(), Field(gt=0, le=86_400)]


class Consent(BodyStoredAsText):
    title: str = "Consent"
    body: Prose = body_key()
    question: Prose = "Do you agree to take part?"
    agree: Prose = "I agree"
    decline: Prose = "I do not agree"

    @model_validator(mode="after")
    def _answers_differ(self) -> Self:
        if self.agree == self.decline:
            raise KeyProblem("decline", "It is the same as 'agree'. Reword one of them.")
        return self


class Debrief(BodyStoredAsText):
    title: str = "About this study"
    body: Prose = body_key()


def _with_its_kind(keys: Any) -> Any:
    """Unlike a survey's item, it may be skipped, and is free text unless its keys say otherwise."""
    if not isinstance(keys, dict):
        return keys
    given = {key for key, value in keys.items() if value not in (None, [])}
    signs = {"choice": {"options"}, "scale": {"low", "high"}, "number": {"minimum", "maximum"}}
    kind = keys.get("kind") or next((kind for kind in signs if given & signs[kind]), "text")
    return {
        "optional": True,
        **({"max_length": 200} if kind == "text" else {}),
        **keys,
        "kind": kind,
    }


def _can_be_asked(item: Item, info: ValidationInfo) -> Item:
    # A stored visit's terms, which are JSON, must always open.
    if info.mode == "json":
        return item
    for key in _ONLY_IN_A_SURVEY:
        if getattr(item, key) is not None:
            raise KeyProblem(key, "It does nothing here. Remove it, or ask this in a survey.")
    if not 0 < len(item.name.strip()) <= LONGEST_NAME:
        raise KeyProblem("name", f"Give it a name of up to {LONGEST_NAME} characters.")
    item.check_keys()
    item.check_words(None)
    return item.model_copy(update={"name": item.name.strip()})


DemographicItem = Annotated[Item, BeforeValidator(_with_its_kind), AfterValidator(_can_be_asked)]


class Pay(Record):
    currency: Name
    decimals: Annotated[StrictInt, Field(ge=0, le=4)] = 2
    base: Amount = Decimal(0)
    per_point: Amount = Decimal(0)
    max_bonus: Amount | None = None
    screened_out: Amount | None = None
    """In place of base and bonus. The base, unless it is given."""
    dropped_out: Amount = Decimal(0)
    unmatched: Amount | None = None
    """For someone who waited in the lobby and got no game. The base, unless it is given."""

    @model_validator(mode="after")
    def _can_be_paid(self, info: ValidationInfo) -> Self:
        for key in ("base", "max_bonus", "screened_out", "dropped_out", "unmatched"):
            amount = getattr(self, key)
            if amount is not None and amount != self.rounded(amount):
                raise KeyProblem(key, f"{amount} has more than {self.decimals} decimals. Round it.")
        if self.max_bonus is not None and not self.per_point and info.mode != "json":
            raise KeyProblem("max_bonus", "There is no bonus to cap. Add per_point, or remove it.")
        return self

    def amounts(self) -> dict[str, Decimal]:
        """By key, those that apply."""
        flat = {"screened_out": self.base, "unmatched": self.base}
        return flat | {key: value for key, value in self if isinstance(value, Decimal)}

    def rounded(self, amount: Decimal) -> Decimal:
        return amount.quantize(Decimal(1).scaleb(-self.decimals), ROUND_HALF_UP)


class Exit(Record):
    """What a person takes back to the recruiting platform."""

    code: Name | None = None
    link: Annotated[str, placeholders("id"), AfterValidator(_web_address)] | None = None

    def link_for(self, recruitment_id: str) -> str | None:
        return self.link and self.link.format(id=quote(recruitment_id, safe=""))


class LobbySettings(Record):
    """How people wait for each other, and for how long."""

    wait_s: Seconds = 600
    """The longest wait for a game to fill, or for a chain's turn."""
    turn_s: Seconds = 120
    """How long a player may keep the others waiting."""
    # It is not stored with a visit, since a model's entry says where its server is.
    substitute: Player | None = Field(default=None, exclude=True)
    instructions: tuple[Notice[Plain], ...] = ()
    """Read before the lobby, where nobody else waits for the reader."""
    check: Check[Plain] | None = None

    @model_validator(mode="after")
    def _substitute_is_no_person(self) -> Self:
        if self.substitute and self.substitute.kind == HUMAN:
            raise KeyProblem("substitute", 'Name a bot, or a model as in { model = "NAME" }.')
        return self


class Lab(Record):
    name: Name = "study"
    """One ID is one visit under this name. Studies that share a database need one each."""
    seed: StrictInt = 1
    population: Name | None = None
    hold_minutes: Annotated[StrictFloat, Field(ge=0, le=10**6)] = 30
    """How long a drop-out's place is kept for them."""
    id_pattern: Annotated[str, AfterValidator(_regular_expression)] | None = None
    consent: Consent
    demographics: tuple[DemographicItem, ...] = ()
    debrief: Debrief | None = None
    pay: Pay | None = None
    completed: Exit = Field(default_factory=Exit)
    declined: Exit = Field(default_factory=Exit)
    screened_out: Exit = Field(default_factory=Exit)
    unmatched: Exit = Field(default_factory=Exit)
    dropped_out: Exit | None = None
    full: Exit | None = None
    lobby: LobbySettings | None = None
    words: LabWords = Field(default_factory=LabWords)
    browser: BrowserWords = Field(default_factory=BrowserWords)

    @model_validator(mode="after")
    def _questions_differ(self) -> Self:
        names = [question.name for question in self.demographics]
        if len(set(names)) < len(names):
            raise KeyProblem("demographics", "Two questions have the same name. Rename one.")
        return self

    def accepts(self, recruitment_id: str) -> bool:
        pattern = self.id_pattern
        return pattern is None or bool(re.fullmatch(pattern, recruitment_id, re.IGNORECASE))

    def exit_for(self, ending: Ending) -> Exit:
        """It is empty for an ending that earns no code.

        Someone who waited in vain, or found no place, gets the nearest one if they have none.
        """
        pay = self.pay
        pays_less = pay and pay.unmatched is not None and pay.unmatched < pay.base
        nearest: dict[Ending, list[Exit | None]] = {
            Ending.COMPLETED: [self.completed],
            Ending.DECLINED: [self.declined],
            Ending.SCREENED_OUT: [self.screened_out],
            Ending.UNMATCHED: [
                self.unmatched,
                self.declined if pays_less else None,
                self.completed,
            ],
            Ending.DROPPED_OUT: [self.dropped_out],
            Ending.FULL: [self.full, self.declined],
        }
        return next((each for each in nearest.get(ending, ()) if each and each != Exit()), Exit())


def answers_in_own_words(
    store: Store, answers: dict[str, dict[str, list[tuple[str, str | None]]]]
) -> dict[str, set[tuple[str, str]]]:
    """By session, the questions and answers that are in people's own words."""

    @cache
    def open_questions(terms: str) -> set[str]:
        asked = Lab.model_validate_json(terms).demographics
        return {each.name for each in asked if each.kind == "text"}

    terms, typed = terms_by_visit(store), defaultdict(set)
    given_by = Counter(each for own in answers.values() for one in own.values() for each in one)
    for session, people in answers.items():
        for person, own in people.items():
            for question, answer in own:
                if not answer:
                    continue
                if (session, person) in terms:
                    is_typed = question in open_questions(terms[session, person])
                else:
                    is_rare = given_by[question, answer] < FEWEST_IN_CATEGORY
                    is_typed = is_rare and isinstance(as_number(answer), str)
                if is_typed:
                    typed[session].add((question, answer))
    return typed
