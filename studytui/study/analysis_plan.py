"""What a study commits to before its data: design, wording, n, exclusions and tests."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from studytui.catalog import find_bots, paradigm_of
from studytui.core.errors import StudyError, suggest
from studytui.core.population import HUMANS, Population
from studytui.core.protocol import Protocol
from studytui.core.records import Json, content_hash
from studytui.core.settings_file import Key, mistake_in
from studytui.study.crossing import Design, designs_of, study_protocols
from studytui.study.file import Study
from studytui.study.hypotheses import CHANCE, PROTOCOL, Hypothesis, Side
from studytui.study.players import PEOPLE, Lineup, Player, refereed_name

if TYPE_CHECKING:
    from studytui.core.scoring import Measure

LIKE_A_TYPO = 0.8
"""A population's name that is this similar to a known one is taken for a misspelling of it."""


@dataclass(frozen=True)
class AnalysisPlan:
    path: Path
    study: Study
    protocols: Mapping[str, Protocol]
    """By name, as is `sizes`."""
    sizes: Mapping[str, int]
    populations: tuple[Population, ...]
    """Those that the study file lists."""
    hypotheses: tuple[Hypothesis, ...] = ()
    """Each side names its protocol, and names are spelt as the results spell them."""
    designs: tuple[Design, ...] = ()
    """With factors, one for each protocol that the study lists. `protocols` are their cells."""
    parts: Mapping[str, str] = field(default_factory=dict)
    """By a protocol's name, its part. Empty in a study of one."""

    @property
    def listed(self) -> dict[str, Mapping[str, tuple[str, ...]]]:
        """The protocols before they are crossed, as a side names them, with their factors."""
        crossed = {cell.protocol: each for each in self.designs for cell in each.cells}
        listed: dict[str, Mapping[str, tuple[str, ...]]] = {}
        for name in self.protocols:
            if name in crossed:
                listed[crossed[name].base] = crossed[name].factors
            else:
                listed[name] = {}
        return listed

    def protocols_of(self, side: Side) -> list[Protocol]:
        """The cells that have the side's levels, or else its one protocol."""
        cells = (c for each in self.designs if each.base == side.protocol for c in each.cells)
        names = [c.protocol for c in cells if c.levels.items() >= (side.levels or {}).items()]
        return [self.protocols[name] for name in names or [side.protocol or ""]]

    def measure_of(self, hypothesis: Hypothesis) -> "Measure":
        protocol = self.protocols_of(hypothesis.terms()[0].side)[0]
        return _measures_of(protocol)[hypothesis.measure.casefold()]

    def content(self) -> Json:
        """Servers, prices, pay and descriptions are left out, as they decide no result."""
        study = self.study
        content: Json = {
            "protocols": {name: each.fingerprint() for name, each in self.protocols.items()},
            "populations": {each.name: each.settings for each in self.populations},
            "n": dict(self.sizes),
            "schedules": [study.first_schedule, study.match, study.shadow],
            "exclusions": study.exclude.stored(),
            "hypotheses": [each.stored() for each in self.hypotheses],
        }
        if self.parts:
            content["parts"] = [
                {
                    "protocols": [name for name in self.parts if self.parts[name] == part.label],
                    "block": part.block,
                    "nuisance factors": [each.name for each in part.factors if each.nuisance],
                }
                for part in study.parts
            ]
        elif self.designs:
            content["nuisance factors"] = list(self.designs[0].nuisance)
        return content

    def fingerprint(self) -> str:
        # The word keeps spreadsheets from reading a hash such as 12e345 as a number.
        return f"plan-{content_hash(self.content())}"

    def mistake(self, key: Key, remedy: str) -> StudyError:
        """In a hypothesis, whose position begins the key."""
        return mistake_in(self.path, ("hypotheses", *key), remedy)

    def check_populations(self, stored: Collection[str], *, strict: bool) -> list[str]:
        """Warns of names that may yet be run or imported. `strict` refuses a misspelt one."""
        known = [*(each.name for each in self.populations), *self.study.other_populations, *stored]
        known += [HUMANS.name, *(bot for p in self.protocols.values() for bot in find_bots(p))]
        warnings = []
        for index, hypothesis in enumerate(self.hypotheses):
            for key, side in hypothesis.sides.items():
                if populations_named(name := side.population, known):
                    continue
                spellings = {n.casefold(): n for each in known for n in (each, _model_of(each))}
                close = get_close_matches(name.casefold(), spellings, 1, LIKE_A_TYPO)
                if strict and close:
                    raise self.mistake(
                        (index, key, "population"),
                        f"There is no population '{name}'. Did you mean '{spellings[close[0]]}'? "
                        f'If it is another, add other_populations = ["{name}"] at the top.',
                    )
                warnings.append(
                    f"{self.path.name} plans a test of '{name}', which is neither among its "
                    "players nor in the database. The test waits for sessions under that name."
                )
        return list(dict.fromkeys(warnings))


