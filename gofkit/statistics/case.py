"""A rejected variable as its explanations see it, and the stretches of it that they point at."""

from dataclasses import dataclass

import numpy as np

from gofkit.core.protocols import Finding
from gofkit.core.residuals import Residuals
from gofkit.core.verdict import Verdict
from gofkit.models.distribution import Distribution
from gofkit.samples import Variable
from gofkit.sampling.grids import Grid, format_values

TO_STANDARD_ERRORS = 2  # Added to a maximum's excess over chance, to compare it with a single statistic's.
FEWEST_IN_TAIL = 3  # One or two far values are outliers, and show no shape.
WRITTEN_DIGITS = 7  # Few instruments give more significant digits.


def surprise(observed: np.ndarray, expected: np.ndarray, n: float) -> np.ndarray:
    """The signed root of the binomial likelihood ratio: about standard normal, and positive for an excess."""
    expected = np.clip(expected, 1e-12, n * (1 - 1e-12))
    inside, outside = (observed, expected), (n - observed, n - expected)
    # This is `special.rel_entr`, but NumPy's logarithm is several times as fast.
    ratio = sum(seen * np.log(np.maximum(seen, 1e-100) / due) for seen, due in (inside, outside))
    return np.sign(observed - expected) * np.sqrt(2 * np.maximum(ratio, 0))


def seen_and_expected(observed: float, expected: float) -> str:
    amount = (
        f"{expected:,.0f}" if expected >= 9.5 else f"{expected:.2g}" if expected >= 0.001 else "almost none"
    )
    return f"{observed:,.0f} seen, {amount} expected"


@dataclass(frozen=True)
class Stretch:
    """A range of the variable: its ends in the data's units, its counts, and its words."""

    low: float
    high: float
    observed: int
    expected: float
    surprise: float
    words: str
    only_zeros: bool = False

    def finding(self, kind: str, pvalue: float, evidence: float, lead: str = "") -> Finding:
        if self.only_zeros:  # Whichever test saw them, they have a name of their own.
            kind, lead = "hump", "excess zeros, with "
        text = f"{lead}{self.words}: {seen_and_expected(self.observed, self.expected)}"
        return Finding(kind, self.low, self.high, self.observed, self.expected, float(pvalue), text, evidence)


