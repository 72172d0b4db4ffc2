"""A damaged database is never called sound, backed up or merged, and a sound one is left alone."""

import os
import random
import shutil
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from studytui.store.database import Store
from studytui.store.recorder import Recorder
from tests.helpers import make_protocol, record_bots, record_person

FORMAT_1 = Path(__file__).with_name("data") / "format-1.db"
PAGE = 4096
TRIALS = int(os.environ.get("DAMAGE_TRIALS", "100"))
"""docs/faults.md has the counts of a larger number."""
RECORD = (
    "SELECT * FROM events ORDER BY session, seq",
    "SELECT * FROM texts ORDER BY id",
    "SELECT * FROM seats ORDER BY session, seat",
    "SELECT * FROM session_list ORDER BY session",
    "SELECT * FROM populations ORDER BY name",
    "SELECT * FROM people ORDER BY participant",
    "SELECT schedule_content FROM sessions ORDER BY id",
)


@pytest.fixture
def db(cli, tmp_path):
    """Free text, a chain, an unfinished session, bots and a shadow."""
    path, short = tmp_path / "participants.db", make_protocol(tmp_path)
    chain = make_protocol(tmp_path, "rounds = 2\ngenerations = 2", "chain", "hiring-chain")
    record_person(path, chain, "Zoë-1", words="Quince Lane")
    record_person(path, short, "P02")
    record_person(path, short, "P03", pages=2)
    record_bots(path, short, "ucb", [1])
    assert cli("run", "short.toml", "--bot", "greedy", "--shadow", "human").status == 0
    return path


def replace_bytes(path, old, new):
    content = path.read_bytes()
    assert old in content and len(old) == len(new)
    path.write_bytes(content.replace(old, new))


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def flip_a_bit(rng, content):
    content[rng.randrange(len(content))] ^= 1 << rng.randrange(8)


def change_a_digit(rng, content):
    """The hardest to see, since the file and its JSON stay valid."""
    while not chr(content[at := rng.randrange(len(content))]).isdecimal():
        pass
    content[at] = rng.choice([digit for digit in b"0123456789" if digit != content[at]])


def overwrite_bytes(rng, content):
    at, count = rng.randrange(len(content) - 64), rng.randint(1, 64)
    content[at : at + count] = rng.randbytes(count)


def replace_a_page(rng, content):
    at, other = (rng.randrange(0, len(content), PAGE) for _ in range(2))
    pages = [bytes(PAGE), rng.randbytes(PAGE), content[other : other + PAGE]]
    content[at : at + PAGE] = rng.choice(pages)


def truncate(rng, content):
    del content[rng.randrange(0, len(content), rng.choice([1, PAGE])) :]


def test_random_damage_is_never_called_sound_with_the_record_changed(cli, db, sql, tmp_path):
    rows = [f"{who},{n},Doctors,Tufa,{n % 2}" for who in "ab" for n in (1, 2, 3)]
    Path("old.csv").write_text("\n".join(["participant,round,job,group,success", *rows]))
    imported = cli("import", "old.csv", "--protocol", "short.toml", "--population", "earlier")
    assert imported.status == 0, imported.err
    sound, record = db.read_bytes(), [sql(query) for query in RECORD]
    rng, counts = random.Random(12), Counter()
    kinds = [flip_a_bit, change_a_digit, overwrite_bytes, replace_a_page, truncate]
    for trial in range(TRIALS):
        damage = kinds[trial % len(kinds)]
        damage(rng, content := bytearray(sound))
        (damaged := tmp_path / "damaged.db").write_bytes(content)
        result = cli("verify", "--db", "damaged.db")
        if result.status == 0:
            assert [sql(query, db=damaged) for query in RECORD] == record, trial
        else:
            assert "damaged.db" in result.err, trial
        assert damaged.read_bytes() == content
        counts[damage.__name__, "refused" if result.status else "passed"] += 1
    Path("counts.txt").write_text(str(sorted(counts.items())))
    assert all(counts[damage.__name__, "refused"] for damage in kinds)
    assert counts["flip_a_bit", "passed"]


@pytest.mark.parametrize(
    "edit",
    [
        "UPDATE texts SET text = 'Quince Road'",
        "UPDATE events SET data = json_set(data, '$.rt_ms', 5) WHERE type = 'answer'",
        "UPDATE events SET data = json_set(data, '$.value', 'Nobody') WHERE type = 'shadow'",
        "UPDATE sessions SET population = 'human' WHERE population = 'ucb'",
        "UPDATE sessions SET role = 'pilot' WHERE population = 'ucb'",
        "UPDATE sessions SET status = 'withdrawn' WHERE population = 'ucb'",
        "UPDATE populations SET settings = '{}' WHERE name = 'ucb'",
        "UPDATE people SET recruitment_id = 'P04' WHERE recruitment_id = 'P03'",
        "DELETE FROM events WHERE seq > 2"
        " AND session IN (SELECT id FROM sessions WHERE status = 'unfinished')",
    ],
)
def test_what_a_replay_cannot_see_is_noticed(cli, db, sql, edit):
    sql("DROP TRIGGER events_are_append_only")
    assert cli("verify").status == 0
    sql(edit)
    assert cli("verify").status == 1


@pytest.fixture(scope="module")
def three_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    paths = [folder / f"{name}.db" for name in ("bad", "good", "all")]
    for path in paths:
        record_person(path, make_protocol(folder), path.stem)
    return paths


