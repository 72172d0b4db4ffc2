"""`studytui run`: its flags, which describe a study or change one."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from studytui.cli.shared import DEFAULT_DB, DbOption, TargetArgument, importing, tell
from studytui.core.errors import StudyError

if TYPE_CHECKING:
    from studytui.core.settings_file import Key
    from studytui.study.file import Study
    from studytui.study.models import Model


_FLAGS = {
    "n": "-n",
    "bots": "--bot",
    "params": "--param",
    "cached_input": "--cached-price",
    "cache_write": "--cache-write-price",
}
"""For the keys of a study whose flag has another name."""


def _under(heading: str | None) -> Callable[..., Any]:
    """Makes options that `--help` lists under one heading."""

    def option(metavar: str | None, help: str, *names: str) -> Any:
        return typer.Option(
            *names,
            metavar=metavar,
            help=help,
            show_default=False,
            case_sensitive=False,
            rich_help_panel=heading,
        )

    return option


_option = _under(None)
_setting = _under("How the model answers (each setting makes a population of its own)")
_server = _under("The server")
_cost = _under("Cost")

ModelOption = Annotated[str | None, _option("NAME", "The language model that plays.", "--model")]
BaseUrlOption = Annotated[
    str | None,
    _server(
        "URL", "A server, or a provider such as anthropic. Default: OPENAI_BASE_URL, or OpenAI."
    ),
]
PromptingOption = Annotated[
    Literal["direct", "cot", "json", "tool"] | None,
    _setting(None, "Answer at once, reason first, write JSON, or call a tool. Default: direct."),
]


def run(
    context: typer.Context,
    target: TargetArgument,
    model: ModelOption = None,
    bot: Annotated[str | None, _option("NAME", "A fixed rule that plays, such as random.")] = None,
    n: Annotated[int | None, _option("N", "How many sessions in all. Default: 1.", "-n")] = None,
    match: Annotated[
        str | None, _option("POPULATION", "Play a twin of each of its sessions, with their luck.")
    ] = None,
    shadow: Annotated[
        str | None,
        _option("POPULATION", "Follow its sessions, and log what would have been picked."),
    ] = None,
    probabilities: Annotated[
        bool, _option(None, "With --shadow, log each option's probability.", "--probabilities")
    ] = False,
    population: Annotated[str | None, _option("NAME", "Their name in the results.")] = None,
    prompting: PromptingOption = None,
    temperature: Annotated[float | None, _setting("T", "Default: the server's.")] = None,
    persona: Annotated[
        str | None,
        _setting("TEXT", "Who the model is to be. It may hold placeholders, such as {age}."),
    ] = None,
    personas: Annotated[
        str | None,
        _setting("FILE", "A CSV that fills them. Default: each twinned person's answers."),
    ] = None,
    reasoning_effort: Annotated[str | None, _setting("LEVEL", "Such as low or high.")] = None,
    max_tokens: Annotated[int | None, _setting("N", "A cap on each reply's tokens.")] = None,
    param: Annotated[
        list[str] | None, _setting("KEY=VALUE", "Another request field. Can be repeated.")
    ] = None,
    api: Annotated[
        Literal["chat", "responses", "messages", "completions", "local"] | None,
        _setting(None, "The server's API, or local to run the model here. Default: chat."),
    ] = None,
    options_only: Annotated[
        bool, _setting(None, "Let an open model choose only among the options.", "--options-only")
    ] = False,
    with_typed_text: Annotated[
        bool,
        _setting(None, "Send what people typed, in a shadow or a persona.", "--with-typed-text"),
    ] = False,
    base_url: BaseUrlOption = None,
    key_env: Annotated[
        str | None, _server("VARIABLE", "The variable that holds the key. Default: the provider's.")
    ] = None,
    concurrency: Annotated[int | None, _server("N", "Sessions at once. Default: 8.")] = None,
    requests_per_minute: Annotated[float | None, _server("N", "A rate limit.")] = None,
    timeout: Annotated[
        float | None, _server("SECONDS", "The longest wait for one reply. Default: 600.")
    ] = None,
    retries: Annotated[
        int | None, _server("N", "How often a failed request is sent again. Default: 12.")
    ] = None,
    asks: Annotated[
        int | None, _server("N", "Unclear replies to one page before a session fails. Default: 3.")
    ] = None,
    top_logprobs: Annotated[
        int | None,
        _server("N", "Token probabilities to ask for, in tasks that use them. Default: 20."),
    ] = None,
    allow_context_loss: Annotated[
        bool,
        _server(
            None,
            "Go on when the server drops part of a chat. Each such call is marked.",
            "--allow-context-loss",
        ),
    ] = False,
    prices: Annotated[
        tuple[float, float] | None, _cost("INPUT OUTPUT", "The prices of a million tokens.")
    ] = None,
    cached_price: Annotated[
        float | None, _cost("PRICE", "The price of a million cached input tokens, if lower.")
    ] = None,
    cache_write_price: Annotated[
        float | None,
        _cost(
            "PRICE", "The price of a million tokens written to the cache. Default: 1.25 x INPUT."
        ),
    ] = None,
    token_budget: Annotated[int | None, _cost("N", "Stop at this many tokens in all.")] = None,
    cost_budget: Annotated[float | None, _cost("AMOUNT", "Stop at this cost in all.")] = None,
    retry_failed: Annotated[
        bool, _option(None, "Give each failed session another attempt.", "--retry-failed")
    ] = False,
    dry_run: Annotated[
        bool, _option(None, "Estimate calls, tokens and cost, and play nothing.", "--dry-run")
    ] = False,
    watch: Annotated[
        bool, _option(None, "Show the sessions, one by one, in the real app.", "--watch")
    ] = False,
    db: DbOption = DEFAULT_DB,
) -> None:
    """Have models or bots play. Running it again finishes what is missing."""
    with importing():
        from studytui.cli.running import print_estimate, print_grid, run_plans
        from studytui.core.population import population_name
        from studytui.runner.plan import persona_notes, plan_study, refuse_unused_settings
        from studytui.study.stored_rules import check_hypotheses, read_plan, remember_study

    if len(_given(n=n, match=match, shadow=shadow)) > 1:
        raise StudyError(
            "-n, --match and --shadow each say which sessions to play.", "Give only one of them."
        )
    model_flags = _model_flags(context.params)
    study, folder = read_target(target)
    analysis_plan = read_plan(target)
    population = population_name(population)
    who = _given(model=model, bot=bot, population=population, n=n, match=match, shadow=shadow)
    budget = _given(tokens=token_budget, cost=cost_budget)
    study = _with_flags(study, who, model_flags, budget, probabilities)
    plans = plan_study(study, folder, bot_population=population)
    playing_cells = (cell for plan in plans for cell in plan.cells if not cell.chains_of)
    if not any(cell.lineup.models for cell in playing_cells):
        _refuse_model_flags(model_flags)
    if model_flags and study.referee and study.referee.llm:
        flags = ", ".join(_flag_for(("models", key)) for key in model_flags)
        tell(
            f"What you set with {flags} does not apply to the referee, "
            "which takes its server and settings from the study file alone.",
            "yellow",
        )
    for note in persona_notes(plans):
        tell(note)
    refuse_unused_settings(plans)
    playing = [cell.population for plan in plans for cell in plan.cells]
    for warning in check_hypotheses(db, analysis_plan, playing):
        tell(warning)
    if dry_run:
        print_grid(study, folder)
        print_estimate(db, plans, retry_failed=retry_failed)
        return
    if analysis_plan:
        remember_study(db, analysis_plan, playing)
    if not run_plans(db, plans, study.budget, retry_failed=retry_failed, watch=watch):
        raise typer.Exit(1)


def _given(**flags: object) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}


def _model_flags(flags: dict[str, Any]) -> dict[str, Any]:
    """The keys of a study's `[[models]]` that were given as flags. Most have the key's own name."""
    from studytui.study.models import Model

    keys = {
        key: value
        for key, value in _given(**flags).items()
        if key in Model.model_fields and key not in ("model", "population") and value is not False
    }
    if flags["param"]:
        keys["params"] = dict(map(_parse_param, flags["param"]))
    cache = _given(cached_input=flags["cached_price"], cache_write=flags["cache_write_price"])
    if prices := keys.pop("prices", None):
        keys["prices"] = {"input": prices[0], "output": prices[1], **cache}
    elif cache:
        flag = _flag_for(("models", *cache))
        raise StudyError(f"{flag} needs the other prices.", "Add them, as in --prices 2 8.")
    return keys


def _refuse_model_flags(model_flags: dict[str, Any]) -> None:
    for key in model_flags:
        flag = _flag_for(("models", key))
        raise StudyError(f"{flag} is a model's setting, and no model plays.", "Leave it out.")


def named_model(name: str | None, base_url: str | None, prompting: str | None) -> "Model | None":
    """For the commands that take only these three of a model's flags."""
    from studytui.core.settings_file import validate
    from studytui.study.models import Model

    settings = _given(base_url=base_url, prompting=prompting)
    if name is None:
        _refuse_model_flags(settings)
        return None
    return validate(Model, {"model": name, **settings}, lambda key: _flag_for(("models", *key)))


