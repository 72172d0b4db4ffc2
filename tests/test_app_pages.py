"""Every kind of page, in the real app."""

import pytest
from textual import events

from studytui.core.interface import Interface
from studytui.extending import Choice, Form, Number, Option, Page, Scale
from studytui.tui.app import now
from studytui.tui.screen_text import screen_strips
from tests.app_driver import (
    NAMES,
    SHARE,
    WARMTH,
    WHO,
    WHY,
    asking,
    key_event,
    keys_for,
    mouse_event,
    page,
    values,
    words,
)


def styles_of_names(person):
    strips = screen_strips(person.app.screen)
    styles = [part.style for strip in strips for part in strip if part.text.strip() in NAMES]
    assert len(styles) == len(NAMES)
    return {str(style) for style in styles}


@pytest.mark.parametrize("size", [(80, 24), (60, 20)])
async def test_every_word_is_shown_in_order_and_every_kind_of_answer_is_taken(size):
    detail = "aged 30 to 39, with a secondary school diploma, 很长的说明文字"
    nine = Choice(
        question="谁?", options=[Option(name=f"[b]{n}", detail=detail) for n in "abcdefghi"]
    )
    twelve = Choice(question="Which?", options=[Option(name=f"Agent {n}") for n in "ABCDEFGHIJKL"])
    tally = "\n".join(f"- Job {n}: {detail}" for n in range(20))
    form = Form(fields={"who": WHO, "share": SHARE, "why": WHY} | dict.fromkeys("abcd", WARMTH))
    cases = [
        (page(title="[/x] [nurse]", body="欢迎来到托马市。" * 12, status=("One", "[two]")), None),
        (page(WHO, title="Tally", body=tally, progress=0.5), "Reku"),
        (page(nine, body=tally), "[b]i"),
        (page(twelve), "Agent K"),
        (page(WARMTH), 4),
        (page(Scale(question="Agree?", minimum=-3, maximum=3, low="no", high="yes")), -2),
        (page(Scale(question="Sure?", minimum=0, maximum=100, low="no", high="yes")), 77),
        (page(WHY), "[/x] =1+1\nZoë 张"),
        (page(form), {"who": "Aima", "share": 5.5, "why": "11"} | dict.fromkeys("abcd", 3)),
    ]
    async with asking(*(shown for shown, _ in cases), size=size) as person:
        for shown, value in cases:
            assert await person.page() is shown
            assert (await person.read()).missing == []
            await person.press(*keys_for(shown.answer, value))
        assert await person.page() is None
    assert values(person) == [value for _, value in cases]


async def test_markup_and_control_characters_stay_harmless_and_list_items_hang():
    async with asking(page(body="[/x] [nurse] a\x1b[2Jb\n- " + "word " * 20)) as person:
        assert "[/x] [nurse] a[2Jb" in await person.screen()
        x, y = await person.find("• word")
        assert person.rows()[y + 1].index("word") == x + 2


async def test_no_option_stands_out_until_a_key_marks_it():
    async with asking(page(WHO)) as person:
        before = await person.screen()
        await person.send(mouse_event(events.MouseMove, *await person.find("Aima")))
        await person.press("enter", "5", "0", "ctrl+p")
        assert await person.screen() == before
        assert len(styles_of_names(person)) == 1
        await person.press("tab", "right")
        assert "┏" in await person.screen()
        await person.press("enter")
        await person.page()
    assert values(person) == ["Aima"]


async def test_a_double_click_is_one_answer_and_continue_is_clear_of_the_options():
    async with asking(page(WHO), page(WHO), page(), size=(160, 50)) as person:
        x, y = await person.find("Reku")
        first, second = (mouse_event(events.MouseDown, x, y) for _ in range(2))
        first.time, second.time = now() + 100, now() + 100.2
        await person.send(first)
        await person.page()
        await person.send(second)
        options = person.app.view.questions.region
        assert abs(options.x - (160 - options.right)) <= 1
        await person.click(*await person.find("Tufa"))
        await person.page()
        button = await person.find("Continue")
        assert button[1] >= options.bottom
        await person.click(*button)
        await person.page()
    assert values(person) == ["Reku", "Tufa", None]


