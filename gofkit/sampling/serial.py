"""Serial dependence: whether a row order shows any, and a stationary Gaussian process that mimics it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft, special

from gofkit.core.seeds import single_normals

FALSE_ALARMS = 0.005  # of the test on independent rows; so rare that they cost under 0.01 of power
LONGEST_SEASON = 400  # lags; a year of days, with a margin
# Batches of rows have the autocorrelations of a slow drift, but twice its variance of skewness. The two can't
# be told apart, so a drift is simulated with this many times the memory that was fitted.
DRIFT_MEMORY = 2


@dataclass(frozen=True, eq=False)
class Stationary:
    """Standard normals whose correlation depends only on how many rows apart they are."""

    n: int
    correlations: np.ndarray  # by lag, from 0; 0 beyond the last
    stretch: int = 1  # In simulations, each correlation is reached at this many times its lag.

    @classmethod
    def white(cls, n: int) -> "Stationary":
        return cls(n, np.ones(1))

    @property
    def independent(self) -> bool:
        return len(self.correlations) == 1

    def normals(self, rng: np.random.Generator, size: int) -> np.ndarray:
        """By circulant embedding, which needs no burn-in however long the memory."""
        if self.independent:
            return single_normals(rng, (size, self.n))
        noise = single_normals(rng, (size, 2 * len(self._amplitudes))).view(np.complex64)
        noise *= self._amplitudes
        return fft.irfft(noise, overwrite_x=True)[:, : self.n]

    def inflation(self, power: int = 1) -> float:
        """How many times larger than under independence is the variance of a mean of this degree."""
        lags = np.arange(1, len(self.correlations))
        return float(1 + 2 * (1 - lags / self.n) @ self.correlations[1:] ** power)

    @cached_property
    def _amplitudes(self) -> np.ndarray:
        fitted = self.correlations[1:]
        memory = min(self.stretch * len(fitted) + 1, self.n)
        lags = np.arange(1, memory) / self.stretch
        simulated = np.r_[1, np.interp(lags, np.arange(1, len(fitted) + 1), fitted)]
        length = 2 * fft.next_fast_len((self.n + memory + 1) // 2, real=True)
        circle = np.zeros(length)
        circle[:memory], circle[length - memory + 1 :] = simulated, simulated[:0:-1]
        spectrum = fft.rfft(circle).real.clip(0) * length / 2
        spectrum[[0, -1]] *= 2  # These two have no imaginary part to share with.
        return np.sqrt(spectrum).astype(np.float32)


def autocorrelations(z: np.ndarray, lags: int) -> np.ndarray:
    """From lag 0."""
    spectrum = np.abs(fft.rfft(z - z.mean(), length := fft.next_fast_len(len(z) + lags, real=True))) ** 2
    covariances = fft.irfft(spectrum, length)[: lags + 1]
    return covariances / covariances[0]


def shows_dependence(z: np.ndarray, level: float = FALSE_ALARMS) -> bool:
    """Of normal scores in row order. Neighbours, slow drift and seasons each get a share of the level."""
    if np.ptp(z) < 1e-9:  # Nothing is left, as around levels that are exactly constant.
        return False
    n, errors = len(z), _standardized_autocorrelations(z)
    if abs(errors[0]) > -special.ndtri(0.4 * level / 2) or season(z, 0.3 * level):
        return True
    # The slowest cosines hold a Beta share of the variance.
    power = fft.dct(z - z.mean(), norm="ortho")[1:] ** 2
    slowest = 4 ** np.arange(int(np.log(max(n / 4, 1)) / np.log(4)) + 1)
    shares = (power.cumsum()[slowest - 1] / power.sum()).clip(max=1)
    pvalues = special.betaincc(slowest / 2, (n - 1 - slowest) / 2, shares)
    return bool(pvalues.min() < 0.3 * level / len(slowest))


def season(z: np.ndarray, level: float = FALSE_ALARMS) -> int:
    """The lag past 1 with the strongest correlation, if chance can't explain it; else 0."""
    errors = _standardized_autocorrelations(z)[1:] if np.ptp(z) > 1e-9 else np.empty(0)
    if not len(errors) or np.abs(errors).max() < -special.ndtri(level / 2 / len(errors)):
        return 0
    return int(np.abs(errors).argmax()) + 2


