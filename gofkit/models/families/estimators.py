"""Each family's estimate from a batch of sorted samples.

An estimator gets values `x` (samples by points), the points' `weights`, the `known` parameters and the
rounding `step` (0 for none). It returns a column for each parameter; the known ones are then overwritten.
"""

import numpy as np
from scipy import special

from gofkit.core.residuals import average
from gofkit.models.distribution import Params
from gofkit.models.fitting.newton import maximize

MAX_SIZE = 1e6  # The negative binomial's n: beyond it the law is Poisson.


def _median(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    total = weights.cumsum()
    middle = [np.searchsorted(total, total[-1] / 2, side) for side in ("left", "right")]
    return x[:, middle].mean(axis=1, keepdims=True)


def normal(x: np.ndarray, weights: np.ndarray, known: Params, step: float) -> Params:
    """The mean, and the SD with divisor n - 1, less the variance that rounding adds (Sheppard)."""
    n = weights.sum()
    loc = known["loc"] if "loc" in known else average(x, weights)
    variance = average((x - loc) ** 2, weights) * n / (n - ("loc" not in known))
    return {"loc": loc, "scale": np.sqrt(np.maximum(variance - step**2 / 12, variance / 4))}


def lognormal(x: np.ndarray, weights: np.ndarray, known: Params, step: float) -> Params:
    logs = np.log(x - known["loc"])
    centre = np.log(known["scale"]) if "scale" in known else average(logs, weights)
    return {"s": np.sqrt(average((logs - centre) ** 2, weights)), "scale": np.exp(centre)}


def exponential(x: np.ndarray, weights: np.ndarray, known: Params, step: float) -> Params:
    mean = average(x, weights)
    loc = known.get("loc", x[:, :1] - (mean - x[:, :1]) / (weights.sum() - 1))
    return {"loc": loc, "scale": mean - loc}


def gamma(x: np.ndarray, weights: np.ndarray, known: Params, step: float) -> Params:
    x = x - known["loc"]
    mean = average(x, weights)
    ratio = x / mean
    gap = -average(np.log(ratio), weights)
    if (gap < 1e-8).any():  # The first terms cancel the rounding error of the mean.
        gap = average(ratio - 1 - np.log(ratio), weights)
    a = (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
    for _ in range(4):  # Newton in 1/a on log a - digamma a = gap; past 1e5 the start is the more precise.
        trigamma = special.zeta(2, np.where(a > 0, a, np.nan))  # It never returns from a large negative a.
        change = (np.log(a) - special.digamma(a) - gap) / (a - a**2 * trigamma)
        a = np.where(a < 1e5, 1 / (1 / a + change), a)
    return {"a": a, "scale": mean / known.get("a", a)}


def weibull(x: np.ndarray, weights: np.ndarray, known: Params, step: float) -> Params:
    top = x[:, -1:] - known["loc"]
    logs = np.log((x - known["loc"]) / top)
    centre = average(logs, weights)
    c = known.get("c", np.pi / np.sqrt(6 * average((logs - centre) ** 2, weights)))
    for _ in range(0 if "c" in known else 50):  # Newton on the profile likelihood.
        powers = np.exp(c * logs)
        total, first, second = (average(p, weights) for p in (powers, powers * logs, powers * logs * logs))
        slope = second / total - (first / total) ** 2 + 1 / c**2
        change = np.maximum((1 / c + centre - first / total) / slope, -c / 2)
        c = c + change
        if not (np.abs(change) > 1e-5 * c).any():
            break
    return {"c": c, "scale": top * average(np.exp(c * logs), weights) ** (1 / c)}


def laplace(x: np.ndarray, weights: np.ndarray, known: Params, step: float) -> Params:
    loc = known.get("loc", _median(x, weights))
    return {"loc": loc, "scale": average(np.abs(x - loc), weights)}


def logistic_start(x: np.ndarray, weights: np.ndarray, known: Params, step: float) -> Params:
    rough = laplace(x, weights, known, step)
    return {"loc": rough["loc"], "scale": rough["scale"] / np.log(4)}


def student_start(x: np.ndarray, weights: np.ndarray, known: Params, step: float) -> Params:
    rough = laplace(x, weights, known, step)
    typical = _median(np.sort(np.abs(x - rough["loc"]), axis=1), np.ones(x.shape[1]))
    scale = np.where(typical > 0, np.minimum(1.4 * typical, 1.15 * rough["scale"]), rough["scale"])
    return {"df": 6.0, "loc": rough["loc"], "scale": scale}


def uniform(x: np.ndarray, weights: np.ndarray, known: Params, step: float) -> Params:
    """Each end lies as far beyond the inner values as the outermost ones need, at the inner density."""
    first, last = x[:, :1], x[:, -1:]
    n = weights.sum()
    at_first, at_last = (n * average(1.0 * (x == end), weights) for end in (first, last))
    room = np.maximum(last - first - step, step) / np.maximum(n - at_first - at_last, 1)
    most = step + (last - first) / (n - 2)
    low = first + step / 2 - np.minimum(at_first * room, most)
    high = last - step / 2 + np.minimum(at_last * room, most)
    if "scale" in known:
        return {"loc": (low + high - known["scale"]) / 2}
    return {"loc": low, "scale": high - known.get("loc", low)}


def von_mises(x: np.ndarray, weights: np.ndarray, known: Params, step: float) -> Params:
    """The mean direction, on the same turn of the circle as the sample."""
    middle = known.get("loc", (x[:, :1] + x[:, -1:]) / 2)
    cos, sin = (average(part((x - middle) / known["scale"]), weights) for part in (np.cos, np.sin))
    length = np.clip(cos if "loc" in known else np.hypot(cos, sin), 1e-9, 1 - 1e-15)
    kappa = length * (2 - length**2) / (1 - length**2)
    for _ in range(4):  # Newton on the mean resultant length; past 1e4 the start is the more precise.
        expected = special.i1e(kappa) / special.i0e(kappa)
        kappa = kappa + np.where(kappa < 1e4, (length - expected) / (1 - expected**2 - expected / kappa), 0)
    return {"kappa": kappa, "loc": middle + known["scale"] * np.arctan2(sin, cos)}


def poisson(x: np.ndarray, weights: np.ndarray, known: Params, step: float) -> Params:
    return {"mu": average(x, weights) - known["loc"]}


def binomial(x: np.ndarray, weights: np.ndarray, known: Params, step: float) -> Params:
    return {"p": (average(x, weights) - known["loc"]) / known["n"]}


def geometric(x: np.ndarray, weights: np.ndarray, known: Params, step: float) -> Params:
    return {"p": 1 / (average(x, weights) - known["loc"])}


def negative_binomial(x: np.ndarray, weights: np.ndarray, known: Params, step: float) -> Params:
    x = x - known["loc"]
    mean = average(x, weights)

    def likelihood(log_n: np.ndarray, rows: np.ndarray) -> np.ndarray:
        n, k = np.exp(log_n), x[rows]
        log_p = np.log(known["p"]) if "p" in known else -np.log1p(mean[rows] / n)
        terms = n * log_p + k * np.log(-np.expm1(log_p)) - special.betaln(n, k + 1) - np.log(n + k)
        return terms @ weights

    if "n" in known:
        return {"p": known["n"] / (known["n"] + mean)}
    excess = np.maximum(average((x - mean) ** 2, weights) - mean, mean**2 / MAX_SIZE)
    n = np.exp(maximize(likelihood, np.log(mean**2 / excess), upper=np.log(MAX_SIZE)))
    return {"n": n, "p": n / (n + mean)}
