"""Samples as the statistics see them: each observation's probability under its own fitted distribution."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from gofkit.core.observations import Intervals, Observations, Tails
from gofkit.core.ranks import Ranks

TINY = 1e-300
NARROWEST = 1e-9  # An interval with less probability counts as a point, so that its slope stays finite.
FAR = 1e-9  # Where an upper tail is smaller than this, 1 - u has lost too many digits.


class Residuals:
    """The quantile residuals of a batch, sorted. Every view is computed when first asked for.

    An interval is spread evenly over its probability. A statistic then measures the departure from the
    model, and not the rounding or the censoring, which would swamp it.
    """

    def __init__(self, fit: Any, y: Observations) -> None:
        self.fit, self.y = fit, y
        self.ranks = y.ranks or Ranks.thinned(y.values.shape[1])
        self.n, self.weights = self.ranks.n, self.ranks.weights
        self.shared: dict[str, Any] = {}  # for work that two statistics have in common

    @cached_property
    def tails(self) -> Tails:
        """The probability below each residual, and above it."""
        y, cells = self.y, self.y.intervals
        if cells is None:
            lower, upper = self.fit.tails(y.values)
            if y.ranks:
                return lower, upper
            return self.ranks.pick(np.sort(lower)), self.ranks.pick(np.sort(upper)[:, ::-1])
        starts, ends = self.interval_tails
        if cells.cell_of is None:
            u = pooled(starts[0], ends[0], cells.counts, self.ranks)
            return u, np.maximum(1 - u, np.finfo(float).epsneg)
        u = _spread(starts[0], ends[0], cells, self.weights)
        return u, _spread(starts[1], ends[1], cells, self.weights) if (starts[1] < FAR).any() else 1 - u

    @cached_property
    def interval_tails(self) -> tuple[Tails, Tails]:
        """The tails at the start of each interval and at its end, in the intervals' own order."""
        assert self.y.intervals
        if self.y.recorded_tails:
            return self.y.recorded_tails(self.fit.tails)
        return self.fit.tails(self.y.intervals.low), self.fit.tails(self.y.intervals.high)

    @property
    def u(self) -> np.ndarray:
        """Uniform under the model."""
        return self.tails[0]

    @cached_property
    def z(self) -> np.ndarray:
        """Standard normal under the model."""
        if self.y.intervals is None and (to_normal := getattr(self.fit, "to_normal", None)):
            z = to_normal(self.y.values)
            return z if self.y.ranks else self.ranks.pick(np.sort(z))
        return normal_scores(*self.tails)

    @property
    def sample(self) -> np.ndarray:
        """The recorded values, in the order of their rows."""
        values, places = self.y.values, self.y.places
        return values if places is None else np.take_along_axis(values, places, 1)

    @cached_property
    def moments(self) -> tuple[np.ndarray, ...]:
        """The mean of z, and its second, third and fourth central moments."""
        mean = average(self.z, self.weights)
        centred = self.z - mean
        squares = centred * centred
        higher = (
            np.einsum("ij,ij,j->i", squares, other, self.weights) / self.n for other in (centred, squares)
        )
        # Data far from a frozen model can all get one score.
        return mean[:, 0], average(squares, self.weights)[:, 0].clip(1e-100), *higher


def average(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row's weighted mean, as a column."""
    return np.einsum("ij,j->i", x, weights)[:, None] / weights.sum()


def normal_scores(lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    return np.copysign(special.ndtri(np.maximum(np.minimum(lower, upper), TINY)), lower - upper)


def _spread(start: np.ndarray, end: np.ndarray, cells: Intervals, weights: np.ndarray) -> np.ndarray:
    """The values in each of some disjoint cells, evenly spaced from its `start` to its `end`."""
    assert cells.cell_of is not None
    before = cells.counts.cumsum(axis=1) - cells.counts
    spacing = (end - start) / np.maximum(cells.counts, 1)
    place = (weights.cumsum() - weights / 2) - before.take(cells.cell_of)
    return start.take(cells.cell_of) + place * spacing.take(cells.cell_of)


def pooled(start: np.ndarray, end: np.ndarray, counts: np.ndarray, ranks: Ranks) -> np.ndarray:
    """The order statistics of intervals that may overlap: the quantiles of their mixture of uniforms.

    This is the first step of Turnbull's estimate, taken from the model. The mixture's cdf rises along a line
    between any two ends of intervals, and jumps at a point.
    """
    point = ~(end - start > NARROWEST)
    slope = np.where(point, 0, counts / np.maximum(end - start, NARROWEST))
    knots = np.nan_to_num(np.hstack([start, np.where(point, np.nextafter(start, 2), end)]))
    order = knots.argsort(axis=1)
    order += knots.shape[1] * np.arange(len(knots))[:, None]
    knots = knots.take(order)
    slopes = np.hstack([slope, -slope]).take(order).cumsum(axis=1).clip(0)
    # A point's whole count comes at its second knot, which lies just after its first.
    rises = np.hstack([np.zeros_like(slope), point * counts]).take(order)
    rises[:, 1:] += slopes[:, :-1] * np.diff(knots)
    # Laid end to end, the whole batch is one rising curve.
    totals = rises.cumsum().reshape(rises.shape)
    return np.interp(totals[:, :1] + (ranks.ranks - 0.5), totals.ravel(), knots.ravel())
