"""The distribution of each row's response, for a batch of fits."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import special

from gofkit.core.observations import Tails
from gofkit.models.builtin import FAMILIES
from gofkit.models.distribution import bisect_counts
from gofkit.models.family import FamilyDistribution
from gofkit.models.newton import maximize

EDGE = 1e-12  # How near a count's mean may come to the end of its range. It keeps the logarithms finite.


@dataclass(frozen=True, eq=False)
class Response:
    """Each has a `title`, a `variance`, `simulate` as a fit has, the `quantile` at a normal score, and by row
    the `log_likelihood`, without the terms that don't depend on the mean.
    """

    mean: np.ndarray  # (samples, rows), on the recorded scale: successes, not their share
    #: (samples, 1): the normal's variance, the gamma's squared coefficient of variation, or the negative
    #: binomial's alpha.
    dispersion: np.ndarray
    weights: Any  # by row: a precision for a continuous response, and the trials or the exposure for a count

    needs = "positive values"
    discrete = False
    limits = (0.0, np.inf)  # of the inverse link

    @property
    def variance(self) -> np.ndarray:
        raise NotImplementedError

    def pearson(self, y: np.ndarray) -> np.ndarray:
        return (y - self.mean) / np.sqrt(self.variance)

    def with_fitted_dispersion(self, y: np.ndarray, df: int) -> Self:
        """By Pearson's estimate, as in statsmodels."""
        squares = replace(self, dispersion=np.ones(1)).pearson(y) ** 2
        return replace(self, dispersion=squares.sum(axis=1, keepdims=True) / df)


class Normal(Response):
    title = "normal"
    limits = (-np.inf, np.inf)
    needs = "finite numbers (fit with missing='drop')"

    @cached_property
    def variance(self) -> np.ndarray:
        return np.broadcast_to(self.dispersion / self.weights, self.mean.shape)

    def log_likelihood(self, y: Any) -> np.ndarray:
        return -((y - self.mean) ** 2) / self.variance / 2

    def tails(self, x: np.ndarray) -> Tails:
        z = self.pearson(x)
        return special.ndtr(z), special.ndtr(-z)

    def quantile(self, z: np.ndarray) -> np.ndarray:
        return self.mean + np.sqrt(self.variance) * z

    def simulate(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        return self.quantile(rng.standard_normal(shape))


class Gamma(Response):
    title = "gamma"

    @property
    def shape(self) -> np.ndarray:
        return self.weights / self.dispersion

    @cached_property
    def variance(self) -> np.ndarray:
        return self.mean**2 / self.shape

    def log_likelihood(self, y: Any) -> np.ndarray:
        return -(y / self.mean + np.log(self.mean)) * self.shape

    def tails(self, x: np.ndarray) -> Tails:
        params = {"a": self.shape, "loc": 0, "scale": self.mean / self.shape}
        return FamilyDistribution(FAMILIES["gamma"], params, []).exact_tails(x)

    def quantile(self, z: np.ndarray) -> np.ndarray:
        return special.gammaincinv(self.shape, special.ndtr(z)) * self.mean / self.shape

    def simulate(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        return rng.gamma(self.shape, self.mean / self.shape, shape)


class Poisson(Response):
    """The other counts extend it. The variance of each is mean + alpha * mean²."""

    title, scipy_name = "Poisson", "poisson"
    discrete = True
    limits = (EDGE, np.inf)
    needs = "whole counts"

    @property
    def alpha(self) -> Any:
        return 0

    @property
    def shapes(self) -> dict:
        """By their names in SciPy."""
        return {"mu": self.mean}

    @cached_property
    def variance(self) -> np.ndarray:
        return self.mean * (1 + self.alpha * self.mean)

    def log_likelihood(self, y: Any) -> np.ndarray:
        return y * np.log(self.mean) - self.mean

    def deviance(self, y: Any) -> np.ndarray:
        saturated = replace(self, mean=np.clip(y, *np.outer(self.limits, self.weights)))
        return 2 * np.maximum(saturated.log_likelihood(y) - self.log_likelihood(y), 0)

    @property
    def chance_of_zero(self) -> np.ndarray:
        return np.exp(-self.deviance(0) / 2)

    def tails(self, x: np.ndarray) -> Tails:
        return FamilyDistribution(FAMILIES[self.scipy_name], self.shapes | {"loc": 0}, []).exact_tails(x)

    def quantile(self, z: np.ndarray) -> np.ndarray:
        """By bisection, between the bounds from Cantelli's inequality. SciPy's is many times slower."""
        u, *shapes = np.broadcast_arrays(special.ndtr(z), *self.shapes.values())
        sd, odds = np.sqrt(self.variance), np.sqrt(u / special.ndtr(-z))
        low, high = np.ceil(self.mean - sd / odds).clip(0) - 1, np.floor(self.mean + sd * odds)
        cdf = FAMILIES[self.scipy_name].cdf
        return bisect_counts(lambda k, at: cdf(k, *(shape[at] for shape in shapes)) < u[at], low, high)

    def simulate(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        return rng.poisson(self.mean, shape).astype(float)


class Binomial(Poisson):
    title, scipy_name = "binomial", "binom"
    limits = (EDGE, 1 - EDGE)
    needs = "0 or 1, or shares with their trials as var_weights"

    @property
    def alpha(self) -> Any:
        return -1 / self.weights

    @property
    def shapes(self) -> dict:
        return {"n": self.weights, "p": self.mean / self.weights}

    def log_likelihood(self, y: Any) -> np.ndarray:
        return y * np.log(self.mean) + (self.weights - y) * np.log(self.weights - self.mean)

    def simulate(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        if not np.ndim(self.weights):  # One trial in each row, for which this is ten times as fast.
            return 1.0 * (rng.random(shape) < self.mean)
        return rng.binomial(np.int64(self.weights), self.mean / self.weights, shape).astype(float)


class NegativeBinomial(Poisson):
    title, scipy_name = "negative binomial", "nbinom"

    @property
    def alpha(self) -> Any:
        return self.dispersion

    @property
    def shapes(self) -> dict:
        return {"n": 1 / self.alpha, "p": 1 / (1 + self.alpha * self.mean)}

    def log_likelihood(self, y: Any) -> np.ndarray:
        return y * np.log(self.alpha * self.mean) - (y + 1 / self.alpha) * np.log1p(self.alpha * self.mean)

    def simulate(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        return rng.poisson(rng.gamma(1 / self.alpha, self.alpha * self.mean, shape)).astype(float)

    def with_fitted_dispersion(self, y: np.ndarray, df: int) -> Self:
        """By maximum likelihood. The least alpha adds a thousandth to the Poisson variance."""

        def log_likelihood(log_alpha: np.ndarray, samples: np.ndarray) -> np.ndarray:
            trial, size = NegativeBinomial(self.mean[samples], np.exp(log_alpha), 1), np.exp(-log_alpha)
            constants = special.gammaln(y[samples] + size) - special.gammaln(size)
            return (trial.log_likelihood(y[samples]) + constants).sum(axis=1)

        least = np.log(1e-3 / self.mean.mean(axis=1, keepdims=True))
        return replace(self, dispersion=np.exp(maximize(log_likelihood, np.log(self.alpha), least, 10)))
