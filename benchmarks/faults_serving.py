"""`serve`, with several people at once who fill in its forms."""

import asyncio
import re
from contextlib import suppress
from pathlib import Path
from random import Random

import aiohttp
from faults_sessions import (
    AT_OPENING,
    CODE,
    OUTCOMES,
    TALK,
    TASK,
    VISIT,
    Sessions,
    StandIn,
    outcomes_in,
    write_parts,
    write_task,
)
from faults_terminal import until
from yarl import URL

from studytui.store.database import Store
from tests.helpers import write_protocol
from tests.web_client import STUDY, Tab, browser, write_study


class Person:
    """Like a page's script, it sends a form again if the server died before it answered."""

    def __init__(self, name: str, rng: Random) -> None:
        self.tab, self.seen, self.forms = Tab(browser()), set[str](), 0
        self._name, self._rng = name, rng
        self._unanswered: dict[str, str] | None = None

    async def take_part(self, link: URL, broken: asyncio.Event) -> None:
        """Until the last page, a notice of a fault, or the end of the server.

        `broken` says that somebody got such a notice, so that nobody waits for them.
        """
        tab = self.tab
        with suppress(aiohttp.ClientError):
            if self._unanswered:
                tab.page.url = tab.page.url.with_port(link.port)
                await self._send()
            else:
                await tab.open(link.with_query(id=self._name))
            while True:
                self.seen |= outcomes_in(tab.page.text)
                if tab.page.status == 500:
                    # Its form sends the answer again, which a person would not do without end.
                    broken.set()
                    return
                if tab.page.asks:
                    pick = 1 if "Do you agree" in tab.page.text else self._rng.randint(1, 4)
                    self._unanswered = tab.page.filled(pick, f"note-{self._rng.getrandbits(40)}")
                    await self._send()
                elif tab.page.waits and not broken.is_set():
                    await asyncio.sleep(0.1)
                    await tab.open()
                else:
                    return

    async def _send(self) -> None:
        self.forms += 1
        await self.tab.post(self._unanswered)
        self._unanswered = None


class Serve(Sessions):
    arguments = ("serve", "study.toml", "--port", 0)
    sessions = headcount = 4
    aimed = 0.75
    most_forms = 24
    """Between two faults."""

    async def set_up(self, inputs: Path) -> None:
        write_study(inputs, f"rounds = 6{OUTCOMES}", self.sessions, more=VISIT)

    async def begin(self, folder: Path) -> None:
        await super().begin(folder)
        self.people = [Person(f"P{number}", self.rng) for number in range(self.headcount)]

    def launch(self) -> None:
        """A server that has only met a full disk is expected to go on."""
        if not (self.terminal and self.terminal.running):
            super().launch()

    async def work(self) -> None:
        terminal = self.terminal
        await until(lambda: b"Pilot link" in terminal.output or not terminal.running)
        if link := re.search(rb"Study link: (\S+)", terminal.output):
            address, broken = URL(link[1].decode()), asyncio.Event()
            await asyncio.gather(*(each.take_part(address, broken) for each in self.people))

    async def moment(self) -> None:
        if self.rng.random() < AT_OPENING:
            return await self.opening(0.1)
        enough = self._forms() + self.rng.randint(1, self.most_forms)
        await until(lambda: self._forms() >= enough)
        return await asyncio.sleep(self.rng.uniform(0, 0.01))

    def shown(self) -> set[frozenset[str]]:
        return {frozenset(person.seen) for person in self.people}

    def inspect(self, store: Store, finished: bool) -> dict[str, int]:
        found = super().inspect(store, finished)
        if finished:
            found["stuck"] |= not all(CODE in person.seen for person in self.people)
        return found

    async def end(self) -> None:
        for person in self.people:
            await person.tab.client.close()
        await super().end()

    def _forms(self) -> int:
        return sum(person.forms for person in self.people)


class ServeParts(Serve):
    sessions, most_forms = 12, 16
    stored_together = "participant"

    async def set_up(self, inputs: Path) -> None:
        write_parts(inputs, self.headcount, rounds=1)

    def inspect(self, store: Store, finished: bool) -> dict[str, int]:
        found = super().inspect(store, finished)
        (found["doubled"],) = store.db.execute(
            "SELECT count(*) FROM sessions WHERE id NOT IN (SELECT session FROM visit_parts)"
        ).fetchone()
        if not finished:
            (found["between"],) = store.db.execute(
                "SELECT count(*) > 0 FROM visit_parts AS done JOIN sessions ON id = done.session"
                " JOIN visit_parts AS next ON next.visit = done.visit"
                " AND next.position = done.position + 1"
                " WHERE status = 'completed' AND next.session = ''"
            ).fetchone()
        return found


class ServeGames(Serve):
    """Two games of an adviser and a manager, who meet in the lobby."""

    sessions, headcount, most_forms = 2, 4, 14

    async def set_up(self, inputs: Path) -> None:
        changes = f"rounds = 3\nunadvised_rounds = 1{OUTCOMES}"
        game = write_protocol(inputs, changes, extends="hiring-advised")
        study = STUDY.format(protocols=[game.name], n=self.sessions) + VISIT
        (inputs / "study.toml").write_text(f'{study}\n[[mixes]]\nseats = ["human", "human"]')


class ServeTask(Serve):
    async def set_up(self, inputs: Path) -> None:
        write_task(inputs, "picks.py", TASK, self.sessions)


class ServeTalk(Serve):
    """Two conversations, each of two people."""

    sessions, most_forms = 2, 8

    async def set_up(self, inputs: Path) -> None:
        write_task(inputs, "talk.py", TALK, self.sessions, '[[mixes]]\nseats = ["human", "human"]')


class ServeTalkWithModel(Serve):
    most_forms = 8

    async def set_up(self, inputs: Path) -> None:
        self.server = self.resources.enter_context(StandIn(self.rng))
        model = f'{{ model = "stand-in", base_url = "{self.server.url}" }}'
        write_task(inputs, "talk.py", TALK, self.sessions, f'[[mixes]]\nseats = ["human", {model}]')

    async def begin(self, folder: Path) -> None:
        await super().begin(folder)
        self.server.requests.clear()

    def shown(self) -> set[frozenset[str]]:
        return super().shown() | self.server.shown()
