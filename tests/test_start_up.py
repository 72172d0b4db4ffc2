"""A command loads no large library that it does not use."""

import subprocess
import sys

from tests.helpers import write_protocol

LIST_MODULES = """
import sys
from studytui.cli.main import app

app(sys.argv[1:], standalone_mode=False)
print(*sys.modules)
"""
LARGE = {"anthropic", "babel", "jinja2", "matplotlib", "openpyxl", "scipy", "textual", "torch"}


def loaded_by(folder, *command):
    command = [sys.executable, "-c", LIST_MODULES, *command]
    output = subprocess.check_output(command, cwd=folder, text=True)
    return set(output.splitlines()[-1].split())


def test_help(tmp_path):
    unused = {*LARGE, "aiohttp", "numpy", "openai", "pydantic", "rich", "sqlite_utils"}
    assert not loaded_by(tmp_path, "--help") & unused


def test_a_run(tmp_path, server):
    write_protocol(tmp_path)
    loaded = loaded_by(tmp_path, "run", "short.toml", "--model", "m", "--base-url", server.url)
    assert server.requests
    assert not loaded & {
        *LARGE,
        "numpy",
        "pandas",
        "aiohttp.web",
        "studytui.analysis",
        "studytui.lab",
    }


def test_no_providers_package_is_loaded_unless_a_model_is_called(tmp_path):
    write_protocol(tmp_path)
    for flags in (("--bot", "random"), ("--model", "m", "--dry-run")):
        assert not loaded_by(tmp_path, "run", "short.toml", *flags) & {"openai", "anthropic"}


def test_a_command_that_computes_nothing(tmp_path):
    (tmp_path / "participants.db").touch()
    assert not loaded_by(tmp_path, "amend") & {*LARGE, "numpy", "pandas"}
