"""The experimenter's dashboard, on databases that real sessions write."""

import asyncio
import sqlite3
import time
from contextlib import closing

import pytest

from studytui import StudyError
from studytui.lab.seating import seat_person
from studytui.monitor import sessions
from studytui.monitor.actions import mark, release_place
from studytui.monitor.overview import OverviewReader
from studytui.monitor.sessions import SessionReader
from studytui.monitor.targets import read_targets
from studytui.store.database import Store
from studytui.store.recorder import Recorder
from studytui.tui.monitor.dashboard import Dashboard
from tests.app_driver import HOSTILE, viewing
from tests.helpers import leave_at, make_protocol, record_bots, visit, write_protocol
from tests.mock_server import completion, error


@pytest.fixture
def db(tmp_path, monkeypatch):
    monkeypatch.setattr("studytui.tui.monitor.sessions.LOOK_EVERY_S", 0.1)
    monkeypatch.setattr(sessions, "LOCK_WAIT_S", 0.02)
    return tmp_path / "participants.db"


@pytest.fixture
def protocol(tmp_path):
    return make_protocol(tmp_path)


@pytest.fixture
def people(db, protocol):
    """One has finished, and one has left on page 4."""
    visit(db, protocol, "Zoë-01")
    with pytest.raises(StudyError):
        visit(db, protocol, "Ann/q2", leave_at(4))


@pytest.fixture
def overviews(db):
    with closing(OverviewReader(db)) as overviews:
        yield overviews


def test_an_idle_session_stalls_while_its_process_lives_and_stops_when_it_ends(db, protocol):
    with Store(db) as store, Store(db, purpose=None) as watching:
        reader = SessionReader(watching, stall_s=1000)

        def state(later_s):
            return reader.read(time.time() + later_s)[0].state

        with Recorder(store) as recorder:
            session = seat_person(recorder, protocol, "P1")
            assert (state(0), state(2000)) == ("playing", "stalled")
            with pytest.raises(StudyError, match="still being played"):
                release_place(db, session.id, "too soon")
        assert state(0) == "stopped"
        with Recorder(store) as recorder:
            seat_person(recorder, protocol, "P1")
            assert state(0) == "playing"


def test_errors_retries_and_tokens_are_each_counted_once(cli, server, tmp_path, overviews):
    write_protocol(tmp_path)
    server.first(error(429, "slow", {"Retry-After": "0"}), completion("no idea"))
    for n, tokens in ((1, 4 * 105), (2, 7 * 105)):
        cli("run", "short.toml", "--model", "m", "-n", n)
        for overview in (overviews.whole(), overviews.whole()):
            (cell,) = overview.cells
            assert (cell.done, cell.errors, cell.retries, cell.tokens) == (n, 1, 1, tokens)
    (troubled,) = overview.troubled
    assert troubled.activity.last_trouble.what == "reply: unreadable"


def test_logs_are_read_in_batches_and_finished_ones_never_again(db, protocol, monkeypatch):
    monkeypatch.setattr(sessions, "LOGS_PER_READ", 2)
    record_bots(db, protocol, "random", range(1, 6))
    with Store(db, purpose=None) as store:
        reader, statements = SessionReader(store), []
        assert [(len(reader.read(0)), reader.unread) for _ in range(3)] == [(5, 3), (5, 1), (5, 0)]
        store.db.conn.set_trace_callback(statements.append)
        record_bots(db, protocol, "random", [6])
        newest, *others = reader.read(0)
        on_events = [statement for statement in statements if "FROM events" in statement]
        assert len(others) == 5
        assert on_events
        assert all(newest.row.id in statement for statement in on_events)
        assert not store.db.conn.in_transaction


def test_a_withdrawal_goes_through_while_watched_and_is_then_shown(cli, db, people, overviews):
    session = next(each for each in overviews.whole().sessions if each.state == "completed")
    mark(db, session.row.id, "tired", "note")
    overviews.whole()
    assert cli("withdraw", "Zoë-01", "--yes").status == 0
    gone = next(each for each in overviews.whole().sessions if each.row.id == session.row.id)
    assert (gone.state, gone.notes, gone.activity.page) == ("withdrawn", (), None)
    with pytest.raises(StudyError, match="withdrawn"):
        mark(db, session.row.id, "again", "note")


