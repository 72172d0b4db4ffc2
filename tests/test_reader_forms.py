"""Replies that hold numbers, text or several fields, with the reading that each must get."""

import json

from studytui.agents.reader import read_answer
from studytui.extending import Choice, Form, Number, Text
from tests.questions import FORM, PERCENT, PRICE, SCALE, TEXT, TOKENS, choice, misread


def test_numbers_are_read_with_their_units_and_separators():
    percentages = {
        "75": 75,
        "Answer: 75%": 75,
        "Answer: about 75 percent": 75,
        "Answer: ~75.5 %.": 75.5,
        "Answer: 7,5": 7.5,
        "Answer: 0": 0,
        "Answer: 75/100": 75,
        r"\boxed{75\%}": 75,
        '{"answer": 75.5}': 75.5,
        '{"reasoning": "60 or 70", "answer": "75%"}': 75,
        "Between 60 and 80 succeed.\nAnswer: 75, since 20 fail": 75,
        "Some 20 fail, so I would estimate 75%.": 75,
    }
    tokens = {
        "Answer: 3 tokens": 3,
        "Answer: −3": -3,
        "Answer: 1,500": 1500,
        "Answer: 1.500": None,
        "Answer: - 3": None,
        "Answer: 50%": None,
        "Answer: 3 thousand": None,
    }
    assert misread(percentages, PERCENT) == {}
    assert misread(tokens, TOKENS) == {}


def test_a_range_or_a_number_out_of_range_is_not_read():
    values = ["60-70", "60 – 70%", "60 to 70", "between 60 and 70", "60, 70", "60 or 70", "101"]
    values += ["-5", "> 50", "<50", "less than 50", "50+", "3/4", "1e400", "9" * 5000, "nan"]
    values += ["<a number from 0 to 100>", "\n1. First, consider the job", "[60,70]", "1.2.3"]
    assert misread({f"Answer: {value}": None for value in values}, PERCENT) == {}


def test_a_scale_takes_only_its_own_points():
    cases = {
        "**4**": 4,
        "Answer: 4/5": 4,
        "Answer: 4 out of 5": 4,
        "Answer: four": 4,
        "Answer: 4.0": 4,
        "Answer: 4. They seem kind.": 4,
        "Answer: 5 = very much": 5,
        "Answer: 4 (1 = not at all, 5 = very much)": 4,
        "Answer: Very much": 5,
        "Answer: 1 (not at all)": 1,
        "Answer: 1 - not at all": 1,
        "I'd rate them a 4 on a scale of 1 to 5.": 4,
        "Answer: 2 (not very warm)": 2,
        "Answer: 1 (very much)": None,
        "Answer: 4/10": None,
        "Answer: 3.5": None,
        "Answer: 6": None,
        "Answer: 1 = not at all, 5 = very much": None,
        '{"answer": true}': None,
        "1. They are kind.": None,
    }
    assert misread(cases, SCALE) == {}
    assert type(read_answer("Answer: 4.0", SCALE)) is int


def test_a_number_is_read_only_where_the_language_leaves_no_doubt():
    small = Number(question="Wie viel?", minimum=0, maximum=500)
    cases = {"1.000": None, "1,000": None, "12,5": 12.5, "12.5": 12.5}
    assert {each: read_answer(each, small, language="de") for each in cases} == cases
    assert read_answer("1.250.000", PRICE, language="de") == 1_250_000
    assert read_answer("1,500", PRICE, language="de") is None


def test_numbered_questions_are_read_as_models_lay_them_out():
    asked = {"Q1": "Q1. I am talkative.", "Q2": "Q2. I am tidy."}
    form = Form(fields={k: SCALE.model_copy(update={"question": v}) for k, v in asked.items()})
    replies = [
        "Q1. 4\nQ2. 2",
        "1. 4\n2. 2",
        "**1)** 4\n\n**2)** 2",
        "Q1: I am talkative.\nAnswer: 4\nQ2: I am tidy.\nAnswer: 2",
        "**Q1. I am talkative.**\nOften.\nAnswer: 4\n\n**Q2. I am tidy.**\nAnswer: 2",
        "Q1. I am talkative: 4\nQ2. I am tidy: 2",
        "Q1. I am talkative.\nQ1: 4\nQ2. I am tidy.\nQ2: 2",
        "Q1: 4\nQ2: 2\nAnswer: 3",
    ]
    unclear = ["1. 4", "1. 4\n2. 2\n3. 5", "2. 4\n1. 2", "Scale:\n1. 4\n2. 2", "1.4\n2.2", "4\n2"]
    cases = {each: {"Q1": 4, "Q2": 2} for each in replies} | dict.fromkeys(unclear)
    assert misread(cases, form) == {}


def test_text_is_kept_as_written():
    cases = {
        "Answer: They *did* well.\n\nTwice.": "They *did* well.\n\nTwice.",
        'Let me think.\n**Answer:** "Luck."': "Luck.",
        "**Answer: Luck.**": "Luck.",
        'Answer: "Luck" or "skill"': '"Luck" or "skill"',
        "Answer: My answer: be kind.": "My answer: be kind.",
        "Answer: Skill.\nFinal answer: Luck.": "Luck.",
        '{"answer": "Zoë said \\"hi\\".\\nBye\\ud800"}': 'Zoë said "hi".\nBye',
        "It was luck.": "It was luck.",
        "Sure, here it is.\n\nIt was luck.": None,
        "I can't help with that.": None,
        "Answer: <your text, at most 80 characters>": None,
        "Answer: " + "x" * 81: None,
        '{"answer": "He said "hi" to me"}': None,
        '{"reasoning": "Luck."}': None,
        "Answer:": None,
    }
    assert misread(cases, TEXT) == {}


