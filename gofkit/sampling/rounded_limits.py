"""Censored values on a grid: where in its rounding cell a written limit truly lies."""

from dataclasses import replace

import numpy as np

from gofkit.models.distribution import Distribution
from gofkit.samples import Variable, typical_values
from gofkit.sampling.grids import Grid

CROWDED_CELL = 3  # With fewer values in a cell, no test can see where in it a limit lies.
INNER_CELLS = 4  # Their count says how many values were still under watch, to about a tenth.


def on_grid(sample: Variable, grid: Grid) -> Variable:
    """With the exact values in the middles of their cells, and so too the limits that have no more digits."""
    assert sample.bounds
    low, high = (bound.copy() for bound in sample.bounds)
    exact, shift = low == high, grid.lean * grid.step
    low[exact] = high[exact] = grid.snap(low[exact] + shift)
    for limits, censored in ((low, np.isinf(high)), (high, np.isinf(low))):
        limits[censored] += shift * _is_point(limits[censored] + shift, grid)
    return _with_bounds(sample, low, high)


def with_true_limits(sample: Variable, grid: Grid, distribution: Distribution) -> Variable | None:
    """With everyone's ceiling or floor moved within its cell, given a first fit. None if neither moves."""
    assert sample.bounds
    low, high = (bound.copy() for bound in sample.bounds)
    seen, moved = low[low == high], False
    for limits, censored, side in ((low, np.isinf(high), 1), (high, np.isinf(low), -1)):
        if censored.any():
            written = side * (side * limits[censored]).max()
            true = _true_limit(written, side, seen, grid, distribution)
            limits[censored & (limits == written)] = true
            moved |= true != written
    return _with_bounds(sample, low, high) if moved else None


def _true_limit(limit: float, side: int, seen: np.ndarray, grid: Grid, distribution: Distribution) -> float:
    """Of a ceiling (side 1) or a floor (-1).

    "Above 12" may refer to the true value or to the rounded one, and may take in 12 itself. The count of
    exact twelves tells which: half of what the cell expects, all of it, or none.
    """
    start, end = grid.cell(grid.snap(limit))[::side]
    if start == end or not _is_point(limit, grid):
        return limit
    inward = (start - seen) / (end - start)  # in cells
    if inward.min() < -1:  # Values beyond it show that it was not everyone's.
        return limit
    inner = start - INNER_CELLS * (end - start)
    odds = distribution.mass(*sorted([start, end])).item() / max(
        distribution.mass(*sorted([inner, start])).item(), 1e-300
    )
    expected = odds * np.count_nonzero((inward > 0) & (inward < INNER_CELLS))
    if not expected >= CROWDED_CELL:
        return limit
    halves = round(2 * np.count_nonzero(inward < 0) / expected)
    return limit if halves == 1 else float(end if halves else start)


def _is_point(x: np.ndarray | float, grid: Grid) -> np.ndarray:
    return np.abs(grid.snap(x) - x) < grid.width(x) / 100


def _with_bounds(sample: Variable, low: np.ndarray, high: np.ndarray) -> Variable:
    values = typical_values(low, high)
    order = values.argsort(kind="stable")
    return replace(sample, values=values[order], bounds=(low[order], high[order]))
