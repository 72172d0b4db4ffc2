"""The real server over real HTTP on loopback, with scripts in place of browsers."""

import re
import socket
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path
from subprocess import Popen
from urllib.parse import urlsplit

import pytest

from studytui.store.owner_lock import OwnerLock
from tests.ctrl_c import press_ctrl_c
from tests.helpers import slow, write_protocol
from tests.web_client import (
    CONSENT,
    OPENING,
    OUTCOME,
    PATIENCE_S,
    browser,
    fetch,
    serving,
    tab,
    write_study,
)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """It has room for one person, and screens out whoever fails its check."""
    folder = tmp_path_factory.mktemp("site")
    study = write_study(folder)
    write_protocol(
        folder, 'check = {attempts = 1, on_failure = "screen_out"}', extends="hiring-beliefs"
    )
    with serving(study, "--capacity", 1) as server:
        server.origin, server.folder = server.link.partition("/join")[0], folder
        yield server


@pytest.fixture
async def client():
    async with browser() as client:
        yield client


def personal_link(cli, server, *options):
    origin = server.link.partition("/join")[0]
    return cli("links", "study.toml", "--public-url", origin, *options).out.split()[1]


def stored_bytes(folder):
    return b"".join(path.read_bytes() for path in folder.glob("participants.db*") if path.is_file())


@pytest.mark.parametrize(
    "path",
    [
        "/",
        "/ws",
        "/download/1",
        "/static/",
        "/static/%2e%2e/room.py",
        f"/join/{'0' * 32}?id=1",
        f"/visit/{'0' * 32}",
        f"/visit/{'0' * 32}/end",
        f"/visit/{'0' * 32}/news",
        f"/visit/{'0' * 32}/instructions",
    ],
)
async def test_nothing_is_served_without_a_link(site, client, path):
    status, _, _ = await fetch(client, site.origin + path)
    assert status in (403, 404)


async def test_it_listens_on_loopback_and_answers_only_to_its_own_name(site, client):
    assert site.origin.startswith("http://127.0.0.1:")
    assert (await fetch(client, site.link, headers={"Host": "localhost:1"}))[0] == 200
    assert (await fetch(client, site.link, headers={"Host": "other.example"}))[0] == 403


@pytest.mark.parametrize("origin", ["null", "http://other.example", "http://127.0.0.1:1"])
async def test_another_site_cannot_post_a_form(site, client, origin):
    visit = await tab(client, f"{site.link}?id=forged")
    assert (await visit.post(visit.page.filled(), headers={"Origin": origin})).status == 403
    assert b"forged" not in stored_bytes(site.folder)


@pytest.mark.parametrize(
    "id_", ["{{%PROLIFIC_PID%}}", "%SURVEY_CODE%", "=1+1", "$(id)", "", "7" * 101]
)
async def test_an_unusable_id_is_asked_for_again(site, client, id_):
    status, text, _ = await fetch(client, site.link, params={"id": id_})
    assert status == 400
    assert "Your participant ID" in text


async def test_the_end_page_holds_no_code_before_the_end(site, client):
    _, _, url = await fetch(client, f"{site.link}?id=7")
    _, text, landed = await fetch(client, url / "end")
    assert landed == url
    assert not any(code in text for code in ("DONE42", "NOPE17", "OUT99"))


async def test_a_broken_request_leaves_no_id_in_the_log(site):
    address = urlsplit(site.link)
    with socket.create_connection((address.hostname, address.port)) as connection:
        connection.sendall(f"GET {address.path}?id=secret name HTTP/1.1\r\n\r\n".encode())
        assert b"400" in connection.recv(100)
    assert "secret" not in site.log


