"""Plays pages through the real app with key events, and reads back what it drew.

`Pilot.press` waits for the process to go idle. Posting events and awaiting the next page does not.
"""

import asyncio
import re
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass
from unittest.mock import patch

from textual import events
from textual.geometry import Size
from textual.widgets import Input

from studytui.core.interface import Interface
from studytui.extending import Choice, Continue, Form, Number, Option, Page, Scale, Text
from studytui.lab.flow import play_protocol, run_kiosk, run_visit
from studytui.lab.typed_answers import keys_of
from studytui.tui import screen_text
from studytui.tui.app import PageApp
from studytui.tui.fields import LONGEST_ONE_LINE_TEXT, MOST_POINTS_DRAWN
from studytui.tui.monitor.app import ExperimenterApp
from studytui.tui.screen_text import screen_rows
from studytui.tui.session import AppFrontEnd
from tests.lab_helpers import opened
from tests.scripted_front_end import first_answer

PATIENCE_S = 60
HOSTILE = "[/x] \x1b]0;owned\x07[bold]=1+1"

NAMES = ("Tufa", "Aima", "Reku", "Weki")
WHO = Choice(question="Who?", options=[Option(name=name) for name in NAMES])
SHARE = Number(question="What share?", minimum=0, maximum=100)
WARMTH = Scale(question="How warm?", low="cold", high="warm")
WHY = Text(question="Why?", max_length=20)


def words(text):
    """Words and numbers. Chinese and Japanese may break anywhere, so each character is one."""
    return re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+", text)


@dataclass
class Shown:
    page: Page
    text: str
    """The screen when the page began to take input, with its scrolling parts unrolled."""
    history: str
    """The earlier pages above it, which `text` leaves out."""
    answer: object = None

    @property
    def missing(self):
        """The page's words, from the first one that the screen lacks or has out of order."""
        return self._compare()[0]

    @property
    def extra(self):
        """The screen's words that are not the page's: key numbers and the app's own words."""
        return self._compare()[1]

    def _compare(self):
        wanted, extra = words(self.page.text())[::-1], []
        for word in words(self.text):
            if wanted and word == wanted[-1]:
                wanted.pop()
            else:
                extra.append(word)
        return wanted[::-1], extra


def keys_for(spec, value):
    """The keys with which a person gives this answer."""
    if isinstance(spec, Continue):
        return ["enter"]
    if isinstance(spec, Form):
        fields = spec.fields.items()
        each = (_keys_for_field(field, value[name], spec.compact) for name, field in fields)
        return [*(key for keys in each for key in keys), "enter"]
    keys = _keys_for_field(spec, value, compact=False)
    return [*keys, "enter"] if keys[-1] == "tab" else keys


def _keys_for_field(spec, value, compact):
    if isinstance(spec, Choice):
        keys = keys_of(spec)
        key = keys[spec.names.index(value)]
        return [key] if max(map(len, keys)) == 1 else [*key, "enter"]
    if isinstance(spec, Scale):
        at_once = spec.minimum >= 0 and spec.maximum <= 9 and len(spec.points) <= MOST_POINTS_DRAWN
        return [*str(value)] if at_once else [*str(value), "enter"]
    if isinstance(spec, Text) and spec.max_length > LONGEST_ONE_LINE_TEXT and not compact:
        return [*("enter" if character == "\n" else character for character in value), "tab"]
    return [*("ctrl+j" if character == "\n" else character for character in str(value)), "enter"]


class Driver:
    """A person's hands and eyes on an app that `task` is running."""

    def __init__(self, app, task):
        self.app = app
        self.task = task

    async def page(self):
        """Wait for a page that takes input. None once the app has closed."""
        listening = asyncio.create_task(self.app.listening.wait())
        done, _ = await asyncio.wait(
            [listening, self.task], timeout=PATIENCE_S, return_when=asyncio.FIRST_COMPLETED
        )
        listening.cancel()
        assert done, "the app neither showed a page nor closed"
        return None if self.task.done() else self.app.view.page

    async def send(self, *messages):
        """Post events as the terminal's reader does, and wait until the app has taken them."""
        taken = asyncio.get_running_loop().create_future()
        for message in messages:
            self.app.post_message(message)
        self.app.call_later(taken.set_result, None)
        await asyncio.wait([taken, self.task], return_when=asyncio.FIRST_COMPLETED)

    async def press(self, *keys):
        """Separate presses. Shift between them ends what would look like one held key."""
        await self.send(*(key_event(name) for key in keys for name in (key, "shift")))

    async def click(self, x, y):
        await self.send(mouse_event(events.MouseDown, x, y), mouse_event(events.MouseUp, x, y))

    async def resize(self, columns, rows):
        size = Size(columns, rows)
        await self.send(events.Resize(size, size))
        # The app knows the size at once, but hands it to the screen only after a timer.
        while self.app.screen.outer_size != size:
            await self.redrawn()

    async def redrawn(self):
        await screen_text.redrawn(self.app)

    def rows(self):
        return screen_text.screen_rows(self.app.screen)

    async def screen(self):
        await self.redrawn()
        return "\n".join(self.rows())

    async def find(self, text):
        """Where the text begins on screen, as (x, y)."""
        await self.redrawn()
        return next((row.index(text), y) for y, row in enumerate(self.rows()) if text in row)

    async def read(self, history=True):
        """Everything that a person can see of this page, scrolling where there is more."""
        view, rows = self.app.view, await screen_text.page_rows(self.app)
        earlier = []
        if view.history.display:
            region = view.history.region
            earlier = rows[region.y : region.bottom]
            if history and view.history.hidden_rows:
                earlier = await screen_text.unrolled(self.app, view.history)
            del rows[region.y : view.history.cue.region.bottom]
        return Shown(view.page, "\n".join(rows), "\n".join(earlier))


