"""Options and output that the commands have in common."""

import codecs
import gc
import io
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from studytui.core.errors import StudyError

if TYPE_CHECKING:
    from rich.console import Console

DEFAULT_DB = Path("participants.db")

# One character each, so that tables stay aligned. Without the first, a − b would read a ? b.
_PLAIN_SIGNS = dict(zip("−↑↓→─━▸■✓✗", "-^v>-=>#+x", strict=True))

DbOption = Annotated[
    Path, typer.Option("--db", envvar="STUDYTUI_DB", metavar="FILE", help="The study's database.")
]
ExcelOption = Annotated[
    bool, typer.Option("--excel", help="Write CSV as Excel on this computer expects it.")
]
TargetArgument = Annotated[
    str,
    typer.Argument(
        metavar="PROTOCOL|STUDY", help="A built-in name, a TOML file or a task's .py file."
    ),
]


def require_file(db: Path) -> Path:
    if not db.is_file():
        raise StudyError(f"There is no database {db}.", "Check its path, or name it with --db.")
    return db


@contextmanager
def importing() -> Iterator[None]:
    """Speeds up imports by sparing their objects, which are never freed, garbage collection."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def use_plain_signs() -> None:
    """Stand-ins for signs that the output's encoding lacks, as redirected output's does on Windows.

    Any other such character becomes ?, so that a name never costs the user their results.
    """

    def stand_ins(error: UnicodeError) -> tuple[str, int]:
        assert isinstance(error, UnicodeEncodeError)
        lacking = error.object[error.start : error.end]
        return "".join(_PLAIN_SIGNS.get(sign, "?") for sign in lacking), error.end

    codecs.register_error("plain_signs", stand_ins)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="plain_signs")


def console(*, stderr: bool = False) -> "Console":
    """Results go to standard output, progress and errors to standard error.

    Strings are printed as they are: names and replies are never read as markup.
    """
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def say(*lines: str, style: str | None = None) -> None:
    """A result."""
    tell("\n".join(lines), style, console())


def tell(message: str, style: str | None = None, on: "Console | None" = None) -> None:
    """Progress, a warning or an error."""
    from studytui.core.text import printable

    on = on or console(stderr=True)
    for line in printable(message).split("\n"):
        # A terminal would break it within a word. But a command stays whole, to be copied.
        if on.is_terminal and not (line.startswith(" ") or "studytui " in line):
            line = textwrap.fill(line, on.width, break_long_words=False, break_on_hyphens=False)
        on.print(line, style=style, soft_wrap=True)


def show_error(error: StudyError) -> None:
    tell(error.problem, style="bold red")
    tell(error.remedy)


def print_file(text: str) -> None:
    """Redirected, it is a file, and so UTF-8 whatever the locale."""
    typer.echo(text if sys.stdout.isatty() else text.encode(), nl=False)


def write_new_file(path: Path, text: str, remedy: str) -> None:
    """Prints its path. A file that exists is never replaced."""
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise StudyError(f"Cannot write {path}: {error.strerror}.", remedy) from error
    print(path)
