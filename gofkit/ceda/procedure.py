"""The paper's Algorithm 1, and a calibrated p-value on the same bins."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gofkit import montecarlo
from gofkit.ceda.result import CedaResult
from gofkit.ceda.tree import cluster_rows, tree_pvalue
from gofkit.models.categories import count_categories
from gofkit.models.fitting import fit_model
from gofkit.rounding import Resolution
from gofkit.samples import as_variable, whole_number
from gofkit.statistics.bins import discrepancy, histogram
from gofkit.statistics.classical import likelihood_ratio
from gofkit.statistics.scores import Scores, simulate_scores

MAX_K = 1_000
MAX_MIMICRIES = 10_000
THIN_ABOVE = 5_000


def ceda_test(
    x: Any,
    *,
    dist: Any = "norm",
    known: dict[str, float] | None = None,
    k: int | None = None,
    mimicries: int = 100,
    simulations: int = 999,
    resolution: Resolution = "auto",
    rng: montecarlo.Seed = None,
) -> CedaResult:
    """Bin one variable by Ward clustering, and compare its counts with those of samples from the model.

    Args:
        x: One variable. Missing values are left out and counted.
        dist, known, resolution, rng: As in `assess`. With a dict, the categories are the bins.
        k: The number of clusters; by default, enough to make each nearly uniform. A gap between two
            clusters is one more bin, with no observations.
        mimicries: The samples that the paper's tree and heat maps compare the data with.
        simulations: Repeats of the whole procedure that calibrate `pvalue`; 0 for the paper's steps alone.

    Decide with `pvalue`. The paper's `tree_pvalue` summarises a picture: it is noisy, and can be 0.

    >>> import numpy as np, gofkit as gk
    >>> wings = np.repeat(range(36, 56), [1, 1, 2, 2, 4, 6, 7, 8, 9, 10, 10, 9, 8, 7, 6, 4, 2, 2, 1, 1])
    >>> result = gk.ceda_test(wings, k=8, rng=1)
    >>> result.counts[0].tolist()
    [6, 10, 15, 19, 19, 15, 10, 6]
    >>> result.pvalue > 0.05
    True
    """
    mimicries = whole_number("mimicries", mimicries, 1, MAX_MIMICRIES)
    simulations = montecarlo.check_simulations(simulations)
    seed = montecarlo.resolve_seed(rng)
    if isinstance(dist, Mapping):
        if k is not None:
            raise ValueError("k does not apply to categories, which are their own bins")
        observed, probabilities, ranked, fields = _bin_categories(x, dist, simulations, seed)
    else:
        k = None if k is None else whole_number("k", k, 2, MAX_K)
        observed, probabilities, ranked, fields = _bin_values(
            x, dist, known, k, resolution, simulations, seed
        )
    n = int(observed.sum())
    # Generator.multinomial differs between NumPy 2.4 and 2.5, and would redraw the paper's figures.
    stable = np.random.RandomState(montecarlo.stream(seed, "mimicries").bit_generator)
    counts = np.vstack([observed, stable.multinomial(n, probabilities / probabilities.sum(), mimicries)])
    linkage = cluster_rows(counts / n)
    return CedaResult(
        n=n,
        seed=seed,
        counts=counts,
        expected=n * probabilities,
        linkage=linkage,
        tree_pvalue=tree_pvalue(linkage),
        pvalue=montecarlo.calibrate(*ranked).pvalue if ranked else None,
        simulations=simulations,
        failed=simulations - len(ranked[1]) if ranked else 0,
        **fields,
    )


def _bin_values(
    x: Any, dist: Any, known: Any, k: int | None, resolution: Resolution, simulations: int, seed: int
) -> tuple:
    sample = as_variable(x)
    model, values = fit_model(sample, dist, known, resolution)
    if k and k > (distinct := 1 + np.count_nonzero(np.diff(values))):
        raise ValueError(f"k={k} needs as many distinct values: {sample.subject} allows at most k={distinct}")
    edges, counts = histogram(values, model.grid, k)
    ranked = None
    if simulations:
        ranks = model.ranks(len(values), max(THIN_ABOVE, (k or 0) ** 2))
        own = discrepancy(Scores(ranks.pick(values), ranks, model), k)
        ranked = own, simulate_scores(model, ranks, lambda s: discrepancy(s, k)[:, None], simulations, seed)
    fields = {
        "edges": edges,
        "model": model,
        "values": values,
        "name": sample.name,
        "n_missing": sample.n_missing,
    }
    return counts, model.mass(np.r_[-np.inf, edges], np.r_[edges, np.inf]).clip(0), ranked, fields


def _bin_categories(x: Any, dist: Mapping[Any, float], simulations: int, seed: int) -> tuple:
    data = count_categories(x, dist)

    def measure(rng: np.random.Generator, size: int) -> np.ndarray:
        return likelihood_ratio(data.draw(rng, size), data.expected)[:, None]

    ranked = None
    if simulations:
        null = montecarlo.simulate(measure, simulations, seed, values_each=len(dist))
        ranked = likelihood_ratio(data.counts[None], data.expected), null
    edges = np.arange(len(dist) - 1) + 0.5
    fields = {"edges": edges, "categories": data.labels, "name": data.name, "n_missing": data.n_missing}
    return data.counts, data.probabilities, ranked, fields
