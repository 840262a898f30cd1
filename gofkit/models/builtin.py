"""The usual families, which need no import of `scipy.stats`, with their estimators and zero-inflated forms.

An estimator gets a batch of sorted samples, less a known `loc`, and the known parameters. It returns a column
for each of the others. A positive family with shapes uses it only if `loc` is known and `scale` is not.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special as sp

from gofkit.core.observations import Observations
from gofkit.core.residuals import average
from gofkit.models.distribution import Params
from gofkit.models.family import Family

MAX_SIZE = 1e6  # The negative binomial's n, beyond which it is the Poisson.


def built_in(name: str) -> Family:
    """By its name in SciPy."""

    def frozen(**params: float) -> Any:
        from scipy import stats

        return getattr(stats, name)(**params)

    return replace(FAMILIES[name], scipy=frozen, recipe=(built_in, name))


def zero_inflated(name: str) -> Family:
    """With chance `inflation` a count is 0, and otherwise it comes from the named family."""
    base = FAMILIES[name]

    def start(y: Observations, known: Params) -> Params:
        """Ratios of factorial moments don't depend on the number of zeros.

        Each refit needs a start of its own, since it could not leave the data's fit near the Poisson limit.
        """
        k = y.values
        first, second, third = (average(a, y.weights) for a in (k, k * (k - 1), k * (k - 1) * (k - 2)))
        dispersion = np.nan_to_num(third * first / second**2 - 1).clip(0.02, 2) if name == "nbinom" else 0
        mu = np.maximum(second / first / (1 + dispersion), first)
        n = known.get("n", np.divide(1, dispersion))
        return {"mu": mu, "n": n, "p": n / (n + mu), "inflation": np.clip(1 - first / mu, 0.05, 1 - 1e-6)}

    def logpmf(k: np.ndarray, *shapes: Any) -> np.ndarray:
        drawn = np.log1p(-shapes[-1]) + base.logpdf(k, *shapes[:-1])
        return np.where(k == 0, np.logaddexp(np.log(shapes[-1]), drawn), drawn)

    return replace(
        base,
        title=f"zero-inflated {base.title}",
        shapes=(*base.shapes, "inflation"),
        cdf=lambda k, *shapes: shapes[-1] + (1 - shapes[-1]) * base.cdf(k, *shapes[:-1]),
        sf=lambda k, *shapes: (1 - shapes[-1]) * base.sf(k, *shapes[:-1]),
        logpdf=logpmf,
        estimate=start,
        estimate_is_start=True,
        recipe=(zero_inflated, name),
    )


def normal(y: Observations, known: Params) -> Params:
    """The mean, and the SD with divisor n - 1, less the variance that rounding adds (Sheppard)."""
    n, loc = y.weights.sum(), 0.0 if "loc" in known else mean(y)
    variance = average((y.values - loc) ** 2, y.weights) * n / (n - ("loc" not in known))
    return {"loc": loc, "scale": np.sqrt(np.maximum(variance - y.step**2 / 12, variance / 4))}


def lognormal(y: Observations, known: Params) -> Params:
    logs = np.log(y.values)
    centre = average(logs, y.weights)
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
        ratio = y.values / centre
        gap = average(ratio - 1 - np.log(ratio), y.weights)
    a = (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
    for _ in range(3):
        trigamma = sp.zeta(2, np.where(a > 0, a, np.nan))  # It never returns from a large negative a.
        change = (np.log(a) - sp.digamma(a) - gap) / (a - a**2 * trigamma)
        a = np.where(a < 1e5, 1 / (1 / a + change), a)  # Past that, the start is the more precise.
    return {"a": a, "scale": centre / known.get("a", a)}


def weibull(y: Observations, known: Params) -> Params:
    """Newton's method on the profile likelihood, from the SD of the logarithms."""
    top, weights = y.values[:, -1:], y.weights
    logs = np.log(y.values / top)
    centre = average(logs, weights)
    c = known.get("c", np.pi / np.sqrt(6 * average((logs - centre) ** 2, weights)))
    for _ in range(0 if "c" in known else 50):
        powers = np.exp(c * logs)
        total, first, second = (average(p, weights) for p in (powers, powers * logs, powers * logs * logs))
        slope = second / total - (first / total) ** 2 + 1 / c**2
        change = np.maximum((1 / c + centre - first / total) / slope, -c / 2)
        c = c + change
        if not (np.abs(change) > 1e-5 * c).any():
            break
    return {"c": c, "scale": top * average(np.exp(c * logs), weights) ** (1 / c)}


