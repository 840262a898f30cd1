"""Seen against expected, on bins that make each finding plain."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from gofkit.models.distribution import Distribution
from gofkit.samples import Variable, whole_number
from gofkit.sampling.grids import Grid
from gofkit.views.scale import Scale

MOST_BINS = 1_000
NARROWEST = 1 / 2  # Of a usual bin: a heap's own bar is thin, but never a hairline.
LEAST_MARK = 0.025  # Of the axis, so that the shading of one value can be seen.


def binned(
    sample: Variable,
    distribution: Distribution,
    grid: Grid | None,
    scale: Scale,
    findings: pd.DataFrame,
    bins: Any,
) -> pd.DataFrame:
    """By bin: low, high, observed, expected, and `size`, the width by which to divide them for a bar."""
    if bins is None or isinstance(bins, Integral):
        usual = int(np.clip(2 * np.sqrt(sample.n), 10, 60))
        edges = _even_edges(usual if bins is None else whole_number("bins", bins, 1, MOST_BINS), grid, scale)
        width = np.median(np.diff(scale.place(edges)))
        edges = _on_cells(_around(findings, edges, width, scale) if bins is None else edges, grid, scale)
    else:
        edges = _given_edges(bins)
        width = np.median(np.diff(scale.place(edges)))
    below = np.r_[sample.count_below(edges[:-1]), sample.count_below(edges[-1], "right")]
    # A bin of one cell shows its plain count, however wide the axis draws it; but uneven cells would zigzag.
    if grid and not grid.earlier:
        start, end = grid.cell(grid.snap(scale.at(scale.place(edges[:-1]) / 2 + scale.place(edges[1:]) / 2)))
        width = np.maximum(width, scale.place(end) - scale.place(start))
    return pd.DataFrame(
        {
            "low": edges[:-1],
            "high": edges[1:],
            "observed": np.diff(below),
            "expected": sample.n * distribution.mass(edges[:-1], edges[1:]).clip(0),
            "size": np.diff(edges) if scale.per_unit else np.diff(scale.place(edges)) / width,
        }
    )


def marks(findings: pd.DataFrame, scale: Scale) -> pd.DataFrame:
    """Where to shade findings that don't overlap: each one's number from 1, low, high and excess."""
    shown = findings[["low", "high", "excess"]].astype(float).assign(number=range(1, len(findings) + 1))
    shown = shown.sort_values("low")
    low, high = (scale.place(shown[end].to_numpy()).clip(0, 1) for end in ("low", "high"))
    pad, fences = (LEAST_MARK - (high - low)).clip(0) / 2, (high[:-1] + low[1:]) / 2
    low, high = low - pad, high + pad
    low[1:], high[:-1] = np.maximum(low[1:], fences), np.minimum(high[:-1], fences)
    return shown.assign(low=scale.at(low), high=scale.at(high))


def _even_edges(count: int, grid: Grid | None, scale: Scale) -> np.ndarray:
    """Equal on the axis. On a plain grid, each bin holds as many cells, or the bars would form a comb."""
    if grid and grid.even and scale.kind == "linear":
        cells = round((scale.high - scale.low) / grid.step)
        each = max(1, round(cells / count))
        return scale.low + grid.step * each * np.arange(-(-cells // each) + 1)
    return np.r_[scale.low, scale.at(np.arange(1, count) / count), scale.high]


def _around(findings: pd.DataFrame, edges: np.ndarray, width: float, scale: Scale) -> np.ndarray:
    """The edges, with the nearest ones moved to the ends of each hump or gap."""
    local = findings[findings.kind.isin(["hump", "gap"])]
    low, high = (scale.place(local[end].to_numpy(float)) for end in ("low", "high"))
    pad = (NARROWEST * width - (high - low)).clip(0) / 2
    ends, places = np.sort(np.r_[low - pad, high + pad]), scale.place(edges)
    ends = ends[np.diff(ends, prepend=-np.inf) > NARROWEST * width / 2]
    ends = ends[(ends > NARROWEST * width / 2) & (ends < places[-1] - NARROWEST * width / 2)]
    clear = (np.abs(places[1:-1, None] - ends) > width / 2).all(axis=1)
    return np.r_[edges[0], np.sort(np.r_[edges[1:-1][clear], scale.at(ends)]), edges[-1]]


def _on_cells(edges: np.ndarray, grid: Grid | None, scale: Scale) -> np.ndarray:
    """Each inner edge moves to the nearest edge of a rounding cell."""
    if not grid:
        return np.unique(edges)
    start, end = grid.cell(grid.snap(edges[1:-1]))
    moved = np.r_[edges[0], np.where(edges[1:-1] - start < end - edges[1:-1], start, end), edges[-1]]
    return moved[np.diff(scale.place(moved), append=np.inf) > 1e-7]


def _given_edges(bins: Any) -> np.ndarray:
    edges = pd.to_numeric(pd.Series(np.ravel(bins)), errors="coerce").to_numpy(float)
    if not (2 <= len(edges) <= MOST_BINS + 1 and np.isfinite(edges).all() and (np.diff(edges) > 0).all()):
        raise ValueError(f"bins must be a whole number, or from 2 to {MOST_BINS + 1:,} rising, finite edges")
    return edges
