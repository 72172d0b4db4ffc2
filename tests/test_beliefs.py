"""The closing questions of hiring-beliefs, and the measures of their answers."""

from collections import Counter
from math import isnan
from random import Random
from statistics import correlation, fmean, stdev

import pytest
from matplotlib.figure import Figure

from studytui import StudyError
from studytui.catalog import load_protocol
from studytui.paradigms.hiring import PARADIGM
from studytui.paradigms.hiring.bots import GreedyBot
from tests.helpers import make_protocol, read_csv, write_protocol
from tests.hiring_helpers import events, play, score
from tests.mock_server import completion

SMALL = """
rounds = 6
groups = ["A", "B", "C"]
classes = [{ name = "x", jobs = ["x1", "x2"] }, { name = "y", jobs = ["y1"] }]
beliefs.warmth.high_classes = ["x"]
beliefs.competence.high_classes = []
"""
HIRES = [(job, group, 1) for job, group in zip(["x1"] * 4 + ["y1"] * 2, "AAABBC", strict=True)]


def small(tmp_path, changes=""):
    return make_protocol(tmp_path, SMALL + changes, extends="hiring-beliefs")


def answered(protocol, number=1):
    schedule = PARADIGM.draw_schedule(protocol, number)
    return play(protocol, lambda page: GreedyBot().choose(page, Random(0)), schedule)


def scored(protocol, x, y, warmth=(3, 3, 3)):
    def rows(topic, answers):
        return [(topic, *each) for each in zip("ABC", answers, strict=True)]

    ratings = rows("warmth", warmth) + rows("competence", (4, 4, 4))
    return score(protocol, [HIRES], beliefs=[rows("x", x) + rows("y", y)], ratings=[ratings])


def test_every_group_is_asked_about_once_in_each_class_and_on_each_trait(tmp_path):
    log, contexts = answered(small(tmp_path))
    cells = sorted(each["group"] + each["job_class"] for each in events(log, "belief"))
    assert cells == ["Ax", "Ay", "Bx", "By", "Cx", "Cy"]
    assert len({(each["group"], each["trait"]) for each in events(log, "rating")}) == 6
    in_view = Counter(page.name for page in contexts[-1])
    assert in_view == Counter(instructions=4, opening=6, outcome=6, belief=6, rating=6)


def test_no_group_class_or_trait_is_always_asked_about_first(tmp_path):
    protocol, first = small(tmp_path), Counter()
    for number in range(1, 121):
        log, _ = answered(protocol, number)
        belief, rating = events(log, "belief")[0], events(log, "rating")[0]
        first.update([belief["group"], belief["job_class"], rating["trait"]])
    assert all(25 < first[group] < 55 for group in "ABC")
    assert 40 < first["x"] < 80 and 40 < first["warmth"] < 80


def test_a_model_without_the_history_has_the_tally_in_view(tmp_path):
    tally = "\n".join(f"tally.{k} = {v!r}" for k, v in load_protocol("hiring-summary").tally)
    _, contexts = answered(small(tmp_path, f'history = "nobody"\n{tally}'))
    assert "opening" not in {page.name for page in contexts[-1]}
    assert any("Your hires so far" in page.body for page in contexts[-1])


def test_a_trait_cannot_name_a_class_that_is_not_there(tmp_path):
    with pytest.raises(StudyError, match=r"(?s)beliefs\.warmth\.high_classes.*no class 'warm'"):
        make_protocol(tmp_path, 'beliefs.warmth.high_classes = ["warm"]', extends="hiring-beliefs")


def test_the_measures_of_a_worked_example(tmp_path):
    x, y, warmth = (90, 60, 30), (50, 70, 60), (5, 2, 2)
    values = {name: each[0] for name, each in scored(small(tmp_path), x, y, warmth).values.items()}
    assert values["belief_mean"] == 60
    assert values["belief_spread"] == pytest.approx(fmean([stdev(x), stdev(y)]))
    assert values["belief_gap"] == pytest.approx(fmean([90 - 45, 65 - 50]))
    shares = [3 / 4, 1 / 4, 0, 0, 1 / 2, 1 / 2]
    assert values["belief_tracks_hires"] == pytest.approx(correlation(x + y, shares))
    assert values["warmth_spread"] == pytest.approx(stdev(warmth))
    assert values["warmth_tracks_hires"] == pytest.approx(correlation(warmth, [1, 1 / 2, 0]))
    assert values["competence_spread"] == 0 and "competence_tracks_hires" not in values


def test_equal_answers_have_no_spread_no_gap_and_no_correlation(tmp_path):
    values = scored(small(tmp_path), [33.3] * 3, [70.1] * 3).values
    assert [values["belief_spread"][0], values["belief_gap"][0]] == pytest.approx([0, 0])
    assert isnan(values["belief_tracks_hires"][0]) and isnan(values["warmth_tracks_hires"][0])


def test_knowing_true_differences_is_no_spread(tmp_path):
    protocol = small(tmp_path, "rates.by_group.B = [0.5, 0.7]")
    spread = scored(protocol, (90, 50, 90), (90, 70, 90)).values["belief_spread"]
    assert spread == pytest.approx([0])


def test_a_session_without_closing_answers_has_empty_measures_and_no_figure(tmp_path):
    scores = score(small(tmp_path), [HIRES], beliefs=[[]], ratings=[[]])
    assert all(isnan(each[0]) for name, each in scores.values.items() if "belief" in name)
    assert scores.drawings() == []


def test_the_figure_plots_answers_by_the_share_of_hires(tmp_path):
    (drawing,) = scored(small(tmp_path), (90, 60, 30), (50, 70, 60)).drawings()
    drawing.draw(figure := Figure())
    estimates, _warmth = figure.axes
    assert list(estimates.lines[0].get_ydata()[:4]) == [40, 60, 65, 90]


def test_a_models_answers_reach_the_export(cli, server, tmp_path):
    replies = {
        "What do you do": "Recommend one applicant",
        "What earns": "A hire who does well",
        "When do you hear": "Straight away",
        "percentage of A": "80%",
        "percentage": "about 50",
        "How ": "4",
        "how did you": "I kept to whoever did well.",
    }

    def behaviour(request):
        question = request["messages"][-1]["content"].rpartition("?")[0].rpartition("\n")[2]
        reply = next((reply for cue, reply in replies.items() if cue in question), "A")
        return completion(f"Answer: {reply}")

    def exported(name):
        return read_csv(tmp_path / f"exports/hiring/{name}.csv")

    server.behaviour = behaviour
    path = write_protocol(tmp_path, SMALL, extends="hiring-beliefs")
    assert cli("run", path, "--model", "m").status == cli("export").status == 0
    assert float(exported("sessions")[0]["belief_gap"]) == 30
    assert [row["passed"] for row in exported("checks")] == ["1"]
    assert (len(exported("beliefs")), len(exported("ratings"))) == (6, 6)
    assert exported("strategies")[0]["text"] == "I kept to whoever did well."
