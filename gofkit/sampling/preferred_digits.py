"""Digits that people prefer: blood pressures that end in 0, whole numbers among tenths."""

import numpy as np
from scipy import special

from gofkit.sampling.grids import Grid
from gofkit.sampling.ties import LONE_HEAPS, Ties

#: In steps: decimal places and their halves and quarters, dozens, weeks and minutes.
PREFERRED = (2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 50, 60, 100, 1_000, 10_000)
PREFERENCE = 3.9  # standard errors; one of so many multiples passes it by chance once in 1,000 samples


def preferred_step(ties: Ties, grid: Grid, explained: bool) -> float | None:
    """The coarsest multiple of the step that was written more often than its neighbours.

    If the grid has not `explained` the ties, some multiple will hold more of them by chance. It counts
    only if its ties are far longer than the rest.
    """
    if not grid.even or abs(grid.origin / grid.step - round(grid.origin / grid.step)) > 0.01:
        return None
    index, level = np.rint(ties.points / grid.step), 1
    # Beyond 2.5 SD there are too few multiples to tell a habit from the shape.
    room = 2.5 * ties.centre_and_spread[1] / grid.step
    while coarser := [m for m in PREFERRED if level < m <= room and m % level == 0]:
        evidence, best = max((_preference(ties, index, m, level), m) for m in coarser)
        if evidence < PREFERENCE:
            break
        level = best
    on = index % level == 0
    if on.all() or not on.any():
        return None
    heaps, others = (np.average(counts, weights=counts) for counts in (ties.counts[on], ties.counts[~on]))
    return level * grid.step if explained or heaps > 2.5 * others else None


def _preference(ties: Ties, index: np.ndarray, multiple: int, level: int) -> float:
    """In standard errors: the excess on these multiples over the points `level` steps to each side."""
    nearest = np.rint(index / multiple)
    distance = np.abs(index - multiple * nearest)
    # The ends are left out, because floors and ceilings are heaps too, and so is the largest heap.
    inside = (multiple * nearest > index[0]) & (multiple * nearest < index[-1])
    beside = max(1, min(3, (multiple // level - 1) // 2))
    on = inside & (distance == 0)
    off = inside & (distance > 0) & (distance <= beside * level) & (distance % level == 0)
    if on.sum() <= LONE_HEAPS:
        return 0.0
    share = 0.5 if multiple == 2 * level else 1 / (2 * beside + 1)
    heaps, others = np.sort(ties.counts[on]), ties.counts[off].sum()
    seen = heaps[:-LONE_HEAPS].sum() + LONE_HEAPS * heaps[-LONE_HEAPS - 1]
    counts, expected = np.array([seen, others]), (seen + others) * np.array([share, 1 - share])
    # In a huge sample, the curve of the density alone leaves an excess of a few per cent.
    noticeable = seen > 1.03 * expected[0] and seen > 1.1 * expected[0] * (len(heaps) < 10)
    return float(np.sqrt(2 * special.rel_entr(counts, expected).sum())) if noticeable else 0.0


def heaped_share(ties: Ties, step: float, coarse: float) -> float:
    """The share of the values that were rounded to the `coarse` multiple of their step."""
    off = np.rint(ties.points / step) % round(coarse / step) != 0
    return float(np.clip(1 - ties.counts[off].sum() / ties.n / (1 - step / coarse), 0, 1))
