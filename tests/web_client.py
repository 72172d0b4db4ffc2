"""The real `studytui serve`, and participants who fill in its forms with no browser."""

import asyncio
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from html.parser import HTMLParser
from pathlib import Path

import aiohttp
from yarl import URL

from tests.ctrl_c import TAKES_CTRL_C
from tests.helpers import STUDYTUI, write_protocol
from tests.lab_helpers import GAME

PATIENCE_S = 90

CONSENT, OPENING, OUTCOME = "Do you agree", "Which applicant", "The hire did"

STUDY = """
protocols = {protocols}
n = {n}

[lab]
consent.text = "This is a test."
completed = {{ code = "DONE42", link = "https://pool.example/credit?who={{id}}&x=1" }}
declined.code = "NOPE17"
screened_out.code = "OUT99"
"""


def write_study(folder, changes="rounds = 2", n=50, conditions=("short",), more=""):
    names = [
        write_protocol(folder, f"{changes}\nseed = {seed}", name).name
        for seed, name in enumerate(conditions)
    ]
    path = folder / "study.toml"
    path.write_text(STUDY.format(protocols=names, n=n) + more, encoding="utf-8")
    return path


@dataclass
class Server:
    process: subprocess.Popen
    link: str
    pilot_link: str
    log_file: object
    db: Path

    @property
    def port(self):
        return URL(self.link).port

    @property
    def log(self):
        self.log_file.seek(0)
        return self.log_file.read()


@contextmanager
def serving(study, *options, port=0):
    """The database is beside the study."""
    command = [*STUDYTUI, "serve", study.name, "--port", str(port), *map(str, options)]
    with (
        tempfile.TemporaryFile("a+") as log,
        subprocess.Popen(
            command, cwd=study.parent, stdout=subprocess.PIPE, stderr=log, text=True, **TAKES_CTRL_C
        ) as process,
    ):
        try:
            links = [process.stdout.readline().rpartition(" ")[2].strip() for _ in range(2)]
            server = Server(process, *links, log, study.with_name("participants.db"))
            assert server.link, server.log
            yield server
        finally:
            process.terminate()


def browser():
    """It has cookies of its own, and keeps them for an IP address too."""
    # A connection that is kept open would fail once after a restart. Browsers try again.
    connector = aiohttp.TCPConnector(force_close=True)
    return aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True), connector=connector)


async def fetch(client, url, **options):
    """The status, the text and the address after any redirects."""
    async with client.get(url, **options) as response:
        return response.status, await response.text(), response.url


class WebPage(HTMLParser):
    """A page as a browser without JavaScript has it."""

    def __init__(self, status, html, url):
        super().__init__()
        self.status, self.html, self.url = status, html, url
        self.asks = self.waits = False
        self.fields = {}
        """What the form would send as it stands."""
        self.options = {}
        """The values of each field that is answered by a button or a radio button."""
        self.boxes = []
        self._parts, self._open = [], []
        self.feed(html)
        self.text = " ".join("".join(self._parts).split())

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        name, kind = attrs.get("name"), attrs.get("type")
        self.waits |= attrs.get("http-equiv") == "refresh"
        if tag not in ("input", "meta", "link"):
            self._open.append(tag)
        if "main" not in self._open:
            return
        self.asks |= tag == "form" and attrs.get("method") == "post"
        if name and kind in ("submit", "radio"):
            self.options.setdefault(name, []).append(attrs["value"])
            if "checked" in attrs:
                self.fields[name] = attrs["value"]
        elif name:
            self.fields[name] = attrs.get("value", "")
            if kind != "hidden":
                self.boxes.append(name)

    def handle_endtag(self, tag):
        assert self._open.pop() == tag
        self._parts.append(" ")

    def handle_data(self, data):
        if self._open[-1:] == ["textarea"]:
            self.fields[self.boxes[-1]] += data.removeprefix("\n")
        elif "main" in self._open:
            self._parts.append(data)

    def filled(self, pick=1, typed="50"):
        """The form with the option at place `pick`, or the last one, for each question."""
        picked = {name: values[:pick][-1] for name, values in self.options.items()}
        return self.fields | picked | dict.fromkeys(self.boxes, typed)


class Tab:
    def __init__(self, client):
        self.client = client
        self.page = None

    async def open(self, url=None):
        self.page = WebPage(*await fetch(self.client, url or self.page.url))
        return self.page

    async def post(self, form, **options):
        async with self.client.post(self.page.url, data=form, **options) as response:
            self.page = WebPage(response.status, await response.text(), response.url)
        return self.page

    async def answer(self, pick=1, typed="50"):
        return await self.post(self.page.filled(pick, typed))

    async def play(self, until=None):
        """Up to the page that has the words `until`, or else to the last page."""
        async with asyncio.timeout(PATIENCE_S):
            while not (until and until in self.page.text):
                if self.page.asks:
                    await self.answer()
                elif self.page.waits:
                    await asyncio.sleep(0.05)
                    await self.open()
                else:
                    assert not until, self.page.text
                    break
        return self.page


async def tab(client, link):
    opened = Tab(client)
    await opened.open(link)
    return opened


def study_of(folder, protocol, more=""):
    path = folder / "study.toml"
    path.write_text(STUDY.format(protocols=[protocol.name], n=50) + more, encoding="utf-8")
    return path


def game_of(folder, seats, lobby=""):
    protocol = write_protocol(folder, GAME, "game", "ingroup-visible")
    more = f"""
unmatched.code = "ALONE"
pay = {{ currency = "GBP", base = 3, unmatched = 0.75 }}
lobby = {{ {lobby} }}

[[mixes]]
seats = {seats}
"""
    return study_of(folder, protocol, more)
