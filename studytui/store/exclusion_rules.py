"""A study's `[exclude]` table, and who breaks it. Results and places go by the same verdict."""

import json
from dataclasses import dataclass
from datetime import date
from statistics import median
from typing import Annotated
from weakref import WeakKeyDictionary

from pydantic import Field, Strict, StrictInt

from studytui.core.records import Record
from studytui.core.text import counted
from studytui.store.database import Store
from studytui.store.imports import missed_trials
from studytui.store.played import (
    answer_times,
    browser_counts_of,
    failed_checks,
    failed_checks_of_person,
    seats_in_visit,
    seats_of_people,
    with_other_parts,
)
from studytui.store.sessions import COUNTS, SessionRow, of_condition, read_session

FAILED_CHECK = "failed_check"
MISSED_TRIALS = "missed_trials"
TOO_FAST = "too_fast"
PASTED = "pasted"
AWAY = "away"
BROKEN_RULES = (FAILED_CHECK, MISSED_TRIALS, TOO_FAST, PASTED, AWAY)


class ExclusionRules(Record):
    min_median_rt_ms: Annotated[float, Strict(), Field(gt=0)] | None = None
    """A person whose median time to answer is below this was too fast."""
    max_failed_checks: Annotated[StrictInt, Field(ge=0)] | None = None
    """How many tries at a comprehension check may fail."""
    pilots_until: date | None = None
    """Sessions begun on or before this day, in UTC, are pilots."""
    max_pastes: Annotated[StrictInt, Field(ge=0)] | None = None
    max_away_s: Annotated[float, Strict(), Field(ge=0)] | None = None
    """How long a person may be away from the study's tab, over the whole task."""
    max_missed_trials: Annotated[StrictInt, Field(ge=0)] | None = None
    """How many choices an imported participant may have left blank."""

    @property
    def needs_activity(self) -> bool:
        return self.max_pastes is not None or self.max_away_s is not None

    def makes_a_pilot(self, session: SessionRow) -> bool:
        return self.pilots_until is not None and session.day <= self.pilots_until.isoformat()

    def in_words(self) -> str:
        fast, checks, day = self.min_median_rt_ms, self.max_failed_checks, self.pilots_until
        rules = (
            fast and f"people with a median answer time under {fast:g} ms",
            checks == 0 and "anyone who failed a check",
            checks and f"anyone with over {checks} failed tries at a check",
            self.max_pastes == 0 and "people who pasted",
            self.max_pastes and f"people with over {counted(self.max_pastes, 'paste')}",
            self.max_away_s is not None and f"people away for over {self.max_away_s:g} s",
            self.max_missed_trials == 0 and "anyone who missed a trial",
            self.max_missed_trials
            and f"anyone with over {counted(self.max_missed_trials, 'missed trial')}",
            day and f"sessions begun by {day}, as pilots",
        )
        return "; ".join(rule for rule in rules if isinstance(rule, str))


@dataclass(frozen=True)
class StudyRules:
    study: str
    """The name of the file that they came from."""
    rules: ExclusionRules


def broken_rule(store: Store, session: SessionRow, rules: ExclusionRules) -> str | None:
    """The first that a completed session breaks."""
    if rules.max_failed_checks is not None:
        # People's visits are judged seat by seat, below.
        own = [session] if session.kind == "human" else with_other_parts(store, session)
        if sum(failed_checks(store, each) for each in own) > rules.max_failed_checks:
            return FAILED_CHECK
    if rules.max_missed_trials is not None:
        own = with_other_parts(store, session)
        if sum(missed_trials(store, each.id) for each in own) > rules.max_missed_trials:
            return MISSED_TRIALS
    found = {seat_reason(store, session, seat, rules) for seat in seats_of_people(store, session)}
    return next((reason for reason in BROKEN_RULES if reason in found), None)


def seat_reason(store: Store, session: SessionRow, seat: int, rules: ExclusionRules) -> str | None:
    """Why one person's whole visit does not count. A game is one unit, so it goes with them."""
    allowed = rules.max_failed_checks
    if allowed is not None and failed_checks_of_person(store, session, seat) > allowed:
        return FAILED_CHECK
    if not (rules.min_median_rt_ms or rules.needs_activity):
        return None
    seats = seats_in_visit(store, session, seat)
    if rules.min_median_rt_ms:
        times = [time for each in seats for time in answer_times(store, *each)]
        if times and median(times) < rules.min_median_rt_ms:
            return TOO_FAST
    if rules.needs_activity:
        counts = [found for row, own in seats if (found := browser_counts_of(store, row.id, own))]
        if rules.max_pastes is not None and sum(c.pastes for c in counts) > rules.max_pastes:
            return PASTED
        if rules.max_away_s is not None and sum(c.away_s for c in counts) > rules.max_away_s:
            return AWAY
    return None


_verdicts = WeakKeyDictionary[Store, dict[tuple[str, str, int], bool]]()
"""By rules, completed session, and how many parts of its visit have ended.

A server asks at every arrival, and a monitor every second.
"""


def people_left_out(store: Store, name: str, protocol_hash: str) -> list[str]:
    """The completed sessions with people that the stored rules of that protocol leave out."""
    in_force = store.db.execute(
        "SELECT content FROM history WHERE kind = 'rules' AND subject = ?"
        " ORDER BY time DESC, rowid DESC LIMIT 1",
        [name],
    ).fetchone()
    if not in_force:
        return []
    (text,), verdicts = in_force, _verdicts.setdefault(store, {})
    rules = ExclusionRules.model_validate_json(text)
    # One row is read several times as fast as many.
    (found,) = store.db.execute(
        "SELECT json_group_object(id, iif(EXISTS (SELECT 1 FROM history WHERE kind = 'part'),"
        " (SELECT count(*) FROM visit_parts AS own JOIN visit_parts AS other USING (visit)"
        " JOIN sessions AS part ON part.id = other.session"
        " WHERE own.session = sessions.id AND part.status != 'unfinished'), 0))"
        f" FROM sessions WHERE {of_condition()}"
        f" AND kind = 'human' AND {COUNTS}",
        [protocol_hash],
    ).fetchone()
    sessions = json.loads(found)
    for id_, parts in sessions.items():
        if (key := (text, id_, parts)) not in verdicts:
            row = read_session(store, id_)
            verdicts[key] = rules.makes_a_pilot(row) or bool(broken_rule(store, row, rules))
    return [id_ for id_, parts in sessions.items() if verdicts[text, id_, parts]]


def all_people_left_out(store: Store) -> set[str]:
    protocols = store.db.execute("SELECT name, hash FROM protocols").fetchall()
    return {id_ for name, hash_ in protocols for id_ in people_left_out(store, name, hash_)}
