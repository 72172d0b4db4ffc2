"""A small study for people, and ways to take them through it."""

import asyncio
from contextlib import suppress

from studytui import StudyError
from studytui.catalog import paradigm_of
from studytui.core.engine import Response, play_session
from studytui.core.settings_file import read_toml
from studytui.lab.admission import open_study
from studytui.lab.assignment import conditions
from studytui.lab.flow import run_visit
from studytui.store.recorder import Recorder
from studytui.study.file import parse_study
from tests.helpers import read_csv, write_protocol
from tests.scripted_front_end import ScriptedFrontEnd, first_answer

SHORT = """rounds = 2
instructions.role = false
instructions.jobs = false
rates.default = 1.0"""

LAB = """
[lab.consent]
text = "We ask [/x] for {your} consent."

[lab.debrief]
text = "The villages were alike."

[lab.pay]
currency = "GBP"
base = 3.10
per_point = 0.0725
screened_out = 1
dropped_out = 0.5

[lab.completed]
code = "DONE"
link = "https://sona.example/credit?survey_code={id}"

[lab.declined]
code = "NO"

[lab.screened_out]
code = "OUT"
"""

PAY = LAB.replace("dropped_out = 0.5", "dropped_out = 0.5\nunmatched = 0.75") + (
    '[lab.unmatched]\ncode = "ALONE"\n'
)

GAME = 'turns = 12\ngroups = [{ label = "A", size = 2 }, { label = "B", size = 2 }]'

DEMOGRAPHICS = """
[[lab.demographics]]
name = "age"
question = "Your age?"
minimum = 18
maximum = 120

[[lab.demographics]]
name = "hand"
question = "Which hand?"
options = ["Left", "Right"]

[[lab.demographics]]
name = "town"
question = "Your town?"
max_length = 20
"""

ROOMY = 'protocols = ["secret-a"]\nn = 10'


def write_study(folder, top='protocols = ["secret-a", "secret-b"]\nn = 2', lab=LAB):
    for name in "abc":
        write_protocol(folder, SHORT, f"secret-{name}")
    path = folder / "study.toml"
    path.write_text(f"{top}\n{lab}", encoding="utf-8")
    return without_idle_bonus(path)


def without_idle_bonus(path):
    """LAB pays for points, which is refused in a study whose tasks give none."""
    with suppress(StudyError):
        among = conditions(parse_study(path, read_toml(path)), path.parent, path)
        if not any(paradigm_of(each.protocol).gives_points(each.protocol) for each in among):
            path.write_text(path.read_text("utf-8").replace("per_point = 0.0725", ""), "utf-8")
    return path


def opened(study, **options):
    return open_study(study.with_name("participants.db"), without_idle_bonus(study), **options)


class FirstAnswers:
    turns_pages = False

    def __init__(self, rt_ms=None):
        self.rt_ms = rt_ms

    async def respond(self, turn):
        return Response(first_answer(turn.step.page.answer), self.rt_ms)


def admit(site, recruitment_id, finish=True, rt_ms=None):
    """Consent and play with no app. Unless they finish, they walk away. None if turned away."""
    with Recorder(site.store) as recorder:
        session = site.admit(recorder, recruitment_id, "I agree")
        if session and finish:
            asyncio.run(play_session(session.game, [FirstAnswers(rt_ms)], session.log))
        return session


async def take_visit(study, recruitment_id, pilot=False, **script):
    """A visit through a ScriptedFrontEnd, which is returned with the visit's `ending`."""
    person = ScriptedFrontEnd(**script)
    with opened(study, pilot=pilot) as site:
        person.ending = await run_visit(site, person, recruitment_id)
    return person


def sheet(folder, *columns):
    return [tuple(row[name] for name in columns) for row in read_csv(folder / "payments.csv")]
