"""How a model is asked, and how it is reached."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    Field,
    JsonValue,
    StrictBool,
    StrictFloat,
    StrictInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from studytui.core.population import Population
from studytui.core.protocol import Name
from studytui.core.records import Json, Record, content_hash, to_json
from studytui.study.personas import (
    MAX_PERSONA_LENGTH,
    PersonaRows,
    check_rows,
    checked_template,
    filled,
    names_in,
    read_persona_rows,
)

Prompting = Literal["direct", "cot", "json", "tool"]
ApiName = Literal["chat", "responses", "messages", "completions", "local"]

DEFAULT_API: ApiName = "chat"
DEFAULT_TOP_LOGPROBS = 20
MAX_CONCURRENCY = 1000
LONGEST_VALUE_IN_NAME = 30
CACHE_WRITE_SHARE = 1.25
"""Of the input price, at the providers that bill for it."""
IN_A_FILE = "in a study file"
"""The context in which a model is validated that anyone may have written."""

_RESERVED_PARAMS = {
    "temperature": "Use the temperature setting.",
    "reasoning_effort": "Use the reasoning effort setting.",
    "max_completion_tokens": "Use the max tokens setting.",
    "response_format": "Use the json prompting style.",
    "tools": "Use the tool prompting style.",
    **dict.fromkeys(("logprobs", "top_logprobs"), "Use the top logprobs setting."),
    **dict.fromkeys(("model", "messages", "stream", "n"), "Remove it."),
}


class Settings(Record):
    """What can change a model's behaviour. Only what is set is sent."""

    prompting: Prompting | None = None
    temperature: Annotated[StrictFloat, Field(ge=0)] | None = None
    reasoning_effort: Name | None = None
    max_tokens: Annotated[StrictInt, Field(ge=1)] | None = None
    params: dict[str, JsonValue] | None = None
    api: ApiName | None = None
    options_only: StrictBool | None = None
    """A local model's answers are sampled among the options, so it cannot write anything else."""
    persona: (
        Annotated[str, Field(max_length=MAX_PERSONA_LENGTH), AfterValidator(checked_template)]
        | None
    ) = None
    """The template of a system message. `personas`, or else a twin's person, fills it."""
    personas: PersonaRows | None = None
    """Given as the path of a CSV file."""
    with_typed_text: StrictBool | None = None
    """A shadow or a twin's persona may hold what people typed, which the server then gets."""
    carry_chat: StrictBool | None = None
    """The earlier parts of a visit stay in its chat, as they stay in a person's memory."""

    @field_validator("personas", mode="before")
    @classmethod
    def _read_from_file(cls, rows: Any, info: ValidationInfo) -> Any:
        if not isinstance(rows, str | Path):
            return rows
        # A faulty persona is missing from the data, and is then the only mistake to report.
        return (
            read_persona_rows(Path(rows), info.data["persona"]) if "persona" in info.data else None
        )

    @field_validator("personas")
    @classmethod
    def _fill_the_persona(
        cls, rows: PersonaRows | None, info: ValidationInfo
    ) -> PersonaRows | None:
        if rows and "persona" in info.data:
            check_rows(rows, info.data["persona"])
        return rows or None

    @field_validator("options_only", "with_typed_text", "carry_chat")
    @classmethod
    def _off_is_unset(cls, switch: bool | None) -> bool | None:
        return switch or None

    @field_validator("params")
    @classmethod
    def _leave_our_fields_alone(cls, params: Json | None) -> Json | None:
        for name in _RESERVED_PARAMS.keys() & (params or {}).keys():
            raise ValueError(f"studytui sets '{name}' itself. {_RESERVED_PARAMS[name]}")
        return dict(sorted(params.items())) if params else None

    @property
    def style(self) -> Prompting:
        return self.prompting or "direct"

    @property
    def persona_varies(self) -> bool:
        return bool(names_in(self.persona))

    def chosen(self) -> Json:
        """The settings that are set, without the keys that a subclass adds."""
        return self.model_dump(include=set(Settings.model_fields), exclude_none=True)

    def distinguishing(self) -> Json:
        """The chosen settings that tell populations apart. Naming the default API does not."""
        chosen = self.chosen()
        if self.persona and self.personas:
            # Two tables under one template are two populations. Unused columns do not count.
            texts = [filled(self.persona, row) for row in self.personas]
            chosen["personas"] = f"#{content_hash(texts)[:8]}"
        return {k: value for k, value in chosen.items() if (k, value) != ("api", DEFAULT_API)}

    def request_fields(self) -> Json:
        """In the terms of Chat Completions."""
        fields = {
            "temperature": self.temperature,
            "reasoning_effort": self.reasoning_effort,
            "max_completion_tokens": self.max_tokens,
        }
        return {k: value for k, value in fields.items() if value is not None} | (self.params or {})

    def describe(self) -> str:
        values = self.distinguishing()
        values.pop("prompting", None)
        params = values.pop("params", {})
        named = [*values.items(), *params.items()]
        return ", ".join([self.style, *(f"{name}={_brief(value)}" for name, value in named)])