def test_a_reason_that_names_a_recruitment_id_is_refused(db, people, sql):
    ((session,),) = sql("SELECT id FROM sessions WHERE status != 'completed'")
    with pytest.raises(StudyError, match="Zoë-01 is a recruitment ID"):
        release_place(db, session, "talked to ZOË-01.")
    release_place(db, session, "annoyed")


def test_cells_stand_against_the_studys_targets_before_and_after_play(cli, tmp_path, db):
    write_protocol(tmp_path)
    study = tmp_path / "study.toml"
    study.write_text(
        'protocols = ["short.toml", {name = "hiring", n = 2}]\nn = 5\nbots = ["random"]'
    )
    with closing(OverviewReader(db, read_targets(str(study)))) as overviews:

        def filled():
            return [(c.protocol, c.done, c.excluded, c.target) for c in overviews.whole().cells]

        assert filled() == [("short", 0, 0, 5), ("hiring", 0, 0, 2)]
        assert not db.exists()
        cli("run", "short.toml", "--bot", "random", "-n", 3)
        mark(db, overviews.whole().sessions[0].row.id, "a test", "exclude")
        assert filled() == [("short", 2, 1, 5), ("hiring", 0, 0, 2)]
    assert "2/5" in cli("monitor", "study.toml").out
    assert "not a study file" in cli("monitor", "hiring").err


def test_a_labs_targets_count_people_and_every_generation_of_a_chain(cli, tmp_path, db, people):
    write_protocol(tmp_path, "rounds = 2\ngenerations = 3", "line", "hiring-chain")
    (study := tmp_path / "lab.toml").write_text(
        'protocols = ["short.toml", "line.toml"]\nn = 4\nbots = ["random"]\n'
        '[lab.consent]\ntext = "A test."'
    )
    cli("run", "line.toml", "--bot", "random", "-n", 2)
    with closing(OverviewReader(db, read_targets(str(study)))) as overviews:
        last = next(each for each in overviews.whole().sessions if each.row.generation == 3)
        mark(db, last.row.id, "a test", "exclude")
        cells = overviews.whole().cells
    assert [(c.protocol, c.population, c.done, c.open, c.target) for c in cells] == [
        ("short", "human", 1, 1, 4),
        ("line", "human", 0, 0, 12),
        ("short", "random", 0, 0, 4),
        ("line", "random", 3, 0, 12),
    ]


def test_shadows_are_wanted_for_each_session_that_they_follow(cli, tmp_path, people):
    (tmp_path / "s.toml").write_text(
        'protocols = ["short.toml"]\nshadow = "human"\nbots = ["random"]'
    )
    assert "0/1" in cli("monitor", "s.toml").out
    cli("run", "s.toml")
    assert "1/1" in cli("monitor", "s.toml").out


def test_a_file_that_is_not_ours_is_named_and_left_alone(cli, db):
    db.write_text("id,score\n" * 100)
    result = cli("monitor")
    assert (result.status, db.read_text()) == (1, "id,score\n" * 100)
    assert "not a studytui database" in result.err


async def test_it_waits_for_a_database_and_outlasts_a_lock(db, protocol):
    async with viewing(Dashboard(OverviewReader(db))) as viewer:
        await viewer.sees("Waiting for the first session", "q quit")
        await viewer.press("x", "r", "enter")
        assert not db.exists()
        await asyncio.to_thread(record_bots, db, protocol, "random", [1, 2])
        await viewer.sees("2 completed")
    with closing(sqlite3.connect(db, isolation_level=None)) as editor:
        editor.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        async with viewing(Dashboard(OverviewReader(db))) as viewer:
            await viewer.sees("locked")
            editor.close()
            await viewer.sees("2 completed", without=["locked"])


