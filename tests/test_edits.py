"""A protocol that is edited while data is being collected."""

import shutil
import sys
from io import StringIO
from pathlib import Path

import pytest

import studytui
from tests.helpers import record_person, unwrapped, write_protocol
from tests.helpers import studytui as in_a_process
from tests.lab_helpers import SHORT, admit, opened, write_study
from tests.scripted_front_end import first_answer

CELLS = "SELECT protocol, population, count(*) FROM session_list GROUP BY 1, 2 ORDER BY 1, 2"
TYPO, FIXED = (
    "Choose teh one applicant whom you want to hire.",
    "Choose the one applicant whom you want to hire.",
)


def edit(words=FIXED, rounds=3):
    write_protocol(Path(), f'rounds = {rounds}\ninstructions.role.body = "{words}"')


@pytest.fixture
def run(cli, server):
    edit(TYPO)
    return lambda n, *flags: cli("run", "short.toml", "--model", "m", "-n", n, *flags)


def test_a_run_stops_shows_the_change_and_then_continues_one_cell(cli, run, server, sql):
    run(2)
    edit()
    calls, stopped = len(server.requests), run(3)
    assert (stopped.status, len(server.requests)) == (1, calls)
    assert (
        'role.body: "Choose teh one applicant whom …" → "Choose the one applicant whom …"'
        in stopped.err
    )
    assert "the same condition as short" in cli("amend", "--same").out
    assert "apart" not in run(3).err and sql(CELLS) == [("short", "m (direct)", 3)]

    shown = sql("SELECT instr(data, 'teh') > 0 FROM events WHERE instr(data, 'Choose t')")
    assert shown == [(1,), (1,), (0,)]
    assert cli("verify").out.startswith("3 sessions: 3 replayed exactly")
    assert {row["protocol"] for row in studytui.read_table("decisions")} == {"short"}
    assert {row["n"] for row in studytui.read_table("summary") if row["measure"] == "si"} == {3}
    edit(TYPO)
    assert run(4).status == 0 and sql(CELLS) == [("short", "m (direct)", 4)]


def test_a_new_condition_is_counted_apart_and_an_answer_can_be_changed(cli, run, sql):
    run(1)
    edit()
    run(1)
    assert cli("amend", "--new").status == run(1, "--population", "later").status == 0
    label = sql(CELLS)[1][0]
    assert label.startswith("short@")
    assert cli("amend", "--same", label).status == 0
    assert [row[0] for row in sql(CELLS)] == ["short", "short"]
    assert cli("amend", "--new", label).status == 0
    assert [row[0] for row in sql(CELLS)] == ["short", label]
    assert sql("SELECT count(*) FROM history WHERE kind = 'edit'") == [(3,)]

    run(1)
    assert "would count twice" in cli("amend", "--same", label).err
    assert "a new condition" in cli("amend").out


@pytest.mark.parametrize(("typed", "sessions"), [("Same\n", [2]), ("new\n", [1, 2]), ("\n", [1])])
def test_in_a_terminal_it_asks_and_goes_on(run, sql, monkeypatch, typed, sessions):
    run(1)
    edit()
    monkeypatch.setattr(sys, "stdin", keyboard := StringIO(typed))
    keyboard.isatty = lambda: True
    run(2)
    assert [row[2] for row in sql(CELLS)] == sessions


