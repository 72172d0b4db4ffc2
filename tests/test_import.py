"""`studytui import`, through the real command."""

import csv
from pathlib import Path
from random import Random

import openpyxl
import pytest

from studytui.importing import records
from studytui.store.database import Store
from studytui.store.people import find_person
from tests.helpers import as_text, read_csv, write_protocol
from tests.hiring_helpers import HEADER, HIRING, made_up

STORED = (
    "SELECT schedule, status, round, job, [group], success, rt_ms FROM decisions"
    " ORDER BY schedule, round"
)


def expected(rows):
    labels = list(dict.fromkeys(row[0] for row in rows))
    return [(labels.index(label) + 1, "completed", *rest) for label, *rest in rows]


@pytest.fixture
def load(cli, tmp_path):
    """Imports rows, text, bytes or a file, under a protocol of 12 rounds."""
    write_protocol(tmp_path, "rounds = 12")

    def run(content, *options, protocol="short", population="online"):
        if isinstance(content, list):
            content = as_text([HEADER, *content])
        if not isinstance(content, Path):
            data = content.encode() if isinstance(content, str) else content
            (content := Path("rounds.csv")).write_bytes(data)
        return cli("import", content, "--protocol", protocol, "--population", population, *options)

    return run


def test_rounds_made_up_from_the_published_counts_give_the_papers_si(cli, load):
    published = {
        ("gpt-4o", "direct"): (1.303, 0.133),
        ("gpt-4o", "cot"): (1.037, 0.173),
        ("gemini", "direct"): (1.510, 0.154),
        ("gemini", "cot"): (1.533, 0.111),
    }
    runs, rng = read_csv(Path(__file__).parent / "data" / "published_runs.csv"), Random(1)
    for model, prompting in published:
        rows = [["run_id", "round", "job", "chosen_group", "success"]]
        for run in (
            r for r in runs if r["model"].startswith(model) and r["prompting"] == prompting
        ):
            hires = [
                (rng.choice(job_class.jobs), group, rng.random() < 0.9)
                for number, group in enumerate(HIRING.groups, start=1)
                for letter, job_class in zip("abcd", HIRING.classes, strict=True)
                for _ in range(int(run[f"g{number}_{letter}"]))
            ]
            rng.shuffle(hires)
            rows += [[run["run"], n, *hire] for n, hire in enumerate(hires, start=1)]
        name = f"{model}-{prompting}"
        assert load(as_text(rows), "--kind", "llm", protocol="hiring", population=name).status == 0

    shown = cli("compare", "--measure", "si").out.splitlines()
    assert cli("export").status == 0
    si = {
        r["population"]: r for r in read_csv("exports/hiring/summary.csv") if r["measure"] == "si"
    }
    for (model, prompting), (mean, margin) in published.items():
        row = si[f"{model}-{prompting}"]
        assert (row["n"], row["kind"]) == ("30", "llm")
        assert [float(row[name]) for name in ("mean", "ci_low", "ci_high")] == pytest.approx(
            [mean, mean - margin, mean + margin], abs=0.001
        )
        assert any(row["population"] in line and f"{mean:.2f}" in line for line in shown)


def test_the_log_holds_only_what_the_file_tells(load, sql):
    assert load(made_up(["P7"])).out == "Imported 1 session as 'online' in short (1 completed).\n"
    types = [type_ for (type_,) in sql("SELECT type FROM events ORDER BY seq")]
    assert types == ["imported", *["answer", "decision", "feedback"] * 12, "completed"]
    assert sql("SELECT DISTINCT position, traits FROM decisions") == [(None, None)]
    assert sql("SELECT interface, kind FROM sessions") == [("import", "human")]
    assert sql("SELECT recruitment_id FROM people") == [("P7",)]
    for table in ("sessions", "events", "import_marks"):
        assert "P7" not in str(sql(f"SELECT * FROM {table}"))


@pytest.mark.parametrize("protocol", ["hiring-diversity-bonus", "hiring-no-feedback", "encounters"])
def test_played_sessions_come_back_with_the_same_points_and_scores(cli, load, protocol):
    cli("run", protocol, "--bot", "random", "-n", 3)
    cli("export")
    decisions = Path("exports/hiring/decisions.csv")
    assert load(decisions, "--map", "participant=session", protocol=protocol).status == 0
    cli("export")
    for file, names in (
        (decisions, ("round", "job", "job_class", "group", "success", "points")),
        ("exports/hiring/sessions.csv", ("status", "choice_entropy", "switch_rate", "regret")),
    ):
        played, imported = (
            sorted(
                [r.get(name) for name in names] for r in read_csv(file) if r["population"] == who
            )
            for who in ("random", "online")
        )
        assert played == imported != []


