"""One page: earlier pages, status, title, body, questions, button and hints."""

import asyncio
from collections.abc import Sequence

from textual import events
from textual.app import ComposeResult
from textual.containers import Center, HorizontalGroup, Right, Vertical, VerticalGroup
from textual.content import Content
from textual.geometry import Size
from textual.widget import Widget
from textual.widgets import Button, Static

from studytui.core.answers import Answer
from studytui.core.interface import Interface
from studytui.core.pages import Page
from studytui.core.playthrough import Step
from studytui.tui.lines import (
    ACCENT,
    BLANK,
    MUTED,
    WARNING,
    Words,
    earlier_page,
    messages,
    paragraphs,
    plain,
    prose,
    spread,
    stacked,
    status_and_bar,
)
from studytui.tui.panel import Panel
from studytui.tui.questions import Questions

TEXT_WIDTH = 74
FOOT_ROWS = 3
"""The button and the hints. They never move, so no option ever lies where a button was."""
FEWEST_TEXT_ROWS = 3
FEWEST_FORM_ROWS = 5
ROWS_UNDER_HISTORY = 18
"""Kept for the current page, so that it stays in one place from round to round."""
WHEEL_ROWS = 2
MARK_DELAY_S = 0.05


class PageView(Vertical):
    """What a key or a click has changed shows after `paint`."""

    def __init__(self, words: Interface, caption: str) -> None:
        super().__init__(classes="sheet")
        self.words, self._caption = words, caption
        self.page = Page(name="")
        self.offers_instructions = False
        self._banner, self._heading, self._text = Words(), Words(), Words()
        self.history = Panel(words=words, id="history")
        self.body = Panel(self._text, words=words, id="body")
        self.questions = Questions(words)
        self.button, self.instructions_hint = Button(compact=True), Words(id="reread")
        self._hints = Words(classes="note")
        self._notice = self._warning = ""
        self._asking = self._agreed_too_soon = False
        self._earlier: list[Step] = []
        self._turns: Sequence[Step] = ()
        """A conversation's earlier pages, which are a part of its body."""
        self._marking: asyncio.TimerHandle | None = None
        self._room = Size(TEXT_WIDTH, 24)

    def compose(self) -> ComposeResult:
        yield from (self._banner, self.history, self.history.cue, self._heading)
        yield from (self.body, self.body.cue, self.questions, self.questions.cue)
        yield VerticalGroup(
            Center(self.button), Right(self.instructions_hint), self._hints, id="foot"
        )

    async def put(
        self,
        page: Page,
        earlier: Sequence[Step],
        notice: str,
        button: str | None,
        draft: Answer = None,
    ) -> None:
        """Without a label for the button, the page is only to be looked at."""
        self.on_unmount()
        self.page, self._notice, self._warning = page, notice, ""
        self._asking, self._agreed_too_soon = button is not None, False
        with self.app.batch_update():
            self._turns = earlier if page.talk else ()
            await self._hold(() if page.talk else earlier)
            await self.questions.ask(page.answer, self._room.width)
            # A lone option that looked picked would seem to have been sent.
            if draft is not None and self.questions.needs_button:
                self.questions.fill(draft)
            self.button.label = plain(button or "")
            self.button.refresh(layout=True)  # A new label does not change its width.
            self.button.visible = self._asking and self.questions.needs_button
            self.body.anchor(bool(self._turns))
            if not self._turns:
                self.body.move_to(0)
            self.fit(self._room)
            # Even a page that looks like the last one needs a frame, from which its time runs.
            self._heading.refresh()
            # The widgets now ask for their layout, so that the page is whole in its first frame.
            await asyncio.sleep(0)

    def warn(self, text: str) -> None:
        self._warning = text
        self.fit(self._room)

    def fit(self, room: Size) -> None:
        """A long text gives way to the questions, but for a few rows."""
        (width, rows), rewraps, self._room = room, room.width != self._room.width, room
        banner = paragraphs(self._caption, width, WARNING)
        banner += paragraphs(self._warning, width, WARNING)
        banner += paragraphs(self._notice, width, f"italic {ACCENT}")
        heading = [*status_and_bar(self.page, width), BLANK]
        if title := paragraphs(self.page.title, width, f"bold {ACCENT}"):
            heading += [*title, BLANK]
        body = self.body_lines(width)
        for part, lines in (self._banner, banner), (self._heading, heading), (self._text, body):
            part.show(stacked(lines or [BLANK]))
            part.styles.height = max(len(lines), 1)
        if rewraps:
            for step, shown in zip(self._earlier, self.history.query(Static), strict=False):
                shown.update(earlier_page(step, width, self.words))

        self.history.present(bool(self._earlier))
        self.history.styles.max_height = max(min(rows - ROWS_UNDER_HISTORY, rows // 2), 3)
        self.body.present(bool(body))
        self.body.styles.max_height = len(body)
        cues = sum(panel.display for panel in self._panels)
        free = rows - max(len(banner), 1) - len(heading) - cues - FOOT_ROWS
        free -= FEWEST_TEXT_ROWS if self._earlier else 0
        kept = min(len(body), free // 3 if self.questions.is_form else FEWEST_TEXT_ROWS)
        if self.page.table and self.questions.is_form:
            # It is looked up while answering, and a form can scroll from question to question.
            kept = min(len(body), max(kept, free - FEWEST_FORM_ROWS))
        self.questions.styles.max_height = max(free - kept, 1)
        self.questions.fit(width, 0 if self._earlier else free - len(body) - 2)
        self.paint()

    def body_lines(self, width: int) -> list[Content]:
        page, words = self.page, self.words
        if not page.talk:
            return prose(page, width)
        lines = prose(page.model_copy(update={"quote": None}), width)
        lines += messages(page, self._turns, width, words)
        if not page.asks:
            news = words.talk_over if self._asking else words.talk_writing
            lines += [BLANK, *paragraphs(news.format(), width, f"italic {MUTED}")]
        return lines

    def paint(self) -> None:
        questions = self.questions
        questions.paint(takes_keys=self._asking and self.display)
        self.button.set_class(not (questions.tabs_to_button and questions.current), "ready")
        reread = self.words.instructions_hint.format() if self.offers_instructions else ""
        self.instructions_hint.show(plain(reread, MUTED))
        hints = [plain(questions.hint() if self._asking else "", MUTED)]
        if self._agreed_too_soon:
            hints = [plain(f"! {self.words.read_to_the_end.format()}", WARNING)]
        hints.append(plain(self.words.quit_hint.format(), MUTED))
        fits = sum(hint.cell_length for hint in hints) + 2 <= self._room.width
        self._hints.show(spread(hints, self._room.width)[0] if fits else hints[0])

    def paint_answer(self) -> None:
        """The next page usually comes first, and a frame spent on the answer would delay it."""
        self._marking = asyncio.get_running_loop().call_later(MARK_DELAY_S, self.paint)

    def on_unmount(self) -> None:
        if self._marking:
            self._marking.cancel()

    def scroll_for(self, key: str) -> bool:
        """Scroll if that is what the key is for on this page, and say whether it was."""
        if key in ("up", "down"):
            if self.questions.is_form or not (self.history.hidden_rows or self.body.hidden_rows):
                return False
        elif key not in ("pageup", "pagedown"):
            return False
        step = 1 if key.endswith("down") else -1
        # The parts scroll in turn, as if they were one text.
        for panel in self._panels[::step]:
            if panel.turn(step) if key.startswith("page") else panel.move_to(panel.scroll_y + step):
                break
        return True

    def wheel(self, under: Widget, direction: int) -> None:
        for panel in (*under.ancestors_with_self, self.body, self.questions, self.history):
            if isinstance(panel, Panel) and panel.hidden_rows:
                panel.move_to(panel.scroll_y + direction * WHEEL_ROWS)
                return

    def read_on_before_agreeing(self) -> bool:
        """Scroll on in place of taking a binding answer, while there is more to read."""
        binding = self.page.binding is not None and self.questions.value == self.page.binding
        self._agreed_too_soon = binding and self.body.turn(1)
        if self._agreed_too_soon:
            self.questions.take_back_pick()
        return self._agreed_too_soon

    @property
    def _panels(self) -> list[Panel]:
        return [self.history, self.body, self.questions]

    async def _hold(self, steps: Sequence[Step]) -> None:
        """Each earlier page is made into a widget only once."""
        if list(steps[: len(self._earlier)]) != self._earlier:
            self._earlier = []
            await self.history.remove_children()
        if new := steps[len(self._earlier) :]:
            self._earlier += new
            pages = (earlier_page(step, self._room.width, self.words) for step in new)
            await self.history.mount_all(map(Static, pages))
        if steps:
            self.history.anchor()


class InstructionsView(PageView):
    """The instructions so far, as one text to scroll through. It stands in place of the page."""

    _pages: Sequence[Page] = ()

    async def hold(self, pages: Sequence[Page]) -> None:
        self._pages = pages
        page = Page(name="instructions", title=self.words.instructions_label.format())
        await self.put(page, (), "", self.words.back_label.format())

    def body_lines(self, width: int) -> list[Content]:
        lines: list[Content] = []
        for page in self._pages:
            lines += [BLANK, *paragraphs(page.title, width, "bold"), *prose(page, width)]
        return lines[1:]


class QuitDialog(Vertical):
    """Its buttons are in the foot, as a page's is."""

    def __init__(self, words: Interface) -> None:
        super().__init__(classes="sheet")
        self._words = words
        self.stay = _button(words.stay_key, words.stay_label.format())
        self.stop = _button(words.stop_key, words.stop_label.format())

    def compose(self) -> ComposeResult:
        yield Static(plain(self._words.quit_question.format(), "bold"))
        yield Static(plain(self._words.quit_detail.format(), MUTED))
        yield HorizontalGroup(self.stay, self.stop)

    def press(self, event: events.Key) -> Button | None:
        """The button that the key picks, if any."""
        typed, focused = (event.character or "").casefold(), self.screen.focused
        if event.key == "escape" or typed == self._words.stay_key.casefold():
            return self.stay
        if typed == self._words.stop_key.casefold():
            return self.stop
        if event.key == "enter" and isinstance(focused, Button):
            return focused
        if event.key in ("right", "down", "tab"):
            self.screen.focus_next(Button)
        elif event.key in ("left", "up", "shift+tab"):
            self.screen.focus_previous(Button)
        elif event.key == "backspace":
            self.screen.set_focus(None)
        return None


def _button(key: str, label: str) -> Button:
    return Button(plain(key, f"bold {ACCENT}") + plain(f"  {label}"))
