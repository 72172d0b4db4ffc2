"""The providers that studytui knows, found by their address, and what each does differently.

docs/providers.md names the source of each fact.
"""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlsplit

from studytui.core.errors import StudyError
from studytui.core.pages import Page
from studytui.core.records import Json
from studytui.study.models import DEFAULT_API, Model, Prices, check_base_url


@dataclass(frozen=True)
class Quirk:
    """Settings that a provider does not obey as they are given."""

    settings: tuple[str, ...]
    effect: str = "ignores"
    applies: Callable[[Model], object] = lambda _: True


@dataclass(frozen=True)
class Provider:
    name: str
    url: str
    key_env: str | None = None
    other_hosts: str | None = None
    """A pattern for the hosts of its regions and customers."""
    quirks: tuple[Quirk, ...] = ()
    cap_field: str = "max_completion_tokens"
    asks_for_cache: bool = False
    always_sent: Mapping[str, object] = field(default_factory=dict)
    sent_with_settings: Mapping[str, object] = field(default_factory=dict)

    def serves(self, url: str) -> bool:
        own, given = urlsplit(self.url), urlsplit(url)
        host = (given.hostname or "").replace("127.0.0.1", "localhost")
        if self.other_hosts and re.fullmatch(self.other_hosts, host):
            return True
        own_host = (own.hostname or "").replace("127.0.0.1", "localhost")
        return host == own_host and own.port in (None, given.port)


def _on_chat(model: Model) -> bool:
    return model.api != "messages"


def _deepseek_thinks(model: Model) -> bool:
    is_off = (model.params or {}).get("thinking") == {"type": "disabled"}
    return not is_off and model.reasoning_effort != "none"


_SAMPLING = ("temperature", "top_p", "top_k")
_PENALTIES = ("presence_penalty", "frequency_penalty")
_NEW_GEMINI = Quirk(
    _SAMPLING,
    applies=lambda model: re.search(r"gemini-(3\.5-flash-lite|3\.[6-9]|[4-9])", model.model),
)

PROVIDERS = {
    "openai": Provider(
        "OpenAI", "https://api.openai.com/v1", "OPENAI_API_KEY", r"\w+\.api\.openai\.com"
    ),
    "azure": Provider(
        "Azure OpenAI",
        "https://RESOURCE.openai.azure.com/openai/v1",
        "AZURE_OPENAI_API_KEY",
        r"[\w-]+\.(openai|cognitiveservices|services\.ai)\.azure\.com",
    ),
    "anthropic": Provider(
        "Anthropic",
        "https://api.anthropic.com/v1",
        "ANTHROPIC_API_KEY",
        quirks=(
            Quirk(_SAMPLING, "rejects", lambda model: model.api == "messages"),
            Quirk(("reasoning_effort", "seed", "logit_bias", *_PENALTIES), applies=_on_chat),
            Quirk(
                ("temperature",), "allows at most 1 for", lambda model: (model.temperature or 0) > 1
            ),
        ),
    ),
    "gemini": Provider(
        "Gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        quirks=(_NEW_GEMINI,),
    ),
    "deepseek": Provider(
        "DeepSeek",
        "https://api.deepseek.com/v1",
        "DEEPSEEK_API_KEY",
        quirks=(
            Quirk(
                ("temperature", *_PENALTIES),
                "thinks by default, and then ignores",
                _deepseek_thinks,
            ),
            Quirk(("top_p",), "all but ignores"),
            Quirk(
                ("reasoning_effort",),
                "has only the levels low, high and max of",
                lambda model: model.reasoning_effort not in ("none", "low", "high", "max"),
            ),
        ),
        cap_field="max_tokens",
    ),
    "openrouter": Provider(
        "OpenRouter",
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        r"\w+\.openrouter\.ai",
        quirks=(_NEW_GEMINI,),
        asks_for_cache=True,
        # By default it cuts the middle out of a long chat, and picks hosts that lack a setting.
        always_sent={"plugins": [{"id": "context-compression", "enabled": False}]},
        sent_with_settings={"provider": {"require_parameters": True}},
    ),
    "groq": Provider("Groq", "https://api.groq.com/openai/v1", "GROQ_API_KEY"),
    "mistral": Provider(
        "Mistral", "https://api.mistral.ai/v1", "MISTRAL_API_KEY", cap_field="max_tokens"
    ),
    "huggingface": Provider("Hugging Face", "https://router.huggingface.co/v1", "HF_TOKEN"),
    "ollama": Provider("Ollama", "http://localhost:11434/v1", cap_field="max_tokens"),
}
UNKNOWN = Provider("The server", "")


def provider_at(url: str) -> Provider:
    return next((each for each in PROVIDERS.values() if each.serves(url)), UNKNOWN)


