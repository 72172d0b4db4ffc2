"""`studytui amend`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from studytui.cli.shared import DEFAULT_DB, DbOption, console, require_file, say, tell
from studytui.core.errors import StudyError, suggest

if TYPE_CHECKING:
    from studytui.store.edits import Edit, EditedProtocolError

_ANSWERS = {True: "the same condition as", False: "a new condition, apart from", None: "apart from"}


def amend(
    versions: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[VERSION...]", help="As in hiring@1a2b3c. Default: what stopped a command."
        ),
    ] = None,
    same: Annotated[
        bool | None,
        typer.Option(
            "--same/--new",
            help="The edited protocol is the same condition as before, or a new one.",
            show_default=False,
        ),
    ] = None,
    rules: Annotated[
        str | None,
        typer.Option(metavar="STUDY", help="Make this file's exclusion rules the stored ones."),
    ] = None,
    db: DbOption = DEFAULT_DB,
) -> None:
    """Say what an edit means for the data so far.

    With no option, it lists the edits.
    """
    from studytui.store.database import Store
    from studytui.store.edits import all_edits, decide, open_questions

    require_file(db)
    if rules:
        _store_rules(db, rules)
        if same is None:
            return
    with Store(db, purpose=None) as store:
        with store.snapshot():
            edits, asked = all_edits(store), open_questions(store)
        if versions:
            edits = [_named(edits, label) for label in versions]
        if same is not None:
            edits = edits if versions else asked
            if not edits:
                raise StudyError(
                    "No edit is waiting for an answer.",
                    "To answer for another, name its version. studytui amend lists them.",
                )
            decide(store, edits, same=same)
            labels = {edit.later.label for edit in edits}
            edits = [edit for edit in all_edits(store) if edit.later.label in labels]
    _show(edits)


def ask_about(stopped: "EditedProtocolError") -> None:
    """What `amend` does, for a command that was stopped in a terminal."""
    from studytui.store.database import Store
    from studytui.store.edits import decide

    tell(stopped.problem)
    tell(
        "Type same if it is the same condition, as after fixing a typo.\n"
        "Its sessions are then analysed together, and the methods name the edit.\n"
        "Type new to count and analyse it apart. Anything else stops."
    )
    try:
        answer = typer.prompt("same or new", "", show_default=False, err=True).strip().casefold()
    except typer.Abort:
        answer = ""
    if answer not in ("same", "new"):
        raise StudyError("Stopped before anything was played.", stopped.remedy)
    with Store(stopped.db, purpose=None) as store:
        decide(store, stopped.edits, same=answer == "same")
    # A participant may come to this screen, and must not read the conditions there.
    console(stderr=True).clear()


def _named(edits: "list[Edit]", label: str) -> "Edit":
    by_label = {edit.later.label: edit for edit in edits}
    if label not in by_label:
        remedy = suggest(label, by_label) if by_label else "Check --db."
        raise StudyError(f"There is no edited version '{label}'.", remedy)
    return by_label[label]


def _show(edits: "list[Edit]") -> None:
    if not edits:
        say("No protocol has been edited.")
    for edit in edits:
        said = f"said on {edit.time[:10]}" if edit.time else "not yet answered"
        say(
            f"{edit.later.label} is {_ANSWERS[edit.same]} {edit.earlier.label} ({said}):",
            *(f"  {change}" for change in edit.changes),
        )


def _store_rules(db: Path, study: str) -> None:
    from studytui.api.results import study_plan
    from studytui.store.database import Store
    from studytui.study.crossing import remember_designs
    from studytui.study.stored_rules import remember_rules, rules_of

    plan = study_plan(study, db, tell)
    with Store(db, purpose=None) as store:
        remember_rules(store, rules_of(plan))
        remember_designs(store, plan.path.name, plan.designs, plan.parts)
    tell(f"The results now leave out {plan.study.exclude.in_words() or 'nobody by rule'}.")
