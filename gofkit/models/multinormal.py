"""The multivariate normal. A batch of tables is an array of (sample, column, row)."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from gofkit.core.observations import Observations
from gofkit.core.seeds import single_normals

MANY_ROWS = 800  # So many are always well conditioned, and single precision halves their cost.


def whiten(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows y with identity covariance (divisor n), and the triangle with `x - mean = y @ triangle`."""
    centred = x - x.mean(axis=0)
    scale = centred.std(axis=0)
    q, r = linalg.qr(centred / scale, mode="economic", overwrite_a=True)
    signs = np.sign(np.diag(r)) * np.sqrt(len(x))
    return q * signs, r / signs[:, None] * scale


def radii_distribution(n: int, dimension: int) -> tuple[float, float]:
    """The Beta parameters of a row's squared Mahalanobis distance over n - 1, under normality."""
    return dimension / 2, (n - dimension - 1) / 2


@dataclass(frozen=True)
class MultinormalFit:
    standardized: np.ndarray  # each sample's rows, with mean 0 and identity covariance
    ok: np.ndarray

    @property
    def params(self) -> dict[str, np.ndarray]:
        return {}

    def simulate(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        """Standard normal rows: no statistic depends on the mean or the covariance."""
        size, n = shape
        tables = size, self.standardized.shape[1], n
        return single_normals(rng, tables) if n > MANY_ROWS else rng.standard_normal(tables)


class Multinormal:
    """It takes well-conditioned samples: simulations, or data that `whiten` has been through."""

    def fit(self, y: Observations) -> MultinormalFit:
        x = y.values - y.values.mean(axis=2, keepdims=True)
        variances, axes = np.linalg.eigh(x @ x.mT / x.shape[2])
        least = 1e-12  # Coarse rounding can make a simulated column constant.
        whitening = (axes / np.sqrt(np.maximum(variances, least))[:, None, :]) @ axes.mT
        return MultinormalFit(whitening @ x, variances[:, 0] >= least)
