"""Writes CSV that is safe to open in a spreadsheet, and replaces a set of files as one."""

import csv
import locale
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from math import isnan
from pathlib import Path
from typing import TextIO, TypeVar

from filelock import FileLock

from studytui.core.errors import StudyError

T = TypeVar("T")
TableRows = Iterable[Sequence[object]]

WORKSPACE = ".export-in-progress"

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")
_SIGNED_NUMBER = re.compile(r"[+-]\d{1,9}([.,]\d+)?", re.ASCII)
"""Such as an option or a level. A longer one is an ID, which a spreadsheet would round."""


def unless_empty(table: Iterable[T]) -> Iterator[T] | None:
    """Reads no further than the first row."""
    rows = iter(table)
    first = next(rows, None)
    return None if first is None else chain([first], rows)


@dataclass(frozen=True)
class Dialect:
    encoding: str = "utf-8"
    decimal_point: str = "."

    @property
    def delimiter(self) -> str:
        return ";" if self.decimal_point == "," else ","

    def write(self, path: Path, rows: TableRows, parts: Iterable[Path] = ()) -> None:
        """Files from `write_part` follow the rows, and are deleted."""
        with _synced(path, self.encoding) as file:
            self._write_rows(file, rows)
            file.flush()
            for part in parts:
                with part.open("rb") as written:
                    shutil.copyfileobj(written, file.buffer, 1 << 20)
                part.unlink()

    def write_part(self, path: Path, rows: TableRows, *, are_events: bool) -> None:
        with path.open("w", buffering=1 << 20, encoding="utf-8", newline="") as file:
            if are_events:
                file.writelines(_event_lines(rows, self.delimiter))
            else:
                self._write_rows(file, rows)

    def _write_rows(self, file: TextIO, rows: TableRows) -> None:
        # Most values repeat. Equal ones, such as 1, 1.0 and True, are written alike.
        cell = lru_cache(4096)(self._cell)
        csv.writer(file, delimiter=self.delimiter).writerows(tuple(map(cell, r)) for r in rows)

    def _cell(self, value: object) -> str:
        if isinstance(value, str):
            is_formula = _FORMULA.match(value) and not _SIGNED_NUMBER.fullmatch(value)
            return f"'{value}" if is_formula else value
        if isinstance(value, float):
            return "" if isnan(value) else f"{value:z.15g}".replace(".", self.decimal_point)
        if isinstance(value, bool):
            return str(int(value))
        return "" if value is None else str(value)


STANDARD = Dialect()


def _event_lines(rows: TableRows, sep: str) -> Iterator[str]:
    """The same as `csv.writer` gives, which would spend a third of an export on the JSON."""
    for session, seq, time, kind, page, data in rows:
        if '"' in (text := str(data)):
            text = '"' + text.replace('"', '""') + '"'
        yield f"{session}{sep}{seq}{sep}{time}{sep}{kind}{sep}{page or ''}{sep}{text}\r\n"


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with _synced(path, "utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)


@contextmanager
def _synced(path: Path, encoding: str) -> Iterator[TextIO]:
    with path.open("w", buffering=1 << 20, encoding=encoding, newline="") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def excel_dialect() -> Dialect:
    """Excel needs a byte-order mark, and reads numbers and columns by the computer's locale."""
    before = locale.setlocale(locale.LC_NUMERIC)
    # A shell may name a locale that is not installed, as often happens over SSH.
    with suppress(locale.Error):
        locale.setlocale(locale.LC_NUMERIC, "")
    decimal_point = locale.localeconv()["decimal_point"]
    locale.setlocale(locale.LC_NUMERIC, before)
    return Dialect("utf-8-sig", decimal_point)


@contextmanager
def replacing(
    folder: Path, names: Sequence[str], outdated: Sequence[str] = (), lock: Path | None = None
) -> Iterator[Path]:
    """Yields a place to write the named files, and moves them in once all are written.

    Old and new files are never in the folder together, and the last name is there only while
    all the others are. Swapping whole folders would put the user's other files at risk.
    Files that match a pattern of `outdated` leave even if no new one has their name.
    The `lock` file, which keeps two exports apart, is beside the folder unless it is named.
    """
    workspace = folder / WORKSPACE
    new, old = workspace / "new", workspace / "old"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(lock or folder.with_name(f".{folder.name}.lock")):
            # What a killed export left behind.
            shutil.rmtree(workspace, ignore_errors=True)
            try:
                for name in names:
                    for place in (new, folder):
                        (place / name).parent.mkdir(parents=True, exist_ok=True)
                yield new
                leaving = [Path(name) for name in reversed(names) if (folder / name).is_file()]
                matches = (p for each in outdated for p in folder.glob(each) if p.is_file())
                leaving += {path.relative_to(folder) for path in matches} - set(leaving)
                for path in leaving:
                    (old / path).parent.mkdir(parents=True, exist_ok=True)
                _move_all_or_none(
                    [(folder / name, old / name) for name in leaving]
                    + [(new / name, folder / name) for name in names]
                )
            finally:
                shutil.rmtree(workspace, ignore_errors=True)
    except OSError as error:
        raise StudyError(
            f"The export cannot be written to {folder}: {error.strerror}.",
            "Close any program that has one of its files open, check the free space, "
            "or name another folder with --out.",
        ) from error


def _move_all_or_none(moves: Sequence[tuple[Path, Path]]) -> None:
    with ExitStack() as undo:
        for source, target in moves:
            source.replace(target)
            undo.callback(target.replace, source)
        undo.pop_all()
