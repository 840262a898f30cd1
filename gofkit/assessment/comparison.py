"""Several families on one sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gofkit.assessment.variable import VariableAssessment, assess_variable
from gofkit.core.batches import check_simulations
from gofkit.core.observations import Intervals, Observations
from gofkit.core.seeds import Seed, resolve_seed
from gofkit.models.lookup import as_model
from gofkit.names import by_label
from gofkit.results import Result
from gofkit.samples import Variable, as_variable, is_regression
from gofkit.sampling.recording import Resolution

USUAL = ("norm", "lognorm", "gamma", "weibull_min", "logistic", "laplace", "t")
LIFETIMES = ("weibull_min", "lognorm", "loglogistic", "gamma", "expon", "norm")
SMALL_COUNT = 10  # Whole numbers with a median up to this are counts. Larger ones may be measurements.
LARGEST_COUNT = 100_000


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Comparison(Result):
    """A calibrated verdict, with an AIC and a BIC, for each family."""

    table: pd.DataFrame  #: By model, lowest AIC first, its pvalue, aic, delta_aic, bic, distance, finding.
    assessments: dict[str, VariableAssessment]  #: Those that could be fitted, in the table's order.

    def _summary(self) -> list[str]:
        numbers = self.table.drop(columns="finding").round(
            {"pvalue": 4, "aic": 1, "delta_aic": 1, "bic": 1, "distance": 3}
        )
        findings = [f"- {name}: {text}" for name, text in self.table.finding.items() if text]
        return [self._sample_line(), numbers.rename_axis(None).to_string(na_rep=""), *findings]


def compare(
    data: Any,
    dists: Sequence[Any] | Mapping[str, Any] | None = None,
    *,
    counts: Any = None,
    truncated: tuple[float | None, float | None] | None = None,
    dependence: str | None = "auto",
    groups: Any = None,
    simulations: int = 999,
    resolution: Resolution = "auto",
    rng: Seed = None,
) -> Comparison:
    """Assess one variable against each of several models, and rank them by AIC.

    Parameters
    ----------
    data : array_like or scipy.stats.CensoredData
        One variable.
    dists : list or dict, optional
        The models: each is what `assess` takes as `dist`, or a pair of that and `known`. A dict gives them
        labels. By default they suit the data, as the Notes say.
    counts, truncated, dependence, groups, simulations, resolution, rng
        As in `assess`.

    Returns
    -------
    Comparison
        Its `table` has a row for each model, lowest AIC first, with `pvalue`, `aic`, `delta_aic`, `bic`,
        `distance` and the strongest `finding`. A model that can't be fitted keeps its row, with the reason.
        Its `assessments` has each model's full result.

    Notes
    -----
    The AIC and the BIC rank the models even if all are wrong; the p-value says whether each could be right.

    Measurements get the normal, lognormal, gamma, Weibull, logistic, Laplace and t laws. Positive censored
    values get the usual laws of lifetimes. Small whole numbers get the Poisson, negative binomial and
    geometric laws, with zero inflation if there are zeros. Larger whole numbers that vary as much as counts
    do get both the laws of measurements and of counts.

    A rounded value counts by the mean density over its cell. Beside a model of counts, every model is judged
    by the probability that it gives to each whole number.

    References
    ----------
    Akaike, H. (1974). A new look at the statistical model identification. IEEE Trans. Autom. Control 19.

    Examples
    --------
    >>> import numpy as np, gofkit as gk
    >>> waits = np.random.default_rng(0).gamma(2, size=500)  # synthetic
    >>> gk.compare(waits, ["norm", "gamma", "lognorm"], rng=1).table.index[0]
    'gamma'
    """
    if is_regression(data):
        raise ValueError("compare takes one variable: give a fitted regression to assess")
    sample = as_variable(data, counts, groups)
    simulations, seed = check_simulations(simulations), resolve_seed(rng)
    rows: dict[str, dict[str, Any]] = {}
    assessments = {}
    for label, entry in by_label(_suited(sample, resolution) if dists is None else dists, "dists").items():
        dist, known = entry if isinstance(entry, tuple) else (entry, None)
        try:
            assessments[label] = assess_variable(
                sample,
                as_model(dist, known, truncated),
                tests=None,
                simulations=simulations,
                resolution=resolution,
                dependence=dependence,
                seed=seed,
            )
        except ValueError as error:
            rows[label] = {"finding": f"not fitted: {error}"}
    if not assessments:
        raise ValueError("; ".join(dict.fromkeys(row["finding"] for row in rows.values())))
    beside_counts = any(result.model.discrete for result in assessments.values())
    for label, result in assessments.items():
        as_density = beside_counts and result.resolution != 1
        deviance = -2 * (_of_whole_numbers(result, sample) if as_density else result.log_likelihood)
        rows[label] = {
            "pvalue": result.pvalue,
            "aic": deviance + 2 * len(result.model.free),
            "bic": deviance + np.log(sample.n) * len(result.model.free),
            "distance": result.distance,
            "finding": next(iter(result.findings.text), ""),
        }
    table = pd.DataFrame(rows.values(), pd.Index(list(rows), name="model")).sort_values("aic")
    table["delta_aic"] = table.aic - table.aic.min()
    return Comparison(
        n=sample.n,
        n_missing=sample.n_missing,
        seed=seed,
        table=table[["pvalue", "aic", "delta_aic", "bic", "distance", "finding"]],
        assessments={label: assessments[label] for label in table.index if label in assessments},
    )


def _suited(sample: Variable, resolution: Resolution) -> list[Any]:
    x = sample.values
    if sample.bounds:
        return [*LIFETIMES] if x[0] >= 0 else ["norm", "logistic", "laplace", "t", "gumbel_r"]
    countable = resolution in ("auto", 1) and not sample.offset and x[0] >= 0 and x[-1] <= LARGEST_COUNT
    if not countable or (x % 1).any() or np.gcd.reduce(x.astype(int)) > 1:
        return [*USUAL]
    for_counts: list[Any] = ["poisson", "nbinom", "geom"]
    if x[0] == 0:  # SciPy's geometric law starts at 1.
        for_counts[2:] = [("geom", {"loc": -1}), "zero_inflated_poisson", "zero_inflated_nbinom"]
    if sample.at((sample.n + 1) // 2) <= SMALL_COUNT:
        return for_counts
    # None of these laws of counts has a variance far below its mean.
    varied = np.cov(x, fweights=sample.counts) > np.average(x, weights=sample.counts) / 2
    return [*USUAL, *for_counts * bool(varied)]


def _of_whole_numbers(result: VariableAssessment, sample: Variable) -> float:
    """The log-likelihood in which each exact value stands for the unit interval around it."""
    low, high = sample.bounds or (sample.values, sample.values)
    half = np.where(low == high, 0.5, 0)
    counts = np.ones(len(low)) if sample.counts is None else sample.counts.astype(float)
    cells = Intervals((low - half)[None], (high + half)[None], counts[None])
    return result.model.log_likelihood(Observations(sample.values[None], intervals=cells)).item()
