"""Quick, seeded versions of benchmarks/calibration.py."""

from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import gofkit as gk
from gofkit.alternatives import ALTERNATIVES
from gofkit.assessment.table.recording import RoundedColumns
from gofkit.assessment.variable import STATISTICS
from gofkit.core.calibration import Verdict, calibrate
from gofkit.core.choice import choose
from gofkit.core.observations import Observations
from gofkit.samples import Table
from gofkit.sampling.grids import Grid
from gofkit.sampling.recording import Precision


def pvalues(test, sampler, n, replications, **options):
    rng = np.random.default_rng(0)
    options = {"simulations": 39} | options
    return np.array([test(sampler(rng, n), rng=rng, **options).pvalue for _ in range(replications)])


def assert_uniform(test, sampler, n, **options):
    """A size of 0.10 passes once in a hundred times, and one of 0.05 fails as rarely."""
    p = pvalues(test, sampler, n, 700, simulations=19, **options)
    assert 0.028 <= np.mean(p <= 0.05) <= 0.073
    assert p.mean() == approx(0.525, abs=0.04)


def test_the_check_of_size_can_fail():
    def liberal(x, rng, simulations):
        return SimpleNamespace(pvalue=np.ceil(20 * rng.random() ** 1.3) / 20)  # size 0.10

    with pytest.raises(AssertionError):
        assert_uniform(liberal, lambda rng, n: None, 0)


def rounded(law, step):
    return lambda rng, n: (
        step * np.rint(law.rvs(n, random_state=rng) / step) if step else law.rvs(n, random_state=rng)
    )


@pytest.mark.parametrize(
    "law, step, n",
    [
        (stats.norm(), 0, 20),
        (stats.norm(), 0.25, 2432),
        (stats.gamma(2), 0.3, 60),
        (stats.uniform(0.3, 7), 0.5, 100),
        (stats.poisson(4), 0, 100),
    ],
)
@pytest.mark.slow
def test_true_models_give_uniform_pvalues(law, step, n):
    assert_uniform(gk.assess, rounded(law, step), n, dist=law.dist.name)


@pytest.mark.parametrize("test", ["shapiro_wilk", "pearson"])
@pytest.mark.slow
def test_classical_tests_allow_for_fitting_and_rounding(test):
    assert_uniform(gk.assess, rounded(stats.norm(), 0.5), 200, tests=[test])


@pytest.mark.parametrize("k, step, n", [(None, 0, 100), (8, 0.25, 2432)])
@pytest.mark.slow
def test_ceda_gives_uniform_pvalues(k, step, n):
    assert_uniform(gk.ceda_test, rounded(stats.norm(), step), n, k=k, mimicries=1)


@pytest.mark.parametrize("n, columns, step", [(40, 20, 0), (80, 2, 0.7)])
@pytest.mark.slow
def test_multivariate_normal_rows_give_uniform_pvalues(n, columns, step):
    law = stats.multivariate_normal(cov=0.8 + 0.2 * np.eye(columns))
    assert_uniform(gk.assess, rounded(law, step), n)


@pytest.mark.slow
def test_ceda_has_power():
    assert np.mean(pvalues(gk.ceda_test, ALTERNATIVES["t5"], 100, 150, k=8, simulations=99) <= 0.05) > 0.33
    assert np.mean(pvalues(gk.ceda_test, ALTERNATIVES["exponential"], 100, 40, k=8) <= 0.05) > 0.9


@pytest.mark.slow
@pytest.mark.parametrize(
    "law, n",
    [
        (stats.gumbel_r(), 50),
        (stats.logistic(), 400),
        (stats.triang(0.5), 300),
        (stats.johnsonsu(0.5, 2), 150),
    ],
)
def test_power_is_near_shapiro_wilks_on_laws_that_did_not_shape_the_battery(law, n):
    rng = np.random.default_rng(0)
    samples = law.rvs((150, n), random_state=rng)
    # A battery needs a few hundred simulations for its full power.
    ours = np.mean([gk.assess(x, simulations=399, rng=rng).pvalue <= 0.05 for x in samples])
    assert ours >= np.mean(stats.shapiro(samples, axis=1).pvalue <= 0.05) - 0.15


@pytest.mark.slow
@pytest.mark.parametrize(
    "make", [lambda z: z[np.abs(z + 0.8) > 0.15], lambda z: np.r_[z[:10] / 99 - 0.3, z[10:]]]
)
def test_a_gap_or_hump_that_shapiro_wilk_misses_is_found(make):
    rng = np.random.default_rng(0)
    samples = [rng.permutation(make(rng.normal(size=160))) for _ in range(60)]
    ours = np.mean([gk.assess(x, simulations=99, rng=rng).pvalue <= 0.05 for x in samples])
    assert ours >= np.mean([stats.shapiro(x).pvalue <= 0.05 for x in samples]) + 0.2