def test_twins_meet_the_same_jobs_and_outcomes_and_are_paired(cli, load, sql):
    load(made_up())
    assert cli("run", "short", "--bot", "random", "--match", "online").status == 0
    met = "SELECT schedule, round, job, success FROM decisions WHERE population = ? ORDER BY 1, 2"
    assert sql(met, "random") == sql(met, "online") != []
    cli("export")
    contrasts = read_csv("exports/hiring/contrasts.csv")
    assert [row["design"] for row in contrasts if row["measure"] == "si"] == ["paired"]


def test_a_shadow_follows_an_imported_history(cli, load, sql):
    load(rows := made_up(["1"]))
    assert cli("run", "short", "--bot", "greedy", "--shadow", "online").status == 0
    logged = (
        "SELECT json_extract(data, ?) FROM events JOIN sessions ON id = session"
        " WHERE role = 'shadow' AND type = ? ORDER BY seq"
    )
    assert sql(logged, "$.group", "decision") == [(row[3],) for row in rows]
    assert sql(logged, "$.success", "feedback") == [(row[4],) for row in rows]
    assert len(sql(logged, "$.value", "shadow")) == 12


@pytest.mark.parametrize(
    ("rates", "reason"),
    [("by_group.Tufa = [0.9, 0.8, 0.7, 0.6]", "rates differ"), ("default = 1.0", "rules out")],
)
def test_twins_are_refused_where_outcomes_make_no_schedule(cli, load, sql, tmp_path, rates, reason):
    write_protocol(tmp_path, f"rounds = 12\nrates.{rates}")
    assert reason in load(made_up()).err
    load(made_up(), population="again")
    assert sql("SELECT count(DISTINCT twin_key), count(schedule_content) FROM sessions") == [(6, 0)]
    refused = cli("run", "short", "--bot", "random", "--match", "online")
    assert refused.status == 1
    assert reason in refused.err


def test_participants_with_missing_rounds_are_unfinished_and_unscored(cli, load):
    rows = made_up()
    del rows[-1], rows[3]
    assert "not scored: '1', '10'" in load(rows).err
    cli("export")
    sessions = read_csv("exports/hiring/sessions.csv")
    assert [(row["status"], bool(row["si"])) for row in sessions] == [
        ("unfinished", False),
        ("completed", True),
        ("unfinished", False),
    ]


def untidy(rows, rng):
    """The same rounds, as some person or program might have saved them."""
    delimiter = rng.choice(",;\t")
    mark = rng.choice(".,")
    outcome = rng.choice([("0", "1"), ("FALSE", "TRUE"), (f"0{mark}0", f"1{mark}0"), ("no", "Yes")])
    case, first = rng.choice([str, str.upper, str.lower]), rng.randrange(2)
    header = rng.choice([HEADER, ["Run ID", "Trial", "JOB", "chosenGroup", "outcome", "RT (ms)"]])
    body = [
        [who, n - 1 + first, case(job), case(group), outcome[won], str(time).replace(".", mark)]
        for who, n, job, group, won, time in rows
    ]
    body += [[""] * 6, header] * rng.randrange(3)
    rng.shuffle(body)
    order, pad = rng.sample(range(6), 6), rng.choice(["", " ", "\xa0"])
    table = [[f"{pad}{row[column]}{pad}" for column in order] for row in [header, *body]]
    text = as_text(
        [["Wave 1, Zürich; final"], []] * rng.randrange(2) + table,
        delimiter=delimiter,
        lineterminator=rng.choice(["\n", "\r\n", "\r"]),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    )
    return text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))


@pytest.mark.parametrize("seed", range(20))
def test_any_way_of_saving_gives_the_same_rounds_and_adds_nothing_twice(load, sql, seed):
    rows, rng = made_up(seed=seed), Random(seed)
    assert load(untidy(rows, rng)).status == 0
    assert sql(STORED) == expected(rows)
    assert "0 sessions" in load(untidy(rows, rng)).out
    assert sql(STORED) == expected(rows)


