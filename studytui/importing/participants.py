"""The last stages of an import: whose the rounds are, in which condition, and in what order."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby

from studytui.core.errors import StudyError
from studytui.core.importing import POPULATION, ROUND, Importer, Round
from studytui.core.protocol import Protocol
from studytui.core.records import content_hash
from studytui.core.text import counted, first_few, printable
from studytui.importing.options import FixableError, ImportOptions
from studytui.importing.records import FoundRound, Row, Source
from studytui.importing.shapes import Notes
from studytui.importing.tasks import Task, Tasks
from studytui.importing.values import (
    EITHER_MARK,
    CodeNames,
    comparable,
    folded,
    natural_order,
    quoted,
    unwrapped,
)
from studytui.sheets.formats import LabelledCell, code_of
from studytui.sheets.tools import EMPTY_WORDS

LONGEST_KEPT = 10_000
_WITH_DECIMAL_COMMA = re.compile(r"-?[0-9]+,[0-9]+")
_POPULATION_HEADERS = ("population", "model", "model_name", "model name", "llm", "sample")

Place = tuple[int, int]
"""A game and a round, numbered as in the file."""


@dataclass
class FoundSession:
    """What the files hold of one participant in one condition."""

    label: str
    source: Source
    played: dict[Place, tuple[Row, Round]] = field(default_factory=dict)
    blank: dict[Place, tuple[Row, Round]] = field(default_factory=dict)
    covariates: dict[str, str | None] = field(default_factory=dict)


FoundCells = dict[tuple[Task, str], dict[str, FoundSession]]
"""By task and population, and then by the folded ID."""


@dataclass(frozen=True)
class ParticipantRounds:
    label: str
    """As the file has it."""
    source: Source
    rounds: list[Round]
    """Those that they played."""
    with_missed: list[Round]
    covariates: dict[str, str | None]

    @cached_property
    def hash(self) -> str:
        return rounds_hash(self.rounds)

    @property
    def missed(self) -> int:
        return len(self.with_missed) - len(self.rounds)


@dataclass(frozen=True)
class ImportedCell:
    """One population's participants in one protocol."""

    protocol: Protocol
    importer: Importer
    population: str
    participants: list[ParticipantRounds]


def rounds_hash(rounds: Sequence[Round]) -> str:
    # Stored hashes have no game, so the first game goes unsaid.
    return content_hash(
        [(r.number, r.values) if r.game == 1 else (r.number, r.values, r.game) for r in rounds]
    )


def by_participant(
    rounds: Iterable[FoundRound], options: ImportOptions, notes: Notes
) -> FoundCells:
    cells: FoundCells = defaultdict(dict)
    blank: defaultdict[tuple[Task, str, str], dict[Place, tuple[Row, Round]]] = defaultdict(dict)
    covariates, everyone = _Covariates(options), set()
    repeat = None
    for row, source, found in rounds:
        everyone.add(key := folded(row.participant))
        if not (source and found) or found.is_missed:
            # A row of another kind counts too, such as a question about age.
            covariates.add((row.population, key) if row.population else key, row)
            if source and found:
                blank[source.task, row.population, key][found.game, found.number] = row, found
            continue
        covariates.add((source.task, row.population, key), row)
        if not (session := (cell := cells[source.task, row.population]).get(key)):
            session = cell[key] = FoundSession(row.participant, source)
        # Whichever spelling comes first in the alphabet, so that the rows' order is no matter.
        session.label = min(session.label, row.participant)
        if not _add(session, row, found):
            # Which rounds are missing is known only after the last file.
            repeat = repeat or (session, row, found)
    if repeat:
        raise _repeated(*repeat, options)

    for (task, population), cell in cells.items():
        for key, session in cell.items():
            session.blank = blank.get((task, population, key), {})
            whose = (task, population, key), (population, key), key
            session.covariates = covariates.of(session.label, *whose)
            if options.filters and None in session.covariates.values():
                notes.add(
                    "--keep takes nothing from the rows that --where leaves out. If some of them "
                    "hold these participants' answers, repeat --where with their value."
                )
    if idle := everyone.difference([""], *cells.values()):
        notes.add(f"Left out {counted(len(idle), 'participant')} who never chose or answered.")
    return dict(cells)


