"""What users stored with a release must open whole, and keep its values and scores.

The databases and the expected values came from those releases. Never regenerate them.
"""

import asyncio
import csv
import io
import json
import math
import re
import shutil
import zipfile
from hashlib import sha256
from pathlib import Path

import pytest

import studytui
from studytui.core.conversation import transcript
from studytui.store.database import Store
from studytui.store.sessions import stored_protocols
from studytui.store.visits import Ending
from tests.game_helpers import together
from tests.helpers import unwrapped
from tests.lab_helpers import take_visit

DATA = Path(__file__).with_name("data")
FORMATS = (1, 2, 3)
NOT_STORED_OR_SCORED = {
    *("codebook.csv", "contrasts.csv", "chance_tests.csv", "interactions.csv"),
    *("effects.csv", "population_gaps.csv", "variants.csv", "hypotheses.csv"),
    "participants_codebook.csv",
}
BOUNDS = {"-2", "-1", "0", "1", "5", "100"}
FOLDERS_NOW = {"chains": ["acre", "acronyms", "hiring-chain"]}


def released(name):
    files = sorted(DATA.glob(f"release-*/{name}.json"))
    return {key: value for file in files for key, value in json.loads(file.read_bytes()).items()}


@pytest.fixture
def db(tmp_path):
    return shutil.copy(DATA / "format-2.db", tmp_path / "participants.db")


def same_value(old, new):
    """Another NumPy may round a score's last digits differently."""
    try:
        return old == new or math.isclose(float(old), float(new), rel_tol=1e-7, abs_tol=1e-10)
    except (TypeError, ValueError):
        return False


def ends_at_its_bound(column, old, new):
    """A kept export's interval may run past what its measure can be, as a share's past 1."""
    way = {"low": 1, "high": -1}.get(column.rpartition("_")[2])
    return bool(way and old) and new in BOUNDS and way * float(old) < way * float(new)


