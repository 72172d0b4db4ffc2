"""Writes an export in one of the formats."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from studytui.analysis.progress import Progress, silent
from studytui.analysis.results import analyse
from studytui.analysis.selection import EVERYTHING, Selection
from studytui.catalog import paradigm_names
from studytui.core.errors import StudyError
from studytui.core.protocol import STORED_AS_CHAINS
from studytui.core.text import counted
from studytui.export.file_list import (
    ACROSS_TASKS,
    CODEBOOK,
    exported_tables,
    tables_across_tasks,
)
from studytui.export.files import STANDARD, WORKSPACE, Dialect, TableRows, replacing
from studytui.export.participants import (
    PARTICIPANTS,
)
from studytui.export.privacy import Privacy
from studytui.export.psych_101 import write_transcripts
from studytui.export.psych_ds import write_psych_ds
from studytui.export.rows import File, Source
from studytui.export.stretches import write_tables
from studytui.store.copies import copy_under_way, note_copy
from studytui.store.database import Store
from studytui.store.withdrawal import count_withdrawals

FOR_PUBLISHING = ("psych-ds", "psych-101")


@dataclass
class Export:
    """Writes one of the formats, and notes in the database where the data went."""

    store: Store
    out: Path
    selection: Selection = EVERYTHING
    progress: Progress = silent
    with_typed_text: bool = False
    """Also in the formats `FOR_PUBLISHING`."""
    files: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _copies: list[Path] = field(default_factory=list)

    def write(self, format_: str, dialect: Dialect = STANDARD) -> None:
        withdrawals = count_withdrawals(self.store)
        with copy_under_way(self.store, "unfinished export", self.out):
            self._write_and_note(format_, dialect)
        if count_withdrawals(self.store) > withdrawals:
            raise StudyError(
                f"Someone withdrew during the export, so {self.out} may still hold their data.",
                "Run the same command again, which replaces those files.",
            )

    def _write_and_note(self, format_: str, dialect: Dialect) -> None:
        store, out = self.store, self.out
        try:
            if format_ == "csv":
                # If it is interrupted, any paradigm's folder may already hold new files.
                self._copies = [out / name for name in (*paradigm_names(), PARTICIPANTS.name)]
                self.files = write_export(store, out, dialect, self.selection, self.progress)
                folders = dict.fromkeys(file.parent for file in self.files if file.parent != out)
                self._copies = [*folders, out / PARTICIPANTS.name]
            else:
                with store.snapshot():
                    published = format_ in FOR_PUBLISHING
                    privacy = Privacy(store, with_typed_text=self.with_typed_text or not published)
                    for results in analyse(store, self.selection, self.progress):
                        source = Source(store, results, privacy, self.progress, undated=published)
                        self._write_paradigm(format_, source, out / results.paradigm)
        finally:
            # One paradigm's files may have been written before another's failed.
            for copy in self._copies:
                if copy.exists():
                    note_copy(store, "export", copy)

    def _write_paradigm(self, format_: str, source: Source, folder: Path) -> None:
        notes: list[str] = []
        if format_ == "psych-ds":
            path = folder / "psych-ds"
            self.files += write_psych_ds(path, source)
        elif format_ == "psych-101":
            path = folder / "prompts.jsonl"
            notes = write_transcripts(path, source)
        else:
            from studytui.export.workbook import write_workbook

            path = folder / f"{source.results.paradigm}.xlsx"
            with replacing(folder, [path.name]) as draft:
                notes = write_workbook(draft / path.name, exported_tables(source))
        if path.is_file():
            self.files.append(path)
        self._copies.append(path)
        if withheld := sum(source.privacy.withholds(each.id) for each in source.sessions):
            notes.append(
                f"Left out what people typed, and what may quote it, in "
                f"{counted(withheld, 'session')}. Once you have read it in the CSV export, "
                "--with-typed-text puts it in."
            )
        self.notes += [f"{path}: {note}" for note in notes]


def write_export(
    store: Store,
    out: Path,
    dialect: Dialect = STANDARD,
    selection: Selection = EVERYTHING,
    progress: Progress = silent,
) -> list[Path]:
    """Write a folder of CSV files for each paradigm that has sessions, and return the files."""
    with store.snapshot():
        if not (study := analyse(store, selection, progress)):
            return []
        _spare_own_list(out / PARTICIPANTS.name)
        tables: dict[str, tuple[File, TableRows]] = {}
        outdated, privacy = [file.name for file in ACROSS_TASKS], Privacy(store)
        for results in study:
            source, folder = (
                Source(store, results, privacy, progress, study=study),
                results.paradigm,
            )
            outdated += [f"{folder}/{name}" for name in _exported_earlier(out, folder)]
            if folder in STORED_AS_CHAINS.values():
                # An export under the stored name may hold someone who has since withdrawn.
                outdated += [f"chains/{name}" for name in _exported_earlier(out, "chains")]
            tables |= {
                f"{folder}/{f.name}": (f, rows) for f, rows in exported_tables(source).items()
            }
        tables |= {f.name: (f, rows) for f, rows in tables_across_tasks(source).items()}
        # As one, so that no paradigm's new files stand beside another's old ones.
        with replacing(
            out, list(tables), outdated=outdated, lock=out / ".export.lock"
        ) as workspace:
            write_tables(source, {workspace / name: tables[name] for name in tables}, dialect)
    return [out / name for name in tables]


def _spare_own_list(path: Path) -> None:
    """Researchers often have a file of this name."""
    if path.is_file() and b"twin_of" not in path.read_bytes().partition(b"\n")[0]:
        raise StudyError(
            f"{path} is not from an export, and would be replaced.",
            "Move it, or name another folder with --out.",
        )


def _exported_earlier(out: Path, folder: str) -> set[str]:
    """The files that the folder's codebook lists, in either dialect. Any other is the user's."""
    # An export that was killed while it moved its files left its codebooks in the workspace.
    codebooks = [out / folder / CODEBOOK, *out.glob(f"{WORKSPACE}/*/{folder}/{CODEBOOK}")]
    names: set[str] = set()
    for codebook in codebooks:
        with suppress(OSError):
            text = codebook.read_text("utf-8", errors="replace")
            names.update(re.findall(r'^"?([\w -]+\.csv)"?[,;]', text, re.MULTILINE))
    return names
