"""The recorded results of Verlander's 2017 season, and the stand-in that imitates it."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gofkit as gk
from gofkit.compendium import datasets, ledger, project, savant


@pytest.fixture(scope="module")
def season(outside_data):
    return datasets.pitches(outside_data / "verlander_2017_fourseam.csv")


def statistics(pitches):
    """What data/verlander_2017.csv holds."""
    speed = pitches.start_speed
    game_means = speed.groupby(pitches.game).transform("mean")
    return ledger.classical(speed) | {
        "skewness": speed.skew(),
        "share of variance between games": game_means.var() / speed.var(),
        "correlation within games": (speed - game_means).autocorr(),
        "p allowing for games and order": gk.assess(speed, groups=pitches.game, rng=1).pvalue,
    }


def bins(pitches):
    """What data/verlander_2017_bins.csv holds."""
    results = {k: gk.ceda_test(pitches.start_speed, k=k, simulations=0) for k in (5, 8, 14)}
    rows = [
        (k, round(edge, 2), count)
        for k, result in results.items()
        for edge, count in zip([*result.edges, np.inf], result.counts[0], strict=True)
    ]
    return pd.DataFrame(rows, columns=["k", "upper_edge", "count"])


def test_the_recorded_results_are_those_of_the_pitches(season):
    assert datasets.recorded_statistics() == pytest.approx(statistics(season), rel=1e-8, abs=0)
    pd.testing.assert_frame_equal(pd.read_csv(project.data_file("verlander_2017_bins.csv")), bins(season))
    recorded, speed = datasets.recorded_statistics(), season.start_speed
    assert recorded["Shapiro-Wilk p"] == pytest.approx(stats.shapiro(speed).pvalue, rel=1e-3)
    assert recorded["KS D"] == pytest.approx(stats.kstest(stats.zscore(speed, ddof=1), "norm").statistic)


@pytest.mark.parametrize("k", [5, 8, 14])
def test_the_recorded_bins_give_the_heat_maps_of_the_pitches(season, k):
    recorded = datasets.recorded_ceda(k=k, rng=1)
    direct = gk.ceda_test(season.start_speed, k=k, simulations=0, rng=1)
    assert recorded.counts[0].tolist() == direct.counts[0].tolist()
    assert recorded.expected == pytest.approx(direct.expected, rel=0.005)
    assert recorded.edges == pytest.approx(direct.edges)


def test_the_stand_in_has_the_published_shape_and_says_what_it_is():
    pitches = datasets.stand_in()
    start = pitches.start_speed
    assert (len(start), start.mean(), start.std()) == pytest.approx((2432, 95.34992, 1.361738), abs=0.003)
    assert start.equals(start.round(1)) and pitches.game.nunique() == savant.PAPER_GAMES
    assert (pitches.end_speed / start).mean() == pytest.approx(0.92, abs=0.001)
    assert "SYNTHETIC" in pitches.source and not pitches.is_2017


def test_the_stand_in_has_the_skewness_and_dependence_of_2017():
    real, made_up = datasets.recorded_statistics(), statistics(datasets.stand_in())
    for name in ("skewness", "share of variance between games"):
        assert made_up[name] == pytest.approx(real[name], abs=0.01)
    name = "correlation within games"  # its standard error is 0.02, and removing the game means costs 0.02
    assert made_up[name] == pytest.approx(real[name], abs=0.06)
