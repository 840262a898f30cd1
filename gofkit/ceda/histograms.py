"""The histograms of the data and the mimicries, their trees, and the paper's p-value."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

from gofkit.formats import format_values
from gofkit.models.distribution import Distribution
from gofkit.plots.quantiles import pointwise_band
from gofkit.results import CalibratedResult
from gofkit.samples import Variable
from gofkit.sampling.grids import Grid

DENDROGRAM_LEAVES = 200  # More would be closer together than a line is wide.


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


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Histograms(CalibratedResult):
    """The bins, and the counts of the data and the mimicries in them."""

    edges: np.ndarray  #: The inner edges, one fewer than the bins.
    counts: np.ndarray  #: (mimicries + 1, bins); row 0 is the data.
    expected: np.ndarray  #: The model's count for each bin.
    #: Where the bins came from: "ward", "equal_width", "equal_count", "edges", "function" or "categories".
    binning: str
    method: str  #: The linkage method of the histograms' trees.
    model_text: str
    name: str | None
    model: Distribution | None = None
    sample: Variable | None = None
    grid: Grid | None = None
    categories: list[Any] | None = None

    @property
    def values(self) -> np.ndarray | None:
        return self.sample.values if self.sample else None

    @property
    def resolution(self) -> float | None:
        return self.grid.step if self.grid and not self.grid.transform else None

    @property
    def k(self) -> int:
        """The number of bins, not counting the gaps between Ward's clusters."""
        return int(np.count_nonzero(self.counts[0])) if self.binning == "ward" else len(self.expected)

    @cached_property
    def linkage(self) -> np.ndarray:
        """The tree of the rows of proportions, in SciPy's form."""
        return hierarchy.linkage(pdist(self.counts / self.n), self.method)

    @property
    def podds(self) -> np.ndarray:
        """Each row's P-odds in that tree; the first is the data's."""
        return np.exp(log_podds(self.linkage))

    @property
    def tree_pvalue(self) -> float:
        """The paper's p-value: the share of mimicries with smaller P-odds than the data."""
        return tree_pvalue(self.linkage)

    @property
    def labels(self) -> list[str]:
        """Each bin's range, or category."""
        if self.categories:
            return [str(category) for category in self.categories]
        edges = format_values(self.edges, self.grid.width(self.edges).min() if self.grid else 0)
        return [f"< {edges[0]}", *(f"{a} to {b}" for a, b in pairwise(edges)), f"> {edges[-1]}"]

    @property
    def table(self) -> pd.DataFrame:
        """By bin: observed against expected, and the share of mimicries with fewer values and with more."""
        columns = {
            "low": np.r_[-np.inf, self.edges],
            "high": np.r_[self.edges, np.inf],
            "observed": self.counts[0],
            "expected": self.expected,
            "mimicries_fewer": (self.signs[1:] < 0).mean(axis=0),
            "mimicries_more": (self.signs[1:] > 0).mean(axis=0),
        }
        table = pd.DataFrame(columns, index=pd.Index(self.labels, name="bin"))
        return table.drop(columns=["low", "high"]) if self.categories else table

    @property
    def signs(self) -> np.ndarray:
        """Algorithm 2's BinDiff: 1 where a row has more values than the data, -1 where it has fewer."""
        return np.sign(self.counts - self.counts[0])

    @cached_property
    def band(self) -> pd.DataFrame:
        """The Q-Q curve, with the paper's pointwise 95% band."""
        sample, distribution = self._numeric()
        return pointwise_band(distribution.ppf, sample.at, sample.n)

    @property
    def bars(self) -> tuple[np.ndarray, np.ndarray]:
        """The histogram's bounds, with the outer bins closed just past the data, and its densities."""
        ends, edges, counts = self._numeric()[0].values[[0, -1]], self.edges, self.counts[0]
        spacings = np.abs(edges[[0, -1]] - ends) / counts[[0, -1]].clip(1)
        margins = self.grid.width(ends) / 2 if self.grid else spacings
        bounds = np.r_[min(ends[0], edges[0]) - margins[0], edges, max(ends[1], edges[-1]) + margins[1]]
        return bounds, counts / self.n / np.where(counts, np.diff(bounds), 1)

    @property
    def density(self) -> tuple[np.ndarray, np.ndarray]:
        """Points across the histogram, and the model's mean density around each, which is never infinite."""
        model, (low, high) = self._numeric()[1], self.bars[0][[0, -1]]
        x, step = np.linspace(low - (high - low) / 20, high + (high - low) / 20, 400, retstep=True)
        if self.grid and model.discrete:
            x, step = np.unique(self.grid.snap(x).clip(*model.support())), np.float64(1)
        return x, model.mass(x - step / 2, x + step / 2) / step

    def _numeric(self) -> tuple[Variable, Distribution]:
        if self.sample is None or self.model is None:
            raise ValueError("this needs single numeric values: use the table or the heat maps")
        return self.sample, self.model

    @cached_property
    def sign_linkage(self) -> np.ndarray:
        """The tree of the rows of `signs`."""
        return hierarchy.linkage(pdist(self.signs), self.method)

    @cached_property
    def merges(self) -> pd.DataFrame:
        """The top of the data's own Ward tree, lowest first: each merge's height and its two branches."""
        from gofkit.ceda.ward import merge_costs

        sample = self._numeric()[0]
        x, weights = sample.values, np.ones(sample.n) if sample.counts is None else sample.counts * 1.0
        heights = np.sqrt(2 * merge_costs(x, weights))
        shown = min(max(DENDROGRAM_LEAVES, 2 * self.k), int(np.count_nonzero(heights)))
        cuts = np.sort(np.argpartition(heights, -shown)[-shown:])
        starts = np.r_[0, cuts + 1]
        sums, sizes = np.add.reduceat(x * weights, starts), np.add.reduceat(weights, starts)
        branch = np.arange(len(starts))  # the leaf that stands for each leaf's branch
        tops, rows = np.zeros(len(starts)), []
        for i in np.argsort(heights[cuts], kind="stable"):
            a, b = branch[i], branch[i + 1]
            rows.append((heights[cuts[i]], sums[a] / sizes[a], tops[a], sums[b] / sizes[b], tops[b]))
            sums[a], sizes[a], tops[a] = sums[a] + sums[b], sizes[a] + sizes[b], heights[cuts[i]]
            branch[branch == b] = a
        return pd.DataFrame(rows, columns=["height", "left", "left_height", "right", "right_height"])
