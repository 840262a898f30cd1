"""A model that gives each category its probability."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gofkit.samples import MIN_VALUES, only_column


@dataclass(frozen=True)
class Categories:
    labels: list[Any]
    probabilities: np.ndarray
    counts: np.ndarray
    n_missing: int
    name: str | None

    @property
    def n(self) -> int:
        return int(self.counts.sum())

    @property
    def expected(self) -> np.ndarray:
        return self.n * self.probabilities

    def draw(self, rng: np.random.Generator, size: int) -> np.ndarray:
        return rng.multinomial(self.n, self.probabilities, size)


def count_categories(data: Any, dist: Mapping[Any, float]) -> Categories:
    column, name = only_column(data)
    probabilities = pd.to_numeric(pd.Series(list(dist.values())), errors="coerce").to_numpy(float)
    if len(dist) < 2 or not (probabilities > 0).all() or abs(probabilities.sum() - 1) > 1e-3 + 1e-12:
        raise ValueError("dist needs two or more categories, with positive probabilities that sum to 1")
    seen = column.value_counts().loc[lambda counts: counts > 0].to_dict()
    if strangers := [label for label in seen if label not in dist]:
        raise ValueError(f"the category {strangers[0]!r} is in the data but outside the support of dist")
    counts = np.array([seen.get(label, 0) for label in dist])
    if counts.sum() < MIN_VALUES:
        raise ValueError(f"too few values: got {counts.sum()}, and need at least {MIN_VALUES}")
    missing = len(column) - int(counts.sum())
    return Categories(list(dist), probabilities / probabilities.sum(), counts, missing, name)