@pytest.mark.parametrize(
    ("pages", "key", "then", "answers"),
    [
        ((page(), page(), page()), "enter", ["enter"], [None, None]),
        ((page(WHO), page(WHO), page()), "1", ["2"], ["Tufa", "Aima"]),
        ((page(WHO), page(SHARE), page()), "1", ["2", "enter"], ["Tufa", 2]),
    ],
)
async def test_a_held_key_gives_one_answer(pages, key, then, answers):
    async with asking(*pages) as person:
        start = now() + 100
        await person.send(key_event(key, start))
        await person.page()
        await person.send(*(key_event(key, start + 0.5 + n * 0.03) for n in range(30)))
        assert await person.page() is pages[1]
        await person.press("shift", *then)
        assert await person.page() is pages[2]
    assert values(person) == answers


async def test_reaction_time_runs_from_the_drawing_and_earlier_keys_are_not_taken():
    early = key_event("1")
    async with asking(page(WHO)) as person:
        drawn_by = now()
        await person.send(early, key_event("2", drawn_by + 5))
        await person.page()
    [response] = person.responses
    assert response.value == "Aima"
    assert 5000 <= response.rt_ms <= 5000 + (drawn_by - early.time) * 1000


async def test_a_wrong_number_is_explained_and_a_decimal_comma_is_read():
    large = Number(question="How many?", minimum=0, maximum=5000)
    async with asking(page(SHARE), page(large)) as person:
        for wrong in ("", "nan", "101"):
            await person.press(*wrong, "enter")
            assert "Please enter a number from 0 to 100." in await person.screen()
            await person.press(*["backspace"] * len(wrong))
        await person.press(*"12,5%", "enter")
        await person.page()
        await person.press(*"1.000", "enter")
        assert "thousands separator" in await person.screen()
        await person.press(*["backspace"] * 5, *"$1,500", "enter")
        await person.page()
    assert values(person) == [12.5, 1500]


async def test_a_text_that_is_too_long_is_kept_to_be_shortened_and_a_novel_is_cut():
    async with asking(page(WHY), page(WHY)) as person:
        assert "0 / 20 characters" in await person.screen()
        await person.send(events.Paste("a\x07b\r\n" + "c" * 17))
        await person.press("d", "enter")
        assert "shorten this to 20 characters. It has 21." in await person.screen()
        await person.press("left", "backspace", "enter")
        await person.page()
        await person.send(events.Paste("c" * 1_000_000))
        assert "The rest was left out" in await person.screen()
    assert values(person) == ["ab\n" + "c" * 16 + "d"]


def named(*names):
    return Choice(question="How many?", options=[Option(name=name) for name in names])


@pytest.mark.parametrize(
    ("question", "keys", "meant"),
    [
        (named("0", "1", "2"), ["2"], "2"),
        (named("None", "1", "2", "3 or more"), ["3"], "3 or more"),
        (named("None", "1", "2", "3 or more"), ["a"], "None"),
        (named("Box 3", "Box 1", "Box 2"), ["1"], "Box 1"),
        (named("25", "50", "100"), [*"25", "enter"], "25"),
        (named("$5 for sure", "50% chance of $12"), ["2"], "50% chance of $12"),
        (
            Scale(question="?", minimum=0, maximum=10, low="no", high="yes"),
            [*"12", "enter", *"10", "enter"],
            10,
        ),
        (
            Form(fields={"a": WHO, "b": SHARE, "c": WARMTH, "d": named("0", "1", "2")}),
            ["2", "enter", *"32", "enter", "enter", "4", "2", "enter"],
            {"a": "Aima", "b": 32, "c": 4, "d": "2"},
        ),
    ],
)
async def test_a_key_picks_the_option_that_has_its_number(question, keys, meant):
    async with asking(page(question)) as person:
        await person.press(*keys)
        await person.page()
    assert values(person) == [meant]


