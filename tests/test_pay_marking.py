"""`pay --mark-paid` marks only what was listed."""

import sys

import pytest

from tests.lab_helpers import LAB, ROOMY, admit, opened, sheet, write_study


def paid(cli, folder):
    cli("pay")
    return [person for person, day in sheet(folder, "id", "paid") if day]


@pytest.fixture
def site(tmp_path):
    with opened(write_study(tmp_path, ROOMY, f"[lab]\nhold_minutes = 0\n{LAB}")) as site:
        admit(site, "first")
        yield site


@pytest.mark.parametrize("runs", [["--prolific --mark-paid"], ["--prolific", "--mark-paid"]])
def test_a_drop_outs_flat_pay_is_in_no_prolific_line_and_stays_due(runs, site, cli, tmp_path):
    admit(site, "gone", finish=False)
    results = [cli("pay", *flags.split()) for flags in runs]
    assert results[0].out == "first,0.15\n"
    assert "no line for Prolific: 1 payment" in results[0].err
    assert paid(cli, tmp_path) == ["first"]
    assert "To pay: 0.50 GBP" in cli("pay", "--mark-paid").err
    assert paid(cli, tmp_path) == ["first", "gone"]


@pytest.mark.parametrize("flags", [[], ["--prolific"]])
def test_someone_who_finishes_after_the_list_stays_due(flags, site, cli, tmp_path):
    cli("pay", *flags)
    admit(site, "late")
    marking = cli("pay", *flags, "--mark-paid")
    assert "still due: 1 payment" in marking.err
    assert "late" not in marking.out and sheet(tmp_path, "id") == [("first",)]
    assert paid(cli, tmp_path) == ["first"]
    assert cli("pay", "--prolific", "--mark-paid").out == "late,0.15\n"


def test_lines_that_cannot_be_printed_mark_nobody(site, cli, tmp_path, monkeypatch):
    def closed(_):
        raise BrokenPipeError(32, "Broken pipe")

    with monkeypatch.context() as patch:
        patch.setattr(sys.stdout, "write", closed)
        patch.setattr(sys, "stdout", sys.stdout)
        patch.setattr(sys, "stderr", sys.stderr)
        assert cli("pay", "--prolific", "--mark-paid").status == 1
    assert paid(cli, tmp_path) == []


def test_more_bonuses_than_prolific_takes_come_in_blocks(site, cli, monkeypatch):
    monkeypatch.setattr("studytui.export.payroll.PROLIFIC_BONUSES_A_REQUEST", 2)
    admit(site, "second")
    assert "at a time" not in cli("pay", "--prolific").err
    admit(site, "third")
    result = cli("pay", "--prolific")
    assert result.out == "first,0.15\nsecond,0.15\nthird,0.15\n"
    assert "lines 1 to 2 together" in result.err and "lines 3 to 3" in result.err
