"""Finds the error in a server's response, wherever its provider puts it, and tells its kind."""

import json
import math
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

from studytui.agents.error_kinds import ERROR_KINDS
from studytui.core.records import Json

LONGEST_MESSAGE = 300
LONGEST_ERROR_READ = 5000
LONGEST_RETRY_AFTER_S = 900

_QUOTED_FIELDS = {"failed_generation", "flagged_input", "input"}
"""They repeat the model's words or ours, which say nothing about the kind of error."""
_CONTEXT_TOKENS = re.compile(r"context length is (\d+)")
_PROMPT_TOKENS = re.compile(
    r"\b(\d+) (?:in the messages|in your prompt|input tokens|of text input)"
)
_RETRY_DELAY = re.compile(r"retrydelay\W+([\d.]+)s")


@dataclass(frozen=True)
class ServerError:
    kind: str
    """A name in `ERROR_KINDS`."""
    message: str
    retry_after_s: float | None = None
    generated: str = ""
    """What the model wrote, where the server rejected that and quotes it."""


def reports_error(body: bytes) -> bool:
    """Whether a 200 holds an error. What the model had written by then is no answer."""
    if b'"error"' not in body or not re.search(rb'"error"\s*:\s*[{"]', body):
        return False
    error = _error_in(_object_in(body.decode(errors="replace")))
    return bool(error.get("message") or error.get("code"))


def read_error(status: int, body: bytes, headers: Mapping[str, str]) -> ServerError:
    """Also for a 200 whose body is no reply. Gateways put the real status inside it."""
    text = body.decode(errors="replace")
    content = _object_in(text)
    error = _error_in(content) or (content if status >= 300 else {})
    code = str(error.get("code"))
    if status < 300 and re.fullmatch(r"[45]\d\d", code):
        status = int(code)
    words = _words_of(error) if error or status < 300 else text[:LONGEST_ERROR_READ].casefold()
    kind = next(name for name, each in ERROR_KINDS.items() if each.fits(min(status, 599), words))
    if kind == "token_cap" and _prompt_fills_context(words):
        kind = "context_overflow"

    retry_after_s = _retry_after(headers, words)
    if retry_after_s and retry_after_s > LONGEST_RETRY_AFTER_S:
        # A limit that renews in hours is a quota. Any other such wait gives way to our own.
        kind, retry_after_s = "quota" if kind == "rate_limit" else kind, None
    said = headers.get("location", "") if kind == "moved" else _message_of(error) or text
    message = " ".join(f"HTTP {status}: {said[:LONGEST_ERROR_READ]}".split())[:LONGEST_MESSAGE]
    generated = str(error.get("failed_generation") or "")
    return ServerError(kind, _storable(message), retry_after_s, _storable(generated))


def _object_in(text: str) -> Json:
    try:
        content = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    # Gemini wraps its error in a list.
    content = _first(content)
    return content if isinstance(content, dict) else {}


def _first(value: object) -> object:
    return value[0] if isinstance(value, list) and value else value


def _error_in(content: Json) -> Json:
    choice = _first(content.get("choices"))
    error = content.get("error") or (isinstance(choice, dict) and choice.get("error"))
    if not error:
        return {}
    if isinstance(error, dict):
        return error
    return {"message": content.get("message") or error, "code": content.get("code"), "type": error}


def _host_error(error: Json) -> Json:
    """OpenRouter says only "Provider returned error", and passes the host's own on as text."""
    metadata = error.get("metadata")
    raw = metadata.get("raw") if isinstance(metadata, dict) else None
    if not raw:
        return {}
    content = raw if isinstance(raw, dict) else _object_in(str(raw))
    return _error_in(content) or content or {"message": raw}


def _message_of(error: Json) -> str:
    return ": ".join(
        str(each["message"]) for each in (error, _host_error(error)) if "message" in each
    )


def _words_of(error: Json) -> str:
    """Every value in it, with the name of each. The host's error is read as a part of it."""
    words: list[str] = []
    unread: list[tuple[str, object]] = [("", _host_error(error)), ("", error)]
    while unread:
        name, value = unread.pop()
        if isinstance(value, dict):
            unread += [pair for pair in value.items() if pair[0] not in {"raw", *_QUOTED_FIELDS}]
        elif isinstance(value, list):
            unread += [(name, each) for each in value]
        else:
            words.append(f"{name}: {value}"[:LONGEST_ERROR_READ])
    return "\n".join(words).casefold()


def _prompt_fills_context(words: str) -> bool:
    context, prompt = _CONTEXT_TOKENS.search(words), _PROMPT_TOKENS.search(words)
    return bool(context and prompt and float(prompt[1]) >= float(context[1]))


def _retry_after(headers: Mapping[str, str], words: str) -> float | None:
    value = headers.get("retry-after", "")
    try:
        if "retry-after-ms" in headers:
            seconds = float(headers["retry-after-ms"]) / 1000
        elif value[:1].isdigit():
            seconds = float(value)
        elif delay := _RETRY_DELAY.search(words):
            seconds = float(delay[1])
        else:
            seconds = parsedate_to_datetime(value).timestamp() - time.time()
    except (ValueError, OverflowError):
        return None
    return seconds if math.isfinite(seconds) else None


def _storable(text: str) -> str:
    """JSON can hold half of a surrogate pair, and UTF-8 cannot."""
    return text.encode(errors="replace").decode()
