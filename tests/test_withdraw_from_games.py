"""A withdrawal takes one person's words from a shared game, and leaves the others'."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from tests.game_helpers import SCORE, game_study, together, totals, until
from tests.helpers import read_export
from tests.lab_helpers import opened, take_visit
from tests.mock_server import MockServer, completion
from tests.scripted_front_end import IDLE, first_answer


def advise(page):
    return first_answer(page.answer) | {"reason": "my own secret words"}


async def test_a_withdrawal_takes_one_persons_words_and_leaves_the_others_game(tmp_path, cli, sql):
    study = game_study(tmp_path, '["human", "human"]', advised=True)
    people = await together(*(take_visit(study, name, recommend=advise) for name in "AB"))
    adviser, decider = "AB" if "recommend" in people[0].names else "BA"
    before = totals(cli, tmp_path)
    assert cli("backup", "copy.db").status == cli("withdraw", adviser, "--yes").status == 0
    assert cli("merge", "copy.db").status == 0
    assert b"secret words" not in (tmp_path / "participants.db").read_bytes()
    assert totals(cli, tmp_path) == {decider: before[decider]}
    assert sql("SELECT participant = 'withdrawn' FROM seats ORDER BY seat") == [(0,), (1,)]
    assert cli("verify").status == cli("export").status == 0
    assert len(read_export("hires")) == 3
    assert [row["status"] for row in read_export("sessions")] == ["completed"]


async def test_words_that_are_withdrawn_during_a_game_reach_no_model_afterwards(tmp_path, cli, sql):
    with MockServer() as server:
        lobby = f'turn_s = 1\nsubstitute = {{ model = "mock", base_url = "{server.url}" }}'
        study = game_study(tmp_path, '["human", "human"]', lobby, advised=True)
        server.behaviour = lambda request: completion("applicant: Tufa\nreason: A hunch.")
        with opened(study):
            visits = [take_visit(study, name, recommend=[advise, IDLE]) for name in "AB"]
            playing = asyncio.gather(*visits, return_exceptions=True)
        await until(sql, "SELECT 1 FROM texts WHERE text LIKE '%secret words%'")
        [(adviser,)] = sql("SELECT recruitment_id FROM seats NATURAL JOIN people WHERE seat = 1")
        assert cli("withdraw", adviser, "--yes").status == 0
        await together(playing)
    assert server.requests and "secret words" not in str(server.requests)
    assert sql("SELECT status FROM sessions") == [("completed",)] and cli("verify").status == 0


async def test_a_withdrawal_takes_the_shadows_that_repeat_a_shared_game(tmp_path, cli, sql):
    study = game_study(tmp_path, '["human", "human"]', advised=True)
    people = await together(*(take_visit(study, name, recommend=advise) for name in "AB"))
    adviser = "A" if "recommend" in people[0].names else "B"
    assert (await asyncio.to_thread(cli, *SCORE)).status == 0
    assert cli("backup", "copy.db").status == cli("withdraw", adviser, "--yes").status == 0
    assert cli("merge", "copy.db").status == 0
    assert b"secret words" not in (tmp_path / "participants.db").read_bytes()
    assert (await asyncio.to_thread(cli, *SCORE)).status == cli("verify").status == 0
    shadows = sql("SELECT status FROM sessions WHERE role = 'shadow' ORDER BY created")
    assert shadows == [("withdrawn",), ("completed",)]


@pytest.mark.parametrize("into", ["early.db", "participants.db"])
async def test_a_withdrawal_during_a_game_reaches_a_fuller_copy(tmp_path, cli, into):
    def saying(words):
        return lambda page: first_answer(page.answer) | {"reason": f"{words} secret words"}

    def copy_and_advise(page):
        with (
            closing(sqlite3.connect("participants.db")) as live,
            closing(sqlite3.connect("early.db")) as early,
        ):
            live.backup(early)
        return saying("later")(page)

    study = game_study(tmp_path, '["human", "human"]', advised=True)
    people = await together(
        *(
            take_visit(study, name, recommend=[saying("first"), copy_and_advise, saying("last")])
            for name in "AB"
        )
    )
    adviser = "A" if "recommend" in people[0].names else "B"
    assert cli("withdraw", adviser, "--yes", "--db", "early.db").status == 0
    other = "participants.db" if into == "early.db" else "early.db"
    for _ in range(2):
        assert cli("merge", other, "--db", into).status == cli("verify", "--db", into).status == 0
        assert b"secret words" not in (tmp_path / into).read_bytes()
    assert cli("export", "--db", into).status == 0
    assert [row["status"] for row in read_export("sessions")] == ["completed"]

    # A shadow that only the fuller copy has repeats the words too.
    if into == "early.db":
        assert (await asyncio.to_thread(cli, *SCORE)).status == 0
        assert cli("merge", other, "--db", into).status == cli("verify", "--db", into).status == 0
        assert b"secret words" not in (tmp_path / into).read_bytes()


async def test_copies_from_before_and_after_a_withdrawal_merge_despite_erased_replies(
    tmp_path, cli
):
    with MockServer() as server:
        lobby = f'turn_s = 1\nsubstitute = {{ model = "mock", base_url = "{server.url}" }}'
        study = game_study(tmp_path, '["human", "human"]', lobby, advised=True)
        server.behaviour = lambda request: completion("applicant: Tufa\nreason: A hunch.")
        people = await together(*(take_visit(study, n, recommend=[advise, IDLE]) for n in "AB"))
    adviser = "A" if "recommend" in people[0].names else "B"
    assert server.requests
    assert cli("backup", "copy.db").status == cli("withdraw", adviser, "--yes").status == 0
    for source, into in (("copy.db", "participants.db"), ("participants.db", "copy.db")):
        assert cli("merge", source, "--db", into).status == cli("verify", "--db", into).status == 0
        assert b"secret words" not in (tmp_path / into).read_bytes()
