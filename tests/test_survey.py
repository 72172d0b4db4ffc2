"""Surveys as they are played and scored."""

import re
from random import Random

import numpy as np
import pytest
from scipy import stats

import studytui
from studytui.catalog import paradigm_of
from studytui.extending import check_protocol
from tests.helpers import make_protocol, read_csv, record_person, row_of, write_toml
from tests.mock_server import completion
from tests.studies import FERRY, HEAD, answering


def test_a_lone_item_is_asked_alone_and_is_a_measure(cli, server, tmp_path):
    write_toml(tmp_path, FERRY, "ferry")
    server.behaviour = lambda _: completion("Answer: Sail")
    assert cli("run", "ferry.toml", "--model", "m", "-n", 3).status == 0
    assert server.requests[0]["messages"] == [
        {
            "role": "user",
            "content": "A storm is coming. If the ferry stays in port, .\n\n"
            "What should the captain do?\n- Stay\n- Sail\n\n"
            "Reply in exactly this form, and add nothing:\nAnswer: <the name of one option>",
        }
    ]
    assert [row["risk"] for row in studytui.read_table("sessions")] == [1, 1, 1]
    assert cli("verify").status == cli("compare").status == 0


def test_a_planted_framing_effect_is_recovered_between_paired_variants(cli, tmp_path):
    write_toml(tmp_path, FERRY, "ferry")
    rng = Random(1)
    sails = answering(
        lambda text, _: ("Stay", "Sail")[rng.random() < 0.25 + 0.4 * ("lost" in text)]
    )
    for frame in ("lost", "saved"):
        protocol = make_protocol(tmp_path, f'values.outcome = "{frame}"', frame, "ferry.toml")
        studytui.run(protocol, sails, population="planted", n=150)
    (contrast,) = studytui.compare().contrasts
    sign = 1 if contrast["protocol_a"] == "lost" else -1
    assert contrast["design"] == "paired" and contrast["p"] < 0.001
    assert contrast["ci_low"] < sign * 0.4 < contrast["ci_high"]


def test_scales_reversal_and_conditions_have_their_exact_values(cli):
    said = {"forecast": 5, "spare": 4, "act first": 3, "reading": 2, "captain": "Stay"}
    said |= {"ladder": 10, "knife": 20, "cycling": 60, "swimming": 80}
    reply = answering(lambda text, q: next(v for k, v in said.items() if k in text + q.question))
    studytui.run("survey", reply, population="fixed", n=2)
    row = studytui.read_table("sessions")[0]
    expected = {"risk": 0, "risk_chance": 0.5, "plans": 5, "leaps": 3, "caution": 4, "attention": 1}
    expected |= {"danger": 42.5, "danger_home": 15, "danger_away": 70, "danger_away_vs_home": 55}
    assert {name: row[name] for name in expected} == expected

    said |= {"act first": 1, "reading": 5}
    studytui.run("survey", reply, population="other")
    row = row_of(studytui.read_table("sessions"), population="other")
    assert (row["leaps"], row["caution"], row["attention"]) == (5, pytest.approx(14 / 3), 0)
    answer = row_of(studytui.read_table("answers"), population="other", item="leaps")
    assert (answer["number"], answer["score"]) == (1, 5)


@pytest.mark.slow
def test_a_planted_reliability_and_effect_within_a_person_are_recovered(cli):
    rng, trait = Random(2), 0

    def reply(text, question):
        nonlocal trait
        if "captain" in question.question:
            trait = rng.gauss(0, 0.7)
            return "Stay"
        if "dangerous" in question.question:
            away = "cycling" in text or "swimming" in text
            return 45 + 10 * trait + 8 * away + rng.gauss(0, 5)
        sign = -1 if "act first" in question.question else 1
        return min(5, max(1, round(3 + sign * trait + rng.gauss(0, 0.65))))

    for n in range(1, 61):  # One at a time, so that each session keeps its own trait.
        studytui.run("survey", answering(reply), population="planted", n=n)
    effect = row_of(studytui.read_table("chance_tests"), measure="danger_away_vs_home")
    assert effect["ci_low"] < 8 < effect["ci_high"] and effect["p"] < 0.001

    alpha = row_of(studytui.read_table("findings"), estimate="caution_alpha")
    assert alpha["ci_low"] < 0.75 < alpha["ci_high"]
    rows = studytui.read_table("sessions")
    covariance = np.cov([[row[item] for row in rows] for item in ("plans", "spare", "leaps")])
    assert alpha["value"] == pytest.approx(1.5 * (1 - np.trace(covariance) / covariance.sum()))
    assert alpha["ci_low"] == pytest.approx(1 - (1 - alpha["value"]) * stats.f.ppf(0.975, 59, 118))


