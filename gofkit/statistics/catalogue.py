"""Every statistic by name, the default batteries, and the choice that `tests=` makes among them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from threading import Lock
from typing import Any

import numpy as np

from gofkit.ceda import bins
from gofkit.core.protocols import Statistic
from gofkit.names import by_label, unknown
from gofkit.statistics import categorical, classical, multivariate, outliers, scan, shape, textbook

# Users' functions need not be safe in threads, and gain nothing from them.
_ONE_AT_A_TIME = Lock()


def _by_name(statistics: Iterable[Statistic]) -> dict[str, Statistic]:
    return {statistic.name: statistic for statistic in statistics}


_classical = partial(Statistic, report_raw=True, thinnable=True)

UNIVARIATE = _by_name(
    [
        _classical(
            "shapiro_wilk",
            classical.shapiro_wilk_shortfall,
            weight=3,  # It is the best single test against smooth departures, which are the usual ones.
            report=lambda shortfall, r: 1 - shortfall,
            textbook=textbook.shapiro_wilk,
        ),
        _classical("pearson", classical.pearson, textbook=textbook.pearson),
        _classical("kolmogorov_smirnov", classical.kolmogorov_smirnov, textbook=textbook.kolmogorov_smirnov),
        _classical("anderson_darling", classical.anderson_darling, textbook=textbook.anderson_darling),
        _classical("cramer_von_mises", classical.cramer_von_mises, textbook=textbook.cramer_von_mises),
        Statistic("ceda", bins.discrepancy, thinnable=True),
        *(
            shape.LOCATION,
            shape.SPREAD,
            shape.SKEWNESS,
            shape.KURTOSIS,
            outliers.OUTLIER,
            scan.HUMP,
            scan.GAP,
        ),
    ]
)
UNIVARIATE_BATTERY = ["shapiro_wilk", "skewness", "kurtosis", "outlier", "hump", "gap"]

MULTIVARIATE = _by_name(multivariate.STATISTICS)
MULTIVARIATE_BATTERY = ["henze_zirkler", "bhep", "mardia_skewness", "mardia_kurtosis", "radii"]

CATEGORICAL = _by_name(categorical.STATISTICS)
CATEGORICAL_BATTERY = ["pearson", "hump", "gap"]


def choose(tests: Any, catalogue: Mapping[str, Statistic], default: list[str]) -> list[Statistic]:
    """From names, `Statistic`s and plain functions: one, a list, or a dict by label.

    The name "default" stands for the whole default battery.
    """
    tests = [tests] if isinstance(tests, str) else default if tests is None else tests
    if isinstance(tests, Iterable) and not isinstance(tests, Mapping):
        expanded = (each for test in tests for each in (default if test == "default" else [test]))
        tests = list(dict.fromkeys(expanded))
        if not tests:
            raise ValueError(f"tests is empty: choose from {', '.join(catalogue)}")
    chosen = []
    for label, test in by_label(tests, "tests").items():
        if isinstance(test, str) and test in catalogue:
            chosen.append(catalogue[test])
        elif isinstance(test, Statistic):
            if not 0 < test.weight < np.inf:
                raise ValueError(f"the weight of {label!r} must be a positive number, got {test.weight!r}")
            chosen.append(replace(test, name=label))
        elif callable(test):
            chosen.append(Statistic(label, partial(_on_each_sample, test)))
        else:
            raise unknown("test for these data named", test, catalogue)
    return chosen


def _on_each_sample(function: Callable, residuals: Any) -> np.ndarray:
    """SciPy's tests return an object, whose `statistic` is what counts."""
    with _ONE_AT_A_TIME:
        results = [
            function(sample.copy()) if ok else np.nan  # a copy, since a function may sort in place
            for sample, ok in zip(residuals.sample, _usable(residuals), strict=True)
        ]
    return np.array([getattr(result, "statistic", result) for result in results], dtype=float)


def _usable(residuals: Any) -> np.ndarray:
    fit = getattr(residuals, "fit", None)
    return np.broadcast_to(fit.ok if fit else True, len(residuals.sample))
