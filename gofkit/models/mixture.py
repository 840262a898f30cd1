"""A mixture of normal distributions, each with its own weight, mean and SD, numbered from the lowest."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy import special

from gofkit.core.observations import Observations, Tails
from gofkit.core.residuals import TINY
from gofkit.models.coordinates import Coordinates, params_at
from gofkit.models.distribution import Distribution, Params
from gofkit.models.model import DistributionModel

MOST_COMPONENTS = 6  # A refit's cost grows with the cube of their number.
KINDS = ("weight", "loc", "scale")
CUTS = (0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97)  # shares of the sample, at which guesses divide it
# The likelihood is unbounded as a component shrinks onto one value. So a component of m values is penalised
# for being more than m ** NARROWING times narrower than the widest: 5 times for 3 values, and 90 for 20.
NARROWING = 1.5


class MixtureDistribution(Distribution):
    title = "normal mixture"

    def __init__(self, params: Params) -> None:
        size = len(params) // 3
        self.params, self.centre = params, params["loc1"]
        self.free = [name for name in params if name != f"weight{size}"]
        self.components = [[params[f"{kind}{j + 1}"] for kind in KINDS] for j in range(size)]

    def __str__(self) -> str:
        return " + ".join("{:.3g} normal(loc={:.5g}, scale={:.5g})".format(*part) for part in self.components)

    def at(self, params: Params) -> "MixtureDistribution":
        """The last weight is what the others leave."""
        size = len(self.components)
        rest = 1 - sum(params[f"weight{j}"] for j in range(1, size))
        return MixtureDistribution(params | {f"weight{size}": rest})

    def frozen(self) -> Any:
        from scipy import stats

        parts = [stats.Normal(mu=loc, sigma=scale) for _, loc, scale in self.components]
        return stats.Mixture(parts, weights=[weight for weight, _, _ in self.components])

    def exact_tails(self, x: Any) -> Tails:
        lower: Any = 0.0
        upper: Any = 0.0
        for weight, loc, scale in self.components:
            z = (np.atleast_1d(x) - loc) / scale
            near = weight * special.ndtr(-np.abs(z))
            lower += np.where(z < 0, near, weight - near)
            upper += np.where(z < 0, weight - near, near)
        return lower, upper

    def log_density(self, x: np.ndarray) -> np.ndarray:
        density = sum(w / sd * np.exp(np.square(x - loc) * (-0.5 / sd**2)) for w, loc, sd in self.components)
        return np.log(density + TINY) - np.log(2 * np.pi) / 2

    def simulate(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        weight, loc, scale = np.array(self.components).T
        which = np.searchsorted(weight.cumsum()[:-1], rng.random(shape))
        return loc[which] + scale[which] * rng.standard_normal(shape)


@dataclass
class NormalMixture(DistributionModel):
    components: int = 2

    title = MixtureDistribution.title

    def at(self, params: Params) -> MixtureDistribution:
        return MixtureDistribution(params)

    def coordinates(self, start: Params, y: Observations) -> Coordinates:
        """Moves from the start: of each mean in its own SDs, and of the logarithms of SDs and weights."""
        table = _by_kind(start)

        def params(theta: np.ndarray, rows: np.ndarray) -> Params:
            weight, loc, scale = table[:, rows]
            gain, shift, stretch = np.split(np.pad(theta, ((0, 0), (1, 0))), 3, axis=1)
            weight = special.softmax(np.log(weight) + gain, axis=1)
            return _by_name(np.array([weight, loc + scale * shift, scale * np.exp(stretch)]))

        return Coordinates(np.zeros((len(y), len(start) - 1)), params)

    def penalty(self, params: Params, n: float) -> np.ndarray:
        weight, _, scale = _by_kind(params)
        excess = np.log(scale.max(axis=1, keepdims=True) / scale / np.maximum(n * weight, 1) ** NARROWING)
        return 10 * np.sum(np.maximum(excess, 0) ** 2, axis=1)

    def guesses(self, y: Observations) -> Params:
        """Components side by side, cut at shares of the sample or at its widest gaps, or else nested."""
        x, n, size = y.values[0], y.weights.sum(), self.components
        if (distinct := len(np.unique(x))) <= 3 * size:
            raise ValueError(f"{size} normal components are too many for {distinct} distinct values")
        share = (y.weights.cumsum() - y.weights / 2) / n
        cuts = [*combinations(np.union1d(CUTS, share[np.argsort(np.diff(x))[-size:]] + 0.25 / n), size - 1)]
        chosen = np.random.default_rng(0).permutation(cuts)[:60, :, None]
        labels = np.vstack([share > chosen, np.abs(2 * share - 1) > chosen[:10]]).sum(axis=1)
        membership = labels[:, None] == np.arange(size)[:, None]
        for _ in range(12):  # A few steps of EM, after which the likelihood tells good guesses from bad.
            counts = membership * y.weights
            total = counts.sum(axis=2, keepdims=True)
            loc = np.sum(counts * x, axis=2, keepdims=True) / total
            scale = np.sqrt(np.sum(counts * (x - loc) ** 2, axis=2, keepdims=True) / total) + 1e-4 * x.std()
            scale = np.maximum(scale, scale.max(axis=1, keepdims=True) / np.maximum(total, 1) ** NARROWING)
            membership = special.softmax(np.log(total / scale) - ((x - loc) / scale) ** 2 / 2, axis=1)
        guesses = _by_name(np.array([total / n, loc, scale])[..., 0])
        # Most have moved to the same few maxima, so keep one guess for each value of the likelihood.
        _, unlike = np.unique(np.round(4 * self.log_likelihoods(guesses, y)), return_index=True)
        return params_at(guesses, unlike)


def _by_kind(params: Params) -> np.ndarray:
    """The weights, means and SDs, as (kind, sample, component)."""
    numbers = range(1, len(params) // 3 + 1)
    return np.array([np.hstack([params[f"{kind}{j}"] for j in numbers]) for kind in KINDS])


def _by_name(table: np.ndarray) -> Params:
    table = np.take_along_axis(table, table[1:2].argsort(axis=2, kind="stable"), 2)
    return {f"{kind}{j + 1}": table[i][:, [j]] for j in range(table.shape[2]) for i, kind in enumerate(KINDS)}
