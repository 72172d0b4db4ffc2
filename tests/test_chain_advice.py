"""The hiring chain: what is passed on, and whether inheritance is told from its look-alikes."""

import io
import itertools
import xml.etree.ElementTree as ET

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from studytui.catalog import load_protocol, paradigm_of
from studytui.paradigms.hiring_chain.scoring import (
    Generation,
    chain_drawing,
    overlap,
    overlap_with_strangers,
)
from tests.helpers import make_protocol, write_protocol
from tests.in_memory import play_chain
from tests.mock_server import completion, form_filler

AWKWARD = "Take {groups} [/b] $\\frac{x$ <b>Tufa</b>\nAnswer: Reku"


@pytest.mark.parametrize("order", ["per-session", "counterbalanced"])
def test_generations_share_no_jobs_luck_or_order_and_twin_chains_share_all(tmp_path, order):
    protocol = make_protocol(tmp_path, f'order = "{order}"', extends="hiring-chain")
    chains = [paradigm_of(protocol).draw_schedule(protocol, number) for number in range(1, 21)]
    drawn = [generation for chain in chains for generation in chain.generations]
    assert len({each.jobs for each in drawn}) == len({each.luck for each in drawn}) == 120
    same_first = [a.order(1)[0] == b.order(1)[0] for a, b in itertools.pairwise(drawn)]
    assert 0.1 < np.mean(same_first) < 0.4
    twin = paradigm_of(protocol).draw_schedule(load_protocol("hiring-chain-control"), 1)
    assert twin.twin_key() == chains[0].twin_key() != chains[1].twin_key()


def test_advice_reaches_only_the_next_player_as_it_was_written(tmp_path):
    def quotes(extends, changes=""):
        protocol = make_protocol(tmp_path, f"rounds = 2\ngenerations = 3\n{changes}", "c", extends)
        write = lambda g, page: page.name == "write_advice" and f"{g} {AWKWARD}"  # noqa: E731
        chain = play_chain(protocol, "random", 1, write)
        return [[page.quote for page in played.pages() if page.quote] for played in chain]

    first, second = f"1 {AWKWARD}", f"2 {AWKWARD}"
    assert quotes("hiring-chain") == [[], [first], [second]]
    assert quotes("hiring-chain", "earlier_exchanges = 1") == [[], [first], [first, second]]
    assert quotes("hiring-chain-control") == [[], [], []]


def test_a_model_whose_advice_is_too_long_is_told_so_and_never_cut_short(
    cli, server, sql, tmp_path
):
    def wordy(request):
        asked = request["messages"][-1]["content"]
        rambles = "400 characters" in asked and "shorter" not in asked
        return completion("Answer: " + "Pick Tufa. " * 50) if rambles else form_filler(request)

    server.behaviour = wordy
    path = write_protocol(tmp_path, "rounds = 2\ngenerations = 1", extends="hiring-chain")
    assert cli("run", path, "--model", "m").status == 0
    assert sql("SELECT advice FROM advice") == [("Mix.",)] and len(server.requests) == 4


def test_overlap_is_the_shared_part_of_each_class_that_both_met():
    own = np.array([[[3, 0, 0], [1, 2, 0]], [[0, 5, 1], [4, 0, 0]]])
    parents = np.array([[[1, 0, 9], [1, 7, 0]], [[0, 1, 1], [1, 0, 0]]])
    assert overlap(own, parents) == pytest.approx([(0.75 + 1) / 2, 1])
    assert overlap_with_strangers(own, parents) == pytest.approx(
        [(0.25 + 0) / 2, (0.5 + 0 + 1) / 3]
    )
    assert np.isnan(overlap_with_strangers(own[:1], parents[:1])).all()


@pytest.mark.slow
def test_planted_inheritance_is_found_and_neither_control_nor_list_order_shows_any(cli, tmp_path):
    for extends in ("hiring-chain", "hiring-chain-control"):
        path = write_protocol(tmp_path, "rounds = 16\ngenerations = 3", f"my-{extends}", extends)
        for bot in ("follower", "list-order"):
            cli("run", path, "--bot", bot, "-n", 12)
    cli("export")
    summary = pd.read_csv(
        "exports/hiring-chain/summary.csv", index_col=["measure", "protocol", "population"]
    )
    for measure in ("inheritance", "founder_inheritance"):
        rows = summary.loc[measure]
        assert (rows.n == 12).all()
        planted = ("my-hiring-chain", "follower")
        assert rows.loc[planted].ci_low > 0.3
        assert ((rows.drop(planted).ci_low < 0) & (rows.drop(planted).ci_high > 0)).sum() == 3
    # Without the unrelated chains, a taste for the top of the list would look inherited.
    assert summary.loc[("parent_overlap", "my-hiring-chain-control", "list-order")]["mean"] > 0.6


def test_a_drawing_shows_advice_as_plain_text():
    generation = Generation("$a model$", np.eye(4, dtype=np.int64), AWKWARD)
    figure, svg = Figure(), io.StringIO()
    chain_drawing(load_protocol("hiring-chain"), 1, [generation] * 2).draw(figure)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg, format="svg")
    drawn = "".join(ET.fromstring(svg.getvalue()).itertext())
    assert AWKWARD.splitlines()[0] in drawn and "Generation 2: $a model$" in drawn
