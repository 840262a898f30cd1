"""Estimates in closed form, or nearly so, from a batch of sorted samples.

An estimator gets the samples, less a known `loc`, and the known parameters. It returns a column for each of
the others. A positive family with shapes uses its estimator only if `loc` is known and `scale` is not.
"""

import numpy as np
from scipy import special

from gofkit.core.observations import Observations
from gofkit.core.residuals import average
from gofkit.models.distribution import Params
from gofkit.models.newton import maximize

MAX_SIZE = 1e6  # The negative binomial's n, beyond which it is the Poisson.


def normal(y: Observations, known: Params) -> Params:
    """The mean, and the SD with divisor n - 1, less the variance that rounding adds (Sheppard)."""
    n, loc = y.weights.sum(), 0.0 if "loc" in known else mean(y)
    variance = average((y.values - loc) ** 2, y.weights) * n / (n - ("loc" not in known))
    return {"loc": loc, "scale": np.sqrt(np.maximum(variance - y.step**2 / 12, variance / 4))}


def lognormal(y: Observations, known: Params) -> Params:
    centre = average(logs := np.log(y.values), y.weights)
    return {"s": np.sqrt(average((logs - centre) ** 2, y.weights)), "scale": np.exp(centre)}


def exponential(y: Observations, known: Params) -> Params:
    """A free start is unbiased."""
    first, centre = y.values[:, :1], mean(y)
    loc = 0.0 if "loc" in known else first - (centre - first) / (y.weights.sum() - 1)
    return {"loc": loc, "scale": centre - loc}


def gamma(y: Observations, known: Params) -> Params:
    """Newton's method in 1/a on log a - digamma a = log(mean) - mean(log), from Minka's approximation."""
    centre = mean(y)
    gap = np.log(centre) - average(np.log(y.values), y.weights)
    if (gap < 1e-6).any():  # Summed term by term, it is free of rounding error.
        gap = average((ratio := y.values / centre) - 1 - np.log(ratio), y.weights)
    a = (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
    for _ in range(3):
        trigamma = special.zeta(2, np.where(a > 0, a, np.nan))  # It never returns from a large negative a.
        change = (np.log(a) - special.digamma(a) - gap) / (a - a**2 * trigamma)
        a = np.where(a < 1e5, 1 / (1 / a + change), a)  # Past that, the start is the more precise.
    return {"a": a, "scale": centre / known.get("a", a)}


def weibull(y: Observations, known: Params) -> Params:
    """Newton's method on the profile likelihood, from the SD of the logarithms."""
    top, weights = y.values[:, -1:], y.weights
    centre = average(logs := np.log(y.values / top), weights)
    c = known.get("c", np.pi / np.sqrt(6 * average((logs - centre) ** 2, weights)))
    for _ in range(0 if "c" in known else 50):
        powers = np.exp(c * logs)
        total, first, second = (average(p, weights) for p in (powers, powers * logs, powers * logs * logs))
        slope = second / total - (first / total) ** 2 + 1 / c**2
        c = c + (change := np.maximum((1 / c + centre - first / total) / slope, -c / 2))
        if not (np.abs(change) > 1e-5 * c).any():
            break
    return {"c": c, "scale": top * average(np.exp(c * logs), weights) ** (1 / c)}


def laplace(y: Observations, known: Params) -> Params:
    middle = [np.searchsorted(y.weights.cumsum(), y.weights.sum() / 2, side) for side in ("left", "right")]
    loc = 0.0 if "loc" in known else y.values[:, middle].mean(axis=1, keepdims=True)
    return {"loc": loc, "scale": average(np.abs(y.values - loc), y.weights)}


def uniform(y: Observations, known: Params) -> Params:
    """Each end lies as far beyond the inner values as the outermost ones need, at the inner density."""
    first, last, n, step = y.values[:, :1], y.values[:, -1:], y.weights.sum(), y.step
    at_first, at_last = ((y.values == end) @ y.weights[:, None] for end in (first, last))
    room = np.maximum(last - first - step, step) / np.maximum(n - at_first - at_last, 1)
    most = step + (last - first) / (n - 2)
    low = 0.0 if "loc" in known else first + step / 2 - np.minimum(at_first * room, most)
    high = last - step / 2 + np.minimum(at_last * room, most)
    return {"loc": (low + high - known["scale"]) / 2 if "scale" in known else low, "scale": high - low}


def von_mises(y: Observations, known: Params) -> Params:
    """The mean direction, on the sample's own turn, and Newton's method on the mean resultant length."""
    middle = 0.0 if "loc" in known else y.values[:, [0, -1]].mean(axis=1, keepdims=True)
    resultant = average(np.exp(1j * (y.values - middle) / known["scale"]), y.weights)
    length = np.clip(resultant.real if "loc" in known else np.abs(resultant), 1e-9, 1 - 1e-15)
    kappa = length * (2 - length**2) / (1 - length**2)
    for _ in range(4):  # Past 1e4, the start is the more precise.
        expected = special.i1e(kappa) / special.i0e(kappa)
        kappa = kappa + np.where(kappa < 1e4, (length - expected) / (1 - expected**2 - expected / kappa), 0)
    return {"kappa": kappa, "loc": middle + known["scale"] * np.angle(resultant)}


def poisson(y: Observations, known: Params) -> Params:
    return {"mu": mean(y)}


def binomial(y: Observations, known: Params) -> Params:
    return {"p": mean(y) / known["n"]}


def geometric(y: Observations, known: Params) -> Params:
    return {"p": 1 / mean(y)}


def negative_binomial(y: Observations, known: Params) -> Params:
    """Newton's method on the profile likelihood of n, from the moments."""
    centre = mean(y)

    def likelihood(log_n: np.ndarray, rows: np.ndarray) -> np.ndarray:
        n, k = np.exp(log_n), y.values[rows]
        log_p = np.log(known["p"]) if "p" in known else -np.log1p(centre[rows] / n)
        return (
            n * log_p + k * np.log(-np.expm1(log_p)) - special.betaln(n, k + 1) - np.log(n + k)
        ) @ y.weights

    excess = np.maximum(average((y.values - centre) ** 2, y.weights) - centre, centre**2 / MAX_SIZE)
    n = known.get("n") or np.exp(maximize(likelihood, np.log(centre**2 / excess), upper=np.log(MAX_SIZE)))
    return {"n": n, "p": n / (n + centre)}


def mean(y: Observations) -> np.ndarray:
    return average(y.values, y.weights)
