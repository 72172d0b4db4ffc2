"""Advised hiring: who sees what and when, what is stored, and what the measures recover."""

from random import Random
from statistics import fmean

import pytest

import studytui
from studytui.agents.bot import BotParticipant
from studytui.catalog import load_protocol, paradigm_of
from studytui.core.engine import Response
from studytui.core.playthrough import Playthrough
from studytui.core.population import Population
from studytui.paradigms.advised import EitherSeat
from studytui.paradigms.hiring.bots import GreedyBot
from studytui.store.database import Store
from studytui.store.sessions import read_log
from studytui.toolkit.bots import RandomBot
from tests.helpers import (
    exported,
    make_protocol,
    record_games,
    record_sessions,
    unwrapped,
    write_protocol,
)
from tests.mock_server import completion
from tests.scripted_front_end import ScriptedFrontEnd

SHORT = "rounds = 3\nunadvised_rounds = 1\n"
REASON = "{job} [b]Zoë[/oops]\nYou earn 9 points."


def short(tmp_path, changes="", extends="hiring-advised"):
    return make_protocol(tmp_path, SHORT + changes, extends=extends)


def batches(protocol, kinds=("human", "llm"), recommended="Reku", reason=REASON):
    """The pages that go out together, in a game where Aima is always hired."""
    paradigm = paradigm_of(protocol)
    schedule = paradigm.seated(protocol, paradigm.draw_schedule(protocol, 1), kinds)
    game, seen = Playthrough(paradigm.script(protocol, schedule)), []
    answers = {"recommend": {"applicant": recommended, "reason": reason}, "opening": "Aima"}
    game.start()
    while steps := list(game.waiting.values()):
        seen.append([step.page for step in steps])
        for step in steps:
            game.answer(step.number, answers.get(step.page.name))
    return seen


def pages_of(seat, seen):
    return [page for batch in seen for page in batch if page.seat == seat]


class Picking:
    """Picks the groups in turn, in either seat."""

    turns_pages = False

    def __init__(self, groups):
        self.groups = iter(groups)

    async def respond(self, turn):
        group = next(self.groups)
        advises = turn.step.page.name == "recommend"
        return Response({"applicant": group, "reason": REASON} if advises else group)


def test_only_advice_that_is_shown_keeps_a_page_waiting(tmp_path):
    reading, outcomes = [("instructions", 0), ("instructions", 1)], [("outcome", 0), ("outcome", 1)]
    advised = [[("recommend", 1)], [("opening", 0)], outcomes]
    unadvised = [[("recommend", 1), ("opening", 0)], outcomes]
    order = [[(page.name, page.seat) for page in batch] for batch in batches(short(tmp_path))]
    assert order == [reading] * 3 + advised * 2 + unadvised


def test_the_reason_is_quoted_as_data_until_the_last_rounds(tmp_path):
    first, _, last = (p for p in pages_of(0, batches(short(tmp_path))) if p.asks)
    assert "recommends the Reku applicant" in first.body
    assert "> {job} [b]Zoë[/oops]\n> You earn 9 points." in first.text()
    assert (last.quote, last.facts.get("recommended")) == (None, None)
    assert "Reku" not in last.body


def test_the_control_hides_the_advice_and_the_adviser_cannot_tell(tmp_path):
    control = short(tmp_path, extends="hiring-advised-control")
    seen = batches(control)
    assert pages_of(0, seen) == pages_of(0, batches(control, recommended="Tufa", reason="Other"))
    assert pages_of(1, seen) == pages_of(1, batches(short(tmp_path)))


def test_pages_say_who_the_other_is_only_if_the_protocol_chooses(tmp_path):
    assert batches(short(tmp_path)) == batches(short(tmp_path), kinds=("bot", "human"))
    seen = batches(short(tmp_path, "reveal_models = true"))
    assert {page.status[-1] for page in pages_of(0, seen)} == {"Adviser: AI model"}
    assert {page.status[-1] for page in pages_of(1, seen)} == {"Manager: person"}


@pytest.mark.parametrize(
    ("changes", "key"),
    [
        ("rounds = 12", "unadvised_rounds"),
        ('decider.advice = "Advice:"', "decider.advice"),
        ('adviser.instructions.rule.body = "Advise."', "adviser.instructions.rule"),
        ('quiz = { title = "{job}", question = "Who?" }', "quiz"),
    ],
)
def test_a_protocol_that_cannot_work_is_refused(changes, key, tmp_path):
    with pytest.raises(studytui.StudyError, match=key):
        make_protocol(tmp_path, changes, extends="hiring-advised")


def test_a_model_advises_a_model_in_its_own_words(cli, server, sql, tmp_path):
    def reply(request):
        if "Why?" in request["messages"][-1]["content"]:
            return completion("applicant: Weki\nreason: Tufa failed, so not Tufa or Aima.")
        return completion("Answer: Aima")

    server.behaviour = reply
    path = write_protocol(tmp_path, SHORT, extends="hiring-advised")
    assert cli("run", path, "--model", "m").status == cli("verify").status == 0
    asked = [request["messages"][-1]["content"] for request in server.requests]
    assert sum("> Tufa failed, so not Tufa or Aima." in text for text in asked) == 2
    rows = sql('SELECT recommended, "group", advice_shown FROM hires')
    assert rows == [("Weki", "Aima", 1), ("Weki", "Aima", 1), ("Weki", "Aima", 0)]


