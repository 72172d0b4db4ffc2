"""What is logged about each request to a model."""

from typing import Annotated, Literal

from studytui.core.events import Event
from studytui.core.free_text import FreeText
from studytui.core.records import Json
from studytui.core.tables import page_column, table

Outcome = Literal["answered", "unreadable", "refused", "cut_off", "context_overflow"]


class Call(Event):
    """One reply. The request's messages are not stored: they follow from the log."""

    type = "call"
    outcome: Annotated[Outcome, "answered, unreadable, refused, cut_off or context_overflow"]
    reply: Annotated[str, "The reply as it came. For an overflow, the server's message"]
    reasoning: Annotated[
        str | None, "The model's reasoning, up to 200,000 characters. Never the answer"
    ] = None
    tool_call: Annotated[Json | None, "The tool call as it came, in JSON"] = None
    echo: Json | None = None
    """Other fields of the reply that the provider needs back in later requests."""
    model: Annotated[str | None, "The model that answered, as the server names it"] = None
    server: Annotated[str | None, "Where the request went"] = None
    finish_reason: Annotated[str | None, "Why the server says that the reply ended"] = None
    prompt_tokens: Annotated[int | None, "Tokens sent, by the server's count"] = None
    completion_tokens: Annotated[int | None, "Tokens generated, reasoning included"] = None
    reasoning_tokens: Annotated[int | None, "Tokens of reasoning, where the server says"] = None
    latency_ms: Annotated[float | None, "Milliseconds from the request to the whole reply"] = None
    settings: Annotated[Json | None, "All that was sent besides the messages, in JSON"] = None
    provider: Annotated[str | None, "The host that a gateway passed the request to"] = None
    system_fingerprint: Annotated[str | None, "The server's mark of its configuration"] = None
    cached_tokens: Annotated[int | None, "Those of prompt_tokens that came from a cache"] = None
    cost: Annotated[float | None, "What the server says that the call cost"] = None
    context_lost: Annotated[
        bool | None,
        "1 if prompt_tokens shows that the server dropped part of the chat, and 0 if it shows no "
        "sign of that. Empty where it cannot tell, or was not checked",
    ] = None
    persona: Annotated[FreeText | None, "The persona that the model was sent, as filled in"] = None
    cache_write_tokens: Annotated[
        int | None, "Those of prompt_tokens that the server billed for keeping in its cache"
    ] = None
    objection: Annotated[
        str | None, "What the task said that it could not use in this reply, before asking again"
    ] = None


class Retry(Event):
    """A request that met a passing fault, and was sent again."""

    type = "retry"
    cause: str
    wait_s: float


CALLS = table(
    "calls",
    "One row per reply from a model",
    Call,
    page_column(Call, "The number of the page that was asked"),
    seat="page.seat",
    omit=["echo"],
)
