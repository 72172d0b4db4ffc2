"""What an install tells its user, who has neither the manual nor studytui in a package index."""

import ast
import re
import shlex
import sys
import tomllib
from pathlib import Path

import pytest
import typer

from studytui.catalog import BUILT_IN
from studytui.cli.main import app
from studytui.core.errors import how_to_install

ROOT = Path(__file__).parents[1]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
EXTRAS = PYPROJECT["project"]["optional-dependencies"]
PAGE_NAMES = "|".join(re.escape(page.name) for page in ROOT.glob("docs/**/*.md"))
NOT_INSTALLED = re.compile(
    rf"(?<![\w/.])(docs/|{PAGE_NAMES}|README\.md|CHANGELOG|the manual|pip install \W?studytui)"
)


def test_every_command_stands_under_one_heading(cli):
    listed = re.findall(r"^  (\w+)  +[A-Z]", cli("--help").out, re.M)
    assert sorted(listed) == sorted(typer.main.get_command(app).commands)


def test_no_help_cites_the_manual(cli):
    commands = typer.main.get_command(app).commands
    below = [f"protocols {name}" for name in commands["protocols"].commands]
    for command in (*commands, *below):
        shown = cli(*command.split(), "--help").out
        assert "Usage" in shown and not NOT_INSTALLED.search(shown), command


def test_no_file_that_users_copy_cites_the_manual():
    pages = (ROOT / "studytui").rglob("*.html")
    for path in (*BUILT_IN.rglob("*.toml"), *BUILT_IN.rglob("*.py"), *pages):
        assert not NOT_INSTALLED.search(path.read_text("utf-8")), path


def test_no_message_and_no_text_that_we_write_cites_the_manual():
    """Docstrings are for those who read the source, and so have the manual."""
    # reference.py writes a page of the manual itself.
    for path in (each for each in ROOT.glob("studytui/**/*.py") if each.name != "reference.py"):
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        texts = [n.value for n in nodes if isinstance(n, ast.Constant) and n not in docstrings]
        assert not NOT_INSTALLED.search("\n".join(map(str, texts))), path


@pytest.mark.parametrize("extra", sorted(EXTRAS.keys() - {"dev"}))
def test_the_command_for_an_extra_names_this_python_and_the_extras_packages(extra, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/my study/bin/python")
    command = shlex.split(how_to_install(extra).splitlines()[-1].removeprefix("  &"))
    assert command == ["/my study/bin/python", "-m", "pip", "install", *EXTRAS[extra]]


def test_a_terminal_gets_a_message_broken_between_words_and_a_command_whole(cli, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "40")
    lines = re.sub(r"\x1b.*?m", "", cli("play", "hiring", "--kiosk").err).splitlines()
    assert lines == [
        "--kiosk needs a study file with a [lab]",
        "table, and this is a protocol.",
        "Start one with: studytui protocols new my-study --from lab",
    ]
