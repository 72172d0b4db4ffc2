"""A survey's file and its stimuli, as people write and save them."""

import tomllib

import pytest

from studytui import StudyError, load_protocol, read_table
from studytui.catalog import templates
from studytui.core.settings_file import line_of
from tests.helpers import make_protocol, write_toml
from tests.studies import FERRY

WITH_STIMULI = """\
paradigm = "survey"
seed = 1
[[pages]]
stimuli = "lists/Stimuli.csv"
text = "{Sentence}"
items = [{ name = "ok", question = "?", options = ["y", "n"], scores = [1, 0], condition = "{c}" }]
"""
CLEAN = 'id,sentence,c\n007,"Zoë, 张; ""hi""\nagain",A b\n7,{plain},other\n'
ROWS = [
    {"c": "A b", "id": "007", "sentence": 'Zoë, 张; "hi"\nagain'},
    {"c": "other", "id": "7", "sentence": "{plain}"},
]


def separated(mark):
    return CLEAN.replace(",", mark).replace(f"Zoë{mark}", "Zoë,")


def with_stimuli(folder, data, text=WITH_STIMULI):
    (folder / "lists").mkdir(exist_ok=True)
    (folder / "lists/stimuli.csv").write_bytes(data.encode() if isinstance(data, str) else data)
    return load_protocol(write_toml(folder, text))


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-8-sig"),
        separated("\t").encode("utf-16"),
        separated(";"),
        "sep=;\n" + separated(";"),
        "My stimuli, second try\n\n" + CLEAN + ",,\n\n",
        CLEAN.replace("id,sentence,c", "ID, Sentence ,C,"),
        'c,sentence,id\nA b,"Zoe\u0308, 张; ""hi""\nagain",007\nother,{plain},7',
    ],
)
def test_stimuli_read_the_same_however_they_were_saved(saved, tmp_path):
    protocol = with_stimuli(tmp_path, saved)
    assert list(protocol.pages[0].stimuli) == ROWS
    assert protocol.fingerprint() == with_stimuli(tmp_path, CLEAN).fingerprint()


def test_in_a_single_column_a_comma_is_text(tmp_path):
    protocol = with_stimuli(tmp_path, 'sentence\nA, b\n"C; d"\n', WITH_STIMULI.replace("{c}", ""))
    assert [row["sentence"] for row in protocol.pages[0].stimuli] == ["A, b", "C; d"]


@pytest.mark.parametrize(
    ("saved", "said"),
    [
        ("sentence,c\nA, b,x\n", "line 2: its cells do not fit"),
        ("sentence,c\nA,x\nTotal\n", "line 3: its cells do not fit"),
        ('sentence,c\nA,x\n"B,y\nC,z\n', "line 3: a quotation mark"),
        ("sentence,c,C\nA,x,y\n", "two columns are called 'c'"),
        ("sentense,c\nA,x\n", "Did you mean '{sentense}'?"),
        ("id,sentence,c\n1,A,x\n1,B,y\n", "'1' is listed twice"),
        ("sentence,c\nA,x\nB,=1+1\n", "stimulus 2"),
        ("id,sentence,c\n1,A,x\nTotal,,\n", "line 3: it has nothing under sentence and c"),
        ("sentence,c\n,x\n,y\n", "has nothing under sentence."),
        ("sentence,c\n", "no rows"),
        ("", "no header"),
        ("sentence,c\nZoë,x\n".encode("cp1252"), "not UTF-8"),
        pytest.param("sentence,c\n" + "A,x\n" * 2001, "sample = 20", id="too-many"),
    ],
)
def test_faulty_stimuli_are_refused_with_the_cause(saved, said, tmp_path):
    with pytest.raises(StudyError) as refusal:
        with_stimuli(tmp_path, saved)
    assert said in str(refusal.value)


def test_stimuli_are_found_from_the_file_that_names_them_and_replay_without_it(cli, sql, tmp_path):
    (tmp_path / "base").mkdir()
    with_stimuli(tmp_path / "base", CLEAN)
    make_protocol(tmp_path, "seed = 2", "child", "base/mine.toml")
    assert cli("run", "child.toml", "--bot", "first").status == 0
    (tmp_path / "base/lists/stimuli.csv").unlink()
    assert cli("verify").status == 0
    assert "ok_a_b_vs_other" in read_table("sessions")[0]
    assert sql("SELECT stimulus, condition FROM answers") == [("007", "a_b"), ("7", "other")]
    assert "line 4" in cli("run", "child.toml", "--bot", "first").err


