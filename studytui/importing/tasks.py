"""The protocols of one import: those that the flags name, and those that a column names."""

from dataclasses import dataclass
from itertools import combinations

from studytui.catalog import load_protocol, paradigm_of
from studytui.core.errors import StudyError, suggest
from studytui.core.importing import PROTOCOL, Importer
from studytui.core.protocol import Protocol
from studytui.importing.headers import ColumnNames
from studytui.importing.options import ImportOptions
from studytui.study.stored_rules import read_plan


@dataclass(frozen=True, eq=False)
class Task:
    protocol: Protocol
    importer: Importer
    names: ColumnNames


class Tasks:
    def __init__(self, options: ImportOptions) -> None:
        self.options = options
        self.plan = None if options.study is None else read_plan(options.study)
        if options.study is not None and self.plan is None:
            raise StudyError(f"{options.study} is not a study file.", "Name it with --protocol.")
        self._by_name: dict[str, Task] = {}
        self._by_fingerprint: dict[str, Task] = {}
        self.with_own_maps = list(dict.fromkeys(map(self.named, filter(None, options.maps))))
        self.given: list[Task] = []
        """Any row may hold these. There are none if a column holds the protocol."""
        if not options.mapped.get(PROTOCOL):
            name = options.protocol.strip()
            if self.with_own_maps and not name:
                self.given = self.with_own_maps
            else:
                self.given = [self.named(name)]
        for one, other in combinations(self.given, 2):
            pairs = (one.names, other.names), (other.names, one.names)
            if not any(own.columns_apart_from(theirs) for own, theirs in pairs):
                raise StudyError(
                    f"--map gives {one.protocol.name} and {other.protocol.name} the same columns, "
                    "so nothing tells who was in which.",
                    "Give each its own, or name a column of conditions with --map protocol=HEADER.",
                )
        self.names = self.given[0].names if self.given else ColumnNames(None, options)
        """The columns by which a header is known."""

    @property
    def found(self) -> list[Task]:
        return list(self._by_fingerprint.values())

    def named(self, name: str) -> Task:
        if name not in self._by_name:
            protocol = self._protocol_named(name)
            if (importer := paradigm_of(protocol).importer(protocol)) is None:
                raise StudyError(
                    f"Sessions of {protocol.name} cannot be imported.",
                    "Collect them with play or run.",
                )
            task = Task(protocol, importer, ColumnNames(importer, self.options, name))
            self._by_name[name] = self._by_fingerprint.setdefault(protocol.fingerprint(), task)
        return self._by_name[name]

    def other_conditions(self, task: Task) -> list[Task]:
        """Those that the study's factors make of the same protocol."""
        designs = self.plan.designs if self.plan else ()
        grids = ([cell.protocol for cell in design.cells] for design in designs)
        names = next((grid for grid in grids if task.protocol.name in grid), [])
        return [other for other in map(self.named, names) if other is not task]

    def _protocol_named(self, name: str) -> Protocol:
        """A condition that a study's factors make has no file, so only the study knows it."""
        if self.plan is None:
            if plan := read_plan(name):
                raise StudyError(
                    f"{name} is a study, not a protocol.",
                    "Name it with --study, and one of its conditions with --protocol. "
                    + suggest("", plan.protocols),
                )
            return load_protocol(name)
        by_name = {each.casefold(): protocol for each, protocol in self.plan.protocols.items()}
        if name.casefold() not in by_name:
            valid = suggest(name, self.plan.protocols)
            raise StudyError(f"{self.options.study} has no condition '{name}'.", valid)
        return self.plan.protocols.get(name) or by_name[name.casefold()]
