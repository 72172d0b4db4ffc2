import re
import shutil
from base64 import b64decode
from html import unescape
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

from studytui.agents.bot import BotParticipant
from studytui.analysis.results import analyse
from studytui.analysis.selection import Selection
from studytui.catalog import find_paradigm
from studytui.core.population import Population
from studytui.report import figures
from studytui.store.database import Store
from tests.helpers import (
    make_protocol,
    read_csv,
    record_bots,
    record_person,
    record_sessions,
    slow,
    studytui,
    unwrapped,
    write_protocol,
)
from tests.mock_server import completion
from tests.result_helpers import outline

SI = "Stratification (si)"
ODD_NAME = "<script>alert(1)</script> $x^$ ../Zoë 张"


def reported(folder, *flags):
    """Two populations in one protocol."""
    db, protocol = folder / "participants.db", make_protocol(folder, "rounds = 8")
    record_bots(db, protocol, "random", range(1, 7))
    greedy = find_paradigm("hiring").bots["greedy"]
    odd = Population(ODD_NAME, "bot", {"bot": "greedy"})
    record_sessions(db, protocol, odd, range(1, 7), lambda n: BotParticipant(greedy(), str(n)))
    (folder / "report_figures").mkdir()
    for name in ("figure-99-of-an-earlier-report.svg", "my-own.svg"):
        (folder / "report_figures" / name).touch()
    result = studytui("report", "--db", db, "--out", folder, "--margin", "si=5", *flags)
    assert result.returncode == 0, result.stderr
    return folder


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return reported(tmp_path_factory.mktemp("study"))


@pytest.fixture(scope="module")
def in_full(tmp_path_factory):
    return reported(tmp_path_factory.mktemp("study"), "--all")


def page_of(folder):
    return (folder / "report.html").read_text(encoding="utf-8")


def table_rows(page, title):
    """Of the first table with this title."""
    table = page.split(f'<table aria-label="{title}">')[1].split("</table>")[0]
    return [
        [unescape(re.sub("<.*?>", "", cell)) for cell in re.findall("<t[hd].*?>(.*?)</t[hd]>", row)]
        for row in re.findall("<tr.*?</tr>", table)
    ]


def entries(page, title, name):
    return next(row[1:] for row in table_rows(page, title) if row[0] == name)


def assert_shown_as(shown, *values):
    numbers = re.findall(r"-?\d*\.\d+", " ".join(shown).replace("−", "-"))
    for text, value in zip(numbers, values, strict=True):
        assert abs(float(text) - float(value)) <= 0.5001 * 10 ** -len(text.split(".")[1])


@pytest.mark.slow
def test_the_report_agrees_with_compare_and_the_export(in_full, cli, tmp_path):
    page, db = page_of(in_full), in_full / "participants.db"
    printed = unwrapped(cli("compare", "--db", db, "--measure", "si").out)
    assert cli("export", "--db", db).status == 0

    def exported(file):
        return [
            row for row in read_csv(tmp_path / "exports/hiring" / file) if row["measure"] == "si"
        ]

    summaries = exported("summary.csv")
    assert len(summaries) == 2
    for row in summaries:
        n, mean, ends, *_ = entries(page, SI, f"{row['population']} (bot)")
        assert_shown_as([mean, ends], row["mean"], row["ci_low"], row["ci_high"])
        assert f"{n} {mean} {ends}".replace("−", "-") in printed
    (row,) = exported("contrasts.csv")
    _, name, (sides, test, n, *shown), (verdict,), (other_tests,), *_ = table_rows(
        page, "Contrasts"
    )
    assert (name, sides) == ([SI], f"{row['population_a']} − {row['population_b']}")
    columns = "difference ci_low ci_high effect_size p p_adjusted"
    columns += " p_t p_permutation p_wilcoxon boot_low boot_high"
    assert_shown_as([*shown, other_tests], *(row[name] for name in columns.split()))
    assert " ".join([test, n, *shown]).replace("−", "-") in printed
    assert re.search(r"a family of \d+ ", printed)[0] in page
    assert verdict.startswith("equivalent: margin ±5, 90% CI [")


@pytest.mark.parametrize(("report", "fewest"), [("study", 3), slow("in_full", 4)])
def test_figures_are_saved_in_three_formats_and_replace_only_a_reports_own(request, report, fewest):
    study = request.getfixturevalue(report)
    stems = re.findall('class="file">(.*?)<', page_of(study))
    starts = {"svg": b"<?xml", "png": b"\x89PNG", "pdf": b"%PDF"}
    files = {file.name: file.read_bytes() for file in (study / "report_figures").iterdir()}
    assert len(stems) >= fewest
    assert files.keys() == {f"{stem}.{end}" for stem in stems for end in starts} | {"my-own.svg"}
    assert all(files[f"{s}.{end}"].startswith(starts[end]) for s in stems for end in starts)
    with Store(study / "participants.db") as store:
        copies = store.db.execute("SELECT path FROM copies WHERE kind = 'report'").fetchall()
    assert (str((study / "report.html").resolve()),) in copies


