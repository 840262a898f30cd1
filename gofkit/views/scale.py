"""The stretch of the line that a variable's figures show, and the scale that makes it legible."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from gofkit.models.distribution import Distribution
from gofkit.samples import Variable
from gofkit.sampling.grids import Grid

# In interquartile ranges. A million normal values span 7.5; past this, the bulk would fill only a few bins.
LONGEST_LINEAR = 11
FEW_CELLS = 60  # So many rounding cells fit on a linear axis, however the values crowd into one.
MODEL_SHOWN = 0.02  # The model shows at least from this quantile to its mirror image.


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


def extent(sample: Variable, distribution: Distribution, findings: pd.DataFrame) -> np.ndarray:
    """Points to show: the data's ends, the model's bulk, and its tails where the data are found lacking."""
    ends, short = sample.values[[0, -1]], findings[findings.excess < 0]
    lacking = (short.low < ends[0]).any(), (short.high > ends[1]).any()
    lower, upper = np.where(lacking, min(0.2 / sample.n, MODEL_SHOWN), MODEL_SHOWN)
    return np.r_[ends, distribution.ppf(np.array([lower, 1 - upper]))]


def choose_scale(sample: Variable, distribution: Distribution, grid: Grid | None, shown: np.ndarray) -> Scale:
    """An axis through the finite points of `shown`, which is bent if the tails are long."""
    low, high = np.sort(shown[np.isfinite(shown)])[[0, -1]]
    if grid:
        low, high = grid.cell(grid.snap(low))[0], grid.cell(grid.snap(high))[1]
    linear = Scale(float(low), float(high))
    first, median, third = sample.at(np.ceil(np.array([0.25, 0.5, 0.75]) * sample.n).astype(np.int64))
    cell = float(grid.width(median)) if grid else 0.0
    if third == first:  # Most values are one heap, so measure the others' distances from it.
        away = np.abs(sample.values - median)
        third = first + np.median(away[away > 0])
    spread = float(third - first)
    if high - low <= max(LONGEST_LINEAR * spread, FEW_CELLS * cell):
        return linear
    if abs(median) > 3 * spread:  # Far from 0, a logarithm is all but straight across the bulk.
        return replace(linear, kind="asinh", centre=float(median), width=spread, per_unit=True)
    if low > 0 and distribution.support()[0] >= 0 and not distribution.discrete:
        return replace(linear, kind="log")
    width = max(first, spread / 20) if sample.values[0] >= 0 else spread / 2
    return replace(
        linear, kind="asinh", width=float(max(width, 2 * cell)), per_unit=distribution.support()[0] < 0
    )
