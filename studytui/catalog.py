"""Finds paradigms, bots and protocols by name. The only way from shared code to a paradigm."""

import pkgutil
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, NamedTuple, cast

from studytui import paradigms
from studytui.core.errors import StudyError, suggest
from studytui.core.paradigm import AnyParadigm, Bot, Bots
from studytui.core.protocol import NOT_INHERITED, Protocol, paradigm_named_in
from studytui.core.records import Json
from studytui.core.settings_file import (
    Key,
    file_at,
    is_task_file,
    key_and_line,
    read_toml,
    validate,
)
from studytui.core.text import printable
from studytui.tasks.loading import own_keys, paradigm_of_task, task_protocol
from studytui.tasks.protocol import TaskProtocol

_PACKAGE = Path(__file__).parent
# A wheel carries the files inside the package; a checkout keeps them beside it.
BUILT_IN = (_PACKAGE if (_PACKAGE / "protocols").is_dir() else _PACKAGE.parent) / "protocols"


@cache
def _installed(group: str) -> dict[str, EntryPoint]:
    """What other packages add."""
    return {point.name: point for point in entry_points(group=f"studytui.{group}")}


def _load(point: EntryPoint) -> Any:
    try:
        return point.load()
    except StudyError:
        raise
    except Exception as error:
        raise StudyError(
            f"'{point.name}' cannot be loaded from {point.value}: {error!r}.",
            "Repair or uninstall the package that adds it.",
        ) from error


@cache
def _own_paradigms() -> dict[str, str]:
    """Each one's package."""
    packages = (each.name for each in pkgutil.iter_modules(paradigms.__path__) if each.ispkg)
    return {name.replace("_", "-"): f"{paradigms.__name__}.{name}" for name in packages}


def paradigm_names() -> list[str]:
    return [*_own_paradigms(), *_installed("paradigms")]


@cache
def find_paradigm(name: str) -> AnyParadigm:
    if name not in paradigm_names():
        raise StudyError(
            f"There is no paradigm '{name}'.",
            f"{suggest(name, paradigm_names())} If another package adds it, install that.",
        )
    if name in _own_paradigms():
        return cast("AnyParadigm", import_module(_own_paradigms()[name]).PARADIGM)
    return cast("AnyParadigm", _load(_installed("paradigms")[name]))


def paradigm_of(protocol: Protocol) -> AnyParadigm:
    if isinstance(protocol, TaskProtocol):
        return paradigm_of_task(protocol, built_in_protocols)
    return find_paradigm(protocol.paradigm)


def protocol_type_of(stored: Json) -> type[Protocol]:
    if "task_file" in stored:
        return TaskProtocol
    return find_paradigm(paradigm_named_in(stored)).protocol_type


def find_bots(protocol: Protocol) -> Bots:
    """The paradigm's own, then those that other packages add as PARADIGM.NAME."""
    bots = dict(paradigm_of(protocol).bots_for(protocol))
    for full_name, point in _installed("bots").items():
        paradigm, _, name = full_name.partition(".")
        if paradigm == protocol.paradigm:
            bots.setdefault(name.casefold(), partial(_make_bot, point))
    return bots


def _make_bot(point: EntryPoint) -> Bot:
    bot: Bot = _load(point)()
    return bot


@cache
def _files_in(folder: Path) -> dict[str, Path]:
    paths = [*folder.glob("*.toml"), *folder.glob("[!_]*.py")]
    return {path.stem: path for path in sorted(paths, key=lambda path: path.stem)}


def built_in_protocols() -> dict[str, Path]:
    return _files_in(BUILT_IN) | templates()


def templates() -> dict[str, Path]:
    """The protocols that are written to be copied and edited, comments and all."""
    return _files_in(BUILT_IN / "templates")


def built_in_studies() -> dict[str, Path]:
    return _files_in(BUILT_IN / "studies")


def installed_protocols() -> dict[str, Path]:
    """Those that come with other packages' paradigms."""
    folders = (find_paradigm(name).protocol_folder for name in _installed("paradigms"))
    return {name: path for each in folders if each for name, path in _files_in(each).items()}


def find_file(
    reference: str, folder: Path = Path(), passes_over: Callable[[Path], bool] = lambda _: False
) -> Path:
    """The protocol or study at this path from `folder`, or else with this built-in name.

    A user's TOML file comes first, so that a new built-in name never takes its place. A script of
    that name does not, as it may be no task.
    """
    built_in = built_in_protocols() | built_in_studies()
    # A study that was written on Windows must also run on the lab's server.
    portable = reference.replace("\\", "/")
    if reference.casefold() in built_in:
        own = file_at(folder / f"{portable}.toml")
        return own if own and not passes_over(own) else built_in[reference.casefold()]
    for suffix in ("", ".toml", ".py"):
        if path := file_at(folder / f"{portable}{suffix}"):
            return path
    if re.search(r"[\b\t\n\f\r]", reference):
        raise StudyError(
            f"The path {reference!r} holds a backslash that was read as an escape.",
            "Write / in its place, which also works on Windows.",
        )
    if reference in installed_protocols():
        return installed_protocols()[reference]
    if reference.casefold().endswith((".toml", ".py")):
        raise StudyError(
            f"There is no file {folder / reference}.",
            "Check the path, or see the built-in names with: studytui protocols",
        )
    raise StudyError(
        f"There is no protocol or study '{reference}'.",
        f"{suggest(reference, built_in)} To see them all: studytui protocols",
    )


