"""`studytui import`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from studytui.cli.shared import DEFAULT_DB, DbOption, console, importing, say, tell

if TYPE_CHECKING:
    from studytui.importing.storing import CellImport


def _stand_in_for_flags(context: typer.Context, mappings: list[str] | None) -> list[str] | None:
    """`--map` can name the protocols or the population, which makes their flag needless."""
    from studytui.importing.options import ImportOptions

    options = ImportOptions(map=tuple(mappings or ()))
    context.default_map = {n: "" for n in ("protocol", "population") if options.mapped.get(n)}
    if any(options.maps):
        context.default_map["protocol"] = ""
    return mappings


def import_(
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="A CSV, TSV, xlsx, JSON or SPSS file, or a folder."),
    ],
    protocol: Annotated[
        str,
        typer.Option("--protocol", metavar="PROTOCOL", help="Their task, unless --map names it."),
    ],
    population: Annotated[
        str,
        typer.Option(metavar="NAME", help="The name to file them under, unless --map names it."),
    ],
    more: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE…]", help="More files.")
    ] = None,
    kind: Annotated[
        Literal["human", "llm"], typer.Option(case_sensitive=False, help="Who played.")
    ] = "human",
    mappings: Annotated[
        list[str] | None,
        typer.Option(
            "--map",
            metavar="COLUMN=HEADER",
            help="Your file's name for a column. CONDITION:COLUMN=HEADER is for one condition.",
            callback=_stand_in_for_flags,
            is_eager=True,
        ),
    ] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="HEADER=VALUE", help="Read only such rows. Write != for the others."),
    ] = None,
    codes: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN=CODE:NAME,…", help="What keys or numbers stand for."),
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="HEADER", help="A covariate, such as age, to export and correlate."),
    ] = None,
    id_from_name: Annotated[
        bool, typer.Option("--id-from-name", help="Each file's name is its participant's ID.")
    ] = False,
    id_pattern: Annotated[
        str | None,
        typer.Option(metavar="REGEX", help='The ID within a file\'s name, as in "^[^_]+".'),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show how the files are read, and store nothing.")
    ] = False,
    renumber: Annotated[
        bool, typer.Option("--renumber", help="The round column gives only the rounds' order.")
    ] = False,
    id_prefix: Annotated[
        str, typer.Option(metavar="TEXT", help="Goes before each ID, if another file has the same.")
    ] = "",
    same_people: Annotated[
        bool | None,
        typer.Option(
            "--same-people/--other-people",
            help="Whether an ID that is known from another condition is that same person.",
            show_default=False,
        ),
    ] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="A workbook's sheet.")] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="For text that is not Unicode, as in cp1252.")
    ] = None,
    study: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Take the protocols from this study's conditions."),
    ] = None,
    db: DbOption = DEFAULT_DB,
) -> None:
    """Read data from oTree, Gorilla, Qualtrics and other tools."""
    from studytui.importing.options import ImportOptions
    from studytui.importing.reading import preview
    from studytui.importing.storing import sort_out, store_import
    from studytui.importing.suggestions import read_or_advise
    from studytui.store.copies import add_copy
    from studytui.store.database import Store
    from studytui.store.read_only import ReadOnlyStore
    from studytui.study.stored_rules import check_hypotheses, remember_study

    files = [file, *(more or ())]
    options = ImportOptions(
        protocol=protocol,
        population=population,
        map=tuple(mappings or ()),
        where=tuple(where or ()),
        codes=tuple(codes or ()),
        keep=tuple(keep or ()),
        renumber=renumber,
        id_from_name=id_from_name,
        id_pattern=id_pattern,
        sheet=sheet,
        encoding=encoding,
        study=study,
    )
    # Every row stays in memory to the end, so collecting garbage would only take time.
    with importing(), console(stderr=True).status("Importing"):
        read = read_or_advise(files, options, sys.argv[1:])
    if dry_run:
        say(*preview(read))
        opened = ReadOnlyStore(db) if db.exists() else Store(db, purpose=None)
        with opened as store, store.snapshot():
            done = sort_out(store, read.cells, kind, id_prefix, same_people)
    else:
        check_hypotheses(db, read.plan, [cell.population for cell in read.cells])
        with importing(), console(stderr=True).status("Storing"), Store(db) as store:
            done = store_import(store, read.cells, kind, id_prefix, same_people)
            if kind == "human" and any(cell.newcomers for cell in done):
                with store.writing():
                    for path in files:
                        add_copy(store, "imported file", path)
        if read.plan:
            remember_study(db, read.plan)
    for note in read.notes:
        tell(note)
    for people in dict.fromkeys(cell.people for cell in done):
        for note in people.notes():
            tell(note)
    for cell in done:
        _report(cell, "Would import" if dry_run else "Imported")
    if dry_run:
        print("Nothing was stored.")


def _report(cell: "CellImport", verb: str) -> None:
    from studytui.core.text import counted, first_few

    completed = [each.id for each in cell.newcomers if each.is_complete]
    unfinished = [each.id for each in cell.newcomers if not each.is_complete]
    if unfinished:
        missing = "Rounds" if cell.importer.has_rounds else "Answers"
        tell(f"{missing} are missing, so these are not scored: {first_few(unfinished, 20)}.")
    if cell.withdrawn:
        ids = first_few(cell.withdrawn)
        tell(f"These withdrew, and stay out: {ids}. Delete them from the file.")
    if missed := [e.id for e in cell.newcomers if e.is_complete and e.participant.missed]:
        tell(
            f"These missed trials, and are scored on the rest: {first_few(missed)}. "
            "They get no twin or shadow."
        )
    if cell.new_covariates:
        tell(f"--keep adds to {counted(len(cell.new_covariates), 'session')} already there.")
    for reason in sorted(cell.no_twins):
        tell(f"No twins can be run with --match: {reason}.")
    if cell.no_shadows:
        ids = first_few(cell.no_shadows)
        tell(f"These skipped items. They are scored, but no shadow can follow them: {ids}.")
    counts = {
        "completed": completed,
        "unfinished": unfinished,
        "already there": cell.known,
        "withdrawn": cell.withdrawn,
    }
    details = ", ".join(f"{len(ids):,} {what}" for what, ids in counts.items() if ids)
    place = f"'{cell.population.name}' in {cell.stored.label}"
    say(f"{verb} {counted(len(cell.newcomers), 'session')} as {place} ({details}).")
