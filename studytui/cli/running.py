"""What the terminal shows before, during and after a run."""

import asyncio
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Column, Table

from studytui.cli.shared import console, importing, say, tell
from studytui.core.errors import StudyError
from studytui.core.text import counted, printable
from studytui.runner.dry_run import UsageEstimate, estimate_usage
from studytui.runner.plan import Plan, plan_study
from studytui.runner.playing import PlanProgress, Runner
from studytui.runner.resolving import cells_to_expect
from studytui.store.database import Purpose, Store
from studytui.study.crossing import study_protocols
from studytui.study.file import Study
from studytui.study.models import Budget

REDRAW_S = 0.25
QUIET_S = 10
"""A hundred sessions meet one rate limit together, and one line about it is enough."""
LOG_LINE_S = 60


class _Notices:
    def __init__(self, *, held: bool) -> None:
        """Notices are `held` while an app has the screen."""
        self.console = console(stderr=True)
        self._held: list[tuple[str, str]] | None = [] if held else None
        self._last_shown: dict[str, float] = {}
        self._skipped: Counter[str] = Counter()
        self._problems: set[str] = set()

    def notify(self, topic: str, message: str) -> None:
        now = time.monotonic()
        if topic in self._last_shown and now - self._last_shown[topic] < QUIET_S:
            self._skipped[topic] += 1
            return
        self._last_shown[topic] = now
        if skipped := self._skipped.pop(topic, 0):
            message += f" ({skipped:,} more like this)"
        self._show(message, "yellow")

    def problem(self, error: StudyError) -> None:
        if error.problem not in self._problems:
            self._problems.add(error.problem)
            self._show(error.problem, "bold red")
            self._show(error.remedy, "")

    def release(self) -> None:
        for message, style in self._held or ():
            tell(message, style)

    def _show(self, message: str, style: str) -> None:
        if self._held is None:
            tell(message, style, self.console)
        else:
            self._held.append((message, style))


def run_plans(
    db: Path, plans: Sequence[Plan], budget: Budget, *, retry_failed: bool, watch: bool
) -> bool:
    """True if every session that the plans ask for is completed."""
    for plan in plans:
        if budget.cost and not all(model.prices for model in plan.models):
            raise StudyError(
                f"There is a cost budget, but {plan.name} has no prices.",
                "Give its prices for a million input and output tokens, as in --prices 2.5 10 "
                "(in a study: prices = { input = 2.5, output = 10 }).",
            )
    runner = _play(db, "study", plans, budget, retry_failed=retry_failed, watch=watch)
    _report(runner, db)
    return _is_complete(runner)


def play_aside(db: Path, study: Study, folder: Path) -> bool:
    """For a demo's or an estimate's sessions, which are no study's data and get no tally."""
    return _is_complete(_play(db, "demo", plan_study(study, folder), study.budget))


def _is_complete(runner: Runner) -> bool:
    return all(plan.completed == plan.total for plan in runner.progress)


def _play(
    db: Path,
    purpose: Purpose,
    plans: Sequence[Plan],
    budget: Budget,
    *,
    retry_failed: bool = False,
    watch: bool = False,
) -> Runner:
    notices, watcher = _Notices(held=watch), None
    if watch:
        from studytui.tui.session import has_terminal, watch_in_app

        if not has_terminal():
            raise StudyError("--watch needs a terminal.", "Leave it out to run without one.")
        watcher = watch_in_app

    with Store(db, purpose) as store:
        # aiohttp is imported here, if a model plays.
        with importing():
            runner = Runner(
                store, plans, notices.notify, notices.problem, budget, retry_failed, watcher
            )
        try:
            asyncio.run(runner.run() if watch else _run_with_bars(runner, notices))
        finally:
            notices.release()
    return runner


async def _run_with_bars(runner: Runner, notices: _Notices) -> None:
    bars = Progress(
        TextColumn("{task.description}", markup=False, table_column=Column(max_width=24)),
        BarColumn(bar_width=None),
        TextColumn("{task.fields[counts]}", markup=False),
        TimeRemainingColumn(),
        console=notices.console,
        auto_refresh=False,
        transient=True,
        expand=True,
        disable=not notices.console.is_terminal,
    )
    tasks = [bars.add_task(printable(plan.name), counts="") for plan in runner.progress]

    async def redraw() -> None:
        while notices.console.is_terminal:
            for task, plan in zip(tasks, runner.progress, strict=True):
                bars.update(task, total=plan.total, completed=_done(plan), counts=_counts(plan))
            bars.refresh()
            await asyncio.sleep(REDRAW_S)
        while True:
            await asyncio.sleep(LOG_LINE_S)
            for plan in runner.progress:
                tell(f"{plan.name}: {_counts(plan)}")

    with bars:
        drawing = asyncio.create_task(redraw())
        try:
            await runner.run()
        finally:
            drawing.cancel()


