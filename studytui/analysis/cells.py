"""One population's sessions of one protocol, scored. Cells are compared, never pooled."""

from collections import Counter
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from studytui.analysis.progress import Progress, tracked
from studytui.analysis.selection import (
    Selection,
    grouped,
    names_for_reading,
    select_populations,
    select_protocols,
)
from studytui.analysis.statistics import ROUNDING_ERROR, Sample, Summary, summarise
from studytui.analysis.units import Origins, kinds_of, number_units, origins_of
from studytui.catalog import paradigm_of
from studytui.core.events import UNFINISHED, VACATED, Completed, Failed
from studytui.core.population import Kind
from studytui.core.records import Json
from studytui.core.scoring import Curve, Finding, Floats, Ints, Measure, ReadSessions, Rows, Scoring
from studytui.core.tables import EventTable
from studytui.core.text import counted
from studytui.store.calls import ReplyCounts, read_replies
from studytui.store.database import Store
from studytui.store.exclusion_rules import BROKEN_RULES, ExclusionRules, StudyRules, broken_rule
from studytui.store.marks import excluded_sessions
from studytui.store.played import (
    context_loss,
    front_end_of,
    games_with_lost_seats,
    read_rows,
    read_sessions,
    seats_of_people,
    settings_of_population,
)
from studytui.store.sessions import (
    IMPORT_INTERFACE,
    SessionRow,
    StoredProtocol,
    read_session,
    stored_protocols,
)
from studytui.study.players import AMONG
from studytui.study.stored_rules import remembered_rules
from studytui.toolkit.arrays import mean_by_unit

DECIMALS = 12
"""Beyond these a value holds only rounding error, and a true 0 would read as 2e-16."""

LEFT_ASIDE = -1
"""In place of a unit's number, for a session that a comparison does without."""

PILOT = "pilot"
EXCLUDED = "excluded"
EXPERIMENTER = "experimenter"
SUBSTITUTED = "substituted"
CONTEXT_LOST = "context_lost"
SAME_CHAIN = "same_chain"
REASONS = (EXPERIMENTER, SUBSTITUTED, *BROKEN_RULES, CONTEXT_LOST, SAME_CHAIN)
"""A session is counted once, under the first that applies. Pilots are counted apart."""
LEFT_OUT = (UNFINISHED, Failed.type, EXCLUDED, PILOT, *VACATED)


@dataclass(frozen=True)
class MeanCurve:
    """A curve over a cell's units. The lists have one entry for each of `curve.steps`."""

    curve: Curve
    points: list[Summary]
    chance: list[float] | None


@dataclass(frozen=True)
class Shadows:
    """One population's shadows of a cell's sessions."""

    population: str
    sessions: list[SessionRow]
    completed: list[SessionRow]
    """Those that are scored: completed, and following a session that counts."""


@dataclass(frozen=True)
class ProtocolContext:
    """What the cells of one protocol have in common."""

    store: Store
    stored: StoredProtocol
    scoring: Scoring
    rules: StudyRules
    marked: Mapping[str, str]
    selection: Selection
    progress: Progress
    part: str
    for_reading: Callable[[str], str]


