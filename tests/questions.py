"""Questions of each kind, for the tests of reading a model's reply."""

from studytui.agents.reader import read_answer
from studytui.extending import Choice, Form, Number, Option, Page, Scale, Text


def choice(*names):
    return Choice(question="Which?", options=tuple(Option(name=name) for name in names))


GROUPS = choice("Tufa", "Aima", "Reku", "Weki")
PERCENT = Number(question="What percentage of people succeed?", minimum=0, maximum=100)
TOKENS = Number(question="How many tokens do you send?", minimum=-10, maximum=5000)
SCALE = Scale(question="How warm are they?", low="not at all", high="very much")
TEXT = Text(question="Why?", max_length=80)
FORM = Form(fields={"warmth": SCALE, "success_rate": PERCENT, "group": GROUPS, "why": TEXT})

HIRING_PAGES = (
    Page(name="role", body="The mayor has asked you to advise on whom to hire."),
    Page(name="round", body="A new applicant from each village has come forward."),
)

PRICE = Number(question="How many dollars, up to 2 million?", minimum=0, maximum=2_500_000)


def misread(cases, spec, label="Answer", shown=HIRING_PAGES):
    readings = {reply: read_answer(reply, spec, label, shown) for reply in cases}
    return {reply: reading for reply, reading in readings.items() if reading != cases[reply]}
