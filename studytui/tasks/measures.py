"""A task's measures. Each is of a session's own player, and `partner_…` is of the others.

So a model's answers never count as those of the person whom it played with.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import isnan, nan
from statistics import StatisticsError, fmean
from typing import Any

from studytui.core.measures import Measure, MeasureList
from studytui.core.records import Json
from studytui.core.scoring import COMPLETIONS, ReadSessions, Scores, Scoring, named_rows
from studytui.core.tables import EventTable
from studytui.core.text import listed
from studytui.tasks.definition import Formula, MistakeError, Task, blaming
from studytui.tasks.protocol import TaskFile, TaskProtocol, Value
from studytui.tasks.source import how_to_choose


@dataclass(frozen=True)
class Session:
    protocol: TaskProtocol
    player: Any
    """The kind and participant that it is filed under."""
    records: Sequence[Any]

    def seats(self, role: str, of_partners: bool) -> list[list[Any]]:
        """The rows of each seat in that role. All people count as one player."""
        rows = defaultdict(list)
        for row in self.records:
            is_own = row.kind == self.player.kind and (
                row.kind == "human" or row.participant == self.player.participant
            )
            if is_own != of_partners and role in ("", getattr(row, "seat_name", "")):
                rows[getattr(row, "seat", 0)].append(row)
        return list(rows.values())


OfRows = Callable[[list[Any], TaskProtocol], float]


def _measures_of(protocol: TaskProtocol, task: Task | None) -> list[Measure]:
    file, roles, is_game = protocol.task_file, protocol.roles, len(protocol.seat_names) > 1
    measures, of_partners = MeasureList(), MeasureList()

    def add(
        name: str, label: str, meaning: str, of: Sequence[str], how: OfRows, **options: Any
    ) -> None:
        for role in of or [""]:
            own_name, own_label = name, label
            if len(of) > 1:
                own_name, own_label = f"{role}_{name}", f"{label} ({role})"
            measures.add(own_label, meaning, name=own_name, **options)(
                partial(_mean_of_seats, how, role, False)
            )
            if is_game:
                of_partners.add(
                    f"{own_label}, of partners",
                    f"{own_name} of the seats that another kind of player had",
                    name=f"partner_{own_name}",
                    needs_a_mix=True,
                    headline=bool(roles) and options["headline"],
                    **{
                        key: options[key] for key in options.keys() & {"applies", "scale", "bounds"}
                    },
                )(partial(_mean_of_seats, how, role, True))

    for value, label in _measured(file, task):
        is_pay = value.name == "points"
        meaning = f"The {'sum' if is_pay else 'mean'} of {value.name} in a seat's records"
        options: Json = {"headline": not is_pay}
        if value.holds == "bool" and not is_pay:
            options |= {"bounds": (0, 1), "binary": file.rows == 1 and bool(roles or not is_game)}
        how = partial(_by_value, value.name, sum if is_pay else fmean)
        add(value.name, label, meaning, value.roles, how, **options)
    if task is None:
        return [*measures, *of_partners]
    for each in task.formulas:
        function, options = each.function, {"headline": True} | each.options
        meaning = " ".join((function.__doc__ or each.label).split()).removesuffix(".")
        of, how = [each.seat] if each.seat else roles, partial(_by_formula, each, task)
        with blaming(function.__code__.co_filename, lambda: function.__code__.co_firstlineno):  # noqa: B023
            add(function.__name__, each.label, meaning, of, how, **options)
    return [*measures, *of_partners]


def _measured(file: TaskFile, task: Task | None) -> Iterator[tuple[Value, str]]:
    """The file as it now is has the last word, so that a measure can be added after the study."""
    values = {each.name: each for each in file.values if each.is_numeric}
    names = task.measures if task else file.measures
    if names is None:
        taken = [each.function.__name__ for each in task.formulas] if task else file.functions
        names = [n for n, v in values.items() if v.counts_from is None and n not in taken]
    for name in filter(values.__contains__, names):
        label = task.columns.get(name) if task else values[name].meaning
        yield values[name], label or name.replace("_", " ").capitalize()


def _mean_of_seats(how: OfRows, role: str, of_partners: bool, session: Session) -> float:
    values = [how(rows, session.protocol) for rows in session.seats(role, of_partners)]
    defined = [value for value in values if not isnan(value)]
    return fmean(defined) if defined else nan


def _by_value(
    name: str, combine: Callable[[list[float]], float], rows: list[Any], _: TaskProtocol
) -> float:
    values = [value for row in rows if isinstance(value := getattr(row, name), int | float)]
    return combine(values) if values else nan


def _by_formula(formula: Formula, task: Task, rows: list[Any], protocol: TaskProtocol) -> float:
    code = formula.function.__code__
    keys = {name: protocol.keys.get(name) for name in formula.keys}
    try:
        with blaming(code.co_filename, lambda: code.co_firstlineno):
            value = formula.function(rows, **keys)
            return nan if value is None else float(value)
    except MistakeError as mistake:
        has_no_data = isinstance(mistake.__cause__, ZeroDivisionError | StatisticsError)
        # An earlier version of the task may not have recorded what the function now reads.
        if has_no_data or task.procedure != protocol.procedure:
            return nan
        if isinstance(mistake.__cause__, TypeError) and _lacks_a_value(rows, protocol):
            return nan
        raise


def _lacks_a_value(rows: list[Any], protocol: TaskProtocol) -> bool:
    """As an imported file may."""
    role = getattr(rows[0], "seat_name", None)
    usual = [v for v in protocol.task_file.values if v.holds != "unknown"]
    names = [each.name for each in usual if not role or role in each.roles]
    return any(all(getattr(row, name) is None for row in rows) for name in names)


class TaskScoring(Scoring[TaskProtocol]):
    def __init__(self, protocol: TaskProtocol, records: EventTable, task: Task | None) -> None:
        super().__init__(protocol, _measures_of(protocol, task))
        self._records, self._task = records, task

    def played(self, read: ReadSessions) -> Iterator[Session]:
        occupant = ["kind", "participant"]
        names = [*(column.name for column in self._records.columns), *occupant]
        players = named_rows(read, COMPLETIONS, occupant)
        for own, rows in zip(players, named_rows(read, self._records, names), strict=True):
            yield Session(self.protocol, own[0], rows)

    def score(self, sessions: int, read: ReadSessions) -> Scores:
        scores, functions = super().score(sessions, read), self.protocol.task_file.functions
        if functions and not self._task:
            scores.notes.append(
                f"Without {self.protocol.paradigm}.py, there is no {listed(functions)}. "
                + how_to_choose(self.protocol.paradigm)
            )
        return scores

    def methods_for(self, kinds: Collection[str]) -> str:
        docstring, keys = self._task and self._task.function.__doc__, self.protocol.as_file()
        kept = []
        for paragraph in re.split(r"\n\s*\n", docstring or ""):
            condition = re.match(r"\s*(If|Unless) (\w+):", paragraph)
            if not condition or condition[2] not in keys:
                kept.append(paragraph)
            elif bool(keys[condition[2]]) == (condition[1] == "If"):
                kept.append(paragraph[condition.end() :])
        if self.protocol.check:
            kept.append(self.protocol.check.methods())
        words = " ".join(" ".join(kept).split())
        return re.sub(r"\{(\w+)\}", lambda name: str(keys.get(name[1], name[0])), words)
