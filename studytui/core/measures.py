"""A measure is declared once, on the function that computes it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from math import inf, nan
from statistics import fmean
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])
OfProtocol = Callable[[Any], object]


@dataclass(frozen=True)
class Measure:
    """Made by `MeasureList.add`."""

    name: str
    label: str
    """A few plain words, for headings and axes."""
    description: str
    formula: Callable[[Any], Any] = field(compare=False)
    has_chance: bool
    """Each session also has a chance level, under the name `chance_name`, to be tested against."""
    chance: Callable[[Any], Any] = field(compare=False)
    is_headline: OfProtocol = field(compare=False)
    """Whether it answers a protocol's question."""
    is_primary: OfProtocol = field(compare=False)
    """Whether a protocol's results open with it."""
    applies: OfProtocol = field(default=lambda _: True, compare=False)
    """Whether it means something under a protocol."""
    needs_a_mix: bool = field(default=False, compare=False)
    """It applies only where people and models played together, which no protocol tells."""
    pooled: bool = False
    """It has a value for a population, and none for a single session."""
    shown_with: str | None = None
    """A measure without which this one misleads."""
    binary: bool = False
    """Each unit's value is 0 or 1. It gets Wilson's interval, as Student's covers too rarely."""
    bounds: tuple[float, float] = field(default=(-inf, inf), compare=False)
    """The least and the most that it can be, such as 0 and 1 for a share. Intervals end there."""

    # These change only what `compare` and the report show. The export keeps every value.
    higher_means: str = field(default="", compare=False)
    """Ends the sentence "A higher score means that …"."""
    scale: OfProtocol = field(default=lambda _: None, compare=False)
    """What of a protocol sets its scale. It is compared only between protocols that agree."""
    chance_applies: OfProtocol = field(default=lambda _: True, compare=False)
    """Whether its chance level means something under a protocol."""
    chance_line: float | None = field(default=None, compare=False)
    """For figures, where chance lies if the measure has it taken out already. It is not tested."""
    is_effect: bool = field(default=False, compare=False)
    """Its chance level is declared to be 0, so it is an effect within each participant."""

    @property
    def title(self) -> str:
        """Its label, or else its name as words."""
        words = self.name.replace("_", " ")
        return self.label or words[:1].upper() + words[1:]

    @property
    def chance_name(self) -> str:
        return f"{self.name}_chance"


class MeasureList(list[Measure]):
    """Measures whose functions all take the same kind of data, in the order of their columns."""

    def add(
        self,
        label: str,
        description: str,
        *,
        name: str | None = None,
        chance: float | Callable[[Any], Any] | None = None,
        headline: bool | OfProtocol = False,
        primary: bool | OfProtocol = False,
        **options: Any,
    ) -> Callable[[F], F]:
        """Declares the decorated function a measure, by default under the function's name.

        `chance` is a number, or a function of the same data. `options` are fields of `Measure`.
        """

        def declare(formula: F) -> F:
            measure = Measure(
                name or formula.__name__,
                label,
                description,
                formula,
                has_chance=chance is not None,
                chance=_as_function(chance),
                is_effect=chance == 0,
                is_headline=_as_function(headline),
                is_primary=_as_function(primary),
                **options,
            )
            self.append(measure)
            return formula

        return declare


def _as_function(value: Any) -> Callable[[Any], Any]:
    return value if callable(value) else lambda _: value


def mean(values: Iterable[float]) -> float:
    """Undefined if there are no values."""
    return fmean(found) if (found := list(values)) else nan
