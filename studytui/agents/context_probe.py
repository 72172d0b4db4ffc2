"""Settles with a few requests of its own whether a server's context holds a chat.

A low count of tokens has three causes: the server does not count, it leaves out what came from
its cache, or its context was too small from the start. A session's own counts cannot tell which.
"""

import asyncio
from collections.abc import Awaitable, Callable
from math import inf
from random import randrange
from urllib.parse import urlsplit

from studytui.agents.replies import Reply
from studytui.core.records import Json

QUESTION = "Can you read this test message? Reply with OK."
ENDING = 160
"""The characters by which two probes differ."""
MOST_CHARACTERS_A_TOKEN = 10
USUAL_CHARACTERS_A_TOKEN = 5
"""Ordinary text has fewer."""
ROUND_CONTEXT = 64

Send = Callable[[str], Awaitable[Reply]]


class ContextProbe:
    """One for each cell. What it finds holds for all of the cell's sessions."""

    def __init__(self) -> None:
        self._one_at_a_time = asyncio.Lock()
        self._counts: bool | None = None
        self._short_count = 0
        self._fits: float = 0
        self._too_long = inf
        """Both are lengths of text."""
        self._length_with_count: dict[int, int] = {}

    def doubts(self, messages: list[Json], tokens: int) -> bool:
        """Whether a chat's first request, which has no earlier count to go by, may be cut."""
        if any(message["role"] == "assistant" for message in messages):
            return False
        length = len(_text_of(messages))
        at_ceiling = abs(self._length_with_count.setdefault(tokens, length) - length) > ENDING
        is_low = tokens * USUAL_CHARACTERS_A_TOKEN < length
        return at_ceiling or is_low or tokens % ROUND_CONTEXT == 0

    async def is_too_long(self, messages: list[Json], tokens: int, send: Send) -> bool:
        """`tokens` is the server's count for the messages."""
        if self._counts is False:
            return False
        text = _text_of(messages)
        async with self._one_at_a_time:
            if self._counts is None:
                self._short_count = _count(await send(QUESTION))
                self._counts = 0 < self._short_count < tokens
            # If twice the text fits, the next pages need no probe.
            for tried in (f"{text}\n\n{text}", text):
                if self._counts and self._fits < len(text) and len(tried) < self._too_long:
                    await self._try(tried, send)
        return len(text) >= self._too_long

    async def _try(self, text: str, send: Send) -> None:
        """A text fits if its ending adds to the count."""
        ending = min(ENDING, len(text) // 2)
        shorter = await send(f"{_fresh_start()}\n{text[:-ending]}\n\n{QUESTION}")
        whole = await send(f"{_fresh_start()}\n{text}\n\n{QUESTION}")
        if not (_count(shorter) and _count(whole)):
            self._fits = inf  # It refuses a text that is too long, and so drops nothing.
        elif _count(whole) <= self._short_count:
            self._counts = False
        elif _count(whole) - _count(shorter) >= ending / MOST_CHARACTERS_A_TOKEN:
            self._fits = len(text)
        else:
            self._too_long = len(text)


def _fresh_start() -> int:
    """It keeps the server's cache out of the count, and always takes about as many tokens."""
    return randrange(10**8, 10**9)


def _count(reply: Reply) -> int:
    return reply.logged.get("prompt_tokens") or 0


def _text_of(messages: list[Json]) -> str:
    return "\n\n".join(message["content"] or "" for message in messages)


OLLAMA_PORT = 11434

_OLLAMA = (
    "Start Ollama with a larger OLLAMA_CONTEXT_LENGTH, such as 16384, "
    "or raise num_ctx in the model's Modelfile."
)
_GATEWAY = (
    "Choose a model or host with a larger context. This stops OpenRouter behind a gateway from "
    """compressing a chat: --param 'plugins=[{"id":"context-compression","enabled":false}]'."""
)
_ANY_SERVER = (
    "Give the model a larger context: OLLAMA_CONTEXT_LENGTH in Ollama, --ctx-size in llama.cpp, "
    "--max-model-len in vLLM. On a gateway, turn context compression off."
)


def context_lost(page: int, call: Json) -> str:
    return (
        f"On page {page}, the server counted only {call['prompt_tokens']:,} tokens, too few for "
        "the chat that it was sent. It dropped part of the chat to fit its context, so the model "
        f"did not see the whole task, and the session does not count. {_remedy(call)} "
        "To accept such sessions, add --allow-context-loss."
    )


def not_counted(model: str, call: Json) -> str:
    unnoticed = "so studytui cannot tell whether it drops part of a long chat"
    if not call.get("prompt_tokens"):
        return f"{model}: the server does not count prompt tokens, {unnoticed}."
    return (
        f"{model}: the server's count of prompt tokens ({call['prompt_tokens']:,}) does not grow "
        f"with the chat, {unnoticed}."
    )


def _remedy(call: Json) -> str:
    server = urlsplit(call["server"])
    if call.get("system_fingerprint") == "fp_ollama" or server.port == OLLAMA_PORT:
        return _OLLAMA
    if call.get("provider"):
        return _GATEWAY
    return _ANY_SERVER
