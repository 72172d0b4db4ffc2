"""Says how two versions of a protocol differ, in the keys of its file."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from studytui.core.protocol import NOT_PLAYED, Protocol
from studytui.core.records import Json, to_json

WORDS_AROUND = 3
LONGEST_SHOWN = 120


def differences(old: Protocol, new: Protocol) -> list[str]:
    """Such as `question: "Who do yuo hire?" → "Who do you hire?"`."""
    return list(_between(_played(old), _played(new), "")) or ["the order of its keys"]


def differ_only_in_words(old: Protocol, new: Protocol) -> bool:
    return dict(_numbers(_played(old), "")) == dict(_numbers(_played(new), ""))


def _played(protocol: Protocol) -> Json:
    return protocol.stored() | dict.fromkeys(NOT_PLAYED)


def _numbers(value: object, key: str) -> Iterator[tuple[str, float]]:
    """With switches, which are true or false."""
    if key == ".procedure.code":
        return  # Changed code is judged by whether it replays the stored sessions.
    if isinstance(value, int | float):
        yield key, value
    elif isinstance(value, list):
        yield from _numbers(dict(enumerate(value)), key)
    elif isinstance(value, dict):
        for name, part in value.items():
            yield from _numbers(part, f"{key}.{name}")


def _between(old: object, new: object, key: str) -> Iterator[str]:
    if old == new:
        return
    if key == "procedure.code":
        yield "the code of the task's function"
    elif isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            yield from _between(old.get(name), new.get(name), f"{key}.{name}".lstrip("."))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for number, pair in enumerate(zip(old, new, strict=True), start=1):
            yield from _between(*pair, f"{key}[{number}]")
    elif isinstance(old, str) and isinstance(new, str):
        yield from (f"{key}: {_shown(was)} → {_shown(now)}" for was, now in _passages(old, new))
    elif isinstance(old, list) and isinstance(new, list):
        before, after = set(map(to_json, old)), set(map(to_json, new))
        yield from (f"{key}: without {_shown(x)}" for x in old if to_json(x) not in after)
        yield from (f"{key}: now with {_shown(x)}" for x in new if to_json(x) not in before)
        yield f"{key}: {len(old):,} → {len(new):,} entries"
    else:
        yield f"{key}: {_shown(old)} → {_shown(new)}"


def _passages(old: str, new: str) -> Iterator[tuple[str, str]]:
    before, after = (re.findall(r"\S+\s*|\s+", text) for text in (old, new))
    for group in SequenceMatcher(None, before, after).get_grouped_opcodes(WORDS_AROUND):
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = group[0], group[-1]
        yield _passage(before, old_start, old_end), _passage(after, new_start, new_end)


def _passage(words: list[str], start: int, end: int) -> str:
    opening, ending = "…" if start else "", "…" if end < len(words) else ""
    return opening + "".join(words[start:end]) + ending


def _shown(value: object) -> str:
    text = "not set" if value is None else to_json(value)
    return text if len(text) <= LONGEST_SHOWN else f"{text[:LONGEST_SHOWN]}…"
