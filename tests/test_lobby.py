"""Waiting for the others, and who is seated in a game."""

import asyncio

import pytest

from studytui import StudyError
from studytui.store.visits import Ending
from studytui.web.translation import translation_notes
from tests.game_helpers import TWO_AND_BOTS, game_study, page_named, together, totals, until
from tests.helpers import read_export, write_protocol
from tests.lab_helpers import LAB, PAY, opened, take_visit, write_study
from tests.scripted_front_end import LEAVE, STOP

CHECK = """
instructions = [{ title = "The game", body = "Four play." }]
check.title = "Check"
check.attempts = 1
check.on_failure = "screen_out"
check.screen_out = { title = "Sorry", body = "That was wrong." }
check.questions.size = { question = "How many?", options = ["Four", "Nine"], answer = "Four" }
"""


@pytest.mark.parametrize("script", [{}, {"lobby": LEAVE}])
async def test_someone_who_waits_in_vain_or_leaves_gets_a_code_and_flat_pay(tmp_path, cli, script):
    study = game_study(tmp_path, '["human"]', f"wait_s = {600 if script else 0.3}")
    person = await take_visit(study, "P1", **script)
    assert person.ending == Ending.UNMATCHED
    for said in ("missing: 3", "10 minutes at most" if script else "1 second at most", "0.75 GBP"):
        assert said in page_named(person, "lobby").body
    assert "0.75 GBP" in person.last_text and "ALONE" in person.last_text
    assert (await take_visit(study, "P1")).names == ["end"]
    assert totals(cli, tmp_path) == {"P1": ("unmatched", "0.75")}


async def test_only_people_who_passed_the_check_and_are_still_there_are_seated(tmp_path, sql):
    study = game_study(tmp_path, TWO_AND_BOTS, CHECK)
    study.write_text(f"n = 1\n{study.read_text('utf-8')}", encoding="utf-8")
    failed = await take_visit(study, "failed", check="Nine")
    assert failed.ending == Ending.SCREENED_OUT and "OUT" in failed.last_text
    assert "check" not in (await take_visit(study, "failed")).names
    await take_visit(study, "reading", check=STOP)
    await take_visit(study, "gone", lobby=STOP)
    await together(take_visit(study, "A"), take_visit(study, "B"))
    seated = sql("SELECT recruitment_id FROM seats JOIN people USING (participant) ORDER BY 1")
    assert seated == [("A",), ("B",)]
    late = await take_visit(study, "gone")
    assert late.ending == Ending.UNMATCHED and not {"check", "lobby"} & set(late.names)


async def test_the_lobbys_check_counts_for_exclusion_and_its_instructions_can_be_reread(
    tmp_path, cli, sql
):
    lenient = CHECK.replace('"screen_out"', '"go_on"').replace("check.screen_out", "check.go_on")
    study = game_study(tmp_path, TWO_AND_BOTS, lenient, more="[exclude]\nmax_failed_checks = 0")
    _, right = await together(take_visit(study, "wrong", check="Nine"), take_visit(study, "right"))
    for name in ("check", "meeting"):
        assert right.views[right.names.index(name)].instructions.pages[0].body == "Four play."
    assert cli("export").status == 0
    assert [row["exclusion"] for row in read_export("sessions")] == ["failed_check"]
    blamed = [(row["participant"],) for row in read_export("seats") if row["exclusion"]]
    assert blamed == sql("SELECT participant FROM people WHERE recruitment_id = 'wrong'")


async def test_each_answer_to_the_lobbys_check_is_exported(tmp_path, cli, sql):
    check = CHECK.replace("attempts = 1", 'attempts = 2\ncheck.retry = {title = "No", body = "No"}')
    check += 'check.questions.pay = { question = "Paid?", options = ["Yes", "No"], answer = "Yes" }'
    study = game_study(tmp_path, TWO_AND_BOTS, check)
    await together(take_visit(study, "A", check=["Nine", "Yes", "Four"]), take_visit(study, "B"))
    assert cli("export").status == 0
    ids = dict(sql("SELECT participant, recruitment_id FROM people"))
    assert sorted(
        (ids[row["participant"]], row["attempt"], row["question"], row["answer"], row["correct"])
        for row in read_export("lobby_checks")
    ) == [
        ("A", "1", "pay", "Yes", "1"),
        ("A", "1", "size", "Nine", "0"),
        ("A", "2", "size", "Four", "1"),
        ("B", "1", "pay", "Yes", "1"),
        ("B", "1", "size", "Four", "1"),
    ]


def test_untranslated_words_are_named_where_people_wait(tmp_path):
    german = '[lab.browser]\nlanguage = "de"'
    with opened(game_study(tmp_path, '["human"]', more=german)) as site:
        (note,) = translation_notes(site)
        assert "lobby_missing" in note and "others_wait" in note
    with opened(write_study(tmp_path, lab=LAB + german)) as site:
        assert "lobby_missing" not in translation_notes(site)[0]


async def test_someone_whose_predecessor_is_playing_waits_for_their_turn(tmp_path, sql):
    write_protocol(tmp_path, "generations = 2\nrounds = 2", "chain", "hiring-chain")
    study = tmp_path / "study.toml"
    study.write_text(f'protocols = ["chain.toml"]\nn = 1\n{PAY}', encoding="utf-8")
    await take_visit(study, "first", instructions=STOP)
    second = asyncio.create_task(take_visit(study, "second"))
    await until(sql, "SELECT * FROM presence")
    assert (await take_visit(study, "third")).ending == Ending.FULL
    _, second = await together(take_visit(study, "first"), second)
    assert "person before you" in page_named(second, "lobby").body
    assert sql("SELECT generation, status FROM sessions") == [(1, "completed"), (2, "completed")]


async def test_nobody_waits_for_a_turn_that_must_follow_a_later_run_of_bots(tmp_path):
    write_protocol(tmp_path, "generations = 3\nrounds = 2", "chain", "hiring-chain")
    mix = 'n = 1\nmixes = [{ generations = ["human", "random", "human"] }]'
    (study := tmp_path / "study.toml").write_text(f'protocols = ["chain.toml"]\n{mix}\n{PAY}')
    await take_visit(study, "first", instructions=STOP)
    second = await take_visit(study, "second", lobby=LEAVE)
    assert second.ending == Ending.FULL and "consent" not in second.names


@pytest.mark.parametrize(
    ("lobby", "message"),
    [('substitute = "human"', "Name a bot"), ('substitute = "randon"', "Did you mean 'random'")],
)
def test_a_mistake_in_the_lobby_is_named(tmp_path, lobby, message):
    with pytest.raises(StudyError, match=message), opened(game_study(tmp_path, '["human"]', lobby)):
        pass
