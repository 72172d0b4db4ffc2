"""The rules of a person's visit, through a front end that has no screen."""

import asyncio
import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from studytui import StudyError
from studytui.cli.run import read_target
from studytui.lab.flow import VisitFlow, run_kiosk, run_visit
from studytui.lab.station import open_station
from studytui.store.database import StoreError
from studytui.store.visits import Ending
from tests.helpers import write_protocol
from tests.lab_helpers import DEMOGRAPHICS, GAME, LAB, SHORT, opened, take_visit, write_study
from tests.scripted_front_end import STOP, ScriptedFrontEnd, last_option

AMONG_BOTS = 'protocols = ["game"]\n[[mixes]]\nseats = ["human", "random"]'


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path, lab=LAB + DEMOGRAPHICS)


IN_A_FRESH_PROCESS = """
import asyncio, json, sys
from pathlib import Path
from studytui.lab import task
from tests.lab_helpers import take_visit
from tests.scripted_front_end import STOP, last_option

task.SHORTEST_WAIT_S = 0
alone, game = map(Path, sys.argv[1:])
visits = [
    take_visit(alone, None, id="P1", id_check=last_option, demographic=[30, "Left", None]),
    take_visit(alone, "P2", opening=STOP),
    take_visit(alone, "P2"),
    take_visit(game, "P3"),
]
seen = [
    [person.ending, person.names, person.views[0].notice, person.last_text]
    for person in map(asyncio.run, visits)
]
print(json.dumps([seen, list(sys.modules)]))
"""


def test_whole_visits_need_no_textual(study, tmp_path, sql):
    (folder := tmp_path / "game").mkdir()
    write_protocol(folder, GAME, "game", "ingroup-visible")
    command = [sys.executable, "-c", IN_A_FRESH_PROCESS, study, write_study(folder, AMONG_BOTS)]
    (whole, stopped, resumed, game), modules = json.loads(subprocess.check_output(command))
    assert "studytui.lab.flow" in modules
    assert [name for name in modules if name.startswith(("textual", "studytui.tui"))] == []

    rest = [*["opening", "outcome"] * 2, "closing", *["demographic"] * 3, "debrief", "end"]
    assert whole[:2] == ["completed", ["id", "id check", "consent", "instructions", *rest]]
    assert "3.25 GBP" in whole[3] and "code: DONE" in whole[3]
    answers = "SELECT value FROM visit_steps WHERE step = 'demographic' ORDER BY rowid LIMIT 3"
    assert sql(answers) == [("30",), ("Left",), (None,)]
    assert stopped[:2] == ["stopped", ["consent", "instructions", "opening"]]
    assert resumed[:3] == ["completed", rest, "Welcome back. This goes on where you stopped."]
    assert sql("SELECT status FROM sessions") == [("completed",)] * 2
    assert game[0] == "completed" and {"waiting", "meeting"} <= set(game[1])
    assert game[1][-4:] == ["others", "closing", "debrief", "end"]


async def test_many_visits_run_at_once_in_one_process(tmp_path, sql):
    with opened(write_study(tmp_path, 'protocols = ["secret-a", "secret-b"]\nn = 10')) as site:
        async with open_station(site.store, site.lineups) as station:
            flows = [VisitFlow(site, station, ScriptedFrontEnd()) for _ in range(21)]
            await asyncio.gather(*(flow.run(f"P{n}") for n, flow in enumerate(flows)))
    assert sorted(flow.ending for flow in flows) == [*[Ending.COMPLETED] * 20, Ending.FULL]
    assert sorted(sql("SELECT protocol, schedule FROM session_list")) == [
        (f"secret-{name}", number) for name in "ab" for number in range(1, 11)
    ]


async def test_a_failed_check_ends_with_its_own_code_and_pay_and_frees_the_place(tmp_path):
    write_protocol(
        tmp_path, f'{SHORT}\ncheck.on_failure = "screen_out"', "strict", "hiring-beliefs"
    )
    study = write_study(tmp_path, 'protocols = ["strict"]', LAB + DEMOGRAPHICS)
    person = await take_visit(study, "P1")
    assert person.ending == Ending.SCREENED_OUT
    assert "debrief" in person.names
    assert not {"opening", "demographic"} & set(person.names)
    assert "1.00 GBP" in person.last_text
    assert "code: OUT" in person.last_text
    assert (await take_visit(study, "P2", consent=STOP)).names == ["consent"]


async def test_a_game_says_who_the_others_were_even_after_a_stop_on_that_page(tmp_path):
    write_protocol(tmp_path, GAME, "game", "ingroup-visible")
    study = write_study(tmp_path, AMONG_BOTS)
    shown = (await take_visit(study, "P1", others=STOP)).pages[-1]
    assert "simple computer program" in shown.text()
    again = await take_visit(study, "P1")
    assert again.pages[0] == shown
    assert again.names[-2:] == ["debrief", "end"]


