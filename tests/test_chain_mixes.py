"""Chains through the shared code: people's places, mixes, twins, kills and withdrawal."""

import asyncio
import os
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

import pytest

from studytui import StudyError
from studytui.catalog import load_protocol
from studytui.core.engine import Response, play_session
from studytui.extending import Text
from studytui.lab.seating import SeatingOptions, seat_person
from studytui.store.database import Store
from studytui.store.event_log import ANCESTORS_SEARCHED
from studytui.store.recorder import Recorder
from studytui.store.replaying import ancestor_logs
from studytui.store.sessions import read_log
from studytui.study.players import Mix
from tests.app_driver import first_answer, keys_for, play_through_app, playing
from tests.helpers import STUDYTUI, read_export, unwrapped, write_protocol
from tests.mock_server import HANG, form_filler

WORDS = "Zoë says: [/b] {groups} pick Reku for Lawyers"
PLAYERS = ["human", {"model": "m"}, "follower"]
MIX = '[[mixes]]\ngenerations = ["human", { model = "m" }, "follower"]'
LINE = "SELECT schedule, generation, kind, status FROM sessions ORDER BY 1, 2, created"
CHECK = """
[check]
title = "Check"
attempts = 1
on_failure = "screen_out"
questions.one = { question = "Which?", options = ["Wrong", "Right"], answer = "Right" }
screen_out = { title = "Sorry", body = "That is all." }
"""


def answer(page):
    return WORDS if isinstance(page.answer, Text) else first_answer(page.answer)


class Person:
    turns_pages = True

    def __init__(self, answer_for=answer):
        self.answer_for = answer_for

    async def respond(self, turn):
        return Response(self.answer_for(turn.step.page))


def seating(players=("human",), **more):
    return SeatingOptions(Mix(generations=players).lineup(), **more)


def take_part(name, players=("human",), answer_for=answer, **more):
    with Store(Path("participants.db")) as store, Recorder(store) as recorder:
        session = seat_person(recorder, load_protocol("short.toml"), name, seating(players, **more))
        asyncio.run(play_session(session.game, [Person(answer_for)], session.log))
        return session.schedule, session.generation


@pytest.fixture
def study(cli, server, tmp_path):
    server.behaviour = form_filler

    def write(mix=MIX, changes="", extends="hiring-chain", n=1):
        rounds = "rounds = 3" * (extends == "hiring-chain")
        write_protocol(tmp_path, f"generations = 3\n{rounds}\n{changes}", extends=extends)
        Path("study.toml").write_text(f'protocols = ["short.toml"]\nn = {n}\n{mix}', "utf-8")

    write()
    return write


def test_two_stations_never_get_one_generation_and_a_drop_outs_is_offered_again(study):
    assert take_part("founder") == (1, 1)
    with ExitStack() as stations:

        def sit(name):
            recorder = stations.enter_context(
                Recorder(stations.enter_context(Store(Path("participants.db"))))
            )
            session = seat_person(
                recorder, load_protocol("short.toml"), name, seating(hold=timedelta(0))
            )
            return session.schedule, session.generation

        assert [sit("first"), sit("second")] == [(1, 2), (2, 1)]
    assert take_part("while it is held") == (3, 1)
    assert take_part("later", hold=timedelta(0)) == (1, 2)
    with pytest.raises(StudyError, match="gone to someone else"):
        take_part("first")


def test_a_chain_waits_for_its_person_wherever_they_stand(cli, sql, study):
    players = ["greedy", "human", "follower"]
    study(f"[[mixes]]\ngenerations = {players}", n=2)
    with pytest.raises(StudyError, match="No chain is waiting"):
        take_part("early", players)
    waiting = cli("run", "study.toml")
    assert waiting.status == 1 and "Waiting for a person: 2 chains" in waiting.err
    assert take_part("ann", players) == (1, 2)
    cli("run", "study.toml")
    assert [row[:3] for row in sql(LINE)] == [
        *[(1, 1, "bot"), (1, 2, "human"), (1, 3, "bot"), (2, 1, "bot")]
    ]
    cli("export")
    summary = read_export("hiring-chain/summary")
    assert {row["n"] for row in summary if row["measure"] == "si"} == {"1"}
    assert "Left out of the statistics: 1 chain" in unwrapped(cli("compare").out)