class Change(NamedTuple):
    """Keys to replace in a protocol, as a file that extends it would."""

    locate: Callable[[Key], str]
    """Says where one of them is set, for a message about a mistake."""
    folder: Path
    """Where their relative paths start."""
    content: Json


def load_protocol(
    reference: str, folder: Path = Path(), changes: Sequence[Change] = (), suffix: str = ""
) -> Protocol:
    """A protocol, with everything that it inherits resolved. `suffix` is added to its name."""
    lineage = _read_lineage(find_file(reference, folder, _is_no_protocol))
    own_file, own_content = lineage[0]
    content: Json = {}
    for _, layer in reversed(lineage[1:]):
        content = _merge(content, {key: layer[key] for key in layer if key not in NOT_INHERITED})
    # The name is part of the fingerprint, and macOS decomposes the accents in file names.
    name = unicodedata.normalize("NFC", printable(own_file.stem))
    content = _merge(content, {"name": name, **own_content})
    for change in changes:
        content = _merge(content, change.content)
    if suffix:
        content["name"] = f"{content['name']}{suffix}"

    def file_that_sets(key: Key) -> Path:
        return next((path for path, layer in lineage if _sets(layer, key)), own_file)

    def change_that_sets(key: Key) -> Change | None:
        return next((each for each in changes if key and _sets(each.content, key)), None)

    def locate(key: Key) -> str:
        if change := change_that_sets(key):
            return change.locate(key)
        return key_and_line(file_that_sets(key), key)

    def find(key: Key, name: str) -> Path:
        change = change_that_sets(key)
        path = (change.folder if change else file_that_sets(key).parent) / name.replace("\\", "/")
        if found := file_at(path):
            return found
        raise StudyError(
            f"There is a mistake in {locate(key)}.",
            f"There is no file {path}. Give its path from the protocol's own folder.",
        )

    if is_task_file(path := lineage[-1][0]):
        if path.stem.casefold() in (*paradigm_names(), "chains"):
            raise StudyError(f"{path.stem} is a built-in name.", f"Rename {path}.")
        is_built_in = path in built_in_protocols().values()
        reference = path.stem if is_built_in else path.as_posix()
        return task_protocol(path, reference, content, locate, find)

    written = paradigm_named_in(content).casefold()
    paradigm = next((known for known in paradigm_names() if known.casefold() == written), None)
    if paradigm is None:
        raise StudyError(
            f"There is a mistake in {own_file}: key 'paradigm'.",
            'Start from a protocol, as in extends = "hiring", or name a paradigm. '
            + suggest(written, paradigm_names()),
        )
    content["paradigm"] = paradigm
    content = find_paradigm(paradigm).with_files(content, find)
    protocol: Protocol = validate(find_paradigm(paradigm).protocol_type, content, locate)
    return protocol


def _is_no_protocol(path: Path) -> bool:
    """A study may have the name of the protocol that it plays."""
    return read_toml(path).keys().isdisjoint({"paradigm", "extends"})


def _read_lineage(path: Path) -> list[tuple[Path, Json]]:
    """The file's content, then that of each file that it extends."""
    lineage: list[tuple[Path, Json]] = []

    def cannot_be_parent(own: Path) -> bool:
        return any(own.samefile(child) for child, _ in lineage) or _is_no_protocol(own)

    while True:
        content = own_keys(path) if is_task_file(path) else read_toml(path)
        lineage.append((path, content))
        if "extends" not in content:
            return lineage
        mistake = f"There is a mistake in {path}: key 'extends'."
        try:
            path = find_file(str(content.pop("extends")), path.parent, cannot_be_parent)
        except StudyError as error:
            raise StudyError(mistake, f"{error.problem} {error.remedy}") from error
        if any(path.samefile(earlier) for earlier, _ in lineage):
            raise StudyError(mistake, f"It leads back to {path}. Extend another protocol.")


def _merge(inherited: Json, changes: Json) -> Json:
    """Tables merge key by key, unless they say `replace = true`. `false` removes a table."""
    merged = {} if changes.get("replace") is True else dict(inherited)
    for key, value in changes.items():
        before = merged.get(key)
        if isinstance(value, dict):
            merged[key] = _merge(before if isinstance(before, dict) else {}, value)
        elif value is False and isinstance(before, dict):
            del merged[key]
        elif key != "replace":
            merged[key] = value
    return merged


def _sets(content: object, key: Key) -> bool:
    for part in key:
        # Anything but a table is replaced whole, so its file is to blame for all within it.
        if not isinstance(content, dict):
            break
        if part not in content:
            return False
        content = content[part]
    return True