class Prices(Record):
    """For a million tokens, in any one currency."""

    input: Annotated[StrictFloat, Field(ge=0)]
    output: Annotated[StrictFloat, Field(ge=0)]
    cached_input: Annotated[StrictFloat, Field(ge=0)] | None = None
    """For input that the server took from its cache."""
    cache_write: Annotated[StrictFloat, Field(ge=0)] | None = None
    """For input that the server reports as written to its cache."""

    def cost(self, sent: float, generated: float, read: float = 0, written: float = 0) -> float:
        """The tokens `read` from the cache and `written` to it are among those `sent`."""
        read = min(read, sent)
        written = min(written, sent - read)
        read_price = self.input if self.cached_input is None else self.cached_input
        write_price = self.cache_write
        if write_price is None:
            write_price = self.input * CACHE_WRITE_SHARE
        of_input = (sent - read - written) * self.input + read * read_price + written * write_price
        return (of_input + generated * self.output) / 1e6


class Budget(Record):
    """A cap on the tokens or money that a study may use, over all of its runs."""

    tokens: Annotated[StrictInt, Field(gt=0)] | None = None
    cost: Annotated[StrictFloat, Field(gt=0)] | None = None


class Model(Settings):
    """A model on a server. The keys added here do not make a different population."""

    model: Annotated[str, Field(min_length=1, max_length=300)]
    population: Name | None = None
    base_url: str | None = None
    """An address, or the name of a provider."""
    key_env: str | None = None
    """As the user named it, with a flag or in Python."""
    key_env_of_file: str | None = None
    """A study file's `key_env` ends up here, since it is only a request."""
    concurrency: StrictInt = Field(default=8, ge=1, le=MAX_CONCURRENCY)
    requests_per_minute: Annotated[StrictFloat, Field(gt=0)] | None = None
    timeout: StrictFloat = Field(default=600.0, gt=0)
    retries: StrictInt = Field(default=12, ge=0, le=1000)
    """How often a request is sent again after an error that may pass."""
    asks: StrictInt = Field(default=3, ge=1, le=20)
    """How many replies a page gets before the session fails."""
    top_logprobs: Annotated[StrictInt, Field(ge=0, le=20)] | None = None
    """How many tokens' probabilities to ask for, on a page that wants them. 0 asks for none."""
    allow_context_loss: StrictBool = False
    """Whether a session goes on, and counts, when the server drops part of its chat."""
    prices: Prices | None = None

    @model_validator(mode="before")
    @classmethod
    def _claude_has_its_own_api(cls, given: Any) -> Any:
        if isinstance(given, dict) and str(given.get("base_url")).casefold() == "anthropic":
            return {"api": "messages"} | given
        return given

    @field_validator("base_url")
    @classmethod
    def _is_web_address(cls, url: str | None) -> str | None:
        if url and url.isalpha() and len(url) < LONGEST_VALUE_IN_NAME:
            return url.casefold()
        if url is not None:
            check_base_url(url)
        return url

    @field_validator("key_env", "key_env_of_file")
    @classmethod
    def _is_no_key(cls, name: str | None) -> str | None:
        if name is not None and not (name.isidentifier() and name.isupper()):
            raise ValueError(
                "Give the upper-case name of the variable that holds the key, such as "
                "OPENROUTER_API_KEY, and never the key itself."
            )
        return name

    @model_validator(mode="after")
    def _a_file_only_requests_a_key(self, info: ValidationInfo) -> Self:
        if info.context == IN_A_FILE and self.key_env:
            return self.model_copy(update={"key_env": None, "key_env_of_file": self.key_env})
        return self

    @property
    def is_local(self) -> bool:
        return self.api == "local"

    @property
    def tokens_to_weigh(self) -> int:
        if self.api == "messages":  # It has no log-probabilities.
            return 0
        return DEFAULT_TOP_LOGPROBS if self.top_logprobs is None else self.top_logprobs

    def as_population(self) -> Population:
        identity = {"model": self.model, "prompting": self.style} | self.distinguishing()
        return Population(self.population or f"{self.model} ({self.describe()})", "llm", identity)


def check_base_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not url.isprintable():
        raise ValueError("Write a whole address, such as http://localhost:11434/v1.")
    if parts.username or parts.query:
        raise ValueError("Leave out the user name and anything from '?' on. Keys go in a variable.")


def _brief(value: JsonValue) -> str:
    text = value if isinstance(value, str) else to_json(value).removesuffix(".0")
    return text if len(text) <= LONGEST_VALUE_IN_NAME else f"#{content_hash(value)[:6]}"
