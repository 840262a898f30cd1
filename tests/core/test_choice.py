"""Users' statistics, and what a result keeps. All data are synthetic."""

import pickle

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import gofkit as gk

X = np.random.default_rng(0).gamma(12, size=120)
ROWS = np.random.default_rng(1).normal([5, 50], [1, 9], (60, 2))
SHARES = {"A": 0.5, "B": 0.5}


def lopsided(x):
    return abs(stats.skew(x))


def test_a_function_and_a_statistic_of_residuals_are_calibrated_alike():
    batched = gk.Statistic("batched", lambda r: np.abs(stats.skew(r.z, axis=1)))
    result = gk.assess(X, tests=[lopsided, batched], rng=0)
    assert result.null.lopsided.to_numpy() == approx(result.null.batched.to_numpy())
    assert result.tests.pvalue.lopsided == (1 + (result.null.lopsided >= lopsided(X)).sum()) / 1000


@pytest.mark.parametrize("x", [X, X.round(), np.random.default_rng(0).normal(size=3000)])
def test_a_function_gets_every_value_in_row_order(x):
    seen = []
    gk.assess(x, tests=[lambda sample: seen.append(sample) or sample[0]], simulations=3, rng=0)
    assert seen[0] == approx(x) and {len(sample) for sample in seen} == {len(x)}
    assert not any((np.diff(sample) >= 0).all() for sample in seen)


def test_a_function_of_a_table_or_of_counts_gets_them_in_their_own_units():
    assert gk.assess(ROWS, tests=[np.max], simulations=19).tests.statistic.item() == approx(ROWS.max())
    assert gk.assess(list("AAAAAAB"), dist=SHARES, tests=[np.max]).tests.statistic.item() == 6


def test_a_function_joins_the_default_battery_and_a_rejection_has_a_finding():
    result = gk.assess(X**3, tests=["default", lopsided], simulations=99, rng=0)
    assert list(result.tests.index[[0, -1]]) == ["shapiro_wilk", "lopsided"]
    assert len(gk.assess(X**3, tests=[lopsided], simulations=99, rng=0).findings) == 1


def test_a_function_that_gives_no_single_number_is_refused():
    with pytest.raises(ValueError, match="'sort' must give one number"):
        gk.assess(X, tests=[np.sort], simulations=19)


def test_the_null_is_on_the_scale_of_the_reported_statistic():
    result = gk.assess(X, rng=0)
    assert result.null.shape == (999, 6) and result.observed.to_numpy() == approx(
        result.tests.statistic.to_numpy()
    )
    share = (1 + (result.null.shapiro_wilk <= stats.shapiro(X).statistic).sum()) / 1000
    assert result.tests.pvalue.shapiro_wilk == approx(share, abs=0.0011)


@pytest.mark.parametrize(
    "make",
    [
        lambda: gk.assess(np.log(X.round()), tests=[lambda x: x.max()], simulations=19),
        lambda: gk.assess(X.cumsum() % 50, dist="gumbel_r", dependence="serial", simulations=19),
        lambda: gk.assess(ROWS, simulations=19),
        lambda: gk.assess(list("AABABA"), dist=SHARES),
        lambda: gk.compare(X, ["norm", "gamma"], simulations=19),
        lambda: gk.ceda_test(X, simulations=19),
        lambda: gk.relative_belief_test(ROWS),
    ],
)
def test_results_can_be_pickled(make):
    result = make()
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_too_few_simulations_say_that_they_cannot_reject():
    text = repr(gk.assess(X**5, simulations=9))
    assert "can't reject" in text and "No departure" not in text


@pytest.mark.parametrize("test", ["location", "spread"])
def test_a_test_of_what_the_fit_matches_is_refused(test):
    with pytest.raises(ValueError, match="nothing to find"):
        gk.assess(X, tests=[test])


@pytest.mark.parametrize("function", [gk.assess, gk.ceda_test])
@pytest.mark.parametrize("option", [{"known": {"loc": 0}}, {"resolution": "junk"}, {"truncated": (0, 1)}])
def test_options_for_numbers_are_refused_with_categories(function, option):
    with pytest.raises(ValueError, match="does not apply"):
        function(list("AABABA"), dist=SHARES, **option)


def test_a_row_of_missing_value_codes_is_an_outlier_and_no_collinearity():
    result = gk.assess(np.vstack([ROWS, [999999999, 999999999]]), simulations=99, rng=0)
    assert (result.findings.kind[0], result.findings.rows[0][0]) == ("outlier", 60)


def test_counts_get_no_textbook_pvalue_from_pearsons_continuous_cells():
    result = gk.assess(range(5), counts=[120, 48, 20, 8, 4], dist="poisson", tests=["pearson"], simulations=0)
    assert np.isnan(result.tests.textbook_pvalue.item())


def test_a_large_offset_costs_a_statistic_no_digits():
    x = np.r_[np.random.default_rng(0).normal(size=99), 6]
    for offset in (0, 1.7e9):
        assert gk.assess(x + offset, tests=[np.max], resolution=None, simulations=99, rng=0).pvalue == 0.01


@pytest.mark.parametrize("test", [stats.shapiro, stats.skewtest, stats.jarque_bera])
def test_a_scipy_test_counts_by_its_pvalue(test):
    x = -np.random.default_rng(0).exponential(size=100)
    assert gk.assess(x, tests=[test], simulations=99, rng=0).pvalue == 0.01
