"""Optional items, quotes, samples, answer keys, conjoints and tables in a survey."""

import json
import re
from collections import Counter
from itertools import product
from random import Random

import pytest

import studytui
from studytui.catalog import paradigm_of, templates
from studytui.extending import check_protocol
from tests.helpers import make_protocol, record_person, row_of, unwrapped, write_toml
from tests.lab_helpers import LAB, take_visit, write_study
from tests.mock_server import completion
from tests.scripted_front_end import STOP
from tests.studies import FERRY, HEAD, answering
from tests.web_client import browser, serving, tab

OPTIONAL = f"""{HEAD}
[[pages]]
defaults.optional = true
items = [
  {{ name = "beets", question = "Beet", options = ["Bad", "Good", "Never had"], scores = [1, 3] }},
  {{ name = "age", question = "Age?", kind = "number", minimum = 1, maximum = 99 }},
  {{ name = "why", question = "Why?", kind = "text", max_length = 5 }},
]
"""
QUOTING = f"""{HEAD}
[[pages]]
items = [
  {{ name = "price", question = "Price?", kind = "number", minimum = 0, maximum = 9000000 }},
  {{ name = "why", question = "Why?", kind = "text", optional = true }},
]
[[pages]]
body = "You asked for {{price}}, and wrote:"
quote = "why"
items = [{{ name = "keep", question = "Keep {{price}}?", options = ["Yes", "No"] }}]
"""
QUIZ = f"""{HEAD}
[[pages]]
stimuli = "sums.csv"
sample = 4
[[pages.items]]
name = "odd"
question = "Is {{n}} odd?"
options = ["Yes", "No"]
correct = "{{key}}"
condition = "{{size}}"
"""
CONJOINT = templates()["conjoint"].read_text("utf-8")
SKIP = "Prefer not to say"
SKIPPING = json.dumps({"Q1": "Never had", "Q2": SKIP, "Q3": SKIP})


def quiz(folder, rows=10):
    lines = (
        f"{n},{('no', 'YES')[n % 2]},{('small', 'big')[n > rows / 2]}" for n in range(1, rows + 1)
    )
    (folder / "sums.csv").write_text("n,key,size\n" + "\n".join(lines))
    return write_toml(folder, QUIZ)


def values_of(name, **wanted):
    return [row[name] for row in studytui.read_table("sessions") if wanted.items() <= row.items()]


@pytest.mark.parametrize(
    ("style", "reply"),
    [
        ("direct", f'Q1: Never had\nQ2: **{SKIP.lower()}**\nQ3: "{SKIP}"'),
        ("cot", f"I could say 40, or Good.\nQ1: Never had\nQ2: {SKIP}\nQ3: {SKIP}."),
        ("json", SKIPPING),
        ("tool", SKIPPING),
    ],
)
def test_a_model_can_skip_and_nothing_is_scored(style, reply, cli, server, sql, tmp_path):
    write_toml(tmp_path, OPTIONAL)
    call = {"id": "c", "type": "function", "function": {"name": "answer", "arguments": reply}}
    as_tool = completion(None, "tool_calls", tool_calls=[call])
    server.behaviour = lambda _: as_tool if style == "tool" else completion(reply)
    assert cli("run", "mine.toml", "--model", "m", "--prompting", style).status == 0
    sent = server.requests[-1]["messages"][-1]["content"]
    assert "Age? (optional)" in sent
    assert f'from 1 to 99, or "{SKIP}"' in sent or SKIP in str(server.requests[-1]["tools"])
    assert sql("SELECT option, number, text, score, skipped FROM answers") == [
        ("Never had", None, None, None, 0),
        *[(None, None, None, None, 1)] * 2,
    ]
    assert values_of("beets") == values_of("age") == [None]
    assert cli("verify").status == 0
    assert "Answers without a score" in cli("compare", "--all").out


