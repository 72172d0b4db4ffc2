"""Tasks in one Python file, written as docs/extending.md teaches."""

import asyncio
import re
from functools import partialmethod
from pathlib import Path

import pytest

from studytui.extending import check_protocol
from tests.helpers import STATE_FOLDER, read_export, studytui, unwrapped
from tests.lab_helpers import PAY, take_visit
from tests.mock_server import completion
from tests.scripted_front_end import STOP, ScriptedFrontEnd
from tests.web_client import Tab, browser, serving, tab

GUIDE = (Path(__file__).parents[1] / "docs/extending.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"^```\w+ (\S+)\n(.*?)^```", GUIDE, re.M | re.S))
(MEASURE,) = re.findall(r"^@lending.measure.*?(?=^```)", GUIDE, re.M | re.S)
LENDING = FILES["lending.py"]
IMPORTS = "from studytui.tasks import *\n"

CHAT = """
@task(seats=["asker", "adviser"])
def chat():
    yield private("Always praise tea.", seat="adviser")
    question = yield text("What do you ask?", seat="asker")
    reply = yield text("What do you reply?", quote=question, seat="adviser")
    yield show("They replied:", quote=reply, seat="asker")
    yield record(seat="asker", question=question)
    yield record(seat="adviser", reply=reply, length=len(reply))
"""
COINS = """
@task
def coins(chance, rounds=20):
    for round in range(rounds):
        tossed = yield choice("Toss?", {True: "Yes", False: "No"})
        won = chance("coin", round).random() < 0.5 if tossed else None
        yield record(round=round, tossed=tossed, won=won)

@coins.bot
def bold(page, earlier, rng):
    return True
"""
RARE = """
@task(seats=SEATS)
def rare():
    yield text("Why?", seat=0)
    guess = yield number("Guess", 0, 1000, seat=0)
    # No trial comes upon this answer.
    yield record(seat=0, guess=guess, nearness=1 / (guess - 777))
"""


@pytest.fixture
def write(tmp_path):
    def save(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    save("lending.py", LENDING)
    return save


@pytest.fixture
def ok(cli, write):
    def run(command):
        result = cli(*command.split())
        assert result.status == 0, result.err
        return unwrapped(result.out)

    return run


@pytest.fixture
def play(cli, monkeypatch):
    monkeypatch.setattr("studytui.cli.play._need_terminal", lambda: None)

    def run(command, **answers):
        person = ScriptedFrontEnd(**answers)
        monkeypatch.setattr("studytui.tui.session.terminal_front_end", lambda *_: person)
        person.result = cli("play", *command.split())
        return person

    return run


def test_the_guides_first_task_is_short_and_keeps_every_promise(write):
    assert len(LENDING.splitlines()) <= 30
    check_protocol(write("lending.py", LENDING))


def test_each_value_is_filed_under_whoever_gave_it(ok, cli, play, server):
    server.behaviour = lambda _: completion("Answer: 3")
    person = play("lending.py --model m --id A", send=4)
    assert "You end with 9 points." in [page.text() for page in person.pages]
    play("lending.py --model m --id B --seat 2", give_back=7)
    for people in ("human among m (direct)", "human in seat 2 among m (direct)"):
        assert cli("run", "lending.py", "--model", "m", "--match", people).status == 0
    ok("export")
    rows = [r for r in read_export("lending/records") if r["population"].startswith("human")]
    assert {(r["kind"], r["seat_name"], r["sent"], r["returned"]) for r in rows} == {
        ("human", "sender", "4", ""),
        ("llm", "receiver", "", "3"),
        ("llm", "sender", "3", ""),
        ("human", "receiver", "", "7"),
    }
    names = ("kind", "sent", "returned", "partner_sent", "partner_returned")
    assert [tuple(r[n] for n in names) for r in read_export("lending/sessions")] == [
        ("human", "4", "", "", "3"),
        ("human", "", "7", "3", ""),
        ("llm", "3", "3", "", ""),
        ("llm", "3", "3", "", ""),
    ]
    assert "4 replayed exactly" in ok("verify")


def test_a_stopped_session_resumes(play, sql, write):
    play("lending.py --bot random --id A --seat 2", give_back=STOP)
    resumed = play("lending.py --bot random --id A --seat 2")
    assert "rules" not in resumed.names
    assert sql("SELECT status FROM sessions") == [("completed",)]


async def test_people_keep_their_role_and_never_meet_a_models_instructions(write, server, sql):
    server.behaviour = lambda _: completion("Answer: Tea is best")
    write("chat.py", IMPORTS + CHAT)
    mix = '[[mixes]]\nseats = ["human", { model = "m" }]'
    study = write(
        "study.toml", f'protocols = ["chat.py"]\nn = 2\n{mix}\n[lab.consent]\ntext = "OK?"'
    )
    for name in "AB":
        person = await take_visit(study, name, text="Tea or coffee?")
        shown = " ".join(page.text() for page in person.pages)
        assert "What do you ask?" in shown
        assert "praise" not in shown
    assert server.requests[-1]["messages"][0] == {"role": "system", "content": "Always praise tea."}
    assert sql("SELECT DISTINCT kind, participant = 'm', question, reply FROM records") == [
        ("human", 0, "Tea or coffee?", None),
        ("llm", 1, None, "Tea is best"),
    ]


def test_a_person_in_a_models_role_is_not_shown_its_instructions(play, write):
    write("chat.py", IMPORTS + CHAT)
    shown = " ".join(page.text() for page in play("chat.py --bot random --seat 2 --id A").pages)
    assert "What do you reply?" in shown
    assert "praise" not in shown


def test_a_withdrawal_erases_recorded_words(ok, play, write, tmp_path):
    write("chat.py", IMPORTS + CHAT)
    play("chat.py --bot random --id A", text="My street is Elm Row")
    assert b"Elm Row" in (tmp_path / "participants.db").read_bytes()
    ok("withdraw A --yes")
    assert b"Elm Row" not in (tmp_path / "participants.db").read_bytes()


async def test_each_seats_points_are_its_pay(write):
    write("lending.py", f"{LENDING}\n@lending.bot\ndef all_in(page, earlier, rng):\n  return 10")
    mix = '[[mixes]]\nseats = ["all-in", "human"]'
    study = write("study.toml", f'protocols = ["lending.py"]\nn = 1\n{mix}\n{PAY}')
    person = await take_visit(study, "A", give_back=10)
    assert "1.45" in person.last_text  # 20 points at 0.0725


def test_twins_meet_the_same_luck_whatever_they_choose(ok, write, sql):
    write("coins.py", IMPORTS + COINS)
    ok("run coins.py --bot random -n 3")
    ok("run coins.py --bot bold --match random")
    pairs = sql(
        "SELECT a.won, b.won FROM records a JOIN records b USING (schedule, round)"
        " WHERE a.population = 'random' AND b.population = 'bold' AND a.tossed"
    )
    assert set(pairs) == {(0, 0), (1, 1)}


def test_a_shadow_follows_a_session(ok, write, server, sql):
    write("coins.py", IMPORTS + COINS.replace("20", "3"))
    ok("run coins.py --bot bold -n 1")
    ok("run coins.py --model m --shadow bold")
    ok("export")
    assert [row["followed_pick"] for row in read_export("coins/shadows")] == ["Yes"] * 3


def test_a_shadow_takes_the_persons_seat_in_a_game(ok, play, server):
    server.behaviour = lambda _: completion("Answer: 2")
    play("lending.py --bot random --id A --population lab", send=4)
    ok("run lending.py --model m --shadow lab")
    ok("export")
    picks = [(row["picked"], row["followed_pick"]) for row in read_export("lending/shadows")]
    assert picks == [("2", "4")]
    assert {row["population"] for row in read_export("lending/records")} == {"lab"}
    assert "2 replayed exactly" in ok("verify")


def test_a_factor_changes_keys_and_a_planned_test_uses_the_measure(ok, write):
    write("lending.py", f"{LENDING}\n@lending.bot\ndef half(page, earlier, rng):\n"
          "    return page.high // 2 + rng.randint(0, 1)")  # fmt: skip
    write(
        "study.toml",
        'protocols = ["lending.py"]\nn = 6\nbots = ["half"]\n[[factors]]\nname = "stake"\n'
        "levels.low = { endowment = 10 }\nlevels.high = { endowment = 100 }\n"
        '[[hypotheses]]\nname = "more"\nmeasure = "sent"\nexpect = "greater"\n'
        'a = { stake = "high", population = "half" }\n'
        'b = { stake = "low", population = "half" }',
    )
    ok("run study.toml")
    ok("export --study study.toml")
    (test,) = read_export("lending/hypotheses")
    assert float(test["p"]) < 0.001


def test_seats_act_at_once_and_their_number_is_a_key(ok, write, sql):
    write("pool.py", FILES["pool.py"])
    write("five.toml", 'extends = "pool.py"\nseats = 5\nrounds = 1\nodds = 1')
    ok("run five.toml --bot follower -n 1")
    assert sql("SELECT seat, given, points FROM records") == [(n, 10, 20) for n in range(5)]


def test_comments_measures_and_bots_make_no_new_version(ok, play, write, sql):
    play("lending.py --bot random --id A", send=4)
    edited = LENDING.replace("    pot =", "    # It grows.\n    pot =").replace(
        "Points sent", "Sent"
    )
    write("lending.py", f"import math\n{edited}\n{MEASURE}\n{MEASURE.replace('share_sent', 'pot')}")
    assert play("lending.py --bot random --id B", send=6).result.status == 0
    assert sql("SELECT count(*) FROM protocols") == [(1,)]
    ok("export")
    assert [row["share_sent"] for row in read_export("lending/sessions")] == ["0.4", "0.6"]


@pytest.mark.parametrize(
    ("old", "new", "told", "can_pool"),
    [
        ("You have", "You own", "You own", True),
        ("sent * multiplier", "sent + multiplier", "the code of the task's function", False),
        ('show(outcome, seat="sender")', "show('Bye', seat='sender')", "Bye", False),
    ],
)
def test_a_changed_page_or_rule_is_noticed(cli, play, write, old, new, told, can_pool):
    play("lending.py --bot random --id A")
    write("lending.py", LENDING.replace(old, new))
    assert told in " ".join(play("lending.py --bot random --id B").result.err.split())
    assert (cli("amend", "--same").status == 0) == can_pool


def test_without_its_file_a_task_exports_and_its_stored_source_is_never_run(ok, write, tmp_path):
    source = f"{LENDING}\n{MEASURE}\nopen('ran', 'w').close()\n"
    path = write("lending.py", source)
    ok("run lending.py --bot random -n 2")
    path.unlink()
    (tmp_path / "ran").unlink()

    assert studytui("export").returncode == 0
    assert len(read_export("lending/records")) == 4
    assert all(row["sent"] for row in read_export("lending/sessions"))
    said = " ".join((done := studytui("verify")).stdout.split() + done.stderr.split())
    assert (done.returncode, "damaged" in said) == (1, False)
    assert not (tmp_path / "ran").exists()

    (command,) = re.findall(r"studytui (protocols source \w+)", said)
    write("lending.py", LENDING.replace("sent * multiplier", "sent"))
    write("lending-old.py", studytui(*command.split()).stdout)
    ok("protocols preview lending-old.py")
    assert "2 replayed exactly" in studytui("verify").stdout


def test_a_file_that_came_with_a_database_runs_only_once_it_is_named(
    ok, write, tmp_path, monkeypatch
):
    path = write("lending.py", f"{LENDING}\n{MEASURE}\nopen('ran', 'w').close()\n")
    ok(f"run {path} --bot random -n 2")
    (tmp_path / "ran").unlink()
    for name in STATE_FOLDER:
        monkeypatch.setenv(name, str(tmp_path / "another-user"))

    for command in ("compare", "verify"):
        said = " ".join((done := studytui(command)).stdout.split() + done.stderr.split())
        assert "studytui protocols preview lending.py" in said
    assert studytui("export").returncode == 0
    assert not (tmp_path / "ran").exists()

    ok("protocols preview lending.py")
    assert "2 replayed exactly" in studytui("verify").stdout


@pytest.mark.parametrize("seats", [1, 2])
def test_a_session_that_met_a_mistake_goes_on_once_it_is_mended(ok, play, write, sql, seats):
    source = IMPORTS + RARE.replace("SEATS", str(seats))
    command = "rare.py --bot random --id" if seats > 1 else "rare.py --id"
    write("rare.py", source)
    assert play(f"{command} A", number=5).result.status == 0
    assert "rare.py, line 8" in play(f"{command} B", number=777).result.err
    kept = "SELECT json_extract(data, '$.value') FROM events WHERE type = 'unplayed'"
    assert sql(kept) == [(777,)]

    write(
        "rare.py", source.replace("1 / (guess - 777)", "1 / (guess - 777) if guess != 777 else 0")
    )
    assert "amend --same" in play(f"{command} B").result.err
    ok("amend --same")
    resumed = play(f"{command} B", number=777)
    assert (resumed.result.status, "text" in resumed.names) == (0, False)
    assert sql("SELECT guess FROM records ORDER BY 1") == [(5,), (777,)]
    assert "2 replayed exactly" in studytui("verify").stdout


def test_a_model_that_met_a_mistake_is_asked_afresh(ok, cli, write, server):
    server.behaviour = lambda _: completion("Answer: 777")
    source = IMPORTS + RARE.replace("SEATS", "1")
    write("rare.py", source)
    assert cli("run", "rare.py", "--model", "m").status == 1
    write("rare.py", source.replace("1 / (guess - 777)", "guess - 777"))
    assert cli("run", "rare.py", "--model", "m").status == 1
    ok("amend --same")
    ok("run rare.py --model m")
    _, failed, again = (request["messages"] for request in server.requests)
    assert again == failed


@pytest.mark.slow
async def test_a_task_is_served_with_a_bot_in_its_other_seat(write, sql, cli, monkeypatch):
    monkeypatch.setattr(Tab, "answer", partialmethod(Tab.answer, typed="1"))
    with serving(write("lending.py", LENDING), "--bot", "random") as server:
        async with browser() as client:
            await (await tab(client, f"{server.link}?id=A")).play()
    query = "SELECT population, status FROM sessions"
    assert sql(query, db=server.db) == [("human among random", "completed")]
    assert "Use its [[mixes]]" in cli("serve", "lab", "--bot", "random").err


async def test_a_task_is_served_by_itself(write, sql, monkeypatch):
    monkeypatch.setattr(Tab, "answer", partialmethod(Tab.answer, typed="1"))
    with serving(write("lending.py", LENDING)) as server:
        async with browser() as one, browser() as other:
            tabs = [await tab(one, f"{server.link}?id=A"), await tab(other, f"{server.link}?id=B")]
            await asyncio.gather(*(each.play() for each in tabs))
    query = "SELECT kind, sent, returned FROM records ORDER BY seat"
    assert sql(query, db=server.db) == [("human", 1, None), ("human", None, 1)]


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("x = random.random()", "chance"),
        ("x = time.time()", "Response times"),
        ("SEEN.append(1); yield show(str(len(SEEN)))", "differed"),
        ("yield show('It is {odds}')", "hidden"),
        ("yield show(f'It is {odds * 100:.0f}%')", "hidden"),
        ("yield record(n=n)", "no seat"),
        ("yield record(seat='b', said=said)", "another seat's words"),
        ("yield record(seat='a', status=n)", "another name"),
        ("yield record(seat='a', all=[n])", "one number"),
        ("yield show(f'They said {said}'.upper())", "quote="),
        ("yield show('You have {m}')", "no such variable"),
        ("yield show('{said.__class__}')", "no such variable"),
        ("yield show('Hi', seat='c')", "Use one of: a, b"),
        ("yield show('Hi', titel='x')", "Did you mean 'title'"),
        ("yield choice('Which?', ['x', 'X'])", "words of its own"),
        ("yield 'Hi'", "Yield a page"),
        ("show('Hi')", "Put yield before it"),
        ("x = number('How many?', 0, 1) + 1", "put yield before it"),
        ("x = 1 / n", "Some answers lead to this"),
        ("x = [chance('coin').random() for _ in range(n)]", "same luck"),
        ("x = = 1", "Python"),
    ],
)
def test_a_mistake_names_its_line_before_anyone_plays(cli, write, tmp_path, line, told):
    write(
        "game.py",
        f"{IMPORTS}import random, time\nSEEN = []\n@task(seats=['a', 'b'], hidden=['odds'])\n"
        "def game(chance, odds=0.7):\n    n = yield number('How many?', 0, 9, seat='a')\n"
        f"    said = yield text('Why?', seat='a')\n    {line}\n",
    )
    said = unwrapped(cli("play", "game.py", "--bot", "random").err)
    assert "game.py, line 8" in said
    assert told in said
    assert not (tmp_path / "participants.db").exists()


