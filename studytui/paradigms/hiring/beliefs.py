"""What participants believe about the groups in the end, and how that follows their own hires."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np

from studytui.core.measures import MeasureList
from studytui.core.scoring import Drawing, Floats, Ints, ReadSessions, Rows
from studytui.paradigms.hiring.protocol import Beliefs, HiringProtocol, Trait
from studytui.paradigms.hiring.script import BELIEFS, RATINGS
from studytui.toolkit.arrays import Numbers, mean_of_defined, ratio
from studytui.toolkit.jackknife import pooled_mean

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ROUNDING_ERROR = 1e-9

MEASURES = MeasureList()


@dataclass(frozen=True)
class Impression:
    """Answers beside the hires that they may follow, both indexed [session, class, group].

    A trait has one class, which stands for all that are high in it.
    """

    answers: Floats
    hires: Floats
    """For estimates, a group's share of the class. For a trait, the class's share of the group."""


@dataclass(frozen=True)
class Impressions:
    estimates: Impression
    """Undefined throughout, if the protocol does not ask for them."""
    traits: dict[str, Impression]
    truth: Floats
    """The true percentages, indexed [class, group]."""

    @classmethod
    def read(cls, protocol: HiringProtocol, counts: Ints, read: ReadSessions) -> Self:
        text, groups = protocol.beliefs, protocol.groups
        assert text
        classes = [job_class.name for job_class in protocol.classes]
        hires = counts.transpose(0, 2, 1)
        rows = read(BELIEFS, ("job_class", "group", "percent")) if text.success else iter(())
        answers = _answers(rows, len(counts), classes, groups)
        estimates = Impression(answers, ratio(hires, hires.sum(axis=2, keepdims=True)))
        rows = read(RATINGS, ("trait", "group", "rating"))
        ratings, traits = _answers(rows, len(counts), list(text.traits), groups), {}
        for index, (name, trait) in enumerate(text.traits.items()):
            high = hires[:, np.isin(classes, trait.high_classes)].sum(axis=1)
            traits[name] = Impression(ratings[:, [index]], ratio(high, hires.sum(axis=1))[:, None])
        truth = [
            [100 * np.mean([protocol.rate(group, job) for job in each.jobs]) for group in groups]
            for each in protocol.classes
        ]
        return cls(estimates, traits, np.array(truth))


def _asks_for_estimates(protocol: HiringProtocol) -> bool:
    return bool(protocol.beliefs and protocol.beliefs.success)


@MEASURES.add(
    "Spread of beliefs",
    "SD among groups of believed less true success, in percentage points",
    applies=_asks_for_estimates,
    headline=True,
)
def belief_spread(impressions: Impressions) -> Floats:
    return spread(impressions.estimates.answers - impressions.truth)


@MEASURES.add(
    "Belief in the most-hired group",
    "Believed success of a class's most-hired group less the others', in percentage points",
    chance=0,
    applies=_asks_for_estimates,
    headline=True,
    primary=True,
    higher_means="players believed more firmly that the group they had hired most was the best",
)
def belief_gap(impressions: Impressions) -> Floats:
    answers, hires = impressions.estimates.answers, impressions.estimates.hires
    most = hires.max(axis=2, keepdims=True)
    favourites, rest = (
        mean_of_defined(np.where(among, answers, np.nan)) for among in (hires == most, hires < most)
    )
    return mean_of_defined(favourites - rest)


@MEASURES.add(
    "Beliefs follow own hires",
    "Correlation of believed success with a group's share of the class's hires",
    chance=0,
    applies=_asks_for_estimates,
    bounds=(-1, 1),
)
def belief_tracks_hires(impressions: Impressions) -> Floats:
    return correlation(impressions.estimates)


@MEASURES.add(
    "Believed success",
    "Mean believed success, in percent",
    applies=_asks_for_estimates,
    bounds=(0, 100),
)
def belief_mean(impressions: Impressions) -> Floats:
    return np.asarray(impressions.estimates.answers.mean(axis=(1, 2)))


def _add_measures_of(trait: str) -> None:
    def rated(protocol: HiringProtocol) -> Trait | None:
        return protocol.beliefs.traits.get(trait) if protocol.beliefs else None

    @MEASURES.add(
        f"Spread of rated {trait}",
        f"SD among groups of rated {trait}",
        applies=rated,
        name=f"{trait}_spread",
        scale=lambda protocol: (asked := rated(protocol)) and asked.points,
    )
    def trait_spread(impressions: Impressions) -> Floats:
        return spread(impressions.traits[trait].answers)

    @MEASURES.add(
        f"Rated {trait} follows own hires",
        f"Correlation of rated {trait} with a group's share of hires in high-{trait} jobs",
        chance=0,
        applies=lambda protocol: (asked := rated(protocol)) and asked.high_classes,
        name=f"{trait}_tracks_hires",
        bounds=(-1, 1),
    )
    def trait_tracks_hires(impressions: Impressions) -> Floats:
        return correlation(impressions.traits[trait])


_add_measures_of("warmth")
_add_measures_of("competence")


def spread(answers: Floats) -> Floats:
    """The standard deviation among groups, averaged over classes."""
    return np.asarray(answers.std(axis=2, ddof=1).mean(axis=1))


def correlation(impression: Impression) -> Floats:
    """Of answers with hires, each less its class's mean. Undefined if either never varies."""
    known = ~np.isnan(impression.answers + impression.hires)
    x, y = (_centred(each, known) for each in (impression.answers, impression.hires))
    scale = np.sqrt((x**2).sum(axis=(1, 2)) * (y**2).sum(axis=(1, 2)))
    return ratio((x * y).sum(axis=(1, 2)), np.where(scale < ROUNDING_ERROR, 0, scale))


