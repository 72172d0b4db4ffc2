"""Imported people as full members: in every paradigm, with covariates, shadows and transcripts."""

import json
import re
import shutil
from pathlib import Path

import pytest

from studytui.importing import storing
from studytui.store.database import Store
from studytui.store.people import pseudonym
from tests.helpers import as_text, install, read_csv, studytui
from tests.hiring_helpers import HEADER, made_up

ROOT = Path(__file__).parents[1]
BANDITS = {
    "iowa": 'extends = "iowa"\nrounds = 12',
    "restless": 'extends = "restless"\nrounds = 12',
    "horizon": 'extends = "horizon"\ngames = 6',
    "shuffled": 'extends = "iowa"\nrounds = 12\nshuffle_arms = true',
}
QUALTRICS = """\
Finished,ResponseId,DistributionChannel,Q1,reason,Q3_1,Q3_2,Q3_3,Q31,1_danger,2_danger,3_danger,4_danger,age
Finished,Response ID,Distribution Channel,Captain?,Why?,Plans,Spare,Leaps,Reads,D,D,D,D,Age
"{""ImportId"":""finished""}","{""ImportId"":""_recordId""}",,,,,,,,,,,,
True,R_1,anonymous,Sail,"None, really",Fully,4,Not at all,2,10,20,30.5,40,31
True,R_2,anonymous,Stay,,3,3,3,,0,0,100,100,
False,R_3,anonymous,Stay,,,,,,,,,,50
False,R_4,anonymous,,,,,,,,,,,
True,R_5,preview,Stay,,3,3,3,2,0,0,0,0,1
"""
ITEMS = ("--map", "risk=Q1,plans=Q3_1,spare=Q3_2,leaps=Q3_3,reads=Q31")
LABELS = ("--codes", "Q3_*=Not at all:1,Fully:5")


@pytest.fixture
def load(cli):
    Path("task.toml").write_text('extends = "hiring"\nrounds = 12\n')

    def run(content, *options):
        Path("data.csv").write_text(
            content if isinstance(content, str) else as_text(content), "utf-8"
        )
        return cli("import", "data.csv", "--protocol", "task", "--population", "lab", *options)

    return run


def transcripts(cli, paradigm):
    cli("export", "--format", "psych-101", "--with-typed-text")
    lines = Path(f"exports/{paradigm}/prompts.jsonl").read_text(encoding="utf-8").splitlines()
    return list(map(json.loads, lines))


def pages_of(sql, population):
    query = (
        "SELECT schedule, data FROM sessions JOIN events ON session = id"
        " WHERE population = ? AND type = 'page' ORDER BY schedule, seq"
    )
    return sql(query, population)


@pytest.mark.parametrize("task", BANDITS)
def test_played_bandits_come_back_with_the_same_measures_and_pages(cli, load, sql, task):
    Path("task.toml").write_text(BANDITS[task])
    cli("run", "task", "--bot", "random", "-n", 2)
    query = (
        "SELECT schedule, data FROM sessions JOIN events ON session = id"
        " WHERE type IN ('arm_forced', 'arm_chosen') ORDER BY schedule, seq"
    )
    rows = [["subjID", "game", "trial", "choice", "reward", "loss", "arm_number"]]
    rows[0] += [f"mean_{n}" for n in range(1, 5)]
    for who, data in sql(query):
        e = json.loads(data)
        turn = e["round"] + 4 * (task == "horizon" and "horizon" in e)
        own = e["arm"], e["gain"], -e["loss"], e["arm_number"]
        rows.append([who, e["game"] - 1, turn, *own, *e.get("means", ())])
    assert "(2 completed)" in load(rows).out
    assert "(2 already there)" in load(rows).out
    assert "(1 completed, 1 unfinished)" in load(rows[:2] + rows[3:], "--db", "gap.db").out

    cli("export")
    measures = {row["measure"] for row in read_csv("exports/bandit/summary.csv")}
    by_population = {"lab": [], "random": []}
    for row in read_csv("exports/bandit/sessions.csv"):
        by_population[row["population"]].append({name: row[name] for name in measures})
    assert by_population["lab"] == by_population["random"]
    assert by_population["lab"][0]["best_rate"]

    texts = [(line["reconstructed"], line["text"]) for line in transcripts(cli, "bandit")]
    assert [text for made, text in texts if made] == [text for made, text in texts if not made]
    cli("run", "task", "--bot", "random", "--shadow", "lab", "--population", "shadow")
    assert pages_of(sql, "shadow") == pages_of(sql, "random")
    twins = cli("run", "task", "--bot", "random", "--match", "lab", "--population", "twin")
    assert (twins.status == 0) == (task == "iowa")
    assert cli("verify").status == 0


