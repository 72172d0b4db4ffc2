"""Says which of a table's columns holds what."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from studytui.core.errors import StudyError, suggest
from studytui.core.importing import (
    GAME,
    PARTICIPANT,
    POPULATION,
    PROTOCOL,
    ROUND,
    RT_MS,
    RT_S,
    Importer,
)
from studytui.importing.options import ImportOptions, as_typed
from studytui.sheets.tables import Fit, Table, plain
from studytui.sheets.tools import TOOLS, any_of

ROW_LABELS = {plain(header) for tool in TOOLS for header in tool.row_labels}

_ALIASES = {
    PARTICIPANT: "participant_id subject subject_id run_id run pid id session session_id "
    "prolific_pid prolific_id worker_id response_id",
    GAME: "game_number block block_number",
    ROUND: "round_number round_num round_index trial trial_number trial_num step",
    RT_MS: "rt response_time reaction_time response_time_ms reaction_time_ms",
}
_TOOL_PREFIX = any_of(*(tool.prefix for tool in TOOLS))
_ROUND_HEADERS = [any_of(tool.round_header) for tool in TOOLS if tool.round_header]
_NUMBERED = re.compile(r"(\d{1,6})[\W_]+(.+)|(.+?)[\W_]*?(\d{1,6})")
_NTH = re.compile(r"(.+)#([1-9]\d{0,5})")

Positions = dict[str, int]
Spellings = Mapping[int, Sequence[str]]
"""What the column at each position can be called, the fullest name first."""


@dataclass(frozen=True)
class Layout:
    session: Positions
    """The participant, the population and the protocol, as far as columns hold them."""
    rounds: dict[int | None, Positions]
    """Each round's columns if a row holds several rounds. Otherwise one entry, under None."""
    used: set[int]
    states_unit: bool
    """The header or the user says that response times are in milliseconds."""
    labels_rows: bool
    """The file has no IDs. Each row is one person, known by a row name or a time."""
    label_columns: set[int]
    """Where a row of totals would have its name."""


class MissingColumnError(StudyError):
    def __init__(self, table: Table, names: "ColumnNames", name: str, number: int | None) -> None:
        whose = "" if number is None else f" for round {number}"
        wanted = names.mapped.get(name) or name
        error = table.refusal(f"the header has no column '{wanted}'{whose}.", "")
        super().__init__(error.problem, "Say which column holds it, with --map.")
        self.table, self.names, self.name = table, names, name


class _HeaderIndex:
    def __init__(self, spellings: Spellings) -> None:
        self.spellings = spellings
        self.whole: defaultdict[str, list[int]] = defaultdict(list)
        self.unprefixed: defaultdict[str, list[int]] = defaultdict(list)
        for position, names in spellings.items():
            for name in names:
                self.whole[plain(name)].append(position)
            if prefix := _TOOL_PREFIX.match(names[0]):
                self.unprefixed[plain(names[0][prefix.end() :])].append(position)

    def named(self, header: str) -> list[int]:
        """`Grip#2` is the second of several columns called `Grip`."""
        found = self.whole.get(plain(header)) or self.unprefixed.get(plain(header), [])
        if exact := [at for at in found if header in self.spellings[at]]:
            return exact
        if (nth := _NTH.fullmatch(header)) and len(same := self.named(nth[1].strip())) > 1:
            return same[int(nth[2]) - 1 : int(nth[2])]
        return found


def _as_written(headers: Sequence[str]) -> Spellings:
    return {position: [cell] for position, cell in enumerate(headers) if 0 < len(cell) < 1000}


def told_apart(headers: Sequence[str]) -> list[str]:
    """Each as a flag can name it."""
    places = defaultdict(list)
    for at, header in enumerate(headers):
        places[header].append(at)
    named = list(headers)
    for header, own in places.items():
        if header and len(own) > 1:
            for nth, at in enumerate(own, start=1):
                named[at] = f"{header}#{nth}"
    return named


def position_of(table: Table, wanted: str, flag: str) -> int:
    """Of a header that the user named with this flag."""
    found = _HeaderIndex(_as_written(table.headers)).named(wanted)
    if len(found) == 1:
        return found[0]
    headers = told_apart([cell[:80] for cell in table.headers])
    if found:
        remedy = f"Say which: {' or '.join(headers[at] for at in found[:5])}."
        raise table.refusal(f"several columns could be '{wanted}'.", remedy)
    remedy = suggest(wanted, filter(None, headers))
    raise table.refusal(f"there is no column '{wanted}' for {flag}.", remedy)


