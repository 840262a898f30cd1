"""Counts of categories with given probabilities, and their `Problem`, for `assess` and for CEDA."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gofkit.core.bootstrap import Problem
from gofkit.core.observations import Observations
from gofkit.core.protocols import Estimates, Exact, Independent, Statistic
from gofkit.samples import MIN_VALUES, Table, as_counts, as_frame, group_labels, only_column, split_groups
from gofkit.sampling.allowances import allowances
from gofkit.sampling.dependence import RowDependence, find_dependence
from gofkit.sampling.row_order import is_sorted


@dataclass(frozen=True)
class CategoryResiduals:
    observed: np.ndarray  # (samples, categories)
    expected: np.ndarray
    fit: Estimates

    @property
    def sample(self) -> np.ndarray:
        return self.observed


@dataclass(frozen=True)
class Categories:
    """The data's counts, and a model with nothing to estimate, which is therefore its own fit."""

    labels: list[Any]
    probabilities: np.ndarray
    counts: np.ndarray
    n_missing: int
    name: str | None
    rows: Table | None = None  # each row's category by its number, unless the data were a frequency table

    ok = np.array(True)

    @property
    def params(self) -> dict[str, np.ndarray]:
        return {}

    @property
    def n(self) -> int:
        return int(self.counts.sum())

    @property
    def expected(self) -> np.ndarray:
        return self.n * self.probabilities

    def fit(self, y: Observations) -> "Categories":
        return self

    def simulate(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        return rng.multinomial(self.n, self.probabilities, shape[0])

    def residuals(self, y: Observations) -> CategoryResiduals:
        return CategoryResiduals(y.values, self.expected, self)


def count_categories(
    data: Any, dist: Mapping[Any, float], counts: Any = None, groups: Any = None
) -> Categories:
    if counts is not None and groups is not None:
        raise ValueError("groups= needs a row for each observation, which a frequency table lacks")
    data, groups = split_groups(as_frame(data), groups)
    column, name = only_column(data)
    probabilities = pd.to_numeric(pd.Series(list(dist.values())), errors="coerce").to_numpy(float)
    if len(dist) < 2 or not (probabilities > 0).all() or abs(probabilities.sum() - 1) > 1e-3 + 1e-12:
        raise ValueError("dist needs two or more categories, with positive probabilities that sum to 1")
    often = np.ones(len(column)) if counts is None else as_counts(counts, column)
    codes, distinct = pd.factorize(column)
    present, places = codes >= 0, {label: i for i, label in enumerate(dist)}
    numbers = np.array([places.get(label, -1) for label in distinct], dtype=int)[codes[present]]
    if (unknown := (numbers < 0) & (often[present] > 0)).any():
        label = column[present].tolist()[unknown.argmax()]
        text = f"the category {label!r} is in the data but outside the support of dist"
        if counts is None and len(column) == len(dist) and column.dtype.kind in "iuf":
            text += "; if these are the categories' counts, pass the categories as data and these as counts="
        raise ValueError(text)
    totals = np.bincount(numbers.clip(0), often[present], len(dist)).astype(np.int64)
    if totals.sum() < MIN_VALUES:
        raise ValueError(f"too few values: got {totals.sum()}, and need at least {MIN_VALUES}")
    missing, rows = int(often[~present].sum()), None
    if counts is None:
        rows = Table(numbers, missing, column.index[present], [name], group_labels(groups, present))
    labels = [label.item() if isinstance(label, np.generic) else label for label in dist]
    return Categories(labels, probabilities / probabilities.sum(), totals, missing, name, rows)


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
    if found is None:
        return None
    verb = "differ between the groups" if found.kind == "groups" else "depend on the row order"
    return replace(found, text=f"the categories' shares {verb if rows.groups is None else f'may {verb}'}")


def counts_problem(data: Categories, statistics: Sequence[Statistic], found: RowDependence | None) -> Problem:
    """It keeps each simulation's counts."""
    draws: Any = Independent(data.n)
    if found and not found.independent:
        draws = DesignEffect(max(1.0, found.inflation(1)))
    allowed = allowances(lambda found, _: counts_problem(data, statistics, found), found)
    y, residuals = Observations(data.counts[None]), Categories.residuals
    return Problem(y, data, data, draws, Exact(), residuals, statistics, allowed, keep=lambda r: r.sample)
