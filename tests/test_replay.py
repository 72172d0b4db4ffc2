"""Every kind of session, replayed on the screen and in a pipe."""

import pytest

from studytui import StudyError
from studytui.monitor.overview import OverviewReader
from studytui.monitor.transcript import read_transcript
from studytui.tui.monitor.replay import Replay
from studytui.tui.monitor.sessions import SessionList
from tests.app_driver import HOSTILE, viewing
from tests.helpers import leave_at, make_protocol, record_bots, visit, write_protocol
from tests.mock_server import completion

GROUPS = 'groups = [{ label = "Kelvar", size = 2 }, { label = "Dorune", size = 2 }]'


@pytest.fixture
def db(tmp_path):
    return tmp_path / "participants.db"


@pytest.fixture
def protocol(tmp_path):
    return make_protocol(tmp_path)


@pytest.fixture
def session(sql):
    return lambda where="1": sql(f"SELECT id FROM sessions WHERE {where}")[0][0]


@pytest.fixture
def model_session(cli, server, protocol, session):
    server.first(completion(HOSTILE), completion("Answer: Aima", reasoning_content="A\n== hunch"))
    cli("run", "short.toml", "--model", "m")
    return session()


@pytest.fixture
def chain(cli, tmp_path, session):
    write_protocol(tmp_path, "rounds = 2\ngenerations = 2", extends="hiring-chain")
    assert cli("run", "short.toml", "--bot", "random").status == 0
    return session("generation = 1"), session("generation = 2")


@pytest.fixture
def game(cli, tmp_path, session):
    write_protocol(tmp_path, "turns = 8\n" + GROUPS, extends="ingroup-visible")
    assert cli("run", "short.toml", "--bot", "random").status == 0
    return session()


def test_the_transcript_has_every_word_shown_and_each_answer(cli, db, protocol, sql):
    played = visit(db, protocol, "Zoë-01")
    out = cli("replay", played.id[:5].upper()).out
    for step in played.game.history[0]:
        page = step.page
        assert all(line in out for line in (page.title, *page.status, *page.body.splitlines()))
    answers = [line.split()[-1] for line in out.splitlines() if line.startswith("    Answer:")]
    assert answers == [group for (group,) in sql('SELECT "group" FROM decisions')]
    assert "Reaction time: 250 ms" in out
    assert "Zoë" not in out + cli("replay").out


def test_a_models_attempts_and_reasoning_are_quoted_and_harmless(cli, model_session):
    out = cli("replay", model_session).out
    assert "✗ Reply 1 of 2: unreadable\n    > [/x] ]0;owned[bold]=1+1\n" in out
    assert "Reasoning\n    > A\n    > == hunch\n" in out


def test_a_failed_session_ends_on_its_unanswered_page(cli, server, protocol, session):
    server.behaviour = lambda request: completion("no idea")
    cli("run", "short.toml", "--model", "m")
    last_page = cli("replay", session()).out.rpartition("== Page")[2]
    assert all(text in last_page for text in ("No answer", "Reply 3 of 3", "Failed: unreadable"))


def test_an_unfinished_session_says_where_it_waits_until_it_is_withdrawn(
    cli, db, protocol, session
):
    with pytest.raises(StudyError):
        visit(db, protocol, "P1", leave_at(4))
    assert "Waiting here" in cli("replay", session()).out.partition("== Page 4")[2]
    cli("withdraw", "P1", "--yes")
    out = cli("replay", session()).out
    assert "A withdrawal has erased" in out
    assert "Page" not in out


def test_a_shadow_shows_its_own_pick_against_the_followed_one(cli, server, db, protocol, session):
    played = visit(db, protocol, "P1")
    first = next(step for step in played.game.history[0] if step.page.asks)
    other = first.page.answer.names[1]

    server.first(completion(f"Answer: {other}"))
    cli("run", "short.toml", "--model", "m", "--shadow", "human")
    out = cli("replay", session("role = 'shadow'")).out
    assert f"Own pick: {other}\n    Followed: {first.answer} (differs)" in out
    assert f"same pick {out.count('(same)')} of 3" in out
    assert f"Follows {played.id}" in out


