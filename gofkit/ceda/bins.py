"""CEDA's bins (steps 2 to 4), and the discrepancy between the counts in them and the model's.

A bin holds the values above its lower edge, up to and including its upper edge.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gofkit.core.counts import likelihood_ratio, pearson_cells
from gofkit.core.observations import Observations
from gofkit.core.protocols import Statistic
from gofkit.core.ranks import Ranks
from gofkit.core.residuals import Residuals
from gofkit.models.distribution import ONE_AT_A_TIME
from gofkit.names import unknown
from gofkit.samples import MAX_COLUMNS, Variable, whole_number
from gofkit.sampling.grids import Grid
from gofkit.sampling.variable import MOST_WHOLE

FEWEST_BINS = 5  # Fewer would leave a fitted model almost nothing to disagree with.
MOST_BINS = 30  # More can't be read in a heat map.
NEIGHBOURS = 20  # Spacings on each side that an empty stretch is compared with: enough for a stable mean.
FALSE_GAPS = 0.002  # Kept low: a chance gap inflates G, so each one costs the calibrated test power.

#: From a batch of sorted samples to a row of rising inner edges for each, padded with minus infinity.
Rule = Callable[[Observations], np.ndarray]

_at = partial(np.take_along_axis, axis=1)  # each sample's values at its own positions


def ward(y: Observations, k: int | None = None) -> np.ndarray:
    """Cut Ward's tree into k clusters, or into as many as make each nearly uniform.

    Each cut gives two edges, which are equal unless a gap lies between the clusters.
    """
    from gofkit.ceda.ward import cut  # Numba is slow to import, and only this rule needs it.

    x, grid = y.values, y.grid
    # Whole numbers of steps keep equal costs exactly equal in any units.
    positions, step = (grid.index(x), 1.0) if y.step else (x, 0.0)
    starts = cut(positions, y.weights, step, k or FEWEST_BINS, k or MOST_BINS)
    starts = starts[:, starts.any(axis=0)]
    last, first = _at(x, starts - 1), _at(x, starts)  # the values on either side of each cut
    spacing, is_gap = _gaps(positions, starts, step)
    if grid:
        gap = grid.cell(last)[1], grid.cell(first)[0]
    else:
        margin = np.maximum(spacing / 2, 1e-6 * (first - last))
        gap = last + margin, first - margin
    edges = np.where(is_gap, gap, _on_boundaries((last + first) / 2, grid))
    return np.sort(np.hstack(list(np.where(starts > 0, edges, -np.inf))))


def equal_width(y: Observations, k: int | None = None) -> np.ndarray:
    """Divide each sample's range evenly."""
    low, high = y.values[:, :1], y.values[:, -1:]
    return _on_boundaries(low + (high - low) * _shares(y, k), y.grid)


def equal_count(y: Observations, k: int | None = None) -> np.ndarray:
    """Cut at each sample's quantiles. Tied values stay together, so the counts can differ."""
    below = y.weights.cumsum()
    last = np.searchsorted(below, np.rint(below[-1] * _shares(y, k))).clip(max=len(below) - 2)
    return _on_boundaries((y.values[:, last] + y.values[:, last + 1]) / 2, y.grid)


RULES = {"ward": ward, "equal_width": equal_width, "equal_count": equal_count}


def as_rule(bins: Any, k: int | None) -> Rule:
    """From the `bins` and `k` of `ceda_test`."""
    if isinstance(bins, str):
        if bins not in RULES:
            raise unknown("rule for bins", bins, RULES)
        return partial(RULES[bins], k=None if k is None else whole_number("k", k, 2, MAX_COLUMNS))
    if k is not None:
        raise ValueError("k= applies only to a named rule for bins: edges or a function set their own number")
    if callable(bins):
        return partial(_by_function, bins)
    edges = as_edges(bins)
    return lambda y: np.tile(_on_boundaries(edges, y.grid), (len(y), 1))