@pytest.mark.parametrize("page", ["consent", "opening", "demographic"])
async def test_with_a_locked_file_a_person_is_told_to_wait_and_goes_on(
    study, tmp_path, monkeypatch, page
):
    monkeypatch.setattr("studytui.lab.saving.SLOW_S", 0.2)
    monkeypatch.setattr("studytui.store.commit_queue.LEAVING_WAIT_S", 0.01)
    with closing(sqlite3.connect(tmp_path / "participants.db")) as editor:

        class Patient(ScriptedFrontEnd):
            async def ask(self, view):
                if view.page.name == page and page not in self.names:
                    editor.execute("BEGIN IMMEDIATE")
                return await super().ask(view)

            async def show(self, view):
                await super().show(view)
                if view.page.name == "saving":
                    editor.rollback()

        person = Patient()
        with opened(study) as site:
            assert await run_visit(site, person, "P1") == Ending.COMPLETED
    assert "database, which is busy" in person.pages[person.names.index(page) + 1].body


async def test_stopping_at_a_locked_file_gets_a_message_and_loses_nothing(
    study, tmp_path, monkeypatch
):
    monkeypatch.setattr("studytui.lab.saving.SLOW_S", 0.2)
    monkeypatch.setattr("studytui.store.commit_queue.LEAVING_WAIT_S", 0.01)
    with closing(sqlite3.connect(tmp_path / "participants.db")) as editor:

        def lock_and_answer(_):
            editor.execute("BEGIN IMMEDIATE")
            return "Left"

        class Impatient(ScriptedFrontEnd):
            async def show(self, view):
                if view.page.name == "saving" and editor.in_transaction:
                    self._running[-1].cancel()
                await super().show(view)

        with opened(study) as site, pytest.raises(StoreError, match="locked by another program"):
            await run_visit(site, Impatient(demographic=[30, lock_and_answer]), "P1")
    assert "Which hand?" in (await take_visit(study, "P1")).pages[0].text()


@pytest.mark.parametrize(
    ("fault", "message"), [("max_page_count = 1", "disk is full"), ("query_only = 1", "read-only")]
)
async def test_a_fault_at_consent_gets_a_message_and_leaves_no_half_visit(
    study, sql, fault, message
):
    def break_and_agree(_):
        # Pages that a migration has freed would still have room.
        station.recorder.store.db.execute("VACUUM")
        station.recorder.store.db.execute(f"PRAGMA {fault}")
        return "I agree"

    with opened(study) as site, pytest.raises(StoreError, match=message):
        async with open_station(site.store, site.lineups) as station:
            await VisitFlow(site, station, ScriptedFrontEnd(consent=break_and_agree)).run("P1")
    assert sql("SELECT * FROM people") == sql("SELECT * FROM sessions") == []


@pytest.mark.parametrize(
    ("lab", "message"),
    [
        ("", r"no \[lab\] table"),
        ("[lab]", "lab.consent"),
        (LAB.replace("3.10", "3.105"), r"lab.pay.base', line \d+.\n3.105 has more than 2 decimals"),
        (LAB.replace("3.10", '"3,10"'), "lab.pay.base"),
        (LAB.replace("https://", "javascript:"), "lab.completed.link"),
        (LAB.replace("{id}", "{ID}"), "Did you mean '{id}'"),
        (LAB + DEMOGRAPHICS.replace("town", "age"), "same name"),
        (LAB + DEMOGRAPHICS.replace("maximum = 120", ""), "a number item needs it"),
        (f"[lab]\nid_pattern = '('\n{LAB}", "no regular expression"),
    ],
)
def test_a_mistake_in_the_study_is_named_before_anything_is_stored(tmp_path, lab, message):
    with pytest.raises(StudyError, match=message), opened(write_study(tmp_path, lab=lab)):
        pass
    assert not (tmp_path / "participants.db").exists()


def test_the_example_study_marks_its_consent_as_a_template():
    consent = read_target("lab")[0].lab.consent
    assert "TEMPLATE" in consent.title
    assert consent.body.startswith("TEMPLATE")


async def test_a_withdrawal_at_the_debrief_leaves_the_kiosk_open(tmp_path, cli, sql):
    def withdraw(_):
        assert cli("withdraw", "7", "--yes").status == 0

    person = ScriptedFrontEnd(id=["7", STOP], id_check=last_option, debrief=withdraw)
    with opened(write_study(tmp_path)) as site:
        await run_kiosk(site, person)
    assert person.names[-3:] == ["debrief", "sorry", "id"]
    assert "answers are erased" in person.pages[-2].text()
    assert sql("SELECT * FROM visit_steps") == []
