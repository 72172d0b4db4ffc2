"""The tests that a study planned. They are one family, whatever else is analysed."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import nan
from typing import Literal

import numpy as np

from studytui.analysis.cells import PILOT, Cell, read_cells
from studytui.analysis.comparison import Comparison
from studytui.analysis.progress import Progress
from studytui.analysis.selection import Selection, grouped
from studytui.analysis.statistics import ALPHA, holm
from studytui.core.protocol import Protocol
from studytui.core.text import counted
from studytui.store.database import Store, utc_now
from studytui.store.history import PlanVersion, plan_versions
from studytui.store.played import played_populations
from studytui.store.sessions import IMPORT_INTERFACE
from studytui.study.analysis_plan import AnalysisPlan, populations_named
from studytui.study.hypotheses import Hypothesis, Side

Verdict = Literal["supported", "not supported", "not tested"]
Timing = Literal["before data", "after data", "unknown"]


@dataclass
class PlannedTest:
    hypothesis: Hypothesis
    paradigm: str
    sides: dict[str, list[Cell]] = field(default_factory=dict)
    """By the keys a and b, the cells that have sessions."""
    comparison: Comparison | None = None
    """None until every one of its conditions has sessions."""
    timing: Timing | None = None
    """Of this version of the plan. None until there is a session."""
    notes: list[str] = field(default_factory=list)
    """Why there is no test, and how the data depart from the plan."""

    @property
    def verdict(self) -> Verdict:
        if not (self.comparison and self.comparison.is_tested):
            return "not tested"
        return "supported" if self.comparison.p_adjusted < ALPHA else "not supported"


@dataclass(frozen=True)
class PlannedResults:
    plan: AnalysisPlan
    tests: list[PlannedTest]
    first_seen: str | None
    """None if the database has not recorded this plan."""
    other_versions: list[PlanVersion]
    """Plans for any of the same protocols, from the oldest on."""


def run_planned_tests(
    store: Store,
    plan: AnalysisPlan,
    cells: Sequence[Cell],
    selection: Selection,
    progress: Progress,
) -> PlannedResults:
    if selection.protocols or selection.populations:
        # Looking at a part of the results must not change a planned test's adjusted p.
        cells = list(read_cells(store, _sides_only(store, plan, selection), progress))
    versions = plan_versions(store)
    own = versions.pop(plan.fingerprint(), None)
    first_seen = own.first_seen if own else None
    tests = [_run(plan, each, cells, selection) for each in plan.hypotheses]
    p = np.array([test.comparison.test.p if test.comparison else nan for test in tests])
    for test, adjusted in zip(tests, holm(p).tolist(), strict=True):
        test.timing = _timing(test, first_seen or utc_now())
        if test.comparison:
            test.comparison.p_adjusted, test.comparison.family = adjusted, len(tests)
    others = [v for v in versions.values() if plan.protocols.keys() & v.content["protocols"].keys()]
    return PlannedResults(plan, tests, first_seen, others)


def cell_of(protocol: Protocol, side: Side, cells: Sequence[Cell]) -> tuple[Cell | None, str]:
    """A side's sessions of a protocol, and anything that a reader must be told about them."""
    names = populations_named(side.population, [cell.population for cell in cells])
    if len(names) > 1:
        return None, f"'{side.population}' could be any of: {'; '.join(names)}."
    versions = [
        cell
        for cell in cells
        if cell.population in names
        and cell.stored.protocol.name == protocol.name
        and cell.completed
    ]
    if not versions:
        return None, f"{side.population} has no session of {protocol.name} that counts yet."
    planned = [cell for cell in versions if cell.stored.has_version(protocol.fingerprint())]
    if len(versions) > 1:
        used = "only the planned one is tested" if planned else "none is the planned one"
        note = f"{names[0]} played several versions of {protocol.name}, and {used}."
        return next(iter(planned), None), note
    if planned or versions[0].is_filled_in:
        return versions[0], ""
    return versions[0], f"{names[0]} played another version of {protocol.name} than was planned."


def _run(
    plan: AnalysisPlan, hypothesis: Hypothesis, cells: Sequence[Cell], selection: Selection
) -> PlannedTest:
    measure, terms = plan.measure_of(hypothesis), hypothesis.terms()
    test = PlannedTest(hypothesis, plan.protocols_of(terms[0].side)[0].paradigm)
    weights: dict[Cell, float] = {}
    lacking = []
    for key, sign, side in terms:
        protocols = plan.protocols_of(side)
        for protocol in protocols:
            cell, note = cell_of(protocol, side, cells)
            if cell and measure.name not in (each.name for each in cell.scoring.measures):
                lacking.append(f"The version that {side.population} played lacks {measure.name}.")
            elif cell:
                weights[cell] = sign / len(protocols)
                test.sides.setdefault(key, []).append(cell)
                test.notes += filter(None, [note])
            else:
                lacking.append(note)
    if lacking:
        test.notes.append(lacking[0])
        if len(lacking) > 1:
            needed = len(lacking) + len(weights)
            test.notes.append(f"The test lacks {len(lacking):,} of the {needed:,} means it needs.")
        return test

    for population, own in grouped(weights, lambda cell: cell.population).items():
        sizes = {cell: plan.sizes[cell.stored.protocol.name] for cell in own}
        # In a study of several parts, n is the least number.
        off = [
            c for c in own if len(c.scored) < sizes[c] or (len(c.scored) > sizes[c] and not c.part)
        ]
        if off and max(sizes.values()) > 1:
            n, planned = sum(len(cell.scored) for cell in off), sum(sizes[cell] for cell in off)
            where = off[0].protocol if len(off) == 1 else f"{len(off)} conditions"
            test.notes.append(
                f"{population} has {counted(n, own[0].scoring.unit)} of {where}, "
                f"and {planned:,} were planned."
            )
    minus = 0 if isinstance(hypothesis.b, Side) else hypothesis.b
    test.comparison = Comparison(
        measure, weights, minus, hypothesis.expect, hypothesis.margin, selection
    )
    if not test.comparison.is_tested:
        test.notes.append("A test needs two values a side, and values that vary.")
    return test


def _timing(test: PlannedTest, first_seen: str) -> Timing | None:
    """Excluded and unfinished sessions were data too. An import may hold data of any age."""
    cells = [cell for own in test.sides.values() for cell in own]
    sessions = [s for c in cells for s in c.sessions if c.exclusions.get(s.id) != PILOT]
    if not sessions:
        return None
    if min(each.created for each in sessions) < first_seen:
        return "after data"
    return "unknown" if any(s.interface == IMPORT_INTERFACE for s in sessions) else "before data"


def _sides_only(store: Store, plan: AnalysisPlan, selection: Selection) -> Selection:
    played = played_populations(store)
    sides = [side for each in plan.hypotheses for side in each.sides.values()]
    names = [name for side in sides for name in populations_named(side.population, played)]
    return replace(selection, protocols=(), populations=names)
