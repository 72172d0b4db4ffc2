"""In-group games played in memory, and the plain procedure to hold the concurrent one against."""

from functools import cache

from studytui.catalog import load_protocol
from studytui.paradigms.ingroup import PARADIGM
from studytui.paradigms.ingroup.pages import Dealing
from studytui.paradigms.ingroup.script import IngroupScript
from tests.in_memory import play_script

BUILT_IN = ("ingroup-hidden", "ingroup-visible", "ingroup-scarce", "ingroup-choice")


class OneAtATime(IngroupScript):
    def meet(self):
        for turn, partner in enumerate(self.schedule.partners, start=1):
            if self.protocol.partner_choice:
                offer = self.pages.partner_choice(turn)
                partner = self.protocol.names.index((yield offer))
                yield self.choose(offer, turn, partner)
            page = self.pages.meeting(turn, partner)
            yield self.act(page, Dealing(turn, page.seat, partner, (yield page)))

    choose_and_meet = meet


built_in = cache(load_protocol)


def changed(name, **changes):
    protocol = built_in(name)
    return type(protocol).model_validate(protocol.stored() | changes)


def play(protocol, answer, schedule=1):
    """`answer` takes a page's step. `schedule` is a number, or a drawn one."""
    if isinstance(schedule, int):
        schedule = PARADIGM.draw_schedule(protocol, schedule)
    return play_script(PARADIGM.script(protocol, schedule), answer)


def bot(name, rng):
    """One bot can fill every seat: all that it keeps is what the instructions said."""
    player = PARADIGM.bots[name]()
    return lambda step: (
        player.choose(step.page, rng) if step.page.asks else player.observe(step.page, None)
    )