def populations_named(name: str, among: Collection[str]) -> list[str]:
    """That population, or else all that are this model with some settings."""
    if name in among:
        return [name]
    wanted, names = name.strip().casefold(), dict.fromkeys(among)
    same = [each for each in names if each.casefold() == wanted]
    return same or [each for each in names if _model_of(each).casefold() == wanted]


def plan_of(path: Path, study: Study) -> AnalysisPlan:
    """Names any mistake in a hypothesis that shows without the database."""
    loaded, populations = study_protocols(study, path.parent, path), list(_populations(study))
    if study.referee:
        referee = Lineup((study.referee,))
        loaded += [
            replace(each, protocol=refereeing)
            for each in loaded
            if (refereeing := paradigm_of(each.protocol).referee_protocol(each.protocol))
        ]
        populations += [
            replace(referee.population, name=refereed_name(each.name, referee))
            for each in populations
        ]
    plan = AnalysisPlan(
        path,
        study,
        protocols={each.protocol.name: each.protocol for each in loaded},
        sizes={each.protocol.name: each.n for each in loaded},
        populations=tuple(populations),
        designs=tuple(designs_of(loaded)),
        parts={each.protocol.name: each.part.label for each in loaded if len(study.parts) > 1},
    )
    return replace(plan, hypotheses=tuple(_checked(plan, i) for i in range(len(study.hypotheses))))


def _populations(study: Study) -> Iterator[Population]:
    if study.lab and not any(mix.seats and mix.lineup().has_person for mix in study.mixes):
        yield replace(PEOPLE, name=study.lab.population).population
    for model in study.models:
        yield from (varied.as_population() for varied, _ in study.varied(model))
    yield from (Player(bot=bot.casefold()).as_population() for bot in study.bots)
    yield from (mix.lineup().population for mix in study.mixes)


def _checked(plan: AnalysisPlan, index: int) -> Hypothesis:
    written = plan.study.hypotheses[index]
    bases = {key: _bases_of(plan, index, key) for key in written.sides}
    effect = {}
    for base in (base for own in bases.values() for base in own):
        effect = _checked_effect(plan, base, written.effect or {}, index)
    sides = {key: _checked_side(plan, bases[key], effect, index, key) for key in written.sides}
    if sides["a"] == sides.get("b"):
        raise plan.mistake((index, "b"), "Side b is the same as side a. Change one.")
    written = written.model_copy(update={**sides, "effect": effect or None})
    protocols = [each for term in written.terms() for each in plan.protocols_of(term.side)]
    one_population = len({side.population for side in sides.values()}) == 1
    if one_population and len({each.name for each in protocols}) < len(protocols):
        remedy = "Side b shares sessions with side a. Give each its own level of one factor."
        raise plan.mistake((index, "b"), remedy)
    if len({each.paradigm for each in protocols}) > 1:
        raise plan.mistake((index, "b"), "a and b must be the same kind of task.")
    for protocol in protocols:
        measures = _measures_of(protocol)
        if (measure := measures.get(written.measure.casefold())) is None:
            nearest = suggest(written.measure, (each.name for each in measures.values()))
            remedy = f"{protocol.name} has no measure '{written.measure}'. {nearest}"
            raise plan.mistake((index, "measure"), remedy)
        if written.b == CHANCE and not (measure.has_chance and measure.chance_applies(protocol)):
            remedy = f"{measure.name} has no chance level in {protocol.name}. Give a number."
            raise plan.mistake((index, "b"), remedy)
        is_share = measure.binary and not effect
        if is_share and isinstance(written.b, float) and not 0 <= written.b <= 1:
            raise plan.mistake((index, "b"), f"{measure.name} is a share, from 0 to 1.")
        if measure.scale(protocol) != measure.scale(protocols[0]):
            remedy = f"These protocols score {measure.name} on different scales. Choose another."
            raise plan.mistake((index, "measure"), remedy)
        written = written.model_copy(update={"measure": measure.name})
    return written