@pytest.mark.parametrize("size", [(60, 20), (80, 24), (100, 50)])
async def test_no_option_lies_where_a_button_was(size):
    many = named(*(f"Deck {letter}" for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
    async with asking(page(), page(many), size=size) as person:
        spots = [await person.find("Continue")]
        await person.click(*spots[0])
        await person.page()
        await person.press("ctrl+q")
        spots.append(await person.find("No, go on"))
        await person.press("n")
        await person.redrawn()
        assert not [y for _, y in spots if "Deck" in person.rows()[y]]


async def test_a_form_scrolls_along_and_returns_to_a_skipped_question():
    fields = {f"q{n}": Scale(question=f"Item {n}?", low="no", high="yes") for n in range(20)}
    async with asking(page(Form(fields=fields))) as person:
        assert "●" not in await person.screen()
        await person.press("1", "tab", *"2" * 18)
        assert "Item 19?" in await person.screen()
        await person.press("ctrl+q", "escape")
        assert "Item 19?" in await person.screen()
        await person.press("enter")
        assert "Please answer this question." in await person.screen()
        _, y = await person.find("Item 1?")
        await person.click(person.rows()[y + 2].index("5"), y + 2)
        await person.click(*await person.find("Continue"))
        await person.page()
    assert list(values(person)[0].values()) == [1, 5, *[2] * 18]


async def test_a_long_body_scrolls_by_key_and_wheel_under_a_cue_with_the_options_in_view():
    async with asking(page(WHO, body="\n".join(f"- Row {n}." for n in range(20)))) as person:
        screen = await person.screen()
        assert "More below" in screen and "Row 19." not in screen
        await person.press("pagedown", "pagedown")
        screen = await person.screen()
        assert "More below" not in screen and "Row 19." in screen and "Weki" in screen
        await person.send(*(mouse_event(events.MouseScrollUp, 1, 1) for _ in range(10)))
        assert "Row 0." in await person.screen()


async def test_a_terminal_that_is_too_small_takes_no_answer_until_enlarged():
    async with asking(page(WHO), page(WHO)) as person:
        await person.resize(40, 10)
        assert "make this window larger" in await person.screen()
        await person.press("1")
        await person.resize(80, 24)
        assert "Weki" in await person.screen()
        await person.press("2")
        await person.page()
    assert values(person) == ["Aima"]


async def test_the_quit_dialog_marks_nothing_and_takes_keys_and_clicks():
    async with asking(page(WHY), page(WHO)) as person:
        await person.press("a", "ctrl+q", "enter", "b")
        screen = await person.screen()
        assert "Stop before the end?" in screen and "┏" not in screen
        await person.press("tab")
        assert "┏" in await person.screen()
        await person.press("enter")
        await person.press("c", "ctrl+q")
        assert "┏" not in await person.screen()
        await person.press("N")
        await person.press("enter")
        await person.page()
        await person.press("ctrl+c")
        await person.click(*await person.find("Yes, stop"))
        await person.task
    assert values(person) == ["ac"]


async def test_a_protocol_can_replace_all_of_the_apps_words():
    translated = dict.fromkeys(Interface.model_fields, "é")
    translated |= {"stop_key": "ü", "language": "fr", "question_number": "é{number}"}
    pages = page(Form(fields={"who": WHO, "share": SHARE, "why": WHY}), body="x\n" * 30)
    async with asking(pages, interface=Interface(**translated)) as person:
        await person.press("enter", "tab", "enter", "tab", "enter")
        extra = (await person.read()).extra
        await person.press("ctrl+c")
        extra += words(await person.screen())
    assert set(extra) == {"é", "ü", "1", "2", "3", "4"}


async def test_agreeing_waits_for_the_end_of_a_long_text_and_declining_does_not():
    text = "\n\n".join(f"Clause {number}." for number in range(8))
    consent = Page(name="consent", body=text, answer=WHO, binding="Tufa")
    async with asking(consent, consent, consent) as person:
        await person.press("2")
        await person.page()
        assert "Clause 7." not in await person.screen()
        await person.press("1")
        assert "Clause 7." in await person.screen()
        assert len(person.responses) == 1
        await person.press("1")
        await person.page()
        assert [response.value for response in person.responses] == ["Aima", "Tufa"]


async def test_a_long_form_leaves_room_for_its_table():
    table = (("", "Calm"), ("Stay", "30"), ("Sail", "90"))
    form = Form(fields=dict.fromkeys("abcdef", WARMTH))
    async with asking(page(form, title="Ferry", body="A storm.", table=table)) as person:
        await person.page()
        assert "Sail" in str(await person.screen())


async def test_a_page_keeps_nothing_of_the_last_one_with_as_many_options():
    scale = Scale(question="How sure?", minimum=1, maximum=4, low="unsure", high="certain")
    async with asking(page(WHO), page(scale), page(WHO)) as person:
        await person.press("2")
        await person.page()
        screen = await person.screen()
        assert "How sure?" in screen and "certain" in screen
        assert "Who?" not in screen and "Aima" not in screen
        await person.press("3")
        await person.page()
        assert "certain" not in await person.screen()
        await person.press("4")
        await person.page()
    assert values(person) == ["Aima", 3, "Weki"]
