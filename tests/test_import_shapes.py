"""Files as oTree, Gorilla, PsychoPy, jsPsych and SPSS write them, through the real command."""

import csv
import json
import shlex
import shutil
import sys
from pathlib import Path
from random import Random

import pytest

from studytui.catalog import load_protocol
from studytui.importing.options import as_typed
from tests.helpers import as_text, read_csv, slow

CASES = Path(__file__).with_name("data") / "imports"
HIRING = load_protocol("hiring")
HIRES = (
    "SELECT recruitment_id, status, round, job, [group], success FROM decisions"
    " JOIN people USING (participant) ORDER BY 1, 3"
)
CLEAN = [
    (
        row["participant"],
        "completed",
        int(row["round"]),
        row["job"],
        row["group"],
        int(row["success"]),
    )
    for row in read_csv(CASES / "clean.csv")
]
FROM_0 = "group=0:Tufa,1:Aima,2:Reku,3:Weki"
FROM_1 = "group=1:Tufa,2:Aima,3:Reku,4:Weki"
FLAGS = {
    "clean.csv": [],
    "otree_wide.csv": ["--map", "job=player.job"],
    "otree_dropout.csv": [],
    "gorilla.csv": ["--map", "group=Response,success=Correct",
                    "--where", "Zone Type=response_button_text"],
    "psychopy": ["--id-pattern", "^[^_]+", "--map", "group=mouse.clicked_name,rt_s=mouse.time"],
    "jspsych.json": ["--map", "group=response", "--codes", FROM_0],
    "number_codes.csv": ["--codes", FROM_1],
}  # fmt: skip


@pytest.fixture
def load(cli, tmp_path):
    """Imports under the protocol of four rounds, beside a copy of the cases."""
    shutil.copytree(CASES, tmp_path, dirs_exist_ok=True)
    return lambda *given: cli("import", *given, "--protocol", "four.toml", "--population", "lab")


def saved_otherwise(path, rng):
    if path.suffix == ".json":
        records = [dict(rng.sample(list(r.items()), len(r))) for r in json.loads(path.read_text())]
        return path.write_text(json.dumps(records, indent=1), newline="\r\n", encoding="utf-8-sig")
    rows = list(csv.reader(path.read_text().splitlines()))
    order = rng.sample(range(len(rows[0])), len(rows[0]))
    dialect = {"delimiter": rng.choice(";\t"), "lineterminator": rng.choice(["\r\n", "\r"])}
    return path.write_bytes(as_text([[r[at] for at in order] for r in rows], **dialect).encode())


@pytest.mark.parametrize("case", FLAGS)
def test_each_case_gives_the_clean_rounds_however_it_is_saved(load, sql, case):
    expected = CLEAN + [("P3", "unfinished", 1, "Doctors", "Reku", 1)] * ("dropout" in case)
    assert load(case, *FLAGS[case]).status == 0
    assert sql(HIRES) == expected
    for path in sorted(Path(case).glob("*")) or [Path(case)]:
        saved_otherwise(path, Random(path.name))
    assert "Imported 0 sessions" in load(case, *FLAGS[case]).out
    Path("participants.db").unlink()
    load(case, *FLAGS[case])
    assert sql(HIRES) == expected


def test_two_models_whose_runs_repeat_become_two_populations(cli, load, sql):
    assert load("two_models.csv").err.endswith("--map population=model\n")
    command = "import two_models.csv --protocol four.toml --kind llm --map population=model"
    assert cli(*command.split()[:-2]).status == 2
    assert cli(*command.split()).status == 0
    saved_otherwise(Path("two_models.csv"), Random(1))
    assert cli(*command.split()).out.count("1 already there") == 2
    hires = sql(
        "SELECT population, status, round, job, [group], success FROM decisions ORDER BY 1, 3"
    )
    assert hires == [({"P1": "model-a", "P2": "model-b"}[who], *rest) for who, *rest in CLEAN]


def test_a_column_holds_the_protocol_and_one_bad_condition_stops_all(cli, load, sql):
    Path("blind.toml").write_text('extends = "hiring-no-feedback"\nrounds = 4\n')
    rows = [["condition", "participant", "round", "job", "group", "success"]]
    rows += [
        ["A", "7", *rest] if who == "P1" else ["B", "7", *rest[:-1], ""] for who, _, *rest in CLEAN
    ]
    Path("both.csv").write_text(as_text([*rows, ["", "END"]]), newline="")
    command = ["import", "both.csv", "--population", "lab", "--map", "protocol=condition"]
    assert as_typed(["--codes", "protocol=A:PROTOCOL,B:PROTOCOL"]) in cli(*command).err
    assert "line 6: success is empty" in cli(*command, "--codes", "protocol=A:four,B:four").err
    assert not Path("participants.db").exists()
    command += ["--codes", "protocol=A:four,B:blind"]
    assert "withdraw 'lab/four/7'" in cli(*command, "--other-people").err
    assert cli(*command).out.count("1 already there") == 2
    cli(*command, "--db", "within.db")
    query = "SELECT count(DISTINCT protocol), count(DISTINCT participant), count(success)"
    query += " FROM decisions"
    assert (sql(query), sql(query, db="within.db")) == ([(2, 2, 4)], [(2, 1, 4)])


