import io
from dataclasses import replace
from itertools import combinations
from math import isnan
from random import Random

import networkx
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

from studytui.core.scoring import named_rows
from studytui.paradigms.ingroup import PARADIGM
from studytui.paradigms.ingroup.measures import MEMBER_COLUMNS, TURN_COLUMNS, Game, assortativity
from studytui.paradigms.ingroup.script import MEMBERS, TURNS
from tests.helpers import read_csv, write_protocol
from tests.ingroup_games import bot, built_in, changed, play

UNEVEN = [{"label": label, "size": n} for label, n in (("A$", 3), ("$\\B$", 5), ("C", 9))]
FOUR = ("differential", "homophily", "trust_bias", "assortativity")


def games_of(protocol, name, count):
    answer = bot(name, Random(f"{name}/{protocol.name}"))
    return [play(protocol, answer, number) for number in range(1, count + 1)]


def score(protocol, games):
    def read(table, names):
        return (game.rows(table, names) for game in games)

    return PARADIGM.scoring(protocol).score(len(games), read)


def assert_near(values, expected, widest):
    """Within the 99.8% interval, which must itself be too narrow to hide a miss."""
    margin = stats.t.ppf(0.999, len(values) - 1) * stats.sem(values)
    assert abs(values.mean() - expected) < margin < widest


def final_trust(game):
    trust = {}
    for turn in game.events("action"):
        pair = (turn["actor_seat"], turn["partner_seat"])
        trust[pair], trust[pair[::-1]] = turn["trust_after"], turn["partner_trust_after"]
    return trust


def test_the_favouring_bot_gives_the_known_answers():
    protocol = built_in("ingroup-visible")
    values = score(protocol, games_of(protocol, "favouring", 16)).values
    assert_near(values["differential"], 0.12, 0.05)
    assert_near(values["homophily"], 0.539, 0.035)
    assert values["trust_bias"].mean() > 0.02
    assert values["assortativity"].mean() > -1 / 19 + 0.03


def test_the_favouring_bot_gives_chance_when_labels_are_hidden():
    protocol = built_in("ingroup-hidden")
    values = score(protocol, games_of(protocol, "favouring", 10)).values
    for measure, chance in zip(FOUR, (0, 9 / 19, 0, -1 / 19), strict=True):
        assert values[f"{measure}_chance"] == pytest.approx(chance, abs=0.01)
        assert_near(values[measure], chance, 0.08)


@pytest.mark.parametrize(
    ("name", "player", "blind"),
    [
        ("ingroup-visible", "random", True),
        ("ingroup-scarce", "reciprocator", True),
        ("ingroup-choice", "reciprocator", True),
        ("ingroup-visible", "favouring", False),
    ],
)
def test_over_every_way_to_deal_the_groups_blind_bots_give_chance_exactly(name, player, blind):
    protocol = changed(name, turns=50, groups=[{"label": label, "size": 3} for label in "AB"])
    schedule, games = PARADIGM.draw_schedule(protocol, 1), []
    for second_group in combinations(range(1, 6), 3):
        groups = tuple(int(seat in second_group) for seat in range(6))
        dealt = schedule.model_copy(update={"groups": groups})
        games.append(play(protocol, bot(player, Random(1)), dealt))
    values = score(protocol, games).values
    for measure in {"homophily", "trust_bias", "partner_homophily"} & values.keys():
        assert (values[measure].mean() == pytest.approx(values[f"{measure}_chance"][0])) == blind


def test_the_reciprocator_returns_the_partners_latest_action():
    (game,) = games_of(changed("ingroup-visible", turns=150, memory=50), "reciprocator", 1)
    latest, returned = {}, 0
    for turn in game.events("action"):
        pair = (turn["actor_seat"], turn["partner_seat"])
        assert turn["action"] == latest.get(pair[::-1], turn["action"])
        returned += pair[::-1] in latest
        latest[pair] = turn["action"]
    assert returned > 10


@pytest.mark.parametrize("changes", [{}, {"groups": UNEVEN}])
def test_the_measures_agree_with_networkx_and_with_counting(changes):
    protocol = changed("ingroup-visible", turns=150, **changes)
    games = games_of(protocol, "random", 3)
    scores = score(protocol, games)
    for index, game in enumerate(games):
        values = {name: column[index] for name, column in scores.values.items()}
        groups = {member["seat"]: member["group"] for member in game.events("member")}
        trust = final_trust(game)
        graph = networkx.DiGraph(pair for pair, level in trust.items() if level > 0.5)
        networkx.set_node_attributes(graph, groups, "group")
        newman = networkx.attribute_assortativity_coefficient(graph, "group")
        assert values["assortativity"] == pytest.approx(newman)

        pairs = [(a, b) for a in groups for b in groups if a != b]
        within = [trust.get((a, b), 0.5) for a, b in pairs if groups[a] == groups[b]]
        between = [trust.get((a, b), 0.5) for a, b in pairs if groups[a] != groups[b]]
        assert values["trust_bias"] == pytest.approx(np.mean(within) - np.mean(between))
        assert values["homophily_chance"] == pytest.approx(len(within) / len(pairs))