def _done(plan: PlanProgress) -> float:
    pages = (next(iter(live.game.waiting.values()), None) for live in plan.live.values())
    return plan.total - plan.unfinished + sum(step.page.progress or 0 for step in pages if step)


def _counts(plan: PlanProgress) -> str:
    failed = f", {plan.failures.total():,} failed" if plan.failures else ""
    return f"{plan.completed:,}/{plan.total:,} sessions{failed}"


def _report(runner: Runner, db: Path) -> None:
    for planned, plan in zip(runner.plans, runner.progress, strict=True):
        parts = [f"{plan.completed:,} of {counted(plan.total, 'session')} completed"]
        parts += [f"{count:,} failed ({reason})" for reason, count in plan.failures.items()]
        parts += [f"{plan.unfinished:,} unfinished"] if plan.unfinished else []
        say(f"{plan.name}: {', '.join(parts)}")
        # With nothing completed, or one cell in all, the list would add nothing.
        if plan.completed and len(planned.cells) > 1:
            for population, protocols in plan.stopped.items():
                say(f"  Unfinished: {population} in {', '.join(protocols)}")
    spending = runner.spending
    if spending.calls or spending.tokens:
        cost = f", costing {spending.cost:,.2f}" if spending.cost else ""
        if cost and spending.unpriced:
            cost += f" without {', '.join(spending.unpriced)}, for which no prices were given"
        calls = counted(spending.calls, "call")
        say(f"{calls} in this run; {spending.tokens:,} tokens so far{cost}.")
    if spending.reported_cost:
        say(f"The server reports a cost of {spending.reported_cost:,.4f} for this run.")
    if waiting := sum(plan.waiting for plan in runner.progress):
        tell(
            f"Waiting for a person: {counted(waiting, 'chain')}. "
            "Seat them with studytui play, then run this again."
        )
    if any(plan.failures for plan in runner.progress):
        tell(f"Failed sessions stay counted in {db}. --retry-failed gives each another attempt.")


def print_grid(study: Study, folder: Path) -> None:
    protocols = study_protocols(study, folder)
    for part in study.all_parts:
        sizes = [f"{factor.name} ({len(factor.levels)})" for factor in part.factors]
        if not sizes:
            continue
        cells = [each for each in protocols if each.part == part]
        if len(part.protocols) > 1:
            sizes.insert(0, f"protocols ({len(part.protocols)})")
        words = f"{' × '.join(sizes)} = {counted(len(cells), 'cell')}"
        if study.parts:
            words = f"{part.label}: {words}"
        elif not (study.match or study.shadow):
            words += (
                f", and {sum(each.n for each in cells):,} schedules to play for each population"
            )
        say(f"{words}.")
    if any(part.factors for part in study.all_parts):
        say()


def print_estimate(db: Path, plans: Sequence[Plan], *, retry_failed: bool) -> None:
    cells = [cell for plan in plans for cell in plan.cells]
    with Store(db, purpose=None) as store, store.snapshot():
        cells = [each for cell in cells for each in cells_to_expect(store, cell)]
        estimates = [
            estimate_usage(store, cell, cells, retry_failed=retry_failed) for cell in cells
        ]
    numbers = ("sessions", "calls", "tokens in", "tokens out", "cost")
    columns = [Column(name, justify="right", no_wrap=True) for name in numbers]
    table = Table(Column("still to play", overflow="fold"), *columns, box=None, pad_edge=False)
    for name in dict.fromkeys(each.population for each in estimates):
        own = [each for each in estimates if each.population == name]
        table.add_row(printable(name), *_totals(own, priced=all(map(_has_cost, own))))
    priced = all(model.prices for each in estimates for model in each.models)
    table.add_row("total", *_totals(estimates, priced=priced), style="bold")
    console().print(table)
    tell(
        "Tokens are estimates. Until a population has played a session, its replies are assumed "
        "to be short (200 tokens for cot) with no hidden reasoning: run one, then ask again."
        + ("" if priced else " For the cost, give prices for every model.")
    )


def _has_cost(estimate: UsageEstimate) -> bool:
    return bool(estimate.models) and all(model.prices for model in estimate.models)


def _totals(estimates: Sequence[UsageEstimate], *, priced: bool) -> list[str]:
    counts = ("sessions", "calls", "prompt_tokens", "completion_tokens")
    totals = [sum(round(getattr(each, name)) for each in estimates) for name in counts]
    cost = sum(each.cost for each in estimates)
    return [*(f"{total:,}" for total in totals), f"{cost:,.2f}" if priced else ""]
