"""How many sessions a study wants in each cell."""

from contextlib import suppress
from pathlib import Path

from studytui.catalog import find_file
from studytui.core.errors import StudyError
from studytui.core.settings_file import read_toml
from studytui.lab.assignment import conditions, has_target
from studytui.monitor.sessions import CellCounts
from studytui.runner.plan import PlannedCell, plan_study
from studytui.runner.resolving import resolve
from studytui.store.database import Store
from studytui.store.sessions import condition_of
from studytui.study.file import Study, is_study, parse_study


class Targets:
    def __init__(self, study: Study, folder: Path) -> None:
        """`folder` is where the study's relative paths start."""
        self._planned: list[PlannedCell] = []
        if study.lab and has_target(study):
            self._planned = [
                PlannedCell(each.protocol, each.lineup, range(each.target))
                for each in conditions(study, folder)
            ]
        # The lab's targets cover mixes with a person. With no lab, `run` plans such chains.
        mixes = tuple(
            mix
            for mix in study.mixes
            if not mix.lineup().has_person or (mix.generations and not study.lab)
        )
        if study.models or study.bots or mixes:
            plans = plan_study(study.model_copy(update={"mixes": mixes, "referee": None}), folder)
            self._planned += [cell for plan in plans for cell in plan.cells]

    def cells(self, store: Store) -> list[CellCounts]:
        """Twins, shadows and protocols with a prerequisite depend on what has been played."""
        return [_resolved(store, cell) for cell in self._planned]


def _resolved(store: Store, cell: PlannedCell) -> CellCounts:
    if cell.match or cell.prerequisite:
        # This fails until the sessions to match, or the prerequisite's, have been played.
        with suppress(StudyError):
            cell = resolve(store, cell)
    return CellCounts(
        condition_of(store, cell.protocol.fingerprint()),
        cell.protocol.name,
        cell.population,
        "shadow" if cell.shadow else "ordinary",
        0 if cell.match and not cell.matched else cell.sessions,
    )


def read_targets(reference: str) -> Targets:
    path = find_file(reference)
    if not is_study(content := read_toml(path)):
        raise StudyError(
            f"{reference} is not a study file, so it sets no targets.",
            "Name a study, or leave it out: the monitor always shows every session.",
        )
    return Targets(parse_study(path, content), path.parent)