def inverse_gaussian(y: Observations, known: Params) -> Params:
    """SciPy's `mu` is the squared coefficient of variation. Given that, the scale solves a quadratic."""
    centre, inverse = mean(y), average(1 / y.values, y.weights)
    mu = known.get("mu", average((y.values - centre) ** 2 / y.values, y.weights) / centre)
    return {"mu": mu, "scale": (1 + np.sqrt(1 + 4 * inverse * centre / mu**2)) / (2 * inverse)}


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
        expected = sp.i1e(kappa) / sp.i0e(kappa)
        kappa = kappa + np.where(kappa < 1e4, (length - expected) / (1 - expected**2 - expected / kappa), 0)
    return {"kappa": kappa, "loc": middle + known["scale"] * np.angle(resultant)}


def negative_binomial(y: Observations, known: Params) -> Params:
    """The method of moments, as a start."""
    centre = mean(y)
    excess = np.maximum(average((y.values - centre) ** 2, y.weights) - centre, centre**2 / MAX_SIZE)
    n = known.get("n", centre**2 / excess)
    return {"n": n, "p": n / (n + centre)}


def mean(y: Observations) -> np.ndarray:
    return average(y.values, y.weights)


def _gamma_logpdf(z: np.ndarray, a: Any) -> np.ndarray:
    plain = (a - 1) * np.log(z) - z - sp.gammaln(a)
    if not np.any(a > 1e5):
        return plain
    excess = (z - a) / a  # The plain terms would cancel, so Stirling's approximation replaces them.
    return np.where(a > 1e5, a * (np.log1p(excess) - excess) + np.log(a / (2 * np.pi * z * z)) / 2, plain)


def _weibull_logpdf(z: np.ndarray, c: Any) -> np.ndarray:
    log = np.log(z)
    return np.log(c) + (c - 1) * log - np.exp(c * log)


def _laplace_cdf(z: np.ndarray) -> np.ndarray:
    tail = np.exp(-np.abs(z)) / 2
    return np.where(z < 0, tail, 1 - tail)


_positive = partial(Family, support=lambda *shapes: (0, np.inf), positive=True)
_counts = partial(_positive, discrete=True, reaches_ends=True, domains={"p": (0, 1), "inflation": (0, 1)})