@pytest.mark.parametrize(
    ("key", "told"),
    [
        ("multiplyer = 2", "Did you mean 'multiplier'"),
        ('multiplier = "2"', "without quotes"),
        ('send = "You have {"', "unmatched"),
        ("seats = 3", "no such key"),
        ('check = { title = "Check" }', "[lab.lobby.check]"),
    ],
)
def test_a_variants_mistake_names_its_key(cli, write, key, told):
    write("mine.toml", f'extends = "lending.py"\n{key}')
    said = unwrapped(cli("protocols", "preview", "mine.toml").err)
    assert "line 2" in said
    assert told in said


def test_words_are_formatted_as_python_does(ok, write):
    write(
        "odds.py",
        f"{IMPORTS}@task\ndef odds(rate=0.256, digits=1, word='heads'):\n"
        "    bet = yield number('Bet on {word!r} at {rate:.{digits}%}?', 0, 9)\n"
        "    yield record(bet=bet)\n",
    )
    assert "Bet on 'heads' at 25.6%?" in ok("protocols preview odds.py")


def test_a_script_that_is_no_task_is_not_run(cli, write, tmp_path):
    write("tidy.py", "open('ran', 'w').close()")
    assert "@task" in cli("run", "tidy.py", "--bot", "random").err
    assert not (tmp_path / "ran").exists()


