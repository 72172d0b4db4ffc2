"""Reads the files that people write by hand, with errors that name the file, key and remedy."""

import json
import re
import tomllib
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from studytui.core.errors import StudyError, suggest
from studytui.core.protocol import KeyProblem
from studytui.core.records import Json
from studytui.core.text import as_seen, how_they_differ

MAX_FILE_BYTES = 1_000_000
MOST_MISTAKES_LISTED = 5
LONGEST_LINE_SEARCHED = 2000
LONGEST_NAME = 300
MOST_CHARACTERS_PARSED = 2_000_000
"""A message about a huge file goes without its line, rather than keep the user waiting."""
_ENDINGS = ("", "]", '"""', "'''", "]}", "]}]")
"""One of these closes whatever list or text a file's first lines leave open."""

Key = Sequence[str | int]
M = TypeVar("M", bound=BaseModel)

_EXPECTED = {
    "int": "a whole number, without quotes",
    "float": "a number such as 0.9, without quotes",
    "bool": "true or false, without quotes",
    "string": "text in quotes",
    "tuple": 'a list, such as ["a", "b"]',
    "list": 'a list, such as ["a", "b"]',
    "dict": "a table of keys and values",
    "model": "a table of keys and values",
}
_SYNTAX_CAUSES = {
    r"^\{\\rtf": "The file is rich text. Save it as plain text (in TextEdit: Make Plain Text).",
    r"^\s*```": "Delete the lines with ```, which belong to the page that it was copied from.",
    r"[=\[,]\s*[“”„‘’«]|[“”’»]\s*$": 'Replace its curly quotes with straight ones (").',
    r"[^\S \t]|[\u200b\ufeff]": "It holds a no-break or invisible space. Type its spaces again.",
    r'"[^"]*\\': "Between double quotes a backslash starts an escape. In a path, write / instead. "
    r"Put a pattern in single quotes, as in 'P\d\d'.",
    r"^\s*(\[[\w.]+\]|\[\[[\w.]+\]\])\s*$": "This heading is used twice. Where there may be "
    "several, each takes double brackets, as in [[factors]]. Otherwise, join the two.",
    r"": 'Text goes in straight quotes ("…"), decimals take a point (0.9), '
    "and true and false are lower case.",
}


def is_task_file(path: Path) -> bool:
    return path.suffix.lower() == ".py"


def read_toml(path: Path) -> Json:
    """A task's Python file sets no keys of this kind, so it is never taken for a study."""
    if is_task_file(path):
        return {}
    text = read_text(path, MAX_FILE_BYTES)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        at = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(at[1]) - 1] if at else text.rstrip().rpartition("\n")[2]
        line = line[:LONGEST_LINE_SEARCHED]
        cause = next(advice for sign, advice in _SYNTAX_CAUSES.items() if re.search(sign, line))
        raise StudyError(f"{path} is not valid TOML: {error}.", cause) from error


def validate(
    model: type[M], content: Json, locate: Callable[[Key], str], context: object = None
) -> M:
    """`locate` says where the user set a key: in which file, or with which flag."""
    try:
        valid = model.model_validate(content, context=context)
    except ValidationError as invalid:
        errors = invalid.errors()
    else:
        # This is no rule of the models, since a protocol that is already stored must still open.
        if lookalike := _find_lookalike(content):
            raise StudyError(f"There is a mistake in {locate(lookalike[0])}.", lookalike[1])
        return valid
    mended = deepcopy(content)
    for error in errors:
        _lower_keyword(mended, error)
    if mended != content:
        return validate(model, mended, locate, context)
    # A misspelt key is also a missing one, and a bad item also shortens its list.
    unknown = [error for error in errors if error["type"] == "extra_forbidden"]
    # A misspelt table comes first, since other keys may only be wrong for want of it.
    unknown.sort(key=lambda error: len(error["loc"]) > 1)
    causes = unknown or [error for error in errors if error["type"] != "too_short"] or errors
    mistakes = []
    for error in causes[:MOST_MISTAKES_LISTED]:
        key = list(error["loc"])
        if isinstance(blamed := error.get("ctx", {}).get("error"), KeyProblem):
            key += blamed.key.split(".")
        mistakes.append((locate(key), _explain(model, error)))
    (where, remedy), *others = mistakes
    raise StudyError(
        f"There is a mistake in {where}.",
        "\n".join([remedy, *(f"Also in {place}: {advice}" for place, advice in others)]),
    )


def key_in_file(path: Path | str, key: Key) -> str:
    parts = (f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in key)
    return f"{path}: key '{''.join(parts).lstrip('.')}'"


def key_and_line(path: Path, key: Key) -> str:
    # A validator that blames a key gives a list's positions as text.
    key = [int(part) if str(part).isdecimal() else part for part in key if part != "[key]"]
    text = read_text(path, MAX_FILE_BYTES)
    line = line_of(text, key)
    # A body may be written as `text`. A key that is not there gets its table's line.
    if key[-1:] == ["body"] and line_of(text, [*key[:-1], "text"]) != line_of(text, key[:-1]):
        return key_and_line(path, [*key[:-1], "text"])
    return key_in_file(path, key) + (f", line {line}" if line else "")


def mistake_in(path: Path, key: Key, remedy: str) -> StudyError:
    return StudyError(f"There is a mistake in {key_and_line(path, key)}.", remedy)