def key_event(key, time=None):
    event = events.Key(key, key if len(key) == 1 else None)
    event.time = event.time if time is None else time
    return event


def mouse_event(kind, x, y):
    return kind(None, x, y, 0, 0, 1, False, False, False, screen_x=x, screen_y=y)


@asynccontextmanager
async def driving(app, run, size=(80, 24)):
    """A Driver for the headless app that the coroutine `run` starts."""
    # Textual draws at most 60 frames a second, which would be most of the time for a page.
    with patch("textual.screen.UPDATE_PERIOD", 1e-3), patch("studytui.tui.app.HEADLESS_SIZE", size):
        task = asyncio.create_task(run)
        try:
            yield Driver(app, task)
        finally:
            if not task.done():
                app.exit()
            await task


@asynccontextmanager
async def asking(*pages, size=(80, 24), interface=None):
    """A Driver at the first of these pages. Its `responses` fill as they are answered."""
    app, responses = PageApp(interface or Interface()), []

    async def ask_each():
        for page in pages:
            responses.append(await app.ask(page))

    async with driving(app, app.drive(ask_each, headless=True), size) as person:
        person.responses = responses
        await person.page()
        yield person


def playing(session, size=(80, 24), game=()):
    app = PageApp(session.protocol.interface)
    return driving(app, play_protocol(AppFrontEnd(app, headless=True), session, *game), size)


async def play_through_app(session, answer_for=None, size=(80, 24), whole_history=False, game=()):
    """Play a LiveSession to its end. Returns a Shown for each page, the closing page included.

    `answer_for(page)` answers the pages that ask. Unless `whole_history` is set, which is slow,
    `Shown.history` holds only the part that is in view without scrolling. A `game` is given as its
    station and lineup.
    """
    seen = []
    async with playing(session, size, game) as person:
        while page := await person.page():
            shown = await person.read(whole_history)
            shown.answer = (
                answer_for(page) if answer_for and page.asks else first_answer(page.answer)
            )
            seen.append(shown)
            await person.press(*keys_for(page.answer, shown.answer))
            stuck = person.app.listening.is_set() and person.app.view.page is page
            assert not stuck, f"the app did not take {shown.answer!r}:\n{await person.screen()}"
        assert await person.task, "the app closed before the session's end"
    return seen


class Viewer:
    """Types into the real app and reads its screen."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def text(self):
        return "\n".join(screen_rows(self.app.screen))

    async def press(self, *keys):
        await self.pilot.press(*keys)

    async def type(self, text):
        async with asyncio.timeout(60):
            while not isinstance(self.app.focused, Input):
                await self.pilot.pause(0.02)
        self.app.focused.insert_text_at_cursor(text)

    async def sees(self, *texts, without=()):
        deadline = time.monotonic() + 60
        while not all(t in self.text for t in texts) or any(t in self.text for t in without):
            assert time.monotonic() < deadline, self.text
            await asyncio.sleep(0.02)


@asynccontextmanager
async def viewing(screen, size=(80, 24)):
    async with ExperimenterApp(screen).run_test(size=size, notifications=True) as pilot:
        yield Viewer(pilot)


@asynccontextmanager
async def visiting(study, recruitment_id=None, kiosk=False, **options):
    """A Driver at the visit's first page. Its `task` gives the ending."""
    with opened(study, **options) as site:
        app = PageApp(site.first_words, site.caption)
        front_end = AppFrontEnd(app, headless=True)
        run = run_kiosk(site, front_end) if kiosk else run_visit(site, front_end, recruitment_id)
        async with driving(app, run) as person:
            await person.page()
            yield person


async def go_on_to(person, name):
    """Give first answers up to the page of that name. Returns the names of those on the way."""
    names = []
    while (page := await person.page()).name != name:
        names.append(page.name)
        assert len(names) < 100, names
        await person.press(*keys_for(page.answer, first_answer(page.answer)))
    return names


def page(answer=None, **parts):
    return Page(name="test", **parts, **({"answer": answer} if answer else {}))


def values(person):
    return [response.value for response in person.responses]
