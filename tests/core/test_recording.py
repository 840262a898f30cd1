"""Recording must not pass for a departure, nor hide one. All but iris and penguins are synthetic."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from true_models.recording import KINDS

import gofkit as gk
from gofkit.compendium import datasets
from gofkit.sampling.grid_search import transformed_grid
from gofkit.sampling.grids import Grid
from gofkit.sampling.recording import find_precision

Z = np.random.default_rng(0).normal(size=300)


def recorded(kind, z=Z):
    return KINDS[kind](np.random.default_rng(1), z)


@pytest.mark.parametrize(
    "kind, words",
    [
        ("unrounded", ""),
        ("logarithms of whole numbers", "logarithms of values rounded to a resolution of 1"),
        ("square roots of whole numbers", "square roots of values rounded to a resolution of 1"),
        ("whole numbers and one 50.37", "rounded to a resolution of 1, except for 50.37"),
        ("30% whole numbers among tenths", "rounded to a resolution of 0.1, heaped on multiples of 1"),
        ("25% heaped on tens", "rounded to a resolution of 1, heaped on multiples of 10"),
        ("half whole numbers, half unrounded", "gathered at steps of about 1"),
        (
            "logarithms of values 40% heaped on tens",
            "logarithms of values rounded to a resolution of 1, heaped on multiples of 10",
        ),
        ("whole numbers less a weak line", "gathered at steps of about 1"),
        (
            "marks out of 80 as whole per cent",
            "rounded to a resolution of 1, from an earlier one of about 1.2",
        ),
        (
            "base-10 logarithms of whole numbers, to 2 decimals",
            "base-10 logarithms of values rounded to a resolution of 1, and then to 0.01",
        ),
        ("two significant digits, across a decade", "rounded to a resolution of 2 significant digits"),
    ],
)
@pytest.mark.parametrize("function", [gk.assess, gk.ceda_test])
def test_the_result_says_how_the_values_were_recorded(function, kind, words):
    result = function(recorded(kind), simulations=99, rng=0)
    assert result.recording == words and words in repr(result)
    assert result.pvalue > 0.01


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


def test_whole_degrees_that_were_converted_are_recognised():
    """Their pattern is faint, so 300 values show it only five times in six."""
    result = gk.assess(recorded("whole °F as whole °C", np.random.default_rng(0).normal(size=1000)), rng=0)
    assert result.recording.endswith("from an earlier one of about 0.56") and result.pvalue > 0.01
    assert (result.model.params["loc"], result.model.params["scale"]) == approx((28 / 1.8, 8 / 1.8), abs=0.4)


def test_cells_that_were_rounded_twice_hold_just_the_values_that_end_in_them():
    grid, fahrenheit = Grid(1.0, earlier=Grid(5 / 9, -160 / 9)), np.random.default_rng(0).uniform(0, 100, 999)
    true, written = (fahrenheit - 32) / 1.8, np.rint((np.rint(fahrenheit) - 32) / 1.8)
    low, high = grid.cell(written)
    assert (grid.snap(true) == written).all() and ((low <= true) & (true <= high)).all()
    assert np.unique((9 * (high - low)).round(6)).tolist() == [5, 10]


@pytest.mark.parametrize("law", [stats.norm, stats.expon, stats.uniform(0, 3.5)])
def test_plain_rounding_is_seldom_taken_for_a_conversion(law):
    rng = np.random.default_rng(0)
    samples = (
        np.rint(rng.uniform(10, 90) + sd * np.sort(law.rvs(size=n, random_state=rng)))
        for sd in (1.5, 3, 6, 20) * 10
        for n in (60, 300, 3000)
    )
    assert sum("earlier" in str(find_precision(x, "auto")) for x in samples) <= 2


@pytest.mark.parametrize("record", [np.rint, lambda x: np.rint(np.rint(1.8 * x) / 1.8)])
def test_one_thin_cell_is_a_gap_and_no_conversion(record):
    x = np.random.default_rng(0).normal(20, 4, 3000)
    result = gk.assess(record(x[(x < 20.6) | (x > 21.2)]), simulations=199, rng=0)
    assert result.findings.kind[0] == "gap" and result.findings.low[0] < 21 < result.findings.high[0]


@pytest.mark.parametrize(
    "kind",
    [
        "Box-Cox of whole numbers",
        "half whole numbers, half unrounded",
        "base-10 logarithms of tenths, standardised",
        "whole knots as whole miles per hour",
    ],
)
def test_a_gap_is_told_and_not_the_ties_beside_it(kind):
    z = np.random.default_rng(0).normal(size=1000)
    findings = gk.assess(recorded(kind, z[(z < 0.3) | (z > 0.8)]), simulations=199, rng=0).main_findings
    assert findings.kind.iloc[0] == "gap" and findings.observed.iloc[0] == 0
    assert not findings.text.str.contains("almost none").any()


def test_an_outlier_survives_the_blur():
    result = gk.assess(np.r_[recorded("25% heaped on tens"), 230], rng=0)
    assert "at 230" in result.findings.text[0]


def test_no_resolution_takes_ties_literally():
    assert gk.assess(recorded("25% heaped on tens"), resolution=None, simulations=99, rng=0).pvalue == 0.01


def test_the_blur_needs_no_seed():
    first, second = (gk.assess(recorded("25% heaped on tens"), simulations=19, rng=seed) for seed in (0, 1))
    assert first.observed.equals(second.observed)


@pytest.mark.parametrize("function", [gk.assess, gk.ceda_test, gk.compare])
def test_two_distinct_values_are_too_coarse(function):
    with pytest.raises(ValueError, match="too coarse"):
        function([20.5] * 24 + [21.5] * 6)


@pytest.mark.parametrize("offset", [1_700_000_000_000_000_000, 2**60, -(2**62)])
def test_a_huge_integer_offset_changes_nothing(offset):
    x = np.rint(3000 * Z).astype(np.int64)
    assert gk.assess(x + offset, rng=0).pvalue == gk.assess(x, rng=0).pvalue


@pytest.mark.parametrize("kind", ["whole numbers, SD 2", "25% heaped on tens", "logarithms of whole numbers"])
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


def test_real_columns_with_groups_in_them_are_taken_for_no_conversion():
    for table in (datasets.iris(), datasets.penguins(), datasets.penguins().query("species == 'Chinstrap'")):
        for _, column in table.select_dtypes("number").drop(columns="year", errors="ignore").items():
            assert "earlier" not in str(find_precision(np.sort(column.dropna()), "auto"))


def test_the_ties_of_a_large_file_with_six_digits_are_its_rounding():
    x = np.char.mod("%.6g", np.random.default_rng(0).normal(size=100_000)).astype(float)
    result = gk.assess(x, simulations=99, rng=0)
    assert result.recording.endswith("6 significant digits") and not result.dependence
    assert result.pvalue > 0.01


def test_whole_numbers_are_no_logarithms_of_powers():
    for points in ([1.0, 2, 3, 5, 8, 9, 12, 14, 20], [-659.6, -507.2, -8.8, -3.3, 6.1, 22.6]):
        assert "logarithms" not in str(transformed_grid(np.array(points)))


def test_a_heap_at_the_very_start_gets_its_words():
    x = np.random.default_rng(0).permutation(np.repeat([0, 0.6, 1.1], [90, 7, 3]))
    assert "at 0" in gk.assess(x, resolution=None, simulations=99, rng=0).findings.text[0]