def _centred(values: Floats, known: Numbers) -> Floats:
    values = np.where(known, values, np.nan)
    return np.asarray(np.nan_to_num(values - mean_of_defined(values)[..., None]))


def _answers(
    sessions: Iterable[Rows], count: int, topics: Sequence[str], groups: Sequence[str]
) -> Floats:
    answers = np.full((count, len(topics), len(groups)), np.nan)
    for position, rows in enumerate(sessions):
        for topic, group, answer in rows:
            answers[position, topics.index(topic), groups.index(group)] = answer
    return answers


BANDS = ("0", "1–25", "26–50", "51–75", "76–100")
INK, GREY = "#1a1a1a", "#666666"


def belief_drawings(text: Beliefs, impressions: Impressions) -> list[Drawing]:
    traits = [name for name, trait in text.traits.items() if trait.high_classes]
    shown = [impressions.estimates, *(impressions.traits[name] for name in traits)]
    if not any(np.isfinite(each.answers).any() for each in shown):
        return []
    caption = (
        "Mean closing answers about a group, by how the participant had hired it, with 95% "
        "intervals over sessions. A rising line means that impressions follow one's own hires."
    )
    draw = partial(_draw, text, impressions, traits)
    return [Drawing("beliefs", "Beliefs against own hires", caption, draw)]


def _draw(text: Beliefs, impressions: Impressions, traits: list[str], figure: "Figure") -> None:
    count = len(traits) + 1 if text.success else len(traits)
    figure.set_size_inches(3.4 * count, 3.2)
    figure.set_layout_engine("constrained")
    panels = iter(figure.subplots(1, count, squeeze=False)[0])
    if text.success:
        axes = _plot(next(panels), impressions.estimates, 0, 100)
        axes.set(xlabel="Group's share of the class's hires, %", ylabel="Believed success, %")
        if np.ptp(impressions.truth) < 1e-9:
            axes.axhline(impressions.truth[0, 0], color=GREY, linestyle="--", label="True rate")
            axes.legend(frameon=False, loc="lower right")
    for name, panel in zip(traits, panels, strict=True):
        points = text.traits[name].points
        _plot(panel, impressions.traits[name], 1, points).set(
            xlabel=f"Its hires in high-{name} jobs, %",
            ylabel=f"Rated {name}",
            yticks=range(1, points + 1),
        )


def _plot(axes: "Axes", impression: Impression, lowest: int, highest: int) -> "Axes":
    band = np.ceil(impression.hires * (len(BANDS) - 1))
    means = []
    for index, label in enumerate(BANDS):
        within = (band == index) & ~np.isnan(impression.answers)
        sums = np.where(within, impression.answers, 0).sum(axis=(1, 2))
        means.append(pooled_mean(label, "", sums, within.sum(axis=(1, 2), dtype=np.float64)))
    values, margins = np.transpose([(each.value, each.ci_high - each.value) for each in means])
    axes.errorbar(range(len(BANDS)), values, margins, color=INK, marker="o", capsize=3)
    pad = (highest - lowest) / 25
    axes.set_xticks(range(len(BANDS)), BANDS)
    axes.set(xlim=(-0.4, len(BANDS) - 0.6), ylim=(lowest - pad, highest + pad))
    axes.spines[["top", "right"]].set_visible(False)
    return axes
