"""`studytui protocols`: list, show, preview and start protocols."""

from os.path import relpath
from pathlib import Path
from typing import Annotated, Literal

import typer

from studytui.cli.run import PromptingOption
from studytui.cli.shared import (
    DEFAULT_DB,
    DbOption,
    console,
    print_file,
    require_file,
    tell,
    write_new_file,
)
from studytui.core.errors import StudyError

protocols = typer.Typer(rich_markup_mode=None)

ProtocolArgument = Annotated[
    str,
    typer.Argument(metavar="PROTOCOL", help="A built-in name, a TOML file or a task's .py file."),
]

FAMILIES = {
    "Stereotypes and groups": ("hiring", "resettlement", "hiring-advised", "ingroup-visible"),
    "Games": (
        *("dictator", "ultimatum", "investment", "public-goods", "prisoners-dilemma"),
        *("battle-of-sexes", "guessing"),
    ),
    "Learning and deciding": (
        *("two-step", "casinos", "urns", "balloon", "discounting", "lotteries"),
        *("iowa", "horizon", "restless"),
    ),
    "Judgements": (
        *("gain-loss", "sunk-cost", "anchoring"),
        *("side-effect", "switch-or-push", "less-is-better"),
    ),
    "Conversation": ("persuasion",),
    "Chains": ("hiring-chain", "acre", "acronyms", "preferences"),
}


@protocols.callback(invoke_without_command=True)
def list_protocols(
    context: typer.Context,
    everything: Annotated[
        bool,
        typer.Option("--all", help="Also each task's variants, and every description in full."),
    ] = False,
) -> None:
    """List the built-in tasks, preview one, or start your own.

    A protocol is a file that describes one condition of a task. A study is a file that says who
    plays which protocols.
    """
    if context.invoked_subcommand:
        return
    from rich.table import Column, Table

    from studytui.catalog import (
        built_in_protocols,
        built_in_studies,
        installed_protocols,
        templates,
    )

    files = built_in_protocols() | installed_protocols() | built_in_studies()
    starts = {"Templates": list(templates()), "Studies": list(built_in_studies())}
    variants: dict[str, list[str]] = {}
    for name in files:
        if not any(name in names for names in starts.values()):
            variants.setdefault(_task_of(name), []).append(name)
    families = {family: [t for t in tasks if t in variants] for family, tasks in FAMILIES.items()}
    families["Other"] = [t for t in variants if not any(t in own for own in FAMILIES.values())]

    width = max(map(len, files if everything else variants)) + len("   +99")
    about = Column(no_wrap=not everything, overflow="ellipsis", ratio=1)
    table = Table(
        Column(width=width), about, box=None, pad_edge=False, show_header=False, expand=True
    )
    for family, tasks in (families | (starts if everything else {})).items():
        if tasks:
            table.add_row(family, style="bold")
        for task in tasks:
            others = [name for name in variants.get(task, ()) if name != task]
            folded = f" +{len(others)}" if others and not everything else ""
            table.add_row(f"  {task}{folded}", _description(files[task]))
            for name in others if everything else []:
                table.add_row(f"    {name}", _description(files[name]))
    console().print(table)
    if not everything:
        for heading, names in starts.items():
            console().print(f"{heading}: {', '.join(names)}")
        tell("\n+3 means three variants. To see them: studytui protocols --all")
    tell("Next: studytui protocols show|preview NAME, or protocols new MY-NAME --from NAME")


def _task_of(name: str) -> str:
    """The nearest listed task that it extends, or else itself."""
    from studytui.catalog import built_in_protocols
    from studytui.core.settings_file import is_task_file, read_toml

    path = built_in_protocols().get(name)
    if not path or is_task_file(path) or any(name in tasks for tasks in FAMILIES.values()):
        return name
    parent = read_toml(path).get("extends")
    return _task_of(parent) if parent else name


def _description(path: Path) -> str:
    from studytui.core.settings_file import is_task_file, read_toml
    from studytui.tasks.source import Source

    return (
        Source(path).description if is_task_file(path) else read_toml(path).get("description", "")
    )


