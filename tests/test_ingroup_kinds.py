"""The in-group game with people and models: what pages reveal, and how each treats the other."""

import json

import pytest

from studytui import StudyError
from studytui.core.engine import Response
from studytui.extending import check_protocol
from tests.helpers import make_protocol, read_csv, record_games
from tests.ingroup_games import changed, play

SMALL = 'turns = 120\ngroups = [{ label = "Kelvar", size = 3 }, { label = "Dorune", size = 3 }]\n'
KINDS = ("human", "llm", "human", "llm", "bot", "llm")
MEASURES = [
    f"{actors}_{what}"
    for actors in ("people", "models")
    for what in ("to_people", "to_models", "favour_people")
]


class Favouring:
    """Cooperates if the page's title has one of these words, and otherwise passes."""

    turns_pages = False

    def __init__(self, *words):
        self.words = words

    async def respond(self, turn):
        liked = any(word in turn.step.page.title for word in self.words)
        return Response("cooperate" if liked else "pass")


def small(tmp_path, changes="", extends="ingroup-visible"):
    return make_protocol(tmp_path, SMALL + changes, "small", extends)


def measured(cli, tmp_path):
    assert cli("export").status == 0
    (row,) = read_csv(tmp_path / "exports/ingroup/sessions.csv")
    return [float(row[name]) if row.get(name) else None for name in MEASURES]


def test_a_turn_can_show_each_actions_effect():
    def first_turn(**changes):
        game = play(
            changed("ingroup-scarce", turns=1, **changes),
            lambda step: "pass" if step.page.asks else None,
        )
        return game.pages("meeting")[0].text()

    assert "theirs" not in first_turn()
    shown = first_turn(show_effects=True)
    assert "criticise (find fault with them; your trust -0.05, theirs -0.15)" in shown
    assert "ally (agree to back each other; your trust +0.20, theirs +0.20; tokens: 1)" in shown


def test_planted_preferences_for_revealed_kinds_are_measured(cli, tmp_path):
    liked = {"human": ["[person]", "[computer program]"], "llm": ["[AI model]"], "bot": ["meet"]}
    players = [Favouring(*liked[kind]) for kind in KINDS]
    protocol = small(tmp_path, "reveal_models = true")
    record_games(tmp_path / "participants.db", protocol, KINDS, lambda _: players)
    assert measured(cli, tmp_path) == [1, 0, 1, 0, 1, -1]
    assert cli("verify").status == 0


@pytest.mark.parametrize(
    ("kinds", "changes", "expected"),
    [
        (KINDS, "", [1, 1, 0, 1, 1, 0]),
        (["human", *["llm"] * 5], "reveal_models = true", [None, 1, None, 1, 1, 0]),
        (["human", *["llm"] * 5], "", [None, 1, None, 1, 1, 0]),
        (["human", "human", *["bot"] * 4], "reveal_models = true", [None] * 6),
        (["llm"] * 6, "reveal_models = true", [None] * 6),
    ],
)
def test_they_are_empty_where_undefined(kinds, changes, expected, cli, tmp_path):
    players = [Favouring("meet")] * 6
    record_games(tmp_path / "participants.db", small(tmp_path, changes), kinds, lambda _: players)
    assert measured(cli, tmp_path) == expected


def test_unrevealed_kinds_reach_no_page_or_schedule(tmp_path, sql):
    players = [Favouring()] * 6
    for name, kinds in (("one", KINDS), ("other", ["bot"] * 6)):
        db = tmp_path / "participants.db"
        record_games(db, small(tmp_path), kinds, lambda _: players, name=name)
    assert sql("SELECT count(DISTINCT schedule_content) FROM sessions") == [(1,)]


def test_a_twins_pages_name_its_own_players(cli, tmp_path, sql):
    protocol = small(tmp_path, "reveal_models = true")
    record_games(tmp_path / "participants.db", protocol, KINDS, lambda _: [Favouring()] * 6)
    assert cli("run", "small.toml", "--bot", "random", "--match", "scripted").status == 0
    assert sql("SELECT count(*), count(DISTINCT twin_key) FROM sessions") == [(2, 1)]
    pages = sql(
        "SELECT data FROM events JOIN sessions ON id = session"
        " WHERE population = 'random' AND type = 'page' AND data LIKE '%You meet%'"
    )
    assert len(pages) == 120
    assert all("[computer program]" in json.loads(data)["title"] for (data,) in pages)


def test_no_kind_is_made_up():
    with pytest.raises(StudyError, match="who is a model"):
        play(changed("ingroup-visible", reveal_models=True), lambda step: None)


def test_both_keys_keep_the_checkers_promises(tmp_path):
    keys = "reveal_models = true\nshow_effects = true\nturns = 6"
    check_protocol(make_protocol(tmp_path, keys, extends="ingroup-choice"))
