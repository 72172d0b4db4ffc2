"""The promises that rest on what a real browser does."""

import pytest

from tests.browser_tab import IN_BROWSER, PHONE, play_together
from tests.game_helpers import TWO_AND_BOTS, down, edit, model_game, totals
from tests.helpers import unwrapped, write_protocol
from tests.mock_server import MockServer, cooperative
from tests.web_client import (
    game_of,
    serving,
    study_of,
    write_study,
)

pytestmark = IN_BROWSER


@pytest.mark.parametrize("script", [True, False])
def test_a_tab_that_was_just_closed_is_not_seated_and_is_paid(arrive, tmp_path, cli, sql, script):
    study = edit(game_of(tmp_path, TWO_AND_BOTS), "[lab]", "[lab]\nhold_minutes = 0")
    with serving(study) as server:
        gone, second, third = (arrive(server, java_script_enabled=script) for _ in range(3))
        gone.send()
        gone.shows("you leave, you get 0.75 GBP")
        gone.page.close()
        second.page.wait_for_timeout(300)
        second.send()
        third.send()
        second.main.filter(has=second.page.locator("form")).wait_for()
        seated = sql("SELECT recruitment_id FROM seats NATURAL JOIN people")
        assert set(seated) == {(second._name,), (third._name,)}
        play_together([second, third])
    assert totals(cli, tmp_path)[gone._name] == ("unmatched", "0.75")


def test_a_closed_tab_does_not_get_the_next_turn_in_a_chain(arrive, tmp_path, sql):
    chain = write_protocol(tmp_path, "generations = 2\nrounds = 2", "chain", "hiring-chain")
    with serving(edit(study_of(tmp_path, chain), "n = 50", "n = 1")) as server:
        first, gone = arrive(server), arrive(server)
        first.play(until="Round 2")
        gone.send()
        gone.shows("person before you")
        gone.page.close()
        first.play()
        first.page.wait_for_timeout(1500)
    assert sql("SELECT generation FROM sessions") == [(1,)]


def test_continue_on_the_paused_page_tries_again(arrive, tmp_path, sql):
    with MockServer() as model, serving(model_game(tmp_path, model)) as server:
        tab = arrive(server, PHONE)
        tab.send()
        model.behaviour = down
        tab.play(until="technical problem")
        tab.send()
        tab.shows("The problem is still there")
        tab.audit()
        model.behaviour = cooperative
        tab.play()
        tab.shows("DONE")
        assert "down for repairs" in unwrapped(server.log)
    assert not tab.complaints and sql("SELECT status FROM sessions") == [("completed",)]


def test_someone_whom_prolific_sends_gets_in_or_gets_a_way_back(arrive, tmp_path):
    more = 'declined.link = "https://pool.example/full"'
    with serving(write_study(tmp_path, n=1, more=more)) as server:
        returned = arrive(server)
        returned.send()
        returned.page.close()
        refill = arrive(server)
        refill.play()
        refill.shows("DONE42")
        late = arrive(server, PHONE)
        late.shows("NOPE17")
        assert late.page.locator("#return").get_attribute("href") == "https://pool.example/full"
        late.audit()
        back, again = (each.bounding_box() for each in late.main.locator("a").all()[::-1])
        assert again["y"] + again["height"] <= back["y"]
