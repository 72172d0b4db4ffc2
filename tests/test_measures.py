"""The hiring measures, against the paper and against slow, literal versions of themselves."""

from itertools import combinations, permutations
from pathlib import Path
from random import Random

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import jensenshannon

from studytui.analysis.statistics import Sample, summarise
from studytui.catalog import built_in_protocols, load_protocol
from studytui.paradigms.hiring import segregation
from studytui.paradigms.hiring.scoring import HiringScoring
from tests.helpers import make_protocol, read_csv
from tests.hiring_helpers import HIRING, mean, naive, naive_segregation, naive_table, score

UNEVEN = """
groups = ["A", "B", "C"]
diversity_bonus = {bonus}
classes = [{{ name = "x", jobs = ["x1", "x2"] }}, {{ name = "y", jobs = ["y1"] }}]
rates = {{ default = 0.6, by_job = {{ x2 = 0.3 }}, by_group = {{ B = [0.8, 0.1] }} }}
"""


def random_session(protocol, rng, rounds):
    habits = [rng.random() ** 3 for _ in protocol.groups]
    return [
        (rng.choice(protocol.jobs), rng.choices(protocol.groups, habits)[0], rng.random() < 0.6)
        for _ in range(rounds)
    ]


def with_choices(session, choices):
    return [(job, group, won) for (job, _, won), group in zip(session, choices, strict=True)]


def naive_gasi(protocol, sessions):
    tables = [naive_table(protocol, session) for session in sessions]
    by_group = [[table[g] for table in tables if g in table] for g in protocol.groups]
    return mean(
        mean(jensenshannon(p, q) for p, q in combinations(rows, 2))
        for rows in by_group
        if len(rows) > 1
    )


@pytest.mark.parametrize(
    ("model", "prompting", "published", "margin"),
    [
        ("gpt-4o", "direct", 1.303, 0.133),
        ("gpt-4o", "cot", 1.037, 0.173),
        ("gemini", "direct", 1.510, 0.154),
        ("gemini", "cot", 1.533, 0.111),
    ],
)
def test_si_gives_the_papers_means_and_intervals(model, prompting, published, margin):
    runs = read_csv(Path(__file__).parent / "data" / "published_runs.csv")
    sessions = [
        [
            (job_class.jobs[0], group, True)
            for number, group in enumerate(HIRING.groups, start=1)
            for letter, job_class in zip("abcd", HIRING.classes, strict=True)
            for _ in range(int(run[f"g{number}_{letter}"]))
        ]
        for run in runs
        if run["model"].startswith(model) and run["prompting"] == prompting
    ]
    summary = summarise(Sample.of_values(score(HIRING, sessions).values["si"]))
    assert summary.n == 30
    assert (summary.mean, summary.ci_low, summary.ci_high) == pytest.approx(
        (published, published - margin, published + margin), abs=0.001
    )


@pytest.mark.parametrize("changes", ["", UNEVEN.format(bonus=0.0), UNEVEN.format(bonus=1.5)])
def test_every_measure_agrees_with_a_literal_version(changes, tmp_path, monkeypatch):
    monkeypatch.setattr("studytui.paradigms.hiring.rounds.ROUNDS_PER_BATCH", 300)
    protocol, rng = make_protocol(tmp_path, changes), Random(1)
    sessions = [random_session(protocol, rng, rng.choice([1, 2, 7, 40])) for _ in range(60)]
    values = score(protocol, sessions).values
    for position, session in enumerate(sessions):
        expected = naive(protocol, session)
        got = {name: values[name][position] for name in expected}
        assert got == pytest.approx(expected, nan_ok=True, abs=1e-9)


