"""Coordinates in which a likelihood is easy to maximise: of order one, whatever the data's units."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy import special

from gofkit.core.observations import Observations
from gofkit.models.distribution import Params
from gofkit.models.family import Family
from gofkit.models.likelihood import quartiles

# Expected numbers of values beyond an anchor: the fewest in any fit, and at the start of an optimisation.
FEWEST_BEYOND, FEWEST_AT_START = 1e-7, 0.2


class Coordinates(ABC):
    origin: np.ndarray  # (samples, coordinates): where the optimisation starts
    lower: Any = -np.inf
    upper: Any = np.inf

    @abstractmethod
    def params(self, theta: np.ndarray, rows: np.ndarray) -> Params:
        """The parameters of the samples `rows`, as columns."""

    def moved(self, moves: np.ndarray) -> Params:
        """One sample's parameters after each of these moves from its origin."""
        return self.params(np.clip(self.origin + moves, self.lower, self.upper), np.zeros(len(moves), int))


class Anchors(Coordinates):
    """A family's shapes, and in place of `loc` and `scale` the log odds of its cdf at two sample values.

    These two anchors keep the distribution over the data while a shape changes, which straightens the ridges
    that lead to a limiting distribution. They are the quartiles, except where an end of the support moves
    with the parameters. There the anchor is the outermost value, so that no step can leave a value outside.
    """

    def __init__(self, family: Family, free: list[str], start: Params, y: Observations, bound: float) -> None:
        """`bound` is on the size of the shapes' coordinates."""
        self.family, self.free, self.start = family, free, start
        self.shapes = [name for name in free if name in family.shapes]
        count, n = len(free) - len(self.shapes), y.weights.sum()
        ends, nudged = self._ends(start), self._ends(start | {name: 0.999 * start[name] for name in free})
        self.moving = np.isfinite(ends) & ((ends != nudged) | ("loc" in free))
        outermost, seen = y.values[:, [0, -1]], y.intervals  # The support must reach into every interval.
        needed = np.column_stack([seen.high.min(axis=1), seen.low.max(axis=1)]) if seen else outermost
        anchors = np.where(self.moving, needed, quartiles(y))
        anchors = np.where(np.diff(anchors) > 0, anchors, outermost)
        # A lone anchor is at the moving end, or else the further from `loc`, which shows the scale best.
        further = np.abs(anchors - start["loc"]).argmax(axis=1)
        lone = np.where(self.moving.sum(axis=1) == 1, self.moving.argmax(axis=1), further)[:, None]
        which = lone if count == 1 else np.arange(count)[None]
        self.anchors = np.take_along_axis(anchors, which, 1)
        sides = np.take_along_axis(self.moving * [-1, 1], which, 1)
        #: For each coordinate, -1 if it is an anchor at a moving start, 1 at a moving end, and else 0.
        self.sides = np.pad(sides, ((0, 0), (len(self.shapes), 0)))

        z, shapes = (self.anchors - start["loc"]) / start.get("scale", 1), family.shape_values(start)
        if family.quick_ppf and count:
            z = np.clip(z, *family.support(*shapes))
            places = np.log(family.cdf(z, *shapes)) - np.log(family.sf(z, *shapes))
        else:
            places = unconstrain(z, *family.support(*shapes))
        places = np.where(sides * places > (reach := np.log(n / FEWEST_AT_START)), sides * reach, places)
        sizes = [min(bound, np.log(family.ceilings.get(name, np.inf))) for name in self.shapes]
        self.upper = np.r_[sizes, [np.log(n / FEWEST_BEYOND)] * count]
        self.lower = -self.upper
        origin = [unconstrain(start[name], *family.domain(name)) for name in self.shapes]
        self.origin = np.hstack([*origin, places]).clip(self.lower, self.upper)

    def params(self, theta: np.ndarray, rows: np.ndarray) -> Params:
        family, params = self.family, params_at(self.start, rows)
        for j, name in enumerate(self.shapes):
            params[name] = constrain(theta[:, [j]], *family.domain(name))
        x, places, shapes = self.anchors[rows], theta[:, len(self.shapes) :], family.shape_values(params)
        if not x.size:
            return params
        if family.quick_ppf:
            z = family.ppf(special.expit(places), *shapes)
            if family.isf and (far := places > 12).any():  # There, 1 - u has too few digits.
                z[far] = family.isf(*(a[far] for a in np.broadcast_arrays(special.expit(-places), *shapes)))
        else:  # Any map onto the support has to do.
            z = constrain(places, *family.support(*shapes))
        if "scale" in self.free:
            scale = np.diff(x) / np.diff(z) if "loc" in self.free else (x - params["loc"]) / z
            params["scale"] = np.where((scale > 0) & (scale < np.inf), scale, np.nan)
        if "loc" in self.free:
            params["loc"] = x[:, :1] - params["scale"] * z[:, :1]
        return params

    def places_of(self, shares: np.ndarray) -> np.ndarray:
        """The coordinates at which the start's shapes have about these probabilities below the anchors."""
        if self.family.quick_ppf or not shares.size:
            return special.logit(shares)
        shapes, places = self.family.shape_values(self.start), np.sinh(np.linspace(-3.2, 3.2, 400))
        z = constrain(np.tile(places, (len(shares), 1)), *self.family.support(*shapes))
        below = np.nan_to_num(
            np.exp(self.family.logpdf(z, *shapes)) * np.gradient(z, axis=1), posinf=0
        ).cumsum(1)
        return places[np.argmax(below[:, None] >= shares[:, :, None] * below[:, None, -1:], axis=2)]

    def _ends(self, params: Params) -> np.ndarray:
        support = self.family.support(*self.family.shape_values(params))
        return np.hstack([params["loc"] + params.get("scale", 1) * end for end in support])


def constrain(t: Any, start: Any, end: Any) -> np.ndarray:
    """An increasing map from the real line onto the interval from `start` to `end`."""
    if np.isscalar(start) and np.isscalar(end) and end == np.inf:  # the usual cases, quickly
        return np.sinh(t) if start == -np.inf else start + np.exp(t)
    bounded = np.where(np.isinf(end), start + np.exp(t), start + (end - start) * special.expit(t))
    return np.where(np.isinf(start), np.where(np.isinf(end), np.sinh(t), end - np.exp(-t)), bounded)


def unconstrain(z: Any, start: Any, end: Any) -> np.ndarray:
    """The inverse of `constrain`; infinite at the ends and beyond."""
    above, below = np.log(np.maximum(z - start, 0)), np.log(np.maximum(end - z, 0))
    bounded = np.where(np.isinf(end), above, above - below)
    return np.where(np.isinf(start), np.where(np.isinf(end), np.arcsinh(z), -below), bounded)


def params_at(params: Params, rows: Any) -> Params:
    """These rows, as columns. A plain number is a column of one row."""
    return {name: np.asarray(column).reshape(-1, 1)[rows] for name, column in params.items()}
