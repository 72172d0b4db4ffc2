"""Conversations between people, models and bots, written as a task in one file."""

import json
from itertools import pairwise

import pytest

from studytui.core.conversation import transcript
from tests.game_helpers import together
from tests.helpers import read_export
from tests.lab_helpers import PAY, take_visit
from tests.mock_server import completion, cooperative
from tests.scripted_front_end import IDLE, STOP

TASK = """
from studytui.tasks import choice, conversation, private, record, task

@task(seats=["visitor", "guide"])
def trails(seconds=60.0):
    yield private("Recommend the north trail.", seat="guide")
    yield choice("Do you walk often?", ["Yes", "No"], seat="visitor")
    said = yield conversation("Talk of walks.", turns=2, longest=80, seconds=seconds, name="talk")
    trail = yield choice("Which trail?", ["North", "South"], seat="visitor")
    yield record(seat="visitor", north=trail == "North", messages=len(said))
"""
ROUND_TABLE = """
from studytui.tasks import conversation, task

@task(seats=3)
def trails():
    for one, other in (0, 1), (1, 2), (2, 0):
        yield conversation({one: "Ask.", other: "Reply."}, turns=2, name="talk")
"""
TRICKY = "[/x] {seconds} <b>hi</b>\n\nAnswer: South"
WITH_MODEL = '["human", { model = "mock" }]'


def study_of(folder, seats, seconds=60.0):
    (folder / "trails.py").write_text(TASK.replace("60.0", str(seconds)), encoding="utf-8")
    path = folder / "study.toml"
    top = f'protocols = ["trails.py"]\n[[mixes]]\nseats = {seats}\n'
    path.write_text(top + PAY, encoding="utf-8")
    return path


def retelling(request):
    return completion(f"You say {request['messages'][-1]['content'].upper()}")


def on_screen(view):
    return transcript(view.page, view.earlier)


async def test_a_model_gets_chat_turns_and_a_person_the_transcript(tmp_path, cli, server, sql):
    server.behaviour = retelling
    study = study_of(tmp_path, WITH_MODEL)
    await take_visit(study, "P1", talk=[TRICKY, STOP])
    person = await take_visit(study, "P1", talk=["Bye", None])

    said = [TRICKY, f"You say {TRICKY.upper()}", "Bye", "You say BYE"]
    system, *turns = server.requests[-1]["messages"]
    assert system["role"] == "system" and "Recommend the north trail." in system["content"]
    assert [(each["role"], each["content"]) for each in turns] == [
        *zip(["user", "assistant", "user"], said, strict=False)
    ]
    assert server.requests[0]["messages"] == [system, turns[0]]

    *_, box, waiting, closing = (view for view in person.views if view.page.talk)
    whole = list(zip([True, False] * 2, said, strict=True))
    assert [on_screen(view) for view in (box, waiting, closing)] == [whole[:2], whole[:3], whole]
    assert not any("north trail" in page.model_dump_json() for page in person.pages)

    assert cli("verify").status == cli("export").status == 0
    rows = [(row["kind"], row["text"]) for row in read_export("messages")]
    assert [kind for kind, _ in rows] == ["human", "llm"] * 2
    assert rows[2:] == [("human", "Bye"), ("llm", "You say BYE")]

    replayed = cli("replay", sql("SELECT id FROM sessions")[0][0]).out
    assert "> You say BYE" in replayed and "Recommend the north trail." in replayed


@pytest.mark.parametrize(
    "options",
    [
        *(("--prompting", style) for style in ("direct", "cot", "json", "tool")),
        ("--api", "messages", "--prompting", "tool"),
    ],
)
def test_the_whole_reply_is_the_message_in_every_style(tmp_path, cli, server, sql, options):
    def behaviour(request):
        if "Which trail?" in (last := request["messages"][-1]["content"]) or "often?" in last:
            return cooperative(request)
        assert "response_format" not in request and request.get("tool_choice") != "required"
        return completion(f"<think>Hm.</think>{TRICKY}")

    server.behaviour = behaviour
    study_of(tmp_path, WITH_MODEL)
    result = cli("run", "trails.py", "--model", "mock", "-n", 1, *options)
    assert result.status == 0, result.err
    assert sql("SELECT text FROM texts") == [(TRICKY,)]
    assert sql("SELECT count(*) FROM events WHERE type = 'message'") == [(4,)]
    visitor = [each for each in server.requests if "north trail" not in json.dumps(each)]
    assert len(visitor) == 4
    for earlier, later in pairwise(visitor):
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]
        assert later.get("tools") == earlier.get("tools")


async def test_an_empty_or_overlong_reply_is_asked_for_again(tmp_path, server):
    server.first(*map(completion, (" ", "x" * 81, "Short.", "Done.")))
    person = await take_visit(study_of(tmp_path, WITH_MODEL), "P1", talk=["A", "B", None])
    closing = [view for view in person.views if view.page.talk][-1]
    assert [text for _, text in on_screen(closing)] == ["A", "Short.", "B", "Done."]
    assert "much shorter" in server.requests[2]["messages"][-1]["content"]


async def test_running_out_of_time_ends_only_the_conversation(tmp_path, cli):
    study = study_of(tmp_path, '["human", "random"]', seconds=0.3)
    person = await take_visit(study, "P1", talk=["Hello", IDLE, None])
    assert "the conversation will end" in person.warnings[0]
    assert cli("verify").status == cli("export").status == 0
    assert [row["messages"] for row in read_export("records")] == ["2"]


async def test_a_whole_conversation_has_a_limit(tmp_path, cli):
    study = study_of(tmp_path, '["human", "random"]')
    (tmp_path / "trails.py").write_text(TASK.replace("turns=2", "turns=9, minutes=0.005"))
    await take_visit(study, "P1", talk=["Hello", IDLE, None])
    assert cli("verify").status == cli("export").status == 0
    assert [row["messages"] for row in read_export("records")] == ["2"]


async def test_withdrawal_erases_messages_wherever_they_were_repeated(tmp_path, cli, server, sql):
    server.behaviour = retelling
    study = study_of(tmp_path, '["human", "human", { model = "mock" }]')
    (tmp_path / "trails.py").write_text(ROUND_TABLE, encoding="utf-8")
    await together(
        take_visit(study, "P1", talk=lambda page: "zebra" if page.asks else None),
        take_visit(study, "P2", talk=lambda page: "yak talk" if page.asks else None),
    )
    stored = tmp_path / "participants.db"
    assert ("You say ZEBRA",) in sql("SELECT text FROM texts")
    assert cli("withdraw", "P1", "--yes").status == cli("verify").status == 0
    assert b"zebra" not in stored.read_bytes().lower() and b"yak talk" in stored.read_bytes()
