"""The BHEP statistic (Baringhaus, Henze, Epps and Pulley), of which Henze-Zirkler is one bandwidth.

It is a sum over all pairs of rows, and also n times the mean squared error of the characteristic function
over normal frequencies. For many rows, we rank an estimate: from the pairs of some rows, or from some of the
frequencies, whichever adds the less variance for the same work.
"""

from functools import lru_cache

import numpy as np
from scipy import special

from gofkit.assessment.table.rows import TableResiduals, distance_sum

ALL_PAIRS = 800  # Rows. All their pairs are the work that one simulation gets.
MOST_ROWS = 20_000  # An estimate uses no more, and past it the value that is reported is an estimate too.
WAVES = 200_000  # Rows times frequencies: as much work as those pairs, at a sine and a cosine each.
FEWEST_FREQUENCIES, PRECISE_FREQUENCIES = 32, 1_024


def henze_zirkler_bandwidth(rows: TableResiduals) -> float:
    return ((2 * rows.dimension + 1) * rows.n / 4) ** (1 / (rows.dimension + 4)) / np.sqrt(2)


def second_bandwidth(rows: TableResiduals) -> float:
    """Finer than Henze-Zirkler's in few dimensions, for clusters; coarser in many, where rows are sparse."""
    return 2 * henze_zirkler_bandwidth(rows) if rows.dimension <= 4 else 2 / np.sqrt(rows.dimension)


def varying_part(rows: TableResiduals, beta: float) -> np.ndarray:
    """The statistic less its constant terms, which in many dimensions would swallow it."""
    n, d, b = rows.n, rows.dimension, beta**2
    if n <= (MOST_ROWS if rows.precise else ALL_PAIRS):
        return _from_pairs(rows, beta, np.arange(n))
    if rows.precise:
        return _from_frequencies(rows.y, beta, PRECISE_FREQUENCIES) - constant_part(rows, beta)
    one_pair = (1 + 4 * b) ** (-d / 2) - 2 * ((1 + b) * (1 + 3 * b)) ** (-d / 2) + (1 + 2 * b) ** -d
    used = min(n, MOST_ROWS)
    frequencies = max(WAVES // used, FEWEST_FREQUENCIES)
    if 2 * one_pair * ((used / ALL_PAIRS) ** 2 - 1) < _null_moments(d, b)[0] ** 1.5 / frequencies:
        return _from_pairs(rows, beta, _shuffled(n)[:ALL_PAIRS])
    y = rows.y if n == used else rows.y.take(_shuffled(n), axis=2)
    return _from_frequencies(y, beta, frequencies) - constant_part(rows, beta)


def constant_part(rows: TableResiduals, beta: float) -> float:
    return 1 + rows.n * (1 + 2 * beta**2) ** (-rows.dimension / 2)


def henze_zirkler_pvalue(statistic: float, rows: TableResiduals) -> float:
    """Henze and Zirkler's lognormal approximation."""
    if rows.n > MOST_ROWS:
        return np.nan
    mean, variance = _null_moments(rows.dimension, henze_zirkler_bandwidth(rows) ** 2)
    spread = np.log1p(variance / mean**2)
    return special.ndtr((np.log(mean / statistic) - spread / 2) / np.sqrt(spread))


def _from_pairs(rows: TableResiduals, beta: float, some: np.ndarray) -> np.ndarray:
    """From the pairs among `some` of the rows."""
    n, m, b = rows.n, len(some), beta**2
    y = rows.y.take(some, axis=2).astype(rows.dtype, copy=False)
    pairs = distance_sum(lambda tile: np.exp(tile, out=tile), y, -b / 2)
    # Each row's mean kernel with a normal partner.
    alone = (1 + b) ** (-rows.dimension / 2) * np.exp(-b / (2 + 2 * b) * rows.squares)
    if m < n:  # That part of the sum is known for all pairs, so only the rest is scaled up.
        rest = pairs - 2 * (m - 1) * alone[:, some].sum(axis=1)
        pairs = rest * (n * (n - 1) / (m * (m - 1))) + 2 * (n - 1) * alone.sum(axis=1)
    return pairs / n - 2 * alone.sum(axis=1)


def _from_frequencies(y: np.ndarray, beta: float, count: int) -> np.ndarray:
    """The same frequencies, a fixed quadrature rule, serve every sample."""
    _, d, n = y.shape
    frequencies = _frequencies(beta, count, d)
    y, block = y.astype(np.float32, copy=False), max(256, 65_536 // count)
    total = np.zeros((len(y), count), dtype=complex)
    for start in range(0, n, block):
        for sample, sums in zip(y, total, strict=True):
            phases = frequencies @ sample[:, start : start + block]
            ones = np.ones(phases.shape[1], np.float32)  # A product with them is faster than `sum`.
            sums += np.cos(phases) @ ones + 1j * (np.sin(phases) @ ones)
    return n * (np.abs(total / n - np.exp(-(frequencies**2).sum(axis=1) / 2)) ** 2).mean(axis=1)


def _null_moments(d: int, b: float) -> tuple[float, float]:
    """The statistic's limiting mean and variance, for a squared bandwidth b (Henze and Zirkler 1990)."""
    a, w = 1 + 2 * b, (1 + b) * (1 + 3 * b)
    mean = 1 - a ** (-d / 2) * (1 + d * b / a + d * (d + 2) * b**2 / (2 * a**2))
    variance = (
        2 * (1 + 4 * b) ** (-d / 2)
        + 2 * a ** (-d) * (1 + 2 * d * b**2 / a**2 + 3 * d * (d + 2) * b**4 / (4 * a**4))
        - 4 * w ** (-d / 2) * (1 + 3 * d * b**2 / (2 * w) + d * (d + 2) * b**4 / (2 * w**2))
    )
    return mean, variance


@lru_cache(maxsize=4)
def _frequencies(beta: float, count: int, dimension: int) -> np.ndarray:
    return np.random.default_rng(0).normal(0, beta, (count, dimension)).astype(np.float32)


@lru_cache(maxsize=2)
def _shuffled(n: int) -> np.ndarray:
    """Rows in an order that has nothing to do with the file's, where neighbours may be alike."""
    return np.random.default_rng(0).permutation(n)[:MOST_ROWS]
