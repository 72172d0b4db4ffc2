"""Interactions, chance and equivalence, from real sessions to the exported files."""

import numpy as np
import pytest
from scipy import stats

from tests.helpers import exported, make_protocol, record_bots, unwrapped, write_protocol


def record_square(folder, greedy, random):
    for name, rounds in (("short", 8), ("long", 16)):
        protocol = make_protocol(folder, f"rounds = {rounds}", name)
        record_bots(folder / "participants.db", protocol, "greedy", greedy)
        record_bots(folder / "participants.db", protocol, "random", random)


def si_by_cell(cli):
    values = {}
    for row in exported(cli, "sessions"):
        values.setdefault((row["population"], row["protocol"]), []).append(float(row["si"]))
    return {cell: np.array(own) for cell, own in values.items()}


def si_row(cli, name, *flags):
    return next(row for row in exported(cli, name, *flags) if row["measure"] == "si")


def gap_row(cli, *flags):
    rows = exported(cli, "effects", *flags)
    return next(row for row in rows if row["measure"] == "si" and row["population_b"])


def test_an_interaction_is_the_difference_of_two_changes_with_twins_kept_together(cli, tmp_path):
    record_square(tmp_path, range(1, 6), range(1, 6))
    si, row = si_by_cell(cli), gap_row(cli)
    gaps = [si["greedy", name] - si["random", name] for name in ("short", "long")]
    assert (row["level_a"], row["level_b"], row["design"]) == ("short", "long", "partly paired")
    assert float(row["difference"]) == pytest.approx(gaps[0].mean() - gaps[1].mean())
    assert float(row["p"]) == pytest.approx(stats.ttest_ind(*gaps, equal_var=False).pvalue)
    shown = unwrapped(cli("compare").out).split("(si): greedy − random")[1]
    assert f"short − long 10 {float(row['difference']):.2f} " in shown


def test_without_twins_an_interaction_has_four_independent_cells(cli, tmp_path):
    record_square(tmp_path, range(1, 5), range(1, 7))
    error, row = np.hypot.reduce([stats.sem(own) for own in si_by_cell(cli).values()]), gap_row(cli)
    assert row["design"] == "independent"
    assert float(row["t"]) == pytest.approx(float(row["difference"]) / error)
    assert gap_row(cli, "--twins-only")["units"] == "8"


def test_chance_and_equivalence_are_tested_shown_and_exported(cli, tmp_path):
    for bot in ("greedy", "random"):
        record_bots(
            tmp_path / "participants.db", make_protocol(tmp_path, "rounds = 16"), bot, range(1, 7)
        )
    excess = [
        float(r["si_excess"]) for r in exported(cli, "sessions") if r["population"] == "greedy"
    ]
    row = si_row(cli, "chance_tests")
    assert float(row["p"]) == pytest.approx(stats.ttest_1samp(excess, 0).pvalue)
    assert float(row["effect_size"]) == pytest.approx(np.mean(excess) / np.std(excess, ddof=1))

    assert si_row(cli, "contrasts")["p_equivalence"] == ""
    assert float(si_row(cli, "contrasts", "--margin", "SI=2")["p_equivalence"]) < 0.05
    assert "not shown to be equivalent: margin ±0.01" in cli("compare", "--margin", "si=0.01").out
    shown = unwrapped(cli("compare", "--measure", "si").out)
    assert "permutation .031, Wilcoxon .031; bootstrap [" in shown


def test_a_paradigm_that_prefers_ranks_gets_wilcoxon_and_its_seats_exported(cli, tmp_path):
    for name in ("hidden", "visible"):
        protocol = write_protocol(tmp_path, "turns = 40", name, f"ingroup-{name}")
        assert cli("run", protocol, "--bot", "favouring", "-n", 5).status == 0
    bias = np.reshape([float(row["trust_bias"]) for row in exported(cli, "sessions")], (2, 5))
    row = next(row for row in exported(cli, "contrasts") if row["measure"] == "trust_bias")
    assert (row["test"], row["design"]) == ("Wilcoxon", "paired")
    assert float(row["p"]) == pytest.approx(stats.wilcoxon(*bias).pvalue)
    last = exported(cli, "curves")[-1]
    assert (last["step"], float(last["mean"])) == ("40", pytest.approx(bias[1].mean()))
    assert [row["seat"] for row in exported(cli, "seats")] == [str(n) for n in range(20)] * 10
