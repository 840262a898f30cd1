"""The most extreme normal score, and the values that it names."""

import numpy as np

from gofkit.core.calibration import LEVEL
from gofkit.core.protocols import Finding, Statistic
from gofkit.statistics.case import TO_STANDARD_ERRORS, Case, own_digits, seen_and_expected

NAMED = 3


def _explain(case: Case, pvalue: float) -> list[Finding]:
    sample, distribution, grid = case.sample, case.distribution, case.grid
    z, ranks = case.residuals.z[0], case.residuals.ranks.ranks
    pvalues = case.verdict.further_pvalues("outlier", np.abs(z), pvalue)
    first, median, third = distribution.ppf(np.array([0.25, 0.5, 0.75]))
    unit = (grid and float(grid.width(median))) or third - first or 1
    decimals = 3 - int(np.floor(np.log10(unit)))
    findings = []
    for side, word in ((-1, "below"), (1, "above")):
        flagged = (pvalues <= LEVEL) & (side * z > 0)
        if not flagged.any():
            continue
        inner = sample.at(ranks[flagged][-1 if side < 0 else 0])
        far = sample.only(side * (sample.values - inner) >= 0)
        start, end = grid.cell(inner) if grid else (inner, inner)
        expected = sample.n * distribution.tails(end if side < 0 else start)[side > 0].item()
        distinct = np.unique(far.values)[::-side]
        shown = [own_digits(x) or f"{x.round(decimals):.15g}" for x in case.as_written(distinct[:NAMED])]
        named = ", ".join(shown) + ", …" * (len(distinct) > NAMED)
        count = "an outlier" if far.n == 1 else f"{far.n:,} outliers"
        kind, what = "outlier", f"{count} far {word} the rest, at {named}"
        if named == "0" and far.n > NAMED:
            kind, what = "hump", "excess zeros, with too many values at 0"
        text = f"{what}: {seen_and_expected(far.n, expected)}"
        beyond_chance = np.abs(z[flagged]).max() - np.median(case.verdict.simulations_of("outlier"))
        low, high, p = far.values[0], far.values[-1], pvalues[flagged].min()
        findings.append(
            Finding(kind, low, high, far.n, expected, p, text, beyond_chance + TO_STANDARD_ERRORS)
        )
    return findings


OUTLIER = Statistic(
    "outlier", lambda r: np.maximum(-r.z[:, 0], r.z[:, -1]), explain=_explain, report_raw=True, thinnable=True
)
