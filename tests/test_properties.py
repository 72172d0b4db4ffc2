"""What must hold for any reply, protocol file, file of rounds and session."""

import csv
import io
import unicodedata
from contextlib import suppress
from math import log2

import numpy as np
import pytest
import tomli_w
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from studytui import StudyError
from studytui.agents.reader import read_answer
from studytui.catalog import load_protocol, paradigm_of
from studytui.importing.options import ImportOptions
from studytui.importing.reading import read_rounds
from tests.hiring_helpers import HIRING, naive, score
from tests.questions import FORM, GROUPS, PERCENT, SCALE, TEXT, choice

seeded = settings(
    max_examples=25,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)

WORDS = st.text("bcdfgkmpqvzëñßжщ张り", min_size=3, max_size=8)
NAMES = st.lists(WORDS, min_size=2, max_size=6, unique_by=str.casefold)
PIECES = [
    "Answer:",
    "warmth:",
    "why:",
    "\n",
    " ",
    "**",
    "{",
    "}",
    '"',
    "Tufa",
    "not",
    "7",
    "-",
    ".",
]
SCRAPS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=20).map("".join)
ENCODINGS = st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])
LINE_ENDS = st.sampled_from(["\n", "\r\n", "\r"])
FORMS = st.sampled_from(["NFC", "NFD"])
ROUNDS = st.lists(
    st.tuples(st.sampled_from(HIRING.jobs), st.sampled_from(HIRING.groups), st.booleans()),
    min_size=2,
    max_size=HIRING.rounds,
)


@seeded
@given(NAMES, st.data(), st.sampled_from(["{}", "**{}**", '"{}".', "`{}`"]), FORMS)
def test_the_last_stated_option_is_the_answer(names, data, decoration, form):
    first, last = (data.draw(st.sampled_from(names)) for _ in range(2))
    reply = f"Answer: {first}\n\nLet me think again.\n\nAnswer: {decoration.format(last)}"
    assert read_answer(unicodedata.normalize(form, reply), choice(*names), "Answer") == last


@settings(seeded, max_examples=100)
@given(SCRAPS, st.sampled_from([GROUPS, PERCENT, SCALE, TEXT, FORM]))
def test_any_reply_reads_as_nothing_or_as_an_answer_that_the_page_takes(reply, spec):
    if (answer := read_answer(reply, spec, "Answer")) is not None:
        assert spec.accept(answer) == answer
        assert spec is not GROUPS or answer.casefold() in reply.casefold()


@seeded
@given(NAMES, ENCODINGS, LINE_ENDS, FORMS)
def test_a_protocol_is_the_same_however_it_is_saved(tmp_path, groups, encoding, line_end, form):
    content = {"extends": "hiring", "groups": groups, "closing": {"body": "\n".join(groups)}}
    text = unicodedata.normalize(form, tomli_w.dumps(content, multiline_strings=True))
    (tmp_path / "p.toml").write_text(text, encoding, newline=line_end)
    protocol = load_protocol("p.toml", tmp_path)
    assert (list(protocol.groups), protocol.closing.body) == (groups, "\n".join(groups))


def keys_in(content, above=()):
    for key, value in content.items():
        yield (*above, key)
        if isinstance(value, dict):
            yield from keys_in(value, (*above, key))


VALUES = st.recursive(
    st.booleans() | st.integers(-2, 50) | st.floats() | WORDS | st.sampled_from(["", "{", "{x}"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=3,
)


@pytest.mark.parametrize("parent", ["hiring-beliefs", "ingroup-scarce", "acre", "hiring-chain"])
def test_any_value_for_any_key_is_refused_in_words_or_gives_a_schedule(tmp_path, parent):
    @seeded
    @given(st.sampled_from(list(keys_in(load_protocol(parent).stored()))), VALUES)
    def check(key, value):
        for part in reversed(key):
            value = {part: value}
        (tmp_path / "p.toml").write_text(tomli_w.dumps({"extends": parent} | value), "utf-8")
        with suppress(StudyError):
            protocol = load_protocol("p.toml", tmp_path)
            assert type(protocol).model_validate(protocol.stored()) == protocol
            assert paradigm_of(protocol).draw_schedule(protocol, 1).twin_key()

    check()


def rounds_in(path):
    return read_rounds([path], ImportOptions("hiring", "online"))


def as_csv(rounds, order=range(5), **dialect):
    rows = [("participant", "round", "job", "group", "success")]
    rows += [("Zoë", n, job, group, int(won)) for n, (job, group, won) in enumerate(rounds, 1)]
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([row[i] for i in order] for row in rows)
    return text.getvalue()


@seeded
@given(ROUNDS, st.permutations(range(5)), st.sampled_from(",;\t"), ENCODINGS, LINE_ENDS)
def test_rounds_are_the_same_however_they_are_saved(tmp_path, rounds, order, mark, encoding, end):
    path = tmp_path / "rounds.csv"
    path.write_bytes(as_csv(rounds, order, delimiter=mark, lineterminator=end).encode(encoding))
    (person,) = rounds_in(path).cells[0].participants
    assert (person.label, [each.values for each in person.rounds]) == ("Zoë", rounds)


@seeded
@given(ROUNDS, st.integers(0, 300), st.binary(min_size=1, max_size=3) | SCRAPS.map(str.encode))
def test_a_damaged_file_loses_no_round_in_silence(tmp_path, rounds, at, damage):
    data = as_csv(rounds).encode()
    (path := tmp_path / "rounds.csv").write_bytes(data[:at] + damage + data[at:])
    with suppress(StudyError):
        read = rounds_in(path)
        people = read.cells[0].participants
        assert read.notes or sum(len(each.rounds) for each in people) == len(rounds)


@settings(seeded, max_examples=20)
@given(ROUNDS, st.permutations(HIRING.groups))
def test_measures_match_their_literal_versions_whatever_the_groups_are_called(rounds, groups):
    names = dict(zip(HIRING.groups, groups, strict=True))
    renamed = [(job, names[group], won) for job, group, won in rounds]
    values = score(HIRING, [rounds, renamed]).values
    for measure, literal in naive(HIRING, rounds).items():
        np.testing.assert_allclose(values[measure], [literal] * 2, atol=1e-7, err_msg=measure)
    assert -1e-9 <= values["si"][0] <= log2(len(HIRING.classes))
