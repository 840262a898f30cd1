"""One variable's findings, with the cause first and a step to try."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from gofkit.assessment.variable.ranges import Range, Ranges
from gofkit.assessment.variable.scan import clearest_interval
from gofkit.assessment.variable.shape import LOCATION, OUTLIER, TAIL, outlying_ranks
from gofkit.core.counts import seen_and_expected, signed_root
from gofkit.core.findings import Finding, explain, separation, strongest_first
from gofkit.core.observations import Intervals
from gofkit.core.seeds import stream
from gofkit.formats import format_recorded
from gofkit.names import first_few
from gofkit.options import at_command_line, each_group, option
from gofkit.sampling.draws import CLUSTER

RIVAL = 0.6  # A possible cause comes first if its signed root is this share of the first finding's.
SLIGHT_SKEW = 0.25  # One standard error of the skewness of 100 normal values.
# Titles and names of families, by the skewness of their logarithms: from left to right.
BY_SKEW = {"Weibull": "weibull", "gamma": "gamma", "lognormal": "lognorm", "invgamma": "invgamma"}


class RejectedVariable(Ranges):
    """The `RejectedFit` of one variable."""

    def describe(self) -> list[Finding]:
        findings: list[Finding] = []
        for finding in self._censored_findings() if self.sample.bounds else self._cause_and_symptoms():
            if not any(_same_values(finding, earlier) for earlier in findings):
                findings.append(finding)
        step = self._next_step(findings)
        return [replace(finding, next_step=finding.next_step or step) for finding in findings]

    def without_outliers(self) -> Self | None:
        values, ranks = self.sample.values, outlying_ranks(self)
        low, high = (self.sample.at(ranks[side]) if side in ranks else side * np.inf for side in (-1, 1))
        rest = replace(self.fitted, sample=self.sample.only((low < values) & (values < high)))
        if not ranks or rest.sample.n < 0.9 * self.n:
            return None
        statistics = self.verdict.statistics
        try:
            rest = replace(rest, distribution=rest.fit())
            observed = rest.problem(statistics, rest.ranks(statistics)).observed()
        except ValueError:
            return None
        return type(self)(rest, replace(self.verdict, observed=observed))

    def outliers_beyond(self, rest: Self, pvalue: float, needed: float) -> list[Finding]:
        findings = []
        for side, edge in zip((-1, 1), rest.sample.values[[0, -1]], strict=True):
            far = self.sample.only(side * (self.sample.values - edge) > 0)
            if not far.n:
                continue
            values = np.unique(far.values)[::-side]  # from the farthest
            start, end = self.fitted.precision.cell(values[-1])
            gap = abs(values[-1] - edge)
            in_next_cell = gap < 1.5 * (end - start)
            if in_next_cell or separation(partial(self._from_median, side), far.n, self.n) < needed:
                return []
            expected = self.n * rest.distribution.tails(end if side < 0 else start)[side > 0].item()
            written = self.grid.as_written(values) if self.grid else values
            named = first_few([format_recorded(x, gap / 200) for x in written])
            what = "an outlier" if far.n == 1 else f"{far.n} outliers"
            text = f"{what} far {'below' if side < 0 else 'above'} the rest, at {named}: "
            text += seen_and_expected(far.n, expected)
            found = Finding(
                "outlier", far.values[0], far.values[-1], far.n, expected, pvalue, text, -expected
            )
            findings.append(replace(found, next_step=f"check {named}, and assess the other values"))
        return strongest_first(findings)

    def _from_median(self, side: int, depths: np.ndarray) -> np.ndarray:
        """The distances of the values that lie so many ranks from one end."""
        ranks = depths if side < 0 else self.n + 1 - depths
        return side * (self.sample.at(ranks) - self.sample.at(self.n // 2))

    @cached_property
    def _shape(self) -> tuple[float, float]:
        """The skewness and the excess kurtosis of the normal scores."""
        _, variance, third, fourth = np.ravel(self.residuals.moments)
        return third / variance**1.5, fourth / variance**2 - 3

    def _cause_and_symptoms(self) -> list[Finding]:
        tests, pvalue = self.verdict.to_explain(), self.verdict.pvalue
        mean, variance = self.residuals.moments[:2]
        if LOCATION in tests and mean**2 > 4 * np.maximum(variance, 1):  # So far off, shape means nothing.
            tests = {LOCATION: pvalue}
        findings = explain(self, tests)
        if all(finding.pvalue > pvalue for finding in findings):  # A rejection always has a finding.
            findings.insert(0, clearest_interval(self, pvalue))
        return [replace(self._cause(findings), pvalue=pvalue), *findings]

    def _cause(self, findings: list[Finding]) -> Finding:
        """The finding to put first. Overdispersion, zeros, a gap, a group and skew each cause others."""
        first, by_kind = findings[0], {finding.kind: finding for finding in reversed(findings)}
        strength = abs(float(signed_root(first.observed, first.expected, self.n)))
        if "wide" in by_kind and self._overdispersed_without_zeros():
            return by_kind["wide"]
        for finding in findings:
            z = signed_root(finding.observed, finding.expected, self.n)
            if finding.text.startswith("excess zeros") and z > RIVAL * strength:
                return finding
        if gap := self._empty_stretch(strength):
            return gap
        if first.kind == "gap" and (group := self._separate_group(strength)):
            return group
        broad = first.expected > TAIL * self.n / 2
        if broad and abs(self._shape[0]) > 0.5 and not any(map(self._is_valley, findings)):
            return by_kind.get("skew", first)
        return first

    def _overdispersed_without_zeros(self) -> bool:
        """Poisson counts less 1, weighted by the count, are Poisson however many zeros are added."""
        x, counts = self.sample.values, self.sample.counts
        if self.distribution.title != "Poisson" or x[-1] < 2:
            return False
        weights = x if counts is None else x * counts
        dispersion = np.cov(x, aweights=weights, ddof=0) / np.average(x - 1, weights=weights)
        standard_error = np.sqrt(2 / self.sample.only(x > 0).n)
        return bool(dispersion > 1 + 3 * standard_error)

    def _empty_stretch(self, strength: float) -> Finding | None:
        """The widest, if it beats chance, two groups, a smooth shape and a first finding of this `strength`.

        They are compared as chi-squared statistics. In simulations, other departures rarely left a stretch
        that won by these margins.
        """
        index = self.widest_spacing(1, self.n)
        empty = self.spacing(index)
        skewness, kurtosis = self._shape
        jarque_bera = self.n * (skewness**2 / 6 + kurtosis**2 / 24)
        rivals = 2 * np.log(self.n) + 7, self._two_groups(index) + 8, jarque_bera - 3, strength**2 - 3
        if empty.observed or self.fitted.precision.uneven or empty.z**2 <= max(rivals):
            return None
        return self.finding(empty, 0, 0)

    def _separate_group(self, strength: float) -> Finding | None:
        """A tail with twice the values that it expects, which a second normal distribution describes."""
        lower, upper = (self.best_tail(side, 1, TAIL) for side in (-1, 1))
        group, last_rank = (lower, lower.observed) if lower.z >= upper.z else (upper, self.n - upper.observed)
        crowded = max(CLUSTER, 2 * group.expected) <= group.observed <= TAIL * self.n
        index = int(np.searchsorted(self.residuals.ranks.ranks, last_rank))
        if crowded and group.z > max(2, RIVAL * strength) and self._two_groups(index) > 4:
            return self.finding(group, 0, 0, lead="a separate group", step=_groups_step())
        return None

    def _two_groups(self, index: int) -> float:
        """The likelihood ratio statistic for two normals, if the scores split after this index."""
        z, weights = self.residuals.z[0], self.residuals.weights

        def deviance(part: slice) -> float:
            count = weights[part].sum()
            # An SD of at least 1/4 keeps a few close values from counting as a group.
            variance = max(float(np.cov(z[part], aweights=weights[part], ddof=0)), 1 / 16)
            return count * (np.log(variance) - 2 * np.log(count / self.n))

        return deviance(slice(None)) - deviance(slice(index + 1)) - deviance(slice(index + 1, None))

    def _is_valley(self, finding: Finding) -> bool:
        """Whether a gap has clearly fewer values than a range as wide on each side, which holds 1 in 16."""
        edges = finding.low + (finding.high - finding.low) * np.arange(-1, 3)
        left, inside, right = np.sqrt(np.diff(self.sample.count_below(edges)))  # Roots have an SD of 1/2.
        return finding.kind == "gap" and min(left, right) > max(1.2 * inside + 2, np.sqrt(self.n) / 4)

    def _censored_findings(self) -> list[Finding]:
        """The clearest excess and shortage of rows known to lie in a range, against censored simulations."""
        problem, simulations = self.fitted.problem([OUTLIER], self.residuals.ranks), 1 + 50_000 // self.n
        seen, simulated = problem.data.intervals, problem.simulate(stream(0, "counts"), simulations).intervals
        assert seen and simulated
        ends = np.r_[seen.low[0], seen.high[0]]
        ends = np.unique(np.quantile(ends[np.isfinite(ends)], np.linspace(0, 1, 41), method="nearest"))
        edges = np.r_[-np.inf, ends, np.inf]

        def inside(rows: Intervals) -> np.ndarray:
            """By first and last edge, the number of intervals that lie between them."""
            after, before = rows.low.reshape(-1, 1) >= edges, rows.high.reshape(-1, 1) <= edges
            return after.T.astype(np.float32) @ before

        observed, expected = inside(seen).astype(int), (inside(simulated).astype(float) + 0.5) / simulations
        z, findings = np.triu(signed_root(observed, expected, self.n), 1), []
        for sign in (1, -1):
            i, j = np.unravel_index(np.argmax(sign * z), z.shape)
            limits = {"at least": self._inward(edges[i], 1), "at most": self._inward(edges[j], -1)}
            where = " and ".join(f"{word} {edge:.7g}" for word, edge in limits.items() if np.isfinite(edge))
            low, high = edges[[i, j]].clip(ends[0], ends[-1])
            shown = Range(low, high, observed[i, j], expected[i, j], z[i, j], f"known to be {where}")
            findings.append(self.finding(shown, self.verdict.pvalue, abs(shown.z)))
        first, second = strongest_first(findings)
        return [first, second] if second.evidence > 3 else [first]

    def _inward(self, edge: float, sign: int) -> float:
        """The edge of a rounding cell as the written value beside it; any other limit as it is."""
        grid = self.fitted.precision.grid
        if not (grid and grid.even and np.isfinite(edge)):
            return edge
        point = edge + sign * grid.step / 2
        return float(grid.as_written(point)) if abs(grid.snap(point) - point) < grid.step / 100 else edge

    def _next_step(self, findings: list[Finding]) -> str:
        title = self.distribution.untruncated.title
        if not self.distribution.free:
            return f"let the parameters be fitted: give {option('dist')} a family's name alone"
        if self.distribution.discrete:
            wider = self.residuals.moments[1].item() > 1  # than the model, by the variance of the scores
            if title == "binomial" and wider:
                return f"try {option('dist', 'betabinom')}, with the same {option('known')}"
            if title == "Poisson" and not wider:
                return f"try {option('dist', 'binom')}, with the largest possible n in {option('known')}"
            if not title.endswith("negative binomial"):
                others = ["nbinom"]
            elif title == "negative binomial" and self.sample.values[0] == 0:
                others = ["zero_inflated_nbinom"]
            else:  # No other model of counts here is more flexible.
                return f"assess {each_group()}, or try a continuous family with {option('dist')}"
        elif not self.sample.bounds and self._suggests_groups(findings):
            return _groups_step()
        else:
            others = self._other_families(title)
        step = "try " + " or ".join(option("dist", name) for name in others)
        return step if at_command_line() else f"{step}; gk.compare(x) ranks the usual families"

    def _suggests_groups(self, findings: list[Finding]) -> bool:
        """Whether there is a valley, or the scores are flat and the first finding is a gap."""
        skewness, kurtosis = self._shape
        flat = kurtosis < -2 * abs(skewness)
        return any(map(self._is_valley, findings)) or (flat and findings[0].kind == "gap")

    def _other_families(self, title: str) -> list[str]:
        """Continuous families that differ from the model in the direction of the data."""
        censored, positive = self.sample.bounds, self.sample.values[0] > 0
        skewness, kurtosis = self._shape
        skewed = abs(skewness) > abs(kurtosis) / 2  # Skewness adds more to Jarque and Bera's statistic.
        if title in BY_SKEW and not censored:
            if title == "lognormal" and kurtosis > 0 and abs(skewness) < SLIGHT_SKEW:
                return ["loglogistic"]
            names, place = list(BY_SKEW.values()), list(BY_SKEW).index(title)
            beyond = names[place + 1 :] if skewness > 0 else names[:place][::-1]
            return beyond[:2] or ["gengamma"]  # It includes them all, the lognormal as a limit.
        if positive and (title != "normal" or skewness > SLIGHT_SKEW or censored):
            return [name for name in ("lognorm", "gamma", "weibull") if name != BY_SKEW.get(title)]
        if title != "normal" or abs(skewness) > 1:  # No skew-normal distribution is so skewed.
            return ["johnsonsu"]
        return ["skewnorm" if skewed else "t" if kurtosis > 0 else "gennorm"]


def _groups_step() -> str:
    return f"try {option('dist', 'normal_mixture')}, or assess {each_group()}"


def _same_values(finding: Finding, earlier: Finding) -> bool:
    """Whether it repeats the earlier one, or is a hump or a gap in the values that that one points at."""
    overlap = finding.low < earlier.high and earlier.low < finding.high
    same_count = overlap and finding.observed == earlier.observed
    return finding.text == earlier.text or (same_count and finding.kind in ("hump", "gap"))
