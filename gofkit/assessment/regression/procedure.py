"""From a fitted statsmodels model to its verdict."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gofkit.assessment.regression.battery import battery, shape_battery
from gofkit.assessment.regression.correlated_rows import find_correlated_rows
from gofkit.assessment.regression.departures import SHAPES, find_departures
from gofkit.assessment.regression.reading import read_result
from gofkit.assessment.regression.recording import (
    WHOLE_NUMBERS,
    as_recorded,
    group_labels,
    order_is_telling,
    replayable,
)
from gofkit.assessment.regression.result import RegressionAssessment
from gofkit.assessment.regression.trial import Trial
from gofkit.assessment.result import outcome
from gofkit.core.batches import check_simulations, serial_blas
from gofkit.core.bootstrap import Null, RefitsFailed
from gofkit.core.protocols import Model, Statistic, TableFinding
from gofkit.core.ranks import Ranks
from gofkit.core.seeds import Seed, resolve_seed, stream
from gofkit.names import label_of
from gofkit.samples import as_variable
from gofkit.sampling.dependence import RowDependence, allowing_for, worth_seeking
from gofkit.sampling.independence import Independent
from gofkit.sampling.recording import Precision, Resolution, find_precision
from gofkit.sampling.variable import needs_order
from gofkit.statistics.classical import kolmogorov_smirnov


def assess_regression(
    result: Any,
    *,
    tests: Any = None,
    simulations: int = 999,
    resolution: Resolution = "auto",
    dependence: str | None = "auto",
    groups: Any = None,
    seed: int,
) -> RegressionAssessment:
    dependence = worth_seeking(dependence, simulations)
    with serial_blas(), np.errstate(all="ignore"):
        study = read_result(result)
        n, discrete = len(study.y), study.model.family.discrete
        y, recording, recording_text = as_recorded(study, resolution, seed)
        trial = Trial(study.model, y, study.predictors, recording, Independent(n), Ranks.thinned(n))
        labels = group_labels(study, groups, getattr(result.model.data, "frame", None))
        codes = None if labels is None else pd.factorize(labels)[0]
        if dependence == "auto" and not order_is_telling(study, trial.fit, codes, seed):
            dependence = None
        found = find_correlated_rows(
            study, trial.fit, dependence, codes, trial.likeliest_term, stream(seed, "dependence")
        )
        statistics = battery(tests, trial.alternatives)
        if needs_order(statistics):
            trial = replace(trial, ranks=Ranks.every(n))
        trial, null = _simulate(trial, statistics, simulations, seed, found)
        complete = trial.alternatives.curves.complete and trial.alternatives.interactions.complete
        return RegressionAssessment(
            **_outcome(trial, statistics, null, study.rows, study.response),
            n_missing=study.n_missing,
            seed=seed,
            model_text=study.title,
            recording=recording_text,
            dependence=found,
            groups=labels,
            notes=study.notes
            + ("There are too many curves and interactions to try them all.",) * (not complete),
            estimates=_estimates(study.coefficients, null, np.inf if discrete else study.model.design.spare),
        )


def assess_rowwise(
    y: Any,
    model: Model,
    *,
    tests: Any = None,
    simulations: int = 999,
    resolution: Resolution = "auto",
    rng: Seed = None,
) -> RegressionAssessment:
    """Test a model of your own that gives each row its own law, by the shape of its quantile residuals.

    Parameters
    ----------
    y : array or Series
        The response, with a value in every row that the model holds.
    model : object
        Its ``fit(y)`` gets a batch in ``y.values``, as (samples, rows). The fit has ``params``, ``ok``,
        ``simulate(rng, shape)`` and ``tails(x)``. Set ``discrete = True`` on a model of counts.
    tests, simulations, resolution, rng
        As for `assess`.

    Returns
    -------
    RegressionAssessment
    """
    sample, seed = as_variable(y), resolve_seed(rng)
    if sample.n_missing or sample.in_order is None:
        raise ValueError("every row needs an exact value: leave the others out of y and of the model")
    statistics, values = shape_battery(tests), sample.in_order.to_numpy()
    discrete = getattr(model, "discrete", False)
    precision = Precision(WHOLE_NUMBERS) if discrete else find_precision(sample.values, resolution)
    recorded, recording = replayable(values, precision, seed)
    trial = Trial(model, recorded, [], recording, Independent(sample.n), Ranks.every(sample.n))
    with np.errstate(all="ignore"):
        _, null = _simulate(trial, statistics, check_simulations(simulations), seed)
        fitted = pd.Series(
            {name: np.ravel(value)[0] for name, value in trial.fit.params.items()}, dtype=float
        )
        return RegressionAssessment(
            **_outcome(trial, statistics, null, sample.in_order.index, sample.name or "y"),
            n_missing=0,
            seed=seed,
            model_text=label_of(model),
            recording="" if discrete else str(precision),
            estimates=_estimates(fitted, null, np.inf),
        )


def _simulate(
    trial: Trial, statistics: list[Statistic], simulations: int, seed: int, found: RowDependence | None = None
) -> tuple[Trial, Null | None]:
    """The trial under the dependence that was found, and its null."""
    final = replace(trial, dependence=found) if found and not found.independent else trial

    def simulate(found: RowDependence | None) -> Null:
        return (final if found else trial).bootstrap(statistics, simulations, seed)

    try:
        return final, allowing_for(found, simulate) if simulations else None
    except RefitsFailed:
        raise ValueError(
            "most responses that were simulated from this fit are separated, or can't be refitted, so no "
            "p-value can be trusted: the model has too many coefficients for these data"
        ) from None


def _outcome(
    trial: Trial, statistics: list[Statistic], null: Null | None, rows: pd.Index, response: str
) -> dict[str, Any]:
    findings = find_departures(trial, null.verdict, rows, response) if null else []
    r = trial.observed
    fields = outcome(statistics, null, findings, n=len(rows), scored=r, finding_type=TableFinding)
    counted = fields["findings"].kind.isin([*SHAPES, "zeros", "outlier"])
    fields["findings"]["excess"] = fields["findings"].excess.where(counted)
    return fields | {
        "distance": float(kolmogorov_smirnov(r)[0]),
        "response": response,
        "residuals": pd.Series(r.by_row[0], rows, name="residual"),
        "trial": replace(trial),  # without its terms, which are large
    }


def _estimates(estimate: pd.Series, null: Null | None, spare: float) -> pd.DataFrame:
    """The refits' spread is read from their quantiles, which the odd separated refit can't move."""
    se = np.full(len(estimate), np.nan)
    if null:
        low, high = np.quantile(np.array(list(null.params.values())), special.ndtr([-1, 1]), axis=1)
        se = np.where(estimate.isna(), np.nan, (high - low) / 2)
    margin = special.stdtrit(spare, 0.975) * se
    return pd.DataFrame({"estimate": estimate, "se": se, "low": estimate - margin, "high": estimate + margin})
