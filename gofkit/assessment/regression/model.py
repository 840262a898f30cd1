"""A generalised linear model, and its fit to a whole batch of responses at once."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import linalg, special

from gofkit.assessment.regression.families import NegativeBinomial, Normal
from gofkit.core.observations import Intervals, Observations, Tails
from gofkit.models.newton import maximize

ALIASED = 1e-11  # A column that earlier ones give to this many digits adds nothing. A year's cube is at 1e-8.
EM_STEPS = 25  # Enough for rounding intervals that are three times as wide as the errors' SD.
TOLERANCE = 1e-5  # In log-likelihood. It leaves an error of under a hundredth of a standard error.
SEPARATED = 0.01  # A sum of counts' variances. The optimiser stops below 0.001 if the limit is 0.


@dataclass(frozen=True, eq=False)
class Design:
    """The QR decomposition of a design matrix. Fits are made in its basis, which is well conditioned."""

    basis: np.ndarray  # (rows, rank), orthonormal under `weights`
    weights: Any
    triangle: np.ndarray  # basis @ triangle gives the columns that are `kept`
    kept: np.ndarray  # False for a column that is a combination of earlier ones, which R leaves out too

    @classmethod
    def of(cls, columns: np.ndarray, weights: Any = 1.0) -> Self:
        root = np.sqrt(np.reshape(weights, (-1, 1)))
        basis, triangle = linalg.qr(columns * root, mode="economic", overwrite_a=True)
        kept = np.ones(columns.shape[1], dtype=bool)
        while True:
            lengths = linalg.norm(triangle, axis=0)[: len(triangle)]
            aliased = np.flatnonzero(abs(triangle.diagonal()) <= ALIASED * lengths)
            if not len(aliased):
                return cls(basis / root, weights, triangle, kept)
            kept[np.flatnonzero(kept)[aliased[0]]] = False
            basis, triangle = linalg.qr_delete(basis, triangle, aliased[0], which="col")
            basis, triangle = basis[:, : kept.sum()], triangle[: kept.sum()]

    @property
    def df(self) -> int:
        """The residual degrees of freedom."""
        return len(self.basis) - len(self.triangle)

    @cached_property
    def leverage(self) -> np.ndarray:
        return np.vecdot(self.basis, self.basis) * self.weights

    def project(self, y: np.ndarray) -> np.ndarray:
        """The least-squares coordinates of each row of y."""
        return (y * self.weights) @ self.basis

    def residuals(self, y: np.ndarray) -> np.ndarray:
        return y - self.project(y) @ self.basis.T

    def coefficients(self, coordinates: np.ndarray) -> np.ndarray:
        """For each row of coordinates, a coefficient for each column: NaN if it is aliased."""
        coefficients = np.full((len(self.kept), len(coordinates)), np.nan)
        coefficients[self.kept] = linalg.solve_triangular(self.triangle, coordinates.T, check_finite=False)
        return coefficients.T

    def information(self, weights: np.ndarray) -> np.ndarray:
        """Fisher's, for each row of working weights, with a ridge that keeps a separated fit solvable."""
        matrices = np.stack([(self.basis.T * row) @ self.basis for row in weights])
        ridge = 1e-14 * matrices.max(axis=(1, 2), keepdims=True) + 1e-300
        return matrices + ridge * np.eye(len(self.triangle))


