"""The procedure of one generation: read what the filter picked, then write more."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Annotated, Any, NamedTuple

from studytui.core.answers import Form, Question, Text
from studytui.core.events import Event
from studytui.core.free_text import FreeText, unmarked
from studytui.core.pages import Page
from studytui.core.paradigm import SessionEvents
from studytui.core.playthrough import Script
from studytui.core.tables import table
from studytui.paradigms.acronyms.protocol import (
    AcronymsProtocol,
    AcronymsSchedule,
    Filter,
    acronym_of,
    first_line,
)
from studytui.toolkit.notices import Notice, instruction_pages, worded_page
from studytui.toolkit.randomness import in_salted_order


class AcronymWritten(Event):
    type = "acronym"
    number: Annotated[int, "The example, from 1"]
    written: Annotated[FreeText, "The example as written"]
    valid: Annotated[bool, "1 if the words' initials spell the acronym"]
    repeated: Annotated[bool | None, "1 if the chain had the acronym already"] = None
    easy: Annotated[bool | None, "1 if the acronym is in the word list"] = None
    rank: Annotated[int | None, "Its place in that list, or one past the end"] = None
    length: Annotated[int | None, "The acronym's letters"] = None


ACRONYMS = table(
    "acronyms",
    "One row per example written. The columns after valid are empty for an invalid one",
    AcronymWritten,
)


class ValidExample(NamedTuple):
    text: str
    acronym: str
    rank: int
    easy: bool


_FIRST_PICKED: dict[Filter, Callable[[ValidExample], tuple[int, ...]]] = {
    "random": lambda item: (),
    "easy": lambda item: (item.rank,),
    "hard": lambda item: (-item.rank,),
    "easy-long": lambda item: (not item.easy, -len(item.acronym)),
    "easy-short": lambda item: (not item.easy, len(item.acronym)),
}


def select(
    written: Iterable[ValidExample], filter_: Filter, count: int, salt: int
) -> list[ValidExample]:
    """From all that a chain wrote, oldest first. Of a repeated acronym, the latest counts."""
    newest_first: dict[str, ValidExample] = {}
    for item in reversed(list(written)):
        newest_first.setdefault(item.acronym, item)
    pool = list(newest_first.values())
    if filter_ != "latest":
        pool = sorted(in_salted_order(pool, salt), key=_FIRST_PICKED[filter_])
    # In the order picked, the list would give the filter away.
    return in_salted_order(pool[:count], salt + 1)


EXAMPLES = "examples"
WRITE = "write_acronyms"
FIELD_PREFIX = "example_"
READ_PER_PAGE = 10


class AcronymsScript:
    def __init__(
        self,
        protocol: AcronymsProtocol,
        schedule: AcronymsSchedule,
        ancestors: Sequence[SessionEvents],
    ) -> None:
        self.protocol = protocol
        self.schedule = schedule
        self.task = {"shown": protocol.shown_examples, "written": protocol.written_examples}
        self.ranks = protocol.word_list.ranks()
        # Not with `logged`, which would check every earlier example again in each generation.
        written = (
            [unmarked(each.data["written"]) for each in log if each.type == AcronymWritten.type]
            for log in ancestors
        )
        self.batches = [
            [item for text in texts if (item := self.item(text))]
            for texts in (schedule.first_data, *written)
        ]
        """The first data, then what each earlier generation added to the pool."""

    def session(self) -> Script:
        protocol = self.protocol
        yield from instruction_pages(protocol.instructions, self.task)
        if protocol.earlier_exchanges:
            for batch in self.batches[1:][-protocol.earlier_exchanges :]:
                yield from self.reading("earlier", protocol.earlier, batch)

        pool = [item for batch in self.batches for item in batch]
        salt = self.schedule.salts[len(self.batches) - 1]
        picked = select(pool, protocol.filter, protocol.shown_examples, salt)
        yield from self.reading(EXAMPLES, protocol.examples, picked)

        known = {item.acronym for item in pool}
        for numbers in _parts(protocol.written_examples, protocol.write.per_page):
            form = yield self.writing(numbers)
            for number, written in zip(numbers, form.values(), strict=True):
                yield self.judged(number, first_line(written), known)
        return worded_page("closing", protocol.closing, self.task)

    def item(self, text: str) -> ValidExample | None:
        if (acronym := acronym_of(text)) is None:
            return None
        rank = self.ranks.get(acronym, self.protocol.word_list.size + 1)
        return ValidExample(text, acronym, rank, easy=acronym in self.ranks)

    def judged(self, number: int, written: str, known: set[str]) -> AcronymWritten:
        if (item := self.item(written)) is None:
            return AcronymWritten(number=number, written=written, valid=False)
        repeated = item.acronym in known
        known.add(item.acronym)
        return AcronymWritten(
            number=number,
            written=written,
            valid=True,
            repeated=repeated,
            easy=item.easy,
            rank=item.rank,
            length=len(item.acronym),
        )

    def reading(
        self, name: str, text: Notice[Any], items: Sequence[ValidExample]
    ) -> Iterator[Page]:
        for numbers in _parts(len(items), READ_PER_PAGE):
            # Word for word, so that a withdrawal finds its author's text in the quote.
            quote = "\n".join(items[number - 1].text for number in numbers)
            yield worded_page(name, text, self.values(numbers, len(items)), quote=quote)

    def writing(self, numbers: range) -> Page:
        text, total = self.protocol.write, self.protocol.written_examples
        fields: dict[str, Question] = {
            f"{FIELD_PREFIX}{number}": Text(
                question=text.question.format(number=number), max_length=text.max_length
            )
            for number in numbers
        }
        return worded_page(
            WRITE,
            text,
            self.values(numbers, total),
            progress=round((numbers[0] - 1) / total, 4),
            answer=Form(fields=fields, compact=True),
            shows_context=True,
        )

    def values(self, numbers: range, total: int) -> dict[str, int]:
        return self.task | {"first": numbers[0], "last": numbers[-1], "total": total}


def _parts(total: int, size: int) -> Iterator[range]:
    return (range(first, min(first + size, total + 1)) for first in range(1, total + 1, size))