@pytest.mark.parametrize(
    ("template", "old", "new", "refusal"),
    [
        ("survey", "reverse = true", "reverse = false", "a number or a switch"),
        ("survey", 'name = "danger"', 'name = "peril"', "how the stored sessions are scored"),
        ("hiring", "Tufa", "Tofa", "a name that is in them"),
        ("survey", '"Stay"', '"Stay in port"', ""),
    ],
)
def test_only_versions_that_one_can_score_are_pooled(cli, template, old, new, refusal):
    cli("protocols", "new", "own", "--from", template)
    file = Path("own.toml")
    if template == "hiring":
        write_protocol(Path(), 'rounds = 3\ngroups = ["Tufa", "Aima", "Reku", "Weki"]', "own")

    def play(n):
        def first(page, _):
            return first_answer(page.answer)

        return studytui.run(file, first, population="agent", kind="llm", n=n)

    play(2)
    file.write_text(file.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(studytui.StudyError, match="was edited"):
        play(3)
    result = cli("amend", "--same")
    assert (result.status, refusal in result.err) == (1 if refusal else 0, True)


def test_bots_and_descriptions_stop_nothing(cli, run):
    cli("run", "short.toml", "--bot", "random")
    edit()
    assert run(1).status == 0
    write_protocol(Path(), f'description = "New"\nrounds = 3\ninstructions.role.body = "{FIXED}"')
    assert run(2).status == 0


def test_twins_match_every_version_and_a_shadow_sees_the_one_that_it_follows(cli, run, sql):
    run(1)
    edit()
    run(2), cli("amend", "--same"), run(2)
    for flag, bot in (("--match", "ucb"), ("--shadow", "greedy")):
        assert cli("run", "short.toml", "--bot", bot, flag, "m (direct)").status == 0
    assert [row[2] for row in sql(CELLS)] == [2, 2, 2]
    same = "SELECT a.protocol = b.protocol FROM sessions a JOIN sessions b ON a.parent = b.id"
    assert sql(same) == [(1,), (1,)]


def test_people_keep_their_count_and_balance_and_one_planned_test(cli, sql, tmp_path):
    study = write_study(
        tmp_path,
        'protocols = ["secret-a", "secret-b"]\nn = 3\n[[hypotheses]]\nname = "h"\nmeasure = "si"\n'
        'a = { population = "human", protocol = "secret-a" }\n'
        'b = { population = "human", protocol = "secret-b" }',
    )
    with opened(study) as site:
        for number in range(3):
            admit(site, f"P{number}")
    for name in ("secret-a", "secret-b"):
        write_protocol(tmp_path, f'{SHORT}\ninstructions.rules.title = "Your job"', name)

    served = in_a_process("serve", study, "--port", 0, cwd=tmp_path)
    assert (served.returncode, served.stdout) == (1, "")
    assert 'rules.title: "Your task" → "Your job"' in served.stderr
    assert served.stderr.count("Your job") == 1
    with opened(study, pilot=True) as site:
        admit(site, "pilot")

    assert cli("amend", "--same").status == 0
    with opened(study) as site:
        assert [bool(admit(site, f"P{n}")) for n in range(3, 7)] == [True, True, True, False]
    places = sql(
        "SELECT protocol, schedule FROM session_list WHERE role = 'ordinary' ORDER BY 1, 2"
    )
    assert places == [(f"secret-{name}", n) for name in "ab" for n in (1, 2, 3)]
    (test,) = studytui.read_table("hypotheses", study=study)
    assert (test["n_a"], test["n_b"]) == (3, 3)
    assert cli("monitor", study).out.count("3/3") == 2


def test_play_stops_before_anyone_is_seated(cli, sql, monkeypatch):
    monkeypatch.setattr("studytui.tui.session.has_terminal", lambda: True)
    edit(TYPO)
    record_person(Path("participants.db"), studytui.load_protocol("short.toml"), "P1")
    edit()
    assert "Choose teh" in cli("play", "short.toml", "--id", "P2").err
    assert sql("SELECT count(*) FROM people") == [(1,)]


def test_an_import_stops_too_and_then_knows_whom_it_has(cli, sql):
    file = Path(__file__).parent / "data" / "imports" / "clean.csv"
    command = ("import", file, "--protocol", "short.toml", "--population", "lab")
    edit(TYPO, rounds=4)
    assert cli(*command).status == 0
    edit(rounds=4)
    assert "Choose teh" in cli(*command).err
    assert cli("amend", "--same").status == 0
    assert cli(*command).status == 0
    assert [(protocol, n) for protocol, _, n in sql(CELLS)] == [("short", 2)]


def test_the_answer_survives_a_merge_and_a_disagreement_stops_it(cli, run, sql):
    run(1)
    edit()
    run(1)
    for name in ("a.db", "b.db"):
        shutil.copy("participants.db", name)
    cli("amend", "--same", "--db", "a.db"), run(2, "--db", "a.db")
    assert cli("merge", "a.db").err == ""
    assert sql(CELLS) == [("short", "m (direct)", 2)]
    assert cli("merge", "a.db", "--db", "new.db").status == 0
    assert sql(CELLS, db="new.db") == sql(CELLS)

    cli("amend", "--new", "--db", "b.db")
    assert "disagree" in cli("merge", "b.db").err
    assert cli("merge", "b.db", "--keep-ours").status == cli("merge", "b.db").status == 0
    assert sql(CELLS) == [("short", "m (direct)", 2)]
    assert cli("verify").status == 0
    sql("DELETE FROM pooled_versions")
    assert cli("verify").status == 1


def test_a_merge_never_swaps_the_exclusion_rules_unasked(cli, sql):
    write_protocol(Path())
    for db, limit in (("participants.db", 300), ("b.db", 900)):
        Path("s.toml").write_text(
            f'protocols = ["short.toml"]\n[exclude]\nmin_median_rt_ms = {limit}'
        )
        cli("run", "s.toml", "--bot", "random", "--population", db, "--db", db)
    assert "different exclusion rules for: short" in cli("merge", "b.db").err
    assert cli("merge", "b.db", "--keep-ours").status == 0
    assert "under 300 ms" in unwrapped(cli("compare").out)
