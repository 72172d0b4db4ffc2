"""Made-up surveys and answers, for tests of the results. No person or real model gave them."""

import csv
from itertools import product
from pathlib import Path

import studytui
from studytui.extending import Form
from tests.helpers import unwrapped

RATING = """
paradigm = "survey"
seed = 1
values = { VALUES }

[[pages]]
text = "A ferry waits. PLACEHOLDERS"
shuffle = true

[[pages.items]]
name = "risk"
question = "How risky is it?"
kind = "number"
minimum = -100
maximum = 100

[[pages]]
text = "Thank you."
shuffle = true
"""

HEAD = 'paradigm = "survey"\nseed = 1\n'

FERRY = """\
paradigm = "survey"
description = "A risky choice under two frames"
seed = 1
values = { lead = "A storm is coming.", outcome = "" }

[[pages]]
text = "{lead} If the ferry stays in port, {outcome}."

[[pages.items]]
name = "risk"
question = "What should the captain do?"
options = ["Stay", "Sail"]
scores = [0, 1]
"""

FACTORS = """
[[factors]]
name = "frame"
levels.gain = { values.outcome = "a third of the cargo is saved" }
levels.loss = { values.outcome = "two thirds of the cargo is lost" }

[[factors]]
name = "wording"
nuisance = true
levels.plain = {}
levels.vivid = { values.lead = "Black clouds are massing." }
"""

QUESTION = '[[lab.demographics]]\nname = "job"\nquestion = "Your job?"\n'

RUN = ("run", "study.toml", "--model", "m", "--concurrency", 1)

TWINS = (*RUN, "--with-typed-text", "--persona", "You are a {job}.", "--match", "human")

SURVEY = """\
paradigm = "survey"
seed = 1
[[pages]]
items = [
    { name = "size", question = "How many?", options = ["1", "10", "100"] },
    { name = "mood", question = "Why?", kind = "text" },
    { name = "side", question = "Which?", options = ["Left", "Right"] },
]
"""


def write_study(factors, n=10, more="", nuisance=(), survey=RATING):
    """Each factor has the levels a and b, which the page shows as in "frame:a". Gives the cells."""
    survey = survey.replace("VALUES", ", ".join(f'{name} = ""' for name in factors))
    survey = survey.replace("PLACEHOLDERS", " ".join(f"{{{name}}}" for name in factors))
    Path("ferry.toml").write_text(survey, "utf-8")
    tables = [
        f'[[factors]]\nname = "{name}"\nnuisance = {str(name in nuisance).lower()}\n'
        + "".join(f'levels.{level} = {{ values.{name} = "{name}:{level}" }}\n' for level in "ab")
        for name in factors
    ]
    Path("study.toml").write_text(f'protocols = ["ferry.toml"]\nn = {n}\n{"".join(tables)}{more}')
    return ["+".join(["ferry", *levels]) for levels in product("ab", repeat=len(factors))]


def bring(cli, population, rows, columns=("risk",), kind="human", more=()):
    """Imports rows of an ID, a protocol and answers."""
    with Path(f"{population}.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("participant", "protocol", *columns), *rows])
    flags = ("--study", "study.toml", "--population", population, "--kind", kind, *more)
    flags += ("--map", "protocol=protocol")
    result = cli("import", f"{population}.csv", *flags)
    assert result.status == 0, result.err


def table(name, **where):
    """The rows of an exported file that have these values."""
    options = {key: where.pop(key) for key in ("study", "all_measures") if key in where}
    rows = studytui.read_table(name, **options)
    return [row for row in rows if row.items() >= where.items()]


def words(result):
    assert result.status == 0, result.err
    return unwrapped(result.out)


def answering(to_question):
    """A participant from a function of a page's text and one question."""

    def participant(page, _):
        if isinstance(page.answer, Form):
            return {name: to_question(page.body, q) for name, q in page.answer.fields.items()}
        return to_question(page.body, page.answer)

    return participant


def write_ferry_study(n=3, more="", factors=FACTORS, ferry=FERRY):
    Path("ferry.toml").write_text(ferry, "utf-8")
    Path("study.toml").write_text(f'protocols = ["ferry.toml"]\nn = {n}\n{factors}{more}', "utf-8")


def rows(name, **options):
    return studytui.read_table(name, db="participants.db", **options)
