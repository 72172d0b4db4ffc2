"""A real Chromium on the real server."""

import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.browser_tab import IN_BROWSER, PAUSE_MS, PHONE, ZOOMED, play_together
from tests.helpers import write_protocol
from tests.lab_helpers import DEMOGRAPHICS, SHORT
from tests.mock_server import MockServer
from tests.web_client import CONSENT, OPENING, OUTCOME, game_of, serving, study_of, write_study

pytestmark = IN_BROWSER

SURVEY = f"""
paradigm = "survey"
seed = 1

[[pages]]
title = "Welcome"
text = "There are no wrong answers. See https://lab.example/{"long" * 30}"

[[pages]]
text = "{"A storm is coming. " * 40}"
items = [{{ name = "why", kind = "text", question = "Why?", max_length = 40 }}]

[[pages]]
title = "Two grids"
defaults = {{ kind = "scale", minimum = 1, maximum = 7, low = "Not at all", high = "Fully" }}
items = [
    {{ name = "plans", question = "I plan." }},
    {{ name = "waits", question = "I wait." }},
    {{ name = "likes", question = "I like boats.", minimum = 0, maximum = 10 }},
    {{ name = "fears", question = "I fear storms.", minimum = 0, maximum = 10 }},
]

[[pages]]
title = "Words and numbers"

[[pages.items]]
name = "sails"
question = "I sail."
options = ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree"]

[[pages.items]]
name = "swims"
question = "I swim."
options = ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree"]

[[pages.items]]
name = "sure"
kind = "scale"
question = "How sure are you?"
minimum = 0
maximum = 100
low = "Guessing"
high = "Certain"
"""


@pytest.fixture(scope="module")
def hiring(tmp_path_factory):
    changes = f'{SHORT}\nhistory = "everyone"'
    with serving(write_study(tmp_path_factory.mktemp("hiring"), changes, more=DEMOGRAPHICS)) as it:
        yield it


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    protocol = tmp_path_factory.mktemp("survey") / "ferry.toml"
    protocol.write_text(SURVEY, encoding="utf-8")
    with serving(study_of(protocol.parent, protocol, "browser.record_activity = true")) as it:
        yield it


def hired(tab):
    return [each["group"] for each in tab.logged("decision")]


def test_a_visit_by_keyboard_with_a_reload_and_no_third_party(arrive, hiring):
    tab = arrive(hiring)
    for words, key in ((CONSENT, "1"), ("Your task", "Enter"), (OPENING, "2")):
        tab.shows(words)
        tab.press(key)
    tab.shows(OUTCOME)
    tab.press("Enter")
    tab.shows("Round 2 of 2")
    tab.page.reload()
    assert "DONE42" not in tab.page.content()
    tab.page.wait_for_timeout(PAUSE_MS)
    # On AZERTY, the key for 4 types an apostrophe.
    keys = tab.page.context.new_cdp_session(tab.page)
    with tab.page.expect_navigation():
        keys.send("Input.dispatchKeyEvent", {"type": "keyDown", "key": "'", "code": "Digit4"})
    assert hired(tab) == ["Aima", "Weki"]

    tab.play(until="Your age?")
    # The second half of a double Enter lands here, and must not skip the question.
    tab.press("Enter", "3", "4", "Enter")
    tab.play()
    with closing(sqlite3.connect(hiring.db)) as db:
        assert ("34",) in db.execute("SELECT value FROM visit_steps WHERE name = 'age'").fetchall()

    expect(tab.page.get_by_label("Your code")).to_have_text("DONE42")
    assert "https://pool.example/credit?who=person" in tab.main.locator("a").get_attribute("href")
    tab.page.get_by_role("button", name="Copy").click()
    assert tab.page.evaluate("navigator.clipboard.readText()") == "DONE42"

    origin = hiring.link.partition("/join")[0]
    assert [url for url in tab.requested if not url.startswith(f"{origin}/")] == []
    assert tab.complaints == []
    with MockServer() as third_party:
        tab.page.evaluate("url => fetch(url, {mode: 'no-cors'}).catch(() => 0)", third_party.url)
    assert any("Content Security Policy" in complaint for complaint in tab.complaints)