def test_a_payoff_that_the_arm_cannot_give_is_refused(load):
    arms = (
        '[{ name = "L", probability = 0.2, win = 10 }, { name = "R", probability = 0.8, win = 10 }]'
    )
    Path("task.toml").write_text(f'extends = "restless"\nrounds = 2\narms = {arms}')
    text = "id,trial,choice,reward\n1,1,L,0\n1,2,R,1\n"
    assert '--codes "gain=0:0,1:10"' in load(text).err
    assert "(1 completed)" in load(text, "--codes", "gain=0:0,1:10").out


def test_a_qualtrics_export_is_scored_shadowed_and_erased(cli, load, sql):
    shutil.copy(ROOT / "protocols/templates/survey.toml", "task.toml")
    assert "--map risk=Q1" in load(QUALTRICS).err
    assert "--codes plans=Fully:NUMBER" in load(QUALTRICS, *ITEMS).err
    assert "would not have asked" in load(QUALTRICS.replace("Sail", "Stay"), *ITEMS, *LABELS).err
    assert "from 0 to 100" in load(QUALTRICS.replace("30.5", "101"), *ITEMS, *LABELS).err
    done = load(QUALTRICS, *ITEMS, *LABELS)
    assert "(2 completed, 1 unfinished)" in done.out
    assert "1 participant who never chose" in done.err
    assert "no shadow can follow them: 'R_2'." in done.err

    cli("export")
    names = ("risk", "caution", "danger_away", "danger_home")
    scored = [r for r in read_csv("exports/survey/sessions.csv") if r["status"] == "completed"]
    assert [[float(row[name]) for name in names] for row in scored] == [
        pytest.approx([1, 14 / 3, 35.25, 15]),
        [0, 3, 100, 0],
    ]
    checks = "SELECT json_extract(data, '$.passed') FROM events WHERE type = 'check' ORDER BY 1"
    assert sql(checks) == [(0,), (1,)]

    # R_2 skipped a question, and so cannot be followed.
    (line,) = transcripts(cli, "survey")
    answers = ["Sail", "None, really", "5", "4", "1", "2", "10", "20", "30.5", "40"]
    assert re.findall("<<(.*?)>>", line["text"]) == answers
    assert "shuffled" in cli("run", "task", "--bot", "random", "--match", "lab").err
    assert cli("run", "task", "--bot", "random", "--shadow", "lab").status == 0
    assert sql("SELECT status FROM sessions WHERE role = 'shadow'") == [("completed",)]
    assert cli("verify").status == 0
    cli("withdraw", "R_1", "--yes")
    assert b"really" not in Path("participants.db").read_bytes()


def test_a_questionnaire_may_stand_on_several_rows_but_not_twice(cli, load, sql):
    item = "{{ name = '{}', kind = 'number', question = '?', minimum = -5, maximum = 5 }}"
    items = ", ".join(map(item.format, ("a", "population")))
    Path("task.toml").write_text(f'paradigm = "survey"\nseed = 1\n[[pages]]\nitems = [{items}]')
    text = "id;response.a;item_population\n1;-1,5;\n1;;−2\n"
    assert "answers twice" in load(text + "1;2;\n").err
    load(text)
    assert sql("SELECT item, score FROM answers") == [("a", -1.5), ("population", -2)]
    assert cli("run", "task", "--bot", "random", "--match", "lab").status == 0


def test_a_shadow_sees_what_happened_where_success_rates_differ(cli, load, sql):
    rates = "rates.by_group.Tufa = [1.0, 0.0, 0.7, 0.6]"
    Path("task.toml").write_text(f'extends = "hiring"\nrounds = 12\n{rates}')
    load([HEADER, *(rows := made_up(["1", "2"]))])
    assert "rates differ" in cli("run", "task", "--bot", "random", "--match", "lab").err
    assert cli("run", "task", "--bot", "greedy", "--shadow", "lab").status == 0
    logged = (
        "SELECT json_extract(data, ?) FROM events JOIN sessions ON id = session"
        " WHERE role = 'shadow' AND type = ? ORDER BY schedule, seq"
    )
    assert sql(logged, "$.job", "decision") == [(row[2],) for row in rows]
    assert sql(logged, "$.success", "feedback") == [(row[4],) for row in rows]
    assert cli("verify").status == 0


def test_a_reconstruction_leaves_out_questions_that_nobody_answered(cli, load):
    Path("task.toml").write_text('extends = "hiring-beliefs"\nrounds = 12')
    load([HEADER, *(rows := made_up(["1"]))])
    (line,) = transcripts(cli, "hiring")
    assert re.findall("<<(.*?)>>", line["text"]) == [row[3] for row in rows]


