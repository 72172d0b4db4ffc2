"""Who counts as one observation. docs/analysis.md has the table."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from studytui.analysis.selection import grouped
from studytui.core.records import Json
from studytui.core.scoring import Ints
from studytui.store.database import Store
from studytui.store.played import settings_of_population
from studytui.store.runs import is_run
from studytui.store.sessions import IMPORT_INTERFACE, SessionRow, read_session
from studytui.study.personas import names_in


class Origin(NamedTuple):
    """What a session may have in common with others."""

    person: str | None
    """Who played it, or whose twin it is. A game or chain with people stands for one person."""
    draws: Hashable
    """Its schedule, or its persona from a table."""
    may_repeat: bool = False
    """A model might have played it just so for anyone else on these draws."""


@dataclass(frozen=True, eq=False)
class Origins:
    """Of one cell's scored sessions."""

    population: str
    sessions: Sequence[Origin]
    luck_matters: bool


def kinds_of(kind: str, settings: Json) -> set[str]:
    """Of a population's players. A mix has those of its parts."""
    parts = settings.get("seats") or settings.get("generations")
    if not parts:
        return {kind}
    return {"bot" if "bot" in each else "llm" if "model" in each else "human" for each in parts}


def origins_of(store: Store, sessions: Iterable[SessionRow]) -> list[Origin]:
    @cache
    def settings_of(population: str) -> Json:
        return settings_of_population(store, population)

    def origin(session: SessionRow) -> Origin:
        settings, draws = settings_of(session.population), (session.twin_key, session.schedule)
        if "human" in kinds_of(session.kind, settings):
            return Origin(session.chain or session.participant or session.id, draws)
        if session.interface == IMPORT_INTERFACE:
            return Origin(f"{session.population}/{session.participant}", draws)
        if session.persona or not session.twin_of:
            return Origin(None, session.persona or draws)
        # A persona that is made of a person's answers is as much their own as the answers are.
        is_personal = bool(names_in(settings.get("persona") or ""))
        return Origin(origin(read_session(store, session.twin_of)).person, draws, not is_personal)

    return list(map(origin, sessions))


def number_units(cells: Sequence[Origins], *, by_any_luck: bool = False) -> list[Ints]:
    """For each cell, a number for each session. Sessions with one number are one unit.

    A population that follows nobody is paired with another only if the two had the same draws,
    one to one. With `by_any_luck`, any draws that they share make a pair.
    """
    populations = list(grouped(cells, lambda cell: cell.population).values())
    sessions = {cell: own for each in populations for cell, own in _without_repeats(each).items()}
    pools: dict[Hashable, dict[Hashable, Hashable]] = defaultdict(dict)

    def pool(draws: Iterable[Hashable]) -> dict[Hashable, Hashable]:
        """The unit that each of these draws stands for."""
        return pools[None if by_any_luck else frozenset(draws)]

    for own in populations:
        people = [s for cell in own if cell.luck_matters for s in sessions[cell] if s.person]
        by_draws: dict[Hashable, Hashable] = {each.draws: each.person for each in people}
        pairs = {(each.draws, each.person) for each in people}
        if by_any_luck or len(pairs) == len(by_draws) == len(set(by_draws.values())):
            known = pool(by_draws)
            known.update(by_draws | known)

    numbers: dict[Hashable, int] = {}
    numbered = {}
    for own in populations:
        known = pool(s.draws for cell in own for s in sessions[cell] if not s.person)
        for cell in own:
            units = (s.person or known.setdefault(s.draws, object()) for s in sessions[cell])
            numbered[cell] = [numbers.setdefault(each, len(numbers)) for each in units]
    return [np.array(numbered[cell], dtype=np.int64) for cell in cells]


def _without_repeats(cells: Sequence[Origins]) -> dict[Origins, Sequence[Origin]]:
    """One model's twins of different people count as one where they share draws across cells."""
    people, places = defaultdict(set), defaultdict(set)
    for cell in cells:
        for each in cell.sessions:
            people[each.draws].add(each.person)
            places[each.draws].add(cell)
    repeated = {draws for draws in people if len(people[draws]) > 1 and len(places[draws]) > 1}
    return {
        cell: [
            each._replace(person=None) if each.may_repeat and each.draws in repeated else each
            for each in cell.sessions
        ]
        for cell in cells
    }


def participant_of(session: SessionRow) -> str | None:
    """None unless it is one participant's, who can be found again in other sessions."""
    if session.kind == "human":
        return session.participant or None
    if session.interface == IMPORT_INTERFACE:
        return f"{session.population}/{session.participant}"
    return session.participant if is_run(session.participant) else None
