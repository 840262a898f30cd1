"""One variable's findings, with the cause first and a step to try."""

from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np

from gofkit.assessment.variable import scan
from gofkit.assessment.variable.ranges import Range, Ranges
from gofkit.assessment.variable.shape import LOCATION, OUTLIER, TAIL, outlying_ranks
from gofkit.core.counts import seen_and_expected, signed_root
from gofkit.core.findings import Finding, explain, first_few, own_digits, separation, strongest_first
from gofkit.core.observations import Intervals
from gofkit.core.seeds import stream
from gofkit.formats import format_values
from gofkit.options import at_command_line, option
from gofkit.sampling.draws import CLUSTER

RIVAL = 0.6  # A possible cause comes first if its signed root is this share of the first finding's.


class RejectedVariable(Ranges):
    """The `RejectedFit` of one variable."""

    def describe(self) -> list[Finding]:
        tests, pvalue, (mean, variance, *_) = (
            self.verdict.to_explain(),
            self.verdict.pvalue,
            self.residuals.moments,
        )
        if LOCATION in tests and mean**2 > 4 * np.maximum(
            variance, 1
        ):  # So far from the model, shape is moot.
            tests = {LOCATION: pvalue}
        findings = self._censored_ranges() if self.sample.bounds else explain(self, tests)
        if all(finding.pvalue > pvalue for finding in findings):  # A rejection always has a finding.
            best = max((*scan.strongest(self.residuals, sign, 1)[0], sign) for sign in (1, -1))
            findings = [scan.interval_finding(self, *best, pvalue), *findings]
        if not self.sample.bounds:
            findings = [replace(self._cause(findings), pvalue=pvalue), *findings]
        # A finding that points at the same values as an earlier one is left out.
        findings = [f for i, f in enumerate(findings) if not any(_same_values(f, g) for g in findings[:i])]
        return [
            replace(finding, next_step=finding.next_step or self._next_step(findings)) for finding in findings
        ]

    def without_outliers(self) -> Self | None:
        values, ranks = self.sample.values, outlying_ranks(self)
        low, high = (self.sample.at(ranks[side]) if side in ranks else side * np.inf for side in (-1, 1))
        rest = replace(self.fitted, sample=self.sample.only((low < values) & (values < high)))
        if not ranks or rest.sample.n < 0.9 * self.n:
            return None
        try:
            rest, statistics = replace(rest, distribution=rest.fit()), self.verdict.statistics
            observed = rest.problem(statistics, rest.ranks(statistics)).observed()
        except ValueError:
            return None
        return type(self)(rest, replace(self.verdict, observed=observed))

    def outliers_beyond(self, rest: Self, pvalue: float, needed: float) -> list[Finding]:
        grid, findings = self.fitted.precision.grid, []
        for side, edge in zip((-1, 1), rest.sample.values[[0, -1]], strict=True):
            if not (far := self.sample.only(side * (self.sample.values - edge) > 0)).n:
                continue
            distinct = np.unique(far.values)[::-side]
            start, end = self.fitted.precision.cell(distinct[-1])
            adjacent = abs(distinct[-1] - edge) < 1.5 * (end - start)
            if adjacent or separation(partial(self._distance, side), far.n, self.n) < needed:
                return []
            expected = self.n * rest.distribution.tails(end if side < 0 else start)[side > 0].item()
            written = grid.as_written(distinct) if grid else distinct
            named = first_few(
                [
                    own_digits(x) or format_values(np.sort([x, (99 * x + edge) / 100]))[side > 0]
                    for x in written
                ]
            )
            what = "an outlier" if far.n == 1 else f"{far.n} outliers"
            text = f"{what} far {'below' if side < 0 else 'above'} the rest, at {named}: "
            text += seen_and_expected(far.n, expected)
            low, high, step = far.values[0], far.values[-1], f"check {named}, and assess the other values"
            findings.append(
                Finding("outlier", low, high, far.n, expected, pvalue, text, -expected, next_step=step)
            )
        return strongest_first(findings)

    def _distance(self, side: int, ranks: np.ndarray) -> np.ndarray:
        return side * (
            self.sample.at(ranks if side < 0 else self.n + 1 - ranks) - self.sample.at(self.n // 2)
        )

    def _cause(self, findings: list[Finding]) -> Finding:
        """The finding to put first. Overdispersion, zeros, a gap, a group and skew each cause others."""
        first, by_kind = findings[0], {finding.kind: finding for finding in reversed(findings)}
        strength = abs(signed_root(first.observed, first.expected, self.n))
        if "wide" in by_kind and self._overdispersed_without_zeros():
            return by_kind["wide"]
        for zeros in (finding for finding in findings if finding.text.startswith("excess zeros")):
            if signed_root(zeros.observed, zeros.expected, self.n) > RIVAL * strength:
                return zeros
        ranks, (skewness, kurtosis) = self.residuals.ranks.ranks, self._shape()
        widest = int(np.where(np.diff(ranks) == 1, np.diff(self.residuals.u[0]), 0).argmax())
        empty = self.between(ranks[widest], ranks[widest] + 1, -1, tail=False)
        # As chi-squared statistics, an empty stretch must beat chance, two groups, a smooth shape and the
        # first finding. In simulations, other departures rarely left one that won by these margins.
        smooth = self.n * (skewness**2 / 6 + kurtosis**2 / 24)
        rivals = 2 * np.log(self.n) + 7, self._two_groups(widest) + 8, smooth - 3, strength**2 - 3
        if empty.z**2 > np.max(rivals) and not (empty.observed or self.fitted.precision.uneven):
            return self.finding(empty, "gap", 0, 0)
        side, group = max(((s, self.best_tail(s, 1, TAIL)) for s in (-1, 1)), key=lambda tail: tail[1].z)
        crowded = max(CLUSTER, 2 * group.expected) <= group.observed <= TAIL * self.n
        last = int(np.searchsorted(ranks, group.observed if side < 0 else self.n - group.observed))
        if (
            first.kind == "gap"
            and crowded
            and group.z > max(2, RIVAL * strength)
            and self._two_groups(last) > 4
        ):
            return self.finding(group, "hump", 0, 0, "a separate group, with ", _groups_step())
        broad = first.observed and first.expected > TAIL * self.n / 2
        if broad and abs(skewness) > 0.5 and not any(map(self._is_valley, findings)):
            return by_kind.get("skew", first)
        return first

    def _two_groups(self, last: int) -> float:
        """The likelihood ratio statistic for two normals, if the scores split after the index `last`."""
        z, weights = self.residuals.z[0], self.residuals.weights

        def deviance(part: slice) -> float:
            # An SD of at least 1/4 keeps a few close values from counting as a group.
            count, variance = weights[part].sum(), float(np.cov(z[part], aweights=weights[part], ddof=0))
            return count * (np.log(max(variance, 1 / 16)) - 2 * np.log(count / self.n))

        return deviance(slice(None)) - deviance(slice(last + 1)) - deviance(slice(last + 1, None))

    def _shape(self) -> tuple[float, float]:
        """The skewness and the excess kurtosis of the normal scores."""
        _, variance, third, fourth = (moment.item() for moment in self.residuals.moments)
        return third / variance**1.5, fourth / variance**2 - 3

    def _overdispersed_without_zeros(self) -> bool:
        """Poisson counts less 1, weighted by the count, are Poisson however many zeros are added."""
        x, counts = self.sample.values, self.sample.counts
        if self.distribution.title != "Poisson" or x[-1] < 2:
            return False
        weights = x * (1 if counts is None else counts)
        mean = np.average(x - 1, weights=weights)
        dispersion = np.average((x - 1 - mean) ** 2, weights=weights) / mean
        return bool((dispersion - 1) * np.sqrt((weights / x.clip(1)).sum() / 2) > 3)  # in standard errors

    def _censored_ranges(self) -> list[Finding]:
        """The clearest excess and shortage of rows known to lie in a range, against censored simulations."""
        problem, size = self.fitted.problem([OUTLIER], self.residuals.ranks), 1 + 50_000 // self.n
        seen, simulated = problem.data.intervals, problem.simulate(stream(0, "counts"), size).intervals
        assert seen and simulated
        ends = np.r_[seen.low[0], seen.high[0]]
        ends = np.unique(np.quantile(ends[np.isfinite(ends)], np.linspace(0, 1, 41), method="nearest"))
        edges = np.r_[-np.inf, ends, np.inf]

        def inside(rows: Intervals) -> np.ndarray:
            """By first and last edge, the number of intervals that lie between them."""
            counts = np.zeros((len(edges), len(edges)))
            np.add.at(
                counts, (np.searchsorted(edges, rows.low, "right") - 1, np.searchsorted(edges, rows.high)), 1
            )
            return counts[::-1].cumsum(axis=0)[::-1].cumsum(axis=1)

        observed, expected = inside(seen), (inside(simulated) + 0.5) / size
        z, findings = np.triu(signed_root(observed, expected, self.n), 1), []
        for i, j in (np.unravel_index(np.argmax(sign * z), z.shape) for sign in (1, -1)):
            limits = [f"above {edges[i]:.7g}"] * bool(i) + [f"at most {edges[j]:.7g}"] * bool(
                edges[j] < np.inf
            )
            low, high = edges[[i, j]].clip(ends[0], ends[-1])
            shown = Range(
                low, high, int(observed[i, j]), expected[i, j], z[i, j], f"known to be {' and '.join(limits)}"
            )
            findings.append(self.finding(shown, "", self.verdict.pvalue, abs(shown.z)))
        return [f for i, f in enumerate(strongest_first(findings)) if i == 0 or f.evidence > 3]

    def _next_step(self, findings: list[Finding]) -> str:
        title, (skewness, kurtosis) = self.distribution.title, self._shape()
        if not self.distribution.free:
            return f"let the parameters be fitted: give {option('dist')} a family's name alone"
        if self.distribution.discrete:
            others = ["nbinom" if title == "Poisson" else "zero_inflated_nbinom"]
        elif any(map(self._is_valley, findings)):
            return _groups_step()
        elif self.sample.values[0] > 0 and (title != "normal" or skewness > 0.25 or self.sample.bounds):
            others = [name for name in ("lognorm", "gamma", "weibull") if not title.lower().startswith(name)]
        elif title != "normal" or abs(skewness) > 1:  # No skew-normal distribution is so skewed.
            others = ["johnsonsu"]
        else:  # The departure that adds more to Jarque and Bera's statistic.
            others = ["skewnorm" if abs(skewness) > abs(kurtosis) / 2 else "t" if kurtosis > 0 else "gennorm"]
        named = " or ".join(option("dist", name) for name in others)
        return f"try {named}" if at_command_line() else f"try {named}; gk.compare(x) ranks the usual families"

    def _is_valley(self, finding: Finding) -> bool:
        """Whether a gap has clearly fewer values than a range as wide on each side, which holds 1 in 16."""
        edges = finding.low + (finding.high - finding.low) * np.arange(-1, 3)
        left, inside, right = np.sqrt(np.diff(self.sample.count_below(edges)))  # Roots have an SD of 1/2.
        return (
            finding.kind == "gap"
            and not self.sample.bounds
            and min(left, right) > max(1.2 * inside + 2, np.sqrt(self.n) / 4)
        )


def _groups_step() -> str:
    apart = f"assess each group with {option('by')}" if at_command_line() else "assess each group on its own"
    return f"try {option('dist', 'normal_mixture')}, or {apart}"


def _same_values(f: Finding, g: Finding) -> bool:
    overlap = f.low < g.high and g.low < f.high and f.observed == g.observed
    return f.text == g.text or (overlap and f.kind in ("hump", "gap"))
