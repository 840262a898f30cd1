import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import gofkit as gk
from gofkit.alternatives import ALTERNATIVES, without
from gofkit.assessment.variable import scan
from gofkit.core.counts import signed_root
from gofkit.core.observations import Observations
from gofkit.core.ranks import Ranks
from gofkit.core.residuals import Residuals


def sample(name, n):
    return ALTERNATIVES[name](np.random.default_rng(0), n)


def counted_from_the_words(text, x):
    where = text.partition("values ")[2].partition(":")[0]
    a, b = ([float(number) for number in re.findall(r"-?\d[\d.e+-]*", where)] * 2)[:2]
    ranges = {"below": x < a, "above": x > a, "less": x <= a, "more": x >= a, "between": (a < x) & (x < b)}
    return next((inside for word, inside in ranges.items() if word in where), (a <= x) & (x <= b)).sum()


@pytest.mark.parametrize(
    "name, kind, words",
    [
        ("gamma10", "skew", "to the right"),
        ("laplace", "heavy_tails", "too many"),
        ("beta22", "light_tails", "too few"),
        ("side_gap", "gap", "too few"),
        ("narrow_hump", "hump", "too many"),
    ],
)
def test_the_top_finding_names_the_departure(name, kind, words):
    top = gk.assess(sample(name, 1000), rng=0).findings.iloc[0]
    assert top.kind == kind
    assert words in top.text


@pytest.mark.parametrize("n", [200, 20_000])
@pytest.mark.parametrize("name, low, high", [("side_gap", 0.3, 0.7), ("narrow_hump", 0.45, 0.55)])
def test_a_planted_gap_or_hump_is_located(name, low, high, n):
    top = gk.assess(sample(name, n), rng=0).findings.iloc[0]
    assert (top.low, top.high) == approx((low, high), abs=0.15)


@pytest.mark.parametrize("decimals", [1, 12])
@pytest.mark.parametrize("name", ["side_gap", "narrow_hump", "gamma10", "truncated", "two_groups"])
def test_a_findings_numbers_can_be_checked_against_the_data(name, decimals):
    x = sample(name, 600).round(decimals)
    result = gk.assess(x, rng=0)
    law = stats.norm(**result.model.params)
    assert result.findings.pvalue.is_monotonic_increasing
    assert len(result.findings)
    for finding in result.findings.query("kind != 'outlier'").itertuples():
        assert finding.observed == np.sum((finding.low <= x) & (x <= finding.high))
        low = -np.inf if re.search("below|or less", finding.text) else finding.low
        high = np.inf if re.search("above|or more", finding.text) else finding.high
        assert finding.expected == approx(600 * (law.cdf(high) - law.cdf(low)))
        assert counted_from_the_words(finding.text, x) == approx(
            finding.observed, abs=finding.observed // 100
        )
        assert finding.excess == approx((finding.observed - finding.expected) / 600)
        assert ("too many" in finding.text) == (finding.excess > 0)


@pytest.mark.parametrize(
    "name, tests",
    [
        ("t5", None),
        ("gamma10", ["anderson_darling"]),
        ("ripple", ["ceda", "outlier"]),
        ("mv_t10", None),
        ("mv_gamma14", ["energy"]),
    ],
)
def test_there_is_a_finding_exactly_when_the_model_is_rejected(name, tests):
    rng = np.random.default_rng(0)
    results = [
        gk.assess(ALTERNATIVES[name](rng, 70), tests=tests, simulations=99, rng=rng) for _ in range(40)
    ]
    rejected = [result.pvalue <= 0.05 for result in results]
    assert rejected == [len(result.findings) > 0 for result in results]
    assert 0 < sum(rejected) < 40


def test_a_wild_value_neither_invents_nor_hides_other_findings():
    assert gk.assess(np.r_[sample("normal", 200), -50], rng=0).findings.kind.tolist() == ["outlier"]
    findings = gk.assess(np.r_[sample("side_gap", 400), 50], rng=0).findings
    assert findings.kind[:2].tolist() == ["outlier", "gap"]
    assert (findings.low[1], findings.high[1]) == approx((0.3, 0.7), abs=0.15)


