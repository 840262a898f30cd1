"""Saying in plain words what departs in one variable, and where.

The battery decides whether there is a finding. This module only finds the range that shows it best.
"""

from dataclasses import dataclass, replace

import numpy as np

from gofkit.assessment.battery import LEVEL, Verdict
from gofkit.assessment.result import Finding, seen_and_expected
from gofkit.models.model import Model
from gofkit.rounding import format_values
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
        ("light_tails", "light tails", [(-1, -1), (1, -1)]),
        ("heavy_tails", "heavy tails", [(-1, 1), (1, 1)]),
    ),
}
SPECIFIC = [*SHAPES, "outlier", "hump", "gap"]
MOST_OF_A_KIND = 3
FEW_OUTLIERS = 5
DISTORTED = 0.05  # Outliers that move the fitted probabilities this much would garble the other findings.


def find_departures(values: np.ndarray, model: Model, scores: Scores, verdict: Verdict) -> list[Finding]:
    everything = Departures(values, model, scores, verdict)
    findings = everything.describe(verdict.to_explain(SPECIFIC))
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
                findings.append(self._shape(name, pvalue))
            elif name == "outlier":
                findings += self._outliers(pvalue)
            elif name:
                findings += self._intervals(name, pvalue)
            else:
                best = max((*scan.strongest(self.scores, sign, 1)[0], sign) for sign in (1, -1))
                findings.append(self._interval(*best, pvalue))
        return findings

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

    def _shape(self, name: str, pvalue: float) -> Finding:
        deviation = self.verdict.deviation(name)
        kind, words, tails = SHAPES[name][int(deviation > 0)]
        _, side, sign, low, high = max(self._best_tail(side, sign) for side, sign in tails)
        observed, expected = self._count(low, high)
        bound = format_values(np.array([low, high]), self.model.grid)[int(side < 0)]
        where = f"too {'many' if sign > 0 else 'few'} values {'above' if side > 0 else 'below'} {bound}"
        text = f"{words}, with {where}: {seen_and_expected(observed, expected)}"
        return Finding(kind, low, high, observed, expected, pvalue, text, abs(deviation))

    def _best_tail(self, side: int, sign: int) -> tuple[float, int, int, float, float]:
        """The most surprising excess or shortage beyond one of the values in that half of the data."""
        n, ranks = len(self.values), self.scores.ranks.ranks
        half = np.flatnonzero(side * (ranks - (n + 1) / 2) >= 0)
        beyond = (ranks if side < 0 else n + 1 - ranks)[half] - (sign < 0)
        surprise = sign * scan.surprise(beyond, n * self.scores.tails[side > 0][0, half], n)
        rank = ranks[half[surprise.argmax()]]
        return surprise.max(), side, sign, *self._range(*((0, rank) if side < 0 else (rank, n + 1)), sign)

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
            evidence = np.abs(z[flagged]).max() - np.median(self.verdict.simulated("outlier")) + 2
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
        low, high = self._range(first, last, sign)
        observed, expected = self._count(low, high)
        start, end = format_values(np.array([low, high]), self.model.grid)
        kind, where = "hump" if sign > 0 else "gap", f"between {start} and {end}"
        if grid := self.model.grid:
            start, end = format_values(grid.snap(np.array([low + grid.step / 2, high - grid.step / 2])), grid)
            where = f"at {start}" if start == end else f"from {start} to {end}"
        elif (
            sign > 0
            and 0 < first
            and last <= len(self.values)
            and self.values[first - 1] == self.values[last - 1]
        ):
            where = f"at {self.values[first - 1]:.10g}"
        for side, at_end in enumerate((first == 0, last > len(self.values))):
            if at_end and sign < 0 and np.isinf(self.model.support()[side]):
                bounds = format_values(np.array([low, high]), grid)
                kind, where = "light_tails", f"above {bounds[0]}" if side else f"below {bounds[1]}"
        text = f"too {'many' if sign > 0 else 'few'} values {where}: {seen_and_expected(observed, expected)}"
        return Finding(kind, low, high, observed, expected, float(pvalue), text, evidence + 2)

    def _range(self, first: int, last: int, sign: int) -> tuple[float, float]:
        """From one rank to another in the data's units: with them for an excess, without for a shortage."""
        x, n, grid = self.values, len(self.values), self.model.grid
        reach = self.model.ppf(np.array([1e-3 / n, 1 - 1e-3 / n]))
        ends = np.array([min(reach[0], x[0]), max(reach[1], x[-1])]) if sign < 0 else x[[0, -1]]
        inner = np.array([first > 0, last <= n])
        ends[inner] = x[np.array([first, last])[inner] - 1]
        if not grid:
            nudge = np.maximum(1e-9 * np.ptp(ends), np.spacing(np.abs(ends))) * np.where(inner, sign, 1)
            return ends[0] - nudge[0], ends[1] + nudge[1]
        below, above = grid.cell(grid.snap(ends))
        start, stop = np.searchsorted(x, ends), np.searchsorted(x, ends, "right")
        # A cell belongs to the range if most of its values do.
        middle = (start + 1 + stop) / 2
        low = above[0] if inner[0] and first - sign / 4 > middle[0] else below[0]
        high = below[1] if inner[1] and last + sign / 4 < middle[1] else above[1]
        return (low, high) if high - low > grid.step / 2 else (below[0], above[1])

    def _count(self, low: float, high: float) -> tuple[int, float]:
        start, stop = np.searchsorted(self.values, [low, high])
        return int(stop - start), len(self.values) * self.model.mass(low, high).item()
