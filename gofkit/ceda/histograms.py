"""Steps 5 to 9 of the paper's Algorithm 1, from the mimicries to the tree p-value, and its Algorithm 2."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

from gofkit.core.seeds import stream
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
    log_size = np.log(np.r_[np.ones(leaves), linkage[:, 3]])  # SciPy numbers the leaves first, the root last.
    odds = np.zeros(len(log_size))
    for node, (left, right) in reversed(list(enumerate(linkage[:, :2].astype(int).tolist(), leaves))):
        log_ratio = log_size[left] - log_size[right]
        odds[left], odds[right] = odds[node] + log_ratio, odds[node] - log_ratio
    return odds[:leaves]


def tree_pvalue(linkage: np.ndarray) -> float:
    """The share of the other leaves whose P-odds is strictly smaller than leaf 0's."""
    odds = log_podds(linkage)
    return float(np.mean(odds[1:] < odds[0] - 1e-9))


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Histograms(CalibratedResult):
    """The bins, and the counts of the data and the mimicries in them."""

    edges: np.ndarray  #: The inner edges, one fewer than the bins.
    observed: np.ndarray  #: The data's count in each bin.
    probabilities: np.ndarray  #: The model's probability of each bin.
    mimicries: int
    #: Where the bins came from: "ward", "equal_width", "equal_count", "edges", "function" or "categories".
    binning: str
    method: str  #: The linkage method of the histograms' trees.
    model_text: str
    name: str | None
    model: Distribution | None = None
    sample: Variable | None = None
    grid: Grid | None = None
    categories: list[Any] | None = None

    @cached_property
    def counts(self) -> np.ndarray:
        """Step 5's BinCount: the data's counts in row 0, and then a row for each mimicry.

        The counts of a sample from the model are multinomial, so they are drawn directly.
        """
        # Generator.multinomial differs between NumPy 2.4 and 2.5, and would redraw the paper's figures.
        rng = np.random.RandomState(stream(self.seed, "mimicries").bit_generator)
        mimicries = rng.multinomial(self.n, self.probabilities / self.probabilities.sum(), self.mimicries)
        return np.vstack([self.observed, mimicries])

    @cached_property
    def linkage(self) -> np.ndarray:
        """Steps 6 and 7: the tree of the rows of proportions, in SciPy's form."""
        return hierarchy.linkage(pdist(self.counts / self.n), self.method)

    @property
    def podds(self) -> np.ndarray:
        """Step 8: each row's P-odds in that tree; the first is the data's."""
        return np.exp(log_podds(self.linkage))

    @property
    def tree_pvalue(self) -> float:
        """Step 9, the paper's p-value: the share of mimicries with smaller P-odds than the data."""
        return tree_pvalue(self.linkage)

    @property
    def signs(self) -> np.ndarray:
        """Algorithm 2's BinDiff: 1 where a row has more values than the data, -1 where it has fewer."""
        return np.sign(self.counts - self.observed)

    @cached_property
    def sign_linkage(self) -> np.ndarray:
        """The tree of the rows of `signs`."""
        return hierarchy.linkage(pdist(self.signs), self.method)

    @property
    def k(self) -> int:
        """The number of bins, not counting the gaps between Ward's clusters."""
        return int(np.count_nonzero(self.observed)) if self.binning == "ward" else len(self.observed)

    @property
    def expected(self) -> np.ndarray:
        """The model's count for each bin."""
        return self.n * self.probabilities

    @property
    def resolution(self) -> float | None:
        return self.grid.step if self.grid and not self.grid.transform else None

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
            "observed": self.observed,
            "expected": self.expected,
            "mimicries_fewer": (self.signs[1:] < 0).mean(axis=0),
            "mimicries_more": (self.signs[1:] > 0).mean(axis=0),
        }
        table = pd.DataFrame(columns, index=pd.Index(self.labels, name="bin"))
        return table.drop(columns=["low", "high"]) if self.categories else table

    @cached_property
    def band(self) -> pd.DataFrame:
        """The Q-Q curve, with the paper's pointwise 95% band."""
        sample, distribution = self._numeric()
        return pointwise_band(distribution.ppf, sample.at, sample.n)

    @property
    def bars(self) -> tuple[np.ndarray, np.ndarray]:
        """The histogram's bounds, with the outer bins closed just past the data, and its densities."""
        ends, outer_edges = self._numeric()[0].values[[0, -1]], self.edges[[0, -1]]
        spacings = np.abs(outer_edges - ends) / self.observed[[0, -1]].clip(1)
        below, above = self.grid.width(ends) / 2 if self.grid else spacings
        bounds = np.r_[min(*ends, *outer_edges) - below, self.edges, max(*ends, *outer_edges) + above]
        return bounds, self.observed / self.n / np.where(self.observed, np.diff(bounds), 1)

    @property
    def density(self) -> tuple[np.ndarray, np.ndarray]:
        """Points across the histogram, and the model's mean density around each, which is never infinite."""
        model, bounds = self._numeric()[1], self.bars[0]
        margin = np.ptp(bounds) / 20
        x, step = np.linspace(bounds[0] - margin, bounds[-1] + margin, 400, retstep=True)
        if self.grid and model.discrete:
            x, step = np.unique(self.grid.snap(x).clip(*model.support())), np.float64(1)
        return x, model.mass(x - step / 2, x + step / 2) / step

    @cached_property
    def merges(self) -> pd.DataFrame:
        """The top of the data's own Ward tree, lowest first: each merge's height and its two branches."""
        from gofkit.ceda.ward import last_merges, merge_costs

        sample, rows = self._numeric()[0], []
        x, weights = sample.values, np.ones(sample.n) if sample.counts is None else sample.counts * 1.0
        costs = merge_costs(x, weights)
        splits = last_merges(costs, max(DENDROGRAM_LEAVES, 2 * self.k))

        def branch(start: int, stop: int) -> tuple[float, float]:
            """The mean and the height of the branch that holds x[start:stop]. Its merges go in `rows`."""
            inside, height = splits[(start < splits) & (splits < stop)], 0.0
            if len(inside):
                height = np.sqrt(2 * costs[inside[0] - 1])
                rows.append((height, *branch(start, inside[0]), *branch(inside[0], stop)))
            return np.average(x[start:stop], weights=weights[start:stop]), height

        branch(0, len(x))
        return pd.DataFrame(sorted(rows), columns=["height", "left", "left_height", "right", "right_height"])

    def _numeric(self) -> tuple[Variable, Distribution]:
        if self.sample is None or self.model is None:
            raise ValueError("this needs single numeric values: use the table or the heat maps")
        return self.sample, self.model
