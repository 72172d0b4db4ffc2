"""The reference agents, through the real script, land on independently simulated figures."""

from random import Random

import pytest

from studytui.analysis.statistics import Sample
from studytui.catalog import find_paradigm, load_protocol, paradigm_of
from tests.helpers import slow
from tests.in_memory import answers_of, play_script

SESSIONS = 150
SIMULATED = {
    "random": {"si": 0.275, "si_excess": 0.0, "bgd": 0.296, "gasi": 0.294},
    "thompson": {"si": 0.572, "si_excess": 0.24, "bgd": 0.455, "gasi": 0.425},
    "greedy": {"si": 1.497, "si_excess": 1.17, "bgd": 0.785, "gasi": 0.62},
    "ucb": {"si": 0.111, "bgd": 0.145},
}


def play(protocol, name, number):
    paradigm, rng = paradigm_of(protocol), Random(f"{name}{number}")
    script = paradigm.script(protocol, paradigm.draw_schedule(protocol, number))
    played = play_script(script, answers_of(paradigm.bots[name](), rng))
    decisions, outcomes = played.events("decision"), played.events("feedback")
    return [decision | outcome for decision, outcome in zip(decisions, outcomes, strict=True)]


@pytest.mark.parametrize("name", ["greedy", *map(slow, ["random", "thompson", "ucb"])])
def test_a_bot_lands_within_three_standard_errors_of_its_figures(name):
    protocol = load_protocol("hiring")
    sessions = [play(protocol, name, number) for number in range(1, SESSIONS + 1)]

    def read(_, columns):
        return ([tuple(map(row.get, columns)) for row in rows] for rows in sessions)

    scores = find_paradigm("hiring").scoring(protocol).score(SESSIONS, read)
    samples = {measure: Sample.of_values(values) for measure, values in scores.values.items()}
    samples["gasi"] = Sample.of_jackknife(scores.pooled["gasi"](scores.units))
    for measure, figure in SIMULATED[name].items():
        sample = samples[measure]
        assert sample.standard_error < 0.03
        assert sample.estimate == pytest.approx(figure, abs=3 * sample.standard_error), measure
