"""A study's tasks, as `[[parts]]` that are each assigned by themselves, and their `[[factors]]`."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from math import prod
from pathlib import PurePosixPath
from random import Random
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    Field,
    JsonValue,
    StrictBool,
    StrictInt,
    field_validator,
    model_validator,
)

from studytui.core.protocol import NOT_INHERITED, Name, refuse_repeats
from studytui.core.records import Json, Record

MAX_SESSIONS = 100_000
MAX_PARTS = 100
MAX_LEVELS = 20
MAX_CELLS = 200
"""For each of a study's protocols."""
LONGEST_NAME = 30

_SIDE_KEYS = ("population", "protocol", "levels")
_FIXED_KEYS = (*NOT_INHERITED, "paradigm", "task", "extends", "replace")


class Factor(Record):
    """Named levels, each a set of protocol keys to replace."""

    name: str
    nuisance: StrictBool = False
    """It should not matter, so results are averaged over it and its spread is shown."""
    levels: dict[str, dict[str, JsonValue]] = Field(min_length=2, max_length=MAX_LEVELS)

    @field_validator("name")
    @classmethod
    def _can_stand_in_a_hypothesis(cls, name: str) -> str:
        if name.casefold() in _SIDE_KEYS:
            raise ValueError(f"'{name}' has a meaning of its own in a hypothesis. Choose another.")
        return _checked_name(name)

    @field_validator("levels")
    @classmethod
    def _replace_protocol_keys(cls, levels: dict[str, Json]) -> dict[str, Json]:
        refuse_repeats(map(_checked_name, levels))
        for name, changes in levels.items():
            for key in changes.keys() & _FIXED_KEYS:
                raise ValueError(f"The level '{name}' sets '{key}', which no level can. Remove it.")
        return levels

    def keys_set(self) -> list[tuple[str, ...]]:
        return [key for level in self.levels for key in self.keys_of(level)]

    def keys_of(self, level: str) -> Iterator[tuple[str, ...]]:
        return _keys_in(self.levels[level])


def _can_be_crossed(factors: tuple[Factor, ...]) -> tuple[Factor, ...]:
    refuse_repeats(each.name for each in factors)
    if (cells := prod(len(each.levels) for each in factors)) > MAX_CELLS:
        sizes = " × ".join(f"{each.name} ({len(each.levels)})" for each in factors)
        raise ValueError(
            f"{sizes} makes {cells:,} cells, and the limit is {MAX_CELLS}. "
            "Drop some levels, or split the study."
        )
    for one, other in combinations(factors, 2):
        for a, b in product(dict.fromkeys(one.keys_set()), dict.fromkeys(other.keys_set())):
            # A key that replaces a whole table also sets every key within it.
            if all(x.casefold() == y.casefold() for x, y in zip(a, b, strict=False)):
                raise ValueError(
                    f"The factors '{one.name}' and '{other.name}' both set "
                    f"'{'.'.join(a if len(a) > len(b) else b)}', so one would undo the other. "
                    "Leave that key to one of them."
                )
    return factors


def _checked_name(name: str) -> str:
    if len(name) > LONGEST_NAME or not re.fullmatch(r"[\w.-]+", name):
        raise ValueError(
            f"'{name[:60]}' cannot be part of a protocol's name. "
            f"Use up to {LONGEST_NAME} letters, digits, hyphens and underscores."
        )
    return name


def _keys_in(table: Json) -> Iterator[tuple[str, ...]]:
    for name, value in table.items():
        if isinstance(value, dict) and value.get("replace") is not True:
            yield from ((name, *inner) for inner in _keys_in(value))
        else:
            yield (name,)


Factors = Annotated[tuple[Factor, ...], AfterValidator(_can_be_crossed)]
SessionCount = Annotated[StrictInt, Field(ge=1, le=MAX_SESSIONS)]


class ProtocolEntry(Record):
    name: str
    """A built-in name, or a path from the study file's folder."""
    n: SessionCount | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_bare_name(cls, entry: Any) -> Any:
        return {"name": entry} if isinstance(entry, str) else entry


class Part(Record):
    name: Name | None = None
    protocols: tuple[ProtocolEntry, ...] = Field(min_length=1)
    factors: Factors = ()
    block: Name | None = None
    """Parts with the same block swap places at random."""
    partner: Name | None = None
    """The bot that takes the other seats of its game, unless a mix says who does."""

    @property
    def label(self) -> str:
        """Its name, or else its first protocol's."""
        file = PurePosixPath(self.protocols[0].name.replace("\\", "/")).name
        return self.name or file.removesuffix(".toml")


def _differ(parts: tuple[Part, ...]) -> tuple[Part, ...]:
    refuse_repeats(each.label for each in parts)
    for block, count in Counter(each.block for each in parts if each.block).items():
        if count == 1:
            raise ValueError(
                f"Only one part is in the block '{block}', so nothing is shuffled. "
                "Give another part the same block, or remove it."
            )
    return parts


Parts = Annotated[tuple[Part, ...], Field(max_length=MAX_PARTS), AfterValidator(_differ)]


def drawn_order(parts: Sequence[Part], seed: str) -> list[str]:
    """The labels of the parts, in the order that one participant meets them."""
    rng, blocks = Random(f"{seed}/parts"), dict[str, list[str]]()
    for part in parts:
        if part.block:
            blocks.setdefault(part.block, []).append(part.label)
    for labels in blocks.values():
        rng.shuffle(labels)
    return [blocks[part.block].pop() if part.block else part.label for part in parts]


def turn_of(seed: str, total: int, filled: int, blocks: int) -> tuple[int, float]:
    """The block of a condition's next place, and the place's random position within that block.

    Its `total` places are spread evenly over the blocks, so unequal targets fill in proportion.
    """
    block = filled * blocks // total
    first, end = (-(-each * total // blocks) for each in (block, block + 1))
    rng = Random(f"{seed}/{block}")
    return block, sorted(rng.random() for _ in range(first, end))[filled - first]
