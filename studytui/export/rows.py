"""How an exported file is declared: one class gives its name, its columns and its rows.

Headers, the codebook and docs/columns.md all come from these declarations.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from operator import attrgetter
from types import ModuleType
from typing import Annotated, Any, ClassVar, Self, dataclass_transform

from studytui.analysis.cells import PILOT, REASONS, Cell
from studytui.analysis.predictions import ChoiceSet, choice_sets
from studytui.analysis.progress import Progress, silent
from studytui.analysis.results import ParadigmResults
from studytui.core.protocol import Protocol
from studytui.core.tables import Column, column_of
from studytui.export.files import TableRows
from studytui.export.privacy import Privacy
from studytui.store.database import Store
from studytui.store.event_log import last_event
from studytui.store.sessions import SessionRow

ProtocolName = Annotated[str, "The protocol's name. An edited version has @ and its hash added"]
PopulationName = Annotated[str, "The participants that are analysed together"]
PopulationKind = Annotated[str, "The population's kind: human, llm, bot or mixed"]
MeasureName = Annotated[str, "The measure's name"]
CiLow = Annotated[float | None, "The lower end of the 95% interval"]
CiHigh = Annotated[float | None, "The upper end of the 95% interval"]
PURPOSE = Column("purpose", "text", "study; or demo or pilot for results that are no study's")


@dataclass(frozen=True)
class Source:
    """What one paradigm's files are made from. Use it inside the snapshot of its results."""

    store: Store
    results: ParadigmResults
    privacy: Privacy
    progress: Progress = silent
    undated: bool = False
    """It does not say when people took part, which a recruitment site's records could match."""
    study: Sequence[ParadigmResults] = ()
    """Every paradigm's results, for the files across tasks."""

    @property
    def cells(self) -> Sequence[Cell]:
        return self.results.cells

    @property
    def protocols(self) -> dict[str, Protocol]:
        """By label."""
        return {cell.protocol: cell.stored.protocol for cell in self.cells}

    @property
    def purpose(self) -> str:
        return "pilot" if self.results.selection.pilots else self.store.purpose

    @cached_property
    def sessions(self) -> list[SessionRow]:
        """Of every status. Never shadows."""
        return [session for cell in self.cells for session in cell.sessions]

    @cached_property
    def shadows(self) -> list[SessionRow]:
        return [s for cell in self.cells for each in cell.shadows for s in each.sessions]

    @cached_property
    def log_ends(self) -> dict[str, tuple[int, float]]:
        """By session, the number and the time of its last event."""
        return {each.id: last_event(self.store, each.id) for each in self.sessions + self.shadows}

    @cached_property
    def _exclusions(self) -> dict[str, str]:
        return {session: why for cell in self.cells for session, why in cell.exclusions.items()}

    @cached_property
    def choice_sets(self) -> list[ChoiceSet]:
        return [each for cell in self.cells for each in choice_sets(cell)]

    def exclusion_of(self, session: SessionRow) -> str | None:
        """A shadow has that of the session that it follows."""
        judged = session.parent if session.role == "shadow" else session.id
        return self._exclusions.get(judged or "")


@dataclass(frozen=True)
class File:
    name: str
    description: str
    columns: tuple[Column, ...]
    rows: Callable[[Source], TableRows] = field(compare=False)
    only_if_filled: tuple[tuple[Column, ...], ...] = ()
    """Groups of columns that apply only to some kinds of player. A blank group is not written."""

    @property
    def header(self) -> list[str]:
        return [column.name for column in self.columns]


@dataclass_transform(kw_only_default=True)
@dataclass
class Row:
    """Each field is a column, whose meaning is the text in its annotation.

    A field that is itself a `Row` stands for that row's columns. A subclass that names a `file`
    is exported, and its docstring describes the file. None and NaN are written as empty.
    """

    file: ClassVar[str]

    def __init_subclass__(cls) -> None:
        dataclass(cls, kw_only=True)

    @classmethod
    def rows(cls, source: Source) -> Iterable[Self]:
        raise NotImplementedError

    @classmethod
    def taken_from(cls, found: object, /, **given: Any) -> Self:
        """Each field that is not given is the attribute of its name."""
        rest = (each.name for each in fields(cls) if each.name not in given)
        return cls(**given, **{name: getattr(found, name) for name in rest})

    @classmethod
    def columns(cls) -> dict[str, Column]:
        """By the path to their values, as in `fit.nll`."""
        found: dict[str, Column] = {}
        for each in fields(cls):
            if isinstance(each.type, type) and issubclass(each.type, Row):
                found |= {f"{each.name}.{path}": c for path, c in each.type.columns().items()}
            else:
                found[each.name] = column_of(each.name, each.type)
        return found

    @classmethod
    def as_file(cls) -> File:
        columns = cls.columns()
        values_of = attrgetter(*columns)

        def rows(source: Source) -> Iterator[list[Any]]:
            for row in cls.rows(source):
                yield [int(value) if isinstance(value, bool) else value for value in values_of(row)]

        description = " ".join((cls.__doc__ or "").split()).removesuffix(".")
        return File(cls.file, description, tuple(columns.values()), rows)


class Result(Row):
    """A row of results. It ends with `purpose`, so that a demo's never pass for a study's."""

    @classmethod
    def as_file(cls) -> File:
        file = super().as_file()

        def rows(source: Source) -> TableRows:
            purpose = source.purpose
            return ((*row, purpose) for row in file.rows(source))

        return File(file.name, file.description, (*file.columns, PURPOSE), rows)


class About(Row):
    """The leading columns of every row that comes from one session."""

    session: Annotated[str, "The session's globally unique ID"]
    protocol: ProtocolName
    population: PopulationName
    kind: Annotated[str, "human, llm or bot"]
    participant: Annotated[str, "A person's pseudonym, or the name of the model or bot"]
    schedule: Annotated[int, "The number of the session's pre-drawn randomness"]
    status: Annotated[
        str,
        "completed, unfinished, failed, screened_out, released, withdrawn or orphaned. "
        "Statistics use only completed",
    ]
    role: Annotated[str, "ordinary, pilot or shadow. Statistics use only ordinary"]
    exclusion: Annotated[
        str | None,
        f"Why statistics leave the session out: {', '.join((PILOT, *REASONS))}. Otherwise empty",
    ]

    @classmethod
    def of(cls, session: SessionRow, exclusion: str | None, person: str | None = None) -> Self:
        """`person` is one of several who shared the session."""
        who = person or session.participant
        return cls.taken_from(session, session=session.id, participant=who, exclusion=exclusion)


def files_in(*modules: ModuleType) -> list[File]:
    """Those that the modules' row classes declare, in order."""
    return [
        each.as_file()
        for module in modules
        for each in vars(module).values()
        if isinstance(each, type) and each.__module__ == module.__name__
        if issubclass(each, Row) and hasattr(each, "file")
    ]
