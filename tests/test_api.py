import asyncio
import gc

import pytest

import studytui
from studytui.store import commit_queue
from tests.helpers import read_csv, write_protocol


@pytest.fixture
def short(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_protocol(tmp_path)


def last_option(page, earlier):
    return page.answer.names[-1]


async def test_it_works_inside_a_running_loop_and_gives_the_exports_numbers(short, cli, server):
    assert studytui.run(short, last_option, population="mine", n=3).completed == 3
    assert studytui.run(short, model={"model": "m"}, match="mine").completed == 3
    assert {row["group"] for row in studytui.read_table("decisions", populations="mine")} == {
        "Weki"
    }
    comparison = studytui.compare()
    assert "mine" in repr(comparison)
    cli("export")
    exported = [
        float(row["difference"] or "nan")
        for row in read_csv(short.parent / "exports/hiring/contrasts.csv")
    ]
    given = [row["difference"] for row in comparison.contrasts]
    assert [float("nan") if x is None else x for x in given] == pytest.approx(exported, nan_ok=True)


async def test_an_async_participant_runs_on_the_callers_loop_and_sees_earlier_pages(short):
    loop, seen = asyncio.get_running_loop(), []

    async def participant(page, earlier):
        assert asyncio.get_running_loop() is loop
        seen.append([each.answer for each in earlier if each.page.asks])
        return "Aima"

    await studytui.run_async(short, participant, population="mine", kind="llm")
    assert seen == [[], ["Aima"], ["Aima", "Aima"]]
    assert studytui.read_table("sessions")[0]["kind"] == "llm"


def test_a_faulty_participant_loses_nothing(short):
    answers = iter(["Tufa", "Nobody"])
    with pytest.raises(studytui.StudyError, match="'Nobody'"):
        studytui.run(short, lambda *_: next(answers), population="mine")
    with pytest.raises(ZeroDivisionError):
        studytui.run(short, lambda *_: 1 / 0, population="mine")
    assert studytui.run(short, last_option, population="mine") == studytui.RunResult(1, 0, 0)
    assert [row["group"] for row in studytui.read_table("decisions")] == ["Tufa", "Weki", "Weki"]


def test_an_interrupt_in_the_middle_of_a_commit_leaves_no_gap_in_a_log(short, cli, monkeypatch):
    insert_events = commit_queue.insert_events

    def interrupted_once(store, rows):
        monkeypatch.setattr(commit_queue, "insert_events", insert_events)
        insert_events(store, rows)
        raise KeyboardInterrupt

    monkeypatch.setattr(commit_queue, "insert_events", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        asyncio.run(studytui.run_async(short, bot="random", n=3))
    # asyncio logs the interrupted task when it is collected, which must not be in another test.
    gc.collect()
    assert "0 differing" in cli("verify").out
    assert studytui.run(short, bot="random", n=3) == studytui.RunResult(3, 0, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "One participant"),
        ({"participant": last_option}, "needs a name"),
        ({"bot": "randon"}, "Did you mean 'random'"),
        ({"bot": "random", "population": "a\nb"}, "not a usable population name"),
        ({"bot": "random", "n": 0}, "the argument n"),
        ({"model": {"model": "m", "temprature": 1}}, "Did you mean 'temperature'"),
    ],
)
def test_a_mistake_is_named_before_a_file_is_made(short, options, message):
    with pytest.raises(studytui.StudyError, match=message):
        studytui.run(short, **options)
    with pytest.raises(studytui.StudyError, match="no database"):
        studytui.read_table("decisions")


@pytest.mark.parametrize("size", [-0.2, "0.2"])
def test_a_margin_is_a_number_above_zero(short, size):
    with pytest.raises(studytui.StudyError, match="above 0"):
        studytui.compare(margins={"si": size})


def test_python_reads_names_and_warns_as_the_commands_do(short, cli, caplog, monkeypatch):
    # An old Windows console is one column narrower.
    monkeypatch.setattr("rich.console.detect_legacy_windows", lambda: False)
    for bot in ("Random", "GREEDY"):
        assert studytui.run(short, bot=bot, n=3).completed == 3
    (short.parent / "plan.toml").write_text(
        'protocols = ["short.toml"]\n[[hypotheses]]\nname = "h"\nmeasure = "si"\n'
        'a = { population = "newcomers" }\nb = { population = "random" }\nexpect = "greater"'
    )
    command = cli("compare", "--study", "plan.toml", "--margin", "SI=2")
    assert repr(studytui.compare(study="plan.toml", margins={"SI": 2})) == command.out
    assert "newcomers" in command.err and caplog.messages == command.err.splitlines()


def test_every_public_name_resolves_and_no_other():
    assert all(getattr(studytui, name) for name in studytui.__all__)
    assert not hasattr(studytui, "Store")
