"""Dependence between rows, kept apart from their law by a Gaussian copula.

We fit a Gaussian process to the normal scores of the ranks, which a wrong model can't distort, and map its
draws through the model's quantiles. This is Psaradakis and Vávra's sieve bootstrap, for any law and test.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gofkit.core.bootstrap import Null
from gofkit.core.observations import Observations
from gofkit.core.ranks import Ranks
from gofkit.models.law import Law
from gofkit.models.multinormal import whiten
from gofkit.sampling import levels
from gofkit.sampling.groups import Grouped, fit_groups
from gofkit.sampling.serial import (
    FALSE_ALARMS,
    Autoregression,
    Stationary,
    autocorrelations,
    season,
    shows_dependence,
)

MAX_DEPENDENT = 10_000_000  # values; dependent samples are simulated whole
FEWEST_ROWS = 12  # Fewer can't show an order at the gate's level.
GATE_ROWS = 2**18  # The gate reads this many consecutive rows, and as many that are evenly spread.
MOST_SHIFTS = 2  # More levels than three are groups with random effects.
# In AIC, what a reading must gain on a steady process. Slow steady processes rarely gain that by chance.
TREND_COST, SHIFT_COST, RUN_COST = 18, 24, 7
WANDERING = 6  # A series that is worth fewer independent values can't be told from a random walk.
IN_COMBINATION = "in one combination of the columns, "

Process = Stationary | Grouped


@dataclass(frozen=True)
class RowDependence:
    """What the order of the rows, or their groups, showed."""

    kind: str  #: "serial", "groups" or "runs"; or "trend", "shift" or "random_walk", which have no one law.
    text: str
    effective_n: float  #: About how many independent rows would fix the mean as well.
    processes: Sequence[Process]  # one for each uncorrelated combination of the columns
    shifts: tuple[int, ...] = ()  #: The positions of the first rows at a new level.

    @property
    def steady(self) -> bool:
        return self.kind in ("serial", "groups", "runs")

    @property
    def independent(self) -> bool:
        """Whether nothing is left to allow for, once a trend or a shift has been named."""
        return all(process.independent for process in self.processes)

    def inflation(self, power: int) -> float:
        """How many times larger than under independence is the variance of a mean of this degree."""
        return float(np.mean([process.inflation(power) for process in self.processes]))

    def normals(self, rng: np.random.Generator, size: int) -> np.ndarray:
        """Standard normals in row order: (sample, row), or for a table (sample, column, row)."""
        draws = [process.normals(rng, size) for process in self.processes]
        return draws[0] if len(draws) == 1 else np.stack(draws, axis=1)

    def draw(self, fit: Any, rng: np.random.Generator, size: int) -> Observations:
        """For a table, whose simulations are standard normal."""
        return Observations(self.normals(rng, size).astype(float))


@dataclass(frozen=True)
class Copula:
    """Dependent draws from one law, sorted, and thinned to `ranks`."""

    dependence: RowDependence
    ranks: Ranks
    remember_order: bool = False

    def draw(self, fit: Law, rng: np.random.Generator, size: int) -> Observations:
        z = self.dependence.normals(rng, size)
        if self.remember_order:
            return Observations.in_order(fit.ppf(special.ndtr(z.astype(float))))
        return Observations(fit.ppf(special.ndtr(self.ranks.pick(np.sort(z)).astype(float))), self.ranks)


def allowing_for(found: RowDependence | None, simulate: Callable[[RowDependence | None], Null]) -> Null:
    """The null under the dependence that was found. It also has the p-value that `dependence=None` gives."""
    independent = simulate(None)
    if not found or found.independent:
        return independent
    return replace(simulate(found), pvalue_independent=independent.verdict.pvalue)


def check_dependence(dependence: Any) -> None:
    if dependence is not None and not (isinstance(dependence, str) and dependence in ("auto", "serial")):
        raise ValueError(f"dependence must be 'auto', 'serial' or None, got {dependence!r}")


def worth_seeking(dependence: Any, simulations: int) -> str | None:
    """With no simulations there is no p-value for the row order to change."""
    check_dependence(dependence)
    return None if dependence == "auto" and not simulations else dependence


def find_dependence(
    values: np.ndarray, dependence: str | None, groups: Any = None, rows: Any = None
) -> RowDependence | None:
    """None if the rows can be taken as independent.

    `values` are one variable or a table, in row order. `groups` has a label for each row, and `rows` the
    index labels by which to name a shift.
    """
    check_dependence(dependence)
    x = values.reshape(len(values), -1)
    codes = None if groups is None else pd.factorize(np.asarray(groups, dtype=object))[0]
    if codes is not None and not 1 < codes.max() + 1 < len(x):  # Such labels say nothing.
        codes = None
    if codes is None and (dependence is None or (dependence == "auto" and not _order_matters(x))):
        return None
    if x.size > MAX_DEPENDENT:
        raise ValueError(
            f"the rows are dependent, and {x.size:,} such values is past the limit of {MAX_DEPENDENT:,}: "
            "assess a part of them, or every hundredth"
        )
    scores = [rank_scores(series) for series in _combinations(x, codes)]
    if codes is None:
        rows = range(len(x)) if rows is None else rows
        readings = [_read_order(z, rows, len(scores)) for z in scores]
    else:
        in_groups = x[codes.argsort(kind="stable")]
        ordered = dependence is None or (dependence == "auto" and any(map(levels.is_sorted, in_groups.T)))
        serial = False if ordered else dependence == "serial" or None
        readings = [_of_groups(fit_groups(z, codes, serial)) for z in scores]
    main = min(readings, key=lambda reading: (reading.steady, reading.effective_n))
    text = main.text if x.shape[1] == 1 else IN_COMBINATION + main.text
    processes = [reading.processes[0] for reading in readings]
    return RowDependence(main.kind, text, main.effective_n, processes, main.shifts)


def rank_scores(x: np.ndarray) -> np.ndarray:
    """The normal scores of the ranks, with mean 0 and variance 1. Tied values share their middle rank."""
    _, index, counts = np.unique(x, return_inverse=True, return_counts=True)
    z = special.ndtri((counts.cumsum() - counts / 2) / len(x))[index]
    return (z - z.mean()) / (z.std() or 1)


def _order_matters(x: np.ndarray) -> bool:
    if len(x) < FEWEST_ROWS:
        return False
    views = [x] if len(x) <= GATE_ROWS else [x[:GATE_ROWS], x[:: len(x) // GATE_ROWS]]
    if any(map(levels.is_sorted, views[-1].T)):
        return False
    series = [rank_scores(column) for view in views for column in view.T]
    return any(shows_dependence(z, FALSE_ALARMS / len(series)) for z in series)


def _combinations(x: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Uncorrelated combinations of the columns, from the most dependent to the least, as rows."""
    if x.shape[1] == 1:
        return x.T
    z, white = (x - x.mean(axis=0)) / x.std(axis=0), whiten(x)[0]
    if groups is None:
        lag = max(
            (1, *(season(column) or 1 for column in z.T)), key=lambda k: np.sum((z[k:] * z[:-k]).sum(0) ** 2)
        )
        shared = white[lag:].T @ white[:-lag]
    else:
        within = np.column_stack([levels.without_levels(column, groups) for column in white.T])
        shared = -within.T @ within
    return (white @ np.linalg.eigh(shared + shared.T)[1][:, ::-1]).T


