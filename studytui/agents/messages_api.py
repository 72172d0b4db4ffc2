"""Anthropic's Messages API."""

import json
from dataclasses import replace
from zlib import crc32

from pydantic import ConfigDict, Field
from pydantic_core import to_json as to_bytes

from studytui.agents.replies import Api, BodyPart, Reply, ReplyBody, add_to, parse_body, tool_call
from studytui.core.records import Json, to_json

DEFAULT_MAX_TOKENS = 16_000
"""The API needs a cap. This leaves room to think, and is short of needing a stream."""


def _settings(chat_settings: Json) -> Json:
    fields: Json = {"max_tokens": DEFAULT_MAX_TOKENS} | chat_settings
    if cap := fields.pop("max_completion_tokens", None):
        fields["max_tokens"] = cap
    if effort := fields.pop("reasoning_effort", None):
        add_to(fields, "output_config", {"effort": effort})
    if form := fields.pop("response_format", None):
        schema = {"type": "json_schema", "schema": form["json_schema"]["schema"]}
        add_to(fields, "output_config", {"format": schema})
    if tools := fields.get("tools"):
        functions = (tool["function"] for tool in tools)
        fields["tools"] = [{"name": f["name"], "input_schema": f["parameters"]} for f in functions]
    # New models reject a forced tool, and older ones do not think before it.
    if fields.get("tool_choice") == "required":
        del fields["tool_choice"]
    elif fields.get("tool_choice") == "none":
        fields["tool_choice"] = {"type": "none"}
    return fields


def _blocks(message: Json) -> list[Json]:
    if message["role"] == "tool":
        result = {"tool_use_id": message["tool_call_id"], "content": message["content"]}
        return [{"type": "tool_result", **result}]
    blocks = list(message["thinking"]["blocks"]) if "thinking" in message else []
    if message["content"]:
        blocks.append({"type": "text", "text": message["content"]})
    for call in message.get("tool_calls", ()):
        name, given = call["function"]["name"], json.loads(call["function"]["arguments"])
        blocks.append({"type": "tool_use", "id": call["id"], "name": name, "input": given})
    return blocks


def _prompt(messages: list[Json]) -> Json:
    fields: Json = {"messages": []}
    turns = fields["messages"]
    for message in messages:
        role = "assistant" if message["role"] == "assistant" else "user"
        if message["role"] == "system":
            fields["system"] = message["content"]
        elif turns and turns[-1]["role"] == role:
            turns[-1]["content"] += _blocks(message)
        else:
            turns.append({"role": role, "content": _blocks(message)})
    return fields


def with_valid_thinking(messages: list[Json], tools: object) -> tuple[list[Json], int]:
    """The messages, and their checksum, which the thinking in their reply is to be logged with.

    Claude needs its thinking back, and rejects it after any change to what came before it. That
    happens where a page was asked again, or sees only some of the earlier ones.
    """
    kept, checksum = [], crc32(to_bytes(tools))
    for message in messages:
        if "thinking" in message and message["thinking"]["after"] != checksum:
            message = {name: value for name, value in message.items() if name != "thinking"}
        kept.append(message)
        checksum = crc32(to_bytes(message), checksum)
    return kept, checksum


class _Block(BodyPart):
    model_config = ConfigDict(extra="allow")

    type: str
    text: str = ""
    thinking: str = ""
    id: str | None = None
    name: str = ""
    input: Json = Field(default_factory=dict)


class _Message(ReplyBody):
    counts_cache_apart = True

    content: list[_Block]
    stop_reason: str | None = None


def read_message(body: bytes, latency_ms: float) -> Reply | None:
    if not (message := parse_body(_Message, body)):
        return None
    thoughts = [each for each in message.content if each.type in ("thinking", "redacted_thinking")]
    reply = message.reply(
        "".join(each.text for each in message.content if each.type == "text"),
        "\n".join(each.thinking for each in thoughts if each.thinking),
        message.stop_reason,
        latency_ms,
        refused=False,
    )
    blocks = [each.model_dump(exclude_unset=True) for each in thoughts]
    uses = (each for each in message.content if each.type == "tool_use")
    return replace(
        reply,
        tool_calls=[tool_call(each.name, to_json(each.input), each.id) for each in uses],
        echo={"thinking": {"blocks": blocks}} if blocks else None,
    )


MESSAGES = Api("/messages", read_message, _settings, _prompt)