@pytest.mark.parametrize("device", [PHONE, ZOOMED], ids=["phone", "zoomed"])
def test_a_visit_without_javascript_fits_a_narrow_screen(arrive, survey, device):
    tab = arrive(survey, device, java_script_enabled=False)
    tab.play(on_each_page=tab.check_layout)
    tab.shows("DONE42")
    assert {each.get("browser_rt_ms") for each in tab.logged("answer")} == {None}


def test_without_javascript_a_double_click_back_and_an_old_tab_answer_once(arrive, hiring):
    tab = arrive(hiring, java_script_enabled=False)
    tab.play(until=OPENING)
    old = tab.page.context.new_page()
    old.goto(tab.page.url)
    tab.page.get_by_role("button", name="Reku").dblclick()
    tab.shows(OUTCOME)
    tab.page.go_back()
    tab.play(until="Round 2 of 2")
    old.get_by_role("button", name="Tufa").click()
    expect(old.get_by_role("status")).to_contain_text("already been answered")
    assert hired(tab) == ["Reku"]
    tab.play()
    tab.shows("DONE42")


def test_a_double_click_a_held_key_and_back_answer_once(arrive, hiring):
    tab = arrive(hiring)
    page = tab.page
    tab.play(until="Your task")
    with page.expect_navigation():
        tab.main.locator("button").dblclick()
    # A slower double click: its second half lands on an option of the next page.
    page.get_by_role("button", name="Weki").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    tab.press()
    for key, next_page in (("3", OUTCOME), ("Enter", "Round 2 of 2")):
        with page.expect_navigation():
            page.keyboard.down(key)
        tab.press()
        for _ in range(5):
            page.keyboard.down(key)
        tab.press()
        tab.shows(next_page)
    address = page.url
    page.keyboard.down("3")
    page.goto(f"{address}/instructions")
    page.go_back()
    tab.shows("Round 2 of 2")
    assert hired(tab) == ["Reku"]

    second = page.context.new_page()
    second.goto(address)
    with second.expect_navigation():
        second.get_by_role("button", name="Aima").click()
    page.get_by_role("button", name="Tufa").click()
    tab.shows("already been answered")
    assert hired(tab) == ["Reku", "Aima"]


def test_a_held_enter_turns_one_page(arrive, hiring):
    tab = arrive(hiring)
    tab.play(until="Round 2 of 2")
    tab.answer()
    tab.press()
    with tab.page.expect_navigation():
        tab.page.keyboard.down("Enter")
    for _ in range(3):
        tab.press()
        tab.page.keyboard.down("Enter")
    tab.page.reload()
    assert "That was the last opening" in tab.main.inner_text()


def test_free_text_outlasts_the_instructions_and_errors_and_is_timed(arrive, survey):
    tab = arrive(survey)
    page, box = tab.page, tab.page.get_by_label("Why?")
    tab.play(until="Why?")
    tab.press("a", "Enter", "b")
    page.get_by_role("link", name="Instructions").dblclick()
    expect(page.get_by_role("dialog")).to_contain_text("no wrong answers")
    page.get_by_role("link", name="Back to the task").click()
    expect(box).to_have_value("a\nb")
    assert len(tab.logged("reread")) == 1

    page.evaluate("navigator.clipboard.writeText('\u3000' + 'x'.repeat(40))")
    box.press("End")
    tab.press("ControlOrMeta+v")
    # Under automation a tab never loses the focus, so the browser's two events are played back.
    page.evaluate("dispatchEvent(new Event('blur'))")
    page.wait_for_timeout(300)
    page.evaluate("dispatchEvent(new Event('focus'))")
    tab.send()
    tab.shows("shorten this to 40")
    expect(box).to_be_focused()
    expect(box).to_have_value("a\nb\u3000" + "x" * 40)

    box.evaluate("box => { box.rows = 2; box.value = 'x'.repeat(1_100_000); box.hidden = true }")
    tab.main.locator("button").click()
    expect(page.get_by_role("dialog")).to_contain_text("too much text")
    page.get_by_role("link", name="Try again").click()
    box.evaluate("box => { box.value = box.value.slice(0, 3); box.hidden = false }")
    tab.send()

    answered, activity = tab.logged("answer")[-1], tab.logged("activity")[-1]
    assert 300 + 2 * PAUSE_MS < answered["browser_rt_ms"] < answered["rt_ms"]
    assert (activity["pastes"], activity["times_away"]) == (1, 1) and activity["away_s"] >= 0.3


