"""The usual families, which have estimators of their own and need no import of `scipy.stats`."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import special as sp

from gofkit.models.families import estimators
from gofkit.models.families.family import MAX_COUNT_RANGE, TOO_WIDE, Family


def built_in(name: str) -> Family:
    """By its name in SciPy."""
    return replace(FAMILIES[name], distribution=name, recipe=(built_in, (name,)))


def _half_line(*shapes: Any) -> tuple[float, float]:
    return 0, np.inf


def _counts(title: str, shapes: tuple[str, ...], estimate: Any, cdf: Any, sf: Any, **more: Any) -> Family:
    @lru_cache(maxsize=2)
    def table(*values: float) -> tuple[int, np.ndarray]:
        ladder = 2.0 ** np.arange(54) - 1
        high = ladder[np.argmax(np.nan_to_num(sf(ladder, *values)) < 1e-17)]
        low = ladder[max(0, int(np.argmax(cdf(ladder, *values) > 1e-17)) - 1)]
        if high - low > MAX_COUNT_RANGE:
            raise ValueError(TOO_WIDE)
        return int(low), cdf(np.arange(low, high + 1), *values)

    def ppf(u: np.ndarray, *values: float) -> np.ndarray:
        low, cumulative = table(*values)
        return np.where(np.isnan(u), np.nan, low + np.searchsorted(cumulative, u))

    more = {"support": _half_line, "domains": {"p": (0, 1)}, **more}
    return Family(
        title, shapes, estimate, cdf, sf, ppf, discrete=True, positive=True, reaches_ends=True, **more
    )


def _gamma_logpdf(z: np.ndarray, a: Any) -> np.ndarray:
    plain = (a - 1) * np.log(z) - z - sp.gammaln(a)
    if not np.any(a > 1e5):
        return plain
    excess = (z - a) / a  # The plain terms would cancel to nothing, so Stirling's series stands in.
    return np.where(
        a > 1e5, a * (np.log1p(excess) - excess) + np.log(a / (2 * np.pi * z * z)) / 2 - 1 / (12 * a), plain
    )


def _weibull_logpdf(z: np.ndarray, c: Any) -> np.ndarray:
    log = np.log(z)
    return np.log(c) + (c - 1) * log - np.exp(c * log)


def _binomial_logpmf(k: np.ndarray, n: Any, p: Any) -> np.ndarray:
    return sp.xlogy(k, p) + sp.xlog1py(n - k, -p) - sp.betaln(k + 1, n - k + 1) - np.log(n + 1)


def _student_logpdf(z: np.ndarray, df: Any) -> np.ndarray:
    return -sp.betaln(df / 2, 0.5) - np.log(df) / 2 - (df + 1) / 2 * np.log1p(z * z / df)


def _laplace_cdf(z: np.ndarray) -> np.ndarray:
    tail = np.exp(-np.abs(z)) / 2
    return np.where(z < 0, tail, 1 - tail)


FAMILIES = {
    "norm": Family(
        "normal",
        (),
        estimators.normal,
        cdf=sp.ndtr,
        sf=lambda z: sp.ndtr(-z),
        ppf=sp.ndtri,
        logpdf=lambda z: -(z * z + np.log(2 * np.pi)) / 2,
        draw=lambda rng, size: rng.standard_normal(size),
        isf=lambda u: -sp.ndtri(u),
        to_normal=lambda z: z,
        allowed_step=1.0,  # Sheppard's correction holds until a cell is as wide as the SD.
    ),
    "lognorm": Family(
        "lognormal",
        ("s",),
        estimators.lognormal,
        cdf=lambda z, s: sp.ndtr(np.log(z) / s),
        sf=lambda z, s: sp.ndtr(-np.log(z) / s),
        ppf=lambda u, s: np.exp(s * sp.ndtri(u)),
        logpdf=lambda z, s: -((np.log(z) / s) ** 2) / 2 - np.log(z * s * np.sqrt(2 * np.pi)),
        draw=lambda rng, size, s: np.exp(s * rng.standard_normal(size)),
        support=_half_line,
        positive=True,
        to_normal=lambda z, s: np.log(z) / s,
    ),
    "expon": Family(
        "exponential",
        (),
        estimators.exponential,
        cdf=lambda z: -np.expm1(-z),
        sf=lambda z: np.exp(-z),
        ppf=lambda u: -np.log1p(-u),
        logpdf=lambda z: -z,
        reaches_ends=True,
        support=_half_line,
        positive=True,
    ),
    "gamma": Family(
        "gamma",
        ("a",),
        estimators.gamma,
        cdf=lambda z, a: sp.gammainc(a, z),
        sf=lambda z, a: sp.gammaincc(a, z),
        ppf=lambda u, a: sp.gammaincinv(a, u),
        logpdf=_gamma_logpdf,
        draw=lambda rng, size, a: rng.standard_gamma(a, size),
        straighten=(np.log, np.exp),
        support=_half_line,
        positive=True,
        only_a_start=lambda known: "scale" in known,
    ),
    "weibull_min": Family(
        "Weibull",
        ("c",),
        estimators.weibull,
        cdf=lambda z, c: -np.expm1(-(z**c)),
        sf=lambda z, c: np.exp(-(z**c)),
        ppf=lambda u, c: (-np.log1p(-u)) ** (1 / c),
        logpdf=_weibull_logpdf,
        support=_half_line,
        positive=True,
        only_a_start=lambda known: "scale" in known,
    ),
    "logistic": Family(
        "logistic",
        (),
        estimators.logistic_start,
        cdf=sp.expit,
        sf=lambda z: sp.expit(-z),
        ppf=sp.logit,
        logpdf=lambda z: -np.abs(z) - 2 * np.log1p(np.exp(-np.abs(z))),
        only_a_start=lambda known: True,
    ),
    "laplace": Family(
        "Laplace",
        (),
        estimators.laplace,
        cdf=_laplace_cdf,
        sf=lambda z: _laplace_cdf(-z),
        ppf=lambda u: np.copysign(np.log(2 * np.minimum(u, 1 - u)), u - 0.5),
        logpdf=lambda z: -np.abs(z) - np.log(2),
    ),
    "t": Family(
        "Student's t",
        ("df",),
        estimators.student_start,
        cdf=lambda z, df: sp.stdtr(df, z),
        sf=lambda z, df: sp.stdtr(df, -z),
        ppf=lambda u, df: sp.stdtrit(df, u),
        logpdf=_student_logpdf,
        draw=lambda rng, size, df: rng.standard_t(df, size),
        only_a_start=lambda known: True,
        ceilings={"df": 10_000},
        quick_ppf=False,
        straighten=(np.arcsinh, np.sinh),
    ),
    "uniform": Family(
        "uniform",
        (),
        estimators.uniform,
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
        estimators.poisson,
        sp.pdtr,
        sp.pdtrc,
        logpdf=lambda k, mu: sp.xlogy(k, mu) - mu - sp.gammaln(k + 1),
    ),
    "binom": _counts(
        "binomial",
        ("n", "p"),
        estimators.binomial,
        cdf=lambda k, n, p: np.where(k < n, sp.betainc(n - k, k + 1, 1 - p), 1.0),
        sf=lambda k, n, p: np.where(k < n, sp.betainc(k + 1, n - k, p), 0.0),
        logpdf=_binomial_logpmf,
        support=lambda n, p: (0, n),
        whole=("n",),
    ),
    "geom": _counts(
        "geometric",
        ("p",),
        estimators.geometric,
        cdf=lambda k, p: -np.expm1(k * np.log1p(-p)),
        sf=lambda k, p: np.exp(k * np.log1p(-p)),
        logpdf=lambda k, p: sp.xlog1py(k - 1, -p) + np.log(p),
        support=lambda p: (1, np.inf),
    ),
    "nbinom": _counts(
        "negative binomial",
        ("n", "p"),
        estimators.negative_binomial,
        cdf=lambda k, n, p: sp.betainc(n, k + 1, p),
        sf=lambda k, n, p: sp.betainc(k + 1, n, 1 - p),
        logpdf=lambda k, n, p: n * np.log(p) + sp.xlog1py(k, -p) - sp.betaln(n, k + 1) - np.log(n + k),
        ceilings={"n": estimators.MAX_SIZE},
    ),
}
