"""Planned tests, from the study file to the export, against SciPy."""

import csv
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import studytui
from studytui.analysis import power
from studytui.analysis.power import Goal, Pilot, simulated_power, units_needed
from studytui.analysis.statistics import Sample, Term
from tests.helpers import make_protocol, read_csv, record_bots, unwrapped, write_protocol

HEAD = 'protocols = ["short.toml"]\nn = 8\nbots = ["greedy", "random"]\n'
GREEDY, RANDOM = '{ population = "greedy" }', '{ population = "random" }'


def hypothesis(name="h", measure="si", a=GREEDY, b=RANDOM, more=""):
    return f'[[hypotheses]]\nname = "{name}"\nmeasure = "{measure}"\na = {a}\nb = {b}\n{more}\n'


def write_study(*hypotheses, head=HEAD, folder=Path()):
    write_protocol(folder, "rounds = 12")
    (folder / "study.toml").write_text(head + "".join(hypotheses), encoding="utf-8")


def planned(cli, *flags, paradigm="hiring"):
    result = cli("export", "--study", "study.toml", *flags)
    assert result.status == 0, result.err
    return {row["name"]: row for row in read_csv(Path("exports", paradigm, "hypotheses.csv"))}


def values(population, measure="si"):
    rows = studytui.read_table("sessions", populations=population)
    return np.array([row[measure] for row in sorted(rows, key=lambda row: row["schedule"])])


def test_every_kind_of_test_equals_scipy(cli, tmp_path):
    ucb, equivalent = '{ population = "ucb" }', 'expect = "equivalent"\nmargin = 0.9'
    write_study(
        hypothesis("paired"),
        hypothesis("greater", more='expect = "greater"'),
        hypothesis("wrong way", more='expect = "Less"'),
        hypothesis("welch", b=ucb, more='expect = "greater"'),
        hypothesis("number", b=1, more='expect = "less"'),
        hypothesis("chance", measure="SI", b='"Chance"'),
        hypothesis("alike", a=RANDOM, b=ucb, more=equivalent),
        hypothesis("near", b=1.1, more=equivalent),
        hypothesis("waiting", b='{ population = "human" }'),
    )
    assert cli("run", "study.toml").status == 0
    record_bots(
        tmp_path / "participants.db", make_protocol(tmp_path, "rounds = 12"), "ucb", [1, 9, 10]
    )
    rows = planned(cli)
    greedy, random, other = map(values, ("greedy", "random", "ucb"))

    def welch(a, b, side):
        return stats.ttest_ind(a, b, equal_var=False, alternative=side).pvalue

    def one(number, side):
        return stats.ttest_1samp(greedy, number, alternative=side).pvalue

    expected = {
        "paired": stats.ttest_rel(greedy, random).pvalue,
        "greater": stats.ttest_rel(greedy, random, alternative="greater").pvalue,
        "wrong way": stats.ttest_rel(greedy, random, alternative="less").pvalue,
        "welch": welch(greedy, other, "greater"),
        "number": one(1, "less"),
        "chance": stats.ttest_rel(greedy, values("greedy", "si_chance")).pvalue,
        "alike": max(welch(random + 0.9, other, "greater"), welch(random - 0.9, other, "less")),
        "near": max(one(0.2, "greater"), one(2, "less")),
    }
    assert [rows[name]["test"] for name in ("paired", "chance")] == ["paired t", "one-sample t"]
    so_far = 0
    for rank, name in enumerate(sorted(expected, key=expected.get)):
        so_far = min(1, max(so_far, expected[name] * (9 - rank)))
        assert float(rows[name]["p"]) == pytest.approx(expected[name]), name
        assert float(rows[name]["p_adjusted"]) == pytest.approx(so_far), name
        assert rows[name]["verdict"] == ("supported" if so_far < 0.05 else "not supported")
    ends = [float(rows["paired"][end]) for end in ("ci_low", "ci_high")]
    assert ends == pytest.approx(stats.ttest_rel(greedy, random).confidence_interval())
    assert [rows[name]["verdict"] for name in ("greater", "wrong way", "waiting")] == [
        *("supported", "not supported", "not tested")
    ]
    assert "3 sessions of short, and 8 were planned" in rows["welch"]["note"]
    assert planned(cli, "--population", "random") == rows