@pytest.mark.parametrize("format_", [1, 2])
@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:-1]),
        lambda path: path.write_bytes(path.read_bytes()[:-PAGE]),
        lambda path: replace_bytes(path, b'"interface":"', b"\"interface':'"),
        lambda path: replace_bytes(path, b'"interface":"', b'"interf\xffce":"'),
        lambda path: replace_bytes(path, b'"success":true', b'"success":1234'),
    ],
    ids=["empty", "byte cut", "page cut", "JSON", "UTF-8", "outcome"],
)
def test_each_command_names_the_damaged_file_and_changes_nothing(
    cli, tmp_path, three_files, damage, format_
):
    for path in three_files:
        shutil.copy(path, tmp_path)
    if format_ == 1:
        shutil.copy(FORMAT_1, "bad.db")
    damage(tmp_path / "bad.db")
    before = files_in(tmp_path)
    commands = ["verify --db bad.db", "backup copy.db --db bad.db"]
    commands += [f"merge good.db bad.db --db {target}" for target in ("all.db", "new.db")]
    if before["bad.db"]:
        commands.append("merge good.db --db bad.db")
    for command in commands:
        result = cli(*command.split())
        assert (result.status, result.err[:6]) == (1, "bad.db"), command
        assert files_in(tmp_path) == before


@pytest.mark.parametrize("checkpointed", [False, True])
def test_a_copy_of_a_live_file_fails_without_its_wal(cli, db, sql, tmp_path, checkpointed):
    protocol = make_protocol(tmp_path)
    with Store(db) as station:
        record_person(db, protocol, "P04")
        with station.writing():
            station.db.execute("UPDATE sessions SET owner = NULL")
        if checkpointed:
            sql("PRAGMA wal_checkpoint")
        record_person(db, protocol, "P05")
        # In another process, since closing a file drops all of this one's locks on it.
        copy = "import shutil, sys; list(map(shutil.copy, sys.argv[1::2], sys.argv[2::2]))"
        names = [db, "alone.db", db, "both.db", f"{db}-wal", "both.db-wal"]
        subprocess.run([sys.executable, "-c", copy, *names], check=True)
        assert cli("backup", "backup.db").status == 0
    shutil.copy(db, "closed.db")
    result = cli("verify", "--db", "alone.db")
    assert (result.status, "alone.db was copied without its -wal" in result.err) == (1, True)
    assert "without its -wal" in cli("merge", "alone.db", "--db", "all.db").err
    before = Path("both.db").read_bytes()
    for name in ("both.db", "backup.db", "closed.db", db):
        assert cli("verify", "--db", name).out.startswith("7 sessions: 7 replayed exactly")
        assert cli("verify", "--db", name).status == 0
    assert Path("both.db").read_bytes() == before


def test_a_format_1_file_is_read_unchanged_and_merges_either_way(cli, sql, tmp_path):
    # These signs mean something in a URI. No name on Windows has a question mark.
    old = Path(shutil.copy(FORMAT_1, "old #1%20.db" if os.name == "nt" else "old #1?.db"))
    record_bots(tmp_path / "new.db", make_protocol(tmp_path, name="later"), "ucb", [1])
    shutil.copy("new.db", "station.db")
    assert cli("verify", "--db", old).status == 0
    assert cli("merge", old, "--db", "new.db").status == 0
    assert old.read_bytes() == FORMAT_1.read_bytes()
    assert cli("backup", "backup.db", "--db", old).err == ""
    assert list(tmp_path.glob("old*")) == [tmp_path / old]
    assert sql("SELECT path FROM copies WHERE kind = 'backup'", db=old)[-1][0].endswith("backup.db")
    for name in (old, "backup.db"):
        assert len(sql("SELECT * FROM _sqlite_migrations", db=name)) == 1
    assert cli("merge", "station.db", "--db", old).status == 0
    assert sql(RECORD[0], db=old) == sql(RECORD[0], db="new.db")
    assert [cli("verify", "--db", name).status for name in (old, "new.db")] == [0, 0]


def test_resuming_does_not_hide_earlier_damage(cli, db, sql):
    [(session,)] = sql("UPDATE sessions SET version = '9' WHERE status = 'unfinished' RETURNING id")
    with Store(db) as store, Recorder(store) as recorder, store.writing():
        recorder.resume(session, "headless")
    assert cli("verify").out.startswith(session)


KILLED_WHILE_MIGRATING = """
import os, sys
from pathlib import Path
from sqlite_utils import Migrations
from studytui.store.database import Store

def die(self, db, name):
    # More than the cache holds, so that part of the transaction is on the disk.
    db.execute("CREATE TABLE ballast AS SELECT randomblob(4e6)")
    os._exit(9)

Migrations._record_applied = die
Store(Path(sys.argv[1]), purpose=None)
"""


@pytest.mark.parametrize(
    ("journal", "kept"), [("WAL", "format-1.db"), ("DELETE", "format-1.db"), ("WAL", "format-2.db")]
)
def test_a_kill_leaves_no_half_of_a_migration(cli, sql, journal, kept):
    db = shutil.copy(FORMAT_1.with_name(kept), "participants.db")
    schema = "SELECT * FROM sqlite_master"
    sql(f"PRAGMA journal_mode = {journal}")
    before = sql(schema), sql(RECORD[0])
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_MIGRATING, db], check=False)
    assert killed.returncode == 9
    assert cli("verify").status == 0
    assert (sql(schema), sql(RECORD[0])) == before
    with closing(Store(Path(db))):
        assert sql("SELECT count(*) FROM _sqlite_migrations") == [(3,)]
    assert sql(RECORD[0]) == before[1]


def test_an_old_sqlite_is_named_before_any_file_is_made(cli, monkeypatch, tmp_path):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    result = cli("run", "hiring", "--bot", "random")
    assert (result.status, "needs 3.37 or later" in result.err) == (1, True)
    assert not list(tmp_path.iterdir())
