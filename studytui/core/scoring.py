"""What a paradigm hands to the shared analysis. An undefined value is NaN, never 0."""

from collections import namedtuple
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from math import inf, nan
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Generic, Self

import numpy as np
from numpy.typing import NDArray
from typing_extensions import TypeVar

from studytui.core.events import Completed
from studytui.core.measures import Measure as Measure
from studytui.core.protocol import Protocol
from studytui.core.tables import Column, EventTable, table
from studytui.core.text import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

P = TypeVar("P", bound=Protocol, default=Any)
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

Rows = list[tuple[Any, ...]]
ReadSessions = Callable[[EventTable, Sequence[str]], Iterator[Rows]]
"""Reads the named columns of a table: one list of rows for each session, in a fixed order.

The columns of `session_list`, such as `chain` and `generation`, can be named too.
"""

COMPLETIONS = table("completions", "One row per completed session", Completed)


ABSENT = -1


@dataclass(frozen=True)
class Lineage:
    """Scored sessions as chains, which are then the unit of every test and interval."""

    positions: Ints
    """Each session's position, indexed [chain, generation], or ABSENT."""
    schedules: list[int]
    """Each chain's schedule."""

    @classmethod
    def of(cls, places: Iterable[tuple[int, str, int]], generations: int) -> Self:
        """From each session's schedule, chain and generation."""
        chains: dict[tuple[int, str], list[int]] = {}
        for position, (schedule, chain, generation) in enumerate(places):
            chains.setdefault((schedule, chain), [ABSENT] * generations)[generation - 1] = position
        positions = np.array(list(chains.values()), dtype=np.int64).reshape(-1, generations)
        return cls(positions, [schedule for schedule, _ in chains])

    @cached_property
    def complete_chains(self) -> Ints:
        """The rows of the chains that have every generation."""
        return np.flatnonzero((self.positions != ABSENT).all(axis=1))

    @property
    def complete(self) -> Ints:
        """The positions of those chains' sessions, indexed [chain, generation]."""
        return self.positions[self.complete_chains]


@dataclass(frozen=True)
class Jackknife:
    """A pooled measure of some sessions, and its value with each of them left out."""

    estimate: float
    left_out: Floats

    def pseudo_values(self) -> Floats:
        """Their mean is the estimate, and their standard error the jackknife's."""
        centre = self.left_out.sum() / max(len(self.left_out), 1)
        return np.asarray(self.estimate + (len(self.left_out) - 1) * (centre - self.left_out))


@dataclass(frozen=True)
class Grid:
    """A small table that describes a population. The report draws it as a heat map."""

    title: str
    rows: Sequence[str]
    columns: Sequence[str]
    values: Floats


@dataclass(frozen=True)
class Curve:
    """How a quantity moves within a unit."""

    name: str
    description: str
    step: str
    """What it runs over, such as round, turn or generation."""
    steps: Sequence[int]
    values: Floats
    """One row for each unit, and one column for each step."""
    chance: Floats | None = None
    """Of the same shape."""
    label: str = ""
    """A few plain words. By default, those of the measure of the same name."""


@dataclass(frozen=True)
class Estimate:
    name: str
    description: str
    n: int
    value: float
    ci_low: float = nan
    ci_high: float = nan


@dataclass(frozen=True)
class Finding:
    """A population's estimates that are no mean over units, such as a fitted model's."""

    name: str
    title: str
    note: str
    """How to read it, and its method."""
    estimates: Sequence[Estimate]


@dataclass(frozen=True)
class StimulusScores:
    """One score for each of several stimuli or items, over which populations are correlated."""

    name: str
    label: str
    """Follows a number, as in "stimuli of “Risk”"."""
    answers: Sequence[tuple[int, str, float]]
    """Each one's session by its position, stimulus and score."""
    binary: bool = False
    bounds: tuple[float, float] = (-inf, inf)


@dataclass(frozen=True)
class Drawing:
    """A figure of the paradigm's own, about one population."""

    name: str
    title: str
    caption: str
    draw: Callable[["Figure"], None]
    """Fills an empty figure, and may set its size."""


@dataclass(frozen=True)
class DerivedTable:
    """An exported table that is worked out from the log, such as the final state of a game."""

    name: str
    description: str
    columns: tuple[Column, ...]
    by_seat: bool = False
    """Its first column is a seat, whose occupant is the row's participant."""


DerivedRows = Iterable[tuple[int, Sequence[object]]]
"""Each row with the position of its session."""


@dataclass
class Scores:
    """The results of one population's completed sessions of one protocol.

    The functions are called only by those who show their result, while `read` still works.
    """

    units: Ints
    """The positions of the sessions that each stand for one independent observation."""
    values: dict[str, Floats] = field(default_factory=dict)
    """For each measure and chance level, one value per session."""
    pooled: dict[str, Callable[[Ints], Jackknife]] = field(default_factory=dict)
    """For each pooled measure, a function of the positions of the sessions to pool."""
    grids: list[Grid] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What a reader must be told, such as why a measure is empty."""
    curves: Callable[[], list[Curve]] = list
    findings: Callable[[Ints], list[Finding]] = lambda _: []
    """It gets a number for each of `units`. Those with one number count once, as a persona's do."""
    drawings: Callable[[], list[Drawing]] = list
    stimuli: Callable[[], list[StimulusScores]] = list
    derived: dict[DerivedTable, Callable[[], DerivedRows]] = field(default_factory=dict)


