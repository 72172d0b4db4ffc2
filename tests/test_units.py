"""The participant is the unit: designs from the study file to the results, against SciPy."""

import html
import re
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import studytui
from tests.helpers import unwrapped, write_protocol
from tests.mock_server import completion
from tests.result_helpers import outline
from tests.studies import RATING, bring, table, words, write_study

YES_OR_NO = RATING.replace(
    'kind = "number"\nminimum = -100\nmaximum = 100', 'options = ["Stay", "Sail"]\nscores = [0, 1]'
)


def normal(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape).round(3)


def rows_of(cells, values, person=lambda cell, number: f"P{cell}-{number}"):
    return [
        (person(cell, number), name, value)
        for cell, (name, own) in enumerate(zip(cells, values, strict=True))
        for number, value in enumerate(own)
    ]


def rating(by_prompt):
    """A mock model that answers with a function of all that it was sent."""

    def behaviour(request):
        sent = " ".join(message["content"] for message in request["messages"])
        return completion(f"Answer: {by_prompt(sent):.3f}")

    return behaviour


@pytest.mark.parametrize(("factors", "n", "least_df"), [("abcdefg", 2, 90), ("abc", 10, 60)])
def test_people_in_many_cells_keep_their_degrees_of_freedom(cli, factors, n, least_df):
    cells = write_study([f"f{each}" for each in factors], n)
    values = normal(0, len(cells), n)
    values[len(cells) // 2 :] += 1.3
    bring(cli, "people", rows_of(cells, values))
    (effect,) = table("effects", factor="fa")
    welch = stats.ttest_ind(*values.reshape(2, -1), equal_var=False)
    assert (effect["units"], effect["design"]) == (values.size, "independent")
    assert effect["t"] == pytest.approx(welch.statistic, rel=0.15)
    assert least_df < effect["df"] <= values.size - len(cells)
    assert "scored lower with fa = a than with fa = b" in words(cli("compare"))


def test_a_cell_with_one_person_left_does_not_end_the_test(cli):
    cells = write_study(["frame", "wording", "names"], 2)
    values = normal(1, 8, 2) + np.repeat([3, 0], 4)[:, None]
    bring(cli, "people", rows_of(cells, values)[1:])
    (effect,) = table("effects", factor="frame")
    assert effect["units"] == 15 and effect["p"] < 0.01


def test_the_same_people_in_two_conditions_are_paired(cli):
    cells = write_study(["frame"], 20)
    values = (5 * normal(2, 20) + normal(3, 2, 20) / 4 + [[1], [0]]).round(3)
    # Their order differs, so that no schedule's number gives the pairs away.
    rows = rows_of(cells, values, lambda _, number: f"P{number}")
    bring(cli, "people", rows[:20] + rows[:19:-1], more=("--same-people",))
    (contrast,), (effect,) = table("contrasts"), table("effects")
    assert (contrast["design"], contrast["n_a"], effect["units"]) == ("paired", 20, 20)
    assert contrast["p"] == effect["p"] == pytest.approx(stats.ttest_rel(*values).pvalue)
    assert contrast["p_adjusted"] == effect["p_adjusted"]


def test_copies_of_a_persona_are_one_observation(cli, server):
    write_study(["frame"], 40)
    Path("four.csv").write_text("age\n20\n35\n50\n71\n")
    server.behaviour = rating(
        lambda sent: (age := int(re.search(r"\d+", sent)[0])) + ("frame:a" in sent) * age / 10
    )
    flags = ("--model", "m", "--persona", "You are {age}.", "--personas", "four.csv")
    assert cli("run", "study.toml", *flags).status == 0
    ages = np.array([20, 35, 50, 71])
    (effect,), (_, plain) = table("effects"), table("summary")
    assert (effect["units"], effect["df"], plain["n"]) == (4, pytest.approx(3), 4)
    assert effect["p"] == pytest.approx(stats.ttest_1samp(ages / 10, 0).pvalue)
    assert plain["ci_low"] == pytest.approx(stats.ttest_1samp(ages, 0).confidence_interval().low)
    assert "80 sessions of m" in (text := words(cli("compare"))) and "count as 8" in text


def test_a_twin_is_paired_with_its_own_person_and_never_with_a_replacement(cli, server, sql):
    (cell, _) = write_study(["frame"], 8, survey=RATING.replace("shuffle = true", ""))
    ages = np.arange(20, 60, 5)
    values = (ages + normal(4, 8)).round(3)
    rows = [(f"P{at}", cell, values[at], ages[at]) for at in range(8)]
    bring(cli, "human", rows, ("risk", "age"), more=("--keep", "age"))
    server.behaviour = rating(lambda sent: int(re.search(r"\d+", sent)[0]) + 1)
    flags = ("--model", "m", "--persona", "You are {age}.", "--match", "human")
    assert cli("run", "study.toml", *flags).status == 0
    (contrast,) = table("contrasts", population_a="human", protocol_b=cell)
    assert contrast["p"] == pytest.approx(stats.ttest_rel(values, ages + 1).pvalue)

    (first,) = (row["session"] for row in table("sessions", risk=values[0]))
    sql("INSERT INTO marks VALUES ('m1', ?, '2026-01-01T00:00:00Z', 'exclude', 'Asleep')", first)
    bring(cli, "human", [("P-new", cell, -50, 90)], ("risk", "age"), more=("--keep", "age"))
    (contrast,) = table("contrasts", population_a="human", protocol_b=cell)
    assert (contrast["design"], contrast["n_a"], contrast["n_b"]) == ("partly paired", 8, 8)
    (twins,) = (c for c in studytui.compare(twins_only=True).contrasts if c["kind_a"] == "human")
    assert twins["p"] == pytest.approx(stats.ttest_rel(values[1:], ages[1:] + 1).pvalue)


def test_a_model_on_one_schedule_is_one_observation_however_many_wordings(cli, server):
    write_study(["frame", "wording", "names"], 5, nuisance=("wording", "names"))
    draws = iter(normal(5, 40))
    server.behaviour = rating(lambda _: next(draws))
    assert cli("run", "study.toml", "--model", "m").status == 0
    sessions = sorted(table("sessions"), key=lambda row: (row["protocol"], row["schedule"]))
    by_level = np.reshape([row["risk"] for row in sessions], (2, 4, 5)).mean(axis=1)
    (effect,) = table("effects", factor="frame", variant=None)
    assert (effect["units"], effect["p"]) == (5, pytest.approx(stats.ttest_rel(*by_level).pvalue))


def test_a_share_gets_the_exact_test_against_chance_whether_planned_or_not(cli):
    planned = '[[hypotheses]]\nname = "h"\nmeasure = "risk"\nb = "chance"\n'
    planned += 'a = { population = "people", frame = "a" }'
    (cell, _) = write_study(["frame"], more=planned, survey=YES_OR_NO)
    bring(cli, "people", rows_of([cell], [["Sail"] * 8 + ["Stay"] * 2]))
    (test,), (hypothesis,) = table("chance_tests"), table("hypotheses", study="study.toml")
    exact = stats.binomtest(8, 10)
    assert test["p"] == hypothesis["p"] == pytest.approx(exact.pvalue)
    assert test["ci_low"] + 0.5 == pytest.approx(exact.proportion_ci().low)
    assert "above chance" not in words(cli("compare"))


def test_a_hypothesis_written_after_an_import_is_after_data(cli):
    cells = write_study(["frame"])
    bring(cli, "people", rows_of(cells, normal(6, 2, 4)))
    planned = '[[hypotheses]]\nname = "h"\nmeasure = "risk"\na = { population = "people" }\nb = 0'
    write_study(["frame"], more=planned)
    assert table("hypotheses", study="study.toml")[0]["timing"] == "after data"
    assert cli("preregister", "study.toml").status == 0
    assert table("hypotheses", study="study.toml")[0]["timing"] == "after data"


EFFECT = """
[[hypotheses]]
name = "models-are-more-framed"
measure = "risk"
effect = { frame = ["b", "a"] }
a = { population = "model" }
b = { population = "people" }

[[hypotheses]]
name = "people-are-framed"
measure = "risk"
effect = { FRAME = ["b", "a"] }
a = { population = "people" }
b = 0.5

[[hypotheses]]
name = "interaction"
measure = "risk"
effect = { frame = ["b", "a"], stakes = ["a", "b"] }
a = { population = "people" }
b = 0
expect = "equivalent"
margin = 3
"""


@pytest.fixture
def two_by_two(cli):
    """Imported people and an imported model, whose effect of frame is the larger."""
    cells = write_study(["frame", "stakes"], 12, EFFECT)
    people, model = normal(7, 2, 4, 12) + np.array([[0, 0, 1, 1], [0, 0, 3, 3]])[:, :, None]
    bring(cli, "people", rows_of(cells, people.round(3)))
    bring(cli, "model", rows_of(cells, model.round(3)), kind="llm")
    return people, model


def test_a_hypothesis_may_be_about_an_effect(cli, two_by_two, monkeypatch):
    people, model = two_by_two
    more, framed, interaction = table("hypotheses", study="study.toml")
    weights = np.array([-0.5, -0.5, 0.5, 0.5])
    own, theirs = weights @ model.mean(axis=1), weights @ people.mean(axis=1)
    error = np.hypot.reduce(stats.sem([*people, *model], axis=1)) / 2
    assert (more["difference"], more["t"]) == pytest.approx((own - theirs, (own - theirs) / error))
    assert (more["verdict"], more["effect"], more["n_a"]) == ("supported", "frame = b - a", 48)
    assert more["p_adjusted"] == pytest.approx(3 * more["p"]) and more["family"] == 3
    assert framed["difference"] == pytest.approx(theirs - 0.5)
    assert interaction["difference"] == pytest.approx([-1, 1, 1, -1] @ people.mean(axis=1))
    (gap,) = table("effects", factor="frame", population_b="model")
    assert gap["difference"] == pytest.approx(more["difference"])

    registered = cli("preregister", "study.toml").out
    assert "The effect of frame (b − a) on Risk differs" in registered
    assert registered.count("The survey had 1 item") == 1
    monkeypatch.setattr("studytui.analysis.power.STUDIES", 300)
    sized = words(cli("power", "--study", "study.toml", "--difference", 1, "--alpha", 0.15))
    # Eight cells with an SD of 1 and weights of a half need 2 * (2.8 / 1) ** 2 people each.
    assert int(re.search(r"independent (\d+)", sized)[1]) == pytest.approx(16, abs=5)


def test_the_opening_has_the_cell_means_each_interaction_and_whose_effect_is_larger(
    cli, two_by_two
):
    text = words(cli("compare", "--study", "study.toml"))
    assert f"frame = b, stakes = a {two_by_two[0][2].mean():.2f} [" in text
    for who in ("people", "the model model"):
        assert f"For {who}, the effect of frame (a − b) " in text
    assert "and the model model, and was larger in the model model" in text
    assert text.count("; interaction ") == 2
    assert re.search(r"models-are-more-framed: supported\. .*?, t\(\d+\.?\d?\) = ", text)
    assert re.search(r"interaction: supported.*?90% CI \[.*?margin ±3", text)
    assert re.search(r"Not shown here: \d+ more tests", text)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (
            'frame = ["b", "a"] }\na = { population = "model"',
            'fram = ["b", "a"] }\na = { population = "model"',
            "Did you mean 'frame'?",
        ),
        ('FRAME = ["b", "a"]', 'frame = ["b", "c"]', "frame has no level 'c'"),
        ('FRAME = ["b", "a"]', 'frame = ["b", "B"]', "Name two levels of frame"),
        ('FRAME = ["b", "a"]', 'frame = "b"', "Name a factor and two of its levels"),
        ('"model" }', '"model", frame = "a" }', "a side cannot hold it fixed"),
        ("b = 0.5", 'b = "chance"', "An effect has no chance level"),
    ],
)
def test_a_mistake_in_an_effect_is_named(cli, old, new, said):
    write_study(["frame", "stakes"], more=EFFECT.replace(old, new))
    result = cli("preregister", "study.toml")
    assert result.status == 1 and said in unwrapped(result.err)


