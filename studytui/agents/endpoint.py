"""The way to a model: its server, which all of its cells share, and each cell's retries."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from functools import partial

from pydantic_core import to_json

from studytui.agents.api_key import access_to
from studytui.agents.budget import Spending, StopSignal
from studytui.agents.context_probe import ContextProbe
from studytui.agents.error_kinds import ERROR_KINDS
from studytui.agents.local_api import LocalBackend
from studytui.agents.options import OptionRequest
from studytui.agents.providers import address_of, package_of
from studytui.agents.replies import MAX_REPLY_CHARACTERS, Api, NoEchoError, Reply
from studytui.agents.server_errors import ServerError, read_error, reports_error
from studytui.core.calls import Retry
from studytui.core.errors import StudyError
from studytui.core.records import Json
from studytui.study.models import Model


async def keep_in_step() -> None:
    """Lets the other sessions finish this stage of a call before any begins the next.

    The same code then runs many times in a row, which takes measurably less processor time.
    """
    await asyncio.sleep(0)


class ModelServer:
    def __init__(self, model: Model, spending: Spending) -> None:
        self._backend = LocalBackend(model.model) if model.is_local else HttpBackend(model)
        self.key_place = "" if model.is_local else access_to(model).key_place
        self.url = self._backend.url
        self.stop_signal = spending.stop_signal.child()
        self.reached = False
        self.replies = 0
        self.mentioned: set[str] = set()
        """The topics of the notices that are given only once."""
        self.takes_forced_tool = True
        self.given_up = False
        """A cell has run out of retries, and no reply has come since."""
        self._model = model
        self._spending = spending
        self._slots = asyncio.Semaphore(model.concurrency)
        self._next_start = 0.0

    async def close(self) -> None:
        await self._backend.close()

    def pause(self, seconds: float) -> None:
        self._next_start = max(self._next_start, time.monotonic() + seconds)

    async def send(self, api: Api, body: bytes, stop_signal: StopSignal) -> Reply | ServerError:
        """Waits for its turn first. `stop_signal` is that of the cell which asks."""
        await keep_in_step()
        async with self._slots:
            while (wait_s := self._next_start - time.monotonic()) > 0:
                await stop_signal.sleep(wait_s)
            self._spending.count_other_runs()
            stop_signal.raise_if_stopped()
            if self._model.requests_per_minute:
                self.pause(60 / self._model.requests_per_minute)
            try:
                result = await self._backend.post(api, body)
            except StudyError as error:  # Weights that do not load, say.
                self.stop_signal.stop(error)
                raise
        if isinstance(result, Reply):
            self.replies += 1
            self.given_up = False
        self.reached |= isinstance(result, Reply) or result.kind != "unreachable"
        return result


class HttpBackend:
    def __init__(self, model: Model) -> None:
        # The packages are slow to import, which bots should not wait for.
        from studytui.agents.connection import Connection

        self.url = address_of(model)
        self._connection = Connection(package_of(model), self.url, access_to(model))
        self._timeout = model.timeout

    async def close(self) -> None:
        await self._connection.close()

    async def post(self, api: Api, body: bytes) -> Reply | ServerError:
        started = time.perf_counter()
        try:
            # The time-out covers the whole reply, since some servers drip blank lines.
            async with asyncio.timeout(self._timeout):
                response = await self._connection.post(self.url + api.path, body)
        except TimeoutError:
            return ServerError("timeout", "no reply in time")
        if isinstance(response, ServerError):
            return response
        latency_ms = round(1000 * (time.perf_counter() - started), 1)
        await keep_in_step()
        succeeded = response.status_code < 300 and not reports_error(response.content)
        if succeeded and (reply := api.read(response.content, latency_ms)):
            return reply
        return read_error(response.status_code, response.content, response.headers)


FIRST_WAIT_S = 0.25
LONGEST_WAIT_S = 60

Notify = Callable[[str, str], None]
"""Takes a topic and a message. Messages that repeat a topic may be left out."""
LogRetry = Callable[[Retry], Awaitable[None]]


class ForcedToolError(Exception):
    """The model cannot be made to call a tool. From now on it is only asked to, in words."""


class Endpoint:
    def __init__(self, model: Model, model_server: ModelServer, notify: Notify) -> None:
        self.server = model_server.url
        self.stop_signal = model_server.stop_signal.child()
        """Stops this cell, and none of the model's others."""
        self.notify = notify
        self.context_probe = ContextProbe()
        self._model = model
        self._model_server = model_server

    @property
    def takes_forced_tool(self) -> bool:
        return self._model_server.takes_forced_tool

    def notify_once(self, topic: str, message: str) -> None:
        """Once a run for this model, however many cells it plays."""
        if topic not in self._model_server.mentioned:
            self._model_server.mentioned.add(topic)
            self.notify(message, message)

    async def ask(self, api: Api, request: Json, log: LogRetry) -> Reply:
        body, server = to_json(request), self._model_server
        if self._model.is_local:
            loading = f"Loading {self._model.model}. A name's first use downloads its weights."
            self.notify_once("loading", loading)
        replies_before = server.replies
        retries = 0
        while True:
            self.stop_signal.raise_if_stopped()
            result = await server.send(api, body, self.stop_signal)
            if isinstance(result, Reply):
                return result
            kind = result.kind if server.reached else "never_reached"
            is_ours = "tool_choice" in request and "tool_choice" not in (self._model.params or {})
            if kind == "forced_tool" and is_ours:
                server.takes_forced_tool = False
                raise ForcedToolError
            match ERROR_KINDS[kind].action:
                case "ask_again":
                    # The server's words must never come back to the model as its own.
                    text = result.generated[:MAX_REPLY_CHARACTERS]
                    return Reply(text, outcome=kind, logged={"finish_reason": result.message})
                case "fail_session":
                    return Reply(result.message, outcome=kind)
                case "stop_cell":
                    raise self.stop_signal.stop(self._explained(kind, result))
                case "stop_model":
                    raise server.stop_signal.stop(self._explained(kind, result))
            # A server that fails for one cell's setting may serve the next, so each cell gets to
            # try. One that is down is not waited for again by every cell.
            if retries == self._model.retries or (server.given_up and retries):
                error = self._explained("out_of_retries", result)
                # While other sessions get replies, the trouble is this one's alone.
                if server.replies > replies_before:
                    raise error
                server.given_up = True
                raise self.stop_signal.stop(error)
            await self._back_off(result, retries, log)
            retries += 1

    async def score(self, api: Api, fields: Json, request: OptionRequest, log: LogRetry) -> Reply:
        assert api.score, "check_settings refuses the other APIs"
        try:
            return await api.score(partial(self.ask, api, log=log), fields, request)
        except NoEchoError:
            error = ServerError("no_echo", "it sent no probabilities for the whole prompt")
            raise self.stop_signal.stop(self._explained(error.kind, error)) from None

    async def _back_off(self, error: ServerError, retries: int, log: LogRetry) -> None:
        # Jitter keeps sessions that failed together from coming back together.
        wait_s = min(FIRST_WAIT_S * 2**retries, LONGEST_WAIT_S) * random.uniform(0.75, 1.25)
        wait_s = max(wait_s, error.retry_after_s or 0)
        if error.kind == "rate_limit" and error.retry_after_s:
            self._model_server.pause(error.retry_after_s)
        await log(Retry(cause=error.kind, wait_s=round(wait_s, 2)))
        self.notify(
            f"{self._model.model} {error.kind}",
            f"{self._model.model}: {ERROR_KINDS[error.kind].problem} ({error.message}). "
            f"Retrying in {wait_s:.1f} s, {retries + 1} of {self._model.retries}.",
        )
        await self.stop_signal.sleep(wait_s)

    def _explained(self, kind: str, error: ServerError) -> StudyError:
        values = {
            "model": self._model.model,
            "population": self._model.as_population().name,
            "server": self.server,
            "key_place": self._model_server.key_place,
        }
        problem = ERROR_KINDS[kind].problem.format_map(values)
        remedy = ERROR_KINDS[kind].remedy.format_map(values)
        return StudyError(f"{problem} ({error.message}).", remedy)
