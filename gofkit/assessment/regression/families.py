"""The law of a response around its mean.

Means are on the scale of what was recorded: successes, not their share. A `dispersion` is a column with an
entry for each sample: the normal's variance, the gamma's squared coefficient of variation, or the negative
binomial's alpha.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import special
from scipy.optimize.elementwise import find_root

from gofkit.core.protocols import Tails
from gofkit.core.residuals import FAR
from gofkit.models.families.builtin import FAMILIES
from gofkit.models.families.family import Family

EDGE = 1e-12  # How near a mean may come to the end of its range, which is where separated rows head.


@dataclass(frozen=True)
class GlmFamily(ABC):
    #: By row: a precision for a continuous response, and the trials or the exposure for a count.
    weights: Any = 1.0

    title = ""
    discrete = True
    binary = False
    #: Turns at the coefficients and the dispersion. One will do where the first don't depend on the second.
    turns = 1

    @property
    def size(self) -> Any:
        """What the inverse link is multiplied by to give the mean."""
        return self.weights if self.discrete else 1.0

    def mean(self, inverse_link: np.ndarray) -> np.ndarray:
        """NaN where the link has left the family's range."""
        return self.size * np.where(inverse_link < 0, np.nan, np.maximum(inverse_link, EDGE * self.discrete))

    def dispersion(self, y: np.ndarray, mean: np.ndarray, spare: int, noise: Any) -> np.ndarray:
        """Each sample's estimate, with `spare` degrees of freedom, where rounding added variance `noise`."""
        return np.ones((len(y), 1))

    @abstractmethod
    def variance(self, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def kernel(self, y: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        """The part of each row's log-likelihood that depends on its mean."""

    @abstractmethod
    def tails(self, x: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> Tails: ...

    @abstractmethod
    def draw(self, rng: np.random.Generator, mean: Any, dispersion: Any, shape: tuple) -> np.ndarray: ...

    @abstractmethod
    def quantile(self, z: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        """The response whose normal score is z."""


class Normal(GlmFamily):
    title, discrete = "normal", False

    def mean(self, inverse_link: np.ndarray) -> np.ndarray:
        return inverse_link

    def dispersion(self, y: np.ndarray, mean: np.ndarray, spare: int, noise: Any) -> np.ndarray:
        return np.sum(self.weights * (y - mean) ** 2, axis=1, keepdims=True) / spare

    def tails(self, x: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> Tails:
        z = (x - mean) / np.sqrt(self.variance(mean, dispersion))
        return special.ndtr(z), special.ndtr(-z)

    def variance(self, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        return dispersion / self.weights

    def kernel(self, y: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        return -((y - mean) ** 2) / (2 * self.variance(mean, dispersion))

    def draw(self, rng: np.random.Generator, mean: Any, dispersion: Any, shape: tuple) -> np.ndarray:
        return self.quantile(rng.standard_normal(shape), mean, dispersion)

    def quantile(self, z: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        return mean + np.sqrt(self.variance(mean, dispersion)) * z


class Gamma(GlmFamily):
    title, discrete = "gamma", False

    def dispersion(self, y: np.ndarray, mean: np.ndarray, spare: int, noise: Any) -> np.ndarray:
        """Pearson's estimate, as statsmodels has it, less what rounding added (Sheppard)."""
        seen = np.sum(self.weights * (y / mean - 1) ** 2, axis=1, keepdims=True) / spare
        added = np.mean(self.weights * np.minimum(noise / mean**2, seen), axis=1, keepdims=True)
        return np.maximum(seen - added, seen / 10)

    def variance(self, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        return dispersion / self.weights * mean**2

    def kernel(self, y: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        return -(y / mean + np.log(mean)) * self.weights / dispersion

    def draw(self, rng: np.random.Generator, mean: Any, dispersion: Any, shape: tuple) -> np.ndarray:
        return rng.gamma(self.weights / dispersion, mean * dispersion / self.weights, shape)

    def tails(self, x: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> Tails:
        shape = self.weights / dispersion
        return _tails(FAMILIES["gamma"], shape * x / mean, shape)

    def quantile(self, z: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        shape = self.weights / dispersion
        return special.gammaincinv(shape, special.ndtr(z)) * mean / shape


class Counts(GlmFamily):
    distribution: ClassVar[Family]  # of one row

    @abstractmethod
    def shapes(self, mean: np.ndarray, dispersion: np.ndarray) -> tuple:
        """The parameters of `distribution`."""

    @abstractmethod
    def variance_slope(self, mean: np.ndarray, dispersion: np.ndarray) -> Any:
        """Against the mean."""

    def tails(self, x: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> Tails:
        return _tails(self.distribution, np.floor(x), *self.shapes(mean, dispersion))

    def mass(self, y: Any, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        return np.exp(self.distribution.logpdf(y, *self.shapes(mean, dispersion)))

    def around(self, y: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> tuple[Tails, Tails]:
        """The tails just below each count and just above it. A mass costs far less than a second cdf."""
        (lower, upper), mass = self.tails(y, mean, dispersion), self.mass(y, mean, dispersion)
        return (np.maximum(lower - mass, 0), np.minimum(upper + mass, 1)), (lower, upper)

    def quantile(self, z: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        """By bisection, between the bounds that Cantelli's inequality gives for any law."""
        u, *shapes = np.broadcast_arrays(special.ndtr(z), *self.shapes(mean, dispersion))
        sd, odds = np.sqrt(self.variance(mean, dispersion)), np.sqrt(u / special.ndtr(-z))
        low, high = np.ceil(mean - sd / odds).clip(0), np.floor(mean + sd * odds)
        while (unsure := low < high).any():
            middle = (low[unsure] + high[unsure]) // 2
            short = self.distribution.cdf(middle, *(shape[unsure] for shape in shapes)) < u[unsure]
            low[unsure] = np.where(short, middle + 1, low[unsure])
            high[unsure] = np.where(short, high[unsure], middle)
        return low


class Poisson(Counts):
    title, distribution = "Poisson", FAMILIES["poisson"]

    def shapes(self, mean: np.ndarray, dispersion: np.ndarray) -> tuple:
        return (mean,)

    def variance(self, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        return mean

    def variance_slope(self, mean: np.ndarray, dispersion: np.ndarray) -> Any:
        return 1.0

    def kernel(self, y: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        return y * np.log(mean) - mean

    def draw(self, rng: np.random.Generator, mean: Any, dispersion: Any, shape: tuple) -> np.ndarray:
        return rng.poisson(mean, shape).astype(float)


class Binomial(Counts):
    title, distribution = "binomial", FAMILIES["binom"]

    def shapes(self, mean: np.ndarray, dispersion: np.ndarray) -> tuple:
        return self.weights, mean / self.weights

    def mean(self, inverse_link: np.ndarray) -> np.ndarray:
        outside = (inverse_link < 0) | (inverse_link > 1)
        return self.weights * np.where(outside, np.nan, inverse_link.clip(EDGE, 1 - EDGE))

    def variance(self, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        return mean * (1 - mean / self.weights)

    def variance_slope(self, mean: np.ndarray, dispersion: np.ndarray) -> Any:
        return 1 - 2 * mean / self.weights

    def kernel(self, y: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        return y * np.log(mean) + (self.weights - y) * np.log(self.weights - mean)

    def draw(self, rng: np.random.Generator, mean: Any, dispersion: Any, shape: tuple) -> np.ndarray:
        trials = np.asarray(self.weights, dtype=np.int64)
        return rng.binomial(trials, mean / trials, shape).astype(float)


class Bernoulli(Binomial):
    title, binary = "binary", True

    def draw(self, rng: np.random.Generator, mean: Any, dispersion: Any, shape: tuple) -> np.ndarray:
        return (rng.random(shape) < mean).astype(float)

    def tails(self, x: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> Tails:
        upper = np.where(x < 0, 1, mean * (x < 1))
        return 1 - upper, upper

    def around(self, y: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> tuple[Tails, Tails]:
        return self.tails(y - 1, mean, dispersion), self.tails(y, mean, dispersion)


@dataclass(frozen=True)
class NegativeBinomial(Counts):
    """With variance mean + alpha * mean**2."""

    alpha: float | None = None  #: None if it is fitted.

    title, distribution = "negative binomial", FAMILIES["nbinom"]
    turns = 2  # The coefficients and alpha are orthogonal, so each turn gains a digit or two.

    def shapes(self, mean: np.ndarray, dispersion: np.ndarray) -> tuple:
        return 1 / dispersion, 1 / (1 + dispersion * mean)

    def dispersion(self, y: np.ndarray, mean: np.ndarray, spare: int, noise: Any) -> np.ndarray:
        """By maximum likelihood, between an alpha that gives a Poisson law and one that gives only zeros."""
        if self.alpha is not None:
            return np.full((len(y), 1), self.alpha)

        def slope(log_alpha: np.ndarray, samples: np.ndarray) -> np.ndarray:
            k, counts, means = np.exp(-log_alpha)[:, None], y[samples], mean[samples]
            terms = special.digamma(counts + k) - special.digamma(k) - np.log1p(means / k)
            # Rescaled to be nearly straight in log alpha, so that the search doesn't crawl.
            total = (terms - (counts - means) / (k + means)).sum(axis=1)
            return np.arcsinh(total / ((means / (k + means)) ** 2).sum(axis=1) * 10)

        least = np.log(1e-4 / mean.mean(axis=1))
        root = find_root(slope, (least, np.log(1e4)), args=(np.arange(len(y)),), tolerances={"xatol": 1e-3})
        at_an_end = np.where(root.f_bracket[0] > 0, least, np.log(1e4))
        return np.exp(np.where(root.success, root.x, at_an_end))[:, None]

    def variance(self, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        return mean * (1 + dispersion * mean)

    def variance_slope(self, mean: np.ndarray, dispersion: np.ndarray) -> Any:
        return 1 + 2 * dispersion * mean

    def kernel(self, y: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        return y * np.log(mean) - (y + 1 / dispersion) * np.log1p(dispersion * mean)

    def draw(self, rng: np.random.Generator, mean: Any, dispersion: Any, shape: tuple) -> np.ndarray:
        return rng.poisson(rng.gamma(1 / dispersion, dispersion * mean, shape)).astype(float)


def _tails(distribution: Family, z: np.ndarray, *shapes: Any) -> Tails:
    """Of a law that starts at 0."""
    lower = np.where(z < 0, 0, distribution.cdf(z.clip(0), *shapes))
    upper = 1 - lower
    if (far := upper < FAR).any():
        upper[far] = distribution.sf(*(a[far] for a in np.broadcast_arrays(z, *shapes)))
    return lower, upper
