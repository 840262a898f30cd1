"""The terms that a regression might lack, each ready for a score test on a whole batch.

The terms are built once, from the data's fit. In a linear model the residuals are independent of that fit, so
this is an exact conditional test; in the others, nearly so.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from scipy import special

from gofkit.assessment.regression.model import RegressionFit
from gofkit.assessment.regression.predictors import FITTED, OFFSET, Predictor

MOST_VALUES = 25_000_000  # In the columns of one kind of term: 100 MB.
FEWEST_COLUMNS, MOST_COLUMNS = 40, 600
WIDEST = 60  # columns in one term
INFLATION_DRAWS = 200  # They give a score's variance to a tenth.
NOTHING_NEW = 1e-9  # The share of a column's sum of squares that the model must leave over.


@dataclass(frozen=True)
class Term:
    along: tuple[Predictor, ...]
    prior: float  # its share of its statistic's error rate, relative to the other terms'
    build: Callable[[], np.ndarray]  # its columns, which take too much room to keep twice


@dataclass(frozen=True, eq=False)
class Terms:
    """Blocks of columns, each orthonormal and orthogonal to what the model has already."""

    terms: list[Term]
    columns: np.ndarray
    edges: np.ndarray  # term j has the columns from edges[j] to edges[j + 1]
    complete: bool  # whether there was room for every term
    inflation: Any = 1.0  # of each column's score, by the dependence between rows

    @classmethod
    def beyond(cls, basis: np.ndarray, weights: np.ndarray, candidates: Iterable[Term]) -> "Terms":
        """The part of each candidate that `basis` doesn't span, under `weights` scaled to a mean of 1."""
        weights = (weights / weights.mean())[:, None]
        projector = np.linalg.pinv(basis.T @ (weights * basis), 1e-13, hermitian=True) @ (weights * basis).T
        room = int(np.clip(MOST_VALUES // len(basis), FEWEST_COLUMNS, MOST_COLUMNS))
        columns = np.empty((room + WIDEST, len(basis)), np.float32)  # Pages that stay unwritten cost nothing.
        terms, edges, complete = [], [0], True
        for term in candidates:
            if not (complete := edges[-1] < room):
                break
            block = term.build()
            block = block / np.linalg.norm(block, axis=0).clip(1e-100)
            block -= basis @ (projector @ block)
            sizes, axes = np.linalg.eigh(block.T @ (weights * block))
            new = sizes > NOTHING_NEW
            # A term that takes most of the spare rows would fit anything.
            if 0 < new.sum() <= max(1, (len(basis) - basis.shape[1]) // 2):
                columns[edges[-1] : edges[-1] + new.sum()] = (block @ (axes[:, new] / np.sqrt(sizes[new]))).T
                terms.append(term)
                edges.append(edges[-1] + new.sum())
        return cls(terms, columns[: edges[-1]].T, np.array(edges), complete)

    def __len__(self) -> int:
        return len(self.terms)

    def block(self, j: int) -> np.ndarray:
        return self.columns[:, self.edges[j] : self.edges[j + 1]].astype(float)

    def evidence(self, squares: np.ndarray) -> np.ndarray:
        """From each column's squared score, minus the log of each term's p-value over its prior share."""
        if not self.terms:
            return np.full((len(squares), 1), -1e9)
        chi_squared = np.add.reduceat(squares.astype(float) / self.inflation, self.edges[:-1], axis=1)
        pvalues = special.chdtrc(np.diff(self.edges), chi_squared)
        return np.where(pvalues > 0, -np.log(pvalues.clip(1e-320)), chi_squared / 2) + self._log_shares

    def strongest(self, evidence: np.ndarray) -> int:
        """Of one sample. A predictor says more than the fit does, so it is named if it comes close."""
        of_fit = np.array([term.along[0].name == FITTED for term in self.terms])
        return int(np.argmax(evidence - of_fit * (1 + 0.15 * np.abs(evidence))))

    @cached_property
    def _log_shares(self) -> np.ndarray:
        priors = np.array([term.prior for term in self.terms])
        return np.log(priors / priors.sum())


@dataclass(frozen=True, eq=False)
class Alternatives:
    """Every term that is tried on one fit. Each kind is built when a statistic first asks for it."""

    fit: RegressionFit
    given: list[Predictor]
    normals: Callable | None = None  # (rng, size): if the rows are dependent, errors that are so too

    @cached_property
    def fitted(self) -> Predictor:
        return Predictor(FITTED, self.fit.mean[0] / self.fit.model.family.size, None, self.fit.predictor[0])

    @cached_property
    def predictors(self) -> list[Predictor]:
        """The given ones and the fit itself, unless that only repeats one of them."""
        return self.given + [self.fitted] * (self.fitted.varies and len(self.given) != 1)

    @cached_property
    def curves(self) -> Terms:
        return self._of_mean(term for each in self.predictors for term in _curves(each))

    @cached_property
    def interactions(self) -> Terms:
        """If there is no room for all, those of the strongest predictors come first."""
        fitted = self.fit.predictor[0] - self.fit.predictor.mean()
        usable = [each for each in self.given if each.name != OFFSET and each.width <= WIDEST]
        strength = {each: float(np.sum((fitted @ each.columns) ** 2)) for each in usable}
        pairs = sorted(combinations(usable, 2), key=lambda pair: -strength[pair[0]] * strength[pair[1]])
        return self._of_mean(_product(a, b) for a, b in pairs if _can_interact(a, b))

    @cached_property
    def spreads(self) -> Terms:
        ones = np.ones(self.fit.mean.shape[1])
        terms = Terms.beyond(
            ones[:, None], ones, (term for each in self.predictors for term in _spreads(each))
        )
        return self._under_dependence(terms, lambda z: (z * z - 1) / np.sqrt(2))

    def _of_mean(self, candidates: Iterable[Term]) -> Terms:
        weights = self.fit.working_weights[0]
        terms = Terms.beyond(self.fit.model.design.basis, weights, candidates)
        return self._under_dependence(terms, lambda z: z * np.sqrt(weights / weights.mean(), dtype=z.dtype))

    def _under_dependence(self, terms: Terms, scores: Callable) -> Terms:
        """Dependence inflates the scores of slow terms, which would drown the evidence for all others."""
        if not self.normals:
            return terms
        rng = np.random.default_rng(0)  # Any scale is valid, since the simulations get the same.
        squares = [(scores(self.normals(rng, 25)) @ terms.columns) ** 2 for _ in range(INFLATION_DRAWS // 25)]
        return replace(terms, inflation=np.vstack(squares).mean(axis=0).clip(0.1))


def _curves(x: Predictor) -> Iterator[Term]:
    """A bend is the usual miss. Cosines of the ranks see a logarithm, a threshold, a step or a wave."""
    if x.levels:
        return

    def cosines(count: int) -> Callable[[], np.ndarray]:
        return lambda: np.cos(np.pi * x.shares[:, None] * np.arange(count + 1))

    if x.name == OFFSET:  # Its coefficient may not be 1.
        yield Term((x,), 0.5, lambda: x.columns)
    yield Term((x,), 0.6, lambda: x.columns**2)
    yield Term((x,), 0.25, cosines(3))
    yield Term((x,), 0.15, cosines(7))


def _can_interact(a: Predictor, b: Predictor) -> bool:
    """Two dummies of one factor can't, and a design of arrays may hold thousands of such pairs."""
    if a.levels and b.levels and a.width == b.width == 1:
        return bool(np.bincount(2 * a.values + b.values, minlength=4).all())
    return a.width * b.width <= WIDEST


def _product(a: Predictor, b: Predictor) -> Term:
    return Term((a, b), 1, lambda: (a.columns[:, :, None] * b.columns[:, None]).reshape(len(a.values), -1))


def _spreads(x: Predictor) -> Iterator[Term]:
    """A trend is the usual change in spread, most of all along the fit."""
    prior = 2 if x.name == FITTED else 1
    if not x.levels:
        yield Term((x,), 0.8 * prior, lambda: x.normal_scores[:, None])
        yield Term((x,), 0.2 * prior, lambda: x.normal_scores[:, None] ** [1, 2])
    elif x.width <= WIDEST:
        yield Term((x,), prior, lambda: x.columns)
