"""Each matched session has exactly one twin, and the file knows whose twin each is."""

import shutil
import sqlite3
from contextlib import closing
from importlib import resources
from pathlib import Path

import pytest

from studytui.store.database import Store
from studytui.store.marks import add_mark
from studytui.store.sessions import all_sessions
from tests.helpers import make_protocol, record_person, said
from tests.lab_helpers import LAB
from tests.mock_server import completion
from tests.studies import QUESTION, TWINS, write_ferry_study

DB = Path("participants.db")
BOT = ("run", "short.toml", "--bot", "random")
MATCH = (*BOT, "--match", "human")


@pytest.fixture
def person(cli, tmp_path):
    protocol = make_protocol(tmp_path)
    return lambda name, db=DB: record_person(Path(db), protocol, name)


def sessions(population=None, db=DB):
    with Store(Path(db)) as store:
        return [row for row in all_sessions(store) if population in (None, row.population)][::-1]


def matched(population="random", db=DB):
    return [row.twin_of for row in sessions(population, db)]


def exclude(session):
    with Store(DB) as store, store.writing():
        add_mark(store, session, "exclude", "inattentive")


def test_people_who_share_a_schedule_each_get_their_persona(cli, sql, sent, take_part):
    write_ferry_study(n=1, factors="", more=LAB + QUESTION)
    take_part("P1", demographic="potter")
    DB.rename("other.db")
    take_part("P2", demographic="baker")
    assert cli("merge", "other.db").status == 0
    assert "total 2 2 " in said(cli(*TWINS, "--dry-run"))
    for _ in range(2):
        assert "2 of 2 sessions completed" in said(cli(*TWINS))
    assert sorted(sent) == ["You are a baker.", "You are a potter."]
    twins = {row.id: row.twin_of for row in sessions() if row.kind == "llm"}
    assert twins == dict(sql("SELECT session, source FROM personas"))


def test_a_replacement_gets_a_twin_of_their_own(cli, person):
    first = person("P1")
    assert cli(*MATCH).status == 0
    exclude(first)
    second = person("P2")
    assert cli(*MATCH).status == cli(*MATCH).status == 0
    assert cli("withdraw", "P2", "--yes").status == 0
    third = person("P3")
    assert cli(*MATCH).status == cli("verify").status == 0
    assert {row.schedule for row in sessions()} == {1}
    assert matched() == [first, second, third]


def test_a_session_that_was_played_earlier_becomes_one_persons_twin(cli, server, person):
    model = ("run", "short.toml", "--model", "m", "--population", "m")
    assert cli(*model, "-n", 1).status == 0
    exclude(first := person("P1"))
    second = person("P2")
    assert "total 1 " in said(cli(*model, "--match", "human", "--dry-run"))
    assert cli(*model, "--match", "human").status == cli(*model, "-n", 1).status == 0
    assert matched("m") == [first, second]


def test_the_twin_of_a_bot_also_serves_for_a_person(cli, person):
    assert cli("run", "short.toml", "--bot", "greedy").status == 0
    assert cli(*BOT, "--match", "greedy").status == 0
    assert matched() == [sessions("greedy")[0].id]
    first = person("P1")
    assert cli(*MATCH).status == cli(*BOT, "--match", "greedy").status == 0
    assert matched() == [first]


def test_each_twin_resumes_or_is_tried_again_by_itself(cli, server, person):
    exclude(first := person("P1"))
    second = person("P2")
    run = ("run", "short.toml", "--model", "m", "--population", "m", "--match", "human")
    cli(*run, "--token-budget", 1)
    assert {row.status for row in sessions("m")} == {"unfinished"}
    usual, server.behaviour = server.behaviour, lambda request: completion("Hm.")
    cli(*run)
    server.behaviour = usual
    assert cli(*run, "--retry-failed").status == 0
    assert sorted((row.twin_of, row.status) for row in sessions("m")) == sorted(
        (each, status) for each in (first, second) for status in ("failed", "completed")
    )


def test_sites_merge_with_the_twins_of_their_own_people_but_not_two_of_one(cli, person):
    people = [person("P1"), person("P2", "other.db")]
    shutil.copy(DB, "copy.db")
    for db in (DB, "other.db", "copy.db"):
        assert cli(*MATCH, "--db", db).status == 0
    assert cli("merge", "other.db").status == cli(*MATCH).status == cli("verify").status == 0
    assert matched() == people
    assert "schedule 1 was played in both" in said(cli("merge", "copy.db"))


def test_a_session_that_two_files_gave_to_different_people_stays_with_one(cli, person):
    assert cli(*BOT).status == 0
    shutil.copy(DB, "other.db")
    people = [person("P1"), person("P2", "other.db")]
    assert cli(*MATCH).status == cli(*MATCH, "--db", "other.db").status == 0
    assert cli("merge", "other.db").status == cli(*MATCH).status == 0
    assert sorted(matched()) == sorted(people)


def test_each_generation_of_a_chain_matches_its_own(cli):
    assert cli("run", "acre", "--bot", "bayes-sample", "-n", 2).status == 0
    for _ in range(2):
        assert cli("run", "acre", "--bot", "random", "--match", "bayes-sample").status == 0
    theirs = {(row.schedule, row.generation): row.id for row in sessions("bayes-sample")}
    assert {(row.schedule, row.generation): row.twin_of for row in sessions("random")} == theirs
    assert len(sessions("random")) == len(theirs) == 12


def test_sessions_with_one_filled_persona_share_a_key(cli, sent):
    write_ferry_study(n=5, factors="")
    Path("people.csv").write_text("job\npotter\nbaker\n", "utf-8")
    run = ("run", "study.toml", "--model", "m", "--concurrency", 1)
    assert cli(*run, "--persona", "A {job}.", "--personas", "people.csv").status == 0
    assert cli(*run, "-n", 1).status == 0
    potter, baker, *others = (row.persona for row in sessions())
    assert potter and baker and potter != baker
    assert others == [potter, baker, potter, None]


def test_the_persona_twins_of_format_2_match_their_people(cli, sql):
    shutil.copy(Path(__file__).with_name("data") / "format-2.db", DB)
    twins = {row.id: row.twin_of for row in sessions() if row.twin_of}
    assert len(twins) == 5 and twins == dict(sql("SELECT session, source FROM personas"))


def test_an_upgrade_tells_whom_a_twin_matches_only_where_that_is_certain(cli, person, tmp_path):
    exclude(first := person("P1"))
    assert cli(*MATCH).status == 0
    second = person("P2")
    assert cli("run", "short.toml", "--bot", "greedy").status == 0
    chain = make_protocol(tmp_path, "generations = 2\nrounds = 2", "chain", "hiring-chain")
    in_chain = [record_person(DB, chain, name) for name in ("P3", "P4")]
    assert cli("run", "chain.toml", "--bot", "random", "--match", "human").status == 0

    script = (resources.files("studytui.store") / "schema" / "003_format_3.sql").read_text("utf-8")
    step = script[script.index("CREATE TABLE twins") : script.index("CREATE TABLE history")]
    with closing(sqlite3.connect(DB)) as db:
        db.executescript(f"DROP TABLE twins; DROP INDEX personas_by_text; {step}")
    assert (matched(), matched("greedy")) == ([first, *in_chain], [None])
    assert cli("run", "short.toml", "--bot", "greedy", "--match", "human").status == 0
    assert matched("greedy") == [first, second]
