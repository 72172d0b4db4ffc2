"""A study's factors, from its file to its results."""

import re
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np
import pytest
from scipy import stats

from studytui.report.html import FORMATS
from tests.helpers import read_csv, unwrapped
from tests.lab_helpers import LAB
from tests.mock_server import completion
from tests.studies import FACTORS, rows, write_ferry_study

HYPOTHESIS = """
[[hypotheses]]
name = "losses-invite-risk"
measure = "risk"
a = { population = "human", frame = "loss" }
b = { population = "human", frame = "gain" }
expect = "greater"
"""
CELLS = [f"ferry+{frame}+{words}" for frame in ("gain", "loss") for words in ("plain", "vivid")]


def sailing(chance):
    """A mock model that sails as often as `chance` of its page says."""
    rng = Random(0)

    def behaviour(request):
        sails = rng.random() < chance(request["messages"][-1]["content"])
        return completion(f"Answer: {'Sail' if sails else 'Stay'}")

    return behaviour


def test_a_dry_run_counts_the_grid_and_writes_nothing(cli):
    write_ferry_study(n=50)
    out = cli("run", "study.toml", "--model", "m", "--dry-run").out
    assert "frame (2) × wording (2) = 4 cells, and 200 schedules" in out
    assert re.search(r"total +200 +200", out)
    assert not Path("participants.db").exists()


def test_a_planted_effect_is_recovered_and_opens_the_results(cli, server):
    server.behaviour = sailing(lambda page: 0.8 if "lost" in page else 0.3)
    write_ferry_study(n=40)
    assert cli("run", "study.toml", "--model", "m", "--concurrency", 1).status == 0
    Path("study.toml").unlink()

    out = unwrapped(cli("compare").out)
    assert "- The model m (direct) scored lower with frame = gain than with frame = loss" in out
    assert "Over 2 variants of wording, this difference ran from -0." in out
    effects = {row["factor"]: row for row in rows("effects") if not row["variant"]}
    assert list(effects) == ["frame", "wording", "frame:wording"]
    frame = effects["frame"]
    assert (frame["level_a"], frame["level_b"], frame["units"]) == ("gain", "loss", 40)
    assert frame["ci_low"] < -0.5 < frame["ci_high"] < -0.2
    assert effects["wording"]["ci_low"] < 0 < effects["wording"]["ci_high"]

    mean = {row["protocol"]: row["mean"] for row in rows("summary") if row["measure"] == "risk"}
    plain, vivid = (mean[f"ferry+gain+{w}"] - mean[f"ferry+loss+{w}"] for w in ("plain", "vivid"))
    assert frame["difference"] == pytest.approx((plain + vivid) / 2)
    assert effects["frame:wording"]["difference"] == pytest.approx(plain - vivid)
    variants = {
        r["variant"]: r["difference"] for r in rows("effects") if r["variant"] and r["factor"]
    }
    assert variants == pytest.approx({"plain": plain, "vivid": vivid})

    assert cli("export", "--out", "out").status == 0
    conditions = [
        (r["protocol"], r["factor"], r["level"]) for r in read_csv("out/survey/conditions.csv")
    ]
    assert len(conditions) == 8
    assert ("ferry+loss+plain", "frame", "loss") in conditions


def test_a_model_that_never_wavers_is_still_tested_and_drawn(cli, server, monkeypatch):
    for suffix in ("png", "pdf"):
        monkeypatch.delitem(FORMATS, suffix)
    server.behaviour = sailing(lambda page: "lost" in page)
    write_ferry_study(n=6)
    cli("run", "study.toml", "--model", "m")
    cli("run", "study.toml", "--bot", "first")
    assert rows("effects")[0]["p"] < 0.01
    gap = next(row for row in rows("effects") if row["factor"] == "frame" and row["population_b"])
    assert (gap["population_b"], gap["difference"]) == ("first", -1)
    assert cli("report", "--out", "out").status == 0
    assert "Risk in every variant" in next(Path("out").glob("*.html")).read_text("utf-8")


