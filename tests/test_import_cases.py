"""Which rows are people, who counts, and what they answered, in files as tools write them."""

import csv
import json
import shutil
import tracemalloc
from pathlib import Path
from statistics import fmean

import pytest

from studytui import StudyError, load_protocol, read_table
from tests.helpers import as_text, read_csv, unwrapped

CASES = Path(__file__).with_name("data") / "import_cases"
DECKS = ("--codes", "arm=1:Deck A,2:Deck B,3:Deck C,4:Deck D")
MATRICES = ("matrix_picks.csv", "matrix_wins.csv", "matrix_losses.csv")
KITE = ("--study", "kite_study.toml")
WINDS = ("calm", "gusty")
BOTH_KITES = (*KITE, "--map", "sure=Q3,kite+calm:risk=Q1", "--map", "kite+gusty:risk=Q2")
LIKERT_CSV = 'subject,trial_type,response\na,survey-likert,"{""tea"":4}"\n'
LIKERT_CSV += 'b,survey-likert,"{""tea"":2}"\n'
SAVED = {
    "as written": None,
    "semicolons": (";", "\r\n", str.upper, "utf-8-sig"),
    "tabs": ("\t", "\r", str.lower, "utf-16"),
}


@pytest.fixture
def load(cli, tmp_path):
    shutil.copytree(CASES, tmp_path, dirs_exist_ok=True)
    Path("likert.csv").write_text(LIKERT_CSV)

    def run(*given, protocol=None, text=None):
        if text is not None:
            Path(given[0]).write_text(text)
        return cli(
            "import", *given, "--population", "p", *["--protocol", protocol] * bool(protocol)
        )

    return run


@pytest.fixture(params=SAVED)
def resaved(request, load):
    if SAVED[request.param]:
        delimiter, ends, case, encoding = SAVED[request.param]
        for path in Path().glob("*.csv"):
            rows = [map(case, row) for row in csv.reader(path.read_text().splitlines())]
            text = as_text(map(list, rows), delimiter=delimiter, lineterminator=ends)
            path.write_bytes(text.encode(encoding))
        path = Path("likert.json")
        path.write_text(case(path.read_text()), encoding, newline=ends)


def scores(measure, protocol=None):
    sessions = (r for r in read_table("sessions") if protocol in (None, r["protocol"]))
    return [row[measure] for row in sessions if row[measure] is not None]


def statuses(sql):
    query = "SELECT lower(recruitment_id), status FROM sessions JOIN people USING (participant)"
    return dict(sql(query))


def survey(*pages):
    """Each page as its items' names, and any other keys after a bar."""
    text = 'paradigm = "survey"\nseed = 1\n'
    for page in pages:
        names, _, keys = page.partition("|")
        text += f"[[pages]]\n{keys}\n"
        for name in names.split():
            text += f'[[pages.items]]\nname = "{name}"\nquestion = "{name}?"\n'
            scale = 'kind = "scale"\nminimum = 1\nmaximum = 5\nlow = "a"\nhigh = "b"\n'
            text += 'kind = "text"\n' if name == "comment" else scale
            text += "attention_check = 2\n" * (name == "check")
    Path("own.toml").write_text(text)
    return "own.toml"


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
    assert "--codes tea=1:1" in load("b.csv", protocol="tea.toml", text=shifted).err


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


def test_nor_one_among_rows_without_ids(load):
    text = "age,tea\n31,4\n40,2\nM,3\nSD,1\n"
    refused = load("a.csv", "--map", "participant=", protocol="tea.toml", text=text)
    assert "line 4: 'M' looks like" in refused.err