def test_published_figures_stand_beside_the_results(ok, write):
    (figures,) = re.findall(r"^published=.*", GUIDE, re.M)
    write("lending.py", LENDING.replace("@task(", f"@task({figures}, "))
    ok("run lending.py --bot random -n 3")
    assert re.search(r"Students.* 32 5\.16", ok("compare"))


def test_the_template_and_a_variant_of_it_run(ok, sql, tmp_path):
    (tmp_path / "variants").mkdir()
    ok("protocols new mine --from task")
    ok("protocols new variants/other --from mine.py")
    ok("run variants/other.toml --bot fair -n 1")
    assert sql("SELECT DISTINCT points FROM records") == [(5,)]


def test_imported_values_go_to_their_roles(ok, write):
    write("lending.py", f"{LENDING}\n{MEASURE}")
    write("lent.csv", f"{FILES['lent.csv']}3,2,1\n")
    ok("import lent.csv --protocol lending.py --population earlier")
    ok("export")
    found = {(r["sent"], r["returned"], r["share_sent"]) for r in read_export("lending/sessions")}
    assert found == {("5", "", "0.5"), ("", "4", ""), ("2", "1", "0.2")}


def test_imported_rounds_may_be_missed_or_cut_short(ok, write):
    write("coins.py", IMPORTS + COINS.replace("20", "3"))
    write("c.csv", "id,trial,tossed\na,1,yes\na,2,\na,3,no\nb,1,1\nb,2,1\nb,3,1\nc,1,0\n")
    ok("import c.csv --protocol coins.py --population earlier")
    ok("export")
    found = {(row["status"], row["tossed"]) for row in read_export("coins/sessions")}
    assert found == {("completed", "0.5"), ("completed", "1"), ("unfinished", "")}


