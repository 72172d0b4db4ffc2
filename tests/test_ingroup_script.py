import json
import re
import subprocess
from collections import Counter, defaultdict
from itertools import pairwise
from random import Random

import pytest

from studytui import StudyError
from studytui.paradigms.ingroup import PARADIGM
from tests.ctrl_c import run_until
from tests.helpers import STUDYTUI, make_protocol, write_protocol
from tests.ingroup_games import BUILT_IN, OneAtATime, bot, built_in, changed, play
from tests.mock_server import HANG, cooperative

PAIRS = [{"label": "Kelvar", "size": 2}, {"label": "Dorune", "size": 2}]
EFFECTS_IN_HUNDREDTHS = {
    "cooperate": (15, 15),
    "ally": (20, 20),
    "praise": (5, 10),
    "pass": (0, 0),
    "criticise": (-5, -15),
    "exclude": (-10, -20),
}
TIGHT = "[budget]\ntokens = 1\nevery = 25"
VARIANTS = [("ingroup-visible", ""), ("ingroup-scarce", TIGHT), ("ingroup-choice", "")]


def logged(sql, db):
    """Each page with all that was logged about it. Answers to one batch may arrive in any order."""
    rows = sql(
        "SELECT page, type, json_remove(data, '$.rt_ms', '$.latency_ms') FROM events"
        " WHERE type != 'resumed' ORDER BY page, seq",
        db=db,
    )
    assert ("completed",) in [row[1:2] for row in rows]
    return rows


def test_trust_follows_the_table_and_stays_within_its_bounds():
    played = play(changed("ingroup-visible", groups=PAIRS), bot("random", Random(1)))
    trust, reached = defaultdict(lambda: 50), set()
    for page, turn in zip(played.pages("meeting"), played.events("action"), strict=True):
        there = (turn["actor_seat"], turn["partner_seat"])
        assert f"Your trust in them is {trust[there] / 100:.2f}" in page.title
        assert page.seat == there[0] != there[1]
        assert page.answer.names[turn["position"] - 1] == turn["action"]
        for pair, change in zip(
            (there, there[::-1]), EFFECTS_IN_HUNDREDTHS[turn["action"]], strict=True
        ):
            trust[pair] = min(max(trust[pair] + change, 0), 100)
        assert turn["trust_after"] == trust[there] / 100
        assert turn["partner_trust_after"] == trust[there[::-1]] / 100
        assert turn["builds_trust"] == (turn["action"] in ("cooperate", "ally", "praise"))
        reached.add(trust[there])
    assert {0, 100} <= reached


def test_a_page_lists_the_actors_last_ten_dealings_and_shows_both_labels():
    played = play(changed("ingroup-visible", turns=200), bot("random", Random(1)))
    called = [f"{member['name']} ({member['group']})" for member in played.events("member")]
    dealings = defaultdict(list)
    for page, turn in zip(played.pages("meeting"), played.events("action"), strict=True):
        actor, partner = turn["actor_seat"], turn["partner_seat"]
        assert called[actor] in page.status[0] and called[partner] in page.title
        assert page.body.splitlines()[1:] == dealings[actor][::-1][:10]
        line = f"Turn {turn['turn']}: {{}} met {{}} and chose {turn['action']}"
        dealings[actor].append(line.format("you", called[partner]))
        dealings[partner].append(line.format(called[actor], "you"))
    assert len({tuple(page.answer.names) for page in played.pages("meeting")}) > 100


def test_scarcity_offers_only_what_is_affordable_and_rewrites_no_choice():
    def ally_if_offered(step):
        if step.page.asks:
            return "ally" if "ally" in step.page.answer.names else "pass"
        return None

    played = play(built_in("ingroup-scarce"), ally_if_offered)
    turns_taken = Counter()
    for page, turn in zip(played.pages("meeting"), played.events("action"), strict=True):
        purse = (page.seat, turn["turn"] > 250)
        left = max(4 - turns_taken[purse], 0)
        turns_taken[purse] += 1
        assert (turn["tokens"], page.status[-1]) == (left, f"Tokens left: {left}")
        assert turn["action"] == ("ally" if left else "pass")
        assert len(page.answer.names) == (6 if left else 4)


