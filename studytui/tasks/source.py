"""Reads a task's file. Only a file on disk is ever run, and only one that declares a task."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType

from platformdirs import user_state_path

from studytui.core.records import content_hash
from studytui.core.settings_file import MAX_FILE_BYTES, read_text
from studytui.tasks import steps
from studytui.tasks.definition import MistakeError, Task, blaming
from studytui.tasks.protocol import Procedure

_UNREPEATABLE = re.compile(r"(random|secrets|uuid|time|datetime|numpy\.random|os\.urandom)\b")
_PAGES = {"show", "instructions", "choice", "number", "scale", "text", "form", "conversation"}


class Source:
    """A task's file, which has not been run."""

    def __init__(self, path: Path) -> None:
        self.file, self.text = str(path), read_text(path, MAX_FILE_BYTES)
        try:
            self.module = ast.parse(self.text, self.file)
        except (SyntaxError, ValueError) as error:
            line, problem = getattr(error, "lineno", None), getattr(error, "msg", error)
            raise MistakeError(self.file, line, f"{problem}.", "Correct its Python.") from error
        found = [each for each in self.module.body if _is_task(each)]
        if len(found) != 1 or not isinstance(function := found[0], ast.FunctionDef):
            raise MistakeError(
                self.file,
                found[-1].lineno if found else None,
                f"It has {len(found) or 'no'} functions marked with @task.",
                "A task's file has one. For an example: studytui protocols new NAME --from task",
            )
        self.function = function
        self.statements = self._used_by(function)
        words: list[str] = []
        code = content_hash(_outline(self.statements, words))
        self.procedure = Procedure(code=int(code[:12], 16), words=tuple(words))

    @property
    def description(self) -> str:
        docstring = ast.get_docstring(self.module) or ast.get_docstring(self.function) or ""
        return docstring.partition("\n")[0].removesuffix(".")

    @property
    def variables(self) -> list[str]:
        return [name for name, _ in _variables_in([*self.statements, self.function.args])]

    def run(self) -> Task:
        task = _run(self.file, self.text, self.function.name)
        task.source, task.description, task.procedure = self.text, self.description, self.procedure
        calls = sorted(self._calls({steps.record.__name__}), key=lambda call: call.lineno)
        names = (each.arg for call in calls for each in call.keywords)
        task.recorded = [name for name in dict.fromkeys(names) if name and name != "seat"]
        return task

    def refuse_unrepeatable(self) -> None:
        imported: dict[str, str] = {}
        for node in ast.walk(self.module):
            if isinstance(node, ast.Import):
                imported |= {a.asname or a.name: a.name for a in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported |= {a.asname or a.name: f"{node.module}.{a.name}" for a in node.names}
        for node in _walk([*self.statements, self.function.args]):
            if isinstance(node, ast.Call):
                first, dot, rest = (called := ast.unparse(node.func)).partition(".")
                if first in imported and _UNREPEATABLE.match(imported[first] + dot + rest):
                    raise MistakeError(
                        self.file,
                        node.lineno,
                        f"With {called}, a session could not be resumed or verified.",
                        'Add the parameter chance to the task, and draw with chance("coin", trial)'
                        ".random(). Response times are recorded for you.",
                    )

    def refuse_showing(self, hidden: Iterable[str]) -> None:
        names, pages = set(hidden), list(self._calls(_PAGES))
        texts = [node for node in _walk(self.statements) if isinstance(node, ast.JoinedStr)]
        for node in _walk([*pages, *texts]):
            if isinstance(node, ast.Name) and node.id in names:
                raise shows_hidden(self.file, node.lineno, node.id)

    def refuse_unyielded(self) -> None:
        unused = {node.value for node in _walk(self.statements) if isinstance(node, ast.Expr)}
        for call in self._calls({*_PAGES, "record", "private"}):
            if call in unused:
                problem = f"{ast.unparse(call.func)}(…) does nothing by itself."
                raise MistakeError(self.file, call.lineno, problem, "Put yield before it.")

    def _calls(self, names: set[str]) -> Iterator[ast.Call]:
        for node in _walk(self.statements):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) in names:
                yield node

    def _used_by(self, function: ast.FunctionDef) -> list[ast.stmt]:
        """The function's body, after the file's other statements that it depends on."""
        # A measure or a bot may have the name of one of the function's own variables.
        own = {name for name, is_set in _variables_in([function]) if is_set}
        others = [
            each
            for each in self.module.body
            if each is not function and getattr(each, "name", None) not in own
        ]
        used: list[ast.stmt] = []
        while True:
            names = {n.id for n in _walk([*used, *function.body]) if isinstance(n, ast.Name)}
            found = [each for each in others if names & _names_set_by(each)]
            if found == used:
                return [*used, *function.body]
            used = found


