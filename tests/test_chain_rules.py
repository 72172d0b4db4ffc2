"""Rule learning: its logic, its forms, the Bayesian bots and the two entropies."""

from collections import Counter
from math import log, sqrt

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy

from studytui import StudyError
from studytui.catalog import load_protocol, paradigm_of
from studytui.paradigms.acre.protocol import INPUTS, RULES, correct, light, with_screen_off
from studytui.paradigms.acre.scoring import rule_entropy
from studytui.paradigms.acre.script import read_input
from tests.helpers import make_protocol, slow, write_protocol
from tests.in_memory import play_chain

CHAINS = 100


def test_on_outranks_undetermined_which_outranks_off():
    rule = ("on", "off", "undetermined", "off", "off")
    assert [light(rule, each) for each in [(0, 1, 2), (1, 2), (1, 3)]] == [
        *("on", "undetermined", "off")
    ]
    assert (len(RULES), len(INPUTS)) == (243, 31)


def test_the_first_data_are_true_and_never_contradict_the_hint():
    protocol = load_protocol("acre")
    for number in range(1, 500, 5):
        schedule = paradigm_of(protocol).draw_schedule(protocol, number)
        rule, data = schedule.true_rule, schedule.first_data
        assert rule[-1] != "off" and len(set(data)) == 8
        assert correct(rule, data) == correct(with_screen_off(rule), data) == 8


def test_five_chains_share_a_problem_and_conditions_share_schedules():
    plain, searched = load_protocol("acre"), load_protocol("acre-hypothesis-search")
    schedules = [paradigm_of(plain).draw_schedule(plain, number) for number in range(1, 11)]
    assert list(Counter(each.first_data for each in schedules).values()) == [5, 5]
    assert len({salt for each in schedules for salt in each.salts}) == 60
    assert paradigm_of(searched).draw_schedule(searched, 1).twin_key() == schedules[0].twin_key()


@pytest.mark.parametrize(
    ("bot", "name", "screen_off", "both"),
    [
        ("bayes-sample", "acre", 0.60, 0.05),
        slow("bayes-sample", "acre-hypothesis-search", 0.60, 0.60),
        slow("bayes-map", "acre", 0.97, 0.09),
        slow("bayes-map", "acre-hypothesis-search", 0.97, 0.97),
    ],
)
def test_the_bayesian_bots_give_the_known_answers(bot, name, screen_off, both):
    protocol = load_protocol(name).model_copy(update={"chains_per_problem": 1})
    finals = [play_chain(protocol, bot, k)[-1].events("rule")[-1] for k in range(1, CHAINS + 1)]
    off = np.array([rule["states"][-1] == "off" for rule in finals])
    right = np.array([rule["correct"] == 8 for rule in finals])
    for found, known in ((off, screen_off), (off & right, both)):
        assert found.mean() == pytest.approx(known, abs=3 * sqrt(known * (1 - known) / CHAINS))


def test_a_bots_entropy_is_that_of_the_exact_posterior(cli, tmp_path):
    path = write_protocol(tmp_path, "generations = 1", extends="acre-self-refine")
    for bot in ("bayes-map", "random"):
        cli("run", path, "--bot", bot)
    cli("export")
    found = pd.read_csv("exports/acre/sessions.csv", index_col="population").posterior_entropy
    protocol = load_protocol(str(path))
    data = paradigm_of(protocol).draw_schedule(protocol, 1).first_data
    weights = [(3 if rule[-1] == "off" else 1) * 38.0 ** correct(rule, data) for rule in RULES]
    assert found["bayes-map"] == pytest.approx(entropy(weights))
    assert found["random"] == pytest.approx(log(243))


@pytest.mark.parametrize(
    ("written", "present"),
    [
        ("A, C", (0, 2)),
        ("screen and b", (1, 4)),
        ("['D', 'A']", (0, 3)),
        ("abs", (0, 1, 4)),
        ("Ａ＋Ｂ", (0, 1)),
        ("A, A", None),
        ("A, E", None),
        ("A is on", None),
        ("not B", None),
        ("and", None),
        ("?", None),
    ],
)
def test_objects_are_read_as_typed_or_not_at_all(written, present):
    assert read_input(load_protocol("acre"), written) == present