def as_long(people, rng):
    rows = [["participant", "round", "job", "group", "success"]]
    rows += [[who, n, *hire] for who, hires in people.items() for n, hire in enumerate(hires, 1)]
    Path("data/long.csv").write_text(as_text(rows))
    return []


def as_otree(people, rng):
    fields = (
        "player.id_in_group",
        "player.job",
        "player.choice",
        "player.success",
        "player.payoff",
    )
    rows = [["participant.id_in_session", "participant.code", "participant.label", "session.code"]]
    rows[0] += [f"task.{n}.{field}" for n in range(1, 13) for field in fields]
    for who, hires in (people | {"never": []}).items():
        rounds = hires + [("Doctors", "", 0)] * (12 - len(hires))
        rows.append([1, who, "", "k3x9", *(cell for hire in rounds for cell in (1, *hire, 0.0))])
    Path("data/all_apps_wide.csv").write_text(as_text(rows), encoding="utf-8-sig")
    return []


def as_gorilla(people, rng):
    rows = [["Event Index", "Participant Public ID", "Participant Private ID", "Trial Number"]]
    rows[0] += ["Display", "Response Type", "Response", "Correct", "Spreadsheet: job"]
    for who, hires in people.items():
        rows.append([1, "BLIND", who, "BEGIN"])
        rows.append([1, "BLIND", who, 1, "practice", "response", "Tufa", 1, "Doctors"])
        for n, (job, group, won) in enumerate(hires, 1):
            rows.append([1, "BLIND", who, n, "trial", "response", group, won, job])
            rows.append([1, "BLIND", who, n, "trial", "continue", "continue", 0, job])
    Path("data/task.csv").write_text(as_text([*rows, ["END OF FILE"]]))
    where = ["--where", "display!=Practice", "--where", "Response Type=response"]
    return ["--map", "group=Response,success=Correct", *where]


def as_psychopy(people, rng):
    keys = dict(zip(HIRING.groups, "dfjk", strict=True))
    for who, hires in people.items():
        rows = [["job", "trials.thisTrialN", "trials.thisN", "key.keys", "key.corr", "key.rt", ""]]
        rows.append([""] * 7)
        rows += [[j, 0, n, [keys[g]], w, [rng.random()], ""] for n, (j, g, w) in enumerate(hires)]
        rows.append(["Doctors", 0, len(hires), "None", 0, "", ""])
        Path(f"data/{who}_task_2026-03-02_10h15.07.412.csv").write_text(as_text(rows))
    Path("data/quit_task_2026.csv").touch()
    codes = "key.keys=" + ",".join(f"{key}:{group}" for group, key in keys.items())
    return ["--id-pattern", "(.+?)_", "--map", "group=key.keys,success=key.corr", "--codes", codes]


def trials_of(hires):
    yield {"trial_index": 0, "view_history": [{"page_index": 0}, {"page_index": 1}]}
    for n, (job, group, won) in enumerate(hires, 1):
        index = HIRING.groups.index(group)
        yield {"trial_index": 2 * n, "job": job, "response": index, "success": bool(won), "rt": 900}
        yield {"trial_index": 2 * n + 1, "response": 0, "rt": None}


JSPSYCH = ["--map", "group=response,round=trial_index", "--renumber", "--codes", FROM_0]


def as_jspsych(people, rng):
    for who, hires in people.items():
        Path(f"data/{who}.json").write_text(json.dumps(list(trials_of(hires))))
    return [*JSPSYCH, "--id-from-name"]


def as_json_lines(people, rng):
    lines = [
        json.dumps({"subject": who, "trials": list(trials_of(h))}) for who, h in people.items()
    ]
    Path("data/results.jsonl").write_text("\r\n\r\n".join(lines))
    return JSPSYCH


def as_spss(people, rng):
    import pandas as pd
    import pyreadstat

    codes = dict(zip(rng.sample(range(1, 9), 4), HIRING.groups, strict=True))
    code = {group: code for code, group in codes.items()}
    rows = [[who, n, j, code[g], w] for who in people for n, (j, g, w) in enumerate(people[who], 1)]
    rows.append([next(iter(people)), 13, "Doctors", 99, 0])
    pyreadstat.write_sav(
        pd.DataFrame(rows, columns=["subject", "trial", "job", "choice", "outcome"]),
        "data/study.sav",
        variable_value_labels={
            "choice": codes,
            "outcome": {0: "No", 1: "Yes"},
            "trial": {1: "First"},
        },
        missing_ranges={"choice": [99]},
    )
    return []


