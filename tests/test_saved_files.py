"""Protocols, studies and ID lists as people save them, and the limits on what is read."""

import os
import sys
import unicodedata

import pytest
from aiohttp import web

from studytui import StudyError
from studytui.agents import connection
from studytui.catalog import load_protocol
from studytui.core.settings_file import read_toml
from studytui.sheets.rows import read_ids
from studytui.study.file import parse_study
from tests.helpers import make_protocol, studytui, write_protocol


def decomposed(text):
    return unicodedata.normalize("NFD", text)


@pytest.mark.parametrize(
    ("parent", "line"),
    [
        ("hiring", 'order = "Per-Round"'),
        ("hiring", 'paradigm = "Hiring"'),
        ("ingroup-visible", 'labels = "HIDDEN"'),
        ("acre", 'task = "Rules"\ninteraction = "Self-Refine"'),
    ],
)
def test_a_keyword_may_have_any_letter_case(tmp_path, parent, line):
    typed = make_protocol(tmp_path, line, extends=parent)
    assert typed == make_protocol(tmp_path, line.lower(), extends=parent)


def test_a_studys_keywords_may_too_and_a_models_name_keeps_its_case(tmp_path, cli):
    path = tmp_path / "study.toml"
    path.write_text(
        'protocols = ["Hiring"]\nbots = ["Random"]\n'
        '[[mixes]]\ngenerations = ["Human", { model = "CoT", prompting = "CoT" }]'
    )
    model = parse_study(path, read_toml(path)).mixes[0].generations[1].llm
    assert (model.model, model.prompting) == ("CoT", "cot")
    path.write_text('protocols = ["Hiring"]\nbots = ["Random"]')
    assert cli("run", path).out.startswith("random: 1 of 1")


@pytest.mark.parametrize("written", [r"'my base\Zoë.toml'", r'"my base\\zoë"', '"my base/Zoë"'])
def test_a_parent_is_found_by_a_path_from_another_system(tmp_path, written):
    (tmp_path / "my base").mkdir()
    write_protocol(tmp_path / "my base", "rounds = 7", name=decomposed("Zoë"))
    (tmp_path / "child.toml").write_text(f"extends = {written}", encoding="utf-8")
    assert load_protocol("child.toml", tmp_path).rounds == 7


def test_a_file_name_from_macos_gives_the_same_fingerprint(tmp_path):
    names = ("café", decomposed("café"))
    assert len({make_protocol(tmp_path, name=name).fingerprint() for name in names}) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (r'extends = "..\base.toml"', "backslash"),
        (r'extends = "C:\Users\me\mine.toml"', "backslash"),
        ("extends = “hiring”", "curly quotes"),
        ('extends =\u00a0"hiring"', "no-break"),
        (r"{\rtf1\ansi extends", "rich text"),
        ('```toml\nextends = "hiring"\n```', "Delete the lines"),
        ("seed = " + "[" * 5000, "not valid TOML"),
        ("seed = " + "9" * 5000, "not valid TOML"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_read_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "mine.toml").write_text(text, encoding="utf-8")
    with pytest.raises(StudyError, match=cause):
        load_protocol("mine.toml", tmp_path)


@pytest.mark.parametrize(
    ("parent", "line", "limit"),
    [
        ("hiring", "rounds = 2001", "2000"),
        ("ingroup-visible", "turns = 5001", "5000"),
        ("ingroup-visible", 'groups = [{label="A", size=99}, {label="B", size=2}]', "100"),
        ("hiring-chain", "generations = 51", "50"),
    ],
)
def test_a_size_past_its_limit_is_told_the_limit(tmp_path, parent, line, limit):
    with pytest.raises(StudyError) as refusal:
        make_protocol(tmp_path, line, extends=parent)
    assert limit in refusal.value.remedy


@pytest.mark.parametrize("status", [200, 500])
def test_an_endless_reply_stops_the_run_and_is_not_asked_for_again(
    cli, server, monkeypatch, status
):
    async def endless():
        while True:
            yield b" " * 65536

    monkeypatch.setattr(connection, "MAX_BODY_BYTES", 1_000_000)
    server.first(web.Response(body=endless(), status=status))
    stopped = cli("run", "hiring", "--model", "m")
    assert (stopped.status, len(server.requests)) == (1, 1)
    assert "too long to read (over 1 MB)" in stopped.err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_list_of_ids_may_come_from_notepad_or_excel(tmp_path, encoding):
    path = tmp_path / "ids.csv"
    path.write_text(decomposed('sep=;\nID;\n007;\n"Zoë";\n\n'), encoding, newline="\r\n")
    assert read_ids(path) == ["007", "Zoë"]


@pytest.mark.parametrize(
    "text",
    [
        "007\nauth|7\n",
        'sep=;\n"007";\nauth|7;\n',
        "Wave 2, spring\n\nID\n007\nauth|7\n",
        "Name;Participant ID\nAda L.;007\nBo;auth|7\nCONSENT_REVOKED;9\n",
    ],
)
def test_ids_stand_alone_or_under_their_heading(tmp_path, text):
    (path := tmp_path / "ids.txt").write_text(text)
    assert read_ids(path) == ["007", "auth|7"]


@pytest.mark.parametrize("text", ["7\nAda,8", "7\n\x1b[32m8", "id\n7 8", "id\n7,8"])
def test_a_line_that_is_no_id_is_named(tmp_path, text):
    (path := tmp_path / "ids.txt").write_text(text)
    with pytest.raises(StudyError, match=r"[Ll]ine 2"):
        read_ids(path)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, paths are always Unicode")
def test_an_ascii_locale_takes_accents_in_paths_and_arguments(tmp_path, sql):
    write_protocol(tmp_path, "rounds = 2", name="张")
    write_protocol(tmp_path, "", name="Zoë", extends="张.toml")
    locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    arguments = ("run", "Zoë.toml", "--bot", "random", "--population", "Köln")
    assert studytui(*arguments, cwd=tmp_path, env=os.environ | locale).returncode == 0
    assert sql("SELECT protocol, population FROM session_list") == [("Zoë", "Köln")]