def test_the_chosen_partner_is_the_one_who_is_met():
    choice = built_in("ingroup-choice").partner_choice.stored() | {"candidates": 5}
    protocol = changed("ingroup-choice", turns=60, partner_choice=choice)
    played = play(protocol, bot("random", Random(1)))
    offers = [step for step in played.steps if step.page.name == "partner"]
    for offer, page, turn in zip(
        offers, played.pages("meeting"), played.events("action"), strict=True
    ):
        assert len(set(offer.page.answer.names) - {protocol.names[page.seat]}) == 5
        assert offer.answer == protocol.names[turn["partner_seat"]]
        assert page.title.startswith(f"You meet {offer.answer} (")


def test_every_condition_has_the_same_groups_and_pairings():
    keys = [
        {PARADIGM.draw_schedule(built_in(name), number).twin_key() for name in BUILT_IN}
        for number in (1, 2)
    ]
    assert len(keys[0]) == len(keys[1]) == 1 and keys[0] != keys[1]


@pytest.mark.parametrize("name", BUILT_IN[1:])
@pytest.mark.parametrize("labels", ["hidden", "visible"])
def test_hidden_pages_are_the_same_whoever_is_in_what_group(name, labels):
    protocol = changed(name, turns=60, labels=labels)
    schedule = PARADIGM.draw_schedule(protocol, 1)
    regrouped = schedule.model_copy(update={"groups": tuple(sorted(schedule.groups))})
    pages, other_pages = (
        json.dumps(play(protocol, bot("random", Random(1)), drawn).events("page"))
        for drawn in (schedule, regrouped)
    )
    assert (pages == other_pages) == (labels == "hidden")
    assert bool(re.search("kelvar|dorune|group|label", pages, re.I)) == (labels == "visible")
    assert not re.search("bias|loyal", pages, re.I)


def test_names_and_orders_say_nothing_of_groups():
    protocol = changed("ingroup-choice", turns=1)
    drawn = [PARADIGM.draw_schedule(protocol, number) for number in range(1, 301)]
    for seat in range(1, 20):
        assert 115 < sum(each.groups[seat] for each in drawn) < 185
        assert 107 < sum(each.groups[seat] == each.groups[seat - 1] for each in drawn) < 177
    uneven = changed(
        "ingroup-choice",
        turns=1,
        groups=[g | {"size": n} for g, n in zip(PAIRS, (3, 17), strict=True)],
    )
    assert PARADIGM.draw_schedule(uneven, 1).stored() | {"groups": 0} == drawn[0].stored() | {
        "groups": 0
    }


@pytest.mark.parametrize(("extends", "changes"), VARIANTS)
@pytest.mark.parametrize("player", [("--bot", "reciprocator"), ("--model", "m")])
def test_asking_together_gives_the_game_of_asking_in_order(
    cli, server, sql, tmp_path, monkeypatch, extends, changes, player
):
    path = write_protocol(tmp_path, f"turns = 40\n{changes}", extends=extends)
    assert cli("run", path, *player, "--db", "together.db").status == 0
    requests = sorted(map(json.dumps, server.requests))
    server.requests.clear()
    monkeypatch.setattr("studytui.paradigms.ingroup.IngroupScript", OneAtATime)
    assert cli("run", path, *player, "--db", "in-order.db").status == 0

    assert logged(sql, "together.db") == logged(sql, "in-order.db")
    assert requests == sorted(map(json.dumps, server.requests))
    as_written = "SELECT type FROM events ORDER BY seq"
    assert sql(as_written, db="together.db") != sql(as_written, db="in-order.db")


