"""In a real Chromium, a person's answer is stored as they meant it."""

import sys
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.browser_tab import DESKTOP, IN_BROWSER, PHONE, ZOOMED
from tests.helpers import write_protocol
from tests.web_client import (
    serving,
    study_of,
)

pytestmark = IN_BROWSER


LONG_WORDS = ["Never", "Infrequently", "Occasionally", "Approximately half", "Often", "Mostly"]
LONG_WORDS += ["Uninterruptedly"]
SCALE = 'kind = "scale", minimum = 1, maximum = 5, low = "Low", high = "High"'
SURVEY = f"""
paradigm = "survey"
seed = 1

[[pages]]
title = "Several"
items = [
    {{ name = "pet", question = "Pet?", options = ["Cat", "Dog"] }},
    {{ name = "age", question = "Age?", kind = "number", minimum = 0, maximum = 2500000 }},
    {{ name = "mood", question = "Mood?", {SCALE} }},
    {{ name = "kids", question = "Children?", options = ["0", "1", "2"] }},
    {{ name = "town", question = "Town?", kind = "text" }},
]

[[pages]]
items = [{{ name = "cars", question = "Cars?", options = ["None", "1", "2", "3 or more"] }}]

[[pages]]
title = "Grid"
defaults = {{ options = {LONG_WORDS} }}
items = [{{ name = "sails", question = "I sail." }}, {{ name = "swims", question = "I swim." }}]

[[pages]]
items = [{{ name = "why", kind = "text", question = "Why?" }}]
"""
TABLET = {"viewport": {"width": 768, "height": 1024}}
MEANT = {"Q1": "Dog", "Q2": 32, "Q3": 4, "Q4": "2"}


def survey_in(folder):
    (protocol := folder / "several.toml").write_text(SURVEY, encoding="utf-8")
    return study_of(folder, protocol)


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    with serving(survey_in(tmp_path_factory.mktemp("several"))) as server:
        yield server


@pytest.fixture(scope="module")
def iowa(tmp_path_factory):
    protocol = write_protocol(tmp_path_factory.mktemp("iowa"), "", "decks", "iowa")
    with serving(study_of(protocol.parent, protocol)) as server:
        yield server


@pytest.mark.parametrize(
    "keys",
    [
        ["2", "3", "2", "Enter", "4", "2"],
        ["2", "Enter", "3", "2", "Enter", "Enter", "4", "Enter", "2"],
        ["click", "3", "2", "Tab", "4", "2"],
    ],
    ids=["digits", "enter after each", "after a click"],
)
def test_keys_answer_the_questions_in_order(arrive, survey, keys):
    tab = arrive(survey)
    tab.play(until="Several")
    if keys[0] == "click":
        tab.page.get_by_text("Dog").click()
    tab.press(*(key for key in keys if key != "click"), "7", "Control+Enter")
    tab.shows("Cars?")
    assert tab.logged("answer")[0]["value"].items() >= MEANT.items()
    tab.press("2")
    tab.shows("Grid")
    assert tab.logged("answer")[1]["value"] == "2"
    tab.press("1", "2", "3", "Enter")
    tab.shows("Why?")
    assert tab.logged("answer")[2]["value"] == {"Q1": "Never", "Q2": "Infrequently"}


def test_a_price_is_stored_as_typed_and_the_page_is_not_to_be_translated(arrive, survey):
    tab = arrive(survey)
    tab.play(until="Several")
    assert tab.main.evaluate("main => main.translate") is False
    tab.press("1", *"3,000,000", "Enter", "1", "1", "x", "Control+Enter")
    tab.shows("from 0 to 2,500,000")
    tab.page.get_by_label("Age?").fill("$17,200")
    tab.send()
    assert tab.logged("answer")[0]["value"]["Q2"] == 17200


def test_no_label_of_a_grid_breaks_in_a_word(arrive, survey):
    tab = arrive(survey, TABLET)
    tab.play(until="Grid")
    for width in (704, 768, 1024):
        tab.page.set_viewport_size({"width": width, "height": 900})
        lines = tab.main.locator(".name").evaluate_all(
            "all => all.map(it => [it.getClientRects().length, it.innerText.split(' ').length])"
        )
        assert len(lines) == 14 and all(drawn <= words for drawn, words in lines)
        tab.check_layout()


_OPTIONS_AT = """spot => {
  const hits = [];
  for (let x = spot.x + 1; x < spot.x + spot.width; x += 15)
    for (let y = spot.y + 1; y < spot.y + spot.height; y += 5)
      hits.push(document.elementFromPoint(x, y)?.closest(".option")?.innerText);
  return [...new Set(hits.filter(Boolean))];
}"""


