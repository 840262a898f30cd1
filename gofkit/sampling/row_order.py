"""Row orders that are no dependence: sorted values, a trend, and changes of level."""

import numpy as np
from scipy import special

from gofkit.sampling.serial import Autoregression, shows_dependence

# In AIC, what a trend and each change of level must gain on a stationary autoregression. In simulations,
# autoregressions with coefficients up to 0.95 rarely gain so much.
TREND_COST, SHIFT_COST = 18, 24
NEARLY_SORTED = 0.95  # A rank correlation with the row number that stationary series hardly ever reach.


def is_sorted(x: np.ndarray) -> bool:
    """Whether the values set the order: they are sorted, nearly so or within blocks, or equal ones adjoin."""
    moves = np.diff(x)
    up, down = np.count_nonzero(moves > 0), np.count_nonzero(moves < 0)
    if not (up and down) or abs(up - down) > max((up + down) / 2, 3 * np.sqrt(up + down)):
        return True
    # A frequency table that is written out in any order has each value in one run, and few empty cells.
    gaps = np.diff(np.unique(x))
    if up + down == len(gaps) < len(x) / 2 and np.median(gaps) < 1.5 * gaps.min():
        return True
    ranks = np.searchsorted(np.sort(x), x)
    return bool(abs(np.corrcoef(ranks, np.arange(len(x)))[0, 1]) > NEARLY_SORTED)


def changing_level(z: np.ndarray, stationary: Autoregression) -> tuple[int, ...] | None:
    """The shifts, if independent noise around one or two explains the scores better; none for a trend."""
    even = (np.arange(len(z)) + 0.5) / len(z)
    # Sorting by a correlated column gives the second shape.
    trends = (z - shape * (shape @ z) / (shape @ shape) for shape in (even - 0.5, special.ndtri(even)))
    candidates: list[tuple[np.ndarray, tuple[int, ...]]] = [(min(trends, key=np.var), ())]
    shifts: tuple[int, ...] = ()
    for _ in range(2):  # binary segmentation
        parts = zip((0, *shifts), np.split(z, shifts), strict=True)
        shifts = tuple(sorted([*shifts, max(_best_split(part, start) for start, part in parts)[1]]))
        candidates.append((np.concatenate([part - part.mean() for part in np.split(z, shifts)]), shifts))
    costs = np.array([TREND_COST, SHIFT_COST, 2 * SHIFT_COST])
    aics = len(z) * np.log([rest.var() + 1e-12 for rest, _ in candidates]) + costs
    rest, shifts = candidates[np.argmin(aics)]
    return shifts if min(aics) < stationary.aic and not shows_dependence(rest) else None


def _best_split(z: np.ndarray, start: int) -> tuple[float, int]:
    """The fall in the sum of squares, and the row. Fewer than four rows at another level are outliers."""
    at = np.arange(4, len(z) - 3)
    gains = (z - z.mean()).cumsum()[at - 1] ** 2 * len(z) / (at * (len(z) - at))
    return (gains.max(), start + int(at[gains.argmax()])) if len(at) else (-1, start + 1)
