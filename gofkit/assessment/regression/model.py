"""A generalised linear model, and its fit to a whole batch of responses at once."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from gofkit.assessment.regression.design import Design
from gofkit.assessment.regression.families import Binomial, GlmFamily, Normal
from gofkit.core.observations import Intervals, Observations
from gofkit.core.protocols import Tails

CONVERGED = 1e-6  # A step's squared length in standard errors.
MOST_STEPS = 60  # Separated rows take about 20 to reach their limit.
HALVINGS = 25
#: The information is the costly part of a step. It is kept while each step shrinks by this factor, squared.
FAST_ENOUGH = 0.01
MOST_COMPLETIONS = 25  # Enough for cells that are three times as wide as the errors' SD.
NO_INFORMATION = 1e-5  # What is left, at convergence, along a direction in which the fit runs off.
CERTAIN = 1e-3  # Counts whose variances add up to less are all fitted exactly: complete separation.


@dataclass(frozen=True, eq=False)
class Regression:
    design: Design
    family: GlmFamily
    link: Any  # statsmodels's, for its `inverse` and `inverse_deriv`; None for the identity
    offset: Any
    start: np.ndarray  # coordinates in the design's basis, as a batch of one
    start_dispersion: float = 1.0

    @property
    def linear(self) -> bool:
        return isinstance(self.family, Normal) and self.link is None

    def starting_at(self, fit: "RegressionFit") -> "Regression":
        return replace(self, start=fit.coordinates, start_dispersion=fit.dispersion.item())

    def with_columns(self, columns: np.ndarray, weights: Any = None) -> "Regression":
        """A larger model that starts where this one does, perhaps with other weights."""
        family = self.family if weights is None else replace(self.family, weights=weights)
        design = Design.of(np.hstack([self.design.basis, columns]), family.weights)
        return replace(
            self, design=design, family=family, start=design.project(self.start @ self.design.basis.T)
        )

    def fit(self, y: Observations) -> "RegressionFit":
        fit = self._fit(y.values, self.start, np.full((len(y), 1), self.start_dispersion), y.intervals)
        return self._completed(fit, y.intervals) if y.intervals and isinstance(self.family, Normal) else fit

    def predictor(self, coordinates: np.ndarray) -> np.ndarray:
        return coordinates @ self.design.basis.T + self.offset

    def mean(self, predictor: np.ndarray) -> np.ndarray:
        return self.family.mean(self.link.inverse(predictor) if self.link else predictor)

    def slope(self, predictor: np.ndarray) -> np.ndarray:
        """Of the mean, against the linear predictor."""
        if isinstance(self.family, Binomial):  # Further out, where it is 0, statsmodels divides inf by inf.
            predictor = predictor.clip(-300, 300)
        return self.family.size * (
            self.link.inverse_deriv(predictor) if self.link else np.ones_like(predictor)
        )

    def _fit(
        self, y: np.ndarray, start: np.ndarray, dispersion: np.ndarray, cells: Intervals | None = None
    ) -> "RegressionFit":
        noise = (cells.high - cells.low) ** 2 / 12 if cells and not self.family.discrete else 0.0
        for _ in range(self.family.turns):
            if self.linear:
                start, converged = self.design.project(y - self.offset), np.ones(len(y), dtype=bool)
            else:
                start, converged = self._climb(y, start, dispersion)
            mean = self.mean(self.predictor(start))
            before, dispersion = dispersion, self.family.dispersion(y, mean, self.design.spare, noise)
            if np.array_equal(before, dispersion):
                break
        return RegressionFit(self, y, start, mean, dispersion, converged)

    def _climb(
        self, y: np.ndarray, start: np.ndarray, dispersion: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fisher scoring with step halving. A sample leaves the batch when it has converged."""
        family, basis = self.family, self.design.basis
        coordinates = np.broadcast_to(start, (len(y), basis.shape[1])).copy()
        converged, active = np.zeros(len(y), dtype=bool), np.arange(len(y))
        predictor = self.predictor(start)
        mean = self.mean(predictor)
        height = family.kernel(y, mean, dispersion).sum(axis=1)
        inverse, last = np.empty((0, 0, 0)), np.zeros(len(y))
        for steps in range(MOST_STEPS):
            slope = self.slope(predictor)
            gain = slope / family.variance(mean, dispersion)
            gradient = (gain * (y - mean)) @ basis
            if not steps or (_step(inverse, gradient)[1] > np.maximum(FAST_ENOUGH * last, CONVERGED)).any():
                shared = not steps and len(start) == 1  # All begin at one point, so one matrix serves.
                weights = np.nan_to_num((gain * slope)[: 1 if shared else None])
                inverse = np.linalg.inv(self.design.information(weights))
                inverse = np.broadcast_to(inverse, (len(y), *inverse.shape[1:]))
            step, last = _step(inverse, gradient)
            converged[active] = last < CONVERGED
            step, predictor, mean, height = self._advance(y, coordinates[active], step, dispersion, height)
            coordinates[active] += step
            # No way up is left at a maximum on the edge of the means' range.
            converged[active] |= ~step.any(axis=1) & np.isfinite(height)
            going = ~converged[active] & np.isfinite(height)
            if not going.any():
                break
            if not going.all():
                state = active, y, dispersion, predictor, mean, height, inverse, last
                active, y, dispersion, predictor, mean, height, inverse, last = (a[going] for a in state)
        return coordinates, converged

    def _advance(
        self, y: np.ndarray, at: np.ndarray, step: np.ndarray, dispersion: np.ndarray, floor: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """As much of each step as doesn't lower the likelihood, and the predictor, mean and height there."""

        def reach(rows: Any) -> tuple[np.ndarray, ...]:
            predictor = self.predictor(at[rows] + step[rows])
            mean = self.mean(predictor)
            return predictor, mean, self.family.kernel(y[rows], mean, dispersion[rows]).sum(axis=1)

        predictor, mean, height = reach(slice(None))
        for left in range(HALVINGS, -1, -1):
            if not (worse := ~(height >= floor - 1e-13 * np.abs(floor))).any():
                break
            step[worse] = step[worse] / 2 if left else 0
            predictor[worse], mean[worse], height[worse] = reach(worse)
        return step, predictor, mean, height

    def _completed(self, fit: "RegressionFit", cells: Intervals) -> "RegressionFit":
        """The EM algorithm for a rounded normal response: each value becomes its expectation in its cell."""
        for _ in range(MOST_COMPLETIONS):
            sd = np.sqrt(fit.variance)
            centre, variance = _truncated_normal((cells.low - fit.mean) / sd, (cells.high - fit.mean) / sd)
            new = self._fit(fit.mean + sd * centre, fit.coordinates, fit.dispersion)
            hidden = fit.dispersion * variance.mean(axis=1, keepdims=True)
            before, fit = fit.dispersion, replace(new, dispersion=new.dispersion + hidden)
            if not (np.abs(fit.dispersion / before - 1) > 0.05 / np.sqrt(self.design.spare)).any():
                break
        return fit


@dataclass(frozen=True, eq=False)
class RegressionFit:
    model: Regression
    response: np.ndarray  # as it was fitted: see `Regression._completed`
    coordinates: np.ndarray
    mean: np.ndarray
    dispersion: np.ndarray
    converged: np.ndarray

    @property
    def params(self) -> dict[str, np.ndarray]:
        """The coefficients, by their columns' positions."""
        return {str(j): column for j, column in enumerate(self.model.design.coefficients(self.coordinates).T)}

    @property
    def ok(self) -> np.ndarray:
        return self.converged & ~self.exact

    @property
    def exact(self) -> np.ndarray:
        """Whether the fit leaves nothing to chance."""
        if self.model.family.discrete:
            return self.variance.sum(axis=1) < CERTAIN
        return np.abs(self.response - self.mean).max(axis=1) <= 1e-13 * np.abs(self.response).max(axis=1)

    @property
    def endless(self) -> np.ndarray:
        """Of one sample: which coefficients separation leaves without a finite estimate."""
        design = self.model.design
        sizes, directions = np.linalg.eigh(design.information(self.working_weights)[0])
        flat = (sizes < NO_INFORMATION * min(1, sizes[-1])) & self.model.family.discrete
        moves = np.abs(design.coefficients(directions.T[flat])[:, design.kept])
        moves *= np.linalg.norm(design.triangle, axis=0)  # so that a column's unit doesn't matter
        endless = np.zeros(len(design.kept), dtype=bool)
        endless[design.kept] = (moves > 1e-3 * moves.max(axis=1, keepdims=True)).any(axis=0)
        return endless

    @cached_property
    def variance(self) -> np.ndarray:
        return np.broadcast_to(self.model.family.variance(self.mean, self.dispersion), self.mean.shape)

    @cached_property
    def predictor(self) -> np.ndarray:
        return self.model.predictor(self.coordinates)

    @cached_property
    def slope(self) -> np.ndarray:
        return self.model.slope(self.predictor)

    @cached_property
    def working_weights(self) -> np.ndarray:
        return self.slope**2 / self.variance

    @cached_property
    def residual_dispersion(self) -> np.ndarray:
        """In a linear model a row pulls the fit towards itself, which leaves its residual less room."""
        room = np.maximum(1 - self.model.design.leverage, 1e-6) if self.model.linear else 1
        return self.dispersion * room

    def simulate(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        return self.model.family.draw(rng, self.mean, self.dispersion, shape)

    def tails(self, x: np.ndarray) -> Tails:
        return self.model.family.tails(x, self.mean, self.residual_dispersion)


def _step(inverse: np.ndarray, gradient: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's scoring step, and its squared length in standard errors."""
    step = np.einsum("ijk,ik->ij", inverse, gradient)
    return step, np.einsum("ij,ij->i", step, gradient)


def _truncated_normal(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of a standard normal in each interval."""
    side = np.where(low + high > 0, -1, 1)  # Mirrored into the lower tail, where the cdf has its digits.
    a, b = np.minimum(side * low, side * high), np.maximum(side * low, side * high)
    mass = (special.ndtr(b) - special.ndtr(a)) * np.sqrt(2 * np.pi)
    at_a, at_b = np.exp(-a * a / 2) / mass, np.exp(-b * b / 2) / mass
    reached = mass > 1e-250
    mean = np.where(reached, at_a - at_b, b)
    return side * mean, np.where(reached, 1 + a * at_a - b * at_b - mean**2, 0).clip(0, 1)
