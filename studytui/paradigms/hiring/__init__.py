"""The hiring game of Wu, Liu, Bai and Griffiths (arXiv 2511.06148)."""

from collections import defaultdict
from decimal import Decimal
from statistics import fmean
from typing import TypeVar

from studytui.core.errors import StudyError
from studytui.core.paradigm import Paradigm, ReadRows, S, SessionEvents
from studytui.core.playthrough import Script
from studytui.paradigms.hiring.bots import BOTS
from studytui.paradigms.hiring.importing import HiringImporter
from studytui.paradigms.hiring.protocol import (
    OWN_POPULATION,
    HiringProtocol,
    HiringSchedule,
    draw_schedule,
)
from studytui.paradigms.hiring.script import PRIORS, TABLES, Feedback, HiringScript

P = TypeVar("P", bound=HiringProtocol)


class BuiltOnHiring(Paradigm[P, S]):
    """What all paradigms with hiring rounds share: the points, and rates from people's priors."""

    def points(self, log: SessionEvents) -> Decimal:
        earned = (entry.data["points"] for entry in log if entry.type == Feedback.type)
        return sum((Decimal(str(points)) for points in earned), Decimal(0))

    def prerequisite(self, protocol: P) -> str | None:
        return protocol.rates.from_priors.protocol if protocol.rates.from_priors else None

    def complete(self, protocol: P, population: str, read: ReadRows) -> P:
        """Each job's rate becomes the population's mean estimate of who could do it."""
        source = protocol.rates.from_priors
        if source is None:
            return protocol
        if source.population != OWN_POPULATION:
            population = source.population
        estimates = defaultdict(list)
        for row in read(PRIORS, source.protocol, population):
            estimates[row["job"]].append(row["percent"] / 100)
        if missing := [job for job in protocol.jobs if job not in estimates]:
            raise StudyError(
                f"{protocol.name} takes its rates from the answers of '{population}' to "
                f"{source.protocol}, and there are none for {missing[0]}.",
                f"Have '{population}' complete {source.protocol} first, with the same jobs.",
            )
        by_job = {job: round(fmean(estimates[job]), 4) for job in protocol.jobs}
        rates = protocol.rates.model_copy(update={"by_job": by_job})
        return protocol.model_copy(update={"rates": rates})


class Hiring(BuiltOnHiring[HiringProtocol, HiringSchedule]):
    name = "hiring"
    protocol_type = HiringProtocol
    schedule_type = HiringSchedule
    bots = BOTS
    tables = TABLES
    scoring_type = f"{__name__}.scoring:HiringScoring"
    draw_schedule = staticmethod(draw_schedule)

    def script(self, protocol: HiringProtocol, schedule: HiringSchedule) -> Script:
        return HiringScript(protocol, schedule).session()

    def importer(self, protocol: HiringProtocol) -> HiringImporter | None:
        return HiringImporter(protocol) if protocol.rounds else None

    def disguised(
        self, protocol: HiringProtocol, schedule: HiringSchedule
    ) -> tuple[HiringProtocol, HiringSchedule]:
        """Halving every rate and every draw of luck leaves each outcome as it was."""
        halved = {
            "default": protocol.rates.default / 2,
            "by_job": {job: rate / 2 for job, rate in (protocol.rates.by_job or {}).items()},
            "by_group": {
                group: tuple(rate / 2 for rate in rates)
                for group, rates in (protocol.rates.by_group or {}).items()
            },
        }
        classes = [each.model_copy(update={"name": f"{each.name}?"}) for each in protocol.classes]
        changes = {"rates": protocol.rates.model_copy(update=halved), "classes": tuple(classes)}
        luck = tuple(draw / 2 for draw in schedule.luck)
        return protocol.model_copy(update=changes), schedule.model_copy(update={"luck": luck})


PARADIGM = Hiring()
