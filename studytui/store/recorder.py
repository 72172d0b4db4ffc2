"""Adds protocols, populations and sessions, and sees that a session has one live player.

Call whatever writes inside `store.writing()`.
"""

import json
import shutil
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Self, TypeVar, cast

from studytui.catalog import paradigm_of
from studytui.core.engine import Log
from studytui.core.errors import StudyError
from studytui.core.events import UNFINISHED, Entry, Resumed, Started
from studytui.core.playthrough import Playthrough
from studytui.core.population import Occupant, Population
from studytui.core.protocol import Protocol
from studytui.core.records import to_json
from studytui.core.text import as_seen, how_they_differ
from studytui.core.version import __version__
from studytui.store.commit_queue import CommitQueue, SessionLog
from studytui.store.database import Store, new_id, utc_now
from studytui.store.event_log import append_events, last_event
from studytui.store.owner_lock import OwnerLock
from studytui.store.preparing import Preparation, session_folder
from studytui.store.replaying import is_unprepared, replay_session, script_for
from studytui.store.sessions import (
    Place,
    StoredProtocol,
    completed_rows,
    read_session,
    without_long_lists,
)
from studytui.store.views import install_views

T = TypeVar("T")


@dataclass(frozen=True)
class LiveSession:
    """A session that this process owns, ready for `play_session`."""

    id: str
    protocol: Protocol
    game: Playthrough
    log: Log
    resumed: bool
    population: str
    schedule: int
    seat: int
    generation: int
    """1 for a session that stands alone."""
    preparation: Preparation | None = None
    """Slow work to run before the session can be played."""

    @property
    def has_ended(self) -> bool:
        return not self.game.waiting and (self.preparation is None or self.preparation.done)


class SessionBusyError(StudyError):
    def __init__(self) -> None:
        super().__init__(
            "This session is being played in another window or process.",
            "Go on there, or close it and run this command again.",
        )


