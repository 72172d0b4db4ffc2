"""`studytui backup`, `verify` and `merge`: the database as a file."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from studytui.cli.shared import DEFAULT_DB, DbOption, console, require_file, say, tell
from studytui.core.errors import StudyError

if TYPE_CHECKING:
    from studytui.store.database import Store
    from studytui.store.merging import Merge
    from studytui.store.read_only import ReadOnlyStore


def backup(
    target: Annotated[
        Path | None,
        typer.Argument(
            metavar="[FILE|DIR]", help="Default: beside the database, with the time in its name."
        ),
    ] = None,
    db: DbOption = DEFAULT_DB,
) -> None:
    """Copy the database safely, even while sessions are being played."""
    from studytui.store.copies import write_backup
    from studytui.store.read_only import ReadOnlyStore

    target = target or db.parent
    if target.is_dir():
        target /= f"{db.stem}-{datetime.now():%Y%m%d-%H%M%S}.db"
    with ReadOnlyStore(require_file(db)) as store:
        noted = write_backup(store, target)
        _warn_if_copied_in_use(store)
        if not noted:
            tell(
                f"{db} is read-only or its disk is full. So it has no note of this backup, "
                "and studytui withdraw will not list it."
            )
    say(str(target))


_VERDICTS = {
    "replayed": "replayed exactly",
    "imported": "imported, so checked without a replay",
    "redacted": "redacted after a withdrawal",
    "needs_file": "whole, but not replayed",
    "differs": "differing",
}


def verify(db: DbOption = DEFAULT_DB) -> None:
    """Replay every session from its log, and report any that differ."""
    from rich.progress import track

    from studytui.core.text import counted
    from studytui.store.database import DamagedFileError
    from studytui.store.read_only import ReadOnlyStore
    from studytui.store.verifying import check_sessions, count_sessions, file_faults

    errors = console(stderr=True)
    verdicts: Counter[str] = Counter()
    needs: dict[str, None] = {}
    with ReadOnlyStore(require_file(db)) as store, store.snapshot():
        if faults := file_faults(store):
            # The sessions cannot be judged by a file whose tables or protocols are damaged.
            say(*(f"{db}: {each}" for each in faults))
            raise DamagedFileError(db, "its sessions cannot be checked")
        for checked in track(
            check_sessions(store),
            "Replaying",
            total=count_sessions(store),
            console=errors,
            transient=True,
            disable=not errors.is_terminal,
        ):
            verdicts[checked.verdict] += 1
            if checked.verdict == "differs":
                faults.append(f"{checked.session}: {checked.detail}")
            elif checked.verdict == "needs_file":
                needs[checked.detail] = None
        if not faults:
            for note in _context_losses(store):
                say(note, style="yellow")
    shown = [name for name in _VERDICTS if verdicts[name] or name == "differs"]
    counts = ", ".join(f"{verdicts[name]:,} {_VERDICTS[name]}" for name in shown)
    say(*faults, *needs, f"{counted(verdicts.total(), 'session')}: {counts}.")
    if faults:
        tell(f"{db} was altered or damaged. Keep it, and go on from a backup.", "bold red")
    _warn_if_copied_in_use(store)
    if faults or needs or store.lacks_its_wal:
        raise typer.Exit(1)


def _context_losses(store: "Store") -> Iterator[str]:
    from studytui.core.context_loss import AFTER_LOSS, DROPPED
    from studytui.store.played import context_loss
    from studytui.store.sessions import all_sessions

    completed = [each.id for each in all_sessions(store) if each.status == "completed"]
    losses = {session: context_loss(store, session) for session in reversed(completed)}
    for kind, consequence in AFTER_LOSS.items():
        if sessions := [session for session, loss in losses.items() if loss == kind]:
            yield from (f"{session}: {DROPPED}." for session in sessions)
            yield consequence


def merge(
    sources: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="The databases to take from.")
    ],
    same_people: Annotated[
        bool, typer.Option("--same-people", help="An ID that is in both files is one person.")
    ] = False,
    prefix: Annotated[
        str, typer.Option(metavar="TEXT", help="Rename incoming IDs and populations that clash.")
    ] = "",
    keep_ours: Annotated[
        bool,
        typer.Option(
            "--keep-ours", help="Where the files differ, keep this one's sessions and rules."
        ),
    ] = False,
    db: DbOption = DEFAULT_DB,
) -> None:
    """Add the data of other stations or sites. Harmless to repeat."""
    from studytui.store.database import Store
    from studytui.store.merging import Merge
    from studytui.store.read_only import ReadOnlyStore
    from studytui.store.verifying import require_sound
    from studytui.store.withdrawal import wipe_old_bytes

    for path in sources:
        require_file(path)
    if not prefix.isprintable():
        raise StudyError("That is not a usable prefix.", "Use one such as site2-.")
    if db.is_file() and db.stat().st_size:
        with ReadOnlyStore(db) as ours:
            require_sound(ours)
    with ExitStack() as stack:
        # All are checked first, so that a damaged one leaves everything as it was.
        checked = []
        for path in sources:
            if db.exists() and path.samefile(db):
                tell(f"{path} is the database that is merged into, so it is skipped.")
                continue
            checked.append(source := stack.enter_context(ReadOnlyStore(path)))
            require_sound(source)
            _warn_if_copied_in_use(source)
        target = stack.enter_context(Store(db))
        withdrawn: set[str] = set()
        try:
            for source in checked:
                merged = Merge(target, source, same_people, prefix, keep_ours)
                merged.run()
                withdrawn |= merged.withdrawn
                _report_merge(source.path, merged)
        finally:
            # Once for all sources, since it rewrites the whole file.
            if withdrawn:
                wipe_old_bytes(target)


def _report_merge(path: Path, merged: "Merge") -> None:
    from studytui.core.text import counted

    renamed = [*merged.new_ids.values(), *merged.new_populations.values()]
    say(
        f"{path}: {counted(merged.added, 'session')} added, {merged.extended:,} brought up to "
        f"date, {merged.unchanged:,} already here.",
        *(f"  Renamed to {name}" for name in renamed),
    )
    for label in merged.versions:
        tell(
            f"{label} is an edited protocol, and is kept apart. See the edit with studytui amend. "
            f"If it is the same condition, run studytui amend --same {label}.",
            "yellow",
        )
    if merged.withdrawn:
        tell(
            f"Those who withdrew ({len(merged.withdrawn):,}) are erased here. {path} is "
            "unchanged. To list this file's copies that may hold one of them, "
            "run studytui withdraw ID."
        )


def _warn_if_copied_in_use(store: "ReadOnlyStore") -> None:
    if store.lacks_its_wal:
        tell(
            f"{store.path} was copied without its -wal file while it was in use, or after a "
            "crash, so the latest data may be missing.\n"
            "Make the copy again from the original, with studytui backup.",
            "bold red",
        )
