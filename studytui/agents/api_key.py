"""Which key a server may get, and how it is taken out of whatever the server sends back."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from studytui.agents.providers import (
    PROVIDERS,
    address_of,
    default_address,
    package_of,
    provider_at,
)
from studytui.core.errors import StudyError
from studytui.study.models import Model

HEADER_VARIABLES = {
    "openai": ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_CUSTOM_HEADERS"),
    "anthropic": ("ANTHROPIC_CUSTOM_HEADERS",),
}
REDACTED = b"[key]"
SHORTEST_KEY = 4
SHORTEST_MIXED_KEY = 8
SHORTEST_PLAIN_KEY = 16
TELLING_START = 12
"""A key that a server cut short is known by this many of its first characters."""


@dataclass(frozen=True)
class Access:
    """What one server may be told."""

    key_place: str
    """Where the user is to put the key, for a message."""
    key: str = field(repr=False)
    is_users_server: bool
    """It is the package's maker, or the default that the user set. No other gets the account and
    the custom headers that the package reads from the environment."""
    secrets: frozenset[str] = field(repr=False)


def access_to(model: Model) -> Access:
    """A study may come from anyone, so an address in it earns no key but its own provider's.

    Only the user can send another off this computer: by naming it, or by setting NAME_URL.
    """
    url, maker = address_of(model), PROVIDERS[package_of(model)]
    provider = provider_at(url)
    is_default = urlsplit(url)[:2] == urlsplit(default_address(model))[:2]
    if provider.url.startswith("https:") and not url.lower().startswith("https:"):
        raise StudyError(
            f"{url} is not encrypted, so others could read your key.", "Begin it with https://."
        )
    named = model.key_env or model.key_env_of_file
    key_env = named or provider.key_env
    if is_default and not named and not _is_set(key_env) and _is_set(maker.key_env):
        key_env = maker.key_env
    if not _is_this_computer(url):
        _refuse_others_key(model, key_env, is_default)
    key = _read_key(key_env) if key_env else ""
    secrets = frozenset({key, *_secrets_in_headers(package_of(model))})
    place = f"a variable that you name with --key-env ({maker.key_env} is not sent to this server)"
    if is_default and maker.key_env:
        place = maker.key_env
    return Access(key_env or place, key, is_default or provider is maker, secrets)


def _refuse_others_key(model: Model, key_env: str | None, is_default: bool) -> None:
    url, maker = address_of(model), PROVIDERS[package_of(model)]
    if key_env == provider_at(url).key_env or (is_default and key_env == maker.key_env):
        return
    owner = next((each for each in PROVIDERS.values() if each.key_env == key_env), None)
    if owner and not is_default:
        raise StudyError(
            f"{key_env} holds your key for {owner.name}, so it is not sent to {url}.",
            "If you trust that server, put the key that it should get in a variable of another "
            "name, such as LAB_API_KEY, and name that one with --key-env.",
        )
    if not model.key_env and os.environ.get(f"{key_env}_URL", "").rstrip("/") != url:
        raise StudyError(
            f"The study asks to send what is in your variable {key_env} to {url}.",
            f"If that is your key for this server, allow it by setting {key_env}_URL to {url}. "
            "Otherwise take key_env out of the study.",
        )


def _is_set(variable: str | None) -> bool:
    return bool(variable and os.environ.get(variable, "").strip())


def _is_this_computer(url: str) -> bool:
    return urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")


def _read_key(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not key:
        raise StudyError(
            f"There is no API key in {variable}.",
            "Set that variable. For a local server give --base-url, and for no model --bot random.",
        )
    if not (key.isascii() and key.isprintable()):
        raise StudyError(f"{variable} holds characters that no key has.", "Paste the key again.")
    return key


def _secrets_in_headers(package: str) -> Iterator[str]:
    """Also refuses a header on which the package would fail."""
    for variable in HEADER_VARIABLES[package]:
        text = os.environ.get(variable, "")
        headers = [("account", text)]
        if variable.endswith("HEADERS"):
            headers = re.findall(r"^\s*(.*?)\s*:[ \t]*(.*?)\s*$", text, re.MULTILINE)
        for name, value in headers:
            if not (re.fullmatch(r"[!-~]+", name) and re.fullmatch(r"[\t -~]*", value)):
                # The value is not shown, since it may be a secret.
                raise StudyError(
                    f"{variable} holds something that cannot be sent as a header.",
                    "Set it again without accents or hidden characters, or unset it.",
                )
            if re.search("authorization|key|token|secret", name, re.IGNORECASE):
                yield value.rpartition(" ")[2]


class KeyRedactor:
    """Local servers take a dummy key, such as "x" or "EMPTY", which a model may well say.

    So a key that could be a word or a number is looked for in errors only.
    """

    def __init__(self, keys: Iterable[str]) -> None:
        in_replies, in_errors = [], []
        for key in sorted(keys, key=len, reverse=True):
            mixed = re.search(r"\d", key) and re.search(r"[A-Za-z]{2}", key)
            if len(key) >= (SHORTEST_MIXED_KEY if mixed else SHORTEST_PLAIN_KEY):
                in_replies.append(_spelt_any_way(key))
            elif len(key) >= SHORTEST_KEY:
                after_escape = r"(?<=\\[nrt])|(?<=%[0-9A-F]{2})"
                in_errors.append(rf"(?:(?<![\w\\-])|{after_escape}){_spelt_any_way(key)}(?![\w-])")
            if len(key) > TELLING_START:
                in_errors.append(rf"{_spelt_any_way(key[:TELLING_START])}[\w*-]*")
                # OpenAI stars out the middle.
                in_errors.append(rf"{re.escape(key[:3])}[\w-]{{0,20}}\*{{3,}}[\w-]*")
        self._in_replies = "|".join(in_replies).encode()
        self._in_errors = "|".join(in_replies + in_errors).encode()

    def redact(self, received: bytes, *, is_error: bool) -> bytes:
        pattern = self._in_errors if is_error else self._in_replies
        return re.sub(pattern, REDACTED, received) if pattern else received


def _spelt_any_way(text: str) -> str:
    return "".join(f"(?:{'|'.join(_spellings(character))})" for character in text)


def _spellings(character: str) -> list[str]:
    """As it is, or escaped for JSON, a URL or HTML. A gateway may have escaped it again."""
    code, backslashes = ord(character), r"\\\\{0,7}"
    spellings = [
        rf"{backslashes}u00(?i:{code:02x})",
        rf"%(?:25)?(?i:{code:02x})",
        rf"&#(?:0*{code}|(?i:x0*{code:x}));",
    ]
    if character in '/"\\':
        spellings.append(backslashes + re.escape(character))
    if character == " ":
        spellings.append(r"\+")
    return [*spellings, re.escape(character)]
