"""Reading tables and results from Python. They are the export's, without the files."""

import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from io import StringIO
from math import inf, isnan
from pathlib import Path
from typing import TYPE_CHECKING, Any

from studytui.core.errors import StudyError, suggest
from studytui.store.database import Store
from studytui.study.analysis_plan import AnalysisPlan
from studytui.study.stored_rules import check_hypotheses, read_plan, rules_of

if TYPE_CHECKING:
    from studytui.analysis.results import ParadigmResults
    from studytui.analysis.selection import Selection

Row = dict[str, Any]
Names = str | Sequence[str]
Database = str | os.PathLike[str] | None
StudyFile = str | os.PathLike[str] | None

log = logging.getLogger("studytui")
"""Gets the warnings that a command would print."""


@dataclass(frozen=True, repr=False)
class Comparison:
    """The rows of summary.csv and contrasts.csv. It prints as `studytui compare` does."""

    summary: list[Row]
    contrasts: list[Row]
    _text: str = field(compare=False)

    def __repr__(self) -> str:
        return self._text


def database_path(db: Database) -> Path:
    return Path(db or os.environ.get("STUDYTUI_DB") or "participants.db")


def read_table(
    name: str,
    *,
    protocols: Names = (),
    populations: Names = (),
    measures: Names = (),
    all_measures: bool = False,
    db: Database = None,
    study: StudyFile = None,
) -> list[Row]:
    """The rows of one of the export's files, such as `decisions`. An empty cell is None."""
    from studytui.analysis.results import analyse

    path = database_path(db)
    selection = checked_selection(
        path, study, log.warning, protocols, populations, measures, {}, all_measures=all_measures
    )
    with _existing(path) as store, store.snapshot():
        analysed = analyse(store, selection)
        return _rows(store, analysed, name.removesuffix(".csv"))


def compare(
    *,
    protocols: Names = (),
    populations: Names = (),
    measures: Names = (),
    all_measures: bool = False,
    twins_only: bool = False,
    margins: Mapping[str, float] | None = None,
    db: Database = None,
    study: StudyFile = None,
) -> Comparison:
    """Summaries and contrasts, under the exclusion rules of `study` or else those remembered."""
    from rich.console import Console

    from studytui.analysis.results import analyse
    from studytui.report.outline import results_document
    from studytui.report.terminal import print_document

    path = database_path(db)
    selection = checked_selection(
        path,
        study,
        log.warning,
        protocols,
        populations,
        measures,
        margins or {},
        all_measures=all_measures,
        twins_only=twins_only,
    )
    text = StringIO()
    with _existing(path) as store, store.snapshot():
        analysed = analyse(store, selection)
        tables = [_rows(store, analysed, name) for name in ("summary", "contrasts")]
        document = results_document(store, analysed)
    print_document(Console(file=text, width=80, force_jupyter=False), document)
    return Comparison(tables[0], tables[1], text.getvalue())


def _existing(path: Path) -> Store:
    if not path.is_file():
        raise StudyError(f"There is no database {path}.", "Check the path, or give db=….")
    return Store(path, purpose=None)


def checked_selection(
    db: Path,
    study: StudyFile,
    warn: Callable[[str], None],
    protocols: Names,
    populations: Names,
    measures: Names,
    margins: Mapping[str, float],
    **rest: Any,
) -> "Selection":
    """What a command's flags or a function's arguments ask to have analysed."""
    from studytui.analysis.selection import Selection

    for name, size in margins.items():
        if not (isinstance(size, int | float) and 0 < size < inf):
            raise StudyError(f"The margin of {name} is {size!r}.", "Give a number above 0.")
    margins = {name.strip().casefold(): size for name, size in margins.items()}
    if study:
        plan = study_plan(os.fspath(study), db, warn)
        rest |= {"plan": plan, "rules": rules_of(plan)}

    def listed(names: Names) -> Sequence[str]:
        return [names] if isinstance(names, str) else names

    return Selection(
        listed(protocols), listed(populations), listed(measures), margins=margins, **rest
    )


def study_plan(reference: str, db: Path, warn: Callable[[str], None]) -> AnalysisPlan:
    if (plan := read_plan(reference)) is None:
        raise StudyError(
            f"{reference} is not a study file.",
            "Name a protocol with --protocol, or protocols=… in Python.",
        )
    for warning in check_hypotheses(db, plan):
        warn(warning)
    return plan


def _rows(store: Store, analysed: Iterable["ParadigmResults"], name: str) -> list[Row]:
    from studytui.export.file_list import CODEBOOK, declared_files, exported_tables
    from studytui.export.privacy import Privacy
    from studytui.export.rows import Source

    rows, names, privacy = [], set(), Privacy(store)
    for results in analysed:
        source = Source(store, results, privacy)
        files = declared_files(source.protocols.values())
        names |= {each.removesuffix(".csv") for each in (CODEBOOK, *(f.name for f in files))}
        if f"{name}.csv" == CODEBOOK:
            files = list(exported_tables(source))
        for file in files:
            if file.name == f"{name}.csv":
                plain = (map(_plain, row) for row in file.rows(source))
                rows += [dict(zip(file.header, row, strict=True)) for row in plain]
    if names and name not in names:
        raise StudyError(f"These sessions have no table '{name}'.", suggest(name, sorted(names)))
    return rows


def _plain(value: object) -> object:
    if isinstance(value, float):
        return None if isnan(value) else float(value)
    return value
