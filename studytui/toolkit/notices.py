"""Makes pages from a protocol's wording."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from pydantic import AliasChoices, ConfigDict, Field

from studytui.core.answers import Choice, Option
from studytui.core.errors import StudyError
from studytui.core.pages import INSTRUCTIONS, Page
from studytui.core.paradigm import S
from studytui.core.population import Kind
from studytui.core.records import Record
from studytui.core.text import Plain

T = TypeVar("T", bound=str)
"""A paradigm's type of text, which says what placeholders it may use."""


class Notice(Record, Generic[T]):
    """A page that asks nothing, such as an instruction or a closing page."""

    title: T
    body: T


class BodyStoredAsText(Record):
    """Its `body` may be written as `text`. It is stored so, which keeps every fingerprint."""

    model_config = ConfigDict(serialize_by_alias=True)


def body_key(*default: str) -> Any:
    """For the `body` of a `BodyStoredAsText`."""
    return Field(
        *default, validation_alias=AliasChoices("body", "text"), serialization_alias="text"
    )


def worded_page(name: str, wording: Record, values: Mapping[str, object], **more: Any) -> Page:
    """With those of a title, a body and a status that the wording has.

    `values` fill their placeholders, and `more` holds further fields of the page.
    """
    texts = vars(wording)
    words = {key: texts.get(key, "").format_map(values) for key in ("title", "body")}
    words["status"] = tuple(part.format_map(values) for part in texts.get("status", ()))
    return Page(name=name, **words | more)


def instruction_pages(texts: Mapping[str, Record], values: Mapping[str, object]) -> list[Page]:
    return [worded_page("instructions", t, values, thread=INSTRUCTIONS) for t in texts.values()]


def choice_among(question: str, names: Iterable[str]) -> Choice:
    return Choice(question=question, options=tuple(Option(name=name) for name in names))


def paragraphs(*texts: str | None) -> str:
    """A page's body, from those of the texts that are not empty."""
    return "\n\n".join(filter(None, texts))


SeatKinds = tuple[Kind, ...] | None
"""A schedule's field, which `with_kinds` fills in. It must stay out of the twin key."""


class KindWords(Record):
    """For games whose pages can say who is in a seat."""

    human: Plain = "person"
    llm: Plain = "AI model"
    bot: Plain = "computer program"

    def of_seats(self, kinds: SeatKinds) -> list[str]:
        if kinds is None:
            raise StudyError(
                "This game's pages say who is a model, but its session does not record who is.",
                "Set reveal_models = false in the protocol.",
            )
        return [getattr(self, kind).format() for kind in kinds]


def with_kinds(protocol: Any, schedule: S, kinds: Sequence[Kind]) -> S:
    """`Paradigm.seated`, for a protocol with the key `reveal_models`."""
    return schedule.model_copy(update={"kinds": tuple(kinds) if protocol.reveal_models else None})
