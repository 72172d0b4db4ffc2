"""Prints a document in a narrow terminal, without cutting a name short. It draws no figure."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from io import StringIO

from rich.cells import cell_len
from rich.columns import Columns
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from studytui.core.text import printable
from studytui.report.document import (
    Claim,
    Document,
    Level,
    Paragraph,
    Part,
    Section,
    SideBySide,
    TableRow,
    TextTable,
    Topic,
    shown_at,
)

WIDEST = 100
LONGEST_HEADER = 14
NARROWEST = 80
BULLET = "- "
INDENT = "  "
GAP = "  "
STYLES = {"": "", "strong": "bold", "aside": "dim", "warning": "yellow"}


def print_document(console: Console, document: Document) -> None:
    layout = _TextLayout(console)
    for warning in document.warnings:
        layout.print_lines(layout.wrapped(Text(printable(warning), "bold yellow"), 0))
    if document.title:
        layout.print_parts([Paragraph(document.title, "strong")], 0)
    layout.print_parts(document.parts, 0)


def count_lines(parts: Sequence[Part]) -> int:
    """How many their opening takes in the narrowest terminal that is planned for."""
    text = StringIO()
    layout = _TextLayout(Console(file=text, width=NARROWEST, force_jupyter=False))
    layout.print_parts(list(shown_at(Level.OPENING, parts)), 0)
    return text.getvalue().count("\n")


class _TextLayout:
    def __init__(self, console: Console) -> None:
        self.console = console
        self.width = min(console.width, WIDEST)
        self.is_after_blank = False

    def print_parts(self, parts: Sequence[Part], indent: int) -> None:
        for part in parts:
            match part:
                case Section():
                    self.print_blank()
                    if part.title:
                        rule = "=" * max(0, self.width - cell_len(part.title) - 1)
                        self.print_parts([Paragraph(f"{part.title} {rule}", "strong")], 0)
                    self.print_parts(part.parts, 0)
                case Topic():
                    meaning = part.meaning and f": {printable(part.meaning)}"
                    heading = Text.assemble((printable(part.title), "bold"), meaning)
                    self.print_blank()
                    self.print_lines(self.wrapped(heading, 0))
                    self.print_parts(part.parts, 1)
                case Claim():
                    numbers = (printable(part.brackets), "dim")
                    style = "bold green" if part.is_supported else "bold"
                    verdict = (printable(part.verdict and f"{part.verdict} "), style)
                    text = Text.assemble(verdict, printable(part.text), numbers, ".")
                    self.print_lines(self.bullet(text))
                case Paragraph():
                    self.print_lines(self.paragraph(part, indent))
                case TextTable():
                    self.print_table(part)
                case SideBySide():
                    self.print_side_by_side(part.tables)

    def print_lines(self, lines: Iterator[Text]) -> None:
        for line in lines:
            self.console.print(line, soft_wrap=True)
            self.is_after_blank = False

    def print_blank(self) -> None:
        if not self.is_after_blank:
            self.console.print()
        self.is_after_blank = True

    def print_table(self, table: TextTable) -> None:
        """A long name above a column gives way to a number, which is explained below."""
        names = table.header.entries
        keys = [
            f"({index})" if table.may_split and cell_len(name) > LONGEST_HEADER else name
            for index, name in enumerate(names, start=1)
        ]
        table = replace(table, header=replace(table.header, entries=keys))
        indent = 0 if table.title else 1
        if table.title:
            self.print_blank()
        for part in self.split(table, indent):
            self.print_lines(self.table(part, indent))
        if table.note:
            self.print_parts([Paragraph(table.note, "aside")], indent)
        for key, name in zip(keys, names, strict=True):
            if key != name:
                self.print_parts([Paragraph(f"{key} {name}", "aside")], 1)

    def print_side_by_side(self, tables: Sequence[TextTable]) -> None:
        parts = (part for table in tables for part in self.split(table, 2))
        columns = Columns([Text("\n").join(self.table(part, 0)) for part in parts], padding=(0, 4))
        self.console.print(Padding.indent(columns, 2 * len(INDENT)), width=self.width)
        self.is_after_blank = False

    def split(self, table: TextTable, indent: int) -> Iterator[TextTable]:
        """In as many parts as the width demands."""
        name_widths, widths = _widths(table)
        room = self.width - indent * len(INDENT) - min(self.width // 2, max(name_widths))
        if not table.may_split or sum(widths) <= room:
            yield table
            return
        fitting = max(1, room // max(widths))
        for start in range(0, len(widths), fitting):
            kept = slice(start, start + fitting)
            rows = [
                replace(row, entries=row.entries[kept]) if isinstance(row, TableRow) else row
                for row in table.rows
            ]
            yield TextTable(replace(table.header, entries=table.header.entries[kept]), rows)

    def table(self, table: TextTable, indent: int) -> Iterator[Text]:
        """A name that leaves no room for its entries gets a line to itself."""
        name_widths, widths = _widths(table)
        room = self.width - indent * len(INDENT) - sum(widths)
        name_width = max((width for width in name_widths if width <= room), default=0)
        for row in (replace(table.header, tone="aside"), *table.rows):
            if isinstance(row, Paragraph):
                yield from self.paragraph(row, indent)
                continue
            name = _name(row)
            if cell_len(name) > name_width:
                yield from self.paragraph(Paragraph(row.name, row.tone, row.indent), indent)
                name = ""
            name += " " * (name_width - cell_len(name))
            entries = "".join(map(str.rjust, map(printable, row.entries), widths))
            yield Text((INDENT * indent + name + entries).rstrip(), STYLES[row.tone])

    def paragraph(self, paragraph: Paragraph, indent: int) -> Iterator[Text]:
        text = Text(printable(paragraph.text), STYLES[paragraph.tone])
        return self.wrapped(text, indent + paragraph.indent)

    def bullet(self, text: Text) -> Iterator[Text]:
        first, *rest = self.wrapped(text, 1)
        yield from (Text(BULLET) + first[len(INDENT) :], *rest)

    def wrapped(self, text: Text, indent: int) -> Iterator[Text]:
        for line in text.wrap(self.console, self.width - indent * len(INDENT), overflow="fold"):
            line.rstrip()
            yield Text(INDENT * indent) + line


def _name(row: TableRow) -> str:
    return INDENT * row.indent + printable(row.name)


def _widths(table: TextTable) -> tuple[list[int], list[int]]:
    """Of each row's name, and of each column with the gap before it."""
    rows = [row for row in (table.header, *table.rows) if isinstance(row, TableRow)]
    columns = zip(*(row.entries for row in rows), strict=True)
    widths = [len(GAP) + max(map(cell_len, column)) for column in columns]
    return [cell_len(_name(row)) for row in rows], widths
