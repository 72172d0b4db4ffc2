"""Plays every missing session of a study's plans, many at a time."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby

from studytui.agents.budget import Spending, StopSignal
from studytui.agents.endpoint import Notify
from studytui.agents.llm import LlmParticipant
from studytui.agents.model_clients import ModelClients
from studytui.agents.providers import prices_of
from studytui.agents.shadow import Shadow, followed_seats, is_asked_of_shadows
from studytui.catalog import paradigm_of
from studytui.core.calls import Call
from studytui.core.engine import Participant, SessionFailedError, play_session, together
from studytui.core.errors import StudyError
from studytui.core.events import UNFINISHED, Completed
from studytui.core.preparation import Prepared
from studytui.core.text import counted
from studytui.runner.personas import persona_for
from studytui.runner.plan import InRun, Plan, PlannedCell, refuse_unused_settings
from studytui.runner.resolving import cells_to_expect, cells_to_referee, numbers_of, resolve
from studytui.store.calls import ModelInCell
from studytui.store.database import Store, StoreError
from studytui.store.edits import stop_if_edited, version_played
from studytui.store.recorder import (
    LiveSession,
    Recorder,
    SessionBusyError,
    discard_if_untouched,
    register_population,
    register_protocol,
)
from studytui.store.replaying import replay_session
from studytui.store.runs import (
    Attempt,
    add_persona,
    add_to_run,
    add_twin,
    follows_withdrawn,
    latest_attempt,
    read_persona,
)
from studytui.store.sessions import (
    Place,
    StoredProtocol,
    condition_of,
    read_log,
    read_seats,
    read_session,
)
from studytui.store.typed_text import events_before_typing
from studytui.study.models import Budget
from studytui.study.players import with_occupants

BOTS_AT_ONCE = 50
"""Enough to make a shared commit cheap."""
START_GAP_S = 0.001
BUSY_POLL_S = 0.25

Watch = Callable[[LiveSession, Sequence[Participant], str], Awaitable[bool]]
"""Plays a session on screen under a caption. False if the viewer quit."""


@dataclass
class PlanProgress:
    """Sessions that earlier runs finished count too."""

    name: str
    total: int = 0
    completed: int = 0
    waiting: int = 0
    """Chains whose next generation is a person's."""
    failures: Counter[str] = field(default_factory=Counter)
    stopped: dict[str, list[str]] = field(default_factory=dict)
    """By population, the protocols in which a problem left sessions unfinished."""
    live: dict[str, LiveSession] = field(default_factory=dict)

    @property
    def unfinished(self) -> int:
        return self.total - self.completed - self.failures.total()


@dataclass(frozen=True)
class SessionJob:
    """A session to complete. In a chain, the later generations follow it."""

    cell: PlannedCell
    stored: StoredProtocol
    place: Place
    in_run: InRun | None = None
    generation: int = 1


@dataclass
class VisitJob:
    """One participant's sessions, in order. A study of one part has only one in each."""

    to_play: list[SessionJob]
    completed: list[str] = field(default_factory=list)


@dataclass
class Runner:
    """Making one raises whatever can be found wrong without a request."""

    store: Store
    plans: Sequence[Plan]
    notify: Notify
    on_problem: Callable[[StudyError], None]
    """Told at once why sessions will be left unfinished."""
    budget: Budget = field(default_factory=Budget)
    retry_failed: bool = False
    watch: Watch | None = None

    def __post_init__(self) -> None:
        cells = (cell for plan in self.plans for cell in plan.cells if not cell.chains_of)
        stop_if_edited(self.store, [(cell.protocol, numbers_of(cell)) for cell in cells])
        refuse_unused_settings(self.plans)
        self.spending = Spending(self.budget, self.store)
        self.clients = ModelClients(self.spending, self.notify)
        self._plan_runners = [_PlanRunner(self, plan) for plan in self.plans]
        self.progress = [each.progress for each in self._plan_runners]

    async def run(self) -> None:
        try:
            with Recorder(self.store) as self.recorder:
                if self.watch:
                    for each in self._plan_runners:
                        await each.run()
                else:
                    await together(each.run() for each in self._plan_runners)
                for each in self._plan_runners:
                    await each.run_referee()
        finally:
            await self.clients.close()
        self.spending.count_other_runs()


