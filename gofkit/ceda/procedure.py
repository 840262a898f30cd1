"""The paper's Algorithm 1, and a calibrated p-value on the same bins."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from gofkit.ceda.bins import discrepancy, histogram
from gofkit.ceda.result import CedaResult
from gofkit.ceda.tree import cluster_rows, tree_pvalue
from gofkit.core.batches import check_simulations
from gofkit.core.bootstrap import Null
from gofkit.core.protocols import Statistic
from gofkit.core.seeds import Seed, resolve_seed, stream
from gofkit.models.categories import Categories, count_categories
from gofkit.models.lookup import as_model
from gofkit.results import calibrated
from gofkit.samples import as_variable, whole_number
from gofkit.sampling.categories import (
    bootstrap_counts,
    category_dependence,
    refuse_numeric_options,
)
from gofkit.sampling.dependence import worth_seeking
from gofkit.sampling.recording import Resolution
from gofkit.sampling.variable import FittedVariable, fit_variable
from gofkit.statistics.classical import likelihood_ratio

MAX_K = 1_000
MAX_MIMICRIES = 10_000
THIN_ABOVE = 5_000  # Higher than in `assess`: the paper's own samples are clustered whole.

Binned = tuple[np.ndarray, np.ndarray, Null | None, dict[str, Any]]  # counts, probabilities, null, fields


def ceda_test(
    x: Any,
    *,
    dist: Any = "norm",
    known: dict[str, float] | None = None,
    k: int | None = None,
    counts: Any = None,
    truncated: tuple[float | None, float | None] | None = None,
    dependence: str | None = "auto",
    groups: Any = None,
    mimicries: int = 100,
    simulations: int = 999,
    resolution: Resolution = "auto",
    rng: Seed = None,
) -> CedaResult:
    """Bin one variable by Ward clustering, and compare its counts with those of samples from the model.

    Parameters
    ----------
    x : array_like
        One variable. Missing values are left out and counted.
    dist : str, SciPy distribution, dict or model, default "norm"
        As in `assess`. With a dict, the categories are the bins.
    k : int, optional
        The number of clusters; by default, enough to make each nearly uniform. A gap between two clusters
        is one more bin, with no observations.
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
    mimicries = whole_number("mimicries", mimicries, 1, MAX_MIMICRIES)
    simulations = check_simulations(simulations)
    seed, dependence = resolve_seed(rng), worth_seeking(dependence, simulations)
    if isinstance(dist, Mapping):
        refuse_numeric_options(resolution, known=known, k=k, truncated=truncated)
        observed, probabilities, null, fields = _bin_categories(
            count_categories(x, dist, counts, groups), dependence, simulations, seed
        )
    else:
        k = None if k is None else whole_number("k", k, 2, MAX_K)
        sample = as_variable(x, counts, groups)
        if sample.bounds:
            raise ValueError("CEDA clusters the values themselves, so it takes no censored data: use assess")
        fitted = fit_variable(sample, as_model(dist, known, truncated), resolution, dependence)
        observed, probabilities, null, fields = _bin_values(fitted, k, simulations, seed)
    n = int(observed.sum())
    # Generator.multinomial differs between NumPy 2.4 and 2.5, and would redraw the paper's figures.
    stable = np.random.RandomState(stream(seed, "mimicries").bit_generator)
    rows = np.vstack([observed, stable.multinomial(n, probabilities / probabilities.sum(), mimicries)])
    linkage = cluster_rows(rows / n)
    return CedaResult(
        n=n,
        seed=seed,
        counts=rows,
        expected=n * probabilities,
        linkage=linkage,
        tree_pvalue=tree_pvalue(linkage),
        **calibrated(null),
        **fields,
    )


def _bin_values(fitted: FittedVariable, k: int | None, simulations: int, seed: int) -> Binned:
    sample, distribution = fitted.sample, fitted.distribution
    if k and k > (distinct := 1 + np.count_nonzero(np.diff(sample.values))):
        raise ValueError(f"k={k} needs as many distinct values: {sample.subject} allows at most k={distinct}")
    edges, counts = histogram(sample, fitted.precision.grid, k)
    null = None
    if simulations:
        statistics = [Statistic("ceda", partial(discrepancy, k=k), thinnable=True)]
        ranks = fitted.ranks(statistics, max(THIN_ABOVE, (k or 0) ** 2))
        null = fitted.bootstrap(statistics, ranks, simulations, seed)
    fields = {
        "edges": edges,
        "name": sample.name,
        "n_missing": sample.n_missing,
        "dependence": fitted.dependence,
        "model": distribution,
        "sample": sample,
        "grid": fitted.precision.grid,
        "recording": fitted.recording_text,
    }
    return counts, distribution.mass(np.r_[-np.inf, edges], np.r_[edges, np.inf]).clip(0), null, fields


def _bin_categories(data: Categories, dependence: str | None, simulations: int, seed: int) -> Binned:
    found = category_dependence(data, dependence)
    statistics = [Statistic("ceda", lambda r: likelihood_ratio(r.observed, r.expected))]
    null = bootstrap_counts(data, statistics, simulations, seed, found) if simulations else None
    fields = {
        "edges": np.arange(len(data.labels) - 1) + 0.5,
        "name": data.name,
        "n_missing": data.n_missing,
        "dependence": found,
        "categories": data.labels,
    }
    return data.counts, data.probabilities, null, fields
