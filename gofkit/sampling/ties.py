"""Whether rounding to a grid explains a sample's ties."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from gofkit.sampling.grids import Grid

NEIGHBOURS = 4  # Distinct values on each side that set the local density.
LONE_HEAPS = 2  # So few heaps are a departure from the model. More are a way of recording.
RARE_TIES = 0.005  # As a share of the values. Fewer make no run long enough for a statistic to see.
# The mean and variance for each cell of the sum in `_dips_pvalue`, simulated from independent normal noise.
DIP_MOMENTS = 0.48, 1.2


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
        apart = np.diff(ordered) > (min(noise, 1e-4 * spread) if spread else noise)
        if ordered[0] > 0 and ordered[-1] / ordered[0] > 1e6:  # Tiny values differ by little, but truly.
            apart |= ordered[1:] > 1.001 * ordered[:-1]
        if apart.all():
            return cls(ordered, np.broadcast_to(1.0, len(ordered)) if counts is None else counts * 1.0)
        starts = np.flatnonzero(np.r_[True, apart])
        often = np.diff(starts, append=len(ordered)) if counts is None else np.add.reduceat(counts, starts)
        return cls(ordered[starts], often.astype(float))

    @property
    def n(self) -> float:
        return self.counts.sum()

    @property
    def widespread(self) -> bool:
        """Whether there are more ties than a few heaps, or than chance leaves among millions of values."""
        return bool(self.n - len(self.points) > RARE_TIES * self.n and np.sum(self.counts > 1) > LONE_HEAPS)

    def fit(self, grid: Grid, level: float = 0.06) -> bool:
        """Whether values that were rounded to this grid would tie as these do, but for lone heaps."""
        points, counts = self.points, self.counts.copy()
        around = np.maximum(np.r_[1, counts[:-1]], np.r_[counts[1:], 1])
        excess = np.sqrt(counts) - np.sqrt(around)  # 1.5 is about two standard errors of the difference.
        lone = np.argsort(excess, kind="stable")[-LONE_HEAPS:]
        counts[lone] = np.where(excess > 1.5, around, counts)[lone]
        widths = grid.width(points)
        cells = np.rint(np.diff(points) / (widths[1:] + widths[:-1]) * 2)
        filled = np.average(cells <= 1, weights=counts[1:] + counts[:-1]) > 0.9
        cells[np.abs(np.diff(np.log(widths))) > 0.5] = 4  # A change of width makes no dip.
        return (filled or not _too_many_pairs(points, counts, widths)) and _dips_pvalue(counts, cells) > level


def _too_many_pairs(points: np.ndarray, counts: np.ndarray, widths: np.ndarray) -> bool:
    """Whether more pairs of values are equal than the local density puts in one cell."""
    index = np.arange(len(points))
    reach = points[(index + NEIGHBOURS).clip(max=len(points) - 1)] - points[(index - NEIGHBOURS).clip(0)]
    nearby = np.convolve(counts, np.ones(2 * NEIGHBOURS + 1))[NEIGHBOURS:-NEIGHBOURS] - counts
    pairs, expected = counts @ (counts - 1) / 2, counts @ (nearby / reach * widths) / 2
    # A quarter more allows for the roughness of that density, and three SDs for chance.
    return bool(pairs > 1.25 * expected + 3 * np.sqrt(expected) + 2)


def _dips_pvalue(counts: np.ndarray, cells: np.ndarray) -> float:
    """For single cells that fall below both neighbours by more than Poisson counts do.

    A slope, a peak or a gap of several cells has no such dip. `cells` is the distance to each next value.
    """
    by_cell = np.bincount(np.r_[0, cells.clip(1, 4).cumsum()].astype(int), counts)
    roots = 2 * np.sqrt(by_cell + 3 / 8)  # Anscombe's transform, with a variance of 1
    left, middle, right = roots[:-2], roots[1:-1], roots[2:]
    depth = ((left + right) / 2 - middle) / np.sqrt(1.5) * (middle < np.minimum(left, right))
    # No statistic sees a dip among under six values a cell. The cap stops one empty cell deciding alone.
    depth = depth[np.convolve(by_cell, np.ones(9))[5:-5] >= 9 * 6].clip(max=4)
    mean, variance = DIP_MOMENTS
    return special.gammaincc((len(depth) + 1e-9) * mean**2 / variance, depth @ depth * mean / variance)
