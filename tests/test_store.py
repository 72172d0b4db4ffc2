import asyncio
import sqlite3
import subprocess

import pytest

from studytui import StudyError
from studytui.catalog import load_protocol
from studytui.core.engine import play_session
from studytui.lab.seating import seat_person
from studytui.store import database
from studytui.store.database import DatabaseLockedError, Store
from studytui.store.recorder import Recorder, SessionBusyError
from tests.helpers import (
    STUDYTUI,
    FirstOption,
    leave_at,
    make_protocol,
    record_bots,
    visit,
    write_protocol,
)


@pytest.fixture
def db(tmp_path):
    return tmp_path / "participants.db"


@pytest.mark.synced
def test_each_commit_is_synced_to_disk(db):
    with Store(db) as store, Recorder(store) as recorder:
        for each in (store, recorder.store):
            assert each.db.execute("PRAGMA synchronous").fetchone() == (2,)


def test_an_outcome_is_readable_by_others_before_it_is_shown(tmp_path, db, sql):
    stored_when_shown = []

    def on_page(turn):
        if turn.step.page.name == "outcome":
            stored_when_shown.append(sql("SELECT count(success) FROM decisions")[0][0])

    visit(db, make_protocol(tmp_path), "P01", FirstOption(on_page))
    assert stored_when_shown == [1, 2, 3]


def test_the_decisions_view_reads_well_in_plain_sql(tmp_path, db, sql):
    visit(db, make_protocol(tmp_path, "rounds = 2\nrates.default = 1.0"), "P01")
    assert sql(
        'SELECT protocol, population, round, "group", position, success, points, rt_ms'
        " FROM decisions"
    ) == [("short", "human", number, "Tufa", 1, 1, 1.0, 250.0) for number in (1, 2)]


def test_a_session_resumes_on_the_protocol_it_began_with(tmp_path, db, sql):
    with pytest.raises(StudyError):
        visit(db, make_protocol(tmp_path, "rounds = 3"), "P01", leave_at(6))
    seen = []
    edited = make_protocol(tmp_path, "rounds = 5")
    visit(db, edited, " p01 ", FirstOption(lambda turn: seen.append(turn.step.number)))
    assert seen == [6, 7, 8, 9]
    assert sql("SELECT count(*) FROM events WHERE type IN ('interrupted', 'resumed')") == [(2,)]

    visit(db, edited, "P02")
    assert sql("SELECT protocol, count(*) FROM decisions GROUP BY 1") == [
        ("short", 3),
        (f"short@{edited.fingerprint()[:6]}", 5),
    ]


def test_ids_that_a_spreadsheet_would_confuse_are_different_people(tmp_path, db, sql):
    ids = ["007", "7", "1E5", "100000", "NA", "Zoë 张", "'; DROP TABLE events"]
    for person in ids:
        visit(db, make_protocol(tmp_path, "rounds = 1"), person)
    assert sql(
        "SELECT recruitment_id, schedule FROM session_list JOIN people USING (participant)"
        " ORDER BY schedule"
    ) == [(person, number) for number, person in enumerate(ids, start=1)]
    assert "Zoë" not in str(sql("SELECT * FROM events") + sql("SELECT * FROM sessions"))


def test_a_session_has_one_live_player(db):
    hiring = load_protocol("hiring")
    with Store(db) as store, Recorder(store) as recorder:
        seat_person(recorder, hiring, "P01")
        with pytest.raises(SessionBusyError):
            visit(db, hiring, "P01")
    assert visit(db, hiring, "P01").resumed


def test_without_an_id_only_an_abandoned_session_is_resumed(tmp_path, db):
    protocol = make_protocol(tmp_path)
    with pytest.raises(StudyError):
        visit(db, protocol, None, leave_at(5))
    assert [visit(db, protocol, None).resumed for _ in range(2)] == [True, False]


def test_events_cannot_be_rewritten(tmp_path, db, sql):
    record_bots(db, make_protocol(tmp_path), "random", [1])
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        sql("UPDATE events SET data = '{}'")


def test_a_log_that_does_not_replay_is_not_resumed(tmp_path, db, sql):
    with pytest.raises(StudyError):
        visit(db, make_protocol(tmp_path), "P01", leave_at(6))
    sql("DELETE FROM events WHERE type = 'feedback'")
    with pytest.raises(StudyError, match="does not replay"):
        visit(db, make_protocol(tmp_path), "P01")


def test_a_full_disk_stops_before_the_outcome_and_loses_nothing_shown(db, sql):
    hiring, shown = load_protocol("hiring"), []
    watcher = FirstOption(lambda turn: shown.append(turn.step.page.name))
    with Store(db) as store, pytest.raises(StudyError, match="disk is full"):  # noqa: SIM117
        with Recorder(store) as recorder:
            session = seat_person(recorder, hiring, "P01")
            size = store.db.execute("PRAGMA page_count").fetchone()[0]
            store.db.execute(f"PRAGMA max_page_count = {size + 4}").fetchone()
            asyncio.run(play_session(session.game, [watcher], session.log))
    assert 0 < shown.count("outcome") == sql("SELECT count(*) FROM decisions")[0][0] < 40
    visit(db, hiring, "P01")
    assert sql("SELECT round FROM decisions") == [(number,) for number in range(1, 41)]


def test_a_locked_file_gets_a_message(db, monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT_S", 0.05)
    with Store(db) as other, other.writing(), pytest.raises(StudyError, match="is locked"):
        visit(db, load_protocol("hiring"), "P01")


def test_one_transaction_can_wait_less_for_the_lock(db):
    with Store(db) as other, Store(db) as store:
        with other.writing(), pytest.raises(DatabaseLockedError), store.writing(wait_s=0):
            pass
        assert store.db.execute("PRAGMA busy_timeout").fetchone() == (30_000,)
        with store.writing(wait_s=0):
            pass


@pytest.mark.parametrize("command", [("run", "hiring", "--bot", "random"), ("compare",)])
@pytest.mark.parametrize("stranger", ["text", "sqlite", "newer"])
def test_a_file_that_is_not_ours_is_refused_and_left_alone(cli, db, sql, command, stranger):
    if stranger == "text":
        db.write_text("participant,round\n" * 100)
    elif stranger == "sqlite":
        sql("CREATE TABLE recipes (name)")
    else:
        with Store(db):
            sql("INSERT INTO _sqlite_migrations VALUES (99, 'studytui', 'm099_later', '')")
    before = db.read_bytes()
    result = cli(*command)
    assert result.status == 1
    assert ("newer studytui" if stranger == "newer" else "not a studytui database") in result.err
    assert db.read_bytes() == before


def test_processes_that_start_together_share_a_new_file(tmp_path, db, sql):
    protocol = write_protocol(tmp_path)
    processes = [
        subprocess.Popen([*STUDYTUI, "run", protocol, "--bot", bot, "-n", "60", "--db", db])
        for bot in ("random", "random", "greedy", "greedy")
    ]
    assert [process.wait(120) for process in processes] == [0] * 4
    assert sql(
        "SELECT population, count(*), count(DISTINCT schedule) FROM decisions GROUP BY 1"
    ) == [("greedy", 180, 60), ("random", 180, 60)]
