"""The classical statistics of one variable, on R's scales."""

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy import special

from gofkit.models.model import TINY
from gofkit.statistics.scores import Scores

# Royston (1992): corrections, in powers of 1/sqrt(n), to the two outermost Shapiro-Wilk coefficients.
OUTERMOST = (
    (0, 0.221157, -0.147981, -2.071190, 4.434685, -2.706056),
    (0, 0.042981, -0.293762, -1.752461, 5.682633, -3.582633),
)


def shapiro_wilk_shortfall(s: Scores) -> np.ndarray:
    """1 - W."""
    a = special.ndtri((s.ranks.ranks - 0.375) / (s.n + 0.25))
    a /= np.sqrt(s.weights @ a**2)
    ends = 2 if s.n > 5 else 1
    outer = -a[:ends] + [polyval(s.n**-0.5, coefficients) for coefficients in OUTERMOST[:ends]]
    a *= np.sqrt((1 - 2 * outer @ outer) / (1 - 2 * a[:ends] @ a[:ends]))
    a[:ends], a[-ends:] = -outer, outer[::-1]
    a -= s.weights @ a / s.n
    return 1 - np.einsum("ij,j->i", s.z, a * s.weights) ** 2 / (s.weights @ a**2 * s.n * s.moments[1])


def anderson_darling(s: Scores) -> np.ndarray:
    below = (2 * s.ranks.ranks - 1) / s.n
    lower, upper = (np.log(np.maximum(tail, TINY)) for tail in s.tails)
    return -s.n - lower @ (below * s.weights) - upper @ ((2 - below) * s.weights)


def cramer_von_mises(s: Scores) -> np.ndarray:
    return 1 / (12 * s.n) + (s.u - (s.ranks.ranks - 0.5) / s.n) ** 2 @ s.weights


def kolmogorov_smirnov(s: Scores) -> np.ndarray:
    return np.abs(s.u - (s.ranks.ranks - 0.5) / s.n).max(axis=1) + 0.5 / s.n


def pearson_cells(n: int) -> int:
    return int(np.ceil(2 * n**0.4))


def pearson(s: Scores) -> np.ndarray:
    """On Moore's equiprobable cells."""
    cells = pearson_cells(s.n)
    # Laid end to end, the whole batch is one rising curve of rank against probability.
    offsets = 2.0 * np.arange(len(s.u))[:, None]
    curve = np.pad(np.nan_to_num(s.u), ((0, 0), (1, 1)), constant_values=(-0.1, 1.1)) + offsets
    edges = np.arange(1, cells) / cells - 1e-12 + offsets
    below = np.interp(edges, curve.ravel(), np.tile(s.ranks.padded, len(curve))) // 1
    return chi_squared(np.diff(below, prepend=0, append=s.n), np.array(s.n / cells))


def chi_squared(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return ((observed - expected) ** 2 / expected).sum(axis=-1)


def likelihood_ratio(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """G."""
    return 2 * special.rel_entr(observed, np.maximum(expected, TINY)).sum(axis=-1)
