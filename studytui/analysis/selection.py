"""What the user asked to have analysed, and the names that they typed for it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from pathlib import PurePath
from typing import TypeVar, get_args

from studytui.core.errors import StudyError, suggest
from studytui.core.population import Kind
from studytui.core.scoring import Measure, Scoring
from studytui.store.database import Store
from studytui.store.exclusion_rules import StudyRules
from studytui.store.played import played_populations, played_protocols
from studytui.store.sessions import StoredProtocol
from studytui.study.analysis_plan import AnalysisPlan
from studytui.study.crossing import remembered_parts

T = TypeVar("T")
K = TypeVar("K")

_CODE = re.compile(r"(?:persona=#[0-9a-f]{6}, (?=personas=))?(\w+)=#[0-9a-f]{6,8}\b")
"""In a model's name, it stands for a long setting. A table of personas includes its template."""


@dataclass(frozen=True)
class Selection:
    """An empty list of names means all."""

    protocols: Sequence[str] = ()
    populations: Sequence[str] = ()
    measures: Sequence[str] = ()
    """These are tested beside the headline ones, and shown in their place."""
    all_measures: bool = False
    twins_only: bool = False
    since: date | None = None
    until: date | None = None
    pilots: bool = False
    """Score the pilots, in place of the ordinary sessions."""
    keep_excluded: bool = False
    rules: Mapping[str, StudyRules] = field(default_factory=dict)
    """A study file's, by protocol. They take the place of those that the database remembers."""
    margins: Mapping[str, float] = field(default_factory=dict)
    """By measure, the smallest difference that matters, for tests of equivalence."""
    seed: int = 0
    plan: AnalysisPlan | None = None
    """A study file's, whose hypotheses are tested."""

    def covers(self, day: str) -> bool:
        return (self.since or date.min).isoformat() <= day <= (self.until or date.max).isoformat()

    def parts(self, store: Store) -> Mapping[str, str]:
        """By a protocol's name, its part in a study of several."""
        return self.plan.parts if self.plan else remembered_parts(store)

    def caveats(self) -> Iterator[str]:
        """What a reader of the results must know about the choice of sessions."""
        if self.pilots:
            yield "These are the pilots, not the study's results."
        if self.keep_excluded:
            yield "No exclusion is applied (--keep-excluded)."
        if self.since:
            yield f"Only sessions begun on or after {self.since} (UTC)."
        if self.until:
            yield f"Only sessions begun on or before {self.until} (UTC)."
        if self.twins_only:
            yield "Comparisons leave out sessions without a twin (--twins-only)."


EVERYTHING = Selection()


def select_measures(scorings: Iterable[Scoring], wanted: Sequence[str]) -> list[Measure]:
    """The named measures, each first and then any that it must not be read without."""
    choices: dict[str, list[Measure]] = defaultdict(list)
    for scoring in scorings:
        for measure in scoring.measures:
            companions = (each for each in scoring.measures if each.name == measure.shown_with)
            choices[measure.name] += [measure, *companions]
    return pick("measure", wanted, choices)


def select_protocols(store: Store, selection: Selection) -> list[StoredProtocol]:
    """In the order named, or else of their parts, or else first run.

    A name stands for all of its versions.
    """
    parts = selection.parts(store)
    places = {name: place for place, name in enumerate(parts)}
    played = sorted(played_protocols(store), key=lambda each: places.get(each.protocol.name, -1))
    protocols = {each.label: each for each in played}
    choices = {label: [label] for label in protocols}
    choices |= grouped(protocols, lambda label: protocols[label].protocol.name)
    typed = [PurePath(n).stem if n.endswith(".toml") else n for n in selection.protocols]
    names = typed or [name for name in selection.rules or choices if name in choices]
    if typed:
        in_parts = (label for label, each in protocols.items() if each.protocol.name in parts)
        choices = grouped(in_parts, lambda label: parts[protocols[label].protocol.name]) | choices
    return [protocols[label] for label in pick("protocol", names, choices)]


def select_populations(store: Store, wanted: Sequence[str]) -> dict[str, Kind]:
    """In the order named, or else people first, then models, then bots."""
    kinds = played_populations(store)
    names = sorted(kinds, key=lambda name: (get_args(Kind).index(kinds[name]), name))
    choices = grouped(names, names_for_reading(store)) | {name: [name] for name in names}
    return {name: kinds[name] for name in pick("population", wanted or names, choices)}


def names_for_reading(store: Store) -> Callable[[str], str]:
    """Turns "m (direct, personas=#7f91be04)" into "m (direct, personas)".

    Where the database has several values of that setting, they are numbered.
    """
    settings = {m[0]: m[1] for name in played_populations(store) for m in _CODE.finditer(name)}
    words = {}
    for setting, codes in grouped(sorted(settings), settings.__getitem__).items():
        for number, code in enumerate(codes, start=1):
            words[code] = f"{setting} {number}" if len(codes) > 1 else setting
    return partial(_CODE.sub, lambda match: words[match[0]])


def pick(what: str, wanted: Sequence[str], choices: Mapping[str, list[T]]) -> list[T]:
    in_any_case = {name.casefold(): name for name in choices}
    picked = []
    for typed in wanted:
        name = typed if typed in choices else in_any_case.get(typed.strip().casefold())
        if name is None:
            raise StudyError(f"These results have no {what} '{typed}'.", suggest(typed, choices))
        picked += choices[name]
    return list(dict.fromkeys(picked))


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)
