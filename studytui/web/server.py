"""Puts the routes and guards together, and runs them until a signal."""

import asyncio
import gc
import logging
import socket
import sys
from collections.abc import Callable
from contextlib import AsyncExitStack

from aiohttp import web

from studytui.catalog import paradigm_of
from studytui.core.errors import StudyError
from studytui.core.playthrough import Playthrough
from studytui.lab.admission import OpenStudy
from studytui.lab.station import open_station
from studytui.store.links import TOKEN
from studytui.web.address import Address
from studytui.web.guards import Notify, add_headers, guard
from studytui.web.joining import Joining
from studytui.web.pages import STATIC, WebPages
from studytui.web.room import Room
from studytui.web.visiting import Visiting

LARGEST_FORM_BYTES = 1_000_000
BACKLOG = 1024
KEEP_ALIVE_S = 75
MOST_OPEN_FILES = 10_240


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
        if not paradigm.preparer(protocol):
            schedule = paradigm.draw_schedule(protocol, condition.first_schedule)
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
