"""The grid that values were rounded to, perhaps before a transformation."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from gofkit.core.observations import Intervals, Observations, distinct


@dataclass(frozen=True)
class Transform:
    """A rising map that people apply to rounded values, and its inverse."""

    apply: Callable[[Any], np.ndarray]
    undo: Callable[[Any], np.ndarray]
    domain: tuple[float, float] = (-np.inf, np.inf)  # open at both ends


def _power(exponent: float) -> Callable[[Any], np.ndarray]:
    return lambda x: np.sign(x) * np.abs(x) ** exponent


TRANSFORMS = {
    "logarithms": Transform(np.log, np.exp, (0, np.inf)),
    "base-10 logarithms": Transform(np.log10, lambda x: 10.0**x, (0, np.inf)),
    "base-2 logarithms": Transform(np.log2, np.exp2, (0, np.inf)),
    "square roots": Transform(_power(1 / 2), _power(2)),
    "cube roots": Transform(_power(1 / 3), _power(3)),
    "squares": Transform(_power(2), _power(1 / 2)),
    "reciprocals": Transform(lambda x: -1 / x, lambda x: -1 / np.maximum(x, 1e-100), (-np.inf, 0)),
    "logits": Transform(special.logit, special.expit, (0, 1)),
}
UNCHANGED = Transform(np.asarray, np.asarray)


@dataclass(frozen=True)
class Grid:
    """The points `origin + i * step`, thinned to `digits` significant digits where that is coarser."""

    step: float
    origin: float = 0.0
    digits: int | None = None
    transform: str | None = None  # one of TRANSFORMS, applied after the rounding
    #: 1/2 for values that were rounded down, and -1/2 for up. The points are still the cells' middles, which
    #: lie this many steps above what was written.
    lean: float = 0.0
    earlier: "Grid | None" = None  # what the values were rounded to before a conversion, in the new units

    def __str__(self) -> str:
        size = (
            f"{self.digits} significant digit{'s' * (self.digits > 1)}"
            if self.digits
            else f"{float(f'{self.step:.4g}'):g}"
        )
        way = "" if not self.lean else " down" if self.lean > 0 else " up"
        source = f"{self.transform} of values " if self.transform else ""
        text = f"{source}rounded{way} to a resolution of {size}"
        if self.earlier and self.earlier.transform:
            return f"{self.earlier}, and then to {size}"
        return f"{text}, from an earlier one of about {self.earlier.step:.2g}" if self.earlier else text

    @property
    def even(self) -> bool:
        return not (self.digits or self.transform or self.earlier)

    def record(self, y: Observations, rng: np.random.Generator | None = None) -> Observations:
        x = self.snap(y.values)
        if y.ranks:
            points, counts, cell_of = distinct(x, y.weights)
            cells = Intervals(*self.cell(points), counts, cell_of)
        else:
            cells = Intervals(*self.cell(x), np.ones_like(x))
        return replace(y, values=x, intervals=cells, grid=self, finest=None)

    def snap(self, values: Any) -> np.ndarray:
        """The point whose cell holds each value."""
        if self.earlier:
            return self._nearest(self.earlier.snap(values))
        with np.errstate(over="ignore"):
            return self._map.apply(self._nearest(self._map.undo(values)))

    def cell(self, points: Any) -> tuple[np.ndarray, np.ndarray]:
        """The interval of values that round to each point."""
        plain, nudge = self._map.undo(points), self.step / 4
        low, high = plain - self._step_at(plain - nudge) / 2, plain + self._step_at(plain + nudge) / 2
        if self.earlier:
            return self._edge_before_conversion(low), self._edge_before_conversion(high)
        if self.transform:  # The outermost cells reach to the ends of the domain.
            (start, end), (first, last) = self._map.domain, self._outermost
            low = np.where(low < first, start + 1e-3 * self.step, low)
            high = np.where(high > last, end - 1e-3 * self.step, high)
        return self._map.apply(low), self._map.apply(high)

    def width(self, values: Any) -> np.ndarray:
        """Of the cell that holds each value."""
        low, high = self.cell(self.snap(values))
        return high - low

    def index(self, points: np.ndarray) -> np.ndarray:
        """In steps from the origin, before any transformation."""
        return np.rint((self._map.undo(points) - self.origin) / self.step)

    def untransformed(self, values: np.ndarray) -> np.ndarray:
        return self._map.undo(values)

    def leaning(self, lean: float) -> "Grid":
        return replace(self, origin=self.origin + lean * self.step, lean=lean)

    @property
    def _map(self) -> Transform:
        return TRANSFORMS[self.transform] if self.transform else UNCHANGED

    def _edge_before_conversion(self, edge: np.ndarray) -> np.ndarray:
        """An earlier cell goes whole to the side on which its point lies."""
        assert self.earlier
        point = self.earlier.snap(edge)
        return np.where(self._nearest(point) > edge, *self.earlier.cell(point))

    @property
    def _outermost(self) -> tuple[float, float]:
        """The first and last points that can be transformed."""
        start, end = (np.array(self._map.domain) - self.origin) / self.step
        return self.origin + self.step * np.ceil(start + 0.1), self.origin + self.step * np.floor(end - 0.1)

    def _nearest(self, plain: np.ndarray) -> np.ndarray:
        step = self._step_at(plain)
        steps = np.rint((plain - self.origin) / step)
        points = self.origin + self.step * (np.rint(steps * (step / self.step)) if self.digits else steps)
        return points.clip(*self._outermost) if self.transform else points

    def _step_at(self, plain: np.ndarray) -> np.ndarray | float:
        if self.digits is None:
            return self.step
        decade = np.floor(np.log10(np.clip(np.abs(plain), self.step, 1e300)))
        return np.maximum(self.step, 10 ** (decade + 1 - self.digits))


def format_values(values: np.ndarray, grid: Grid | None) -> list[str]:
    """Sorted values with enough decimals to tell them, or the grid's cells, apart."""
    apart, size = np.diff(values), np.abs(values).max()
    if grid:
        unit = max(grid.width(values).min() / 5, 1e-15 * size, 1e-200) if grid.transform else grid.step / 5
    else:
        unit = max(apart[apart > 0].min(initial=size or 1) / 10, 1e-15 * size, 1e-200)
    decimals = max(0, -int(np.floor(np.log10(unit))))
    if not 1e-7 < unit < 1e9:
        return [f"{value:.{np.clip(np.log10(abs(value) / unit + 1) + 2, 3, 16):.0f}g}" for value in values]
    return [np.format_float_positional(round(value, decimals) + 0.0, trim="-") for value in values]
