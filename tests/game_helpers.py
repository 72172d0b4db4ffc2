"""Studies in which several people share a game, each at a station of their own."""

import asyncio

from tests.helpers import read_csv, write_protocol
from tests.lab_helpers import GAME, PAY
from tests.mock_server import error
from tests.scripted_front_end import IDLE, first_answer

TWO_AND_BOTS = '["human", "human", "random"]'
SCORE = ("run", "game.toml", "--bot", "random", "--shadow", "human", "--probabilities")


def game_study(folder, seats, lobby="", advised=False, more=""):
    if advised:
        write_protocol(folder, "rounds = 3\nunadvised_rounds = 1", "game", "hiring-advised")
    else:
        write_protocol(folder, GAME, "game", "ingroup-visible")
    path = folder / "study.toml"
    top = f'protocols = ["game.toml"]\n[[mixes]]\nseats = {seats}\n'
    pay = PAY if advised else PAY.replace("per_point = 0.0725", "")
    path.write_text(f"{top}{pay}{more}\n[lab.lobby]\n{lobby}", encoding="utf-8")
    return path


async def together(*visits):
    async with asyncio.timeout(60):
        return await asyncio.gather(*visits)


async def until(sql, query):
    async with asyncio.timeout(60):
        while not sql(query):  # noqa: ASYNC110
            await asyncio.sleep(0.05)


def totals(cli, folder):
    assert cli("pay").status == 0
    return {row["id"]: (row["outcome"], row["total"]) for row in read_csv(folder / "payments.csv")}


def page_named(person, name):
    return person.pages[person.names.index(name)]


def one_move_and_then_idle():
    return [lambda page: first_answer(page.answer), IDLE]


def edit(study, old, new):
    text = study.read_text("utf-8")
    assert old in text
    study.write_text(text.replace(old, new), "utf-8")
    return study


def model_game(folder, server, lobby=None):
    """Of one person. Without a lobby's rules, it pauses."""
    model = f'{{ model = "mock", base_url = "{server.url}", retries = 0 }}'
    study = game_study(folder, f'["human", {model}]', lobby or "")
    edit(study, "[[mixes]]", "n = 1\n[[mixes]]")
    return study if lobby else edit(study, "[lab.lobby]", "")


def down(_):
    return error(503, "down for repairs")
