"""Assessing one numeric variable.

The statistics are in `classical`, `shape` and `scan`. `findings` orders their explanations, each of which
points at one of the `ranges`. `curves` has the numbers behind the figures, and `plots` draws them.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from gofkit.assessment.estimates import fit_fields
from gofkit.assessment.result import assessed
from gofkit.assessment.variable import classical, plots, scan, shape
from gofkit.assessment.variable.curves import VariableCurves
from gofkit.assessment.variable.findings import RejectedVariable
from gofkit.ceda import bins
from gofkit.core.bootstrap import Problem
from gofkit.core.choice import choose
from gofkit.core.findings import find_departures
from gofkit.core.observations import Observations
from gofkit.core.protocols import Statistic, needs_order
from gofkit.core.ranks import Ranks
from gofkit.core.residuals import Residuals
from gofkit.core.runner import run
from gofkit.models.model import DistributionModel
from gofkit.plots.order import RowOrder
from gofkit.plots.page import Layout
from gofkit.plots.quantiles import plotted_ranks
from gofkit.samples import Variable
from gofkit.sampling.censoring import inspection_note
from gofkit.sampling.recording import Precision, Resolution
from gofkit.sampling.variable import MOST_WHOLE, FittedVariable, fit_variable

CEDA = Statistic("ceda", bins.discrepancy, thinnable=True, title="CEDA")
STATISTICS = [*classical.STATISTICS, CEDA, *shape.STATISTICS, scan.HUMP, scan.GAP]
BATTERY = ["shapiro_wilk", "skewness", "kurtosis", "outlier", "hump", "gap"]
BROAD_BATTERY = ["density", "skewness", "kurtosis", "outlier"]  # for unevenly recorded values


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class VariableAssessment(VariableCurves):
    """The assessment of one numeric variable."""

    @property
    def values(self) -> np.ndarray:
        return self.sample.values

    @property
    def resolution(self) -> float | None:
        """The step that the values were rounded to, if they lie on an untransformed grid."""
        return self.precision.step

    @cached_property
    def histogram(self) -> tuple[np.ndarray, np.ndarray]:
        """The inner edges of CEDA's bins, and the counts in them."""
        return bins.histogram(self.sample, self.grid)

    @property
    def row_order(self) -> RowOrder | None:
        return RowOrder.of_variable(self.sample, self.dependence)

    def _layout(self) -> Layout:
        panels: list[Any] = [plots.histogram, plots.qq, plots.ecdf_difference]
        return Layout(panels, 3, (4.1, 3.8), self._heading(), self.row_order)

    def _figures(self) -> dict[str, Callable[..., Any]]:
        return {draw.__name__: draw for draw in self._layout().panels} | super()._figures()

    def _repeats(self, finding: Any, other: Any) -> bool:
        shared = min(finding.high, other.high) - max(finding.low, other.low)
        # Neighbouring ranges share an edge, up to rounding error. A single value has no length to share.
        return shared >= 1e-6 * min(finding.high - finding.low, other.high - other.low)


def variable_problem(fitted: FittedVariable, tests: Any = None) -> Problem:
    """By default, the centre and the spread are tested too, where the fit doesn't already match them."""
    model = fitted.model
    unmatched = [name for name in ("location", "spread") if name not in model.matches]
    battery = BROAD_BATTERY if fitted.precision.uneven else BATTERY
    statistics = choose(tests, STATISTICS, battery + unmatched)
    for test in statistics:
        if test in STATISTICS and test.name in model.matches:
            raise ValueError(
                f"the {model.title} fit matches the data's {test.name}, so that test has nothing to find: "
                "fix the parameter with known=, or give a frozen distribution"
            )
    ranks = fitted.ranks(statistics)
    plotted = _plotted(ranks)
    return fitted.problem(
        statistics,
        ranks,
        allowances=fitted.allowances(partial(variable_problem, tests=tests)),
        explain=lambda verdict: find_departures(RejectedVariable(fitted, verdict)),
        keep=lambda r: r.u[:, plotted],
    )


def assess_variable(
    sample: Variable,
    model: DistributionModel,
    *,
    tests: Any,
    simulations: int,
    resolution: Resolution,
    dependence: Any,
    seed: int,
) -> VariableAssessment:
    fitted = fit_variable(sample, model, resolution, dependence)
    problem, bounds = variable_problem(fitted, tests), fitted.sample.bounds
    with np.errstate(all="ignore"):
        outcome = run(problem, simulations, seed)
        y = fitted.observe(problem.data.ranks, remember_order=needs_order(problem.statistics))
        scored = Residuals(fitted.distribution, y)
        shown = _filled_in(fitted, scored) if bounds else fitted.sample
        fields = assessed(problem, outcome, n=sample.n, scored=scored, raw=_raw(sample, fitted, scored))
    notes = [f"Values are shown less {sample.offset}, to keep their last digits."] if sample.offset else []
    if bounds:
        fields["tests"]["textbook_pvalue"] = np.nan
        irregular = fitted.precision.uneven or not fitted.precision.grid
        if irregular and (note := inspection_note(*bounds)):
            if outcome.findings:  # No other family would fit better.
                fields["next_step"] = note[0].lower() + note[1:].removesuffix(".")
            else:
                notes.append(note)
    null, at = outcome.null, _plotted(scored.ranks)
    values = shown.values if bounds else y.values[0]
    return VariableAssessment(
        **fields,
        distance=float(classical.kolmogorov_smirnov(scored)[0]),
        name=sample.name,
        n_missing=sample.n_missing,
        seed=seed,
        dependence=fitted.dependence,
        recording=fitted.recording_text,
        **fit_fields(fitted, null.params if null else {}, notes),
        sample=shown,
        bounds=bounds,
        precision=fitted.precision,
        curve=pd.DataFrame({"rank": scored.ranks.ranks[at], "value": values[at], "u": scored.u[0, at]}),
        simulated_curves=null.kept if null else np.empty((0, len(at))),
    )


def _plotted(ranks: Ranks) -> np.ndarray:
    """Which of these ranks each simulation keeps. 120 are enough for a smooth band."""
    return np.unique(np.searchsorted(ranks.ranks, plotted_ranks(ranks.n, 120)))


def _filled_in(fitted: FittedVariable, residuals: Residuals) -> Variable:
    """The sample, with censored values spread over their intervals as the model would have them."""
    u, grid = residuals.u[0], fitted.precision.grid
    x = fitted.distribution.ppf(u.clip(1e-9, 1 - 1e-9))
    x = np.where(np.minimum(u, 1 - u) < 1e-9, fitted.sample.values, x)  # So far out, u has too few digits.
    return replace(fitted.sample, values=np.sort(grid.snap(x) if grid else x), bounds=None)


def _raw(given: Variable, fitted: FittedVariable, scored: Residuals) -> Residuals:
    """The data as textbooks take them: every value, with no allowance for rounding."""
    model, exact = fitted.model, fitted.precision == Precision()
    if given.bounds or (scored.ranks.complete and exact):
        return scored
    ranks = Ranks.every(given.n) if given.counts is None else Ranks.thinned(given.n, MOST_WHOLE)
    if model.discrete or exact:
        return Residuals(fitted.distribution, fitted.observe(ranks))
    values = given.at(ranks.ranks)
    if values[0] <= model.lowest:  # A value that was rounded to the start of the support stands for its cell.
        values = np.maximum(values, model.lowest + (values[values > model.lowest][0] - model.lowest) / 4)
    fit = model.fit(y := Observations(values[None], ranks))
    return Residuals(fit, y) if fit.ok.all() else scored
