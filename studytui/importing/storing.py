"""Stores the participants who are new as sessions: all of them or none, and none of them twice."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from math import isclose

from studytui.catalog import paradigm_of
from studytui.core.errors import StudyError
from studytui.core.events import Completed, Imported
from studytui.core.importing import Importer
from studytui.core.population import Kind, Occupant, Population
from studytui.core.protocol import Schedule
from studytui.core.records import content_hash
from studytui.core.text import first_few
from studytui.core.version import __version__
from studytui.importing.identities import People, after_any_saving
from studytui.importing.participants import ImportedCell, ParticipantRounds, rounds_hash
from studytui.importing.values import comparable, folded, whole_number
from studytui.store import imports
from studytui.store.database import Store
from studytui.store.edits import stop_if_edited
from studytui.store.event_log import append_events
from studytui.store.people import add_person, find_person, lookup_key
from studytui.store.recorder import (
    check_population,
    create_session,
    register_population,
    register_protocol,
    with_earlier_results,
    with_label,
)
from studytui.store.sessions import IMPORT_INTERFACE, Assignment, Place, StoredProtocol

ROUNDS_THAT_IDENTIFY = 10
"""With fewer, two participants may well have the same rounds."""
ANSWERS_THAT_HINT = 5
"""With fewer each, a larger sample may well hold all the answers of a smaller one."""
MOSTLY = 0.8
"""Saving changes no answer, but a few people may have edited theirs."""


@dataclass(frozen=True)
class Newcomer:
    id: str
    pseudonym: str | None
    """Of a person who is known from another session."""
    number: int
    """Of their schedule."""
    participant: ParticipantRounds
    is_complete: bool


@dataclass
class CellImport:
    """What an import does for one population in one protocol."""

    store: Store
    stored: StoredProtocol
    population: Population
    importer: Importer
    people: People

    newcomers: list[Newcomer] = field(default_factory=list)
    known: list[str] = field(default_factory=list)
    withdrawn: list[str] = field(default_factory=list)
    new_covariates: dict[str, dict[str, str | None]] = field(default_factory=dict)
    """For sessions that are already there."""
    no_twins: set[str] = field(default_factory=set)
    """Why completed sessions can have no twins. Staging fills in this and the next."""
    no_shadows: list[str] = field(default_factory=list)

    def new_among(self, participants: Sequence[ParticipantRounds]) -> list[ParticipantRounds]:
        label, people = self.stored.label, self.people
        found = imports.earlier_imports(self.store, self.stored.hash, self.population.name)
        earlier = {folded(each.participant): each for each in found}
        digests = imports.withdrawn_digests(self.store)
        new: list[ParticipantRounds] = []
        changed: list[str] = []
        for each in participants:
            id_ = people.id_of(each)
            names = people.stored_as(id_)
            if key := next((key for key in names if key in earlier), None):
                is_same = self._is_unchanged(stored := earlier.pop(key), each)
                (self.known if is_same else changed).append(id_)
                people.note(each, names[key])
                if is_same and each.covariates:
                    self._compare_covariates(stored.session, id_, each)
            elif any(digest(each, n) in digests[n] for n in digests) or people.withdrew(id_, label):
                self.withdrawn.append(id_)
            else:
                new.append(each)
        if changed:
            raise StudyError(
                f"'{self.population.name}' already has other rounds for {first_few(changed)}.",
                "Stored rounds never change. If these are other participants with the same IDs, "
                "add an --id-prefix such as lab2-. Otherwise remove them from the file, or import "
                "the corrected file into a new database.",
            )
        if earlier and (renamed := _renamed(new, list(earlier.values()), people)):
            raise StudyError(
                f"The rounds of {first_few(renamed)} were already imported under another ID.",
                "Use the same IDs and --id-prefix as before: a spreadsheet may have turned 007 "
                "into 7, or rewritten a time. If they really are other participants, import one "
                "file that holds both.",
            )
        return new

    def admit(self, new: Sequence[ParticipantRounds]) -> None:
        ids = self.people.ids_for(new, self.stored.label)
        last = imports.highest_schedule(self.store, self.stored.hash, self.population.name)
        for number, (id_, each) in enumerate(zip(ids, new, strict=True), start=last + 1):
            pseudonym = find_person(self.store, id_) if self.population.kind == "human" else None
            is_complete = self.importer.is_complete(each.with_missed)
            self.newcomers.append(Newcomer(id_, pseudonym, number, each, is_complete))

    def _is_unchanged(self, earlier: imports.EarlierImport, given: ParticipantRounds) -> bool:
        times = imports.response_times(self.store, earlier.session)
        # A round that asked nothing, such as a forced choice, has no answer and so no time.
        if len(times) != len(given.rounds):
            return earlier.rounds_hash == given.hash
        # A spreadsheet may have rounded the times.
        return earlier.rounds_hash == given.hash and all(
            time is None or each.rt_ms is None or isclose(time, each.rt_ms, abs_tol=1)
            for time, each in zip(times, given.rounds, strict=True)
        )

    def _compare_covariates(self, session: str, id_: str, participant: ParticipantRounds) -> None:
        stored = imports.covariates_of(self.store, session)
        for name, value in participant.covariates.items():
            if name not in stored:
                self.new_covariates.setdefault(session, {})[name] = value
            elif comparable(stored[name] or "") != comparable(value or ""):
                raise StudyError(
                    f"'{self.population.name}' already has another '{name}' for '{id_}'.",
                    "Stored values never change. Leave it out of --keep, or give the column "
                    "another header.",
                )


def sort_out(
    store: Store,
    cells: Sequence[ImportedCell],
    kind: Kind,
    id_prefix: str,
    same_people: bool | None,
) -> list[CellImport]:
    """Call inside `store.snapshot()`. `same_people` is None unless the user has said."""
    planned, taken = [], set[str]()
    versions: dict[str, str] = {}
    people: dict[str, People] = {}
    for cell in cells:
        check_population(store, population := Population(cell.population, kind))
        stored = with_label(store, with_earlier_results(store, cell.protocol, population))
        if versions.setdefault(stored.label, stored.hash) != stored.hash:
            raise StudyError(
                f"The files hold two versions of the protocol {stored.label}.",
                "Give each a name of its own, or import one at a time with --where.",
            )
        importer = paradigm_of(stored.protocol).importer(stored.protocol) or cell.importer
        if population.name not in people:
            people[population.name] = People(store, population, id_prefix, same_people, taken)
        planned.append(CellImport(store, stored, population, importer, people[population.name]))
    # Those who are stored already come first, since they show who a newcomer with their ID is.
    new = [each.new_among(cell.participants) for each, cell in zip(planned, cells, strict=True)]
    for each, own in zip(planned, new, strict=True):
        each.admit(own)
    return planned


def _renamed(
    new: Sequence[ParticipantRounds], absent: Sequence[imports.EarlierImport], people: People
) -> list[str]:
    """The newcomers who seem to be stored people that the files no longer name."""
    hashes, others = [each.hash for each in new], Counter(each.rounds_hash for each in absent)
    again = [each for each in new if each.hash in others]
    # Short sessions may agree by chance, but hardly all of a file's.
    answers = sum(value is not None for each in again for r in each.rounds for value in r.values)
    has_grown = others < Counter(hashes) and answers >= ANSWERS_THAT_HINT * len(again)
    is_whole = has_grown or others == Counter(hashes)
    if is_whole and len(again) > 1 and answers >= ROUNDS_THAT_IDENTIFY:
        return [each.label for each in again]
    if long := [each.label for each in again if len(each.rounds) >= ROUNDS_THAT_IDENTIFY]:
        return long

    # Nor would those agree whose IDs are the same but for their spelling.
    alike: defaultdict[Hashable, dict[str, str]] = defaultdict(dict)
    for each in new:
        alike[after_any_saving(people.id_of(each))][each.hash] = each.label
    matches = []
    for stored in absent:
        id_ = people.written_as.get(stored.participant, stored.participant)
        if labels := alike.get(after_any_saving(id_)):
            matches.append(labels.get(stored.rounds_hash))
    same = [label for label in matches if label]
    return same if len(same) >= MOSTLY * len(matches) else []


def digest(participant: ParticipantRounds, length: int) -> str:
    """A hash of the ID and the first rounds, which recognises someone who later withdraws."""
    # A spreadsheet may have turned 007 into 7.
    label = whole_number(participant.label) or folded(participant.label)
    if length >= len(participant.rounds):
        return content_hash([label, participant.hash])
    return content_hash([label, rounds_hash(participant.rounds[:length])])


def store_import(
    store: Store,
    cells: Sequence[ImportedCell],
    kind: Kind,
    id_prefix: str,
    same_people: bool | None,
) -> list[CellImport]:
    """All is made ready without the write lock, which is held only to copy it in.

    If another process has meanwhile changed what that rested on, it is done over.
    """
    stop_if_edited(store, [(cell.protocol, Population(cell.population, kind)) for cell in cells])
    while True:
        with store.snapshot():
            planned = sort_out(store, cells, kind, id_prefix, same_people)
            places = [(each.stored.hash, each.population.name) for each in planned]
            ids = set[str]().union(*(each.people.looked_up for each in planned))
            before = imports.state_of(store, places, ids)
        with imports.staging(store):
            pseudonyms: dict[str, str] = {}
            for cell in planned:
                _stage(store, cell, pseudonyms)
        with store.writing():
            same_labels = all(with_label(store, c.stored.protocol) == c.stored for c in planned)
            if same_labels and imports.state_of(store, places, ids) == before:
                for cell in planned:
                    register_protocol(store, cell.stored.protocol)
                    register_population(store, cell.population)
                imports.copy_staged(store)
                return planned


def _stage(store: Store, cell: CellImport, pseudonyms: dict[str, str]) -> None:
    register_population(store, cell.population)
    for each in cell.newcomers:
        participant = each.pseudonym or each.id
        if cell.population.kind == "human" and not each.pseudonym:
            if (key := lookup_key(each.id)) not in pseudonyms:
                pseudonyms[key] = add_person(store, each.id)
            participant = pseudonyms[key]
        _add_session(store, cell, each, participant)
    for session, covariates in cell.new_covariates.items():
        imports.add_covariates(store, session, covariates)


def _add_session(store: Store, cell: CellImport, newcomer: Newcomer, participant: str) -> None:
    rounds, number = newcomer.participant.rounds, newcomer.number
    schedule: Schedule | str = "rounds are missing"
    if missed := newcomer.participant.missed:
        schedule = "trials were missed"
    elif newcomer.is_complete:
        schedule = cell.importer.schedule(rounds, number)
    reason = schedule if isinstance(schedule, str) else None
    session = create_session(
        store,
        cell.stored,
        cell.population,
        [Occupant(cell.population.kind, participant)],
        Place(Assignment(number, Schedule() if isinstance(schedule, str) else schedule)),
        IMPORT_INTERFACE,
    )
    if reason:
        imports.clear_schedule(store, session)
    opening = Imported(
        version=__version__,
        source=newcomer.participant.hash,
        no_schedule=reason,
        missed_trials=missed or None,
    )
    log = [opening.entry(), *cell.importer.entries(newcomer.participant.with_missed)]
    append_events(store, session, [*log, Completed().entry()] if newcomer.is_complete else log)
    file_hash = newcomer.participant.source.table.sheet.file_hash
    mark = digest(newcomer.participant, len(rounds))
    imports.add_digest(store, session, len(rounds), mark, file_hash)
    imports.add_covariates(store, session, newcomer.participant.covariates)
    if reason and newcomer.is_complete and not missed:
        cell.no_twins.add(reason)
    if newcomer.is_complete and cell.importer.has_items:
        for_twins = None if isinstance(schedule, str) else schedule
        if cell.importer.shadow_schedule(log, number, for_twins) is None:
            cell.no_shadows.append(newcomer.id)
