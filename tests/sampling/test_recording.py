"""Recording must not pass for a departure, nor hide one. All but iris and penguins are synthetic."""

import re
from ast import literal_eval
from functools import partial

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from true_models.recording import KINDS

import gofkit as gk
from gofkit.compendium import datasets
from gofkit.sampling.recording import Precision, find_precision

Z = np.random.default_rng(0).normal(size=300)


def recorded(kind, z=Z):
    return KINDS[kind](np.random.default_rng(1), z)


@pytest.mark.parametrize(
    "kind, words",
    [
        ("unrounded", ""),
        ("logarithms of whole numbers", "logarithms of values rounded to a resolution of 1"),
        ("whole inches as tenths of centimetres", "rounded to a resolution of 2.54"),
        ("30% whole numbers among tenths", "rounded to a resolution of 0.1, heaped on multiples of 1"),
        ("25% heaped on tens", "rounded to a resolution of 1, heaped on multiples of 10"),
        (
            "logarithms of values 40% heaped on tens",
            "logarithms of values rounded to a resolution of 1, heaped on multiples of 10",
        ),
        ("two significant digits, across a decade", "rounded to a resolution of 2 significant digits"),
    ],
)
@pytest.mark.parametrize("function", [gk.assess, gk.ceda_test])
def test_a_grid_that_can_be_checked_is_named_and_settles_the_verdict(function, kind, words):
    result = function(recorded(kind), simulations=99, rng=0)
    assert result.recording == words and words in repr(result)
    assert result.pvalue > 0.01 and not result.unsettled


@pytest.mark.parametrize(
    "kind", ["Box-Cox of whole numbers", "whole numbers less 3 group means", "inches and centimetres mixed"]
)
@pytest.mark.parametrize(
    "function", [gk.assess, gk.ceda_test, partial(gk.assess, tests=["hump", stats.shapiro])]
)
def test_uneven_values_are_unsettled_and_the_named_option_gives_the_other_pvalue(function, kind):
    result = function(recorded(kind), simulations=99, rng=0)
    assert result.pvalue > 0.05 and result.unsettled and "No departure found" not in repr(result)
    resolution = literal_eval(re.search(r"resolution=([\w.]*\w)", result.unsettled_text)[1])
    literal = function(recorded(kind), resolution=resolution, simulations=99, rng=0)
    assert literal.pvalue == result.other_reading.pvalue <= 0.05 and not literal.unsettled


@pytest.mark.parametrize("decimals", [2, 12])
@pytest.mark.parametrize("seed", range(5))
def test_separate_peaks_are_a_departure(seed, decimals):
    rng = np.random.default_rng(seed)
    result = gk.assess(
        (rng.binomial(6, 0.5, 400) + rng.normal(0, 0.12, 400)).round(decimals), simulations=99, rng=0
    )
    top = result.findings.iloc[0]
    middle = (top.low + top.high) / 2
    assert not result.unsettled and (abs(middle - round(middle)) < 0.25) == (top.kind == "hump")


def test_skewed_servings_that_gather_on_favourite_sizes_are_gamma_and_not_normal():
    rng, favourites = (
        np.random.default_rng(0),
        np.array([10, 20, 25, 30, 40, 50, 60, 75, 80, 100, 105, 130, 160, 200]),
    )
    true = rng.gamma(4, 18, 250)
    nearest = favourites[np.abs(true[:, None] - favourites).argmin(axis=1)]
    table = gk.compare(
        np.where(rng.random(250) < 0.85, nearest, true.round()), ["norm", "gamma"], rng=0
    ).table
    assert table.pvalue["norm"] < 0.05 < table.pvalue["gamma"]


def test_a_mean_among_logarithms_invents_no_grid():
    rng = np.random.default_rng(0)
    for _ in range(20):
        x = np.log(np.rint(np.exp(rng.normal(3, 0.3, 300))))
        assert find_precision(np.sort(np.r_[x, x.mean()]), "auto") == Precision(uneven=True)


