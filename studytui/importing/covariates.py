"""Gathers the columns of `--keep`, which must have one value for each participant."""

import re
from collections import defaultdict
from collections.abc import Hashable

from studytui.core.errors import StudyError
from studytui.core.text import printable
from studytui.importing.options import ImportOptions
from studytui.importing.records import Row
from studytui.importing.values import EITHER_MARK, CodeNames, comparable, quoted, unwrapped
from studytui.sheets.formats import LabelledCell, code_of
from studytui.sheets.tools import EMPTY_WORDS

MAX_LENGTH = 10_000
_WITH_DECIMAL_COMMA = re.compile(r"-?[0-9]+,[0-9]+")


class Covariates:
    def __init__(self, options: ImportOptions) -> None:
        self.names = options.kept
        self._code_names = [CodeNames(options.codes_of(name)) for name in self.names]
        self._found: defaultdict[tuple[Hashable, str], dict[str, tuple[str, str]]]
        self._found = defaultdict(dict)
        """By whose they are and the column: each different cell, and where it first stood."""
        self._partly_labelled: set[str] = set()

    def add(self, whose: Hashable, row: Row) -> None:
        if not self.names:
            return
        for name, codes, cell in zip(self.names, self._code_names, row.kept, strict=True):
            coded = codes.name_of(cell)
            if (cell := unwrapped(cell) if coded is None else coded).casefold() in EMPTY_WORDS:
                continue
            if len(cell) > MAX_LENGTH:
                raise StudyError(
                    f"{row.place}: '{name}' has more than {MAX_LENGTH:,} characters.",
                    "Leave it out of --keep.",
                )
            if coded is None and not isinstance(cell, LabelledCell):
                self._partly_labelled.add(name)
            if _WITH_DECIMAL_COMMA.fullmatch(cell) and row.table.sheet.delimiter in (";", "\t"):
                cell = cell if EITHER_MARK.fullmatch(cell) else cell.replace(",", ".")
            own = self._found[whose, name]
            if len(own) < 2 and comparable(cell) not in own:
                own[comparable(cell)] = cell, row.place

    def of(self, label: str, *whose: Hashable) -> dict[str, str | None]:
        """From the first of `whose` that has a value."""
        values: dict[str, str | None] = dict.fromkeys(self.names)
        for name in self.names:
            own = next(filter(None, (self._found.get((each, name)) for each in whose)), {})
            cells = list(own.values())
            if len(cells) > 1:
                raise StudyError(
                    f"{cells[1][1]}: '{label}' has both {quoted(cells[0][0])} and "
                    f"{quoted(cells[1][0])} under '{name}'.",
                    "--keep takes columns with one value for each participant, such as their age.",
                )
            for cell, _ in cells:
                # A rating whose ends alone have labels stays a number.
                values[name] = printable(code_of(cell) if name in self._partly_labelled else cell)
        return values
