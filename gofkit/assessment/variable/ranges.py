"""The ranges of a variable that findings point at: their ends, their counts and their words."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gofkit.core.calibration import Verdict
from gofkit.core.counts import seen_and_expected, signed_root
from gofkit.core.findings import Finding, own_digits
from gofkit.core.ranks import Ranks
from gofkit.core.residuals import Residuals
from gofkit.formats import format_values
from gofkit.models.distribution import Distribution
from gofkit.options import option
from gofkit.samples import Variable
from gofkit.sampling.draws import finest_detail
from gofkit.sampling.variable import FittedVariable

TO_STANDARD_ERRORS = 2  # Added to a maximum's excess over chance, to compare it with a single statistic's.


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    observed: int
    expected: float
    z: float  # the signed root likelihood ratio of those counts
    where: str
    only_zeros: bool = False


@dataclass(frozen=True)
class Ranges:
    """A rejected fit of one variable, as its statistics' explanations see it."""

    fitted: FittedVariable
    verdict: Verdict

    @property
    def sample(self) -> Variable:
        return self.fitted.sample

    @property
    def n(self) -> int:
        return self.sample.n

    @property
    def distribution(self) -> Distribution:
        return self.fitted.distribution

    @cached_property
    def residuals(self) -> Residuals:
        ranks = self.fitted.ranks(self.verdict.statistics)
        if self.fitted.skips_detail(ranks):
            ranks = Ranks.among(
                self.n, np.r_[ranks.ranks, finest_detail(self.distribution, self.sample.values)[1]]
            )
        return Residuals(self.distribution, self.fitted.observe(ranks))

    def finding(
        self, shown: Range, kind: str, pvalue: float, evidence: float, lead: str = "", step: str = ""
    ) -> Finding:
        """Without a `kind`, it is a hump or a gap."""
        if shown.only_zeros:  # Whichever test saw them, they have a name of their own.
            inflated = "zero_inflated_" + ("poisson" if self.distribution.title == "Poisson" else "nbinom")
            kind, lead, step = "hump", "excess zeros, with ", "assess the values other than 0 on their own"
            step = f"try {option('dist', inflated)}" if self.distribution.discrete else step
        counts, excess = (shown.observed, shown.expected), shown.observed > shown.expected
        text = f"{lead}too {'many' if excess else 'few'} values {shown.where}: {seen_and_expected(*counts)}"
        kind = kind or ("hump" if excess else "gap")
        return Finding(kind, shown.low, shown.high, *counts, float(pvalue), text, evidence, next_step=step)

    def best_tail(self, side: int, sign: int, share: float = 0.5) -> Range:
        """The clearest excess (sign 1) or shortage (-1) in the lowest (side -1) or highest `share`."""
        n, ranks = self.n, self.residuals.ranks.ranks
        depth, deepest = ranks if side < 0 else n + 1 - ranks, max(int(share * (n + 1)), 1)
        fewest = min(3 if sign > 0 else 1, deepest)  # One or two far values are outliers, and show no shape.
        outer = np.flatnonzero((fewest <= depth) & (depth <= deepest))
        expected = n * self.residuals.tails[side > 0][0, outer]
        rank = ranks[outer[np.argmax(sign * signed_root(depth[outer] - (sign < 0), expected, n))]]
        return self.beyond(rank, side, sign)

    def beyond(self, rank: int, side: int, sign: int) -> Range:
        first, last = (0, rank) if side < 0 else (rank, self.n + 1)
        return self.between(first, last, sign, tail=True)

    def between(self, first: int, last: int, sign: int, *, tail: bool) -> Range:
        """Between two ranks: with their values for an excess (sign 1), without them for a shortage (-1).

        Ranks 0 and n + 1 stand for the model's ends. A `tail` that reaches one is worded by its inner end,
        and expects all that the model has beyond that.
        """
        return self.counted(self._ends(first, last, sign), sign, tail and first == 0, tail and last > self.n)

    def counted(self, ends: np.ndarray, sign: int, to_bottom: bool = False, to_top: bool = False) -> Range:
        """The range between these `ends`, which on a grid are edges of its cells."""
        sample, grid, heaping = self.sample, self.fitted.precision.grid, self.fitted.precision.heaping
        start, stop = sample.count_below(ends)
        below, above = (
            heaping.tails(self.distribution.tails, ends) if heaping else self.distribution.tails(ends)
        )
        inside = np.ptp(below if below[0] < 0.5 else above)
        observed, expected = (
            int(stop - start),
            self.n * float(below[1] if to_bottom else above[0] if to_top else inside),
        )
        (a, b), included = self._written_ends(ends, sign, observed, to_bottom or to_top)
        value = grid.as_written(sample.at(max(stop, 1))) if grid else sample.at(max(stop, 1))
        one_value = sign > 0 and observed > 1 and sample.at(start + 1) == sample.at(stop)
        only_zeros = bool(one_value and abs(value) <= 1e-12 * np.ptp(sample.values))
        if only_zeros:
            where = "at 0"
        elif to_bottom:
            where = f"of {b} or less" if included else f"below {b}"
        elif to_top:
            where = f"of {a} or more" if included else f"above {a}"
        elif included:
            where = f"at {a}" if a == b else f"from {a} to {b}"
        else:
            where = f"at {value:.10g}" if one_value else f"between {a} and {b}"
        return Range(
            ends[0],
            ends[1],
            observed,
            expected,
            float(signed_root(observed, expected, self.n)),
            where,
            only_zeros,
        )

    def _written_ends(self, ends: np.ndarray, sign: int, observed: int, tail: bool) -> tuple[list[str], bool]:
        """The ends in the data's digits, and whether the range includes them."""
        sample, grid = self.sample, self.fitted.precision.grid
        if grid:
            points = grid.as_written(grid.snap(ends + [0.01, -0.01] * grid.width(ends)))
            return [
                own_digits(x) or text
                for x, text in zip(points, format_values(points, grid.width(points).min()), strict=True)
            ], True
        own = [*map(own_digits, sample.at((sample.count_below(ends) + [sign > 0, sign < 0]).clip(1, self.n)))]
        # A shortage in a tail has one end beyond the data, which its words may not need.
        if all(own) and (sign > 0 or sample.values[0] <= ends[0] < ends[1] <= sample.values[-1]):
            return own, sign > 0
        first, median, third = self.distribution.ppf(np.array([0.25, 0.5, 0.75]))
        scales = np.maximum(third - first, np.abs(ends - median) / 3).clip(
            max=np.inf if tail else np.ptp(ends)
        )
        slack = observed // 200  # Among thousands, a count need not be checkable to the last value.
        each_end = zip(ends, (-sign, sign), scales.clip(1e-200), strict=True)
        return [self._short(end, direction, scale, slack) for end, direction, scale in each_end], False

    def _short(self, end: float, direction: int, scale: float, slack: int) -> str:
        """An end with few digits, rounded in the `direction` that leaves the values on their sides of it."""
        fewest = 1 - int(np.floor(np.log10(min(scale, abs(end)) if abs(end) > 1e-6 * scale else scale)))
        for decimals in range(fewest, fewest + 12):
            rounded = direction * np.ceil(direction * end * 10.0**decimals) / 10.0**decimals
            if abs(self.sample.count_below(rounded) - self.sample.count_below(end)) <= slack:
                break
        return f"{rounded + 0.0:.15g}"

    def _ends(self, first: int, last: int, sign: int) -> np.ndarray:
        sample, grid, n = self.sample, self.fitted.precision.grid, self.n
        ends, inner = sample.values[[0, -1]], np.array([first > 0, last <= n])
        if sign < 0:  # A shortage in a tail reaches to where the model expects nothing more.
            reach = self.distribution.ppf(np.array([1e-3 / n, 1 - max(1e-3 / n, 1e-15)]))
            ends = np.array([min(reach[0], ends[0]), max(reach[1], ends[1])])
        ends[inner] = sample.at(np.array([first, last])[inner])
        if not grid:  # Just off the values, so that nobody need ask whether the ends are included.
            return ends + [-1, 1] * np.maximum(1e-9 * np.ptp(ends), np.spacing(np.abs(ends))) * np.where(
                inner, sign, 1
            )
        below, above = grid.cell(grid.snap(ends))  # A cell belongs to the range if most of its values do.
        middle = (sample.count_below(below) + 1 + sample.count_below(above)) / 2
        low = above[0] if inner[0] and first - sign / 4 > middle[0] else below[0]
        high = below[1] if inner[1] and last + sign / 4 < middle[1] else above[1]
        return np.array([low, high] if high - low > (above - below).min() / 2 else [below[0], above[1]])
