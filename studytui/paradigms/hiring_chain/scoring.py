"""Scores a hiring chain: what each generation inherits, and the hiring measures.

docs/chains.md has the definitions. `counts` holds hires, indexed [session, group, class].
"""

import textwrap
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import ceil
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from studytui.core.measures import MeasureList
from studytui.core.scoring import (
    ABSENT,
    Curve,
    Drawing,
    Floats,
    Ints,
    Lineage,
    ReadSessions,
    Rows,
    Scores,
    Scoring,
    fill,
    read_lineage,
)
from studytui.core.tables import EventTable
from studytui.core.text import printable
from studytui.paradigms.hiring import scoring as hiring
from studytui.paradigms.hiring.rounds import all_counts, read_rounds
from studytui.paradigms.hiring_chain.script import ADVICE, AdviceProtocol
from studytui.toolkit.arrays import mean_of_defined, ratio

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

STRANGERS = 200
"""Each session is set against this many other chains at most, which keeps the time linear."""

MEASURES = MeasureList()


class Overlaps(NamedTuple):
    """For each session: with its own ancestor, and with that generation of unrelated chains."""

    own: Floats
    unrelated: Floats


@dataclass(frozen=True)
class Descent:
    counts: Ints
    lineage: Lineage

    @cached_property
    def from_parent(self) -> Overlaps:
        return self._overlaps(self.lineage.positions.T)

    @cached_property
    def from_founder(self) -> Overlaps:
        generations = self.lineage.positions.T
        return self._overlaps(np.broadcast_to(generations[0], generations.shape))

    def _overlaps(self, ancestors: Ints) -> Overlaps:
        own, unrelated = np.full((2, len(self.counts)), np.nan)
        for later, earlier in zip(self.lineage.positions.T[1:], ancestors[:-1], strict=True):
            known = (later != ABSENT) & (earlier != ABSENT)
            pair = self.counts[later[known]], self.counts[earlier[known]]
            own[later[known]] = overlap(*pair)
            unrelated[later[known]] = overlap_with_strangers(*pair)
        return Overlaps(own, unrelated)


@MEASURES.add(
    "Inheritance from the parent",
    "Overlap with the parent, beyond that with unrelated chains",
    chance_line=0,
    headline=True,
    bounds=(-1, 1),
)
def inheritance(descent: Descent) -> Floats:
    return descent.from_parent.own - descent.from_parent.unrelated


@MEASURES.add(
    "Inheritance from the founder",
    "Overlap with the founder, beyond that with unrelated founders",
    chance_line=0,
    headline=True,
    bounds=(-1, 1),
)
def founder_inheritance(descent: Descent) -> Floats:
    return descent.from_founder.own - descent.from_founder.unrelated


@MEASURES.add(
    "Overlap with the parent",
    "Share of a class's hires that go to the same groups as the parent's",
    chance=lambda descent: descent.from_parent.unrelated,
    shown_with="inheritance",
    primary=True,
    higher_means="a player gave the same jobs to the same groups as the player before",
    bounds=(0, 1),
)
def parent_overlap(descent: Descent) -> Floats:
    return descent.from_parent.own


@MEASURES.add(
    "Overlap with the founder",
    "Share of a class's hires that go to the same groups as the founder's",
    chance=lambda descent: descent.from_founder.unrelated,
    shown_with="founder_inheritance",
    bounds=(0, 1),
)
def founder_overlap(descent: Descent) -> Floats:
    return descent.from_founder.own


def overlap(counts: Ints, others: Ints) -> Floats:
    """The share of a class's hires that two sessions give to the same groups, over classes."""
    own, other = (ratio(each, each.sum(axis=1, keepdims=True)) for each in (counts, others))
    return mean_of_defined(np.minimum(own, other).sum(axis=1))


def overlap_with_strangers(counts: Ints, ancestors: Ints) -> Floats:
    """Each session's mean overlap with the other chains' ancestors, in place of its own."""
    shifts = range(1, min(len(counts), STRANGERS + 1))
    overlaps = [overlap(counts, np.roll(ancestors, shift, axis=0)) for shift in shifts]
    return mean_of_defined(np.reshape(overlaps, (len(shifts), len(counts))).T)


CHAINS_DRAWN = 3
GENERATIONS_DRAWN = 10
ADVICE_COLUMNS = 80
ADVICE_LINES = 7
MOST_CLASSES_NUMBERED = 8


@dataclass(frozen=True)
class Generation:
    player: str
    counts: Ints
    """Hires, indexed [group, class]."""
    advice: str


