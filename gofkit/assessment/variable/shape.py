"""The broad shape of the normal scores: their moments, their extremes and their smoothed density."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from gofkit.assessment.variable.ranges import SHOWS_SHAPE, TO_STANDARD_ERRORS, Ranges, cell_around
from gofkit.core.calibration import LEVEL
from gofkit.core.findings import Finding, strongest_first
from gofkit.core.protocols import Statistic
from gofkit.core.residuals import Residuals
from gofkit.options import option

TAIL = 0.15  # The largest share of the values that may be called a tail: about that beyond one SD.
BANDWIDTH = 0.5  # In SDs. The kernel leaves under 1% of any pattern that repeats within one SD.
DENSITY_AT = np.linspace(-2.5, 2.5, 21, dtype=np.float32)

_broad = partial(Statistic, report_raw=True, thinnable=True, broad=True)


class Meaning(NamedTuple):
    """Of a moment that is too low, or too high."""

    kind: str
    words: str
    side: int  # the tail that shows it, or 0 for either
    sign: int  # 1 for an excess there, -1 for a shortage
    share: float  # the most of the values that its finding may point at


MEANINGS = {
    "spread": (
        Meaning("narrow", "less spread than the model", 0, -1, 0.5),
        Meaning("wide", "more spread than the model", 0, 1, 0.5),
    ),
    "location": (Meaning("shift", "shifted down", -1, 1, 0.5), Meaning("shift", "shifted up", 1, 1, 0.5)),
    "skewness": (
        Meaning("skew", "skewed to the left of the model", -1, 1, TAIL),
        Meaning("skew", "skewed to the right of the model", 1, 1, TAIL),
    ),
    "kurtosis": (
        Meaning("light_tails", "lighter tails than the model", 0, -1, TAIL),
        Meaning("heavy_tails", "heavier tails than the model", 0, 1, TAIL),
    ),
}


def explain_moment(name: str, fit: Ranges, pvalue: float, fewest: int = SHOWS_SHAPE) -> list[Finding]:
    """Nothing if no tail's count is a standard error off: far from the model, a moment says little."""
    deviation = fit.verdict.deviation(name)
    kind, words, side, sign, share = MEANINGS[name][int(deviation > 0)]
    tails = [(sign, fit.best_tail(each, sign, share, fewest)) for each in ([side] if side else [-1, 1])]
    if kind == "skew" and tails[0][1].z < 2:  # It may show better as the other tail's shortness.
        tails.append((-1, fit.best_tail(-side, -1, share)))
    clear = [tail for sign, tail in tails if sign * tail.z > 1]
    # Ties can swell a tail far past its share. The scan names such a heap better.
    clear = [tail for tail in clear if tail.observed <= 2 * share * fit.n or tail.excess_zeros]
    if not clear:
        return []
    step = ""
    if kind == "wide" and fit.distribution.title == "Poisson":
        x, counts = fit.sample.values, fit.sample.counts
        ratio = np.cov(x, fweights=counts, ddof=0) / np.average(x, weights=counts)
        words = f"overdispersion (the variance is {ratio:,.1f} times the mean)"
        step = f"try {option('dist', 'nbinom')}"
    return [fit.finding(max(clear, key=lambda tail: abs(tail.z)), pvalue, abs(deviation), kind, words, step)]


def outlying_ranks(fit: Ranges) -> dict[int, int]:
    """For each side that has any, the innermost rank whose score is too extreme."""
    pvalue = fit.verdict.to_explain().get(OUTLIER)
    if pvalue is None:
        return {}
    z = fit.residuals.z[0]
    flagged = fit.verdict.further_pvalues("outlier", np.abs(z), pvalue) <= LEVEL
    far = {side: fit.residuals.ranks.ranks[flagged & (side * z > 0)] for side in (-1, 1)}
    return {side: ranks[-1 if side < 0 else 0] for side, ranks in far.items() if len(ranks)}


def _long_tails(fit: Ranges, pvalue: float) -> list[Finding]:
    """For extreme values that were not set aside as outliers."""
    usual = np.median(fit.verdict.simulations_of("outlier"))
    evidence, findings = np.abs(fit.residuals.z).max() - usual + TO_STANDARD_ERRORS, []
    for side, rank in outlying_ranks(fit).items():
        words = f"a long {'lower' if side < 0 else 'upper'} tail"
        findings.append(fit.finding(fit.beyond(rank, side, 1), pvalue, evidence, "heavy_tails", words))
    return findings


def _density_error(r: Residuals) -> np.ndarray:
    """The Gaussian kernel density of the normal scores less its expectation, at each point of DENSITY_AT."""
    z, weights, variance = r.z.astype(np.float32), (r.weights / r.n).astype(np.float32), 1 + BANDWIDTH**2
    seen = np.column_stack([np.exp((z - at) ** 2 * (-0.5 / BANDWIDTH**2)) @ weights for at in DENSITY_AT])
    return seen / BANDWIDTH - np.exp(-(DENSITY_AT**2) / (2 * variance)) / np.sqrt(variance)


def _explain_density(fit: Ranges, pvalue: float) -> list[Finding]:
    """The clearer of the largest excess and the largest shortage, each a bandwidth to either side."""
    error, findings = _density_error(fit.residuals)[0], []
    for sign in (1, -1):
        scores = DENSITY_AT[np.argmax(sign * error)] + np.array([-BANDWIDTH, BANDWIDTH])
        ends = fit.distribution.ppf(special.ndtr(scores))
        if sign > 0:  # A range holds its lower end, and not its upper.
            ends = ends.clip(fit.sample.values[0], np.nextafter(fit.sample.values[-1], np.inf))
        below, above = cell_around(fit.grid, ends)
        shown = fit.counted(np.array([below[0], above[1]]), sign)
        findings.append(fit.finding(shown, pvalue, sign * shown.z))
    return strongest_first(findings)[:1]


def _moment(name: str, compute: Callable, **more: Any) -> Statistic:
    return _broad(name, compute, two_sided=True, explain=partial(explain_moment, name), **more)


def _log_kurtosis(r: Residuals) -> np.ndarray:
    return np.log(np.maximum(r.moments[3] / r.moments[1] ** 2, 1))  # Equal scores give 0 / 0.


def _exp(logarithm: np.ndarray, r: Residuals) -> np.ndarray:
    """Logarithms are ranked, so that both sides are about equally long."""
    return np.exp(logarithm)


def _density(r: Residuals) -> np.ndarray:
    return r.n * (_density_error(r) ** 2).mean(axis=1)


# A test with a weight of 2 is the only one that sees its departure from both sides.
LOCATION = _moment("location", lambda r: r.moments[0], weight=2)
OUTLIER = _broad("outlier", lambda r: np.maximum(-r.z[:, 0], r.z[:, -1]), explain=_long_tails)
STATISTICS = [
    LOCATION,
    _moment("spread", lambda r: np.log(r.moments[1]), weight=2, report=_exp),
    _moment("skewness", lambda r: r.moments[2] / r.moments[1] ** 1.5),
    _moment("kurtosis", _log_kurtosis, weight=2, report=_exp),
    OUTLIER,
    _broad("density", _density, weight=3, explain=_explain_density),
]
