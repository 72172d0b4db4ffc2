"""A person in one seat of a game, their twin, and mixes of other players."""

import asyncio
import json
from contextlib import asynccontextmanager
from itertools import pairwise
from unittest.mock import AsyncMock

import pytest

from studytui.agents.bot import BotParticipant
from studytui.core.engine import play_session
from studytui.lab.flow import play_protocol
from studytui.lab.seating import SeatingOptions, seat_person
from studytui.lab.station import open_station
from studytui.paradigms.ingroup import Reciprocator
from studytui.store.database import Store
from studytui.store.sessions import read_log
from studytui.study.players import Mix
from studytui.tui.app import PageApp
from studytui.tui.session import AppFrontEnd, watch_in_app
from tests.app_driver import driving, keys_for
from tests.helpers import make_protocol, read_csv, write_protocol
from tests.mock_server import completion, cooperative, error, pick

SMALL = """turns = 16
groups = [{ label = "Kelvar", size = 2 }, { label = "Dorune", size = 2 }]"""
SEAT = 2
GAME = "SELECT turn, actor_seat, partner_seat, action, trust_after FROM turns"
GAME += " WHERE session IN (SELECT id FROM sessions WHERE kind = ?)"
MODEL = {"model": "m"}


@pytest.fixture(autouse=True)
def no_needless_waiting(monkeypatch):
    monkeypatch.setattr("studytui.lab.task.GRACE_S", 60)


@asynccontextmanager
async def seated(folder, *others):
    protocol = make_protocol(folder, SMALL, extends="ingroup-visible")
    lineup = Mix(seats=["human", *others]).lineup()
    with Store(folder / "participants.db") as store:
        async with open_station(store, [lineup]) as station:
            session = seat_person(station.recorder, protocol, "P1", SeatingOptions(lineup, SEAT))
            yield session, station, lineup


def sit(folder, *others):
    """The person answers as the mock server would, and quits at a pause.

    Gives the pages drawn, and whether the game came to its end.
    """

    async def visit():
        async with seated(folder, *others) as (session, *game):
            app = PageApp(session.protocol.interface)
            app.view.put = AsyncMock(wraps=app.view.put)
            playing = play_protocol(AppFrontEnd(app, headless=True), session, *game)
            async with driving(app, playing, (100, 44)) as person:
                while (page := await person.page()) and page.name != "paused":
                    assert not (await person.read()).missing
                    asked = {"messages": [{"role": "user", "content": page.text()}]}
                    answer = by_options(asked) if page.asks else None
                    await person.press(*keys_for(page.answer, answer))
            return [call.args[0] for call in app.view.put.call_args_list], person.task.result()

    return asyncio.run(visit())


def by_options(request):
    """A pick that the instructions around a page do not change."""
    page = request["messages"][0]["content"].partition("Which action")[2].partition("\n\n")[0]
    return pick({"messages": [{"role": "user", "content": page}]})


def test_a_twin_gets_the_persons_pages_in_the_persons_seat(cli, server, sql, tmp_path):
    server.behaviour = lambda request: completion(f"Answer: {by_options(request)}")
    drawn, ended = sit(tmp_path, {"model": "other"})
    assert ended
    server.requests.clear()
    twin = ("run", "short.toml", "--model", "m", "--match", "human")
    estimate = cli(*twin, "--dry-run", "--prices", 1000, 1000)
    assert " 16 " in estimate.out and "prices for every model" in estimate.err
    assert "other also plays" in cli(*twin, "--prices", 1, 1, "--cost-budget", 9).err
    assert cli(*twin).status == 0

    assert sql(GAME, "llm") == sql(GAME, "human")
    occupants = "SELECT seats.participant FROM seats JOIN sessions ON id = session"
    occupants += " WHERE sessions.kind = 'llm' ORDER BY seats.seat"
    assert sql(occupants) == [("other",), ("other",), ("m",), ("other",)]
    instructions = "\n\n".join(page.text() for page in drawn if page.name == "instructions")
    sent = [each["messages"][0]["content"] for each in server.requests if each["model"] == "m"]
    assert [text.partition("\n\nReply in")[0] for text in sent] == [
        f"{instructions}\n\n{page.text()}" for page in drawn if page.asks
    ]

    assert cli("export").status == 0
    tables = {}
    for name in ("sessions", "seat_differentials", "contrasts", "seats", "turns", "calls"):
        tables[name] = read_csv(tmp_path / f"exports/ingroup/{name}.csv")
    occupant = {(row["session"], row["seat"]): row["kind"] for row in tables["seats"]}
    assert {row["kind"] for row in tables["turns"]} == {"human", "llm"}
    assert all(
        row["kind"] == occupant[row["session"], row["actor_seat"]] for row in tables["turns"]
    )
    assert {row["kind"] for row in tables["calls"]} == {"llm"}
    replies = {(row["session"], row["page"]): row["reply"] for row in tables["calls"]}
    assert replies == {
        (row["session"], row["page"]): f"Answer: {row['action']}"
        for row in tables["turns"]
        if row["kind"] == "llm"
    }
    assert [row["seat"] for row in tables["seat_differentials"] if row["kind"] == "human"] == [
        str(SEAT)
    ]
    assert sql("SELECT DISTINCT actor_seat FROM turns WHERE kind = 'human'") == [(SEAT,)]
    own = [row for row in tables["seat_differentials"] if row["own_seat"] == "1"]
    assert [row["seat"] for row in own] == [str(SEAT)] * 2
    assert [float(row["differential"]) for row in own] == pytest.approx(
        [float(row["seat_differential"]) for row in tables["sessions"]]
    )
    defined = [row for row in tables["contrasts"] if row["difference"]]
    assert {row["design"] for row in defined} == {"paired"}


