"""CEDA's possibly gapped bins, and the discrepancy between the counts in them and the model's."""

from dataclasses import dataclass

import numpy as np

from gofkit.core.ranks import Ranks
from gofkit.core.residuals import Residuals
from gofkit.samples import Variable
from gofkit.sampling.grids import Grid
from gofkit.sampling.variable import MOST_WHOLE
from gofkit.statistics.classical import likelihood_ratio

NEIGHBOURS = 20  # Spacings on each side that a stretch is compared with.
FALSE_GAPS = 0.002  # Kept low: a chance gap inflates G, so each one costs the calibrated test power.


@dataclass(frozen=True)
class Cuts:
    """Each sample's cuts between clusters, left to right; the padding lies at minus infinity.

    A cut has two edges. They are equal unless a gap lies between them.
    """

    left: np.ndarray
    right: np.ndarray
    below: np.ndarray  # how many values lie below the cut

    @property
    def edges(self) -> np.ndarray:
        return np.stack([self.left, self.right], axis=2).reshape(len(self.left), -1)

    def counts(self, n: int) -> np.ndarray:
        return np.diff(self.below.repeat(2, axis=1), prepend=0, append=n)


def find_cuts(x: np.ndarray, weights: np.ndarray, grid: Grid | None, k: int | None) -> Cuts:
    """Cut each sorted row's Ward tree into k clusters, or into as many as make each nearly uniform."""
    from gofkit.ceda import ward  # Numba is slow to import, and only CEDA needs it.

    # Whole numbers of steps keep equal costs exactly equal in any units.
    positions, step = (grid.index(x), 1.0) if grid and not grid.transform else (x, 0.0)
    starts = np.sort(ward.cut(positions, weights, step, k or ward.FEWEST_BINS, k or ward.MOST_BINS), axis=1)
    starts = starts[:, starts.any(axis=0)]
    last, first = _at(x, starts - 1), _at(x, starts)
    spacing, is_gap = _gaps(positions, starts, step)
    middle = (last + first) / 2
    if grid:
        inner = grid.cell(last)[1], grid.cell(first)[0]
        middle = grid.cell(grid.snap(middle - np.minimum(grid.width(last), grid.width(first)) / 4))[1]
    else:
        margin = np.maximum(spacing / 2, 1e-6 * (first - last))
        inner = last + margin, first - margin
    left, right = (np.where(starts > 0, np.where(is_gap, edge, middle), -np.inf) for edge in inner)
    return Cuts(left, right, np.where(starts > 0, weights.cumsum()[starts - 1], 0))


def histogram(sample: Variable, grid: Grid | None, k: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The inner edges of one sample's bins, and the counts in them."""
    ranks = Ranks.every(sample.n) if sample.counts is None else Ranks.thinned(sample.n, MOST_WHOLE)
    values = sample.values if sample.counts is None else sample.at(ranks.ranks)
    edges = np.unique(find_cuts(values[None], ranks.weights, grid, k).edges)
    return edges, np.diff(sample.count_below(edges, "right"), prepend=0, append=sample.n)


def discrepancy(r: Residuals, k: int | None = None) -> np.ndarray:
    """G on each sample's own bins, standardised (Wilson-Hilferty) so that their number doesn't matter."""
    cuts = find_cuts(r.y.values, r.weights, r.y.grid, k)
    ends = np.pad(cuts.edges, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))
    g = likelihood_ratio(cuts.counts(r.n), r.n * r.fit.mass(ends[:, :-1], ends[:, 1:]))
    freedom = (cuts.below > 0).sum(axis=1).clip(1)
    return (np.cbrt(g / freedom) - 1) * np.sqrt(4.5 * freedom) + 1 / np.sqrt(4.5 * freedom)


def _at(x: np.ndarray, index: np.ndarray) -> np.ndarray:
    return np.take_along_axis(x, index, axis=1)


def _gaps(x: np.ndarray, starts: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray]:
    """The mean spacing around each cut, and whether the empty stretch at the cut is too wide for it."""
    n = x.shape[1]
    before, after = np.clip(starts - 1, 0, NEIGHBOURS), np.minimum(n - 1 - starts, NEIGHBOURS)
    last, first = _at(x, starts - 1), _at(x, starts)
    spacings = before + after
    spacing = (last - _at(x, starts - 1 - before) + _at(x, starts + after) - first + step) / spacings
    # Of n exponential spacings, one exceeds this multiple of the mean of `spacings` others by chance.
    chance = spacings * ((n / FALSE_GAPS) ** (1 / spacings) - 1)
    thinning = (
        1 + 2 / (1 + np.minimum(before, after)) ** 2
    )  # A tail's last few values are naturally far apart.
    return spacing, first - last - step > chance * thinning * spacing