@pytest.mark.parametrize(
    "rows",
    [
        "id,tea/L,1/M,2/N,3",
        "id,tea/Anna,1/Max,2/Zoë,3",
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


def test_a_survey_whose_ids_all_changed_is_not_stored_twice(load):
    text = "id,a1,a2,b1,b2\n001,1,2,3,4\n002,2,3,4,5\n003,5,4,3,2\n"
    load("a.csv", protocol="traits.toml", text=text)
    again = load("a.csv", protocol="traits.toml", text=text.replace("00", ""))
    assert "already imported under another ID" in again.err


def test_nor_is_one_that_has_also_grown(load):
    rows = ["Timestamp,a,b,c,d,e", "3/1 10:00:01,1,2,3,4,5", "3/1 10:04:09,2,2,3,1,5"]
    load("a.csv", protocol=survey("a b c d e"), text="\n".join(rows))
    grown = "\n".join([*rows, "3/1 11:00:00,5,5,5,5,5"]).replace("3/1", "01.03.")
    assert "under another ID" in load("a.csv", protocol="own.toml", text=grown).err


@pytest.mark.parametrize(
    ("header", "first", "resaved"),
    [
        ("Timestamp", "2026/03/01 2:0{}:31 PM GMT+1", "01.03.26 14:0{}"),
        ("Timestamp", "3/1/2026 10:0{}:01", "2026-03-01 10:0{}:01"),
        ("Timestamp", "3/1/2026 {}:00:01", "46082,{}"),
        ("id", "00{}", "{}"),
    ],
)
@pytest.mark.parametrize("earlier", [1, 3])
def test_nor_one_of_a_single_item(load, sql, header, first, resaved, earlier):
    def form(spelling, people):
        parts = ["125", "25", "375", "5"] if "46082" in spelling else [3, 6, 9, 0]
        rows = [f"{spelling.format(part)};{tea}" for part, tea in zip(parts, "4242", strict=True)]
        return "\n".join([f"{header};tea", *rows[:people]])

    load("a.csv", protocol="tea.toml", text=form(first, earlier))
    refused = load("a.csv", protocol="tea.toml", text=form(resaved, 4))
    assert "already imported under another ID" in refused.err
    assert sql("SELECT count(*) FROM sessions") == [(earlier,)]


def test_a_second_form_may_hold_the_same_answers(load):
    load("a.csv", protocol="tea.toml", text="Timestamp,tea\n3/1 10:00,4\n3/1 10:05,2\n")
    text = "Timestamp,tea\n3/8 10:00,4\n3/8 10:05,2\n3/8 10:09,1\n"
    assert "(3 completed)" in load("b.csv", protocol="tea.toml", text=text).out


def test_two_people_in_the_same_second_are_two(load):
    text = "Timestamp,a,b\n10:00,1,\n10:00,,2\n10:00,3,4\n"
    assert "(3 completed)" in load("a.csv", protocol=survey("a b"), text=text).out
    assert "(3 already there)" in load("a.csv", protocol="own.toml").out
    assert "answers twice" in load("a.csv", protocol="own.toml", text=text + "10:00,3,4").err


def test_the_row_names_of_two_files_never_make_one_person(load):
    Path("b.csv").write_text('"","a","b"\n"1",NA,2\n')
    done = load("a.csv", "b.csv", protocol=survey("a b"), text='"","a","b"\n"1",1,NA\n')
    assert (done.status, "--id-prefix" in done.err) == (1, True)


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


class TestOneIdIsOnePerson:
    BY_COLUMN = (*KITE, "--map", "protocol=wind", "--codes", "protocol=c:kite+calm,g:kite+gusty")
    PEOPLE = "SELECT count(DISTINCT participant), count(*) FROM sessions"

    def rows(self, calm, gusty):
        rows = [f"{who},c,Wait,5,30" for who in calm] + [f"{who},g,Fly,1,30" for who in gusty]
        return "\n".join(["id,wind,risk,sure,age", *rows])

    def test_in_one_file_also_as_it_grows(self, cli, load, sql):
        done = load("a.csv", *self.BY_COLUMN, text=self.rows("ab", "A"))
        assert "Each counts as one person" in done.err
        load("a.csv", *self.BY_COLUMN, text=self.rows("ab", "Ab"))
        assert sql(self.PEOPLE) == [(2, 4)]
        assert "2 sessions" in cli("withdraw", "a", "--yes").out
        assert load("a.csv", *self.BY_COLUMN).out.count("1 withdrawn") == 2

    def test_although_another_population_has_the_id(self, cli, load, sql):
        Path("b.csv").write_text("id,tea\na,1\n")
        cli("import", "b.csv", "--protocol", "tea.toml", "--population", "other")
        load("a.csv", *self.BY_COLUMN, text=self.rows("a", "a"))
        assert sql(self.PEOPLE) == [(2, 3)]
        assert load("a.csv", *self.BY_COLUMN).out.count("1 already there") == 2

    @pytest.mark.parametrize(("answer", "people"), [("--same-people", 2), ("--other-people", 4)])
    @pytest.mark.parametrize("doubt", ["numbers", "sizes", "ages", "kept", "files", "commands"])
    def test_unless_it_may_have_been_used_again(self, load, sql, doubt, answer, people):
        ids, command = "12" if doubt == "numbers" else "ab", ["a.csv", *self.BY_COLUMN]
        Path("a.csv").write_text(self.rows(ids, ids))
        older = self.rows(ids, ids).replace("Fly,1,30", "Fly,1,61")
        if doubt == "sizes":
            Path("a.csv").write_text(self.rows(["P1", "P2"], ["P1", "P2", "P3"]))
        if doubt == "ages":
            Path("a.csv").write_text(older)
        if doubt == "kept":
            Path("a.csv").write_text(older.replace("age", "height"))
            command += ["--keep", "height"]
        if doubt in ("files", "commands"):
            Path("a.csv").write_text(self.rows(ids, ""))
            Path("b.csv").write_text(self.rows("", ids))
            if doubt == "commands":
                load(command.pop(0), *self.BY_COLUMN)
            command.insert(0, "b.csv")
        refused = load(*command)
        assert (refused.status, answer in refused.err) == (1, True)
        assert sql(self.PEOPLE) == [(2, 2) if doubt == "commands" else (0, 0)]
        assert load(*command, answer).status == 0
        assert load(*command).status == 0
        extra = doubt == "sizes"
        assert sql(self.PEOPLE) == [(people + extra, 4 + extra)]

    @pytest.mark.parametrize("commands", [1, 2])
    @pytest.mark.parametrize(
        "rows",
        [
            "P1,c,5, P2,c,4, P3,c,5, P1,g,1, P2,g,2, P3,g,3,",
            "1,c,5, 1,g,1, 2,g,2, 2,c,4, 3,c,5, 3,g,3,",
            "1,c,5,30 2,c,4,41 3,c,5,19 1,g,1,30 2,g,2,41 3,g,3,19",
        ],
    )
    def test_where_the_file_makes_it_plain(self, cli, load, sql, rows, commands):
        Path("a.csv").write_text("\n".join(["id,wind,sure,age", *rows.split()]))
        each = [(*KITE, "--protocol", f"kite+{w}", "--where", f"wind={w[0]}") for w in WINDS]
        for flags in 2 * (each if commands == 2 else [self.BY_COLUMN]):
            assert load("a.csv", *flags, "--map", "risk=").status == 0
        assert sql(self.PEOPLE) == [(3, 6)]
        assert "paired t" in cli("compare", "--measure", "sure").out

    def test_in_one_row_with_a_command_for_each_condition(self, load, sql):
        Path("a.csv").write_text("id,Q1,Q2\n1,5,1\n2,4,2\n")
        shutil.copy("tea.toml", "iced.toml")
        for protocol, header in (("tea.toml", "Q1"), ("iced.toml", "Q2")):
            load("a.csv", "--map", f"tea={header}", protocol=protocol)
        assert sql(self.PEOPLE) == [(2, 4)]

    def test_the_same_rows_are_not_quietly_put_in_a_second_condition(self, load):
        Path("a.csv").write_text(self.rows("a", "b"))
        assert [load("a.csv", *KITE, protocol=f"kite+{w}").status for w in WINDS] == [0, 1]

    def test_a_second_command_asks_as_one_command_would(self, load):
        Path("a.csv").write_text(self.rows("12", "12"))
        done = [
            load("a.csv", *KITE, "--where", f"wind={w[0]}", protocol=f"kite+{w}") for w in WINDS
        ]
        assert [each.status for each in done] == [0, 1]


class TestPersonasAndStimuli:
    def personas(self, cli, server, file, template):
        flags = ("--model", "m", "--persona", template, "--personas", file, "-n", 2)
        result = cli("run", "tea.toml", *flags)
        return result, sorted(
            row["persona"].lower() for row in read_table("calls")
        ) if server.requests else []

    def stimuli(self, text, pages=1):
        Path("list.csv").write_text(text)
        return load_protocol(
            survey(*[f'a{n}|stimuli = "list.csv"\ntext = "{{x}}"' for n in range(pages)])
        )

    def test_prolifics_words_are_missing_values(self, cli, server, resaved):
        template = "You are {age} years old. You work {employment status}."
        _, sent = self.personas(cli, server, "prolific.csv", template)
        assert set(sent) == {"you are 34 years old. you work part-time.", "you are 52 years old."}

    def test_units_and_totals_are_refused_before_any_call(self, cli, server, resaved):
        result, sent = self.personas(cli, server, "units_and_total.csv", "You are {age}, a {job}.")
        said = unwrapped(result.err.lower())
        assert (sent, "line 2 has 'years' and line 5 has 'total'" in said) == ([], True)

    @pytest.mark.parametrize(
        ("text", "said"),
        [
            ("x\nEUR\n3\n4.50\n", "line 2 has 'EUR'"),
            ("x,price\napple,3\npear,4\nTotal,7\n", "line 4: 'Total' looks like"),
            ("x,price\napple,3\npear,4\nTotal (n = 2),7\n", "line 4: 'Total "),
            ("x,price\napple,3\npear,4\nTotal,7\nFrom a shop,\n", "line 4: 'Total' looks like"),
            ("x\n3\n4\n5\nTotal: 12\n", "line 5 has 'Total: 12'"),
            ("id,x\n1,3\n2,4\nSum:,7\n", "line 4: 'Sum:' looks like"),
            ("x,price\napple,3\npear,4\nM,3.5\nSD,0.7\n", "line 4: 'M' looks like"),
            ("x,price\napple,3\npear,4\nMean,3.5\nSD,0.7\n", "line 4: 'Mean' looks like"),
            ("id,x\n1,3\n2,4\nSubtotal,7\n3,1\n", "line 4: 'Subtotal' looks like"),
        ],
    )
    def test_units_and_totals_are_no_pages(self, load, text, said):
        with pytest.raises(StudyError, match=said):
            self.stimuli(text)

    @pytest.mark.parametrize(
        "text",
        [
            "x\n7\nseven\n8\neight\n",
            "id,x\npractice,a\n1,b\n2,c\n3,mean\n4,d\n",
            "x,note\nkind,\nmean,\nwarm,\n",
            "x\n1\n2\n3\n4+\n",
            "x,age\nF,34\nM,52\n",
            "id,x\n1,10 mg\n2,20 mg\n3,max\n",
            "id,x\n1,kind\n2,mean\n3,warm\n",
        ],
    )
    def test_words_that_belong_among_numbers_stay(self, load, text):
        assert len(self.stimuli(text).pages[0].stimuli) == text.count("\n") - 1

    def test_pages_that_share_an_oversized_file_are_refused_at_the_first(self, load):
        def peak(pages):
            tracemalloc.start()
            with pytest.raises(StudyError):
                self.stimuli("x\n" + "a\n" * 2500, pages)
            _, most = tracemalloc.get_traced_memory()
            tracemalloc.stop()
            return most

        peak(1)
        assert peak(20) < 2 * peak(1)
        with pytest.raises(StudyError, match="on page 2, the survey has too many stimuli"):
            self.stimuli("x\n" + "a\n" * 1500, pages=20)
