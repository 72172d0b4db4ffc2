"""`--api messages`, against a mock that checks requests and bills as Anthropic documents."""

import json
import re
import sys
from zlib import crc32

import pytest
from anthropic.types import Message
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming

from tests.helpers import write_protocol
from tests.mock_server import MockServer, error, pick

PRICES = ("--prices", 3000, 15_000)


def tokens(value):
    return len(value if isinstance(value, str) else json.dumps(value)) // 4


class Claude(MockServer):
    """Its thinking is bound to all that came before it. The cache is of tools, system, messages."""

    def __init__(self):
        super().__init__(self._reply)
        self.thinks, self.says, self.endings = False, [], []
        self.cache, self.billed, self.uncached = set(), 0, 0

    def _reply(self, chat):
        request = self.requests[-1]
        allowed = MessageCreateParamsNonStreaming.__annotations__.keys()
        if not {"model", "messages", "max_tokens"} <= request.keys() <= allowed:
            return error(400, "Extra inputs are not permitted")
        if request.get("tool_choice"):
            return error(400, 'tool_choice: type "tool" and "any" are not supported')
        key = crc32(json.dumps([request.get("tools"), request.get("system")]).encode())
        size, read = tokens(request.get("tools", "")) + tokens(request.get("system", "")), 0
        for number, message in enumerate(request["messages"]):
            assert message["role"] == ("user", "assistant")[number % 2]
            if message["content"][0].get("signature", str(key)) != str(key):
                return error(400, "Invalid `signature` in `thinking` block")
            key = crc32(json.dumps(message).encode(), key)
            size += 4 + sum(tokens(block.get("text", block)) for block in message["content"])
            read = size if key in self.cache else read
        is_kept = request.get("cache_control") == {"type": "ephemeral"} and size >= 1024
        read, written = (read, size - read) if is_kept else (0, 0)
        self.cache |= {key} if is_kept else set()
        self.billed += (size - read - written + read / 10 + written * 1.25) * 0.003 + 5 * 0.015
        self.uncached += size * 0.003 + 5 * 0.015
        usage = {
            "input_tokens": size - read - written,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
            "output_tokens": 5,
            "output_tokens_details": {"thinking_tokens": 2},
        }
        thought = {"type": "thinking", "thinking": "Answer: Hm", "signature": str(key)}
        body = {"id": "m", "type": "message", "role": "assistant", "model": "mock-2026"}
        body |= {"content": [thought] * self.thinks + [self._answer(chat)], "usage": usage}
        body["stop_reason"] = self.endings.pop(0) if self.endings else "end_turn"
        Message.model_validate(body)
        return body

    def _answer(self, chat):
        if self.says:
            return {"type": "text", "text": self.says.pop(0)}
        if "tools" in chat:
            return {"type": "tool_use", "id": "t", "name": "answer", "input": filled(chat)}
        said = json.dumps(filled(chat)) if "response_format" in chat else f"Answer: {pick(chat)}"
        return {"type": "text", "text": said}


def filled(chat):
    slots = re.findall(r'"(\w+)": <([^>]*)>', chat["messages"][-1]["content"])
    fields = slots or [("answer", "option")]
    return {name: pick(chat) if "option" in slot else "1" for name, slot in fields}


@pytest.fixture
def claude(monkeypatch):
    with Claude() as mock:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", mock.url.removesuffix("/v1"))
        yield mock


@pytest.fixture
def run(cli, claude, tmp_path):
    write_protocol(tmp_path)
    return lambda *flags, protocol="short.toml": cli(
        "run", protocol, "--model", "m", "--api", "messages", *flags
    )


def test_it_gets_its_own_names_for_the_settings(run, claude, calls, sql):
    flags = ("--reasoning-effort", "low", "--max-tokens", 50, "--persona", "You are a clerk.")
    assert run(*flags, "--prompting", "json").status == 0
    sent = claude.requests[-1]
    assert claude.paths == ["/v1/messages"] * 3 and "anthropic-version" in claude.headers[0]
    assert (sent.pop("system"), len(sent.pop("messages"))) == ("You are a clerk.", 5)
    assert sent == calls()[-1]["settings"]
    assert (sent["max_tokens"], sent["output_config"]["effort"]) == (50, "low")
    assert sent["output_config"]["format"]["schema"]["required"] == ["answer"]
    assert "cache" not in str(sql("SELECT * FROM populations"))


