"""The Responses API. Each request holds the whole chat, so the log alone determines it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pydantic import AliasPath, Field

from studytui.agents.replies import (
    Api,
    Arguments,
    BodyPart,
    Detail,
    Reply,
    ReplyBody,
    add_to,
    parse_body,
    tool_call,
)
from studytui.core.records import Json


def _settings(chat_settings: Json) -> Json:
    # Unlike Chat Completions, this API keeps each request at the provider unless told not to.
    fields: Json = {"store": False} | chat_settings
    if cap := fields.pop("max_completion_tokens", None):
        fields["max_output_tokens"] = cap
    if effort := fields.pop("reasoning_effort", None):
        add_to(fields, "reasoning", {"effort": effort})
    if form := fields.pop("response_format", None):
        add_to(fields, "text", {"format": {"type": "json_schema", **form["json_schema"]}})
    if tools := fields.get("tools"):
        fields["tools"] = [{"type": "function", "strict": False} | t["function"] for t in tools]
    if fields.pop("logprobs", None):
        fields["include"] = [*(fields.get("include") or ()), "message.output_text.logprobs"]
    return fields


def _items(message: Json) -> Iterator[Json]:
    if message["role"] == "tool":
        result = {"call_id": message["tool_call_id"], "output": message["content"]}
        yield {"type": "function_call_output", **result}
        return
    if message["content"]:
        yield {name: message[name] for name in ("role", "content", "phase") if name in message}
    for call in message.get("tool_calls", ()):
        yield {"type": "function_call", "call_id": call["id"], **call["function"]}


def _prompt(messages: list[Json]) -> Json:
    return {"input": [item for message in messages for item in _items(message)]}


class _OutputPart(BodyPart):
    type: str = ""
    text: str | None = None
    refusal: str | None = None
    logprobs: Detail[list[Any]] = None


class _OutputItem(BodyPart):
    type: str
    status: str | None = None
    phase: str | None = None
    content: list[_OutputPart] | None = None
    summary: list[_OutputPart] | None = None
    call_id: str | None = None
    name: str = ""
    arguments: Arguments = ""

    @property
    def is_reasoning(self) -> bool:
        return self.type == "reasoning" or self.phase == "commentary"


class _ModelResponse(ReplyBody):
    output: list[_OutputItem]
    status: str | None = None
    error: Any = None
    stopped_for: Detail[str] = Field(
        None, validation_alias=AliasPath("incomplete_details", "reason")
    )


def read_response(body: bytes, latency_ms: float) -> Reply | None:
    """None if the body is no response, or the server gave up part of the way through."""
    response = parse_body(_ModelResponse, body)
    if not response or response.error or response.status == "failed":
        return None
    thoughts = [item for item in response.output if item.is_reasoning]
    messages = [i for i in response.output if i.type == "message" and not i.is_reasoning]
    said = [part for item in messages for part in item.content or ()]
    thought = [part for item in thoughts for part in item.content or item.summary or ()]
    cut_item = next((i.status for i in response.output if i.status == "incomplete"), None)
    reply = response.reply(
        "\n".join(filter(None, (part.text or part.refusal for part in said))),
        "\n".join(part.text for part in thought if part.text),
        response.stopped_for or cut_item or response.status,
        latency_ms,
        refused=any(part.refusal for part in said),
    )
    phase = messages[-1].phase if messages else None
    calls = (item for item in response.output if item.type == "function_call")
    return replace(
        reply,
        tool_calls=[tool_call(item.name, item.arguments, item.call_id) for item in calls],
        echo={"phase": phase} if phase else None,
        logprobs={"content": [token for part in said for token in part.logprobs or ()]},
    )


RESPONSES = Api("/responses", read_response, _settings, _prompt)
