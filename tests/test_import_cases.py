"""Which rows are people, who counts, and what they answered, in files as tools write them."""

import json
import shutil
from pathlib import Path
from statistics import fmean

import pytest

from studytui.importing.options import as_typed
from tests.helpers import read_csv
from tests.import_helpers import (
    KITE,
    LIKERT_CSV,
    SAVED,
    case_loader,
    resave,
    scores,
    statuses,
    survey,
)

DECKS = ("--codes", "arm=1:Deck A,2:Deck B,3:Deck C,4:Deck D")
MATRICES = ("matrix_picks.csv", "matrix_wins.csv", "matrix_losses.csv")
BOTH_KITES = (*KITE, "--map", "sure=Q3,kite+calm:risk=Q1", "--map", "kite+gusty:risk=Q2")


@pytest.fixture
def load(cli, tmp_path):
    return case_loader(cli, tmp_path)


@pytest.fixture(params=SAVED)
def resaved(request, load):
    resave(request.param)


@pytest.mark.parametrize(
    ("file", "flags", "expected"),
    [
        ("preview_status.csv", (), [5, 4]),
        ("older_qualtrics.csv", (), [4, 2]),
        ("legacy_qualtrics.csv", ("--map", "tea=Q1"), [4, 2]),
        ("legacy_qualtrics.csv", ("--map", "tea=Do you like tea?"), [4, 2]),
        ("likert.json", (), [5, 3]),
        ("likert.csv", (), [5, 3]),
        ("likert.json", ("--codes", "tea=0:1,1:2,2:3,3:4,4:5"), [5, 3]),
    ],
)
def test_ratings_are_those_of_the_people_who_gave_them(load, resaved, file, flags, expected):
    done = load(file, *flags, protocol="tea.toml")
    assert scores("tea") == expected
    assert ("2 rows from a Qualtrics preview or test" in done.err) == ("preview" in file)
    assert ("points from 0" in done.err) == ("likert" in file and not flags)
    assert "(2 already there)" in load(file, *flags, protocol="tea.toml").out


def test_status_codes_count_only_in_a_file_from_qualtrics(load):
    rows = "R_1,1,0,anonymous,5\nR_2,1,1,,1\nR_3,1,8,,1\nR_4,1,0,test,1\nR_5,1,16,,4\n"
    text = "ResponseId,Finished,Status,DistributionChannel,tea\n" + rows
    assert "1 row that Qualtrics marks as spam" in load("a.csv", protocol="tea.toml", text=text).err
    assert scores("tea") == [5, 4]
    married = "id,status,tea\n1,1,3\n2,2,3\n"
    assert "(2 completed)" in load("b.csv", protocol="tea.toml", text=married).out


def test_joined_exports_lose_nobody_before_the_second_header(load):
    first = Path("preview_status.csv").read_text()
    load("both.csv", protocol="tea.toml", text=first + first.replace("R_", "R_x"))
    assert scores("tea") == [5, 4, 5, 4]
    swapped = "id,a1,a2,b1,b2\np1,1,2,3,4\nid,b1,b2,a1,a2\np2,3,4,1,2\n"
    assert "another order" in load("a.csv", protocol="traits.toml", text=swapped).err


def test_buttons_that_are_a_scale_count_from_its_first_point(load):
    records = [{"subject": "a", "trial_type": "html-button-response", "response": 3}]
    load("a.json", "--map", "tea=response", protocol="tea.toml", text=json.dumps(records))
    assert scores("tea") == [4]
    shifted = LIKERT_CSV.replace("4", "5")
    remedy = as_typed(["--codes", "tea=1:1,2:2,3:3,4:4,5:5"])
    assert remedy in load("b.csv", protocol="tea.toml", text=shifted).err


@pytest.mark.parametrize("commands", [1, 2])
def test_each_condition_has_those_who_answered_its_own_items(load, resaved, commands):
    if commands == 1:
        assert load("blocks.csv", *BOTH_KITES).err == ""
    else:
        for name, header in (("kite+calm", "Q1"), ("kite+gusty", "Q2")):
            done = load("blocks.csv", *KITE, "--map", f"risk={header},sure=Q3", protocol=name)
            assert "Left out 3 participants who answered none of" in done.err
    assert [scores("sure", f"kite+{wind}") for wind in ("calm", "gusty")] == [[5, 4, 5], [1, 2, 1]]
    assert load("blocks.csv", *BOTH_KITES).out.count("(3 already there)") == 2


