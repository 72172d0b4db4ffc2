"""Seats that are lost in a game of several people, and who takes them over."""

import asyncio
import json

from studytui.lab.flow import run_visit
from studytui.store.visits import Ending
from tests.game_helpers import (
    SCORE,
    TWO_AND_BOTS,
    game_study,
    one_move_and_then_idle,
    page_named,
    together,
    totals,
)
from tests.helpers import read_export, unwrapped, write_protocol
from tests.lab_helpers import GAME, opened, take_visit
from tests.mock_server import MockServer, completion
from tests.scripted_front_end import IDLE, STOP, ScriptedFrontEnd, first_answer


async def test_a_substitute_takes_an_idle_seat_after_a_warning_and_its_moves_are_no_persons(
    tmp_path, cli, sql
):
    study = game_study(tmp_path, TWO_AND_BOTS, 'turn_s = 0.5\nsubstitute = "random"')
    idle, keen = await together(
        take_visit(study, "idle", meeting=one_move_and_then_idle()), take_visit(study, "keen")
    )
    assert any("lose your place" in warning for warning in idle.warnings)
    assert idle.ending == Ending.DROPPED_OUT and "did not answer in time" in idle.last_text
    assert "took over from 1" in page_named(keen, "others").body
    assert totals(cli, tmp_path) == {"idle": ("dropped_out", "0.50"), "keen": ("completed", "3.10")}

    assert cli("verify").status == cli("export").status == 0
    [(pseudonym,)] = sql("SELECT participant FROM people WHERE recruitment_id = 'idle'")
    (seat,) = [row for row in read_export("seats") if row["substitute"]]
    assert (seat["participant"], seat["kind"]) == (pseudonym, "human")
    turns = [row for row in read_export("turns") if row["actor_seat"] == seat["seat"]]
    assert len(turns) > 1
    assert [row["participant"] for row in turns] == [pseudonym] + ["random"] * (len(turns) - 1)
    assert [row["exclusion"] for row in read_export("sessions")] == ["substituted"]
    assert cli("export", "--keep-excluded").status == 0
    assert [row["exclusion"] for row in read_export("sessions")] == [""]

    assert (await asyncio.to_thread(cli, *SCORE)).status == 0
    assert cli("export", "--keep-excluded").status == 0
    scored = {r["seat"]: r["choices"] for r in read_export("predictions_by_person")}
    assert len(scored) == 2 and scored[seat["seat"]] == "1"


async def test_results_that_keep_such_a_game_still_tell_a_substitute_from_a_person(tmp_path, cli):
    with MockServer() as server:
        model = f'{{ model = "mock", base_url = "{server.url}" }}'
        lobby = f"turn_s = 1\nsubstitute = {model}"
        study = game_study(tmp_path, f'["human", "human", {model}]', lobby)
        write_protocol(tmp_path, GAME.replace("12", "40"), "game", "ingroup-visible")
        # The people only ever build trust, and the models never do.
        server.behaviour = lambda request: completion("Answer: exclude")
        await together(
            take_visit(study, "idle", meeting=["ally", IDLE]),
            take_visit(study, "keen", meeting="ally"),
        )
    assert "include its moves" in unwrapped(cli("compare", "--keep-excluded").out)
    assert cli("export", "--keep-excluded").status == 0
    (game,) = read_export("sessions")
    assert (float(game["people_to_models"]), float(game["models_to_people"])) == (1, 0)
    (lost,) = [row for row in read_export("seats") if row["substitute"]]
    by_seat = {row["participant"]: row for row in read_export("seat_differentials")}
    own = by_seat[lost["participant"]]
    assert int(own["in_group_turns"]) + int(own["out_group_turns"]) == 1

    assert cli("export", "--keep-excluded", "--format", "psych-101").status == 0
    (path,) = tmp_path.glob("exports/**/*.jsonl")
    lines = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    texts = {line["participant"]: line["text"] for line in lines}
    assert len(texts) == 2 and texts[lost["participant"]].count("<<ally>>") == 1
    assert not any("<<exclude>>" in text for text in texts.values())

    replay = cli("replay", game["session"]).out
    assert f"Seat {int(lost['seat']) + 1} lost: timed out. mock takes over." in replay
    assert "Played by the substitute, mock" in replay
    assert "Continued\n    Reaction time: 1,000 ms" in replay
    assert "seat lost: timed out" in cli("monitor").out