def _add(session: FoundSession, row: Row, found: Round) -> bool:
    """False if they have that round already."""
    first_row, earlier = session.played.setdefault((found.game, found.number), (row, found))
    if earlier is found:
        return True
    pairs = list(zip(earlier.values, found.values, strict=True))
    is_whole = session.source.task.importer.has_rounds or session.source.layout.labels_rows
    if is_whole or not all(None in pair for pair in pairs):
        return False
    # A questionnaire may have a row for each page.
    values = tuple(second if first is None else first for first, second in pairs)
    session.played[found.game, found.number] = first_row, replace(earlier, values=values)
    return True


def _repeated(session: FoundSession, row: Row, found: Round, options: ImportOptions) -> StudyError:
    importer, (earlier, _) = session.source.task.importer, session.played[found.game, found.number]
    other = f"in {earlier.place}"
    if earlier.table is row.table:
        other = f"on {row.table.sheet.row_word} {earlier.line}"
    missing = [n for n in range(1, importer.rounds + 1) if (found.game, n) not in session.played]
    nearest = min(missing, key=lambda n: abs(n - found.number), default=None)
    what = f"has round {found.number}" if importer.has_rounds else "answers"
    likely = [header for header in row.table.headers if header.casefold() in _POPULATION_HEADERS]
    remove = "Remove"
    if nearest:
        remove = f"Did you mean round {nearest}, which is missing? If not, remove"
    flags = []
    if likely and POPULATION not in options.mapped:
        flags = ["--map", f"{POPULATION}={likely[0]}"]
    return FixableError(
        f"{row.place}: '{session.label}' {what} twice, here and {other}.",
        f"{remove} one, or leave it out with --where HEADER=VALUE. If they are "
        "different sessions, name the column that tells them apart with --map "
        "participant=HEADER, --map population=HEADER or --map protocol=HEADER. "
        "If each file numbers its own people, import them one at a time, each with an --id-prefix.",
        flags,
    )


def in_their_conditions(cells: FoundCells, tasks: Tasks, notes: Notes) -> FoundCells:
    """Where no column names the condition, only a condition's own items show who was in it."""
    kept = dict(cells)
    for task, population in cells:
        if task in tasks.given and not task.importer.has_rounds:
            kept[task, population] = _members(task, population, cells, tasks)
    placed = {(population, key) for (_, population), cell in kept.items() for key in cell}
    outsiders = {
        (population, key): session.label
        for (_, population), cell in cells.items()
        for key, session in cell.items()
        if (population, key) not in placed
    }
    if outsiders:
        whose = "any condition's" if len(tasks.given) > 1 else f"{tasks.given[0].protocol.name}'s"
        notes.add(
            f"Left out {counted(len(outsiders), 'participant')} who answered none of {whose} "
            f"own items: {first_few(list(outsiders.values()))}."
        )
    return {place: cell for place, cell in kept.items() if cell}


def _members(
    task: Task, population: str, cells: FoundCells, tasks: Tasks
) -> dict[str, FoundSession]:
    def having(columns: set[str], of: Task) -> set[str]:
        cell = cells.get((of, population), {})
        return {key for key, session in cell.items() if _answered(session) & columns}

    members = set(cells[task, population])
    others = [other for other in tasks.with_own_maps if other is not task]
    for other in others:
        if own := task.names.columns_apart_from(other.names):
            members &= having(own, task)
        else:
            # A control condition may only lack something that the other asks.
            members -= having(other.names.columns_apart_from(task.names), other)
    if not others:
        reworded = (task.importer.own_columns(o.importer) for o in tasks.other_conditions(task))
        if own := set[str]().union(*reworded) - task.names.not_asked:
            members = having(own, task)
    return {key: session for key, session in cells[task, population].items() if key in members}