@pytest.mark.parametrize("script", [True, False], ids=["script", "no script"])
def test_no_option_lies_where_the_last_button_was(arrive, iowa, survey, script):
    sizes = [(390, 844), (844, 390)]
    devices = [DESKTOP, PHONE, ZOOMED, TABLET]
    devices += [{"viewport": {"width": width, "height": height}} for width, height in sizes]
    for device in devices if script else [PHONE]:
        for server, pages in ((iowa, 5), (survey, 4)):
            tab, spot, checked = arrive(server, device, java_script_enabled=script), None, 0
            for _ in range(pages):
                tab.page.wait_for_timeout(0 if script else 350)
                if spot and tab.main.locator(".option").count():
                    assert tab.page.evaluate(_OPTIONS_AT, spot) == [], device
                    checked += 1
                if button := tab.main.locator(".onward button").all():
                    button[0].scroll_into_view_if_needed()
                spot = button[0].bounding_box() if button else None
                tab.answer()
                tab.page.wait_for_load_state()
            assert checked
            tab.page.close()


def test_a_double_tap_does_not_answer_the_next_page(arrive, tmp_path):
    (protocol := tmp_path / "pairs.toml").write_text(
        'paradigm = "survey"\nseed = 1\n[[pages]]\n'
        'stimuli = [{ food = "figs" }, { food = "kale" }, { food = "rice" }]\n'
        'items = [{ name = "likes", question = "Like {food}?", options = ["Yes", "No"] }]'
    )
    with serving(study_of(tmp_path, protocol)) as server:
        tab = arrive(server, PHONE)
        tab.play(until="figs")
        # The clock stands still, so a slow machine cannot part the two taps.
        tab.page.clock.set_fixed_time(1000)
        tab.page.reload()
        with tab.page.expect_navigation():
            tab.page.get_by_role("button", name="Yes").tap()
        tab.page.clock.set_fixed_time(1000.3)
        tab.page.wait_for_timeout(600)
        tab.page.get_by_role("button", name="Yes").tap()
        tab.page.wait_for_timeout(600)
        assert len(tab.logged("answer")) == 1
        tab.page.clock.set_fixed_time(1001)
        tab.page.get_by_role("button", name="No").tap()
        tab.shows("rice")
        assert [each["value"] for each in tab.logged("answer")] == ["Yes", "No"]


def test_typing_goes_on_while_the_connection_is_lost_and_outlasts_a_reload(arrive, survey):
    tab = arrive(survey)
    tab.page.clock.install()
    tab.play(until="Why?")
    tab.press(*"ab")
    tab.page.context.set_offline(True)
    tab.page.clock.fast_forward(11_000)
    expect(tab.page.get_by_role("dialog")).to_contain_text("The connection was lost")
    tab.press(*"cd")
    tab.page.context.set_offline(False)
    expect(tab.page.get_by_role("dialog")).to_be_hidden()
    expect(tab.page.get_by_label("Why?")).to_have_value("abcd", timeout=2000)
    tab.page.reload()
    expect(tab.page.get_by_label("Why?")).to_have_value("abcd", timeout=2000)


@pytest.mark.skipif(sys.platform != "linux", reason="it limits another process's files")
@pytest.mark.parametrize("script", [True, False], ids=["script", "no script, restarted"])
def test_a_full_disk_loses_no_typed_answer(arrive, tmp_path, sql, script):
    from resource import RLIMIT_FSIZE, prlimit

    with ExitStack() as servers:
        server = servers.enter_context(serving(survey_in(tmp_path)))
        tab = arrive(server, java_script_enabled=script)
        tab.play(until="Why?")
        tab.page.get_by_label("Why?").fill("It took me\nan hour.")
        _, most = limits = prlimit(server.process.pid, RLIMIT_FSIZE)
        prlimit(server.process.pid, RLIMIT_FSIZE, (4096, most))
        tab.main.locator("button").click()
        expect(again := tab.page.get_by_text("Try again", exact=True)).to_be_visible()
        if script:
            prlimit(server.process.pid, RLIMIT_FSIZE, limits)
            again.click()
            tab.send()
        else:
            server.process.kill()
            server.process.wait()
            servers.enter_context(serving(survey_in(tmp_path), port=server.port))
            again.click()
        expect(tab.main).to_contain_text("last question", timeout=20_000)
    assert "It took me\nan hour." in [text for (text,) in sql("SELECT text FROM texts")]