@pytest.mark.parametrize(
    "kind", ["unrounded", "whole numbers, SD 2", "25% heaped on tens", "Box-Cox of whole numbers"]
)
@pytest.mark.parametrize("skewed", [False, True])
def test_shifting_scaling_negating_relabelling_and_dropping_a_value_flip_no_verdict(kind, skewed):
    x = recorded(kind, (np.random.default_rng(0).gamma(6, size=300) - 6) / np.sqrt(6) if skewed else Z)
    relabelled = pd.Series(x, np.random.default_rng(0).permutation(len(x)) + 1000)
    same = [x, x + 100, x - 1037, 2.54 * x, -x, relabelled, np.delete(x, x.argsort()[len(x) // 2])]
    results = [gk.assess(each, simulations=99, rng=0) for each in same]
    assert {result.pvalue <= 0.05 for result in results} == {skewed}
    assert [result.pvalue for result in results[:4]] == approx([results[0].pvalue] * 4, abs=0.03)


def test_adding_a_hundred_to_whole_numbers_changes_no_pvalue():
    rng = np.random.default_rng(0)
    for n in (8, 12, 20, 60) * 10:
        x = rng.permutation(np.r_[-40, 20, 50, rng.integers(-9, 10, n)])
        assert gk.assess(x, simulations=39, rng=0).pvalue == gk.assess(x + 100, simulations=39, rng=0).pvalue


@pytest.mark.parametrize("kind", KINDS)
def test_a_skewed_law_is_still_rejected(kind):
    skewed = (np.random.default_rng(0).gamma(6, size=300) - 6) / np.sqrt(6)
    assert gk.assess(recorded(kind, skewed), simulations=39, rng=0).pvalue <= 0.05


def test_logarithms_and_the_lognormal_agree_on_iris():
    lengths = datasets.iris().iloc[50:100, 0]
    direct, logged = gk.assess(lengths, dist="lognorm", rng=0), gk.assess(np.log(lengths), rng=0)
    assert logged.pvalue == approx(direct.pvalue, abs=0.05) and logged.pvalue > 0.5


@pytest.mark.parametrize("record, way", [(np.ceil, "up"), (np.floor, "down")])
def test_rounding_up_or_down_does_not_bias_the_fit(record, way):
    waits = record(stats.expon(scale=3).ppf((np.arange(2000) + 0.5) / 2000))
    result = gk.assess(waits, dist="expon", simulations=39, rng=0)
    assert result.recording == f"rounded {way} to a resolution of 1"
    assert result.model.params["scale"] == approx(3, rel=0.01)


@pytest.mark.parametrize("kind", ["unrounded", "25% heaped on tens", "Box-Cox of whole numbers"])
def test_a_lone_heap_is_a_finding_however_the_rest_was_recorded(kind):
    x = recorded(kind)
    heap = np.sort(x)[75]
    findings = gk.assess(np.random.default_rng(0).permutation(np.r_[x, [heap] * 90]), rng=0).findings
    assert ((findings.kind == "hump") & (findings.low <= heap) & (heap <= findings.high)).any()


@pytest.mark.parametrize("law", [stats.norm, stats.expon, stats.uniform(0, 3.5)])
def test_plain_rounding_is_seldom_taken_for_anything_else(law):
    rng = np.random.default_rng(0)
    samples = (
        np.rint(rng.uniform(10, 90) + sd * np.sort(law.rvs(size=n, random_state=rng)))
        for sd in (1.5, 3, 6, 20) * 20
        for n in (60, 300, 3000)
    )
    assert np.mean([str(find_precision(x, "auto")) != "rounded to a resolution of 1" for x in samples]) < 0.07


@pytest.mark.parametrize(
    "kind", ["unrounded", "whole numbers, SD 2", "25% heaped on tens", "Box-Cox of whole numbers"]
)
def test_a_gap_is_found_or_named_however_the_values_were_recorded(kind):
    z = np.random.default_rng(0).normal(size=2000)
    result = gk.assess(recorded(kind, z[(z < 0.3) | (z > 0.6)]), simulations=199, rng=0)
    assert "too few values" in result.unsettled_text or result.pvalue <= 0.05


def test_an_outlier_survives_heaping():
    result = gk.assess(np.r_[recorded("25% heaped on tens"), 230], rng=0)
    assert "at 230" in result.findings.text[0]


def test_no_resolution_takes_ties_literally():
    assert gk.assess(recorded("25% heaped on tens"), resolution=None, simulations=99, rng=0).pvalue == 0.01


def test_the_statistics_of_uneven_values_need_no_seed():
    x = recorded("Box-Cox of whole numbers")
    first, second = (gk.assess(x, tests=["default", "gap"], simulations=19, rng=seed) for seed in (0, 1))
    assert first.observed.equals(second.observed)


@pytest.mark.parametrize("function", [gk.assess, gk.ceda_test, gk.compare])
def test_two_distinct_values_are_too_coarse(function):
    with pytest.raises(ValueError, match="too coarse"):
        function([20.5] * 24 + [21.5] * 6)


@pytest.mark.parametrize("offset", [1_700_000_000_000_000_000, 2**60, -(2**62)])
def test_a_huge_integer_offset_changes_nothing(offset):
    x = np.rint(3000 * Z).astype(np.int64)
    assert gk.assess(x + offset, rng=0).pvalue == gk.assess(x, rng=0).pvalue


@pytest.mark.parametrize(
    "kind",
    ["whole numbers, SD 2", "25% heaped on tens", "logarithms of whole numbers", "Box-Cox of whole numbers"],
)
def test_tables_allow_for_each_columns_recording(kind):
    rng = np.random.default_rng(0)
    rows = np.column_stack([KINDS[kind](rng, z) for z in rng.normal(size=(2, 300))])
    assert gk.assess(rows, simulations=99, rng=0).pvalue > 0.01


def test_coarse_rounding_is_no_evidence_against_the_radii():
    rng = np.random.default_rng(0)
    ratios = [
        gk.relative_belief_test(rng.normal(size=(300, 2)).round(), draws=300, rng=rng).ratio
        for _ in range(30)
    ]
    assert np.mean(np.array(ratios) < 1) <= 0.15


def test_the_ties_of_a_large_file_with_six_digits_are_its_rounding():
    x = np.char.mod("%.6g", np.random.default_rng(0).normal(size=100_000)).astype(float)
    result = gk.assess(x, simulations=99, rng=0)
    assert result.recording.endswith("6 significant digits") and not result.dependence
    assert result.pvalue > 0.01


def test_whole_numbers_are_no_logarithms_of_powers():
    for points in ([1.0, 2, 3, 5, 8, 9, 12, 14, 20], [-659.6, -507.2, -8.8, -3.3, 6.1, 22.6]):
        assert "logarithms" not in str(find_precision(np.repeat(points, 9), "auto"))


def test_a_heap_at_the_very_start_gets_its_words():
    x = np.random.default_rng(0).permutation(np.repeat([0, 0.6, 1.1], [90, 7, 3]))
    assert "at 0" in gk.assess(x, resolution=None, simulations=99, rng=0).findings.text[0]


def test_sparse_whole_numbers_are_seldom_called_heaped():
    rng = np.random.default_rng(0)
    samples = np.sort(np.rint(rng.normal(0, 20_000, (500, 3000))))
    assert sum(find_precision(x, "auto").heaping is not None for x in samples) <= 3
