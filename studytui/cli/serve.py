"""`studytui serve` and `studytui links`: a study's visits, in participants' browsers."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from studytui.cli.play import BotOption, ModelOption, named_partner
from studytui.cli.run import BaseUrlOption, PromptingOption
from studytui.cli.shared import DEFAULT_DB, DbOption, tell
from studytui.core.errors import StudyError

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 8000
_NO_STUDY = (
    "A protocol by itself has a two-sentence consent and no pay. "
    "For your own, start a study: studytui protocols new my-study --from lab"
)

StudyArgument = Annotated[
    str, typer.Argument(metavar="STUDY|PROTOCOL", help="A study with a [lab] table, or a protocol.")
]
PublicUrlOption = Annotated[
    str | None,
    typer.Option(
        envvar="STUDYTUI_PUBLIC_URL",
        metavar="URL",
        help="The address that participants open, such as https://lab.example.edu.",
    ),
]


def serve(
    study: StudyArgument,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="The network address to listen on.")
    ] = LOOPBACK,
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free port.")
    ] = DEFAULT_PORT,
    public_url: PublicUrlOption = None,
    capacity: Annotated[
        int,
        typer.Option(metavar="N", min=1, help="The most people at once. Others are asked to wait."),
    ] = 1000,
    model: ModelOption = None,
    bot: BotOption = None,
    base_url: BaseUrlOption = None,
    prompting: PromptingOption = None,
    db: DbOption = DEFAULT_DB,
) -> None:
    """Run a study in participants' browsers, until Ctrl+C."""
    from studytui.lab.admission import open_study
    from studytui.lab.assignment import conditions
    from studytui.lab.station import checked_clients
    from studytui.study.file import read_study
    from studytui.web.address import Address, is_loopback
    from studytui.web.served import links_of, study_to_serve
    from studytui.web.server import listen, run_server
    from studytui.web.translation import translation_notes

    address = Address.parse(public_url) if public_url else None
    if address is None and not is_loopback(host):
        raise StudyError(
            f"With --host {host}, the server must know the address that participants open.",
            f"Add it, as in --public-url http://192.168.1.20:{port}.",
        )
    partner = named_partner(bot, model, base_url, prompting)
    path, settings = study_to_serve(study, partner)
    # A mistake in a protocol is for the experimenter to meet, not the first participant.
    checked_clients(each.lineup for each in conditions(settings, path.parent, path))
    with (
        listen(host, port) as listener,
        open_study(db, path, interface="browser", partner=partner, notify=tell) as served,
    ):
        here = f"{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        address = address or Address.parse(f"http://{here}")
        with served.store.writing():
            links = links_of(served)
            tokens = {"Study": links.for_study(pilot=False), "Pilot": links.for_study(pilot=True)}

        def announce() -> None:
            tell(f"Serving {study} on {here}, saving to {db}. Ctrl+C stops.")
            if read_study(path) is None:
                tell(_NO_STUDY, "yellow")
            if not (address.local or address.encrypted):
                tell("Without https, anyone on the network can read links and answers.", "yellow")
            for note in translation_notes(served):
                tell(note, "yellow")
            for kind, token in tokens.items():
                print(f"{kind} link: {address.study_link(token)}", flush=True)

        # The writing thread waits this long for its turn around each commit: 5 ms by default.
        sys.setswitchinterval(0.0005)
        run_server(served, address, listener, capacity, announce, tell)
    tell("Stopped. Unfinished visits go on when the study is served again.")


def links(
    study: StudyArgument,
    recruitment_ids: Annotated[
        list[str] | None,
        typer.Option("--id", metavar="ID", help="Give this person's link. May be repeated."),
    ] = None,
    id_file: Annotated[
        Path | None,
        typer.Option("--ids", metavar="FILE", help="Give a link for the ID on each line."),
    ] = None,
    count: Annotated[
        int | None,
        typer.Option("-n", metavar="N", min=1, max=100_000, help="Give links for P001 to N."),
    ] = None,
    pilot: Annotated[
        bool, typer.Option("--pilot", help="Links for pilots, who are never counted.")
    ] = False,
    renew: Annotated[
        bool, typer.Option("--renew", help="Replace the links. The old ones stop working.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the links to a CSV file.")
    ] = None,
    public_url: PublicUrlOption = None,
    db: DbOption = DEFAULT_DB,
) -> None:
    """Make the links that you send to participants.

    With IDs, each person gets a link of their own. With none, it prints the one link for everyone.
    """
    from studytui.export.files import STANDARD
    from studytui.lab.admission import lab_of
    from studytui.sheets.rows import read_ids
    from studytui.store.copies import note_copy
    from studytui.store.database import Store
    from studytui.store.links import Links
    from studytui.store.people import checked_id, lookup_key
    from studytui.web.address import Address
    from studytui.web.served import study_to_serve

    address = Address.parse(public_url or f"http://{LOOPBACK}:{DEFAULT_PORT}")
    name = lab_of(study_to_serve(study)[1]).name
    ids = list(recruitment_ids or ())
    if id_file:
        ids += read_ids(id_file)
    ids = list(map(checked_id, ids))
    ids += [f"P{number:03}" for number in range(1, (count or 0) + 1)]
    if out and not (ids and out.suffix.casefold() == ".csv"):
        raise StudyError(
            "--out writes personal links to a .csv file.",
            "Name one, such as links.csv, and give IDs with --id, --ids or -n.",
        )
    with Store(db) as store:
        known = Links(store, name)
        with store.writing():
            people = {lookup_key(person): person for person in ids}.values()
            tokens = {person: known.for_person(person, pilot, renew) for person in people}
            rows = [(person, address.personal_link(token)) for person, token in tokens.items()]
            lines = ["\t".join(row) for row in rows]
            lines = lines or [address.study_link(known.for_study(pilot, renew))]
            if out:
                try:
                    STANDARD.write(out, [("id", "link"), *rows])
                except OSError as error:
                    raise StudyError(
                        f"Cannot write {out}: {error.strerror}.", "Name another file with --out."
                    ) from error
        if out:
            note_copy(store, "list of links", out)
            tell(f"The links are in {out}. It holds IDs, so delete it once they are sent.")
        else:
            print(*lines, sep="\n")
    if address.local:
        tell("Links to this address open only on this computer. For others, give --public-url.")