def _parse_param(text: str) -> tuple[str, object]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise StudyError(f"--param {text} is incomplete.", "Write it as in --param top_p=0.9.")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value


def read_target(target: str) -> tuple["Study", Path]:
    """A protocol is a study of that one protocol, with nobody to play it yet."""
    from studytui.catalog import find_file
    from studytui.study.file import Study, read_study
    from studytui.study.parts import ProtocolEntry

    path = find_file(target)
    if study := read_study(path):
        return study, path.parent
    return Study(protocols=(ProtocolEntry(name=target),)), Path()


def _with_flags(
    study: "Study",
    who: dict[str, Any],
    model_flags: dict[str, Any],
    budget: dict[str, Any],
    probabilities: bool,
) -> "Study":
    """--model and --bot replace the study's players. Other flags replace one key."""
    from studytui.core.settings_file import validate
    from studytui.study.file import Study, at_one_temperature

    content = study.stored()
    if "model" in who or "bot" in who:
        content["models"] = [{"model": who["model"]}] if "model" in who else []
        content["bots"] = [who["bot"].casefold()] if "bot" in who else []
        content["mixes"] = []
    if "temperature" in model_flags:
        content["models"] = at_one_temperature(content["models"], model_flags["temperature"])
    if "population" in who:
        if content["mixes"] or len(content["models"]) + len(content["bots"]) > 1:
            raise StudyError("--population names one model or bot.", "Run them one at a time.")
        model_flags = model_flags | {"population": who["population"]}
    content["models"] = [model | model_flags for model in content["models"]]
    for player in (p for mix in content["mixes"] for p in (*mix["seats"], *mix["generations"])):
        if "llm" in player:
            player["llm"] |= model_flags
    if who.keys() & {"n", "match", "shadow"}:
        content |= {"match": who.get("match"), "shadow": who.get("shadow")}
        content["probabilities"] &= "shadow" in who
    content["probabilities"] |= probabilities
    if "n" in who:
        content["n"] = who["n"]
        for part in (content, *content["parts"]):
            part["protocols"] = [entry["name"] for entry in part["protocols"]]
    content["budget"] |= budget
    return validate(Study, content, _flag_for)


def _flag_for(key: "Key") -> str:
    names = [part for part in key if isinstance(part, str)]
    if names[0] == "budget":
        return f"--{names[1].removesuffix('s')}-budget"
    if names[-1] in ("cached_input", "cache_write"):
        return _FLAGS[names[-1]]
    name = names[0]
    if name == "mixes":
        name = names[-1]
    elif name == "models":
        name = names[1] if names[1:] else "model"
    return _FLAGS.get(name, f"--{name.replace('_', '-')}")
