"""Digits that people prefer: blood pressures that end in 0, whole numbers among tenths."""

import math
from dataclasses import dataclass, replace

import numpy as np

from gofkit.core.counts import signed_root
from gofkit.core.observations import Cdf, Observations, Tails
from gofkit.models.distribution import Distribution
from gofkit.sampling.grids import Grid, short
from gofkit.sampling.ties import LONE_HEAPS, Ties

#: In steps: decimal places and their halves and quarters, dozens, weeks and minutes.
PREFERRED = (2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 50, 60, 100, 1_000, 10_000)
PREFERENCE = 4.0  # In standard errors. Some multiple passes it by chance in about one sample in 500.


@dataclass(frozen=True)
class Heaping:
    """A random `share` of the values is rounded to the `coarse` grid, and the others to the `fine` one."""

    fine: Grid
    coarse: Grid
    share: float
    distribution: Distribution | None = None  # the fit, which sorted simulations need

    def __str__(self) -> str:
        return f"heaped {'on multiples of' if self.on_multiples else 'at steps of'} {short(self.coarse.step)}"

    @property
    def on_multiples(self) -> bool:
        return abs(math.remainder(self.coarse.origin, self.coarse.step)) < self.fine.step / 10

    def holds(self, points: np.ndarray) -> np.ndarray:
        return self.fine.index(self.coarse.snap(points)) == self.fine.index(points)

    def explains(self, ties: Ties) -> bool:
        """Whether the heaps fit the coarse grid and, once scaled down, the fine one too."""
        heaps, fine_share = self.holds(ties.points), 1 - self.coarse_share
        scaled = Ties(ties.points, ties.counts * np.where(heaps, fine_share, 1))
        level = 0.005  # It is strict, because heaps that are taken literally are always rejected.
        heaps_alone = Ties(ties.points[heaps], ties.counts[heaps])
        return heaps_alone.fit(self.coarse, level) and scaled.fit(self.fine, level)

    @property
    def coarse_share(self) -> float:
        """Of the values in a heap, the share that was rounded to the coarse grid."""
        return self.share / (self.share + (1 - self.share) * self.fine.step / self.coarse.step)

    def round(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.fine.snap(np.where(rng.random(x.shape) < self.share, self.coarse.snap(x), x))

    def record(self, y: Observations, rng: np.random.Generator) -> Observations:
        x = self._in_order(y.values) if y.ranks else self.round(y.values, rng)
        return self.observe(replace(y, values=x))

    def observe(self, y: Observations) -> Observations:
        """Values that are already heaped."""
        y = self.fine.record(y)
        assert y.intervals
        low, high = y.intervals.low, y.intervals.high
        start, end = self.cell(self.fine.snap(low / 2 + high / 2))
        y = replace(y, intervals=replace(y.intervals, low=start, high=end))
        return replace(y, recorded_tails=lambda cdf: (self.tails(cdf, low), self.tails(cdf, high)))

    def cell(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For the likelihood. A heap's cell has the mean squared width of its two kinds of rounding."""
        (low, high), (start, end) = self.fine.cell(points), self.coarse.cell(points)
        multiple = self.coarse.step / self.fine.step
        width = np.sqrt(1 + self.coarse_share * (multiple**2 - 1))
        widening = (width - 1) / (multiple - 1) * self.holds(points)
        return low + widening * (start - low), high + widening * (end - high)

    def tails(self, cdf: Cdf, edges: np.ndarray) -> Tails:
        """Of the recorded values, at edges of fine cells."""
        between = replace(self.coarse, origin=self.coarse.origin + self.coarse.step / 2).snap(edges)
        (below, above), (heaps_below, heaps_above) = cdf(edges), cdf(between)
        return below + self.share * (heaps_below - below), above + self.share * (heaps_above - above)

    def _in_order(self, x: np.ndarray) -> np.ndarray:
        """The middle `share` of each coarse cell goes to its point, and the rest stretches to fill the cell.

        That has the distribution of `round` but keeps the order, so it serves thinned samples too.
        """
        assert self.distribution
        points, cdf = self.coarse.snap(x), self.distribution.tails
        start, end, middle, u = (cdf(at)[0] for at in (*self.coarse.cell(points), points, x))
        below, above = start + (u - start) / (1 - self.share), end - (end - u) / (1 - self.share)
        moved = self.distribution.ppf(np.where(below < middle, below, above).clip(1e-15, 1 - 1e-15))
        return np.where(end - start > 1e-12, np.where((below < middle) | (above > middle), moved, points), x)


def find_heaping(ties: Ties, grid: Grid) -> Heaping | None:
    """The coarsest multiple of the step whose values were written more often than their neighbours."""
    index, level, phase = grid.index(ties.points), 1, 0
    # Beyond the central 80% of the values, there are too few multiples to tell a habit from the shape.
    room = 0 if grid.digits else np.ptp(index[np.searchsorted(ties.counts.cumsum() / ties.n, [0.1, 0.9])])
    while coarser := [m for m in PREFERRED if level < m <= room and m % level == 0]:
        evidence, *best = max(_preference(ties.counts, index - phase, m, level) for m in coarser)
        if evidence < PREFERENCE:
            break
        level, phase = best[0], phase + best[1]
    off = (index - phase) % level != 0
    if not off.any():
        return None
    share = float(np.clip(1 - ties.counts[off].sum() / ties.n / (1 - 1 / level), 0, 1))
    return Heaping(grid, replace(grid, step=level * grid.step, origin=grid.origin + phase * grid.step), share)


def _preference(counts: np.ndarray, index: np.ndarray, multiple: int, level: int) -> tuple[float, int, int]:
    """The excess at every `multiple` over points `level` steps away, in standard errors, and where."""
    tallest = np.sort(counts)[-LONE_HEAPS - 1]
    totals = np.bincount((index % multiple).astype(int), np.minimum(counts, tallest) * (index % level == 0))
    phase = int(totals.argmax())
    nearest = phase + multiple * np.rint((index - phase) / multiple)
    distance, beside = np.abs(index - nearest), max(1, min(3, (multiple // level - 1) // 2))
    # The outermost cells are left out: a floor is a heap too, and a cell at an end may be partly empty.
    inside = (nearest - beside * level > index[0]) & (nearest + beside * level < index[-1])
    heaps = np.sort(counts[inside & (distance == 0)])
    if len(heaps) <= LONE_HEAPS:
        return 0.0, multiple, phase
    seen = np.minimum(heaps, heaps[-LONE_HEAPS - 1]).sum()
    neighbours = inside & (distance > 0) & (distance <= beside * level) & (distance % level == 0)
    total = seen + counts[neighbours].sum()
    expected = total * (0.5 if multiple == 2 * level else 1 / (2 * beside + 1))
    # In a huge sample, the curve of the density alone leaves an excess of a few per cent.
    noticeable = seen > (1.03 if len(heaps) >= 10 else 1.1) * expected
    search = np.log(max(multiple / level / 10, 1)) / PREFERENCE  # Bonferroni's cost of trying over ten phases
    return float(signed_root(seen, expected, total) - search) * noticeable, multiple, phase
