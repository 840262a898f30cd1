"""Independent observations: whole samples in row order, or just their order statistics."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from gofkit.core.observations import Observations
from gofkit.core.ranks import Ranks
from gofkit.models.distribution import Distribution

CLUSTER = 4  # The span, in ranks, of the smallest cluster that counts as a hump.
CHUNK = 1_000_000  # values at a time, to bound the memory


@dataclass(frozen=True)
class Independent:
    n: int

    def draw(self, fit: Any, rng: np.random.Generator, size: int) -> Observations:
        return Observations(np.asarray(fit.simulate(rng, (size, self.n))))


@dataclass(frozen=True)
class OrderStatistics:
    """Independent draws from one law, sorted, and thinned to `ranks`."""

    ranks: Ranks
    remember_order: bool = False

    def draw(self, fit: Distribution, rng: np.random.Generator, size: int) -> Observations:
        n = self.ranks.n
        if self.remember_order:
            return Observations.in_order(fit.simulate(rng, (size, n)))
        if self.ranks.complete:
            return Observations(fit.simulate_sorted(rng, (size, n)), self.ranks)
        x = fit.ppf(self.ranks.uniforms(rng, size))
        # Extremes among thousands of spacings arrive as a Poisson process, nearly independent of the rest.
        first_arrivals = rng.standard_exponential((2, size)) / n
        finest = special.gammaincinv(CLUSTER, first_arrivals[0]), -np.log(first_arrivals[1])
        return Observations(x, self.ranks, finest=np.column_stack(finest))


def finest_detail(distribution: Distribution, ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A whole sample's `Observations.finest`, and the ranks at the ends of those two stretches."""
    n, clusters, spacings = len(ordered), [], []
    for start in range(0, n - CLUSTER, CHUNK):
        expected = (n + 1) * distribution.tails(ordered[start : start + CHUNK + CLUSTER])[0]
        spans, gaps = expected[CLUSTER:] - expected[:-CLUSTER], np.diff(expected)
        clusters.append((spans.min(), start + spans.argmin() + 1))
        spacings.append((gaps.max(), start + gaps.argmax() + 1))
    (tightest, i), (widest, j) = min(clusters), max(spacings)
    return np.array([[tightest, widest]]), np.array([i, i + CLUSTER, j, j + 1])
