"""The restricted log-likelihood (REML) of a linear model's errors, under each of some correlations.

It allows for what the fit has taken from the residuals. `columns` hold the design, and last the residuals.
"""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from scipy import fft

BANDS = 40  # Frequencies are cut into so many equal bands, and as many that widen. Each has one variance.
MOST_VALUES = 10_000_000  # in the products of either kind of band, so that a wide design has fewer
QUIETEST = 1e-3  # A floor for the variances, which rounding error could take below 0.


def of_series(columns: np.ndarray, correlations: np.ndarray) -> np.ndarray:
    """For each row of correlations, from lag 1. The cosines of a steady process are nearly independent."""
    waves, edges = fft.dct(columns, axis=0, norm="ortho"), _bands(*columns.shape)
    in_bands = np.stack([waves[first:last].T @ waves[first:last] for first, last in pairwise(edges)])
    variances = _variances(correlations, edges)
    products = (np.tensordot(1 / each, in_bands, 1) for each in variances)
    return _restricted(products, len(columns)) - np.log(variances) @ np.diff(edges) / 2


def whitened(columns: np.ndarray, correlations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Residuals that are independent if these correlations are right. Noise replaces what the fit took."""
    edges = _bands(len(columns))
    sizes = np.sqrt(_variances(correlations, edges)).repeat(np.diff(edges))
    basis = np.linalg.qr(fft.dct(columns, axis=0, norm="ortho") / sizes[:, None]).Q
    n, rank = len(columns), columns.shape[1] - 1
    return fft.idct(basis @ np.r_[rng.standard_normal(rank), np.sqrt(n - rank)], norm="ortho")


def of_groups(columns: np.ndarray, groups: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """For each pair of the groups' share of the variance, and the correlation of neighbours within one."""
    order = groups.argsort(kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    # The last column is a group's effect. Taking a part of the row before from each makes them independent.
    rows = np.column_stack([columns, np.ones(len(groups))])[order]
    before = np.roll(rows, 1, axis=0)
    likelihood = np.empty(len(candidates))
    for decay in np.unique(decays := candidates[:, 1].round(2)):
        white = (rows - decay * before) / np.sqrt(1 - decay**2)
        white[starts] = rows[starts]
        sums = np.add.reduceat(white * white[:, -1:], starts)
        whole, sums, sizes = white[:, :-1].T @ white[:, :-1], sums[:, :-1], sums[:, -1]
        shares = candidates[decays == decay, :1]
        ratios = shares / (1 - shares)
        products = (whole - (sums.T * ratio / (1 + ratio * sizes)) @ sums for ratio in ratios)
        determinant = np.log1p(ratios * sizes).sum(axis=1) + (len(rows) - len(starts)) * np.log1p(-(decay**2))
        likelihood[decays == decay] = _restricted(products, len(rows)) - determinant / 2
    return likelihood


def _bands(n: int, width: int = 1) -> np.ndarray:
    """Their edges. They are narrow among the slow cosines, where a variance changes fastest."""
    count = int(np.clip(MOST_VALUES // width**2, 3, BANDS))
    return np.unique(np.r_[np.geomspace(1, n, count), np.linspace(0, n, count)].round()).astype(int)


def _variances(correlations: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The spectrum, in the middle of each band."""
    frequencies = np.pi * (edges[:-1] + edges[1:] - 1) / 2 / edges[-1]
    lags = np.arange(1, correlations.shape[-1] + 1)
    return np.maximum(1 + 2 * correlations @ np.cos(lags[:, None] * frequencies), QUIETEST)


def _restricted(products: Iterable[np.ndarray], n: int) -> np.ndarray:
    """From the whitened columns' products. The correlations' own determinant is left to the caller."""
    logs = np.array([np.log(np.linalg.cholesky(each).diagonal()) for each in products])
    return -logs[:, :-1].sum(axis=1) - (n - logs.shape[1] + 1) * logs[:, -1]
