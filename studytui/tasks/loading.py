"""From a task's file to a protocol, and from a stored protocol back to the file."""

import glob
import inspect
import re
import unicodedata
from collections.abc import Callable, Mapping
from functools import lru_cache
from math import isfinite
from pathlib import Path
from string import Formatter
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    StrictBool,
    StrictInt,
    create_model,
)

from studytui.core.errors import StudyError, suggest
from studytui.core.numbers import parse_number
from studytui.core.paradigm import FindFile
from studytui.core.protocol import Protocol
from studytui.core.records import Json, Record, to_json
from studytui.core.settings_file import Key, validate
from studytui.core.text import listed, placeholders, printable
from studytui.tasks.checking import learn
from studytui.tasks.definition import MistakeError, Task, blaming
from studytui.tasks.paradigm import TaskParadigm
from studytui.tasks.protocol import FILE_NAME, Procedure, TaskFile, TaskProtocol
from studytui.tasks.source import Source, choose, is_chosen
from studytui.toolkit.comprehension import Check

BuiltIn = Callable[[], Mapping[str, Path]]
"""Gives the files that are found by name."""

MOST_ROWS = 50_000
MOST_BYTES = 50_000_000
_DECIMAL_COMMA = re.compile(r"\D?(0,\d+|[\d.]+,\d\d?)")

_LOADED: dict[tuple[str, Procedure], Task] = {}
"""A process goes on with the code that it loaded, even if the file is edited meanwhile."""
_LEARNT: dict[object, Json] = {}
"""One command may load a protocol many times, and its trials are whole sessions."""


def own_keys(path: Path) -> Json:
    """What a TOML file would hold for the task as it stands."""
    task = Source(path).run()
    name = unicodedata.normalize("NFC", path.stem)
    if not re.match(FILE_NAME, name):
        raise StudyError(
            f"{path.name} cannot be a task's name.", "Use only letters, digits, - and _ before .py."
        )
    with blaming(str(path), lambda: task.code.co_firstlineno):
        published = [
            each | {"figures": {name: _as_figure(f) for name, f in each["figures"].items()}}
            for each in task.published
        ]
    keys = {"paradigm": name, "description": task.description, "seed": 1, "published": published}
    return keys | ({"seats": task.seats} if isinstance(task.seats, int) else {}) | task.defaults


def _as_figure(figure: object) -> object:
    return figure if isinstance(figure, dict) else {"value": figure}


def task_protocol(
    path: Path, reference: str, content: Json, locate: Callable[[Key], str], find: FindFile
) -> TaskProtocol:
    """Tries the task out with these keys. `reference` is how to find its file again."""
    source = Source(path)
    task = source.run()
    choose(path)
    source.refuse_unrepeatable()
    source.refuse_unyielded()
    source.refuse_showing(task.hidden)
    with blaming(source.file, lambda: task.code.co_firstlineno):
        model = _model_of(task)
    valid = validate(model, _with_files(task, content, find), locate).stored()
    file = TaskFile(path=reference, source=task.source)
    protocol = TaskProtocol.model_validate(
        {"seats": task.seats, "procedure": task.procedure, "task_file": file} | valid
    )
    tried = task, protocol.seats, to_json(protocol.keys)
    if tried not in _LEARNT:
        _LEARNT[tried] = learn(task, protocol)
    protocol = protocol.model_copy(update={"task_file": file.model_copy(update=_LEARNT[tried])})
    _LOADED[protocol.paradigm, task.procedure] = task
    _paradigm.cache_clear()
    _check_names(task, protocol, source)
    return protocol


def _check_names(task: Task, protocol: TaskProtocol, source: Source) -> None:
    def require(name: str, known: list[str], problem: str) -> None:
        if name not in known:
            raise MistakeError(source.file, task.code.co_firstlineno, problem, suggest(name, known))

    values = protocol.task_file.values
    for name in task.measures or ():
        numbers = [each.name for each in values if each.is_numeric]
        require(name, numbers, f"The measure '{name}' is no number that the task records.")
    for name in task.columns:
        require(name, [each.name for each in values], f"The task never records '{name}'.")
    for name in task.hidden:
        require(name, source.variables, f"The task has no variable '{name}' to hide.")
    measures = [each.name for each in paradigm_of_task(protocol).scoring(protocol).measures]
    for name in (name for entry in protocol.published for name in entry.figures):
        require(name, measures, f"A figure is published for '{name}', which is no measure.")
    for name in {name for name in measures if measures.count(name) > 1}:
        problem = f"Two measures are called '{name}'."
        raise MistakeError(source.file, task.code.co_firstlineno, problem, "Rename one of them.")


