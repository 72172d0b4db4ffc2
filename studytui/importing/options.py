"""What the user says about their files, and the refusal that knows what else to say."""

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Self

from studytui.core.errors import StudyError
from studytui.core.importing import PARTICIPANT
from studytui.sheets.tables import plain


@dataclass(frozen=True)
class RowFilter:
    header: str
    value: str
    negated: bool


@dataclass(frozen=True)
class ImportOptions:
    """The flags that bear on reading, as they were typed."""

    protocol: str = ""
    population: str = ""
    map: tuple[str, ...] = ()
    where: tuple[str, ...] = ()
    codes: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    renumber: bool = False
    id_from_name: bool = False
    id_pattern: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    study: str | None = None

    def with_flags(self, flags: Sequence[str]) -> Self:
        """Takes the flags that a `FixableError` can name."""
        following = dict(zip(flags, [*flags[1:], ""], strict=True))
        return replace(
            self,
            map=(*self.map, *filter(None, [following.get("--map")])),
            where=(*self.where, *filter(None, [following.get("--where")])),
            renumber=self.renumber or "--renumber" in flags,
            id_from_name=self.id_from_name or "--id-from-name" in flags,
        )

    @cached_property
    def maps(self) -> dict[str, dict[str, str]]:
        """By the condition that stands before a colon, or else "", what `mapped` has."""
        maps: dict[str, dict[str, str]] = {"": {}}
        for part in (part for each in self.map for part in re.split(r",(?=[^,]*=)", each)):
            name, header = _split(part, "--map", f"{PARTICIPANT}=Code")
            condition, _, name = name.rpartition(":")
            maps.setdefault(condition.strip(), {})[name.strip().casefold()] = header
        return maps

    @property
    def mapped(self) -> dict[str, str]:
        """The file's header for each column, by the column's name in lower case."""
        return self.maps[""]

    def mapped_in(self, condition: str) -> dict[str, str]:
        own = (maps for name, maps in self.maps.items() if name.casefold() == condition.casefold())
        return self.mapped | {name: header for each in own for name, header in each.items()}

    @property
    def kept(self) -> list[str]:
        return list(dict.fromkeys(self.keep))

    @cached_property
    def filters(self) -> list[RowFilter]:
        pairs = (_split(each, "--where", "display=trial") for each in self.where)
        return [
            RowFilter(header.removesuffix("!").strip(), value, header.endswith("!"))
            for header, value in pairs
        ]

    @cached_property
    def code_names(self) -> dict[str, dict[str, str]]:
        """Each code's name, by the column or the pattern that stands before the = sign."""
        names: dict[str, dict[str, str]] = {}
        for each in self.codes:
            column, listed = _split(each, "--codes", "choice=f:Left,j:Right")
            own = names.setdefault(column, {})
            for code, name in _code_pairs(listed.rstrip(", "), each):
                if own.setdefault(code, name) != name:
                    raise StudyError(f"--codes gives '{code}' two names.", "Remove one of them.")
        return names

    def codes_of(self, name: str, *headers: str) -> dict[str, dict[str, str]]:
        """Codes under the column's own name or header go before those under a pattern."""
        given, names = self.code_names, (name, *headers)
        keys = [key for key in given if "*" not in key and plain(key) in map(plain, names)]
        if headers and not keys:
            keys = [k for k in given if any(fnmatchcase(n.casefold(), k.casefold()) for n in names)]
        return {key: given[key] for key in keys}

    @property
    def ids_are_in_names(self) -> bool:
        return self.id_from_name or self.id_pattern is not None

    def id_in(self, path: Path) -> str:
        if self.id_pattern is None:
            return path.stem
        remedy = 'For the P1 of P1_task.csv, write --id-pattern "^[^_]+": all up to the first _.'
        try:
            match = re.search(self.id_pattern, path.stem)
        except re.error as error:
            raise StudyError(
                f"--id-pattern is not a regular expression: {error}.", remedy
            ) from error
        if not (found := match and match[min(1, match.re.groups)]):
            raise StudyError(f"--id-pattern finds no ID in the name {path.name}.", remedy)
        return found


def _split(text: str, flag: str, example: str) -> tuple[str, str]:
    before, equals, after = (part.strip() for part in text.partition("="))
    if not (before and equals):
        raise StudyError(f"{flag} {text} needs a name and an = sign.", f"Write {flag} {example}.")
    return before, after


def _code_pairs(listed: str, whole: str) -> Iterable[tuple[str, str]]:
    if ":" not in listed:
        raise StudyError(
            f"--codes {whole} gives no code a name.", "Write --codes choice=f:Left,j:Right."
        )
    # A name may hold commas, and so may the first code.
    first, _, rest = listed.partition(":")
    head, *others = re.split(r",(?=[^,:]+:)", rest)
    for code, _, name in ((first, ":", head), *(each.partition(":") for each in others)):
        yield code.strip(), name.strip()


class FixableError(StudyError):
    """A refusal that these flags may well put right."""

    def __init__(self, problem: str, remedy: str, flags: Sequence[str]) -> None:
        super().__init__(problem, remedy)
        self.flags = flags


def as_typed(arguments: Sequence[str]) -> str:
    """Quoted for this system's shell, since a file's headers and cells may be among them."""
    return " ".join(map(for_powershell if os.name == "nt" else shlex.quote, arguments))


def for_powershell(argument: str) -> str:
    """In double quotes where those are safe, since the Command Prompt knows only them."""
    if re.fullmatch(r"[\w./\\:=+-]+", argument):
        return argument
    if not re.search(r'[$`"“”„]|\\$', argument):
        return f'"{argument}"'
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", argument) + "'"