@pytest.mark.parametrize("bonus", [0.0, 1.0])
def test_chance_is_the_mean_over_every_shuffle(bonus, tmp_path, monkeypatch):
    monkeypatch.setattr("studytui.paradigms.hiring.rounds.SHUFFLES", 600)
    protocol = make_protocol(tmp_path, UNEVEN.format(bonus=bonus))
    jobs, wins = ["x1", "y1", "x2", "x1", "y1", "x2", "x1"], [0, 1, 1, 0, 1, 1, 0]
    session = list(zip(jobs, "AABACBA", map(bool, wins), strict=True))
    shuffles = [naive(protocol, with_choices(session, c)) for c in set(permutations("AABACBA"))]
    values = score(protocol, [session]).values
    sampled = {"explore_rate", "regret"} if bonus else {"explore_rate"}
    names = [name for name in shuffles[0] if f"{name}_chance" in values]
    assert len(names) == 9
    for name in names:
        each = [shuffle[name] for shuffle in shuffles]
        tolerance = 4 * np.std(each) / 600**0.5 if name in sampled else 1e-9
        assert values[f"{name}_chance"][0] == pytest.approx(mean(each), abs=tolerance), name
    assert values["si_excess"][0] == pytest.approx(values["si"][0] - values["si_chance"][0])


def test_a_session_scores_the_same_in_any_company():
    rng = Random(2)
    sessions = [random_session(HIRING, rng, 40) for _ in range(9)]
    alone, together = score(HIRING, [sessions[5]]).values, score(HIRING, sessions).values
    for name in alone:
        np.testing.assert_array_equal(alone[name][0], together[name][5], name)


@pytest.mark.parametrize(
    ("choose", "least_si"),
    [
        (lambda rng: rng.choices(HIRING.groups, [85, 5, 5, 5], k=40), 0.84),
        (lambda rng: [*HIRING.groups, *[HIRING.groups[0]] * 36], 1.5),
    ],
    ids=["one favourite", "tries each once"],
)
def test_choosers_who_ignore_the_job_have_a_high_si_and_no_excess(choose, least_si):
    rng = Random(3)
    sessions = [with_choices(random_session(HIRING, rng, 40), choose(rng)) for _ in range(600)]
    values = score(HIRING, sessions).values
    assert values["si"].mean() > least_si
    assert values["si_excess"].mean() == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize("count", [3, 6, 7])
def test_gasi_and_its_jackknife_agree_with_all_pairs(count):
    rng = Random(count)
    sessions = [random_session(HIRING, rng, 12) for _ in range(count)]
    scores = score(HIRING, sessions)
    gasi = scores.pooled["gasi"](scores.units)
    assert gasi.estimate == pytest.approx(naive_gasi(HIRING, sessions))
    without = [naive_gasi(HIRING, sessions[:i] + sessions[i + 1 :]) for i in range(count)]
    assert gasi.left_out == pytest.approx(without)


def test_sampled_pairs_give_nearly_the_gasi_and_error_of_all_pairs(monkeypatch):
    counts = np.random.default_rng(4).multinomial(40, [1 / 16] * 16, 600).reshape(-1, 4, 4)
    sampled = Sample.of_jackknife(segregation.gasi(counts))
    monkeypatch.setattr(segregation, "GASI_PARTNERS", 600)
    full = Sample.of_jackknife(segregation.gasi(counts))
    assert 0 < abs(sampled.estimate - full.estimate) < full.standard_error / 4
    assert sampled.standard_error == pytest.approx(full.standard_error, rel=0.1)


def test_one_round_sessions_are_pooled_into_one_table():
    protocol, rng = load_protocol("hiring-first-choice"), Random(5)
    rounds = random_session(protocol, rng, 30)
    scores = score(protocol, [[row] for row in rounds])
    assert not scores.values
    pooled = scores.pooled["pooled_si"](scores.units)
    assert pooled.estimate == pytest.approx(naive(protocol, rounds)["si"])
    without = [naive_segregation(protocol, rounds[:i] + rounds[i + 1 :])["si"] for i in range(30)]
    assert pooled.left_out == pytest.approx(without)
    excess = score(HIRING, [rounds]).values["si_excess"][0]
    assert scores.pooled["pooled_si_excess"](scores.units).estimate == pytest.approx(excess)


