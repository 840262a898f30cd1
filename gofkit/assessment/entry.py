"""`assess` itself: it picks the route for one variable, categories, a table or a regression."""

from collections.abc import Mapping, Sequence
from typing import Any

from gofkit.assessment.categories import assess_categories
from gofkit.assessment.result import Assessment
from gofkit.assessment.table import assess_table, table_problem
from gofkit.assessment.variable import assess_variable, variable_problem
from gofkit.categories import count_categories, refuse_numeric_options
from gofkit.core.batches import check_simulations, serial_blas
from gofkit.core.bootstrap import Problem
from gofkit.core.seeds import Seed, resolve_seed
from gofkit.models.lookup import as_model
from gofkit.samples import as_frame, as_table, as_variable, is_censored, is_regression
from gofkit.sampling.dependence import checked_dependence, find_dependence
from gofkit.sampling.recording import Resolution
from gofkit.sampling.variable import fit_variable


def assess(
    data: Any,
    *,
    dist: Any = "norm",
    known: dict[str, float] | None = None,
    tests: Any = None,
    counts: Any = None,
    truncated: tuple[float | None, float | None] | None = None,
    dependence: str | None = "auto",
    groups: Any = None,
    simulations: int = 999,
    resolution: Resolution | Sequence[Resolution] = "auto",
    rng: Seed = None,
) -> Assessment:
    """Test whether data fit a model, and say where they don't.

    Parameters
    ----------
    data : array_like, DataFrame, scipy.stats.CensoredData or a statsmodels result
        One variable; a table of rows, to test for multivariate normality; or a fitted regression. Missing
        values are left out and counted.
    dist : str, SciPy distribution, dict or model, default "norm"
        A name or a family, which is fitted, and refitted on each simulation; a frozen distribution, which is
        not; a dict from each category to its probability; or a model of your own (see `custom_model`).
    known : dict, optional
        Parameters to fix, by their SciPy names. A family on the positive numbers has `loc` fixed at 0,
        unless `known` is `{}` or gives another.
    tests : list, optional
        The statistics to combine. Each is a name from the Notes, a `Statistic`, or a function of one sample
        that is larger for a worse fit or has a `pvalue`. "default" stands for the whole default battery.
    counts : array_like, optional
        How often each value or category in `data` was seen.
    truncated : (low, high), optional
        Values outside these limits could never have been seen. None is an open end.
    dependence : {"auto", "serial", None}
        Whether neighbouring rows may be alike. "auto" allows for it if the order of the rows shows it.
    groups : array_like or str, optional
        A label for each row, or the column that holds them. The rows of a group may share an effect.
    simulations : int, default 999
        Samples from the model that calibrate the p-values; 0 for the statistics alone.
    resolution : "auto", float or None
        How the values were rounded, which "auto" detects. A number is the step, and None takes ties
        literally. For a table, one for all columns or a list with one for each.
    rng : int or numpy.random.Generator, optional
        The result records a seed that repeats it.

    Returns
    -------
    Assessment
        It prints as a summary and draws itself with `plot()`. `pvalue` covers all the statistics together,
        `findings` says what departs and where, and `next_step` what to try. `tests` has each statistic, and
        `null` their simulations. A fitted family adds `estimates`, `quantiles` and `distribution`.

    Notes
    -----
    Each simulation is drawn from the fitted model with the data's dependence, recorded as the data were,
    refitted and measured. The statistics are combined by Westfall and Young's min-p.

    For one variable, the default battery is `shapiro_wilk`, `skewness`, `kurtosis`, `outlier`, `hump` and
    `gap`, with `location` and `spread` where the fit doesn't match those. For unevenly recorded values,
    `density` takes the place of `shapiro_wilk`, `hump` and `gap`. There are also `anderson_darling`,
    `cramer_von_mises`, `kolmogorov_smirnov`, `pearson` and `ceda`. For a table, it is `henze_zirkler`,
    `bhep`, `mardia_skewness`, `mardia_kurtosis` and `radii`, and there is `energy`. For categories, it is
    `pearson`, `hump` and `gap`, and there is `ceda`.

    References
    ----------
    Westfall, P. H. and Young, S. S. (1993). Resampling-Based Multiple Testing. Wiley.

    Examples
    --------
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
    common: dict[str, Any] = {
        "tests": tests,
        "simulations": check_simulations(simulations),
        "dependence": checked_dependence(dependence, simulations),
        "seed": resolve_seed(rng),
    }
    if isinstance(dist, Mapping):
        refuse_numeric_options(resolution, known=known, truncated=truncated)
        return assess_categories(count_categories(data, dist, counts, groups), **common)
    common["resolution"] = resolution
    name = str(getattr(dist, "name", dist)).strip().lower()
    plain = name in ("norm", "normal", "gaussian") and not known and truncated is None and counts is None
    if is_regression(data):
        if not plain:
            raise ValueError("a regression has its own model: dist, known, counts and truncated don't apply")
        from gofkit.assessment.regression import assess_regression  # Late: it loads scipy.optimize.

        return assess_regression(data, groups=groups, **common)
    data = data if is_censored(data) else as_frame(data)
    if _is_variable(data, groups):
        return assess_variable(as_variable(data, counts, groups), as_model(dist, known, truncated), **common)
    if not plain:
        raise ValueError("several columns can be tested together only against a fitted multivariate normal")
    with serial_blas():
        return assess_table(as_table(data, groups), **common)


def problem_of(
    data: Any,
    *,
    dist: Any = "norm",
    known: dict[str, float] | None = None,
    tests: Any = None,
    counts: Any = None,
    truncated: tuple[float | None, float | None] | None = None,
    dependence: str | None = "auto",
    groups: Any = None,
    resolution: Any = "auto",
) -> Problem:
    """What `assess` would run for one variable, or for a table under the default model."""
    data = data if is_censored(data) else as_frame(data)
    if _is_variable(data, groups):
        sample, model = as_variable(data, counts, groups), as_model(dist, known, truncated)
        return variable_problem(fit_variable(sample, model, resolution, dependence), tests)
    table = as_table(data, groups)
    found = find_dependence(table.values, dependence, table.groups, table.rows)
    return table_problem(table, found, resolution, tests, 0)[0]


def _is_variable(data: Any, groups: Any) -> bool:
    return is_censored(data) or data.shape[1] <= 1 + isinstance(groups, str)
