"""The usual families, which need no import of `scipy.stats`, and their zero-inflated forms."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special as sp

from gofkit.core.observations import Observations
from gofkit.core.residuals import average
from gofkit.models import estimators
from gofkit.models.distribution import Params
from gofkit.models.family import Family


def built_in(name: str) -> Family:
    """By its name in SciPy."""
    return replace(FAMILIES[name], scipy=name, recipe=(built_in, name))


def zero_inflated(name: str) -> Family:
    """With chance `inflation` a count is 0, and otherwise it comes from the named family."""
    base = FAMILIES[name]

    def start(y: Observations, known: Params) -> Params:
        """Ratios of factorial moments don't depend on the number of zeros."""
        k = y.values
        first, second, third = (average(a, y.weights) for a in (k, k * (k - 1), k * (k - 1) * (k - 2)))
        dispersion = np.nan_to_num(third * first / second**2 - 1).clip(0.02, 2) * (name == "nbinom")
        mu, n = np.maximum(second / first / (1 + dispersion), first), known.get("n", 1 / dispersion)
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
        estimate=estimators.normal,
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
        estimate=estimators.lognormal,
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
        estimate=estimators.exponential,
        cdf=lambda z: -np.expm1(-z),
        sf=lambda z: np.exp(-z),
        ppf=lambda u: -np.log1p(-u),
        logpdf=lambda z: -z,
        reaches_ends=True,
    ),
    "gamma": _positive(
        "gamma",
        ("a",),
        estimate=estimators.gamma,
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
        estimate=estimators.weibull,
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
        estimate=estimators.laplace,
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
        estimate=estimators.uniform,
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
        estimate=estimators.poisson,
        cdf=sp.pdtr,
        sf=sp.pdtrc,
        logpdf=lambda k, mu: sp.xlogy(k, mu) - mu - sp.gammaln(k + 1),
    ),
    "binom": _counts(
        "binomial",
        ("n", "p"),
        estimate=estimators.binomial,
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
        estimate=estimators.geometric,
        cdf=lambda k, p: -np.expm1(k * np.log1p(-p)),
        sf=lambda k, p: np.exp(k * np.log1p(-p)),
        logpdf=lambda k, p: sp.xlog1py(k - 1, -p) + np.log(p),
        support=lambda p: (1, np.inf),
    ),
    "nbinom": _counts(
        "negative binomial",
        ("n", "p"),
        estimate=estimators.negative_binomial,
        cdf=lambda k, n, p: sp.betainc(n, k + 1, p),
        sf=lambda k, n, p: sp.betainc(k + 1, n, 1 - p),
        logpdf=lambda k, n, p: n * np.log(p) + sp.xlog1py(k, -p) - sp.betaln(n, k + 1) - np.log(n + k),
        ceilings={"n": estimators.MAX_SIZE},
    ),
}
