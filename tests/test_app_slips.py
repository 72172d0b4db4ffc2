"""A slip of the finger in the terminal costs no answer, and the instructions can be read again."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from studytui.core.interface import Interface
from studytui.extending import Form, Page, Text
from studytui.lab.front_end import Instructions, View
from studytui.tui.app import PageApp, now
from studytui.tui.session import AppFrontEnd
from tests.app_driver import (
    SHARE,
    WARMTH,
    WHO,
    asking,
    driving,
    go_on_to,
    key_event,
    page,
    values,
    visiting,
)
from tests.lab_helpers import write_study

ESSAY = Text(question="How did you choose?")
WORDS = Interface()


@asynccontextmanager
async def viewing(*views):
    app, responses = PageApp(WORDS), []
    front_end = AppFrontEnd(app, headless=True)

    async def ask_each():
        for view in views:
            responses.append(await front_end.ask(view))

    async with driving(app, front_end.run(ask_each)) as person:
        person.responses = responses
        await person.page()
        yield person


async def press_enter_at(person, *seconds):
    start = now() + 100
    for second in seconds:
        await person.send(key_event("enter", start + second))
        await person.page()


def instructions(log):
    async def note_reread():
        log.append("reread")

    pages = [Page(name="i", title=f"Part {n}", body=f"Rule {n}.\n" * 6) for n in (1, 2, 3)]
    return Instructions(pages, note_reread)


async def test_a_double_enter_turns_one_page():
    async with asking(page(), page(), page()) as person:
        await press_enter_at(person, 0, 0.15)
        assert len(person.responses) == 1
        await press_enter_at(person, 2)
        assert len(person.responses) == 2


@pytest.mark.parametrize("question", [SHARE, ESSAY, WARMTH])
async def test_skipping_takes_an_enter_of_its_own_and_another_to_confirm(question):
    question = question.model_copy(update={"skip": "Rather not"})
    views = View(page(), WORDS), View(page(question), WORDS), View(page(), WORDS)
    async with viewing(*views) as person:
        await press_enter_at(person, 0, 2, 2.15)
        assert len(person.responses) == 1
        assert "To skip, press Enter again" in await person.screen()
        await press_enter_at(person, 4)
        assert values(person) == [None, "Rather not"]


async def test_enter_starts_a_new_line_in_a_long_text_and_tab_leads_to_sending():
    form = Form(fields={"essay": ESSAY, "warmth": WARMTH})
    async with asking(page(ESSAY), page(form)) as person:
        await person.press("a", "enter", "enter", "b", "tab", "shift+tab", "c")
        assert "To send: Tab, then Enter" in await person.screen()
        await person.press("tab", "enter")
        await person.page()
        await person.press("a", "enter", "2", "tab", "2", "enter")
        await person.page()
    assert values(person) == ["a\n\nbc", {"essay": "a\n2", "warmth": 2}]


async def test_a_long_text_that_ends_a_form_says_how_to_send_it():
    async with asking(page(Form(fields={"warmth": WARMTH, "essay": ESSAY}))) as person:
        await person.press("2", "a")
        assert "To send: Tab, then Enter" in await person.screen()
        await person.press("tab", "enter")
        await person.page()
    assert values(person) == [{"warmth": 2, "essay": "a"}]


async def test_agreeing_too_soon_leaves_nothing_picked_and_says_why():
    consent = Page(name="consent", body="Clause.\n" * 40, answer=WHO, binding="Tufa")
    async with asking(consent) as person:
        await person.press("1")
        screen = await person.screen()
        assert "read to the end" in screen and "┏" not in screen and not person.responses


async def test_the_instructions_open_over_a_page_which_keeps_what_was_typed():
    log = []
    async with viewing(View(page(SHARE), WORDS, instructions=instructions(log))) as person:
        await person.press("4", "f1")
        await person.page()
        screen = await person.screen()
        assert "Part 1" in screen and "What share?" not in screen and log == ["reread"]
        await person.press("9", "pagedown", "ctrl+q", "n")
        assert "Rule 3." in await person.screen()
        await press_enter_at(person, 0, 0.15)
        assert not person.responses
        await person.click(*await person.find("F1: instructions"))
        await person.page()
        await person.click(*await person.find("Back to the task"))
        await person.press("2", "enter")
        await person.page()
    assert (values(person), len(log)) == ([42], 2)


async def test_a_page_that_is_taken_away_closes_the_instructions():
    app = PageApp(WORDS)

    async def flow():
        app.turn = asyncio.create_task(app.ask(page(WHO), instructions=instructions([])))
        await asyncio.wait([app.turn])
        await app.ask(page(title="Time is up"))

    async with driving(app, app.drive(flow, headless=True)) as person:
        await person.page()
        await person.press("f1")
        await person.page()
        app.turn.cancel()
        await asyncio.wait([app.turn])
        await person.page()
        await person.press("f1")
        screen = await person.screen()
        assert "Time is up" in screen and "F1" not in screen


async def test_a_reread_in_a_visit_is_logged(tmp_path, sql, cli):
    async with visiting(write_study(tmp_path), "P1") as person:
        await go_on_to(person, "opening")
        await person.press("f1")
        await person.page()
        await person.press("escape")
        await go_on_to(person, "end")
    assert sql("SELECT count(*) FROM events WHERE type = 'reread'") == [(1,)]
    assert cli("verify").status == 0


async def test_a_draft_is_back_in_its_boxes_to_be_changed():
    form = page(Form(fields={"essay": ESSAY, "share": SHARE, "who": WHO}))
    draft = {"essay": "One\ntwo", "share": 12.0, "who": "Reku"}
    async with viewing(View(form, WORDS, notice="Try again.", draft=draft)) as person:
        assert "Try again." in await person.screen()
        await person.press("!", "tab", "backspace", "tab", "tab", "enter")
        await person.page()
    assert values(person) == [{"essay": "One\ntwo!", "share": 1, "who": "Reku"}]
