"""The mock server counts 100 tokens sent and 5 generated for each call."""

import asyncio
import itertools
import subprocess
import time

import pytest

from studytui.agents.budget import Spending
from studytui.core.calls import Call
from studytui.core.records import to_json
from studytui.store.calls import LoggedUsage, ModelInCell
from studytui.store.database import Store
from studytui.study.models import Budget
from tests.helpers import STUDYTUI, write_protocol
from tests.mock_server import HANG, MockServer, cooperative

AT_ONCE = 4
RUN = ["run", "short.toml", "--model", "m", "--population", "p"]


@pytest.fixture
def start(server, tmp_path, monkeypatch):
    """Starts a real run with a budget for that many calls. The server knows it by its key."""
    write_protocol(tmp_path, "rounds = 10")
    started = []

    def start_run(key, calls):
        monkeypatch.setenv("OPENAI_API_KEY", key)
        flags = ["-n", "40", "--concurrency", str(AT_ONCE), "--token-budget", str(105 * calls)]
        started.append(
            subprocess.Popen([*STUDYTUI, *RUN, *flags], cwd=tmp_path, stderr=subprocess.PIPE)
        )
        return started[-1]

    yield start_run
    for process in started:
        process.kill()
        process.communicate()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class WaitsForTwoRuns(MockServer):
    """No reply leaves until two runs have asked, so that both have seen an unspent budget."""

    async def _handle(self, http):
        response = await super()._handle(http)
        while len(set(self.keys)) < 2:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        return response


def test_two_runs_at_once_spend_one_budget(start, sql, monkeypatch):
    with WaitsForTwoRuns() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        for process in [start("first", 100), start("second", 100)]:
            assert b"is used up" in process.communicate(timeout=120)[1]
    assert 100 <= len(server.requests) < 100 + 2 * AT_ONCE
    assert sql("SELECT count(*) FROM events WHERE type = 'call'") == [(len(server.requests),)]


def test_a_call_that_is_stored_after_another_runs_calls_adds_to_them(cli, server, tmp_path):
    write_protocol(tmp_path)
    call = Call(outcome="answered", reply="", prompt_tokens=100, settings={"model": "m"})
    with Store(tmp_path / "participants.db") as store:
        spending = Spending(Budget(tokens=10_000), store)
        spending.cover({ModelInCell("short", "p", "m"): None})
        spending.count(call, None)
        cli(*RUN)
        spending.count_other_runs()
        with store.writing():
            store.db.execute(
                "INSERT INTO events (session, seq, time, type, data)"
                " SELECT session, max(seq) + 1, time, 'call', ? FROM events",
                [to_json(call.stored())],
            )
        spending.count_other_runs()
    assert spending.tokens == 3 * 105 + 100


@pytest.mark.slow
def test_a_killed_run_holds_none_of_the_budget(start, server, cli, sql):
    # Not by the number of requests, since several can arrive before one is answered.
    replies = itertools.count(1)
    server.behaviour = lambda request: cooperative(request) if next(replies) <= 10 else HANG
    process = start("killed", 30)
    wait_until(lambda: len(server.keys) == 10 + AT_ONCE)
    process.kill()
    process.wait()
    server.behaviour = cooperative
    assert "used up" in cli(*RUN, "-n", 40, "--concurrency", 1, "--token-budget", 105 * 30).err
    assert sql("SELECT count(*) FROM events WHERE type = 'call'") == [(30,)]


def test_the_totals_survive_a_renumbering_of_the_log(cli, server, sql, tmp_path):
    write_protocol(tmp_path)
    cli("run", "short.toml", "--bot", "random", "-n", 3)
    cli(*RUN)
    ours = ModelInCell("short", "p", "m")
    with Store(tmp_path / "participants.db") as store:
        usage = LoggedUsage(store)
        assert usage.read([ours])[ours].sent == 300
        cli(*RUN, "-n", 2)
        cli("run", "short.toml", "--model", "other")
        assert usage.read() == {ours: (600, 30, 0, 0)}
        sql("DELETE FROM events WHERE session NOT IN (SELECT id FROM sessions WHERE kind = 'llm')")
        sql("VACUUM")
        cli(*RUN, "-n", 3)
        assert usage.read()[ours].sent == 900


def test_cached_tokens_have_their_own_price_wherever_a_cost_is_given(cli, server, tmp_path):
    def cached(request):
        body = cooperative(request)
        body["usage"] |= {"prompt_tokens_details": {"cached_tokens": 80}, "cost": 0.25}
        return body

    write_protocol(tmp_path)
    server.behaviour = cached
    priced = [*RUN, "-n", 4, "--concurrency", 1, "--prices", 10_000, 20_000]
    # A call costs 0.2 + 0.08 + 0.1, and would cost 1.1 at the full price.
    discounted = [*priced, "--cached-price", 1000]
    result = cli(*discounted, "--cost-budget", 1)
    assert "3 calls in this run; 315 tokens so far, costing 1.14" in result.out
    assert "reports a cost of 0.7500" in result.out
    assert "3 calls in this run; 630 tokens so far, costing 2.28" in (
        cli(*discounted, "--cost-budget", 2).out
    )
    *_, sent, generated, cost = cli(*discounted, "--dry-run").out.replace(",", "").split()
    assert float(cost) == pytest.approx(int(sent) * 0.0028 + int(generated) * 0.02, abs=0.01)
    assert "costing 6.60" in cli(*priced, "--cost-budget", 2).out


def test_a_cost_that_leaves_a_model_out_names_it(cli, server, tmp_path):
    write_protocol(tmp_path)
    models = '[{model = "priced", prices = {input = 10000, output = 0}}, {model = "other"}]'
    (tmp_path / "study.toml").write_text(f'protocols = ["short.toml"]\nn = 1\nmodels = {models}')
    said = " ".join(cli("run", "study.toml").out.split())
    assert f"costing {len(server.requests) / 2:.2f} without other, for which no prices" in said
