"""The likelihood of a batch of samples, arranged once so that it is cheap to evaluate many times."""

from dataclasses import replace
from typing import Any

import numpy as np

from gofkit.core.observations import Intervals, Observations, distinct
from gofkit.core.ranks import Ranks
from gofkit.core.residuals import TINY

Limits = tuple[float, float]  # Only values with low < x ≤ high could be seen.

# A cell counts as a point if its width is below this share of the quartiles' distance, over n ** (1/4).
# That moves an estimate by about a thousandth of its standard error.
NARROW = 0.1
CLEARANCE = 30  # In its own widths, how far such a cell is from the sample's ends, where a pole may lie.
IN_CACHE = 16_000  # values at a time, which stay in the processor's cache


class Likelihood:
    """Exact values count by their density, and intervals by their probability."""

    def __init__(self, y: Observations, discrete: bool, limits: Limits | None = None) -> None:
        self.limits, self.constant = limits, np.zeros(len(y))
        self.total = y.intervals.counts.sum(axis=1) if y.intervals else np.full(len(y), y.weights.sum())
        if y.intervals is None:
            self.parts = [("log_density", y.weights, [y.values])]
            return
        low, high, counts = _merged(y.intervals)
        if limits:
            low, high = low.clip(*limits), high.clip(*limits)
        with np.errstate(all="ignore"):
            width, middle = high - low, low / 2 + high / 2
            if discrete:
                point = (width == 1) & np.isin(middle % 1, y.grid.origin % 1 if y.grid else 0)
            else:
                point = (width == 0) | _is_narrow(low, high, y)
                self.constant = (counts * np.log(np.where(point & (width > 0), width, 1))).sum(axis=1)
        right, left = np.isposinf(high), np.isneginf(low) & ~np.isposinf(high)
        kinds = [
            ("log_density", point, [middle]),
            ("above", right, [low]),
            ("below", left, [high]),
            ("mass", ~(point | right | left), [low, high]),
        ]
        self.parts = [(name, *_packed(rows, counts, at)) for name, rows, at in kinds if counts[rows].any()]

    @property
    def width(self) -> int:
        """The number of terms in each sample."""
        return sum(counts.shape[-1] for _, counts, _ in self.parts)

    def __call__(self, distribution: Any, rows: np.ndarray) -> np.ndarray:
        """Of the samples `rows`, under a law with a row of parameters for each."""
        total = self.constant[rows]
        for name, counts, at in self.parts:
            terms = getattr(distribution, name)(*(a[rows] for a in at))
            terms = terms if name == "log_density" else np.log(np.maximum(terms, TINY))
            if counts.ndim == 1:
                total += terms @ counts
            else:
                total += np.einsum("ij,ij->i", np.where(counts[rows] > 0, terms, 0), counts[rows])
        if self.limits:
            seen = distribution.mass(*(np.full((len(rows), 1), limit) for limit in self.limits))[:, 0]
            total -= self.total[rows] * np.log(np.where(seen > np.sqrt(TINY), seen, np.nan))
        return total


def _merged(seen: Intervals) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each run of equal intervals once: limits and inspections repeat."""
    if seen.cell_of is not None:
        return seen.low, seen.high, seen.counts
    pairs = np.stack([seen.low, seen.high], axis=-1).view(complex)[..., 0]
    pairs, counts, _ = distinct(pairs, seen.counts)
    return pairs.real, pairs.imag, counts


def _is_narrow(low: np.ndarray, high: np.ndarray, y: Observations) -> np.ndarray:
    first, third = quartiles(y)
    room = np.minimum(low - high.min(axis=1, keepdims=True), low.max(axis=1, keepdims=True) - high)
    widest = np.clip(
        room / CLEARANCE, 1e-7 * (third - first), NARROW * (third - first) / y.weights.sum() ** 0.25
    )
    return high - low < widest


def _packed(kept: np.ndarray, counts: np.ndarray, arrays: list[np.ndarray]) -> tuple[np.ndarray, list]:
    """Each row's kept entries, moved to its front, and padded with its first at a count of 0."""
    kept = kept & (counts > 0)
    order = (~kept).argsort(axis=1, kind="stable")[:, : kept.sum(axis=1).max()]
    order += kept.shape[1] * np.arange(len(kept))[:, None]
    real = kept.take(order)
    order = np.where(real, order, order[:, :1])
    return counts.take(order) * real, [array.take(order) for array in arrays]


def quartiles(y: Observations) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's first and third, as columns."""
    first, third = np.searchsorted(y.weights.cumsum(), y.weights.sum() * np.array([0.25, 0.75]))
    return y.values[:, [first]], y.values[:, [third]]


def spacings(y: Observations) -> Observations:
    """Observations whose likelihood is the product of spacings (Cheng and Amin), which is always bounded.

    Each exact value stands for the interval back to the value before it. One more lies beyond the last.
    """
    seen = y.intervals or Intervals(y.values, y.values, np.broadcast_to(y.weights, y.values.shape))
    exact = seen.low == seen.high
    if not exact.any():
        return y
    x, endless = y.values, np.full((len(y), 1), np.inf)
    before = np.maximum.accumulate(
        np.hstack([-endless, np.where(x[:, :-1] < x[:, 1:], x[:, :-1], -np.inf)]), 1
    )
    low, high = np.hstack([np.where(exact, before, seen.low), x[:, -1:]]), np.hstack([seen.high, endless])
    return replace(y, intervals=Intervals(low, high, np.hstack([seen.counts, exact[:, -1:]])))


def samples_at(y: Observations, rows: np.ndarray) -> Observations:
    """These samples of the batch."""
    seen = y.intervals
    intervals = seen and Intervals(seen.low[rows], seen.high[rows], seen.counts[rows], seen.cell_of)
    return Observations(y.values[rows], y.ranks, intervals, y.grid)


def sketch(y: Observations, size: int) -> Observations:
    """About `size` of each sample's values, among them the outermost, weighted to stand for all."""
    width, seen = y.values.shape[1], y.intervals
    if width <= size:
        return y
    ends = np.unique(np.geomspace(1, width / 2, size // 8).astype(int))
    kept = np.unique(np.r_[ends - 1, width - ends, np.linspace(0, width - 1, size * 3 // 4).astype(int)])
    weights = np.add.reduceat(y.weights, np.r_[0, (kept[:-1] + kept[1:]) // 2 + 1])
    if seen and seen.low.shape[1] > size:
        at = kept + width * np.arange(len(y))[:, None] if seen.cell_of is None else seen.cell_of[:, kept]
        seen = Intervals(seen.low.take(at), seen.high.take(at), np.broadcast_to(weights, at.shape))
    return Observations(y.values[:, kept], Ranks(int(weights.sum()), weights.cumsum(), weights), seen, y.grid)
