"""Finding the grid that some sorted, distinct values lie on."""

from collections.abc import Iterator
from dataclasses import replace
from numbers import Real

import numpy as np

from gofkit.sampling.grids import LOGARITHMS, Grid

OFF_GRID = 0.02  # How far off its grid, in steps, storage in single precision may leave a value.
TRIAL = 10_000  # Of many points, this many are tried first, since most searches fail on them.


def given_grid(points: np.ndarray, resolution: object) -> Grid:
    """The grid of a step that the user states, through the values if they share a phase."""
    if not isinstance(resolution, Real) or not 0 < float(resolution) < np.inf:
        raise ValueError(f"resolution must be 'auto', None or a positive number, got {resolution!r}")
    step = float(resolution)
    phase = np.exp(2j * np.pi * (points[:: max(1, len(points) // TRIAL)] / step % 1)).mean()
    origin = step * np.angle(phase) / (2 * np.pi) if abs(phase) > 0.9 else 0.0
    grid = Grid(step, origin if abs(origin) > 1e-9 * step else 0.0)
    if np.ptp(grid.index(points[[0, -1]])) == 0:
        raise ValueError(f"resolution {step:g} is so coarse that all values are equal at it")
    return grid


def even_grid(points: np.ndarray, tied: bool, error: float = 0.0) -> Grid | None:
    """Multiples of one step, plus a constant. Each point may be off by `error`, from a later rounding.

    Mostly `tied` values must lie on some grid, so less evidence will do for them.
    """
    if len(points) > TRIAL and not even_grid(points[len(points) // 2 - TRIAL // 2 :][:TRIAL], tied, error):
        return None
    gaps = np.diff(points)
    for step in (gaps[gaps < 1.6 * gaps.min()].mean(), _divisor(gaps)):
        slack = step and np.clip(1.1 * error / step, OFF_GRID, 0.25)  # Past a quarter, gaps are miscounted.
        if step and (grid := _fit_grid(points, gaps, step, slack, 1e-2 if tied and not error else 1e-6)):
            return grid
    return None


def other_grids(points: np.ndarray, last_digit: float) -> Iterator[Grid | None]:
    """Candidates for values that tie too often for their last digit: another step, and logarithms."""
    if last_digit:
        yield even_grid(points, False, last_digit / 2)
    # Powers of 2 or 10 always lie on a grid, and so do any values over too many steps for floating point.
    for name, base in LOGARITHMS.items() if (points % 1).any() else ():
        plain = np.exp(np.clip(points * base, -200, 200))
        if 1e-50 < plain[0] and plain[-1] < min(1e15, 1e12 * np.diff(plain).min()):
            for grid in (
                significant_digits(plain),
                even_grid(plain, False, plain[-1] * base * last_digit / 2),
            ):
                yield grid and replace(grid, transform=name)


def significant_digits(points: np.ndarray) -> Grid | None:
    """Instruments and spreadsheets often keep a few significant digits, so that big values are coarser."""
    sizes = np.abs(points[points != 0][:: 1 + len(points) // 1_000_000])
    # Up to five digits survive single precision. Programs print up to nine.
    for most_digits, error in ((5, 3e-7), (9, 1e-14)):
        decades, needed = np.floor(np.log10(sizes * (1 + error))), np.full(len(sizes), np.inf)
        for digits in range(most_digits, 0, -1):
            scaled = sizes / 10 ** (decades + 1 - digits)
            needed[np.abs(scaled - np.rint(scaled)) < error * scaled] = digits
            if np.isinf(needed).any():
                break
        else:
            most, finest = needed.max(), (decades + 1 - needed).min()
            coarser = decades + 1 - most > finest  # Each would end in a zero by chance once in ten times.
            if coarser.sum() >= 3 and (needed[coarser] == most).any():
                return Grid(10.0**finest, digits=int(most))
    return None


def _divisor(gaps: np.ndarray) -> float:
    """The largest step that divides the smallest gaps, or 0. A thousand times finer, a grid has no effect."""
    smallest = np.sort(gaps[:TRIAL])[:50]
    steps = smallest[0] / np.arange(1, 1_001)
    for gap in smallest[1:]:  # Each gap makes the candidates more precise for the next.
        multiples = np.rint(gap / steps)
        steps = gap / multiples[np.abs(gap / steps - multiples) < OFF_GRID]
        if not len(steps):
            return 0.0
    errors = np.abs(smallest / steps[:, None] - np.rint(smallest / steps[:, None])).max(axis=1)
    return steps[np.argmax(errors <= 4 * errors.min() + 1e-6)]


def _fit_grid(points: np.ndarray, gaps: np.ndarray, step: float, slack: float, level: float) -> Grid | None:
    """The grid of about this step by least squares, unless chance puts points so near it at this `level`."""
    for reach in (2, 30, 1_000):  # Short gaps first: a long one can be miscounted while the step is rough.
        near = gaps[gaps < reach * max(step, gaps.min())]
        step = near.sum() / max(1, np.rint(near / step).sum())
    index, middle = np.r_[0, np.rint(gaps / step).cumsum()], len(points) // 2
    index, offsets = index - index[middle], points - points[middle]
    step = np.cov(index, offsets)[0, 1] / index.var(ddof=1)
    residuals = offsets - step * index
    error = np.ptp(residuals) / (2 * step)
    if error > slack or (2 * error) ** (len(points) - 2) * gaps.min() / step > level:
        return None
    plain = float(f"{step:.4g}")
    if np.abs(points / plain - np.rint(points / plain)).max() < 1e-3 and abs(plain / step - 1) < 1e-3:
        return Grid(plain)
    return Grid(float(step), float(points[middle] + residuals.mean()))
