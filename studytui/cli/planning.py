"""`studytui power` and `studytui preregister`: what comes before the data."""

from collections.abc import Sequence
from contextlib import ExitStack
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from studytui.cli.results import selecting, showing_progress
from studytui.cli.shared import DEFAULT_DB, DbOption, console, print_file, tell, write_new_file
from studytui.core.errors import StudyError

if TYPE_CHECKING:
    from studytui.analysis.selection import Selection


@selecting(without=("measures", "all_measures", "twins_only", "margins"))
def power(
    db: Path,
    selection: "Selection",
    difference: Annotated[
        float, typer.Option(metavar="SIZE", help="The smallest difference worth finding.")
    ],
    measure: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: the protocol's first measure.")
    ] = None,
    bots: Annotated[
        list[str] | None,
        typer.Option("--bot", metavar="NAME", help="Have it play --protocol, in place of data."),
    ] = None,
    units: Annotated[
        int, typer.Option("-n", min=5, max=5000, metavar="N", help="How often the bot plays.")
    ] = 100,
    target: Annotated[
        float, typer.Option("--power", metavar="SHARE", help="The chance of finding it.")
    ] = 0.8,
    alpha: Annotated[float, typer.Option(metavar="P", help="The p that counts as found.")] = 0.05,
) -> None:
    """Say how many participants you need.

    With --study, it gives the number for each of the study's planned tests.
    """
    from tempfile import TemporaryDirectory

    from studytui.analysis.power import Goal
    from studytui.analysis.results import choose_cells
    from studytui.analysis.selection import Selection
    from studytui.report.power import plan_of_cells, plan_of_study, sizes_needed
    from studytui.report.terminal import print_document
    from studytui.store.database import Store

    for flag, value, low, high, example in (
        ("--difference", abs(difference), 0, inf, "above 0, in the measure's own units"),
        ("--power", target, 0.499, 0.991, "from 0.5 to 0.99, such as 0.8"),
        ("--alpha", alpha, 0, 0.201, "above 0 and up to 0.2, such as 0.05"),
    ):
        if not low < value < high:
            raise StudyError(f"{flag} cannot be {value:g}.", f"Give a number {example}.")
    goal = Goal(abs(difference), target, alpha, selection.seed)

    plan = selection.plan if selection.plan and selection.plan.hypotheses else None
    with ExitStack() as stack:
        if bots:
            db = Path(stack.enter_context(TemporaryDirectory())) / "bots.db"
            _play_bots(db, selection, bots, units)
            selection = Selection()
        store = stack.enter_context(Store(db, purpose=None))
        with store.snapshot(), showing_progress() as progress:
            cells = choose_cells(store, selection, progress)
            tests = plan_of_study(plan, cells, measure) if plan else plan_of_cells(cells, measure)
            document = sizes_needed(tests, len(plan.hypotheses) if plan else 1, goal, progress)
    print_document(console(), document)


def _play_bots(db: Path, selection: "Selection", bots: Sequence[str], units: int) -> None:
    from studytui.cli.running import play_aside
    from studytui.study.file import Study
    from studytui.study.parts import Part, ProtocolEntry

    plan = selection.plan
    if plan and plan.hypotheses:
        sides = (term.side for each in plan.hypotheses for term in each.terms())
        tested = {plan.parts.get(each.name) for side in sides for each in plan.protocols_of(side)}
        parts = [part for part in plan.study.all_parts if not plan.parts or part.label in tested]
        folder = plan.path.parent
    elif 1 <= len(selection.protocols) * len(bots) <= 2:
        entries = tuple(ProtocolEntry(name=name) for name in selection.protocols)
        parts = [Part(protocols=entries, factors=plan.study.factors if plan else ())]
        folder = Path()
    else:
        raise StudyError(
            "--bot takes one --protocol. You may add a second bot or a second protocol, not both.",
            "For example: --protocol hiring --bot thompson",
        )
    for part in parts:
        entries = tuple(ProtocolEntry(name=each.name) for each in part.protocols)
        study = Study(protocols=entries, factors=part.factors, n=units, bots=tuple(bots))
        if not play_aside(db, study, folder):
            raise typer.Exit(1)


def preregister(
    study: Annotated[str, typer.Argument(metavar="STUDY", help="The study file.")] = "study.toml",
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="A new file, in place of printing.")
    ] = None,
    db: DbOption = DEFAULT_DB,
) -> None:
    """Write a preregistration from a study file.

    The database records when it first saw this plan, so the report can say if it came first.
    """
    from studytui.api.results import study_plan
    from studytui.report.preregistration import preregistration
    from studytui.store.database import Store
    from studytui.store.history import ordinary_sessions, plan_versions
    from studytui.study.stored_rules import remember_plan

    plan = study_plan(study, db, tell)
    with Store(db) as store:
        remember_plan(store, plan)
        first_seen = plan_versions(store)[plan.fingerprint()].first_seen
        text = preregistration(plan, first_seen, ordinary_sessions(store, list(plan.protocols)))
    if out is None:
        print_file(text)
    else:
        write_new_file(out, text, "Name another file with --out.")
    tell(
        f"{db} has recorded {plan.fingerprint()}. That date rests on this computer's clock, so "
        "also post the text to a registry."
    )