def test_the_protocol_is_a_factor_and_files_and_screens_have_the_same_rows(cli, tmp_path):
    for name, bonus in (("plain", 0), ("bonus", 1)):
        write_protocol(tmp_path, f"rounds = 8\ndiversity_bonus = {bonus}.0", name)
    Path("study.toml").write_text(
        'protocols = ["plain.toml", "bonus.toml"]\nn = 6\nbots = ["greedy", "random"]\n'
        '[[hypotheses]]\nname = "h"\nmeasure = "si"\neffect = { protocol = ["plain", "bonus"] }\n'
        'a = { population = "greedy" }\nb = { population = "random" }'
    )
    assert cli("run", "study.toml").status == 0
    si = {
        (who, where): np.array(
            [row["si"] for row in table("sessions", population=who, protocol=where)]
        )
        for who in ("greedy", "random")
        for where in ("plain", "bonus")
    }
    changes = [si[who, "plain"] - si[who, "bonus"] for who in ("greedy", "random")]
    (gap,), (planned,) = (
        table("effects", measure="si", population_b="random"),
        table("hypotheses", study="study.toml"),
    )
    assert (gap["factor"], gap["level_a"], gap["level_b"]) == ("protocol", "plain", "bonus")
    assert [gap["t"], planned["t"]] == pytest.approx([stats.ttest_rel(*changes).statistic] * 2)

    for in_full in (False, True):
        options = {"all_measures": in_full}
        rows = [*table("contrasts", **options), *table("chance_tests", **options)]
        rows += table("effects", population_b="random", **options)
        shown = [
            re.match(r"difference = (-?[\d.]*\d)", row.apa)[1]
            for (section, _), topic in outline(Path("participants.db"), in_full)[1].items()
            for part in topic.parts
            for row in getattr(part, "rows", ())
            if section != "Details" and getattr(row, "apa", "").startswith("difference")
        ]
        assert len(shown) == len(rows)
        assert sorted(map(float, shown)) == pytest.approx(
            sorted(r["difference"] for r in rows), abs=0.051
        )
    assert not [
        r for r in rows if r["measure"] == "regret" and r.get("protocol_a") != r.get("protocol_b")
    ]


