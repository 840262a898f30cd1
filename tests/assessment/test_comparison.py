"""The choice and ranking of models, on synthetic data."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import gofkit as gk

Z = np.random.default_rng(0).normal(size=25)


def test_counts_are_compared_with_models_of_counts():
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
    fit = comparison.assessments["laplace"].distribution
    assert comparison.table.aic["laplace"] == approx(
        4 - 2 * np.log(fit.cdf(k + 0.5) - fit.cdf(k - 0.5)).sum()
    )
    assert comparison.table.index[0] == "poisson"


def test_censored_values_are_compared_with_models_of_lifetimes():
    life = stats.fisk(2, scale=10).rvs(600, random_state=0)
    data = stats.CensoredData.right_censored(np.minimum(life, 60), life > 60)
    assert gk.compare(data, simulations=0).table.index[0] == "loglogistic"


def test_a_large_offset_leaves_the_models_that_tend_to_the_normal_level_with_it():
    aic = gk.compare(1e8 + Z, simulations=19, rng=0).table.aic
    assert aic[["gamma", "lognorm"]].tolist() == approx([aic["norm"]] * 2, abs=0.1)


def test_a_regression_is_not_compared():
    sm = pytest.importorskip("statsmodels.api")
    with pytest.raises(ValueError, match="regression"):
        gk.compare(sm.OLS(Z, np.ones(25)).fit())