async def test_a_substitutes_advice_is_not_scored_as_the_advisers(tmp_path, cli):
    study = game_study(tmp_path, '["human", "human"]', 'turn_s = 0.5\nsubstitute = "random"', True)
    write_protocol(tmp_path, "rounds = 8\nunadvised_rounds = 4", "game", "hiring-advised")

    def all_but_one():
        return [lambda page: first_answer(page.answer)] * 7 + [IDLE]

    await together(*(take_visit(study, name, recommend=all_but_one()) for name in "AB"))
    assert cli("export", "--keep-excluded").status == 0
    advice = read_export("recommendations")
    assert [row["substitute"] for row in advice] == [""] * 7 + ["random"]
    (game,) = read_export("sessions")
    assert game["advice_coverage"] and game["unadvised_hires_coverage"]
    assert game["unadvised_advice_coverage"] == ""


async def test_a_page_that_says_who_is_a_person_tells_of_a_substitute_at_once(tmp_path):
    study = game_study(tmp_path, TWO_AND_BOTS, 'turn_s = 0.5\nsubstitute = "random"')
    write_protocol(tmp_path, GAME.replace("12", "40"), "game", "ingroup-small")

    def stop_when_told(page):
        return STOP if any(view.notice for view in stays.views) else first_answer(page.answer)

    stays = ScriptedFrontEnd(meeting=stop_when_told)
    with opened(study) as site:
        await together(take_visit(study, "idle", meeting=IDLE), run_visit(site, stays, "stays"))
    assert "A computer now plays" in stays.views[-1].notice
    first = next(view for view in (await take_visit(study, "stays")).views if view.number)
    assert "Welcome back" in first.notice and "A computer now plays" in first.notice


async def test_without_a_substitute_the_game_ends_and_its_place_opens(tmp_path, cli, sql):
    study = game_study(tmp_path, TWO_AND_BOTS, "turn_s = 0.5")
    _, keen = await together(take_visit(study, "gone", meeting=STOP), take_visit(study, "keen"))
    assert "ended early" in page_named(keen, "others").body and "DONE" in keen.last_text
    assert (await take_visit(study, "gone")).ending == Ending.DROPPED_OUT
    assert totals(cli, tmp_path) == {"gone": ("dropped_out", "0.50"), "keen": ("completed", "3.10")}
    await together(take_visit(study, "A"), take_visit(study, "B"))
    games = sql("SELECT status, schedule FROM sessions ORDER BY created")
    assert games == [("released", 1), ("completed", 1)]
    assert cli("verify").status == 0


async def test_time_when_nobody_could_play_counts_against_nobody(tmp_path, sql):
    study = game_study(tmp_path, TWO_AND_BOTS, "turn_s = 0.5")
    await together(*(take_visit(study, name, instructions=STOP) for name in "AB"))
    await asyncio.sleep(0.7)
    people = await together(take_visit(study, "A"), take_visit(study, "B"))
    assert all(page_named(person, "instructions") for person in people)
    assert all(any("Welcome back" in view.notice for view in person.views) for person in people)
    assert sql("SELECT status FROM sessions") == [("completed",)]


async def test_a_model_that_keeps_failing_is_replaced(tmp_path, sql):
    with MockServer() as server:
        model = f'{{ model = "mock", base_url = "{server.url}" }}'
    study = game_study(tmp_path, f'["human", {model}]', 'turn_s = 0.5\nsubstitute = "random"')
    (person,) = await together(take_visit(study, "P1"))
    assert person.ending == Ending.COMPLETED
    assert "took over from 3" in page_named(person, "others").body
    assert sql("SELECT DISTINCT kind FROM turns ORDER BY 1") == [("bot",), ("human",)]


async def test_a_failed_model_can_be_replaced_by_one_of_the_same_name(tmp_path, sql):
    with MockServer() as failing, MockServer() as spare:
        failing.behaviour = lambda request: completion("I would rather not.")
        own, substitute = (f'{{ model = "mock", base_url = "{s.url}" }}' for s in (failing, spare))
        study = game_study(tmp_path, f'["human", {own}]', f"substitute = {substitute}")
        await together(take_visit(study, "P1"))
    assert sql("SELECT status FROM sessions") == [("completed",)]


async def test_a_model_takes_over_from_a_person_and_twins_fill_every_persons_seat(
    tmp_path, cli, sql
):
    with MockServer() as server:
        model = f'{{ model = "mock", base_url = "{server.url}" }}'
        study = game_study(tmp_path, TWO_AND_BOTS, f"turn_s = 1\nsubstitute = {model}")
        await together(
            take_visit(study, "idle", meeting=one_move_and_then_idle()), take_visit(study, "keen")
        )
        assert ("llm",) in sql("SELECT kind FROM turns")
        twin = ("run", "game.toml", "--model", "mock", "--base-url", server.url, "--match", "human")
        assert (await asyncio.to_thread(cli, *twin)).status == 0
    kinds = [kind for (kind,) in sql("SELECT kind FROM seats ORDER BY rowid")]
    assert [kind.replace("human", "llm") for kind in kinds[:4]] == kinds[4:]
    assert cli("verify").status == 0