FAMILIES = {
    "norm": Family(
        "normal",
        (),
        estimate=normal,
        cdf=sp.ndtr,
        sf=lambda z: sp.ndtr(-z),
        ppf=sp.ndtri,
        isf=lambda u: -sp.ndtri(u),
        logpdf=lambda z: -(z * z + np.log(2 * np.pi)) / 2,
        draw=lambda rng, size: rng.standard_normal(size),
        to_normal=lambda z: z,
        allowed_step=1.0,  # Sheppard's correction holds until a cell is as wide as the SD.
    ),
    "lognorm": _positive(
        "lognormal",
        ("s",),
        estimate=lognormal,
        cdf=lambda z, s: sp.ndtr(np.log(z) / s),
        sf=lambda z, s: sp.ndtr(-np.log(z) / s),
        ppf=lambda u, s: np.exp(s * sp.ndtri(u)),
        logpdf=lambda z, s: -((np.log(z) / s) ** 2) / 2 - np.log(z * s * np.sqrt(2 * np.pi)),
        draw=lambda rng, size, s: np.exp(s * rng.standard_normal(size)),
        to_normal=lambda z, s: np.log(z) / s,
    ),
    "expon": _positive(
        "exponential",
        (),
        estimate=exponential,
        cdf=lambda z: -np.expm1(-z),
        sf=lambda z: np.exp(-z),
        ppf=lambda u: -np.log1p(-u),
        logpdf=lambda z: -z,
        reaches_ends=True,
    ),
    "gamma": _positive(
        "gamma",
        ("a",),
        estimate=gamma,
        cdf=lambda z, a: sp.gammainc(a, z),
        sf=lambda z, a: sp.gammaincc(a, z),
        ppf=lambda u, a: sp.gammaincinv(a, u),
        logpdf=_gamma_logpdf,
        draw=lambda rng, size, a: rng.standard_gamma(a, size),
        straighten=(np.log, np.exp),
    ),
    "weibull_min": _positive(
        "Weibull",
        ("c",),
        estimate=weibull,
        cdf=lambda z, c: -np.expm1(-(z**c)),
        sf=lambda z, c: np.exp(-(z**c)),
        ppf=lambda u, c: (-np.log1p(-u)) ** (1 / c),
        logpdf=_weibull_logpdf,
    ),
    "logistic": Family(
        "logistic",
        (),
        cdf=sp.expit,
        sf=lambda z: sp.expit(-z),
        ppf=sp.logit,
        logpdf=lambda z: -np.abs(z) - 2 * np.log1p(np.exp(-np.abs(z))),
    ),
    "laplace": Family(
        "Laplace",
        (),
        estimate=laplace,
        cdf=_laplace_cdf,
        sf=lambda z: _laplace_cdf(-z),
        ppf=lambda u: np.copysign(np.log(2 * np.minimum(u, 1 - u)), u - 0.5),
        logpdf=lambda z: -np.abs(z) - np.log(2),
    ),
    "t": Family(
        "Student's t",
        ("df",),
        cdf=lambda z, df: sp.stdtr(df, z),
        sf=lambda z, df: sp.stdtr(df, -z),
        ppf=lambda u, df: sp.stdtrit(df, u),
        logpdf=lambda z, df: -sp.betaln(df / 2, 0.5) - np.log(df) / 2 - (df + 1) / 2 * np.log1p(z * z / df),
        draw=lambda rng, size, df: rng.standard_t(df, size),
        ceilings={"df": 10_000},
        quick_ppf=False,
        straighten=(np.arcsinh, np.sinh),
    ),
    "uniform": Family(
        "uniform",
        (),
        estimate=uniform,
        cdf=lambda z: z,
        sf=lambda z: 1 - z,
        ppf=lambda u: u,
        logpdf=np.zeros_like,
        support=lambda: (0, 1),
        reaches_ends=True,
        allowed_step=np.inf,
    ),
    "poisson": _counts(
        "Poisson",
        ("mu",),
        estimate=lambda y, known: {"mu": mean(y)},
        cdf=sp.pdtr,
        sf=sp.pdtrc,
        logpdf=lambda k, mu: sp.xlogy(k, mu) - mu - sp.gammaln(k + 1),
    ),
    "binom": _counts(
        "binomial",
        ("n", "p"),
        estimate=lambda y, known: {"p": mean(y) / known["n"]},
        cdf=lambda k, n, p: np.where(k < n, sp.betainc(n - k, k + 1, 1 - p), 1.0),
        sf=lambda k, n, p: np.where(k < n, sp.betainc(k + 1, n - k, p), 0.0),
        logpdf=lambda k, n, p: (
            sp.xlogy(k, p) + sp.xlog1py(n - k, -p) - sp.betaln(k + 1, n - k + 1) - np.log1p(n)
        ),
        support=lambda n, p: (0, n),
        whole=("n",),
    ),
    "geom": _counts(
        "geometric",
        ("p",),
        estimate=lambda y, known: {"p": 1 / mean(y)},
        cdf=lambda k, p: -np.expm1(k * np.log1p(-p)),
        sf=lambda k, p: np.exp(k * np.log1p(-p)),
        logpdf=lambda k, p: sp.xlog1py(k - 1, -p) + np.log(p),
        support=lambda p: (1, np.inf),
    ),
    "nbinom": _counts(
        "negative binomial",
        ("n", "p"),
        estimate=negative_binomial,
        estimate_is_start=True,
        cdf=lambda k, n, p: sp.betainc(n, k + 1, p),
        sf=lambda k, n, p: sp.betainc(k + 1, n, 1 - p),
        logpdf=lambda k, n, p: n * np.log(p) + sp.xlog1py(k, -p) - sp.betaln(n, k + 1) - np.log(n + k),
        ceilings={"n": MAX_SIZE},
    ),
}