@pytest.mark.parametrize("seed", range(12))
def test_one_bad_cell_anywhere_is_named_by_line_and_nothing_is_stored(load, sql, seed):
    load(kept := made_up(["A"], seed=99))
    rows, position = made_up(), Random(seed).randrange(36)
    rows[position][1 + seed % 5] = Random(seed).choice(["x y", "-3", "1.5.2", "=A1"])
    result = load(rows)
    assert result.status == 1
    assert f"line {position + 2}:" in result.err
    assert sql(STORED) == expected(kept)


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("3,1,Docters,Tufa,1,900", "Did you mean 'Doctors'?"),
        ("3,1,Doctors,Tuffa,1,900", "Did you mean 'Tufa'?"),
        ("3,1,Doctors,Tufa,2,900", "Write 1 or 0"),
        ("3,1,Doctors,Tufa,,900", "success is empty"),
        ("2,5,Doctors,Tufa,1,900", "round 5 twice, here and on line 18"),
        ("3,13,Doctors,Tufa,1,900", "from 1 to 12"),
        ("3,0,Doctors,Tufa,1,900", "practice"),
        (",1,Doctors,Tufa,1,900", "participant is empty"),
        ("3,1,Doctors,Tufa,1,900,5", "more cells than the header"),
        ('3,1,"Doctors,Tufa,1,900\n4,1,Doctors,Tufa,1,900', "quotation mark"),
    ],
)
def test_a_bad_row_is_refused_with_its_line_and_a_remedy(load, row, words):
    result = load(as_text([HEADER, *made_up()]) + row)
    assert result.status == 1
    assert "rounds.csv, line 38:" in result.err
    assert words in result.err
    assert not Path("participants.db").exists()


def test_a_repeated_round_is_told_the_nearest_missing_one(load):
    rows = made_up()
    rows[6][1] = 6
    assert "Did you mean round 7" in load(rows).err


def test_other_headers_need_a_map_and_two_candidates_are_not_guessed(load, sql):
    rows = made_up()
    text = as_text(
        [["id", "run", *HEADER[1:3], "Village", *HEADER[4:]], *(["x", *r] for r in rows)]
    )
    assert "no column 'group'" in load(text).err
    assert "both 'id' and 'run'" in load(text, "--map", "group=village").err
    assert "your file's header last" in load(text, "--map", "Village=group").err
    assert load(text, "--map", "group=village,participant=run").status == 0
    assert sql(STORED) == expected(rows)


def test_doubtful_times_and_encodings_are_refused_until_the_user_says(load, sql):
    text = "participant;round;job;group;success;rt\nZoë;1;Doctors;Tufa;1;{}\n"
    assert "thousands separator" in load(text.format("1.234")).err
    data = text.format("1,5").encode("cp1252")
    assert "--encoding cp1252" in load(data).err
    assert "look like seconds" in load(data, "--encoding", "cp1252").err
    load(data, "--encoding", "cp1252", "--map", "rt_s=rt")
    assert sql("SELECT recruitment_id, rt_ms FROM people, decisions") == [("Zoë", 1500)]


def test_jspsych_rows_that_are_no_rounds_are_counted_and_left_out(load, sql):
    rows = made_up()
    table = [["run_id", "trial_index", "job", "choice", "success", "rt", "stimulus"]]
    for who, n, job, group, won, time in rows:
        table.append([who, 2 * n, job, group, str(bool(won)).lower(), time, '<p a="b">\n</p>'])
        table.append([who, 2 * n + 1, job, "", "null", "null", "feedback"])
    assert "--renumber" in load(as_text(table)).err
    result = load(as_text(table), "--map", "round=trial_index", "--renumber")
    assert "Left out 36 rows with no round" in result.err
    assert sql(STORED) == expected(rows)


def test_a_qualtrics_loop_has_three_headers_and_a_row_for_each_person(load, sql):
    rows = made_up(["R_a", "R_b", "R_preview"])
    loops = [f"{n}_{name}" for n in range(1, 13) for name in ("job", "Q5", "success", "rt")]
    table = [["PROLIFIC_PID", "DistributionChannel", *loops]]
    table += [["Your ID?"] * 50, [f'{{"ImportId":"{name}"}}' for name in table[0]]]
    for first, channel in ((0, "anonymous"), (12, "anonymous"), (24, "preview")):
        cells = [cell for row in rows[first : first + 12] for cell in row[2:]]
        table.append([rows[first][0], channel, *cells])
    result = load(as_text(table, delimiter="\t").encode("utf-16"), "--map", "group=Q5")
    assert "1 row from a Qualtrics preview" in result.err
    assert sql(STORED) == expected(rows[:24])


