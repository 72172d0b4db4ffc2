"""The opening of the results: what it says, what it holds back, and how it is copied."""

import re
from types import SimpleNamespace

import pytest
from matplotlib.figure import Figure
from scipy import stats

from studytui.analysis.comparison import Comparison
from studytui.analysis.results import analyse
from studytui.catalog import load_protocol
from studytui.core.population import Population
from studytui.report.copying import apa_sentences
from studytui.report.document import Level, Plot, TextTable, walk
from studytui.report.outline import results_document
from studytui.store.database import Store
from tests.helpers import (
    make_protocol,
    read_csv,
    record_bots,
    record_person,
    record_sessions,
    unwrapped,
)
from tests.result_helpers import MODEL, MockModel, analysed, outline, printed


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    """Two bots that differ, and a third population that picks at random too."""
    folder = tmp_path_factory.mktemp("opening")
    path, protocol = folder / "study.db", make_protocol(folder, "rounds = 20")
    for bot in ("greedy", "random"):
        record_bots(path, protocol, bot, range(1, 9))
    record_sessions(path, protocol, Population("mock", "llm"), range(1, 9), MockModel)
    return path


def parts_of(db):
    with Store(db) as store, store.snapshot():
        return list(walk(results_document(store, analyse(store), level=Level.DETAILS).parts))


def test_the_sentences_say_who_which_way_by_how_much_and_against_chance(db):
    chosen = {"populations": ["greedy", "random"]}
    text = unwrapped(printed(db, **chosen))
    a, b = (cell.scores.values["si"] for cell in analysed(db, **chosen).cells)
    low, high = stats.ttest_rel(a, b).confidence_interval()
    assert text.startswith("Stratification in the hiring game: the bots “greedy” and “random”")
    assert "The scripted bots “greedy” and “random” (8 sessions each) played" in text
    assert (
        f"The bot “greedy” scored higher than the bot “random” ({a.mean():.2f} against "
        f"{b.mean():.2f}; difference {(a - b).mean():.2f}, 95% CI [{low:.2f}, {high:.2f}], "
    ) in text
    assert "“greedy” scored above chance; the bot “random” showed no clear difference" in text
    assert "“random” scored lower than" in unwrapped(printed(db, populations=["random", "greedy"]))


def test_no_clear_difference_is_not_called_the_same_unless_equivalence_is_shown(db):
    chosen = {"populations": ["mock", "random"]}
    text = unwrapped(printed(db, **chosen))
    assert "There was no clear difference between the model mock and the bot “random”" in text
    assert "does not mean “the same”" in text
    assert "equivalent" not in text
    assert "they were equivalent within ±1" in unwrapped(printed(db, margins={"si": 1}, **chosen))
    assert "were equivalent" not in unwrapped(printed(db, margins={"si": 0.001}, **chosen))


@pytest.mark.parametrize(
    ("p_adjusted", "ends", "way"),
    [(0.01, (1, 2), 1), (0.01, (-2, -1), -1), (0.06, (1, 2), 0), (0.01, (-1, 2), 0)],
)
def test_a_difference_is_clear_only_if_the_adjusted_p_and_the_interval_agree(p_adjusted, ends, way):
    comparison = Comparison(None, {}, p_adjusted=p_adjusted)
    comparison.result = SimpleNamespace(interval=ends)
    assert comparison.direction == way


def test_the_table_has_raw_p_beside_adjusted_and_copies_as_apa_text(db):
    table = next(part for part in parts_of(db) if isinstance(part, TextTable))
    mock, _, random = analysed(db).cells
    test = stats.ttest_rel(mock.scores.values["si"], random.scores.values["si"])
    p = f"{test.pvalue:.3f}".removeprefix("0")
    row = next(row for row in table.rows if getattr(row, "name", "") == "mock − random")
    assert list(table.header.entries[-2:]) == ["p", "p adj"]
    assert row.entries[-2] == p != row.entries[-1]
    assert f"t(7) = {test.statistic:.2f}, p = {p}, adjusted p" in apa_sentences(table)


def test_one_protocol_fits_50_lines_however_many_play(tmp_path):
    path, protocol = tmp_path / "db", make_protocol(tmp_path)
    for number in range(9):
        record_sessions(path, protocol, Population(f"{MODEL} {number}", "llm"), [1, 3], MockModel)
    text = printed(path)
    assert len(text.splitlines()) <= 50
    assert re.search(r"Not shown here: \d more populations", text)
    assert "(si_excess)" in text