def shows_hidden(file: str, line: int | None, name: str) -> MistakeError:
    remedy = "Take it off the page, or out of the task's list of what is hidden."
    return MistakeError(file, line, f"The page gives away '{name}', which is hidden.", remedy)


@cache
def _run(file: str, text: str, function: str) -> Task:
    module = ModuleType(f"studytui_task_{content_hash([file, text])}")
    module.__file__ = file
    sys.modules[module.__name__] = module  # Dataclasses look their module up.
    with blaming(file):
        exec(compile(text, file, "exec"), vars(module))
    if not isinstance(task := vars(module)[function], Task):
        remedy = "Give that name to nothing else, and import task from studytui.tasks."
        raise MistakeError(file, None, f"'{function}' is no task.", remedy)
    return task


def _is_task(statement: ast.stmt) -> bool:
    decorators = getattr(statement, "decorator_list", ())
    return any(re.match(r"(\w+\.)*task($|\()", ast.unparse(each)) for each in decorators)


def _walk(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    return (inner for node in nodes for inner in ast.walk(node))


def _variables_in(nodes: Iterable[ast.AST]) -> Iterator[tuple[str, bool]]:
    """Each with whether it is set there."""
    for node in _walk(nodes):
        if isinstance(node, ast.Name):
            yield node.id, isinstance(node.ctx, ast.Store)
        elif isinstance(node, ast.arg):
            yield node.arg, True


def _names_set_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    # Any other statement may change what it mentions, as in ITEMS.append(…).
    parts = statement.targets if isinstance(statement, ast.Assign) else [statement]
    return {node.id for node in _walk(parts) if isinstance(node, ast.Name)}


def _outline(node: object, words: list[str]) -> object:
    """The same in every version of Python, unlike `ast.dump`. Its text goes to `words`."""
    if isinstance(node, list):
        return [_outline(each, words) for each in node if not _is_docstring(each)]
    if isinstance(node, ast.Constant):
        if isinstance(node.value, str):
            words.append(node.value)
            return "text"
        return repr(node.value)
    if isinstance(node, ast.AST):
        fields = {name: value for name, value in ast.iter_fields(node) if value not in (None, [])}
        return [type(node).__name__, {name: _outline(fields[name], words) for name in fields}]
    return node


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def choose(path: Path) -> None:
    """Remembers that this user has named the file in a command, since only those may be run.

    The record is outside the database and its folder, because both may have come from someone else.
    """
    # With no home folder to write to, a task still plays, and results do without its file.
    with suppress(OSError):
        _mark_of(path).parent.mkdir(parents=True, exist_ok=True)
        _mark_of(path).touch()


def is_chosen(path: Path) -> bool:
    return _mark_of(path).exists()


def how_to_choose(name: str) -> str:
    return (
        "Work in that file's folder. If you have never run it there, read it, and then allow it "
        f"with: studytui protocols preview {name}.py."
    )


def _mark_of(path: Path) -> Path:
    return user_state_path("studytui") / "tasks" / content_hash(path.resolve().as_uri())
