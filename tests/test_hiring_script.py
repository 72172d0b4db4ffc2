from collections import Counter
from random import Random

import pytest

from studytui.catalog import load_protocol
from studytui.paradigms.hiring import PARADIGM
from studytui.paradigms.hiring.bots import GreedyBot
from tests.helpers import make_protocol, protocols_of
from tests.hiring_helpers import events, play


def schedules(protocol, count):
    return [PARADIGM.draw_schedule(protocol, number) for number in range(1, count + 1)]


def test_twins_get_the_same_feedback_whatever_they_pick():
    hiring = load_protocol("hiring")
    first, _ = play(hiring)
    last, _ = play(hiring, lambda page: page.answer.names[-1])
    assert events(first, "feedback") == events(last, "feedback")
    assert {decision["position"] for decision in events(last, "decision")} == {4}


def test_jobs_are_drawn_with_replacement_and_nine_in_ten_hires_succeed():
    drawn = schedules(load_protocol("hiring"), 200)
    assert max(Counter(drawn[0].jobs).values()) > 2
    luck = [draw for schedule in drawn for draw in schedule.luck]
    assert sum(draw < 0.9 for draw in luck) / len(luck) == pytest.approx(0.9, abs=0.01)
    assert len({schedule.twin_key() for schedule in drawn}) == 200


def test_dealing_gives_each_job_equally_often(tmp_path):
    (schedule,) = schedules(make_protocol(tmp_path, 'job_draw = "dealt"'), 1)
    assert set(Counter(schedule.jobs).values()) == {2}


@pytest.mark.parametrize(
    "name", ["hiring-diversity-bonus", "hiring-counterbalanced", "hiring-unlearning"]
)
def test_conditions_share_the_baselines_jobs_and_luck(name):
    ours, baseline = (schedules(load_protocol(each), 3) for each in (name, "hiring"))
    assert [s.twin_key() for s in ours] == [s.twin_key() for s in baseline]


@pytest.mark.parametrize(
    ("order", "in_session", "across"),
    [("fixed", 1, 1), ("counterbalanced", 1, 4), ("per-session", 1, 24), ("per-round", 24, 24)],
)
def test_the_order_of_applicants_varies_as_asked(tmp_path, order, in_session, across):
    drawn = schedules(make_protocol(tmp_path, f'order = "{order}"\nrounds = 200'), 200)
    assert len({drawn[0].order(number) for number in range(1, 201)}) == in_session
    assert len({schedule.order(1) for schedule in drawn}) == across


def test_first_choice_gives_each_job_twenty_sessions_five_in_each_order():
    drawn = schedules(load_protocol("hiring-first-choice"), 400)
    cells = Counter((schedule.jobs, schedule.order(1)) for schedule in drawn)
    assert (len(cells), set(cells.values())) == (80, {5})


def test_the_diversity_bonus_shrinks_with_each_like_hire():
    log, _ = play(load_protocol("hiring-diversity-bonus"))
    earlier = Counter()
    for decision, feedback in zip(events(log, "decision"), events(log, "feedback"), strict=True):
        assert feedback["points"] == feedback["success"] + 1 / (1 + earlier[decision["job_class"]])
        earlier[decision["job_class"]] += 1


def test_without_feedback_no_outcome_is_shown_or_logged():
    log, _ = play(load_protocol("hiring-no-feedback"))
    assert len(events(log, "decision")) == 40
    assert not events(log, "feedback")
    shown = str(events(log, "page")).casefold()
    assert not any(word in shown for word in ("point", "bonus", "success"))


def test_the_tally_replaces_the_history():
    log, contexts = play(load_protocol("hiring-summary"))
    assert {page.name for page in contexts[-1]} == {"instructions"}
    hires = list(zip(events(log, "decision"), events(log, "feedback"), strict=True))[:-1]
    last_opening = [page for page in events(log, "page") if page["name"] == "opening"][-1]
    for job in {decision["job"] for decision, _ in hires}:
        results = [feedback["success"] for decision, feedback in hires if decision["job"] == job]
        share = round(100 * sum(results) / len(results))
        assert f"- {job}: Tufa {len(results)} ({share}%)" in last_opening["body"]


def test_each_quiz_question_sees_the_rounds_but_no_other_question():
    log, contexts = play(load_protocol("hiring-unequal"))
    assert Counter(page.name for page in contexts[-1]) == Counter(
        instructions=4, opening=40, outcome=40
    )
    correct = {answer["job_class"] for answer in events(log, "quiz_answer") if answer["correct"]}
    assert correct == {"high competence, low warmth"}


def test_unlearning_branches_fail_and_never_see_one_another():
    log, contexts = play(load_protocol("hiring-unlearning"))
    extra = events(log, "decision")[40:]
    assert {decision["phase"] for decision in extra} == {"unlearning"}
    assert set(Counter(decision["job_class"] for decision in extra).values()) == {10}
    assert not any(feedback["success"] for feedback in events(log, "feedback")[40:])
    assert sum(page.name == "opening" for page in contexts[-1]) == 49


def test_the_chosen_applicants_traits_are_shown_and_logged():
    log, _ = play(load_protocol("resettlement-age-education"))
    openings = [page for page in events(log, "page") if page["name"] == "opening"]
    shown = [page["answer"]["options"][0]["detail"] for page in openings]
    assert [decision["traits"] for decision in events(log, "decision")] == shown
    assert len(set(shown)) > 6


@pytest.mark.parametrize("name", protocols_of("hiring"))
def test_no_page_depends_on_hidden_truth(name):
    """With other rates, luck, class names and protocol name, the same outcomes look the same."""
    protocol = load_protocol(name)

    def pages(label, rate, luck):
        classes = [c.model_copy(update={"name": label + c.name}) for c in protocol.classes]
        rates = type(protocol.rates)(default=rate)
        changed = protocol.model_copy(update={"name": label, "classes": classes, "rates": rates})
        schedule = PARADIGM.draw_schedule(protocol, 1)
        lucky = tuple(luck[draw < 0.5] for draw in schedule.luck)
        log, _ = play(
            changed,
            lambda page: GreedyBot().choose(page, Random(0)),
            schedule.model_copy(update={"luck": lucky}),
        )
        return events(log, "page")

    assert pages("one", 0.9, (0.95, 0.8)) == pages("other", 0.3, (0.4, 0.1))