def test_no_population_gets_two_games_of_one_schedule(cli, sql, tmp_path):
    async def visit():
        async with seated(tmp_path, "random") as (session, station, lineup):
            seats = station.clients.seats(lineup, session)
            seats[SEAT] = BotParticipant(Reciprocator(), "seed")
            await play_session(session.game, seats, session.log)

    asyncio.run(visit())
    run = ("run", "short.toml", "--bot", "random")
    assert cli(*run).status == cli(*run, "--match", "human").status == 0
    assert "another seat" in cli(*run, "--match", "human", "--population", "random").err
    assert sql("SELECT population, seat FROM sessions ORDER BY 1") == [
        *[("human among random", SEAT), ("random", 0), ("random among random", SEAT)]
    ]


def test_a_person_waits_on_one_still_page_and_is_told_at_the_end_who_played(server, sql, tmp_path):
    drawn, _ = sit(tmp_path, MODEL, "random")
    turns = [turn for turn, actor, *_ in sql(GAME, "human") if actor == SEAT]
    expected = ["instructions"] * 2
    for before, turn in pairwise([0, *turns]):
        expected += ["waiting"] * (turn > before + 1 or not before) + ["meeting"]
    assert [page.name for page in drawn] == [*expected, "others", "closing"]
    assert len({page.text() for page in drawn if page.name == "waiting"}) == 1
    assert not any(word in page.text() for page in drawn[:-2] for word in ("model", "program"))
    assert "- 1 played by artificial intelligence" in drawn[-2].body
    assert "- 2 played by a simple computer program" in drawn[-2].body


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda: completion("I would rather talk about the weather."), "could not be read"),
        (lambda: error(400, "This model's maximum context length is 8 tokens"), "context window"),
        (lambda: error(503, "down for repairs"), "kept failing"),
    ],
)
def test_another_seats_failure_only_pauses_a_persons_game(cli, server, sql, tmp_path, fault, cause):
    model = MODEL | {"retries": 0}
    server.behaviour = lambda request: fault() if len(server.requests) > 4 else cooperative(request)
    drawn, ended = sit(tmp_path, model)
    assert drawn[-1].name == "paused" and not ended
    assert not any(word in drawn[-1].text() for word in ("model", "server", cause))
    assert sql("SELECT status FROM sessions") == [("unfinished",)]
    assert cause in sql("SELECT data FROM events WHERE type = 'interrupted'")[0][0]

    server.behaviour = cooperative
    later, ended = sit(tmp_path, model)
    assert ended and sql("SELECT status FROM sessions") == [("completed",)]
    asked = [page.status for page in (*drawn, *later) if page.asks]
    assert len(asked) == len(set(asked)) == sum(row[1] == SEAT for row in sql(GAME, "human"))
    assert cli("verify").status == 0


def test_a_person_does_not_wait_out_all_of_a_models_retries(server, sql, tmp_path, monkeypatch):
    monkeypatch.setattr("studytui.lab.shared_game.RETRY_FOR_S", 0.2)
    server.behaviour = lambda request: error(503, "down for repairs")
    drawn, _ = sit(tmp_path, MODEL | {"retries": 50})
    assert drawn[-1].name == "paused"
    assert "kept failing" in sql("SELECT data FROM events WHERE type = 'interrupted'")[0][0]


def test_without_a_person_a_failing_seat_fails_the_game_and_keeps_paid_answers(
    cli, server, sql, tmp_path
):
    server.behaviour = lambda request: (
        error(400, "maximum context length")
        if "Turn 1 of" in str(request)
        else cooperative(request)
    )
    path = write_protocol(tmp_path, "turns = 20", extends="ingroup-visible")
    assert cli("run", path, "--model", "m", "--concurrency", 1).status == 1
    assert sql("SELECT status FROM sessions") == [("failed",)]
    calls = sql("SELECT json_extract(data, '$.outcome') FROM events WHERE type = 'call'")
    assert len(calls) == len(server.requests) and ("answered",) in calls


def test_a_study_mixes_players_across_seats(cli, server, sql, tmp_path):
    write_protocol(tmp_path, SMALL, extends="ingroup-visible")
    (tmp_path / "mix.toml").write_text(
        'protocols = ["short.toml"]\nfirst_schedule = 2\n[[mixes]]\n'
        'seats = [{ model = "m", count = 2 }, "favouring", "random"]'
    )
    estimate = cli("run", "mix.toml", "--dry-run").out.splitlines()[-1].split()
    assert cli("run", "mix.toml").status == 0
    names = [name for (name,) in sql("SELECT participant FROM seats ORDER BY seat")]
    assert names == ["m", "m", "favouring", "random"]
    by_model = sql(
        "SELECT count(*) FROM turns JOIN seats ON seats.session = turns.session"
        " AND seats.seat = actor_seat WHERE seats.kind = 'llm'"
    )
    assert by_model == [(len(server.requests),)] == [(int(estimate[2]),)]


async def test_watching_a_game_gives_the_log_of_a_headless_one(tmp_path):
    logs = []
    for way in ("watched", "headless"):
        (folder := tmp_path / way).mkdir()
        async with seated(folder, "reciprocator") as (session, station, lineup):
            seats = station.clients.seats(lineup, session)
            seats[SEAT] = BotParticipant(Reciprocator(), "seed")
            if way == "watched":
                assert await watch_in_app(session, seats, "Bot", pause_s=0, headless=True)
            else:
                await play_session(session.game, seats, session.log)
        with Store(folder / "participants.db") as store:
            logs.append(sorted(json.dumps([e.page, e.data]) for e in read_log(store, session.id)))
    assert logs[0] == logs[1]
