"""A visit by plain forms, as in a browser with JavaScript off."""

import asyncio
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from studytui.catalog import load_protocol
from studytui.extending import check_protocol
from studytui.web import pages
from studytui.web.translation import english_keys
from tests.helpers import read_csv, unwrapped, write_protocol
from tests.lab_helpers import DEMOGRAPHICS, GAME, SHORT, take_visit
from tests.web_client import OPENING, OUTCOME, Tab, browser, fetch, serving, tab, write_study

MORE = f"""
{DEMOGRAPHICS}
[lab.browser]
record_activity = true
language = "de"

[lab.pay]
currency = "EUR"
base = 1234.5
"""
SCRIPTED = {"rt_ms": "812.5", "pastes": "0", "times_away": "0", "away_s": "0"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with serving(write_study(folder, more=MORE)) as server:
        yield server
        assert "Traceback" not in server.log


@pytest.fixture
async def visit(site, request):
    """A new person's tab. `visit.logged` gives their events of one type."""
    name = f"p{abs(hash(request.node.name))}"

    def logged(type_):
        with closing(sqlite3.connect(site.db)) as db:
            rows = db.execute(
                "SELECT data FROM events JOIN sessions ON id = session JOIN people"
                " USING (participant) WHERE recruitment_id = ? AND type = ? ORDER BY seq",
                [name, type_],
            )
            return [json.loads(data) for (data,) in rows]

    async with browser() as client:
        opened = await tab(client, f"{site.link}?id={name}")
        opened.logged = logged
        yield opened


async def test_a_form_that_is_sent_many_times_at_once_is_one_answer(visit):
    for until, pick in (("Do you agree", 1), (OPENING, 3)):
        form = (await visit.play(until)).filled(pick)
        replies = await asyncio.gather(*(visit.post(form) for _ in range(6)))
        assert len({page.text for page in replies}) == 1
    assert OUTCOME in visit.page.text and "already been answered" not in visit.page.text
    assert [each["group"] for each in visit.logged("decision")] == ["Reku"]
    assert len(visit.logged("started")) == 1


async def test_a_stale_tab_gives_no_answer_and_is_told_why(visit):
    stale = Tab(visit.client)
    await stale.open((await visit.play(OPENING)).url)
    await visit.answer(pick=1)
    await visit.answer()
    page = await stale.answer(pick=4)
    assert "Round 2 of 2" in page.text and "already been answered" in page.text
    assert [each["group"] for each in visit.logged("decision")] == ["Tufa"]


async def test_typed_text_survives_an_error_and_stays_text(visit, site, sql):
    page = await (await _at_age(visit)).answer(typed="17,5")
    assert page.fields["q1"] == "17,5" and "from 18 to 120" in page.text
    await visit.answer(typed="٢٥٫٥")
    await visit.answer()
    too_long = "\n</textarea><b>" + "x" * 20
    page = await visit.answer(typed=too_long)
    assert page.fields["q1"] == too_long and "shorten this to 20" in page.text
    page = await visit.answer(typed="東京\u3000都\r\nمی\u200cروم 👩\u200d🔬")
    answers = "SELECT value FROM visit_steps WHERE step = 'demographic' ORDER BY rowid DESC LIMIT 3"
    assert sql(answers, db=site.db)[::2] == [("東京\u3000都\nمی\u200cروم 👩\u200d🔬",), ("25.5",)]
    assert "1.234,50 EUR" in page.text and "DONE42" in page.text
    assert not (page.asks or page.waits)


async def _at_age(visit):
    await visit.play("Your age?")
    return visit


@pytest.mark.parametrize("value", ["", "0", "5", "Tufa", "1.0", "\x00"])
async def test_a_value_that_is_no_option_is_asked_again(visit, value):
    form = (await visit.play(OPENING)).filled()
    assert OPENING in (await visit.post(form | {"q1": value})).text
    assert visit.logged("decision") == []


async def test_a_body_that_is_too_large_or_no_form_is_refused(visit):
    address, form = visit.page.url, visit.page.filled()
    assert (await visit.post(form | {"more": "x" * 1_100_000})).status == 413
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    assert (await visit.client.post(address, data=b"page=\xff", headers=headers)).status == 400
    assert visit.logged("started") == []


async def test_the_instructions_can_be_reread_and_that_is_logged(visit):
    address = (await visit.play(OPENING)).url
    _, text, _ = await fetch(visit.client, address / "instructions")
    assert "Welcome to Toma City" in text and "Your task" in text
    assert len(visit.logged("reread")) == 1
    assert OPENING in (await visit.open()).text


async def test_another_writer_stalls_an_answer_and_nobodys_reading(visit, site):
    await visit.play(OPENING)
    async with browser() as other:
        reader = await tab(other, f"{site.link}?id=reader")
        await reader.play(OPENING)
        with closing(sqlite3.connect(site.db)) as editor:
            editor.execute("BEGIN IMMEDIATE")
            waiting = await visit.answer()
            assert waiting.waits and not waiting.asks and "database" in waiting.text
            assert OPENING in (await reader.open()).text
    await visit.play(OUTCOME)
    assert len(visit.logged("decision")) == 1


def test_a_half_translated_study_lists_what_is_still_english(site):
    assert "still in English" in site.log
    for key in ("skip_option", "continue_label", "copy_label", "agree", "instructions.role.body"):
        assert key in site.log
    assert "quit_hint" not in site.log and "classes.name" not in site.log


def test_single_words_that_are_still_english_are_listed_until_they_are_translated(tmp_path):
    game = write_protocol(tmp_path, GAME, "game", "ingroup-visible")
    rules = write_protocol(tmp_path, 'states.on = "an"', "rules", "acre")
    assert {"actions.praise", "phrases.given"} <= set(english_keys(load_protocol(str(game))))
    listed = set(english_keys(load_protocol(str(rules))))
    assert {"states.off", "objects"} <= listed
    assert not listed & {"states.on", "interaction", "hint", "lines.state"}


@pytest.mark.parametrize("wrong", ["applicant from village", "from applicant each village"])
def test_the_checker_fails_when_html_drops_or_reorders_a_word(tmp_path, monkeypatch, wrong):
    web = shutil.copytree(pages.STATIC.parent, tmp_path / "web")
    parts = web / "templates" / "parts.html"
    faulty = f"prose(page.body | replace('applicant from each village', '{wrong}'))"
    parts.write_text(parts.read_text("utf-8").replace("prose(page.body)", faulty), "utf-8")
    monkeypatch.setattr(pages, "STATIC", web / "static")
    with pytest.raises(AssertionError, match="the web page's words are not those of"):
        check_protocol(write_protocol(tmp_path, SHORT))


async def test_times_and_activity_are_exported_and_can_exclude(tmp_path, cli):
    more = "[lab.browser]\nrecord_activity = true\n[exclude]\nmax_pastes = 1\nmax_away_s = 60"
    people = {
        "plain": {},
        "steady": SCRIPTED,
        "paster": SCRIPTED | {"pastes": "1"},
        "absent": SCRIPTED | {"times_away": "1", "away_s": "20.5", "rt_ms": "nan"},
    }
    with serving(write_study(tmp_path, more=more)) as server:
        for name, added in people.items():
            async with browser() as client:
                visit = await tab(client, f"{server.link}?id={name}")
                while visit.page.asks:
                    await visit.post(visit.page.filled() | added)
    assert cli("export").status == cli("verify").status == 0
    folder = tmp_path / "exports" / "hiring"
    columns = ("front_end", "interface", "pastes", "times_away", "exclusion")
    assert [[row[name] for name in columns] for row in read_csv(folder / "sessions.csv")] == [
        ["html", "browser", "", "", ""],
        ["html", "browser", "0", "0", ""],
        ["html", "browser", "7", "0", "pasted"],
        ["html", "browser", "0", "7", "away"],
    ]
    times = {row["session"]: row for row in read_csv(folder / "decisions.csv")}
    assert [row["browser_rt_ms"] for row in times.values()] == ["", "812.5", "812.5", ""]
    assert all(float(row["rt_ms"]) > 0 for row in times.values())


async def test_a_study_that_did_not_opt_in_stores_no_activity(tmp_path, sql):
    with serving(write_study(tmp_path)) as server:
        async with browser() as client:
            visit = await tab(client, f"{server.link}?id=1")
            while visit.page.asks:
                await visit.post(visit.page.filled() | SCRIPTED)
    assert sql("SELECT count(*) FROM events WHERE type = 'activity'") == [(0,)]


def test_people_of_the_first_release_had_the_textual_app(tmp_path, cli):
    shutil.copy(Path(__file__).with_name("data") / "format-1.db", tmp_path / "participants.db")
    assert cli("export").status == 0
    rows = read_csv(tmp_path / "exports" / "hiring" / "sessions.csv")
    assert {(row["kind"], row["interface"], row["front_end"]) for row in rows} >= {
        ("human", "terminal", "textual"),
        ("bot", "headless", ""),
    }


async def test_results_say_when_a_population_mixes_front_ends(tmp_path, cli):
    study = write_study(tmp_path)
    await take_visit(study, "terminal")
    assert "mixes front ends" not in cli("compare").out
    with serving(study) as server:
        async with browser() as client:
            await (await tab(client, f"{server.link}?id=1")).play()
    assert "1 played on web pages and 1 in the terminal" in unwrapped(cli("compare").out)
