"""Saying in plain words what departs in one variable, and where.

The battery decides whether there is a finding. This module only finds the range that shows it best.
"""

from dataclasses import dataclass, replace

import numpy as np

from gofkit.assessment.battery import LEVEL, Verdict
from gofkit.assessment.ranges import Range, between_ranks
from gofkit.assessment.result import Finding, seen_and_expected
from gofkit.models.model import Model
from gofkit.statistics import scan
from gofkit.statistics.scores import Scores

# For each test of shape, when it is low and when it is high: the kind, the words, and the tails that could
# show it, as (side, sign): side -1 is the lower tail, and sign 1 is too many values.
SHAPES = {
    "location": (("shift", "shifted down", [(-1, 1)]), ("shift", "shifted up", [(1, 1)])),
    "spread": (
        ("narrow", "less spread than the model", [(-1, -1), (1, -1)]),
        ("wide", "more spread than the model", [(-1, 1), (1, 1)]),
    ),
    "skewness": (
        ("skew", "skewed to the left of the model", [(-1, 1)]),
        ("skew", "skewed to the right of the model", [(1, 1)]),
    ),
    "kurtosis": (
        ("light_tails", "light tails (a flat or two-peaked shape)", [(-1, -1), (1, -1)]),
        ("heavy_tails", "heavy tails", [(-1, 1), (1, 1)]),
    ),
}
SPECIFIC = [*SHAPES, "outlier", "hump", "gap"]
MOST_OF_A_KIND = 3
FEW_OUTLIERS = 5
SMALL_GROUP = 0.15  # As a share of the values.
TO_STANDARD_ERRORS = 2  # Added to a maximum's excess over chance, to compare it with a single statistic's.
DISTORTED = 0.05  # Outliers that move the fitted probabilities this much would garble the other findings.


