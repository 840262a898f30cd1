"""From a fitted statsmodels model, or a user's own, to its verdict."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gofkit.assessment.regression import plots
from gofkit.assessment.regression.dependence import CorrelatedRows, find_correlation
from gofkit.assessment.regression.families import Normal
from gofkit.assessment.regression.findings import find_departures
from gofkit.assessment.regression.reading import read_result
from gofkit.assessment.regression.statistics import RowResiduals, battery
from gofkit.assessment.regression.terms import MOST_VALUES, Candidates
from gofkit.assessment.result import Assessment, assessed
from gofkit.assessment.variable.classical import kolmogorov_smirnov
from gofkit.core.batches import check_simulations, serial_blas
from gofkit.core.bootstrap import Problem, RefitsFailed
from gofkit.core.findings import TableFinding
from gofkit.core.observations import Observations
from gofkit.core.protocols import Independent, Model
from gofkit.core.ranks import Ranks
from gofkit.core.runner import Outcome, run
from gofkit.core.seeds import Seed, resolve_seed, stream
from gofkit.names import label_of
from gofkit.plots.order import RowOrder
from gofkit.plots.page import Layout
from gofkit.samples import as_variable
from gofkit.sampling.dependence import dependence_allowance
from gofkit.sampling.grids import Grid
from gofkit.sampling.recording import Precision, Resolution, find_precision, uneven_allowance

WHOLE_NUMBERS = Precision(Grid(1.0))
FINE = 0.05  # In SDs of normal errors. Rounding to a smaller step adds under 0.03% to their variance.


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RegressionAssessment(Assessment):
    """Its findings also have `columns`, the predictors at fault, and `rows`, the outliers' index labels."""

    estimates: pd.DataFrame  #: By coefficient, its estimate, se, and the 95% interval from low to high.
    #: By index label, each row's quantile residual: its place in its fitted distribution, as a normal score.
    residuals: pd.Series
    problem: Problem
    groups: np.ndarray | None = None  # each row's label

    _measured = ""  # The residuals' distance says nothing of a missed curve. Each finding gives its own size.

    @property
    def response(self) -> str | None:
        return self.name

    @cached_property
    def bands(self) -> dict[Any, list[pd.DataFrame]]:
        """What the figures show. The predictors at fault are known only now, so this simulates again."""
        with np.errstate(all="ignore"):
            return plots.simulate_bands(self)

    @cached_property
    def row_order(self) -> RowOrder | None:
        """The residuals as `dependence` was found in them."""
        return RowOrder.of(self.residuals, "quantile residual", self.groups, self.dependence)

    def _figures(self) -> dict[str, Any]:
        return super()._figures() | {"qq": plots.qq}

    def _layout(self) -> Layout:
        panels = [partial(plots.trend, shown=each) if each else plots.qq for each in self.bands]
        return Layout(
            panels, len(panels) if len(panels) < 4 else 2, (4.1, 3.8), self._heading(), self.row_order
        )