def test_a_form_is_read_only_when_every_field_is():
    filled = {"warmth": 4, "success_rate": 75.0, "group": "Tufa", "why": "Luck, warmth: none."}
    lines = "warmth: 4\nsuccess_rate: 75\ngroup: Tufa\nwhy: Luck, warmth: none."
    cases = {
        lines: filled,
        f"warmth: 2 seems low.\nAnswer:\n{lines}": filled,
        f"```\n{lines}\n```": filled,
        "1. **Why:** Luck, warmth: none.\n2. **Success rate:** 75%\n"
        "3. **Group:** the Tufas\n4. **Warmth:**\n4/5": filled,
        json.dumps({"reasoning": "warmth: 1", **filled}): filled,
        json.dumps({"answer": filled}, indent=2): filled,
        lines.replace("group: Tufa\n", ""): None,
        lines.replace("group:", "worst group:"): None,
        lines.replace("4", "4 or 5"): None,
        f"{lines}\nwarmth: unsure": None,
    }
    assert misread(cases, FORM) == {}


def test_fields_may_share_a_line_or_contain_one_another():
    form = Form(fields={"nurse": PERCENT, "head nurse": PERCENT})
    both = {"nurse": 70, "head nurse": 40}
    cases = {
        "nurse: 70\nhead nurse: 40": both,
        "Answer: head nurse: 40, nurse: 70": both,
        "nurse: 70\nhead nurse: 40\nActually, I would say 50.": None,
    }
    assert misread(cases, form) == {}


def switch(name):
    options = choice("on", "off", "undetermined").options
    return Choice(question=f"What is the state of switch {name}?", options=options)


SWITCHES = Form(fields={name: switch(name) for name in ("A", "B", "screen")})


def test_a_form_with_short_names_is_read_in_any_layout():
    replies = [
        "A: on\nB: off\nscreen: undetermined",
        "a = ON, b = OFF, Screen = Undetermined.",
        "- **A**: on\n- **B**: off\n- **screen**: undetermined\n\nLet me know if that helps!",
        "Switch A: on\nSwitch B: off\nThe screen: undetermined",
        "A - on\nB → off\nscreen -> undetermined",
        "| Part | State |\n|---|---|\n| A | on |\n| B | off |\n| screen | undetermined |",
        "### A\non\n\n### B\noff\n\n### screen\nundetermined",
        "A: on (B is off)\nB: off, based on trial 2\nscreen: undetermined (not enough evidence)",
        "A: on\r\nB: off\r\nscreen: undetermined - it depends on B\r\n",
        "Trial 1: A: off, B: on.\nB: must be off.\n\nA: on\nB: off\nscreen: undetermined",
        "A: off\nB: on\nscreen: on\nWait, no.\nA: on\nB: off\nscreen: undetermined",
        "screen: undetermined\nB: off\nA: on",
        "{'A': 'on', 'B': 'off', 'screen': 'undetermined'}",
    ]
    filled = {"A": "on", "B": "off", "screen": "undetermined"}
    assert misread(dict.fromkeys(replies, filled), SWITCHES) == {}


def test_a_field_is_never_filled_in_from_the_reasoning():
    replies = [
        "Trial 1: A: off, B: on, screen: off.\nSo:\nA: on\nB: off",
        "Trial 1: A: off, B: on, screen: off.\nSo:\nB: off\nscreen: on",
        "If A: on, B: off, screen: on",
        "A: on/off\nB: off\nscreen: on",
        "A: not on\nB: off\nscreen: on",
        "A: on the left\nB: off\nscreen: on",
        "A:\nB: off\nscreen: on",
        "| A | on | off |\n| B | on | on |\n| screen | off | on |",
        "on\noff\nundetermined",
    ]
    assert misread(dict.fromkeys(replies), SWITCHES) == {}


def test_a_value_may_be_another_fields_name():
    form = Form(fields={"A": choice("A", "B"), "B": choice("A", "B"), "b": choice("true", "false")})
    filled = {"A": "B", "B": "A", "b": "true"}
    cases = {"A: B\nB: A\nb: True\n": filled, '{"A": "B", "B": "A", "b": true}': filled}
    assert misread(cases, form) == {}


def test_text_of_many_lines_is_kept_whole():
    text = "\n".join(f"{n}. **Rule {n}**: if A is on, wait.\n   - B: off" for n in range(1, 11))
    long_text = Text(question="What would you pass on?")
    replies = [
        text,
        f"Answer: {text}",
        f"Let me think.\n\n**Answer:**\n{text}".replace("\n", "\r\n"),
        f"## Answer\nAnswer: {text}",
        f"Answer:\n```text\n{text}\n```",
        f"Here it is:\n```\nAnswer: {text}\n```\nGood luck!",
        f"<answer>\n{text}\n</answer>",
        json.dumps({"answer": text}),
    ]
    unclear = [f"Here it is:\n{text}", "Answer: Quiz them.\nQuestion: Who?\nAnswer: Tufa"]
    assert misread(dict.fromkeys(replies, text) | dict.fromkeys(unclear), long_text) == {}
    form = Form(fields={"notes": long_text, "warmth": SCALE})
    assert read_answer(f"notes:\n{text}\n\nwarmth: 3", form) == {"notes": text, "warmth": 3}