@dataclass(frozen=True, eq=False)
class Regression:
    design: Design
    family: Any  # a class from `families`
    link: Any  # from statsmodels; None for the identity
    offset: np.ndarray
    start: np.ndarray  # coordinates in the design's basis, as a batch of one
    dispersion: float  # where its fit starts
    fits_dispersion: bool
    binary: bool  # Whether each observation is 0 or 1. A row of a frequency table holds many.

    @property
    def linear(self) -> bool:
        return self.family is Normal and self.link is None

    @property
    def size(self) -> Any:
        """What the inverse link is multiplied by to give the mean."""
        return self.design.weights if self.family.discrete else 1.0

    def at(self, y: np.ndarray, coordinates: np.ndarray, dispersion: np.ndarray) -> "RegressionFit":
        """The model with these parameters. Its mean is NaN where the link leaves the family's range."""
        predictor = coordinates @ self.design.basis.T + self.offset
        mean = self.link.inverse(predictor) if self.link else predictor
        if self.family is not Normal:
            low, high = self.family.limits
            valid = (mean.min(axis=1) >= 0) & (mean.max(axis=1) <= np.ceil(high))
            mean = mean.clip(low, high) * self.size
            mean[~valid] = np.nan
        distribution = self.family(mean, dispersion, self.design.weights)
        return RegressionFit(self, y, coordinates, predictor, distribution)

    def fit(self, y: Observations) -> "RegressionFit":
        fit = self.refit(y.values, self.start.repeat(len(y), axis=0), np.full((len(y), 1), self.dispersion))
        if self.family is NegativeBinomial and self.fits_dispersion:
            # Its coefficients depend on alpha, but so weakly that a second round is enough.
            return self.refit(y.values, fit.coordinates, fit.distribution.dispersion)
        return self._for_rounding(fit, y.intervals) if y.intervals and self.family is Normal else fit

    def refit(self, y: np.ndarray, start: np.ndarray, dispersion: np.ndarray) -> "RegressionFit":
        """The coefficients by least squares or by Fisher scoring, and then the dispersion."""

        def log_likelihood(coordinates: np.ndarray, samples: np.ndarray) -> np.ndarray:
            fit = self.at(y[samples], coordinates, dispersion[samples])
            return fit.distribution.log_likelihood(fit.response).sum(axis=1)

        def scoring_step(coordinates: np.ndarray, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            fit = self.at(y[samples], coordinates, dispersion[samples])
            score = (fit.root_weights * fit.pearson) @ self.design.basis
            step = np.linalg.solve(self.design.information(fit.root_weights**2), score[..., None])[..., 0]
            return step, np.vecdot(step, score) / 2

        if self.linear:
            best = self.design.project(y - self.offset)
        else:
            best = maximize(log_likelihood, start, tolerance=TOLERANCE, direction=scoring_step)
        fit = self.at(y, best, dispersion)
        if self.fits_dispersion:
            return replace(fit, distribution=fit.distribution.with_fitted_dispersion(y, self.design.df))
        return fit

    def _for_rounding(self, fit: "RegressionFit", cells: Intervals) -> "RegressionFit":
        """The EM algorithm for a normal response: each value becomes its expectation in its interval."""
        nodes, weights = (each[:, None, None] for each in special.roots_sh_legendre(4))
        points = cells.low + nodes * (cells.high - cells.low)
        for _ in range(EM_STEPS):
            before = fit.distribution
            chances = special.softmax(before.log_likelihood(points) + np.log(weights), axis=0)
            fit = self.refit(np.sum(chances * points, axis=0), fit.coordinates, before.dispersion)
            within = np.sum(chances * (points - fit.response) ** 2, axis=0) * before.weights
            dispersion = fit.distribution.dispersion + within.mean(axis=1, keepdims=True)
            fit = replace(fit, distribution=replace(fit.distribution, dispersion=dispersion))
            if not (abs(dispersion / before.dispersion - 1) > 0.05 / np.sqrt(self.design.df)).any():
                break
        return fit


@dataclass(frozen=True, eq=False)
class RegressionFit:
    model: Regression
    response: np.ndarray  # for a rounded normal response, each value's expectation in its interval
    coordinates: np.ndarray
    predictor: np.ndarray  # the linear predictor
    distribution: Any  # of the model's family

    @property
    def params(self) -> dict[str, np.ndarray]:
        """The coefficients, by their columns' positions."""
        return {str(j): column for j, column in enumerate(self.model.design.coefficients(self.coordinates).T)}

    @property
    def ok(self) -> np.ndarray:
        return np.isfinite(self.coordinates).all(axis=1) & ~self.exact

    @property
    def exact(self) -> np.ndarray:
        """Whether every row is fitted exactly. For counts that is complete separation."""
        if self.model.family.discrete:
            return self.distribution.variance.sum(axis=1) < SEPARATED
        errors = abs(self.response - self.distribution.mean)
        return errors.max(axis=1) <= 1e-13 * abs(self.response).max(axis=1)

    @cached_property
    def pearson(self) -> np.ndarray:
        return self.distribution.pearson(self.response)

    @cached_property
    def root_weights(self) -> np.ndarray:
        """The roots of the working weights: the mean's slope against the linear predictor, over the SD."""
        model = self.model
        # Beyond ±300 the slope of a probability is 0, but statsmodels divides infinity by infinity.
        predictor = self.predictor.clip(-300, 300) if model.family.limits[1] < 1 else self.predictor
        slope = model.link.inverse_deriv(predictor) if model.link else 1
        return model.size * slope / np.sqrt(self.distribution.variance)

    @cached_property
    def weighted_design(self) -> Design:
        """Of one sample: the design on the scale of its Pearson residuals."""
        return Design.of(self.model.design.basis * self.root_weights.T)

    @property
    def pearson_dispersion(self) -> float:
        """Of one sample. It is about 1 under the model."""
        return np.sum(self.pearson**2) / max(self.model.design.df, 1)

    @cached_property
    def studentised(self) -> Any:
        """The distribution that the residuals are read from. In a linear model, leverage narrows it."""
        if not self.model.linear:
            return self.distribution
        design = self.model.design
        return replace(self.distribution, weights=design.weights / np.maximum(1 - design.leverage, 1e-6))

    def simulate(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        return self.distribution.simulate(rng, shape)

    def tails(self, x: np.ndarray) -> Tails:
        return self.studentised.tails(x)