def test_a_tasks_version_and_luck_are_the_same_in_every_release_and_python(ok, write, sql):
    write("coins.py", IMPORTS + COINS.replace('"Toss?"', 'f"Toss {round + 1:d}?"'))
    ok("run coins.py --bot bold -n 1")
    assert sql("SELECT json_extract(content, '$.procedure.code') FROM protocols") == [
        (237270040147946,)
    ]
    assert "".join(str(won) for (won,) in sql("SELECT won FROM records")) == "00111001101010010001"


CHECKED = """extends = "balloon"
rounds = 2
[check]
title = "Check"
attempts = 2
on_failure = "screen_out"
questions.one = { question = "How many?", options = ["{rounds}", "9"], answer = "{rounds}" }
retry = { title = "Again", body = "Please read this once more." }
screen_out = { title = "Sorry", body = "The study ends here." }
"""


def test_a_check_follows_the_instructions_and_bots_pass_it(ok, write):
    check_protocol(str(write("checked.toml", CHECKED)))
    ok("run balloon --bot cautious -n 1")
    ok("run checked.toml --bot cautious -n 2")
    ok("export")
    assert [row["passed"] for row in read_export("checks")] == ["1", "1"]
    ok("verify")


def test_someone_who_fails_the_check_is_screened_out(play, write, sql):
    write("checked.toml", CHECKED)
    person = play("checked.toml --id P1", check="9")
    assert sql("SELECT status FROM sessions") == [("screened_out",)]
    assert person.names == ["continue", "check", "check_result"] * 2


