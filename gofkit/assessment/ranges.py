"""A stretch of one variable between two ranks: its ends in the data's units, its counts, and its words."""

from dataclasses import dataclass

import numpy as np

from gofkit.assessment.result import Finding, seen_and_expected
from gofkit.models.model import Model
from gofkit.rounding import format_values
from gofkit.statistics.scan import surprise


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    observed: int
    expected: float
    surprise: float
    words: str

    def finding(self, kind: str, pvalue: float, evidence: float, lead: str = "") -> Finding:
        text = f"{lead}{self.words}: {seen_and_expected(self.observed, self.expected)}"
        return Finding(kind, self.low, self.high, self.observed, self.expected, float(pvalue), text, evidence)


def between_ranks(values: np.ndarray, model: Model, first: int, last: int, sign: int, *, tail: bool) -> Range:
    """With its two end values for an excess (sign 1), without them for a shortage (-1).

    Ranks 0 and n + 1 stand for the model's ends. A `tail` that reaches one is worded by its inner end alone.
    """
    n, grid = len(values), model.grid
    low, high = _ends(values, model, first, last, sign)
    start, stop = np.searchsorted(values, [low, high])
    observed, expected = int(stop - start), n * model.mass(low, high).item()
    shown = np.array([low, high])
    shown = grid.snap(shown + [grid.step / 2, -grid.step / 2]) if grid else shown
    a, b = format_values(shown, grid)
    if tail and first == 0:
        where = f"of {b} or less" if grid else f"below {b}"
    elif tail and last > n:
        where = f"of {a} or more" if grid else f"above {a}"
    elif grid:
        where = f"at {a}" if a == b else f"from {a} to {b}"
    elif sign > 0 and values[start] == values[stop - 1]:
        where = f"at {values[start]:.10g}"
    else:
        where = f"between {a} and {b}"
    z = surprise(np.array(observed), np.array(expected), n).item()
    return Range(low, high, observed, expected, z, f"too {'many' if sign > 0 else 'few'} values {where}")


def _ends(x: np.ndarray, model: Model, first: int, last: int, sign: int) -> tuple[float, float]:
    n, grid = len(x), model.grid
    reach = model.ppf(np.array([1e-3 / n, 1 - 1e-3 / n]))
    ends = np.array([min(reach[0], x[0]), max(reach[1], x[-1])]) if sign < 0 else x[[0, -1]]
    inner = np.array([first > 0, last <= n])
    ends[inner] = x[np.array([first, last])[inner] - 1]
    if not grid:  # Just off the values, so that nobody need ask whether the ends are included.
        nudge = np.maximum(1e-9 * np.ptp(ends), np.spacing(np.abs(ends))) * np.where(inner, sign, 1)
        return ends[0] - nudge[0], ends[1] + nudge[1]
    # A rounding cell belongs to the range if most of its values do.
    below, above = grid.cell(grid.snap(ends))
    middle = (np.searchsorted(x, ends) + 1 + np.searchsorted(x, ends, "right")) / 2
    low = above[0] if inner[0] and first - sign / 4 > middle[0] else below[0]
    high = below[1] if inner[1] and last + sign / 4 < middle[1] else above[1]
    return (low, high) if high - low > grid.step / 2 else (below[0], above[1])
