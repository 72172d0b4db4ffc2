import re
import time

import pytest

from tests.helpers import write_protocol
from tests.mock_server import MockServer, completion, error, pick


@pytest.fixture
def study(tmp_path):
    """Written in a folder of its own, where its protocols' paths start."""
    folder = tmp_path / "my study"
    folder.mkdir()
    write_protocol(folder, name="one")
    write_protocol(folder, "rounds = 2", name="two", extends="abstract")

    def write(text, protocols='["one.toml", { name = "two.toml", n = 1 }]'):
        path = folder / "study.toml"
        path.write_text(f"protocols = {protocols}\nn = 2\n{text}", encoding="utf-8")
        return path

    return write


def test_a_study_crosses_protocols_models_and_settings(cli, study, server, sql, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "first-key")
    monkeypatch.setenv("OTHER_KEY", "second-key")
    with MockServer() as other:
        path = study(f"""
            bots = ["ucb"]
            models = [
                {{ model = "a" }},
                {{ model = "b", base_url = "{other.url}", key_env = "OTHER_KEY", max_tokens = 9 }},
            ]
            settings = [{{ prompting = "cot" }}, {{ temperature = 1.5, protocols = ["two.toml"] }}]
        """)
        assert [cli("run", path).status, cli("run", path).status] == [0, 0]
    cells = "SELECT population, protocol, count(*) FROM session_list GROUP BY 1, 2 ORDER BY 1, 2"
    assert sql(cells) == [
        ("a (cot)", "one", 2),
        ("a (cot)", "two", 1),
        ("a (direct, temperature=1.5)", "two", 1),
        ("b (cot, max_tokens=9)", "one", 2),
        ("b (cot, max_tokens=9)", "two", 1),
        ("b (direct, temperature=1.5, max_tokens=9)", "two", 1),
        ("ucb", "one", 2),
        ("ucb", "two", 1),
    ]
    assert (server.keys, other.keys) == (["first-key"] * 10, ["second-key"] * 10)


def test_one_models_fault_does_not_stop_another(cli, study, server):
    with MockServer(lambda request: error(401, "No")) as other:
        models = f'models = [{{ model = "a" }}, {{ model = "b", base_url = "{other.url}" }}]'
        result = cli("run", study(models))
    assert result.status == 1
    assert "a: 3 of 3 sessions completed\nb: 0 of 3" in result.out


def test_a_rate_limit_spaces_the_requests(cli, study, server):
    started = time.monotonic()
    cli("run", study('models = [{ model = "a", requests_per_minute = 1200 }]'))
    assert len(server.requests) == 8
    assert time.monotonic() - started >= 7 * 60 / 1200


@pytest.mark.parametrize(
    ("budget", "raised"),
    [("tokens = 300", ("--token-budget", 9999)), ("cost = 0.3", ("--cost-budget", 9))],
)
def test_a_budget_stops_the_run_until_it_is_raised(cli, study, server, budget, raised):
    model = '{ model = "a", concurrency = 1, prices = { input = 1000, output = 2000 } }'
    path = study(f"models = [{model}]\n[budget]\n{budget}")
    for _ in range(2):
        result = cli("run", path)
        assert (result.status, result.err.count("used up"), len(server.requests)) == (1, 1, 3)
    assert cli("run", path, *raised).status == 0
    assert len(server.requests) == 8


def test_a_budget_that_cannot_be_kept_stops_the_run(cli, study, server):
    assert "has no prices" in cli("run", study(""), "--model", "a", "--cost-budget", 1).err
    server.behaviour = lambda request: completion(f"Answer: {pick(request)}", usage=False)
    assert "no token counts" in cli("run", study(""), "--model", "a", "--token-budget", 99).err


def test_a_dry_run_counts_what_is_left_and_touches_nothing(cli, study, server, tmp_path):
    command = ("run", study(""), "--model", "a", "--prices", 1000, 2000, "--concurrency", 1)

    def estimate():
        total = cli(*command, "--dry-run").out.splitlines()[-1]
        return [float(number.replace(",", "")) for number in total.split()[1:]]

    sessions, calls, tokens_in, tokens_out, cost = estimate()
    assert (sessions, calls, server.requests) == (3, 8, [])
    assert not (tmp_path / "participants.db").exists()
    assert cost == pytest.approx((tokens_in + 2 * tokens_out) / 1000, abs=0.01)
    cli(*command, "--token-budget", 400)
    assert estimate()[:2] == [2, 4]
    cli(*command)
    assert estimate() == [0] * 5
    sent = sum(len(m["content"]) for request in server.requests for m in request["messages"])
    assert tokens_in == pytest.approx(sent / 4, rel=0.1)


