"""The broad shape of the normal scores: their moments, their extremes and their smoothed density."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from gofkit.assessment.variable.ranges import TO_STANDARD_ERRORS, Range, Ranges
from gofkit.core.calibration import LEVEL
from gofkit.core.findings import Finding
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
    sides: tuple[int, ...]  # the tails that could show it: -1 for the lower, 1 for the upper
    sign: int  # 1 for an excess there, -1 for a shortage


def _moment(
    name: str, compute: Callable, low: Meaning, high: Meaning, share: float, **more: Any
) -> Statistic:
    """Its findings point at no more than a `share` of the values."""

    def explain(fit: Ranges, pvalue: float) -> list[Finding]:
        """Nothing if no tail's count is a standard error off: far from the model, a moment says little."""
        deviation = fit.verdict.deviation(name)
        kind, words, sides, sign = high if deviation > 0 else low

        def evidence(side: int, sign: int) -> tuple[float, Range]:
            tail = fit.best_tail(side, sign, share)
            return sign * tail.z, tail

        tails = [evidence(side, sign) for side in sides]
        if kind == "skew" and tails[0][0] < 2:  # It may show better as the other tail's shortness.
            tails.append(evidence(-sides[0], -1))
        # Ties can swell a tail far past its share. The scan names such a heap better.
        tails = [(z, t) for z, t in tails if z > 1 and (t.observed <= 2 * share * fit.n or t.only_zeros)]
        if not tails:
            return []
        shown, lead, step = max(tails, key=lambda each: each[0])[1], f"{words}, with ", ""
        if kind == "wide" and fit.distribution.title == "Poisson":
            mean = np.average(fit.sample.values, weights=fit.sample.counts)
            ratio = np.average((fit.sample.values - mean) ** 2, weights=fit.sample.counts) / mean
            lead, step = (
                f"overdispersion (the variance is {ratio:,.1f} times the mean), with ",
                f"try {option('dist', 'nbinom')}",
            )
        return [fit.finding(shown, kind, pvalue, abs(deviation), lead, step)]

    return _broad(name, compute, two_sided=True, explain=explain, **more)


def outlying_ranks(fit: Ranges) -> dict[int, int]:
    """For each side that has any, the innermost rank whose score is too extreme."""
    z, ranks = fit.residuals.z[0], fit.residuals.ranks.ranks
    if (pvalue := fit.verdict.to_explain().get(OUTLIER)) is None:
        return {}
    flagged = fit.verdict.further_pvalues("outlier", np.abs(z), pvalue) <= LEVEL
    return {
        side: far[-1 if side < 0 else 0] for side in (-1, 1) if len(far := ranks[flagged & (side * z > 0)])
    }


def _long_tails(fit: Ranges, pvalue: float) -> list[Finding]:
    """For extreme values that were not set aside as outliers."""
    excess = np.abs(fit.residuals.z).max() - np.median(fit.verdict.simulations_of("outlier"))
    findings = []
    for side, rank in outlying_ranks(fit).items():
        tail = fit.beyond(rank, side, 1)
        lead = f"a long {'lower' if side < 0 else 'upper'} tail, with "
        findings.append(fit.finding(tail, "heavy_tails", pvalue, excess + TO_STANDARD_ERRORS, lead))
    return findings


def _density_error(r: Residuals) -> np.ndarray:
    """The Gaussian kernel density of the normal scores less its expectation, at each point of DENSITY_AT."""
    z, weights, variance = r.z.astype(np.float32), (r.weights / r.n).astype(np.float32), 1 + BANDWIDTH**2
    seen = np.column_stack([np.exp((z - at) ** 2 * (-0.5 / BANDWIDTH**2)) @ weights for at in DENSITY_AT])
    return seen / BANDWIDTH - np.exp(-(DENSITY_AT**2) / (2 * variance)) / np.sqrt(variance)


def _explain_density(fit: Ranges, pvalue: float) -> list[Finding]:
    """The clearer of the largest excess and the largest shortage, each a bandwidth to either side."""
    error, grid, ranges = _density_error(fit.residuals)[0], fit.fitted.precision.grid, []
    for sign in (1, -1):
        ends = fit.distribution.ppf(
            special.ndtr(DENSITY_AT[np.argmax(sign * error)] + np.array([-1, 1]) * BANDWIDTH)
        )
        ends = ends.clip(*fit.sample.values[[0, -1]]) if sign > 0 else ends
        shown = fit.counted(np.diag(grid.cell(grid.snap(ends))) if grid else ends, sign)
        ranges.append((sign * shown.z, shown))
    z, shown = max(ranges, key=lambda each: each[0])
    return [fit.finding(shown, "", pvalue, z)]


def _exp(logarithm: np.ndarray, r: Residuals) -> np.ndarray:
    """Logarithms are ranked, so that both sides are about equally long."""
    return np.exp(logarithm)


# A test with a weight of 2 is the only one that sees its departure from both sides.
LOCATION = _moment(
    "location",
    lambda r: r.moments[0],
    Meaning("shift", "shifted down", (-1,), 1),
    Meaning("shift", "shifted up", (1,), 1),
    0.5,
    weight=2,
)
OUTLIER = _broad("outlier", lambda r: np.maximum(-r.z[:, 0], r.z[:, -1]), explain=_long_tails)
STATISTICS = [
    LOCATION,
    _moment(
        "spread",
        lambda r: np.log(r.moments[1]),
        Meaning("narrow", "less spread than the model", (-1, 1), -1),
        Meaning("wide", "more spread than the model", (-1, 1), 1),
        0.5,
        weight=2,
        report=_exp,
    ),
    _moment(
        "skewness",
        lambda r: r.moments[2] / r.moments[1] ** 1.5,
        Meaning("skew", "skewed to the left of the model", (-1,), 1),
        Meaning("skew", "skewed to the right of the model", (1,), 1),
        TAIL,
    ),
    _moment(
        "kurtosis",
        lambda r: np.log(np.maximum(r.moments[3] / r.moments[1] ** 2, 1)),  # Equal scores give 0 / 0.
        Meaning("light_tails", "lighter tails than the model", (-1, 1), -1),
        Meaning("heavy_tails", "heavier tails than the model", (-1, 1), 1),
        TAIL,
        weight=2,
        report=_exp,
    ),
    OUTLIER,
    _broad(
        "density", lambda r: r.n * (_density_error(r) ** 2).mean(axis=1), weight=3, explain=_explain_density
    ),
]
