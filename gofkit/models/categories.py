"""A model that gives each category its probability."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gofkit.core.observations import Observations
from gofkit.core.protocols import Estimates
from gofkit.samples import MIN_VALUES, Table, as_counts, as_frame, group_labels, only_column, split_groups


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
    rows: Table | None = None  # each row's category by its number, unless the data were a tally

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
        raise ValueError("groups= needs a row for each observation, which a tally lacks")
    data, groups = split_groups(as_frame(data), groups)
    column, name = only_column(data)
    probabilities = pd.to_numeric(pd.Series(list(dist.values())), errors="coerce").to_numpy(float)
    if len(dist) < 2 or not (probabilities > 0).all() or abs(probabilities.sum() - 1) > 1e-3 + 1e-12:
        raise ValueError("dist needs two or more categories, with positive probabilities that sum to 1")
    often = np.ones(len(column)) if counts is None else as_counts(counts, column)
    seen = pd.Series(often).groupby(column.to_numpy(object), sort=False).sum().loc[lambda n: n > 0].to_dict()
    if strangers := [label for label in seen if label not in dist]:
        hint = ""
        if counts is None and len(column) == len(dist) and column.dtype.kind in "iuf":
            hint = "; if these are the categories' counts, pass the categories as data and these as counts="
        raise ValueError(
            f"the category {strangers[0]!r} is in the data but outside the support of dist{hint}"
        )
    totals = np.array([seen.get(label, 0) for label in dist], dtype=np.int64)
    if totals.sum() < MIN_VALUES:
        raise ValueError(f"too few values: got {totals.sum()}, and need at least {MIN_VALUES}")
    missing = int(often.sum() - totals.sum())
    rows = None
    if counts is None:
        present = column.notna().to_numpy()
        codes, distinct = pd.factorize(column[present])
        places = {label: i for i, label in enumerate(dist)}
        numbers = np.array([places[label] for label in distinct])[codes]
        rows = Table(numbers, missing, column.index[present], [name], group_labels(groups, present))
    return Categories(list(dist), probabilities / probabilities.sum(), totals, missing, name, rows)
