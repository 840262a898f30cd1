"""What `ceda_test` returns, and the views of it that the paper draws."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gofkit.ceda.tree import cluster_rows
from gofkit.models.distribution import Distribution
from gofkit.results import CalibratedResult
from gofkit.samples import Variable
from gofkit.sampling.grids import Grid, format_values
from gofkit.views import curves

DENDROGRAM_LEAVES = 200


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class CedaResult(CalibratedResult):
    """The bins, the mimicries' counts in them, and both p-values."""

    edges: np.ndarray  #: The inner edges, one fewer than the bins.
    counts: np.ndarray  #: (mimicries + 1, bins); row 0 is the data.
    expected: np.ndarray  #: The model's count for each bin.
    linkage: np.ndarray  #: Ward's tree of the rows of proportions, in SciPy's form.
    tree_pvalue: float  #: The paper's p-value.
    name: str | None
    model: Distribution | None = None
    sample: Variable | None = None
    grid: Grid | None = None
    categories: list[Any] | None = None

    @property
    def values(self) -> np.ndarray | None:
        return self.sample.values if self.sample else None

    @property
    def k(self) -> int:
        """The number of clusters: the bins less the gaps."""
        return len(self.categories) if self.categories else int(np.count_nonzero(self.counts[0]))

    @property
    def resolution(self) -> float | None:
        return self.grid.step if self.grid and not self.grid.transform else None

    @property
    def labels(self) -> list[str]:
        """Each bin's range, or category."""
        if self.categories:
            return [str(category) for category in self.categories]
        edges = format_values(self.edges, self.grid)
        return [
            f"< {edges[0]}",
            *(f"{a} to {b}" for a, b in zip(edges, edges[1:], strict=False)),
            f"> {edges[-1]}",
        ]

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
        return curves.pointwise_band(distribution.ppf, sample.at, sample.n)

    @cached_property
    def bars(self) -> tuple[np.ndarray, np.ndarray]:
        """The histogram's bounds, with the outer bins closed at the data's ends, and its densities."""
        return curves.bars(self.grid, self._numeric()[0].values, self.edges, self.counts[0])

    @cached_property
    def density(self) -> tuple[np.ndarray, np.ndarray]:
        """Points across the histogram and its margins, and the model's density at them."""
        low, high = self.bars[0][[0, -1]]
        return curves.density(self._numeric()[1], low - (high - low) / 20, high + (high - low) / 20)

    @property
    def _rows(self) -> Variable | None:
        return self.sample

    def _numeric(self) -> tuple[Variable, Distribution]:
        if self.sample is None or self.model is None:
            raise ValueError("categories have no histogram or Q-Q plot: use the heat maps")
        return self.sample, self.model

    @cached_property
    def sign_linkage(self) -> np.ndarray:
        """Ward's tree of the rows of `signs`."""
        return cluster_rows(self.signs)

    @cached_property
    def merges(self) -> pd.DataFrame:
        """The top of the data's own Ward tree, lowest first: each merge's height and its two branches."""
        from gofkit.ceda.ward import merge_costs

        if self.sample is None:
            raise ValueError("categories are not clustered, so they have no dendrogram")
        x = self.sample.values
        weights = np.ones(len(x)) if self.sample.counts is None else self.sample.counts.astype(float)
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

    def _summary(self) -> list[str]:
        gaps = len(self.expected) - self.k
        table = self.table[["observed", "expected"]].round(1).rename_axis(None)
        return [
            f"CEDA against {self.model or 'the given probabilities'}",
            self._sample_line(self.recording),
            f"K = {self.k}" + (f", and {gaps} gap{'s' * (gaps > 1)}" if gaps else ""),
            "calibrated " * bool(self.simulations) + self.pvalue_text,
            *self.dependence_notes,
            f"the paper's tree p-value = {self.tree_pvalue:.2f} ({len(self.counts) - 1:,} mimicries)",
            table.to_string(max_rows=32),
        ]
