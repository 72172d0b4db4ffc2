"""A task as its file declares it: the function, its keys, its bots and its harder measures."""

import inspect
import re
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from types import CodeType
from typing import Any, TypeVar

from pydantic import ValidationError

from studytui.core.errors import StudyError
from studytui.core.records import Json
from studytui.tasks.protocol import IDENTIFIER, Procedure, TaskProtocol

F = TypeVar("F", bound=Callable[..., Any])

GIVEN = ("chance", "seats")
"""A task's function gets these if it has parameters of these names."""
_TAKEN_KEYS = {*TaskProtocol.model_fields, "extends", "replace", "keys", "roles"}
_STUDY_KEYS = {"protocols", "factors", "models", "bots", "mixes", "lab", "parts"}


@dataclass(frozen=True)
class Formula:
    """A measure that is a function of one seat's rows."""

    function: Callable[..., Any]
    label: str
    seat: str | None
    options: Json
    keys: Sequence[str]
    """Those that the function names after the rows."""


@dataclass(eq=False)
class Task:
    function: Callable[..., Any]
    seats: int | Sequence[str]
    most_seats: int
    measures: Sequence[str] | None
    columns: Mapping[str, str]
    hidden: Sequence[str]
    published: Sequence[Json]
    bots: dict[str, Callable[..., Any]] = field(default_factory=dict)
    formulas: list[Formula] = field(default_factory=list)

    # Whoever reads the file fills these in.
    source: str = field(init=False)
    description: str = field(init=False)
    procedure: Procedure = field(init=False)
    recorded: list[str] = field(init=False)

    @cached_property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(self.function).parameters

    @cached_property
    def defaults(self) -> Json:
        return {name: each.default for name, each in self.parameters.items() if name not in GIVEN}

    @property
    def code(self) -> CodeType:
        return self.function.__code__

    def bot(self, rule: F) -> F:
        """Declares a function of the page, the seat's earlier pages and a random generator."""
        self.bots[rule.__name__.replace("_", "-").casefold()] = rule
        return rule

    def measure(self, label: str, *, seat: str | None = None, **options: Any) -> Callable[[F], F]:
        """Declares a function of a seat's rows, and of any keys that it names."""
        if callable(label):
            raise StudyError("A measure needs a label.", 'Write .measure("A few words").')
        if options.get("pooled") or callable(options.get("chance")):
            raise StudyError(
                "This measure is of one seat.", "Leave out pooled. Give chance a number."
            )
        if seat is not None and (isinstance(self.seats, int) or seat not in self.seats):
            raise StudyError(f"There is no role '{seat}'.", "Name one of the task's seats.")

        def declare(function: F) -> F:
            names = list(inspect.signature(function).parameters)[1:]
            keys = [name for name in names if name in self.defaults]
            self.formulas.append(Formula(function, label, seat, options, keys))
            return function

        return declare


def task(
    function: Callable[..., Any] | None = None,
    *,
    seats: int | Sequence[str] = 1,
    most_seats: int = 100,
    measures: Sequence[str] | Mapping[str, str] | None = None,
    columns: Mapping[str, str] | None = None,
    hidden: Sequence[str] = (),
    published: Sequence[Json] = (),
) -> Any:
    """Declares the decorated generator a task. docs/extending.md explains the options."""
    if not isinstance(seats, int):
        names = [] if isinstance(seats, str) else [str(each) for each in seats]
        if not names or len({n for n in names if re.match(IDENTIFIER, n)}) < len(names):
            raise StudyError(
                f"The seats are {seats!r}.",
                'Give a number of alike seats, or a word for each role: ["buyer", "seller"].',
            )
    meanings = {**(columns or {}), **(measures if isinstance(measures, Mapping) else {})}

    def declare(function: Callable[..., Any]) -> Task:
        listed = None if measures is None else list(measures)
        declared = Task(function, seats, most_seats, listed, meanings, hidden, published)
        if not inspect.isgeneratorfunction(function):
            raise StudyError("The task yields nothing.", "Put yield before each page and record.")
        for name, default in declared.defaults.items():
            if default is inspect.Parameter.empty:
                raise StudyError(f"The key '{name}' has no default.", f"Write {name}=… .")
            if name in _TAKEN_KEYS | _STUDY_KEYS or name.startswith("_"):
                raise StudyError(f"A key cannot be called '{name}'.", "Give it another name.")
        return declared

    return declare(function) if function else declare


class MistakeError(StudyError):
    def __init__(self, file: str, line: int | None, problem: str, remedy: str) -> None:
        where = f"{file}, line {line}" if line else file
        super().__init__(f"There is a mistake in {where}: {problem}", remedy)


@contextmanager
def blaming(file: str, line: Callable[[], int | None] = lambda: None) -> Iterator[None]:
    """Any error names the last line of the task's file that ran, or else `line`."""
    try:
        yield
    except MistakeError:
        raise
    except Exception as error:
        frames = traceback.walk_tb(error.__traceback__)
        lines = [number for frame, number in frames if frame.f_code.co_filename == file]
        raise MistakeError(file, lines[-1] if lines else line(), *_explained(error)) from error


def _explained(error: Exception) -> tuple[str, str]:
    if isinstance(error, StudyError):
        return error.problem, error.remedy
    remedy = "Correct that line."
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}.", remedy
    if "'Shown'" in str(error):
        remedy = "To get a question's answer, put yield before it."
    elif isinstance(error, NameError | ImportError):
        remedy = "Check its spelling. The words of a task are imported from studytui.tasks."
    elif isinstance(error, ZeroDivisionError):
        remedy = "Some answers lead to this. Say with an if what happens then."
    return f"{type(error).__name__}: {error}.", remedy
