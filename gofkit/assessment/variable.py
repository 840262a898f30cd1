"""Assessing one numeric variable."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gofkit.assessment.departures import completed, find_departures
from gofkit.assessment.estimates import FittedAssessment
from gofkit.assessment.result import outcome
from gofkit.ceda import bins
from gofkit.core.observations import Observations
from gofkit.core.protocols import Statistic
from gofkit.core.ranks import Ranks
from gofkit.core.residuals import Residuals
from gofkit.models.distribution import Distribution, DistributionModel
from gofkit.samples import Variable
from gofkit.sampling.censoring import inspection_note
from gofkit.sampling.grids import Grid
from gofkit.sampling.recording import Resolution
from gofkit.sampling.variable import MOST_WHOLE, FittedVariable, fit_variable, needs_order
from gofkit.statistics.catalogue import UNIVARIATE, UNIVARIATE_BATTERY, choose
from gofkit.statistics.classical import kolmogorov_smirnov
from gofkit.views import counts, cumulative
from gofkit.views.curves import plotted_ranks
from gofkit.views.scale import Scale, choose_scale, extent

CURVE_POINTS = 120  # enough for a smooth band; each simulation keeps this many


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class VariableAssessment(FittedAssessment):
    """The assessment of one numeric variable."""

    sample: Variable  # with censored values completed by the model
    bounds: tuple[np.ndarray, np.ndarray] | None  # what was seen of each value, if some are censored
    smoothed: Variable | None  # the values as they were tested, if no one grid explains their ties
    grid: Grid | None
    curve: pd.DataFrame  # the data at the plotted ranks: rank, value, and u, their probability
    simulated_curves: np.ndarray  # each simulation's u at those ranks

    @property
    def values(self) -> np.ndarray:
        return self.sample.values

    @property
    def name(self) -> str | None:
        return self.sample.name

    @property
    def resolution(self) -> float | None:
        """The step that the values were rounded to, if they lie on an untransformed grid."""
        return self.grid.step if self.grid and not self.grid.transform else None

    @cached_property
    def histogram(self) -> tuple[np.ndarray, np.ndarray]:
        """The inner edges of CEDA's bins, and the counts in them."""
        return bins.histogram(self.sample, self.grid)

    @cached_property
    def band(self) -> pd.DataFrame:
        """The Q-Q curve and the ECDF's difference at its points, each with its simultaneous 95% band."""
        return cumulative.quantile_band(self.model, self.grid, self.n, self.curve, self.simulated_curves)

    def binned(self, bins: Any = None, model: Distribution | None = None) -> pd.DataFrame:
        """The counts `observed` and `expected` on the plot's bins, under the fit or another `model`."""
        return counts.binned(
            self.sample, model or self.model, self.grid, self.scale, self.main_findings, bins
        )

    @cached_property
    def difference(self) -> pd.DataFrame:
        """The ECDF less the model's cdf, by `value`."""
        sample, grid = (self.smoothed, None) if self.smoothed else (self.sample, self.grid)
        return cumulative.difference(sample, self.model, grid, self.scale)

    @cached_property
    def difference_outline(self) -> pd.DataFrame:
        return cumulative.difference_outline(self.band, self.curve["rank"].to_numpy(), self.n)

    @cached_property
    def survival(self) -> cumulative.Survival | None:
        """For censored data, Turnbull's or Kaplan and Meier's curve beside the model's."""
        return cumulative.survival(*self.bounds, self.model, self.scale) if self.bounds else None

    @cached_property
    def scale(self) -> Scale:
        """The plot's axis. Past the last censoring limit there are no data, so it stops there."""
        shown = (
            np.concatenate(self.bounds)
            if self.bounds
            else extent(self.sample, self.model, self.main_findings)
        )
        return choose_scale(self.sample, self.model, self.grid, shown)

    @cached_property
    def marks(self) -> pd.DataFrame:
        return counts.marks(self.main_findings, self.scale)

    @property
    def _rows(self) -> Variable:
        return self.sample

    def _repeats(self, finding: Any, other: Any) -> bool:
        shared = min(finding.high, other.high) - max(finding.low, other.low)
        # Neighbouring ranges share an edge, up to rounding error. A single value has no length to share.
        return shared >= 1e-6 * min(finding.high - finding.low, other.high - other.low)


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
    statistics = _battery(tests, fitted.model)
    ranks = fitted.ranks(statistics)
    at = np.unique(np.searchsorted(ranks.ranks, plotted_ranks(ranks.n, CURVE_POINTS)))
    null, findings = None, []
    if simulations:
        null = fitted.bootstrap(statistics, ranks, simulations, seed, keep=lambda r: r.u[:, at])
        findings = find_departures(fitted, ranks, null.verdict)
    with np.errstate(all="ignore"):
        y = fitted.observe(ranks, remember_order=needs_order(statistics))
        scored = Residuals(fitted.distribution, y)
        shown = completed(fitted, scored)
        fields = outcome(
            statistics, null, findings, n=sample.n, scored=scored, raw=_raw(sample, fitted, scored)
        )
    if fitted.censoring:
        fields["tests"]["textbook_pvalue"] = np.nan
    values = shown.values if fitted.censoring else y.values[0]
    return VariableAssessment(
        **fields,
        distance=float(kolmogorov_smirnov(scored)[0]),
        n_missing=sample.n_missing,
        seed=seed,
        model_text=str(fitted.distribution),
        dependence=fitted.dependence,
        recording=fitted.recording_text,
        notes=_notes(fitted, bool(findings)),
        model=fitted.distribution,
        log_likelihood=fitted.distribution.log_likelihood(fitted.observe()).item(),
        refits=pd.DataFrame({name: null.params[name] if null else [] for name in fitted.distribution.free}),
        sample=shown,
        bounds=fitted.sample.bounds,
        smoothed=_smoothed(y) if fitted.precision.blur and not fitted.censoring else None,
        grid=fitted.precision.grid,
        curve=pd.DataFrame({"rank": ranks.ranks[at], "value": values[at], "u": scored.u[0, at]}),
        simulated_curves=null.kept if null else np.empty((0, len(at))),
    )


