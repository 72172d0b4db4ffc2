"""The classic games and persuasion, against answers worked out by hand."""

import re
from pathlib import Path

import pytest

import studytui
from studytui.extending import check_protocol
from tests.helpers import read_csv, write_protocol

GAMES = "dictator ultimatum investment public-goods prisoners-dilemma battle-of-sexes guessing"
TASKS = [*GAMES.split(), "persuasion"]

# The task, its changed keys, the bots in its seats, and measures of the first bot's sessions.
KNOWN = [
    ("dictator", "", "fair selfish", {"given": 50, "gave_nothing": 0, "giver_points": 50}),
    ("dictator", "stake = 9\nrounds = 2", "fair selfish", {"share_given": 4 / 9}),
    ("dictator", "", "selfish fair", {"gave_nothing": 1, "partner_receiver_points": 0}),
    ("ultimatum", "", "fair selfish", {"offer": 50, "partner_least_accepted": 1}),
    ("ultimatum", "", "selfish fair", {"partner_accepted": 0, "proposer_points": 0}),
    ("ultimatum", "", "selfish", {"accepted": 1, "proposer_points": 99, "responder_points": 1}),
    ("ultimatum", "sees_offer = true", "selfish fair", {"partner_accepted": 0}),
    ("ultimatum", "sees_offer = true", "fair", {"accepted": 1, "share_offered": 0.5}),
    ("investment", "", "fair", {"sent": 5, "sender_points": 12, "receiver_points": 18}),
    ("investment", "multiplier = 2", "trusting", {"returned": 10, "share_returned": 0.5}),
    ("investment", "multiplier = 1.1", "fair", {"returned": 2, "receiver_points": 13.5}),
    ("investment", "", "selfish", {"returned": 0, "share_returned": None, "sender_points": 10}),
    ("public-goods", "rounds = 2", "free-rider cooperator", {"points": 88, "free_riding": 1}),
    ("public-goods", "rounds = 2", "conditional free-rider", {"contribution": 5, "decline": 10}),
    (
        "public-goods",
        "rounds = 1\npunishment = true",
        "free-rider punisher",
        {"points": 44 - 90, "partner_points": 24 - 10, "partner_punishing": 10},
    ),
    (
        "prisoners-dilemma",
        "",
        "tit-for-tat always-defect",
        {"cooperated": 0.1, "points": 45, "partner_points": 55, "after_cooperation": None},
    ),
    ("prisoners-dilemma", "", "grim always-cooperate", {"mutual": 1, "after_cooperation": 1}),
    ("prisoners-dilemma", "", "grim always-defect", {"first_round": 1, "after_defection": 0}),
    ("prisoners-dilemma", "", "win-stay-lose-shift always-defect", {"cooperated": 0.5}),
    ("battle-of-sexes", "", "alternate", {"coordinated": 1, "turn_taking": 1, "points": 85}),
    ("battle-of-sexes", "", "insist give-way", {"points": 100, "partner_points": 70}),
    ("battle-of-sexes", "", "follow insist", {"coordinated": 0.9, "turn_taking": 0}),
    ("guessing", "rounds = 1", "level-2 level-1", {"first_guess": 22.22, "steps": 2, "points": 20}),
    ("guessing", "rounds = 2", "level-1", {"steps": 1, "last_guess": 22.22, "points": 8}),
    ("persuasion", "", "yielding stubborn", {"change": 20, "partner_effect": 20, "effect": None}),
    ("persuasion", "control = true", "yielding stubborn", {"before": 80, "change": 0}),
]


@pytest.fixture
def play(cli, tmp_path):
    """Plays one game, and gives the rows of one of its exported files."""

    def run(task, changes, bots, file="sessions"):
        write_protocol(tmp_path, changes, "mine", task)
        study = f'protocols = ["mine.toml"]\nn = 1\nmixes = [{{ seats = {bots.split()} }}]'
        Path("study.toml").write_text(study, encoding="utf-8")
        for command in (["run", "study.toml"], ["export"]):
            result = cli(*command)
            assert result.status == 0, result.err
        return read_csv(Path("exports", task, f"{file}.csv"))

    return run


@pytest.mark.parametrize(("task", "changes", "bots", "expected"), KNOWN)
def test_bots_get_their_known_answers(play, task, changes, bots, expected):
    (session,) = play(task, changes, bots)
    found = {name: float(session[name]) if session[name] else None for name in expected}
    assert found == pytest.approx(expected, abs=1e-4)


