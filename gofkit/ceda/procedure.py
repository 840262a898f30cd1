"""The paper's Algorithm 1, and a calibrated p-value on the same bins."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gofkit.ceda.bins import Rule, as_edges, as_rule, discrepancy, histogram
from gofkit.ceda.result import CedaResult
from gofkit.ceda.tree import LINKAGES
from gofkit.core.batches import check_simulations
from gofkit.core.bootstrap import Problem
from gofkit.core.counts import likelihood_ratio
from gofkit.core.protocols import Statistic
from gofkit.core.ranks import THIN_ABOVE
from gofkit.core.runner import Outcome, run
from gofkit.core.seeds import Seed, resolve_seed, stream
from gofkit.models.categories import Categories, count_categories
from gofkit.models.lookup import as_model
from gofkit.names import label_of, unknown
from gofkit.results import calibrated
from gofkit.samples import MAX_COLUMNS, as_counts, as_variable, whole_number
from gofkit.sampling.categories import (
    category_dependence,
    counts_problem,
    refuse_numeric_options,
)
from gofkit.sampling.dependence import checked_dependence
from gofkit.sampling.recording import Resolution
from gofkit.sampling.variable import FittedVariable, fit_variable

MAX_MIMICRIES = 10_000  # Their tree needs the distance between every two.

Binned = tuple[np.ndarray, np.ndarray, Outcome, dict[str, Any]]  # counts, probabilities, null, fields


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
    mimicries, simulations = _check_tree(mimicries, linkage), check_simulations(simulations)
    seed, dependence = resolve_seed(rng), checked_dependence(dependence, simulations)
    binning = bins if isinstance(bins, str) else "function" if callable(bins) else "edges"
    if isinstance(dist, Mapping):
        refuse_numeric_options(
            resolution, known=known, k=k, truncated=truncated, bins=None if binning == "ward" else bins
        )
        observed, probabilities, null, fields = _bin_categories(
            count_categories(x, dist, counts, groups), dependence, simulations, seed
        )
    else:
        k = None if k is None else whole_number("k", k, 2, MAX_COLUMNS)
        rule, sample = as_rule(bins, k), as_variable(x, counts, groups)
        if sample.bounds:
            raise ValueError("CEDA bins the values themselves, so it takes no censored data: use assess")
        if k and k > (distinct := 1 + np.count_nonzero(np.diff(sample.values))):
            raise ValueError(
                f"k={k} needs as many distinct values: {sample.subject} allows at most k={distinct}"
            )
        fitted = fit_variable(sample, as_model(dist, known, truncated), resolution, dependence)
        observed, probabilities, null, fields = _bin_values(fitted, rule, k, binning, simulations, seed)
    return _mimic(observed, probabilities, mimicries, linkage, seed, **calibrated(null), **fields)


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

    Parameters
    ----------
    edges, counts : array_like
        The inner edges, and the counts in the bins, which are one more.
    dist : frozen SciPy distribution
        What the mimicries are drawn from. The paper's is `scipy.stats.norm(mean, sd)`.
    name : str, optional
        The variable's name.
    mimicries, linkage, rng
        As in `ceda_test`.
    """
    edges, mimicries = as_edges(edges), _check_tree(mimicries, linkage)
    observed = as_counts(counts, pd.Series(0, range(len(edges) + 1))).astype(np.int64)
    if callable(dist) or not hasattr(dist, "cdf") or not observed.any():
        raise ValueError(
            "give counts that are not all 0, and a frozen distribution such as stats.norm(95, 1.4)"
        )
    probabilities = np.diff(dist.cdf(edges), prepend=0, append=1)
    fields = {"edges": edges, "binning": "edges", "name": name, "model_text": label_of(dist), "n_missing": 0}
    return _mimic(
        observed, probabilities, mimicries, linkage, resolve_seed(rng), **calibrated(Outcome()), **fields
    )


def _check_tree(mimicries: int, linkage: str) -> int:
    if linkage not in LINKAGES:
        raise unknown("linkage", linkage, LINKAGES)
    return whole_number("mimicries", mimicries, 1, MAX_MIMICRIES)


def _mimic(
    observed: np.ndarray, probabilities: np.ndarray, mimicries: int, linkage: str, seed: int, **fields: Any
) -> CedaResult:
    """Step 5. The counts of a sample from the model are multinomial, so they are drawn directly."""
    n = int(observed.sum())
    # Generator.multinomial differs between NumPy 2.4 and 2.5, and would redraw the paper's figures.
    stable = np.random.RandomState(stream(seed, "mimicries").bit_generator)
    rows = np.vstack([observed, stable.multinomial(n, probabilities / probabilities.sum(), mimicries)])
    return CedaResult(n=n, seed=seed, counts=rows, expected=n * probabilities, method=linkage, **fields)


def _bin_values(
    fitted: FittedVariable, rule: Rule, k: int | None, binning: str, simulations: int, seed: int
) -> Binned:
    sample, distribution = fitted.sample, fitted.distribution
    edges, counts = histogram(sample, fitted.precision.grid, rule)
    statistics = [Statistic("ceda", partial(discrepancy, rule=rule), thinnable=binning != "function")]

    def problem(fitted: FittedVariable) -> Problem:
        ranks = fitted.ranks(statistics, max(THIN_ABOVE, (k or 0) ** 2))
        return fitted.problem(statistics, ranks, allowances=fitted.allowances(problem))

    null = run(problem(fitted), simulations, seed) if simulations else Outcome()
    fields = {
        "edges": edges,
        "binning": binning,
        "name": sample.name,
        "n_missing": sample.n_missing,
        "dependence": fitted.dependence,
        "model": distribution,
        "model_text": str(distribution),
        "sample": sample,
        "grid": fitted.precision.grid,
        "recording": fitted.recording_text,
    }
    return counts, distribution.mass(np.r_[-np.inf, edges], np.r_[edges, np.inf]).clip(0), null, fields


def _bin_categories(data: Categories, dependence: str | None, simulations: int, seed: int) -> Binned:
    found = category_dependence(data, dependence)
    statistics = [Statistic("ceda", lambda r: likelihood_ratio(r.observed, r.expected))]
    null = run(counts_problem(data, statistics, found), simulations, seed)
    fields = {
        "edges": np.arange(len(data.labels) - 1) + 0.5,
        "name": data.name,
        "n_missing": data.n_missing,
        "dependence": found,
        "categories": data.labels,
        "binning": "categories",
        "model_text": "the given probabilities",
    }
    return data.counts, data.probabilities, null, fields
