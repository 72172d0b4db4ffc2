"""Five ways to fill a matplotlib figure: intervals, strips, lines, heat maps and a scatter plot.

Each fits the width that the figure has, and sets its height. Only `html` loads matplotlib.
"""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil, isnan, nan
from typing import TYPE_CHECKING

import numpy as np

from studytui.analysis.selection import grouped
from studytui.core.scoring import Grid
from studytui.report.formatting import SEVERAL, capitalised, grid_numbers, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.collections import QuadMesh
    from matplotlib.figure import Figure

WIDTH = 7.2
"""In inches: the text of a page of A4 or Letter."""
NARROW = 3.3
"""On a phone, this width gives letters of 10 to 12 pixels."""
INK, GREY, FAINT, SHADE, BAND = "#1a1a1a", "#666666", "#e4e4e4", "#f3f3f3", "#e9e9e9"
SMALL = 7
CHARACTERS_AN_INCH = 15.6
"""In the small type."""
MOST_LABELS = 12
"""On one axis of a grid, or beside the dots of a scatter plot."""
LARGEST_GRID_WITH_NUMBERS = 10
GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Look:
    """How a mark is drawn. `name` stands for it in a legend."""

    name: str
    colour: str
    marker: str = "o"


FILLED, OPEN = Look("", INK), Look("", "white")


@dataclass(frozen=True)
class Mark:
    """A value with its interval, and where it belongs."""

    panel: str
    at: str | int
    """The name of its row, or its step along a line."""
    value: float
    interval: tuple[float, float]
    look: Look = FILLED
    heading: str = ""
    """Stands above its row, and the other rows that have it."""
    chance: float = nan
    dots: Sequence[float] = ()


