"""A crowd of scripted people in games of four, through the real server. A tenth walk out."""

import asyncio
from collections import Counter
from random import Random

import pytest

from tests.helpers import read_csv, write_protocol
from tests.lab_helpers import GAME, PAY
from tests.web_client import browser, serving, tab

PEOPLE, WALKERS, IMPATIENT = 120, 12, 3
PATIENCE_S = 240
STUDY = f"""
protocols = ["game.toml"]
n = {PEOPLE // 4}
mixes = [{{ seats = ["human"] }}]
{PAY.replace("per_point = 0.0725", "")}
[lab.lobby]
wait_s = 20
turn_s = 15
"""
OWED = {"completed": "3.10", "dropped_out": "0.50", "unmatched": "0.75"}
OPENINGS = {
    "completed": "You have finished",
    "dropped_out": "You did not answer in time",
    "unmatched": "No game came together",
}


async def go_on(person, rng, pages=None):
    """To the last page, or until they have been shown that many different pages."""
    texts = [person.page.text]
    while len(texts) != pages and (person.page.asks or person.page.waits):
        assert person.page.status == 200, person.page.text
        await asyncio.sleep(rng.uniform(0, 0.3) if person.page.asks else 1)
        await (person.answer() if person.page.asks else person.open())
        if person.page.text != texts[-1]:
            texts.append(person.page.text)
    return texts


@pytest.mark.slow
@pytest.mark.parametrize("substitute", ['substitute = "random"', ""], ids=["substitute", "none"])
async def test_everyone_reaches_an_ending_with_the_right_pay(substitute, tmp_path, cli, sql):
    write_protocol(tmp_path, GAME, "game", "ingroup-visible")
    (study := tmp_path / "study.toml").write_text(STUDY + substitute, encoding="utf-8")
    names, rng = [f"P{number:03}" for number in range(PEOPLE)], Random(substitute)
    impatient, crowd = names[:IMPATIENT], names[IMPATIENT:]
    walks_out_at = {name: rng.randint(2, 12) for name in rng.sample(crowd, WALKERS)}
    stayers_done, read = asyncio.Barrier(len(crowd)), {}

    async def leave_the_lobby(name, link):
        async with browser() as client:
            person = await tab(client, f"{link}?id={name}")
            await person.play("still missing")
            await client.post(f"{person.page.url}/leave")
            await person.open()
            read[name] = await go_on(person, rng)

    async def take_part(name, link):
        own = Random(name)
        async with browser() as client:
            await asyncio.sleep(own.uniform(0, 8))
            person = await tab(client, f"{link}?id={name}")
            read[name] = await go_on(person, own, walks_out_at.get(name))
            await stayers_done.wait()
            if name in walks_out_at:
                await person.open()
                read[name] += await go_on(person, own)

    with serving(study) as server:
        async with asyncio.timeout(PATIENCE_S):
            for name in impatient:
                await leave_the_lobby(name, server.link)
            await asyncio.gather(*(take_part(name, server.link) for name in crowd))
        assert "Traceback" not in server.log and "A visit stopped" not in server.log

    assert cli("verify").status == cli("pay").status == 0
    sheet = {row["id"]: row for row in read_csv(tmp_path / "payments.csv")}
    assert sheet.keys() == set(names)
    seated = dict(sql("SELECT recruitment_id, session FROM seats JOIN people USING (participant)"))
    assert set(Counter(seated.values()).values()) == {4}
    for name, row in sheet.items():
        outcome, last = row["outcome"], read[name][-1]
        if name not in seated:
            assert outcome == "unmatched", (name, read[name])
        elif name not in walks_out_at:
            assert outcome == "completed", (name, read[name])
        assert row["total"] == OWED[outcome] and row["debriefed"] == "1", name
        assert OPENINGS[outcome] in last and f"{OWED[outcome]} GBP" in last, (name, last)
        assert ("DONE" in last, "ALONE" in last) == (outcome == "completed", outcome == "unmatched")

    outcomes = Counter(row["outcome"] for row in sheet.values())
    statuses = Counter(status for (status,) in sql("SELECT status FROM sessions"))
    print(dict(outcomes), dict(statuses))
    # Three at most are left over without a game, besides those who went.
    assert IMPATIENT < outcomes["unmatched"] <= IMPATIENT + WALKERS + 3
    assert outcomes["dropped_out"] > 0
    assert statuses.keys() == ({"completed"} if substitute else {"completed", "released"})
