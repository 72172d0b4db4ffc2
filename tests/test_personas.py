"""Personas and lists of temperatures, from the flag or file to the export and a withdrawal."""

import codecs
import shutil
from pathlib import Path

import pytest

from studytui.study.personas import filled
from tests.helpers import unwrapped
from tests.lab_helpers import LAB
from tests.studies import FACTORS, QUESTION, RUN, TWINS, rows, write_ferry_study

TEMPLATE = "You are {Age} years old. You work as a {job}."
TABLE = 'age,job,note\n31,"nurse, at night",a\n58,Zoë\'s {pilot},b\n,baker,c\n'
TEXTS = [
    "You are 31 years old. You work as a nurse, at night.",
    "You are 58 years old. You work as a Zoë's {pilot}.",
    "You work as a baker.",
]


@pytest.fixture
def two_people(cli, take_part):
    write_ferry_study(n=2, factors="", more=LAB + QUESTION)
    take_part("P1", demographic="glassblower")
    take_part("P2", demographic="beekeeper")


def test_a_persona_is_sent_logged_and_makes_a_population(cli, sent):
    write_ferry_study(n=1, factors="")
    assert cli(*RUN, "--persona", "You are {{old}}.").status == 0
    assert cli(*RUN).status == 0
    assert sent == ["You are {old}.", None]
    assert {row["population"]: row["persona"] for row in rows("calls")} == {
        "m (direct, persona=You are {{old}}.)": "You are {old}.",
        "m (direct)": None,
    }
    assert "Persona: You are {old}." in "".join(
        cli("replay", row["session"]).out for row in rows("sessions")
    )
    assert cli("verify").status == 0


def test_a_table_gives_each_schedule_one_persona_in_every_cell(cli, sent):
    write_ferry_study(n=4)
    Path("people.csv").write_text(TABLE, "utf-8")
    assert cli(*RUN, "--persona", TEMPLATE, "--personas", "people.csv").status == 0
    assert sent == [*TEXTS, TEXTS[0]] * 4
    assert len({row["population"] for row in rows("sessions")}) == 1

    Path("people.csv").write_text(TABLE.replace("31", "32"), "utf-8")
    cli(*RUN, "--persona", TEMPLATE, "--personas", "people.csv", "-n", 1)
    assert len({row["population"] for row in rows("sessions")}) == 2


@pytest.mark.parametrize(
    ("separator", "line_end", "mark", "encoding"),
    [
        (";", "\r\n", codecs.BOM_UTF8, "utf-8"),
        (",", "\r", b"", "utf-8"),
        ("\t", "\r\n", codecs.BOM_UTF16_LE, "utf-16-le"),
    ],
)
def test_files_saved_another_way_leave_nothing_to_play(
    cli, sent, separator, line_end, mark, encoding
):
    model = f'[[models]]\nmodel = "m"\npersona = """\n{TEMPLATE}\nBe brief."""\n'
    write_ferry_study(n=1, factors=FACTORS, more=f'{model}personas = "People.csv"\n')
    Path("people.csv").write_text(TABLE, "utf-8")
    assert cli("run", "study.toml").status == 0
    assert sent == [f"{TEXTS[0]}\nBe brief."] * 4

    Path("other").mkdir()
    for name in ("study.toml", "ferry.toml", "people.csv"):
        text = Path(name).read_text("utf-8")
        if name.endswith("csv"):
            text = text.replace(",", separator).replace(f"nurse{separator}", "nurse,")
        Path("other", name).write_bytes(mark + text.replace("\n", line_end).encode(encoding))
        Path(name).unlink()
    assert cli("run", "other/study.toml").status == 0
    assert len(sent) == len(rows("sessions")) == 4


@pytest.mark.parametrize("how", ["--match", "--shadow"])
def test_a_withdrawal_erases_what_was_filled_from_the_persons_answers(cli, sent, two_people, how):
    assert cli(*TWINS[:-2], how, "human").status == 0
    assert sent == ["You are a glassblower.", "You are a beekeeper."]
    assert cli("withdraw", "P1", "--yes").status == 0
    stored = Path("participants.db").read_bytes()
    assert b"glassblower" not in stored
    assert b"You are a beekeeper." in stored
    assert cli("verify").status == 0
    assert cli(*TWINS[:-2], how, "human").status == 0
    assert len(sent) == 2