def test_digits_fill_a_grid_but_not_a_scale_that_has_a_10(arrive, survey):
    tab = arrive(survey)
    tab.play(until="Two grids")
    tab.press("7", "2", "1", "0")
    assert [each.input_value() for each in tab.main.locator(":checked").all()] == ["7", "2"]


def test_a_page_begins_at_its_top(arrive, survey):
    tab = arrive(survey, ZOOMED)
    tab.play(until="Two grids")
    tab.press()
    assert tab.page.evaluate("scrollY") == 0


def test_an_answer_waits_for_a_killed_server_and_a_newcomer_for_room(arrive, tmp_path):
    study = write_study(tmp_path, SHORT)
    with serving(study, "--capacity", 1) as server:
        tab, late = arrive(server), arrive(server, PHONE)
        tab.play(until=OPENING)
        late.main.locator("button").first.tap()
        expect(late.page.get_by_role("dialog")).to_contain_text("Many people")
        late.audit()
        late.page.reload()
        late.shows("Many people")
        late.audit()
        late.page.close()
        server.process.kill()
        server.process.wait()
    tab.page.get_by_role("button", name="Aima").click()
    expect(tab.page.get_by_role("dialog")).to_contain_text("The connection was lost")
    tab.audit()
    with serving(study, port=server.port):
        tab.shows(OUTCOME)
        assert hired(tab) == ["Aima"]


def test_axe_passes_a_survey_on_a_phone(arrive, survey):
    tab = arrive(survey, PHONE)
    tab.play(until="Words and numbers", on_each_page=tab.audit)
    tab.send()
    tab.shows("Please answer this question")
    tab.audit()
    expect(problem := tab.main.locator(".problem").first).to_be_visible()
    tab.main.get_by_role("radio").first.check()
    expect(problem).to_be_hidden()
    tab.page.get_by_role("link", name="Instructions").tap()
    expect(tab.page.get_by_role("dialog")).to_be_visible()
    tab.audit()
    address = tab.page.url
    for other in (f"{address}/instructions", f"{survey.link}?id=no good", f"{survey.link}x"):
        tab.page.goto(other)
        tab.audit()
    tab.page.goto(address)
    tab.play()
    tab.audit()


def test_axe_passes_earlier_pages_and_a_number(arrive, hiring):
    tab = arrive(hiring)
    tab.play(until="Round 2 of 2")
    expect(tab.page.get_by_role("region")).to_contain_text("Your answer: Tufa")
    tab.audit()
    tab.play(until="Your age?")
    tab.audit()


def test_axe_passes_compact_forms_from_right_to_left(arrive, tmp_path):
    protocol = write_protocol(tmp_path, "written_examples = 2", extends="acre")
    with serving(study_of(tmp_path, protocol, 'browser.language = "ar"')) as server:
        tab = arrive(server)
        for words in ("state of each object?", "Objects 1:"):
            tab.play(until=words)
            tab.audit()
            tab.page.set_viewport_size(PHONE["viewport"])
            tab.check_layout()
        assert tab.page.evaluate("getComputedStyle(document.forms[0]).direction") == "rtl"


def test_axe_passes_a_quote_and_a_waiting_page(arrive, tmp_path):
    protocol = write_protocol(tmp_path, "rounds = 2\nunadvised_rounds = 1", "two", "hiring-advised")
    mix = '[[mixes]]\nseats = ["human", "greedy"]'
    with serving(study_of(tmp_path, protocol, mix)) as server:
        tab = arrive(server, PHONE)
        tab.play(until="The adviser recommends")
        expect(tab.main.locator("blockquote")).to_be_visible()
        tab.audit()
        # The waiting page stays for as long as the answer cannot be saved.
        with closing(sqlite3.connect(server.db)) as editor:
            editor.execute("BEGIN IMMEDIATE")
            tab.send()
            tab.shows("Please wait")
            tab.audit()
        tab.shows(OUTCOME)


