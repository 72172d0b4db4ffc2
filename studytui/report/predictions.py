"""Tables and a figure of how well each predictor foresaw a population's choices."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import ceil, isnan, nan

import numpy as np

from studytui.analysis.cells import Cell
from studytui.analysis.predictions import CHANCE, FITTED, ChoiceSet, Prediction, choice_sets
from studytui.core.text import counted
from studytui.report.document import From, Level, Paragraph, Part, Plot, TableRow, TextTable, Topic
from studytui.report.drawing import GREY, Mark, lines
from studytui.report.figures import look_at
from studytui.report.formatting import SEVERAL, STEPS, UNDEFINED, interval, number
from studytui.report.sessions import who

DECIMALS = 3
FEWEST_FOR_A_BAND = 5
"""With fewer, a round's interval is so wide that it flattens every line in the figure."""
METHODS = (
    "Predictions were scored by the mean negative log-likelihood of the chosen options, in nats, "
    "and by McFadden's pseudo-R² against uniform choice. Probabilities were normalised over the "
    "options, and a predictor that gave any option none was mixed with uniform choice at a "
    "fitted lapse rate. Given two or more sessions or chains, lapse rates and any learners were "
    "cross-validated over them, in up to five folds."
)


def prediction_topics(cells: Sequence[Cell]) -> Iterator[Part]:
    sets = [each for cell in cells for each in choice_sets(cell)]
    # The last of each set is chance.
    is_long = sum(len(each.predictions) - 1 for each in sets) > SEVERAL
    if is_long:
        yield Paragraph(
            "How well the shadows predict the choices is in --all and the report.", "aside"
        )
    for each in sets:
        scope = f"{counted(len(each.round), 'choice')} of {who(each.cell)} in {each.cell.protocol}"
        reading = Paragraph(" ".join(_reading(each)), "aside")
        overall = Topic("Predicting choices", scope, [_overall(each), reading])
        yield From(Level.DETAILS if is_long else Level.OPENING, [overall])
        yield From(Level.DETAILS, _details(each))


def _details(choices: ChoiceSet) -> Iterator[Part]:
    yield Topic("Predictions by person", "pseudo-R²", _by_person(choices), folded=True)
    if choices.round.max() > 1:
        yield Topic("Predictions by round", "NLL per choice", [_by_round(choices)], folded=True)
        yield _figure(choices)


def _name(choices: ChoiceSet, prediction: Prediction) -> str:
    name = choices.cell.for_reading(prediction.predictor)
    return f"{name} (bot)" if prediction.kind == "bot" else name


def _overall(choices: ChoiceSet) -> TextTable:
    rows = []
    for each in sorted(choices.predictions, key=lambda each: each.losses.mean()):
        _, nll, r2 = choices.fit(each)
        ends = UNDEFINED if each.kind == CHANCE else interval(nll.ci_low, nll.ci_high, DECIMALS)
        entries = [number(nll.value, DECIMALS), ends, number(r2.value, DECIMALS)]
        entries += [number(each.lapse_rate), number(each.outside)]
        rows.append(TableRow(_name(choices, each), entries))
    return TextTable(TableRow("", ["NLL", "95% CI", "pseudo-R²", "lapse", "outside"]), rows)


def _reading(choices: ChoiceSet) -> Iterator[str]:
    yield (
        "NLL is the negative log-likelihood per choice, and lower is better. Pseudo-R² is 0 at "
        "chance and 1 if perfect."
    )
    if any(each.kind == FITTED for each in choices.predictions):
        yield "The learners were fitted to other sessions than those they predict."
    if any(not isnan(each.lapse_rate) for each in choices.predictions):
        if choices.unit.max() == 0:
            yield "With nobody to hold out, the lapse rate is fitted to these choices."
        else:
            yield (
                "A predictor that rules options out is mixed with random choice at the lapse "
                "rate, fitted to other sessions."
            )
    if any(not isnan(each.outside) for each in choices.predictions):
        yield "Outside is a model's mean probability of writing none of the options."
    if choices.left_out:
        yield (
            f"Left out: {counted(choices.left_out, 'choice')} after the main rounds, which the "
            "learners do not predict."
        )


def _by_person(choices: ChoiceSet) -> list[Part]:
    rows = []
    for each in choices.predictions[:-1]:
        r2 = choices.by_chooser(each)[2].round(9)
        entries = [number(value, DECIMALS) for value in np.quantile(r2, [0, 0.5, 1])]
        rows.append(
            TableRow(_name(choices, each), [*entries, f"{(r2 > 0).sum():,} of {len(r2):,}"])
        )
    return [
        TextTable(TableRow("", ["lowest", "median", "highest", "above chance"]), rows),
        Paragraph("The export's predictions_by_person.csv has a row for each.", "aside"),
    ]


def _by_round(choices: ChoiceSet) -> TextTable:
    last = int(choices.round.max())
    size = ceil(last / STEPS)
    blocks = [(first, min(first + size - 1, last)) for first in range(1, last + 1, size)]
    within = [(choices.round >= first) & (choices.round <= end) for first, end in blocks]
    rows = [
        TableRow(_name(choices, each), [number(each.losses[own].mean()) for own in within])
        for each in choices.predictions
    ]
    names = [f"{first}–{end}" if end > first else str(first) for first, end in blocks]
    return TextTable(TableRow("round", names), rows)


def _figure(choices: ChoiceSet) -> Plot:
    points, cell = [], choices.cell
    for place, each in enumerate(choices.predictions):
        look = look_at(place, _name(choices, each))
        if each.kind == CHANCE:
            look = replace(look, colour=GREY)
        for step, (_, nll, _) in choices.by_round(each).items():
            ends = (nll.ci_low, nll.ci_high) if nll.n >= FEWEST_FOR_A_BAND else (nan, nan)
            points.append(Mark(cell.protocol, step, nll.value, ends, look))
    steps = {cell.protocol: "round"}
    return Plot(
        f"{cell.protocol} predicting {cell.name}",
        f"Predicting {who(cell)} by round",
        "The mean negative log-likelihood of the choices in each round. Lower is better. Bands are "
        f"95% intervals, drawn where a round has at least {FEWEST_FOR_A_BAND} sessions or chains.",
        "A line for each predictor. The table of predictions by round has their values.",
        partial(lines, estimates=points, steps=steps, quantity="NLL (lower is better)"),
    )
