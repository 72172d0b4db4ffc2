"""Decides what an export shows of people's own words, and of whatever may quote them."""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from typing import Any

from studytui.core.calls import Call
from studytui.core.events import Failed
from studytui.core.free_text import LEFT_OUT
from studytui.store.database import Store
from studytui.store.people import lookup_key, masked_path
from studytui.store.typed_text import (
    Readers,
    recruitment_ids_in,
    sessions_with_typing,
    texts_of,
)
from studytui.store.visits import demographics_by_person
from studytui.study.lab_settings import answers_in_own_words

MODELS_WORDS = {
    Call.type: ("reply", "reasoning", "tool_call", "echo", "objection"),
    Failed.type: ("detail",),
}
"""By type of event, the fields in which a model can repeat what it was shown."""

_ESCAPED_SPACE = re.compile(r"(\\+[nrt])")


class Privacy:
    """A person's own ID never leaves. What people typed leaves only `with_typed_text`."""

    def __init__(self, store: Store, *, with_typed_text: bool = True) -> None:
        readers, typing = Readers(store), sessions_with_typing(store)
        answers = demographics_by_person(store)
        typed_answers = answers_in_own_words(store, answers)

        self._ids = defaultdict[str, set[str]](set)
        """By session, the IDs that someone typed and that it may repeat."""
        for session in typing:
            if ids := _mentioned(store, session, texts_of(store, session)):
                for reader in readers.of_texts([session]):
                    self._ids[reader] |= ids
        self._ids_in_answers = {}
        for session, people in answers.items():
            given = [answer for own in people.values() for _, answer in own if answer]
            if ids := _mentioned(store, session, given):
                self._ids_in_answers[session] = ids
                for reader in readers.of_demographics([session]):
                    self._ids[reader] |= ids

        self._withheld_answers = {} if with_typed_text else typed_answers
        self._withheld = readers.of_texts([] if with_typed_text else typing)
        self._withheld |= readers.of_demographics(self._withheld_answers)
        # What such a session inherited from a line of models alone is no person's, and stays.
        self._withheld_texts = {text for each in self._withheld for text in texts_of(store, each)}

    def concerns(self, session: str) -> bool:
        """If not, all of the session can be written as it is."""
        return session in self._withheld or session in self._ids

    def withholds(self, session: str) -> bool:
        return session in self._withheld or session in self._withheld_answers

    @cached_property
    def withheld_variables(self) -> set[str]:
        """The names, as in "job = nurse", under which correlations would give typed answers."""
        return {" = ".join(each) for own in self._withheld_answers.values() for each in own}

    def text(self, session: str, text: str | None) -> str | None:
        """A free text of the session, whoever wrote it."""
        if session in self._withheld and text in self._withheld_texts:
            return LEFT_OUT
        return text and _without_ids(text, self._ids.get(session, ()))

    def models_words(self, session: str, words: Any) -> Any:
        """One of `MODELS_WORDS`: a text, or any JSON that holds some."""
        if words and session in self._withheld:
            return LEFT_OUT
        if isinstance(words, dict):
            return {key: self.models_words(session, each) for key, each in words.items()}
        if isinstance(words, list):
            return [self.models_words(session, each) for each in words]
        if not isinstance(words, str):
            return words
        # In a tool call's arguments, a line break is a backslash and a letter.
        parts = _ESCAPED_SPACE.split(words)
        return "".join(_without_ids(part, self._ids.get(session, ())) for part in parts)

    def answer(self, session: str, question: str, answer: str | None) -> str | None:
        """To a demographic question, or an imported covariate."""
        if (question, answer) in self._withheld_answers.get(session, ()):
            return LEFT_OUT
        return answer and _without_ids(answer, self._ids_in_answers.get(session, ()))


def _mentioned(store: Store, session: str, texts: Collection[str]) -> set[str]:
    """Those IDs of the session's own people that the texts may hold."""
    ids = set()
    for id_ in recruitment_ids_in(store, session):
        # Someone whom a merge or an import renamed site2-P01 knows only P01.
        tails = (id_[each.end() :] for each in re.finditer(r"[\W_]", id_))
        ids |= {id_, *(tail for tail in tails if re.search(r"\d", tail))}
    words = lookup_key("\n".join(texts))
    # A single letter is a word, and names nobody.
    return {id_ for id_ in ids if len(id_) > 1 and lookup_key(id_) in words}


def _without_ids(text: str, ids: Collection[str]) -> str:
    for id_ in sorted(ids, key=lambda each: (-len(each), each)):
        text = masked_path(text, id_)
    return text
