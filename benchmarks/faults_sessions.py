"""`play` and `run`, with a record of every outcome that left the program.

Answers are random, so a round that was lost and played again would not hide its loss for long.
"""

import asyncio
import re
import time
from collections import defaultdict
from pathlib import Path
from random import Random

from faults_scenario import Scenario
from faults_terminal import until
from terminal_screen import KEYS, OPENING, Screen

from studytui.store.database import Store
from tests.helpers import write_protocol
from tests.mock_server import MockServer, completion
from tests.web_client import STUDY, write_study

CODE = "DONE42"
AT_OPENING = 0.1
"""This share of the faults meets the making or the recovery of the file."""

# On one line and with the round, so that a screen's output tells exactly what it showed.
OUTCOMES = """
success.body = "<{round}/{group}/{job}/1>"
failure.body = "<{round}/{group}/{job}/0>"
rates.default = 0.5"""
VISIT = """
demographics = [{ name = "hand", question = "Which hand do you write with?", options = ["L", "R"] }]
debrief.text = "The villages were made up."
"""
# Its pages have the words of the hiring game, so that the same scripts can play it.
TASK = """
from studytui.tasks import choice, record, show, task

@task
def picks(chance, rounds=6):
    for trial in range(1, rounds + 1):
        group = yield choice("Which applicant do you take?", ["Tufa", "Aima", "Reku", "Weki"])
        won = chance("luck", trial).randint(0, 1)
        yield record(trial=trial, group=group, won=won)
        yield show("<{trial}/{group}/any/{won}>", title="The hire did some work")
"""
TALK = """
from studytui.tasks import conversation, record, task

@task(seats=["visitor", "guide"])
def talk():
    said = yield conversation("Talk of walks.", turns=4)
    yield record(seat="visitor", trial=1, messages=len(said))
"""
KEYS |= {"Which hand": "1", "were made up": "\r", CODE: "\r"}

_HIRE = re.compile(r"<\d+/\w+/[\w ]+/[01]>")
_NOTE = re.compile(r"note-\d+")
_DEALING = re.compile(r"Turn (\d+): (\w+).*? met (\w+).*? and chose (\w+)")
_STORED = (
    """SELECT session, printf('<%d/%s/%s/%d>', d.data ->> 'round', d.data ->> 'group',
        d.data ->> 'job', f.data ->> 'success')
    FROM events d JOIN events f USING (session, page)
    WHERE d.type IN ('decision', 'hire') AND f.type = 'feedback'""",
    """SELECT a.session, printf('%d/%s/%s/%s', a.data ->> 'turn', actor.data ->> 'name',
        partner.data ->> 'name', a.data ->> 'action')
    FROM events a JOIN events actor USING (session) JOIN events partner USING (session)
    WHERE a.type = 'action' AND actor.type = 'member' AND partner.type = 'member'
        AND actor.data ->> 'seat' = a.data ->> 'actor_seat'
        AND partner.data ->> 'seat' = a.data ->> 'partner_seat'""",
    """SELECT session, printf('<%d/%s/any/%d>', data ->> '$.values.trial',
        data ->> '$.values.group', data ->> '$.values.won') FROM events WHERE type = 'record'""",
    """SELECT session, substr(text, instr(text, 'note-')) FROM texts JOIN events USING (session)
    WHERE type = 'answer' AND instr(data, id)""",
    f"SELECT id, '{CODE}' FROM sessions WHERE status = 'completed'",
)
QUIT = "\x11y"
"""Ctrl+Q, and yes."""


def outcomes_in(text: str) -> frozenset[str]:
    """The hires, the typed notes and the completion code that a person can read."""
    return frozenset([*_HIRE.findall(text), *_NOTE.findall(text), *[CODE] * (CODE in text)])


def write_task(inputs: Path, name: str, source: str, n: int = 1, more: str = "") -> None:
    """A task in one file, and a study of it."""
    (inputs / name).write_text(source)
    (inputs / "study.toml").write_text(STUDY.format(protocols=[name], n=n) + VISIT + more)