@protocols.command()
def show(protocol: ProtocolArgument) -> None:
    """Print a protocol as one whole file, with all that it inherits."""
    import tomli_w

    from studytui.catalog import load_protocol

    print_file(tomli_w.dumps(load_protocol(protocol).as_file(), multiline_strings=True))


@protocols.command()
def source(
    version: Annotated[
        str, typer.Argument(help="A protocol's name in the results, or the start of its hash.")
    ],
    db: DbOption = DEFAULT_DB,
) -> None:
    """Print the Python file that a task's sessions were played with. It is not run."""
    from studytui.core.errors import suggest
    from studytui.core.text import printable
    from studytui.store.read_only import ReadOnlyStore
    from studytui.store.sessions import stored_protocols
    from studytui.tasks.protocol import TaskProtocol

    with ReadOnlyStore(require_file(db)) as store:
        stored = stored_protocols(store)
    files = {}
    for each in stored:
        if isinstance(each.protocol, TaskProtocol):
            files[each.label] = files[each.hash[:6]] = each.protocol.task_file
    if version not in files:
        remedy = suggest(version, files) if files else "Only tasks in one Python file are stored."
        raise StudyError(f"{db} holds no task '{version}'.", remedy)
    print_file(printable(files[version].source))


@protocols.command()
def preview(
    protocol: ProtocolArgument,
    viewer: Annotated[
        Literal["human", "llm"],
        typer.Option("--as", case_sensitive=False, help="Whose view to show."),
    ] = "human",
    prompting: PromptingOption = None,
    schedule: Annotated[int, typer.Option(min=1, help="The schedule's number.")] = 1,
    everything: Annotated[
        bool, typer.Option("--all", help="Every page, not just the first two of each sort.")
    ] = False,
) -> None:
    """Print a protocol's pages, answered by a bot. Nothing is stored or sent."""
    from studytui.agents.samples import sample_sessions
    from studytui.catalog import load_protocol
    from studytui.cli.previewing import print_pages, print_requests
    from studytui.study.models import Settings

    style = Settings.model_validate({"prompting": prompting}).style
    # A chain's second generation shows how the first one's words are passed on.
    sample = sample_sessions(load_protocol(protocol), style, schedule)[:2][-1]
    if viewer == "human":
        print_pages(sample, everything=everything)
    else:
        print_requests(sample, everything=everything)


@protocols.command()
def new(
    name: Annotated[
        Path, typer.Argument(help="The file to write. .toml is added, or .py for task.")
    ],
    source: Annotated[
        str, typer.Option("--from", metavar="PROTOCOL|STUDY", help="What to start from.")
    ] = "hiring",
) -> None:
    """Write a protocol or study of your own, with every key there to edit."""
    import tomli_w

    from studytui.catalog import built_in_protocols, find_file, load_protocol, templates
    from studytui.core.protocol import NOT_INHERITED
    from studytui.core.settings_file import MAX_FILE_BYTES, is_task_file, read_text, read_toml
    from studytui.study.file import is_study

    source_path = find_file(source)
    suffix = source_path.suffix if source_path in templates().values() else ".toml"
    has_suffix = name.suffix.lower() in (".toml", source_path.suffix)
    path = name if has_suffix else name.with_name(f"{name.name}{suffix}")
    if path.stem.casefold() in built_in_protocols():
        raise StudyError(f"{path.stem} is a built-in name.", "Choose another one.")
    if is_study(study := read_toml(source_path)):
        text = read_text(source_path, MAX_FILE_BYTES)
        hint = f"play {path} --pilot" if "lab" in study else f"run {path} --dry-run"
    elif path.suffix == source_path.suffix and (
        is_task_file(path) or source_path in templates().values()
    ):
        text, hint = read_text(source_path, MAX_FILE_BYTES), f"protocols preview {path}"
    else:
        content = load_protocol(source).as_file()
        if str(content.get("extends")).endswith(".py"):
            content["extends"] = Path(relpath(content["extends"], path.parent)).as_posix()
        keys = {key: value for key, value in content.items() if key not in NOT_INHERITED}
        text = tomli_w.dumps({"description": f"Based on {source}"} | keys, multiline_strings=True)
        hint = f"protocols preview {path}"
    write_new_file(path, text, "Choose another name.")
    tell(f"Edit it, then check it with: studytui {hint}")
