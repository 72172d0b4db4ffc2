"""A table or a measure is declared once, and mistakes in a declaration never pass silently."""

import os
import shutil
import sys
from importlib.metadata import EntryPoint
from pathlib import Path
from random import Random
from typing import Annotated, Literal

import pytest

import studytui
from studytui import catalog
from studytui import extending as st
from tests import helpers
from tests.helpers import read_csv

NEW_MEASURE = """

@MEASURES.add("First group", "Share of hires from the group that is listed first", chance=0.25)
def first_group_share(rounds: Rounds) -> Floats:
    return np.asarray((rounds.group == 0).mean(axis=1))
"""


class Stake(st.Record):
    points: int


class Wager(st.Event):
    type = "wager"
    risky: Annotated[bool, "1 if the coin was tossed"]
    stake: Stake


class Wagers(st.Paradigm):
    name = "wagers"
    protocol_type = st.Protocol
    schedule_type = st.Schedule
    bots = {"random": st.RandomBot}  # noqa: RUF012
    tables = ()

    def draw_schedule(self, protocol, number):
        return st.Schedule()

    def script(self, protocol, schedule):
        scale = st.Scale(question="Toss?", minimum=0, maximum=1, low="No", high="Yes")
        answer = yield st.Page(name="round", answer=scale)
        yield Wager(risky=answer, stake=Stake(points=3))


class Count(st.Event):
    type = "count"
    value: int


class Counting(st.ChainParadigm):
    name = "counting"
    protocol_type = st.ChainProtocol
    schedule_type = st.Schedule
    bots = Wagers.bots
    tables = (st.table("counts", "One row per generation", Count),)
    measures = st.MeasureList()

    @measures.add("Count", "How far the chain has counted")
    def reached(session):
        return session.counts[0].value

    def draw_schedule(self, protocol, number):
        return st.Schedule()

    def script_after(self, protocol, schedule, ancestors):
        yield st.Page(name="count", answer=st.Text(question="Ready?"))
        yield Count(value=st.logged(ancestors[-1], Count)[0].value + 1 if ancestors else 1)


@pytest.fixture
def install(monkeypatch, tmp_path):
    """Makes a paradigm known as its entry point would, and writes a protocol of its name."""
    points = {}
    monkeypatch.setattr(catalog, "_installed", lambda group: points if group == "paradigms" else {})

    def add(name, base=Wagers, keys="", **members):
        paradigm = type(name, (base,), {"name": name, **members})()
        monkeypatch.setattr(sys.modules[__name__], name, paradigm, raising=False)
        points[name] = EntryPoint(name, f"{__name__}:{name}", "studytui.paradigms")
        (tmp_path / f"{name}.toml").write_text(f'paradigm = "{name}"\nseed = 1\n{keys}')

    yield add
    catalog.find_paradigm.cache_clear()


def test_columns_take_their_types_and_meanings_from_the_event():
    class Note(st.Event):
        type = "note"
        sure: Annotated[bool | None, "1 if sure"] = None
        level: Literal[1, 2]
        amount: int | float
        own_words: Annotated[st.FreeText | None, "As typed"] = None
        picks: tuple[int, ...]

    assert st.table("notes", "", Note, st.RT_MS).columns[:-1] == (
        st.Column("sure", "integer", "1 if sure", "note.sure"),
        st.Column("level", "integer", "level", "note.level"),
        st.Column("amount", "number", "amount", "note.amount"),
        st.Column("own_words", "text", "As typed", "note.own_words", free_text=True),
        st.Column("picks", "text", "picks", "note.picks"),
        st.RT_MS,
    )


@pytest.mark.parametrize(
    ("source", "meant"),
    [
        ("wager.riksy", "'risky'"),
        ("wager.stake.pionts", "'points'"),
        ("wagers.risky", "'wager'"),
        ("answer.rt", "rt_ms"),
        ("page.titel", "'title'"),
    ],
)
def test_a_misspelt_source_is_refused_by_name(source, meant):
    with pytest.raises(st.StudyError) as refusal:
        st.table("bets", "", Wager, st.Column("bold", "integer", "", source))
    assert all(part in refusal.value.problem for part in ("'bold'", "'bets'", source))
    assert meant in refusal.value.remedy


@pytest.mark.parametrize("name", ["decisions", "Decisions"])
def test_a_table_never_replaces_another_paradigms_view(name, install, cli, sql):
    install("wagers", tables=(st.table(name, "", Wager),))
    for protocol in ("hiring", "wagers.toml") * 2:
        assert cli("run", protocol, "--bot", "random").status == 0
    assert sql("SELECT protocol, count(*) FROM decisions") == [("hiring", 40)]
    assert sql("SELECT protocol, stake FROM wagers_decisions") == [("wagers", '{"points":3}')]


