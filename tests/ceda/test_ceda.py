import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from scipy.cluster import hierarchy

import gofkit as gk
from gofkit import ceda, plots
from gofkit.ceda import ward
from gofkit.compendium import datasets

WINGS = np.repeat(range(36, 56), [1, 1, 2, 2, 4, 6, 7, 8, 9, 10, 10, 9, 8, 7, 6, 4, 2, 2, 1, 1])


def binned(x, **options):
    return gk.ceda_test(x, simulations=0, rng=0, **options)


def test_housefly_bins_are_rs():
    result = binned(WINGS, k=8)
    assert result.counts[0].tolist() == [6, 10, 15, 19, 19, 15, 10, 6]
    assert result.edges.tolist() == [39.5, 41.5, 43.5, 45.5, 47.5, 49.5, 51.5]
    assert (result.counts.shape, result.pvalue, result.labels[1]) == ((101, 8), None, "39.5 to 41.5")


@pytest.mark.parametrize("seed", range(40))
def test_cuts_and_heights_are_scipys_on_untied_data(seed):
    rng = np.random.default_rng(seed)
    n, k = rng.integers(20, 400), rng.integers(2, 15)
    x = np.sort([rng.normal, rng.lognormal, rng.standard_cauchy, rng.random][seed % 4](size=n))
    tree = hierarchy.linkage(x[:, None], "ward")
    cuts = np.flatnonzero(np.diff(hierarchy.fcluster(tree, k, "maxclust"))) + 1
    result = binned(rng.permutation(x), k=k)
    assert np.unique(result.counts[0].cumsum())[:-1].tolist() == cuts.tolist()
    assert result.merges.height.tolist() == approx(tree[-len(result.merges) :, 2].tolist())


def test_cuts_are_rs_on_real_pitches(outside_data):
    pitches = pd.read_csv(outside_data / "verlander_2013_fourseam.csv")
    for factor, shift in ((1, 0), (1.609344, 0), (10, 1e8)):
        edges = (binned(pitches.start_speed * factor + shift, k=8).edges - shift) / factor
        assert edges - 0.05 == approx([89.5, 90.9, 91.9, 93.3, 94.4, 95.3, 96.7])
    assert all(5 <= binned(pitches[column]).k <= 14 for column in ("start_speed", "end_speed"))


@pytest.mark.parametrize("seed", range(10))
def test_bins_ignore_units_and_row_order(seed):
    rng = np.random.default_rng(seed)
    x = rng.gamma(3, size=300).round(1 + 9 * (seed % 2))
    assert binned(x).counts.tolist() == binned(rng.permutation(x) * 2.54 - 7).counts.tolist()


def test_automatic_k_follows_the_shape():
    speeds = stats.skewnorm(-1.8, 96.7, 1.9).ppf((np.arange(2432) + 0.5) / 2432).round(1)
    assert 6 <= binned(speeds).k <= 14
    assert binned(np.random.default_rng(0).random(2432)).k == 5
    assert binned([1, 2, 3] * 20).k == 3


def test_a_gap_is_a_bin_with_no_observations_and_is_rarely_invented():
    table = binned(datasets.iris().iloc[:, :4].to_numpy()[:, 2]).table
    assert table[table.observed == 0][["low", "high"]].values.tolist() == [approx([1.95, 2.95])]
    rng = np.random.default_rng(0)
    assert np.mean([(binned(rng.normal(size=100), k=8).counts[0] == 0).any() for _ in range(200)]) < 0.06


def test_edges_lie_midway_or_on_rounding_boundaries():
    x = np.sort(np.random.default_rng(0).normal(size=60))
    result = binned(x, k=5)
    ends = result.counts[0].cumsum()[:-1]
    assert result.edges == approx((x[ends - 1] + x[ends]) / 2)
    assert binned(x.round(1), k=12).edges * 10 % 1 == approx(0.5)


