"""Keeps a study's factors, exclusion rules and analysis plan in the database."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from studytui.catalog import find_file
from studytui.core.errors import StudyError
from studytui.store.database import Store
from studytui.store.earlier_runs import population_names
from studytui.store.exclusion_rules import ExclusionRules, StudyRules
from studytui.store.history import add_history, in_force, plan_versions
from studytui.study.analysis_plan import AnalysisPlan, plan_of
from studytui.study.crossing import remember_designs
from studytui.study.file import read_study


def read_plan(reference: str) -> AnalysisPlan | None:
    """None if the file is no study."""
    path = find_file(reference)
    return plan_of(path, study) if (study := read_study(path)) else None


def rules_of(plan: AnalysisPlan) -> dict[str, StudyRules]:
    """By the name of each of its protocols."""
    return dict.fromkeys(plan.protocols, StudyRules(plan.path.name, plan.study.exclude))


def check_hypotheses(db: Path, plan: AnalysisPlan | None, playing: Iterable[str] = ()) -> list[str]:
    """Refuses a misspelt population, and returns warnings. `playing` are about to be run."""
    if plan is None or not plan.hypotheses:
        return []
    with Store(db, purpose=None) as store, store.snapshot():
        # A similar name that is run later must not stop a study that is under way.
        is_new = plan.fingerprint() not in plan_versions(store)
        return plan.check_populations([*population_names(store), *playing], strict=is_new)


def remember_study(db: Path, plan: AnalysisPlan, playing: Iterable[str] = ()) -> None:
    """For commands that collect data. A file without rules leaves the earlier ones in force."""
    check_hypotheses(db, plan, playing)
    has_rules = plan.study.exclude != ExclusionRules()
    if has_rules or plan.hypotheses or plan.designs or plan.parts:
        with Store(db) as store:
            if has_rules:
                _stop_at_another_studys_rules(store, plan)
            remember_designs(store, plan.path.name, plan.designs, plan.parts)
            if has_rules:
                remember_rules(store, rules_of(plan))
            if plan.hypotheses:
                remember_plan(store, plan)


def _stop_at_another_studys_rules(store: Store, plan: AnalysisPlan) -> None:
    """Replacing them would change that study's results, and who has a place in it."""
    harmless = (ExclusionRules(), plan.study.exclude)
    for name, stored in remembered_rules(store).items():
        is_anothers = name in plan.protocols and stored.study != plan.path.name
        if is_anothers and stored.rules not in harmless:
            raise StudyError(
                f"{name} has the exclusion rules of {stored.study}, and {plan.path.name} has "
                f"others. The stored ones leave out {stored.rules.in_words()}.",
                "To keep them, take [exclude] out of this file. To replace them in all results, "
                f'run: studytui amend --rules "{plan.path}" --db "{store.path}"',
            )


def remember_plan(store: Store, plan: AnalysisPlan) -> None:
    """Call outside any transaction."""
    if plan.fingerprint() not in plan_versions(store):
        with store.writing():
            add_history(store, "plan", plan.fingerprint(), plan.path.name, plan.content())


def remembered_rules(store: Store) -> dict[str, StudyRules]:
    return {
        name: StudyRules(row.study, ExclusionRules.model_validate(row.content))
        for name, row in in_force(store, "rules").items()
    }


def remember_rules(store: Store, rules: Mapping[str, StudyRules]) -> None:
    """Call outside any transaction. Earlier rules stay on record."""
    known = {name: each.rules for name, each in remembered_rules(store).items()}
    changed = [name for name in rules if rules[name].rules != known.get(name, ExclusionRules())]
    if changed:
        with store.writing():
            for name in changed:
                add_history(store, "rules", name, rules[name].study, rules[name].rules.stored())
