"""Playing sessions from Python."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from os import PathLike, fspath
from typing import Any, Literal, TypedDict, Unpack

from studytui import catalog
from studytui.agents.python_function import Answerer, FunctionPlayer
from studytui.api.results import database_path, log
from studytui.core.errors import StudyError
from studytui.core.population import population_name
from studytui.core.protocol import Protocol
from studytui.core.settings_file import validate
from studytui.runner.plan import Plan, PlannedCell, checked
from studytui.runner.playing import Runner
from studytui.store.database import Store
from studytui.study.file import Study
from studytui.study.models import Model
from studytui.study.players import Lineup, Player

_SCHEDULES = ("n", "match", "shadow")


@dataclass(frozen=True)
class RunResult:
    """Counts of sessions, including those that earlier runs played."""

    completed: int
    failed: int
    unfinished: int


class RunOptions(TypedDict, total=False):
    bot: str
    """A bot's name, in place of a participant."""
    model: dict[str, Any]
    """A model, with the keys of a study's `[[models]]`, in place of a participant."""
    population: str
    """Required with a participant of your own. Give a changed one a new name."""
    kind: Literal["llm", "bot"]
    """What your own participant is reported as. Default: bot."""
    n: int
    match: str
    shadow: str
    probabilities: bool
    """With `shadow`, for a bot or a model."""
    retry_failed: bool
    db: str | PathLike[str]


def load_protocol(protocol: str | PathLike[str]) -> Protocol:
    """A built-in protocol by name, or one from a file."""
    return catalog.load_protocol(fspath(protocol))


def run(
    protocol: Protocol | str | PathLike[str],
    participant: Answerer | None = None,
    **options: Unpack[RunOptions],
) -> RunResult:
    """Play the sessions that are missing, as `studytui run` does.

    `participant(page, earlier)` returns the answer to each page that asks for one.
    """
    # A thread with a loop of its own works inside a notebook's running loop too.
    loop = asyncio.new_event_loop()
    task = loop.create_task(run_async(protocol, participant, **options))
    try:
        with ThreadPoolExecutor(1) as thread:
            try:
                return thread.submit(loop.run_until_complete, task).result()
            finally:
                loop.call_soon_threadsafe(task.cancel)
    finally:
        loop.close()


async def run_async(
    protocol: Protocol | str | PathLike[str],
    participant: Answerer | None = None,
    **options: Unpack[RunOptions],
) -> RunResult:
    """`run` on the caller's event loop, for a participant that awaits clients made there."""
    for unknown in options.keys() - RunOptions.__annotations__.keys():
        raise TypeError(f"run() got an unexpected keyword argument '{unknown}'")
    loaded = protocol if isinstance(protocol, Protocol) else load_protocol(protocol)
    lineup = _lineup(participant, options)
    lineup.check(loaded)
    asked = {key: value for key, value in options.items() if key in (*_SCHEDULES, "probabilities")}
    if len(both := [key for key in _SCHEDULES if key in asked]) > 1:
        raise StudyError(
            f"{both[0]} and {both[1]} both say which sessions to play.", "Give only one of them."
        )
    study = validate(
        Study, asked | {"protocols": [loaded.name]}, lambda key: f"the argument {key[0]}"
    )
    if participant and study.probabilities:
        raise StudyError(
            "Your own participant cannot be used with probabilities=True.",
            "Give bot=… or model={…}.",
        )
    schedules, followed = range(1, study.n + 1), study.shadow or study.match
    cell = PlannedCell(loaded, lineup, schedules, followed, bool(study.shadow))
    cell = checked(replace(cell, probabilities=study.probabilities))

    problems: list[StudyError] = []
    with Store(database_path(options.get("db"))) as store:
        runner = Runner(
            store,
            [Plan(cell.population, [cell])],
            notify=lambda _, message: log.warning(message),
            on_problem=problems.append,
            retry_failed=options.get("retry_failed", False),
        )
        await runner.run()
    if problems:
        raise problems[0]
    (progress,) = runner.progress
    return RunResult(progress.completed, progress.failures.total(), progress.unfinished)


def _lineup(participant: Answerer | None, options: RunOptions) -> Lineup:
    name = population_name(options.get("population"))
    if [participant is not None, "bot" in options, "model" in options].count(True) != 1:
        raise StudyError("One participant is needed.", "Give a function, bot=… or model={…}.")
    if participant is not None:
        if name is None:
            raise StudyError("Your participant needs a name.", "Add population='my-agent'.")
        kind = options.get("kind", "bot")
        player = {"function": participant, "population": name, "stands_for": kind}
        return Lineup((validate(FunctionPlayer, player, lambda _: "the participant or its kind"),))
    if "bot" in options:
        return Lineup((Player(bot=options["bot"].casefold()),), name=name)
    model = validate(Model, options["model"], lambda key: f"the model's '{key[0] if key else ''}'")
    return Lineup((Player(llm=model),), name=name or model.population)
