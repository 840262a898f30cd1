"""The terms that a regression might lack, prepared for score tests on a whole batch.

They are built once, from the data's fit. In a linear model the residuals are independent of that fit, so the
tests are exact; in the others, nearly so.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from gofkit.assessment.regression.model import RegressionFit
from gofkit.assessment.regression.predictors import FITTED, OFFSET, Predictor

MOST_VALUES = 25_000_000  # In the columns of one kind of term: 100 MB.
WIDEST = 60  # Columns in one term. A test with more degrees of freedom has little power.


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
        for term in terms:
            block = term.columns.T * scale
            block /= np.linalg.norm(block, axis=1, keepdims=True).clip(1e-100)
            block -= block @ basis @ basis.T
            sizes, axes = np.linalg.eigh(block @ block.T)
            new = sizes > 1e-9
            # A term that takes most of the residual degrees of freedom would fit anything.
            if 0 < new.sum() <= max(1, (n - rank) // 2):
                self.along.append(term.along)
                priors.append(term.prior)
                self.edges.append(self.edges[-1] + new.sum())
                columns[self.edges[-2] : self.edges[-1]] = (axes[:, new] / np.sqrt(sizes[new])).T @ block
            if self.edges[-1] >= room:
                break
        self.columns, self.complete = columns[: self.edges[-1]].T, self.edges[-1] < room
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
        return self.given + [self.fitted] * bool(self.fitted.varies and len(self.given) != 1)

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
        yield from (
            Term((x,), 0.6, x.columns**2),
            Term((x,), 0.25, cosines[:, :4]),
            Term((x,), 0.15, cosines),
        )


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
        yield from (Term((x,), 0.8 * prior, powers[:, :1]), Term((x,), 0.2 * prior, powers))
    elif x.width <= WIDEST:
        yield Term((x,), prior, x.columns)
