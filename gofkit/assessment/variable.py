"""Assessing one numeric variable."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gofkit.assessment.battery import Battery, Verdict
from gofkit.assessment.departures import find_departures
from gofkit.assessment.result import Assessment, outcome
from gofkit.models.curves import plotted_ranks, smooth_ppf
from gofkit.models.fitting import fit_model
from gofkit.models.model import Model
from gofkit.models.ranks import Ranks
from gofkit.montecarlo import simultaneous_band
from gofkit.samples import as_variable
from gofkit.statistics import bins
from gofkit.statistics.catalogue import UNIVARIATE, UNIVARIATE_BATTERY
from gofkit.statistics.classical import kolmogorov_smirnov
from gofkit.statistics.scores import Scores, normal_scores, simulate_scores

CURVE_POINTS = 120


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class VariableAssessment(Assessment):
    """The assessment of one numeric variable."""

    model: Model  #: The fitted model; `model.params` has its parameters by their SciPy names.
    values: np.ndarray
    name: str | None
    scores: Scores
    curves: np.ndarray  # each simulation's probabilities at the ranks that are plotted

    @property
    def resolution(self) -> float | None:
        return self.model.grid.step if self.model.grid else None

    @cached_property
    def histogram(self) -> tuple[np.ndarray, np.ndarray]:
        """The inner edges of CEDA's bins, and the counts in them."""
        return bins.histogram(self.values, self.model.grid)

    @cached_property
    def band(self) -> pd.DataFrame:
        """The Q-Q curve and the ECDF's difference from the model, each with its simultaneous 95% band."""
        s, model, at = self.scores, self.model, _curve_points(self.scores.ranks)
        share, u, value = s.ranks.ranks[at] / (self.n + 1), s.u[0, at], s.x[0, at]
        if model.grid:
            value = np.clip(smooth_ppf(model, u, value), *model.grid.cell(value))
        low = high = np.full(len(at), np.nan)
        if len(self.curves):
            low, high = map(special.ndtr, simultaneous_band(normal_scores(self.curves, 1 - self.curves)))
        reach = 1e-5 / self.n  # Beyond it, SciPy can search for a heavy-tailed count without end.
        return pd.DataFrame(
            {
                "quantile": smooth_ppf(model, share),
                "value": value,
                "low": smooth_ppf(model, low),
                "high": smooth_ppf(model, np.minimum(high, 1 - reach)),
                "difference": share - u,
                "difference_low": share - high,
                "difference_high": share - low,
            }
        )

    def _headline(self) -> tuple[str, object]:
        return str(self.model), self.model.rounding


def assess_variable(
    data: Any, dist: Any, known: Any, tests: Any, simulations: int, resolution: Any, seed: int
) -> VariableAssessment:
    sample = as_variable(data)
    model, values = fit_model(sample, dist, known, resolution)
    battery = Battery.choose(tests, UNIVARIATE, _default_tests(model))
    n, ranks = len(values), model.ranks(len(values))
    scores = Scores(ranks.pick(values), ranks, model)
    if scores.failed.any():
        raise ValueError(f"the {model.family.title} model's fit to {sample.subject} did not converge")
    at = _curve_points(ranks)
    verdict, curves, findings = None, np.empty((0, len(at))), []
    if simulations:
        null = simulate_scores(
            model, ranks, lambda s: np.hstack([battery.score(s), s.u[:, at]]), simulations, seed
        )
        verdict, curves = (
            Verdict(battery, battery.score(scores)[0], null[:, : len(battery)]),
            null[:, len(battery) :],
        )
        findings = find_departures(values, model, scores, verdict)
    return VariableAssessment(
        **outcome(verdict, simulations, findings, n),
        tests=battery.table(_raw_scores(sample.values, values, model, scores), scores, verdict),
        distance=float(kolmogorov_smirnov(scores)[0]),
        n_missing=sample.n_missing,
        seed=seed,
        model=model,
        values=values,
        name=sample.name,
        scores=scores,
        curves=curves,
    )


def _default_tests(model: Model) -> list[str]:
    """The battery, plus tests of the centre and the spread where the fit doesn't already match them."""
    free = model.free
    centre_fitted = len(free) > 1 or "loc" in free or (bool(free) and model.family.positive)
    spread_fitted = len(free) > 1 or ("scale" in free and not model.family.positive)
    return UNIVARIATE_BATTERY + ["location"] * (not centre_fitted) + ["spread"] * (not spread_fitted)


def _raw_scores(given: np.ndarray, on_grid: np.ndarray, model: Model, scores: Scores) -> Scores:
    """The data as textbooks take them: every value, with no allowance for rounding."""
    if model.family.discrete:
        return Scores(on_grid[None], Ranks.every(len(given)), model)
    if scores.ranks.complete and not model.grid:
        return scores
    unrounded = replace(model, grid=None, grouped=False)
    raw = Scores(model.off_boundary(given)[None], Ranks.every(len(given)), unrounded)
    return scores if raw.failed.any() else raw


def _curve_points(ranks: Ranks) -> np.ndarray:
    """Indices into `ranks` of the points that are plotted."""
    return np.unique(np.searchsorted(ranks.ranks, plotted_ranks(ranks.n, CURVE_POINTS)))
