"""The likelihood of a batch of samples, arranged once so that it is cheap to evaluate many times."""

from dataclasses import replace
from typing import Protocol

import numpy as np

from gofkit.core.observations import Intervals, Observations, distinct
from gofkit.core.ranks import Ranks
from gofkit.core.residuals import TINY

Limits = tuple[float, float]  # Only values with low < x ≤ high could be seen.

# A cell counts as a point if its width is below this share of the interquartile range, over n ** (1/4).
# That moves an estimate by about a thousandth of its standard error, and saves two values of the cdf.
NARROW = 0.1
CLEARANCE = 30  # In its own widths, how far such a cell must be from the sample's ends, where a pole may lie.


class Probabilities(Protocol):
    def log_density(self, x: np.ndarray) -> np.ndarray: ...

    def sf(self, x: np.ndarray) -> np.ndarray: ...

    def mass(self, low: np.ndarray, high: np.ndarray) -> np.ndarray: ...


class Likelihood:
    """Exact values count by their density, and intervals by their probability."""

    def __init__(self, y: Observations, discrete: bool, limits: Limits | None = None) -> None:
        self.limits, self.n = limits, y.weights.sum()
        self.constant = np.zeros(len(y))  # the logarithms of the widths of cells that count as points
        # Each term has a function, the counts, and the function's arguments.
        self.terms: list[tuple] = [(_at_point, y.weights, [y.values])]
        if y.intervals:
            low, high, counts = y.intervals.low, y.intervals.high, y.intervals.counts
            if y.intervals.cell_of is None:  # Limits and inspections repeat, so merge each run of them.
                pairs, counts, _ = distinct(np.stack([low, high], axis=-1).view(complex)[..., 0], counts)
                low, high = pairs.real, pairs.imag
            low, high = np.clip([low, high], *limits or (-np.inf, np.inf))
            width, middle = high - low, low / 2 + high / 2
            if discrete:
                point = (width == 1) & (middle == y.grid.snap(middle))
            else:
                iqr = np.diff(quartiles(y))
                first, last = high.min(axis=1, keepdims=True), low.max(axis=1, keepdims=True)
                room = np.minimum(low - first, last - high)
                point = width <= np.clip(room / CLEARANCE, 1e-7 * iqr, NARROW * iqr / self.n**0.25)
                self.constant = np.sum(counts * np.log(np.where(point & (width > 0), width, 1)), axis=1)
            right = np.isinf(high)
            kinds = (
                (_at_point, point, [middle, -np.log(width)]),
                (_beyond, right, [low]),
                (_within, ~point & ~right, [low, high]),
            )
            self.terms = [
                (term, *_packed(counts * rows, at)) for term, rows, at in kinds if counts[rows].any()
            ]
        self.width = sum(counts.shape[-1] for _, counts, _ in self.terms)

    def __call__(self, distribution: Probabilities, rows: np.ndarray) -> np.ndarray:
        """The log-likelihood of the samples `rows`, under a distribution with parameters for each."""
        total = self.constant[rows]
        for term, counts, at in self.terms:
            terms = term(distribution, *(a[rows] for a in at))
            if counts.ndim == 1:
                total += terms @ counts
            else:
                total += np.einsum("ij,ij->i", np.where(counts[rows] > 0, terms, 0), counts[rows])
        if self.limits:
            seen = distribution.mass(*(np.full((len(rows), 1), limit) for limit in self.limits))[:, 0]
            total -= self.n * np.log(np.where(seen > np.sqrt(TINY), seen, np.nan))
        return total


def _at_point(distribution: Probabilities, x: np.ndarray, most: np.ndarray | None = None) -> np.ndarray:
    """A cell's probability is at most 1. Without that bound, a fit would gain by shrinking onto the cell."""
    return distribution.log_density(x) if most is None else np.minimum(distribution.log_density(x), most)


def _beyond(distribution: Probabilities, low: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(distribution.sf(low), TINY))


def _within(distribution: Probabilities, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(distribution.mass(low, high), TINY))


def _packed(counts: np.ndarray, arrays: list[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Each row's entries with a count, moved to its front. The rest of the row repeats its first."""
    order = np.argsort(counts == 0, axis=1, kind="stable")[:, : np.count_nonzero(counts, axis=1).max()]
    counts = np.take_along_axis(counts, order, 1)
    order = np.where(counts > 0, order, order[:, :1])
    return counts, [np.take_along_axis(array, order, 1) for array in arrays]


def quartiles(y: Observations) -> np.ndarray:
    """Each sample's first and third."""
    return y.values[:, np.searchsorted(y.weights.cumsum(), y.weights.sum() * np.array([0.25, 0.75]))]


def spacings(y: Observations) -> Observations:
    """Observations whose likelihood is the product of spacings (Cheng and Amin, 1983), which is bounded.

    Each exact value stands for the interval back to the value before it. One more lies beyond the last.
    """
    x, infinity = y.values, np.full((len(y), 1), np.inf)
    seen = y.intervals or Intervals(x, x, np.broadcast_to(y.weights, x.shape))
    if seen.cell_of is not None or not (exact := seen.low == seen.high).any():
        return y
    before = np.maximum.accumulate(np.hstack([-infinity, np.where(np.diff(x) > 0, x[:, :-1], -np.inf)]), 1)
    low, high = np.hstack([np.where(exact, before, seen.low), x[:, -1:]]), np.hstack([seen.high, infinity])
    return replace(y, intervals=Intervals(low, high, np.hstack([seen.counts, exact[:, -1:]])))


def samples_at(y: Observations, rows: np.ndarray) -> Observations:
    """These samples of the batch."""
    seen = y.intervals
    intervals = seen and Intervals(seen.low[rows], seen.high[rows], seen.counts[rows], seen.cell_of)
    return Observations(y.values[rows], y.ranks, intervals, y.grid)


def subsample(y: Observations, size: int) -> Observations:
    """About `size` of each sample's values, among them the outermost, weighted to stand for all."""
    width, seen = y.values.shape[1], y.intervals
    if width <= size:
        return y
    ends = np.geomspace(1, width / 2, size // 8).astype(int)
    kept = np.unique(np.r_[ends - 1, width - ends, np.linspace(0, width - 1, size * 3 // 4).astype(int)])
    weights = np.add.reduceat(y.weights, np.r_[0, (kept[:-1] + kept[1:]) // 2 + 1])
    if seen and seen.low.shape[1] > size:
        at = kept + width * np.arange(len(y))[:, None] if seen.cell_of is None else seen.cell_of[:, kept]
        seen = Intervals(seen.low.take(at), seen.high.take(at), np.broadcast_to(weights, at.shape))
    return Observations(y.values[:, kept], Ranks(int(weights.sum()), weights.cumsum(), weights), seen, y.grid)
