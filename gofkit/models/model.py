"""A model for one variable, and its fit by maximum likelihood.

The data get a global search: Newton's method from the best of many guesses, and again from any better point
around the maximum. Simulated samples start from the data's estimates, and are optimised together in a batch.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from gofkit.core.observations import Observations
from gofkit.models.coordinates import Coordinates, params_at
from gofkit.models.distribution import Distribution, Params
from gofkit.models.likelihood import Likelihood, Limits, samples_at, subsample
from gofkit.models.newton import DELTAS, Objective, derivatives, maximize
from gofkit.models.truncation import TruncatedDistribution, around_counts, possible_cuts
from gofkit.samples import Variable

SEARCH_TOLERANCE = 1e-5  # In log-likelihood. With less, a fit would follow a ridge into rounding error.
REFIT_TOLERANCE = 1e-4  # about a hundredth of a standard error
SUBSAMPLE = 400  # Values that stand for a larger sample during the search. Newton's method ends on them all.
PROBES = 200  # Points tried around a maximum. Likelihoods with kinks, such as the triangular, need them.
CUT_EVIDENCE = 1.5  # The gain in log-likelihood that overrules the usual place of a truncation's cut.
WALKERS, WALK_STEPS = 60, 60  # The walk then takes under a fifth of a default call's time.
IN_CACHE = 16_000  # So many values at a time stay in the processor's cache.


@dataclass(kw_only=True)
class DistributionModel(ABC):
    """A `Model` whose fit is a `Distribution`. It gets sorted samples, and must honour their weights."""

    limits: Limits | None = None  #: of a truncated sample
    by_intervals: bool = False  #: Whether rounded values count by their cells, and not by their middles.
    start: Params | None = None  #: The data's estimates, once they are known.

    title = ""
    discrete = False
    circular = False  #: Whether the limits only cut a circle open.
    phase = 0.0  #: The fractional part that a discrete model's values share.
    thinnable = True  #: Whether it can be fitted to some order statistics with weights.
    #: What the fit makes equal to the data's, so that it can't be tested.
    matches = frozenset({"location", "spread"})
    reaches_ends = True  #: Whether an exact value may lie on `lowest` or `highest`.

    def __post_init__(self) -> None:
        #: The ends of the support, where they are known before the fit.
        self.lowest, self.highest = self.limits or (-np.inf, np.inf)

    @abstractmethod
    def at(self, params: Params) -> Distribution:
        """The distribution before any truncation."""

    @abstractmethod
    def coordinates(self, start: Params, y: Observations) -> Coordinates:
        """Those in which Newton's method moves from each sample's start."""

    @abstractmethod
    def guesses(self, y: Observations) -> Params:
        """For one sample, a row for each starting point."""

    def penalty(self, params: Params, n: float) -> Any:
        """Subtracted from a log-likelihood that has degenerate maxima."""
        return 0.0

    def adapted(self, sample: Variable) -> tuple[Self, Variable]:
        """The model with the defaults that these data call for, and the data as it takes them."""
        if not self.limits:
            return self, sample
        limits = self.limits[0] - sample.offset, self.limits[1] - sample.offset
        limits = around_counts(limits, sample, self.phase) if self.discrete else limits
        return replace(self, limits=limits, by_intervals=True), sample

    def starting_at(self, distribution: Distribution) -> Self:
        """The model for refitting samples that were drawn from its fit to the data."""
        limits = distribution.limits if isinstance(distribution, TruncatedDistribution) else None
        return replace(self, start=distribution.params, limits=limits)

    def fit(self, y: Observations) -> Distribution:
        """A sample whose fit fails gets NaN."""
        if not self.limits:
            return self.at(self.estimate(y))
        if self.start is not None or self.discrete or self.circular:
            return TruncatedDistribution(self.at(self.estimate(y)), self.limits)
        fits = [
            TruncatedDistribution(self.at(replace(self, limits=cuts).estimate(y)), cuts)
            for cuts in possible_cuts(self.limits, y)
        ]
        likelihoods = [fit.log_likelihood(y).item() for fit in fits]
        likelihoods[0] += CUT_EVIDENCE
        return fits[np.argmax(np.nan_to_num(likelihoods, nan=-np.inf))]

    def estimate(self, y: Observations) -> Params:
        """A global search for the data, and the nearest maximum for their simulations."""
        if not self.start:
            return self.search(y)
        y = y if self.by_intervals or self.discrete else Observations(self.middles(y), y.ranks)
        return self.optimize(params_at(self.start, np.zeros(len(y), int)), y, REFIT_TOLERANCE)

    def middles(self, y: Observations) -> np.ndarray:
        """A value that was rounded to an end of the support stands for the half cell inside it."""
        if y.step and not self.discrete and np.isfinite([self.lowest, self.highest]).any():
            return np.clip(y.values, self.lowest + y.step / 4, self.highest - y.step / 4)
        return y.values

    def search(self, y: Observations) -> Params:
        """The highest maximum that can be found for one sample."""
        small = subsample(y, SUBSAMPLE)
        rng = np.random.default_rng(0)  # All data get the same probes.
        starts, reached = self.guesses(small), -np.inf
        best = {name: np.full((1, 1), np.nan) for name in starts}
        for _ in range(7):  # The first round starts from the guesses, and later ones from probes.
            values = self.log_likelihoods(starts, small)
            better = np.sum(values > reached + 10 * SEARCH_TOLERANCE)
            chosen = np.argsort(-values, kind="stable")[: min(better, 2 * len(self.at(best).free))]
            if not len(chosen):
                break
            maxima = self.optimize(params_at(starts, chosen), samples_at(small, 0 * chosen), SEARCH_TOLERANCE)
            values = self.log_likelihoods(maxima, small)
            if not values.max() > reached:
                break
            # Of equally likely points on a ridge, the one from the best start is the least extreme.
            reached = values.max()
            best = params_at(maxima, [np.argmax(values > reached - 1e-4)])
            around = self.coordinates(best, small)
            moves = rng.normal(size=(PROBES, around.origin.size)) * np.geomspace(3e-3, 1, PROBES)[:, None]
            moves[::2] *= rng.random(moves[::2].shape) < 0.5  # Some leave the other coordinates alone.
            starts = around.moved(moves)
        return best if small is y else self.optimize(best, y, SEARCH_TOLERANCE)

    def optimize(self, start: Params, y: Observations, tolerance: float) -> Params:
        """From each sample's start to the nearest maximum."""
        space = self.coordinates(start, y)
        theta = maximize(self.objective(space, y), space.origin, -space.reach, space.reach, tolerance)
        return space.params(theta, np.arange(len(y)))

    def asymptotic_draws(self, y: Observations, size: int) -> Params:
        """Draws from the normal distribution that the observed information gives the data's estimates."""
        space, row = self.coordinates(params_at(self.start or {}, [0]), y), np.zeros(1, int)
        objective = self.objective(space, y)
        hessian = derivatives(objective, space.origin, row, objective(space.origin, row), DELTAS[:1])[1]
        curvature, axes = np.linalg.eigh(hessian[0])
        normals = np.random.default_rng(0).standard_normal((size, len(axes)))
        return space.moved(normals / np.sqrt(np.abs(curvature)) @ axes.T)

    def likelihood_region(self, y: Observations) -> Params:
        """Points all over the data's 95% likelihood region. Their ranges are the profile intervals.

        Many points walk inside it. Each moves along the difference of two others, and so follows a ridge.
        """
        space, rows = self.coordinates(params_at(self.start or {}, [0]), y), np.zeros(WALKERS, int)
        objective, rng = self.objective(space, y), np.random.default_rng(0)
        lowest = objective(space.origin, rows[:1]) - 1.92  # half of χ²(1)'s 95% point
        moves = np.zeros((WALKERS, space.origin.size))
        visited = [moves[:1].copy()]
        for _ in range(WALK_STEPS):
            steps = rng.normal(size=(WALKERS, 1)) * (rng.permutation(moves) - rng.permutation(moves))
            trial = moves + steps + rng.normal(0, 0.1 / np.sqrt(y.weights.sum()), moves.shape)
            inside = objective((space.origin + trial).clip(-space.reach, space.reach), rows) > lowest
            moves[inside] = trial[inside]
            visited.append(trial[inside])
        return space.moved(np.vstack(visited))

    def objective(self, space: Coordinates, y: Observations) -> Objective:
        likelihood = Likelihood(y, self.discrete, self.limits)
        return lambda theta, rows: self._evaluate(likelihood, space.params(theta, rows), rows)

    def log_likelihoods(self, params: Params, y: Observations) -> np.ndarray:
        """Of one sample, less any penalty, at each row of the parameters."""
        rows = np.zeros(len(next(iter(params.values()))), int)
        return self._evaluate(Likelihood(y, self.discrete, self.limits), params, rows)

    def _evaluate(self, likelihood: Likelihood, params: Params, rows: np.ndarray) -> np.ndarray:
        size = 1 + IN_CACHE // likelihood.width
        parts = (slice(first, first + size) for first in range(0, len(rows), size))
        values = np.concatenate([likelihood(self.at(params_at(params, part)), rows[part]) for part in parts])
        values -= self.penalty(params, likelihood.n)
        return np.where(np.isfinite(values), values, -np.inf)
