"""What people typed, their IDs and their times, in each format of `studytui export`."""

import asyncio
import json
from pathlib import Path
from random import Random

import openpyxl
import pytest

from studytui import load_protocol
from tests.game_helpers import game_study
from tests.helpers import make_protocol, read_csv, record_person, write_protocol
from tests.lab_helpers import DEMOGRAPHICS, LAB, take_visit, write_study
from tests.mock_server import completion, pick
from tests.scripted_front_end import first_answer

FORMATS = ("csv", "xlsx", "psych-ds", "psych-101")
PUBLISHED = ("psych-ds", "psych-101")
ID = "5f3a9cZoe"
LEFT_OUT = "[typed text left out]"


def exported(cli, format_, *flags):
    """All the text of a fresh export."""
    result = cli("export", "--format", format_, *flags)
    assert result.status == 0, result.err
    texts = []
    for path in map(Path, result.out.splitlines()):
        if path.suffix == ".xlsx":
            texts += [str(row) for sheet in openpyxl.load_workbook(path) for row in sheet.values]
        else:
            texts.append(path.read_text("utf-8"))
    return "\n".join(texts)


@pytest.fixture
def chain(tmp_path):
    """A person's advice, which the next generation is shown and repeats."""
    protocol = make_protocol(tmp_path, "rounds = 2\ngenerations = 2", extends="hiring-chain")
    db = tmp_path / "participants.db"
    record_person(db, protocol, ID, f"I am\n{ID.lower()}, of Elm Street")
    record_person(db, protocol, "P02", f"Thanks, {ID}! Signed P02, not P021")


@pytest.mark.parametrize("format_", FORMATS)
def test_a_typed_id_is_erased_wherever_it_was_repeated(format_, chain, cli):
    text = exported(cli, format_, "--with-typed-text")
    assert ID.lower() not in text.lower()
    assert "[ID], of Elm Street" in text and "Thanks, [ID]! Signed [ID], not P021" in text


@pytest.mark.parametrize("format_", PUBLISHED)
def test_formats_for_publishing_leave_out_what_people_typed(format_, chain, cli):
    text = exported(cli, format_)
    assert "Elm" not in text and "Thanks" not in text and LEFT_OUT in text
    assert f"<<{LEFT_OUT}>>" not in text
    assert "in 2 sessions" in cli("export", "--format", format_).err


@pytest.mark.parametrize("format_", PUBLISHED)
async def test_what_only_a_bot_wrote_stays_in_a_persons_game(format_, cli, tmp_path):
    study = game_study(tmp_path, '["human", "greedy"]', advised=True)
    await take_visit(study, "P1")
    await asyncio.to_thread(cli, "export")
    reason = read_csv("exports/advised/recommendations.csv")[0]["reason"]
    text = await asyncio.to_thread(exported, cli, format_)
    assert reason and reason in text and LEFT_OUT not in text


async def test_an_advisers_words_are_left_out_of_the_other_players_pages(cli, tmp_path):
    def advise(page):
        return first_answer(page.answer) | {"reason": f"ask {ID} at Elm Street"}

    study = game_study(tmp_path, '["follower", "human"]', advised=True)
    await take_visit(study, ID, recommend=advise)
    assert "ask [ID] at Elm" in await asyncio.to_thread(exported, cli, "csv")
    for format_ in PUBLISHED:
        assert "Elm" not in await asyncio.to_thread(exported, cli, format_)


def test_a_shadow_that_repeats_a_persons_words_does_not_give_them_away(cli, server, tmp_path):
    (tmp_path / "task.toml").write_text(
        'paradigm = "survey"\nseed = 1\n'
        '[[pages]]\n[[pages.items]]\nname = "who"\nquestion = "Who?"\nkind = "text"\n'
        '[[pages]]\n[[pages.items]]\nname = "tea"\nquestion = "Tea?"\noptions = ["Yes", "No"]\n'
    )
    record_person(tmp_path / "participants.db", load_protocol("task.toml"), ID, f"Elm {ID}")
    server.behaviour = lambda request: completion(
        f"Answer: {pick(request)}", reasoning_content=json.dumps(request["messages"])
    )
    shadow = cli("run", "task.toml", "--model", "m", "--shadow", "human", "--with-typed-text")
    assert shadow.status == 0, shadow.err
    assert ID not in exported(cli, "csv")
    assert "Elm [ID]" in read_csv("exports/survey/calls.csv")[0]["reasoning"]
    assert "Elm" not in exported(cli, "psych-ds")


