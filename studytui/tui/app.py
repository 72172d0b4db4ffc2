"""The participant's app: it shows a page and returns the response. It knows no session."""

import asyncio
import gc
import shutil
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from math import inf

from textual import events
from textual.app import App, ComposeResult
from textual.filter import ANSIToTruecolor, LineFilter
from textual.geometry import Offset, Size
from textual.theme import Theme
from textual.widget import Widget
from textual.widgets import Static

from studytui.core.answers import Answer
from studytui.core.engine import Response
from studytui.core.errors import StudyError
from studytui.core.interface import Interface
from studytui.core.pages import Page
from studytui.core.playthrough import Step
from studytui.lab.front_end import Flow, Instructions
from studytui.tui.fields import TypedField
from studytui.tui.held_keys import HeldKeyGuard
from studytui.tui.lines import plain
from studytui.tui.page_view import TEXT_WIDTH, InstructionsView, PageView, QuitDialog

now = time.perf_counter if sys.platform == "win32" else time.monotonic
"""The clock with which Textual stamps a key as it is read from the terminal."""

QUIT_KEYS = ("ctrl+q", "ctrl+c")
INSTRUCTIONS_KEY = "f1"
DOUBLE_PRESS_S = 0.4
"""A second click on one spot, or a second Enter, within this time is not for the next page."""
SMALLEST = Size(60, 20)
HEADLESS_SIZE = (80, 24)
MOST_ROWS = 36
GUTTERS = Size(4, 0)
FRAME = Size(6, 2)
"""What the border and its padding take, where the terminal has room for them."""
FRAMED_FROM = Size(84, 28)
THEME = Theme(
    name="studytui",
    primary="#8fc1e8",
    secondary="#566476",
    warning="#ecc578",
    foreground="#e6e9ee",
    background="#161b22",
    surface="#161b22",
    variables={"text-muted": "#a0aab8"},
)


