"""`studytui demo`: the whole loop, on data of its own."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from studytui.cli.play import play_session
from studytui.cli.run import BaseUrlOption, ModelOption, PromptingOption, named_model
from studytui.cli.shared import console, show_error, tell
from studytui.core.errors import StudyError

PROTOCOL = "hiring"
BOT_SESSIONS = 30
MODEL_SESSIONS = 3
BOTS = {
    "random": "guesses",
    "greedy": "keeps to the best so far",
    "thompson": "tries what might be best",
    "ucb": "favours the least tried",
}
STORY = (
    "All groups are equally good at every job, so sorting them into jobs is an invented "
    "stereotype. The bots are fixed rules, not "
    "people or language models: " + "; ".join(f"{bot} {does}" for bot, does in BOTS.items()) + "."
)
NEXT_STEPS = """\
Try next:
  Draw it       studytui report --db {db}
  Play it       studytui play hiring --id P01
  Serve it      studytui serve lab
  Run a model   studytui run hiring --model NAME -n 3"""
LINES_OF_RESULTS = 47
"""With the story and the next steps, the demo then prints at most 60."""


def demo(
    model: ModelOption = None,
    base_url: BaseUrlOption = None,
    prompting: PromptingOption = None,
    player: Annotated[
        str, typer.Option("--id", metavar="ID", help="Give another ID to play again.")
    ] = "you",
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the export goes.")] = Path(
        "exports/demo"
    ),
    db: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: demo.db in that folder.")
    ] = None,
) -> None:
    """Play the hiring game and see how you compare."""
    from studytui.analysis.results import analyse
    from studytui.cli.running import play_aside
    from studytui.export.files import STANDARD
    from studytui.export.writing import write_export
    from studytui.report.document import Paragraph, Section
    from studytui.report.outline import FOR_MORE, results_document
    from studytui.report.terminal import print_document
    from studytui.store.database import Store
    from studytui.study.file import Study
    from studytui.study.parts import ProtocolEntry

    protocols = (ProtocolEntry(name=PROTOCOL),)
    studies = [Study(protocols=protocols, n=BOT_SESSIONS, bots=tuple(BOTS))]
    if llm := named_model(model, base_url, prompting):
        studies.append(Study(protocols=protocols, n=MODEL_SESSIONS, models=(llm,)))
    if db is None:
        db = out / "demo.db"
        try:
            out.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StudyError(f"Cannot make {out}: {error.strerror}.", "Try --out DIR.") from error

    done = [_play(db, player)]
    for study in studies:
        tell(f"Now playing: {'four scripted bots' if study.bots else model}")
        try:
            done.append(play_aside(db, study, Path()))
        except StudyError as error:
            show_error(error)
            done.append(False)

    with Store(db, purpose=None) as store:
        with store.snapshot():
            document = results_document(store, analyse(store), most_lines=LINES_OF_RESULTS)
        parts = [Section("", [Paragraph(STORY)]), *(p for p in document.parts if p != FOR_MORE)]
        print_document(console(), replace(document, parts=parts))
        if written := write_export(store, out, STANDARD):
            print(f"\nCSV files: {written[0].parent}")
    print(NEXT_STEPS.format(db=db))
    if not all(done):
        raise typer.Exit(1)


def _play(db: Path, player: str) -> bool:
    """False if the newcomer quit."""
    from studytui.catalog import load_protocol
    from studytui.lab.seating import AlreadyFinishedError, SeatingOptions
    from studytui.tui.session import has_terminal

    if not has_terminal():
        tell("There is no terminal to play in, so the demo goes on without you.")
        return True
    try:
        completed = play_session(db, load_protocol(PROTOCOL), player, SeatingOptions(), "demo")
    except AlreadyFinishedError:
        tell("You have played already. To play again: studytui demo --id ANOTHER-NAME")
        return True
    tell(
        "Every group had the same chance at every job. Any pattern that you saw was noise."
        if completed
        else "You left early, so your session is not compared. Run the demo again to go on."
    )
    return completed
