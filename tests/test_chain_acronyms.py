"""The acronym task: what is valid, what each filter picks, and the stored word list."""

import sys

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from studytui.catalog import load_protocol
from studytui.paradigms.acronyms.protocol import _from_wordfreq, acronym_of
from studytui.paradigms.acronyms.script import ValidExample, select
from tests.helpers import make_protocol, write_protocol
from tests.in_memory import play_chain
from tests.mock_server import form_filler

UNLISTED = 60_001
SHORT = "generations = 2\nwritten_examples = 3"


@pytest.mark.parametrize(
    ("written", "acronym"),
    [
        ("CAT: Cute Agile Tiger", "cat"),
        ("cat cute agile tiger", "cat"),
        ("3. **CAT** (Cute, Agile, Tiger)", "cat"),
        ("C.A.T. - Cute Agile Tiger", "cat"),
        ("C.A.T: Cute Agile Tiger", "cat"),
        ("SHG: Self-Help Group", "shg"),
        ("SG: Self-Help Group", "sg"),
        ("ÉTÉ: École Très Élégante", "été"),
        ("KB: Kid's Books", "kb"),
        ("CAT: Cute and Agile Tiger", None),
        ("CAT: Cute Tiger", None),
        ("CAT: Agile Cute Tiger", None),
        ("CAT: Cute\nAgile Tiger", None),
        ("A: Apple", None),
        ("B2B: Business 2 Business", None),
        ("...", None),
    ],
)
def test_an_example_is_valid_only_if_its_initials_spell_it(written, acronym):
    assert acronym_of(written) == acronym


RANKS = st.one_of(st.just(UNLISTED), st.integers(1, UNLISTED - 1))
POOLS = st.dictionaries(st.text("abc", min_size=2, max_size=8), RANKS, min_size=1, max_size=25)
AT_LEAST_AS_GOOD = {
    "easy": lambda a, b: a.rank <= b.rank,
    "hard": lambda a, b: a.rank >= b.rank,
    "easy-long": lambda a, b: a.easy > b.easy or (a.easy == b.easy and len(a.text) >= len(b.text)),
    "easy-short": lambda a, b: a.easy > b.easy or (a.easy == b.easy and len(a.text) <= len(b.text)),
}


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(POOLS, st.integers(1, 20), st.integers(0, 2**32))
def test_no_filter_leaves_out_an_example_that_fits_its_name_better(ranks, count, salt):
    pool = [ValidExample(word, word, rank, rank < UNLISTED) for word, rank in ranks.items()]
    assert set(select(pool, "latest", count, salt)) == set(pool[-count:])
    for name, beats in AT_LEAST_AS_GOOD.items():
        picked = select(pool, name, count, salt)
        assert len(set(picked)) == min(count, len(pool))
        assert all(beats(kept, left) for kept in picked for left in set(pool) - set(picked))


def test_the_random_filter_gives_every_example_the_same_chance():
    pool = [ValidExample(str(n), str(n), n, n < 5) for n in range(10)]
    picks = pd.Series(i.rank for salt in range(400) for i in select(pool, "random", 5, salt))
    assert picks.value_counts().between(160, 240).sum() == 10


def test_each_shipped_filter_decides_what_the_next_learner_reads():
    def last_read(name):
        protocol = load_protocol(name).model_copy(update={"generations": 5})
        *earlier, last = play_chain(protocol, "random")
        lines = [
            line for p in last.pages() if p.name == "examples" for line in p.quote.splitlines()
        ]
        assert len(lines) == 20
        acronyms = pd.Series(map(acronym_of, lines))
        from_parent = set(lines) <= {each["written"] for each in earlier[-1].events("acronym")}
        easy = acronyms.isin(protocol.word_list.ranks())
        return {"easy": easy.mean(), "length": acronyms.str.len().mean(), "latest": from_parent}

    kinds = ("random", "easy", "hard", "easy-long", "easy-short")
    read = {kind: last_read(f"acronyms-{kind}") for kind in kinds}
    assert last_read("acronyms")["latest"] and not read["random"]["latest"]
    assert [read[kind]["easy"] for kind in kinds[1:]] == [1, 0, 1, 1]
    assert 0 < read["random"]["easy"] < 1
    assert read["easy-long"]["length"] > read["easy-short"]["length"] + 2


