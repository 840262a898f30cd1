"""The variables along which a misfit is sought, under the names that their user knows."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

FITTED, OFFSET = "the fitted value", "the offset"
BANDWIDTH = 0.1  # As a share of the rows. It follows a curve with two bends, and smooths away more.

# In a formula: a name in Q("...") or in backticks, or a bare one that is no function, module or keyword.
NAME = re.compile(
    r"""(C\(\s*)?(?:Q\(\s*(['"])(.*?)\2\s*\)|`(.*?)`|(?<![\w.'"])([^\W\d]\w*)\b(?!\s*[(.]|=[^=]))"""
)


@dataclass(frozen=True, eq=False)
class Predictor:
    name: str
    values: np.ndarray  # numbers; for a factor, each row's index into `levels`
    levels: list[Any] | None = None
    linear: np.ndarray | None = None  # its values in the linear predictor, unless the formula transforms it

    @property
    def varies(self) -> bool:
        return np.ptp(self.values) > 1e-12 * abs(self.values).max()

    @cached_property
    def ranks(self) -> np.ndarray:
        """Each row's mid-rank, between 0 and 1. Values that differ by floating-point error are tied."""
        steps = np.rint((self.values - self.values.min()) / np.ptp(self.values) * 1e11)
        return (pd.Series(steps).rank().to_numpy() - 0.5) / len(steps)

    def bins(self, most: int) -> np.ndarray:
        """Each row's level, or its bin among about equal ones, counting from 0. Ties stay together."""
        few = self.levels or len(np.unique(self.ranks)) <= most
        return np.unique(self.ranks if few else np.floor(most * self.ranks), return_inverse=True)[1]

    def parts(self, most: int) -> dict[str, np.ndarray]:
        """The rows of each bin, by its description."""
        bins = self.bins(most)
        return {self.where(bins == i): bins == i for i in range(bins.max() + 1)}

    def smoother(self, rows: Any = True) -> np.ndarray:
        """The weights of these rows in each level's mean, or in kernel means at 15 points along the ranks."""
        points = np.unique(self.ranks) if self.levels else np.linspace(0, 1, 15)
        distances = np.subtract.outer(points, self.ranks) / (1e-12 if self.levels else BANDWIDTH)
        weights = np.exp(-(distances**2) / 2) * rows
        weights = weights[weights.sum(axis=1) > 0.5]
        return weights.T / weights.sum(axis=1)

    def where(self, rows: np.ndarray) -> str:
        """In words, the level or the range that these rows share."""
        low, high = self.values[rows].min(), self.values[rows].max()
        if self.levels or np.ptp(self.ranks[rows]) == 0:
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
            columns = self.values[:, None] == np.arange(1, len(self.levels))
        else:
            columns = (special.ndtri(self.ranks) if self.linear is None else self.linear)[:, None]
        return (columns - columns.mean(axis=0)) / columns.std(axis=0)

    def times(self, other: "Predictor") -> np.ndarray:
        """The columns of their interaction."""
        return (self.columns[:, :, None] * other.columns[:, None]).reshape(len(self.values), -1)

    @property
    def written(self) -> str:
        """As a formula has it."""
        return f"C({in_formula(self.name)})" if self.width > 1 else in_formula(self.name)


def in_formula(name: str) -> str:
    """Quoted, unless it is an identifier or a call."""
    return name if re.fullmatch(r"\w+|[\w.]+\(.*\)", name) else f"Q({name!r})"


def named_in(formula: str) -> dict[str, bool]:
    """The names in a piece of a formula, and whether each is declared a factor."""
    names: dict[str, bool] = {}
    for factor, _, *spellings in NAME.findall(formula):
        name = "".join(spellings)
        names[name] = names.get(name, False) or bool(factor)
    return names


def told_apart(a: float, b: float) -> list[str]:
    """Two numbers, with at least two digits of their difference."""
    decimals = max(0, 1 - int(np.floor(np.log10(abs(a - b) or 1))), 2 - int(np.log10(max(abs(a), abs(b), 1))))
    return [f"{round(x, decimals) + 0.0:.12g}" for x in (a, b)]
