"""A fitted model with all that its bootstrap needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gofkit.assessment.regression.model import Regression
from gofkit.assessment.regression.predictors import Predictor
from gofkit.assessment.regression.residuals import RegressionResiduals, RowwiseResiduals
from gofkit.assessment.regression.terms import Alternatives
from gofkit.core.bootstrap import Null, bootstrap
from gofkit.core.observations import Observations
from gofkit.core.protocols import Dependence, Recording, Statistic
from gofkit.core.ranks import Ranks

#: Batches hold at least four samples, since a product with the terms is bound by memory, not arithmetic.
MOST_COST = 25_000


@dataclass(frozen=True, eq=False)
class Trial:
    model: Any  # a `Regression`, or a user's own
    y: Observations
    predictors: list[Predictor]
    recording: Recording
    dependence: Dependence
    ranks: Ranks

    @cached_property
    def fit(self) -> Any:
        return self.model.fit(self.y)

    @cached_property
    def alternatives(self) -> Alternatives:
        return Alternatives(self.fit, self.predictors, getattr(self.dependence, "normals", None))

    @cached_property
    def observed(self) -> Any:
        """The data's residuals."""
        return self.residuals(self.fit, self.y)

    def residuals(self, fit: Any, y: Observations) -> RowwiseResiduals:
        if isinstance(self.model, Regression):
            return RegressionResiduals(fit, y, self.ranks, self.alternatives)
        return RowwiseResiduals(fit, y, self.ranks)

    def likeliest_term(self) -> np.ndarray:
        """The columns of the curve or interaction that has the most evidence, if the model can have any."""
        r, lacks = self.observed, self.alternatives
        terms, evidence = max(
            (lacks.curves, r.curves), (lacks.interactions, r.interactions), key=lambda kind: kind[1].max()
        )
        return terms.block(int(evidence.argmax())) if terms else np.empty((r.n, 0))

    def with_columns(self, columns: np.ndarray, weights: Any = None) -> "Trial":
        return replace(self, model=self.model.with_columns(columns, weights))

    def bootstrap(
        self, statistics: Sequence[Statistic], simulations: int, seed: int, keep: Callable | None = None
    ) -> Null:
        n = self.ranks.n
        return bootstrap(
            self.model,
            self.fit,
            self.y,
            statistics,
            dependence=self.dependence,
            recording=self.recording,
            simulations=simulations,
            seed=seed,
            residuals=self.residuals,
            keep=keep,
            cost=min(n, max(MOST_COST, n // 4)),
        )
