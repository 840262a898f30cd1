"""Ward's clustering of sorted numbers, in linear time. The package's only compiled code.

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
    costs = np.array([merge_costs(values, weights) for values in x])
    starts = last_merges(costs, most - 1)
    for values, splits, floor in zip(x, starts, NEGLIGIBLE * costs.sum(axis=1), strict=True):
        splits[_splits_needed(values, weights, splits, fewest - 1, step, floor) :] = 0
    return starts


@compiled
def _splits_needed(
    x: np.ndarray, weights: np.ndarray, splits: np.ndarray, fewest: int, step: float, floor: float
) -> int:
    """Until no cluster is far from evenly spread points, by Fushing and Roy's squared distance."""
    for used in range(fewest, np.count_nonzero(splits)):
        start = 0
        for stop in np.sort(np.append(splits[:used], len(x))):
            size, width = weights[start:stop].sum(), x[stop - 1] - x[start] + step
            before, misfit = 0.0, -size * step**2 / 12  # less what rounding alone contributes
            for i in range(start, stop):
                even = width * (before + (weights[i] + 1) / 2) / (size + 1)
                misfit += weights[i] * (x[i] - x[start] + step / 2 - even) ** 2
                before += weights[i]
            if misfit > max(UNIFORM * width**2, floor):
                break
            start = stop
        else:
            return used
    return len(splits)
