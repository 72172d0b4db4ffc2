"""Posts requests through the `openai` or the `anthropic` package.

Posts are raw, on aiohttp and with the package's retries off. Its typed calls take twice the
processor time, and hide the odd replies that `server_errors` reads. It builds the request for an
address once, with its own headers, and its HTTP client sends each later body in a copy of that.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2  # The packages' own HTTP library, whose types they take and give.

from studytui.agents.api_key import Access, KeyRedactor
from studytui.agents.server_errors import ServerError, reports_error
from studytui.core.errors import StudyError, how_to_install

if TYPE_CHECKING:
    from openai import AsyncOpenAI

CLIENTS = {"openai": "AsyncOpenAI", "anthropic": "AsyncAnthropic"}
CONNECT_TIMEOUT_S = 4
MOST_REDIRECTS = 10
MAX_BODY_BYTES = 50_000_000
"""20 log-probabilities for each of 20,000 tokens come to about 30 MB."""
HEADERS_READ = ("retry-after", "retry-after-ms", "location")
TELEMETRY = "X-Stainless-"
"""These headers describe the user's computer."""
PUBLIC_HEADERS = {
    *("host", "connection", "user-agent", "anthropic-version"),
    *("accept", "accept-encoding", "content-type", "content-length"),
}


@dataclass(frozen=True)
class HttpResponse:
    status_code: int
    headers: dict[str, str]
    """Of an error, those of `HEADERS_READ` that it has."""
    content: bytes


class _StatusError(Exception):
    """Takes an error's response past the package, which would read all of it, however long."""

    def __init__(self, response: httpx2.Response, content: bytes) -> None:
        self.response, self.content = response, content


class _EndlessError(Exception):
    pass


