"""Crosses a study's protocols and factors with its models, settings, bots and mixes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from studytui.agents.apis import check_settings
from studytui.agents.samples import sample_sessions
from studytui.catalog import paradigm_of
from studytui.core.errors import StudyError, suggest
from studytui.core.protocol import Protocol
from studytui.runner.personas import table_note
from studytui.store.runs import run_name
from studytui.store.sessions import Assignment, Place
from studytui.study.crossing import StudyProtocol, study_protocols
from studytui.study.file import Study
from studytui.study.models import Model
from studytui.study.parts import drawn_order, turn_of
from studytui.study.players import AMONG, HUMAN, Lineup, Player
from studytui.tasks.protocol import TaskProtocol


class InRun(NamedTuple):
    """Where a session stands among the visits of one population."""

    run: str
    position: int
    number: int
    """The same in all of a run's parts. It picks the persona from a table."""


@dataclass(frozen=True)
class PlannedCell:
    """One population's sessions of one protocol."""

    protocol: Protocol
    lineup: Lineup
    schedules: range
    match: str | None = None
    """A population whose completed schedules are played, in place of `schedules`."""
    shadow: bool = False
    """The sessions of `match` get shadows, and not twins."""
    matched: dict[str, Assignment] | None = None
    """Those sessions by their IDs, once `resolve` has looked them up."""
    probabilities: bool = False
    """The shadows give the probability of every option."""
    relatives: tuple[str, ...] = ()
    """With factors, the uncrossed protocol and all of its cells. Twins may come from these."""
    chains_of: Protocol | None = None
    """The lineup is the referee of this protocol's chains, and `matched` their last sessions."""
    personas: Mapping[str, str] = field(default_factory=dict)
    """By matched session, the persona that its person's answers filled."""
    without_answers: int = 0
    """People who are left out of `matched`, as they were not asked what the persona needs."""
    runs: Mapping[int | str, InRun] | None = None
    """In a study of several parts: by schedule, or by matched session. Otherwise None."""
    whose: str = ""
    """Its runs are named after this population, also in a part that gives them a partner."""

    @property
    def persona_model(self) -> Model | None:
        """Its model, if the persona differs from session to session."""
        return next((model for model in self.lineup.models if model.persona_varies), None)

    @property
    def carries_chat(self) -> bool:
        return any(model.carry_chat for model in self.lineup.models)

    @property
    def population(self) -> str:
        return self.lineup.population.name

    @property
    def prerequisite(self) -> str | None:
        return paradigm_of(self.protocol).prerequisite(self.protocol)

    @property
    def generations(self) -> int:
        """Each generation of a chain has a shadow of its own."""
        return 1 if self.shadow else paradigm_of(self.protocol).generations(self.protocol) or 1

    @property
    def sessions(self) -> int:
        return len(self.schedules if self.matched is None else self.matched) * self.generations

    @property
    def keys(self) -> Iterable[int | str]:
        """Of its places: their schedules, or the sessions that they match."""
        return self.schedules if self.matched is None else self.matched

    def places(self) -> Iterator[Place]:
        return map(self.place, self.keys)

    def place(self, key: int | str) -> Place:
        """Where a lone session or a chain starts. A schedule is drawn only when it is needed."""
        if isinstance(key, int):
            schedule = paradigm_of(self.protocol).draw_schedule(self.protocol, key)
            return Place(Assignment(key, schedule))
        assert self.matched
        if self.shadow:
            return Place(self.matched[key], key, "shadow")
        return Place(self.matched[key], key if self.chains_of else None)


@dataclass(frozen=True)
class Plan:
    """All that one model, bot or mix is to play. It gets one progress bar."""

    name: str
    cells: list[PlannedCell]

    @property
    def models(self) -> list[Model]:
        return [model for cell in self.cells for model in cell.lineup.models]


def persona_notes(plans: Iterable[Plan]) -> list[str]:
    """One for each table of personas."""
    notes = (
        table_note(model, None if cell.match else len(cell.schedules))
        for plan in plans
        for cell in plan.cells
        if (model := cell.persona_model) and model.personas
    )
    return list(dict.fromkeys(notes))


