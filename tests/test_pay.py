"""The payment sheet and Prolific's lines."""

from decimal import Decimal

import pytest

from studytui.lab.pay import earned
from studytui.study.lab_settings import Pay
from tests.helpers import record_person
from tests.lab_helpers import LAB, ROOMY, admit, opened, sheet, take_visit, write_study
from tests.scripted_front_end import STOP


@pytest.mark.parametrize(
    ("terms", "points", "bonus"),
    [
        ({"per_point": 0.1}, "3", "0.30"),
        ({"per_point": 1.005}, "1", "1.01"),
        ({"per_point": 0.005}, "5", "0.03"),
        ({"per_point": 0.1, "max_bonus": 2}, "36.33", "2.00"),
        ({"per_point": 0.1}, "-4", "0.00"),
        ({"per_point": 12.5, "decimals": 0}, "1", "13"),
    ],
)
def test_a_bonus_is_exact_and_rounds_half_up(terms, points, bonus):
    assert str(earned(Pay(currency="X", **terms), Decimal(points)).bonus) == bonus


async def test_what_was_agreed_and_shown_is_paid_after_the_study_is_edited(tmp_path, cli):
    study = write_study(tmp_path)
    assert (await take_visit(study, "P1", opening=STOP)).names[-1] == "opening"
    write_study(tmp_path, lab=LAB.replace("3.10", "1").replace("0.0725", "0"))
    assert "3.25 GBP" in (await take_visit(study, "P1")).last_text
    assert cli("pay", study).status == 0
    assert sheet(tmp_path, "id", "base", "bonus", "total", "debriefed") == [
        ("P1", "3.10", "0.15", "3.25", "1")
    ]


def test_the_sheet_is_in_order_of_id_and_so_does_not_line_up_with_the_data(tmp_path, cli):
    with opened(write_study(tmp_path, ROOMY)) as site:
        for recruitment_id in ("mia", "Zed", "abe"):
            admit(site, recruitment_id)
    assert cli("pay", "--prolific", "--mark-paid").out == "abe,0.15\nmia,0.15\nZed,0.15\n"
    assert sheet(tmp_path, "id") == [("abe",), ("mia",), ("Zed",)]


def test_every_outcome_is_listed_and_formulas_stay_text(tmp_path, cli, sql):
    with opened(write_study(tmp_path, ROOMY, f"[lab]\nhold_minutes = 0\n{LAB}")) as site:
        for recruitment_id in ("007", "7", "=1+1"):
            admit(site, recruitment_id)
        admit(site, "gone", finish=False)
    with opened(study := write_study(tmp_path, ROOMY)) as site:
        admit(site, "away", finish=False)
    with opened(study, pilot=True) as site:
        admit(site, "tester")
    result = cli("pay")
    assert sheet(tmp_path, "id", "outcome", "total") == [
        ("007", "completed", "3.25"),
        ("7", "completed", "3.25"),
        ("'=1+1", "completed", "3.25"),
        ("away", "unfinished", ""),
        ("gone", "dropped_out", "0.50"),
    ]
    assert "To pay: 10.25 GBP, of which 0.45 is bonus" in result.err
    assert "1 pilot" in result.err
    written = (tmp_path / "payments.csv").read_text()
    assert not any(person in written for (person,) in sql("SELECT participant FROM people"))
    assert sql("SELECT kind FROM copies") == [("payment sheet",)]
    assert "no Prolific ID" in cli("pay", "--prolific").err
    assert cli("pay", "--pilots", "--prolific").out == "tester,0.15\n"


def test_prolific_lines_hold_bonuses_only_and_nobody_is_listed_after_being_paid(tmp_path, cli):
    with opened(write_study(tmp_path, ROOMY)) as site:
        admit(site, "5f1a")
        failed = cli("pay", "--mark-paid", "--out", "missing/sheet.csv")
        assert (failed.status, "cannot be written" in failed.err) == (1, True)
        assert cli("pay", "--prolific", "--mark-paid").out == "5f1a,0.15\n"
        admit(site, "6e2b")
    assert cli("pay", "--prolific").out == "6e2b,0.15\n"
    assert [bool(paid) for (paid,) in sheet(tmp_path, "paid")] == [True, False]


def test_the_bonuses_of_two_studies_are_never_mixed(tmp_path, cli):
    for name, top in (("one", ROOMY), ("two", ROOMY.replace("-a", "-b"))):
        with opened(study := write_study(tmp_path, top, f'[lab]\nname = "{name}"\n{LAB}')) as site:
            admit(site, f"P{name}")
    assert "Name the study" in cli("pay", "--prolific").err
    assert cli("pay", study, "--prolific").out == "Ptwo,0.15\n"


def test_the_sheet_never_replaces_the_database(tmp_path, cli, sql):
    with opened(write_study(tmp_path)) as site:
        admit(site, "P1")
    assert cli("pay", "--out", "participants.db").status == 1
    assert sql("SELECT count(*) FROM visits") == [(1,)]


def test_a_paid_drop_out_who_finishes_at_their_station_is_due_the_rest(tmp_path, cli):
    (station := tmp_path / "station").mkdir()
    with opened(write_study(station, ROOMY, f"[lab]\nhold_minutes = 0\n{LAB}")) as site:
        admit(site, "P1", finish=False)
        cli("merge", site.store.path)
        assert "To pay: 0.50" in cli("pay", "--mark-paid").err
        record_person(site.store.path, site.conditions[0].protocol, "P1")
    cli("merge", site.store.path)
    result = cli("pay", "--mark-paid")
    assert "To pay: 2.75 GBP, of which 0.00 is bonus" in result.err
    assert "P1 went on after being paid 0.50 GBP" in result.err
    assert "Nothing to pay" in cli("pay").err


def test_a_withdrawal_says_what_is_owed_as_it_erases_the_record(tmp_path, cli):
    with opened(write_study(tmp_path)) as site:
        admit(site, "P1")
    assert "not marked as paid: 3.25 GBP" in cli("withdraw", "P1", "--yes").out
