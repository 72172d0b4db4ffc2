"""A protocol that is edited after it was played is the same condition only if the researcher says.

Each session keeps the version that it was played with. The answer decides only which versions are
counted, balanced and analysed together.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from studytui.catalog import paradigm_of
from studytui.core.differences import differ_only_in_words, differences
from studytui.core.errors import StudyError
from studytui.core.events import UNFINISHED, Completed
from studytui.core.population import Population
from studytui.core.protocol import Protocol
from studytui.store.database import Store
from studytui.store.history import add_history, in_force
from studytui.store.played import read_rows
from studytui.store.recorder import register_protocol, with_earlier_results
from studytui.store.replaying import replay_session
from studytui.store.sessions import (
    COUNTS,
    IMPORT_INTERFACE,
    SessionRow,
    StoredProtocol,
    has_withdrawn_seat,
    of_condition,
    read_session,
    sessions_where,
    stored_protocols,
)
from studytui.tasks.paradigm import MissingFileError
from studytui.tasks.protocol import TaskProtocol

CHANGES_SHOWN = 20
SCHEDULES_COMPARED = (1, 2, 3)

_CANNOT_BE_RERUN = "role != 'pilot' AND kind != 'bot'"


@dataclass(frozen=True)
class Edit:
    earlier: StoredProtocol
    later: StoredProtocol
    same: bool | None = None
    """Whether they are one condition. None until the researcher has said."""
    time: str | None = None
    """When they said so."""

    @property
    def changes(self) -> list[str]:
        return differences(self.earlier.protocol, self.later.protocol)


class EditedProtocolError(StudyError):
    def __init__(self, store: Store, edits: Sequence[Edit]) -> None:
        self.db, self.edits = store.path, edits
        super().__init__(
            f"A protocol was edited after it had been played in {store.path}.\n{describe(edits)}",
            "Undo the edit, or say what it means and run this command again:\n"
            f'  studytui amend --same --db "{store.path}"  '
            "It is the same condition, and the count goes on.\n"
            f'  studytui amend --new --db "{store.path}"   '
            "It is a new condition, counted and analysed apart.",
        )


def describe(edits: Sequence[Edit]) -> str:
    """One typo can be in every condition of a study, and is then shown once."""
    names_by_changes: dict[tuple[str, ...], list[str]] = {}
    for edit in edits:
        names_by_changes.setdefault(tuple(edit.changes), []).append(edit.later.protocol.name)
    lines = []
    for changes, names in names_by_changes.items():
        lines.append(f"In {', '.join(names)}:")
        lines += [f"  {change}" for change in changes[:CHANGES_SHOWN]]
        if len(changes) > CHANGES_SHOWN:
            lines.append(f"  and {len(changes) - CHANGES_SHOWN:,} more changes")
    return "\n".join(lines)


def stop_if_edited(store: Store, to_play: Iterable[tuple[Protocol, Population]]) -> None:
    """For every command that adds sessions, before it adds any. Call outside any transaction."""
    with store.snapshot():
        decided = in_force(store, "edit")
        edited: dict[str, tuple[StoredProtocol, Protocol]] = {}
        for as_written, population in to_play:
            try:
                protocol = with_earlier_results(store, as_written, population)
            except StudyError:
                continue  # Its prerequisite is yet to be played, and so is it.
            # Numbers that come from a population's earlier results differ without any edit.
            own = None if protocol is as_written else population.name
            version = protocol.fingerprint()
            if version not in decided and (earlier := _played_instead(store, protocol, own)):
                edited[version] = earlier, protocol
    if not edited:
        return
    with store.writing():
        edits = [Edit(earlier, register_protocol(store, new)) for earlier, new in edited.values()]
        for edit in edits:
            question = {"earlier": edit.earlier.hash, "later": edit.later.hash}
            add_history(store, "question", edit.later.protocol.name, "", question)
    raise EditedProtocolError(store, edits)


def _played_instead(
    store: Store, protocol: Protocol, population: str | None
) -> StoredProtocol | None:
    """The version that was played last, unless this one has been played too."""
    rows = store.db.execute(
        f"SELECT hash, {of_condition('?1')} FROM protocols JOIN sessions ON protocol = hash"
        f" WHERE name = ?2 AND population = coalesce(?3, population) AND {_CANNOT_BE_RERUN}"
        " GROUP BY hash ORDER BY max(sessions.rowid)",
        [protocol.fingerprint(), protocol.name, population],
    ).fetchall()
    if not rows or any(is_this_one for _, is_this_one in rows):
        return None
    return _version(store, rows[-1][0])


def all_edits(store: Store) -> list[Edit]:
    """One for each later version that was played or asked about, from the oldest on."""
    versions = {each.hash: each for each in stored_protocols(store)}
    played = {hash_ for (hash_,) in store.db.execute("SELECT DISTINCT protocol FROM sessions")}
    decided, asked = in_force(store, "edit"), open_questions(store)
    edits = {edit.later.hash: edit for edit in asked}
    last_played: dict[str, StoredProtocol] = {}
    for hash_, version in versions.items():
        name = version.protocol.name
        if row := decided.get(hash_):
            earlier = versions[row.content["earlier"]]
            edits[hash_] = Edit(earlier, version, row.content["same"], row.time)
        elif hash_ in played and name in last_played:
            edits.setdefault(hash_, Edit(last_played[name], version))
        if hash_ in played:
            last_played[name] = version
    return [edits[hash_] for hash_ in versions if hash_ in edits]


def open_questions(store: Store) -> list[Edit]:
    """For each protocol, the edit that last stopped a command, unless it has been answered."""
    decided = in_force(store, "edit")
    return [
        Edit(_version(store, row.content["earlier"]), _version(store, row.content["later"]))
        for row in in_force(store, "question").values()
        if row.content["later"] not in decided
    ]


def decide(store: Store, edits: Sequence[Edit], *, same: bool) -> None:
    """All of them or none. A later answer replaces an earlier one, and both stay on record."""
    with store.writing():
        for edit in edits:
            answer = {"earlier": edit.earlier.hash, "same": same}
            add_history(store, "edit", edit.later.hash, "", answer)
        pool_versions(store)
        if not same:
            return
        for edit in edits:
            if reason := _why_not_comparable(store, edit) or played_twice(store, edit.later.hash):
                raise StudyError(
                    f"{edit.later.label} cannot be pooled with {edit.earlier.label}: {reason}.",
                    "Undo the edit, or keep the versions apart with studytui amend --new. "
                    "Nothing has changed.",
                )


def pool_versions(store: Store) -> None:
    """Makes `pooled_versions` from the answers in force. Call inside `store.writing()`."""
    store.db.execute("DELETE FROM pooled_versions")
    store.db.conn.executemany("INSERT INTO pooled_versions VALUES (?, ?, ?)", pooled_rows(store))


def pooled_rows(store: Store) -> list[tuple[str, str, str]]:
    labels = dict(store.db.execute("SELECT hash, label FROM protocols ORDER BY rowid"))
    together: dict[str, set[str]] = {}
    for later, row in in_force(store, "edit").items():
        if row.content["same"]:
            earlier = row.content["earlier"]
            joined = together.get(later, {later}) | together.get(earlier, {earlier})
            together |= dict.fromkeys(joined, joined)
    firsts = {each: next(h for h in labels if h in joined) for each, joined in together.items()}
    return sorted((version, first, labels[first]) for version, first in firsts.items())


def played_twice(store: Store, version: str) -> str | None:
    """Says who would count twice in a condition, having filled one place in two versions."""
    where = f"{of_condition()} AND role != 'pilot' AND status IN (?, ?)"
    filled: dict[tuple[object, ...], str] = {}
    for row in sessions_where(store, where, version, Completed.type, UNFINISHED):
        if row.kind == "human" and not row.parent:
            place: tuple[object, ...] = (row.participant or row.id,)
            what = f"{row.participant} has played both"
        else:
            place = (row.population, row.role, row.schedule, row.seat, row.parent, row.twin_of)
            what = f"'{row.population}' has played schedule {row.schedule} in both"
        if filled.setdefault(place, row.protocol_version) != row.protocol_version:
            return f"{what}, and would count twice"
    return None


def _why_not_comparable(store: Store, edit: Edit) -> str | None:
    """A condition's sessions share schedules, and one version scores them all."""
    old, new = edit.earlier.protocol, edit.later.protocol
    if old.paradigm != new.paradigm:
        return "it is another task"
    # Scores and outcomes are worked out during play, and stored.
    if not differ_only_in_words(old, new):
        return "the edit changes a number or a switch, and not only words"
    draw = paradigm_of(new).draw_schedule
    if any(draw(old, n).stored() != draw(new, n).stored() for n in SCHEDULES_COMPARED):
        return "the edit changes the random draws, or a name that is in them"
    if isinstance(old, TaskProtocol) and isinstance(new, TaskProtocol):
        is_new_code = old.procedure.code != new.procedure.code
        if is_new_code and (session := _first_that_differs(store, edit.later.hash)):
            return f"the edited code would not have played session {session} as it was played"
    where = f"{of_condition()} AND {COUNTS} ORDER BY schedule, generation, attempt, created"
    sessions = list(sessions_where(store, where, edit.later.hash))
    for population in {each.population for each in sessions}:
        own = [each for each in sessions if each.population == population]
        if not _score_alike(store, own, old, new):
            return "the edit changes how the stored sessions are scored"
    return None


