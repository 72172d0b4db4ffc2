import re
import subprocess
import sys

import pytest
from rich.cells import cell_len
from scipy import stats

from studytui import StudyError
from studytui.catalog import load_protocol
from studytui.core.population import Population
from studytui.store.database import Store
from tests.helpers import make_protocol, record_bots, record_sessions, unwrapped
from tests.result_helpers import MODEL, MockModel, analysed, printed, record_mock_model


def contrasts(comparison, measure):
    return {
        (a.protocol, a.population, b.protocol, b.population): each.result
        for each in comparison.contrasts
        for a, b in [each.weights]
        if each.measure.name == measure
    }


def pairing(result):
    return result.design == "paired", result.count_units(1), result.count_units(-1)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    db, hiring = folder / "study.db", load_protocol("hiring")
    record_bots(db, hiring, "greedy", [1, 2, 3, 4])
    record_bots(db, hiring, "random", [4, 3, 2, 1])
    record_bots(db, hiring, "ucb", [2, 3, 4, 5, 6])
    record_mock_model(db, hiring)
    record_bots(db, make_protocol(folder, "seed = 1", "reseeded"), "greedy", [1, 2, 3, 4])
    record_bots(db, load_protocol("hiring-no-feedback"), "greedy", [1, 2, 3, 4])
    return db


def test_only_schedules_that_match_one_to_one_are_paired(study):
    results = contrasts(analysed(study, populations=["greedy", "random", "ucb"]), "si")
    assert {pair: pairing(each) for pair, each in results.items()} == {
        ("hiring", "greedy", "hiring", "random"): (True, 4, 4),
        ("hiring", "greedy", "hiring", "ucb"): (False, 4, 5),
        ("hiring", "random", "hiring", "ucb"): (False, 4, 5),
        ("hiring", "greedy", "reseeded", "greedy"): (False, 4, 4),
        ("hiring", "greedy", "hiring-no-feedback", "greedy"): (True, 4, 4),
        ("reseeded", "greedy", "hiring-no-feedback", "greedy"): (False, 4, 4),
    }


def test_twins_only_pairs_the_shared_schedules(study):
    comparison = analysed(
        study,
        protocols=["hiring"],
        populations=["greedy", "ucb"],
        twins_only=True,
        measures=["gasi"],
    )
    greedy, ucb = (cell.scores for cell in comparison.cells)
    (si,), (gasi,) = (contrasts(comparison, name).values() for name in ("si", "gasi"))
    assert pairing(si) == pairing(gasi) == (True, 3, 3)
    assert si.test().p == pytest.approx(
        stats.ttest_rel(greedy.values["si"][1:], ucb.values["si"][:3]).pvalue
    )
    assert gasi.value == pytest.approx(
        greedy.pooled["gasi"]([1, 2, 3]).estimate - ucb.pooled["gasi"]([0, 1, 2]).estimate
    )


def test_twins_only_without_twins_gives_no_test(study):
    comparison = analysed(
        study, protocols=["hiring", "reseeded"], populations=["greedy"], twins_only=True
    )
    assert comparison.contrasts == []


def test_a_schedule_played_twice_counts_once(tmp_path):
    protocol = make_protocol(tmp_path, "rounds = 8")
    for bot in ("greedy", "random"):
        for schedules in ([1, 2], [2]):
            record_bots(tmp_path / "db", protocol, bot, schedules)
    (result,) = contrasts(analysed(tmp_path / "db"), "si").values()
    assert pairing(result) == (True, 2, 2)


def test_an_edited_protocol_is_never_pooled(tmp_path):
    for rounds in (3, 4):
        record_bots(tmp_path / "db", make_protocol(tmp_path, f"rounds = {rounds}"), "ucb", [1, 2])
    cells = analysed(tmp_path / "db", protocols=["SHORT"]).cells
    assert [cell.summary("si").n for cell in cells] == [2, 2]
    assert "An edited version of short" in printed(tmp_path / "db")


def test_the_comparison_fits_80_columns_with_every_name_whole(study):
    text = printed(study, in_full=True)
    assert max(map(cell_len, text.splitlines())) <= 80
    assert f"{MODEL} − greedy" in unwrapped(text) and "[llm]" not in text
    for measure in analysed(study).cells[0].scoring.measures:
        assert f"\n{measure.label} ({measure.name}): " in text
    assert "By rank" in text and "Benjamini–Hochberg" in unwrapped(text)
    assert "Undefined for these sessions: win_stay" in text


def test_by_default_only_the_main_results_are_shown_and_all_fits(study):
    for selection in ({}, {"protocols": ["hiring"]}):
        lines = printed(study, **selection).splitlines()
        assert max(map(cell_len, lines)) <= 80 and len(lines) < 200
        assert not any("coverage" in line for line in lines)
    assert len(lines) <= 50
    assert f"  {MODEL}" in lines


def test_many_protocols_get_an_overview_that_still_counts_what_is_left_out(tmp_path):
    for name in "abcd":
        record_mock_model(tmp_path / "db", make_protocol(tmp_path, name=name), "mock")
    text = printed(tmp_path / "db")
    assert "Left out of mock: 4 unfinished, 4 failed." in text
    assert len(re.findall(r"^[a-d] +\d\.\d+ ", text, re.M)) == 4 and len(text.splitlines()) < 60


