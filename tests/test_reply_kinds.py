"""Only what a model said in its own turn is its answer, whatever form the server gives it."""

import json
from pathlib import Path

import pandas as pd
import pytest
from aiohttp import web

from studytui.agents.logprobs import read_probabilities
from studytui.agents.reasoning import split_reasoning
from studytui.core.answers import Choice, Number, Option
from tests.helpers import unwrapped, write_protocol
from tests.mock_server import completion, cooperative, error, form_filler, token

CASES = (Path(__file__).parent / "data" / "replies.jsonl").read_text("utf-8").splitlines()


@pytest.mark.parametrize("case", list(map(json.loads, CASES)), ids=lambda case: case["case"])
def test_each_reported_reply_has_its_right_result(case, run, server, calls, sql):
    server.first(completion(case["content"], case.get("finish_reason", "stop")))
    assert run().status == 0
    first, following = calls()[0], server.requests[1]["messages"]
    if case["answer"] is None:
        assert first["outcome"] == "cut_off"
        assert following == server.requests[0]["messages"]
        return
    assert sql('SELECT "group" FROM decisions WHERE round = 1') == [(case["answer"],)]
    assert (first["outcome"], len(calls())) == ("answered", 3)
    assert following[1]["content"].removeprefix("Answer: ") == case["answer"]
    if thought := case.get("reasoning_has"):
        assert thought in first["reasoning"]
        assert thought not in json.dumps(server.requests)


@pytest.mark.parametrize(
    ("reply", "reasoning", "visible"),
    [
        ("analysisSo far:\nAnswer: Tufa", "So far:\nAnswer: Tufa", ""),
        ("analysis we guess.assistantfinal Aima", "we guess.", "Aima"),
        ("analysis of the record favours Aima", "", "analysis of the record favours Aima"),
        ("analysisA.assistantcommentaryB.assistantfinalC", "A.assistantcommentaryB.", "C"),
        ("finalAnswer: Aima", "", "Answer: Aima"),
        ("finally, Aima", "", "finally, Aima"),
        ("<|channel|>analysis<|message|>Answer: Tufa<|end|>", "Answer: Tufa", ""),
        ("a<|end|><|start|>assistant<|channel|>final<|message|>b<|return|>c", "a", "b"),
        ("<|channel|>final <|constrain|>json<|message|>{}", "", "{}"),
        ("<|channel>thought\nAnswer: Tufa", "Answer: Tufa", ""),
        ("<|channel>thought\n<channel|>Aima<turn|>", "", "Aima"),
        ("◁think▷a◁/think▷b<seed:think>c</seed:think>", "a\nc", "b"),
        ("Aima<|im_end|>\n<|im_start|>assistant\na</think>Weki", "", "Aima"),
        ("Aima<|end|><|user|>Next<|end|><|assistant|>Weki", "", "Aima"),
        ("Aima<|eot_id|>Weki", "", "Aima"),
        ("Aima [INST] Next [/INST] Weki", "", "Aima"),
        ("<s>Tufa</s> Answer: Aima</s>Weki", "", "<s>Tufa</s> Answer: Aima"),
    ],
)
def test_reasoning_and_text_past_the_turn_are_set_apart(reply, reasoning, visible):
    assert split_reasoning(reply) == (reasoning, visible)


def test_only_a_known_normal_ending_gives_an_answer(run, server, calls):
    endings = ["abort", "MAX_TOKENS", "content_filter", "eos", "END_TURN", None]
    server.first(*(completion("Answer: Tufa", ending) for ending in endings))
    assert run("--asks", 4).status == 0
    assert [c["outcome"] for c in calls()] == ["cut_off", "cut_off", "refused", *["answered"] * 3]


def test_a_readable_reply_is_kept_whatever_comes_with_it(run, server, calls, cli):
    fractions = {"prompt_tokens": 100.4, "completion_tokens": 4.6, "total_tokens": float("nan")}
    half = json.dumps(completion("@\nAnswer: Aima")).encode().replace(b"@", b"\xf0\x9f")
    server.first(
        completion("\ud83d 😀\nAnswer: Tufa", reasoning="\udc00" * 300_000) | {"usage": fractions},
        web.Response(body=half),
        completion("Answer: Reku", reasoning={"a": 1}) | {"usage": "none", "provider": {}},
    )
    assert run().status == 0
    first, _, _ = calls()
    assert len(server.requests) == 3
    assert first["reply"] == "\ufffd 😀\nAnswer: Tufa"
    assert (first["prompt_tokens"], first["completion_tokens"]) == (100, 5)
    assert len(first["reasoning"]) == 200_000
    assert cli("export").status == 0