def test_a_frozen_model_is_also_tested_for_centre_and_spread():
    z = sample("normal", 300)
    assert gk.assess(z + 0.4, dist=stats.norm(), rng=0).findings.kind[0] == "shift"
    assert gk.assess(z * 0.7, dist=stats.norm(), rng=0).findings.kind[0] == "narrow"
    assert gk.assess(z, dist=stats.norm(), rng=0).findings.empty


def test_counts_and_categories_are_named():
    rng = np.random.default_rng(0)
    inflated = np.r_[rng.poisson(6, 400), np.zeros(30)]
    assert "too many values at 0" in gk.assess(inflated, dist="poisson", rng=0).findings.text.str.cat()
    result = gk.assess(list("A" * 50 + "B" * 45 + "C" * 5), dist={"A": 0.4, "B": 0.4, "C": 0.2}, rng=0)
    assert result.findings.text[0] == "too few of 'C': 5 seen, 20 expected"
    assert result.distance == approx(0.15)


def test_a_huge_sample_shows_that_its_departure_is_small():
    result = gk.assess(np.random.default_rng(0).standard_t(100, 1_000_000), rng=0)
    assert (result.pvalue, result.findings.kind[0]) == (0.001, "heavy_tails")
    assert result.distance < 0.003


def test_multivariate_findings_name_rows_and_columns():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 3)), [f"r{i}" for i in range(300)], list("abc"))
    top = gk.assess(frame.assign(b=rng.gamma(6, size=300)), rng=0, simulations=199).findings
    assert top.set_index("kind").loc["skew", "columns"] == ["b"]
    frame.loc["r7", "c"] = 9
    top = gk.assess(frame, rng=0, simulations=199).findings
    assert (top.kind.tolist(), top.rows[0][0], top["columns"][0]) == (["outlier"], "r7", ["c"])


@pytest.mark.parametrize("n", [300, 1500])
def test_a_cluster_of_rows_is_found(n):
    x = sample("mv_hump", n)
    top = gk.assess(x, rng=0, simulations=99).findings.iloc[0]
    assert top.kind == "hump"
    assert np.median(x[top.rows], axis=0) == approx([0.7] * 3, abs=0.15)


def test_signed_root_is_the_root_of_the_likelihood_ratio():
    g = stats.power_divergence([2, 98], [14, 86], lambda_=0).statistic
    assert signed_root(np.array(2), np.array(14.0), 100) == approx(-np.sqrt(g))


def test_signed_root_of_all_or_none_is_unmoved_by_rounding_error():
    assert signed_root(10 + 1e-14, 9.7, 10) == approx(np.sqrt(20 * np.log(10 / 9.7)))
    assert signed_root(-1e-14, 0.3, 10) == approx(-np.sqrt(20 * np.log(10 / 9.7)))


@pytest.mark.parametrize("n", [10, 20])
def test_a_hump_is_found_beside_a_category_that_often_holds_every_count(n):
    shares = {"a": 0.97, "b": 0.02, "c": 0.01}
    result = gk.assess(list(shares), counts=[n - 3, 0, 3], dist=shares, tests=["hump"], rng=1)
    assert np.isfinite(result.null.hump).all()
    assert result.pvalue <= 0.01


def test_comparison_ranks_by_aic_and_keeps_a_model_that_cannot_be_fitted():
    x = np.random.default_rng(0).laplace(size=500)
    table = gk.compare(x, ["norm", "laplace", "gamma"], simulations=199, rng=0).table
    assert table.index.tolist() == ["laplace", "norm", "gamma"]
    assert table.aic["laplace"] == approx(4 - 2 * stats.laplace.logpdf(x, *stats.laplace.fit(x)).sum())
    assert table.pvalue["norm"] <= 0.05 < table.pvalue["laplace"]
    assert "support" in table.finding["gamma"]