class _PlanRunner:
    def __init__(self, runner: Runner, plan: Plan) -> None:
        self.progress = PlanProgress(plan.name, total=sum(cell.sessions for cell in plan.cells))
        self._runner = runner
        self._store = runner.store
        self._problems: list[StudyError] = []
        self._protocols: dict[str, StoredProtocol] = {}
        self._viewer_quit = StopSignal()
        at_once = max((model.concurrency for model in plan.models), default=BOTS_AT_ONCE)
        self._workers = 1 if runner.watch else at_once
        self._start_gap_s = START_GAP_S if plan.models else 0

        # hiring-job-rates-own takes its rates from job-priors. In a plan with both, it is
        # prepared only when job-priors has been played. All other cells are prepared now.
        names = {cell.protocol.name for cell in plan.cells}
        self._to_referee = [cell for cell in plan.cells if cell.chains_of]
        for cell in self._to_referee:
            runner.clients.check(cell.lineup)
            # What the referee spent in earlier runs counts before any more chains are played.
            with self._store.snapshot():
                refereed = cells_to_expect(self._store, cell)
            self._cover_by_budget(refereed)
        to_play = (cell for cell in plan.cells if not cell.chains_of)
        self._stages: list[tuple[bool, list[PlannedCell]]] = []
        for waits, group in groupby(to_play, lambda cell: cell.prerequisite in names):
            cells = list(group)
            if not waits:
                cells = self._prepare(cells)
            self._stages.append((waits, cells))
        self._cover_by_budget([cell for _, cells in self._stages for cell in cells])

    async def run(self) -> None:
        for waits, cells in self._stages:
            await self._play_all(self._prepare_waiting(cells) if waits else cells)

    async def run_referee(self) -> None:
        """Only when all other plans have been played is it known which chains are complete."""
        for planned in self._to_referee:
            with self._store.snapshot():
                cells = cells_to_referee(self._store, planned, self._runner.notify)
            self.progress.total += sum(cell.sessions for cell in cells) - planned.sessions
            await self._play_all(self._prepare_waiting(cells))

    def _prepare_waiting(self, cells: list[PlannedCell]) -> list[PlannedCell]:
        ready: list[PlannedCell] = []
        for cell in cells:
            stopped = self.progress.stopped
            # A half-played prerequisite would give numbers that change later.
            if cell.prerequisite in stopped.get(cell.population, ()):
                stopped[cell.population].append(cell.protocol.name)
                continue
            with self._noting_problems(cell):
                ready += self._prepare([cell])
        self._cover_by_budget(ready)
        return ready

    def _cover_by_budget(self, cells: list[PlannedCell]) -> None:
        self._runner.spending.cover(
            {
                ModelInCell(cell.protocol.name, cell.population, model.model): prices_of(model)
                for cell in cells
                for model in cell.lineup.models
            }
        )

    @contextmanager
    def _noting_problems(self, cell: PlannedCell) -> Iterator[None]:
        try:
            yield
        except StoreError:
            raise
        except StudyError as error:
            stopped = self.progress.stopped.setdefault(cell.population, [])
            if cell.protocol.name not in stopped:
                stopped.append(cell.protocol.name)
            if error not in self._problems:
                self._problems.append(error)
                self._runner.on_problem(error)

    def _prepare(self, planned: list[PlannedCell]) -> list[PlannedCell]:
        cells = []
        # Not under the write lock, since this loads a provider's package.
        for each in planned:
            self._runner.clients.check(each.lineup)
        with self._store.writing():
            for each in planned:
                cells.append(cell := resolve(self._store, each))
                if self._runner.budget.cost:
                    _require_prices(cell)
                stored = register_protocol(self._store, cell.protocol)
                self._protocols[stored.hash] = stored
                is_pooled = condition_of(self._store, stored.hash) != stored.hash
                if stored.label != cell.protocol.name and not is_pooled:
                    self._runner.notify(
                        stored.label,
                        f"{cell.protocol.name} differs from the version first played in "
                        f"{self._store.path}. Its sessions are kept apart, as {stored.label}.",
                    )
                if cell.without_answers:
                    sessions = counted(cell.without_answers, "session")
                    left_out = (
                        f"{cell.protocol.name}: left out {sessions} "
                        f"of '{cell.match}' that never reached a question which the persona needs."
                    )
                    self._runner.notify(left_out, left_out)
                self.progress.total += cell.sessions - each.sessions
        return cells

    def _visits(self, cells: list[PlannedCell]) -> Iterator[VisitJob]:
        runs: dict[str, list[tuple[InRun, PlannedCell, StoredProtocol, int | str]]] = {}
        for cell in cells:
            stored = self._protocols[cell.protocol.fingerprint()]
            if cell.runs is None:
                yield from (VisitJob([SessionJob(cell, stored, each)]) for each in cell.places())
            else:
                for key, in_run in cell.runs.items():
                    runs.setdefault(in_run.run, []).append((in_run, cell, stored, key))
        for parts in sorted(runs.values(), key=lambda parts: parts[0][0].number):
            parts.sort(key=lambda part: part[0].position)
            yield VisitJob(
                [SessionJob(c, stored, c.place(key), at) for at, c, stored, key in parts]
            )

    async def _play_all(self, cells: list[PlannedCell]) -> None:
        visits = self._visits(cells)
        held_elsewhere: list[VisitJob] = []
        starting = asyncio.Lock()

        async def take_jobs() -> None:
            # Sessions that start in one burst queue behind one another on every later page.
            async with starting:
                await asyncio.sleep(self._start_gap_s)
            for visit in visits:
                if not await self._play_visit(visit):
                    held_elsewhere.append(visit)
            while held_elsewhere:
                visit = held_elsewhere.pop()
                while not await self._play_visit(visit):
                    self._runner.notify("busy", "Waiting for sessions that another run is playing.")
                    await asyncio.sleep(BUSY_POLL_S)

        await together(take_jobs() for _ in range(self._workers))

    async def _play_visit(self, visit: VisitJob) -> bool:
        """False if another process is playing its next session."""
        while visit.to_play:
            job, completed = visit.to_play[0], None
            with self._noting_problems(job.cell):
                try:
                    completed = await self._complete(job, visit.completed)
                except SessionBusyError:
                    return False
            del visit.to_play[0]
            if completed is None:
                # With a part missing from its chat, the rest would be another condition.
                if job.cell.carries_chat:
                    break
                continue
            self.progress.completed += 1
            visit.completed.append(completed)
            if job.generation < job.cell.generations:
                place = replace(job.place, parent=completed)
                visit.to_play.append(replace(job, place=place, generation=job.generation + 1))
        return True

    async def _complete(self, job: SessionJob, earlier: Sequence[str]) -> str | None:
        """The ID of the place's completed session, which is played now if need be."""
        found = await self._runner.recorder.write(partial(self._look_up, job))
        if not isinstance(found, LiveSession):
            return found
        return found.id if await self._play(job, found, earlier) else None

    def _look_up(self, job: SessionJob) -> LiveSession | str | None:
        """The session to play, or the ID of a completed one. None if there is to be neither."""
        store = self._store
        latest = latest_attempt(store, job.stored.hash, job.cell.population, job.place)
        if latest:
            _claim(store, latest.session, job)
        if latest and latest.status == Completed.type:
            return latest.session
        if follows_withdrawn(store, job.place):
            self.progress.total -= job.cell.generations - job.generation + 1
            self._runner.notify(
                "withdrawn", "Sessions that depend on someone who withdrew are not played."
            )
        elif job.cell.lineup.needs_person(job.generation):
            self.progress.waiting += 1
        elif latest and latest.status != UNFINISHED and not self._runner.retry_failed:
            self.progress.failures["in an earlier run"] += 1
        else:
            return self._open(job, latest)
        return None

    def _open(self, job: SessionJob, latest: Attempt | None) -> LiveSession:
        recorder = self._runner.recorder
        store, lineup, population = self._store, job.cell.lineup, job.cell.lineup.population
        interface = "watch" if self._runner.watch else "headless"
        self._viewer_quit.raise_if_stopped()
        self._runner.clients.raise_if_stopped(lineup, job.stored.protocol)
        if latest and latest.status == UNFINISHED:
            return recorder.resume(latest.session, interface)
        register_population(store, population)
        place = replace(job.place, attempt=latest.number + 1 if latest else 1)
        occupants = lineup.occupants(store, job.stored.protocol, place)
        # A shadow's pages say who is a model as they did in the session that it follows.
        if not job.cell.shadow:
            place = with_occupants(job.stored.protocol, place, occupants)
        stored = job.stored
        if job.cell.shadow and place.parent:
            # It must be shown what the followed session was, even if a typo was fixed since.
            stored = version_played(store, place.parent)
        session = recorder.start(stored, population, occupants, place, interface)
        _claim(store, session.id, job)
        if model := job.cell.persona_model:
            number = (job.in_run or place.assignment).number
            persona = persona_for(model, place.assignment, job.cell.personas, number)
            add_persona(store, session.id, persona)
        return session

    def _shadows(
        self, cell: PlannedCell, session: LiveSession, parent: str, players: list[Participant]
    ) -> list[Participant]:
        followed, shareable = read_log(self._store, parent), None
        asked = followed_seats(read_seats(self._store, parent), session.seat)
        withholds = not all(model.with_typed_text for model in cell.lineup.models)
        if withholds and (before := events_before_typing(self._store, parent)) is not None:
            shareable = followed[:before]
            self._runner.notify(
                "typed text",
                "What people typed is left out of the shadows' pages. To send it to the model, "
                "add --with-typed-text.",
            )
        shadow = partial(Shadow, session.protocol, followed, cell.probabilities, shareable)
        return [shadow(seat, each if seat in asked else None) for seat, each in enumerate(players)]

    async def _play(self, job: SessionJob, session: LiveSession, earlier: Sequence[str]) -> bool:
        cell = job.cell
        persona = read_persona(self._store, session.id) if cell.persona_model else ""
        seats = self._runner.clients.seats(
            cell.lineup, session, shadow=cell.shadow, persona=persona
        )
        if cell.carries_chat and isinstance(lead := seats[session.seat], LlmParticipant):
            for each in earlier:
                protocol, game = replay_session(self._store, each)
                lead.carry_over(protocol, game.history[read_session(self._store, each).seat])
        players = list(filter(None, seats))
        if cell.shadow and job.place.parent:
            players = self._shadows(cell, session, job.place.parent, players)
        who = f"{session.population}, schedule {session.schedule}"
        who += f", generation {job.generation}" if cell.generations > 1 else ""
        caption = f"{'Model' if cell.lineup.models else 'Bot'}: {who}"
        self.progress.live[session.id] = session
        try:
            if session.preparation:
                await session.preparation.run(session.log)
            if self._runner.watch is None:
                await play_session(session.game, players, session.log)
            elif not await self._runner.watch(session, players, caption):
                quit_ = StudyError("You quit.", "Run the same command to go on.")
                raise self._viewer_quit.stop(quit_)
        except SessionFailedError as failure:
            self.progress.failures[failure.reason.replace("_", " ")] += 1
            self._runner.notify(
                f"{session.population} {failure.reason}",
                f"Failed: {session.protocol.name}, {who}. {failure.detail}",
            )
            return False
        except StudyError as error:
            if (cell.lineup.models or session.preparation) and not isinstance(error, StoreError):
                prepares = paradigm_of(cell.protocol).preparer(cell.protocol)
                first_work = Prepared.type if prepares else Call.type
                discard = partial(discard_if_untouched, self._store, session.id, first_work)
                await self._runner.recorder.write(discard)
            raise
        finally:
            del self.progress.live[session.id]
        if session.game.screened_out:
            self.progress.failures["screened out"] += 1
        if cell.shadow and not _had_a_choice(session, cell):
            self._runner.notify(
                f"{session.protocol.name} has no choice",
                f"A shadow in {session.protocol.name} had nothing to score: "
                "shadows are asked only questions that have listed options.",
            )
        return not session.game.screened_out


def _claim(store: Store, session: str, job: SessionJob) -> None:
    add_twin(store, session, job.place)
    if job.in_run:
        add_to_run(store, session, job.in_run.run)


def _had_a_choice(shadow: LiveSession, cell: PlannedCell) -> bool:
    pages = (step.page for steps in shadow.game.history.values() for step in steps)
    return any(is_asked_of_shadows(page, cell.protocol, cell.probabilities) for page in pages)


def _require_prices(cell: PlannedCell) -> None:
    """The other models in a twin's game come from the database, which holds no prices."""
    for model in cell.lineup.models:
        if not model.prices:
            raise StudyError(
                f"There is a cost budget, but {model.model} also plays and has no prices.",
                "Use --token-budget instead. Or write a study with match = 'human' and a "
                "[[mixes]] entry that gives each model its prices.",
            )
