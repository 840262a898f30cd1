"""A batch of samples, as they were recorded.

An observation is an interval: a point if it is exact, a cell if it is rounded or a count, and open at one
end if it is censored. So all of these share one likelihood, and one kind of residual.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gofkit.core.ranks import Ranks

Tails = tuple[np.ndarray, np.ndarray]  #: P(X ≤ x) and P(X > x)
Cdf = Callable[[np.ndarray], Tails]


@dataclass(frozen=True)
class Intervals:
    """What is known of each true value: `low < x ≤ high`, or x itself where the two are equal."""

    low: np.ndarray
    high: np.ndarray
    counts: np.ndarray  # how many observations share each interval
    #: Where sorted, tied values share disjoint cells: each value's index into the flattened arrays.
    cell_of: np.ndarray | None = None


@dataclass(frozen=True)
class Observations:
    """What a model is fitted to. Most models need only `values`."""

    values: np.ndarray  #: (samples, observations). For an interval, a typical value in it.
    #: Set if the samples are sorted, as a variable's are; they then hold only these order statistics.
    ranks: Ranks | None = None
    intervals: Intervals | None = None  #: None if every value is exact.
    grid: Any = None  #: The `Grid` that the exact values were rounded to, if any.
    places: np.ndarray | None = None  #: Each row's index into its sorted sample, if a statistic needs it.
    #: What thinning skips: each sample's tightest cluster and widest spacing, in expected values.
    finest: np.ndarray | None = None
    #: With preferred digits: from the true values' tails to the recorded ones', before and after each value.
    recorded_tails: Callable[[Cdf], tuple[Tails, Tails]] | None = None

    @classmethod
    def in_order(cls, x: np.ndarray) -> "Observations":
        """Whole samples, sorted in a way that remembers the order of their rows."""
        order = x.argsort(axis=1, kind="stable")
        return cls(np.take_along_axis(x, order, 1), Ranks.every(x.shape[1]), places=order.argsort(axis=1))

    def __len__(self) -> int:
        return len(self.values)

    @property
    def step(self) -> float:
        """The width of the finest rounding cell; 0 if there is none, or the grid was transformed."""
        return self.grid.step if self.grid and not self.grid.transform else 0.0

    @cached_property
    def weights(self) -> np.ndarray:
        """How many observations each column of `values` stands for."""
        return self.ranks.weights if self.ranks else np.ones(self.values.shape[-1])


def distinct(x: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each sorted row's distinct values and their counts, padded with empty ones, and `cell_of`."""
    cell_of = np.zeros(x.shape, dtype=np.intp)
    np.cumsum(x[:, 1:] != x[:, :-1], axis=1, out=cell_of[:, 1:])
    width = int(cell_of[:, -1].max()) + 1
    cell_of += width * np.arange(len(x))[:, None]
    values = np.repeat(x[:, -1:], width, axis=1)
    values.ravel()[cell_of] = x
    counts = np.bincount(cell_of.ravel(), np.broadcast_to(weights, x.shape).ravel(), values.size)
    return values, counts.reshape(values.shape), cell_of