def test_a_typed_demographic_answer_leaves_neither_itself_nor_in_a_persona(cli, server, tmp_path):
    study = write_study(tmp_path, 'protocols = ["secret-a"]\nn = 1', LAB + DEMOGRAPHICS)
    asyncio.run(take_visit(study, ID, demographic=[34, "Left", f"Elmton {ID}"]))
    server.behaviour = lambda request: completion(
        f"Answer: {pick(request)}", reasoning_content=request["messages"][0]["content"]
    )
    twin = ("--model", "m", "--persona", "You live in {town}.", "--match", "human")
    assert cli("run", study, *twin, "--with-typed-text").status == 0
    whole = exported(cli, "csv")
    assert "You live in Elmton [ID]." in whole and ID not in whole
    assert "Elmton" not in exported(cli, "psych-ds")
    (path,) = tmp_path.glob("exports/hiring/psych-ds/data/*demographics*")
    assert [row["answer"] for row in read_csv(path)] == ["34", "Left", LEFT_OUT]


def test_a_typed_answer_that_several_gave_names_no_correlation(cli, tmp_path):
    write_protocol(tmp_path, "rounds = 6", "game")
    study = write_study(tmp_path, 'protocols = ["game.toml"]\nn = 8', LAB + DEMOGRAPHICS)
    for n in range(8):
        rng = Random(n)
        script = {"opening": lambda page, rng=rng: rng.choice(page.answer.names)}
        answers = [20 + n, "Left", ("Elmton", "Oakby")[n % 2]]
        asyncio.run(take_visit(study, f"P0{n}", demographic=answers, **script))
    assert "town = Oakby" in exported(cli, "csv")
    assert "Oakby" not in exported(cli, "psych-ds")
    (path,) = tmp_path.glob("exports/hiring/psych-ds/data/*correlations*")
    assert "age" in {row["other"] for row in read_csv(path)}


def test_a_word_that_is_someone_elses_id_stays(cli, tmp_path):
    protocol = make_protocol(tmp_path, "rounds = 2\ngenerations = 2", extends="hiring-chain")
    record_person(tmp_path / "participants.db", protocol, "test", "none")
    record_person(tmp_path / "participants.db", protocol, "7", "a hard test: I got 7 points")
    assert "a hard test: I got 7 points" in exported(cli, "csv")


def test_psych_ds_does_not_say_when_people_took_part(cli, sql, tmp_path):
    record_person(tmp_path / "participants.db", make_protocol(tmp_path), ID)
    ((day,),) = sql("SELECT substr(created, 1, 10) FROM sessions")
    assert day in exported(cli, "csv") and day not in exported(cli, "psych-ds")
    (path,) = tmp_path.glob("exports/hiring/psych-ds/data/*events*")
    times = [row["time"] for row in read_csv(path)]
    assert times[0] == "1970-01-01T00:00:00.000Z" < times[-1]


@pytest.fixture
def imported(cli, tmp_path):
    (tmp_path / "tea.toml").write_text(
        'paradigm = "survey"\nseed = 1\n[[pages]]\n[[pages.items]]\nname = "tea"\n'
        'question = "Tea?"\noptions = ["-1", "0", "+1"]\nscores = [-1, 0, 1]\n'
    )
    (tmp_path / "data.csv").write_text(
        "participant,tea,z,code,job\n"
        + "".join(f"R{n}x,{n % 2 - 1},-0.53,007,nurse\n" for n in range(6))
        + "R9x,0,=1+1,007,I am R9x the mayor\n"
    )
    keep = ("--keep", "z", "--keep", "code", "--keep", "job")
    result = cli("import", "data.csv", "--protocol", "tea.toml", "--population", "p", *keep)
    assert result.status == 0, result.err


def test_an_imported_columns_rare_words_count_as_typed(imported, cli):
    assert "I am [ID] the mayor" in exported(cli, "csv")
    text = exported(cli, "psych-ds")
    assert "mayor" not in text and "nurse" in text and "-0.53" in text


def test_numbers_that_are_stored_as_text_stay_numbers(imported, cli, monkeypatch):
    cli("export")
    answers = [row["answer"] for row in read_csv("exports/survey/demographics.csv")]
    assert {"-0.53", "007", "'=1+1"} <= set(answers) and "'-0.53" not in answers
    assert {row["option"] for row in read_csv("exports/survey/answers.csv")} == {"-1", "0"}

    cli("export", "--format", "xlsx")
    sheet = openpyxl.load_workbook("exports/survey/survey.xlsx")["demographics"]
    assert {-0.53, "007"} <= {row[-1] for row in sheet.values}

    monkeypatch.setattr("locale.localeconv", lambda: {"decimal_point": ","})
    cli("export", "--excel")
    german = read_csv("exports/survey/demographics.csv", "utf-8-sig", delimiter=";")
    assert "-0,53" in {row["answer"] for row in german}
