"""A table as text to paste into a manuscript: in APA's layout, as APA sentences, or as LaTeX.

LaTeX fits its page, whatever the length of the names and the number of columns. Long texts wrap,
and a table that is still too wide or too long is continued in another. Widths are estimated here,
in ems, so LaTeX scales down what is left over.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from math import ceil

from studytui.core.text import one_line
from studytui.report.document import Paragraph, Row, TableRow, TextTable
from studytui.report.formatting import with_minus

PACKAGES = r"\usepackage{array,booktabs,graphicx} \usepackage[T1]{fontenc}"
WIDEST_TABLE = 46
"""In LaTeX's narrowest one-column page, this is scaled to letters of 7 points."""
WIDEST_NAME, WIDEST_ENTRY, WIDEST_HEADER, WIDEST_WORD = 13, 10, 8, 12
GAP, ROUNDING = 0.9, 0.01
LINES_A_PAGE = 32
MOST_WAITING = 10
"""LaTeX fails if it has to hold back too many tables."""

_MARKS = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "`": r"\textasciigrave{}",
    # After the end of a row, these would be read as its options.
    "[": "{[}",
    "*": "{*}",
    "−": "$-$",
}
_NAMES = r"""
    \pm \uparrow \downarrow \leq \geq \neq \approx \infty \alpha \beta \gamma \delta \epsilon \zeta
    \eta \theta \iota \kappa \lambda \mu \nu \xi o \pi \rho \varsigma \sigma \tau \upsilon \phi \chi
    \psi \omega \Gamma \Delta \Theta \Lambda \Xi \Pi \Sigma \Upsilon \Phi \Psi \Omega
    A B E Z H I K M N O P T X
"""
_SYMBOLS = dict(
    zip("±↑↓≤≥≠≈∞αβγδεζηθικλμνξοπρςστυφχψωΓΔΘΛΞΠΣΥΦΨΩΑΒΕΖΗΙΚΜΝΟΡΤΧ", _NAMES.split(), strict=True)
)
_BEYOND_PDFLATEX = re.compile("[^\0-ſ–—‘’“”…€]")


def apa_table(table: TextTable, title: str) -> str:
    """With tabs between the columns, which a word processor turns into a table."""
    lines = [_no_formula(title)]
    for row in (table.header, *table.rows):
        if isinstance(row, Paragraph):
            lines.append(_no_formula(row.text))
        elif row is table.header:
            lines.append("\t".join(map(_no_formula, [row.name, *row.entries])))
        else:
            lines.append("\t".join([_no_formula(row.name), *map(one_line, row.entries)]))
    return "\n".join([*lines, f"Note. {one_line(table.note)}"] if table.note else lines)


def apa_sentences(table: TextTable) -> str:
    """Empty unless its rows have them."""
    lines, heading = [], ""
    for row in table.rows:
        if isinstance(row, Paragraph):
            heading = f"{row.text}, " if row.tone == "strong" else heading
        elif row.apa:
            lines.append(_no_formula(f"{heading}{row.name}: {row.apa}."))
    return "\n".join(lines)


def _no_formula(text: str) -> str:
    """Tab-separated text also gets pasted into spreadsheets, which read these marks."""
    line = one_line(text)
    return f"'{line}" if line.startswith(("=", "+", "-", "@", '"')) else line


