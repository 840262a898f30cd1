"""Censoring: values that are known only to lie beyond a limit, or between two inspections.

We assume coarsening at random (Heitjan and Rubin, 1991): the chance that x is reported as an interval I that
holds it depends only on I. That chance is estimated as I's share of the rows, divided by its probability
under Turnbull's estimate. For right censoring this is the reverse Kaplan-Meier estimate.

Any chance that is left belongs to reports that no row has, such as a day without failures. Within the data's
intervals x is then exact, if any row is. Otherwise the nearest report is moved by whole widths to hold x.
"""

from dataclasses import replace

import numpy as np

from gofkit.core.observations import Intervals, Observations
from gofkit.core.ranks import Ranks
from gofkit.options import option
from gofkit.samples import typical_values
from gofkit.sampling.grids import Grid

TURNBULL_STEPS, TURNBULL_TOLERANCE = 500, 1e-3  # The tolerance on a chance is far below its sampling error.
MOST_INTERVALS = 1_000  # Finite intervals that stand for all, since their table grows with the square.
CROWDED_CELL = 3  # With fewer values in each rounding cell, it hardly matters where in a cell a limit lies.


def censor(
    low: np.ndarray, high: np.ndarray, grid: Grid | None = None, *, discrete: bool = False
) -> tuple[Observations, "Censoring"]:
    """The data as a batch of one, and the `Recording` that censors simulations in the same way.

    Each value lies in (low, high], or is exact where the two are equal. Exact values were rounded to `grid`.
    """
    if grid and not discrete:
        low, high = _on_grid(low, high, grid)
    return _observations(low[None], high[None], grid), Censoring(low, high, grid)


