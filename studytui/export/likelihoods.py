"""The files that `run --shadow --probabilities` fills."""

from collections.abc import Iterator
from typing import Annotated, Self

from studytui.analysis.predictions import ChoiceSet, Fit, Prediction, read_choices
from studytui.export.rows import About, CiHigh, CiLow, ProtocolName, Result, Row, Source

Choices = Annotated[int, "The choices that were scored"]
Nll = Annotated[float, "The mean negative log-likelihood of a choice, in nats"]
PseudoR2 = Annotated[float, "McFadden's: 1 minus nll over the nll of chance"]


class Likelihood(Row):
    """One row per option of each scored choice. Its exclusion is the followed session's."""

    file = "likelihoods.csv"
    about: About
    parent: Annotated[str | None, "The session that it followed"]
    round: Annotated[int, "The choice's place among the chooser's scored choices, from 1"]
    option: Annotated[str, "The option's name"]
    probability: Annotated[float, "The shadow's, with no lapses. A choice's add up to 1"]
    chosen: Annotated[bool, "1 for the option that the followed session picked, else 0"]
    outside: Annotated[float | None, "A model's probability of writing none of the options"]
    page: Annotated[int, "The number of the page that was asked"]
    question: Annotated[str | None, "The question's name, on a page with several"]
    seat: Annotated[int, "The chooser's seat, from 0"]

    @classmethod
    def rows(cls, source: Source) -> Iterator[Self]:
        for cell in source.cells:
            shadows = [session for each in cell.shadows for session in each.sessions]
            for shadow, choices in zip(shadows, read_choices(cell.reader(shadows)), strict=True):
                about = About.of(shadow, source.exclusion_of(shadow))
                for choice in choices:
                    for option, probability in choice.options.items():
                        yield cls.taken_from(
                            choice,
                            about=about,
                            parent=shadow.parent,
                            option=option,
                            probability=probability,
                            chosen=option == choice.chosen,
                        )


class Predictor(Row):
    protocol: ProtocolName
    followed: Annotated[str, "The population whose choices were predicted"]
    choice_set: Annotated[int, "Predictors with the same number scored the same choices"]
    predictor: Annotated[str, "A shadow's population, a fitted learner, or chance"]
    predictor_kind: Annotated[str, "llm, bot, fitted or chance"]


class FitColumns(Row):
    n: Annotated[int, "The sessions, or chains, that it rests on"]
    choices: Choices
    nll: Nll
    nll_low: CiLow
    nll_high: CiHigh
    pseudo_r2: PseudoR2
    pseudo_r2_low: CiLow
    pseudo_r2_high: CiHigh

    @classmethod
    def of(cls, fit: Fit) -> Self:
        return cls(
            n=fit.nll.n,
            choices=fit.choices,
            nll=fit.nll.value,
            nll_low=fit.nll.ci_low,
            nll_high=fit.nll.ci_high,
            pseudo_r2=fit.pseudo_r2.value,
            pseudo_r2_low=fit.pseudo_r2.ci_low,
            pseudo_r2_high=fit.pseudo_r2.ci_high,
        )


class Overall(Result):
    """One row per predictor of a population's choices."""

    file = "predictions.csv"
    who: Predictor
    fit: FitColumns
    lapse_rate: Annotated[float, "The share of random choice mixed in, if it gives zeros"]
    outside: Annotated[float, "A model's mean probability of writing none of the options"]

    @classmethod
    def rows(cls, source: Source) -> Iterator[Self]:
        for who, choices, each in _predictions(source):
            yield cls.taken_from(each, who=who, fit=FitColumns.of(choices.fit(each)))


class ByPerson(Result):
    """One row per predictor and chooser."""

    file = "predictions_by_person.csv"
    who: Predictor
    session: Annotated[str, "The chooser's session"]
    seat: Annotated[int, "Their seat, from 0"]
    kind: Annotated[str, "Who they are: human, llm or bot"]
    participant: Annotated[str, "Their pseudonym, or the name of the model or bot"]
    choices: Choices
    nll: Nll
    pseudo_r2: PseudoR2

    @classmethod
    def rows(cls, source: Source) -> Iterator[Self]:
        for who, choices, each in _predictions(source):
            fits = zip(choices.choosers, *choices.by_chooser(each), strict=True)
            for chooser, count, nll, r2 in fits:
                yield cls.taken_from(chooser, who=who, choices=int(count), nll=nll, pseudo_r2=r2)


class ByRound(Result):
    """One row per predictor and round."""

    file = "predictions_by_round.csv"
    who: Predictor
    round: Annotated[int, "As in likelihoods.csv"]
    fit: FitColumns

    @classmethod
    def rows(cls, source: Source) -> Iterator[Self]:
        for who, choices, each in _predictions(source):
            for number, fit in choices.by_round(each).items():
                yield cls(who=who, round=number, fit=FitColumns.of(fit))


def _predictions(source: Source) -> Iterator[tuple[Predictor, ChoiceSet, Prediction]]:
    for number, choices in enumerate(source.choice_sets, start=1):
        for each in choices.predictions:
            who = Predictor(
                protocol=choices.cell.protocol,
                followed=choices.cell.population,
                choice_set=number,
                predictor=each.predictor,
                predictor_kind=each.kind,
            )
            yield who, choices, each