def test_mimicries_are_samples_from_the_fitted_model():
    result = binned(WINGS, k=8, mimicries=3000)
    model = stats.norm(45.5, np.sqrt(WINGS.var(ddof=1) - 1 / 12))
    assert result.expected == approx(100 * np.diff(model.cdf(result.edges), prepend=0, append=1))
    assert result.counts[1:].mean(axis=0) == approx(result.expected, abs=0.3)
    assert (result.counts.sum(axis=1) == 100).all()
    assert ((result.signs > 0) == (result.counts > result.counts[0])).all()


def test_podds_and_the_tree_pvalue_on_a_tree_worked_by_hand():
    # (((0, 1), 2), (3, 4)): the root has 3 leaves against 2, and its left side 2 against 1.
    tree = np.array([[0, 1, 1, 2], [3, 4, 1, 2], [5, 2, 2, 3], [7, 6, 3, 5]], dtype=float)
    assert np.exp(ceda.log_podds(tree)) == approx([3, 3, 3 / 4, 2 / 3, 2 / 3])
    assert ceda.tree_pvalue(tree) == 3 / 4


def test_discrepancy_is_the_standardised_likelihood_ratio_of_the_table():
    x = np.random.default_rng(3).standard_t(6, 200)
    table = binned(x).table
    g = stats.power_divergence(table.observed, table.expected, lambda_=0).statistic
    statistic = gk.assess(x, tests=["ceda"], simulations=0).tests.statistic.iloc[0]
    assert statistic == approx(stats.norm.isf(stats.chi2.sf(g, len(table) - 1)), abs=0.05)


def test_counts_and_categories():
    rng = np.random.default_rng(0)
    assert gk.ceda_test(rng.poisson(5, 300), dist="poisson", rng=0).pvalue > 0.05
    assert gk.ceda_test(rng.geometric(0.2, 300), dist="poisson", rng=0).pvalue < 0.01
    result = gk.ceda_test(list("A" * 70 + "B" * 30), dist={"A": 0.5, "B": 0.5}, rng=0)
    assert (result.pvalue, result.table.observed.to_dict()) == (0.001, {"A": 70, "B": 30})


def test_steadily_growing_gaps_are_handled_at_scale():
    assert binned(np.arange(300_000.0) ** 2, k=8).counts[0].sum() == 300_000


def test_the_rows_tree_is_wards_on_the_proportions():
    result = gk.ceda_test(WINGS, k=8, simulations=0, rng=0)
    assert result.linkage == approx(hierarchy.ward(result.counts / 100))


def test_rounding_alone_does_not_make_a_cluster_rough():
    values = np.repeat(np.arange(10.0), 300)
    assert binned(values).k == 5
    assert ward.cut(values[None, :600], np.ones(600), 1.0, 1, 5).max() == 0


def test_equal_width_and_equal_count_are_numpys_and_pandas_bins():
    x = np.random.default_rng(0).gamma(3, size=120)
    counts, edges = np.histogram(x, 6)
    result = binned(x, bins="equal_width", k=6)
    assert (result.edges, result.counts[0].tolist(), result.k) == (approx(edges[1:-1]), counts.tolist(), 6)
    assert binned(x, bins="equal_count", k=6).counts[0].tolist() == pd.qcut(x, 6).value_counts().tolist()
    assert binned(x, bins="equal_count").k == 14  # Moore's 2 n^0.4, rounded up


@pytest.mark.parametrize("unit", [1, 0.1, 2.54])
def test_an_edge_among_rounded_values_keeps_its_counts_and_moves_to_a_boundary(unit):
    edges = np.array([30, 40, 44.2, 47.9])
    result = binned(WINGS * unit, bins=edges * unit)
    assert result.counts[0].tolist() == pd.cut(WINGS, [0, *edges, 99]).value_counts().tolist()
    assert result.edges / unit == approx([30.5, 40.5, 44.5, 47.5])


