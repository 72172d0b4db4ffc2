"""Each shipped protocol, by a bot, over HTTP and in the app. `--full-length` shortens none."""

import asyncio
import json
import re
from itertools import takewhile
from zlib import crc32

import pytest

import studytui
from studytui.agents.formats import format_instruction
from studytui.agents.python_function import FunctionParticipant
from studytui.catalog import built_in_protocols, find_bots, load_protocol, paradigm_of
from studytui.core.population import HUMANS
from studytui.extending import check_protocol
from studytui.lab.seating import SeatingOptions, seat_person
from studytui.lab.station import open_station
from studytui.store.database import Store
from studytui.store.replaying import replay_session
from studytui.study.models import Model
from studytui.study.players import PEOPLE, Lineup, Player
from tests.app_driver import play_through_app, words
from tests.helpers import make_protocol, record_sessions, slow
from tests.mock_server import completion

MODEL = {"model": "m", "prompting": "json"}
NUMBER = 2
MESSAGE = "Some words"
SHORT = {"rounds": 2, "unadvised_rounds": 1, "turns": 20, "generations": 2, "games": 2, "pairs": 2}
ONE_OF_EACH_KIND = [
    *("hiring", "hiring-advised", "hiring-chain", "ingroup-visible", "acre", "anchoring"),
    *("acronyms", "preferences", "iowa", "survey", "ultimatum", "balloon", "persuasion"),
]
THE_REST = [slow(name) for name in built_in_protocols() if name not in ONE_OF_EACH_KIND]


@pytest.fixture(params=ONE_OF_EACH_KIND + THE_REST)
def protocol(request, tmp_path, monkeypatch, stand_in_writer):
    monkeypatch.chdir(tmp_path)
    whole = load_protocol(request.param)
    if request.config.getoption("--full-length"):
        return whole
    content = whole.stored()
    changes = [f"{key} = {n}" for key, n in SHORT.items() if content.get(key, 0) > n]
    changes += ["unlearning.rounds = 1"] * ("unlearning" in content)
    return make_protocol(tmp_path, "\n".join(changes), f"short-{whole.name}", whole.name)


def by_schema(request):
    """Any valid answer, the same for the same request."""
    if "response_format" not in request:
        return completion(MESSAGE)
    asked = request["messages"][-1]["content"]
    schema = request["response_format"]["json_schema"]["schema"]

    def value(name, field):
        if "enum" in field:
            return field["enum"][crc32(f"{name}{asked}".encode()) % len(field["enum"])]
        return "Some [words]" if field["type"] == "string" else NUMBER

    return completion(json.dumps({n: value(n, f) for n, f in schema["properties"].items()}))


def test_it_keeps_the_checkers_promises(protocol):
    check_protocol(protocol)


async def test_a_person_sees_the_words_that_a_model_is_sent(
    protocol, server, sql, tmp_path, monkeypatch
):
    server.behaviour, db = by_schema, tmp_path / "participants.db"
    if protocol.stored().get("reveal_models"):
        # Its pages say who is a person, which is the one difference that is meant.
        base = protocol.name if protocol.name in built_in_protocols() else f"{protocol.name}.toml"
        protocol = make_protocol(tmp_path, 'kinds = { human = "any", llm = "any" }', "alike", base)
    paradigm, bot = paradigm_of(protocol), next(iter(find_bots(protocol)))
    # Everyone would be asked to mend the stand-in's nonsense, which test_objections covers.
    monkeypatch.setattr(type(paradigm), "objection", lambda *_: None)
    if first := paradigm.prerequisite(protocol):
        await studytui.run_async(first, model=MODEL)
        await studytui.run_async(first, bot=bot)
        server.requests.clear()
        like_the_model = FunctionParticipant(lambda *_: NUMBER, protocol)
        await asyncio.to_thread(
            record_sessions, db, load_protocol(first), HUMANS, [1], lambda _: like_the_model
        )
    for player in ({"bot": bot}, {"model": MODEL}):
        result = await studytui.run_async(protocol, **player)
        assert (result.completed, result.unfinished) == (paradigm.generations(protocol) or 1, 0)
    sent = [request["messages"] for request in server.requests]
    ((played,),) = sql(
        "SELECT id FROM sessions WHERE kind = 'llm' AND parent IS NULL ORDER BY rowid DESC LIMIT 1"
    )

    several = paradigm.seats(protocol) > 1
    lineup = Lineup((Player(), Player(llm=Model(**MODEL)))) if several else PEOPLE
    with Store(db) as store:
        steps = [step for step in replay_session(store, played)[1].history[0] if step.page.asks]
        answers = (step.answer for step in steps)
        async with open_station(store, [lineup]) as station:
            session = seat_person(station.recorder, protocol, "P01", SeatingOptions(lineup))
            seen = await play_through_app(session, lambda _: next(answers), game=(station, lineup))

    app_words = set(words(" ".join(map(str, protocol.interface.stored().values()))))
    for shown in seen:
        assert not shown.missing, shown.text
        allowed = app_words | set(words(MESSAGE)) if shown.page.talk else app_words
        assert {word for word in shown.extra if not word.isdigit()} <= allowed, shown.text
    texts = sorted({shown.page.text() for shown in seen}, key=len, reverse=True)
    asked = [shown.page for shown in seen if shown.page.asks]
    formats = {
        page.text(): format_instruction(page.answer, "json", protocol.prompts) for page in asked
    }
    known = re.compile("|".join(map(re.escape, [*texts, *formats.values()])))
    assert asked == [step.page for step in steps]
    # A conversation reaches a model as chat turns, which test_conversation covers.
    for page in takewhile(lambda page: not page.talk, asked):
        ending = f"{page.text()}\n\n{formats[page.text()]}"
        messages = next(each for each in sent if each[-1]["content"].endswith(ending))
        said = "".join(each["content"] for each in messages if each["role"] != "assistant")
        assert not known.sub("", said).strip()
