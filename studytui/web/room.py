"""The visits that are under way. Each is a task, which any request can take up again."""

import asyncio
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from studytui.core.errors import StudyError
from studytui.lab.admission import OpenStudy
from studytui.lab.flow import VisitFlow, VisitWithdrawnError
from studytui.lab.station import Station
from studytui.store.links import LinkHolder
from studytui.store.people import lookup_key, mention_of
from studytui.store.recorder import SessionBusyError
from studytui.store.visits import Ending
from studytui.web.front_end import BrowserFrontEnd
from studytui.web.served import as_seen_by, links_of

Notify = Callable[[str], None]

CHECK_EVERY_S = 1
IDLE_S = 20 * 60
"""A forgotten tab would otherwise hold its place in the study for ever."""
SILENT_S = 90
"""A page's script reports more often than this, even from a tab in the background."""
SILENT_IN_LOBBY_S = 6
"""A page that waits asks for news all the time. Someone who has gone holds up the roll call."""
MOST_ENDINGS_KEPT = 10_000

STORED_ENDINGS = (Ending.COMPLETED, Ending.SCREENED_OUT, Ending.UNMATCHED)
"""The endings that are read from the database, and so are not kept in memory."""


@dataclass(frozen=True)
class LastWords:
    ending: Ending
    title: str
    body: str


@dataclass
class OpenVisit:
    holder: LinkHolder
    front_end: BrowserFrontEnd
    task: asyncio.Task[None] = field(init=False)
    takes_place: bool = False
    """Looking at the consent page takes none."""
    failed: bool = False
    has_script: bool = False
    last_used: float = field(default_factory=time.monotonic)
    last_heard: float = field(default_factory=time.monotonic)

    def silent_s(self) -> float:
        return time.monotonic() - self.last_heard


class Room:
    def __init__(self, study: OpenStudy, station: Station, capacity: int, notify: Notify) -> None:
        self.visits: dict[str, OpenVisit] = {}
        """By token."""
        self.endings: dict[str, LastWords] = {}
        """By token, the latest endings that the database ties to nobody, such as a decline."""
        self._study, self._station = study, station
        self._capacity, self._notify = capacity, notify
        self._latest: dict[tuple[str, bool], OpenVisit] = {}
        """By person, until its task has ended. A renewed link gives a person a second token."""
        self._tasks: set[asyncio.Task[None]] = set()

    def enter(self, holder: LinkHolder) -> OpenVisit | None:
        """None if the room is full."""
        visit = self.visits.get(holder.token)
        if visit is None:
            if self._is_full():
                return None
            visit = OpenVisit(holder, BrowserFrontEnd(self._study.lab.browser))
            # Only a stored link is known to be the person's own, and so may push another out.
            earlier = self._latest.get(_person(holder)) if holder.stored else None
            if earlier:
                self.pause(earlier)
            visit.task = asyncio.create_task(self._run(visit, earlier))
            visit.task.add_done_callback(partial(self._forget, visit))
            self._tasks.add(visit.task)
            self.visits[holder.token] = visit
        if holder.stored:
            visit.holder, self._latest[_person(holder)] = holder, visit
        visit.last_used = visit.last_heard = time.monotonic()
        return visit

    def enter_if_others_play(self, holder: LinkHolder) -> OpenVisit | None:
        """A paused visit could not warn its person that their seat is about to be lost."""
        if not (holder.stored and self._station.games):
            return None
        visit = as_seen_by(holder, self._study).visit_of(holder.recruitment_id)
        return self.enter(holder) if visit and visit.part.session in self._station.games else None

    def pause(self, visit: OpenVisit) -> None:
        """Every finished page is stored, so the next request can start the visit again."""
        if self.visits.get(visit.holder.token) is visit:
            del self.visits[visit.holder.token]
            visit.task.cancel()

    async def close(self) -> None:
        self._capacity = 0
        for visit in list(self.visits.values()):
            self.pause(visit)
        if self._tasks:
            await asyncio.wait(self._tasks)

    async def pause_the_absent(self) -> None:
        """Runs until it is cancelled."""
        links, changes = links_of(self._study), None
        # A browser without scripts is silent while its person reads, as if its tab were closed.
        unscripted_s = max(self._study.lab.hold_minutes * 60, SILENT_S)
        while True:
            await asyncio.sleep(CHECK_EVERY_S)
            now = time.monotonic()
            for visit in list(self.visits.values()):
                patience_s = SILENT_S if visit.has_script else unscripted_s
                if visit.front_end.shown and visit.front_end.shown.leave_label:
                    patience_s = SILENT_IN_LOBBY_S
                if now - visit.last_used > IDLE_S or visit.silent_s() > patience_s:
                    self.pause(visit)
            # Every request reports a fault of the database, so this need not.
            with suppress(StudyError), links.store.snapshot():
                if (count := links.store.change_count()) != changes:
                    changes, valid = count, links.personal_tokens()
                    for token, visit in list(self.visits.items()):
                        if visit.holder.stored and token not in valid:
                            self.pause(visit)

    def _is_full(self) -> bool:
        if len(self.visits) < self._capacity:
            return False
        return sum(each.takes_place for each in self.visits.values()) >= self._capacity

    async def _run(self, visit: OpenVisit, earlier: OpenVisit | None) -> None:
        holder, front_end = visit.holder, visit.front_end
        flow = VisitFlow(as_seen_by(holder, self._study), self._station, front_end, visit.silent_s)

        async def run_and_note_the_ending() -> None:
            try:
                if earlier:
                    await asyncio.wait([earlier.task])
                # The person is told of these two on the last page.
                with suppress(SessionBusyError, VisitWithdrawnError):
                    await flow.run(holder.recruitment_id)
            except Exception as error:
                visit.failed = True
                report = str(error) if isinstance(error, StudyError) else traceback.format_exc()
                report = mention_of(holder.recruitment_id).sub("[ID]", report)
                self._notify(f"A visit stopped. {report}")
            if (page := front_end.last_page) and flow.ending not in STORED_ENDINGS:
                self.endings[holder.token] = LastWords(flow.ending, page.title, page.body)
                if len(self.endings) > MOST_ENDINGS_KEPT:
                    del self.endings[next(iter(self.endings))]
            if self.visits.get(holder.token) is visit:
                del self.visits[holder.token]

        await front_end.run(run_and_note_the_ending)

    def _forget(self, visit: OpenVisit, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if self._latest.get(_person(visit.holder)) is visit:
            del self._latest[_person(visit.holder)]


def _person(holder: LinkHolder) -> tuple[str, bool]:
    return lookup_key(holder.recruitment_id), holder.pilot