def _read_order(z: np.ndarray, rows: Any, columns: int) -> RowDependence:
    """The simplest account of one series: steady, or steady around a trend, a few levels, or many."""
    n, steady = len(z), Autoregression.fit(z)
    splits = levels.splits(z) if len(steady.partials) else []
    rest = Autoregression.fit(levels.without_trend(z))
    accounts: list[tuple[float, str, Any]] = [
        (steady.aic, "serial", None),
        (rest.aic + TREND_COST, "trend", rest),
    ]
    for count in range(1, min(len(splits), MOST_SHIFTS) + 1):
        rest = Autoregression.fit(levels.without_levels(z, levels.runs(splits[:count], n)))
        accounts.append((rest.aic + SHIFT_COST * count, "shift", (rest, sorted(splits[:count]))))
    for starts, cost in ((splits, RUN_COST), (levels.equal_runs(z), 0)):
        if len(starts) > MOST_SHIFTS:
            runs = levels.runs(starts, n)
            accounts.append((_aic_of_runs(z, runs) + cost * len(starts) + SHIFT_COST / 2, "runs", runs))
    _, kind, detail = min(accounts, key=lambda account: account[0])
    if kind == "runs":
        return _of_groups(fit_groups(z, detail, None), "runs")
    if kind == "serial":
        return _of_series(z, steady, columns)
    rest, shifts = (detail, []) if kind == "trend" else detail
    if kind == "trend":
        text = f"the values {'rise' if z[n // 2 :].mean() > 0 else 'fall'} along the rows, in a trend"
    else:
        text = "the level shifts at " + " and at ".join(f"row {rows[i]}".removesuffix(".0") for i in shifts)
    left = levels.without_trend(z) if kind == "trend" else levels.without_levels(z, levels.runs(shifts, n))
    process = rest.process() if shows_dependence(left) else Stationary.white(n)
    return RowDependence(kind, text, _worth(process, n), [process], tuple(shifts))


def _aic_of_runs(z: np.ndarray, runs: np.ndarray) -> float:
    """Of random levels with a first-order autoregression around them, on `Autoregression.aic`'s scale."""
    sizes, rest = np.bincount(runs), levels.without_levels(z, runs)
    carried = np.clip(rest[1:] @ rest[:-1] / max(rest @ rest, 1e-9) + len(sizes) / len(z), 0, 0.95)
    carried = carried if np.median(sizes) >= 8 else 0.0  # Shorter runs can't show it.
    noise = max(rest @ rest / (len(z) - len(sizes)), 1e-9)
    precision = (1 - noise) / noise * (1 - carried) / (1 + carried)  # of a level, from each row
    return len(z) * np.log(noise * (1 - carried**2)) + np.log1p(sizes * max(precision, 0)).sum()


def _of_series(z: np.ndarray, fitted: Autoregression, columns: int) -> RowDependence:
    n, process = len(z), fitted.process(bias=(1 + columns) / 2)
    if _worth(fitted.process(bias=0), n) < WANDERING:
        return RowDependence(
            "random_walk", "the values wander like a random walk", _worth(process, n), [process]
        )
    seen = autocorrelations(z, max(len(fitted.partials), 1))
    lag = 1 + int(np.abs(seen[1:]).argmax())
    pairs = "neighbouring rows" if lag == 1 else f"rows that are {lag} apart"
    return RowDependence("serial", f"{pairs} correlate at {seen[lag]:.2f}", _worth(process, n), [process])


def _of_groups(process: Grouped, kind: str = "groups") -> RowDependence:
    count = f"{process.between.n:,} {'groups' if kind == 'groups' else 'runs of rows'}"
    text = f"{process.share:.0%} of the variance lies between {count}"
    if not process.within.independent:
        text += f", within which neighbours correlate at {process.within.correlations[1]:.2f}"
    return RowDependence(kind, text, _worth(process, len(process.groups)), [process])


def _worth(process: Process, n: int) -> float:
    """Values that alternate fix a mean better than independent ones, but not a shape."""
    return max(1.0, n / max(process.inflation(1), process.inflation(2)))
