"""Reading a calibrated battery: which of its statistics reject, and what they say."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gofkit.core.calibration import LEVEL, Calibration, calibrate
from gofkit.core.protocols import Statistic


@dataclass(frozen=True)
class Verdict:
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

        If only statistics with no explanation reject, the most extreme of the others speaks for them.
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


def explain(case: Any, statistics: dict[Statistic, float]) -> list[Any]:
    """The findings of each of these statistics, at its p-value."""
    return [finding for s, pvalue in statistics.items() if s.explain for finding in s.explain(case, pvalue)]
