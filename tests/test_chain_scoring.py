"""What the three chain tasks hand to the analysis."""

import numpy as np
import pytest
from matplotlib.figure import Figure

from studytui.analysis.cells import read_cells
from studytui.analysis.selection import Selection
from studytui.catalog import built_in_protocols, load_protocol
from studytui.store.database import Store
from tests.helpers import unwrapped, write_protocol

TASKS = {
    "acre": "",
    "acronyms": "written_examples = 4",
    "hiring-chain": "rounds = 8",
}


@pytest.fixture(params=TASKS)
def path(request, tmp_path):
    return write_protocol(tmp_path, f"generations = 3\n{TASKS[request.param]}", "c", request.param)


def test_every_measure_has_a_curve_that_ends_at_its_summary(cli, path, tmp_path):
    cli("run", path, "--bot", "random", "-n", 4)
    with Store(tmp_path / "participants.db") as store, store.snapshot():
        (cell,) = read_cells(store, Selection(), lambda _: None)
        curves = {each.curve.name: each for each in cell.curves}
        drawings = cell.scores.drawings()
    assert [cell.completed[unit].generation for unit in cell.scores.units] == [3] * 4
    assert "3 generations" in cell.scoring.methods_for(("human", "llm"))
    for measure in cell.scoring.measures:
        curve = curves[measure.name]
        assert curve.curve.values.shape == (4, 3)
        summary = cell.summary(measure.name)
        ends = (curve.points[-1].mean, curve.points[-1].ci_high)
        assert np.allclose(ends, (summary.mean, summary.ci_high), equal_nan=True)
    assert len(drawings) == (3 if cell.stored.protocol.task == "hiring" else 0)
    for drawing in drawings:
        drawing.draw(figure := Figure())
        assert sum("and the like, pick" in t.get_text() for a in figure.axes for t in a.texts) == 3


def test_a_population_without_a_complete_chain_is_counted_and_not_scored(cli, path, tmp_path):
    study = f'protocols = ["{path.name}"]\n[[mixes]]\ngenerations = ["random", "human"]'
    (tmp_path / "study.toml").write_text(study, encoding="utf-8")
    cli("run", "study.toml")
    compared = cli("compare", "--all")
    assert compared.status == cli("export").status == 0
    assert "Left out of the statistics: 1 chain" in unwrapped(compared.out)


@pytest.mark.parametrize(
    ("name", "task"), [("acre", "rules"), ("acronyms", "acronyms"), ("hiring-chain", "hiring")]
)
def test_a_file_may_name_its_task_as_the_database_does(name, task, tmp_path):
    text = built_in_protocols()[name].read_text(encoding="utf-8")
    before, _, after = text.partition(f'paradigm = "{name}"')
    copy = tmp_path / f"{name}.toml"
    copy.write_text(f'{before}paradigm = "chains"\ntask = "{task}"{after}', encoding="utf-8")
    assert load_protocol(str(copy)) == load_protocol(name)


def test_an_export_takes_away_the_folder_that_the_tasks_once_shared(cli, tmp_path):
    cli("run", write_protocol(tmp_path, "generations = 2", "c", "acre"), "--bot", "random")
    cli("export")
    shared = (tmp_path / "exports/acre").rename(tmp_path / "exports/chains")
    (shared / "mine.csv").touch()
    assert cli("export").status == 0
    assert [file.name for file in shared.iterdir()] == ["mine.csv"]
    assert (tmp_path / "exports/acre/rules.csv").exists()
