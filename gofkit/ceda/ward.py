"""Ward's clustering of sorted numbers. The package's only compiled code.

In one dimension Ward merges only neighbours, so the whole tree is the cost at which each boundary between
two neighbouring values disappears. Of equal costs, the pair with the larger left cluster merges first, and
then the one further left.
"""

import numpy as np
from numba import njit

TIE = 1 + 1e-9  # Costs within this factor differ only by floating-point error.
UNIFORM = 0.46  # The 95% point of a uniform branch's misfit, in units of its squared width.
NEGLIGIBLE = 0.02  # A misfit below this share of the sample's sum of squares isn't worth another bin.

compiled = njit(cache=True, nogil=True, error_model="numpy")


@compiled
def merge_costs(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each boundary, the rise in the sum of squares when it disappears; 0 between equal values."""
    costs = np.zeros(len(x) - 1)
    mean, size, first = np.empty(len(x)), np.empty(len(x)), np.empty(len(x), np.int64)
    end = 0  # Each distinct value starts as a cluster.
    for i in range(len(x)):
        if i == 0 or x[i] != x[i - 1]:
            mean[end], size[end], first[end] = x[i] - x[len(x) // 2], 0.0, i
            end += 1
        size[end - 1] += weights[i]
    # Clusters [0, top) are a stack whose costs fall; clusters [ahead, end) wait. The stack's last pair
    # are each other's nearest as soon as the next cost is no lower, and Ward would merge them.
    top, ahead = 0, 0
    while ahead < end or top > 1:
        a, b = top - 2, top - 1
        if top > 1:
            cost = size[a] * size[b] / (size[a] + size[b]) * (mean[b] - mean[a]) ** 2
            margin = TIE if size[a] >= size[b] else 1 / TIE
            if ahead == end or cost * (size[b] + size[ahead]) <= (
                margin * size[b] * size[ahead] * (mean[ahead] - mean[b]) ** 2
            ):
                costs[first[b] - 1] = cost
                top, ahead, total = top - 2, ahead - 1, size[a] + size[b]
                mean[ahead] = mean[a] + (mean[b] - mean[a]) * size[b] / total
                size[ahead], first[ahead] = total, first[a]
                continue
        mean[top], size[top], first[top] = mean[ahead], size[ahead], first[ahead]
        top, ahead = top + 1, ahead + 1
    return costs


def last_merges(costs: np.ndarray, count: int) -> np.ndarray:
    """The top of a tree, highest first: where each merge's right branch starts, or 0 past the last merge."""
    tilted = costs * np.linspace(1, TIE, costs.shape[-1])  # Of equal costs, the one further right is higher.
    top = np.argsort(-tilted)[..., :count]
    return np.where(np.take_along_axis(costs, top, -1) > 0, top + 1, 0)


def cut(x: np.ndarray, weights: np.ndarray, step: float, fewest: int, most: int) -> np.ndarray:
    """For each sorted row, where its clusters start (the first aside), padded with 0.

    Goes down the tree to `fewest` clusters, then on to `most` until every one is close to uniform.
    """
    costs = _costs_by_row(x, weights)
    starts = last_merges(costs, most - 1)
    _drop_needless(starts, x, weights, step, fewest, NEGLIGIBLE * costs.sum(axis=1))
    return starts


@compiled
def _costs_by_row(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    costs = np.empty((len(x), len(weights) - 1))
    for row, values in enumerate(x):
        costs[row] = merge_costs(values, weights)
    return costs


@compiled
def _drop_needless(
    starts: np.ndarray, x: np.ndarray, weights: np.ndarray, step: float, fewest: int, floors: np.ndarray
) -> None:
    """In each row of `starts`, keep only the splits that it takes to leave no cluster rough."""
    for row, splits in enumerate(starts):
        for used in range(fewest - 1, np.count_nonzero(splits)):
            if not _any_rough(x[row], weights, splits[:used], step, floors[row]):
                splits[used:] = 0
                break


@compiled
def _any_rough(x: np.ndarray, weights: np.ndarray, splits: np.ndarray, step: float, floor: float) -> bool:
    """Whether a cluster is far from evenly spread points, by Fushing and Roy's squared distance."""
    start = 0
    for stop in np.sort(np.append(splits, len(x))):
        size, width = weights[start:stop].sum(), x[stop - 1] - x[start] + step
        before, misfit = 0.0, -size * step**2 / 12  # less what rounding alone contributes
        for i in range(start, stop):
            even = width * (before + (weights[i] + 1) / 2) / (size + 1)
            misfit += weights[i] * (x[i] - x[start] + step / 2 - even) ** 2
            before += weights[i]
        if misfit > max(UNIFORM * width**2, floor):
            return True
        start = stop
    return False