def write_parts(inputs: Path, n: int, rounds: int, more: str = "") -> None:
    """Three short parts, two of them shuffled, so that many kills fall between two."""
    changes = f"rounds = {rounds}\ninstructions.role = false\ninstructions.jobs = false{OUTCOMES}"
    for name in ("one", "two"):
        write_protocol(inputs, changes, name)
    (inputs / "three.py").write_text(TASK.replace("rounds=6", f"rounds={rounds}"))
    study = STUDY.format(protocols=[], n=n).replace("protocols = []", "") + VISIT + more
    study += '\n[[parts]]\nprotocols = ["one.toml"]\n'
    for name in ("two.toml", "three.py"):
        study += f'\n[[parts]]\nprotocols = ["{name}"]\nblock = "rest"\n'
    (inputs / "study.toml").write_text(study)


class StandIn(MockServer):
    """A model that picks at random, or writes a note."""

    def __init__(self, rng: Random) -> None:
        super().__init__(self._reply, latency_s=0.005)
        self._rng = rng

    def shown(self) -> set[frozenset[str]]:
        shown = set()
        for request in list(self.requests):
            told = "\n".join(m["content"] for m in request["messages"] if m["role"] != "assistant")
            shown.add(frozenset(_HIRE.findall(told)))
            shown |= {frozenset([note]) for note in _NOTE.findall(told)}
            if actor := re.search(r"You are (\w+).*Turn \d+ of", told):
                dealings = ("/".join(parts) for parts in _DEALING.findall(told))
                shown.add(frozenset(each.replace("/you/", f"/{actor[1]}/") for each in dealings))
        return shown

    def _reply(self, request: dict) -> dict:
        asked = request["messages"][-1]["content"].rpartition("?")[2]
        options = re.findall(r"^- (\w+)", asked, re.MULTILINE)
        answer = self._rng.choice(options) if options else f"note-{self._rng.getrandbits(40)}"
        return completion(f"Answer: {answer}")


class Sessions(Scenario):
    sessions = 1
    stored_together = "id"
    """The column of `sessions` that is equal for those whose outcomes are shown together."""
    aimed = 0.0
    """This share of the kills waits for a write. The others also meet outcomes on their way out."""

    async def freeze(self, pid: int) -> None:
        if self.rng.random() < self.aimed:
            await self.freeze_in_a_write(pid)
        await super().freeze(pid)

    def shown(self) -> set[frozenset[str]]:
        """Outcomes that were shown together, and so must be stored together."""
        raise NotImplementedError

    def inspect(self, store: Store, finished: bool) -> dict[str, int]:
        stored = defaultdict(set)
        visits = dict(store.db.execute(f"SELECT id, {self.stored_together} FROM sessions"))
        for query in _STORED:
            for session, outcome in store.db.execute(query):
                stored[visits[session]].add(outcome)
        shown, lost = self.shown(), set()
        for together in shown:
            lost |= min((together - each for each in stored.values()), key=len, default=together)
        found = {"lost": len(lost)}
        if finished:
            statuses = [row["status"] for row in store.db.table("sessions").rows]
            found["stuck"] = statuses != ["completed"] * self.sessions
            found["shown"] = len(set().union(*shown))
        return found


