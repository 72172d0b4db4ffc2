"""The `studytui` command, and its `--help`."""

import gc
import sys
from collections import defaultdict
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from studytui.cli.amend import amend, ask_about
from studytui.cli.care import backup, merge, verify
from studytui.cli.demo import demo
from studytui.cli.import_ import import_
from studytui.cli.monitor import monitor, replay
from studytui.cli.pay import pay
from studytui.cli.planning import power, preregister
from studytui.cli.play import play
from studytui.cli.protocols import protocols
from studytui.cli.results import compare, export, report
from studytui.cli.run import run
from studytui.cli.serve import links, serve
from studytui.cli.shared import show_error, use_plain_signs
from studytui.cli.withdraw import withdraw
from studytui.core.errors import StudyError
from studytui.core.version import __version__

COMMANDS_BY_PURPOSE = {
    "Start here": ("demo",),
    "Run people online": ("serve", "links"),
    "Run a lab day": ("play", "monitor", "pay"),
    "Run models": ("run", "replay"),
    "Bring your own data": ("import",),
    "Make your own task": ("protocols",),
    "Write the paper": ("power", "preregister", "compare", "report", "export"),
    "Look after your data": ("backup", "verify", "merge", "amend", "withdraw"),
}


# Typer has headings only in its boxed style of help, which is slow to load.
class _GroupedCommands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for heading, names in COMMANDS_BY_PURPOSE.items():
            rows = [(n.ljust(width), self.commands[n].get_short_help_str(100)) for n in names]
            with formatter.section(heading):
                formatter.write_dl(rows)


class _Command(TyperCommand):
    def invoke(self, ctx: Any) -> Any:
        # sqlite-utils would load these, if installed, to guess column types. We declare ours.
        hidden = [name for name in ("numpy", "pandas") if name not in sys.modules]
        sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
        try:
            import studytui.store.database  # noqa: F401
        finally:
            for name in hidden:
                del sys.modules[name]
        return super().invoke(ctx)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections = defaultdict(list)
        for parameter in self.get_params(ctx):
            if row := parameter.get_help_record(ctx):
                kind = "Arguments" if parameter.param_type_name == "argument" else "Options"
                sections[getattr(parameter, "rich_help_panel", None) or kind].append(row)
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows)


app = typer.Typer(
    help="Behavioural studies in which people and language models play the same task.",
    epilog="To see a command's options, add --help after it, as in: studytui run --help",
    cls=_GroupedCommands,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    *(demo, play, run, compare, export, report, import_, power, preregister),
    *(serve, links, monitor, replay, pay, withdraw, merge, backup, verify, amend),
):
    app.command(command.__name__.rstrip("_"), cls=_Command)(command)
app.add_typer(protocols, name="protocols")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"studytui {__version__}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def _run_command() -> None:
    try:
        app(prog_name="studytui")
    except StudyError as error:
        from studytui.store.edits import EditedProtocolError

        if not (isinstance(error, EditedProtocolError) and sys.stdin.isatty()):
            raise
        ask_about(error)
        app(prog_name="studytui")


def main() -> None:
    # At the default of 700, collecting takes a large share of the imports and of a busy run.
    gc.set_threshold(20_000)
    use_plain_signs()
    try:
        _run_command()
    except StudyError as error:
        show_error(error)
        sys.exit(1)
