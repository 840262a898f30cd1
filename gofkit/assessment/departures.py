"""Putting one variable's findings together.

The battery decides whether there is a finding, and each statistic explains its own. This module weighs them
against each other, so that one cause is told once.
"""

from dataclasses import replace

import numpy as np

from gofkit.assessment.accounts import with_best_account
from gofkit.core.bootstrap import score
from gofkit.core.protocols import Finding, Statistic
from gofkit.core.ranks import Ranks
from gofkit.core.residuals import Residuals
from gofkit.core.verdict import Verdict, explain
from gofkit.samples import Variable
from gofkit.sampling.blur import Blur
from gofkit.sampling.grids import Grid
from gofkit.sampling.independence import finest_detail
from gofkit.sampling.recording import Precision
from gofkit.sampling.variable import FittedVariable, needs_order
from gofkit.statistics import scan
from gofkit.statistics.case import Case
from gofkit.statistics.outliers import OUTLIER
from gofkit.statistics.shape import LOCATION

FEW_OUTLIERS = 5
DISTORTED = 0.05  # Outliers that move the fitted probabilities this much would garble the other findings.


def find_departures(fitted: FittedVariable, ranks: Ranks, verdict: Verdict) -> list[Finding]:
    tests = verdict.to_explain()
    if not tests and not verdict.rejects:
        return []
    case = _case(fitted, ranks, verdict)
    if LOCATION in tests and _is_elsewhere(case.residuals):
        return describe(case, {LOCATION: min(tests.values())})
    findings = _apart_from_outliers(describe(case, tests), case, fitted)
    if fitted.precision.blur and not case.heaps:
        findings = _beyond_the_ties(findings, fitted.precision.blur)
    return with_best_account(case, findings)


def _apart_from_outliers(findings: list[Finding], case: Case, fitted: FittedVariable) -> list[Finding]:
    """A few wild values distort the fit and trip most tests. Keep only what still holds without them."""
    outliers = [finding for finding in findings if finding.kind == "outlier"]
    if not 0 < sum(finding.observed for finding in outliers) <= min(FEW_OUTLIERS, fitted.sample.n // 10):
        return findings
    rest = _without(outliers, fitted, case.verdict)
    if rest is None:
        return outliers
    first = min(finding.pvalue for finding in outliers)
    remaining = {s: max(p, first) for s, p in rest.verdict.to_explain().items() if s is not OUTLIER}
    if not remaining:
        return outliers
    x = case.residuals.y.values[0]
    if np.abs(rest.distribution.tails(x)[0] - case.distribution.tails(x)[0]).max() < DISTORTED:
        return outliers + describe(replace(case, verdict=rest.verdict), remaining)
    note = " (outliers set aside)"
    return outliers + [replace(finding, text=finding.text + note) for finding in describe(rest, remaining)]


def _beyond_the_ties(findings: list[Finding], blur: Blur) -> list[Finding]:
    """Beside a gap, the smoothing leaves ties in a heap. A true heap stands far above its neighbours."""

    def is_only_ties(finding: Finding) -> bool:
        first, stop = np.searchsorted(blur.ties.points, [finding.low, finding.high])
        return finding.kind == "hump" and stop == first + 1 and not blur.stands_out(first)

    kept = [finding for finding in findings if not is_only_ties(finding)] or findings
    # The rejection's own p-value stays with the strongest finding.
    first = min(kept, key=Finding.order)
    least = min(finding.pvalue for finding in findings)
    return [replace(finding, pvalue=least) if finding is first else finding for finding in kept]


def describe(case: Case, tests: dict[Statistic, float]) -> list[Finding]:
    """The findings of these tests, which are none if only tests with no explanation reject."""
    findings, pvalue = explain(case, tests), min(tests.values(), default=case.verdict.pvalue)
    # The rejection's own p-value must stay with a finding, even if no shape could be shown.
    if all(finding.pvalue > pvalue for finding in findings):
        best = max((*scan.strongest(case.residuals, sign, 1)[0], sign) for sign in (1, -1))
        strongest = scan.interval_finding(case, *best, pvalue)
        findings = [strongest, *(finding for finding in findings if finding.text != strongest.text)]
    return _without_repeats(findings)


def completed(fitted: FittedVariable, residuals: Residuals) -> Variable:
    """The sample, with censored values shared out over their intervals as the model would have them."""
    if not fitted.censoring:
        return fitted.sample
    u, grid = residuals.u[0], fitted.precision.grid
    # So far out, a probability no longer tells its value.
    x = np.where(
        np.minimum(u, 1 - u) < 1e-9, fitted.sample.values, fitted.distribution.ppf(u.clip(1e-9, 1 - 1e-9))
    )
    return replace(fitted.sample, values=np.sort(grid.snap(x) if grid else x), bounds=None)


def _case(fitted: FittedVariable, ranks: Ranks, verdict: Verdict) -> Case:
    if fitted.hides_detail(ranks):
        ranks = Ranks.among(
            ranks.n, np.r_[ranks.ranks, finest_detail(fitted.distribution, fitted.sample.values)[1]]
        )
    grid, heaps = fitted.precision.grid, None if fitted.censoring else _heaps(fitted.precision)
    counted = replace(fitted, precision=Precision(heaps)) if heaps else fitted
    residuals = Residuals(fitted.distribution, counted.observe(ranks))
    return Case(completed(fitted, residuals), fitted.distribution, grid, residuals, verdict, heaps)


def _heaps(precision: Precision) -> Grid | None:
    """Where the recording heaped the values, only counts over whole heaps mean anything. These are theirs."""
    grid, blur = precision.grid, precision.blur
    if not (grid and blur and blur.heaps):
        return None
    # A value half way between two heaps goes with the upper one.
    return replace(blur.heaps, origin=0.0 if round(blur.heaps.step / grid.step) % 2 else -grid.step / 2)


def _without(outliers: list[Finding], fitted: FittedVariable, verdict: Verdict) -> Case | None:
    values, kept = fitted.sample.values, np.ones(len(fitted.sample.values), dtype=bool)
    for finding in outliers:
        kept &= (values < finding.low) | (values > finding.high)
    rest = replace(fitted, sample=fitted.sample.only(kept))
    ranks = rest.ranks(verdict.statistics)
    with np.errstate(all="ignore"):
        y = rest.observe(ranks, remember_order=needs_order(verdict.statistics))
        fit = rest.model.fit(y)
        observed = score(verdict.statistics, Residuals(fit, y))[0] if fit.ok.all() else np.array([np.nan])
    if np.isnan(observed).any():
        return None
    return _case(replace(rest, distribution=fit.single()), ranks, replace(verdict, observed=observed))


def _is_elsewhere(residuals: Residuals) -> bool:
    """Whether the data lie so far from the model that their shape is moot."""
    mean, variance, *_ = residuals.moments
    return bool(mean**2 > 4 * np.maximum(variance, 1))


def _without_repeats(findings: list[Finding]) -> list[Finding]:
    """Drop a hump or gap that only restates the tail behind a stronger finding of shape."""

    def restates(f: Finding, g: Finding) -> bool:
        same_values = f.low < g.high and g.low < f.high and f.observed == g.observed
        return same_values and f.kind in ("hump", "gap") and g.kind != "outlier" and g.evidence > f.evidence

    return [f for f in findings if not any(restates(f, g) and g.pvalue <= f.pvalue for g in findings)]