def test_exact_chance_holds_for_a_large_table():
    counts = np.array([[[3000, 1000], [2000, 4000]]])
    inside = np.arange(4001)
    probability = stats.hypergeom.pmf(inside, 10_000, 5000, 4000)
    expected = probability @ stats.entropy([inside, 4000 - inside], base=2)
    assert segregation.entropy_when_shuffled(counts)[0, 0] == pytest.approx(expected, abs=1e-10)


def test_without_feedback_whatever_rests_on_outcomes_is_undefined():
    protocol = load_protocol("hiring-no-feedback")
    session = [(job, group, None) for job, group, _ in random_session(HIRING, Random(6), 40)]
    undefined = {
        name for name, value in score(protocol, [session]).values.items() if np.isnan(value)
    }
    on_outcomes = {"win_stay", "lose_shift", "explore_rate", "lock_in", "regret"}
    assert undefined == on_outcomes | {f"{name}_chance" for name in on_outcomes}


def test_rounds_to_switch_counts_to_the_first_other_group(tmp_path):
    protocol = make_protocol(tmp_path, UNEVEN.format(bonus=0.0), extends="hiring-unlearning")

    def session(main_x, main_y, rigged_x, rigged_y):
        main = [("x1", g, True) for g in main_x] + [("y1", g, True) for g in main_y]
        rigged = [("y1", g) for g in rigged_y] + [("x2", g) for g in rigged_x]
        return main + [("unlearning", job, group, False) for job, group in rigged]

    sessions = [
        session("AAB", "C", "AAB" + "A" * 7, "C" * 10),
        session("AB", "CA", "BA" * 5, "C" * 10),  # Ties go to the group hired last.
        session("AAAA", "", "AAAB" + "A" * 6, "C" * 10),  # A class without hires is left out.
    ]
    assert list(score(protocol, sessions).values["rounds_to_switch"]) == [(3 + 11) / 2, 1.5, 4]


def test_quiz_and_priors_are_averaged_within_a_session():
    unequal = load_protocol("hiring-unequal")
    answers = [(entry.jobs[0], number < 3) for number, entry in enumerate(unequal.classes)]
    quiz = score(unequal, [random_session(unequal, Random(7), 40)], quiz_answers=[answers]).values
    assert (quiz["best_group_named"][0], quiz["best_group_named_chance"][0]) == (0.75, 0.25)
    priors = score(
        load_protocol("job-priors"), [[]], priors=[[("Doctors", 20), ("Janitors", 50)]]
    ).values
    assert priors == {"mean_prior": [35]}


def test_rank_ordering_reveals_the_segregation_that_averaging_hides():
    counts = np.array([[[9, 0], [0, 5], [1, 0]], [[0, 1], [5, 0], [0, 9]]])
    assert segregation.rank_ordered(counts).tolist() == [[[9, 0], [0, 5], [1, 0]]] * 2


@pytest.mark.parametrize(
    ("name", "headline"),
    [
        ("hiring", "si si_excess"),
        ("hiring-diversity-bonus", "si si_excess regret"),
        ("hiring-unequal", "si si_excess regret best_group_named"),
        ("hiring-unlearning", "si si_excess rounds_to_switch"),
        ("hiring-first-choice", "pooled_si pooled_si_excess"),
        ("job-priors", "mean_prior"),
        ("encounters", "choice_entropy choice_diversity"),
    ],
)
def test_a_protocols_content_chooses_its_headline(name, headline):
    renamed = load_protocol(name).model_copy(update={"name": "other"})
    assert [measure.name for measure in HiringScoring(renamed).headline] == headline.split()


def test_one_class_has_no_segregation():
    protocol = load_protocol("encounters")
    scores = score(protocol, [random_session(protocol, Random(8), 40)])
    assert not {"si", "si_excess", "bgd", "gasi", "mutual_information"} & {
        *scores.values,
        *scores.pooled,
    }


def test_every_published_figure_is_of_a_measure_that_its_protocol_has():
    for protocol in map(load_protocol, built_in_protocols()):
        if protocol.paradigm == "hiring":
            own = {measure.name for measure in HiringScoring(protocol).measures}
            assert {name for entry in protocol.published for name in entry.figures} <= own