def matrices(people):
    for at, stem in enumerate(("Job", "Choice", "Outcome")):
        rows = [[who, *(hire[at] for hire in hires)] for who, hires in people.items()]
        yield (
            stem,
            [f"{stem}_{n}" for n in range(1, 13)],
            [r + ["NA"] * (13 - len(r)) for r in rows],
        )


def as_r_matrices(people, rng):
    for stem, header, rows in matrices(people):
        rng.shuffle(rows)
        dialect = {"delimiter": rng.choice(", \t"), "quoting": csv.QUOTE_NONNUMERIC}
        Path(f"data/{stem}.csv").write_text(as_text([header, *rows], **dialect))
    Path("data/index.csv").write_text('"Subj","Study"\n"1","first"\n')
    return []


def as_r_matrices_from_a_spreadsheet(people, rng):
    for stem, header, rows in matrices(people):
        header = rng.choice([[*header, ""], ["", *header], ["subject", *header]])
        Path(f"data/{stem}.csv").write_text(as_text([header, *rows], delimiter=";"))
    return []


def as_r_table(people, rng):
    rows = [[who, n, *hire] for who, hires in people.items() for n, hire in enumerate(hires, 1)]
    rows = [["id", "trial", "job", "choice", "reward"], *([n, *r] for n, r in enumerate(rows, 1))]
    Path("data/long.csv").write_text(as_text(rows, quoting=csv.QUOTE_NONNUMERIC))
    return []


def as_same_headers(people, rng):
    rows = [[who, n, *hire] for who, hires in people.items() for n, hire in enumerate(hires, 1)]
    Path("data/long.csv").write_text(as_text([["id", "trial", "Name", "Name", "reward"], *rows]))
    return ["--map", "job=Name#1,group=name#2"]


def as_qualtrics_loop(people, rng):
    fields = [f"{n}_{name}" for n in range(1, 13) for name in ("job", "Q5", "success")]
    own, wording = ["ResponseID", "Status", "Finished"], ["Whom do you hire?"] * 36
    rows = rng.choice(
        [
            [["V1", "V7", "V10", *fields], own + wording],
            [own + fields, own + wording, ["{'ImportId': 'x'}"] * 39],
            [own + fields, ["Antwort-ID", "Antworttyp", "Beendet", *wording], ['{"ImportId":"x"}']],
        ]
    )
    whole = next(iter(people.values()))
    others = [(f"X{n}", mark, whole) for n, mark in enumerate((1, 2, 8, "Survey Preview", "Spam"))]
    for who, status, hires in [*((who, 0, hires) for who, hires in people.items()), *others]:
        rows.append([f"R_{who}", status, 1, *(cell for hire in hires for cell in hire)])
    Path("data/export.csv").write_text(as_text(rows))
    return ["--map", "group=Q5"]


def as_jspsych_json_cells(people, rng):
    rows = [["run_id", "trial_type", "trial", "job", "success", "response"]]
    for who, hires in people.items():
        rows.append([who, "survey-text", "", "", "", json.dumps({"comment": 'a, "b"'})])
        for n, (job, group, won) in enumerate(hires, 1):
            answer = json.dumps({"group": HIRING.groups.index(group)})
            rows.append([who, "survey-likert", n, job, won, answer])
    Path("data/results.csv").write_text(as_text(rows))
    return []


@pytest.mark.parametrize("seed", [0, slow(1), slow(2)])
def test_random_sessions_have_the_same_measures_in_every_shape(cli, seed):
    rng = Random(seed)
    Path("short.toml").write_text('extends = "hiring"\nrounds = 12\n')
    people = {
        f"P{number}": [
            (rng.choice(HIRING.jobs), rng.choice(HIRING.groups), rng.randrange(2))
            for _ in range(rng.randrange(1, 12) if number == 2 else 12)
        ]
        for number in range(1, 5)
    }
    shapes = (as_long, as_otree, as_gorilla, as_psychopy, as_jspsych, as_json_lines, as_spss)
    shapes += (as_r_matrices, as_r_matrices_from_a_spreadsheet, as_r_table, as_same_headers)
    shapes += (as_qualtrics_loop, as_jspsych_json_cells)
    for shape in shapes:
        Path("data").mkdir()
        flags = shape(people, rng)
        done = cli("import", "data", "--protocol", "short", "--population", shape.__name__, *flags)
        assert "(3 completed, 1 unfinished)" in done.out, done.err
        assert ("1 participant who never chose" in done.err) == (shape is as_otree)
        shutil.rmtree("data")
    cli("export")
    measured = {shape.__name__: [] for shape in shapes}
    for row in read_csv("exports/hiring/sessions.csv"):
        names = ("schedule", "status", "si", "choice_entropy", "switch_rate", "regret")
        measured[row["population"]].append([row[name] for name in names])
    assert sum(bool(row[2]) for row in measured["as_long"]) == 3
    assert all(rows == measured["as_long"] for rows in measured.values())