def _first_that_differs(store: Store, version: str) -> str | None:
    """Of the condition's sessions, which are by now pooled and so replay with its latest code."""
    where = f"{of_condition()} AND interface != ? AND schedule_content NOT NULL"
    for session in list(sessions_where(store, where, version, IMPORT_INTERFACE)):
        try:
            replay_session(store, session.id)
        except MissingFileError:
            raise
        except StudyError:
            if not has_withdrawn_seat(store, session.id):
                return session.id
    return None


def _score_alike(store: Store, sessions: list[SessionRow], *protocols: Protocol) -> bool:
    import numpy as np  # Slow to load, and most runs never come here.

    try:
        old, new = (
            paradigm_of(protocol)
            .scoring(protocol)
            .score(len(sessions), lambda table, names: read_rows(store, sessions, table, names))
            for protocol in protocols
        )
    except (LookupError, ValueError):
        return False  # One version lacks a name that the other's sessions hold.
    return (old.values.keys(), old.pooled.keys()) == (new.values.keys(), new.pooled.keys()) and all(
        np.allclose(old.values[name], new.values[name], equal_nan=True) for name in old.values
    )


def version_played(store: Store, session: str) -> StoredProtocol:
    return _version(store, read_session(store, session).protocol_version)


def _version(store: Store, hash_: str) -> StoredProtocol:
    (version,) = stored_protocols(store, "hash = ?", [hash_])
    return version
