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
from studytui.store.database import Store
from studytui.store.visits import Ending
from tests.lab_helpers import take_visit

DATA = Path(__file__).with_name("data")
NOT_STORED_OR_SCORED = {
    *("codebook.csv", "contrasts.csv", "chance_tests.csv", "interactions.csv"),
    *("effects.csv", "population_gaps.csv", "variants.csv", "hypotheses.csv"),
}
FOLDERS_NOW = {"chains": ["acre", "acronyms", "hiring-chain"]}


def released(name):
    files = (DATA / f"release-{number}" / f"{name}.json" for number in (1, 2))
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


def rows_of(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8"), newline="")))


@pytest.mark.parametrize(("name", "fingerprint"), released("fingerprints").items())
def test_a_protocol_keeps_its_fingerprint_and_its_log(
    name, fingerprint, tmp_path, sql, stand_in_writer
):
    assert studytui.load_protocol(name).fingerprint() == fingerprint
    for protocol in ["job-priors", name] if name == "hiring-job-rates-own" else [name]:
        studytui.run(protocol, bot="random", db=tmp_path / "participants.db")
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
    assert sha256(json.dumps([twins, rows]).encode()).hexdigest()[:16] == released("logs")[name]


@pytest.mark.parametrize("number", [1, 2])
def test_it_exports_the_same_stored_values_and_scores(number, cli, tmp_path):
    shutil.copy(DATA / f"format-{number}.db", tmp_path / "participants.db")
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
                all(same_value(value, each.get(column, "")) for column, value in row.items())
                for each in new
            ), (name, row)


def test_format_2_opens_with_every_row(db, sql):
    queries = []
    for (table,) in sql("SELECT name FROM sqlite_master WHERE type = 'table'"):
        columns = sql("SELECT name FROM pragma_table_info(?)", table)
        queries.append(f"SELECT {', '.join(f'[{name}]' for (name,) in columns)} FROM [{table}]")
    before = [set(sql(query)) for query in queries]
    Store(db).close()
    assert all(rows <= set(sql(query)) for rows, query in zip(before, queries, strict=True))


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


def test_both_formats_merge_into_one_file(cli, sql, tmp_path):
    files = [shutil.copy(DATA / f"format-{number}.db", tmp_path) for number in (1, 2)]
    assert cli("merge", *files, "--prefix", "later-").status == cli("verify").status == 0
    sessions = {row for file in files for row in sql("SELECT id, status FROM sessions", db=file)}
    assert set(sql("SELECT id, status FROM sessions")) == sessions
