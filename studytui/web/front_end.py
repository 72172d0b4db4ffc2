"""One person's browser as a front end. Requests read its page and bring its answers."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache

from studytui.core.engine import Response
from studytui.core.interface import Interface
from studytui.core.pages import Page
from studytui.core.playthrough import Step
from studytui.core.records import Same, content_hash
from studytui.lab.front_end import Flow, View
from studytui.study.words import BrowserWords
from studytui.web.forms import Filled, Posted, activity_in, answer_in, draft_of, measured, read_form


@dataclass
class ShownPage:
    view: View
    answer: asyncio.Future[Response] | None
    """None for a page that waits."""
    filled: Filled = field(default_factory=Filled)
    first_sent: float | None = None
    """By `perf_counter`, since `monotonic` moves in steps of 16 ms on Windows."""
    warning: str = ""
    leave_label: str = ""
    """Only a lobby has one."""
    left: asyncio.Event = field(default_factory=asyncio.Event)
    earlier_html: dict[Same[Step], str] = field(default_factory=dict)
    """Shared by all of one person's pages."""

    def __post_init__(self) -> None:
        view = self.view
        # It is the same after a restart, so a form that was open meanwhile still counts.
        self.key = content_hash([view.number, view.page.text(), view.draft])


@lru_cache(maxsize=256)
def _in_language(words: Same[Interface], language: str) -> Interface:
    return words.record.in_language(language)


class BrowserFrontEnd:
    def __init__(self, settings: BrowserWords) -> None:
        self.shown: ShownPage | None = None
        """None from an answer until the next page."""
        self.last_page: Page | None = None
        self.ended = False
        self.had_stale_answer = False
        self._settings = settings
        self._changed = asyncio.Event()
        self._has_asked = False
        self._early: Posted | None = None
        self._last_answered: Posted = {}
        self._earlier_html: dict[Same[Step], str] = {}

    async def run(self, flow: Flow) -> None:
        try:
            await flow()
        finally:
            self.ended = True
            self._put(None)

    async def ask(self, view: View) -> Response:
        view = replace(view, words=_in_language(Same(view.words), self._settings.language))
        answer: asyncio.Future[Response] = asyncio.get_running_loop().create_future()
        self._put(ShownPage(view, answer, draft_of(view), earlier_html=self._earlier_html))
        early, self._early, self._has_asked = self._early, None, True
        if early:
            self.submit(early)
        try:
            return await answer
        finally:
            if self.shown and self.shown.answer is answer:
                self._put(None)

    async def show(self, view: View) -> None:
        self._put(ShownPage(view, None))

    async def wait(self, view: View, leave_label: str) -> None:
        self._put(shown := ShownPage(view, None, leave_label=leave_label))
        self._has_asked = True
        await shown.left.wait()

    async def hold(self, view: View) -> bool:
        """The browser keeps the answer, and sends it again."""
        return False

    def warn(self, text: str) -> None:
        if self.shown:
            self.shown.warning = text

    def leave(self) -> None:
        if self.shown and self.shown.leave_label:
            self.shown.left.set()
            self._put(None)

    async def finish(self, view: View) -> None:
        self.last_page = view.page

    def submit(self, posted: Posted) -> None:
        """Takes a form if it is of the page that is being asked, and so at most once."""
        shown, key = self.shown, posted.get("page")
        if not self._has_asked:
            # This very request has started the visit, or taken it up again.
            self._early = self._early or posted
            return
        if shown is None or shown.answer is None or shown.answer.done() or key != shown.key:
            # The second half of a double click needs no explaining.
            self.had_stale_answer |= answer_in(posted) != self._last_answered
            return
        value, shown.filled = read_form(shown.view, posted)
        if shown.filled.problems:
            return
        sent = shown.first_sent
        rt_ms = None if sent is None else round((time.perf_counter() - sent) * 1000, 1)
        activity = activity_in(posted) if self._settings.record_activity else None
        notes = [activity] if activity else []
        shown.answer.set_result(Response(value, rt_ms, notes, measured(posted, "rt_ms")))
        self._last_answered = answer_in(posted)
        self._put(None)

    async def until(self, is_ready: Callable[[ShownPage], bool], wait_s: float) -> None:
        """Returns when the page is ready, the visit has ended or the time is up."""
        with suppress(TimeoutError):
            async with asyncio.timeout(wait_s):
                while not (self.ended or (self.shown and is_ready(self.shown))):
                    await self._changed.wait()

    def _put(self, shown: ShownPage | None) -> None:
        self.shown = shown
        self._changed.set()
        self._changed = asyncio.Event()