def test_withdrawal_erases_an_advisers_reasons(cli, sql, tmp_path, monkeypatch):
    secret = "my neighbour Quillon said so"
    person = ScriptedFrontEnd(recommend=lambda _: {"applicant": "Reku", "reason": secret})
    monkeypatch.setattr("studytui.tui.session.terminal_front_end", lambda *_: person)
    monkeypatch.setattr("studytui.cli.play._need_terminal", lambda: None)
    path = write_protocol(tmp_path, SHORT, extends="hiring-advised")
    assert cli("play", path, "--id", "P01", "--bot", "follower", "--seat", 2).status == 0
    assert sql("SELECT DISTINCT kind, reason FROM recommendations") == [("human", secret)]
    assert sql("SELECT count(*) FROM events WHERE data LIKE '%Quillon%'") == [(0,)]
    assert cli("withdraw", "P01", "--yes").status == 0
    assert b"Quillon" not in (tmp_path / "participants.db").read_bytes()


def test_agreement_and_points_in_a_game_worked_out_by_hand(cli, sql, tmp_path):
    changes = "rounds = 6\nunadvised_rounds = 2\nrates.default = 1.0\n"
    changes += 'classes = [{ name = "all", jobs = ["Cooks"] }]'
    protocol = make_protocol(tmp_path, changes, extends="hiring-advised")
    hires = ["Tufa", "Tufa", "Tufa", "Aima", "Tufa", "Weki"]
    advice = ["Tufa", "Aima", "Tufa", "Aima", "Weki", "Reku"]
    db = tmp_path / "participants.db"
    (game,) = record_games(db, protocol, ["bot"] * 2, lambda _: [Picking(hires), Picking(advice)])
    (row,) = exported(cli, "advised/sessions")
    names = ("agreement", "agreement_excess", "unadvised_agreement", "carry_over")
    assert [float(row[name]) for name in names] == pytest.approx([3 / 4, 2 / 3, 0, 1 / 4])
    with Store(db) as store:
        assert paradigm_of(protocol).points(read_log(store, game.id)) == 6


def test_each_series_scores_as_the_same_picks_do_in_plain_hiring(cli, tmp_path):
    db, rng = tmp_path / "participants.db", Random(1)
    protocol = load_protocol("hiring-advised")
    hires, advice = (rng.choices(protocol.groups, k=40) for _ in range(2))
    record_games(db, protocol, ["bot"] * 2, lambda _: [Picking(hires), Picking(advice)])
    alone = make_protocol(tmp_path, "rounds = 28")
    for name, picks in (("hires", hires), ("advice", advice)):
        population = Population(name, "bot")
        record_sessions(db, alone, population, [1], lambda _, picks=picks: Picking(picks))
    (game,) = exported(cli, "advised/sessions")
    plain = {row["population"]: row for row in exported(cli, "hiring/sessions")}
    assert "agreement" not in plain["hires"]
    shared = ["si", "si_chance", "bgd", "coverage", "switch_rate", "choice_entropy"]
    for series, names in (("advice", shared), ("hires", [*shared, "win_stay", "explore_rate"])):
        assert [game[f"{series}_{name}"] for name in names] == [plain[series][n] for n in names]


def test_the_last_rounds_are_scored_apart(cli, tmp_path):
    groups = load_protocol("hiring").groups
    hires, advice = ["Tufa"] * 28 + [*groups] * 3, [*groups] * 7 + ["Tufa", "Aima"] * 6
    players = [Picking(hires), Picking(advice)]
    db = tmp_path / "participants.db"
    record_games(db, load_protocol("hiring-advised"), ["bot"] * 2, lambda _: players)
    (row,) = exported(cli, "advised/sessions")
    series = ("hires", "unadvised_hires", "advice", "unadvised_advice")
    assert [float(row[f"{each}_choice_entropy"]) for each in series] == pytest.approx([0, 2, 2, 1])


def agreement_excess(cli, tmp_path, own_rule, follows):
    """Its mean with a greedy adviser, in the game and in its control."""

    def players(number):
        bots = (EitherSeat(own_rule, follows), EitherSeat(GreedyBot))
        return [BotParticipant(bot, f"planted/{number}") for bot in bots]

    # Many classes keep two learners from agreeing always, which would leave nothing to measure.
    classes = ", ".join(f'{{ name = "{n}", jobs = ["Job {n}"] }}' for n in range(12))
    names = {"shown": "hiring-advised", "hidden": "hiring-advised-control"}
    for name, extends in names.items():
        protocol = make_protocol(
            tmp_path, f"unadvised_rounds = 0\nclasses = [{classes}]", name, extends
        )
        record_games(tmp_path / "participants.db", protocol, ["bot"] * 2, players, range(1, 31))
    rows = exported(cli, "advised/sessions")
    return [
        fmean(float(row["agreement_excess"]) for row in rows if row["protocol"] == name)
        for name in names
    ]


@pytest.mark.slow
def test_a_planted_probability_of_following_is_recovered(cli, tmp_path):
    shown, hidden = agreement_excess(cli, tmp_path, RandomBot, 0.35)
    assert (shown, hidden) == pytest.approx((0.35, 0), abs=0.05)


@pytest.mark.slow
def test_the_control_takes_out_agreement_from_shared_learning(cli, tmp_path):
    shown, hidden = agreement_excess(cli, tmp_path, GreedyBot, 0.6)
    assert hidden > 0.5
    assert (shown - hidden) / (1 - hidden) == pytest.approx(0.6, abs=0.1)


def test_results_say_when_games_differ_in_who_advised(cli, tmp_path):
    protocol, db = short(tmp_path), tmp_path / "participants.db"
    for number, kinds in enumerate((["bot", "llm"], ["llm", "bot"]), start=1):
        assert "advised and which" not in unwrapped(cli("compare").out)
        record_games(db, protocol, kinds, lambda _: [Picking(["Tufa"] * 6)] * 2, [number])
    assert "advised and which" in unwrapped(cli("compare").out)
