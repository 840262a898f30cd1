"""Inputs that break other tools, through every public function that they can reach."""

import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import gofkit as gk

Z = np.random.default_rng(0).normal(size=200)
ROWS = np.random.default_rng(1).normal(size=(60, 3))
ONE_VARIABLE = [gk.assess, gk.ceda_test, gk.relative_belief_test, partial(gk.compare, dists=["norm"])]
TABLES = [gk.assess, gk.relative_belief_test]


def answer(result):
    return result.ratio if hasattr(result, "ratio") else result.pvalue


@pytest.mark.parametrize("function", [gk.assess, gk.ceda_test])
def test_the_result_names_the_resolution(function):
    assert "resolution of 0.5" in repr(function(np.rint(2 * Z) / 2, rng=0))
    assert function(np.rint(2 * Z) / 2, resolution=None, rng=0).resolution is None
    assert function(Z, resolution=0.25, rng=0).resolution == 0.25


@pytest.mark.parametrize("function", ONE_VARIABLE[:3])
@pytest.mark.parametrize("x", [Z, Z.round(1)])
def test_offset_units_and_type_change_nothing(function, x):
    variants = [x + 1e8, x * 1e-9, x * 2.54e12, x[::-1], list(x), pd.Series(x, dtype="Float64")]
    variants += [np.rint(x * 10).astype(int), x.astype(np.float32)] if x is not Z else []
    expected = answer(function(x, rng=1))
    assert [answer(function(variant, rng=1)) for variant in variants] == approx([expected] * len(variants))


@pytest.mark.parametrize("function", TABLES)
@pytest.mark.parametrize("x", [ROWS, ROWS.round(1)])
def test_a_columns_units_change_nothing(function, x):
    assert answer(function(x * [1e-9, 1, 1e9] + [0, 1e8, 0], rng=1)) == approx(answer(function(x, rng=1)))


@pytest.mark.parametrize("n", [200, 20_000])
@pytest.mark.parametrize("dist", ["norm", "logistic", stats.norm()])
def test_a_value_50_sds_away_is_named_and_statistics_stay_finite(n, dist):
    x = np.r_[np.random.default_rng(0).normal(size=n), 50]
    assert (
        "at 50"
        in gk.assess(x, dist=dist, simulations=199, rng=0).findings.query("kind == 'outlier'").text.iloc[0]
    )
    tests = ["anderson_darling", "shapiro_wilk", "ceda", "pearson"]
    assert np.isfinite(gk.assess(x, dist=dist, tests=tests, simulations=0).tests.statistic).all()
    assert gk.ceda_test(x, dist=dist, simulations=99, rng=0).pvalue == 0.01
    assert np.isfinite(gk.relative_belief_test(x, rng=0).posterior).all()


@pytest.mark.parametrize("function", ONE_VARIABLE)
def test_missing_values_are_left_out_counted_and_shown(function):
    result = function([np.nan, None, pd.NA, *Z], rng=0)
    assert (result.n, result.n_missing) == (200, 3)
    assert repr(result).replace(", 3 missing left out", "") == repr(function(Z, rng=0))
    assert function(np.ma.masked_greater(np.r_[Z, 99], 50), rng=0).n_missing == 1


@pytest.mark.parametrize("function", ONE_VARIABLE)
@pytest.mark.parametrize(
    "values, cause",
    [
        ([3.3] * 20, "constant"),
        ([*Z, np.inf], "infinite"),
        ([*Z, "oops"], "text.*oops"),
        (pd.date_range("2020-01-01", periods=20), "not numbers"),
        (Z + 1j, "not numbers"),
        ([1.0, 2.0], "too few"),
        ([np.nan] * 20, "too few"),
        (Z * 1e200, "rescale"),
    ],
)
def test_bad_input_names_its_cause_and_column(function, values, cause):
    with pytest.raises(ValueError, match=cause) as caught:
        function(pd.Series(values, name="dose"))
    assert "dose" in str(caught.value) or cause == "too few"


@pytest.mark.parametrize("function", TABLES)
def test_bad_tables_name_their_cause_and_columns(function):
    frame = pd.DataFrame(ROWS, columns=list("abc"))
    for offset in (0, 1e8):
        with pytest.raises(ValueError, match="'a', 'c', 'total' are linearly dependent"):
            function(frame.assign(total=frame.a + frame.c) + offset)
    with pytest.raises(ValueError, match="too few rows"):
        function(frame[:4])
    with pytest.raises(ValueError, match="'b' is constant"):
        function(frame.assign(b=1))
    assert function(frame.assign(a=frame.a.mask(frame.index < 2))).n_missing == 2