class Censoring:
    def __init__(self, low: np.ndarray, high: np.ndarray, grid: Grid | None) -> None:
        chance = 1 / (len(low) * turnbull(low, high)[2])
        right, left = np.isinf(high), np.isinf(low)
        self.grid = grid
        self.right, self.left = _Limits(low[right], chance[right]), _Limits(-high[left], chance[left])
        order = np.flatnonzero(~right & ~left)
        order = order[np.argsort(low[order] + high[order])]
        low, high, chance = low[order], high[order], chance[order]
        self.low, self.high = low, high
        # The intervals' ends cut the line into pieces. The table has each interval's chance in each piece.
        stride = 1 + np.count_nonzero(low < high) // MOST_INTERVALS
        self.tabled = rows = np.flatnonzero(low < high)[::stride]
        self.edges = np.unique(np.r_[low[rows], high[rows], np.inf])
        holds = (low[rows] < self.edges[:, None]) & (self.edges[:, None] <= high[rows])
        self.table = np.r_[0, np.cumsum(holds * chance[rows] * stride)]

    def record(self, y: Observations, rng: np.random.Generator) -> Observations:
        x = y.values
        right, left = self.right.chance_below(x), self.left.chance_below(np.nextafter(-x, np.inf))
        # Data with no finite report, such as those of one inspection for each unit, get none.
        draw = rng.random(x.shape) * (np.maximum(right + left, 1) if len(self.low) else right + left)
        above, below = draw < right, (right <= draw) & (draw < right + left)
        low, high = x.copy(), x.copy()
        low[above], high[above] = self.right.limit(draw[above]), np.inf
        low[below], high[below] = -np.inf, -self.left.limit((draw - right)[below])
        if len(self.tabled):
            finite = ~above & ~below
            low[finite], high[finite] = self._finite_report(x[finite], (draw - right - left)[finite], rng)
        return _observations(low, high, self.grid, y.places)

    def _finite_report(self, x: np.ndarray, draw: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """One of the data's intervals that holds x, if `draw` is below their total chance; else another."""
        first = np.searchsorted(self.edges, x) * len(self.tabled)
        start, total = self.table[first], self.table[first + len(self.tabled)] - self.table[first]
        picks = np.searchsorted(self.table, start + rng.random(len(x)) * total) - 1
        middles = (self.low + self.high) / 2
        nearest = np.searchsorted((middles[:-1] + middles[1:]) / 2, x)
        row = np.where(draw < total, self.tabled[picks % len(self.tabled)], nearest)
        low, high = self.low[row], self.high[row]
        exact = (low == high) | ((draw >= total) & (total > 0) & np.any(self.low == self.high))
        shift = (high - low) * np.ceil((x - high) / np.where(exact, 1, high - low))
        floor = np.where((low >= 0) & (x > 0), 0, -np.inf)  # A lifetime's interval never starts before 0.
        return np.where(exact, x, [np.maximum(low + shift, floor), high + shift])


class _Limits:
    """Limits that censor the values above them, each with its chance."""

    def __init__(self, limits: np.ndarray, chances: np.ndarray) -> None:
        self.limits, index = np.unique(limits, return_inverse=True)
        self.cumulative = np.r_[0, np.bincount(index, chances).cumsum()]

    def chance_below(self, x: np.ndarray) -> np.ndarray:
        return self.cumulative[np.searchsorted(self.limits, x)]

    def limit(self, draws: np.ndarray) -> np.ndarray:
        return self.limits[np.searchsorted(self.cumulative[1:-1], draws)]


def turnbull(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The nonparametric maximum-likelihood estimate, by EM: its points, their masses, and each interval's."""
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


def _observations(
    low: np.ndarray, high: np.ndarray, grid: Grid | None, places: np.ndarray | None = None
) -> Observations:
    """These intervals, sorted, with each exact value widened to its rounding cell."""
    values, exact = typical_values(low, high), low == high
    if grid:
        low, high, values[exact] = low.copy(), high.copy(), grid.snap(values[exact])
        low[exact], high[exact] = grid.cell(values[exact])
    order = values.argsort(axis=1, kind="stable")
    values, low, high = (np.take_along_axis(array, order, 1) for array in (values, low, high))
    y = Observations(values, Ranks.every(values.shape[1]), Intervals(low, high, np.ones_like(low)), grid)
    return y if places is None else replace(y, places=np.take_along_axis(order.argsort(axis=1), places, 1))


def _on_grid(low: np.ndarray, high: np.ndarray, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """The intervals with exact values in the middles of their cells, and limits on the grid likewise.

    With a ceiling of 12 for everyone, "above 12" may refer to the true value or to the rounded one, and may
    include 12. "Above 11.5" is true in each case, so it stands for those rows and for the exact twelves.
    """
    low, high, exact, shift = low.copy(), high.copy(), low == high, grid.direction * grid.step
    seen = low[exact] = high[exact] = grid.snap(low[exact] + shift)
    for limits, open_ends, side in ((low, high, 1), (high, low, -1)):
        rows = np.flatnonzero(np.isinf(open_ends))
        moved = limits[rows] + shift
        rows = rows[np.abs(grid.snap(moved) - moved) < grid.width(moved) / 100]
        if len(rows):
            limits[rows] += shift
            start, end = grid.cell(grid.snap(side * np.max(side * limits[rows])))[::side]
            inward = (start - seen) / (end - start)  # in cells; the next four show how crowded they are
            if np.sum(np.abs(inward - 2) < 2) >= 4 * CROWDED_CELL and inward.min() > -1:
                in_cell = np.abs(2 * limits - start - end) < abs(end - start)
                in_cell &= exact | np.isinf(open_ends)
                limits[in_cell], open_ends[in_cell] = start, side * np.inf
    return low, high


def inspection_note(low: np.ndarray, high: np.ndarray) -> str:
    """For uncensored values whose ties no grid explains: if most are tied, they may be inspection times."""
    seen = low[low == high]
    if len(seen) <= CROWDED_CELL * (distinct := len(np.unique(seen))):
        return ""
    return (
        f"The {len(seen):,} uncensored values take only {distinct:,} distinct values. If those are times of "
        f"inspection, give the intervals between them: {option('bounds')} for a file, or CensoredData."
    )
