"""Rows that repeat another: a subject's height at each visit, a reading carried forward, a file's duplicates.

They tie as rounded values do, but they are one observation and not several. The simulations repeat theirs
in the same way.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gofkit.sampling.combs import comb_spacing
from gofkit.sampling.levels import is_sorted
from gofkit.sampling.recording import find_precision
from gofkit.sampling.ties import LONE_HEAPS, NEIGHBOURS, Ties, is_irregular

MOST_READ = 2**18  # rows; so many settle whether there are copies
FEWEST_DISTINCT = 8  # With fewer, the values' counts alone can't tell copies from rounding.
NEAR = 2  # A move to one of the two nearest values on each side counts as a small one.
# For each repeat, in log-likelihood. Copies of normal values gain about 0.15 on rounding, and rounded ones
# lose 0.1. With less than this, a comb in the values is the better evidence.
CLEAR_GAIN = 0.06
# As a share and a count. So few repeats can't show their cause, and cost no power if taken for copies.
FEW, FEW_ROWS = 0.05, 50


@dataclass(frozen=True, eq=False)
class Copied:
    """A process for the original rows, whose values the other rows repeat."""

    originals: Any
    source: np.ndarray  # for each row, which of the originals it is or repeats

    independent = False

    def normals(self, rng: np.random.Generator, size: int) -> np.ndarray:
        return self.originals.normals(rng, size).take(self.source, axis=1)

    def inflation(self, power: int = 1) -> float:
        """A row has this many twins on average, with itself; and each of the others comes with its own."""
        sizes = np.bincount(self.source)
        return float(sizes[self.source].mean() + sizes.mean() * (self.originals.inflation(power) - 1))


def find_copies(x: np.ndarray) -> np.ndarray | None:
    """For each of a table's rows, the position of the first that it is a copy of; None if none is one."""
    columns = []
    for column in x[:MOST_READ].T:
        ties = Ties.of(np.sort(column))
        if not ties.widespread:
            return None
        columns.append((column, ties))
    if len(x) <= MOST_READ and any(_all_multiples(*each) for each in columns):
        first = _first_of_each(x, _each_set)
    elif any(_ties_anywhere(ties) for _, ties in columns):
        first = _first_of_each(x, _all_but_heaps)
    elif any(_ties_in_a_row(*each) for each in columns):
        changes = np.diff(without_noise(x), axis=0).any(axis=1)
        first = np.maximum.accumulate(np.arange(len(x)) * np.r_[True, changes])
    else:
        return None
    repeats = np.count_nonzero(first != np.arange(len(x)))
    # In a table, one column may repeat while the rows don't.
    return first if LONE_HEAPS < repeats < len(x) - 2 * x.shape[1] else None


def find_subjects(x: np.ndarray) -> np.ndarray | None:
    """In a long table, a column of the subjects, and not of their visits, tells whose each row is."""
    for j in range(x.shape[1] if x.shape[1] > 1 else 0):
        first = find_copies(x[:, [j]])
        if first is not None and len(np.unique(first)) < 0.75 * len(x):  # A few repeats are no design.
            return first
    return None


def without_noise(x: np.ndarray) -> np.ndarray:
    """In units so coarse that a computation on equal rows gives equal results, whatever its last bits."""
    low, middle, high = np.quantile(x, [0.1, 0.5, 0.9], axis=0)
    return np.rint(
        (x - middle) / np.maximum(1e-10 * (high - low), np.spacing(np.abs(x).min(axis=0) + 1e-100))
    )


def _first_of_each(x: np.ndarray, set_sizes: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Deal equal rows into sets of copies. `set_sizes` maps how often each row is seen to its sets' size."""
    _, index, counts = np.unique(without_noise(x), return_inverse=True, return_counts=True, axis=0)
    order = index.argsort(kind="stable")
    place = order.argsort()
    among_equals = place - (counts.cumsum() - counts)[index]
    return order[place - among_equals % set_sizes(counts)[index]]


def _each_set(counts: np.ndarray) -> np.ndarray:
    return np.full(len(counts), np.gcd.reduce(counts))


def _all_but_heaps(counts: np.ndarray) -> np.ndarray:
    """A heap, such as of exact zeros, is a departure. It must keep its weight."""
    return np.where(counts > 2 * np.sort(counts)[-LONE_HEAPS - 1] + 1, 1, counts)


def _all_multiples(column: np.ndarray, ties: Ties) -> bool:
    """Every value is there twice, say, or a multiple of that. A written-out tally may be so by design."""
    runs = 1 + np.count_nonzero(np.diff(column))
    return bool(runs > len(ties.points) >= FEWEST_DISTINCT and np.gcd.reduce(ties.counts.astype(int)) > 1)


def _ties_anywhere(ties: Ties) -> bool:
    """Rounding ties values where they are crowded. Copies are as common where they are sparse."""
    points = ties.points
    if len(points) < FEWEST_DISTINCT or not (is_irregular(points) and is_irregular(points[ties.counts > 1])):
        return False
    repeats = np.minimum(ties.counts, np.sort(ties.counts)[-LONE_HEAPS - 1]) - 1
    reach, index = max(NEIGHBOURS, len(points) // 10), np.arange(len(points))
    first, last = (index - reach).clip(0), (index + reach).clip(max=len(points) - 1)
    density = (last - first) / (points[last] - points[first])
    gain = np.average(np.log(density.mean() / density), weights=repeats)
    if gain < 0 and repeats.sum() > min(FEW * ties.n, FEW_ROWS):
        return False
    blur = find_precision(points, "auto", ties.counts).blur  # None if a grid explains the ties
    return bool(blur and not blur.share and (gain > CLEAR_GAIN or not comb_spacing(ties, 0, "any")))


def _ties_in_a_row(column: np.ndarray, ties: Ties) -> bool:
    """A smooth series stays on a value about as readily as it moves to a near one. Copies only stay."""
    if len(ties.points) <= 2 * LONE_HEAPS:
        return False
    index = np.searchsorted(ties.points, column, "right") - 1
    moves, shares = np.abs(np.diff(index)), ties.counts / ties.n
    usual = np.ones(len(shares), dtype=bool)
    usual[ties.counts.argsort()[-LONE_HEAPS:]] = False  # A dry spell is a run of zeros, and no copies.
    stays, small_moves = np.sum(usual[index[1:]] & (moves == 0)), np.sum((moves > 0) & (moves <= NEAR))
    by_chance = (usual * shares) @ (ties.counts - 1)
    near_by_chance = 2 * ties.n * sum(shares[k:] @ shares[:-k] for k in range(1, NEAR + 1))
    expected = by_chance * max(1, small_moves / near_by_chance)
    jumpy = np.sum(moves > NEAR) > small_moves / 2  # Else the series is too slow to tell.
    # Half as many again allows for the peak of a smooth series' moves, and four SDs for chance.
    return bool(jumpy and stays > 1.5 * expected + 4 * np.sqrt(expected) + 3 and not _arranged(column, ties))


def _arranged(column: np.ndarray, ties: Ties) -> bool:
    """Whether equal values were put side by side. A tally in any order has them so, but it fills its grid."""
    moves = np.sign(np.diff(column))
    once_each = np.count_nonzero(moves) + 1 == len(ties.points)
    shuffled = abs(moves.sum()) < 0.75 * np.count_nonzero(moves)  # At least one move in eight turns back.
    return is_sorted(column) and not (once_each and shuffled and is_irregular(ties.points))
