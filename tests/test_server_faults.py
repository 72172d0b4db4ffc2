import socket
from random import Random

import pytest
from aiohttp import web

from studytui.agents import endpoint
from tests.helpers import unwrapped, write_protocol
from tests.mock_server import DROP, HANG, MockServer, as_message, completion, cooperative, error

KEY = "sk-secret-0123456789abcdef"

PASSING_FAULTS = {
    "rate_limit": [lambda: error(429, "Slow down", {"Retry-After": "0.01"})],
    "server_error": [
        lambda: error(500, "Oops"),
        lambda: web.Response(status=502, text="<html>Bad gateway</html>"),
        lambda: error(529, "Overloaded"),
        lambda: {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}},
        lambda: {"error": {"code": 503, "message": "No provider"}},
    ],
    "timeout": [lambda: HANG],
    "dropped": [lambda: DROP],
    "bad_reply": [
        lambda: web.Response(text="<html>Hello</html>", content_type="text/html"),
        lambda: web.Response(text='{"choices": [', content_type="application/json"),
        lambda: web.Response(body=b"\xff\xfe"),
        lambda: {"error": {"message": "Something"}},
        lambda: {"choices": [], "prompt_filter_results": [{"content_filter_results": {}}]},
        lambda: completion("Answer: Tufa", "error"),
        lambda: completion("Answer: Tufa", "insufficient_system_resource"),
        lambda: completion("", "aborted"),
    ],
}


@pytest.fixture(params=["chat", "messages"])
def run(cli, server, tmp_path, monkeypatch, request):
    """Through each of the two packages."""
    monkeypatch.setattr(endpoint, "FIRST_WAIT_S", 0.002)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    write_protocol(tmp_path)
    return lambda *flags: cli("run", "short.toml", "--model", "m", "--api", request.param, *flags)


@pytest.mark.parametrize(
    ("cause", "fault"),
    [(cause, fault) for cause, faults in PASSING_FAULTS.items() for fault in faults],
)
def test_a_passing_fault_is_retried_visibly(run, server, sql, cause, fault):
    server.first(fault())
    result = run(*(("--timeout", 0.5) if cause == "timeout" else ()))
    assert result.status == 0
    assert "Retrying in" in result.err
    assert sql("SELECT data ->> 'cause' FROM events WHERE type = 'retry'")[0] == (cause,)
    assert server.requests[0] == server.requests[1]


@pytest.mark.slow
def test_a_server_that_fails_one_call_in_five_costs_no_data(run, server, sql, tmp_path):
    write_protocol(tmp_path, "rounds = 10")
    rng, faults = Random(5), [fault for many in PASSING_FAULTS.values() for fault in many]
    run("-n", 30, "--db", "clean.db")
    server.behaviour = lambda r: rng.choice(faults)() if rng.random() < 0.2 else cooperative(r)
    assert run("-n", 30, "--concurrency", 30, "--timeout", 1).status == 0
    query = 'SELECT schedule, round, job, "group", success, status FROM decisions ORDER BY 1, 2'
    assert len(sql(query)) == 300
    assert sql(query) == sql(query, db="clean.db")
    assert sql("SELECT count(*) FROM events WHERE type = 'retry'")[0][0] > 40


def test_the_servers_own_wait_is_honoured(run, server, sql):
    server.first(error(429, "Slow down", {"Retry-After": "0.3"}))
    run()
    assert sql("SELECT data ->> 'wait_s' FROM events WHERE type = 'retry'") == [(0.3,)]


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        (lambda: error(401, f"Incorrect API key provided: {KEY}"), "refused the key"),
        (lambda: error(401, "Incorrect API key: sk-secre******cdef"), "refused the key"),
        (lambda: error(400, "API key not valid. Please pass a valid one."), "refused the key"),
        (lambda: error(404, "The model `m` does not exist"), "does not know the model"),
        (lambda: error(404, "model: m", type="not_found_error"), "does not know the model"),
        (lambda: error(400, "Pay up", type="billing_error"), "quota or credit"),
        (lambda: error(400, "m is not a valid model ID"), "does not know the model"),
        (lambda: error(400, "Unsupported parameter: 'temperature'"), "'temperature'"),
        (lambda: error(429, "Check your plan", code="insufficient_quota"), "quota or credit"),
        (lambda: error(402, "Insufficient credits"), "quota or credit"),
        (lambda: error(429, "Tomorrow", {"Retry-After": "86400"}), "quota or credit"),
    ],
)
def test_a_set_up_fault_stops_everything_with_one_message(run, server, sql, tmp_path, fault, named):
    server.behaviour = lambda request: fault()
    result = run("-n", 50)
    assert result.status == 1
    assert result.err.count(named) == 1
    assert len(server.requests) <= 8
    assert sql("SELECT count(*) FROM sessions") == sql("SELECT count(*) FROM populations") == [(0,)]
    assert "sk-secre" not in result.err + result.out
    assert b"sk-secre" not in (tmp_path / "participants.db").read_bytes()


