"""Findings: what departs from a rejected model, in numbers and in words."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self

import numpy as np

from gofkit.core.calibration import Verdict
from gofkit.core.protocols import Statistic

MOST_OUTLIERS = 5  # With more than this, or than a tenth of the rows, they are part of the shape.


@dataclass(frozen=True)
class Finding:
    """One departure from the model."""

    kind: str
    low: Any
    high: Any
    observed: float
    expected: float
    pvalue: float
    text: str
    evidence: float  # roughly in standard errors; it orders findings that share a p-value
    next_step: str = field(default="", kw_only=True)  # what to try, as the reader would type it

    def order(self) -> tuple[float, float]:
        """A key that sorts the strongest finding first."""
        return self.pvalue, -self.evidence


@dataclass(frozen=True)
class TableFinding(Finding):
    rows: list[Any] = field(default_factory=list)
    columns: list[Any] = field(default_factory=list)


class RejectedFit(Protocol):
    """The data, their fit and their verdict. Each kind of data has one, which its statistics explain."""

    @property
    def n(self) -> int: ...

    @property
    def verdict(self) -> Verdict: ...

    def describe(self) -> list[Finding]:
        """The findings of a verdict that rejects, in the order to report them."""

    def without_outliers(self) -> Self | None:
        """The rest, refitted and ranked among the same simulations; None if there are no outliers."""

    def outliers_beyond(self, rest: Self, pvalue: float, needed: float) -> list[Finding]:
        """Name the rows that `rest` lacks; nothing if their `separation` from it is less than `needed`."""


def find_departures(fit: RejectedFit) -> list[Finding]:
    """All of the outliers first, and then the findings that still hold without them.

    A few outliers distort the fit and make most tests reject. One can mask another, so the search repeats.
    """
    if not fit.verdict.rejects:
        return []
    fewest_rows, pvalue = fit.n - min(MOST_OUTLIERS, fit.n // 10), fit.verdict.pvalue
    outliers, rest, current = [], fit, fit
    while (smaller := current.without_outliers()) and fewest_rows <= smaller.n < current.n:
        # Less will do if the rest fits at once. A tail reaches these by chance 2 times in 3, and 1 in 10.
        needed = 0.4 if current is fit and not smaller.verdict.rejects else 2.3
        if named := fit.outliers_beyond(smaller, pvalue, needed):
            outliers, rest = named, smaller
        current = smaller
    if not outliers:
        return fit.describe()
    return outliers + [
        replace(finding, pvalue=max(finding.pvalue, pvalue), text=f"{finding.text} (outliers set aside)")
        for finding in (rest.describe() if rest.verdict.rejects else [])
        if finding.kind != "outlier"
    ]


def separation(distance: Callable[[np.ndarray], np.ndarray], count: int, n: int) -> float:
    """The gap after the `count` farthest of n rows, over the mean of up to 20 more gaps in their tail.

    `distance` is from the centre, by rank from the farthest. Each gap is in log distance, times its rank. In
    a Pareto tail such gaps are exponential, with one mean.
    """
    ranks = np.arange(count, count + np.clip(n // 5 - count, 3, 22))
    distances = distance(ranks)
    gaps = ranks[:-1] * -np.diff(np.log(distances.clip(1e-9 * distances[0])))
    # The floor keeps a gap of a few per cent from counting as wide, in a huge sample or among ties.
    return gaps[0] / max(gaps[1:].mean(), 0.15 * count)


def explain(fit: Any, statistics: dict[Statistic, float]) -> list[Finding]:
    """The findings of each of these statistics at its p-value, strongest first."""
    return strongest_first(f for s, pvalue in statistics.items() if s.explain for f in s.explain(fit, pvalue))


def strongest_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=Finding.order)
