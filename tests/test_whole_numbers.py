"""`whole = true` holds for a person, a model and a bot alike."""

import asyncio
from random import Random

import pytest

from studytui.agents.formats import format_fields, format_instruction
from studytui.agents.reader import read_answer
from studytui.core.interface import Prompts
from studytui.extending import Number, Page
from studytui.toolkit.bots import RandomBot
from tests.app_driver import asking
from tests.lab_helpers import LAB, write_study

AGE = Number(question="Your age?", minimum=18, maximum=120, whole=True)


@pytest.mark.parametrize(
    ("reply", "age"), [("Answer: 25", 25), ('{"answer": 25.0}', 25), ("Answer: 25.5", None)]
)
def test_a_models_fraction_is_no_answer(reply, age):
    assert repr(read_answer(reply, AGE)) == repr(age)


def test_a_model_is_told_in_words_and_in_the_schema():
    assert "<a whole number from 18 to 120>" in format_instruction(AGE, "direct", Prompts())
    schema = format_fields(AGE, "json")["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["answer"] == {"type": "integer"}


def test_the_random_bot_gives_whole_numbers_in_a_narrow_range():
    page = Page(name="n", answer=Number(question="?", minimum=0.5, maximum=3.5, whole=True))
    assert {RandomBot().choose(page, Random(seed)) for seed in range(50)} == {1, 2, 3}


def test_a_person_is_asked_again():
    async def answer():
        async with asking(Page(name="age", answer=AGE)) as person:
            await person.press(*"25.5", "enter")
            assert "whole number from 18 to 120" in await person.screen()
            await person.press("backspace", "backspace", "enter")
            await person.page()
        return person.responses[0].value

    assert asyncio.run(answer()) == 25


@pytest.mark.parametrize("bounds", ["", "minimum = 0.2\nmaximum = 0.8"])
def test_a_question_that_no_whole_number_answers_is_refused(bounds, cli, tmp_path):
    asked = f'[[lab.demographics]]\nname = "a"\nquestion = "A?"\nwhole = true\n{bounds}'
    result = cli("pay", write_study(tmp_path, lab=LAB + asked))
    assert result.status and "demographics[1]" in result.err and "whole" in result.err