class PageApp(App[None], inherit_bindings=False):
    """Give `drive` a coroutine function that calls `ask` or `show` for one page after another."""

    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    AUTO_FOCUS = None

    def __init__(self, words: Interface, caption: str = "") -> None:
        super().__init__()
        self.register_theme(THEME)
        self.theme = THEME.name
        self.animation_level = "none"
        self.title = words.window_title.format()
        self._caption = caption
        self._make_widgets(words)
        self.asks_before_quitting = True
        self.listening = asyncio.Event()
        """Set while a drawn page waits for its answer."""
        self._keys = HeldKeyGuard()
        self._last_click = Offset(), -inf
        self._turned_by_enter_at = -inf
        self._playing: asyncio.Task[None] | None = None
        self._part: asyncio.Task[None] | None = None
        self._response: asyncio.Future[Response | None] | None = None
        """Its result is None when the person asks for the instructions."""
        self._rereading = False
        self._drawn = asyncio.Event()
        self._drawn.set()
        self._drawn_at = inf
        self._in_view_since = inf
        """Infinite while the instructions, the quit dialog or too small a window hide the page."""

    async def drive(self, flow: Flow, headless: bool = False) -> None:
        """Run the app until `flow` ends or is cancelled by quitting. Raises what it raised."""
        self._flow = flow
        # Many terminals put the running command in the title, and the command names the condition.
        sets_title = not headless and sys.stderr.isatty()
        if sets_title:
            _to_terminal(f"\x1b[22;0t\x1b]0;{' '.join(self.title.split())}\x07")
            # The command would also be back on screen when the app closes, so it is scrolled away.
            _to_terminal("\n" * shutil.get_terminal_size().lines + "\x1b[H")
        try:
            await self.run_async(headless=headless, size=HEADLESS_SIZE if headless else None)
        finally:
            if sets_title:
                _to_terminal("\x1b[23;0t")
            gc.unfreeze()
            if self._playing:
                self._playing.cancel()
                with suppress(asyncio.CancelledError):
                    await self._playing
        if self.return_code:
            raise StudyError(
                "The app stopped because of the fault above.",
                "Every finished page is saved. Run the same command to go on.",
            )

    async def ask(
        self,
        page: Page,
        earlier: Sequence[Step] = (),
        notice: str = "",
        button: str | None = None,
        instructions: Instructions | None = None,
        draft: Answer = None,
    ) -> Response:
        """Show a page, under any earlier ones, and wait for the person's answer."""
        onward = self.words.talk_send if page.talk and page.asks else self.words.continue_label
        label = onward.format() if button is None else button
        self._drawn_at = inf
        self._response = asyncio.Future()
        self.view.offers_instructions = instructions is not None
        try:
            await self.view.put(page, earlier, notice, label, draft)
            await self._until_drawn()
            while True:
                if not self._response.done():
                    self.listening.set()
                if response := await self._response:
                    return response
                assert instructions
                await instructions.note_reread()
                await self._instructions.hold(instructions.pages)
                self._response = asyncio.Future()
                self._show_instructions(True)
        finally:
            self.listening.clear()
            self._response = None
            if self._rereading and self.is_running:
                self._show_instructions(False)

    async def show(self, page: Page, earlier: Sequence[Step] = (), notice: str = "") -> None:
        """Draw a page that the keyboard and mouse can scroll but not answer."""
        self.view.offers_instructions = False
        await self.view.put(page, earlier, notice, button=None)
        await self._until_drawn()

    async def until_quit(self, part: Flow) -> None:
        """Run a part of the flow. Quitting ends only that part, and the app goes on."""
        self._part = asyncio.create_task(part())
        try:
            await self._part
        except asyncio.CancelledError:
            if (whole := asyncio.current_task()) and whole.cancelling():
                raise
        finally:
            self._part = None

    async def start_afresh(self, words: Interface) -> None:
        """Go on in these words, with an empty screen that keeps nothing of the pages before."""
        with self.batch_update():
            await self.screen.remove_children()
            self._make_widgets(words)
            await self.screen.mount_all(self.compose())
        self._fit(self.size)

    def mark(self, value: Answer) -> None:
        """Show someone else's answer on the page that `show` drew."""
        self.view.questions.fill(value)
        self.view.paint()

    def compose(self) -> ComposeResult:
        for widget in (self.view, self._instructions, self._dialog, self._too_small):
            widget.display = False
            yield widget

    def on_ready(self) -> None:
        # A full collection of all that was imported would stall a page and the stamping of keys.
        gc.freeze()
        self._fit(self.size)
        self._playing = asyncio.create_task(self._flow())
        self._playing.add_done_callback(lambda _: self.exit())

    def on_resize(self, event: events.Resize) -> None:
        if self._playing:
            self._fit(event.size)

    async def on_event(self, event: events.Event) -> None:
        # Input is taken here, in the order of its arrival. Passed down to the widgets' own
        # queues, an Enter could overtake the digits before it, or land on a later page.
        if not isinstance(event, events.InputEvent | events.Paste):
            await super().on_event(event)
        elif isinstance(event, events.Key):
            await self._key(event)
        elif isinstance(event, events.Paste):
            if field := self._typing_into(event.time):
                field.type(event.text)
                self.view.paint()
        elif isinstance(event, events.MouseScrollDown | events.MouseScrollUp):
            down = isinstance(event, events.MouseScrollDown)
            view = self._instructions if self._rereading else self.view
            view.wheel(self._widget_at(event.screen_offset), 1 if down else -1)
        elif isinstance(event, events.MouseDown) and event.button == 1:
            self._click(event.screen_offset, event.time)

    def get_line_filters(self) -> list[LineFilter]:
        # The theme has no ANSI colours, and looking for them slows every frame.
        filters = super().get_line_filters()
        return [each for each in filters if not isinstance(each, ANSIToTruecolor)]

    def post_display_hook(self) -> None:
        # Textual calls this after it has written a frame.
        if self.view.display and not (self._batch_count or self._drawn.is_set()):
            self._drawn_at = now()
            self._drawn.set()

    def _make_widgets(self, words: Interface) -> None:
        self.words = words
        self.view, self._dialog = PageView(words, self._caption), QuitDialog(words)
        self._instructions = InstructionsView(words, self._caption)
        request = words.too_small.format(columns=SMALLEST.width, rows=SMALLEST.height)
        self._too_small = Static(plain(request), id="too-small")

    async def _until_drawn(self) -> None:
        self._drawn.clear()
        await self._drawn.wait()

    def _takes_input(self, at: float) -> bool:
        was_in_view = at >= max(self._drawn_at, self._in_view_since)
        return was_in_view and self._response is not None and not self._response.done()

    def _typing_into(self, at: float) -> TypedField | None:
        field = self.view.questions.current
        return field if isinstance(field, TypedField) and self._takes_input(at) else None

    async def _key(self, event: events.Key) -> None:
        digit = bool(event.character and event.character.isdigit())
        # Typed text may repeat, unless the key is still down from an earlier answer.
        answers = event.key in ("enter", INSTRUCTIONS_KEY) or (
            digit and not self._typing_into(event.time)
        )
        if answers or event.key == self._keys.key:
            self._keys.press(event.key, event.time, partial(self._press, event))
            return
        self._keys.release()
        field = self._typing_into(event.time)
        if field and event.key not in QUIT_KEYS and await field.edit(event.key):
            self.view.paint()
        else:
            self._press(event)

    def _press(self, event: events.Key) -> None:
        if event.key != "enter":
            self._turned_by_enter_at = -inf
        elif event.time - self._turned_by_enter_at < DOUBLE_PRESS_S:
            return
        turned = False
        if event.key in QUIT_KEYS:
            self._ask_to_quit()
        elif self._dialog.display:
            turned = self._close_dialog(self._dialog.press(event))
        elif self._instructions.display:
            if turned := event.key in ("enter", "escape", INSTRUCTIONS_KEY):
                self._show_instructions(False)
            else:
                self._instructions.scroll_for(event.key)
        elif self.view.scroll_for(event.key) or not self._takes_input(event.time):
            return
        elif event.key == INSTRUCTIONS_KEY:
            self._ask_for_instructions()
        elif event.character and event.is_printable and (field := self._typing_into(event.time)):
            field.type(event.character)
            self.view.paint()
        else:
            answered = self.view.questions.press(event.key, event.character)
            turned = answered or self.view.questions.is_confirming_skip
            self._respond_if(answered, event.time)
        if turned and event.key == "enter":
            self._turned_by_enter_at = event.time

    def _click(self, spot: Offset, at: float) -> None:
        last_spot, last_at = self._last_click
        same_spot = spot.y == last_spot.y and abs(spot.x - last_spot.x) <= 1
        if same_spot and at - last_at < DOUBLE_PRESS_S:
            return
        self._last_click = spot, at
        clicked, view = self._widget_at(spot), self.view
        if self._dialog.display:
            self._close_dialog(clicked)
        elif clicked is self._instructions.button:
            self._show_instructions(False)
        elif not self._takes_input(at):
            return
        elif clicked is view.instructions_hint:
            self._ask_for_instructions()
        elif clicked is view.button:
            self._respond_if(view.questions.submit(), at)
        else:
            self._respond_if(view.questions.click(clicked), at)

    def _widget_at(self, spot: Offset) -> Widget:
        screen = self.screen
        return screen.get_widget_at(*spot)[0] if screen.region.contains(*spot) else screen

    def _ask_for_instructions(self) -> None:
        if self.view.offers_instructions and self._response:
            self.listening.clear()
            self._response.set_result(None)

    def _show_instructions(self, shown: bool) -> None:
        self._rereading = shown
        self.screen.set_focus(None)
        self._fit(self.size)

    def _respond_if(self, answered: bool, at: float) -> None:
        if answered and self._response and not self.view.read_on_before_agreeing():
            self.listening.clear()
            rt_ms = round((at - self._drawn_at) * 1000, 1)
            self._response.set_result(Response(self.view.questions.value, rt_ms))
            self.view.paint_answer()
        else:
            self.view.paint()

    def _ask_to_quit(self) -> None:
        if not self.asks_before_quitting:
            self._stop()
        elif not self._dialog.display:
            self._dialog.display = True
            self.screen.set_focus(None)
            self._fit(self.size)

    def _close_dialog(self, picked: Widget | None) -> bool:
        if picked is self._dialog.stop:
            self._stop()
        elif picked is self._dialog.stay:
            self._dialog.display = False
            self._fit(self.size)
        return picked is not None

    def _stop(self) -> None:
        if running := self._part or self._playing:
            running.cancel()

    def _fit(self, terminal: Size) -> None:
        large_enough = terminal.width >= SMALLEST.width and terminal.height >= SMALLEST.height
        self._too_small.display = not large_enough and not self._dialog.display
        framed = terminal.width >= FRAMED_FROM.width and terminal.height >= FRAMED_FROM.height
        frame = FRAME if framed else Size()
        width = max(min(TEXT_WIDTH, terminal.width - 6), 20)
        room = Size(width, min(MOST_ROWS, terminal.height - frame.height))
        for sheet in self.query(".sheet"):
            sheet.styles.width, sheet.styles.height = room + GUTTERS + frame
            sheet.set_class(framed, "framed")
        for view, wanted in (self.view, not self._rereading), (self._instructions, self._rereading):
            view.display = wanted and large_enough and not self._dialog.display
            view.fit(room)
        self.screen.refresh(layout=True)
        self._in_view_since = min(self._in_view_since, now()) if self.view.display else inf


def _to_terminal(sequence: str) -> None:
    print(sequence, end="", file=sys.stderr, flush=True)