def intervals(
    figure: Figure,
    estimates: Sequence[Mark],
    *,
    zero: bool = False,
    margins: Mapping[str, float] | None = None,
    published: str = "",
) -> None:
    """Panels that share their named rows, in the order given. A row may hold several estimates.

    `zero` draws a line there, and `margins` a band around it in the panels that it names.
    The rows under the heading `published` come last, and are shaded.
    """
    panels = grouped(estimates, lambda each: each.panel)
    columns = min(len(panels), _across(figure, 2))
    labels: dict[tuple[str, str | int | None], str] = {}
    for heading, own in grouped(estimates, lambda each: each.heading).items():
        if heading:
            labels[heading, None] = heading
        labels |= {(heading, each.at): str(each.at) for each in own}
    texts = [_label(text, int(4.8 * figure.get_figwidth()) + 4) for text in labels.values()]
    by_row = grouped(estimates, lambda each: (each.panel, each.heading, each.at))
    least = 0.38 if any(each.dots for each in estimates) else 0
    heights = [0.09 + 0.125 * (1 + text.count("\n")) for text in texts]
    for index, (heading, at) in enumerate(labels):
        if at is not None and not (published and heading == published):
            crowd = max(len(by_row.get((panel, heading, at), ())) for panel in panels)
            heights[index] = max(heights[index], least, 0.1 + 0.11 * crowd)
    edges = np.cumsum([0, *heights])
    legend = [each for each in estimates if each.look.name not in ("", each.at)]
    made = _panels(figure, len(panels), columns, 0.6 + edges[-1], legend, estimates)
    for index, (axes, panel) in enumerate(zip(made, panels, strict=True)):
        axes.set(ylim=(edges[-1] + 0.03, -0.03), yticks=[])
        axes.set_xlabel(_label(panel, int(7 * figure.get_figwidth()) // columns), weight="bold")
        axes.spines["left"].set_visible(False)
        axes.grid(axis="x", color=FAINT)
        axes.locator_params(axis="x", nbins=4 * _across(figure, 2) // columns)
        if zero:
            axes.axvline(0, color=GREY, linewidth=1)
        if margins and panel in margins:
            axes.axvspan(-margins[panel], margins[panel], color=BAND, zorder=0, linewidth=0)
            axes.use_sticky_edges = False
        for (heading, at), top, bottom in zip(labels, edges, edges[1:], strict=False):
            own = by_row.get((panel, heading, at), []) if at is not None else []
            for number, each in enumerate(own, start=1):
                room = (bottom - top) / (len(own) + 1)
                _draw_estimate(axes, each, top + number * room, room * (1 if len(own) > 1 else 2))
            if len(own) > 1:
                axes.axhline(bottom, color=FAINT, linewidth=0.6)
            if published and (heading, at) == (published, None):
                axes.axhspan(top, edges[-1] + 1, color=SHADE, zorder=0, linewidth=0)
                if all(each.heading != published for each in panels[panel]):
                    place = {"ha": "center", "transform": axes.get_yaxis_transform()}
                    axes.text(0.5, (top + edges[-1]) / 2, "None published", place, color=GREY)
        if index % columns == 0:
            axes.set_yticks((edges[1:] + edges[:-1]) / 2, texts)
            axes.tick_params(axis="y", length=0)
            for tick, (heading, at) in zip(axes.get_yticklabels(), labels, strict=True):
                tick.set_fontweight("bold" if at is None else "normal")
                tick.set_color(GREY if published and heading == published else INK)


def strips(figure: Figure, estimates: Sequence[Mark]) -> None:
    """A flat panel for each quantity, on a scale of its own. `at` is written beside its mark."""
    panels = grouped(estimates, lambda each: each.panel)
    crowd, is_wide = max(map(len, panels.values())), _across(figure, 2) > 1
    height = 0.24 + 0.12 * crowd + (0 if is_wide else 0.25)
    made = _panels(figure, len(panels), 1, height, estimates)
    for axes, (panel, own) in zip(made, panels.items(), strict=True):
        for row, each in enumerate(own):
            _draw_estimate(axes, replace(each, chance=nan), row, 1)
            if not isnan(each.chance):
                axes.axvline(each.chance, color=INK, linestyle=":", linewidth=1)
        axes.set_ylim(len(own) - 0.3, -0.7)
        axes.set_yticks(range(len(own)), [str(each.at) for each in own])
        axes.yaxis.tick_right()
        axes.tick_params(labelsize=SMALL, length=2, pad=1, right=False)
        axes.spines["left"].set_visible(False)
        axes.locator_params(axis="x", nbins=5)
        title = "\n".join(_label(line, 36) for line in panel.splitlines())
        if is_wide:
            axes.set_ylabel(title, rotation=0, ha="right", va="center", labelpad=8)
        else:
            axes.set_title(title, loc="left", size=SMALL)


def _draw_estimate(axes: Axes, estimate: Mark, y: float, height: float) -> None:
    look, dots = estimate.look, estimate.dots
    if dots:
        jitter = ((np.arange(len(dots)) * GOLDEN_RATIO + 0.5) % 1 - 0.5) * 0.7 * height
        axes.plot(dots, y + jitter, "o", color=look.colour, ms=2.8, mew=0, alpha=0.5)
    if not isnan(estimate.chance):
        axes.plot([estimate.chance] * 2, [y - height / 2, y + height / 2], ":", color=INK, lw=1)
    outline = INK if dots else GREY if look.colour == OPEN.colour else look.colour
    axes.plot(estimate.interval, [y, y], color=outline, linewidth=1.5)
    axes.plot(estimate.value, y, look.marker, color=look.colour, mec=outline, mew=0.8, ms=5.5)


def lines(
    figure: Figure, estimates: Sequence[Mark], steps: Mapping[str, str], quantity: str = ""
) -> None:
    """A line for each look. `steps` names what each panel counts along, such as "round".

    With a `quantity`, all panels show it on one scale.
    """
    panels = grouped(estimates, lambda each: each.panel)
    columns = min(len(panels), _across(figure, 2 if len(panels) == 4 else 3))
    made = _panels(figure, len(panels), columns, 2 if columns == 3 else 2.4, estimates, estimates)
    if quantity:
        for axes in made[::columns]:
            axes.set_ylabel(_label(quantity, 28), weight="bold")
        for axes in made[1:]:
            axes.sharey(made[0])
    for axes, (title, own) in zip(made, panels.items(), strict=True):
        for look, line in grouped(own, lambda each: each.look).items():
            at, values, low, high, chance = np.transpose(
                [(each.at, each.value, *each.interval, each.chance) for each in line]
            )
            axes.fill_between(at, low, high, color=look.colour, alpha=0.14, linewidth=0)
            every = ceil(len(line) / SEVERAL)
            axes.plot(at, values, color=look.colour, marker=look.marker, ms=3.5, markevery=every)
            if not np.isnan(chance).all():
                axes.plot(at, chance, ":", color=look.colour)
        axes.set(title=_label(title), xlabel=_label(capitalised(steps[title])))
        axes.locator_params(axis="x", nbins=5, integer=True, steps=[1, 2, 5, 10])
        axes.locator_params(axis="y", nbins=5)


def scatter(
    figure: Figure,
    panels: Mapping[Look, Mapping[str, tuple[float, float]]],
    quantity: str,
    across: str = "People",
    titles: Mapping[Look, str] | None = None,
) -> None:
    """A panel for each look, with a dot for each stimulus: its mean in `across`, and in the look's.

    All axes have one scale, so the diagonal marks equal means. `titles` is for such as "r = .82".
    """
    columns = min(len(panels), _across(figure, 2 if len(panels) == 4 else 3))
    made = _panels(figure, len(panels), columns, 2.5 if columns == 3 else 3.3)
    figure.suptitle(_label(quantity, int(12 * figure.get_figwidth())), size=8.5, weight="bold")
    values = [pair for means in panels.values() for pair in means.values()]
    lowest, highest = np.nanmin(values), np.nanmax(values)
    spare = 0.08 * (highest - lowest) or 0.5
    ends = (lowest - spare, highest + spare)
    for axes, (look, means) in zip(made, panels.items(), strict=True):
        axes.set(xlim=ends, ylim=ends, box_aspect=1)
        axes.set(xlabel=_label(across), ylabel=_label(look.name))
        axes.set_title(_label((titles or {}).get(look, "")), weight="normal")
        axes.locator_params(nbins=5)
        axes.plot(ends, ends, "--", color=GREY, linewidth=0.8)
        x, y = np.transpose(list(means.values()))
        size = 4.5 if len(means) < 100 else 2.5
        axes.plot(x, y, look.marker, color=look.colour, ms=size, mew=0, alpha=0.8)
        if len(means) <= MOST_LABELS:
            _name_dots(axes, means, ends)


def _name_dots(
    axes: Axes, means: Mapping[str, tuple[float, float]], ends: tuple[float, float]
) -> None:
    """Each name points inwards, and moves up until it is clear of its neighbours."""
    span = ends[1] - ends[0]
    taken: list[tuple[float, float, float]] = []
    for name, (x, y) in sorted(means.items(), key=lambda item: item[1][1]):
        text = name if len(name) <= 18 else f"{name[:8]}…{name[-8:]}"
        side = 1 if x < ends[0] + 0.6 * span else -1
        start, level = x + side * 0.025 * span, y
        left, right = sorted((start, start + side * 0.028 * span * len(text)))
        for other_left, other_right, other_level in taken:
            if left < other_right and other_left < right:
                level = max(level, other_level + 0.05 * span)
        taken.append((left, right, level))
        align = "left" if side > 0 else "right"
        axes.text(start, level, _label(text), size=SMALL, ha=align, va="center", in_layout=False)
        axes.plot([x, start], [y, level], color=GREY, linewidth=0.4, zorder=1)


def heat_maps(
    figure: Figure, grids: Sequence[tuple[str, Grid]], scale: tuple[float, float]
) -> None:
    """Each grid comes with the name of those whom it describes."""
    columns = grids_across([grid for _, grid in grids], figure.get_figwidth())
    room = int(CHARACTERS_AN_INCH * figure.get_figwidth()) // columns
    titles = [
        "\n".join(_label(text, room * 4 // 5) for text in (name, grid.title))
        for name, grid in grids
    ]
    breaks = max(title.count("\n") for title in titles)
    tallest = min(LARGEST_GRID_WITH_NUMBERS, max(len(grid.rows) for _, grid in grids))
    made = _panels(figure, len(grids), columns, 0.55 + 0.13 * breaks + 0.26 * max(tallest, 3))
    for axes, title, (_, grid) in zip(made, titles, grids, strict=True):
        mesh = _draw_grid(axes, grid, scale, room)
        axes.set_title(title, size=SMALL + 0.5, weight="normal")
    figure.colorbar(mesh, ax=made, fraction=0.02, pad=0.02, aspect=25)


def grids_across(grids: Sequence[Grid], width: float = WIDTH) -> int:
    """How many of these fit side by side."""
    widest = max(
        max(map(len, grid.rows))
        + min(len(grid.columns), MOST_LABELS) * max(5, *map(len, grid.columns))
        for grid in grids
    )
    fitting = next((n for n in (4, 2) if n * widest <= CHARACTERS_AN_INCH * width), 1)
    return min(len(grids), fitting)


def _draw_grid(axes: Axes, grid: Grid, scale: tuple[float, float], characters: int) -> QuadMesh:
    lowest, highest = scale
    mesh = axes.pcolormesh(grid.values, cmap="Blues", vmin=lowest, vmax=highest)
    axes.invert_yaxis()
    room = characters // min(len(grid.columns) + 1, MOST_LABELS)
    for axis, names, length in ((axes.xaxis, grid.columns, room), (axes.yaxis, grid.rows, 24)):
        places = range(len(names))[:: ceil(len(names) / MOST_LABELS)]
        labels = [_label(names[index], max(length, 4)) for index in places]
        axis.set_ticks([index + 0.5 for index in places], labels, size=SMALL)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if max(grid.values.shape) <= LARGEST_GRID_WITH_NUMBERS:
        numbers = grid_numbers(grid)
        style = {"ha": "center", "va": "center", "size": SMALL, "in_layout": False}
        for (row, column), value in np.ndenumerate(grid.values):
            colour = "white" if value - lowest > 0.6 * (highest - lowest) else INK
            axes.text(column + 0.5, row + 0.5, numbers[row][column], style, color=colour)
    return mesh


def is_ours(draw: Callable[[Figure], None]) -> bool:
    """Whether it is one of the five, and no paradigm's own."""
    return isinstance(draw, partial) and draw.func in (intervals, strips, lines, scatter, heat_maps)


def _across(figure: Figure, most: int) -> int:
    """A narrow figure has its panels one below the other."""
    return most if figure.get_figwidth() > NARROW else 1


def _panels(
    figure: Figure,
    count: int,
    columns: int,
    height: float,
    named: Sequence[Mark] = (),
    drawn: Sequence[Mark] = (),
) -> list[Axes]:
    """`height` is one panel's, in inches. The legend has the looks of `named`, and chance if it is
    among what is `drawn`."""
    rows = ceil(count / columns)
    figure.set_layout_engine("constrained")
    places = figure.add_gridspec(rows, columns)
    made = [figure.add_subplot(places[divmod(index, columns)]) for index in range(count)]
    looks = dict.fromkeys(each.look for each in named)
    keys = [made[0].plot([], [], color=look.colour, marker=look.marker)[0] for look in looks]
    for key, look in zip(keys, looks, strict=True):
        if look.colour == OPEN.colour:
            key.set_markeredgecolor(GREY)
    names = [_label(look.name) for look in looks]
    if any(not isnan(each.chance) for each in drawn):
        keys += made[0].plot([], [], ":", color=GREY)
        names.append("chance")
    legend_height = 0.0
    if keys:
        across = _across(figure, 3)
        figure.legend(keys, names, loc="outside lower center", ncols=across, frameon=False)
        tallest = 1 + max(name.count("\n") for name in names)
        legend_height = 0.1 + (0.06 + 0.125 * tallest) * ceil(len(keys) / across)
    for key in keys:
        key.remove()
    figure.set_figheight(rows * height + legend_height)
    return made


def _label(text: str, length: int = 34) -> str:
    """A word that is too long for a line, such as a model's name, breaks between its parts."""
    made = [""]
    sides = map(shortened, text.split(" − "))
    for word in re.findall(r"\S+\s*", " − ".join(sides)):
        parts = [word] if len(word.rstrip()) <= length else re.split(r"(?<=[-/_@:,])(?=\S)", word)
        for part in parts:
            if made[-1] and len(made[-1] + part.rstrip()) > length:
                made.append("")
            made[-1] += part
    wrapped = "\n".join(textwrap.fill(line, length, break_on_hyphens=False) for line in made)
    # What stands between dollar signs would be read as a formula.
    return wrapped.replace("$", r"\$")
