"""The personal link: the visit's current page, and how it ended afterwards.

Every form is answered with a redirect, so Back and a reload only ever fetch the current page.
"""

import time

from aiohttp import web

from studytui.lab import pages as lab_pages
from studytui.lab.admission import OpenStudy
from studytui.lab.front_end import View
from studytui.lab.pay import payment
from studytui.store.links import LinkHolder
from studytui.store.visits import Ending
from studytui.web.forms import Posted
from studytui.web.front_end import ShownPage
from studytui.web.joining import holder_of
from studytui.web.pages import WebPages
from studytui.web.room import LastWords, OpenVisit, Room
from studytui.web.served import as_seen_by

RETRY_S = 10
NEXT_PAGE_S = 3
"""How long a request waits for the next page, before it answers with a page that waits."""
LONGEST_POLL_S = 3
LOBBY_POLL_S = 1
"""A game starts only when each of its people has asked again."""


class Visiting:
    def __init__(self, study: OpenStudy, pages: WebPages, room: Room) -> None:
        self._study, self._pages, self._room = study, pages, room
        self._consent = lab_pages.consent_page(study.lab)

    async def page(self, request: web.Request) -> web.Response:
        holder, pages, room = holder_of(request, self._study), self._pages, self._room
        if request.query:
            # Mail programs add parameters, which should not stay in the address.
            return _see_other(request.path)
        if holder.token not in room.visits and self._stored_ending(holder):
            return _see_other(f"{request.path}/end")
        # Someone who declined, or found no place, may try again.
        room.endings.pop(holder.token, None)
        if (visit := room.enter(holder)) is None:
            return self._busy()
        await visit.front_end.until(lambda _: True, NEXT_PAGE_S)
        front_end = visit.front_end
        if front_end.ended:
            return self._after_the_end(visit, request.path)
        words = self._study.first_words
        shown = front_end.shown or ShownPage(View(lab_pages.saving_page(words), words), None)
        shown.first_sent = shown.first_sent or time.perf_counter()
        stale, front_end.had_stale_answer = front_end.had_stale_answer, False
        caption = self._study.lab.words.pilot.format() if holder.pilot else ""
        response = pages.visit_page(shown, request.path, caption, stale)
        self._keep_if_past_consent(visit)
        return response

    async def answer(self, request: web.Request) -> web.Response:
        response = await self._take_answer(request)
        if response.status == 303 and request.headers.get("Accept") == "application/json":
            # The page's script goes there itself. It could not read where a redirect leads.
            response.set_status(204)
        return response

    async def _take_answer(self, request: web.Request) -> web.Response:
        posted = await _read_form(request)
        holder, room = holder_of(request, self._study), self._room
        token = holder.token
        if token not in room.visits and (token in room.endings or self._stored_ending(holder)):
            return _see_other(f"{request.path}/end")
        if (visit := room.enter(holder)) is None:
            return self._busy()
        visit.takes_place, visit.has_script = True, "rt_ms" in posted
        visit.front_end.submit(posted)
        await visit.front_end.until(lambda _: True, NEXT_PAGE_S)
        if visit.front_end.ended:
            return self._after_the_end(visit, request.path)
        self._keep_if_past_consent(visit)
        return _see_other(request.path)

    async def news(self, request: web.Request) -> web.Response:
        """A page's script asks whether it is still the current one. A page that waits is held."""
        holder, key = holder_of(request, self._study), request.query.get("page")
        waits = "wait" in request.query
        visit, is_current = self._room.visits.get(holder.token), not waits
        ended = visit is None and self._stored_ending(holder)
        if not (visit or ended):
            visit = self._room.enter_if_others_play(holder)
        if visit:
            visit.last_heard, visit.has_script = time.monotonic(), True
            front_end = visit.front_end
            if waits:
                visit.last_used = visit.last_heard
                in_lobby = front_end.shown and front_end.shown.leave_label
                poll_s = LOBBY_POLL_S if in_lobby else LONGEST_POLL_S
                await front_end.until(lambda shown: shown.key != key, poll_s)
            shown = front_end.shown
            is_current = shown.key == key if shown else not front_end.ended
        warning = visit.front_end.shown.warning if visit and visit.front_end.shown else ""
        return web.json_response({"current": is_current and not ended, "warning": warning})

    async def leave(self, request: web.Request) -> web.Response:
        holder, address = holder_of(request, self._study), request.path.removesuffix("/leave")
        if not self._stored_ending(holder) and (visit := self._room.enter(holder)):
            await visit.front_end.until(lambda _: True, NEXT_PAGE_S)
            visit.front_end.leave()
            self._keep_if_past_consent(visit)
        return _see_other(address)

    async def instructions(self, request: web.Request) -> web.Response:
        holder, address = holder_of(request, self._study), request.path.rpartition("/")[0]
        if not self._stored_ending(holder) and (visit := self._room.enter(holder)):
            await visit.front_end.until(lambda _: True, NEXT_PAGE_S)
            shown = visit.front_end.shown
            self._keep_if_past_consent(visit)
            if shown and (instructions := shown.view.instructions):
                await instructions.note_reread()
                return self._pages.instructions(instructions.pages, shown.view.words, address)
        return _see_other(address)

    async def end(self, request: web.Request) -> web.Response:
        holder, address = holder_of(request, self._study), request.path.removesuffix("/end")
        last = self._stored_ending(holder) or self._room.endings.get(holder.token)
        if last is None:
            return _see_other(address)
        way_back, text = self._study.lab.exit_for(last.ending), f"{last.title}\n{last.body}"
        return self._pages.page(
            "ending",
            # The visit's words for a decline say that no ID is stored, but a personal link's is.
            text=self._pages.words.declined if last.ending is Ending.DECLINED else text,
            code=way_back.code,
            link=way_back.link_for(holder.recruitment_id),
            again=address if last.ending in (Ending.FULL, Ending.STOPPED) else None,
        )

    def _keep_if_past_consent(self, visit: OpenVisit) -> None:
        """The consent page can be made again from nothing, so a tab on it costs nothing."""
        if shown := visit.front_end.shown:
            visit.takes_place = shown.view.page != self._consent
            if not visit.takes_place:
                self._room.pause(visit)

    def _after_the_end(self, visit: OpenVisit, address: str) -> web.Response:
        if visit.failed:
            return self._pages.notice(self._pages.words.fault, 500, again=True)
        return _see_other(f"{address}/end" if visit.front_end.last_page else address)

    def _busy(self) -> web.Response:
        response = self._pages.notice(self._pages.words.busy, 503, refresh_s=RETRY_S)
        response.headers["Retry-After"] = str(RETRY_S)
        return response

    def _stored_ending(self, holder: LinkHolder) -> LastWords | None:
        """Nothing until the visit's last commit."""
        if not holder.stored:
            return None
        study = self._study
        with study.store.snapshot():
            visit = as_seen_by(holder, study).visit_of(holder.recruitment_id)
            if not (visit and visit.step("ending")):
                return None
            pay = payment(study.store, visit)
        page = lab_pages.last_page(study.lab, visit.outcome, pay)
        return LastWords(visit.outcome, page.title, page.body)


def _see_other(address: str) -> web.Response:
    return web.Response(status=303, headers={"Location": address})


async def _read_form(request: web.Request) -> Posted:
    try:
        form = await request.post()
    except (ValueError, LookupError, ConnectionError):
        # The body is no form, names an unknown character set, or never arrived whole.
        raise web.HTTPBadRequest from None
    return {name: value for name, value in form.items() if isinstance(value, str)}