@pytest.mark.parametrize(
    "order", [("twins.db", "participants.db"), ("participants.db", "twins.db")]
)
def test_a_withdrawal_reaches_twins_through_a_merge(cli, sent, two_people, order):
    shutil.copy("participants.db", "twins.db")
    assert cli(*TWINS, "--db", "twins.db").status == 0
    cli("withdraw", "P1", "--yes")
    assert cli("merge", order[0], "--db", order[1]).status == 0
    assert b"glassblower" not in Path(order[1]).read_bytes()
    assert b"You are a beekeeper." in Path(order[1]).read_bytes()
    assert cli("verify", "--db", order[1]).status == 0


@pytest.mark.parametrize("how", ["--match", "--shadow"])
def test_a_typed_answer_fills_no_persona_unless_asked(cli, sent, two_people, how):
    refused = cli(*RUN, "--persona", "You are a {job}.", how, "human")
    assert (refused.status, "--with-typed-text" in refused.err, sent) == (1, True, [])


def test_someone_who_never_reached_the_question_gets_no_twin(cli, sql, sent, two_people):
    sql("DELETE FROM visit_steps WHERE value = 'beekeeper'")
    result = cli(*TWINS)
    assert "left out 1 session of 'human'" in " ".join((result.out + result.err).split())
    assert (result.status, sent) == (0, ["You are a glassblower."])
    assert "Did you mean 'job'?" in cli(*RUN, "--persona", "A {jobs}.", "--match", "human").err


def test_a_cell_with_no_answers_yet_does_not_stop_the_others(cli, sql, sent, take_part):
    write_ferry_study(n=1, more=LAB + QUESTION)
    for job in ("glassblower", "beekeeper", "potter", "baker"):
        take_part(job, demographic=job)
    sql("DELETE FROM visit_steps WHERE value = 'beekeeper'")
    assert "total 3 3 " in unwrapped(cli(*TWINS, "--dry-run").out)
    result = cli(*TWINS)
    assert result.status == 0
    assert "3 of 3 sessions completed" in result.out + result.err
    assert sorted(sent) == ["You are a baker.", "You are a glassblower.", "You are a potter."]


def test_each_person_gets_their_own_twin_while_cells_are_filling(cli, sent, take_part):
    write_ferry_study(n=1, more=LAB + QUESTION)
    for job in ("potter", "baker"):
        take_part(job, demographic=job)
        assert cli(*TWINS).status == 0
    assert sent == ["You are a potter.", "You are a baker."]

    cli("withdraw", "potter", "--yes")
    for job in ("smith", "nurse", "judge"):
        take_part(job, demographic=job)
    assert cli(*TWINS).status == 0
    assert sorted(sent[2:]) == ["You are a judge.", "You are a nurse.", "You are a smith."]


def test_people_who_played_the_uncrossed_protocol_fill_personas_in_every_cell(
    cli, sent, two_people
):
    write_ferry_study(n=2, more=LAB + QUESTION)
    assert cli(*TWINS).status == 0
    assert sent == ["You are a glassblower.", "You are a beekeeper."] * 4


def test_a_run_shows_how_it_read_the_table(cli):
    write_ferry_study(n=2)
    Path("people.csv").write_text(TABLE, "utf-8")
    result = cli(*RUN, "--persona", TEMPLATE, "--personas", "people.csv", "--dry-run")
    said = unwrapped(result.err)
    assert said.count(f"3 personas. The first is “{TEXTS[0]}” n is 2, so only 2 of them") == 1


