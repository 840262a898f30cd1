"""The curves that a regression's figures show, each with its simultaneous 95% band."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from gofkit.assessment.regression.model import Regression
from gofkit.assessment.regression.predictors import FITTED, Predictor
from gofkit.assessment.regression.trial import Trial
from gofkit.core.calibration import simultaneous_band
from gofkit.views.curves import plotted_ranks

MOST_SIMULATIONS = 399  # More would hardly move a band.
CURVE_POINTS = 120
MOST_BINS = 20


@dataclass(frozen=True, eq=False)
class Trend:
    """The Pearson residuals' mean, or their root mean square, in bins of a predictor."""

    along: Predictor
    of_spread: bool = False
    by: Predictor | None = None  # splits the rows into lines, to show an interaction
    #: For each bin: its `line`, that line's `label`, `x`, `value`, and the band from `low` to `high`.
    bins: pd.DataFrame | None = None

    @property
    def of_fit(self) -> bool:
        return self.along.name == FITTED

    @cached_property
    def lines(self) -> np.ndarray:
        """Each row's line."""
        return self.by.strata(2) if self.by else np.zeros(len(self.along.values), dtype=int)

    @cached_property
    def averages(self) -> Any:
        """The matrix that takes rows to their bins' means."""
        n = len(self.lines)
        count = int(np.clip(np.sqrt(n / (self.lines.max() + 1)) / 1.5, 3, MOST_BINS))
        bins = np.unique(self.lines * n + self.along.strata(count), return_inverse=True)[1]
        return sparse.csr_array((1 / np.bincount(bins)[bins], (bins, np.arange(n))))

    def measure(self, pearson: np.ndarray) -> np.ndarray:
        return np.sqrt(self.averages @ pearson.T**2).T if self.of_spread else (self.averages @ pearson.T).T

    def with_bins(self, table: pd.DataFrame) -> "Trend":
        lines = np.rint(self.averages @ self.lines)
        labels = [self.by.where(self.lines == line) if self.by else "" for line in lines]
        return replace(self, bins=table.assign(line=lines, label=labels, x=self.averages @ self.along.values))


@dataclass(frozen=True, eq=False)
class Bands:
    qq: pd.DataFrame  # quantile, value, low, high
    pearson: np.ndarray | None  # by row
    trends: list[Trend]


def simulate_bands(trial: Trial, findings: pd.DataFrame, simulations: int, seed: int) -> Bands:
    trial = replace(trial)  # so that the result doesn't keep what is computed here
    ranks = trial.ranks
    at = np.unique(np.searchsorted(ranks.ranks, plotted_ranks(ranks.n, CURVE_POINTS)))
    with np.errstate(all="ignore"):
        trends = _trends(trial, findings) if isinstance(trial.model, Regression) else []

        def curves(r: Any) -> list[np.ndarray]:
            return [r.z[:, at], *(trend.measure(r.pearson) for trend in trends)]

        tables = [
            pd.DataFrame({"value": c[0], "low": np.nan, "high": np.nan}) for c in curves(trial.observed)
        ]
        if simulations:
            null = trial.bootstrap(
                [], min(simulations, MOST_SIMULATIONS), seed, lambda r: np.hstack(curves(r))
            )
            ends = np.cumsum([len(table) for table in tables])
            for table, simulated in zip(tables, np.hsplit(null.kept, ends[:-1]), strict=True):
                table["low"], table["high"] = simultaneous_band(simulated)
    qq = tables[0].assign(quantile=special.ndtri((ranks.ranks[at] - 0.5) / ranks.n))
    binned = [trend.with_bins(table) for trend, table in zip(trends, tables[1:], strict=True)]
    return Bands(qq, trial.observed.pearson[0] if trends else None, binned)


def _trends(trial: Trial, findings: pd.DataFrame) -> list[Trend]:
    """Along the fit, and along the predictor at fault. With none, the spread along the fit."""
    fitted, family = trial.alternatives.fitted, trial.model.family
    if not fitted.varies:
        return []
    by_name = {each.name: each for each in [*trial.predictors, fitted]}
    for kind, names in zip(findings.kind, findings["columns"], strict=True):
        if kind == "interaction":  # A number, or else the factor with more levels, goes along the axis.
            by, along = sorted(map(by_name.__getitem__, names), key=lambda x: (not x.levels, x.width))
            return [Trend(fitted), Trend(along, by=by)]
        if kind == "changing_spread" or (names and names != [FITTED]):
            return [Trend(fitted), Trend(by_name[names[0]], kind == "changing_spread")]
    if not family.binary:
        return [Trend(fitted), Trend(fitted, of_spread=True)]
    return [Trend(fitted), *map(Trend, trial.predictors[:1])]
