"""People get the place, the pay and the code that they were promised."""

import asyncio
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from studytui.lab.flow import VisitFlow, run_visit
from studytui.lab.station import open_station
from studytui.store.visits import Ending
from tests import web_client
from tests.game_helpers import (
    TWO_AND_BOTS,
    down,
    edit,
    game_study,
    model_game,
    together,
    totals,
)
from tests.helpers import unwrapped, write_protocol
from tests.lab_helpers import LAB, PAY, admit, opened, take_visit, write_study
from tests.mock_server import MockServer, completion, cooperative
from tests.scripted_front_end import IDLE, LEAVE, STOP, ScriptedFrontEnd, last_option
from tests.web_client import CONSENT, OPENING, browser, serving, tab

NO_HOLD = "[lab]\nhold_minutes = 0\n"
SURVEY = 'paradigm = "survey"\nseed = 1\nvalues = { tone = "a", size = "a" }\n' + "".join(
    f'[[pages]]\nshuffle = true\ntext = "Page {n} {{tone}} {{size}}"\n'
    f'items = [{{ name = "q{n}", question = "Well?", options = ["Yes", "No"] }}]\n'
    for n in range(9)
)
FACTORS = "".join(
    f'[[factors]]\nname = "{name}"\nlevels.a.values.{name} = "a"\nlevels.b.values.{name} = "b"\n'
    for name in ("tone", "size")
)


def without_hold(study):
    return edit(study, "[lab.consent]", f"{NO_HOLD}[lab.consent]")


async def said(server, words):
    async with asyncio.timeout(30):
        while words not in unwrapped(server.log):  # noqa: ASYNC110
            await asyncio.sleep(0.05)


async def test_someone_who_closes_the_lobby_gets_its_pay_also_after_a_merge(tmp_path, cli):
    (station := tmp_path / "station").mkdir()
    study = without_hold(game_study(station, '["human"]'))
    await take_visit(study, "P1", lobby=STOP)
    assert cli("merge", station / "participants.db").status == 0
    assert totals(cli, tmp_path) == {"P1": ("unmatched", "0.75")}


async def test_they_may_come_back_until_they_are_paid_for_leaving(tmp_path, cli):
    study = game_study(tmp_path, TWO_AND_BOTS)
    await take_visit(study, "kept", lobby=STOP)
    await take_visit(without_hold(study), "paid", lobby=STOP)
    assert totals(cli, tmp_path) == {"kept": ("unfinished", ""), "paid": ("unmatched", "0.75")}
    assert cli("pay", "--mark-paid").status == 0
    (paid,) = await together(take_visit(study, "paid"))
    assert paid.names == ["debrief", "end"] and "ALONE" in paid.last_text
    people = await together(take_visit(study, "kept"), take_visit(study, "new"))
    assert [person.ending for person in people] == [Ending.COMPLETED] * 2


def test_someone_in_the_lobby_of_a_format_2_file_gets_its_pay(tmp_path, cli, sql):
    shutil.copy(Path(__file__).with_name("data") / "format-2.db", tmp_path / "participants.db")
    sql("INSERT INTO people VALUES ('p', 'waited', 'waited')")
    sql(
        "INSERT INTO visits SELECT 'v', study, 'p', '', role, consented, consent,"
        " json_set(terms, '$.hold_minutes', 0, '$.pay.unmatched', '0.75') FROM visits"
        " WHERE json_extract(terms, '$.pay') NOT NULL LIMIT 1"
    )
    sql("INSERT INTO presence VALUES ('v', 'p', NULL, ?1, ?1, 5)", "2026-01-01T00:00:00.000Z")
    assert totals(cli, tmp_path)["waited"] == ("unmatched", "0.75")


@pytest.mark.slow
async def test_a_killed_server_does_not_set_the_lobbys_clock_back(tmp_path, sql):
    study = game_study(tmp_path, '["human"]')
    async with browser() as client:
        with serving(study) as server:
            person = await tab(client, f"{server.link}?id=P1")
            await person.answer()
            await asyncio.sleep(2.5)
            await person.open()
            server.process.kill()
        [(waited_s,)] = sql("SELECT waited_s FROM presence")
        assert waited_s >= 1
        sql("UPDATE presence SET waited_s = 599")
        with serving(study, port=server.port):
            await person.open()
            assert "ALONE" in (await person.play()).text


@pytest.mark.parametrize(("pay", "code"), [("unmatched = 0.75", "NO"), ("", "DONE")])
async def test_someone_who_waits_in_vain_gets_a_code_without_a_table_for_it(tmp_path, pay, code):
    study = edit(game_study(tmp_path, '["human"]'), 'code = "ALONE"', "")
    person = await take_visit(edit(study, "unmatched = 0.75", pay), "P1", lobby=LEAVE)
    assert f"code: {code}" in person.last_text


