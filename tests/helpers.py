"""Small ways to get real sessions into a real database, and to read what commands give."""

import asyncio
import csv
import io
import os
import re
import subprocess
import sys
import tomllib
from contextlib import suppress
from pathlib import Path

import pytest

from studytui import StudyError
from studytui.agents.bot import BotParticipant
from studytui.catalog import built_in_protocols, load_protocol, paradigm_of
from studytui.core.engine import Response, play_session
from studytui.core.population import Occupant, Population
from studytui.extending import Form, Text
from studytui.lab.seating import SeatingOptions, seat_person
from studytui.store.database import Store, new_id
from studytui.store.recorder import Recorder, register_population, register_protocol
from studytui.store.sessions import Assignment, Place
from studytui.study.players import with_occupants

STUDYTUI = [sys.executable, "-m", "studytui"]
STATE_FOLDER = ("XDG_STATE_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA")
"""The variables that say where a user's chosen tasks are noted: on Unix, and on Windows."""


def studytui(*arguments, env=os.environ, **options):
    """Run the real command in a process of its own."""
    return subprocess.run(
        [*STUDYTUI, *map(str, arguments)],
        input="",  # Windows takes its null device for a terminal.
        capture_output=True,
        encoding="utf-8",
        env={"PYTHONIOENCODING": "utf-8", **env},
        timeout=120,
        check=False,
        **options,
    )


def write_protocol(folder, changes="rounds = 3", name="short", extends="hiring"):
    path = folder / f"{name}.toml"
    path.write_text(f'extends = "{extends}"\n{changes}\n', encoding="utf-8")
    return path


def make_protocol(folder, changes="rounds = 3", name="short", extends="hiring"):
    return load_protocol(str(write_protocol(folder, changes, name, extends)))


def protocols_of(paradigm):
    # A task in one file is a paradigm by itself, and loading it plays several sessions.
    names = (name for name, path in built_in_protocols().items() if path.suffix == ".toml")
    return [name for name in names if load_protocol(name).paradigm == paradigm]


def _record(db, protocol, population, schedules, occupants_for, players_for):
    async def play_all():
        await asyncio.gather(
            *(play_session(s.game, players_for(n), s.log) for n, s in sessions.items())
        )

    sessions = {}
    with Store(db) as store, Recorder(store) as recorder:
        with store.writing():
            stored = register_protocol(store, protocol)
            register_population(store, population)
            for number in schedules:
                schedule = paradigm_of(protocol).draw_schedule(protocol, number)
                place, occupants = Place(Assignment(number, schedule)), occupants_for()
                if population.kind == "mixed":
                    place = with_occupants(protocol, place, occupants)
                sessions[number] = recorder.start(stored, population, occupants, place, "headless")
        asyncio.run(play_all())
    return list(sessions.values())


def record_sessions(db, protocol, population, schedules, participant_for):
    """Play `participant_for(number)` on each numbered schedule, into the file `db`."""

    def occupants():
        name = new_id("p") if population.kind == "human" else population.name
        return [Occupant(population.kind, name)]

    _record(db, protocol, population, schedules, occupants, lambda n: [participant_for(n)])


def record_games(db, protocol, kinds, players_for, schedules=(1,), name="scripted"):
    """`players_for(number)` gives that schedule's players, who are filed under `kinds`."""
    occupants = [Occupant(kind, f"scripted-{seat}") for seat, kind in enumerate(kinds)]
    population = Population(name, "mixed")
    return _record(db, protocol, population, schedules, lambda: occupants, players_for)


def record_bots(db, protocol, bot, schedules):
    make_bot = paradigm_of(protocol).bots[bot]
    record_sessions(
        db,
        protocol,
        Population(bot, "bot", {"bot": bot}),
        schedules,
        lambda number: BotParticipant(make_bot(), f"{bot}/{protocol.name}/{number}"),
    )


class TypingBot(BotParticipant):
    """Stands in for a person: a bot's answers, with `words` in every text field."""

    def __init__(self, protocol, words, pages=None):
        bots = paradigm_of(protocol).bots_for(protocol)
        super().__init__(next(iter(bots.values()))(), words)
        self.words, self.pages_left = words, pages

    async def respond(self, turn):
        if self.pages_left == 0:
            raise StudyError("Walked away.", "")
        self.pages_left = self.pages_left and self.pages_left - 1
        spec, value = turn.step.page.answer, (await super().respond(turn)).value
        if isinstance(spec, Form):
            value |= {name: self.words for name, q in spec.fields.items() if isinstance(q, Text)}
        return Response(self.words if isinstance(spec, Text) else value)


def record_person(db, protocol, recruitment_id, words="none", pages=None, **seating):
    """Seat someone as `play` does, and answer that many pages or all. Returns the session's ID."""
    with Store(db) as store, Recorder(store) as recorder, suppress(StudyError):
        session = seat_person(recorder, protocol, recruitment_id, SeatingOptions(**seating))
        asyncio.run(play_session(session.game, [TypingBot(protocol, words, pages)], session.log))
    return session.id


def as_text(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def read_csv(path, encoding="utf-8", **dialect):
    with Path(path).open(encoding=encoding, newline="") as file:
        return list(csv.DictReader(file, **dialect))


def read_export(name):
    """The rows of "sessions", or of "hiring/sessions" where several tasks have that file."""
    (path,) = Path("exports").rglob(f"{name}.csv")
    return read_csv(path)


def exported(cli, name, *flags):
    """Exports afresh, and reads one file."""
    result = cli("export", *flags)
    assert result.status == 0, result.err
    return read_export(name)


def unwrapped(text):
    return " ".join(text.split())


def row_of(rows, **wanted):
    (row,) = (each for each in rows if wanted.items() <= each.items())
    return row


def said(result):
    """All that a command printed, whatever the line breaks."""
    return unwrapped(result.out + result.err)


class FirstOption:
    turns_pages = True

    def __init__(self, on_page=lambda turn: None):
        self.on_page = on_page

    async def respond(self, turn):
        self.on_page(turn)
        page = turn.step.page
        return Response(page.answer.names[0] if page.asks else None, rt_ms=250.0)


def visit(db, protocol, person, participant=None):
    with Store(db) as store, Recorder(store) as recorder:
        session = seat_person(recorder, protocol, person)
        asyncio.run(play_session(session.game, [participant or FirstOption()], session.log))
        return session


def leave_at(page_number):
    def on_page(turn):
        if turn.step.number == page_number:
            raise StudyError("Gone.", "Come back.")

    return FirstOption(on_page)


def write_toml(folder, text, name="mine"):
    (path := folder / f"{name}.toml").write_text(text, encoding="utf-8")
    return path


def install(site, guide):
    """Lay the guide's files out as pip would, without needing a package index."""
    for name, text in re.findall(r"^`([\w./]+)`\n\n```\w+\n(.*?)^```", guide, re.M | re.S):
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(text, encoding="utf-8")
    groups = tomllib.loads((site / "pyproject.toml").read_text())["project"]["entry-points"]
    (info := site / "gambles-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: gambles\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "".join(
            f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in points.items())
            for group, points in groups.items()
        )
    )
    path = os.pathsep.join([str(site), os.environ["PYTHONPATH"]])
    return os.environ | {"PYTHONPATH": path, "PYTHONIOENCODING": "utf-8"}


def slow(*values):
    """A case of a parametrized test that is left to the slow tests."""
    return pytest.param(*values, marks=pytest.mark.slow)