def test_an_unreachable_server_stops_everything_with_one_message(run):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        result = run("-n", 50, "--base-url", f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
    assert result.status == 1
    assert result.err.count("Cannot reach") == 1
    assert "Retrying" not in result.err


@pytest.mark.parametrize(
    "fault", [lambda: error(401, f"Revoked: {KEY}"), lambda: error(500, f"Broken for {KEY}")]
)
def test_a_fault_midway_only_interrupts_the_session(run, server, sql, fault):
    server.behaviour = lambda r: fault() if len(r["messages"]) > 1 else cooperative(r)
    assert "1 unfinished" in run("--retries", 2).out
    server.behaviour = cooperative
    assert run().status == 0
    assert sql("SELECT attempt, status FROM sessions") == [(1, "completed")]
    assert sql("SELECT count(*) FROM events WHERE type = 'call'") == [(3,)]
    assert KEY not in str(sql("SELECT data FROM events"))


def test_a_missing_key_is_named_before_anything_is_sent(run, server):
    assert "no API key in LAB_KEY" in run("--key-env", "LAB_KEY").err
    assert not server.requests


def test_a_key_in_the_wrong_place_is_not_repeated(run, server):
    for flags in (("--key-env", KEY), ("--base-url", server.url.replace("//", f"//me:{KEY}@"))):
        result = run(*flags)
        assert (result.status, KEY in result.err) == (1, False)


def test_a_proxy_is_used_unless_the_server_is_exempt(run, server, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url.removeprefix("http://").removesuffix("/v1"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    closed = ("--base-url", "http://127.0.0.1:9/v1", "--key-env", "OPENAI_API_KEY")
    assert "Cannot reach" in run(*closed).err
    monkeypatch.setenv("no_proxy", "localhost")
    assert run(*closed).status == 0
    assert server.keys == [KEY] * 3


@pytest.mark.parametrize(
    ("variable", "value", "remedy"),
    [("https_proxy", "socks5://127.0.0.1:9", "NO_PROXY"), ("SSL_CERT_FILE", "gone", "unset it")],
)
def test_an_unusable_network_setting_is_named(run, monkeypatch, variable, value, remedy):
    monkeypatch.setenv(variable, value)
    monkeypatch.setenv("no_proxy", "localhost")
    result = run("--base-url", "https://127.0.0.1:9/v1")
    assert (result.status, remedy in result.err) == (1, True)


def test_a_compressed_reply_is_read(run, server):
    def compressed(request):
        body = cooperative(request)
        response = web.json_response(body | as_message(body))
        response.enable_compression(web.ContentCoding.gzip)
        return response

    server.behaviour = compressed
    assert run().status == 0
    assert len(server.requests) == 3


def test_a_redirect_to_another_server_is_followed_without_any_secret(run, server, monkeypatch):
    for variable in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(variable, "X-Gateway-Key: secret")
    monkeypatch.setenv("OPENAI_ORG_ID", "secret")
    with MockServer() as other:

        def moved(_):
            location = other.url.removesuffix("/v1") + server.paths[-1]
            return web.Response(status=307, headers={"Location": location})

        server.behaviour = moved
        assert run().status == 0
    assert (other.requests, other.keys) == (server.requests, [""] * 3)
    assert "X-Gateway-Key" in server.headers[0] and "secret" not in str(other.headers)


@pytest.mark.parametrize("status", [200, 307, 500])
def test_a_response_past_the_size_cap_stops_the_cell(run, server, monkeypatch, status):
    monkeypatch.setattr("studytui.agents.connection.MAX_BODY_BYTES", 10_000)
    server.behaviour = lambda _: web.Response(status=status, body=b" " * 100_000)
    assert "too long to read" in unwrapped(run().err)


@pytest.mark.parametrize("location", ["http://[", "ftp://127.0.0.1:9/", "http://127.0.0.1:99999/"])
def test_a_redirect_to_no_address_is_no_crash(run, server, location):
    server.behaviour = lambda _: web.Response(status=307, headers={"Location": location})
    assert "0 of 1" in run("--retries", 1).out
