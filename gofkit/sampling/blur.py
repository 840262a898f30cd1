"""Recording that no one grid explains: mixed precisions, favourite digits, residuals of rounded values.

Any rounding turns the sorted values into a staircase around the true ones. So we smooth the staircase, over
a few of its steps, in the data and the simulations alike. That adds no noise and needs no seed, and it leaves
every departure that is wider than a step.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from gofkit.core.observations import Observations
from gofkit.models.distribution import Distribution
from gofkit.sampling.grids import Grid
from gofkit.sampling.ties import NEIGHBOURS, Ties, local_sum

RUNS = 2.5  # The window, in typical runs of ties. One run would do for a single grid, but overlaid ones vary.
MARGIN = 1.5  # On the implied step, which a few runs estimate roughly. More would cost power in the tails.


@dataclass(frozen=True)
class Blur:
    ties: Ties
    heaps: Grid | None = None  # where the values gather, or just how far apart, if `share` is unknown
    share: float = 0.0  # of the values, that were rounded to the heaps
    distribution: Distribution | None = None  # a rough fit, whose quantiles the staircase is measured from

    def record(self, y: Observations, rng: np.random.Generator | None = None) -> Observations:
        """Tall steps leave a trace in the tails, so simulations get the data's heaps before the smoothing."""
        return self.smooth(replace(y, values=self._heaped(y.values)) if self.share else y)

    def smooth(self, y: Observations) -> Observations:
        assert self.distribution and y.ranks
        at = np.searchsorted(self.ties.ranks, y.ranks.ranks * (self.ties.n / y.ranks.n) - 1e-6)
        points, width = self.ties.points[at], self.widths[at]
        half = self._spacings[at] / 2
        in_spacing = y.ranks.n * self.distribution.mass(points - half, points + half)
        window = np.maximum(RUNS * self._companions[at], in_spacing).clip(1, y.ranks.n / 2)
        even = (y.weights.cumsum() - y.weights / 2) / y.ranks.n
        staircase = self.distribution.tails(y.values)[0] - even
        smooth = even + _moving_average(_moving_average(staircase, y.weights, window), y.weights, window)
        # No value moves further than rounding could have moved it, so outliers and lone heaps stay.
        leeway = np.where(window > 1, width / 2, 0)
        x = np.clip(
            self.distribution.ppf(smooth.clip(1e-15, 1 - 1e-15)), y.values - leeway, y.values + leeway
        )
        start = self.distribution.support()[
            0
        ]  # A lone value that was rounded to it stands for some way inside.
        return replace(y, values=np.sort(np.where(x == start, start + self.widths[0] / 4, x)), finest=None)

    def _heaped(self, x: np.ndarray) -> np.ndarray:
        """The middle `share` of each cell goes to its point, and the rest stretches to fill the cell.

        That has the law of rounding a random share, but keeps the order, so it serves thinned samples too.
        """
        assert self.distribution and self.heaps
        points = self.heaps.snap(x)
        start, end, middle, u = (
            self.distribution.tails(at)[0] for at in (*self.heaps.cell(points), points, x)
        )
        rest = max(1 - self.share, 1e-9)
        below, above = start + (u - start) / rest, end - (end - u) / rest
        moved = self.distribution.ppf(np.where(below < middle, below, above).clip(1e-15, 1 - 1e-15))
        heaped = np.where((below < middle) | (above > middle), moved, points)
        return np.where(end - start > 1e-12, heaped, x)

    def snap(self, values: np.ndarray) -> np.ndarray:
        return values

    def cell(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """An interval around each value that holds the true one."""
        half = np.interp(values, self.ties.points, self.widths) / 2
        return values - half, values + half

    def stands_out(self, index: int) -> bool:
        """Whether this distinct value was seen over twice as often as any other within two steps."""
        points, counts = self.ties.points, self.ties.counts
        near = np.abs(points - points[index]) <= 2 * self.widths[index]
        near[index] = False
        return bool(counts[index] > 2 * counts[near].max(initial=0))

    @property
    def typical_width(self) -> float:
        return float(np.quantile(self.widths, 0.75, weights=self.ties.counts, method="inverted_cdf"))

    @cached_property
    def widths(self) -> np.ndarray:
        """Around each distinct value, the step that its ties imply, with a margin."""
        gaps = np.pad(np.diff(self.ties.points), (0, 1), mode="edge")
        around = pd.Series(np.pad(gaps, NEIGHBOURS, mode="reflect")).rolling(2 * NEIGHBOURS + 1)
        spacing = around.quantile(0.75).to_numpy()[2 * NEIGHBOURS :]  # Their mean would take in a true gap.
        density = local_sum(self.ties.capped) / local_sum(np.ones(len(spacing))) / spacing
        return np.maximum(MARGIN * self._companions / density, self._spacings)

    @cached_property
    def _spacings(self) -> np.ndarray:
        """Of the heaps, around each distinct value."""
        return self.heaps.width(self.ties.points) if self.heaps else np.zeros(len(self.ties.points))

    @cached_property
    def _companions(self) -> np.ndarray:
        """Around each distinct value, how many others a typical observation is tied with."""
        if self.share:  # Those heaps are replayed, so the smoothing must not be fitted to the data's own.
            return np.zeros(len(self.ties.points))
        counts = self.ties.capped
        return local_sum(counts * (counts - 1)) / local_sum(counts)


def _moving_average(x: np.ndarray, weights: np.ndarray, window: np.ndarray) -> np.ndarray:
    """Over `window` ranks around each point. Past the ends, x goes on as its negative mirror image."""
    edges = np.r_[0, weights.cumsum()]
    integral = np.pad((x * weights).cumsum(axis=1), ((0, 0), (1, 0)))

    def up_to(rank: np.ndarray) -> np.ndarray:
        rank = np.minimum(np.abs(rank), 2 * edges[-1] - rank)
        i = (np.searchsorted(edges, rank) - 1).clip(0, len(weights) - 1)
        return integral[:, i] + x[:, i] * (rank - edges[i])

    middle = edges[1:] - weights / 2
    return (up_to(middle + window / 2) - up_to(middle - window / 2)) / window
