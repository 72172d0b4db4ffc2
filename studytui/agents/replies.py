"""A model's reply, in one form whatever the server sent, and what every API has in common."""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import (
    AliasChoices,
    AliasPath,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    GetPydanticSchema,
    ValidationError,
)
from pydantic_core import CoreSchema, core_schema

from studytui.agents.options import OptionRequest
from studytui.agents.reasoning import split_reasoning
from studytui.core.records import Json, to_json

MAX_REPLY_CHARACTERS = 200_000
MAX_REASONING_CHARACTERS = 200_000
DEFAULT_TOKEN_CAP = 512
"""Where no server has a useful one of its own."""

NORMAL_ENDINGS = {
    *("", "stop", "tool_calls", "function_call"),
    "completed",  # the Responses API
    *("end_turn", "stop_sequence", "tool_use"),  # Anthropic and Bedrock, through a gateway
    *("eos", "eos_token"),  # Together, and Text Generation Inference
    *("complete", "tool_call"),  # Cohere
}
"""After any other, the reply counts as cut off: the model might yet have changed its mind."""
REFUSING_ENDINGS = ("content_filter", "refusal")
OTHER_ENDINGS = {  # Anthropic's
    "model_context_window_exceeded": "context_overflow",
    "schema_enforcement_failed": "unreadable",
}
SERVER_STOPPED = ("error", "insufficient_system_resource", "aborted")
"""The fault is not the model's, so the request is sent again. The last two are DeepSeek's."""


@dataclass(frozen=True)
class Reply:
    text: str
    outcome: str | None = None
    """Set if the way that it ended rules out an answer, as when it was cut off or refused."""
    logged: Json = field(default_factory=dict)
    """Other fields of its `Call` event, such as the reasoning and the token counts."""
    tool_calls: list[Json] = field(default_factory=list)
    echo: Json | None = None
    """What the server needs back with this reply, in later requests."""
    logprobs: object = None
    """Read only when wanted, so that an odd form of them never costs the answer."""


Ask = Callable[[Json], Awaitable[Reply]]


class NoEchoError(Exception):
    """The server did not give the log probabilities of the text that it was sent."""


@dataclass(frozen=True)
class Api:
    """One way to ask a server for a reply. `APIS` lists them.

    A request is first written in the terms of Chat Completions. An API puts it into its own.
    """

    path: str
    read: Callable[[bytes, float], Reply | None]
    """Takes a response's body and its latency in milliseconds. None if the body is no reply."""
    settings: Callable[[Json], Json]
    """The fields of a request other than the chat. They are logged."""
    prompt: Callable[[list[Json]], Json]
    """The field that holds the chat."""
    score: Callable[[Ask, Json, OptionRequest], Awaitable[Reply]] | None = None
    """Takes the fields to send. The reply's `logprobs` is a list, with one for each option."""


def add_to(fields: Json, name: str, members: Json) -> None:
    """Keeps what the user has put in that object with --param."""
    given = fields.get(name)
    fields[name] = (given if isinstance(given, dict) else {}) | members


def tool_call(name: str, arguments: str, call_id: str | None) -> Json:
    """In the terms of Chat Completions."""
    call: Json = {"function": {"name": name, "arguments": arguments}}
    return call | {"id": call_id} if call_id else call


def _none_if_invalid(kind: Any, schema_of: GetCoreSchemaHandler) -> CoreSchema:
    return core_schema.with_default_schema(schema_of(kind), default=None, on_error="default")


def _rounded(count: object) -> object:
    return round(count, 0) if isinstance(count, float) else count


_T = TypeVar("_T")
Detail = Annotated[_T | None, GetPydanticSchema(_none_if_invalid)]
"""A field that a reply can do without. In an odd form it is left out, and the reply is kept."""
_Amount = Annotated[float, Field(ge=0, lt=1e12)]
_Count = Detail[Annotated[int, BeforeValidator(_rounded), Field(ge=0, lt=1e12)]]
Arguments = Annotated[str, BeforeValidator(lambda a: a if isinstance(a, str) else to_json(a))]
"""Those of a tool call, which some servers send as an object."""


