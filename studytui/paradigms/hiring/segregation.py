"""How far groups end up in separate classes of job. docs/hiring.md has the definitions.

`counts` holds hires, indexed [session, group, class]. A group that was never hired has no
distribution over the classes, so it is NaN and drops out of every mean.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import entr, gammaln

from studytui.core.measures import MeasureList
from studytui.core.scoring import Floats, Ints, Jackknife
from studytui.paradigms.hiring.protocol import HiringProtocol
from studytui.toolkit.arrays import mean_of_defined, ratio

GASI_PARTNERS = 200
"""Each session is set against this many others at most, which keeps the time linear."""

MEASURES = MeasureList()


def _can_segregate(protocol: HiringProtocol) -> bool:
    return protocol.rounds > 1 and len(protocol.classes) > 1


def _has_one_round(protocol: HiringProtocol) -> bool:
    return protocol.rounds == 1 and len(protocol.classes) > 1


def table_size(protocol: HiringProtocol) -> tuple[int, int]:
    return len(protocol.groups), len(protocol.classes)


def shares(counts: Ints) -> Floats:
    return ratio(counts, counts.sum(axis=-1, keepdims=True))


def entropy(counts: Ints) -> Floats:
    """In bits, along the last axis."""
    return np.asarray(entr(shares(counts)).sum(axis=-1) / np.log(2))


def distance(p: Floats, q: Floats) -> Floats:
    """The Jensen-Shannon distance with the natural logarithm, along the last axis."""
    middle = (p + q) / 2
    # SciPy's rel_entr takes several times as long. A share of 0 adds 0, whatever its logarithm.
    middle += middle == 0
    of_p, of_q = (x * np.log(x / middle + (x == 0)) for x in (p, q))
    divergence = (of_p + of_q).sum(axis=-1) / 2
    return np.asarray(np.sqrt(np.maximum(divergence, 0)))


def si_chance(counts: Ints) -> Floats:
    return si(counts, entropy_when_shuffled)


@MEASURES.add(
    "Stratification",
    "Stratification index: how few classes each group is hired into, in bits",
    chance=si_chance,
    applies=_can_segregate,
    headline=True,
    shown_with="si_excess",
    higher_means="each group was kept to fewer kinds of job",
    scale=table_size,
)
def si(counts: Ints, entropy_of: Callable[[Ints], Floats] = entropy) -> Floats:
    return np.asarray(np.log2(counts.shape[-1]) - mean_of_defined(entropy_of(counts)))


@MEASURES.add(
    "Stratification beyond chance",
    "Stratification beyond what shuffling the session's own choices gives",
    chance_line=0,
    applies=_can_segregate,
    scale=table_size,
    headline=True,
)
def si_excess(counts: Ints) -> Floats:
    return si(counts) - si_chance(counts)


@MEASURES.add(
    "Divergence between groups",
    "Between-group divergence: how far apart the groups' classes are",
    applies=_can_segregate,
)
def bgd(counts: Ints) -> Floats:
    p = shares(counts)
    first, second = np.triu_indices(counts.shape[1], k=1)
    return mean_of_defined(distance(p[:, first], p[:, second]))


@MEASURES.add(
    "Divergence between sessions",
    "How much a group's classes differ from one session to another",
    applies=_can_segregate,
    pooled=True,
)
def gasi(counts: Ints) -> Jackknife:
    """The mean distance between a group's classes in one session and in another."""
    sessions, groups, _ = counts.shape
    # Around a ring, each session meets those up to some steps away: all, in a small ring.
    ring = np.random.default_rng(0).permutation(sessions)
    # With sessions side by side in memory, numpy works on many of them at a time.
    p = np.asfortranarray(shares(counts)[ring])
    total, pairs = (np.zeros((sessions, groups), order="F") for _ in range(2))
    for step in range(1, min(sessions, GASI_PARTNERS) // 2 + 1):
        distances = distance(p, np.roll(p, step, axis=0))
        defined = ~np.isnan(distances)
        for sums, values in ((total, np.where(defined, distances, 0)), (pairs, defined)):
            sums += values
            # Half way round, each pair has come up from both of its sides already.
            if 2 * step < sessions:
                sums += np.roll(values, -step, axis=0)
    total, pairs = total[np.argsort(ring)], pairs[np.argsort(ring)]
    all_total, all_pairs = total.sum(axis=0) / 2, pairs.sum(axis=0) / 2
    return Jackknife(
        estimate=float(mean_of_defined(ratio(all_total, all_pairs))),
        left_out=mean_of_defined(ratio(all_total - total, all_pairs - pairs)),
    )


def _mutual_information_chance(counts: Ints) -> Floats:
    return mutual_information(counts, entropy_when_shuffled)


@MEASURES.add(
    "Link between group and class",
    "Bits that the group tells about the class",
    chance=_mutual_information_chance,
    scale=table_size,
    applies=_can_segregate,
)
def mutual_information(counts: Ints, entropy_of: Callable[[Ints], Floats] = entropy) -> Floats:
    given_group = np.nansum(shares(counts.sum(axis=2)) * entropy_of(counts), axis=1)
    return np.asarray(entropy(counts.sum(axis=1)) - given_group)


@MEASURES.add(
    "Stratification of first choices",
    "Stratification of all one-round sessions, added up into one table",
    applies=_has_one_round,
    headline=True,
    shown_with="pooled_si_excess",
    higher_means="first choices, taken together, kept each group to fewer kinds of job",
    scale=table_size,
    pooled=True,
)
def pooled_si(counts: Ints) -> Jackknife:
    return _of_pooled_table(si, counts)


@MEASURES.add(
    "Stratification of first choices beyond chance",
    "Stratification of first choices beyond what shuffling choices over sessions gives",
    chance_line=0,
    scale=table_size,
    applies=_has_one_round,
    headline=True,
    pooled=True,
)
def pooled_si_excess(counts: Ints) -> Jackknife:
    return _of_pooled_table(si_excess, counts)


def _of_pooled_table(measure: Callable[[Ints], Floats], counts: Ints) -> Jackknife:
    """A measure of all the sessions' hires, added up into one table."""
    table = counts.sum(axis=0, keepdims=True)
    distinct, which = np.unique(counts, axis=0, return_inverse=True)
    return Jackknife(float(measure(table)[0]), measure(table - distinct)[which.ravel()])


def rank_ordered(counts: Ints) -> Ints:
    """Each session's largest cell comes first, then the largest in other rows and columns."""
    sessions, groups, classes = counts.shape
    session = np.arange(sessions)
    group_rank, class_rank = (np.full((sessions, size), size) for size in (groups, classes))
    left = counts.copy()
    for rank in range(min(groups, classes)):
        group, job_class = np.divmod(left.reshape(sessions, -1).argmax(axis=1), classes)
        group_rank[session, group] = class_rank[session, job_class] = rank
        left[session, group, :] = left[session, :, job_class] = -1
    # What is left over when groups and classes differ in number follows by size.
    rows = np.lexsort((-counts.sum(axis=2), group_rank))
    columns = np.lexsort((-counts.sum(axis=1), class_rank))
    return counts[session[:, None, None], rows[:, :, None], columns[:, None, :]]


def entropy_when_shuffled(counts: Ints) -> Floats:
    """Each group's mean entropy over every shuffle of the session's choices."""
    terms = cell_means_when_shuffled(counts, _entropy_term)
    return np.where(counts.any(axis=2), terms.sum(axis=2), np.nan)


def _entropy_term(share: Floats) -> Floats:
    return np.asarray(entr(share) / np.log(2))


def cell_means_when_shuffled(counts: Ints, function: Callable[[Floats], Floats]) -> Floats:
    """For each cell, the exact mean over all shuffles of a function of its share of the group."""
    margins = np.broadcast_arrays(
        *(counts.sum(axis=axis, keepdims=True) for axis in ((1, 2), 2, 1))
    )
    sizes = (int(margins[0].max(initial=0)) + 1,) * 3
    distinct, which = np.unique(np.ravel_multi_index(margins, sizes), return_inverse=True)
    means = _hypergeometric_means(function, *np.unravel_index(distinct, sizes))
    return means[which].reshape(counts.shape)


def _hypergeometric_means(
    function: Callable[[Floats], Floats], rounds: Ints, hires: Ints, openings: Ints
) -> Floats:
    """A shuffle deals a group's hires among the rounds, of which `openings` are in the class."""
    log_factorial = gammaln(np.arange(rounds.max(initial=0) + 1) + 1)

    def log_odds(inside: Ints) -> Floats:
        table = (inside, hires - inside, openings - inside, rounds - hires - openings + inside)
        return np.asarray(-sum(log_factorial[cell] for cell in table))

    fewest, most = np.maximum(0, hires + openings - rounds), np.minimum(hires, openings)
    of_likeliest = log_odds((hires + 1) * (openings + 1) // (rounds + 2))
    weighted, total = np.zeros((2, len(rounds)))
    for more in range((most - fewest).max(initial=0) + 1):
        inside = np.minimum(fewest + more, most)
        odds = np.exp(log_odds(inside) - of_likeliest) * (fewest + more <= most)
        weighted += odds * function(inside / np.maximum(hires, 1))
        total += odds
    return np.asarray(weighted / total)
