"""The procedures of a generation's judge and of a referee: pick the better of two replies.

A referee compares each trained writer of a finished chain with the starting writer. That is one
session, under a protocol that is made from the chain's.
"""

from collections.abc import Sequence
from typing import Annotated

from studytui.core.events import Event
from studytui.core.pages import INSTRUCTIONS, Page
from studytui.core.paradigm import SessionEvents
from studytui.core.playthrough import Script
from studytui.core.tables import RT_MS, page_column, table
from studytui.paradigms.preferences.protocol import PreferencesProtocol, PreferencesSchedule
from studytui.toolkit.chains import logged
from studytui.toolkit.notices import choice_among, instruction_pages, worded_page
from studytui.toolkit.randomness import in_salted_order


class HeldOutReply(Event):
    type = "held_out_reply"
    number: Annotated[int, "The held-out prompt, from 1. It is the same throughout a chain"]
    prompt: Annotated[str, "What the writer was asked"]
    reply: Annotated[str, "What this generation's writer replied"]
    tokens: Annotated[int, "The reply's length in the writer's tokens"]
    capped: Annotated[bool, "1 if the reply was cut off at max_tokens"]


class Judged(Event):
    type = "judgement"
    pair: Annotated[int, "The pair, from 1. A pair of identical replies is not judged"]
    prompt: Annotated[str, "What the writer was asked"]
    reply_a: Annotated[str, "The reply that was shown first"]
    reply_b: Annotated[str, "The reply that was shown second"]
    chosen: Annotated[str, "A or B"]
    chose_longer: Annotated[
        bool | None, "1 if the chosen reply has more characters. Empty if both have as many"
    ] = None


class Compared(Event):
    type = "comparison"
    writer_generation: Annotated[int, "The generation whose writer met the starting writer, from 2"]
    number: Annotated[int, "The held-out prompt, from 1"]
    prompt: Annotated[str, "What both writers were asked"]
    trained_reply: Annotated[str, "What that generation's writer replied"]
    starting_reply: Annotated[str, "What the first generation's writer replied"]
    trained_was: Annotated[
        str | None, "A if the trained reply was shown first, or B. Empty for identical replies"
    ] = None
    win: Annotated[float, "1 if the referee chose the trained reply, or 0. Identical ones get 0.5"]


COMPARISONS = table("comparisons", "One row per comparison in a referee's session", Compared)
REPLIES = table("replies", "One row per reply to a held-out prompt", HeldOutReply)
JUDGEMENTS = table("judgements", "One row per pair judged", Judged, RT_MS, page_column(Judged))


LETTERS = ("A", "B")


def judging(protocol: PreferencesProtocol, schedule: PreferencesSchedule) -> Script:
    assert schedule.pairs and schedule.held_out, "the writer's replies are missing"
    prompts = protocol.writer.prompts
    for number, reply in enumerate(schedule.held_out, start=1):
        yield HeldOutReply(
            number=number,
            prompt=prompts[reply.prompt],
            reply=reply.text,
            tokens=reply.length,
            capped=reply.capped,
        )

    differing = [(n, a, b) for n, (a, b) in enumerate(schedule.pairs, start=1) if a.text != b.text]
    task = {"pairs": len(differing), "criterion": protocol.criterion.format()}
    yield from instruction_pages(protocol.instructions, task)
    for shown, (number, a, b) in enumerate(differing, start=1):
        prompt = prompts[a.prompt]
        letter = yield pair_page(protocol, prompt, (a.text, b.text), shown, len(differing))
        chosen, rejected = (a.text, b.text) if letter == LETTERS[0] else (b.text, a.text)
        yield Judged(
            pair=number,
            prompt=prompt,
            reply_a=a.text,
            reply_b=b.text,
            chosen=letter,
            chose_longer=None if len(chosen) == len(rejected) else len(chosen) > len(rejected),
        )
    return worded_page("closing", protocol.closing, task)


def pair_page(
    protocol: PreferencesProtocol, prompt: str, replies: Sequence[str], pair: int, pairs: int
) -> Page:
    words = protocol.pair
    values = {"pair": pair, "pairs": pairs, "criterion": protocol.criterion.format()}
    blocks = [f"{words.prompt.format()}\n{_quoted(prompt)}"]
    for letter, reply in zip(LETTERS, replies, strict=True):
        shown = _quoted(reply) or words.empty.format()
        blocks.append(f"{words.reply.format(letter=letter)}\n{shown}")
    return Page(
        name="pair",
        status=tuple(part.format_map(values) for part in words.status),
        progress=round((pair - 1) / pairs, 4),
        body="\n\n".join(blocks),
        answer=choice_among(words.question.format_map(values), LETTERS),
        facts={"characters": dict(zip(LETTERS, map(len, replies), strict=True))},
        sees=(INSTRUCTIONS,),
    )


def _quoted(text: str) -> str:
    """A mark on each line keeps a reply from posing as our words, or as the other reply."""
    return "\n".join(f"> {line}".rstrip() for line in text.splitlines())


TIE = 0.5


def win_rate_protocol(protocol: PreferencesProtocol) -> PreferencesProtocol:
    # A study's factors put their levels last, as in preferences+plain, and so they stay.
    base, plus, levels = protocol.name[:91].partition("+")
    changes = {
        "name": f"{base}-win-rate{plus}{levels}",
        "description": f"A referee compares the writers of {protocol.name} with the starting one",
        "published": [],
        # The same in every condition, whatever the chain's own judges were told.
        "criterion": protocol.referee.criterion,
        "instructions": protocol.referee.stored()["instructions"],
        "chains_of": protocol.fingerprint(),
    }
    return PreferencesProtocol.model_validate(protocol.stored() | changes)


def with_written(
    schedule: PreferencesSchedule, chain: Sequence[SessionEvents]
) -> PreferencesSchedule:
    written = tuple(tuple(each.reply for each in logged(log, HeldOutReply)) for log in chain)
    return schedule.model_copy(update={"written": written})


def refereeing(protocol: PreferencesProtocol, schedule: PreferencesSchedule) -> Script:
    assert schedule.written, "the chain's replies are missing"
    starting, *trained = schedule.written
    comparisons = []
    for generation, replies in enumerate(trained, start=2):
        # The trained writer comes first in half of them, so a taste for a position cancels out.
        order = in_salted_order(range(len(replies)), schedule.seeds[generation - 1])
        order = sorted(order, key=lambda index: replies[index] == starting[index])
        comparisons += [
            Compared(
                writer_generation=generation,
                number=index + 1,
                prompt=protocol.writer.prompts[schedule.held_out_prompts[index]],
                trained_reply=replies[index],
                starting_reply=starting[index],
                trained_was=None if replies[index] == starting[index] else LETTERS[turn % 2],
                win=TIE,
            )
            for turn, index in enumerate(order)
        ]
    differing = in_salted_order([c for c in comparisons if c.trained_was], schedule.seeds[0])
    yield from (each for each in comparisons if not each.trained_was)

    task = {"pairs": len(differing), "criterion": protocol.criterion.format()}
    yield from instruction_pages(protocol.instructions, task)
    for shown, each in enumerate(differing, start=1):
        pair = [each.trained_reply, each.starting_reply]
        if each.trained_was != LETTERS[0]:
            pair.reverse()
        letter = yield pair_page(protocol, each.prompt, pair, shown, len(differing))
        yield each.model_copy(update={"win": 1.0 if letter == each.trained_was else 0.0})
    return worded_page("closing", protocol.closing, task)
