"""The numbers behind a variable's figures."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gofkit.assessment.estimates import FittedAssessment
from gofkit.assessment.variable.scale import Scale, bin_edges, choose_scale
from gofkit.core.calibration import simultaneous_band
from gofkit.core.residuals import normal_scores
from gofkit.models.distribution import Distribution
from gofkit.plots.quantiles import plotted_ranks, smooth_ppf
from gofkit.samples import Variable
from gofkit.sampling.grids import Grid
from gofkit.sampling.recording import Precision

CURVE_POINTS = 300  # enough for a smooth line


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class VariableCurves(FittedAssessment):
    sample: Variable  # with censored values filled in by the model
    bounds: tuple[np.ndarray, np.ndarray] | None  # what was seen of each value, if some are censored
    precision: Precision
    curve: pd.DataFrame  # the data at the plotted ranks: rank, value, and u, their probability
    simulated_curves: np.ndarray  # each simulation's u at those ranks

    @property
    def grid(self) -> Grid | None:
        return self.precision.grid

    @cached_property
    def band(self) -> pd.DataFrame:
        """The Q-Q curve and the ECDF's difference at its points, each with its simultaneous 95% band."""
        ranks, value, u = self.curve.to_numpy().T
        model, grid, null, share = self.model, self.grid, self.simulated_curves, ranks / (self.n + 1)
        if grid:
            value = np.clip(smooth_ppf(model, u, value), *self.precision.cell(grid.snap(value)))
        low = high = np.full(len(u), np.nan)
        if len(null):
            low, high = map(special.ndtr, simultaneous_band(normal_scores(null, 1 - null)))
        top = np.minimum(high, 1 - 1e-5 / self.n)  # Beyond it, SciPy can search for a count without end.
        quantiles = {
            "quantile": smooth_ppf(model, share),
            "value": value,
            "low": smooth_ppf(model, low),
            "high": smooth_ppf(model, top),
        }
        return pd.DataFrame(quantiles).assign(
            difference=share - u, difference_low=share - high, difference_high=share - low
        )

    def binned(self, bins: Any = None, model: Distribution | None = None) -> pd.DataFrame:
        """The counts `observed` and `expected` on the plot's bins, under the fit or another `model`.

        Each bin runs from `low` to `high`, and its counts are divided by `size` for the height of a bar.
        """
        sample, grid, scale = self.sample, self.grid, self.scale
        edges, width = bin_edges(bins, self.n, grid, scale, self.main_findings)
        low, high, places = edges[:-1], edges[1:], scale.place(edges)
        if grid:  # A bin of one cell shows its plain count, however wide the axis draws it.
            start, end = grid.cell(grid.snap(scale.at(places[:-1] / 2 + places[1:] / 2)))
            width = np.maximum(width, scale.place(end) - scale.place(start))
        observed = np.diff(np.r_[sample.count_below(low), sample.count_below(edges[-1], "right")])
        expected = self.n * np.diff(self._recorded_cdf(model or self.model, edges)).clip(0)
        size = high - low if scale.per_unit else np.diff(places) / width
        return pd.DataFrame(
            {"low": low, "high": high, "observed": observed, "expected": expected, "size": size}
        )

    @cached_property
    def difference(self) -> pd.DataFrame:
        """The ECDF less the model's cdf, by `value`: on both sides of each step, or at the edges of cells."""
        sample, grid = self.sample, self.grid
        steps, across = (
            sample.at(plotted_ranks(self.n, CURVE_POINTS)),
            self.scale.at(np.linspace(0, 1, CURVE_POINTS)),
        )
        if grid:
            x = np.sort(np.concatenate(grid.cell(np.unique(grid.snap(np.r_[steps, across])))))
            x = x[np.diff(self.scale.place(x), append=np.inf) > 1e-7]
            below = sample.count_below(x)
        else:
            x = np.r_[steps, steps, across]
            below = np.r_[sample.count_below(steps), sample.count_below(x[len(steps) :], "right")]
        curve = pd.DataFrame({"value": x, "difference": below / self.n - self._recorded_cdf(self.model, x)})
        return curve.iloc[np.lexsort([below, x])].reset_index(drop=True)

    @cached_property
    def scale(self) -> Scale:
        """It shows the data and 96% of the model, or more where a tail is short. Censored data stop it."""
        ends, short = self.sample.values[[0, -1]], self.main_findings[self.main_findings.excess < 0]
        lower, upper = np.where(
            [any(short.low < ends[0]), any(short.high > ends[1])], min(0.2 / self.n, 0.02), 0.02
        )
        shown = self.bounds or (ends, self.model.ppf(np.array([lower, 1 - upper])))
        return choose_scale(self.sample, self.model, self.grid, np.concatenate(shown))

    def _recorded_cdf(self, model: Distribution, edges: np.ndarray) -> np.ndarray:
        heaping = None if self.bounds else self.precision.heaping
        return (heaping.tails(model.tails, edges) if heaping else model.tails(edges))[0]
