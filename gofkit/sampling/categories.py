"""Counts of categories, as their given probabilities would have them come about."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gofkit.core.bootstrap import Null, bootstrap
from gofkit.core.observations import Observations
from gofkit.core.protocols import Statistic
from gofkit.models.categories import Categories
from gofkit.sampling.dependence import IN_COMBINATION, RowDependence, allowing_for, find_dependence
from gofkit.sampling.independence import Independent
from gofkit.sampling.levels import is_sorted
from gofkit.sampling.recording import Exact

MOST_WATCHED = 4  # categories; the rarer ones say little about the order, and are taken to be like these


def refuse_numeric_options(resolution: Any, **options: Any) -> None:
    """An option that can't apply is a misunderstanding, and ignoring it would hide that."""
    given = [name for name, value in options.items() if value is not None]
    if not (resolution is None or (isinstance(resolution, str) and resolution == "auto")):
        given.append("resolution")
    if given:
        raise ValueError(f"{given[0]} does not apply to categories, whose probabilities are all given")


@dataclass(frozen=True)
class Clumped:
    """Dependent rows have the counts of fewer independent ones, each of which stands for `size` rows."""

    size: float

    def draw(self, fit: Categories, rng: np.random.Generator, size: int) -> Observations:
        clumps = max(1, round(fit.n / self.size))
        return Observations(rng.multinomial(clumps, fit.probabilities, size) * (fit.n / clumps))


def category_dependence(data: Categories, dependence: str | None) -> RowDependence | None:
    """From whether each row is in each of the commonest categories."""
    rows, seen = data.rows, np.count_nonzero(data.counts)
    if rows is None and dependence == "serial":
        raise ValueError("a tally has no row order, so it can't show serial dependence")
    if rows is None or seen < 2 or (dependence == "auto" and rows.groups is None and is_sorted(rows.values)):
        return None
    commonest = np.argsort(-data.counts, kind="stable")[: min(seen - 1, MOST_WATCHED)]
    found = find_dependence(1.0 * (rows.values[:, None] == commonest), dependence, rows.groups, rows.rows)
    return found and replace(found, text=found.text.removeprefix(IN_COMBINATION))


def bootstrap_counts(
    data: Categories,
    statistics: Sequence[Statistic],
    simulations: int,
    seed: int,
    found: RowDependence | None,
) -> Null:
    """The null keeps each simulation's counts."""

    def simulate(found: RowDependence | None) -> Null:
        return bootstrap(
            data,
            data,
            Observations(data.counts[None]),
            statistics,
            dependence=Clumped(max(1.0, found.inflation(1))) if found else Independent(data.n),
            recording=Exact(),
            simulations=simulations,
            seed=seed,
            residuals=Categories.residuals,
            keep=lambda r: r.observed,
        )

    return allowing_for(found, simulate)
