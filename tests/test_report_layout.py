"""The report where it is read: pasted into LaTeX, on a phone and on paper."""

import os
import re
import shutil
import subprocess
from base64 import b64decode
from html import unescape

import pytest
from playwright.sync_api import sync_playwright

from studytui.agents.bot import BotParticipant
from studytui.catalog import find_paradigm
from studytui.core.population import Population
from studytui.report.copying import PACKAGES, apa_sentences, apa_table, latex_table
from studytui.report.document import Paragraph, TableRow, TextTable
from tests.helpers import make_protocol, record_bots, record_sessions, studytui

GREEK = "Ελένη Παπαδοπούλου ΐ ΑΩ β=0.1"
LONG = "meta-llama/Llama-4-Maverick-17B-128E-Instruct-FP8@eu-west (direct, temperature=0.7)"
PHONE = {"width": 360, "height": 740}


def needs(*programs):
    missing = not all(map(shutil.which, programs)) and not os.environ.get("CI")
    return pytest.mark.skipif(missing, reason=f"needs {' and '.join(programs)}")


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    db, bots = folder / "participants.db", find_paradigm("hiring").bots
    for rounds, name in ((8, "short"), (10, "with-a-rather-long-name-for-a-condition")):
        protocol = make_protocol(folder, f"rounds = {rounds}", name, "hiring-beliefs")
        record_bots(db, protocol, "random", range(1, 5))
        for population, bot in ((GREEK, "greedy"), (LONG, "thompson")):
            players = Population(population, "bot", {"bot": bot})
            play = lambda n, bot=bot: BotParticipant(bots[bot](), str(n))  # noqa: E731
            record_sessions(db, protocol, players, range(1, 5), play)
    result = studytui("report", "--db", db, "--out", folder, "--margin", "si=0.5")
    assert result.returncode == 0, result.stderr
    return folder / "report.html"


@pytest.fixture
def tab(report):
    flags = "--disable-gpu --disable-background-networking --disable-component-update"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=flags.split()
        )
        tab = browser.new_page(viewport=PHONE)
        tab.goto(report.as_uri(), timeout=0)
        yield tab
        browser.close()


def unfold(tab, which="details:not(.copy)"):
    tab.evaluate("which => document.querySelectorAll(which).forEach(it => it.open = true)", which)


def awkward_table():
    header = TableRow("", [GREEK, LONG, "W" * 40, *(f"model {n}" for n in range(20))])
    rows = []
    for number in range(8):
        rows.append(Paragraph(f"{LONG} vs {GREEK} vs {'M' * 70}", "strong"))
        for name in (LONG, "x" * 90, "a_b & c% ≥ Zoë"):
            entries = [LONG, "[-10.25, -0.50]", *(f"{number}.{n:02}" for n in range(21))]
            rows.append(TableRow(name, entries, indent=1))
    return TextTable(header, rows, note=f"{LONG} {'y' * 150} {GREEK}")


def test_a_continued_table_has_every_entry_once_and_no_heading_last():
    parts = latex_table(awkward_table(), "T").split(r"\begin{table}")[1:]
    entries = re.findall(r"& (\d+\.\d\d)(?= )", "".join(parts))
    assert sorted(entries) == sorted(3 * [f"{a}.{b:02}" for a in range(8) for b in range(21)])
    for part in parts:
        first, *_, last = part.split("\\midrule\n")[1].split(r"\bottomrule")[0].splitlines()
        assert first.startswith(r"\multicolumn") and not last.startswith(r"\multicolumn")


def test_names_stay_text_in_every_copy():
    rows = [
        Paragraph("=SUM(A1)\tx", "strong"),
        TableRow("[a] \\input{b} 5% & $c_d^e$ #~ --\n@f", ["-0.50", "<.001"], apa="M = 1"),
    ]
    table = TextTable(TableRow("", ["+m", "p"]), rows, note="a_b")
    assert apa_table(table, "T").splitlines() == [
        "T",
        "\t'+m\tp",
        "'=SUM(A1) x",
        "[a] \\input{b} 5% & $c_d^e$ #~ -- @f\t-0.50\t<.001",
        "Note. a_b",
    ]
    assert apa_sentences(table).startswith("'=SUM(A1) x, [a] ")
    assert (
        r"{[}a] \textbackslash{}input\{b\} 5\% \& \$c\_d\textasciicircum{}e\$ "
        r"\#\textasciitilde{} -{}- @f & $-$0.50 & \textless{}.001 \\"
    ) in latex_table(table, "T").splitlines()


