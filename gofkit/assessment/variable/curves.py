"""The numbers behind a variable's figures: their axis, their bins and their curves."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import special

from gofkit.assessment.estimates import FittedAssessment
from gofkit.assessment.variable.ranges import cell_around
from gofkit.core.calibration import simultaneous_band
from gofkit.core.residuals import TINY, normal_scores
from gofkit.models.distribution import Distribution
from gofkit.plots.quantiles import plotted_ranks
from gofkit.samples import Variable, whole_number
from gofkit.sampling.grids import Grid
from gofkit.sampling.recording import Precision

CURVE_POINTS = 240  # enough for a smooth line
MOST_BINS = 1_000  # More are narrower than a pixel.


@dataclass(frozen=True)
class Scale:
    """An axis from `low` to `high`. "asinh" is linear within `width` of `centre`, and logarithmic beyond."""

    low: float
    high: float
    kind: Literal["linear", "log", "asinh"] = "linear"
    centre: float = 0.0
    width: float = 1.0
    # Bins that widen on both sides would give a wide model two false peaks, so counts are then per unit.
    per_unit: bool = False

    def place(self, x: Any) -> np.ndarray:
        """How far along the axis x lies: 0 at `low` and 1 at `high`."""
        start, end = self._transform(self.low), self._transform(self.high)
        return (self._transform(x) - start) / (end - start)

    def at(self, place: Any) -> np.ndarray:
        """The inverse of `place`."""
        start, end = self._transform(self.low), self._transform(self.high)
        y = start + np.asarray(place) * (end - start)
        if self.kind == "asinh":
            return self.centre + self.width * np.sinh(y)
        return np.exp(y) if self.kind == "log" else y

    def _transform(self, x: Any) -> np.ndarray:
        x = np.asarray(x, dtype=float)
        if self.kind == "asinh":
            return np.arcsinh((x - self.centre) / self.width)
        return np.log(np.maximum(x, TINY)) if self.kind == "log" else x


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
        null, share = self.simulated_curves, ranks / (self.n + 1)
        if self.grid:
            value = np.clip(self._smooth_ppf(u, value), *self.precision.cell(self.grid.snap(value)))
        low = high = np.full(len(u), np.nan)
        if len(null):
            low, high = map(special.ndtr, simultaneous_band(normal_scores(null, 1 - null)))
        top = np.minimum(high, 1 - 1e-5 / self.n)  # Beyond it, SciPy can search for a count without end.
        table = pd.DataFrame({"quantile": self._smooth_ppf(share), "value": value})
        table = table.assign(low=self._smooth_ppf(low), high=self._smooth_ppf(top))
        return table.assign(difference=share - u, difference_low=share - high, difference_high=share - low)

    def binned(self, bins: Any = None, model: Distribution | None = None) -> pd.DataFrame:
        """The counts `observed` and `expected` on the plot's bins, under the fit or another `model`.

        Each bin runs from `low` to `high`, and its counts are divided by `size` for the height of a bar.
        """
        scale = self.scale
        if bins is None or isinstance(bins, Integral):
            edges, usual = self._chosen_edges(bins)
        else:
            edges = _checked_edges(bins)
            usual = np.median(np.diff(scale.place(edges)))
        table, places = pd.DataFrame({"low": edges[:-1], "high": edges[1:]}), scale.place(edges)
        below = np.r_[self.sample.count_below(edges[:-1]), self.sample.count_below(edges[-1], "right")]
        table["observed"] = np.diff(below)
        table["expected"] = self.n * np.diff(self._recorded_cdf(model or self.model, edges)).clip(0)
        # A bin of one rounding cell shows its plain count, however wide the axis draws it.
        start, end = scale.place(cell_around(self.grid, scale.at((places[:-1] + places[1:]) / 2)))
        table["size"] = np.diff(edges) if scale.per_unit else np.diff(places) / np.maximum(usual, end - start)
        return table

    @cached_property
    def difference(self) -> pd.DataFrame:
        """The ECDF less the model's cdf, by `value`: on both sides of each step, or at the edges of cells."""
        steps = self.sample.at(plotted_ranks(self.n, CURVE_POINTS))
        points = np.r_[steps, self.scale.at(np.linspace(0, 1, CURVE_POINTS))]
        start, end = map(np.unique, cell_around(self.grid, points))
        x = np.ravel([start, end], "F")  # each start, and then its end
        below = np.ravel([self.sample.count_below(start), self.sample.count_below(end, "right")], "F")
        return pd.DataFrame({"value": x, "difference": below / self.n - self._recorded_cdf(self.model, x)})

    @cached_property
    def scale(self) -> Scale:
        """The axis of the values, which is not linear if the tails are long."""
        sample, (low, high) = self.sample, self._limits()
        first, median, third = sample.at(np.ceil(np.array([0.25, 0.5, 0.75]) * sample.n).astype(np.int64))
        distances = np.abs(sample.values - median)
        spread = third - first or np.median(distances[distances > 0])
        cell = np.ptp(cell_around(self.grid, median))
        # A million normal values span 7.5 interquartile ranges. Past 11, the bulk would fill only a few bins.
        if high - low <= max(11 * spread, 60 * cell):
            return Scale(low, high)
        if abs(median) > 3 * spread:  # Far from 0, a logarithm is nearly linear across the bulk.
            return Scale(low, high, "asinh", median, spread, per_unit=True)
        can_be_negative = self.model.support()[0] < 0
        if low > 0 and not (can_be_negative or self.model.discrete):
            return Scale(low, high, "log")
        width = max(first, spread / 20) if sample.values[0] >= 0 else spread / 2
        return Scale(low, high, "asinh", 0, max(width, 2 * cell), per_unit=can_be_negative)

    def _limits(self) -> tuple[float, float]:
        """They hold the data and 96% of the model, or more where a tail is short. Censoring stops them."""
        ends, short = self.sample.values[[0, -1]], self.main_findings[self.main_findings.excess < 0]
        is_short = [any(short.low < ends[0]), any(short.high > ends[1])]
        lower, upper = np.where(is_short, min(0.2 / self.n, 0.02), 0.02)
        shown = np.concatenate(self.bounds or (ends, self.model.ppf(np.array([lower, 1 - upper]))))
        start, end = cell_around(self.grid, shown[np.isfinite(shown)])
        return start.min(), end.max()

    def _chosen_edges(self, bins: Any) -> tuple[np.ndarray, Any]:
        """The edges of about so many bins, and the usual share of the axis that one takes."""
        scale, grid = self.scale, self.grid
        count = int(np.clip(2 * np.sqrt(self.n), 10, 60)) if bins is None else bins
        width = 1 / whole_number("bins", count, 1, MOST_BINS)
        if grid and grid.even and scale.kind == "linear":  # With unequal numbers of cells, bars alternate.
            cells = round((scale.high - scale.low) / grid.step)
            width = max(1, round(cells / count)) / cells
        places = width * np.arange(1, np.ceil(1 / width - 1e-9) + 1)
        inner, last = places[:-1], places[-1]
        if bins is None:  # A hump or a gap gets its own bins, together at least half as wide as the others.
            local = self.main_findings[self.main_findings.kind.isin(["hump", "gap"])]
            low, high = scale.place(local.low), scale.place(local.high)
            pad = (width / 2 - (high - low)).clip(0) / 2
            ends = np.sort(np.r_[low - pad, high + pad])
            ends = ends[(np.diff(ends.clip(0), prepend=0) > width / 4) & (ends < last - width / 4)]
            inner = np.union1d(ends, inner[(np.abs(inner[:, None] - ends) > width / 2).all(axis=1)])
        edges = scale.at(inner)
        start, end = cell_around(grid, edges)
        edges = np.where(edges - start < end - edges, start, end)  # the nearest edge of a rounding cell
        edges = np.r_[scale.low, edges, max(scale.high, scale.at(last))]
        return edges[np.diff(scale.place(edges), append=np.inf) > 1e-7], width

    def _recorded_cdf(self, model: Distribution, edges: np.ndarray) -> np.ndarray:
        heaping = None if self.bounds else self.precision.heaping
        return (heaping.tails(model.tails, edges) if heaping else model.tails(edges))[0]

    def _smooth_ppf(self, u: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
        """The model's quantiles, with each count's probability spread over the unit interval around it.

        Give the `counts` that u came from, if known: SciPy can search for a far one almost without end.
        """
        if not self.model.discrete:
            return self.model.ppf(u.clip(TINY, 1 - 1e-16))
        start = (self.model.ppf(u) if counts is None else counts) - 0.5
        fraction = (u - self.model.tails(start)[0]) / self.model.mass(start, start + 1).clip(TINY)
        return start + fraction.clip(0, 1)


def _checked_edges(bins: Any) -> np.ndarray:
    edges = pd.to_numeric(np.ravel(bins), errors="coerce").astype(float)
    if not (2 <= len(edges) <= MOST_BINS + 1 and np.isfinite(edges).all() and (np.diff(edges) > 0).all()):
        raise ValueError(f"bins must be a whole number, or from 2 to {MOST_BINS + 1:,} rising, finite edges")
    return edges