def test_a_measure_is_not_compared_between_protocols_that_score_it_differently(cli, tmp_path):
    for name, bonus in (("plain", 0.0), ("bonus", 1.0)):
        protocol = make_protocol(tmp_path, f"rounds = 8\ndiversity_bonus = {bonus}", name)
        for bot in ("greedy", "random"):
            record_bots(tmp_path / "participants.db", protocol, bot, range(1, 5))
    text = unwrapped(cli("compare", "--all").out)
    between = text.split("Contrasts between conditions")[1].split("=====")[0]
    assert "(si): greedy plain − bonus paired t" in between and "(regret): " not in between
    assert "scales differ: Points given up (regret)" in between
    assert cli("export", "--all").status == 0
    rows = [
        row
        for row in read_csv(tmp_path / "exports/hiring/contrasts.csv")
        if row["measure"] == "regret"
    ]
    assert rows and all(row["protocol_a"] == row["protocol_b"] for row in rows)


def test_figures_take_the_second_protocol_from_the_first_in_interactions_too(tmp_path):
    for name, rounds in (("first", 6), ("second", 16)):
        for bot in ("greedy", "random"):
            protocol = make_protocol(tmp_path, f"rounds = {rounds}", name)
            record_bots(tmp_path / "db", protocol, bot, range(1, 4))
    plots = {plot.title: plot for plot in outline(tmp_path / "db", in_full=True)[0]}
    greedy, random = plots["Contrasts between conditions: Stratification"].draw.keywords[
        "estimates"
    ]
    (interaction,) = plots["Whose effect is larger: Stratification"].draw.keywords["estimates"]
    assert interaction.value == pytest.approx(greedy.value - random.value)
    assert greedy.at == interaction.at == "first − second"


@pytest.mark.parametrize(
    ("protocol", "bot", "is_unclear"),
    [("ingroup-visible", "favouring", True), ("hiring", "greedy", False)],
)
def test_the_first_figure_explains_an_interval_that_seems_to_contradict_the_test(
    cli, tmp_path, protocol, bot, is_unclear
):
    cli("run", protocol, "--bot", bot, "-n", "4")
    (first, *_), _, text = outline(tmp_path / "participants.db")
    (mean,) = (each for each in first.draw.keywords["estimates"] if each.dots)
    assert mean.interval[0] > mean.chance
    assert ("no clear difference" in text) == is_unclear
    assert ("not adjusted for the number of tests" in first.caption) == is_unclear


def test_a_chance_level_that_means_nothing_is_not_shown(tmp_path):
    record_bots(tmp_path / "db", load_protocol("encounters"), "thompson", [1, 2, 3])
    for name in ("regret", "coverage"):
        assert not re.search("chance +d|Against chance", printed(tmp_path / "db", measures=[name]))
    assert "Against chance" in printed(tmp_path / "db", measures=["win_stay"])


def test_the_first_figure_has_plain_labels_and_each_chance_line(db):
    plots = [part for part in parts_of(db) if isinstance(part, Plot)]
    plots[0].draw(figure := Figure())
    (axes,) = figure.axes
    dotted = [line.get_xdata()[0] for line in axes.lines if line.get_linestyle() == ":"]
    assert axes.get_xlabel() == "Stratification"
    assert dotted == [cell.summary("si_chance").mean for cell in analysed(db).cells]
    assert len(plots) <= 5


def test_no_figure_has_a_code_name_and_a_population_keeps_its_colour(db):
    def colours(**selection):
        plot, *_ = outline(db, **selection)[0]
        return {each.look.name: each.look.colour for each in plot.draw.keywords["estimates"]}

    assert colours(populations=["random", "greedy"]).items() <= colours().items()
    for plot in outline(db, in_full=True)[0]:
        titles = [each.panel for each in getattr(plot.draw, "keywords", {}).get("estimates", ())]
        assert not re.search(r"_|\bsi\b", " ".join([plot.title, plot.caption, *titles]))


def test_a_chain_opens_with_its_generations(cli, tmp_path):
    assert cli("run", "acre", "--bot", "bayes-sample", "-n", 2).status == 0
    (plot, *_), _, text = outline(tmp_path / "participants.db")
    assert plot.title == "Rules with the screen off by generation"
    assert "(2 chains)" in text and "Between generations 1 and 6, the mean went from" in text


def test_the_methods_speak_only_of_those_who_played_here(cli, db, tmp_path):
    assert "Models had all earlier rounds in view" in (text := outline(db)[2])
    assert (
        "eople" not in text
        and "permutation tests and bootstrap intervals." not in text.split("The protocol was")[1]
    )

    record_person(path := tmp_path / "people.db", make_protocol(tmp_path), "a")
    assert "People saw only the current page" in (text := outline(path)[2])
    assert "odel" not in text.split("The protocol was")[1].split("Only p adj")[0]
    assert "The one person scored" in text and "too few for a test" in text

    rounds = "".join(f"p,{n},Lawyers,Tufa,1\n" for n in range(1, 41))
    (tmp_path / "old.csv").write_text(f"participant,round,job,group,success\n{rounds}", "utf-8")
    flags = ("--protocol", "hiring", "--population", "earlier", "--kind", "human")
    assert cli("import", "old.csv", *flags).status == 0
    text = outline(tmp_path / "participants.db")[2]
    assert "Imported sessions were scored under the protocol hiring" in text
    assert "were asked" not in text and "current page" not in text
