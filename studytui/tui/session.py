"""The app as a front end, for a person at the keys or a viewer who watches a model or a bot."""

import asyncio
import sys
from collections.abc import Sequence
from dataclasses import replace

from studytui.core.engine import Participant, Response, Turn, play_session
from studytui.core.interface import Interface
from studytui.core.pages import Page
from studytui.lab.front_end import Flow, FrontEnd, View
from studytui.lab.task import view_of
from studytui.store.recorder import LiveSession
from studytui.toolkit.notices import choice_among
from studytui.tui.app import PageApp


def has_terminal() -> bool:
    # Textual draws on standard error, except on Windows, and takes its size from standard output.
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))


def terminal_front_end(words: Interface, caption: str = "", language: str = "") -> FrontEnd:
    """`language` is the study's."""
    return AppFrontEnd(PageApp(words.in_language(language), caption), language=language)


class AppFrontEnd:
    def __init__(self, app: PageApp, headless: bool = False, language: str = "") -> None:
        self.app = app
        self._language = language
        self._headless = headless

    async def run(self, flow: Flow) -> None:
        app = self.app
        if app.is_running:
            words = app.words
            await app.until_quit(flow)
            await app.start_afresh(words)
        else:
            await app.drive(flow, self._headless)

    async def ask(self, view: View) -> Response:
        await self._prepare(view.words, view.confirm_quit)
        return await self.app.ask(
            view.page,
            view.earlier,
            view.notice,
            instructions=view.instructions,
            draft=view.draft,
        )

    async def show(self, view: View) -> None:
        await self._prepare(view.words, view.confirm_quit)
        await self.app.show(view.page, view.earlier, view.notice)

    async def wait(self, view: View, leave_label: str) -> None:
        words = view.words
        stay, stop = words.stay_label.format(), words.stop_label.format()
        leave = view.page.model_copy(update={"answer": choice_among("", [leave_label])})
        # One stray key must not end the visit.
        sure = Page(name="leave", answer=choice_among(words.quit_question.format(), (stay, stop)))
        while True:
            await self.ask(replace(view, page=leave))
            if (await self.ask(replace(view, page=sure))).value == stop:
                return

    async def hold(self, view: View) -> bool:
        try:
            await self.ask(view)
        except asyncio.CancelledError:
            # They have quit, and should get the fault's message, not that all is saved.
            return False
        return True

    def warn(self, text: str) -> None:
        self.app.view.warn(text)
        if text:
            self.app.bell()

    async def finish(self, view: View) -> None:
        await self._prepare(view.words, confirm_quit=False)
        await self.app.ask(view.page, button=view.words.finish_label.format())

    async def _prepare(self, words: Interface, confirm_quit: bool) -> None:
        self.app.asks_before_quitting = confirm_quit
        if (words := words.in_language(self._language)) != self.app.words:
            await self.app.start_afresh(words)


class Watched:
    """A model or a bot, whose pages and answers are drawn as it plays."""

    turns_pages = True

    def __init__(self, front_end: AppFrontEnd, player: Participant, pause_s: float) -> None:
        self._front_end = front_end
        self._player = player
        self._pause_s = pause_s
        self._linger_s = 0.0
        self._one_page_at_a_time = asyncio.Lock()

    async def respond(self, turn: Turn) -> Response:
        app, page = self._front_end.app, turn.step.page
        async with self._one_page_at_a_time:
            # The last answer lingers here, after its commit, so that quitting never loses one.
            await asyncio.sleep(self._linger_s)
            self._linger_s = self._pause_s
            await self._front_end.show(view_of(turn, app.words))
            if not page.asks:
                return Response()
            await asyncio.sleep(self._pause_s)
            response = await self._player.respond(turn)
            app.mark(page.answer.accept(response.value))
            return response


async def watch_in_app(
    session: LiveSession,
    players: Sequence[Participant],
    caption: str,
    pause_s: float = 0.6,
    headless: bool = False,
) -> bool:
    """Shows the session's own seat, under a caption. Returns whether it came to its end."""
    app = PageApp(session.protocol.interface, caption)
    front_end, completed = AppFrontEnd(app, headless), False

    async def watch() -> None:
        nonlocal completed
        seats = list(players)
        seats[session.seat] = Watched(front_end, seats[session.seat], pause_s)
        await play_session(session.game, seats, session.log)
        completed, app.asks_before_quitting = True, False
        await asyncio.sleep(pause_s)
        if session.game.closing:
            await front_end.show(View(session.game.closing, app.words, confirm_quit=False))
            await asyncio.sleep(2 * pause_s)

    await front_end.run(watch)
    return completed