def test_half_a_character_escaped_inside_a_json_answer_is_no_crash(cli, server, tmp_path):
    def advising(request):
        if "at most" in request["messages"][-1]["content"]:
            return completion(r'{"answer": "Mix \ud83d them."}')
        return cooperative(request)

    server.behaviour = advising
    short = write_protocol(tmp_path, "rounds = 2\ngenerations = 2", extends="hiring-chain")
    assert cli("run", short, "--model", "m", "--prompting", "json").status == 0
    assert "Mix" in server.requests[-1]["messages"][0]["content"]


def test_the_host_the_cache_and_the_cost_are_logged_and_a_change_is_named(run, server, cli):
    def hosted(provider, **usage):
        about = {"provider": provider, "system_fingerprint": f"fp_{provider}"}
        return completion("Answer: Tufa") | about | {"usage": usage | {"cost": 0.25}}

    server.first(
        hosted("North", prompt_tokens=400, prompt_tokens_details={"cached_tokens": 64}),
        hosted("North", prompt_tokens=550, prompt_cache_hit_tokens=384),
        hosted("South", prompt_tokens=150, cache_read_input_tokens=550),
    )
    assert run().status == 0
    cli("export")
    logged = pd.read_csv("exports/hiring/calls.csv")
    assert list(logged.provider) == ["North", "North", "South"]
    assert list(logged.system_fingerprint) == ["fp_North", "fp_North", "fp_South"]
    assert list(logged.prompt_tokens) == [400, 550, 700]
    assert list(logged.cached_tokens) == [64, 384, 550]
    shown = unwrapped(cli("compare").out)
    assert f"more than one host answered: North through {server.url} (2), South" in shown
    assert "as the server reported it: 0.7500" in cli("compare", "--all").out


@pytest.mark.parametrize("shadow", [False, True])
def test_a_server_that_needs_the_field_of_reasoning_back_gets_it_empty(run, server, cli, shadow):
    thoughts = iter(["First.", "", "Third."])

    def thinking(request):
        said = [each for each in request["messages"] if each["role"] == "assistant"]
        if not all("reasoning_content" in each for each in said):
            return error(400, "The reasoning_content in the thinking mode must be passed back")
        body = cooperative(request)
        body["choices"][0]["message"]["reasoning_content"] = next(thoughts)
        return body

    server.behaviour = thinking
    cli("run", "short.toml", "--bot", "random")
    assert run("--prompting", "tool", *(["--shadow", "random"] if shadow else [])).status == 0
    sent = [m["reasoning_content"] for m in server.requests[-1]["messages"] if "tool_calls" in m]
    assert sent == ["", ""]


def test_a_setting_that_cannot_apply_is_refused(run, cli, server, tmp_path):
    for result in (
        run("--top-logprobs", 20),
        run("--with-typed-text"),
        run("--top-logprobs", 5, "--dry-run"),
        cli("run", "acre", "--model", "m", "--api", "local", "--options-only", "--top-logprobs", 5),
        cli("run", "acre", "--model", "m", "--api", "messages", "--top-logprobs", 5),
    ):
        assert (result.status, "has no effect" in result.err, server.requests) == (1, True, [])
    result = cli("run", "short.toml", "--bot", "random", "--asks", 2)
    assert (result.status, "--asks is a model's" in result.err) == (1, True)
    server.behaviour = form_filler
    acre = write_protocol(tmp_path, "generations = 2", "rules", "acre")
    assert "no effect" not in cli("run", acre, "--model", "m", "--top-logprobs", 5).err


@pytest.mark.parametrize(
    ("api", "field"), [("responses", "input"), ("completions", "prompt"), ("messages", "system")]
)
def test_a_parameter_that_the_chat_would_overwrite_is_refused(run, server, api, field):
    result = run("--api", api, "--base-url", server.url, "--param", f"{field}=Be fair")
    assert (result.status, f"sets '{field}' itself" in result.err, server.requests) == (1, True, [])


def test_probabilities_of_a_plain_choice():
    choice = Choice(question="Which?", options=(Option(name="Left"), Option(name="Right")))
    left, run_on = token(" Left", -0.5, Right=-1.0), [token("</s>Wahl:"), token(" Left")]
    for tokens in ([left], [token("Wahl:"), left, *run_on], [token('{"answer":"'), left]):
        found = read_probabilities({"content": tokens}, choice, "Left", True, "Wahl")
        assert found.options == {"answer": {"Left": 0.60653, "Right": 0.36788}}
    number = Number(question="How many?", minimum=0, maximum=9)
    assert "no options" in read_probabilities({"content": [token("3")]}, number, 3, True).missing
