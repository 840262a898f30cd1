"""Intervals for a fit, against closed forms. All data are synthetic."""

from dataclasses import replace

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


def test_a_b10_life_has_the_exact_interval_of_an_exponential():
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


def test_five_failures_give_no_standard_error_for_the_scale_and_say_so():
    data = stats.CensoredData([1, 3, 4, 7, 8], right=[9] * 120)
    result = gk.assess(data, dist="weibull", rng=0)
    table = result.estimates
    assert np.isnan(table.se["scale"]) and "standard error" in repr(result)
    assert (table.low < 0.8 * table.estimate).all() and (table.high > 1.2 * table.estimate).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_shape_near_its_familys_limit_has_no_standard_error(seed):
    rng = np.random.default_rng(seed)
    for x, dist, shape in ((rng.standard_t(30, 100), "t", "df"), (rng.poisson(3, 100), "nbinom", "n")):
        result = gk.assess(x, dist=dist, simulations=199, rng=0)
        assert np.isnan(result.estimates.se[shape]) and f"standard error of {shape}" in repr(result)
    sure = gk.assess(rng.standard_t(3, 500), dist="t", simulations=199, rng=0)
    assert 0.2 < sure.estimates.se["df"] < 1.5


def test_an_interval_is_open_where_the_estimate_is_at_the_end_of_its_range():
    df = gk.assess(stats.uniform.rvs(size=60, random_state=0), dist="t", simulations=99, rng=0).estimates.loc[
        "df"
    ]
    assert df.low < df.estimate < df.high == np.inf


@pytest.mark.parametrize("total", [10**7, 10**9, 10**12])
def test_a_huge_frequency_table_has_the_textbooks_standard_error(total):
    counts = np.random.default_rng(0).multinomial(total, stats.poisson(4).pmf(np.arange(40)))
    mu = gk.assess(np.arange(40), counts=counts, dist="poisson", tests="skewness", rng=0).estimates.loc["mu"]
    se = np.sqrt(4 / total)
    assert [mu.se, mu.estimate - mu.low, mu.high - mu.estimate] == approx(
        [se, 1.96 * se, 1.96 * se], rel=0.12
    )


@pytest.mark.parametrize("dist", ["norm", "normal_mixture"])
def test_huge_integers_keep_their_offset(dist):
    small = np.rint(1e6 * np.r_[Z, 6 + Z[::2] / 3]).astype(np.int64)
    small -= small.min()
    offset = 1_700_000_000_000_000_000
    near, far = (gk.assess(x, dist=dist, simulations=39, rng=0) for x in (small, small + offset))
    moved = offset * near.estimates.index.str.startswith("loc")
    assert (far.estimates.low - moved).to_numpy() == approx(near.estimates.low.to_numpy(), abs=256)
    assert (far.quantiles(0.9) - offset).to_numpy() == approx(near.quantiles(0.9).to_numpy(), abs=256)
    assert far.distribution.median() - offset == approx(near.distribution.median(), abs=5000)
    assert str(offset) in far.to_sentence()


@pytest.mark.parametrize("record", [np.ceil, np.floor])
def test_the_shapes_interval_allows_for_an_uncertain_direction_of_rounding(record):
    lives = record(stats.weibull_min(1.5, scale=10).ppf((np.arange(60) + 0.5) / 60))
    result = gk.assess(lives, dist="weibull", simulations=199, rng=0)
    assumed = replace(result, directions=()).estimates.loc["c"]
    shape = result.estimates.loc["c"]
    assert shape.se > assumed.se
    assert abs(np.log(np.sqrt(shape.low * shape.high) / 1.5)) < abs(np.log(shape.estimate / 1.5))


def test_a_huge_table_with_tied_quartiles_and_a_far_value_has_standard_errors():
    result = gk.assess([0, 1, 2, 3], counts=[8_600_000, 1_300_000, 150_000, 14_000], simulations=39, rng=0)
    assert result.estimates.se.between(1e-5, 1e-3).all()


def test_a_huge_table_of_rounded_normal_values_has_the_textbooks_standard_errors():
    values, n = np.arange(15, 86), 10**9
    counts = np.random.default_rng(0).multinomial(n, np.diff(stats.norm(50, 4).cdf(values + 0.5), prepend=0))
    se = gk.assess(values, counts=counts, tests="skewness", simulations=399, rng=0).estimates.se
    assert se.tolist() == approx([4 / np.sqrt(n), 4 / np.sqrt(2 * n)], rel=0.12)


def test_refits_leave_the_poisson_limit_of_a_zero_inflated_negative_binomial():
    k = np.random.default_rng(0).poisson(30, 50)
    p = gk.assess(k, dist="zinb", dependence=None, simulations=99, rng=0).estimates.loc["p"]
    assert p.estimate > 0.99 and p.low < 0.9


@pytest.mark.parametrize("dist", ["zero_inflated_poisson", "zero_inflated_nbinom"])
@pytest.mark.filterwarnings("error")
def test_counts_far_from_zero_have_no_inflation_and_no_interval_for_it(dist):
    result = gk.assess(np.random.default_rng(0).poisson(48, 40), dist=dist, simulations=99, rng=0)
    assert result.estimates.loc["inflation"].tolist() == approx([0, np.nan, np.nan, np.nan], nan_ok=True)
    assert "inflation" in result.notes[0] and result.quantiles(0.5).estimate.between(46, 50).all()


def test_intervals_under_truncation_hold_the_profile_likelihoods():
    x = stats.gumbel_r(30, 6).rvs(300, random_state=3)
    x = x[x >= 34][:60]
    loc, scale = np.meshgrid(np.linspace(-20, 50, 700), np.linspace(2, 14, 300))
    grid = stats.gumbel_r(loc[..., None], scale[..., None])
    likelihood = (grid.logpdf(x) - grid.logsf(34)).sum(axis=-1)
    inside = likelihood > likelihood.max() - 1.7  # a little within the region, whose edge is at 1.92
    result = gk.assess(x, dist="gumbel", truncated=(34, None), simulations=99, rng=0)
    medians = grid.median()[..., 0]
    rows = [result.estimates.loc["loc"], result.estimates.loc["scale"], result.quantiles(0.5).iloc[0]]
    for row, values in zip(rows, (loc, scale, medians), strict=True):
        assert row.low <= values[inside].min() and values[inside].max() <= row.high
