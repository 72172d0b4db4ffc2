from dataclasses import replace
from math import isnan, nan

import numpy as np
import pytest
from scipy import stats

from studytui.analysis.differences import Difference
from studytui.analysis.resampling import bootstrap_intervals, permutation_ps, wilcoxon_p
from studytui.analysis.statistics import Sample, Term, benjamini_hochberg, holm, summarise
from studytui.extending import Jackknife

RNG = np.random.default_rng(0)
A, B, FEW = RNG.normal(1, 1, 12), RNG.normal(0, 3, 12), RNG.normal(0, 2, 5)


def sample(values):
    return Sample.of_values(np.array(values, dtype=float))


def difference(a, b, *, paired):
    sides = [replace(each, units=np.arange(each.n)) if paired else each for each in (a, b)]
    return Difference([Term(1, sides[0]), Term(-1, sides[1])])


def permutation_p(terms, seed):
    return permutation_ps([terms], seed)[0]


def bootstrap_interval(terms, seed):
    return bootstrap_intervals([terms], seed)[0]


def jackknifed_mean(values):
    left_out = (values.sum() - values) / (len(values) - 1)
    return Sample.of_jackknife(Jackknife(values.mean(), left_out))


# The jackknife of a mean must give exactly the t procedures.
@pytest.fixture(params=[sample, jackknifed_mean])
def make(request):
    return request.param


def test_a_summary_is_students_interval(make):
    summary = summarise(make(A))
    assert (summary.n, summary.mean) == (12, pytest.approx(A.mean()))
    expected = stats.ttest_1samp(A, 0).confidence_interval()
    assert (summary.ci_low, summary.ci_high) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("other", "paired", "expected"),
    [(B, True, stats.ttest_rel(A, B)), (FEW, False, stats.ttest_ind(A, FEW, equal_var=False))],
)
def test_a_contrast_agrees_with_scipy(make, other, paired, expected):
    got = difference(make(A), make(other), paired=paired)
    assert (got.t, got.df, got.test().p) == pytest.approx(
        (expected.statistic, expected.df, expected.pvalue)
    )
    assert got.interval == pytest.approx(expected.confidence_interval())


@pytest.mark.parametrize("seed", range(60))
def test_a_random_design_agrees_with_scipy(seed):
    """Two groups of units, each in some cells with any weights, and now and then only one group."""
    rng, terms, sums, start = np.random.default_rng(seed), [], [], 0
    for _ in range(rng.integers(1, 3)):
        n, weights = rng.integers(2, 40), rng.choice([-1, -0.5, 0.25, 1], rng.integers(1, 6))
        values = rng.normal(0, rng.uniform(0.1, 5), (len(weights), n)) + rng.normal(0, 2, n)
        units, start = np.arange(start, start + n), start + n
        terms += [Term(w, Sample.of_values(v, units)) for w, v in zip(weights, values, strict=True)]
        sums.append(weights @ values)
    minus = rng.normal()
    got = Difference([terms[at] for at in rng.permutation(len(terms))], minus)

    def scipy_test(null=0, **options):
        if len(sums) == 1:
            return stats.ttest_1samp(sums[0] - minus - null, 0, **options)
        return stats.ttest_ind(sums[0] - minus - null, -sums[1], equal_var=False, **options)

    expected = scipy_test()
    assert (got.t, got.df) == pytest.approx((expected.statistic, expected.df))
    assert (got.test().p, *got.interval) == pytest.approx(
        (expected.pvalue, *expected.confidence_interval())
    )
    assert got.count_units() == start
    for side in ("greater", "less"):
        (name, p), plain = got.test(side), scipy_test(alternative=side).pvalue
        assert p > plain if name.endswith("skew") else p == pytest.approx(plain)
    low, high = got.interval_90
    assert got.test("equivalent", max(-low, high)).p == pytest.approx(0.05)


