"""How numbers and long names are written, and how much is shown at once."""

import re
from collections.abc import Iterable
from math import isnan

from studytui.core.scoring import Grid, Measure
from studytui.core.text import one_line

UNDEFINED = "–"
LONGEST_NAME = 68
FEW = 4
"""So many things are named in one sentence, or stand side by side. More are counted."""
SEVERAL = 8
"""So many rows of one kind are in the opening. More are left to the details."""
LONG_TABLE = 300
"""A table with more rows is left to --all."""
STEPS = 6
"""A table has a curve's values at so many steps."""


def number(value: float, decimals: int = 2) -> str:
    return UNDEFINED if isnan(value) else f"{value:z.{decimals}f}"


def interval(low: float, high: float, decimals: int = 2) -> str:
    return UNDEFINED if isnan(low) else f"[{number(low, decimals)}, {number(high, decimals)}]"


def with_ends(value: float, low: float, high: float, decimals: int = 2) -> str:
    """Such as "0.40 [0.21, 0.59]", or the value alone if it has no interval."""
    return number(value, decimals) + ("" if isnan(low) else f" {interval(low, high, decimals)}")


def decimals_for(intervals: Iterable[tuple[float, float]]) -> int:
    """Enough to tell apart values whose intervals have these ends."""
    widest = max((high - low for low, high in intervals if high > low), default=1.0)
    return 3 if widest < 0.05 else 2 if widest < 10 else 1 if widest < 100 else 0


def p_value(p: float) -> str:
    return "<.001" if p < 0.001 else number(p, 3).removeprefix("0")


def p_phrase(p: float) -> str:
    return "p < .001" if p < 0.001 else "p > .999" if p > 0.999 else f"p = {p_value(p)}"


def with_minus(text: str) -> str:
    """For print: a true minus sign before each negative number."""
    return re.sub(r"(?<![^\s(\[])-(?=\d)", "−", text)


def named(measure: Measure) -> str:
    """For a table: its label, and the name by which options and files know it."""
    is_plain = measure.title.casefold() == measure.name.casefold()
    return measure.title if is_plain else f"{measure.title} ({measure.name})"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def grid_numbers(grid: Grid) -> list[list[str]]:
    decimals = 1 if grid.values.dtype.kind == "f" else 0
    return [[number(value, decimals) for value in row] for row in grid.values]


def in_words(name: str) -> str:
    return name.replace("_", " ")


def shortened(name: str) -> str:
    """For a figure. The end of a long name stays, since it holds a model's settings and kind."""
    line, kept = one_line(name), LONGEST_NAME // 2 - 6
    return line if len(name) <= LONGEST_NAME else f"{line[:kept]}…{line[-kept:]}"