@pytest.mark.parametrize("side", [1, -1])
def test_a_small_crowd_beyond_a_gap_is_named_before_the_gap(side):
    rng = np.random.default_rng(0)
    samples = [side * ALTERNATIVES["tail_hump"](rng, 100) for _ in range(60)]
    found = [gk.assess(x, simulations=199, rng=rng).findings for x in samples]
    tops = pd.concat(findings.head(1) for findings in found if "gap" in set(findings.kind))
    assert len(tops) >= 5 and ((tops.excess > 0) & (side * (tops.low + tops.high) / 2 > 2)).mean() > 0.8


@pytest.mark.parametrize("model", [stats.norm(1000, 1), stats.norm(0, 1e-6), stats.zipf(2.5)])
def test_data_far_from_a_frozen_model_get_true_findings_and_a_band(model):
    result = gk.assess(np.random.default_rng(0).poisson(40, 60), dist=model, simulations=99, rng=1)
    assert result.pvalue == result.findings.pvalue.min() == 0.01
    too_many = result.findings.text.str.contains("too many|outlier")
    assert (too_many == (result.findings.excess > 0)).all()
    assert np.isfinite(result.band.value).all()


def test_data_in_another_place_than_the_model_are_called_shifted_and_nothing_else():
    findings = gk.assess(sample("normal", 60), dist=stats.norm(1000, 1), rng=1).findings
    assert findings.kind.tolist() == ["shift"] and findings.text[0].startswith("shifted down")


@pytest.mark.parametrize("side, word", [(-1, "left"), (1, "right")])
def test_skewness_is_seen_on_either_side(side, word):
    result = gk.assess(side * sample("gamma10", 500), tests=["skewness"], rng=0)
    assert result.pvalue < 0.01 and result.findings.text[0].startswith(f"skewed to the {word}")


def test_values_at_their_expected_places_drift_nowhere():
    x, ranks = stats.norm.ppf(np.arange(1, 21) / 21), Ranks.every(20)
    scores = Residuals(gk.assess(x, dist=stats.norm(), simulations=0).model, Observations(x[None], ranks))
    spans = np.array([span for span, _, _ in scan.intervals(ranks)])
    assert scan.extremes(scores)[0] == approx(scan.evidence(spans, 0 * spans, 20, 1).max(), abs=1e-3)


@pytest.mark.parametrize(
    "change", [np.exp, lambda z: 1e-7 * np.exp(z), lambda z: 1e6 + z**3, lambda z: np.rint(8 * z**3) / 8]
)
def test_a_findings_words_have_the_digits_to_recount_it(change):
    x = change(2 * sample("normal", 90))
    findings = gk.assess(x, simulations=99, rng=0).findings.query("kind != 'outlier'")
    assert len(findings) and not findings.text.str.contains(r"[1-9]\d{9}").any()
    assert [counted_from_the_words(text, x) for text in findings.text] == findings.observed.tolist()


def test_the_summary_has_at_most_three_findings_and_they_do_not_overlap():
    result = gk.assess(np.exp(sample("normal", 3000)), simulations=99, rng=0)
    main = result.main_findings
    assert len(result.findings) > len(main) == 3 and main.index[0] == 0
    assert [line[3:] for line in str(result).splitlines() if line[0].isdigit()] == main.text.tolist()
    assert (np.diff(main.sort_values("low")[["low", "high"]].to_numpy().ravel()) >= 0).all()


@pytest.mark.parametrize("seed", range(4))
def test_heavy_tails_point_at_a_tail(seed):
    rng = np.random.default_rng(seed)
    counts = np.where(rng.random(400) < 0.45, 0, rng.poisson(6, 400))
    for x, dist in ((rng.standard_t(2, 400), "norm"), (counts, "poisson"), (counts + 1, "poisson")):
        findings = gk.assess(x, dist=dist, simulations=99, rng=0).findings
        assert len(findings) and (findings.query("kind == 'heavy_tails'").observed <= 120).all()