def test_games_take_ranks_and_shares_the_binomial_test_in_one_family(cli, tmp_path):
    write_protocol(tmp_path, "turns = 30", "game", "ingroup-visible")
    write_protocol(tmp_path, "generations = 2", "chain", "acre")
    in_game, in_chain = (
        f'{{ population = "random", protocol = "{p}" }}' for p in ("game", "chain")
    )
    write_study(
        hypothesis("game", "homophily", in_game, -0.5, 'expect = "greater"'),
        hypothesis("share", "both", in_chain, 0.6),
        hypothesis("near", "both", in_chain, 0.1, 'expect = "equivalent"\nmargin = 0.4'),
        head='protocols = ["game.toml", "chain.toml"]\nn = 6\nbots = ["random"]\n',
    )
    assert cli("run", "study.toml").status == 0
    game, shares = planned(cli, paradigm="ingroup")["game"], planned(cli, paradigm="acre")
    rows = studytui.read_table("sessions", protocols="game")
    excess = [row["homophily"] + 0.5 for row in rows]
    assert (game["test"], game["family"]) == ("Wilcoxon", "3")
    assert float(game["p"]) == pytest.approx(stats.wilcoxon(excess, alternative="greater").pvalue)
    ones = round(6 * (float(shares["share"]["difference"]) + 0.6))
    assert float(shares["share"]["p"]) == pytest.approx(stats.binomtest(ones, 6, 0.6).pvalue)
    assert float(shares["near"]["p"]) == pytest.approx(stats.binom.cdf(ones, 6, 0.5))


@pytest.mark.usefixtures("blank_figures")
def test_planned_tests_lead_compare_and_the_report(cli):
    write_study(
        hypothesis("greed", more='expect = "greater"'),
        hypothesis("later", b='{ population = "human" }'),
    )
    cli("run", "study.toml")
    out = cli("compare", "--study", "study.toml").out
    text = unwrapped(out)
    order = ["greed: supported", "later: not tested", "before any", "is exploratory", "For more"]
    assert sorted(order, key=text.index) == order
    assert "Planned" not in cli("compare").out
    assert "greed: supported" in repr(studytui.compare(study="study.toml"))

    write_study(hypothesis("greed"))
    cli("preregister", "study.toml")
    assert cli("report", "--study", "study.toml").status == 0
    page = Path("exports/report.html").read_text(encoding="utf-8")
    assert page.index("greed: supported") < page.index("<figure>")
    assert "after data collection had begun" in page and "differs in its hypotheses" in page


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        (hypothesis(measure="coverge"), ["hypotheses[1].measure", "Did you mean 'coverage'?"]),
        (hypothesis(a='{ population = "gredy" }'), ["[1].a.population", "Did you mean 'greedy'?"]),
        (hypothesis(b='{ populaton = "random" }'), ["[1].b.populaton", "mean 'population'?"]),
        (hypothesis(b='{ population = "random", protocol = "shrot" }'), ["mean 'short'?"]),
        (hypothesis(more='expect = "grater"'), ["[1].expect", "Did you mean 'greater'?"]),
        (hypothesis(more='expect = "equivalent"'), ["[1].margin"]),
        (hypothesis(more="margin = 0.2"), ['expect = "equivalent"']),
        (hypothesis(b='"random"'), ["[1].b", "Write a table"]),
        (hypothesis(b="nan"), ["[1].b"]),
        (hypothesis(b="true"), ["[1].b"]),
        (hypothesis(a=3), ["[1].a"]),
        (hypothesis(b=GREEDY), ["the same as side a"]),
        (hypothesis(measure="gasi", b='"chance"'), ["no chance level"]),
        (hypothesis() + hypothesis("H"), ["listed twice"]),
    ],
)
def test_a_mistake_is_named_before_any_data(cli, tmp_path, mistake, said):
    write_study(mistake)
    for command in (["run", "study.toml"], ["run", "study.toml", "--dry-run"]):
        result = cli(*command)
        assert result.status == 1 and all(words in result.err for words in said), result.err
    assert not list(tmp_path.glob("*.db"))


def test_with_several_protocols_a_side_names_one_and_the_scales_must_agree(cli):
    head = 'protocols = ["short.toml", "hiring-diversity-bonus"]\nbots = ["greedy"]\nn = 3\n'
    write_study(hypothesis(), head=head)
    assert "name one: short, hiring-diversity-bonus" in cli("run", "study.toml").err
    a, b = (
        f'{{ population = "greedy", protocol = "{p}" }}'
        for p in ("hiring-diversity-bonus", "short.toml")
    )
    write_study(hypothesis(measure="regret", a=a, b=b), head=head)
    assert "different scales" in cli("run", "study.toml").err
    write_study(hypothesis(a=a, b=b), head=head)
    cli("run", "study.toml")
    assert planned(cli)["h"]["protocol_b"] == "short"


def test_a_model_is_named_without_its_settings_and_a_stranger_is_waited_for(cli, server):
    write_study(
        hypothesis(a='{ population = "mock-1" }'), hypothesis("far", b='{ population = "mock-2" }')
    )
    assert "other_populations" in cli("run", "study.toml", "--model", "mock-1").err
    Path("study.toml").write_text(
        'other_populations = ["mock-2"]\n' + Path("study.toml").read_text()
    )
    assert cli("run", "study.toml", "--model", "mock-1", "-n", 3).status == 0
    cli("run", "study.toml", "--bot", "random", "-n", 3)
    assert [row["n_a"] for row in planned(cli).values()] == ["3", ""]
    write_study(hypothesis(a='{ population = "online" }'))
    result = cli("run", "study.toml", "--dry-run")
    assert result.status == 0 and "'online'" in result.err


