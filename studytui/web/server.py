"""Puts the routes and guards together, and runs them until a signal."""

import asyncio
import gc
import logging
import socket
import sys
import traceback
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler, Middleware

from studytui.catalog import paradigm_of
from studytui.core.errors import StudyError
from studytui.core.playthrough import Playthrough
from studytui.lab.admission import OpenStudy
from studytui.lab.station import open_station
from studytui.store.links import TOKEN
from studytui.web.address import Address
from studytui.web.forms import Posted, answer_in
from studytui.web.joining import Joining
from studytui.web.pages import STATIC, WebPages
from studytui.web.room import Notify, Room
from studytui.web.visiting import Visiting

LARGEST_FORM_BYTES = 1_000_000
BACKLOG = 1024
KEEP_ALIVE_S = 75
MOST_OPEN_FILES = 10_240

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src data:",
    "connect-src 'self'",
    "form-action 'self'",
    "base-uri 'none'",
    "frame-ancestors 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    # A personal link must not reach the site that a participant returns to.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
    "Server": "studytui",
}


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
    if isinstance(response, web.FileResponse):
        # Pages name these files with a hash of their content.
        response.headers[hdrs.CACHE_CONTROL] = "max-age=86400"
    # So that Back shows the current page, and never one that has been answered.
    response.headers.setdefault(hdrs.CACHE_CONTROL, "no-store")


def guard(address: Address, pages: WebPages, notify: Notify) -> Middleware:
    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        host, origin = request.headers.get(hdrs.HOST, ""), request.headers.get(hdrs.ORIGIN)
        # Browsers name the site of every form that they post.
        foreign_form = request.method == "POST" and origin and not address.trusts(origin, host)
        if foreign_form or not address.answers_to(host):
            return pages.notice(pages.words.wrong_address, 403)
        try:
            response = await handler(request)
            if response.status != 500:
                return response
        except web.HTTPNotFound:
            return pages.notice(pages.words.unknown_link, 404)
        except web.HTTPRequestEntityTooLarge:
            return pages.notice(pages.words.too_much, 413, again=True)
        except web.HTTPException:
            raise
        except StudyError as error:
            notify(str(error))
        except Exception:
            notify(traceback.format_exc())
        return pages.fault(await _answer_of(request))

    return check


async def _answer_of(request: web.Request) -> Posted:
    try:
        form = await request.post()
    except (ValueError, LookupError, ConnectionError, web.HTTPException):
        return {}
    return answer_in({name: value for name, value in form.items() if isinstance(value, str)})


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=BACKLOG)
    except OSError as error:
        raise StudyError(
            f"Cannot listen on {host}, port {port}: {error.strerror}.",
            "Stop the server that is already there, or choose another --port or --host.",
        ) from error


def run_server(
    study: OpenStudy,
    address: Address,
    listener: socket.socket,
    capacity: int,
    announce: Callable[[], None],
    notify: Notify,
) -> None:
    pages = WebPages(study.lab.browser, address.folder)

    async def make_app() -> web.Application:
        resources = AsyncExitStack()
        station = await resources.enter_async_context(
            open_station(study.store, study.lineups, notify)
        )
        room = Room(study, station, capacity, notify)
        resources.callback(asyncio.create_task(room.pause_the_absent()).cancel)
        resources.callback(asyncio.create_task(station.models.check(study.conditions)).cancel)
        app = web.Application(
            middlewares=[guard(address, pages, notify)], client_max_size=LARGEST_FORM_BYTES
        )
        joining, visiting = Joining(study, address, pages), Visiting(study, pages, room)
        folder, token = address.folder, f"{{token:{TOKEN}}}"
        visit = f"{folder}/visit/{token}"
        app.add_routes(
            [
                web.get(visit, visiting.page),
                web.post(visit, visiting.answer),
                web.post(f"{visit}/leave", visiting.leave),
                web.get(f"{visit}/news", visiting.news),
                web.get(f"{visit}/instructions", visiting.instructions, allow_head=False),
                web.get(f"{visit}/end", visiting.end),
                web.get(f"{folder}/join/{token}", joining.join),
                web.static(f"{folder}/static", STATIC),
            ]
        )
        app.on_response_prepare.append(add_headers)
        app.on_shutdown.append(lambda _: room.close())
        app.on_cleanup.append(lambda _: resources.aclose())
        return app

    _warm_up(study)
    _allow_many_connections()
    # Both of aiohttp's logs quote requests, and so IDs and links. The guard reports faults.
    logging.getLogger("aiohttp.server").disabled = True
    web.run_app(
        make_app(),
        sock=listener,
        backlog=BACKLOG,
        keepalive_timeout=KEEP_ALIVE_S,
        shutdown_timeout=2,
        access_log=None,
        print=lambda _: announce(),
    )


def _warm_up(study: OpenStudy) -> None:
    """Loads what the first pages need, such as a task's word list, before anyone waits for it."""
    for condition in study.conditions:
        protocol, paradigm = condition.protocol, paradigm_of(condition.protocol)
        if paradigm.preparer(protocol):
            continue
        # A protocol that needs earlier results cannot begin without them.
        with suppress(StudyError):
            schedule = paradigm.draw_schedule(protocol, condition.first_schedule)
            schedule = paradigm.seated(protocol, schedule, ["human"] * paradigm.seats(protocol))
            Playthrough(paradigm.script(protocol, schedule)).start()
    # A full collection of all that was imported would stall everyone's page.
    gc.freeze()


def _allow_many_connections() -> None:
    """Each is an open file, and a process starts with room for only 256 or 1,024."""
    if sys.platform != "win32":
        import resource

        now, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = MOST_OPEN_FILES if most == resource.RLIM_INFINITY else min(most, MOST_OPEN_FILES)
        if 0 <= now < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))
