"""A model that is fitted by climbing its likelihood, and the search for where to start.

The data get a search: many guesses, a climb from the best few, and a look around the summit. Samples that
are simulated from the result start from it, and climb together in one batch.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from gofkit.core.observations import Observations
from gofkit.models.distribution import Distribution, DistributionModel, Params
from gofkit.models.fitting.coordinates import Coordinates
from gofkit.models.fitting.likelihood import IN_CACHE, Likelihood, Limits, samples_at, sketch
from gofkit.models.fitting.newton import DELTAS, Objective, _derivatives, maximize
from gofkit.models.truncation import TruncatedDistribution, around_counts, readings
from gofkit.samples import Variable

SEARCH_TOLERANCE = 1e-5  # In log-likelihood. With less, a fit would follow a ridge into rounding error.
REFIT_TOLERANCE = 1e-4  # about a hundredth of a standard error
SKETCH = 400  # values that stand for a larger sample during the search
CLIMBERS = 2  # For each free parameter, how many of the best guesses are climbed from.
PROBES, ROUNDS = 200, 6  # Points tried around the summit, and how often a better one may be found.
EVIDENCE = 1.5  # The gain in log-likelihood that overrules the usual reading of a limit.


@dataclass(kw_only=True)
class ParametricModel(DistributionModel):
    limits: Limits | None = None  #: of a truncated sample
    by_intervals: bool = False
    start: Params | None = None  #: The data's estimates, once they are known.
    options: Sequence[Limits] = ()  #: The readings of the limits that the data's fit chose among.

    circular = False  #: Whether the limits only cut a circle open.

    @abstractmethod
    def at(self, params: Params) -> Distribution:
        """The law before any truncation."""

    @abstractmethod
    def coordinates(self, start: Params, y: Observations) -> Coordinates: ...

    @abstractmethod
    def guesses(self, y: Observations) -> Params:
        """For one sample, a row for each place where a climb might start."""

    def penalty(self, params: Params, n: float) -> Any:
        """Taken off the log-likelihood, where that has maxima that mean nothing."""
        return 0.0

    def adapted(self, sample: Variable) -> tuple[Self, Variable]:
        if not self.limits:
            return self, sample
        limits = self.limits[0] - sample.offset, self.limits[1] - sample.offset
        limits = around_counts(limits, sample, self.phase) if self.discrete else limits
        return replace(self, limits=limits, by_intervals=True), sample

    def starting_at(self, distribution: Distribution) -> Self:
        limits, options = (
            (distribution.limits, distribution.options)
            if isinstance(distribution, TruncatedDistribution)
            else (None, [])
        )
        return replace(self, start=dict(distribution.params), limits=limits, options=options)

    def fit(self, y: Observations) -> Distribution:
        """A sample whose fit fails gets NaN."""
        if not self.limits:
            return self.at(self.estimate(y))
        settled = self.start is not None or self.discrete or self.circular
        options = self.options if self.options and y.grid else [self.limits]
        options = options if settled else readings(self.limits, y)
        distributions = [
            TruncatedDistribution(self.at(replace(self, limits=cuts).estimate(y)), cuts) for cuts in options
        ]
        if len(distributions) == 1:
            return distributions[0]
        # Each refit has the same choice as the data, which would otherwise fit better than their simulations.
        support = [
            distribution.log_likelihood(y) + EVIDENCE * (distribution is distributions[0])
            for distribution in distributions
        ]
        best = np.argmax(np.nan_to_num(support, nan=-np.inf), axis=0)[:, None]
        params = {
            name: np.choose(best, [distribution.params[name] for distribution in distributions])
            for name in distributions[0].params
        }
        low, high = (np.take(ends, best) for ends in zip(*options, strict=True))
        return TruncatedDistribution(self.at(params), (low, high), options)

    def estimate(self, y: Observations) -> Params:
        """Every parameter, as a column."""
        if self.start is None:
            return stacked([self.search(samples_at(y, np.array([row]))) for row in range(len(y))])
        start = {name: np.full((len(y), 1), value) for name, value in self.start.items()}
        return self.climb(start, self.as_seen(y), REFIT_TOLERANCE)

    def as_seen(self, y: Observations) -> Observations:
        """Without the cells of rounded values, if their middles will do."""
        return y if self.by_intervals or self.discrete else Observations(y.values, y.ranks)

    def search(self, y: Observations) -> Params:
        """The best maximum that can be found for one sample."""
        small = sketch(y, SKETCH)
        best, height = self._best_climb(self.guesses(small), small, -np.inf)
        rng = np.random.default_rng(0)  # The probes are the same for all data.
        for _ in range(ROUNDS if np.isfinite(height) else 0):
            coordinates = self.coordinates(best, small)
            moves = (
                rng.normal(size=(PROBES, coordinates.origin.shape[1]))
                * np.geomspace(3e-3, 1, PROBES)[:, None]
            )
            moves[::2] *= rng.random(moves[::2].shape) < 0.5  # Some leave the other coordinates alone.
            probes = coordinates.params(
                np.clip(coordinates.origin + moves, coordinates.lower, coordinates.upper),
                np.zeros(PROBES, int),
            )
            other, reached = self._best_climb(probes, small, height + 10 * SEARCH_TOLERANCE)
            if not reached > height + 10 * SEARCH_TOLERANCE:
                break
            best, height = other, reached
        return best if small is y or np.isinf(height) else self.climb(best, y, SEARCH_TOLERANCE)

    def climb(self, start: Params, y: Observations, tolerance: float) -> Params:
        """From each sample's start to the nearest maximum."""
        coordinates = self.coordinates(start, y)
        theta = maximize(
            self.objective(coordinates, y),
            coordinates.origin,
            coordinates.lower,
            coordinates.upper,
            tolerance,
        )
        return coordinates.params(theta, np.arange(len(y)))

    def asymptotic_draws(self, y: Observations, size: int) -> Params:
        """Draws from the normal distribution that the observed information gives the data's estimates."""
        assert self.start
        coordinates = self.coordinates(
            {name: np.full((1, 1), value) for name, value in self.start.items()}, y
        )
        objective, theta, row = self.objective(coordinates, y), coordinates.origin, np.zeros(1, int)
        curvature, axes = np.linalg.eigh(
            _derivatives(objective, theta, row, objective(theta, row), DELTAS[:1])[1][0]
        )
        normals = np.random.default_rng(0).standard_normal((size, len(axes)))
        theta = theta + normals / np.sqrt(np.abs(curvature)) @ axes.T
        return coordinates.params(theta.clip(coordinates.lower, coordinates.upper), row.repeat(size))

    def objective(self, coordinates: Coordinates, y: Observations) -> Objective:
        likelihood = Likelihood(y, self.discrete, self.limits)
        return lambda theta, rows: self._heights(likelihood, coordinates.params(theta, rows), rows)

    def heights(self, params: Params, y: Observations) -> np.ndarray:
        """One sample's log-likelihood, less any penalty, at each row of the parameters."""
        rows = np.zeros(len(next(iter(params.values()))), dtype=int)
        return self._heights(Likelihood(y, self.discrete, self.limits), params, rows)

    def _heights(self, likelihood: Likelihood, params: Params, rows: np.ndarray) -> np.ndarray:
        size = 1 + IN_CACHE // likelihood.width
        parts = (slice(first, first + size) for first in range(0, len(rows), size))
        heights = np.concatenate([likelihood(self.at(params_at(params, part)), rows[part]) for part in parts])
        heights -= self.penalty(params, likelihood.total[0])
        return np.where(np.isfinite(heights), heights, -np.inf)

    def _best_climb(self, starts: Params, y: Observations, to_beat: float) -> tuple[Params, float]:
        """The highest summit above the best of these starts, of those that are higher than `to_beat`."""
        heights = self.heights(starts, y)
        most = CLIMBERS * len(self.at(starts).free)
        chosen = np.argsort(-heights, kind="stable")[: min(most, np.sum(heights > to_beat))]
        if len(chosen):
            summits = self.climb(params_at(starts, chosen), samples_at(y, 0 * chosen), SEARCH_TOLERANCE)
            heights = self.heights(summits, y)
            if np.isfinite(heights.max()):
                # Along a ridge, the summit from the best guess is as good as any, and the least extreme.
                best = np.argmax(heights > heights.max() - 10 * SEARCH_TOLERANCE)
                return params_at(summits, [best]), heights[best]
        return {name: np.full((1, 1), np.nan) for name in starts}, -np.inf


def params_at(params: Params, rows: Any) -> Params:
    return {name: column[rows] for name, column in params.items()}


def stacked(parts: list[Params]) -> Params:
    return {name: np.vstack([part[name] for part in parts]) for name in parts[0]}
