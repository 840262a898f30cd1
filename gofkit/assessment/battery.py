"""Several tests as one: choosing them, scoring a batch, and reading the calibrated outcome."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gofkit.montecarlo import Calibration, calibrate
from gofkit.names import unknown
from gofkit.statistics.catalogue import Test

LEVEL = 0.05


class Battery(dict[str, Test]):
    @classmethod
    def choose(cls, names: Sequence[str] | None, catalogue: dict[str, Test], default: list[str]) -> "Battery":
        names = default if names is None else [names] if isinstance(names, str) else list(names)
        if not names:
            raise ValueError(f"tests is empty: choose from {', '.join(catalogue)}")
        for name in names:
            if name not in catalogue:
                raise unknown("test for these data named", name, catalogue)
        return cls({name: catalogue[name] for name in names})

    def score(self, batch: Any) -> np.ndarray:
        """A row for each sample, a column for each test."""
        return np.stack([test.score(batch) for test in self.values()], axis=1)

    def table(self, raw: Any, scored: Any, verdict: "Verdict | None") -> pd.DataFrame:
        """Each test's customary statistic and textbook p-value on the `raw` data, and its calibrated one."""
        rows = []
        for j, test in enumerate(self.values()):
            statistic = float((test.customary or test.score)(scored if test.as_scored else raw)[0])
            pvalue = verdict.calibration.separate[j] if verdict else np.nan
            rows.append((statistic, pvalue, test.textbook(statistic, raw) if test.textbook else np.nan))
        columns = ["statistic", "pvalue", "textbook_pvalue"]
        return pd.DataFrame(rows, pd.Index(list(self), name="test"), columns)


@dataclass(frozen=True)
class Verdict:
    battery: Battery
    observed: np.ndarray
    null: np.ndarray

    @cached_property
    def calibration(self) -> Calibration:
        tests = self.battery.values()
        return calibrate(self.observed, self.null, [t.two_sided for t in tests], [t.weight for t in tests])

    def to_explain(self, specific: Sequence[str]) -> dict[str | None, float]:
        """The tests whose departure to describe, with p-values adjusted for the whole battery.

        Only the `specific` tests say what departs. If a general test alone rejects, the most extreme
        specific one explains it, or None does if there is no such test.
        """
        adjusted = pd.Series(self.calibration.adjusted, list(self.battery))
        separate = pd.Series(self.calibration.separate, list(self.battery))
        usable = [name for name in self.battery if name in specific]
        if significant := {name: float(adjusted[name]) for name in usable if adjusted[name] <= LEVEL}:
            return dict(significant.items())
        if self.calibration.pvalue > LEVEL:
            return {}
        return {separate[usable].idxmin() if usable else None: self.calibration.pvalue}

    def simulated(self, name: str) -> np.ndarray:
        return self.null[:, self._column(name)]

    def deviation(self, name: str) -> float:
        """How far the statistic lies from its simulated median, in simulated standard deviations."""
        null = self.simulated(name)
        return (self.observed[self._column(name)] - np.median(null)) / (null.std() or 1)

    def further_pvalues(self, name: str, values: np.ndarray, first: float) -> np.ndarray:
        """For a test's first departure, `first`; for its next ones, Bonferroni's bound over the battery."""
        null = np.sort(self.simulated(name))
        share = self.battery[name].weight / sum(test.weight for test in self.battery.values())
        bound = (len(null) + 1 - np.searchsorted(null, values)) / (len(null) + 1) / share
        return np.where(values >= np.max(values), first, np.maximum(bound, first))

    def _column(self, name: str) -> int:
        return list(self.battery).index(name)
