"""Turns what a cell says into a name, a number or a text. No code is ever guessed."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache

from studytui.core.answers import Scale, Text, takes_whole_numbers
from studytui.core.errors import MOST_NAMES_LISTED, StudyError, suggest
from studytui.core.importing import YES_OR_NO, ImportColumn, Value
from studytui.core.text import printable
from studytui.importing.options import as_typed
from studytui.sheets.formats import Position, code_of
from studytui.sheets.tools import EMPTY_WORDS, MISSING_WORDS

LONGEST_SHOWN = 60

_EMPTY = EMPTY_WORDS | {"none", "-", "[]"}
# 7, 7.0 or 7,00, but not 7.000, which may be seven thousand.
_WHOLE = re.compile(r"\+?([0-9]{1,9})(?:[.,]0{1,2}|\.0{4,})?")
# 1,234 may be a little over one, or over a thousand.
EITHER_MARK = re.compile(r"[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_WITH_POINT = re.compile(
    r"[-+]?(?=\.?[0-9])([0-9]{1,3}(,[0-9]{3})+|[0-9]*)(\.[0-9]*)?([eE][+-]?[0-9]{1,2})?"
)
_PLAIN_WHOLE = re.compile(r"-?[0-9]{1,18}")
_PLAIN_DECIMAL = re.compile(r"-?[0-9]{1,18}(\.[0-9]{1,18})?")
_SWAP_MARKS = str.maketrans(".,", ",.")
# ['z'], ["z"] or [1.20], as PsychoPy stores keys, clicks and their times.
_LIST_OF_ONE = re.compile(r"""\[\s*(?:u?'([^']*)'|"([^"]*)"|([^,'"\[\]]*))\]""")


@lru_cache(maxsize=4096)
def folded(text: str) -> str:
    """Without letter case, stray spaces, or the ways in which one letter can be encoded."""
    return " ".join(unicodedata.normalize("NFKC", text).replace("’", "'").casefold().split())


def unwrapped(cell: str) -> str:
    match = cell.startswith("[") and len(cell) < 500 and _LIST_OF_ONE.fullmatch(cell)
    return "".join(match.groups("")).strip() if match else cell


def is_empty(cell: str) -> bool:
    return unwrapped(cell).casefold() in _EMPTY


@lru_cache(maxsize=4096)
def whole_number(cell: str) -> int | None:
    match = _WHOLE.fullmatch(cell)
    return int(match[1]) if match else None


@lru_cache(maxsize=4096)
def comparable(cell: str) -> str:
    """The same for 1, 1.0 and [1], and for Left and ['left']."""
    number = whole_number(cell := unwrapped(cell))
    return folded(cell) if number is None else str(number)


def quoted(cell: str) -> str:
    return f"'{cell[:LONGEST_SHOWN]}'" if cell else "empty"


def natural_order(text: str) -> tuple[list[str], str]:
    """P2 before P10."""
    return [part.zfill(100) for part in re.split(r"([0-9]+)", text)], text


def decimal_mark(cells: Iterable[str], delimiter: str | None) -> str | None:
    """Whether these numbers have decimal points or commas. None if all are like 1,234."""
    numbers = [unwrapped(cell) for cell in dict.fromkeys(map(code_of, cells)) if cell]
    # Spreadsheets write semicolons, and sometimes tabs, where the decimal mark is a comma.
    if delimiter in (",", None) and "," not in "".join(numbers):
        return "."
    for cell in numbers:
        marks = re.findall("[.,]", cell)
        is_telling = marks and marks.count(marks[-1]) == 1 and not EITHER_MARK.fullmatch(cell)
        if is_telling and read_number(cell, marks[-1]) is not None:
            return str(marks[-1])
    return None


def read_number(cell: str, mark: str | None) -> float | None:
    cell = unwrapped(code_of(cell))
    if (_PLAIN_DECIMAL if mark == "." else _PLAIN_WHOLE).fullmatch(cell):
        return float(cell)
    if mark is None and EITHER_MARK.fullmatch(cell):
        raise StudyError(
            f"the number {cell} could have decimals or a thousands separator.",
            "Save the column without thousands separators, and with 1, 2 or 4 decimals.",
        )
    digits = re.sub(r"[\s'’]", "", cell.translate(_SWAP_MARKS) if mark == "," else cell)
    digits = digits.replace("−", "-")
    is_number = len(digits) < 40 and _WITH_POINT.fullmatch(digits)
    return float(digits.replace(",", "")) if is_number else None


class CodeNames:
    """The names that the user gave to a column's codes. An empty name means no answer."""

    def __init__(self, given: Mapping[str, Mapping[str, str]]) -> None:
        """By what stands before the = sign of each `--codes`."""
        self.keys = list(given)
        self.names = {comparable(c): name for own in given.values() for c, name in own.items()}
        self.renumbers = any(name and code.isdigit() for code, name in self.names.items())

    def name_of(self, cell: str) -> str | None:
        if not self.names:
            return None
        return self.names.get(comparable(code_of(cell)), self.names.get(comparable(cell)))