class Scoring(Generic[P]):
    """Chooses a protocol's measures and computes them. A subclass adds to the results."""

    task: str = ""
    """What a sentence calls it, such as "the hiring game". By default, "the PARADIGM task"."""
    own_measures: Sequence[Measure] = ()
    """They come before any that it is given."""
    derived: tuple[DerivedTable, ...] = ()
    prefers_ranks: bool = False
    """Paired contrasts and tests against chance take their p from Wilcoxon's signed-rank test."""
    grid_heading: tuple[str, str] = ("", "")
    """What the grids are called, and how to read them."""

    def __init__(
        self,
        protocol: P,
        measures: Iterable[Measure] = (),
        tables: Sequence[EventTable] = (),
        generations: int | None = None,
    ) -> None:
        self.protocol, self._tables, self._generations = protocol, tables, generations
        applying = [each for each in (*self.own_measures, *measures) if each.applies(protocol)]
        self.headline = [each for each in applying if each.is_headline(protocol)] or applying
        self.measures = list(dict.fromkeys([*self.headline, *applying]))
        """In the order in which they are shown."""
        self.primary = next((each for each in applying if each.is_primary(protocol)), None)
        """The one that the results open with. With None, the first of `headline`."""
        self.unit = "chain" if generations else "session"
        """What counts as one observation."""

    def played(self, read: ReadSessions) -> Iterable[Any]:
        """Each session as its measures get it: with each table's rows under the table's name."""
        names = [each.name for each in self._tables]
        readers = [named_rows(read, each) for each in self._tables]
        for rows in zip(*readers, strict=True):
            yield SimpleNamespace(**dict(zip(names, rows, strict=True)))

    def score(self, sessions: int, read: ReadSessions) -> Scores:
        """Score that many sessions, which may be none."""
        scores, kept = self.empty_scores(sessions), np.empty(sessions, dtype=object)
        must_keep = any(measure.pooled for measure in self.measures)
        for position, session in enumerate(self.played(read)):
            fill(scores, self.measures, session, position)
            if must_keep:
                kept[position] = session
        fill_pooled(scores, self.measures, kept)
        if self._generations:
            self.make_chains_the_unit(scores, read_lineage(read, self._generations))
        return scores

    def empty_scores(self, sessions: int) -> Scores:
        scores = Scores(units=np.arange(sessions))
        for measure in self.measures:
            if not measure.pooled:
                scores.values[measure.name] = np.full(sessions, nan)
            if measure.has_chance:
                scores.values[measure.chance_name] = np.full(sessions, nan)
        return scores

    def make_chains_the_unit(self, scores: Scores, lineage: Lineage) -> None:
        """A chain's last generation stands for it, and curves show all of its generations."""
        scores.units = lineage.complete[:, -1]
        scores.curves = lambda: [_by_generation(m, scores, lineage.complete) for m in self.measures]
        if unfinished := len(lineage.positions) - len(lineage.complete):
            scores.notes.append(
                f"Left out of the statistics: {counted(unfinished, 'chain')} with some "
                "generations completed and others not."
            )

    def score_shadows(self, units: Ints, read: ReadSessions) -> list[Finding]:
        """How far a model's picks agree with those of the sessions that it shadowed.

        `units` has a number for each session. Those with one number count once.
        """
        return []

    def held_out_predictions(self, read: ReadSessions) -> dict[str, list[dict[int, float]]]:
        """By fitted learner, each session's log likelihood of its choices, by their pages.

        A session is predicted by a fit to other sessions.
        """
        return {}

    def methods_for(self, kinds: Collection[str]) -> str:
        """The task in a few sentences for a paper, given who took part: human, llm or bot."""
        return ""


def named_rows(
    read: ReadSessions, table: EventTable, names: Sequence[str] = ()
) -> Iterator[list[Any]]:
    """Each session's rows, whose columns are attributes. Naming only some of them is quicker."""
    names = names or [column.name for column in table.columns]
    row_type = namedtuple("row", names, rename=True)  # type: ignore[misc]
    return (list(map(row_type._make, rows)) for rows in read(table, names))


def read_lineage(read: ReadSessions, generations: int) -> Lineage:
    places = read(COMPLETIONS, ("schedule", "chain", "generation"))
    return Lineage.of((rows[0] for rows in places), generations)


def fill(scores: Scores, measures: Iterable[Measure], data: object, at: Any = slice(None)) -> None:
    """Computes those of the measures that `scores` has, for the sessions at these positions."""
    for measure in measures:
        if measure.name in scores.values:
            value = np.asarray(measure.formula(data), dtype=np.float64)
            scores.values[measure.name][at] = value
            if measure.has_chance:
                chance = np.where(np.isnan(value), nan, measure.chance(data))
                scores.values[measure.chance_name][at] = chance


def fill_pooled(scores: Scores, measures: Iterable[Measure], by_session: NDArray[Any]) -> None:
    """A pooled measure's function gets the rows of the sessions to pool, and gives a Jackknife."""

    def pool(measure: Measure, positions: Ints) -> Jackknife:
        pooled: Jackknife = measure.formula(by_session[positions])
        return pooled

    scores.pooled |= {each.name: partial(pool, each) for each in measures if each.pooled}


def _by_generation(measure: Measure, scores: Scores, chains: Ints) -> Curve:
    if measure.pooled:
        by_generation = map(scores.pooled[measure.name], chains.T)
        values = np.column_stack([each.pseudo_values() for each in by_generation])
    else:
        values = scores.values[measure.name][chains]
    chance = scores.values[measure.chance_name][chains] if measure.has_chance else None
    steps = range(1, chains.shape[1] + 1)
    return Curve(measure.name, measure.description, "generation", steps, values, chance)
