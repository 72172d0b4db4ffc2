"""What the app writes to the terminal."""

import re

import pytest
from textual import events
from textual.drivers.headless_driver import HeadlessDriver

from studytui.extending import Form
from tests.app_driver import SHARE, WARMTH, WHO, WHY, asking, mouse_event, page


class Terminal:
    """The characters that the frames leave on a screen."""

    def __init__(self):
        self.cells = {}
        self.last_frame = self.unflushed = ""

    def write(self, piece):
        # On Windows a frame comes in pieces, cut even inside an escape sequence.
        self.unflushed += piece

    def flush(self):
        frame, self.unflushed = self.unflushed, ""
        self.last_frame, x, y = frame, 0, 0
        for row, column, character in re.findall(r"(?s)\x1b\[(\d+);(\d+)H|\x1b\[.*?m|(.)", frame):
            if row:
                x, y = int(column) - 1, int(row) - 1
            elif character == "\n":
                x, y = 0, y + 1
            elif character:
                self.cells[x, y] = character
                x += 1

    def rows(self, size):
        return ["".join(self.cells[x, y] for x in range(size[0])) for y in range(size[1])]


@pytest.fixture
def terminal(monkeypatch):
    terminal = Terminal()
    monkeypatch.setattr(HeadlessDriver, "is_headless", False)
    monkeypatch.setattr(HeadlessDriver, "write", terminal.write)
    monkeypatch.setattr(HeadlessDriver, "flush", terminal.flush)
    return terminal


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
async def test_a_page_is_whole_on_the_terminal_once_it_takes_input(terminal, size):
    form = Form(fields={"share": SHARE, "why": WHY} | dict.fromkeys("abcdefghij", WARMTH))
    cases = [
        (page(WHO, title="First", body="One\n\nTwo"), ["ctrl+q", "escape", "1"]),
        (page(title="After the dialog"), ["enter"]),
        (page(WHO, title="Third"), ["2"]),
        (page(WHY, title="A box"), ["a", "enter"]),
        (page(title="No box"), ["enter"]),
        (page(title="Taller", body="Row\n" * 30), ["pagedown", "enter"]),
        (page(form, title="A form"), []),
    ]
    async with asking(*(shown for shown, _ in cases), size=size) as person:
        for shown, keys in cases:
            assert await person.page() is shown
            assert shown.title in "".join(terminal.rows(size))
            assert terminal.rows(size) == person.rows()
            for key in keys:
                await person.press(key)
        for turn in [events.MouseScrollDown] * 4 + [events.MouseScrollUp] * 4:
            before = terminal.rows(size)
            await person.send(mouse_event(turn, 1, 1))
            await written(person.app)
            assert before != terminal.rows(size) == person.rows()


async def written(app):
    """Unlike `Driver.redrawn`, this asks for no frame of its own."""
    for widget in app.screen.walk_children(with_self=True)[::-1]:
        await widget.wait_for_refresh()


async def test_a_page_like_the_last_is_written_again_so_that_its_time_starts(terminal):
    async with asking(page(title="Same"), page(title="Same")) as person:
        terminal.last_frame = ""
        await person.press("enter")
        await person.page()
        assert "Same" in terminal.last_frame


async def test_a_page_that_comes_behind_the_quit_dialog_takes_input_only_once_written(terminal):
    async with asking(page(WHO), page(WHO, title="Second")) as person:
        await person.press("1", "ctrl+q")
        assert "Second" not in await person.screen()
        assert not person.app.listening.is_set()
        await person.press("escape")
        await person.page()
        assert "Second" in "".join(terminal.rows((80, 24)))