def test_the_filter_changes_no_wording():
    def founder(name):
        protocol = load_protocol(name).model_copy(update={"generations": 1})
        pages = play_chain(protocol, "random")[0].pages()
        return [page.model_copy(update={"quote": None}) for page in pages]

    assert founder("acronyms-hard") == founder("acronyms-easy")


@pytest.mark.parametrize("easy", [2, 10])
def test_a_founder_reads_as_many_easy_seeds_as_are_set(tmp_path, easy):
    protocol = make_protocol(tmp_path, f"generations = 1\neasy_seeds = {easy}", extends="acronyms")
    pages = play_chain(protocol, "random")[0].pages()
    seen = [acronym_of(line) for page in pages for line in (page.quote or "").splitlines()]
    assert (len(seen), sum(each in protocol.word_list.ranks() for each in seen)) == (20, easy)


def test_invalid_and_repeated_examples_are_counted_and_not_repaired(cli, server, sql, tmp_path):
    lines = [
        "CAT: Cute Agile Tiger",
        "XQZV: Xylo Quick Zebra Van",
        "DOG: Dull Grey",
        "cat c a t\n\nMore?",
    ]
    reply = form_filler({"messages": [{"content": "example_1: <x>"}]})
    reply["choices"][0]["message"]["content"] = "\n".join(
        f"example_{number}: {line}" for number, line in enumerate(lines, 1)
    )
    server.behaviour = lambda _: reply
    path = write_protocol(tmp_path, "generations = 2\nwritten_examples = 4", extends="acronyms")
    assert cli("run", path, "--model", "m").status == 0
    cli("export")
    first, second = (
        pd.read_csv("exports/acronyms/sessions.csv").sort_values("generation").itertuples()
    )
    cat = load_protocol("acronyms").word_list.ranks()["cat"]
    assert (first.invalid_acronyms, first.repeated_acronyms, second.repeated_acronyms) == (1, 1, 3)
    assert (first.ratio_easy, first.mean_length) == pytest.approx((2 / 3, 10 / 3))
    assert first.mean_rank == pytest.approx((2 * cat + UNLISTED) / 3)
    assert "in example 3." in server.requests[1]["messages"][-1]["content"]
    passed_on = str(server.requests[2]["messages"])
    assert "> XQZV: Xylo Quick Zebra Van" in passed_on and "Dull Grey" not in passed_on


def test_a_stored_chain_needs_no_wordfreq_and_a_new_one_says_so(cli, monkeypatch, tmp_path):
    path = write_protocol(tmp_path, SHORT, extends="acronyms-easy")
    cli("run", path, "--bot", "fluent", "-n", 2)
    compared = cli("compare").out
    monkeypatch.setitem(sys.modules, "wordfreq", None)
    _from_wordfreq.cache_clear()
    assert "4 replayed exactly" in cli("verify").out
    assert cli("compare").out == compared
    refused = cli("run", path, "--bot", "fluent", "-n", 3)
    assert refused.status == 1 and "studytui[acronyms]" in refused.err


def test_another_word_list_is_another_version_and_must_fit_the_seeds(cli, sql, tmp_path):
    easy = " ".join(map(acronym_of, load_protocol("acronyms").seeds.easy))
    for words in (easy, f"the {easy}"):
        path = write_protocol(tmp_path, f'{SHORT}\nword_list.words = "{words}"', extends="acronyms")
        assert cli("run", path, "--bot", "imitator").status == 0
    assert sql("SELECT count(DISTINCT protocol) FROM session_list") == [(2,)]
    path = write_protocol(tmp_path, 'word_list.words = "the"', extends="acronyms")
    assert "is among seeds.easy" in cli("run", path, "--bot", "imitator").err
