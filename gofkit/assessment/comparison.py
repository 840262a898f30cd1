"""Several families on one sample."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gofkit.assessment.variable import VariableAssessment, assess_variable, plots
from gofkit.core.batches import check_simulations
from gofkit.core.observations import Observations
from gofkit.core.ranks import Ranks
from gofkit.core.seeds import Seed, resolve_seed
from gofkit.models.lookup import as_model
from gofkit.names import by_label, listed
from gofkit.plots import style
from gofkit.plots.page import Layout
from gofkit.results import Result
from gofkit.samples import Variable, as_variable, is_regression
from gofkit.sampling.censoring import censor
from gofkit.sampling.grids import Grid
from gofkit.sampling.recording import Resolution

USUAL = ["norm", "lognorm", "gamma", "weibull_min", "logistic", "laplace", "t"]
LIFETIMES = ["weibull_min", "lognorm", "loglogistic", "gamma", "expon", "norm"]
SMALL_COUNT = 10  # Whole numbers with a median up to this are taken for counts.
LARGEST_COUNT = 100_000  # Whole numbers that pass this are taken for measurements.


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Comparison(Result):
    """A calibrated verdict, with an AIC and a BIC, for each family."""

    table: pd.DataFrame  #: By model, lowest AIC first, its pvalue, aic, delta_aic, bic, distance, finding.
    assessments: dict[str, VariableAssessment]  #: Those that could be fitted, in the table's order.

    def to_sentence(self) -> str:
        best, labels = self._best, list(self.assessments)
        text = f"We fitted {listed(labels)} to {best._data()} in {self._software_text()}, "
        text += "and ranked the fits by AIC"
        if best.simulations:
            text += f", testing each by {best._bootstrap_text()}"
        text += f"; {best.model_text} ranked first"
        if len(labels) > 1:
            text += f", {self.table.delta_aic[labels[1]]:,.1f} ahead of {labels[1]}"
        return f"{text}, and {best._decision_text()}." if best.simulations else f"{text}."

    @property
    def _best(self) -> VariableAssessment:
        return next(iter(self.assessments.values()))

    def _summary(self) -> list[str]:
        digits = {"pvalue": 4, "aic": 1, "delta_aic": 1, "bic": 1, "distance": 3}
        table = self.table[list(digits)].round(digits).rename_axis(None).to_string(na_rep="")
        findings = [f"- {name}: {text}" for name, text in self.table.finding.items() if text]
        return [self._sample_line(), table, *findings, *self._doubts()]

    def _table(self) -> pd.DataFrame:
        return self.table

    def _caption(self) -> str:
        return " ".join([f"Models for {self._best._data()}, by AIC.", *self._doubts()])

    def _doubts(self) -> list[str]:
        return [f"For {name}, {one.verdict_text}." for name, one in self.assessments.items() if one.unsettled]

    def _layout(self) -> Layout:
        panels: list[Any] = [Comparison._histogram, Comparison._qq, Comparison._differences]
        return Layout(panels, 3, (4.1, 4.2), self._doubts(), self._best.row_order, shared_legend=True)

    def _histogram(self, *, ax: style.Axes, label: str | None, bins: Any) -> None:
        plots.seen(self._best, style.axes(ax), label, bins)
        for one, look in self._lines():
            plots.expected(self._best, one, ax, bins, **look)

    def _qq(self, *, ax: style.Axes, label: str | None) -> None:
        plots.quantile_axes(self._best, style.axes(ax), label)
        ax.plot(ax.get_ylim(), ax.get_ylim(), color=style.GREY, linewidth=0.8)
        for one, look in self._lines():
            ax.plot("quantile", "value", data=plots.within_data(one), **look)

    def _differences(self, *, ax: style.Axes, label: str | None) -> None:
        plots.difference_axes(self._best, style.axes(ax), label).axhline(0, color=style.GREY, linewidth=0.8)
        for one, look in self._lines():
            ax.plot(one.difference.value, 100 * one.difference.difference, **look)

    def _lines(self) -> Iterator[tuple[VariableAssessment, dict[str, Any]]]:
        """Each model with its line, which is the same in every panel. The best is the thickest."""
        for i, (name, one) in enumerate(self.assessments.items()):
            text = f"{style.literal(name)}: ΔAIC = {self.table.delta_aic[name]:,.0f}"
            text += f", p = {one.pvalue:.2g}" if one.simulations else ""
            look = {"color": style.PALETTE[(i + 1) % 8], "linestyle": style.LINE_STYLES[i % 4], "label": text}
            yield one, look | {"linewidth": 1.2 if i else 1.8, "zorder": 2 if i else 3}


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
        labels. By default they are the usual ones for measurements, counts or censored lifetimes.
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
    dists = _default_models(sample, resolution) if dists is None else dists
    for label, entry in by_label(dists, "dists").items():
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


def _default_models(sample: Variable, resolution: Resolution) -> list[Any]:
    x = sample.values
    if sample.bounds:
        return LIFETIMES if x[0] >= 0 else ["norm", "logistic", "laplace", "t", "gumbel_r"]
    countable = resolution in ("auto", 1) and not sample.offset and x[0] >= 0 and x[-1] <= LARGEST_COUNT
    if not countable or (x % 1).any() or np.gcd.reduce(x.astype(int)) > 1:
        return USUAL
    for_counts: list[Any] = ["poisson", "nbinom", "geom"]
    if x[0] == 0:  # SciPy's geometric distribution starts at 1.
        for_counts[2:] = [("geom", {"loc": -1}), "zero_inflated_poisson", "zero_inflated_nbinom"]
    if sample.at((sample.n + 1) // 2) <= SMALL_COUNT:
        return for_counts
    # None of these models of counts has a variance far below its mean.
    varied = np.cov(x, fweights=sample.counts) > np.average(x, weights=sample.counts) / 2
    return USUAL + for_counts if varied else USUAL


def _of_whole_numbers(result: VariableAssessment, sample: Variable) -> float:
    """The log-likelihood in which each exact value stands for the unit interval around it."""
    if sample.bounds:
        return result.model.log_likelihood(censor(*sample.bounds, Grid(1.0), discrete=True)[0]).item()
    ranks = Ranks.for_fitting(sample.n, sample.counts)
    return result.model.log_likelihood(Grid(1.0).record(Observations(sample.values[None], ranks))).item()
