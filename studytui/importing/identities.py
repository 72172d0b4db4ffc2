"""Decides which person an ID in a file stands for."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from datetime import datetime, timedelta
from functools import cache, cached_property, partial
from itertools import groupby

from studytui.core.answers import Text
from studytui.core.errors import StudyError
from studytui.core.importing import PARTICIPANT, POPULATION
from studytui.core.population import Population
from studytui.core.text import counted, first_few
from studytui.importing.headers import position_of
from studytui.importing.participants import ParticipantRounds
from studytui.importing.records import Source
from studytui.importing.values import comparable, folded, is_empty, natural_order, whole_number
from studytui.sheets.tables import Table, data_rows, plain
from studytui.store import imports
from studytui.store.database import Store
from studytui.store.people import checked_id, find_person, lookup_key
from studytui.store.withdrawal import was_withdrawn

_WORLDWIDE_ID = re.compile(r"[0-9a-fA-F]{24}|A(?=.*\d)[0-9A-Z]{11,20}|\S+@\S+\.\w+")
"""Prolific IDs, MTurk IDs and email addresses. Any other ID may be used again for someone else."""
_TRAITS = ("age", "sex", "gender")
"""Headers under which one person has one value."""
_TIME = re.compile(r"(\d\d?):(\d\d)")
_DAY_NUMBER = re.compile(r"(\d{5}[.,]\d+)(#\d+)?")
"""A time as a spreadsheet holds it: in days since 1900."""
MOST_SKIPPING = 0.25
"""If a larger share left an item blank, they may never have been asked it."""


class People:
    """Those of one population. The runs of a model keep the names that their file gives them."""

    def __init__(
        self,
        store: Store,
        population: Population,
        id_prefix: str,
        same_people: bool | None,
        taken: set[str],
    ) -> None:
        """`taken` has the IDs that the import's other populations bring, and gains this one's."""
        self._store, self._population, self._taken = store, population.name, taken
        self._prefix, self._same_people = id_prefix, same_people
        self._are_people = population.kind == "human"
        self.looked_up: set[str] = set()
        self._appearances: defaultdict[str, dict[Table, str]] = defaultdict(dict)
        """By an ID in this import: the tables that have it, and its stored ID in each."""
        self._imports_from = cache(partial(imports.imports_from, store, population.name))
        self._has_reused_ids = cache(_has_reused_ids)
        self._long_forms: list[str] = []
        self._in_several: set[str] = set()
        self._namesakes: defaultdict[str, dict[str, str]] = defaultdict(dict)
        """By an ID as a file has it: each stored person's pseudonym, and their stored ID."""
        self.written_as: dict[str, str] = {}
        """By each stored person's pseudonym, their ID as a file had it."""
        long_form = re.compile(rf"\A{re.escape(population.name)}/[^/]+/")
        for id_, pseudonym in imports.people_of(store, population.name):
            self.written_as[pseudonym] = long_form.sub("", id_)
            for written in (id_, self.written_as[pseudonym]):
                self._namesakes[lookup_key(written)][pseudonym] = id_

    def id_of(self, participant: ParticipantRounds) -> str:
        label = participant.label
        return label if _WORLDWIDE_ID.fullmatch(label) else self._prefix + label

    def stored_as(self, id_: str) -> dict[str, str]:
        """What the `participant` of an earlier session could be, folded, with the stored ID."""
        return self._namesakes.get(lookup_key(id_), {}) if self._are_people else {folded(id_): id_}

    def note(self, participant: ParticipantRounds, stored_id: str) -> None:
        tables = self._appearances[lookup_key(self.id_of(participant))]
        tables.setdefault(participant.source.table, stored_id)

    def withdrew(self, id_: str, protocol: str) -> bool:
        if not (self._are_people and self._protocols_to_search):
            return False
        if was_withdrawn(self._store, self._long_form(id_, protocol)):
            return True
        forms = [id_, *(self._long_form(id_, each) for each in self._protocols_to_search)]
        withdrew = any(was_withdrawn(self._store, form) for form in forms)
        if withdrew and not self._is_unambiguous(id_):
            raise StudyError(
                f"Someone with the ID '{id_}' withdrew, and this may or may not be them.",
                "If it is, delete their rows from the file. If this file numbers its people on "
                "its own, add an --id-prefix such as lab2-.",
            )
        return withdrew

    @cached_property
    def _protocols_to_search(self) -> list[str]:
        """Empty if nobody has withdrawn."""
        if not imports.has_withdrawals(self._store):
            return []
        return imports.protocol_labels_of(self._store, self._population) or [""]

    def ids_for(self, new: Sequence[ParticipantRounds], protocol: str) -> list[str]:
        """The IDs under which the newcomers to one protocol are stored."""
        ids = list(map(self.id_of, new))
        if not self._are_people:
            return ids
        self.looked_up.update(map(lookup_key, ids))
        same = self._known_people(new, protocol)
        others = [id_ for id_ in ids if id_ not in same and not self._is_unambiguous(id_)]
        if any(map(self._is_taken, others)):
            self._long_forms += (long_forms := [self._long_form(id_, protocol) for id_ in others])
            same |= zip(others, long_forms, strict=True)
        ids = [checked_id(same.get(id_, id_)) for id_ in ids]
        for each, id_ in zip(new, ids, strict=True):
            self.note(each, id_)
        self._taken.update(keys := list(map(lookup_key, ids)))
        self.looked_up.update(keys)
        return ids

    def _known_people(self, new: Sequence[ParticipantRounds], protocol: str) -> dict[str, str]:
        """The stored IDs of those whom the population has in another condition."""
        same: dict[str, str] = {}
        doubtful = []
        if self._same_people is False or not new:
            return same
        has_outsiders = self._may_have_outsiders(new)
        for each in new:
            id_, table = self.id_of(each), each.source.table
            here, earlier = self._appearances.get(lookup_key(id_), {}), self.stored_as(id_)
            if not (here or earlier):
                continue
            in_file = self._imports_from(table.sheet.file_hash)
            own = here.get(table) or next((earlier[p] for p in earlier if p in in_file), None)
            if has_outsiders and own and table not in here and not self._same_people:
                doubtful.append(id_)
            elif _WORLDWIDE_ID.fullmatch(id_):
                continue
            elif self._same_people or (
                own and not self._has_reused_ids(each.source, *each.covariates)
            ):
                same[id_] = own or [*here.values(), *sorted(earlier.values())][0]
                self._in_several.add(same[id_])
            else:
                doubtful.append(id_)
        if doubtful:
            raise StudyError(
                f"'{self._population}' has {first_few(doubtful)} in {protocol} and also "
                "elsewhere. These may be the same people, or IDs that were used again.",
                "If the same people took part in each condition, add --same-people. If each "
                "condition numbered its own people, add --other-people.\n"
                "If each was in one condition, and each condition has its own columns, import "
                "them together into a new database, with a --map CONDITION:ITEM=HEADER for each.",
            )
        return same

    def _may_have_outsiders(self, new: Sequence[ParticipantRounds]) -> bool:
        """A command that is not told who was in its condition takes in every row of the file."""

        def is_read_again(each: ParticipantRounds) -> bool:
            in_file = self._imports_from(each.source.table.sheet.file_hash)
            earlier = (in_file.get(own, ()) for own in self.stored_as(self.id_of(each)))
            return any(each.hash in hashes for hashes in earlier)

        return all(map(is_read_again, new)) or _many_skipped(new)

    def _is_taken(self, id_: str) -> bool:
        key = lookup_key(id_)
        if key in self._taken or key in self._namesakes or key in self._appearances:
            return True
        return find_person(self._store, id_) is not None

    def _is_unambiguous(self, id_: str) -> bool:
        """Whether the ID means the same person wherever it appears."""
        return bool(self._same_people or _WORLDWIDE_ID.fullmatch(id_))

    def _long_form(self, id_: str, protocol: str) -> str:
        """The form of an ID that keeps it apart from someone else's."""
        return f"{self._population}/{protocol}/{id_}"

    def notes(self) -> list[str]:
        notes = []
        if self._in_several:
            notes.append(
                f"{counted(len(self._in_several), 'ID')} of '{self._population}' took part in "
                "more than one condition. Each counts as one person."
            )
        if self._long_forms:
            notes.append(
                "Other people already have some of these IDs, so this file's are kept in a longer "
                f"form. To withdraw someone, use it: studytui withdraw '{self._long_forms[0]}'"
            )
        return notes


