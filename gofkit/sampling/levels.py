"""Row orders that are not one steady process: sorted values, trends, shifts in level, and runs of a group."""

import heapq

import numpy as np
from scipy import special

SHORTEST_RUN = 4  # Fewer rows at another level are outliers.
SPLIT = 9  # A split must take this many variances off the sum of squares: three standard errors.
MOST_RUNS = 2_000
MOST_BLOCKS = 24  # More are a season, which an autoregression can follow.


def is_sorted(x: np.ndarray) -> bool:
    """Whether the order comes from the values: sorted, perhaps within groups; tallied; or tiled."""
    moves = np.diff(x)
    up, down = np.count_nonzero(moves > 0), np.count_nonzero(moves < 0)
    if not (up and down) or (abs(up - down) > (up + down) / 2 and abs(up - down) > 3 * np.sqrt(up + down)):
        return True
    # A block that repeats exactly. With so many moves, that is no chance.
    returns = 1 + np.flatnonzero(x[1 : len(x) // 2 + 1] == x[0])[:20]
    if up + down >= 15 and any(np.array_equal(x[period:], x[:-period]) for period in returns):
        return True
    return bool(up + down < len(x) / 2 and up + down + 1 == len(np.unique(x)))


def without_trend(z: np.ndarray) -> np.ndarray:
    """Less a steady rise, or the one that sorting by a correlated column gives, whichever fits better."""
    even = (np.arange(len(z)) + 0.5) / len(z)
    rests = (
        z - z.mean() - shape * (shape @ z) / (shape @ shape) for shape in (even - 0.5, special.ndtri(even))
    )
    return min(rests, key=np.var)


def splits(z: np.ndarray) -> list[int]:
    """The rows at which the level changes, the clearest first, by binary segmentation."""
    sums, left = np.r_[0, z.cumsum()], z.var() * len(z)

    def best(start: int, stop: int) -> list[tuple[float, int, int, int]]:
        at = np.arange(SHORTEST_RUN, stop - start - SHORTEST_RUN + 1)
        if not len(at):
            return []
        ahead = sums[start + at] - sums[start] - at * ((sums[stop] - sums[start]) / (stop - start))
        gains = ahead**2 * (stop - start) / (at * (stop - start - at))
        return [(-gains.max(), start + int(at[gains.argmax()]), start, stop)]

    found: list[int] = []
    waiting = best(0, len(z))
    while waiting and len(found) < MOST_RUNS and -waiting[0][0] > SPLIT * left / len(z):
        loss, row, start, stop = heapq.heappop(waiting)
        found.append(row)
        left += loss
        for candidate in best(start, row) + best(row, stop):
            heapq.heappush(waiting, candidate)
    return found


def equal_runs(z: np.ndarray) -> list[int]:
    """The starts of the equally long runs that best explain the values, as a balanced design leaves them."""
    n, sums = len(z), np.r_[0, z.cumsum()]
    lengths = [length for length in range(2, min(n // 2, 5_000) + 1) if n % length == 0]

    def misfit(length: int) -> float:
        between = (np.diff(sums[::length]) ** 2).sum() / length
        count = n // length
        return (n - count) * np.log(max(z @ z - between, 1e-9) / (n - count)) + count * np.log(
            between / count + 1e-9
        )

    length = min(lengths, key=misfit, default=n)
    return list(range(length, n, length))


def block_length(z: np.ndarray, level: float = 0.001) -> int:
    """If the rows are equal blocks that list the same units in turn, as a melted table's are; else 0."""
    n, total = len(z), z.var() * len(z)
    chances = {}
    for blocks in range(2, min(MOST_BLOCKS, n // 10) + 1):
        if n % blocks == 0 and total:
            units = n // blocks
            between = min(z.reshape(blocks, units).mean(axis=0).var() * n / total, 1)
            # The analysis of variance's F test. The share decides among chances that underflow.
            ratio = between / (units - 1) * (n - units) / max(1 - between, 1e-12)
            chances[units] = special.fdtrc(units - 1, n - units, ratio), -between
    best = min(chances, key=chances.__getitem__, default=0)
    return best if best and chances[best][0] < level / len(chances) else 0


def runs(starts: list[int], n: int) -> np.ndarray:
    """Each row's run, counting from 0."""
    return np.bincount(starts, minlength=n).cumsum() if starts else np.zeros(n, dtype=int)


def without_levels(z: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return z - (np.bincount(groups, z) / np.bincount(groups))[groups]
