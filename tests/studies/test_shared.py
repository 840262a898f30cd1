from functools import partial

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import signal

import gofkit as gk
from gofkit.alternatives import ALTERNATIVES
from gofkit.assessment.entry import problem_of
from gofkit.studies.shared import Bootstrapped, SharedNull


def shared(sampler, n=40, **options):
    """The samples of an alternative, and what gives their p-values from a shared null, if anything does."""
    test = Bootstrapped(
        lambda x, rng: gk.assess(x, simulations=0, **options), partial(problem_of, **options), 9999
    )

    def draw(i):
        return ALTERNATIVES.get(sampler, sampler)(np.random.default_rng(i), n)

    return draw, SharedNull(test, 0).for_alternative(draw, 1000)


@pytest.mark.parametrize(
    ("sampler", "n", "options"),
    [
        ("t5", 40, {}),
        (lambda rng, n: 1e6 + rng.gumbel(size=n), 30, {"tests": ["pearson"]}),
        (lambda rng, n: rng.gamma(1.2, 50, n), 30, {"dist": "expon", "tests": ["anderson_darling"]}),
        (lambda rng, n: rng.gamma(4, size=n), 30, {"dist": "lognorm", "tests": ["skewness"]}),
        ("normal", 30, {"tests": [gk.Statistic("first", lambda r: r.sample[:, 0] > r.sample[:, 1])]}),
        ("mv_t10", 25, {}),
        (lambda rng, n: pd.DataFrame({"x": rng.gumbel(size=n)}), 30, {"tests": ["outlier"]}),
        (lambda rng, n: np.r_[0.5, 0.5, 0.5, rng.normal(size=n)], 30, {}),  # with one heap
        ("normal", 1600, {"tests": ["gap"]}),
    ],
)
def test_a_shared_null_gives_each_sample_the_pvalue_of_its_own(sampler, n, options):
    draw, pvalues = shared(sampler, n, **options)
    own = [gk.assess(draw(i), simulations=1999, rng=i, **options).pvalue for i in range(4)]
    assert pvalues(range(4)) == approx(own, abs=0.04)


@pytest.mark.parametrize(
    ("sampler", "options"),
    [
        ("rounded_normal", {}),
        (lambda rng, n: rng.normal(size=n).round(3), {}),  # on a grid, with hardly any ties
        (lambda rng, n: signal.lfilter([1], [1, -0.6], rng.normal(size=n)), {}),
        (lambda rng, n: rng.normal(size=(n, 2)).round(1), {}),
        ("lognormal", {"dist": "gamma"}),
        ("normal", {"tests": [np.std]}),
        ("normal", {"dependence": "serial"}),
        ("normal", {"groups": np.arange(40) // 4}),
        (lambda rng, n: np.abs(rng.normal(1, size=n)), {"truncated": (0, None)}),
        ("mv_normal", {"dist": "gamma"}),
    ],
)
def test_samples_whose_nulls_differ_share_none(sampler, options):
    assert shared(sampler, **options)[1] is None


def test_a_rare_sample_that_is_rounded_or_outside_the_support_is_left_to_its_own_null():
    draw, _ = shared("exponential")
    odd = {30: draw(30).round(1), 31: draw(31) - 1, 32: np.r_[np.nan, draw(32)[1:]]}
    test = Bootstrapped(lambda x, rng: None, partial(problem_of, dist="expon"), 999)
    pvalues = SharedNull(test, 0).for_alternative(lambda i: odd.get(i, draw(i)), 1000)(range(40))
    assert np.flatnonzero(np.isnan(pvalues)).tolist() == [30, 31, 32]


@pytest.mark.parametrize("columns", [(), (2,)])
def test_rare_dependent_samples_after_the_first_twenty_get_their_own_null(columns):
    def draw(i):
        z = np.random.default_rng(i).normal(size=(100, *columns))
        return z.cumsum(axis=0) if i in walks else z

    walks = range(30, 300, 30)
    test = Bootstrapped(lambda x, rng: None, problem_of, 999)
    own = np.isnan(SharedNull(test, 0).for_alternative(draw, 1000)(range(300)))
    dependent = [gk.assess(draw(i), simulations=1, rng=0).pvalue_independent is not None for i in walks]
    assert own[walks].tolist() == dependent and sum(dependent) >= 8 and own.sum() < 2 * len(walks)


def test_a_rare_rounded_sample_gets_its_own_null_even_if_it_has_no_ties():
    draw, _ = shared("normal")
    odd = {30: draw(30).round(1), 31: draw(31).round(4)}
    test = Bootstrapped(lambda x, rng: None, problem_of, 999)
    pvalues = SharedNull(test, 0).for_alternative(lambda i: odd.get(i, draw(i)), 1000)(range(40))
    assert len(set(odd[31])) == 40 and np.flatnonzero(np.isnan(pvalues)).tolist() == [30, 31]


def test_sizes_are_the_level_and_few_simulations_cannot_reject():
    tests = ["assess", "anderson_darling", partial(gk.ceda_test, bins="equal_count")]
    assert gk.power(tests, "normal", 40, replications=3000, rng=0)["power"].between(0.04, 0.06).all()
    assert gk.power("assess", "exponential", 40, replications=1200, simulations=9, rng=0)["power"][0] == 0


def test_one_null_serves_every_alternative_and_no_cell_depends_on_another(tmp_path):
    scored = []

    def top(r):
        scored.append(len(r.z))
        return r.z[:, -1]

    study = partial(gk.power, sizes=20, replications=500, rng=0)
    both = study(gk.Statistic("outlier", top), ["normal", "t5"])
    assert 11_000 < sum(scored) < 13_000
    alone = study(gk.Statistic("outlier", lambda r: r.z[:, -1]), "t5", jobs=2, checkpoint=tmp_path)
    pd.testing.assert_frame_equal(both[1:].reset_index(drop=True), alone)
