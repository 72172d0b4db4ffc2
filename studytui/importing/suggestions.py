"""After a refusal, looks through the file for the flags that would let it be read."""

from collections import defaultdict
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import islice, takewhile
from pathlib import Path

from studytui.core.errors import MOST_NAMES_LISTED, StudyError
from studytui.core.importing import PARTICIPANT, ROUND
from studytui.importing.headers import MissingColumnError, by_round, told_apart
from studytui.importing.options import FixableError, ImportOptions, as_typed
from studytui.importing.reading import FileRounds, read_rounds
from studytui.importing.records import UnreadableRecordError, read_round
from studytui.importing.shapes import files_in
from studytui.importing.values import LONGEST_SHOWN, CodeNames, ValueReader, is_empty
from studytui.sheets.tables import data_rows
from studytui.sheets.tools import CHOICE, TOOLS, any_of

ROWS_SAMPLED = 1000
MOST_FIXES = 8


def read_or_advise(
    paths: Sequence[Path], options: ImportOptions, arguments: Sequence[str]
) -> FileRounds:
    """`arguments` are the command's, to which a refusal may add the flags that it needs."""
    try:
        return _read(paths, options)
    except FixableError as error:
        raise _with_working_command(error, paths, options, arguments) from error


def _read(paths: Sequence[Path], options: ImportOptions) -> FileRounds:
    try:
        return read_rounds(paths, options)
    except MissingColumnError as error:
        raise _with_likely_column(error, len(files_in(paths))) from error
    except UnreadableRecordError as error:
        raise _with_likely_filter(error) from error


def _with_likely_column(error: MissingColumnError, files: int) -> StudyError:
    names, name, headers = error.names, error.name, told_apart(error.table.headers)
    if names.has_rounds and name not in names.of_session:
        stems = {
            at: s[0] for own in by_round(error.table.headers).values() for at, s in own.items()
        }
        headers = [stems.get(at, header) for at, header in enumerate(headers)]
    used = {
        at for found in names.find(dict(enumerate([h] for h in headers))).values() for at in found
    }
    free = {at: cell for at, cell in enumerate(headers) if cell and at not in used}

    likely = _likely_headers(error, free) if name not in names.mapped else []
    listed = list(dict.fromkeys(cell[:LONGEST_SHOWN] for cell in headers if cell))
    close = get_close_matches(names.mapped.get(name) or name, list(free.values()))
    flags = ["--map", f"{name}={next(iter(likely + close), 'HEADER')}"]
    if name == ROUND and likely == ["trial_index"]:
        flags.append("--renumber")
    remedy = f"Say which column holds it, as in {as_typed(flags)}."
    if name == ROUND:
        remedy += " If the rows are in order and no column counts them, add --map round="
    elif name == PARTICIPANT:
        remedy += " If each file is one participant's, add --id-from-name."
        remedy += " If each row is one participant, and none has an ID, add --map participant="
    elif names.importer and not names.has_rounds:
        remedy += f" If this was not asked, add --map {name}="
    more = ", …" if len(listed) > 2 * MOST_NAMES_LISTED else "."
    remedy += f"\nThe headers are: {', '.join(listed[: 2 * MOST_NAMES_LISTED])}{more}"
    if files > 1:
        remedy += "\nIf only this file lacks it, as when a session was cut short, leave it out."
    if name == PARTICIPANT and files > 1 and name not in names.mapped:
        return FixableError(error.problem, remedy, ["--id-from-name"])
    return FixableError(error.problem, remedy, flags if len(likely) == 1 else ())


def _likely_headers(error: MissingColumnError, free: dict[int, str]) -> list[str]:
    """Those whose cells hold the column's values, or else those that tools use for such a one."""
    importer = error.names.importer
    column = next((each for each in error.names.columns if each.name == error.name), None)
    if column and column.values:
        reader = ValueReader(column, CodeNames({}))
        found: defaultdict[str, set[str]] = defaultdict(set)
        for _, cells in islice(data_rows(error.table), ROWS_SAMPLED):
            for at, header in free.items():
                found[header].update(() if is_empty(cells[at]) else [cells[at]])
        if fitting := [
            header
            for header, cells in found.items()
            if sum(map(reader.fits, cells)) > max(1, len(cells) / 2)
        ]:
            return fitting
    role = CHOICE if importer and error.name == importer.choice else error.name
    pattern = any_of(*(tool.likely_headers.get(role, "") for tool in TOOLS))
    return list(dict.fromkeys(filter(pattern.fullmatch, free.values())))


def _with_likely_filter(error: UnreadableRecordError) -> StudyError:
    source, table = error.source, error.source.table
    rows = dict(islice(data_rows(table), ROWS_SAMPLED))
    is_readable: dict[int, bool] = {}
    for record in takewhile(lambda each: each.row.line in rows, error.records):
        try:
            read_round(record, source, error.mark)
            is_readable.setdefault(record.row.line, True)
        except StudyError:
            is_readable[record.row.line] = False
    readable = [rows[line] for line in is_readable if is_readable[line]]
    unreadable = [rows[line] for line in is_readable if not is_readable[line]]
    if not readable or len(unreadable) < 2:
        return error
    # Leaving out a participant or a condition would hide the fault, not mend it.
    used = source.layout.used
    for at, header in enumerate(told_apart(table.headers)):
        value = readable[0][at]
        is_telling = header and value and at not in used and all(r[at] == value for r in readable)
        if is_telling and all(cells[at] != value for cells in unreadable):
            flags = ["--where", f"{header}={value}"]
            advice = f"If such rows are not rounds of the task, add {as_typed(flags)}."
            return FixableError(error.problem, f"{error.remedy}\n{advice}", flags)
    return error


def _with_working_command(
    error: FixableError, paths: Sequence[Path], options: ImportOptions, arguments: Sequence[str]
) -> StudyError:
    """Tries the error's flags, and those of each next refusal, until the files can be read."""
    added: list[str] = []
    latest: StudyError = error
    for _ in range(MOST_FIXES):
        if not isinstance(latest, FixableError) or not latest.flags:
            break
        added += latest.flags
        options = options.with_flags(latest.flags)
        try:
            _read(paths, options)
        except StudyError as following:
            latest = following
        else:
            command = as_typed(["studytui", *arguments, *added])
            remedy = "This command reads the data. Add --dry-run first, to check how:"
            return StudyError(error.problem, f"{error.remedy}\n{remedy}\n  {command}")
    if not added:
        return error
    return StudyError(
        error.problem,
        f"{error.remedy}\nWith {as_typed(added)} added, this remains:\n{latest}",
    )