def test_only_headline_measures_are_tested_and_asking_for_more_moves_no_adjusted_p(cli, tmp_path):
    path = write_protocol(tmp_path, "rounds = 8")
    for bot in ("greedy", "random"):
        cli("run", path, "--bot", bot, "-n", 6)
    usual, every = table("contrasts"), table("contrasts", all_measures=True)
    named = studytui.read_table("contrasts", measures="bgd")
    assert "bgd" not in {row["measure"] for row in usual} and len(usual) < len(every) / 2
    assert all(row in every for row in named) and named[: len(usual)] == usual != named


GAMBLES = """
paradigm = "survey"
seed = 1

[[pages]]
text = "You may win {prize}."
stimuli = "gambles.csv"

[[pages.items]]
name = "wish"
question = "How much do you want it?"
kind = "number"
minimum = -100
maximum = 100
"""


def test_a_model_that_ranks_stimuli_the_other_way_round_is_not_human_like(cli):
    Path("gambles.csv").write_text("id,prize\n" + "".join(f"g{n},{n}\n" for n in range(30)))
    Path("gambles.toml").write_text(GAMBLES)
    Path("study.toml").write_text('protocols = ["gambles.toml"]')
    worth = np.linspace(-3, 3, 30)
    answers = {"human": worth + normal(8, 12, 30), "contrary": normal(9, 12, 30) - worth}
    answers["like"] = worth + 2 * normal(10, 12, 30)
    answers = {name: own.round(3) for name, own in answers.items()}
    for name, own in answers.items():
        rows = [(f"{name}{at}", "gambles", *each) for at, each in enumerate(own)]
        columns = [f"wish_g{n}" for n in range(30)]
        bring(cli, name, rows, columns, "human" if name == "human" else "llm")
    means = {name: own.mean(axis=0) for name, own in answers.items()}
    assert [row["mean"] for row in table("stimuli", population="like")] == pytest.approx(
        means["like"]
    )
    expected = stats.pearsonr(means["human"], means["contrary"])
    (row,) = table("stimulus_correlations", population="contrary")
    assert (row["r"], row["ci_low"]) == pytest.approx(
        (expected.statistic, expected.confidence_interval().low)
    )
    # The people's means have a true variance of 3.2, and an error variance of 1/12.
    assert row["ceiling"] == pytest.approx(0.975, abs=0.01)

    opening, table_of_likeness = words(cli("compare")).split("How human-like")
    assert f"contrary scored high where people scored low (r = {row['r']:.2f}, 95% CI" in opening
    assert table_of_likeness.index("like (") < table_of_likeness.index("contrary")
    assert table_of_likeness.count("Unlike people over the stimuli") == 1
    assert cli("report").status == 0
    assert any("stimuli" in path.name for path in Path("exports/report_figures").iterdir())


