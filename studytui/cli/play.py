"""`studytui play`: a person's session."""

import codecs
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from studytui.cli.run import BaseUrlOption, PromptingOption, named_model
from studytui.cli.shared import DEFAULT_DB, DbOption, TargetArgument, tell
from studytui.core.errors import StudyError

if TYPE_CHECKING:
    from studytui.core.protocol import Protocol
    from studytui.lab.seating import SeatingOptions
    from studytui.store.database import Purpose
    from studytui.study.players import Player

_SAME_PERSON = "Someone without an ID stopped before the end. Is this the same person?"
_RESUME = "Run the same command to go on from the same page."

ModelOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The model in a game's other seats.")
]
BotOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The bot in a game's other seats.")
]


def play(
    protocol: TargetArgument,
    recruitment_id: Annotated[
        str | None,
        typer.Option("--id", metavar="ID", help="The participant's ID. One ID is one session."),
    ] = None,
    db: DbOption = DEFAULT_DB,
    pilot: Annotated[
        bool, typer.Option("--pilot", help="A try-out: it is stored, marked and never counted.")
    ] = False,
    kiosk: Annotated[
        bool, typer.Option("--kiosk", help="After each visit to a study, ask for the next ID.")
    ] = False,
    population: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Whom this person is analysed with. Default: human."),
    ] = None,
    model: ModelOption = None,
    bot: BotOption = None,
    seat: Annotated[int, typer.Option(metavar="N", help="The person's seat in a game.")] = 1,
    base_url: BaseUrlOption = None,
    prompting: PromptingOption = None,
) -> None:
    """Let a person take part in this terminal.

    If the session is cut short, the same command goes on from the same page.
    """
    from studytui.catalog import find_file, load_protocol
    from studytui.core.population import population_name
    from studytui.core.settings_file import read_toml
    from studytui.lab.seating import SeatingOptions
    from studytui.study.file import is_study
    from studytui.study.players import Lineup, Player

    path = find_file(protocol)
    if is_study(read_toml(path)):
        if any((population, model, bot, base_url, prompting, seat != 1)):
            raise StudyError(
                "A study's file says who plays with whom, so these options do not apply.",
                "Use its [[mixes]], or population in its [lab] table.",
            )
        if kiosk and recruitment_id is not None:
            raise StudyError("A kiosk asks each person for their ID.", "Leave out --id.")
        _play_study(db, path, recruitment_id, pilot=pilot, kiosk=kiosk)
        return
    if kiosk:
        raise StudyError(
            "--kiosk needs a study file with a [lab] table, and this is a protocol.",
            "Start one with: studytui protocols new my-study --from lab",
        )
    partner = named_partner(bot, model, base_url, prompting)
    players = (Player(), partner) if partner else (Player(),)
    lineup = Lineup(players, name=population_name(population))
    options = SeatingOptions(lineup, seat - 1, "pilot" if pilot else "ordinary")
    if not play_session(db, load_protocol(protocol), recruitment_id, options):
        raise StudyError(
            "The session stopped before its end. Every finished page is saved.", _RESUME
        )
    tell(f"The session is complete and saved in {db}.")


def named_partner(
    bot: str | None, model: str | None, base_url: str | None, prompting: str | None
) -> "Player | None":
    from studytui.study.players import Player

    if bot and model:
        raise StudyError("--model and --bot both fill the other seats.", "Give one of them.")
    if llm := named_model(model, base_url, prompting):
        return Player(llm=llm)
    return Player(bot=bot.casefold()) if bot else None


def _play_study(
    db: Path, path: Path, recruitment_id: str | None, *, pilot: bool, kiosk: bool
) -> None:
    import asyncio

    from studytui.lab.admission import open_study
    from studytui.lab.flow import run_kiosk, run_visit
    from studytui.store.visits import Ending
    from studytui.tui.session import terminal_front_end

    _need_terminal()
    with open_study(db, path, pilot=pilot, notify=tell) as study:
        front_end = terminal_front_end(study.first_words, study.caption, study.lab.browser.language)
        if kiosk:
            asyncio.run(run_kiosk(study, front_end))
        else:
            ending = asyncio.run(run_visit(study, front_end, recruitment_id))
    if kiosk:
        tell(f"The kiosk is closed. Every finished page is saved in {db}.")
    elif ending == Ending.STOPPED:
        raise StudyError("The visit stopped before its end. Every finished page is saved.", _RESUME)
    elif ending == Ending.FULL:
        raise StudyError("No place is open in this study.", f"See why: studytui monitor {path}")
    elif ending == Ending.DROPPED_OUT:
        raise StudyError(
            "This person was away for too long, and their place could not be kept.",
            "What they did is saved, but they cannot go on.",
        )
    elif ending == Ending.DECLINED:
        tell("Consent was declined. Only its time and text are stored.")
    else:
        tell(f"The visit is over and saved in {db}.")


def _need_terminal() -> None:
    from studytui.tui.session import has_terminal

    if not has_terminal():
        raise StudyError(
            "A person's session needs a terminal, and this command has none.",
            "Run it in a terminal window, with no pipe or redirection. "
            "Models and bots need none: see studytui run --help.",
        )
    if (encoding := codecs.lookup(sys.stderr.encoding).name) != "utf-8":
        raise StudyError(
            f"This terminal's locale is {encoding}, so pages would show ? for some characters.",
            "Set the terminal to UTF-8, then run: export LC_ALL=C.UTF-8",
        )


def play_session(
    db: Path,
    loaded: "Protocol",
    recruitment_id: str | None,
    options: "SeatingOptions",
    purpose: "Purpose" = "study",
) -> bool:
    """One person's, outside a study. Returns whether it came to its end."""
    import asyncio

    from studytui.lab.flow import play_protocol
    from studytui.lab.seating import seat_person
    from studytui.lab.station import checked_clients, open_station
    from studytui.store.database import Store
    from studytui.store.edits import stop_if_edited
    from studytui.store.visits import check_writable, last_to_stop_without_id
    from studytui.tui.session import terminal_front_end

    lineup = options.lineup
    checked_clients([lineup])
    _need_terminal()

    async def play(store: Store) -> bool:
        async with open_station(store, [lineup]) as station:
            seating = options
            if recruitment_id is None and sys.stdin.isatty():
                stopped = partial(last_to_stop_without_id, station.recorder, loaded.name)
                if await station.recorder.write(stopped):
                    seating = replace(options, is_new=not typer.confirm(_SAME_PERSON, default=None))
            seat = partial(seat_person, station.recorder, loaded, recruitment_id, seating)
            session = await station.recorder.write(seat)
            front_end = terminal_front_end(session.protocol.interface)
            return await play_protocol(front_end, session, station, lineup)

    with Store(db, purpose) as store:
        check_writable(store, notify=tell)
        if options.role != "pilot":
            stop_if_edited(store, [(loaded, lineup.population)])
        return asyncio.run(play(store))