async def test_a_withdrawal_earlier_in_a_chain_costs_the_next_person_nothing(tmp_path, cli):
    write_protocol(tmp_path, "generations = 2\nrounds = 2", "chain", "hiring-chain")
    study = tmp_path / "study.toml"
    study.write_text(f'protocols = ["chain.toml"]\n{PAY}', encoding="utf-8")
    await take_visit(study, "first")
    await take_visit(study, "second", opening=STOP)
    assert cli("withdraw", "first", "--yes").status == 0
    assert totals(cli, tmp_path) == {"second": ("completed", "3.10")}
    second = await take_visit(study, "second")
    assert "not your fault" in second.pages[0].body
    assert "code: DONE" in second.last_text and "3.10 GBP" in second.last_text


async def test_a_game_with_a_substitute_fills_no_place(tmp_path, cli, sql):
    study = game_study(tmp_path, TWO_AND_BOTS, 'turn_s = 0.5\nsubstitute = "random"')
    edit(study, "[[mixes]]", "n = 1\n[[mixes]]")
    await together(take_visit(study, "idle", meeting=IDLE), take_visit(study, "keen"))
    assert re.search(r"\b0 ?(/|of) ?1\b", cli("monitor", study).out)
    edit(study, "turn_s = 0.5", "")
    people = await together(take_visit(study, "A"), take_visit(study, "B"))
    assert [person.ending for person in people] == [Ending.COMPLETED] * 2
    assert sql("SELECT schedule, status FROM sessions") == [(1, "completed")] * 2
    assert (await take_visit(study, "C")).ending == Ending.FULL


@pytest.mark.slow
@pytest.mark.parametrize("from_the_start", [True, False])
async def test_admission_pauses_while_the_model_is_down(tmp_path, sql, from_the_start):
    with MockServer(down if from_the_start else cooperative) as model:
        study = model_game(tmp_path, model, 'substitute = "random"')
        with serving(study) as server:
            async with browser() as first, browser() as second:
                if not from_the_start:
                    person = await tab(first, f"{server.link}?id=P1")
                    await person.answer()
                    model.behaviour = down
                    assert "DONE" in (await person.play()).text
                await said(server, "mock is down, so admission is paused")
                newcomer = await tab(second, f"{server.link}?id=P2")
                assert "try again later" in newcomer.page.text
                model.behaviour = cooperative
                await said(server, "mock answers again")
                assert CONSENT in (await newcomer.open(f"{server.link}?id=P2")).text
    assert sql("SELECT count(*) FROM visits") == [(0 if from_the_start else 1,)]


async def test_a_model_that_answers_but_fails_in_every_game_stops_admission(tmp_path, monkeypatch):
    monkeypatch.setattr("studytui.lab.model_watch.ASK_EVERY_S", 0.01)
    with MockServer(lambda _: completion("I would rather not.")) as model:
        study = edit(model_game(tmp_path, model, 'substitute = "random"'), "n = 1", "n = 9")
        endings, notes = [], []
        with opened(study) as site:
            async with open_station(site.store, site.lineups, notes.append) as station:
                while len(endings) < 5:
                    flow = VisitFlow(site, station, ScriptedFrontEnd())
                    await flow.run(f"P{len(endings)}")
                    endings.append(flow.ending)
                    await asyncio.sleep(0.3)
    assert endings[0] == Ending.COMPLETED and endings[-2:] == [Ending.FULL] * 2
    assert "answers again, and" in notes[1] and "or you restart" in notes[-1]


async def test_someone_whose_game_stays_paused_can_end_it_with_their_pay_and_code(tmp_path, cli):
    with MockServer(down) as model:
        study = model_game(tmp_path, model)
        (person,) = await together(take_visit(study, "P1", paused=[None, "Try again", last_option]))
        assert person.names.count("paused") == 3
        assert "code: DONE" in person.last_text
        assert "consent" in (await take_visit(study, "P2", consent=STOP)).names
    assert totals(cli, tmp_path) == {"P1": ("completed", "3.10")}
    assert cli("verify").status == 0


async def test_someone_who_closes_a_paused_game_is_owed_the_base(tmp_path, cli):
    with MockServer(down) as model:
        await take_visit(without_hold(model_game(tmp_path, model)), "P1", paused=STOP)
    assert totals(cli, tmp_path) == {"P1": ("dropped_out", "3.10")}