@pytest.mark.parametrize("dist, share", [("poisson", 0.1), ("poisson", 0.5), ("norm", 0.2)])
def test_excess_zeros_are_called_that(dist, share):
    rng = np.random.default_rng(0)
    x = (rng.poisson(5, 500) if dist == "poisson" else rng.normal(size=500)) * (rng.random(500) > share)
    top = gk.assess(x, dist=dist, simulations=99, rng=0).findings.iloc[0]
    assert top.text.startswith("excess zeros") and top.observed == (x == 0).sum()


def test_heaping_that_the_verdict_allows_for_is_no_finding():
    x = np.random.default_rng(0).gamma(8, 5, 600).round()
    x[::2] = x[::2].round(-1)
    result = gk.assess(x, simulations=99, rng=0, dependence=None)
    assert "heaped" in result.recording and len(result.findings)
    assert not result.findings.text.str.contains("values at").any()
    assert [
        counted_from_the_words(text, x) for text in result.findings.text if "outlier" not in text
    ] == list(result.findings.query("kind != 'outlier'").observed)


def test_an_outlier_is_named_where_floating_point_is_the_only_rounding():
    x = 1e9 + np.r_[sample("normal", 200), 40]
    assert "at 1000000040" in gk.assess(x, simulations=99, rng=0).findings.text[0]


@pytest.mark.slow
def test_a_gap_in_a_tail_is_located():
    rng = np.random.default_rng(0)
    found = [gk.assess(without(1.0, 1.6)(rng, 100), simulations=199, rng=rng).findings for _ in range(120)]
    tops = pd.concat(findings.head(1) for findings in found if len(findings))
    assert len(tops) > 25 and tops.eval("low < 1.6 and high > 1 and excess < 0").mean() > 0.65


@pytest.mark.parametrize("n", [20, 200])
def test_the_way_to_wild_values_is_no_hole(n):
    assert gk.assess(np.r_[sample("normal", n), -50, 50], simulations=199, rng=0).findings.kind[0] != "gap"


@pytest.mark.parametrize("seed", range(3))
def test_a_large_skewed_sample_leads_with_skew_and_not_with_its_largest_values(seed):
    x = np.random.default_rng(seed).gamma(30, size=100_000)
    assert gk.assess(x, simulations=99, rng=0).findings.kind[0] == "skew"


def test_a_heap_of_differences_that_floating_point_splits_is_one_value():
    rng = np.random.default_rng(0)
    ends = rng.integers(30, 60, 30) / 100
    x = rng.permutation(np.r_[rng.normal(0.04, 0.03, 100), (ends + 0.05) - ends])
    assert "too many values at 0.05:" in gk.assess(x, resolution=None, simulations=99, rng=0).findings.text[0]


def test_numpys_labels_are_named_as_plain_values():
    flags = np.arange(100) % 5 == 0
    result = gk.assess(flags, dist=dict.fromkeys(np.unique(flags), 0.5), dependence=None, rng=1)
    assert "too few of True:" in repr(result) and "np." not in repr(result)


@pytest.mark.parametrize("dist", ["lognorm", "gamma", "weibull", "nbinom", "zero_inflated_nbinom"])
def test_the_next_step_is_never_the_rejected_model_or_one_inside_it(dist):
    x = np.random.default_rng(0).standard_t(2, 600).clip(-9, 30) * 8 + 100
    options = {} if "nbinom" in dist else {"truncated": (20, None)}
    result = gk.assess(x.round(), dist=dist, simulations=99, rng=0, **options)
    assert result.next_step and repr(dist) not in result.next_step and "nbinom" not in result.next_step


def test_a_broad_hump_that_reaches_the_largest_value_counts_it():
    rng = np.random.default_rng(0)
    x = rng.choice(rng.uniform(0.5, 1.8, 70), 120)  # with ties on no grid
    first = gk.assess(x, dist="expon", tests=["density"], simulations=99, rng=0).findings.iloc[0]
    assert first.kind == "hump" and first.high >= x.max() and first.observed == np.sum(x >= first.low)
