"""Writes a document as one HTML page, and its figures as files."""

import re
import warnings
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib.style
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names

from studytui.analysis.progress import Progress, silent, tracked
from studytui.core.text import printable
from studytui.export.files import replacing
from studytui.report.copying import apa_sentences, apa_table, latex_table
from studytui.report.document import Document, Plot, walk
from studytui.report.drawing import GREY, INK, NARROW, WIDTH, is_ours
from studytui.report.formatting import with_minus
from studytui.store.cores import on_all_cores
from studytui.store.database import Store

PAGE = "report.html"
FIGURES = "report_figures"
LONGEST_SLUG = 70

FORMATS: dict[str, dict[str, None]] = {
    "svg": {"Date": None, "Creator": None, "Type": None, "Format": None},
    "png": {},
    "pdf": {"CreationDate": None},
}
"""Each with the metadata to leave out, so that the same data gives the same files."""
DOTS_PER_INCH = 200
_OTHER_SCRIPTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Nirmala UI",
)


@dataclass(frozen=True)
class SavedFigure:
    number: int
    stem: str
    data_urls: list[str]
    """The figure, and then any version of it for a phone."""
    lacks_glyphs: bool
    """It has a character that no installed font has."""


def write_page(
    store: Store, document: Document, out: Path, progress: Progress = silent
) -> list[SavedFigure]:
    """Replaces `PAGE` and the figures of `FIGURES` in the folder `out`."""
    plots = [part for part in walk(document.parts) if isinstance(part, Plot)]
    stems = [_file_stem(plot, number) for number, plot in enumerate(plots, start=1)]
    names = [f"{stem}.{suffix}" for stem in stems for suffix in FORMATS]
    with replacing(out / FIGURES, names, outdated=["figure-[0-9][0-9]*-*.???"]) as workspace:
        workspace.mkdir(parents=True, exist_ok=True)
        jobs = [(plot, at + 1, workspace / stems[at]) for at, plot in enumerate(plots)]
        # A paradigm's own drawing cannot be sent to another process.
        shared = [job for job in jobs if is_ours(job[0].draw)]
        saved = {}
        with on_all_cores(store, _save_job, shared) as results:
            for job in tracked(jobs, len(jobs), "Drawing", progress, 1):
                saved[job[0]] = next(results) if job in shared else _save(*job)
        (workspace / PAGE).write_text(_render(document, saved), encoding="utf-8")
        (workspace / PAGE).replace(out / PAGE)
    return list(saved.values())


def _save_job(_: Store, job: tuple[Plot, int, Path]) -> SavedFigure:
    return _save(*job)


def _file_stem(plot: Plot, number: int) -> str:
    slug = re.sub("[^a-z0-9]+", "-", plot.name.lower())[:LONGEST_SLUG].strip("-")
    return f"figure-{number:02}-{slug}"


def _save(plot: Plot, number: int, stem: Path) -> SavedFigure:
    with _drawn(plot, WIDTH) as (figure, caught):
        for suffix, metadata in FORMATS.items():
            figure.savefig(f"{stem}.{suffix}", dpi=DOTS_PER_INCH, metadata=metadata)
    lacks_glyphs = any(str(warning.message).startswith("Glyph") for warning in caught)
    versions = [stem.with_suffix(".svg").read_bytes()]
    # A paradigm's own drawing has one size.
    if is_ours(plot.draw):
        with _drawn(plot, NARROW) as (figure, _):
            figure.savefig(narrow := BytesIO(), format="svg", metadata=FORMATS["svg"])
        versions.append(narrow.getvalue())
    # As an image, an SVG can run no script, load nothing and share no ID with another.
    urls = [f"data:image/svg+xml;base64,{b64encode(svg).decode()}" for svg in versions]
    return SavedFigure(number, stem.name, urls, lacks_glyphs)


def _render(document: Document, saved: dict[Plot, SavedFigure]) -> str:
    templates = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["kind"] = lambda part: type(part).__name__
    templates.filters["with_minus"] = with_minus
    templates.globals.update(
        apa_table=apa_table, apa_sentences=apa_sentences, latex_table=latex_table
    )
    page = templates.get_template("page.html")
    return printable(page.render(document=document, saved=saved, folder=FIGURES))


@contextmanager
def _drawn(plot: Plot, width: float) -> Iterator[tuple[Figure, list[warnings.WarningMessage]]]:
    style: list[Any] = ["default", _style()]
    with matplotlib.style.context(style), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph")
        plot.draw(figure := Figure(figsize=(width, 4)))
        # Laying out takes longer than saving, so the formats share one layout.
        if engine := figure.get_layout_engine():
            engine.execute(figure)
            figure.set_layout_engine(None)
        yield figure, caught


@cache
def _style() -> dict[str, Any]:
    installed = [name for name in _OTHER_SCRIPTS if name in get_font_names()]
    return {
        "font.family": ["sans-serif", *installed],
        "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
        "font.size": 8,
        "text.color": INK,
        "axes.titlesize": 8.5,
        "axes.titleweight": "bold",
        "axes.edgecolor": GREY,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.formatter.useoffset": False,
        "lines.linewidth": 1.3,
        "svg.fonttype": "none",
        "svg.hashsalt": "studytui",
        "pdf.fonttype": 42,
    }
