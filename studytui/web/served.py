"""The study that is served, as a link leads to it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from studytui.catalog import find_file
from studytui.core.population import Role
from studytui.lab.admission import OpenStudy, lab_of, study_for_people
from studytui.store.database import Store
from studytui.store.links import LinkHolder, Links
from studytui.store.recorder import SessionBusyError
from studytui.store.visits import Visit
from studytui.study.file import Study
from studytui.study.players import Player


def study_to_serve(reference: str, partner: Player | None = None) -> tuple[Path, Study]:
    path = find_file(reference)
    lab_of(study := study_for_people(path, partner))
    return path, study


def links_of(study: OpenStudy) -> Links:
    return Links(study.store, study.lab.name)


@dataclass(frozen=True)
class LinkedStudy(OpenStudy):
    """Two browsers may hold one ID at the consent page. It goes to the first that agrees."""

    holder: LinkHolder = field(kw_only=True)

    def visit_of(self, recruitment_id: str) -> Visit | None:
        visit = super().visit_of(recruitment_id)
        if visit and not links_of(self).holder(self.holder.token):
            raise SessionBusyError
        return visit

    def _add_visit(self, store: Store, person: str, consent: str, parts: Sequence[str]) -> str:
        links = Links(store, self.lab.name)
        if not links.lets_in(self.holder):
            raise SessionBusyError
        if not links.holder(self.holder.token):
            links.add(self.holder)
        return super()._add_visit(store, person, consent, parts)


def as_seen_by(holder: LinkHolder, study: OpenStudy) -> LinkedStudy:
    role: Role = "pilot" if holder.pilot else "ordinary"
    in_role = replace(study, role=role, sent_by_site=holder.sent_by_site)
    return LinkedStudy(**vars(in_role), holder=holder)