def test_a_name_stays_text_in_the_page_and_its_figures(study):
    page = page_of(study)
    svg = ElementTree.fromstring(b64decode(re.search('base64,(.*?)"', page)[1]))
    assert "<script" not in page
    assert f"{ODD_NAME} (bot)" in " ".join(" ".join(svg.itertext()).split())


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
@pytest.mark.slow
def test_a_browser_shows_every_figure_and_requests_nothing(in_full):
    flags = "--disable-gpu --disable-background-networking --disable-component-update"
    requests, address = [], (in_full / "report.html").as_uri()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=flags.split()
        )
        tab = browser.new_page()
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(address, timeout=0)
        images = tab.evaluate("[...document.images].map(i => i.naturalWidth > 0 && !!i.alt)")
        browser.close()
    assert images and all(images)
    assert [url for url in requests if not url.startswith("data:")] == [address]


def test_the_methods_state_the_confounds_and_call_bots_bots(study):
    page = page_of(study)
    assert "confounds group with position" in page
    assert "Models" not in page and "People" not in page
    assert "“random”, the scripted bot random, contributed 6 sessions" in page
    assert "None is a person or a language model" in page


def test_the_methods_and_counts_follow_what_was_run(cli, server, tmp_path):
    path, db = write_protocol(tmp_path), tmp_path / "participants.db"
    server.first(completion(None, refusal="No."))
    assert cli("run", path, "--model", "asked", "--temperature", 0.3, "-n", 2).status == 0
    for person, pages in (("secret-1", None), ("secret-2", 1), ("secret-3", None)):
        record_person(db, make_protocol(tmp_path), person, pages=pages)
    assert cli("withdraw", "secret-3", "--yes").status == 0
    _, topics, text = outline(db, in_full=True, seed=7)
    assert "confounds a comparison of the two with memory" in text
    assert "the language model asked (prompting direct, temperature 0.3," in text
    assert "named the model as “mock-2026”" in text
    assert "People contributed 1 session. It was played in a terminal" in text
    assert "left out: 1 unfinished, 1 withdrawn" in text
    assert "seed 7." in text
    assert "secret" not in text
    counts, *left_out = topics["short", "Sessions"].parts
    assert [row.entries for row in counts.rows] == [["human", *"110"], ["llm", *"200"]]
    assert [each.text for each in left_out] == ["Left out of human: 1 withdrawn."]
    _, replies, tokens = topics["short", "Model replies"].parts
    assert replies.text.startswith("Of 7: unreadable 0.0%, refused 14.3% (1), ")
    assert tokens.text == "Tokens: 700 prompt, 35 completion"


def test_many_protocols_get_figures_across_them_unless_all_is_asked_for(tmp_path):
    db = tmp_path / "participants.db"
    for rounds in range(2, 7):
        protocol = make_protocol(tmp_path, f"rounds = {rounds}", f"r{rounds}")
        for bot in ("random", "greedy"):
            record_bots(db, protocol, bot, (1, 2))
    (brief, topics, text), (full, _, _) = outline(db), outline(db, in_full=True)
    titles = {plot.title for plot in brief}
    assert {"Stratification by condition", "By round in r2"} <= titles
    assert "By round in r6" in {plot.title for plot in full} - titles
    assert {("Between conditions", "Whose effect is larger"), ("r6", "Contrasts")} <= topics.keys()
    assert "--all also tests" in text


def test_a_crowd_is_thinned_to_dots_that_keep_its_extremes(study, monkeypatch):
    monkeypatch.setattr(figures, "MOST_DOTS", 3)
    with Store(study / "participants.db") as store, store.snapshot():
        (cell,) = analyse(store, Selection(populations=["random"]))[0].cells
    (plot, *_), _, _ = outline(study / "participants.db", populations=["random"])
    plot.draw(figure := Figure())
    drawn, values = figure.axes[0].lines[0].get_xdata(), cell.sample("si").values
    assert (len(drawn), np.ptp(drawn)) == (3, np.ptp(values))
    assert "evenly spaced in rank" in plot.caption


def test_an_empty_database_gets_a_message_and_no_page(cli, tmp_path):
    assert "Nothing to report" in cli("report").err
    assert not (tmp_path / "exports").exists()


def test_without_a_completed_session_the_page_says_so(cli, tmp_path):
    record_person(tmp_path / "participants.db", make_protocol(tmp_path), "a", pages=1)
    assert cli("report", "--out", ".").status == 0
    assert "nothing is scored" in page_of(tmp_path)
    assert "cannot be written" in cli("report", "--out", "report.html").err


def test_one_session_is_drawn_without_an_interval(cli, tmp_path):
    record_bots(tmp_path / "participants.db", make_protocol(tmp_path), "random", [1])
    assert cli("report").status == 0
    n, _, ends, *_ = entries(page_of(tmp_path / "exports"), SI, "random (bot)")
    assert (n, ends) == ("1", "–")


@pytest.mark.slow
def test_other_cores_draw_the_same_figures(cli, monkeypatch):
    protocol = write_protocol(Path(), extends="hiring-beliefs")
    assert cli("run", protocol, "--bot", "random", "-n", 2).status == 0
    assert cli("report", "--out", "alone").status == 0
    monkeypatch.setattr("studytui.store.cores.BATCHES_FOR_A_WORKER", 1)
    monkeypatch.setattr("studytui.store.cores._cores", lambda: 2)
    # Only another process can now lay out one of our own figures.
    monkeypatch.setattr("studytui.report.drawing._panels", None)
    assert cli("report", "--out", "shared").status == 0
    alone, shared = (
        {file.name: file.read_bytes() for file in Path(out).rglob("*.*g")}
        for out in ("alone", "shared")
    )
    assert shared == alone and any("belief" in name for name in alone)
