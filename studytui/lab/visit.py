"""A visit, in the order that a person meets it. It has no I/O: `flow.py` plays it.

Like a task's script it resumes by replay. A page that was answered gives its stored answer at
once, and a task that was done gives its result.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, TypeVar

from studytui.core.events import Checked, SeatLost
from studytui.core.pages import Page
from studytui.core.playthrough import Playthrough
from studytui.core.population import Kind
from studytui.core.protocol import Protocol
from studytui.lab import pages
from studytui.lab.pay import terms_of
from studytui.store.visits import Ending, StepName, Visit, VisitPart
from studytui.study.lab_settings import Lab
from studytui.toolkit.comprehension import instruct

T = TypeVar("T")

LAST_QUESTION = "That was the last question."
"""How a survey closes, unless its file has other words."""


@dataclass(frozen=True)
class Ask:
    """A page, whose answer is stored under `step` and `name`. Gives it as text, or None."""

    page: Page
    step: StepName
    name: str = ""
    notice: str = ""
    instructions: Sequence[Page] = ()
    """These can be reread on it."""


@dataclass(frozen=True)
class Note:
    """A step to store, with no page."""

    step: StepName
    name: str = ""


class Task(Enum):
    LOOK_FOR_ROOM = auto()
    """Gives whether they can take part."""
    ASK_FOR_CONSENT = auto()
    """Gives whether they agree."""
    ADMIT = auto()
    """Stores the visit. Gives it, or None if the last place has gone meanwhile."""
    WAIT_FOR_PLACE = auto()
    """In the part, through its lobby if need be. Gives whether they have one."""
    PLAY = auto()
    """The part's session. Gives `Played`."""


@dataclass(frozen=True)
class Enter:
    """What follows belongs to this part, or with None to the visit as a whole."""

    part: VisitPart | None


@dataclass(frozen=True)
class Played:
    part: VisitPart
    protocol: Protocol
    seats: Sequence[Kind]
    """Empty unless it was a game."""
    lost_seats: Sequence[SeatLost]
    closing: Page | None


VisitScript = Generator[Ask | Note | Enter | Task, Any, T]


def visit_script(has_lobby: Callable[[str], bool]) -> VisitScript[Ending]:
    """The last page, with the pay and the code, follows from the ending that it returns."""
    if not (yield Task.LOOK_FOR_ROOM):
        return Ending.FULL
    if not (yield Task.ASK_FOR_CONSENT):
        return Ending.DECLINED
    visit: Visit | None = yield Task.ADMIT
    if visit is None:
        return Ending.FULL

    terms = terms_of(visit)
    ending = visit.outcome
    for part in visit.parts:
        if visit.was_paid_off and not part.session:
            ending = part.outcome
            break
        yield Enter(part)
        ending = yield from _part(terms, part, has_lobby(part.name), part == visit.parts[-1])
        if ending != Ending.COMPLETED:
            break
    yield Enter(None)

    if ending == Ending.COMPLETED:
        for number, question in enumerate(terms.demographics, start=1):
            page = pages.demographic_page(terms, number)
            yield Ask(page, "demographic", question.name)
    if terms.debrief:
        yield Ask(pages.debrief_page(terms), "debrief")
    return ending


def _part(terms: Lab, part: VisitPart, has_lobby: bool, is_last: bool) -> VisitScript[Ending]:
    """All that belongs to one session, and nothing that belongs to the visit as a whole."""
    if has_lobby and not (yield from _briefing(terms, part)):
        return Ending.SCREENED_OUT
    if not (yield Task.WAIT_FOR_PLACE):
        return Ending.UNMATCHED
    played: Played = yield Task.PLAY
    part, words = played.part, played.protocol.interface

    if part.lost_seat:
        page = pages.others_page(words, played.seats)
        yield Ask(page, "task", part.key, notice=terms.words.lost_seat.format())
    elif part.lost_chain:
        yield Ask(pages.sorry_page(terms.words, terms.words.lost_chain), "closing", part.key)
    elif part.outcome != Ending.DROPPED_OUT:
        if played.seats:
            yield Ask(pages.others_page(words, played.seats, played.lost_seats), "task", part.key)
        if played.closing:
            page, notice = played.closing, ""
            if part.outcome == Ending.COMPLETED and not is_last:
                # A task's last words would otherwise pass for the end of the visit.
                notice = terms.words.part_done.format()
                if page.body == LAST_QUESTION:
                    page = page.model_copy(update={"body": ""})
            yield Ask(page, "closing", part.key, notice)
    return part.outcome


def _briefing(terms: Lab, part: VisitPart) -> VisitScript[bool]:
    """The instructions and their check before the first lobby. Gives whether they may go on."""
    instructions = pages.lobby_instructions(terms)
    check = terms.lobby.check if terms.lobby else None
    briefing = Playthrough(instruct(instructions, check, {}))
    briefing.start()
    while briefing.waiting:
        ((number, step),) = briefing.waiting.items()
        to_reread = instructions if step.page.asks else ()
        answer = yield Ask(step.page, "check", str(number), instructions=to_reread)
        events = briefing.answer(number, answer)
        if any(each.type == Checked.type and not each.data["passed"] for each in events):
            yield Note("failed_check", str(number))
    if briefing.screened_out:
        yield Note("screened_out", part.key)
        if briefing.closing:
            yield Ask(briefing.closing, "closing", part.key)
    return not briefing.screened_out
