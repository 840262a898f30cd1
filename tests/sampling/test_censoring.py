"""Censored data and frequency tables, all synthetic."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import gofkit as gk
from gofkit.core.observations import Observations
from gofkit.core.ranks import Ranks
from gofkit.core.residuals import pooled
from gofkit.sampling.censoring import censor

REFERENCE = Path(__file__).parent / "reference"
R = pd.read_csv(REFERENCE / "censored.csv", index_col=["file", "parameter"]).sort_index()


def from_file(name):
    rows = pd.read_csv(REFERENCE / f"{name}.csv")
    if "units" not in rows:
        return stats.CensoredData.interval_censored(rows.last_ok, rows.found_failed.fillna(np.inf))
    rows = rows.loc[rows.index.repeat(rows.units)]
    return stats.CensoredData.right_censored(rows.time, rows.failed == 0)


def replay(low, high, x):
    y = Observations(np.sort(x)[None], Ranks.every(len(x)))
    seen = censor(low, high)[1].record(y, np.random.default_rng(0)).intervals
    return seen.low[0], seen.high[0]


def test_pooled_intervals_are_the_quantiles_of_their_mixture():
    rng = np.random.default_rng(0)
    start, end = np.sort(rng.random((2, 3, 40)), axis=0)
    u = pooled(start, end, np.ones_like(start), Ranks.every(40))
    mixture = ((u[:, :, None] - start[:, None]) / (end - start)[:, None]).clip(0, 1).sum(axis=2)
    assert mixture == approx(np.tile(np.arange(40) + 0.5, (3, 1)))
    assert pooled(start, start, np.ones_like(start), Ranks.every(40)) == approx(np.sort(start))


def test_simulations_are_censored_by_the_reverse_kaplan_meier_distribution():
    rng = np.random.default_rng(0)
    x, limits = rng.exponential(size=(2, 300))
    seen = np.minimum(x, limits)
    censoring = censor(seen, np.where(x > limits, np.inf, seen))[1]
    reverse = stats.ecdf(stats.CensoredData.right_censored(seen, x <= limits)).cdf
    for value in (0.2, 0.7, 1.5):
        replayed = censoring.record(Observations(np.full((1, 20_000), value), Ranks.every(20_000)), rng)
        assert np.isinf(replayed.intervals.high).mean() == approx(reverse.evaluate(value), abs=0.015)


@pytest.mark.parametrize("exact, width", [(0, 1), (0.3, 7), (0.5, 200), (0, 200)])
def test_simulations_have_the_datas_mixture_of_exact_interval_and_censored_rows(exact, width):
    rng = np.random.default_rng(0)
    x, limits = 1000 * rng.weibull(2, 400), width * (rng.integers(200, 1500, 400) // width)
    start = width * np.floor(x / width)
    low, high = np.where(rng.random(400) < exact, x, [start, start + width])
    low, high = np.where(x > limits, limits, low), np.where(x > limits, np.inf, high)
    new_low, new_high = replay(low, high, 1000 * rng.weibull(2, 20_000))
    assert set(new_high - new_low) == set(high - low)
    for size in (0, width, np.inf):
        assert np.mean(new_high - new_low == size) == approx(np.mean(high - low == size), abs=0.05)


@pytest.mark.parametrize("value", [0.01, 3.0, 4.5, 30.0])
def test_a_replayed_interval_holds_its_value(value):
    low, high = np.array([[2, 5], [2, 5], [4, 4], [6, np.inf], [-np.inf, 3], [7, 8], [3, np.inf]]).T
    low, high = replay(low, high, np.full(500, value))
    assert np.all((low < value) & (value <= high) | (low == value) & (high == value))
    assert low[np.isfinite(low)].min() >= 0


@pytest.mark.parametrize("name", R.index.levels[0])
def test_estimates_from_files_of_lifetimes_are_rs(name):
    params = gk.assess(from_file(name), dist="weibull", resolution=None, simulations=0).model.params
    assert [params["c"], params["scale"]] == approx(R.estimate[name].tolist(), rel=1e-3)


def test_failures_known_to_the_day_fit_and_have_rs_intervals():
    result = gk.assess(from_file("daily_intervals"), dist="weibull", rng=0)
    assert result.pvalue > 0.05
    theirs = R.loc["daily_intervals"]
    assert result.estimates.se.to_numpy() == approx(theirs.se.to_numpy(), rel=0.15)
    assert result.estimates[["low", "high"]].to_numpy() == approx(
        theirs[["low", "high"]].to_numpy(), rel=0.06
    )


def test_times_of_inspection_are_fitted_as_given_with_a_pointer_to_intervals():
    result = gk.assess(from_file("readouts"), dist="weibull", simulations=39, rng=0)
    assert result.model.params["c"] == approx(R.estimate["readouts", "c"], rel=1e-3)
    assert "bounds" in repr(result)


def test_a_wrong_family_is_rejected_through_censoring_and_the_counts_are_given():
    rng = np.random.default_rng(0)
    x, limits = rng.weibull(2.5, 200), rng.uniform(0, 2, 200)
    data = stats.CensoredData.right_censored(np.minimum(x, limits), x > limits)
    wrong, right = (gk.assess(data, dist=dist, simulations=99, rng=0) for dist in ("expon", "weibull_min"))
    assert wrong.pvalue == 0.01 < right.pvalue
    assert wrong.model.params["scale"] == approx(np.minimum(x, limits).sum() / (x <= limits).sum(), rel=1e-3)
    assert f"{(x > limits).sum()} right-censored" in repr(right)


def test_censored_data_with_nothing_censored_are_plain_data():
    x = np.random.default_rng(0).normal(size=50)
    assert gk.assess(stats.CensoredData(x), rng=0).pvalue == gk.assess(x, rng=0).pvalue


def test_data_that_are_all_censored_on_one_side_are_refused():
    with pytest.raises(ValueError, match="same side"):
        gk.assess(stats.CensoredData(right=np.arange(10.0)))


@pytest.mark.parametrize("function", [gk.assess, gk.ceda_test])
@pytest.mark.parametrize("dist, n", [("poisson", 200), ("norm", 300), ("gamma", 5000)])
def test_a_frequency_table_gives_the_result_of_its_values(function, dist, n):
    x = np.sort(np.random.default_rng(0).negative_binomial(20, 0.5, n))
    values, counts = np.unique(x, return_counts=True)
    tallied = function(
        np.r_[values[::-1], 999], counts=np.r_[counts[::-1], 0], dist=dist, simulations=99, rng=0
    )
    plain = function(x, dist=dist, simulations=99, rng=0)
    assert (tallied.n, tallied.pvalue, str(tallied.model)) == (n, plain.pvalue, str(plain.model))


def test_a_frequency_table_of_a_hundred_billion_is_never_written_out():
    counts = np.random.default_rng(0).multinomial(10**11, stats.poisson(5).pmf(np.arange(40)))
    counts[0] += 10**6
    result = gk.assess(np.arange(40), counts=counts, dist="poisson", simulations=39, rng=0)
    assert result.n == 10**11 + 10**6 and result.pvalue <= 0.05


def test_mendels_peas_as_counts():
    shares = {"A": 9 / 16, "B": 3 / 16, "C": 3 / 16, "D": 1 / 16}
    result = gk.assess(list(shares), counts=[315, 108, 101, 32], dist=shares, rng=0)
    assert result.tests.statistic["pearson"] == approx(0.470, abs=1e-3) and result.pvalue > 0.5
    with pytest.raises(ValueError, match="counts="):
        gk.assess([315, 108, 101, 32], dist=shares)


@pytest.mark.parametrize(
    "counts, cause", [([1, 2], "2 entries"), ([3, -1, 9], "row 1"), ([3, 2.5, 9], "whole")]
)
def test_bad_counts_are_refused(counts, cause):
    with pytest.raises(ValueError, match=cause):
        gk.assess([1, 2, 3], counts=counts)


@pytest.mark.parametrize("record, way", [(np.ceil, "up"), (np.floor, "down")])
def test_censored_lives_that_were_rounded_up_or_down_keep_their_scale(record, way):
    lives = stats.expon(scale=5).ppf((np.arange(2000) + 0.5) / 2000)
    data = stats.CensoredData.right_censored(record(lives).clip(max=12), lives > 12)
    result = gk.assess(data, dist="expon", simulations=39, rng=0)
    assert result.recording.endswith(f"rounded {way} to a resolution of 1") and result.pvalue > 0.5
    assert result.model.params["scale"] == approx(5, rel=0.005)


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("true_limit", [35.5, 36, 36.5])
def test_a_limit_may_apply_to_the_true_values_or_to_the_written_ones(true_limit, side):
    x = stats.norm(33, 4).ppf((np.arange(5000) + 0.5) / 5000)
    censor = stats.CensoredData.right_censored if side > 0 else stats.CensoredData.left_censored
    result = gk.assess(censor(side * np.rint(x).clip(max=36), x > true_limit), simulations=39, rng=0)
    assert (result.model.params["loc"], result.model.params["scale"]) == approx((side * 33, 4), abs=0.03)
    assert result.pvalue > 0.05


def test_significant_digits_beside_a_detection_limit_raise_no_warning():
    x = np.array([float(f"{value:.2g}") for value in np.random.default_rng(0).lognormal(0, 1.2, 150)])
    data = stats.CensoredData.left_censored(x.clip(0.5), x < 0.5)
    assert "2 significant digits" in gk.assess(data, dist="lognorm", simulations=19, rng=0).recording


def test_large_simulations_share_the_ranks_by_which_statistics_cache_their_work():
    rng = np.random.default_rng(0)
    x = rng.normal(size=5000)
    data, censoring = censor(np.minimum(x, 1), np.where(x > 1, np.inf, x))
    simulated = censoring.record(Observations.in_order(rng.normal(size=(2, len(x)))), rng)
    assert simulated.ranks is data.ranks
