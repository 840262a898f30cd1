"""From simulated statistics to p-values and bands."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gofkit.core.protocols import Statistic

LEVEL = 0.05  # the conventional significance level


@dataclass(frozen=True)
class Calibration:
    pvalue: float  # for all the statistics together
    separate: np.ndarray  # each statistic's own p-value
    adjusted: np.ndarray  # the same, allowing for the others; the smallest is `pvalue`
    high: np.ndarray  # whether each statistic lies above its simulated median


def calibrate(
    observed: np.ndarray, null: np.ndarray, two_sided: Any = False, weights: Any = 1.0
) -> Calibration:
    """Westfall and Young's min-p: rank each statistic among its simulations, then the best rank among theirs.

    Data and simulations are treated alike, so the p-value is exact whatever the statistics' dependence.
    A statistic's weight is its share of the error rate. Samples that tie on their best rank are ordered
    by how far out all their statistics lie, so that one gross departure reaches the smallest p-value.
    """
    table = np.vstack([observed, null]).clip(-1e150, 1e150).T
    total = table.shape[1]
    ranks, distances = np.empty_like(table), np.empty_like(table)
    high = np.empty(len(table), dtype=bool)
    for j, (row, both) in enumerate(zip(table, np.broadcast_to(two_sided, len(table)), strict=True)):
        ordered, inverse, ties = _distinct(row)
        row, at_most = ordered[inverse], ties.cumsum()
        at_least = total - at_most + ties
        ranks[j] = (2 * np.minimum(at_least, at_most) - 1 if both else at_least)[inverse]
        bottom, middle, top = ordered[np.searchsorted(at_most, np.array([0.05, 0.5, 0.95]) * total)]
        reach = np.where(row > middle, top - middle, (bottom - middle) * both)
        distances[j] = np.divide(row - middle, reach, out=np.zeros(total), where=reach != 0)
        high[j] = row[0] > middle
    weighted = (ranks - 1) / np.reshape(weights, (-1, 1))
    best, extremity = weighted.min(axis=0), (distances.clip(-1e30, 1e30) ** 2).sum(axis=0)

    def share_ahead(rank: np.ndarray, own: np.ndarray) -> np.ndarray:
        return ((rank < own) | ((rank == own) & (extremity >= extremity[0]))).mean(axis=-1)

    separate = (ranks <= ranks[:, :1]).mean(axis=1)
    adjusted = separate if len(table) == 1 else share_ahead(best, weighted[:, :1])
    return Calibration(float(adjusted.min()), separate, adjusted, high)


def _distinct(row: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `np.unique` with its inverse and counts, but floating-point error separates no values."""
    order = row.argsort()
    ordered, tail = row[order], len(row) // 10
    error = np.maximum(1e-7 * (ordered[-1 - tail] - ordered[tail]), 16 * np.spacing(np.abs(ordered[1:])))
    starts = np.concatenate([[True], np.diff(ordered) > error])
    inverse = np.empty(len(row), dtype=int)
    inverse[order] = starts.cumsum() - 1
    return ordered[starts], inverse, np.bincount(inverse)


def simultaneous_band(curves: np.ndarray, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
    """Bounds that hold `level` of the simulated curves (rows) whole: the pointwise band, widened to fit."""
    low, middle, high = np.quantile(curves, [0.025, 0.5, 0.975], axis=0)
    below, above = np.maximum(middle - low, 1e-9), np.maximum(high - middle, 1e-9)
    stretch = np.maximum((middle - curves) / below, (curves - middle) / above).max(axis=1)
    factor = np.quantile(stretch, level, method="weibull")
    return middle - factor * below, middle + factor * above


@dataclass(frozen=True)
class Verdict:
    """The data's statistics among their simulations."""

    statistics: Sequence[Statistic]
    observed: np.ndarray  # the data's value of each
    simulated: np.ndarray  # a row for each simulation, a column for each statistic

    @cached_property
    def calibration(self) -> Calibration:
        sides, weights = zip(*((s.two_sided, s.weight) for s in self.statistics), strict=True)
        return calibrate(self.observed, self.simulated, sides, weights)

    @property
    def pvalue(self) -> float:
        return self.calibration.pvalue

    @property
    def rejects(self) -> bool:
        return self.pvalue <= LEVEL

    def to_explain(self) -> dict[Statistic, float]:
        """The statistics whose departure to describe, with p-values adjusted for the whole battery.

        If only statistics with no explanation reject, the most extreme of the others is described.
        """
        adjusted, separate = self.calibration.adjusted, self.calibration.separate
        able = [j for j, statistic in enumerate(self.statistics) if statistic.explain]
        significant = {self.statistics[j]: float(adjusted[j]) for j in able if adjusted[j] <= LEVEL}
        if significant or not self.rejects or not able:
            return significant
        return {self.statistics[min(able, key=lambda j: separate[j])]: self.pvalue}

    def simulations_of(self, name: str) -> np.ndarray:
        return self.simulated[:, self._column(name)]

    def deviation(self, name: str) -> float:
        """How far the statistic lies from its simulated median, in simulated standard deviations."""
        simulated = self.simulations_of(name)
        return (self.observed[self._column(name)] - np.median(simulated)) / (simulated.std() or 1)

    def further_pvalues(self, name: str, values: np.ndarray, first: float) -> np.ndarray:
        """For a test's first departure, `first`; for its next ones, Bonferroni's bound over the battery."""
        ordered = np.sort(self.simulations_of(name))
        share = self.statistics[self._column(name)].weight / sum(s.weight for s in self.statistics)
        bound = (len(ordered) + 1 - np.searchsorted(ordered, values)) / (len(ordered) + 1) / share
        return np.where(values >= np.max(values), first, np.maximum(bound, first))

    def _column(self, name: str) -> int:
        return [statistic.name for statistic in self.statistics].index(name)
