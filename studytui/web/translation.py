"""Finds the words of a study in another language that participants would still read in English."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from studytui.agents.samples import sample_sessions
from studytui.catalog import built_in_protocols, load_protocol, paradigm_of
from studytui.core.conversation import MESSAGES
from studytui.core.protocol import NOT_INHERITED, Protocol
from studytui.core.records import Record
from studytui.lab.admission import OpenStudy
from studytui.study.words import language_named
from studytui.tasks.protocol import TaskProtocol
from studytui.web.forms import fields_of

_TERMINAL_ONLY = {
    *("window_title", "finish_label", "long_pick_hint", "typing_hint", "form_hint", "quit_hint"),
    *("instructions_hint", "more_above", "more_below", "text_too_long", "too_small"),
    *("long_text_hint", "new_line_hint", "confirm_skip", "read_to_the_end", "not_saved"),
    *("quit_question", "quit_detail", "stay_label", "stay_key", "stop_label", "stop_key"),
}
_OF_GAMES = ("waiting", "paused", "paused_title", "others")
_OF_LOBBIES = ("lobby_", "unmatched", "lost_seat", "lost_chain")
_NOT_IN_A_BROWSER = ("welcome", "id_", "declined", "code", "link")


def translation_notes(study: OpenStudy) -> list[str]:
    lab = study.lab
    language = language_named(lab.browser.language)
    if language.is_english:
        return []
    notes = []
    if not language.known:
        notes.append(
            f"'{lab.browser.language}' is not a known language code, such as de or pt-BR. "
            "Numbers are written as in English."
        )
    unseen: tuple[str, ...] = (
        _NOT_IN_A_BROWSER if study.may_wait else (*_NOT_IN_A_BROWSER, *_OF_LOBBIES)
    )
    if not any(each.lineup.models for each in study.conditions):
        unseen += ("paused_", "lobby_paused")
    if len(study.parts) == 1:
        unseen += ("part_",)
    tables = {
        "[lab.browser]": [key for key in _unchanged(lab.browser) if key != "language"],
        "[lab.words]": [k for k in _unchanged(lab.words) if not k.startswith(unseen)],
        "[lab.consent]": _unchanged(lab.consent),
        "[lab.debrief]": _unchanged(lab.debrief) if lab.debrief else [],
    }
    for condition in study.conditions:
        protocol, is_game = (
            condition.protocol,
            paradigm_of(condition.protocol).seats(condition.protocol) > 1,
        )
        has_talk = MESSAGES in paradigm_of(protocol).tables
        tables[f"[interface] of {protocol.name}"] = [
            key
            for key in _unchanged(protocol.interface)
            if key not in _TERMINAL_ONLY
            and (is_game or not _is_of_games(key))
            and (has_talk or not key.startswith("talk_"))
            and (key != "question_number" or protocol.paradigm == "survey")
        ]
        tables[protocol.name] = english_keys(protocol)
    if lines := [f"  {table}: {', '.join(keys)}" for table, keys in tables.items() if keys]:
        notes.append("\n".join(["These words are still in English:", *lines]))
    return notes


def _is_of_games(key: str) -> bool:
    return key != "waiting_title" and key.startswith(_OF_GAMES)


def _unchanged(words: Record) -> list[str]:
    """A word that the file sets counts as translated, even if it reads the same."""
    return [
        name
        for name, declared in type(words).model_fields.items()
        if isinstance(declared.default, str) and name not in words.model_fields_set
    ]


def english_keys(protocol: Protocol) -> list[str]:
    """The keys whose words are those of a built-in protocol, which are all in English."""
    # Settings are words too, so only a sample of the pages can tell that "off" is ever read.
    samples = sample_sessions(protocol, "direct")
    pages = [step.page for sample in samples for step in sample.steps]
    read = "\n".join({page.text() for page in pages})
    options = {str(value) for page in pages for each in fields_of(page) for value in each.values}
    keys, shipped = [], _shipped(with_tasks=isinstance(protocol, TaskProtocol))
    for key, text in _wording(protocol):
        if text not in shipped or not re.search("[A-Za-z]{2}", re.sub("{.*?}", "", text)):
            continue
        is_setting = "." not in key and isinstance(getattr(protocol, key), str)
        is_read = not is_setting and re.search(rf"\b{re.escape(text)}\b", read)
        if text[0].isupper() or "{" in text or is_read:
            keys.append(key)
    # An option can also be named by a table, as in [actions.praise].
    for table, content in protocol.stored().items():
        if isinstance(content, dict):
            tables = (name for name, inner in content.items() if isinstance(inner, dict))
            keys += [f"{table}.{name}" for name in tables if name in options & shipped]
    return list(dict.fromkeys(keys))


@cache
def _shipped(with_tasks: bool) -> set[str]:
    """A task in one file is played as it is loaded, so those are read only where they matter."""
    files = built_in_protocols().items()
    names = [name for name, path in files if with_tasks or path.suffix == ".toml"]
    wording = (each for name in names for each in _wording(load_protocol(name)))
    return {part for key, text in wording for part in (text, *key.split("."))}


def _wording(protocol: Protocol) -> Iterator[tuple[str, str]]:
    def texts(key: str, value: Any) -> Iterator[tuple[str, str]]:
        if isinstance(value, dict):
            for name, inner in value.items():
                yield from texts(f"{key}.{name}", inner)
        elif isinstance(value, list):
            for inner in value:
                yield from texts(key, inner)
        elif isinstance(value, str):
            yield key, value

    for key, value in protocol.stored().items():
        if key not in (*NOT_INHERITED, "interface", "prompts"):
            yield from texts(key, value)