async def test_only_the_browser_that_consented_gets_back_in_until_the_link_is_handed_over(
    tmp_path, cli, sql, client
):
    with serving(write_study(tmp_path)) as server:
        link = f"{server.link}?id=4711"
        async with browser() as guesser:
            _, _, guessed = await fetch(guesser, link)
            first = await tab(client, link)
            await first.play(until=OPENING)
            assert (await fetch(guesser, link))[0] == 409
            assert (await fetch(guesser, guessed))[0] == 404
            assert (await fetch(client, link))[2] == first.page.url

        handed_over = personal_link(cli, server, "--id", "4711")
        async with browser() as other:
            second = await tab(other, handed_over)
            assert OPENING in second.page.text
            await second.answer()

            renewed = personal_link(cli, server, "--id", "4711", "--renew")
            assert OUTCOME in (await tab(other, renewed)).page.text
            assert (await second.answer()).status == 404
        assert (await fetch(client, handed_over))[0] == 404
        assert (await fetch(client, link))[0] == 409
        assert "DONE42" in (await (await tab(client, renewed)).play()).text
        assert sql("SELECT count(*) FROM sessions") == [(1,)]

        assert cli("withdraw", "4711", "--yes").status == 0
        assert (await fetch(client, renewed))[0] == 404
        assert (await fetch(client, handed_over))[0] == 404
        assert (await fetch(client, link))[0] == 409
        assert sql("SELECT * FROM personal_links") == []
        assert "Traceback" not in server.log


async def test_a_withdrawal_closes_a_visit_that_is_still_open(tmp_path, client, cli, sql):
    with serving(write_study(tmp_path)) as server:
        visit = await tab(client, f"{server.link}?id=leaver")
        await visit.play(until=OUTCOME)
        assert cli("withdraw", "leaver", "--yes").status == 0
        assert (await visit.answer()).status == 404
        assert "Traceback" not in server.log
    assert sql("SELECT status FROM sessions") == [("withdrawn",)]
    assert sql("SELECT * FROM events") == []


async def test_an_unfinished_visit_of_the_first_release_goes_on_by_its_old_links(
    tmp_path, client, cli, sql
):
    with zipfile.ZipFile(Path(__file__).with_name("data") / "release-1/browser-visit.zip") as old:
        old.extractall(tmp_path)
    joining, personal = "f7147e3bdc4f928b1fac69259299caf1", "aee2bf01ce876374b39ff1d85154ef10"
    with serving(tmp_path / "study.toml") as server:
        origin = server.link.removesuffix(f"/join/{joining}")
        visit = await tab(client, f"{origin}/visit/{personal}")
        assert "Welcome back" in visit.page.text and "Round 2 of 2" in visit.page.text
        cookie = {f"studytui-{joining}": f"{personal}.script-1"}
        assert (await fetch(client, f"{server.link}?id=script-1", cookies=cookie))[
            2
        ] == visit.page.url
        assert "DONE42" in (await visit.play()).text
    assert sql('SELECT "group" FROM decisions') == [("Aima",), ("Tufa",)]
    assert "1 replayed exactly, 0 differing" in cli("verify").out


async def test_the_consent_page_takes_no_place_and_a_decline_stores_no_id(site, client):
    for number in range(5):
        async with browser() as onlooker:
            assert CONSENT in (await tab(onlooker, f"{site.link}?id=onlooker{number}")).page.text
    visit = await tab(client, f"{site.link}?id=refuser")
    address, declining = visit.page.url, visit.page.filled(pick=2)
    text = (await visit.post(declining)).html
    assert "NOPE17" in text and "DONE42" not in text and "pool.example" not in text
    await client.post(address, data=declining)
    assert CONSENT in (await visit.open(address)).text
    assert not re.search(b"refuser|onlooker", stored_bytes(site.folder))
    with closing(sqlite3.connect(site.folder / "participants.db")) as db:
        assert db.execute("SELECT count(*) FROM declines").fetchall() == [(1,)]


async def test_a_full_room_asks_to_wait_until_a_screened_out_pilot_has_their_code(
    site, sql, client
):
    pilot = await tab(client, f"{site.pilot_link}?id=pilot1")
    await pilot.answer()
    async with browser() as other:
        late = await tab(other, f"{site.link}?id=latecomer")
        assert (late.page.status, late.page.waits) == (503, True)
        text = (await pilot.play()).text
        assert CONSENT in (await late.open()).text
    assert "OUT99" in text and "DONE42" not in text
    stored = sql("SELECT status, role FROM sessions", db=site.folder / "participants.db")
    assert stored == [("screened_out", "pilot")]