def assess_regression(
    result: Any,
    *,
    tests: Any,
    simulations: int,
    resolution: Resolution,
    dependence: str | None,
    groups: Any,
    seed: int,
) -> RegressionAssessment:
    with serial_blas(), np.errstate(all="ignore"):
        data = read_result(result, groups)
        model, y = data.fit.model, data.fit.response
        r = RowResiduals(
            data.fit, Observations(y), Ranks.every(y.size), Candidates(data.fit, data.predictors)
        )
        found = find_correlation(r, dependence if data.ordered else None, data.groups)
        distinct = found.distinct(y[0]) if found else y[0]
        precision = WHOLE_NUMBERS if model.family.discrete else find_precision(np.sort(distinct), resolution)
        problem = partial(_problem, model, r, data.rows, data.response, tests, precision)
        try:
            chosen = problem(found if found and found.clear else None)
            outcome = run(chosen, simulations, seed)
            if found and not found.clear and outcome.findings:
                other = run(dependent := problem(found), simulations, seed)
                chosen, outcome = (dependent, other) if other.other_reading else (chosen, outcome)
        except RefitsFailed:
            raise ValueError(
                "most responses that were simulated from this fit are separated, or can't be refitted, so no "
                "p-value can be trusted: the model has too many coefficients for these data"
            ) from None
        complete = r.candidates.curve.complete and r.candidates.interaction.complete
        return RegressionAssessment(
            **_fields(chosen, outcome, data.rows, data.coefficients, model.design.df) | {"n": data.n},
            name=data.response,
            n_missing=data.n_missing,
            seed=seed,
            model_text=data.title,
            recording="" if model.family.discrete else str(precision),
            dependence=found if chosen.dependence is found else None,
            groups=data.groups,
            notes=(
                *data.notes,
                *["There are too many curves and interactions to try them all."] * (not complete),
            ),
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
    """Test a model of your own that gives each row its own distribution, by its quantile residuals.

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
    discrete, rows, name = getattr(model, "discrete", False), sample.in_order.index, sample.name or "y"
    precision = WHOLE_NUMBERS if discrete else find_precision(sample.values, resolution)
    with np.errstate(all="ignore"):
        r = RowResiduals(None, Observations(sample.in_order.to_numpy()[None]), Ranks.every(sample.n))
        problem = _problem(model, r, rows, name, tests, precision, None)
        fitted = pd.Series(
            {key: np.ravel(value)[0] for key, value in problem.fit.params.items()}, dtype=float
        )
        return RegressionAssessment(
            **_fields(problem, run(problem, check_simulations(simulations), seed), rows, fitted, np.inf),
            name=name,
            n_missing=0,
            seed=seed,
            model_text=label_of(model),
            recording="" if discrete else str(precision),
        )


def _problem(
    model: Any,
    exact: RowResiduals,
    rows: pd.Index,
    response: str,
    tests: Any,
    precision: Precision,
    found: CorrelatedRows | None,
) -> Problem:
    """`exact` are the residuals of the response as it stands, with independent rows."""
    n, y, candidates, recording = exact.n, exact.y.values, exact.candidates, precision
    if (
        exact.family is Normal
        and np.max(np.diff(precision.cell(y), axis=0) ** 2 / exact.fit.distribution.variance) < FINE**2
    ):
        recording = Precision()
    data = recording.observe(Observations(y))
    fit = model.fit(data)
    if found:
        candidates = replace(
            candidates, errors=found.normals(stream(0, "dependence"), np.clip(MOST_VALUES // n, 10, 200))
        )
    residuals = partial(RowResiduals, ranks=exact.ranks, candidates=candidates)
    again = partial(_problem, model, exact, rows, response, tests)
    allowances = dependence_allowance(found, partial(again, precision, None))
    if precision.uneven:
        literal = find_precision(np.sort(y[0]), precision.literal)
        allowances.append(uneven_allowance(precision.literal, partial(again, literal, found)))
    statistics, explain = (
        battery(tests, candidates, precision.uneven),
        partial(find_departures, residuals(fit, data), rows, response),
    )
    # A batch holds at least four samples, since a product with the terms is limited by memory.
    return Problem(
        data,
        model,
        fit,
        found or Independent(n),
        recording,
        residuals,
        statistics,
        allowances,
        explain,
        cost=min(n, max(25_000, n // 4)),
    )


def _fields(
    problem: Problem, outcome: Outcome, rows: pd.Index, estimate: pd.Series, df: float
) -> dict[str, Any]:
    r, se = problem.residuals(problem.fit, problem.data), np.nan
    fields = assessed(problem, outcome, n=r.n, scored=r, finding_type=TableFinding)
    findings = fields["findings"]
    findings.loc[findings.kind.str.contains("curve|interaction|spread|dispersion"), "excess"] = np.nan
    if (
        outcome.null
    ):  # The refits' spread is read from their quantiles, which a few separated ones can't move.
        low, high = np.quantile([*outcome.null.params.values()], special.ndtr([-1, 1]), axis=1)
        se = np.where(estimate.isna(), np.nan, (high - low) / 2)
    margin = special.stdtrit(df, 0.975) * se
    # The result keeps what its figures need, without the terms' columns, which are large.
    light = partial(
        RowResiduals, ranks=r.ranks, candidates=r.candidates and replace(r.candidates, errors=None)
    )
    return fields | {
        "distance": float(kolmogorov_smirnov(r)[0]),
        "residuals": pd.Series(r.sample[0], rows, name="residual"),
        "estimates": pd.DataFrame(
            {"estimate": estimate, "se": se, "low": estimate - margin, "high": estimate + margin}
        ),
        "problem": replace(problem, residuals=light, statistics=[], allowances=[], explain=None),
    }
