"""What a study has spent, and the signal by which a budget or an error stops its sessions."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress

from studytui.core.calls import Call
from studytui.core.errors import StudyError
from studytui.store.calls import LoggedUsage, ModelInCell, TokenUsage
from studytui.store.database import Store
from studytui.study.models import Budget, Prices


class StopSignal:
    """Stops many sessions for one reason, which is then reported once.

    No more requests start. Those under way are paid for, so they finish and are logged.
    """

    def __init__(self) -> None:
        self._reason: StudyError | None = None
        self._stopped = asyncio.Event()
        self._children: list[StopSignal] = []

    def child(self) -> "StopSignal":
        """A signal for some of these sessions. It stops with this one, or on its own."""
        self._children.append(child := StopSignal())
        if self._reason:
            child.stop(self._reason)
        return child

    def stop(self, reason: StudyError) -> StudyError:
        """Returns the first reason that was given."""
        self._reason = self._reason or reason
        self._stopped.set()
        for child in self._children:
            child.stop(self._reason)
        return self._reason

    def raise_if_stopped(self) -> None:
        if self._reason:
            raise self._reason

    async def sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stopped.wait(), seconds)
        self.raise_if_stopped()


class Spending:
    """Adds up tokens and money, and stops every model when the budget is reached.

    Runs share a budget through the log of calls. None reserves any, so a killed run holds none.
    """

    def __init__(self, budget: Budget, store: Store | None = None) -> None:
        self.calls = 0
        """In this run, as is `reported_cost`. The tokens and the cost are of all runs."""
        self.reported_cost = 0.0
        self.tokens = 0
        self.cost = 0.0
        self.stop_signal = StopSignal()
        self._budget = budget
        self._capped = budget != Budget()
        self._logged = LoggedUsage(store) if store else None
        self._prices: dict[ModelInCell, Prices | None] = {}

    def cover(self, prices: Mapping[ModelInCell, Prices | None]) -> None:
        """From now on these models' calls count, whichever run made them and when."""
        if self._logged and prices:
            self._prices |= prices
            self._count_log(self._logged.read(prices))

    @property
    def unpriced(self) -> list[str]:
        """The models that `cost` leaves out."""
        return sorted({each.model for each, prices in self._prices.items() if not prices})

    def count(self, call: Call, prices: Prices | None) -> None:
        self.calls += 1
        self.reported_cost += call.cost or 0
        if call.outcome == "answered" and call.prompt_tokens is None and self._capped:
            problem = f"{call.server} reports no token counts, so the budget cannot be kept."
            self._stop(problem, "Remove the budget to go on.")
        sent, generated = call.prompt_tokens or 0, call.completion_tokens or 0
        self.tokens += sent + generated
        if prices:
            read, written = call.cached_tokens or 0, call.cache_write_tokens or 0
            self.cost += prices.cost(sent, generated, read, written)
        self._stop_if_used_up()

    def count_other_runs(self) -> None:
        """Call before each request, even if no other run has written since the last.

        A call of ours that awaited its commit at the last reading is counted only by the next.
        """
        if self._capped and self._logged:
            self._count_log(self._logged.read())

    def _count_log(self, logged: Mapping[ModelInCell, TokenUsage]) -> None:
        tokens = sum(usage.sent + usage.generated for usage in logged.values())
        cost = sum(prices.cost(*logged[each]) for each, prices in self._prices.items() if prices)
        # The log lacks this run's latest calls until their commit, and our count lacks other
        # runs' calls. Neither is ever too high.
        self.tokens, self.cost = max(self.tokens, tokens), max(self.cost, cost)
        self._stop_if_used_up()

    def _stop_if_used_up(self) -> None:
        budget, remedy = self._budget, "Raise it and run the command again to go on."
        if budget.tokens and self.tokens >= budget.tokens:
            self._stop(f"The budget of {budget.tokens:,} tokens is used up.", remedy)
        elif budget.cost and self.cost >= budget.cost:
            self._stop(f"The cost budget of {budget.cost:g} is used up.", remedy)

    def _stop(self, problem: str, remedy: str) -> None:
        self.stop_signal.stop(StudyError(problem, remedy))