class Cell:
    """Its cached properties read the store when first used, so use them inside the snapshot."""

    def __init__(
        self,
        context: ProtocolContext,
        population: str,
        kind: str,
        sessions: list[SessionRow],
        shadows: list[SessionRow],
    ) -> None:
        self._context, self.store = context, context.store
        self.stored, self.scoring, self.rules = context.stored, context.scoring, context.rules
        self.protocol, self.population, self.kind = self.stored.label, population, kind
        self.for_reading = context.for_reading
        self.name = self.for_reading(population)
        """What sentences, tables and figures call its population. Files have the stored name."""
        self.part = context.part
        """Empty unless its protocol is in a study of several parts."""
        self.sessions = sessions
        """Of every status, with pilots and excluded ones. Never shadows."""
        self._may_have_models = [] if kind == "bot" else sessions
        self.context_losses = {
            each: loss
            for each in (*self._may_have_models, *shadows)
            if each.status == Completed.type and (loss := context_loss(context.store, each.id))
        }
        """The completed sessions and shadows in which a server dropped part of a chat."""
        lost = {each.id for each, loss in self.context_losses.items() if loss == "unnoticed"}
        self.exclusions = self._exclusions(lost)
        """By session ID: `PILOT`, or one of `REASONS`."""
        self.statuses = Counter(_standing(s, self.exclusions.get(s.id)) for s in sessions)
        """Each session once: under its status, or else `PILOT` or `EXCLUDED`."""
        self.completed = [
            each
            for each in sessions
            if each.status == Completed.type and each.id not in self.exclusions
        ]
        """Those that count. Positions in `scores` refer to this list."""
        self.imported = sum(each.interface == IMPORT_INTERFACE for each in sessions)
        counting = {each.id for each in self.completed}
        whole = {each.id for each in shadows if each.status == Completed.type} - lost
        self.shadows = [
            Shadows(name, own, [s for s in own if s.id in whole and s.parent in counting])
            for name, own in sorted(grouped(shadows, lambda each: each.population).items())
        ]

        self.scores = self.scoring.score(len(self.completed), self.reader(self.completed))
        self.scores.values = {
            name: np.asarray(values, dtype=np.float64).round(DECIMALS)
            for name, values in self.scores.values.items()
        }
        if kept := sum(context.marked.get(session) == SUBSTITUTED for session in counting):
            self.scores.notes.append(
                f"A substitute played on in {counted(kept, 'game')}, and measures "
                "of a whole game include its moves. seats.csv names the seats."
            )
        # In this order, a result does not depend on the order in which sessions were played.
        scored = np.asarray(self.scores.units, dtype=np.int64)
        self._order = np.argsort([self.completed[at].twin_key for at in scored], kind="stable")
        self.scored: Ints = scored[self._order]
        """The positions of the sessions that stand for its units: of a chain, the last."""
        protocol = self.stored.protocol
        self.origins = Origins(
            population,
            origins_of(context.store, (self.completed[at] for at in self.scored)),
            paradigm_of(protocol).has_randomness(protocol),
        )
        (self.units,) = number_units([self.origins])
        """For each of `scored`, the number of its unit."""
        self.n = len(set(self.units.tolist()))
        self._measures = {measure.name: measure for measure in self.scoring.measures}
        self._samples: dict[str, Sample] = {}

    def units_of(self, sessions: Iterable[str]) -> Ints:
        """Of sessions that count, numbered anew from 0. All generations of a chain are one unit."""
        of_scored = dict(zip(self.scored.tolist(), self.units.tolist(), strict=True))
        units = {s.id: s.chain or of_scored.get(at, s.id) for at, s in enumerate(self.completed)}
        numbers: dict[Hashable, int] = {}
        return np.array([numbers.setdefault(units[each], len(numbers)) for each in sessions])

    def reader(self, sessions: Sequence[SessionRow]) -> ReadSessions:
        return partial(self._read, sessions)

    @cached_property
    def front_ends(self) -> Counter[str]:
        """How many of the people who count had each."""
        seats = ((s.id, seat) for s in self.completed for seat in seats_of_people(self.store, s))
        return Counter(filter(None, (front_end_of(self.store, *each) for each in seats)))

    @property
    def kinds(self) -> set[str]:
        return kinds_of(self.kind, self.settings)

    @property
    def is_filled_in(self) -> bool:
        """Its protocol takes numbers from earlier results, so it never is the planned version."""
        return bool(paradigm_of(self.stored.protocol).prerequisite(self.stored.protocol))

    @property
    def is_of_people(self) -> bool:
        """Of people alone, so that other populations can be set against it."""
        return self.kinds == {"human"}

    @property
    def player(self) -> str:
        """Its population, without the bot that a part gave it as a partner."""
        partner = self.settings.get("seats", [{}])[-1].get("bot")
        return self.population.removesuffix(f"{AMONG}{partner}")

    @cached_property
    def headline(self) -> list[Measure]:
        """The measures that are tested unless more are asked for, the main one first."""
        scoring = self.scoring
        first = [scoring.primary, *scoring.headline] if scoring.primary else scoring.headline
        companions = {each.shown_with for each in first}
        return list(dict.fromkeys([*first, *(m for m in scoring.measures if m.name in companions)]))

    @cached_property
    def curves(self) -> list[MeanCurve]:
        def steps(name: str, values: Floats) -> list[Summary]:
            _, by_unit = mean_by_unit(values[self._order], self.units)
            return [summarise(self._sample_of(name, each[~np.isnan(each)])) for each in by_unit.T]

        if not self.completed:
            return []
        found = []
        for curve in self.scores.curves():
            chance = None if curve.chance is None else [s.mean for s in steps("", curve.chance)]
            found.append(MeanCurve(curve, steps(curve.name, curve.values), chance))
        return found

    @cached_property
    def findings(self) -> list[Finding]:
        self._context.progress(f"Fitting {self.protocol}, {self.population}")
        return self.scores.findings(self.units[np.argsort(self._order)]) if self.completed else []

    @cached_property
    def shadow_findings(self) -> dict[str, list[Finding]]:
        """By the population that shadowed this one."""
        found = {}
        for each in self.shadows:
            if each.completed:
                units = self.units_of(shadow.parent or "" for shadow in each.completed)
                found[each.population] = self.scoring.score_shadows(
                    units, self.reader(each.completed)
                )
        return found

    @cached_property
    def replies(self) -> ReplyCounts:
        """Over every session, whether it counts or not."""
        return read_replies(self.store, self._may_have_models)

    @cached_property
    def shadow_replies(self) -> dict[str, ReplyCounts]:
        """By the population that shadowed this one."""
        return {each.population: read_replies(self.store, each.sessions) for each in self.shadows}

    @cached_property
    def settings(self) -> Json:
        """The population's, such as its model and temperature."""
        return settings_of_population(self.store, self.population)

    def summary(self, measure: str) -> Summary:
        """Of a measure or a chance level."""
        return summarise(self.sample(measure))

    def sample(self, measure: str) -> Sample:
        """Of the units that have a value."""
        if measure not in self._samples:
            self._samples[measure] = self.sample_as(self.units, measure)
        return self._samples[measure]

    def sample_as(self, units: Ints, measure: str, less: str | None = None) -> Sample:
        """With its sessions numbered as a comparison has them. `less` is taken from each value."""
        if measure in self.scores.pooled:
            kept = units != LEFT_ASIDE
            pooled = Sample.of_jackknife(self.scores.pooled[measure](self.scored[kept]))
            numbers, values = mean_by_unit(pooled.values, units[kept][: pooled.n])
            return replace(
                pooled, values=values, units=numbers, bounds=self._measures[measure].bounds
            )
        values = self.scores.values[measure][self.scored]
        kept = (units != LEFT_ASIDE) & ~np.isnan(values)
        if not less:
            numbers, values = mean_by_unit(values[kept], units[kept])
            return self._sample_of(measure, values, numbers)
        values = values - self.scores.values[less][self.scored]
        kept &= ~np.isnan(values)
        numbers, values = mean_by_unit(values[kept], units[kept])
        (least, most), level = self._measures[measure].bounds, self.sample_as(units, less)
        # Chance levels that vary only estimate their mean, which may lie anywhere in the bounds.
        lowest, highest = (least, most) if level.sd > ROUNDING_ERROR else (level.estimate,) * 2
        return Sample.of_values(values, numbers, bounds=(least - highest, most - lowest))

    def _sample_of(self, name: str, values: Floats, units: Ints | None = None) -> Sample:
        """A chance level, or a curve that is no measure's, has no declaration."""
        if measure := self._measures.get(name):
            return Sample.of_values(values, units, binary=measure.binary, bounds=measure.bounds)
        return Sample.of_values(values, units)

    def _exclusions(self, lost_context: Container[str]) -> dict[str, str]:
        """A chain is one unit, and goes as a whole."""
        store, selection = self.store, self._context.selection
        rules, marked = self.rules.rules, self._context.marked
        pilots = {}
        if not selection.pilots:
            pilots = {each.id: PILOT for each in self.sessions if _is_pilot(each, rules)}
        if selection.keep_excluded:
            rules, marked = ExclusionRules(), {}
        rest = [s for s in self.sessions if s.status == Completed.type and s.id not in pilots]
        reasons = {each.id: CONTEXT_LOST for each in rest if each.id in lost_context}
        for each in rest:
            if reason := marked.get(each.id) or broken_rule(store, each, rules):
                reasons[each.id] = reason
        chains = {each.chain for each in rest if each.chain and each.id in reasons}
        return pilots | {each.id: SAME_CHAIN for each in rest if each.chain in chains} | reasons

    def _read(
        self, sessions: Sequence[SessionRow], table: EventTable, names: Sequence[str]
    ) -> Iterator[Rows]:
        rows = read_rows(self.store, sessions, table, names)
        doing = f"Reading {self.protocol}, {self.population}"
        return tracked(rows, len(sessions), doing, self._context.progress)


