"""Figures, checked on the data that they plot."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from scipy.cluster import hierarchy

import gofkit as gk
from gofkit import plots
from gofkit.alternatives import ALTERNATIVES

X = np.random.default_rng(0).gamma(6, size=100)
ROWS = np.random.default_rng(0).normal(size=(80, 3))


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def ceda():
    return gk.ceda_test(X, k=6, simulations=0, rng=0)


def test_histogram_has_the_bins_shares_and_the_fitted_density(ceda):
    ax = plots.histogram(ceda, label="mass (g)")
    assert [bar.get_width() * bar.get_height() for bar in ax.patches] == approx(ceda.counts[0] / 100)
    assert [bar.get_x() for bar in ax.patches[1:]] == approx(ceda.edges)
    x, y = ax.lines[0].get_data()
    assert y == approx(stats.norm.pdf(x, X.mean(), X.std(ddof=1)), rel=1e-3)
    assert ax.get_xlabel() == "mass (g)"


def test_qq_has_the_order_statistics_and_their_pointwise_band(ceda):
    ax, law = plots.qq(ceda), stats.norm(X.mean(), X.std(ddof=1))
    x, y = ax.lines[1].get_data()
    assert np.r_[x, y] == approx(np.r_[law.ppf((np.arange(100) + 0.5) / 100), np.sort(X)])
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == approx(law.ppf(0.975 ** (1 / 100)))


def test_dendrogram_is_cut_into_k_branches(ceda):
    ax = plots.dendrogram(ceda)
    cut = ax.lines[0].get_ydata()[0]
    legs = [link[end : end + 2, 1] for link in ax.collections[0].get_segments() for end in (0, 2)]
    assert sum(leg.min() < cut < leg.max() for leg in legs) == 6


@pytest.mark.parametrize("sign", [False, True])
def test_heat_maps_are_in_tree_order_and_point_at_the_observed_row(ceda, sign):
    ax = (plots.sign_heatmap if sign else plots.proportion_heatmap)(ceda)
    rows = np.sign(ceda.counts - ceda.counts[0]) if sign else ceda.counts / 100
    mesh = ax.collections[0]
    drawn = np.asarray(mesh.get_array())
    assert drawn == approx(rows[hierarchy.leaves_list(hierarchy.linkage(rows, "ward"))])
    assert drawn[np.searchsorted(mesh.get_coordinates()[:, 0, 1], ax.get_yticks()[0]) - 1] == approx(rows[0])
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ceda.labels


def test_verdict_page_shades_the_finding_and_plots_the_ecdf_difference():
    x = ALTERNATIVES["side_gap"](np.random.default_rng(0), 100)
    result = gk.assess(x, rng=0)
    histogram, _, difference = result.plot().axes
    (shade,) = (patch for patch in histogram.patches if patch.get_label() == "too few")
    assert (shade.get_x(), shade.get_x() + shade.get_width()) == approx(
        tuple(result.findings.loc[0, ["low", "high"]])
    )
    at, y = difference.lines[0].get_data()
    assert y == approx(100 * (np.arange(1, 101) / 101 - stats.norm.cdf(at, x.mean(), x.std(ddof=1))))


def test_bayesian_page_has_the_radii_and_both_distances():
    result = gk.relative_belief_test(ROWS, rng=0)
    radii, distances = result.plot().axes
    x, y = radii.lines[1].get_data()
    assert np.r_[x, y] == approx(
        np.r_[stats.beta.ppf((np.arange(80) + 0.5) / 80, 1.5, 38), np.sort(result.radii)]
    )
    for stairs, draws in zip(distances.patches, (result.prior, result.posterior), strict=True):
        shares, edges, _ = stairs.get_data()
        assert shares @ edges[1:] == approx(draws.mean(), rel=0.08)


@pytest.mark.parametrize(
    "make",
    [
        lambda: gk.assess(pd.Series(X, name="cost in $ or $_{"), simulations=0),
        lambda: gk.assess(np.rint(X), dist="poisson", simulations=99),
        lambda: gk.assess(np.exp(ROWS), simulations=99),
        lambda: gk.assess(["$a", "b$"] * 9, dist={"$a": 0.2, "b$": 0.8}),
        lambda: gk.ceda_test(["$a", "b$"] * 9, dist={"$a": 0.2, "b$": 0.8}),
        lambda: gk.ceda_test([1, 2, 3] * 9, simulations=0),
        lambda: gk.compare(X, ["norm", "gamma"], simulations=99),
        lambda: gk.assess(np.random.default_rng(0).normal(size=1_000_000), simulations=19),
    ],
)
def test_every_page_draws_with_labels_and_few_points(make):
    figure = make().plot(title="$5 and $_{")
    figure.canvas.draw()
    assert all(ax.get_xlabel() and ax.get_ylabel() for ax in figure.axes)
    assert all(len(line.get_xdata()) < 1000 for ax in figure.axes for line in ax.lines)
