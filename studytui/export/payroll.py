"""Who is to be paid what. Nothing else puts recruitment IDs beside data."""

import re
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from functools import cache, partial
from pathlib import Path

from studytui.core.errors import StudyError
from studytui.core.events import UNFINISHED
from studytui.core.population import Role
from studytui.export.files import Dialect
from studytui.lab.pay import Payment, payment, terms_of
from studytui.store.database import Store, StoreError
from studytui.store.lobby import visits_under_way
from studytui.store.owner_lock import OwnerLock
from studytui.store.people import lookup_key
from studytui.store.places import has_dropped_out
from studytui.store.visits import Ending, Visit, VisitStep, add_step, all_visits, recruitment_ids
from studytui.study.lab_settings import Lab

HEADER = (
    "id",
    "study",
    "date",
    "outcome",
    "debriefed",
    "base",
    "bonus",
    "total",
    "currency",
    "paid",
)
"""No pseudonym, time of day or condition, which would tie the sheet to a shared export."""
PROLIFIC_BONUSES_A_REQUEST = 200
_PROLIFIC_ID = re.compile(r"[A-Za-z0-9]+")


@dataclass(frozen=True)
class Payee:
    recruitment_id: str
    visit: Visit
    terms: Lab
    ending: Ending | None
    """None while they may still finish."""
    pay: Payment | None

    @property
    def outcome(self) -> str:
        return self.ending or UNFINISHED

    @property
    def paid(self) -> VisitStep | None:
        return self.visit.step("paid", self.outcome)

    @property
    def due(self) -> Payment | None:
        unpaid = self.pay and self.pay.total and not self.paid
        return self.pay if unpaid else None

    @property
    def was_listed(self) -> bool:
        """Whether an earlier run of `pay` gave this amount as due."""
        return bool(self.visit.step("listed", self.outcome))


def read_payees(
    store: Store, study: str | None, role: Role, only: Container[str] | None = None
) -> list[Payee]:
    """Everyone who agreed to take part. An exclusion from the analysis costs nobody their pay.

    `only` has pseudonyms.
    """
    ids, owner_lock, payees = recruitment_ids(store), OwnerLock(store.path), []
    under_way = cache(partial(visits_under_way, store, owner_lock))
    for visit in all_visits(store, role):
        if only is not None and visit.participant not in only:
            continue
        terms = terms_of(visit)
        if study in (None, terms.name):
            person, hold = ids[visit.participant], timedelta(minutes=terms.hold_minutes)
            if _may_return(store, owner_lock, visit, hold, under_way(hold)):
                payees.append(Payee(person, visit, terms, None, None))
            else:
                owed = _still_owed(store, visit)
                payees.append(Payee(person, visit, terms, visit.outcome, owed))
    # In order of arrival, the sheet would line up with sessions.csv.
    return sorted(payees, key=lambda payee: (lookup_key(payee.recruitment_id), payee.terms.name))


def _may_return(
    store: Store, lock: OwnerLock, visit: Visit, hold: timedelta, under_way: Container[str]
) -> bool:
    part = visit.part
    if visit.was_paid_off or part.status != UNFINISHED or part.lost_seat:
        return False
    if not part.session:
        return visit.id in under_way
    has_ended = part.outcome != Ending.DROPPED_OUT
    return not has_ended and not has_dropped_out(store, lock, part.session, hold)


def _paid_for_leaving(visit: Visit) -> Decimal:
    """Before they went on after all: a station does not know what was marked in another file."""
    left = (each for each in (Ending.DROPPED_OUT, Ending.UNMATCHED) if each != visit.outcome)
    steps = (visit.step("paid", each) for each in left)
    return sum((Decimal(step.value) for step in steps if step and step.value), Decimal(0))


def _still_owed(store: Store, visit: Visit) -> Payment | None:
    if (pay := payment(store, visit)) is None:
        return None
    # The bonus first, since a recruitment site pays the base by itself.
    paid = min(_paid_for_leaving(visit), pay.total)
    off_bonus = min(paid, pay.bonus)
    rest = {"bonus": pay.bonus - off_bonus, "base": pay.base - (paid - off_bonus)}
    return pay.model_copy(update=rest)


@dataclass(frozen=True)
class Listing:
    """What one run of `pay` shows. Only `to_pay` is ever marked as paid."""

    on_sheet: list[Payee]
    to_pay: list[Payee]
    without_bonus: list[Payee]
    """Due, but in none of Prolific's lines."""
    latecomers: list[Payee]
    """Due, but not in the earlier list that is now being marked."""