def _answered(session: FoundSession) -> set[str]:
    ((_, found),) = session.played.values()
    named = session.source.task.importer.named(found)
    return {name for name, value in named.items() if value is not None}


def in_order(cells: FoundCells, options: ImportOptions, notes: Notes) -> list[ImportedCell]:
    renumber = options.renumber or options.mapped.get(ROUND) == ""
    ordered = [_cell_in_order(*place, cell, renumber, notes) for place, cell in cells.items()]
    return sorted(ordered, key=lambda cell: (cell.protocol.name, cell.population))


def _cell_in_order(
    task: Task, population: str, cell: dict[str, FoundSession], renumber: bool, notes: Notes
) -> ImportedCell:
    importer, sessions = task.importer, [cell[key] for key in sorted(cell, key=natural_order)]
    games, numbers = map(set, zip(*(at for each in sessions for at in each.played), strict=True))
    game_shift = int(0 in games and max(games) < importer.games)
    shift = int(not renumber and 0 in numbers and max(numbers) < importer.rounds)
    for what, by in (("games", game_shift), ("rounds", shift)):
        if by:
            notes.add(f"The file counts {what} from 0. They are stored from 1.")
    # Unless rounds are numbered, a blank row could be any screen. It is a round only if the file
    # has no other screens, as someone shows who has none and as many rows as anyone.
    blanks_are_rounds = True
    if renumber:
        most_rows = max(len(each.played | each.blank) for each in sessions)
        blanks_are_rounds = any(len(each.played) == most_rows for each in sessions)

    participants = []
    for each in sessions:
        blank = each.blank if blanks_are_rounds else {}
        # Blanks after the last choice are rounds that they never reached.
        last = max(each.played)
        found = {place: own for place, own in blank.items() if place < last} | each.played
        rounds = list(_numbered(each, found, game_shift, None if renumber else shift))
        played = [own for own in rounds if not own.is_missed]
        try:
            importer.check(played)
        except StudyError as error:
            problem = f"{each.source.table.sheet.name}, participant '{each.label}': {error.problem}"
            raise StudyError(problem, error.remedy) from error
        participants.append(
            ParticipantRounds(each.label, each.source, played, rounds, each.covariates)
        )
    return ImportedCell(task.protocol, importer, population, participants)


def _numbered(
    session: FoundSession, found: dict[Place, tuple[Row, Round]], game_shift: int, shift: int | None
) -> Iterator[Round]:
    """From 1. With no `shift`, by their rank in their game."""
    importer = session.source.task.importer
    for given_game, places in groupby(sorted(found), lambda place: place[0]):
        for rank, place in enumerate(places, start=1):
            row, own = found[place]
            game, number = given_game + game_shift, rank if shift is None else place[1] + shift
            if 1 <= game <= importer.games and 1 <= number <= importer.rounds:
                yield own if (game, number) == place else replace(own, game=game, number=number)
            elif not own.is_missed:
                raise _out_of_range(row, session.label, game, number, importer)


def _out_of_range(row: Row, label: str, game: int, number: int, importer: Importer) -> StudyError:
    what, highest = "round", importer.rounds
    hint = " If the column also counts other screens, add --renumber."
    if not 1 <= game <= importer.games:
        what, number, highest, hint = "game", game, importer.games, ""
    return StudyError(
        f"{row.place}: '{label}' has a {what} {number}, "
        f"and the protocol's run from 1 to {highest}.",
        f"Leave any practice out with --where, or use a protocol with as many {what}s.{hint}",
    )


class _Covariates:
    """Gathers the columns of `--keep`, which must have one value for each participant."""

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
            if len(cell) > LONGEST_KEPT:
                raise StudyError(
                    f"{row.place}: '{name}' has more than {LONGEST_KEPT:,} characters.",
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