async def test_a_place_that_a_site_refills_is_given_at_once_and_taken_from_nobody(tmp_path, sql):
    study = web_client.write_study(tmp_path, n=1, conditions=("one", "two"))
    with serving(study) as server:
        async with browser() as a, browser() as b, browser() as c, browser() as d:
            returned = await tab(a, f"{server.link}?PROLIFIC_PID=returned")
            await returned.play(until=OPENING)
            busy = await tab(b, f"{server.link}?PROLIFIC_PID=busy")
            await busy.play(until=OPENING)

            assert "No place" in (await tab(d, f"{server.link}?id=passing")).page.text
            refill = await tab(c, f"{server.link}?PROLIFIC_PID=refill")
            for person in (refill, busy):
                assert "DONE42" in (await person.play()).text
            late = await tab(d, f"{server.link}?PROLIFIC_PID=late")
            assert "all the participants" in late.page.text and "NOPE17" in late.page.text
            assert "DONE42" in (await returned.play()).text
    played = dict(sql("SELECT recruitment_id, protocol FROM sessions NATURAL JOIN people"))
    assert played["refill"] == played["returned"] != played["busy"]


async def test_a_site_cannot_overfill_a_study_without_end(tmp_path, sql):
    more = 'full = { code = "FULL5", link = "https://pool.example/full" }'
    with serving(web_client.write_study(tmp_path, n=1, more=more)) as server:
        for number in range(7):
            async with browser() as client:
                person = await tab(client, f"{server.link}?PROLIFIC_PID=p{number}")
                if person.page.asks:
                    await person.answer()
    assert sql("SELECT count(*) FROM visits") == [(6,)]
    assert all(part in person.page.html for part in ("FULL5", "pool.example/full", "Try again"))


async def test_someone_whose_place_has_gone_sees_their_pay_and_code(tmp_path):
    lab = f'{NO_HOLD}{LAB}[lab.dropped_out]\ncode = "LEFT"'
    study = write_study(tmp_path, 'protocols = ["secret-a"]\nn = 1', lab)
    await take_visit(study, "P1", opening=STOP)
    await take_visit(study, "P2")
    text = (await take_visit(study, "P1")).last_text
    assert "could not be kept" in text and "0.50 GBP" in text and "code: LEFT" in text


def test_the_guide_sends_a_sites_preview_to_the_pilot_link():
    guide = (Path(__file__).parents[1] / "docs/guides/online.md").read_text("utf-8")
    about_previews = [part for part in guide.split("\n\n") if "preview" in part]
    assert about_previews and all("pilot link" in part for part in about_previews)


async def test_the_consent_text_can_name_the_pay_that_is_set(tmp_path):
    lab = LAB.replace("We ask", "You get {base}, and {per_point} a point. We ask")
    person = await take_visit(write_study(tmp_path, lab=lab), "P1", consent=STOP)
    assert "You get 3.10 GBP, and 0.0725 GBP a point. We ask [/x] for {your}" in person.last_text


@pytest.fixture
def survey(tmp_path):
    (tmp_path / "ferry.toml").write_text(SURVEY, "utf-8")
    path = tmp_path / "study.toml"
    path.write_text(f'protocols = ["ferry.toml"]\nn = 2\n{FACTORS}{NO_HOLD}{LAB}', "utf-8")
    return path


async def test_each_person_in_a_survey_has_an_order_of_their_own(survey, sql):
    people = []
    with opened(survey) as site:
        for number in range(9):
            people.append(person := ScriptedFrontEnd())
            person.ending = await run_visit(site, person, f"P{number}")
    assert people.pop().ending == Ending.FULL
    orders = {str(re.findall(r"Page \d", str(person.pages))) for person in people}
    assert len(orders) == 8
    assert sql("SELECT schedule FROM sessions ORDER BY 1") == [(n,) for n in range(1, 9)]
    cells = [cell for (cell,) in sql("SELECT protocol FROM sessions ORDER BY rowid")]
    assert len(set(cells[:4])) == 4 and set(Counter(cells).values()) == {2}


async def test_a_surveys_drop_out_can_go_on_unless_replaced(survey, sql):
    with opened(survey) as site:
        for number in range(7):
            await asyncio.to_thread(admit, site, f"P{number}")
        admit(site, "replaced", finish=False)
        admit(site, "slow", finish=False)
    assert (await take_visit(survey, "replaced")).ending == Ending.DROPPED_OUT
    assert (await take_visit(survey, "slow")).ending == Ending.COMPLETED
    assert sql("SELECT count(*), count(DISTINCT schedule) FROM sessions") == [(9, 8)]
