"""Censored and tallied data, all synthetic."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import gofkit as gk
from gofkit.core.observations import Observations
from gofkit.core.ranks import Ranks
from gofkit.core.residuals import pooled
from gofkit.sampling.censoring import Censoring
from gofkit.sampling.recording import Precision


def test_pooled_intervals_are_the_quantiles_of_their_mixture():
    rng = np.random.default_rng(0)
    start, end = np.sort(rng.random((2, 3, 40)), axis=0)
    u = pooled(start, end, np.ones_like(start), Ranks.every(40))
    mixture = ((u[:, :, None] - start[:, None]) / (end - start)[:, None]).clip(0, 1).sum(axis=2)
    assert mixture == approx(np.tile(np.arange(40) + 0.5, (3, 1)))
    assert pooled(start, start, np.ones_like(start), Ranks.every(40)) == approx(np.sort(start))


def test_simulations_are_censored_by_the_reverse_kaplan_meier_law():
    rng = np.random.default_rng(0)
    x, limits = rng.exponential(size=(2, 300))
    seen = np.minimum(x, limits)
    censoring = Censoring(seen, np.where(x > limits, np.inf, seen), Precision())
    reverse = stats.ecdf(stats.CensoredData.right_censored(seen, x <= limits)).cdf
    for value in (0.2, 0.7, 1.5):
        replayed = censoring.record(Observations(np.full((1, 20_000), value), Ranks.every(20_000)), rng)
        assert np.isinf(replayed.intervals.high).mean() == approx(reverse.evaluate(value), abs=0.015)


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
def test_a_tally_gives_the_result_of_its_values(function, dist, n):
    x = np.sort(np.random.default_rng(0).negative_binomial(20, 0.5, n))
    values, counts = np.unique(x, return_counts=True)
    tallied = function(
        np.r_[values[::-1], 999], counts=np.r_[counts[::-1], 0], dist=dist, simulations=99, rng=0
    )
    plain = function(x, dist=dist, simulations=99, rng=0)
    assert (tallied.n, tallied.pvalue, str(tallied.model)) == (n, plain.pvalue, str(plain.model))


def test_a_tally_of_a_hundred_billion_is_never_written_out():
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
