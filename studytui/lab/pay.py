"""What each person is owed, in exact decimals, on the terms that they agreed to."""

from decimal import Decimal
from functools import lru_cache

from studytui.catalog import paradigm_of
from studytui.core.paradigm import points_earned
from studytui.core.records import Record
from studytui.store.database import Store
from studytui.store.sessions import read_log, session_protocol
from studytui.store.visits import Ending, Visit, VisitPart, met_a_fault
from studytui.study.lab_settings import Lab, Pay


class Payment(Record):
    currency: str
    base: Decimal
    bonus: Decimal
    points: Decimal | None = None

    @property
    def total(self) -> Decimal:
        return self.base + self.bonus


def terms_of(visit: Visit) -> Lab:
    return _read_terms(visit.terms)


_read_terms = lru_cache(maxsize=16)(Lab.model_validate_json)


def payment(store: Store, visit: Visit) -> Payment | None:
    """What the person was shown or, if they left before that page, would have been."""
    pay, ending = terms_of(visit).pay, visit.outcome
    if pay is None:
        return None
    if (shown := visit.step("ending")) and shown.value:
        return Payment.model_validate_json(shown.value)
    last = visit.part
    # Whoever leaves after a fault of ours, such as a paused game, is paid as if it had ended there.
    in_full = ending == Ending.COMPLETED or (
        ending == Ending.DROPPED_OUT and met_a_fault(store, last.session)
    )
    paid_parts = visit.parts[: last.position if in_full else last.position - 1]
    if not paid_parts:
        return flat_pay(pay, ending)
    whole = earned(pay, sum((_points(store, part) for part in paid_parts), Decimal(0)))
    return whole if in_full else whole.model_copy(update={"base": flat_pay(pay, ending).base})


def _points(store: Store, part: VisitPart) -> Decimal:
    paradigm = paradigm_of(session_protocol(store, part.session))
    return points_earned(paradigm, read_log(store, part.session), part.seat)


def flat_pay(pay: Pay, ending: Ending) -> Payment:
    amounts = {Ending.DROPPED_OUT: pay.dropped_out, Ending.UNMATCHED: pay.unmatched}
    flat = amounts.get(ending, pay.screened_out)
    base = pay.rounded(pay.base if flat is None else flat)
    return Payment(currency=pay.currency, base=base, bonus=pay.rounded(Decimal(0)))


def earned(pay: Pay, points: Decimal) -> Payment:
    bonus = max(Decimal(0), points * pay.per_point)
    if pay.max_bonus is not None:
        bonus = min(bonus, pay.max_bonus)
    base = pay.rounded(pay.base)
    return Payment(currency=pay.currency, base=base, bonus=pay.rounded(bonus), points=points)
