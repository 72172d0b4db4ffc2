"""Who plays: participants that are analysed together."""

from dataclasses import dataclass, field
from typing import Literal

from studytui.core.errors import StudyError
from studytui.core.records import Json

Kind = Literal["human", "mixed", "llm", "bot"]
Role = Literal["ordinary", "pilot", "shadow"]
"""Only ordinary sessions count."""


@dataclass(frozen=True)
class Population:
    name: str
    kind: Kind
    settings: Json = field(default_factory=dict)
    """All that makes it behave as it does. One name never covers two sets of settings."""


HUMANS = Population("human", "human")


def population_name(typed: str | None) -> str | None:
    if typed is None:
        return None
    if not (0 < len(name := typed.strip()) <= 100 and name.isprintable()):
        raise StudyError(
            "That is not a usable population name.", "Use 1 to 100 characters, such as students."
        )
    return name


@dataclass(frozen=True)
class Occupant:
    """Who fills one seat of a session."""

    kind: Kind
    participant: str
    """A person's pseudonym, or the name of the model or bot."""