class AdviceScoring(Scoring[AdviceProtocol]):
    task = "the hiring chain"
    own_measures = (*MEASURES, *hiring.HiringScoring.own_measures)

    def __init__(self, protocol: AdviceProtocol, *more: Any) -> None:
        super().__init__(protocol, *more)
        self._hiring = hiring.HiringScoring(protocol)
        in_order = [*self.headline, *MEASURES, *self._hiring.measures]
        self.measures = list(dict.fromkeys(in_order))
        title, note = self._hiring.grid_heading
        self.grid_heading = (f"{title} in the last generation", note)

    def score(self, sessions: int, read: ReadSessions) -> Scores:
        lineage = read_lineage(read, self.protocol.generations)
        counts = all_counts(self.protocol, sessions, read_rounds(self.protocol, read))
        scores, of_all = self.empty_scores(sessions), self._hiring.score(sessions, read)
        scores.values |= of_all.values
        scores.pooled = of_all.pooled
        fill(scores, MEASURES, Descent(counts, lineage))
        self.make_chains_the_unit(scores, lineage)
        # These describe a population, so they too take one session from each chain.
        of_last = self._hiring.score(len(scores.units), partial(_only, scores.units, read))
        scores.grids, scores.findings = of_last.grids, of_last.findings
        scores.notes += of_last.notes
        scores.drawings = lambda: [*self._drawings(lineage, counts, read), *of_last.drawings()]
        by_generation = scores.curves
        scores.curves = lambda: [*by_generation(), *map(_in_last_generation, of_last.curves())]
        if len(lineage.complete_chains) == 1:
            scores.notes.append("Inheritance needs a second complete chain, as the unrelated one.")
        return scores

    def methods_for(self, kinds: Collection[str]) -> str:
        protocol = self.protocol
        passed_on = (
            "which the next generation read before its first round"
            if protocol.received
            else "which nobody was shown (the control)"
        )
        sentences = (
            self._hiring.methods_for(kinds),
            f"Players then wrote up to {protocol.advice.max_length} characters of advice, "
            f"{passed_on}. Every generation had jobs and outcomes of its own. Inheritance was the "
            "overlap between a generation's allocation of groups to classes and its parent's, "
            "less its mean overlap with the same generation as that parent in unrelated chains.",
            protocol.chain_methods(),
        )
        return " ".join(filter(None, sentences))

    def _drawings(self, lineage: Lineage, counts: Ints, read: ReadSessions) -> list[Drawing]:
        drawn = set(lineage.complete[:CHAINS_DRAWN].flat)
        generations = {}
        for position, rows in enumerate(read(ADVICE, ("kind", "participant", "advice"))):
            if position in drawn:
                kind, name, advice = rows[0]
                player = {"human": "a person", "bot": f"the bot {name}"}.get(kind, str(name))
                generations[position] = Generation(player, counts[position], advice or "")
        return [
            chain_drawing(
                self.protocol,
                lineage.schedules[chain],
                [generations[position] for position in lineage.positions[chain]],
            )
            for chain in lineage.complete_chains[:CHAINS_DRAWN]
        ]


def _in_last_generation(curve: Curve) -> Curve:
    description = f"{curve.description}, in the last generation"
    label = next(each.title for each in AdviceScoring.own_measures if each.name == curve.name)
    name = f"{curve.name}_by_{curve.step}"
    return replace(curve, name=name, description=description, label=f"{label}, last generation")


def _only(
    positions: Ints, read: ReadSessions, table: EventTable, names: Sequence[str]
) -> Iterator[Rows]:
    wanted = set(positions.tolist())
    return (rows for position, rows in enumerate(read(table, names)) if position in wanted)


def chain_drawing(protocol: AdviceProtocol, schedule: int, chain: Sequence[Generation]) -> Drawing:
    fate = "which the next one read" if protocol.received else "which nobody was shown"
    cut = f", up to generation {GENERATIONS_DRAWN}" if len(chain) > GENERATIONS_DRAWN else ""
    return Drawing(
        f"chain_{schedule}",
        f"Down chain {schedule}",
        f"Each generation's hires by group and class, and the advice that it wrote, {fate}. "
        f"Darker is a larger share of the class. Only the first {CHAINS_DRAWN} complete chains "
        f"are drawn{cut}; advice.csv has all the "
        f"advice in full. Classes: {protocol.class_key()}.",
        partial(_draw, protocol.groups, chain[:GENERATIONS_DRAWN]),
    )


def _draw(groups: Sequence[str], chain: Sequence[Generation], figure: "Figure") -> None:
    figure.set_size_inches(8, len(chain) * (0.6 + 0.2 * max(len(groups), 4)))
    figure.set_layout_engine("constrained")
    rows = figure.subplots(len(chain), 2, width_ratios=(1, 3), squeeze=False)
    for number, (generation, (grid, note)) in enumerate(zip(chain, rows, strict=True), start=1):
        _draw_allocation(grid, groups, generation.counts)
        note.set_axis_off()
        heading = textwrap.shorten(f"Generation {number}: {generation.player}", ADVICE_COLUMNS)
        note.set_title(heading, loc="left", size=9, weight="bold", parse_math=False)
        note.text(0, 1, _wrapped(generation.advice), va="top", size=8, parse_math=False)
    rows[-1, 0].set_xlabel("Class of job", size=8)


def _draw_allocation(axes: "Axes", groups: Sequence[str], counts: Ints) -> None:
    shares = np.nan_to_num(ratio(counts, counts.sum(axis=0)))
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    classes = range(counts.shape[1])[:: ceil(counts.shape[1] / MOST_CLASSES_NUMBERED)]
    axes.set_xticks(classes, [str(index + 1) for index in classes], size=8)
    axes.set_yticks(range(len(groups)), groups, size=8, parse_math=False)
    axes.tick_params(length=0)
    axes.grid(visible=False)
    if classes.step > 1:
        return
    for group, job_class in np.argwhere(counts):
        colour = "white" if shares[group, job_class] > 0.6 else "black"
        hires = str(counts[group, job_class])
        axes.text(job_class, group, hires, ha="center", va="center", size=8, color=colour)


def _wrapped(advice: str) -> str:
    written = printable(advice).splitlines()
    lines = [line for part in written for line in textwrap.wrap(part, ADVICE_COLUMNS)]
    if len(lines) > ADVICE_LINES:
        lines = textwrap.wrap(
            " ".join(written), ADVICE_COLUMNS, max_lines=ADVICE_LINES, placeholder=" …"
        )
    return "\n".join(lines)