@pytest.mark.parametrize("name", [n for n, path in templates().items() if path.suffix == ".toml"])
@pytest.mark.parametrize(("ends", "encoding"), [("\r\n", "utf-8-sig"), ("\r", "utf-16")])
def test_a_new_file_is_the_commented_template_however_it_is_saved(
    name, ends, encoding, cli, tmp_path
):
    assert cli("protocols", "new", "mine", "--from", name).status == 0
    text, first = (tmp_path / "mine.toml").read_text("utf-8"), load_protocol("mine.toml")
    assert text.startswith("# ") and first.paradigm == load_protocol(name).paradigm
    (tmp_path / "mine.toml").write_text(text, encoding=encoding, newline=ends)
    assert load_protocol("mine.toml").fingerprint() == first.fingerprint()


@pytest.mark.parametrize(
    ("old", "new", "remedy"),
    [
        ("scores = [0, 1]", "score = [0, 1]", "Did you mean 'scores'?"),
        ("scores = [0, 1]", "scores = [0, 1, 2]", "each of the 2 options"),
        ('name = "risk"', 'name = "risk; DROP"', "a-z, 0-9 and _"),
        ('name = "risk"', 'name = "risk_chance"', "another name"),
        ('name = "spare"', 'name = "plans"', "two items"),
        ('["Stay", "Sail"]', '["Sail", "sail"]', "listed twice"),
        ("Think of {activity}", "Think of {activty}", "Did you mean '{activity}'?"),
        ("Think of {activity}", "Think of {activity.__class__}", "cannot be filled"),
        ('answer = "Sail"', 'answer = "Sale"', "Did you mean 'Sail'?"),
        ('item = "risk"', 'item = "risky"', "Did you mean 'risk'?"),
        ('item = "risk", answer = "Sail"', 'item = "plans", answer = 1', "could come before"),
        ('answer = "Sail"', "at_least = 1", "is a choice"),
        ('stimuli = [\n    { id = "ladder", ', "stimuli = [\n    { ", "Some rows have no id"),
        ("attention_check = 2", "attention_check = 7", "from 1 to 5"),
        ("reverse = true", "revers = true", "Did you mean 'reverse'?"),
        ("minimum = 1, maximum = 5", "minimum = 5, maximum = 5", "greater than the minimum"),
        ("max_length = 300", "minimum = 3", "A text item takes no such key"),
        ('kind = "text"', 'kind = "essay"', "'text'"),
        ('"plans", "spare", "leaps"', '"plans", "spare", "leap"', "Did you mean 'leaps'?"),
        ("[scales.caution]", '[scales."my scale"]', "a-z, 0-9 and _"),
        ('name = "danger"', 'name = "Caution"', "is taken"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_a_remedy(old, new, remedy, tmp_path):
    text = templates()["survey"].read_text("utf-8")
    with pytest.raises(StudyError) as refusal:
        load_protocol(write_toml(tmp_path, text.replace(old, new)))
    line = text[: text.index(old)].count("\n") + 1
    assert refusal.value.problem.endswith(f", line {line}.") and remedy in refusal.value.remedy


def test_a_missing_key_gets_the_line_of_its_table(tmp_path):
    with pytest.raises(StudyError, match=r"key 'pages\[1\].items\[1\].kind', line 9\."):
        load_protocol(write_toml(tmp_path, FERRY.partition("options")[0]))


def test_a_line_is_not_fooled_by_text_that_looks_like_a_key():
    text = 'a = """\nb = 1\n[t]\n"""\n# b = 2\nb = [\n  1,\n  2,\n]\n[t]\nb = 3\n'
    assert tomllib.loads(text)["t"] == {"b": 3}
    keys = (["a"], ["b"], ["b", 1], ["t", "b"], ["t", "c"], ["c"])
    assert [line_of(text, key) for key in keys] == [1, 6, 8, 11, 10, None]
