"""Runs each page's examples in order, in an empty folder, with a mock server for any model.

A block with a file's name after its language is saved, and one marked `sh` is run. One marked
`output` is a part of what the commands above it print, with … for any text that it leaves out.
"""

import re
import shlex
import subprocess
import sys
import tomllib
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.main import get_command

from studytui.catalog import find_file, load_protocol
from studytui.cli.main import app
from studytui.core.settings_file import read_toml
from studytui.report.html import FORMATS
from studytui.study.file import is_study, parse_study
from tests.scripted_front_end import STOP, ScriptedFrontEnd, last_option

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
IN_A_PACKAGE = "## A paradigm or bot in a package"
"""The commands after this heading need its package, which test_extending installs."""
SET_UP = ("python", "pip ", ".venv", "git ", "pytest", "export ")
"""Installing, variables, benchmarks and the test suite itself."""


@pytest.fixture
def person(monkeypatch):
    """Gives the first valid answer to every page, undrawn. Other tests drive the real app."""
    ids = (f"P{number:03}" for number in range(1, 100))

    def front_end(*_):
        # At a kiosk, one person takes part and then it is closed.
        return ScriptedFrontEnd(id=[lambda _: next(ids), STOP], id_check=last_option)

    monkeypatch.setattr("studytui.tui.session.terminal_front_end", front_end)
    monkeypatch.setattr("studytui.cli.play._need_terminal", lambda: None)
    monkeypatch.setattr("studytui.lab.task.SHORTEST_WAIT_S", 0)


@pytest.fixture
def nobody_comes(monkeypatch):
    """`serve` opens no port, and stops once it has printed its links."""

    def listen(*address):
        return nullcontext(SimpleNamespace(getsockname=lambda: address))

    monkeypatch.setattr("studytui.web.server.listen", listen)
    monkeypatch.setattr("studytui.web.server.run_server", lambda *given: given[-2]())


@pytest.fixture(autouse=True)
def less_work(monkeypatch, stand_in_writer):
    """Other tests play long games and save figures in full."""

    def with_fewer_turns(path):
        content = read_toml(path)
        return content | {"turns": 60} if "turns" in content else content

    monkeypatch.setattr("studytui.catalog.read_toml", with_fewer_turns)
    for suffix in ("png", "pdf"):
        monkeypatch.delitem(FORMATS, suffix)


def shortened(arguments):
    """The same command, with at most five sessions or two of a study's chains to a cell."""
    if arguments[0] != "run":
        return arguments
    if "-n" in arguments:
        at = arguments.index("-n") + 1
        return [*arguments[:at], min(int(arguments[at]), 5), *arguments[at + 1 :]]
    return [*arguments, "-n", 2] if len(arguments) == 2 else arguments


def blocks_of(page):
    text = page.read_text("utf-8").partition(IN_A_PACKAGE)[0]
    return re.findall(r"^```(\w*) ?(\S*)\n(.*?)^```", text, re.M | re.S)


def shows(shown, printed):
    """From the start of a line to the end of one. Where the others break depends on the screen."""
    pattern = r"\s+".join(map(re.escape, shown.split())).replace("…", ".*?")
    return bool(re.search(f"^ *{pattern} *$", printed, re.M | re.S))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