@dataclass(frozen=True)
class Case:
    sample: Variable
    distribution: Distribution
    grid: Grid | None
    residuals: Residuals
    verdict: Verdict
    heaps: Grid | None = None  # the favourite values, if the recording heaped the data on them

    def best_tail(self, side: int, sign: int, share: float = 0.5) -> Stretch:
        """The most surprising excess (sign 1) or shortage (-1) in the lowest (side -1) or highest `share`."""
        n, ranks = self.sample.n, self.residuals.ranks.ranks
        depth = ranks if side < 0 else n + 1 - ranks
        deepest = max(int(share * (n + 1)), 1)
        outer = np.flatnonzero(
            (min(FEWEST_IN_TAIL if sign > 0 else 1, deepest) <= depth) & (depth <= deepest)
        )
        expected = n * self.residuals.tails[side > 0][0, outer]
        rank = ranks[outer[np.argmax(sign * surprise(depth[outer] - (sign < 0), expected, n))]]
        first, last = (0, rank) if side < 0 else (rank, n + 1)
        return self.between(first, last, sign, tail=True)

    def between(self, first: int, last: int, sign: int, *, tail: bool) -> Stretch:
        """Between two ranks: with their values for an excess (sign 1), without them for a shortage (-1).

        Ranks 0 and n + 1 stand for the model's ends. A `tail` that reaches one is worded by its inner end,
        and expects all that the model has beyond that.
        """
        sample, n = self.sample, self.sample.n
        low, high = ends = np.array(self._ends(first, last, sign))
        start, stop = sample.count_below(ends)
        to_bottom, to_top = tail and first == 0, tail and last > n
        mass = self.distribution.mass(-np.inf if to_bottom else low, np.inf if to_top else high)
        observed, expected = int(stop - start), n * mass.item()
        (a, b), included = self._written_ends(ends, sign, observed, to_bottom or to_top)
        one_value = sign > 0 and observed > 1 and sample.at(start + 1) == sample.at(stop)
        only_zeros = one_value and abs(self.as_written(sample.at(stop))) <= 1e-12 * np.ptp(sample.values)
        if only_zeros:
            where = "at 0"
        elif to_bottom:
            where = f"of {b} or less" if included else f"below {b}"
        elif to_top:
            where = f"of {a} or more" if included else f"above {a}"
        elif included:
            where = f"at {a}" if a == b else f"from {a} to {b}"
        else:
            where = f"at {sample.at(stop):.10g}" if one_value else f"between {a} and {b}"
        z = surprise(np.array(observed), np.array(expected), n).item()
        words = f"too {'many' if (z or sign) > 0 else 'few'} values {where}"
        return Stretch(low, high, observed, expected, z, words, bool(only_zeros))

    def as_written(self, points: np.ndarray) -> np.ndarray:
        """Values that were rounded up or down are held as their cells' middles."""
        return points - self.grid.lean * self.grid.step if self.grid else points

    def _written_ends(self, ends: np.ndarray, sign: int, observed: int, tail: bool) -> tuple[list[str], bool]:
        """The ends in the data's digits, and whether the range includes them."""
        sample, grid = self.sample, self.grid
        if grid and not self.heaps:
            points = self.as_written(grid.snap(ends + [1, -1] * _inward(grid, ends)))
            rounded = format_values(points, grid)
            return [own_digits(x) or text for x, text in zip(points, rounded, strict=True)], True
        nearest = sample.at((sample.count_below(ends) + ([1, 0] if sign > 0 else [0, 1])).clip(1, sample.n))
        own = [own_digits(x) for x in nearest]
        # A shortage in a tail has one end beyond the data, which its words may not need.
        if all(own) and (sign > 0 or sample.values[0] <= ends[0] < ends[1] <= sample.values[-1]):
            return own, sign > 0
        first, median, third = self.distribution.ppf(np.array([0.25, 0.5, 0.75]))
        scales = np.maximum(third - first, np.abs(ends - median) / 3).clip(
            max=np.inf if tail else np.ptp(ends)
        )
        slack = observed // 200  # Among thousands, a count need not be checkable to the last value.
        each_end = zip(ends, (-sign, sign), scales, strict=True)
        return [self._short(end, direction, scale or 1, slack) for end, direction, scale in each_end], False

    def _short(self, end: float, direction: int, scale: float, slack: int) -> str:
        """An end with few digits, rounded in the `direction` that leaves the values on their sides of it."""
        scale = max(scale, 1e-200)  # The two ends of a heap at 0 are as close as floating point allows.
        fewest = 1 - int(np.floor(np.log10(min(scale, abs(end)) if abs(end) > 1e-6 * scale else scale)))
        for decimals in range(fewest, fewest + 12):
            rounded = direction * np.ceil(direction * end * 10.0**decimals) / 10.0**decimals
            if abs(self.sample.count_below(rounded) - self.sample.count_below(end)) <= slack:
                break
        return f"{rounded + 0.0:.15g}"

    def _ends(self, first: int, last: int, sign: int) -> tuple[float, float]:
        sample, grid, n = self.sample, self.grid, self.sample.n
        ends = sample.values[[0, -1]]
        if sign < 0:  # A shortage in a tail reaches to where the model expects nothing more.
            reach = self.distribution.ppf(np.array([1e-3 / n, 1 - max(1e-3 / n, 1e-15)]))
            ends = np.array([min(reach[0], ends[0]), max(reach[1], ends[1])])
        inner = np.array([first > 0, last <= n])
        ends[inner] = sample.at(np.array([first, last])[inner])
        if not grid:  # Just off the values, so that nobody need ask whether the ends are included.
            nudge = np.maximum(1e-9 * np.ptp(ends), np.spacing(np.abs(ends))) * np.where(inner, sign, 1)
            return ends[0] - nudge[0], ends[1] + nudge[1]
        # A rounding cell belongs to the range if most of its values do. A heap has drawn on its whole cell.
        cells = self.heaps or grid
        below, above = cells.cell(cells.snap(ends))
        middle = (sample.count_below(below) + 1 + sample.count_below(above)) / 2
        low = above[0] if inner[0] and first - sign / 4 > middle[0] else below[0]
        high = below[1] if inner[1] and last + sign / 4 < middle[1] else above[1]
        return (low, high) if high - low > (above - below).min() / 2 else (below[0], above[1])


def _inward(grid: Grid, edges: np.ndarray) -> np.ndarray:
    """A distance that leads from a cell's edge into the cell."""
    return grid.width(edges) / 100


def own_digits(value: float) -> str:
    """A value as it was written down, or nothing if it has the endless digits of a computation."""
    short = float(f"{value:.{WRITTEN_DIGITS}g}")
    return f"{short + 0.0:.15g}" if abs(short - value) <= 1e-13 * abs(value) else ""
