"""The two kinds of link. A token is random, so it says nothing of an ID.

Call those that make a link inside `store.writing()`.
"""

import secrets
from dataclasses import dataclass, field

from studytui.store.database import Store
from studytui.store.people import find_person, pseudonym
from studytui.store.withdrawal import was_withdrawn

TOKEN = "[0-9a-f]{32}"


def new_token() -> str:
    # Letters and digits only: mail programs leave a final dash or underscore out of a link.
    return secrets.token_hex(16)


@dataclass(frozen=True)
class LinkHolder:
    """The person whom a personal link lets in."""

    token: str
    recruitment_id: str = field(repr=False)
    pilot: bool
    stored: bool = True
    """Until someone from a study link consents, their ID and token are only in their cookie."""
    sent_by_site: bool = False
    """Their ID came from a recruitment site. Only that cookie says so."""


@dataclass(frozen=True)
class Links:
    store: Store
    study: str

    def for_study(self, pilot: bool, renew: bool = False) -> str:
        db, own = self.store.db, "study_links WHERE study = ? AND pilot = ?"
        key = [self.study, pilot]
        if renew:
            db.execute(f"DELETE FROM {own}", key)
        if known := db.execute(f"SELECT token FROM {own}", key).fetchone():
            return str(known[0])
        db.execute("INSERT INTO study_links VALUES (?, ?, ?)", [token := new_token(), *key])
        return token

    def for_person(self, recruitment_id: str, pilot: bool, renew: bool = False) -> str:
        """The same link every time, until it is renewed."""
        db, own = self.store.db, "personal_links WHERE study = ? AND participant = ? AND pilot = ?"
        key = [self.study, pseudonym(self.store, recruitment_id), pilot]
        if renew:
            db.execute(f"DELETE FROM {own}", key)
        if known := db.execute(f"SELECT token FROM {own}", key).fetchone():
            return str(known[0])
        self.add(holder := LinkHolder(new_token(), recruitment_id, pilot))
        return holder.token

    def add(self, holder: LinkHolder) -> None:
        row = [holder.token, self.study, pseudonym(self.store, holder.recruitment_id), holder.pilot]
        self.store.db.execute("INSERT INTO personal_links VALUES (?, ?, ?, ?)", row)

    def is_for_pilots(self, study_token: str) -> bool | None:
        """None if there is no such study link."""
        row = self.store.db.execute(
            "SELECT pilot FROM study_links WHERE study = ? AND token = ?", [self.study, study_token]
        ).fetchone()
        return bool(row[0]) if row else None

    def holder(self, token: str) -> LinkHolder | None:
        row = self.store.db.execute(
            "SELECT recruitment_id, pilot FROM personal_links JOIN people USING (participant)"
            " WHERE study = ? AND token = ? AND recruitment_id IS NOT NULL",
            [self.study, token],
        ).fetchone()
        return LinkHolder(token, row[0], bool(row[1])) if row else None

    def personal_tokens(self) -> set[str]:
        query = "SELECT token FROM personal_links WHERE study = ?"
        return {token for (token,) in self.store.db.execute(query, [self.study])}

    def is_free(self, recruitment_id: str, pilot: bool) -> bool:
        """IDs can be guessed, so a study link never leads to one that anybody has used."""
        used = self.store.db.execute(
            "SELECT 1 FROM (SELECT study, participant, pilot FROM personal_links"
            " UNION ALL SELECT study, participant, role = 'pilot' FROM visits)"
            " WHERE study = ? AND participant = ? AND pilot = ?",
            [self.study, find_person(self.store, recruitment_id), pilot],
        ).fetchone()
        return not (used or was_withdrawn(self.store, recruitment_id))

    def lets_in(self, holder: LinkHolder) -> bool:
        if self.holder(holder.token):
            return True
        return not holder.stored and self.is_free(holder.recruitment_id, holder.pilot)