def _smoothed(y: Observations) -> Variable:
    return Variable(y.values[0], counts=np.diff(np.rint(y.weights.cumsum()), prepend=0).astype(np.int64))


def _battery(tests: Any, model: DistributionModel) -> list[Statistic]:
    """By default, the centre and the spread are tested too, where the fit doesn't already match them."""
    unmatched = [name for name in ("location", "spread") if name not in model.matches]
    statistics = choose(tests, UNIVARIATE, UNIVARIATE_BATTERY + unmatched)
    for name in model.matches:
        if UNIVARIATE[name] in statistics:
            raise ValueError(
                f"the {model.title} fit matches the data's {name}, so the {name} test has nothing to find: "
                "fix the parameter with known=, or give a frozen distribution"
            )
    return statistics


def _raw(given: Variable, fitted: FittedVariable, scored: Residuals) -> Residuals:
    """The data as textbooks take them: every value, with no allowance for rounding."""
    precision, model = fitted.precision, fitted.model
    if fitted.censoring or (scored.ranks.complete and not (precision.grid or precision.blur)):
        return scored
    ranks = Ranks.every(given.n) if given.counts is None else Ranks.thinned(given.n, MOST_WHOLE)
    if model.discrete or not (precision.grid or precision.blur):
        return Residuals(fitted.distribution, fitted.observe(ranks))
    values = given.at(ranks.ranks)
    if values[0] <= model.lowest:  # A value rounded to the start of a positive law stands for the cell above.
        values = np.maximum(values, model.lowest + (values[values > model.lowest][0] - model.lowest) / 4)
    y = Observations(values[None], ranks)
    fit = model.fit(y)
    return Residuals(fit, y) if fit.ok.all() else scored


def _notes(fitted: FittedVariable, any_findings: bool) -> tuple[str, ...]:
    notes = []
    if fitted.sample.offset:
        notes.append(f"Values are shown less {fitted.sample.offset}, to keep their last digits.")
    if (
        fitted.sample.bounds
        and not fitted.precision.grid
        and (note := inspection_note(*fitted.sample.bounds))
    ):
        notes.append(note)
    if fitted.censoring and any_findings:
        notes.append("In the counts seen, each censored value is shared out over its interval.")
    return tuple(notes)