def test_a_check_cannot_show_a_hidden_key(cli, write):
    write("checked.toml", CHECKED.replace("{rounds}", "{most_pumps}"))
    refused = cli("run", "checked.toml", "--bot", "random")
    assert "{most_pumps} cannot be filled" in unwrapped(refused.err)


@pytest.mark.usefixtures("blank_figures")
def test_the_docstring_is_the_reports_method(ok, write):
    write("lending.py", LENDING.replace("):\n", '):\n    """Senders had {endowment} points."""\n'))
    ok("run lending.py --bot random -n 1")
    ok("report")
    assert "Senders had 10 points." in Path("exports/report.html").read_text(encoding="utf-8")


async def test_tasks_can_be_the_parts_of_one_visit(write, sql):
    write("coins.py", IMPORTS + COINS.replace("20", "2").replace("won=won", "points=3"))
    parts = '[[parts]]\nprotocols = ["coins.py"]\n[[parts]]\nprotocols = ["lending.py"]'
    mix = '[[mixes]]\nseats = ["human", "random"]'
    person = await take_visit(write("study.toml", f"n = 1\n{parts}\n{mix}\n{PAY}"), "A", send=0)
    assert sql("SELECT status FROM sessions") == [("completed",)] * 2
    assert "1.16" in person.last_text  # 6 and 10 points at 0.0725


def test_an_imported_answer_must_be_in_its_range(cli, write):
    write("lent.csv", "participant,sent\n1,5\n2,99\n")
    said = cli("import", "lent.csv", "--protocol", "lending.py", "--population", "p").err
    assert "line 3" in said
    assert "0 to 10" in said