def rows_of(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8"), newline="")))


def log_hash(sql, name):
    rows = sql(
        "SELECT events.type, events.page, events.data FROM session_list"
        " JOIN events USING (session) WHERE protocol = ? AND events.type != 'started'"
        " ORDER BY generation, seq",
        name,
    )
    twins = sql("SELECT DISTINCT twin_key FROM session_list WHERE protocol = ?", name)
    # Free text is stored apart, under a random ID.
    texts = dict(sql("SELECT id, text FROM texts"))
    rows = [(*row, re.sub(r"t[0-9a-f]{16}", lambda m: texts[m[0]], data)) for *row, data in rows]
    return sha256(json.dumps([twins, rows]).encode()).hexdigest()[:16]


def open_kept(cli, number):
    """In the test's folder, with the task file that its measures need."""
    shutil.copy(DATA / f"format-{number}.db", "participants.db")
    if number == 3:
        shutil.copytree(DATA / "release-3", ".", dirs_exist_ok=True)
        assert cli("protocols", "preview", "cups.py").status == 0


@pytest.mark.parametrize(("name", "fingerprint"), released("fingerprints").items())
def test_a_protocol_keeps_its_fingerprint_and_its_log(
    name, fingerprint, tmp_path, sql, stand_in_writer
):
    assert studytui.load_protocol(name).fingerprint() == fingerprint
    for protocol in ["job-priors", name] if name == "hiring-job-rates-own" else [name]:
        studytui.run(protocol, bot="random", db=tmp_path / "participants.db")
    assert log_hash(sql, name) == released("logs")[name]


@pytest.mark.parametrize("number", FORMATS)
def test_it_exports_the_same_stored_values_and_scores(number, cli, tmp_path):
    open_kept(cli, number)
    assert cli("export").status == 0
    with zipfile.ZipFile(DATA / f"release-{number}" / f"format-{number}-export.zip") as archive:
        tables = {name: rows_of(archive.read(name)) for name in archive.namelist()}
    assert any(name.endswith("sessions.csv") for name in tables)
    for name, old in tables.items():
        if not old or Path(name).name in NOT_STORED_OR_SCORED:
            continue
        folders = FOLDERS_NOW.get(Path(name).parent.name, [Path(name).parent])
        files = (tmp_path / "exports" / folder / Path(name).name for folder in folders)
        new = [row for file in files if file.exists() for row in rows_of(file.read_bytes())]
        if len(folders) == 1:
            new = iter(new)  # so that the order counts too
        for row in old:
            assert any(
                all(
                    same_value(value, each.get(column, ""))
                    or ends_at_its_bound(column, value, each.get(column))
                    for column, value in row.items()
                )
                for each in new
            ), (name, row)


@pytest.mark.parametrize("number", FORMATS)
def test_it_opens_with_every_row_and_the_same_protocol_hashes(number, cli, sql):
    open_kept(cli, number)
    queries = []
    for (table,) in sql("SELECT name FROM sqlite_master WHERE type = 'table'"):
        columns = sql("SELECT name FROM pragma_table_info(?)", table)
        queries.append(f"SELECT {', '.join(f'[{name}]' for (name,) in columns)} FROM [{table}]")
    before = [set(sql(query)) for query in queries]
    with Store(Path("participants.db")) as store:
        # Another hash would file a study's later sessions as a new version of its protocol.
        assert all(each.protocol.fingerprint() == each.hash for each in stored_protocols(store))
    assert all(rows <= set(sql(query)) for rows, query in zip(before, queries, strict=True))

    Store(Path("new.db")).close()
    schema = "SELECT sql FROM sqlite_master WHERE type != 'view'"
    assert set(sql(schema)) == set(sql(schema, db="new.db"))


def test_what_a_user_added_under_a_name_of_a_later_format_is_kept(db, cli, sql):
    sql("CREATE TABLE Twins AS SELECT 'mine' AS note")
    sql("CREATE VIEW history AS SELECT note FROM twins")
    shutil.copy(db, "station.db")
    assert cli("merge", "station.db", "--db", "new.db").status == 0
    assert cli("merge", "new.db").status == cli("verify").status == 0
    assert sql("SELECT * FROM own_twins") == sql("SELECT * FROM own_history") == [("mine",)]


async def test_format_2_resumes_its_game_of_two_people(db, sql, tmp_path, cli):
    for name in ("study.toml", "game.toml"):
        shutil.copy(DATA / "release-2" / name, tmp_path)
    assert sql("SELECT count(*) FROM sessions WHERE status = 'unfinished'") == [(1,)]
    visits = (take_visit(tmp_path / "study.toml", each) for each in ("script-c", "script-d"))
    async with asyncio.timeout(60):
        people = await asyncio.gather(*visits)
    assert [person.ending for person in people] == [Ending.COMPLETED] * 2
    assert sql("SELECT DISTINCT status FROM sessions") == [("completed",)]
    assert cli("verify").status == 0

    # A station that still has the file as it was is brought up to date, and undoes nothing.
    station = shutil.copy(DATA / "format-2.db", "station.db")
    assert "0 sessions added, 0 brought" in unwrapped(cli("merge", station).out)
    assert "0 sessions added, 1 brought" in unwrapped(cli("merge", db, "--db", station).out)
    assert contents(sql, station) == contents(sql, db)


async def test_format_3_resumes_between_parts_in_a_task_and_in_a_conversation(cli, sql):
    open_kept(cli, 3)
    events = set(sql("SELECT * FROM events"))
    # In this order, or the one who left a task long ago would lose their place to the other.
    in_a_task, between = [await take_visit(Path("parts.toml"), f"script-{x}") for x in "dc"]
    assert "opening" not in between.names and between.names.count("cup") == 2
    assert in_a_task.names[0] == "cup" and in_a_task.names.count("cup") == 1
    talking = await together(*(take_visit(Path("talk.toml"), f"script-{x}") for x in "hi"))
    for person in talking:
        view = next(view for view in reversed(person.views) if view.page.talk)
        said = [text for _, text in transcript(view.page, view.earlier)]
        assert [text[:18] for text in said] == ["Scripted message 1"] * 2 + ["x"] * 4
    assert {person.ending for person in (between, in_a_task, *talking)} == {Ending.COMPLETED}
    assert not sql("SELECT id FROM sessions WHERE status = 'unfinished'")
    assert events < set(sql("SELECT * FROM events"))
    assert cli("verify").status == 0


def contents(sql, db):
    """All but what is about the file itself. A merge adds checksums, and may change labels."""
    skip = {"meta", "copies", "presence", "personal_links", "study_links", "_sqlite_migrations"}
    skip |= {"checksums", "protocols", "long_lists"}
    tables = {name for (name,) in sql("SELECT name FROM sqlite_master WHERE type = 'table'", db=db)}
    rows = {table: set(sql(f"SELECT * FROM {table}", db=db)) for table in tables - skip}
    # Erased text and the `owner` of an unfinished session stay behind too.
    rows["texts"] = {row for row in rows["texts"] if row[-1] is not None}
    rows["sessions"] = {row[:15] + row[16:] for row in rows["sessions"]}
    return rows


@pytest.mark.parametrize("old", ["format-1.db", "format-1-games.db", "format-2.db"])
def test_an_earlier_format_merges_with_the_latest_in_both_directions(old, cli, sql):
    open_kept(cli, 3)
    for name in ("old.db", "into-old.db"):
        shutil.copy(DATA / old, name)
    shutil.copy("participants.db", "into-new.db")
    flags = "--prefix", "other-"
    assert cli("merge", "old.db", "--db", "into-new.db", *flags).status == 0
    assert cli("merge", "participants.db", "--db", "into-old.db", *flags).status == 0
    assert Path("old.db").read_bytes() == (DATA / old).read_bytes()

    Store(Path("old.db")).close()
    ours, theirs = contents(sql, "participants.db"), contents(sql, "old.db")
    for merged in ("into-new.db", "into-old.db"):
        assert cli("verify", "--db", merged).status == 0
        for table, rows in contents(sql, merged).items():
            # An ID or a population that is in both files got the prefix.
            plain = {tuple(str(cell).removeprefix("other-") for cell in row) for row in rows}
            assert plain == {tuple(map(str, row)) for row in ours[table] | theirs[table]}, table