def latex_table(table: TextTable, title: str) -> str:
    rows = [row for row in table.rows if isinstance(row, TableRow)]
    names = [_width(row.name) + row.indent for row in (table.header, *rows)]
    widths = [min(max(names), WIDEST_NAME)]
    for column, header in enumerate(table.header.entries):
        entries = [_width(with_minus(row.entries[column])) for row in rows]
        widest = min(max(entries, default=0), WIDEST_ENTRY)
        widths.append(max(widest, min(_width(header), WIDEST_HEADER)))
    tabulars = [
        _tabular(table.header, own, {column: widths[column] for column in columns})
        for columns in _column_parts(widths)
        for own in _row_parts(table.rows, {column: widths[column] for column in columns})
    ]
    lines = []
    for index, tabular in enumerate(tabulars):
        caption = rf"\caption{{{_latex(title)}}}"
        if index:
            caption = rf"\addtocounter{{table}}{{-1}}\caption[]{{{_latex(title)} (continued)}}"
        if index and index % MOST_WAITING == 0:
            lines.append(r"\clearpage")
        lines += [r"\begin{table}[htbp]", caption, r"\small\raggedright\setlength{\tabcolsep}{4pt}"]
        lines += [r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%", *tabular]
        if table.note and index == len(tabulars) - 1:
            lines.append(rf"\par\smallskip\emph{{Note.}} {_latex(table.note)}")
        lines.append(r"\end{table}")
    needs = f"% Needs {PACKAGES}"
    if others := "".join(dict.fromkeys(_BEYOND_PDFLATEX.findall("".join(lines)))):
        needs += f"\n% For {others}, use LuaLaTeX and a font that has them."
    return "\n".join([needs, *lines])


def _column_parts(widths: Sequence[float]) -> list[list[int]]:
    """Each begins with the row names, which are column 0."""
    parts = [[0]]
    for column in range(1, len(widths)):
        if sum(widths[each] + GAP for each in (*parts[-1], column)) > WIDEST_TABLE:
            parts.append([0])
        parts[-1].append(column)
    return parts


def _row_parts(rows: Sequence[Row], widths: dict[int, float]) -> Iterator[list[Row]]:
    """A heading is never the last row of a part, and is repeated above the rest of its rows."""
    part: list[Row] = []
    heading: list[Row] = []
    lines = 0
    for row in rows:
        height = max(_lines(text, room) for text, room in _cells(row, widths))
        is_heading = isinstance(row, Paragraph) and row.tone == "strong"
        if lines + height > LINES_A_PAGE and part != heading:
            if is_heading:
                heading = []
            yield part[:-1] if part[-1:] == heading else part
            part, lines = [*heading], 2 * len(heading)
        part.append(row)
        lines += height
        if is_heading:
            heading = [row]
    yield part


def _lines(text: str, room: float) -> int:
    """Wrapped lines are seldom full."""
    return ceil(1.2 * _width(text) / room) if _width(text) > room + ROUNDING else 1


def _cells(row: Row, widths: dict[int, float]) -> list[tuple[str, float]]:
    """Each text, with the room that it has."""
    if isinstance(row, Paragraph):
        # If it were wider than the columns, the last of them would move away from the rest.
        whole = 0.85 * (sum(widths.values()) + GAP * (len(widths) - 1))
        return [(row.text, max(whole, 2 * WIDEST_NAME) - row.indent)]
    texts = [row.name, *map(with_minus, row.entries)]
    return [
        (texts[column], room - (0 if column else row.indent)) for column, room in widths.items()
    ]


def _tabular(header: TableRow, rows: Sequence[Row], widths: dict[int, float]) -> list[str]:
    table = [_cells(row, widths) for row in (header, *rows) if isinstance(row, TableRow)]
    columns = ""
    for (column, width), cells in zip(widths.items(), zip(*table, strict=True), strict=True):
        if any(_width(text) > room + ROUNDING for text, room in cells):
            columns += _wrapping("raggedleft" if column else "raggedright", width)
        else:
            columns += "r" if column else "l"
    return [
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        _row(header, widths),
        r"\midrule",
        *(_row(row, widths) for row in rows),
        r"\bottomrule",
        r"\end{tabular}}",
    ]


def _row(row: Row, widths: dict[int, float]) -> str:
    cells = _cells(row, widths)
    name, room = cells[0]
    is_wrapped = _width(name) > room + ROUNDING
    line = " & ".join(_latex(*cell) for cell in cells)
    if row.tone == "strong" and isinstance(row, Paragraph):
        line = rf"\emph{{{line}}}"
    line = r"\quad " * row.indent + line
    if is_wrapped and row.indent:
        line = rf"\hangindent={row.indent}em {line}"
    if isinstance(row, Paragraph):
        column = _wrapping("raggedright", room + row.indent) if is_wrapped else "l"
        line = rf"\multicolumn{{{len(widths)}}}{{{column}}}{{{line}}}"
    return line + r" \\"


def _wrapping(alignment: str, width: float) -> str:
    return rf">{{\{alignment}\arraybackslash}}p{{{width:.1f}em}}"


def _width(text: str) -> float:
    """A little more than the text takes in LaTeX's own font."""
    narrow = sum(map(text.count, " .,:;()[]ijlft"))
    wide = len(re.findall(r"[^a-ln-vx-z0-9 .,:;()\[\]-]", text))
    widest = sum(map(text.count, "MW…—"))
    return 0.55 * len(text) - 0.2 * narrow + 0.3 * wide + 0.25 * widest


def _latex(text: str, room: float = WIDEST_WORD) -> str:
    """A word that is wider than `room` may break between its parts, or else anywhere."""
    words = []
    for word in unicodedata.normalize("NFC", one_line(text)).split(" "):
        parts = [word]
        if _width(word) > room + ROUNDING:
            parts = []
            for part in filter(None, re.split(r"(?<=[-/_@:,+=])", word)):
                parts += list(part) if _width(part) > room else [part]
        words.append(r"\allowbreak{}".join("".join(map(_character, part)) for part in parts))
    # Two hyphens would be set as a dash.
    return re.sub("-(?=-)", "-{}", " ".join(words))


def _character(character: str) -> str:
    """pdfLaTeX has Greek letters only in formulas."""
    if character in _SYMBOLS:
        return f"${_SYMBOLS[character]}$"
    parts = unicodedata.normalize("NFD", character)
    if symbol := _SYMBOLS.get(parts[0]):
        for accent in parts[1:]:
            command = r"\ddot" if accent == "\N{COMBINING DIAERESIS}" else r"\acute"
            symbol = f"{command}{{{symbol}}}"
        return f"${symbol}$"
    return _MARKS.get(character, character)