def test_a_session_resumes_with_its_persona(cli, server):
    Path("people.csv").write_text(TABLE, "utf-8")
    Path("short.toml").write_text('extends = "iowa"\n', "utf-8")
    run = ("run", "short.toml", "--model", "m", "--persona", TEMPLATE, "--personas", "people.csv")
    for budget in (1, 2_000):
        cli(*run, "--token-budget", budget)
    assert len(rows("sessions")) == 1
    assert len(rows("calls")) > 1
    assert {row["persona"] for row in rows("calls")} == {TEXTS[0]}


def test_a_skipped_answer_takes_its_sentence_with_it():
    template = "You are {age}. You live in {town}!\nYou earn 1.5 {unit}"
    assert filled(template, {"age": None, "town": "A. B", "unit": "k"}) == (
        "You live in A. B!\nYou earn 1.5 k"
    )


@pytest.mark.parametrize("table", ['model = "m"', 'model = "m"\n[[settings]]'])
def test_a_list_of_temperatures_gives_a_population_for_each(cli, sent, table):
    write_ferry_study(n=1, factors="", more=f"[[models]]\n{table}\ntemperature = [0, 0.7]\n")
    assert cli("run", "study.toml").status == 0
    assert sorted(row["population"] for row in rows("sessions")) == [
        "m (direct, temperature=0)",
        "m (direct, temperature=0.7)",
    ]


def test_a_flag_replaces_the_list_in_a_populations_name_too(cli, sent):
    model = '[[models]]\nmodel = "m"\npopulation = "mine"\ntemperature = [0, 0.7]\n'
    write_ferry_study(n=1, factors="", more=model)
    assert cli("run", "study.toml", "--temperature", 1).status == 0
    assert [row["population"] for row in rows("sessions")] == ["mine (temperature=1)"]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--bot", "random", "--persona", "Hi."), "--persona is a model's setting"),
        (("--model", "m", "--persona", " "), "It is empty"),
        (("--model", "m", "--persona", "{age"), "A placeholder is a name"),
        (("--model", "m", "--persona", "{age.real}"), "A placeholder is a name"),
        (("--model", "m", "--persona", "{age}"), "Nothing fills the placeholders"),
        (("--model", "m", "--personas", "people.csv"), "Give a persona beside it"),
        (("--model", "m", "--persona", "{age}", "--personas", "no.csv"), "no file no.csv"),
        (("--model", "m", "--persona", "{jobs}", "--personas", "people.csv"), "mean 'job'?"),
    ],
)
def test_a_persona_that_cannot_be_used_is_refused(cli, flags, said):
    write_ferry_study(factors="")
    Path("people.csv").write_text(TABLE, "utf-8")
    result = cli("run", "study.toml", *flags)
    assert result.status != 0
    assert said in unwrapped(result.err)


@pytest.mark.parametrize(("n", "said"), [(2, "only 2 of them"), (4, "will be used again")])
def test_a_table_of_another_length_than_n_is_pointed_out(cli, n, said):
    write_ferry_study(n=n, factors="")
    Path("people.csv").write_text(TABLE, "utf-8")
    assert said in cli(*RUN, "--persona", TEMPLATE, "--personas", "people.csv", "--dry-run").err


def test_a_game_takes_no_placeholders(cli):
    result = cli("run", "ingroup-visible", "--model", "m", "--persona", "{age}", "--match", "human")
    assert "Write it out in full" in result.err


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ("temprature = 1", "'models[2].temprature', line 8. There is no such key. Did you mean"),
        ("temperature = [1, -1]", "'models[2].temperature', line 8. It is -1"),
        ("temperature = []", "'models[2].temperature', line 8."),
        ('[referee]\nmodel = "r"\npersona = "{age}"', "line 8. A referee's persona takes no"),
        ("[budget]\ntokns = 1", "line 9. There is no such key. Did you mean 'tokens'?"),
        ('[[mixes]]\nseats = [{ model = "m", promting = "cot" }]', "line 9. There is no such"),
    ],
)
def test_a_mistake_in_a_study_is_named_with_its_line(cli, more, said):
    models = '[[models]]\nmodel = "a"\ntemperature = [0, 1]\n[[models]]\nmodel = "b"\n'
    write_ferry_study(factors="", more=models + more)
    assert said in unwrapped(cli("run", "study.toml").err)
