"""Samples as the statistics see them: each value's place in its fitted model."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from gofkit.models.estimators import average
from gofkit.models.model import TINY, Model
from gofkit.models.ranks import Ranks, Ties
from gofkit.montecarlo import simulate


class Scores:
    """A batch of sorted samples, each under its own fit. Every view is computed when first asked for.

    Tied values are spread evenly over the probability of their rounding cell. A statistic then measures
    the departure from the model and not the rounding, which would swamp it.
    """

    def __init__(self, x: np.ndarray, ranks: Ranks, model: Model) -> None:
        self.x, self.ranks, self.model = x, ranks, model.refit(x, ranks)
        self.n, self.weights = ranks.n, ranks.weights
        self.shared: dict[str, Any] = {}  # for work that two statistics have in common

    @property
    def failed(self) -> np.ndarray:
        return np.isnan(np.hstack(list(self.model.params.values()))).any(axis=1)

    @cached_property
    def tails(self) -> tuple[np.ndarray, np.ndarray]:
        """The probability below each value, and above it."""
        if not self.model.grid:
            return self.model.tails(self.x)
        ties = Ties.of(self.x, self.weights)
        starts, ends = (self.model.tails(edge) for edge in self.model.grid.cell(ties.values))
        lower = ties.spread(starts[0], ends[0], self.weights)
        far = starts[1].min() < 1e-9
        return lower, ties.spread(starts[1], ends[1], self.weights) if far else 1 - lower

    @property
    def u(self) -> np.ndarray:
        """Uniform under the model."""
        return self.tails[0]

    @cached_property
    def z(self) -> np.ndarray:
        """Standard normal under the model."""
        if self.model.family.to_normal and not self.model.grid:
            return self.model.family.to_normal(*self.model.standardize(self.x))
        return normal_scores(*self.tails)

    @cached_property
    def moments(self) -> tuple[np.ndarray, ...]:
        """The mean of z, and its second, third and fourth central moments."""
        mean = average(self.z, self.weights)
        centred = self.z - mean
        squares = centred * centred
        higher = (
            np.einsum("ij,ij,j->i", squares, other, self.weights) / self.n for other in (centred, squares)
        )
        # Data far from a frozen model can all get one score.
        return mean[:, 0], average(squares, self.weights)[:, 0].clip(1e-100), *higher


def normal_scores(lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    return np.copysign(special.ndtri(np.maximum(np.minimum(lower, upper), TINY)), lower - upper)


def simulate_scores(
    model: Model, ranks: Ranks, measure: Callable[[Scores], np.ndarray], simulations: int, seed: int
) -> np.ndarray:
    """`measure` of samples that are drawn from the model, rounded and refitted."""

    def batch(rng: np.random.Generator, size: int) -> np.ndarray:
        scores = Scores(model.draw(rng, size, ranks), ranks, model)
        return np.where(scores.failed[:, None], np.nan, measure(scores))

    return simulate(batch, simulations, seed, values_each=len(ranks.ranks), slow=model.slow)