@pytest.mark.parametrize("seed", range(20))
def test_one_share_agrees_with_scipys_exact_test(seed):
    rng = np.random.default_rng(seed)
    values, level = (rng.random(rng.integers(2, 50)) < rng.random()) * 1.0, rng.random()
    got = Difference([Term(1, Sample.of_values(values, binary=True))], level)
    for expect, side in (("different", "two-sided"), ("greater", "greater"), ("less", "less")):
        expected = stats.binomtest(int(values.sum()), len(values), level, side)
        assert got.test(expect) == ("binomial", pytest.approx(expected.pvalue))
    ends = stats.binomtest(int(values.sum()), len(values)).proportion_ci()
    assert np.add(got.interval, level) == pytest.approx(ends)


def test_copies_of_one_variant_add_no_evidence():
    def with_copies(count):
        pair = [(1, A), (-1, B)] * count
        return Difference([Term(w / count, Sample.of_values(v, np.arange(12))) for w, v in pair])

    assert with_copies(10).test().p == pytest.approx(with_copies(1).test().p)


def test_holm_equals_statsmodels_and_counts_a_test_without_a_p():
    # multipletests([0.04, 0.001, 0.03, 0.03, 0.6, 1], method="holm")
    adjusted = holm(np.array([0.04, 0.001, 0.03, 0.03, 0.6, np.nan]))
    assert adjusted == pytest.approx([0.15, 0.006, 0.15, 0.15, 1, np.nan], nan_ok=True)


@pytest.mark.parametrize("n", [12, 80])
@pytest.mark.parametrize(("direction", "side"), [(1, "greater"), (-1, "less")])
def test_a_one_sided_rank_test_equals_scipy(n, direction, side):
    differences = np.random.default_rng(n).normal(0.3, 1, n)
    expected = stats.wilcoxon(differences, alternative=side).pvalue
    assert wilcoxon_p(differences, direction) == pytest.approx(expected)


@pytest.mark.parametrize("paired", [True, False])
def test_the_effect_size_does_not_depend_on_the_design(paired):
    got = difference(sample([1, 2, 3]), sample([-7, 7, 0]), paired=paired)
    assert got.effect_size == pytest.approx(2 / 5)


def test_a_pooled_measure_has_no_effect_size_or_sd():
    assert isnan(difference(jackknifed_mean(A), jackknifed_mean(B), paired=False).effect_size)
    assert isnan(summarise(jackknifed_mean(A)).sd)


def test_benjamini_hochberg_agrees_with_scipy_and_skips_what_was_not_tested():
    p = np.array([0.04, 0.001, 0.9, 0.04, 0.03, 0.2])
    adjusted = benjamini_hochberg(np.insert(p, 2, nan))
    assert isnan(adjusted[2])
    assert np.delete(adjusted, 2) == pytest.approx(stats.false_discovery_control(p))
    assert len(benjamini_hochberg(np.empty(0))) == 0


def test_one_session_has_a_mean_and_a_difference_but_no_interval_or_test():
    summary, contrast = summarise(sample([2])), difference(sample([2]), sample(A), paired=False)
    assert (summary.mean, contrast.value) == (2, 2 - A.mean())
    assert all(
        map(isnan, (summary.ci_low, contrast.interval[0], contrast.test().p, contrast.effect_size))
    )


def test_no_sessions_have_no_mean():
    assert isnan(summarise(sample([])).mean)
    assert isnan(difference(sample([]), sample(A), paired=False).value)


@pytest.mark.parametrize("paired", [True, False])
def test_rounding_error_is_not_taken_for_variance(paired):
    got = difference(sample([0.3, 0.1 + 0.2, 0.3]), sample([0.5] * 3), paired=paired)
    assert got.value == pytest.approx(-0.2) and isnan(got.interval[0])
    assert isnan(got.test().p) and isnan(got.effect_size)


def test_one_constant_side_still_allows_a_test():
    got = difference(sample(A), sample([0.5] * 4), paired=False)
    assert got.test().p == pytest.approx(stats.ttest_1samp(A, 0.5).pvalue)