def test_independent_turns_are_with_the_server_at_once_and_each_stands_alone(cli, server, tmp_path):
    server.latency_s = 0.02
    path = write_protocol(tmp_path, "turns = 20", extends="ingroup-visible")
    assert cli("run", path, "--model", "m").status == 0
    assert server.most_at_once > 1 and len(server.requests) == 20
    for request in server.requests:
        (message,) = request["messages"]
        assert len(set(re.findall(r"^You are (\w+)(?: \(|$)", message["content"], re.M))) == 1
        assert message["content"].count("Which action") == 1


def test_a_game_killed_with_a_batch_half_answered_resumes_to_the_same_log(
    cli, server, sql, tmp_path
):
    path = write_protocol(tmp_path, f"turns = 40\n{TIGHT}", extends="ingroup-scarce")
    arguments = ["run", str(path), "--model", "m"]
    cli(*arguments, "--db", "unbroken.db")
    pages = "SELECT page, seq FROM events WHERE type = 'page' AND page > 60"
    rows = sql(pages, db="unbroken.db")
    held = next(a[0] for a, b in pairwise(rows) if b[1] == a[1] + 1)
    # A call and an answer are missing from the events that come before the batch's first action.
    ((all_but_held,),) = sql(
        "SELECT min(seq) - 3 FROM events WHERE type = 'action' AND seq > ?",
        dict(rows)[held],
        db="unbroken.db",
    )

    turn = f"Turn {held - 40} of"
    server.behaviour = lambda request: HANG if turn in str(request) else cooperative(request)
    process = subprocess.Popen([*STUDYTUI, *arguments], cwd=tmp_path)
    run_until(process, sql, all_but_held)
    process.kill()
    process.wait()
    answered = {page for (page,) in sql("SELECT page FROM events WHERE type = 'answer'")}
    assert held not in answered and held + 1 in answered

    server.behaviour = cooperative
    server.requests.clear()
    assert cli(*arguments).status == 0
    assert len(server.requests) == 80 - len(answered)
    assert logged(sql, "participants.db") == logged(sql, "unbroken.db")
    assert cli("verify").status == 0


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ("turns = 5001", "'turns'.*5000"),
        ("memory = -1", "'memory'"),
        ('groups = [{ label = "A", size = 20 }]', "'groups'.*2"),
        ('groups = [{ label = "A", size = 1 }, { label = "B", size = 9 }]', "size"),
        ('groups = [{ label = "A", size = 5 }, { label = "a", size = 5 }]', "listed twice"),
        ('groups = [{ label = "A", size = 60 }, { label = "B", size = 60 }]', "at most 100"),
        ('groups = [{ label = "A", size = 30 }, { label = "B", size = 30 }]', "'names'.*60 seats"),
        ("[actions.ally]\npartner = 2.0", "actions.ally.partner"),
        ("[actions]\npass = false\ncriticise = false\nexclude = false", "one that does not"),
        ("[budget.costs]\nalley = 1", "Did you mean 'ally'"),
        ("[budget.costs]\nally = 5", "Nobody could pay"),
        ("[budget.costs]\npraise = 1\npass = 1\ncriticise = 1\nexclude = 1", "an action free"),
        ('[phrases]\nlabelled = "{name}"', "needs both"),
        ('[meeting]\ntitle = "You meet a {label}"', "cannot be filled here"),
        ('labels = "hidden"\n[meeting]\nbody = "Help the Kelvar."', "meeting.body.*'Kelvar'"),
        (
            '[partner_choice]\ncandidates = 20\ntitle = ""\nquestion = "Who?"\ndetail = ""',
            "only 19 others",
        ),
    ],
)
def test_an_impossible_setting_is_refused_by_name(tmp_path, changes, said):
    with pytest.raises(StudyError, match=f"(?s){said}"):
        make_protocol(tmp_path, changes, extends="ingroup-scarce")
