"""The tree of the observed and mimicked histograms, and the paper's p-value from it."""

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

LINKAGES = ("ward", "single", "complete", "average", "weighted", "centroid", "median")


def cluster_rows(rows: np.ndarray, method: str) -> np.ndarray:
    """The tree of the rows, as a SciPy linkage matrix."""
    return hierarchy.linkage(pdist(rows), method)


def log_podds(linkage: np.ndarray) -> np.ndarray:
    """For each leaf, the log of the product, from the root down, of (leaves on its side) / (on the other)."""
    leaves = len(linkage) + 1
    log_size = np.log(np.r_[np.ones(leaves), linkage[:, 3]]).tolist()
    odds = [0.0] * (2 * leaves - 1)
    for node, (left, right) in reversed(list(enumerate(linkage[:, :2].astype(int).tolist(), leaves))):
        lead = log_size[left] - log_size[right]
        odds[left], odds[right] = odds[node] + lead, odds[node] - lead
    return np.array(odds[:leaves])


def tree_pvalue(linkage: np.ndarray) -> float:
    """The share of the other leaves whose P-odds is strictly smaller than leaf 0's."""
    odds = log_podds(linkage)
    return float(np.mean(odds[1:] < odds[0] - 1e-9))
