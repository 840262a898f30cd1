"""A batch of a regression's residuals: sorted for their shape, and in row order for their pattern."""

from functools import cached_property
from typing import Any

import numpy as np

from gofkit.assessment.regression.families import Counts, Normal
from gofkit.assessment.regression.model import RegressionFit
from gofkit.assessment.regression.terms import Alternatives, Terms
from gofkit.core.observations import Observations
from gofkit.core.protocols import Tails
from gofkit.core.ranks import Ranks
from gofkit.core.residuals import Residuals, normal_scores

#: With more rows than this for each coefficient, every refit weighs the rows much as the data's fit did.
SETTLED = 100


class RowwiseResiduals(Residuals):
    """Of any model that gives each row its own law."""

    def __init__(self, fit: Any, y: Observations, ranks: Ranks) -> None:
        super().__init__(fit, y)
        self.ranks, self.weights = ranks, ranks.weights

    @cached_property
    def by_row(self) -> np.ndarray:
        """Each row's normal score; for an interval, that of the middle of its probability."""
        if self.y.intervals is None:
            return normal_scores(*self.fit.tails(self.y.values))
        (below, not_below), (not_above, above) = self.interval_tails
        return normal_scores((below + not_above) / 2, (not_below + above) / 2)

    @property
    def sample(self) -> np.ndarray:
        return self.by_row

    @cached_property
    def extreme(self) -> np.ndarray:
        """The size of each sample's largest score, without the cost of all the others."""
        if self.y.intervals is None:
            return np.maximum(-self.z[:, 0], self.z[:, -1])
        (below, not_below), (not_above, above) = self.interval_tails
        tail = np.minimum(below + not_above, not_below + above).min(axis=1) / 2
        return normal_scores(1 - tail, tail)


class RegressionResiduals(RowwiseResiduals):
    fit: RegressionFit

    def __init__(self, fit: RegressionFit, y: Observations, ranks: Ranks, alternatives: Alternatives) -> None:
        super().__init__(fit, y, ranks)
        self.family, self.alternatives = fit.model.family, alternatives

    @cached_property
    def interval_tails(self) -> tuple[Tails, Tails]:
        if isinstance(self.family, Counts):
            return self.family.around(self.y.values, self.fit.mean, self.fit.dispersion)
        return super().interval_tails

    @cached_property
    def by_row(self) -> np.ndarray:
        if self.y.intervals or not isinstance(self.family, Normal):
            return super().by_row
        return self.errors / np.sqrt(self.family.variance(self.fit.mean, self.fit.residual_dispersion))

    @cached_property
    def z(self) -> np.ndarray:
        return super().z if self.y.intervals else self.ranks.pick(np.sort(self.by_row))

    @cached_property
    def errors(self) -> np.ndarray:
        return self.fit.response - self.fit.mean

    @cached_property
    def pearson(self) -> np.ndarray:
        return self.errors / np.sqrt(self.fit.variance)

    @cached_property
    def dispersion(self) -> np.ndarray:
        """Pearson's: about 1 under the model."""
        return np.einsum("ij,ij->i", self.pearson, self.pearson) / self.fit.model.design.spare

    @cached_property
    def excess_variance(self) -> np.ndarray:
        """Each row's score for its variance. A count's is Dean's, which leaves out the score for its mean."""
        if not isinstance(self.family, Counts):
            return self.by_row**2 - 1
        slope = self.family.variance_slope(self.fit.mean, self.fit.dispersion)
        return self.errors * (self.errors - slope) / self.fit.variance - 1

    @cached_property
    def curves(self) -> np.ndarray:
        """The evidence for each term, as (sample, term)."""
        return self._for_mean(self.alternatives.curves)

    @cached_property
    def interactions(self) -> np.ndarray:
        return self._for_mean(self.alternatives.interactions)

    @cached_property
    def spreads(self) -> np.ndarray:
        """Scaled by their own SD, as Koenker did, so that heavy tails don't pass for a change in spread."""
        terms, excess = self.alternatives.spreads, self.excess_variance
        scaled = excess / excess.std(axis=1, keepdims=True).clip(1e-9)
        return terms.evidence((scaled.astype(np.float32) @ terms.columns) ** 2)

    def _for_mean(self, terms: Terms) -> np.ndarray:
        """Rao's score tests. Scaled by the dispersion, so that too much of it doesn't pass for a curve."""
        design, weights = self.fit.model.design, self.fit.working_weights
        typical = weights.mean(axis=1, keepdims=True)
        scores = self.errors * self.fit.slope / (self.fit.variance * np.sqrt(typical))
        squares = (scores.astype(np.float32) @ terms.columns) ** 2
        if terms and not self.fit.model.linear and len(design.basis) < SETTLED * design.basis.shape[1]:
            squares = squares / self._variances(terms, np.nan_to_num(weights / typical))
        return terms.evidence(
            squares if self.family.binary else squares / self.dispersion[:, None].clip(1e-9)
        )

    def _variances(self, terms: Terms, weights: np.ndarray) -> np.ndarray:
        """Of the columns' scores, under each refit's own weights."""
        design, columns = self.fit.model.design, terms.columns.astype(float)
        shared = np.stack([(design.basis.T * row) @ columns for row in weights])
        explained = np.einsum("ijk,ijk->ik", shared, np.linalg.solve(design.information(weights), shared))
        return np.maximum(weights @ columns**2 - explained, 1e-6)