def make_listing(payees: Sequence[Payee], *, prolific: bool, marking: bool) -> Listing:
    to_pay: list[Payee] = []
    without_bonus: list[Payee] = []
    latecomers: list[Payee] = []
    for payee in payees:
        if payee.due:
            (without_bonus if prolific and not payee.due.bonus else to_pay).append(payee)
    if marking and any(payee.was_listed for payee in to_pay):
        # They paid from that list. Anyone else stays off this sheet too, in case they pay from it.
        latecomers = [payee for payee in to_pay if not payee.was_listed]
        to_pay = [payee for payee in to_pay if payee.was_listed]
    late = {payee.visit.id for payee in latecomers}
    on_sheet = [payee for payee in payees if payee.visit.id not in late]
    return Listing(on_sheet, to_pay, without_bonus, latecomers)


def note_listed(store: Store, listing: Listing) -> None:
    # An archived, read-only database can still be listed.
    with suppress(StoreError), store.writing():
        for payee in listing.to_pay:
            add_step(store, payee.visit, "listed", payee.outcome)


def mark_paid(store: Store, listing: Listing) -> None:
    """Call inside the `store.writing()` that read the payees."""
    for payee in listing.to_pay:
        assert payee.due
        add_step(store, payee.visit, "paid", payee.outcome, str(payee.due.total))


def write_sheet(path: Path, payees: Sequence[Payee], dialect: Dialect) -> None:
    draft = path.with_name(f".{path.name}.draft")
    try:
        try:
            dialect.write(draft, [HEADER, *(_row(payee, dialect) for payee in payees)])
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise StudyError(
            f"The payment sheet cannot be written to {path}: {error.strerror}.",
            "Close any program that has it open, check the free space, "
            "or name another file with --out.",
        ) from error


def _row(payee: Payee, dialect: Dialect) -> list[object]:
    visit, pay = payee.visit, payee.pay
    amounts: Sequence[Decimal | str] = (pay.base, pay.bonus, pay.total) if pay else ("",) * 3
    return [
        payee.recruitment_id,
        payee.terms.name,
        visit.consented[:10],
        payee.outcome,
        int(bool(visit.step("debrief"))) if payee.terms.debrief else None,
        *(str(amount).replace(".", dialect.decimal_point) for amount in amounts),
        pay.currency if pay else None,
        payee.paid.time[:10] if payee.paid else None,
    ]


def prolific_lines(payees: Sequence[Payee]) -> Iterator[str]:
    """Bonuses only, since Prolific pays the base when a submission is approved."""
    bonuses = [(payee, payee.due) for payee in payees if payee.due and payee.due.bonus]
    if len({(payee.terms.name, due.currency) for payee, due in bonuses}) > 1:
        raise StudyError(
            "Prolific takes the bonuses of one study, in one currency, and these are of several.",
            "Name the study: studytui pay STUDY --prolific",
        )
    for payee, due in bonuses:
        # A comma in an ID would be read as the start of the amount.
        if not _PROLIFIC_ID.fullmatch(payee.recruitment_id):
            raise StudyError(
                f"'{payee.recruitment_id}' is no Prolific ID, which has only letters and digits.",
                "Leave out --prolific, and pay from the sheet.",
            )
        yield f"{payee.recruitment_id},{due.bonus}"


def summary(payees: Sequence[Payee]) -> list[str]:
    lines = []
    ended = (Ending.COMPLETED, Ending.SCREENED_OUT, Ending.UNMATCHED, Ending.DROPPED_OUT)
    for outcome in (*ended, UNFINISHED):
        if count := sum(payee.outcome == outcome for payee in payees):
            note = ", with no amount yet" if outcome == UNFINISHED else ""
            lines.append(f"{outcome.replace('_', ' ').capitalize()}: {count}{note}")
    if paid := sum(bool(payee.paid) for payee in payees):
        lines.append(f"Paid earlier: {paid}")
    dues = [payee.due for payee in payees if payee.due]
    for currency in sorted({due.currency for due in dues}):
        own = [due for due in dues if due.currency == currency]
        total, bonus = sum(due.total for due in own), sum(due.bonus for due in own)
        lines.append(f"To pay: {total} {currency}, of which {bonus} is bonus")
    for payee in payees:
        if payee.due and (earlier := _paid_for_leaving(payee.visit)):
            lines.append(
                f"{payee.recruitment_id} went on after being paid {earlier} "
                f"{payee.due.currency} for leaving. That has been taken off their total."
            )
    return lines if dues else [*lines, "Nothing to pay."]
