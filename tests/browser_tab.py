"""A participant's tab in a real Chromium, and what must hold of every page in it."""

import json
import os
import shutil
import sqlite3
import time
from contextlib import ExitStack, closing, suppress
from itertools import count

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import Error, expect, sync_playwright

from tests.web_client import PATIENCE_S

DESKTOP = {"viewport": {"width": 1280, "height": 720}}
PHONE = {"viewport": {"width": 320, "height": 568}, "is_mobile": True, "has_touch": True}
ZOOMED = {"viewport": {"width": 320, "height": 256}, "device_scale_factor": 4}
"""How a window of 1280 by 1024 is laid out at 400%."""

SMALLEST_TARGET_PX = 24
PAUSE_MS = 120
"""A key that comes sooner than this after a page is taken for the last page's."""

_LAYOUT = """() => {
  const wide = [document.documentElement, ...document.querySelectorAll("dialog[open], .earlier")];
  const targets = [...document.querySelectorAll(".option, .button, a")];
  const sizes = targets.flatMap((each) => [each.offsetWidth, each.offsetHeight]).filter(Boolean);
  return [Math.max(...wide.map((each) => each.scrollWidth - each.clientWidth)), sizes];
}"""

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")

QUIET = "gpu quic background-networking component-update sync"

IN_BROWSER = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not CHROMIUM and not os.environ.get("CI"), reason="there is no chromium on PATH"
    ),
]

NUMBERS = count(1)


class BrowserTab:
    def __init__(self, context, db, name):
        self.page, self._db, self._name = context.new_page(), db, name
        self.page.set_default_timeout(PATIENCE_S * 1000)
        self.main = self.page.locator("main")
        self.requested, self.complaints = [], []
        self.page.on("request", lambda request: self.requested.append(request.url))
        self.page.on("pageerror", lambda error: self.complaints.append(error.message))
        self.page.on("console", lambda it: it.type == "error" and self.complaints.append(it.text))

    def shows(self, words):
        expect(self.main).to_contain_text(words)
        self.page.wait_for_load_state()

    def reload(self):
        """Also from the browser's own error page, or from a page that is just reloading itself."""
        with suppress(Error):
            self.page.goto(next(url for url in self.requested if "/visit/" in url))

    def press(self, *keys):
        self.page.wait_for_timeout(PAUSE_MS)
        for key in keys:
            self.page.keyboard.press(key)

    def send(self):
        """Clicks the first option, or else Continue."""
        with self.page.expect_navigation():
            self.main.locator("form button").first.click()

    def answer(self):
        for radio in self.main.locator("label:nth-child(2) > [type=radio]").all():
            radio.check()
        for box in self.main.locator("[type=text], textarea").all():
            box.fill("50" if box.get_attribute("class") == "number" else "A")
        self.send()

    def play(self, until=None, on_each_page=lambda: None):
        """Up to the page that has the words `until`, or else to the last page."""
        while True:
            self.page.wait_for_selector("main:not(:has(.waiting))")
            self.page.wait_for_load_state()
            on_each_page()
            if until and until in self.main.inner_text():
                return
            if not self.main.locator("form").count():
                assert not until, self.main.inner_text()
                return
            self.answer()

    def logged(self, type_):
        with closing(sqlite3.connect(self._db)) as db:
            rows = db.execute(
                "SELECT data FROM events JOIN sessions ON id = session JOIN people"
                " USING (participant) WHERE recruitment_id = ? AND type = ? ORDER BY seq",
                [self._name, type_],
            )
            return [json.loads(data) for (data,) in rows]

    def check_layout(self):
        sideways, sizes = self.page.evaluate(_LAYOUT)
        assert sideways == 0, self.main.inner_text()
        assert all(size >= SMALLEST_TARGET_PX for size in sizes), self.main.inner_text()

    def audit(self):
        self.check_layout()
        results = Axe().run(self.page)
        assert not results.violations_count, results.generate_report()


def play_together(tabs, until=None):
    """Whoever is asked answers, until `until()` holds or else until all are on their last page."""
    give_up = time.monotonic() + 3 * PATIENCE_S
    until = until or (lambda: all(tab.page.url.endswith("/end") for tab in tabs))
    while True:
        for tab in tabs:
            if until():
                return
            assert time.monotonic() < give_up, [each.main.inner_text() for each in tabs]
            if tab.main.locator("form").count():
                tab.page.wait_for_load_state()
                tab.answer()
        tabs[0].page.wait_for_timeout(PAUSE_MS)


@pytest.fixture(scope="module")
def chromium():
    assert CHROMIUM, "CI needs chromium on PATH"
    expect.set_options(timeout=PATIENCE_S * 1000)
    flags = ["--no-first-run", *(f"--disable-{part}" for part in QUIET.split())]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture
def arrive(chromium):
    """Gives a new person's tab, on the consent page."""
    with ExitStack() as contexts:

        def open_tab(server, device=DESKTOP, **options):
            permissions = ["clipboard-read", "clipboard-write"]
            context = chromium.new_context(**device, **options, permissions=permissions)
            name = f"person{next(NUMBERS)}"
            tab = BrowserTab(contexts.enter_context(context), server.db, name)
            tab.page.goto(f"{server.link}?PROLIFIC_PID={name}&STUDY_ID=1")
            assert name not in tab.page.url
            return tab

        yield open_tab