def test_three_people_and_a_model_play_through_a_reload_and_a_server_kill(
    arrive, tmp_path, cli, sql
):
    def turns(count):
        # The view comes with the first session.
        return lambda: sql("SELECT 1 FROM sessions") and len(sql("SELECT * FROM turns")) >= count

    with MockServer() as model:
        mock = f'{{ model = "mock", base_url = "{model.url}" }}'
        study = game_of(tmp_path, f'["human", "human", "human", {mock}]', "turn_s = 600")
        with serving(study) as server:
            tabs = [
                arrive(server),
                arrive(server, PHONE),
                arrive(server, java_script_enabled=False),
            ]
            for missing, tab in zip((2, 1, 0), tabs, strict=True):
                tab.send()
                if missing:
                    tabs[0].shows(f"still missing: {missing}")
            play_together(tabs, until=turns(3))
            for tab in tabs:
                tab.reload()
            play_together(tabs, until=turns(6))
            server.process.kill()
            server.process.wait()
        assert sql("SELECT status FROM sessions") == [("unfinished",)]
        expect(tabs[0].page.get_by_role("dialog")).to_contain_text("The connection was lost")
        with serving(study, port=server.port) as server:
            # Without JavaScript, a page that waits has become the browser's own error page.
            tabs[2].reload()
            play_together(tabs)
            assert "Traceback" not in server.log
    for tab in tabs:
        tab.shows("3.00 GBP")
        tab.shows("DONE42")
    assert sql("SELECT count(*), count(DISTINCT participant) FROM turns") == [(12, 4)]
    assert sql("SELECT DISTINCT kind FROM turns ORDER BY 1") == [("human",), ("llm",)]
    assert "1 replayed exactly, 0 differing" in cli("verify").out


@pytest.mark.parametrize("script", [True, False], ids=["script", "no script"])
def test_someone_leaves_a_lobby_and_another_waits_in_vain(arrive, tmp_path, script):
    for wait_s in (600, 2):
        with serving(game_of(tmp_path, '["human"]', f"wait_s = {wait_s}")) as server:
            tab = arrive(server, PHONE, java_script_enabled=script)
            tab.send()
            if wait_s == 600:
                tab.shows("still missing: 3")
                if script:
                    tab.audit()
                tab.page.get_by_role("button", name="Stop waiting").tap()
            tab.shows("ALONE")
            tab.shows("0.75 GBP")
            if script:
                tab.audit()


def test_a_page_that_was_open_over_a_restart_warns_before_its_seat_is_lost(arrive, tmp_path):
    seats, lobby = '["human", "human", "random"]', 'turn_s = {}, substitute = "random"'
    with serving(game_of(tmp_path, seats, lobby.format(600))) as server:
        idle, keen = arrive(server, PHONE), arrive(server, java_script_enabled=False)
        idle.send()
        keen.send()
        # `shows` reads nothing inside <noscript>.
        assert "within 600 seconds" in keen.main.filter(has=keen.page.locator("form")).inner_text()
        play_together([keen, idle], until=lambda: idle.main.locator("fieldset").count())
        idle.page.get_by_role("link", name="Instructions").tap()
        expect(idle.page.get_by_role("dialog")).to_be_visible()
        where = idle.main.locator("fieldset").bounding_box()
    with serving(game_of(tmp_path, seats, lobby.format(16)), port=server.port):
        keen.reload()
        play_together([keen], until=lambda: keen.main.locator(".waiting").count())
        warning = idle.page.get_by_role("alert").filter(has_text="lose your place")
        expect(warning).to_be_visible()
        expect(idle.page.get_by_role("dialog")).to_be_hidden()
        expect(warning).to_be_in_viewport(ratio=1)
        # An option that moved under a finger would be a wrong answer.
        assert idle.main.locator("fieldset").bounding_box() == where
        idle.audit()
        idle.shows("did not answer in time")
        idle.play(on_each_page=idle.audit)
        assert "DONE42" not in idle.main.inner_text()
        keen.play(until="took over from 1")


def test_every_profile_is_in_sight_on_a_phone(arrive, tmp_path):
    (protocol := tmp_path / "flats.toml").write_text(
        'paradigm = "survey"\nseed = 1\n[[pages]]\nprofiles = ["Flat A", "Flat B", "Flat C"]\n'
        'attributes.neighbourhood = ["Quiet and residential", "Lively and international"]\n'
        'items = [{ name = "flat", question = "Which flat?" }]'
    )
    with serving(study_of(tmp_path, protocol)) as server:
        tab = arrive(server, PHONE)
        tab.play(until="Which flat?")
        expect(tab.main.get_by_role("columnheader", name="Flat C")).to_be_in_viewport(ratio=0.99)
        tab.audit()