@pytest.mark.parametrize("case", ["gorilla.csv", "psychopy"])
def test_a_refusal_gives_a_command_that_works(cli, load, sql, case):
    refused = load(case)
    assert refused.status == 1
    assert cli(*shlex.split(refused.err.splitlines()[-1])[1:]).status == 0
    assert [(who[:2], *rest) for who, *rest in sql(HIRES)] == CLEAN


def test_a_refusal_finds_the_rows_that_are_rounds(load):
    text = Path("gorilla.csv").read_text().replace("640.5,", "640.5,Continue")
    Path("gorilla.csv").write_text(text)
    refused = load("gorilla.csv", "--map", "group=Response,success=Correct")
    assert refused.err.rstrip().endswith(as_typed(["--where", "Zone Type=response_button_text"]))
    assert "Left out 21 rows by --where" in load("gorilla.csv", *FLAGS["gorilla.csv"]).err


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("number_codes.csv", as_typed(["--codes", "group=1:NAME,2:NAME,3:NAME,4:NAME"])),
        ("jspsych.json", as_typed(["--codes", "group=0:NAME,1:NAME,2:NAME,3:NAME"])),
        ("number_codes.csv --codes group=1:Tufa,2:Aima,3:Reku", "line 6: group is '4'"),
        ("number_codes.csv --codes group=1:Tuffa", "Did you mean 'Tufa'?"),
        ("number_codes.csv --codes group=1:Tufa,1:Aima", "two names"),
        ("number_codes.csv --codes group=Tufa", "gives no code a name"),
        ("clean.csv --codes grup=1:Tufa", "Did you mean 'group'?"),
        ("clean.csv --where job=Nurses", "'job' has 'Bankers', 'Cashiers'"),
        ("clean.csv --where jobs=Doctors", "Did you mean 'job'?"),
        ("clean.csv --where job", "an = sign"),
        ("clean.csv --keep job", "both 'Doctors' and 'Janitors'"),
        ("clean.csv --keep participant", "never exported"),
        ("clean.csv --id-pattern (", "not a regular expression"),
        ("clean.csv --id-pattern P[0-9]", "no ID in the name clean.csv"),
        ("clean.csv otree_wide.csv", "twice, here and in clean.csv, line 2"),
        ("clean.csv missing.csv", "Cannot read missing.csv"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_stored(load, command, words):
    refused = load(*command.split())
    assert (refused.status, Path("participants.db").exists()) == (1, False)
    assert words in refused.err


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.json", '[{"a": 1},\n{"a": }]', "line 2: this is not valid JSON"),
        ("a.json", '{"a": 1}\n{"a": 2}', ".jsonl"),
        ("a.jsonl", '{"a": 1}\n\n{"a', "line 3:"),
        ("a.json", "[1, 2]", "list of records"),
        pytest.param("a.json", "[" * 100_000, "list of records", id="deep"),
        ("a.sav", "participant,round", "not an SPSS data file"),
    ],
)
def test_a_damaged_file_is_refused(load, name, text, words):
    Path(name).write_text(text)
    assert words in load(name).err


def test_spss_without_its_package_says_what_to_install(load, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    Path("a.sav").touch()
    assert '-m pip install "pyreadstat' in load("a.sav").err


def test_a_dry_run_shows_how_the_file_was_read_and_stores_nothing(load, sql):
    shown = load("otree_dropout.csv", "--dry-run")
    lines = [line.split() for line in shown.out.splitlines()]
    assert ["group", "player.choice"] in lines
    assert ["P1", "2", "Janitors", "Aima", "0"] in lines
    assert "not scored: 'P3'" in shown.err
    assert not Path("participants.db").exists()
    load("clean.csv")
    assert "(1 unfinished, 2 already there)" in load("otree_dropout.csv", "--dry-run").out
    assert sql(HIRES) == CLEAN
    old = shutil.copy(CASES.with_name("format-1.db"), "old.db")
    assert load("clean.csv", "--dry-run", "--db", old).status == 0
    assert Path(old).read_bytes() == CASES.with_name("format-1.db").read_bytes()
