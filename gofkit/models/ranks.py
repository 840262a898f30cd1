"""Which order statistics stand for a sample.

A large sample is represented by about 15 * sqrt(n) of them: every one in the far tails, and evenly spaced
ones inside. They can be drawn directly, so a simulation costs O(sqrt n). The data are thinned to the same
ranks before they are compared with the simulations, so the p-value stays exact.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

THIN_ABOVE = 1_500
WHOLE_TAIL = 64


@dataclass(frozen=True, eq=False)
class Ranks:
    n: int
    ranks: np.ndarray  # counting from 1

    @classmethod
    def every(cls, n: int) -> "Ranks":
        return cls(n, np.arange(1, n + 1))

    @classmethod
    def thinned(cls, n: int, above: int = THIN_ABOVE) -> "Ranks":
        if n <= above:
            return cls.every(n)
        *strides, widest = 2 ** np.arange(round(np.log2(np.sqrt(n) / 12)) + 1)
        parts = [np.arange(widest, n + 1, widest)]
        for stride in strides:
            tail = stride * np.arange(WHOLE_TAIL)
            parts += [stride + tail, n // stride * stride - tail]
        return cls(n, np.unique(np.concatenate(parts)))

    @property
    def complete(self) -> bool:
        return len(self.ranks) == self.n

    @cached_property
    def padded(self) -> np.ndarray:
        """With ranks 0 and n + 1 for the ends of the model's range."""
        return np.r_[0, self.ranks, self.n + 1]

    @cached_property
    def weights(self) -> np.ndarray:
        """How many values each rank stands for. They sum to n."""
        return np.ones(self.n) if self.complete else (self.padded[2:] - self.padded[:-2]) / 2

    def pick(self, ordered: np.ndarray) -> np.ndarray:
        """The data as a batch of one."""
        return (ordered if self.complete else ordered[self.ranks - 1])[None]

    def uniforms(self, rng: np.random.Generator, size: int) -> np.ndarray:
        """These order statistics of uniform samples, from their gamma-distributed spacings."""
        sums = rng.standard_gamma(np.diff(self.padded), (size, len(self.ranks) + 1)).cumsum(axis=1)
        return sums[:, :-1] / sums[:, -1:]


@dataclass(frozen=True)
class Ties:
    """The runs of equal values in a batch of sorted samples, padded to a rectangle with empty runs."""

    values: np.ndarray
    counts: np.ndarray
    run: np.ndarray  # for each point, its run's index into the flattened rectangle

    @classmethod
    def of(cls, x: np.ndarray, weights: np.ndarray) -> "Ties":
        run = np.zeros(x.shape, dtype=np.intp)
        np.cumsum(x[:, 1:] != x[:, :-1], axis=1, out=run[:, 1:])
        width = int(run[:, -1].max()) + 1
        run += width * np.arange(len(x))[:, None]
        values = np.repeat(x[:, -1:], width, axis=1)
        values.ravel()[run] = x
        counts = np.bincount(run.ravel(), np.broadcast_to(weights, x.shape).ravel(), values.size)
        return cls(values, counts.reshape(values.shape), run)

    def spread(self, low: np.ndarray, high: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Each run's points, evenly spaced from its `low` to its `high`."""
        share = (weights.cumsum() - weights / 2) - (self.counts.cumsum(axis=1) - self.counts).take(self.run)
        return low.take(self.run) + share * ((high - low) / np.maximum(self.counts, 1)).take(self.run)
