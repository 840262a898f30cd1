"""Categorical exploratory data analysis (Enriquez and Hsieh, arXiv:2011.09682).

The paper's Algorithm 1 cuts the data's Ward tree into bins (steps 2 to 4, in `bins`), counts samples from the
model, its "mimicries", in the same bins, and asks how far the data stand apart in a tree of all these
histograms (steps 5 to 9, in `histograms`). `ceda_test` adds a calibrated p-value on the same bins.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gofkit.categories import category_dependence, count_categories, counts_problem, refuse_numeric_options
from gofkit.ceda.bins import as_edges, as_rule, histogram, statistic
from gofkit.ceda.histograms import Histograms, log_podds, tree_pvalue
from gofkit.core.batches import check_simulations
from gofkit.core.bootstrap import Problem
from gofkit.core.counts import likelihood_ratio
from gofkit.core.protocols import Statistic
from gofkit.core.ranks import THIN_ABOVE
from gofkit.core.runner import Outcome, run
from gofkit.core.seeds import Seed, resolve_seed
from gofkit.models.lookup import as_model
from gofkit.names import label_of, unknown
from gofkit.plots.order import RowOrder
from gofkit.plots.page import Layout
from gofkit.results import calibrated
from gofkit.samples import as_counts, as_variable, whole_number
from gofkit.sampling.dependence import checked_dependence
from gofkit.sampling.recording import Resolution
from gofkit.sampling.variable import FittedVariable, fit_variable

__all__ = ["CedaResult", "ceda_from_counts", "ceda_test", "log_podds", "tree_pvalue"]

MAX_MIMICRIES = 10_000  # Their tree needs the distance between every two.
LINKAGES = ("ward", "single", "complete", "average", "weighted", "centroid", "median")
BINNINGS = {
    "ward": "bins from Ward's clustering",
    "equal_width": "bins of equal width",
    "equal_count": "bins between quantiles",
    "edges": "given bins",
    "function": "bins from the given function",
    "categories": "categories",
}


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class CedaResult(Histograms):
    """The bins, the mimicries' counts in them, and both p-values."""

    @property
    def bins_text(self) -> str:
        return f"K = {self.k} {BINNINGS[self.binning]}"

    @property
    def row_order(self) -> RowOrder | None:
        return RowOrder.of_variable(self.sample, self.dependence)

    def to_sentence(self) -> str:
        text = (
            f"We compared {self._data_text(self.name, self.recording)} with {self.model_text} on "
            f"{self.bins_text} by categorical exploratory data analysis (Enriquez and Hsieh, "
            f"arXiv:2011.09682) in {self._software_text()}, which gave a tree p-value of {self._tree_text()}"
        )
        if self.simulations:
            text += f"; in {self._bootstrap_text()}, {self._decision_text()}"
        return text + "."

    def _tree_text(self) -> str:
        linkage = "" if self.method == "ward" else f", {self.method} linkage"
        return f"{self.tree_pvalue:.2f} ({self.mimicries:,} mimicries{linkage})"

    def _summary(self) -> list[str]:
        gaps = len(self.observed) - self.k
        return [
            f"CEDA against {self.model_text}",
            self._sample_line(self.recording),
            f"{self.bins_text}, and {gaps} more for gaps" if gaps else self.bins_text,
            f"calibrated {self.pvalue_text}" if self.simulations else "no calibrated p-value",
            *self.dependence_notes,
            f"the paper's tree p-value = {self._tree_text()}",
            self._table().round(1).rename_axis(None).to_string(max_rows=32),
        ]

    def _table(self) -> pd.DataFrame:
        return self.table[["observed", "expected"]]

    def _caption(self) -> str:
        verdict = self.verdict_text if self.simulations else f"tree p-value = {self._tree_text()}"
        return f"CEDA of {self._data_text(self.name, self.recording)} against {self.model_text}: {verdict}."

    def _layout(self) -> Layout:
        names = ["proportion_heatmap", "sign_heatmap"]
        if self.sample:
            names = ["histogram", "dendrogram", *names]
        return Layout([self._figures()[name] for name in names], 2, (5.8, 4.8), row_order=self.row_order)

    def _figures(self) -> dict[str, Callable[..., Any]]:
        from gofkit.ceda import plots  # Late: it loads Matplotlib.

        figures = plots.histogram, plots.qq, plots.dendrogram, plots.proportion_heatmap, plots.sign_heatmap
        return {draw.__name__: draw for draw in figures} | super()._figures()