def test_many_columns_for_the_rows_still_have_power():
    x = stats.multivariate_t(shape=np.eye(50), df=3).rvs(100, random_state=0)
    result = gk.assess(x, simulations=99, rng=0)
    assert result.pvalue == result.tests.pvalue["henze_zirkler"] == 0.01


@pytest.mark.parametrize("function", [gk.assess, gk.ceda_test])
@pytest.mark.parametrize(
    "x, options, cause",
    [
        (Z, {"dist": "gamma"}, "support"),
        (np.r_[0, np.exp(Z)], {"dist": "lognorm"}, "support"),
        (Z, {"dist": "rayleigh"}, "support"),
        (Z, {"dist": stats.uniform()}, "support"),
        (np.abs(Z), {"dist": "poisson"}, "whole numbers"),
        (range(10), {"dist": "geom"}, "support"),
        (range(10), {"dist": "binom", "known": {"n": 5}}, "support"),
        (range(10), {"dist": "binom"}, "number of trials"),
        (list("ABABC"), {"dist": {"A": 0.5, "B": 0.5}}, "'C'"),
        (list("ABABA"), {"dist": {"A": 0.5, "B": 0.6}}, "sum to 1"),
        (np.arange(1, 30), {"dist": stats.zipf(1.5)}, "past the limit"),
        (Z, {"dist": "gama"}, "did you mean 'gamma'"),
        (Z, {"dist": stats.t(-1)}, "invalid"),
        (Z, {"known": {"mean": 0}}, "no parameter 'mean'"),
        (Z, {"resolution": -1}, "resolution"),
        (Z, {"simulations": 10**9}, "simulations"),
    ],
)
def test_an_impossible_model_or_option_is_refused(function, x, options, cause):
    with pytest.raises(ValueError, match=cause):
        function(list(x), **options)


def test_failed_refits_are_counted_and_never_read_as_evidence():
    result = gk.assess([0] * 19 + [1], dist="poisson", rng=0)
    assert result.failed == approx(999 / np.e, rel=0.15)
    assert f"{result.failed} more left out" in repr(result)
    assert result.pvalue > 0.05
    with pytest.raises(ValueError, match="refit failed"):
        gk.assess(Z, tests=[lambda x: 0 if x[0] == Z[0] else np.nan])


def test_an_explicit_k_is_refused_with_the_number_that_would_work():
    with pytest.raises(ValueError, match="at most k=4"):
        gk.ceda_test([1, 2, 3, 4] * 10, k=8)


@pytest.mark.parametrize("function", [gk.assess, gk.ceda_test])
@pytest.mark.parametrize("x", [np.exp(2 * Z), [0, 1, 9, 10] * 50])
def test_the_smallest_pvalue_is_a_stated_bound(function, x):
    result = function(x, simulations=199, rng=0)
    assert result.pvalue == 1 / 200
    assert "a bound" in repr(result)


def test_the_default_verdict_loads_no_slow_library():
    code = "import sys, gofkit; gofkit.assess([1, 2, 4, 8, 9, 12.5]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "IPython", "numba", "scipy.stats"} & set(loaded)


def test_counts_and_groups_follow_a_default_index_by_label_and_an_array_by_position():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"v": np.arange(40.0), "n": rng.integers(1, 50, 40), "lot": rng.permutation(40) // 5}
    )
    shuffled = frame.sample(frac=1, random_state=0)

    def summary(data, **options):
        return repr(gk.assess(data, simulations=19, rng=0, **options)).replace(" of v", "")

    counted, grouped = summary(frame.v, counts=frame.n), summary(frame.v, groups=frame.lot)
    assert summary(frame.v, counts=frame.n.sort_values()) == counted
    assert summary(frame.v, groups=frame.lot.sort_values()) == grouped
    assert summary(shuffled.v.to_numpy(), counts=shuffled.n) == counted


def test_options_in_their_other_spellings_work_or_name_the_cause():
    x = np.random.default_rng(0).normal(size=(60, 2))
    assert (
        gk.assess(x, dist="Normal", simulations=19, rng=0).pvalue
        == gk.assess(x, simulations=19, rng=0).pvalue
    )
    assert gk.assess(x[:, 0], truncated=np.array([-4, 4]), simulations=19, rng=0).pvalue > 0
    with pytest.raises(ValueError, match="whole numbers"):
        gk.assess(np.arange(20) * 5, dist="poisson", resolution=5)


def test_repeated_index_labels_match_only_in_the_same_order():
    half = pd.DataFrame({"v": np.arange(20.0), "n": np.arange(1, 21)})
    frame = pd.concat([half, half + 20])
    assert gk.assess(frame.v, counts=frame.n, simulations=0).n == frame.n.sum()
    with pytest.raises(ValueError, match="repeated labels"):
        gk.assess(frame.v, counts=frame.n.sort_values(ascending=False))