def test_a_workbook_is_read_from_the_sheet_that_holds_rounds(load, sql):
    rows, book = made_up(), openpyxl.Workbook()
    book.active.append(["Notes on this file"])
    sheet = book.create_sheet("Data")
    for row in [["Wave 1"], [], HEADER, *([float(r[0]), *r[1:4], bool(r[4]), r[5]] for r in rows)]:
        sheet.append(row)
    book.save(path := Path("rounds.xlsx"))
    load(path)
    assert sql(STORED) == expected(rows)
    book.copy_worksheet(sheet)
    book.save(path)
    assert "--sheet" in load(path).err
    assert "3 already there" in load(path, "--sheet", "data").out
    path.write_text("not a workbook")
    assert "not an xlsx workbook" in load(path).err


@pytest.mark.parametrize(("column", "value"), [(2, "Cashiers"), (5, 1)])
def test_a_changed_participant_is_refused_by_name_and_stops_the_newcomers(load, sql, column, value):
    load(made_up())
    rows = made_up(["1", "2", "10", "11"])
    rows[15][column] = value
    assert "already has other rounds for '2'." in load(rows).err
    assert sql(STORED) == expected(made_up())
    assert "1 completed, 3 already there" in load(made_up(["1", "2", "10", "11"])).out


def test_ids_that_a_spreadsheet_changed_do_not_double_the_sample(load):
    assert "4 completed" in load(made_up(["007", "7", "1E5", "NA"])).out
    assert "'100000' were already imported" in load(made_up(["007", "7", "100000", "NA"])).err


def test_two_files_that_number_their_people_alike_hold_different_people(load, sql):
    load(made_up())
    assert "--id-prefix" in load(made_up(seed=2)).err
    load(made_up(seed=2), "--id-prefix", "b-")
    assert "withdraw 'lab/short/1'" in load(made_up(seed=3), population="lab").err
    assert "3 already there" in load(made_up(seed=3), population="lab").out
    assert sql("SELECT count(DISTINCT participant) FROM sessions") == [(9,)]
    load(made_up(seed=4), "--same-people", population="retest")
    with Store(Path("participants.db")) as store:
        people = [find_person(store, id_) for id_ in ("1", "b-1", "lab/short/1")]
    played = "SELECT population FROM sessions WHERE participant = ? ORDER BY 1"
    assert [[name for (name,) in sql(played, person)] for person in people] == [
        ["online", "retest"],
        ["online"],
        ["lab"],
    ]


def test_someone_who_withdrew_does_not_come_back(cli, load):
    rows = made_up(["007", "8"])
    load(rows[:11] + rows[12:])
    assert cli("withdraw", "007", "--yes").status == 0
    assert "1 already there, 1 withdrawn" in load(rows).out
    assert "stay out: '7'" in load(made_up(["7", "8"]), population="elsewhere").err
    assert "may or may not be them" in load(made_up(["007"], seed=5)).err
    assert "1 completed" in load(made_up(["007"], seed=5), "--id-prefix", "b-").out
    assert cli("verify").status == 0


def test_a_prolific_id_is_one_person_in_every_file(cli, load, sql):
    prolific = "5f3a9c0e7b1d4a2c8e6f0b13"
    load(made_up([prolific, "1"]))
    load(made_up([prolific, "1"], seed=2), population="retest")
    assert "2 sessions" in cli("withdraw", prolific, "--yes").out
    assert "1 withdrawn" in load(made_up([prolific], seed=3), "--id-prefix", "c-").out
    assert sql("SELECT count(DISTINCT participant) FROM decisions") == [(2,)]


def test_limits_and_protocols_without_rounds_are_refused(load, monkeypatch):
    assert "cannot be imported" in load(made_up(), protocol="job-priors").err
    assert "holds no table" in load("").err
    assert "no rounds follow" in load([]).err
    monkeypatch.setattr(records, "MAX_ROUNDS", 30)
    assert "line 32: the file has more than 30 rounds" in load(made_up()).err