class Run(Sessions):
    extends, changes, n = "hiring", f"rounds = 10{OUTCOMES}", 6
    sessions, calls, aimed = 6, 60, 0.5

    async def set_up(self, inputs: Path) -> None:
        self.server = self.resources.enter_context(StandIn(self.rng))
        self.arguments = ["run", self.write_inputs(inputs), "--model", "stand-in", "-n", self.n]
        self.arguments += ["--base-url", self.server.url, "--concurrency", 3]

    def write_inputs(self, inputs: Path) -> str:
        """Returns the name of the file to run."""
        return write_protocol(inputs, self.changes, extends=self.extends).name

    async def begin(self, folder: Path) -> None:
        await super().begin(folder)
        self.server.requests.clear()

    async def moment(self) -> None:
        if self.rng.random() < AT_OPENING:
            return await self.opening(0.1)
        enough = len(self.server.requests) + self.rng.randint(1, self.calls // 4)
        await until(lambda: len(self.server.requests) >= enough)
        return await asyncio.sleep(self.rng.uniform(0, 0.02))

    def shown(self) -> set[frozenset[str]]:
        return self.server.shown()


class RunIngroup(Run):
    extends, n, sessions = "ingroup-visible", 2, 2
    changes = 'turns = 30\ngroups = [{ label = "A", size = 3 }, { label = "B", size = 3 }]'


class RunChain(Run):
    extends, changes = "hiring-chain", f"rounds = 4\ngenerations = 4{OUTCOMES}"
    n, sessions = 3, 12


class RunTask(Run):
    calls = 36

    def write_inputs(self, inputs: Path) -> str:
        write_task(inputs, "picks.py", TASK)
        return "picks.py"


class RunTalk(Run):
    """The model has both seats."""

    n, sessions, calls = 4, 4, 32

    def write_inputs(self, inputs: Path) -> str:
        write_task(inputs, "talk.py", TALK)
        return "talk.py"


class RunParts(Run):
    """The model's chat goes on from part to part, and so shows it the earlier outcomes."""

    n, sessions, calls = 4, 12, 24
    stored_together = "participant"

    async def set_up(self, inputs: Path) -> None:
        self.server = self.resources.enter_context(StandIn(self.rng))
        model = f'model = "stand-in"\nbase_url = "{self.server.url}"\nconcurrency = 3'
        write_parts(inputs, self.n, 2, f"\n[[models]]\n{model}\ncarry_chat = true\n")
        self.arguments = ["run", "study.toml"]

    def inspect(self, store: Store, finished: bool) -> dict[str, int]:
        between = store.db.execute(
            "SELECT 1 FROM sessions GROUP BY participant"
            " HAVING count(*) < 3 AND min(status = 'completed')"
        ).fetchall()
        return super().inspect(store, finished) | {"between": bool(between)}


class Play(Sessions):
    """One scripted person, with 6 rounds."""

    arguments = ("play", "short.toml", "--id", "P1")

    async def set_up(self, inputs: Path) -> None:
        write_study(inputs, f"rounds = 6{OUTCOMES}", more=VISIT)

    async def begin(self, folder: Path) -> None:
        await super().begin(folder)
        self.screens: list[Screen] = []
        self.keys, self.page_s = 0, 0.05

    async def take_part(self, screen: Screen) -> None:
        self.screens.append(screen)
        await screen.first_page()
        while not screen.closed:
            # Sooner than this, a second Enter counts as the first one still held.
            await asyncio.sleep(0.1)
            self.keys += 1
            sent = time.monotonic()
            await screen.answer(str(self.rng.randint(1, 4)) if screen.page == OPENING else None)
            self.page_s = min(time.monotonic() - sent, 0.3)

    async def moment(self) -> None:
        if self.rng.random() < AT_OPENING:
            return await self.opening(0.1)
        enough = self.keys + self.rng.randint(1, 8)
        await until(lambda: self.keys >= enough)
        # Half fall between a key and its page, and half just after.
        return await asyncio.sleep(self.rng.uniform(0, 2 * self.page_s))

    def shown(self) -> set[frozenset[str]]:
        return {outcomes_in("".join(screen.text for screen in self.screens))}

    async def work(self) -> None:
        async def send(keys: str) -> None:
            # On a full disk the app keeps the answer, until someone stops it.
            is_held = "could not be saved" in screen.text
            await self.terminal.send(QUIT if is_held else keys)

        screen = Screen(send)
        self.terminal.on_output = screen.draw
        playing = asyncio.create_task(self.take_part(screen))
        try:
            await self.terminal.ended()
        finally:
            playing.cancel()


class PlayStudy(Play):
    arguments = ("play", "study.toml", "--id", "P1")


class PlayTask(PlayStudy):
    async def set_up(self, inputs: Path) -> None:
        write_task(inputs, "picks.py", TASK)
