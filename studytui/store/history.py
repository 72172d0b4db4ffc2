"""What the database was told about a study, and when: rules, designs, plans and edits."""

import json
from collections.abc import Sequence
from typing import Literal, NamedTuple

from studytui.core.records import Json, to_json
from studytui.store.database import Store, new_id, utc_now

HistoryKind = Literal["rules", "design", "part", "plan", "question", "edit"]


class HistoryRow(NamedTuple):
    id: str
    time: str
    subject: str
    study: str
    content: Json


def read_history(store: Store, kind: HistoryKind) -> list[HistoryRow]:
    """From the oldest on."""
    query = "SELECT id, time, subject, study, content FROM history WHERE kind = ? ORDER BY 2, rowid"
    return [
        HistoryRow(id_, time, subject, study, json.loads(content))
        for id_, time, subject, study, content in store.db.execute(query, [kind])
    ]


def in_force(store: Store, kind: HistoryKind) -> dict[str, HistoryRow]:
    """The latest row of each subject."""
    return {row.subject: row for row in read_history(store, kind)}


def add_history(store: Store, kind: HistoryKind, subject: str, study: str, content: Json) -> None:
    """Call inside `store.writing()`."""
    # It must come last even after a row from a station whose clock is fast.
    store.db.execute(
        "INSERT INTO history SELECT ?1, max(?2, coalesce(max(time), '')), ?3, ?4, ?5, ?6"
        " FROM history WHERE kind = ?3 AND subject = ?4",
        [new_id("h"), utc_now(), kind, subject, study, to_json(content)],
    )


class PlanVersion(NamedTuple):
    fingerprint: str
    first_seen: str
    content: Json


def plan_versions(store: Store) -> dict[str, PlanVersion]:
    """By fingerprint, from the oldest on."""
    versions: dict[str, PlanVersion] = {}
    for row in read_history(store, "plan"):
        versions.setdefault(row.subject, PlanVersion(row.subject, row.time, row.content))
    return versions


def ordinary_sessions(store: Store, protocol_names: Sequence[str]) -> int:
    """How many have been begun or imported, under any version of these protocols."""
    query = (
        "SELECT count(*) FROM sessions JOIN protocols ON hash = protocol"
        " WHERE role = 'ordinary' AND name IN (SELECT value FROM json_each(?))"
    )
    return int(store.db.execute(query, [to_json(protocol_names)]).fetchone()[0])
