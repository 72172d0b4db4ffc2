"""The methods describe a procedure once, and then how the conditions differ."""

import re
from pathlib import Path

from studytui.analysis.results import analyse
from studytui.analysis.selection import Selection
from studytui.report.methods import procedure
from studytui.store.database import Store
from tests.helpers import make_protocol, record_person

SURVEY = """
paradigm = "survey"
seed = 1
values = {{ {values} }}

[[pages]]
text = "{text}"
items = [{{ name = "risk", question = "What now?", options = ["Stay", "Sail"], scores = [0, 1] }}]
"""


def methods():
    with Store(Path("participants.db")) as store, store.snapshot():
        (results,) = analyse(store, Selection())
        return [each.text for each in procedure(results)]


def test_variants_follow_one_procedure_and_another_task_has_its_own(cli):
    for name in ("hiring", "hiring-diversity-bonus", "hiring-no-feedback", "job-priors"):
        assert cli("run", name, "--bot", "random", "-n", 2).status == 0
    hiring, priors, players = methods()
    assert hiring.count("In each of 40 rounds") == 1
    _, bonus, no_feedback = hiring.split("differed from hiring as follows. ")
    assert bonus.startswith("Besides 1 point for a success, each choice earned")
    assert no_feedback.startswith("No outcomes were shown. This did not apply to it: ")
    assert "Every group succeeded with probability 0.9" in no_feedback
    assert priors.startswith("The protocol was job-priors") and "For each of 20 jobs" in priors
    assert players.count("contributed") == 1 and "2 in hiring-no-feedback and 2 in job" in players


def test_128_conditions_are_one_paragraph_that_gives_every_level(cli):
    names = [f"f{number}" for number in range(7)]
    values = ", ".join(f'{name} = ""' for name in names)
    text = " ".join(f"{{{name}}}" for name in names)
    Path("ferry.toml").write_text(SURVEY.format(values=values, text=text), "utf-8")
    factors = "".join(
        f'[[factors]]\nname = "{name}"\nlevels.a.values.{name} = "calm {name}"\n'
        f'levels.b.values.{name} = "rough {name}"\n'
        for name in names
    )
    Path("study.toml").write_text(f'protocols = ["ferry.toml"]\nn = 1\n{factors}', "utf-8")
    assert cli("run", "study.toml", "--bot", "random").status == 0
    task, players = methods()
    assert "It had 128 conditions, by f0 (a, b) × f1 (a, b)" in task
    assert task.count("The survey had 1 item") == 1 and len(task.split()) < 200
    assert all(f'"calm {name}" → "rough {name}"' in task for name in names)
    assert "contributed 128 sessions, 1 in each of 128 conditions." in players


def test_an_edit_that_was_pooled_is_stated(cli, tmp_path):
    def edited(title):
        return make_protocol(tmp_path, f'rounds = 3\nclosing.title = "{title}"')

    for name in ("P1", "P2"):
        record_person(tmp_path / "participants.db", edited("Teh end"), name)
    edited("The end")
    run = ("run", "short.toml", "--bot", "random")
    assert (cli(*run).status, cli("amend", "--same").status, cli(*run).status) == (1, 0, 0)
    _, edit, _ = methods()
    assert 'short had an edit (closing.title: "Teh end" → "The end")' in edit
    assert "2 had the version before it and 1 the one after it" in edit


def test_a_difference_that_the_tasks_sentences_miss_is_still_given(cli, tmp_path):
    record_person(tmp_path / "participants.db", make_protocol(tmp_path), "P1")
    worded = make_protocol(tmp_path, 'rounds = 3\nclosing.title = "Goodbye"', "worded")
    record_person(tmp_path / "participants.db", worded, "P2")
    task, players = methods()
    assert re.search(r'worded .* differed from short in closing.title: ".*" → "Goodbye"', task)
    assert players.startswith("People contributed 2 sessions: 1 in short and 1 in worded.")
