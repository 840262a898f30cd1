"""Figures, checked on the data that they plot."""

from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from scipy.cluster import hierarchy
from statsmodels.datasets import nile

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


def bars(ax):
    """Each bar's start, end and height."""
    return np.array([(b.get_x(), b.get_x() + b.get_width(), b.get_height()) for b in ax.containers[0]]).T


def shades(ax):
    return sorted((p.get_x(), p.get_x() + p.get_width()) for p in ax.patches if p.get_hatch())


def quick(x, **options):
    return gk.assess(x, simulations=99, rng=0, **options)


def test_a_gap_is_shaded_and_has_an_empty_bin_of_its_own():
    result = quick(ALTERNATIVES["side_gap"](np.random.default_rng(0), 100))
    ax, gap = plots.histogram(result), tuple(result.findings.loc[0, ["low", "high"]])
    low, high, heights = bars(ax)
    inside = (high > gap[0] + 1e-9) & (low < gap[1] - 1e-9)
    assert shades(ax)[0] == approx(gap) == (low[inside].min(), high[inside].max())
    assert not heights[inside].any()


def test_a_heap_is_the_tallest_bar_and_an_outlier_the_lowest():
    x = np.random.default_rng(0).normal(size=3000)
    low, high, heights = bars(plots.histogram(quick(np.r_[x, np.full(120, 1.5)])))
    assert len(heights) > 40 and low[heights.argmax()] < 1.5 < high[heights.argmax()]
    for wild in (8, 1e6):
        heights = bars(plots.histogram(quick(np.r_[x[:40], wild])))[2]
        assert heights[-1] == approx(heights[heights > 0].min())


@pytest.mark.parametrize("bins", [None, 7, [0, 3, 5, 6, 30]])
@pytest.mark.parametrize("x", [X, X.round(), np.exp(X)], ids=["exact", "rounded", "heavy"])
def test_bins_hold_what_was_seen_and_what_is_expected(x, bins):
    result = quick(x)
    table = result.binned(bins)
    edges, law = np.r_[table.low, table.high.iloc[-1]], stats.norm(**result.model.params)
    assert table.observed.tolist() == np.histogram(x, edges)[0].tolist()
    assert table.expected.to_numpy() == approx(100 * np.diff(law.cdf(edges)), abs=1e-6)
    assert bars(result.plot(bins=bins).axes[0])[0] == approx(edges[:-1])
    if isinstance(bins, list):
        assert edges.tolist() == bins
    else:
        assert table.observed.sum() == 100 and len(table) == approx(bins or 20, rel=0.5)


def test_a_tally_is_drawn_as_its_values_are():
    values, counts = np.unique(X.round(), return_counts=True)
    tally, whole = quick(values, counts=counts), quick(np.repeat(values, counts))
    pd.testing.assert_frame_equal(tally.binned(), whole.binned())
    pd.testing.assert_frame_equal(tally.difference, whole.difference)
    assert len(gk.ceda_test(values, counts=counts, simulations=0).band) == 100


@pytest.mark.parametrize("decimals", [1, 9])
def test_the_ecdf_difference_is_true_across_a_gap(decimals):
    x = np.r_[np.random.default_rng(0).normal(500, 2, 39), 515.3].round(decimals)
    result = quick(x)
    at = np.array([507, 510, 514])
    truth = 39 / 40 - stats.norm(**result.model.params).cdf(at)
    assert np.interp(at, *plots.ecdf_difference(result).lines[0].get_data()) == approx(100 * truth, abs=0.05)


def test_heavy_tails_get_bent_axes_and_shading_never_overlaps():
    z = np.random.default_rng(0).normal(size=2000)
    cases = [(z, "norm", "linear"), (np.exp(2 * z), "gamma", "log"), (np.sinh(3 * z), "norm", "function")]
    for x, dist, scale in cases:
        axes = quick(x, dist=dist).plot().axes
        assert {ax.get_xscale() for ax in axes} == {scale}
        assert (np.diff(np.ravel(shades(axes[0]))) > -1e-9).all()