def find_departures(values: np.ndarray, model: Model, scores: Scores, verdict: Verdict) -> list[Finding]:
    everything = Departures(values, model, scores, verdict)
    tests = verdict.to_explain(SPECIFIC)
    if "location" in tests and _is_elsewhere(scores):
        return everything.describe({"location": min(tests.values())})
    findings = everything.describe(tests)
    outliers = [finding for finding in findings if finding.kind == "outlier"]
    if not 0 < sum(finding.observed for finding in outliers) <= min(FEW_OUTLIERS, len(values) // 10):
        return findings
    # A few wild values distort the fit and trip most tests. Keep only what still holds without them.
    rest = everything.without(outliers)
    if rest is None:
        return outliers
    first = min(finding.pvalue for finding in outliers)
    remaining = {
        name: max(p, first) for name, p in rest.verdict.to_explain(SPECIFIC).items() if name != "outlier"
    }
    if np.abs(rest.model.tails(scores.x[0])[0] - model.tails(scores.x[0])[0]).max() < DISTORTED:
        return outliers + replace(rest, values=values, model=model, scores=scores).describe(remaining)
    note = " (outliers set aside)"
    return outliers + [replace(finding, text=finding.text + note) for finding in rest.describe(remaining)]


def _is_elsewhere(scores: Scores) -> bool:
    """Whether the data lie so far from the model that their shape is moot."""
    mean, variance, *_ = scores.moments
    return bool(mean**2 > 4 * np.maximum(variance, 1))


def _without_repeats(findings: list[Finding]) -> list[Finding]:
    """Drop a hump or gap that only restates the tail behind a stronger finding of shape."""

    def restates(f: Finding, g: Finding) -> bool:
        same_values = f.low < g.high and g.low < f.high and f.observed == g.observed
        return same_values and f.kind in ("hump", "gap") and g.kind != "outlier" and g.evidence > f.evidence

    return [f for f in findings if not any(restates(f, g) and g.pvalue <= f.pvalue for g in findings)]


@dataclass(frozen=True)
class Departures:
    values: np.ndarray
    model: Model
    scores: Scores
    verdict: Verdict

    def describe(self, tests: dict[str | None, float]) -> list[Finding]:
        findings = []
        for name, pvalue in tests.items():
            if name in SHAPES:
                findings += self._shape(name, pvalue)
            elif name == "outlier":
                findings += self._outliers(pvalue)
            elif name:
                findings += self._intervals(name, pvalue)
        # The rejection's own p-value must stay with a finding, even if no shape could be shown.
        if tests and all(finding.pvalue > min(tests.values()) for finding in findings):
            best = max((*scan.strongest(self.scores, sign, 1)[0], sign) for sign in (1, -1))
            strongest = self._interval(*best, min(tests.values()))
            findings = [strongest, *(finding for finding in findings if finding.text != strongest.text)]
        groups = [self._group_beyond(gap) for gap in findings if gap.kind == "gap"]
        return _without_repeats([*filter(None, groups)][:1] + findings)

    def _group_beyond(self, gap: Finding) -> Finding | None:
        """Where a gap cuts off a small crowd that the model doesn't expect, the crowd is the news."""
        n, side = len(self.values), 1 if gap.low > self.values[len(self.values) // 2] else -1
        group = self._best_tail(side, 1)
        beyond = group.low > gap.low if side > 0 else group.high < gap.high
        needed = max(2.5, -0.7 * scan.surprise(np.array(gap.observed), np.array(gap.expected), n).item())
        crowded = max(scan.SMALLEST_HUMP, 2 * group.expected) <= group.observed <= SMALL_GROUP * n
        if beyond and crowded and group.surprise > needed:
            return group.finding("hump", gap.pvalue, gap.evidence + 1e-6, "a separate group, with ")
        return None

    def without(self, outliers: list[Finding]) -> "Departures | None":
        values = self.values
        for finding in outliers:
            values = values[(values < finding.low) | (values > finding.high)]
        ranks = self.model.ranks(len(values))
        with np.errstate(all="ignore"):
            scores = Scores(ranks.pick(values), ranks, self.model)
        if scores.failed.any():
            return None
        verdict = replace(self.verdict, observed=self.verdict.battery.score(scores)[0])
        return Departures(values, scores.model.single(), scores, verdict)

    def _shape(self, name: str, pvalue: float) -> list[Finding]:
        """Nothing if no tail bears the shape out: far from the model, a moment says little about shape."""
        deviation = self.verdict.deviation(name)
        kind, words, tails = SHAPES[name][int(deviation > 0)]
        sign = tails[0][1]
        shown = max((self._best_tail(*tail) for tail in tails), key=lambda tail: sign * tail.surprise)
        borne_out = sign * shown.surprise > 0
        return [shown.finding(kind, pvalue, abs(deviation), f"{words}, with ")] if borne_out else []

    def _best_tail(self, side: int, sign: int) -> Range:
        """The most surprising excess or shortage beyond one of the values in that half of the data."""
        n, ranks = len(self.values), self.scores.ranks.ranks
        half = np.flatnonzero(side * (ranks - (n + 1) / 2) >= 0)
        beyond = (ranks if side < 0 else n + 1 - ranks)[half] - (sign < 0)
        rank = ranks[
            half[np.argmax(sign * scan.surprise(beyond, n * self.scores.tails[side > 0][0, half], n))]
        ]
        first, last = (0, rank) if side < 0 else (rank, n + 1)
        return between_ranks(self.values, self.model, first, last, sign, tail=True)

    def _outliers(self, pvalue: float) -> list[Finding]:
        z, ranks, n = self.scores.z[0], self.scores.ranks.ranks, len(self.values)
        pvalues = self.verdict.further_pvalues("outlier", np.abs(z), pvalue)
        findings = []
        for side, word in ((-1, "below"), (1, "above")):
            flagged = (pvalues <= LEVEL) & (side * z > 0)
            if not flagged.any():
                continue
            rank = ranks[flagged][-1 if side < 0 else 0]
            inner = self.values[rank - 1]
            far = self.values[side * (self.values - inner) >= 0]
            start, end = self.model.grid.cell(inner) if self.model.grid else (inner, inner)
            expected = n * self.model.tails(end if side < 0 else start)[side > 0].item()
            named = ", ".join(f"{value:.10g}" for value in far[::-side][:3].round(self._decimals))
            count = "an outlier" if len(far) == 1 else f"{len(far):,} outliers"
            text = f"{count} far {word} the rest, at {named}{', …' * (len(far) > 3)}: "
            text += seen_and_expected(len(far), expected)
            evidence = (
                np.abs(z[flagged]).max() - np.median(self.verdict.simulated("outlier")) + TO_STANDARD_ERRORS
            )
            findings.append(
                Finding(
                    "outlier", far[0], far[-1], len(far), expected, pvalues[flagged].min(), text, evidence
                )
            )
        return findings

    @property
    def _decimals(self) -> int:
        quartiles = self.model.ppf(np.array([0.25, 0.75]))
        return 3 - int(np.floor(np.log10(self.model.grid.step if self.model.grid else np.ptp(quartiles))))

    def _intervals(self, name: str, pvalue: float) -> list[Finding]:
        sign = 1 if name == "hump" else -1
        found = scan.strongest(self.scores, sign, MOST_OF_A_KIND)
        pvalues = self.verdict.further_pvalues(name, np.array([value for value, _, _ in found]), pvalue)
        findings = [
            self._interval(*one, sign, p) for one, p in zip(found, pvalues, strict=True) if p <= LEVEL
        ]
        return [
            f for i, f in enumerate(findings) if all(f.low >= g.high or f.high <= g.low for g in findings[:i])
        ]

    def _interval(self, evidence: float, first: int, last: int, sign: int, pvalue: float) -> Finding:
        inside = first > 0 and last <= len(self.values)
        thin_tail = sign < 0 and not inside and bool(np.isinf(self.model.support()[int(first > 0)]))
        shown = between_ranks(self.values, self.model, first, last, sign, tail=thin_tail)
        if sign < 0 and inside:  # An empty stretch says more than the sparse one around it.
            rank = first + int(np.diff(self.values[first - 1 : last]).argmax())
            empty = between_ranks(self.values, self.model, rank, rank + 1, sign, tail=False)
            shown = empty if empty.surprise <= 0.75 * shown.surprise else shown
        kind = "light_tails" if thin_tail else "hump" if sign > 0 else "gap"
        return shown.finding(kind, pvalue, evidence + TO_STANDARD_ERRORS)