def _bases_of(plan: AnalysisPlan, index: int, key: str) -> list[str]:
    """The listed protocol that a side is about, or the two that its effect compares."""
    written, listed = plan.study.hypotheses[index], plan.listed
    side, effect = written.sides[key], written.effect or {}
    for name, pair in effect.items():
        if name.casefold() == PROTOCOL:
            return [_checked_protocol(plan, each, (index, "effect", name)) for each in pair]
    if side.protocol is not None:
        return [_checked_protocol(plan, side.protocol, (index, key, PROTOCOL))]

    def fits(base: str) -> bool:
        protocol = plan.protocols_of(Side(population=side.population, protocol=base))[0]
        has_factors = all(_as_spelt(name, listed[base]) for name in (*effect, *(side.levels or {})))
        return has_factors and written.measure.casefold() in _measures_of(protocol)

    if len(bases := list(filter(fits, listed)) or list(listed)) > 1:
        remedy = f"The study has several protocols, so name one: {', '.join(bases)}."
        raise plan.mistake((index, key, PROTOCOL), remedy)
    return bases


def _checked_effect(
    plan: AnalysisPlan, base: str, written: Mapping[str, tuple[str, str]], index: int
) -> dict[str, tuple[str, str]]:
    effect = {}
    for name, pair in written.items():
        (factor, first), (_, second) = (
            _checked_level(plan, base, name, each, (index, "effect", name)) for each in pair
        )
        if first == second or factor in effect:
            raise plan.mistake((index, "effect"), f"Name two levels of {factor}, once each.")
        effect[factor] = (first, second)
    return effect


def _checked_side(
    plan: AnalysisPlan, bases: list[str], effect: Collection[str], index: int, key: str
) -> Side:
    side = plan.study.hypotheses[index].sides[key]
    written = dict(side.levels or {})
    if side.protocol is not None or PROTOCOL not in effect:
        written[PROTOCOL] = bases[0]
    levels = dict(
        sorted(
            _checked_level(plan, base, name, level, (index, key, name))
            for base in bases
            for name, level in written.items()
        )
    )
    for factor in levels.keys() & effect:
        remedy = f"The effect is of {factor}, so a side cannot hold it fixed. Remove it there."
        raise plan.mistake((index, key, factor), remedy)
    listed = populations_named(side.population, [each.name for each in plan.populations])
    if len(listed) > 1:
        remedy = f"That model has several settings. Name one of: {'; '.join(listed)}."
        raise plan.mistake((index, key, "population"), remedy)
    population = listed[0] if listed else side.population.strip()
    protocol = levels.pop(PROTOCOL, None)
    return Side(population=population, protocol=protocol, levels=levels or None)


def _checked_level(
    plan: AnalysisPlan, base: str, name: str, typed: str, key: Key
) -> tuple[str, str]:
    """A factor of `base` and its level, as the study spells them. The protocol is a factor too."""
    if name.casefold() == PROTOCOL:
        return PROTOCOL, _checked_protocol(plan, typed, key)
    factors, whose = plan.listed[base], base if plan.parts else "The study"
    if (factor := _as_spelt(name, factors)) is None:
        nearest = suggest(name, [PROTOCOL, *factors])
        raise plan.mistake(key, f"{whose} has no factor '{name}'. {nearest}")
    if (level := _as_spelt(typed, factors[factor])) is None:
        nearest = suggest(typed, factors[factor])
        raise plan.mistake(key, f"{factor} has no level '{typed}'. {nearest}")
    return factor, level


def _checked_protocol(plan: AnalysisPlan, typed: str, key: Key) -> str:
    typed = PurePath(typed.strip()).name.removesuffix(".toml")
    if (name := _as_spelt(typed, plan.listed)) is None:
        nearest = suggest(typed, plan.listed)
        raise plan.mistake(key, f"'{typed}' is not among the study's protocols. {nearest}")
    return name


def _measures_of(protocol: Protocol) -> dict[str, "Measure"]:
    """By their names in lower case."""
    return {each.name.casefold(): each for each in paradigm_of(protocol).scoring(protocol).measures}


def _as_spelt(typed: str, names: Collection[str]) -> str | None:
    return {each.casefold(): each for each in names}.get(typed.strip().casefold())


def _model_of(population: str) -> str:
    """A model's population is named as in "gpt-6-luna (direct)"."""
    return population.partition(" (")[0] if population.endswith(")") else population
