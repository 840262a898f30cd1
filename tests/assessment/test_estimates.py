"""Intervals for a fit, against closed forms, and the choice and ranking of models. All data are synthetic."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import gofkit as gk

Z = np.random.default_rng(0).normal(size=25)
MANY = {"simulations": 9_999, "tests": "anderson_darling", "rng": 0}


def test_a_normals_intervals_are_the_textbooks():
    x = 50 + 4 * Z
    mean, sd = x.mean(), x.std(ddof=1)
    result = gk.assess(x, **MANY)
    loc, scale = result.estimates.loc["loc"], result.estimates.loc["scale"]
    assert (loc.estimate, loc.se) == approx((mean, sd / 5), rel=0.02)
    assert (loc.low, loc.high) == approx(stats.t.interval(0.95, 24, mean, sd / 5), abs=0.08)
    assert (scale.high, scale.low) == approx(
        sd * np.sqrt(24 / np.array(stats.chi2.interval(0.95, 24))), rel=0.02
    )
    noncentral = stats.nct.interval(0.95, 24, 5 * stats.norm.ppf(0.99))
    assert result.quantiles(0.99).iloc[0, 1:].tolist() == approx(
        mean + sd / 5 * np.array(noncentral), abs=0.15
    )


def test_a_b10_life_has_the_exact_interval_of_an_exponential_law():
    x = np.random.default_rng(0).exponential(1000, 12)
    b10 = gk.assess(x, dist="expon", **MANY).quantiles([0.1, 0.5]).loc[0.1]
    means = 2 * x.sum() / np.array(stats.chi2.interval(0.95, 24))
    assert b10.tolist() == approx(-np.log(0.9) * np.r_[x.mean(), means[::-1]], rel=0.02)


def test_the_interval_for_an_end_lies_beyond_the_data():
    x = stats.pareto(2, scale=5).rvs(100, random_state=0)
    scale = gk.assess(x, dist="pareto", simulations=199, rng=0).estimates.loc["scale"]
    assert scale.low < 5 < scale.high <= x.min()


def test_a_parameter_at_the_end_of_its_range_gets_an_interval_from_there():
    k = np.repeat([0, 1, 2, 3, 4, 5, 6], [20, 56, 56, 37, 19, 8, 4])
    share = gk.assess(k, dist="zero_inflated_poisson", simulations=199, rng=0).estimates.loc["inflation"]
    assert 0 <= share.low <= share.estimate < 1e-3 and 0.03 < share.high < 0.15


def test_too_few_simulations_give_estimates_without_intervals():
    result = gk.assess(Z, simulations=0)
    assert result.estimates.estimate.tolist() == approx([Z.mean(), Z.std(ddof=1)])
    assert result.estimates.drop(columns="estimate").isna().all(axis=None)
    assert result.quantiles(0.5).iloc[0].tolist() == approx([Z.mean(), np.nan, np.nan], nan_ok=True)
    assert result.distribution.dist.name == "norm"
    with pytest.raises(ValueError, match="between 0 and 1"):
        result.quantiles(99)


def test_counts_are_compared_with_laws_of_counts():
    k = stats.poisson(3).rvs(300, random_state=0)
    table = gk.compare(k, simulations=0).table
    assert (
        table.index[0] == "poisson" and "zero_inflated_poisson" in table.index and "norm" not in table.index
    )
    assert table.bic["poisson"] == approx(np.log(300) - 2 * stats.poisson.logpmf(k, k.mean()).sum())
    assert {"poisson", "norm"} <= set(
        gk.compare(stats.poisson(80).rvs(300, random_state=1), simulations=0).table.index
    )
    assert "poisson" not in gk.compare((170 + 7 * Z).round(), simulations=0).table.index


@pytest.mark.parametrize("resolution", ["auto", None])
def test_beside_counts_a_density_is_judged_by_whole_numbers(resolution):
    k = stats.poisson(0.4).rvs(300, random_state=0)
    comparison = gk.compare(k, ["poisson", "laplace"], simulations=0, resolution=resolution)
    law = comparison.assessments["laplace"].distribution
    assert comparison.table.aic["laplace"] == approx(
        4 - 2 * np.log(law.cdf(k + 0.5) - law.cdf(k - 0.5)).sum()
    )
    assert comparison.table.index[0] == "poisson"


def test_censored_values_are_compared_with_laws_of_lifetimes():
    life = stats.fisk(2, scale=10).rvs(600, random_state=0)
    data = stats.CensoredData.right_censored(np.minimum(life, 60), life > 60)
    assert gk.compare(data, simulations=0).table.index[0] == "loglogistic"


def test_a_large_offset_leaves_the_laws_that_tend_to_the_normal_level_with_it():
    aic = gk.compare(1e8 + Z, simulations=19, rng=0).table.aic
    assert aic[["gamma", "lognorm"]].tolist() == approx([aic["norm"]] * 2, abs=0.1)
