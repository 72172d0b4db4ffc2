"""A study file: protocols, and who plays them."""

from copy import deepcopy
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    Field,
    StrictBool,
    StrictInt,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from studytui.catalog import built_in_studies
from studytui.core.errors import StudyError, suggest
from studytui.core.protocol import KeyProblem, Name, refuse_repeats
from studytui.core.records import Json, Record
from studytui.core.settings_file import key_and_line, mistake_in, read_toml, validate
from studytui.store.exclusion_rules import ExclusionRules
from studytui.study.hypotheses import Hypothesis, with_levels_gathered
from studytui.study.lab_settings import Lab
from studytui.study.models import IN_A_FILE, Budget, Model, Settings
from studytui.study.parts import Factors, Part, Parts, ProtocolEntry, SessionCount
from studytui.study.players import HUMAN, Mix, Player

MAX_HYPOTHESES = 200
MAX_TEMPERATURES = 100


class Variant(Settings):
    """Settings that every model is run with, on all protocols or on those named."""

    protocols: tuple[str, ...] | None = None

    def applied_to(self, model: Model, *, several: bool) -> Model:
        own, varied = model.chosen(), self.chosen()
        own_params, varied_params = own.pop("params", {}), varied.pop("params", {})
        for name in (own.keys() & varied.keys()) | (own_params.keys() & varied_params.keys()):
            raise StudyError(
                f"'{name}' is set for {model.model} and also in the study's [[settings]].",
                "Set it in one place only.",
            )
        changed = Model.model_validate(
            model.model_dump() | varied | {"params": own_params | varied_params}
        )
        if several and model.population:
            name = f"{model.population} ({changed.describe()})"
            return changed.model_copy(update={"population": name})
        return changed


class Study(Record):
    description: str = ""
    protocols: tuple[ProtocolEntry, ...] = ()
    factors: Factors = ()
    parts: Parts = ()
    n: SessionCount = 1
    """For each protocol, and with factors for each cell."""
    first_schedule: Annotated[StrictInt, Field(ge=1, le=10**9)] = 1
    """Gives each site or station a range of schedules of its own."""
    match: Name | None = None
    """Play the schedules that this population completed, instead of 1 to n."""
    shadow: Name | None = None
    """Follow this population's sessions, and log what would have been picked."""
    probabilities: StrictBool = False
    """The shadows also give the probability of every option."""
    models: tuple[Model, ...] = ()
    settings: tuple[Variant, ...] = ()
    bots: tuple[Name, ...] = ()
    mixes: tuple[Mix, ...] = ()
    referee: Player | None = None
    """Judges what each complete chain has made, in a task that has such a part."""
    budget: Budget = Field(default_factory=Budget)
    lab: Lab | None = None
    exclude: ExclusionRules = Field(default_factory=ExclusionRules)
    hypotheses: tuple[Hypothesis, ...] = Field(default=(), max_length=MAX_HYPOTHESES)
    other_populations: tuple[str, ...] = ()
    """Those that hypotheses name and this file does not play, such as imported people."""

    @property
    def all_parts(self) -> tuple[Part, ...]:
        """A study without `[[parts]]` has one."""
        return self.parts or (Part(protocols=self.protocols, factors=self.factors),)

    def varied(self, model: Model) -> list[tuple[Model, Variant]]:
        """The model under each of the study's `[[settings]]`."""
        several = len(self.settings) > 1
        variants = self.settings or (Variant(),)
        return [(each.applied_to(model, several=several), each) for each in variants]

    @field_validator("models", "settings", mode="wrap")
    @classmethod
    def _one_for_each_temperature(cls, entries: Any, check: ValidatorFunctionWrapHandler) -> Any:
        if not isinstance(entries, list):
            return check(entries)
        spread = list(map(_at_each_temperature, entries))
        # Each is first checked in its entry's place, so that a mistake gets the right line.
        for position in range(max(map(len, spread), default=0)):
            check([each[min(position, len(each) - 1)] for each in spread])
        return check([entry for each in spread for entry in each])

    @field_validator("hypotheses", mode="before")
    @classmethod
    def _sides_may_name_levels(cls, hypotheses: Any, info: ValidationInfo) -> Any:
        # Faulty factors are missing from the data, and are then the only mistake to report.
        has_none = info.data.get("factors") == () and info.data.get("parts") == ()
        if has_none or not isinstance(hypotheses, list):
            return hypotheses
        return list(map(with_levels_gathered, hypotheses))

    @field_validator("hypotheses")
    @classmethod
    def _names_differ(cls, hypotheses: tuple[Hypothesis, ...]) -> tuple[Hypothesis, ...]:
        refuse_repeats(each.name for each in hypotheses)
        return hypotheses

    @field_validator("referee")
    @classmethod
    def _is_one_agent(cls, referee: Player | None) -> Player | None:
        if referee and (referee.kind == HUMAN or referee.count > 1):
            raise ValueError('Name one model or bot, as in referee = { model = "NAME" }.')
        if referee and referee.llm and referee.llm.persona_varies:
            raise ValueError("A referee's persona takes no placeholders. Write it out in full.")
        return referee

    @model_validator(mode="after")
    def _lists_its_tasks_one_way(self) -> Self:
        if not (self.protocols or self.parts):
            raise KeyProblem("protocols", 'Name at least one, as in protocols = ["hiring"].')
        if self.parts and self.protocols:
            raise KeyProblem("protocols", "The study has [[parts]]. Move this line into one.")
        if self.parts and self.factors:
            raise KeyProblem(
                "factors", "The study has [[parts]]. Write [[parts.factors]] below one of them."
            )
        return self

    @model_validator(mode="after")
    def _counts_what_it_excludes_by(self) -> Self:
        if self.exclude.needs_activity and self.lab and not self.lab.browser.record_activity:
            raise KeyProblem(
                "exclude",
                "Pastes and time away are not being counted. "
                "Add record_activity = true under [lab.browser].",
            )
        return self

    @model_validator(mode="after")
    def _has_choices_to_score(self) -> Self:
        if self.probabilities and not self.shadow:
            raise KeyProblem(
                "probabilities",
                "Probabilities are given for choices that others have made. Say whose, as in "
                '--shadow human (in a study: shadow = "human").',
            )
        return self


