"""Comparing counts with their expectations."""

from typing import Any

import numpy as np
from scipy import special

from gofkit.core.residuals import TINY


def pearson_cells(n: float) -> int:
    """The number of cells in R's `pearson.test`."""
    return int(np.ceil(2 * n**0.4))


def chi_squared(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return ((observed - expected) ** 2 / expected).sum(axis=-1)


def likelihood_ratio(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The G statistic: twice the log of the likelihood ratio of the counts."""
    return 2 * special.rel_entr(observed, np.maximum(expected, TINY)).sum(axis=-1)


def signed_root(observed: Any, expected: Any, n: float) -> np.ndarray:
    """The signed root of the binomial likelihood ratio: about standard normal, and positive for an excess."""
    observed = np.clip(observed, 0, n)  # Rounding error can take a count outside these bounds.
    expected = np.clip(expected, 1e-12, n * (1 - 1e-12))
    ratio = special.rel_entr(observed, expected) + special.rel_entr(n - observed, n - expected)
    return np.sign(observed - expected) * np.sqrt(2 * np.maximum(ratio, 0))


def seen_and_expected(observed: float, expected: float) -> str:
    amount = f"{expected:,.0f}" if expected >= 9.5 else f"{expected:.2g}"
    return f"{observed:,.0f} seen, {amount if expected >= 0.001 else 'almost none'} expected"