class Recorder:
    """Call `start` and `resume` inside the `store.writing()` that chose the session."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.commit_queue = CommitQueue(store)
        self.owner_lock = OwnerLock(store.path)

    def __enter__(self) -> Self:
        self.owner_lock.acquire()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.commit_queue.flush()
        finally:
            self.owner_lock.release()

    async def write(self, job: Callable[[], T]) -> T:
        return await self.commit_queue.write(job)

    def disown(self, session: str) -> None:
        """It can be resumed or released, though this process lives on."""
        update = "UPDATE sessions SET owner = NULL WHERE id = ? AND owner = ?"
        self.store.db.execute(update, [session, self.owner_lock.token])

    def start(
        self,
        stored: StoredProtocol,
        population: Population,
        occupants: Sequence[Occupant],
        place: Place,
        interface: str,
    ) -> LiveSession:
        store, protocol = self.store, stored.protocol
        game = Playthrough(
            script_for(store, protocol, place.assignment.schedule, place.parent, place.role)
        )
        started = Started(version=__version__, interface=interface)
        opening = [started.entry()]
        if not paradigm_of(protocol).preparer(protocol):
            opening += game.start()
        session = create_session(store, stored, population, occupants, place, interface)
        return self._own(session, protocol, game, opening, resumed=False)

    def resume(self, session: str, interface: str) -> LiveSession:
        if self.owner_lock.is_alive(read_session(self.store, session).owner):
            raise SessionBusyError
        protocol, game = replay_session(self.store, session)
        _, last_time = last_event(self.store, session)
        gap_s = round(time.time() - last_time, 3)
        event = Resumed(version=__version__, interface=interface, gap_s=gap_s)
        return self._own(session, protocol, game, [event.entry()], resumed=True)

    def claim(self, session: str) -> bool:
        """Become the owner of an unfinished session, unless another live process is."""
        row, lock = read_session(self.store, session), self.owner_lock
        if row.status != UNFINISHED or (row.owner != lock.token and lock.is_alive(row.owner)):
            return False
        self.store.db.execute("UPDATE sessions SET owner = ? WHERE id = ?", [lock.token, session])
        return True

    def _own(
        self, session: str, protocol: Protocol, game: Playthrough, added: list[Entry], resumed: bool
    ) -> LiveSession:
        self.store.db.execute(
            "UPDATE sessions SET owner = ?, status = ? WHERE id = ?",
            [self.owner_lock.token, UNFINISHED, session],
        )
        log = SessionLog(self.commit_queue, session, append_events(self.store, session, added))
        row = read_session(self.store, session)
        place = row.population, row.schedule, row.seat, row.generation or 1
        if is_unprepared(self.store, protocol, session):
            work = Preparation(self.store, protocol, session)
            return LiveSession(session, protocol, work.game, log, resumed, *place, work)
        return LiveSession(session, protocol, game, log, resumed, *place)


@asynccontextmanager
async def recording(store: Store) -> AsyncIterator[Recorder]:
    """A thread waits for its commits, so use its `store` only in a job of `write`.

    That is a second connection. The one given here stays free for reading.
    """
    with Store(store.path, purpose=None) as writing, Recorder(writing) as recorder:
        recorder.commit_queue.start_thread()
        try:
            yield recorder
        finally:
            await recorder.commit_queue.stop_thread()


def with_earlier_results(store: Store, protocol: Protocol, population: Population) -> Protocol:
    """The protocol with any numbers filled in that come from the population's earlier results.

    For example, hiring-job-rates-own takes its success rates from job-priors.
    """
    paradigm = paradigm_of(protocol)
    read = partial(completed_rows, store)
    return cast("Protocol", paradigm.complete(protocol, population.name, read))


def with_label(store: Store, protocol: Protocol) -> StoredProtocol:
    """As it is stored, or as it would be now."""
    fingerprint = protocol.fingerprint()
    labels = dict(
        store.db.execute("SELECT hash, label FROM protocols WHERE name = ?", [protocol.name])
    )
    label = labels.get(fingerprint) or (
        f"{protocol.name}@{fingerprint[:6]}" if labels else protocol.name
    )
    return StoredProtocol(fingerprint, label, protocol)


def register_protocol(store: Store, protocol: Protocol) -> StoredProtocol:
    stored, row = with_label(store, protocol), protocol.as_row()
    content, lists = without_long_lists(row.content)
    # The content is refreshed for the parts outside the hash, such as published figures.
    written = store.db.execute(
        "INSERT INTO protocols VALUES (?, ?, ?, ?, ?)"
        " ON CONFLICT (hash) DO UPDATE SET content = excluded.content"
        " WHERE content != excluded.content",
        [stored.hash, protocol.name, stored.label, row.paradigm, content],
    )
    if written.rowcount:
        store.db.conn.executemany("INSERT OR IGNORE INTO long_lists VALUES (?, ?)", lists.items())
    install_views(store.db, protocol)
    return stored


def register_population(store: Store, population: Population) -> None:
    check_population(store, population)
    store.db.execute(
        "INSERT OR IGNORE INTO populations VALUES (?, ?, ?)",
        [population.name, population.kind, to_json(population.settings)],
    )


def read_population(store: Store, name: str) -> Population | None:
    query = "SELECT kind, settings FROM populations WHERE name = ?"
    row = store.db.execute(query, [name]).fetchone()
    return Population(name, row[0], json.loads(row[1])) if row else None


def check_population(store: Store, population: Population) -> None:
    known = read_population(store, population.name)
    if known == population:
        return
    if known:
        raise StudyError(
            f"The population '{known.name}' already stands for other participants: "
            f"{known.kind} {to_json(known.settings)}.",
            "Use those settings again, or give this population another name.",
        )
    for (name,) in store.db.execute("SELECT name FROM populations").fetchall():
        if as_seen(name) == as_seen(population.name):
            raise StudyError(
                f"There is already a population '{name}'. {how_they_differ(name, population.name)}",
                "Spell it the same way, or give this population a clearly different name.",
            )


def create_session(
    store: Store,
    stored: StoredProtocol,
    population: Population,
    occupants: Sequence[Occupant],
    place: Place,
    interface: str,
) -> str:
    """`occupants` has an entry for each seat. The assignment's seat gives the participant."""
    session, assignment = new_id("s"), place.assignment
    occupant = occupants[assignment.seat]
    if sum(each.kind == "human" for each in occupants) > 1:
        # The game is no one person's, so none of them can withdraw the others' data.
        occupant = Occupant("human", "")
    row = {
        "id": session,
        "protocol": stored.hash,
        "population": population.name,
        "kind": occupant.kind,
        "participant": occupant.participant,
        "seat": assignment.seat,
        "role": place.role,
        "interface": interface,
        "schedule": assignment.number,
        "twin_key": assignment.schedule.twin_key(),
        "attempt": place.attempt,
        "parent": place.parent,
        "status": UNFINISHED,
        "created": utc_now(),
        "version": __version__,
        "schedule_content": to_json(assignment.schedule.stored()),
    }
    if paradigm_of(stored.protocol).generations(stored.protocol) and place.role != "shadow":
        row["chain"], row["generation"] = store.db.execute(
            "SELECT chain, generation + 1 FROM sessions WHERE id = ?", [place.parent]
        ).fetchone() or (session, 1)
    store.db.execute(f"INSERT INTO sessions ({', '.join(row)}) VALUES (:{', :'.join(row)})", row)
    if len(occupants) > 1:
        store.db.conn.executemany(
            "INSERT INTO seats VALUES (?, ?, ?, ?)",
            [(session, seat, each.kind, each.participant) for seat, each in enumerate(occupants)],
        )
    return session


def discard_if_untouched(store: Store, session: str, touched_by: str) -> None:
    """Forget a session with no event of the type `touched_by`, and then an unused population.

    A mistyped model name would otherwise leave empty sessions in every later count.
    """
    db = store.db
    if db.table("events").count_where("session = ? AND type = ?", [session, touched_by]):
        return
    population = read_session(store, session).population
    # Without its session, no withdrawal would find the folder.
    shutil.rmtree(session_folder(store, session), ignore_errors=True)
    for table in ("events", "seats", "texts", "marks", "personas"):
        db.execute(f"DELETE FROM {table} WHERE session = ?", [session])
    db.execute("DELETE FROM sessions WHERE id = ?", [session])
    db.execute(
        "DELETE FROM populations WHERE name = ?1"
        " AND NOT EXISTS (SELECT 1 FROM sessions WHERE population = ?1)",
        [population],
    )