def test_a_row_that_answers_two_conditions_is_one_person_and_neither_is_nobody(load, sql):
    text = "id,Q1,Q2,Q3\n1,Wait,Fly,5\n2,Wait,,4\n3,,,1\n"
    assert "none of any condition's own items: '3'" in load("a.csv", *BOTH_KITES, text=text).err
    query = "SELECT recruitment_id, count(*) FROM sessions JOIN people USING (participant)"
    assert sql(query + " GROUP BY 1") == [("1", 2), ("2", 1)]
    same = ("--map", "sure=Q3,kite+calm:risk=Q1,kite+gusty:risk=Q1")
    assert "the same columns" in load("a.csv", *KITE, *same).err


def test_a_control_condition_has_those_who_lack_the_others_item(load):
    shutil.move(survey("a b"), "primed.toml")
    maps = "primed.toml:a=prime,own.toml:b=b"
    survey("b")
    load("a.csv", "--map", maps, text="id,prime,b\nx,1,2\ny,,5\n")
    assert (scores("b", "primed"), scores("b", "own")) == ([2], [5])


@pytest.mark.parametrize("id_start", ["R_", "5f" * 11 + "a"])
def test_without_a_study_the_second_condition_stops_and_says_how(load, id_start):
    Path("blocks.csv").write_text(Path("blocks.csv").read_text().replace("R_", id_start))
    shutil.copy("kite.toml", "gusty.toml")
    load("blocks.csv", "--map", "risk=Q1,sure=Q3", protocol="kite.toml")
    refused = load("blocks.csv", "--map", "risk=Q2,sure=Q3", protocol="gusty.toml")
    assert (refused.status, "--map CONDITION:ITEM=HEADER" in refused.err) == (1, True)


def test_a_skipped_item_empties_only_its_own_scale(load, resaved):
    load("skipped.csv", protocol="traits.toml")
    assert (len(scores("warm")), fmean(scores("warm")), scores("calm")) == (4, 3.25, [3, 4.5])


@pytest.mark.parametrize(
    ("pages", "row", "status"),
    [
        (("a b", "c d"), ",2,,4", "completed"),
        (("a b", "c d"), "1,2,,", "unfinished"),
        (("a b", "c", "comment"), "1,,3,", "completed"),
        (("a", "b|shuffle = true", "c|shuffle = true", "d|shuffle = true"), "1,2,3,", "completed"),
        (("a", "b|shuffle = true", "c|shuffle = true", "d|shuffle = true"), "1,,,4", "unfinished"),
    ],
)
def test_someone_who_never_reached_the_last_page_has_left(load, sql, pages, row, status):
    header = "id,a,b,c," + ("comment" if "comment" in pages else "d")
    load("a.csv", protocol=survey(*pages), text=f"{header}\nx,{row}\n")
    assert statuses(sql) == {"x": status}


def test_an_item_that_the_file_lacks_is_neither_left_nor_failed(load, sql):
    text = "id,finished,a,comment\nx,,1,NA\ny,1,2,none\nz,,NA,NA\n"
    load("a.csv", "--map", "check=", protocol=survey("a comment", "check"), text=text)
    assert statuses(sql) == {"x": "completed", "y": "completed"}
    assert sql("SELECT count(*) FROM events WHERE type = 'check'") == [(0,)]
    assert sql("SELECT text FROM answers WHERE item = 'comment'") == [("none",)]


def test_a_blank_choice_between_rounds_is_a_missed_trial(cli, load, resaved, sql):
    assert "missed trials" in load("timed_out.csv", protocol="short_restless.toml").err
    assert (scores("points"), scores("missed_trials")) == ([174, 194], [1, 0])
    assert sql("SELECT round FROM choices WHERE schedule = 1") == [(1,), (3,), (4,)]
    assert cli("verify").status == 0


@pytest.mark.usefixtures("blank_figures")
def test_a_study_can_limit_missed_trials(cli, load):
    load("timed_out.csv", protocol="short_restless.toml")
    study = 'protocols = ["short_restless.toml"]\nn = 2\n[exclude]\nmax_missed_trials = {}\n'
    for most, excluded in ((1, [None, None]), (0, ["missed_trials", None])):
        Path("study.toml").write_text(study.format(most))
        assert cli("export", "--study", "study.toml").status == 0
        assert [
            row["exclusion"] or None for row in read_csv("exports/bandit/sessions.csv")
        ] == excluded
    assert cli("report", "--study", "study.toml").status == 0