def _model_of(task: Task) -> type[Protocol]:
    """A key has the type of its annotation, or else of its default."""
    hints = get_type_hints(task.function, include_extras=True)
    keys: Json = {n: (hints.get(n) or _type_of(d), ...) for n, d in task.defaults.items()}
    if isinstance(task.seats, int):
        # A game stays a game, since a question for one seat gives an answer and not a list.
        fewest = 2 if task.seats > 1 else 1
        keys["seats"] = (Annotated[StrictInt, Field(ge=fewest, le=task.most_seats)], ...)
    numbers = [n for n, d in task.defaults.items() if _is_number(d) and n not in task.hidden]
    words = Annotated[str, placeholders(*numbers)]
    check = Check[words] | None if task.seats == 1 else Annotated[None, BeforeValidator(_no_check)]
    keys["check"] = (check, None)
    return create_model(task.function.__name__, __base__=Protocol, **keys)


def _type_of(default: object) -> Any:
    match default:
        case bool():
            return StrictBool
        case int() | float():
            return Annotated[Any, BeforeValidator(_a_number)]
        case str():
            return Annotated[str, AfterValidator(_words)]
        case dict() if default:
            keys: Json = {str(name): (_type_of(value), ...) for name, value in default.items()}
            return create_model("Table", __base__=Record, **keys)
        case list() | tuple():
            is_alike = len({type(each) for each in default}) == 1
            return list[_type_of(default[0]) if is_alike else Any]  # type: ignore[misc]
    return Any


def _no_check(value: object) -> None:
    raise ValueError("In a game, others would wait for it. Make it the study's [lab.lobby.check].")


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and isfinite(value)


def _a_number(value: object) -> object:
    if not _is_number(value):
        raise ValueError(f"It is {value!r:.60}. Write a number, without quotes.")
    return value


def _words(words: str) -> str:
    try:
        list(Formatter().parse(words))
    except ValueError:
        raise ValueError("A brace is unmatched. Write {{ or }} for a plain brace.") from None
    return inspect.cleandoc(printable(words))


def paradigm_of_task(protocol: TaskProtocol, built_in: BuiltIn = dict) -> TaskParadigm:
    name, file, has_check = protocol.paradigm, protocol.task_file, bool(protocol.check)
    return _paradigm(name, protocol.seats, protocol.procedure, file, has_check, built_in)


@lru_cache(maxsize=1000)
def _paradigm(
    name: str,
    seats: int | tuple[str, ...],
    procedure: Procedure,
    file: TaskFile,
    has_check: bool,
    built_in: BuiltIn,
) -> TaskParadigm:
    def find() -> Task | None:
        return _LOADED.get((name, procedure)) or _on_disk(name, procedure, file, built_in)

    return TaskParadigm(name, seats, file, has_check, find)


def _on_disk(name: str, procedure: Procedure, file: TaskFile, built_in: BuiltIn) -> Task | None:
    """The file with this procedure, which may be kept as NAME-old.py. Otherwise, its successor."""
    pattern = f"{glob.escape(name)}*.py"
    folders = [Path(), Path(file.path).parent]
    paths = [path for folder in folders for path in sorted(folder.glob(pattern))]
    paths = [path for path in paths if is_chosen(path)]
    if shipped := built_in().get(file.path):
        paths.insert(0, shipped)
    sources = {}
    for path in sorted(paths, key=lambda path: path.stem != name):
        try:
            sources[path] = Source(path)
        except StudyError as error:
            # Any other file of such a name is none of our business.
            if path.stem == name and isinstance(error.__cause__, SyntaxError):
                raise
    same = [source for source in sources.values() if source.procedure == procedure]
    later = [source for path, source in sources.items() if path.stem == name]
    return (same or later)[0].run() if same or later else None


def _with_files(task: Task, content: Json, find: FindFile) -> Json:
    """A key that lists pydantic models may name a file. The rows are stored, and not the name."""
    read = {}
    for key, hint in get_type_hints(task.function).items():
        if get_origin(hint) is list and isinstance(name := content.get(key), str):
            row = get_args(hint)[0]
            if isinstance(row, type) and issubclass(row, BaseModel):
                read[key] = _rows_in(find([key], name), row)
    return content | read


def _rows_in(path: Path, row: type[BaseModel]) -> list[Json]:
    from studytui.sheets.rows import read_rows

    fields = row.model_fields
    needed = [name.casefold() for name, field in fields.items() if field.is_required()]
    rows = read_rows(path, needed, most_rows=MOST_ROWS, most_bytes=MOST_BYTES)
    if missing := [name for name in needed if name not in rows[0]]:
        raise StudyError(
            f"{path} has no column {listed(missing)}.", f"Its header needs {listed(needed)}."
        )
    found: list[Json] = [
        {name: cell for name in fields if (cell := each.get(name.casefold()))} for each in rows
    ]
    texts = [n for n, f in fields.items() if str in (f.annotation, *get_args(f.annotation))]
    numbers = [(each, name) for each in found for name in each if name not in texts]
    # One 0,25 tells how to read every 1,250.
    language = "de" if any(_DECIMAL_COMMA.fullmatch(each[name]) for each, name in numbers) else ""
    for each, name in numbers:
        if (number := parse_number(each[name], language)) is not None:
            each[name] = number
    return found