def test_wrong_examples_are_passed_on_and_invalid_ones_only_counted(tmp_path):
    protocol = make_protocol(tmp_path, "generations = 2\nwritten_examples = 2", extends="acre")
    founder = {
        "state_rule": dict.fromkeys(protocol.objects, "off"),
        "write_examples": {
            **{"objects_1": "b a", "light_1": "on"},
            **{"objects_2": "{rule} [/b]", "light_2": "off"},
        },
    }
    first, second = play_chain(protocol, "random", 1, lambda g, page: g == 1 and founder[page.name])
    judged = [(each["valid"], each.get("follows_rule")) for each in first.events("example")]
    assert judged == [(True, False), (False, None)]
    listed = [line for line in second.page("state_rule").body.splitlines() if line[0] == "-"]
    assert listed == ["- A, B → light on"]


def test_only_hypothesis_search_marks_the_failures():
    def revision(name):
        protocol = load_protocol(name).model_copy(update={"generations": 1})
        stated = dict.fromkeys(protocol.objects, "off")
        (played,) = play_chain(protocol, "random", 1, lambda _, p: "rule" in p.name and stated)
        return played.page("revise_rule").body, 8 - played.events("rule")[0]["correct"]

    body, wrong = revision("acre-hypothesis-search")
    assert body.count("your rule gives off") == wrong > 0 and f"gets {wrong} of" in body
    assert "gives" not in revision("acre-self-refine")[0]


def test_the_hint_and_the_earlier_exchanges_are_settings(tmp_path):
    changes = 'generations = 4\nearlier_exchanges = 2\nhint = "none"'
    chain = play_chain(make_protocol(tmp_path, changes, extends="acre"), "bayes-map")
    names = [Counter(page.name for page in played.pages()) for played in chain]
    assert [(each["exchange"], each["hint"]) for each in names] == [(0, 0), (1, 0), (2, 0), (2, 0)]
    assert chain[0].page("state_rule").body.splitlines()[1] in chain[2].page("exchange").body
    strong = make_protocol(tmp_path, 'hint = "strong"\ngenerations = 1', extends="acre")
    assert "always switch it off" in play_chain(strong, "random")[0].page("hint").body


def test_rule_entropy_and_its_jackknife_match_a_direct_count():
    problems = np.array([1, 1, 1, 1, 2, 2, 3])
    rules = np.array([5, 5, 6, 7, 5, 9, 5])

    def direct(keep):
        groups = [rules[keep & (problems == each)] for each in (1, 2, 3)]
        shared = [group for group in groups if len(group) > 1]
        spreads = [entropy(list(Counter(group).values())) for group in shared]
        return np.average(spreads, weights=list(map(len, shared)))

    found = rule_entropy(np.column_stack([problems, rules]))
    assert found.estimate == pytest.approx(direct(np.ones(7, bool)))
    assert found.left_out == pytest.approx([direct(np.arange(7) != k) for k in range(7)])
    assert np.isnan(rule_entropy(np.array([[1, 5], [2, 5]])).estimate)


@pytest.mark.parametrize(
    ("changes", "key", "remedy"),
    [
        ('hint = "strng"', "hint", "Did you mean 'strong'?"),
        ('task = "hiring"', "task", "Remove it"),
        ("generations = 500", "generations", "50"),
        ('objects = ["A", "a", "C", "D", "E"]', "objects", "listed twice"),
        ('objects = ["A", "B", "C", "D", "the screen"]', "objects", "single word"),
        ('[state]\nbody = "{true_rule}"', "state.body", "cannot be filled"),
    ],
)
def test_a_mistake_gets_the_key_and_a_remedy(tmp_path, changes, key, remedy):
    with pytest.raises(StudyError) as refusal:
        make_protocol(tmp_path, changes, extends="acre")
    assert f"key '{key}'" in refusal.value.problem and remedy in refusal.value.remedy
