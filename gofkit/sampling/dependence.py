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
from gofkit.models.distribution import Distribution
from gofkit.models.multinormal import whiten
from gofkit.sampling import levels
from gofkit.sampling.copies import Copied, find_copies, find_subjects
from gofkit.sampling.groups import fit_groups
from gofkit.sampling.readings import UNSTEADY, Process, of_groups, read_order
from gofkit.sampling.serial import FALSE_ALARMS, Stationary, season, shows_dependence

MAX_DEPENDENT = 10_000_000  # values; dependent samples are simulated whole
FEWEST_ROWS = 12  # Fewer can't show an order at the gate's level.
GATE_ROWS = 2**18  # The gate reads this many consecutive rows, and as many that are evenly spread.
IN_COMBINATION = "in one combination of the columns, "


@dataclass(frozen=True)
class RowDependence:
    """What the order of the rows, or their groups, showed."""

    #: "serial", "groups", "runs" or "copies"; or "trend", "shift" or "random_walk", which have no one law.
    kind: str
    text: str
    effective_n: float  #: About how many independent rows would fix the mean as well.
    processes: Sequence[Process]  # one for each uncorrelated combination of the columns
    shifts: tuple[int, ...] = ()  #: The positions of the first rows at a new level.
    originals: np.ndarray | None = None  # if some rows are copies, the positions of the others

    @property
    def steady(self) -> bool:
        return self.kind not in UNSTEADY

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

    def draw(self, fit: Distribution, rng: np.random.Generator, size: int) -> Observations:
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
    rows = pd.RangeIndex(len(x)) if rows is None else rows
    first = find_copies(x) if dependence else None
    if first is None:
        if dependence and groups is None and (subjects := find_subjects(x)) is not None:
            found = among_distinct_rows(x, dependence, subjects, rows)
            return found and replace(found, kind="runs")
        return among_distinct_rows(x, dependence, groups, rows)
    _require_few(x)
    originals, source = np.unique(first, return_inverse=True)
    labels = None if groups is None else np.asarray(groups, dtype=object)[originals]
    found = among_distinct_rows(x[originals], dependence, labels, rows[originals])
    text = f"{len(x) - len(originals):,} rows repeat another exactly"
    white = [Stationary.white(len(originals))] * x.shape[1]
    processes = [Copied(process, source) for process in (found.processes if found else white)]
    worth = len(x) / Copied(white[0], source).inflation()
    if not found:
        return RowDependence("copies", text, worth, processes, (), originals)
    shifts = tuple(originals[list(found.shifts)].tolist())
    worth = min(worth, found.effective_n)
    return RowDependence(found.kind, f"{text}, and {found.text}", worth, processes, shifts, originals)


def without_copies(values: np.ndarray, found: RowDependence | None) -> np.ndarray:
    """The rows whose ties speak of their recording."""
    return values if found is None or found.originals is None else values[found.originals]


def among_distinct_rows(
    x: np.ndarray, dependence: str | None, groups: Any, rows: Any
) -> RowDependence | None:
    """The same for a table in which no row is taken for a copy."""
    codes = None if groups is None else pd.factorize(np.asarray(groups, dtype=object))[0]
    if codes is not None and not 1 < codes.max() + 1 < len(x):  # Such labels say nothing.
        codes = None
    if codes is None and (dependence is None or (dependence == "auto" and not _order_matters(x))):
        return None
    _require_few(x)
    scores = [rank_scores(series) for series in _combinations(x, codes)]
    if codes is None:
        readings = [read_order(z, rows, len(scores)) for z in scores]
    else:
        in_groups = x[codes.argsort(kind="stable")]
        no_order = dependence is None or (dependence == "auto" and any(map(levels.is_sorted, in_groups.T)))
        serial = False if no_order else True if dependence == "serial" else None
        readings = [of_groups(fit_groups(z, codes, serial)) for z in scores]
    main = min(readings, key=lambda reading: (reading.kind not in UNSTEADY, reading.effective_n))
    text = main.text if x.shape[1] == 1 else IN_COMBINATION + main.text
    return RowDependence(main.kind, text, main.effective_n, [each.process for each in readings], main.shifts)


def _require_few(x: np.ndarray) -> None:
    if x.size > MAX_DEPENDENT:
        raise ValueError(
            f"the rows are dependent, and {x.size:,} such values is past the limit of {MAX_DEPENDENT:,}: "
            "assess a part of them, or every hundredth"
        )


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
    level = FALSE_ALARMS / len(series)
    return any(shows_dependence(z, level) or levels.block_length(z, level / 5) for z in series)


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
