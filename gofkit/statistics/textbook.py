"""The p-values that R prints. They ignore rounding, and some ignore the fit, so they decide nothing."""

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy import special

from gofkit.models.families import FAMILIES
from gofkit.statistics.classical import pearson_cells
from gofkit.statistics.scores import Scores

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


def shapiro_wilk(w: float, s: Scores) -> float:
    """Royston's (1992) normal approximation, which stops at n = 5,000."""
    if not _fitted_normal(s) or s.n > 5000:
        return np.nan
    y = np.log(max(1 - w, 1e-300))
    if s.n <= 11:
        y = -np.log(max(0.459 * s.n - 2.273 - y, 1e-300))
        mean = polyval(s.n, (0.544, -0.39978, 0.025054, -6.714e-4))
        log_sd = polyval(s.n, (1.3822, -0.77857, 0.062767, -0.0020322))
    else:
        mean = polyval(np.log(s.n), (-1.5861, -0.31082, -0.083751, 0.0038915))
        log_sd = polyval(np.log(s.n), (-0.4803, -0.082676, 0.0030302))
    return special.ndtr((mean - y) / np.exp(log_sd))


def anderson_darling(a: float, s: Scores) -> float:
    return _stephens(a * (1 + 0.75 / s.n + 2.25 / s.n**2), ANDERSON_DARLING, s)


def cramer_von_mises(w: float, s: Scores) -> float:
    return _stephens(w * (1 + 0.5 / s.n), CRAMER_VON_MISES, s)


def kolmogorov_smirnov(d: float, s: Scores) -> float:
    """As if the parameters were known: exact below 100 untied values, and asymptotic otherwise."""
    if s.n < 100 and (np.diff(s.x) > 0).all():
        from scipy.stats import kstwo

        return kstwo.sf(d, s.n)
    return special.kolmogorov(d * np.sqrt(s.n))


def pearson(p: float, s: Scores) -> float:
    return special.chdtrc(pearson_cells(s.n) - 1 - len(s.model.free), p)


def categories(statistic: float, batch: tuple[np.ndarray, np.ndarray]) -> float:
    return special.chdtrc(len(batch[1]) - 1, statistic)


def _fitted_normal(s: Scores) -> bool:
    return s.model.family is FAMILIES["norm"] and not s.model.known


def _stephens(modified: float, pieces: dict[float, tuple], s: Scores) -> float:
    if not _fitted_normal(s):
        return np.nan
    piece = int(np.searchsorted(list(pieces), modified, "right"))
    value = np.exp(polyval(modified, list(pieces.values())[piece]))
    return 1 - value if piece < 2 else value