def test_the_plan_is_dated_and_a_merge_keeps_the_earliest_date(cli):
    write_study(hypothesis())
    text = cli("preregister", "study.toml", "--db", "early.db").out
    cli("run", "short.toml", "--bot", "greedy", "-n", 3)
    cli("preregister", "study.toml")
    late = planned(cli)["h"]
    assert late["timing"] == "after data" and late["plan"] in text
    assert cli("merge", "early.db").status == 0
    assert planned(cli)["h"]["timing"] == "before data"

    write_study(hypothesis(more='expect = "greater"'))
    cli("preregister", "study.toml")
    edited = planned(cli)["h"]
    assert edited["timing"] == "after data" and edited["plan"] != late["plan"]
    write_study(hypothesis(), head=f'description = "Only a remark"\n{HEAD}')
    assert planned(cli)["h"]["timing"] == "before data"


def test_pilots_are_no_data_and_an_import_has_no_date(cli, sql):
    write_study(hypothesis(b=1), hypothesis("imported", a='{ population = "online" }', b=1))
    cli("run", "short.toml", "--bot", "greedy", "-n", 2)
    sql("UPDATE sessions SET role = 'pilot'")
    cli("run", "study.toml", "--bot", "greedy", "-n", 4)
    with Path("theirs.csv").open("w", newline="") as file:
        names = ["participant", "round", "job", "group", "success"]
        rows = studytui.read_table("decisions")
        csv.writer(file).writerows([names, *([r["session"], *map(r.get, names[1:])] for r in rows)])
    result = cli("import", "theirs.csv", "--protocol", "short.toml", "--population", "online")
    assert result.status == 0, result.err
    assert [row["timing"] for row in planned(cli).values()] == ["before data", "unknown"]


def test_versions_of_a_protocol_are_never_pooled(cli, tmp_path):
    write_study(hypothesis(b=1))
    cli("run", "study.toml", "-n", 3)
    write_protocol(tmp_path, "rounds = 11")
    assert "another version" in planned(cli)["h"]["note"]
    cli("run", "study.toml", "-n", 4)
    assert planned(cli)["h"]["n_a"] == "4"


def test_a_preregistration_has_the_design_the_wording_and_the_tests(cli):
    rules = "[exclude]\nmin_median_rt_ms = 300\n"
    write_study(rules, hypothesis("greed", more='expect = "greater"'))
    assert cli("preregister", "study.toml", "--out", "plan.md").status == 0
    text = Path("plan.md").read_text(encoding="utf-8")
    for words in (
        *("is higher for greedy than for random", "one-sided", "8 sessions for each population"),
        *("under 300 ms", "Welcome to Toma City", "holds no session", "rounds = 12"),
    ):
        assert words in text
    assert cli("preregister", "study.toml", "--out", "plan.md").status == 1
    cli("run", "study.toml", "-n", 1)
    assert "now holds 2 sessions" in cli("preregister", "study.toml").out


@pytest.mark.parametrize(
    ("expect", "two_sides", "textbook"),
    [("greater", True, 51), ("less", False, 27), ("equivalent", True, 70)],
)
def test_power_gives_the_textbook_sizes_for_half_an_sd(monkeypatch, expect, two_sides, textbook):
    monkeypatch.setattr(power, "STUDIES", 500)
    drawn = np.random.default_rng(0).normal(size=2000)
    sample = Sample.of_values(drawn / drawn.std(ddof=1))
    pilot = Pilot([Term(1, sample), Term(-1, sample)][: 1 + two_sides])
    assert units_needed(pilot, Goal(0.5, expect=expect)).n == pytest.approx(textbook, rel=0.1)


@pytest.mark.parametrize("expect", ["greater", "less"])
def test_a_share_is_moved_the_expected_way(monkeypatch, expect):
    monkeypatch.setattr(power, "STUDIES", 200)
    sample = Sample.of_values(np.array([1.0, 0, 0, 0, 0]), binary=True)
    for pilot in (Pilot([Term(1, sample), Term(-1, sample)]), Pilot([Term(1, sample)], level=0.5)):
        assert simulated_power(pilot, Goal(0.3, expect=expect), 60) > 0.9


def test_power_sizes_each_planned_test_from_bots(cli, monkeypatch, tmp_path):
    monkeypatch.setattr(power, "STUDIES", 100)
    write_study(hypothesis("two"), hypothesis("one", b='"chance"'), hypothesis("pooled", "gasi"))
    result = cli("power", "--study", "study.toml", "--bot", "greedy", "-n", 10, "--difference", 0.4)
    for words in ("a p under 0.017", "independent", "one sample", "gasi has no value"):
        assert words in result.out, result.err
    assert not list(tmp_path.glob("*.db"))