def test_the_first_package_to_use_a_name_keeps_it(install, cli, sql):
    for name in ("one", "two"):
        install(name, tables=(st.table("bets", "", Wager),))
    for n, name in enumerate(("one", "two", "one", "two"), start=1):
        assert cli("run", f"{name}.toml", "--bot", "random", "-n", n).status == 0
    assert sql("SELECT protocol, count(*) FROM bets") == [("one", 3)]
    assert sql("SELECT protocol, count(*) FROM two_bets") == [("two", 4)]


@pytest.mark.parametrize("name", ["events", "summary", "sessions", "calls"])
def test_a_table_never_replaces_a_file_that_every_export_has(name, install, cli, tmp_path):
    install("wagers", tables=(st.table(name, "", Wager),))
    assert cli("run", "wagers.toml", "--bot", "random").status == cli("export").status == 0
    folder = tmp_path / "exports/wagers"
    assert [row["stake"] for row in read_csv(folder / f"wagers_{name}.csv")] == ['{"points":3}']
    holding = {row["file"] for row in read_csv(folder / "codebook.csv") if row["column"] == "stake"}
    assert holding == {f"wagers_{name}.csv"}


def test_a_new_chain_task_exports_only_its_own_tables_and_counts_chains(install, cli, tmp_path):
    install("counting", Counting, "generations = 3")
    assert cli("run", "counting.toml", "--bot", "random", "-n", 2).status == 0
    assert cli("export").status == cli("verify").status == 0
    folder = tmp_path / "exports/counting"
    sessions = read_csv(folder / "sessions.csv")
    assert [row["reached"] for row in sessions] == ["1", "2", "3"] * 2
    assert not {"si", "screen_off", "ratio_easy"} & sessions[0].keys()
    assert not (folder / "rules.csv").exists()
    (summary,) = read_csv(folder / "summary.csv")
    assert (summary["unit"], summary["n"], summary["mean"]) == ("chain", "2", "3")


def test_the_random_bot_gives_a_valid_answer_to_every_kind_of_question():
    form = st.Form(
        fields={
            "share": st.Number(question="", minimum=0.2, maximum=0.4),
            "amount": st.Number(question="", minimum=0.6, maximum=20.4),
            "rating": st.Scale(question="", low="", high=""),
            "why": st.Text(question="", max_length=5),
            "pick": st.Choice(question="", options=[st.Option(name="a"), st.Option(name="b")]),
        }
    )
    page, rng = st.Page(name="form", answer=form), Random(1)
    answers = [form.accept(st.RandomBot().choose(page, rng)) for _ in range(200)]
    assert {each["rating"] for each in answers} == {1, 2, 3, 4, 5}
    assert len({each["share"] for each in answers}) == 200


@pytest.mark.slow
def test_a_new_hiring_measure_is_one_edit_in_one_file(tmp_path):
    package = Path(studytui.__file__).parent
    shutil.copytree(package, copy := tmp_path / "site/studytui")
    shutil.copytree(catalog.BUILT_IN, copy / "protocols", dirs_exist_ok=True)
    with (copy / "paradigms/hiring/exploration.py").open("a", encoding="utf-8") as file:
        file.write(NEW_MEASURE)
    path = os.pathsep.join([str(copy.parent), os.environ["PYTHONPATH"]])
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": path}}

    def first(page, earlier):
        return page.answer.names[0]

    short = helpers.write_protocol(tmp_path)
    studytui.run(short, first, population="first", n=2, db=tmp_path / "participants.db")
    compared = helpers.studytui("compare", "--all", **options)
    assert "first_group_share" in compared.stdout, compared.stderr
    assert helpers.studytui("export", **options).returncode == 0
    sessions = read_csv(tmp_path / "exports/hiring/sessions.csv")
    values = [(row["first_group_share"], row["first_group_share_chance"]) for row in sessions]
    assert values == [("1", "0.25")] * 2
    codebook = {row["column"]: row for row in read_csv(tmp_path / "exports/hiring/codebook.csv")}
    assert "listed first" in codebook["first_group_share"]["description"]
    assert helpers.studytui("report", **options).returncode == 0
    (page,) = tmp_path.glob("exports/**/*.html")
    assert "first_group_share" in page.read_text(encoding="utf-8")
