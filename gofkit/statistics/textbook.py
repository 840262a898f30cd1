"""The p-values that R prints. They ignore rounding, and some ignore the fit, so they decide nothing."""

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy import special

from gofkit.core.residuals import Residuals
from gofkit.statistics.classical import pearson_cells

# Stephens (1986), for a fitted normal: below each limit, a polynomial in the modified statistic.
ANDERSON_DARLING = {
    0.2: (-13.436, 101.14, -223.73),
    0.34: (-8.318, 42.796, -59.938),
    0.6: (0.9177, -4.279, -1.38),
    10: (1.2937, -5.709, 0.0186),
    np.inf: (np.log(3.7e-24),),
}
CRAMER_VON_MISES = {
    0.0275: (-13.953, 775.5, -12542.61),
    0.051: (-5.903, 179.546, -1515.29),
    0.092: (0.886, -31.62, 10.897),
    1.1: (1.111, -34.242, 12.832),
    np.inf: (np.log(7.37e-10),),
}


def shapiro_wilk(w: float, r: Residuals) -> float:
    """Royston's (1992) normal approximation, which stops at n = 5,000.

    SciPy has it too, but importing `scipy.stats` would double the wait for a first verdict.
    """
    if not _fitted_normal(r) or r.n > 5000:
        return np.nan
    y = np.log(max(1 - w, 1e-300))
    if r.n <= 11:
        y = -np.log(max(0.459 * r.n - 2.273 - y, 1e-300))
        mean = polyval(r.n, (0.544, -0.39978, 0.025054, -6.714e-4))
        log_sd = polyval(r.n, (1.3822, -0.77857, 0.062767, -0.0020322))
    else:
        mean = polyval(np.log(r.n), (-1.5861, -0.31082, -0.083751, 0.0038915))
        log_sd = polyval(np.log(r.n), (-0.4803, -0.082676, 0.0030302))
    return special.ndtr((mean - y) / np.exp(log_sd))


def anderson_darling(a: float, r: Residuals) -> float:
    return _stephens(a * (1 + 0.75 / r.n + 2.25 / r.n**2), ANDERSON_DARLING, r)


def cramer_von_mises(w: float, r: Residuals) -> float:
    return _stephens(w * (1 + 0.5 / r.n), CRAMER_VON_MISES, r)


def kolmogorov_smirnov(d: float, r: Residuals) -> float:
    """As if the parameters were known: exact below 100 untied values, and asymptotic otherwise."""
    if r.n < 100 and (np.diff(r.y.values) > 0).all():
        from scipy.stats import kstwo

        return kstwo.sf(d, r.n)
    return special.kolmogorov(d * np.sqrt(r.n))


def pearson(p: float, r: Residuals) -> float:
    """Counts spread over equiprobable cells are too smooth for this law, so they get none."""
    return np.nan if r.fit.discrete else special.chdtrc(pearson_cells(r.n) - 1 - len(r.fit.free), p)


def _fitted_normal(r: Residuals) -> bool:
    return r.fit.title == "normal" and len(r.fit.free) == 2


def _stephens(modified: float, pieces: dict[float, tuple], r: Residuals) -> float:
    if not _fitted_normal(r):
        return np.nan
    piece = int(np.searchsorted(list(pieces), modified, "right"))
    value = np.exp(polyval(modified, list(pieces.values())[piece]))
    return 1 - value if piece < 2 else value