def line_of(text: str, key: Key) -> int | None:
    """The first line by which the file has the key, or else the table that it is missing from.

    The standard parser keeps no positions, so ever shorter beginnings of the file are parsed.
    """
    lines, parsed = text.split("\n"), 0

    @cache
    def depth(count: int) -> int:
        nonlocal parsed
        start = "\n".join(lines[:count])
        for ending in _ENDINGS:
            parsed += len(start)
            if parsed > MOST_CHARACTERS_PARSED:
                raise OverflowError
            with suppress(ValueError):
                return _parts_found(tomllib.loads(f"{start}\n{ending}"), key)
        return depth(count + 1) if count < len(lines) else 0

    with suppress(OverflowError, RecursionError):
        if whole := depth(len(lines)):
            return bisect_left(range(len(lines)), whole, key=depth)
    return None


def _parts_found(content: object, key: Key) -> int:
    for found, part in enumerate(key):
        if isinstance(content, list) and isinstance(part, int):
            content = dict(enumerate(content))
        if not isinstance(content, dict) or part not in content:
            return found
        content = content[part]
    return len(key)


def _find_lookalike(content: object) -> tuple[Key, str] | None:
    """A key of a settings file with a name that only looks like another, and what to say of it.

    Names are compared within a table, and across the tables of one list.
    """
    seen: dict[Key, dict[str, str]] = defaultdict(dict)
    for table, place, name in _names(content, (), ()):
        looks = as_seen(name).casefold()
        first = seen[table].setdefault(looks, name)
        # Exact repeats, in any letter case, are for each key's own rule to allow or refuse.
        if looks and first.strip().casefold() != name.strip().casefold():
            return place, (
                f"'{first}' is there in two spellings. {how_they_differ(first, name)} "
                "Type them again, alike or clearly different."
            )
    return None


def _names(content: object, table: Key, place: Key) -> Iterator[tuple[Key, Key, str]]:
    if isinstance(content, str) and len(content) <= LONGEST_NAME and "\n" not in content:
        yield table, place, content
    elif isinstance(content, list | tuple):
        for index, item in enumerate(content):
            yield from _names(item, table, (*place, index))
    elif isinstance(content, dict):
        table = tuple(part for part in place if isinstance(part, str))
        for key, value in content.items():
            # A model's stop tokens, say, are no names, and may well differ in such ways.
            # So may the texts of a corpus that is sampled from.
            if key != "params" and not (key == "stimuli" and "sample" in content):
                yield from _names(key, table, (*place, key))
                yield from _names(value, table, (*place, key))


def _lower_keyword(content: Any, error: ErrorDetails) -> None:
    """Where a key takes one of a few words, "Hidden" can only mean "hidden"."""
    found = error["input"]
    if error["type"] != "literal_error" or not isinstance(found, str):
        return
    if repr(word := found.strip().lower()) in error["ctx"]["expected"]:
        *tables, key = error["loc"]
        for part in tables:
            # A validator may have put in a level that the file does not have.
            with suppress(LookupError, TypeError):
                content = content[part]
        with suppress(LookupError, TypeError):
            if content[key] == found:
                content[key] = word


def _explain(model: type[BaseModel], error: ErrorDetails) -> str:
    kind, found = error["type"], error["input"]
    if kind == "extra_forbidden":
        *table, key = error["loc"]
        if len(table) and key in model.model_fields:
            return "It belongs at the top of the file. Move it above the first [table] line."
        return f"There is no such key. {suggest(str(key), _keys_of(model, table))}"
    if kind == "missing":
        return "It is missing. Add it."
    if kind == "value_error":
        return str(error["ctx"]["error"])
    if kind == "too_short":
        return f"It has too few entries. List at least {error['ctx']['min_length']}."
    if kind == "too_long":
        return f"It has too many entries. List at most {error['ctx']['max_length']}."
    expected = _EXPECTED.get(kind.split("_")[0]) if not kind.startswith("string_too") else None
    wanted = f"Write {expected}" if expected else error["msg"].replace("Input should be", "Make it")
    return f"It is {repr(found)[:60]}. {wanted}."


def _keys_of(model: type[BaseModel], table: Key) -> list[str]:
    for part in table:
        # Parts that are no field are list positions or names that the user chose.
        if isinstance(part, str) and part in model.model_fields:
            model = _model_within(model.model_fields[part].annotation) or model
    return list(model.model_fields)


def _model_within(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_within, get_args(annotation))), None)


def read_text(path: Path, most_bytes: int) -> str:
    """The same text for any line ends, Unicode encoding and way of composing accents."""
    data = read_bytes(path, most_bytes, "Check that this is the file you meant.")
    text = decoded(path, data, "Save it again as plain text, with the encoding UTF-8.")
    return unicodedata.normalize("NFC", re.sub("\r\n?", "\n", text))


def read_bytes(path: Path, most_bytes: int, if_too_large: str) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise StudyError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error
    if len(data) > most_bytes:
        raise StudyError(f"{path} is larger than {most_bytes / 10**6:,g} MB.", if_too_large)
    return data


def decoded(path: Path, data: bytes, remedy: str, encoding: str | None = None) -> str:
    # This tells the Unicode encodings apart by their first bytes, and guesses at no other.
    encoding = encoding or json.detect_encoding(data)
    try:
        return data.decode(encoding)
    except LookupError as error:
        raise StudyError(
            f"There is no encoding '{encoding}'.", "Name one such as cp1252, mac-roman or gbk."
        ) from error
    except UnicodeError as error:
        raise StudyError(f"{path} is not {encoding.upper()} text.", remedy) from error


def file_at(path: Path) -> Path | None:
    """The file that Windows or macOS would open, where case and composition make no difference."""
    try:
        if path.is_file():
            return path
        files = [each for each in path.parent.iterdir() if _folded(each) == _folded(path)]
    except (OSError, ValueError):
        return None
    return files[0] if len(files) == 1 and files[0].is_file() else None


def _folded(path: Path) -> str:
    return unicodedata.normalize("NFC", path.name).casefold()
