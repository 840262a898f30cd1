"""A SciPy-style family at given parameters."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import special

from gofkit.core.protocols import Tails
from gofkit.models.distribution import Distribution, Params
from gofkit.models.families.family import Family
from gofkit.models.families.interpolation import interpolated

LONG_ROW = 120  # From this many values in each sample, interpolating a slow cdf saves time.
FAR = 1e-5  # Where an upper tail is smaller, it is worth a call of its own.


class FamilyDistribution(Distribution):
    def __init__(self, family: Family, params: Params, free: list[str]) -> None:
        self.family, self.params, self.free = family, params, free
        self.title, self.discrete, self.circular = family.title, family.discrete, family.circular
        self.to_normal = self._to_normal if family.to_normal else None

    def __str__(self) -> str:
        implied = self.family.positive and "loc" not in self.free and self.params["loc"] == 0
        shown = [name for name in self.family.parameters if not (name == "loc" and implied)]
        return f"{self.title}({', '.join(f'{name}={self.params[name]:.5g}' for name in shown)})"

    @property
    def allowed_step(self) -> float:
        return self.family.allowed_step * self.params.get("scale", 1.0)

    def domain(self, name: str) -> tuple[float, float]:
        return (-np.inf, np.inf) if name == "loc" else self.family.domain(name)

    def frozen(self) -> Any:
        from scipy import stats

        if not (distribution := self.family.distribution):
            return super().frozen()
        whole = {name: int(self.params[name]) for name in self.family.whole}
        return (getattr(stats, distribution) if isinstance(distribution, str) else distribution)(
            **(dict(self.params) | whole)
        )

    def tails(self, x: Any) -> Tails:
        z, *shapes = self._standardize(np.atleast_1d(x))
        if not (self.family.straighten and z.ndim == 2 and len(z) > 1 and z.shape[1] >= LONG_ROW):
            return self._tails(z, shapes)
        straighten, undo = self.family.straighten

        def exact(at: np.ndarray, rows: Any) -> Tails:
            return self._tails(at, [np.broadcast_to(shape, (len(z), 1))[rows] for shape in shapes])

        with np.errstate(all="ignore"):
            scores, accurate = interpolated(lambda t, rows: exact(undo(t), rows), straighten(z))
        lower = special.ndtr(scores)
        upper = 1 - lower
        far = upper < FAR
        upper[far] = special.ndtr(-scores[far])
        if (rest := ~accurate).any():
            lower[rest], upper[rest] = exact(z[rest], rest)
        return lower, upper

    def exact_tails(self, x: Any) -> Tails:
        return self._tails(self._standardize(np.atleast_1d(x))[0], self._shapes)

    def above(self, x: Any) -> np.ndarray:
        if self.discrete:
            return super().above(x)
        z, *shapes = self._standardize(np.atleast_1d(x))
        return self.family.sf(np.clip(z, *self.family.support(*shapes)), *shapes)

    def ppf(self, u: Any) -> np.ndarray:
        return (
            self._unstandardize(self.family.ppf(u, *self._shapes)) if self.family.has_ppf else super().ppf(u)
        )

    def support(self) -> tuple[float, float]:
        low, high = self._unstandardize(np.array(self.family.support(*self._shapes), dtype=float))
        return low, high

    def log_density(self, x: np.ndarray) -> np.ndarray:
        return self.family.logpdf(*self._standardize(x)) - np.log(self.params.get("scale", 1.0))

    def simulate(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        if not self.family.draw:
            return super().simulate(rng, shape)
        return self._unstandardize(self.family.draw(rng, shape, *self._shapes))

    def at(self, params: Mapping[str, Any]) -> "FamilyDistribution":
        return FamilyDistribution(self.family, dict(params), self.free)

    def _inside(self) -> float:
        start, end = self.family.support(*self._shapes)
        return float(self._unstandardize(np.clip(0.0 if self.discrete else 1.0, start, end)))

    def _tails(self, z: np.ndarray, shapes: list[Any]) -> Tails:
        start, end = self.family.support(*shapes)
        inside = z if np.all(start == -np.inf) and np.all(end == np.inf) else np.clip(z, start, end)
        with np.errstate(all="ignore"):
            lower = self.family.cdf(inside, *shapes)
            if self.discrete:
                lower = np.where(z < start, 0.0, lower)
            upper = 1 - lower
            if (far := upper < FAR).any():
                upper[far] = self.family.sf(*(np.broadcast_to(a, far.shape)[far] for a in (inside, *shapes)))
        return lower, upper

    @property
    def _shapes(self) -> list[Any]:
        return [self.params[name] for name in self.family.shapes]

    def _to_normal(self, x: np.ndarray) -> np.ndarray:
        assert self.family.to_normal
        return self.family.to_normal(*self._standardize(x))

    def _standardize(self, x: Any) -> tuple[Any, ...]:
        """The arguments of the family's functions at x."""
        z = (x - self.params["loc"]) / self.params.get("scale", 1.0)
        return (np.floor(z + 1e-9) if self.discrete else z, *self._shapes)

    def _unstandardize(self, z: np.ndarray) -> np.ndarray:
        return self.params["loc"] + self.params.get("scale", 1.0) * z
