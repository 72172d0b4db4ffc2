"""Reads back the words of a page from its HTML, for the checker."""

import asyncio
from collections.abc import Sequence
from html.parser import HTMLParser

from studytui.core.interface import Interface
from studytui.core.pages import Page
from studytui.lab.front_end import View
from studytui.study.words import BrowserWords
from studytui.web.front_end import ShownPage
from studytui.web.pages import WebPages

_NEVER_CLOSED = ("input", "br")


class _MainText(HTMLParser):
    """All the text in <main>, but for that of controls, such as the Continue button."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._counts = [False]
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag not in _NEVER_CLOSED:
            inside = self._counts[-1] or tag == "main"
            self._counts.append(inside and "data-control" not in dict(attrs))

    def handle_endtag(self, tag: str) -> None:
        self._counts.pop()

    def handle_data(self, data: str) -> None:
        if self._counts[-1]:
            self.parts.append(data)


async def as_served(pages: Sequence[Page], words: Interface) -> list[str]:
    site, unanswered = WebPages(BrowserWords(), ""), asyncio.get_running_loop().create_future()
    shown = (ShownPage(View(page, words), unanswered) for page in pages)
    return [" ".join(_MainText(site.visit_html(each, "", "", False)).parts) for each in shown]
