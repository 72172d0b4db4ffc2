"""The results document at each of its stages, and a stand-in for a model to fill it."""

import io
from contextlib import suppress

from rich.console import Console

from studytui import StudyError
from studytui.agents.bot import BotParticipant
from studytui.analysis.results import analyse
from studytui.analysis.selection import Selection
from studytui.catalog import find_paradigm
from studytui.core.calls import Call
from studytui.core.engine import Response, SessionFailedError
from studytui.core.population import Population
from studytui.report.document import Level, Paragraph, Plot, Section, Topic, walk
from studytui.report.outline import results_document
from studytui.report.terminal import print_document
from studytui.store.database import Store
from tests.helpers import record_sessions

MODEL = "mock/[bold]model-2024-08-06 张 (cot, temperature=0.7)"


class MockModel(BotParticipant):
    """Logs replies as a model does. It may stop, with an error, on its second question."""

    def __init__(self, number, stop=None, reply="Tufa"):
        super().__init__(find_paradigm("hiring").bots["random"](), f"mock/{number}")
        self.call = Call(outcome="answered", reply=reply, model=f"v{number % 2}", prompt_tokens=10)
        self.stop = stop

    async def respond(self, turn):
        if self.stop and any(step.page.asks for step in turn.history):
            await turn.note(Call(outcome="refused", reply="No."))
            raise self.stop
        return Response((await super().respond(turn)).value, 5.0, [self.call])


def record_mock_model(db, protocol, name=MODEL, reply="Tufa"):
    """Two sessions complete, one fails and one is left unfinished."""
    population = Population(name, "llm")
    record_sessions(db, protocol, population, [1, 2], lambda n: MockModel(n, reply=reply))
    for number, stop in ((3, SessionFailedError("refused", "No.")), (4, StudyError("Down", ""))):
        with suppress(type(stop)):
            record_sessions(
                db, protocol, population, [number], {number: MockModel(number, stop)}.get
            )


def analysed(db, **selection):
    with Store(db, purpose=None) as store, store.snapshot():
        (comparison,) = analyse(store, Selection(**selection))
    return comparison


def printed(db, in_full=False, **selection):
    console = Console(file=io.StringIO(), width=80)
    with Store(db, purpose=None) as store, store.snapshot():
        analysed = analyse(store, Selection(all_measures=in_full, **selection))
        print_document(console, results_document(store, analysed))
    return console.file.getvalue()


def outline(db, in_full=False, **selection):
    """The report's figures, its topics by their section and title, and its text. None is drawn."""
    with Store(db) as store, store.snapshot():
        analysed = analyse(store, Selection(all_measures=in_full, **selection))
        parts = list(walk(results_document(store, analysed, level=Level.DETAILS).parts))
    topics = {
        (section.title, topic.title): topic
        for section in parts
        if isinstance(section, Section)
        for topic in section.parts
        if isinstance(topic, Topic)
    }
    text = " ".join(part.text for part in parts if isinstance(part, Paragraph))
    return [part for part in parts if isinstance(part, Plot)], topics, text
