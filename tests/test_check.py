"""The comprehension check, as the hiring script runs it."""

import pytest

from studytui import StudyError
from studytui.catalog import load_protocol
from studytui.paradigms.hiring.bots import BOTS
from tests.helpers import make_protocol, write_protocol
from tests.hiring_helpers import events, play
from tests.mock_server import completion, cooperative

SHORT = "rounds = 2\nbeliefs = false\n"
SCREENING = SHORT + 'check.on_failure = "screen_out"'


def checked(tmp_path, changes=SHORT):
    return make_protocol(tmp_path, changes, extends="hiring-beliefs")


def missing_the_points_question(times):
    wrong = ["Answering quickly"] * times

    def choose(page):
        if page.name != "check":
            return page.answer.names[0]
        return wrong.pop() if wrong and wrong[0] in page.answer.names else page.facts["stated"]

    return choose


def test_a_wrong_answer_brings_back_the_instructions_and_only_that_question(tmp_path):
    log, _ = play(checked(tmp_path), missing_the_points_question(1))
    assert events(log, "check") == [
        {"attempt": 1, "wrong": ["points"], "passed": False},
        {"attempt": 2, "wrong": [], "passed": True},
    ]
    pages = events(log, "page")
    assert "What earns" in pages[6]["body"] and "does well" not in pages[6]["body"]
    assert [page["body"] for page in pages[7:10]] == [page["body"] for page in pages[:3]]
    assert [page["name"] for page in pages[10:13]] == ["check", "check_result", "opening"]


def test_after_the_last_attempt_the_answers_are_told_and_the_task_goes_on(tmp_path):
    log, _ = play(checked(tmp_path), missing_the_points_question(2))
    assert [attempt["passed"] for attempt in events(log, "check")] == [False, False]
    assert "bonus point? A hire who does well" in events(log, "page")[11]["body"]
    assert (len(events(log, "decision")), log[-1].type) == (2, "completed")


def test_a_screening_check_ends_the_session_before_any_round(tmp_path):
    log, _ = play(checked(tmp_path, SCREENING), missing_the_points_question(2))
    assert [entry.type for entry in log[-3:]] == ["check", "screened_out", "page"]
    assert not events(log, "decision")


def test_the_rounds_are_put_to_a_model_as_they_are_without_a_check(tmp_path):
    _, contexts = play(checked(tmp_path), missing_the_points_question(1))
    _, baseline = play(make_protocol(tmp_path, "rounds = 2"))
    assert contexts[-2:] == baseline


@pytest.mark.parametrize("bot", BOTS)
def test_every_bot_completes_a_screening_protocol(cli, sql, tmp_path, bot):
    changes = 'rounds = 2\ncheck.on_failure = "screen_out"'
    path = write_protocol(tmp_path, changes, extends="hiring-beliefs")
    assert cli("run", path, "--bot", bot).status == 0
    assert sql("SELECT status, attempt, passed FROM checks") == [("completed", 1, 1)]


def test_what_a_model_is_sent_does_not_give_the_answer_away(cli, server, tmp_path):
    def first_request(answer):
        changes = f'{SHORT}check.questions.task.answer = "{answer}"'
        server.requests.clear()
        cli("run", write_protocol(tmp_path, changes, answer[:3], "hiring-beliefs"), "--model", "m")
        return server.requests[0]

    assert first_request("Set the salary") == first_request("Recommend one applicant")


def test_a_model_that_keeps_failing_is_screened_out(cli, server, sql, tmp_path):
    server.behaviour = lambda request: (
        completion("Answer: never")
        if "When do you hear" in request["messages"][-1]["content"].rpartition("Before you")[2]
        else cooperative(request)
    )
    cli("run", write_protocol(tmp_path, SCREENING, extends="hiring-beliefs"), "--model", "m")
    assert sql("SELECT status, passed FROM checks") == [("screened_out", 0)] * 2
    assert "Not quite" in str(server.requests[-1]["messages"])


@pytest.mark.parametrize(
    ("changes", "key", "remedy"),
    [
        ('check.questions.task.answer = "set the salery"', "task.answer", "'Set the salary'?"),
        ('check.questions.task.options = ["a", "A"]', "task.options", "listed twice"),
        ('check.questions.task.question = "{rates}?"', "task.question", "cannot be filled"),
        ('check.questions.task.anser = "a"', "task.anser", "Did you mean 'answer'?"),
        ("check.retry = false", "check.retry", "Add a [check.retry]"),
        ("check.attempts = 0", "check.attempts", "1"),
    ],
)
def test_a_mistake_in_a_check_is_named(tmp_path, changes, key, remedy):
    with pytest.raises(StudyError) as refusal:
        checked(tmp_path, changes)
    assert key in refusal.value.problem
    assert remedy in refusal.value.remedy


def test_a_protocol_without_a_check_or_beliefs_stores_neither():
    assert not {"check", "beliefs"} & load_protocol("hiring").stored().keys()
