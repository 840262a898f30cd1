"""Statistics against R, pingouin, SciPy and the paper. reference/ says how its values were made."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import gofkit as gk
from gofkit import bayes
from gofkit.assessment.table import bhep
from gofkit.models.multinormal import whiten

R, PINGOUIN = (
    json.loads((Path(__file__).parent / f"reference/{n}.json").read_text()) for n in ("r", "pingouin")
)
R["univariate"] |= R["bent"]
CLASSICAL = ["shapiro_wilk", "pearson", "kolmogorov_smirnov", "anderson_darling", "cramer_von_mises"]


@pytest.mark.parametrize("name", R["univariate"])
def test_classical_statistics_and_textbook_pvalues_are_rs(name):
    case = R["univariate"][name]
    table = gk.assess(case["x"], tests=CLASSICAL, simulations=0).tests
    for test in CLASSICAL:
        if (name, test) == ("outlier", "pearson"):
            continue  # nortest loses a value whose probability rounds to 1. We count it in the last cell.
        assert table.statistic[test] == approx(case[test][0], rel=1e-8)
        # R sums Kolmogorov's series only to 1e-6.
        floor = 1e-4 if test == "kolmogorov_smirnov" else 1e-300
        assert table.textbook_pvalue[test] == approx(case[test][1], rel=1e-6, abs=floor)


@pytest.mark.parametrize("name", R["multivariate"])
def test_multivariate_statistics_are_rs_and_pingouins(name):
    case = R["multivariate"][name] | {"henze_zirkler": PINGOUIN[name]}
    tests = ["mardia_skewness", "mardia_kurtosis", "energy", "henze_zirkler"]
    table = gk.assess(case["x"], tests=tests, simulations=0).tests
    for test in tests:
        assert table.statistic[test] == approx(case[test][0], rel=1e-8)
        if test != "energy":
            assert table.textbook_pvalue[test] == approx(case[test][1], rel=1e-6, abs=1e-15)


def henze_zirkler(x):
    return gk.assess(x, tests=["henze_zirkler"], simulations=0).tests.statistic.item()


def test_tiles_add_up_to_the_whole_matrix():
    x = np.random.default_rng(0).gamma(4, size=(1300, 2))
    y, beta = whiten(x)[0], (5 * 1300 / 4) ** (1 / 6) / np.sqrt(2)
    pairs = np.exp(-(beta**2) / 2 * ((y[:, None] - y) ** 2).sum(axis=2)).mean()
    centre = np.exp(-(beta**2) / (2 + 2 * beta**2) * (y**2).sum(axis=1)).mean()
    whole = 1300 * (pairs - 2 * centre / (1 + beta**2) + 1 / (1 + 2 * beta**2))
    assert henze_zirkler(x) == approx(whole, rel=1e-9)


@pytest.mark.parametrize("shape", [(801, 2), (1000, 3), (5000, 2), (2000, 8)])
def test_the_estimates_for_many_rows_are_near_the_whole_sum(shape, monkeypatch):
    x = np.random.default_rng(0).gamma(4, size=shape)
    result = gk.assess(x, tests=["henze_zirkler"], simulations=1)
    assert result.observed.item() == approx(result.tests.statistic.item(), rel=0.3)
    monkeypatch.setattr(bhep, "MOST_ROWS", 500)
    assert henze_zirkler(x) == approx(result.tests.statistic.item(), rel=0.1)


def test_shapiro_wilk_of_five_values_is_scipys():
    x = [1.2, 1.9, 2.3, 4.1, 7.7]
    ours = gk.assess(x, simulations=0).tests.loc["shapiro_wilk", ["statistic", "textbook_pvalue"]]
    assert ours.tolist() == approx(list(stats.shapiro(x)), rel=1e-5)


def test_the_radii_statistic_and_distance_are_those_of_the_beta_law():
    x = np.random.default_rng(0).gamma(3, size=(40, 3))
    result, radii = gk.assess(x, simulations=0), bayes.squared_radii(x)
    assert result.tests.statistic.radii == approx(radii.max())
    assert result.distance == approx(stats.kstest(radii, stats.beta(1.5, 18).cdf).statistic)


def test_aic_counts_parameters_and_is_hardly_moved_by_fine_rounding():
    x = np.random.default_rng(0).gamma(3, size=200)
    aic = 4 - 2 * stats.gamma.logpdf(x, *stats.gamma.fit(x, floc=0)).sum()
    assert gk.compare(x, ["gamma"], simulations=0).table.aic.item() == approx(aic)
    assert gk.compare(x.round(2), ["gamma"], simulations=0).table.aic.item() == approx(aic, abs=0.5)


def test_moment_statistics_are_scipys():
    x = np.random.default_rng(0).gamma(3, size=2000)
    table = gk.assess(x, simulations=0).tests.statistic
    assert table.skewness == approx(stats.skew(x))
    assert table["kurtosis"] == approx(stats.kurtosis(x, fisher=False))
    assert table.outlier == approx(stats.zscore(x, ddof=1).max())


def test_calibrated_pvalue_is_scipys_monte_carlo_one():
    x = np.random.default_rng(1).gamma(2, size=80)
    theirs = stats.goodness_of_fit(stats.gamma, x, known_params={"loc": 0}, n_mc_samples=1999, rng=0)
    ours = gk.assess(x, dist="gamma", tests=["anderson_darling"], simulations=9999, rng=0)
    assert ours.tests.statistic.iloc[0] == approx(theirs.statistic, rel=1e-8)
    assert ours.pvalue == approx(theirs.pvalue, abs=0.04)


def test_categories_give_scipys_chi_squared():
    counts, dist = {"a": 30, "b": 12, "c": 8}, {"a": 0.5, "b": 0.3, "c": 0.2}
    x = [label for label, count in counts.items() for _ in range(count)]
    result = gk.assess(x, dist=dist, tests=["pearson", "ceda"], simulations=4999, rng=0)
    for test, power in (("pearson", 1), ("ceda", 0)):
        theirs = stats.power_divergence([30, 12, 8], [25, 15, 10], lambda_=power)
        assert result.tests.loc[test, ["statistic", "textbook_pvalue"]].tolist() == approx(list(theirs))
        assert result.tests.pvalue[test] == approx(theirs.pvalue, abs=0.05)


@pytest.mark.parametrize(
    "column, pearson, d", [("start_speed", 234.15, 0.026769), ("end_speed", 238.93, 0.027271)]
)
def test_real_pitches_give_rs_statistics(outside_data, column, pearson, d):
    speeds = pd.read_csv(outside_data / "verlander_2013_fourseam.csv")[column]
    result = gk.assess(speeds, tests=["pearson", "kolmogorov_smirnov"], simulations=0)
    assert result.tests.statistic.tolist() == [approx(pearson, abs=0.005), approx(d, abs=5e-7)]
    assert result.resolution == 0.1


def test_boards_16_and_9_lead_the_outlying_rows(outside_data):
    boards = pd.read_csv(outside_data / "lumber_stiffness.csv")
    result = gk.assess(boards.set_axis(range(1, 31)), rng=0)
    assert result.radii.index[:2].tolist() == [16, 9]
    assert (result.findings.kind[0], result.findings.rows[0][:2]) == ("outlier", [16, 9])