def plan_study(study: Study, folder: Path, bot_population: str | None = None) -> list[Plan]:
    """`folder` is where the study's relative paths start."""
    # A game with a person is left to `play`. A chain with one has other generations to run.
    mixes = [mix.lineup() for mix in study.mixes if mix.generations or not mix.lineup().has_person]
    if not (study.models or study.bots or mixes or study.referee):
        raise StudyError("Nobody is named to play.", "Add --model NAME, or --bot random.")
    protocols = study_protocols(study, folder)
    relatives: dict[str, tuple[str, ...]] = {}
    has_runs = len(study.parts) > 1 and not study.shadow
    for each in protocols:
        # A twin in a visit of several parts has its person's conditions, and no others.
        if each.levels and not (study.shadow or has_runs):
            relatives[each.base] = (*relatives.get(each.base, [each.base]), each.protocol.name)
    _check_protocols(study, protocols)

    def cells(lineup: Lineup, only: Iterable[str] | None = None) -> list[PlannedCell]:
        match, shadow, chosen = study.shadow or study.match, bool(study.shadow), []
        own = [each for each in protocols if only is None or each.entry.name in only]
        runs, whose = _assign_runs(study, own) if has_runs else {}, lineup.population.name
        for each in own:
            seated = lineup if shadow else lineup.with_partner(each.part.partner)
            matched = match
            # People are found in any mix. Anyone else is sought with the same partner.
            if seated is not lineup and match not in (None, HUMAN):
                matched = f"{match}{AMONG}{seated.players[-1].name}"
            seated.check(each.protocol)
            numbers = runs.get(each.protocol.name, ())
            schedules = range(study.first_schedule, study.first_schedule + (len(numbers) or each.n))
            cell = PlannedCell(each.protocol, seated, schedules, matched, shadow, whose=whose)
            cell = replace(cell, relatives=relatives.get(each.base, ()))
            if has_runs:
                in_runs = (InRun(run_name(whose, n), at, n) for n, at in numbers)
                cell = replace(cell, runs=dict(zip(schedules, in_runs, strict=True)))
            chosen.append(checked(replace(cell, probabilities=study.probabilities)))
        return sorted(chosen, key=lambda cell: cell.prerequisite is not None)

    plans = []
    for model in study.models:
        plans.append(plan := Plan(model.population or model.model, []))
        for varied, variant in study.varied(model):
            lineup = Lineup((Player(llm=varied),), name=varied.population)
            plan.cells.extend(cells(lineup, variant.protocols))
    bots = [Lineup((Player(bot=bot.casefold()),), name=bot_population) for bot in study.bots]
    plans += [Plan(lineup.population.name, cells(lineup)) for lineup in (*bots, *mixes)]
    _refuse_repeats([cell for plan in plans for cell in plan.cells])
    if study.referee:
        chains = [cell for plan in plans for cell in plan.cells]
        plans.append(_plan_referee(study.referee, [each.protocol for each in protocols], chains))
    return plans


def _plan_referee(
    referee: Player, protocols: Iterable[Protocol], chains: list[PlannedCell]
) -> Plan:
    lineup, cells = Lineup((referee,)), []
    for protocol in protocols:
        if refereeing := paradigm_of(protocol).referee_protocol(protocol):
            lineup.check(refereeing)
            own = [cell for cell in chains if cell.protocol == protocol]
            if any(each.name == referee.name for cell in own for each in cell.lineup.players):
                raise StudyError(
                    f"{referee.name} is the study's referee, and also plays {protocol.name}.",
                    "Name another referee: a judge would favour what its own choices trained.",
                )
            planned = range(1, 1 + sum(len(cell.schedules) for cell in own))
            cells.append(PlannedCell(refereeing, lineup, planned, chains_of=protocol))
    if not cells:
        raise StudyError(
            "The study names a referee, and none of its protocols has a part for one.",
            "Remove it. A referee judges preference chains of two generations or more.",
        )
    return Plan(f"{lineup.population.name} as referee", cells)


def _check_protocols(study: Study, protocols: list[StudyProtocol]) -> None:
    listed = [entry.name for part in study.all_parts for entry in part.protocols]
    for variant in study.settings:
        for name in set(variant.protocols or ()) - set(listed):
            raise StudyError(
                f"The study's [[settings]] name '{name}', which is not among its protocols.",
                suggest(name, listed),
            )


