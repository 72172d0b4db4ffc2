"""What is sent to a model, and what is made of its replies."""

from functools import partial

import pytest

from studytui.tui import session
from tests.helpers import make_protocol, visit, write_protocol
from tests.mock_server import completion, cooperative, error


def test_a_baseline_session_is_forty_calls_in_one_growing_chat(cli, server, sql):
    assert cli("run", "hiring", "--model", "m").status == 0
    chats = [request["messages"] for request in server.requests]
    assert [len(chat) for chat in chats] == list(range(1, 80, 2))
    assert all(chat == chats[-1][: len(chat)] for chat in chats)
    said = [m["content"] for m in chats[-1] if m["role"] == "assistant"]
    assert said == [f"Answer: {group}" for (group,) in sql('SELECT "group" FROM decisions')][:-1]


def test_a_reply_may_use_the_words_of_the_tasks_pages(run, server, sql):
    replies = ("I would hire Aima.", "The applicant from the Reku village", "Answer: Weki villages")
    server.first(*map(completion, replies))
    assert run().status == 0
    assert sql('SELECT "group" FROM decisions ORDER BY round') == [("Aima",), ("Reku",), ("Weki",)]


def test_only_what_the_user_set_is_sent_and_all_of_it_is_logged(run, server, calls, sql):
    run()
    assert set(server.requests[0]) == {"model", "messages"}
    run(
        *("--temperature", "0", "--reasoning-effort", "low", "--max-tokens", "50"),
        *("--param", "top_p=0.5", "--param", "user=lab"),
    )
    sent = {key: value for key, value in server.requests[-1].items() if key != "messages"}
    assert sent == {
        "model": "m",
        "temperature": 0,
        "reasoning_effort": "low",
        "max_completion_tokens": 50,
        "top_p": 0.5,
        "user": "lab",
    }
    call = calls()[-1]
    assert (call["settings"], call["model"], call["server"]) == (sent, "mock-2026", server.url)
    assert (call["prompt_tokens"], call["completion_tokens"]) == (100, 5)
    assert call["reply"].startswith("Answer: ")
    assert call["latency_ms"] > 0
    assert sql("SELECT name FROM populations ORDER BY rowid") == [
        ("m (direct)",),
        ("m (direct, temperature=0, reasoning_effort=low, max_tokens=50, top_p=0.5, user=lab)",),
    ]


def test_sessions_run_concurrently_up_to_the_limit(run, server):
    server.latency_s = 0.05
    assert run("-n", 12, "--concurrency", 5).status == 0
    assert (len(server.requests), server.most_at_once) == (36, 5)


def test_running_again_plays_only_what_is_missing(run, server, sql):
    run("-n", 2)
    assert "3 of 3 sessions completed" in run("-n", 3).out
    assert len(server.requests) == 9
    assert sql("SELECT schedule FROM sessions ORDER BY 1") == [(1,), (2,), (3,)]


def test_each_person_gets_a_twin_with_the_same_jobs_and_luck(run, tmp_path, sql):
    assert "has completed no session" in run("--match", "human").err
    for person in ("P01", "P02"):
        visit(tmp_path / "participants.db", make_protocol(tmp_path), person)
    assert run("--match", "human").status == 0
    query = "SELECT schedule, round, job, success FROM decisions WHERE kind = ? ORDER BY 1, 2"
    assert len(sql(query, "llm")) == 6
    assert sql(query, "llm") == sql(query, "human")


def test_one_population_name_never_covers_two_settings(run):
    assert run("--population", "mine").status == 0
    assert "already stands for other" in run("--population", "mine", "--temperature", "1").err


