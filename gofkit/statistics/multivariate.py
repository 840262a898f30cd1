"""Statistics of multivariate normality. Each sees only the standardised rows, so units never matter."""

from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
from scipy import linalg, special

from gofkit.models.curves import pointwise_band
from gofkit.montecarlo import in_threads

TILE = (128, 512)
ALL_PAIRS_SIMULATED = 800  # Rows. Past it, BHEP statistics are ranked by an estimate that costs O(n).
ALL_PAIRS = 20_000  # Past it, the value that is reported is an estimate too, and energy is refused.


def whiten(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows y with identity covariance (divisor n), and the triangle with `x - mean = y @ triangle`."""
    centred = x - x.mean(axis=0)
    scale = centred.std(axis=0)
    q, r = linalg.qr(centred / scale, mode="economic", overwrite_a=True)
    signs = np.sign(np.diag(r)) * np.sqrt(len(x))
    return q * signs, r / signs[:, None] * scale


def radii_law(n: int, dimension: int) -> tuple[float, float]:
    """The Beta parameters of `Rows.squares / (n - 1)` under normality."""
    return dimension / 2, (n - dimension - 1) / 2


def radii_band(radii: np.ndarray, dimension: int) -> pd.DataFrame:
    """The squared radii's Q-Q curve against their Beta law, with a pointwise 95% band."""
    return pointwise_band(lambda u: special.betaincinv(*radii_law(len(radii), dimension), u), np.sort(radii))


class Rows:
    """A batch of well-conditioned samples, as (sample, column, row), each standardised by its own fit."""

    def __init__(self, x: np.ndarray, *, simulated: bool = True) -> None:
        _, self.dimension, self.n = x.shape
        x = x - x.mean(axis=2, keepdims=True)
        variances, axes = np.linalg.eigh(x @ x.mT / self.n)
        self.failed = variances[:, 0] < 1e-12
        self.y = (axes / np.sqrt(np.maximum(variances, 1e-12))[:, None, :]) @ axes.mT @ x
        self.simulated = simulated
        # Single precision is far finer than Monte Carlo error, until many columns make kernels underflow.
        self.dtype = np.float32 if simulated and self.dimension <= 20 else np.float64

    @cached_property
    def squares(self) -> np.ndarray:
        """Each row's squared Mahalanobis distance from the mean."""
        return np.einsum("bdn,bdn->bn", self.y, self.y)

    def pair_sum(self, kernel: Callable[..., np.ndarray], left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """The sum over i ≠ j of `kernel(left[i] · right[j])`, one tile of the symmetric matrix at a time."""
        left, right = np.ascontiguousarray(left.mT, self.dtype), right.astype(self.dtype)
        height, width = TILE

        def strip(top: int) -> np.ndarray:
            block = left[:, top : top + height]
            square = kernel(block @ right[:, :, top : top + height])
            np.einsum("bii->bi", square)[:] = 0
            total = square.sum(axis=(1, 2)).astype(float)
            for start in range(top + height, self.n, width):
                total += 2 * kernel(block @ right[:, :, start : start + width]).sum(axis=(1, 2))
            return total

        return np.sum(list((map if self.simulated else in_threads)(strip, range(0, self.n, height))), axis=0)

    def distance_sum(self, kernel: Callable[..., np.ndarray], factor: float) -> np.ndarray:
        """The sum over i ≠ j of `kernel(factor * squared distance)`."""
        squares = self.squares[:, None]
        ones = np.ones_like(squares)
        left, right = np.hstack([self.y, squares, ones]), np.hstack([-2 * self.y, ones, squares])
        return self.pair_sum(kernel, factor * left, right)


def henze_zirkler_bandwidth(rows: Rows) -> float:
    return ((2 * rows.dimension + 1) * rows.n / 4) ** (1 / (rows.dimension + 4)) / np.sqrt(2)


def second_bandwidth(rows: Rows) -> float:
    """Finer than Henze-Zirkler's in few dimensions, for clusters; coarser in many, where rows are sparse."""
    return 2 * henze_zirkler_bandwidth(rows) if rows.dimension <= 4 else 2 / np.sqrt(rows.dimension)


def bhep_varying(rows: Rows, beta: float) -> np.ndarray:
    """The BHEP statistic less its constant terms, which in many dimensions would swallow it."""
    if rows.n > (ALL_PAIRS_SIMULATED if rows.simulated else ALL_PAIRS):
        frequencies = int(np.clip(200_000 // rows.n, 32, 256)) if rows.simulated else 1_024
        return _bhep_estimate(rows, beta, frequencies) - _bhep_constant(rows, beta)
    pairs = rows.distance_sum(lambda tile: np.exp(tile, out=tile), -(beta**2) / 2)
    centre = np.exp(-(beta**2) / (2 + 2 * beta**2) * rows.squares).sum(axis=1)
    return pairs / rows.n - 2 * (1 + beta**2) ** (-rows.dimension / 2) * centre


def bhep(rows: Rows, beta: float) -> np.ndarray:
    return bhep_varying(rows, beta) + _bhep_constant(rows, beta)


def _bhep_constant(rows: Rows, beta: float) -> float:
    return 1 + rows.n * (1 + 2 * beta**2) ** (-rows.dimension / 2)


def _bhep_estimate(rows: Rows, beta: float, count: int) -> np.ndarray:
    """BHEP is n times the mean squared error of the characteristic function, over normal frequencies.

    This takes the mean over `count` of them: the same ones, a fixed quadrature rule, for every sample.
    For ranking, it also takes at most `ALL_PAIRS` evenly spaced rows.
    """
    frequencies = np.random.default_rng(0).normal(0, beta, (count, rows.dimension)).astype(np.float32)
    every = -(-rows.n // ALL_PAIRS) if rows.simulated else 1
    y = rows.y[:, :, ::every].astype(np.float32)
    n, block = y.shape[2], max(256, 65_536 // count)
    total = np.zeros((len(y), count), dtype=complex)
    for start in range(0, n, block):
        for sample, sums in zip(y, total, strict=True):
            phases = frequencies @ sample[:, start : start + block]
            sums += np.cos(phases).sum(axis=1) + 1j * np.sin(phases).sum(axis=1)
    return rows.n * (np.abs(total / n - np.exp(-(frequencies**2).sum(axis=1) / 2)) ** 2).mean(axis=1)


def energy(rows: Rows) -> np.ndarray:
    """Székely and Rizzo's, with the covariance's divisor n - 1."""
    n, d = rows.n, rows.dimension
    if n > ALL_PAIRS:
        raise ValueError(f"the energy test compares all pairs of rows, and is limited to {ALL_PAIRS:,} rows")
    shrink = (n - 1) / n
    length = np.sqrt(2) * np.exp(special.gammaln((d + 1) / 2) - special.gammaln(d / 2))
    # The mean distance to a normal point is smooth in the radius, and a spline is far quicker than 1F1.
    radii = np.sqrt(shrink * rows.squares)
    to_normal = length * _mean_distance(n, d)(radii).sum(axis=1)
    pairs = rows.distance_sum(lambda tile: np.sqrt(np.abs(tile, out=tile), out=tile), shrink)
    return 2 * to_normal - n * np.sqrt(2) * length - pairs / n


@lru_cache(maxsize=1)
def _mean_distance(n: int, dimension: int) -> Callable[[np.ndarray], np.ndarray]:
    from scipy.interpolate import CubicSpline

    radii = np.sinh(np.linspace(0, np.arcsinh(np.sqrt(n)), 2_000))
    return CubicSpline(radii, special.hyp1f1(-0.5, dimension / 2, -(radii**2) / 2))


def mardia_skewness(rows: Rows) -> np.ndarray:
    """b1: the sum of the squared third moments, or over pairs of rows where that is less work."""
    y = rows.y.astype(rows.dtype, copy=False)
    if rows.dimension**2 > rows.n:
        return (
            rows.pair_sum(lambda tile: tile * tile * tile, y, y) + (rows.squares**3).sum(axis=1)
        ) / rows.n**2
    total = np.zeros(len(y))
    for a in range(rows.dimension):
        squared = (((y[:, a:] * y[:, a : a + 1]) @ y.mT) ** 2).sum(axis=2)
        total += 2 * squared.sum(axis=1) - squared[:, 0]
    return total / rows.n**2


def mardia_kurtosis(rows: Rows) -> np.ndarray:
    return (rows.squares**2).mean(axis=1)


def largest_radius(rows: Rows) -> np.ndarray:
    return rows.squares.max(axis=1) / (rows.n - 1)


def henze_zirkler_pvalue(statistic: float, rows: Rows) -> float:
    """Henze and Zirkler's lognormal approximation."""
    b, d = henze_zirkler_bandwidth(rows) ** 2, rows.dimension
    a, w = 1 + 2 * b, (1 + b) * (1 + 3 * b)
    mean = 1 - a ** (-d / 2) * (1 + d * b / a + d * (d + 2) * b**2 / (2 * a**2))
    variance = (
        2 * (1 + 4 * b) ** (-d / 2)
        + 2 * a ** (-d) * (1 + 2 * d * b**2 / a**2 + 3 * d * (d + 2) * b**4 / (4 * a**4))
        - 4 * w ** (-d / 2) * (1 + 3 * d * b**2 / (2 * w) + d * (d + 2) * b**4 / (2 * w**2))
    )
    spread = np.log1p(variance / mean**2)
    estimated = rows.n > ALL_PAIRS
    return np.nan if estimated else special.ndtr((np.log(mean / statistic) - spread / 2) / np.sqrt(spread))


def mardia_skewness_pvalue(b1: float, rows: Rows) -> float:
    """As R's psych has it, which divides the covariance by n - 1."""
    n, d = rows.n, rows.dimension
    return special.chdtrc(d * (d + 1) * (d + 2) / 6, n * b1 * (1 - 1 / n) ** 3 / 6)


def mardia_kurtosis_pvalue(b2: float, rows: Rows) -> float:
    n, expected = rows.n, rows.dimension * (rows.dimension + 2)
    return 2 * special.ndtr(-abs(b2 * (1 - 1 / n) ** 2 - expected) / np.sqrt(8 * expected / n))
