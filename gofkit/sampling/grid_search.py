"""Finding the grid that some sorted, distinct values lie on."""

from collections.abc import Iterator
from dataclasses import replace
from numbers import Real

import numpy as np

from gofkit.sampling.grids import LOGARITHMS, Grid

SINGLE_PRECISION = 3e-7  # The relative error of a number that was stored in 32 bits.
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


def even_grid(points: np.ndarray, tied: bool) -> Grid | None:
    """Multiples of one step, plus a constant. Mostly `tied` values need less evidence of it."""
    if len(points) > TRIAL and not even_grid(points[len(points) // 2 - TRIAL // 2 :][:TRIAL], tied):
        return None
    gaps, size, level = np.diff(points), np.abs(points).max(), 1e-2 if tied else 1e-6
    for step in filter(None, (_usual_gap(gaps, 0), _divisor(gaps))):
        # Some fine grid nearly fits any values. So only a well filled one may be inexact by printing, and
        # only that or a decimal one by storage in 32 bits. Four values often share a divisor by chance.
        filled, decimal = np.median(gaps) < 2.5 * step, abs(float(f"{step:.2g}") - step) < step / 1_000
        slack = size * (SINGLE_PRECISION if filled or decimal else 1e-13) + filled * step / 1_000
        shown = filled or len(points) > 4 or abs(np.log10(step) - np.rint(np.log10(step))) < 1e-3
        if shown and (grid := _fit_grid(points, step, min(slack, step / 50), level)):
            return grid
    return None


def other_grids(points: np.ndarray, last_digit: float) -> Iterator[Grid | None]:
    """For values that tie too often for their `last_digit`: a step in other units, and logarithms."""
    error = 0.7 * last_digit  # half a digit, and a little for the error of the fitted grid
    if (step := _usual_gap(np.diff(points), 0.1)) > 2 * last_digit > 0:
        yield _fit_grid(points, step, error, 1e-6)
    # Powers of 2 or 10 always lie on a grid, and so do any values over too many steps for floating point.
    for name, base in LOGARITHMS.items() if (points % 1).any() else ():
        plain = np.exp(np.clip(points * base, -200, 200))
        if plain[0] > 1e-50 and plain[-1] < min(1e15, 1e12 * np.diff(plain).min()):
            slack = plain[-1] * base * (error + SINGLE_PRECISION * np.abs(points).max())
            grid = significant_digits(plain) or even_grid(plain, False)
            grid = grid or _fit_grid(plain, _usual_gap(np.diff(plain), 0.1), slack, 1e-6)
            yield grid and replace(grid, transform=name)


def significant_digits(points: np.ndarray) -> Grid | None:
    """Instruments and spreadsheets often keep a few significant digits, so that big values are coarser."""
    sizes = np.abs(points[points != 0][:: 1 + len(points) // TRIAL])
    # Up to five digits survive single precision. Programs print up to nine.
    for most_digits, error in ((5, SINGLE_PRECISION), (9, 1e-14)):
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


def _usual_gap(gaps: np.ndarray, quantile: float) -> float:
    """The mean of the gaps that span as many steps as the one at this quantile does."""
    return gaps[gaps < 1.6 * np.quantile(gaps, quantile)].mean()


def _divisor(gaps: np.ndarray) -> float:
    """The largest step that divides the smallest gaps, or 0. A thousand times finer, a grid has no effect."""
    smallest = np.sort(gaps[:TRIAL])[:50]
    steps = smallest[0] / np.arange(1, 1_001)
    for gap in smallest[1:]:  # Each gap makes the candidates more precise for the next.
        multiples = np.rint(gap / steps)
        steps = gap / multiples[np.abs(gap / steps - multiples) < 0.02]
        if not len(steps):
            return 0.0
    errors = np.abs(smallest / steps[:, None] - np.rint(smallest / steps[:, None])).max(axis=1)
    return steps[np.argmax(errors <= 4 * errors.min() + 1e-6)]


def _fit_grid(points: np.ndarray, step: float, slack: float, level: float) -> Grid | None:
    """The least-squares grid of about this step, if all points are within `slack` of it and not by chance."""
    gaps = np.diff(points)
    for reach in (2, 30, 1_000):  # Short gaps first: a long one can be miscounted while the step is rough.
        near = gaps[gaps < reach * max(step, gaps.min())]
        step = near.sum() / max(1, np.rint(near / step).sum())
    index, middle = np.r_[0, np.rint(gaps / step).cumsum()], len(points) // 2
    index, offsets = index - index[middle], points - points[middle]
    step = np.cov(index, offsets)[0, 1] / index.var(ddof=1)
    residuals = offsets - step * index
    error = np.ptp(residuals) / (2 * step)
    if error > min(slack / step, 0.25) or (2 * error) ** (len(points) - 2) * gaps.min() / step > level:
        return None
    for plain in (float(f"{step:.{digits}g}") for digits in range(1, 5)):  # Multiples of a short decimal.
        if np.abs(points - plain * (index + np.rint(points[middle] / plain))).max() <= slack:
            return Grid(plain)
    return Grid(float(step), float(points[middle] + residuals.mean()))
