"""The tasks of learning and deciding, against bots and data whose answers are known."""

from collections import Counter
from itertools import pairwise
from math import log
from pathlib import Path
from statistics import mean, stdev

import pytest
from pytest import approx

import studytui
from studytui.core.errors import StudyError
from tests.helpers import slow, write_protocol

TASKS = ["two-step", "casinos", "urns", "balloon", "discounting", "lotteries"]
HEADER = "a_first,a_chance,a_second,b_first,b_chance,b_second,b_rate\n"
PROBLEMS = HEADER + "30,1,0,1250,0.125,0,0.75\n-5,1,0,-8,0.5,0,0.5\n2,0.5,-1,9,0.5,-9,\n"

# The task, its changed keys, a bot, its sessions, and what must come out.
KNOWN = [
    slow("two-step", "", "habit", 4, {"model_based": (0, 0.12), "model_free": (0.85, 0.2)}),
    slow("two-step", "", "planner", 4, {"model_based": (0.6, 0.2), "model_free": (0, 0.25)}),
    ("casinos", "", "optimist", 5, {"rate_good": (0.6, 0.1), "rate_bad": (0.2, 0.1)}),
    slow("casinos", "", "pessimist", 5, {"rate_good": (0.2, 0.1), "rate_bad": (0.6, 0.1)}),
    ("urns", "", "bayesian", 1, {"prior_weight": (1, 0.01), "evidence_weight": (1, 0.01)}),
    ("urns", "", "base-rate-neglect", 1, {"prior_weight": (0, 1e-6), "evidence_weight": (1, 1e-6)}),
    ("balloon", "", "cautious", 4, {"adjusted_pumps": (4, 0), "burst": (4 / 32, 0.06)}),
    ("balloon", "", "halfway", 2, {"adjusted_pumps": (16, 0), "burst": (0.5, 0.15)}),
    ("balloon", "most_pumps = 1", "cautious", 1, {"burst": (1, 0), "points": (0, 0)}),
    ("discounting", "", "patient", 1, {"log_k": (log(0.001), 0.05)}),
    ("discounting", "", "impatient", 1, {"log_k": (log(0.05), 0.05)}),
    # The staircase ends at 581.25 of 800, and the area is that of one trapezium.
    ("discounting", 'delays = [[365, "a year"]]', "patient", 1, {"area": (0.863, 0.005)}),
    ("lotteries", "", "expected-value", 1, {"higher_value": (1, 0)}),
    ("lotteries", "", "prospect", 2, {"reflection": (1, 0.1)}),
]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def changed(task, keys, name="mine"):
    return write_protocol(Path(), keys, name, task)


def means():
    return {
        row["measure"]: row["mean"] for row in studytui.read_table("summary", all_measures=True)
    }


@pytest.mark.parametrize(("task", "keys", "bot", "n", "known"), KNOWN)
def test_a_bots_known_answer_comes_back(task, keys, bot, n, known):
    studytui.run(changed(task, keys), bot=bot, n=n)
    found = means()
    for name, (value, within) in known.items():
        assert found[name] == approx(value, abs=within), name


@pytest.mark.parametrize("task", TASKS)
def test_the_second_cover_changes_the_words_and_not_the_records(task):
    short, pages, records = "steps = 1" if task == "discounting" else "rounds = 4", [], []
    for cover in ("first", "second"):
        seen = []

        def first_option(page, earlier, seen=seen):
            seen.append("".join(each.text() for each, _ in earlier) + page.text())
            return page.answer.names[0] if task != "urns" else 40

        protocol = changed(task, f'{short}\ncover = "{cover}"', cover)
        studytui.run(protocol, first_option, population="firsts", n=1)
        rows = studytui.read_table("records", protocols=cover)
        pages.append(seen[0])
        records.append([row | {"session": 0, "protocol": 0, "rt_ms": 0} for row in rows])
    assert pages[0] != pages[1]
    assert records[0] == records[1] != []


def test_two_step_has_its_transitions_and_its_drift():
    studytui.run("two-step", bot="random", n=2)
    rows = studytui.read_table("records")
    assert mean(row["first"] == row["state"] for row in rows) == approx(0.7, abs=0.06)
    assert all(0.25 <= row["odds"] <= 0.75 for row in rows)
    same = ("session", "state", "second")
    steps = [b["odds"] - a["odds"] for a, b in pairwise(rows) if all(a[k] == b[k] for k in same)]
    assert stdev(steps) == approx(0.025, abs=0.005)


def test_each_casino_comes_24_times_and_a_learner_finds_the_better_machine():
    studytui.run("casinos", bot="optimist", n=2)
    assert Counter(row["casino"] for row in studytui.read_table("records")) == dict.fromkeys(
        [1, 2, 3, 4], 48
    )
    assert means()["better_machine"] > 0.7


@pytest.mark.parametrize(
    "saved",
    [
        PROBLEMS,
        PROBLEMS.replace(",", ";").replace(".", ",").replace("1250", "1.250"),
        "\ufeffMy gambles\n\n" + PROBLEMS.upper().replace(",", "\t").replace("\n", "\r\n\r\n"),
    ],
)
def test_lotteries_come_from_a_file_and_are_kept_without_it(saved):
    Path("gambles.csv").write_text(saved, encoding="utf-8", newline="")
    studytui.run(changed("lotteries", 'problems = "gambles.csv"\nrounds = 3'), bot="prospect", n=1)
    Path("gambles.csv").unlink()
    chosen = {row["b_first"]: row["chosen"] for row in studytui.read_table("records")}
    assert chosen == {1250: "a", -8: "b", 9: "a"}
    found = means()
    assert found["higher_value"] == approx(2 / 3)
    assert (found["reflection"], found["riskier_mixed"]) == (1, 0)
    assert found["agreement"] == approx((0.25 + 0.5) / 2)


def test_starting_points_make_a_loss_cost_something():
    Path("gambles.csv").write_text(HEADER + "-30,1,0,-30,1,0,\n", encoding="utf-8")
    studytui.run(changed("lotteries", 'problems = "gambles.csv"\nrounds = 3'), bot="random", n=1)
    records = studytui.read_table("records")
    assert [row["outcome"] for row in records] == [-30] * 3
    assert sum(row["points"] for row in records) == 500 - 90


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (HEADER + "30,1,0,45,80,0,\n", "b_chance"),
        (HEADER + "30,1,0,lots,0.8,0,\n", "b_first"),
        ("a_first,b_first\n1,2\n", "has no column a_chance"),
        (None, "There is no file"),
    ],
)
def test_a_bad_file_of_lotteries_is_refused_with_its_cause(saved, cause):
    if saved:
        Path("gambles.csv").write_text(saved)
    with pytest.raises(StudyError, match=cause):
        studytui.load_protocol(changed("lotteries", 'problems = "gambles.csv"'))