def _standardized_autocorrelations(z: np.ndarray) -> np.ndarray:
    """From lag 1, in standard errors under independence."""
    n, lags = len(z), np.arange(1, min(max(len(z) // 2, 1), LONGEST_SEASON) + 1)
    centred = autocorrelations(z, len(lags))[1:] + (n - lags) / (n * (n - 1))
    # With few distinct values the products are skewed, and their sum has longer tails than a normal's.
    skew = np.mean(((z - z.mean()) / z.std()) ** 3) ** 2 / np.sqrt(n)
    errors = centred * np.sqrt(n * (n + 2) / (n - lags))
    return np.where(errors > 0, errors / np.sqrt(1 + skew * np.abs(errors) / 3), errors)


@dataclass(frozen=True)
class Autoregression:
    """Burg's fit, with the order that has the least AIC."""

    n: int
    partials: np.ndarray  # the partial autocorrelations
    aic: float
    drifts: bool

    @classmethod
    def fit(cls, z: np.ndarray) -> "Autoregression":
        usual = min(int(10 * np.log10(len(z))), len(z) // 4)  # R's default
        fitted, errors = cls._up_to(z, usual)
        if usual < (lag := season(errors)) < len(z) - 2:
            seasonal = cls._up_to(z, lag + 2, least=lag)[0]
            return seasonal if seasonal.aic < fitted.aic + 2 * lag else fitted
        return fitted

    @classmethod
    def _up_to(cls, z: np.ndarray, most: int, least: int = 0) -> tuple["Autoregression", np.ndarray]:
        """The fit, and the errors of its longest predictions."""
        n = len(z)
        forward = backward = z - z.mean()
        partials = np.zeros(most)
        for j in range(most):
            forward, backward = forward[1:], backward[:-1]
            partials[j] = 2 * (forward @ backward) / max(forward @ forward + backward @ backward, 1e-300)
            forward, backward = forward - partials[j] * backward, backward - partials[j] * forward
        variances = max(z.var(), 1e-300) * np.r_[1, np.cumprod((1 - partials**2).clip(1e-12))]
        aic = n * np.log(variances) + 2 * np.arange(most + 1)
        order = least + int(aic[least:].argmin())
        # A slow drift under noise has positive partials that fade, unlike a season's. The AIC stops too soon.
        chosen = partials[:order]
        drifts = order > 1 and bool((chosen[:3] > 0).all() and np.abs(chosen[1:]).argmax() < 3)
        return cls(n, partials[: order * (1 + drifts)], float(aic[order]), drifts), forward

    def process(self, bias: float = 1) -> Stationary:
        """With Kendall's correction for the bias that estimating the mean gives the correlations.

        Estimating more than a mean gives more bias, so it is applied `bias` times.
        """
        partials, n = self.partials, self.n
        if not len(partials):
            return Stationary.white(n)
        partials = partials + bias * (1 + 3 * partials.clip(0)) / n
        polynomial = np.ones(1)
        for partial in partials.clip(-1 + 1 / n, 1 - 1 / n):  # Levinson's recursion
            polynomial = np.r_[polynomial, 0] - partial * np.r_[0, polynomial[::-1]]
        length = fft.next_fast_len(min(16 * n, max(4 * n, 2**16)), real=True)  # so that little wraps around
        modulus = np.abs(fft.rfft(polynomial, length)).clip(1e-12)  # Roots near 1 can round it to 0.
        covariances = fft.irfft(1 / modulus**2, length)[:n]
        return Stationary(n, trimmed(covariances / covariances[0]), DRIFT_MEMORY if self.drifts else 1)


def trimmed(correlations: np.ndarray) -> np.ndarray:
    """Without the last lags, whose correlations are too small to add to any statistic's variance."""
    return correlations[: np.flatnonzero(np.abs(correlations) > 2e-3)[-1] + 1]
