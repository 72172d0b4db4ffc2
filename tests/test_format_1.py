"""A database of the first release must open, verify, resume and export in every later one."""

import asyncio
import shutil
from pathlib import Path

import pytest

from studytui.agents.bot import BotParticipant
from studytui.catalog import find_bots, paradigm_of
from studytui.core.engine import play_session
from studytui.store.database import Store
from studytui.store.recorder import Recorder
from tests.helpers import read_csv, write_protocol
from tests.lab_helpers import GAME, LAB, take_visit

DATA = Path(__file__).with_name("data")


@pytest.fixture
def db(tmp_path):
    return shutil.copy(DATA / "format-1.db", tmp_path / "participants.db")


def test_its_unfinished_sessions_resume_and_all_verify(db, cli, sql):
    unfinished = dict(sql("SELECT session, paradigm FROM session_list WHERE status = 'unfinished'"))
    assert set(unfinished.values()) == {"hiring", "ingroup", "chains"}
    with Store(db) as store, Recorder(store) as recorder:
        for session in unfinished:
            with store.writing():
                live = recorder.resume(session, "headless")
            make_bot = next(iter(find_bots(live.protocol).values()))
            seats = range(paradigm_of(live.protocol).seats(live.protocol))
            asyncio.run(
                play_session(live.game, [BotParticipant(make_bot(), "") for _ in seats], live.log)
            )
    assert sql("SELECT DISTINCT status FROM sessions ORDER BY 1") == [
        ("completed",),
        ("withdrawn",),
    ]
    assert cli("verify").status == 0


def test_it_merges_pays_and_exports_the_same_means(db, cli, tmp_path):
    assert cli("merge", db, "--db", "merged.db").status == 0
    for command in ("verify", "export", "pay"):
        assert cli(command, "--db", "merged.db").status == 0
    assert "script-1" in (tmp_path / "payments.csv").read_text(encoding="utf-8")
    means = {
        (row["protocol"], row["population"], row["measure"]): row["mean"]
        for path in tmp_path.glob("exports/*/summary.csv")
        for row in read_csv(path)
    }
    for row in read_csv(DATA / "format-1-means.csv"):
        *key, mean = row.values()
        assert float(means[tuple(key)]) == pytest.approx(float(mean))


async def test_a_persons_games_and_pay_records_open_unchanged(cli, sql, tmp_path):
    shutil.copy(DATA / "format-1-games.db", tmp_path / "participants.db")
    queries = [f"SELECT * FROM {table}" for table in ("seats", "events", "visits", "visit_steps")]
    before = [set(sql(query)) for query in queries]
    assert cli("pay").status == 0
    *finished, _ = read_csv(DATA / "format-1-games-payments.csv")
    assert read_csv(tmp_path / "payments.csv")[:2] == sorted(finished, key=lambda row: row["id"])

    write_protocol(tmp_path, GAME, "game", "ingroup-visible")
    top = 'protocols = ["game.toml"]\nn = 4\n[[mixes]]\nseats = ["human", "random"]\n'
    (study := tmp_path / "study.toml").write_text(top + LAB, encoding="utf-8")
    resumed = await take_visit(study, "script-stopped")
    assert resumed.names[0] != "consent" and "3.10 GBP" in resumed.last_text
    assert sql("SELECT status FROM sessions") == [("completed",)] * 3
    assert all(rows <= set(sql(query)) for rows, query in zip(before, queries, strict=True))
    assert cli("verify").status == 0
