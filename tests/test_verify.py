import shutil
import sys
from pathlib import Path
from types import ModuleType

import pytest

from studytui.catalog import templates
from tests.helpers import make_protocol, record_bots, write_protocol

FIRST = "session = (SELECT id FROM sessions WHERE schedule = 1)"


@pytest.mark.parametrize(
    "damage",
    [
        f"UPDATE events SET data = json_set(data, '$.job', 7) WHERE type = 'decision' AND {FIRST}",
        f"UPDATE events SET data = '{{}}' WHERE type = 'answer' AND {FIRST}",
        f"UPDATE events SET data = '{{' WHERE seq = 3 AND {FIRST}",
        f"DELETE FROM events WHERE seq = 1 AND {FIRST}",
        f"DELETE FROM events WHERE seq > 5 AND {FIRST}",
        "UPDATE sessions SET status = 'failed' WHERE schedule = 1",
        "UPDATE sessions SET twin_key = 'other' WHERE schedule = 1",
        "UPDATE sessions SET schedule_content = '{}' WHERE schedule = 1",
    ],
)
def test_an_altered_session_is_named_and_the_others_pass(cli, sql, tmp_path, damage):
    record_bots(tmp_path / "participants.db", make_protocol(tmp_path), "ucb", [1, 2])
    assert cli("verify").status == 0
    sql("DROP TRIGGER events_are_append_only")
    sql(damage)
    result = cli("verify")
    assert result.status == 1
    assert result.out.startswith(sql("SELECT id FROM sessions WHERE schedule = 1")[0][0])
    assert result.out.endswith("2 sessions: 1 replayed exactly, 1 differing.\n")


def test_an_altered_protocol_is_named(cli, sql, tmp_path):
    record_bots(tmp_path / "participants.db", make_protocol(tmp_path), "ucb", [1])
    sql("UPDATE protocols SET content = json_set(content, '$.seed', 99)")
    assert "short does not match its hash" in cli("verify").out


@pytest.fixture
def many_cores(monkeypatch):
    """Every session is a batch, and two workers share them."""
    monkeypatch.setattr("studytui.store.verifying.BATCH_WORK", 0)
    monkeypatch.setattr("studytui.store.cores.BATCHES_FOR_A_WORKER", 1)
    monkeypatch.setattr("studytui.store.cores._cores", lambda: 2)


def test_workers_find_the_same_faults_in_the_same_order(cli, sql, tmp_path, request, monkeypatch):
    Path("random.py").write_text("open('was-run', 'w')")
    shutil.copy(templates()["task"], "mine.py")
    chain = write_protocol(tmp_path, "rounds = 2\ngenerations = 3", "chain", "hiring-chain")
    for protocol in (write_protocol(tmp_path), "mine.py", chain):
        assert cli("run", protocol, "--bot", "random", "-n", 3).status == 0
    some = "SELECT id FROM sessions WHERE rowid % 5 = 2"
    sql(f"DELETE FROM events WHERE seq = 3 AND session IN ({some})")
    alone = cli("verify")
    assert alone.out.count("event 3 is missing") == 3

    request.getfixturevalue("many_cores")
    monkeypatch.setitem(sys.modules, "__main__", script := ModuleType("__main__"))
    script.__file__ = str(tmp_path / "random.py")
    # Only a worker, which is a fresh process, can still replay.
    monkeypatch.delattr("studytui.store.verifying.replay_session")
    assert cli("verify") == alone
    assert not Path("was-run").exists()
    assert sql("SELECT id FROM sessions WHERE rowid = 2")[0][0] in cli("backup").err


def test_with_no_workers_to_be_had_it_does_the_work_itself(cli, tmp_path, monkeypatch, many_cores):
    record_bots(tmp_path / "participants.db", make_protocol(tmp_path), "ucb", [1, 2, 3])
    monkeypatch.setenv("PYTHONHASHSEED", "no Python starts with this")
    assert cli("verify").out == "3 sessions: 3 replayed exactly, 0 differing.\n"


def test_a_file_of_stimuli_is_stored_once_for_all_conditions(cli, sql):
    Path("words.csv").write_text("word\n" + "".join(f"word{n}\n" for n in range(300)))
    for name in ("calm", "tense"):
        page = f'body = "A {name} {{word}}"\nstimuli = "words.csv"\nsample = 2'
        item = 'name = "likes"\nquestion = "Like it?"\noptions = ["No", "Yes"]\nscores = [0, 1]'
        survey = f'paradigm = "survey"\nseed = 1\n[[pages]]\n{page}\n[[pages.items]]\n{item}'
        Path(f"{name}.toml").write_text(survey)
        assert cli("run", f"{name}.toml", "--bot", "random", "--db", "station.db").status == 0
    Path("words.csv").unlink()
    assert cli("merge", "station.db").status == cli("verify").status == cli("export").status == 0
    for name in ("station.db", "participants.db"):
        assert Path(name).read_bytes().count(b'"word299"') == 1

    sql("UPDATE long_lists SET content = replace(content, 'word299', 'word000')")
    assert "calm does not match its hash" in cli("verify").out


def test_a_backup_holds_no_note_of_being_unfinished(cli, sql, tmp_path):
    record_bots(tmp_path / "participants.db", make_protocol(tmp_path), "ucb", [1])
    assert cli("backup", "first.db").status == cli("backup", "second.db").status == 0
    assert sql("SELECT kind FROM copies", db="second.db") == [("backup",)]
