"""The ranges of a variable that findings point at: their ends, their counts and their words.

Throughout, a `sign` is 1 for too many values and -1 for too few. A `side` is -1 for the lower tail, 1 for the
upper, and 0 for neither.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gofkit.core.calibration import Verdict
from gofkit.core.counts import seen_and_expected, signed_root
from gofkit.core.findings import Finding
from gofkit.core.ranks import Ranks
from gofkit.core.residuals import Residuals
from gofkit.formats import format_recorded
from gofkit.options import option
from gofkit.sampling.draws import finest_detail
from gofkit.sampling.grids import Grid
from gofkit.sampling.variable import FittedVariable

TO_STANDARD_ERRORS = 2  # Added to a maximum's excess over chance, to compare it with a single statistic's.
SHOWS_SHAPE = 3  # values in a tail. One or two far values are outliers.
# The words for a range, by its side.
WITH_ENDS = {-1: "of {1} or less", 0: "from {0} to {1}", 1: "of {0} or more"}
WITHOUT_ENDS = {-1: "below {1}", 0: "between {0} and {1}", 1: "above {0}"}


class Range(NamedTuple):
    low: float
    high: float
    observed: int
    expected: float
    z: float  # the signed root likelihood ratio of those counts
    where: str

    @property
    def excess_zeros(self) -> bool:
        return self.where == "at 0" and self.observed > max(1, self.expected)


def cell_around(grid: Grid | None, x: Any) -> tuple[np.ndarray, np.ndarray]:
    """The edges of the rounding cell that holds each x. Without a grid, both are x."""
    return grid.cell(grid.snap(x)) if grid else (x, x)


class Ranges:
    """A rejected fit of one variable, as its statistics' explanations see it."""

    def __init__(self, fitted: FittedVariable, verdict: Verdict, noun: str = "values") -> None:
        self.fitted, self.verdict, self.noun = fitted, verdict, noun
        self.sample, self.n = fitted.sample, fitted.sample.n
        self.distribution, self.grid = fitted.distribution, fitted.precision.grid

    @cached_property
    def residuals(self) -> Residuals:
        ranks = self.fitted.ranks(self.verdict.statistics)
        if self.fitted.skips_detail(ranks):
            skipped = finest_detail(self.distribution, self.sample.values)[1]
            ranks = Ranks.among(self.n, np.r_[ranks.ranks, skipped])
        return Residuals(self.distribution, self.fitted.observe(ranks))

    def finding(
        self, shown: Range, pvalue: float, evidence: float, kind: str = "", lead: str = "", step: str = ""
    ) -> Finding:
        """Without a `kind`, it is a hump or a gap. The `lead` names the departure that the range shows."""
        if shown.excess_zeros:  # Whichever test saw them, they have a name of their own.
            inflated = "zero_inflated_" + ("poisson" if self.distribution.title == "Poisson" else "nbinom")
            kind, lead, step = "hump", "excess zeros", "assess the values other than 0 on their own"
            if self.distribution.discrete:
                step = f"try {option('dist', inflated)}"
        low, high, observed, expected, z, where = shown
        amount, local_kind = ("many", "hump") if z > 0 else ("few", "gap")
        text = f"too {amount} {self.noun} {where}: {seen_and_expected(observed, expected)}"
        if lead:
            text = f"{lead}, with {text}"
        kind = kind or local_kind
        return Finding(kind, low, high, observed, expected, float(pvalue), text, evidence, next_step=step)

    def best_tail(self, side: int, sign: int, share: float, fewest: int = SHOWS_SHAPE) -> Range:
        """The clearest excess, of `fewest` values or more, or shortage, in a tail of at most this `share`."""
        ranks = self.residuals.ranks.ranks
        depth = ranks if side < 0 else self.n + 1 - ranks
        deepest = max(int(share * (self.n + 1)), 1)
        fewest = min(fewest if sign > 0 else 1, deepest)
        z = signed_root(depth - (sign < 0), self.n * self.residuals.tails[side > 0][0], self.n)
        best = np.where((fewest <= depth) & (depth <= deepest), sign * z, -np.inf).argmax()
        return self.beyond(ranks[best], side, sign)

    def beyond(self, rank: int, side: int, sign: int) -> Range:
        first, last = (0, rank) if side < 0 else (rank, self.n + 1)
        return self.between(first, last, sign, side)

    def widest_spacing(self, first: int, last: int) -> int:
        """Of the residuals from one rank to before another, the index of that with most room after it."""
        ranks = self.residuals.ranks.ranks
        missing = self.n * np.diff(self.residuals.u[0]) - np.diff(ranks)
        return int(np.where((first <= ranks[:-1]) & (ranks[1:] <= last), missing, -np.inf).argmax())

    def spacing(self, index: int) -> Range:
        """The range from one residual to the next."""
        first, last = self.residuals.ranks.ranks[index : index + 2]
        return self.between(first, last, -1)

    def between(self, first: int, last: int, sign: int, side: int = 0) -> Range:
        """From one rank to another: with their values for an excess, and without them for a shortage.

        Ranks 0 and n + 1 stand for the data's ends, or for a shortage, for where the model expects no more.
        """
        ranks = np.array([first, last])
        ends, inner = self.sample.at(ranks.clip(1, self.n)), (ranks > 0) & (ranks <= self.n)
        if sign < 0:
            low, high = self.distribution.ppf(np.array([1e-3 / self.n, 1 - max(1e-3 / self.n, 1e-15)]))
            ends = np.where(inner, ends, [min(low, ends[0]), max(high, ends[1])])
        outward = np.where(inner, sign, 1) * [-1, 1]
        if not self.grid:  # Just off the values, so that nobody need ask whether the ends are included.
            nudge = np.maximum(1e-9 * np.ptp(ends), np.spacing(np.abs(ends)))
            return self.counted(ends + outward * nudge, sign, side)
        # Each end moves to an edge of its cell. A cell belongs to the range if most of its values do.
        below, above = cell_around(self.grid, ends)
        middle_rank = (self.sample.count_below(below) + 1 + self.sample.count_below(above)) / 2
        ends = np.where(ranks + outward / 4 > middle_rank, above, below)
        if ends[1] - ends[0] < (above - below).min() / 2:  # No cell is left.
            ends = np.array([below[0], above[1]])
        return self.counted(ends, sign, side)

    def counted(self, ends: np.ndarray, sign: int, side: int = 0) -> Range:
        """On a grid, the `ends` are edges of cells. A tail expects all that lies beyond its inner end."""
        heaping, tails = self.fitted.precision.heaping, self.distribution.tails
        below, above = heaping.tails(tails, ends) if heaping else tails(ends)
        share = {-1: below[1], 0: np.ptp(below if below[0] < 0.5 else above), 1: above[0]}[side]
        start, stop = self.sample.count_below(ends)
        observed, expected = int(stop - start), self.n * float(share)
        if self.grid:
            width = self.grid.width(ends)
            points = self.grid.as_written(self.grid.snap(ends + [0.01, -0.01] * width))
            a, b = (format_recorded(x, (width.min() or np.ptp(ends)) / 5) for x in points)
            where = f"at {a}" if a == b and not side else WITH_ENDS[side].format(a, b)
        else:
            where = WITHOUT_ENDS[side].format(*self._short_ends(ends, sign, side, observed))
        inside = self.sample.values[[0, -1]] if observed < 2 else self.sample.at(np.array([start + 1, stop]))
        if sign > 0 and np.ptp(inside) <= 1e-12 * np.ptp(self.sample.values):  # A heap, up to rounding error.
            value = self.grid.as_written(self.sample.at(stop)) if self.grid else self.sample.at(stop)
            if abs(value) <= 1e-12 * np.ptp(self.sample.values):
                where = "at 0"
            elif not (self.grid or side):
                where = f"at {value:.10g}"
        z = float(signed_root(observed, expected, self.n))
        return Range(ends[0], ends[1], observed, expected, z, where)

    def _short_ends(self, ends: np.ndarray, sign: int, side: int, observed: int) -> list[str]:
        """The ends with few digits, each rounded in the direction that leaves the values on their sides."""
        quartiles, written = self.distribution.ppf(np.array([0.25, 0.75])), []
        slack = observed // 200  # Among thousands, a count need not be checkable to the last value.
        for end, direction in zip(ends, (-sign, sign), strict=True):
            scale = np.abs(end - quartiles).max() / 4 if side else np.ptp(ends)
            if 1e-6 * scale < abs(end) < scale:  # It keeps two digits, unless it is as good as 0.
                scale = abs(end)
            units = 10 ** (np.floor(np.log10(max(scale, 1e-200))) - np.arange(1, 13))
            rounded = direction * np.ceil(direction * end / units) * units
            moved = np.abs(self.sample.count_below(rounded) - self.sample.count_below(end))
            written.append(f"{rounded[np.maximum(moved, slack).argmin()] + 0.0:.15g}")
        return written