@pytest.mark.slow
@pytest.mark.parametrize("figsize", [None, (7, 2.6), (3.4, 7)])
@pytest.mark.parametrize(
    "x", [1e-4 + X * 1e-6, 1e5 * X, np.exp(2 * X) / 1e9], ids=["small", "large", "heavy"]
)
def test_tick_labels_never_overprint(x, figsize):
    figure = quick(x).plot(figsize=figsize)
    figure.canvas.draw()
    assert figsize is None or tuple(figure.get_size_inches()) == figsize
    for ax in figure.axes:
        low, high = ax.get_xlim()
        boxes = [t.get_window_extent() for t in ax.get_xticklabels() if low <= t.get_position()[0] <= high]
        assert len(boxes) >= 2 and all(a.x1 < b.x0 for a, b in pairwise(boxes))


def test_censored_data_are_drawn_as_kaplan_meier_and_never_as_observed():
    limits = np.random.default_rng(1).uniform(3, 12, 100)
    data = stats.CensoredData.right_censored(np.minimum(X, limits), limits < X)
    survival, qq, difference = quick(data, dist="gamma").plot().axes
    at, share = survival.lines[0].get_data()
    assert share[1:] == approx(stats.ecdf(data).sf.evaluate(at[1:]), abs=2e-3)
    assert "observed" not in qq.get_ylabel() and "filled in" in difference.lines[0].get_label()


def test_a_shift_is_marked_in_row_order_and_named():
    flows = nile.load_pandas().data.astype({"year": int}).set_index("year").volume  # It fell in 1899.
    figure = quick(flows).plot()
    values, marker = figure.axes[3].lines
    assert values.get_ydata() == approx(flows) and marker.get_xdata()[0] == 1899 - 1871 - 0.5
    assert "row 1899" in figure.axes[3].get_xlabel()


def test_an_unsettled_heading_has_both_pvalues_and_groups_are_drawn_together():
    rng = np.random.default_rng(0)
    groups = rng.integers(3, size=300)
    x = rng.normal(size=300) + np.array([0, 0.3, 4])[groups]
    result = quick(x, groups=groups)
    figure = result.plot()
    assert result.pvalue_independent <= 0.05 < result.pvalue
    assert "p = 0.01 if the rows are independent" in " ".join(figure.get_suptitle().split())
    drawn = figure.axes[3].lines[0].get_ydata()
    assert drawn == approx(np.concatenate([x[groups == group] for group in pd.unique(groups)]))


def test_a_comparison_has_each_models_quantiles():
    result = gk.compare(X, ["norm", "gamma"], simulations=0)
    for line, one in zip(result.plot().axes[1].lines[1:], result.assessments.values(), strict=True):
        assert line.get_xydata() == approx(np.c_[one.model.ppf(np.arange(1, 101) / 101), np.sort(X)])


@pytest.mark.parametrize("options", [{"bins": 0}, {"bins": [3, 1]}, {"bins": "auto"}, {"figsize": 5}])
def test_bad_options_are_refused_and_leave_no_figure(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        gk.assess(X, simulations=0).plot(**options)
    assert not plt.get_fignums()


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
        lambda: gk.assess(ROWS.cumsum(axis=0), simulations=19),
        lambda: gk.assess(X, groups=["$a", "$_{"] * 50, simulations=19),
        lambda: gk.ceda_test(ROWS[:, 0].cumsum(), simulations=0),
        lambda: gk.assess(range(5), counts=[4e11, 3e11, 2e11, 5e10, 1], dist="poisson", simulations=39),
        lambda: gk.assess(
            stats.CensoredData(interval=np.c_[X // 2, X // 2 + 1]), dist="expon", simulations=39
        ),
        lambda: gk.compare(X, ["norm", "gamma"], simulations=99),
        lambda: gk.assess(np.random.default_rng(0).normal(size=1_000_000), simulations=19),
    ],
)
def test_every_page_draws_with_labels_and_few_points(make):
    figure = make().plot(title="$5 and $_{")
    figure.canvas.draw()
    assert all(ax.get_xlabel() and ax.get_ylabel() for ax in figure.axes)
    assert all(len(line.get_xdata()) < 1000 for ax in figure.axes for line in ax.lines)
