"""The classical statistics of one variable, and the p-values that R prints for them.

Those p-values ignore rounding, and some ignore the fit, so they decide nothing.
"""

from functools import lru_cache, partial

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy import special

from gofkit.core.counts import chi_squared, pearson_cells
from gofkit.core.protocols import Statistic
from gofkit.core.ranks import Ranks
from gofkit.core.residuals import TINY, Residuals

# Royston (1992): corrections, in powers of 1/sqrt(n), to the two outermost Shapiro-Wilk coefficients.
OUTERMOST = (
    (0, 0.221157, -0.147981, -2.071190, 4.434685, -2.706056),
    (0, 0.042981, -0.293762, -1.752461, 5.682633, -3.582633),
)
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


def shapiro_wilk_shortfall(r: Residuals) -> np.ndarray:
    """1 - W."""
    # The one pass over a huge sample must not stay in memory.
    coefficients = _coefficients if len(r.weights) < 100_000 else _coefficients.__wrapped__
    return 1 - np.einsum("ij,j->i", r.z, coefficients(r.ranks)) ** 2 / (r.n * r.moments[1])


@lru_cache(maxsize=4)
def _coefficients(ranks: Ranks) -> np.ndarray:
    """Shapiro and Wilk's, times the ranks' weights."""
    n, weights = ranks.n, ranks.weights
    a = special.ndtri((ranks.ranks - 0.375) / (n + 0.25))
    a /= np.sqrt(weights @ a**2)
    ends = 2 if n > 5 else 1
    outer = -a[:ends] + [polyval(n**-0.5, coefficients) for coefficients in OUTERMOST[:ends]]
    a *= np.sqrt((1 - 2 * outer @ outer) / (1 - 2 * a[:ends] @ a[:ends]))
    a[:ends], a[-ends:] = -outer, outer[::-1]
    a -= weights @ a / n
    return a * weights / np.sqrt(weights @ a**2)


def anderson_darling(r: Residuals) -> np.ndarray:
    below = (2 * r.ranks.ranks - 1) / r.n
    lower, upper = (np.log(np.maximum(tail, TINY)) for tail in r.tails)
    return -r.n - lower @ (below * r.weights) - upper @ ((2 - below) * r.weights)


def cramer_von_mises(r: Residuals) -> np.ndarray:
    return 1 / (12 * r.n) + (r.u - (r.ranks.ranks - 0.5) / r.n) ** 2 @ r.weights


def kolmogorov_smirnov(r: Residuals) -> np.ndarray:
    return np.abs(r.u - (r.ranks.ranks - 0.5) / r.n).max(axis=1) + 0.5 / r.n


def pearson(r: Residuals) -> np.ndarray:
    """On Moore's equiprobable cells."""
    cells = pearson_cells(r.n)
    # Laid end to end, the whole batch is one rising curve of rank against probability.
    offsets = 2.0 * np.arange(len(r.u))[:, None]
    curve = np.pad(np.nan_to_num(r.u), ((0, 0), (1, 1)), constant_values=(-0.1, 1.1)) + offsets
    edges = np.arange(1, cells) / cells - 1e-12 + offsets
    below = np.interp(edges, curve.ravel(), np.tile(r.ranks.padded, len(curve))) // 1
    return chi_squared(np.diff(below, prepend=0, append=r.n), np.array(r.n / cells))


def _royston(w: float, r: Residuals) -> float:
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


def _kolmogorov(d: float, r: Residuals) -> float:
    """As if the parameters were known: exact below 100 untied values, and asymptotic otherwise."""
    if r.n < 100 and (np.diff(r.y.values) > 0).all():
        from scipy.stats import kstwo

        return kstwo.sf(d, r.n)
    return special.kolmogorov(d * np.sqrt(r.n))


def _chi_squared(p: float, r: Residuals) -> float:
    """Counts spread over equiprobable cells are too smooth for this test, so they get none."""
    return np.nan if r.fit.discrete else special.chdtrc(pearson_cells(r.n) - 1 - len(r.fit.free), p)


def _fitted_normal(r: Residuals) -> bool:
    return r.fit.title == "normal" and len(r.fit.free) == 2


def _stephens(modified: float, pieces: dict[float, tuple], r: Residuals) -> float:
    if not _fitted_normal(r):
        return np.nan
    piece = int(np.searchsorted(list(pieces), modified, "right"))
    value = np.exp(polyval(modified, list(pieces.values())[piece]))
    return 1 - value if piece < 2 else value


_classical = partial(Statistic, report_raw=True, thinnable=True)

STATISTICS = [
    _classical(
        "shapiro_wilk",
        shapiro_wilk_shortfall,
        weight=3,  # It is the best single test against smooth departures, which are the usual ones.
        report=lambda shortfall, r: 1 - shortfall,
        textbook=_royston,
        title="Shapiro-Wilk",
    ),
    _classical("pearson", pearson, textbook=_chi_squared, title="Pearson"),
    _classical("kolmogorov_smirnov", kolmogorov_smirnov, textbook=_kolmogorov, title="Kolmogorov-Smirnov"),
    _classical(
        "anderson_darling",
        anderson_darling,
        textbook=lambda a, r: _stephens(a * (1 + 0.75 / r.n + 2.25 / r.n**2), ANDERSON_DARLING, r),
        title="Anderson-Darling",
    ),
    _classical(
        "cramer_von_mises",
        cramer_von_mises,
        textbook=lambda w, r: _stephens(w * (1 + 0.5 / r.n), CRAMER_VON_MISES, r),
        title="Cramér-von Mises",
    ),
]
