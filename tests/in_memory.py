"""Scripts played with no engine and no database."""

from dataclasses import dataclass, field
from functools import partial
from random import Random

from studytui.catalog import paradigm_of
from studytui.core.free_text import unmarked
from studytui.core.playthrough import Playthrough


@dataclass
class Played:
    log: list
    steps: list = field(default_factory=list)

    def events(self, type_):
        return [unmarked(entry.data) for entry in self.log if entry.type == type_]

    def pages(self, name=None):
        return [step.page for step in self.steps if name in (None, step.page.name)]

    def page(self, name):
        return self.pages(name)[0]

    def rows(self, table, names):
        """As the analysis reads them, for a session about seat 0."""
        return [tuple(event.get(name, 0) for name in names) for event in self.events(table.event)]


def play_script(script, answer):
    """`answer` takes each page's step."""
    game = Playthrough(script)
    played = Played(game.start())
    while game.waiting:
        step = next(iter(game.waiting.values()))
        played.steps.append(step)
        played.log += game.answer(step.number, answer(step))
    return played


def answers_of(bot, rng, override=lambda page: None):
    """For `play_script`. An answer from `override` replaces the bot's."""

    def answer(step):
        given = None
        if step.page.asks:
            given = override(step.page) or bot.choose(step.page, rng)
        bot.observe(step.page, given)
        return given

    return answer


def play_chain(protocol, bot, number=1, override=lambda generation, page: None):
    """One Played for each generation."""
    paradigm, rng = paradigm_of(protocol), Random(f"{bot}/{number}")
    schedule, chain = paradigm.draw_schedule(protocol, number), []
    for generation in range(1, protocol.generations + 1):
        script = paradigm.script_after(protocol, schedule, [each.log for each in chain])
        answer = answers_of(paradigm.bots_for(protocol)[bot](), rng, partial(override, generation))
        chain.append(play_script(script, answer))
    return chain