@pytest.mark.slow
def test_the_examples_work_and_print_what_is_shown(
    page, cli, server, sql, person, nobody_comes, tmp_path, monkeypatch
):
    # One stream, in the order that a terminal shows.
    monkeypatch.setattr(sys, "stderr", sys.stdout)
    blocks = blocks_of(page)
    in_full = any(language == "output" for language, _, _ in blocks)
    if not in_full:
        monkeypatch.setattr("studytui.analysis.power.STUDIES", 100)
    printed, commands, expected = {}, [], []
    for language, saved_as, code in blocks:
        commands = re.findall(r"^studytui .*$", code, re.M) or commands
        if saved_as:
            (tmp_path / saved_as).parent.mkdir(exist_ok=True)
            (tmp_path / saved_as).write_text(code, encoding="utf-8")
        elif language == "sh":
            for part in filter(str.strip, re.split(r"^(studytui .*)$", code, flags=re.M)):
                if part.startswith("studytui "):
                    arguments = shlex.split(part, comments=True)[1:]
                    result = cli(*(arguments if in_full else shortened(arguments)))
                    assert result.status == 0, f"{part}\n{result.out}"
                    printed.setdefault(part, result.out)
                elif not part.strip().startswith(SET_UP):
                    subprocess.run(["sh", "-ec", part], check=True)
        elif language == "output":
            expected.append((commands, code))
        elif language == "python":
            exec(code, {})
        elif language == "sql":
            cli("run", "hiring", "--bot", "random")
            assert sql(code)
        elif language == "toml":
            (path := tmp_path / "example.toml").write_text(code, encoding="utf-8")
            if "extends" in (content := tomllib.loads(code)):
                load_protocol(str(path))
            elif is_study(content):
                whole = read_toml(find_file("lab"))
                if "parts" in content:
                    del whole["protocols"]
                parse_study(path, whole | content | {"lab": whole["lab"] | content.get("lab", {})})
    # Last, since a page may open with the result of a command that it comes to later.
    for commands, shown in expected:
        said = "".join(printed[command] for command in commands)
        assert shows(shown, said), f"The page shows:\n{shown}\nThe commands printed:\n{said}"


@pytest.mark.parametrize("shown", ["n 30", "n 3", "30", "n 31 … 2", "m 2\n…\nn 30 of 30"])
def test_output_that_differs_is_noticed(shown):
    assert shows("n 30 of …\nm 2\n", printed := "title\nn 30 of 30  \nm 2\n")
    assert not shows(shown, printed)


def test_a_guide_shows_no_output_that_goes_unchecked():
    for page in ROOT.glob("docs/guides/*.md"):
        assert "text" not in [language for language, _, _ in blocks_of(page)], page.name


def test_every_link_leads_to_a_file_and_a_heading():
    for page in PAGES:
        for target, anchor in re.findall(
            r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        ):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
                anchors = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
                assert anchor in anchors, f"{page.name}: {target}#{anchor}"


def in_code_type(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)
    return re.findall(r"`([^`\n]+)`", prose)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_file_of_ours_that_a_page_names_exists(page):
    folders = {each.name: ROOT / "studytui" for each in (ROOT / "studytui").iterdir()}
    folders |= dict.fromkeys(("benchmarks", "docs", "protocols", "studytui", "tests"), ROOT)
    named = re.findall(r"(?<![\w/.-])(\w+)(/[\w./-]*)", " ".join(in_code_type(page)))
    paths = [folders[first] / f"{first}{rest}" for first, rest in named if first in folders]
    assert [path for path in paths if not path.exists()] == []


def test_the_manual_names_every_flag_and_no_other():
    def flags_of(command):
        for parameter in command.params:
            yield from (*parameter.opts, *parameter.secondary_opts)
        for each in getattr(command, "commands", {}).values():
            yield from flags_of(each)

    flags = {each for each in flags_of(get_command(app)) if each.startswith("--")}
    ours = [page for page in PAGES if page.stem not in ("benchmarks", "faults")]
    text = " ".join(page.read_text("utf-8") for page in ours)
    of_other_programs = {"--jinja", "--generation-config"}
    named = set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text)) - of_other_programs
    assert named ^ flags <= {"--help", "--version"}


def test_the_architecture_has_the_layers_that_are_enforced():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["importlinter"]
    enforced = [each.split(" | ") for each in reversed(contracts["contracts"][0]["layers"])]
    text = (ROOT / "docs/architecture.md").read_text("utf-8").partition("## Layers")[2]
    rows = re.findall(r"^\| (`.*?) \|", text.partition("\n## ")[0], re.M)
    assert [*(re.findall(r"`(\w+)", row) for row in rows), ["__main__"]] == enforced


def test_the_manual_describes_every_table_of_the_database(cli, sql):
    cli("run", "hiring", "--bot", "random")
    tables = sql("SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB '[a-z]*'")
    assert {name for (name,) in tables} - set(in_code_type(ROOT / "docs/data.md")) == set()


def test_the_readme_lists_every_page_and_ci_runs_its_test_command():
    readme = PAGES[0].read_text("utf-8")
    assert [page for page in PAGES[1:] if page.relative_to(ROOT).as_posix() not in readme] == []
    assert re.search(r"^python3 .*pytest.*$", readme, re.M)[0] in (ROOT / ".ci/run").read_text()