SHUFFLED = f"""{HEAD}option_order = "shuffled"
values.word = "Pick"
[[pages]]
shuffle = true
items = [{{ name = "a", question = "{{word}} a?", options = ["x", "y", "z"], scores = [1, 2, 4] }}]
[[pages]]
show_if = {{ item = "a", answer = ["x", "y", "z"] }}
items = [{{ name = "after_a", question = "Why?", kind = "text" }}]
[[pages]]
shuffle = true
shuffle_items = true
defaults = {{ options = ["x", "y"], option_order = "reversed" }}
items = [{{ name = "b", question = "b?" }}, {{ name = "c", question = "c?" }}]
[[pages]]
items = [{{ name = "last", question = "?", options = ["x", "y"], option_order = "listed" }}]
"""


def test_orders_are_seeded_keep_follow_ups_in_place_and_ignore_the_wording(cli, sql, tmp_path):
    check_protocol(write_toml(tmp_path, SHUFFLED))
    write_toml(tmp_path, SHUFFLED.replace("Pick", "Choose"), "reworded")
    played = {}
    for name in ("mine", "reworded"):
        assert cli("run", f"{name}.toml", "--bot", "first", "-n", 25).status == 0
        rows = sql("SELECT schedule, item, option, score FROM answers WHERE protocol = ?", name)
        played[name] = [[row[1:] for row in rows if row[0] == n] for n in range(1, 26)]
    assert played["mine"] == played["reworded"]
    assert {" ".join(item for item, *_ in session) for session in played["mine"]} == {
        *("a after_a b c last", "a after_a c b last", "b c a after_a last", "c b a after_a last")
    }
    assert {row for session in played["mine"] for row in session} == {
        *(("a", "x", 1), ("a", "y", 2), ("a", "z", 4), ("after_a", None, None)),
        *(("b", "y", None), ("c", "y", None), ("last", "x", None)),
    }
    share = row_of(studytui.read_table("findings"), protocol="mine", estimate="b_option_2")
    assert share["value"] == 1


@pytest.mark.parametrize(("given", "asked"), [(3, ["n"]), (4, ["n", "more"]), (9, ["n"])])
def test_a_page_can_depend_on_a_range(given, asked, cli, sql, tmp_path):
    pages = """[[pages]]
items = [{ name = "n", question = "?", kind = "number", minimum = 0, maximum = 9, whole = true }]
[[pages]]
show_if = { item = "n", at_least = 4, at_most = 8 }
items = [{ name = "more", question = "?", kind = "number", minimum = 0, maximum = 9 }]
[scales.both]
items = ["n", "more"]"""
    studytui.run(write_toml(tmp_path, HEAD + pages), lambda *_: given, population="fixed")
    assert [item for (item,) in sql("SELECT item FROM answers")] == asked
    assert studytui.read_table("sessions")[0]["both"] == (given if "more" in asked else None)


def by_format(request):
    asked = request["messages"][-1]["content"]
    fields = re.findall(r"^(\w+): <(.)", asked, re.M)
    replies = {"t": "Sail", "a": 2, "y": "Fruit spoils."}
    return completion("\n".join(f"{name}: {replies[slot]}" for name, slot in fields))