def test_a_chain_goes_on_from_the_person_who_replaced_one_screened_out(cli, sql, study):
    study(changes=CHECK, mix='[[mixes]]\ngenerations = ["human", "follower"]')
    players = ["human", "follower"]
    take_part("careless", players)
    take_part("careful", players, lambda p: "Right" if p.name == "check" else answer(p))
    assert cli("run", "study.toml").status == 0
    assert [status for *_, status in sql(LINE)] == ["screened_out", *["completed"] * 3]


def test_a_twin_chain_puts_the_stand_in_where_the_person_was(cli, sql, study):
    take_part("ann", PLAYERS)
    match = ("run", "short.toml", "--model", "twin", "--match", "human")
    assert "has completed no chain" in cli(*match).err
    cli("run", "study.toml")
    assert cli(*match).status == 0
    twin = "SELECT participant FROM sessions WHERE population LIKE 'twin%' ORDER BY generation"
    assert sql(twin) == [("twin",), ("m",), ("follower",)]
    jobs = sql("SELECT group_concat(job) FROM chain_decisions GROUP BY session")
    assert list(Counter(jobs).values()) == [2, 2, 2]


@pytest.mark.parametrize("extends", ["hiring-chain", "acre-self-refine", "acronyms"])
def test_a_dry_run_counts_the_calls_that_are_then_made(cli, server, study, extends):
    study('[[mixes]]\ngenerations = ["random", { model = "m" }]', extends=extends, n=2)
    _, sessions, calls, *_ = cli("run", "study.toml", "--dry-run").out.splitlines()[-1].split()
    assert cli("run", "study.toml").status == 0
    assert (sessions, calls) == ("6", str(len(server.requests)))


@pytest.mark.parametrize("extends", ["hiring-chain", "acronyms"])
def test_a_withdrawal_erases_a_persons_words_all_down_the_chain(cli, study, tmp_path, extends):
    players = ["human", "human", "random"]
    study(f"[[mixes]]\ngenerations = {players}", extends=extends)

    def writing(text):
        def answer_for(page):
            given = first_answer(page.answer)
            return dict.fromkeys(given, text) if isinstance(given, dict) else answer(page)

        return answer_for

    take_part("ann", players, writing("ZS: Zoë says"))
    take_part("bob", players, lambda page: first_answer(page.answer))
    cli("run", "study.toml")
    assert "Zoë says".encode() in (tmp_path / "participants.db").read_bytes()
    assert cli("withdraw", "ann", "--yes").status == 0
    stored = [path.read_bytes() for path in tmp_path.glob("participants.db*") if path.is_file()]
    assert not any("Zoë says".encode() in content for content in stored)
    assert cli("verify").status == cli("export").status == 0
    assert take_part("carol", players) == (1, 1)


def test_a_withdrawal_finds_words_that_were_repeated_far_down_the_chain(cli, sql, tmp_path):
    players = ["human", *["random"] * ANCESTORS_SEARCHED, "human", "human"]
    write_protocol(tmp_path, f"generations = {len(players)}\nrounds = 2", extends="hiring-chain")
    study = f'protocols = ["short.toml"]\nn = 1\n[[mixes]]\ngenerations = {players}'
    Path("study.toml").write_text(study, "utf-8")
    take_part("ann", players)
    cli("run", "study.toml")
    take_part("bob", players)
    take_part("carol", players)
    copies = "SELECT count(*) FROM texts WHERE text LIKE 'Zoë says%'"
    assert sql(copies) == [(2,)]
    assert cli("withdraw", "ann", "--yes").status == 0
    assert sql(copies) == [(0,)]