def test_letters_that_pdflatex_lacks_are_kept_and_pointed_out():
    copied = latex_table(TextTable(TableRow("", ["n"]), [TableRow("张 α", ["1"])]), "T")
    assert "% For 张, use LuaLaTeX" in copied and r"张 $\alpha$ & 1 \\" in copied


@pytest.mark.slow
@needs("pdflatex")
@pytest.mark.parametrize("options", ["12pt", "twocolumn"])
def test_copied_latex_fits_its_page(report, tmp_path, options):
    copies = re.findall("LaTeX</summary><pre>(.*?)</pre>", report.read_text("utf-8"), re.DOTALL)
    tables = [*map(unescape, copies), latex_table(awkward_table(), f"{LONG} {'z' * 120}")]
    assert len(tables) > 10 and r"$\lambda$" in "".join(tables[:-1])
    body = "\n\\clearpage\n".join(tables)
    source = (
        rf"\documentclass[{options}]{{article}}{PACKAGES}\begin{{document}}{body}\end{{document}}"
    )
    (tmp_path / "paper.tex").write_text(source, "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    log = (tmp_path / "paper.log").read_text("latin-1")
    assert result.returncode == 0, log[-2000:]
    assert re.findall(".*(?:Overfull|Float too large|Missing character).*", log) == []


@pytest.mark.slow
@needs("chromium")
def test_on_a_phone_figures_are_legible_and_row_names_stay_in_view(tab):
    unfold(tab)
    assert tab.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    shown = "[...document.images].filter(it => it.checkVisibility())"
    images = tab.evaluate(f"{shown}.map(it => [it.src, it.width])")
    assert len(images) == tab.locator("figure").count()
    assert {width <= PHONE["width"] for _, width in images} == {True, False}
    for address, pixels in images:
        svg = b64decode(address.partition(",")[2]).decode()
        points = float(re.search(r'width="([\d.]+)pt"', svg)[1])
        sizes = re.findall(r"font(?:-size)?: (?:\d+ )?([\d.]+)px", svg)
        assert min(map(float, sizes)) * pixels / points >= 9

    scrolled = tab.evaluate(
        """[...document.querySelectorAll('div.scroll')].flatMap(box => {
            box.scrollLeft = box.scrollWidth;
            const names = box.scrollLeft ? box.querySelectorAll('th bdi, th span') : [];
            return [...names].map(it => it.getBoundingClientRect()).map(it => [it.left, it.right]);
        })"""
    )
    assert scrolled and all(0 <= left <= right <= PHONE["width"] for left, right in scrolled)


@pytest.mark.slow
@needs("chromium", "pdftotext")
@pytest.mark.parametrize("opened", ["none", "details.section", "details:not(.copy)"])
def test_in_print_no_heading_stands_alone(tab, tmp_path, opened):
    unfold(tab, opened)
    headings = "h2, h3, h4, summary, .caption, tr.strong th[colspan] span"
    tab.add_style_tag(content=f":is({headings}):not(:has(h2, h3, h4))::after {{ content: ' ¶' }}")
    tab.add_style_tag(content="@page { @bottom-center { content: '' } }")
    for paper in ("A4", "A5"):
        tab.pdf(path=tmp_path / "report.pdf", format=paper)
        text = subprocess.check_output(["pdftotext", "-layout", tmp_path / "report.pdf", "-"])
        pages = text.decode().split("\f")[:-1]
        assert "¶" in text.decode() and all(page.strip() for page in pages)
        assert ("Details ¶" in text.decode()) == (opened != "none")
        assert [page[-200:] for page in pages if page.rstrip().endswith("¶")] == []