@pytest.mark.parametrize("flags", [(), ("--map", "round=")])
def test_blanks_at_the_end_are_rounds_never_reached(load, sql, flags):
    choices = {"first": " MMM", "left": "MM  ", "whole": "MMMM"}
    rows = [
        f"{who},{n},{'Maple,5' * (c == 'M')}"
        for who in choices
        for n, c in enumerate(choices[who], 1)
    ]
    text = "\n".join(["id,trial,choice,reward", *rows])
    load("a.csv", *flags, protocol="short_restless.toml", text=text)
    assert statuses(sql) == {"first": "completed", "left": "unfinished", "whole": "completed"}


def test_other_screens_never_fill_up_the_rounds_of_someone_who_left(load, sql):
    text = "id,choice,reward\nx,,\nx,Maple,5\nx,,\nx,Maple,5\n"
    load("a.csv", "--map", "round=", protocol="short_restless.toml", text=text)
    assert statuses(sql) == {"x": "unfinished"}


def test_those_who_missed_no_trial_still_get_twins_and_shadows(cli, load, sql):
    Path("three.toml").write_text('extends = "hiring"\nrounds = 3\n')
    rows = [f"{who},{n},Doctors,Tufa,1" for who in "ab" for n in (1, 2, 3)]
    rows[1] = "a,2,Doctors,,"
    load("a.csv", protocol="three.toml", text="\n".join(["id,round,job,group,success", *rows]))
    for how in ("--match", "--shadow"):
        assert cli("run", "three.toml", "--bot", "random", how, "p").status == 0
    assert sql("SELECT schedule, status FROM sessions WHERE kind = 'bot'") == [(2, "completed")] * 2
    assert cli("compare", "--all").status == 0
    assert "1 session: imported, with" in cli("export", "--format", "psych-101").err


@pytest.mark.parametrize(("flags", "horizon"), [((), 6), (("--map", "horizon="), None)])
def test_a_cut_game_is_never_a_short_one(load, resaved, sql, flags, horizon):
    load("cut_game.csv", *flags, protocol="short_horizon.toml")
    assert statuses(sql) == {"left": "unfinished", "whole": "completed"}
    assert sql("SELECT horizon FROM choices WHERE status = 'unfinished' AND game = 8") == [
        (horizon,)
    ]


def test_a_shuffled_loop_is_put_in_order_by_a_column_of_its_own(load, sql):
    header = [f"{n}_{name}" for n in (1, 2, 3, 4) for name in ("shown", "choice", "reward")]
    text = f"id,{','.join(header)}\nx,3,Maple,30,1,Maple,10,4,Maple,40,2,Maple,20\n"
    load("a.csv", "--map", "round=shown", protocol="short_restless.toml", text=text)
    assert sql("SELECT gain FROM choices ORDER BY round") == [(10,), (20,), (30,), (40,)]


def test_a_horizon_must_fit_its_game(load):
    text = Path("cut_game.csv").read_text().replace("whole,2,6,", "whole,2,1,")
    assert "horizon of game 2" in load("a.csv", protocol="short_horizon.toml", text=text).err


def test_a_matrix_for_each_column_is_one_table(load, resaved):
    assert load(*MATRICES, *DECKS, protocol="short_iowa.toml").status == 0
    assert scores("net_score") == [1, -1]


def test_matrices_must_hold_the_same_people_and_every_column(load):
    assert "no column 'loss'" in load(*MATRICES[:2], *DECKS, protocol="short_iowa.toml").err
    Path("matrix_wins.csv").write_text(Path("matrix_wins.csv").read_text().replace("P_2", "P_3"))
    assert "only one has 'P_2', 'P_3'" in load(*MATRICES, *DECKS, protocol="short_iowa.toml").err


@pytest.mark.parametrize("header", ['"tea"', '"","tea"', "rownames,tea"])
def test_row_names_are_the_ids_of_a_survey(load, sql, header):
    load("a.csv", protocol="tea.toml", text=f'{header}\n"61",4\n"62",2\n')
    assert (list(statuses(sql)), scores("tea")) == (["61", "62"], [4, 2])


def test_a_stray_comma_in_every_row_is_not_taken_for_row_names(load):
    assert "more cells" in load("a.csv", protocol="tea.toml", text="id,tea\n1,3,5\n2,4,5\n").err