def test_given_edges_under_a_known_model_give_the_g_tests_pvalue():
    x = np.random.default_rng(1).normal(0.08, size=600)
    result = gk.ceda_test(x, dist=stats.norm(), bins=[-1, -0.3, 0.3, 1], simulations=4999, rng=0)
    textbook = stats.power_divergence(result.counts[0], result.expected, lambda_=0).pvalue
    assert 0.02 < textbook < 0.9 and result.pvalue == approx(textbook, abs=0.025)


def test_a_function_for_bins_sees_every_simulation_whole():
    seen = []

    def quartiles(values):
        seen.append((len(values), values[0]))
        return np.quantile(values, [0.25, 0.5, 0.75] if values[0] < -3.3 else [0.5])

    gk.ceda_test(np.random.default_rng(0).normal(size=2000), bins=quartiles, simulations=39, rng=0)
    assert {n for n, _ in seen} == {2000} and len(set(seen)) == 40


@pytest.mark.parametrize(
    "method", ["ward", "single", "complete", "average", "weighted", "centroid", "median"]
)
def test_both_trees_take_scipys_methods(method):
    result = binned(WINGS, k=8, linkage=method)
    assert result.linkage == approx(hierarchy.linkage(result.counts / 100, method))
    assert result.sign_linkage == approx(hierarchy.linkage(result.signs, method))
    assert result.tree_pvalue == np.mean(result.podds[1:] < result.podds[0] * (1 - 1e-9))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bins": "equal_counts"}, "did you mean 'equal_count'"),
        ({"bins": 8}, "give k="),
        ({"bins": [45, 40]}, "rising"),
        ({"bins": [40, np.nan]}, "finite"),
        ({"bins": lambda x: None}, "inner edges"),
        ({"bins": [40, 45], "k": 3}, "k= applies only"),
        ({"linkage": "ward.D2"}, "did you mean 'ward'"),
        ({"dist": dict.fromkeys(range(36, 56), 0.05), "bins": "equal_width"}, "bins does not apply"),
    ],
)
def test_wrong_bins_and_linkages_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        binned(WINGS, **options)


def test_counts_alone_give_the_same_mimicries_as_the_values():
    model = stats.norm(WINGS.mean(), WINGS.std(ddof=1))
    whole = binned(WINGS, k=8, dist=model)
    result = ceda.ceda_from_counts(whole.edges, whole.counts[0], model, rng=0)
    assert (result.counts.tolist(), result.tree_pvalue) == (whole.counts.tolist(), whole.tree_pvalue)
    assert (result.n, result.k, result.labels, result.pvalue) == (100, 8, whole.labels, None)
    with pytest.raises(ValueError, match="counts has 2 entries"):
        ceda.ceda_from_counts(whole.edges, [50, 50], model)
    with pytest.raises(ValueError, match="frozen"):
        ceda.ceda_from_counts(whole.edges, whole.counts[0], stats.norm)


@pytest.mark.parametrize("clusters", [1, 3, 8])
def test_a_heat_map_numbers_its_bins_and_marks_scipys_cut(clusters):
    result = binned(np.random.default_rng(0).normal(size=3000), k=6)
    ax = plots.proportion_heatmap(result, clusters=clusters)
    plt.close(ax.figure)
    groups = hierarchy.fcluster(result.linkage, clusters, "maxclust")[hierarchy.leaves_list(result.linkage)]
    borders = ax.collections[0].get_coordinates()[np.flatnonzero(np.diff(groups)) + 1, 0, 1]
    drawn = [line[0, 1] for lines in ax.collections[2:] for line in lines.get_segments()]
    assert sorted(drawn) == approx(borders.tolist())
    assert [text.get_text() for text in ax.texts] == list("123456")


@pytest.mark.parametrize("x", [WINGS, np.random.default_rng(0).normal(45, 4, 100)])
def test_the_histogram_has_unit_area_with_edges_beyond_the_data(x):
    ax = plots.histogram(binned(x, bins=[0, 40, 50, 90]))
    plt.close(ax.figure)
    assert sum(bar.get_width() * bar.get_height() for bar in ax.containers[0]) == approx(1)