def test_no_interval_of_shares_reaches_beyond_what_is_possible(cli):
    cells = write_study(["frame"], 4, survey=YES_OR_NO)
    bring(cli, "people", rows_of(cells, [["Stay"] * 4, ["Sail"] * 4], lambda _, at: f"P{at}"))
    bring(cli, "m", rows_of(cells, [["Sail"] * 3, ["Stay", "Stay", "Sail"]]), kind="llm")
    text = words(cli("compare", "--margin", "risk=0.3"))
    assert "95% CI [-1.00, -0.07]" in text and "90% CI [-1.00, -0.17]" in text
    assert min(row["ci_low"] for row in table("contrasts")) == -1
    assert table("effects", factor="frame", population_b="m")[0]["ci_low"] == -2


def test_copies_of_a_persona_do_not_narrow_the_intervals_of_findings(cli, server):
    scale = "".join(
        f'[[pages]]\n[[pages.items]]\nname = "{name}"\nquestion = "Item {at}?"\n'
        'kind = "number"\nminimum = 0\nmaximum = 9\n'
        for at, name in enumerate("xyz")
    )
    Path("s.toml").write_text(
        f'paradigm = "survey"\nseed = 1\n{scale}[scales.care]\nitems = ["x", "y", "z"]'
    )
    Path("four.csv").write_text("who\n0\n1\n2\n3\n")
    scores = np.array([[1, 2, 2], [4, 3, 6], [5, 7, 5], [9, 6, 8]])
    server.behaviour = rating(
        lambda sent: scores[
            int(re.search(r"No\. (\d)", sent)[1]), int(re.findall(r"Item (\d)", sent)[-1])
        ]
    )
    flags = ("--model", "m", "--persona", "You are No. {who}.", "--personas", "four.csv", "-n", 12)
    assert cli("run", "s.toml", *flags).status == 0
    (found,) = table("findings")
    alpha = 3 / 2 * (1 - scores.var(axis=0).sum() / scores.sum(axis=1).var())
    assert (found["n"], found["value"]) == (4, pytest.approx(alpha))
    assert found["ci_low"] == pytest.approx(1 - (1 - alpha) * stats.f.ppf(0.975, 3, 6))