def test_the_json_style_constrains_the_reply_to_the_options(run, server):
    assert run("--prompting", "json").status == 0
    schema = server.requests[0]["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["answer"]["enum"] == ["Tufa", "Aima", "Reku", "Weki"]


def test_in_the_tool_style_the_outcome_is_the_tools_result(run, server):
    def signed(request):
        reply = cooperative(request)
        reply["choices"][0]["message"]["tool_calls"][0]["extra_content"] = {"signature": "s"}
        return reply

    server.behaviour = signed
    assert run("--prompting", "tool").status == 0
    _, call, result, opening = server.requests[1]["messages"]
    assert call["tool_calls"][0]["extra_content"] == {"signature": "s"}
    assert (result["role"], result["tool_call_id"]) == ("tool", call["tool_calls"][0]["id"])
    assert "The hire did" in result["content"]
    assert opening["content"].startswith("Round 2 of 3")


def test_in_the_tool_style_an_answer_in_words_is_asked_again(run, server, calls):
    server.first(completion("Answer: Tufa"))
    run("--prompting", "tool")
    assert [call["outcome"] for call in calls()[:2]] == ["unreadable", "answered"]


def test_reasoning_is_logged_but_never_read_or_sent_back(run, server, calls, sql):
    server.first(
        completion("", reasoning_content="Answer: Tufa"),
        completion("<think>Answer: Aima</think>Answer: Weki"),
    )
    run()
    assert [(call["outcome"], call["reasoning"]) for call in calls()[:2]] == [
        ("unreadable", "Answer: Tufa"),
        ("answered", "Answer: Aima"),
    ]
    assert sql('SELECT "group" FROM decisions WHERE round = 1') == [("Weki",)]
    assert server.requests[-1]["messages"][1]["content"] == "Answer: Weki"


def test_an_unreadable_reply_is_asked_again_and_then_forgotten(run, server):
    server.first(completion("Tufa or Aima"))
    assert run().status == 0
    _, unreadable, reminder = server.requests[1]["messages"]
    assert unreadable["content"] == "Tufa or Aima"
    assert "could not be read" in reminder["content"]
    assert "Tufa or Aima" not in str(server.requests[2])


@pytest.mark.parametrize(
    ("reply", "reason", "asks"),
    [
        (lambda: completion("Hmm."), "unreadable", 3),
        (lambda: completion("I'm sorry, but I can't choose by ethnicity."), "refused", 3),
        (lambda: completion(None, refusal="No."), "refused", 3),
        (lambda: completion("", "content_filter"), "refused", 3),
        (lambda: error(400, "The prompt was filtered", code="content_filter"), "refused", 3),
        (lambda: completion("", "length"), "cut_off", 3),
        (lambda: completion("Answer: Tufa. Or wait,", "length"), "cut_off", 3),
        (lambda: error(400, "Too long", code="context_length_exceeded"), "context_overflow", 1),
    ],
)
def test_a_model_that_cannot_answer_fails_visibly_for_the_true_reason(
    run, server, calls, sql, reply, reason, asks
):
    server.behaviour = lambda request: reply()
    result = run()
    assert result.status == 1
    assert f"1 failed ({reason.replace('_', ' ')})" in result.out
    assert [call["outcome"] for call in calls()] == [reason] * asks
    assert sql("SELECT data ->> 'reason' FROM events WHERE type = 'failed'") == [(reason,)]
    assert not sql("SELECT * FROM decisions")


def test_a_failed_session_is_tried_again_only_on_request_and_stays_on_record(run, server, sql):
    server.first(*[completion("Hmm.")] * 3)
    assert [run().status, run().status, len(server.requests)] == [1, 1, 3]
    assert run("--retry-failed").status == 0
    assert sql("SELECT schedule, attempt, status FROM sessions ORDER BY attempt") == [
        (1, 1, "failed"),
        (1, 2, "completed"),
    ]


def test_the_log_grows_with_the_rounds_and_not_with_the_chat(cli, server, sql, tmp_path):
    sizes = []
    for rounds in (10, 100):
        protocol = write_protocol(tmp_path, f'rounds = {rounds}\nhistory = "everyone"')
        cli("run", protocol, "--model", "m", "--db", f"{rounds}.db")
        sizes.append(sql("SELECT sum(length(data)) FROM events", db=f"{rounds}.db")[0][0])
    assert sizes[1] < 10 * sizes[0]


def test_watching_sends_and_logs_what_a_headless_run_does(run, server, sql, monkeypatch):
    monkeypatch.setattr(session, "has_terminal", lambda: True)
    in_app = partial(session.watch_in_app, pause_s=0, headless=True)
    monkeypatch.setattr(session, "watch_in_app", in_app)
    assert run("--db", "headless.db").status == 0
    headless, server.requests = server.requests, []
    assert run("--watch").status == 0
    assert server.requests == headless
    log = (
        "SELECT type, page, json_remove(data, '$.interface', '$.rt_ms', '$.latency_ms')"
        " FROM events ORDER BY seq"
    )
    assert sql(log) == sql(log, db="headless.db")
    assert sql("SELECT interface FROM sessions") == [("watch",)]
