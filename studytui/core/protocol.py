"""What every protocol and every schedule holds, whatever its paradigm."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Annotated, Any, NamedTuple

from pydantic import Field, StringConstraints, model_validator

from studytui.core.interface import Interface, Prompts
from studytui.core.records import Json, Record, Same, added_later, content_hash, to_json
from studytui.core.text import printable

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]

NOT_INHERITED = ("name", "description", "published")
"""These describe one file, and would be false of a protocol that extends it."""

STORED_AS_CHAINS = {"rules": "acre", "acronyms": "acronyms", "hiring": "hiring-chain"}
"""These paradigms are stored under the name `chains` and a `task`, as their fingerprints need."""
NOT_PLAYED = ("description", "published", "task_file")
"""These do not bear on a session, so they are left out of the fingerprint."""


class Figure(Record):
    value: float
    ci_low: float | None = None
    ci_high: float | None = None


class Effect(Figure):
    """The first level of a study's factor minus the second."""

    factor: str
    levels: tuple[str, str]
    in_sds: bool = False
    """It is Cohen's d, as where the published question had another scale."""


class Published(Record):
    """Figures from the literature, shown beside results and never mixed with them."""

    who: str
    n: int | None = None
    source: str
    figures: dict[str, Figure] = Field(default_factory=dict)
    """By the name of the measure, as are the effects."""
    effects: dict[str, Effect] = added_later({})


class Protocol(Record):
    name: Name
    paradigm: str
    description: str = ""
    seed: int
    interface: Interface = Field(default_factory=Interface)
    prompts: Prompts = Field(default_factory=Prompts)
    published: tuple[Published, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _prompts_in_its_language(cls, content: Any) -> Any:
        match content:
            case {"interface": {"language": str(language)}}:
                if isinstance(prompts := content.get("prompts", {}), dict):
                    return content | {"prompts": prompts | {"language": language}}
        return content

    def stored(self) -> Json:
        # The app's words count only where replaced, so that adding one makes no new version.
        return super().stored() | {"interface": self.interface.model_dump(exclude_defaults=True)}

    def as_file(self) -> Json:
        """As a TOML file would hold it."""
        return self.stored()

    def fingerprint(self) -> str:
        """The hash of everything that bears on a session. Only equal ones are pooled."""
        return self.as_row().fingerprint

    def as_row(self) -> "ProtocolRow":
        return _row_of(Same(self))


class ProtocolRow(NamedTuple):
    fingerprint: str
    paradigm: str
    content: str


@lru_cache(maxsize=64)
def _row_of(protocol: Same[Protocol]) -> ProtocolRow:
    """Each new session needs it, and a protocol may hold 50,000 stimuli."""
    content = protocol.record.stored()
    return ProtocolRow(fingerprint_of(content), content["paradigm"], to_json(content))


def fingerprint_of(content: Json) -> str:
    return content_hash({k: v for k, v in content.items() if k not in NOT_PLAYED})


def paradigm_named_in(content: Json) -> str:
    """Of a protocol's file or its stored content."""
    name, task = (str(content.get(key)).strip() for key in ("paradigm", "task"))
    return STORED_AS_CHAINS.get(task.casefold(), name) if name.casefold() == "chains" else name


class Schedule(Record):
    """The pre-drawn randomness of one session."""

    def twin_key(self) -> str:
        """Sessions whose schedules give the same key are twins."""
        return content_hash(self.stored())


class KeyProblem(ValueError):
    """Raised by a validator that spans several keys, to blame one of them."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(printable(message))
        self.key = key


def refuse_repeats(names: Iterable[str]) -> None:
    # Letter case cannot tell two names apart, since typed answers and files ignore it.
    seen = set()
    for name in names:
        if name.casefold() in seen:
            raise ValueError(f"'{name}' is listed twice. Give each a name of its own.")
        seen.add(name.casefold())
