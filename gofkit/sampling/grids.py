"""The grid that values were rounded to, perhaps before their logarithms were taken."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gofkit.core.observations import Intervals, Observations, distinct

LOGARITHMS = {"logarithms": 1.0, "base-10 logarithms": np.log(10), "base-2 logarithms": np.log(2)}


@dataclass(frozen=True)
class Grid:
    """The points `origin + i * step`, thinned to `digits` significant digits where that is coarser."""

    step: float
    origin: float = 0.0
    digits: int | None = None
    transform: str | None = None  # one of LOGARITHMS, taken after the rounding
    #: 1/2 for values that were rounded down, and -1/2 for up. The points are still the cells' middles, which
    #: lie this many steps above what was written.
    direction: float = 0.0

    def __str__(self) -> str:
        size = f"{self.digits} significant digit{'s' * (self.digits > 1)}" if self.digits else ""
        way = "" if not self.direction else " down" if self.direction > 0 else " up"
        source = f"{self.transform} of values " if self.transform else ""
        return f"{source}rounded{way} to a resolution of {size or short(self.step)}"

    @property
    def even(self) -> bool:
        return not (self.digits or self.transform)

    def record(self, y: Observations, rng: np.random.Generator | None = None) -> Observations:
        x = self.snap(y.values)
        points, counts, cell_of = distinct(x, y.weights) if y.ranks else (x, np.ones_like(x), None)
        intervals = Intervals(*self.cell(points), counts, cell_of)
        return replace(y, values=x, intervals=intervals, grid=self, finest=None)

    def snap(self, values: Any) -> np.ndarray:
        """The point whose cell holds each value."""
        plain = self.untransformed(values)
        step = self._step_at(plain)
        steps = np.rint((plain - self.origin) / step)
        points = self.origin + self.step * (np.rint(steps * (step / self.step)) if self.digits else steps)
        return self.transformed(np.maximum(points, self._first) if self.transform else points)

    def cell(self, points: Any) -> tuple[np.ndarray, np.ndarray]:
        """The interval of values that round to each point."""
        plain, nudge = self.untransformed(points), self.step / 4
        low, high = plain - self._step_at(plain - nudge) / 2, plain + self._step_at(plain + nudge) / 2
        if self.transform:  # No value rounds to 0, so the first cell reaches almost to it.
            low = np.where(low < self._first, 1e-3 * self.step, low)
        return self.transformed(low), self.transformed(high)

    def width(self, values: Any) -> np.ndarray:
        """Of the cell that holds each value."""
        low, high = self.cell(self.snap(values))
        return high - low

    def index(self, points: np.ndarray) -> np.ndarray:
        """In steps from the origin, before any logarithm."""
        return np.rint((self.untransformed(points) - self.origin) / self.step)

    def as_written(self, points: Any) -> np.ndarray:
        return points - self.direction * self.step

    def transformed(self, plain: Any) -> np.ndarray:
        return np.log(plain) / LOGARITHMS[self.transform] if self.transform else plain

    def untransformed(self, values: Any) -> np.ndarray:
        if self.transform:
            return np.exp(np.minimum(values * LOGARITHMS[self.transform], 700))  # short of overflow
        return np.asarray(values)

    @property
    def _first(self) -> float:
        """The smallest positive point."""
        return self.origin + self.step * np.ceil(0.1 - self.origin / self.step)

    def _step_at(self, plain: np.ndarray) -> np.ndarray | float:
        if self.digits is None:
            return self.step
        decade = np.floor(np.log10(np.clip(np.abs(plain), self.step, 1e300)))
        return np.maximum(self.step, 10 ** (decade + 1 - self.digits))


def short(step: float) -> str:
    return f"{float(f'{step:.4g}'):g}"
