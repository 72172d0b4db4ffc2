"""Tells a person when saving takes long or fails, and keeps their answer meanwhile."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from studytui.core.engine import Log
from studytui.core.events import Entry
from studytui.core.interface import Interface
from studytui.core.pages import Page
from studytui.lab import pages
from studytui.lab.front_end import FrontEnd, View
from studytui.store.database import StoreError

T = TypeVar("T")

SLOW_S = 1.5


async def save_with_notices(
    save: Callable[[], Coroutine[Any, Any, T]], front_end: FrontEnd, words: Interface
) -> T:
    while True:
        try:
            return await _with_notice_if_slow(save(), front_end, words)
        except StoreError as fault:
            title, body = words.waiting_title.format(), words.not_saved.format()
            page = Page(name="not saved", title=title, body=body)
            if not await front_end.hold(View(page, words, notice=fault.problem)):
                raise


async def _with_notice_if_slow(
    saving: Coroutine[Any, Any, T], front_end: FrontEnd, words: Interface
) -> T:
    notices: list[asyncio.Task[None]] = []

    def show_notice() -> None:
        notices.append(asyncio.create_task(front_end.show(View(pages.saving_page(words), words))))

    timer = asyncio.get_running_loop().call_later(SLOW_S, show_notice)
    try:
        result = await saving
        for notice in notices:
            await notice
        return result
    finally:
        timer.cancel()
        for notice in notices:
            notice.cancel()


@dataclass(frozen=True)
class LogWithNotice:
    """For a session of one seat. A game has a waiting page already."""

    log: Log
    front_end: FrontEnd
    words: Interface

    def add(self, entries: Iterable[Entry]) -> None:
        self.log.add(entries)

    async def commit(self) -> None:
        await save_with_notices(self.log.commit, self.front_end, self.words)
