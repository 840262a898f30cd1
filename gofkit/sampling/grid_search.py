"""Finding the grid that some distinct values lie on."""

from dataclasses import replace
from numbers import Real

import numpy as np
from scipy import special

from gofkit.sampling.grids import TRANSFORMS, Grid, Transform

MAX_STEPS_PER_GAP = 1_000  # A grid this much finer than the closest pair of values changes nothing.
EXACT = 0.02  # How far off the grid, in steps, floating point may leave a value.
CONVERTED = 0.25  # The same for tied values that were converted to other units and rounded again.
STRAY_SHARE = 0.03  # More values than this off the grid are a second precision, and no slips.
TRIAL = 10_000  # Of many points, this many in the middle are tried first: most guesses fail on them.
SINGLE_PRECISION = 3e-7  # The relative error of a number that was stored in 32 bits.


def given_grid(points: np.ndarray, resolution: object) -> Grid:
    """The grid of a step that the user states, through the values if they share a phase."""
    if not isinstance(resolution, Real) or not 0 < float(resolution) < np.inf:
        raise ValueError(f"resolution must be 'auto', None or a positive number, got {resolution!r}")
    step = float(resolution)
    phase = np.exp(2j * np.pi * (points[:: max(1, len(points) // 10_000)] / step % 1)).mean()
    grid = Grid(step, step * np.angle(phase) / (2 * np.pi) if abs(phase) > 0.9 else 0.0)
    if np.ptp(grid.index(points[[0, -1]])) == 0:
        raise ValueError(f"resolution {step:g} is so coarse that all values are equal at it")
    return grid


def plain_grid(points: np.ndarray, tied: bool) -> Grid | None:
    """An even grid, or significant digits. `tied` values repeat so often that less evidence will do."""
    if len(points) < 3:  # One gap is no evidence of a grid.
        return None
    if len(points) > TRIAL and not plain_grid(_middle(points), tied):
        return None
    # A sixth digit can't be told from the error of single precision.
    if digits := _significant_digits(points, 5, SINGLE_PRECISION):
        return digits
    gaps = np.diff(points)
    smallest = gaps[gaps < 1.6 * gaps.min()].mean()
    for step, tolerance in ((smallest, CONVERTED if tied else EXACT), (_divisor(gaps), EXACT)):
        if step and (grid := _fit_grid(points, gaps, step, tolerance, tied)):
            return grid
    return None


def printed_grid(points: np.ndarray) -> Grid | None:
    """The six to nine significant digits that programs print, which tie values only in large samples."""
    return _significant_digits(points, 9, 1e-14)


def transformed_grid(points: np.ndarray) -> Grid | None:
    """A grid that the values lie on once a usual transformation is undone."""

    def undone(transform: Transform, points: np.ndarray) -> Grid | None:
        with np.errstate(all="ignore"):
            plain = transform.undo(points)
            gaps = np.diff(plain)
            # Over a range of more steps than this, floating point puts any values on a grid.
            usable = np.abs(plain).max() < min(1e15, 1e12 * gaps.min())
            usable &= np.abs(plain[plain != 0]).min(initial=1) > 1e-100
        # Eight tries at a match leave no room for the looser test of tied values.
        return plain_grid(plain, tied=False) if usable else None

    whole = not (points % 1).any()
    for name, transform in TRANSFORMS.items():
        if whole and name.endswith("logarithms"):  # Powers of 2 or 10 always lie on a grid.
            continue
        if (len(points) <= TRIAL or undone(transform, _middle(points))) and (
            grid := undone(transform, points)
        ):
            return replace(grid, transform=name)
    return None


def strays(points: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Which points lie off an even grid that holds all the others, as an imputed mean does."""
    none, gaps = np.zeros(len(points), dtype=bool), np.diff(points)
    if len(points) < 5:
        return none
    _, first, often = np.unique(np.rint(np.log(gaps) / 1e-3), return_index=True, return_counts=True)
    usual = np.flatnonzero(np.abs(gaps / gaps[first[often.argmax()]] - 1) < 2e-3)
    steps = (points - points[usual[len(usual) // 2]]) / gaps[usual].mean()
    errors = np.abs(steps - np.rint(steps))
    # Well beyond the others' floating-point error, which grows with the distance.
    off = errors > min(EXACT, 30 * np.median(errors) + 1e-7) + 1e-11 * np.abs(steps)
    count, on = off.sum(), counts[~off].sum()
    few = count <= max(1, min(STRAY_SHARE * on, len(points) / 4)) and counts[off].sum() < on / 4
    # On a finer grid, each value would miss this one at least half of the time.
    by_chance = special.betainc(on, counts[off].sum() + 1, 0.5)
    return off if few and by_chance < 1e-3 else none


def _middle(points: np.ndarray) -> np.ndarray:
    return points[(len(points) - TRIAL) // 2 :][:TRIAL]


def _significant_digits(points: np.ndarray, most_digits: int, error: float) -> Grid | None:
    """Instruments and spreadsheets often keep a few significant digits, so that big values are coarser."""
    sizes = np.abs(points[points != 0][:: 1 + len(points) // 1_000_000])
    decades = np.floor(np.log10(sizes * (1 + error)))
    if np.ptp(decades) == 0:
        return None
    needed = np.full(len(sizes), np.inf)
    for digits in range(most_digits, 0, -1):
        scaled = sizes / 10 ** (decades + 1 - digits)
        needed[np.abs(scaled - np.rint(scaled)) < error * scaled] = digits
        if np.isinf(needed).any():
            return None
    most, finest = needed.max(), (decades + 1 - needed).min()
    # Each of these would end in a zero by chance once in ten times.
    witnesses = decades + 1 - most > finest
    coarse_too = (needed[witnesses] == most).any()
    return Grid(10.0**finest, digits=int(most)) if witnesses.sum() >= 3 and coarse_too else None


def _divisor(gaps: np.ndarray) -> float | None:
    """The largest step that divides the smallest gaps, each of which sharpens it for the next."""
    smallest = np.sort(gaps[:10_000])[:50]
    steps = smallest[0] / np.arange(1, MAX_STEPS_PER_GAP + 1)
    for gap in smallest[1:]:
        multiples = np.rint(gap / steps)
        steps = gap / multiples[np.abs(gap / steps - multiples) < EXACT]
        if not len(steps):
            return None
    errors = np.abs(smallest / steps[:, None] - np.rint(smallest / steps[:, None])).max(axis=1)
    return steps[np.argmax(errors <= 4 * errors.min() + 1e-6)]


def _fit_grid(points: np.ndarray, gaps: np.ndarray, step: float, slack: float, tied: bool) -> Grid | None:
    """The grid of about this step that fits best, unless chance could have put the points so near it."""
    for reach in (2, 30, 1_000):  # Short gaps first: a long one can be miscounted while the step is rough.
        short = gaps[gaps < reach * max(step, gaps.min())]
        step = short.sum() / max(1, np.rint(short / step).sum())
    some = gaps[:: 1 + len(gaps) // 1_000] / step
    if np.abs(some - np.rint(some)).mean() > 4 * slack:  # A quick way out for unrounded values.
        return None
    index = np.r_[0, np.rint(gaps / step).cumsum()]
    middle = len(points) // 2
    index, offsets = index - index[middle], points - points[middle]
    step = np.cov(index, offsets)[0, 1] / index.var(ddof=1)
    residuals = offsets - step * index
    error = np.ptp(residuals) / (2 * step)
    by_chance = (2 * min(error, 0.5)) ** (len(points) - 2) * gaps.min() / step
    if error > slack or by_chance > (1e-2 if tied else 1e-9):
        return None
    origin = points[middle] + residuals.mean()
    plain = float(f"{step:.4g}")
    if np.abs(points / plain - np.rint(points / plain)).max() < 1e-3 and abs(plain / step - 1) < 1e-3:
        return Grid(plain)
    return Grid(float(step), float(origin))