def _at_each_temperature(entry: Any) -> list[Any]:
    listed = entry.get("temperature") if isinstance(entry, dict) else None
    if not isinstance(listed, list) or not 0 < len(listed) <= MAX_TEMPERATURES:
        return [entry]
    spread = [entry | {"temperature": each} for each in listed]
    if isinstance(entry.get("population"), str):
        for each in spread:
            each["population"] += _temperature_label(each["temperature"])
    return spread


def at_one_temperature(models: list[Json], temperature: float) -> list[Json]:
    """For a flag that replaces a list of temperatures. No name may keep one from the list."""
    changed: list[Json] = []
    for model in models:
        name, label = model.get("population", ""), _temperature_label(model.get("temperature"))
        new = model | {"temperature": temperature}
        if name.endswith(label):
            new["population"] = name.removesuffix(label) + _temperature_label(temperature)
        if new not in changed:
            changed.append(new)
    return changed


def _temperature_label(temperature: object) -> str:
    return f" (temperature={str(temperature).removesuffix('.0')})"


def is_study(content: Json) -> bool:
    keys = {"protocols", "parts", "only", "factors", "models", "bots", "mixes", "lab"}
    return not keys.isdisjoint(content) or _extended(content) in built_in_studies()


def _extended(content: Json) -> str:
    return str(content.get("extends")).strip().casefold()


def _with_inherited(path: Path, content: Json) -> Json:
    """The keys of the built-in study that it extends, with `only` those parts, and then its own."""
    studies, name = built_in_studies(), _extended(content)
    if "extends" not in content:
        raise mistake_in(
            path, ["only"], 'It picks parts of a built-in study. Add extends = "classics".'
        )
    if name not in studies:
        raise mistake_in(
            path, ["extends"], f"A study extends a built-in study. {suggest(name, studies)}"
        )
    inherited = read_toml(studies[name])
    if "only" in content:
        parts = {Part.model_validate(each).label: each for each in inherited.get("parts", ())}
        if not (parts and content["only"] and isinstance(content["only"], list)):
            raise mistake_in(
                path, ["only"], f"List some of the parts of {name}: {', '.join(parts) or 'none'}."
            )
        wanted = [str(each).strip().casefold() for each in content["only"]]
        if unknown := [each for each in wanted if each not in parts]:
            raise mistake_in(
                path, ["only"], f"{name} has no part '{unknown[0]}'. {suggest(unknown[0], parts)}"
            )
        inherited["parts"] = [parts[each] for each in wanted]
    own = {key: value for key, value in content.items() if key not in ("extends", "only")}
    if "parts" in own:
        raise mistake_in(
            path, ["parts"], f"To add parts, start from: studytui protocols new NAME --from {name}"
        )
    return inherited | own


def read_study(path: Path) -> Study | None:
    """None if the file is no study, such as a protocol."""
    return parse_study(path, content) if is_study(content := read_toml(path)) else None


def parse_study(path: Path, content: Json) -> Study:
    content = deepcopy(content)
    if content.keys() & {"extends", "only"}:
        content = _with_inherited(path, content)
    lists = [content[key] for key in ("models", "settings") if isinstance(content.get(key), list)]
    for entry in chain(*lists):
        if isinstance(entry, dict) and isinstance(entry.get("personas"), str):
            entry["personas"] = str(path.parent / entry["personas"].replace("\\", "/"))
    return validate(Study, content, partial(key_and_line, path), IN_A_FILE)
