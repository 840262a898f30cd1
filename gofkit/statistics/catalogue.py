"""Every test by name. A new statistic is one function and one entry here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gofkit.statistics import bins, classical, scan, textbook
from gofkit.statistics import multivariate as mv


@dataclass(frozen=True)
class Test:
    score: Callable[[Any], np.ndarray]  # of a batch; larger is worse, unless two-sided
    textbook: Callable[[float, Any], float] | None = None
    customary: Callable[[Any], np.ndarray] | None = None  # the value to report, if that isn't the score
    two_sided: bool = False
    weight: float = 1  # its share of a battery's error rate
    as_scored: bool = False  # report the value that was ranked, not that of the raw, tied, whole sample


def _kurtosis(s: Any) -> np.ndarray:
    return np.maximum(s.moments[3] / s.moments[1] ** 2, 1)  # Equal scores give 0 / 0.


def _bhep(bandwidth: Callable[[mv.Rows], float], **more: Any) -> Test:
    return Test(
        lambda rows: mv.bhep_varying(rows, bandwidth(rows)),
        customary=lambda rows: mv.bhep(rows, bandwidth(rows)),
        **more,
    )


UNIVARIATE = {
    "shapiro_wilk": Test(
        classical.shapiro_wilk_shortfall,
        textbook.shapiro_wilk,
        customary=lambda s: 1 - classical.shapiro_wilk_shortfall(s),
        weight=3,
    ),
    "pearson": Test(classical.pearson, textbook.pearson),
    "kolmogorov_smirnov": Test(classical.kolmogorov_smirnov, textbook.kolmogorov_smirnov),
    "anderson_darling": Test(classical.anderson_darling, textbook.anderson_darling),
    "cramer_von_mises": Test(classical.cramer_von_mises, textbook.cramer_von_mises),
    "ceda": Test(bins.discrepancy, as_scored=True),
    "location": Test(lambda s: s.moments[0], two_sided=True, weight=2),
    "spread": Test(
        lambda s: np.log(s.moments[1]), customary=lambda s: s.moments[1], two_sided=True, weight=2
    ),
    "skewness": Test(lambda s: s.moments[2] / s.moments[1] ** 1.5, two_sided=True),
    "kurtosis": Test(lambda s: np.log(_kurtosis(s)), customary=_kurtosis, two_sided=True, weight=2),
    "outlier": Test(lambda s: np.maximum(-s.z[:, 0], s.z[:, -1])),
    "hump": Test(lambda s: scan.extremes(s)[0], as_scored=True),
    "gap": Test(lambda s: scan.extremes(s)[1], as_scored=True),
}
UNIVARIATE_BATTERY = ["shapiro_wilk", "skewness", "kurtosis", "outlier", "hump", "gap"]

MULTIVARIATE = {
    "henze_zirkler": _bhep(mv.henze_zirkler_bandwidth, textbook=mv.henze_zirkler_pvalue, weight=2),
    "bhep": _bhep(mv.second_bandwidth),
    "mardia_skewness": Test(mv.mardia_skewness, mv.mardia_skewness_pvalue, weight=2),
    "mardia_kurtosis": Test(mv.mardia_kurtosis, mv.mardia_kurtosis_pvalue, two_sided=True, weight=2),
    "radii": Test(mv.largest_radius),
    "energy": Test(mv.energy),
}
MULTIVARIATE_BATTERY = ["henze_zirkler", "bhep", "mardia_skewness", "mardia_kurtosis", "radii"]

# A batch of categories is a pair: the counts, a row for each sample, and the expected counts.
CATEGORICAL = {
    "pearson": Test(lambda c: classical.chi_squared(*c), textbook.categories, weight=2),
    "ceda": Test(lambda c: classical.likelihood_ratio(*c), textbook.categories),
    "hump": Test(lambda c: scan.surprise(c[0], c[1], c[1].sum()).max(axis=1)),
    "gap": Test(lambda c: -scan.surprise(c[0], c[1], c[1].sum()).min(axis=1)),
}
CATEGORICAL_BATTERY = ["pearson", "hump", "gap"]
