"""Real processes, killed at random points of their work."""

import re
import subprocess
import time
from random import Random

import pytest

from studytui.store.database import Store
from studytui.store.replaying import replay_session
from tests.ctrl_c import TAKES_CTRL_C, press_ctrl_c, run_until
from tests.helpers import STUDYTUI, slow
from tests.mock_server import counting

DECISIONS = 'SELECT schedule, round, job, "group", success, status FROM decisions ORDER BY 1, 2'
STORED_JOBS = "SELECT group_concat(job) FROM decisions WHERE success IS NOT NULL GROUP BY session"


@pytest.mark.parametrize(
    ("player", "sessions"),
    [(("--model", "m", "--concurrency", "3"), 4), slow(("--bot", "ucb"), 12)],
)
def test_a_killed_run_resumes_with_nothing_lost_or_doubled(
    cli, server, sql, tmp_path, player, sessions
):
    arguments = ["run", "hiring", *player, "-n", str(sessions)]
    cli(*arguments, "--db", "unbroken.db")
    ((events,),) = sql("SELECT count(*) FROM events", db="unbroken.db")
    server.latency_s = 0.005

    rng = Random(2)
    for point in [0, *sorted(rng.sample(range(events * 4 // 5), 2))]:
        server.requests.clear()
        process = subprocess.Popen([*STUDYTUI, *arguments], cwd=tmp_path)
        run_until(process, sql, point)
        time.sleep(rng.uniform(0, 0.01))
        process.kill()
        process.wait()
        stored = [jobs for (jobs,) in sql(STORED_JOBS)] if server.requests else []
        for request in list(server.requests):
            told = re.findall(r"joined the city's (.+?) and did", str(request["messages"]))
            assert any(jobs.startswith(",".join(told)) for jobs in [*stored, ""])

    assert cli(*arguments).status == 0
    assert sql(DECISIONS) == sql(DECISIONS, db="unbroken.db")
    assert sql("SELECT count(*) FROM events WHERE type = 'resumed'")[0][0] > 0
    assert sql("SELECT count(*) FROM events WHERE type != 'resumed'") == [(events,)]
    with Store(tmp_path / "participants.db") as store:
        for (session,) in sql("SELECT id FROM sessions"):
            assert not replay_session(store, session)[1].waiting


def test_ctrl_c_logs_the_stop_and_says_how_to_go_on(server, sql, tmp_path):
    server.behaviour, server.latency_s = counting, 0.2
    process = subprocess.Popen(
        [*STUDYTUI, "run", "hiring", "--model", "m", "-n", "2"],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        **TAKES_CTRL_C,
    )
    run_until(process, sql, 30)
    press_ctrl_c(process)
    _, errors = process.communicate(timeout=60)
    assert (process.returncode, errors) == (
        130,
        "Stopped. Nothing is lost: run the same command to go on.\n",
    )
    assert sql("SELECT count(*) FROM events WHERE type = 'interrupted'") == [(2,)]