def test_seeded_results_on_small_plain_data_are_those_of_the_first_release():
    rng = np.random.default_rng(11)
    x = rng.normal(10, 2, 120)
    results = [
        gk.assess(x, rng=1),
        gk.assess(x.round(), rng=1),
        gk.assess(x, dist=stats.norm(10.2, 2), rng=1),
        gk.assess(rng.gamma(3, size=90), dist="gamma", rng=1),
        gk.assess(rng.poisson(4, 150), dist="poisson", rng=1),
        gk.assess(rng.normal(size=4000)[:1500], tests=["anderson_darling"], rng=1),
        gk.assess(rng.choice(list("ABC"), 80), dist={"A": 0.3, "B": 0.3, "C": 0.4}, rng=1),
        gk.assess(rows := rng.normal(size=(60, 3)), rng=1),
        gk.assess(rows.round(1), rng=1),
        gk.ceda_test(x, rng=1),
    ]
    released = [0.622, 0.485, 0.779, 0.144, 0.401, 0.128, 0.112, 0.844, 0.833, 0.631]  # with NumPy 2.4
    assert [result.pvalue for result in results] == approx(released, abs=0.0015)


def test_thinning_hides_no_single_gap_or_tight_cluster():
    z = np.random.default_rng(0).normal(size=20_000)
    gap = gk.assess(z[np.abs(z - 0.5) > 0.0025], simulations=199, rng=0).findings.iloc[0]
    assert (gap.kind, gap.observed) == ("gap", 0) and gap.low < 0.5 < gap.high
    assert "at 0.25: 7 seen" in gk.assess(np.r_[z, [0.25] * 7], simulations=199, rng=0).findings.text[0]


def test_henze_zirkler_keeps_its_power_on_many_rows_of_many_items():
    rng = np.random.default_rng(0)
    answers = (
        4.3
        + 0.7 * rng.normal(size=(2400, 1))
        + rng.normal(size=(2400, 25)) * rng.uniform(0.7, 1.3, (2400, 1))
    )
    assert (
        gk.assess(answers.round().clip(1, 6), tests=["henze_zirkler"], simulations=39, rng=0).pvalue <= 0.05
    )


@pytest.mark.slow
def test_bands_hold_the_whole_curve():
    rng = np.random.default_rng(0)
    bands = (
        gk.assess(rng.normal(size=50), tests=["skewness"], simulations=399, rng=rng).band for _ in range(250)
    )
    assert 0.9 <= np.mean([band.value.between(band.low, band.high).all() for band in bands]) <= 0.985


def test_every_sample_gets_its_own_rank_so_the_combination_is_exact():
    table = np.random.default_rng(0).normal(size=(40, 3)).cumsum(axis=1)
    results = [
        calibrate(row, np.delete(table, i, axis=0), [False, True, False], [3, 1, 1])
        for i, row in enumerate(table)
    ]
    assert sorted(result.pvalue for result in results) == approx(np.arange(1, 41) / 40)
    assert [result.separate[0] for result in results] == approx(stats.rankdata(-table[:, 0]) / 40)
    assert results[table[:, 1].argmin()].separate[1] == 2 / 40


def test_threads_never_change_a_seeded_result(monkeypatch):
    x = np.random.default_rng(0).normal(size=(400, 2))
    results = []
    for threads in ("1", "2"):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        results.append(
            [
                gk.assess(data, rng=5, simulations=299).tests.to_json(double_precision=15)
                for data in (x, x[:, 0])
            ]
        )
    assert results[0] == results[1]


@pytest.mark.parametrize("function", [gk.assess, gk.ceda_test, gk.relative_belief_test])
@pytest.mark.parametrize("rng", [None, np.random.default_rng(0)])
def test_the_recorded_seed_repeats_the_result(function, rng):
    x = np.random.default_rng(0).normal(size=50)
    first = function(x, rng=rng)
    assert repr(function(x, rng=first.seed)) == repr(first)


def test_a_weight_is_a_share_of_the_error_rate():
    table = np.random.default_rng(0).normal(size=(1000, 2))
    adjusted = [
        calibrate(table[i], np.delete(table, i, axis=0), weights=[4, 1]).adjusted
        for i in np.flatnonzero(table.max(axis=1) > 1.3)
    ]
    assert (np.array(adjusted) <= 0.05).sum(axis=0) == approx([40, 10], abs=2)


def test_rounded_rows_are_simulated_with_the_datas_own_covariance():
    triangle = np.array([[1.0, 0.5], [0.0, 1.0]])
    table = Table(np.zeros((200_000, 2)), 0, None, ["a", "b"])
    drawn = Observations(np.random.default_rng(0).normal(size=(1, 2, 200_000)))
    rows = RoundedColumns(table, triangle, [Precision(Grid(1.0)), Precision()]).record(drawn, None).values[0]
    assert np.cov(rows) == approx(np.eye(2), abs=0.01)
    assert (triangle.T @ rows)[0] == approx(np.rint(triangle.T @ rows)[0], abs=1e-9)


def test_a_further_finding_pays_for_the_whole_battery():
    battery = choose(["hump", "shapiro_wilk"], STATISTICS, [])
    verdict = Verdict(battery, np.zeros(2), np.tile(np.arange(999.0)[:, None], 2))
    assert verdict.further_pvalues("hump", np.array([2000, 989.5]), 0.001) == approx([0.001, 4 * 10 / 1000])