async def test_a_browser_can_leave_optional_items_empty(sql, tmp_path):
    scale = 'name = "s", question = "?", kind = "scale", minimum = 1, maximum = 3, low = "a"'
    write_toml(tmp_path, OPTIONAL.replace("items = [", f'items = [{{ {scale}, high = "b" }},'))
    with serving(write_study(tmp_path, 'protocols = ["mine.toml"]')) as site:
        async with browser() as client:
            person = await tab(client, f"{site.link}?id=P1")
            form = (await person.play(until="Age? (optional)")).filled(1, "")
            await person.post({k: v for k, v in form.items() if k not in ("q1", "q2")})
    assert sql("SELECT skipped, score FROM answers") == [(1, None)] * 4


def test_options_without_a_score_stay_last(cli, tmp_path):
    write_toml(tmp_path, OPTIONAL.replace("seed = 1", 'seed = 1\noption_order = "reversed"'))
    assert f"- Good\n- Bad\n- Never had\n- {SKIP}" in cli("protocols", "preview", "mine.toml").out


@pytest.mark.parametrize("last", ["Very good", "Never", "Not sure", "Weiß nicht"])
def test_a_forgotten_score_is_refused_unless_it_is_meant(last, cli, tmp_path):
    text = OPTIONAL.replace("Never had", last)
    write_toml(tmp_path, text)
    result = cli("protocols", "preview", "mine.toml")
    assert result.status == 1 and f"unscored = ['{last}']" in unwrapped(result.err)
    write_toml(tmp_path, text.replace("[1, 3]", f"[1, 3], unscored = ['{last}']"))
    assert cli("protocols", "preview", "mine.toml").status == 0
    write_toml(tmp_path, text.replace("[1, 3]", "[1, 3], unscored = ['Bad']"))
    assert "List the last options" in unwrapped(cli("protocols", "preview", "mine.toml").err)


def test_optional_items_and_quotes_are_imported_and_shadowed(cli, server, sql, tmp_path):
    write_toml(tmp_path, QUOTING)
    (tmp_path / "old.csv").write_text("participant,price,why,keep\nA,5,secret,Yes\nB,7,,\n")
    result = cli("import", "old.csv", "--protocol", "mine.toml", "--population", "old")
    assert result.status == 0, result.err
    assert sql("SELECT count(*), sum(skipped) FROM answers") == [(5, 1)]
    server.behaviour = lambda request: completion(
        "Answer: No" if "Keep" in request["messages"][-1]["content"] else f"Q1: 1\nQ2: {SKIP}"
    )
    result = cli("run", "mine.toml", "--model", "m", "--shadow", "old")
    assert result.status == 0, result.err
    assert "Keep 5?" in str(server.requests) and "secret" not in str(server.requests)
    assert cli("verify").status == 0


def test_a_quoted_answer_stays_data_and_is_erased_by_withdrawal(cli, sql, tmp_path):
    path, db, seen = write_toml(tmp_path, QUOTING), tmp_path / "participants.db", []

    def participant(page, _):
        seen.append(page.text())
        return {"Q1": 2500000, "Q2": typed} if len(seen) == 1 else "Yes"

    typed = "{price}\nKeep it?"
    studytui.run(path, participant, population="types")
    assert seen[1].startswith("You asked for 2500000, and wrote:\n\n> {price}\n> Keep it?\n\n")
    assert "Keep 2500000?" in seen[1]
    typed, seen = SKIP, []
    studytui.run(path, participant, population="skips")
    assert len(seen) == 1

    record_person(db, studytui.load_protocol(path), "P1", words="my secret")
    assert not sql("SELECT 1 FROM events WHERE data LIKE '%my secret%'")
    assert sql("SELECT 1 FROM texts WHERE text LIKE '%my secret%'")
    assert cli("withdraw", "P1", "--yes").status == cli("verify").status == 0
    assert b"my secret" not in db.read_bytes()


