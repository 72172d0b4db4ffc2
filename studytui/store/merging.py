"""Copies what another database has and this one lacks, all of it or nothing."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from studytui.core.calls import Call
from studytui.core.errors import MOST_NAMES_LISTED, StudyError
from studytui.core.events import ORPHANED, WITHDRAWN, Released
from studytui.core.records import Json
from studytui.store.copies import add_copy
from studytui.store.database import Store
from studytui.store.edits import all_edits, played_twice, pool_versions
from studytui.store.event_log import EventRow, renew_checksum, stored_events
from studytui.store.history import HistoryKind, HistoryRow, add_history, in_force, read_history
from studytui.store.lobby import give_seat
from studytui.store.migrating import own_tables
from studytui.store.owner_lock import OwnerLock
from studytui.store.people import find_person, lookup_key
from studytui.store.recorder import read_population, register_protocol
from studytui.store.sessions import (
    HOLDS_PLACE,
    SessionRow,
    find_session,
    has_withdrawn_seat,
    read_session,
    sessions_where,
    shared_games_of,
    stored_protocols,
)
from studytui.store.withdrawal import (
    ERASED_TEXT,
    affected_sessions,
    erase,
    erase_mentions,
    was_withdrawn,
)

_COPIED_APART = (
    *("meta", "protocols", "long_lists", "pooled_versions", "populations", "people"),
    *("sessions", "events", "checksums"),
)
_LEFT_BEHIND = ("personal_links", "study_links", "presence")
"""A link that was renewed in one file must not come back from another, nor a person who left."""
_REDACTED = (WITHDRAWN, ORPHANED)


@dataclass
class Merge:
    """Takes `source` into `target`. After `run`, the fields with defaults tell what was done.

    Check both with `require_sound` first, since what comes in gets new checksums. If anyone is
    `withdrawn`, call `wipe_old_bytes` afterwards.
    """

    target: Store
    source: Store
    same_people: bool
    """A recruitment ID that is in both files is one person."""
    prefix: str
    """Put before an incoming ID or population's name that means something else here."""
    keep_ours: bool
    """Where both files went on in different ways, keep this one's session, rules or answer."""

    aliases: dict[str, str] = field(default_factory=dict)
    """An incoming pseudonym, and the one that the same person has here."""
    new_ids: dict[str, str] = field(default_factory=dict)
    """An incoming pseudonym, and its recruitment ID with the prefix."""
    new_populations: dict[str, str] = field(default_factory=dict)
    """An incoming population, and its name with the prefix."""
    withdrawn: set[str] = field(default_factory=set)
    versions: list[str] = field(default_factory=list)
    """The labels of edited protocols of which nobody has said whether they are a new condition."""
    added: int = 0
    extended: int = 0
    unchanged: int = 0
    _written: set[str] = field(default_factory=set)

    def run(self) -> None:
        target, source = self.target, self.source
        if source.purpose != target.purpose:
            raise StudyError(
                f"{source.path} holds {source.purpose} data, which never mixes with a study's.",
                "Leave it out.",
            )
        with source.snapshot(), target.writing():
            target.db.execute("PRAGMA defer_foreign_keys = ON")
            for store in (target, source):
                self.withdrawn |= {row["pseudonym"] for row in store.db.table("tombstones").rows}
            self._match_people()
            self._match_populations()
            incoming = [register_protocol(target, s.protocol) for s in stored_protocols(source)]
            decisions = [*self._decisions_to_keep("rules"), *self._decisions_to_keep("edit")]
            for row in source.db.table("populations").rows:
                row["name"] = self.new_populations.get(row["name"], row["name"])
                self._insert_if_new("populations", row)
            self._copy_people()
            self._copy_sessions()
            self._copy_other_tables()
            self._settle(decisions, {each.hash for each in incoming})
            self._prepare_to_erase_again()
            for session in self._written:
                renew_checksum(target, session)
            add_copy(target, "merged database", source.path)
            for participant in self.withdrawn:
                erase_mentions(target, participant, known_to=source)
                erase(target, self.aliases.get(participant, participant))

    def _decisions_to_keep(self, kind: HistoryKind) -> Iterator[tuple[HistoryKind, HistoryRow]]:
        """Where the files differ, the one that was made in knowledge of the other holds."""
        here, there = in_force(self.target, kind), in_force(self.source, kind)
        known_here = {row.id for row in read_history(self.target, kind)}
        known_there = {row.id for row in read_history(self.source, kind)}
        unclear = []
        for subject in here.keys() & there.keys():
            ours, theirs = here[subject], there[subject]
            if ours.content.get("same", ours.content) == theirs.content.get("same", theirs.content):
                continue
            if theirs.id in known_here or (self.keep_ours and ours.id not in known_there):
                yield kind, ours
            elif ours.id in known_there:
                yield kind, theirs
            else:
                unclear.append(subject if kind == "rules" else f"version {subject[:6]}")
        if unclear:
            raise self._conflict(
                "The files have different exclusion rules for"
                if kind == "rules"
                else "The files disagree on whether an edit made a new condition",
                sorted(unclear),
                "Add --keep-ours to keep this file's. You can change them later with "
                "studytui amend.",
            )

    def _settle(self, decisions: list[tuple[HistoryKind, HistoryRow]], incoming: set[str]) -> None:
        """Call once the sessions and the history are in."""
        target = self.target
        for kind, row in decisions:
            # The stations' clocks may have put the rows in another order.
            if in_force(target, kind)[row.subject].content != row.content:
                add_history(target, kind, row.subject, row.study, row.content)
        pool_versions(target)
        for edit in all_edits(target):
            if edit.same and (reason := played_twice(target, edit.later.hash)):
                raise self._conflict(
                    f"Two versions of a protocol are one condition, but {reason}",
                    [edit.earlier.label, edit.later.label],
                    f"Keep them apart with studytui amend --new {edit.later.label}, and merge "
                    "with --keep-ours.",
                )
            if edit.same is None and incoming & {edit.earlier.hash, edit.later.hash}:
                self.versions.append(edit.later.label)

    def _match_people(self) -> None:
        """Decides about each recruitment ID that was entered in both files separately."""
        target, source = self.target, self.source
        unclear = []
        for participant, id_ in _people_only_in(source, target):
            namesake = find_person(target, id_)
            # An ID that both files have seen withdrawn was given out again afterwards.
            if not namesake and (not was_withdrawn(target, id_) or was_withdrawn(source, id_)):
                continue
            if self.same_people and namesake:
                self.aliases[participant] = namesake
            elif self.same_people:
                self.withdrawn.add(participant)
            elif self.prefix and not find_person(target, self.prefix + id_):
                self.new_ids[participant] = self.prefix + id_
            else:
                unclear.append(id_ if namesake else f"{id_} (withdrawn here)")
        for participant, id_ in _people_only_in(target, source):
            if was_withdrawn(source, id_) and not was_withdrawn(target, id_):
                if self.same_people:
                    self.withdrawn.add(participant)
                elif not self.prefix:
                    unclear.append(f"{id_} (withdrawn there)")
        if unclear:
            raise self._conflict(
                f"These IDs were entered separately there and in {target.path}",
                unclear,
                "If each is one person, add --same-people. If they are different people, "
                "add --prefix, as in --prefix site2-, to rename the incoming ones.",
            )

    def _match_populations(self) -> None:
        prefix, unclear = self.prefix, []
        for row in self.source.db.table("populations").rows:
            name = row["name"]
            reason = self._why_not_pooled(name, name)
            if reason and prefix and not self._why_not_pooled(name, prefix + name):
                self.new_populations[name] = prefix + name
            elif reason:
                unclear.append(f"{name} ({reason})")
        if unclear:
            raise self._conflict(
                f"These populations cannot be pooled with their namesakes in {self.target.path}",
                unclear,
                "To keep the incoming ones apart, add --prefix, as in --prefix site2-.",
            )

    def _why_not_pooled(self, name: str, name_here: str) -> str | None:
        """None if the incoming population `name` can join `name_here`."""
        target, source = self.target, self.source
        if (ours := read_population(target, name_here)) is None:
            return None
        if replace(ours, name=name) != read_population(source, name):
            return "other settings"
        held = f"population = ? AND {HOLDS_PLACE}"
        taken = defaultdict(set)
        for row in sessions_where(target, held, name_here):
            taken[_place_of(row)].add(_person_of(target, row))
        for row in sessions_where(source, held, name):
            whose = taken.get(_place_of(row))
            if not whose or find_session(target, row.id):
                continue
            # Two people on one schedule are two observations, and each may have a twin.
            # Otherwise a bot would only repeat itself.
            person = _person_of(source, row)
            if person is None or whose & {None, person}:
                return f"schedule {row.schedule} was played in both"
        return None

    def _copy_people(self) -> None:
        for row in self.source.db.table("people").rows:
            participant = row["participant"]
            if id_ := self.new_ids.get(participant):
                row |= {"recruitment_id": id_, "lookup": lookup_key(id_)}
            if participant in self.withdrawn:
                row |= {"recruitment_id": None, "lookup": None}
            if participant not in self.aliases:
                self._insert_if_new("people", row)

    def _copy_sessions(self) -> None:
        diverged = []
        # This file no longer knows which games they shared, so `erase` would miss these.
        shadows = {s for who in self.withdrawn for s in affected_sessions(self.source, who).shadows}
        for row in self.source.db.table("sessions").rows:
            ours = find_session(self.target, row["id"])
            if ours is None:
                row["participant"] = self.aliases.get(row["participant"], row["participant"])
                row["population"] = self.new_populations.get(row["population"], row["population"])
                if row["id"] in shadows:
                    row |= {"status": WITHDRAWN, "schedule_content": None}
                self._insert_if_new("sessions", row | {"owner": None})
                if row["participant"] not in self.withdrawn and row["id"] not in shadows:
                    self._insert_events(stored_events(self.source, row["id"]))
                self.added += 1
            elif ours.status in _REDACTED or row["status"] in _REDACTED:
                self.unchanged += 1
            elif not self._bring_up_to_date(ours, row["status"]):
                diverged.append(ours.id)
                self.unchanged += 1
        if diverged and not self.keep_ours:
            raise self._conflict(
                "These sessions were continued in both files, in different ways",
                diverged,
                "Compare them with studytui replay, "
                "and add --keep-ours to keep this file's version.",
            )

    def _bring_up_to_date(self, session: SessionRow, their_status: str) -> bool:
        """False if the two logs disagree, or the session is being played here."""
        our_log = stored_events(self.target, session.id)
        their_log = stored_events(self.source, session.id)
        # A place may have been released in one file while the session went on in the other.
        ours, theirs = _before_release(our_log), _before_release(their_log)
        if any(has_withdrawn_seat(store, session.id) for store in (self.target, self.source)):
            ours, theirs = _without_replies(ours), _without_replies(theirs)
        if ours[: len(theirs)] != theirs[: len(ours)]:
            return False
        if (len(theirs), len(their_log)) <= (len(ours), len(our_log)):
            self.unchanged += 1
            return True
        if OwnerLock(self.target.path).is_alive(session.owner):
            return False
        db = self.target.db
        db.execute("DELETE FROM events WHERE session = ? AND seq > ?", [session.id, len(ours)])
        self._insert_events(their_log[len(ours) :])
        db.execute("UPDATE sessions SET status = ? WHERE id = ?", [their_status, session.id])
        self.extended += 1
        return True

    def _copy_other_tables(self) -> None:
        """Under this file's pseudonyms, and without the rows that a withdrawal erased."""
        query = f"SELECT id FROM sessions WHERE status IN {_REDACTED} AND schedule_content IS NULL"
        erased = {session for (session,) in self.target.db.execute(query)}
        games = {game for who in self.withdrawn for game in shared_games_of(self.source, who)}
        not_taken = games - self._written
        for table in own_tables():
            if table in _COPIED_APART + _LEFT_BEHIND:
                continue
            for row in self.source.db.table(table).rows:
                if "participant" in row:
                    row["participant"] = self.aliases.get(row["participant"], row["participant"])
                if table == "copies":
                    row["people"] = None  # It counted the people of the other file.
                # A seat is needed to find a person's words in a shared game, and erased with them.
                if row.get("participant") in self.withdrawn and table != "seats":
                    continue
                if table == "texts" and row["session"] in not_taken:
                    continue
                if row.get("session") in erased:
                    continue
                self._insert_if_new(table, row)
                if table == "visit_parts":
                    give_seat(self.target, row["visit"], row["position"], row["session"])

    def _prepare_to_erase_again(self) -> None:
        """Where more of a shared game came in, puts back the seats and words of those who withdrew.

        By these `erase` finds their later words, and later quotations, before the commit.
        """
        db = self.target.db
        for who in self.withdrawn:
            for game, seat in shared_games_of(self.source, who).items():
                if game not in self._written:
                    continue
                db.execute(
                    "UPDATE seats SET participant = ? WHERE session = ? AND seat = ?",
                    [self.aliases.get(who, who), game, seat],
                )
                texts = "SELECT text, id FROM texts WHERE session = ? AND text != ?"
                db.conn.executemany(
                    "UPDATE texts SET text = ? WHERE id = ?",
                    self.source.db.execute(texts, [game, ERASED_TEXT]),
                )

    def _insert_if_new(self, table: str, row: Json) -> None:
        names, slots = ", ".join(f'"{name}"' for name in row), ", ".join("?" * len(row))
        insert = f'INSERT INTO "{table}" ({names}) VALUES ({slots}) ON CONFLICT DO NOTHING'
        self.target.db.execute(insert, [*row.values()])

    def _insert_events(self, rows: list[EventRow]) -> None:
        self.target.db.conn.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)", rows)
        self._written |= {row[0] for row in rows}

    def _conflict(self, what: str, names: list[str], remedy: str) -> StudyError:
        listed, more = ", ".join(names[:MOST_NAMES_LISTED]), len(names) - MOST_NAMES_LISTED
        if more > 0:
            listed += f" and {more:,} more"
        return StudyError(f"Nothing of {self.source.path} was merged. {what}: {listed}.", remedy)


def _place_of(row: SessionRow) -> tuple[object, ...]:
    return row.protocol_version, row.schedule, row.twin_key, row.role, row.parent


def _person_of(store: Store, row: SessionRow) -> str | None:
    """The person's session that this one is, or is the twin of. None if it continues another."""
    if row.twin_of:
        row = read_session(store, row.twin_of)
    return row.id if row.kind == "human" and not row.parent else None


def _people_only_in(one: Store, other: Store) -> list[tuple[str, str]]:
    known = {participant for (participant,) in other.db.execute("SELECT participant FROM people")}
    rows = one.db.execute("SELECT participant, recruitment_id FROM people WHERE lookup NOT NULL")
    return [(participant, id_) for participant, id_ in rows if participant not in known]


def _before_release(log: list[EventRow]) -> list[EventRow]:
    return log[:-1] if log and log[-1][3] == Released.type else log


def _without_replies(log: list[EventRow]) -> list[EventRow]:
    """A withdrawal rewrites a shared game's calls. Their times and places still tell them apart."""
    return [(*row[:5], "") if row[3] == Call.type else row for row in log]
