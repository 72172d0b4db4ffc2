"""`--api responses`, against bodies and requests in the shapes of the openai package's types."""

import json

import pytest
from openai.types.responses import ResponseOutputItem
from pydantic import TypeAdapter

import studytui
from tests.helpers import write_protocol
from tests.mock_server import form_filler

THOUGHT = {"type": "reasoning", "id": "r", "summary": [{"type": "summary_text", "text": "Aima?"}]}


def said(text, **fields):
    part = {"type": "output_text", "text": text, "annotations": []}
    message = {"type": "message", "id": "m", "role": "assistant", "status": "completed"}
    return message | {"content": [part]} | fields


def response(*output, **fields):
    TypeAdapter(list[ResponseOutputItem]).validate_python(output)
    usage = {
        "input_tokens": 100,
        "input_tokens_details": {"cached_tokens": 60},
        "output_tokens": 9,
        "output_tokens_details": {"reasoning_tokens": 4},
    }
    body = {"model": "mock-2026", "status": "completed", "error": None, "usage": usage}
    return body | {"output": output} | fields


@pytest.fixture
def run(cli, server, tmp_path):
    write_protocol(tmp_path)
    return lambda *flags: cli("run", "short.toml", "--model", "m", "--api", "responses", *flags)


def test_it_gets_the_same_chat_and_its_own_names_for_the_settings(run, cli, server, calls, sql):
    aside = said("Answer: Weki", phase="commentary")
    server.behaviour = lambda _: response(THOUGHT, said("Answer: Tufa"), aside)
    flags = ("--reasoning-effort", "low", "--max-tokens", 50)
    assert run(*flags, "--param", 'reasoning={"summary":"auto"}').status == 0
    assert server.paths == ["/v1/responses"] * 3
    sent = server.requests[-1]
    chat = sent.pop("input")
    assert sent == calls()[-1]["settings"]
    assert sent == {
        "model": "m",
        "store": False,
        "max_output_tokens": 50,
        "reasoning": {"effort": "low", "summary": "auto"},
    }
    logged = [
        calls()[0][f"{kind}_tokens"] for kind in ("prompt", "cached", "completion", "reasoning")
    ]
    assert (logged, calls()[0]["reasoning"]) == ([100, 60, 9, 4], "Aima?\nAnswer: Weki")
    assert sql('SELECT DISTINCT "group" FROM decisions') == [("Tufa",)]

    server.behaviour = lambda _: {"choices": [{"message": {"content": "Answer: Tufa"}}]}
    cli("run", "short.toml", "--model", "m")
    assert server.requests[-1]["messages"] == chat


def test_only_another_api_makes_another_population(run, cli, server, sql):
    cli("run", "short.toml", "--model", "m")
    assert cli("run", "short.toml", "--model", "m", "--api", "chat").status == 0
    assert len(server.requests) == 3
    server.behaviour = lambda _: response(said("Answer: Tufa"))
    assert studytui.run("short.toml", model={"model": "m", "api": "responses"}).completed == 1
    assert sql("SELECT name, settings FROM populations ORDER BY rowid") == [
        ("m (direct)", '{"model":"m","prompting":"direct"}'),
        ("m (direct, api=responses)", '{"model":"m","prompting":"direct","api":"responses"}'),
    ]


def test_the_json_style_sends_its_schema_as_the_texts_format(run, server):
    server.behaviour = lambda _: response(said('{"answer": "Tufa"}'))
    assert run("--prompting", "json").status == 0
    assert set(server.requests[0]["text"]["format"]) == {"type", "name", "strict", "schema"}
    assert "response_format" not in server.requests[0]


def test_a_replys_phase_goes_back_with_it(run, server):
    server.behaviour = lambda _: response(THOUGHT, said("Answer: Tufa", phase="final_answer"))
    assert run().status == 0
    returned = {"role": "assistant", "content": "Answer: Tufa", "phase": "final_answer"}
    assert server.requests[1]["input"][1:-1] == [returned]


def test_a_tool_call_goes_back_with_its_result_and_like_any_reply_without_reasoning(run, server):
    call = {"type": "function_call", "call_id": "c", "name": "answer"}
    call["arguments"] = '{"answer": "Tufa"}'
    sealed = THOUGHT | {"encrypted_content": "abc"}
    server.behaviour = lambda _: response(THOUGHT, sealed, call | {"id": "stored"})
    assert run("--prompting", "tool").status == 0
    request = server.requests[1]
    assert set(request["tools"][0]) == {"type", "name", "strict", "parameters"}
    _, *returned, result, question = request["input"]
    assert returned == [call]
    assert (result["type"], result["call_id"]) == ("function_call_output", "c")
    assert question["role"] == "user"


def test_only_a_completed_response_gives_an_answer(run, server, calls):
    answer = said("Answer: Tufa")
    replies = [
        response(answer, status="failed", error={"code": "server_error", "message": "Oops"}),
        response(answer, status="incomplete", incomplete_details={"reason": "max_output_tokens"}),
        response(answer | {"status": "incomplete"}),
        response(answer, status="incomplete", incomplete_details={"reason": "content_filter"}),
        response(said("", content=[{"type": "refusal", "refusal": "No."}])),
    ]
    server.behaviour = lambda _: replies.pop(0) if replies else response(answer)
    assert run("--asks", 5).status == 0
    outcomes = [call["outcome"] for call in calls()]
    assert outcomes == ["cut_off", "cut_off", "refused", "refused", *["answered"] * 3]


def test_log_probabilities_are_asked_for_and_read(cli, server, sql, tmp_path):
    def filler(request):
        wanted = request.get("include") == ["message.output_text.logprobs"]
        (choice,) = form_filler({"messages": request["input"], "logprobs": wanted})["choices"]
        body = response(said(choice["message"]["content"]))
        body["output"][0]["content"][0]["logprobs"] = choice.get("logprobs", {}).get("content")
        return body

    server.behaviour = filler
    acre = write_protocol(tmp_path, "generations = 2", extends="acre")
    assert cli("run", acre, "--model", "m", "--api", "responses").status == 0
    assert "logprobs" not in server.requests[0]
    found = sql("SELECT data FROM events WHERE type = 'probabilities'")
    assert [list(json.loads(data)) for (data,) in found] == [["options"]] * 2