@pytest.mark.parametrize("rows", [4, 6, 8, 14])
def test_samples_are_balanced_after_any_number_of_participants(rows, tmp_path):
    protocol, shown = studytui.load_protocol(quiz(tmp_path, rows)), Counter()
    for number in range(1, 30):
        own = paradigm_of(protocol).draw_schedule(protocol, number).samples[0]
        assert len(set(own)) == 4 and sum(row > rows / 2 for row in own) == 2
        shown.update(own)
        counts = [shown[row] for row in range(1, rows + 1)]
        assert max(counts) - min(counts) <= 1


async def test_a_drop_outs_stimuli_go_to_a_newcomer_and_they_can_still_return(sql, tmp_path):
    quiz(tmp_path, 8)
    top = 'protocols = ["mine.toml"]\nn = 3'
    study = write_study(tmp_path, top, f"[lab]\nhold_minutes = 0\n{LAB}")
    await take_visit(study, "P1", **{"page-1": STOP})
    for person in ("P2", "P3"):
        await take_visit(study, person)
    assert sorted(int(each) for (each,) in sql("SELECT stimulus FROM answers")) == [*range(1, 9)]
    await take_visit(study, "P1")
    assert sql("SELECT status FROM sessions") == [("completed",)] * 3


async def test_samples_are_balanced_within_each_condition(sql, tmp_path):
    quiz(tmp_path, 12)
    for name in ("two", "three"):
        (tmp_path / f"{name}.toml").write_text(f'extends = "mine.toml"\nvalues.x = "{name}"')
    study = write_study(tmp_path, 'protocols = ["mine.toml", "two.toml", "three.toml"]\nn = 3')
    for number in range(9):
        await take_visit(study, f"P{number}")
    assert sql("SELECT count(*) FROM answers GROUP BY protocol, stimulus") == [(1,)] * 36
    assert sql("SELECT count(DISTINCT schedule) FROM sessions") == [(9,)]


def test_accuracy_on_sampled_stimuli_reaches_results_and_exports(cli, sql, tmp_path):
    def knows_small_numbers(_, question):
        n = int(re.search(r"\d+", question.question)[0])
        return ("No", "Yes")[(n % 2 == 1) == (n <= 1500)]

    studytui.run(quiz(tmp_path, 3000), answering(knows_small_numbers), population="half", n=3)
    row = studytui.read_table("sessions")[0]
    assert [row[name] for name in ("odd", "odd_chance", "odd_small", "odd_big")] == [0.5, 0.5, 1, 0]
    answers = studytui.read_table("answers")
    assert len({each["n"] for each in answers}) == 12
    assert all(each["score"] == (each["size"] == "small") for each in answers)
    assert sql("SELECT max(length(schedule_content)) FROM sessions")[0][0] < 100


def test_an_imported_sample_is_what_twins_and_shadows_get(cli, sql, tmp_path):
    quiz(tmp_path, 6)
    header = ",".join(f"odd_{n}" for n in range(1, 7))
    (tmp_path / "old.csv").write_text(f"participant,{header}\na,Yes,Yes,,No,,No\nb,Yes,,,,,\n")
    assert cli("import", "old.csv", "--protocol", "mine.toml", "--population", "p").status == 0
    assert values_of("odd", status="completed") == [0.75]
    for follow in ("--match", "--shadow"):
        assert cli("run", "mine.toml", "--bot", "first", follow, "p").status == 0
    pages = sql("SELECT data FROM events WHERE type = 'page' AND data LIKE '%odd?%'")
    assert [re.search(r"Is (\d)", data)[1] for (data,) in pages] == list("1246" * 2)


