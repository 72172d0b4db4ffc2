"""What the drawing functions put on a figure."""

from matplotlib.figure import Figure

from studytui.report import drawing
from studytui.report.drawing import Look, Mark

LLAMA = Look("meta-llama/Llama-4-Maverick-Instruct-Turbo@0.7", "black")
OTHER = Look("other", "red", "s")


def marks(axes, marker):
    return [tuple(xy) for it in axes.lines if it.get_marker() == marker for xy in it.get_xydata()]


def test_a_legend_breaks_a_long_name_between_its_parts():
    drawing.lines(figure := Figure(), [Mark("a", 1, 1, (0, 2), LLAMA)], {"a": "round"})
    (label,) = figure.legends[0].get_texts()
    assert label.get_text() == "meta-llama/Llama-4-Maverick-\nInstruct-Turbo@0.7"


def test_each_estimate_lies_on_its_own_row_also_where_a_panel_lacks_one():
    estimates = [
        Mark("left", "x", 1, (0, 2), heading="first"),
        Mark("left", "x", 2, (0, 3), heading="second"),
        Mark("right", "x", 3, (0, 4), heading="second"),
    ]
    drawing.intervals(figure := Figure(), estimates)
    left, right = figure.axes
    assert [each.get_text() for each in left.get_yticklabels()] == ["first", "x", "second", "x"]
    _, upper, _, lower = left.get_yticks().round(6)
    assert [(x, y.round(6)) for x, y in marks(left, "o")] == [(1, upper), (2, lower)]
    assert [(x, y.round(6)) for x, y in marks(right, "o")] == [(3, lower)]


def test_a_scatter_plot_has_people_across_on_one_scale_and_names_few_stimuli():
    many = {f"s{n}": (n, 30 - n) for n in range(30)}
    drawing.scatter(figure := Figure(), {LLAMA: {"a": (1, 5), "b": (2, 4)}, OTHER: many}, "Risk")
    few, crowded = figure.axes
    assert (few.get_xlabel(), crowded.get_ylabel()) == ("People", "other")
    assert (marks(few, "o"), marks(crowded, "s")) == ([(1, 5), (2, 4)], list(many.values()))
    assert few.get_xlim() == few.get_ylim() == crowded.get_xlim()
    assert ({text.get_text() for text in few.texts}, list(crowded.texts)) == ({"a", "b"}, [])
