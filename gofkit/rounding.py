"""The grid that values were rounded to: detecting it, and rounding to it."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Literal

import numpy as np

Resolution = float | Literal["auto"] | None

MAX_STEPS_PER_GAP = 1_000  # A grid this much finer than the closest pair of values changes nothing.
EXACT = 0.02  # How far off the grid, in steps, floating point may leave a value.
CONVERTED = 0.25  # The same for tied values that were converted to other units and rounded again.


@dataclass(frozen=True)
class Grid:
    """The points `origin + i * step`, thinned to `digits` significant digits where that is coarser."""

    step: float
    origin: float = 0.0
    digits: int | None = None

    def __str__(self) -> str:
        return f"{self.digits} significant digits" if self.digits else f"{self.step:.4g}"

    def index(self, values: np.ndarray) -> np.ndarray:
        return np.rint((values - self.origin) / self.step)

    def snap(self, values: np.ndarray) -> np.ndarray:
        step = self._step_at(values)
        return self.origin + self.step * np.rint(np.rint((values - self.origin) / step) * (step / self.step))

    def cell(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The interval of values that round to each grid point."""
        nudge = self.step / 4
        return points - self._step_at(points - nudge) / 2, points + self._step_at(points + nudge) / 2

    def _step_at(self, values: np.ndarray) -> np.ndarray | float:
        if self.digits is None:
            return self.step
        decade = np.floor(np.log10(np.maximum(np.abs(values), self.step)))
        return np.maximum(self.step, 10 ** (decade + 1 - self.digits))


def find_grid(ordered: np.ndarray, resolution: Resolution) -> Grid | None:
    """The grid of sorted values: detected ("auto"), of a given step, or none (None or 0)."""
    if isinstance(resolution, str) and resolution == "auto":
        return _detect(ordered)
    if resolution is None or resolution == 0:
        return None
    if not isinstance(resolution, Real) or not 0 < float(resolution) < np.inf:
        raise ValueError(f"resolution must be 'auto', None or a positive number, got {resolution!r}")
    step = float(resolution)
    phase = np.exp(2j * np.pi * (ordered[:: max(1, len(ordered) // 10_000)] / step % 1)).mean()
    grid = Grid(step, step * np.angle(phase) / (2 * np.pi) if abs(phase) > 0.9 else 0.0)
    if np.ptp(grid.index(ordered[[0, -1]])) == 0:
        raise ValueError(f"resolution {step:g} is so coarse that all values are equal at it")
    return grid


def format_values(values: np.ndarray, grid: Grid | None) -> list[str]:
    """Sorted values with enough decimals to tell them, or the grid's cells, apart."""
    apart, size = np.diff(values), np.abs(values).max()
    unit = grid.step / 5 if grid else max(apart[apart > 0].min(initial=size or 1) / 10, 1e-15 * size, 1e-200)
    decimals = max(0, -int(np.floor(np.log10(unit))))
    if not 1e-7 < unit < 1e9:
        return [f"{value:.{np.clip(np.log10(abs(value) / unit + 1) + 2, 3, 16):.0f}g}" for value in values]
    return [np.format_float_positional(round(value, decimals) + 0.0, trim="-") for value in values]


def _detect(ordered: np.ndarray) -> Grid | None:
    spread = ordered[-1 - len(ordered) // 10] - ordered[len(ordered) // 10]
    noise = np.maximum(4 * np.spacing(np.abs(ordered[1:])), 1e-10 * spread)
    distinct = ordered[np.r_[True, np.diff(ordered) > noise]]
    if len(distinct) < 3:  # One gap is no evidence of a grid.
        return None
    gaps = np.diff(distinct)
    tied = len(distinct) <= len(ordered) / 2
    slack = CONVERTED if tied else EXACT
    for step, tolerance in ((np.median(gaps[gaps < 1.6 * gaps.min()]), slack), (_divisor(gaps), EXACT)):
        if step and (grid := _fit_grid(distinct, gaps, step, tolerance, tied)):
            return _with_digits(grid, distinct)
    return None


def _divisor(gaps: np.ndarray) -> float | None:
    """The largest step that divides the smallest gaps, each of which sharpens it for the next."""
    smallest = np.sort(gaps[:10_000])[:50]
    steps = smallest[0] / np.arange(1, MAX_STEPS_PER_GAP + 1)
    for gap in smallest[1:]:
        multiples = np.rint(gap / steps)
        steps = gap / multiples[np.abs(gap / steps - multiples) < EXACT]
    errors = np.abs(smallest / steps[:, None] - np.rint(smallest / steps[:, None])).max(axis=1)
    return steps[np.argmax(errors <= 4 * errors.min() + 1e-6)] if len(steps) else None


def _fit_grid(distinct: np.ndarray, gaps: np.ndarray, step: float, slack: float, tied: bool) -> Grid | None:
    for reach in (2, 30, 1_000):  # Short gaps first: a long one can be miscounted while the step is rough.
        short = gaps[gaps < reach * max(step, gaps.min())]
        step = short.sum() / max(1, np.rint(short / step).sum())
    index = np.r_[0, np.rint(gaps / step).cumsum()]
    middle = len(distinct) // 2
    index, offsets = index - index[middle], distinct - distinct[middle]
    step = np.cov(index, offsets)[0, 1] / index.var(ddof=1)
    residuals = offsets - step * index
    error = np.ptp(residuals) / (2 * step)
    luck = (2 * min(error, 0.5)) ** (len(distinct) - 2) * gaps.min() / step
    if error > slack or luck > (1e-2 if tied else 1e-9):
        return None
    origin = distinct[middle] + residuals.mean()
    plain = float(f"{step:.4g}")
    if np.abs(distinct / plain - np.rint(distinct / plain)).max() < 1e-3 and abs(plain / step - 1) < 1e-3:
        return Grid(plain)
    return Grid(float(step), float(origin))


def _with_digits(grid: Grid, distinct: np.ndarray) -> Grid:
    """Instruments and spreadsheets often keep a few significant digits, so that big values are coarser."""
    if grid.origin == 0 and np.log10(grid.step) % 1 == 0:
        for digits in range(2, 7):
            coarser = replace(grid, digits=digits)
            witnesses = distinct[np.abs(distinct) > grid.step * 10**digits]
            if len(witnesses) >= 3 and np.abs(coarser.snap(witnesses) - witnesses).max() < grid.step / 4:
                return coarser
    return grid
