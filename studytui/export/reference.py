"""Writes docs/columns.md: `python -m studytui.export.reference > docs/columns.md`."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from studytui.analysis.selection import grouped
from studytui.catalog import built_in_protocols, load_protocol
from studytui.core.tables import Column
from studytui.export.file_list import ACROSS_TASKS, EVERYWHERE, codebook_of, declared_files
from studytui.export.participants import PARTICIPANTS
from studytui.export.rows import About, File

_OPENING = """\
# Exported columns

<!-- Generated: python -m studytui.export.reference > docs/columns.md -->

This page explains each column that [`studytui export`](results.md#exporting) writes for the
built-in tasks. For your own data, `codebook.csv` in the export does the same. Each task has a
folder, such as `exports/hiring/`, with [the files of every task](#files-of-every-task) and
[its own](#each-tasks-own-files). A few [files](#files-across-tasks) lie beside those folders.

- **Format.** UTF-8, commas and a decimal point. An undefined value is empty.
- **`--excel`** adds a byte-order mark. Where this computer's locale has a decimal comma, it also
  writes decimal commas, and semicolons between columns.
- **Formulas.** Text that begins with `=`, `+`, `-` or `@`, even after spaces, gets a `'` in front,
  so that a spreadsheet does not run it. Numbers never do. `events.csv` has the unchanged text.
- **Missing columns.** `sessions.csv` has a measure only if it applies, and the columns about
  models, screens or imports only if a session had one.
- **Replacing an export.** No file is ever half written, and two exports never mix. The old
  `codebook.csv` leaves first and the new one arrives last, so a folder that has it is complete.
  An old file leaves if the new export has no rows for it. Files with other names are not touched.

## Shared columns

A file whose rows come from single sessions begins with *the session's columns*, which are the
first nine here. In a chain, the next three follow. The others are in the files that name them.
"""
_SESSIONS = "sessions.csv"
_IN_MOST_TASKS = (_SESSIONS, "calls.csv", "shadows.csv")
_OF_SESSION = tuple(About.columns().values())
_OF_CHAIN = ("chain", "generation", "parent")
_IN_MANY_FILES = ("rt_ms", "browser_rt_ms", "substitute", "purpose")


def columns_page() -> str:
    protocols = grouped(map(load_protocol, built_in_protocols()), lambda each: each.paradigm)
    tasks = {name: declared_files(own) for name, own in sorted(protocols.items())}
    every_file = [file for files in tasks.values() for file in files]
    shared = [_commonest(name, every_file) for name in (*_OF_CHAIN, *_IN_MANY_FILES)]
    in_most = {name: _what_all_have(name, every_file) for name in _IN_MOST_TASKS}

    sections = [_OPENING, _table((*_OF_SESSION, *shared)), "## Files of every task\n"]
    sections += [_section(f, shared) for f in (*in_most.values(), *EVERYWHERE, codebook_of([]))]
    across = (PARTICIPANTS, *ACROSS_TASKS)
    sections += ["## Files across tasks\n", *(_section(file, shared) for file in across)]
    sections.append("## Each task's own files\n")
    for task, files in tasks.items():
        for file in files:
            if file.name == _SESSIONS:
                own = tuple(c for c in file.columns if c not in in_most[_SESSIONS].columns)
                file = replace(file, description="The task's measures", columns=own)
            elif file in EVERYWHERE or file.name in in_most:
                continue
            sections.append(_section(replace(file, name=f"{task}/{file.name}"), shared))
    return "\n".join(sections)


def _commonest(name: str, files: Iterable[File]) -> Column:
    """A name can have another meaning in one file, as `parent` has in shadows.csv."""
    by_file = {file.name: c for file in files for c in file.columns if c.name == name}
    return Counter(by_file.values()).most_common(1)[0][0]


def _what_all_have(name: str, files: Iterable[File]) -> File:
    first, *others = (file for file in files if file.name == name)
    columns = (c for c in first.columns if all(c in file.columns for file in others))
    return replace(first, columns=tuple(columns))


def _section(file: File, shared: Iterable[Column]) -> str:
    columns, named = list(file.columns), []
    if file.columns[: len(_OF_SESSION)] == _OF_SESSION:
        columns, named = columns[len(_OF_SESSION) :], ["the session's"]
    explained = set(map(_row, shared))
    named += [f"`{c.name}`" for c in columns if _row(c) in explained and c.name not in _OF_CHAIN]
    also = f" [Shared columns](#shared-columns): {', '.join(named)}." if named else ""
    own = _table(column for column in columns if _row(column) not in explained)
    return f"### {file.name}\n\n{file.description}.{also}\n\n{own}"


def _table(columns: Iterable[Column]) -> str:
    return f"| Column | Type | Meaning |\n|---|---|---|\n{''.join(map(_row, columns))}"


def _row(column: Column) -> str:
    return f"| `{column.name}` | {column.type} | {column.description} |\n"


if __name__ == "__main__":
    print(columns_page(), end="")
