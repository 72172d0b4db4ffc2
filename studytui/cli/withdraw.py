"""`studytui withdraw`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from studytui.cli.shared import DEFAULT_DB, DbOption, require_file, say, tell
from studytui.core.errors import StudyError

if TYPE_CHECKING:
    from studytui.store.copies import CopyKind
    from studytui.store.database import Store
    from studytui.store.withdrawal import AffectedSessions


def withdraw(
    person: Annotated[
        str, typer.Argument(metavar="ID", help="A recruitment ID, or a pseudonym from an export.")
    ],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    same_person: Annotated[
        bool | None,
        typer.Option(
            "--same-person/--other-people",
            help="Whose the sessions are that were imported apart under the same ID.",
            show_default=False,
        ),
    ] = None,
    db: DbOption = DEFAULT_DB,
) -> None:
    """Erase a person's ID and data for good. An anonymous count stays."""
    from studytui.store.database import Store
    from studytui.store.withdrawal import (
        affected_sessions,
        close_browser_visit,
        copies_to_check,
        erase,
        wipe_old_bytes,
    )

    with Store(require_file(db), purpose=None) as store:
        entries = _entries_of(store, person, same_person, may_ask=not yes and sys.stdin.isatty())
        if entries:
            owed = _owed(store, entries)
            if not yes:
                _confirm_erasing([affected_sessions(store, each) for each in entries], owed)
            for each in entries:
                close_browser_visit(store, each)
            with store.writing():
                copies = sorted({copy for each in entries for copy in copies_to_check(store, each)})
                affected = [erase(store, each) for each in entries]
            lines = [f"Erased from {db}:", *_what_is_erased(affected), *owed]
        else:
            # An earlier run may have been stopped before it had rebuilt the file.
            lines = [f"That ID was already withdrawn from {db}."]
            copies = copies_to_check(store, None)
        # Said first: the wipe can fail, and a second run no longer knows paths that held the ID.
        say(*lines, *_listed(copies))
        wipe_old_bytes(store)


def _entries_of(store: "Store", person: str, same_person: bool | None, may_ask: bool) -> list[str]:
    """The pseudonyms to erase. None are left if the ID was withdrawn already."""
    from studytui.store import people
    from studytui.store.withdrawal import was_withdrawn

    with store.snapshot():
        participant, id_ = people.find_person(store, person), person
        if participant is None and people.is_pseudonym(store, person):
            participant, id_ = person, people.recruitment_id_of(store, person) or person
        # An ID in its long form names one entry.
        namesakes = {} if person.count("/") >= 2 else people.namesakes(store, id_)
        if others := [
            each for each in people.ids_ending_in(store, id_) if each not in namesakes.values()
        ]:
            tell(f"These IDs end the same way, and are left alone: {', '.join(others)}")
        if not (participant or namesakes or was_withdrawn(store, person.strip())):
            raise StudyError(
                f"Nobody in {store.path} has the ID '{person}'.",
                "Check it against the payment sheet, and check --db. Nothing has changed.",
            )
    entries = [participant] if participant else []
    for pseudonym, stored_as in namesakes.items():
        if same_person is None and not may_ask:
            raise StudyError(
                f"An import brought the same ID again, as {', '.join(namesakes.values())}.",
                "If that is the same person, add --same-person to erase those sessions too. "
                "If not, add --other-people. Nothing has changed.",
            )
        question = f"The same ID is also stored as {stored_as}. Is that the same person?"
        if same_person or (same_person is None and typer.confirm(question, None, err=True)):
            entries.append(pseudonym)
    return entries


def _listed(copies: "list[tuple[str, CopyKind, str]]") -> list[str]:
    if not copies:
        return ["This database has noted no export or backup that could hold them."]
    lines = [
        "These copies may still hold them. Withdraw them from each database too, with --db. "
        "Delete the other files, or make them anew:",
        *(f"  {time[:10]}  {kind}: {path}" for time, kind, path in copies),
    ]
    if any(kind in ("unfinished export", "unfinished report") for _, kind, _ in copies):
        lines.append(
            "An unfinished one is still being written, or was killed. Its drafts are in hidden "
            "folders named .export-in-progress, so delete those too."
        )
    return lines


def _what_is_erased(entries: "list[AffectedSessions]") -> list[str]:
    from studytui.core.text import counted

    parts = {
        "own": "the ID, consent, pay record and {}",
        "shadows": "{} that shadowed theirs",
        "persona_twins": "{} of models whose persona was filled from their answers",
        "later_agents": "{} that models or bots played later in their chain",
        "later_people": "their words in {} of later people, now kept but not counted",
        "shared_games": "their words and their link to {} with others. The moves stay",
    }
    lines = []
    for part, words in parts.items():
        sessions = {session for each in entries for session in getattr(each, part)}
        if sessions or part == "own":
            lines.append(f"  {words.format(counted(len(sessions), 'session'))}")
    return lines


def _owed(store: "Store", entries: list[str]) -> list[str]:
    """The pay record goes with the rest, so this is the last chance to see the amount."""
    from studytui.export.payroll import read_payees

    with store.snapshot():
        payees = read_payees(store, None, "ordinary", only=entries)
    return [
        f"Owed to them, and not marked as paid: {payee.due.total} {payee.due.currency}"
        for payee in payees
        if payee.due
    ]


def _confirm_erasing(affected: "list[AffectedSessions]", owed: list[str]) -> None:
    if not sys.stdin.isatty():
        raise StudyError("A withdrawal cannot be undone, so it asks first.", "Add --yes.")
    tell("\n".join(["This erases for good:", *_what_is_erased(affected), *owed]))
    if not typer.confirm("Erase them?", err=True):
        raise StudyError("Nothing was erased.", "Answer y to go ahead.")
