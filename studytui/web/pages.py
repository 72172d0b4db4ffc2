"""Makes the HTML. Jinja escapes every word, so that text from anyone stays text."""

import re
import unicodedata
from collections.abc import Callable, MutableMapping, Sequence
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

from aiohttp import web
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from jinja2.runtime import Macro
from markupsafe import Markup

from studytui.core.answers import takes_whole_numbers
from studytui.core.conversation import transcript
from studytui.core.interface import Interface
from studytui.core.pages import Page
from studytui.core.records import Same, content_hash
from studytui.core.text import printable
from studytui.lab.typed_answers import answer_text, key_hint
from studytui.study.words import BrowserWords, language_named
from studytui.web.forms import Posted, answers_of, fields_of, groups_of
from studytui.web.front_end import ShownPage

STATIC = Path(__file__).with_name("static")
WAITING_REFRESH_S = 2


MOST_PIECES_KEPT = 2000


class _Templates(Environment):
    def make_globals(self, d: MutableMapping[str, Any] | None) -> MutableMapping[str, Any]:
        # Jinja's own ChainMap would be walked for each page, which costs an eighth of its time.
        return {**self.globals, **(d or {})}


class WebPages:
    def __init__(self, words: BrowserWords, folder: str) -> None:
        self.words = words
        direction = words.direction or language_named(words.language).direction
        files = [path.read_text(encoding="utf-8") for path in sorted(STATIC.iterdir())]
        self._templates = _Templates(
            loader=FileSystemLoader(STATIC.with_name("templates")),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        shared = self._templates.globals
        shared.update(
            words=words,
            direction=direction,
            # Left to itself, an Arabic sentence that begins with a Latin name would be turned.
            text_direction="rtl" if direction == "rtl" else "auto",
            direction_of=_direction_of if direction == "rtl" else lambda _: "auto",
            static=f"{folder}/static",
            version=content_hash(files)[:8],
            blocks_of=_blocks_of,
            groups_of=groups_of,
            answers_of=answers_of,
            answer_text=answer_text,
            key_hint=key_hint,
            transcript=transcript,
            takes_whole_numbers=takes_whole_numbers,
            fields_of=fields_of,
        )
        # An import in a template is run again for each page, so all templates know all macros.
        for name, macro in self._macros_of("repeated.html").items():
            shared[name] = lru_cache(MOST_PIECES_KEPT)(macro)
        shared.update(self._macros_of("parts.html"))
        self._earlier_page = self._macros_of("parts.html")["earlier_page"]
        names = self._templates.list_templates()
        self._pages = {Path(name).stem: self._templates.get_template(name) for name in names}

    def html(self, name: str, **content: object) -> str:
        return printable(self._pages[name].render(content))

    def page(self, name: str, status: int = 200, **content: object) -> web.Response:
        return web.Response(
            text=self.html(name, **content), status=status, content_type="text/html"
        )

    def notice(
        self, text: str, status: int, *, again: bool = False, refresh_s: int | None = None
    ) -> web.Response:
        return self.page("notice", status, text=text, again=again, refresh_s=refresh_s, unsaved={})

    def fault(self, unsaved: Posted) -> web.Response:
        """Its button sends the form again that could not be saved."""
        text = self.words.fault
        return self.page("notice", 500, text=text, again=True, refresh_s=None, unsaved=unsaved)

    def visit_html(self, shown: ShownPage, address: str, caption: str, stale: bool) -> str:
        return self.html(
            "visit",
            view=shown.view,
            earlier=self._earlier_html(shown),
            key=shown.key,
            warning=shown.warning,
            leave_label=shown.leave_label,
            filled=shown.filled,
            refresh_s=None if shown.answer else WAITING_REFRESH_S,
            address=address,
            caption=caption,
            notice=shown.view.notice or (self.words.answered_before if stale else ""),
        )

    def visit_page(self, shown: ShownPage, address: str, caption: str, stale: bool) -> web.Response:
        html = self.visit_html(shown, address, caption, stale)
        return web.Response(text=html, content_type="text/html")

    def instructions(
        self, pages: Sequence[Page], interface: Interface, address: str
    ) -> web.Response:
        return self.page("instructions", pages=pages, interface=interface, address=address)

    def _macros_of(self, name: str) -> dict[str, Callable[..., str]]:
        names = vars(self._templates.get_template(name).module)
        return {key: each for key, each in names.items() if isinstance(each, Macro)}

    def _earlier_html(self, shown: ShownPage) -> str:
        """Each earlier page is rendered once, however long it stays in view."""
        view, known = shown.view, shown.earlier_html
        if view.page.talk or not view.earlier:
            return ""
        steps = list(map(Same, view.earlier))
        for step in steps:
            if step not in known:
                known[step] = self._earlier_page(step.record, view.words)
        return Markup("".join(known[step] for step in steps))


def _direction_of(text: str) -> str:
    """On a right-to-left page, a sentence in another script keeps its full stop at its end."""
    kinds = set(map(unicodedata.bidirectional, text))
    return "ltr" if "L" in kinds and not kinds & {"R", "AL"} else "rtl"


def _blocks_of(text: str) -> list[tuple[bool, list[str]]]:
    """The lines of each paragraph or list, and whether it is a list."""
    return [
        (is_list, [line.removeprefix("- ") for line in lines])
        for paragraph in re.split(r"\n\s*\n", text.strip("\n"))
        for is_list, lines in groupby(paragraph.splitlines(), lambda line: line.startswith("- "))
    ]
