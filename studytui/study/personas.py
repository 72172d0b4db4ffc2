"""A persona: text that tells a model who to be. Its placeholders differ from session to session."""

import re
from collections.abc import Mapping
from pathlib import Path

from studytui.core.errors import suggest
from studytui.core.settings_file import file_at
from studytui.core.text import printable

MAX_PERSONA_LENGTH = 20_000

PersonaRows = tuple[dict[str, str], ...]
"""A row of values for each persona, by the placeholders' names in lower case."""

_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{(\w[\w -]*)\}")
"""{age} or {job title}, or a doubled brace, which stands for a plain one."""
_SENTENCE = re.compile(r".+?(?:[.!?]\s+|[。！？\n]\s*|$)", re.DOTALL)
"""With the space after it."""


def checked_template(template: str) -> str:
    if not (template := printable(template).strip()):
        raise ValueError("It is empty. Write who the model is to be, or leave it out.")
    if re.search("[{}]", _PLACEHOLDER.sub("", template)):
        raise ValueError("A placeholder is a name, as in {age}. Write {{ or }} for a plain brace.")
    return template


def names_in(template: str | None) -> list[str]:
    """Its placeholders, in lower case."""
    return [name.casefold() for name in _PLACEHOLDER.findall(template or "") if name]


def filled(template: str, values: Mapping[str, str | None]) -> str:
    """A sentence that lacks a value is left out, so that no model reads "You are  years old"."""

    def value_for(found: re.Match[str]) -> str:
        return str(values[found[1].casefold()]) if found[1] else found[0][0]

    kept = [each for each in _SENTENCE.findall(template) if all(map(values.get, names_in(each)))]
    return _PLACEHOLDER.sub(value_for, "".join(kept)).strip()


def read_persona_rows(path: Path, template: str | None) -> list[dict[str, str]]:
    # Every command that reads a study imports this module, and few of them need the reader.
    from studytui.sheets.rows import read_rows

    if not (found := file_at(path)):
        raise ValueError(f"There is no file {path}. Check the path.")
    return read_rows(found, names_in(template), may_lack_values=True)


def check_rows(rows: PersonaRows, template: str | None) -> None:
    if not (names := names_in(template)):
        raise ValueError(
            "No persona has a placeholder for this table to fill. Give a persona beside it, "
            'such as "You are {age} years old."'
        )
    for row in rows:
        if missing := next((name for name in names if name not in row), None):
            raise ValueError(
                f"The persona holds {{{missing}}}, and there is no such column. "
                + suggest(missing, row)
            )