def test_people_come_in_balanced_blocks_and_each_is_a_unit(cli, sql, take_part):
    write_ferry_study(n=3, more=HYPOTHESIS + LAB)
    for number in range(12):
        take_part(f"P{number}", lambda text: "Sail" if "lost" in text else "Stay")
    order = [name for (name,) in sql("SELECT protocol FROM session_list ORDER BY created")]
    assert [sorted(order[at : at + 4]) for at in (0, 4, 8)] == [CELLS] * 3

    # They share schedule numbers, but in this survey a schedule decides nothing.
    assert rows("effects")[0]["units"] == 12
    assert {row["design"] for row in rows("contrasts")} == {"independent"}
    (planned,) = rows("hypotheses", study="study.toml")
    assert (planned["difference"], planned["verdict"]) == (1, "supported")
    assert (planned["n_a"], planned["levels_a"]) == (6, "frame = loss")
    assert planned["timing"] == "before data"
    assert "human with frame = loss" in " ".join(
        cli("compare", "--study", "study.toml").out.split()
    )
    assert cli("preregister", "study.toml").status == 0


def test_variants_of_hiring_on_one_schedule_are_one_unit(cli):
    factors = """
        [[factors]]
        name = "odds"
        levels.high = { rates.default = 0.9 }
        levels.low = { rates.default = 0.4 }
        [[factors]]
        name = "order"
        nuisance = true
        levels.fixed = { rounds = 8 }
        levels.rotated = { rounds = 8, order = "counterbalanced" }
        [[hypotheses]]
        name = "sorted"
        measure = "si"
        a = { population = "thompson", odds = "HIGH" }
        b = "chance"
    """
    Path("study.toml").write_text(f'protocols = ["hiring"]\nn = 6\n{factors}')
    assert cli("run", "study.toml", "--bot", "thompson").status == 0
    sessions = sorted(rows("sessions"), key=lambda row: (row["protocol"], row["schedule"]))
    si, chance = (
        np.reshape([r[name] for r in sessions], (2, 2, 6)) for name in ("si", "si_chance")
    )
    expected = stats.ttest_rel(*si.mean(axis=1))
    found = next(
        row for row in rows("effects") if (row["factor"], row["measure"]) == ("odds", "si")
    )
    assert (found["t"], found["df"]) == pytest.approx((expected.statistic, 5))
    (planned,) = rows("hypotheses", study="study.toml")
    assert planned["p"] == pytest.approx(stats.ttest_1samp((si - chance)[0].mean(0), 0).pvalue)


def test_match_takes_schedules_from_the_uncrossed_protocol_unless_a_level_draws_others(cli, sql):
    write_ferry_study(n=9)
    cli("run", "ferry.toml", "--bot", "first", "-n", 2)
    assert cli("run", "study.toml", "--bot", "random", "--match", "first").status == 0
    played = sql("SELECT protocol, schedule FROM session_list WHERE population = 'random'")
    assert sorted(played) == [(cell, number) for cell in CELLS for number in (1, 2)]
    assert "scripted bot “first” (2 sessions)" in unwrapped(cli("compare").out)

    write_ferry_study(factors=FACTORS.replace("plain = {}", "reseeded = { seed = 2 }"))
    result = cli("run", "study.toml", "--bot", "random", "--match", "first")
    assert "has completed no session of this version of ferry+gain+reseeded" in result.err


def test_an_edited_level_is_never_pooled_and_a_merge_keeps_the_factors(cli):
    write_ferry_study()
    cli("run", "study.toml", "--bot", "first", "--db", "site.db")
    write_ferry_study(factors=FACTORS.replace("is lost", "is gone"))
    cli("run", "study.toml", "--bot", "random")
    assert cli("merge", "site.db").status == 0
    cells = Counter((r["population"], r["cells"]) for r in rows("effects") if not r["variant"])
    assert cells == {("first", 4): 3, ("random", 4): 3}
    assert not any(row["population_b"] for row in rows("effects"))
    assert cli("verify").status == 0


