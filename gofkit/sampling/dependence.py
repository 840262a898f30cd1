"""Dependence between rows, as a Gaussian copula.

A Gaussian process is fitted to the normal scores of the ranks, which a wrong model can't distort, and its
draws go through the model's quantiles. This extends Psaradakis and Vávra's sieve bootstrap for normality.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gofkit.core.observations import Observations
from gofkit.models.multinormal import whiten
from gofkit.sampling.groups import Grouped, fit_groups, has_runs
from gofkit.sampling.row_order import changing_level, is_sorted
from gofkit.sampling.serial import FALSE_ALARMS, Autoregression, Stationary, season, shows_dependence

MAX_DEPENDENT = 10_000_000  # values; dependent samples are simulated whole
FEWEST_ROWS = 12  # Fewer can't show an order at the test's level.
TESTED_ROWS = 2**18  # The test reads this many consecutive rows, and as many that are evenly spread.


@dataclass(frozen=True)
class RowDependence:
    """What the order of the rows, or their groups, showed."""

    kind: str  #: "serial", "groups" or "runs"; or "trend" or "shift", where the level changes.
    text: str
    processes: Sequence[Stationary | Grouped]  # one for each uncorrelated combination of the columns
    shifts: tuple[int, ...] = ()  #: The positions of the first rows at a new level.

    @property
    def effective_n(self) -> float:
        """About how many independent rows would estimate the mean as precisely."""
        return max(1.0, min(process.n / process.inflation(1) for process in self.processes))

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

    def draw(self, fit: object, rng: np.random.Generator, size: int) -> Observations:
        """For a table, whose simulations are standard normal."""
        return Observations(self.normals(rng, size).astype(float))

    def distinct(self, x: np.ndarray) -> np.ndarray:
        """A column's values, once for each group if they are constant within every group."""
        if isinstance(process := self.processes[0], Grouped):
            once = x[np.unique(process.groups, return_index=True)[1]]
            return once if (once[process.groups] == x).all() else x
        return x


def checked_dependence(dependence: Any, simulations: int = 1) -> str | None:
    """The option's value. With no simulations there is no p-value for the row order to change."""
    if dependence is not None and not (isinstance(dependence, str) and dependence in ("auto", "serial")):
        raise ValueError(f"dependence must be 'auto', 'serial' or None, got {dependence!r}")
    return None if dependence == "auto" and not simulations else dependence


