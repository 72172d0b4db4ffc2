"""The files of tests/data/import_cases, and what the tests of them share."""

import csv
import shutil
from pathlib import Path

from studytui import read_table
from tests.helpers import as_text

CASES = Path(__file__).with_name("data") / "import_cases"
KITE = ("--study", "kite_study.toml")
WINDS = ("calm", "gusty")
LIKERT_CSV = 'subject,trial_type,response\na,survey-likert,"{""tea"":4}"\n'
LIKERT_CSV += 'b,survey-likert,"{""tea"":2}"\n'
SAVED = {
    "as written": None,
    "semicolons": (";", "\r\n", str.upper, "utf-8-sig"),
    "tabs": ("\t", "\r", str.lower, "utf-16"),
}


def case_loader(cli, tmp_path):
    """Copies the cases into the test's folder. Returns a function that imports one."""
    shutil.copytree(CASES, tmp_path, dirs_exist_ok=True)
    Path("likert.csv").write_text(LIKERT_CSV)

    def run(*given, protocol=None, text=None):
        if text is not None:
            Path(given[0]).write_text(text, "utf-8")
        return cli(
            "import", *given, "--population", "p", *["--protocol", protocol] * bool(protocol)
        )

    return run


def resave(how):
    if SAVED[how]:
        delimiter, ends, case, encoding = SAVED[how]
        for path in Path().glob("*.csv"):
            rows = [map(case, row) for row in csv.reader(path.read_text().splitlines())]
            text = as_text(map(list, rows), delimiter=delimiter, lineterminator=ends)
            path.write_bytes(text.encode(encoding))
        path = Path("likert.json")
        path.write_text(case(path.read_text()), encoding, newline=ends)


def scores(measure, protocol=None):
    sessions = (r for r in read_table("sessions") if protocol in (None, r["protocol"]))
    return [row[measure] for row in sessions if row[measure] is not None]


def statuses(sql):
    query = "SELECT lower(recruitment_id), status FROM sessions JOIN people USING (participant)"
    return dict(sql(query))


def survey(*pages):
    """Each page as its items' names, and any other keys after a bar."""
    text = 'paradigm = "survey"\nseed = 1\n'
    for page in pages:
        names, _, keys = page.partition("|")
        text += f"[[pages]]\n{keys}\n"
        for name in names.split():
            text += f'[[pages.items]]\nname = "{name}"\nquestion = "{name}?"\n'
            scale = 'kind = "scale"\nminimum = 1\nmaximum = 5\nlow = "a"\nhigh = "b"\n'
            text += 'kind = "text"\n' if name == "comment" else scale
            text += "attention_check = 2\n" * (name == "check")
    Path("own.toml").write_text(text, "utf-8")
    return "own.toml"