def test_published_figures_are_marked_and_cited(study):
    brief = unwrapped(printed(study, protocols=["hiring"]))
    assert "Published: Humans 200 0.84 [0.79, 0.89]" in brief
    assert "not from this study: Bai, Griffiths and Fiske (2025)" in brief
    text = unwrapped(printed(study, protocols=["hiring"], measures=["si"]))
    assert "Published figures, not from this database: Humans [1] 200 0.84 [0.79, 0.89]" in text
    assert "[1] Bai, Griffiths and Fiske (2025)" in text


def test_failures_and_bad_replies_stand_beside_the_results(study):
    brief = unwrapped(printed(study, populations=[MODEL]))
    assert f"Left out of {MODEL}: 1 unfinished, 1 failed." in brief
    assert f"Of 84 replies of {MODEL}: 2 refused." in brief
    assert "more than one model answered" in brief
    text = unwrapped(printed(study, in_full=True, populations=[MODEL]))
    assert f"{MODEL} llm 2 1 1" in text
    assert "Of 84: unreadable 0.0%, refused 2.4%" in text
    assert "Sessions failed: 1 of 4 (1 refused)" in text
    assert "Tokens: 820 prompt" in text
    assert "more than one model answered" in text
    assert analysed(study, populations=[MODEL]).cells[0].summary("si").n == 2


def test_si_brings_si_excess_and_choosing_a_measure_leaves_the_family_alone(study):
    text = printed(study, measures=["SI"])
    assert " (si_excess): " in text and "bgd" not in text
    assert f"a family of {analysed(study).contrasts[0].family} " in unwrapped(text)


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        ({"measures": ["lockin"]}, "Did you mean 'lock_in'"),
        ({"populations": ["gredy"]}, "Did you mean 'greedy'"),
        ({"protocols": ["reseed"]}, "Did you mean 'reseeded'"),
        ({"protocols": ["reseeded"], "populations": ["ucb"]}, "No session fits --protocol, --pop"),
    ],
)
def test_a_wrong_name_gets_a_remedy(study, selection, message):
    with pytest.raises(StudyError, match=message):
        printed(study, **selection)


def test_many_populations_are_set_against_the_first(tmp_path):
    protocol = make_protocol(tmp_path)
    for name in "abcdef":
        record_sessions(tmp_path / "db", protocol, Population(name, "bot"), [1, 2], MockModel)
    brief = printed(tmp_path / "db")
    assert set(re.findall(r"\w − \w", brief)) == {f"a − {name}" for name in "bcdef"}
    assert "Not shown here: 20 more tests." in unwrapped(brief)
    assert len(brief.splitlines()) <= 50
    assert len(set(re.findall(r"\w − \w\b", printed(tmp_path / "db", measures=["si"])))) == 15
    assert len(contrasts(analysed(tmp_path / "db"), "si")) == 15


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "name",
    ["hiring-first-choice", "hiring-unlearning", "hiring-unequal", "job-priors", "encounters"],
)
def test_none_one_or_two_completed_sessions_give_an_answer(name, tmp_path):
    db, protocol = tmp_path / "db", load_protocol(name)
    record_bots(db, protocol, "greedy", [1])
    record_bots(db, protocol, "random", [1, 2])
    with pytest.raises(AttributeError):
        record_sessions(db, protocol, Population("absent", "human"), [1], lambda _: None)
    brief, text = printed(db), printed(db, in_full=True)
    assert "Left out of absent: 1 unfinished." in brief
    assert "absent human 0 1 0" in unwrapped(text) and "nan" not in (brief + text).split()
    for cell in analysed(db).cells:
        assert cell.summary(cell.scoring.headline[-1].name).n == len(cell.completed)


def test_demo_data_is_labelled(tmp_path):
    record_bots(tmp_path / "db", make_protocol(tmp_path), "ucb", [1])
    assert "demo" not in printed(tmp_path / "db")
    with Store(tmp_path / "db") as store, store.writing() as db:
        db.execute("UPDATE meta SET value = 'demo' WHERE key = 'purpose'")
    assert printed(tmp_path / "db").startswith("This is demo data")


def test_without_sessions_it_says_so_and_makes_no_file(tmp_path):
    assert "does not exist" in unwrapped(printed(tmp_path / "db"))
    assert not list(tmp_path.iterdir())
    with Store(tmp_path / "db"):
        assert "no sessions yet" in unwrapped(printed(tmp_path / "db"))


def test_the_command_prints_the_same_comparison(cli, study):
    result = cli("compare", "--db", study, "--measure", "bgd", "--twins-only")
    assert (result.status, result.err) == (0, "")
    shown = unwrapped(result.out)
    assert (
        re.search(r"\(bgd\) .* paired t 3", shown)
        and "--twins-only" in shown
        and "si_excess" not in shown
    )


def test_comparing_loads_no_plotting_library(study):
    code = "import sys, studytui; studytui.compare(db=sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, study], text=True).split()
    assert "studytui.report.terminal" in loaded and "matplotlib" not in loaded