@pytest.mark.parametrize("style", ["direct", "cot", "json", "tool"])
def test_thinking_is_logged_never_read_and_goes_back_in_every_style(run, claude, calls, style):
    claude.thinks = True
    assert run("--prompting", style).status == 0
    assert {(c["reasoning"], c["reasoning_tokens"]) for c in calls()} == {("Answer: Hm", 2)}
    assert json.dumps(claude.requests[-1]).count("signature") == 2


def test_thinking_is_left_out_once_what_came_before_it_has_changed(run, claude):
    claude.thinks, claude.says = True, ["Tufa or Aima"]
    assert run().status == 0
    assert [json.dumps(each).count("signature") for each in claude.requests] == [0, 1, 0, 1]


def test_thinking_goes_back_after_a_restart(run, claude):
    claude.thinks = True
    assert run("--token-budget", 400).status == 1
    assert run().status == 0
    assert json.dumps(claude.requests[-1]).count("signature") == 2


def test_each_reason_to_stop_has_its_outcome(run, claude, calls):
    outcomes = {
        "max_tokens": "cut_off",
        "pause_turn": "cut_off",
        "refusal": "refused",
        "schema_enforcement_failed": "unreadable",
        "stop_sequence": "answered",
        "model_context_window_exceeded": "context_overflow",
    }
    claude.endings = list(outcomes)
    assert "1 failed (context overflow)" in run("--asks", 9).out
    assert [call["outcome"] for call in calls()] == list(outcomes.values())


@pytest.mark.parametrize("style", ["direct", "json", "tool"])
def test_a_hiring_session_costs_at_most_a_quarter_and_is_priced_so(run, claude, calls, style):
    flags = ("--prompting", style, *PRICES)
    estimate = float(run(*flags, "--dry-run", protocol="hiring").out.split("total")[1].split()[4])
    result = run(*flags, protocol="hiring")
    assert claude.billed <= 0.25 * claude.uncached
    assert f"costing {claude.billed:,.2f}" in result.out
    assert estimate == pytest.approx(claude.billed, rel=0.25)
    last = calls()[-1]
    assert last["prompt_tokens"] == last["cached_tokens"] + last["cache_write_tokens"]
    # The next run finds the same cost in the log.
    assert (
        "is used up"
        in run(*flags, "-n", 2, "--cost-budget", claude.billed - 1, protocol="hiring").err
    )
    assert len(claude.requests) == 40


def test_the_price_of_a_write_can_be_given(run, calls):
    prices = ("--prices", 0, 0, "--cache-write-price", 1e6)
    shown = run(*prices, protocol="hiring").out
    assert f"costing {sum(call['cache_write_tokens'] for call in calls()):,}.00" in shown


def test_a_request_that_nothing_continues_is_not_kept_at_a_surcharge(run, claude, tmp_path):
    summary = write_protocol(tmp_path, "rounds = 4", "summary", "hiring-summary")
    assert run(protocol=summary).status == 0
    assert not any("cache_control" in request for request in claude.requests)


def test_a_chats_tool_is_the_same_on_every_page(run, claude, tmp_path):
    claude.thinks = True
    chain = write_protocol(tmp_path, "rounds = 3\ngenerations = 1", "chain", "hiring-chain")
    assert run("--prompting", "tool", protocol=chain).status == 0
    first, *_, last = claude.requests
    assert len(claude.requests) == 4 and "at most" in str(last["messages"][-1])
    assert all(request["tools"] == first["tools"] for request in claude.requests)
    assert json.dumps(last).count("signature") == 3


def test_a_session_that_began_with_a_tool_for_each_page_goes_on_so(
    run, claude, tmp_path, monkeypatch
):
    chain = write_protocol(tmp_path, "rounds = 3\ngenerations = 1", "chain", "hiring-chain")
    with monkeypatch.context() as as_released:
        as_released.setattr("studytui.agents.llm.open_tool_for", lambda _: None)
        run("--prompting", "tool", "--token-budget", 100, protocol=chain)
    assert run("--prompting", "tool", protocol=chain).status == 0
    first, second, _, _ = claude.requests
    assert (second["tools"], second["messages"][:1]) == (first["tools"], first["messages"])


def test_the_plain_install_names_the_extra(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "anthropic", None)
    result = run()
    assert (result.status, "studytui[anthropic]" in result.err) == (1, True)
