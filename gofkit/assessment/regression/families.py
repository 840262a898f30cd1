"""The distribution of each row's response, for a batch of fits."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from gofkit.core.observations import Tails
from gofkit.core.residuals import FAR
from gofkit.models.builtin import FAMILIES
from gofkit.models.newton import maximize

EDGE = 1e-12  # How near a count's mean may come to the end of its range. It keeps the logarithms finite.


@dataclass(frozen=True, eq=False)
class Family(ABC):
    """Each has `tails` and `simulate` as a fit has, the `quantile` at a normal score, and by row the
    `log_likelihood`, without the terms that don't depend on the mean.
    """

    mean: np.ndarray  # (samples, rows), on the recorded scale: successes, not their share
    #: (samples, 1): the normal's variance, the gamma's squared coefficient of variation, or the negative
    #: binomial's alpha.
    dispersion: np.ndarray
    weights: Any  # by row: a precision for a continuous response, and the trials or the exposure for a count

    title: ClassVar[str]
    needs = "positive values"
    discrete = False
    limits = (0.0, np.inf)  # of the inverse link

    @property
    @abstractmethod
    def variance(self) -> np.ndarray: ...

    def pearson(self, y: np.ndarray) -> np.ndarray:
        return (y - self.mean) / np.sqrt(self.variance)

    def with_fitted_dispersion(self, y: np.ndarray, df: int) -> Self:
        """By Pearson's estimate, as in statsmodels."""
        squares = replace(self, dispersion=np.ones(1)).pearson(y) ** 2
        return replace(self, dispersion=squares.sum(axis=1, keepdims=True) / df)


class Normal(Family):
    title, limits = "normal", (-np.inf, np.inf)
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


class Gamma(Family):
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
        return _tails("gamma", self.shape * x / self.mean, self.shape)

    def quantile(self, z: np.ndarray) -> np.ndarray:
        return special.gammaincinv(self.shape, special.ndtr(z)) * self.mean / self.shape

    def simulate(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        return rng.gamma(self.shape, self.mean / self.shape, shape)


class Poisson(Family):
    """The other counts extend it. The variance of each is mean + alpha * mean²."""

    title, scipy_name, discrete, limits = "Poisson", "poisson", True, (EDGE, np.inf)
    needs = "whole counts"

    @property
    def alpha(self) -> Any:
        return 0

    @property
    def scipy_shapes(self) -> tuple:
        return (self.mean,)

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
        return _tails(self.scipy_name, np.floor(x), *self.scipy_shapes)

    def quantile(self, z: np.ndarray) -> np.ndarray:
        """By bisection, between the bounds from Cantelli's inequality. SciPy's is many times slower."""
        u, *shapes = np.broadcast_arrays(special.ndtr(z), *self.scipy_shapes)
        sd, odds = np.sqrt(self.variance), np.sqrt(u / special.ndtr(-z))
        low, high = np.ceil(self.mean - sd / odds).clip(0), np.floor(self.mean + sd * odds)
        while (unsure := low < high).any():
            middle = (low[unsure] + high[unsure]) // 2
            short = FAMILIES[self.scipy_name].cdf(middle, *(shape[unsure] for shape in shapes)) < u[unsure]
            low[unsure] = np.where(short, middle + 1, low[unsure])
            high[unsure] = np.where(short, high[unsure], middle)
        return low

    def simulate(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        return rng.poisson(self.mean, shape).astype(float)


class Binomial(Poisson):
    title, scipy_name, limits = "binomial", "binom", (EDGE, 1 - EDGE)
    needs = "0 or 1, or shares with their trials as var_weights"

    @property
    def alpha(self) -> Any:
        return -1 / self.weights

    @property
    def scipy_shapes(self) -> tuple:
        return self.weights, self.mean / self.weights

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
    def scipy_shapes(self) -> tuple:
        return 1 / self.alpha, 1 / (1 + self.alpha * self.mean)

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


def _tails(name: str, x: np.ndarray, *shapes: Any) -> Tails:
    """Of a distribution that starts at 0."""
    lower = np.where(x < 0, 0, FAMILIES[name].cdf(x.clip(0), *shapes))
    upper = 1 - lower
    if (far := upper < FAR).any():
        upper[far] = FAMILIES[name].sf(*(each[far] for each in np.broadcast_arrays(x, *shapes)))
    return lower, upper
