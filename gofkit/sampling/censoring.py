"""Censoring: values that are known only to lie beyond a limit, or between two inspections.

If what is reported doesn't depend on where in its interval a value lies, then a value x is reported as an
interval I that holds it with a chance that depends on I alone. We estimate it as I's share of the data over
its probability under Turnbull's estimate. For right censoring that is the reverse Kaplan-Meier law, and the
same rule covers detection limits, inspections, and any mixture of them.
"""

import numpy as np

from gofkit.core.observations import Intervals, Observations
from gofkit.samples import typical_values
from gofkit.sampling.recording import Precision

TURNBULL_STEPS = 500
TURNBULL_TOLERANCE = 1e-3  # in a chance; far below its sampling error
DONORS = 64  # Finite intervals that stand ready for each stretch of the line.
MOST_DONORS = 2_000  # Finite intervals that those are chosen from, to bound the cost.


class Censoring:
    def __init__(self, low: np.ndarray, high: np.ndarray, precision: Precision) -> None:
        """The data's intervals, and the `precision` of the values that were seen."""
        self.precision, self.any_exact = precision, bool((low == high).any())
        chance = 1 / (len(low) * turnbull(low, high)[2])
        right, left = np.isinf(high), np.isinf(low)
        between = (low < high) & ~right & ~left
        # The limits cut the line into stretches (edge, next edge], in each of which the chances are fixed.
        self.edges = np.unique(np.r_[-np.inf, low[low < high], high[low < high], np.inf])
        starts, ends = self.edges[:-1], self.edges[1:]
        self.right = _Limits(low[right], chance[right], starts)
        self.left = _Limits(-high[left], chance[left], -ends)
        opened, closed = (_Limits(end[between], chance[between], starts).reach for end in (low, high))
        self.between = (opened - closed).clip(0)
        self.donors = _donors(low[between], high[between], chance[between], self.edges)

    def record(self, y: Observations, rng: np.random.Generator) -> Observations:
        x = y.values
        stretch = (np.searchsorted(self.edges, x) - 1).clip(0, len(self.edges) - 2)
        right = self.right.reach[stretch]
        open_ended = right + self.left.reach[stretch]
        censored = open_ended + self.between[stretch]
        draw = rng.random(x.shape) * (np.maximum(censored, 1) if self.any_exact else censored)
        low, high = x.copy(), x.copy()
        above, below = draw < right, (right <= draw) & (draw < open_ended)
        low[above], high[above] = self.right.limit(draw[above]), np.inf
        low[below], high[below] = -np.inf, -self.left.limit((draw - right)[below])
        inside = (open_ended <= draw) & ((draw < censored) | (not self.any_exact))
        picks = rng.integers(self.donors.shape[1], size=inside.sum())
        low[inside], high[inside] = self.donors[stretch[inside], picks].T
        if (blur := self.precision.blur) and blur.heaps and blur.share:
            heaped = (low == high) & (rng.random(x.shape) < blur.share)
            low[heaped] = high[heaped] = blur.heaps.snap(x[heaped])
        return self.observe(low, high, y)

    def observe(self, low: np.ndarray, high: np.ndarray, y: Observations) -> Observations:
        """`y` as these intervals, with the exact values rounded, and sorted again."""
        values, exact = typical_values(low, high), low == high
        if rounding := self.precision.blur or self.precision.grid:
            low, high, values[exact] = low.copy(), high.copy(), rounding.snap(values[exact])
            low[exact], high[exact] = rounding.cell(values[exact])
        order = values.argsort(axis=1, kind="stable")
        values, low, high = (np.take_along_axis(a, order, 1) for a in (values, low, high))
        places = None if y.places is None else np.take_along_axis(order.argsort(axis=1), y.places, 1)
        intervals = Intervals(low, high, np.ones_like(low))
        return Observations(values, y.ranks, intervals, self.precision.grid, places)


class _Limits:
    """Limits that censor the values above them, each with its chance."""

    def __init__(self, limits: np.ndarray, chances: np.ndarray, starts: np.ndarray) -> None:
        order = limits.argsort()
        self.limits, self.cumulative = limits[order], chances[order].cumsum()
        #: For each stretch, the total chance of the limits at or below its start.
        self.reach = np.r_[0, self.cumulative][np.searchsorted(self.limits, starts, "right")]

    def limit(self, draws: np.ndarray) -> np.ndarray:
        return self.limits[np.searchsorted(self.cumulative, draws).clip(max=len(self.limits) - 1)]


def turnbull(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The nonparametric maximum-likelihood law, by EM: its points, their masses, and each interval's."""
    ends = np.unique(high)  # Only the intervals' upper ends need any mass.
    last = np.searchsorted(ends, high) + 1
    first = np.where(low == high, last - 1, np.searchsorted(ends, low, "right"))
    mass = np.full(len(ends), 1 / len(ends))
    for _ in range(TURNBULL_STEPS):
        cumulative = np.r_[0, mass.cumsum()]
        probability = np.maximum(cumulative[last] - cumulative[first], 1e-12)
        steps = np.bincount(first, 1 / probability, len(ends) + 1) - np.bincount(last, 1 / probability)
        factor = steps.cumsum()[:-1] / len(low)
        mass *= factor
        if factor.max() < 1 + TURNBULL_TOLERANCE:
            break
    return ends, mass, probability


def _donors(low: np.ndarray, high: np.ndarray, chance: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """For each stretch, finite intervals that hold it, in proportion to their chances; else itself."""
    stretches = np.column_stack([edges[:-1], edges[1:]])
    if not len(low):
        return stretches[:, None]
    pairs, index = np.unique(np.column_stack([low, high]), axis=0, return_inverse=True)
    every = 1 + len(pairs) // MOST_DONORS
    pairs, chance = pairs[::every], np.bincount(index, chance)[::every]
    donors = np.repeat(stretches[:, None], DONORS, axis=1)
    bounds = np.searchsorted(edges, np.unique(pairs))
    for first, last in zip(bounds, bounds[1:], strict=False):
        holding = (pairs[:, 0] <= edges[first]) & (edges[last] <= pairs[:, 1])
        if holding.any():
            cumulative = chance[holding].cumsum()
            shares = (np.arange(DONORS) + 0.5) / DONORS
            donors[first:last] = pairs[holding][np.searchsorted(cumulative, shares * cumulative[-1])]
    return donors