MANY = "".join(f'[[factors]]\nname = "f{n}"\nlevels.a = {{}}\nlevels.b = {{}}\n' for n in range(40))


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("values.lead", "values.outcome", "'frame' and 'wording' both set 'values.outcome'"),
        ("values.lead =", "values.replace = true, values.lead =", "both set 'values.outcome'"),
        (
            "values.lead",
            "values.leed",
            "line 13. No text of ferry holds {leed}. Did you mean 'lead'",
        ),
        ("[[factors]]", "[[factor]]", "mistake in study.toml: key 'factor', line 4"),
        ('[[factors]]\nname = "frame"', '[factors]\nname = "frame"', "takes double brackets"),
        ("values.lead", "valeus.lead", "levels.vivid.valeus', line 13. There is no such"),
        ("values.lead", "name", "The level 'vivid' sets 'name'"),
        ("levels.plain = {}", "", "key 'factors[2].levels'"),
        ("levels.plain", 'levels."a+b"', "'a+b' cannot be part of a protocol's name"),
        ("nuisance", "nuisanse", "Did you mean 'nuisance'?"),
        ('"wording"', '"Frame"', "listed twice"),
        ("[[hypotheses]]", f"{MANY}[[hypotheses]]", "cells, and the limit is 200"),
        ('frame = "loss"', 'frame = "los"', "frame has no level 'los'. Did you mean 'loss'?"),
        ('frame = "loss"', 'fram = "loss"', "no factor 'fram'. Did you mean 'frame'?"),
        ('frame = "loss"', 'wording = "plain"', "shares sessions with side a"),
    ],
)
def test_a_mistake_is_named_before_anything_is_played(cli, old, new, said):
    write_ferry_study(factors=(FACTORS + HYPOTHESIS).replace(old, new))
    result = cli("run", "study.toml", "--bot", "random")
    assert result.status != 0
    assert said in unwrapped(result.err)
    assert not Path("participants.db").exists()


def test_the_shipped_study_of_hiring_varies_words_names_and_order(cli, server):
    assert cli("run", "hiring-robustness", "--bot", "thompson", "-n", 2).status == 0
    assert len({row["twin_key"] for row in rows("sessions")}) == 2
    assert "Over 8 variants of wording, names and order" in unwrapped(cli("compare").out)


def test_people_are_imported_into_the_conditions_of_a_study(cli):
    write_ferry_study(more=HYPOTHESIS.replace('"human"', '"lab"'))
    answers = {"gain": ["Stay", "Stay", "Stay", "Sail"], "loss": ["Stay", "Sail", "Sail", "Sail"]}
    table = [
        f"P{number}{person},{number},{answer}"
        for number, name in enumerate(CELLS)
        for person, answer in enumerate(answers[name.split("+")[1]])
    ]
    Path("people.csv").write_text("\n".join(["participant,version,risk", *table]), "utf-8")
    command = ["import", "people.csv", "--population", "lab"]
    assert "Name it with --study" in cli(*command, "--protocol", "study.toml").err
    command += ["--study", "study.toml", "--map", "protocol=version"]
    assert "study.toml has no condition '0'" in cli(*command).err
    codes = ",".join(f"{number}:{name}" for number, name in enumerate(CELLS))
    assert cli(*command, "--codes", f"protocol={codes}").status == 0

    (frame,) = (row for row in rows("effects") if row["factor"] == "frame" and not row["variant"])
    assert (frame["difference"], frame["units"]) == (-0.5, 16)
    shown = unwrapped(cli("compare", "--study", "study.toml").out)
    assert "People (lab; 4 sessions per condition, imported) played" in shown
    assert "than for lab with frame = gain (0.75, n = 8, against 0.25, n = 8; " in shown
