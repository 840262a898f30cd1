"""Tables as the statistics see them: standardised rows, so that units never matter."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from gofkit.core.batches import in_threads
from gofkit.core.observations import Observations
from gofkit.models.multinormal import Multinormal, MultinormalFit, whiten

TILE = (128, 512)  # rows by rows; such a tile of pairs stays in cache


def whitened(values: np.ndarray) -> tuple[Observations, np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """A table as a batch of one, the triangle that undoes its whitening, and the map back to its units."""
    (y, triangle), mean = whiten(values), values.mean(axis=0)
    return Observations(np.ascontiguousarray(y.T)[None]), triangle, lambda rows: rows @ triangle + mean


class TableResiduals:
    """A batch of tables, as (sample, column, row), each standardised by its own fit."""

    def __init__(
        self, fit: MultinormalFit, y: Observations, to_data: Callable = np.asarray, *, precise: bool = False
    ) -> None:
        """`precise` is for the one value that is reported, which can afford all pairs in double precision."""
        self.fit, self.y, self.precise = fit, fit.standardized, precise
        _, self.dimension, self.n = self.y.shape
        # Single precision is far finer than Monte Carlo error, until many columns make kernels underflow.
        self.dtype = np.float64 if precise or self.dimension > 30 else np.float32
        self._whitened, self._to_data = y.values, to_data

    @cached_property
    def sample(self) -> np.ndarray:
        """The tables in the data's units, as (sample, row, column)."""
        return self._to_data(self._whitened.mT)

    @cached_property
    def squares(self) -> np.ndarray:
        """Each row's squared Mahalanobis distance from the mean."""
        return np.einsum("bdn,bdn->bn", self.y, self.y).astype(float)


def residuals_of(values: np.ndarray, *, precise: bool = False) -> TableResiduals:
    y, _, to_data = whitened(values)
    return TableResiduals(Multinormal().fit(y), y, to_data, precise=precise)


def pair_sum(kernel: Callable[[np.ndarray], np.ndarray], left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The sum over i ≠ j of `kernel(left[i] · right[j])`, one tile of the symmetric matrix at a time."""
    left, n, (height, width) = np.ascontiguousarray(left.mT), right.shape[2], TILE
    ones = np.ones(height * min(width, n), right.dtype)

    def strip(top: int) -> np.ndarray:
        block, total = left[:, top : top + height], np.zeros(len(left))
        for start in range(top, n, width):
            tile = kernel(block @ right[:, :, start : start + width])
            if start == top:  # The strip's own pairs are here in both orders, and the others in one.
                own = tile[:, :, : block.shape[1]]
                np.einsum("bii->bi", own)[:] = 0
                own *= 0.5
            total += 2 * (tile.reshape(len(tile), -1) @ ones[: tile[0].size])  # faster than `sum`
        return total

    one_large_sample = len(right) == 1 and n > 2 * width
    return np.sum(list((in_threads if one_large_sample else map)(strip, range(0, n, height))), axis=0)


def distance_sum(kernel: Callable[[np.ndarray], np.ndarray], y: np.ndarray, factor: float) -> np.ndarray:
    """The sum over i ≠ j of `kernel(factor * squared distance)`."""
    squares = np.einsum("bdn,bdn->bn", y, y)[:, None]
    ones = np.ones_like(squares)
    left, right = np.hstack([y, squares, ones]), np.hstack([-2 * y, ones, squares])
    return pair_sum(kernel, float(factor) * left, right)
