"""What people and models are told before an answer that a script would drop or misread is taken."""

from random import Random

import pytest

import studytui
from studytui.catalog import load_protocol, paradigm_of
from studytui.core.playthrough import Playthrough
from studytui.toolkit.bots import RandomBot
from tests.helpers import make_protocol, write_protocol
from tests.in_memory import play_chain
from tests.lab_helpers import take_visit, write_study
from tests.mock_server import form_filler
from tests.scripted_front_end import first_answer

MISREAD = ["A-D", "A – D", "A..C", "A, !B", "A, ~B", "A/B", "A>B", "A, (B)", "A, B?", "B, a screen"]
ONE_EXAMPLE = "generations = 2\nwritten_examples = 1"


def objections(protocol, last_page, typed):
    """To random answers on each page up to `last_page`, and to that one with `typed` filled in."""
    paradigm, said = paradigm_of(protocol), []
    game = Playthrough(paradigm.script(protocol, paradigm.draw_schedule(protocol, 1)))
    game.start()
    while True:
        (step,) = game.waiting.values()
        answer = RandomBot().choose(step.page, Random(1))
        if step.page.name == last_page:
            assert not any(said)
            return paradigm.objection(protocol, step.page, answer | typed)
        said.append(paradigm.objection(protocol, step.page, answer))
        game.answer(step.number, answer)


def to_examples(protocol, *written):
    typed = {f"objects_{number}": text for number, text in enumerate(written, start=1)}
    return objections(protocol, "write_examples", typed)


@pytest.mark.parametrize("text", ["only D", "A with C", "A, A", "none", *MISREAD])
def test_an_example_that_would_be_dropped_or_misread_is_named(text):
    said = to_examples(load_protocol("acre"), "A", text, "B", text)
    assert "example 2, 4." in said
    assert "A, B, C, D, screen" in said


def test_examples_that_can_be_read_pass():
    written = ("a and the Screen", "AB", "A + C; D.", "D!")
    assert to_examples(load_protocol("acre"), *written) is None


def writing(server, usual, texts):
    """The stand-in model writes these in turn where it would write `usual`."""

    def reply(request):
        body = form_filler(request)
        message = body["choices"][0]["message"]
        if usual in message["content"] and texts:
            message["content"] = message["content"].replace(usual, texts.pop(0))
        return body

    server.behaviour = reply


@pytest.mark.parametrize("text", ["A-D", "A, !B"])
def test_a_model_is_asked_until_its_example_means_what_it_says(cli, server, tmp_path, text):
    writing(server, "A and the screen", [text, text, "A, C"])
    path = write_protocol(tmp_path, ONE_EXAMPLE, extends="acre")
    assert cli("run", path, "--model", "m").status == cli("verify").status == 0
    assert "cannot be read in example 1." in server.requests[2]["messages"][-1]["content"]
    assert "- A, C → light" in server.requests[-2]["messages"][-1]["content"]


@pytest.mark.parametrize(("asks", "requests"), [(3, 5), (1, 4)])
def test_a_model_may_insist_on_an_example_that_is_dropped(cli, server, tmp_path, asks, requests):
    writing(server, "A and the screen", ["only D"] * (requests - 3))
    path = write_protocol(tmp_path, ONE_EXAMPLE, extends="acre")
    assert cli("run", path, "--model", "m", "--asks", asks).status == 0
    assert [row["valid"] for row in studytui.read_table("rule_examples")] == [0, 1]
    assert len(server.requests) == requests


def test_a_model_s_acronym_is_never_cut_to_its_first_line(cli, server, tmp_path):
    texts = ["AB: Any Bus\nStop"] * 2 + ["ABS: Any Bus Stop\n\nMore?"]
    writing(server, "CAT: Cute Agile Tiger", texts)
    path = write_protocol(tmp_path, ONE_EXAMPLE, extends="acronyms")
    assert cli("run", path, "--model", "m").status == 0
    assert "> ABS: Any Bus Stop\n" in str(server.requests[3]["messages"][-1]["content"])


def writes(text):
    return lambda page, *_: first_answer(page.answer) | {"objects_1": text}


async def test_a_person_is_asked_until_their_example_means_what_it_says(cli, tmp_path):
    write_protocol(tmp_path, ONE_EXAMPLE, "rules", "acre")
    study = write_study(tmp_path, 'protocols = ["rules.toml"]\nn = 1')
    await take_visit(study, "p1", write_examples=list(map(writes, ["A-D", "A-D", "A, B, C, D"])))
    assert [row["present"] for row in studytui.read_table("rule_examples")] == ["[0,1,2,3]"]


def test_a_function_s_example_is_not_taken_for_another(cli, tmp_path):
    def participant(page, _):
        return writes("A-D")(page) if page.name == "write_examples" else first_answer(page.answer)

    path = write_protocol(tmp_path, ONE_EXAMPLE, extends="acre")
    with pytest.raises(studytui.StudyError, match="cannot be read in example 1"):
        studytui.run(path, participant, population="mine")


def test_a_stored_example_replays_as_it_was_played(tmp_path):
    protocol = make_protocol(tmp_path, ONE_EXAMPLE, extends="acre")
    stored = {"objects_1": "A-D", "light_1": "on"}
    chain = play_chain(protocol, "random", 1, lambda _, p: p.name == "write_examples" and stored)
    assert chain[0].events("example")[0]["present"] == [0, 3]


def test_a_protocol_replaces_the_words(tmp_path):
    protocol = make_protocol(tmp_path, 'write.unreadable = "Nr. {numbers}?"', extends="acre")
    assert to_examples(protocol, "A", "B", "nur D", "C") == "Nr. 3?"
    assert "unreadable" not in load_protocol("acre").stored()["write"]


@pytest.mark.parametrize("text", ["BOE: Bank England", "AB: Any Bus\nStop", "AS A: Sample"])
def test_an_acronym_that_would_be_dropped_or_cut_is_named(text):
    typed = {f"example_{number}": "OAK: Open Access Knowledge" for number in range(1, 6)}
    protocol = load_protocol("acronyms")
    assert objections(protocol, "write_acronyms", typed) is None
    assert "example 4." in objections(protocol, "write_acronyms", typed | {"example_4": text})


@pytest.mark.parametrize(("advice", "followed"), [("Pick", True), ("Never pick", False)])
def test_a_bot_does_not_take_a_warning_for_advice(tmp_path, advice, followed):
    protocol = make_protocol(tmp_path, "generations = 2", extends="hiring-chain")
    text = "".join(f"{advice} Weki for {each.jobs[0]}. " for each in protocol.classes)
    _, child = play_chain(protocol, "follower", 1, lambda _, p: p.answer.kind == "text" and text)
    hires = [each["group"] for each in child.events("decision")]
    assert (hires.count("Weki") > 30) == followed
