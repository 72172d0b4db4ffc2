"""What an experimenter can do to a session. Each holds the write lock for one small commit."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from studytui.core.errors import StudyError
from studytui.core.events import WITHDRAWN
from studytui.core.text import printable
from studytui.monitor.sessions import open_to_watch
from studytui.store.database import Store
from studytui.store.marks import MarkType, add_mark
from studytui.store.people import find_person, ids_in
from studytui.store.places import release
from studytui.store.recorder import Recorder
from studytui.store.sessions import find_session, shared_games_of

MAX_TEXT_LENGTH = 500


def mark(path: Path, session: str, text: str, type_: MarkType) -> None:
    with _changing(path, session) as store:
        add_mark(store, session, type_, _checked(store, text))


def release_place(path: Path, session: str, reason: str) -> None:
    with _changing(path, session) as store:
        release(Recorder(store), session, _checked(store, reason))


def person_with_id(path: Path, typed: str) -> tuple[str, set[str]] | None:
    """Their pseudonym and the games that they shared, if this is somebody's recruitment ID."""
    try:
        with open_to_watch(path) as store, store.snapshot():
            person = find_person(store, typed)
            return (person, set(shared_games_of(store, person))) if person else None
    except StudyError:
        return None


@contextmanager
def _changing(path: Path, session: str) -> Iterator[Store]:
    with open_to_watch(path) as store, store.writing():
        row = find_session(store, session)
        if row is None or row.status == WITHDRAWN:
            raise StudyError(
                "This session was withdrawn or removed.",
                "It can no longer be noted on, excluded or released.",
            )
        yield store


def _checked(store: Store, text: str) -> str:
    text = printable(text).strip()
    if not 0 < len(text) <= MAX_TEXT_LENGTH:
        raise StudyError(
            f"That is {len(text):,} characters." if text else "Nothing was typed.",
            f"Write 1 to {MAX_TEXT_LENGTH} characters.",
        )
    # Reasons are exported, and a release's stays in the log, where no withdrawal can edit it.
    if ids := ids_in(store, text):
        raise StudyError(
            f"{ids[0]} is a recruitment ID.",
            "Leave it out, since this text is exported with the data.",
        )
    return text
