"""Joins a task in one file to the shared code. Only playing and harder measures need the file."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from functools import cached_property, partial
from typing import TYPE_CHECKING

from studytui.core.conversation import MESSAGES
from studytui.core.errors import StudyError
from studytui.core.paradigm import Bot, Bots, Paradigm, SessionEvents
from studytui.core.playthrough import Script
from studytui.core.records import content_hash
from studytui.core.tables import BROWSER_RT_MS, RT_MS, SUBSTITUTE, Column, ColumnType, EventTable
from studytui.tasks.definition import Task
from studytui.tasks.importing import RecordImporter
from studytui.tasks.playing import Play, RuleBot
from studytui.tasks.protocol import Luck, Recorded, TaskFile, TaskProtocol, Value
from studytui.tasks.source import how_to_choose
from studytui.toolkit.bots import RandomBot
from studytui.toolkit.comprehension import CHECKS

if TYPE_CHECKING:
    from studytui.core.scoring import Scoring

_TYPES: dict[str, ColumnType] = {"bool": "integer", "number": "number"}


class MissingFileError(StudyError):
    def __init__(self, protocol: TaskProtocol) -> None:
        name = protocol.paradigm
        super().__init__(
            f"It takes {name}.py, as it then was, to replay or resume these sessions.",
            f"{how_to_choose(name)} If the file is lost or was edited, "
            f"studytui protocols source {protocol.fingerprint()[:6]} prints the stored copy. "
            f"Save it there as {name}-old.py, and preview that.",
        )


class TaskParadigm(Paradigm[TaskProtocol, Luck]):
    protocol_type = TaskProtocol
    schedule_type = Luck

    def __init__(
        self,
        name: str,
        seats: int | Sequence[str],
        file: TaskFile,
        has_check: bool,
        find: Callable[[], Task | None],
    ) -> None:
        has_roles, is_game = not isinstance(seats, int), seats != 1
        self.name, self.seats_are_alike = name, not has_roles
        self.tables = (_records(file.values, has_roles, is_game),)
        if has_check:
            self.tables += (CHECKS,)
        if is_game and "conversation" in file.source:
            self.tables += (MESSAGES,)
        self._file, self._find = file, find

    @cached_property
    def task(self) -> Task | None:
        return self._find()

    def scoring(self, protocol: TaskProtocol) -> "Scoring[TaskProtocol]":
        from studytui.tasks.measures import TaskScoring

        return TaskScoring(protocol, self.tables[0], self.task)

    def seats(self, protocol: TaskProtocol) -> int:
        return len(protocol.seat_names)

    def has_randomness(self, protocol: TaskProtocol) -> bool:
        return self._file.has_chance

    def draw_schedule(self, protocol: TaskProtocol, number: int) -> Luck:
        return Luck(key=content_hash([self.name, protocol.seed, number]))

    def script(self, protocol: TaskProtocol, schedule: Luck) -> Script:
        if self.task is None or self.task.procedure != protocol.procedure:
            raise MissingFileError(protocol)
        return Play(self.task, protocol, schedule.key).script()

    def bots_for(self, protocol: TaskProtocol) -> Bots:
        bots: dict[str, Callable[[], Bot]] = {"random": RandomBot}
        if task := self.task:
            bots |= {name: partial(RuleBot, name, task, protocol) for name in task.bots}
        return bots

    def points(self, log: SessionEvents) -> Mapping[int, Decimal]:
        earned: defaultdict[int, Decimal] = defaultdict(Decimal)
        for record in (entry.data for entry in log if entry.type == Recorded.type):
            earned[record["seat"]] += Decimal(str(+record["values"].get("points", 0)))
        return earned

    def gives_points(self, protocol: TaskProtocol) -> bool:
        return any(value.name == "points" for value in self._file.values)

    def importer(self, protocol: TaskProtocol) -> RecordImporter:
        return RecordImporter(protocol)


def _records(values: Sequence[Value], has_roles: bool, is_game: bool) -> EventTable:
    columns = []
    if is_game:
        columns.append(Column("seat", "integer", "Whose values these are, from 0", "record.seat"))
    if has_roles:
        columns.append(Column("seat_name", "text", "That seat's role", "record.seat_name"))
    for each in values:
        meaning = each.meaning or each.name.replace("_", " ").capitalize()
        source, is_typed = f"record.values.{each.name}", each.holds == "typed"
        columns.append(Column(each.name, _TYPES.get(each.holds, "text"), meaning, source, is_typed))
    page = Column("page", "integer", "The last question that the seat had answered", Recorded.type)
    columns += [page, RT_MS, BROWSER_RT_MS, *([SUBSTITUTE] if is_game else [])]
    seat = "record.seat" if is_game else ""
    description = "One row each time that the task records values"
    return EventTable("records", Recorded.type, description, tuple(columns), seat)
