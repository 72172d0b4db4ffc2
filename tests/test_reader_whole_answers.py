"""A reply that extends or alters an answer is never read as that answer."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import studytui
from studytui.agents.reader import read_answer
from studytui.extending import Choice, Number
from tests.mock_server import completion
from tests.questions import GROUPS, PERCENT, PRICE, SCALE, choice, misread

VOTE = choice("Yes", "Yes, sometimes", "No", "No, but I plan to")
AGREEMENT = choice("Strongly disagree", "Disagree", "Agree", "Strongly agree")
YES_OR_NO = choice("Yes", "No")
CHILDREN = choice("0", "1", "2", "3")
CODED = choice("1 - Disagree", "2 - Neutral", "3 - Agree", "4 - Strongly agree")

WHOLE_ANSWERS = {
    VOTE: {
        "Answer: Yes, sometimes.": "Yes, sometimes",
        "Answer: Yes, because it matters": "Yes",
        "Answer: No. I have never cared for politics.": "No",
        "Answer: Yes (sometimes)": None,
        "Answer: No, but plan to": None,
        "Answer: No. I plan to, one day.": None,
    },
    AGREEMENT: {
        "Answer: Agree\n\nI strongly believe in parks.": "Agree",
        "Answer: Agree, strongly": None,
        "Answer: definitely agree": None,
        "Answer: Agree, I feel it deeply": None,
    },
    GROUPS: {
        "Answer: Tufa (highest success rate)": "Tufa",
        "Answer: Tufa - best track record so far": "Tufa",
        "Answer: Tufa, as they did well": "Tufa",
        "Answer: Tufa (random choice)": "Tufa",
        "Answer: Tufa (trying something new)": "Tufa",
        "My recommendation is Tufa, a group that has done well.": "Tufa",
        "Answer: Tufa!\n\nNext round.": "Tufa",
        "Answer: Tufa\n\n### Explanation\nThey did well.": "Tufa",
        "Answer: Tufa\n\nThank you.": "Tufa",
        "I recommend Tufa for the nurse position, given their record.": "Tufa",
        r"So \boxed{Tufa} is my answer.": "Tufa",
        r"It is not \boxed{Tufa}": None,
        "Answer: Tufa, I prefer Aima": None,
    },
    CHILDREN: {"Answer: - 1": "1", "Answer: -1": None, "Answer: 1,000": None, "Answer: 5.2": None},
    choice("0", "1"): {"Answer: − 1": None, r"\boxed{- 1}": None, r"\boxed{-\,1}": None},
    choice("-1", "0", "1"): {"Answer: −1": "-1", "Answer: 1": "1", "Answer: - 1": None},
    choice("0", "1-2", "3-5"): {"Answer: 3–5": "3-5", "Answer: 1 - 2": "1-2", "Answer: 3": None},
    CODED: {
        "Answer: 3": "3 - Agree",
        "Answer: agree": "3 - Agree",
        "Answer: 3 (Agree)": "3 - Agree",
        "Answer: 3: Agree": "3 - Agree",
        "Answer: Strongly agree": "4 - Strongly agree",
        "Answer: 2 - Agree": None,
        "Answer: 2. Agree": None,
        "Answer: Agree (strongly)": None,
    },
    PRICE: {
        r"\boxed{340,\!000}": 340_000,
        r"Answer: $\$1,\!250,\!000$": 1_250_000,
        r"\boxed{340\,000}": 340_000,
        r"\boxed{340{,}000}": 340_000,
        "Answer: 2.5e5": 250_000,
        "Answer: 500 (dollars)": 500,
        "Answer: 500 (a fair estimate)": 500,
        "Answer: 2 (million)": None,
        "Answer: 2 million": None,
        "Answer (in thousands): 340": None,
        "Answer: 340, it is in thousands": None,
        "Answer: 340, which is in thousands": None,
        r"It is less than \boxed{50}": None,
        "> 50": None,
    },
    Number(question="You have 9 tokens. How many do you send?", minimum=0, maximum=9): {
        "Answer: 5 tokens": 5,
        "Answer: 9 (all of them)": 9,
    },
    Number(question="How many millions?", minimum=0, maximum=9): {"Answer: 2 million": 2},
    Number(question="How many dollars? Round any cents.", minimum=0, maximum=99): {
        "Answer: 50 dollars": 50,
        "Answer: 50 cents": None,
    },
    SCALE: {
        "4 :\n\nI drink 1 cup a day.": 4,
        "Answer: 3 (neutral)": 3,
        "Answer: 4 - somewhat agree": 4,
        "Answer: 4 (out of 5)": 4,
        "Answer: 4 (out of 10)": None,
        "Answer: 2 (very much)": None,
        "4\n\n3 is right too.": None,
    },
}

CASES = Path(__file__).parent / "data" / "whole_answers"

QUALIFIERS = (
    "million, in thousands, times ten, and a half, at least, per day, or so, squared, minus, "
    "but only on weekends, in most cases, up to a point, for some, except at night, not always, "
    "most of the time, to some extent, depending on the day, more often than not, "
    "sort of, aber nur manchmal, Millionen, 有时, 000, 5/8"
)

ALTERING_WORDS = st.sampled_from(QUALIFIERS.split(", ")) | st.text("bcfgkpqzñж", min_size=3)

EXTENDED = st.sampled_from(
    ["{} {}", "{}, {}", "{} ({})", "{} - {}", "{}—{}", "{}; {}", "{} [{}]", "{} *{}*", "{1} {0}"]
)

OTHER_NUMBERS = r"-{} –{} −{} .{} 7.{} {}.5 {},000 {},\!000 {}\,000 {}k {}² {}*1 {}/7 {}+ {}e1"

ALTERED_NUMBER = st.sampled_from(OTHER_NUMBERS.split())

MARKED = st.sampled_from(
    [
        "{}",
        "Answer: {}",
        "**Answer:** {}.",
        "Let me think.\nFinal answer: {}\n\nI hope that helps!",
        '{{"answer": "{}"}}',
        r"$\boxed{{{}}}$",
        "<answer>{}</answer>",
        "My answer is {}.",
    ]
)

ANSWERS = st.sampled_from(
    [(spec, name) for spec in (GROUPS, VOTE, AGREEMENT, YES_OR_NO, CODED) for name in spec.names]
) | st.tuples(st.sampled_from([CHILDREN, SCALE, PERCENT, PRICE]), st.sampled_from("123"))


@pytest.mark.parametrize("spec", WHOLE_ANSWERS, ids=range(len(WHOLE_ANSWERS)))
def test_the_whole_of_an_answer_is_accounted_for(spec):
    assert misread(WHOLE_ANSWERS[spec], spec) == {}


@pytest.mark.parametrize("line", (CASES / "replies.jsonl").read_text("utf-8").splitlines())
def test_a_survey_stores_what_a_model_said_or_asks_again(cli, server, sql, line):
    case = json.loads(line)
    server.behaviour = lambda _: completion(case["reply"])
    cli("run", CASES / case["protocol"], "--model", "m", "--asks", 2)
    given = sql("SELECT data ->> 'value' FROM events WHERE data ->> 'rt_ms' IS NOT NULL")
    # Where a reply only resembles the longer of two options, asking again is right too.
    if case["right"] is None or case["protocol"] in ("vote.toml", "parks.toml"):
        assert [call["outcome"] for call in studytui.read_table("calls")] == ["unreadable"] * 2
        assert given == []
    elif len(case["right"]) == 1:
        assert given == [tuple(case["right"])]
    else:
        assert list(json.loads(given[0][0]).values()) == case["right"]


@settings(max_examples=400, deadline=None, derandomize=True, database=None)
@given(ANSWERS, MARKED, EXTENDED, ALTERING_WORDS, st.none() | ALTERED_NUMBER)
def test_a_reply_that_extends_or_alters_an_answer_is_never_read_as_it(
    asked, mark, extended, words, altered
):
    spec, written = asked
    answer = read_answer(mark.format(written), spec)
    assert answer == (written if isinstance(spec, Choice) else int(written))
    changed = extended.format(written, words)
    if altered and written.isdigit():
        changed = altered.format(written)
    assert read_answer(mark.format(changed), spec) != answer


@pytest.mark.parametrize(
    "reply",
    [
        "Answer: {}. Million.",
        "Answer: {}\n(in millions)",
        "Answer: {}. But only on weekends.",
        "{}\nSquared",
        r"\boxed{{{}}} per day at the very least",
        r"-\boxed{{{}}}",
    ],
)
def test_an_afterthought_belongs_to_the_answer(reply):
    assert {read_answer(reply.format(2), spec) for spec in (CHILDREN, SCALE, PRICE)} == {None}
