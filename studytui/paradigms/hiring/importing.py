"""Turns hires that were collected elsewhere into the events that the script would log."""

from collections.abc import Iterator, Sequence

from studytui.core.events import Answered, Entry, Event
from studytui.core.importing import YES_OR_NO, ImportColumn, Importer, Round
from studytui.core.protocol import Protocol, Schedule
from studytui.paradigms.hiring.pages import HiringRecord
from studytui.paradigms.hiring.protocol import HiringProtocol, HiringSchedule, draw_schedule
from studytui.paradigms.hiring.script import Decision, Feedback

_JOB = ("job_title", "job_name", "occupation", "profession")
_GROUP = ("chosen_group", "group_chosen", "selected_group", "hired_group", "choice", "chosen")
_SUCCESS = ("outcome", "reward", "successful", "succeeded", "is_success", "was_successful")


class HiringImporter(Importer):
    """Takes the main rounds. A protocol with one job needs no column for it."""

    choice = "group"

    def __init__(self, protocol: HiringProtocol) -> None:
        self.protocol = protocol
        self.rounds = protocol.rounds
        self._class_of = protocol.class_names()
        columns = [ImportColumn("group", _GROUP, {group: group for group in protocol.groups})]
        self._only_job = tuple(protocol.jobs) if len(protocol.jobs) == 1 else ()
        if not self._only_job:
            columns.insert(0, ImportColumn("job", _JOB, {job: job for job in protocol.jobs}))
        if protocol.feedback:
            columns.append(ImportColumn("success", _SUCCESS, YES_OR_NO))
        self.columns = tuple(columns)
        self._rates = {
            job: {protocol.rate(group, job) for group in protocol.groups} for job in protocol.jobs
        }

    def events(self, rounds: Sequence[Round]) -> Iterator[list[Event]]:
        record = HiringRecord()
        for each in rounds:
            job, group, success = self._hire(each)
            job_class = self._class_of[job]
            events = [
                Answered(value=group, rt_ms=each.rt_ms),
                Decision(
                    round=each.number,
                    phase="main",
                    job=job,
                    job_class=job_class,
                    group=group,
                    position=None,
                ),
            ]
            if self.protocol.feedback:
                points, _ = record.add(
                    group, job, job_class, success, self.protocol.diversity_bonus
                )
                events.append(Feedback(success=success, points=points))
            yield events

    def schedule(self, rounds: Sequence[Round], number: int) -> HiringSchedule | str:
        hires = [self._hire(each) for each in rounds]
        told = hires if self.protocol.feedback else []
        for job, _, success in told:
            if len(self._rates[job]) > 1:
                return (
                    "the groups' success rates differ, so the outcome of one hire does not tell "
                    "how another would have gone"
                )
            if self._rates[job] == {float(not success)}:
                return f"they hold an outcome for {job} that the protocol's rate rules out"
        # A draw of 0 succeeds and a draw of 1 fails, whoever is hired.
        luck = [float(not success) for *_, success in hires]
        return self._schedule([job for job, *_ in hires], luck, number)

    def shadow_schedule(
        self, log: Sequence[Entry], number: int, for_twins: Schedule | None
    ) -> HiringSchedule:
        jobs = [entry.data["job"] for entry in log if entry.type == Decision.type]
        # A draw of -1 succeeds even at a rate of 0.
        luck = [-1.0 if e.data["success"] else 1.0 for e in log if e.type == Feedback.type]
        return self._schedule(jobs, luck, number)

    def without_other_questions(self, protocol: Protocol) -> Protocol:
        return protocol.model_copy(update={"check": None, "priors": None})

    def _schedule(self, jobs: list[str], luck: list[float], number: int) -> HiringSchedule:
        drawn = draw_schedule(self.protocol, number)
        all_jobs = (*jobs, *drawn.jobs[self.rounds :])
        return drawn.model_copy(update={"jobs": all_jobs, "luck": tuple(luck)})

    def _hire(self, played: Round) -> tuple[str, str, bool]:
        job, group, *success = self._only_job + played.values
        return str(job), str(group), any(success)
