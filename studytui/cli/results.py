"""`studytui compare`, `report` and `export`, and the options that choose what they analyse."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from studytui.cli.shared import DEFAULT_DB, DbOption, ExcelOption, console, tell
from studytui.core.errors import StudyError

if TYPE_CHECKING:
    from studytui.analysis.progress import Progress
    from studytui.analysis.selection import Selection


def _names(what: str) -> Any:
    return typer.Option(f"--{what}", metavar="NAME", help=f"Only this {what}. Repeat for several.")


def _date(which: str) -> Any:
    return typer.Option(metavar="YYYY-MM-DD", help=f"Only sessions begun on or {which} this day.")


def select(
    study: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Use this study's planned tests and exclusion rules."),
    ] = None,
    protocols: Annotated[list[str] | None, _names("protocol")] = None,
    populations: Annotated[list[str] | None, _names("population")] = None,
    measures: Annotated[
        list[str] | None,
        typer.Option("--measure", metavar="NAME", help="Test this measure too, and lead with it."),
    ] = None,
    all_measures: Annotated[
        bool, typer.Option("--all", help="Test and show every measure, not just the headline ones.")
    ] = False,
    since: Annotated[str | None, _date("after")] = None,
    until: Annotated[str | None, _date("before")] = None,
    pilots: Annotated[
        bool, typer.Option("--pilots", help="Analyse the pilot sessions instead.")
    ] = False,
    keep_excluded: Annotated[
        bool,
        typer.Option("--keep-excluded", help="Put the excluded sessions back into the results."),
    ] = False,
    twins_only: Annotated[
        bool,
        typer.Option(
            "--twins-only", help="Compare only sessions that have a twin on the other side."
        ),
    ] = False,
    margins: Annotated[
        list[str] | None,
        typer.Option(
            "--margin", metavar="MEASURE=SIZE", help="Test for equivalence, as in si=0.2."
        ),
    ] = None,
    seed: Annotated[
        int, typer.Option(min=0, metavar="N", help="The random seed of the intervals.")
    ] = 0,
    db: DbOption = DEFAULT_DB,
) -> "Selection":
    from studytui.api.results import checked_selection

    return checked_selection(
        db,
        study,
        tell,
        protocols or (),
        populations or (),
        measures or (),
        dict(map(_parse_margin, margins or ())),
        all_measures=all_measures,
        twins_only=twins_only,
        since=_parse_date("--since", since),
        until=_parse_date("--until", until),
        pilots=pilots,
        keep_excluded=keep_excluded,
        seed=seed,
    )


def selecting(*, without: tuple[str, ...] = ()) -> Callable[[Any], Callable[..., None]]:
    """Gives a command the options of `select`. It takes `db: Path` and `selection: Selection`."""
    options = {n: p for n, p in inspect.signature(select).parameters.items() if n not in without}

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def with_selection(**given: Any) -> None:
            chosen = {name: given.pop(name) for name in options}
            command(db=chosen["db"], selection=select(**chosen), **given)

        parameters = inspect.signature(command).parameters
        own = [p for name, p in parameters.items() if name not in ("db", "selection")]
        signature = inspect.Signature([*own, *options.values()])
        vars(with_selection)["__signature__"] = signature
        with_selection.__annotations__ = {n: p.annotation for n, p in signature.parameters.items()}
        return with_selection

    return decorate


@contextmanager
def showing_progress() -> Iterator["Progress"]:
    """One line on standard error, which is gone when the work is done."""
    from rich.text import Text

    from studytui.core.text import printable

    with console(stderr=True).status("Reading") as status:
        yield lambda words: status.update(Text(printable(words)))


def _parse_margin(text: str) -> tuple[str, float]:
    name, _, size = text.partition("=")
    try:
        return name, float(size)
    except ValueError:
        raise StudyError(
            f"--margin {text} is not a measure with a size.",
            "Write it as in --margin si=0.2, with a decimal point.",
        ) from None


def _parse_date(flag: str, text: str | None) -> date | None:
    try:
        return date.fromisoformat(text.strip()) if text else None
    except ValueError:
        raise StudyError(
            f"{flag} {text} is not a date.", f"Give year, month and day: {flag} 2026-03-31."
        ) from None


@selecting()
def compare(db: Path, selection: "Selection") -> None:
    """Say how people, models and bots differ, with tests."""
    from studytui.analysis.results import analyse
    from studytui.report.outline import results_document
    from studytui.report.terminal import print_document
    from studytui.store.database import Store

    with Store(db, purpose=None) as store, store.snapshot(), showing_progress() as progress:
        document = results_document(store, analyse(store, selection, progress), progress)
    print_document(console(), document)


@selecting()
def report(
    db: Path,
    selection: "Selection",
    out: Annotated[
        Path, typer.Option("--out", metavar="DIR", help="Gets report.html and report_figures.")
    ] = Path("exports"),
) -> None:
    """Write one HTML page with figures, tests and methods."""
    from studytui.analysis.results import analyse
    from studytui.report.document import Level
    from studytui.report.html import FIGURES, PAGE, write_page
    from studytui.report.outline import no_sessions, results_document
    from studytui.store.copies import copy_under_way, note_copy
    from studytui.store.database import Store

    with Store(db, purpose=None) as store, copy_under_way(store, "unfinished report", out):
        with store.snapshot(), showing_progress() as progress:
            if not (analysed := analyse(store, selection, progress)):
                tell(f"Nothing to report. {no_sessions(store)}")
                return
            document = results_document(store, analysed, progress, Level.DETAILS)
            figures = write_page(store, document, out, progress)
        for name in (PAGE, FIGURES):
            note_copy(store, "report", out / name)
    if lacking := [str(figure.number) for figure in figures if figure.lacks_glyphs]:
        tell(
            f"No installed font has some characters of figure {', '.join(lacking)}, so its PNG "
            "and PDF show boxes for them. The page and the SVG hold the text itself."
        )
    if figures:
        tell(f"The figures are also in {out / FIGURES}, as SVG, PNG and PDF.")
    print(out / PAGE)


@selecting()
def export(
    db: Path,
    selection: "Selection",
    out: Annotated[
        Path, typer.Option("--out", metavar="DIR", help="Gets a folder for each kind of task.")
    ] = Path("exports"),
    format_: Annotated[
        Literal["csv", "xlsx", "psych-ds", "psych-101"],
        typer.Option("--format", case_sensitive=False, help="The kind of files."),
    ] = "csv",
    excel: ExcelOption = False,
    with_typed_text: Annotated[
        bool,
        typer.Option("--with-typed-text", help="Keep what people typed in Psych-DS or Psych-101."),
    ] = False,
) -> None:
    """Write the data, the results and a codebook as files."""
    from studytui.export.files import STANDARD, excel_dialect
    from studytui.export.writing import Export
    from studytui.report.outline import no_sessions
    from studytui.store.database import Store

    if excel and format_ != "csv":
        raise StudyError(f"--excel applies only to CSV files, not to {format_}.", "Leave it out.")
    with Store(db, purpose=None) as store:
        with showing_progress() as progress:
            done = Export(store, out, selection, progress, with_typed_text)
            done.write(format_, excel_dialect() if excel else STANDARD)
        if not done.files and not done.notes:
            tell(f"Nothing to export. {no_sessions(store)}")
        elif store.purpose != "study":
            tell(f"This is {store.purpose} data, and the column 'purpose' says so.")
    for note in done.notes:
        tell(note)
    for path in done.files:
        print(path)
