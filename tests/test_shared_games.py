"""Several people in one game. Each visit has a station of its own, as at separate terminals."""

import asyncio
import json

import pytest

from studytui import StudyError
from studytui.monitor.overview import OverviewReader
from studytui.store.visits import Ending
from studytui.tui.monitor.dashboard import Dashboard
from tests.app_driver import viewing
from tests.game_helpers import (
    TWO_AND_BOTS,
    game_study,
    page_named,
    together,
    until,
)
from tests.helpers import read_export
from tests.lab_helpers import DEMOGRAPHICS, PAY, opened, take_visit
from tests.scripted_front_end import IDLE, STOP, first_answer


async def test_three_people_and_a_bot_each_get_their_own_pages_pay_and_rows(tmp_path, cli, sql):
    study = game_study(tmp_path, '["human", "human", "human", "random"]', more=DEMOGRAPHICS)
    people = await together(
        *(take_visit(study, f"P{age}", demographic=[age, "Left", None]) for age in (20, 30, 40))
    )
    for person in people:
        assert person.ending == Ending.COMPLETED and "3.10 GBP" in person.last_text
        assert len({view.page.seat for view in person.views if view.number}) == 1
        others = page_named(person, "others").body
        assert "2 played by another person" in others and "1 played by a simple" in others

    assert cli("verify").status == cli("export").status == 0
    known = dict(sql("SELECT participant, substr(recruitment_id, 2) FROM people"))
    seats = [row for row in read_export("seats") if row["kind"] == "human"]
    assert {row["participant"] for row in seats} == known.keys()
    ages = [row for row in read_export("demographics") if row["question"] == "age"]
    assert {row["participant"]: row["answer"] for row in ages} == known
    assert [row["exclusion"] for row in read_export("sessions")] == [""]


async def test_nobody_waits_while_another_reads(tmp_path, sql):
    study = game_study(tmp_path, '["human", "human"]', advised=True)
    with opened(study):
        slow = asyncio.create_task(take_visit(study, "slow", instructions=IDLE))
        quick = asyncio.create_task(take_visit(study, "quick"))
    await until(sql, "SELECT 1 FROM events WHERE type = 'read' LIMIT 1 OFFSET 2")
    assert not slow.done()
    slow.cancel(), quick.cancel()
    await asyncio.wait([slow, quick])


async def test_the_monitor_shows_the_lobby_and_whom_a_game_waits_for(tmp_path, cli, sql):
    study = game_study(tmp_path, '["human", "human"]', advised=True)
    study.write_text("n = 2\n" + study.read_text("utf-8"), "utf-8")
    with opened(study):
        visits = [asyncio.create_task(take_visit(study, name, recommend=IDLE)) for name in "ABC"]
    await until(sql, "SELECT 1 FROM events WHERE type = 'joined' LIMIT 1 OFFSET 1")
    await until(sql, "SELECT 1 FROM presence LIMIT 1 OFFSET 2")
    [(adviser, recruitment_id)] = sql(
        "SELECT participant, recruitment_id FROM seats NATURAL JOIN people WHERE seat = 1"
    )
    async with viewing(Dashboard(OverviewReader(tmp_path / "participants.db"))) as viewer:
        waits = f"Waiting for seat 2 (person {adviser[:8]})"
        await viewer.sees("Lobby of study: 1 waiting", waits, "playing", "people")
        await viewer.press("slash", recruitment_id)
        await viewer.sees(f"with that recruitment ID, person {adviser[:8]}", waits)
        for visit in visits:
            visit.cancel()
        await asyncio.wait(visits)
        await viewer.sees("■ stopped", without=["Lobby"])


async def test_a_long_wait_says_that_the_game_is_still_running(tmp_path, monkeypatch):
    monkeypatch.setattr("studytui.lab.task.LONG_WAIT_S", 0.1)
    study = game_study(tmp_path, TWO_AND_BOTS, "turn_s = 1")
    _, keen = await together(take_visit(study, "idle", meeting=IDLE), take_visit(study, "keen"))
    assert any("still running" in page.body for page in keen.pages)


async def test_a_game_does_not_go_on_with_other_players_than_it_began_with(tmp_path):
    study = game_study(tmp_path, f'{TWO_AND_BOTS}\npopulation = "mixed"')
    await together(*(take_visit(study, name, instructions=STOP) for name in "AB"))
    study.write_text(study.read_text("utf-8").replace("random", "reciprocator"), "utf-8")
    with pytest.raises(StudyError, match="other players"):
        await together(take_visit(study, "A"), take_visit(study, "B"))


async def test_a_person_advises_a_bot_where_the_mix_says_so(tmp_path, cli, sql):
    study = game_study(tmp_path, '["follower", "human"]', advised=True)
    assert (await take_visit(study, "P1")).ending == Ending.COMPLETED
    twin = ("run", "game.toml", "--bot", "greedy", "--match", "human")
    assert (await asyncio.to_thread(cli, *twin)).status == 0
    assert sql("SELECT kind, seat FROM sessions ORDER BY created") == [("human", 1), ("bot", 1)]
    seats = sql("SELECT participant FROM seats WHERE kind = 'bot' ORDER BY rowid")
    assert seats == [("follower",), ("follower",), ("greedy",)]


async def test_a_person_is_told_of_an_example_that_would_be_dropped(tmp_path, sql):
    def written(text):
        return lambda page: {
            name: text if question.kind == "text" else first_answer(question)
            for name, question in page.answer.fields.items()
        }

    study = tmp_path / "study.toml"
    study.write_text(f'protocols = ["acre"]\n{PAY}', encoding="utf-8")
    person = await take_visit(study, "P1", write_examples=[written("only D"), written("D")])
    again = next(view for view in person.views if view.draft)
    assert "cannot be read" in again.notice and "only D" in again.draft.values()
    assert "only D" not in json.dumps(sql("SELECT text FROM texts"))