def by_round(headers: Sequence[str]) -> dict[int, dict[int, list[str]]]:
    """Columns such as `choice_1`, `1_choice` and `app.1.player.choice`, without their numbers."""
    rounds: defaultdict[int, dict[int, list[str]]] = defaultdict(dict)
    for position, cell in enumerate(headers):
        if len(cell) >= 200:
            continue
        if match := next(filter(None, (each.fullmatch(cell) for each in _ROUND_HEADERS)), None):
            rounds[int(match[2])][position] = [f"{match[1]}.{match[3]}", match[3]]
        elif match := _NUMBERED.fullmatch(cell):
            rounds[int(match[1] or match[4])][position] = [match[2] or match[3]]
    return rounds


def matrix_stem(headers: Sequence[str]) -> str | None:
    """`wins` for `Wins_1`, `Wins_2` and so on, with at most one other header, that of the ID."""
    named = [header for header in headers if header]
    if len(named) < 2 or sum(not _NUMBERED.fullmatch(each[:200]) for each in named[:4]) > 1:
        return None
    rounds = by_round(named)
    stems = {plain(names[0]) for each in rounds.values() for names in each.values()}
    if len(rounds) < max(2, len(named) - 1) or len(stems) > 1:
        return None
    return next((stem for stem in stems if not stem.isdigit()), None)


class ColumnNames:
    """The columns to look for. With no importer, only those that say whose a row is."""

    def __init__(
        self, importer: Importer | None, options: ImportOptions, condition: str = ""
    ) -> None:
        self.importer, mapped = importer, options.mapped_in(condition)
        self.columns = (*importer.columns, *filter(None, [importer.horizon])) if importer else ()
        self.has_rounds = bool(importer and importer.has_rounds)
        self.own = [column.name for column in self.columns]
        has_ids = not options.ids_are_in_names and mapped.get(PARTICIPANT) != ""
        self.of_session = [PARTICIPANT] if has_ids else []
        self.of_session += [name for name in (POPULATION, PROTOCOL) if mapped.get(name)]
        games = [GAME] if importer and importer.games > 1 else []
        shared = [*games, ROUND, RT_MS, RT_S] if self.has_rounds else []
        of_session = [] if options.ids_are_in_names else [PARTICIPANT]
        self.all = [*dict.fromkeys([*of_session, POPULATION, PROTOCOL, *shared, *self.own])]
        self.mapped = {n: mapped[key] for n in self.all if (key := n.casefold()) in mapped}
        if self.mapped.keys() & {RT_MS, RT_S}:
            self.mapped = {RT_MS: "", RT_S: ""} | self.mapped

        self._aliases = {name: _ALIASES.get(name, "").split() for name in self.of_session + shared}
        self._aliases |= {column.name: list(column.aliases) for column in self.columns}
        self._taken = set(map(plain, self.mapped.values()))
        self._own_names = set(map(plain, self.own))
        # `--map NAME=` says that the file has no such column.
        self.not_asked = frozenset(name for name in self.own if self.mapped.get(name) == "")
        optional = {RT_MS, RT_S, *(column.name for column in self.columns if column.optional)}
        can_lack = {ROUND, *optional} if self.has_rounds else set(self.own)
        self.needed = [
            name
            for name in shared + self.own
            if self.mapped.get(name) or name not in (can_lack if name in self.mapped else optional)
        ]

    def columns_apart_from(self, other: "ColumnNames") -> set[str]:
        """Those that are read from a header which the other condition does not use."""
        theirs = {plain(other.mapped.get(name, name)) for name in other.needed}
        return {name for name in self.needed if plain(self.mapped.get(name, name)) not in theirs}

    def find(self, spellings: Spellings) -> dict[str, list[int]]:
        """The positions that could hold each column."""
        index = _HeaderIndex(spellings)
        found = {name: next(filter(None, self._matches(name, index)), []) for name in self._aliases}
        return {name: positions for name, positions in found.items() if positions}

    def _matches(self, name: str, index: _HeaderIndex) -> Iterator[list[int]]:
        """From the surest way to know the column to the least."""
        if name in self.mapped:
            yield index.named(self.mapped[name]) if self.mapped[name] else []
            return
        itself = {plain(name)} - self._taken
        aliases = set(map(plain, self._aliases[name])) - self._taken - self._own_names
        of_tools = {plain(t.headers[name]) for t in TOOLS if name in t.headers} - self._taken
        steps = [(index.whole, itself), (index.whole, aliases), (index.whole, of_tools)]
        if name not in (RT_MS, RT_S):
            steps += [(index.unprefixed, itself), (index.unprefixed, aliases)]
        for headers, wanted in steps:
            yield sorted({position for each in wanted for position in headers.get(each, ())})