@pytest.mark.parametrize("stop", [slow(press_ctrl_c), Popen.kill])
async def test_a_form_that_was_open_while_the_server_was_gone_counts_once(
    tmp_path, sql, client, stop
):
    study = write_study(tmp_path)
    with serving(study) as server:
        visit = await tab(client, f"{server.link}?id=7")
        form = (await visit.play(until=OPENING)).filled(pick=2)
        [(owner,)] = sql("SELECT owner FROM sessions")
        owner_lock = OwnerLock(tmp_path / "participants.db")
        assert owner_lock.is_alive(owner)
        stop(server.process)
        assert (server.process.wait(PATIENCE_S) == 0) == (stop is press_ctrl_c)
        assert not owner_lock.is_alive(owner)
        assert "Traceback" not in server.log
    assert sql("SELECT status FROM sessions") == [("unfinished",)]
    with serving(study, port=server.port):
        for _ in range(2):
            assert OUTCOME in (await visit.post(form)).text
    assert sql('SELECT "group" FROM decisions') == [("Aima",)]


async def test_behind_a_proxy_it_goes_by_the_public_address(tmp_path, client):
    public = "https://lab.example/study"
    with serving(write_study(tmp_path), "--public-url", public) as server:
        direct = "http://" + server.log.split(" on ")[1].split(",")[0]
        link = server.link.replace("https://lab.example", direct)
        headers = {"Host": "lab.example"}
        async with client.get(f"{link}?id=7", headers=headers, allow_redirects=False) as response:
            (cookie,) = response.cookies.values()
            visit = response.headers["Location"]
        assert visit.startswith("/study/visit/")
        assert cookie["secure"] and cookie["httponly"]
        for origin, status in (("https://lab.example", 404), ("http://lab.example", 403)):
            answer = await client.post(direct + visit, headers=headers | {"Origin": origin})
            # The secure cookie is not sent over http, so a trusted origin finds no such link.
            assert answer.status == status


def test_bad_options_are_explained(tmp_path, cli):
    write_study(tmp_path)
    assert "--public-url" in cli("serve", "study.toml", "--host", "0.0.0.0").err
    assert "https://" in cli("serve", "study.toml", "--public-url", "lab.example").err
    (tmp_path / "bots.toml").write_text('protocols = ["hiring"]')
    assert "[lab]" in cli("serve", "bots.toml").err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Cannot listen" in cli("serve", "study.toml", "--port", taken.getsockname()[1]).err
    assert not (tmp_path / "participants.db").exists()


def test_links_are_the_same_each_time_and_say_nothing_of_the_id(tmp_path, cli):
    write_study(tmp_path)
    (tmp_path / "ids.csv").write_text('ID;\r\n"007";\r\n\r\n7;\r\nZoë;\r\n', encoding="utf-8-sig")
    given = cli("links", "study.toml", "--ids", "ids.csv").out
    links = dict(line.split("\t") for line in given.splitlines())
    assert list(links) == ["007", "7", "Zoë"]
    assert len(set(links.values())) == 3
    assert cli("links", "study.toml", "--id", "zoë").out.split()[1] == links["Zoë"]
    elsewhere = cli("links", "study.toml", "--id", "7", "--db", "other.db").out
    assert elsewhere.split()[1] != links["7"]

    cli("links", "study.toml", "-n", 2, "--out", "links.csv")
    rows = (tmp_path / "links.csv").read_text().splitlines()
    assert [row.split(",")[0] for row in rows] == ["id", "P001", "P002"]

    (tmp_path / "ids.csv").write_text("7\nAda,ada@example.org\n")
    assert "Line 2" in cli("links", "study.toml", "--ids", "ids.csv").err


def test_the_study_link_stays_until_it_is_renewed(tmp_path, cli):
    write_study(tmp_path)
    options = ([], [], ["--pilot"], ["--renew"])
    first, again, pilot, renewed = (cli("links", "study.toml", *each).out for each in options)
    assert first == again
    assert len({first, pilot, renewed}) == 3
