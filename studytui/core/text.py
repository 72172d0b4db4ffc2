"""Text from protocols, people and models, kept as text."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from string import Formatter
from typing import Annotated

from pydantic import AfterValidator

from studytui.core.errors import suggest

_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?(e[+-]\d\d)?", re.ASCII)
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202d\u202e\ud800-\udfff]")
# Unicode's default ignorable characters that are no format characters: joiners of graphemes,
# fillers and variation selectors. The blank Braille cell is as invisible.
_DRAWN_AS_NOTHING = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\U000e0100-\U000e01ef]"
)


def printable(text: str) -> str:
    """Drop the characters that a terminal would obey instead of showing."""
    return _CONTROL_CHARACTERS.sub("", text)


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def as_seen(name: str) -> str:
    """The same for names that differ only by Unicode form, invisible characters or spacing."""
    shown = "".join(c for c in name if c.isspace() or unicodedata.category(c) not in ("Cc", "Cf"))
    return " ".join(unicodedata.normalize("NFKC", _DRAWN_AS_NOTHING.sub("", shown)).split())


def how_they_differ(first: str, second: str) -> str:
    return f"They look alike, but are written {first!a} and {second!a}."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def first_few(labels: Sequence[str], most: int = 5) -> str:
    more = f" and {len(labels) - most:,} more" if len(labels) > most else ""
    return ", ".join(f"'{label}'" for label in labels[:most]) + more


@lru_cache(maxsize=10_000)
def template_parts(template: str) -> tuple[tuple[str, str | None, str | None, str | None], ...]:
    """Plain text, and then a placeholder's name, format and conversion."""
    try:
        return tuple(Formatter().parse(template))
    except ValueError:
        raise ValueError("A brace is unmatched. Write {{ or }} for a plain brace.") from None


def placeholders(*allowed: str) -> AfterValidator:
    """Marks a protocol's string as a template for `str.format` that may use these names.

    Only bare names pass, so a template cannot reach into the values that fill it.
    """

    def check(template: str) -> str:
        for _, name, format_spec, conversion in template_parts(template):
            if name is None or (name in allowed and not format_spec and not conversion):
                continue
            remedy = "This text takes none; write {{ or }} for a plain brace."
            if allowed:
                remedy = suggest(f"{{{name}}}", (f"{{{known}}}" for known in allowed))
            raise ValueError(f"The placeholder {{{name}}} cannot be filled here. {remedy}")
        return printable(template).strip()

    return AfterValidator(check)


Plain = Annotated[str, placeholders()]


def as_number(text: str) -> str | int | float:
    """For a value that is stored as text whatever it is. 007 and 1E5 are names, and stay."""
    if not _NUMBER.fullmatch(text):
        return text
    return int(text) if text.lstrip("-").isdigit() else float(text)