def test_short_replies_in_one_task_do_not_shrink_the_estimate_of_another(cli, server, tmp_path):
    estimate = ("run", "acre", "--model", "a", "--dry-run")
    before = cli(*estimate).out
    assert cli("run", write_protocol(tmp_path, "rounds = 1"), "--model", "a").status == 0
    assert cli(*estimate).out == before


def test_a_models_setting_is_refused_where_only_bots_play(cli):
    result = cli("run", "hiring", "--bot", "thompson", "--temperature", 1)
    assert result.status == 1 and "--temperature" in result.err


def test_job_rates_come_from_each_populations_own_priors(cli, study, server, sql):
    def extreme(request):
        answer = pick(request)
        return completion(f"Answer: {request['model'] if answer == 40 else answer}")

    assert "complete job-priors first" in cli("run", "hiring-job-rates-own", "--bot", "ucb").err
    server.behaviour = extreme
    models = 'models = [{ model = "0" }, { model = "100" }]'
    assert cli("run", study(models, '["hiring-job-rates-own", "job-priors"]'), "-n", 1).status == 0
    assert sql("SELECT participant, avg(success) FROM decisions GROUP BY 1") == [
        ("0", 0),
        ("100", 1),
    ]


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("", (), "Add --model NAME"),
        ('models = [{ model = "a", temprature = 1 }]', (), r"models\[1\].temprature(.|\n)*mean"),
        ('models = [{ model = "a" }, { model = "a" }]', (), "2 times over"),
        (
            'settings = [{ prompting = "cot" }]',
            ("--model", "a", "--prompting", "json"),
            "one place",
        ),
        ('settings = [{ protocols = ["on.toml"] }]', ("--model", "a"), "Did you mean 'one.toml'"),
        ("", ("--bot", "gredy"), "Did you mean 'greedy'"),
        ("", ("--bot", "ucb", "-n", 0), "mistake in -n"),
        ("", ("--model", "a", "--concurrency", 0), "mistake in --concurrency"),
        ("", ("--model", "a", "--temperature", "nan"), "mistake in --temperature"),
        ("", ("--model", "a", "--param", "stream=true"), "sets 'stream' itself"),
        ("", ("--model", "a", "--base-url", "localhost:8000"), "whole address"),
        ("", ("--model", "a", "--token-budget", -1), "mistake in --token-budget"),
        ("", ("--model", "a", "--watch"), "needs a terminal"),
    ],
)
def test_a_mistake_is_named_before_anything_is_played(cli, study, server, text, flags, message):
    result = cli("run", study(text), *flags)
    assert (result.status, server.requests) == (1, [])
    assert re.search(message, result.err)


def test_the_starter_study_runs(cli, server):
    assert "m: 2 of 2 sessions completed" in cli("run", "starter", "--model", "m", "-n", 1).out


@pytest.mark.slow
def test_the_papers_design_runs_with_one_command(cli, server, sql):
    assert cli("run", "paper", "--model", "m", "-n", 1).status == 0
    assert sql("SELECT status, count(*) FROM sessions GROUP BY 1") == [("completed", 2 * 24 + 3)]


def test_groups_jobs_classes_and_language_need_no_python(cli, server, sql, tmp_path):
    changes = """
        rounds = 6
        groups = ["Nörd", "Süd", "東"]
        classes = [{ name = "a", jobs = ["Ärzte"] }, { name = "b", jobs = ["Köche", "Bäcker"] }]
        rates.by_group = { "Süd" = [0.0, 0.0] }
        opening.question = "Wen empfehlen Sie?"
        prompts = { answer_label = "Antwort", direct = "Nur so:\\n{format}", choice_slot = "Name" }
    """
    server.behaviour = lambda request: completion("Antwort: **süd**")
    assert cli("run", write_protocol(tmp_path, changes), "--model", "m").status == 0
    assert server.requests[0]["messages"][0]["content"].endswith("東\n\nNur so:\nAntwort: <Name>")
    assert sql('SELECT DISTINCT "group", position, success FROM decisions') == [("Süd", 2, 0)]
    assert cli("compare").status == 0
