"""Coordinates in which a family's likelihood is easy to climb.

In place of `loc` and `scale` stand the log odds of the law's probability below two of the sample's values,
its anchors. These have no units. They keep the law over the data while a shape changes, which straightens the
ridges that lead to a limiting law. And where an end of the support moves, the anchor is the outermost value,
so that no step can leave a value outside.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import special

from gofkit.core.observations import Observations
from gofkit.models.distribution import Params
from gofkit.models.families.family import Family
from gofkit.models.fitting.coordinates import Coordinates, from_line, to_line
from gofkit.models.fitting.likelihood import quartiles
from gofkit.models.fitting.search import params_at

FLOOR = 1e-7  # The fewest values that a fit may expect beyond an anchor.
NEAREST_START = 0.2  # The same at the start of a climb, for an anchor at a moving end.


class Anchors(Coordinates):
    def __init__(
        self, family: Family, free: list[str], start: Params, y: Observations, wildest: float
    ) -> None:
        """No shape's coordinate is larger than `wildest`."""
        self.family, self.free, self.start, self.n = family, free, start, y.weights.sum()
        self.shapes = [name for name in free if name in family.shapes]
        self.count = len(free) - len(self.shapes)
        self.moving = moving_ends(family, free, start)
        #: For each sample and anchor: -1 at the moving start, 1 at the moving end, and 0 inside.
        self.anchors, self.sides = self._choose(y)
        shapes = [to_line(start[name], *family.domain(name)) for name in self.shapes]
        reach = np.log(self.n / NEAREST_START)
        places = self._place((self.anchors - start["loc"]) / start.get("scale", 1), start)
        places = np.where(self.sides == 0, places, self.sides * np.minimum(self.sides * places, reach))
        ceilings = [to_line(family.ceilings.get(name, np.inf), *family.domain(name)) for name in self.shapes]
        floors = [to_line(-family.ceilings.get(name, np.inf), *family.domain(name)) for name in self.shapes]
        outermost = [np.log(self.n / FLOOR)] * self.count
        self.upper = np.r_[np.minimum(ceilings, wildest), outermost]
        self.lower = np.r_[np.maximum(floors, -wildest), np.negative(outermost)]
        self.origin = np.hstack([*shapes, places]).clip(self.lower, self.upper)

    def params(self, theta: np.ndarray, rows: np.ndarray) -> Params:
        params = params_at(self.start, rows)
        for name, column in zip(self.shapes, theta.T[:, :, None], strict=False):
            params[name] = from_line(column, *self.family.domain(name))
        if not self.count:
            return params
        return self.through(self._standard(theta[:, len(self.shapes) :], params), params, rows)

    def through(self, z: np.ndarray, params: Params, rows: Any) -> Params:
        """With the `loc` and `scale` that put the anchors at these standard values."""
        x = self.anchors[rows]
        if "scale" in self.free:
            scale = np.diff(x) / np.diff(z) if "loc" in self.free else (x - params["loc"]) / z
            params = params | {"scale": np.where((scale > 0) & (scale < np.inf), scale, np.nan)}
        if "loc" in self.free:
            params = params | {"loc": x[:, :1] - params["scale"] * z[:, :1]}
        return params

    def over_the_data(self, y: Observations) -> Params:
        """The start's shapes, placed so that each anchor has about its own share of the sample below it."""
        if not self.count:
            return self.start
        x = self.anchors[:, :, None]
        shares = (((y.values[0] < x) + 0.5 * (y.values[0] == x)) @ y.weights + 0.5) / (self.n + 1)
        shapes = [self.start[name] for name in self.family.shapes]
        if self.family.quick_ppf:
            return self.through(self._standard(special.logit(shares), self.start), self.start, slice(None))
        # A rough sum of the density will do for a guess.
        t = np.sinh(np.linspace(-3.2, 3.2, 400))
        z = from_line(t + 0 * self.anchors[:, :1], *self.family.support(*shapes))
        below = np.nan_to_num(
            np.exp(self.family.logpdf(z, *shapes)) * np.gradient(z, axis=1), posinf=0
        ).cumsum(1)
        index = (below[:, None] < shares[:, :, None] * below[:, None, -1:]).sum(axis=2).clip(max=len(t) - 1)
        return self.through(np.take_along_axis(z, index, 1), self.start, slice(None))

    def _standard(self, places: np.ndarray, params: Params) -> np.ndarray:
        """Without a quick quantile function, any map onto the support has to do."""
        family, shapes = self.family, [params[name] for name in self.family.shapes]
        if not family.quick_ppf:
            return from_line(places, *family.support(*shapes))
        z = family.ppf(special.expit(places), *shapes)
        if family.isf and (far := places > 12).any():  # Past it, 1 - u has too few digits.
            z[far] = family.isf(
                *(np.broadcast_to(a, far.shape)[far] for a in (special.expit(-places), *shapes))
            )
        return z

    def _place(self, z: np.ndarray, params: Params) -> np.ndarray:
        """The inverse of `_standard`."""
        family, shapes = self.family, [params[name] for name in self.family.shapes]
        if not family.quick_ppf or not self.count:
            return to_line(z, *family.support(*shapes))
        z = np.clip(z, *family.support(*shapes))
        return np.log(family.cdf(z, *shapes)) - np.log(family.sf(z, *shapes))

    def _choose(self, y: Observations) -> tuple[np.ndarray, np.ndarray]:
        outermost, seen = y.values[:, [0, -1]], y.intervals
        # The support must reach into every interval.
        needed = np.column_stack([seen.high.min(axis=1), seen.low.max(axis=1)]) if seen else outermost
        anchors = np.where(self.moving, needed, np.hstack(quartiles(y)))
        anchors = np.where(anchors[:, :1] < anchors[:, 1:], anchors, outermost)
        sides = self.moving * np.array([-1, 1])
        if self.count != 1:
            return anchors[:, : self.count], sides[:, : self.count]
        further = np.abs(anchors - self.start["loc"]).argmax(axis=1)  # A scale is best seen far from `loc`.
        which = np.where(self.moving.sum(axis=1) == 1, self.moving.argmax(axis=1), further)[:, None]
        return np.take_along_axis(anchors, which, 1), np.take_along_axis(sides, which, 1)


def moving_ends(family: Family, free: list[str], params: Mapping[str, Any]) -> np.ndarray:
    """For each sample, whether the start of the support moves with the free parameters, and its end."""

    def ends(params: Mapping[str, Any]) -> np.ndarray:
        support = family.support(*(params[name] for name in family.shapes))
        return np.hstack([params["loc"] + params.get("scale", 1) * end for end in support])

    here, moved = ends(params), ends({**params, **{name: params[name] * 0.999 for name in free}})
    return np.isfinite(here) & ((here != moved) | ("loc" in free))
