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
    end = 0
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


@compiled
def cut(x: np.ndarray, weights: np.ndarray, step: float, fewest: int, most: int) -> np.ndarray:
    """For each sorted row, where its clusters start (the first aside), padded with 0.

    Goes down the tree to `fewest` clusters, then on to `most` until every one is close to uniform.
    """
    starts = np.zeros((len(x), most), np.int64)
    stops, split, rough = np.empty(most, np.int64), np.empty(most, np.int64), np.zeros(most, np.int64)
    for row in range(len(x)):
        values, begin = x[row], starts[row]
        costs = merge_costs(values, weights)
        floor = 0.0
        for cost in costs:
            floor += NEGLIGIBLE * cost
        k, parent, stops[0] = 1, 0, len(values)
        while k < most:
            for c in (parent, k - 1):
                split[c] = -1
                for i in range(begin[c], stops[c] - 1):
                    if costs[i] > 0 and (split[c] < 0 or costs[i] * TIE >= costs[split[c]]):
                        split[c] = i
                if fewest < most:
                    rough[c] = _is_rough(values, weights, begin[c], stops[c], step, floor)
            at, unfinished = -1, k < fewest
            for c in range(k):
                unfinished = unfinished or rough[c] > 0
                margin = TIE if split[c] > at else 1 / TIE
                if split[c] >= 0 and (at < 0 or costs[split[c]] * margin >= costs[at]):
                    parent, at = c, split[c]
            if at < 0 or not unfinished:
                break
            begin[k], stops[k], stops[parent] = at + 1, stops[parent], at + 1
            k += 1
    return starts[:, 1:]


@compiled
def _is_rough(x: np.ndarray, weights: np.ndarray, start: int, stop: int, step: float, floor: float) -> bool:
    """Fushing and Roy's squared distance from evenly spread points, against chance and against the floor."""
    size, before, misfit = 0.0, 0.0, 0.0
    for i in range(start, stop):
        size += weights[i]
    width = x[stop - 1] - x[start] + step
    for i in range(start, stop):
        even = width * (before + (weights[i] + 1) / 2) / (size + 1)
        misfit += weights[i] * (x[i] - x[start] + step / 2 - even) ** 2
        before += weights[i]
    misfit -= size * step**2 / 12  # What rounding alone contributes.
    return misfit > UNIFORM * width**2 and misfit > floor
