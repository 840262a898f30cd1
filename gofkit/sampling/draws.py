"""Sorted samples of one variable: independent or dependent, and thinned if they are large."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from gofkit.core.observations import Observations
from gofkit.core.ranks import Ranks
from gofkit.models.distribution import Distribution
from gofkit.sampling.dependence import RowDependence
from gofkit.sampling.recording import NOISE, Precision

CLUSTER = 4  # The span, in ranks, of the smallest cluster that counts as a hump.


@dataclass(frozen=True)
class OrderStatistics:
    """The `Dependence` of one variable. Its samples hold only the order statistics at `ranks`."""

    ranks: Ranks
    remember_order: bool = False
    copula: RowDependence | None = None

    def draw(self, fit: Distribution, rng: np.random.Generator, size: int) -> Observations:
        n = self.ranks.n
        if self.copula:
            z = self.copula.normals(rng, size)
            z = z if self.remember_order else self.ranks.pick(np.sort(z))
            x = fit.ppf(special.ndtr(z.astype(float)))
            return Observations.in_order(x) if self.remember_order else Observations(x, self.ranks)
        if self.remember_order:
            return Observations.in_order(fit.simulate(rng, (size, n)))
        if self.ranks.complete:
            return Observations(np.sort(fit.simulate(rng, (size, n))), self.ranks)
        x = fit.ppf(self.ranks.uniforms(rng, size))
        # Extremes among thousands of spacings arrive as a Poisson process, nearly independent of the rest.
        first_arrivals = rng.standard_exponential((2, size)) / n
        finest = special.gammaincinv(CLUSTER, first_arrivals[0]), -np.log(first_arrivals[1])
        return Observations(x, self.ranks, finest=np.column_stack(finest))


def finest_detail(distribution: Distribution, ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A whole sample's `Observations.finest`, and the ranks at the ends of those two stretches."""
    parts = np.array_split(ordered, 1 + len(ordered) // 1_000_000)  # to bound the memory
    expected = (len(ordered) + 1) * np.concatenate([distribution.tails(part)[0] for part in parts])
    i, j = (expected[CLUSTER:] - expected[:-CLUSTER]).argmin(), np.diff(expected).argmax()
    ends = np.array([i, i + CLUSTER, j, j + 1])
    return np.diff(expected[ends])[None, ::2], ends + 1


@dataclass(frozen=True)
class WithNoise:
    """Uneven values, for a statistic that is sensitive to ties: noise is added to data and simulations alike.

    It is added to the normal scores, and is the same for every sample, so the data's statistic has no seed.
    """

    precision: Precision
    distribution: Distribution

    def record(self, y: Observations, rng: np.random.Generator) -> Observations:
        return self.add(self.precision.record(y, rng))

    def add(self, y: Observations) -> Observations:
        low, high = (self.distribution.tails(end)[0] for end in self.precision.cell(y.values))
        # Multiples of these two irrational numbers spread evenly over any run of ranks.
        within, noise = np.outer([np.sqrt(2), (1 + np.sqrt(5)) / 2], np.arange(1, y.values.shape[1] + 1)) % 1
        z = special.ndtri(low + within * (high - low))
        u = special.ndtr((z + NOISE * special.ndtri(noise)) / np.hypot(1, NOISE))
        x = np.where(np.abs(z) < 5, self.distribution.ppf(u.clip(1e-15, 1 - 1e-15)), y.values)
        if y.places is None:
            return Observations(np.sort(x), y.ranks)
        return replace(Observations.in_order(np.take_along_axis(x, y.places, 1)), ranks=y.ranks)
