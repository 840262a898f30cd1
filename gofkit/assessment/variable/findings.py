"""One variable's findings, with the cause first and a step to try."""

from dataclasses import replace
from typing import Self

import numpy as np

from gofkit.assessment.variable import scan
from gofkit.assessment.variable.ranges import Range, Ranges
from gofkit.assessment.variable.shape import LOCATION, OUTLIER, TAIL, outlying_ranks
from gofkit.core.counts import seen_and_expected, signed_root
from gofkit.core.findings import Finding, explain, first_few, own_digits, strongest_first
from gofkit.core.seeds import stream
from gofkit.options import at_command_line, option
from gofkit.sampling.draws import CLUSTER

# In log-likelihood, what an empty stretch must gain beyond log(n), and beyond a split into two groups. In
# simulations, smooth departures and separate groups rarely left one that gained so much.
GAP_OVER_CHANCE, GAP_OVER_GROUPS = 4.7, 5.5
RIVAL = 0.6  # Zeros or a group with this share of the first finding's signed root are taken for its cause.


class RejectedVariable(Ranges):
    """The `RejectedFit` of one variable."""

    def describe(self) -> list[Finding]:
        tests, pvalue, (mean, variance, *_) = (
            self.verdict.to_explain(),
            self.verdict.pvalue,
            self.residuals.moments,
        )
        if LOCATION in tests and mean**2 > 4 * max(variance, 1):  # So far from the model, shape is moot.
            tests = {LOCATION: pvalue}
        findings = self._censored_ranges() if self.sample.bounds else explain(self, tests)
        if all(finding.pvalue > pvalue for finding in findings):  # A rejection always has a finding.
            best = max((*scan.strongest(self.residuals, sign, 1)[0], sign) for sign in (1, -1))
            findings = [scan.interval_finding(self, *best, pvalue), *findings]
        if not self.sample.bounds and (cause := self._cause(findings)):
            findings = [replace(cause, pvalue=pvalue), *findings]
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

    def outliers_beyond(self, rest: Self, pvalue: float, *, first_round: bool) -> list[Finding]:
        """They must stand apart from the rest of their tail, though less far if the rest fits at once."""
        grid, findings = self.fitted.precision.grid, []
        needed = 0.7 if first_round and not rest.verdict.rejects else 2.3  # for a chance of 50%, or 10%
        for side, edge in zip((-1, 1), rest.sample.values[[0, -1]], strict=True):
            if not (far := self.sample.only(side * (self.sample.values - edge) > 0)).n:
                continue
            if self._separation(side, far.n) < needed:
                return []
            distinct = np.unique(far.values)[::-side]
            start, end = self.fitted.precision.cell(distinct[-1])
            expected = self.n * rest.distribution.tails(end if side < 0 else start)[side > 0].item()
            written = grid.as_written(distinct) if grid else distinct
            named = first_few([own_digits(x) or f"{x:.6g}" for x in written])
            what = "an outlier" if far.n == 1 else f"{far.n} outliers"
            text = f"{what} far {'below' if side < 0 else 'above'} the rest, at {named}: "
            text += seen_and_expected(far.n, expected)
            low, high, step = far.values[0], far.values[-1], f"check {named}, and assess the other values"
            findings.append(
                Finding("outlier", low, high, far.n, expected, pvalue, text, -expected, next_step=step)
            )
        return strongest_first(findings)

    def _separation(self, side: int, count: int) -> float:
        """The gap after the `count` outermost values, over the mean of up to 20 more gaps in their tail.

        Each gap is in log distance from the median, times its rank. In a Pareto tail these are exponential.
        """
        depth = np.arange(count, count + np.clip(self.n // 5 - count, 3, 22))
        values = self.sample.at(depth if side < 0 else self.n + 1 - depth)
        distances = side * (values - self.sample.at(self.n // 2))
        gaps = depth[:-1] * -np.diff(np.log(distances.clip(1e-9 * distances[0])))
        return gaps[0] / gaps[1:].mean()

    def _cause(self, findings: list[Finding]) -> Finding | None:
        """Overdispersion, zeros, a gap or a small group. Each bends the fit, so other tests often reject first."""
        first, residuals = findings[0], self.residuals
        ranks, strength = (
            residuals.ranks.ranks,
            abs(float(signed_root(first.observed, first.expected, self.n))),
        )
        for finding in findings if self._overdispersed_without_zeros() else ():
            if finding.kind == "wide":
                return finding
        for finding in findings:
            if (
                finding.text.startswith("excess zeros")
                and signed_root(finding.observed, finding.expected, self.n) > RIVAL * strength
            ):
                return finding
        if self.fitted.precision.uneven:
            return None
        widest = int(np.where(np.diff(ranks) == 1, np.diff(residuals.u[0]), 0).argmax())
        empty = self.between(ranks[widest], ranks[widest] + 1, -1, tail=False)
        _, variance, third, fourth = (moment.item() for moment in residuals.moments)
        smooth = self.n * (
            third**2 / variance**3 / 12 + (fourth / variance**2 - 3) ** 2 / 48
        )  # Jarque-Bera / 2
        rivals = (
            np.log(self.n) + GAP_OVER_CHANCE,
            self._split_gain(widest) + GAP_OVER_GROUPS,
            smooth,
            strength**2 / 2,
        )
        if not empty.observed and empty.z**2 / 2 + self._refit_gain(widest) > max(rivals):
            return self.finding(empty, "gap", 0, 0)
        side, group = max(
            ((side, self.best_tail(side, 1, TAIL)) for side in (-1, 1)), key=lambda tail: tail[1].z
        )
        restates = first.kind == "hump" and group.low < first.high and first.low < group.high
        crowded = max(CLUSTER, 2 * group.expected) <= group.observed <= TAIL * self.n
        # The most crowded of a sample's tails is often 2.4 standard errors off. A split costs 2 in AIC.
        if (
            first.kind in ("hump", "gap")
            and crowded
            and not restates
            and group.z > max(2.4, RIVAL * strength)
        ):
            if (
                self._split_gain(
                    int(np.searchsorted(ranks, group.observed if side < 0 else self.n - group.observed))
                )
                > 2
            ):
                return self.finding(group, "hump", 0, 0, "a separate group, with ", _groups_step())
        return None

    def _overdispersed_without_zeros(self) -> bool:
        """Poisson counts less 1, weighted by the count, are Poisson however many zeros are added."""
        x, counts = self.sample.values, self.sample.counts
        if self.distribution.title != "Poisson" or x[-1] < 2:
            return False
        weights = x * (1 if counts is None else counts)
        mean = np.average(x - 1, weights=weights)
        dispersion = np.average((x - 1 - mean) ** 2, weights=weights) / mean
        return bool((dispersion - 1) * np.sqrt((weights / x.clip(1)).sum() / 2) > 3)  # in standard errors

    def _refit_gain(self, last: int) -> float:
        """What one Newton step for the scores' mean and SD gains, given a gap after the index `last`."""
        z, u = self.residuals.z[0, last : last + 2], self.residuals.u[0, last : last + 2]
        density = np.exp(-z * z / 2) / np.sqrt(2 * np.pi) / max(1 - np.ptp(u), 1e-9)
        return self.n * (np.ptp(density) ** 2 + np.ptp(z * density) ** 2 / 2) / 2

    def _split_gain(self, last: int) -> float:
        """What two normals gain on one, for the scores up to the index `last` and those after it."""
        z, weights = self.residuals.z[0], self.residuals.weights

        def log_likelihood(part: slice) -> float:
            # An SD of at least 1/4 keeps a few close values from counting as a group.
            count, variance = weights[part].sum(), float(np.cov(z[part], aweights=weights[part], ddof=0))
            return count * (np.log(count / weights.sum()) - np.log(max(variance, 1 / 16)) / 2)

        return (
            log_likelihood(slice(last + 1))
            + log_likelihood(slice(last + 1, None))
            - log_likelihood(slice(None))
        )

    def _censored_ranges(self) -> list[Finding]:
        """The clearest excess and shortage of rows known to lie in a range, against censored simulations."""
        problem, rng = self.fitted.problem([OUTLIER], self.residuals.ranks), stream(0, "expected counts")
        simulated = problem.recording.record(
            problem.dependence.draw(problem.fit, rng, 1 + 50_000 // self.n), rng
        ).intervals
        assert (seen := problem.data.intervals) and simulated
        ends = np.r_[seen.low[0], seen.high[0]]
        ends = np.quantile(ends[np.isfinite(ends)], np.linspace(0, 1, 41), method="nearest")
        edges = np.unique(np.r_[-np.inf, ends, np.inf])

        def inside(low: np.ndarray, high: np.ndarray) -> np.ndarray:
            """By first and last edge, the mean count of intervals that lie between them."""
            counts = np.zeros((len(edges), len(edges)))
            np.add.at(
                counts, (np.searchsorted(edges, low, "right") - 1, np.searchsorted(edges, high)), 1 / len(low)
            )
            return counts[::-1].cumsum(axis=0)[::-1].cumsum(axis=1)

        observed, expected = inside(seen.low, seen.high), inside(simulated.low, simulated.high)
        z, findings = np.triu(signed_root(observed, expected + 0.5 / len(simulated.low), self.n), 1), []
        for sign in (1, -1):
            at = np.unravel_index(np.argmax(sign * z), z.shape)
            a, b = (own_digits(edges[i]) or f"{edges[i]:.6g}" for i in at)
            where = (
                f"at most {b}"
                if at[0] == 0
                else f"at least {a}"
                if at[1] == len(edges) - 1
                else f"from {a} to {b}"
            )
            shown = Range(
                *edges[list(at)].clip(*ends[[0, -1]]),
                round(observed[at]),
                expected[at],
                z[at],
                f"known to be {where}",
            )
            findings.append(self.finding(shown, "", self.verdict.pvalue, abs(z[at])))
        return [f for i, f in enumerate(strongest_first(findings)) if i == 0 or f.evidence > 3]

    def _next_step(self, findings: list[Finding]) -> str:
        title, kinds = self.distribution.title, [finding.kind for finding in findings]
        if not self.distribution.free:
            return f"estimate the parameters, by giving {option('dist')} a family's name without {option('known')}"
        if any(map(self._is_valley, findings)) and not self.distribution.discrete:
            return _groups_step()
        if self.distribution.discrete:
            others = ["nbinom"] if title == "Poisson" else ["zero_inflated_nbinom"]
        elif (
            "heavy_tails" in kinds
            and ("skew" not in kinds or self.sample.values[0] <= 0)
            and title == "normal"
        ):
            others = ["t"]
        elif self.sample.values[0] > 0:
            others = [name for name in ("lognorm", "gamma", "weibull") if not title.lower().startswith(name)]
        else:
            others = ["skewnorm"] * (title == "normal" and "skew" in kinds) or ["johnsonsu"]
        named = " or ".join(option("dist", name) for name in others)
        return f"try {named}" if at_command_line() else f"try {named}; gk.compare(x) ranks the usual families"

    def _is_valley(self, finding: Finding) -> bool:
        """Whether a gap has under half of the values of a range as wide on each side of it."""
        counts = np.diff(
            self.sample.count_below(finding.low + (finding.high - finding.low) * np.arange(-1, 3))
        )
        return (
            finding.kind == "gap"
            and not self.sample.bounds
            and min(counts[::2]) > 2 * counts[1] + 0.03 * self.n
        )


def _groups_step() -> str:
    apart = f"assess each group with {option('by')}" if at_command_line() else "assess each group on its own"
    return f"try {option('dist', 'normal_mixture')}, or {apart}"


def _same_values(f: Finding, g: Finding) -> bool:
    overlap = f.low < g.high and g.low < f.high and f.observed == g.observed
    return f.text == g.text or (overlap and f.kind in ("hump", "gap"))