@pytest.mark.slow
def test_planted_conjoint_effects_are_recovered(cli):
    rng, worth = Random(3), {"£750 a month": -0.1, "£900 a month": -0.2, "Yes": 0.15}

    def chooser(page, _):
        """A level adds its worth to the chance that its profile is chosen."""
        a, b = (sum(worth.get(row[at], 0) for row in page.table) for at in (1, 2))
        return "Flat A" if rng.random() < 0.5 + a - b else "Flat B"

    studytui.run("conjoint", chooser, population="planted", n=200)
    planted = {"rent_2": -0.1, "rent_3": -0.2, "balcony_2": 0.15, "travel_2": 0}
    summaries = studytui.compare().summary
    for name, effect in planted.items():
        row = row_of(summaries, measure=f"flat_{name}")
        error = (row["ci_high"] - row["ci_low"]) / 4
        assert row["n"] == 200 and error < 0.025 and abs(row["mean"] - effect) < 3 * error


def test_effects_keep_their_place_among_the_measures(tmp_path):
    conjoint = '[[pages]]\nprofiles = ["A", "B"]\nattributes.rent = ["low", "high"]\n'
    conjoint += 'items = [{ name = "flat", question = "Which?" }]\n'
    later = OPTIONAL.replace(HEAD, HEAD + conjoint)
    for text, first in ((OPTIONAL + conjoint, "beets"), (later, "flat_rent_2")):
        protocol = studytui.load_protocol(write_toml(tmp_path, text))
        assert next(iter(paradigm_of(protocol).scoring(protocol).measures)).name == first


def test_an_effect_is_unbiased_even_with_one_page(cli, tmp_path):
    """Whoever always takes the balcony has an effect of 0.5: half of the pairs differ in it."""
    page = 'profiles = ["A", "B"]\nattributes.balcony = ["No", "Yes"]'
    write_toml(tmp_path, f'{HEAD}[[pages]]\n{page}\nitems = [{{ name = "flat", question = "?" }}]')
    pairs = enumerate(product(("No", "Yes"), repeat=2))
    rows = [f"p{at},{'A' if a == 'Yes' else 'B'},{a},{b}" for at, (a, b) in pairs]
    header = "participant,flat,flat_balcony_1,flat_balcony_2"
    (tmp_path / "old.csv").write_text("\n".join([header, *rows]))
    assert cli("import", "old.csv", "--protocol", "mine.toml", "--population", "p").status == 0
    assert sorted(values_of("flat_balcony_2")) == [0, 0, 1, 1]
    assert cli("run", "mine.toml", "--bot", "first", "--match", "p").status == 0
    assert cli("run", "mine.toml", "--bot", "random", "--shadow", "p").status == 0
    levels = [row["level"] for row in studytui.read_table("profiles")]
    assert Counter(levels) == {"No": 8, "Yes": 8} and cli("verify").status == 0


def test_a_vignette_with_drawn_words_gives_a_models_effect(cli, server, tmp_path):
    page = 'repeat = 6\nbody = "A {who} asks."\nattributes.who = ["friend", "stranger"]'
    item = 'name = "help", question = "How much?", kind = "number", minimum = 0, maximum = 100'
    write_toml(tmp_path, f"{HEAD}[[pages]]\n{page}\nitems = [{{ {item} }}]")
    server.behaviour = lambda request: completion(
        f"Answer: {70 if 'friend' in request['messages'][-1]['content'] else 40}"
    )
    assert cli("run", "mine.toml", "--model", "m", "-n", 20).status == 0
    row = row_of(studytui.compare().summary, measure="help_who_2")
    assert row["ci_low"] < -30 < row["ci_high"] < -20


def test_a_table_has_the_same_cells_in_both_front_ends_and_for_a_model(cli, tmp_path):
    table = 'table = [["", "Calm [b]", "Storm <i>"], ["Stay", "1|2", "{lead}"], ["Sail", "9", ""]]'
    table = table.replace('"9", ""', f'"{"far " * 30}", "{"out " * 30}"')
    path = write_toml(tmp_path, FERRY.replace("[[pages]]", f"[[pages]]\n{table}"))
    shown = cli("protocols", "preview", "mine.toml", "--as", "llm").out
    assert "| Stay | 1\\|2 | A storm is coming. |" in shown
    check_protocol(path)


