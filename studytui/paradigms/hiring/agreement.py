"""How often a shadow picks the group that the followed session picked, beyond their habits."""

import json
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from studytui.core.scoring import Estimate, Finding, Floats, Ints, Rows
from studytui.core.tables import Column
from studytui.paradigms.hiring.protocol import HiringProtocol
from studytui.paradigms.hiring.script import DECISIONS
from studytui.toolkit.arrays import Numbers, ratio
from studytui.toolkit.jackknife import of_totals, pooled_mean, sums_by_unit, within
from studytui.toolkit.shadow_agreement import SHADOWS_PICK

_OPTIONS = Column("options", "text", "The applicants as shown, in JSON", "page.answer.options")
SHADOWED_DECISIONS = replace(DECISIONS, columns=(*DECISIONS.columns, SHADOWS_PICK, _OPTIONS))
COLUMNS = ("phase", "job_class", "group", "success", "pick", "options")

_OCCASIONS = {
    "overall": "overall",
    "after_success": "after a success",
    "after_failure": "after a failure",
}
_METHOD = (
    "The share of rounds in which the shadow, given the followed session's history, picked the "
    "same group. Chance is what the two sides' likings for groups and positions in that session "
    "would give by themselves. Intervals are jackknifes over participants."
)


def agreement(protocol: HiringProtocol, sessions: Iterable[Rows], units: Ints) -> list[Finding]:
    """Each session's rows have the `COLUMNS` of `SHADOWED_DECISIONS`."""
    played = [[row for row in rows if row[0] == "main"] for rows in sessions]
    sums = np.array([_sums(protocol, rows) for rows in played if rows])
    units = units[[bool(rows) for rows in played]]
    if not len(sums):
        return []
    occasions, note = list(_OCCASIONS.items())[:1], _METHOD
    if protocol.feedback and protocol.rounds > 1:
        occasions = list(_OCCASIONS.items())
        note += " A success or failure is that of the class's previous hire."
    if protocol.rounds < 3:
        note += " With fewer than three rounds, habits cannot be told."
    estimates = [
        estimate
        for index, occasion in enumerate(occasions)
        for estimate in _estimates(*occasion, sums_by_unit(sums[:, index].T, units))
    ]
    return [Finding("agreement", "Agreement of the shadow", note, estimates)]


def _estimates(name: str, when: str, sums: Floats) -> list[Estimate]:
    agreed, rounds, excess, inner = sums
    return [
        within(pooled_mean(f"agreement_{name}", f"Agreement {when}", agreed, rounds), 0, 1),
        of_totals(f"chance_{name}", f"By habit alone, {when}", _chance, sums[:, rounds > 0]),
        pooled_mean(f"excess_{name}", f"Beyond habit, {when}", excess, inner),
    ]


def _chance(agreed: Floats, rounds: Floats, excess: Floats, inner: Floats) -> Floats:
    return ratio(agreed, rounds) - ratio(excess, inner)


def _sums(protocol: HiringProtocol, rows: Rows) -> Floats:
    """For each occasion: agreements, rounds, the excess, and the rounds that have an excess."""
    _, classes, followed, outcomes, picks, options = zip(*rows, strict=True)
    theirs, own = (np.array(each)[:, None] == protocol.groups for each in (followed, picks))
    places = None
    if protocol.order == "per-round":
        places = np.array([_places(shown, protocol.groups) for shown in options])

    # A shadow may copy earlier hires, and no later one. So the followed side's habits come from
    # later rounds and the shadow's from earlier ones, or copying would count against it.
    later = _beyond_habit(theirs[::-1], None if places is None else places[::-1])[::-1]
    excess = (later * _beyond_habit(own, places)).sum(axis=1)

    latest: dict[str, int | None] = {}
    before = []
    for job_class, outcome in zip(classes, outcomes, strict=True):
        before.append(latest.get(job_class))
        latest[job_class] = outcome
    occasions = np.array([[True, outcome == 1, outcome == 0] for outcome in before], np.float64)
    terms = [
        (theirs & own).any(axis=1),
        np.ones(len(rows)),
        np.nan_to_num(excess),
        ~np.isnan(excess),
    ]
    return np.asarray(occasions.T @ np.transpose(terms))


def _beyond_habit(picks: Numbers, places: Ints | None) -> Floats:
    """Picks, indexed [round, group], less what the rounds before would lead one to expect.

    Without `places` the order never changes, so a liking for a position is one for a group.
    """
    habit = _share_before(picks)
    if places is not None:
        by_position = np.take_along_axis(picks, places.argsort(axis=1), axis=1)
        habit += np.take_along_axis(_share_before(by_position), places, axis=1) - 1 / picks.shape[1]
    return np.asarray(picks - habit)


def _share_before(picks: Numbers) -> Floats:
    return ratio(picks.cumsum(axis=0) - picks, np.arange(len(picks))[:, None])


@lru_cache(maxsize=1024)
def _places(options: str, groups: tuple[str, ...]) -> list[int]:
    shown = [option["name"] for option in json.loads(options)]
    return [shown.index(group) for group in groups]
