"""From a fitted statsmodels model, or a user's own, to its verdict."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gofkit.assessment.regression import plots
from gofkit.assessment.regression.dependence import find_correlation
from gofkit.assessment.regression.families import Normal
from gofkit.assessment.regression.findings import diagnose
from gofkit.assessment.regression.reading import RegressionData, read_result
from gofkit.assessment.regression.statistics import RowResiduals, battery
from gofkit.assessment.regression.terms import MOST_VALUES, Candidates
from gofkit.assessment.result import Assessment, assessed
from gofkit.assessment.variable.classical import kolmogorov_smirnov
from gofkit.core.batches import check_simulations, serial_blas
from gofkit.core.bootstrap import Problem, RefitsFailed
from gofkit.core.findings import TableFinding
from gofkit.core.observations import Observations
from gofkit.core.protocols import Independent, Model
from gofkit.core.runner import Outcome, run
from gofkit.core.seeds import Seed, resolve_seed, stream
from gofkit.names import label_of
from gofkit.plots.order import RowOrder
from gofkit.plots.page import Layout
from gofkit.samples import as_variable
from gofkit.sampling.allowances import allowances
from gofkit.sampling.grids import Grid
from gofkit.sampling.recording import Precision, Resolution, find_precision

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

    @cached_property
    def bands(self) -> dict[Any, list[pd.DataFrame]]:
        """What the figures show. The predictors at fault are known only now, so this simulates again."""
        with np.errstate(all="ignore"):
            return plots.simulate_bands(self)

    @cached_property
    def row_order(self) -> RowOrder | None:
        """The residuals as `dependence` was found in them."""
        return RowOrder.of(self.residuals, "quantile residual", self.groups, self.dependence)

    def _layout(self) -> Layout:
        panels = [partial(plots.trend, shown=each) if each else plots.qq for each in self.bands]
        columns = len(panels) if len(panels) < 4 else 2
        return Layout(panels, columns, (4.1, 3.8), self._heading(), self.row_order)


def assess_regression(
    result: Any, *, groups: Any, dependence: str | None, **options: Any
) -> RegressionAssessment:
    with serial_blas(), np.errstate(all="ignore"):
        data = read_result(result, groups)
        try:
            return _assess(data, dependence if data.ordered else None, **options)
        except RefitsFailed:
            raise ValueError(
                "most responses that were simulated from this fit are separated, or can't be refitted, so no "
                "p-value can be trusted: the model has too many coefficients for these data"
            ) from None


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
    sample = as_variable(y)
    if sample.n_missing or sample.in_order is None:
        raise ValueError("every row needs an exact value: leave the others out of y and of the model")
    values = sample.in_order
    data = RegressionData(
        model, values.to_numpy(), values.index, sample.name or "y", label_of(model), sample.n
    )
    with np.errstate(all="ignore"):
        return _assess(data, None, tests, check_simulations(simulations), resolution, resolve_seed(rng))


def _assess(
    data: RegressionData,
    dependence: str | None,
    tests: Any,
    simulations: int,
    resolution: Resolution,
    seed: int,
) -> RegressionAssessment:
    """A user's own model has no `data.fit`, and so no candidate terms and no correlation."""
    exact, n = Observations(data.y[None]), len(data.y)
    given = data.fit and Candidates(data.fit, data.predictors)
    found = data.fit and find_correlation(RowResiduals(data.fit, exact, given), dependence, data.groups)
    family = data.model.family if data.fit else data.model
    discrete = getattr(family, "discrete", False)

    def problem_for(found: Any, resolution: Resolution) -> tuple[Problem, str]:
        """With the words for how the response was recorded."""
        distinct = found.distinct(data.y) if found else data.y
        precision = Precision(Grid(1.0)) if discrete else find_precision(np.sort(distinct), resolution)
        recording = "" if discrete else str(precision)
        allowed = allowances(lambda *reading: problem_for(*reading)[0], found, resolution, [precision])
        candidates = given
        if found:
            samples = np.clip(MOST_VALUES // n, 10, 200)
            candidates = replace(candidates, errors=found.normals(stream(0, "dependence"), samples))
        statistics = battery(tests, candidates, precision.uneven)
        steps = np.ptp(precision.cell(data.y), axis=0)
        if family is Normal and np.all(steps**2 < FINE**2 * data.fit.distribution.variance):
            precision = Precision()
        y = precision.observe(exact)
        fit = data.model.fit(y)
        residuals = partial(RowResiduals, candidates=candidates)
        explain = partial(diagnose, residuals(fit, y), data.rows, data.response)
        # A batch holds at least four samples, since a product with the terms is limited by memory.
        cost = min(n, max(25_000, n // 4))
        rows = found or Independent(n)
        problem = Problem(
            y, data.model, fit, rows, precision, residuals, statistics, allowed, explain, cost=cost
        )
        return problem, recording

    used = found if found and found.clear else None
    problem, recording = problem_for(used, resolution)
    outcome = run(problem, simulations, seed)
    if found and not found.clear and outcome.findings:  # A weak correlation may overturn the rejection.
        dependent, its_recording = problem_for(found, resolution)
        other = run(dependent, simulations, seed)
        if other.other_reading:
            used, problem, recording, outcome = found, dependent, its_recording, other
    r = problem.residuals(problem.fit, problem.data)
    fields = assessed(problem, outcome, n=data.n, scored=r, finding_type=TableFinding)
    findings = fields["findings"]
    findings.loc[findings.kind.str.contains("curve|interaction|spread|dispersion"), "excess"] = np.nan
    if data.fit and not (r.candidates.curve.complete and r.candidates.interaction.complete):
        data.notes.append("There are too many curves and interactions to try them all.")
    # The result keeps what its figures need, without the terms' columns, which `replace` forgets.
    light = partial(RowResiduals, candidates=given and replace(given))
    return RegressionAssessment(
        **fields,
        name=data.response,
        n_missing=data.n_missing,
        seed=seed,
        model_text=data.title,
        recording=recording,
        dependence=used,
        groups=data.groups,
        notes=tuple(data.notes),
        distance=float(kolmogorov_smirnov(r)[0]),
        residuals=pd.Series(r.sample[0], data.rows, name="residual"),
        estimates=_estimates(data, problem, outcome),
        problem=replace(problem, data=exact, residuals=light, statistics=[], allowances=[], explain=None),
    )


def _estimates(data: RegressionData, problem: Problem, outcome: Outcome) -> pd.DataFrame:
    estimate = data.coefficients
    if estimate is None:
        estimate = pd.Series(
            {name: np.ravel(value)[0] for name, value in problem.fit.params.items()}, dtype=float
        )
    se = np.full(len(estimate), np.nan)
    if outcome.null:  # The refits' spread is read from quantiles, which a few separated ones can't move.
        low, high = np.quantile([*outcome.null.params.values()], special.ndtr([-1, 1]), axis=1)
        se = np.where(estimate.isna(), np.nan, (high - low) / 2)
    margin = special.stdtrit(data.model.design.df if data.fit else np.inf, 0.975) * se
    return pd.DataFrame({"estimate": estimate, "se": se, "low": estimate - margin, "high": estimate + margin})
