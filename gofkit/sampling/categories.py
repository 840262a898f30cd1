"""The null hypothesis for counts of categories with given probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gofkit.core.bootstrap import Problem
from gofkit.core.observations import Observations
from gofkit.core.protocols import Exact, Independent, Statistic
from gofkit.models.categories import Categories
from gofkit.sampling.dependence import RowDependence, dependence_allowance, find_dependence
from gofkit.sampling.row_order import is_sorted


def refuse_numeric_options(resolution: Any, **options: Any) -> None:
    """An option that can't apply is a misunderstanding, and ignoring it would hide that."""
    given = [name for name, value in options.items() if value is not None]
    if not (resolution is None or (isinstance(resolution, str) and resolution == "auto")):
        given.append("resolution")
    if given:
        raise ValueError(f"{given[0]} does not apply to categories, whose probabilities are all given")


@dataclass(frozen=True)
class DesignEffect:
    """Dependent rows have the counts of fewer independent ones, each of which stands for `size` rows."""

    size: float

    def draw(self, fit: Categories, rng: np.random.Generator, size: int) -> Observations:
        effective_n = max(1, round(fit.n / self.size))
        return Observations(rng.multinomial(effective_n, fit.probabilities, size) * (fit.n / effective_n))


def category_dependence(data: Categories, dependence: str | None) -> RowDependence | None:
    """From whether each row is in each of the four commonest categories. Rarer ones show little."""
    rows, seen = data.rows, np.count_nonzero(data.counts)
    if rows is None and dependence == "serial":
        raise ValueError("a frequency table has no row order, so it can't show serial dependence")
    if rows is None or seen < 2 or (dependence == "auto" and rows.groups is None and is_sorted(rows.values)):
        return None
    commonest = np.argsort(-data.counts, kind="stable")[: min(seen - 1, 4)]
    found = find_dependence(1.0 * (rows.values[:, None] == commonest), dependence, rows.groups, rows.rows)
    what = "differ between the groups" if found and found.kind == "groups" else "depend on the row order"
    return found and replace(found, text=f"the categories' shares {'may ' * (rows.groups is not None)}{what}")


def counts_problem(data: Categories, statistics: Sequence[Statistic], found: RowDependence | None) -> Problem:
    """It keeps each simulation's counts."""
    return Problem(
        Observations(data.counts[None]),
        data,
        data,
        DesignEffect(max(1.0, found.inflation(1)))
        if found and not found.independent
        else Independent(data.n),
        Exact(),
        Categories.residuals,
        statistics,
        dependence_allowance(found, lambda: counts_problem(data, statistics, None)),
        keep=lambda r: r.observed,
    )
