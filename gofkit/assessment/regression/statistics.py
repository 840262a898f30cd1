"""A regression's residuals, the statistics of them, and the default battery for each kind of response."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from gofkit.assessment.regression.families import Normal
from gofkit.assessment.regression.terms import Candidates, Missed
from gofkit.assessment.variable import STATISTICS
from gofkit.core.choice import choose
from gofkit.core.observations import Observations
from gofkit.core.protocols import Statistic
from gofkit.core.ranks import Ranks
from gofkit.core.residuals import Residuals, normal_scores


class RowResiduals(Residuals):
    """Of any model that gives each row its own distribution. A user's own has no `candidates`."""

    def __init__(self, fit: Any, y: Observations, candidates: Any) -> None:
        super().__init__(fit, y)
        self.ranks = Ranks.every(self.n)  # Rows with different distributions can't be thinned.
        self.weights = self.ranks.weights
        self.candidates = candidates
        self.family = candidates and fit.model.family

    @cached_property
    def sample(self) -> np.ndarray:
        """Each row's quantile residual. That of an interval is at the middle of its probability."""
        if self.y.intervals:
            return normal_scores(*np.mean(self.interval_tails, axis=0))
        if self.family is Normal:
            return self.fit.studentised.pearson(self.y.values)
        return normal_scores(*self.fit.tails(self.y.values))

    @cached_property
    def z(self) -> np.ndarray:
        return super().z if self.y.intervals else np.sort(self.sample)

    @cached_property
    def standardised(self) -> np.ndarray:
        """For counts, deviance residuals. They are near the quantile residuals, at a fifth of the cost."""
        if self.family and self.family.discrete:
            return np.copysign(np.sqrt(self.fit.distribution.deviance(self.y.values)), self.fit.pearson)
        return self.sample

    @cached_property
    def excess_variance(self) -> np.ndarray:
        """Each row's score for its variance. A count's is Dean's, which leaves out the score for its mean."""
        if not self.family.discrete:
            return self.sample**2 - 1
        counts = self.fit.distribution
        errors = self.y.values - counts.mean
        return errors * (errors - 1 - 2 * counts.alpha * counts.mean) / counts.variance - 1

    def evidence(self, kind: str) -> np.ndarray:
        """For each of the `candidates` of this kind, as (sample, term)."""
        terms, model = getattr(self.candidates, kind), self.fit.model
        if kind == "changing_spread":  # Koenker's studentised test, so that heavy tails don't pass for it.
            return terms.evidence(self.excess_variance / self.excess_variance.std(axis=1)[:, None].clip(1e-9))
        # The F test estimates the dispersion, so that too much of it doesn't pass for a curve.
        return terms.evidence(self.fit.pearson, 0 if model.binary else model.design.df)

    def strongest(self, kind: str) -> Missed:
        """Of one sample."""
        return getattr(self.candidates, kind).strongest(self.evidence(kind)[0])


def _zeros(r: RowResiduals) -> np.ndarray:
    """The score for zero inflation, at a rate of 5%: a zero counts for more where it is less likely."""
    chances = r.fit.distribution.chance_of_zero
    weights = 1 / (chances + 0.05)
    variance = np.vecdot(weights**2, chances * (1 - chances))
    return np.vecdot(weights, (r.y.values == 0) - chances) / np.sqrt(variance + 1)


def _moment(r: RowResiduals, order: int) -> np.ndarray:
    """The skewness (3) or kurtosis (4) of a count's residuals."""
    centred = r.standardised - r.standardised.mean(axis=1)[:, None]
    squares = centred**2
    return np.vecdot(squares, centred if order == 3 else squares) / r.n / squares.mean(axis=1) ** (order / 2)


def _strongest(kind: str, r: RowResiduals) -> np.ndarray:
    """A model that has had a term added may have none left."""
    return r.evidence(kind).max(axis=1, initial=-np.inf)


KINDS = ("curve", "interaction", "changing_spread")
SHAPE = [replace(each, textbook=None, explain=None) for each in STATISTICS if each.name != "ceda"]
OUTLIER = Statistic("outlier", lambda r: abs(r.standardised).max(axis=1))
COUNTS = [
    Statistic("dispersion", lambda r: r.excess_variance.sum(axis=1) / np.sqrt(2 * r.n), two_sided=True),
    Statistic("zeros", _zeros, two_sided=True),
    Statistic("skewness", partial(_moment, order=3), two_sided=True),
    Statistic("kurtosis", partial(_moment, order=4), two_sided=True),
]

# The weights are shares of the error rate. A wrong mean biases every estimate, so it gets the most.
OF_MEAN = {"curve": 3, "interaction": 2}
OF_SHAPE = {"shapiro_wilk": 2, "skewness": 1.5, "kurtosis": 1, "outlier": 1}
OF_COUNTS = {"dispersion": 4, "zeros": 2, "changing_spread": 0.5, "skewness": 0.5, "kurtosis": 0.5}


def battery(tests: Any, candidates: Candidates | None, uneven: bool) -> list[Statistic]:
    """By default, every statistic that has something to find, but none that `uneven` ties would upset."""
    available, weights = [*SHAPE, OUTLIER], OF_SHAPE | {"location": 2, "spread": 2}
    if candidates:
        available += [
            Statistic(kind, partial(_strongest, kind)) for kind in KINDS if getattr(candidates, kind).along
        ]
        weights = OF_MEAN | {"changing_spread": 2.5} | OF_SHAPE
        if candidates.fit.model.binary:  # Its variance, zeros and shape all follow from its mean.
            weights = OF_MEAN | {"outlier": 0.5}
        elif candidates.fit.model.family.discrete:
            available, weights = available + COUNTS, OF_MEAN | OF_COUNTS | {"outlier": 0.5}
    named = {each.name: replace(each, weight=weights.get(each.name, each.weight)) for each in available}
    default = [name for name in weights if name in named and not (uneven and name == "shapiro_wilk")]
    if tests is None and default == ["outlier"]:
        raise ValueError(
            "the model is saturated: it gives each combination of its predictors a rate of its own, and a "
            "binary response has nothing else to get wrong"
        )
    return choose(tests, named.values(), default)