async def test_a_person_is_found_by_id_noted_excluded_and_included_again(db, people, sql):
    ((session,),) = sql("SELECT id FROM sessions WHERE status = 'completed'")
    async with viewing(Dashboard(OverviewReader(db))) as viewer:
        await viewer.sees("■ stopped", "✓ completed", "is gone", without=["Zoë", "Ann", "Points"])
        await viewer.press("slash")
        await viewer.type("zoë-01")
        await viewer.sees("with that recruitment ID", session, without=["■ stopped"])
        await viewer.press("enter", "n")
        await viewer.type(HOSTILE)
        await viewer.press("enter")
        await viewer.sees("Note: [/x] ]0;owned[bold]=1+1")
        await viewer.press("x", "enter")
        await viewer.sees("Nothing was typed")
        await viewer.type("phone rang")
        await viewer.press("enter")
        await viewer.sees("Excluded: phone rang", "x include")
        await viewer.press("x")
        await viewer.type("wrong person")
        await viewer.press("enter")
        await viewer.sees("x exclude", without=["Excluded", "Esc cancel"])
    assert sql("SELECT session, type FROM marks ORDER BY rowid") == [
        (session, type_) for type_ in ("note", "exclude", "include")
    ]


async def test_a_release_that_meets_a_lock_keeps_its_reason_for_another_try(db, people, sql):
    async with viewing(Dashboard(OverviewReader(db))) as viewer:
        await viewer.sees("■ stopped")
        await viewer.press(*"/ann/q2")
        await viewer.sees("with that recruitment ID", without=["✓ completed"])
        await viewer.press("enter", "r")
        await viewer.type("went home")
        with Store(db) as station, station.writing():
            await viewer.press("enter")
            await viewer.sees("is locked", "went home")
        await viewer.press("enter")
        await viewer.sees("· released", without=["Esc cancel"])
        await viewer.press("r")
        await viewer.sees("This session has ended")
    assert sql("SELECT data FROM events WHERE type = 'released'") == [('{"reason":"went home"}',)]


async def test_cells_filter_and_an_error_opens_the_replay_at_its_page(cli, server, db, people):
    server.first(completion("Answer: Aima"), completion("no idea"))
    await asyncio.to_thread(cli, "run", "short.toml", "--model", "m", "--population", "[/x]")
    async with viewing(Dashboard(OverviewReader(db)), size=(160, 50)) as viewer:
        await viewer.sees("reply: unreadable", "1 error", "420 tokens")
        await viewer.press("tab", "enter")
        await viewer.sees("Sessions of short, [/x]", without=["■ stopped"])
        await viewer.press("e", "enter")
        await viewer.sees("Round 2 of 3", "Reply 1 of 2: unreadable", "no idea")
        await viewer.press("q", "escape")
        await viewer.sees("■ stopped")


async def test_outcomes_appear_only_after_a_yes(db, people):
    async with viewing(Dashboard(OverviewReader(db))) as viewer:
        await viewer.press("o")
        await viewer.sees("Show outcomes by condition?")
        await viewer.press("n")
        await viewer.sees("Sessions", without=["Outcomes so far", "95% CI"])
        await viewer.press("o", "y")
        await viewer.sees("Outcomes so far", "95% CI", without=["Reading"])
        await viewer.press("escape")
        await viewer.sees("Cells", without=["95% CI"])


async def test_a_long_list_is_turned_a_page_at_a_time_and_takes_clicks(db, protocol):
    await asyncio.to_thread(record_bots, db, protocol, "random", range(1, 41))
    async with viewing(screen := Dashboard(OverviewReader(db))) as viewer:
        await viewer.sees("1 of 40", "schedule 40")
        await viewer.press("pagedown")
        first = screen.sessions.place
        await viewer.pilot.click("#sessions", offset=(10, 4))
        await viewer.sees(f"{first + 3} of 40", f"schedule {38 - first}")
        await viewer.press("end")
        await viewer.sees("40 of 40", "schedule 1 ")
        assert screen.sessions.row_count < 20