def test_the_opening_names_the_factors_that_it_leaves_out(cli):
    cells = write_study(["fa", "fb", "fc", "fd", "fe"], 2)
    for seed, name in enumerate(("human", "students")):
        rows = rows_of(cells, normal(seed, 32, 2), lambda cell, at, name=name: f"{name}{cell}-{at}")
        bring(cli, name, rows)
    assert "Not shown here: the effect of fe; " in words(cli("compare"))


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ([[2]], "scored 2.00 in ferry+a+a, but one session is too few for a test"),
        ([[1, 2, 3]], "scored 2.00 in ferry+a+a (95% CI"),
        ([[1, 3], [], [], [2, 4]], "over the 2 conditions that have a score"),
    ],
)
def test_a_mean_of_a_partly_played_study_says_which_conditions_it_is_of(cli, values, said):
    cells = write_study(["frame", "stakes"])
    bring(cli, "people", rows_of(cells[: len(values)], values))
    assert said in words(cli("compare"))


def test_how_human_like_says_which_condition_it_is_of_and_what_it_lacks(cli):
    cells = write_study(["frame"])
    bring(cli, "human", rows_of(cells, [normal(1, 6), normal(2, 5)]))
    bring(cli, "m", rows_of(cells, normal(3, 2, 6)), kind="llm")
    text = words(cli("compare"))
    assert "against human (imported), in ferry+a" in text and "It lacks 1 row" in text


def test_equivalence_and_correlations_have_apa_text(cli):
    cells = write_study(["frame"], 8)
    values, ages = normal(4, 2, 8), np.arange(20, 28)
    rows = [(*row, ages[at % 8]) for at, row in enumerate(rows_of(cells, values))]
    bring(cli, "human", rows, ("risk", "age"), more=("--keep", "age"))
    assert cli("report", "--margin", "risk=2").status == 0
    page = html.unescape(Path("exports/report.html").read_text("utf-8")).replace("−", "-")
    shifted = [stats.ttest_ind(values[0] + shift, values[1], equal_var=False) for shift in (2, -2)]
    nearer = min(shifted, key=lambda each: abs(each.statistic))
    expected = re.escape(f"t({nearer.df:.1f}) = {nearer.statistic:.2f}")
    assert re.search(rf"equivalence within ±2, 90% CI \[[^\]]*\], {expected}, p ", page)
    assert f"rho(6) = {stats.spearmanr(values[0], ages).statistic:.2f}, 95% CI" in page


def test_a_shadows_agreement_counts_the_copies_of_a_persona_once(cli, server):
    write_study(["frame"], 12, survey=YES_OR_NO)
    Path("four.csv").write_text("who\n0\n1\n2\n3\n")
    server.behaviour = lambda sent: completion("Sail" if "No. 0" in str(sent) else "Stay")
    personas = ("--persona", "You are No. {who}.", "--personas", "four.csv")
    assert cli("run", "study.toml", "--model", "m", "--population", "m", *personas).status == 0
    assert cli("run", "study.toml", "--model", "s", "--shadow", "m").status == 0
    found = table("findings", estimate="agreement_overall")[0]
    low = stats.ttest_1samp([0, 1, 1, 1], 0).confidence_interval(0.95).low
    assert low < 0 and (found["n"], found["value"]) == (4, 0.75)
    assert (found["ci_low"], found["ci_high"]) == (0, 1)


