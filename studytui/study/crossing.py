"""Crosses a study's protocols with its factors. Each cell is an ordinary protocol."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

from studytui.catalog import Change, load_protocol, paradigm_of
from studytui.core.errors import StudyError, suggest
from studytui.core.protocol import Protocol
from studytui.core.records import Record, to_json
from studytui.core.settings_file import Key, key_and_line, key_in_file
from studytui.store.database import Store
from studytui.store.history import add_history, in_force, read_history
from studytui.study.file import Study
from studytui.study.parts import Factor, Part, ProtocolEntry

JOINER = "+"
"""Between a protocol's name and its levels, as in ferry+gain+plain."""

_Locate = Callable[[int, str, Key], str]
"""Says where a key is set, given the position of its factor and the name of its level."""


@dataclass(frozen=True)
class StudyProtocol:
    protocol: Protocol
    part: Part
    entry: ProtocolEntry
    n: int
    levels: Mapping[str, str]
    """By factor. Empty in a study without factors."""

    @property
    def base(self) -> str:
        """The protocol's name before it was crossed."""
        return self.protocol.name.rsplit(JOINER, len(self.levels))[0]


class DesignCell(Record):
    protocol: str
    fingerprint: str
    levels: dict[str, str]


class Design(Record):
    """One protocol's grid, as the database remembers it."""

    base: str
    factors: dict[str, tuple[str, ...]]
    """The levels of each, in the order of the study file."""
    nuisance: tuple[str, ...]
    cells: tuple[DesignCell, ...]


def study_protocols(study: Study, folder: Path, file: Path | None = None) -> list[StudyProtocol]:
    """All that the study has played. `folder` is where its relative paths start.

    With the study's `file`, a mistake in a level is named with its line.
    """

    def locate(table: Key, position: int, level: str, key: Key) -> str:
        key = (*table, "factors", position, "levels", level, *key)
        return key_and_line(file, key) if file else key_in_file("the study", key)

    found = []
    for index, part in enumerate(study.all_parts):
        factors, in_part = part.factors, partial(locate, ("parts", index) if study.parts else ())
        for entry in part.protocols:
            own = [
                StudyProtocol(
                    _load(entry.name, folder, factors, levels, in_part),
                    part,
                    entry,
                    entry.n or study.n,
                    {factor.name: level for factor, level in zip(factors, levels, strict=True)},
                )
                for levels in product(*(factor.levels for factor in factors))
            ]
            _refuse_unused_values(factors, own, in_part)
            found += own
    if len(study.parts) > 1:
        _check_can_be_parts(found)
    return found


def _check_can_be_parts(protocols: Iterable[StudyProtocol]) -> None:
    parts: dict[str, Part] = {}
    for each in protocols:
        if parts.setdefault(each.base, each.part) is not each.part:
            raise StudyError(
                f"{each.base} is in two parts of the study.",
                f'To give it twice, make a second file that holds extends = "{each.entry.name}".',
            )
        if paradigm_of(each.protocol).generations(each.protocol):
            raise StudyError(
                f"{each.base} is a chain, which cannot be one of several parts.",
                "Give it a study of its own.",
            )


def designs_of(protocols: Iterable[StudyProtocol]) -> list[Design]:
    designs: dict[str, Design] = {}
    for each in protocols:
        if not (factors := each.part.factors):
            continue
        name, fingerprint = each.protocol.name, each.protocol.fingerprint()
        cell = DesignCell(protocol=name, fingerprint=fingerprint, levels=dict(each.levels))
        designs[each.base] = Design(
            base=each.base,
            factors={factor.name: tuple(factor.levels) for factor in factors},
            nuisance=tuple(factor.name for factor in factors if factor.nuisance),
            cells=(*designs[each.base].cells, cell) if each.base in designs else (cell,),
        )
    return list(designs.values())


def remembered_designs(store: Store) -> list[Design]:
    """The latest first."""
    contents = (to_json(row.content) for row in reversed(read_history(store, "design")))
    return list(map(Design.model_validate_json, dict.fromkeys(contents)))


def remembered_parts(store: Store) -> dict[str, str]:
    """By a protocol's name, its part in a study of several. They come in the study's order."""
    rows = sorted(in_force(store, "part").values(), key=lambda row: row.content["position"])
    return {row.subject: row.content["part"] for row in rows}


def remember_designs(
    store: Store, study: str, designs: Sequence[Design], parts: Mapping[str, str]
) -> None:
    """`parts` is by a protocol's name. Call outside any transaction."""
    latest = {each.base: each for each in reversed(remembered_designs(store))}
    changed = [each for each in designs if each != latest.get(each.base)]
    known = remembered_parts(store)
    has_new_parts = [each for each in known.items() if each[0] in parts] != list(parts.items())
    if changed or has_new_parts:
        with store.writing():
            for each in changed:
                add_history(store, "design", each.base, study, each.stored())
            if has_new_parts:
                for position, (name, part) in enumerate(parts.items()):
                    add_history(store, "part", name, study, {"part": part, "position": position})


def _load(
    reference: str,
    folder: Path,
    factors: Sequence[Factor],
    levels: Sequence[str],
    locate: _Locate,
) -> Protocol:
    chosen = list(zip(factors, levels, strict=True))
    changes = [
        Change(partial(locate, position, level), folder, factor.levels[level])
        for position, (factor, level) in enumerate(chosen)
    ]
    protocol = load_protocol(reference, folder, changes, "".join(JOINER + each for each in levels))
    if not chosen:
        return protocol
    # A published figure holds across wordings, and not across what is meant to change it.
    varied = {factor.name for factor in factors if not factor.nuisance}
    published = tuple(
        each
        for each in protocol.published
        if varied == {effect.factor for effect in each.effects.values()}
    )
    description = ", ".join(f"{factor.name} = {level}" for factor, level in chosen)
    return protocol.model_copy(update={"description": description, "published": published})


def _refuse_unused_values(
    factors: Sequence[Factor], cells: Sequence[StudyProtocol], locate: _Locate
) -> None:
    """A table of placeholders takes any name, so a misspelt one would silently change nothing."""
    if not factors:
        return
    texts = to_json([each.protocol.stored() for each in cells]).casefold()
    held = dict.fromkeys(re.findall(r"\{(\w[\w -]*)\}", texts))
    for position, factor in enumerate(factors):
        for table, name in (key for key in factor.keys_set() if len(key) == 2):
            values = vars(cells[0].protocol).get(table)
            if not isinstance(values, dict) or any(isinstance(v, Record) for v in values.values()):
                continue
            if f"{{{name.casefold()}}}" not in texts:
                level = next(
                    each for each in factor.levels if (table, name) in factor.keys_of(each)
                )
                raise StudyError(
                    f"There is a mistake in {locate(position, level, (table, name))}.",
                    f"No text of {cells[0].base} holds {{{name}}}. "
                    + (suggest(name, held) if held else "Put it where the words are to go."),
                )
