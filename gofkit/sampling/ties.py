"""What a sample's ties say about its recording, beyond the grid that they lie on."""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gofkit.sampling.grids import Grid

NEIGHBOURS = 4  # Distinct values on each side that set the local density.
LONE_HEAPS = 2  # So few heaps are a departure from the model. More are a way of recording.
RARE_TIES = 0.005  # As a share of the values. Fewer make no run long enough for a statistic to see.


@dataclass(frozen=True)
class Ties:
    """A sample's distinct values, and how often each was seen."""

    points: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, ordered: np.ndarray, counts: np.ndarray | None = None) -> "Ties":
        """Values that differ only by floating-point error are one."""
        spread = ordered[-1 - len(ordered) // 10] - ordered[len(ordered) // 10]
        noise = max(2 * np.spacing(abs(ordered[len(ordered) // 2])), 1e-10 * spread)
        noise = min(noise, 1e-4 * spread) if spread else noise
        apart = np.diff(ordered) > noise
        if (ordered[0] > 0 or ordered[-1] < 0) and ordered[-1] / ordered[0] > 1e6:  # tiny, but no noise
            apart |= ordered[1:] > 1.001 * ordered[:-1]
        if apart.all():
            return cls(ordered, np.broadcast_to(1.0, len(ordered)) if counts is None else counts * 1.0)
        starts = np.flatnonzero(np.r_[True, apart])
        often = np.diff(starts, append=len(ordered)) if counts is None else np.add.reduceat(counts, starts)
        return cls(ordered[starts], often.astype(float))

    @cached_property
    def n(self) -> float:
        return self.counts.sum()

    @cached_property
    def widespread(self) -> bool:
        """Whether there are more ties than a few heaps, or than chance leaves among millions of values."""
        repeats = self.n - len(self.points)
        return bool(repeats > RARE_TIES * self.n and np.count_nonzero(self.counts > 1) > LONE_HEAPS)

    @property
    def mostly_tied(self) -> bool:
        return len(self.points) <= self.n / 2

    @cached_property
    def ranks(self) -> np.ndarray:
        """The last rank of each distinct value."""
        return self.counts.cumsum()

    @cached_property
    def centre_and_spread(self) -> tuple[float, float]:
        """The median, and the SD of a normal law with the same central 80%."""
        low, middle, high = self.points[np.searchsorted(self.ranks, self.n * np.array([0.1, 0.5, 0.9]))]
        return middle, (high - low) / 2.563

    @cached_property
    def capped(self) -> np.ndarray:
        """The counts, with a heap far beyond its neighbours cut down to what chance could give."""
        padded = np.pad(self.counts, 2 * NEIGHBOURS)
        around = reduce(np.maximum, sliding_window_view(padded, 2 * NEIGHBOURS).T)
        largest = np.maximum(around[: len(self.counts)], around[-len(self.counts) :])
        return np.minimum(self.counts, 2 * largest + 1)

    def fills(self, grid: Grid) -> bool:
        """Whether most values have the next cell's value beside them, so that no coarser grid has room."""
        widths, counts = grid.width(self.points), self.capped
        adjacent = np.diff(self.points) < 0.75 * (widths[1:] + widths[:-1])
        return bool(np.average(adjacent, weights=counts[1:] + counts[:-1]) > 0.9)

    def explained_by(self, grid: Grid) -> bool:
        """Whether values that were rounded to this grid would tie as often as these do."""
        if self.fills(grid):
            return True
        points, counts, widths = self.points, self.capped, grid.width(self.points)
        first = (np.arange(len(points)) - NEIGHBOURS).clip(0)
        last = (np.arange(len(points)) + NEIGHBOURS).clip(max=len(points) - 1)
        others = (local_sum(counts) - counts) / (points[last] - points[first])
        pairs, expected = counts @ (counts - 1) / 2, counts @ (others * widths) / 2
        return bool(pairs < 1.25 * expected + 4 * np.sqrt(expected) + 3)


def is_irregular(points: np.ndarray) -> bool:
    """Whether three or more distinct values lie as if at random, and not on one grid however it was bent."""
    gaps = np.diff(points)
    # Of two neighbouring gaps, the smaller then has a quarter on average. On a grid it has a half.
    return bool(np.mean(np.minimum(gaps[1:], gaps[:-1]) / (gaps[1:] + gaps[:-1])) < 0.375)


def local_sum(x: np.ndarray) -> np.ndarray:
    """Over each distinct value and its neighbours."""
    return np.convolve(x, np.ones(2 * NEIGHBOURS + 1))[NEIGHBOURS:-NEIGHBOURS]
