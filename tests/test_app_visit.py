"""A person's visit through the real app. test_visit has the rules that need no screen."""

import pytest
from textual import events

from studytui.store.recorder import SessionBusyError
from studytui.store.visits import Ending
from tests.app_driver import first_answer, go_on_to, keys_for, visiting
from tests.helpers import read_csv, write_protocol
from tests.lab_helpers import DEMOGRAPHICS, LAB, SHORT, write_study

ONE_PLACE = 'protocols = ["secret-a"]\nn = 1'


async def answer(person, *keys):
    """Press the keys, and return the screen of the next page."""
    await person.press(*keys)
    return await person.screen() if await person.page() else ""


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path, lab=LAB + DEMOGRAPHICS)


async def test_a_visit_runs_from_id_to_pay_and_its_answers_are_exported_without_the_id(
    study, tmp_path, sql, cli
):
    async with visiting(study) as person:
        assert "You typed: Zoë&7" in await answer(person, *"Zoë&7", "enter")
        assert "We ask [/x] for {your} consent." in await answer(person, "2")
        await go_on_to(person, "demographic")
        assert "from 18 to 120" in await answer(person, "7", "enter")
        assert "Prefer not to say" in await answer(person, "backspace", "enter", "enter")
        await answer(person, "1")
        await person.send(events.Paste("=1+1 [/x] novel novel"))
        assert "shorten this to 20" in await answer(person, "enter")
        await person.press("backspace")
        assert "The villages were alike." in await answer(person, "enter")
        assert sql("SELECT 1 FROM visit_steps WHERE step = 'ending'") == []
        last = await answer(person, "enter")
        assert sql("SELECT 1 FROM visit_steps WHERE step = 'ending'") == [(1,)]
        await answer(person, "enter")
        assert await person.task == Ending.COMPLETED
    for text in ("3.25 GBP", "Bonus: 0.15 GBP", "code: DONE", "survey_code=Zo%C3%AB%267"):
        assert text in last
    [(time, text)] = sql("SELECT consented, consent FROM visits")
    assert time <= sql("SELECT min(time) FROM events WHERE type = 'answer'")[0][0]
    assert "We ask [/x] for {your} consent." in text

    assert cli("export").status == 0
    rows = read_csv(tmp_path / "exports/hiring/demographics.csv")
    assert [(row["question"], row["answer"]) for row in rows] == [
        ("age", ""),
        ("hand", "Left"),
        ("town", "'=1+1 [/x] novel nove"),
    ]
    assert {(row["participant"],) for row in rows} == set(sql("SELECT participant FROM people"))
    assert not any("Zoë".encode() in path.read_bytes() for path in tmp_path.glob("exports/*/*"))
    assert cli("withdraw", "Zoë&7", "--yes").status == 0
    assert not any(b"novel" in path.read_bytes() for path in tmp_path.glob("participants.db"))


async def test_after_a_stop_on_any_page_the_same_page_comes_back(study, sql):
    names, expected = [], None
    while "end" not in names:
        async with visiting(study, "P1") as person:
            page = await person.page()
            assert page == (expected or page)
            assert "secret" not in await person.screen()
            names.append(page.name)
            await person.press(*keys_for(page.answer, first_answer(page.answer)))
            expected = await person.page()
    assert names[0] == "consent"
    assert names[-6:] == ["closing", *["demographic"] * 3, "debrief", "end"]
    assert sql("SELECT count(*) FROM visits") == sql("SELECT count(*) FROM sessions") == [(1,)]


async def test_declining_stores_only_the_time_and_the_text(study, tmp_path, sql):
    async with visiting(study, "Unwilling") as person:
        assert "code: NO" in await answer(person, "2")
        await answer(person, "ctrl+q")
        assert await person.task == Ending.DECLINED
    [(time, text)] = sql("SELECT time, consent FROM declines")
    assert time.endswith("Z")
    assert "We ask" in text
    for table in ("people", "sessions", "visits", "visit_steps"):
        assert sql(f"SELECT * FROM {table}") == []
    assert b"nwilling" not in (tmp_path / "participants.db").read_bytes()


async def test_a_kiosk_keeps_one_person_from_the_next(tmp_path, sql):
    study = write_study(tmp_path, lab=f"[lab]\nid_pattern = 'P\\d'\n{LAB}")
    async with visiting(study, kiosk=True) as person:
        welcome = await person.screen()
        assert "not an ID of this study" in await answer(person, *"P11", "enter")
        await answer(person, *"P1", "enter")
        await answer(person, "2")
        await go_on_to(person, "end")
        assert await answer(person, "enter") == welcome
        refusal = await answer(person, *"p1", "enter")
        assert "already taken part" in refusal
        assert "GBP" not in refusal

        await answer(person, *"P2", "enter")
        await answer(person, "2")
        await go_on_to(person, "opening")
        stopped_at = await person.page()
        await person.press("ctrl+q", "y")
        while (await person.page()).name != "id":
            await person.redrawn()
        assert await person.screen() == welcome
        assert "Was that you?" in await answer(person, *"P2", "enter")
        assert await answer(person, "1") == welcome
        await answer(person, *"P2", "enter")
        await answer(person, "2")
        assert await person.page() == stopped_at
    assert sql("SELECT recruitment_id FROM people ORDER BY 1") == [("P1",), ("P2",)]


async def test_a_second_window_is_refused_and_a_full_study_says_so_before_consent(tmp_path, sql):
    study = write_study(tmp_path, ONE_PLACE)
    async with visiting(study, "P1") as first, visiting(study, "P2") as late:
        await answer(first, "1")
        assert "No place is open at the moment" in await answer(late, "1")
        with pytest.raises(SessionBusyError):
            async with visiting(study, "P1") as copy:
                assert "another window" in await copy.screen()
                await answer(copy, "enter")
        await go_on_to(first, "end")
    async with visiting(study, "P3") as person:
        assert "all the participants it needs" in await person.screen()
        await answer(person, "enter")
        assert await person.task == Ending.FULL
    assert sql("SELECT recruitment_id FROM people") == [("P1",)]


async def test_a_pilot_is_marked_on_screen_and_in_the_data(study, sql):
    async with visiting(study, "P1", pilot=True) as person:
        assert "Pilot: this visit is not counted." in await answer(person, "1")
    assert sql("SELECT role FROM sessions") == sql("SELECT role FROM visits") == [("pilot",)]


async def test_each_protocol_keeps_its_own_interface_words(tmp_path):
    write_protocol(tmp_path, f'{SHORT}\ninterface.continue_label = "Weiter"', "german")
    study = write_study(tmp_path, 'protocols = ["secret-a", "german"]')
    screens = []
    for recruitment_id in ("P1", "P2"):
        async with visiting(study, recruitment_id) as person:
            screens.append(await answer(person, "1"))
    assert sorted("Weiter" in screen for screen in screens) == [False, True]