class ValueReader:
    """Reads one column of one file. `mark` is the file's decimal mark, if that is known."""

    def __init__(self, column: ImportColumn, codes: CodeNames) -> None:
        self.column, self.codes = column, codes
        self.is_numeric = column.accepts is not None and not isinstance(column.accepts, Text)
        self._known = {folded(word): value for word, value in column.values.items()}
        self._found: dict[str, Value] = {}
        """By the cells that mean the same whatever the decimal mark. Most cells come again."""
        for name in filter(None, codes.names.values()):
            if self._value_of(name, ".") is None:
                raise StudyError(
                    f"--codes names {quoted(name)}, which {column.name} cannot be.",
                    self._valid_values(name),
                )

    def is_given(self, cell: str) -> bool:
        if not cell or cell in self._found:
            return bool(cell)
        if (name := self.codes.name_of(cell)) is not None:
            return bool(name)
        if isinstance(self.column.accepts, Text):
            # A person may well type "n/a" or "none", but NA is R's.
            return cell != "NA" and cell.casefold() not in MISSING_WORDS
        return not is_empty(cell) or self.fits(cell)

    def fits(self, cell: str, mark: str | None = ".") -> bool:
        try:
            return self.find(cell, mark) is not None
        except StudyError:
            return False

    def find(self, cell: str, mark: str | None) -> Value:
        """None if the cell says nothing that the column can hold."""
        if type(cell) is str and cell in self._found:
            return self._found[cell]
        if (name := self.codes.name_of(cell)) is not None:
            value = self._value_of(name, ".")
        elif self.codes.renumbers and comparable(code_of(cell)).isdigit():
            # If 0 stands for 1, then a 4 that was left out of the codes is hardly 4.
            return None
        elif (position := self.position_in(cell)) is not None:
            value = self._value_at(position)
        else:
            value = self._value_of(cell, mark)
        is_plain = self.column.values or not ("." in cell or "," in cell)
        if value is not None and is_plain and type(cell) is str:
            self._found[cell] = value
        return value

    def position_in(self, cell: str) -> int | None:
        """Buttons may have been shuffled, unless they are the points of a scale."""
        if not isinstance(cell, Position) or self.codes.renumbers:
            return None
        is_in_order = cell.is_rating or isinstance(self.column.accepts, Scale)
        return whole_number(cell) if is_in_order else None

    def _value_at(self, position: int) -> Value:
        if (question := self.column.accepts) is None:
            options = list(dict.fromkeys(self.column.values.values()))
            is_known = position < len(options) and self.column.values is not YES_OR_NO
            return options[position] if is_known else None
        if isinstance(question, Text):
            return None
        return self._value_of(str(question.minimum + position), ".")

    def _value_of(self, text: str, mark: str | None) -> Value:
        if (question := self.column.accepts) is None:
            return self._known.get(folded(text), self._known.get(comparable(text)))
        try:
            if isinstance(question, Text):
                return question.accept(printable(text.replace("\r\n", "\n")))
            number = read_number(text, mark)
            return question.accept(int(number) if number is not None and not number % 1 else number)
        except ValueError:
            return None

    def refusal(
        self, cell: str, header: str, others: Iterable[str], mark: str | None
    ) -> StudyError:
        """For a cell that `find` cannot read."""
        name, question = self.column.name, self.column.accepts
        source = name if folded(header) == folded(name) else f"{name} (column '{header}')"
        if isinstance(question, Text):
            return StudyError(
                f"{source} is not text of 1 to {question.max_length:,} characters.",
                "Shorten it, or raise max_length in the protocol.",
            )
        remedy = self._valid_values(cell)
        if self.position_in(cell) is not None:
            return StudyError(
                f"{source} is {quoted(cell)}, a position from 0 that the item does not have.",
                "If your experiment stored the points themselves, say so as in "
                + as_typed(["--codes", f"{name}=1:1,2:2,3:3,4:4,5:5"]),
            )
        unread = {unwrapped(c) for c in set(others) if self.is_given(c) and not self.fits(c, mark)}
        if cell and unread and not remedy.startswith("Did you mean"):
            remedy += " " + codes_remedy(name, unread, "NUMBER" if question else "NAME")
        elif len(unread) > 1:
            remedy = f"{self._valid_values('')} {codes_remedy(name, unread)}"
        unknown = ", which the protocol does not have" if cell else ""
        return StudyError(f"{source} is {quoted(cell)}{unknown}.", remedy)

    def _valid_values(self, word: str) -> str:
        if (question := self.column.accepts) and not isinstance(question, Text):
            kind = "a whole number" if takes_whole_numbers(question) else "a number"
            return f"Write {kind} from {question.minimum:g} to {question.maximum:g}."
        if self.column.values is YES_OR_NO:
            return "Write 1 or 0, or TRUE or FALSE."
        return suggest(word[:LONGEST_SHOWN], self.column.values)


def codes_remedy(column: str, found: Iterable[str], placeholder: str = "NAME") -> str:
    codes = sorted(found, key=natural_order)
    shown = [code[:LONGEST_SHOWN] for code in codes[:MOST_NAMES_LISTED]]
    flag = f"{column}=" + ",".join(f"{code}:{placeholder}" for code in shown)
    more = f" and {len(codes) - len(shown):,} more" if len(codes) > len(shown) else ""
    return (
        f"The file has {', '.join(shown)}{more}. If that is a code, say what each stands for, "
        f"with your own words for {placeholder}: {as_typed(['--codes', flag])}"
    )