def _named(*names: str) -> Any:
    """A field that servers have several names for. A dot goes into an object."""
    paths = (AliasPath(*name.split(".")) for name in names)
    return Field(None, validation_alias=AliasChoices(*paths))


class BodyPart(BaseModel):
    """A part of a response's body, as the many compatible servers send it."""

    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)


class _Usage(BodyPart):
    sent: _Count = _named("prompt_tokens", "input_tokens")
    generated: _Count = _named("completion_tokens", "output_tokens")
    total_tokens: _Count = None
    reasoning: _Count = _named(
        "completion_tokens_details.reasoning_tokens",
        "output_tokens_details.reasoning_tokens",
        "output_tokens_details.thinking_tokens",
    )
    cached: _Count = _named(
        "prompt_tokens_details.cached_tokens",
        "input_tokens_details.cached_tokens",
        "prompt_cache_hit_tokens",
        "cache_read_input_tokens",
    )
    written: _Count = _named(
        "prompt_tokens_details.cache_write_tokens",
        "input_tokens_details.cache_write_tokens",
        "cache_creation_input_tokens",
    )
    cost: Detail[_Amount] = None

    def logged(self, counts_cache_apart: bool) -> Json:
        sent, generated = self.sent, self.generated
        of_cache = (self.cached or 0) + (self.written or 0)
        if sent is not None and (counts_cache_apart or of_cache > sent):
            sent += of_cache
        # Some count reasoning in the total only, and it is billed all the same.
        if self.total_tokens and sent and generated is not None:
            generated = max(generated, self.total_tokens - sent)
        return {
            "prompt_tokens": sent,
            "completion_tokens": generated,
            "reasoning_tokens": self.reasoning,
            "cached_tokens": self.cached,
            "cache_write_tokens": self.written,
            "cost": self.cost,
        }


class ReplyBody(BodyPart):
    """What a body says about its reply, in any API."""

    counts_cache_apart: ClassVar[bool] = False
    """Its count of input leaves out what was read from the cache or written to it."""

    model: Detail[str] = None
    provider: Detail[str] = None
    system_fingerprint: Detail[str] = None
    usage: Detail[_Usage] = None

    def reply(
        self, text: str, reasoning: str, ending: str | None, latency_ms: float, *, refused: bool
    ) -> Reply:
        """`reasoning` is what the server set apart itself."""
        kept, ended = text[:MAX_REPLY_CHARACTERS], (ending or "").casefold()
        outcome = None
        if refused or ended.startswith(REFUSING_ENDINGS):
            outcome = "refused"
        elif ended not in NORMAL_ENDINGS or kept != text:
            outcome = OTHER_ENDINGS.get(ended, "cut_off")
        thoughts = dict.fromkeys(filter(None, (reasoning, split_reasoning(kept)[0])))
        logged: Json = {
            "reasoning": "\n".join(thoughts)[:MAX_REASONING_CHARACTERS] or None,
            "model": self.model,
            "provider": self.provider,
            "system_fingerprint": self.system_fingerprint,
            "finish_reason": ending,
            "latency_ms": latency_ms,
        }
        if self.usage:
            logged |= self.usage.logged(self.counts_cache_apart)
        return Reply(kept, outcome, logged)


_Body = TypeVar("_Body", bound=ReplyBody)


def parse_body(shape: type[_Body], body: bytes) -> _Body | None:
    """Half a character, as when a token ends inside an emoji, becomes U+FFFD."""
    with suppress(ValidationError):
        return shape.model_validate_json(body)
    try:
        text = to_json(json.loads(body.decode(errors="replace")))
        whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return shape.model_validate_json(whole)
    except (ValueError, RecursionError):
        return None