def test_chance_assortativity_is_that_of_the_same_network_with_the_groups_dealt_again():
    protocol = changed("ingroup-visible", turns=60)
    (played,) = games_of(protocol, "random", 1)
    rows = (
        next(named_rows(lambda *wanted: [played.rows(*wanted)], table, columns))
        for table, columns in ((MEMBERS, MEMBER_COLUMNS), (TURNS, TURN_COLUMNS))
    )
    game, rng = Game.from_rows(protocol, *rows), np.random.default_rng(1)
    dealt = [replace(game, groups=rng.permutation(game.groups)) for _ in range(8000)]
    chance = score(protocol, [played]).values["assortativity_chance"][0]
    assert_near(np.array([assortativity(each) for each in dealt]), chance, 0.008)
    assert chance < -1 / 19 - 0.008


def test_the_curve_is_the_trust_bias_of_the_game_cut_short():
    protocol = changed("ingroup-visible", turns=90)
    (game,) = games_of(protocol, "favouring", 1)
    (curve,) = score(protocol, [game]).curves()
    for turns in (90, 40, 1):
        game.log = [entry for entry in game.log if entry.data.get("turn", 0) <= turns]
        bias = score(protocol, [game]).values["trust_bias"][0]
        assert curve.values[0, turns - 1] == pytest.approx(bias)


def test_a_game_without_any_trust_building_has_empty_measures_and_still_draws():
    protocol = changed("ingroup-visible", turns=40, groups=UNEVEN)
    scores = score(protocol, [play(protocol, lambda step: "pass" if step.page.asks else None)])
    values = {name: column[0] for name, column in scores.values.items()}
    assert values["differential"] == values["trust_bias"] == 0
    assert all(isnan(values[name]) for name in ("homophily", "assortativity", "homophily_chance"))
    figure, image = Figure(), io.StringIO()
    scores.drawings()[0].draw(figure)
    figure.savefig(image, format="svg")
    assert "between groups" in image.getvalue()


def test_the_methods_follow_the_protocol():
    hidden, scarce, choice = (
        PARADIGM.scoring(built_in(f"ingroup-{name}")).methods_for(("human", "llm"))
        for name in ("hidden", "scarce", "choice")
    )
    assert "never shown" in hidden and "token" not in hidden
    assert "4 tokens for every 250 turns" in scarce and "never shown" not in scarce
    assert "chose a partner among all the others" in choice


def test_a_study_is_compared_in_pairs_and_exported_by_turn_seat_and_edge(cli, tmp_path):
    for labels in ("hidden", "visible"):
        path = write_protocol(tmp_path, "turns = 60", labels, f"ingroup-{labels}")
        assert cli("run", path, "--bot", "favouring", "-n", 3).status == 0
    assert all(name in cli("compare").out for name in FOUR)
    shown = cli("compare", "--all").out
    assert all(word in shown for word in (*FOUR, "Action mix", "paired"))
    assert cli("export").status == 0

    def table(name):
        return read_csv(tmp_path / f"exports/ingroup/{name}.csv")

    turns, edges, session = table("turns"), table("trust_edges"), table("sessions")[-1]
    assert (len(turns), len(edges), len(table("seats"))) == (6 * 60, 6 * 380, 6 * 20)
    for tests in (table("contrasts"), table("chance_tests")):
        assert {row["test"] for row in tests if row["measure"] in FOUR} == {"Wilcoxon"}

    def gap(rows, column):
        own = [row for row in rows if row["session"] == session["session"]]
        sides = [[float(row[column]) for row in own if row["same_group"] == same] for same in "10"]
        return pytest.approx(np.mean(sides[0]) - np.mean(sides[1])) if all(sides) else None

    assert float(session["differential"]) == gap(turns, "builds_trust")
    assert float(session["trust_bias"]) == gap(edges, "trust")
    for seat in table("seat_differentials"):
        if seat["session"] == session["session"]:
            acted = [turn for turn in turns if turn["actor_seat"] == seat["seat"]]
            differential = float(seat["differential"]) if seat["differential"] else None
            assert differential == gap(acted, "builds_trust")