def test_an_interval_ends_where_its_measure_does(cli):
    cells = write_study(["frame"], 3, survey=RATING.replace("-100", "0"))
    values = [[100, 100, 40], [0, 0, 60]]
    bring(cli, "human", rows_of(cells, values))
    high, low = (stats.ttest_1samp(each, 0).confidence_interval() for each in values)
    difference = stats.ttest_ind(*values, equal_var=False)
    assert high.high > 100 and low.low < 0 and difference.confidence_interval().high > 100
    ends = [(row["ci_low"], row["ci_high"]) for row in table("summary", measure="risk")]
    assert ends == [(pytest.approx(max(high.low, 0)), 100), (0, pytest.approx(min(low.high, 100)))]
    (row,) = table("contrasts")
    assert (row["ci_low"], row["ci_high"]) == (
        pytest.approx(difference.confidence_interval().low),
        100,
    )
    assert row["p"] == pytest.approx(difference.pvalue)


def test_a_ceiling_does_not_cut_the_interval_of_a_chance_level_that_varies(cli):
    cli("run", "hiring", "--bot", "greedy", "-n", 5)
    sessions = table("sessions")
    assert {row["win_stay"] for row in sessions} == {1}
    wanted = stats.ttest_1samp([1 - row["win_stay_chance"] for row in sessions], 0)
    (row,) = table("chance_tests", measure="win_stay", all_measures=True)
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(tuple(wanted.confidence_interval()))
    assert row["boot_high"] > row["difference"]


def test_items_at_the_floor_of_a_scale_are_no_shares(cli):
    scale = 'kind = "scale", minimum = 1, maximum = 5, low = "No", high = "Yes"'
    items = [f'{{ name = "{n}", question = "{n}?", {scale} }}' for n in "abc"]
    Path("s.toml").write_text(
        f'paradigm = "survey"\nseed = 1\n[[pages]]\nitems = [{",".join(items)}]'
    )
    Path("s.csv").write_text("id,a,b,c\n1,1,1,1\n2,1,1,1\n3,1,1,1\n")
    result = cli("import", "s.csv", "--protocol", "s.toml", "--population", "earlier")
    assert result.status == 0, result.err
    assert [(row["ci_low"], row["ci_high"]) for row in table("stimuli")] == [(1, 1)] * 3


def test_no_interval_of_a_share_leaves_0_to_1_in_two_sessions(cli):
    cli(
        "run",
        write_protocol(Path(), "rounds = 12\nrates.default = 0.5"),
        "--bot",
        "random",
        "-n",
        2,
    )
    shares = (
        "win_stay",
        "lose_shift",
        "explore_rate",
        "share_after_success",
        "share_after_failure",
    )
    for name, column in (("summary", "measure"), ("curves", "curve"), ("findings", "estimate")):
        rows = [row for row in table(name) if row[column] in shares]
        ends = {row[end] for row in rows for end in ("ci_low", "ci_high")} - {None}
        assert min(ends) == 0 and max(ends) == 1, name


def test_results_name_personas_without_their_code_and_files_keep_it(cli, server):
    write_study(["frame"], 2)
    server.behaviour = rating(lambda sent: len(sent) % 7)
    persona = ("--model", "m", "--persona", "You are a ferry's captain, and {age} years old.")
    Path("young.csv").write_text("age\n20\n9\n")
    assert cli("run", "study.toml", *persona, "--personas", "young.csv").status == 0
    assert "the model m (direct, personas) " in words(cli("compare"))
    Path("old.csv").write_text("age\n70\n100\n")
    assert cli("run", "study.toml", *persona, "--personas", "old.csv").status == 0
    said = words(cli("compare", "--measure", "risk"))
    assert "m (direct, personas 1) − m (direct, personas 2)" in said and "#" not in said
    first, _ = sorted({row["population"] for row in table("summary")})
    assert "personas=#" in first
    chosen = words(cli("compare", "--all", "--population", "m (direct, personas 1)"))
    assert f"In the data files, it is named “{first}”" in chosen and "personas 2" not in chosen