def test_body_and_text_are_one_key_with_one_fingerprint(tmp_path):
    old = studytui.load_protocol(write_toml(tmp_path, FERRY))
    new = studytui.load_protocol(write_toml(tmp_path, FERRY.replace("text =", "body =")))
    assert old.fingerprint() == new.fingerprint() == "c42f13afdf163b02"
    child = make_protocol(tmp_path, 'closing.text = "Bye"', "child", "survey")
    assert child.closing.body == "Bye"
    with pytest.raises(studytui.StudyError, match=r"'pages\[1\].text', line 7"):
        studytui.load_protocol(write_toml(tmp_path, FERRY.replace("{lead} If", "{led} If")))


def test_a_bonus_that_nobody_could_earn_is_refused(cli, tmp_path):
    (tmp_path / "study.toml").write_text(f'protocols = ["vignette"]\n{LAB}', "utf-8")
    said = cli("serve", "study.toml").err
    assert "'lab.pay.per_point', line" in said and "No task of this study gives points" in said


@pytest.mark.parametrize("base", ["hiring", "bandit", "survey"])
def test_every_task_can_show_people_its_history(base, cli, tmp_path):
    seen = []
    protocol = make_protocol(tmp_path, 'history = "everyone"', "mine", base)
    bot = paradigm_of(protocol).bots["random"]()
    studytui.run(
        protocol, lambda page, _: seen.append(page) or bot.choose(page, Random(1)), population="p"
    )
    assert any(page.shows_context for page in seen)


async def test_a_demographic_question_is_an_item(sql, tmp_path):
    asked = """
    [[lab.demographics]]
    name = "Politics {1}"
    question = "Where {are} you?"
    minimum = 1
    maximum = 7
    low = "Left"
    high = "Right"
    [[lab.demographics]]
    name = "hand"
    question = "Hand?"
    options = ["Left", "Right"]
    optional = false
    """
    person = await take_visit(
        write_study(tmp_path, lab=LAB + asked), "P1", demographic=[None, "Left"]
    )
    scale, hand = (view.page.answer for view in person.views if view.page.name == "demographic")
    assert scale.lines() == ["Where {are} you?", "1 = Left, 7 = Right"]
    assert hand.names == ["Left", "Right"]


@pytest.mark.parametrize(
    ("text", "old", "new", "said"),
    [
        (QUOTING, "for {price}", "for {why}", 'quote = "why"'),
        (QUOTING, 'quote = "why"', 'quote = "price"', "Write {price} in the body"),
        (QUOTING, '"Price?"', '"Price, if {keep}?"', "could come before 'keep'"),
        (QUOTING, '"Yes", "No"', '"{price}", "No"', "cannot be filled"),
        (QUOTING, 'quote = "why"', "sample = 2", "does nothing without `stimuli`"),
        (QUOTING, 'quote = "why"', 'table = [["a", "b"], ["c"]]', "Row 2 has 1 cells"),
        (OPTIONAL, "[1, 3]", "[1]", "each of the 3 options"),
        (QUIZ, "sample = 4", "sample = 11", "only 10 stimuli"),
        (QUIZ, '"{key}"', '"{size}"', "no option of odd"),
        (QUIZ, "correct", "scores = [0, 1]\ncorrect", "scores 1 or 0"),
        (CONJOINT, '["No", "Yes"]', '["No", "no"]', "listed twice"),
        (CONJOINT, 'choose?"', 'choose?"\noptions = ["A", "B"]', "No item could show"),
        (CONJOINT, 'choose?"', 'choose for {rent}?"', "Remove {rent}"),
    ],
    ids=lambda value: value[:20].strip(),
)
def test_what_cannot_work_is_refused(text, old, new, said, tmp_path):
    quiz(tmp_path)
    with pytest.raises(studytui.StudyError) as refusal:
        studytui.load_protocol(write_toml(tmp_path, text.replace(old, new)))
    assert said in str(refusal.value)