def test_an_imported_session_shows_its_rounds_without_pages(cli, tmp_path, protocol, session):
    rows = "".join(f"a,{n},{job},Tufa,1\n" for n, job in enumerate(["Doctors"] * 3, start=1))
    (tmp_path / "old.csv").write_text(f"participant,round,job,group,success\n{rows}")
    done = cli("import", "old.csv", "--protocol", "short.toml", "--population", "old")
    assert done.status == 0, done.err
    out = cli("replay", session()).out
    assert "was imported" in out
    assert out.count("group=Tufa") == 3


def test_erased_text_is_marked_in_its_authors_answer_and_where_it_was_quoted(cli, chain, sql):
    ((advice,),) = sql("SELECT text FROM texts WHERE session = ?", chain[0])
    assert all(f"> {advice.splitlines()[0]}" in cli("replay", each).out for each in chain)
    sql("UPDATE texts SET text = NULL WHERE session = ?", chain[0])
    assert all("> (erased)" in cli("replay", each).out for each in chain)


def test_an_id_that_fits_no_session_or_several_is_explained(cli, db, protocol):
    assert "does not exist" in cli("replay", "s1").err
    assert not db.exists()
    record_bots(db, protocol, "random", [1, 2])
    for typed, problem in (
        ("s", "Several sessions"),
        ("%", "no session"),
        ("\udcff", "no session"),
    ):
        result = cli("replay", typed)
        assert (result.status, result.out) == (1, "")
        assert problem in result.err


def test_one_seat_of_a_game_can_be_printed(cli, game):
    everyone, third = cli("replay", game).out, cli("replay", game, "--seat", 3).out
    assert third.count("== Page") == everyone.count("seat 3: random") > 0
    assert "no seat 5" in cli("replay", game, "--seat", 5).err


async def test_a_session_is_chosen_from_the_list_and_stepped_through(db, model_session):
    async with viewing(SessionList(OverviewReader(db))) as viewer:
        await viewer.sees("m (direct)")
        await viewer.press("enter")
        await viewer.sees("Page 1 of", "q close")
        await viewer.press("e")
        await viewer.sees("Round 1 of 3", "Answer: Aima", "[/x] ]0;owned[bold]=1+1", "hunch")
        await viewer.press("right")
        await viewer.sees("outcome", without=["hunch"])
        await viewer.press("a")
        await viewer.sees("Round 2 of 3", "Reply")
        await viewer.press("end", "right")
        await viewer.sees("Completed")


async def test_a_chain_is_walked_up_and_down(db, chain):
    async with viewing(Replay(db, read_transcript(db, chain[1]))) as viewer:
        await viewer.press("p", "p")
        await viewer.sees(chain[0], "generation 1", without=["p parent"])
        await viewer.press("c")
        await viewer.sees(chain[1], "generation 2", "p parent")


async def test_a_game_is_narrowed_to_one_seat(db, game):
    screen = Replay(db, read_transcript(db, game))
    async with viewing(screen, size=(160, 50)) as viewer:
        await viewer.sees("all seats")
        await viewer.press("s", "[")
        await viewer.sees("only seat 4", "seat 4: random")
        assert {frame.page.seat for frame in screen.pages.items} == {3}
        await viewer.press("s")
        assert len({frame.page.seat for frame in screen.pages.items}) == 4


def test_a_model_in_a_game_is_shown_with_the_pages_in_its_context(cli, server, game, session):
    cli("run", "short.toml", "--model", "m")
    out = cli("replay", session("kind = 'llm'")).out
    first = next(page for page in out.split("== Page ") if "model's context" in page)
    kept = first.partition("model's context: ")[2].splitlines()[0].split(", ")
    assert len(kept) == 2
    for number in kept:
        title = out.partition(f"== Page {number} ")[2].splitlines()[1]
        assert any(
            title in message["content"] for r in server.requests for message in r["messages"]
        )