def as_edges(given: Any) -> np.ndarray:
    edges = np.asarray(given)
    numbers = edges.ndim == 1 and edges.dtype.kind in "iuf" and np.isfinite(edges).all()
    if not numbers or not 0 < len(edges) < MAX_COLUMNS or (edges[1:] < edges[:-1]).any():
        raise ValueError(
            f"the inner edges of bins must be a list of 1 to {MAX_COLUMNS - 1} finite numbers in rising "
            f"order (for a number of bins, give k=); got {given!r}"
        )
    return edges.astype(float)


def histogram(sample: Variable, grid: Grid | None, rule: Rule = ward) -> tuple[np.ndarray, np.ndarray]:
    """The inner edges of one sample's bins, and the counts in them."""
    ranks = Ranks.every(sample.n) if sample.counts is None else Ranks.thinned(sample.n, MOST_WHOLE)
    edges = np.unique(rule(Observations(sample.at(ranks.ranks)[None], ranks, grid=grid)))
    return edges, np.diff(sample.count_below(edges, "right"), prepend=0, append=sample.n)


def discrepancy(r: Residuals, rule: Rule = ward) -> np.ndarray:
    """G on each sample's own bins, standardised (Wilson-Hilferty) for the number of them that it occupies."""
    ends = np.pad(rule(r.y), ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))
    places = np.array([x.searchsorted(edges, "right") for x, edges in zip(r.y.values, ends, strict=True)])
    counts = np.diff(np.r_[0, r.weights.cumsum()][places])
    g = likelihood_ratio(counts, r.n * r.fit.mass(ends[:, :-1], ends[:, 1:]))
    freedom = (np.count_nonzero(counts, axis=1) - 1).clip(1)
    variance = 2 / (9 * freedom)
    return (np.cbrt(g / freedom) - 1 + variance) / np.sqrt(variance)


def statistic(bins: Any = "ward", k: int | None = None) -> Statistic:
    """A user's function for bins sees whole samples, and the other rules can take thinned ones."""
    return Statistic("ceda", partial(discrepancy, rule=as_rule(bins, k)), thinnable=not callable(bins))


def _shares(y: Observations, k: int | None) -> np.ndarray:
    """1/k, 2/k and so on. By default, k is Moore's number of cells for Pearson's test."""
    k = k or min(pearson_cells(y.weights.sum()), MOST_BINS)
    return np.arange(1, k) / k


def _by_function(function: Callable, y: Observations) -> np.ndarray:
    with ONE_AT_A_TIME:
        rows = [_on_boundaries(as_edges(function(x.copy())), y.grid) for x in y.values]
    width = max(map(len, rows))
    return np.array([np.r_[np.full(width - len(row), -np.inf), row] for row in rows])


def _on_boundaries(edges: np.ndarray, grid: Grid | None) -> np.ndarray:
    """Move edges to rounding boundaries. That changes no count, and gives each bin its true probability."""
    if grid is None:
        return edges
    points = grid.snap(edges)
    low, high = grid.cell(points)
    return np.where(edges < points - 1e-3 * (high - low), low, high)


def _gaps(x: np.ndarray, starts: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray]:
    """The mean spacing around each cut, and whether the empty stretch at the cut is too wide for it."""
    n = x.shape[1]
    before, after = np.clip(starts - 1, 0, NEIGHBOURS), np.minimum(n - 1 - starts, NEIGHBOURS)
    last, first = _at(x, starts - 1), _at(x, starts)
    spacings = before + after
    spacing = (last - _at(x, starts - 1 - before) + _at(x, starts + after) - first + step) / spacings
    # Of n exponential spacings, one exceeds this multiple of the mean of `spacings` others by chance.
    chance = spacings * ((n / FALSE_GAPS) ** (1 / spacings) - 1)
    # A tail's last few values are naturally far apart.
    in_tail = 1 + 2 / (1 + np.minimum(before, after)) ** 2
    return spacing, first - last - step > chance * in_tail * spacing