class Connection:
    def __init__(self, package_name: str, server: str, access: Access) -> None:
        _refuse_socks(server)
        # The certificates take a while to read, which another core can do meanwhile.
        with ThreadPoolExecutor(1) as thread:
            certificates = thread.submit(httpx2.create_ssl_context)
            package = _imported(package_name)
        self._origin = httpx2.URL(server).origin
        self._access = access
        self._redactor = KeyRedactor(access.secrets)
        hooks = {"request": [self._hold_back_secrets], "response": [_raise_for_status]}
        try:
            self._http: httpx2.AsyncClient = package.DefaultAioHttpClient(
                verify=certificates.result(), follow_redirects=False, event_hooks=hooks
            )
        except OSError as error:
            raise StudyError(
                f"The certificates cannot be read ({error}).", "Check SSL_CERT_FILE, or unset it."
            ) from error
        self._client: AsyncOpenAI = getattr(package, CLIENTS[package_name])(
            # Local servers need no key. With none, the package would look for one by itself.
            api_key=access.key or "none",
            base_url=server,
            http_client=self._http,
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=CONNECT_TIMEOUT_S),
        )
        unsent = [name for name in self._client.default_headers if name.startswith(TELEMETRY)]
        unsent += [TELEMETRY + name for name in ("Retry-Count", "Read-Timeout", "Timeout")]
        self._options: Any = {"headers": dict.fromkeys(unsent, package.omit)}
        self._built: dict[str, httpx2.Request] = {}
        self._errors = (package.APIError, httpx2.HTTPError, httpx2.InvalidURL, aiohttp.ClientError)

    async def post(self, url: str, body: bytes) -> HttpResponse | ServerError:
        """The server's response, whatever its status, or why none came. Neither holds the key."""
        for redirects in range(MOST_REDIRECTS):
            try:
                response = await self._send(url, body, is_lasting=not redirects)
                return self._without_key(response, await _content_of(response))
            except (*self._errors, _StatusError, _EndlessError) as error:
                causes = list(_causes(error))
            failed = next((each for each in causes if isinstance(each, _StatusError)), None)
            if not failed:
                return self._why_none_came(causes)
            # After another redirect a client sends a GET, whose failure would hide the cause.
            location = failed.response.headers.get("location")
            if failed.response.status_code not in (307, 308) or not location:
                return self._without_key(failed.response, failed.content)
            try:
                url = str(httpx2.URL(url).join(location))
            except (httpx2.InvalidURL, ValueError):
                return self._without_key(failed.response, failed.content)
        return ServerError("moved", "its redirects never end")

    async def _send(self, url: str, body: bytes, *, is_lasting: bool) -> httpx2.Response:
        if built := self._built.get(url):
            # To build the same headers again would take a sixth of a run's processor time.
            request = httpx2.Request(
                "POST", built.url, headers=built.headers, content=body, extensions=built.extensions
            )
            request.headers["Content-Length"] = str(len(body))
            return await self._http.send(request, stream=True)
        response = await self._client.post(
            url, content=body, cast_to=httpx2.Response, stream=True, options=self._options
        )
        if is_lasting:
            self._built[url] = response.request
        return response

    async def close(self) -> None:
        await self._client.close()

    async def _hold_back_secrets(self, request: httpx2.Request) -> None:
        """The package adds headers from the environment, wherever a request goes."""
        is_redirected = request.url.origin != self._origin
        if is_redirected or not self._access.is_users_server:
            kept = {name: v for name, v in request.headers.items() if name in PUBLIC_HEADERS}
            request.headers = httpx2.Headers(kept)
            if not is_redirected:
                request.headers.update(self._client.auth_headers)

    def _without_key(self, response: httpx2.Response, content: bytes) -> HttpResponse:
        status, headers = response.status_code, {}
        is_error = status >= 300 or content.lstrip()[:1] != b"{" or reports_error(content)
        if is_error:
            read = (name for name in HEADERS_READ if name in response.headers)
            headers = {name: self._redacted(response.headers[name]) for name in read}
        return HttpResponse(status, headers, self._redactor.redact(content, is_error=is_error))

    def _why_none_came(self, causes: list[BaseException]) -> ServerError:
        for cause in causes:
            match cause:
                case _EndlessError():
                    return ServerError("endless", f"over {MAX_BODY_BYTES // 10**6} MB")
                case aiohttp.ClientHttpProxyError(status=status):
                    kind = "proxy" if status < 500 else "unreachable"
                    return ServerError(kind, f"HTTP {status} from the proxy")
                case aiohttp.ClientProxyConnectionError():
                    return ServerError("unreachable", "no connection to the proxy; see NO_PROXY")
                case aiohttp.ClientConnectorError():
                    # After a redirect, this names an address that the server chose.
                    return ServerError("unreachable", self._redacted(str(cause.os_error)))
                case aiohttp.ConnectionTimeoutError():
                    return ServerError("unreachable", "no connection in time")
        return ServerError("dropped", "the connection closed before the whole reply")

    def _redacted(self, text: str) -> str:
        return self._redactor.redact(text.encode(errors="replace"), is_error=True).decode()


async def _raise_for_status(response: httpx2.Response) -> None:
    if not response.is_success:
        raise _StatusError(response, await _content_of(response))


async def _content_of(response: httpx2.Response) -> bytes:
    content = bytearray()
    try:
        async for chunk in response.aiter_bytes():
            content += chunk
            if len(content) > MAX_BODY_BYTES:
                raise _EndlessError
    finally:
        await response.aclose()
    return bytes(content)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _imported(package: str) -> Any:
    try:
        return import_module(package)
    except ModuleNotFoundError as error:
        problem = f"This API needs the package {package}, which is not installed."
        raise StudyError(problem, how_to_install(package)) from error


def _refuse_socks(server: str) -> None:
    """aiohttp would speak HTTP to it, and every request would seem to be dropped."""
    address, proxies = urlsplit(server), getproxies()
    proxy = proxies.get(address.scheme) or proxies.get("all", "")
    if proxy.startswith("socks") and not proxy_bypass(address.netloc):
        raise StudyError(
            "The environment names a SOCKS proxy, which studytui cannot use.",
            f"Set {address.scheme.upper()}_PROXY to an HTTP proxy, or add the server to NO_PROXY.",
        )