def ceda_test(
    x: Any,
    *,
    dist: Any = "norm",
    known: dict[str, float] | None = None,
    bins: Any = "ward",
    k: int | None = None,
    linkage: str = "ward",
    counts: Any = None,
    truncated: tuple[float | None, float | None] | None = None,
    dependence: str | None = "auto",
    groups: Any = None,
    mimicries: int = 100,
    simulations: int = 999,
    resolution: Resolution = "auto",
    rng: Seed = None,
) -> CedaResult:
    """Bin one variable, and compare its counts with those of samples from the model.

    Parameters
    ----------
    x : array_like
        One variable. Missing values are left out and counted.
    dist : str, SciPy distribution, dict or model, default "norm"
        As in `assess`. With a dict, the categories are the bins.
    bins : {"ward", "equal_width", "equal_count"}, array_like or callable, default "ward"
        A rule, the inner edges, or a function from sorted values to inner edges. A rule or a function is
        applied to every simulation too. An edge among rounded values moves to the rounding boundary that
        keeps the counts.
    k : int, optional
        The number of bins of a named rule. By default, Ward's clusters are split until each is nearly
        uniform, and the other rules take 2 n^0.4, up to 30. A gap between two clusters is one more bin.
    linkage : str, default "ward"
        For the tree of the histograms, any method of `scipy.cluster.hierarchy.linkage`.
    mimicries : int, default 100
        The samples that the paper's tree and heat maps compare the data with.
    simulations : int, default 999
        Repeats of the whole procedure that calibrate `pvalue`; 0 for the paper's steps alone.
    known, counts, truncated, dependence, groups, resolution, rng
        As in `assess`.

    Returns
    -------
    CedaResult
        The bins in `table`, the mimicries' `counts`, the paper's `tree_pvalue` and the calibrated `pvalue`.

    Notes
    -----
    Decide with `pvalue`, which allows for the fit, the recording and dependence. The paper's `tree_pvalue`
    summarises a picture of independent mimicries. It is noisy, and can be 0.

    References
    ----------
    Enriquez and Hsieh (2020). arXiv:2011.09682.

    Examples
    --------
    >>> import numpy as np, gofkit as gk
    >>> wings = np.repeat(range(36, 56), [1, 1, 2, 2, 4, 6, 7, 8, 9, 10, 10, 9, 8, 7, 6, 4, 2, 2, 1, 1])
    >>> result = gk.ceda_test(wings, k=8, rng=1)
    >>> result.counts[0].tolist()
    [6, 10, 15, 19, 19, 15, 10, 6]
    >>> result.pvalue > 0.05
    True
    """
    simulations, seed = check_simulations(simulations), resolve_seed(rng)
    dependence = checked_dependence(dependence, simulations)
    result = _result_with(mimicries, linkage, seed)
    binning = bins if isinstance(bins, str) else "function" if callable(bins) else "edges"

    if isinstance(dist, Mapping):  # The categories are the bins.
        given_bins = None if binning == "ward" else bins
        refuse_numeric_options(resolution, known=known, bins=given_bins, k=k, truncated=truncated)
        data = count_categories(x, dist, counts, groups)
        found = category_dependence(data, dependence)
        g = Statistic("ceda", lambda r: likelihood_ratio(r.observed, r.expected))
        return result(
            **calibrated(run(counts_problem(data, [g], found), simulations, seed)),
            n=int(data.counts.sum()),
            n_missing=data.n_missing,
            name=data.name,
            edges=np.arange(len(data.labels) - 1) + 0.5,
            observed=data.counts,
            probabilities=data.probabilities,
            binning="categories",
            categories=data.labels,
            model_text="the given probabilities",
            dependence=found,
        )

    rule, sample = as_rule(bins, k), as_variable(x, counts, groups)
    if sample.bounds:
        raise ValueError("CEDA bins the values themselves, so it takes no censored data: use assess")
    if k and k > (distinct := 1 + np.count_nonzero(np.diff(sample.values))):
        raise ValueError(f"k={k} needs as many distinct values: {sample.subject} allows at most k={distinct}")
    fitted = fit_variable(sample, as_model(dist, known, truncated), resolution, dependence)
    edges, observed = histogram(fitted.sample, fitted.precision.grid, rule)
    return result(
        **calibrated(run(_problem(fitted, bins, k), simulations, seed) if simulations else Outcome()),
        n=sample.n,
        n_missing=sample.n_missing,
        name=sample.name,
        edges=edges,
        observed=observed,
        probabilities=fitted.distribution.mass(np.r_[-np.inf, edges], np.r_[edges, np.inf]).clip(0),
        binning=binning,
        model=fitted.distribution,
        model_text=str(fitted.distribution),
        sample=fitted.sample,
        grid=fitted.precision.grid,
        recording=fitted.recording_text,
        dependence=fitted.dependence,
    )


def ceda_from_counts(
    edges: Any,
    counts: Any,
    dist: Any,
    *,
    name: str | None = None,
    mimicries: int = 100,
    linkage: str = "ward",
    rng: Seed = None,
) -> CedaResult:
    """The paper's mimicries, tree p-value and heat maps, for a histogram whose values are not at hand.

    `edges` are the inner edges, one fewer than `counts`. The mimicries are drawn from `dist`, a frozen SciPy
    distribution; the paper's is `stats.norm(mean, sd)`. The other options are as in `ceda_test`.
    """
    edges, result = as_edges(edges), _result_with(mimicries, linkage, resolve_seed(rng))
    observed = as_counts(counts, pd.Series(0, range(len(edges) + 1))).astype(np.int64)
    if callable(dist) or not hasattr(dist, "cdf") or not observed.any():
        raise ValueError("give counts that are not all 0, and a frozen distribution such as stats.norm(9, 2)")
    return result(
        **calibrated(Outcome()),
        n=int(observed.sum()),
        n_missing=0,
        name=name,
        edges=edges,
        observed=observed,
        probabilities=np.diff(dist.cdf(edges), prepend=0, append=1),
        binning="edges",
        model_text=label_of(dist),
    )


def _result_with(mimicries: int, linkage: str, seed: int) -> Callable[..., CedaResult]:
    """Check the settings of the mimicries' tree, before any simulation."""
    if linkage not in LINKAGES:
        raise unknown("linkage", linkage, LINKAGES)
    mimicries = whole_number("mimicries", mimicries, 1, MAX_MIMICRIES)
    return partial(CedaResult, mimicries=mimicries, method=linkage, seed=seed)


def _problem(fitted: FittedVariable, bins: Any, k: int | None) -> Problem:
    """A large sample is thinned only if that leaves many values to each bin."""
    statistics = [statistic(bins, k)]
    ranks = fitted.ranks(statistics, max(THIN_ABOVE, (k or 0) ** 2))
    return fitted.problem(statistics, ranks, allowances=fitted.allowances(lambda f: _problem(f, bins, k)))
