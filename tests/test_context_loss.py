"""A session in which the server dropped part of the chat is noticed, and no other is."""

from pathlib import Path

import pandas as pd
import pytest

from studytui.agents.llm import LlmParticipant
from studytui.core.context_loss import ContextCheck
from tests.helpers import said, write_protocol
from tests.mock_server import completion, cooperative, error, form_filler

RECORDED = (Path(__file__).parent / "data" / "ollama_prompt_tokens.txt").read_text("utf-8")


def tokens(messages):
    return sum(4 + len(message["content"] or "") // 4 for message in messages)


def counting(count=tokens, answer=cooperative, **fields):
    def reply(request):
        usage = {"prompt_tokens": count(request["messages"]), "completion_tokens": 5}
        return answer(request) | {"usage": usage} | fields

    return reply


def in_turn(*counts):
    waiting = iter(counts)
    return counting(lambda _: int(next(waiting)))


def like_ollama(context):
    """Keeps the latest messages that fit, and cuts a lone message that does not."""

    def count(messages):
        fitting = (n for i in range(len(messages)) if (n := tokens(messages[i:])) <= context)
        return next(fitting, context)

    return count


@pytest.fixture
def run(cli, server, tmp_path):
    write_protocol(tmp_path, "rounds = 6")
    return lambda *flags: cli("run", "short.toml", "--model", "m", *flags)


@pytest.fixture
def marks(sql):
    query = "SELECT json_extract(data, '$.context_lost') FROM events WHERE type = 'call'"
    return lambda: [mark for (mark,) in sql(f"{query} ORDER BY rowid")]


@pytest.fixture
def unmarked(monkeypatch):
    """Stores calls as the first release did, and lists what the check made of them."""
    verdicts, check = [], LlmParticipant._lost_context

    async def unmarking(*arguments):
        verdicts.append(await check(*arguments))

    monkeypatch.setattr(LlmParticipant, "_lost_context", unmarking)
    return verdicts


def too_long(server, context):
    return [tokens(request["messages"]) > context for request in server.requests]


def test_the_recorded_ollama_session_fails_at_its_thirteenth_call(cli, server, sql, marks):
    server.behaviour = in_turn(*RECORDED.split())
    result = cli("run", "hiring", "--model", "m", "-n", 3, "--concurrency", 1)
    assert result.status == 1
    assert "only 1,806 tokens" in said(result) and "OLLAMA_CONTEXT_LENGTH" in said(result)
    assert marks() == [0] * 12 + [1]
    assert sql("SELECT status FROM sessions") == [("failed",)]
    assert sql("SELECT count(*) FROM decisions") == [(12,)]


@pytest.mark.parametrize(
    ("about", "remedy"),
    [({"system_fingerprint": "fp_ollama"}, "Modelfile"), ({"provider": "X"}, "plugins=")],
)
def test_the_remedy_is_for_that_server_and_works(run, server, about, remedy):
    server.behaviour = counting(like_ollama(700), **about)
    assert remedy in said(run())
    server.behaviour = counting(like_ollama(4096))
    assert run("--retry-failed").status == 0


@pytest.mark.parametrize(
    "counts",
    [
        (338, 486, 500),  # the middle is removed, to fill the context exactly
        (338, 486, 635, 150),  # only the last message is kept
        (338, 150, 300),  # the second request is too long already
    ],
)
def test_other_ways_to_lose_context_are_caught_at_once(run, server, marks, counts):
    server.behaviour = in_turn(*counts)
    assert run().status == 1
    assert (len(marks()), marks()[-1]) == (len(counts), 1)


def test_long_replies_do_not_hide_a_dropped_message(run, server, marks):
    def wordy(_):
        return completion("I see. " * 150 + "\nAnswer: Tufa")

    server.behaviour = counting(like_ollama(1100), wordy)
    assert run("--prompting", "cot").status == 1
    assert marks() == too_long(server, 1100)


def test_a_lone_message_that_is_cut_to_fit_is_caught(cli, server, tmp_path):
    game = write_protocol(tmp_path, "turns = 80", extends="ingroup-visible")
    server.behaviour = counting()
    server.probe_behaviour = counting(answer=lambda _: completion("OK"))
    assert cli("run", game, "--model", "m").status == 0
    shortest = min(tokens(request["messages"]) for request in server.requests)
    server.behaviour = counting(like_ollama(shortest + 40))
    assert "context lost" in said(cli("run", game, "--model", "small"))


def test_a_lone_message_that_grows_only_a_little_past_the_context_is_caught():
    check, sizes = ContextCheck(), [(494, 267), (512, 294), *[(512, 303)] * 4]
    verdicts = [
        check.judge([{"role": "user", "content": f"{turn} " * length}], {"prompt_tokens": count})
        for turn, (count, length) in enumerate(sizes)
    ]
    assert verdicts == ["whole"] * 5 + ["lost"]


def test_a_resumed_session_is_checked_against_its_earlier_counts(run, server, marks):
    counted = [
        completion("Answer: Tufa") | {"usage": {"prompt_tokens": n}} for n in (338, 486, 635)
    ]
    server.first(*counted, error(401, "Wrong key"))
    run()
    server.behaviour = in_turn(620)
    assert "context lost" in said(run())
    assert marks() == [0, 0, 0, 1]


@pytest.mark.parametrize(
    "count",
    [
        lambda _: 100,
        lambda _: 0,
        lambda messages: tokens(messages[-2:]),  # only what was not cached
        lambda messages: tokens(messages if len(messages) == 7 else messages[-2:]),  # with a miss
    ],
)
def test_a_server_that_does_not_count_is_named_once(run, server, count, monkeypatch):
    monkeypatch.setattr("studytui.cli.running.QUIET_S", 0)
    server.behaviour = counting(count)
    server.probe_behaviour = counting(count, lambda _: completion("OK"))
    result = run("-n", 3)
    assert (result.status, said(result).count("cannot tell")) == (0, 1)
    assert len(server.probes) <= 5


@pytest.mark.parametrize(
    ("protocol", "context"),
    [
        *(("hiring", context) for context in (64, 100, 256, 300, 400)),
        ("hiring-first-choice", 256),
        ("hiring-first-choice", 150),
        ("ingroup-visible", 300),
    ],
)
def test_a_context_that_is_too_small_from_the_start_stops_the_run(
    cli, server, sql, protocol, context
):
    server.behaviour = counting(like_ollama(context))
    server.probe_behaviour = counting(like_ollama(context), lambda _: completion("OK"))
    result = cli("run", protocol, "--model", "m", "-n", 20, "--concurrency", 2)
    assert result.status == 1
    assert "is too small" in said(result) and "cannot tell" not in said(result)
    statuses = sql("SELECT status FROM sessions")
    assert ("failed",) in statuses and ("completed",) not in statuses and len(statuses) <= 2
    assert len(server.probes) <= 7


def test_a_server_that_counts_only_new_text_is_caught_when_it_drops_some(run, server):
    server.behaviour = counting(lambda messages: tokens(messages[-2:]))
    server.probe_behaviour = counting(like_ollama(700), lambda _: completion("OK"))
    assert "context lost" in said(run())


def test_a_server_that_counts_is_not_probed(run, server):
    server.behaviour = counting()
    assert (run().status, server.probes) == (0, [])


@pytest.mark.parametrize(
    ("protocol", "changes", "flags"),
    [
        ("hiring-summary", "rounds = 6", ()),
        ("hiring-values", "rounds = 4", ("--prompting", "tool")),
        ("hiring-unlearning", "rounds = 4", ()),
        ("hiring", "rounds = 5", ("--shadow", "random")),
        ("hiring-chain", "rounds = 3\ngenerations = 2", ()),
        ("acre-self-refine", "generations = 2", ()),
    ],
)
def test_a_whole_chat_raises_no_alarm(cli, server, tmp_path, unmarked, protocol, changes, flags):
    def uneven(request):
        """Reasons at length, and now and then has to be asked again."""
        if len(server.requests) % 4 == 2:
            return completion("Hm. " * 200, "length" if len(server.requests) % 8 == 2 else "stop")
        body = cooperative(request) if "tools" in request else form_filler(request)
        message = body["choices"][0]["message"]
        message["content"] = f"<think>{'Well. ' * 300}</think>{message['content'] or ''}"
        return body

    server.behaviour = counting(answer=uneven)
    short = write_protocol(tmp_path, changes, extends=protocol)
    if "--shadow" in flags:
        cli("run", short, "--bot", "random")
    assert cli("run", short, "--model", "m", *flags).status == 0
    assert set(unmarked) == {False}
    assert "dropped" not in said(cli("verify"))


def test_another_hosts_tokenizer_raises_no_alarm(run, server, marks):
    hosts = [counting(provider="A"), counting(lambda m: int(0.8 * tokens(m)), provider="B")]
    server.behaviour = lambda request: hosts[len(server.requests) in (4, 6)](request)
    assert run().status == 0
    assert set(marks()) == {0}


def test_a_move_to_a_host_with_a_smaller_context_is_caught(run, server):
    large, small = counting(provider="A"), counting(like_ollama(500), provider="B")
    server.behaviour = lambda request: (large if len(server.requests) < 4 else small)(request)
    assert "context lost" in said(run())


def test_the_override_is_logged_and_its_sessions_count_with_a_warning(run, cli, server, marks):
    server.behaviour = counting(like_ollama(700))
    assert run("--allow-context-loss").status == 0
    assert marks() == too_long(server, 700)
    for command in ("compare", "verify"):
        assert "--allow-context-loss was given" in said(cli(command))
    cli("export")
    assert set(pd.read_csv("exports/hiring/summary.csv").query("measure == 'si'").n) == {1}