def read_cells(store: Store, selection: Selection, progress: Progress) -> Iterator[Cell]:
    populations = select_populations(store, selection.populations)
    parts, for_reading = selection.parts(store), names_for_reading(store)
    all_rules = remembered_rules(store) | dict(selection.rules)
    marked = dict.fromkeys(games_with_lost_seats(store), SUBSTITUTED)
    marked |= dict.fromkeys(excluded_sessions(store), EXPERIMENTER)

    def of_uncounted_chains(sessions: Sequence[SessionRow]) -> list[str]:
        """A referee's session counts only if the chain does, whose last session is its parent."""
        ends = {s.id: s.parent for s in sessions if s.parent and not s.chain and s.role != "shadow"}
        if not ends:
            return []
        source = read_session(store, next(iter(ends.values()))).protocol_hash
        (chains,) = stored_protocols(store, "hash = ?", [source])
        cells = cells_of(chains, select_populations(store, ()))
        counted = {cell.completed[unit].id for cell in cells for unit in cell.scores.units}
        return [session for session, end in ends.items() if end not in counted]

    def cells_of(stored: StoredProtocol, populations: Mapping[str, Kind]) -> Iterator[Cell]:
        scoring = paradigm_of(stored.protocol).scoring(stored.protocol)
        rules = all_rules.get(stored.protocol.name, StudyRules("", ExclusionRules()))
        sessions = read_sessions(store, stored.hash)
        all_marked = dict.fromkeys(of_uncounted_chains(sessions), SAME_CHAIN) | marked
        part = parts.get(stored.protocol.name, "")
        context = ProtocolContext(
            store, stored, scoring, rules, all_marked, selection, progress, part, for_reading
        )
        chosen = {
            each.id: each
            for each in sessions
            if each.role != "shadow"
            and selection.covers(each.day)
            and (not selection.pilots or _is_pilot(each, rules.rules))
        }
        played = grouped(chosen.values(), lambda each: each.population)
        followed = {session: each.population for session, each in chosen.items()}
        shadows = [each for each in sessions if each.role == "shadow"]
        for name, kind in populations.items():
            if name in played:
                own_shadows = [each for each in shadows if followed.get(each.parent or "") == name]
                yield Cell(context, name, kind, played[name], own_shadows)

    for stored in select_protocols(store, selection):
        yield from cells_of(stored, populations)


def _is_pilot(session: SessionRow, rules: ExclusionRules) -> bool:
    return session.role == PILOT or rules.makes_a_pilot(session)


def _standing(session: SessionRow, exclusion: str | None) -> str:
    """The one heading under which a session is counted."""
    if exclusion is None:
        return session.status
    return PILOT if exclusion == PILOT else EXCLUDED