def checked(cell: PlannedCell) -> PlannedCell:
    """Raises the reason if its players cannot do what it asks."""
    protocol, paradigm = cell.protocol, paradigm_of(cell.protocol)
    is_plain = paradigm.seats(protocol) == 1 and not paradigm.generations(protocol)
    if cell.shadow and not (is_plain or cell.probabilities or isinstance(protocol, TaskProtocol)):
        raise StudyError(
            f"{protocol.name} cannot be shadowed, since it is a chain or has several players.",
            "Use --match to play the same schedules, or add --probabilities to score choices.",
        )
    if cell.shadow and len(cell.lineup.players) > 1:
        raise StudyError(
            "A shadow is one model or bot, so a mix of players cannot be one.",
            "Remove the study's [[mixes]], or add --model NAME.",
        )
    for model in cell.lineup.models:
        check_settings(model, probabilities=cell.probabilities)
        if model.carry_chat and (cell.runs is None or cell.prerequisite):
            raise StudyError(
                f"{model.model} has carry_chat, and cannot come to {protocol.name} from an earlier "
                "part.",
                "Remove it. It is for a study with [[parts]], and not for shadows or for a "
                "protocol that waits for another's results.",
            )
        if model.persona_varies and not (model.personas or cell.match):
            raise StudyError(
                f"Nothing fills the placeholders in the persona of {model.model}.",
                "Add --personas FILE to fill them from a table, or --match human to fill them "
                "from each person's answers to the demographic questions.",
            )
    return cell


def _refuse_repeats(cells: list[PlannedCell]) -> None:
    pairs = Counter((cell.protocol.name, cell.population) for cell in cells)
    for (protocol, population), count in pairs.items():
        if count > 1:
            raise StudyError(
                f"The study has '{population}' play {protocol} {count} times over.",
                "Remove the repeat. To compare one model on two servers, "
                "give each a population name of its own.",
            )


def _assign_runs(
    study: Study, protocols: Sequence[StudyProtocol]
) -> dict[str, list[tuple[int, int]]]:
    """By protocol, the number of each run that it gets, with the position of its part in that run.

    There are as many as the largest part needs. They are dealt in blocks, as people are.
    """
    parts = {
        part.label: [p for p in protocols if p.part.label == part.label] for part in study.parts
    }
    count = max(sum(each.n for each in own) for own in parts.values())
    numbers = range(study.first_schedule, study.first_schedule + count)
    orders = [drawn_order(study.parts, str(number)) for number in numbers]
    assigned: dict[str, list[tuple[int, int]]] = {each.protocol.name: [] for each in protocols}
    for label, own in parts.items():
        if not own:
            continue
        blocks, rounds = min(each.n for each in own), -(-count // sum(each.n for each in own))
        places = sorted(
            (turn_of(each.protocol.name, each.n, filled, blocks), each.protocol.name)
            for each in own
            for filled in range(each.n * rounds)
        )
        for number, order, (_, name) in zip(numbers, orders, places, strict=False):
            assigned[name].append((number, order.index(label)))
    return assigned


def refuse_unused_settings(plans: Sequence[Plan]) -> None:
    """A setting that applies to some of the run's models or protocols is used."""
    players = [(cell, m) for plan in plans for cell in plan.cells for m in cell.lineup.models]
    asking = [(cell, model) for cell, model in players if model.top_logprobs]
    if asking and all(_why_no_logprobs(*each) for each in asking):
        raise StudyError(
            f"--top-logprobs (top_logprobs) has no effect, since {_why_no_logprobs(*asking[0])}.",
            "Leave it out.",
        )
    sharing = [(cell, model) for cell, model in players if model.with_typed_text]
    if sharing and not any(_may_send_typed_text(*each) for each in sharing):
        raise StudyError(
            "--with-typed-text (with_typed_text) has no effect, since there is no shadow, and no "
            "persona that is filled from people's answers.",
            "Leave it out.",
        )
    addressed = [model for _, model in players if model.base_url]
    with_key = [model for _, model in players if model.key_env or model.key_env_of_file]
    for key, given in (("base_url", addressed), ("key_env", with_key)):
        if given and all(model.is_local for model in given):
            raise StudyError(
                f"--{key.replace('_', '-')} ({key}) has no effect, since --api local runs the "
                "model on this computer.",
                "Leave it out. For a server such as Ollama, leave out --api local instead.",
            )


def _may_send_typed_text(cell: PlannedCell, model: Model) -> bool:
    return cell.shadow or (model.persona_varies and not model.personas)


def _why_no_logprobs(cell: PlannedCell, model: Model) -> str | None:
    if model.options_only or cell.probabilities:
        flag = "--options-only" if model.options_only else "--probabilities"
        return f"{flag} gives the probability of every option"
    if model.api == "messages":
        return "the messages API gives no log-probabilities"
    if not _may_want_probabilities(cell.protocol):
        return f"no page of {cell.protocol.name} logs probabilities"
    return None


def _may_want_probabilities(protocol: Protocol) -> bool:
    # With no bot to play it, its pages cannot be known beforehand.
    return not paradigm_of(protocol).bots_for(protocol) or any(
        step.page.wants_probabilities
        for sample in sample_sessions(protocol, "direct")
        for step in sample.steps
    )