def provider_of(model: Model) -> Provider:
    return UNKNOWN if model.is_local else provider_at(address_of(model))


def package_of(model: Model) -> str:
    """The package that reaches the model, which has the name of its maker."""
    return "anthropic" if model.api == "messages" else "openai"


def default_address(model: Model) -> str:
    """The user's own choice for this package, whatever a study says."""
    variable = f"{package_of(model).upper()}_BASE_URL"
    url = os.environ.get(variable) or PROVIDERS[package_of(model)].url
    try:
        check_base_url(url)
    except ValueError as error:
        raise StudyError(f"{variable} is not usable.", str(error)) from error
    return _up_to_the_api(url, model)


def address_of(model: Model) -> str:
    if not model.base_url:
        return default_address(model)
    if "://" in model.base_url:
        return _up_to_the_api(model.base_url, model)
    if model.base_url not in PROVIDERS:
        raise StudyError(
            f"'{model.base_url}' is no provider that studytui knows.",
            "Write a whole address, such as http://localhost:8000/v1, or one of these: "
            f"{', '.join(PROVIDERS)}.",
        )
    provider = PROVIDERS[model.base_url]
    if "RESOURCE" in provider.url:
        raise StudyError(
            f"{provider.name} has an address for each customer.", f"Write it as {provider.url}."
        )
    return provider.url


def _up_to_the_api(url: str, model: Model) -> str:
    url = re.sub(r"/(chat/completions|completions|responses|messages)$", "", url.rstrip("/"))
    # Anthropic's own package takes the address without its version.
    return url.removesuffix("/v1") + "/v1" if model.api == "messages" else url


def request_fields(model: Model) -> Json:
    """The model's settings in the terms of Chat Completions, as its provider needs them."""
    provider, fields = provider_of(model), model.request_fields()
    added = dict(provider.always_sent)
    if fields:
        added |= provider.sent_with_settings
    if (model.api or DEFAULT_API) == "chat" and model.max_tokens:
        fields.setdefault(provider.cap_field, fields.pop("max_completion_tokens"))
    for name, value in added.items():
        given = fields.setdefault(name, value)
        if isinstance(given, dict) and isinstance(value, dict):
            fields[name] = value | given
    return {"model": model.model, **fields}


def refuse_ignored_settings(model: Model) -> None:
    """Such a population would bear a setting in its name that it was never played with."""
    provider, given = provider_of(model), model.request_fields()
    for quirk in provider.quirks:
        for name in quirk.settings:
            if name in given and quirk.applies(model):
                raise StudyError(
                    f"For {model.model}, {provider.name} {quirk.effect} the setting {name}. "
                    f"So {name}={given[name]} would be no condition of its own.",
                    "Leave it out. To change a built-in study, first copy it with "
                    "`studytui protocols new`.",
                )


ASK_FOR_CACHE = {"cache_control": {"type": "ephemeral"}}
READ_SHARE = 0.1
"""Of the input price. Each of the models below charges this or less."""


class CacheRules(NamedTuple):
    shortest: int
    """A chat of fewer tokens is not kept."""
    bills_writes: bool


_BY_MODEL = {
    r"claude-(haiku-4|opus-4.[56])": CacheRules(4096, True),
    r"claude-opus-4.7": CacheRules(2048, True),
    r"claude-\w+-(5.[1-9]|[6-9])": CacheRules(512, True),
    r"claude|gpt-(5\.[6-9]|[6-9])": CacheRules(1024, True),
    r"gpt-5|deepseek-(flash|v[4-9])": CacheRules(1024, False),
    r"gemini-[3-9]": CacheRules(4096, False),
}


def must_be_asked(model: Model) -> bool:
    return model.api == "messages" or provider_of(model).asks_for_cache


def is_worth_keeping(page: Page, messages: list[Json]) -> bool:
    """To keep a request costs extra, which is wasted where each page starts a chat of its own."""
    if page.sees is None or page.thread in page.sees:
        return True
    return any(message["role"] == "assistant" for message in messages)


def cache_rules(model: Model) -> CacheRules | None:
    """None where they are not known, or there is no cache."""
    if model.api != "messages":
        if not provider_of(model).key_env:
            return None
        if "claude" in model.model and not must_be_asked(model):
            return None
    known = (rules for pattern, rules in _BY_MODEL.items() if re.search(pattern, model.model))
    return next(known, CacheRules(1024, True) if model.api == "messages" else None)


def prices_of(model: Model) -> Prices | None:
    """With the usual price of cached input, where the user gave none."""
    prices = model.prices
    if prices and prices.cached_input is None and cache_rules(model):
        return prices.model_copy(update={"cached_input": prices.input * READ_SHARE})
    return prices