def find_dependence(
    values: np.ndarray, dependence: str | None, groups: Any = None, rows: Any = None
) -> RowDependence | None:
    """None if the rows can be taken as independent.

    `values` are one variable or a table, in row order. `groups` has a label for each row, and `rows` the
    index labels by which to name a shift.
    """
    x, dependence = values.reshape(len(values), -1), checked_dependence(dependence)
    codes = None if groups is None else pd.factorize(np.asarray(groups, dtype=object))[0]
    if codes is not None and 1 < codes.max() + 1 < len(x):  # Other labels say nothing.
        return _groups(x, codes, dependence)
    parts = [x] if len(x) <= TESTED_ROWS else [x[:TESTED_ROWS], x[:: len(x) // TESTED_ROWS]]
    auto = dependence == "auto"
    if not dependence or (auto and (len(x) < FEWEST_ROWS or any(map(is_sorted, parts[-1].T)))):
        return None
    if any(repeating := [has_runs(column) for column in parts[0].T]):
        return _runs(x, repeating.index(True))
    series = [rank_scores(column) for part in parts for column in part.T]
    if auto and not any(shows_dependence(z, FALSE_ALARMS / len(series)) for z in series):
        return None
    each = [_serial(z, range(len(x)) if rows is None else rows, x.shape[1]) for z in _scores(x, None)]
    main = min(each, key=lambda found: (found.kind == "serial", found.effective_n))
    if main.kind == "serial" and all(found.independent for found in each):
        return None
    text = f"in one combination of the columns, {main.text.partition(', most')[0]}"
    return main if len(each) == 1 else RowDependence(main.kind, text, [found.processes[0] for found in each])


def rank_scores(x: np.ndarray) -> np.ndarray:
    """The normal scores of the ranks, with mean 0 and variance 1. Tied values share their middle rank."""
    _, index, counts = np.unique(x, return_inverse=True, return_counts=True)
    z = special.ndtri((counts.cumsum() - counts / 2) / len(x))[index]
    return (z - z.mean()) / (z.std() or 1)


def _groups(x: np.ndarray, groups: np.ndarray, dependence: str | None) -> RowDependence:
    if dependence == "auto" and any(map(is_sorted, x[groups.argsort(kind="stable")].T)):
        dependence = None
    scores = _scores(x, groups)
    what = "the variance" + " of one combination of the columns" * (x.shape[1] > 1)
    share = max(fit_groups(z, groups, None).share for z in (scores if x.shape[1] > 1 else x.T))  # ANOVA's
    text = f"{share:.0%} of {what} lies between {groups.max() + 1:,} groups"
    return RowDependence("groups", text, [fit_groups(z, groups, dependence) for z in scores])


def _runs(x: np.ndarray, column: int) -> RowDependence:
    """Runs of identical values are groups: of whole rows, if those are most of this column's repeats."""
    same = np.diff(x, axis=0) == 0
    whole, one = same.all(axis=1), same[:, column]
    runs = np.r_[0, np.cumsum(~whole if 2 * whole.sum() > one.sum() else ~one)]
    processes = [fit_groups(z, runs, "auto") for z in _scores(x, runs)]
    text = f"{len(x) - runs[-1] - 1:,} rows repeat a value of the row before"
    alike = "" if processes[0].between.independent else ", and neighbouring runs are alike"
    return RowDependence("runs", text + alike, processes)


def _serial(z: np.ndarray, rows: Any, columns: int) -> RowDependence:
    """An autoregression, or else independent rows around a changing level."""
    fitted = Autoregression.fit(z)
    if len(fitted.partials) and len(z) >= FEWEST_ROWS and (shifts := changing_level(z, fitted)) is not None:
        where = " and ".join(f"row {rows[i]}".removesuffix(".0").removesuffix(" 00:00:00") for i in shifts)
        trend = f"the values tend to {'rise' if z[len(z) // 2 :].mean() > 0 else 'fall'} along the rows"
        text = f"the level changes along the rows, most of all at {where}" if shifts else trend
        return RowDependence("shift" if shifts else "trend", text, [Stationary.white(len(z))], shifts)
    ranks, lags = pd.Series(z).rank(), range(1, max(len(fitted.partials), 1) + 1)
    lag = max(lags, key=lambda k: abs(z[k:] @ z[:-k]))
    pairs = "neighbouring rows" if lag == 1 else f"rows that are {lag} apart"
    text = f"{pairs} have a rank correlation of {ranks.autocorr(lag):.2f}"
    return RowDependence("serial", text, [fitted.process(bias=(1 + columns) / 2)])


def _scores(x: np.ndarray, groups: np.ndarray | None) -> list[np.ndarray]:
    """The rank scores of uncorrelated combinations of the columns, from the most dependent to the least."""
    if x.size > MAX_DEPENDENT:
        raise ValueError(
            f"the rows are dependent, and {x.size:,} such values is past the limit of {MAX_DEPENDENT:,}: "
            "assess a part of them, or every hundredth"
        )
    if x.shape[1] == 1:
        return [rank_scores(x[:, 0])]
    z, white = (x - x.mean(axis=0)) / x.std(axis=0), whiten(x)[0]
    if groups is None:
        lags = (1, *(season(column) or 1 for column in z.T))
        lag = max(lags, key=lambda k: np.sum((z[k:] * z[:-k]).sum(axis=0) ** 2))
        shared = white[lag:].T @ white[:-lag]
    else:
        within = white - pd.DataFrame(white).groupby(groups).transform("mean").to_numpy()
        shared = -within.T @ within
    combinations = (white @ np.linalg.eigh(shared + shared.T)[1][:, ::-1]).T
    return [rank_scores(series.round(9)) for series in combinations]  # so that equal rows stay equal