def after_any_saving(id_: str) -> Hashable:
    """What is left of an ID, whichever way a spreadsheet writes numbers, dates and times."""
    if days := _DAY_NUMBER.fullmatch(id_):
        since = timedelta(float(days[1].replace(",", ".")), seconds=0.5)
        id_ = str(datetime(1899, 12, 30) + since)
    if time := _TIME.search(id_):
        date = frozenset(int(each[-2:]) for each in re.findall(r"\d+", id_[: time.start()]))
        return date, int(time[1]) % 12, int(time[2])
    return re.sub(r"(?<!\d)0+(?=\d)|[.,]0+$", "", folded(id_))


def _many_skipped(new: Sequence[ParticipantRounds]) -> bool:
    if (task := new[0].source.task).importer.has_rounds:
        return False
    answers = [task.importer.named(each.rounds[0]) for each in new]
    closed = (c.name for c in task.importer.columns if not isinstance(c.accepts, Text))
    blanks = (sum(own[n] is None for own in answers) for n in closed if n in task.names.needed)
    return max(blanks, default=0) > MOST_SKIPPING * len(new)


def _has_reused_ids(source: Source, *kept: str) -> bool:
    """Whether the file gives cause to doubt that one ID in it is one person.

    All of its rows count, so that the answer is the same for one command or several.
    """
    table, session = source.table, source.layout.session
    if PARTICIPANT not in session or source.layout.labels_rows:
        return False
    names = list(map(plain, table.headers))
    traits = {at for at, name in enumerate(names) if name in _TRAITS}
    traits.update(position_of(table, name, "--keep") for name in kept)

    def whose(cells: list[str]) -> tuple[str, str]:
        population = cells[session[POPULATION]] if POPULATION in session else ""
        return population, folded(cells[session[PARTICIPANT]])

    numbered = data_rows(table, session[PARTICIPANT])
    rows = (cells for _, cells in numbered if cells[session[PARTICIPANT]])
    stretches: Counter[tuple[str, str]] = Counter()
    values: dict[tuple[tuple[str, str], int], str] = {}
    for who, stretch in groupby(rows, whose):
        stretches[who] += 1
        for at, cell in {(at, cells[at]) for cells in stretch for at in traits}:
            value = comparable(cell)
            if not is_empty(cell) and values.setdefault((who, at), value) != value:
                return True
    # Different people who share an ID would hardly all share an age.
    ages = {value for (_, at), value in values.items() if names[at] == "age"}
    if len(ages) > 1:
        return False
    populations = {population for population, _ in stretches}
    return any(
        _counts_again({id_: n for (own, id_), n in stretches.items() if own == population})
        for population in populations
    )


def _counts_again(stretches: dict[str, int]) -> bool:
    """Takes the number of places in a file where each ID's rows stand together."""
    ids = sorted(stretches, key=natural_order)
    counts = [stretches[id_] for id_ in ids]
    if counts[0] == 1 or not all(id_[-1].isdigit() for id_ in ids):
        return False
    # P1 to P20 and then P1 to P23 are two groups: people who drop out leave gaps anywhere.
    ends_early = counts[0] > counts[-1] and counts == sorted(counts, reverse=True)
    return ends_early or whole_number(ids[0]) in (0, 1)
