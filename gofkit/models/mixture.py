"""A mixture of normal laws, each with its own weight, centre and spread, numbered from the lowest."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy import special

from gofkit.core.observations import Observations
from gofkit.core.protocols import Tails
from gofkit.core.residuals import TINY, average
from gofkit.models.distribution import Distribution, Params
from gofkit.models.fitting.coordinates import Coordinates
from gofkit.models.fitting.search import ParametricModel

MOST_COMPONENTS = 6  # A refit's cost grows with the cube of their number.
KINDS = ("weight", "loc", "scale")
CUTS = (0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97)  # shares of the sample, at which guesses divide it
EM_STEPS = 12  # They tidy a guess, so that the likelihood tells the good ones from the bad.
# The likelihood grows without end as a component shrinks onto one value. So a component of m values pays
# for being more than m ** NARROWING times narrower than the widest: 5 times for 3 values, and 90 for 20.
NARROWING = 1.5


class MixtureDistribution(Distribution):
    title, discrete = "normal mixture", False

    def __init__(self, params: Params) -> None:
        self.params, self.size = params, len(params) // 3
        self.free = [name for name in params if name != f"weight{self.size}"]
        self.components = [[params[f"{kind}{j + 1}"] for kind in KINDS] for j in range(self.size)]

    def __str__(self) -> str:
        return " + ".join(
            f"{w:.3g} normal(loc={loc:.5g}, scale={scale:.5g})" for w, loc, scale in self.components
        )

    def frozen(self) -> Any:
        from scipy import stats

        parts = [stats.Normal(mu=loc, sigma=scale) for _, loc, scale in self.components]
        return stats.Mixture(parts, weights=[weight for weight, _, _ in self.components])

    def tails(self, x: Any) -> Tails:
        lower: Any = 0.0
        upper: Any = 0.0
        for weight, loc, scale in self.components:
            z = (np.atleast_1d(x) - loc) / scale
            near = weight * special.ndtr(-np.abs(z))
            lower, upper = (
                lower + np.where(z < 0, near, weight - near),
                upper + np.where(z < 0, weight - near, near),
            )
        return lower, upper

    def log_density(self, x: np.ndarray) -> np.ndarray:
        density = sum(
            w / scale * np.exp(np.square(x - loc) * (-0.5 / scale**2)) for w, loc, scale in self.components
        )
        return np.log(density + TINY) - np.log(2 * np.pi) / 2

    def support(self) -> tuple[float, float]:
        return -np.inf, np.inf

    def simulate(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        weight, loc, scale = np.array(self.components).T
        which = np.searchsorted(weight.cumsum()[:-1], rng.random(shape))
        return loc[which] + scale[which] * rng.standard_normal(shape)

    def at(self, params: Mapping[str, Any]) -> "MixtureDistribution":
        """The last weight is what the others leave."""
        rest = 1 - sum(params[f"weight{j}"] for j in range(1, self.size))
        return MixtureDistribution({**params, f"weight{self.size}": rest})

    def _inside(self) -> float:
        return self.params["loc1"]


class MixtureCoordinates(Coordinates):
    """Moves from the start: of each centre in its own SDs, and of the logarithms of SDs and weights."""

    def __init__(self, start: Params) -> None:
        self.weight, self.loc, self.scale = _by_kind(start)
        self.origin = np.zeros((len(self.loc), len(start) - 1))

    def params(self, theta: np.ndarray, rows: np.ndarray) -> Params:
        weight, loc, scale = np.split(np.pad(theta, ((0, 0), (1, 0))), 3, axis=1)
        weight = self.weight[rows] * np.exp(weight)
        loc, scale = self.loc[rows] + self.scale[rows] * loc, self.scale[rows] * np.exp(scale)
        return _by_name(weight / weight.sum(axis=1, keepdims=True), loc, scale)


@dataclass
class NormalMixture(ParametricModel):
    components: int = 2

    def __post_init__(self) -> None:
        self.title, self.discrete = MixtureDistribution.title, False
        self.lowest, self.highest = self.limits or (-np.inf, np.inf)

    def at(self, params: Params) -> MixtureDistribution:
        return MixtureDistribution(params)

    def coordinates(self, start: Params, y: Observations) -> MixtureCoordinates:
        return MixtureCoordinates(start)

    def penalty(self, params: Params, n: float) -> np.ndarray:
        weight, _, scale = _by_kind(params)
        narrower = np.log(scale.max(axis=1, keepdims=True) / scale)
        return 10 * np.square(np.maximum(narrower - NARROWING * np.log(np.maximum(n * weight, 1)), 0)).sum(
            axis=1
        )

    def search(self, y: Observations) -> Params:
        if (distinct := 1 + np.count_nonzero(np.diff(y.values))) <= 3 * self.components:
            raise ValueError(
                f"a mixture of {self.components} normal laws has {3 * self.components - 1} parameters, "
                f"too many for {distinct} distinct values"
            )
        return super().search(y)

    def guesses(self, y: Observations) -> Params:
        """Components side by side, cut at shares of the sample or at its widest gaps, or nested."""
        x, n = y.values[0], y.weights.sum()
        share = (y.weights.cumsum() - y.weights / 2) / n
        at_gaps = share[np.argsort(np.diff(x))[-self.components :]] + 0.25 / n
        cuts = np.array([*combinations(np.unique(np.r_[CUTS, at_gaps]), self.components - 1)])
        cuts = np.random.default_rng(0).permutation(cuts)[:60, :, None]
        labels = np.vstack([(share > cuts).sum(axis=1), (np.abs(2 * share - 1) > cuts[:10]).sum(axis=1)])
        belonging = (labels[:, None] == np.arange(self.components)[:, None]) * 1.0
        least = 1e-4 * np.sqrt(average((y.values - average(y.values, y.weights)) ** 2, y.weights))
        for _ in range(EM_STEPS):
            counts = belonging * y.weights
            size = counts.sum(axis=2, keepdims=True)
            loc = (counts * x).sum(axis=2, keepdims=True) / size
            scale = np.sqrt((counts * (x - loc) ** 2).sum(axis=2, keepdims=True) / size + least**2)
            scale = np.maximum(scale, scale.max(axis=1, keepdims=True) / np.maximum(size, 1) ** NARROWING)
            belonging = special.softmax(np.log(size / scale) - ((x - loc) / scale) ** 2 / 2, axis=1)
        guesses = _by_name(size[..., 0] / n, loc[..., 0], scale[..., 0])
        # Most have drifted to the same few maxima, and the climbs should start at different ones.
        different = np.unique(np.round(4 * self.heights(guesses, y)), return_index=True)[1]
        return {name: column[different] for name, column in guesses.items()}


def _by_kind(params: Params) -> list[np.ndarray]:
    """The weights, centres and spreads, each as (samples, components)."""
    return [np.hstack([params[f"{kind}{j + 1}"] for j in range(len(params) // 3)]) for kind in KINDS]


def _by_name(weight: np.ndarray, loc: np.ndarray, scale: np.ndarray) -> Params:
    order = loc.argsort(axis=1, kind="stable")
    tables = dict(
        zip(KINDS, (np.take_along_axis(table, order, 1) for table in (weight, loc, scale)), strict=True)
    )
    return {f"{kind}{j + 1}": tables[kind][:, [j]] for j in range(loc.shape[1]) for kind in KINDS}