def test_covariates_are_exported_correlated_merged_and_withdrawn(cli, load, sql):
    rows = made_up(labels := [f"P{n}" for n in range(1, 9)])
    table = [[*HEADER, "Age", "town"]] + [[*row, "", "Ulm" + row[0]] for row in rows]
    table += [[who, "", "", "", "", "", f"2{who[1]},5", ""] for who in labels]
    text = as_text([[*row[:5], *row[6:]] for row in table], delimiter=";")
    load(text, "--keep", "town")
    assert "adds to 8 sessions" in load(text, "--keep", "Age", "--keep", "town").err
    assert "another 'Age' for 'P1'" in load(text.replace("21,5", "30"), "--keep", "Age").err
    assert cli("merge", "participants.db", "--db", "all.db").status == 0
    cli("withdraw", "P8", "--yes", "--db", "all.db")
    assert b"UlmP8" not in Path("all.db").read_bytes()
    cli("export", "--db", "all.db")
    kept = read_csv("exports/hiring/demographics.csv")
    assert [r["answer"] for r in kept if r["question"] == "Age"] == [f"2{n}.5" for n in range(1, 8)]
    correlated = read_csv("exports/hiring/correlations.csv")
    assert {row["n"] for row in correlated if "Age" in row.values() and row["measure"] == "si"} == {
        "7"
    }


def test_a_covariate_is_never_taken_from_someone_else_with_the_same_id(load, cli):
    rows = [[*row[:5], "A", ""] for row in made_up(["P1"])]
    rows += [[*row[:5], "B", "61"] for row in made_up(["P1"])]
    table = [[*HEADER[:5], "site", "age"], *rows]
    assert load(as_text(table), "--where", "site=A", "--keep", "age").status == 0
    table.append(["P1", "", "", "", "", "B", "61"])
    flags = ["--map", "population=site", "--keep", "age", "--id-prefix", "x", "--db", "both.db"]
    assert load(as_text(table), *flags).status == 0
    for db, expected in (("participants.db", [""]), ("both.db", ["", "61"])):
        cli("export", "--db", db)
        assert [row["answer"] for row in read_csv("exports/hiring/demographics.csv")] == expected


def test_a_row_that_where_leaves_out_gives_no_covariate(load, cli):
    rows = [[*row[:5], "A", ""] for row in made_up(["P1"])]
    text = as_text([[*HEADER[:5], "part", "age"], *rows, ["P1", "", "", "", "", "B", "61"]])
    for more, expected in (((), ""), (("--where", "part=B", "--db", "both.db"), "61")):
        result = load(text, "--where", "part=A", "--keep", "age", *more)
        assert ("--keep takes nothing" in result.err) == (not more)
        cli("export", *more[2:])
        assert [row["answer"] for row in read_csv("exports/hiring/demographics.csv")] == [expected]


def test_others_can_write_while_an_import_is_made_ready(load, sql, monkeypatch):
    stage, newcomers = storing._stage, ["2"]

    def while_someone_joins(*arguments):
        stage(*arguments)
        with Store(Path("participants.db"), lock_wait_s=0.01) as other, other.writing():
            for id_ in newcomers:
                pseudonym(other, id_)

    monkeypatch.setattr(storing, "_stage", while_someone_joins)
    assert "(3 completed)" in load([HEADER, *made_up()]).out
    ids = sql("SELECT recruitment_id FROM people JOIN sessions USING (participant) ORDER BY 1")
    assert ids == [("lab/task/1",), ("lab/task/10",), ("lab/task/2",)]


def test_what_the_first_release_imported_is_recognised(load, sql):
    """The two hashes are those that it stored for these rounds."""
    load([HEADER, *made_up(["007"])])
    stored = "SELECT json_extract(data, '$.source'), mark FROM events, import_marks WHERE seq = 1"
    assert sql(stored) == [("e4b5f4ad309ba734", "f1f6f128c3da4bb3")]


def test_another_package_imports_as_its_guide_says(tmp_path, sql):
    guide = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    environment = install(tmp_path / "site", guide)
    (importer,) = re.findall(r"^class BetImporter.*?(?=^```)", guide, re.M | re.S)
    with (tmp_path / "site/gambles/__init__.py").open("a", encoding="utf-8") as package:
        package.write(f"{importer}\nGambles.importer = lambda _, protocol: BetImporter(protocol)")
    (tmp_path / "bets.csv").write_text("id,choice\n1,f\n1,j\n1,\n1,j\n1,f\n1,j\n")
    command = (
        "import bets.csv --protocol gamble --population lab --map round= --codes bet=f:Take,j:Toss"
    )
    done = studytui(*command.split(), cwd=tmp_path, env=environment)
    assert done.returncode == 0, done.stderr
    assert sql("SELECT status, avg(risky) FROM bets") == [("completed", 0.6)]