@pytest.mark.parametrize(
    ("differences", "method"),
    [
        (A - B, "exact"),
        (np.array([1, 1, -1, 2, 0, 2, 3, -2, 4.0]), stats.PermutationMethod()),
        (RNG.integers(-3, 6, 80).astype(float), "asymptotic"),
    ],
)
def test_wilcoxon_agrees_with_scipy_with_ties_and_zeros(differences, method):
    expected = stats.wilcoxon(differences[differences != 0], method=method).pvalue
    assert wilcoxon_p(differences) == pytest.approx(expected)


def welch(a, b, axis):
    return abs(stats.ttest_ind(a, b, equal_var=False, axis=axis).statistic)


def test_small_samples_get_the_exact_permutation_p():
    independent = difference(sample(A[:7]), sample(FEW), paired=False)
    expected = stats.permutation_test((A[:7], FEW), welch, alternative="greater")
    assert permutation_p(independent.independent_terms, 0) == pytest.approx(expected.pvalue)
    paired = difference(sample(A), sample(B), paired=True)
    expected = stats.permutation_test((A - B,), np.mean, permutation_type="samples")
    assert permutation_p(paired.independent_terms, 0) == pytest.approx(expected.pvalue)


@pytest.mark.parametrize("paired", [True, False])
def test_resampling_follows_the_seed_and_agrees_with_t_on_normal_values(paired):
    rng = np.random.default_rng(1)
    got = difference(sample(rng.normal(0.3, 1, 60)), sample(rng.normal(0, 1, 60)), paired=paired)
    results = [
        (permutation_p(got.independent_terms, s), *bootstrap_interval(got.independent_terms, s))
        for s in (0, 1, 0)
    ]
    assert results[0] == results[2] != results[1]
    assert results[0] == pytest.approx((got.test().p, *got.interval), abs=0.02)


def test_tests_resampled_together_give_what_each_gives_alone():
    pairs = [(A, B, True), (A, FEW, False), (A, A, True), (B, FEW, False), (B, A**2, True)]
    tests = [
        difference(sample(a), sample(b), paired=paired).independent_terms for a, b, paired in pairs
    ]
    tests.insert(1, [Term(1, jackknifed_mean(A))])
    for together, alone in (
        (permutation_ps, permutation_p),
        (bootstrap_intervals, bootstrap_interval),
    ):
        np.testing.assert_allclose(together(tests, 0), [alone(each, 0) for each in tests])


def test_a_pooled_measure_is_never_resampled():
    terms = difference(jackknifed_mean(A), jackknifed_mean(B), paired=False).independent_terms
    assert all(map(isnan, (permutation_p(terms, 0), *bootstrap_interval(terms, 0))))


def test_equivalence_is_the_weaker_of_two_one_sided_tests():
    A, FEW = np.arange(-5.0, 7), np.array([-3.0, -1, 0, 1, 3])
    got = difference(sample(A), sample(FEW), paired=False)
    sides = (
        stats.ttest_ind(A + 3, FEW, equal_var=False, alternative="greater"),
        stats.ttest_ind(A - 3, FEW, equal_var=False, alternative="less"),
    )
    assert got.test("equivalent", 3).p == pytest.approx(max(side.pvalue for side in sides))
    expected = stats.ttest_ind(A, FEW, equal_var=False).confidence_interval(0.9)
    assert got.interval_90 == pytest.approx(expected)


def test_binary_values_keep_an_interval_and_a_test_when_all_are_alike():
    none, every = (Sample.of_values(np.full(10, value), binary=True) for value in (0.0, 1.0))
    summary = summarise(none)
    expected = stats.binomtest(0, 10).proportion_ci(method="wilson")
    assert (summary.ci_low, summary.ci_high) == pytest.approx(expected)
    got = difference(every, none, paired=False)
    margin = 1.959964 * (2 * (11 / 12) * (1 / 12) / 12) ** 0.5
    assert (got.value, got.interval[0]) == pytest.approx((1, 10 / 12 - margin))
    assert got.test().p < 0.001 and permutation_p(got.independent_terms, 0) < 0.001
