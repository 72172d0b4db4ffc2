"""`studytui pay`."""

from pathlib import Path
from typing import Annotated

import typer

from studytui.cli.shared import DEFAULT_DB, DbOption, ExcelOption, require_file, tell
from studytui.core.errors import StudyError


def pay(
    study: Annotated[
        str | None, typer.Argument(metavar="[STUDY]", help="Default: every study's people.")
    ] = None,
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="The payment sheet.")] = Path(
        "payments.csv"
    ),
    prolific: Annotated[
        bool, typer.Option("--prolific", help="Also print the unpaid bonuses as id,amount lines.")
    ] = False,
    mark: Annotated[
        bool,
        typer.Option("--mark-paid", help="Note what was listed as paid, from the next run on."),
    ] = False,
    pilot: Annotated[bool, typer.Option("--pilots", help="List the pilots instead.")] = False,
    excel: ExcelOption = False,
    db: DbOption = DEFAULT_DB,
) -> None:
    """Write the payment sheet: each person's ID, base and bonus."""
    from studytui.cli.run import read_target
    from studytui.core.text import counted
    from studytui.export import payroll
    from studytui.export.files import STANDARD, excel_dialect
    from studytui.lab.admission import lab_of
    from studytui.store.copies import note_copy
    from studytui.store.database import Store

    if out.suffix.casefold() != ".csv":
        raise StudyError(
            f"The sheet is CSV, and {out} is not.", "Give --out a name ending in .csv."
        )
    name = lab_of(read_target(study)[0]).name if study else None
    with Store(require_file(db), purpose=None) as store:
        with store.writing() if mark else store.snapshot():
            payees = payroll.read_payees(store, name, "pilot" if pilot else "ordinary")
            pilots = [] if pilot else payroll.read_payees(store, name, "pilot")
            listing = payroll.make_listing(payees, prolific=prolific, marking=mark)
            lines = list(payroll.prolific_lines(listing.to_pay)) if prolific else [str(out)]
            if payees:
                payroll.write_sheet(out, listing.on_sheet, excel_dialect() if excel else STANDARD)
                # Lines that cannot be printed must leave nobody marked.
                _print_in_blocks(lines, payroll.PROLIFIC_BONUSES_A_REQUEST)
            if mark:
                payroll.mark_paid(store, listing)
        if payees:
            if not mark:
                payroll.note_listed(store, listing)
            note_copy(store, "payment sheet", out)
    if not payees:
        tell(f"{db} holds no visit to pay. Pay is recorded only in a study with a [lab] table.")
    else:
        tell("\n".join(payroll.summary(listing.on_sheet)))
        if mark and listing.to_pay:
            tell(f"Marked as paid, and not due again: {counted(len(listing.to_pay), 'payment')}.")
        if listing.without_bonus:
            tell(
                "Still due, with no bonus and so no line for Prolific: "
                f"{counted(len(listing.without_bonus), 'payment')}. "
                "List them by leaving out --prolific."
            )
        if listing.latecomers:
            tell(
                "Not in your earlier list, so left out here and still due: "
                f"{counted(len(listing.latecomers), 'payment')}. "
                "List them by leaving out --mark-paid.",
                style="yellow",
            )
        tell(f"{out} holds recruitment IDs. Keep it apart from the data that you share.")
    if pilots:
        tell(f"Left out: {counted(len(pilots), 'pilot')}. List them with --pilots.")


def _print_in_blocks(lines: list[str], size: int) -> None:
    """The headings go to standard error, so that a file or a program gets only the lines."""
    for start in range(0, len(lines), size):
        block = lines[start : start + size]
        if len(lines) > size:
            tell(
                f"Prolific takes {size} bonuses at a time. "
                f"Send lines {start + 1} to {start + len(block)} together:"
            )
        print("\n".join(block), flush=True)