class HeaderMatch:
    """What a table's header has of the columns that are looked for."""

    def __init__(self, table: Table, names: ColumnNames) -> None:
        self.table, self.names = table, names
        self.found = names.find(_as_written(table.headers))
        self.rounds: dict[int | None, dict[str, list[int]]] = {None: self.found}
        self._stems: dict[int, list[str]] = {}
        needed = names.needed
        is_long = self.found.keys() >= set(needed) - {RT_MS, RT_S}
        if names.has_rounds and not is_long and (numbered := self._numbered()):
            self.rounds = numbered
            needed = [name for name in needed if name != ROUND or name in names.mapped]
        self.session = {name: self.found[name] for name in names.of_session if name in self.found}
        seeks_ids = PARTICIPANT in names.of_session and PARTICIPANT not in names.mapped
        if seeks_ids and plain(table.headers[0]) in ROW_LABELS and self._has_a_row_each():
            self.session.setdefault(PARTICIPANT, [0])
        self.missing = [name for name in names.of_session if name not in self.session]
        self.missing += [n for n in needed if not all(n in each for each in self.rounds.values())]
        self._known = {*self.found, *(name for each in self.rounds.values() for name in each)}
        self.own = self._known.intersection(names.own)

    def _numbered(self) -> dict[int | None, dict[str, list[int]]]:
        rounds = by_round(self.table.headers)
        found = {number: self.names.find(spellings) for number, spellings in rounds.items()}
        own = {number: each for number, each in found.items() if each.keys() & self.names.own}
        self._stems = {at: names for number in own for at, names in rounds[number].items()}
        return dict(own.items())

    def _has_a_row_each(self) -> bool:
        """Each row is all of one person's play."""
        if self.names.has_rounds:
            return None not in self.rounds
        return self.names.importer is not None and not self.table.has_screens

    def fit(self) -> Fit:
        headers = self.table.headers
        return not self.missing, len(self._known) + bool(matrix_stem(headers)), len(headers)

    def spellings(self, position: int) -> list[str]:
        """What `--codes` can call a column."""
        return [self.table.headers[position], *self._stems.get(position, ())]

    def layout(self) -> Layout:
        names = self.names
        for name in self.missing[:1]:
            lacking = [number for number, each in self.rounds.items() if name not in each]
            number = None if name in names.of_session else lacking[0]
            raise MissingColumnError(self.table, names, name, number)
        # A header's number is the round, unless the user names a column: a loop may be shuffled.
        is_mapped = ROUND in names.mapped
        rounds = {
            number: {
                name: self._only(name, each[name])
                for name in each
                if name not in names.of_session and (name != ROUND or number is None or is_mapped)
            }
            for number, each in self.rounds.items()
        }
        session = {name: self._only(name, self.session[name]) for name in names.of_session}
        times = [self.table.headers[each[RT_MS]] for each in rounds.values() if RT_MS in each]
        states_unit = RT_MS in names.mapped or all("ms" in plain(time) for time in times)
        labels_rows = PARTICIPANT in session and PARTICIPANT not in self.found
        used = {at for each in (session, *rounds.values()) for at in each.values()}
        label_columns = {session[PARTICIPANT]} if PARTICIPANT in session else set()
        if self._has_a_row_each() and 0 not in used:
            label_columns.add(0)
        return Layout(session, rounds, used, states_unit, labels_rows, label_columns)

    def _only(self, name: str, positions: list[int]) -> int:
        if len(positions) == 1:
            return positions[0]
        stems = {} if name in self.names.of_session else self._stems
        headers = [stems[at][0] if at in stems else self.table.headers[at] for at in positions]
        first, second, *_ = told_apart(headers)
        raise self.table.refusal(
            f"both '{first}' and '{second}' could be the column {name}.",
            f"Say which, as in {as_typed(['--map', f'{name}={first}'])}.",
        )
