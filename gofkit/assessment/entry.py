"""`assess` itself: it picks the route for one variable, categories or a table."""

from collections.abc import Mapping, Sequence
from typing import Any

from gofkit.assessment.categories import assess_categories
from gofkit.assessment.result import Assessment
from gofkit.assessment.table import assess_table
from gofkit.assessment.variable import assess_variable
from gofkit.montecarlo import Seed, check_simulations, resolve_seed, serial_blas
from gofkit.rounding import Resolution
from gofkit.samples import as_frame


def assess(
    data: Any,
    *,
    dist: Any = "norm",
    known: dict[str, float] | None = None,
    tests: Sequence[str] | None = None,
    simulations: int = 999,
    resolution: Resolution | Sequence[Resolution] = "auto",
    rng: Seed = None,
) -> Assessment:
    """Test whether independent observations fit a model, and say where they don't.

    Args:
        data: One variable, or a table of rows to test for multivariate normality: a list, an array, a
            Series or a DataFrame. Missing values are left out and counted.
        dist: A SciPy name or family, which is fitted and refitted on each simulation; a frozen
            distribution, which is not; or a dict from each category to its probability.
        known: Parameters to fix, by their SciPy names. A family on the positive numbers has `loc` fixed
            at 0, unless `known` is `{}` or gives another.
        tests: Names of the tests to combine. The default battery sees skew, tails, outliers, humps and gaps.
        simulations: Samples from the model that calibrate the p-values; 0 for the statistics alone.
        resolution: The step that the data were rounded to, "auto" to detect it, or None for unrounded.
            For a table, one for all columns or a list with one for each.
        rng: A seed or a NumPy Generator. The result records a seed that repeats it.

    >>> import numpy as np, gofkit as gk
    >>> x = np.random.default_rng(0).normal(size=400)  # synthetic
    >>> result = gk.assess(x[(x < 0.3) | (x > 0.7)], rng=1)
    >>> result.pvalue, result.findings.kind[0]
    (0.001, 'gap')

    Don't decide with `textbook_pvalue`. It mistakes rounding for a departure:

    >>> rounded = gk.assess(np.round(2 * x) / 2, rng=1)
    >>> print(rounded.tests.textbook_pvalue["shapiro_wilk"] < 0.05, rounded.pvalue < 0.05)
    True False
    """
    simulations, seed = check_simulations(simulations), resolve_seed(rng)
    frame = as_frame(data)
    if isinstance(dist, Mapping):
        return assess_categories(frame, dist, tests, simulations, seed)
    if frame.shape[1] == 1:
        return assess_variable(frame, dist, known, tests, simulations, resolution, seed)
    if known or getattr(dist, "name", dist) not in ("norm", "normal"):
        raise ValueError("several columns can be tested together only against a fitted multivariate normal")
    with serial_blas():
        return assess_table(frame, tests, simulations, resolution, seed)
