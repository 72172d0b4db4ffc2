"""Tables of personas and stimuli: only their real rows reach a page or a model."""

import tracemalloc
from pathlib import Path

import pytest

from studytui import StudyError, load_protocol, read_table
from tests.helpers import unwrapped
from tests.import_helpers import SAVED, case_loader, resave, survey


@pytest.fixture
def load(cli, tmp_path):
    return case_loader(cli, tmp_path)


@pytest.fixture(params=SAVED)
def resaved(request, load):
    resave(request.param)


def personas(cli, server, file, template):
    flags = ("--model", "m", "--persona", template, "--personas", file, "-n", 2)
    result = cli("run", "tea.toml", *flags)
    return result, sorted(
        row["persona"].lower() for row in read_table("calls")
    ) if server.requests else []


def stimuli(text, pages=1):
    Path("list.csv").write_text(text)
    return load_protocol(
        survey(*[f'a{n}|stimuli = "list.csv"\ntext = "{{x}}"' for n in range(pages)])
    )


def test_prolifics_words_are_missing_values(cli, server, resaved):
    template = "You are {age} years old. You work {employment status}."
    _, sent = personas(cli, server, "prolific.csv", template)
    assert set(sent) == {"you are 34 years old. you work part-time.", "you are 52 years old."}


def test_a_study_cannot_send_a_file_of_keys_as_a_persona(cli, server, load):
    Path("auth.json").write_text('{"user": "me", "token": "a-secret"}')
    model = f'model = "m"\nbase_url = "{server.url}"\npersona = "{{token}}"\npersonas = "auth.json"'
    Path("sent.toml").write_text(f'protocols = ["tea.toml"]\n[[models]]\n{model}')
    assert "one record and no table" in unwrapped(cli("run", "sent.toml").err)
    assert server.requests == []


def test_units_and_totals_are_refused_before_any_call(cli, server, resaved):
    result, sent = personas(cli, server, "units_and_total.csv", "You are {age}, a {job}.")
    said = unwrapped(result.err.lower())
    assert (sent, "line 2 has 'years' and line 5 has 'total'" in said) == ([], True)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("x\nEUR\n3\n4.50\n", "line 2 has 'EUR'"),
        ("x,price\napple,3\npear,4\nTotal,7\n", "line 4: 'Total' looks like"),
        ("x,price\napple,3\npear,4\nTotal (n = 2),7\n", "line 4: 'Total "),
        ("x,price\napple,3\npear,4\nTotal,7\nFrom a shop,\n", "line 4: 'Total' looks like"),
        ("x\n3\n4\n5\nTotal: 12\n", "line 5 has 'Total: 12'"),
        ("id,x\n1,3\n2,4\nSum:,7\n", "line 4: 'Sum:' looks like"),
        ("x,price\napple,3\npear,4\nM,3.5\nSD,0.7\n", "line 4: 'M' looks like"),
        ("x,price\napple,3\npear,4\nMean,3.5\nSD,0.7\n", "line 4: 'Mean' looks like"),
        ("id,x\n1,3\n2,4\nSubtotal,7\n3,1\n", "line 4: 'Subtotal' looks like"),
    ],
)
def test_units_and_totals_are_no_pages(load, text, said):
    with pytest.raises(StudyError, match=said):
        stimuli(text)


@pytest.mark.parametrize(
    "text",
    [
        "x\n7\nseven\n8\neight\n",
        "id,x\npractice,a\n1,b\n2,c\n3,mean\n4,d\n",
        "x,note\nkind,\nmean,\nwarm,\n",
        "x\n1\n2\n3\n4+\n",
        "x,age\nF,34\nM,52\n",
        "x,anchor\nmin,10\nmax,65\nmin,20\nmax,90\n",
        "id,x\n1,10 mg\n2,20 mg\n3,max\n",
        "id,x\n1,kind\n2,mean\n3,warm\n",
    ],
)
def test_words_that_belong_among_numbers_stay(load, text):
    assert len(stimuli(text).pages[0].stimuli) == text.count("\n") - 1


def test_pages_that_share_an_oversized_file_are_refused_at_the_first(load):
    def peak(pages):
        tracemalloc.start()
        with pytest.raises(StudyError):
            stimuli("x\n" + "a\n" * 2500, pages)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(1)
    assert peak(20) < 2 * peak(1)
    with pytest.raises(StudyError, match="on page 2, the survey has too many stimuli"):
        stimuli("x\n" + "a\n" * 1500, pages=20)
