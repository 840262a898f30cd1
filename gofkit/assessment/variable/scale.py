"""The axis of a variable's figures: its range, its scale and its bins."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Literal

import numpy as np
import pandas as pd

from gofkit.models.distribution import Distribution
from gofkit.samples import Variable, whole_number
from gofkit.sampling.grids import Grid

MOST_BINS = 1_000  # More are narrower than a pixel.


@dataclass(frozen=True)
class Scale:
    """An axis from `low` to `high`. "asinh" is linear within `width` of `centre`, and logarithmic beyond."""

    low: float
    high: float
    kind: Literal["linear", "log", "asinh"] = "linear"
    centre: float = 0.0
    width: float = 1.0
    # Bins that widen on both sides would give a wide model two false peaks, so counts are then per unit.
    per_unit: bool = False

    def forward(self, x: Any) -> np.ndarray:
        if self.kind == "log":
            return np.log(np.maximum(x, 1e-300))
        return np.arcsinh((x - self.centre) / self.width) if self.kind == "asinh" else np.asarray(x)

    def inverse(self, y: Any) -> np.ndarray:
        if self.kind == "log":
            return np.exp(y)
        return self.centre + self.width * np.sinh(y) if self.kind == "asinh" else np.asarray(y)

    def place(self, x: Any) -> np.ndarray:
        """How far along the axis x lies: 0 at `low` and 1 at `high`."""
        start, end = self.forward(np.array([self.low, self.high]))
        return (self.forward(x) - start) / (end - start)

    def at(self, place: Any) -> np.ndarray:
        start, end = self.forward(np.array([self.low, self.high]))
        return self.inverse(start + np.asarray(place) * (end - start))


def choose_scale(sample: Variable, distribution: Distribution, grid: Grid | None, shown: np.ndarray) -> Scale:
    """An axis through the finite points of `shown`, which is not linear if the tails are long."""
    low, high = np.sort(shown[np.isfinite(shown)])[[0, -1]]
    if grid:
        low, high = grid.cell(grid.snap(low))[0], grid.cell(grid.snap(high))[1]
    linear, start = Scale(float(low), float(high)), distribution.support()[0]
    first, median, third = sample.at(np.ceil(np.array([0.25, 0.5, 0.75]) * sample.n).astype(np.int64))
    cell, away = float(grid.width(median)) if grid else 0.0, np.abs(sample.values - median)
    spread = float(third - first or np.median(away[away > 0]))
    # A million normal values span 7.5 interquartile ranges. Past 11, the bulk would fill only a few bins.
    if high - low <= max(11 * spread, 60 * cell):
        return linear
    if abs(median) > 3 * spread:  # Far from 0, a logarithm is nearly linear across the bulk.
        return replace(linear, kind="asinh", centre=float(median), width=spread, per_unit=True)
    if low > 0 and start >= 0 and not distribution.discrete:
        return replace(linear, kind="log")
    width = max(first, spread / 20) if sample.values[0] >= 0 else spread / 2
    return replace(linear, kind="asinh", width=float(max(width, 2 * cell)), per_unit=start < 0)


def bin_edges(
    bins: Any, n: int, grid: Grid | None, scale: Scale, findings: pd.DataFrame
) -> tuple[np.ndarray, float]:
    """The edges, and the usual share of the axis that a bin takes. Humps and gaps get their own bins."""
    if not (bins is None or isinstance(bins, Integral)):
        edges = pd.to_numeric(pd.Series(np.ravel(bins)), errors="coerce").to_numpy(float)
        if not (2 <= len(edges) <= MOST_BINS + 1 and np.isfinite(edges).all() and (np.diff(edges) > 0).all()):
            raise ValueError(
                f"bins must be a whole number, or from 2 to {MOST_BINS + 1:,} rising, finite edges"
            )
        return edges, np.median(np.diff(scale.place(edges)))
    count = int(np.clip(2 * np.sqrt(n), 10, 60)) if bins is None else whole_number("bins", bins, 1, MOST_BINS)
    width = 1 / count
    if (
        grid and grid.even and scale.kind == "linear"
    ):  # Each bin holds as many cells, or bars would alternate.
        cells = round((scale.high - scale.low) / grid.step)
        width = max(1, round(cells / count)) / cells
    places = width * np.arange(np.ceil(1 / width - 1e-9) + 1)
    local = findings[findings.kind.isin(["hump", "gap"]) & (bins is None)]
    low, high = (scale.place(local[end].to_numpy(float)) for end in ("low", "high"))
    pad = (width / 2 - (high - low)).clip(0) / 2  # A heap's own bar is at least half as wide as the others.
    ends = np.sort(np.r_[low - pad, high + pad])
    ends = ends[(np.diff(ends, prepend=0) > width / 4) & (ends > width / 4) & (ends < places[-1] - width / 4)]
    inner = scale.at(
        np.sort(np.r_[ends, places[1:-1][(np.abs(places[1:-1, None] - ends) > width / 2).all(axis=1)]])
    )
    if grid:  # Each inner edge moves to the nearest edge of a rounding cell.
        start, end = grid.cell(grid.snap(inner))
        inner = np.where(inner - start < end - inner, start, end)
    edges = np.r_[scale.low, inner, max(scale.high, scale.at(places[-1]))]
    return edges[np.diff(scale.place(edges), append=np.inf) > 1e-7], width
