"""The variables along which a regression's misfit is sought, as their user knows them."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gofkit.assessment.regression.design import Design

FITTED, OFFSET = "the fitted value", "the offset"

# In a formula: a name in Q("...") or in backticks, or a bare one that is no function, module or keyword.
NAME = re.compile(
    r"""(C\(\s*)?(?:Q\(\s*(['"])(.*?)\2\s*\)|`(.*?)`|(?<![\w.'"])([^\W\d]\w*)\b(?!\s*[(.]|=[^=]))"""
)


@dataclass(frozen=True, eq=False)
class Predictor:
    name: str
    values: np.ndarray  # numbers; for a factor, each row's index into `levels`
    levels: list[Any] | None = None
    #: The values on the scale of the linear predictor, if they enter it as they are.
    straight: np.ndarray | None = None

    @classmethod
    def of(cls, name: str, column: pd.Series, design: Design, factor: bool = False) -> "Predictor":
        if factor or column.dtype.kind not in "iuf" or column.nunique() <= 2:
            codes, levels = pd.factorize(column, sort=True, use_na_sentinel=False)
            return cls(name, codes, [f"{level:g}" if isinstance(level, float) else level for level in levels])
        values = column.to_numpy(dtype=float)
        return cls(name, values, straight=values if design.spans(values) else None)

    @property
    def varies(self) -> bool:
        return bool(np.ptp(self.values) > 1e-12 * np.abs(self.values).max())

    @cached_property
    def shares(self) -> np.ndarray:
        """Each row's mid-rank, between 0 and 1. Values that differ by floating-point error are tied."""
        steps = np.rint((self.values - self.values.min()) / np.ptp(self.values) * 1e11)
        _, index, counts = np.unique(steps, return_inverse=True, return_counts=True)
        return ((counts.cumsum() - counts / 2) / len(index))[index]

    @property
    def normal_scores(self) -> np.ndarray:
        return special.ndtri(self.shares)

    def strata(self, most: int) -> np.ndarray:
        """Each row's level, or its part among about equal ones, counting from 0. Ties stay together."""
        few = self.levels or len(np.unique(self.shares)) <= most
        return np.unique(self.shares if few else np.floor(most * self.shares), return_inverse=True)[1]

    def where(self, rows: np.ndarray) -> str:
        """In words, the level or the range that these rows share."""
        low, high = self.values[rows].min(), self.values[rows].max()
        if self.levels or low == high:
            return f"{self.name} is {self.levels[low] if self.levels else f'{low:.6g}'}"
        a, b = told_apart(low, high)
        if low == self.values.min():
            return f"{self.name} is {b} or less"
        return f"{self.name} is {f'{a} or more' if high == self.values.max() else f'from {a} to {b}'}"

    @property
    def width(self) -> int:
        return len(self.levels) - 1 if self.levels else 1

    @cached_property
    def columns(self) -> np.ndarray:
        """Its main effect, centred. Normal scores stand in for a variable that the formula transforms."""
        if self.levels:
            columns = (self.values[:, None] == np.arange(1, len(self.levels))).astype(float)
        else:
            columns = (self.normal_scores if self.straight is None else self.straight)[:, None]
        return (columns - columns.mean(axis=0)) / columns.std(axis=0)


def named_in(formula: str) -> dict[str, bool]:
    """The names in a piece of a formula, and whether each is declared a factor."""
    names: dict[str, bool] = {}
    for factor, _, *spellings in NAME.findall(formula):
        name = "".join(spellings)
        names[name] = names.get(name, False) or bool(factor)
    return names


def told_apart(a: float, b: float) -> tuple[str, str]:
    """Two numbers, with two digits of their difference or more."""
    decimals = max(0, 1 - int(np.floor(np.log10(abs(a - b) or 1))), 2 - int(np.log10(max(abs(a), abs(b), 1))))
    first, second = (f"{round(x, decimals) + 0.0:.12g}" for x in (a, b))
    return first, second
