"""The statistics that `tests=` chooses."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from threading import Lock
from typing import Any

import numpy as np

from gofkit.core.protocols import Statistic
from gofkit.names import by_label, unknown

_ONE_AT_A_TIME = Lock()  # Users' functions need not be safe in threads.


def choose(tests: Any, statistics: Iterable[Statistic], default: list[str]) -> list[Statistic]:
    """From names of `statistics`, other `Statistic`s and plain functions: one, a list, or a dict by label.

    The name "default" stands for the whole default battery.
    """
    catalogue = {statistic.name: statistic for statistic in statistics}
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
    samples = residuals.sample
    with _ONE_AT_A_TIME:
        results = [
            function(sample.copy()) if ok else np.nan  # a copy, since a function may sort in place
            for sample, ok in zip(samples, np.broadcast_to(residuals.fit.ok, len(samples)), strict=True)
        ]
    return np.array([*map(_misfit, results)], dtype=float)


def _misfit(result: Any) -> Any:
    """A SciPy test counts by -log10 of its p-value, since its statistic may be smaller for a worse fit."""
    if getattr(result, "pvalue", None) is not None:
        return -np.log10(np.maximum(result.pvalue, 1e-300))
    return getattr(result, "statistic", result)
