"""Finds what people typed, and the sessions that may repeat it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from studytui.core.events import PAGE, Answered
from studytui.store.database import Store
from studytui.store.event_log import ID_KEY

_FIRST_TYPED = f"""(
    SELECT min(answer.seq) FROM events AS answer
    LEFT JOIN events AS shown ON shown.session = answer.session
        AND shown.type = '{PAGE}' AND shown.page = answer.page
    LEFT JOIN seats ON seats.session = answer.session
        AND seats.seat = json_extract(shown.data, '$.seat')
    WHERE answer.session = sessions.id AND sessions.kind = 'human'
        AND answer.type = '{Answered.type}' AND instr(answer.data, '{ID_KEY}')
        AND json_extract(answer.data, '$.kind') IS NULL AND coalesce(seats.kind, 'human') = 'human'
)"""
"""The number of a session's first event in which a person typed. NULL if none did."""


def sessions_with_typing(store: Store) -> list[str]:
    """Those in which a person typed. In some games, only a model writes."""
    rows = store.db.execute(
        "SELECT id FROM sessions WHERE kind = 'human' AND id IN (SELECT session FROM texts)"
        f" AND (NOT EXISTS (SELECT 1 FROM seats WHERE session = sessions.id) OR {_FIRST_TYPED})"
    )
    return [session for (session,) in rows]


def events_before_typing(store: Store, session: str) -> int | None:
    """How many of its first events can hold nothing that a person typed. None if all."""
    query = f"SELECT {_FIRST_TYPED}, parent FROM sessions WHERE id = ?"
    seq, parent = store.db.execute(query, [session]).fetchone()
    while parent:
        typed_earlier, parent = store.db.execute(query, [parent]).fetchone()
        if typed_earlier:
            return 0
    return None if seq is None else int(seq) - 1


def texts_of(store: Store, session: str) -> list[str]:
    """Those that it was the first to log."""
    query = "SELECT text FROM texts WHERE session = ? AND text NOT NULL"
    return [text for (text,) in store.db.execute(query, [session])]


def recruitment_ids_in(store: Store, session: str) -> list[str]:
    rows = store.db.execute(
        "SELECT recruitment_id FROM people WHERE recruitment_id NOT NULL AND participant IN"
        " (SELECT participant FROM sessions WHERE id = ?1"
        " UNION SELECT participant FROM seats WHERE session = ?1)",
        [session],
    )
    return [id_ for (id_,) in rows]


def terms_by_visit(store: Store) -> dict[tuple[str, str], str]:
    """By session and pseudonym. They hold the demographic questions as they were asked."""
    rows = store.db.execute(
        "SELECT part.session, part.participant, terms FROM visit_parts AS part"
        " JOIN visits ON id = visit"
    )
    return {(session, person): terms for session, person, terms in rows}


class Readers:
    """Which sessions were shown another's words, directly or through a third."""

    def __init__(self, store: Store) -> None:
        self._children = _by_first(
            store.db.execute("SELECT parent, id FROM sessions WHERE parent NOT NULL")
        )
        self._twins = _by_first(
            store.db.execute("SELECT source, session FROM personas WHERE source NOT NULL")
        )

    def of_texts(self, sessions: Iterable[str]) -> set[str]:
        """These sessions, with their later generations, referees and shadows."""
        found, waiting = set(), list(sessions)
        while waiting:
            if (session := waiting.pop()) not in found:
                found.add(session)
                waiting += self._children.get(session, ())
        return found

    def of_demographics(self, sessions: Iterable[str]) -> set[str]:
        """The models whose personas were filled from the answers, and all that follow them."""
        return self.of_texts(twin for each in sessions for twin in self._twins.get(each, ()))


def _by_first(pairs: Iterable[tuple[str, str]]) -> Mapping[str, list[str]]:
    found = defaultdict(list)
    for key, value in pairs:
        found[key].append(value)
    return found