def test_an_uneven_matrix_pays_each_seat_its_own_number(play):
    matrix = "rounds = 2\ncd = [1, 20]\ndc = [300, 4000]"
    rows = play("prisoners-dilemma", matrix, "always-cooperate always-defect", "records")
    paid = {(row["seat"], row["cooperated"]): float(row["points"]) for row in rows}
    assert paid in ({("0", "1"): 1, ("1", "0"): 20}, {("0", "0"): 300, ("1", "1"): 4000})


@pytest.mark.parametrize("task", ["prisoners-dilemma", "battle-of-sexes"])
def test_either_option_can_come_first(cli, task):
    previews = (cli("protocols", "preview", task, "--schedule", str(n)).out for n in range(1, 7))
    assert len({re.search(r"^ *- \w+", each, re.MULTILINE)[0] for each in previews}) == 2


def test_every_headline_measure_stands_beside_its_published_figure(cli):
    cli("run", "ultimatum", "--bot", "fair", "-n", "2")
    offers, answers = cli("compare").out.split("(least_accepted)")
    assert "44.10" in offers
    assert "34.90" in answers
    assert answers.count("Mei, Xie") == 1


@pytest.mark.parametrize("task", TASKS)
def test_the_second_cover_changes_the_story(cli, tmp_path, task):
    second = write_protocol(tmp_path, 'cover = "second"', "second", task)
    first, other = (cli("protocols", "preview", str(each)).out for each in (task, second))
    assert other.splitlines()[1] not in first


def test_the_question_stays_in_sight_during_persuasion(cli):
    pages = cli("protocols", "preview", "persuasion", "--all").out.split("── page")
    messages = [page for page in pages if "Your message" in page]
    assert len(messages) == 6
    assert all("Wendle" in page for page in messages)


def test_a_quote_that_a_conversation_cannot_show_is_refused(cli):
    source = """from studytui.tasks import conversation, task
@task(seats=2)
def talk():
    yield conversation("Talk of this:", quote="A view")
"""
    Path("talk.py").write_text(source, encoding="utf-8")
    assert "takes no quote" in cli("protocols", "preview", "talk.py").err


def test_the_control_persuader_is_never_shown_the_view(cli):
    def persuader_sees_view(protocol):
        return "sure of this view" in cli("protocols", "preview", protocol).out

    assert persuader_sees_view("persuasion")
    assert not persuader_sees_view("persuasion-control")


@pytest.mark.parametrize(
    ("task", "changes"), [("public-goods", "punishment"), ("ultimatum", "sees_offer")]
)
def test_the_options_keep_the_checkers_promises(tmp_path, task, changes):
    check_protocol(write_protocol(tmp_path, f"rounds = 2\n{changes} = true", "mine", task))


@pytest.mark.parametrize(
    ("task", "change"),
    [
        ("prisoners-dilemma", "seats = 3"),
        ("prisoners-dilemma", "cc = [8]"),
        ("public-goods", "seats = 1"),
        ("guessing", "denominator = 0"),
        ("dictator", 'cover = "third"'),
    ],
)
def test_a_key_that_breaks_the_game_is_named(tmp_path, task, change):
    with pytest.raises(studytui.StudyError, match=rf"mine.toml.*'{change.split()[0]}"):
        check_protocol(write_protocol(tmp_path, change, "mine", task))


@pytest.mark.usefixtures("blank_figures")
@pytest.mark.parametrize("sees_offer", ["true", "false"])
def test_the_methods_describe_the_option_that_was_played(play, cli, sees_offer):
    play("ultimatum", f"stake = 7\nsees_offer = {sees_offer}", "fair")
    assert cli("report").status == 0
    (page,) = Path().rglob("*.html")
    words = page.read_text(encoding="utf-8")
    assert "part of 7 points" in words
    assert "sees_offer:" not in words
    assert ("responder saw the offer" in words) == (sees_offer == "true")
    assert ("responder named the least" in words) == (sees_offer == "false")


def test_a_file_of_gifts_is_imported_without_a_word_of_skipped_items(cli):
    Path("gifts.csv").write_text("participant,given\nA,10\nB,44\n", encoding="utf-8")
    result = cli("import", "gifts.csv", "--protocol", "dictator", "--population", "class")
    assert "skipped" not in result.out + result.err
    assert "scored 27" in cli("compare").out
