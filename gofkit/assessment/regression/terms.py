"""A regression's predictors, and the terms in them that it might lack, prepared for score tests on a batch.

The terms are built once, from the data's fit. In a linear model the residuals are independent of that fit, so
the tests are exact; in the others, nearly so.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from gofkit.assessment.regression.formula import in_formula
from gofkit.assessment.regression.model import RegressionFit

FITTED, OFFSET = "the fitted value", "the offset"
BANDWIDTH = 0.1  # As a share of the rows. It follows a curve with two bends, and smooths away more.
MOST_VALUES = 25_000_000  # In the columns of one kind of term: 100 MB.
WIDEST = 60  # Columns in one term. A test with more degrees of freedom has little power.


@dataclass(frozen=True, eq=False)
class Predictor:
    """A variable along which a misfit is sought, under the name that its user knows."""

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


def told_apart(a: float, b: float) -> list[str]:
    """Two numbers, with at least two digits of their difference."""
    decimals = max(0, 1 - int(np.floor(np.log10(abs(a - b) or 1))), 2 - int(np.log10(max(abs(a), abs(b), 1))))
    return [f"{round(x, decimals) + 0.0:.12g}" for x in (a, b)]


class Term(NamedTuple):
    along: tuple[Predictor, ...]
    prior: float  # its share of its statistic's error rate, relative to the other terms'
    columns: np.ndarray


class Missed(NamedTuple):
    """The term with the most evidence."""

    along: tuple[Predictor, ...]
    evidence: float
    columns: np.ndarray
    alike: np.ndarray  # the columns of every term in the same predictors


class Terms:
    """For each term, orthonormal columns that span what it adds to an orthonormal `basis`."""

    def __init__(self, basis: np.ndarray, scale: Any, terms: Iterable[Term], errors: Any) -> None:
        """Each term's rows are multiplied by `scale`. `errors` are simulated, if the rows are correlated."""
        n, rank = basis.shape
        room = np.clip(MOST_VALUES // n, 40, 10 * WIDEST)
        columns = np.empty((room + WIDEST, n), np.float32)  # Pages that stay unwritten take no memory.
        self.along, priors, self.edges = [], [], [0]
        start = 0
        for term in terms:
            block = term.columns.T * scale
            block /= np.linalg.norm(block, axis=1, keepdims=True).clip(1e-100)
            block -= block @ basis @ basis.T
            sizes, axes = np.linalg.eigh(block @ block.T)
            new = sizes > 1e-9
            block = (axes[:, new] / np.sqrt(sizes[new])).T @ block
            # A term that takes most of the residual degrees of freedom would fit anything.
            if 0 < len(block) <= max(1, (n - rank) // 2):
                columns[start:][: len(block)] = block
                start += len(block)
                self.along.append(term.along)
                priors.append(term.prior)
                self.edges.append(start)
            if start >= room:
                break
        self.columns, self.complete = columns[:start].T, start < room
        self.log_shares = np.log(priors) - np.log(sum(priors))
        if errors is not None:  # Correlation inflates the scores of slow terms, which would hide the others.
            self.columns /= (errors @ self.columns).std(axis=0).clip(0.3)

    def evidence(self, residuals: np.ndarray, df: int = 0) -> np.ndarray:
        """By sample and term, -log(p / prior share), from the χ² test, or with `df` from the F test."""
        scores, widths = residuals.astype(np.float32) @ self.columns, np.diff(self.edges)
        explained = np.add.reduceat(scores.astype(float) ** 2, self.edges[:-1], axis=1)
        if df > 1:
            left = (1 - explained / np.vecdot(residuals, residuals)[:, None]).clip(1e-7)
            pvalues, explained = special.betainc((df - widths) / 2, widths / 2, left), -df * np.log(left)
        else:
            pvalues = special.chdtrc(widths, explained)
        return np.where(pvalues > 0, -np.log(pvalues), explained / 2) + self.log_shares

    def strongest(self, evidence: np.ndarray) -> Missed:
        """Of one sample. A predictor tells the reader more than the fit, so it wins if it comes close."""
        of_fit = [along[0].name == FITTED for along in self.along]
        j = np.argmax(evidence - of_fit * (1 + 0.15 * abs(evidence)))
        alike = np.repeat([along == self.along[j] for along in self.along], np.diff(self.edges))
        own = self.columns[:, self.edges[j] : self.edges[j + 1]]
        return Missed(self.along[j], evidence.max(), own, self.columns[:, alike].astype(float))


@dataclass(frozen=True, eq=False)
class Candidates:
    """Every term that is tried on one fit. Each kind is built when a statistic first asks for it."""

    fit: RegressionFit
    given: list[Predictor]
    errors: np.ndarray | None = None  # if the rows are correlated, some samples of standard normals that are

    @cached_property
    def fitted(self) -> Predictor:
        return Predictor(
            FITTED, self.fit.distribution.mean[0] / self.fit.model.size, None, self.fit.predictor[0]
        )

    @property
    def predictors(self) -> list[Predictor]:
        """The given ones and the fit itself, unless that only repeats one of them."""
        return [*self.given, self.fitted] if self.fitted.varies and len(self.given) != 1 else self.given

    @cached_property
    def curve(self) -> Terms:
        terms = (term for x in self.predictors for term in _curves(x))
        return Terms(self.fit.weighted_design.basis, self.fit.root_weights, terms, self.errors)

    @cached_property
    def interaction(self) -> Terms:
        """If there is no room for all, those of the strongest predictors come first."""
        usable = [x for x in self.given if x.name != OFFSET and x.width <= WIDEST]
        usable.sort(key=lambda x: np.linalg.norm(self.fit.predictor @ x.columns), reverse=True)
        pairs = ((a, b) for j, b in enumerate(usable) for a in usable[:j] if _can_interact(a, b))
        terms = (Term((a, b), 1, a.times(b)) for a, b in pairs)
        return Terms(self.fit.weighted_design.basis, self.fit.root_weights, terms, self.errors)

    @cached_property
    def changing_spread(self) -> Terms:
        n, terms = self.fit.response.size, (term for x in self.predictors for term in _spreads(x))
        return Terms(np.full((n, 1), n**-0.5), 1, terms, None)


def _curves(x: Predictor) -> Iterator[Term]:
    """A bend is the usual miss. Cosines of the ranks detect a logarithm, a threshold, a step or a wave."""
    if x.name == OFFSET:  # Its coefficient may not be 1.
        yield Term((x,), 0.5, x.columns)
    if not x.levels:
        cosines = np.cos(np.pi * np.outer(x.ranks, range(8)))
        yield Term((x,), 0.6, x.columns**2)
        yield Term((x,), 0.25, cosines[:, :4])
        yield Term((x,), 0.15, cosines)


def _can_interact(a: Predictor, b: Predictor) -> bool:
    """Two dummies of one factor can't, and a design of arrays may hold thousands of such pairs."""
    if a.levels and b.levels and a.width == b.width == 1:
        return all(np.bincount(2 * a.values + b.values, minlength=4))
    return a.width * b.width <= WIDEST


def _spreads(x: Predictor) -> Iterator[Term]:
    """A trend is the usual change in spread, most of all along the fit."""
    prior = 2 if x.name == FITTED else 1
    if not x.levels:
        powers = special.ndtri(x.ranks)[:, None] ** [1, 2]
        yield Term((x,), 0.8 * prior, powers[:, :1])
        yield Term((x,), 0.2 * prior, powers)
    elif x.width <= WIDEST:
        yield Term((x,), prior, x.columns)
