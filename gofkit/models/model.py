"""A family with its known parameters and the data's rounding: fit it, draw from it, evaluate it."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gofkit.models.estimators import Params
from gofkit.models.families import Family
from gofkit.models.newton import maximize
from gofkit.models.ranks import THIN_ABOVE, Ranks, Ties
from gofkit.rounding import Grid

TINY = 1e-300


@dataclass(frozen=True)
class Model:
    family: Family
    known: dict[str, float]
    grid: Grid | None = None
    grouped: bool = False  # whether fits maximise the likelihood of the rounding cells
    params: Params = field(default_factory=dict)  # numbers for the data's fit, columns for a batch's

    def __str__(self) -> str:
        implied = self.family.positive and self.known.get("loc") == 0
        shown = [name for name in self.family.parameters if not (name == "loc" and implied)]
        listed = ", ".join(f"{name}={self.params[name]:.5g}" for name in shown)
        return f"{self.family.title}({listed})"

    @property
    def free(self) -> list[str]:
        return [name for name in self.family.parameters if name not in self.known]

    @property
    def rounding(self) -> Grid | None:
        """The grid, unless it is only that of the counts."""
        return None if self.family.discrete else self.grid

    @property
    def slow(self) -> str | None:
        """The progress bar's label, if each simulation needs a fit of its own."""
        return f"refitting {self.family.title}" if self.free and not self.family.batched else None

    def ranks(self, n: int, above: int = THIN_ABOVE) -> Ranks:
        return Ranks.thinned(n, above) if self.family.batched else Ranks.every(n)

    def standardize(self, x: Any) -> tuple[Any, ...]:
        """The arguments of the family's functions at x."""
        z = (x - self.params["loc"]) / self.params.get("scale", 1.0)
        return (np.floor(z) if self.family.discrete else z, *self._shapes)

    def tails(self, x: Any) -> tuple[np.ndarray, np.ndarray]:
        """P(X ≤ x) and P(X > x), each precise where it is small."""
        z, *shapes = self.standardize(np.atleast_1d(x))
        start, end = self.family.support(*shapes)
        inside = z if np.all(start == -np.inf) and np.all(end == np.inf) else np.clip(z, start, end)
        with np.errstate(all="ignore"):
            lower = self.family.cdf(inside, *shapes)
            if self.family.discrete:
                lower = np.where(z < start, 0.0, lower)
            upper = 1 - lower
            if (far := upper < 1e-5).any():
                upper[far] = self.family.sf(*(np.broadcast_to(a, far.shape)[far] for a in (inside, *shapes)))
        return lower, upper

    def mass(self, low: Any, high: Any) -> np.ndarray:
        """P(low < X ≤ high)."""
        (below, not_below), (not_above, above) = self.tails(low), self.tails(high)
        return np.where(below < 0.5, not_above - below, not_below - above)

    def ppf(self, u: Any) -> np.ndarray:
        return self._unstandardize(self.family.ppf(u, *self._shapes))

    def support(self) -> tuple[float, float]:
        low, high = self._unstandardize(np.array(self.family.support(*self._shapes), dtype=float))
        return low, high

    def log_density(self, x: np.ndarray) -> np.ndarray:
        """At each value; on a grid, the mean density over its rounding cell."""
        with np.errstate(all="ignore"):
            if self.grid:
                low, high = self.grid.cell(x)
                return np.log(np.maximum(self.mass(low, high), TINY) / (high - low))
            assert self.family.logpdf
            return self.family.logpdf(*self.standardize(x)) - np.log(self.params["scale"])

    def draw(self, rng: np.random.Generator, size: int, ranks: Ranks) -> np.ndarray:
        """Sorted samples at `ranks`, rounded as the data are."""
        if ranks.complete:
            shape, family = (size, ranks.n), self.family
            z = family.draw(rng, shape, *self._shapes) if family.draw else rng.random(shape)
            z.sort(axis=1)
            x = self._unstandardize(z) if family.draw else self.ppf(z)
        else:
            x = self.ppf(ranks.uniforms(rng, size))
        return self.grid.snap(x) if self.grid else x

    def refit(self, x: np.ndarray, ranks: Ranks) -> "Model":
        """The model fitted to each sorted row of x. A row whose fit fails gets NaN."""
        params = dict(self.known)
        if self.free:
            step = self.grid.step if self.grid else 0.0
            params = self.family.estimate(self.off_boundary(x), ranks.weights, self.known, step) | params
        usable = (x[:, :1] < x[:, -1:]) | (not self.free)  # A constant can't be fitted.
        column = np.where(usable, 1.0, np.nan)
        model = replace(self, params={name: column * params[name] for name in self.family.parameters})
        if self.free and self.grouped:
            ties = Ties.of(x, ranks.weights)
            return model._maximized(ties.values, ties.counts)
        if self.free and self.family.iterate(self.known):
            weights = np.broadcast_to(ranks.weights, x.shape)
            exact = replace(model, grid=None)._maximized(self.off_boundary(x), weights)
            return replace(model, params=exact.params)
        return model

    def single(self) -> "Model":
        """A fit to a batch of one, with plain numbers for parameters."""
        return replace(self, params={name: column.item() for name, column in self.params.items()})

    def off_boundary(self, x: np.ndarray) -> np.ndarray:
        """A value rounded to the very start of a positive law stands for the half cell above it."""
        if self.grid and self.family.positive and not self.family.discrete and "loc" in self.known:
            return np.maximum(x, self.known["loc"] + self.grid.step / 4)
        return x

    @property
    def _shapes(self) -> list[Any]:
        return [self.params[name] for name in self.family.shapes]

    def _unstandardize(self, z: np.ndarray) -> np.ndarray:
        return self.params["loc"] + self.params.get("scale", 1.0) * z

    def _maximized(self, x: np.ndarray, weights: np.ndarray) -> "Model":
        """Climb the likelihood from the present parameters, in coordinates that are free of units."""

        def at(theta: np.ndarray, rows: np.ndarray) -> "Model":
            start = {name: column[rows] for name, column in self.params.items()}
            moved = {}
            for name, move in zip(self.free, theta.T[:, :, None], strict=True):
                if name == "loc":
                    moved[name] = start["loc"] + start["scale"] * move
                elif name == "scale":
                    moved[name] = start["scale"] * np.exp(move)
                else:
                    moved[name] = np.sinh(move)
            return replace(self, params=start | moved)

        def likelihood(theta: np.ndarray, rows: np.ndarray) -> np.ndarray:
            return np.einsum("ij,ij->i", at(theta, rows).log_density(x[rows]), weights[rows])

        origin = [np.arcsinh(self.params[name]) * (name in self.family.shapes) for name in self.free]
        ceilings = np.arcsinh([self.family.ceilings.get(name, np.inf) for name in self.free])
        return at(maximize(likelihood, np.hstack(origin), ceilings), np.arange(len(x)))