def test_a_row_of_means_is_no_participant(load):
    refused = load("a.csv", protocol="tea.toml", text="id,tea\na,4\nb,2\nMean,3\n")
    assert "line 4: 'Mean' looks like a row of totals" in refused.err


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("id,tea/a,4/b,2/M,3", "line 4: 'M'"),
        ("id,tea/P1,4/P2,2//M,3/SD,1/Source: our lab,", "line 5: 'M'"),
        ("id,tea/AB,4/CD,2/M,3/SD,1", "line 4: 'M'"),
        ("id,tea/Ada,4/Bo,2/Min,2/Max,4", "line 4: 'Min'"),
        ("id,tea/1,4/2,2/N = 2,2/Alpha,1", "line 4: 'N = 2'"),
        ("id,tea/1,4/2,2/Mean calm,3/3,1/4,1", "line 4: 'Mean calm'"),
        ("id,tea/1,4/2,2/Mittelwert,3", "line 4: 'Mittelwert'"),
        ("id,tea/1,4/2,2/Std. Dev.,1", "line 4: 'Std. Dev.'"),
        ("Timestamp,tea/10:00,4/10:05,2/min,2/max,4", "line 4: 'min'"),
        ("site,id,tea/Ulm,2,4/Rom,4,2/Mean,3,3", "line 4: 'Mean'"),
    ],
)
def test_nor_is_a_row_of_other_statistics(load, rows, said):
    refused = load("a.csv", protocol="tea.toml", text=rows.replace("/", "\n"))
    assert f"{said} looks like a row of totals" in refused.err
    assert not Path("participants.db").exists()


def test_nor_is_a_file_of_means(load):
    refused = load("Mean.csv", "--id-from-name", protocol="tea.toml", text="tea\n3\n")
    assert "Mean.csv looks like a file of totals" in refused.err


def test_nor_one_among_rows_without_ids(load):
    text = "age,tea\n31,4\n40,2\nM,3\nSD,1\n"
    refused = load("a.csv", "--map", "participant=", protocol="tea.toml", text=text)
    assert "line 4: 'M' looks like" in refused.err


@pytest.mark.parametrize(
    "rows",
    [
        "id,tea/L,1/M,2/N,3",
        "id,tea/Anna,1/Max,2/Zoë,3",
        "id,tea/Anna,1/Ben,2/Max,3",
        "id,tea/Jun,1/Lei,2/Min,3",
        "id,tea/AB,1/SD,2/CD,3",
        "id,tea/M1,1/N-2,2/SD3,3",
        "sex,id,tea/F,1,1/F,2,2/M,3,3",
        "Timestamp,health,tea/10:00,Good,1/10:01,Poor,2/10:02,Average,3",
    ],
)
def test_people_whose_ids_or_answers_read_like_statistics_count(load, rows):
    assert "(3 completed)" in load("a.csv", protocol="tea.toml", text=rows.replace("/", "\n")).out


def test_rows_without_ids_are_numbered_only_when_asked(load):
    assert "--map participant=" in load("a.csv", protocol="tea.toml", text="tea\n4\n2\n").err
    load("a.csv", "--map", "participant=", protocol="tea.toml")
    assert scores("tea") == [4, 2]


def test_two_columns_with_one_header_go_by_their_order(load, resaved):
    assert "grip#1, grip#2" in load("same_header.csv", protocol="mugs.toml").err.lower()
    both = load("same_header.csv", "--map", "grip_old=Grip,grip_new=Grip", protocol="mugs.toml")
    assert "grip_old=grip#1" in both.err.lower()
    load("same_header.csv", "--map", "grip_old=Grip#1,grip_new=Grip#2", protocol="mugs.toml")
    assert (fmean(scores("grip_old")), fmean(scores("grip_new"))) == (2.5, 4.5)


@pytest.mark.parametrize(
    "text",
    [
        "participant.code,participant._is_bot,player.tea\nk3,0,4\nm7,1,1\n",
        "Status,Duration (in seconds),Finished,PID,tea\n0,60,1,a,4\n1,5,1,b,1\n",
    ],
)
def test_bots_and_previews_are_left_out_of_a_trimmed_export(load, text):
    assert "Left out 1 row" in load("a.csv", protocol="tea.toml", text=text).err
    assert scores("tea") == [4]


def test_prolific_words_are_no_covariates_and_no_participants(cli, load, sql):
    text = "id,tea,age\na,1,34\nb,2,CONSENT_REVOKED\nc,3,DATA_EXPIRED\n"
    assert "revoked consent" in load("a.csv", "--keep", "age", protocol="tea.toml", text=text).err
    assert (scores("tea"), sql("SELECT value FROM covariates ORDER BY 1")) == (
        [1, 3],
        [(None,), ("34",)],
    )