@pytest.mark.parametrize(
    ("history", "lengths"), [("models", [1, 3, 5, 7, 9, 11, 13]), ("nobody", [1, 3, 1, 1, 1, 1, 1])]
)
def test_a_model_answers_in_one_chat_or_afresh(history, lengths, cli, server, tmp_path):
    server.behaviour = by_format
    make_protocol(tmp_path, f'history = "{history}"', "mine", "survey")
    assert cli("run", "mine.toml", "--model", "m").status == 0
    chats = [request["messages"] for request in server.requests]
    assert [len(chat) for chat in chats] == lengths
    assert all(chat[0]["content"].startswith("Welcome") for chat in chats)
    assert not re.search("leaps|attention|caution", str(chats))


def test_a_failed_attention_check_excludes_by_the_studys_rule(cli, tmp_path):
    write_toml(tmp_path, 'protocols = ["survey"]\n[exclude]\nmax_failed_checks = 0', "study")
    cli("run", "survey", "--bot", "random", "-n", 12)
    passed = {row["session"]: row["attention"] for row in studytui.read_table("sessions")}
    assert set(passed.values()) == {0, 1}
    assert cli("export", "--study", "study.toml", "--out", "out").status == 0
    excluded = {
        row["session"]: row["exclusion"] for row in read_csv(tmp_path / "out/survey/sessions.csv")
    }
    assert excluded == {session: "" if ok else "failed_check" for session, ok in passed.items()}


def test_an_item_named_like_a_sessions_column_replaces_nothing(cli, tmp_path):
    write_toml(tmp_path, FERRY.replace('"risk"', '"status"'))
    cli("run", "mine.toml", "--bot", "first")
    (row,) = studytui.read_table("sessions")
    assert (row["status"], row["status.score"]) == ("completed", 0)


def test_a_survey_with_nothing_to_score_has_results_and_its_text_can_be_erased(cli, sql, tmp_path):
    page = '[[pages]]\nitems = [{ name = "why", question = "Why?", kind = "text" }]'
    protocol = studytui.load_protocol(write_toml(tmp_path, HEAD + page))
    record_person(tmp_path / "participants.db", protocol, "P1", "Zoë's secret")
    cli("run", "mine.toml", "--bot", "random", "-n", 2)
    assert sql("SELECT text FROM answers WHERE kind = 'human'") == [("Zoë's secret",)]
    assert not sql("SELECT 1 FROM events WHERE data LIKE '%secret%'")
    assert [cli(command).status for command in ("compare", "export", "report")] == [0, 0, 0]


def test_options_without_scores_have_their_shares_in_each_condition(cli, tmp_path):
    pages = """[[pages]]
items = [
    { name = "plan", question = "Gain?", options = ["Sure", "Gamble"], condition = "gain" },
    { name = "plan", question = "Loss?", options = ["Gamble", "Sure"], condition = "loss" },
]"""
    studytui.run(
        write_toml(tmp_path, HEAD + pages), answering(lambda *_: "Sure"), population="p", n=2
    )
    shares = {row["description"]: row["value"] for row in studytui.read_table("findings")}
    assert shares == {
        "plan_gain: Sure": 1,
        "plan_gain: Gamble": 0,
        "plan_loss: Gamble": 0,
        "plan_loss: Sure": 1,
    }


def test_the_methods_state_the_design():
    protocol = studytui.load_protocol("survey")
    methods = paradigm_of(protocol).scoring(protocol).methods_for(["human"])
    assert "10 items on 8 pages" in methods and "reversed for leaps" in methods
    assert "model" not in methods


def test_stimuli_that_are_only_read_are_no_instructions_to_open_again(cli, tmp_path):
    study_list = '[[pages]]\ntext = "Learn."\n[[pages]]\ntext = "{w}"\nstimuli = [{ w = "fig" }]\n'
    text = FERRY.replace("[[pages]]", f'history = "nobody"\n{study_list}[[pages]]', 1)
    in_view = []

    def participant(_, earlier):
        in_view.extend((seen.page.body, seen.page.thread == "instructions") for seen in earlier)
        return "Stay"

    studytui.run(write_toml(tmp_path, text), participant, population="p")
    assert in_view == [("Learn.", True), ("fig", False)]


def test_the_results_open_with_what_is_asked_first(cli):
    cli("run", "survey", "--bot", "random", "-n", 3)
    assert cli("compare").out.startswith("Risk")
    assert "alpha of caution" in cli("compare", "--all").out