def test_remembered_ancestors_are_read_again_after_a_withdrawal(cli, sql):
    write_protocol(Path(), "generations = 4\nrounds = 2", extends="hiring-chain")
    take_part("ann")
    take_part("bob")
    (first,), (second,) = sql("SELECT id FROM sessions ORDER BY generation")
    protocol = load_protocol("short.toml")
    with Store(Path("participants.db")) as store:
        assert WORDS in str(ancestor_logs(store, protocol, first))
        assert cli("withdraw", "ann", "--yes").status == 0
        assert WORDS not in str(ancestor_logs(store, protocol, second))


def test_running_and_verifying_read_each_ancestor_once(cli, tmp_path, monkeypatch):
    write_protocol(tmp_path, "generations = 8", extends="acre")
    reads = Counter()

    def counting(store, session):
        reads[session] += 1
        return read_log(store, session)

    monkeypatch.setattr("studytui.store.replaying.read_log", counting)
    assert cli("run", "short.toml", "--bot", "random", "-n", "2").status == 0
    assert list(reads.values()) == [1] * 14
    reads.clear()
    assert cli("verify").status == 0
    assert list(reads.values()) == [1] * 14, "beside its own check, once for all after it"


@pytest.mark.parametrize("extends", ["acre-hypothesis-search", "acronyms", "hiring-chain"])
@pytest.mark.slow
async def test_every_form_is_whole_at_80_by_24_and_takes_only_keys(study, extends):
    study(extends=extends, changes="written_examples = 5" * (extends == "acronyms"))
    with Store(Path("participants.db")) as store, Recorder(store) as recorder:
        session = seat_person(recorder, load_protocol("short.toml"), "ann")
        async with playing(session) as person:
            answered = None
            while page := await person.page():
                view = person.app.view
                assert view.questions.hidden_rows == view.body.hidden_rows == 0
                keys = keys_for(page.answer, first_answer(page.answer))
                if page is answered:
                    # The task objected, and takes the same answer when it is sent again.
                    keys = [*["tab"] * len(page.answer.fields), "enter"]
                answered = page
                await person.press(*keys)
            assert await person.task


def sit_in_app(pages):
    """In a process of its own, which dies without a word as it is shown that many pages."""
    asked = iter(range(pages))

    def answer_or_die(page):
        return os._exit(9) if next(asked, None) is None else answer(page)

    with Store(Path("participants.db")) as store, Recorder(store) as recorder:
        session = seat_person(recorder, load_protocol("short.toml"), "ann", seating(PLAYERS))
        asyncio.run(play_through_app(session, answer_or_die))


DIE_BEFORE_NEXT_SESSION = """
import os
from studytui.cli.main import main
from studytui.store.recorder import Recorder
Recorder.start = lambda *_: os._exit(9)
main()
"""


@pytest.mark.slow
def test_a_chain_of_a_person_a_model_and_a_bot_survives_kills(cli, server, sql, study, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent.parent), prepend=os.pathsep)

    def python(code, *arguments):
        return subprocess.run([sys.executable, "-c", code, *arguments], check=False).returncode

    assert python(f"from {__name__} import sit_in_app; sit_in_app(2)") == 9
    assert sql("SELECT count(*) FROM chain_decisions") == [(2,)]
    take_part("ann", PLAYERS)

    process = subprocess.Popen([*STUDYTUI, "run", "study.toml"])
    server.behaviour = lambda request: (
        form_filler(request) if len(server.requests) != 3 else process.kill() or HANG
    )
    process.wait()
    assert sql(LINE) == [(1, 1, "human", "completed"), (1, 2, "llm", "unfinished")]
    assert python(DIE_BEFORE_NEXT_SESSION, "run", "study.toml") == 9
    assert sql(LINE) == [(1, 1, "human", "completed"), (1, 2, "llm", "completed")]
    assert cli("run", "study.toml").status == 0

    assert server.requests[3] == server.requests[2] and len(server.requests) == 5
    assert f"> {WORDS}" in server.requests[0]["messages"][0]["content"]
    passed = sql("SELECT kind, received FROM advice JOIN sessions USING (kind) ORDER BY generation")
    assert passed == [("human", None), ("llm", WORDS), ("bot", "Mix.")]
    assert sql("SELECT count(*) FROM chain_decisions GROUP BY session") == [(3,)] * 3
    assert "3 replayed exactly" in cli("verify").out
